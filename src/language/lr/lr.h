/* An LR automaton with no trace of its generator, and the rules that it implies.
 *
 * Symbols are numbered as bison numbers them: the end of the input, error, the undefined token, the
 * other tokens, $accept, and the other nonterminals. Rule 0 is `$accept: START $end`. */
#ifndef REA__LR_H
#define REA__LR_H

#include "api/parser.h"
#include "base/map.h"
#include "language/tables/table.h"

enum { REA__END_TOKEN, REA__ERROR_TOKEN, REA__UNDEFINED_TOKEN, REA__FIRST_TOKEN };

typedef enum rea__generator { REA__BISON, REA__BYACC, REA__LEMON } rea__generator;

#define REA__PARSER_CODE_REACH ((uint64_t)256 * 1024) /* from one use of its tables to the rest */

/* An action above 0 shifts to that state, one below 0 reduces rule ~action, and 0 is an error. */
typedef struct rea__move {
    uint64_t key; /* its row << 32 | a token, or in a row of gotos a state */
    int32_t action;
    uint32_t entry; /* its index in bison's yytable */
} rea__move;

typedef REA__ARRAY(rea__move) rea__moves;

/* The tables that the parser's code names. */
typedef struct rea__lr_tables {
    rea__table actions, check, defaults, lhs, lengths;
    rea__table shift_bases, goto_bases; /* lemon's */
    uint64_t translate;                 /* or 0 */
    uint32_t rule_bias;                 /* an entry of `defaults` is this plus a rule */
} rea__lr_tables;

typedef struct rea__lr {
    rea__generator generator;
    uint32_t token_count, symbol_count, rule_count, state_count;
    uint32_t own_state_count; /* without those that only this form has */
    /* Of each symbol: what a scanner returns for a token, or -1; or the generator's own number. */
    int32_t *values;
    uint32_t *lhs, *lengths; /* by rule */

    /* States share rows of actions. The rows of gotos, one for each nonterminal, come first. */
    rea__moves moves; /* sorted */
    uint32_t row_count, *row_starts;
    uint32_t *rows;          /* by state */
    int32_t *defaults;       /* by state */
    uint32_t *default_gotos; /* by row; 0 for none */
    rea__moves conflicts;    /* GLR's further reductions, with the state for a row; sorted */
    uint32_t *fallbacks;     /* lemon's, by token; or NULL */
    bool is_glr, may_be_glr;
    rea__lr_tables tables;

    /* Rule r's right side begins at rhs[rhs_starts[r]], and is known unless `is_lost`. A symbol
     * past the last is a choice of tokens, as lemon's A|B, and indexes `classes`. */
    uint32_t *rhs, *rhs_starts;
    bool *is_lost;
    bool
        *is_optimized_out; /* lemon may have done so: the rule has one symbol, and is not reduced */
    rea__lists classes;
    uint32_t class_count;
    const char **names; /* by symbol, as the file has them; it or any of them may be NULL */
} rea__lr;

#define REA__EACH_MOVE(move, lr, row)                                                              \
    for (const rea__move *move = (lr)->moves.items + (lr)->row_starts[row];                        \
         move < (lr)->moves.items + (lr)->row_starts[(row) + 1]; move++)

REA__INLINE uint32_t rea__move_symbol(const rea__move *move) { return (uint32_t)move->key; }

REA__INLINE const rea__move *rea__find_move(const rea__lr *lr, uint32_t row, uint32_t symbol) {
    const rea__move *first = lr->moves.items + lr->row_starts[row];
    size_t rank = rea__rank(first, lr->row_starts[row + 1] - lr->row_starts[row], sizeof *first,
                            (uint64_t)row << 32 | symbol);
    return rank && rea__move_symbol(&first[rank - 1]) == symbol ? &first[rank - 1] : NULL;
}

REA__INLINE int32_t rea__lr_action(const rea__lr *lr, uint32_t state, uint32_t token) {
    const rea__move *move = rea__find_move(lr, lr->rows[state], token);
    if (!move && lr->fallbacks && lr->fallbacks[token])
        move = rea__find_move(lr, lr->rows[state], lr->fallbacks[token]);
    return move ? move->action : lr->defaults[state];
}

/* 0 when there is none. */
REA__INLINE uint32_t rea__lr_goto(const rea__lr *lr, uint32_t state, uint32_t nonterminal) {
    const rea__move *move = rea__find_move(lr, nonterminal - lr->token_count, state);
    return move ? (uint32_t)move->action : lr->default_gotos[nonterminal - lr->token_count];
}

/* The first of a GLR parser's further reductions with this state and token, or with any later. */
REA__INLINE const rea__move *rea__first_conflict(const rea__lr *lr, uint64_t key) {
    size_t count = lr->conflicts.count;
    return count ? lr->conflicts.items +
                       rea__rank_below(lr->conflicts.items, count, sizeof(rea__move), key)
                 : lr->conflicts.items;
}

#define REA__EACH_CONFLICT(move, lr, state, token)                                                 \
    for (const rea__move *move = rea__first_conflict(lr, (uint64_t)(state) << 32 | (token));       \
         move != REA__END((lr)->conflicts) && move->key == ((uint64_t)(state) << 32 | (token));    \
         move++)

REA__INLINE const uint32_t *rea__rhs_of(const rea__lr *lr, uint32_t rule) {
    return lr->rhs + lr->rhs_starts[rule];
}

/* The token from which bison takes a rule's precedence, or REA_NONE. */
REA__INLINE uint32_t rea__last_token(const rea__lr *lr, const uint32_t *rhs, uint32_t length) {
    while (length--) {
        if (rhs[length] < lr->token_count) return rhs[length];
        if (rhs[length] >= lr->symbol_count)
            return lr->classes.items[lr->classes.first[rhs[length] - lr->symbol_count]];
    }
    return REA_NONE;
}

/* Whether the tokens' values simply count up, so that none is a character. */
REA__INLINE bool rea__has_small_tokens(const rea__lr *lr) {
    return lr->generator == REA__LEMON || (lr->generator == REA__BISON && !lr->tables.translate);
}

/* By token: whether some state acts on it, by itself or by its fallback. */
REA__INTERNAL bool *rea__used_tokens(rea__arena *arena, const rea__lr *lr);

/* The rules of each symbol, the choices of tokens included. */
REA__INTERNAL rea__lists rea__rules_by_symbol(rea__arena *arena, const rea__lr *lr);

typedef REA__ARRAY(rea__lr) rea__lr_list;

/* Appends an image's parsers in the order of their addresses. What they point to is in job->keep,
 * and the list in job->scratch. */
REA__INTERNAL void rea__find_parsers(rea__job *job, const rea__image *image, rea__lr_list *found);

#endif
