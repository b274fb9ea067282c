/* The fast forms, -CF and -CFe: one array of (verify, offset) pairs.
 *
 * A state is the index p of a pair. It has an edge on symbol c when pair p + c verifies c, to p
 * plus that pair's offset, and accepts the offset of pair p - 1. With Z the end-of-buffer state,
 * pair p is (0, Z - p) and pair Z - 1 is (K + 1, R + 1). States are numbered here as in the other
 * forms. */
#include "language/flex/tables.h"

#include "base/map.h"

REA__HOT int64_t rea__verify_of(const rea__table *pairs, size_t pair) {
    return rea__cell(pairs, 2 * pair);
}

REA__HOT int64_t rea__offset_of(const rea__table *pairs, size_t pair) {
    return rea__cell(pairs, 2 * pair + 1);
}

static bool rea__has_every_edge(const rea__table *pairs, size_t state, size_t symbols) {
    if (state + symbols >= pairs->count / 2) return false;
    for (size_t symbol = 1; symbol <= symbols; symbol++)
        if (rea__verify_of(pairs, state + symbol) != (int64_t)symbol) return false;
    return true;
}

typedef struct rea__fast_walk {
    const rea__table_search *search;
    rea__map numbers; /* from a pair to the index of its state in `places` */
    rea__ids places;
} rea__fast_walk;

/* Whether a pair's edge leads to a place that can be a state; then it is one. */
static bool rea__reach_pair(rea__fast_walk *walk, uint64_t pair) {
    rea__tables *tables = walk->search->tables;
    rea__arena *scratch = &walk->search->job->scratch;
    if (pair < 1 || pair >= tables->nxt.count / 2) return false;
    uint32_t *number = rea__map_place(scratch, &walk->numbers, pair);
    if (*number != REA_NONE) return true;
    *number = (uint32_t)walk->places.count;
    REA__PUSH(scratch, walk->places, (uint32_t)pair);
    return true;
}

/* Adds every state that can be reached from `root`. */
static bool rea__walk_pairs(rea__fast_walk *walk, size_t root) {
    const rea__tables *tables = walk->search->tables;
    const rea__table *pairs = &tables->nxt;
    size_t next = walk->places.count;
    for (rea__reach_pair(walk, root); next < walk->places.count; next++) {
        size_t state = walk->places.items[next];
        size_t symbols = REA__MIN(tables->symbols, pairs->count / 2 - state - 1);
        for (size_t symbol = 1; symbol <= symbols; symbol++)
            if (rea__verify_of(pairs, state + symbol) == (int64_t)symbol &&
                !rea__reach_pair(walk, state + (uint64_t)rea__offset_of(pairs, state + symbol)))
                return false;
    }
    return true;
}

/* Makes the automaton, with a state of its own for each start so that no edge enters one. */
static bool rea__expand_fast(rea__fast_walk *walk, const rea__ids *starts) {
    rea__tables *tables = walk->search->tables;
    const rea__table *pairs = &tables->nxt;
    tables->end_state = (uint32_t)starts->count + 1;
    tables->states = (uint32_t)REA__MIN(starts->count + walk->places.count, INT32_MAX);
    rea__begin_dfa(walk->search);
    uint32_t *number = REA__NEW(&walk->search->job->scratch, uint32_t, walk->places.count);
    uint32_t *places = REA__NEW(&walk->search->job->scratch, uint32_t, tables->states + 1);
    memcpy(places + 1, starts->items, starts->count * sizeof *places);
    uint32_t count = tables->end_state, largest = 0;
    for (uint32_t state = 1; state < count; state++) {
        size_t place = places[state];
        int64_t rule = rea__offset_of(pairs, place - 1);
        if (rule < 0 || rule > (tables->rules ? tables->rules : REA_LEXER_MAX_RULES)) return false;
        tables->dfa->accept[state] = (uint32_t)rule;
        largest = REA__MAX(largest, (uint32_t)rule);
        size_t symbols = REA__MIN(tables->symbols, pairs->count / 2 - place - 1);
        for (size_t symbol = 1; symbol <= symbols; symbol++) {
            if (rea__verify_of(pairs, place + symbol) != (int64_t)symbol) continue;
            uint64_t target = place + (uint64_t)rea__offset_of(pairs, place + symbol);
            uint32_t *known = &number[rea__map_get(&walk->numbers, target)];
            if (!*known) places[ *known = count++] = (uint32_t)target;
            rea__dfa_row(tables->dfa, state)[symbol] = *known;
        }
    }
    tables->states = count - 1;
    tables->dfa->state_count = count;
    if (!tables->rules) tables->rules = largest;
    return largest != 0;
}

/* Checks the first four pairs and the two at Z, and reads K and R. Returns Z, or 0. */
static size_t rea__read_fast_frame(rea__tables *tables, rea__table pairs) {
    if (pairs.count < 12 || rea__offset_of(&pairs, 0)) return 0;
    for (size_t pair = 0; pair < 4; pair++)
        if (rea__verify_of(&pairs, pair)) return 0;
    uint64_t end = (uint64_t)rea__offset_of(&pairs, 1) + 1;
    if (end < 6 || end >= pairs.count / 2 || end > INT32_MAX) return 0;
    int64_t symbols = rea__verify_of(&pairs, (size_t)end - 1);
    int64_t rules = rea__offset_of(&pairs, (size_t)end - 1);
    if (rea__offset_of(&pairs, 3) != (int64_t)end - 3 || symbols < 2 || symbols > 257 ||
        rules < 2 || rea__verify_of(&pairs, (size_t)end) != 1 ||
        rea__offset_of(&pairs, (size_t)end))
        return 0;
    tables->form = REA__FAST;
    tables->symbols = (uint32_t)symbols - 1;
    tables->rules = (uint32_t)REA__MIN(rules - 1, INT32_MAX);
    tables->nxt = rea__subtable(pairs, 0, 2 * ((size_t)end - 1));
    return (size_t)end;
}

bool rea__read_fast(const rea__table_search *search, rea__table area, size_t mark) {
    if (mark < 3) return false;
    rea__tables *tables = search->tables;
    size_t end = rea__read_fast_frame(tables, rea__subtable(area, mark - 3, area.count - mark + 3));
    if (!end || !rea__has_every_edge(&tables->nxt, 3, tables->symbols)) return false;

    /* The start states have every edge, come first, and are entered by none. */
    rea__fast_walk walk;
    REA__ZERO(walk);
    walk.search = search;
    rea__ids starts = {NULL, 0, 0};
    for (size_t pair = 3; pair + 1 < end; pair++) {
        if (rea__offset_of(&tables->nxt, pair) != (int64_t)(end - pair) ||
            rea__verify_of(&tables->nxt, pair) || rea__map_get(&walk.numbers, pair) != REA_NONE ||
            !rea__has_every_edge(&tables->nxt, pair, tables->symbols))
            continue;
        REA__PUSH(&search->job->scratch, starts, (uint32_t)pair);
        if (!rea__walk_pairs(&walk, pair)) return false;
    }
    for (size_t i = 0; i < walk.places.count; i++)
        if (rea__offset_of(&tables->nxt, walk.places.items[i]) !=
            (int64_t)(end - walk.places.items[i]))
            return false;
    if (!starts.count || starts.count % 2 || !rea__expand_fast(&walk, &starts)) return false;
    bool may_lack_ec = tables->symbols == 128 || tables->symbols == 256;
    return rea__seek_ec(search, may_lack_ec) || may_lack_ec;
}

bool rea__read_fast_from(const rea__table_search *search, rea__table pairs, size_t root) {
    rea__tables *tables = search->tables;
    if (root == 3 && rea__read_fast(search, pairs, 3)) return true;
    REA__ZERO(*tables);
    if (!rea__read_fast_frame(tables, pairs)) {
        tables->form = REA__FAST;
        tables->nxt = pairs;
        /* Bytes past 127 would find other states' pairs in a 7-bit table. */
        tables->symbols = rea__has_every_edge(&pairs, root, 256) ? 256 : 128;
    }
    if (!root || (tables->symbols != 128 && tables->symbols != 256) ||
        !rea__has_every_edge(&tables->nxt, root, tables->symbols - 1))
        return false;
    rea__fast_walk walk;
    REA__ZERO(walk);
    walk.search = search;
    uint32_t both[] = {(uint32_t)root, (uint32_t)root};
    rea__ids starts = {both, 2, 2};
    return rea__walk_pairs(&walk, root) && rea__expand_fast(&walk, &starts);
}
