/* `walk THREADS FILE` analyses a file and visits every function and call, as walk.lua does. */
#include "rea.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
    if (argc != 3) return 2;
    rea_options options = {.threads = (unsigned)atoi(argv[1])};
    rea_program *program = rea_open(argv[2], &options, NULL);
    const rea_graph *graph = program ? rea_program_graph(program, NULL) : NULL;
    if (!graph) return 2;
    size_t function_count, call_count;
    const rea_function *functions = rea_graph_functions(graph, &function_count);
    uint64_t sum = 0;
    for (rea_id id = 0; id < function_count; id++) {
        const rea_call *calls = rea_graph_callees(graph, id, &call_count, NULL);
        sum += functions[id].frame.size;
        for (size_t i = 0; i < call_count; i++) sum += functions[calls[i].to].frame.size;
    }
    printf("%" PRIu64 "\n", sum);
    rea_close(program);
    return 0;
}
