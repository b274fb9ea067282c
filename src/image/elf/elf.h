/* ELF's records, widened so that one reader serves both classes. The numbers are those of the
 * System V ABI and its x86 supplements. */
#ifndef REA__ELF_H
#define REA__ELF_H

#include "image/loader.h"

enum { REA__ET_REL = 1, REA__ET_EXEC, REA__ET_DYN, REA__ET_CORE };
enum {
    REA__PT_LOAD = 1,
    REA__PT_DYNAMIC,
    REA__PT_INTERP,
    REA__PT_NOTE,
    REA__PT_GNU_EH_FRAME = 0x6474e550,
    REA__PT_GNU_RELRO = 0x6474e552
};
enum {
    REA__SHT_PROGBITS = 1,
    REA__SHT_SYMTAB,
    REA__SHT_RELA = 4,
    REA__SHT_DYNAMIC = 6,
    REA__SHT_NOTE,
    REA__SHT_NOBITS,
    REA__SHT_REL,
    REA__SHT_DYNSYM = 11,
    REA__SHT_INIT_ARRAY = 14,
    REA__SHT_PREINIT_ARRAY = 16,
    REA__SHT_SYMTAB_SHNDX = 18,
    REA__SHT_RELR,
    REA__SHT_CREL = 0x40000014,
    REA__SHT_ANDROID_REL = 0x60000001,
    REA__SHT_ANDROID_RELA,
    REA__SHT_ANDROID_RELR = 0x6fffff00
};
enum {
    REA__SHF_WRITE = 1,
    REA__SHF_ALLOC = 2,
    REA__SHF_EXECINSTR = 4,
    REA__SHF_INFO_LINK = 0x40,
    REA__SHF_GROUP = 0x200,
    REA__SHF_TLS = 0x400
};
enum { REA__SHN_LORESERVE = 0xff00, REA__SHN_ABS = 0xfff1, REA__SHN_XINDEX = 0xffff };
enum {
    REA__STT_NOTYPE,
    REA__STT_OBJECT,
    REA__STT_FUNC,
    REA__STT_SECTION,
    REA__STT_TLS = 6,
    REA__STT_GNU_IFUNC = 10
};

typedef struct rea__elf_section {
    const char *name;
    uint32_t type, link, info;
    uint64_t flags, address, offset, size;
} rea__elf_section;

typedef struct rea__elf_segment {
    uint32_t type, flags;
    uint64_t offset, address, file_size, size;
} rea__elf_segment;

typedef struct rea__elf_symbol {
    const char *name;
    uint64_t value, size;
    uint32_t section;
    uint8_t type;
    rea__binding binding;
    bool is_hidden, is_protected;
} rea__elf_symbol;

typedef struct rea__elf_symbols {
    rea__reader records, names, wide_indices;
    size_t count;
} rea__elf_symbols;

typedef struct rea__elf_relocation {
    uint64_t offset, addend;
    uint32_t type, symbol;
} rea__elf_relocation;

typedef enum rea__relocation_format {
    REA__NOT_RELOCATIONS,
    REA__FORMAT_REL,
    REA__FORMAT_RELA,
    REA__FORMAT_RELR,
    REA__FORMAT_CREL,
    REA__FORMAT_ANDROID_REL,
    REA__FORMAT_ANDROID_RELA
} rea__relocation_format;

/* Reads a table of relocations of any format, one at a time. */
typedef struct rea__elf_relocations {
    rea__elf_relocation current;
    bool has_addend; /* otherwise the addend is in the place */
    rea__relocation_format format;
    rea__reader in;
    uint64_t left;                             /* in a table that states its count */
    uint64_t group_left, group_flags, stride;  /* Android */
    uint64_t bitmap, bitmap_start, bitmap_end; /* RELR */
    unsigned shift;                            /* CREL */
} rea__elf_relocations;

typedef struct rea__elf {
    rea__loader *loader;
    size_t word; /* 4 or 8 */
    unsigned type, machine;
    uint64_t entry;
    rea__elf_section *sections;
    rea__elf_segment *segments;
    size_t section_count, segment_count;
    bool is_bare; /* no section tells where its code is */
} rea__elf;

/* Reads the headers. Returns false for a big-endian file, of which it knows only the machine. */
REA__INTERNAL bool rea__elf_open(rea__elf *elf, rea__loader *loader);

REA__INTERNAL rea__reader rea__elf_contents(const rea__elf *elf, const rea__elf_section *section);
REA__INTERNAL const rea__elf_section *rea__elf_section_of_type(const rea__elf *elf, uint32_t type);
REA__INTERNAL const rea__elf_section *rea__elf_section_named(const rea__elf *elf, const char *name);
REA__INTERNAL const rea__elf_segment *rea__elf_segment_of_type(const rea__elf *elf, uint32_t type);
/* The section .debug_info, compressed or not, or NULL. */
REA__INTERNAL const rea__elf_section *rea__elf_dwarf_section(const rea__elf *elf);

/* The small ELF file of names that .gnu_debugdata holds, or an empty reader. It may warn. */
REA__INTERNAL rea__reader rea__elf_mini_debug_file(const rea__elf *elf);
REA__INTERNAL const char *rea__elf_build_id(const rea__elf *elf);

/* Whether a section takes up addresses. */
REA__INTERNAL bool rea__elf_is_loaded(const rea__elf_section *section);
REA__INTERNAL void rea__elf_add_section(const rea__elf *elf, const rea__elf_section *section);

/* The symbols of a section, which may be NULL. */
REA__INTERNAL rea__elf_symbols rea__elf_symbols_of(const rea__elf *elf,
                                                   const rea__elf_section *section);
REA__INTERNAL rea__elf_symbol rea__elf_symbol_at(const rea__elf *elf, const rea__elf_symbols *table,
                                                 size_t index);

/* The index of the section that holds a symbol; UINT64_MAX for an absolute or a common one. */
REA__INTERNAL uint64_t rea__elf_section_of_symbol(const rea__elf *elf,
                                                  const rea__elf_symbols *table, size_t index);

/* Adds a symbol to the image if it defines a place there, or returns NULL. */
REA__INTERNAL rea__symbol *rea__elf_define(rea__loader *loader, const rea__elf_symbol *symbol);
REA__INTERNAL rea__import rea__elf_import(const rea__elf_symbol *symbol);

/* Takes "@VERSION" or "@@VERSION" off a name. Returns whether it was the former. */
REA__INTERNAL bool rea__elf_split_version(rea__loader *loader, const char **name,
                                          const char **version);

REA__INTERNAL void rea__elf_load_object(rea__elf *elf);
REA__INTERNAL void rea__elf_load_linked(rea__elf *elf);
REA__INTERNAL void rea__elf_load_dynamic(rea__elf *elf);

/* The file's bytes from `address` to the end of the segment that loads them. */
REA__INTERNAL rea__reader rea__elf_loaded_at(const rea__elf *elf, uint64_t address);

/* For a file with no sections. The last two give 0 or nothing when they find no such table. */
REA__INTERNAL void rea__elf_add_bare_segment(const rea__elf *elf, const rea__elf_segment *load);
REA__INTERNAL uint64_t rea__elf_find_eh_frame(const rea__elf *elf);
REA__INTERNAL rea__reader rea__elf_find_ifunc_relocations(const rea__elf *elf);

/* Both processors give these types the same numbers. */
enum {
    REA__R_NONE,
    REA__R_WORD,
    REA__R_PC32,
    REA__R_COPY = 5,
    REA__R_GLOB_DAT,
    REA__R_JUMP_SLOT,
    REA__R_RELATIVE
};

REA__INLINE uint32_t rea__elf_irelative(const rea__elf *elf) { return elf->word == 8 ? 37 : 42; }

REA__INTERNAL rea__relocation_format rea__elf_relocation_format(const rea__elf_section *section);
REA__INTERNAL rea__elf_relocations rea__elf_relocations_in(const rea__elf *elf, rea__reader table,
                                                           rea__relocation_format format);
REA__INTERNAL bool rea__elf_unpack_relocation(const rea__elf *elf, rea__elf_relocations *table);

/* Marks the image as doubtful, since the relocation could change any code or make any pointer. */
REA__INTERNAL void rea__elf_unknown_relocation(const rea__elf *elf, uint32_t type);

REA__HOT void rea__elf_split_info(rea__elf_relocation *relocation, uint64_t info, size_t word) {
    relocation->type = word == 8 ? (uint32_t)info : (uint8_t)info;
    relocation->symbol = word == 8 ? (uint32_t)(info >> 32) : (uint32_t)info >> 8;
}

/* Reads the next relocation into table->current. Returns false at the end. */
REA__HOT bool rea__elf_next_relocation(const rea__elf *elf, rea__elf_relocations *table) {
    if (table->format > REA__FORMAT_RELA) return rea__elf_unpack_relocation(elf, table);
    rea__elf_relocation *relocation = &table->current;
    bool has_addend = table->has_addend;
    size_t word = elf->word;
    const uint8_t *record = rea__take(&table->in, word * (has_addend ? 3 : 2));
    if (!record) return false;
    relocation->offset = rea__load(record, word);
    rea__elf_split_info(relocation, rea__load(record + word, word), word);
    relocation->addend =
        has_addend ? (uint64_t)rea__signed(rea__load(record + 2 * word, word), word) : 0;
    return true;
}

#endif
