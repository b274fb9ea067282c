/* byacc's tables, given yylhs and a pair of yytable and yycheck: yygindex, yydgoto, yysindex,
 * yydefred, yyrindex and yylen in turn.
 *
 * A state has one row of shifts and one of reductions, and the base 0 stands for no row. Tokens are
 * not translated. Nonterminal 0 is the start, after which the end of the input is accepted. */
#include "language/lr/search.h"

#define REA__BYACC_ERROR 256

typedef struct rea__byacc_tables {
    rea__yacc_search *yacc;
    rea__cells goto_bases, default_gotos, shifts, defaults, reductions;
} rea__byacc_tables;

/* The values of the tokens that some state acts on, sorted. */
static rea__addresses rea__byacc_tokens(const rea__parser_search *search) {
    const rea__row_index *rows = &search->rows;
    rea__addresses values = {NULL, 0, 0};
    for (size_t i = rows->start; i < rows->end; i++) {
        int32_t check = rows->check.at[i];
        if (check > 0 && check != REA__BYACC_ERROR &&
            !rows->owners.items[rea__row_holding(rows, i)])
            REA__PUSH(search->window_arena, values, (uint64_t)check);
    }
    values.count = rea__sort_unique(search->window_arena, values.items, values.count);
    return values;
}

static void rea__add_byacc_actions(const rea__byacc_tables *tables, rea__lr *lr,
                                   const rea__addresses *values) {
    rea__parser_search *search = tables->yacc->search;
    const rea__row_index *rows = &search->rows;
    uint32_t after_start = lr->default_gotos[1], final = lr->own_state_count;
    if (lr->moves.count && lr->moves.items[0].key == (uint64_t)1 << 32)
        after_start = (uint32_t)lr->moves.items[0].action;
    for (uint32_t state = 0; state < lr->state_count; state++) {
        uint32_t row = lr->rows[state] = lr->row_count++;
        if (state == final) break;
        lr->defaults[state] = tables->defaults.at[state] ? ~tables->defaults.at[state] : 0;
        if (state == after_start)
            rea__add_move(search->trial_arena, &lr->moves, row, REA__END_TOKEN, (int32_t) final);
        for (int is_shift = 0; is_shift < 2; is_shift++) {
            int32_t base = (is_shift ? tables->shifts : tables->reductions).at[state];
            REA__EACH_ENTRY(i, rows, base ? rea__row_head(rows, base) : 0) {
                int32_t value = rows->check.at[i], entry = tables->yacc->table.at[i];
                size_t token = REA__UNDEFINED_TOKEN + rea__rank(values->items, values->count,
                                                                sizeof(uint64_t), (uint64_t)value);
                if (!value || value == REA__BYACC_ERROR) token = value != 0;
                if (value || state != after_start)
                    rea__add_move(search->trial_arena, &lr->moves, row, token,
                                  is_shift ? entry : ~entry);
            }
        }
    }
    lr->defaults[final] = ~0;
}

/* The rules go on to the last that is reduced, and further while nothing else could begin there. */
static size_t rea__count_byacc_rules(const rea__byacc_tables *tables, rea__cells lengths) {
    const rea__yacc_search *yacc = tables->yacc;
    const rea__row_index *rows = &yacc->search->rows;
    int32_t last = 0;
    for (size_t state = 0; state < tables->shifts.count; state++) {
        int32_t base = tables->reductions.at[state];
        last = REA__MAX(last, tables->defaults.at[state]);
        REA__EACH_ENTRY(i, rows, base ? rea__row_head(rows, base) : 0)
        last = REA__MAX(last, yacc->table.at[i]);
    }
    rea__cells lhs = rea__cells_from(yacc->lhs, 0, (size_t)yacc->most_rules);
    const rea__cells *others[] = {&lengths,          &tables->goto_bases, &tables->default_gotos,
                                  &tables->defaults, &tables->shifts,     &tables->reductions};
    for (size_t i = 0; i < REA__COUNT(others); i++) rea__end_before(&lhs, others[i]);
    size_t count = (size_t)last + 1;
    while (count < lhs.count && (count < (size_t)yacc->rules || lhs.at[count])) count++;
    return count <= lhs.count ? count : 0;
}

static void rea__try_byacc(const rea__byacc_tables *tables, rea__cells lengths) {
    const rea__yacc_search *yacc = tables->yacc;
    rea__parser_search *search = yacc->search;
    rea__lr lr;
    REA__ZERO(lr);
    lengths.count = rea__count_byacc_rules(tables, lengths);
    if (!lengths.count || !rea__note_yacc_tables(yacc, &lr, tables->defaults, lengths) ||
        lr.tables.lengths.count < lengths.count)
        return;
    lr.tables.lhs.count = lengths.count;
    rea__addresses values = rea__byacc_tokens(search);
    lr.generator = REA__BYACC;
    lr.token_count = REA__FIRST_TOKEN + (uint32_t)values.count;
    lr.symbol_count = lr.token_count + 1 + (uint32_t)yacc->nonterminals;
    lr.rule_count = (uint32_t)lengths.count;
    lr.own_state_count = (uint32_t)tables->shifts.count;
    lr.state_count = lr.own_state_count + 1;
    rea__begin_trial(search, &lr);
    for (uint32_t rule = 1; rule < lr.rule_count; rule++) {
        lr.lhs[rule] = lr.token_count + 1 + (uint32_t)yacc->lhs.at[rule];
        lr.lengths[rule] = (uint32_t)rea__cell(&lr.tables.lengths, rule);
    }
    lr.values[REA__ERROR_TOKEN] = REA__BYACC_ERROR;
    lr.values[REA__UNDEFINED_TOKEN] = -1;
    for (size_t i = 0; i < values.count; i++)
        lr.values[REA__FIRST_TOKEN + i] = (int32_t)values.items[i];
    rea__add_gotos(yacc, &lr, tables->goto_bases, tables->default_gotos, 0);
    rea__add_byacc_actions(tables, &lr, &values);
    REA__RELEASE(search->window_arena, values);
    rea__end_trial(search, &lr);
}

/* Where the table ends, if every entry is in a row that some index names; or 0. The zeros that pad
 * yycheck can pass for entries. */
static size_t rea__end_of_owned_entries(const rea__byacc_tables *tables) {
    rea__parser_search *search = tables->yacc->search;
    const rea__row_index *rows = &search->rows;
    uint32_t stamp = ++search->stamps[1];
    for (size_t state = 0; state < tables->shifts.count; state++)
        for (int is_shift = 0; is_shift < 2; is_shift++) {
            int32_t base = (is_shift ? tables->shifts : tables->reductions).at[state];
            if (base) rows->marks.items[rea__row_head(rows, base)] = stamp;
        }
    size_t i = rows->start;
    for (; i < rows->end; i++) {
        uint32_t head = rows->check.at[i] < 0 ? 0 : rea__row_holding(rows, i);
        if (head && !rows->owners.items[head] && rows->marks.items[head] != stamp) break;
    }
    size_t end = i;
    while (i < rows->end && !rows->check.at[i]) i++;
    return rea__use_effort(search, i - rows->start + tables->shifts.count) && i == rows->end ? end
                                                                                             : 0;
}

/* A state has a default only in place of all other actions, and few states have no action. */
static bool rea__may_be_rindex(const rea__byacc_tables *tables, const int32_t *at) {
    const rea__row_index *rows = &tables->yacc->search->rows;
    size_t idle = 0, count = tables->shifts.count, state = 0;
    for (; state < count && idle <= 1 + count / 8; state++) {
        uint32_t head = at[state] ? rea__row_head(rows, at[state]) : 0;
        if (at[state] && (!head || rows->owners.items[head] || tables->defaults.at[state])) break;
        idle += !at[state] && !tables->defaults.at[state] && !tables->shifts.at[state];
    }
    return rea__use_effort(tables->yacc->search, state) && state == count && idle <= 1 + count / 8;
}

static void rea__seek_rindex(rea__byacc_tables *tables) {
    const rea__yacc_search *yacc = tables->yacc;
    size_t count = tables->shifts.count;
    rea__row_index *rows = &yacc->search->rows;
    const int32_t *last = NULL;
    REA__EACH_VIEW(view, yacc->search, REA__WIDE_CELLS) {
        for (size_t i = 0; view.width == yacc->lhs.width && i + count <= view.count; i++) {
            if (!rea__may_hold_table(yacc->search, view, i, count) ||
                !rea__may_be_rindex(tables, view.at + i) ||
                (last && !memcmp(last, view.at + i, count * sizeof *last)))
                continue;
            tables->reductions = rea__cells_from(view, i, count);
            last = view.at + i;
            size_t whole = rows->end;
            rows->end = rea__end_of_owned_entries(tables);
            for (size_t j = 0;
                 rows->end > rows->start && j < yacc->lengths.count && yacc->search->effort > 0;
                 j++)
                rea__try_byacc(tables, yacc->lengths.items[j]);
            rows->end = whole;
        }
    }
}

static void rea__seek_defred(rea__byacc_tables *tables) {
    const rea__yacc_search *yacc = tables->yacc;
    size_t count = tables->shifts.count;
    REA__EACH_VIEW(view, yacc->search, REA__WIDE_CELLS) {
        for (size_t i = 0; view.width == yacc->lhs.width && i + count <= view.count; i++) {
            if (!rea__may_hold_table(yacc->search, view, i, count)) continue;
            size_t state = 0, defaults = 0;
            for (const int32_t *at = view.at + i; state < count; defaults += at[state++] != 0)
                if ((uint32_t)at[state] >= (uint32_t)yacc->most_rules ||
                    (at[state] && tables->shifts.at[state]))
                    break;
            if (!rea__use_effort(yacc->search, state)) return;
            if (state < count || (!defaults && count > 8 && !yacc->search->is_named)) continue;
            tables->defaults = rea__cells_from(view, i, count);
            rea__seek_rindex(tables);
        }
    }
}

/* Follows the shifts of a candidate for yysindex, which raises the count of states from `states`.
 * Returns the count, or 0 when the shifts do not fit the gotos or leave too many states out. */
static size_t rea__follow_shifts(const rea__yacc_search *yacc, rea__cells bases, size_t states,
                                 size_t claimed) {
    rea__parser_search *search = yacc->search;
    const rea__row_index *rows = &search->rows;
    size_t by_gotos = claimed;
    search->stamps[1]++;
    for (size_t state = 0; state < states; state++) {
        if (state == bases.count || !rea__use_effort(search, 1)) return 0;
        if (!bases.at[state]) continue;
        uint32_t head = rea__row_head(rows, bases.at[state]);
        if (!head || rows->owners.items[head]) return 0;
        if (rows->marks.items[head] == search->stamps[1]) continue;
        rows->marks.items[head] = search->stamps[1];
        REA__EACH_ENTRY(i, rows, head) {
            int32_t target = yacc->table.at[i];
            claimed += rea__claim_on(search, 1, target) == REA_NONE;
            if (!rea__use_effort(search, 1) || rea__claim_on(search, 0, target) != REA_NONE ||
                !rea__claim_state(search, 1, target, (uint32_t)rows->check.at[i]))
                return 0;
            states = REA__MAX(states, (size_t)target + 1);
        }
    }
    /* byacc keeps the states that conflicts have left with no way in. */
    return claimed > by_gotos && states - 1 - claimed <= states / 3 ? states : 0;
}

/* Claims the states that gotos lead to. Returns how many they are, or 0 when they clash. */
static size_t rea__claim_gotos(const rea__byacc_tables *tables, size_t *states) {
    rea__parser_search *search = tables->yacc->search;
    const rea__row_index *rows = &search->rows;
    size_t claimed = 0;
    search->stamps[0]++;
    for (uint32_t i = 0; i < tables->goto_bases.count; i++) {
        int32_t base = tables->goto_bases.at[i], fallback = tables->default_gotos.at[i];
        if (fallback ? !rea__claim_state(search, 0, fallback, i) : base != 0) return 0;
        claimed += fallback != 0;
        *states = REA__MAX(*states, (size_t)fallback + 1);
        REA__EACH_ENTRY(entry, rows, base ? rea__row_head(rows, base) : 0) {
            int32_t target = tables->yacc->table.at[entry];
            claimed += rea__claim_on(search, 0, target) == REA_NONE;
            if (!rea__use_effort(search, 1) || target == fallback ||
                !rea__claim_state(search, 0, target, i))
                return 0;
            *states = REA__MAX(*states, (size_t)REA__MAX(target, rows->check.at[entry]) + 1);
        }
    }
    return claimed;
}

void rea__seek_byacc_indexes(rea__yacc_search *yacc) {
    rea__parser_search *search = yacc->search;
    rea__byacc_tables tables;
    REA__ZERO(tables);
    tables.yacc = yacc;
    for (size_t i = 0; i < yacc->goto_bases.count && rea__use_effort(search, 2); i++) {
        tables.goto_bases = yacc->goto_bases.items[i];
        if (!rea__own_goto_rows(yacc, tables.goto_bases, 0)) continue;
        for (size_t j = 0; j < yacc->default_gotos.count && rea__use_effort(search, 4); j++) {
            tables.default_gotos = yacc->default_gotos.items[j];
            size_t least = 0, claimed = rea__claim_gotos(&tables, &least);
            if (!claimed) continue;
            REA__EACH_VIEW(view, search, REA__WIDE_CELLS) {
                for (size_t k = 0; view.width == yacc->lhs.width && k + least <= view.count; k++) {
                    if (!rea__is_likely_start(search, view, k)) continue;
                    size_t states = rea__follow_shifts(
                        yacc, rea__cells_from(view, k, view.count - k), least, claimed);
                    tables.shifts = rea__cells_from(view, k, states);
                    if (states) rea__seek_defred(&tables);
                }
            }
        }
    }
}
