/* Lexers through the C API, on the scanner in flex itself: failed allocations, and threads. */
#include "rea.h"
#include "support/failing_heap.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#define SCANNER "/usr/bin/flex"

static bool hash(void *user, const char *bytes, size_t size) {
    uint64_t *sum = user;
    for (size_t i = 0; i < size; i++) *sum = *sum * 1000003 + (uint8_t)bytes[i];
    return true;
}

static bool write_json(rea_program *program, uint64_t *sum, rea_error *error) {
    size_t count;
    rea_output output = {hash, sum};
    rea_lexer *lexers = rea_lexers(program, &count, error);
    *sum = 0;
    return lexers && count == 1 && rea_write_lexers(lexers, count, REA_FORMAT_JSON, &output, error);
}

static uint64_t result_with(unsigned threads) {
    rea_options options = {.threads = threads};
    rea_program *program = rea_open(SCANNER, &options, NULL);
    assert_non_null(program);
    uint64_t sum;
    assert_true(write_json(program, &sum, NULL));
    rea_close(program);
    return sum;
}

static void threads_change_nothing(void **state) {
    (void)state;
    assert_int_equal(result_with(1), result_with(5));
}

static void a_failed_allocation_leaks_nothing_and_can_be_retried(void **state) {
    (void)state;
    uint64_t expected = result_with(1), sum;
    bool succeeded = false;
    for (long allowed = 0; !succeeded; allowed += allowed / 2 + 1) {
        failing_heap own = {.left = -1, .stays_full = true};
        rea_options options = {.allocator = {resize_or_fail, &own}, .threads = 2};
        rea_program *program = rea_open(SCANNER, &options, NULL);
        rea_error error;
        own.left = allowed;
        succeeded = write_json(program, &sum, &error);
        assert_int_equal(error.status, succeeded ? REA_OK : REA_ERROR_MEMORY);
        own.left = -1;
        assert_true(write_json(program, &sum, NULL));
        assert_int_equal(sum, expected);
        rea_close(program);
        assert_int_equal(own.held, 0);
    }
}

/* A -CF table whose root has every edge, to the first of a chain of states on byte 1. */
static rea_lexer *chain_of(size_t states, rea_error *error) {
    size_t first = 200, pairs = first + 3 * states + 200;
    int32_t(*table)[2] = calloc(pairs, sizeof *table);
    for (int32_t symbol = 1; symbol <= 128; symbol++) {
        table[1 + symbol][0] = symbol;
        table[1 + symbol][1] = (int32_t)first - 1;
    }
    for (size_t i = 0; i + 1 < states; i++) {
        table[first + 3 * i + 1][0] = 1;
        table[first + 3 * i + 1][1] = 3;
    }
    table[first + 3 * (states - 1) - 1][1] = 1;
    rea_lexer *lexer = rea_lexer_from_table(table, pairs * sizeof *table, 4, 1, NULL, error);
    free(table);
    return lexer;
}

static void states_are_limited(void **state) {
    (void)state;
    rea_error error;
    assert_null(chain_of(REA_LEXER_MAX_STATES + 1, &error));
    assert_int_equal(error.status, REA_ERROR_LIMIT);
    rea_lexer *lexer = chain_of(5000, &error);
    assert_non_null(lexer);
    const rea_rule *rules = rea_lexer_rules(lexer, NULL);
    assert_int_equal(rules[1].examples[0].size, 5000);
    assert_int_equal(rules[1].text_count, 128);
    rea_lexer_free(lexer);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threads_change_nothing),
        cmocka_unit_test(a_failed_allocation_leaks_nothing_and_can_be_retried),
        cmocka_unit_test(states_are_limited),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
