/* The depths of a graph inside, and the hints that go into them. */
#ifndef REA__STACK_H
#define REA__STACK_H

#include "api/depth.h"
#include "graph/edges.h"

/* The kind of a call that a hint supplied. */
#define REA__CALL_HINTED REA_CALL_POSSIBLE
#define REA__REASON_KINDS (REA_REASON_INCOMPLETE + 1)

typedef struct rea__function_hint {
    uint64_t bytes;      /* that its allocas take, or its depth as an import */
    uint64_t depth;      /* that stands for it and all it calls, or 0 */
    uint32_t times;      /* its recursion limit, or 0 */
    const char *place;   /* of that limit, as FILE:LINE */
    bool *is_alloca_set; /* for each of its allocas; or NULL */
    bool has_bytes;      /* `bytes` covers all of it */
    bool has_callbacks;  /* it is an import, and a hint says what it calls back */
} rea__function_hint;

typedef struct rea__hints {
    rea__function_hint *functions; /* by function; NULL when there are no hints */
    bool *is_closed;               /* by open call */
    rea__calls calls;              /* by caller */
} rea__hints;

/* Reads the hints into job->scratch, or fails the job with the line that is wrong. */
REA__INTERNAL rea__hints rea__read_hints(rea__job *job, const rea_graph *graph,
                                         const rea_stack_options *options);

/* A step of a deepest path. Paths share their ends. */
typedef struct rea__path_link {
    uint64_t depth; /* from here on */
    uint32_t call;  /* to the next, in rea_stack.calls; or REA_NONE */
    uint32_t next;  /* or REA_NONE */
    uint32_t rounds;
    rea_id function;
} rea__path_link;

typedef struct rea__witnesses {
    uint32_t of_kind[REA__REASON_KINDS]; /* one reason that is reached, or REA_NONE */
} rea__witnesses;

struct rea_stack {
    rea__store store;
    const rea_graph *graph;
    rea__edges calls; /* the highest between any two functions, hinted ones included */
    REA__ARRAY(rea__path_link) links; /* the path of function f starts at index f */
    struct {
        const rea_reason *items; /* grouped by the function in which they lie */
        const uint32_t *first;
    } reasons;
    rea__witnesses *witnesses; /* by function */
    rea_depth *roots;
    size_t root_count;
    bool has_given_roots, has_limit, allows_unbounded;
    uint64_t limit;
};

typedef REA__ARRAY(rea_reason) rea__reasons;

/* Fills in stack->links from stack->calls. It appends a reason for each cycle that has no bound. */
struct rea__components;
REA__INTERNAL void rea__find_depths(rea__job *job, rea_stack *stack, const rea__hints *hints,
                                    const struct rea__components *components,
                                    rea__reasons *reasons);

/* Why other code may run in place of a function, or NULL. */
REA__INLINE const char *rea__doubt_of(const rea_graph *graph, rea_id function) {
    return function < graph->routine_count && graph->program->doubts
               ? graph->program->doubts[function]
               : NULL;
}

REA__INTERNAL rea_step rea__step_of(const rea_stack *stack, const rea__path_link *link);

/* Gathers reasons for one function after another. Zeroed, it is ready. */
typedef struct rea__reason_search {
    uint32_t *seen, *seen_import; /* by function: the last search that met it */
    uint32_t stamp;
    rea_id *queue;
    rea__reasons by_kind[REA__REASON_KINDS];
} rea__reason_search;

/* Finds all reasons, and takes the work from `budget`. When that runs out, it finds one of each
 * kind and returns false. */
REA__INTERNAL bool rea__gather_reasons(rea__job *job, const rea_stack *stack, rea_id function,
                                       rea__reason_search *search, size_t *budget);

#endif
