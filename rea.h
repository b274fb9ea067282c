/* rea: stack frames, call graphs and flex scanners from x86 and x86-64 binaries. MIT licence.
 *
 *     #define REA_IMPLEMENTATION
 *     #include "rea.h"
 *     #include <inttypes.h>
 *     #include <stdio.h>
 *
 *     int main(int argc, char **argv) {
 *         rea_error error;
 *         rea_program *program = rea_open(argv[argc - 1], NULL, &error);
 *         if (!program || !rea_analyze(program, &error)) {
 *             fprintf(stderr, "%s\n", error.message);
 *             rea_close(program);
 *             return 2;
 *         }
 *         size_t count;
 *         const rea_function *functions = rea_functions(program, &count);
 *         for (size_t i = 0; i < count; i++)
 *             printf("%8" PRIu64 " %s\n", functions[i].frame.size, functions[i].name);
 *         rea_close(program);
 *         return 0;
 *     }
 *
 * Build it with `cc frames.c -lZydis -pthread`. Define these before the include:
 *
 *     REA_IMPLEMENTATION   in one C or C++ file, to get the code and not just the declarations
 *     REA_STATIC           to keep every function private to that file
 *     REA_NO_THREADS       to do all work on the calling thread, with no need for pthreads
 *
 * rea.h is packed from src/ by src/pack.lua: edit the files there.
 */
#ifndef REA_H
#define REA_H


/* ---- src/api/core.h ---- */
/* Errors, options, and opening and closing a program. */
#ifndef REA_API_CORE_H
#define REA_API_CORE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define REA_VERSION "0.1.0"

#if defined(REA_STATIC) && defined(__GNUC__)
#define REA_API static __attribute__((unused))
#elif defined(REA_STATIC)
#define REA_API static
#elif defined(__cplusplus)
#define REA_API extern "C"
#else
#define REA_API extern
#endif

/* An index into one of a program's flat arrays, from 0. REA_NONE stands for no element. */
typedef uint32_t rea_id;
#define REA_NONE UINT32_MAX

typedef enum rea_status {
    REA_OK,
    REA_ERROR_IO,          /* the system refused to read, write or run something */
    REA_ERROR_FORMAT,      /* the input is cut off or malformed */
    REA_ERROR_UNSUPPORTED, /* the input is of a kind that rea does not analyse */
    REA_ERROR_LIMIT,       /* the input is past a stated limit */
    REA_ERROR_ARGUMENT,    /* the caller asked for something that does not exist */
    REA_ERROR_MEMORY,      /* an allocation failed */
    REA_ERROR_CANCELLED    /* the progress callback returned false */
} rea_status;

/* Filled in by every function that takes one; NULL is allowed in its place. A call that fails
 * leaks nothing and leaves its program as it was. */
typedef struct rea_error {
    rea_status status;
    char message[512]; /* one line that names the file and the cause; empty on success */
} rea_error;

/* Resizes `block` from `old_size` to `new_size` bytes, aligned as malloc aligns. A NULL block is a
 * new one, and a new size of 0 frees it. Returns NULL on failure and leaves the block as it was.
 * One call into rea never runs it on two threads at once. */
typedef struct rea_allocator {
    void *(*resize)(void *user, void *block, size_t old_size, size_t new_size);
    void *user;
} rea_allocator;

/* Writes the readable form of `name` to `out`, as snprintf does: at most `size` bytes with the
 * NUL. Returns the whole length without the NUL, or 0 when the name is not a mangled one. */
typedef struct rea_demangler {
    size_t (*demangle)(void *user, const char *name, char *out, size_t size);
    void *user;
} rea_demangler;

/* Called often during long work, always on the calling thread. `done` and `total` count the steps
 * of `stage`. Returning false ends the call with REA_ERROR_CANCELLED. */
typedef struct rea_progress {
    bool (*report)(void *user, const char *stage, size_t done, size_t total);
    void *user;
} rea_progress;

/* Zero means default in every field, and NULL means all defaults. It is copied on opening. */
typedef struct rea_options {
    rea_allocator allocator; /* default: realloc and free */
    rea_demangler demangler; /* default: names stay as the file spells them */
    rea_progress progress;
    unsigned threads; /* default: one for each processor; results never depend on it */
    bool no_unwind;   /* ignore unwind tables */
    bool libraries;   /* also load the shared libraries that the files need; none is ever run */
    const char *root; /* the folder that stands for / in that search; read only while opening */
} rea_options;

/* One or more files, linked. It owns every result that it hands out.
 *
 * Threads: separate programs share nothing. Calls that take a program, a graph or a result as a
 * pointer to const may run on several threads at once, if the callbacks in its options can. Any
 * other call needs the program, and its graph, to itself. A callback must not call back into it. */
typedef struct rea_program rea_program;

/* Loads a file and analyses nothing yet. Returns NULL on failure. */
REA_API rea_program *rea_open(const char *path, const rea_options *options, rea_error *error);

/* The same for several files that form one program, in link order. */
REA_API rea_program *rea_open_files(const char *const *paths, size_t count,
                                    const rea_options *options, rea_error *error);

/* The same for the `size` bytes of a file in memory, which are copied. `name` stands for the file
 * in results and messages. */
REA_API rea_program *rea_open_memory(const void *bytes, size_t size, const char *name,
                                     const rea_options *options, rea_error *error);

/* The same for raw machine code that runs at `address`, with a function at its first byte. `bits`
 * is 32 or 64. */
REA_API rea_program *rea_open_code(const void *bytes, size_t size, uint64_t address, unsigned bits,
                                   const rea_options *options, rea_error *error);

/* Frees the program and all its results. NULL is allowed. */
REA_API void rea_close(rea_program *program);

#endif


/* ---- src/api/code.h ---- */
/* Instructions: what one does to the stack, and the stack height at each in a function. */
#ifndef REA_API_CODE_H
#define REA_API_CODE_H


/* ---- src/api/functions.h ---- */
/* The functions of a program. */
#ifndef REA_API_FUNCTIONS_H
#define REA_API_FUNCTIONS_H


/* ---- src/api/frame.h ---- */
/* How much stack one function takes. */
#ifndef REA_API_FRAME_H
#define REA_API_FRAME_H


typedef enum rea_frame_kind {
    REA_FRAME_STATIC,  /* the size is exact, or a proven upper bound */
    REA_FRAME_DYNAMIC, /* an adjustment has no bound; the size is the fixed part */
    REA_FRAME_UNKNOWN  /* the analysis lost track; the size is what it saw */
} rea_frame_kind;

typedef struct rea_frame {
    /* The most bytes by which the stack pointer goes below its value before the call that entered
     * the function. It includes the return address. */
    uint64_t size;
    uint32_t red_zone; /* the most bytes touched below the stack pointer; no part of `size` */
    rea_frame_kind kind;
    const char *reason;      /* why the frame is not static, or NULL; a string constant */
    uint64_t reason_address; /* the instruction that `reason` speaks of */
} rea_frame;

#endif

typedef struct rea_function {
    rea_id id;        /* its index in rea_functions */
    rea_id module;    /* the file or archive member that holds it; REA_NONE for an import */
    uint64_t address; /* the file's own virtual address */
    uint64_t size;    /* bytes of code, cold parts included */
    const char *name; /* as the file spells it, or sub_ADDRESS */
    rea_frame frame;
    bool returns;     /* false only when it is proven never to return */
    bool is_import;   /* no file defines it, so it has a name and nothing else */
    bool is_replaced; /* linking chose another module's function of this name */
} rea_function;

/* Finds the functions, frames and calls. A second call does nothing. Returns false on failure. */
REA_API bool rea_analyze(rea_program *program, rea_error *error);

/* Every function, by module and address, with the imports last; none before rea_analyze. They live
 * until the program is closed. */
REA_API const rea_function *rea_functions(const rea_program *program, size_t *count);

#endif

typedef enum rea_effect_kind {
    REA_EFFECT_NONE,     /* the stack pointer stays */
    REA_EFFECT_CONSTANT, /* it moves by `bytes` */
    REA_EFFECT_ALIGN,    /* it is rounded down to a multiple of `bytes` */
    REA_EFFECT_DYNAMIC   /* it depends on another register or on memory */
} rea_effect_kind;

typedef enum rea_control {
    REA_CONTROL_NEXT,   /* goes on to the next instruction */
    REA_CONTROL_BRANCH, /* a conditional jump */
    REA_CONTROL_JUMP,
    REA_CONTROL_CALL,
    REA_CONTROL_RETURN,
    REA_CONTROL_STOP /* a trap or a halt */
} rea_control;

/* What one instruction does to the stack pointer. A plain value: copy it and keep it. */
typedef struct rea_effect {
    int64_t bytes; /* positive when it takes stack: 8 for a 64-bit push or call, -8 for a ret */
    rea_effect_kind kind;
    rea_control control;
    uint8_t length;   /* of the instruction, in bytes */
    bool is_indirect; /* a jump or call through a register or memory */
} rea_effect;

/* Decodes the instruction at the start of `bytes` as 32- or 64-bit code. Returns false when there
 * is none. It allocates nothing and may run on any thread. */
REA_API bool rea_stack_effect(const void *bytes, size_t size, unsigned bits, rea_effect *effect);

typedef struct rea_instruction {
    uint64_t address;
    uint64_t target; /* of a direct jump or call; otherwise 0 */
    /* Bytes of stack in use before it runs, counted as a frame is: 8 at a 64-bit entry. It is the
     * worst case after a realignment, and the fixed part after an alloca. */
    int64_t height;
    rea_frame_kind height_kind;
    rea_effect effect;
} rea_instruction;

typedef struct rea_block {
    uint64_t address;
    size_t first, count; /* its instructions in rea_code.instructions */
    const rea_id *successors;
    size_t successor_count;
} rea_block;

/* The reachable code of one function, in address order. */
typedef struct rea_code {
    const rea_instruction *instructions;
    size_t instruction_count;
    const rea_block *blocks;
    size_t block_count;
} rea_code;

/* Decodes a function of an analysed program again. The caller frees the result with rea_code_free,
 * before or after closing the program. Returns NULL on failure. */
REA_API rea_code *rea_function_code(const rea_program *program, const rea_function *function,
                                    rea_error *error);
REA_API void rea_code_free(rea_code *code);

/* The instruction that holds `address`, or NULL. It lives as long as `code`. */
REA_API const rea_instruction *rea_code_at(const rea_code *code, uint64_t address);

/* An instruction in Intel syntax. A plain value. */
typedef struct rea_text {
    char text[160];
    uint8_t length; /* of the instruction, in bytes */
    uint8_t mnemonic_start, mnemonic_length;
    uint8_t operand_count;
    uint8_t operand_start[5], operand_length[5]; /* places in `text` */
} rea_text;

/* Spells the instruction at the start of `bytes`, as if at `address`. Returns false when there is
 * none. It allocates nothing and may run on any thread. */
REA_API bool rea_disassemble(const void *bytes, size_t size, uint64_t address, unsigned bits,
                             rea_text *text);

#endif

/* ---- src/api/depth.h ---- */
/* Depth: the most stack that a function and everything it calls can use. */
#ifndef REA_API_DEPTH_H
#define REA_API_DEPTH_H


/* ---- src/api/graph.h ---- */
/* The call graph, of a program or of your own making, and the questions that it answers.
 *
 * A graph works out each kind of answer when it is first asked for, so any question can run out of
 * memory. An array that it returns is NULL only on failure, and lives until the graph is changed
 * or freed. A function id that the graph lacks is REA_ERROR_ARGUMENT. */
#ifndef REA_API_GRAPH_H
#define REA_API_GRAPH_H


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

/* Whether every input could be read. If not, no depth is bounded and no "no" is final. */
REA_API bool rea_graph_is_complete(const rea_graph *graph);

/* Finds the functions that `text` stands for: a name, an alias, a demangled name with or without
 * its parameters, or a hex address anywhere in a function, each with an optional "MODULE:" before
 * it. Stores the first `capacity` ids, and sets `count` to how many there are. */
REA_API bool rea_graph_find_all(const rea_graph *graph, const char *text, rea_id *ids,
                                size_t capacity, size_t *count, rea_error *error);

/* The one function that `text` stands for. Otherwise NULL, and REA_ERROR_ARGUMENT with a message
 * that lists the candidates, or the nearest names. */
REA_API const rea_function *rea_graph_find(const rea_graph *graph, const char *text,
                                           rea_error *error);

/* The function whose code, cold parts included, holds `address` of `module`. NULL with REA_OK when
 * there is none. */
REA_API const rea_function *rea_graph_function_at(const rea_graph *graph, rea_id module,
                                                  uint64_t address, rea_error *error);

/* ---- Calls ---- */

/* The calls that a function makes, by site. REA_NONE gives all calls, by caller and site. */
REA_API const rea_call *rea_graph_callees(const rea_graph *graph, rea_id function, size_t *count,
                                          rea_error *error);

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

/* The shortest proven path or, failing that, one with the fewest possible steps. The caller frees
 * it with rea_path_free. Returns NULL on failure, which "no path" is not. */
REA_API rea_path *rea_graph_path(const rea_graph *graph, rea_id from, rea_id to, rea_error *error);
REA_API void rea_path_free(rea_path *path);

#endif

/* Zero means default in every field, and NULL means all defaults. */
typedef struct rea_stack_options {
    const rea_id *roots; /* default: the functions that nothing else calls */
    size_t root_count;
    /* The text of a hints file, which supplies what no binary tells. One hint on a line:
     *     calls FUNCTION-OR-SITE -> TARGET, ...      recursion FUNCTION TIMES
     *     alloca FUNCTION-OR-SITE BYTES              import NAME BYTES */
    const char *hints;
    size_t hints_size;
    const char *hints_name; /* stands for the file in messages; default: "hints" */
    bool has_limit;
    uint64_t limit; /* in bytes; a root fails when it is deeper, or has no bound */
} rea_stack_options;

typedef struct rea_depth {
    uint64_t bytes; /* with the last red zone; of the deepest path found, when not `bounded` */
    rea_id function;
    bool bounded; /* `bytes` is a proven upper bound, given the hints */
    bool fails;   /* there is a limit, and this is over it or has no bound */
} rea_depth;

/* One function on a deepest path. The steps' bytes add up to the depth. */
typedef struct rea_step {
    uint64_t bytes;
    uint64_t site;   /* of the call to the next step; 0 in the last */
    uint64_t rounds; /* not 0 when the step stands for so many rounds of a hinted recursion */
    rea_id function;
    bool is_tail, is_observed, is_hinted; /* of that call */
} rea_step;

typedef enum rea_reason_kind {
    REA_REASON_RECURSION,
    REA_REASON_DYNAMIC_FRAME,
    REA_REASON_UNKNOWN_FRAME,
    REA_REASON_OPEN_CALL,
    REA_REASON_IMPORT,    /* a call to a function that no file defines */
    REA_REASON_INCOMPLETE /* part of the input could not be read */
} rea_reason_kind;

/* Something that keeps a depth from being a bound. */
typedef struct rea_reason {
    rea_reason_kind kind;
    rea_id function;        /* where it lies; REA_NONE for REA_REASON_INCOMPLETE */
    uint64_t address;       /* the instruction, in that function's module */
    rea_id import;          /* for REA_REASON_IMPORT; otherwise REA_NONE */
    const rea_cycle *cycle; /* for REA_REASON_RECURSION; otherwise NULL */
} rea_reason;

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

#endif

/* ---- src/api/report.h ---- */
/* Results as text, through a callback. Whatever bytes a name holds, it stays text in the output. */
#ifndef REA_API_REPORT_H
#define REA_API_REPORT_H


/* Takes the next `size` bytes, on the calling thread. Returning false ends the call with
 * REA_ERROR_IO. */
typedef struct rea_output {
    bool (*write)(void *user, const char *bytes, size_t size);
    void *user;
} rea_output;

typedef enum rea_format {
    REA_FORMAT_TABLE, /* for people, and safe on a terminal */
    REA_FORMAT_JSON,  /* one line */
    REA_FORMAT_DOT
} rea_format;

/* Each writer returns false on failure. A format that it lacks is REA_ERROR_ARGUMENT. */

/* Every function that is no import, and its frame, as a table or JSON. */
REA_API bool rea_write_frames(const rea_graph *graph, rea_format format, const rea_output *output,
                              rea_error *error);

#define REA_NO_LEVELS (-1)

/* A part of a graph. Zero means default in every field, and NULL means the whole graph. */
typedef struct rea_view {
    const rea_function *focus; /* default: every function */
    int callers, callees;      /* levels around the focus, or REA_NO_LEVELS; default: 4 */
    /* Functions to leave out, by name or demangled name; * and ? are wildcards. */
    const char *const *exclude;
    size_t exclude_count;
    /* The most nodes in DOT, which says what it left out; other formats are never cut. Default: 60
     * around a focus, and no limit otherwise. */
    size_t max_nodes;
    bool possible; /* also follow and draw the targets of open calls, and callbacks */
    bool modules;  /* a node for each module, in place of its functions */
} rea_view;

/* A graph as a table, JSON or DOT. JSON numbers the functions that it lists from 0. */
REA_API bool rea_write_graph(const rea_graph *graph, const rea_view *view, rea_format format,
                             const rea_output *output, rea_error *error);

/* The roots, with their paths and reasons, as a table or JSON. */
REA_API bool rea_write_stack(const rea_stack *stack, rea_format format, const rea_output *output,
                             rea_error *error);

/* A path of `graph`, or that there is none, as a table or JSON. */
REA_API bool rea_write_path(const rea_graph *graph, const rea_path *path, rea_format format,
                            const rea_output *output, rea_error *error);

/* A name for a file about one function, with no extension. A plain value. */
typedef struct rea_file_name {
    char text[128];
} rea_file_name;

/* It holds only letters, digits, '_' and '-', and differs from every other function's even where
 * case is ignored. */
REA_API rea_file_name rea_function_file_name(const rea_function *function);

/* Writes `size` bytes so that a terminal shows them: control characters and bytes that are not
 * UTF-8 become \xNN. It allocates nothing. */
REA_API bool rea_write_visible(const char *bytes, size_t size, const rea_output *output,
                               rea_error *error);

#endif

#endif

#if defined(REA_IMPLEMENTATION) && !defined(REA__PACKED)
#define REA__PACKED

/* ---- src/base/arena.c ---- */
/* Arenas. Small allocations are cut from shared blocks; a large one has a block to itself, so that
 * it can grow in place or be freed early. The size alone tells which is which. */

/* ---- src/base/job.h ---- */
/* Jobs and their memory. Each public call that can fail runs as one job, which owns two arenas:
 * `keep` passes to a store when the job succeeds, and `scratch` is always freed. A failure, a
 * failed allocation included, unwinds to rea__run with longjmp. So allocation never returns NULL,
 * and a job must publish pointers to its results only after its last step that can fail. */
#ifndef REA__JOB_H
#define REA__JOB_H


/* ---- src/base/base.h ---- */
/* What every file of the library needs: linkage, and the few compiler extensions in use. */
#ifndef REA__BASE_H
#define REA__BASE_H


#include <string.h>

#if defined(__GNUC__)
#define REA__UNUSED __attribute__((unused))
#define REA__NORETURN __attribute__((noreturn))
#define REA__HOT static inline __attribute__((always_inline, unused))
#else
#define REA__UNUSED
#define REA__NORETURN
#define REA__HOT static inline
#endif

#if defined(__MINGW32__) && !defined(__clang__)
#define REA__PRINTF(text, first) __attribute__((format(gnu_printf, text, first)))
#elif defined(__GNUC__)
#define REA__PRINTF(text, first) __attribute__((format(printf, text, first)))
#else
#define REA__PRINTF(text, first)
#endif

/* Marks the declaration of a function that other files use. Packed, it is private to rea.h. */
#ifdef REA__PACKED
#define REA__INTERNAL static REA__UNUSED
#else
#define REA__INTERNAL extern
#endif
#define REA__INLINE static inline REA__UNUSED

#define REA__COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define REA__MIN(a, b) ((a) < (b) ? (a) : (b))
#define REA__MAX(a, b) ((a) > (b) ? (a) : (b))

/* Clears a variable; C and C++ share no initializer that does so without a warning. */
#define REA__ZERO(variable) memset(&(variable), 0, sizeof(variable))

/* The index of the lowest set bit; `bits` is not 0. */
REA__INLINE unsigned rea__lowest_bit(uint64_t bits) {
#if defined(__GNUC__)
    return (unsigned)__builtin_ctzll(bits);
#else
    unsigned index = 0;
    while (!(bits >> index & 1)) index++;
    return index;
#endif
}

#endif

#include <setjmp.h>

typedef struct rea__block rea__block;
typedef struct rea__job rea__job;

/* Memory that outlives a job. Zeroed, it is empty. It may itself lie in the memory that it owns. */
typedef struct rea__store {
    rea__block *blocks;
    rea_allocator allocator;
} rea__store;

typedef struct rea__arena {
    rea__job *job;
    rea__block *blocks;
    uint8_t *next;    /* the free part of the newest shared block */
    size_t room;      /* its size */
    size_t last_size; /* of that block; the next is larger */
} rea__arena;

/* Releases what is not memory, such as a file, when its job ends either way. */
typedef struct rea__cleanup {
    void (*release)(void *resource);
    void *resource;
    struct rea__cleanup *next;
} rea__cleanup;

struct rea__job {
    rea__arena keep, scratch;
    rea_options options; /* with the default allocator filled in */
    const char *subject; /* the file that messages name, or NULL */
    rea_error error;
    jmp_buf *handler;
    rea__cleanup *cleanups;
    unsigned worker;   /* which thread of a parallel loop this is, from 0 */
    rea__job *workers; /* made by the first parallel loop */
    unsigned worker_count;
    void *allocator_lock; /* set while threads run */
};

typedef void rea__task(rea__job *job, void *context);

/* Runs `task` as a new job and returns whether it succeeded. `store` takes what the job kept; it is
 * first touched after the task, and may be NULL. `options` and `error` may be NULL. */
REA__INTERNAL bool rea__run(const rea_options *options, rea__store *store, rea__task *task,
                            void *context, rea_error *error);
REA__INTERNAL void rea__store_free(rea__store *store);

/* Runs `task` inside `job` and catches its failure, which is left in job->error. What it allocated
 * stays in the job's arenas. Pass REA_ERROR_MEMORY and _CANCELLED on with rea__rethrow. */
REA__INTERNAL bool rea__try(rea__job *job, rea__task *task, void *context);
REA__INTERNAL REA__NORETURN void rea__rethrow(rea__job *job);

/* Ends the job with the message "SUBJECT: ...", in which control characters become '?'. */
REA__INTERNAL REA__NORETURN REA__PRINTF(3, 4) void rea__fail(rea__job *job, rea_status status,
                                                             const char *format, ...);

/* Registers a cleanup. Do so before acquiring, then set `resource`; NULL is not released. */
REA__INTERNAL rea__cleanup *rea__defer(rea__job *job, void (*release)(void *resource));

/* Tells the progress callback, and ends the job if that says so. */
REA__INTERNAL void rea__progress(rea__job *job, const char *stage, size_t done, size_t total);

/* `count` elements of `size` bytes, aligned to 16: zeroed, or left as they are. */
REA__INTERNAL void *rea__alloc(rea__arena *arena, size_t count, size_t size);
REA__INTERNAL void *rea__alloc_raw(rea__arena *arena, size_t count, size_t size);
#define REA__NEW(arena, type, count) ((type *)rea__alloc(arena, count, sizeof(type)))
#define REA__NEW_RAW(arena, type, count) ((type *)rea__alloc_raw(arena, count, sizeof(type)))

/* Resizes an allocation of this arena; `old_size` must be exact. A new size of 0 gives it back.
 * Large allocations really are freed; small ones wait for the end of the arena. */
REA__INTERNAL void *rea__resize(rea__arena *arena, void *memory, size_t old_size, size_t new_size);

REA__INTERNAL void *rea__copy(rea__arena *arena, const void *items, size_t count, size_t size);
#define REA__COPY(arena, type, items, count) ((type *)rea__copy(arena, items, count, sizeof(type)))
REA__INTERNAL char *rea__copy_text(rea__arena *arena, const char *text, size_t length);
REA__INTERNAL REA__PRINTF(2, 3) char *rea__format(rea__arena *arena, const char *format, ...);

/* For job.c and parallel.c. */
REA__INTERNAL void rea__job_init(rea__job *job, const rea_options *options);
REA__INTERNAL void rea__arena_end(rea__arena *arena, rea__store *store);

#endif

/* ---- src/base/parallel.h ---- */
/* A parallel loop. Each thread runs as a worker job with arenas of its own, which last as long as
 * the parent's do, so a worker can keep state from one loop to the next under its number. */
#ifndef REA__PARALLEL_H
#define REA__PARALLEL_H


#define REA__MAX_THREADS 64

typedef void rea__loop_body(rea__job *worker, void *context, size_t index);

/* One more than the largest `worker` that a loop of this job can have. */
REA__INTERNAL unsigned rea__thread_count(rea__job *job);

/* Runs `body` for each index below `count`, handing out `grain` indices at a time. A loop of one
 * grain starts no thread. The failure at the lowest index fails `job`. Loops do not nest. */
REA__INTERNAL void rea__parallel(rea__job *job, const char *stage, size_t count, size_t grain,
                                 rea__loop_body *body, void *context);

/* NULL is no lock. */
REA__INTERNAL void rea__lock(void *lock);
REA__INTERNAL void rea__unlock(void *lock);

#endif

#include <stdarg.h>
#include <stdio.h>

#if defined(__has_feature)
#if __has_feature(address_sanitizer)
#define REA__SEPARATE_ALLOCATIONS
#endif
#endif

/* A sanitizer sees an overrun only at the end of a block. */
#if defined(__SANITIZE_ADDRESS__) || defined(REA__SEPARATE_ALLOCATIONS)
#define REA__LARGE ((size_t)1)
#else
#define REA__LARGE ((size_t)4096)
#endif
#define REA__BLOCK_HEADER ((size_t)32)
#define REA__LARGEST_SHARED_BLOCK ((size_t)256 * 1024)

struct rea__block {
    rea__block *next, *previous;
    size_t size; /* with the header */
};

static void rea__link_block(rea__block **list, rea__block *block) {
    block->previous = NULL;
    block->next = *list;
    if (*list) (*list)->previous = block;
    *list = block;
}

/* Makes, resizes or frees a block of the arena, and returns its contents. */
static uint8_t *rea__resize_block(rea__arena *arena, rea__block *block, size_t size) {
    rea__job *job = arena->job;
    const rea_allocator *allocator = &job->options.allocator;
    if (size > SIZE_MAX / 2) rea__fail(job, REA_ERROR_MEMORY, "out of memory");
    rea__block old = {NULL, NULL, 0};
    if (block) old = *block;
    size_t total = size ? size + REA__BLOCK_HEADER : 0;

    rea__lock(job->allocator_lock);
    rea__block *moved = (rea__block *)allocator->resize(allocator->user, block, old.size, total);
    rea__unlock(job->allocator_lock);
    if (size && !moved) rea__fail(job, REA_ERROR_MEMORY, "out of memory");

    if (old.size) {
        *(old.previous ? &old.previous->next : &arena->blocks) = old.next;
        if (old.next) old.next->previous = old.previous;
    }
    if (!size) return NULL;
    moved->size = total;
    rea__link_block(&arena->blocks, moved);
    return (uint8_t *)moved + REA__BLOCK_HEADER;
}

void *rea__alloc_raw(rea__arena *arena, size_t count, size_t size) {
    if (size && count > SIZE_MAX / size) rea__fail(arena->job, REA_ERROR_MEMORY, "out of memory");
    size_t bytes = count * size;
    if (bytes >= REA__LARGE) return rea__resize_block(arena, NULL, bytes);
    bytes = (bytes + 15) & ~(size_t)15;
    if (bytes > arena->room || !arena->next) {
        size_t room = REA__MAX((size_t)8192, arena->last_size * 2);
        room = REA__MIN(room, REA__LARGEST_SHARED_BLOCK);
        arena->next = rea__resize_block(arena, NULL, room);
        arena->room = arena->last_size = room;
    }
    void *memory = arena->next;
    arena->next += bytes;
    arena->room -= bytes;
    return memory;
}

void *rea__alloc(rea__arena *arena, size_t count, size_t size) {
    void *memory = rea__alloc_raw(arena, count, size);
    return memset(memory, 0, count * size);
}

void *rea__resize(rea__arena *arena, void *memory, size_t old_size, size_t new_size) {
    rea__block *block = old_size >= REA__LARGE
                            ? (rea__block *)(void *)((uint8_t *)memory - REA__BLOCK_HEADER)
                            : NULL;
    if (block && new_size >= REA__LARGE) return rea__resize_block(arena, block, new_size);
    void *moved = new_size ? rea__alloc_raw(arena, new_size, 1) : NULL;
    if (moved && old_size) memcpy(moved, memory, REA__MIN(old_size, new_size));
    if (block) rea__resize_block(arena, block, 0);
    return moved;
}

void *rea__copy(rea__arena *arena, const void *items, size_t count, size_t size) {
    void *copy = rea__alloc_raw(arena, count, size);
    return count ? memcpy(copy, items, count * size) : copy;
}

char *rea__copy_text(rea__arena *arena, const char *text, size_t length) {
    char *copy = REA__NEW_RAW(arena, char, length + 1);
    if (length) memcpy(copy, text, length);
    copy[length] = '\0';
    return copy;
}

char *rea__format(rea__arena *arena, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    size_t size = (size_t)REA__MAX(length, 0) + 1;
    char *text = REA__NEW(arena, char, size);
    va_start(arguments, format);
    vsnprintf(text, size, format, arguments);
    va_end(arguments);
    return text;
}

void rea__store_free(rea__store *store) {
    rea__store owned = *store;
    store->blocks = NULL;
    for (rea__block *block = owned.blocks, *next; block; block = next) {
        next = block->next;
        owned.allocator.resize(owned.allocator.user, block, block->size, 0);
    }
}

void rea__arena_end(rea__arena *arena, rea__store *store) {
    rea__store own = {arena->blocks, arena->job->options.allocator};
    if (!store) {
        rea__store_free(&own);
        return;
    }
    store->allocator = own.allocator;
    for (rea__block *block = own.blocks, *next; block; block = next) {
        next = block->next;
        rea__link_block(&store->blocks, block);
    }
}

/* ---- src/base/array.c ---- */
/* Array growth, and a radix sort that skips the bytes in which all keys agree. */

/* ---- src/base/array.h ---- */
/* Growing arrays, and sorting and searching by a 64-bit key. */
#ifndef REA__ARRAY_H
#define REA__ARRAY_H


/* Zeroed, it is empty. One array always grows in the same arena. */
#define REA__ARRAY(type)                                                                           \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count, capacity;                                                                    \
    }

typedef REA__ARRAY(uint32_t) rea__ids;
typedef REA__ARRAY(uint64_t) rea__addresses;

/* `items` is the address of the array's pointer. */
REA__INTERNAL void rea__grow(rea__arena *arena, void *items, size_t *capacity, size_t needed,
                             size_t size);

#define REA__RESERVE(arena, array, needed)                                                         \
    ((needed) > (array).capacity                                                                   \
         ? rea__grow(arena, &(array).items, &(array).capacity, needed, sizeof(*(array).items))     \
         : (void)0)

/* A pointer to a new last element, which is not cleared. */
#define REA__APPEND(arena, array)                                                                  \
    (REA__RESERVE(arena, array, (array).count + 1), &(array).items[(array).count++])

/* Appends `value`, which may be read from the array itself but must not grow it. */
#define REA__PUSH(arena, array, value)                                                             \
    (REA__RESERVE(arena, array, (array).count + 1), (array).items[(array).count] = (value),        \
     (void)(array).count++)

/* Gives the memory back and leaves the array empty. */
#define REA__RELEASE(arena, array)                                                                 \
    (rea__resize(arena, (array).items, (array).capacity * sizeof(*(array).items), 0),              \
     (void)REA__ZERO(array))

/* Sorts elements that begin with a uint64_t by it, stably and in linear time. */
REA__INTERNAL void rea__sort(rea__arena *scratch, void *items, size_t count, size_t size);

/* Sorts addresses and drops the repeats. Returns how many are left. */
REA__INTERNAL size_t rea__sort_unique(rea__arena *scratch, uint64_t *items, size_t count);

REA__INLINE uint64_t rea__key_at(const void *items, size_t index, size_t size) {
    uint64_t key;
    memcpy(&key, (const uint8_t *)items + index * size, sizeof key);
    return key;
}

/* How many elements, sorted by their leading uint64_t, have one that is at most `key`. */
REA__INLINE size_t rea__rank(const void *items, size_t count, size_t size, uint64_t key) {
    size_t first = 0;
    for (; count > 1; count -= count / 2)
        first += rea__key_at(items, first + count / 2, size) <= key ? count / 2 : 0;
    return first + (count && rea__key_at(items, first, size) <= key);
}

#endif

void rea__grow(rea__arena *arena, void *items, size_t *capacity, size_t needed, size_t size) {
    size_t wanted = REA__MAX(*capacity * 2, (size_t)8);
    wanted = REA__MAX(wanted, needed);
    if (wanted > SIZE_MAX / 2 / size) rea__fail(arena->job, REA_ERROR_MEMORY, "out of memory");
    void *memory;
    memcpy(&memory, items, sizeof memory);
    memory = rea__resize(arena, memory, *capacity * size, wanted * size);
    memcpy(items, &memory, sizeof memory);
    *capacity = wanted;
}

REA__HOT void rea__move_element(uint8_t *to, const uint8_t *from, size_t size) {
    /* The common sizes compile to plain moves. */
    if (size == 8)
        memcpy(to, from, 8);
    else if (size == 16)
        memcpy(to, from, 16);
    else
        memcpy(to, from, size);
}

static void rea__insertion_sort(uint8_t *items, size_t count, size_t size, uint8_t *held) {
    for (size_t i = 1; i < count; i++) {
        uint64_t key = rea__key_at(items, i, size);
        size_t place = i;
        rea__move_element(held, items + i * size, size);
        for (; place && rea__key_at(items, place - 1, size) > key; place--)
            rea__move_element(items + place * size, items + (place - 1) * size, size);
        rea__move_element(items + place * size, held, size);
    }
}

void rea__sort(rea__arena *scratch, void *items, size_t count, size_t size) {
    uint64_t differing = 0;
    bool sorted = true;
    for (size_t i = 1; i < count; i++) {
        uint64_t before = rea__key_at(items, i - 1, size), key = rea__key_at(items, i, size);
        differing |= before ^ key;
        sorted &= before <= key;
    }
    if (sorted) return;

    uint8_t small[4096];
    uint8_t *from = (uint8_t *)items;
    if (count <= 48 && size <= sizeof small) {
        rea__insertion_sort(from, count, size, small);
        return;
    }
    size_t bytes = count * size;
    uint8_t *spare = bytes <= sizeof small ? small : REA__NEW_RAW(scratch, uint8_t, bytes);
    uint8_t *to = spare;
    for (unsigned shift = 0; shift < 64; shift += 8) {
        if (!(differing >> shift & 0xff)) continue;
        size_t places[257] = {0};
        for (size_t i = 0; i < count; i++)
            places[(rea__key_at(from, i, size) >> shift & 0xff) + 1]++;
        for (size_t i = 1; i < 256; i++) places[i] += places[i - 1];
        for (size_t i = 0; i < count; i++) {
            size_t place = places[rea__key_at(from, i, size) >> shift & 0xff]++;
            rea__move_element(to + place * size, from + i * size, size);
        }
        uint8_t *filled = to;
        to = from;
        from = filled;
    }
    if (from != items) memcpy(items, from, bytes);
    if (spare != small) rea__resize(scratch, spare, bytes, 0);
}

size_t rea__sort_unique(rea__arena *scratch, uint64_t *items, size_t count) {
    rea__sort(scratch, items, count, sizeof *items);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (!kept || items[kept - 1] != items[i]) items[kept++] = items[i];
    return kept;
}

/* ---- src/base/job.c ---- */
/* Starting, failing and ending jobs. */

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

static void *rea__default_resize(void *user, void *block, size_t old_size, size_t new_size) {
    (void)user;
    (void)old_size;
    if (new_size) return realloc(block, new_size);
    free(block);
    return NULL;
}

void rea__job_init(rea__job *job, const rea_options *options) {
    REA__ZERO(*job);
    if (options) job->options = *options;
    if (!job->options.allocator.resize) job->options.allocator.resize = rea__default_resize;
    job->keep.job = job->scratch.job = job;
}

static void rea__job_clean_up(rea__job *job) {
    for (rea__cleanup *cleanup = job->cleanups; cleanup; cleanup = cleanup->next)
        if (cleanup->resource) cleanup->release(cleanup->resource);
}

static void rea__job_free(rea__job *job, rea__store *store) {
    rea__arena_end(&job->keep, store);
    rea__arena_end(&job->scratch, NULL);
}

bool rea__run(const rea_options *options, rea__store *store, rea__task *task, void *context,
              rea_error *error) {
    rea__job job;
    rea__job_init(&job, options);
    bool succeeded = rea__try(&job, task, context);
    if (succeeded) REA__ZERO(job.error);
    if (error) *error = job.error;

    for (unsigned i = 0; i < job.worker_count; i++) rea__job_clean_up(&job.workers[i]);
    rea__job_clean_up(&job);
    if (!succeeded) store = NULL;
    for (unsigned i = 0; i < job.worker_count; i++) rea__job_free(&job.workers[i], store);
    rea__job_free(&job, store);
    return succeeded;
}

bool rea__try(rea__job *job, rea__task *task, void *context) {
    jmp_buf handler;
    jmp_buf *outer = job->handler;
    job->handler = &handler;
    if (setjmp(handler)) {
        job->handler = outer;
        return false;
    }
    task(job, context);
    job->handler = outer;
    return true;
}

void rea__rethrow(rea__job *job) { longjmp(*job->handler, 1); }

void rea__fail(rea__job *job, rea_status status, const char *format, ...) {
    /* A long path loses its start, so that the cause always fits. */
    enum { LONGEST_SUBJECT = 250 };
    char message[sizeof job->error.message];
    int used = 0;
    if (job->subject) {
        size_t length = strlen(job->subject);
        size_t cut = length > LONGEST_SUBJECT ? length - LONGEST_SUBJECT : 0;
        used = snprintf(message, sizeof message, "%s%.*s: ", cut ? "..." : "", LONGEST_SUBJECT,
                        job->subject + cut);
    }
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message + used, sizeof message - (size_t)used, format, arguments);
    va_end(arguments);
    for (char *c = message; *c; c++)
        if ((uint8_t)*c < ' ' || *c == 0x7f) *c = '?';
    memcpy(job->error.message, message, strlen(message) + 1);
    job->error.status = status;
    rea__rethrow(job);
}

rea__cleanup *rea__defer(rea__job *job, void (*release)(void *resource)) {
    rea__cleanup *cleanup = REA__NEW(&job->scratch, rea__cleanup, 1);
    cleanup->release = release;
    cleanup->next = job->cleanups;
    return job->cleanups = cleanup;
}

void rea__progress(rea__job *job, const char *stage, size_t done, size_t total) {
    const rea_progress *progress = &job->options.progress;
    if (job->worker == 0 && progress->report &&
        !progress->report(progress->user, stage, done, total))
        rea__fail(job, REA_ERROR_CANCELLED, "interrupted");
}

/* ---- src/base/map.c ---- */
/* Open addressing with linear probing, at most half full. */

/* ---- src/base/map.h ---- */
/* Hash maps to ids, from numbers and from byte strings. Zeroed, a map is empty. */
#ifndef REA__MAP_H
#define REA__MAP_H


typedef struct rea__map_entry {
    uint64_t key;
    uint32_t value; /* REA_NONE in a free entry */
} rea__map_entry;

typedef struct rea__map {
    rea__map_entry *entries;
    size_t count, capacity; /* the capacity is a power of two */
} rea__map;

REA__INLINE rea__map_entry *rea__map_probe(const rea__map *map, uint64_t key) {
    uint64_t hash = (key ^ key >> 32) * 0x9e3779b97f4a7c15u;
    size_t mask = map->capacity - 1, i = (size_t)(hash >> 32) & mask;
    while (map->entries[i].value != REA_NONE && map->entries[i].key != key) i = (i + 1) & mask;
    return &map->entries[i];
}

/* The value of `key`, or REA_NONE. */
REA__INLINE uint32_t rea__map_get(const rea__map *map, uint64_t key) {
    return map->count ? rea__map_probe(map, key)->value : REA_NONE;
}

/* The place of the value of `key`. For a new key it holds REA_NONE, and the caller must store
 * something else there before it uses the map again. */
REA__INTERNAL uint32_t *rea__map_place(rea__arena *arena, rea__map *map, uint64_t key);

REA__INTERNAL uint64_t rea__hash(const void *bytes, size_t size);

typedef struct rea__name {
    const char *bytes;
    size_t size;
} rea__name;

/* Numbers byte strings from 0, in the order in which they are first added. It does not copy them.
 */
typedef struct rea__names {
    rea__map ids;
    rea__name *items;
    size_t count, capacity;
} rea__names;

REA__INTERNAL uint32_t rea__names_add(rea__arena *arena, rea__names *names, const void *bytes,
                                      size_t size);

/* The number of a string, or REA_NONE. */
REA__INTERNAL uint32_t rea__names_find(const rea__names *names, const void *bytes, size_t size);

#endif

static void rea__map_grow(rea__arena *arena, rea__map *map) {
    rea__map grown = {NULL, map->count, map->capacity ? map->capacity * 2 : 16};
    grown.entries = REA__NEW_RAW(arena, rea__map_entry, grown.capacity);
    memset(grown.entries, 0xff, grown.capacity * sizeof *grown.entries);
    for (size_t i = 0; i < map->capacity; i++)
        if (map->entries[i].value != REA_NONE)
            *rea__map_probe(&grown, map->entries[i].key) = map->entries[i];
    rea__resize(arena, map->entries, map->capacity * sizeof *map->entries, 0);
    *map = grown;
}

uint32_t *rea__map_place(rea__arena *arena, rea__map *map, uint64_t key) {
    if (map->count * 2 >= map->capacity) rea__map_grow(arena, map);
    rea__map_entry *entry = rea__map_probe(map, key);
    if (entry->value == REA_NONE) {
        entry->key = key;
        map->count++;
    }
    return &entry->value;
}

uint64_t rea__hash(const void *bytes, size_t size) {
    const uint8_t *next = (const uint8_t *)bytes;
    uint64_t hash = size, word;
    for (; size >= 8; size -= 8, next += 8) {
        memcpy(&word, next, 8);
        hash = (hash ^ word) * 0xff51afd7ed558ccdu;
        hash ^= hash >> 29;
    }
    for (word = 0; size; size--) word = word << 8 | next[size - 1];
    hash = (hash ^ word) * 0xff51afd7ed558ccdu;
    return hash ^ hash >> 29;
}

/* Strings whose hashes collide take the following keys. Leaves the first free one in `key`. */
static uint32_t rea__names_probe(const rea__names *names, const void *bytes, size_t size,
                                 uint64_t *key) {
    for (*key = rea__hash(bytes, size);; ++*key) {
        uint32_t id = rea__map_get(&names->ids, *key);
        if (id == REA_NONE) return id;
        const rea__name *name = &names->items[id];
        if (name->size == size && (!size || !memcmp(name->bytes, bytes, size))) return id;
    }
}

uint32_t rea__names_add(rea__arena *arena, rea__names *names, const void *bytes, size_t size) {
    uint64_t key;
    uint32_t id = rea__names_probe(names, bytes, size, &key);
    if (id != REA_NONE) return id;
    rea__name name = {(const char *)bytes, size};
    REA__PUSH(arena, *names, name);
    return *rea__map_place(arena, &names->ids, key) = (uint32_t)names->count - 1;
}

uint32_t rea__names_find(const rea__names *names, const void *bytes, size_t size) {
    uint64_t key;
    return rea__names_probe(names, bytes, size, &key);
}

/* ---- src/base/parallel.c ---- */
/* The parallel loop, on pthreads. A thread that cannot be started leaves its share to the rest. */

#include <stdlib.h>

#ifndef REA_NO_THREADS
#include <pthread.h>
#include <unistd.h>
#endif

typedef struct rea__loop {
    const char *stage;
    size_t count, grain, next;
    rea__loop_body *body;
    void *context;
    void *lock;
} rea__loop;

typedef struct rea__loop_thread {
    rea__loop *loop;
    rea__job *worker;
    size_t index; /* the one in hand */
    bool failed;
} rea__loop_thread;

static void rea__take_indices(rea__job *worker, void *context) {
    rea__loop_thread *thread = (rea__loop_thread *)context;
    rea__loop *loop = thread->loop;
    for (;;) {
        rea__lock(loop->lock);
        size_t first = loop->next;
        size_t end = loop->next = first + REA__MIN(loop->grain, loop->count - first);
        rea__unlock(loop->lock);
        if (first == end) return;
        thread->index = first;
        rea__progress(worker, loop->stage, first, loop->count);
        for (; thread->index < end; thread->index++)
            loop->body(worker, loop->context, thread->index);
    }
}

static void *rea__loop_thread_main(void *context) {
    rea__loop_thread *thread = (rea__loop_thread *)context;
    thread->failed = !rea__try(thread->worker, rea__take_indices, thread);
    if (thread->failed) {
        rea__lock(thread->loop->lock);
        thread->loop->next = thread->loop->count;
        rea__unlock(thread->loop->lock);
    }
    return NULL;
}

#ifdef REA_NO_THREADS

static long rea__wanted_threads(const rea_options *options) {
    (void)options;
    return 1;
}

void rea__lock(void *lock) { (void)lock; }
void rea__unlock(void *lock) { (void)lock; }

static void rea__run_threads(rea__loop_thread *threads, unsigned count) {
    (void)count;
    rea__loop_thread_main(threads);
}

#else

static long rea__wanted_threads(const rea_options *options) {
    if (options->threads) return (long)REA__MIN(options->threads, REA__MAX_THREADS);
#ifdef _WIN32
    return pthread_num_processors_np();
#else
    return sysconf(_SC_NPROCESSORS_ONLN);
#endif
}

void rea__lock(void *lock) {
    if (lock) pthread_mutex_lock((pthread_mutex_t *)lock);
}

void rea__unlock(void *lock) {
    if (lock) pthread_mutex_unlock((pthread_mutex_t *)lock);
}

static void rea__run_threads(rea__loop_thread *threads, unsigned count) {
    pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_t handles[REA__MAX_THREADS];
    threads->loop->lock = &lock;
    for (unsigned i = 0; i < count; i++) threads[i].worker->allocator_lock = &lock;
    unsigned started = 1;
    while (started < count &&
           !pthread_create(&handles[started], NULL, rea__loop_thread_main, &threads[started]))
        started++;
    rea__loop_thread_main(threads);
    for (unsigned i = 1; i < started; i++) pthread_join(handles[i], NULL);
    for (unsigned i = 0; i < count; i++) threads[i].worker->allocator_lock = NULL;
    threads->loop->lock = NULL;
    pthread_mutex_destroy(&lock);
}

#endif

unsigned rea__thread_count(rea__job *job) {
    long wanted = rea__wanted_threads(&job->options);
    job->options.threads = wanted < 1 ? 1 : (unsigned)REA__MIN(wanted, REA__MAX_THREADS);
    return job->options.threads;
}

void rea__parallel(rea__job *job, const char *stage, size_t count, size_t grain,
                   rea__loop_body *body, void *context) {
    if (!count) return;
    if (!job->workers) {
        unsigned wanted = rea__thread_count(job);
        job->workers = REA__NEW(&job->scratch, rea__job, wanted);
        job->worker_count = wanted;
        for (unsigned i = 0; i < wanted; i++) {
            rea__job_init(&job->workers[i], &job->options);
            job->workers[i].worker = i;
        }
    }
    rea__loop loop = {stage, count, grain, 0, body, context, NULL};
    rea__loop_thread threads[REA__MAX_THREADS];
    REA__ZERO(threads);
    unsigned used = 0;
    do {
        threads[used].loop = &loop;
        threads[used].worker = &job->workers[used];
        job->workers[used++].subject = job->subject;
    } while (used < job->worker_count && used * grain < count);
    rea__run_threads(threads, used);

    const rea__loop_thread *first = NULL;
    for (unsigned i = 0; i < used; i++)
        if (threads[i].failed && (!first || threads[i].index < first->index)) first = &threads[i];
    if (!first) return;
    job->error = first->worker->error;
    rea__rethrow(job);
}

/* ---- src/report/writer.c ---- */
/* The buffered writer. Numbers are spelled by hand, since printf would cost more than the analysis.
 * An escaper copies runs of plain ASCII whole, and looks closely only at the other bytes. */

/* ---- src/report/writer.h ---- */
/* Buffered text output, and the escapers that keep text from a binary harmless. A writer belongs
 * to a job, which ends with REA_ERROR_IO when the callback refuses. */
#ifndef REA__WRITER_H
#define REA__WRITER_H


typedef struct rea__writer {
    rea__job *job;
    rea_output output;
    char *buffer;
    size_t used, capacity;
} rea__writer;

typedef void rea__report(rea__writer *out, const void *context);

/* Runs `report` as a new job that keeps nothing, and flushes what it wrote. */
REA__INTERNAL bool rea__write(const rea_options *options, const rea_output *output,
                              rea__report *report, const void *context, rea_error *error);

REA__INTERNAL void rea__flush(rea__writer *out);
REA__INTERNAL void rea__put_across_flush(rea__writer *out, const char *bytes, size_t size);

REA__HOT void rea__put_bytes(rea__writer *out, const char *bytes, size_t size) {
    if (size > out->capacity - out->used) {
        rea__put_across_flush(out, bytes, size);
        return;
    }
    memcpy(out->buffer + out->used, bytes, size);
    out->used += size;
}

/* Text that needs no escaping. For a literal this is a few moves. */
REA__HOT void rea__put(rea__writer *out, const char *text) {
    rea__put_bytes(out, text, strlen(text));
}

REA__HOT void rea__put_char(rea__writer *out, char c) { rea__put_bytes(out, &c, 1); }

REA__HOT void rea__put_bool(rea__writer *out, bool value) {
    if (value)
        rea__put(out, "true");
    else
        rea__put(out, "false");
}

REA__INTERNAL void rea__put_number(rea__writer *out, uint64_t value);
REA__INTERNAL void rea__put_signed(rea__writer *out, int64_t value);
REA__INTERNAL void rea__put_hex(rea__writer *out, uint64_t value); /* with 0x */

/* For tables: right-aligned in `width` columns. */
REA__INTERNAL void rea__put_number_column(rea__writer *out, uint64_t value, size_t width);
REA__INTERNAL void rea__put_hex_column(rea__writer *out, uint64_t value, size_t width);

typedef enum rea__escaping {
    REA__FOR_TERMINAL, /* UTF-8 stays; controls and other bytes become \xNN */
    REA__FOR_DOT,      /* shows the same inside a quoted string */
    /* UTF-8 stays, and any other byte becomes the code point of its value. '<' is escaped, so the
     * result can lie in an HTML script. */
    REA__FOR_JSON,
    REA__FOR_JSON_BYTES /* the same, but every byte stands for one code point */
} rea__escaping;

/* Writes no quotes. */
REA__INTERNAL void rea__put_escaped(rea__writer *out, rea__escaping escaping, const char *bytes,
                                    size_t size);

REA__INLINE void rea__put_visible(rea__writer *out, const char *text) {
    rea__put_escaped(out, REA__FOR_TERMINAL, text, strlen(text));
}

/* These write the quotes too. A NULL text is null. */
REA__INTERNAL void rea__put_json_text(rea__writer *out, const char *text);
REA__INTERNAL void rea__put_json_address(rea__writer *out, uint64_t address);

#endif

typedef struct rea__write_request {
    const rea_output *output;
    rea__report *report;
    const void *context;
    char *buffer; /* or NULL for a large one from the job */
    size_t capacity;
} rea__write_request;

static void rea__write_task(rea__job *job, void *context) {
    const rea__write_request *request = (const rea__write_request *)context;
    if (!request->output || !request->output->write)
        rea__fail(job, REA_ERROR_ARGUMENT, "no output was given");
    rea__writer out = {job, *request->output, request->buffer, 0, request->capacity};
    if (!out.buffer) out.buffer = REA__NEW_RAW(&job->scratch, char, out.capacity);
    request->report(&out, request->context);
    rea__flush(&out);
}

bool rea__write(const rea_options *options, const rea_output *output, rea__report *report,
                const void *context, rea_error *error) {
    rea__write_request request = {output, report, context, NULL, (size_t)64 * 1024};
    return rea__run(options, NULL, rea__write_task, &request, error);
}

void rea__flush(rea__writer *out) {
    if (out->used && !out->output.write(out->output.user, out->buffer, out->used))
        rea__fail(out->job, REA_ERROR_IO, "cannot write the output");
    out->used = 0;
}

void rea__put_across_flush(rea__writer *out, const char *bytes, size_t size) {
    while (size) {
        if (out->used == out->capacity) rea__flush(out);
        size_t part = REA__MIN(size, out->capacity - out->used);
        memcpy(out->buffer + out->used, bytes, part);
        out->used += part;
        bytes += part;
        size -= part;
    }
}

static const char rea__hex_digits[] = "0123456789abcdef";

REA__HOT void rea__put_digits(rea__writer *out, uint64_t value, unsigned base, size_t width) {
    enum { MOST_DIGITS = 24 };
    char digits[2 * MOST_DIGITS] = {0};
    char *first = digits + MOST_DIGITS;
    do *--first = rea__hex_digits[value % base];
    while (value /= base);
    if (base == 16) {
        *--first = 'x';
        *--first = '0';
    }
    size_t length = (size_t)(digits + MOST_DIGITS - first);
    for (; width > length; width--) rea__put_char(out, ' ');
    /* A copy of fixed size needs no call. */
    if (out->capacity - out->used < MOST_DIGITS) rea__flush(out);
    memcpy(out->buffer + out->used, first, MOST_DIGITS);
    out->used += length;
}

void rea__put_number_column(rea__writer *out, uint64_t value, size_t width) {
    rea__put_digits(out, value, 10, width);
}

void rea__put_hex_column(rea__writer *out, uint64_t value, size_t width) {
    rea__put_digits(out, value, 16, width);
}

void rea__put_number(rea__writer *out, uint64_t value) { rea__put_number_column(out, value, 0); }
void rea__put_hex(rea__writer *out, uint64_t value) { rea__put_hex_column(out, value, 0); }

void rea__put_signed(rea__writer *out, int64_t value) {
    if (value < 0) rea__put_char(out, '-');
    rea__put_number(out, value < 0 ? 0 - (uint64_t)value : (uint64_t)value);
}

/* The length of the character beyond ASCII that starts `bytes`, or 0 when it is not UTF-8. */
static size_t rea__utf8_character(const uint8_t *bytes, size_t size, uint32_t *point) {
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    if (bytes[0] < 0xc0 || bytes[0] > 0xf4) return 0;
    size_t length = 2 + (size_t)(bytes[0] >= 0xe0) + (size_t)(bytes[0] >= 0xf0);
    if (length > size) return 0;
    uint32_t value = bytes[0] & (0x7fu >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80) return 0;
        value = value << 6 | (bytes[i] & 0x3f);
    }
    if (value < least[length] || value > 0x10ffff || (value >= 0xd800 && value < 0xe000)) return 0;
    *point = value;
    return length;
}

/* Controls, line separators, marks that reorder text, and what XML forbids. */
static bool rea__is_unsafe_character(uint32_t point) {
    return point < 0xa0 || (point >= 0x2028 && point <= 0x202e) ||
           (point >= 0x2066 && point <= 0x2069) || point == 0xfffe || point == 0xffff;
}

REA__HOT bool rea__is_plain_byte(uint8_t c) {
    const uint64_t special = (uint64_t)1 << '"' | (uint64_t)1 << '&' | (uint64_t)1 << '<';
    return c < 64 ? !((special | UINT32_MAX) >> c & 1) : c < 0x7f && c != '\\';
}

static void rea__put_coded(rea__writer *out, const char *prefix, uint32_t value, unsigned digits) {
    rea__put(out, prefix);
    while (digits--) rea__put_char(out, rea__hex_digits[value >> 4 * digits & 15]);
}

/* Writes the character that starts `bytes`, and returns how many bytes it took. */
static size_t rea__put_special(rea__writer *out, rea__escaping escaping, const uint8_t *bytes,
                               size_t size) {
    uint32_t point = bytes[0];
    size_t length = escaping == REA__FOR_JSON_BYTES ? 0 : rea__utf8_character(bytes, size, &point);
    if (length && !rea__is_unsafe_character(point)) {
        rea__put_bytes(out, (const char *)bytes, length);
        return length;
    }
    bool is_json = escaping >= REA__FOR_JSON, is_dot = escaping == REA__FOR_DOT;
    if (point == '"' || point == '\\') {
        if (is_json || is_dot) rea__put_char(out, '\\');
        rea__put_char(out, (char)point);
    } else if (point == '&') {
        rea__put(out, is_dot ? "&amp;" : "&");
    } else if (is_json) {
        rea__put_coded(out, "\\u", point, 4);
        return REA__MAX(length, (size_t)1);
    } else if (point == '<') {
        rea__put_char(out, '<');
    } else {
        rea__put_coded(out, is_dot ? "\\\\x" : "\\x", bytes[0], 2);
    }
    return 1;
}

void rea__put_escaped(rea__writer *out, rea__escaping escaping, const char *bytes, size_t size) {
    const uint8_t *text = (const uint8_t *)bytes;
    for (size_t at = 0; at < size;) {
        size_t end = at;
        while (end < size && rea__is_plain_byte(text[end])) end++;
        rea__put_bytes(out, bytes + at, end - at);
        at = end < size ? end + rea__put_special(out, escaping, text + end, size - end) : end;
    }
}

void rea__put_json_text(rea__writer *out, const char *text) {
    if (!text) {
        rea__put(out, "null");
        return;
    }
    rea__put_char(out, '"');
    rea__put_escaped(out, REA__FOR_JSON, text, strlen(text));
    rea__put_char(out, '"');
}

void rea__put_json_address(rea__writer *out, uint64_t address) {
    rea__put_char(out, '"');
    rea__put_hex(out, address);
    rea__put_char(out, '"');
}

static void rea__visible_report(rea__writer *out, const void *context) {
    const char *const *ends = (const char *const *)context;
    rea__put_escaped(out, REA__FOR_TERMINAL, ends[0], (size_t)(ends[1] - ends[0]));
}

bool rea_write_visible(const char *bytes, size_t size, const rea_output *output, rea_error *error) {
    char buffer[256];
    const char *ends[] = {bytes, size ? bytes + size : bytes};
    rea__write_request request = {output, rea__visible_report, ends, buffer, sizeof buffer};
    return rea__run(NULL, NULL, rea__write_task, &request, error);
}

#endif /* REA_IMPLEMENTATION */
