/* The calls that a depth counts: the proven ones, the targets of open calls, what imports call back
 * and what hints name; and the reasons that lie in each function. */
#include "depth/guesses.h"
#include "depth/stack.h"
#include "targets/targets.h"

typedef struct rea__modeller {
    rea__job *job;
    const rea_graph *graph;
    rea__hints *hints;
    rea__call_model model;
    const rea__target_cache *cache; /* or NULL */
    const bool *is_in_scope;        /* by function */
    uint32_t *call_to;              /* by callee: its last index among the calls */
    uint8_t *calls_back;            /* by function: a rea__callback_habit */
    rea__map assumption_of;         /* by the address of a rea__pointer_targets */
    const rea__entry_points *entries;
    rea__ids exit_handlers, signal_handlers;
    rea__guesser guesser;
} rea__modeller;

typedef enum rea__callback_habit {
    REA__CALLS_NOTHING,
    REA__MAY_CALL_BACK, /* whatever its caller points it to */
    REA__CALLS_ARGUMENT /* an import such as qsort */
} rea__callback_habit;

static rea_reason *rea__add_reason(rea__modeller *modeller, rea_reason_kind kind, rea_id function,
                                   uint64_t address, rea_id import) {
    rea_reason reason = {kind, function, address, import, NULL, NULL, false};
    REA__PUSH(&modeller->job->scratch, modeller->model.reasons, reason);
    return REA__END(modeller->model.reasons) - 1;
}

static uint64_t rea__height_with_allocas(const rea__modeller *modeller, rea_id function,
                                         uint64_t height, bool is_dynamic) {
    return is_dynamic ? rea__add_saturating(height, rea__hint_of(modeller->hints, function)->bytes)
                      : height;
}

/* Keeps the highest call to each callee. `site` is the one that it was read from, or NULL. */
REA__HOT void rea__keep_call(rea__modeller *modeller, rea_call call, const rea__site *site) {
    rea__edges *calls = &modeller->model.calls;
    if (call.to >= modeller->graph->summary_count &&
        modeller->graph->parts->outside.roles[call.to] & REA__IS_ABSENT &&
        !rea__hint_of(modeller->hints, call.to)->has_bytes)
        return;
    if (rea__is_dead_call(modeller->hints, call.from, call.to)) return;
    call.height = rea__height_with_allocas(modeller, call.from, call.height, call.is_dynamic);
    uint32_t *index = &modeller->call_to[call.to];
    if (*index == REA_NONE || *index < calls->first[call.from]) {
        *index = (uint32_t)calls->count;
        REA__PUSH(&modeller->job->keep, *calls,
                  rea__edge_for(&modeller->job->keep, calls, &call, site));
    } else if (call.height > rea__edge_height(calls, *index)) {
        calls->items[*index] = rea__edge_for(&modeller->job->keep, calls, &call, site);
    }
}

static void rea__keep_other_call(rea__modeller *modeller, rea_call call) {
    rea__keep_call(modeller, call, NULL);
}

/* ---- Through pointers ---- */

static bool rea__has_facts(const rea__modeller *modeller, rea_id f) {
    return modeller->cache && modeller->is_in_scope[f];
}

static void rea__assume_targets(rea__modeller *modeller, rea_id f,
                                const rea__pointer_targets *targets) {
    rea__arena *keep = &modeller->job->keep;
    rea__hints *hints = modeller->hints;
    uint32_t *place =
        rea__map_place(&modeller->job->scratch, &modeller->assumption_of, (uintptr_t)targets);
    if (*place == REA_NONE) {
        enum { MOST_NAMED = 3 };
        const char *names = targets->count ? "" : "no function";
        for (uint32_t i = 0; i < targets->count && i < MOST_NAMED; i++)
            names = rea__format(&modeller->job->scratch, "%s%s%.200s", names, i ? ", " : "",
                                modeller->graph->functions.items[targets->members[i]].name);
        if (targets->count > MOST_NAMED)
            names = rea__format(&modeller->job->scratch, "%s and %u more", names,
                                targets->count - MOST_NAMED);
        rea_assumption assumption = {REA_ASSUMES_TYPES,
                                     rea__format(keep, "%.200s holds %s%s (by %s)",
                                                 targets->through ? targets->through : "a pointer",
                                                 names,
                                                 targets->is_closed ? "" : ", or one from outside",
                                                 rea_basis_name(targets->basis)),
                                     NULL, NULL};
        *place = (uint32_t)hints->assumptions.count;
        REA__PUSH(keep, hints->assumptions, assumption);
    }
    REA__PUSH(keep, hints->uses, (uint64_t)f << 32 | *place);
}

/* Adds `call` for each target that does not need what it `lacks`. Returns whether those are all the
 * targets that the program has. */
static bool rea__keep_targets(rea__modeller *modeller, rea_call call,
                              const rea__pointer_targets *targets, uint32_t lacks) {
    if (!targets || !rea__is_followed(targets)) return false;
    for (uint32_t i = 0; i < targets->count; i++) {
        uint32_t place = modeller->cache->place_of[call.to = targets->members[i]];
        if (place != REA_NONE && (!lacks || !(modeller->cache->candidates[place].needs & lacks)))
            rea__keep_other_call(modeller, call);
    }
    /* A `depth` hint replaces what the function calls, so nothing rests on that. */
    if (targets->basis && !rea__hint_of(modeller->hints, call.from)->depth)
        rea__assume_targets(modeller, call.from, targets);
    return targets->basis;
}

/* Adds `call` for each target. */
static void rea__keep_guesses(rea__modeller *modeller, rea_call call, rea__ids targets) {
    rea__call_model *model = &modeller->model;
    for (size_t i = 0; i < targets.count; i++)
        if (!rea__is_dead_call(modeller->hints, call.from, call.to = targets.items[i]))
            REA__PUSH(&modeller->job->scratch, model->guesses,
                      rea__edge_for(&modeller->job->keep, &model->calls, &call, NULL));
}

static void rea__keep_open_call(rea__modeller *modeller, uint32_t index, rea__path_link *link) {
    const rea_open_call *open = &modeller->graph->parts->open_calls.items[index];
    const rea__open_call_hint *hint = &modeller->hints->open_calls[index];
    rea_id f = open->from;
    const rea__pointer_targets *targets =
        rea__has_facts(modeller, f) ? modeller->cache->calls[index].targets : NULL;
    bool is_known = false;
    rea_call call = {open->site,    open->height,    f, REA_NONE, REA_CALL_POSSIBLE,
                     open->is_tail, open->is_dynamic};
    if (!hint->is_closed && targets) {
        is_known = rea__keep_targets(modeller, call, targets,
                                     rea__shape_of_call(modeller->graph, index).lacks);
        if (is_known && targets->is_closed) return;
    }
    uint64_t height = rea__height_with_allocas(modeller, f, open->height, open->is_dynamic);
    modeller->model.calls_unknown[f] |= !hint->is_closed || hint->has_bytes;
    if (hint->has_bytes && rea__add_saturating(height, hint->bytes) > link->depth) {
        link->depth = rea__add_saturating(height, hint->bytes);
        link->site = open->site;
        link->ending = REA__ENDS_OUTSIDE;
    }
    if (hint->has_bytes || hint->is_closed) return;
    call.height = height;
    if (targets)
        rea__keep_guesses(modeller, call,
                          rea__guess_targets(&modeller->guesser, modeller->hints, index));
    rea_reason *reason = rea__add_reason(modeller, REA_REASON_OPEN_CALL, f, open->site, REA_NONE);
    reason->is_callback = is_known;
    if (targets && targets->through)
        reason->through = rea__format(&modeller->job->keep, "%s", targets->through);
    uint64_t *highest = &modeller->model.callbacks[f];
    if (is_known) *highest = REA__MAX(*highest, rea__add_saturating(height, 1));
}

/* What a library calls back runs on top of the depth that a hint gives it. */
static void rea__keep_callbacks(rea__modeller *modeller, rea_call call) {
    const rea_graph *graph = modeller->graph;
    const rea__summary *summary = rea__summary_of(graph, call.from);
    const rea__function_hint *hint = rea__hint_of(modeller->hints, call.to);
    rea_id library = call.to;
    if (hint->never_runs || hint->aborts || rea__is_dead_call(modeller->hints, call.from, library))
        return;
    call.kind = REA_CALL_CALLBACK;
    call.height = rea__add_saturating(
        call.height, graph->functions.items[library].is_import ? hint->bytes : hint->depth);
    if (modeller->calls_back[library] == REA__CALLS_ARGUMENT && !hint->has_callbacks) {
        const rea__pointer_targets *targets = rea__has_facts(modeller, call.from)
                                                  ? rea__callback_at(graph, call.from, call.site)
                                                  : NULL;
        if (rea__keep_targets(modeller, call, targets, 0) && targets->is_closed) return;
        rea__add_reason(modeller, REA_REASON_OPEN_CALL, call.from, call.site, library);
    }
    /* A `depth` hint on a loaded `qsort` hides its open calls, so the caller must answer for them.
     */
    if (summary && !summary->taking_count && !hint->has_callbacks &&
        rea__is_given_code(modeller->hints, graph, library) &&
        !rea__is_in_library(modeller->hints, graph, call.from))
        rea__add_reason(modeller, REA_REASON_OPEN_CALL, call.from, call.site, library);
    for (uint32_t i = 0; summary && i < summary->taking_count; i++) {
        call.to = rea__function_of(graph->program, summary->takings[i].target);
        if (call.to != REA_NONE && call.to != library) rea__keep_other_call(modeller, call);
    }
}

static rea__callback_habit rea__habit_of(const rea__modeller *modeller, rea_id f) {
    const rea_function *function = &modeller->graph->functions.items[f];
    const rea__function_hint *hint = rea__hint_of(modeller->hints, f);
    if (!function->is_import)
        return rea__is_given_code(modeller->hints, modeller->graph, f) ? REA__MAY_CALL_BACK
                                                                       : REA__CALLS_NOTHING;
    if (rea__must_call_back(function)) return REA__CALLS_ARGUMENT;
    /* `main` is a root of its own. */
    bool is_elsewhere = hint->registers || (rea__is_runtime_import(function) && !hint->has_bytes);
    return !is_elsewhere && rea__may_call_back(function) ? REA__MAY_CALL_BACK : REA__CALLS_NOTHING;
}

/* ---- One function ---- */

static void rea__add_frame_reasons(rea__modeller *modeller, const rea_function *function,
                                   bool has_dynamic_call) {
    const rea__function_hint *hint = rea__hint_of(modeller->hints, function->id);
    const rea__summary *summary = rea__summary_of(modeller->graph, function->id);
    const rea_frame *frame = &function->frame;
    uint64_t address = frame->reason_address ? frame->reason_address : function->address;
    bool is_doubted = rea__doubt_of(modeller->graph, function->id);
    modeller->model.calls_unknown[function->id] |=
        function->is_import || frame->kind == REA_FRAME_UNKNOWN || is_doubted;
    if (function->is_import) {
        if (!hint->has_bytes)
            rea__add_reason(modeller, REA_REASON_IMPORT, function->id, 0, function->id);
        return;
    }
    if (frame->kind == REA_FRAME_UNKNOWN)
        rea__add_reason(modeller, REA_REASON_UNKNOWN_FRAME, function->id, address, REA_NONE);
    if (is_doubted)
        rea__add_reason(modeller, REA_REASON_INCOMPLETE, function->id, function->address, REA_NONE);
    if (hint->has_bytes) return;
    uint32_t allocas = summary ? summary->alloca_count : 0;
    for (uint32_t i = 0; i < allocas; i++)
        if (!hint->is_alloca_set || !hint->is_alloca_set[i])
            rea__add_reason(modeller, REA_REASON_DYNAMIC_FRAME, function->id, summary->allocas[i],
                            REA_NONE);
    if (!allocas &&
        (frame->kind == REA_FRAME_DYNAMIC || (frame->kind == REA_FRAME_STATIC && has_dynamic_call)))
        rea__add_reason(modeller, REA_REASON_DYNAMIC_FRAME, function->id, address, REA_NONE);
}

/* The depth that goes by the name of an IFUNC covers whatever its resolver picks. */
static void rea__keep_choices(rea__modeller *modeller, rea_id f) {
    size_t count;
    const rea__taking *choices = rea__choices_of(modeller->graph, f, &count);
    for (size_t i = 0; i < count; i++) {
        rea_id choice = rea__function_of(modeller->graph->program, choices[i].target);
        rea_call call = {choices[i].address, 0, f, choice, REA_CALL_INDIRECT, true, false};
        if (choice != REA_NONE) rea__keep_other_call(modeller, call);
    }
}

/* The loader calls the resolver of an IFUNC that it binds lazily. */
static void rea__keep_resolvers(rea__modeller *modeller, rea_id f) {
    const rea__edges *calls = &modeller->model.calls;
    for (uint32_t i = calls->first[f], end = (uint32_t)calls->count; i < end; i++) {
        rea_id bound =
            rea__bound_lazily(modeller->graph, &modeller->model.lazy, f, calls->items[i].to);
        if (bound == REA_NONE || bound == calls->items[i].to) continue;
        rea_call call = rea__edge_call(calls, i);
        const rea__system_costs *costs = rea__costs_for(modeller->hints, modeller->graph, f);
        call.to = bound;
        call.height = rea__add_saturating(call.height, costs->under_resolver ? costs->under_resolver
                                                                             : costs->binding);
        call.is_dynamic = false; /* its height holds the allocas already */
        rea__keep_other_call(modeller, call);
    }
}

/* What may have been registered unseen, as a kind of entry point. */
static rea__ids rea__likely_handlers(rea__modeller *modeller, rea_entry_kind kind) {
    const rea__unknown_handler *unknown = &modeller->entries->unknown[kind];
    rea__ids none = {NULL, 0, 0};
    return unknown->from == REA_NONE ? none
                                     : rea__guess_handlers(&modeller->guesser, unknown->module);
}

rea_entry_kind rea__handlers_run_by(const rea__hints *hints, const rea_graph *graph, rea_id f) {
    const rea_function *function = &graph->functions.items[f];
    if (!rea__is_in_c_library(hints, graph, f)) return REA_ENTRY_NONE;
    if (rea__library_kind_of(function->name) == REA__LIBRARY_SIGNALS) return REA_ENTRY_SIGNAL;
    return function->is_import && !strcmp(function->name, "exit") ? REA_ENTRY_EXIT : REA_ENTRY_NONE;
}

/* `exit` and `raise` run what the program has registered, on their caller's stack. */
static void rea__keep_registered(rea__modeller *modeller, const rea_function *function,
                                 rea__path_link *link) {
    const rea_graph *graph = modeller->graph;
    const rea__function_hint *hint = rea__hint_of(modeller->hints, function->id);
    const rea__ids *handlers = &modeller->exit_handlers;
    rea_entry_kind kind = rea__handlers_run_by(modeller->hints, graph, function->id);
    rea_call call = {0, hint->bytes, function->id, REA_NONE, REA_CALL_CALLBACK, false, false};
    if (!kind) return;
    if (kind == REA_ENTRY_SIGNAL) {
        if (!modeller->signal_handlers.count && modeller->entries->unknown[kind].from == REA_NONE)
            return;
        const rea__system_costs *costs = rea__costs_for(modeller->hints, graph, function->id);
        handlers = &modeller->signal_handlers;
        call.height = REA__MAX(call.height, costs->raise) + costs->signal;
    }
    /* `calls` names all that it runs, and `callback` speaks of those that were not found. */
    if (hint->has_callbacks && !hint->callback) return;
    for (size_t i = 0; i < handlers->count; i++) {
        call.to = handlers->items[i];
        rea__keep_other_call(modeller, call);
    }
    const rea__unknown_handler *unknown = &modeller->entries->unknown[kind];
    if (hint->has_callbacks) link->depth = REA__MAX(link->depth, call.height + hint->callback);
    if (hint->has_callbacks || unknown->from == REA_NONE) return;
    rea__keep_guesses(modeller, call, rea__likely_handlers(modeller, kind));
    rea__arena *keep = &modeller->job->keep;
    const char *name = graph->functions.items[unknown->from].name;
    rea__add_reason(modeller, REA_REASON_OPEN_CALL, function->id, function->address, REA_NONE)
        ->through =
        unknown->site
            ? rea__format(keep, "the handler that %.200s registers at 0x%llx", name,
                          (unsigned long long)rea__shown_in(graph, unknown->from, unknown->site))
            : rea__format(keep, "a handler that is registered through a pointer to %.200s", name);
}

static void rea__model_function(rea__modeller *modeller, rea_id f) {
    const rea_graph *graph = modeller->graph;
    const rea__hints *hints = modeller->hints;
    const rea_function *function = &graph->functions.items[f];
    const rea__function_hint *hint = rea__hint_of(hints, f);
    uint64_t own =
        rea__add_saturating(function->frame.size, rea__counted_red_zone(&function->frame));
    if (function->is_import && hint->has_bytes) own = hint->callback;
    rea__path_link link = rea__last_link(f, rea__add_saturating(own, hint->bytes));

    bool has_dynamic_call = false;
    REA__EACH_CALL (each, graph, f) {
        if (rea__is_dead_site(hints, graph, f, each.call.site)) continue;
        rea__keep_call(modeller, each.call, rea__site_in_hand(&each));
        if (modeller->calls_back[each.call.to]) rea__keep_callbacks(modeller, each.call);
        has_dynamic_call |= each.call.is_dynamic;
    }
    rea__keep_choices(modeller, f);
    uint32_t first_indirect = (uint32_t)modeller->model.calls.count;
    REA__EACH (i, hints->calls, f) {
        rea_call call = hints->calls.items[i];
        if (function->is_import) call.height = hint->bytes;
        if (!rea__is_dead_site(hints, graph, f, call.site)) rea__keep_other_call(modeller, call);
    }
    REA__EACH (i, graph->parts->open_calls, f) {
        const rea_open_call *open = &graph->parts->open_calls.items[i];
        if (rea__is_dead_site(hints, graph, f, open->site)) continue;
        rea__keep_open_call(modeller, i, &link);
        has_dynamic_call |= open->is_dynamic;
    }
    for (uint32_t i = first_indirect, end = (uint32_t)modeller->model.calls.count; i < end; i++) {
        rea_call call = rea__edge_call(&modeller->model.calls, i);
        call.is_dynamic = false; /* its height holds the allocas already */
        if (modeller->calls_back[call.to]) rea__keep_callbacks(modeller, call);
    }
    rea__keep_registered(modeller, function, &link);
    rea__keep_resolvers(modeller, f);
    rea__add_frame_reasons(modeller, function, has_dynamic_call);
    modeller->model.links.items[f] = link;
}

/* ---- Which pointers to follow ---- */

static void rea__add_targets_to_scope(rea__scope_search *search,
                                      const rea__pointer_targets *targets) {
    for (uint32_t i = 0; rea__is_followed(targets) && i < targets->count; i++)
        rea__add_to_scope(search, targets->members[i]);
}

/* Finds the facts of a superset of what the roots reach, one step through pointers at a time. NULL
 * stands for all. In a vast module it does so only for the functions that hand out callbacks. */
static const bool *rea__find_scope(rea__modeller *modeller, const rea__ids *roots) {
    const rea_graph *graph = modeller->graph;
    rea__arena *arena = &modeller->job->scratch;
    rea__scope_search search = rea__start_scope(modeller->job, graph);
    enum { MODEST = 1, VAST };
    uint8_t *sizes = REA__NEW(arena, uint8_t, graph->modules.count); /* 0 until a call asks */
    rea__ids skipped = {NULL, 0, 0};
    for (rea_id i = 0; i < (roots ? roots->count : graph->functions.count); i++)
        rea__add_to_scope(&search, roots ? roots->items[i] : i);
    for (size_t i = 0; i < modeller->exit_handlers.count; i++)
        rea__add_to_scope(&search, modeller->exit_handlers.items[i]);
    for (size_t i = 0; i < modeller->signal_handlers.count; i++)
        rea__add_to_scope(&search, modeller->signal_handlers.items[i]);
    static const rea_entry_kind run_kinds[] = {REA_ENTRY_SIGNAL, REA_ENTRY_EXIT};
    for (size_t i = 0; i < REA__COUNT(run_kinds); i++)
        for (rea__ids left = rea__likely_handlers(modeller, run_kinds[i]); left.count;)
            rea__add_to_scope(&search, left.items[--left.count]);
    for (size_t next = 0; next < search.found.count;) {
        rea__ids callers = {NULL, 0, 0};
        for (; next < search.found.count; next++) {
            rea_id f = search.found.items[next];
            const rea__summary *summary = rea__summary_of(graph, f);
            bool has_open_calls =
                graph->parts->open_calls.first[f] != graph->parts->open_calls.first[f + 1];
            uint8_t *size = has_open_calls && summary ? &sizes[summary->module] : NULL;
            if (size && !*size)
                *size = rea__is_vast(modeller->job, graph, summary->module) ? VAST : MODEST;
            bool has_pointers = has_open_calls && !(size && *size == VAST);
            REA__EACH_CALL (each, graph, f) {
                rea__add_to_scope(&search, each.call.to);
                rea__add_to_scope(&search,
                                  rea__bound_lazily(graph, &modeller->model.lazy, f, each.call.to));
                has_pointers |= modeller->calls_back[each.call.to] == REA__CALLS_ARGUMENT;
            }
            REA__EACH (i, modeller->hints->calls, f)
                rea__add_to_scope(&search, modeller->hints->calls.items[i].to);
            for (uint32_t i = 0; summary && i < summary->taking_count; i++)
                rea__add_to_scope(&search,
                                  rea__function_of(graph->program, summary->takings[i].target));
            if (has_pointers)
                REA__PUSH(arena, callers, f);
            else if (has_open_calls)
                REA__PUSH(arena, skipped, f);
        }
        if (!callers.count) break;
        rea__facts_of_calls(modeller->job, graph, &callers);
        modeller->cache = graph->parts->target_cache;
        for (size_t i = 0; i < callers.count; i++) {
            const rea__call_facts_list *handed = &modeller->cache->callbacks[callers.items[i]];
            REA__EACH (c, graph->parts->open_calls, callers.items[i]) {
                rea__add_targets_to_scope(&search, modeller->cache->calls[c].targets);
                for (rea__ids left = rea__guess_targets(&modeller->guesser, modeller->hints, c);
                     left.count;)
                    rea__add_to_scope(&search, left.items[--left.count]);
            }
            for (size_t c = 0; c < handed->count; c++)
                rea__add_targets_to_scope(&search, handed->items[c].targets);
        }
    }
    for (size_t i = 0; i < skipped.count; i++) search.is_found[skipped.items[i]] = false;
    return search.is_found;
}

/* Finds out which arguments the targets of the sets that are followed need. */
static void rea__describe_targets(rea__modeller *modeller) {
    const rea_graph *graph = modeller->graph;
    rea__scope_search search = rea__start_scope(modeller->job, graph);
    for (rea_id f = 0; f < graph->functions.count; f++)
        search.is_found[f] = modeller->cache->place_of[f] == REA_NONE;
    for (rea_id f = 0; f < graph->summary_count; f++)
        REA__EACH (i, graph->parts->open_calls, f)
            if (rea__has_facts(modeller, f))
                rea__add_targets_to_scope(&search, modeller->cache->calls[i].targets);
    rea__fill_cache(modeller->job, graph, &search.found, NULL);
}

rea__call_model rea__model_calls(rea__job *job, const rea_graph *graph, rea__hints *hints,
                                 const rea__entry_points *entries, const rea__ids *roots) {
    rea__arena *arena = &job->scratch;
    size_t count = graph->functions.count;
    rea__require(job, graph, REA__PART_SITES | REA__PART_OUTSIDE);
    rea__modeller modeller;
    REA__ZERO(modeller);
    rea__call_model *model = &modeller.model;
    modeller.job = modeller.guesser.job = job;
    modeller.graph = modeller.guesser.graph = graph;
    modeller.hints = hints;
    modeller.entries = entries;
    modeller.call_to = REA__NEW_RAW(arena, uint32_t, count);
    memset(modeller.call_to, 0xff, count * sizeof *modeller.call_to);
    modeller.calls_back = REA__NEW_RAW(arena, uint8_t, count);
    for (rea_id f = 0; f < count; f++) {
        modeller.calls_back[f] = (uint8_t)rea__habit_of(&modeller, f);
        if (entries->kinds[f] == REA_ENTRY_EXIT) REA__PUSH(arena, modeller.exit_handlers, f);
        /* One that a hint names lies on top of every depth already. */
        bool is_unhinted = entries->kinds[f] == REA_ENTRY_SIGNAL;
        for (size_t i = 0; is_unhinted && i < hints->handlers.count; i++)
            is_unhinted = hints->handlers.items[i].function != f;
        if (is_unhinted) REA__PUSH(arena, modeller.signal_handlers, f);
    }
    model->calls = rea__edges_for(&job->keep, graph);
    model->lazy = rea__find_lazy_calls(arena, graph);
    model->callbacks = REA__NEW(arena, uint64_t, count);
    model->calls_unknown = REA__NEW(arena, bool, count);
    REA__RESERVE(&job->keep, model->links, count);
    model->links.count = count;
    if (graph->program) modeller.is_in_scope = rea__find_scope(&modeller, roots);
    if (modeller.cache) rea__describe_targets(&modeller);
    if (modeller.cache) model->has_facts = modeller.is_in_scope;
    for (rea_id f = 0; f < count; f++) {
        rea__prefetch_sites(graph, f + 4);
        rea__model_function(&modeller, f);
        model->calls.first[f + 1] = (uint32_t)model->calls.count;
    }
    return modeller.model;
}
