/* The right sides of the rules, from an automaton that tells only their left sides and lengths.
 *
 * Shifts are exact, but any state seems to have a nonterminal's default goto. So a worklist finds
 * the real ones: the fact "k more pops end a rule of A" starts at each reduction and moves backward
 * along the edges, and at k = 0 it proves a goto on A, which is a new edge. All edges into a state
 * bear one symbol, so the edges before a reduction then spell its rule. */
#include "language/lr/search.h"

#include "base/map.h"

/* Nodes are the states, and then their rows of actions, which saves copying a shared row. */
typedef struct rea__lr_edge {
    uint32_t from, next; /* `next` is the one before it into the same node, plus 1 */
    uint32_t symbol;     /* REA_NONE from a state to its row */
} rea__lr_edge;

typedef struct rea__pop_fact {
    uint32_t node, next;
    uint32_t nonterminal, pops;
} rea__pop_fact;

typedef struct rea__lr_node {
    uint32_t last_edge, last_fact; /* plus 1 */
    uint32_t stamp;
    bool is_reached;
    uint64_t *facts; /* a bit for each that it has */
} rea__lr_node;

typedef struct rea__rebuilder {
    rea__arena *arena;
    rea__lr *lr;
    int64_t *effort;
    rea__lr_node *nodes;
    REA__ARRAY(rea__lr_edge) edges;
    REA__ARRAY(rea__pop_fact) facts;
    rea__ids reached;
    uint32_t *fact_starts;     /* of each nonterminal's bits */
    rea__lists listed_gotos;   /* by state, as indices of moves */
    rea__addresses reductions; /* rule << 32 | state */
    size_t unproven_gotos;
    uint32_t stamp;
    bool has_failed;
} rea__rebuilder;

static void rea__add_fact(rea__rebuilder *rebuilder, uint32_t node, uint32_t nonterminal,
                          uint32_t pops) {
    const rea__lr *lr = rebuilder->lr;
    rea__lr_node *own = &rebuilder->nodes[node];
    size_t bit = rebuilder->fact_starts[nonterminal - lr->token_count] + pops;
    if (!own->facts) {
        size_t words = rebuilder->fact_starts[lr->symbol_count - lr->token_count] / 64 + 1;
        rebuilder->has_failed |= (*rebuilder->effort -= (int64_t)words * 4) < 0;
        if (rebuilder->has_failed) return;
        own->facts = REA__NEW(rebuilder->arena, uint64_t, words);
    }
    if (own->facts[bit / 64] >> bit % 64 & 1) return;
    own->facts[bit / 64] |= (uint64_t)1 << bit % 64;
    rea__pop_fact fact = {node, own->last_fact, nonterminal, pops};
    REA__PUSH(rebuilder->arena, rebuilder->facts, fact);
    own->last_fact = (uint32_t)rebuilder->facts.count;
    rebuilder->has_failed |= (*rebuilder->effort -= 8) < 0;
}

static void rea__pass_fact(rea__rebuilder *rebuilder, rea__pop_fact fact, rea__lr_edge edge) {
    bool is_pop = edge.symbol != REA_NONE;
    if (fact.pops >= is_pop)
        rea__add_fact(rebuilder, edge.from, fact.nonterminal, fact.pops - is_pop);
    --*rebuilder->effort;
}

static void rea__add_lr_edge(rea__rebuilder *rebuilder, uint32_t from, uint32_t to,
                             uint32_t symbol) {
    rea__lr_node *node = &rebuilder->nodes[to];
    rea__lr_edge edge = {from, node->last_edge, symbol};
    REA__PUSH(rebuilder->arena, rebuilder->edges, edge);
    node->last_edge = (uint32_t)rebuilder->edges.count;
    if (!node->is_reached) REA__PUSH(rebuilder->arena, rebuilder->reached, to);
    node->is_reached = true;
    for (uint32_t i = node->last_fact; i; i = rebuilder->facts.items[i - 1].next)
        rea__pass_fact(rebuilder, rebuilder->facts.items[i - 1], edge);
}

static void rea__note_reduction(rea__rebuilder *rebuilder, uint32_t state, int32_t action) {
    const rea__lr *lr = rebuilder->lr;
    uint64_t rule = (uint32_t)~action, reduction = rule << 32 | state;
    const rea__addresses *all = &rebuilder->reductions;
    if (all->count && all->items[all->count - 1] == reduction) return;
    REA__PUSH(rebuilder->arena, rebuilder->reductions, reduction);
    rea__add_fact(rebuilder, state, lr->lhs[rule], lr->lengths[rule]);
}

static void rea__visit_lr_node(rea__rebuilder *rebuilder, uint32_t node) {
    const rea__lr *lr = rebuilder->lr;
    if (node >= lr->state_count) {
        REA__EACH_MOVE(move, lr, node - lr->state_count) {
            if (move->action > 0)
                rea__add_lr_edge(rebuilder, node, (uint32_t)move->action, rea__move_symbol(move));
        }
        return;
    }
    rea__add_lr_edge(rebuilder, node, lr->state_count + lr->rows[node], REA_NONE);
    if (lr->defaults[node] < 0) rea__note_reduction(rebuilder, node, lr->defaults[node]);
    REA__EACH_MOVE(move, lr, lr->rows[node]) {
        if (move->action < 0) rea__note_reduction(rebuilder, node, move->action);
    }
    *rebuilder->effort -= (lr->row_starts[lr->rows[node] + 1] - lr->row_starts[lr->rows[node]]) / 4;
    for (const rea__move *move = rea__first_conflict(lr, (uint64_t)node << 32);
         move != REA__END(lr->conflicts) && move->key >> 32 == node; move++)
        rea__note_reduction(rebuilder, node, move->action);
    /* A goto that is listed is real, even if conflicts have left nothing that takes it. */
    REA__EACH_IN(index, rebuilder->listed_gotos, node) {
        const rea__move *move = &lr->moves.items[*index];
        rea__add_lr_edge(rebuilder, node, (uint32_t)move->action,
                         lr->token_count + (uint32_t)(move->key >> 32));
    }
}

static void rea__spread_fact(rea__rebuilder *rebuilder, rea__pop_fact fact) {
    const rea__lr *lr = rebuilder->lr;
    if (fact.pops || fact.node >= lr->state_count) {
        rebuilder->has_failed |= fact.node == 0;
        for (uint32_t i = rebuilder->nodes[fact.node].last_edge; i;
             i = rebuilder->edges.items[i - 1].next)
            rea__pass_fact(rebuilder, fact, rebuilder->edges.items[i - 1]);
        return;
    }
    uint32_t row = fact.nonterminal - lr->token_count;
    if (!row)
        rebuilder->has_failed |= fact.node != 0;
    else if (rea__find_move(lr, row, fact.node))
        rebuilder->unproven_gotos--;
    else if (lr->default_gotos[row])
        rea__add_lr_edge(rebuilder, fact.node, lr->default_gotos[row], fact.nonterminal);
    else
        rebuilder->has_failed = true;
}

/* One symbol for the labels of the edges at one place of a rule, or REA_NONE. Only lemon has
 * several: a choice of tokens, or nonterminals whose unit rules it has optimized out. */
static uint32_t rea__symbol_for(rea__rebuilder *rebuilder, rea__addresses *labels,
                                rea__names *classes) {
    const rea__lr *lr = rebuilder->lr;
    if (labels->count > 1)
        labels->count = rea__sort_unique(rebuilder->arena, labels->items, labels->count);
    if (labels->count == 1) return (uint32_t)labels->items[0];
    if (!labels->count || lr->generator != REA__LEMON || labels->items[0] < REA__FIRST_TOKEN)
        return REA_NONE;
    if (labels->items[labels->count - 1] < lr->token_count) {
        size_t size = labels->count * sizeof(uint64_t);
        return lr->symbol_count +
               rea__names_add(rebuilder->arena, classes,
                              rea__copy(rebuilder->arena, labels->items, size, 1), size);
    }
    if (labels->items[0] < lr->token_count) return REA_NONE;
    uint32_t best = (uint32_t)labels->items[0];
    for (size_t i = 1; i < labels->count; i++)
        if (rea__unit_rank(lr, (uint32_t)labels->items[i]) < rea__unit_rank(lr, best))
            best = (uint32_t)labels->items[i];
    return best;
}

/* Replaces a set of states with those one symbol before them, and lists those symbols. */
static void rea__step_back(rea__rebuilder *rebuilder, rea__ids *states, rea__addresses *labels,
                           bool is_last) {
    uint32_t stamp = ++rebuilder->stamp, state_count = rebuilder->lr->state_count;
    size_t count = states->count, kept = 0;
    labels->count = 0;
    for (size_t i = 0; i < states->count; i++) {
        uint32_t node = states->items[i];
        if (i >= count && node < state_count) continue;
        for (uint32_t j = rebuilder->nodes[node].last_edge; j;
             j = rebuilder->edges.items[j - 1].next) {
            const rea__lr_edge *edge = &rebuilder->edges.items[j - 1];
            --*rebuilder->effort;
            if (i < count && (!labels->count || labels->items[labels->count - 1] != edge->symbol))
                REA__PUSH(rebuilder->arena, *labels, edge->symbol);
            if (is_last || rebuilder->nodes[edge->from].stamp == stamp) continue;
            rebuilder->nodes[edge->from].stamp = stamp;
            REA__PUSH(rebuilder->arena, *states, edge->from);
        }
    }
    for (size_t i = count; i < states->count; i++)
        if (states->items[i] < state_count) states->items[kept++] = states->items[i];
    states->count = kept;
}

/* Returns the number of rules that no state reduces. */
static size_t rea__spell_rules(rea__rebuilder *rebuilder) {
    rea__arena *arena = rebuilder->arena;
    rea__lr *lr = rebuilder->lr;
    rea__lists reducing = rea__group_pairs(arena, &rebuilder->reductions, lr->rule_count);
    rea__ids states = {NULL, 0, 0};
    rea__addresses labels = {NULL, 0, 0}, members = {NULL, 0, 0};
    rea__names classes;
    REA__ZERO(classes);
    lr->rhs_starts = REA__NEW(arena, uint32_t, lr->rule_count + 1);
    for (uint32_t rule = 0; rule < lr->rule_count; rule++)
        lr->rhs_starts[rule + 1] = lr->rhs_starts[rule] + lr->lengths[rule];
    lr->rhs = REA__NEW(arena, uint32_t, lr->rhs_starts[lr->rule_count]);
    lr->is_lost = REA__NEW(arena, bool, lr->rule_count);
    lr->is_optimized_out = REA__NEW(arena, bool, lr->rule_count);
    for (uint32_t rule = 0; rule < lr->rule_count && lr->generator == REA__LEMON; rule++)
        lr->is_optimized_out[rule] =
            lr->lengths[rule] == 1 && reducing.first[rule] == reducing.first[rule + 1];
    size_t lost = 0;
    /* Unit rules come first, since they tell lemon's nonterminals apart. */
    for (uint32_t i = 0; i < 2 * lr->rule_count && !rebuilder->has_failed; i++) {
        uint32_t rule = i % lr->rule_count;
        if ((lr->lengths[rule] == 1) != (i == rule)) continue;
        states.count = 0;
        REA__EACH_IN(state, reducing, rule) REA__PUSH(arena, states, *state);
        lost += lr->is_lost[rule] = !states.count;
        for (uint32_t place = lr->lengths[rule]; place-- && !lr->is_lost[rule];) {
            rea__step_back(rebuilder, &states, &labels, !place);
            uint32_t symbol = rea__symbol_for(rebuilder, &labels, &classes);
            rebuilder->has_failed |= symbol == REA_NONE || *rebuilder->effort < 0;
            lr->rhs[lr->rhs_starts[rule] + place] = symbol;
        }
    }
    lr->class_count = (uint32_t)classes.count;
    for (uint64_t i = 0; i < classes.count; i++)
        for (size_t j = 0; j < classes.items[i].size / sizeof(uint64_t); j++)
            REA__PUSH(arena, members,
                      i << 32 | rea__key_at(classes.items[i].bytes, j, sizeof(uint64_t)));
    lr->classes = rea__group_pairs(arena, &members, classes.count);
    return lost;
}

/* Checks that every number in the automaton names something, and lists the gotos by state. */
static bool rea__begin_rebuilding(rea__rebuilder *rebuilder) {
    const rea__lr *lr = rebuilder->lr;
    uint32_t nonterminals = lr->symbol_count - lr->token_count;
    rea__addresses gotos = {NULL, 0, 0};
    for (size_t i = 0; i < lr->moves.count; i++) {
        const rea__move *move = &lr->moves.items[i];
        bool is_goto = move->key >> 32 < nonterminals;
        if (move->action >= (int32_t)lr->state_count ||
            move->action < (is_goto ? 1 : -(int32_t)lr->rule_count) ||
            rea__move_symbol(move) >= (is_goto ? lr->state_count : lr->token_count) ||
            (i && move[-1].key == move->key))
            return false;
        if (is_goto) REA__PUSH(rebuilder->arena, gotos, move->key << 32 | i);
    }
    for (uint32_t state = 0; state < lr->state_count; state++)
        if (lr->defaults[state] > 0 || lr->defaults[state] < -(int32_t)lr->rule_count) return false;
    rebuilder->listed_gotos = rea__group_pairs(rebuilder->arena, &gotos, lr->state_count);
    rebuilder->unproven_gotos = gotos.count;
    uint32_t *starts = rebuilder->fact_starts =
        REA__NEW(rebuilder->arena, uint32_t, nonterminals + 1);
    for (uint32_t rule = 0; rule < lr->rule_count; rule++) {
        uint32_t row = lr->lhs[rule] - lr->token_count;
        if (row >= nonterminals || lr->lengths[rule] > REA__MAX_RULE_LENGTH) return false;
        starts[row + 1] = REA__MAX(starts[row + 1], lr->lengths[rule] + 1);
    }
    for (uint32_t row = 0; row < nonterminals; row++) {
        if (!starts[row + 1] || lr->default_gotos[row] >= lr->state_count) return false;
        starts[row + 1] += starts[row];
    }
    rebuilder->nodes = REA__NEW(rebuilder->arena, rea__lr_node, lr->state_count + lr->row_count);
    REA__RESERVE(rebuilder->arena, rebuilder->edges, lr->moves.count + 4 * lr->state_count);
    return true;
}

size_t rea__rebuild_rules(rea__arena *arena, rea__lr *lr, int64_t *effort) {
    rea__rebuilder rebuilder;
    REA__ZERO(rebuilder);
    rebuilder.arena = arena;
    rebuilder.lr = lr;
    rebuilder.effort = effort;
    if (!rea__begin_rebuilding(&rebuilder)) return SIZE_MAX;
    rebuilder.nodes[0].is_reached = true;
    REA__PUSH(arena, rebuilder.reached, 0);
    for (size_t node = 0, fact = 0; !rebuilder.has_failed && *effort > 0;) {
        if (fact < rebuilder.facts.count)
            rea__spread_fact(&rebuilder, rebuilder.facts.items[fact++]);
        else if (node < rebuilder.reached.count)
            rea__visit_lr_node(&rebuilder, rebuilder.reached.items[node++]);
        else
            break;
    }
    size_t flaws = *effort > 0 ? rea__spell_rules(&rebuilder) : 0;
    if (rebuilder.has_failed || *effort <= 0 || lr->is_lost[0]) return SIZE_MAX;
    const uint32_t *first = rea__rhs_of(lr, 0);
    if (first[0] - lr->token_count - 1 >= lr->symbol_count - lr->token_count - 1 ||
        first[1] != REA__END_TOKEN)
        return SIZE_MAX;
    for (uint32_t state = 0; state < lr->own_state_count; state++)
        flaws += !rebuilder.nodes[state].is_reached;
    if (lr->generator == REA__LEMON) return flaws - rea__restore_unit_rules(arena, lr, effort);
    return flaws + rebuilder.unproven_gotos;
}
