/* What a function reaches, and how. The search goes in rounds: breadth first through proven calls,
 * then one possible step from all that the round found. Each shared set of targets is opened once,
 * so the whole is linear. The last resort is that an import which was reached calls any function
 * whose address live code or data holds.
 *
 * Steps into small sets go first, since they are the likelier to be real. */
#include "targets/path.h"
#include "targets/targets.h"

typedef struct rea__reach_search {
    rea__job *job;
    const rea_graph *graph;
    const rea__parts *parts;
    uint8_t *reach;    /* rea_reach, by function */
    uint8_t now;       /* what a function that is found now gets */
    rea_call *arrival; /* by function; or NULL */
    bool *is_first;    /* the same: it was reached by a first step */
    rea_id *queue;
    size_t queued, followed, widened; /* the last two count the functions that had each step */
    rea__map open_sets;
    const bool *is_goal;    /* by function; or NULL */
    rea_id goal;            /* the first that was reached, or REA_NONE */
    rea__path_rules *rules; /* or NULL */
} rea__reach_search;

static rea__reach_search rea__start_reach(rea__job *job, const rea_graph *graph, uint8_t *reach) {
    rea__reach_search search;
    REA__ZERO(search);
    search.job = job;
    search.graph = graph;
    search.parts = rea__require(job, graph, REA__PART_SITES);
    search.reach = reach ? reach : REA__NEW_RAW(&job->scratch, uint8_t, graph->functions.count);
    memset(search.reach, REA_REACH_NONE, graph->functions.count);
    search.now = REA_REACH_PROVEN;
    search.queue = REA__NEW_RAW(&job->scratch, rea_id, graph->functions.count);
    search.goal = REA_NONE;
    return search;
}

static void rea__reach_function(rea__reach_search *search, rea_id function, const rea_call *by) {
    if (by && search->rules && !search->rules->allows(search->rules, by)) return;
    if (function == REA_NONE || search->reach[function]) return;
    search->reach[function] = search->now;
    search->queue[search->queued++] = function;
    if (search->is_goal && search->is_goal[function] && search->goal == REA_NONE)
        search->goal = function;
    if (search->arrival && by) search->arrival[function] = *by;
    if (search->arrival && !by) search->arrival[function].to = REA_NONE;
}

static bool rea__goal_reached(const rea__reach_search *search) { return search->goal != REA_NONE; }

static void rea__follow_proven(rea__reach_search *search) {
    while (search->followed < search->queued && !rea__goal_reached(search)) {
        rea_id from = search->queue[search->followed++];
        REA__EACH_CALL (each, search->graph, from)
            rea__reach_function(search, each.call.to, &each.call);
        if (!search->rules) continue;
        REA__EACH (i, *search->rules->added, from) {
            rea_call call = search->rules->added->items[i];
            call.kind = REA_CALL_INDIRECT;
            rea__reach_function(search, call.to, &call);
        }
    }
}

static bool rea__is_ruled_out(const rea__reach_search *search, uint32_t open_call) {
    const rea_open_call *open = &search->parts->open_calls.items[open_call];
    rea_call call = {open->site, 0, open->from, REA_NONE, REA_CALL_POSSIBLE, false, false};
    return search->rules && !search->rules->allows(search->rules, &call);
}

static void rea__follow_callbacks(rea__reach_search *search, size_t first, size_t end) {
    const rea__calls *calls =
        &rea__require(search->job, search->graph, REA__PART_CALLBACKS)->callbacks;
    for (size_t next = first; next < end; next++)
        REA__EACH (i, *calls, search->queue[next])
            rea__reach_function(search, calls->items[i].to, &calls->items[i]);
}

static void rea__reach_target(rea__reach_search *search, uint32_t open_call, rea_id target) {
    const rea_open_call *open = &search->parts->open_calls.items[open_call];
    rea_call call = {open->site,        open->height,  open->from,      target,
                     REA_CALL_POSSIBLE, open->is_tail, open->is_dynamic};
    rea__reach_function(search, target, &call);
}

/* One possible step from each function that has not had one. Small sets go first, since a step
 * into one is the likelier to be real. */
static void rea__follow_possible(rea__reach_search *search) {
    rea__arena *arena = &search->job->scratch;
    const rea__targets *targets = NULL;
    rea__addresses opened; /* the size of a set, above the index of a call */
    REA__ZERO(opened);
    size_t first = search->widened, end = search->widened = search->queued;
    rea__follow_callbacks(search, first, end);
    for (size_t next = first; next < end && !rea__goal_reached(search); next++) {
        REA__EACH (i, search->parts->open_calls, search->queue[next]) {
            if (rea__is_ruled_out(search, i)) continue;
            if (!targets) targets = rea__require_targets(search->job, search->graph);
            uint32_t set = targets->set_of_call[i];
            uint32_t *is_open = rea__map_place(arena, &search->open_sets, set);
            if (*is_open != REA_NONE) continue;
            *is_open = true;
            REA__PUSH(arena, opened, (uint64_t)targets->sets[set].count << 32 | i);
        }
    }
    rea__sort(arena, opened.items, opened.count, sizeof *opened.items);
    for (size_t i = 0; i < opened.count; i++) {
        uint32_t index = (uint32_t)opened.items[i];
        const rea__set *set = &targets->sets[targets->set_of_call[index]];
        for (size_t member = 0; member < set->count; member++)
            if (!search->reach[set->members[member]])
                rea__reach_target(search, index, set->members[member]);
    }
}

static void rea__follow_all(rea__reach_search *search) {
    rea__follow_proven(search);
    search->now = REA_REACH_POSSIBLE;
    while (search->widened < search->queued && !rea__goal_reached(search)) {
        rea__follow_possible(search);
        rea__follow_proven(search);
    }
}

/* ---- A short cut to one goal ---- */

/* The taken functions that reach the goals by proven calls, nearest first. Returns false when no
 * pointer leads to any that does, so that no possible step can. */
static bool rea__find_near_goal(rea__reach_search *search, rea__ids found, rea__ids *near_goal) {
    enum { MOST_CALLERS = 1 << 12 };
    rea__need_all(search->job, search->graph);
    rea__arena *arena = &search->job->scratch;
    const rea__target_cache *cache = rea__require_cache(search->job, search->graph);
    const rea__parts *parts = search->parts;
    bool is_pointed_at = false,
         *is_found = REA__COPY(arena, bool, search->is_goal, search->graph->functions.count);
    for (size_t next = 0; next < found.count; next++) {
        rea_id f = found.items[next];
        is_pointed_at |=
            parts->references.first[f] != parts->references.first[f + 1] || parts->outside.roles[f];
        if (cache->place_of[f] != REA_NONE) REA__PUSH(arena, *near_goal, f);
        if (is_pointed_at && next >= MOST_CALLERS) continue;
        REA__EACH (i, parts->caller_ids, f) {
            if (!is_found[parts->caller_ids.items[i]])
                REA__PUSH(arena, found, parts->caller_ids.items[i]);
            is_found[parts->caller_ids.items[i]] = true;
        }
    }
    return is_pointed_at;
}

/* Whether a call can reach a function by a wide set, and its module takes that one's address. A
 * pointer is seldom called far from where it was made. */
static bool rea__is_likely_target(const rea_graph *graph, const rea__call_shape *shape, rea_id f) {
    const rea__target_cache *cache = graph->parts->target_cache;
    if (!(cache->candidates[cache->place_of[f]].slots & shape->slots)) return false;
    REA__EACH (i, graph->parts->references, f)
        if (graph->parts->references.items[i].module == shape->module) return true;
    return false;
}

/* Looks for one possible step from what is proven to be reached to a function near the goal: that
 * of the smallest set, or else a likely one. It needs no wide sets, which cost far more. */
static void rea__try_one_step(rea__reach_search *search, rea__ids near_goal) {
    enum { MOST_OFFERS = 64 };
    const rea_graph *graph = search->graph;
    const rea__target_cache *cache = graph->parts->target_cache;
    rea__ids callers = {search->queue, search->queued, search->queued};
    near_goal.count = REA__MIN(near_goal.count, (size_t)MOST_OFFERS);
    rea__fill_cache(search->job, graph, &near_goal, &callers);
    uint32_t best = REA_NONE, smallest = REA_NONE;
    rea_id target = REA_NONE;
    for (size_t i = 0; i < callers.count; i++) {
        REA__EACH (c, search->parts->open_calls, callers.items[i]) {
            const rea__pointer_targets *own = cache->calls[c].targets;
            uint32_t size = own->basis ? own->count : REA_NONE - 1;
            rea__call_shape shape = rea__shape_of_call(graph, c);
            for (size_t next = 0; size < smallest && next < near_goal.count; next++) {
                rea_id f = near_goal.items[next];
                if (cache->candidates[cache->place_of[f]].needs & shape.lacks) continue;
                if (own->basis ? rea__place_among(own->members, own->count, f) == REA_NONE
                               : !rea__is_likely_target(graph, &shape, f))
                    continue;
                best = c, smallest = size, target = f;
            }
        }
    }
    if (best == REA_NONE) return;
    rea__reach_target(search, best, target);
    rea__follow_proven(search);
}

/* ---- What is live ---- */

static void rea__find_live(rea__reach_search *search) {
    const rea_graph *graph = search->graph;
    rea__need_all(search->job, graph);
    const rea__parts *parts = rea__require(search->job, graph,
                                           graph->program ? REA__PART_REFERENCES | REA__PART_OUTSIDE
                                                          : REA__PART_CALLER_IDS);
    for (rea_id f = 0; graph->program && f < graph->functions.count; f++)
        if (parts->outside.roles[f] & REA__IS_ENTRY) rea__reach_function(search, f, NULL);
    for (rea_id f = 0; !graph->program && f < graph->functions.count; f++)
        if (parts->caller_ids.first[f] == parts->caller_ids.first[f + 1])
            rea__reach_function(search, f, NULL);
    rea__follow_proven(search);
    if (!graph->program) return;

    search->now = REA_REACH_POSSIBLE;
    for (uint32_t i = 0; i < parts->references.first[graph->functions.count]; i++)
        if (parts->references.items[i].from == REA_NONE)
            rea__reach_function(search, parts->references.items[i].to, NULL);
    for (rea_id f = 0; f < graph->summary_count; f++)
        if (parts->outside.roles[f] & ~REA__IS_RESOLVER || rea__summary_of(graph, f)->is_thunk)
            rea__reach_function(search, f, NULL);
    for (; search->widened < search->queued; search->widened++) {
        const rea__summary *summary = rea__summary_of(graph, search->queue[search->widened]);
        for (uint32_t i = 0; summary && i < summary->taking_count; i++)
            rea__reach_function(search,
                                rea__function_of(graph->program, summary->takings[i].target), NULL);
        rea__follow_proven(search);
    }
}

/* ---- From one function ---- */

/* Stands for every function whose address is in use, among the roles. */
#define REA__IS_TAKEN 256u

/* The roles of the functions that a function can run in a way that the graph does not show. */
static unsigned rea__roles_run_by(const rea__reach_search *search, rea_id f) {
    const rea_graph *graph = search->graph;
    const unsigned any = REA__IS_TAKEN | REA__RUNS_LATER | REA__IS_PERSONALITY | REA__IS_ALLOCATOR |
                         REA__IS_EXPORT | REA__IS_LOADABLE;
    const rea__parts *parts = graph->parts;
    const rea_function *function = &graph->functions.items[f];
    bool skips_unknown = search->rules && search->rules->skips_unknown;
    if (parts->outside.roles[f] & REA__IS_ABSENT) return 0;
    REA__EACH (i, parts->open_calls, f) {
        if (skips_unknown || rea__is_ruled_out(search, i)) continue;
        const rea__pointer_targets *own = parts->target_cache->calls[i].targets;
        if (own->basis ? !own->is_closed : parts->outside.has_unknown_code) return any;
    }
    if (!function->is_import && !parts->outside.hooked_kinds) return 0;
    rea__library_kind kind = rea__library_kind_of(function->name);
    bool is_hooked = parts->outside.hooked_kinds >> kind & 1;
    /* It is the kernel that calls the handler of a signal, even with the C library loaded. */
    if (!function->is_import)
        return (kind == REA__LIBRARY_SIGNALS && is_hooked) || rea__may_call_back(function) ? any
                                                                                           : 0;
    if (rea__is_library_name(" dlmopen dlopen libc_start_main ", function->name))
        return any | REA__RUNS_FIRST;
    /* `fork` runs what `pthread_atfork` was given. */
    if (skips_unknown && kind >= REA__LIBRARY_CALLS_BACK && strcmp(function->name, "fork") != 0)
        return REA__IS_ALLOCATOR;
    if (is_hooked || kind >= REA__LIBRARY_CLEANS_UP) return any;
    if (kind == REA__LIBRARY_UNWINDS) return REA__IS_ALLOCATOR | REA__IS_PERSONALITY;
    return kind == REA__LIBRARY_PURE ? 0 : REA__IS_ALLOCATOR;
}

/* One step from a function, through code outside the graph, to all that have one of some roles. */
static void rea__follow_outside(rea__reach_search *search, rea_id from, unsigned roles) {
    const rea_graph *graph = search->graph;
    const rea__parts *parts = search->parts;
    rea_call call = {0, 0, from, REA_NONE, REA_CALL_CALLBACK, false, false};
    rea__need_all(search->job, graph);
    for (uint32_t i = parts->open_calls.first[from + 1]; i-- > parts->open_calls.first[from];)
        if (!rea__is_ruled_out(search, i)) call.site = parts->open_calls.items[i].site;
    for (call.to = 0; call.to < graph->summary_count; call.to++) {
        unsigned own = parts->outside.roles[call.to];
        /* An image does not say which of its starts are constructors, but their references do. */
        REA__EACH (i, parts->references, call.to)
            if (own & REA__RUNS_LATER)
                own |= rea__role_of_reference(graph, &parts->references.items[i]);
        if (own & REA__RUNS_FIRST) own &= ~(unsigned)REA__RUNS_LATER;
        if (own & roles) rea__reach_function(search, call.to, &call);
    }
    if (!(roles & REA__IS_TAKEN)) return;

    rea__reach_search live = rea__start_reach(search->job, graph, NULL);
    /* The function asked about counts as live, whoever calls it. */
    for (size_t i = 0; i < search->queued; i++) rea__reach_function(&live, search->queue[i], NULL);
    rea__find_live(&live);
    for (uint32_t i = 0; i < parts->references.first[graph->functions.count]; i++) {
        const rea_reference *reference = &parts->references.items[i];
        if (reference->from != REA_NONE && !live.reach[reference->from]) continue;
        if (rea__role_of_reference(graph, reference) & ~roles) continue;
        call.to = reference->to;
        rea__reach_function(search, call.to, &call);
    }
}

/* Takes the first steps that are proven, or those that are possible. */
static void rea__take_first_steps(rea__reach_search *search, const rea__path_question *question) {
    for (const rea_call *step = question->first_steps.items; step < REA__END(question->first_steps);
         step++) {
        if (search->reach[step->to] ||
            (step->kind >= REA_CALL_POSSIBLE && search->now == REA_REACH_PROVEN))
            continue;
        rea__reach_function(search, step->to, step);
        search->is_first[step->to] = search->reach[step->to];
    }
    rea__follow_proven(search);
}

/* Follows what a function gives to `qsort` and the like. Returns false when that is not known. */
static bool rea__follow_arguments(rea__reach_search *search, rea_id f) {
    const rea_graph *graph = search->graph;
    rea__ids caller = {&f, 1, 1};
    bool is_known = true;
    REA__EACH_CALL (each, graph, f) {
        rea_call call = each.call;
        if (!rea__must_call_back(&graph->functions.items[call.to]) || !search->reach[call.to])
            continue;
        rea__need_all(search->job, graph);
        rea__facts_of_calls(search->job, graph, &caller);
        const rea__pointer_targets *given = rea__callback_at(graph, f, call.site);
        is_known &= given && given->basis;
        call.kind = REA_CALL_CALLBACK;
        for (uint32_t i = 0; given && i < given->count; i++)
            rea__reach_function(search, call.to = given->members[i], &call);
    }
    return is_known;
}

static void rea__search_from(rea__reach_search *search, const rea__path_question *question) {
    const rea_graph *graph = search->graph;
    const rea__ids *goals = question->goals.count ? &question->goals : NULL;
    const rea__path_rules *rules = search->rules;
    rea__reach_function(search, question->from, NULL);
    for (size_t i = 0; rules && i < rules->starts.count; i++)
        rea__reach_function(search, rules->starts.items[i], NULL);
    rea__take_first_steps(search, question);
    rea__need_code(search->job, graph, search->queue, search->queued);
    if (rules && rules->only_proven) return;
    search->now = REA_REACH_POSSIBLE;
    rea__take_first_steps(search, question);
    if (goals && !rules && graph->program && !rea__goal_reached(search)) {
        rea__ids near_goal = {NULL, 0, 0};
        if (!rea__find_near_goal(search, *goals, &near_goal)) return;
        rea__follow_callbacks(search, 0, search->queued);
        rea__follow_proven(search);
        if (!rea__goal_reached(search)) rea__try_one_step(search, near_goal);
    }
    rea__follow_all(search);
    rea__need_code(search->job, graph, search->queue, search->queued);
    if (rea__goal_reached(search) || !graph->program) return;

    rea__require(search->job, graph, REA__PART_OUTSIDE | REA__PART_REFERENCES);
    unsigned followed = 0;
    for (size_t i = 0; i < search->queued && !rea__goal_reached(search); i++) {
        unsigned roles = rea__roles_run_by(search, search->queue[i]);
        if (rules && rules->skips_unknown) {
            if (!rea__follow_arguments(search, search->queue[i])) roles |= REA__IS_TAKEN;
            rea__follow_all(search);
        } else {
            REA__EACH_CALL (each, graph, search->queue[i])
                if (each.call.kind == REA_CALL_INDIRECT) roles |= REA__RESOLVES_LAZILY;
        }
        if (!(roles & ~followed)) continue;
        rea__follow_outside(search, search->queue[i], roles);
        followed |= roles;
        rea__follow_all(search);
    }
}

typedef struct rea__reach_request {
    const rea_graph *graph;
    rea_id from, to;
    uint8_t *reach;
    rea_source_path *path;
} rea__reach_request;

static void rea__reach_task(rea__job *job, void *context) {
    const rea__reach_request *request = (const rea__reach_request *)context;
    rea__reach_search search = rea__start_reach(job, request->graph, request->reach);
    rea__path_question question = {request->from, {NULL, 0, 0}, {NULL, 0, 0}};
    if (request->from == REA_NONE) {
        rea__find_live(&search);
    } else {
        rea__check_id(job, request->graph, request->from);
        rea__search_from(&search, &question);
    }
}

bool rea_graph_reach(const rea_graph *graph, rea_id from, uint8_t *reach, rea_error *error) {
    rea__reach_request request = {graph, from, REA_NONE, NULL, NULL};
    request.reach = reach;
    return rea__run(&graph->options, NULL, rea__reach_task, &request, error);
}

typedef struct rea__owned_path {
    rea_source_path whole;
    rea__store store;
} rea__owned_path;

rea__ids rea__forms_of(rea__job *job, const rea_graph *graph, rea_id function) {
    size_t count;
    const rea__taking *choices = rea__choices_of(graph, function, &count);
    rea__ids forms = {NULL, 0, 0};
    REA__PUSH(&job->scratch, forms, function);
    for (size_t i = 0; i < count; i++)
        if (rea__target_function(choices[i].target) != REA_NONE)
            REA__PUSH(&job->scratch, forms, rea__target_function(choices[i].target));
    return forms;
}

rea__reach_tree rea__search_tree(rea__job *job, const rea_graph *graph,
                                 const rea__path_question *asked, rea__path_rules *rules) {
    size_t count = graph->functions.count;
    rea__reach_search search = rea__start_reach(job, graph, NULL);
    bool *is_goal = REA__NEW(&job->scratch, bool, count);
    rea__path_question question = *asked;
    REA__ZERO(question.goals);
    for (const rea_id *goal = asked->goals.items; goal < REA__END(asked->goals); goal++) {
        rea__ids forms = rea__forms_of(job, graph, *goal);
        for (size_t i = 0; i < forms.count; i++)
            REA__PUSH(&job->scratch, question.goals, forms.items[i]);
    }
    for (size_t i = 0; i < question.goals.count; i++) is_goal[question.goals.items[i]] = true;
    search.is_goal = is_goal;
    search.rules = rules;
    search.arrival = REA__NEW_RAW(&job->scratch, rea_call, count);
    search.is_first = REA__NEW(&job->scratch, bool, count);
    rea__search_from(&search, &question);
    rea__reach_tree tree = {search.reach, search.arrival, search.is_first, search.goal};
    return tree;
}

rea_path rea__path_in_tree(rea__job *job, const rea__reach_tree *tree, rea_id to) {
    rea_path path = {to, to, (rea_reach)tree->reach[to], NULL, 0};
    for (rea_id f = to; f != REA_NONE && tree->arrival[f].to != REA_NONE;
         f = tree->is_first[f] ? REA_NONE : tree->arrival[f].from)
        path.step_count++;
    rea_call *steps = REA__NEW_RAW(&job->keep, rea_call, path.step_count);
    for (size_t i = path.step_count; i--; path.from = steps[i].from)
        steps[i] = tree->arrival[path.from];
    path.steps = steps;
    return path;
}

rea_source_path *rea__search_path(rea__job *job, const rea_graph *graph,
                                  const rea__path_question *question, rea__path_rules *rules) {
    rea__reach_tree tree = rea__search_tree(job, graph, question, rules);
    rea_source_path *whole = &REA__NEW(&job->keep, rea__owned_path, 1)->whole;
    whole->path.from = question->from;
    whole->path.to = question->goals.items[0];
    if (tree.goal != REA_NONE) whole->path = rea__path_in_tree(job, &tree, tree.goal);
    return whole;
}

rea_source_path *rea__run_path_task(const rea_graph *graph, rea__task *task, void *context,
                                    rea_source_path *const *path, rea_error *error) {
    rea__store store;
    REA__ZERO(store);
    if (!rea__run(&graph->options, &store, task, context, error)) return NULL;
    ((rea__owned_path *)(void *)*path)->store = store;
    return *path;
}

static void rea__path_task(rea__job *job, void *context) {
    rea__reach_request *request = (rea__reach_request *)context;
    rea__check_id(job, request->graph, request->to);
    rea__check_id(job, request->graph, request->from);
    rea__path_question question = {request->from, {NULL, 0, 0}, {&request->to, 1, 1}};
    request->path = rea__search_path(job, request->graph, &question, NULL);
}

rea_path *rea_graph_path(const rea_graph *graph, rea_id from, rea_id to, rea_error *error) {
    rea__reach_request request = {graph, from, to, NULL, NULL};
    return rea__run_path_task(graph, rea__path_task, &request, &request.path, error)
               ? &request.path->path
               : NULL;
}

void rea_path_free(rea_path *path) {
    if (path) rea__store_free(&((rea__owned_path *)(void *)path)->store);
}
