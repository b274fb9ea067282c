/* The scanners that flex generated into a program: their rules, patterns and actions.
 *
 * Rules count from 1, with flex's default rule last, and start conditions from 0. Everything that a
 * lexer hands out lives as long as the lexer. Each part is worked out when it is first asked for.
 */
#ifndef REA_API_LEXER_H
#define REA_API_LEXER_H

#include "api/report.h"

/* Tables past these limits give REA_ERROR_LIMIT. */
#define REA_LEXER_MAX_STATES 250000
#define REA_LEXER_MAX_RULES 32000
#define REA_LEXER_MAX_CONDITIONS 2000

/* Any bytes, NUL among them. One more NUL follows the last. */
typedef struct rea_bytes {
    const char *bytes;
    size_t size;
} rea_bytes;

/* Pass it by the address at which it was handed out; a copy is no lexer. */
typedef struct rea_lexer {
    rea_id module;            /* the file or archive member that holds it */
    const char *module_name;  /* and its name */
    uint64_t address;         /* of yy_nxt or yy_transition */
    const char *form;         /* the flex option that gives such tables: "-Cem", "-Cf", "-CF"... */
    uint32_t rule_count;      /* with the default rule */
    uint32_t condition_count; /* with INITIAL */
    uint32_t state_count;     /* states count from 1 */
    uint32_t alphabet;        /* 128 or 256 bytes */
    bool has_accept_lists;    /* it uses REJECT or variable trailing context */
    /* Only code tells which bytes NUL behaves like. None did, so it is taken to be like byte 1, as
     * it is unless a rule's class holds just one of the two. */
    bool is_nul_assumed;
    uint32_t number; /* among the program's scanners, from 1 */
} rea_lexer;

/* The program's scanners, by module and address. They live until it is closed. A file with none
 * gives a count of 0. Returns NULL on failure. */
REA_API rea_lexer *rea_lexers(rea_program *program, size_t *count, rea_error *error);

/* A scanner from the bytes of a -CF table (yy_transition) that another tool dumped. Each entry is a
 * pair of numbers of `width` bytes each, 2 or 4. `root` is the index of the pair at which matching
 * begins: 3 in a whole table. The caller frees it with rea_lexer_free. Returns NULL on failure. */
REA_API rea_lexer *rea_lexer_from_table(const void *bytes, size_t size, unsigned width, size_t root,
                                        const rea_options *options, rea_error *error);

/* Frees a lexer from rea_lexer_from_table. For NULL or a program's lexer it does nothing. */
REA_API void rea_lexer_free(rea_lexer *lexer);

/* The automaton. State 0 is the one from which nothing matches; an argument out of range gives 0.
 */
REA_API uint32_t rea_lexer_start(const rea_lexer *lexer, uint32_t condition, bool at_line_start);
REA_API uint32_t rea_lexer_step(const rea_lexer *lexer, uint32_t state, uint8_t byte);
REA_API uint32_t rea_lexer_accepts(const rea_lexer *lexer, uint32_t state); /* the winning rule */

typedef struct rea_match {
    uint32_t rule;  /* 0 for no input, or a first byte outside the alphabet */
    size_t length;  /* bytes that the token takes */
    size_t matched; /* the same with its trailing context */
} rea_match;

/* What the scanner would match first in `text`. It reads the actions, since only they hold the
 * length of fixed trailing context; it does not follow REJECT. Returns false on failure. */
REA_API bool rea_lexer_match(rea_lexer *lexer, const void *text, size_t size, uint32_t condition,
                             bool at_line_start, rea_match *match, rea_error *error);

#define REA_INFINITE UINT64_MAX

/* What the tables say of a rule. Its texts are those for which it wins, with trailing context. */
typedef struct rea_rule {
    bool is_matchable; /* it wins for some text */
    bool is_anchored;  /* it needs the start of a line */
    /* Where it wins for some text, in order; with accept lists, wherever it is active. */
    const uint32_t *conditions;
    size_t condition_count;
    const rea_bytes *examples; /* a few texts, the shortest first */
    size_t example_count;
    uint64_t text_count; /* or REA_INFINITE; REA_INFINITE - 1 stands for too many to count */
} rea_rule;

/* An array indexed by rule number, whose element 0 is unused. Returns NULL on failure. */
REA_API const rea_rule *rea_lexer_rules(rea_lexer *lexer, rea_error *error);

/* Iterates over the texts of a rule, shorter ones first. The caller frees it with rea_texts_free,
 * before or after its lexer. With infinitely many it stops after those of `max_length` bytes; 0
 * stands for 64. Returns NULL on failure. */
typedef struct rea_texts rea_texts;
REA_API rea_texts *rea_lexer_texts(rea_lexer *lexer, uint32_t rule, size_t max_length,
                                   rea_error *error);
/* Returns false after the last text. `text` is valid until the next call. */
REA_API bool rea_texts_next(rea_texts *texts, rea_bytes *text);
REA_API void rea_texts_free(rea_texts *texts);

typedef struct rea_keyword {
    rea_bytes text;
    uint32_t rule; /* the one that wins for it; 0 for the first word of a longer token */
} rea_keyword;

typedef struct rea_keywords {
    const rea_keyword *items; /* by rule, and then the shortest first */
    size_t count;
} rea_keywords;

/* The words that the rules spell out letter by letter, also in a rule that takes identifiers as
 * well. Where both cases match, only the small letters are given. Returns NULL on failure. */
REA_API const rea_keywords *rea_lexer_keywords(rea_lexer *lexer, rea_error *error);

typedef struct rea_pattern {
    /* In flex's syntax and printable ASCII, with ^, / and $ but no conditions. Behind the earlier
     * rules it wins for exactly the rule's texts. NULL when there is none. */
    const char *text;
    const char *reason; /* then why: nothing matches the rule, or its pattern would be too long */
    bool has_context;   /* it spells trailing context, which stands for the action's `kept` */
} rea_pattern;

/* An array indexed by rule number, whose element 0 is unused. Returns NULL on failure. */
REA_API const rea_pattern *rea_lexer_patterns(rea_lexer *lexer, rea_error *error);

typedef struct rea_token {
    int64_t value;
    const char *name; /* from the bison parser that reads this scanner, or NULL */
} rea_token;

/* How much of the matched text an action keeps: fixed trailing context, or yyless. */
typedef enum rea_kept {
    REA_KEPT_ALL,
    REA_KEPT_FIRST,   /* the first `kept_bytes` */
    REA_KEPT_ALL_BUT, /* all but the last `kept_bytes` */
    REA_KEPT_UNKNOWN  /* it depends on the text or on the path taken */
} rea_kept;

typedef struct rea_action {
    uint64_t address;        /* of its code, which rules may share; or 0 */
    const rea_token *tokens; /* every constant that it can return, in order */
    size_t token_count;
    const uint32_t *begins; /* every condition that it can BEGIN, in order */
    size_t begin_count;
    int64_t value; /* the constant that it always stores to yylval, if `has_value` */
    rea_kept kept;
    uint32_t kept_bytes;
    bool is_read; /* it was followed to every end; otherwise more may happen than is listed */
    bool has_value;
    bool can_skip;           /* it can go on to the next token without returning */
    bool returns_other;      /* it can return something that is no constant */
    bool returns_first_byte; /* that something is always yytext[0] */
    bool begins_other;       /* it can enter a condition that is no constant */
    bool always_begins;      /* every path through it enters a condition */
    bool can_reject;         /* it can pass the text on to the next best rule */
    bool can_more;           /* it can call yymore, so that the next token begins with this text */
    bool always_more;        /* every path through it does */
    bool has_calls;          /* it calls functions, which may do more */
} rea_action;

typedef struct rea_actions {
    uint64_t function;       /* the address of yylex, or 0 */
    const char *reason;      /* why no action was read, or NULL */
    const rea_action *rules; /* indexed by rule number; element 0 is unused */
} rea_actions;

/* Reads the actions from the scanner's code. Returns NULL on failure. */
REA_API const rea_actions *rea_lexer_actions(rea_lexer *lexer, rea_error *error);

/* A text on which two automata disagree. */
typedef struct rea_difference {
    bool differs;
    bool at_line_start;
    uint32_t condition;
    uint32_t rules[2]; /* what each accepts for all of `text`, or 0 */
    size_t size;       /* of the whole text, which is cut to fit */
    char text[256];
} rea_difference;

/* Decides whether two lexers give the same rule for every text, in every condition. Returns false
 * on failure. */
REA_API bool rea_lexer_compare(const rea_lexer *a, const rea_lexer *b, rea_difference *difference,
                               rea_error *error);

/* `count` consecutive lexers as a table, JSON or a fuzzing dictionary, or one of them as flex
 * source. Returns false on failure. */
REA_API bool rea_write_lexers(rea_lexer *lexers, size_t count, rea_format format,
                              const rea_output *output, rea_error *error);

/* The automaton of one rule's pattern, as DOT. Returns false on failure. */
REA_API bool rea_write_rule(rea_lexer *lexer, uint32_t rule, const rea_output *output,
                            rea_error *error);

#endif
