/* Studies the candidates and the open calls that a question meets, and keeps what it finds. The
 * result for one never depends on which others are studied with it. */
#include "targets/study.h"

static void rea__mark_resolvers(const rea_program *program, uint8_t *known) {
    for (rea_id m = 0; m < program->images.count; m++) {
        const rea__image *image = program->images.items[m];
        for (size_t i = 0; image->is_executable && !image->interpreter && i < image->imports.count;
             i++) {
            if (!image->imports.items[i].is_ifunc) continue;
            rea_id f = rea__function_entered_at(program, m, image->imports.items[i].address);
            if (f != REA_NONE) known[f] |= REA__RUNS_AT_START;
        }
    }
}

void rea__build_narrowing(rea__job *job, const rea_graph *graph) {
    const rea__parts *parts = graph->parts;
    size_t count = graph->functions.count;
    rea__narrowing *narrowing = REA__NEW(&job->keep, rea__narrowing, 1);
    uint32_t *place_of = REA__NEW_RAW(&job->keep, uint32_t, count);
    narrowing->place_of = place_of;
    narrowing->known = REA__NEW(&job->keep, uint8_t, count);
    if (graph->program) {
        rea__ids found = rea__find_looked_up(job, graph);
        for (size_t i = 0; i < found.count; i++) {
            narrowing->known[found.items[i]] = REA__IS_LOOKED_UP;
            REA__PUSH(&job->keep, narrowing->looked_up, found.items[i]);
        }
        rea__mark_resolvers(graph->program, narrowing->known);
        narrowing->tables = REA__NEW(&job->keep, rea__pointer_tables, graph->program->images.count);
    }
    for (rea_id f = 0; f < count; f++) {
        bool is_taken =
            (narrowing->known[f] || parts->references.first[f] != parts->references.first[f + 1]) &&
            !rea__is_runtime_import(&graph->functions.items[f]);
        place_of[f] = is_taken ? (uint32_t)narrowing->taken.count : REA_NONE;
        if (is_taken) REA__PUSH(&job->keep, narrowing->taken, f);
        if (parts->open_calls.first[f] != parts->open_calls.first[f + 1])
            REA__PUSH(&job->keep, narrowing->callers, f);
        else
            narrowing->known[f] |= REA__HAS_SETUPS;
    }
    for (size_t i = 0; graph->program && i < narrowing->callers.count; i++)
        REA__EACH_CALL (each, graph, narrowing->callers.items[i])
            narrowing->known[each.call.to] |= REA__SERVES_CALLER;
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
    rea__ids columns;            /* their functions, with REA_NONE after each */
} rea__lesson;

static const rea__pointer_tables *rea__tables_of(rea__lesson *lesson, rea_id module) {
    rea__pointer_tables *tables = &lesson->tables[module];
    if (!tables->image)
        *tables = rea__find_vtables(lesson->study.job, rea__image_of(lesson->study.graph, module));
    return tables;
}

/* ---- Columns ---- */

#define REA__LEAST_WITNESSES 6

/* A function that hands its registers on to unknown code may have any number of parameters. */
static void rea__limit_column(const rea__function_arguments *arguments, const rea_id *column,
                              size_t length, uint8_t *most_passed) {
    unsigned used = 1, witnesses = 0;
    for (size_t i = 0; i < length; i++) used |= arguments[column[i]].used;
    uint8_t count = rea__argument_count(used);
    for (size_t i = 0; i < length; i++)
        witnesses +=
            !(arguments[column[i]].handed_on >> count & 1) && (!i || column[i] != column[i - 1]);
    for (size_t i = 0; i < length; i++) {
        uint8_t *most = &most_passed[column[i]];
        bool hands_on = arguments[column[i]].handed_on >> count & 1;
        if (witnesses >= REA__LEAST_WITNESSES && !hands_on)
            *most = REA__MAX(*most, (uint8_t)(count + 1));
    }
}

/* The function whose main part holds an address, or REA_NONE. */
static rea_id rea__function_over(const rea_graph *graph, rea_id module, uint64_t address) {
    const rea__routine *routines = graph->program->flow->functions;
    size_t low = 0, high = graph->routine_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (routines[middle].module < module ||
            (routines[middle].module == module && routines[middle].address <= address))
            low = middle + 1;
        else
            high = middle;
    }
    if (!low || routines[low - 1].module != module) return REA_NONE;
    const rea__routine *routine = &routines[low - 1];
    return rea__range_at(routine->ranges, routine->range_count, sizeof(rea__range), address)
               ? (rea_id)low - 1
               : REA_NONE;
}

static bool rea__is_near_open_call(const rea_graph *graph, rea_id f) {
    const uint32_t *first = graph->parts->open_calls.first;
    if (first[f] != first[f + 1] || graph->parts->narrowing->known[f] & REA__SERVES_CALLER)
        return true;
    REA__EACH_CALL (each, graph, f)
        if (first[each.call.to] != first[each.call.to + 1]) return true;
    return false;
}

/* Whether code only registers the table whose start lies from `low` to `high`. One that is used
 * near an open call is dispatched there, with whatever arguments its functions choose to ignore. */
static bool rea__is_only_registered(const rea__lesson *lesson, rea_id module, uint64_t low,
                                    uint64_t high) {
    enum { MOST_MENTIONS = 8 };
    const rea__pointer_tables *tables = &lesson->tables[module];
    const rea__mention *mentions = tables->mentions.items;
    size_t count = 0;
    for (size_t i = rea__rank(mentions, tables->mentions.count, sizeof *mentions, high);
         i-- && mentions[i].target >= low;) {
        rea_id f = rea__function_over(lesson->study.graph, module, mentions[i].place);
        if (++count > MOST_MENTIONS || f == REA_NONE ||
            rea__is_near_open_call(lesson->study.graph, f))
            return false;
    }
    return count != 0;
}

/* Adjacent pointers may be the fields of one record, so a column needs something between them. It
 * lists the columns that hold a wanted function. */
static void rea__find_columns(rea__lesson *lesson, rea_id module, const bool *is_wanted) {
    rea__arena *arena = &lesson->study.job->scratch;
    const rea_program *program = lesson->study.graph->program;
    const rea__addresses *pointers = &program->images.items[module]->pointers;
    const uint64_t *places = pointers->items;
    rea__ids *columns = &lesson->columns;
    for (size_t first = 0, end; first + 1 < pointers->count; first = end - 1) {
        uint64_t stride = places[first + 1] - places[first];
        for (end = first + 2; end < pointers->count && places[end] - places[end - 1] == stride;)
            end++;
        if (stride <= 8 || end - first < REA__LEAST_WITNESSES) continue;
        size_t start = columns->count;
        bool matters = false;
        for (size_t i = first; i < end; i++) {
            rea_id f = rea__function_of(program, rea__pointed_at(program, module, places[i]));
            if (f == REA_NONE) continue;
            REA__PUSH(arena, *columns, f);
            matters |= is_wanted[f];
        }
        if (!matters ||
            !rea__is_only_registered(lesson, module, places[first] - stride + 8, places[end - 1]))
            columns->count = start;
        REA__PUSH(arena, *columns, REA_NONE);
    }
}

/* ---- Candidates and calls ---- */

static void rea__study_candidates(rea__lesson *lesson) {
    rea__arena *arena = &lesson->study.job->scratch;
    const rea_graph *graph = lesson->study.graph;
    const rea__references *references = &graph->parts->references;
    const rea__ids *callees = &lesson->callees;
    bool *is_wanted = REA__NEW(arena, bool, graph->functions.count);
    bool *holds_one = REA__NEW(arena, bool, graph->program->images.count);
    rea__ids walked;
    REA__ZERO(walked);
    for (size_t i = 0; i < callees->count; i++) {
        is_wanted[callees->items[i]] = true;
        REA__PUSH(arena, walked, callees->items[i]);
        REA__EACH (r, *references, callees->items[i])
            holds_one[references->items[r].module] |= references->items[r].from == REA_NONE;
    }
    for (rea_id m = 0; m < graph->program->images.count; m++)
        if (holds_one[m] && rea__tables_of(lesson, m)->word == 8)
            rea__find_columns(lesson, m, is_wanted);

    const rea__ids *columns = &lesson->columns;
    for (size_t i = 0; i < columns->count; i++)
        if (columns->items[i] != REA_NONE) REA__PUSH(arena, walked, columns->items[i]);
    rea__find_homes(&lesson->study, lesson->tables, callees, lesson->candidates);
    const rea__function_arguments *arguments = rea__find_arguments(&lesson->study, &walked);
    uint8_t *most_passed = REA__NEW(arena, uint8_t, graph->functions.count);
    for (size_t i = 0, start = 0; i < columns->count; i++) {
        if (columns->items[i] != REA_NONE) continue;
        rea__limit_column(arguments, columns->items + start, i - start, most_passed);
        start = i + 1;
    }
    for (size_t i = 0; i < callees->count; i++) {
        rea_id f = callees->items[i];
        lesson->candidates[i].arguments = arguments[f];
        lesson->candidates[i].most_passed = most_passed[f];
        if (lesson->narrowing->known[f] & REA__IS_LOOKED_UP)
            lesson->candidates[i].ways |= REA__TO_MEMORY;
        if (lesson->narrowing->known[f] & REA__RUNS_AT_START)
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
