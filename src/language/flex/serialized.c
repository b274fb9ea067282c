/* Files written by flex --tables-file: big-endian sets of tables, each set one scanner.
 *
 * The tables are widened to little-endian words and then pass the same tests as those in a binary.
 */
#include "language/flex/tables.h"

#define REA__TABLES_MAGIC 0xf13c57b1u
#define REA__TABLE_HAS_PAIRS 16

static void rea__skip_table_padding(rea__reader *set) {
    rea__seek(set, REA__MIN((set->at + 7) / 8 * 8, set->size));
}

static void rea__read_serialized_table(rea__job *job, rea__reader *set, uint64_t address,
                                       rea__tables *tables) {
    rea__table *by_id[] = {NULL,
                           &tables->accept,
                           &tables->base,
                           &tables->chk,
                           &tables->def,
                           &tables->ec,
                           &tables->meta,
                           &tables->nul_trans,
                           &tables->nxt,
                           NULL /* newlines */,
                           NULL /* starts */,
                           &tables->nxt,
                           &tables->acclist};
    uint64_t id = rea__read_big_endian(set, 2), flags = rea__read_big_endian(set, 2);
    uint64_t rows = rea__read_big_endian(set, 4), count = rea__read_big_endian(set, 4);
    unsigned width = (unsigned)flags & 7;
    if (count > set->size || (width != 1 && width != 2 && width != 4)) count = UINT32_MAX;
    count =
        REA__MIN(count * REA__MAX(rows, 1), UINT32_MAX) * (flags & REA__TABLE_HAS_PAIRS ? 2 : 1);
    rea__table table = {NULL, (size_t)count, 4, address + set->at};
    rea__reader data = rea__slice(set, set->at, count * REA__MAX(width, 1));
    rea__take(set, count * REA__MAX(width, 1));
    rea__skip_table_padding(set);
    if (set->failed || id >= REA__COUNT(by_id) || !by_id[id]) return;

    uint8_t *bytes = REA__NEW_RAW(&job->scratch, uint8_t, table.count * 4);
    for (size_t i = 0; i < table.count; i++) {
        uint64_t value = (uint64_t)rea__signed(rea__read_big_endian(&data, width), width);
        for (size_t byte = 0; byte < 4; byte++) bytes[4 * i + byte] = (uint8_t)(value >> 8 * byte);
    }
    table.bytes = bytes;
    *by_id[id] = table;
    if (by_id[id] != &tables->nxt) return;
    tables->form = flags & REA__TABLE_HAS_PAIRS ? REA__FAST : rows ? REA__FULL : REA__COMPRESSED;
}

static bool rea__check_serialized(const rea__table_search *search) {
    rea__table nxt = search->tables->nxt;
    if (nxt.count < 4) return false;
    if (search->tables->form == REA__FAST) return rea__read_fast(search, nxt, 3);
    size_t mark = nxt.count - 1;
    if (search->tables->form == REA__COMPRESSED) {
        while (mark && rea__cell(&nxt, mark) == rea__cell(&nxt, nxt.count - 1)) mark--;
        return rea__read_compressed(search, nxt, mark);
    }
    for (mark = 1; mark < nxt.count; mark++)
        if (rea__cell(&nxt, mark - 1) < 0 && rea__cell(&nxt, mark) >= 0)
            return rea__read_full(search, nxt, mark);
    return false;
}

bool rea__read_serialized(rea__job *job, const rea__image *image, rea__tables_list *found) {
    rea__reader file = rea__reader_of(image->file, image->file_size);
    while (rea__remaining(&file)) {
        size_t start = file.at;
        if (rea__read_big_endian(&file, 4) != REA__TABLES_MAGIC) return start != 0;
        uint64_t header_size = rea__read_big_endian(&file, 4);
        rea__reader set = rea__slice(&file, start, rea__read_big_endian(&file, 4));
        rea__tables tables;
        REA__ZERO(tables);
        for (rea__seek(&set, REA__MAX(header_size, 16)); rea__remaining(&set);)
            rea__read_serialized_table(job, &set, start, &tables);
        if (set.failed)
            rea__fail(job, REA_ERROR_FORMAT, "the flex tables are cut off or malformed");
        rea__table_search search = {job, NULL, &tables, NULL};
        if (!rea__check_serialized(&search))
            rea__fail(job, REA_ERROR_FORMAT, "the flex tables do not hold together");
        REA__PUSH(&job->scratch, *found, tables);
        rea__seek(&file, start + set.size);
    }
    return file.at != 0;
}
