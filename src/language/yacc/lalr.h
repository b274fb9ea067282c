/* The LALR(1) automaton of a grammar, and what a parser's tables say of its conflicts. */
#ifndef REA__LALR_H
#define REA__LALR_H

#include "language/yacc/parser.h"

typedef struct rea__transition {
    uint32_t symbol, state;
} rea__transition;

/* No conflict is settled in it. Production 0 is that of $accept. */
typedef struct rea__lalr {
    const rea__productions *productions;
    size_t state_count, words;               /* `words` hold a set of tokens */
    REA__ARRAY(rea__transition) transitions; /* by state and symbol */
    rea__ids reductions;                     /* productions, by state and number */
    rea__ids first_transitions, first_reductions;
    uint64_t *lookaheads; /* by reduction */
} rea__lalr;

/* Returns false when the effort runs out. */
REA__INTERNAL bool rea__build_lalr(rea__arena *arena, const rea__lr *lr,
                                   const rea__productions *productions, rea__lalr *lalr,
                                   int64_t *effort);

REA__INLINE bool rea__has_bit(const uint64_t *bits, size_t bit) {
    return bits[bit / 64] >> bit % 64 & 1;
}
REA__INLINE void rea__set_bit(uint64_t *bits, size_t bit) {
    bits[bit / 64] |= (uint64_t)1 << bit % 64;
}

/* How a shift/reduce conflict was settled. */
enum { REA__BY_SHIFT = 1, REA__BY_REDUCE = 2, REA__BY_ERROR = 4 };

typedef struct rea__settlement {
    uint32_t rule, token, ways;
} rea__settlement;

typedef struct rea__conformance {
    size_t mismatches; /* actions that no precedence explains */
    REA__ARRAY(rea__settlement) settlements;
    rea__addresses wins;  /* winner << 32 | loser: productions in a reduce/reduce conflict */
    rea__addresses gotos; /* nonterminal << 32 | a state of the tables that has its goto */
    const char *lr_type, *default_reduction;
} rea__conformance;

/* Walks the automaton of the productions beside the tables. False when the effort runs out. */
REA__INTERNAL bool rea__check_conformance(rea__arena *arena, const rea__lr *lr,
                                          const rea__productions *productions,
                                          rea__conformance *result, int64_t *effort);

/* Levels that give these settlements, in job->keep. It is exact if they all hold. */
REA__INTERNAL rea_precedence rea__solve_precedence(rea__job *job, const rea__lr *lr,
                                                   const rea__conformance *conformance);

#endif
