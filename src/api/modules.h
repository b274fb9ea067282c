/* What the files hold, before any analysis: modules, segments, symbols, imports and bytes.
 *
 * All of it is there as soon as the program is open, lives until it is closed, and may be read from
 * many threads at once. Addresses are the file's own virtual addresses. An unlinked object has
 * none, so rea gives each of its sections one; rea_shown_address turns those back into offsets. */
#ifndef REA_API_MODULES_H
#define REA_API_MODULES_H

#include "api/core.h"

/* A file, or a member of an archive. */
typedef struct rea_module {
    rea_id id;            /* its index in rea_modules */
    const char *name;     /* as results show it: "a.out", "libz.a(crc32.o)" */
    const char *path;     /* of the file, or of the archive that holds it */
    const char *member;   /* its name in that archive, or NULL */
    const char *format;   /* "elf", "pe", "coff", "imports", "archive", "code" or "unknown" */
    const char *not_x86;  /* why it has no code to analyse, or NULL */
    const char *soname;   /* the name that other modules need it by, or NULL */
    const char *build_id; /* in hex: GNU's, or the GUID and age of its PDB; or NULL */
    unsigned bits;        /* 32 or 64; 0 with `not_x86` */
    bool is_object;       /* not linked yet */
    bool is_executable;
    bool is_needed;             /* the search for libraries found it */
    bool is_incomplete;         /* it holds code that rea could not read; a warning says why */
    bool has_debug_information; /* DWARF was found for it, which may yet prove damaged */
    uint64_t base;              /* its lowest address when loaded */
    uint64_t entry;             /* where the process or DLL starts, or 0 */
    const char *const *needed;  /* the libraries that it asks for */
    /* What went wrong without stopping the load, such as a missing library or a PDB of another
     * build. Each is one line that does not repeat the module's name. */
    const char *const *warnings;
    size_t needed_count, warning_count, segment_count, symbol_count, import_count;
} rea_module;

/* A section, or a segment of a file that has no sections. */
typedef struct rea_segment {
    const char *name;
    uint64_t address;
    uint64_t size;        /* bytes in memory */
    const uint8_t *bytes; /* with relocations applied */
    size_t byte_count;    /* the rest of `size` is zeros */
    bool is_code, is_writable;
} rea_segment;

typedef enum rea_symbol_kind {
    REA_SYMBOL_FUNCTION,
    REA_SYMBOL_IFUNC, /* its address is that of the resolver */
    REA_SYMBOL_DATA,
    REA_SYMBOL_LABEL /* the file gives it no type */
} rea_symbol_kind;

typedef enum rea_binding { REA_BINDING_LOCAL, REA_BINDING_WEAK, REA_BINDING_GLOBAL } rea_binding;

typedef struct rea_symbol {
    const char *name;
    const char *version; /* or NULL */
    uint64_t address;
    uint64_t size; /* in bytes; 0 when the file does not say */
    rea_symbol_kind kind;
    rea_binding binding; /* COMDAT counts as weak */
    bool is_exported;    /* other modules can bind to it */
} rea_symbol;

/* A reference that the linker or the loader resolves. The module may define the name itself. */
typedef struct rea_import {
    const char *name;    /* "" for the slot of an unnamed IFUNC */
    const char *version; /* or NULL */
    const char *library; /* the DLL that it must come from, or NULL */
    uint32_t ordinal;    /* or REA_NONE */
    uint64_t address;    /* outside every segment; what the slots that refer to it hold */
    bool is_weak;
    bool is_own; /* the module has a definition, which another may replace */
} rea_import;

/* Every module, in link order; needed libraries come last, in the loader's order. */
REA_API const rea_module *rea_modules(const rea_program *program, size_t *count);

/* The path of every file that opening read: also debug files, PDBs, maps, and the members of thin
 * archives. */
REA_API const char *const *rea_input_files(const rea_program *program, size_t *count);

/* Each fills in element `index` of a module, and returns false when there is none. Segments and
 * symbols are sorted by address; of several names for one address, the best known comes first. */
REA_API bool rea_module_segment(const rea_program *program, rea_id module, size_t index,
                                rea_segment *segment);
REA_API bool rea_module_symbol(const rea_program *program, rea_id module, size_t index,
                               rea_symbol *symbol);
REA_API bool rea_module_import(const rea_program *program, rea_id module, size_t index,
                               rea_import *import);

/* The index of the segment that holds `address`, or REA_NONE. */
REA_API rea_id rea_segment_at(const rea_program *program, rea_id module, uint64_t address);

/* The index of the last symbol at or before `address` in the same segment, or REA_NONE. */
REA_API rea_id rea_symbol_before(const rea_program *program, rea_id module, uint64_t address);

/* Copies up to `size` bytes of a module's memory, as the loader would leave it, to `out`. Returns
 * how many there were before the first address that is in no segment. */
REA_API size_t rea_read(const rea_program *program, rea_id module, uint64_t address, void *out,
                        size_t size);

/* The address that reports show: for an object, the offset in its section. */
REA_API uint64_t rea_shown_address(const rea_program *program, rea_id module, uint64_t address);

#endif
