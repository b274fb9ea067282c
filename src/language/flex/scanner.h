/* A scanner with no trace of its table form, and what has been worked out about it so far.
 *
 * Condition c starts in state 2c + 1, or 2c + 2 at the start of a line; no edge enters those. */
#ifndef REA__SCANNER_H
#define REA__SCANNER_H

#include "language/flex/tables.h"

typedef struct rea__inversion {
    rea_rule *rules;
    rea__lists sources;   /* of each state, the states with an edge to it */
    rea__lists accepting; /* of each rule, the states where it wins or that list it */
} rea__inversion;

typedef struct rea__scanner {
    rea__store *store; /* the program's, or `own_store` */
    rea__store own_store;
    rea_options options;
    const rea__image *image;    /* NULL where the tables came with no code */
    const rea_program *program; /* or NULL */
    uint32_t nul_symbol;        /* 0 when neither the tables nor the code tell */
    rea__tables tables;         /* only their addresses, sizes and counts stay valid */
    const rea__dfa *dfa;
    rea__lists accepted; /* of each state, its accept list; `first` is NULL when there are none */
    const rea__inversion *inversion;
    const rea_actions *actions;
    const rea_pattern *patterns;
    const rea_keywords *keywords;
    rea_keywords hidden_words; /* what may be a word that its rule takes as an identifier too */
    rea__byte_set lone_bytes;  /* flex gave each a class, alone or with its other case */
    bool has_token_names;      /* its parser has been looked for */
} rea__scanner;

/* The scanners lie just before the array of their lexers, in reverse order. */
REA__INLINE rea__scanner *rea__scanner_of(const rea_lexer *lexer) {
    return (rea__scanner *)(lexer - (lexer->number - 1)) - lexer->number;
}

/* Runs `task` as a job that keeps its results as long as the lexer. */
REA__INTERNAL bool rea__lexer_run(rea_lexer *lexer, rea__task *task, rea_error *error);

/* An address in the lexer's module as reports show it. */
REA__INLINE uint64_t rea__shown_in_lexer(const rea_lexer *lexer, uint64_t address) {
    return rea__scanner_of(lexer)->image
               ? rea__shown_address(rea__scanner_of(lexer)->image, address)
               : address;
}

REA__INLINE bool rea__is_printable(rea_bytes text) {
    for (size_t i = 0; i < text.size; i++)
        if (text.bytes[i] < ' ' || text.bytes[i] > '~') return false;
    return true;
}

/* rea_lexer_actions, but for the names of the tokens. */
REA__INTERNAL const rea_actions *rea__lexer_actions(rea_lexer *lexer, rea_error *error);

/* rea_lexer_match, once the actions are read. */
REA__INTERNAL rea_match rea__match(const rea_lexer *lexer, rea_bytes text, uint32_t condition,
                                   bool at_line_start);

/* Scratch for listing the texts of one rule after another. */
typedef struct rea__text_lister {
    const rea_lexer *lexer;
    uint32_t *marks, *live;
} rea__text_lister;

REA__INTERNAL rea__text_lister rea__text_lister_for(rea__arena *arena, const rea_lexer *lexer);

/* The automaton of a rule's texts, without capitals if it takes them wherever it takes small
 * letters, and their `count`. That is REA_INFINITE, with no automaton, when they are too many. */
REA__INTERNAL const rea__dfa *rea__texts_in_small_letters(rea__arena *arena,
                                                          const rea__text_lister *lister,
                                                          uint32_t rule, uint64_t *count);

/* Fails the job unless the lexer has such a rule. */
REA__INTERNAL void rea__check_rule(rea__job *job, const rea_lexer *lexer, uint32_t rule);

/* Whether a state's accept list has this entry. */
REA__INTERNAL bool rea__state_lists(const rea__scanner *scanner, uint32_t state, uint32_t entry);

/* Sets marks[state] to `rule` for each state from which one of the rule's accepting states can be
 * reached, and lists those in `live`, which has room for all states. Returns their count. */
REA__INTERNAL size_t rea__mark_live(const rea__inversion *inversion, uint32_t rule, uint32_t *marks,
                                    uint32_t *live);

/* The automaton of the texts for which a rule wins, given marks as above; NULL if it is too large.
 */
REA__INTERNAL const rea__dfa *rea__winning_texts(rea__arena *arena, const rea_lexer *lexer,
                                                 uint32_t rule, const uint32_t *marks);

/* The number of texts, not counting the empty one, of an automaton that has finitely many. */
REA__INTERNAL uint64_t rea__count_texts(rea__arena *arena, const rea__dfa *dfa);

/* An iterator in `arena` over the texts of at most `max_length` bytes. */
REA__INTERNAL rea_texts *rea__texts_new(rea__arena *arena, const rea__dfa *dfa, size_t max_length);

/* Whether the last rule takes single bytes only, as flex's own does; in a table that was cut off it
 * may be an ordinary one. It needs the inversion. */
REA__INTERNAL bool rea__is_default_rule(const rea_lexer *lexer);

/* The automaton of a rule's pattern, or NULL. It needs the inversion and the actions. */
REA__INTERNAL const rea__dfa *rea__pattern_automaton(rea__job *job, const rea_lexer *lexer,
                                                     uint32_t rule);

#endif
