/* The records that COFF objects and PE images share, as Microsoft's PE format describes them. */
#ifndef REA__COFF_H
#define REA__COFF_H

#include "image/loader.h"

enum { REA__MACHINE_I386 = 0x14c, REA__MACHINE_AMD64 = 0x8664 };
enum { REA__CLASS_EXTERNAL = 2, REA__CLASS_STATIC = 3, REA__CLASS_WEAK_EXTERNAL = 105 };

#define REA__SCN_CODE 0x20u
#define REA__SCN_NOT_LINKED 0xa00u
#define REA__SCN_COMDAT 0x1000u
#define REA__SCN_MANY_RELOCATIONS 0x1000000u
#define REA__SCN_EXECUTE 0x20000000u
#define REA__SCN_WRITE 0x80000000u

typedef struct rea__coff_section {
    const char *name;
    uint64_t address; /* relative in the file; a reader makes it whole, or 0 if it is not loaded */
    uint32_t size, file_size, offset, relocations, relocation_count, flags;
    bool is_replaceable; /* a COMDAT of which the linker keeps any one copy */
} rea__coff_section;

typedef struct rea__coff_symbol {
    const char *name;
    uint32_t value;
    const rea__coff_section *section; /* or NULL */
    bool is_undefined, is_function;
    uint8_t storage_class, extra_count;
    rea__reader extra; /* its auxiliary records */
} rea__coff_symbol;

typedef struct rea__coff {
    rea__loader *loader;
    unsigned machine, flags;
    uint32_t timestamp;
    rea__reader optional_header, symbols, names;
    size_t symbol_size, symbol_count, section_count;
    rea__coff_section *sections;
} rea__coff;

/* Reads the file header at `offset`, and the sections. */
REA__INTERNAL void rea__coff_open(rea__coff *coff, rea__loader *loader, uint64_t offset);
REA__INTERNAL rea__coff_symbol rea__coff_symbol_at(const rea__coff *coff, size_t index);
REA__INTERNAL rea__reader rea__coff_contents(const rea__coff *coff,
                                             const rea__coff_section *section);
REA__INTERNAL void rea__coff_add_section(const rea__coff *coff, const rea__coff_section *section);
REA__INTERNAL bool rea__coff_has_dwarf(const rea__coff *coff);

/* The relocations of an object's section. Each is an offset and a symbol of 4 bytes, and a type of
 * 2. */
REA__INTERNAL rea__reader rea__coff_relocations(const rea__coff *coff,
                                                const rea__coff_section *section);

/* Sets the image's processor. Returns false, with the cause set, for one that is not x86. */
REA__INTERNAL bool rea__coff_set_machine(rea__loader *loader, unsigned machine);

/* Whether a name is the assembler's own, and no part of the program. */
REA__INTERNAL bool rea__is_coff_label(const char *name);

/* An import of a linker's symbol. On i386 that has a prefix and a suffix which tell the calling
 * convention; they are taken off, as they are in exports, PDBs and on x86-64. */
REA__INTERNAL rea__import rea__undecorate(rea__loader *loader, const char *symbol);

/* The same for a name in an export or import table, which is decorated only if it has a suffix. */
REA__INTERNAL rea__import rea__undecorate_export(rea__loader *loader, const char *name);

/* Names an address of an image by a linker's symbol, from a symbol table, a PDB or a map. */
REA__INTERNAL void rea__add_linked_name(rea__loader *loader, const char *symbol, uint64_t address,
                                        bool is_function, rea__binding binding);

/* Reads a table of x86-64 unwind entries. */
REA__INTERNAL void rea__read_pdata(rea__loader *loader, uint64_t address, uint64_t size);

/* Adds the names of a PDB if it is the one for `identity`, a GUID and an age. Else it fails. */
REA__INTERNAL void rea__read_pdb(rea__loader *loader, const rea__coff *coff,
                                 const uint8_t *identity);

/* ---- import libraries ---- */

/* A member that only describes imports. GNU's lead to their DLL's name through two others. */
typedef struct rea__import_member {
    unsigned machine;
    rea__forward entry;         /* its name is NULL when it has none */
    const char *defines, *uses; /* the symbols that link such members, or NULL */
} rea__import_member;

/* Returns whether the loader's file is such a member. */
REA__INTERNAL bool rea__read_import_member(rea__loader *loader, rea__import_member *member);

/* Makes the loader's image the one module that stands for them all. */
REA__INTERNAL void rea__load_import_members(rea__loader *loader,
                                            const rea__import_member *const *members, size_t count);

#endif
