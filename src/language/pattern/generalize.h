/* Undoing what earlier rules did to a rule: from the scanner's automaton to that of one pattern. */
#ifndef REA__GENERALIZE_H
#define REA__GENERALIZE_H

#include "language/flex/scanner.h"

/* What a merge of two states may add to a rule's texts. */
typedef enum rea__freedom {
    REA__ADD_NOTHING,
    REA__ADD_ENDS, /* texts may end in more states */
    REA__ADD_EDGES
} rea__freedom;

/* What a text that leads to a state must do for a rule's pattern. */
typedef enum rea__demand { REA__EITHER = 1, REA__MUST_MATCH, REA__MUST_NOT_MATCH } rea__demand;

REA__INTERNAL rea__demand rea__demand_of(const rea__scanner *scanner, uint32_t state,
                                         uint32_t rule);

/* Works on one rule of a lexer at a time, on one thread. */
typedef struct rea__generalizer rea__generalizer;
REA__INTERNAL rea__generalizer *rea__generalizer_new(rea__arena *arena, const rea_lexer *lexer);

/* Turns to a rule. Returns false when it is nowhere active, or no one pattern fits all its
 * conditions, which never happens in tables from flex. */
REA__INTERNAL bool rea__generalizer_begin(rea__generalizer *generalizer, uint32_t rule);

/* The minimal automaton of a pattern for the rule, or NULL when it would have more than
 * `max_states`. `used` gets the most freedom that a merge took. */
REA__INTERNAL const rea__dfa *rea__generalize(rea__generalizer *generalizer, rea__arena *arena,
                                              rea__freedom freedom, size_t max_states,
                                              rea__freedom *used);

#endif
