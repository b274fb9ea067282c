/* One module as the loader would leave it in memory, with no trace of its file format.
 *
 * Relocations are already applied to rea's own copy of the bytes. An object's sections get distinct
 * addresses. Each import gets an address outside every segment, and each slot, pointer or
 * displacement that refers to the import holds that address. So later layers just read memory. */
#ifndef REA__IMAGE_H
#define REA__IMAGE_H

#include "base/array.h"
#include "base/map.h"
#include "base/reader.h"

typedef struct rea__range {
    uint64_t start, end;
} rea__range;

/* A section where the file has them, else a segment. Sorted, disjoint and never empty. */
typedef struct rea__segment {
    uint64_t start, end;
    const uint8_t *bytes;
    size_t size; /* of `bytes`; the rest is zero-filled */
    const char *name;
    bool is_code;
    bool is_stubs; /* a PLT, as far as the file tells */
    bool is_writable;
    bool is_metadata; /* tables for the loader or the unwinder, not the program's own data */
} rea__segment;

typedef enum rea__symbol_kind {
    REA__SYMBOL_FUNCTION,
    REA__SYMBOL_IFUNC, /* the address is that of its resolver */
    REA__SYMBOL_DATA,
    REA__SYMBOL_LABEL /* has no type, as in assembly */
} rea__symbol_kind;

typedef enum rea__binding { REA__LOCAL, REA__WEAK, REA__GLOBAL } rea__binding;

/* A definition. Sorted by address; among aliases the best name to show comes first. */
typedef struct rea__symbol {
    uint64_t address;
    uint64_t size; /* 0 when the file does not say */
    const char *name;
    const char *version;   /* or NULL */
    uint8_t kind;          /* rea__symbol_kind */
    uint8_t binding;       /* rea__binding; COMDAT and common count as weak */
    bool is_exported;      /* other modules can bind to it */
    bool is_hidden;        /* only objects can, and no library */
    bool is_old_version;   /* name@VERSION, and not the default name@@VERSION */
    bool is_first_version; /* the library's oldest, which an unversioned reference gets */
    bool is_copy;          /* a copy relocation fills it from a library's definition */
} rea__symbol;

/* For a loop over symbols that reads their names, which are not in the order of their addresses. */
REA__HOT void rea__prefetch_name(const rea__symbol *symbols, size_t count, size_t index) {
    if (index + 16 < count) rea__prefetch_text(symbols[index + 16].name);
}

/* A reference that the linker or the loader resolves: an undefined symbol, a function of this
 * module that another may interpose or replace, or an IFUNC slot, which has no name. */
typedef struct rea__import {
    const char *name;    /* bare; "" for an IFUNC slot */
    const char *version; /* or NULL */
    const char *library; /* the DLL that it must come from, or NULL */
    uint32_t ordinal;    /* or REA_NONE */
    int32_t pops;        /* bytes of arguments that its decorated name says it removes, or -1 */
    bool is_weak;
    bool is_own;  /* the module has a definition itself, whatever linking chooses */
    bool is_data; /* the file says that it is no function */
    bool is_lazy; /* the dynamic loader binds it at the first call, on the caller's stack */
    /* A program's PLT entry stands for its address, so other modules call through that too. */
    bool is_canonical;
    /* Its definition. The loader fills in the module's own, with `module` REA__THIS_MODULE, or sets
     * `module` to REA_NONE; linking may then point it elsewhere. */
    bool is_ifunc; /* `address` is that of a resolver */
    rea_id module;
    uint64_t address;
    uint64_t delay_thunk; /* the code that loads its DLL at the first call, or 0 */
} rea__import;

#define REA__THIS_MODULE (REA_NONE - 1)
#define REA__IMPORT_STRIDE 16

typedef enum rea__unwind_format {
    REA__UNWIND_DWARF,
    REA__UNWIND_WINDOWS,
    REA__UNWIND_GO
} rea__unwind_format;

/* The code that one unwind entry covers. Sorted by start. */
typedef struct rea__unwind_range {
    uint64_t start, end;
    uint64_t record; /* where the format's reader finds the entry again */
    uint64_t parent; /* the start of the function that the table says it is part of, or 0 */
    /* Its first row is not that of a fresh call: a cold part, a chained entry, a signal frame. */
    bool is_mid_frame;
    uint8_t format; /* rea__unwind_format */
    /* A handler may go on anywhere in it, as after a catch of MSVC's, so it may always return. */
    bool may_resume;
    /* Its handler may call filters, catch blocks or clean-ups that are functions of their own. */
    bool has_funclets;
} rea__unwind_range;

/* An exception in [start, end) continues at `pad`. Sorted by start. In Linux's code, so do a fault,
 * a warning and a static key, each at the one instruction at `start`. */
typedef struct rea__landing {
    uint64_t start, end, pad;
    uint32_t argument_bytes; /* pushed arguments that the unwinder removes first */
} rea__landing;

/* What the unwind table says of [start, end): the stack pointer before the call is `offset` above
 * register `base`, in x86's numbering (4 is rsp, 5 rbp), or -1 for any other rule. */
typedef struct rea__unwind_row {
    uint64_t start, end;
    int64_t offset;
    int base;
} rea__unwind_row;
typedef REA__ARRAY(rea__unwind_row) rea__unwind_rows;

/* An export that another DLL supplies, or an import library's entry: `name` means `target`. */
typedef struct rea__forward {
    const char *name;   /* "" when it has only an ordinal */
    uint32_t ordinal;   /* its own, or REA_NONE */
    rea__import target; /* with no library: another symbol of the same program */
} rea__forward;

/* What a DLL exports under a number. */
typedef struct rea__ordinal {
    uint64_t ordinal, address;
} rea__ordinal;

typedef REA__ARRAY(const char *) rea__texts;

/* Code that may not run as rea reads it. Sorted by start. */
typedef struct rea__doubtful_code {
    uint64_t start, end;
    const char *cause;
} rea__doubtful_code;

/* A pointer to the module's own exported data, which an earlier module's definition replaces. */
typedef struct rea__data_reference {
    uint64_t place; /* 0 when it is part of an instruction */
    const char *name, *version;
} rea__data_reference;

/* How a module finds its libraries, and binds to them. */
typedef struct rea__linkage {
    const char *interpreter;     /* or NULL */
    rea__texts needed;           /* libraries, in the loader's order */
    const char *rpath, *runpath; /* as the file spells them, or NULL */
    rea__texts filtees;          /* libraries whose definitions come before its own */
    rea__texts optional_filtees; /* the same, but they need not exist */
    REA__ARRAY(rea__data_reference) data_references;
    REA__ARRAY(rea__forward) forwards;
    REA__ARRAY(rea__ordinal) ordinals; /* sorted */
    uint32_t order;                    /* its place in the loader's search for a symbol */
    bool is_needed;                    /* the search for libraries found it; nobody named it */
    bool lacks_library;                /* the search did not find one that it needs */
    bool is_musl; /* musl loads it: it binds at once, and ignores versions and filters */
} rea__linkage;

/* Where a module's DWARF lies. Loading only finds it; the debug layer reads it on demand. */
typedef struct rea__debug_source {
    const char *path;                 /* of the file that holds it, or NULL */
    uint64_t stamp;                   /* that file's rea__file_stamp when the module was loaded */
    bool is_in_memory;                /* the image's own `file` holds it */
    const char *root;                 /* that stands for / in the search for further files, or "" */
    rea__addresses section_addresses; /* of an object: what rea gave each section, by index */
} rea__debug_source;

typedef struct rea__image {
    const char *name;   /* what results show: "a.out", "libz.a(crc32.o)" */
    const char *path;   /* of the file, or of the archive that holds it */
    const char *member; /* its name in that archive, or NULL */
    const char *format; /* "elf", "pe", "coff", "imports", "archive", "code" or "unknown" */
    /* All its bytes, perhaps relocated. Debug sections may have been cut out. */
    const uint8_t *file;
    size_t file_size;
    unsigned bits;           /* 32 or 64; 0 when this is not x86 code */
    const char *not_x86;     /* then what it is, as the cause in a message */
    unsigned pointer_size;   /* 4 or 8, also for another processor; 0 when not known */
    bool is_executable;      /* a program, not a library or an object */
    bool is_incomplete;      /* it holds code that could not be read; a warning says why */
    bool is_windows;         /* Microsoft's calling conventions apply */
    bool is_object;          /* not linked yet; its addresses are rea's own */
    bool is_fixed;           /* its code holds absolute addresses: any number may be a pointer */
    bool is_go;              /* built by Go's toolchain */
    uint64_t base;           /* its lowest address as loaded: PE's image base */
    uint64_t got;            /* what i386 PIC code keeps in ebx, or 0 */
    uint64_t entry;          /* where the process or DLL starts, or 0 */
    uint64_t import_address; /* of import 0; the rest follow at REA__IMPORT_STRIDE */

    REA__ARRAY(rea__segment) segments;
    /* Memory that the program cannot change: read-only data and code, RELRO, the GOT, the IAT.
     * Sorted and disjoint. */
    REA__ARRAY(rea__range) constants;
    REA__ARRAY(rea__symbol) symbols;
    REA__ARRAY(rea__import) imports;
    REA__ARRAY(rea__unwind_range) unwind; /* empty under no_unwind */
    REA__ARRAY(rea__landing) landings;    /* the same */
    rea__addresses starts; /* other sure function starts: initializers, TLS callbacks, Go's table */
    rea__addresses personalities; /* the routines that DWARF's unwind tables name */
    /* Places outside code that hold the address of code or of an import, sorted. They come from
     * relocations or, in a fixed image, from a scan of aligned words. No PLT slot is among them. */
    rea__addresses pointers;

    const char *soname;   /* the name that others need it by, or NULL */
    const char *build_id; /* in hex: GNU's, or a PDB's GUID and age; or NULL */
    rea__linkage linkage;
    const rea__debug_source *debug; /* or NULL */
    const char *doubt; /* why none of its code is sure to run as rea reads it, or NULL */
    REA__ARRAY(rea__doubtful_code) doubts;
    rea__texts warnings; /* each a cause, without the module's name */
} rea__image;

typedef REA__ARRAY(rea__image *) rea__images;

/* Each appends the modules that it finds, several for an archive, in job->keep, or fails the job.
 * A file that is not x86 code loads with `bits` 0, since its lexers can still be read. */
REA__INTERNAL void rea__load_file(rea__job *job, const char *path, rea__images *images);
REA__INTERNAL void rea__load_memory(rea__job *job, const void *bytes, size_t size, const char *name,
                                    rea__images *images);
REA__INTERNAL void rea__load_code(rea__job *job, const void *bytes, size_t size, uint64_t address,
                                  unsigned bits, rea__images *images);
REA__INTERNAL void rea__load_raw(rea__job *job, const void *bytes, size_t size, const char *name,
                                 const rea_raw_layout *layout, rea__images *images);

/* Files that were loaded ahead, on several threads. Zeroed, there are none. */
typedef struct rea__preloads {
    rea__names paths;
    struct rea__preloaded_file *files; /* by path */
} rea__preloads;

/* The paths must outlive the result, which is in job->scratch. */
REA__INTERNAL rea__preloads rea__preload_files(rea__job *job, const char *const *paths,
                                               size_t count);

/* rea__load_file, for a file that may be among them. */
REA__INTERNAL void rea__load_preloaded(rea__job *job, const rea__preloads *preloads,
                                       const char *path, rea__images *images);

/* The files that a program was read from. */
typedef struct rea__inputs {
    rea__texts paths;
    struct rea__mapping *mappings;
    struct rea__names_file *names; /* or NULL */
} rea__inputs;

/* Ends the loading of a program's files, and appends the libraries that they need if the options
 * ask for them. Once the job has succeeded, the caller must close the result. */
REA__INTERNAL rea__inputs *rea__finish_loading(rea__job *job, rea__images *images);
REA__INTERNAL void rea__close_inputs(rea__inputs *inputs);

/* Appends the rows of one unwind entry, in address order. Windows' do not describe epilogues. */
REA__INTERNAL void rea__unwind_rows_of(rea__arena *arena, const rea__image *image,
                                       const rea__unwind_range *range, rea__unwind_rows *rows);

/* The element that holds `address`, or NULL, among sorted ones that begin as a rea__range does. */
REA__INLINE const void *rea__range_at(const void *items, size_t count, size_t size,
                                      uint64_t address) {
    size_t rank = rea__rank(items, count, size, address);
    if (!rank) return NULL;
    const uint8_t *item = (const uint8_t *)items + (rank - 1) * size;
    return address < rea__key_at(item, 1, sizeof(uint64_t)) ? item : NULL;
}
#define REA__RANGE_AT(type, array, address)                                                        \
    ((const type *)rea__range_at((array).items, (array).count, sizeof(type), address))

REA__INLINE const rea__segment *rea__segment_at(const rea__image *image, uint64_t address) {
    return REA__RANGE_AT(rea__segment, image->segments, address);
}

REA__INTERNAL bool rea__is_in_code_segment(const rea__image *image, uint64_t address);

/* Why the code in `range` may not run as rea reads it, or NULL. */
REA__INLINE const char *rea__doubt_about(const rea__image *image, rea__range range) {
    const rea__doubtful_code *doubts = image->doubts.items;
    size_t rank = rea__rank_below(doubts, image->doubts.count, sizeof *doubts, range.end);
    return rank && doubts[rank - 1].end > range.start ? doubts[rank - 1].cause : image->doubt;
}

/* The address that results show: for an object, the offset in the section at `address`. */
REA__INTERNAL uint64_t rea__shown_address(const rea__image *image, uint64_t address);

/* The bytes from `address` to the end of its segment; empty when there are none. */
REA__INTERNAL rea__reader rea__reader_at(const rea__image *image, uint64_t address);

REA__INLINE uint64_t rea__import_address(const rea__image *image, size_t index) {
    return image->import_address + (uint64_t)index * REA__IMPORT_STRIDE;
}

/* The index of the import that `address` stands for, or REA_NONE. */
REA__INLINE rea_id rea__import_at(const rea__image *image, uint64_t address) {
    uint64_t offset = address - image->import_address;
    bool exact = offset % REA__IMPORT_STRIDE == 0;
    return exact && offset / REA__IMPORT_STRIDE < image->imports.count
               ? (rea_id)(offset / REA__IMPORT_STRIDE)
               : REA_NONE;
}

#endif
