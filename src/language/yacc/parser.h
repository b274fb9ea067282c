/* A parser, and what has been worked out about it so far. */
#ifndef REA__PARSER_H
#define REA__PARSER_H

#include "graph/program.h"
#include "language/flex/scanner.h"
#include "language/lr/lr.h"

/* An entry of a table in which the program looks words up. */
typedef struct rea__table_keyword {
    rea_bytes text;
    uint32_t token;
} rea__table_keyword;

typedef REA__ARRAY(rea__table_keyword) rea__table_keywords;

/* How tokens are written. */
typedef struct rea__vocabulary {
    rea__table_keywords keywords;
    rea__names words;      /* the keywords; without a scanner, every text and name of a token */
    uint32_t *word_tokens; /* of each word */
    rea__map tokens;       /* by value */
    size_t longest_word;
    bool *is_spelled;      /* by token: the scanner has a rule with few texts for it */
    bool *is_doubtful;     /* by token: its texts may give another token too */
    uint32_t *sure_counts; /* by token: how many of its first texts always give it */
} rea__vocabulary;

/* A rule as it is written for bison, which has no choice of tokens and must spell every rule. */
typedef struct rea__production {
    uint32_t rule, lhs, length;
    const uint32_t *rhs; /* the undefined token stands for a right side that is not known */
} rea__production;

typedef REA__ARRAY(rea__production) rea__productions;

/* What bison must be told to make the same tables. */
typedef struct rea__declarations {
    rea_precedence precedence;
    rea__productions productions;            /* in the order that settles reduce/reduce conflicts */
    const char *lr_type, *default_reduction; /* or NULL for bison's default */
} rea__declarations;

/* The cheapest ways to derive a symbol, and to get to one from the start. */
typedef struct rea__derivations {
    uint64_t *costs, *rule_costs, *context_costs;
    uint32_t *best;         /* by symbol: a rule, or a member of a choice */
    uint32_t *best_use;     /* by symbol: an index into lr.rhs */
    uint32_t *use_rules;    /* by such an index */
    rea__lists rules, uses; /* by symbol; a choice's uses count for its members too */
} rea__derivations;

typedef struct rea__recovered_parser {
    rea_program *program;
    const rea__image *image;
    rea__lr lr;
    const uint64_t *actions;
    rea__addresses callees; /* of its code, and theirs; sorted, and set with `actions` */
    const rea_grammar *grammar;
    const rea__vocabulary *vocabulary;
    const rea__declarations *declarations;
    const rea__derivations *derivations;
} rea__recovered_parser;

/* They lie just before the array of their parsers, in reverse order. */
REA__INLINE rea__recovered_parser *rea__recovered(const rea_parser *parser) {
    return (rea__recovered_parser *)(parser - (parser->number - 1)) - parser->number;
}

/* Runs `task` on `context` as a job that keeps its results as long as the parser. */
REA__INTERNAL bool rea__parser_run(const rea_parser *parser, rea__task *task, void *context,
                                   rea_error *error);

/* The token symbols of a parser by their values. */
REA__INTERNAL rea__map rea__tokens_by_value(rea__arena *arena, const rea__lr *lr);

/* Whether a name has the letters of a text in a row, in either case. */
REA__INTERNAL bool rea__name_echoes(const char *name, rea_bytes text);

/* Leaves the scanner that feeds a parser in `lexer`, or NULL. Returns false on failure. */
REA__INTERNAL bool rea__find_scanner_of(rea_parser *parser, rea_lexer **lexer, rea_error *error);

/* The entries of the keyword tables that belong to a parser, in job->keep. `is_spelled` tells the
 * tokens that are known to be something else. */
REA__INTERNAL rea__table_keywords rea__find_keyword_tables(rea__job *job, const rea_parser *parser,
                                                           const bool *is_spelled);

/* Gives the tokens their texts, and returns the vocabulary but for names. Both in job->keep. */
REA__INTERNAL rea__vocabulary *rea__spell_tokens(rea__job *job, const rea_parser *parser,
                                                 const rea_grammar *grammar);

/* Gives every symbol its name, and tells the mid-rule actions. */
REA__INTERNAL void rea__name_symbols(rea__job *job, const rea__lr *lr, const rea_grammar *grammar,
                                     const rea__vocabulary *vocabulary);

REA__INLINE bool rea__is_identifier(const char *name) {
    for (const char *at = name; *at; at++)
        if (*at != '_' &&
            !(at == name ? rea__is_letter((uint8_t)*at) : rea__is_alphanumeric((uint8_t)*at)))
            return false;
    return *name != 0;
}

/* Adds `name`, or if that is taken `name` with a number, and returns it. It must outlast `names`.
 */
REA__INTERNAL const char *rea__unique_name(rea__arena *arena, rea__names *names, const char *name);

/* The letters and digits of a text, with _ for what lies between; "" when it has none. */
REA__INTERNAL char *rea__word_of(rea__arena *arena, const char *text, size_t size, bool is_capital);

/* A scanner between two tokens. Zeroed, it is at the start of the input. */
typedef struct rea__scan_context {
    uint64_t conditions; /* 12 bits for the one it is in, and for each that it may go back to */
    bool is_in_line;
} rea__scan_context;

#define REA__MAX_READINGS 16

/* What may come next in a text. An action can return several tokens, or enter several conditions.
 */
typedef struct rea__token_reading {
    uint32_t token; /* REA_NONE for text that is skipped */
    rea__scan_context context;
} rea__token_reading;

typedef struct rea__scanned {
    rea__token_reading readings[REA__MAX_READINGS];
    size_t count, size;
    const char *doubt; /* why the scanner may do something else, or NULL */
} rea__scanned;

/* Matches once at the start of a text that is not empty. `lexer` may be NULL. */
REA__INTERNAL rea__scanned rea__scan_once(const rea_lexer *lexer, const rea__vocabulary *vocabulary,
                                          rea__scan_context context, rea_bytes text);

/* Whether a text can be just this token, among what is skipped. It updates the context if so. */
REA__INTERNAL bool rea__scans_as(const rea_lexer *lexer, const rea__vocabulary *vocabulary,
                                 rea__scan_context *context, rea_bytes text, uint32_t token);

/* Parses `text`, or if its bytes are NULL `tokens`. Appends the rules that it reduces. */
REA__INTERNAL rea_parse rea__recognize(rea__arena *arena, const rea_parser *parser, rea_bytes text,
                                       const rea__ids *tokens, rea__addresses *reduced);

#define REA__UNSPELLED_COST ((uint64_t)1 << 32) /* of a token that the scanner has no text for */
#define REA__ENDLESS_COST ((uint64_t)1 << 46)

/* Returns NULL on failure. */
REA__INTERNAL const rea__derivations *rea__parser_derivations(rea_parser *parser, rea_error *error);

#endif
