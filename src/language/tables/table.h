/* What the readers of scanners and of parsers share: arrays of numbers as they lie in a file, and
 * one parallel pass over the data that may hold them. */
#ifndef REA__TABLE_H
#define REA__TABLE_H

#include "image/image.h"

typedef struct rea__table {
    const uint8_t *bytes; /* little-endian; NULL for a table that the scanner lacks */
    size_t count;
    unsigned width;
    uint64_t address;
} rea__table;

REA__HOT int64_t rea__cell(const rea__table *table, size_t index) {
    const uint8_t *bytes = table->bytes + index * table->width;
    switch (table->width) {
    case 1: return *bytes;
    case 2: return rea__signed(rea__load(bytes, 2), 2);
    case 4: return rea__signed(rea__load(bytes, 4), 4);
    default: break;
    }
    /* No entry needs more than 32 bits, and arithmetic on these cannot overflow. */
    int64_t wide = (int64_t)rea__load(bytes, 8);
    return wide < INT32_MIN ? INT32_MIN : REA__MIN(wide, INT32_MAX);
}

REA__INLINE rea__table rea__subtable(rea__table table, size_t first, size_t count) {
    table.bytes += first * table.width;
    table.address += first * table.width;
    table.count = count;
    return table;
}

REA__INTERNAL bool rea__may_hold_tables(const rea__image *image, const rea__segment *segment);

REA__INLINE bool rea__table_holds(const rea__table *table, uint64_t address) {
    return address - table->address < table->count * table->width;
}

/* Only in a file of unknown format can a table lie at any offset. */
REA__INLINE bool rea__may_align_so(const rea__image *image, uint64_t address, unsigned width) {
    return address % width == 0 || (!image->bits && image->segments.count == 1);
}

/* An arena for the work on one rule or candidate, which is emptied for the next and freed with its
 * job. */
REA__INTERNAL rea__arena *rea__temporary_arena(rea__job *job);
REA__INTERNAL void rea__temporary_arena_clear(void *arena);

#define REA__EACH_IN(item, lists, index)                                                           \
    for (const uint32_t *item = (lists).items + (lists).first[index];                              \
         item < (lists).items + (lists).first[(index) + 1]; item++)

/* In ASCII, whatever the locale. */
REA__INLINE bool rea__is_letter(unsigned byte) { return (byte | 32) - 'a' < 26; }
REA__INLINE bool rea__is_alphanumeric(unsigned byte) {
    return rea__is_letter(byte) || byte - '0' < 10;
}

#define REA__CHUNK_BYTES ((size_t)256 * 1024)

/* A part of a segment, and what a search finds there. */
typedef struct rea__data_chunk {
    const rea__segment *segment;
    size_t offset;
    void *found;
    size_t found_count;
} rea__data_chunk;

typedef struct rea__data_scan {
    const rea__image *image;
    void (*search)(rea__job *worker, const struct rea__data_scan *scan, rea__data_chunk *chunk);
    REA__ARRAY(rea__data_chunk) chunks; /* in address order */
    size_t size;                        /* of them all */
} rea__data_scan;

/* Runs `search` on each chunk of the image's data, on all threads. Zero the rest of `scan`. */
REA__INTERNAL void rea__scan_data(rea__job *job, const char *stage, rea__data_scan *scan);

/* A chunk's whole segment as cells of one width, from the byte `phase` on, which is below `width`.
 * The chunk's own cells are those from `first` up to `end`. False when no table can lie so. */
REA__INTERNAL bool rea__chunk_cells(const rea__image *image, const rea__data_chunk *chunk,
                                    unsigned width, size_t phase, rea__table *cells, size_t *first,
                                    size_t *end);

/* The first offset in [at, end) whose four bytes hold `value` less `slope` times the offset, or
 * `end`. The slope is 0 or 1. */
REA__INTERNAL size_t rea__find_word(const uint8_t *bytes, size_t at, size_t end, uint32_t value,
                                    uint32_t slope);

/* The first address from `from` on, in data, that holds these bytes; or 0. */
REA__INTERNAL uint64_t rea__find_text(const rea__image *image, const char *bytes, size_t size,
                                      uint64_t from);

/* The first address from `from` on, in data, that holds a pointer to one of `targets`, which are
 * sorted; or 0. */
REA__INTERNAL uint64_t rea__find_pointer(const rea__image *image, const uint64_t *targets,
                                         size_t count, uint64_t from);

#endif
