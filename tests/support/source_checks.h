/* Asks a file every kind of question that reads debug information, and checks what must hold. */
#ifndef SOURCE_CHECKS_H
#define SOURCE_CHECKS_H

#include "api/report.h"
#include "support/image_checks.h"

static bool discard_text(void *user, const char *bytes, size_t size) {
    (void)user;
    return bytes || !size;
}

static bool check_locals(const rea_graph *graph, const rea_function *function,
                         const rea_output *output) {
    rea_locals *locals = rea_function_locals(graph, function->id, NULL);
    if (!locals) return false;
    int64_t sum = 0;
    for (size_t i = 0; i < locals->count; i++) sum += locals->rows[i].bytes;
    REQUIRE((uint64_t)sum == function->frame.size || function->frame.size >> 60);
    bool succeeded = rea_write_locals(graph, locals, REA_FORMAT_JSON, output, NULL);
    rea_locals_free(locals);
    return succeeded;
}

/* Returns whether every question was answered. */
static bool check_source(const void *bytes, size_t size, const rea_allocator *allocator) {
    enum { MOST_FUNCTIONS = 32 };
    rea_options options = {.threads = 1};
    if (allocator) options.allocator = *allocator;
    rea_output output = {discard_text, NULL};
    rea_program *program = rea_open_memory(bytes, size, "input", &options, NULL);
    rea_graph *graph = program ? rea_program_graph(program, NULL) : NULL;
    bool succeeded = graph && rea_write_frames_with_source(graph, REA_FORMAT_TABLE, &output, NULL);
    size_t count = 0, found;
    const rea_function *functions = graph ? rea_functions(program, &count) : NULL;
    for (size_t i = 0; i < count && i < MOST_FUNCTIONS && !functions[i].is_import; i++)
        succeeded &= check_locals(graph, &functions[i], &output);
    if (graph) {
        rea_stack *stack = rea_graph_stack(graph, NULL, NULL);
        succeeded &= stack && rea_write_stack(stack, REA_FORMAT_JSON, &output, NULL) &&
                     rea_write_explorer_data(stack, &output, NULL);
        rea_stack_free(stack);
        succeeded &= rea_write_graph(graph, NULL, REA_FORMAT_TABLE, &output, NULL);
        rea_source_path *path = rea_graph_source_path(graph, (rea_path_end){"outer", 0},
                                                      (rea_path_end){"inner", 0}, NULL);
        succeeded &= path && rea_write_source_path(graph, path, REA_FORMAT_TABLE, &output, NULL);
        rea_path_free(path ? &path->path : NULL);
        succeeded &= rea_graph_find_all(graph, "inlined.c:4", NULL, 0, &found, NULL) &&
                     rea_graph_add_inlined(graph, "outer", NULL) != REA_NONE;
    }
    rea_close(program);
    return succeeded;
}

#endif
