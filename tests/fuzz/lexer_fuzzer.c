/* Flex's tables, in a file of any format or as a -CF table that is given by hand, and all that is
 * made of them. Every example must match its rule. */
#include "support/graphs.h"

static bool wins_somewhere(const rea_lexer *lexer, uint32_t rule, rea_bytes text) {
    for (uint32_t start = 0; start < 2 * lexer->condition_count; start++) {
        uint32_t state = rea_lexer_start(lexer, start / 2, start % 2);
        for (size_t i = 0; i < text.size; i++)
            state = rea_lexer_step(lexer, state, (uint8_t)text.bytes[i]);
        if (rea_lexer_accepts(lexer, state) == rule) return true;
    }
    return false;
}

static void check_lexer(rea_lexer *lexer) {
    const rea_rule *rules = rea_lexer_rules(lexer, NULL);
    if (!rules) return;
    for (uint32_t rule = 1; rule <= lexer->rule_count; rule++)
        for (size_t i = 0; i < rules[rule].example_count; i++)
            if (!wins_somewhere(lexer, rule, rules[rule].examples[i])) abort();
    size_t written = 0;
    rea_output output = {count_bytes, &written};
    rea_write_lexers(lexer, 1, REA_FORMAT_TABLE, &output, NULL);
    rea_write_lexers(lexer, 1, REA_FORMAT_JSON, &output, NULL);
    rea_write_lexers(lexer, 1, REA_FORMAT_FLEX, &output, NULL);
    rea_write_lexers(lexer, 1, REA_FORMAT_DICTIONARY, &output, NULL);
    rea_write_rule(lexer, 1, &output, NULL);
    rea_match match;
    rea_lexer_match(lexer, "ab12\n", 5, 0, true, &match, NULL);
    rea_difference difference;
    if (match.length > 5 ||
        (rea_lexer_compare(lexer, lexer, &difference, NULL) && difference.differs))
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    rea_options options = {.threads = 1};
    rea_program *program = rea_open_memory(bytes, size, "input", &options, NULL);
    size_t count = 0;
    rea_lexer *lexers = program ? rea_lexers(program, &count, NULL) : NULL;
    for (size_t i = 0; i < count; i++) check_lexer(&lexers[i]);
    rea_close(program);
    rea_lexer *given = count ? NULL : rea_lexer_from_table(bytes, size, 2, 3, &options, NULL);
    if (given) check_lexer(given);
    rea_lexer_free(given);
    return 0;
}
