/* The pass over a file's data that finds the mark of each table form, in every width.
 *
 * It tests a block of entries at a time with no branch, which compilers turn into vector code, and
 * looks closer only at a block that holds a likely mark. */
#include "language/flex/tables.h"

#define REA__MARK_BLOCK 32

/* The marks, over an entry and those 1, 2 and 4 places on, in arithmetic of their own type. The
 * first allows for a scanner with one symbol, which has few states. */
#define REA__MARKS_COMPRESSED(type, a, b, c)                                                       \
    ((a) & ((a) != 1) & ((b) > (a)) & (((b) == (c)) | ((b) < 32)) & ((type)((b) - (a)) != 1))
#define REA__MARKS_FULL(type, a, b) ((a) & ((type)((a) + (b)) == 0))
#define REA__MARKS_FAST(type, a, b, e) (((b) == 0) & ((type)((a) - (e)) == 2) & ((e) > 2))

#define REA__DEFINE_BLOCK_TEST(name, type)                                                         \
    static bool name(const uint8_t *bytes) {                                                       \
        type found = 0;                                                                            \
        for (size_t i = 0; i < REA__MARK_BLOCK; i++) {                                             \
            type a, b, c, e;                                                                       \
            memcpy(&a, bytes + i * sizeof a, sizeof a);                                            \
            memcpy(&b, bytes + (i + 1) * sizeof a, sizeof a);                                      \
            memcpy(&c, bytes + (i + 2) * sizeof a, sizeof a);                                      \
            memcpy(&e, bytes + (i + 4) * sizeof a, sizeof a);                                      \
            found |= (type)(REA__MARKS_COMPRESSED(type, a, b, c) | REA__MARKS_FULL(type, a, b) |   \
                            REA__MARKS_FAST(type, a, b, e));                                       \
        }                                                                                          \
        return found != 0;                                                                         \
    }

REA__DEFINE_BLOCK_TEST(rea__may_hold_mark16, uint16_t)
REA__DEFINE_BLOCK_TEST(rea__may_hold_mark32, uint32_t)
REA__DEFINE_BLOCK_TEST(rea__may_hold_mark64, uint64_t)

static bool rea__may_hold_mark(const rea__table *area, size_t first) {
#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
    const uint8_t *bytes = area->bytes + first * area->width;
    if (first + REA__MARK_BLOCK + 4 > area->count) return true;
    if (area->width == 2) return rea__may_hold_mark16(bytes);
    return area->width == 4 ? rea__may_hold_mark32(bytes) : rea__may_hold_mark64(bytes);
#else
    return first < area->count;
#endif
}

static bool rea__read_at_mark(const rea__table_search *search, const rea__table *area,
                              size_t index) {
    int64_t a = rea__cell(area, index), b = rea__cell(area, index + 1);
    int64_t c = index + 2 < area->count ? rea__cell(area, index + 2) : 0;
    int64_t e = index + 4 < area->count ? rea__cell(area, index + 4) : 0;
    if (a < -INT32_MAX || a > INT32_MAX || b < 0 || b > INT32_MAX || e < -INT32_MAX) return false;
    bool is_compressed = a > 0 && REA__MARKS_COMPRESSED(int64_t, a, b, c);
    bool is_full = REA__MARKS_FULL(int64_t, a, b), is_fast = REA__MARKS_FAST(int64_t, a, b, e);
    if (!is_compressed && !is_full && !is_fast) return false;
    REA__ZERO(*search->tables);
    if (is_compressed) return rea__read_compressed(search, *area, index);
    return is_full ? rea__read_full(search, *area, index + 1)
                   : rea__read_fast(search, *area, index);
}

static void rea__seek_scanners(rea__job *job, const rea__data_scan *scan, rea__data_chunk *chunk) {
    /* Enough for a few searches of the whole file, and so in step with its size for each chunk. */
    size_t effort = 16 * REA__MIN(scan->size, 64 * REA__CHUNK_BYTES) + 64 * REA__CHUNK_BYTES;
    rea__tables tables;
    rea__tables_list found = {NULL, 0, 0};
    rea__table_search search = {job, scan->image, &tables, &effort};
    for (unsigned width = 2; width <= 8; width *= 2)
        for (size_t phase = 0, block, end; phase < width; phase++) {
            rea__table area;
            if (!rea__chunk_cells(scan->image, chunk, width, phase, &area, &block, &end)) continue;
            for (; block < end; block += REA__MARK_BLOCK) {
                if (!rea__may_hold_mark(&area, block)) continue;
                for (size_t i = block; i < block + REA__MARK_BLOCK && i + 1 < area.count; i++)
                    if (rea__read_at_mark(&search, &area, i))
                        REA__PUSH(&job->scratch, found, tables);
            }
        }
    chunk->found = found.items;
    chunk->found_count = found.count;
}

void rea__find_tables(rea__job *job, const rea__image *image, rea__tables_list *found) {
    rea__data_scan scan = {image, rea__seek_scanners, {NULL, 0, 0}, 0};
    rea__scan_data(job, "finding scanners", &scan);
    for (size_t i = 0; i < scan.chunks.count; i++)
        for (size_t j = 0; j < scan.chunks.items[i].found_count; j++) {
            rea__tables tables = ((const rea__tables *)scan.chunks.items[i].found)[j];
            rea__tables *place = REA__APPEND(&job->scratch, *found);
            for (; place > found->items && place[-1].nxt.address > tables.nxt.address; place--)
                *place = place[-1];
            *place = tables;
        }
}
