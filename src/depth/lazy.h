/* Which calls may go through the dynamic loader, because their slot is bound lazily. */
#ifndef REA__LAZY_H
#define REA__LAZY_H

#include "graph/graph.h"

typedef struct rea__lazy_calls {
    bool *is_target; /* by function: some module binds it lazily */
    rea__map bound;  /* from a module, or REA_NONE for all, and a target to the function bound */
} rea__lazy_calls;

/* What the loader adds to a call, under the caller's own bytes. */
typedef struct rea__binding_cost {
    uint64_t bytes;          /* 0 when the call is not lazy */
    rea_id resolver;         /* of an IFUNC, which the loader then calls; or REA_NONE */
    uint64_t under_resolver; /* the bytes that the loader holds during that call */
} rea__binding_cost;

REA__INTERNAL rea__lazy_calls rea__find_lazy_calls(rea__arena *arena, const rea_graph *graph);
REA__INTERNAL rea__binding_cost rea__binding_cost_of(const rea_graph *graph,
                                                     const rea__lazy_calls *lazy, rea_id from,
                                                     rea_id to);

#endif
