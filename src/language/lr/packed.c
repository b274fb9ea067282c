/* What the searches for bison's and byacc's tables share: the candidates for the tables that have
 * an entry for each rule or nonterminal, and the pairs of yytable and yycheck.
 *
 * A hole in the packing is 0 in yytable and -1 in yycheck, so one hole in each aligns the two. A
 * small table may have no hole; then all pairs of places are tried. */
#include "language/lr/search.h"

#define REA__MAX_FULL_RULES 300 /* of a grammar whose tables may have no hole */
#define REA__MAX_FULL_CELLS 2000

/* Whether the cells after the first differ, apart from those that are `none`. */
static bool rea__are_distinct(rea__parser_search *search, const int32_t *at, int32_t count,
                              int32_t least, int32_t none) {
    search->stamps[0]++;
    for (int32_t i = 0; i < count; i++) {
        if (at[i] == none) continue;
        int32_t folded = 1 + (int32_t)((uint32_t)(at[i] - least) % (REA_PARSER_MAX_STATES - 1));
        /* Large values can fall on one place, where the claim tells them apart. */
        if (at[i] < least || rea__claim_on(search, 0, folded) == (uint32_t)(at[i] - least)) {
            rea__use_effort(search, (size_t)i);
            return false;
        }
        rea__claim_state(search, 0, folded, (uint32_t)(at[i] - least));
    }
    return rea__use_effort(search, (size_t)count);
}

static bool rea__are_within(const int32_t *at, int32_t count, int32_t least, int32_t most) {
    for (int32_t i = 0; i < count; i++)
        if (at[i] < least || at[i] > most) return false;
    return true;
}

/* A table of bytes below 128 reads the same with and without sign, and is taken as signed. */
static bool rea__repeats_signed_view(rea__cells cells) {
    return cells.kind == REA__UNSIGNED_BYTES &&
           rea__are_within(cells.at, (int32_t)cells.count, 0, 127);
}

/* Whether the candidates are few, and each is where it lies. Code names all of byacc's tables. */
static bool rea__is_placed_exactly(const rea__yacc_search *yacc) {
    return yacc->search->is_named && yacc->search->anchor.kind == REA__BYACC_LHS;
}

/* Otherwise copies are left out, such as the many places in a run of zeros. */
static void rea__offer_cells(rea__yacc_search *yacc, rea__cell_list *list, rea__cells cells) {
    rea__arena *arena = yacc->search->window_arena;
    uint64_t hash = rea__hash(cells.at, cells.count * sizeof(int32_t)) +
                    (uint64_t)((char *)list - (char *)yacc);
    uint32_t *seen = rea__map_place(arena, &yacc->offered, hash);
    if (*seen == REA_NONE || rea__is_placed_exactly(yacc)) REA__PUSH(arena, *list, cells);
    *seen = 1;
    rea__use_effort(yacc->search, 16 + cells.count);
}

/* Each nonterminal's default goto is a state of its own, as is the base of its row. */
static void rea__list_bison_candidates(rea__yacc_search *yacc, rea__cells view) {
    rea__parser_search *search = yacc->search;
    int32_t count = yacc->nonterminals;
    for (size_t i = 0; i + (size_t)count <= view.count; i++) {
        const int32_t *at = view.at + i;
        if (at[0] > 0 || at[0] < -REA__MAX_CHECK ||
            !rea__may_hold_biased_table(search, view, i, (size_t)count))
            continue;
        rea__cells cells = rea__cells_from(view, i, (size_t)count);
        if (at[0] < 0 && rea__are_distinct(search, at, count, at[0], at[0]))
            rea__offer_cells(yacc, &yacc->goto_bases, cells);
        if (at[0] >= -1 && rea__are_within(at + 1, count - 1, 1, REA_PARSER_MAX_STATES - 1) &&
            rea__are_distinct(search, at + 1, count - 1, 1, 0) && !rea__repeats_signed_view(cells))
            rea__offer_cells(yacc, &yacc->default_gotos, cells);
    }
}

/* byacc keeps nonterminals that nothing uses, which have no goto. */
static void rea__list_byacc_candidates(rea__yacc_search *yacc, rea__cells view) {
    rea__parser_search *search = yacc->search;
    int32_t count = yacc->nonterminals;
    for (size_t i = 0; i + (size_t)count <= view.count; i++) {
        const int32_t *at = view.at + i;
        if (!rea__may_hold_table(search, view, i, (size_t)count) ||
            !rea__are_distinct(search, at, count, -REA__MAX_CHECK, 0))
            continue;
        int32_t zeros = 0;
        for (int32_t j = 0; j < count; j++) zeros += !at[j];
        rea__cells cells = rea__cells_from(view, i, (size_t)count);
        rea__offer_cells(yacc, &yacc->goto_bases, cells);
        if (at[0] && zeros * 3 <= count + 1 &&
            rea__are_within(at, count, 0, REA_PARSER_MAX_STATES - 1))
            rea__offer_cells(yacc, &yacc->default_gotos, cells);
    }
}

/* byacc's tables all have one width. */
static bool rea__may_be_in(const rea__yacc_search *yacc, rea__cells view) {
    return yacc->search->anchor.kind == REA__BISON_LHS || view.width == yacc->lhs.width;
}

/* A nonterminal has one empty rule at most, but for a mistake or two. The last cell may be past the
 * table, if the anchor has run on. */
static bool rea__may_be_lengths(const rea__yacc_search *yacc, const int32_t *at) {
    int32_t rule = 1, empty = 0, most = yacc->nonterminals + 2 + yacc->rules / 8;
    for (; rule < yacc->rules - 1 && empty <= most; empty += !at[rule++])
        if ((uint32_t)at[rule] > REA__MAX_RULE_LENGTH) break;
    return rea__use_effort(yacc->search, (size_t)rule) && rule >= yacc->rules - 1 &&
           empty <= most && empty + 1 < rule;
}

static bool rea__list_candidates(rea__yacc_search *yacc) {
    rea__parser_search *search = yacc->search;
    bool is_bison = search->anchor.kind == REA__BISON_LHS;
    REA__EACH_VIEW(view, search, REA__UNSIGNED_BYTES | REA__WIDE_CELLS) {
        for (size_t i = 0; rea__may_be_in(yacc, view) && i + (size_t)yacc->rules <= view.count; i++)
            if (view.at[i + is_bison] == 2 && (!is_bison || !view.at[i]) &&
                rea__may_hold_table(search, view, i, (size_t)yacc->rules - 1) &&
                rea__may_be_lengths(yacc, view.at + i))
                rea__offer_cells(yacc, &yacc->lengths,
                                 rea__cells_from(view, i, (size_t)yacc->rules));
    }
    if (!yacc->lengths.count) return false;
    REA__EACH_VIEW(view, search, REA__SIGNED_BYTES | REA__UNSIGNED_BYTES | REA__WIDE_CELLS) {
        if (is_bison)
            rea__list_bison_candidates(yacc, view);
        else if (rea__may_be_in(yacc, view))
            rea__list_byacc_candidates(yacc, view);
    }
    return yacc->goto_bases.count && yacc->default_gotos.count;
}

REA__HOT bool rea__is_entry_or_hole(const rea__yacc_search *yacc, int32_t check, int32_t entry) {
    if (check == -1) return !entry;
    int32_t least = yacc->search->anchor.kind == REA__BISON_LHS ? -yacc->rules : 1;
    return (uint32_t)check < REA__MAX_CHECK && entry && entry >= least &&
           entry < REA_PARSER_MAX_STATES;
}

/* Most rules end in a state of their own, which some entry leads to. */
static size_t rea__least_entries(const rea__yacc_search *yacc) {
    return (size_t)REA__MAX(1, (yacc->rules - yacc->nonterminals) / 3);
}

/* Tries the starts up to `last` in two runs of cells that agree on their holes. */
static void rea__try_pair(rea__yacc_search *yacc, rea__cells check, rea__cells table, size_t last) {
    rea__parser_search *search = yacc->search;
    if (check.count < rea__least_entries(yacc) || rea__repeats_signed_view(check) ||
        rea__repeats_signed_view(table))
        return;
    /* Where the two touch, the run goes on at both ends, and a whole table ends as it does. */
    const rea__cells *lower = check.address < table.address ? &check : &table;
    size_t apart = (size_t)((check.address + table.address - 2 * lower->address) / lower->width);
    bool is_indexed = false;
    for (size_t start = 0; start <= last && rea__use_effort(search, 1); start++) {
        bool is_likely = rea__is_likely_start(search, check, start) &&
                         rea__is_likely_start(search, table, start);
        if (!is_likely && (search->is_named || (start && start + apart != check.count))) continue;
        rea__cells parts[] = {rea__cells_from(check, start, check.count - start),
                              rea__cells_from(table, start, check.count - start)};
        bool is_taken = false;
        for (size_t i = 0; i < 2; i++) {
            rea__end_before(&parts[i], &parts[!i]);
            rea__end_before(&parts[i], &yacc->lhs);
            /* The anchor may have run on into the next table. */
            is_taken |= rea__table_holds(&search->anchor.table, parts[i].address) &&
                        rea__table_holds(&search->anchor.table,
                                         parts[i].address + (uint64_t)yacc->lhs.width * 2);
            for (size_t j = 0; j < search->found->count; j++)
                is_taken |= search->found->items[j].tables.actions.address == parts[i].address;
        }
        size_t count = REA__MIN(parts[0].count, parts[1].count);
        if (is_taken || count < rea__least_entries(yacc)) continue;
        if (!is_indexed) rea__index_rows(search, check, REA__MAX_CHECK);
        is_indexed = true;
        yacc->table = table;
        search->rows.start = start;
        search->rows.end = start + count;
        if (search->anchor.kind == REA__BISON_LHS)
            rea__seek_bison_indexes(yacc);
        else
            rea__seek_byacc_indexes(yacc);
    }
}

/* In bison's tables, the entries that lead to one state have one token or are in one row, and only
 * a token is reduced on. */
REA__HOT bool rea__fits_earlier_entries(const rea__yacc_search *yacc, rea__cells check, size_t i,
                                        int32_t entry) {
    rea__parser_search *search = yacc->search;
    if (search->anchor.kind != REA__BISON_LHS || !entry) return true;
    if (entry < 0) return (uint32_t)check.at[i] < search->anchor.tokens;
    uint32_t other = rea__claim_on(search, 1, entry);
    if (other == REA_NONE) return rea__claim_state(search, 1, entry, (uint32_t)i);
    return (check.at[other] == check.at[i] && (uint32_t)check.at[i] < search->anchor.tokens) ||
           (int64_t)other - check.at[other] == (int64_t)i - check.at[i];
}

/* How far two runs agree from the cells with these indices on, forward or backward. */
static size_t rea__agreement(const rea__yacc_search *yacc, rea__cells check, size_t i,
                             rea__cells table, size_t j, bool is_backward) {
    size_t count = 0, step = is_backward ? SIZE_MAX : 1;
    yacc->search->stamps[1]++;
    for (; i < check.count && j < table.count; i += step, j += step, count++)
        if (!rea__is_entry_or_hole(yacc, check.at[i], table.at[j]) ||
            !rea__fits_earlier_entries(yacc, check, i, table.at[j]))
            break;
    rea__use_effort(yacc->search, 2 * count + 1);
    return count;
}

static void rea__align_on_hole(rea__yacc_search *yacc, rea__cells check, size_t hole) {
    rea__parser_search *search = yacc->search;
    REA__EACH_VIEW(table, search, REA__SIGNED_BYTES | REA__UNSIGNED_BYTES | REA__WIDE_CELLS) {
        for (size_t zero = 1; rea__may_be_in(yacc, table) && zero < table.count; zero++) {
            if (table.at[zero] || !table.at[zero - 1] || !rea__use_effort(search, 1)) continue;
            size_t after = rea__agreement(yacc, check, hole, table, zero, false);
            /* A table does not end in a hole. */
            while (after && check.at[hole + after - 1] == -1) after--;
            if (!after) continue;
            size_t before = rea__agreement(yacc, check, hole - 1, table, zero - 1, true);
            rea__try_pair(yacc, rea__cells_from(check, hole - before, before + after),
                          rea__cells_from(table, zero - before, before + after), before);
        }
    }
}

/* Any hole of yycheck will do, but a run may begin with the -1s of something else. So the holes
 * that are tried thin out along it. */
static void rea__seek_pairs_with_holes(rea__yacc_search *yacc) {
    rea__parser_search *search = yacc->search;
    int32_t most = search->alignment == 1 ? REA__MAX_CHECK : 4096 + 16 * yacc->rules;
    REA__EACH_VIEW(check, search, REA__SIGNED_BYTES | REA__WIDE_CELLS) {
        for (size_t first = 0, end; rea__may_be_in(yacc, check) && first < check.count;
             first = end + 1) {
            for (end = first; end < check.count && check.at[end] >= -1 && check.at[end] < most;)
                end++;
            if (end - first < rea__least_entries(yacc)) continue;
            for (size_t i = first + 1, holes = 0, next = 0; i < end && search->effort > 0; i++) {
                if (check.at[i] != -1 || check.at[i - 1] == -1 || holes++ < next) continue;
                /* Wider cells, read as narrow ones, have a 0 in every other place. */
                if (search->alignment > 1 && check.width < 4 && i >= 5 &&
                    !(check.at[i - 1] | check.at[i - 3] | check.at[i - 5]))
                    continue;
                rea__align_on_hole(yacc, check, i);
                next = next < 2 ? next + 1 : 4 * holes;
            }
        }
    }
}

static void rea__seek_table_for(rea__yacc_search *yacc, rea__cells check) {
    rea__parser_search *search = yacc->search;
    /* bison has an entry for the end of the input. */
    size_t end_token = 0;
    while (search->anchor.kind == REA__BISON_LHS && check.at[end_token])
        if (++end_token == check.count) return;
    rea__cells rest = check;
    rest.count =
        search->views[check.view].count - (size_t)(check.at - search->views[check.view].at);
    rest.count = REA__MIN(rest.count, check.count + 2);
    for (size_t view = 0; view < search->view_count; view++) {
        rea__cells table = search->views[view];
        if (!rea__may_be_in(yacc, table) ||
            (search->alignment == 16 && table.width > 2 * check.width))
            continue;
        size_t step = search->is_named ? 1 : REA__MAX(search->alignment / table.width, 1), i = 0;
        while (i < table.count && !rea__is_likely_start(search, table, i)) i++;
        for (; i + end_token < table.count && rea__use_effort(search, 1); i += step) {
            if (!table.at[i + end_token] || !rea__is_likely_start(search, table, i)) continue;
            size_t count = rea__agreement(yacc, check, 0, table, i, false);
            /* With a hole and more after it, this is only the first part of a pair. */
            if (count > end_token &&
                (count < check.count || rea__agreement(yacc, rest, 0, table, i, false) < count + 2))
                rea__try_pair(yacc, rea__cells_from(check, 0, count),
                              rea__cells_from(table, i, count), 0);
        }
    }
}

/* Rows do not repeat their bases, so three equal cells are rare in a full table, and six never are.
 */
static void rea__seek_full_pairs(rea__yacc_search *yacc) {
    REA__EACH_VIEW(view, yacc->search, REA__SIGNED_BYTES | REA__UNSIGNED_BYTES | REA__WIDE_CELLS) {
        for (size_t i = 0; rea__may_be_in(yacc, view) && i < view.count; i++) {
            if (!rea__is_likely_start(yacc->search, view, i)) continue;
            size_t count = 0;
            for (size_t same = 0; i + count < view.count && count < REA__MAX_FULL_CELLS; count++) {
                const int32_t *at = view.at + i + count;
                same = count && at[0] == at[-1] ? same + 1 : 0;
                if (*at < 0 || same > (size_t)yacc->nonterminals + 8) break;
            }
            rea__cells check = rea__cells_from(view, i, count);
            if (rea__use_effort(yacc->search, count + 1) && count >= rea__least_entries(yacc) &&
                !rea__repeats_signed_view(check))
                rea__seek_table_for(yacc, check);
        }
    }
}

void rea__seek_yacc(rea__parser_search *search) {
    rea__yacc_search yacc;
    REA__ZERO(yacc);
    yacc.search = search;
    yacc.lhs = rea__cells_of(search, &search->anchor.table, REA__UNSIGNED_BYTES | REA__WIDE_CELLS);
    yacc.rules = (int32_t)yacc.lhs.count;
    yacc.nonterminals = (int32_t)search->anchor.nonterminals;
    if (!yacc.rules) return;
    rea__cells view = search->views[yacc.lhs.view];
    for (yacc.most_rules = yacc.rules;
         yacc.lhs.at + yacc.most_rules < view.at + view.count &&
         yacc.most_rules < REA_PARSER_MAX_RULES &&
         (uint32_t)yacc.lhs.at[yacc.most_rules] < (uint32_t)yacc.nonterminals;)
        yacc.most_rules++;
    if (!rea__list_candidates(&yacc)) return;
    rea__seek_pairs_with_holes(&yacc);
    if (yacc.rules <= REA__MAX_FULL_RULES) rea__seek_full_pairs(&yacc);
}

bool rea__own_goto_rows(const rea__yacc_search *yacc, rea__cells bases, int32_t none) {
    rea__row_index *rows = &yacc->search->rows;
    if (rea__is_placed_exactly(yacc) &&
        bases.address == rea__cells_from(yacc->table, rows->start, 0).address)
        return false;
    for (size_t i = 0; i < bases.count; i++) {
        if (bases.at[i] == none) continue;
        bool has_entry = false;
        REA__EACH_ENTRY(entry, rows, rea__row_head(rows, bases.at[i])) {
            if (yacc->table.at[entry] < 0) return false;
            has_entry = true;
            break;
        }
        if (!has_entry) return false;
    }
    rea__choose_rows(yacc->search, rows->start, rows->end);
    for (uint32_t i = 0; i < bases.count; i++)
        if (bases.at[i] != none)
            rows->owners.items[rea__row_head(rows, bases.at[i])] =
                i + (yacc->search->anchor.kind == REA__BYACC_LHS);
    return true;
}

void rea__add_gotos(const rea__yacc_search *yacc, rea__lr *lr, rea__cells bases,
                    rea__cells defaults, int32_t none) {
    const rea__row_index *rows = &yacc->search->rows;
    /* byacc has no entry for $accept. */
    size_t skipped = lr->generator == REA__BYACC;
    for (size_t i = !skipped; i < bases.count; i++) {
        lr->default_gotos[i + skipped] = (uint32_t)defaults.at[i];
        REA__EACH_ENTRY(entry, rows, bases.at[i] == none ? 0 : rea__row_head(rows, bases.at[i])) {
            rea__add_move(yacc->search->trial_arena, &lr->moves, i + skipped,
                          (size_t)rows->check.at[entry], yacc->table.at[entry]);
        }
    }
}

bool rea__note_yacc_tables(const rea__yacc_search *yacc, rea__lr *lr, rea__cells defaults,
                           rea__cells lengths) {
    const rea__parser_search *search = yacc->search;
    const rea__row_index *rows = &search->rows;
    size_t count = rows->end - rows->start;
    lr->tables.actions = rea__table_of(search, rea__cells_from(yacc->table, rows->start, count));
    lr->tables.check = rea__table_of(search, rea__cells_from(rows->check, rows->start, count));
    lr->tables.defaults = rea__table_of(search, defaults);
    lr->tables.lengths = rea__table_of(search, lengths);
    lr->tables.lhs = search->anchor.table;
    for (size_t i = 0; i < search->found->count; i++)
        if (search->found->items[i].tables.defaults.address == defaults.address) return false;
    const rea__table *all[] = {&lr->tables.actions, &lr->tables.check, &lr->tables.defaults};
    for (size_t i = 0; i < REA__COUNT(all); i++)
        if (rea__table_holds(all[i], lengths.address) ||
            (i < 2 && rea__table_holds(all[i], defaults.address)))
            return false;
    return true;
}
