/* The call graph, of a program or of your own making, and the questions that it answers.
 *
 * A graph works out each kind of answer when it is first asked for, so any question can run out of
 * memory. An array that it returns is NULL only on failure, and lives until the graph is changed
 * or freed. A function id that the graph lacks is REA_ERROR_ARGUMENT. */
#ifndef REA_API_GRAPH_H
#define REA_API_GRAPH_H

#include "api/functions.h"

typedef struct rea_graph rea_graph;

typedef enum rea_call_kind {
    REA_CALL_DIRECT,
    REA_CALL_TAIL,
    REA_CALL_INDIRECT, /* through a pointer or an IFUNC whose targets are proven */
    REA_CALL_OBSERVED, /* a real run made it; other runs may go elsewhere */
    /* The rest are only possible, and appear only in paths. */
    REA_CALL_POSSIBLE, /* `to` is among the targets of an open call */
    REA_CALL_CALLBACK  /* an import may have been handed the address of `to` */
} rea_call_kind;

typedef struct rea_call {
    uint64_t site; /* the instruction, in the module of `from`; 0 for a step out of an import */
    /* Bytes that the caller holds under the callee's frame: the depth through this call is `height`
     * plus the callee's. A plain tail call has 0. */
    uint64_t height;
    rea_id from, to;
    rea_call_kind kind;
    bool is_tail;    /* a jump, direct or not */
    bool is_dynamic; /* an alloca may lie under it, besides `height` */
} rea_call;

/* An indirect call whose targets are not proven. The fields are those of a rea_call. */
typedef struct rea_open_call {
    uint64_t site, height;
    rea_id from;
    int32_t slot; /* for a call through [[object] + slot], as virtual calls are; otherwise -1 */
    bool is_tail, is_dynamic;
} rea_open_call;

/* A place that holds or computes a function's address. */
typedef struct rea_reference {
    uint64_t address;
    rea_id module;
    rea_id from; /* the function that holds the instruction, or REA_NONE for a pointer in data */
    rea_id to;
} rea_reference;

/* The graph of a program, which is analysed first if need be. The program owns it, and its
 * function ids are the program's. Returns NULL on failure. */
REA_API rea_graph *rea_program_graph(rea_program *program, rea_error *error);

/* Asks a question of a graph that lives only during the call, and returns whether it succeeded. */
typedef bool rea_question(void *user, const rea_graph *graph);

/* rea_analyze for a program that is opened to answer one question: depths with `only_roots`, a
 * path, or rea_graph_forbid. It calls `ask` with more and more modules analysed, until the rest
 * cannot change the answer; then ask again, of the program's graph. That has no functions of the
 * skipped modules, and a later question of those kinds fails if they could change its answer. */
REA_API bool rea_analyze_for(rea_program *program, rea_question *ask, void *user, rea_error *error);

/* ---- Building ---- */

/* An empty graph, to be freed with rea_graph_free. Returns NULL on failure. */
REA_API rea_graph *rea_graph_new(const rea_options *options, rea_error *error);

/* NULL and a program's graph are left alone. */
REA_API void rea_graph_free(rea_graph *graph);

/* Each copies its argument, names included, and returns the new id, or REA_NONE on failure. A
 * function's `id` is ignored, its `module` may be REA_NONE, and a NULL name is sub_ADDRESS. */
REA_API rea_id rea_graph_add_module(rea_graph *graph, const char *name, rea_error *error);
REA_API rea_id rea_graph_add_function(rea_graph *graph, const rea_function *function,
                                      rea_error *error);

/* Adds a call of any kind up to REA_CALL_OBSERVED, to a program's graph too. An observed call takes
 * its height from the call or open call at its site, or else from the caller's frame, and is
 * dropped when the graph has that edge already. Returns false on failure. */
REA_API bool rea_graph_add_call(rea_graph *graph, const rea_call *call, rea_error *error);

/* ---- Functions ---- */

/* Indexed by id. It cannot fail. */
REA_API const rea_function *rea_graph_functions(const rea_graph *graph, size_t *count);

/* The name of a module, or NULL when there is no such module. */
REA_API const char *rea_graph_module_name(const rea_graph *graph, rea_id module);

/* Whether every input could be read, and every library that was sought was found. If not, no "no"
 * is final, and no depth that may depend on the missing code is bounded. */
REA_API bool rea_graph_is_complete(const rea_graph *graph);

/* Finds the functions that `text` stands for: a name, an alias, a demangled name with or without
 * its parameters, "file.c:123", or a hex address anywhere in a function, each with an optional
 * "MODULE:" before it. A function that is only inlined stands for those that hold its code. Stores
 * the first `capacity` ids, and sets `count` to how many there are. */
REA_API bool rea_graph_find_all(const rea_graph *graph, const char *text, rea_id *ids,
                                size_t capacity, size_t *count, rea_error *error);

/* The one function that `text` stands for. Otherwise NULL, and REA_ERROR_ARGUMENT with a message
 * that lists the candidates, or the nearest names. */
REA_API const rea_function *rea_graph_find(const rea_graph *graph, const char *text,
                                           rea_error *error);

/* The function whose code, cold parts included, holds `address` of `module`, or to which a stub
 * there leads. NULL with REA_OK when there is none. */
REA_API const rea_function *rea_graph_function_at(const rea_graph *graph, rea_id module,
                                                  uint64_t address, rea_error *error);

/* ---- Calls ---- */

/* The calls that a function makes, by site. REA_NONE gives all calls, by caller and site. */
REA_API const rea_call *rea_graph_callees(const rea_graph *graph, rea_id function, size_t *count,
                                          rea_error *error);

/* The same, but it stores the first `capacity` of them and sets `count` to how many there are. That
 * spares the graph its list of all calls, which is about as large as the code. */
REA_API bool rea_graph_copy_callees(const rea_graph *graph, rea_id function, rea_call *calls,
                                    size_t capacity, size_t *count, rea_error *error);

/* The calls of a function, by caller and site. REA_NONE gives all calls, by callee. */
REA_API const rea_call *rea_graph_callers(const rea_graph *graph, rea_id function, size_t *count,
                                          rea_error *error);

/* The open calls of a function, by site. REA_NONE gives all, by caller and site. */
REA_API const rea_open_call *rea_graph_open_calls(const rea_graph *graph, rea_id function,
                                                  size_t *count, rea_error *error);

/* The functions that the open call of `function` at `site` may reach, by id. Calls share their
 * sets: equal pointers mean equal sets. */
REA_API const rea_id *rea_graph_targets(const rea_graph *graph, rea_id function, uint64_t site,
                                        size_t *count, rea_error *error);

/* What a set of targets rests on. */
typedef enum rea_basis {
    REA_BASIS_ADDRESS_TAKEN, /* every function whose address is in use, if its arguments fit */
    REA_BASIS_SIGNATURE, /* those put in the pointer, and those of its type that may get there */
    REA_BASIS_CLASS,     /* the overriders of a virtual function */
    REA_BASIS_FLOW       /* only those that are seen to be put in the pointer */
} rea_basis;

/* "address taken", "signature", "class" or "flow". */
REA_API const char *rea_basis_name(rea_basis basis);

typedef struct rea_target_set {
    const rea_id *targets; /* as rea_graph_targets gives them */
    size_t count;
    const char *through; /* what holds the pointer: "z_stream.zalloc", "Shape::area"; or NULL */
    rea_basis basis;
    /* Otherwise it may also hold a function from outside: a library's caller, a missing module or
     * dlopen. */
    bool is_closed;
} rea_target_set;

/* The same targets, and why. The first question reads the debug information, if there is any.
 * Returns false on failure. */
REA_API bool rea_graph_target_set(const rea_graph *graph, rea_id function, uint64_t site,
                                  rea_target_set *set, rea_error *error);

/* Where the address of one of those targets is stored or passed on its way to the call, or else
 * where it is taken. `module` is REA_NONE if there is no such place. Returns false on failure. */
REA_API bool rea_graph_target_origin(const rea_graph *graph, rea_id function, uint64_t site,
                                     rea_id target, rea_reference *origin, rea_error *error);

/* The places that take a function's address. REA_NONE gives all, by the function referred to. */
REA_API const rea_reference *rea_graph_references(const rea_graph *graph, rea_id function,
                                                  size_t *count, rea_error *error);

/* ---- Cycles, reach and paths ---- */

/* Functions that all reach each other through calls, and one way round. */
typedef struct rea_cycle {
    const rea_id *members; /* by id */
    size_t member_count;
    const rea_call *round; /* each starts where the last ended, and the last returns to the first */
    size_t round_length;
    uint64_t bytes; /* that one round takes; 0 only when no round takes any, as with tail calls */
} rea_cycle;

/* By first member. */
REA_API const rea_cycle *rea_graph_cycles(const rea_graph *graph, size_t *count, rea_error *error);

typedef enum rea_reach {
    REA_REACH_NONE,
    REA_REACH_POSSIBLE, /* only through an open call or a callback */
    REA_REACH_PROVEN    /* through proven and observed calls */
} rea_reach;

/* Stores in `reach`, which has a byte for each function, the rea_reach of each from `from`. From
 * REA_NONE it starts at the entry points, initializers and exports, and counts every function whose
 * address is in data or is taken by live code as possible: what stays REA_REACH_NONE is dead. */
REA_API bool rea_graph_reach(const rea_graph *graph, rea_id from, uint8_t *reach, rea_error *error);

typedef struct rea_path {
    rea_id from, to;
    rea_reach reach; /* REA_REACH_NONE when there is no path, and so no steps */
    const rea_call *steps;
    size_t step_count;
} rea_path;

/* The shortest proven path or, failing that, one with few possible steps. A path to an IFUNC ends
 * at one of its implementations. The caller frees it with rea_path_free. Returns NULL on failure,
 * which "no path" is not. */
REA_API rea_path *rea_graph_path(const rea_graph *graph, rea_id from, rea_id to, rea_error *error);
REA_API void rea_path_free(rea_path *path);

#endif
