/* Deterministic automata over classes of bytes: a whole scanner's, or the small one of a rule.
 * State 0 is dead, and class 0 leads to it from everywhere. A rule's automaton starts in state 1.
 */
#ifndef REA__DFA_H
#define REA__DFA_H

#include "language/tables/table.h"

typedef struct rea__byte_set {
    uint64_t words[4];
} rea__byte_set;

REA__INLINE bool rea__has_byte(const rea__byte_set *set, unsigned byte) {
    return set->words[byte >> 6] >> (byte & 63) & 1;
}

REA__INLINE void rea__set_add(rea__byte_set *set, unsigned byte) {
    set->words[byte >> 6] |= (uint64_t)1 << (byte & 63);
}

REA__INLINE void rea__set_join(rea__byte_set *set, const rea__byte_set *other) {
    for (unsigned i = 0; i < 4; i++) set->words[i] |= other->words[i];
}

REA__INLINE void rea__set_remove(rea__byte_set *set, const rea__byte_set *other) {
    for (unsigned i = 0; i < 4; i++) set->words[i] &= ~other->words[i];
}

REA__INLINE bool rea__set_within(const rea__byte_set *set, const rea__byte_set *other) {
    uint64_t outside = 0;
    for (unsigned i = 0; i < 4; i++) outside |= set->words[i] & ~other->words[i];
    return !outside;
}

REA__INTERNAL unsigned rea__set_size(const rea__byte_set *set);
REA__INTERNAL rea__byte_set rea__set_range(unsigned first, unsigned last);

/* The byte of this rank, from 0 to 255, when they are ordered by how well they read in an example.
 */
REA__INTERNAL uint8_t rea__byte_by_rank(unsigned rank);

typedef struct rea__dfa {
    uint32_t state_count, class_count; /* both with element 0 */
    uint32_t *next;                    /* a row of classes for each state */
    uint32_t *accept;                  /* a rule, or 0 */
    uint16_t class_of[256];            /* 0 outside the alphabet */
} rea__dfa;

REA__HOT uint32_t *rea__dfa_row(const rea__dfa *dfa, uint32_t state) {
    return dfa->next + (size_t)state * dfa->class_count;
}

REA__HOT uint32_t rea__dfa_step(const rea__dfa *dfa, uint32_t state, uint8_t byte) {
    return rea__dfa_row(dfa, state)[dfa->class_of[byte]];
}

/* An automaton with no edges, over the classes of `like`. */
REA__INTERNAL rea__dfa *rea__dfa_new(rea__arena *arena, const rea__dfa *like, size_t state_count);

/* A copy with as few classes as can be, numbered by the rank of their best byte. */
REA__INTERNAL rea__dfa *rea__dfa_merge_classes(rea__arena *arena, const rea__dfa *dfa);

/* The bytes of each class. */
REA__INTERNAL rea__byte_set *rea__dfa_class_sets(rea__arena *arena, const rea__dfa *dfa);

/* Numbers the states so that equivalent ones share a number, which is 0 for those that accept
 * nothing. Returns NULL when that would take too long. */
REA__INTERNAL uint32_t *rea__dfa_equivalence(rea__arena *arena, const rea__dfa *dfa);

/* The smallest equivalent of a rule's automaton, with states in breadth-first order; when that
 * would take too long, the automaton itself. */
REA__INTERNAL const rea__dfa *rea__dfa_minimize(rea__arena *arena, const rea__dfa *dfa);

/* The subset construction: the automaton that runs from all of `starts` at once. */
typedef struct rea__subsets {
    const rea__dfa *dfa;
    const uint32_t *starts;
    size_t start_count;
    uint32_t rule;           /* what a member must accept */
    bool needs_all;          /* every member must, not just one */
    const uint32_t *is_live; /* if given, states that do not have `rule` here are dropped */
    const uint8_t *is_marked;
    uint8_t *all_marked; /* a result, if `is_marked` is given: whether all members of a state are */
} rea__subsets;

/* Returns NULL when the result would be too large. */
REA__INTERNAL rea__dfa *rea__dfa_subsets(rea__arena *arena, rea__subsets *subsets);

#endif
