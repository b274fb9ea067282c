/* Seeking a table's siblings, and the tests of those that several forms have.
 *
 * Compilers order a file's tables as they like, but keep them together. So the search moves outward
 * from the tables already found, and the nearest candidate that passes wins. Two scanners can lie
 * side by side with tables of one shape; every compiler puts the small tables on the side of nxt
 * where base is, so the other side counts as a little farther away. */
#include "language/flex/tables.h"

#define REA__NEAR ((uint64_t)4096)
#define REA__WRONG_SIDE ((uint64_t)256)

typedef struct rea__seeking {
    const rea__table_search *search;
    rea__wanted wanted;
    rea__range taken[9], hull;
    size_t taken_count;
    rea__table best;
    uint64_t best_distance;
} rea__seeking;

static void rea__note_found_tables(rea__seeking *seeking) {
    const rea__tables *tables = seeking->search->tables;
    const rea__table *all[] = {&tables->nxt,    &tables->chk,     &tables->base,
                               &tables->def,    &tables->meta,    &tables->ec,
                               &tables->accept, &tables->acclist, &tables->nul_trans};
    for (size_t i = 0; i < REA__COUNT(all); i++) {
        if (!all[i]->bytes) continue;
        rea__range range = {all[i]->address, all[i]->address + all[i]->count * all[i]->width};
        seeking->taken[seeking->taken_count++] = range;
    }
    /* The hull grows from nxt over neighbours only, so that one stray table does not stretch it. */
    rea__range *hull = &seeking->hull;
    *hull = seeking->taken[0];
    for (size_t i = 0; i < seeking->taken_count * seeking->taken_count; i++) {
        rea__range range = seeking->taken[i % seeking->taken_count];
        uint64_t slack = REA__NEAR + (hull->end - hull->start);
        if (range.start > hull->end + slack || range.end + slack < hull->start) continue;
        hull->start = REA__MIN(hull->start, range.start);
        hull->end = REA__MAX(hull->end, range.end);
    }
}

static void rea__consider_table(rea__seeking *seeking, rea__table candidate) {
    const rea__tables *tables = seeking->search->tables;
    uint64_t start = candidate.address;
    for (size_t i = 0; i < seeking->taken_count; i++) {
        rea__range taken = seeking->taken[i];
        if (taken.start > start)
            candidate.count =
                (size_t)REA__MIN(candidate.count, (taken.start - start) / candidate.width);
        else if (start < taken.end)
            return;
    }
    if (candidate.count < seeking->wanted.least || !seeking->wanted.test(tables, &candidate))
        return;
    uint64_t end = start + candidate.count * candidate.width, distance = 0;
    bool is_above = start >= seeking->hull.end, is_below = end <= seeking->hull.start;
    if (is_above) distance = start - seeking->hull.end;
    if (is_below) distance = seeking->hull.start - end;
    if (tables->base.bytes && (tables->base.address > tables->nxt.address ? is_below : is_above))
        distance += REA__WRONG_SIDE;
    /* The rest of a table from a 0 inside it can pass for one too. */
    const rea__table *best = &seeking->best;
    if (distance >= seeking->best_distance || start - best->address < best->count * best->width)
        return;
    seeking->best = candidate;
    seeking->best_distance = distance;
}

/* Tries the tables of one width that begin within `reach` bytes of the hull. */
static void rea__seek_in(rea__seeking *seeking, const rea__segment *segment, unsigned width,
                         uint64_t reach) {
    const rea__wanted *wanted = &seeking->wanted;
    uint64_t size = (uint64_t)wanted->least * width, below = reach + 2 * size;
    uint64_t low = seeking->hull.start > below ? seeking->hull.start - below : 0;
    uint64_t high = seeking->hull.end + reach;
    if (size > segment->size || high < segment->start) return;
    uint64_t at = low > segment->start ? low - segment->start : 0;
    uint64_t last = REA__MIN(high - segment->start, segment->size - size);
    unsigned step = REA__MIN(width, 4);
    /* Siblings are aligned alike, except in a file of unknown format. */
    unsigned phase = REA__MIN(step, seeking->search->tables->nxt.width);
    if (!seeking->search->image->pointer_size) phase = 1;
    at += (seeking->search->tables->nxt.address - segment->start - at) % phase;
    if (at > last) return;
    size_t *effort = seeking->search->effort;
    if (reach > REA__NEAR && *effort < last - at) return;
    if (reach > REA__NEAR) *effort -= (size_t)(last - at);
    const uint8_t *keys = segment->bytes + wanted->key_index * width;
    for (; at <= last; at += phase) {
        if (wanted->key_index && (uint8_t)wanted->key) {
            const uint8_t *hit =
                (const uint8_t *)memchr(keys + at, (uint8_t)wanted->key, (size_t)(last - at + 1));
            if (!hit) return;
            uint64_t skipped = (uint64_t)(hit - keys) - at;
            at += skipped & ~(uint64_t)(phase - 1);
        }
        rea__table candidate = {segment->bytes + at, (size_t)(segment->size - at) / width, width,
                                segment->start + at};
        if (wanted->key_index && rea__cell(&candidate, wanted->key_index) != wanted->key) continue;
        if (!rea__cell(&candidate, 0)) rea__consider_table(seeking, candidate);
    }
}

bool rea__seek_table(const rea__table_search *search, rea__table *table, rea__wanted wanted) {
    if (!search->image)
        return table->bytes && table->count >= wanted.least && wanted.test(search->tables, table);
    REA__ZERO(*table);
    rea__seeking seeking;
    REA__ZERO(seeking);
    seeking.search = search;
    seeking.wanted = wanted;
    seeking.best_distance = UINT64_MAX;
    rea__note_found_tables(&seeking);
    const uint64_t reaches[] = {REA__NEAR, 16 * REA__NEAR, (uint64_t)1 << 40};
    const rea__segment *home = rea__segment_at(search->image, search->tables->nxt.address);
    for (size_t i = 0; i < (wanted.is_near ? 2u : 3u) && !seeking.best.bytes; i++)
        for (size_t s = 0; s < search->image->segments.count; s++) {
            const rea__segment *segment = &search->image->segments.items[s];
            if (segment->is_metadata || (segment->is_code && segment != home)) continue;
            for (unsigned width = 1; width <= 8; width *= 2)
                if (wanted.widths & width) rea__seek_in(&seeking, segment, width, reaches[i]);
        }
    *table = seeking.best;
    return table->bytes != NULL;
}

int64_t rea__table_max(const rea__table *table) {
    int64_t largest = 0;
    for (size_t i = 0; i < table->count; i++) largest = REA__MAX(largest, rea__cell(table, i));
    return largest;
}

/* Symbols are numbered in the order of their first byte. Before 2006, -i gave capitals the symbols
 * of the small letters afterwards, which may leave some numbers unused. */
static bool rea__ec_grows(const rea__tables *tables, rea__table *ec, bool is_folded) {
    int64_t unused = is_folded ? 26 : 0, largest = 0, largest_in_ascii = 0;
    size_t byte = 1;
    for (; byte < REA__MIN(ec->count, 256); byte++) {
        int64_t symbol = rea__cell(ec, byte);
        if (is_folded && byte >= 'A' && byte <= 'Z') {
            if (symbol != rea__cell(ec, byte + 'a' - 'A')) return false;
            continue;
        }
        int64_t skipped = symbol > largest ? symbol - largest - 1 : 0;
        if (symbol < 1 || symbol > tables->symbols || skipped > (byte > 'Z' ? unused : 0)) break;
        unused -= skipped;
        largest = REA__MAX(largest, symbol);
        if (byte < 128) largest_in_ascii = largest;
    }
    if (byte < 128 || (byte == 256 ? largest : largest_in_ascii) + 1 < tables->symbols)
        return false;
    ec->count = byte == 256 ? 256 : 128;
    return true;
}

static bool rea__is_ec(const rea__tables *tables, rea__table *ec) {
    return rea__ec_grows(tables, ec, false) || rea__ec_grows(tables, ec, true);
}

bool rea__seek_ec(const rea__table_search *search, bool is_near) {
    rea__wanted wanted = {rea__is_ec, 1 | 4, 128, 1, 1, is_near};
    rea__table *ec = &search->tables->ec;
    if (!rea__seek_table(search, ec, wanted)) return false;
    /* A table that counts from 0 is common, and would change nothing. */
    if (is_near && rea__table_max(ec) + 1 == (int64_t)ec->count) REA__ZERO(*ec);
    return ec->bytes != NULL;
}

/* Whether a state accepts, by either kind of accept table. */
static bool rea__accepts_something(const rea__table *accept, bool is_index, uint32_t state) {
    return rea__cell(accept, state + is_index) != (is_index ? rea__cell(accept, state) : 0);
}

/* The default rule gives every start state an edge. An edge never enters a start state. */
static bool rea__is_nul_trans(const rea__tables *tables, rea__table *table) {
    table->count = tables->states + 1;
    for (size_t state = 1; state < table->count; state++) {
        int64_t target = rea__cell(table, state);
        if (target ? target < tables->end_state || target > tables->states
                   : state < tables->end_state)
            return false;
        if (state < tables->end_state &&
            !rea__accepts_something(&tables->accept, tables->acclist.bytes, (uint32_t)target))
            return false;
    }
    return true;
}

bool rea__seek_nul_trans(const rea__table_search *search) {
    rea__tables *tables = search->tables;
    rea__wanted wanted = {rea__is_nul_trans, 4, tables->states + 1, 0, 0, tables->ec.bytes != NULL};
    if (!rea__seek_table(search, &tables->nul_trans, wanted)) return false;
    rea__dfa *dfa = tables->dfa;
    for (uint32_t state = 1; state <= tables->states; state++) {
        uint32_t target = (uint32_t)rea__cell(&tables->nul_trans, state);
        rea__dfa_row(dfa, state)[dfa->class_count - 1] = target > tables->end_state ? target : 0;
    }
    return true;
}

/* The default rule accepts any first byte. */
static bool rea__accepts_every_byte(const rea__tables *tables, const rea__table *accept,
                                    bool is_index) {
    for (uint32_t start = 1; start < tables->end_state; start++)
        for (uint32_t symbol = 1; symbol < tables->dfa->class_count; symbol++) {
            uint32_t target = rea__dfa_row(tables->dfa, start)[symbol];
            if (target && !rea__accepts_something(accept, is_index, target)) return false;
        }
    return true;
}

static bool rea__is_accept(const rea__tables *tables, rea__table *accept) {
    int64_t end_action = rea__cell(accept, tables->end_state);
    /* A larger one is two cells of the real table, read as one. */
    if (end_action < 2 || end_action > UINT16_MAX) return false;
    /* Even a rule that never wins adds states, unless it repeats another. */
    if (end_action > 4 * (int64_t)tables->states + 64) return false;
    accept->count = tables->states + (tables->form == REA__COMPRESSED ? 2 : 1);
    for (size_t state = 1; state < accept->count; state++) {
        int64_t rule = rea__cell(accept, state);
        if (rule < 0 || (rule >= end_action && state != tables->end_state)) return false;
        if (rule && state > tables->states) return false;
        /* The start at a line's beginning has all the rules of the other. */
        if (state < tables->end_state && state % 2 == 0 && rea__cell(accept, state - 1) &&
            (!rule || rule > rea__cell(accept, state - 1)))
            return false;
    }
    return rea__accepts_every_byte(tables, accept, false);
}

/* With accept lists, accept holds where each state's list begins. */
static bool rea__is_accept_index(const rea__tables *tables, rea__table *accept) {
    accept->count = tables->states + 3;
    for (size_t state = 1; state + 1 < accept->count; state++) {
        int64_t length = rea__cell(accept, state + 1) - rea__cell(accept, state);
        if (length < 0 || length > 2 * REA_LEXER_MAX_RULES) return false;
        if ((state == tables->end_state && length != 1) || (state > tables->states && length))
            return false;
    }
    return rea__cell(accept, 1) == 1 && rea__accepts_every_byte(tables, accept, true);
}

static bool rea__is_acclist(const rea__tables *tables, rea__table *acclist) {
    size_t end_place = (size_t)rea__cell(&tables->accept, tables->end_state);
    int64_t end_action = rea__cell(acclist, end_place);
    if (end_action < 2) return false;
    acclist->count = (size_t)rea__cell(&tables->accept, tables->states + 1);
    for (size_t i = 1; i < acclist->count; i++) {
        int64_t rule = rea__cell(acclist, i);
        if (rule > end_action && rule < (REA__TRAIL_END | REA__HEAD_END)) rule %= REA__TRAIL_END;
        if (rule < 1 || (rule >= end_action && i != end_place)) return false;
    }
    /* The default rule is in the list of every state that one byte leads to. */
    uint32_t state = rea__dfa_row(tables->dfa, 1)[1];
    for (int64_t i = rea__cell(&tables->accept, state); i < rea__cell(&tables->accept, state + 1);
         i++)
        if (rea__cell(acclist, (size_t)i) == end_action - 1) return true;
    return false;
}

/* Whether at least half of the rules win in some state, as in all but the oddest scanners. */
static bool rea__most_rules_win(const rea__tables *tables, const rea__table *accept) {
    uint8_t wins[(UINT16_MAX + 1) / 8] = {0};
    int64_t winners = 0;
    for (size_t state = tables->end_state + 1; state < accept->count; state++) {
        size_t rule = (size_t)rea__cell(accept, state);
        winners += rule && !(wins[rule / 8] >> rule % 8 & 1);
        wins[rule / 8] |= (uint8_t)(1u << rule % 8);
    }
    return 2 * winners + 2 >= rea__cell(accept, tables->end_state);
}

static bool rea__is_either_accept(const rea__tables *tables, rea__table *accept) {
    bool can_be_index = tables->form == REA__COMPRESSED && accept->count >= tables->states + 3;
    return (can_be_index && rea__is_accept_index(tables, accept)) || rea__is_accept(tables, accept);
}

static bool rea__is_likely_accept(const rea__tables *tables, rea__table *accept) {
    return rea__is_either_accept(tables, accept) &&
           (accept->count == tables->states + 3 || rea__most_rules_win(tables, accept));
}

bool rea__seek_accept(const rea__table_search *search) {
    rea__tables *tables = search->tables;
    size_t least = tables->states + (tables->form == REA__COMPRESSED ? 2 : 1);
    rea__wanted accept = {rea__is_either_accept, 2 | 4 | 8, least, 0, 0, false};
    if (!rea__seek_table(search, &tables->accept, accept)) return false;
    /* Other small numbers can lie nearer than the table, as a sanitizer's records do. */
    rea__table nearest = tables->accept;
    rea__wanted likely = {rea__is_likely_accept, 2 | 4 | 8, least, 0, 0, true};
    if (nearest.count == least && !rea__most_rules_win(tables, &nearest) && search->image &&
        !rea__seek_table(search, &tables->accept, likely))
        tables->accept = nearest;
    int64_t end_action = rea__cell(&tables->accept, tables->end_state);
    if (tables->accept.count > least) {
        size_t length = (size_t)rea__cell(&tables->accept, tables->states + 1);
        rea__wanted acclist = {rea__is_acclist, tables->accept.width, length, 0, 0, false};
        if (!rea__seek_table(search, &tables->acclist, acclist)) return false;
        end_action = rea__cell(&tables->acclist, (size_t)end_action);
    } else {
        REA__ZERO(tables->acclist);
        for (uint32_t state = 1; state <= tables->states; state++)
            tables->dfa->accept[state] = (uint32_t)rea__cell(&tables->accept, state);
        tables->dfa->accept[tables->end_state] = 0;
    }
    tables->rules = (uint32_t)REA__MIN(end_action - 1, INT32_MAX);
    rea__check_limits(search);
    return true;
}

void rea__check_limits(const rea__table_search *search) {
    const rea__tables *tables = search->tables;
    const char *what[] = {"states", "rules", "start conditions"};
    const uint32_t counts[] = {tables->states, tables->rules, tables->end_state / 2};
    const uint32_t limits[] = {REA_LEXER_MAX_STATES, REA_LEXER_MAX_RULES, REA_LEXER_MAX_CONDITIONS};
    for (size_t i = 0; i < REA__COUNT(limits); i++)
        if (counts[i] > limits[i])
            rea__fail(search->job, REA_ERROR_LIMIT, "the scanner at 0x%llx has more than %u %s",
                      (unsigned long long)tables->nxt.address, (unsigned)limits[i], what[i]);
}

void rea__begin_dfa(const rea__table_search *search) {
    rea__tables *tables = search->tables;
    rea__check_limits(search);
    rea__dfa shape;
    REA__ZERO(shape);
    shape.class_count = REA__MIN(tables->symbols + 2, 257);
    tables->dfa = rea__dfa_new(&search->job->scratch, &shape, tables->states + 1);
}
