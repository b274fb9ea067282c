/* The places of a graph's code. */
#include "source/source.h"

static rea__debug *rea__debug_of(const rea_graph *graph) {
    return graph->program ? graph->program->debug : NULL;
}

rea_source_place rea__place_in(rea__job *job, const rea_graph *graph, rea_id function,
                               uint64_t address) {
    return rea__place_of_code(job, rea__debug_of(graph), graph->functions.items[function].module,
                              address);
}

rea_source_place rea__declaration_place(rea__job *job, const rea_graph *graph, rea_id id) {
    const rea_function *function = &graph->functions.items[id];
    return rea__place_of_function(job, function->is_inlined ? NULL : rea__debug_of(graph),
                                  function->module, function->address);
}

typedef struct rea__declaration_loop {
    const rea_function *functions;
    rea__source_batches batches;
    rea_source_place *places;
} rea__declaration_loop;

static void rea__read_declarations(rea__job *worker, void *context, rea__debug *debug,
                                   size_t batch) {
    const rea__declaration_loop *loop = (const rea__declaration_loop *)context;
    rea__names files = {{NULL, 0, 0}, NULL, 0, 0};
    REA__EACH (i, loop->batches, batch) {
        const rea_function *function = &loop->functions[loop->batches.items[i]];
        rea_source_place place =
            rea__place_of_function(worker, debug, function->module, function->address);
        if (!place.file) continue;
        place.function = NULL;
        uint32_t file =
            rea__intern_copy(&worker->scratch, &files, place.file, strlen(place.file) + 1);
        place.file = files.items[file].bytes;
        loop->places[function->id] = place;
    }
}

const rea_source_place *rea__declaration_places(rea__job *job, const rea_graph *graph) {
    const rea_function *functions = graph->functions.items;
    rea_source_place *places = REA__NEW(&job->scratch, rea_source_place, graph->functions.count);
    rea__debug *debug = rea__debug_of(graph);
    if (!debug) return places;
    rea__declaration_loop loop = {
        functions, rea__plan_batches(job, debug, functions, graph->summary_count), places};
    rea__read_batches(job, debug, loop.batches.count, rea__read_declarations, &loop);
    for (rea_id f = 0; f < graph->summary_count; f++)
        if (places[f].file && rea__is_debug_damaged(debug, functions[f].module))
            REA__ZERO(places[f]);
    return places;
}

typedef struct rea__place_request {
    const rea_graph *graph;
    rea_id id; /* of a module or a function */
    uint64_t address;
    rea_source_place *place;
} rea__place_request;

static void rea__code_place_task(rea__job *job, void *context) {
    const rea__place_request *request = (const rea__place_request *)context;
    *request->place =
        rea__place_of_code(job, rea__debug_of(request->graph), request->id, request->address);
}

bool rea_code_place(const rea_graph *graph, rea_id module, uint64_t address,
                    rea_source_place *place, rea_error *error) {
    rea__place_request request = {graph, module, address, place};
    return rea__run(&graph->options, NULL, rea__code_place_task, &request, error);
}

static void rea__function_place_task(rea__job *job, void *context) {
    const rea__place_request *request = (const rea__place_request *)context;
    rea__check_id(job, request->graph, request->id);
    *request->place = rea__declaration_place(job, request->graph, request->id);
}

bool rea_function_place(const rea_graph *graph, rea_id function, rea_source_place *place,
                        rea_error *error) {
    rea__place_request request = {graph, function, 0, place};
    return rea__run(&graph->options, NULL, rea__function_place_task, &request, error);
}

const char *rea_debug_warning(const rea_program *program, size_t index) {
    return rea__debug_warning(program->debug, index);
}
