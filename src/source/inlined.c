/* Inlined functions in questions about calls. An inlined call is no edge of the graph: it is some
 * stretches of code in its host. So to reach it is to reach the host, and what it calls are the
 * host's calls from those stretches. */
#include "depth/rules.h"
#include "source/source.h"
#include "targets/targets.h"

static rea_id rea__host_of(const rea_graph *graph, const rea__source_range *code) {
    return rea__function_holding(graph, code->module, code->start);
}

/* ---- Listing ---- */

typedef struct rea__inlined_request {
    const rea_graph *graph;
    const char *text;
    rea_inlined_call *calls;
    size_t capacity, count;
} rea__inlined_request;

static void rea__list_inlined_task(rea__job *job, void *context) {
    rea__inlined_request *request = (rea__inlined_request *)context;
    rea__source_ranges code = {NULL, 0, 0};
    rea__find_copies(job, request->graph, request->text, NULL, &code);
    rea__require(job, request->graph, REA__PART_PLACES);
    const rea_source_place *last = NULL;
    for (const rea__source_range *each = code.items; each < REA__END(code); each++) {
        rea_inlined_call call = {each->start, each->inlined, rea__host_of(request->graph, each)};
        if (!each->inlined || each->inlined == last || call.host == REA_NONE) continue;
        last = each->inlined;
        if (request->count++ < request->capacity) request->calls[request->count - 1] = call;
    }
}

bool rea_graph_inlined(const rea_graph *graph, const char *text, rea_inlined_call *calls,
                       size_t capacity, size_t *count, rea_error *error) {
    rea__inlined_request request = {graph, text, calls, capacity, 0};
    bool succeeded = rea__run(&graph->options, NULL, rea__list_inlined_task, &request, error);
    *count = request.count;
    return succeeded;
}

/* ---- Paths ---- */

/* Appends the calls that the found code makes, and if `with_possible` those that it may make. */
static void rea__list_calls_in(rea__job *job, const rea_graph *graph, const rea__found *found,
                               bool with_possible, rea__path_rules *rules,
                               rea__path_question *question) {
    const rea__parts *parts =
        rea__require(job, graph, REA__PART_SITES | (with_possible ? REA__PART_CALLBACKS : 0));
    rea__map opened = {NULL, 0, 0}; /* the sets of targets that are listed */
    for (const rea_id *f = found->functions.items; f < REA__END(found->functions); f++) {
        rea_id module = graph->functions.items[*f].module;
        REA__EACH_CALL (each, graph, *f)
            if (rea__found_code_at(found, module, each.call.site))
                REA__PUSH(&job->scratch, question->first_steps, each.call);
        if (!with_possible) continue;
        REA__EACH (i, parts->callbacks, *f)
            if (rea__found_code_at(found, module, parts->callbacks.items[i].site))
                REA__PUSH(&job->scratch, question->first_steps, parts->callbacks.items[i]);
        REA__EACH (i, parts->open_calls, *f) {
            const rea_open_call *open = &parts->open_calls.items[i];
            rea_call whole = {open->site, 0, *f, REA_NONE, REA_CALL_POSSIBLE, false, false};
            if (!rea__found_code_at(found, module, open->site) ||
                (rules && !rules->allows(rules, &whole)))
                continue;
            const rea__targets *targets = rea__require_targets(job, graph);
            const rea__set *set = &targets->sets[targets->set_of_call[i]];
            uint32_t *seen = rea__map_place(&job->scratch, &opened, targets->set_of_call[i]);
            for (size_t member = 0; *seen == REA_NONE && member < set->count; member++) {
                rea_call call = {open->site,           open->height,      *f,
                                 set->members[member], REA_CALL_POSSIBLE, open->is_tail,
                                 open->is_dynamic};
                REA__PUSH(&job->scratch, question->first_steps, call);
            }
            *seen = true;
        }
    }
}

void rea__list_first_steps(rea__job *job, const rea_graph *graph, const rea__found *found,
                           rea__path_rules *rules, rea__path_question *question) {
    rea__need_code(job, graph, found->functions.items, found->functions.count);
    rea__list_calls_in(job, graph, found, !rules || !rules->only_proven, rules, question);
    for (const rea_id *f = found->functions.items; rules && f < REA__END(found->functions); f++) {
        REA__EACH (i, *rules->added, *f) {
            rea_call call = rules->added->items[i];
            call.kind = REA_CALL_INDIRECT;
            if (rea__found_code_at(found, graph->functions.items[*f].module, call.site))
                REA__PUSH(&job->scratch, question->first_steps, call);
        }
    }
}

/* The copies of a function in other code: inlined, or as clones. Only the files that the user
 * named, and the function's own, are searched. Returns false when no debug information describes
 * it. */
static bool rea__find_other_copies(rea__job *job, const rea_graph *graph, rea_id id,
                                   rea__source_ranges *code) {
    const rea_function *function = &graph->functions.items[id];
    rea_source_place own = rea__declaration_place(job, graph, id);
    bool *is_allowed = REA__NEW(&job->scratch, bool, graph->modules.count);
    for (rea_id m = 0; rea__image_of(graph, m); m++)
        is_allowed[m] = m == function->module || !rea__image_of(graph, m)->linkage.is_needed;
    rea__find_copies(job, graph, own.function ? own.function : function->name, is_allowed, code);
    size_t kept = 0;
    for (size_t i = 0; i < code->count; i++) {
        const rea__source_range *each = &code->items[i];
        /* Static functions of one name differ in their lines. */
        rea_source_place copy = each->inlined ? *each->inlined
                                              : rea__place_of_function(job, graph->program->debug,
                                                                       each->module, each->start);
        if (!own.function || copy.line == own.line) code->items[kept++] = *each;
    }
    code->count = kept;
    return own.function != NULL;
}

/* The first inlined call in `host` among some code, or NULL; also NULL if all of `host` is a copy.
 */
static const rea_source_place *rea__inlined_in(const rea_graph *graph,
                                               const rea__source_ranges *code, rea_id host) {
    const rea_source_place *first = NULL;
    for (const rea__source_range *each = code->items; each < REA__END(*code); each++) {
        if (rea__host_of(graph, each) != host) continue;
        if (!each->inlined) return NULL;
        if (!first) first = each->inlined;
    }
    return first;
}

/* A path of no steps, if some of the goal's code lies inside the code where the path starts. */
static rea_source_path *rea__find_nested_path(rea__job *job, const rea_graph *graph,
                                              const rea__found *from,
                                              const rea__source_ranges *goal) {
    for (const rea__source_range *inner = goal->items; inner < REA__END(*goal); inner++) {
        const rea__source_range *outer = rea__found_code_at(from, inner->module, inner->start);
        bool is_inside = outer && (!outer->inlined || outer->inlined == inner->inlined);
        for (const rea_source_place *call = outer && inner->inlined ? inner->inlined->inlined_at
                                                                    : NULL;
             call && !is_inside; call = call->inlined_at)
            is_inside = call == outer->inlined->inlined_at;
        rea_id host = is_inside ? rea__host_of(graph, inner) : REA_NONE;
        if (host == REA_NONE) continue;
        rea__path_question question = {host, {NULL, 0, 0}, {&host, 1, 1}};
        rea_source_path *path = rea__search_path(job, graph, &question, NULL);
        path->from_inlined = outer->inlined;
        path->to_inlined = inner->inlined;
        return path;
    }
    return NULL;
}

static rea__found rea__find_path_end(rea__job *job, const rea_graph *graph, rea_path_end end) {
    if (end.text) return rea__find_one_subject(job, graph, end.text);
    rea__found found;
    REA__ZERO(found);
    rea__check_id(job, graph, end.function);
    REA__PUSH(&job->scratch, found.functions, end.function);
    return found;
}

typedef struct rea__source_path_request {
    const rea_graph *graph;
    rea_path_end from, to;
    const rea_path_rules *rules;
    rea_source_path *path;
} rea__source_path_request;

static void rea__source_path_task(rea__job *job, void *context) {
    rea__source_path_request *request = (rea__source_path_request *)context;
    const rea_graph *graph = request->graph;
    rea__found from = rea__find_path_end(job, graph, request->from),
               to = rea__find_path_end(job, graph, request->to);
    rea_id goal = to.functions.items[0];
    rea__path_question question = {
        from.code.count ? REA_NONE : from.functions.items[0], {NULL, 0, 0}, to.functions};
    rea__hinted_rules hinted;
    rea__path_rules *rules = request->rules ? &hinted.base : NULL;
    if (rules) rea__read_rules(job, graph, request->rules, false, &hinted);
    if (from.code.count) rea__list_first_steps(job, graph, &from, rules, &question);
    rea_source_path *result = rea__search_path(job, graph, &question, rules);

    /* A proven path needs no look at the debug information. */
    bool is_whole = !to.code.count, is_described = true;
    if (is_whole && result->path.reach != REA_REACH_PROVEN && graph->program) {
        is_described = rea__find_other_copies(job, graph, goal, &to.code);
        if (to.code.count) rea__require(job, graph, REA__PART_PLACES);
        for (size_t i = 0; i < to.code.count; i++) {
            rea_id host = rea__host_of(graph, &to.code.items[i]);
            if (host != REA_NONE && host != goal) REA__PUSH(&job->scratch, question.goals, host);
        }
        rea_source_path *other =
            question.goals.count > 1 ? rea__search_path(job, graph, &question, rules) : result;
        if (other->path.reach > result->path.reach) result = other;
    }
    request->path = from.code.count ? rea__find_nested_path(job, graph, &from, &to.code) : NULL;
    if (request->path) return;

    request->path = result;
    if (!is_whole || result->path.to != goal)
        result->to_inlined = rea__inlined_in(graph, &to.code, result->path.to);
    if (result->path.from == REA_NONE) result->path.from = from.functions.items[0];
    const rea__source_range *start =
        result->path.step_count
            ? rea__found_code_at(&from, graph->functions.items[result->path.from].module,
                                 result->path.steps->site)
            : from.code.items;
    if (from.code.count && start) result->from_inlined = start->inlined;
    result->may_be_inlined = !result->path.reach && !is_described && goal < graph->summary_count;
}

rea_source_path *rea_graph_source_path(const rea_graph *graph, rea_path_end from, rea_path_end to,
                                       rea_error *error) {
    return rea_graph_path_under(graph, from, to, NULL, error);
}

rea_source_path *rea_graph_path_under(const rea_graph *graph, rea_path_end from, rea_path_end to,
                                      const rea_path_rules *rules, rea_error *error) {
    rea__source_path_request request = {graph, from, to, rules, NULL};
    return rea__run_path_task(graph, rea__source_path_task, &request, &request.path, error);
}

/* ---- A function that stands for the copies ---- */

typedef struct rea__inlined_addition {
    const rea_graph *graph;
    const char *text;
    rea_function function;
    const rea_call *calls;
    size_t call_count;
} rea__inlined_addition;

static void rea__plan_inlined_task(rea__job *job, void *context) {
    rea__inlined_addition *addition = (rea__inlined_addition *)context;
    const rea_graph *graph = addition->graph;
    rea__found found = rea__find_one_subject(job, graph, addition->text);
    const rea__source_range *first = found.code.items;
    while (first < REA__END(found.code) && !first->inlined) first++;
    if (first == REA__END(found.code)) {
        addition->function =
            graph->functions
                .items[rea__find_one_function(job, graph, addition->text).functions.items[0]];
        return;
    }
    rea_function *function = &addition->function;
    function->id = (rea_id)graph->functions.count;
    function->module = first->module;
    function->address = first->start;
    function->name = first->inlined->function;
    function->returns = function->is_inlined = true;
    rea__path_question calls;
    REA__ZERO(calls);
    rea__list_calls_in(job, graph, &found, false, NULL, &calls);
    for (size_t i = 0; i < calls.first_steps.count; i++)
        calls.first_steps.items[i].from = function->id;
    rea__map listed = {NULL, 0, 0};
    for (const rea__source_range *each = found.code.items; each < REA__END(found.code); each++) {
        rea_call call = {
            each->start, 0, rea__host_of(graph, each), function->id, REA_CALL_DIRECT, false, false};
        uint32_t *seen = rea__map_place(&job->scratch, &listed,
                                        each->inlined ? (uintptr_t)each->inlined : call.from);
        if (*seen == REA_NONE && call.from != REA_NONE)
            REA__PUSH(&job->scratch, calls.first_steps, call);
        *seen = true;
    }
    addition->call_count = calls.first_steps.count;
    addition->calls =
        REA__COPY(&job->keep, rea_call, calls.first_steps.items, addition->call_count);
}

rea_id rea_graph_add_inlined(rea_graph *graph, const char *text, rea_error *error) {
    rea__inlined_addition addition;
    rea__store store;
    REA__ZERO(addition);
    REA__ZERO(store);
    addition.graph = graph;
    addition.text = text;
    if (!rea__run(&graph->options, &store, rea__plan_inlined_task, &addition, error))
        return REA_NONE;
    size_t function_count = graph->functions.count, call_count = graph->added.count;
    bool succeeded = addition.function.id < function_count ||
                     rea_graph_add_function(graph, &addition.function, error) != REA_NONE;
    for (size_t i = 0; succeeded && i < addition.call_count; i++)
        succeeded = rea_graph_add_call(graph, &addition.calls[i], error);
    rea__store_free(&store);
    if (succeeded) return addition.function.id;
    graph->functions.count = function_count;
    graph->added.count = call_count;
    return REA_NONE;
}
