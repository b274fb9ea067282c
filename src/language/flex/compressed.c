/* The compressed forms: -Cem, -Ce, -Cm and -C.
 *
 * State s has its own edge on symbol c when chk[base[s] + c] is s; the target is nxt there.
 * Otherwise it has that of def[s], which is an earlier state, the jam state J or a template. A
 * template is indexed by meta[c] where there is a meta. nxt ends with E and K copies of J, chk with
 * K + 1. */
#include "language/flex/tables.h"

REA__INLINE int64_t rea__jam_state(const rea__tables *tables) {
    return (int64_t)tables->states + 1;
}

REA__INLINE size_t rea__jam_base(const rea__tables *tables) {
    return tables->nxt.count - tables->symbols - 1;
}

/* Reads E, J and K from the tail, and walks back to the 0 that begins nxt. */
static bool rea__read_nxt(const rea__table_search *search, rea__table area, size_t mark) {
    int64_t end = rea__cell(&area, mark), jam = rea__cell(&area, mark + 1);
    if (end < 3 || end % 2 == 0 || jam <= end + 1 || jam > INT32_MAX) return false;
    size_t first = mark, symbols = 1;
    for (int64_t target = jam; target; target = rea__cell(&area, --first))
        if (!first || target <= end || target > jam) return false;
    if (mark - first < (uint64_t)(jam - end) / 2) return false;
    while (symbols < 256 && mark + symbols + 1 < area.count &&
           rea__cell(&area, mark + symbols + 1) == jam)
        symbols++;

    /* Every state is entered. */
    rea__arena *scratch = &search->job->scratch;
    size_t wanted = (size_t)(jam - end), entered = 0;
    uint8_t small[256] = {0};
    uint8_t *seen = wanted <= sizeof small ? small : REA__NEW(scratch, uint8_t, wanted);
    for (size_t i = first + 1; i < mark; i++) {
        size_t index = (size_t)(jam - rea__cell(&area, i));
        entered += index && !seen[index];
        seen[index] = 1;
    }
    if (seen != small) rea__resize(scratch, seen, wanted, 0);
    /* Those that only NUL_trans enters are not seen here. */
    if (entered + 1 < wanted && symbols != 128 && symbols != 256) return false;

    rea__tables *tables = search->tables;
    tables->form = REA__COMPRESSED;
    tables->nxt = rea__subtable(area, first, mark - first + symbols + 1);
    tables->symbols = (uint32_t)symbols;
    tables->end_state = (uint32_t)end;
    tables->states = (uint32_t)jam - 1;
    return true;
}

static bool rea__is_chk(const rea__tables *tables, rea__table *chk) {
    int64_t jam = rea__jam_state(tables);
    size_t tail = rea__jam_base(tables), ends = 0;
    chk->count = tables->nxt.count;
    for (size_t i = tail; i < chk->count; i++)
        if (rea__cell(chk, i) != jam) return false;
    for (size_t i = 1; i < tail; i++) {
        int64_t owner = rea__cell(chk, i);
        if (owner < 0 || owner == jam || owner > jam + (int64_t)tail) return false;
        if (!owner && rea__cell(&tables->nxt, i) != jam) return false;
        ends += owner == tables->end_state;
    }
    return ends == 1;
}

static bool rea__is_base(const rea__tables *tables, rea__table *base) {
    size_t tail = rea__jam_base(tables);
    int64_t end_base = rea__cell(base, tables->end_state);
    if ((uint64_t)end_base >= tail ||
        rea__cell(&tables->chk, (size_t)end_base) != tables->end_state)
        return false;
    base->count = (size_t)rea__table_max(&tables->chk) + 1;
    for (size_t state = 0; state < base->count; state++)
        if ((uint64_t)rea__cell(base, state) > tail) return false;
    for (size_t i = 1; i < tables->chk.count; i++) {
        size_t owner = (size_t)rea__cell(&tables->chk, i);
        if (owner && i - (size_t)rea__cell(base, owner) > tables->symbols) return false;
    }
    return true;
}

static bool rea__is_def(const rea__tables *tables, rea__table *def) {
    int64_t jam = rea__jam_state(tables), count = (int64_t)tables->base.count;
    def->count = tables->base.count;
    for (int64_t state = count - 1; state > 0; state--) {
        int64_t other = rea__cell(def, (size_t)state);
        bool fits = other > 0 && (other < state || (other >= jam && other < count));
        if (state >= jam ? other != (state == jam ? 0 : jam) : !fits) return false;
    }
    return true;
}

/* The target in a state's own slot, which is J for no edge, or 0 when it has no such slot. */
REA__HOT int64_t rea__own_edge(const rea__tables *tables, size_t state, size_t symbol) {
    size_t slot = (size_t)rea__cell(&tables->base, state) + symbol;
    return rea__cell(&tables->chk, slot) == (int64_t)state ? rea__cell(&tables->nxt, slot) : 0;
}

/* Flex stores an edge only where it differs from the template's, and a start state has them all.
 * `meta` is NULL to try the templates without one. */
static bool rea__templates_fit(const rea__tables *tables, const rea__table *meta) {
    int64_t jam = rea__jam_state(tables);
    size_t real_symbols = tables->symbols - !tables->ec.bytes;
    for (size_t state = 1; state <= tables->states; state++) {
        int64_t shared = rea__cell(&tables->def, state);
        if (shared <= jam) continue;
        for (size_t symbol = 1; symbol <= real_symbols; symbol++) {
            size_t column = meta ? (size_t)rea__cell(meta, symbol) : symbol;
            int64_t inherited = rea__own_edge(tables, (size_t)shared, column);
            int64_t own = rea__own_edge(tables, state, symbol);
            if (own == (inherited ? inherited : jam)) return false;
            if (!own && !inherited && state < tables->end_state) return false;
        }
    }
    return true;
}

/* The last column in which some template has an edge. */
static size_t rea__template_width(const rea__tables *tables) {
    size_t width = 0;
    for (size_t state = tables->states + 2; state < tables->base.count; state++)
        for (size_t column = width + 1; column <= tables->symbols; column++)
            if (rea__own_edge(tables, state, column)) width = column;
    return width;
}

/* meta merges the symbols that all templates treat alike, so with it no two columns are equal. */
static bool rea__template_columns_differ(const rea__tables *tables) {
    uint64_t hashes[257] = {0};
    size_t width = rea__template_width(tables);
    for (size_t column = 1; column <= width; column++) {
        for (size_t state = tables->states + 2; state < tables->base.count; state++)
            if (rea__own_edge(tables, state, column))
                hashes[column] =
                    (hashes[column] ^ hashes[column] >> 29 ^ state) * 0xff51afd7ed558ccdu;
        for (size_t other = 1; other < column; other++)
            if (hashes[other] == hashes[column]) return false;
    }
    return true;
}

static bool rea__is_meta(const rea__tables *tables, rea__table *meta) {
    meta->count = tables->symbols + 1;
    int64_t largest = 0;
    for (size_t symbol = 1; symbol < meta->count; symbol++) {
        int64_t column = rea__cell(meta, symbol);
        if (column < 1 || column > largest + 1) return false;
        largest = REA__MAX(largest, column);
    }
    /* One more column can be empty in every template. */
    size_t width = rea__template_width(tables);
    return (size_t)largest - width <= 1 && rea__templates_fit(tables, meta);
}

static bool rea__seek_meta(const rea__table_search *search) {
    rea__tables *tables = search->tables;
    bool has_templates = tables->base.count > tables->states + 2;
    bool fits_without = rea__templates_fit(tables, NULL);
    /* clang moves a table of a constant's size away from its siblings. */
    size_t size = tables->symbols + 1;
    bool may_stray = has_templates && size <= 32 && !(size & (size - 1));
    rea__wanted meta = {rea__is_meta, 1 | 4, size, 1, 1, fits_without && !may_stray};
    if (rea__template_columns_differ(tables) && rea__seek_table(search, &tables->meta, meta))
        return true;
    REA__ZERO(tables->meta);
    return fits_without;
}

static bool rea__expand_compressed(const rea__table_search *search) {
    const rea__tables *tables = search->tables;
    rea__begin_dfa(search);
    const rea__dfa *dfa = tables->dfa;
    int64_t jam = rea__jam_state(tables);
    for (uint32_t state = 1; state <= tables->states; state++) {
        uint32_t *row = rea__dfa_row(dfa, state);
        int64_t shared = rea__cell(&tables->def, state);
        if (shared < jam) memcpy(row, rea__dfa_row(dfa, (uint32_t)shared), dfa->class_count * 4ul);
        size_t first = (size_t)rea__cell(&tables->base, state);
        for (size_t symbol = 1; symbol <= tables->symbols; symbol++) {
            int64_t target;
            if (rea__cell(&tables->chk, first + symbol) == state)
                target = rea__cell(&tables->nxt, first + symbol);
            else if (shared > jam)
                target = rea__own_edge(tables, (size_t)shared,
                                       tables->meta.bytes ? (size_t)rea__cell(&tables->meta, symbol)
                                                          : symbol);
            else
                continue;
            row[symbol] = target == jam ? 0 : (uint32_t)target;
        }
        for (size_t symbol = 1; state < tables->end_state && symbol < tables->symbols; symbol++)
            if (!row[symbol]) return false;
    }
    return rea__dfa_row(dfa, 1)[1] != 0;
}

bool rea__read_compressed(const rea__table_search *search, rea__table area, size_t mark) {
    if (!rea__read_nxt(search, area, mark)) return false;
    rea__tables *tables = search->tables;
    int64_t jam = rea__jam_state(tables);
    size_t tail = rea__jam_base(tables);
    /* Small numbers look like a tiny nxt too often to go far for each. */
    rea__wanted chk = {rea__is_chk, area.width, tables->nxt.count, jam, tail, tail < 32};
    if (!rea__seek_table(search, &tables->chk, chk)) return false;
    size_t count = (size_t)rea__table_max(&tables->chk) + 1;
    rea__wanted base = {rea__is_base, 2 | 4 | 8, count, (int64_t)tail, (size_t)jam, false};
    rea__wanted def = {rea__is_def, area.width, count, jam, tables->end_state, false};
    if (!rea__seek_table(search, &tables->base, base) ||
        !rea__seek_table(search, &tables->def, def))
        return false;

    /* Without ec, the last symbol is NUL's, whose edges went to NUL_trans. */
    bool lacks_ec = (tables->symbols == 128 || tables->symbols == 256) &&
                    rea__own_edge(tables, 1, tables->symbols) % jam == 0;
    if (!lacks_ec && !rea__seek_ec(search, false)) return false;
    if (lacks_ec && rea__cell(&tables->def, 1) > jam && tables->symbols == 128)
        rea__seek_ec(search, true);
    if (!rea__seek_meta(search) || !rea__expand_compressed(search)) return false;
    return rea__seek_accept(search) && (tables->ec.bytes || rea__seek_nul_trans(search));
}
