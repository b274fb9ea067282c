/* Which calls may go through the dynamic loader, because their slot is bound lazily. */
#ifndef REA__LAZY_H
#define REA__LAZY_H

#include "graph/graph.h"

typedef struct rea__lazy_calls {
    bool *is_target; /* by function: some module binds it lazily */
    rea__map bound;  /* from a module, or REA_NONE for all, and a target to the function bound */
} rea__lazy_calls;

REA__INTERNAL rea__lazy_calls rea__find_lazy_calls(rea__arena *arena, const rea_graph *graph);

/* The function that the loader binds for a call: `to`, or the resolver of an IFUNC, which it then
 * calls. REA_NONE when the call is not lazy. */
REA__INTERNAL rea_id rea__bound_lazily(const rea_graph *graph, const rea__lazy_calls *lazy,
                                       rea_id from, rea_id to);

#endif
