/* The flat arrays of calls and open calls, from the discover layer's sites and from what
 * was added. Grouping is by counting sort, so everything here is linear. */
#include "graph/graph.h"

void *rea__group_by(rea__arena *arena, const void *items, size_t count, size_t size,
                    size_t key_offset, size_t groups, const uint32_t **first) {
    const uint8_t *bytes = (const uint8_t *)items;
    uint8_t *sorted = (uint8_t *)rea__alloc_raw(arena, count, size);
    rea__grouping grouping = rea__grouping_for(arena, groups);
    rea_id key;
    for (size_t i = 0; i < count; i++) {
        memcpy(&key, bytes + i * size + key_offset, sizeof key);
        rea__count_member(grouping, key);
    }
    rea__begin_placing(grouping);
    for (size_t i = 0; i < count; i++) {
        memcpy(&key, bytes + i * size + key_offset, sizeof key);
        memcpy(sorted + rea__place_member(grouping, key) * size, bytes + i * size, size);
    }
    *first = grouping.first;
    return sorted;
}

typedef REA__ARRAY(rea_call) rea__call_list;

/* Stores the open calls of a function, and returns how many it has. */
static uint32_t rea__list_open_calls(const rea_graph *graph, rea_id from, rea_open_call *open) {
    const rea__summary *summary = rea__summary_of(graph, from);
    uint32_t count = 0;
    for (uint32_t i = 0; summary && summary->calls_out && i < summary->site_count; i++) {
        const rea__site *site = &summary->sites[i];
        rea_open_call call = {site->address, site->height,  from,
                              site->slot,    site->is_tail, site->is_dynamic};
        if (rea__function_of(graph->program, site->target) == REA_NONE) open[count++] = call;
    }
    return count;
}

/* Gives an observed call the height of its site, or else that of the caller's whole frame. */
static void rea__place_observed(const rea_graph *graph, const rea_call *known, size_t known_count,
                                const rea_open_call *open, size_t open_count, rea_call *call) {
    size_t rank = rea__rank(known, known_count, sizeof *known, call->site);
    size_t open_rank = rea__rank(open, open_count, sizeof *open, call->site);
    if (open_rank && open[open_rank - 1].site == call->site) {
        call->height = open[open_rank - 1].height;
        call->is_tail = open[open_rank - 1].is_tail;
        call->is_dynamic = open[open_rank - 1].is_dynamic;
    } else if (rank && known[rank - 1].site == call->site) {
        call->height = known[rank - 1].height;
        call->is_tail = known[rank - 1].is_tail;
        call->is_dynamic = known[rank - 1].is_dynamic;
    } else {
        call->height = graph->functions.items[call->from].frame.size;
    }
}

/* Merges the added calls of one function into its own, which start at `first` and end the list.
 * `edges` finds a call by its ends and site, so that an observed one is not listed twice. */
static void rea__merge_added(rea__job *job, const rea_graph *graph, rea__call_list *list,
                             uint32_t first, const rea_open_call *open, size_t open_count,
                             const rea_call *added, size_t added_count, rea__map *edges) {
    REA__RESERVE(&job->keep, *list, list->count + added_count);
    rea_call *calls = list->items + first;
    size_t count = list->count - first;
    for (size_t i = 0; i < added_count; i++)
        if (added[i].kind != REA_CALL_OBSERVED) calls[count++] = added[i];
    rea__sort(&job->scratch, calls, count, sizeof *calls);
    size_t known = count;
    for (size_t i = 0; i < known + added_count; i++) {
        rea_call call = i < known ? calls[i] : added[i - known];
        if (i >= known && call.kind != REA_CALL_OBSERVED) continue;
        uint64_t edge[2] = {call.site, (uint64_t)call.from << 32 | call.to};
        uint32_t *seen = rea__map_place(&job->scratch, edges, rea__hash(edge, sizeof edge));
        const rea_call *old = *seen == REA_NONE ? NULL : &list->items[*seen];
        bool is_repeat =
            old && old->site == call.site && old->from == call.from && old->to == call.to;
        if (!is_repeat) *seen = first + (uint32_t)(i < known ? i : count);
        if (i < known || is_repeat) continue;
        rea__place_observed(graph, calls, known, open, open_count, &call);
        calls[count++] = call;
    }
    rea__sort(&job->scratch, calls, count, sizeof *calls);
    list->count = first + count;
}

void rea__build_sites(rea__job *job, const rea_graph *graph) {
    size_t count = graph->functions.count;
    rea_open_call *open = REA__NEW_RAW(&job->keep, rea_open_call,
                                       graph->program ? graph->program->open_site_count : 0);
    uint32_t *first = REA__NEW(&job->keep, uint32_t, count + 1);
    uint32_t *first_open = REA__NEW(&job->keep, uint32_t, count + 1);
    uint32_t *first_merged = REA__NEW(&job->keep, uint32_t, count + 1);
    const uint32_t *first_added;
    const rea_call *added = REA__GROUP_BY(&job->scratch, rea_call, from, graph->added.items,
                                          graph->added.count, count, &first_added);
    rea__call_list merged = {NULL, 0, 0};
    rea__map edges;
    REA__ZERO(edges);
    for (rea_id f = 0; f < count; f++) {
        const rea__summary *summary = rea__summary_of(graph, f);
        rea__prefetch_sites(graph, f + 4);
        uint32_t open_count = rea__list_open_calls(graph, f, open + first_open[f]);
        uint32_t call_count = summary ? summary->site_count - open_count : 0;
        if (first_added[f] != first_added[f + 1]) {
            for (rea__call_reader own = rea__own_calls_of(graph, f, call_count);
                 rea__next_call(&own);)
                REA__PUSH(&job->keep, merged, own.call);
            rea__merge_added(job, graph, &merged, first_merged[f], open + first_open[f], open_count,
                             added + first_added[f], first_added[f + 1] - first_added[f], &edges);
            call_count = (uint32_t)merged.count - first_merged[f];
        }
        first[f + 1] = first[f] + call_count;
        first_open[f + 1] = first_open[f] + open_count;
        first_merged[f + 1] = (uint32_t)merged.count;
    }
    rea__calls merged_calls = {merged.items, first_merged, count};
    rea__open_calls open_calls = {open, first_open};
    graph->parts->first_call = first;
    graph->parts->merged = merged_calls;
    graph->parts->open_calls = open_calls;
}

/* All calls by callee: whole, or only the id of each one's caller. */
static const void *rea__group_calls(rea__job *job, const rea_graph *graph, bool is_whole,
                                    rea__grouping *grouping) {
    size_t count = graph->functions.count;
    void *items = rea__alloc_raw(&job->keep, graph->parts->first_call[count],
                                 is_whole ? sizeof(rea_call) : sizeof(rea_id));
    *grouping = rea__grouping_for(&job->keep, count);
    for (rea_id f = 0; f < count; f++)
        REA__EACH_CALL (each, graph, f) rea__count_member(*grouping, each.call.to);
    rea__begin_placing(*grouping);
    for (rea_id f = 0; f < count; f++) {
        REA__EACH_CALL (each, graph, f) {
            uint32_t place = rea__place_member(*grouping, each.call.to);
            if (is_whole) ((rea_call *)items)[place] = each.call;
            if (!is_whole) ((rea_id *)items)[place] = f;
        }
    }
    return items;
}

void rea__build_caller_ids(rea__job *job, const rea_graph *graph) {
    rea__grouping grouping;
    graph->parts->caller_ids.items = (const rea_id *)rea__group_calls(job, graph, false, &grouping);
    graph->parts->caller_ids.first = grouping.first;
}

void rea__build_calls(rea__job *job, const rea_graph *graph) {
    size_t count = graph->functions.count;
    const uint32_t *first = graph->parts->first_call;
    rea_call *next = REA__NEW_RAW(&job->keep, rea_call, first[count]);
    rea__calls calls = {next, first, count};
    for (rea_id f = 0; f < count; f++)
        REA__EACH_CALL (each, graph, f) *next++ = each.call;
    graph->parts->calls = calls;
}

void rea__build_callers(rea__job *job, const rea_graph *graph) {
    rea__grouping grouping;
    graph->parts->callers.items = (const rea_call *)rea__group_calls(job, graph, true, &grouping);
    graph->parts->callers.first = grouping.first;
}

uint32_t rea__open_call_at(const rea__parts *parts, rea_id function, uint64_t site) {
    uint32_t first = parts->open_calls.first[function];
    const rea_open_call *calls = parts->open_calls.items + first;
    size_t count = parts->open_calls.first[function + 1] - first;
    size_t rank = rea__rank(calls, count, sizeof *calls, site);
    return rank && calls[rank - 1].site == site ? first + (uint32_t)rank - 1 : REA_NONE;
}
