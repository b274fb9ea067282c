/* Lists each function's frame, and the deepest path of the whole program.
 *     cc -I.. frames.c -lZydis -pthread -o frames && ./frames FILE */
#define REA_IMPLEMENTATION
#include "rea.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static bool print(void *file, const char *bytes, size_t size) {
    return fwrite(bytes, 1, size, (FILE *)file) == size;
}

/* A name comes from the file, and could hold escape codes. */
static void print_row(uint64_t bytes, const rea_function *function) {
    rea_output output = {print, stdout};
    printf("%8" PRIu64 "  ", bytes);
    rea_write_visible(function->name, strlen(function->name), &output, NULL);
    putchar('\n');
}

int main(int argc, char **argv) {
    if (argc != 2) return fputs("usage: frames FILE\n", stderr), 2;
    rea_error error;
    rea_program *program = rea_open(argv[1], NULL, &error);
    rea_graph *graph = program ? rea_program_graph(program, &error) : NULL;
    rea_stack *stack = graph ? rea_graph_stack(graph, NULL, &error) : NULL;
    if (!stack) {
        fprintf(stderr, "%s\n", error.message);
        rea_close(program);
        return 2;
    }

    size_t count;
    const rea_function *functions = rea_functions(program, &count);
    for (size_t i = 0; i < count; i++)
        if (!functions[i].is_import) print_row(functions[i].frame.size, &functions[i]);

    const rea_depth *roots = rea_stack_roots(stack, &count);
    if (count > 0) {
        rea_step steps[64];
        size_t length = rea_stack_path(stack, roots[0].function, steps, 64);
        printf("deepest: %" PRIu64 " bytes%s\n", roots[0].bytes,
               roots[0].bounded ? "" : " or more");
        for (size_t i = 0; i < length && i < 64; i++)
            print_row(steps[i].bytes, &functions[steps[i].function]);
    }
    rea_stack_free(stack);
    rea_close(program);
    return 0;
}
