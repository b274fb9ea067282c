/* The sort, the map and the parallel loop, against the plainest code that does the same. */
#define _GNU_SOURCE
#include "base/array.h"
#include "base/map.h"
#include "base/parallel.h"
#include "support/failing_heap.h"

#include <sched.h>
#include <stdarg.h>

#include <cmocka.h>

static uint64_t draw(uint64_t *seed) {
    ++*seed;
    return rea__hash(seed, sizeof *seed);
}

/* The second word is the element's place before the sort. */
static int by_key_and_place(const void *a, const void *b) {
    const uint64_t *x = a, *y = b;
    return x[0] != y[0] ? (x[0] < y[0] ? -1 : 1) : x[1] < y[1] ? -1 : 1;
}

static void check_sort(rea__job *job, size_t count, size_t words, uint64_t mask, size_t runs) {
    uint64_t *items = REA__NEW(&job->scratch, uint64_t, count * words), seed = count;
    size_t size = words * sizeof *items;
    for (size_t i = 0; i < count; i++) items[i * words] = draw(&seed) & mask;
    for (size_t run = 0; run < runs; run++)
        qsort(items + count / runs * run * words, count / runs, size, by_key_and_place);
    for (size_t i = 0; i < count * words; i++)
        if (i % words) items[i] = i;
    uint64_t *expected = rea__copy(&job->scratch, items, count, size);
    qsort(expected, count, size, by_key_and_place);
    rea__sort(&job->scratch, items, count, size);
    assert_memory_equal(items, expected, count * size);
}

static void sort_task(rea__job *job, void *context) {
    (void)context;
    static const size_t counts[] = {2, 9, 127, 170, 1000, 5000};
    static const uint64_t masks[] = {0x30, 0xfffff0, 0x800000ff00000101, UINT64_MAX};
    for (size_t c = 0; c < REA__COUNT(counts); c++)
        for (size_t m = 0; m < REA__COUNT(masks); m++)
            for (size_t words = 2; words <= 6; words++)
                for (size_t runs = 0; runs <= 6; runs += 2)
                    check_sort(job, counts[c], words, masks[m], runs);
}

static void sorting_is_stable_for_every_size_and_order(void **state) {
    (void)state;
    assert_true(rea__run(NULL, NULL, sort_task, NULL, NULL));
}

static void map_task(rea__job *job, void *context) {
    (void)context;
    for (uint32_t reserved = 0; reserved < 40; reserved++) {
        rea__map map = {0};
        rea__map_reserve(&job->scratch, &map, reserved);
        for (uint32_t i = 0; i < 300; i++) {
            assert_int_equal(rea__map_get(&map, (uint64_t)i << reserved), REA_NONE);
            *rea__map_place(&job->scratch, &map, (uint64_t)i << reserved) = i;
        }
        for (uint32_t i = 0; i < 300; i++)
            assert_int_equal(rea__map_get(&map, (uint64_t)i << reserved), i);
    }
}

static void a_map_of_any_capacity_finds_its_keys(void **state) {
    (void)state;
    assert_true(rea__run(NULL, NULL, map_task, NULL, NULL));
}

enum { MARKS = 200 };

static void mark(rea__job *worker, void *context, size_t index) {
    ((int **)context)[index] = REA__NEW(&worker->scratch, int, 2000);
}

static void loop_in_task(rea__job *job, void *context) {
    REA__NEW(&job->keep, int, 2000);
    rea__parallel(job, NULL, MARKS, 1, mark, context);
}

static void beside_task(rea__job *job, void *context) {
    (void)context;
    int *marks[2 * MARKS] = {0};
    rea__parallel_beside(job, loop_in_task, marks, MARKS, 1, mark, marks + MARKS);
    for (size_t i = 0; i < REA__COUNT(marks); i++) assert_non_null(marks[i]);
}

static void a_task_beside_a_loop_may_loop_and_may_fail(void **state) {
    (void)state;
    for (unsigned threads = 1; threads <= 3; threads++) {
        for (long turn = -1; turn < 2L * MARKS; turn += 7) {
            failing_heap heap = {.left = turn};
            rea_options options = {.allocator = {resize_or_fail, &heap}, .threads = threads};
            rea_error error;
            rea__run(&options, NULL, beside_task, NULL, &error);
            assert_int_equal(error.status, turn < 0 ? REA_OK : REA_ERROR_MEMORY);
            assert_int_equal(heap.held, 0);
        }
    }
}

static void count_threads(rea__job *job, void *count) {
    *(unsigned *)count = rea__thread_count(job);
}

static void the_affinity_of_the_caller_is_heeded_and_kept(void **state) {
    (void)state;
    cpu_set_t before, after, one;
    assert_int_equal(sched_getaffinity(0, sizeof before, &before), 0);
    for (int i = 0; i < 50; i++)
        assert_true(rea__run(&(rea_options){.threads = 4}, NULL, beside_task, NULL, NULL));
    assert_int_equal(sched_getaffinity(0, sizeof after, &after), 0);
    assert_true(CPU_EQUAL(&before, &after));

    unsigned count;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    assert_int_equal(sched_setaffinity(0, sizeof one, &one), 0);
    rea__run(NULL, NULL, count_threads, &count, NULL);
    assert_int_equal(sched_setaffinity(0, sizeof before, &before), 0);
    assert_int_equal(count, 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sorting_is_stable_for_every_size_and_order),
        cmocka_unit_test(a_map_of_any_capacity_finds_its_keys),
        cmocka_unit_test(a_task_beside_a_loop_may_loop_and_may_fail),
        cmocka_unit_test(the_affinity_of_the_caller_is_heeded_and_kept),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
