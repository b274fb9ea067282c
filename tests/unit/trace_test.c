/* The tracer from C: it fails cleanly wherever memory runs out, on a small stack. */
#define _POSIX_C_SOURCE 200809L
#include "rea.h"
#include "support/failing_heap.h"
#include "trace/json.h"

#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

static int next_descriptor(void) {
    int descriptor = dup(0);
    close(descriptor);
    return descriptor;
}

static const char *const command[] = {"sh", "-c", "(exit 1); exit 3", NULL};

static void test_running_out_of_memory_leaves_nothing(void **state) {
    (void)state;
    int descriptor = next_descriptor();
    rea_trace *trace = NULL;
    size_t failures = 0;
    for (long allowed = 0; !trace; allowed += 1 + allowed / 16) {
        failing_heap memory = {.left = allowed, .stays_full = true};
        rea_options options = {
            .allocator = {resize_or_fail, &memory}, .threads = 1, .no_side_files = true};
        rea_error error;
        trace = rea_trace_run(command, NULL, &options, &error);
        if (trace) assert_int_equal(trace->exit, 3);
        if (!trace) assert_int_equal(error.status, REA_ERROR_MEMORY);
        failures += !trace;
        rea_trace_free(trace);
        assert_int_equal(memory.held, 0);
        assert_int_equal(next_descriptor(), descriptor);
        assert_true(waitpid(-1, NULL, WNOHANG) < 0 && errno == ECHILD);
    }
    assert_true(failures > 10);
}

static void *trace_shell(void *unused) {
    (void)unused;
    return rea_trace_run(command, NULL, NULL, NULL);
}

static void test_two_threads_with_small_stacks_trace_at_once(void **state) {
    (void)state;
    pthread_attr_t small;
    pthread_t threads[2];
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 256 << 10);
    for (int i = 0; i < 2; i++)
        assert_false(pthread_create(&threads[i], &small, trace_shell, NULL));
    for (int i = 0; i < 2; i++) {
        void *result;
        pthread_join(threads[i], &result);
        rea_trace *trace = result;
        assert_true(trace && trace->exit == 3 && trace->adjustment_count > 100);
        rea_trace_free(trace);
    }
    pthread_attr_destroy(&small);
}

static void expect_member(rea__job *job, void *text) {
    const rea__json *found = rea__json_member(rea__parse_json(job, text, strlen(text)), "b", '"');
    if (found) assert_string_equal(found->text, "\"/\n\xc3\xa9\xe2\x82\xac\xf0\x9f\x98\x80");
    if (!found) rea__fail(job, REA_ERROR_ARGUMENT, "no member");
}

static void test_json(void **state) {
    (void)state;
    static const struct {
        const char *text;
        rea_status status;
    } cases[] = {
        {" {\"a\": [[], {\"b\": 1}, null], \"b\" : \"\\\"\\/\\n\\u00e9\\u20AC\\ud83d\\ude00\"}\n",
         REA_OK},
        {"{\"a\": {\"b\": \"\"}}", REA_ERROR_ARGUMENT},
        {"[\"b\", \"\"]", REA_ERROR_ARGUMENT},
        {"{\"a\": 1,}", REA_ERROR_FORMAT},
        {"{\"a\": [1}}", REA_ERROR_FORMAT},
        {"{1: 1}", REA_ERROR_FORMAT},
        {"{\"a\": \"\\u12", REA_ERROR_FORMAT},
        {"{\"a\": \"\\", REA_ERROR_FORMAT},
        {"{} {}", REA_ERROR_FORMAT},
        {"", REA_ERROR_FORMAT},
    };
    for (size_t i = 0; i < REA__COUNT(cases); i++) {
        rea_error error;
        rea__run(NULL, NULL, expect_member, (void *)cases[i].text, &error);
        assert_int_equal(error.status, cases[i].status);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_running_out_of_memory_leaves_nothing),
        cmocka_unit_test(test_two_threads_with_small_stacks_trace_at_once),
        cmocka_unit_test(test_json),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
