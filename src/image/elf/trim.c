/* Debug sections are often nine tenths of a linked ELF file, and few questions need them. This
 * reads around them and corrects the section headers, so what is left is a whole, smaller file. */
#include "image/elf/elf.h"

typedef struct rea__elf_tables {
    size_t word, segment_stride, section_stride, segment_count, section_count;
    uint64_t segments, sections;
} rea__elf_tables;

static uint64_t rea__end_of(uint64_t offset, uint64_t size) {
    return size > UINT64_MAX - offset ? UINT64_MAX : offset + size;
}

static rea__range rea__extent_of_section(const rea__elf_tables *tables, const uint8_t *header,
                                         bool *is_unused) {
    size_t word = tables->word;
    uint64_t type = rea__load(header + 4, 4), offset = rea__load(header + 8 + 2 * word, word);
    *is_unused = type == REA__SHT_PROGBITS && !(rea__load(header + 8, word) & REA__SHF_ALLOC);
    uint64_t size = type == REA__SHT_NOBITS ? 0 : rea__load(header + 8 + 3 * word, word);
    rea__range extent = {offset, rea__end_of(offset, size)};
    return extent;
}

/* From the first large unused section to the last; empty if anything else needs those bytes. */
static rea__range rea__find_debug_span(const rea__elf_tables *tables, const uint8_t *segments,
                                       const uint8_t *sections) {
    enum { LARGE = 64 * 1024 };
    size_t word = tables->word;
    rea__range span = {UINT64_MAX, 0}, none = {0, 0};
    for (int is_checking = 0; is_checking < 2; is_checking++)
        for (size_t i = 0; i < tables->section_count; i++) {
            bool is_unused;
            rea__range extent =
                rea__extent_of_section(tables, sections + i * tables->section_stride, &is_unused);
            if (is_unused && extent.end - extent.start >= LARGE) {
                span.start = REA__MIN(span.start, extent.start);
                span.end = REA__MAX(span.end, extent.end);
            } else if (is_checking && !is_unused &&
                       REA__MAX(extent.start, span.start) < REA__MIN(extent.end, span.end)) {
                return none;
            }
        }
    uint64_t loaded = tables->segments + tables->segment_count * tables->segment_stride;
    for (size_t i = 0; i < tables->segment_count; i++) {
        const uint8_t *header = segments + i * tables->segment_stride;
        uint64_t size = rea__load(header + 4 * word, word);
        uint64_t end = size ? rea__end_of(rea__load(header + word, word), size) : 0;
        loaded = REA__MAX(loaded, end);
    }
    bool is_free = span.start >= REA__MAX(loaded, 64) && span.end <= tables->sections;
    return span.start < span.end && is_free ? span : none;
}

rea__reader rea__read_without_debug(rea__job *job, rea__arena *arena, FILE *stream, size_t size) {
    enum { SMALLEST = 1024 * 1024 };
    rea__reader failed = {NULL, 0, 0, true};
    uint8_t header[64];
    if (size < SMALLEST) return failed;
    rea__read_exactly(job, stream, 0, header, sizeof header);
    if (memcmp(header, "\177ELF\1\1", 6) != 0 && memcmp(header, "\177ELF\2\1", 6) != 0)
        return failed;
    size_t word = (size_t)header[4] * 4;
    const uint8_t *counts = header + 30 + 3 * word;
    rea__elf_tables tables = {word,
                              8 + 6 * word,
                              16 + 6 * word,
                              (size_t)rea__load(counts + 2, 2),
                              (size_t)rea__load(counts + 6, 2),
                              rea__load(header + 24 + word, word),
                              rea__load(header + 24 + 2 * word, word)};
    size_t segments_size = tables.segment_count * tables.segment_stride;
    size_t sections_size = tables.section_count * tables.section_stride;
    if (!segments_size || !sections_size || rea__load(counts, 2) != tables.segment_stride ||
        rea__load(counts + 4, 2) != tables.section_stride ||
        rea__end_of(tables.segments, segments_size) > size ||
        rea__end_of(tables.sections, sections_size) > size)
        return failed;
    uint8_t *segments = REA__NEW_RAW(&job->scratch, uint8_t, segments_size + sections_size);
    uint8_t *sections = segments + segments_size;
    rea__read_exactly(job, stream, tables.segments, segments, segments_size);
    rea__read_exactly(job, stream, tables.sections, sections, sections_size);
    rea__range span = rea__find_debug_span(&tables, segments, sections);
    if (!span.end) return failed;

    size_t gap = (size_t)(span.end - span.start), before = (size_t)span.start;
    uint8_t *bytes = REA__NEW_RAW(arena, uint8_t, size - gap + 1);
    rea__read_exactly(job, stream, 0, bytes, before);
    rea__read_exactly(job, stream, span.end, bytes + before, size - gap - before);
    bytes[size - gap] = 0;
    rea__store_number(bytes + 24 + 2 * word, word, tables.sections - gap);
    for (size_t i = 0; i < tables.section_count; i++) {
        uint8_t *section = bytes + (tables.sections - gap) + i * tables.section_stride;
        bool is_unused;
        rea__range extent = rea__extent_of_section(&tables, section, &is_unused);
        if (extent.start >= span.end)
            rea__store_number(section + 8 + 2 * word, word, extent.start - gap);
        else if (is_unused && extent.end > span.start)
            rea__store_number(section + 8 + 3 * word, word, 0);
    }
    return rea__reader_of(bytes, size - gap);
}
