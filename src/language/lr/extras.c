/* The tables that only some parsers have: the conflicts of a GLR parser, and lemon's fallbacks.
 *
 * Both are mostly zeros, so they could begin at many places. The code tells which. */
#include "language/lr/search.h"
#include "language/tables/code.h"

/* The code around the first use of the check table; empty when there is none. */
static rea__range rea__code_of_parser(const rea__parser_search *search) {
    rea__range all = {0, UINT64_MAX};
    uint64_t use = rea__find_reference(search->image, search->best.tables.check.address, all);
    rea__range code = {use - REA__MIN(use, REA__PARSER_CODE_REACH),
                       use ? use + REA__PARSER_CODE_REACH : 0};
    return code;
}

/* yyconflp is parallel to yytable, and indexes lists of rules in yyconfl that each end in a 0. The
 * lists begin at 1, and each is used once. Returns their number, or 0. */
static size_t rea__count_conflict_lists(const rea__lr *lr, const int32_t *starts, int32_t *last) {
    size_t count = 0, firsts = 0;
    *last = 0;
    for (size_t i = 0; i < lr->tables.check.count; i++) {
        if (!starts[i]) continue;
        if (starts[i] < 0 || !rea__cell(&lr->tables.actions, i) || (firsts += starts[i] == 1) > 1)
            return 0;
        *last = REA__MAX(*last, starts[i]);
        count++;
    }
    return firsts && (size_t)*last + 1 >= 2 * count && (size_t)*last <= 16 * count ? count : 0;
}

static bool rea__are_conflict_lists(const rea__lr *lr, const int32_t *starts, rea__cells lists,
                                    size_t count, int32_t last) {
    size_t ends = 0;
    for (size_t i = 1; i < lists.count && ends < count; i++) {
        if (lists.at[i] ? (uint32_t)lists.at[i] - 2 >= lr->rule_count - 1 : !lists.at[i - 1])
            return false;
        ends += !lists.at[i];
        if (ends == count && i <= (size_t)last) return false;
    }
    for (size_t i = 0; ends == count && i < lr->tables.check.count; i++)
        if (starts[i] && lists.at[starts[i] - 1]) return false;
    return ends == count;
}

/* Rebuilds the best automaton with these conflicts, and keeps that if it holds together. */
static bool rea__try_conflicts(rea__parser_search *search, const int32_t *starts,
                               const int32_t *lists) {
    rea__lr lr = search->best;
    rea__arena *arena = search->best_arena;
    size_t used = 0, listed = 0;
    for (size_t i = 0; i < lr.tables.check.count; i++) listed += starts[i] != 0;
    for (uint32_t state = 0; state < lr.state_count; state++)
        REA__EACH_MOVE(move, &lr, lr.rows[state]) {
            int32_t start = starts[move->entry];
            used += start != 0;
            for (const int32_t *rule = lists + start; start && *rule; rule++)
                rea__add_move(arena, &lr.conflicts, state, rea__move_symbol(move), -*rule);
        }
    rea__use_effort(search, lr.moves.count + lr.state_count);
    size_t flaws = used == listed ? rea__rebuild_rules(arena, &lr, &search->effort) : SIZE_MAX;
    if (flaws > search->flaws) return false;
    search->best = lr;
    search->flaws = flaws;
    return true;
}

void rea__seek_conflicts(rea__parser_search *search) {
    const rea__lr *lr = &search->best;
    size_t size = lr->tables.check.count;
    rea__range code = rea__code_of_parser(search);
    REA__EACH_VIEW(view, search, REA__UNSIGNED_BYTES | REA__WIDE_CELLS) {
        for (size_t i = 0; i + size <= view.count; i++) {
            uint64_t address = view.address + i * view.width;
            if (!code.end && address % 16) continue;
            int32_t last;
            size_t count = rea__count_conflict_lists(lr, view.at + i, &last);
            if (!rea__use_effort(search, count ? size : 16)) return;
            if (!count || (code.end && !rea__find_reference(search->image, address, code)))
                continue;
            REA__EACH_VIEW(lists, search, REA__WIDE_CELLS) {
                for (size_t j = 0; j < lists.count; j++) {
                    rea__cells rest = rea__cells_from(lists, j, lists.count - j);
                    if (!rest.at[0] &&
                        rea__are_conflict_lists(lr, view.at + i, rest, count, last) &&
                        rea__try_conflicts(search, view.at + i, rest.at)) {
                        search->best.is_glr = true;
                        return;
                    }
                }
            }
        }
    }
}

/* A token falls back on another that has no fallback itself, and that some state acts on. An old
 * lemon cuts the table after its last fallback. Returns its length, or 0. */
static size_t rea__count_fallbacks(rea__cells cells, const bool *is_used, size_t tokens) {
    size_t count = 0;
    for (size_t i = 0; i < REA__MIN(tokens, cells.count); i++) {
        size_t target = (size_t)cells.at[i];
        if (!target) continue;
        if (!i || target >= REA__MIN(tokens, cells.count) || cells.at[target] || !is_used[target])
            return i > tokens / 4 && count > 8 ? count : 0;
        count = i + 1;
    }
    return count;
}

void rea__seek_fallbacks(rea__parser_search *search) {
    rea__lr *lr = &search->best;
    size_t tokens = lr->token_count - REA__UNDEFINED_TOKEN;
    const bool *is_used = rea__used_tokens(search->window_arena, lr) + REA__UNDEFINED_TOKEN;
    rea__range code = rea__code_of_parser(search);
    const rea__table *own[] = {&lr->tables.actions,   &lr->tables.check,   &lr->tables.defaults,
                               &lr->tables.lhs,       &lr->tables.lengths, &lr->tables.shift_bases,
                               &lr->tables.goto_bases};
    REA__EACH_VIEW(view, search, REA__UNSIGNED_BYTES | REA__WIDE_CELLS) {
        for (size_t i = 0; code.end && view.width == lr->tables.check.width && i < view.count;
             i++) {
            rea__cells cells = rea__cells_from(view, i, view.count - i);
            size_t count = rea__count_fallbacks(cells, is_used, tokens);
            /* The tables of bases may have been taken to be longer than they are. */
            for (size_t j = 0; j < REA__COUNT(own); j++)
                if (own[j]->address - cells.address < count * cells.width ||
                    (j < REA__COUNT(own) - 2 && rea__table_holds(own[j], cells.address)))
                    count = 0;
            if (!count) continue;
            /* The lookup of a fallback follows that of the token itself. */
            uint64_t use = rea__find_reference(search->image, cells.address, code);
            rea__range lead = {use - REA__MIN(use, 256), use + 256};
            if (!rea__use_effort(search, tokens + (size_t)(code.end - code.start) / 64)) return;
            if (!use || !rea__find_reference(search->image, lr->tables.check.address, lead))
                continue;
            lr->fallbacks = REA__NEW(search->best_arena, uint32_t, lr->token_count);
            for (size_t token = 1; token < count; token++)
                if (cells.at[token])
                    lr->fallbacks[token + REA__UNDEFINED_TOKEN] =
                        (uint32_t)cells.at[token] + REA__UNDEFINED_TOKEN;
            return;
        }
    }
}
