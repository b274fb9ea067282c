/* The depths of a graph inside. calls.c lists the calls that count, aborts.c sets the aborting ones
 * apart, depth.c finds the longest paths, and reasons.c what they leave open or assume. */
#ifndef REA__STACK_H
#define REA__STACK_H

#include "depth/hints.h"
#include "depth/lazy.h"
#include "graph/components.h"
#include "targets/targets.h"

#define REA__REASON_KINDS (REA_REASON_BINDING + 1)

/* What the bytes of the last step of a path end with. */
typedef enum rea__path_ending { REA__ENDS_OWN, REA__ENDS_LAZY, REA__ENDS_OUTSIDE } rea__path_ending;

/* A step of a deepest path. Paths share their ends. */
typedef struct rea__path_link {
    uint64_t depth; /* from here on */
    uint64_t site;  /* of the call that `ending` speaks of */
    uint32_t call;  /* to the next, in rea_stack.path_calls; or REA_NONE */
    uint32_t next;  /* or REA_NONE */
    uint32_t rounds;
    rea_id function;
    rea__path_ending ending;
} rea__path_link;

/* The path of function f starts at index f. */
typedef REA__ARRAY(rea__path_link) rea__path_links;
typedef REA__ARRAY(rea_reason) rea__reasons;

REA__INLINE rea__path_link rea__last_link(rea_id function, uint64_t depth) {
    rea__path_link link = {depth, 0, REA_NONE, REA_NONE, 0, function, REA__ENDS_OWN};
    return link;
}

/* What can be reached from a function. */
typedef struct rea__witnesses {
    uint32_t of_kind[REA__REASON_KINDS]; /* one reason, or REA_NONE */
    bool has_reasons, has_assumptions;
    bool needs_more; /* than callbacks */
} rea__witnesses;

typedef enum rea__recursion {
    REA__ON_NO_CYCLE,
    REA__RECURSES,
    REA__RECURSES_AS_HINTED /* a hint limits how often it is nested */
} rea__recursion;

struct rea_stack {
    rea__store store;
    const rea_graph *graph;
    rea_stack_options options; /* its pointers are stale */
    rea__hints hints;
    rea__edges calls;      /* the highest between any two functions */
    rea__edges path_calls; /* the same, with the guesses that an estimate counts */
    rea__path_links links;
    const uint64_t *aborting;        /* by function; or NULL when it is the depth */
    const uint64_t *under_callbacks; /* by function; or NULL */
    struct {
        const rea_reason *items; /* grouped by the function in which they lie */
        const uint32_t *first;
    } reasons;
    rea__lists assumptions;    /* by function: places in hints.assumptions */
    rea__witnesses *witnesses; /* by function */
    const uint8_t *recursion;  /* by function: a rea__recursion */
    const uint8_t *entries;    /* by function: its rea_entry_kind */
    /* The deepest of each level of handlers, and each handler that has no level. */
    REA__ARRAY(rea__handler) layers;
    rea_depth *roots;
    size_t root_count;
    bool has_given_roots, has_limits;
    bool has_named_roots; /* each was asked for by itself, and not by a line or a hint */
};

REA__INTERNAL void rea__sort_deepest_first(rea__arena *scratch, rea_depth *roots, size_t count);

/* Why other code may run in place of a function, or NULL. */
REA__INLINE const char *rea__doubt_of(const rea_graph *graph, rea_id function) {
    return function < graph->summary_count && graph->program->doubts
               ? graph->program->doubts[function]
               : NULL;
}

/* A set of functions, in the order in which they were found. */
typedef struct rea__scope_search {
    rea__arena *arena;
    bool *is_found;
    rea__ids found;
} rea__scope_search;

REA__INLINE rea__scope_search rea__start_scope(rea__job *job, const rea_graph *graph) {
    rea__scope_search search = {
        &job->scratch, REA__NEW(&job->scratch, bool, graph->functions.count), {NULL, 0, 0}};
    return search;
}

REA__INLINE void rea__add_to_scope(rea__scope_search *search, rea_id f) {
    if (f == REA_NONE || search->is_found[f]) return;
    search->is_found[f] = true;
    REA__PUSH(search->arena, search->found, f);
}

/* ---- entries.c ---- */

/* Where something that is not known is registered. */
typedef struct rea__unknown_handler {
    rea_id from; /* the caller, or with no site a registrar that is pointed to; REA_NONE if none */
    rea_id module;
    uint64_t site;
} rea__unknown_handler;

typedef struct rea__entry_points {
    uint8_t *kinds;     /* by function, in job->keep: its rea_entry_kind */
    uint8_t *registers; /* by function: a bit for each kind that it registers, as a wrapper too */
    rea__unknown_handler unknown[REA_ENTRY_EXIT + 1]; /* by kind */
} rea__entry_points;

REA__INTERNAL rea__entry_points rea__find_entries(rea__job *job, const rea_graph *graph,
                                                  const rea__hints *hints);

/* ---- calls.c ---- */

/* Every call that may count, before `depth`, `never` and `aborts` take any away. */
typedef struct rea__call_model {
    rea__edges calls;
    rea__reasons reasons; /* by function */
    rea__path_links
        links;           /* in job->keep: each function's depth with no call that the graph shows */
    uint64_t *callbacks; /* by function: 1 above the height of its highest callback, or 0 */
    bool *calls_unknown; /* by function: it may run code that the graph does not show */
    const bool *has_facts; /* by function: its pointers were followed; or NULL */
    rea__lazy_calls lazy;
    REA__ARRAY(rea__edge) guesses; /* by caller; their sources are those of `calls` */
} rea__call_model;

/* Adds to the assumptions in `hints`. With `roots`, pointers are followed only in their reach. */
REA__INTERNAL rea__call_model rea__model_calls(rea__job *job, const rea_graph *graph,
                                               rea__hints *hints, const rea__entry_points *entries,
                                               const rea__ids *roots);

/* The kind of the registered handlers that a function runs, as `exit` and `raise` do. */
REA__INTERNAL rea_entry_kind rea__handlers_run_by(const rea__hints *hints, const rea_graph *graph,
                                                  rea_id f);

/* ---- needs.c ---- */

/* For a narrowed graph: fails the job if a skipped module could change the depth of a root. The
 * model has all its calls, and `aborting` may be NULL. */
REA__INTERNAL void rea__check_depth_needs(rea__job *job, rea_stack *stack,
                                          const rea__call_model *model,
                                          const rea__entry_points *entries,
                                          const uint32_t *aborting, const rea__ids *roots);

/* ---- aborts.c ---- */

#define REA__TRAPS (REA_NONE - 1)

/* By function, in job->scratch: REA_NONE unless it can only end by killing the process; then the
 * assumption that says so, or REA__TRAPS. */
REA__INTERNAL const uint32_t *rea__find_aborting(rea__job *job, const rea__hints *hints,
                                                 const rea__call_model *model);

REA__INTERNAL bool rea__is_known_not_to_escape(const rea__hints *hints, const rea_graph *graph,
                                               rea_id f);

/* Whether a call is where an aborting path starts. The depth of a function that aborts itself
 * leaves out only what a hint names. */
REA__INLINE bool rea__starts_abort(const rea__hints *hints, const uint32_t *aborting, rea_id from,
                                   rea_id to) {
    return aborting[to] != REA_NONE &&
           (aborting[from] == REA_NONE || rea__hint_of(hints, to)->aborts);
}

/* ---- depth.c ---- */

REA__INTERNAL rea__components rea__find_steady_components(rea__job *job, const rea__edges *calls);

/* Each function's link comes in as its depth with no call; `links` grows in `arena`. It appends a
 * reason for each cycle that has no bound, unless `reasons` is NULL. */
REA__INTERNAL void rea__find_depths(rea__job *job, rea__arena *arena, const rea__hints *hints,
                                    const rea__components *components, rea__path_links *links,
                                    rea__reasons *reasons);

/* ---- paths.c ---- */

/* Fills in stack->layers. */
REA__INTERNAL void rea__choose_layers(rea__job *job, rea_stack *stack);

/* Whether a handler can run on top of a function. */
REA__INTERNAL bool rea__can_interrupt(const rea_stack *stack, const rea__handler *handler,
                                      rea_id function);

/* Goes through the steps of a deepest path, and then those of the handlers on top. */
typedef struct rea__step_reader {
    rea_step step; /* the one in hand */
    const rea_stack *stack;
    rea_id root;
    uint32_t link;
    size_t layer;
    uint64_t pushed; /* before the next link */
} rea__step_reader;

REA__INTERNAL rea__step_reader rea__steps_of(const rea_stack *stack, rea_id function);
REA__INTERNAL bool rea__next_step(rea__step_reader *reader);

#define REA__EACH_STEP(reader, stack, function)                                                    \
    for (rea__step_reader reader = rea__steps_of(stack, function); rea__next_step(&(reader));)

/* ---- reasons.c ---- */

/* Fills in stack->witnesses. */
REA__INTERNAL void rea__find_witnesses(rea__job *job, rea_stack *stack,
                                       const rea__components *components);

/* The same for a function and the handlers on top of it. */
REA__INTERNAL rea__witnesses rea__witnesses_of(const rea_stack *stack, rea_id function);

/* Gathers reasons and assumptions for one function after another. Zeroed, it is ready. */
typedef struct rea__reason_search {
    uint32_t *seen, *seen_import; /* by function: the last search that met it */
    uint32_t stamp;
    rea_id *queue;
    rea__reasons by_kind[REA__REASON_KINDS];
    rea__addresses assumptions; /* sorted */
} rea__reason_search;

/* Finds all of both, and takes the work from `budget`. When that runs out, it finds one reason of
 * each kind and no assumption, and returns false. */
REA__INTERNAL bool rea__gather_reasons(rea__job *job, const rea_stack *stack, rea_id function,
                                       rea__reason_search *search, size_t *budget);

#endif
