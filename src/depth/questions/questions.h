/* Questions: the fewest hints that rea can find, which give some roots a bound. */
#ifndef REA__QUESTIONS_H
#define REA__QUESTIONS_H

#include "depth/stack.h"

typedef enum rea__question_kind {
    REA__ASKS_DEPTH,
    REA__ASKS_IMPORT,
    REA__ASKS_CALLBACK,
    REA__ASKS_ALLOCA,
    REA__ASKS_RECURSION,
    REA__ASKS_BINDING
} rea__question_kind;

typedef struct rea__hint_question {
    uint64_t order;           /* falls as the deepest path found through it grows */
    uint64_t bytes;           /* of a round, or the deepest path found in a function */
    const rea_reason *reason; /* the nearest that it answers; NULL for a library or a recursion */
    const char *line;         /* the hint, with a ? for its number */
    size_t reason_count;
    size_t function_count; /* that the line names, or that lie on its cycle */
    rea_id function;       /* that it is about, or in which its first reason lies */
    rea__question_kind kind;
} rea__hint_question;

typedef REA__ARRAY(rea__hint_question) rea__questions;

/* In job->scratch, the dearest first. */
REA__INTERNAL rea__questions rea__find_questions(rea__job *job, const rea_stack *stack,
                                                 const rea_depth *roots, size_t count);

/* ---- cut.c ---- */

typedef struct rea__flow_arc {
    uint32_t to, next; /* the arc at index ^ 1 is its reverse */
    uint32_t room;
} rea__flow_arc;

/* Node 0 is the source, and node 1 the sink. */
typedef struct rea__network {
    rea__arena *arena;
    rea__ids first_arc; /* by node */
    REA__ARRAY(rea__flow_arc) arcs;
} rea__network;

#define REA__UNLIMITED ((uint32_t)1 << 30)

REA__INTERNAL uint32_t rea__add_node(rea__network *network);
REA__INTERNAL void rea__add_flow_arc(rea__network *network, uint32_t from, uint32_t to,
                                     uint32_t room);

/* For each node, whether it is on the source's side of the minimum cut that lies nearest to the
 * source. NULL when that takes too long. */
REA__INTERNAL const bool *rea__find_minimum_cut(rea__network *network);

/* ---- feedback.c ---- */

typedef struct rea__cycle_breaker {
    uint64_t round; /* the most stack from it to the next call of any of them */
    rea_id function;
    uint32_t
        cycle_size; /* if not 0, it stands for a whole cycle of so many, and `round` is one call */
} rea__cycle_breaker;

typedef REA__ARRAY(rea__cycle_breaker) rea__cycle_breakers;

/* Few of `functions` without which those have no cycle that takes stack, and no hint. A cycle that
 * needs many is given as a whole. */
REA__INTERNAL rea__cycle_breakers rea__break_cycles(rea__job *job, const rea_stack *stack,
                                                    const rea__ids *functions);

#endif
