/* From a rule's minimal automaton back towards the nondeterministic one that its pattern had.
 *
 * Making an automaton deterministic copies edges: after `a?`, a state has all the edges of the
 * state behind it, and in `.*foo` every state has those of the first. Where one state's language
 * holds others', empty edges can stand for the copies again. Those in turn can go when whatever
 * enters their source enters their targets too. No step changes the language. */
#ifndef REA__NFA_H
#define REA__NFA_H

#include "language/flex/dfa.h"

typedef struct rea__nfa_edge {
    uint32_t target;
    rea__byte_set set;
} rea__nfa_edge;

typedef struct rea__nfa_state {
    REA__ARRAY(rea__nfa_edge) edges;
    rea__ids includes;    /* states that are active whenever it is */
    bool has_empty_edges; /* to those */
    bool accepts;
} rea__nfa_state;

typedef struct rea__nfa {
    rea__arena *arena;
    const rea__dfa *dfa;
    const rea__byte_set *class_sets;
    rea__nfa_state *states;
    uint32_t count;
    bool *holds; /* [a * count + b]: the language of a holds that of b */
} rea__nfa;

/* The minimal automaton of the texts read backward. Each of its states is a set of the other's:
 * those that accept one kind of ending. So a state's language is the set of the endings that hold
 * it. */
typedef struct rea__mirror {
    const rea__dfa *dfa; /* NULL when it would have more than `max_states` */
    uint64_t *endings;   /* `words` for each state of the other */
    size_t words;
} rea__mirror;

REA__INTERNAL rea__mirror rea__dfa_mirror(rea__arena *arena, const rea__dfa *dfa,
                                          size_t max_states);

/* The automaton as it is. */
REA__INTERNAL rea__nfa rea__nfa_of(rea__arena *arena, const rea__dfa *dfa);

/* Fills in `holds`, which the rest need. */
REA__INTERNAL void rea__find_inclusions(rea__nfa *nfa, const rea__mirror *mirror);

/* Each takes the automaton as it was at first, and returns whether it changed anything. The first
 * gives it new states without the edges that an included state has too. The second also drops those
 * whose texts several included states cover between them; `mirror` is rea__dfa_mirror's result. */
REA__INTERNAL bool rea__uncopy_edges(rea__nfa *nfa);
REA__INTERNAL bool rea__uncover_edges(rea__nfa *nfa, const rea__mirror *mirror);

/* After one of those, drops the empty edges that are not needed. */
REA__INTERNAL bool rea__drop_empty_edges(rea__nfa *nfa);

#endif
