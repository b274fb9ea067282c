/* What the readers of all formats share. A reader adds segments and seals them, adds symbols and
 * imports, applies relocations, reads unwind tables, and leaves the sorting to rea__finish_image.
 *
 * Every buffer of file bytes is followed by a NUL, so a name that points into one always ends. */
#ifndef REA__LOADER_H
#define REA__LOADER_H

#include "base/map.h"
#include "image/file.h"

#define REA__STEPS_PER_BYTE 32
#define REA__MAX_IMPORTS ((size_t)1 << 22)

/* Added to an import's address for a place inside it, which must not pass for the next import. */
#define REA__INSIDE_IMPORT (REA__IMPORT_STRIDE / 2)

#define REA__GCC_BYTECODE                                                                          \
    "holds only GCC's LTO bytecode; build it without -flto, or with -ffat-lto-objects"
#define REA__PACKED_WITH_UPX "packed with UPX; unpack it with upx -d"

typedef REA__ARRAY(rea__range) rea__ranges;

typedef struct rea__loader {
    rea__job *job;
    rea__arena *keep, *scratch;
    rea__image *image;
    rea__reader file;
    bool is_on_disk; /* other files can lie beside it */
    bool is_member;
    bool has_go_note;
    /* Steps that are left. Records may overlap in a file, so each loop that could visit bytes again
     * pays from here, which keeps time and memory in step with the file's size. */
    uint64_t budget;
    rea__range code;          /* spans all code segments */
    rea__range text;          /* the largest of them */
    const rea__segment *last; /* the segment of the last lookup */
    rea__ranges variables;    /* holes in the constants: what the loader or start-up code sets */
    /* Work that is left to rea__finish_image, which can do it on several threads. */
    uint64_t eh_frame;       /* or 0 */
    bool has_detours;        /* as a kernel has */
    bool scans_for_pointers; /* aligned words of data may be pointers, with no relocation */
    bool has_data_in_code;   /* a linker script has merged the program's tables into its code */
} rea__loader;

/* ---- build.c and finish.c ---- */

REA__INTERNAL void rea__start_image(rea__loader *loader, rea__job *job, rea__reader file,
                                    const char *name);
REA__INTERNAL void rea__finish_image(rea__loader *loader);

REA__INTERNAL REA__NORETURN void rea__malformed(rea__loader *loader, const char *what);
REA__INTERNAL REA__NORETURN void rea__over_budget(rea__loader *loader);
REA__INTERNAL void rea__warn(rea__job *job, rea__image *image, const char *warning);

/* Marks all of an image as doubtful and incomplete, and warns of the first cause. */
REA__INTERNAL void rea__doubt_image(rea__job *job, rea__image *image, const char *cause);

/* Marks the code of `size` bytes at `start` as doubtful. `cause` is not copied. */
REA__INTERNAL void rea__doubt_code(rea__loader *loader, uint64_t start, uint64_t size,
                                   const char *cause);

REA__INLINE void rea__spend(rea__loader *loader, uint64_t steps) {
    if (steps > loader->budget) rea__over_budget(loader);
    loader->budget -= steps;
}

/* A part of the file, or the failure that the file is cut off before the end of `what`. */
REA__INTERNAL rea__reader rea__part(rea__loader *loader, uint64_t offset, uint64_t size,
                                    const char *what);

/* Returns the new segment, which stays in place until the next is added. */
REA__INTERNAL rea__segment *rea__add_segment(rea__loader *loader, const char *name, uint64_t start,
                                             uint64_t size, rea__reader bytes);

/* Sorts the segments, makes the read-only ones constant and chooses the imports' addresses. */
REA__INTERNAL void rea__seal_segments(rea__loader *loader);

REA__INTERNAL const rea__segment *rea__segment_named(const rea__image *image, const char *name);
REA__INTERNAL void rea__add_constant(rea__loader *loader, uint64_t start, uint64_t size);
REA__INTERNAL void rea__add_variable(rea__loader *loader, uint64_t start, uint64_t size);

/* Returns the new symbol, which stays in place until the next is added. */
REA__INTERNAL rea__symbol *rea__add_symbol(rea__loader *loader, const char *name, uint64_t address,
                                           rea__symbol_kind kind, rea__binding binding);

/* An import with no definition, version or library. */
REA__INLINE rea__import rea__import_named(const char *name) {
    rea__import import;
    REA__ZERO(import);
    import.name = name;
    import.ordinal = import.module = REA_NONE;
    import.pops = -1;
    return import;
}

/* Returns the address that stands for it. */
REA__INTERNAL uint64_t rea__add_import(rea__loader *loader, const rea__import *import);

/* Notes a sure function start, if `address` is in code. */
REA__INTERNAL void rea__add_start(rea__loader *loader, uint64_t address);

/* The `width` bytes at `address`, to be changed, or NULL when the file does not hold them. */
REA__INTERNAL uint8_t *rea__place(rea__loader *loader, uint64_t address, size_t width);
REA__INTERNAL uint64_t rea__peek(rea__loader *loader, uint64_t address, size_t width);
REA__INTERNAL void rea__poke(rea__loader *loader, uint64_t address, size_t width, uint64_t value);

/* Stores a pointer, and lists it if it leads to code or to an import. */
REA__INTERNAL void rea__poke_pointer(rea__loader *loader, uint64_t address, uint64_t value);

REA__INTERNAL const char *rea__hex_text(rea__arena *arena, const uint8_t *bytes, size_t size);

REA__INLINE bool rea__is_code(const rea__loader *loader, uint64_t address) {
    if (address - loader->text.start < loader->text.end - loader->text.start) return true;
    return address >= loader->code.start && address < loader->code.end &&
           rea__is_in_code_segment(loader->image, address);
}

REA__INLINE bool rea__may_hold_pointers(const rea__loader *loader, const rea__segment *segment) {
    return segment->is_code ? loader->has_data_in_code && !segment->is_stubs
                            : !segment->is_metadata;
}

/* An address as the image's processor would hold it. */
REA__INLINE uint64_t rea__wrap_address(const rea__image *image, uint64_t address) {
    return image->pointer_size == 4 ? (uint32_t)address : address;
}

/* The number at `offset` of a record, or 0 past its end. */
REA__HOT uint64_t rea__field(const rea__reader *record, uint64_t offset, size_t width) {
    bool fits = offset <= record->size && width <= record->size - offset;
    return fits ? rea__load(record->bytes + offset, width) : 0;
}

REA__HOT void rea__store_number(uint8_t *bytes, size_t width, uint64_t value) {
#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
    if (width == 4 || width == 8) {
        width == 4 ? memcpy(bytes, &value, 4) : memcpy(bytes, &value, 8);
        return;
    }
#endif
    for (size_t i = 0; i < width; i++) bytes[i] = (uint8_t)(value >> 8 * i);
}

/* What follows `offset`; empty and failed when that is past the end. */
REA__INLINE rea__reader rea__rest(const rea__reader *reader, uint64_t offset) {
    return rea__slice(reader, offset, offset <= reader->size ? reader->size - offset : 0);
}

/* The name at `offset` of a string table, or "". */
REA__INLINE const char *rea__text_at(const rea__reader *table, uint64_t offset) {
    return offset < table->size ? (const char *)table->bytes + offset : "";
}

/* Cuts a table after its last NUL, so that no name runs on into what follows. */
REA__INLINE rea__reader rea__string_table(rea__reader table) {
    while (table.size && table.bytes[table.size - 1]) table.size--;
    return table;
}

REA__INLINE bool rea__has_prefix(const char *text, const char *prefix) {
    return !strncmp(text, prefix, strlen(prefix));
}

/* Whether `size` bytes occur anywhere in a reader. */
REA__INTERNAL bool rea__holds_bytes(rea__reader in, const char *bytes, size_t size);

#define REA__HAS_MAGIC(reader, magic)                                                              \
    ((reader).size >= sizeof(magic) - 1 && !memcmp((reader).bytes, magic, sizeof(magic) - 1))

/* ---- files that name an image's functions ---- */

/* Adds the symbols of loader->file, which is the side file meanwhile, or fails. */
typedef void rea__side_reader(rea__loader *loader, void *context);

/* Both return whether the file's names were added. The first warns of a file that is there but of
 * no use; the second leaves the cause in the job's error. */
REA__INTERNAL bool rea__read_side_file(rea__loader *loader, const char *path,
                                       rea__side_reader *read, void *context);
REA__INTERNAL bool rea__read_named_side_file(rea__loader *loader, const char *path,
                                             rea__side_reader *read, void *context);
REA__INTERNAL REA__NORETURN void rea__other_build(rea__loader *loader);

REA__INLINE bool rea__wants_side_files(const rea__loader *loader) {
    return loader->is_on_disk && loader->image->bits && !loader->job->options.no_side_files;
}

/* Notes that the image's own file holds DWARF, or else the side file that is being read. */
REA__INTERNAL rea__debug_source *rea__note_dwarf(rea__loader *loader, bool is_side_file);

REA__INLINE bool rea__names_dwarf(const char *section) {
    return !strcmp(section, ".debug_info") || !strcmp(section, ".zdebug_info");
}

/* `link` is a .gnu_debuglink section. The check fails unless loader->file is the file it means. */
REA__INTERNAL bool rea__follow_debug_link(rea__loader *loader, rea__reader link,
                                          rea__side_reader *read, void *context);
REA__INTERNAL void rea__check_debug_link(rea__loader *loader, rea__reader link);

typedef struct rea__name_sources {
    bool has_names;
    uint32_t timestamp;                /* of a PE file, or 0 */
    rea__side_reader *read_debug_file; /* for a PDB or debug file that is given as the map */
    void *context;
} rea__name_sources;

/* Reads the map that the options name or, for want of other names, one beside the image. */
REA__INTERNAL void rea__find_linker_map(rea__loader *loader, rea__name_sources sources);

/* Where the debug file of a build id, given in hex, is installed. */
REA__INLINE const char *rea__path_of_build(rea__arena *arena, const char *root, const char *id) {
    return rea__format(arena, "%s/usr/lib/debug/.build-id/%.2s/%s.debug", root, id, id + 2);
}

/* The options' root with no slash at its end, or "". */
REA__INTERNAL const char *rea__root_of(rea__job *job);

/* ---- the formats ---- */

/* Reads a file of any format but an archive, and finishes its image. */
REA__INTERNAL void rea__load_by_format(rea__loader *loader);

REA__INTERNAL bool rea__is_archive(rea__reader file);
REA__INTERNAL bool rea__is_coff_object(rea__reader file);
REA__INTERNAL void rea__load_archive(rea__loader *loader, rea__images *images);
REA__INTERNAL void rea__load_elf(rea__loader *loader);
REA__INTERNAL void rea__load_coff_object(rea__loader *loader);
REA__INTERNAL void rea__load_pe(rea__loader *loader);

/* Each does nothing in a file that has no such table. */
REA__INTERNAL void rea__read_kernel_exports(rea__loader *loader);
REA__INTERNAL void rea__read_kernel_detours(rea__loader *loader);
REA__INTERNAL void rea__doubt_kernel_patches(rea__loader *loader);
REA__INTERNAL void rea__read_kallsyms(rea__loader *loader);
REA__INTERNAL void rea__read_go_table(rea__loader *loader, bool adds_names);

/* Says what a file of no known format is. */
REA__INTERNAL const char *rea__describe_foreign(rea__reader file);

/* Reads the entries of an .eh_frame that starts at `address`, with their landing pads. */
REA__INTERNAL void rea__read_eh_frame(rea__loader *loader, uint64_t address);
REA__INTERNAL uint64_t rea__eh_frame_of_header(const rea__image *image, uint64_t header);

/* Reads the landing pads of the code in [start, end) from GCC's exception table at `lsda`. */
REA__INTERNAL void rea__read_lsda(rea__loader *loader, uint64_t start, uint64_t end, uint64_t lsda);

typedef void rea__row_reader(rea__arena *arena, const rea__image *image,
                             const rea__unwind_range *range, rea__unwind_rows *rows);
REA__INTERNAL rea__row_reader rea__dwarf_rows, rea__windows_rows, rea__go_rows;

/* Appends a row, or extends the last when it says the same. */
REA__INTERNAL void rea__add_row(rea__arena *arena, rea__unwind_rows *rows, uint64_t start,
                                uint64_t end, int base, int64_t offset);

#endif
