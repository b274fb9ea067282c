/* What a function reaches, and how. The search goes in rounds: breadth first through proven calls,
 * then one possible step from all that the round found. Each shared set of targets is opened once,
 * so the whole is linear. The last resort is that an import which was reached calls any function
 * whose address live code or data holds. */
#include "graph/graph.h"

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
    /* A possible step goes only to a function whose address the caller's own module takes. */
    bool stays_near;
    const bool *is_goal; /* by function; or NULL */
    rea_id goal;         /* the first that was reached, or REA_NONE */
} rea__reach_search;

static rea__reach_search rea__start_reach(rea__job *job, const rea_graph *graph, uint8_t *reach) {
    rea__reach_search search;
    REA__ZERO(search);
    search.job = job;
    search.graph = graph;
    search.parts = rea__require(job, graph, REA__PART_CALLS);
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

static void rea__follow_calls(rea__reach_search *search, const rea__calls *calls, rea_id from) {
    REA__EACH (i, *calls, from) rea__reach_function(search, calls->items[i].to, &calls->items[i]);
}

static void rea__follow_proven(rea__reach_search *search) {
    while (search->followed < search->queued && !rea__goal_reached(search))
        rea__follow_calls(search, &search->parts->calls, search->queue[search->followed++]);
}

static bool rea__is_taken_in(const rea__parts *parts, rea_id function, rea_id module) {
    REA__EACH (i, parts->references, function)
        if (parts->references.items[i].module == module) return true;
    return false;
}

/* One possible step from each function that has not had one. Small sets go first, since a step
 * into one is the likelier to be real. */
static void rea__follow_possible(rea__reach_search *search) {
    rea__arena *arena = &search->job->scratch;
    const rea__parts *parts = rea__require(search->job, search->graph, REA__PART_CALLBACKS);
    const rea_function *functions = search->graph->functions.items;
    rea__addresses opened; /* the size of a set, above the index of a call */
    REA__ZERO(opened);
    size_t first = search->widened, end = search->widened = search->queued;
    for (size_t next = first; next < end; next++)
        rea__follow_calls(search, &parts->callbacks, search->queue[next]);
    for (size_t next = first; next < end && !rea__goal_reached(search); next++) {
        REA__EACH (i, parts->open_calls, search->queue[next]) {
            if (!search->open_sets.count)
                rea__require(search->job, search->graph, REA__PART_TARGETS);
            uint32_t set = parts->targets.set_of_call[i];
            uint64_t module = search->stays_near ? functions[search->queue[next]].module : 0;
            uint32_t *is_open = rea__map_place(arena, &search->open_sets, module << 32 | set);
            if (*is_open != REA_NONE) continue;
            *is_open = true;
            REA__PUSH(arena, opened, (uint64_t)parts->targets.sets[set].count << 32 | i);
        }
    }
    rea__sort(arena, opened.items, opened.count, sizeof *opened.items);
    for (size_t i = 0; i < opened.count; i++) {
        uint32_t index = (uint32_t)opened.items[i];
        const rea_open_call *open = &parts->open_calls.items[index];
        const rea__set *set = &parts->targets.sets[parts->targets.set_of_call[index]];
        rea_call call = {open->site,        open->height,  open->from,      REA_NONE,
                         REA_CALL_POSSIBLE, open->is_tail, open->is_dynamic};
        for (size_t member = 0; member < set->count; member++) {
            call.to = set->members[member];
            if (search->reach[call.to] ||
                (search->stays_near &&
                 !rea__is_taken_in(parts, call.to, functions[call.from].module)))
                continue;
            rea__reach_function(search, call.to, &call);
        }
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

/* ---- What is live ---- */

static void rea__reach_address(rea__reach_search *search, rea_id module, uint64_t address) {
    rea__reach_function(search, rea__function_entered_at(search->graph->program, module, address),
                        NULL);
}

/* What the outside world can call. With a program among the files, a library's exports are live
 * only if something uses them. */
static void rea__reach_entries(rea__reach_search *search) {
    const rea_graph *graph = search->graph;
    const rea__images *images = &graph->program->images;
    bool has_program = false;
    for (rea_id f = 0; f < graph->routine_count; f++) {
        const rea_function *function = &graph->functions.items[f];
        if (!images->items[function->module]->is_object || function->is_replaced ||
            strcmp(function->name, "main") != 0)
            continue;
        has_program = true;
        rea__reach_function(search, f, NULL);
    }
    for (rea_id m = 0; m < images->count; m++) has_program |= images->items[m]->is_executable;
    for (rea_id m = 0; m < images->count; m++) {
        const rea__image *image = images->items[m];
        if (!image->bits) continue;
        if (image->entry) rea__reach_address(search, m, image->entry);
        for (size_t i = 0; i < image->starts.count && !image->is_go; i++)
            rea__reach_address(search, m, image->starts.items[i]);
        if (image->is_needed || (has_program && !image->is_executable)) continue;
        for (size_t i = 0; i < image->symbols.count; i++)
            if (image->symbols.items[i].is_exported)
                rea__reach_address(search, m, image->symbols.items[i].address);
    }
}

static void rea__find_live(rea__reach_search *search) {
    const rea_graph *graph = search->graph;
    const rea__parts *parts =
        rea__require(search->job, graph, graph->program ? REA__PART_REFERENCES : REA__PART_CALLERS);
    if (graph->program) rea__reach_entries(search);
    for (rea_id f = 0; !graph->program && f < graph->functions.count; f++)
        if (parts->callers.first[f] == parts->callers.first[f + 1])
            rea__reach_function(search, f, NULL);
    rea__follow_proven(search);
    if (!graph->program) return;

    search->now = REA_REACH_POSSIBLE;
    for (uint32_t i = 0; i < parts->references.first[graph->functions.count]; i++)
        if (parts->references.items[i].from == REA_NONE)
            rea__reach_function(search, parts->references.items[i].to, NULL);
    rea__ids looked_up = rea__find_looked_up(search->job, graph);
    for (size_t i = 0; i < looked_up.count; i++)
        rea__reach_function(search, looked_up.items[i], NULL);
    for (; search->widened < search->queued; search->widened++) {
        const rea__routine *routine = rea__routine_of(graph, search->queue[search->widened]);
        for (uint32_t i = 0; routine && i < routine->taking_count; i++)
            rea__reach_function(search,
                                rea__function_of(graph->program, routine->takings[i].target), NULL);
        rea__follow_proven(search);
    }
}

/* ---- From one function ---- */

static void rea__search_from(rea__reach_search *search, rea_id from) {
    const rea_graph *graph = search->graph;
    rea__check_id(search->job, graph, from);
    rea__reach_function(search, from, NULL);
    /* A pointer is seldom called far from where it was made, so such paths are the likelier. */
    search->stays_near = search->is_goal && graph->modules.count > 1;
    if (search->stays_near) {
        rea__follow_all(search);
        search->stays_near = false;
        search->widened = 0;
        REA__ZERO(search->open_sets);
    }
    rea__follow_all(search);
    if (rea__goal_reached(search) || !graph->program) return;

    rea_call call = {0, 0, REA_NONE, REA_NONE, REA_CALL_CALLBACK, false, false};
    for (size_t i = 0; i < search->queued && call.from == REA_NONE; i++)
        if (rea__may_call_back(&graph->functions.items[search->queue[i]]))
            call.from = search->queue[i];
    if (call.from == REA_NONE) return;
    rea__reach_search live = rea__start_reach(search->job, graph, NULL);
    /* The function asked about counts as live, whoever calls it. */
    for (size_t i = 0; i < search->queued; i++) rea__reach_function(&live, search->queue[i], NULL);
    rea__find_live(&live);
    const rea__references *references = &search->parts->references;
    for (uint32_t i = 0; i < references->first[graph->functions.count]; i++) {
        const rea_reference *reference = &references->items[i];
        if (reference->from != REA_NONE && !live.reach[reference->from]) continue;
        if (rea__is_for_the_loader(graph, reference)) continue;
        call.to = reference->to;
        rea__reach_function(search, call.to, &call);
    }
    rea__follow_all(search);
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
        rea__search_from(&search, request->from);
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
    is_goal[request->to] = true;
    size_t choice_count;
    const rea__taking *choices = rea__choices_of(request->graph, request->to, &choice_count);
    for (size_t i = 0; i < choice_count; i++)
        if (rea__target_function(choices[i].target) != REA_NONE)
            is_goal[rea__target_function(choices[i].target)] = true;
    search.is_goal = is_goal;
    search.arrival = REA__NEW_RAW(&job->scratch, rea_call, request->graph->functions.count);
    rea__search_from(&search, request->from);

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
