/* bison's tables, given yyr1 and a pair of yytable and yycheck: yypgoto, yypact, yydefgoto,
 * yydefact and yyr2 in turn.
 *
 * yypgoto and yypact hold the bases of the rows, and between them own every entry. For no row they
 * hold NINF, which is 1 below the lowest base and begins yypgoto. Rule r is r + 1 in the tables. */
#include "eval/eval.h"
#include "language/lr/search.h"

#define REA__ACTION_ROW UINT32_MAX /* as the owner of a row; a goto's row has its nonterminal */
#define REA__MAX_FINAL_STATES 8

typedef struct rea__bison_tables {
    rea__yacc_search *yacc;
    rea__cells goto_bases, bases, default_gotos, defaults;
    int32_t none;       /* NINF */
    int32_t states;     /* one more than the last that an entry names */
    int32_t claimed;    /* how many states entries name */
    int32_t final;      /* the state after $end */
    int32_t lowest;     /* of the entries */
    int32_t error;      /* YYTABLE_NINF, or 0 */
    size_t action_rows; /* how many there are */
    int32_t finals[REA__MAX_FINAL_STATES];
    size_t final_count;
} rea__bison_tables;

static void rea__add_bison_actions(const rea__bison_tables *tables, rea__lr *lr) {
    rea__parser_search *search = tables->yacc->search;
    const rea__row_index *rows = &search->rows;
    uint32_t *numbers = REA__NEW(search->trial_arena, uint32_t, rows->check.count + 1);
    for (uint32_t state = 0; state < lr->state_count; state++) {
        int32_t base = tables->bases.at[state];
        uint32_t head = base == tables->none ? 0 : rea__row_head(rows, base);
        if (!numbers[head]) {
            numbers[head] = lr->row_count++;
            REA__EACH_ENTRY(entry, rows, head) {
                int32_t action = tables->yacc->table.at[entry];
                rea__add_move(search->trial_arena, &lr->moves, numbers[head],
                              (size_t)rows->check.at[entry], action == tables->error ? 0 : action);
                lr->moves.items[lr->moves.count - 1].entry = (uint32_t)(entry - rows->start);
            }
        }
        lr->rows[state] = numbers[head];
        lr->defaults[state] = -tables->defaults.at[state];
    }
}

static void rea__try_bison(const rea__bison_tables *tables, rea__cells lengths) {
    const rea__yacc_search *yacc = tables->yacc;
    rea__parser_search *search = yacc->search;
    rea__lr lr;
    REA__ZERO(lr);
    if (!rea__note_yacc_tables(yacc, &lr, tables->defaults, lengths)) return;
    /* The anchor may have run on into the next table. */
    rea__cells lhs = yacc->lhs, table = rea__cells_from(yacc->table, search->rows.start, 1);
    rea__cells check = rea__cells_from(search->rows.check, search->rows.start, 1);
    const rea__cells *others[] = {&table, &check, &tables->bases, &tables->defaults};
    for (size_t i = 0; i < REA__COUNT(others); i++) rea__end_before(&lhs, others[i]);
    if (lhs.count < 3) return;
    lr.generator = REA__BISON;
    lr.token_count = search->anchor.tokens;
    lr.symbol_count = lr.token_count + (uint32_t)yacc->nonterminals;
    lr.rule_count = (uint32_t)lhs.count - 1;
    lr.state_count = lr.own_state_count = (uint32_t)tables->bases.count;
    lr.tables.rule_bias = 1;
    rea__begin_trial(search, &lr);
    for (uint32_t rule = 1; rule < lr.rule_count; rule++) {
        lr.lhs[rule] = (uint32_t)lhs.at[rule + 1];
        lr.lengths[rule] = (uint32_t)lengths.at[rule + 1];
    }
    for (uint32_t symbol = 0; symbol < lr.symbol_count; symbol++)
        lr.values[symbol] = (int32_t)symbol;
    lr.values[REA__UNDEFINED_TOKEN] = -1;
    rea__add_gotos(yacc, &lr, tables->goto_bases, tables->default_gotos, tables->none);
    rea__add_bison_actions(tables, &lr);
    rea__end_trial(search, &lr);
}

/* Only the final state reduces rule 0. A state with no row has a default, unless %nonassoc has left
 * it with no action at all. */
static bool rea__may_be_defact(const rea__bison_tables *tables, const int32_t *at) {
    size_t idle = 0, count = tables->bases.count, state = 0, most = 3 + count / 16;
    for (; state < count && idle <= most; state++) {
        if ((uint32_t)at[state] >= (uint32_t)tables->yacc->rules ||
            (at[state] == 1) != ((int32_t)state == tables->final))
            break;
        idle += !at[state] && tables->bases.at[state] == tables->none;
    }
    return rea__use_effort(tables->yacc->search, state) && state == count && idle <= most;
}

/* Whether the lowest entry is YYTABLE_NINF, the error of %nonassoc. That is 1 below all the others,
 * and stands only beside a default. A reduction never repeats the default. */
static rea__verdict rea__is_lowest_an_error(const rea__bison_tables *tables) {
    const rea__yacc_search *yacc = tables->yacc;
    const rea__row_index *rows = &yacc->search->rows;
    if (tables->lowest == -1 || tables->lowest == -yacc->rules) return REA__YES;
    bool has_next = false;
    for (size_t i = rows->start; i < rows->end; i++)
        has_next |= tables->lowest && yacc->table.at[i] == tables->lowest + 1;
    for (size_t state = 0; has_next && state < tables->bases.count; state++) {
        int32_t base = tables->bases.at[state], fallback = -tables->defaults.at[state];
        if (base == tables->none || (fallback && fallback != tables->lowest)) continue;
        REA__EACH_ENTRY(entry, rows, rea__row_head(rows, base)) {
            if (yacc->table.at[entry] == tables->lowest) return fallback ? REA__YES : REA__NO;
        }
    }
    return has_next ? REA__MAYBE : REA__NO;
}

static void rea__seek_defact(rea__bison_tables *tables) {
    const rea__yacc_search *yacc = tables->yacc;
    REA__EACH_VIEW(view, yacc->search, REA__UNSIGNED_BYTES | REA__WIDE_CELLS) {
        for (size_t i = 0; i + tables->bases.count <= view.count; i++) {
            if (view.at[i + (size_t)tables->final] != 1 ||
                !rea__may_hold_table(yacc->search, view, i, tables->bases.count) ||
                !rea__may_be_defact(tables, view.at + i))
                continue;
            tables->defaults = rea__cells_from(view, i, tables->bases.count);
            rea__verdict is_error = rea__is_lowest_an_error(tables);
            for (size_t j = 0; j < 2 * yacc->lengths.count && yacc->search->effort > 0; j++) {
                if (is_error == (j % 2 ? REA__NO : REA__YES)) continue;
                tables->error = j % 2 ? tables->lowest : 0;
                rea__try_bison(tables, yacc->lengths.items[j / 2]);
            }
        }
    }
}

/* Whether the states' bases name all the rows of actions. */
static bool rea__covers_action_rows(const rea__bison_tables *tables) {
    rea__parser_search *search = tables->yacc->search;
    const rea__row_index *rows = &search->rows;
    size_t count = 0;
    search->stamps[1]++;
    for (size_t state = 0; state < tables->bases.count; state++) {
        int32_t base = tables->bases.at[state];
        uint32_t head = base == tables->none ? 0 : rea__row_head(rows, base);
        if (head && rows->owners.items[head] != REA__ACTION_ROW - 1) return false;
        count += head && rows->marks.items[head] != search->stamps[1];
        rows->marks.items[head] = search->stamps[1];
    }
    return rea__use_effort(search, 2 * tables->bases.count) && count == tables->action_rows;
}

/* `run` holds yypact, and the entries have claimed their states. */
static void rea__place_pact(rea__bison_tables *tables, rea__cells run) {
    rea__yacc_search *yacc = tables->yacc;
    rea__parser_search *search = yacc->search;
    for (size_t i = 0; i < yacc->default_gotos.count && rea__use_effort(search, 4); i++) {
        tables->default_gotos = yacc->default_gotos.items[i];
        int32_t states = tables->states, fresh = 0, nonterminal = 1;
        for (; nonterminal < yacc->nonterminals; nonterminal++) {
            int32_t state = tables->default_gotos.at[nonterminal];
            /* A default is left out of its own row too. */
            if (rea__claim_on(search, 0, state) != REA_NONE) break;
            states = REA__MAX(states, state + 1);
            fresh++;
        }
        /* Before 2.3b, states stayed that conflicts had left with no way in. */
        int32_t unclaimed = states - 1 - tables->claimed - fresh;
        if (nonterminal < yacc->nonterminals || unclaimed > states / 3) continue;
        for (size_t start = 0; start + (size_t)states <= run.count && rea__use_effort(search, 1);
             start++)
            for (size_t j = 0; j < tables->final_count; j++) {
                tables->final = tables->finals[j];
                tables->bases = rea__cells_from(run, start, (size_t)states);
                if (tables->bases.at[tables->final] == tables->none &&
                    rea__may_hold_table(search, run, start, (size_t)states) &&
                    rea__covers_action_rows(tables))
                    rea__seek_defact(tables);
            }
    }
}

/* Goes through the entries for as long as each has an owner and fits it. Returns where that ends.
 * Each row of actions that it meets gets the owner REA__ACTION_ROW - 1. */
static size_t rea__claim_entries(rea__bison_tables *tables) {
    const rea__yacc_search *yacc = tables->yacc;
    rea__parser_search *search = yacc->search;
    const rea__row_index *rows = &search->rows;
    uint32_t tokens = search->anchor.tokens;
    search->stamps[0]++;
    tables->states = tables->claimed = tables->lowest = 0;
    tables->action_rows = tables->final_count = 0;
    size_t i = rows->start;
    for (; i < rows->end; i++) {
        int32_t check = rows->check.at[i], entry = yacc->table.at[i];
        if (check < 0) continue;
        uint32_t *owner = &rows->owners.items[rea__row_holding(rows, i)];
        bool is_action = *owner >= REA__ACTION_ROW - 1;
        if (!*owner || (is_action ? (uint32_t)check >= tokens : entry < 0)) break;
        if (entry > 0) {
            bool is_new = rea__claim_on(search, 0, entry) == REA_NONE;
            if (!rea__claim_state(search, 0, entry, is_action ? (uint32_t)check : tokens + *owner))
                break;
            if (is_new && is_action && !check && tables->final_count < REA__MAX_FINAL_STATES)
                tables->finals[tables->final_count++] = entry;
            tables->claimed += is_new;
            tables->states = REA__MAX(tables->states, entry + 1);
        }
        tables->lowest = REA__MIN(tables->lowest, entry);
        tables->action_rows += *owner == REA__ACTION_ROW;
        *owner -= *owner == REA__ACTION_ROW;
    }
    rea__use_effort(search, 2 * (i - rows->start));
    return i;
}

static void rea__own_action_rows(const rea__bison_tables *tables, rea__cells run, uint32_t owner) {
    const rea__row_index *rows = &tables->yacc->search->rows;
    for (size_t i = 0; i < run.count; i++)
        if (run.at[i] != tables->none) rows->owners.items[rea__row_head(rows, run.at[i])] = owner;
}

REA__HOT bool rea__may_be_in_pact(const rea__bison_tables *tables, int32_t base) {
    const rea__row_index *rows = &tables->yacc->search->rows;
    uint32_t head = base > tables->none ? rea__row_head(rows, base) : 0;
    return base == tables->none || (head && !rows->owners.items[head]);
}

static void rea__seek_pact(rea__bison_tables *tables) {
    rea__yacc_search *yacc = tables->yacc;
    rea__row_index *rows = &yacc->search->rows;
    size_t whole = rows->end;
    REA__EACH_VIEW(view, yacc->search, REA__SIGNED_BYTES | REA__WIDE_CELLS) {
        for (size_t end = 0; end < view.count; end++) {
            if (view.at[end] != tables->none) continue;
            size_t first = end;
            while (first && rea__may_be_in_pact(tables, view.at[first - 1])) first--;
            while (end < view.count && rea__may_be_in_pact(tables, view.at[end])) end++;
            if (!rea__use_effort(yacc->search, 4 * (end - first)) ||
                end - first < (size_t)yacc->nonterminals + 2)
                continue;
            rea__cells run = rea__cells_from(view, first, end - first);
            rea__own_action_rows(tables, run, REA__ACTION_ROW);
            rows->end = rea__claim_entries(tables);
            /* Only a few cells can have passed for entries after the table's end. */
            if (tables->final_count && whole - rows->end <= (whole - rows->start) / 2)
                rea__place_pact(tables, run);
            rows->end = whole;
            rea__own_action_rows(tables, run, 0);
        }
    }
}

/* Whether a candidate for yypgoto has the row of the entry `sample`, if there is one. */
static bool rea__has_row_of(const rea__row_index *rows, rea__cells bases, size_t sample) {
    int32_t base =
        sample < rows->end ? (int32_t)(sample - rows->start) - rows->check.at[sample] : bases.at[0];
    for (size_t i = 0; i < bases.count; i++)
        if (bases.at[i] == base) return true;
    return false;
}

void rea__seek_bison_indexes(rea__yacc_search *yacc) {
    rea__row_index *rows = &yacc->search->rows;
    rea__bison_tables tables;
    REA__ZERO(tables);
    tables.yacc = yacc;
    /* An entry for a state past the last token is surely a goto. The last few may be no entries. */
    size_t sample = rows->start, sure = rows->end - REA__MIN(rows->end - rows->start, 8);
    while (sample < sure && rows->check.at[sample] < (int32_t)yacc->search->anchor.tokens) sample++;
    rea__use_effort(yacc->search, sample - rows->start);
    if (sample >= sure) sample = SIZE_MAX;
    for (size_t i = 0; i < yacc->goto_bases.count && rea__use_effort(yacc->search, 2); i++) {
        tables.goto_bases = yacc->goto_bases.items[i];
        tables.none = tables.goto_bases.at[0];
        if (-rows->check.at[rows->start] <= tables.none ||
            (tables.none != -1 && !rea__row_head(rows, tables.none + 1)) ||
            !rea__has_row_of(rows, tables.goto_bases, sample) ||
            !rea__own_goto_rows(yacc, tables.goto_bases, tables.none))
            continue;
        rea__seek_pact(&tables);
    }
}
