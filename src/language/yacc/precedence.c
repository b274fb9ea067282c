/* Levels of precedence from the settled conflicts.
 *
 * Each settlement orders a rule and a token: the winner is at least as high as the loser. A
 * strongly connected component of that order is one level, and its settlements must all be of one
 * kind, which is its associativity. Each rule is first put on the level of its last token, as bison
 * does by default, if that keeps this so. */
#include "language/yacc/lalr.h"

#define REA__MAX_ORDERED 4096 /* rules and tokens in conflicts */

typedef struct rea__ordering {
    uint32_t rule, token, way; /* the first two as nodes */
} rea__ordering;

typedef struct rea__precedence_solver {
    rea__arena *arena;
    uint32_t *nodes; /* by token, and then by rule: a node plus 1 */
    size_t count, words;
    uint64_t *below; /* by node: the transitive closure, with itself */
    REA__ARRAY(rea__ordering) orderings;
    uint64_t *level; /* scratch: a set of nodes */
} rea__precedence_solver;

static bool rea__is_at_least(const rea__precedence_solver *solver, size_t high, size_t low) {
    return rea__has_bit(solver->below + high * solver->words, low);
}

static void rea__put_at_least(rea__precedence_solver *solver, size_t high, size_t low) {
    if (rea__is_at_least(solver, high, low)) return;
    for (size_t node = 0; node < solver->count; node++)
        for (size_t i = 0; i < solver->words && rea__is_at_least(solver, node, high); i++)
            solver->below[node * solver->words + i] |= solver->below[low * solver->words + i];
}

/* The kinds of the settlements within the level that two nodes would share. */
static uint32_t rea__ways_within(rea__precedence_solver *solver, size_t a, size_t b) {
    memset(solver->level, 0, solver->words * sizeof(uint64_t));
    for (size_t node = 0; node < solver->count; node++)
        if ((rea__is_at_least(solver, a, node) || rea__is_at_least(solver, b, node)) &&
            (rea__is_at_least(solver, node, a) || rea__is_at_least(solver, node, b)))
            rea__set_bit(solver->level, node);
    uint32_t ways = 0;
    for (const rea__ordering *own = solver->orderings.items; own != REA__END(solver->orderings);
         own++)
        if (rea__has_bit(solver->level, own->rule) && rea__has_bit(solver->level, own->token))
            ways |= own->way;
    return ways;
}

static uint32_t rea__precedence_node(rea__precedence_solver *solver, size_t index) {
    if (!solver->nodes[index]) solver->nodes[index] = (uint32_t)++solver->count;
    return solver->nodes[index] - 1;
}

/* Puts a token and a rule on one level, unless that would mix kinds of settlements. */
static void rea__tie_nodes(rea__precedence_solver *solver, uint32_t token, uint32_t rule) {
    if (!solver->nodes[token]) return;
    size_t a = solver->nodes[token] - 1, b = solver->nodes[rule] - 1;
    uint32_t ways = rea__ways_within(solver, a, b);
    if (ways & (ways - 1)) return;
    rea__put_at_least(solver, a, b);
    rea__put_at_least(solver, b, a);
}

static void rea__tie_rules_to_tokens(rea__precedence_solver *solver, const rea__lr *lr) {
    /* Rules that meet their own token are the operators, and have the first say. */
    for (int is_operator = 1; is_operator >= 0; is_operator--)
        for (uint32_t rule = 0; rule < lr->rule_count; rule++) {
            uint32_t token = lr->is_lost[rule]
                                 ? REA_NONE
                                 : rea__last_token(lr, rea__rhs_of(lr, rule), lr->lengths[rule]);
            if (token == REA_NONE || !solver->nodes[token] ||
                !solver->nodes[lr->token_count + rule] ||
                is_operator != (*rea__rhs_of(lr, rule) == lr->lhs[rule]))
                continue;
            rea__tie_nodes(solver, token, lr->token_count + rule);
            for (uint32_t i = 0; i < lr->lengths[rule]; i++) {
                uint32_t choice = rea__rhs_of(lr, rule)[i] - lr->symbol_count;
                if (choice >= lr->class_count ||
                    lr->classes.items[lr->classes.first[choice]] != token)
                    continue;
                REA__EACH_IN(member, lr->classes, choice)
                rea__tie_nodes(solver, *member, lr->token_count + rule);
            }
        }
}

/* Each node's height << 2 | its associativity. A level lies just above the highest below it. */
static uint64_t *rea__rank_nodes(rea__precedence_solver *solver, bool *is_exact) {
    uint64_t *order = REA__NEW(solver->arena, uint64_t, solver->count),
             *ranks = REA__NEW(solver->arena, uint64_t, solver->count);
    for (size_t node = 0; node < solver->count; node++) {
        order[node] = node;
        for (size_t other = 0; other < solver->count; other++)
            order[node] += (uint64_t)rea__is_at_least(solver, node, other) << 32;
    }
    rea__sort(solver->arena, order, solver->count, sizeof *order);
    uint8_t *ways = REA__NEW(solver->arena, uint8_t, solver->count);
    for (const rea__ordering *own = solver->orderings.items; own != REA__END(solver->orderings);
         own++)
        if (rea__is_at_least(solver, own->rule, own->token) &&
            rea__is_at_least(solver, own->token, own->rule))
            ways[own->token] |= (uint8_t)own->way;
    for (size_t i = 0; i < solver->count; i++) {
        size_t node = (uint32_t)order[i];
        uint64_t height = 0, own = 0;
        for (size_t other = 0; other < solver->count; other++) {
            if (!rea__is_at_least(solver, node, other)) continue;
            if (rea__is_at_least(solver, other, node))
                own |= ways[other];
            else
                height = REA__MAX(height, (ranks[other] >> 2) + 1);
        }
        *is_exact &= !(own & (own - 1));
        ranks[node] = height << 2 | (own & REA__BY_ERROR    ? REA_ASSOCIATIVITY_NONE
                                     : own & REA__BY_REDUCE ? REA_ASSOCIATIVITY_LEFT
                                     : own                  ? REA_ASSOCIATIVITY_RIGHT
                                                            : REA_ASSOCIATIVITY_UNKNOWN);
    }
    return ranks;
}

rea_precedence rea__solve_precedence(rea__job *job, const rea__lr *lr,
                                     const rea__conformance *conformance) {
    rea__precedence_solver solver;
    REA__ZERO(solver);
    solver.arena = &job->scratch;
    size_t total = (size_t)lr->token_count + lr->rule_count;
    solver.nodes = REA__NEW(solver.arena, uint32_t, total);
    bool is_exact = true;
    for (const rea__settlement *own = conformance->settlements.items;
         own != REA__END(conformance->settlements); own++) {
        /* In a state that was split, a shift may have met no reduction at all. */
        uint32_t way = own->ways & REA__BY_ERROR    ? REA__BY_ERROR
                       : own->ways & REA__BY_REDUCE ? REA__BY_REDUCE
                                                    : REA__BY_SHIFT;
        is_exact &=
            (way == own->ways || conformance->lr_type) && solver.count + 2 <= REA__MAX_ORDERED;
        if (solver.count + 2 > REA__MAX_ORDERED) break;
        uint32_t rule = rea__precedence_node(&solver, lr->token_count + own->rule);
        rea__ordering ordering = {rule, rea__precedence_node(&solver, own->token), way};
        REA__PUSH(solver.arena, solver.orderings, ordering);
    }
    solver.words = solver.count / 64 + 1;
    solver.below = REA__NEW(solver.arena, uint64_t, solver.count * solver.words);
    solver.level = REA__NEW(solver.arena, uint64_t, solver.words);
    for (size_t node = 0; node < solver.count; node++)
        rea__set_bit(solver.below + node * solver.words, node);
    for (const rea__ordering *own = solver.orderings.items; own != REA__END(solver.orderings);
         own++) {
        if (own->way != REA__BY_SHIFT) rea__put_at_least(&solver, own->rule, own->token);
        if (own->way != REA__BY_REDUCE) rea__put_at_least(&solver, own->token, own->rule);
    }
    rea__tie_rules_to_tokens(&solver, lr);

    const uint64_t *ranks = rea__rank_nodes(&solver, &is_exact);
    uint64_t *distinct = REA__COPY(solver.arena, uint64_t, ranks, solver.count);
    size_t count = rea__sort_unique(solver.arena, distinct, solver.count);
    uint32_t *levels = REA__NEW(&job->keep, uint32_t, total);
    rea_associativity *associativities = REA__NEW(&job->keep, rea_associativity, count + 1);
    for (size_t i = 0; i < count; i++)
        associativities[i + 1] = (rea_associativity)(distinct[i] & 3);
    for (size_t i = 0; i < total; i++)
        if (solver.nodes[i])
            levels[i] =
                (uint32_t)rea__rank(distinct, count, sizeof *distinct, ranks[solver.nodes[i] - 1]);
    rea_precedence precedence = {levels, levels + lr->token_count, associativities, count,
                                 is_exact};
    return precedence;
}
