/* LALR tables, in a file of any format, and all that is made of them. Every input that is spelled
 * must be accepted, and a grammar must not differ from itself. */
#include "support/graphs.h"

static void check_parser(rea_parser *parser) {
    static const rea_format formats[] = {REA_FORMAT_TABLE, REA_FORMAT_JSON, REA_FORMAT_BISON,
                                         REA_FORMAT_MUTATOR, REA_FORMAT_DICTIONARY};
    size_t written = 0;
    rea_output output = {count_bytes, &written};
    for (size_t i = 0; i < sizeof formats / sizeof *formats; i++)
        rea_write_parsers(parser, 1, formats[i], &output, NULL);
    rea_parse parse;
    rea_parser_parse(parser, "a ( 1", 5, &parse, NULL);
    rea_inputs *inputs = rea_parser_random_inputs(parser, 1, 0, NULL);
    for (size_t i = 0; inputs && i < inputs->count; i++) {
        rea_bytes text = inputs->items[i].text;
        if (inputs->items[i].is_spelled &&
            rea_parser_parse(parser, text.bytes, text.size, &parse, NULL) && !parse.is_accepted)
            abort();
    }
    rea_inputs_free(inputs);
    rea_inputs_free(rea_parser_input_with_symbol(parser, parser->token_count - 1, NULL, NULL));
    rea_grammar_changes *changes = rea_parser_compare(parser, parser, NULL);
    if (changes && changes->count) abort();
    rea_grammar_changes_free(changes);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    rea_options options = {.threads = 1};
    rea_program *program = rea_open_memory(bytes, size, "input", &options, NULL);
    size_t count = 0;
    rea_parser *parsers = program ? rea_parsers(program, &count, NULL) : NULL;
    for (size_t i = 0; i < count; i++) check_parser(&parsers[i]);
    rea_close(program);
    return 0;
}
