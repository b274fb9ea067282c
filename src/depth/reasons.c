/* What a depth leaves open, and what it assumes. A depth is a bound when no reason can be reached
 * from its function. Each function keeps one reachable reason of each kind, so that all this stays
 * linear; the whole list for one function is searched for when it is asked for. */
#include "depth/stack.h"

const char *rea_assumption_kind_name(rea_assumption_kind kind) {
    static const char *const names[] = {"hint", "profile", "types"};
    return (size_t)kind < REA__COUNT(names) ? names[kind] : "";
}

static void rea__merge_witnesses(rea__witnesses *into, const rea__witnesses *from) {
    for (size_t kind = 0; from->has_reasons && kind < REA__REASON_KINDS; kind++)
        into->of_kind[kind] = REA__MIN(into->of_kind[kind], from->of_kind[kind]);
    into->has_reasons |= from->has_reasons;
    into->has_assumptions |= from->has_assumptions;
    into->needs_more |= from->needs_more;
}

void rea__find_witnesses(rea__job *job, rea_stack *stack, const rea__components *components) {
    stack->witnesses = REA__NEW_RAW(&job->keep, rea__witnesses, stack->calls.function_count);
    for (uint32_t c = 0; c < components->count; c++) {
        rea__witnesses all;
        REA__ZERO(all);
        memset(all.of_kind, 0xff, sizeof all.of_kind);
        REA__EACH (member, *components, c) {
            rea_id f = components->members[member];
            REA__EACH (i, stack->calls, f) {
                rea_id to = stack->calls.items[i].to;
                if (components->of[to] != c) rea__merge_witnesses(&all, &stack->witnesses[to]);
            }
            REA__EACH (i, stack->reasons, f) {
                all.of_kind[stack->reasons.items[i].kind] = i;
                all.has_reasons = true;
                all.needs_more |= !stack->reasons.items[i].is_callback;
            }
            all.has_assumptions |= stack->assumptions.first[f] != stack->assumptions.first[f + 1];
        }
        REA__EACH (member, *components, c) stack->witnesses[components->members[member]] = all;
    }
}

rea__witnesses rea__witnesses_of(const rea_stack *stack, rea_id function) {
    const rea__hints *hints = &stack->hints;
    rea__witnesses all = stack->witnesses[function];
    for (const rea__handler *one = hints->handlers.items; one < REA__END(hints->handlers); one++) {
        if (!rea__can_interrupt(stack, one, function)) continue;
        rea__merge_witnesses(&all, &stack->witnesses[one->function]);
        all.needs_more |= stack->witnesses[one->function].has_reasons;
    }
    return all;
}

static bool rea__spend_work(size_t *budget, size_t work) {
    *budget -= REA__MIN(*budget, work);
    return *budget != 0;
}

static void rea__queue_for_reasons(const rea_stack *stack, rea__reason_search *search,
                                   size_t *queued, rea_id f) {
    if (search->seen[f] == search->stamp) return;
    search->seen[f] = search->stamp;
    if (stack->witnesses[f].has_reasons || stack->witnesses[f].has_assumptions)
        search->queue[(*queued)++] = f;
}

static bool rea__search_reasons(rea__job *job, const rea_stack *stack, rea_id function,
                                rea__reason_search *search, size_t *budget) {
    enum { WORK_OF_A_REASON = 64 }; /* it will be written out */
    const rea__hints *hints = &stack->hints;
    size_t queued = 0;
    search->stamp++;
    rea__queue_for_reasons(stack, search, &queued, function);
    for (const rea__handler *one = hints->handlers.items; one < REA__END(hints->handlers); one++)
        if (rea__can_interrupt(stack, one, function))
            rea__queue_for_reasons(stack, search, &queued, one->function);
    for (size_t next = 0; next < queued; next++) {
        rea_id f = search->queue[next];
        if (!rea__spend_work(budget, 1 + stack->calls.first[f + 1] - stack->calls.first[f]))
            return false;
        REA__EACH (i, stack->reasons, f) {
            const rea_reason *reason = &stack->reasons.items[i];
            if (reason->import != REA_NONE) {
                uint32_t *seen = &search->seen_import[2 * (size_t)reason->import +
                                                      (reason->kind == REA_REASON_IMPORT)];
                if (*seen == search->stamp) continue;
                *seen = search->stamp;
            }
            REA__PUSH(&job->scratch, search->by_kind[reason->kind], *reason);
            rea__spend_work(budget, WORK_OF_A_REASON);
        }
        REA__EACH (i, stack->assumptions, f)
            REA__PUSH(&job->scratch, search->assumptions, stack->assumptions.items[i]);
        REA__EACH (i, stack->calls, f)
            rea__queue_for_reasons(stack, search, &queued, stack->calls.items[i].to);
    }
    rea__addresses *found = &search->assumptions;
    found->count = rea__sort_unique(&job->scratch, found->items, found->count);
    rea__spend_work(budget, WORK_OF_A_REASON * found->count);
    return true;
}

bool rea__gather_reasons(rea__job *job, const rea_stack *stack, rea_id function,
                         rea__reason_search *search, size_t *budget) {
    size_t count = stack->calls.function_count;
    if (!search->seen) {
        search->seen = REA__NEW(&job->scratch, uint32_t, count);
        search->seen_import = REA__NEW(&job->scratch, uint32_t, 2 * count);
        search->queue = REA__NEW_RAW(&job->scratch, rea_id, count);
    }
    for (size_t kind = 0; kind < REA__REASON_KINDS; kind++) search->by_kind[kind].count = 0;
    search->assumptions.count = 0;
    if (rea__search_reasons(job, stack, function, search, budget)) return true;
    rea__witnesses reached = rea__witnesses_of(stack, function);
    search->assumptions.count = 0;
    for (size_t kind = 0; kind < REA__REASON_KINDS; kind++) {
        search->by_kind[kind].count = 0;
        if (reached.of_kind[kind] != REA_NONE)
            REA__PUSH(&job->scratch, search->by_kind[kind],
                      stack->reasons.items[reached.of_kind[kind]]);
    }
    return false;
}

typedef struct rea__reason_request {
    const rea_stack *stack;
    rea_id function;
    bool wants_assumptions;
    void *items;
    size_t capacity, count;
} rea__reason_request;

static void rea__reasons_task(rea__job *job, void *context) {
    rea__reason_request *request = (rea__reason_request *)context;
    const rea_stack *stack = request->stack;
    if (request->function >= stack->calls.function_count)
        rea__fail(job, REA_ERROR_ARGUMENT, "the graph had no function %u", request->function);
    rea__reason_search search;
    REA__ZERO(search);
    size_t budget = SIZE_MAX;
    rea__gather_reasons(job, stack, request->function, &search, &budget);
    if (request->wants_assumptions) {
        request->count = search.assumptions.count;
        for (size_t i = 0; i < request->count && i < request->capacity; i++)
            ((rea_assumption *)request->items)[i] =
                stack->hints.assumptions.items[search.assumptions.items[i]];
        return;
    }
    for (size_t kind = 0; kind < REA__REASON_KINDS; kind++)
        for (size_t i = 0; i < search.by_kind[kind].count; i++, request->count++)
            if (request->count < request->capacity)
                ((rea_reason *)request->items)[request->count] = search.by_kind[kind].items[i];
}

static bool rea__list_gathered(rea__reason_request request, size_t *count, rea_error *error) {
    bool succeeded =
        rea__run(&request.stack->graph->options, NULL, rea__reasons_task, &request, error);
    *count = request.count;
    return succeeded;
}

bool rea_stack_reasons(const rea_stack *stack, rea_id function, rea_reason *reasons,
                       size_t capacity, size_t *count, rea_error *error) {
    rea__reason_request request = {stack, function, false, reasons, capacity, 0};
    return rea__list_gathered(request, count, error);
}

bool rea_stack_assumptions(const rea_stack *stack, rea_id function, rea_assumption *assumptions,
                           size_t capacity, size_t *count, rea_error *error) {
    rea__reason_request request = {stack, function, true, assumptions, capacity, 0};
    return rea__list_gathered(request, count, error);
}
