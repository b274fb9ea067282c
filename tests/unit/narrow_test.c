/* rea_analyze_for, when memory runs out. */
#define _POSIX_C_SOURCE 200809L
#include "api/rea.h"
#include "support/failing_heap.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

#include <cmocka.h>

static char libraries[4][512];

static int build_libraries(void **state) {
    (void)state;
    static const char *const sources[] = {
        "int apply(int (*f)(int)) { return f(1) + 1; }",
        ("static int deep(int x) { volatile char a[999]; a[x] = 1; return a[1]; }"
         "int other(void) { return apply(deep) + 1; }"),
        "static int same(int x) { return x; } int root(void) { return apply(same) + 1; }",
        "int unused(void) { __asm__(\".fill 9999, 1, 0x90\"); }"};
    for (size_t i = 0; i < 4; i++) {
        char command[1024];
        const char *folder = getenv("TMPDIR");
        snprintf(libraries[i], sizeof libraries[i], "%s/narrow_test_%zu.so",
                 folder ? folder : "/tmp", i);
        snprintf(command, sizeof command, "gcc -w -O1 -shared -fPIC -nostdlib -xc - -o '%s'",
                 libraries[i]);
        FILE *compiler = popen(command, "w"); // NOLINT(cert-env33-c)
        if (!compiler || fputs(sources[i], compiler) < 0 || pclose(compiler)) return -1;
    }
    return 0;
}

static bool ask_depth(void *user, const rea_graph *graph) {
    const rea_function *root = rea_graph_find(graph, "root", NULL);
    if (!root) return false;
    rea_stack_options options = {.roots = &root->id, .root_count = 1, .only_roots = true};
    rea_stack *stack = rea_graph_stack(graph, &options, NULL);
    if (stack) *(uint64_t *)user = rea_stack_depth(stack, root->id).bytes;
    rea_stack_free(stack);
    return stack != NULL;
}

static void any_allocation_may_fail(void **state) {
    (void)state;
    const char *const paths[] = {libraries[0], libraries[1], libraries[2], libraries[3]};
    uint64_t expected = 0;
    for (long turn = -1;; turn += 1 + turn / 64) {
        failing_heap memory = {.left = -1};
        rea_options options = {.allocator = {resize_or_fail, &memory}, .threads = 1};
        rea_program *program = rea_open_files(paths, 4, &options, NULL);
        rea_error error;
        uint64_t depth = 0;
        memory.left = turn;
        if (!rea_analyze_for(program, ask_depth, &depth, &error))
            assert_int_equal(error.status, REA_ERROR_MEMORY);
        bool has_failed = memory.left < 0;
        memory.left = -1;
        const rea_graph *graph = rea_program_graph(program, NULL);
        assert_true(ask_depth(&depth, graph));
        if (turn < 0) {
            expected = depth;
            assert_null(rea_graph_find(graph, "unused", NULL));
        }
        assert_true(depth == expected && depth > 999);
        rea_close(program);
        assert_int_equal(memory.held, 0);
        if (!has_failed) break;
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(any_allocation_may_fail)};
    return cmocka_run_group_tests(tests, build_libraries, NULL);
}
