/* Longest paths. Components are solved callees first, so without cycles the result is exact.
 *
 * Inside a cycle the longest path that repeats no function is too hard to find, so two linear
 * passes find a long one: the first ignores the calls that lead back, and the second lets each
 * member join the path of the entry. When the calls of a cycle take no stack, that is exact too.
 *
 * A recursion hint cuts the calls that enter its function h from its own cycle. What is left has no
 * cycle, or else a reason is given. Let round(f) be the most stack from entering f to a cut call,
 * and out(f) its depth without one. At most times(h) stretches of a stack start at h, so from any
 * hinted function the depth is at most the sum of times(h) * round(h), plus the most by which an
 * out(h) exceeds its round(h).
 *
 * A hint on a whole cycle, that at most n calls of its members are nested, cuts every call in it.
 * The depth is then at most n - 1 of the highest such call, plus the largest out(f). */
#include "depth/stack.h"
#include "graph/components.h"

typedef struct rea__solver {
    rea__job *job;
    rea__arena *arena; /* of the links */
    const rea__edges *calls;
    rea__path_links *links;
    uint32_t *times;   /* by function: its recursion limit if it is on a cycle; or NULL */
    uint32_t *nesting; /* by outer component: the limit on it as a whole, or 0 */
    const rea__components *outer;
    rea__components inner;    /* without the cut calls */
    uint32_t *rank;           /* of each function in inner.members */
    rea__lists inner_callers; /* by callee: indices of calls */
    rea__path_link *rounds;   /* by function; only with cuts */
    rea_id *queue;
    bool *is_settled;
    bool *may_realign; /* by function: it, or something that it calls, realigns the stack */
} rea__solver;

/* A frame counts realignment from an entry that is aligned to 16. A call that is off by a word does
 * no worse than one from the next multiple. */
static uint64_t rea__height_of_call(const rea__solver *solver, uint32_t index) {
    const rea__edges *calls = solver->calls;
    uint64_t height = rea__edge_height(calls, index);
    return height + (solver->may_realign[calls->items[index].to] ? height & 8 : 0);
}

static void rea__find_realigning(rea__solver *solver) {
    const rea__components *components = solver->outer;
    const rea__edges *calls = solver->calls;
    bool *may_realign = REA__NEW(&solver->job->scratch, bool, calls->function_count);
    for (uint32_t c = 0; c < components->count; c++) {
        bool realigns = false;
        REA__EACH (member, *components, c) {
            rea_id f = components->members[member];
            const rea__summary *summary = rea__summary_of(solver->calls->graph, f);
            realigns |= summary && summary->realigns;
            REA__EACH (i, *calls, f) realigns |= may_realign[calls->items[i].to];
        }
        REA__EACH (member, *components, c) may_realign[components->members[member]] = realigns;
    }
    solver->may_realign = may_realign;
}

static uint64_t rea__depth_through(const rea__solver *solver, const rea__path_link *links,
                                   uint32_t index) {
    const rea__edges *calls = solver->calls;
    return rea__add_saturating(rea__height_of_call(solver, index),
                               links[calls->items[index].to].depth);
}

static void rea__link_through(const rea__solver *solver, rea__path_link *links, uint32_t index) {
    const rea__edge *call = &solver->calls->items[index];
    links[call->from].depth = rea__depth_through(solver, links, index);
    links[call->from].call = index;
    links[call->from].next = call->to;
}

static void rea__link_if_deeper(const rea__solver *solver, rea__path_link *links, uint32_t index) {
    if (rea__depth_through(solver, links, index) > links[solver->calls->items[index].from].depth)
        rea__link_through(solver, links, index);
}

/* Fixes the path from `function` as it stands, up to where it leaves or meets a fixed one. */
static void rea__settle_path(rea__solver *solver, rea__path_link *links, rea_id function,
                             size_t *queued) {
    size_t first = *queued;
    for (rea_id f = function; f != REA_NONE && !solver->is_settled[f] &&
                              solver->inner.of[f] == solver->inner.of[function];
         f = links[f].next) {
        solver->is_settled[f] = true;
        solver->queue[(*queued)++] = f;
    }
    for (size_t i = *queued; i-- > first;) {
        const rea__path_link *link = &links[solver->queue[i]];
        if (link->next != REA_NONE) rea__link_through(solver, links, link->call);
    }
}

/* Each member's link comes in as its depth with no call. */
static void rea__solve_component(rea__solver *solver, uint32_t component, rea__path_link *links,
                                 bool stays_in_cycle) {
    const rea__components *inner = &solver->inner;
    const rea__edges *calls = solver->calls;
    REA__EACH (member, *inner, component) {
        REA__EACH (i, *calls, inner->members[member]) {
            const rea__edge *call = &calls->items[i];
            if (solver->rank[call->to] >= member || (inner->is_cut && inner->is_cut[i])) continue;
            if (stays_in_cycle && !rea__is_inner_call(solver->outer, i)) continue;
            rea__link_if_deeper(solver, links, i);
        }
    }
    uint32_t end = inner->first[component + 1];
    if (end - inner->first[component] == 1) return;

    size_t queued = 0;
    rea__settle_path(solver, links, inner->members[end - 1], &queued);
    for (size_t next = 0; next < queued; next++) {
        REA__EACH (i, solver->inner_callers, solver->queue[next]) {
            uint32_t index = solver->inner_callers.items[i];
            const rea__edge *call = &calls->items[index];
            if (solver->is_settled[call->from]) continue;
            rea__link_if_deeper(solver, links, index);
            rea__settle_path(solver, links, call->from, &queued);
        }
    }
    while (queued) solver->is_settled[solver->queue[--queued]] = false;
}

static uint32_t rea__add_link(rea__solver *solver, rea__path_link link) {
    REA__PUSH(solver->arena, *solver->links, link);
    return (uint32_t)solver->links->count - 1;
}

/* Puts the rounds of a hinted cycle in front of its way out. Returns the first link. */
static uint32_t rea__link_rounds(rea__solver *solver, const rea_id *members, uint32_t count,
                                 uint32_t ways_out) {
    const rea__path_link *links = solver->links->items, *rounds = solver->rounds;
    uint32_t last = REA_NONE, highest = 0, nesting = solver->nesting[solver->outer->of[*members]];
    for (uint32_t i = 0; i < count; i++) {
        rea_id f = members[i];
        if (nesting) {
            if (last == REA_NONE || links[f].depth > links[members[last]].depth) last = i;
            if (rounds[f].depth > rounds[members[highest]].depth) highest = i;
        } else if (solver->times[f] &&
                   (last == REA_NONE ||
                    rea__add_saturating(links[f].depth, rounds[members[last]].depth) >
                        rea__add_saturating(links[members[last]].depth, rounds[f].depth)))
            last = i;
    }
    uint32_t first = ways_out + last;
    for (uint32_t i = 0; i < count; i++) {
        rea_id f = members[i];
        uint32_t times = !nesting ? solver->times[f] - (i == last) : i == highest ? nesting - 1 : 0;
        uint64_t round = rounds[f].depth;
        if (!times || !round) continue;
        uint64_t bytes = round > UINT64_MAX / times ? UINT64_MAX : round * times;
        rea__path_link link =
            rea__last_link(f, rea__add_saturating(bytes, solver->links->items[first].depth));
        link.call = rounds[f].call;
        link.next = first;
        link.rounds = times;
        first = rea__add_link(solver, link);
    }
    return first;
}

/* The links of the inner components from `first` to `end` hold out(f). This adds the rounds. */
static void rea__solve_hinted_cycle(rea__solver *solver, uint32_t first, uint32_t end) {
    const rea__components *inner = &solver->inner;
    uint32_t base = inner->first[first], count = inner->first[end] - base;
    const rea_id *members = inner->members + base;
    rea__path_link *rounds = solver->rounds;
    for (uint32_t m = 0; m < count; m++) {
        rea__path_link link = rea__last_link(members[m], 0);
        REA__EACH (i, *solver->calls, members[m]) {
            if (!inner->is_cut[i] || rea__height_of_call(solver, i) < link.depth) continue;
            link.depth = rea__height_of_call(solver, i);
            link.call = i;
        }
        rounds[members[m]] = link;
    }
    for (uint32_t c = first; c < end; c++) rea__solve_component(solver, c, rounds, true);

    /* Each member gets two more links: one on the way out, and one on the way to the rounds. */
    uint32_t ways_out = (uint32_t)solver->links->count;
    for (uint32_t m = 0; m < count; m++) {
        rea__path_link link = solver->links->items[members[m]];
        if (link.next != REA_NONE && solver->rank[link.next] >= base)
            link.next = ways_out + solver->rank[link.next] - base;
        rea__add_link(solver, link);
    }
    uint32_t recursion = rea__link_rounds(solver, members, count, ways_out);
    uint32_t ways_in = (uint32_t)solver->links->count;
    for (uint32_t m = 0; m < count; m++) {
        rea_id f = members[m];
        rea__path_link link = rounds[f], whole = solver->links->items[recursion];
        link.next = link.next == REA_NONE ? recursion : ways_in + solver->rank[link.next] - base;
        link.depth = rea__add_saturating(link.depth, whole.depth);
        rea__add_link(solver, link);
        if (solver->times[f]) {
            /* A path starts with the function that it is the path of. */
            rea__path_link lead = rea__last_link(f, whole.depth);
            lead.next = recursion;
            link = whole.function == f ? whole : lead;
        }
        if (link.depth > solver->links->items[f].depth) solver->links->items[f] = link;
    }
}

/* A search that enters each cycle at the member that the others call most, and so finds the same
 * order in it whoever calls it. */
rea__components rea__find_steady_components(rea__job *job, const rea__edges *calls) {
    rea__components found = rea__find_components(job, calls, NULL, NULL, 0);
    if (found.count == calls->function_count) return found;
    uint32_t *callers = REA__NEW(&job->scratch, uint32_t, calls->function_count);
    for (uint32_t i = 0; i < calls->count; i++)
        callers[calls->items[i].to] += rea__is_inner_call(&found, i);
    rea_id *starts = REA__NEW_RAW(&job->scratch, rea_id, found.count);
    for (uint32_t c = 0; c < found.count; c++) {
        starts[c] = found.members[found.first[c]];
        REA__EACH (i, found, c) {
            rea_id f = found.members[i], best = starts[c];
            if (callers[f] > callers[best] || (callers[f] == callers[best] && f < best))
                starts[c] = f;
        }
    }
    rea__free_components(job, &found);
    REA__FREE(&job->scratch, callers, calls->function_count);
    rea__components steady = rea__find_components(job, calls, NULL, starts, found.count);
    REA__FREE(&job->scratch, starts, found.count);
    return steady;
}

/* Cuts the calls that the recursion hints limit, and finds the components of the rest. */
static void rea__cut_cycles(rea__solver *solver, const rea__hints *hints) {
    rea__job *job = solver->job;
    const rea__edges *calls = solver->calls;
    size_t count = calls->function_count;
    solver->inner = *solver->outer;
    const uint32_t *outer = solver->outer->of;
    solver->nesting = REA__NEW(&job->scratch, uint32_t, solver->outer->count);
    for (rea_id f = 0; f < count; f++)
        solver->nesting[outer[f]] =
            REA__MAX(solver->nesting[outer[f]], rea__hint_of(hints, f)->nesting);
    bool *is_cut = NULL;
    for (uint32_t i = 0; i < calls->count; i++) {
        rea_id to = calls->items[i].to;
        uint32_t times = solver->nesting[outer[to]] ? 1 : rea__hint_of(hints, to)->times;
        if (!times || !rea__is_inner_call(solver->outer, i)) continue;
        if (!is_cut) {
            is_cut = REA__NEW(&job->scratch, bool, calls->count);
            solver->times = REA__NEW(&job->scratch, uint32_t, count);
        }
        is_cut[i] = true;
        solver->times[to] = times;
    }
    if (!is_cut) return;
    /* Starting from each cycle in turn keeps its parts together and in its order. */
    rea_id *starts = REA__NEW_RAW(&job->scratch, rea_id, count);
    for (uint32_t c = 0; c < solver->outer->count; c++) {
        uint32_t mirror = solver->outer->first[c] + solver->outer->first[c + 1] - 1;
        REA__EACH (i, *solver->outer, c) starts[i] = solver->outer->members[mirror - i];
    }
    solver->inner = rea__find_components(job, calls, is_cut, starts, count);
    solver->rounds = REA__NEW_RAW(&job->scratch, rea__path_link, count);
}

static void rea__index_inner_calls(rea__solver *solver) {
    rea__arena *arena = &solver->job->scratch;
    const rea__edges *calls = solver->calls;
    size_t count = calls->function_count;
    rea__addresses pairs = {NULL, 0, 0};
    for (uint32_t i = 0; i < calls->first[count]; i++)
        if (rea__is_inner_call(&solver->inner, i))
            REA__PUSH(arena, pairs, (uint64_t)calls->items[i].to << 32 | i);
    solver->inner_callers = rea__group_pairs(arena, &pairs, count);
    REA__RELEASE(arena, pairs);
    solver->rank = REA__NEW_RAW(arena, uint32_t, count);
    for (uint32_t i = 0; i < count; i++) solver->rank[solver->inner.members[i]] = i;
    solver->queue = REA__NEW_RAW(arena, rea_id, count);
    solver->is_settled = REA__NEW(arena, bool, count);
}

void rea__find_depths(rea__job *job, rea__arena *arena, const rea__hints *hints,
                      const rea__components *components, rea__path_links *links,
                      rea__reasons *reasons) {
    rea__solver solver;
    REA__ZERO(solver);
    solver.job = job;
    solver.arena = arena;
    solver.calls = components->calls;
    solver.links = links;
    solver.outer = components;
    rea__find_realigning(&solver);
    rea__cut_cycles(&solver, hints);
    rea__index_inner_calls(&solver);

    uint32_t next = 0;
    for (uint32_t c = 0; c < components->count; c++) {
        uint32_t first = next;
        while (solver.inner.first[next] < components->first[c + 1])
            rea__solve_component(&solver, next++, links->items, false);
        bool is_hinted = false;
        REA__EACH (i, *components, c)
            is_hinted |= solver.times && solver.times[components->members[i]];
        if (is_hinted) rea__solve_hinted_cycle(&solver, first, next);
    }
    size_t count = solver.calls->function_count;
    REA__FREE(&job->scratch, solver.rank, count);
    REA__FREE(&job->scratch, solver.queue, count);
    REA__FREE(&job->scratch, solver.nesting, components->count);
    REA__FREE(&job->scratch, solver.inner_callers.items, solver.inner_callers.first[count]);
    REA__FREE(&job->scratch, solver.inner_callers.first, count + 2);
    if (!reasons) return;

    rea__cycles cycles = rea__describe_cycles(job, &solver.inner);
    for (size_t i = 0; i < cycles.count; i++) {
        const rea_cycle *cycle = &cycles.items[i];
        const rea_call *closing = &cycle->round[cycle->round_length - 1];
        rea_reason reason = {
            REA_REASON_RECURSION, closing->from, closing->site, REA_NONE, cycle, NULL, false};
        if (cycle->bytes) REA__PUSH(&job->scratch, *reasons, reason);
    }
}
