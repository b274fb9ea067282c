/* Splitting a rule's automaton into a head and its trailing context. */
#ifndef REA__CONTEXT_H
#define REA__CONTEXT_H

#include "language/pattern/generalize.h"

/* Two minimal automata. The one on a fixed side is a chain of sets. */
typedef struct rea__split {
    const rea__dfa *head, *tail;
} rea__split;

/* For a rule whose action keeps a fixed part of the text. Both are NULL when `whole` is no head
 * followed by a tail, as after yyless. */
REA__INTERNAL rea__split rea__split_fixed(rea__arena *arena, const rea_lexer *lexer, uint32_t rule,
                                          const rea__dfa *whole, const rea_action *action);

/* For a rule whose head ends where the accept lists say. Both are NULL
 * when that takes too long. */
REA__INTERNAL rea__split rea__split_variable(rea__arena *arena, const rea_lexer *lexer,
                                             uint32_t rule, const rea__dfa *whole);

/* Whether the accept lists mark the end of a head, for each rule. */
REA__INTERNAL bool *rea__rules_with_heads(rea__arena *arena, const rea_lexer *lexer);

#endif
