/* Depth: the most stack that a function and everything it calls can use. */
#ifndef REA_API_DEPTH_H
#define REA_API_DEPTH_H

#include "api/graph.h"

typedef struct rea_hints_file {
    const char *text;
    size_t size;
    const char *name; /* stands for the file in messages; default: "hints" */
} rea_hints_file;

/* What rea assumes of the C library and the system, in the language of hints. */
REA_API rea_hints_file rea_default_profile(void);

/* Zero means default in every field, and NULL means all defaults. */
typedef struct rea_stack_options {
    const rea_id *roots; /* default: those that hints limit, or else all entry points */
    size_t root_count;
    /* The text of a hints file, which supplies what no binary tells. One hint on a line:
     *     calls FUNCTION -> TARGET, ...    callback FUNCTION BYTES    recursion FUNCTION TIMES
     *     alloca FUNCTION BYTES            import NAME BYTES          depth FUNCTION BYTES
     *     never FUNCTION [-> CALLEE]       aborts FUNCTION            limit FUNCTION BYTES
     *     interrupt|signal FUNCTION [level N] [frame BYTES] */
    const char *hints;
    size_t hints_size;
    const char *hints_name; /* stands for the file in messages; default: "hints" */
    bool has_limit;
    uint64_t limit;       /* in bytes; a root fails when it is deeper, or has no bound */
    bool allow_unbounded; /* a root with no bound fails only if its deepest path found does */
    const rea_hints_file *hints_files; /* more of them, which count as one with `hints` */
    size_t hints_file_count;
    const rea_hints_file *profile; /* default: rea_default_profile */
    bool with_aborts;              /* also count the paths that can only kill the process */
    /* Follow pointers only in what `roots` reach. That is quicker, and leaves their depths as they
     * are, but other functions may lack a bound. */
    bool only_roots;
    bool all_reasons; /* a table lists every reason, and not the questions that they come to */
    /* `roots` were not named one by one, so a report ranks them if they are many, as it does the
     * default ones. */
    bool roots_are_found;
} rea_stack_options;

/* How a function is started other than by a call. */
typedef enum rea_entry_kind {
    REA_ENTRY_NONE,
    REA_ENTRY_THREAD,
    REA_ENTRY_FIBER,
    REA_ENTRY_SIGNAL,
    REA_ENTRY_INTERRUPT,
    REA_ENTRY_EXIT /* `exit` calls it */
} rea_entry_kind;

/* "thread", "fiber", "signal", "interrupt", "exit", or "". */
REA_API const char *rea_entry_kind_name(rea_entry_kind kind);

/* A path is aborting from the call of a function that can only end by killing the process. Only
 * `aborting` counts such paths, unless the options say otherwise. */
typedef struct rea_depth {
    uint64_t bytes; /* with the last red zone; of the deepest path found, when not `bounded` */
    rea_id function;
    bool bounded; /* `bytes` is a proven upper bound, given its assumptions */
    bool fails;   /* there is a limit, and this does not pass it */
    bool has_limit;
    /* Only callbacks from outside keep it from a bound. It then takes at most `bytes`, or
     * `under_callbacks` plus the depth of one of them. */
    bool needs_only_callbacks;
    uint64_t under_callbacks;
    uint64_t aborting; /* the deepest path found, with the aborting ones */
    uint64_t limit;
    rea_entry_kind entry;
} rea_depth;

/* One function on a deepest path. The steps' bytes add up to the depth. */
typedef struct rea_step {
    uint64_t bytes;
    uint64_t site;   /* of the call that it makes, or 0 */
    uint64_t rounds; /* not 0 when the step stands for so many rounds of a hinted recursion */
    rea_id function;
    bool is_tail, is_observed, is_hinted; /* of that call */
    bool is_possible; /* the call goes through a pointer, or is an import's callback */
    bool is_lazy;     /* `bytes` ends with the loader's, which binds the call */
    bool is_outside;  /* `bytes` ends with what a `callback` hint allows the call */
    bool is_pushed;   /* it is what the processor or the kernel pushes for a handler */
} rea_step;

typedef enum rea_reason_kind {
    REA_REASON_RECURSION,
    REA_REASON_DYNAMIC_FRAME,
    REA_REASON_UNKNOWN_FRAME,
    REA_REASON_OPEN_CALL,
    REA_REASON_IMPORT,     /* a call to a function that no file defines */
    REA_REASON_INCOMPLETE, /* input that could not be read may replace the function */
    REA_REASON_BINDING     /* the loader binds a call, and the profile has no figure for that */
} rea_reason_kind;

/* Something that keeps a depth from being a bound. */
typedef struct rea_reason {
    rea_reason_kind kind;
    rea_id function;        /* where it lies */
    uint64_t address;       /* the instruction, in that function's module */
    rea_id import;          /* that is missing, or makes the open call; or REA_NONE */
    const rea_cycle *cycle; /* for REA_REASON_RECURSION; otherwise NULL */
    const char *through;    /* the field or variable that an open call goes through, or NULL */
    bool is_callback;       /* the open call's targets are known, but for those from outside */
} rea_reason;

typedef enum rea_assumption_kind {
    REA_ASSUMES_HINT,
    REA_ASSUMES_PROFILE,
    REA_ASSUMES_TYPES /* a pointer holds only what the analysis saw put there */
} rea_assumption_kind;

/* "hint", "profile" or "types". */
REA_API const char *rea_assumption_kind_name(rea_assumption_kind kind);

/* Something that a depth rests on, and that rea did not prove. */
typedef struct rea_assumption {
    rea_assumption_kind kind;
    const char *text;    /* the line, without its comment; or a sentence */
    const char *place;   /* of the line, as FILE:LINE; or NULL */
    const char *comment; /* or NULL */
} rea_assumption;

/* The depths of all the functions of a graph. */
typedef struct rea_stack rea_stack;

/* Takes time linear in the graph. A hint that is malformed or matches nothing is an error. The
 * caller frees the result with rea_stack_free; until then the graph must live, but may grow.
 * Returns NULL on failure. */
REA_API rea_stack *rea_graph_stack(const rea_graph *graph, const rea_stack_options *options,
                                   rea_error *error);
REA_API void rea_stack_free(rea_stack *stack);

/* The roots: as given, or else the deepest first. They live as long as `stack`. */
REA_API const rea_depth *rea_stack_roots(const rea_stack *stack, size_t *count);

/* The depth of any function, root or not. For an id that the graph lacked, `function` is REA_NONE.
 */
REA_API rea_depth rea_stack_depth(const rea_stack *stack, rea_id function);

/* Stores the first `capacity` steps of the deepest path from `function`, and returns its length. */
REA_API size_t rea_stack_path(const rea_stack *stack, rea_id function, rea_step *steps,
                              size_t capacity);

/* Stores the first `capacity` reasons why the depth of `function` is no bound, by kind and then
 * the nearest first, and sets `count` to how many there are. An import is listed once. It takes
 * time linear in what the function reaches. Returns false on failure. */
REA_API bool rea_stack_reasons(const rea_stack *stack, rea_id function, rea_reason *reasons,
                               size_t capacity, size_t *count, rea_error *error);

/* The same for what the depth of `function` assumes, in the order of the hints. The texts live as
 * long as `stack`. */
REA_API bool rea_stack_assumptions(const rea_stack *stack, rea_id function,
                                   rea_assumption *assumptions, size_t capacity, size_t *count,
                                   rea_error *error);

#endif
