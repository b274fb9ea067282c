/* The check that no skipped module can change the bounds of some roots. A bound rests on the code
 * that its root reaches, the code that the targets of its pointers were read from, and the modules
 * that register handlers.
 *
 * One search follows the calls that count in a depth. Another follows the calls under functions
 * that never return, since those decide which of them abort. On a path that aborts, only direct
 * calls are followed, so the figure for such paths can be lower than the whole analysis's. */
#include "depth/guesses.h"
#include "depth/stack.h"

typedef struct rea__depth_needs {
    rea__needs needs;
    const rea_stack *stack;
    const rea__call_model *model;
    rea__ids untyped_callers;
    bool has_typed_call;
    unsigned handlers; /* a bit for each rea_entry_kind whose handlers may run */
    unsigned
        handlers_in_bounds; /* those of them that can change a bound, and not just an estimate */
} rea__depth_needs;

/* With types, a set that is not wide draws on what any module takes the address of, unless it is
 * closed by flow. One that is too large to follow only grows with more modules. */
static void rea__note_pointer(rea__depth_needs *search, rea_id f,
                              const rea__pointer_targets *targets) {
    const rea_graph *graph = search->needs.graph;
    if (!targets) return;
    /* Its code may be why a member does not fit the call. */
    for (uint32_t i = 0; rea__is_followed(targets) && i < targets->count; i++)
        rea__need_function(&search->needs, targets->members[i], REA__NEEDS_CODE);
    if (!graph->parts->target_cache->has_types[graph->functions.items[f].module]) {
        REA__PUSH(&search->needs.job->scratch, search->untyped_callers, f);
        return;
    }
    search->has_typed_call = true;
    if (targets->basis && rea__is_followed(targets) &&
        !(targets->is_closed && targets->basis == REA_BASIS_FLOW))
        memset(search->needs.lacks, true, graph->program->images.count);
}

static void rea__need_calls_of(rea__depth_needs *search, rea_id f) {
    const rea_graph *graph = search->needs.graph;
    rea__need_function(&search->needs, f, REA__NEEDS_CODE);
    if (!search->model->has_facts || !search->model->has_facts[f]) return;
    const rea__target_cache *cache = graph->parts->target_cache;
    REA__EACH (i, graph->parts->open_calls, f)
        if (!search->stack->hints.open_calls[i].is_closed)
            rea__note_pointer(search, f, cache->calls[i].targets);
    for (size_t i = 0; i < cache->callbacks[f].count; i++)
        rea__note_pointer(search, f, cache->callbacks[f].items[i].targets);
}

static unsigned rea__handler_bit(const rea_stack *stack, rea_id f) {
    rea_entry_kind kind = rea__handlers_run_by(&stack->hints, stack->graph, f);
    return kind ? 1u << kind : 0;
}

/* Follows the calls that count, and notes which handlers they may run. A handler changes no bound
 * if it runs under a function of the C library that has none anyway, as under glibc's `printf`. */
static void rea__follow_counted(rea__depth_needs *search, rea__scope_search *counted) {
    const rea_stack *stack = search->stack;
    for (size_t next = 0, roots = counted->found.count; next < counted->found.count; next++) {
        rea_id f = counted->found.items[next];
        rea__need_function(&search->needs, f, REA__NEEDS_CODE);
        if (rea__hint_of(&stack->hints, f)->depth) continue;
        rea__need_calls_of(search, f);
        unsigned own = rea__handler_bit(stack, f), run = next < roots ? own : 0;
        REA__EACH (i, stack->path_calls, f) {
            rea__add_to_scope(counted, stack->path_calls.items[i].to);
            run |= rea__handler_bit(stack, stack->path_calls.items[i].to) & ~own;
        }
        search->handlers |= run;
        if (own || !stack->witnesses[f].needs_more ||
            !rea__is_in_library(&stack->hints, stack->graph, f))
            search->handlers_in_bounds |= run;
    }
}

/* Whether a function that never returns aborts depends on all that it calls. More handlers can only
 * show that it does not. */
static void rea__follow_endings(rea__depth_needs *search, const rea__ids *counted,
                                const uint32_t *aborting, bool are_aborting) {
    const rea_stack *stack = search->stack;
    const rea__edges *calls = &search->model->calls;
    const rea_function *functions = stack->graph->functions.items;
    rea__scope_search under = rea__start_scope(search->needs.job, stack->graph);
    for (const rea_id *f = counted->items; f < REA__END(*counted); f++)
        for (uint32_t i = calls->first[*f], end = calls->first[*f + 1]; i <= end; i++) {
            rea_id ending = i < end ? calls->items[i].to : *f;
            if (!functions[ending].returns && (aborting[ending] != REA_NONE) == are_aborting)
                rea__add_to_scope(&under, ending);
        }
    for (size_t next = 0; next < under.found.count; next++) {
        rea_id f = under.found.items[next];
        if (rea__is_known_not_to_escape(&stack->hints, stack->graph, f)) continue;
        rea__need_calls_of(search, f);
        if (are_aborting) search->handlers_in_bounds |= rea__handler_bit(stack, f);
        REA__EACH (i, *calls, f) rea__add_to_scope(&under, calls->items[i].to);
    }
}

/* Types join the flows of all modules that have them. */
static void rea__need_typed_modules(rea__needs *needs) {
    const rea_graph *graph = needs->graph;
    const rea__images *loaded = &graph->program->narrowing->loaded;
    for (size_t m = 0; m < loaded->count; m++)
        needs->lacks[m] |=
            loaded->items[m]->debug && !rea__is_runtime_library(loaded->items[m]->soname);
    for (rea_id f = 0; f < graph->summary_count; f++)
        if (graph->parts->target_cache->has_types[graph->functions.items[f].module])
            rea__need_function(needs, f, REA__NEEDS_CODE | REA__NEEDS_USERS);
}

/* For an estimate, the handlers that the named files register are enough. */
static void rea__need_handlers(rea__depth_needs *search, const uint8_t *registers) {
    const rea_graph *graph = search->needs.graph;
    /* A library may define its own `sigaction`, to which the calls of the others are then bound. */
    for (unsigned kind = 0; kind <= REA_ENTRY_EXIT; kind++) {
        const rea__texts *names = &search->stack->hints.registrars[kind];
        for (size_t i = 0; search->handlers_in_bounds >> kind & 1 && i < names->count; i++)
            rea__need_symbols(search->needs.job, graph, names->items[i],
                              strchr(names->items[i], '*') ? REA__IS_PATTERN : 0);
    }
    for (rea_id f = 0; f < graph->functions.count; f++) {
        if (registers[f] & search->handlers)
            rea__need_function(&search->needs, f, REA__NEEDS_NAMED_USERS);
        if (!(registers[f] & search->handlers_in_bounds)) continue;
        rea__need_function(&search->needs, f, REA__NEEDS_USERS);
        /* Any module may find a wrapper with `dlsym`, and so import nothing. */
        if (graph->parts->outside.roles[f] & REA__IS_LOADABLE &&
            !rea__hint_of(&search->stack->hints, f)->registers)
            rea__need_all(search->needs.job, graph);
        const rea__caller_ids *callers =
            &rea__require(search->needs.job, graph, REA__PART_CALLER_IDS)->caller_ids;
        REA__EACH (i, *callers, f)
            rea__need_function(&search->needs, callers->items[i], REA__NEEDS_CODE);
    }
}

/* Whatever has the address of a root may register it, as a thread or a handler. A root in the C or
 * C++ runtime is exempt, since nearly every module would be needed. */
static void rea__need_takers(rea__needs *needs, rea_id root) {
    const rea__image *image =
        rea__image_of(needs->graph, needs->graph->functions.items[root].module);
    if (image && !rea__is_runtime_library(image->soname))
        rea__need_function(needs, root, REA__NEEDS_TAKERS);
}

void rea__check_depth_needs(rea__job *job, rea_stack *stack, const rea__call_model *model,
                            const rea__entry_points *entries, const uint32_t *aborting,
                            const rea__ids *roots) {
    const rea_graph *graph = stack->graph;
    rea__depth_needs search;
    REA__ZERO(search);
    search.needs = rea__start_needs(job, graph);
    search.stack = stack;
    search.model = model;
    rea__scope_search counted = rea__start_scope(job, graph);
    for (const rea_id *root = roots->items; root < REA__END(*roots); root++) {
        rea__add_to_scope(&counted, *root);
        rea__need_takers(&search.needs, *root);
        /* An estimate can differ from the whole analysis's, so it must not decide a limit. */
        if (stack->has_limits && stack->options.allow_unbounded &&
            stack->witnesses[*root].has_reasons)
            rea__need_all(job, graph);
    }
    rea__follow_counted(&search, &counted);
    for (int pass = 0; aborting && pass < 2; pass++)
        rea__follow_endings(&search, &counted.found, aborting, pass);
    if (search.has_typed_call) rea__need_typed_modules(&search.needs);
    rea__need_handlers(&search, entries->registers);
    rea__need_pointer_sources(&search.needs, &search.untyped_callers);
    rea__check_needs(&search.needs);

    /* No other function was checked, so none has a bound. */
    for (rea_id f = 0; f < graph->functions.count; f++)
        if (!counted.is_found[f])
            stack->witnesses[f].has_reasons = stack->witnesses[f].needs_more = true;
}
