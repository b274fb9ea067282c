/* What an embedder relies on, tried through every analysis and writer at once: any allocation may
 * fail, so may starting a thread, work can be cancelled, a small stack is enough, and threads may
 * share a program. Each run must give the output of an undisturbed one, or a clean error. */
#define _GNU_SOURCE
#include "rea.h"
#include "support/failing_heap.h"

#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include <cmocka.h>

static char small_path[4096];
static const char large_path[] = "/usr/bin/flex";

/* Reports of progress count down as allocations do. */
typedef failing_heap countdown;

static bool report(void *user, const char *stage, size_t done, size_t total) {
    return *stage && done <= total && ((countdown *)user)->left-- != 0;
}

static bool digest(void *user, const char *bytes, size_t size) {
    uint64_t *sum = user;
    for (size_t i = 0; i < size; i++) *sum = *sum * 1099511628211u + (uint8_t)bytes[i];
    return true;
}

typedef struct session {
    rea_program *program;
    const rea_graph *graph;
    uint64_t sum;
    rea_error error;
} session;

static bool ask_about_code(session *s, const rea_function *function) {
    rea_code *code = rea_function_code(s->program, function, &s->error);
    if (!code) return false;
    s->sum += code->instruction_count * 31 + code->block_count;
    rea_code_free(code);
    rea_uses *uses = rea_find_uses(s->program, 0, function->address, 1, &s->error);
    if (!uses) return false;
    s->sum += uses->count;
    rea_uses_free(uses);
    rea_arguments *arguments = rea_function_arguments(s->program, function, &s->error);
    if (!arguments) return false;
    rea_arguments_free(arguments);
    rea_system_calls *calls = rea_find_system_calls(s->program, &s->error);
    if (!calls) return false;
    s->sum += calls->count;
    rea_system_calls_free(calls);
    rea_output output = {digest, &s->sum};
    return rea_write_listing(s->program, function, &output, &s->error) &&
           rea_write_names(s->program, &output, &s->error);
}

static bool ask_about_graph(session *s) {
    rea_output output = {digest, &s->sum};
    const rea_function *main_function = rea_graph_find(s->graph, "main", &s->error);
    rea_view around = {.focus = main_function, .possible = true};
    if (!main_function || !ask_about_code(s, main_function) ||
        !rea_write_frames(s->graph, REA_FORMAT_TABLE, &output, &s->error) ||
        !rea_write_graph(s->graph, NULL, REA_FORMAT_JSON, &output, &s->error) ||
        !rea_write_graph(s->graph, &around, REA_FORMAT_DOT, &output, &s->error))
        return false;
    rea_stack *stack = rea_graph_stack(s->graph, NULL, &s->error);
    bool done = stack && rea_write_stack(stack, REA_FORMAT_JSON, &output, &s->error) &&
                rea_write_explorer_data(stack, &output, &s->error);
    rea_stack_free(stack);
    rea_path *path = done ? rea_graph_path(s->graph, main_function->id, 0, &s->error) : NULL;
    done = path && rea_write_path(s->graph, path, REA_FORMAT_JSON, &output, &s->error);
    rea_path_free(path);
    return done;
}

static bool ask_about_lexers(session *s) {
    rea_output output = {digest, &s->sum};
    size_t count;
    rea_lexer *lexers = rea_lexers(s->program, &count, &s->error);
    rea_match match;
    return lexers && count && rea_lexer_match(lexers, "if", 2, 0, false, &match, &s->error) &&
           rea_write_lexers(lexers, count, REA_FORMAT_JSON, &output, &s->error) &&
           rea_write_lexers(lexers, 1, REA_FORMAT_FLEX, &output, &s->error) &&
           rea_write_lexers(lexers, count, REA_FORMAT_DICTIONARY, &output, &s->error) &&
           rea_write_rule(lexers, 1, &output, &s->error);
}

static bool ask_about_parsers(session *s) {
    rea_output output = {digest, &s->sum};
    size_t count;
    rea_parser *parsers = rea_parsers(s->program, &count, &s->error);
    if (!parsers || !count) return false;
    rea_inputs *inputs = rea_parser_input_with_symbol(parsers, 3, NULL, &s->error);
    if (!inputs) return false;
    s->sum += inputs->count;
    rea_inputs_free(inputs);
    rea_grammar_changes *changes = rea_parser_compare(parsers, parsers, &s->error);
    if (!changes) return false;
    rea_grammar_changes_free(changes);
    return rea_write_parsers(parsers, count, REA_FORMAT_JSON, &output, &s->error) &&
           rea_write_parsers(parsers, 1, REA_FORMAT_BISON, &output, &s->error);
}

static bool ask_everything(session *s) {
    s->sum = 0;
    s->graph = rea_program_graph(s->program, &s->error);
    if (!s->graph || !ask_about_graph(s) || !ask_about_lexers(s)) return false;
    rea_check *check = rea_self_check(s->program, &s->error);
    if (!check) return false;
    s->sum += check->agreed;
    rea_check_free(check);
    return true;
}

static uint64_t undisturbed(const char *path, unsigned threads) {
    rea_options options = {.threads = threads, .no_side_files = true};
    session s = {.program = rea_open(path, &options, NULL)};
    bool done = s.program && ask_everything(&s);
    rea_close(s.program);
    return done ? s.sum : 0;
}

/* Fails step 0, then step `stride`, and so on, until a run has no such step. A program must also
 * recover: asked again, it gives the whole answer. */
static void fail_in_turn(const char *path, rea_options options, countdown *steps, rea_status status,
                         long stride) {
    uint64_t expected = undisturbed(path, 1);
    assert_int_not_equal(expected, 0);
    options.no_side_files = true;
    long step = 0;
    for (bool failed = true; failed; step += stride) {
        steps->left = step;
        session s = {.program = NULL};
        s.program = rea_open(path, &options, &s.error);
        failed = !s.program || !ask_everything(&s);
        if (failed) assert_int_equal(s.error.status, status);
        steps->left = -1;
        if (s.program && failed && step / stride % 8 == 0) assert_true(ask_everything(&s));
        if (s.program && (!failed || step / stride % 8 == 0)) assert_int_equal(s.sum, expected);
        rea_close(s.program);
        assert_int_equal(steps->held, 0);
    }
    assert_true(step > 5 * stride);
}

/* There are too many allocations for all, so it fails about `tries` of them, evenly spread. */
static void fail_allocations(const char *path, unsigned threads, long tries) {
    countdown heap = {.left = -1};
    rea_options options = {
        .allocator = {resize_or_fail, &heap}, .threads = threads, .no_side_files = true};
    session s = {.program = rea_open(path, &options, NULL)};
    assert_true(ask_everything(&s));
    rea_close(s.program);
    fail_in_turn(path, options, &heap, REA_ERROR_MEMORY, -heap.left / tries + 1);
}

static void every_allocation_may_fail(void **state) {
    (void)state;
    fail_allocations(small_path, 1, 200);
}

static void threads_may_run_out_of_memory(void **state) {
    (void)state;
    fail_allocations(large_path, 3, 10);
}

/* Apart from the rest, as a search for parsers in each of their runs would take minutes. */
static void allocations_for_a_grammar_may_fail(void **state) {
    (void)state;
    countdown heap = {.left = -1};
    rea_options options = {.allocator = {resize_or_fail, &heap}, .threads = 1};
    session whole = {.program = rea_open(large_path, &options, NULL)};
    assert_true(ask_about_parsers(&whole));
    rea_close(whole.program);
    for (long count = -heap.left, step = 0; step < count; step += count / 16 + 1) {
        heap.left = step;
        session s = {.program = rea_open(large_path, &options, NULL)};
        if (s.program && !ask_about_parsers(&s)) assert_int_equal(s.error.status, REA_ERROR_MEMORY);
        heap.left = -1;
        s.sum = 0;
        if (s.program) assert_true(ask_about_parsers(&s) && s.sum == whole.sum);
        rea_close(s.program);
        assert_int_equal(heap.held, 0);
    }
}

static void work_may_be_cancelled(void **state) {
    (void)state;
    countdown reports = {0};
    rea_options options = {.progress = {report, &reports}, .threads = 1};
    fail_in_turn(small_path, options, &reports, REA_ERROR_CANCELLED, 1);
}

static void set_thread_stacks(size_t size) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    assert_int_equal(pthread_attr_setstacksize(&attributes, size), 0);
    assert_int_equal(pthread_setattr_default_np(&attributes), 0);
    pthread_attr_destroy(&attributes);
}

static void *run_alone(void *sum) {
    *(uint64_t *)sum = undisturbed(large_path, 4);
    return NULL;
}

static void threads_may_be_small_or_fail_to_start(void **state) {
    (void)state;
    uint64_t expected = undisturbed(large_path, 1), sum = 0;
    pthread_t thread;
    set_thread_stacks((size_t)1 << 60);
    assert_int_not_equal(pthread_create(&thread, NULL, run_alone, &sum), 0);
    assert_int_equal(undisturbed(large_path, 4), expected);

#ifdef __SANITIZE_THREAD__
    set_thread_stacks((size_t)8 << 20);
#else
    set_thread_stacks((size_t)256 << 10);
#endif
    assert_int_equal(pthread_create(&thread, NULL, run_alone, &sum), 0);
    pthread_join(thread, NULL);
    assert_int_equal(sum, expected);
    set_thread_stacks((size_t)8 << 20);
}

static void *ask_shared(void *s) { return ask_about_graph(s) ? s : NULL; }

static void threads_may_share_a_program(void **state) {
    (void)state;
    enum { THREADS = 4 };
    session alone = {.program = rea_open(large_path, NULL, NULL)}, sessions[THREADS];
    alone.graph = rea_program_graph(alone.program, NULL);
    assert_true(ask_about_graph(&alone));
    session shared = {.program = rea_open(large_path, NULL, NULL)};
    shared.graph = rea_program_graph(shared.program, NULL);
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) {
        sessions[i] = shared;
        assert_int_equal(pthread_create(&threads[i], NULL, ask_shared, &sessions[i]), 0);
    }
    for (int i = 0; i < THREADS; i++) {
        void *result;
        pthread_join(threads[i], &result);
        assert_non_null(result);
        assert_int_equal(sessions[i].sum, alone.sum);
    }
    rea_close(alone.program);
    rea_close(shared.program);
}

static int build_small_program(void **state) {
    (void)state;
    const char *folder = getenv("TMPDIR");
    snprintf(small_path, sizeof small_path, "%s/embedded", folder ? folder : "/tmp");
    setenv("OUT", small_path, 1);
    return system(
        "printf '%s\\n' '%option noyywrap' '%%' 'if return 258;' '[a-z]+ return 259;' '[ ]+ ;' |"
        "flex -t | gcc -O2 -s -o \"$OUT\" tests/fixtures/forms.c -xc -");
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_allocation_may_fail),
                                       cmocka_unit_test(allocations_for_a_grammar_may_fail),
                                       cmocka_unit_test(work_may_be_cancelled),
                                       cmocka_unit_test(threads_may_run_out_of_memory),
                                       cmocka_unit_test(threads_may_be_small_or_fail_to_start),
                                       cmocka_unit_test(threads_may_share_a_program)};
#ifdef __SANITIZE_THREAD__
    /* The others run on one thread. */
    cmocka_set_test_filter("threads_*");
#endif
    return cmocka_run_group_tests(tests, build_small_program, NULL);
}
