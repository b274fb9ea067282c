/* The flat arrays of calls, open calls and references, from the flow layer's sites and from what
 * was added. Grouping is by counting sort, so everything here is linear. */
#include "graph/graph.h"

void *rea__group_by(rea__arena *arena, const void *items, size_t count, size_t size,
                    size_t key_offset, size_t groups, const uint32_t **first) {
    const uint8_t *bytes = (const uint8_t *)items;
    uint8_t *sorted = (uint8_t *)rea__alloc_raw(arena, count, size);
    uint32_t *places = REA__NEW(arena, uint32_t, groups + 2);
    rea_id key;
    for (size_t i = 0; i < count; i++) {
        memcpy(&key, bytes + i * size + key_offset, sizeof key);
        places[key + 2]++;
    }
    for (size_t i = 2; i < groups + 2; i++) places[i] += places[i - 1];
    for (size_t i = 0; i < count; i++) {
        memcpy(&key, bytes + i * size + key_offset, sizeof key);
        memcpy(sorted + places[key + 1]++ * size, bytes + i * size, size);
    }
    *first = places;
    return sorted;
}

typedef struct rea__call_lists {
    rea_call *calls;
    rea_open_call *open;
    uint32_t call_count, open_count;
} rea__call_lists;

static void rea__list_sites(const rea_graph *graph, rea_id from, rea__call_lists *lists) {
    const rea__routine *routine = rea__routine_of(graph, from);
    for (uint32_t i = 0; routine && i < routine->site_count; i++) {
        const rea__site *site = &routine->sites[i];
        rea_id to = rea__function_of(graph->program, site->target);
        if (to == REA_NONE) {
            rea_open_call open = {site->address, site->height,  from,
                                  site->slot,    site->is_tail, site->is_dynamic};
            lists->open[lists->open_count++] = open;
            continue;
        }
        rea_call_kind kind = site->is_tail ? REA_CALL_TAIL : REA_CALL_DIRECT;
        if (site->kind != REA__SITE_DIRECT) kind = REA_CALL_INDIRECT;
        rea_call call = {site->address, site->height,    from, to, kind,
                         site->is_tail, site->is_dynamic};
        lists->calls[lists->call_count++] = call;
    }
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

/* Merges the added calls of one function into its own, which start at `first` and end the lists.
 * `edges` finds a call by its ends and site, so that an observed one is not listed twice. */
static void rea__merge_added(rea__job *job, const rea_graph *graph, rea__call_lists *lists,
                             uint32_t first, uint32_t first_open, const rea_call *added,
                             size_t added_count, rea__map *edges) {
    rea_call *calls = lists->calls + first;
    size_t count = lists->call_count - first;
    for (size_t i = 0; i < added_count; i++)
        if (added[i].kind != REA_CALL_OBSERVED) calls[count++] = added[i];
    rea__sort(&job->scratch, calls, count, sizeof *calls);
    size_t known = count;
    for (size_t i = 0; i < known + added_count; i++) {
        rea_call call = i < known ? calls[i] : added[i - known];
        if (i >= known && call.kind != REA_CALL_OBSERVED) continue;
        uint64_t edge[2] = {call.site, (uint64_t)call.from << 32 | call.to};
        uint32_t *seen = rea__map_place(&job->scratch, edges, rea__hash(edge, sizeof edge));
        const rea_call *old = *seen == REA_NONE ? NULL : &lists->calls[*seen];
        bool is_repeat =
            old && old->site == call.site && old->from == call.from && old->to == call.to;
        if (!is_repeat) *seen = first + (uint32_t)(i < known ? i : count);
        if (i < known || is_repeat) continue;
        rea__place_observed(graph, calls, known, lists->open + first_open,
                            lists->open_count - first_open, &call);
        calls[count++] = call;
    }
    rea__sort(&job->scratch, calls, count, sizeof *calls);
    lists->call_count = first + (uint32_t)count;
}

void rea__build_calls(rea__job *job, const rea_graph *graph) {
    size_t count = graph->functions.count, sites = 0, open_sites = 0;
    if (graph->program) {
        sites = graph->program->site_count;
        open_sites = graph->program->open_site_count;
    }
    rea__call_lists lists = {
        REA__NEW_RAW(&job->keep, rea_call, sites - open_sites + graph->added.count),
        REA__NEW_RAW(&job->keep, rea_open_call, open_sites), 0, 0};
    uint32_t *first = REA__NEW(&job->keep, uint32_t, count + 1);
    uint32_t *first_open = REA__NEW(&job->keep, uint32_t, count + 1);
    const uint32_t *first_added;
    const rea_call *added = REA__GROUP_BY(&job->scratch, rea_call, from, graph->added.items,
                                          graph->added.count, count, &first_added);
    rea__map edges;
    REA__ZERO(edges);
    for (rea_id f = 0; f < count; f++) {
        rea__list_sites(graph, f, &lists);
        if (first_added[f] != first_added[f + 1])
            rea__merge_added(job, graph, &lists, first[f], first_open[f], added + first_added[f],
                             first_added[f + 1] - first_added[f], &edges);
        first[f + 1] = lists.call_count;
        first_open[f + 1] = lists.open_count;
    }
    rea__calls calls = {lists.calls, first, count};
    rea__open_calls open_calls = {lists.open, first_open};
    graph->parts->calls = calls;
    graph->parts->open_calls = open_calls;
}

void rea__build_callers(rea__job *job, const rea_graph *graph) {
    const rea__calls *calls = &graph->parts->calls;
    rea__calls *callers = &graph->parts->callers;
    size_t count = callers->function_count = calls->function_count;
    callers->items = REA__GROUP_BY(&job->keep, rea_call, to, calls->items, calls->first[count],
                                   count, &callers->first);
}

uint32_t rea__open_call_at(const rea__parts *parts, rea_id function, uint64_t site) {
    uint32_t first = parts->open_calls.first[function];
    const rea_open_call *calls = parts->open_calls.items + first;
    size_t count = parts->open_calls.first[function + 1] - first;
    size_t rank = rea__rank(calls, count, sizeof *calls, site);
    return rank && calls[rank - 1].site == site ? first + (uint32_t)rank - 1 : REA_NONE;
}

void rea__build_references(rea__job *job, const rea_graph *graph) {
    const rea_program *program = graph->program;
    REA__ARRAY(rea_reference) found;
    REA__ZERO(found);
    for (rea_id f = 0; f < graph->routine_count; f++) {
        const rea__routine *routine = rea__routine_of(graph, f);
        for (uint32_t i = 0; i < routine->taking_count; i++) {
            const rea__taking *taking = &routine->takings[i];
            rea_reference reference = {taking->address, routine->module, f,
                                       rea__function_of(program, taking->target)};
            if (reference.to != REA_NONE) REA__PUSH(&job->scratch, found, reference);
        }
    }
    for (rea_id m = 0; program && m < program->images.count; m++) {
        const rea__image *image = program->images.items[m];
        for (size_t i = 0; image->bits && i < image->pointers.count; i++) {
            uint64_t place = image->pointers.items[i];
            rea_reference reference = {
                place, m, REA_NONE, rea__function_of(program, rea__pointed_at(program, m, place))};
            if (reference.to != REA_NONE) REA__PUSH(&job->scratch, found, reference);
        }
    }
    rea__references *references = &graph->parts->references;
    references->items = REA__GROUP_BY(&job->keep, rea_reference, to, found.items, found.count,
                                      graph->functions.count, &references->first);
}

bool rea__set_has(const rea__set *set, rea_id function) {
    size_t low = 0, high = set->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (set->members[middle] < function)
            low = middle + 1;
        else
            high = middle;
    }
    return low < set->count && set->members[low] == function;
}
