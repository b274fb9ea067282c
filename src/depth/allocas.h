/* What the allocas of a function take beyond the bytes that they ask for. */
#ifndef REA__ALLOCAS_H
#define REA__ALLOCAS_H

#include "graph/graph.h"

typedef struct rea__alloca_use {
    uint64_t slack;     /* the most that rounding and alignment add to one alloca */
    uint32_t most_live; /* at once; with `repeats`, for each round of the loop */
    bool repeats;       /* one runs in a loop that does not give its bytes back */
} rea__alloca_use;

/* `builder` is made on first use. */
REA__INTERNAL rea__alloca_use rea__alloca_use_of(rea__job *job, const rea_graph *graph,
                                                 rea_id function, rea__builder **builder);

#endif
