/* The cheapest text that each symbol derives, by Knuth's generalization of Dijkstra's algorithm,
 * and the cheapest context of each, by Dijkstra's own. Fewer tokens come first, and then fewer
 * bytes. */
#include "language/yacc/parser.h"

#define REA__TOKEN_COST 256
#define REA__SYMBOL_BITS 17 /* a heap's keys are a cost above a symbol */

static uint64_t rea__add_costs(uint64_t a, uint64_t b) {
    return REA__MIN(a + b, REA__ENDLESS_COST);
}

static uint64_t rea__token_cost(const rea__recovered_parser *own, uint32_t token) {
    const rea_grammar_symbol *symbol = &own->grammar->symbols[token];
    if (token < REA__FIRST_TOKEN) return token == REA__END_TOKEN ? 0 : REA__ENDLESS_COST;
    if (!symbol->text_count)
        return own->grammar->lexer ? REA__UNSPELLED_COST : REA__TOKEN_COST + 32;
    return REA__TOKEN_COST + REA__MIN(symbol->texts[0].size, 16) +
           16 * own->vocabulary->is_doubtful[token];
}

/* Lowers a symbol's cost, and returns whether that was news. */
static bool rea__relax(rea__arena *arena, rea__addresses *heap, uint64_t *costs, uint32_t symbol,
                       uint64_t cost) {
    if (cost >= costs[symbol]) return false;
    costs[symbol] = cost;
    rea__heap_push(arena, heap, cost << REA__SYMBOL_BITS | symbol);
    return true;
}

/* The cheapest symbol whose cost is settled, or REA_NONE. */
static uint32_t rea__next_settled(rea__addresses *heap, const uint64_t *costs) {
    while (heap->count) {
        uint64_t key = rea__heap_pop(heap);
        uint32_t symbol = (uint32_t)key & ((1u << REA__SYMBOL_BITS) - 1);
        if (costs[symbol] == key >> REA__SYMBOL_BITS) return symbol;
    }
    return REA_NONE;
}

static void rea__find_cheapest_texts(rea__arena *scratch, const rea__recovered_parser *own,
                                     rea__derivations *result) {
    const rea__lr *lr = &own->lr;
    rea__addresses heap = {NULL, 0, 0};
    uint32_t *waiting = REA__COPY(scratch, uint32_t, lr->lengths, lr->rule_count);
    for (uint32_t token = 0; token < lr->token_count; token++)
        rea__relax(scratch, &heap, result->costs, token, rea__token_cost(own, token));
    for (uint32_t i = 0; i < lr->class_count; i++) REA__EACH_IN(member, lr->classes, i) {
            if (rea__relax(scratch, &heap, result->costs, lr->symbol_count + i,
                           result->costs[*member]))
                result->best[lr->symbol_count + i] = *member;
        }
    for (uint32_t rule = 0; rule < lr->rule_count; rule++)
        if (!lr->is_lost[rule] && !waiting[rule] &&
            rea__relax(scratch, &heap, result->costs, lr->lhs[rule], 0))
            result->best[lr->lhs[rule]] = rule;
    for (uint32_t symbol; (symbol = rea__next_settled(&heap, result->costs)) != REA_NONE;)
        REA__EACH_IN(use, result->uses, symbol) {
            uint32_t rule = result->use_rules[*use];
            if (lr->rhs[*use] != symbol) continue;
            result->rule_costs[rule] =
                rea__add_costs(result->rule_costs[rule], result->costs[symbol]);
            if (!--waiting[rule] &&
                rea__relax(scratch, &heap, result->costs, lr->lhs[rule], result->rule_costs[rule]))
                result->best[lr->lhs[rule]] = rule;
        }
    for (uint32_t rule = 0; rule < lr->rule_count; rule++)
        if (waiting[rule] || lr->is_lost[rule]) result->rule_costs[rule] = REA__ENDLESS_COST;
}

static void rea__find_cheapest_contexts(rea__arena *scratch, const rea__lr *lr,
                                        rea__derivations *result) {
    rea__addresses heap = {NULL, 0, 0};
    uint64_t *costs = result->context_costs;
    rea__relax(scratch, &heap, costs, lr->token_count, 0);
    for (uint32_t symbol; (symbol = rea__next_settled(&heap, costs)) != REA_NONE;) {
        REA__EACH_IN(rule, result->rules, symbol) {
            for (uint32_t use = lr->rhs_starts[*rule];
                 result->rule_costs[*rule] < REA__ENDLESS_COST && use < lr->rhs_starts[*rule + 1];
                 use++) {
                uint64_t rest = result->rule_costs[*rule] - result->costs[lr->rhs[use]];
                if (rea__relax(scratch, &heap, costs, lr->rhs[use],
                               rea__add_costs(costs[symbol], rest)))
                    result->best_use[lr->rhs[use]] = use;
            }
        }
        if (symbol < lr->symbol_count) continue;
        REA__EACH_IN(member, lr->classes, symbol - lr->symbol_count) {
            if (rea__relax(scratch, &heap, costs, *member, costs[symbol]))
                result->best_use[*member] = result->best_use[symbol];
        }
    }
}

static void rea__find_derivations(rea__job *job, void *context) {
    rea__recovered_parser *own = rea__recovered((const rea_parser *)context);
    const rea__lr *lr = &own->lr;
    size_t symbols = own->grammar->symbol_count;
    if (symbols >> REA__SYMBOL_BITS)
        rea__fail(job, REA_ERROR_LIMIT, "the grammar has too many symbols");
    rea__derivations *result = REA__NEW(&job->keep, rea__derivations, 1);
    result->costs = REA__NEW(&job->keep, uint64_t, symbols);
    result->context_costs = REA__NEW(&job->keep, uint64_t, symbols);
    result->rule_costs = REA__NEW(&job->keep, uint64_t, lr->rule_count);
    result->best = REA__NEW(&job->keep, uint32_t, symbols);
    result->best_use = REA__NEW(&job->keep, uint32_t, symbols);
    result->use_rules = REA__NEW(&job->keep, uint32_t, lr->rhs_starts[lr->rule_count]);
    result->rules = rea__rules_by_symbol(&job->keep, lr);
    for (size_t i = 0; i < symbols; i++)
        result->costs[i] = result->context_costs[i] = REA__ENDLESS_COST;
    rea__addresses uses = {NULL, 0, 0};
    for (uint32_t rule = 0; rule < lr->rule_count; rule++)
        for (uint32_t use = lr->rhs_starts[rule];
             !lr->is_lost[rule] && use < lr->rhs_starts[rule + 1]; use++) {
            const rea_grammar_symbol *symbol = &own->grammar->symbols[lr->rhs[use]];
            result->use_rules[use] = rule;
            REA__PUSH(&job->scratch, uses, (uint64_t)lr->rhs[use] << 32 | use);
            for (size_t i = 0; i < symbol->member_count; i++)
                REA__PUSH(&job->scratch, uses, (uint64_t)symbol->members[i] << 32 | use);
        }
    result->uses = rea__group_pairs(&job->keep, &uses, symbols);
    rea__find_cheapest_texts(&job->scratch, own, result);
    rea__find_cheapest_contexts(&job->scratch, lr, result);
    own->derivations = result;
}

const rea__derivations *rea__parser_derivations(rea_parser *parser, rea_error *error) {
    if (!rea_parser_grammar(parser, error) ||
        (!rea__recovered(parser)->derivations &&
         !rea__parser_run(parser, rea__find_derivations, parser, error)))
        return NULL;
    return rea__recovered(parser)->derivations;
}
