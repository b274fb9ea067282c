/* Questions about the source, when memory runs out and from several threads. */
#define _POSIX_C_SOURCE 200809L
#include "support/failing_heap.h"
#include "support/source_checks.h"

#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static uint8_t object[1 << 16];
static size_t object_size;

static int compile(void **state) {
    (void)state;
    FILE *compiler = popen("o=$(mktemp) && gcc -O2 -g -r tests/fixtures/inlined.c "
                           "tests/fixtures/pointers.cc -o $o && cat $o; rm $o",
                           "r");
    object_size = fread(object, 1, sizeof object, compiler);
    return pclose(compiler);
}

static void any_allocation_may_fail(void **state) {
    (void)state;
    for (long left = 0;; left++) {
        failing_heap heap = {left, false, 0};
        bool succeeded = check_source(object, object_size, &(rea_allocator){resize_or_fail, &heap});
        assert_int_equal(heap.held, 0);
        assert_int_equal(succeeded, heap.left >= 0);
        if (succeeded) break;
    }
}

static void *ask_for_locals(void *graph) {
    const rea_function *two = rea_graph_find(graph, "two", NULL);
    rea_locals *locals = rea_function_locals(graph, two->id, NULL);
    bool is_right = locals->rows->bytes == 600 && locals->rows->place.line == 4;
    rea_locals_free(locals);
    return is_right ? graph : NULL;
}

static void threads_share_a_program(void **state) {
    (void)state;
    rea_program *program = rea_open_memory(object, object_size, "inlined.o", NULL, NULL);
    rea_graph *graph = rea_program_graph(program, NULL);
    pthread_t threads[4];
    for (size_t i = 0; i < REA__COUNT(threads); i++)
        assert_int_equal(pthread_create(&threads[i], NULL, ask_for_locals, graph), 0);
    for (size_t i = 0; i < REA__COUNT(threads); i++) {
        void *result;
        pthread_join(threads[i], &result);
        assert_non_null(result);
    }
    rea_close(program);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(any_allocation_may_fail),
                                       cmocka_unit_test(threads_share_a_program)};
    return cmocka_run_group_tests(tests, compile, NULL);
}
