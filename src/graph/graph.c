/* Making, filling and freeing a graph, building its parts on demand, and the plain questions. */
#include "graph/graph.h"

#include "base/parallel.h"
#include "graph/names.h"

/* Ids and indices are 32 bits wide, and REA_NONE is not one. */
#define REA__MOST_GRAPH_ITEMS ((size_t)1 << 30)

void *rea__graph_lock(const rea_graph *graph) {
#ifdef REA_NO_THREADS
    (void)graph;
    return NULL;
#else
    return &graph->parts->lock;
#endif
}

rea_graph *rea__graph_make(rea__job *job) {
    rea_graph *graph = REA__NEW(&job->keep, rea_graph, 1);
    graph->parts = REA__NEW(&job->keep, rea__parts, 1);
    graph->options = job->options;
    graph->is_complete = true;
    return graph;
}

void rea__graph_start(rea_graph *graph) {
#ifdef REA_NO_THREADS
    (void)graph;
#else
    pthread_mutex_init(&graph->parts->lock, NULL);
#endif
}

static void rea__drop_parts(rea_graph *graph) {
    rea__store_free(&graph->parts->store);
    rea__store_free(&graph->parts->names_store);
    graph->parts->ready = 0;
    graph->parts->searched_for_uses = 0;
}

void rea__graph_end(rea_graph *graph) {
#ifndef REA_NO_THREADS
    pthread_mutex_destroy(&graph->parts->lock);
#endif
    rea__drop_parts(graph);
    rea__store_free(&graph->store);
}

static void rea__graph_new_task(rea__job *job, void *context) {
    *(rea_graph **)context = rea__graph_make(job);
}

rea_graph *rea_graph_new(const rea_options *options, rea_error *error) {
    rea__store store;
    REA__ZERO(store);
    rea_graph *graph = NULL;
    if (!rea__run(options, &store, rea__graph_new_task, &graph, error)) return NULL;
    graph->store = store;
    rea__graph_start(graph);
    return graph;
}

void rea_graph_free(rea_graph *graph) {
    if (graph && !graph->program) rea__graph_end(graph);
}

/* ---- Adding ---- */

/* An array outlives the job that made it, so it grows by copying and leaves the old one behind. */
#define REA__MAKE_ROOM(job, type, array)                                                           \
    if ((array).count >= (array).capacity)                                                         \
    (array).items =                                                                                \
        (type *)rea__doubled(job, (array).items, (array).count, sizeof(type), &(array).capacity)

static void *rea__doubled(rea__job *job, const void *items, size_t count, size_t size,
                          size_t *capacity) {
    if (count >= REA__MOST_GRAPH_ITEMS)
        rea__fail(job, REA_ERROR_LIMIT, "the graph is past the limit of 2^30 functions or calls");
    size_t wanted = REA__MAX(count * 2, (size_t)512);
    void *grown = rea__alloc_raw(&job->keep, wanted, size);
    if (count) memcpy(grown, items, count * size);
    *capacity = wanted;
    return grown;
}

const char *rea__graph_text(rea__job *job, rea_graph *graph, const char *text) {
    size_t size = strlen(text) + 1;
    if (size > graph->text.capacity - graph->text.count) {
        graph->text.capacity = REA__MAX(size, (size_t)16384);
        graph->text.items = REA__NEW_RAW(&job->keep, char, graph->text.capacity);
        graph->text.count = 0;
    }
    char *copy = graph->text.items + graph->text.count;
    graph->text.count += size;
    return (const char *)memcpy(copy, text, size);
}

/* A task changes a copy of the graph, which replaces it on success. */
typedef struct rea__addition {
    rea_graph graph;
    const void *item;
} rea__addition;

static bool rea__change_graph(rea_graph *graph, rea__task *task, const void *item,
                              rea_error *error) {
    rea__addition addition = {*graph, item};
    if (!rea__run(&graph->options, &addition.graph.store, task, &addition, error)) return false;
    *graph = addition.graph;
    rea__drop_parts(graph);
    return true;
}

static void rea__add_module_task(rea__job *job, void *context) {
    rea__addition *addition = (rea__addition *)context;
    rea_graph *graph = &addition->graph;
    if (!addition->item) rea__fail(job, REA_ERROR_ARGUMENT, "a module needs a name");
    const char *name = rea__graph_text(job, graph, (const char *)addition->item);
    REA__MAKE_ROOM(job, const char *, graph->modules);
    graph->modules.items[graph->modules.count++] = name;
}

rea_id rea_graph_add_module(rea_graph *graph, const char *name, rea_error *error) {
    rea_id id = (rea_id)graph->modules.count;
    return rea__change_graph(graph, rea__add_module_task, name, error) ? id : REA_NONE;
}

static void rea__add_function_task(rea__job *job, void *context) {
    rea__addition *addition = (rea__addition *)context;
    rea_graph *graph = &addition->graph;
    rea_function function = *(const rea_function *)addition->item;
    if (function.module != REA_NONE && function.module >= graph->modules.count)
        rea__fail(job, REA_ERROR_ARGUMENT, "the graph has no module %u", function.module);
    if ((unsigned)function.frame.kind > REA_FRAME_UNKNOWN)
        rea__fail(job, REA_ERROR_ARGUMENT, "that is no kind of frame");
    char made_up[REA__MADE_UP_NAME_SIZE];
    rea__make_up_name(made_up, function.address);
    function.id = (rea_id)graph->functions.count;
    function.name = rea__graph_text(job, graph, function.name ? function.name : made_up);
    if (function.frame.reason)
        function.frame.reason = rea__graph_text(job, graph, function.frame.reason);
    REA__MAKE_ROOM(job, rea_function, graph->functions);
    graph->functions.items[graph->functions.count++] = function;
}

rea_id rea_graph_add_function(rea_graph *graph, const rea_function *function, rea_error *error) {
    rea_id id = (rea_id)graph->functions.count;
    return rea__change_graph(graph, rea__add_function_task, function, error) ? id : REA_NONE;
}

void rea__check_id(rea__job *job, const rea_graph *graph, rea_id function) {
    if (function >= graph->functions.count)
        rea__fail(job, REA_ERROR_ARGUMENT, "the graph has no function %u", function);
}

void rea__check_analysed(rea__job *job, const rea_program *program) {
    if (!program->graph) rea__fail(job, REA_ERROR_ARGUMENT, "the program has not been analysed");
}

void rea__check_has_code(rea__job *job, const rea_program *program, const rea_function *function) {
    if (!program->graph || !function || function->id >= program->graph->summary_count)
        rea__fail(job, REA_ERROR_ARGUMENT, "%s has no code in this program",
                  function ? function->name : "NULL");
}

static void rea__add_call_task(rea__job *job, void *context) {
    rea__addition *addition = (rea__addition *)context;
    rea_graph *graph = &addition->graph;
    rea_call call = *(const rea_call *)addition->item;
    rea__check_id(job, graph, call.from);
    rea__check_id(job, graph, call.to);
    if ((unsigned)call.kind > REA_CALL_OBSERVED)
        rea__fail(job, REA_ERROR_ARGUMENT, "only a proven or observed call can be added");
    call.is_tail |= call.kind == REA_CALL_TAIL;
    REA__MAKE_ROOM(job, rea_call, graph->added);
    graph->added.items[graph->added.count++] = call;
}

bool rea_graph_add_call(rea_graph *graph, const rea_call *call, rea_error *error) {
    return rea__change_graph(graph, rea__add_call_task, call, error);
}

/* ---- Parts ---- */

typedef struct rea__part_request {
    const rea_graph *graph;
    rea__part_builder *build;
} rea__part_request;

static void rea__build_part_task(rea__job *job, void *context) {
    const rea__part_request *request = (const rea__part_request *)context;
    request->build(job, request->graph);
}

const rea__parts *rea__require_built_by(rea__job *job, const rea_graph *graph, unsigned part,
                                        rea__part_builder *build) {
    rea__parts *parts = graph->parts;
    rea__part_request request = {graph, build};
    rea__store *store = part == REA__PART_NAMES ? &parts->names_store : &parts->store;
    rea__lock(rea__graph_lock(graph));
    bool is_ready = parts->ready & part ||
                    rea__run(&graph->options, store, rea__build_part_task, &request, &job->error);
    if (is_ready) parts->ready |= part;
    rea__unlock(rea__graph_lock(graph));
    if (!is_ready) rea__rethrow(job);
    return parts;
}

const rea__parts *rea__require(rea__job *job, const rea_graph *graph, unsigned wanted) {
    static const struct {
        rea__part_builder *build;
        unsigned needs;
    } recipes[] = {
        {rea__build_sites, 0},
        {rea__build_caller_ids, REA__PART_SITES},
        {rea__build_calls, REA__PART_SITES},
        {rea__build_callers, REA__PART_SITES},
        {rea__build_cycles, REA__PART_SITES},
        {rea__build_places, 0},
        {rea__build_names, 0},
        {rea__build_references, REA__PART_PLACES},
        {rea__build_callbacks, 0},
        {rea__build_outside, 0},
        {rea__build_uses, 0},
    };
    for (size_t i = REA__COUNT(recipes); i--;)
        if (wanted >> i & 1) wanted |= recipes[i].needs;
    for (; wanted; wanted &= wanted - 1)
        rea__require_built_by(job, graph, wanted & (0 - wanted),
                              recipes[rea__lowest_bit(wanted)].build);
    return graph->parts;
}

bool rea__has_parts(const rea_graph *graph, unsigned parts) {
    rea__lock(rea__graph_lock(graph));
    bool is_ready = !(parts & ~graph->parts->ready);
    rea__unlock(rea__graph_lock(graph));
    return is_ready;
}

/* ---- Questions ---- */

const rea_function *rea_graph_functions(const rea_graph *graph, size_t *count) {
    *count = graph->functions.count;
    return graph->functions.items;
}

const char *rea_graph_module_name(const rea_graph *graph, rea_id module) {
    return module < graph->modules.count ? graph->modules.items[module] : NULL;
}

bool rea_graph_is_complete(const rea_graph *graph) { return graph->is_complete; }

typedef struct rea__question {
    const rea_graph *graph;
    unsigned parts;
    rea_id function; /* or REA_NONE */
} rea__question;

static void rea__question_task(rea__job *job, void *context) {
    const rea__question *question = (const rea__question *)context;
    if (question->function != REA_NONE) rea__check_id(job, question->graph, question->function);
    rea__require(job, question->graph, question->parts);
}

static bool rea__ask(const rea_graph *graph, unsigned parts, rea_id function, size_t *count,
                     rea_error *error) {
    rea__question question = {graph, parts, function};
    *count = 0;
    /* A job costs more than most answers do. */
    if (rea__has_parts(graph, parts) &&
        (function == REA_NONE || function < graph->functions.count)) {
        if (error) error->status = REA_OK;
        if (error) error->message[0] = '\0';
        return true;
    }
    return rea__run(&graph->options, NULL, rea__question_task, &question, error);
}

/* Where the group of a function, or of all, starts. */
static size_t rea__group_of(const rea_graph *graph, const uint32_t *first, rea_id function,
                            size_t *count) {
    size_t start = function == REA_NONE ? 0 : first[function];
    *count = first[function == REA_NONE ? graph->functions.count : function + 1] - start;
    return start;
}

#define REA__ANSWER(part, group)                                                                   \
    (rea__ask(graph, part, function, count, error)                                                 \
         ? graph->parts->group.items +                                                             \
               rea__group_of(graph, graph->parts->group.first, function, count)                    \
         : NULL)

const rea_call *rea_graph_callees(const rea_graph *graph, rea_id function, size_t *count,
                                  rea_error *error) {
    return REA__ANSWER(REA__PART_CALLS, calls);
}

bool rea_graph_copy_callees(const rea_graph *graph, rea_id function, rea_call *calls,
                            size_t capacity, size_t *count, rea_error *error) {
    if (!rea__ask(graph, REA__PART_SITES, function, count, error)) return false;
    rea__group_of(graph, graph->parts->first_call, function, count);
    size_t stored = 0, wanted = REA__MIN(capacity, *count);
    for (rea_id f = function == REA_NONE ? 0 : function; stored < wanted; f++)
        REA__EACH_CALL (each, graph, f)
            if (stored < wanted) calls[stored++] = each.call;
    return true;
}

const rea_call *rea_graph_callers(const rea_graph *graph, rea_id function, size_t *count,
                                  rea_error *error) {
    return REA__ANSWER(REA__PART_CALLERS, callers);
}

const rea_open_call *rea_graph_open_calls(const rea_graph *graph, rea_id function, size_t *count,
                                          rea_error *error) {
    return REA__ANSWER(REA__PART_SITES, open_calls);
}

const rea_reference *rea_graph_references(const rea_graph *graph, rea_id function, size_t *count,
                                          rea_error *error) {
    return REA__ANSWER(REA__PART_REFERENCES, references);
}

const rea_cycle *rea_graph_cycles(const rea_graph *graph, size_t *count, rea_error *error) {
    if (!rea__ask(graph, REA__PART_CYCLES, REA_NONE, count, error)) return NULL;
    *count = graph->parts->cycles.count;
    return graph->parts->cycles.items;
}
