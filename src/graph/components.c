/* Tarjan's algorithm on an explicit stack. A function waits for its component from the time that
 * the search leaves it, not enters it, which yields the members in postorder. */
#include "graph/components.h"

typedef struct rea__visit {
    rea_id function;
    uint32_t next_call;
    uint32_t number;  /* in order of entry, from 1 */
    uint32_t waiting; /* how many functions were waiting on entry */
} rea__visit;

typedef struct rea__component_search {
    rea__components result;
    uint32_t *low; /* the least number reached; 0 before entry */
    rea__visit *visits;
    rea_id *waiting;
    uint32_t depth, entered, waiting_count, placed;
} rea__component_search;

static void rea__enter_function(rea__component_search *search, rea_id function) {
    rea__visit visit = {function, search->result.calls->first[function], ++search->entered,
                        search->waiting_count};
    search->low[function] = visit.number;
    search->visits[search->depth++] = visit;
}

static void rea__leave_function(rea__component_search *search) {
    rea__components *result = &search->result;
    const rea__visit *visit = &search->visits[--search->depth];
    search->waiting[search->waiting_count++] = visit->function;
    if (search->low[visit->function] != visit->number) return;
    for (uint32_t i = visit->waiting; i < search->waiting_count; i++) {
        rea_id member = search->waiting[i];
        result->of[member] = (uint32_t)result->count;
        result->members[search->placed++] = member;
        search->low[member] = UINT32_MAX;
    }
    search->waiting_count = visit->waiting;
    result->first[++result->count] = search->placed;
}

static void rea__search_components(rea__component_search *search, rea_id start) {
    const rea__edges *calls = search->result.calls;
    const bool *is_cut = search->result.is_cut;
    uint32_t *low = search->low;
    if (!low[start]) rea__enter_function(search, start);
    while (search->depth) {
        rea__visit *visit = &search->visits[search->depth - 1];
        if (visit->next_call == calls->first[visit->function + 1]) {
            rea__leave_function(search);
            continue;
        }
        /* A call that enters a function is looked at again once that has been left. */
        rea_id to = calls->items[visit->next_call].to;
        if (is_cut && is_cut[visit->next_call]) {
            visit->next_call++;
        } else if (!low[to]) {
            rea__enter_function(search, to);
        } else {
            low[visit->function] = REA__MIN(low[visit->function], low[to]);
            visit->next_call++;
        }
    }
}

rea__components rea__find_components(rea__job *job, const rea__edges *calls, const bool *is_cut,
                                     const rea_id *starts, size_t start_count) {
    rea__arena *arena = &job->scratch;
    size_t count = calls->function_count;
    rea__component_search search;
    REA__ZERO(search);
    search.result.calls = calls;
    search.result.is_cut = is_cut;
    search.result.of = REA__NEW_RAW(arena, uint32_t, count);
    search.result.members = REA__NEW_RAW(arena, rea_id, count);
    search.result.first = REA__NEW(arena, uint32_t, count + 1);
    search.low = REA__NEW(arena, uint32_t, count);
    search.visits = REA__NEW_RAW(arena, rea__visit, count);
    search.waiting = REA__NEW_RAW(arena, rea_id, count);
    for (size_t i = 0; i < start_count; i++) rea__search_components(&search, starts[i]);
    for (rea_id f = 0; f < count; f++) rea__search_components(&search, f);
    REA__FREE(arena, search.low, count);
    REA__FREE(arena, search.visits, count);
    REA__FREE(arena, search.waiting, count);
    return search.result;
}

void rea__free_components(rea__job *job, const rea__components *components) {
    size_t count = components->calls->function_count;
    REA__FREE(&job->scratch, components->of, count);
    REA__FREE(&job->scratch, components->members, count);
    REA__FREE(&job->scratch, components->first, count + 1);
}

/* The highest call inside a component, or REA_NONE when it has no cycle. */
static uint32_t rea__highest_inner_call(const rea__components *components, uint32_t component) {
    const rea__edges *calls = components->calls;
    uint32_t best = REA_NONE;
    REA__EACH (member, *components, component) {
        REA__EACH (i, *calls, components->members[member]) {
            if (!rea__is_inner_call(components, i)) continue;
            if (best == REA_NONE || rea__edge_height(calls, i) >= rea__edge_height(calls, best))
                best = i;
        }
    }
    return best;
}

/* The round is the shortest through `closing`, found breadth first. `arrival` has REA_NONE for
 * every member, and `queue` has room for them. */
static void rea__find_round(rea__job *job, const rea__components *components, uint32_t closing,
                            uint32_t *arrival, rea_id *queue, rea_cycle *cycle) {
    const rea__edges *edges = components->calls;
    const rea__edge *calls = edges->items;
    rea_id start = calls[closing].to, end = calls[closing].from;
    size_t queued = 0;
    arrival[start] = closing;
    queue[queued++] = start;
    for (size_t next = 0; arrival[end] == REA_NONE; next++) {
        REA__EACH (i, *edges, queue[next]) {
            rea_id to = calls[i].to;
            if (to == start || !rea__is_inner_call(components, i)) continue;
            if (arrival[to] == REA_NONE)
                queue[queued++] = to;
            else if (calls[arrival[to]].from != calls[i].from ||
                     rea__edge_height(edges, arrival[to]) >= rea__edge_height(edges, i))
                continue;
            arrival[to] = i;
        }
    }
    size_t length = 1;
    for (rea_id f = end; f != start; f = calls[arrival[f]].from) length++;
    rea_call *round = REA__NEW_RAW(&job->keep, rea_call, length);
    cycle->round = round;
    cycle->round_length = length;
    for (uint32_t i = closing; length--; i = arrival[calls[i].from]) {
        round[length] = rea__edge_call(edges, i);
        cycle->bytes = rea__add_saturating(cycle->bytes, round[length].height);
    }
}

rea__cycles rea__describe_cycles(rea__job *job, const rea__components *components) {
    size_t count = components->calls->function_count;
    uint32_t *arrival = REA__NEW_RAW(&job->scratch, uint32_t, count);
    rea_id *queue = REA__NEW_RAW(&job->scratch, rea_id, count);
    rea_id **next_member = REA__NEW(&job->scratch, rea_id *, components->count);
    memset(arrival, 0xff, count * sizeof *arrival);
    rea__cycles cycles;
    REA__ZERO(cycles);
    REA__RESERVE(&job->keep, cycles, 1);
    for (rea_id f = 0; f < count; f++) {
        uint32_t component = components->of[f];
        if (!next_member[component]) {
            uint32_t closing = rea__highest_inner_call(components, component);
            if (closing == REA_NONE) continue;
            rea_cycle *cycle = REA__APPEND(&job->keep, cycles);
            REA__ZERO(*cycle);
            cycle->member_count = components->first[component + 1] - components->first[component];
            next_member[component] = REA__NEW_RAW(&job->keep, rea_id, cycle->member_count);
            cycle->members = next_member[component];
            rea__find_round(job, components, closing, arrival, queue, cycle);
        }
        *next_member[component]++ = f;
    }
    REA__FREE(&job->scratch, arrival, count);
    REA__FREE(&job->scratch, queue, count);
    REA__FREE(&job->scratch, next_member, components->count);
    return cycles;
}

void rea__build_cycles(rea__job *job, const rea_graph *graph) {
    rea__edges calls = rea__edges_for(&job->scratch, graph);
    for (rea_id f = 0; f < calls.function_count; f++) {
        REA__EACH_CALL (each, graph, f)
            calls.items[calls.count++] =
                rea__edge_for(&job->scratch, &calls, &each.call, rea__site_in_hand(&each));
        calls.first[f + 1] = (uint32_t)calls.count;
    }
    rea__components components = rea__find_components(job, &calls, NULL, NULL, 0);
    graph->parts->cycles = rea__describe_cycles(job, &components);
}
