/* A scanner's code: the way into its actions, and the variables of flex's own that they touch. */
#ifndef REA__LEXER_CODE_H
#define REA__LEXER_CODE_H

#include "language/flex/scanner.h"
#include "language/tables/code.h"

/* The symbol that the code gives NUL, or 0. */
REA__INTERNAL uint32_t rea__read_nul_symbol(rea__lone_image *lone, const rea__tables *tables);

/* What it means that an action comes to an instruction on the path from the entry to the switch. */
typedef enum rea__continuation {
    REA__IN_ACTION,
    REA__LEADS_TO_MATCH, /* it goes on to the next token */
    REA__LEADS_TO_RULE,  /* or to the next best rule */
    REA__LEADS_TO_ENTRY  /* or has left the scanner, which was inlined, and enters it anew */
} rea__continuation;

/* The function that holds the actions, and the way into them. */
typedef struct rea__dispatch {
    rea__lone_image *lone;
    rea__switch choice;
    uint8_t *continuations; /* of each instruction */
    rea_id *toward;         /* of each that has one, the next on the path to the switch */
    rea_id entry_test;      /* the load of yy_init, or REA_NONE */
    rea__value cursor;      /* yy_cp, at the end of the match */
    rea__location own[8];   /* where the prelude stores: yytext, yyleng and so on */
    rea__value own_values[8];
    size_t own_count;
    rea__location saved_cursor, start, init; /* yy_c_buf_p, yy_start and yy_init */
    rea__location more_flag, more_length;    /* known only in a scanner that uses yymore */
} rea__dispatch;

/* Returns false when no function both uses the tables and switches on the rule. */
REA__INTERNAL bool rea__find_dispatch(rea__job *job, const rea_lexer *lexer,
                                      rea__dispatch *dispatch);

/* Looks for yymore's variables on the path into a match, which is given backward. */
REA__INTERNAL void rea__find_more(rea__dispatch *dispatch, const rea_id *path, size_t count);
/* `more` is what a path has done to those variables, and 0 at first. */
REA__INTERNAL uint8_t rea__note_more(const rea__dispatch *dispatch, uint8_t more,
                                     const rea__access *access);
REA__INTERNAL uint8_t rea__join_more(uint8_t a, uint8_t b);
REA__INTERNAL rea__verdict rea__asks_for_more(uint8_t more);

/* Whether a call stores to yy_start, and what. */
typedef struct rea__helper_begin {
    bool is_possible, is_always;
    rea__value start;
} rea__helper_begin;

/* `state` is that just before `call`. `harmless` gathers the callees that leave yy_start alone. */
REA__INTERNAL rea__helper_begin rea__begin_of_call(const rea__dispatch *dispatch,
                                                   rea__map *harmless, const rea__run_state *state,
                                                   rea_id call);

#endif
