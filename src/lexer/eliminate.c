/* From a rule's minimal automaton to a short expression, by eliminating states.
 *
 * Making an automaton deterministic copies edges: after `a?`, a state has all the edges of the
 * state behind it, and in `.*foo` every state has those of the first. Where one state's language
 * holds another's, an empty edge can stand for the copies again. That edge in turn can go when
 * whatever enters its source enters its target too. Each of the three automata is tried. */
#include "lexer/regex.h"

#define REA__MAX_ELIMINATED_STATES 12000
#define REA__MAX_UNCOPIED_STATES 1500
#define REA__MAX_REORDERED_STATES 60

typedef struct rea__nfa_edge {
    uint32_t target;
    rea__byte_set set;
} rea__nfa_edge;

typedef struct rea__nfa_state {
    REA__ARRAY(rea__nfa_edge) edges;
    rea__ids includes;    /* states that are active whenever it is */
    bool has_empty_edges; /* to those */
    bool accepts;
} rea__nfa_state;

typedef struct rea__nfa {
    rea__arena *arena;
    const rea__dfa *dfa;
    const rea__byte_set *class_sets;
    rea__nfa_state *states;
    uint32_t count;
    bool *holds; /* [a * count + b]: the language of a holds that of b */
} rea__nfa;

static rea__byte_set *rea__nfa_edge_to(const rea__nfa_state *state, uint32_t target) {
    for (size_t i = 0; i < state->edges.count; i++)
        if (state->edges.items[i].target == target) return &state->edges.items[i].set;
    return NULL;
}

static rea__nfa_state *rea__nfa_states(const rea__nfa *nfa) {
    rea__nfa_state *states = REA__NEW(nfa->arena, rea__nfa_state, nfa->count);
    for (uint32_t s = 1; s < nfa->count; s++) {
        states[s].accepts = nfa->dfa->accept[s];
        for (uint32_t c = 1; c < nfa->dfa->class_count; c++) {
            rea__nfa_edge edge = {rea__dfa_row(nfa->dfa, s)[c], nfa->class_sets[c]};
            if (!edge.target) continue;
            rea__byte_set *known = rea__nfa_edge_to(&states[s], edge.target);
            if (known)
                rea__set_join(known, &edge.set);
            else
                REA__PUSH(nfa->arena, states[s].edges, edge);
        }
    }
    return states;
}

static bool rea__may_hold(const rea__nfa *nfa, uint32_t a, uint32_t b) {
    const uint32_t *outer = rea__dfa_row(nfa->dfa, a), *inner = rea__dfa_row(nfa->dfa, b);
    for (uint32_t c = 1; c < nfa->dfa->class_count; c++)
        if (!nfa->holds[outer[c] * nfa->count + inner[c]]) return false;
    return true;
}

/* The largest relation that agrees with the edges, by striking pairs until none fails. */
static void rea__find_inclusions(rea__nfa *nfa) {
    uint32_t count = nfa->count;
    bool *holds = nfa->holds = REA__NEW(nfa->arena, bool, (size_t)count *count);
    rea__byte_set *firsts = REA__NEW(nfa->arena, rea__byte_set, count);
    for (uint32_t s = 1; s < count; s++)
        for (size_t i = 0; i < nfa->states[s].edges.count; i++)
            rea__set_join(&firsts[s], &nfa->states[s].edges.items[i].set);
    rea__ids pairs = {NULL, 0, 0};
    for (uint32_t a = count; a--;)
        for (uint32_t b = count; b--;) {
            holds[a * count + b] = !b || (a && nfa->dfa->accept[a] >= nfa->dfa->accept[b] &&
                                          rea__set_within(&firsts[b], &firsts[a]));
            if (b && a != b && holds[a * count + b]) REA__PUSH(nfa->arena, pairs, a * count + b);
        }
    for (size_t before = 0; before != pairs.count;) {
        before = pairs.count;
        pairs.count = 0;
        for (size_t i = 0; i < before; i++) {
            uint32_t pair = pairs.items[i];
            holds[pair] = rea__may_hold(nfa, pair / count, pair % count);
            if (holds[pair]) pairs.items[pairs.count++] = pair;
        }
    }
}

/* Counts, or removes, the edges of `state` that `other` has too. */
static size_t rea__copied_edges(rea__nfa_state *state, const rea__nfa_state *other, bool remove) {
    size_t kept = 0, count = state->edges.count;
    for (size_t i = 0; i < count; i++) {
        rea__nfa_edge edge = state->edges.items[i];
        const rea__byte_set *set = rea__nfa_edge_to(other, edge.target);
        if (set && rea__set_within(&edge.set, set)) continue;
        if (remove) state->edges.items[kept] = edge;
        kept++;
    }
    if (remove) state->edges.count = kept;
    return count - kept;
}

static bool rea__uncopy_edges(rea__nfa *nfa) {
    const rea__nfa_state *whole = nfa->states;
    nfa->states = rea__nfa_states(nfa);
    bool is_changed = false;
    for (uint32_t s = 1; s < nfa->count; s++)
        for (rea__nfa_state *state = &nfa->states[s]; state->edges.count;) {
            uint32_t best = 0;
            size_t most = 0;
            for (uint32_t other = 1; other < nfa->count; other++) {
                if (other == s || !nfa->holds[s * nfa->count + other]) continue;
                size_t copied = rea__copied_edges(state, &whole[other], false);
                if (copied > most ||
                    (copied && copied == most && nfa->holds[other * nfa->count + best])) {
                    most = copied;
                    best = other;
                }
            }
            if (!best) break;
            rea__copied_edges(state, &whole[best], true);
            REA__PUSH(nfa->arena, state->includes, best);
            state->accepts &= !whole[best].accepts;
            is_changed = state->has_empty_edges = true;
        }
    return is_changed;
}

/* Whether each byte of `set` leads from `source`, or a state that it includes, to `target`, given
 * that an edge may gain bytes which add nothing to its state's language. `widen` adds them. */
static bool rea__also_enters(rea__nfa *nfa, uint32_t source, rea__byte_set set, uint32_t target,
                             bool widen) {
    uint32_t active[32] = {source};
    for (size_t i = 0, count = 1; i < count; i++) {
        rea__nfa_state *state = &nfa->states[active[i]];
        for (size_t j = 0; j < state->includes.count && count < REA__COUNT(active); j++)
            active[count++] = state->includes.items[j];
        rea__byte_set *edge = rea__nfa_edge_to(state, target);
        for (uint32_t c = 1; edge && c < nfa->dfa->class_count; c++) {
            if (!rea__set_within(&nfa->class_sets[c], &set) ||
                !nfa->holds[rea__dfa_row(nfa->dfa, active[i])[c] * nfa->count + target])
                continue;
            rea__set_remove(&set, &nfa->class_sets[c]);
            if (widen) rea__set_join(edge, &nfa->class_sets[c]);
        }
    }
    return !rea__set_size(&set);
}

static bool rea__entries_cover_includes(rea__nfa *nfa, uint32_t s, bool widen) {
    const rea__ids *includes = &nfa->states[s].includes;
    for (uint32_t source = 1; source < nfa->count; source++) {
        const rea__nfa_state *from = &nfa->states[source];
        for (size_t i = 0; from->has_empty_edges && i < from->includes.count; i++)
            if (from->includes.items[i] == s) return false;
        const rea__byte_set *set = rea__nfa_edge_to(from, s);
        for (size_t i = 0; set && i < includes->count; i++)
            if (!rea__also_enters(nfa, source, *set, includes->items[i], widen)) return false;
    }
    return true;
}

/* Larger languages go first, so a widened edge is seen when its target's turn comes. */
static bool rea__drop_empty_edges(rea__nfa *nfa) {
    rea__addresses order = {NULL, 0, 0};
    for (uint32_t s = 2; s < nfa->count; s++) {
        uint64_t outside = 0;
        for (uint32_t other = 1; other < nfa->count; other++)
            outside += !nfa->holds[s * nfa->count + other];
        if (nfa->states[s].has_empty_edges) REA__PUSH(nfa->arena, order, outside << 32 | s);
    }
    rea__sort(nfa->arena, order.items, order.count, sizeof *order.items);
    bool is_changed = false;
    for (size_t i = 0; i < order.count; i++) {
        uint32_t s = (uint32_t)order.items[i];
        if (!rea__entries_cover_includes(nfa, s, false)) continue;
        rea__entries_cover_includes(nfa, s, true);
        nfa->states[s].has_empty_edges = false;
        is_changed = true;
    }
    return is_changed;
}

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
        for (uint32_t s = last - 1; s && nodes[best].weight; s--)
            if (is_backward ? !nodes[s].weight : nodes[s].weight < nodes[best].weight) best = s;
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

const rea__regex *rea__regex_from_dfa(rea__regexes *pool, const rea__dfa *dfa) {
    if (dfa->state_count > REA__MAX_ELIMINATED_STATES) return pool->exploded;
    rea__nfa nfa = {pool->arena,      dfa, rea__dfa_class_sets(pool->arena, dfa), NULL,
                    dfa->state_count, NULL};
    nfa.states = rea__nfa_states(&nfa);
    const rea__regex *best = pool->exploded;
    if (nfa.count > REA__MAX_UNCOPIED_STATES) return rea__shortest_elimination(pool, &nfa, best);

    /* The plain automaton reads best, so it may be a little longer. It goes last: it is the one
     * that can take long to explode.
     */
    rea__nfa plain = nfa;
    rea__find_inclusions(&nfa);
    if (rea__uncopy_edges(&nfa)) {
        rea__nfa uncopied = nfa;
        if (rea__drop_empty_edges(&nfa)) {
            best = rea__shortest_elimination(pool, &nfa, best);
            uncopied.states = plain.states;
            rea__uncopy_edges(&uncopied);
        }
        best = rea__shortest_elimination(pool, &uncopied, best);
    }
    rea__regex bar = *best;
    bar.size += best == pool->exploded ? 0 : REA__MIN(best->size / 3, 24) + 1;
    const rea__regex *simple = rea__shortest_elimination(pool, &plain, &bar);
    return simple == &bar ? best : simple;
}
