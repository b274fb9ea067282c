/* lemon's tables, given the lengths of the rules: yy_default, yy_action, the left sides,
 * yy_lookahead, yy_reduce_ofst and yy_shift_ofst in turn.
 *
 * With E for the code of an error, E + 1 accepts and E + 2 is a hole. Below the shifts to states
 * come a shift and reduction in one, and a reduction, for each rule; since 2017 the reductions are
 * above E instead. Gotos are rows like any other, and `error` counts as a nonterminal. */
#include "language/lr/search.h"

#define REA__MAX_UNSEEN_RULES 24 /* empty ones, at the ends of the table of lengths */
#define REA__SHORT_RUN 256

enum { REA__SHIFT_ROW = 1, REA__GOTO_ROW, REA__EITHER_ROW };

typedef struct rea__lemon_tables {
    rea__parser_search *search;
    rea__cells anchor, lhs, default_run, defaults, actions, gotos, shifts;
    int32_t rules, first_lhs, last_lhs;
    int32_t error, first_shift_reduce, first_reduce; /* codes */
    int32_t states;
    size_t accept;             /* the index of that entry */
    size_t row_counts[4];      /* by kind */
    rea__cell_list left_sides; /* the candidates for `lhs`, all of one length */
} rea__lemon_tables;

REA__HOT bool rea__is_lemon_reduce(const rea__lemon_tables *tables, int32_t code) {
    return (uint32_t)(code - tables->first_reduce) < (uint32_t)tables->rules;
}

/* The oldest lemon has no shift-reduce, and its states go up to the reductions. */
REA__HOT bool rea__is_lemon_shift(const rea__lemon_tables *tables, int32_t code) {
    return code > 0 && code < (int32_t)tables->default_run.count &&
           code < tables->error - tables->rules;
}

REA__HOT bool rea__is_lemon_action(const rea__lemon_tables *tables, int32_t code) {
    return rea__is_lemon_shift(tables, code) || rea__is_lemon_reduce(tables, code) ||
           (code > 0 && (uint32_t)(code - tables->first_shift_reduce) < (uint32_t)tables->rules) ||
           code == tables->error || code == tables->error + 2;
}

/* After lemon's own states come one for each rule, which only reduces it, and two that accept. */
static int32_t rea__lemon_action(const rea__lemon_tables *tables, int32_t code, bool is_goto) {
    if (rea__is_lemon_shift(tables, code)) return code;
    if (code == tables->error + 1) return tables->states + tables->rules;
    if (rea__is_lemon_reduce(tables, code))
        return is_goto ? tables->states + code - tables->first_reduce
                       : ~(code - tables->first_reduce + 1);
    return code >= tables->error ? 0 : tables->states + code - tables->first_shift_reduce;
}

/* Maps lemon's symbols to ours. `error` is one of the nonterminals that have no rule. */
static uint32_t *rea__number_lemon_symbols(const rea__lemon_tables *tables, rea__lr *lr) {
    const rea__row_index *rows = &tables->search->rows;
    int32_t end = tables->last_lhs + 2, tokens = tables->first_lhs;
    uint32_t *symbols = REA__NEW(tables->search->window_arena, uint32_t, (size_t)end);
    for (size_t i = 0; i < tables->gotos.count; i++)
        REA__EACH_ENTRY(entry, rows, rea__row_head(rows, tables->gotos.at[i])) {
            tokens = REA__MIN(tokens, rows->check.at[entry]);
        }
    lr->token_count = lr->symbol_count = (uint32_t)tokens + REA__UNDEFINED_TOKEN;
    lr->symbol_count++;
    for (int32_t rule = 0; rule < tables->rules; rule++) symbols[tables->lhs.at[rule]] = 1;
    for (int32_t code = 1; code < end; code++)
        symbols[code] = code < tokens   ? (uint32_t)code + REA__UNDEFINED_TOKEN
                        : symbols[code] ? lr->symbol_count++
                                        : (uint32_t)REA__ERROR_TOKEN;
    return symbols;
}

static void rea__add_lemon_moves(const rea__lemon_tables *tables, rea__lr *lr,
                                 const uint32_t *symbols) {
    rea__arena *arena = tables->search->trial_arena;
    const rea__row_index *rows = &tables->search->rows;
    for (size_t state = 0; state < lr->state_count; state++) {
        uint32_t row = lr->rows[state] = lr->row_count++;
        int32_t added = (int32_t)state - tables->states;
        if (added == tables->rules)
            rea__add_move(arena, &lr->moves, row, REA__END_TOKEN, (int32_t)state + 1);
        else if (added >= 0)
            lr->defaults[state] = added < tables->rules ? ~(added + 1) : ~0;
        else
            lr->defaults[state] = rea__lemon_action(tables, tables->defaults.at[state], false);
        for (int is_goto = 0; is_goto < 2; is_goto++) {
            const rea__cells *bases = is_goto ? &tables->gotos : &tables->shifts;
            REA__EACH_ENTRY(i, rows,
                            state < bases->count ? rea__row_head(rows, bases->at[state]) : 0) {
                /* A hole has the symbol after the last, which `error` may have too. */
                if (tables->actions.at[i] == tables->error + 2) continue;
                uint32_t symbol = symbols[rows->check.at[i]];
                bool is_token = symbol < lr->token_count;
                /* As a goto, `error` is shifted even where its code is that of a reduction. */
                rea__add_move(arena, &lr->moves, is_token ? row : symbol - lr->token_count,
                              is_token ? symbol : state,
                              rea__lemon_action(tables, tables->actions.at[i], !is_token));
            }
        }
    }
}

static void rea__try_lemon(const rea__lemon_tables *tables, const int32_t *lengths,
                           rea__cells length_table) {
    rea__parser_search *search = tables->search;
    const rea__row_index *rows = &search->rows;
    rea__lr lr;
    REA__ZERO(lr);
    uint32_t *symbols = rea__number_lemon_symbols(tables, &lr);
    lr.generator = REA__LEMON;
    lr.rule_count = (uint32_t)tables->rules + 1;
    lr.own_state_count = (uint32_t)tables->states;
    lr.state_count = lr.own_state_count + lr.rule_count + 1;
    rea__begin_trial(search, &lr);
    for (int32_t code = 1; code <= tables->last_lhs; code++) lr.values[symbols[code]] = code;
    lr.values[REA__ERROR_TOKEN] = lr.values[REA__UNDEFINED_TOKEN] = -1;
    for (uint32_t rule = 1; rule < lr.rule_count; rule++) {
        lr.lhs[rule] = symbols[tables->lhs.at[rule - 1]];
        lr.lengths[rule] = (uint32_t)REA__MAX(lengths[rule - 1], -lengths[rule - 1]);
    }
    rea__add_lemon_moves(tables, &lr, symbols);
    REA__FREE(search->window_arena, symbols, (size_t)tables->last_lhs + 2);
    size_t count = rows->end - rows->start;
    lr.tables.actions = rea__table_of(search, rea__cells_from(tables->actions, rows->start, count));
    lr.tables.check = rea__table_of(search, rea__cells_from(rows->check, rows->start, count));
    lr.tables.defaults = rea__table_of(search, tables->defaults);
    lr.tables.shift_bases = rea__table_of(search, tables->shifts);
    lr.tables.goto_bases = rea__table_of(search, tables->gotos);
    lr.tables.lengths = rea__table_of(search, length_table);
    lr.tables.lhs = search->anchor.kind == REA__LEMON_RULES ? lr.tables.lengths
                                                            : rea__table_of(search, tables->lhs);
    lr.tables.rule_bias = (uint32_t)tables->first_reduce - 1;
    rea__end_trial(search, &lr);
}

/* Tries each place at which the table of lengths can lie over the anchor. */
static void rea__place_lemon_lengths(const rea__lemon_tables *tables) {
    rea__parser_search *search = tables->search;
    size_t rules = (size_t)tables->rules;
    if (search->anchor.kind == REA__LEMON_RULES) {
        rea__try_lemon(tables, tables->lhs.at + rules, tables->anchor);
        return;
    }
    rea__cells view = search->views[tables->anchor.view];
    size_t first = (size_t)(tables->anchor.at - view.at), count = tables->anchor.count;
    size_t spare = rules > count ? rules - count : 0, excess = count + spare - rules;
    size_t slack = spare + excess + REA__MIN(rules / 2, REA__MAX_UNSEEN_RULES);
    for (size_t i = first - REA__MIN(first, slack);
         i <= first + slack && i + rules <= view.count && search->effort > 0; i++) {
        if (!rea__may_hold_biased_table(search, view, i, rules)) continue;
        size_t rule = 0;
        while (rule < rules && view.at[i + rule] <= 0 && view.at[i + rule] > -REA__MAX_RULE_LENGTH)
            rule++;
        if (rule == rules) rea__try_lemon(tables, view.at + i, rea__cells_from(view, i, rules));
    }
}

/* How many cells of a candidate are the bases of rows of this kind, or stand for none, which any
 * base outside the table does. It stops at `most`. The rows are marked and counted in `named`. */
static size_t rea__follow_bases(const rea__lemon_tables *tables, rea__cells bases, size_t most,
                                uint32_t kind, size_t *named) {
    rea__parser_search *search = tables->search;
    const rea__row_index *rows = &search->rows;
    uint32_t stamp = ++search->stamps[1];
    int32_t none = 0;
    size_t state = 0, wanted = tables->row_counts[kind];
    for (*named = 0; state < REA__MIN(most, bases.count); state++) {
        int32_t base = bases.at[state];
        uint32_t head = rea__row_head(rows, base), owner = rows->owners.items[head];
        if (!owner && *named < wanted && (base < 0 || base >= (int32_t)(rows->end - rows->start)) &&
            (!none || base == none)) {
            none = base;
            continue;
        }
        if (!owner && none && base == none) continue;
        /* Zeros pad the table. */
        if ((owner != kind && owner != REA__EITHER_ROW) ||
            (kind == REA__GOTO_ROW && !base && *named == wanted &&
             !bases.at[state + (state + 1 < bases.count)]))
            break;
        *named += owner == kind && rows->marks.items[head] != stamp;
        rows->marks.items[head] = stamp;
    }
    rea__use_effort(search, state);
    return state;
}

static void rea__seek_lemon_shifts(rea__lemon_tables *tables, size_t first_default) {
    rea__parser_search *search = tables->search;
    size_t states = (size_t)tables->states, named;
    bool is_old = tables->first_reduce < tables->error;
    REA__EACH_VIEW(view, search,
                   REA__UNSIGNED_BYTES | REA__WIDE_CELLS | (is_old ? REA__SIGNED_BYTES : 0)) {
        for (size_t i = 0; i < view.count; i++) {
            if (!is_old && !rea__may_hold_table(search, view, i, states)) continue;
            if (search->is_named && !rea__is_likely_start(search, view, i)) continue;
            size_t count = rea__follow_bases(tables, rea__cells_from(view, i, view.count - i),
                                             states, REA__SHIFT_ROW, &named);
            /* An old lemon leaves out the last states, which have no row. */
            if (named < tables->row_counts[REA__SHIFT_ROW] || (count < states && !is_old)) continue;
            while (is_old && count > 1 && !view.at[i + count - 1] && !view.at[i + count - 2])
                count--;
            for (size_t start = 0; start <= first_default && search->effort > 0 &&
                                   start + states <= tables->default_run.count;
                 start++) {
                if (!rea__may_hold_table(search, tables->default_run, start, states)) continue;
                tables->defaults = rea__cells_from(tables->default_run, start, states);
                tables->shifts = rea__cells_from(view, i, count);
                if (is_old && count && !view.at[i + count - 1]) {
                    tables->shifts.count--;
                    rea__place_lemon_lengths(tables);
                    tables->shifts.count++;
                }
                rea__place_lemon_lengths(tables);
            }
        }
    }
}

/* Gives each row its kind for an owner, and counts the states. Returns false if a row mixes kinds.
 */
static bool rea__classify_lemon_rows(rea__lemon_tables *tables) {
    const rea__row_index *rows = &tables->search->rows;
    REA__ZERO(tables->row_counts);
    tables->states = 1;
    for (size_t i = rows->start; i < rows->end; i++) {
        int32_t symbol = rows->check.at[i], code = tables->actions.at[i];
        if (code == tables->error + 2) continue;
        /* The symbol before the first left side is the last token, or error. */
        uint32_t kind = symbol >= tables->first_lhs       ? REA__GOTO_ROW
                        : symbol + 1 == tables->first_lhs ? REA__EITHER_ROW
                                                          : REA__SHIFT_ROW;
        uint32_t *owner = &rows->owners.items[rea__row_holding(rows, i)];
        if (rea__is_lemon_shift(tables, code)) tables->states = REA__MAX(tables->states, code + 1);
        if (*owner == kind || (*owner && kind == REA__EITHER_ROW)) continue;
        if (*owner && *owner != REA__EITHER_ROW) return false;
        tables->row_counts[ *owner = kind]++;
    }
    /* yy_default has an entry for each state, and not many cells around it pass for more. */
    return rea__use_effort(tables->search, rows->end - rows->start) && tables->states > 1 &&
           (size_t)tables->states * 2 + 4 >= tables->default_run.count &&
           tables->states * 8 >= tables->last_lhs - tables->first_lhs;
}

/* State 0 accepts the start symbol, which tells the first base of yy_reduce_ofst. */
static void rea__seek_lemon_gotos(rea__lemon_tables *tables, size_t first_default) {
    rea__parser_search *search = tables->search;
    const rea__row_index *rows = &search->rows;
    if (!rea__classify_lemon_rows(tables)) return;
    int32_t base = (int32_t)(tables->accept - rows->start) - rows->check.at[tables->accept];
    REA__EACH_VIEW(view, search, REA__SIGNED_BYTES | REA__WIDE_CELLS) {
        for (size_t i = 0, named; i < view.count; i++) {
            if (view.at[i] != base ||
                !rea__may_hold_table(search, view, i, tables->row_counts[REA__GOTO_ROW]))
                continue;
            size_t count = rea__follow_bases(tables, rea__cells_from(view, i, view.count - i),
                                             (size_t)tables->states, REA__GOTO_ROW, &named);
            if (named < tables->row_counts[REA__GOTO_ROW]) continue;
            /* What follows the table may pass for a base or two. */
            for (size_t cut = 0;
                 cut < 3 && cut < count && named == tables->row_counts[REA__GOTO_ROW];) {
                tables->gotos = rea__cells_from(view, i, count - cut++);
                rea__seek_lemon_shifts(tables, first_default);
                rea__follow_bases(tables, tables->gotos, count - cut, REA__GOTO_ROW, &named);
            }
        }
    }
}

/* A hole has a symbol past the last. No goto is an error, nor a shift and reduction since 2017. The
 * left sides are the first set of claims. */
REA__HOT bool rea__fits_lookahead(const rea__lemon_tables *tables, int32_t code, int32_t symbol) {
    if (code == tables->error + 2)
        return symbol > tables->last_lhs && symbol <= tables->last_lhs + 16;
    if (symbol < 0 || symbol > tables->last_lhs + 1) return false;
    bool is_shift_reduce = tables->first_reduce > tables->error &&
                           code >= tables->first_shift_reduce && code < tables->error;
    return (code != tables->error && !is_shift_reduce) ||
           rea__claim_on(tables->search, 0, symbol) == REA_NONE;
}

/* `run` holds yy_action, with the accepting entry at `accept`. */
static void rea__seek_lookahead(rea__lemon_tables *tables, rea__cells run, size_t accept,
                                size_t first_default) {
    rea__parser_search *search = tables->search;
    /* How far before the accepting entry code names a place. The run may begin with yy_default. */
    rea__ids leads = {NULL, 0, 0};
    for (uint32_t lead = 0; search->is_named && lead <= accept; lead++)
        if (rea__is_likely_start(search, run, accept - lead))
            REA__PUSH(search->window_arena, leads, lead);
    REA__EACH_VIEW(view, search, REA__UNSIGNED_BYTES | REA__WIDE_CELLS) {
        for (size_t i = 0; i < view.count && view.width == tables->lhs.width; i++) {
            if (view.at[i] < tables->first_lhs || view.at[i] > tables->last_lhs) continue;
            bool is_named = !search->is_named;
            for (const uint32_t *lead = leads.items; lead != REA__END(leads) && *lead <= i; lead++)
                is_named |= rea__is_likely_start(search, view, i - *lead);
            if (!rea__use_effort(search, leads.count) || !is_named) continue;
            size_t before = 0, after = 1;
            while (
                before < REA__MIN(accept, i) &&
                rea__fits_lookahead(tables, run.at[accept - before - 1], view.at[i - before - 1]))
                before++;
            while (accept + after < run.count && i + after < view.count &&
                   rea__fits_lookahead(tables, run.at[accept + after], view.at[i + after]))
                after++;
            /* yy_lookahead goes on with copies of one number, which is no token. */
            size_t same = 1;
            while (same < after && view.at[i + after - 1 - same] == view.at[i + after - 1]) same++;
            bool is_padding = same > 2 && same < after &&
                              view.at[i + after - 1] + 1 >= tables->first_lhs &&
                              run.at[accept + after - 1] != tables->error + 2;
            size_t count = before + after - (is_padding ? same : 0);
            if (!rea__use_effort(search, count)) return;
            /* The run goes on past the table only where another touches it, as small ones do. */
            bool is_small = search->is_named && run.count < REA__SHORT_RUN;
            if (count < 3 ||
                (!is_small && count * (search->alignment == 16 ? 4 : 8) < 3 * run.count))
                continue;
            rea__cells check = rea__cells_from(view, i - before, count);
            tables->actions = rea__cells_from(run, accept - before, count);
            tables->accept = before;
            rea__index_rows(search, check, tables->last_lhs + 2);
            for (size_t start = 0; start <= before && search->effort > 0; start++) {
                if (!rea__may_hold_table(search, tables->actions, start, count - start) ||
                    !rea__may_hold_table(search, check, start, count - start))
                    continue;
                rea__cells parts[] = {rea__cells_from(tables->actions, start, count - start),
                                      rea__cells_from(check, start, count - start)};
                bool is_taken = false;
                for (size_t j = 0; j < search->found->count; j++)
                    is_taken |= search->found->items[j].tables.actions.address == parts[0].address;
                rea__end_before(&parts[0], &tables->lhs);
                rea__end_before(&parts[0], &parts[1]);
                rea__end_before(&parts[1], &parts[0]);
                size_t end = start + REA__MIN(parts[0].count, parts[1].count);
                for (size_t cut = 0;
                     !is_taken && end > before + cut && cut <= (search->alignment == 16 ? 0u : 4u);
                     cut++) {
                    rea__choose_rows(search, start, end - cut);
                    rea__seek_lemon_gotos(tables, first_default);
                }
            }
        }
    }
}

/* Whether the actions and the defaults reduce a third of the rules, as those of a grammar do. */
static bool rea__reduces_enough(const rea__lemon_tables *tables, rea__cells actions) {
    rea__parser_search *search = tables->search;
    const rea__cells *runs[] = {&actions, &tables->default_run};
    int32_t reduced = 0;
    search->stamps[1]++;
    for (size_t i = 0; i < REA__COUNT(runs); i++)
        for (const int32_t *code = runs[i]->at; code < runs[i]->at + runs[i]->count; code++) {
            int32_t rule =
                *code - (rea__is_lemon_reduce(tables, *code) ? tables->first_reduce
                                                             : tables->first_shift_reduce);
            if (rule < 0 || rule >= tables->rules) continue;
            reduced += rea__claim_on(search, 1, rule + 1) == REA_NONE;
            rea__claim_state(search, 1, rule + 1, 0);
        }
    return 3 * reduced >= tables->rules;
}

/* The left sides have nearly every number in a range: not that of error, nor of an unused symbol.
 * Unlike the cells of yy_lookahead, many are the same as the one before. */
static bool rea__take_left_sides(rea__lemon_tables *tables, rea__cells lhs) {
    rea__parser_search *search = tables->search;
    int32_t distinct = 0;
    size_t repeats = 0;
    for (size_t i = 1; i < lhs.count; i++) repeats += lhs.at[i] == lhs.at[i - 1];
    if (!rea__use_effort(search, lhs.count / 8) || (lhs.count >= 32 && repeats < lhs.count / 8))
        return false;
    tables->lhs = lhs;
    tables->rules = (int32_t)lhs.count;
    tables->first_lhs = tables->last_lhs = lhs.at[0];
    search->stamps[0]++;
    for (size_t i = 0; i < lhs.count; i++) {
        tables->first_lhs = REA__MIN(tables->first_lhs, lhs.at[i]);
        tables->last_lhs = REA__MAX(tables->last_lhs, lhs.at[i]);
        if (lhs.at[i] >= REA_PARSER_MAX_RULES ||
            tables->last_lhs - tables->first_lhs > tables->rules)
            return false;
        distinct += rea__claim_on(search, 0, lhs.at[i]) == REA_NONE;
        rea__claim_state(search, 0, lhs.at[i], 0);
    }
    return rea__use_effort(search, lhs.count) && distinct > 1 &&
           distinct + distinct / 8 >= tables->last_lhs - tables->first_lhs;
}

/* Code may index the left sides by the code of a reduction, and so name a place before them. */
static bool rea__may_name_left_sides(const rea__lemon_tables *tables, rea__cells lhs) {
    const rea__parser_search *search = tables->search;
    uint64_t offset = lhs.address - search->window_start;
    uint64_t bias = (uint64_t)tables->first_reduce * lhs.width;
    return !search->is_named || search->anchor.kind == REA__LEMON_RULES ||
           search->is_named[offset] || (bias <= offset && search->is_named[offset - bias]);
}

static void rea__seek_lemon_actions(rea__lemon_tables *tables, size_t first_default) {
    REA__EACH_VIEW(view, tables->search, REA__UNSIGNED_BYTES | REA__WIDE_CELLS) {
        for (size_t i = 0; i < view.count && view.width == tables->default_run.width; i++) {
            if (view.at[i] != tables->error + 1) continue;
            size_t first = i, end = i + 1;
            while (first && rea__is_lemon_action(tables, view.at[first - 1])) first--;
            while (end < view.count && rea__is_lemon_action(tables, view.at[end])) end++;
            rea__cells run = rea__cells_from(view, first, end - first);
            if (!rea__use_effort(tables->search, run.count) ||
                run.count < (size_t)REA__MAX(3, tables->rules / 3) ||
                run.count < tables->default_run.count / 2 || !rea__reduces_enough(tables, run))
                continue;
            for (const rea__cells *lhs = tables->left_sides.items;
                 lhs != REA__END(tables->left_sides) && rea__use_effort(tables->search, 1); lhs++)
                if (rea__may_name_left_sides(tables, *lhs) && rea__take_left_sides(tables, *lhs))
                    rea__seek_lookahead(tables, run, i - first, first_default);
        }
    }
}

/* Each default is a reduction or an error, and some state has an error. */
static void rea__seek_lemon_defaults(rea__lemon_tables *tables, bool is_old) {
    REA__EACH_VIEW(view, tables->search, REA__UNSIGNED_BYTES | REA__WIDE_CELLS) {
        for (size_t i = 0; i < view.count; i++) {
            int32_t error = tables->error = view.at[i];
            if (error < tables->rules + 2 || error > REA_PARSER_MAX_STATES) continue;
            tables->first_reduce = is_old ? error - tables->rules : error + 3;
            tables->first_shift_reduce = error - tables->rules * (is_old ? 2 : 1);
            size_t first = i, end = i + 1;
            while (first && rea__is_lemon_reduce(tables, view.at[first - 1])) first--;
            if (first && view.at[first - 1] == error) continue;
            while (end < view.count &&
                   (view.at[end] == error || rea__is_lemon_reduce(tables, view.at[end])))
                end++;
            /* The codes leave room for the states that were merged into a shift and reduction. */
            if (!rea__use_effort(tables->search, end - i) ||
                end - first < 2 + (size_t)tables->rules / 8 ||
                (size_t)error > end - first + 4 * (size_t)tables->rules)
                continue;
            tables->default_run = rea__cells_from(view, first, end - first);
            while (first < i && !rea__may_hold_table(tables->search, view, first, end - first))
                first++;
            if (rea__may_hold_table(tables->search, view, first, end - first))
                rea__seek_lemon_actions(tables, tables->default_run.count - (end - i));
        }
    }
}

/* The anchor may have taken in a pair or two at either end. */
static void rea__seek_paired_lemon(rea__lemon_tables *tables) {
    rea__parser_search *search = tables->search;
    rea__cells whole = tables->anchor;
    for (size_t cut = 0; cut < (search->alignment == 16 ? 1u : 9u); cut++) {
        size_t rules = whole.count / 2 - cut / 3 - cut % 3;
        tables->anchor = rea__cells_from(whole, cut / 3 * 2, 2 * rules);
        int32_t *apart = REA__NEW(search->window_arena, int32_t, 2 * rules);
        for (size_t i = 0; i < rules; i++) {
            apart[i] = tables->anchor.at[2 * i];
            apart[rules + i] = (tables->anchor.at[2 * i + 1] ^ 128) - 128;
        }
        rea__cells lhs = {apart, rules, whole.address, whole.width, whole.kind, whole.view};
        if (!rea__take_left_sides(tables, lhs)) continue;
        tables->left_sides.count = 0;
        REA__PUSH(search->window_arena, tables->left_sides, lhs);
        rea__seek_lemon_defaults(tables, true);
        rea__seek_lemon_defaults(tables, false);
    }
}

/* The runs of `least` cells or more, cut at `most`, that may begin with the left sides. */
static rea__cell_list rea__list_left_side_runs(rea__parser_search *search, size_t least,
                                               size_t most) {
    rea__cell_list runs = {NULL, 0, 0};
    REA__EACH_VIEW(view, search, REA__UNSIGNED_BYTES | REA__WIDE_CELLS) {
        for (size_t i = 0; view.width < 4 && i + least <= view.count; i++) {
            if (view.at[i] < 2 ||
                (i && view.at[i - 1] && !rea__may_hold_biased_table(search, view, i, least)))
                continue;
            size_t count = 1;
            while (count < most && i + count < view.count && view.at[i + count] > 1 &&
                   (uint32_t)(view.at[i + count] - view.at[i] + (int32_t)most) <= 2 * most)
                count++;
            if (rea__use_effort(search, count / 4) && count >= least)
                REA__PUSH(search->window_arena, runs, rea__cells_from(view, i, count));
        }
    }
    return runs;
}

void rea__seek_lemon(rea__parser_search *search) {
    rea__lemon_tables tables;
    REA__ZERO(tables);
    tables.search = search;
    bool is_paired = search->anchor.kind == REA__LEMON_RULES;
    tables.anchor =
        rea__cells_of(search, &search->anchor.table,
                      is_paired ? REA__UNSIGNED_BYTES | REA__WIDE_CELLS : REA__SIGNED_BYTES);
    if (!tables.anchor.count) return;
    if (is_paired) {
        rea__seek_paired_lemon(&tables);
        return;
    }
    size_t seen = tables.anchor.count, most = seen + REA__MIN(seen + 2, REA__MAX_UNSEEN_RULES);
    /* The anchor may have taken in the ends of its neighbours. */
    size_t least =
        seen -
        REA__MIN(seen - 2, search->alignment != 16 || seen > 32 ? 2 * REA__MAX_UNSEEN_RULES : 0);
    rea__cell_list runs = rea__list_left_side_runs(search, least, most);
    /* The numbers of rules that are nearest to the anchor's length come first. */
    for (size_t i = 1; i <= 4 * REA__MAX_UNSEEN_RULES + 1 && search->effort > 0; i++) {
        size_t rules = i % 2 ? seen + i / 2 : seen - i / 2;
        tables.left_sides.count = 0;
        for (const rea__cells *run = runs.items;
             rules >= least && rules <= most && run != REA__END(runs); run++) {
            if (!rea__use_effort(search, 1) || rules > run->count) continue;
            /* Only a table with no padding after it can be shorter than its run. */
            const rea__cells *view = &search->views[run->view];
            bool is_padded = run->at + run->count < view->at + view->count && !run->at[run->count];
            if ((rules == run->count || !is_padded || search->alignment == 1) &&
                rea__take_left_sides(&tables, rea__cells_from(*run, 0, rules)))
                REA__PUSH(search->window_arena, tables.left_sides, tables.lhs);
        }
        if (tables.left_sides.count) rea__seek_lemon_defaults(&tables, false);
    }
}
