/* A pointer is seldom called far from where it was made. So the likely targets of a call with a
 * wide set are those of the set whose address its own module takes, if they are few. */
#include "depth/guesses.h"

enum { REA__MOST_GUESSES = 32, REA__MOST_TAKEN_FOR_GUESSES = 1024 };

static void rea__list_taken_by_module(rea__guesser *guesser) {
    const rea_graph *graph = guesser->graph;
    const rea__references *references = &graph->parts->references;
    rea__arena *arena = &guesser->job->scratch;
    rea__addresses pairs = {NULL, 0, 0};
    for (uint32_t i = 0; i < references->first[graph->functions.count]; i++) {
        const rea_reference *reference = &references->items[i];
        if (graph->parts->target_cache->place_of[reference->to] != REA_NONE &&
            !rea__image_of(graph, reference->module)->linkage.is_needed &&
            !rea__role_of_reference(graph, reference))
            REA__PUSH(arena, pairs, (uint64_t)reference->module << 32 | reference->to);
    }
    pairs.count = rea__sort_unique(arena, pairs.items, pairs.count);
    guesser->taken = rea__group_pairs(arena, &pairs, graph->modules.count);
    guesser->is_described = REA__NEW(arena, bool, graph->modules.count);
}

static rea__ids rea__taken_by(rea__guesser *guesser, rea_id module) {
    if (!guesser->is_described) rea__list_taken_by_module(guesser);
    size_t count = guesser->taken.first[module + 1] - guesser->taken.first[module];
    rea__ids taken = {guesser->taken.items + guesser->taken.first[module], count, count};
    return taken;
}

rea__ids rea__guess_handlers(rea__guesser *guesser, rea_id module) {
    rea__require_cache(guesser->job, guesser->graph);
    rea__ids taken = rea__taken_by(guesser, module);
    if (taken.count > REA__MOST_GUESSES) taken.count = 0;
    return taken;
}

/* Loading the libraries may make a set too large to follow. Its members in the program's own files
 * still count, as they would without. */
static void rea__guess_own_members(rea__guesser *guesser, const rea__pointer_targets *targets) {
    const rea_graph *graph = guesser->graph;
    for (uint32_t i = 0; i < targets->count && guesser->found.count <= REA__LARGEST_CLOSED_SET;
         i++) {
        const rea__image *image =
            rea__image_of(graph, graph->functions.items[targets->members[i]].module);
        if (!image || !image->linkage.is_needed)
            REA__PUSH(&guesser->job->scratch, guesser->found, targets->members[i]);
    }
    if (guesser->found.count > REA__LARGEST_CLOSED_SET || guesser->found.count == targets->count)
        guesser->found.count = 0;
}

rea__ids rea__guess_targets(rea__guesser *guesser, const rea__hints *hints, uint32_t open_call) {
    const rea_graph *graph = guesser->graph;
    const rea__target_cache *cache = graph->parts->target_cache;
    const rea__open_call_hint *hint = &hints->open_calls[open_call];
    rea_id module = graph->functions.items[graph->parts->open_calls.items[open_call].from].module;
    guesser->found.count = 0;
    const rea__pointer_targets *targets = cache->calls[open_call].targets;
    if (hint->is_closed || hint->has_bytes) return guesser->found;
    if (targets->basis && !rea__is_followed(targets)) rea__guess_own_members(guesser, targets);
    if (targets->basis) return guesser->found;
    rea__ids taken = rea__taken_by(guesser, module);
    size_t count = taken.count;
    if (!count || count > REA__MOST_TAKEN_FOR_GUESSES) return guesser->found;
    if (!guesser->is_described[module]) rea__fill_cache(guesser->job, graph, &taken, NULL);
    guesser->is_described[module] = true;
    rea__call_shape shape = rea__shape_of_call(graph, open_call);
    for (size_t i = 0; i < count && guesser->found.count <= REA__MOST_GUESSES; i++)
        if (rea__fits(&cache->candidates[cache->place_of[taken.items[i]]], &shape))
            REA__PUSH(&guesser->job->scratch, guesser->found, taken.items[i]);
    if (guesser->found.count > REA__MOST_GUESSES) guesser->found.count = 0;
    return guesser->found;
}
