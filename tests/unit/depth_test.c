/* Depths of made-up graphs, against a search that tries every stack that the graph allows. */
#include "support/graphs.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { MOST = 7 };

typedef struct model {
    unsigned count;
    uint64_t frame[MOST];
    int64_t height[MOST][MOST]; /* -1 for no call */
    unsigned times[MOST];       /* the hinted limit, or 0 */
} model;

static unsigned draw(uint64_t *seed, unsigned below) {
    *seed = *seed * 6364136223846793005u + 1442695040888963407u;
    return (unsigned)(*seed >> 33) % below;
}

static rea_graph *random_graph(uint64_t seed, model *m) {
    memset(m, 0, sizeof *m);
    rea_graph *graph = rea_graph_new(NULL, NULL);
    unsigned back_edges = draw(&seed, 4), tails = draw(&seed, 4);
    m->count = 1 + draw(&seed, MOST);
    for (unsigned f = 0; f < m->count; f++)
        add_function(graph, m->frame[f] = (uint64_t)8 * (1 + draw(&seed, 20)));
    for (unsigned f = 0; f < m->count; f++) {
        for (unsigned g = 0; g < m->count; g++) {
            m->height[f][g] = -1;
            if (draw(&seed, 12) >= (g > f ? 4 : back_edges)) continue;
            m->height[f][g] = draw(&seed, 3) < tails ? 0 : 1 + draw(&seed, (unsigned)m->frame[f]);
            add_call(graph, f, g, (uint64_t)m->height[f][g]);
        }
    }
    return graph;
}

/* The deepest stack from `f` that enters each function at most `left` more times. */
// NOLINTNEXTLINE(misc-no-recursion)
static uint64_t deepest(const model *m, unsigned f, unsigned *left) {
    uint64_t best = m->frame[f];
    left[f]--;
    for (unsigned g = 0; g < m->count; g++) {
        if (m->height[f][g] < 0 || !left[g]) continue;
        uint64_t depth = (uint64_t)m->height[f][g] + deepest(m, g, left);
        best = depth > best ? depth : best;
    }
    left[f]++;
    return best;
}

static uint64_t deepest_within(const model *m, unsigned f, unsigned unhinted) {
    unsigned left[MOST];
    for (unsigned g = 0; g < MOST; g++) left[g] = m->times[g] ? m->times[g] : unhinted;
    return deepest(m, f, left);
}

static void close_reach(const model *m, bool reaches[MOST][MOST]) {
    for (unsigned f = 0; f < m->count; f++)
        for (unsigned g = 0; g < m->count; g++) reaches[f][g] = f == g || m->height[f][g] >= 0;
    for (unsigned k = 0; k < m->count; k++)
        for (unsigned f = 0; f < m->count; f++)
            for (unsigned g = 0; g < m->count; g++) reaches[f][g] |= reaches[f][k] && reaches[k][g];
}

static bool grows_without_end(const model *m, unsigned root) {
    bool reaches[MOST][MOST];
    close_reach(m, reaches);
    for (unsigned f = 0; f < m->count; f++)
        for (unsigned g = 0; g < m->count; g++)
            if (reaches[root][f] && m->height[f][g] > 0 && reaches[g][f]) return true;
    return false;
}

static size_t checked_path(const rea_stack *stack, rea_id root, rea_step *steps) {
    size_t length = rea_stack_path(stack, root, steps, 64);
    assert_in_range(length, 1, 64);
    assert_int_equal(steps[0].function, root);
    uint64_t sum = 0;
    for (size_t i = 0; i < length; i++) sum += steps[i].bytes;
    assert_int_equal(sum, rea_stack_depth(stack, root).bytes);
    return length;
}

static void bounds_are_exact_and_estimates_are_real_paths(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < 3000; seed++) {
        model m;
        rea_graph *graph = random_graph(seed, &m);
        rea_stack *stack = rea_graph_stack(graph, NULL, NULL);
        for (rea_id f = 0; f < m.count; f++) {
            rea_depth depth = rea_stack_depth(stack, f);
            size_t reasons;
            assert_true(rea_stack_reasons(stack, f, NULL, 0, &reasons, NULL));
            assert_int_equal(depth.bounded, !grows_without_end(&m, f));
            assert_int_equal(depth.bounded, reasons == 0);
            if (depth.bounded) assert_int_equal(depth.bytes, deepest_within(&m, f, 1));
            rea_step steps[64];
            size_t length = checked_path(stack, f, steps);
            unsigned seen = 0;
            for (size_t i = 0; i < length; i++) {
                rea_id g = steps[i].function;
                assert_false(seen >> g & 1);
                seen |= 1u << g;
                assert_int_equal(steps[i].bytes, i + 1 < length
                                                     ? (uint64_t)m.height[g][steps[i + 1].function]
                                                     : m.frame[g]);
            }
        }
        rea_stack_free(stack);
        rea_graph_free(graph);
    }
}

static void a_hinted_bound_holds_every_stack(void **state) {
    (void)state;
    unsigned bounds = 0;
    for (uint64_t seed = 0; seed < 3000; seed++) {
        model m;
        rea_graph *graph = random_graph(seed, &m);
        size_t cycle_count, size = 0;
        const rea_cycle *cycles = rea_graph_cycles(graph, &cycle_count, NULL);
        char hints[256];
        uint64_t choice = seed;
        for (size_t i = 0; i < 2 && cycle_count && m.count <= 5; i++) {
            const rea_cycle *cycle = &cycles[draw(&choice, (unsigned)cycle_count)];
            rea_id f = cycle->members[draw(&choice, (unsigned)cycle->member_count)];
            if (m.times[f]) continue;
            m.times[f] = 1 + draw(&choice, 3);
            size += (size_t)snprintf(hints + size, sizeof hints - size, "recursion f%u %u\n", f,
                                     m.times[f]);
        }
        rea_stack_options options = {.hints = hints, .hints_size = size};
        rea_stack *stack = rea_graph_stack(graph, &options, NULL);
        assert_non_null(stack);
        for (rea_id f = 0; size && f < m.count; f++) {
            rea_step steps[64];
            checked_path(stack, f, steps);
            if (!rea_stack_depth(stack, f).bounded) continue;
            assert_true(rea_stack_depth(stack, f).bytes >= deepest_within(&m, f, 2));
            bounds += grows_without_end(&m, f);
        }
        rea_stack_free(stack);
        rea_graph_free(graph);
    }
    assert_true(bounds > 500);
}

/* The deepest stack from `f` that holds at most `left` more calls of the members of a cycle. */
// NOLINTNEXTLINE(misc-no-recursion)
static uint64_t deepest_nested(const model *m, unsigned f, const bool *is_member, unsigned left,
                               unsigned length) {
    uint64_t best = m->frame[f];
    left -= is_member[f];
    for (unsigned g = 0; g < m->count && length; g++) {
        if (m->height[f][g] < 0 || (is_member[g] && !left)) continue;
        uint64_t depth =
            (uint64_t)m->height[f][g] + deepest_nested(m, g, is_member, left, length - 1);
        best = depth > best ? depth : best;
    }
    return best;
}

static void a_hint_on_a_whole_cycle_holds_every_stack(void **state) {
    (void)state;
    unsigned bounds = 0;
    for (uint64_t seed = 0; seed < 3000; seed++) {
        model m;
        rea_graph *graph = random_graph(seed, &m);
        size_t cycle_count;
        const rea_cycle *cycle = rea_graph_cycles(graph, &cycle_count, NULL);
        bool is_member[MOST] = {false};
        for (size_t i = 0; cycle_count && i < cycle->member_count; i++)
            is_member[cycle->members[i]] = true;
        unsigned most = 1 + (unsigned)(seed % 4);
        char hints[64] = "";
        if (cycle_count)
            snprintf(hints, sizeof hints, "recursion cycle of f%u %u", cycle->members[0], most);
        rea_stack_options options = {.hints = hints, .hints_size = strlen(hints)};
        rea_stack *stack = rea_graph_stack(graph, &options, NULL);
        for (rea_id f = 0; cycle_count == 1 && f < m.count; f++) {
            rea_step steps[64];
            checked_path(stack, f, steps);
            assert_true(rea_stack_depth(stack, f).bounded);
            assert_true(rea_stack_depth(stack, f).bytes >=
                        deepest_nested(&m, f, is_member, most, 2 * MOST));
            bounds++;
        }
        rea_stack_free(stack);
        rea_graph_free(graph);
    }
    assert_true(bounds > 500);
}

static bool answer(void *user, const char *bytes, size_t size) {
    char *text = user;
    for (size_t used = strlen(text); size-- && used < 4095; bytes++)
        text[used++] = (char)(*bytes == '?' ? '3' : *bytes);
    return true;
}

static void answers_give_a_bound(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < 3000; seed++) {
        model m;
        rea_graph *graph = random_graph(seed, &m);
        char hints[4096] = "";
        rea_output output = {answer, hints};
        rea_stack *stack = rea_graph_stack(graph, NULL, NULL);
        assert_true(rea_write_stack(stack, REA_FORMAT_HINTS, &output, NULL));
        rea_stack_free(stack);
        rea_stack_options options = {.hints = hints, .hints_size = strlen(hints)};
        stack = rea_graph_stack(graph, &options, NULL);
        assert_non_null(stack);
        for (rea_id f = 0; f < m.count; f++) assert_true(rea_stack_depth(stack, f).bounded);
        rea_stack_free(stack);
        rea_graph_free(graph);
    }
}

static void one_hint_is_exact(void **state) {
    (void)state;
    rea_graph *graph = rea_graph_new(NULL, NULL);
    rea_id top = add_function(graph, 16), parse = add_function(graph, 100);
    rea_id term = add_function(graph, 40), leaf = add_function(graph, 1000);
    add_call(graph, top, parse, 16);
    add_call(graph, parse, term, 100);
    add_call(graph, term, parse, 40);
    add_call(graph, term, leaf, 32);
    const char *hints = "recursion f1 10";
    rea_stack_options options = {.hints = hints, .hints_size = strlen(hints)};
    rea_stack *stack = rea_graph_stack(graph, &options, NULL);
    assert_true(rea_stack_depth(stack, top).bounded);
    assert_int_equal(rea_stack_depth(stack, top).bytes, 16 + 9 * 140 + 100 + 32 + 1000);
    rea_stack_free(stack);
    rea_graph_free(graph);
}

/* Every root shares one long chain, which ends in a cycle through all of it. */
static void deep_and_wide_graphs_stay_linear(void **state) {
    (void)state;
    enum { SIZE = 100000 };
    rea_graph *graph = rea_graph_new(NULL, NULL);
    for (rea_id f = 0; f < 2 * SIZE; f++) add_function(graph, 16);
    for (rea_id f = 0; f < SIZE; f++) {
        add_call(graph, f, (f + 1) % SIZE, 16);
        add_call(graph, SIZE + f, 0, 16);
    }
    rea_stack *stack = rea_graph_stack(graph, NULL, NULL);
    size_t count, written = 0;
    const rea_depth *roots = rea_stack_roots(stack, &count);
    assert_int_equal(count, SIZE);
    assert_int_equal(roots[0].bytes, 16 * (SIZE + 1));
    assert_int_equal(rea_stack_path(stack, roots[0].function, NULL, 0), SIZE + 1);
    assert_int_equal(rea_graph_cycles(graph, &count, NULL)->bytes, 16 * SIZE);
    rea_output output = {count_bytes, &written};
    assert_true(rea_write_stack(stack, REA_FORMAT_JSON, &output, NULL));
    assert_true(written < (size_t)SIZE * 2000);
    rea_stack_free(stack);
    rea_graph_free(graph);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bounds_are_exact_and_estimates_are_real_paths),
        cmocka_unit_test(a_hinted_bound_holds_every_stack),
        cmocka_unit_test(a_hint_on_a_whole_cycle_holds_every_stack),
        cmocka_unit_test(answers_give_a_bound),
        cmocka_unit_test(one_hint_is_exact),
        cmocka_unit_test(deep_and_wide_graphs_stay_linear),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
