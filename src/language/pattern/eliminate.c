/* From a rule's minimal automaton to a short expression, by eliminating states.
 *
 * The result depends much on the automaton, so several with the same language are tried: the plain
 * one, those with empty edges for copied ones, and for a hard case the same of the texts read
 * backward. */
#include "language/pattern/nfa.h"
#include "language/pattern/regex.h"

#define REA__MAX_ELIMINATED_STATES 12000
#define REA__MAX_UNCOPIED_STATES 2500
#define REA__MAX_REORDERED_STATES 60
#define REA__LARGE_AUTOMATON 200
#define REA__EASY_SIZE 48 /* the costlier ways are not tried on a shorter expression */

typedef struct rea__arc {
    uint32_t target;
    const rea__regex *regex;
} rea__arc;

/* Node 0 is where texts begin, and the last is where they end. */
typedef struct rea__arc_node {
    REA__ARRAY(rea__arc) out;
    rea__ids sources;
    const rea__regex *loop;
    uint64_t weight; /* UINT64_MAX once it is gone */
} rea__arc_node;

static rea__arc *rea__arc_to(const rea__arc_node *node, uint32_t target) {
    for (size_t i = 0; i < node->out.count; i++)
        if (node->out.items[i].target == target) return &node->out.items[i];
    return NULL;
}

/* Returns false when the arc's expression explodes. */
static bool rea__add_arc(rea__regexes *pool, rea__arc_node *nodes, uint32_t source, uint32_t target,
                         const rea__regex *regex) {
    rea__arc *known = rea__arc_to(&nodes[source], target), arc = {target, regex};
    if (source == target) {
        regex = nodes[source].loop = rea__regex_or(pool, nodes[source].loop, regex);
    } else if (known) {
        regex = known->regex = rea__regex_or(pool, known->regex, regex);
    } else {
        REA__PUSH(pool->arena, nodes[source].out, arc);
        REA__PUSH(pool->arena, nodes[target].sources, source);
    }
    return regex != pool->exploded;
}

/* By how much the expressions would grow without the node (Delgado and Morais). */
static void rea__weigh_node(rea__arc_node *nodes, uint32_t index) {
    rea__arc_node *node = &nodes[index];
    uint64_t in = node->sources.count, out = node->out.count;
    node->weight = 0;
    if (!in || !out) return;
    for (size_t i = 0; out > 1 && i < in; i++)
        node->weight +=
            (rea__arc_to(&nodes[node->sources.items[i]], index)->regex->size + 1ull) * (out - 1);
    for (size_t i = 0; i < out; i++)
        node->weight += (node->out.items[i].regex->size + 1ull) * (in - 1);
    if (node->loop) node->weight += (node->loop->size + 1ull) * (in * out - 1);
}

static bool rea__eliminate_node(rea__regexes *pool, rea__arc_node *nodes, uint32_t index,
                                uint32_t end) {
    rea__arc_node *node = &nodes[index];
    const rea__regex *loop =
        node->loop ? rea__regex_repeat(pool, node->loop, 0, REA__UNBOUNDED) : pool->empty;
    node->weight = UINT64_MAX;
    for (size_t i = 0; i < node->out.count; i++) {
        rea__ids *sources = &nodes[node->out.items[i].target].sources;
        size_t place = sources->count - 1;
        while (sources->items[place] != index) place--;
        sources->items[place] = sources->items[--sources->count];
    }
    for (size_t i = 0; i < node->sources.count; i++) {
        uint32_t source = node->sources.items[i];
        rea__arc *arc = rea__arc_to(&nodes[source], index);
        const rea__regex *before = rea__regex_then(pool, arc->regex, loop);
        *arc = nodes[source].out.items[--nodes[source].out.count];
        for (size_t j = 0; j < node->out.count; j++)
            if (!rea__add_arc(pool, nodes, source, node->out.items[j].target,
                              rea__regex_then(pool, before, node->out.items[j].regex)))
                return false;
    }
    for (size_t i = 0; i < node->sources.count; i++)
        if (node->sources.items[i]) rea__weigh_node(nodes, node->sources.items[i]);
    for (size_t i = 0; i < node->out.count; i++)
        if (node->out.items[i].target != end) rea__weigh_node(nodes, node->out.items[i].target);
    return true;
}

/* Takes the lightest node each time, or with `is_backward` the farthest from the start. */
static const rea__regex *rea__eliminate(rea__regexes *pool, const rea__nfa *nfa, bool is_backward) {
    uint32_t end = nfa->count;
    rea__arc_node *nodes = REA__NEW(pool->arena, rea__arc_node, end + 1);
    rea__add_arc(pool, nodes, 0, 1, pool->empty);
    for (uint32_t s = 1; s < end; s++) {
        const rea__nfa_state *state = &nfa->states[s];
        for (size_t i = 0; i < state->edges.count; i++)
            rea__add_arc(pool, nodes, s, state->edges.items[i].target,
                         rea__regex_set(pool, &state->edges.items[i].set));
        for (size_t i = 0; state->has_empty_edges && i < state->includes.count; i++)
            rea__add_arc(pool, nodes, s, state->includes.items[i], pool->empty);
        if (state->accepts) rea__add_arc(pool, nodes, s, end, pool->empty);
    }
    for (uint32_t s = 1; s < end; s++) rea__weigh_node(nodes, s);
    for (uint32_t last = end - 1; last;) {
        uint32_t best = last;
        uint64_t bar = is_backward ? nodes[last].weight != 0 : nodes[last].weight;
        for (uint32_t s = last - 1; s && bar; s--)
            if (nodes[s].weight < bar) bar = nodes[best = s].weight;
        if (!rea__eliminate_node(pool, nodes, best, end)) return pool->exploded;
        while (last && nodes[last].weight == UINT64_MAX) last--;
    }
    return nodes[0].out.count ? nodes[0].out.items[0].regex : pool->exploded;
}

static const rea__regex *rea__shortest_elimination(rea__regexes *pool, const rea__nfa *nfa,
                                                   const rea__regex *best) {
    for (int is_backward = 0; is_backward <= (nfa->count <= REA__MAX_REORDERED_STATES);
         is_backward++) {
        /* What has grown well past the best so far will not shrink below it. */
        pool->max_size = REA__MIN((size_t)best->size * 2 + 32, REA__REGEX_MAX_SIZE);
        const rea__regex *regex = rea__eliminate(pool, nfa, is_backward);
        if (regex->size < best->size) best = regex;
        if (best->size < nfa->count) break;
    }
    pool->max_size = REA__REGEX_MAX_SIZE;
    return best;
}

/* Tries an automaton that has gained empty edges, with them and with as few as can be. */
static const rea__regex *rea__try_empty_edges(rea__regexes *pool, rea__nfa *nfa,
                                              const rea__regex *best) {
    best = rea__shortest_elimination(pool, nfa, best);
    return rea__drop_empty_edges(nfa) ? rea__shortest_elimination(pool, nfa, best) : best;
}

static const rea__regex *rea__mirror_regex(rea__regexes *pool, const rea__regex *regex) {
    if (!regex->count) return regex;
    if (regex->kind == REA__REGEX_REPEAT)
        return rea__regex_repeat(pool, rea__mirror_regex(pool, regex->parts[0]), regex->least,
                                 regex->most);
    const rea__regex *whole = rea__mirror_regex(pool, regex->parts[0]);
    for (uint32_t i = 1; i < regex->count; i++) {
        const rea__regex *part = rea__mirror_regex(pool, regex->parts[i]);
        whole = regex->kind == REA__REGEX_CHOICE ? rea__regex_or(pool, whole, part)
                                                 : rea__regex_then(pool, part, whole);
    }
    return whole;
}

/* `best`, or a shorter expression. `mirror` gets the automaton's mirror. */
static const rea__regex *rea__try_nfas(rea__regexes *pool, rea__nfa plain, const rea__regex *best,
                                       rea__mirror *mirror) {
    if (plain.count > REA__MAX_UNCOPIED_STATES) return best;
    *mirror = rea__dfa_mirror(pool->arena, plain.dfa, 4 * (size_t)plain.count + 256);
    if (!mirror->dfa) return best;
    rea__find_inclusions(&plain, mirror);
    rea__nfa nfa = plain;
    if (plain.count <= REA__LARGE_AUTOMATON && rea__uncopy_edges(&nfa))
        best = rea__try_empty_edges(pool, &nfa, best);
    nfa = plain;
    return best->size > REA__EASY_SIZE && rea__uncover_edges(&nfa, mirror)
               ? rea__try_empty_edges(pool, &nfa, best)
               : best;
}

const rea__regex *rea__regex_from_dfa(rea__regexes *pool, const rea__dfa *dfa) {
    if (dfa->state_count > REA__MAX_ELIMINATED_STATES) return pool->exploded;
    rea__nfa nfa = rea__nfa_of(pool->arena, dfa);
    const rea__regex *plain = rea__shortest_elimination(pool, &nfa, pool->exploded);
    /* A list of words has hardly more letters than states, and nothing to gain. */
    if (plain->size <=
        (nfa.count > REA__LARGE_AUTOMATON && !plain->is_unbounded ? 4 * nfa.count : nfa.count))
        return plain;

    /* The plain automaton's expression reads best, so another has to be clearly shorter. */
    rea__regex bar = *plain;
    bar.size -= plain == pool->exploded ? 0 : REA__MIN(plain->size / 4, 24);
    rea__mirror mirror = {NULL, NULL, 0}, unused;
    const rea__regex *best = rea__try_nfas(pool, nfa, &bar, &mirror);
    size_t easy_size = nfa.count > REA__LARGE_AUTOMATON ? 4 * (size_t)nfa.count : REA__EASY_SIZE;
    if (best->size > easy_size && mirror.dfa && mirror.dfa->state_count <= nfa.count + 32) {
        rea__regex higher_bar = *best;
        higher_bar.size -= best->kind == REA__REGEX_EXPLODED ? 0 : REA__MIN(best->size / 8, 24);
        nfa = rea__nfa_of(pool->arena, mirror.dfa);
        const rea__regex *backward =
            rea__try_nfas(pool, nfa, rea__shortest_elimination(pool, &nfa, &higher_bar), &unused);
        if (backward != &higher_bar &&
            (backward = rea__mirror_regex(pool, backward))->size < best->size)
            best = backward;
    }
    return best == &bar ? plain : best;
}
