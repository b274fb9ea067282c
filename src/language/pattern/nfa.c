/* Inclusions between the languages of states, and the edges that they make needless. */
#include "language/pattern/nfa.h"

#include "base/map.h"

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

void rea__find_inclusions(rea__nfa *nfa, const rea__mirror *mirror) {
    size_t count = nfa->count, words = mirror->words;
    nfa->holds = REA__NEW_RAW(nfa->arena, bool, count *count);
    /* All the words of a state in one, which settles most pairs. */
    uint64_t *folded = REA__NEW(nfa->arena, uint64_t, count);
    for (size_t a = 0; a < count; a++)
        for (size_t word = 0; word < words; word++) folded[a] |= mirror->endings[a * words + word];
    for (size_t a = 0; a < count; a++)
        for (size_t b = 0; b < count; b++) {
            const uint64_t *outer = mirror->endings + a * words,
                           *inner = mirror->endings + b * words;
            uint64_t outside = folded[b] & ~folded[a];
            for (size_t word = 0; !outside && word < words; word++)
                outside = inner[word] & ~outer[word];
            nfa->holds[a * count + b] = !outside;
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

bool rea__uncopy_edges(rea__nfa *nfa) {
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
bool rea__drop_empty_edges(rea__nfa *nfa) {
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

rea__nfa rea__nfa_of(rea__arena *arena, const rea__dfa *dfa) {
    rea__nfa nfa = {arena, dfa, rea__dfa_class_sets(arena, dfa), NULL, dfa->state_count, NULL};
    nfa.states = rea__nfa_states(&nfa);
    return nfa;
}

rea__mirror rea__dfa_mirror(rea__arena *arena, const rea__dfa *dfa, size_t max_states) {
    rea__mirror mirror = {NULL, NULL, 0};
    size_t classes = dfa->class_count, words = dfa->state_count / 64 + 1,
           size = words * sizeof(uint64_t);
    rea__addresses edges = {NULL, 0, 0};
    for (uint32_t state = 1; state < dfa->state_count; state++) {
        const uint32_t *row = rea__dfa_row(dfa, state);
        for (size_t c = 0; c < classes; c++)
            if (row[c]) REA__PUSH(arena, edges, (uint64_t)row[c] << 32 | state << 9 | c);
    }
    rea__lists entering = rea__group_pairs(arena, &edges, dfa->state_count);
    rea__names sets;
    REA__ZERO(sets);
    uint64_t *first = REA__NEW(arena, uint64_t, 2 * words),
             *before = REA__NEW(arena, uint64_t, classes * words);
    for (uint32_t state = 1; state < dfa->state_count; state++)
        first[words + state / 64] |= (uint64_t)(dfa->accept[state] != 0) << state % 64;
    rea__names_add(arena, &sets, first, size);
    rea__names_add(arena, &sets, first + words, size);
    rea__ids next = {NULL, 0, 0}, accept = {NULL, 0, 0};
    rea__addresses members = {NULL, 0, 0};
    for (size_t index = 0; index < sets.count; index++) {
        if (sets.count > max_states) return mirror;
        const uint64_t *set = (const uint64_t *)(const void *)sets.items[index].bytes;
        bool is_entered[257] = {false}; /* on each class; `before` is empty for the others */
        for (size_t word = 0; word < words; word++)
            for (uint64_t rest = set[word]; rest; rest &= rest - 1) {
                size_t state = word * 64 + rea__lowest_bit(rest);
                REA__PUSH(arena, members, (uint64_t)state << 32 | index);
                REA__EACH_IN(edge, entering, state) {
                    is_entered[*edge & 511] = true;
                    before[(*edge & 511) * words + (*edge >> 9) / 64] |= (uint64_t)1
                                                                         << (*edge >> 9) % 64;
                }
            }
        REA__PUSH(arena, accept, (uint32_t)(set[0] >> 1 & 1));
        for (size_t c = 0; c < classes; c++) {
            uint32_t target = is_entered[c] ? rea__names_find(&sets, before + c * words, size) : 0;
            if (target == REA_NONE)
                target = rea__names_add(arena, &sets, rea__copy(arena, before + c * words, size, 1),
                                        size);
            if (is_entered[c]) memset(before + c * words, 0, size);
            REA__PUSH(arena, next, target);
        }
    }
    rea__dfa *backward = rea__dfa_new(arena, dfa, 0);
    backward->state_count = (uint32_t)sets.count;
    backward->next = next.items;
    backward->accept = accept.items;
    mirror.dfa = backward;
    mirror.words = sets.count / 64 + 1;
    mirror.endings = REA__NEW(arena, uint64_t, dfa->state_count * mirror.words);
    for (size_t i = 0; i < members.count; i++) {
        uint32_t ending = (uint32_t)members.items[i];
        mirror.endings[(members.items[i] >> 32) * mirror.words + ending / 64] |= (uint64_t)1
                                                                                 << ending % 64;
    }
    return mirror;
}

/* Counts, or removes, the edges of a state whose texts its included states cover, without the one
 * at `left_out`. `is_needed` has a false for each state, before and after. */
static size_t rea__covered_edges(rea__nfa *nfa, const rea__mirror *mirror, uint32_t s,
                                 size_t left_out, bool remove, bool *is_needed) {
    rea__nfa_state *state = &nfa->states[s];
    const uint32_t *row = rea__dfa_row(nfa->dfa, s);
    for (uint32_t c = 1; c < nfa->dfa->class_count; c++) {
        if (!row[c] || is_needed[row[c]]) continue;
        const uint64_t *wanted = mirror->endings + row[c] * mirror->words;
        uint64_t missing = 0;
        for (size_t word = 0; word < mirror->words && !missing; word++) {
            missing = wanted[word];
            for (size_t j = 0; j < state->includes.count && missing; j++) {
                uint32_t target = rea__dfa_row(nfa->dfa, state->includes.items[j])[c];
                if (j != left_out) missing &= ~mirror->endings[target * mirror->words + word];
            }
        }
        is_needed[row[c]] = missing != 0;
    }
    size_t kept = 0, count = state->edges.count;
    for (size_t i = 0; i < count; i++) {
        uint32_t target = state->edges.items[i].target;
        if (is_needed[target] && remove) state->edges.items[kept] = state->edges.items[i];
        kept += is_needed[target];
        is_needed[target] = false;
    }
    if (remove) state->edges.count = kept;
    return count - kept;
}

bool rea__uncover_edges(rea__nfa *nfa, const rea__mirror *mirror) {
    nfa->states = rea__nfa_states(nfa);
    bool *is_needed = REA__NEW(nfa->arena, bool, nfa->count);
    bool is_changed = false;
    for (uint32_t s = 1; s < nfa->count; s++) {
        rea__nfa_state *state = &nfa->states[s];
        rea__ids *includes = &state->includes;
        /* The largest of the states that it holds. */
        for (uint32_t other = 1; other < nfa->count; other++) {
            bool is_new = other != s && nfa->holds[s * nfa->count + other];
            for (size_t i = includes->count; is_new && i--;) {
                is_new = !nfa->holds[includes->items[i] * nfa->count + other];
                if (nfa->holds[other * nfa->count + includes->items[i]])
                    includes->items[i] = includes->items[--includes->count];
            }
            if (is_new) REA__PUSH(nfa->arena, *includes, other);
        }
        size_t covered = rea__covered_edges(nfa, mirror, s, SIZE_MAX, false, is_needed);
        for (size_t i = includes->count; i--;)
            if (!covered || rea__covered_edges(nfa, mirror, s, i, false, is_needed) == covered)
                includes->items[i] = includes->items[--includes->count];
        rea__covered_edges(nfa, mirror, s, SIZE_MAX, true, is_needed);
        for (size_t i = 0; i < includes->count; i++)
            state->accepts &= !nfa->dfa->accept[includes->items[i]];
        is_changed |= state->has_empty_edges = includes->count != 0;
    }
    return is_changed;
}
