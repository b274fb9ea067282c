/* What the readers of all formats share. A reader adds segments and seals them, adds symbols and
 * imports, applies relocations, reads unwind tables, and leaves the sorting to rea__finish_image.
 *
 * Every buffer of file bytes is followed by a NUL, so a name that points into one always ends. */
#ifndef REA__LOADER_H
#define REA__LOADER_H

#include "base/map.h"
#include "image/image.h"

#define REA__MAX_FILE_SIZE ((uint64_t)4 << 30)
#define REA__MAX_IMPORTS ((size_t)1 << 22)

typedef REA__ARRAY(rea__range) rea__ranges;

typedef struct rea__loader {
    rea__job *job;
    rea__arena *keep, *scratch;
    rea__image *image;
    rea__reader file;
    bool is_on_disk; /* other files can lie beside it */
    /* Steps that are left. Records may overlap in a file, so each loop that could visit bytes again
     * pays from here, which keeps time and memory in step with the file's size. */
    uint64_t budget;
    rea__range code;          /* spans all code segments */
    const rea__segment *last; /* the segment of the last lookup */
    rea__ranges variables;    /* holes in the constants: what the loader or start-up code sets */
} rea__loader;

/* ---- file.c ---- */

/* The bytes of a file or pipe. They are `arena`'s, and may be changed. */
REA__INTERNAL rea__reader rea__read_file(rea__job *job, rea__arena *arena, const char *path);

/* ---- build.c ---- */

REA__INTERNAL void rea__start_image(rea__loader *loader, rea__job *job, rea__reader file,
                                    const char *name);
REA__INTERNAL void rea__finish_image(rea__loader *loader);

REA__INTERNAL REA__NORETURN void rea__malformed(rea__loader *loader, const char *what);
REA__INTERNAL REA__NORETURN void rea__over_budget(rea__loader *loader);
REA__INTERNAL void rea__warn(rea__job *job, rea__image *image, const char *warning);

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

/* Return the new element, which stays in place until the next is added. */
REA__INTERNAL rea__symbol *rea__add_symbol(rea__loader *loader, const char *name, uint64_t address,
                                           rea__symbol_kind kind, rea__binding binding);
REA__INTERNAL rea__import *rea__add_import(rea__loader *loader, const char *name);

REA__INTERNAL uint64_t rea__address_of_import(const rea__image *image, const rea__import *import);

/* Notes a sure function start, if `address` is in code. */
REA__INTERNAL void rea__add_start(rea__loader *loader, uint64_t address);

/* The `width` bytes at `address`, to be changed, or NULL when the file does not hold them. */
REA__INTERNAL uint8_t *rea__place(rea__loader *loader, uint64_t address, size_t width);
REA__INTERNAL uint64_t rea__peek(rea__loader *loader, uint64_t address, size_t width);
REA__INTERNAL void rea__poke(rea__loader *loader, uint64_t address, size_t width, uint64_t value);

/* Stores a pointer, and lists it if it leads to code or to an import. */
REA__INTERNAL void rea__poke_pointer(rea__loader *loader, uint64_t address, uint64_t value);

/* Lists the aligned words of data that could be such pointers. */
REA__INTERNAL void rea__scan_for_pointers(rea__loader *loader);

REA__INTERNAL const char *rea__hex_text(rea__arena *arena, const uint8_t *bytes, size_t size);

REA__INLINE bool rea__is_code(const rea__loader *loader, uint64_t address) {
    if (address < loader->code.start || address >= loader->code.end) return false;
    const rea__segment *segment = rea__segment_at(loader->image, address);
    return segment && segment->is_code;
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

/* What follows `offset`; empty and failed when that is past the end. */
REA__INLINE rea__reader rea__rest(const rea__reader *reader, uint64_t offset) {
    return rea__slice(reader, offset, offset <= reader->size ? reader->size - offset : 0);
}

/* The name at `offset` of a string table, or "". */
REA__INLINE const char *rea__text_at(const rea__reader *table, uint64_t offset) {
    return offset < table->size ? (const char *)table->bytes + offset : "";
}

REA__INLINE bool rea__has_prefix(const char *text, const char *prefix) {
    return !strncmp(text, prefix, strlen(prefix));
}

#define REA__HAS_MAGIC(reader, magic)                                                              \
    ((reader).size >= sizeof(magic) - 1 && !memcmp((reader).bytes, magic, sizeof(magic) - 1))

/* ---- the formats ---- */

REA__INTERNAL void rea__load_elf(rea__loader *loader);

/* Says what a file of no known format is. */
REA__INTERNAL const char *rea__describe_foreign(rea__reader file);

/* Reads the entries of an .eh_frame that starts at `address`, with their landing pads. */
REA__INTERNAL void rea__read_eh_frame(rea__loader *loader, uint64_t address);
REA__INTERNAL uint64_t rea__eh_frame_of_header(const rea__image *image, uint64_t header);
REA__INTERNAL void rea__dwarf_rows(rea__arena *arena, const rea__image *image,
                                   const rea__unwind_range *range, rea__unwind_rows *rows);

/* Appends a row, or extends the last when it says the same. */
REA__INTERNAL void rea__add_row(rea__arena *arena, rea__unwind_rows *rows, uint64_t start,
                                uint64_t end, int base, int64_t offset);

#endif
