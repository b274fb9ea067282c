/* The parsers that bison, byacc or lemon generated into a program: their grammars, and inputs that
 * they accept.
 *
 * Rules and symbols are numbered as in bison's report. Rule 0 is `$accept: START $end`. The tokens
 * come first: $end, error, $undefined and the rest. Everything that a parser hands out lives as
 * long as its program, unless it has a function that frees it. Each part is worked out when it is
 * first asked for. */
#ifndef REA_API_PARSER_H
#define REA_API_PARSER_H

#include "api/lexer.h"

/* Tables past these limits are not recognised. */
#define REA_PARSER_MAX_STATES 60000
#define REA_PARSER_MAX_RULES 30000

/* Pass it by the address at which it was handed out; a copy is no parser. */
typedef struct rea_parser {
    rea_id module;           /* the file or archive member that holds it */
    const char *module_name; /* and its name */
    uint64_t address;        /* of yytable or yy_action */
    const char *generator;   /* "bison", "byacc" or "lemon" */
    uint32_t number;         /* among the program's parsers, from 1 */
    uint32_t state_count;    /* as the generator counts them */
    uint32_t rule_count;     /* with rule 0 */
    uint32_t token_count;
    bool is_glr; /* it has conflicts, at which it goes both ways */
} rea_parser;

/* The program's parsers, by module and address. A file with none gives a count of 0. Returns NULL
 * on failure. */
REA_API rea_parser *rea_parsers(rea_program *program, size_t *count, rea_error *error);

typedef enum rea_move_kind { REA_MOVE_ERROR, REA_MOVE_SHIFT, REA_MOVE_REDUCE } rea_move_kind;

typedef struct rea_move {
    rea_move_kind kind;
    uint32_t number; /* of the next state, or of the rule */
} rea_move;

/* What the tables do in a state, from 0, on a token, by default too; a goto is a shift. They accept
 * by reducing rule 0. For byacc and lemon, rea adds the states that bison would have. */
REA_API rea_move rea_parser_move(const rea_parser *parser, uint32_t state, uint32_t symbol);

typedef enum rea_grammar_symbol_kind {
    REA_GRAMMAR_TOKEN,
    REA_GRAMMAR_NONTERMINAL,
    REA_GRAMMAR_MIDRULE, /* a nonterminal that stands for an action inside a rule */
    REA_GRAMMAR_CHOICE   /* any one of some tokens, as lemon's A|B */
} rea_grammar_symbol_kind;

typedef struct rea_grammar_symbol {
    const char *name; /* in printable ASCII; no other symbol has it */
    rea_grammar_symbol_kind kind;
    int32_t value;          /* what a scanner returns for a token; else -1 */
    const rea_bytes *texts; /* some that give a token, the plainest first */
    size_t text_count;
    const uint32_t *members; /* of a choice */
    size_t member_count;
    uint32_t fallback; /* the token that lemon takes this one for where it does not fit, or 0 */
} rea_grammar_symbol;

typedef struct rea_grammar_rule {
    uint32_t lhs, length;
    const uint32_t *rhs; /* NULL for a rule that the tables never reduce */
} rea_grammar_rule;

typedef struct rea_grammar {
    const rea_grammar_symbol *symbols;
    size_t symbol_count;
    const rea_grammar_rule *rules;
    size_t rule_count;
    rea_lexer *lexer; /* the scanner that feeds it, or NULL */
} rea_grammar;

/* Returns NULL on failure. */
REA_API const rea_grammar *rea_parser_grammar(rea_parser *parser, rea_error *error);

/* The symbol with this name, or else the first token with this text, or REA_NONE. */
REA_API uint32_t rea_grammar_find(const rea_grammar *grammar, const char *text, size_t size);

/* The address of each rule's action, or 0 where it has none or none was found. Returns NULL on
 * failure. */
REA_API const uint64_t *rea_parser_actions(rea_parser *parser, rea_error *error);

typedef enum rea_associativity {
    REA_ASSOCIATIVITY_UNKNOWN, /* nothing of its level meets another, as with %precedence */
    REA_ASSOCIATIVITY_LEFT,
    REA_ASSOCIATIVITY_RIGHT,
    REA_ASSOCIATIVITY_NONE
} rea_associativity;

/* Levels that settle every conflict as the tables do. They count from 1, the loosest, and 0 is for
 * what is in no conflict. */
typedef struct rea_precedence {
    const uint32_t *token_levels, *rule_levels;
    const rea_associativity *associativities; /* by level */
    size_t level_count;
    /* The automaton of the grammar as it is written for bison acts as the tables do. */
    bool is_exact;
} rea_precedence;

/* Returns NULL on failure. */
REA_API const rea_precedence *rea_parser_precedence(rea_parser *parser, rea_error *error);

typedef struct rea_input {
    rea_bytes text;
    const uint32_t *tokens, *rules; /* the rules that parsing it reduces, each once and in order */
    size_t token_count, rule_count;
    bool is_spelled; /* otherwise some token has no known text, and stands there by its name */
} rea_input;

/* Inputs that the tables accept. The caller frees them with rea_inputs_free. */
typedef struct rea_inputs {
    const rea_input *items;
    size_t count;
} rea_inputs;

/* The shortest input that uses a symbol or a rule, or none. `text` may be NULL, or tell how to
 * write that token. Each returns NULL on failure. */
REA_API rea_inputs *rea_parser_input_with_symbol(rea_parser *parser, uint32_t symbol,
                                                 const rea_bytes *text, rea_error *error);
REA_API rea_inputs *rea_parser_input_with_rule(rea_parser *parser, uint32_t rule, rea_error *error);

/* Random inputs that together use every rule that one can, and more until they are `least`. The
 * same seed gives the same inputs. Returns NULL on failure. */
REA_API rea_inputs *rea_parser_random_inputs(rea_parser *parser, uint64_t seed, size_t least,
                                             rea_error *error);
REA_API void rea_inputs_free(rea_inputs *inputs);

#define REA_MAX_EXPECTED 16

typedef struct rea_parse {
    bool is_accepted;
    size_t offset, size; /* otherwise the text at which the parse stops; a size of 0 at the end */
    uint32_t token;      /* what that is, or REA_NONE when it is no token */
    uint32_t expected[REA_MAX_EXPECTED]; /* the first of the tokens that could stand there */
    size_t expected_count;               /* of them all */
    const char *doubt;                   /* why the program may yet accept the text, or NULL */
} rea_parse;

/* Runs the scanner and the parser's tables over a text, with no action and no recovery from errors.
 * Without a scanner, a token is one of its texts or its name. Returns false on failure. */
REA_API bool rea_parser_parse(rea_parser *parser, const void *text, size_t size, rea_parse *parse,
                              rea_error *error);

/* A rule, or a text of a token, that only one of two grammars has. */
typedef struct rea_grammar_change {
    bool is_added;  /* it is the second grammar's */
    uint32_t rule;  /* or REA_NONE */
    uint32_t token; /* or REA_NONE */
    rea_bytes text;
} rea_grammar_change;

typedef struct rea_grammar_changes {
    const rea_grammar_change *items;
    size_t count;
} rea_grammar_changes;

/* What changed from one grammar to another, however their symbols and rules are numbered. The
 * caller frees it with rea_grammar_changes_free, before either program. Returns NULL on failure. */
REA_API rea_grammar_changes *rea_parser_compare(rea_parser *before, rea_parser *after,
                                                rea_error *error);
REA_API void rea_grammar_changes_free(rea_grammar_changes *changes);

/* `count` consecutive parsers as a table, JSON or a fuzzing dictionary, or one of them as bison
 * source or a grammar for AFL++'s Grammar-Mutator. Returns false on failure. */
REA_API bool rea_write_parsers(rea_parser *parsers, size_t count, rea_format format,
                               const rea_output *output, rea_error *error);

#endif
