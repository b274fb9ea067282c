/* The CFG's builder on whole libraries, and the solver on small functions. */
#include "dataflow/liveness.h"
#include "discover/discover.h"
#include "graph/program.h"

#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

static void run_on(const char *path, rea__task *task) {
    rea_program *program = rea_open(path, NULL, NULL);
    assert_non_null(program);
    assert_true(rea_analyze(program, NULL));
    assert_true(program->flow->function_count > 1000);
    assert_true(rea__run(NULL, NULL, task, program->flow, NULL));
    rea_close(program);
}

static void run_on_libraries(rea__task *task) {
    const char *more = getenv("REA_TEST_FILE"); /* to try another */
    if (more) {
        run_on(more, task);
        return;
    }
    run_on("/usr/lib/x86_64-linux-gnu/libc.so.6", task);
    run_on("/usr/lib/x86_64-linux-gnu/libstdc++.so.6", task);
    run_on("/usr/lib32/libc.so.6", task);
}

static rea__result summarize(rea__builder *builder, const rea__routine *routine,
                             rea__cfg_detail detail) {
    rea__request request = {routine->address, routine->module, detail, false, false, false, 0};
    rea__result result;
    REA__ZERO(result);
    assert_true(rea__summarize(builder, &request, &result, NULL));
    return result;
}

static void build_cold_and_warm(rea__job *job, void *context) {
    const rea__flow *flow = (const rea__flow *)context;
    rea__builder *builder = rea__cfg_builder_new(job, flow->facts);
    for (size_t i = 0; i < flow->function_count; i++) {
        summarize(builder, &flow->functions[i], REA__WITH_HEIGHTS);
        int64_t cold = rea__work_of(builder);
        summarize(builder, &flow->functions[i], REA__WITH_HEIGHTS);
        assert_int_equal(rea__work_of(builder), cold);
    }
}

/* Limits are counted in work, so that must not depend on what a thread has cached. */
static void work_is_the_same_with_any_cache(void **state) {
    (void)state;
    run_on_libraries(build_cold_and_warm);
}

static const char *difference_of(const rea__routine *fast, const rea__routine *full) {
    if (fast->frame.kind != full->frame.kind || fast->frame.size != full->frame.size)
        return "frame";
    if (rea__counted_red_zone(&fast->frame) != rea__counted_red_zone(&full->frame))
        return "red zone";
    if (fast->returns != full->returns || fast->size != full->size) return "code";
    const rea__site *b = full->sites, *end = b + full->site_count;
    for (const rea__site *a = fast->sites; a < fast->sites + fast->site_count; a++) {
        if (b == end || a->address != b->address || a->height != b->height) return "call";
        /* The evaluator may prove the targets of a call that the fast path leaves open. */
        if (a->kind != REA__SITE_OPEN && a->target.id != b->target.id) return "callee";
        for (b++; a->kind == REA__SITE_OPEN && b < end && b->address == a->address;) b++;
    }
    if (b != end) return "call";
    return NULL;
}

static void compare_levels(rea__job *job, void *context) {
    const rea__flow *flow = (const rea__flow *)context;
    rea__builder *builder = rea__cfg_builder_new(job, flow->facts);
    size_t differing = 0;
    for (const rea__routine *each = flow->functions; each < flow->functions + flow->function_count;
         each++) {
        rea__result fast = summarize(builder, each, REA__WITH_HEIGHTS),
                    full = summarize(builder, each, REA__WITH_VALUES);
        const char *difference = difference_of(&fast.routine, &full.routine);
        if (difference)
            print_error("%#llx: the %s differs\n", (unsigned long long)each->address, difference);
        if (difference)
            print_error("%s", rea__dump_cfg(&job->scratch, rea__build_cfg(builder, 0, each->address,
                                                                          REA__WITH_VALUES)));
        differing += difference != NULL;
    }
    assert_int_equal(differing, 0);
}

static void the_fast_path_agrees_with_the_evaluator(void **state) {
    (void)state;
    run_on_libraries(compare_levels);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(work_is_the_same_with_any_cache),
                                       cmocka_unit_test(the_fast_path_agrees_with_the_evaluator)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
