/* A whole file, through linking, target sets, paths, depths and their writers. */
#include "support/graphs.h"

static void ask(const rea_graph *graph, const rea_function *first, const rea_function *last) {
    size_t written = 0;
    rea_output output = {count_bytes, &written};
    rea_view around = {.focus = first, .max_nodes = 6, .possible = true}, part = {.focus = last};
    rea_write_graph(graph, &around, REA_FORMAT_DOT, &output, NULL);
    rea_write_graph(graph, &part, REA_FORMAT_JSON, &output, NULL);
    rea_graph_find(graph, "main", NULL);
    rea_graph_find(graph, "0x10", NULL);
    rea_path *path = rea_graph_path(graph, first->id, last->id, NULL);
    if (path) rea_write_path(graph, path, REA_FORMAT_TABLE, &output, NULL);
    rea_path_free(path);
    rea_stack *stack = rea_graph_stack(graph, NULL, NULL);
    if (stack) rea_write_stack(stack, REA_FORMAT_JSON, &output, NULL);
    if (stack) rea_write_explorer_data(stack, &output, NULL);
    rea_stack_free(stack);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    rea_options options = {.threads = 1, .no_side_files = true};
    rea_program *program = rea_open_memory(bytes, size, "input", &options, NULL);
    const rea_graph *graph = program ? rea_program_graph(program, NULL) : NULL;
    size_t count = 0;
    const rea_function *functions = graph ? rea_graph_functions(graph, &count) : NULL;
    if (count) ask(graph, &functions[0], &functions[count - 1]);
    rea_close(program);
    return 0;
}
