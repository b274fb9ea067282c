/* The depths of a graph: it reads the hints, lists the calls, solves them with the aborting paths
 * and without, and picks the roots. */
#include "depth/stack.h"

typedef struct rea__stack_builder {
    rea__job *job;
    const rea_graph *graph;
    const rea_stack_options *options;
    rea_stack *stack;
    rea__call_model model;
    const uint32_t *aborting;
    bool *is_ordinary; /* by function: a call of it always counts, and as it stands */
    rea__reasons reasons;
    bool *is_called; /* by a call of the program's own, from outside its cycle */
} rea__stack_builder;

/* A recursion hint that limits nothing is stale. */
static void rea__check_recursions(rea__stack_builder *builder) {
    const rea__hints *hints = &builder->stack->hints;
    const rea__edges *calls = &builder->model.calls;
    if (!hints->recursions.count) return;
    rea__job *job = builder->job;
    rea__components components = rea__find_components(job, calls, NULL, NULL, 0);
    bool *is_on_cycle = REA__NEW(&job->scratch, bool, calls->function_count), fits = false;
    for (uint32_t i = 0; i < calls->count; i++)
        is_on_cycle[calls->items[i].to] |= rea__is_inner_call(&components, i);
    for (const uint64_t *pair = hints->recursions.items; pair < REA__END(hints->recursions);
         pair++) {
        fits |= is_on_cycle[(rea_id)*pair];
        if (pair + 1 < REA__END(hints->recursions) && pair[1] >> 32 == *pair >> 32) continue;
        job->subject = hints->assumptions.items[*pair >> 32].place;
        if (!fits)
            rea__fail(job, REA_ERROR_ARGUMENT, "%.200s is on no cycle",
                      builder->graph->functions.items[(rea_id)*pair].name);
        job->subject = NULL;
        fits = false;
    }
}

static void rea__note_assumption(rea__stack_builder *builder, rea_id f, uint32_t assumption) {
    if (assumption != REA__TRAPS)
        REA__PUSH(&builder->job->keep, builder->stack->hints.uses, (uint64_t)f << 32 | assumption);
}

/* A call that counts may also be bound lazily, or go to an import that has no hint. */
static void rea__account_for_call(rea__stack_builder *builder, uint32_t index, rea__path_link *link,
                                  bool is_final) {
    const rea_graph *graph = builder->graph;
    const rea__hints *hints = &builder->stack->hints;
    const rea__edge *edge = &builder->model.calls.items[index];
    bool is_missing = edge->to >= graph->summary_count &&
                      graph->functions.items[edge->to].is_import &&
                      !rea__hint_of(hints, edge->to)->has_bytes;
    /* The call of a resolver is the loader's own, and holds its bytes already. */
    bool is_lazy = !(graph->parts->outside.roles[edge->to] & REA__IS_RESOLVER) &&
                   rea__bound_lazily(graph, &builder->model.lazy, edge->from, edge->to) != REA_NONE;
    if (!is_missing && !is_lazy) return;
    rea_call call = rea__edge_call(&builder->model.calls, index);
    rea_reason reason = {REA_REASON_IMPORT, call.from, call.site, call.to, NULL, NULL, false};
    if (is_missing && is_final) REA__PUSH(&builder->job->scratch, builder->reasons, reason);
    if (!is_lazy) return;
    const rea__system_costs *costs = rea__costs_for(hints, graph, call.from);
    reason.kind = REA_REASON_BINDING;
    reason.import = REA_NONE;
    if (is_final && !costs->binding) REA__PUSH(&builder->job->scratch, builder->reasons, reason);
    if (is_final && costs->binding) rea__note_assumption(builder, call.from, costs->binding_cause);
    uint64_t depth = rea__add_saturating(call.height, costs->binding);
    if (depth <= link->depth) return;
    link->depth = depth;
    link->site = call.site;
    link->ending = REA__ENDS_LAZY;
}

static void rea__find_ordinary(rea__stack_builder *builder) {
    size_t count = builder->graph->functions.count;
    builder->is_ordinary = REA__NEW(&builder->job->scratch, bool, count);
    for (rea_id f = 0; f < builder->graph->summary_count; f++)
        builder->is_ordinary[f] = !rea__hint_of(&builder->stack->hints, f)->never_runs &&
                                  !builder->model.lazy.is_target[f] &&
                                  (!builder->aborting || builder->aborting[f] == REA_NONE);
}

typedef enum rea__selection_use {
    REA__FOR_ABORTING,  /* with aborting paths and guesses, in job->scratch */
    REA__FOR_ESTIMATES, /* with guesses */
    REA__FOR_BOUNDS     /* the last: it is made in place, and notes its reasons and assumptions */
} rea__selection_use;

/* Selects the calls that count, and gives each function its link with none. */
static rea__edges rea__select_calls(rea__stack_builder *builder, rea__selection_use use,
                                    rea__path_links *links) {
    rea__job *job = builder->job;
    const rea__hints *hints = &builder->stack->hints;
    const rea__call_model *model = &builder->model;
    bool is_final = use == REA__FOR_BOUNDS,
         with_aborts = use == REA__FOR_ABORTING || !builder->aborting;
    rea__arena *arena = use == REA__FOR_ABORTING ? &job->scratch : &job->keep;
    const rea__edge *guess = model->guesses.items,
                    *last_guess = is_final ? guess : REA__END(model->guesses);
    rea__edges calls = model->calls;
    /* One that takes nothing away and adds nothing only writes back what is there. */
    if (!is_final && (!with_aborts || model->guesses.count || hints->removes_calls))
        calls.items = REA__NEW_RAW(arena, rea__edge, calls.count + model->guesses.count);
    calls.first = REA__NEW(arena, uint32_t, calls.function_count + 1);
    calls.count = 0;
    if (is_final) *links = model->links;
    REA__RESERVE(arena, *links, calls.function_count);
    links->count = calls.function_count;
    for (rea_id f = 0; f < calls.function_count; f++) {
        uint64_t hinted = rea__hint_of(hints, f)->depth;
        rea__path_link link = hinted ? rea__last_link(f, hinted + rea__hint_of(hints, f)->callback)
                                     : model->links.items[f];
        for (uint32_t i = model->calls.first[f]; !hinted && i < model->calls.first[f + 1]; i++) {
            rea_id to = model->calls.items[i].to;
            if (builder->is_ordinary[to]) {
                calls.items[calls.count++] = model->calls.items[i];
            } else if (rea__hint_of(hints, to)->never_runs) {
                if (is_final) rea__note_assumption(builder, f, rea__hint_of(hints, to)->cause);
            } else if (!with_aborts && rea__starts_abort(hints, builder->aborting, f, to)) {
                if (is_final) rea__note_assumption(builder, f, builder->aborting[to]);
            } else {
                rea__account_for_call(builder, i, &link, is_final);
                calls.items[calls.count++] = model->calls.items[i];
            }
        }
        for (; guess != last_guess && guess->from == f; guess++)
            if (!hinted && !rea__hint_of(hints, guess->to)->never_runs &&
                (with_aborts || !rea__starts_abort(hints, builder->aborting, f, guess->to)))
                calls.items[calls.count++] = *guess;
        calls.first[f + 1] = (uint32_t)calls.count;
        links->items[f] = link;
    }
    return calls;
}

static void rea__find_aborting_depths(rea__stack_builder *builder) {
    rea__job *job = builder->job;
    size_t count = builder->graph->functions.count, first = 0;
    while (first < count && builder->aborting[first] == REA_NONE) first++;
    if (first == count) return;
    rea__path_links links = {NULL, 0, 0};
    rea__edges calls = rea__select_calls(builder, REA__FOR_ABORTING, &links);
    rea__components components = rea__find_steady_components(job, &calls);
    rea__find_depths(job, &job->scratch, &builder->stack->hints, &components, &links, NULL);
    uint64_t *depths = REA__NEW_RAW(&job->keep, uint64_t, count);
    for (rea_id f = 0; f < count; f++) depths[f] = links.items[f].depth;
    builder->stack->aborting = depths;
    rea__free_components(job, &components);
    REA__RELEASE(&job->scratch, links);
    if (calls.items != builder->model.calls.items)
        REA__FREE(&job->scratch, calls.items,
                  builder->model.calls.count + builder->model.guesses.count);
}

/* Fills in the calls and the paths. A function with a bound reaches no guess, so the paths with
 * guesses serve for all; the reasons come from the calls without. */
static rea__components rea__find_paths(rea__stack_builder *builder) {
    rea__job *job = builder->job;
    rea_stack *stack = builder->stack;
    rea__path_links plain = {NULL, 0, 0},
                    *links = builder->model.guesses.count ? &plain : &stack->links;
    if (links == &plain) {
        stack->path_calls = rea__select_calls(builder, REA__FOR_ESTIMATES, &stack->links);
        rea__components components = rea__find_steady_components(job, &stack->path_calls);
        rea__find_depths(job, &job->keep, &stack->hints, &components, &stack->links, NULL);
        rea__free_components(job, &components);
    }
    stack->calls = rea__select_calls(builder, REA__FOR_BOUNDS, links);
    if (links != &plain) stack->path_calls = stack->calls;
    rea__components components = rea__find_steady_components(job, &stack->calls);
    rea__find_depths(job, &job->keep, &stack->hints, &components, links, &builder->reasons);
    REA__RELEASE(&job->keep, plain);
    return components;
}

/* When each callback is given a depth beyond all others, the deepest path ends in the highest. */
static void rea__find_callback_heights(rea__stack_builder *builder,
                                       const rea__components *components) {
    const uint64_t beyond = (uint64_t)1 << 62, *callbacks = builder->model.callbacks;
    rea__job *job = builder->job;
    size_t count = builder->graph->functions.count, first = 0;
    while (first < count && !callbacks[first]) first++;
    if (first == count) return;
    rea__path_links links = {NULL, 0, 0};
    for (rea_id f = 0; f < count; f++) {
        bool counts = callbacks[f] && !rea__hint_of(&builder->stack->hints, f)->depth;
        REA__PUSH(&job->scratch, links,
                  rea__last_link(f, counts ? rea__add_saturating(beyond, callbacks[f] - 1) : 0));
    }
    rea__find_depths(job, &job->scratch, &builder->stack->hints, components, &links, NULL);
    uint64_t *heights = REA__NEW_RAW(&job->keep, uint64_t, count);
    for (rea_id f = 0; f < count; f++)
        heights[f] = links.items[f].depth - REA__MIN(links.items[f].depth, beyond);
    builder->stack->under_callbacks = heights;
    REA__RELEASE(&job->scratch, links);
}

static const uint8_t *rea__find_recursion(rea__job *job, const rea__hints *hints,
                                          const rea__components *components) {
    const rea__edges *calls = components->calls;
    uint8_t *recursion = REA__NEW(&job->keep, uint8_t, calls->function_count);
    for (uint32_t c = 0; c < components->count; c++) {
        bool is_whole = false, is_cycle = components->first[c + 1] - components->first[c] > 1;
        rea_id first = components->members[components->first[c]];
        REA__EACH (i, *calls, first) is_cycle |= calls->items[i].to == first;
        if (!is_cycle) continue;
        REA__EACH (i, *components, c)
            is_whole |= rea__hint_of(hints, components->members[i])->nesting != 0;
        REA__EACH (i, *components, c)
            recursion[components->members[i]] =
                is_whole || rea__hint_of(hints, components->members[i])->times
                    ? REA__RECURSES_AS_HINTED
                    : REA__RECURSES;
    }
    return recursion;
}

/* ---- Roots ---- */

/* An aborting call is a call too, so this looks at them all. */
static void rea__find_called(rea__stack_builder *builder) {
    rea__job *job = builder->job;
    const rea__edges *calls = &builder->model.calls;
    bool *is_callback = REA__NEW(&job->scratch, bool, calls->count);
    for (uint32_t i = 0; i < calls->count; i++)
        is_callback[i] = calls->items[i].source & REA__FROM_NO_SITE &&
                         rea__edge_call(calls, i).kind == REA_CALL_CALLBACK;
    rea__components components = rea__find_components(job, calls, is_callback, NULL, 0);
    bool *is_entered = REA__NEW(&job->scratch, bool, components.count);
    for (uint32_t i = 0; i < calls->count; i++)
        if (!is_callback[i] && !rea__is_inner_call(&components, i))
            is_entered[components.of[calls->items[i].to]] = true;
    builder->is_called = REA__NEW_RAW(&job->scratch, bool, calls->function_count);
    for (rea_id f = 0; f < calls->function_count; f++)
        builder->is_called[f] = is_entered[components.of[f]];
    rea__free_components(job, &components);
    REA__FREE(&job->scratch, is_callback, calls->count);
}

void rea__sort_deepest_first(rea__arena *scratch, rea_depth *roots, size_t count) {
    for (size_t i = 0; i < count; i++) roots[i].bytes = ~roots[i].bytes;
    rea__sort(scratch, roots, count, sizeof *roots);
    for (size_t i = 0; i < count; i++) roots[i].bytes = ~roots[i].bytes;
}

/* What nothing else calls, what the program registers, and what has a limit; the deepest first. */
static void rea__rank_roots(rea__stack_builder *builder) {
    rea__job *job = builder->job;
    rea_stack *stack = builder->stack;
    REA__ARRAY(rea_depth) roots;
    REA__ZERO(roots);
    REA__RESERVE(&job->keep, roots, 1);
    for (rea_id f = 0; f < stack->calls.function_count; f++) {
        const rea_function *function = &builder->graph->functions.items[f];
        const rea__function_hint *hint = rea__hint_of(&stack->hints, f);
        bool is_root = (!builder->is_called[f] || stack->entries[f]) && !function->is_import &&
                       !function->is_replaced && !hint->never_runs;
        if (!is_root && !hint->has_limit) continue;
        REA__PUSH(&job->keep, roots, rea_stack_depth(stack, f));
    }
    rea__sort_deepest_first(&job->scratch, roots.items, roots.count);
    stack->roots = roots.items;
    stack->root_count = roots.count;
}

/* The roots that the caller gave. With none, and no limit for all, those that have their own. */
static rea__ids rea__given_roots(rea__stack_builder *builder) {
    const rea_stack_options *options = builder->options;
    const rea__ids *limited = &builder->stack->hints.limited;
    rea__ids roots = {NULL, 0, 0};
    for (size_t i = 0; options->roots && i < options->root_count; i++) {
        rea__check_id(builder->job, builder->graph, options->roots[i]);
        REA__PUSH(&builder->job->scratch, roots, options->roots[i]);
    }
    for (size_t i = 0, count = roots.count || options->has_limit ? 0 : limited->count; i < count;
         i++)
        REA__PUSH(&builder->job->scratch, roots, limited->items[i]);
    return roots;
}

static void rea__stack_task(rea__job *job, void *context) {
    rea__stack_builder *builder = (rea__stack_builder *)context;
    const rea_graph *graph = builder->graph;
    const rea_stack_options *options = builder->options;
    size_t count = graph->functions.count;
    rea_stack *stack = builder->stack = REA__NEW(&job->keep, rea_stack, 1);
    rea__hints *hints = &stack->hints;
    builder->job = job;
    stack->graph = graph;
    stack->options = *options;
    *hints = rea__read_hints(job, graph, options);
    rea__entry_points entries = rea__find_entries(job, graph, hints);
    stack->entries = entries.kinds;
    stack->has_limits = options->has_limit || hints->limited.count;

    rea__ids scope = rea__given_roots(builder);
    stack->root_count = scope.count;
    stack->has_given_roots = scope.count;
    stack->has_named_roots = options->roots && options->root_count && !options->roots_are_found;
    for (size_t i = 0; i < hints->handlers.count; i++)
        REA__PUSH(&job->scratch, scope, hints->handlers.items[i].function);
    bool is_narrow = options->only_roots && stack->root_count;
    if (!is_narrow) rea__need_all(job, graph);
    rea__need_code(job, graph, scope.items, scope.count);
    builder->model = rea__model_calls(job, graph, hints, &entries, is_narrow ? &scope : NULL);
    /* The calls that count are selected in place. */
    rea__call_model whole = builder->model;
    if (rea__narrowing_of(graph))
        whole.calls.items =
            REA__COPY(&job->scratch, rea__edge, whole.calls.items, whole.calls.count);
    rea__check_recursions(builder);
    if (!stack->has_given_roots) rea__find_called(builder);
    if (!options->with_aborts) builder->aborting = rea__find_aborting(job, hints, &builder->model);
    rea__find_ordinary(builder);
    if (builder->aborting) rea__find_aborting_depths(builder);

    builder->reasons = builder->model.reasons;
    builder->reasons.count = 0;
    for (const rea_reason *one = builder->model.reasons.items;
         one < REA__END(builder->model.reasons); one++)
        if (!rea__hint_of(hints, one->function)->depth)
            builder->reasons.items[builder->reasons.count++] = *one;
    rea__components components = rea__find_paths(builder);
    rea__find_callback_heights(builder, &components);
    stack->recursion = rea__find_recursion(job, hints, &components);
    stack->reasons.items = REA__GROUP_BY(&job->keep, rea_reason, function, builder->reasons.items,
                                         builder->reasons.count, count, &stack->reasons.first);
    REA__RELEASE(&job->scratch, builder->reasons);
    hints->uses.count = rea__sort_unique(&job->scratch, hints->uses.items, hints->uses.count);
    stack->assumptions = rea__group_pairs(&job->keep, &hints->uses, count);
    rea__find_witnesses(job, stack, &components);
    if (rea__narrowing_of(graph))
        rea__check_depth_needs(job, stack, &whole, &entries, builder->aborting, &scope);
    rea__choose_layers(job, stack);

    if (!stack->has_given_roots) {
        rea__rank_roots(builder);
        return;
    }
    stack->roots = REA__NEW_RAW(&job->keep, rea_depth, stack->root_count);
    for (size_t i = 0; i < stack->root_count; i++)
        stack->roots[i] = rea_stack_depth(stack, scope.items[i]);
}

rea_stack *rea_graph_stack(const rea_graph *graph, const rea_stack_options *options,
                           rea_error *error) {
    rea_stack_options defaults;
    rea__stack_builder builder;
    rea__store store;
    REA__ZERO(defaults);
    REA__ZERO(builder);
    REA__ZERO(store);
    builder.graph = graph;
    builder.options = options ? options : &defaults;
    if (!rea__run(&graph->options, &store, rea__stack_task, &builder, error)) return NULL;
    builder.stack->store = store;
    return builder.stack;
}

void rea_stack_free(rea_stack *stack) {
    if (stack) rea__store_free(&stack->store);
}

const rea_depth *rea_stack_roots(const rea_stack *stack, size_t *count) {
    *count = stack->root_count;
    return stack->roots;
}
