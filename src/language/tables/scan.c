/* Linear scans of an image's data: in chunks on all threads, and for one word. */
#include "base/parallel.h"
#include "language/tables/table.h"

bool rea__may_hold_tables(const rea__image *image, const rea__segment *segment) {
    if (!segment->is_code) return !segment->is_metadata;
    /* Constants lie among the code only where they have no segment of their own. A small one before
     * the code may hold just the file's headers. */
    for (size_t i = image->segments.count; !image->is_object && i--;) {
        const rea__segment *other = &image->segments.items[i];
        bool is_constants = !other->is_code && !other->is_writable && !other->is_metadata;
        if (is_constants &&
            (other->start > segment->start || other->size > segment->size / 16 + 65536))
            return false;
    }
    return !image->is_object;
}

static void rea__scan_one_chunk(rea__job *worker, void *context, size_t index) {
    rea__data_scan *scan = (rea__data_scan *)context;
    scan->search(worker, scan, &scan->chunks.items[index]);
}

void rea__scan_data(rea__job *job, const char *stage, rea__data_scan *scan) {
    for (size_t i = 0; i < scan->image->segments.count; i++) {
        const rea__segment *segment = &scan->image->segments.items[i];
        if (segment->size < 2 || !rea__may_hold_tables(scan->image, segment)) continue;
        scan->size += segment->size;
        for (size_t offset = 0; offset < segment->size; offset += REA__CHUNK_BYTES) {
            rea__data_chunk chunk = {segment, offset, NULL, 0};
            REA__PUSH(&job->scratch, scan->chunks, chunk);
        }
    }
    size_t count = scan->chunks.count;
    rea__parallel(job, stage, count, scan->size < REA__CHUNK_BYTES ? count : 1, rea__scan_one_chunk,
                  scan);
}

bool rea__chunk_cells(const rea__image *image, const rea__data_chunk *chunk, unsigned width,
                      size_t phase, rea__table *cells, size_t *first, size_t *end) {
    const rea__segment *segment = chunk->segment;
    if (phase >= segment->size || !rea__may_align_so(image, segment->start + phase, width))
        return false;
    rea__table all = {segment->bytes + phase, (segment->size - phase) / width, width,
                      segment->start + phase};
    *cells = all;
    *first = chunk->offset / width;
    *end = REA__MIN((chunk->offset + REA__CHUNK_BYTES) / width, all.count);
    return true;
}

/* One of the four bytes stays the same for long, which lets memchr do the work. */
size_t rea__find_word(const uint8_t *bytes, size_t at, size_t end, uint32_t value, uint32_t slope) {
    while (at < end) {
        uint32_t first = value - slope * (uint32_t)at;
        size_t stop = slope ? REA__MIN(end, at + (first & 0xffff) + 1) : end;
        unsigned place = slope ? 2 : 1;
        const uint8_t *hit =
            (const uint8_t *)memchr(bytes + at + place, (uint8_t)(first >> 8 * place), stop - at);
        at = hit ? (size_t)(hit - bytes) - place : stop;
        if (hit && rea__load(bytes + at, 4) == value - slope * (uint32_t)at) return at;
        at += hit != NULL;
    }
    return end;
}

uint64_t rea__find_text(const rea__image *image, const char *bytes, size_t size, uint64_t from) {
    /* memchr does best on a rare byte, which a small letter or a blank is not. */
    size_t key = 0;
    for (size_t i = 0; i < size && bytes[i]; i++)
        if (strchr("$xyz-", bytes[i]) && !strchr("$xyz", bytes[key])) key = i;
    for (size_t i = 0; i < image->segments.count; i++) {
        const rea__segment *segment = &image->segments.items[i];
        if (segment->size < size || from >= segment->end || !rea__may_hold_tables(image, segment))
            continue;
        size_t at = (size_t)(REA__MAX(from, segment->start) - segment->start);
        for (size_t end = segment->size - size + 1; at < end; at++) {
            const uint8_t *hit =
                (const uint8_t *)memchr(segment->bytes + at + key, bytes[key], end - at);
            if (!hit) break;
            at = (size_t)(hit - segment->bytes) - key;
            if (!memcmp(segment->bytes + at, bytes, size)) return segment->start + at;
        }
    }
    return 0;
}

uint64_t rea__find_pointer(const rea__image *image, const uint64_t *targets, size_t count,
                           uint64_t from) {
    size_t word = image->pointer_size;
    for (size_t i = 0; word && count && i < image->segments.count; i++) {
        const rea__segment *segment = &image->segments.items[i];
        if (segment->is_metadata || from >= segment->end || !rea__may_hold_tables(image, segment))
            continue;
        uint64_t start = REA__MAX(from, segment->start), span = targets[count - 1] - targets[0];
        for (size_t at = (size_t)(start - segment->start + (0 - start) % word);
             at + word <= segment->size; at += word) {
            uint64_t value =
                word == 8 ? rea__load(segment->bytes + at, 8) : rea__load(segment->bytes + at, 4);
            if (value - targets[0] <= span &&
                targets[rea__rank(targets, count, sizeof *targets, value) - 1] == value)
                return segment->start + at;
        }
    }
    return 0;
}

void rea__temporary_arena_clear(void *arena) {
    rea__arena *own = (rea__arena *)arena;
    rea__job *job = own->job;
    rea__arena_end(own, NULL);
    REA__ZERO(*own);
    own->job = job;
}

rea__arena *rea__temporary_arena(rea__job *job) {
    rea__arena *arena = REA__NEW(&job->scratch, rea__arena, 1);
    arena->job = job;
    rea__defer(job, rea__temporary_arena_clear)->resource = arena;
    return arena;
}
