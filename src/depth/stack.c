/* The depths of a graph: its calls with the hints applied, the reasons that lie in each function,
 * and the roots. A depth is a bound when no reason can be reached from its function. Each function
 * keeps one reachable reason of each kind, so that all this stays linear; the whole list for one
 * function is searched for when it is asked for. */
#include "depth/stack.h"

#include "depth/lazy.h"
#include "graph/components.h"

typedef struct rea__stack_builder {
    rea__job *job;
    const rea_graph *graph;
    const rea_stack_options *options;
    rea_stack *stack;
    rea__hints hints;
    rea__reasons reasons;
    rea__lazy_calls lazy;
    uint32_t *call_to; /* by callee: its last index among the calls */
    bool *is_called;
} rea__stack_builder;

static const rea__function_hint *rea__hint_of(const rea__stack_builder *builder, rea_id function) {
    static const rea__function_hint none = {0, 0, 0, NULL, NULL, false, false};
    return builder->hints.functions ? &builder->hints.functions[function] : &none;
}

static void rea__add_reason(rea__stack_builder *builder, rea_reason_kind kind, rea_id function,
                            uint64_t address, rea_id import) {
    rea_reason reason = {kind, function, address, import, NULL};
    REA__PUSH(&builder->job->keep, builder->reasons, reason);
}

static bool rea__is_absent(const rea__stack_builder *builder, rea_id import) {
    return builder->graph->parts->outside.roles[import] & REA__IS_ABSENT &&
           !rea__hint_of(builder, import)->has_bytes;
}

/* Keeps the highest call to each callee. `site` is the one that it was read from, or NULL. */
REA__HOT void rea__keep_call(rea__stack_builder *builder, rea_call call, const rea__site *site) {
    rea__arena *keep = &builder->job->keep;
    rea__edges *calls = &builder->stack->calls;
    if (call.to >= builder->graph->routine_count && rea__is_absent(builder, call.to)) return;
    if (call.is_dynamic)
        call.height = rea__add_saturating(call.height, rea__hint_of(builder, call.from)->bytes);
    uint32_t *index = &builder->call_to[call.to];
    if (*index != REA_NONE && *index >= calls->first[call.from]) {
        if (call.height > rea__edge_height(calls, *index))
            calls->items[*index] = rea__edge_for(keep, calls, &call, site);
        return;
    }
    *index = (uint32_t)calls->count;
    REA__PUSH(keep, *calls, rea__edge_for(keep, calls, &call, site));
    builder->is_called[call.to] |= call.to != call.from;
    if (call.to >= builder->graph->routine_count &&
        builder->graph->functions.items[call.to].is_import &&
        !rea__hint_of(builder, call.to)->has_bytes)
        rea__add_reason(builder, REA_REASON_IMPORT, call.from, call.site, call.to);
}

static void rea__keep_other_call(rea__stack_builder *builder, rea_call call) {
    rea__keep_call(builder, call, NULL);
}

/* An import whose depth is hinted may call, at that depth, whatever its caller points it to. */
static void rea__keep_callbacks(rea__stack_builder *builder, const rea_call *call) {
    const rea_graph *graph = builder->graph;
    const rea__routine *routine = rea__routine_of(graph, call->from);
    if (!routine || !routine->taking_count ||
        !rea__may_call_back(&graph->functions.items[call->to]))
        return;
    rea_call callback = *call;
    callback.kind = REA__CALL_HINTED;
    callback.height = rea__add_saturating(call->height, rea__hint_of(builder, call->to)->bytes);
    for (uint32_t i = 0; i < routine->taking_count; i++) {
        callback.to = rea__function_of(graph->program, routine->takings[i].target);
        if (callback.to != REA_NONE && callback.to != call->to)
            rea__keep_other_call(builder, callback);
    }
}

/* A hinted import that is handed a pointer from elsewhere calls what the graph does not show. */
static void rea__add_callback_reasons(rea__stack_builder *builder, rea_id f) {
    const rea_graph *graph = builder->graph;
    const rea__parts *parts =
        rea__require(builder->job, graph, REA__PART_SITES | REA__PART_CALLBACKS);
    const rea_call *handed = parts->callbacks.items + parts->callbacks.first[f];
    size_t count = parts->callbacks.first[f + 1] - parts->callbacks.first[f];
    REA__EACH_CALL (each, graph, f) {
        const rea_call *call = &each.call;
        const rea__function_hint *hint = rea__hint_of(builder, call->to);
        if (!hint->has_bytes || hint->has_callbacks ||
            !rea__must_call_back(&graph->functions.items[call->to]))
            continue;
        size_t rank = rea__rank(handed, count, sizeof *handed, call->site);
        if (!rank || handed[rank - 1].site != call->site)
            rea__add_reason(builder, REA_REASON_OPEN_CALL, f, call->site, call->to);
    }
}

static void rea__add_frame_reasons(rea__stack_builder *builder, const rea_function *function,
                                   bool has_dynamic_call) {
    const rea__function_hint *hint = rea__hint_of(builder, function->id);
    const rea__routine *routine = rea__routine_of(builder->graph, function->id);
    const rea_frame *frame = &function->frame;
    uint64_t address = frame->reason_address ? frame->reason_address : function->address;
    if (function->is_import) {
        if (!hint->has_bytes)
            rea__add_reason(builder, REA_REASON_IMPORT, function->id, 0, function->id);
        return;
    }
    if (frame->kind == REA_FRAME_UNKNOWN)
        rea__add_reason(builder, REA_REASON_UNKNOWN_FRAME, function->id, address, REA_NONE);
    if (rea__doubt_of(builder->graph, function->id))
        rea__add_reason(builder, REA_REASON_INCOMPLETE, function->id, function->address, REA_NONE);
    if (hint->has_bytes) return;
    uint32_t allocas = routine ? routine->alloca_count : 0;
    for (uint32_t i = 0; i < allocas; i++)
        if (!hint->is_alloca_set || !hint->is_alloca_set[i])
            rea__add_reason(builder, REA_REASON_DYNAMIC_FRAME, function->id, routine->allocas[i],
                            REA_NONE);
    if (!allocas &&
        (frame->kind == REA_FRAME_DYNAMIC || (frame->kind == REA_FRAME_STATIC && has_dynamic_call)))
        rea__add_reason(builder, REA_REASON_DYNAMIC_FRAME, function->id, address, REA_NONE);
}

/* Deepens the link of a function to its highest call that the loader binds. Such a link has a call
 * and no next step. */
static void rea__count_lazy_binding(rea__stack_builder *builder, rea__path_link *link) {
    const rea__edges *calls = &builder->stack->calls;
    for (uint32_t i = calls->first[link->function], end = (uint32_t)calls->count; i < end; i++) {
        if (!builder->lazy.is_target[calls->items[i].to]) continue;
        rea_call call = rea__edge_call(calls, i);
        rea__binding_cost cost =
            rea__binding_cost_of(builder->graph, &builder->lazy, call.from, call.to);
        uint64_t depth = rea__add_saturating(call.height, cost.bytes);
        if (cost.bytes && depth > link->depth) {
            link->depth = depth;
            link->call = i;
        }
        if (cost.resolver == REA_NONE) continue;
        call.to = cost.resolver;
        call.height = rea__add_saturating(call.height, cost.under_resolver);
        call.is_dynamic = false; /* its height holds the allocas already */
        rea__keep_other_call(builder, call);
    }
}

static void rea__take_in_function(rea__stack_builder *builder, const rea__parts *parts, rea_id f) {
    const rea_function *functions = builder->graph->functions.items;
    const rea__function_hint *hint = rea__hint_of(builder, f);
    if (hint->depth) {
        rea__path_link link = {hint->depth, REA_NONE, REA_NONE, 0, f};
        REA__PUSH(&builder->job->keep, builder->stack->links, link);
        return;
    }
    const rea__edges *calls = &builder->stack->calls;
    bool has_dynamic_call = false;
    REA__EACH_CALL (each, builder->graph, f) {
        rea__keep_call(builder, each.call, rea__site_in_hand(&each));
        has_dynamic_call |= each.call.is_dynamic;
    }
    /* The depth that goes by the name of an IFUNC covers whatever its resolver picks. */
    size_t choice_count;
    const rea__taking *choices = rea__choices_of(builder->graph, f, &choice_count);
    for (size_t i = 0; i < choice_count; i++) {
        rea_call call = {choices[i].address,
                         0,
                         f,
                         rea__function_of(builder->graph->program, choices[i].target),
                         REA_CALL_INDIRECT,
                         true,
                         false};
        if (call.to != REA_NONE) rea__keep_other_call(builder, call);
    }
    if (builder->hints.functions) {
        REA__EACH (i, builder->hints.calls, f) {
            rea_call call = builder->hints.calls.items[i];
            if (functions[f].is_import) call.height = hint->bytes;
            rea__keep_other_call(builder, call);
        }
        for (uint32_t i = calls->first[f], end = (uint32_t)calls->count; i < end; i++) {
            rea_call call = rea__edge_call(calls, i);
            call.is_dynamic = false; /* its height holds the allocas already */
            if (functions[call.to].is_import && rea__hint_of(builder, call.to)->has_bytes)
                rea__keep_callbacks(builder, &call);
        }
        rea__add_callback_reasons(builder, f);
    }
    REA__EACH (i, parts->open_calls, f) {
        if (builder->hints.is_closed && builder->hints.is_closed[i]) continue;
        rea__add_reason(builder, REA_REASON_OPEN_CALL, f, parts->open_calls.items[i].site,
                        REA_NONE);
    }
    rea__add_frame_reasons(builder, &functions[f], has_dynamic_call);

    uint64_t own =
        rea__add_saturating(functions[f].frame.size, rea__counted_red_zone(&functions[f].frame));
    if (functions[f].is_import && hint->has_bytes) own = 0;
    rea__path_link link = {rea__add_saturating(own, hint->bytes), REA_NONE, REA_NONE, 0, f};
    rea__count_lazy_binding(builder, &link);
    REA__PUSH(&builder->job->keep, builder->stack->links, link);
}

static void rea__take_in_graph(rea__stack_builder *builder) {
    rea__job *job = builder->job;
    const rea__parts *parts =
        rea__require(job, builder->graph, REA__PART_SITES | REA__PART_OUTSIDE);
    size_t count = builder->graph->functions.count;
    rea__edges *calls = &builder->stack->calls;
    *calls = rea__edges_for(&job->keep, builder->graph);
    builder->call_to = REA__NEW_RAW(&job->scratch, uint32_t, count);
    memset(builder->call_to, 0xff, count * sizeof *builder->call_to);
    builder->lazy = rea__find_lazy_calls(&job->scratch, builder->graph);
    builder->is_called = REA__NEW(&job->scratch, bool, count);
    REA__RESERVE(&job->keep, builder->stack->links, count);
    for (rea_id f = 0; f < count; f++) {
        rea__prefetch_sites(builder->graph, f + 4);
        rea__take_in_function(builder, parts, f);
        calls->first[f + 1] = (uint32_t)calls->count;
    }
}

/* The builder's reasons are in the order of their functions, so the recursions merge into them in
 * place, from the end. */
static void rea__group_reasons(rea__stack_builder *builder, const rea__reasons *recursions) {
    rea__job *job = builder->job;
    size_t count = builder->graph->functions.count, own = builder->reasons.count,
           left = recursions->count;
    const uint32_t *unused;
    const rea_reason *added =
        REA__GROUP_BY(&job->scratch, rea_reason, function, recursions->items, left, count, &unused);
    REA__RESERVE(&job->keep, builder->reasons, own + left);
    rea_reason *reasons = builder->reasons.items;
    uint32_t *first = REA__NEW(&job->keep, uint32_t, count + 1);
    for (size_t place = own + left; place--;) {
        bool is_own = !left || (own && reasons[own - 1].function > added[left - 1].function);
        reasons[place] = is_own ? reasons[--own] : added[--left];
        first[reasons[place].function + 1]++;
    }
    for (size_t f = 0; f < count; f++) first[f + 1] += first[f];
    builder->stack->reasons.items = reasons;
    builder->stack->reasons.first = first;
}

static void rea__find_witnesses(rea__job *job, rea_stack *stack,
                                const rea__components *components) {
    stack->witnesses = REA__NEW_RAW(&job->keep, rea__witnesses, stack->calls.function_count);
    for (uint32_t c = 0; c < components->count; c++) {
        rea__witnesses all;
        memset(&all, 0xff, sizeof all);
        REA__EACH (member, *components, c) {
            rea_id f = components->members[member];
            REA__EACH (i, stack->calls, f) {
                rea_id to = stack->calls.items[i].to;
                if (components->of[to] == c) continue;
                for (size_t kind = 0; kind < REA__REASON_KINDS; kind++)
                    all.of_kind[kind] =
                        REA__MIN(all.of_kind[kind], stack->witnesses[to].of_kind[kind]);
            }
            REA__EACH (i, stack->reasons, f) all.of_kind[stack->reasons.items[i].kind] = i;
        }
        REA__EACH (member, *components, c) stack->witnesses[components->members[member]] = all;
    }
}

/* The functions that nothing else calls, and all members of a cycle that nothing else calls. */
static void rea__rank_roots(rea__stack_builder *builder, const rea__components *components) {
    rea__job *job = builder->job;
    rea_stack *stack = builder->stack;
    const rea__edges *calls = &stack->calls;
    bool *is_entered = REA__NEW(&job->scratch, bool, components->count);
    for (uint32_t i = 0; i < calls->first[calls->function_count]; i++)
        if (!rea__is_inner_call(components, i))
            is_entered[components->of[calls->items[i].to]] = true;
    REA__ARRAY(rea_depth) roots;
    REA__ZERO(roots);
    REA__RESERVE(&job->keep, roots, 1);
    for (rea_id f = 0; f < calls->function_count; f++) {
        const rea_function *function = &builder->graph->functions.items[f];
        if (is_entered[components->of[f]] || function->is_import || function->is_replaced) continue;
        rea_depth depth = rea_stack_depth(stack, f);
        depth.bytes = ~depth.bytes;
        REA__PUSH(&job->keep, roots, depth);
    }
    rea__sort(&job->scratch, roots.items, roots.count, sizeof *roots.items);
    for (size_t i = 0; i < roots.count; i++) roots.items[i].bytes = ~roots.items[i].bytes;
    stack->roots = roots.items;
    stack->root_count = roots.count;
}

static void rea__stack_task(rea__job *job, void *context) {
    rea__stack_builder *builder = (rea__stack_builder *)context;
    const rea_graph *graph = builder->graph;
    const rea_stack_options *options = builder->options;
    rea_stack *stack = builder->stack = REA__NEW(&job->keep, rea_stack, 1);
    builder->job = job;
    stack->graph = graph;
    stack->has_given_roots = options->roots && options->root_count;
    stack->has_limit = options->has_limit;
    stack->limit = options->limit;
    stack->allows_unbounded = options->allow_unbounded;

    /* A cycle is searched from where the roots enter it. */
    rea__ids starts;
    REA__ZERO(starts);
    for (size_t i = 0; stack->has_given_roots && i < options->root_count; i++) {
        rea__check_id(job, graph, options->roots[i]);
        REA__PUSH(&job->scratch, starts, options->roots[i]);
    }
    builder->hints = rea__read_hints(job, graph, options);
    rea__take_in_graph(builder);
    for (rea_id f = 0; f < graph->functions.count; f++)
        if (!builder->is_called[f]) REA__PUSH(&job->scratch, starts, f);
    rea__components components =
        rea__find_components(job, &stack->calls, NULL, starts.items, starts.count);
    rea__reasons recursions = {NULL, 0, 0};
    rea__find_depths(job, stack, &builder->hints, &components, &recursions);
    rea__group_reasons(builder, &recursions);
    rea__find_witnesses(job, stack, &components);

    if (!stack->has_given_roots) {
        rea__rank_roots(builder, &components);
        return;
    }
    stack->root_count = options->root_count;
    stack->roots = REA__NEW_RAW(&job->keep, rea_depth, stack->root_count);
    for (size_t i = 0; i < stack->root_count; i++)
        stack->roots[i] = rea_stack_depth(stack, options->roots[i]);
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

rea_depth rea_stack_depth(const rea_stack *stack, rea_id function) {
    rea_depth depth = {0, REA_NONE, false, stack->has_limit};
    if (function >= stack->calls.function_count) return depth;
    depth.function = function;
    depth.bytes = stack->links.items[function].depth;
    depth.bounded = true;
    for (size_t kind = 0; kind < REA__REASON_KINDS; kind++)
        depth.bounded &= stack->witnesses[function].of_kind[kind] == REA_NONE;
    bool lacks_bound = !depth.bounded && !stack->allows_unbounded;
    depth.fails = stack->has_limit && (lacks_bound || depth.bytes > stack->limit);
    return depth;
}

rea_step rea__step_of(const rea_stack *stack, const rea__path_link *link) {
    rea_step step = {link->depth, 0, link->rounds, link->function, false, false, false};
    if (link->next != REA_NONE) step.bytes -= stack->links.items[link->next].depth;
    if (link->call == REA_NONE) return step;
    rea_call call = rea__edge_call(&stack->calls, link->call);
    step.site = call.site;
    step.is_tail = call.is_tail;
    step.is_observed = call.kind == REA_CALL_OBSERVED;
    step.is_hinted = call.kind == REA__CALL_HINTED;
    return step;
}

size_t rea_stack_path(const rea_stack *stack, rea_id function, rea_step *steps, size_t capacity) {
    size_t length = 0;
    if (function >= stack->calls.function_count) return 0;
    for (uint32_t i = function; i != REA_NONE; i = stack->links.items[i].next, length++)
        if (length < capacity) steps[length] = rea__step_of(stack, &stack->links.items[i]);
    return length;
}

/* ---- All the reasons of one function ---- */

static bool rea__spend_work(size_t *budget, size_t work) {
    *budget -= REA__MIN(*budget, work);
    return *budget != 0;
}

static bool rea__search_reasons(rea__job *job, const rea_stack *stack, rea_id function,
                                rea__reason_search *search, size_t *budget) {
    enum { WORK_OF_A_REASON = 64 }; /* it will be written out */
    size_t queued = 0;
    uint32_t stamp = search->seen[function] = ++search->stamp;
    search->queue[queued++] = function;
    for (size_t next = 0; next < queued; next++) {
        rea_id f = search->queue[next];
        if (!rea__spend_work(budget, 1 + stack->calls.first[f + 1] - stack->calls.first[f]))
            return false;
        REA__EACH (i, stack->reasons, f) {
            const rea_reason *reason = &stack->reasons.items[i];
            if (reason->import != REA_NONE) {
                if (search->seen_import[reason->import] == stamp) continue;
                search->seen_import[reason->import] = stamp;
            }
            REA__PUSH(&job->scratch, search->by_kind[reason->kind], *reason);
            rea__spend_work(budget, WORK_OF_A_REASON);
        }
        REA__EACH (i, stack->calls, f) {
            rea_id to = stack->calls.items[i].to;
            if (search->seen[to] == stamp) continue;
            search->seen[to] = stamp;
            if (!rea_stack_depth(stack, to).bounded) search->queue[queued++] = to;
        }
    }
    return true;
}

bool rea__gather_reasons(rea__job *job, const rea_stack *stack, rea_id function,
                         rea__reason_search *search, size_t *budget) {
    if (!search->seen) {
        search->seen = REA__NEW(&job->scratch, uint32_t, stack->calls.function_count);
        search->seen_import = REA__NEW(&job->scratch, uint32_t, stack->calls.function_count);
        search->queue = REA__NEW_RAW(&job->scratch, rea_id, stack->calls.function_count);
    }
    for (size_t kind = 0; kind < REA__REASON_KINDS; kind++) search->by_kind[kind].count = 0;
    if (rea_stack_depth(stack, function).bounded) return true;
    if (rea__search_reasons(job, stack, function, search, budget)) return true;
    for (size_t kind = 0; kind < REA__REASON_KINDS; kind++) {
        uint32_t witness = stack->witnesses[function].of_kind[kind];
        search->by_kind[kind].count = 0;
        if (witness != REA_NONE)
            REA__PUSH(&job->scratch, search->by_kind[kind], stack->reasons.items[witness]);
    }
    return false;
}

typedef struct rea__reason_request {
    const rea_stack *stack;
    rea_id function;
    rea_reason *reasons;
    size_t capacity, count;
} rea__reason_request;

static void rea__reasons_task(rea__job *job, void *context) {
    rea__reason_request *request = (rea__reason_request *)context;
    if (request->function >= request->stack->calls.function_count)
        rea__fail(job, REA_ERROR_ARGUMENT, "the graph had no function %u", request->function);
    rea__reason_search search;
    REA__ZERO(search);
    size_t budget = SIZE_MAX;
    rea__gather_reasons(job, request->stack, request->function, &search, &budget);
    for (size_t kind = 0; kind < REA__REASON_KINDS; kind++)
        for (size_t i = 0; i < search.by_kind[kind].count; i++, request->count++)
            if (request->count < request->capacity)
                request->reasons[request->count] = search.by_kind[kind].items[i];
}

bool rea_stack_reasons(const rea_stack *stack, rea_id function, rea_reason *reasons,
                       size_t capacity, size_t *count, rea_error *error) {
    rea__reason_request request = {stack, function, reasons, capacity, 0};
    bool succeeded = rea__run(&stack->graph->options, NULL, rea__reasons_task, &request, error);
    *count = request.count;
    return succeeded;
}
