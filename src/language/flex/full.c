/* The full forms, -Cf and -Cfe: nxt has a row for each state and a column for each symbol.
 *
 * Row 0 is zero, row E is all -E, and the others begin with E. In row s, -s stands for no edge. */
#include "language/flex/tables.h"

/* Raises `last` to the largest target in the row. */
static bool rea__full_row_fits(const rea__tables *tables, const rea__table *area, size_t state,
                               int64_t *last) {
    size_t columns = tables->symbols + 1;
    int64_t end = tables->end_state;
    if ((state + 1) * columns > area->count) return false;
    if (rea__cell(area, state * columns) != (state ? end : 0)) return false;
    for (size_t column = 1; column < columns; column++) {
        int64_t target = rea__cell(area, state * columns + column);
        bool may_jam = !state || (int64_t)state > end;
        if (target == -(int64_t)state ? !may_jam : target <= end || !state) return false;
        *last = REA__MAX(*last, target);
    }
    return true;
}

bool rea__read_full(const rea__table_search *search, rea__table area, size_t mark) {
    int64_t end = rea__cell(&area, mark);
    size_t columns = 0;
    while (columns <= 257 && columns < mark && rea__cell(&area, mark - columns - 1) == -end)
        columns++;
    if (end < 3 || end % 2 == 0 || columns < 2 || columns > 257 || (uint64_t)end >= mark / columns)
        return false;
    rea__tables *tables = search->tables;
    tables->form = REA__FULL;
    tables->symbols = (uint32_t)columns - 1;
    tables->end_state = (uint32_t)end;
    size_t first = mark - (size_t)(end + 1) * columns, rows = 0;
    area = rea__subtable(area, first, area.count - first);
    int64_t last = 0;
    while ((int64_t)rows == end || rea__full_row_fits(tables, &area, rows, &last)) rows++;
    if ((int64_t)rows <= REA__MAX(last, end + 1)) return false;
    tables->nxt = rea__subtable(area, 0, rows * columns);
    tables->states = (uint32_t)REA__MIN(rows - 1, INT32_MAX);

    bool may_lack_ec = columns == 128 || columns == 256;
    if (!rea__seek_ec(search, may_lack_ec) && !may_lack_ec) return false;
    rea__begin_dfa(search);
    for (uint32_t state = 1; state <= tables->states; state++)
        for (size_t symbol = 1; symbol < columns; symbol++) {
            int64_t target = rea__cell(&area, state * columns + symbol);
            rea__dfa_row(tables->dfa, state)[symbol] = (uint32_t)REA__MAX(target, 0);
        }
    /* NUL's own column is left out when that makes the rows a power of two long. */
    bool has_power = !(columns & (columns - 1));
    bool may_be_apart = has_power && rea__table_max(&tables->ec) != (int64_t)columns - 2;
    if (!rea__seek_accept(search) || (!tables->ec.bytes && !rea__seek_nul_trans(search)))
        return false;
    if (tables->ec.bytes && may_be_apart) rea__seek_nul_trans(search);
    return true;
}
