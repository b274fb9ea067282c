/* The rules `A: B` that lemon optimizes out. When such a rule has no action, the goto on B leads
 * straight to where the goto on A does, and nothing reduces the rule. */
#include "language/lr/search.h"

static uint32_t rea__count_gotos(const rea__lr *lr, uint32_t nonterminal) {
    const uint32_t *start = &lr->row_starts[nonterminal - lr->token_count];
    return start[1] - start[0];
}

/* Every state with a goto on A has one on B. In a tie, grammars mostly name A first. */
uint64_t rea__unit_rank(const rea__lr *lr, uint32_t nonterminal) {
    bool has_unit_rule = false;
    for (uint32_t rule = 1; rule < lr->rule_count && !has_unit_rule; rule++)
        has_unit_rule = lr->lhs[rule] == nonterminal && lr->lengths[rule] == 1 &&
                        (lr->is_optimized_out[rule] || *rea__rhs_of(lr, rule) - lr->token_count <
                                                           lr->symbol_count - lr->token_count);
    return (uint64_t)rea__count_gotos(lr, nonterminal) << 32 | (uint64_t)!has_unit_rule << 31 |
           nonterminal;
}

static bool rea__shares_gotos(const rea__lr *lr, uint32_t outer, uint32_t inner) {
    REA__EACH_MOVE(move, lr, outer - lr->token_count) {
        if (rea__lr_goto(lr, rea__move_symbol(move), inner) != (uint32_t)move->action) return false;
    }
    return rea__count_gotos(lr, outer) != 0;
}

/* Marks what a nonterminal derives by the unit rules that are known. */
static void rea__mark_derived(const rea__lr *lr, uint32_t nonterminal, bool *is_derived) {
    memset(is_derived, 0, lr->symbol_count + lr->class_count);
    is_derived[nonterminal] = true;
    for (bool has_grown = true; has_grown;) {
        has_grown = false;
        for (uint32_t rule = 1; rule < lr->rule_count; rule++) {
            if (lr->lengths[rule] != 1 || lr->is_lost[rule] || !is_derived[lr->lhs[rule]]) continue;
            has_grown |= !is_derived[*rea__rhs_of(lr, rule)];
            is_derived[*rea__rhs_of(lr, rule)] = true;
        }
    }
}

size_t rea__restore_unit_rules(rea__arena *arena, rea__lr *lr, int64_t *effort) {
    typedef struct rea__ranked_rule {
        uint64_t order, rule;
    } rea__ranked_rule;
    REA__ARRAY(rea__ranked_rule) lost = {NULL, 0, 0};
    for (uint32_t rule = 1; rule<lr->rule_count && * effort> 0; rule++) {
        if (!lr->is_optimized_out[rule]) continue;
        rea__ranked_rule ranked = {~rea__unit_rank(lr, lr->lhs[rule]), rule};
        REA__PUSH(arena, lost, ranked);
        *effort -= lr->rule_count;
    }
    /* Inner rules come first, so that A gets B and not what B derives. */
    rea__sort(arena, lost.items, lost.count, sizeof *lost.items);
    bool *is_derived = REA__NEW(arena, bool, lr->symbol_count + lr->class_count);
    size_t restored = 0;
    for (size_t i = 0; i<lost.count && * effort> 0; i++) {
        uint32_t rule = (uint32_t)lost.items[i].rule;
        uint64_t best = UINT64_MAX;
        rea__mark_derived(lr, lr->lhs[rule], is_derived);
        for (uint32_t inner = lr->token_count + 1; inner < lr->symbol_count; inner++) {
            if (is_derived[inner] || !rea__shares_gotos(lr, lr->lhs[rule], inner)) continue;
            uint64_t rank = rea__unit_rank(lr, inner);
            if (rank > ~lost.items[i].order) best = REA__MIN(best, rank);
            *effort -= lr->rule_count;
        }
        *effort -= 4 * (int64_t)(lr->rule_count + lr->symbol_count);
        if (best == UINT64_MAX) continue;
        lr->rhs[lr->rhs_starts[rule]] = (uint32_t)best & INT32_MAX;
        lr->is_lost[rule] = false;
        restored++;
    }
    return restored;
}
