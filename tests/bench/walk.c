/* `walk THREADS FILE [copy]` analyses a file and visits every function and call, as walk.lua does.
 * With `copy` it does without the graph's list of all calls. */
#include "rea.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
    if (argc < 3) return 2;
    rea_options options = {.threads = (unsigned)atoi(argv[1])};
    rea_program *program = rea_open(argv[2], &options, NULL);
    const rea_graph *graph = program ? rea_program_graph(program, NULL) : NULL;
    if (!graph) return 2;
    size_t function_count, call_count;
    const rea_function *functions = rea_graph_functions(graph, &function_count);
    uint64_t sum = 0;
    static rea_call room[1 << 16];
    for (rea_id id = 0; id < function_count; id++) {
        size_t capacity = sizeof room / sizeof *room;
        bool is_copied = argc > 3 &&
                         rea_graph_copy_callees(graph, id, room, capacity, &call_count, NULL) &&
                         call_count <= capacity;
        const rea_call *calls = is_copied ? room : rea_graph_callees(graph, id, &call_count, NULL);
        sum += functions[id].frame.size;
        for (size_t i = 0; i < call_count; i++) sum += functions[calls[i].to].frame.size;
    }
    printf("%" PRIu64 "\n", sum);
    rea_close(program);
    return 0;
}
