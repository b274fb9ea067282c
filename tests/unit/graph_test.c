/* The graph as a data structure: its questions, its writers, failed allocations and threads. */
#define _POSIX_C_SOURCE 200809L
#include "support/failing_heap.h"
#include "support/graphs.h"

#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static void calls_are_found_from_both_ends(void **state) {
    (void)state;
    rea_graph *graph = rea_graph_new(NULL, NULL);
    size_t count;
    assert_non_null(rea_graph_callees(graph, REA_NONE, &count, NULL));
    assert_non_null(rea_graph_cycles(graph, &count, NULL));
    for (int i = 0; i < 3; i++) add_function(graph, 32);
    add_call(graph, 1, 2, 32);
    assert_int_equal(rea_graph_callers(graph, 2, &count, NULL)->from, 1);
    add_call(graph, 0, 2, 0);
    const rea_call *callers = rea_graph_callers(graph, 2, &count, NULL);
    assert_int_equal(count, 2);
    assert_true(callers[0].from == 0 && callers[0].is_tail && callers[1].site == 0x1110);
    assert_int_equal(rea_graph_function_at(graph, REA_NONE, 0x11ff, NULL)->id, 1);

    rea_error error;
    assert_null(rea_graph_function_at(graph, REA_NONE, 0x1300, &error));
    assert_int_equal(error.status, REA_OK);
    assert_null(rea_graph_callees(graph, 3, &count, &error));
    assert_string_equal(error.message, "the graph has no function 3");
    assert_false(add_call(graph, 0, 3, 8));
    rea_graph_free(graph);
}

static void an_observed_call_is_added_once(void **state) {
    (void)state;
    rea_graph *graph = rea_graph_new(NULL, NULL);
    for (int i = 0; i < 3; i++) add_function(graph, 64);
    add_call(graph, 0, 1, 48);
    for (rea_id i = 0; i < 4; i++) {
        rea_call call = {.site = 0x1010, .from = 0, .to = 1 + i % 2, .kind = REA_CALL_OBSERVED};
        assert_true(rea_graph_add_call(graph, &call, NULL));
    }
    size_t count;
    rea_call copies[2] = {{0}, {.site = 99}};
    size_t copy_count;
    assert_true(rea_graph_copy_callees(graph, 0, copies, 1, &copy_count, NULL));
    const rea_call *calls = rea_graph_callees(graph, 0, &count, NULL);
    assert_int_equal(copy_count, count);
    assert_int_equal(copies[0].site, calls[0].site);
    assert_int_equal(copies[1].site, 99);
    assert_int_equal(count, 2);
    assert_true(calls[0].kind == REA_CALL_DIRECT && calls[1].kind == REA_CALL_OBSERVED);
    assert_int_equal(calls[1].height, 48);
    rea_graph_free(graph);
}

static void a_hub_is_folded_within_the_budget(void **state) {
    (void)state;
    rea_graph *graph = rea_graph_new(NULL, NULL);
    for (rea_id f = 0; f <= 230; f++) add_function(graph, 16);
    for (rea_id f = 1; f <= 230; f++) add_call(graph, f, 0, 16);
    rea_view view = {.focus = rea_graph_find(graph, "f0", NULL), .max_nodes = 20};
    captured dot = {0}, json = {0};
    rea_output to_dot = {capture, &dot}, to_json = {capture, &json};
    assert_true(rea_write_graph(graph, &view, REA_FORMAT_DOT, &to_dot, NULL));
    assert_non_null(strstr(dot.text, "and 212 more"));
    assert_true(rea_write_graph(graph, &view, REA_FORMAT_JSON, &to_json, NULL));
    assert_non_null(strstr(json.text, "\"id\":230"));
    free(dot.text);
    free(json.text);
    rea_graph_free(graph);
}

static void visible_text_has_no_controls(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"caf\xc3\xa9 <a&b> \"\\", "caf\xc3\xa9 <a&b> \"\\"},
        {"\x1b[2J\n\x7f", "\\x1b[2J\\x0a\\x7f"},
        {"\xc2\x9b", "\\xc2\\x9b"},                                              /* CSI */
        {"\xc0\xaf\xed\xa0\x80\xe2\x82", "\\xc0\\xaf\\xed\\xa0\\x80\\xe2\\x82"}, /* not UTF-8 */
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        captured shown = {0};
        rea_output output = {capture, &shown};
        assert_true(rea_write_visible(cases[i][0], strlen(cases[i][0]), &output, NULL));
        assert_string_equal(shown.text, cases[i][1]);
        free(shown.text);
    }
}

/* ---- Every question, on a small program ---- */

static bool ask_everything(const rea_graph *graph, size_t *written, rea_error *error) {
    rea_output output = {count_bytes, written};
    const char *const exclude[] = {"mem*"};
    const rea_function *from = rea_graph_find(graph, "main", error);
    const rea_function *to = from ? rea_graph_find(graph, "count_bytes", error) : NULL;
    if (!to) return false;
    rea_view view = {
        .focus = to, .exclude = exclude, .exclude_count = 1, .max_nodes = 8, .possible = true};
    rea_view modules = {.modules = true};
    const char *hints = "import puts 100\ncalls main -> count_bytes\nrecursion main 2";
    rea_stack_options options = {.hints = hints, .hints_size = strlen(hints)};
    size_t count;
    rea_stack *stack = rea_graph_stack(graph, &options, error);
    rea_path *path = stack ? rea_graph_path(graph, to->id, from->id, error) : NULL;
    bool succeeded = path && rea_graph_cycles(graph, &count, error) &&
                     rea_graph_function_at(graph, to->module, to->address, error) &&
                     rea_stack_reasons(stack, from->id, NULL, 0, &count, error) &&
                     rea_write_graph(graph, &view, REA_FORMAT_DOT, &output, error);
    for (int i = REA_FORMAT_TABLE; succeeded && i <= REA_FORMAT_JSON; i++)
        succeeded = rea_write_frames(graph, (rea_format)i, &output, error) &&
                    rea_write_graph(graph, NULL, (rea_format)i, &output, error) &&
                    rea_write_graph(graph, &modules, (rea_format)i, &output, error) &&
                    rea_write_stack(stack, (rea_format)i, &output, error) &&
                    rea_write_explorer_data(stack, &output, error) &&
                    rea_write_path(graph, path, (rea_format)i, &output, error);
    rea_path_free(path);
    rea_stack_free(stack);
    return succeeded;
}

static char objects[2][512];

static int build_objects(void **state) {
    (void)state;
    static const char *const sources[] = {
        "int puts(const char *), count_bytes(int); int (*volatile hook)(int) = count_bytes;"
        "int main(int n, char **v) { puts(*v); return n ? hook(main(n - 1, v)) : 0; }",
        "int puts(const char *); int count_bytes(int n) { return puts(0) + n; }"};
    for (size_t i = 0; i < 2; i++) {
        char command[1024];
        const char *folder = getenv("TMPDIR");
        snprintf(objects[i], sizeof objects[i], "%s/graph_test_%zu.o", folder ? folder : "/tmp", i);
        snprintf(command, sizeof command, "gcc -w -O1 -c -xc - -o '%s'", objects[i]);
        FILE *compiler = popen(command, "w"); // NOLINT(cert-env33-c)
        if (!compiler || fputs(sources[i], compiler) < 0 || pclose(compiler)) return -1;
    }
    return 0;
}

static rea_program *open_objects(const rea_options *options) {
    const char *const paths[] = {objects[0], objects[1]};
    return rea_open_files(paths, 2, options, NULL);
}

static void any_allocation_may_fail(void **state) {
    (void)state;
    size_t expected = 0;
    for (long turn = -1;; turn++) {
        failing_heap memory = {.left = -1};
        rea_options options = {.allocator = {resize_or_fail, &memory}, .threads = 1};
        rea_program *program = open_objects(&options);
        rea_error error;
        size_t written = 0;
        memory.left = turn;
        rea_graph *graph = rea_program_graph(program, &error);
        bool succeeded = graph && ask_everything(graph, &written, &error);
        if (!succeeded) {
            assert_int_equal(error.status, REA_ERROR_MEMORY);
            written = 0;
            assert_true(ask_everything(rea_program_graph(program, NULL), &written, &error));
        }
        if (turn < 0) expected = written;
        assert_int_equal(written, expected);
        rea_close(program);
        assert_int_equal(memory.held, 0);
        if (turn >= 0 && succeeded) break;
    }
}

typedef struct asker {
    const rea_graph *graph;
    size_t written;
    bool succeeded;
} asker;

static void *ask_on_thread(void *context) {
    asker *own = context;
    own->succeeded = ask_everything(own->graph, &own->written, NULL);
    return NULL;
}

static void threads_share_a_graph(void **state) {
    (void)state;
    enum { THREADS = 4 };
    rea_program *program = open_objects(NULL);
    const rea_graph *graph = rea_program_graph(program, NULL);
    pthread_t threads[THREADS];
    asker askers[THREADS];
    for (size_t i = 0; i < THREADS; i++) {
        askers[i] = (asker){graph, 0, false};
        assert_int_equal(pthread_create(&threads[i], NULL, ask_on_thread, &askers[i]), 0);
    }
    for (size_t i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
        assert_true(askers[i].succeeded);
        assert_int_equal(askers[i].written, askers[0].written);
    }
    rea_close(program);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(calls_are_found_from_both_ends),
        cmocka_unit_test(an_observed_call_is_added_once),
        cmocka_unit_test(a_hub_is_folded_within_the_budget),
        cmocka_unit_test(visible_text_has_no_controls),
        cmocka_unit_test(any_allocation_may_fail),
        cmocka_unit_test(threads_share_a_graph),
    };
    return cmocka_run_group_tests(tests, build_objects, NULL);
}
