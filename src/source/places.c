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

const rea_source_place *rea__declaration_places(rea__job *job, const rea_graph *graph) {
    const rea_function *functions = graph->functions.items;
    rea_source_place *places = REA__NEW(&job->scratch, rea_source_place, graph->functions.count);
    for (size_t first = 0, end = 0; first < graph->summary_count; first = end) {
        while (end < graph->summary_count && functions[end].module == functions[first].module)
            end++;
        rea__places_of_functions(job, graph->program->debug, functions[first].module,
                                 functions + first, end - first, places + first);
    }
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
