/* The facts about calls and candidates that questions have needed so far. They are found in
 * batches, and the result for one never depends on which others are in its batch. */
#include "debug/types.h"
#include "targets/targets.h"

enum { REA__HAS_CANDIDATE = 1, REA__HAS_CALLS = 2 };

static bool rea__hands_out_callback(const rea_graph *graph, const bool *calls_back, rea_id f) {
    const rea__summary *summary = rea__summary_of(graph, f);
    if (!summary || !summary->calls_out) return false;
    REA__EACH_CALL (each, graph, f)
        if (calls_back[each.call.to]) return true;
    return false;
}

static void rea__build_cache(rea__job *job, const rea_graph *graph) {
    const unsigned untaken = REA__IS_ENTRY | REA__IS_RESOLVER | REA__IS_LOADABLE | REA__IS_ABSENT;
    const rea__parts *parts = graph->parts;
    size_t count = graph->functions.count;
    rea__target_cache *cache = REA__NEW(&job->keep, rea__target_cache, 1);
    uint32_t *place_of = REA__NEW_RAW(&job->keep, uint32_t, count);
    bool *calls_back = REA__NEW(&job->scratch, bool, count);
    cache->place_of = place_of;
    cache->known = REA__NEW(&job->keep, uint8_t, count);
    cache->slots = REA__NEW(&job->keep, const int32_t *, graph->modules.count);
    for (size_t f = graph->summary_count; f < count; f++)
        calls_back[f] = rea__must_call_back(&graph->functions.items[f]);
    for (rea_id f = 0; f < count; f++) {
        bool is_taken = (parts->outside.roles[f] & ~untaken ||
                         parts->references.first[f] != parts->references.first[f + 1]) &&
                        !rea__is_runtime_import(&graph->functions.items[f]);
        place_of[f] = is_taken ? (uint32_t)cache->taken.count : REA_NONE;
        if (is_taken) REA__PUSH(&job->keep, cache->taken, f);
        if (parts->open_calls.first[f] != parts->open_calls.first[f + 1] ||
            rea__hands_out_callback(graph, calls_back, f))
            REA__PUSH(&job->keep, cache->callers, f);
        else
            cache->known[f] = REA__HAS_CALLS;
    }
    cache->candidates = REA__NEW_RAW(&job->keep, rea__callable, cache->taken.count);
    cache->calls = REA__NEW(&job->keep, rea__call_facts, parts->open_calls.first[count]);
    cache->callbacks = REA__NEW(&job->keep, rea__call_facts_list, count);
    graph->parts->target_cache = cache;
}

const rea__target_cache *rea__require_cache(rea__job *job, const rea_graph *graph) {
    rea__require(job, graph, REA__PART_CALLER_IDS | REA__PART_REFERENCES | REA__PART_OUTSIDE);
    return rea__require_built_by(job, graph, REA__PART_CALL_FACTS, rea__build_cache)->target_cache;
}

const int32_t *rea__slots_of(rea__target_work *work, rea_id module) {
    if (!work->slots[module])
        work->slots[module] = rea__find_vtable_slots(work->job, rea__image_of(work->graph, module));
    return work->slots[module];
}

const rea__cfg *rea__cfg_for_work(rea__target_work *work, rea__job *worker, rea_id function) {
    const rea__summary *summary = rea__summary_of(work->graph, function);
    rea__builder **builder = &work->builders[worker->worker];
    if (!*builder) *builder = rea__builder_new(worker, work->graph->program->discovery->facts);
    return rea__build_cfg(*builder, summary->module, summary->address, REA__WITH_HEIGHTS);
}

static rea__callable *rea__find_candidates(rea__target_work *work, const rea__ids *callees) {
    const rea_graph *graph = work->graph;
    const rea__references *references = &graph->parts->references;
    rea__callable *candidates = REA__NEW_RAW(&work->job->scratch, rea__callable, callees->count);
    if (!callees->count) return candidates;
    const rea__function_arguments *arguments = rea__find_arguments(work, callees);
    for (size_t i = 0; i < callees->count; i++) {
        rea_id f = callees->items[i];
        REA__EACH (r, *references, f)
            if (references->items[r].from == REA_NONE)
                rea__slots_of(work, references->items[r].module);
        candidates[i] = rea__describe_candidate(graph, work->slots, f, &arguments[f]);
    }
    return candidates;
}

static rea__ids rea__list_unknown(rea__job *job, const rea__target_cache *cache,
                                  const rea__ids *functions, unsigned mark) {
    rea__ids unknown = {NULL, 0, 0};
    for (size_t i = 0; functions && i < functions->count; i++)
        if (!(cache->known[functions->items[i]] & mark))
            REA__PUSH(&job->scratch, unknown, functions->items[i]);
    return unknown;
}

typedef struct rea__cache_request {
    const rea_graph *graph;
    const rea__ids *callees, *callers;
} rea__cache_request;

static void rea__fill_cache_task(rea__job *job, void *context) {
    enum { MOST_BATCHES = 32 };
    const rea__cache_request *request = (const rea__cache_request *)context;
    const rea_graph *graph = request->graph;
    rea__target_cache *cache = graph->parts->target_cache;
    rea__ids callees = rea__list_unknown(job, cache, request->callees, REA__HAS_CANDIDATE);
    rea__ids callers = rea__list_unknown(job, cache, request->callers, REA__HAS_CALLS);
    if (!callees.count && !callers.count) return;
    /* Each batch has a cost in step with the program, so the last takes all that is left. */
    if (cache->batch_count >= MOST_BATCHES) {
        callees = rea__list_unknown(job, cache, &cache->taken, REA__HAS_CANDIDATE);
        callers = rea__list_unknown(job, cache, &cache->callers, REA__HAS_CALLS);
    }
    size_t module_count = graph->program->images.count;
    rea__target_work work = {
        job, graph, REA__COPY(&job->scratch, const int32_t *, cache->slots, module_count), {NULL}};
    bool *has_types =
        cache->has_types || !callers.count ? NULL : REA__NEW(&job->keep, bool, module_count);
    rea__resolved_functions resolved = rea__follow_pointers(&work, &callers, has_types);
    const rea__callable *candidates = rea__find_candidates(&work, &callees);

    cache->batch_count++;
    if (has_types) cache->has_types = has_types;
    for (size_t m = 0; m < module_count; m++) cache->slots[m] = work.slots[m];
    for (const rea__resolved_function *one = resolved.items; one < REA__END(resolved); one++) {
        for (size_t i = 0; i < one->calls.count; i++)
            cache->calls[graph->parts->open_calls.first[one->function] + i] = one->calls.items[i];
        cache->callbacks[one->function] = one->callbacks;
        cache->known[one->function] |= REA__HAS_CALLS;
    }
    for (size_t i = 0; i < callees.count; i++) {
        cache->known[callees.items[i]] |= REA__HAS_CANDIDATE;
        cache->candidates[cache->place_of[callees.items[i]]] = candidates[i];
    }
}

/* What the task keeps belongs to the graph's parts. */
void rea__fill_cache(rea__job *job, const rea_graph *graph, const rea__ids *callees,
                     const rea__ids *callers) {
    rea__cache_request request = {graph, callees, callers};
    rea__lock(rea__graph_lock(graph));
    bool succeeded = rea__run(&graph->options, &graph->parts->store, rea__fill_cache_task, &request,
                              &job->error);
    rea__unlock(rea__graph_lock(graph));
    if (!succeeded) rea__rethrow(job);
}

const rea__call_facts *rea__facts_of_calls(rea__job *job, const rea_graph *graph,
                                           const rea__ids *callers) {
    const rea__target_cache *cache = rea__require_cache(job, graph);
    rea__fill_cache(job, graph, NULL, callers ? callers : &cache->callers);
    return cache->calls;
}

const rea__pointer_targets *rea__callback_at(const rea_graph *graph, rea_id caller, uint64_t site) {
    const rea__call_facts_list *list = &graph->parts->target_cache->callbacks[caller];
    size_t rank = rea__rank(list->items, list->count, sizeof *list->items, site);
    return rank && list->items[rank - 1].site == site ? list->items[rank - 1].targets : NULL;
}

/* By module; or NULL if none has any. */
static const bool *rea__typed_modules(rea__job *job, const rea_graph *graph) {
    for (size_t m = 0; graph->program && m < graph->program->images.count; m++) {
        const rea__image *image = graph->program->images.items[m];
        if (!image->debug || (image->linkage.is_needed && rea__is_runtime_library(image->soname)))
            continue;
        const rea__target_cache *cache = rea__require_cache(job, graph);
        rea__ids first = {cache->callers.items, REA__MIN(cache->callers.count, (size_t)1), 0};
        rea__fill_cache(job, graph, NULL, &first);
        return first.count ? cache->has_types : NULL;
    }
    return NULL;
}

bool rea__may_have_small_sets(rea__job *job, const rea_graph *graph) {
    const bool *has_types = rea__typed_modules(job, graph);
    return has_types && memchr(has_types, true, graph->program->images.count);
}

bool rea__is_vast(rea__job *job, const rea_graph *graph, rea_id module) {
    const rea__image *image = rea__image_of(graph, module);
    if (rea__code_size(image) <= REA__MOST_UNTYPED_CODE) return false;
    const bool *has_types = image->debug ? rea__typed_modules(job, graph) : NULL;
    return !has_types || !has_types[module];
}
