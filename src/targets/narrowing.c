/* Studies the candidates and the open calls that a question meets, and keeps what it finds. The
 * result for one never depends on which others are studied with it. */
#include "targets/study.h"

void rea__build_narrowing(rea__job *job, const rea_graph *graph) {
    const rea__parts *parts = graph->parts;
    size_t count = graph->functions.count;
    rea__narrowing *narrowing = REA__NEW(&job->keep, rea__narrowing, 1);
    uint32_t *place_of = REA__NEW_RAW(&job->keep, uint32_t, count);
    narrowing->place_of = place_of;
    narrowing->known = REA__NEW(&job->keep, uint8_t, count);
    if (graph->program)
        narrowing->tables = REA__NEW(&job->keep, rea__pointer_tables, graph->program->images.count);
    for (rea_id f = 0; f < count; f++) {
        bool is_taken =
            (parts->outside.roles[f] & ~(REA__IS_ENTRY | REA__IS_LOADABLE | REA__IS_ABSENT) ||
             parts->references.first[f] != parts->references.first[f + 1]) &&
            !rea__is_runtime_import(&graph->functions.items[f]);
        place_of[f] = is_taken ? (uint32_t)narrowing->taken.count : REA_NONE;
        if (is_taken) REA__PUSH(&job->keep, narrowing->taken, f);
        if (parts->open_calls.first[f] != parts->open_calls.first[f + 1])
            REA__PUSH(&job->keep, narrowing->callers, f);
        else
            narrowing->known[f] |= REA__HAS_SETUPS;
    }
    narrowing->candidates = REA__NEW_RAW(&job->keep, rea__callable, narrowing->taken.count);
    narrowing->setups = REA__NEW_RAW(&job->keep, rea__call_setup, parts->open_calls.first[count]);
    graph->parts->narrowing = narrowing;
}

typedef struct rea__lesson {
    rea__study study;
    rea__narrowing *narrowing;
    rea__ids callees, callers;   /* those that are new */
    rea__pointer_tables *tables; /* a copy, which replaces the narrowing's on success */
    rea__callable *candidates;   /* by place in `callees` */
} rea__lesson;

static const rea__pointer_tables *rea__tables_of(rea__lesson *lesson, rea_id module) {
    rea__pointer_tables *tables = &lesson->tables[module];
    if (!tables->image)
        *tables = rea__find_vtables(lesson->study.job, rea__image_of(lesson->study.graph, module));
    return tables;
}

static void rea__study_candidates(rea__lesson *lesson) {
    const rea_graph *graph = lesson->study.graph;
    const rea__references *references = &graph->parts->references;
    const rea__ids *callees = &lesson->callees;
    for (size_t i = 0; i < callees->count; i++)
        REA__EACH (r, *references, callees->items[i])
            if (references->items[r].from == REA_NONE)
                rea__tables_of(lesson, references->items[r].module);
    rea__find_homes(&lesson->study, lesson->tables, callees, lesson->candidates);
    const rea__function_arguments *arguments = rea__find_arguments(&lesson->study, callees);
    for (size_t i = 0; i < callees->count; i++) {
        unsigned roles = graph->parts->outside.roles[callees->items[i]];
        lesson->candidates[i].arguments = arguments[callees->items[i]];
        /* Other code takes the address of a virtual function only to put it in the same slot. */
        if (lesson->candidates[i].slots || lesson->candidates[i].far_home != REA__NO_SLOT)
            roles = 0;
        if (roles & (REA__IS_EXPORT | REA__IS_PERSONALITY | REA__IS_ALLOCATOR))
            lesson->candidates[i].ways |= REA__TO_MEMORY;
        if (roles & (REA__RUNS_FIRST | REA__RUNS_LATER))
            lesson->candidates[i].ways |= REA__TO_VTABLE;
    }
}

static void rea__study_calls(rea__job *job, void *context, size_t index) {
    rea__lesson *lesson = (rea__lesson *)context;
    rea_id f = lesson->callers.items[index];
    if (lesson->study.lacks_setups[f]) rea__study_function(&lesson->study, job, f);
}

/* Starts each setup from what the flow layer knows. Nothing reads one until its function is marked
 * as known. */
static void rea__start_setups(rea__lesson *lesson) {
    const rea_graph *graph = lesson->study.graph;
    bool *lacks_setups = REA__NEW(&lesson->study.job->scratch, bool, graph->functions.count);
    lesson->study.lacks_setups = lacks_setups;
    for (size_t i = 0; i < lesson->callers.count; i++) {
        rea_id f = lesson->callers.items[i];
        lacks_setups[f] = !rea__image_of(graph, graph->functions.items[f].module)->is_go;
        REA__EACH (c, graph->parts->open_calls, f) {
            rea__call_setup *setup = &lesson->narrowing->setups[c];
            REA__ZERO(*setup);
            setup->prepared = REA__ALL_ARGUMENTS;
            setup->slot = graph->parts->open_calls.items[c].slot;
            setup->source = setup->slot == REA__NO_SLOT ? REA__FROM_ANYWHERE : REA__FROM_TABLE;
        }
    }
}

static void rea__finish_setup(rea__lesson *lesson, rea_id module, rea__call_setup *setup) {
    /* In C, a call that looks virtual is one through a table of methods. */
    if (setup->source == REA__FROM_VTABLE && !rea__tables_of(lesson, module)->has_vtables)
        setup->source = REA__FROM_TABLE;
}

typedef struct rea__narrow_request {
    const rea_graph *graph;
    const rea__ids *callees, *callers;
} rea__narrow_request;

/* Those of some functions that lack a mark. */
static rea__ids rea__list_unknown(rea__job *job, const rea_graph *graph, const rea__ids *functions,
                                  unsigned mark) {
    rea__ids unknown;
    REA__ZERO(unknown);
    for (size_t i = 0; i < functions->count; i++)
        if (!(graph->parts->narrowing->known[functions->items[i]] & mark))
            REA__PUSH(&job->scratch, unknown, functions->items[i]);
    return unknown;
}

static void rea__narrow_task(rea__job *job, void *context) {
    enum { MOST_LESSONS = 32 };
    const rea__narrow_request *request = (const rea__narrow_request *)context;
    const rea_graph *graph = request->graph;
    rea__narrowing *narrowing = graph->parts->narrowing;
    rea__ids callees = rea__list_unknown(job, graph, request->callees, REA__HAS_CANDIDATE);
    rea__ids callers = rea__list_unknown(job, graph, request->callers, REA__HAS_SETUPS);
    if (!callees.count && !callers.count) return;
    /* Each lesson has a cost in step with the program, so the last takes all that is left. */
    if (++narrowing->lesson_count >= MOST_LESSONS) {
        callees = rea__list_unknown(job, graph, &narrowing->taken, REA__HAS_CANDIDATE);
        callers = rea__list_unknown(job, graph, &narrowing->callers, REA__HAS_SETUPS);
    }
    rea__lesson *lesson = REA__NEW(&job->scratch, rea__lesson, 1);
    lesson->callees = callees;
    lesson->callers = callers;
    size_t module_count = graph->program->images.count;
    lesson->study.job = job;
    lesson->study.graph = graph;
    lesson->narrowing = narrowing;
    lesson->tables = REA__COPY(&job->scratch, rea__pointer_tables, narrowing->tables, module_count);
    lesson->candidates = REA__NEW(&job->scratch, rea__callable, lesson->callees.count);
    rea__start_setups(lesson);
    if (lesson->callees.count) rea__study_candidates(lesson);
    rea__parallel(job, "narrowing targets", lesson->callers.count, 64, rea__study_calls, lesson);
    for (size_t i = 0; i < lesson->callers.count; i++) {
        rea_id f = lesson->callers.items[i];
        REA__EACH (c, graph->parts->open_calls, f)
            rea__finish_setup(lesson, graph->functions.items[f].module, &narrowing->setups[c]);
    }

    for (size_t m = 0; m < module_count; m++)
        if (!narrowing->tables[m].image) narrowing->tables[m] = lesson->tables[m];
    for (size_t i = 0; i < lesson->callers.count; i++)
        narrowing->known[lesson->callers.items[i]] |= REA__HAS_SETUPS;
    for (size_t i = 0; i < lesson->callees.count; i++) {
        narrowing->known[lesson->callees.items[i]] |= REA__HAS_CANDIDATE;
        narrowing->candidates[narrowing->place_of[lesson->callees.items[i]]] =
            lesson->candidates[i];
    }
}

/* What the task keeps belongs to the graph's parts. */
void rea__narrow(rea__job *job, const rea_graph *graph, const rea__ids *callees,
                 const rea__ids *callers, bool has_lock) {
    rea__narrow_request request = {graph, callees, callers};
    void *lock = has_lock ? NULL : rea__graph_lock(graph);
    rea__lock(lock);
    bool succeeded =
        rea__run(&graph->options, &graph->parts->store, rea__narrow_task, &request, &job->error);
    rea__unlock(lock);
    if (!succeeded) rea__rethrow(job);
}
