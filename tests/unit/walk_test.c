/* Limits are counted in a walk's work, so that must not depend on what its thread has cached. */
#include "flow/walk.h"
#include "graph/program.h"

#include <stdarg.h>

#include <cmocka.h>

static void walk_cold_and_warm(rea__job *job, void *context) {
    const rea__flow *flow = (const rea__flow *)context;
    rea__walker *walker = rea__walker_new(job, flow->facts);
    assert_true(flow->function_count > 1000);
    for (size_t i = 0; i < flow->function_count; i++) {
        const rea__routine *routine = &flow->functions[i];
        rea__walk(walker, routine->module, routine->address, REA__HEIGHTS);
        int64_t cold = walker->work;
        rea__walk(walker, routine->module, routine->address, REA__HEIGHTS);
        assert_int_equal(walker->work, cold);
    }
}

static void work_is_the_same_with_any_cache(void **state) {
    (void)state;
    const char *paths[] = {"/usr/lib/x86_64-linux-gnu/libc.so.6", "/usr/lib32/libc.so.6"};
    for (size_t i = 0; i < REA__COUNT(paths); i++) {
        rea_program *program = rea_open(paths[i], NULL, NULL);
        assert_non_null(program);
        assert_true(rea_analyze(program, NULL));
        assert_true(rea__run(NULL, NULL, walk_cold_and_warm, program->flow, NULL));
        rea_close(program);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(work_is_the_same_with_any_cache)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
