/* What a function reaches, and how. The search goes in rounds: breadth first through proven calls,
 * then one possible step from all that the round found. Each shared set of targets is opened once,
 * so the whole is linear. The last resort is that an import which was reached calls any function
 * whose address live code or data holds.
 *
 * A search for one goal first takes only the likely steps, which need no sets: it studies the calls
 * that it meets, and the functions nearest to the goal before the others. */
#include "targets/targets.h"

typedef struct rea__reach_search {
    rea__job *job;
    const rea_graph *graph;
    const rea__parts *parts;
    uint8_t *reach;    /* rea_reach, by function */
    uint8_t now;       /* what a function that is found now gets */
    rea_call *arrival; /* by function; or NULL */
    rea_id *queue;
    size_t queued, followed, widened; /* the last two count the functions that had each step */
    rea__map open_sets;
    const bool *is_goal; /* by function; or NULL */
    rea_id goal;         /* the first that was reached, or REA_NONE */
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
    if (function == REA_NONE || search->reach[function]) return;
    search->reach[function] = search->now;
    search->queue[search->queued++] = function;
    if (search->is_goal && search->is_goal[function] && search->goal == REA_NONE)
        search->goal = function;
    if (search->arrival && by) search->arrival[function] = *by;
}

static bool rea__goal_reached(const rea__reach_search *search) { return search->goal != REA_NONE; }

static void rea__follow_proven(rea__reach_search *search) {
    while (search->followed < search->queued && !rea__goal_reached(search)) {
        rea_id from = search->queue[search->followed++];
        REA__EACH_CALL (each, search->graph, from)
            rea__reach_function(search, each.call.to, &each.call);
    }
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
    const rea__parts *parts = search->parts;
    rea__addresses opened; /* the size of a set, above the index of a call */
    REA__ZERO(opened);
    size_t first = search->widened, end = search->widened = search->queued;
    rea__follow_callbacks(search, first, end);
    for (size_t next = first; next < end && !rea__goal_reached(search); next++) {
        REA__EACH (i, parts->open_calls, search->queue[next]) {
            if (!search->open_sets.count)
                rea__require(search->job, search->graph, REA__PART_TARGETS);
            uint32_t set = parts->targets.set_of_call[i];
            uint32_t *is_open = rea__map_place(arena, &search->open_sets, set);
            if (*is_open != REA_NONE) continue;
            *is_open = true;
            REA__PUSH(arena, opened, (uint64_t)parts->targets.sets[set].count << 32 | i);
        }
    }
    rea__sort(arena, opened.items, opened.count, sizeof *opened.items);
    for (size_t i = 0; i < opened.count; i++) {
        uint32_t index = (uint32_t)opened.items[i];
        const rea__set *set = &parts->targets.sets[parts->targets.set_of_call[index]];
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

/* ---- Likely steps ---- */

typedef struct rea__likely_search {
    rea__reach_search *search;
    const rea__narrowing *narrowing;
    const bool *leads_there; /* by module: it is the goal's, or links against such a one */
    rea__ids near_goal; /* the taken functions that reach the goal by proven calls, nearest first */
    rea__ids callers;   /* those of this round that have open calls */
    bool *has_caller;   /* by module */
    rea__names shapes;  /* of the calls that every function has been offered to */
    size_t work;        /* its budget, in pairs of a call and a function */
} rea__likely_search;

static const bool *rea__find_modules_towards(rea__job *job, const rea_graph *graph, rea_id goal) {
    const rea__images *images = &graph->program->images;
    bool *leads_there = REA__NEW(&job->scratch, bool, images->count);
    enum { MOST_LINKS = 4 };
    if (goal < images->count) leads_there[goal] = true;
    for (unsigned pass = 0; pass < MOST_LINKS; pass++) {
        for (size_t m = images->count; m--;) {
            const rea__image *image = images->items[m];
            leads_there[m] |= goal >= images->count;
            for (size_t i = 0; !leads_there[m] && i < image->imports.count; i++)
                leads_there[m] = image->imports.items[i].module < images->count &&
                                 leads_there[image->imports.items[i].module];
        }
    }
    return leads_there;
}

/* `found` starts with the goals. Returns false when no pointer leads to any function that reaches
 * them, so that no possible step can. */
static bool rea__find_near_goal(rea__likely_search *likely, rea__ids found) {
    enum { MOST_CALLERS = 1 << 12 };
    const uint32_t *first_reference = likely->search->parts->references.first;
    bool is_pointed_at = false;
    rea__job *job = likely->search->job;
    const rea_graph *graph = likely->search->graph;
    const rea__caller_ids *callers = &rea__require(job, graph, REA__PART_CALLER_IDS)->caller_ids;
    bool *is_found =
        REA__COPY(&job->scratch, bool, likely->search->is_goal, graph->functions.count);
    for (size_t next = 0; next < found.count; next++) {
        rea_id f = found.items[next];
        is_pointed_at |=
            first_reference[f] != first_reference[f + 1] || likely->search->parts->outside.roles[f];
        if (likely->narrowing->place_of[f] != REA_NONE)
            REA__PUSH(&job->scratch, likely->near_goal, f);
        if (is_pointed_at && next >= MOST_CALLERS) continue;
        REA__EACH (i, *callers, f) {
            if (!is_found[callers->items[i]]) REA__PUSH(&job->scratch, found, callers->items[i]);
            is_found[callers->items[i]] = true;
        }
    }
    return is_pointed_at;
}

/* A pointer is seldom called far from where it was made. So a function is offered only to the calls
 * of a module that takes its address: one entry for each, the module above the function. */
static rea__addresses rea__list_offers(rea__likely_search *likely, const rea_id *functions,
                                       size_t count) {
    const rea__reach_search *search = likely->search;
    const rea__references *references = &search->parts->references;
    rea__arena *arena = &search->job->scratch;
    rea__addresses offers;
    rea__ids callees, callers;
    REA__ZERO(offers);
    REA__ZERO(callees);
    REA__ZERO(callers);
    bool *has_offer = REA__NEW(arena, bool, search->graph->program->images.count);
    for (size_t i = 0; i < count; i++) {
        if (search->reach[functions[i]]) continue;
        size_t before = offers.count;
        REA__EACH (r, *references, functions[i]) {
            uint64_t module = references->items[r].module;
            if (!likely->has_caller[module]) continue;
            has_offer[module] = true;
            REA__PUSH(arena, offers, module << 32 | functions[i]);
        }
        if (offers.count > before) REA__PUSH(arena, callees, functions[i]);
    }
    for (size_t i = 0; i < likely->callers.count; i++)
        if (has_offer[search->graph->functions.items[likely->callers.items[i]].module])
            REA__PUSH(arena, callers, likely->callers.items[i]);
    rea__narrow(search->job, search->graph, &callees, &callers, false);
    offers.count = rea__sort_unique(arena, offers.items, offers.count);
    return offers;
}

/* Takes the steps from this round's calls to some functions: first those to a function that is kept
 * in the very slot that the call reads. `shapes` are the kinds of call to pass over. */
static void rea__offer(rea__likely_search *likely, const rea_id *functions, size_t count,
                       rea__names *shapes) {
    rea__reach_search *search = likely->search;
    const rea_graph *graph = search->graph;
    rea__arena *arena = &search->job->scratch;
    rea__addresses offers = rea__list_offers(likely, functions, count);
    rea__ids calls;
    REA__ZERO(calls);
    for (size_t i = 0; i < likely->callers.count; i++) {
        uint64_t module = graph->functions.items[likely->callers.items[i]].module;
        size_t end = rea__rank(offers.items, offers.count, sizeof module, module << 32 | REA_NONE);
        if (!end || offers.items[end - 1] >> 32 != module) continue;
        REA__EACH (c, search->parts->open_calls, likely->callers.items[i]) {
            rea__call_shape shape = rea__shape_of_call(graph, c);
            if (rea__names_find(shapes, &shape, sizeof shape) != REA_NONE) continue;
            rea__names_add(arena, shapes, REA__COPY(arena, rea__call_shape, &shape, 1),
                           sizeof shape);
            REA__PUSH(arena, calls, c);
        }
    }
    for (int least = REA__AT_HOME; least >= REA__FITS; least--) {
        for (size_t i = 0; i < calls.count && likely->work && !rea__goal_reached(search); i++) {
            rea__call_shape shape = rea__shape_of_call(graph, calls.items[i]);
            if (least == REA__AT_HOME && shape.slot == REA__NO_SLOT) continue;
            uint64_t last = (uint64_t)shape.module << 32 | REA_NONE;
            size_t end = rea__rank(offers.items, offers.count, sizeof last, last), next = end;
            while (next-- && offers.items[next] >> 32 == shape.module) {
                rea_id f = (rea_id)offers.items[next];
                if (!search->reach[f] && (int)rea__likelihood_of(graph, &shape, f) >= least)
                    rea__reach_target(search, calls.items[i], f);
            }
            likely->work -= REA__MIN(likely->work, end - next);
        }
    }
    rea__follow_proven(search);
}

/* Offers the functions nearest to the goal to every call that has been reached. */
static void rea__offer_afar(rea__likely_search *likely) {
    enum { MOST_OFFERS = 64 };
    rea__reach_search *search = likely->search;
    const uint32_t *first_open = search->parts->open_calls.first;
    rea__ids callees = likely->near_goal, *callers = &likely->callers;
    callees.count = REA__MIN(callees.count, (size_t)MOST_OFFERS);
    callers->count = 0;
    for (size_t next = 0; next < search->queued; next++)
        if (first_open[search->queue[next]] != first_open[search->queue[next] + 1])
            REA__PUSH(&search->job->scratch, *callers, search->queue[next]);
    rea__narrow(search->job, search->graph, &callees, callers, false);
    for (size_t i = 0; i < callers->count && !rea__goal_reached(search); i++) {
        REA__EACH (c, search->parts->open_calls, callers->items[i]) {
            rea__call_shape shape = rea__shape_of_call(search->graph, c);
            for (size_t next = 0; next < callees.count; next++)
                if (rea__likelihood_of(search->graph, &shape, callees.items[next]) != REA__UNLIKELY)
                    rea__reach_target(search, c, callees.items[next]);
        }
        rea__follow_proven(search);
    }
}

/* Returns false when the goal surely cannot be reached. */
static bool rea__follow_likely(rea__reach_search *search, const rea__ids *goals) {
    rea__job *job = search->job;
    const rea_graph *graph = search->graph;
    const uint32_t *first_open = search->parts->open_calls.first;
    size_t module_count = graph->program->images.count;
    rea__likely_search likely;
    REA__ZERO(likely);
    likely.search = search;
    likely.narrowing = rea__require(job, graph, REA__PART_NARROWING)->narrowing;
    likely.leads_there =
        rea__find_modules_towards(job, graph, graph->functions.items[goals->items[0]].module);
    likely.has_caller = REA__NEW(&job->scratch, bool, module_count);
    likely.work = ((size_t)1 << 20) + 16 * graph->functions.count;
    if (!rea__find_near_goal(&likely, *goals)) return false;
    const rea__ids *near_goal = &likely.near_goal, *taken = &likely.narrowing->taken;
    for (size_t first = 0, end; first < search->queued && likely.work; first = end) {
        rea__follow_callbacks(search, first, end = search->queued);
        likely.callers.count = 0;
        memset(likely.has_caller, 0, module_count);
        for (size_t next = first; next < end; next++) {
            rea_id f = search->queue[next], module = graph->functions.items[f].module;
            if (first_open[f] == first_open[f + 1] || !likely.leads_there[module]) continue;
            REA__PUSH(&job->scratch, likely.callers, f);
            likely.has_caller[module] = true;
        }
        rea__follow_proven(search);
        for (size_t done = 0, count; done < near_goal->count && !rea__goal_reached(search);
             done += count) {
            rea__names shapes;
            REA__ZERO(shapes);
            count = REA__MIN(4 * done + 16, near_goal->count - done);
            rea__offer(&likely, near_goal->items + done, count, &shapes);
        }
        if (!rea__goal_reached(search))
            rea__offer(&likely, taken->items, taken->count, &likely.shapes);
        if (rea__goal_reached(search)) break;
        likely.work -= REA__MIN(likely.work, taken->count + module_count);
    }
    if (!rea__goal_reached(search)) rea__offer_afar(&likely);
    return true;
}

/* ---- What is live ---- */

static void rea__find_live(rea__reach_search *search) {
    const rea_graph *graph = search->graph;
    const rea__parts *parts = rea__require(
        search->job, graph, graph->program ? REA__PART_NARROWING : REA__PART_CALLER_IDS);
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
    for (rea_id f = 0; f < graph->routine_count; f++)
        if (parts->outside.roles[f]) rea__reach_function(search, f, NULL);
    for (; search->widened < search->queued; search->widened++) {
        const rea__routine *routine = rea__routine_of(graph, search->queue[search->widened]);
        for (uint32_t i = 0; routine && i < routine->taking_count; i++)
            rea__reach_function(search,
                                rea__function_of(graph->program, routine->takings[i].target), NULL);
        rea__follow_proven(search);
    }
}

/* ---- From one function ---- */

/* Stands for every function whose address is in use, among the roles. */
#define REA__IS_TAKEN 256u

/* The roles of the functions that a function can run in a way that the graph does not show. */
static unsigned rea__roles_run_by(const rea_graph *graph, rea_id f) {
    const unsigned any = REA__IS_TAKEN | REA__RUNS_LATER | REA__IS_PERSONALITY | REA__IS_ALLOCATOR |
                         REA__IS_EXPORT | REA__IS_LOADABLE;
    const rea__parts *parts = graph->parts;
    const rea_function *function = &graph->functions.items[f];
    if (parts->outside.roles[f] & REA__IS_ABSENT) return 0;
    if (parts->outside.has_unknown_code &&
        parts->open_calls.first[f] != parts->open_calls.first[f + 1])
        return any;
    if (!function->is_import && !parts->outside.hooked_kinds) return 0;
    rea__library_kind kind = rea__library_kind_of(function->name);
    bool is_hooked = parts->outside.hooked_kinds >> kind & 1;
    /* It is the kernel that calls the handler of a signal, even with the C library loaded. */
    if (!function->is_import)
        return (kind == REA__LIBRARY_SIGNALS && is_hooked) || rea__may_call_back(function) ? any
                                                                                           : 0;
    if (rea__is_library_name(" dlmopen dlopen libc_start_main ", function->name))
        return any | REA__RUNS_FIRST;
    if (is_hooked || kind >= REA__LIBRARY_CLEANS_UP) return any;
    if (kind == REA__LIBRARY_UNWINDS) return REA__IS_ALLOCATOR | REA__IS_PERSONALITY;
    return kind == REA__LIBRARY_PURE ? 0 : REA__IS_ALLOCATOR;
}

/* One step from a function, through code outside the graph, to all that have one of some roles. */
static void rea__follow_outside(rea__reach_search *search, rea_id from, unsigned roles) {
    const rea_graph *graph = search->graph;
    const rea__parts *parts = search->parts;
    rea_call call = {0, 0, from, REA_NONE, REA_CALL_CALLBACK, false, false};
    if (parts->open_calls.first[from] != parts->open_calls.first[from + 1])
        call.site = parts->open_calls.items[parts->open_calls.first[from]].site;
    for (call.to = 0; call.to < graph->routine_count; call.to++) {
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

static void rea__search_from(rea__reach_search *search, rea_id from, const rea__ids *goals) {
    const rea_graph *graph = search->graph;
    rea__check_id(search->job, graph, from);
    rea__reach_function(search, from, NULL);
    rea__follow_proven(search);
    search->now = REA_REACH_POSSIBLE;
    if (goals && graph->program && !rea__goal_reached(search) && !rea__follow_likely(search, goals))
        return;
    rea__follow_all(search);
    if (rea__goal_reached(search) || !graph->program) return;

    rea__require(search->job, graph, REA__PART_OUTSIDE | REA__PART_REFERENCES);
    unsigned followed = 0;
    for (size_t i = 0; i < search->queued && !rea__goal_reached(search); i++) {
        unsigned roles = rea__roles_run_by(graph, search->queue[i]);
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
    rea_path *path;
} rea__reach_request;

static void rea__reach_task(rea__job *job, void *context) {
    const rea__reach_request *request = (const rea__reach_request *)context;
    rea__reach_search search = rea__start_reach(job, request->graph, request->reach);
    if (request->from == REA_NONE)
        rea__find_live(&search);
    else
        rea__search_from(&search, request->from, NULL);
}

bool rea_graph_reach(const rea_graph *graph, rea_id from, uint8_t *reach, rea_error *error) {
    rea__reach_request request = {graph, from, REA_NONE, NULL, NULL};
    request.reach = reach;
    return rea__run(&graph->options, NULL, rea__reach_task, &request, error);
}

typedef struct rea__owned_path {
    rea_path path;
    rea__store store;
} rea__owned_path;

static void rea__path_task(rea__job *job, void *context) {
    rea__reach_request *request = (rea__reach_request *)context;
    rea__check_id(job, request->graph, request->to);
    rea__reach_search search = rea__start_reach(job, request->graph, NULL);
    bool *is_goal = REA__NEW(&job->scratch, bool, request->graph->functions.count);
    rea__ids goals;
    REA__ZERO(goals);
    REA__PUSH(&job->scratch, goals, request->to);
    size_t choice_count;
    const rea__taking *choices = rea__choices_of(request->graph, request->to, &choice_count);
    for (size_t i = 0; i < choice_count; i++)
        if (rea__target_function(choices[i].target) != REA_NONE)
            REA__PUSH(&job->scratch, goals, rea__target_function(choices[i].target));
    for (size_t i = 0; i < goals.count; i++) is_goal[goals.items[i]] = true;
    search.is_goal = is_goal;
    search.arrival = REA__NEW_RAW(&job->scratch, rea_call, request->graph->functions.count);
    rea__search_from(&search, request->from, &goals);

    rea_path *path = request->path = &REA__NEW(&job->keep, rea__owned_path, 1)->path;
    path->from = request->from;
    path->to = search.goal == REA_NONE ? request->to : search.goal;
    path->reach = (rea_reach)search.reach[path->to];
    for (rea_id f = path->to; path->reach && f != path->from; f = search.arrival[f].from)
        path->step_count++;
    rea_call *steps = REA__NEW_RAW(&job->keep, rea_call, path->step_count);
    rea_id f = path->to;
    for (size_t i = path->step_count; i--; f = steps[i].from) steps[i] = search.arrival[f];
    path->steps = steps;
}

rea_path *rea_graph_path(const rea_graph *graph, rea_id from, rea_id to, rea_error *error) {
    rea__reach_request request = {graph, from, to, NULL, NULL};
    rea__store store;
    REA__ZERO(store);
    if (!rea__run(&graph->options, &store, rea__path_task, &request, error)) return NULL;
    ((rea__owned_path *)(void *)request.path)->store = store;
    return request.path;
}

void rea_path_free(rea_path *path) {
    if (path) rea__store_free(&((rea__owned_path *)(void *)path)->store);
}
