/* Simple views of an LR automaton. */
#include "language/lr/lr.h"

bool *rea__used_tokens(rea__arena *arena, const rea__lr *lr) {
    bool *is_used = REA__NEW(arena, bool, lr->token_count);
    for (size_t i = lr->row_starts[lr->symbol_count - lr->token_count]; i < lr->moves.count; i++)
        is_used[rea__move_symbol(&lr->moves.items[i])] = true;
    for (uint32_t token = 0; lr->fallbacks && token < lr->token_count; token++)
        is_used[token] |= lr->fallbacks[token] != 0;
    return is_used;
}

rea__lists rea__rules_by_symbol(rea__arena *arena, const rea__lr *lr) {
    rea__addresses pairs = {NULL, 0, 0};
    for (uint32_t rule = 0; rule < lr->rule_count; rule++)
        REA__PUSH(&arena->job->scratch, pairs, (uint64_t)lr->lhs[rule] << 32 | rule);
    return rea__group_pairs(arena, &pairs, (size_t)lr->symbol_count + lr->class_count);
}
