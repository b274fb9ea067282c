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

/* ---- src/image/build.c ---- */
/* Building an image: the steps that every format takes, and the sorting that ends them. */

/* ---- src/image/loader.h ---- */
/* What the readers of all formats share. A reader adds segments and seals them, adds symbols and
 * imports, applies relocations, reads unwind tables, and leaves the sorting to rea__finish_image.
 *
 * Every buffer of file bytes is followed by a NUL, so a name that points into one always ends. */
#ifndef REA__LOADER_H
#define REA__LOADER_H


/* ---- src/image/image.h ---- */
/* One module as the loader would leave it in memory, with no trace of its file format.
 *
 * Relocations are already applied to rea's own copy of the bytes. An object's sections get distinct
 * addresses. Each import gets an address outside every segment, and each slot, pointer or
 * displacement that refers to the import holds that address. So later layers just read memory. */
#ifndef REA__IMAGE_H
#define REA__IMAGE_H


/* ---- src/base/reader.h ---- */
/* The one bounds-checked reader. Reading past the end gives zeros and sets `failed`, which stays
 * set, so a parser reads a whole record and checks once. Numbers are little-endian. */
#ifndef REA__READER_H
#define REA__READER_H


typedef struct rea__reader {
    const uint8_t *bytes;
    size_t size, at;
    bool failed;
} rea__reader;

/* The `width` bytes, at most 8, that the caller knows to be there. */
REA__HOT uint64_t rea__load(const uint8_t *bytes, size_t width) {
    uint64_t value = 0;
#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
    switch (width) {
    case 2: memcpy(&value, bytes, 2); return value;
    case 4: memcpy(&value, bytes, 4); return value;
    case 8: memcpy(&value, bytes, 8); return value;
    default: break;
    }
#endif
    while (width--) value = value << 8 | bytes[width];
    return value;
}

/* Extends the low `width` bytes, 1 to 8, by their sign. */
REA__HOT int64_t rea__signed(uint64_t value, size_t width) {
    unsigned unused = (64 - 8 * (unsigned)width) & 63;
    return (int64_t)(value << unused) >> unused;
}

REA__INLINE rea__reader rea__reader_of(const void *bytes, size_t size) {
    rea__reader reader = {(const uint8_t *)bytes, size, 0, false};
    return reader;
}

REA__INLINE size_t rea__remaining(const rea__reader *reader) { return reader->size - reader->at; }

/* A reader of `size` bytes at `offset`; empty and failed when they are not all there. */
REA__INLINE rea__reader rea__slice(const rea__reader *reader, uint64_t offset, uint64_t size) {
    rea__reader slice = {reader->bytes, 0, 0, true};
    if (offset > reader->size || size > reader->size - offset) return slice;
    return rea__reader_of(offset ? reader->bytes + offset : reader->bytes, (size_t)size);
}

REA__INLINE void rea__seek(rea__reader *reader, uint64_t offset) {
    reader->failed |= offset > reader->size;
    reader->at = offset > reader->size ? reader->size : (size_t)offset;
}

/* Steps over `size` bytes and returns them, or NULL. */
REA__INLINE const uint8_t *rea__take(rea__reader *reader, uint64_t size) {
    if (size > rea__remaining(reader) || !reader->bytes) {
        reader->failed = true;
        reader->at = reader->size;
        return NULL;
    }
    reader->at += (size_t)size;
    return reader->bytes + (reader->at - size);
}

REA__HOT uint64_t rea__read(rea__reader *reader, size_t width) {
    const uint8_t *bytes = rea__take(reader, width);
    return bytes ? rea__load(bytes, width) : 0;
}

REA__INLINE uint8_t rea__u8(rea__reader *reader) { return (uint8_t)rea__read(reader, 1); }
REA__INLINE uint16_t rea__u16(rea__reader *reader) { return (uint16_t)rea__read(reader, 2); }
REA__INLINE uint32_t rea__u32(rea__reader *reader) { return (uint32_t)rea__read(reader, 4); }
REA__INLINE uint64_t rea__u64(rea__reader *reader) { return rea__read(reader, 8); }

REA__INLINE uint64_t rea__read_big_endian(rea__reader *reader, size_t width) {
    uint64_t value = 0;
    while (width--) value = value << 8 | rea__u8(reader);
    return value;
}

REA__INLINE uint64_t rea__leb128(rea__reader *reader, bool is_signed) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 70; shift += 7) {
        uint8_t byte = rea__u8(reader);
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte & 0x80) continue;
        if (is_signed && (byte & 0x40) && shift + 7 < 64) value |= UINT64_MAX << (shift + 7);
        return value;
    }
    reader->failed = true;
    return 0;
}

/* A string that ends in a NUL before the reader does, or "". */
REA__INLINE const char *rea__read_text(rea__reader *reader) {
    size_t left = rea__remaining(reader);
    const uint8_t *start = left ? reader->bytes + reader->at : NULL;
    const uint8_t *end = left ? (const uint8_t *)memchr(start, 0, left) : NULL;
    rea__take(reader, end ? (uint64_t)(end - start) + 1 : UINT64_MAX);
    return end ? (const char *)start : "";
}

#endif

typedef struct rea__range {
    uint64_t start, end;
} rea__range;

/* A section where the file has them, else a segment. Sorted, disjoint and never empty. */
typedef struct rea__segment {
    uint64_t start, end;
    const uint8_t *bytes;
    size_t size; /* of `bytes`; the rest is zero-filled */
    const char *name;
    bool is_code;
    bool is_stubs; /* a PLT, as far as the file tells */
    bool is_writable;
    bool is_metadata; /* tables for the loader or the unwinder, not the program's own data */
} rea__segment;

typedef enum rea__symbol_kind {
    REA__SYMBOL_FUNCTION,
    REA__SYMBOL_IFUNC, /* the address is that of its resolver */
    REA__SYMBOL_DATA,
    REA__SYMBOL_LABEL /* has no type, as in assembly */
} rea__symbol_kind;

typedef enum rea__binding { REA__LOCAL, REA__WEAK, REA__GLOBAL } rea__binding;

/* A definition. Sorted by address; among aliases the best name to show comes first. */
typedef struct rea__symbol {
    uint64_t address;
    uint64_t size; /* 0 when the file does not say */
    const char *name;
    const char *version; /* or NULL */
    uint8_t kind;        /* rea__symbol_kind */
    uint8_t binding;     /* rea__binding; COMDAT and common count as weak */
    bool is_exported;    /* other modules can bind to it */
    bool is_old_version; /* name@VERSION, which only a reference to that version gets */
} rea__symbol;

/* A reference that the linker or the loader resolves: an undefined symbol, a function of this
 * module that another may interpose or replace, or an IFUNC slot, which has no name. */
typedef struct rea__import {
    const char *name;    /* bare; "" for an IFUNC slot */
    const char *version; /* or NULL */
    const char *library; /* the DLL that it must come from, or NULL */
    uint32_t ordinal;    /* or REA_NONE */
    int32_t pops;        /* bytes of arguments that its decorated name says it removes, or -1 */
    bool is_weak;
    bool is_data; /* the file says that it is no function */
    /* Its definition. The loader fills in the module's own, with `module` REA__THIS_MODULE, or sets
     * `module` to REA_NONE; linking may then point it elsewhere. */
    bool is_ifunc; /* `address` is that of a resolver */
    rea_id module;
    uint64_t address;
} rea__import;

#define REA__THIS_MODULE (REA_NONE - 1)
#define REA__IMPORT_STRIDE 16

typedef enum rea__unwind_format {
    REA__UNWIND_DWARF,
    REA__UNWIND_WINDOWS,
    REA__UNWIND_GO
} rea__unwind_format;

/* The code that one unwind entry covers. Sorted by start. */
typedef struct rea__unwind_range {
    uint64_t start, end;
    uint64_t record; /* where the format's reader finds the entry again */
    uint64_t parent; /* the start of the function that the table says it is part of, or 0 */
    /* Its first row is not that of a fresh call: a cold part, a chained entry, a signal frame. */
    bool is_mid_frame;
    uint8_t format; /* rea__unwind_format */
} rea__unwind_range;

/* An exception in [start, end) continues at `pad`. Sorted by start. */
typedef struct rea__landing {
    uint64_t start, end, pad;
    uint32_t argument_bytes; /* pushed arguments that the unwinder removes first */
} rea__landing;

/* What the unwind table says of [start, end): the stack pointer before the call is `offset` above
 * register `base`, in x86's numbering (4 is rsp, 5 rbp), or -1 for any other rule. */
typedef struct rea__unwind_row {
    uint64_t start, end;
    int64_t offset;
    int base;
} rea__unwind_row;
typedef REA__ARRAY(rea__unwind_row) rea__unwind_rows;

/* An export that another DLL supplies, or an import library's entry: `name` means `target`. */
typedef struct rea__forward {
    const char *name;   /* "" when it has only an ordinal */
    uint32_t ordinal;   /* its own, or REA_NONE */
    rea__import target; /* with no library: another symbol of the same program */
} rea__forward;

/* What a DLL exports under a number. */
typedef struct rea__ordinal {
    uint64_t ordinal, address;
} rea__ordinal;

typedef REA__ARRAY(const char *) rea__texts;

typedef struct rea__image {
    const char *name;   /* what results show: "a.out", "libz.a(crc32.o)" */
    const char *path;   /* of the file, or of the archive that holds it */
    const char *member; /* its name in that archive, or NULL */
    const char *format; /* "elf", "pe", "coff", "code" or "unknown" */
    /* All its bytes, relocated. Debug sections that rea has no use for may be left unread. */
    const uint8_t *file;
    size_t file_size;
    unsigned bits;           /* 32 or 64; 0 when this is not x86 code */
    const char *not_x86;     /* then what it is, as the cause in a message */
    unsigned pointer_size;   /* 4 or 8, also for another processor; 0 when not known */
    bool is_executable;      /* a program, not a library or an object */
    bool is_needed;          /* the search for libraries found it; nobody named it */
    bool is_incomplete;      /* it holds code that could not be read; a warning says why */
    bool is_windows;         /* Microsoft's calling conventions apply */
    bool is_object;          /* not linked yet; its addresses are rea's own */
    bool is_fixed;           /* loads only at these addresses, so any number may be a pointer */
    bool is_go;              /* built by Go's toolchain */
    uint64_t base;           /* its lowest address as loaded: PE's image base */
    uint64_t got;            /* what i386 PIC code keeps in ebx, or 0 */
    uint64_t entry;          /* where the process or DLL starts, or 0 */
    uint64_t import_address; /* of import 0; the rest follow at REA__IMPORT_STRIDE */

    REA__ARRAY(rea__segment) segments;
    /* Memory that the program cannot change: read-only data and code, RELRO, the GOT, the IAT.
     * Sorted and disjoint. */
    REA__ARRAY(rea__range) constants;
    REA__ARRAY(rea__symbol) symbols;
    REA__ARRAY(rea__import) imports;
    REA__ARRAY(rea__unwind_range) unwind; /* empty under no_unwind */
    REA__ARRAY(rea__landing) landings;    /* the same */
    rea__addresses starts; /* other sure function starts: initializers, TLS callbacks, Go's table */
    /* Places outside code that hold the address of code or of an import, sorted. They come from
     * relocations or, in a fixed image, from a scan of aligned words. No PLT slot is among them. */
    rea__addresses pointers;

    const char *soname;          /* the name that others need it by, or NULL */
    rea__texts needed;           /* libraries, in the loader's order */
    const char *rpath, *runpath; /* as the file spells them, or NULL */
    const char *interpreter;     /* or NULL */
    const char *build_id;        /* in hex: GNU's, or a PDB's GUID and age; or NULL */
    REA__ARRAY(rea__forward) forwards;
    REA__ARRAY(rea__ordinal) ordinals; /* sorted */
    rea__texts warnings;               /* each a cause, without the module's name */
} rea__image;

typedef REA__ARRAY(rea__image *) rea__images;

/* Each appends the modules that it finds, several for an archive, in job->keep, or fails the job.
 * A file that is not x86 code loads with `bits` 0, since its lexers can still be read. */
REA__INTERNAL void rea__load_file(rea__job *job, const char *path, rea__images *images);
REA__INTERNAL void rea__load_memory(rea__job *job, const void *bytes, size_t size, const char *name,
                                    rea__images *images);
REA__INTERNAL void rea__load_code(rea__job *job, const void *bytes, size_t size, uint64_t address,
                                  unsigned bits, rea__images *images);

/* Appends the rows of one unwind entry, in address order. */
REA__INTERNAL void rea__unwind_rows_of(rea__arena *arena, const rea__image *image,
                                       const rea__unwind_range *range, rea__unwind_rows *rows);

/* The element that holds `address`, or NULL, among sorted ones that begin as a rea__range does. */
REA__INLINE const void *rea__range_at(const void *items, size_t count, size_t size,
                                      uint64_t address) {
    size_t rank = rea__rank(items, count, size, address);
    if (!rank) return NULL;
    const uint8_t *item = (const uint8_t *)items + (rank - 1) * size;
    return address < rea__key_at(item, 1, sizeof(uint64_t)) ? item : NULL;
}
#define REA__RANGE_AT(type, array, address)                                                        \
    ((const type *)rea__range_at((array).items, (array).count, sizeof(type), address))

REA__INLINE const rea__segment *rea__segment_at(const rea__image *image, uint64_t address) {
    return REA__RANGE_AT(rea__segment, image->segments, address);
}

/* The address that results show: for an object, the offset in the section at `address`. */
REA__INLINE uint64_t rea__shown_address(const rea__image *image, uint64_t address) {
    const rea__segment *segment = image->is_object ? rea__segment_at(image, address) : NULL;
    return segment ? address - segment->start : address;
}

/* The bytes from `address` to the end of its segment; empty when there are none. */
REA__INLINE rea__reader rea__reader_at(const rea__image *image, uint64_t address) {
    const rea__segment *segment = rea__segment_at(image, address);
    if (!segment || address - segment->start >= segment->size) return rea__reader_of(NULL, 0);
    size_t offset = (size_t)(address - segment->start);
    return rea__reader_of(segment->bytes + offset, segment->size - offset);
}

/* The index of the import that `address` stands for, or REA_NONE. */
REA__INLINE rea_id rea__import_at(const rea__image *image, uint64_t address) {
    uint64_t offset = address - image->import_address;
    bool exact = offset % REA__IMPORT_STRIDE == 0;
    return exact && offset / REA__IMPORT_STRIDE < image->imports.count
               ? (rea_id)(offset / REA__IMPORT_STRIDE)
               : REA_NONE;
}

#endif

#define REA__MAX_FILE_SIZE ((uint64_t)4 << 30)
#define REA__MAX_IMPORTS ((size_t)1 << 22)

typedef REA__ARRAY(rea__range) rea__ranges;

typedef struct rea__loader {
    rea__job *job;
    rea__arena *keep, *scratch;
    rea__image *image;
    rea__reader file;
    bool is_on_disk; /* other files can lie beside it */
    /* Steps that are left. Records may overlap in a file, so each loop that could visit bytes again
     * pays from here, which keeps time and memory in step with the file's size. */
    uint64_t budget;
    rea__range code;          /* spans all code segments */
    const rea__segment *last; /* the segment of the last lookup */
    rea__ranges variables;    /* holes in the constants: what the loader or start-up code sets */
} rea__loader;

/* ---- file.c ---- */

/* The bytes of a file or pipe. They are `arena`'s, and may be changed. */
REA__INTERNAL rea__reader rea__read_file(rea__job *job, rea__arena *arena, const char *path);

/* ---- build.c ---- */

REA__INTERNAL void rea__start_image(rea__loader *loader, rea__job *job, rea__reader file,
                                    const char *name);
REA__INTERNAL void rea__finish_image(rea__loader *loader);

REA__INTERNAL REA__NORETURN void rea__malformed(rea__loader *loader, const char *what);
REA__INTERNAL REA__NORETURN void rea__over_budget(rea__loader *loader);
REA__INTERNAL void rea__warn(rea__job *job, rea__image *image, const char *warning);

REA__INLINE void rea__spend(rea__loader *loader, uint64_t steps) {
    if (steps > loader->budget) rea__over_budget(loader);
    loader->budget -= steps;
}

/* A part of the file, or the failure that the file is cut off before the end of `what`. */
REA__INTERNAL rea__reader rea__part(rea__loader *loader, uint64_t offset, uint64_t size,
                                    const char *what);

/* Returns the new segment, which stays in place until the next is added. */
REA__INTERNAL rea__segment *rea__add_segment(rea__loader *loader, const char *name, uint64_t start,
                                             uint64_t size, rea__reader bytes);

/* Sorts the segments, makes the read-only ones constant and chooses the imports' addresses. */
REA__INTERNAL void rea__seal_segments(rea__loader *loader);

REA__INTERNAL const rea__segment *rea__segment_named(const rea__image *image, const char *name);
REA__INTERNAL void rea__add_constant(rea__loader *loader, uint64_t start, uint64_t size);
REA__INTERNAL void rea__add_variable(rea__loader *loader, uint64_t start, uint64_t size);

/* Return the new element, which stays in place until the next is added. */
REA__INTERNAL rea__symbol *rea__add_symbol(rea__loader *loader, const char *name, uint64_t address,
                                           rea__symbol_kind kind, rea__binding binding);
REA__INTERNAL rea__import *rea__add_import(rea__loader *loader, const char *name);

REA__INTERNAL uint64_t rea__address_of_import(const rea__image *image, const rea__import *import);

/* Notes a sure function start, if `address` is in code. */
REA__INTERNAL void rea__add_start(rea__loader *loader, uint64_t address);

/* The `width` bytes at `address`, to be changed, or NULL when the file does not hold them. */
REA__INTERNAL uint8_t *rea__place(rea__loader *loader, uint64_t address, size_t width);
REA__INTERNAL uint64_t rea__peek(rea__loader *loader, uint64_t address, size_t width);
REA__INTERNAL void rea__poke(rea__loader *loader, uint64_t address, size_t width, uint64_t value);

/* Stores a pointer, and lists it if it leads to code or to an import. */
REA__INTERNAL void rea__poke_pointer(rea__loader *loader, uint64_t address, uint64_t value);

/* Lists the aligned words of data that could be such pointers. */
REA__INTERNAL void rea__scan_for_pointers(rea__loader *loader);

REA__INTERNAL const char *rea__hex_text(rea__arena *arena, const uint8_t *bytes, size_t size);

REA__INLINE bool rea__is_code(const rea__loader *loader, uint64_t address) {
    if (address < loader->code.start || address >= loader->code.end) return false;
    const rea__segment *segment = rea__segment_at(loader->image, address);
    return segment && segment->is_code;
}

/* An address as the image's processor would hold it. */
REA__INLINE uint64_t rea__wrap_address(const rea__image *image, uint64_t address) {
    return image->pointer_size == 4 ? (uint32_t)address : address;
}

/* The number at `offset` of a record, or 0 past its end. */
REA__HOT uint64_t rea__field(const rea__reader *record, uint64_t offset, size_t width) {
    bool fits = offset <= record->size && width <= record->size - offset;
    return fits ? rea__load(record->bytes + offset, width) : 0;
}

/* What follows `offset`; empty and failed when that is past the end. */
REA__INLINE rea__reader rea__rest(const rea__reader *reader, uint64_t offset) {
    return rea__slice(reader, offset, offset <= reader->size ? reader->size - offset : 0);
}

/* The name at `offset` of a string table, or "". */
REA__INLINE const char *rea__text_at(const rea__reader *table, uint64_t offset) {
    return offset < table->size ? (const char *)table->bytes + offset : "";
}

REA__INLINE bool rea__has_prefix(const char *text, const char *prefix) {
    return !strncmp(text, prefix, strlen(prefix));
}

#define REA__HAS_MAGIC(reader, magic)                                                              \
    ((reader).size >= sizeof(magic) - 1 && !memcmp((reader).bytes, magic, sizeof(magic) - 1))

/* ---- the formats ---- */

REA__INTERNAL void rea__load_elf(rea__loader *loader);

/* Says what a file of no known format is. */
REA__INTERNAL const char *rea__describe_foreign(rea__reader file);

/* Reads the entries of an .eh_frame that starts at `address`, with their landing pads. */
REA__INTERNAL void rea__read_eh_frame(rea__loader *loader, uint64_t address);
REA__INTERNAL uint64_t rea__eh_frame_of_header(const rea__image *image, uint64_t header);
REA__INTERNAL void rea__dwarf_rows(rea__arena *arena, const rea__image *image,
                                   const rea__unwind_range *range, rea__unwind_rows *rows);

/* Appends a row, or extends the last when it says the same. */
REA__INTERNAL void rea__add_row(rea__arena *arena, rea__unwind_rows *rows, uint64_t start,
                                uint64_t end, int base, int64_t offset);

#endif

#define REA__STEPS_PER_BYTE 32

void rea__start_image(rea__loader *loader, rea__job *job, rea__reader file, const char *name) {
    REA__ZERO(*loader);
    loader->job = job;
    loader->keep = &job->keep;
    loader->scratch = &job->scratch;
    loader->file = file;
    loader->budget = (uint64_t)file.size * REA__STEPS_PER_BYTE + 65536;
    rea__image *image = loader->image = REA__NEW(&job->keep, rea__image, 1);
    image->name = image->path = name;
    image->format = "unknown";
    image->file = file.bytes;
    image->file_size = file.size;
}

void rea__malformed(rea__loader *loader, const char *what) {
    rea__fail(loader->job, REA_ERROR_FORMAT, "malformed: %s", what);
}

void rea__over_budget(rea__loader *loader) {
    rea__fail(loader->job, REA_ERROR_LIMIT,
              "its tables overlap, and describe more than %d times what the file holds",
              REA__STEPS_PER_BYTE);
}

void rea__warn(rea__job *job, rea__image *image, const char *warning) {
    char *line = rea__copy_text(&job->keep, warning, strlen(warning));
    for (char *c = line; *c; c++)
        if ((uint8_t)*c < ' ' || *c == 0x7f) *c = '?';
    REA__PUSH(&job->keep, image->warnings, line);
}

rea__reader rea__part(rea__loader *loader, uint64_t offset, uint64_t size, const char *what) {
    rea__reader part = rea__slice(&loader->file, size ? offset : 0, size);
    if (part.failed)
        rea__fail(loader->job, REA_ERROR_FORMAT, "cut off at %llu bytes, before the end of %s",
                  (unsigned long long)loader->file.size, what);
    return part;
}

const char *rea__hex_text(rea__arena *arena, const uint8_t *bytes, size_t size) {
    char *text = REA__NEW(arena, char, 2 * size + 1);
    for (size_t i = 0; i < 2 * size; i++)
        text[i] = "0123456789abcdef"[bytes[i / 2] >> (i % 2 ? 0 : 4) & 15];
    return text;
}

/* ---- segments ---- */

rea__segment *rea__add_segment(rea__loader *loader, const char *name, uint64_t start, uint64_t size,
                               rea__reader bytes) {
    uint64_t last = rea__wrap_address(loader->image, UINT64_MAX);
    if (start > last || size > last - start)
        rea__malformed(loader, "a section runs past the end of the address space");
    rea__segment *segment = REA__APPEND(loader->keep, loader->image->segments);
    REA__ZERO(*segment);
    segment->name = name;
    segment->start = start;
    segment->end = start + size;
    segment->bytes = bytes.bytes;
    segment->size = (size_t)REA__MIN(size, bytes.size);
    /* Analysis costs far more for each byte than loading does. */
    rea__spend(loader, (uint64_t)segment->size * (REA__STEPS_PER_BYTE / 4));
    return segment;
}

/* The first gap above a segment that holds all imports. Addresses just past a segment are left
 * free, since programs compute them. */
static uint64_t rea__room_for_imports(rea__loader *loader) {
    const rea__image *image = loader->image;
    const uint64_t margin = 0x100000, needed = REA__MAX_IMPORTS * REA__IMPORT_STRIDE + 3 * margin;
    uint64_t limit = rea__wrap_address(image, UINT64_MAX);
    for (size_t i = image->segments.count; i--; limit = image->segments.items[i].start) {
        uint64_t end = image->segments.items[i].end;
        if (limit - end >= needed) return (end + 2 * margin) / margin * margin + 0xa5a0;
    }
    if (limit < needed) rea__malformed(loader, "its sections fill the address space");
    return margin;
}

void rea__seal_segments(rea__loader *loader) {
    rea__image *image = loader->image;
    rea__segment *segments = image->segments.items;
    rea__sort(loader->scratch, segments, image->segments.count, sizeof *segments);
    size_t kept = 0;
    for (size_t i = 0; i < image->segments.count; i++) {
        rea__segment segment = segments[i];
        /* Of two that overlap, as overlays do, the first keeps the addresses. */
        uint64_t taken = kept ? segments[kept - 1].end : 0;
        if (segment.start < taken) {
            size_t hidden = (size_t)REA__MIN(taken - segment.start, segment.size);
            if (hidden) segment.bytes += hidden;
            segment.size -= hidden;
            segment.start = taken;
        }
        if (segment.start >= segment.end) continue;
        segment.is_code &= segment.size && image->bits;
        segments[kept++] = segment;
        if (!segment.is_writable) rea__add_constant(loader, segment.start, segment.size);
        if (!segment.is_code) continue;
        if (!loader->code.end) loader->code.start = segment.start;
        loader->code.end = segment.end;
    }
    image->segments.count = kept;
    image->import_address = rea__room_for_imports(loader);
}

const rea__segment *rea__segment_named(const rea__image *image, const char *name) {
    for (size_t i = 0; i < image->segments.count; i++)
        if (!strcmp(image->segments.items[i].name, name)) return &image->segments.items[i];
    return NULL;
}

/* Neighbours mostly come in order, so joining them here keeps the lists short. */
#define REA__ADD_RANGE(arena, ranges, first, size)                                                 \
    do {                                                                                           \
        rea__range range = {first, (first) + (size)};                                              \
        if (range.end <= range.start) break;                                                       \
        if ((ranges).count && (ranges).items[(ranges).count - 1].end == range.start)               \
            (ranges).items[(ranges).count - 1].end = range.end;                                    \
        else                                                                                       \
            REA__PUSH(arena, ranges, range);                                                       \
    } while (0)

void rea__add_constant(rea__loader *loader, uint64_t start, uint64_t size) {
    REA__ADD_RANGE(loader->keep, loader->image->constants, start, size);
}

void rea__add_variable(rea__loader *loader, uint64_t start, uint64_t size) {
    REA__ADD_RANGE(loader->scratch, loader->variables, start, size);
}

/* Sorts ranges and joins those that touch. Returns how many are left. */
static size_t rea__join_ranges(rea__arena *scratch, rea__range *ranges, size_t count) {
    rea__sort(scratch, ranges, count, sizeof *ranges);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (kept && ranges[i].start <= ranges[kept - 1].end)
            ranges[kept - 1].end = REA__MAX(ranges[kept - 1].end, ranges[i].end);
        else
            ranges[kept++] = ranges[i];
    }
    return kept;
}

static void rea__finish_constants(rea__loader *loader) {
    rea__image *image = loader->image;
    const rea__range *ranges = image->constants.items, *holes = loader->variables.items;
    size_t count =
        rea__join_ranges(loader->scratch, image->constants.items, image->constants.count);
    size_t hole_count =
        rea__join_ranges(loader->scratch, loader->variables.items, loader->variables.count);
    image->constants.count = count;
    if (!hole_count) return;
    REA__ZERO(image->constants);
    for (size_t i = 0, hole = 0; i < count; i++) {
        uint64_t start = ranges[i].start, end = ranges[i].end;
        for (; hole < hole_count && holes[hole].start < end; hole++) {
            if (holes[hole].start > start)
                rea__add_constant(loader, start, holes[hole].start - start);
            start = REA__MAX(start, holes[hole].end);
            if (start > end) break;
        }
        if (start < end) rea__add_constant(loader, start, end - start);
    }
}

/* ---- symbols and imports ---- */

rea__symbol *rea__add_symbol(rea__loader *loader, const char *name, uint64_t address,
                             rea__symbol_kind kind, rea__binding binding) {
    rea__symbol *symbol = REA__APPEND(loader->keep, loader->image->symbols);
    REA__ZERO(*symbol);
    symbol->name = name;
    symbol->address = address;
    symbol->kind = (uint8_t)kind;
    symbol->binding = (uint8_t)binding;
    return symbol;
}

rea__import *rea__add_import(rea__loader *loader, const char *name) {
    if (loader->image->imports.count == REA__MAX_IMPORTS)
        rea__fail(loader->job, REA_ERROR_LIMIT, "more than %zu imports", REA__MAX_IMPORTS);
    rea__import *import = REA__APPEND(loader->keep, loader->image->imports);
    REA__ZERO(*import);
    import->name = name;
    import->ordinal = import->module = REA_NONE;
    import->pops = -1;
    return import;
}

uint64_t rea__address_of_import(const rea__image *image, const rea__import *import) {
    return image->import_address + (uint64_t)(import - image->imports.items) * REA__IMPORT_STRIDE;
}

void rea__add_start(rea__loader *loader, uint64_t address) {
    if (rea__is_code(loader, address)) REA__PUSH(loader->keep, loader->image->starts, address);
}

/* Of aliases, people know the public, current one: `write`, not `__libc_write`. Lower is better. */
static unsigned rea__alias_rank(const rea__symbol *symbol) {
    unsigned underscores = symbol->name[0] != '_' ? 0 : symbol->name[1] != '_' ? 1 : 2;
    unsigned kind = symbol->kind == REA__SYMBOL_IFUNC ? 0 : symbol->kind;
    return kind << 8 | (unsigned)symbol->is_old_version << 7 | (unsigned)!symbol->is_exported << 6 |
           (unsigned)(symbol->binding == REA__LOCAL) << 5 | underscores << 2 |
           (unsigned)(symbol->binding == REA__WEAK) << 1 | (unsigned)!symbol->size;
}

static bool rea__is_better_alias(const rea__symbol *a, const rea__symbol *b) {
    unsigned rank = rea__alias_rank(a), other = rea__alias_rank(b);
    return rank != other ? rank < other : strcmp(a->name, b->name) < 0;
}

/* Sorts the symbols, and drops each that repeats an earlier one's name and address without a
 * version of its own: a file's tables overlap, and readers add the most telling table first. */
static void rea__finish_symbols(rea__loader *loader) {
    rea__symbol *symbols = loader->image->symbols.items;
    size_t count = loader->image->symbols.count, kept = 0, first = 0;
    for (size_t i = 0; i < count; i++) rea__spend(loader, strlen(symbols[i].name) / 4);
    rea__sort(loader->scratch, symbols, count, sizeof *symbols);
    rea__map seen;
    REA__ZERO(seen);
    for (size_t i = 0; i < count; i++) {
        rea__symbol symbol = symbols[i];
        if (!kept || symbols[first].address != symbol.address) first = kept;
        if (first < kept || (i + 1 < count && symbols[i + 1].address == symbol.address)) {
            uint64_t key = rea__hash(symbol.name, strlen(symbol.name)) + symbol.address;
            uint32_t *place = rea__map_place(loader->scratch, &seen, key);
            if (*place != REA_NONE && !symbol.version) continue;
            *place = 0;
        }
        symbols[kept] = symbol;
        if (first < kept && rea__is_better_alias(&symbol, &symbols[first])) {
            symbols[kept] = symbols[first];
            symbols[first] = symbol;
        }
        kept++;
    }
    loader->image->symbols.count = kept;
    rea__resize(loader->scratch, seen.entries, seen.capacity * sizeof *seen.entries, 0);
}

/* ---- relocations ---- */

uint8_t *rea__place(rea__loader *loader, uint64_t address, size_t width) {
    const rea__segment *segment = loader->last;
    if (!segment || address < segment->start || address >= segment->end)
        segment = loader->last = rea__segment_at(loader->image, address);
    if (!segment || width > segment->size || address - segment->start > segment->size - width)
        return NULL;
    return (uint8_t *)segment->bytes + (address - segment->start);
}

uint64_t rea__peek(rea__loader *loader, uint64_t address, size_t width) {
    const uint8_t *place = rea__place(loader, address, width);
    return place ? rea__load(place, width) : 0;
}

void rea__poke(rea__loader *loader, uint64_t address, size_t width, uint64_t value) {
    uint8_t *place = rea__place(loader, address, width);
    for (size_t i = 0; place && i < width; i++) place[i] = (uint8_t)(value >> 8 * i);
}

void rea__poke_pointer(rea__loader *loader, uint64_t address, uint64_t value) {
    rea__image *image = loader->image;
    value = rea__wrap_address(image, value);
    if (!rea__place(loader, address, image->pointer_size)) return;
    rea__poke(loader, address, image->pointer_size, value);
    if (loader->last->is_code || loader->last->is_metadata) return;
    if (rea__is_code(loader, value) || rea__import_at(image, value) != REA_NONE)
        REA__PUSH(loader->keep, image->pointers, address);
}

void rea__scan_for_pointers(rea__loader *loader) {
    rea__image *image = loader->image;
    size_t word = image->pointer_size;
    for (size_t i = 0; i < image->segments.count; i++) {
        const rea__segment *segment = &image->segments.items[i];
        if (segment->is_code || segment->is_metadata) continue;
        for (size_t at = (size_t)(0 - segment->start) % word; at + word <= segment->size;
             at += word)
            if (rea__is_code(loader, rea__load(segment->bytes + at, word)))
                REA__PUSH(loader->keep, image->pointers, segment->start + at);
    }
}

/* ---- the end ---- */

void rea__add_row(rea__arena *arena, rea__unwind_rows *rows, uint64_t start, uint64_t end, int base,
                  int64_t offset) {
    rea__unwind_row row = {start, end, base < 0 ? 0 : offset, base};
    rea__unwind_row *last = rows->count ? &rows->items[rows->count - 1] : NULL;
    if (start >= end) return;
    if (last && last->end == start && last->base == base && last->offset == row.offset)
        last->end = end;
    else
        REA__PUSH(arena, *rows, row);
}

#define REA__SORT_ARRAY(scratch, array)                                                            \
    rea__sort(scratch, (array).items, (array).count, sizeof *(array).items)

void rea__finish_image(rea__loader *loader) {
    rea__image *image = loader->image;
    rea__arena *scratch = loader->scratch;
    for (size_t i = 0; i < image->imports.count; i++)
        rea__spend(loader, strlen(image->imports.items[i].name) / 4);
    rea__finish_constants(loader);
    rea__finish_symbols(loader);
    REA__SORT_ARRAY(scratch, image->unwind);
    REA__SORT_ARRAY(scratch, image->landings);
    REA__SORT_ARRAY(scratch, image->ordinals);
    image->starts.count = rea__sort_unique(scratch, image->starts.items, image->starts.count);
    image->pointers.count = rea__sort_unique(scratch, image->pointers.items, image->pointers.count);
    if (!rea__is_code(loader, image->entry)) image->entry = 0;
    REA__RELEASE(scratch, loader->variables);
}

/* ---- src/image/eh_frame.c ---- */
/* DWARF call frame information in .eh_frame, and the exception tables (LSDA) that it points to.
 *
 * Loading reads each entry's header and first row. The other rows are computed when asked for, by
 * a machine that tracks only the rule for the CFA and the size of pushed arguments. */

enum { REA__PE_OMIT = 0xff, REA__PE_PCREL = 0x10, REA__PE_DATAREL = 0x30, REA__PE_INDIRECT = 0x80 };

/* A reader that knows the address of its first byte. */
typedef struct rea__eh_reader {
    rea__reader in;
    uint64_t address;
    const rea__image *image;
} rea__eh_reader;

typedef struct rea__cfa {
    int64_t offset;
    uint64_t column;
    bool is_expression;
} rea__cfa;

typedef struct rea__cie {
    uint64_t address, code_alignment;
    int64_t data_alignment;
    uint8_t pointer_encoding, lsda_encoding;
    bool has_augmentation, is_signal_frame;
    rea__cfa cfa; /* after its initial instructions */
} rea__cie;

typedef struct rea__fde {
    uint64_t start, end, lsda;
    rea__eh_reader program;
} rea__fde;

/* After each step it describes [start, end). */
typedef struct rea__cfa_machine {
    const rea__cie *cie;
    rea__eh_reader program;
    uint64_t start, end, limit, argument_bytes;
    rea__cfa cfa, remembered[16];
    size_t depth;
} rea__cfa_machine;

static rea__eh_reader rea__eh_reader_at(const rea__image *image, uint64_t address) {
    rea__eh_reader reader = {rea__reader_at(image, address), address, image};
    return reader;
}

static uint64_t rea__eh_position(const rea__eh_reader *reader) {
    return reader->address + reader->in.at;
}

static uint64_t rea__eh_number(rea__eh_reader *reader, uint8_t encoding) {
    bool is_signed = (encoding & 8) != 0;
    unsigned form = encoding & 7;
    if (form == 1) return rea__leb128(&reader->in, is_signed);
    reader->in.failed |= form > 4;
    size_t width = form ? (size_t)1 << (REA__MIN(form, 4u) - 1) : reader->image->pointer_size;
    uint64_t value = rea__read(&reader->in, width);
    return is_signed ? (uint64_t)rea__signed(value, width) : value;
}

/* A null pointer stays null in every encoding. */
static uint64_t rea__eh_pointer(rea__eh_reader *reader, uint8_t encoding) {
    if (encoding == REA__PE_OMIT) return 0;
    uint64_t place = rea__eh_position(reader), value = rea__eh_number(reader, encoding);
    if (!value) return 0;
    if ((encoding & 0x70) == REA__PE_PCREL) value += place;
    if ((encoding & 0x70) == REA__PE_DATAREL) value += reader->image->got;
    value = rea__wrap_address(reader->image, value);
    if (!(encoding & REA__PE_INDIRECT)) return value;
    rea__reader slot = rea__reader_at(reader->image, value);
    return rea__read(&slot, reader->image->pointer_size);
}

/* Steps over a record and returns what follows its length. */
static rea__eh_reader rea__eh_record(rea__eh_reader *table) {
    uint64_t length = rea__u32(&table->in);
    if (length == UINT32_MAX) length = rea__u64(&table->in);
    rea__eh_reader record = {rea__slice(&table->in, table->in.at, length), rea__eh_position(table),
                             table->image};
    rea__take(&table->in, length);
    return record;
}

/* ---- rows ---- */

static void rea__cfa_start(rea__cfa_machine *machine, const rea__cie *cie, const rea__fde *fde) {
    machine->cie = cie;
    machine->program = fde->program;
    machine->start = machine->end = fde->start;
    machine->limit = fde->end;
    machine->argument_bytes = machine->depth = 0;
    machine->cfa = cie->cfa;
}

/* Runs one instruction, and returns how far it advances. */
static uint64_t rea__cfa_execute(rea__cfa_machine *machine) {
    rea__reader *in = &machine->program.in;
    rea__cfa *cfa = &machine->cfa;
    uint64_t code_unit = machine->cie->code_alignment;
    uint64_t data_unit = (uint64_t)machine->cie->data_alignment;
    uint8_t opcode = rea__u8(in);
    if (opcode >> 6 == 1) return (opcode & 63) * code_unit; /* advance_loc */
    if (opcode >> 6 == 2) rea__leb128(in, false);           /* offset */
    if (opcode >> 6) return 0;
    switch (opcode) {
    case 0x00: break;
    case 0x01: /* set_loc */
        return rea__eh_pointer(&machine->program, machine->cie->pointer_encoding) - machine->start;
    case 0x02: /* advance_loc1, 2 and 4 */
    case 0x03:
    case 0x04: return rea__read(in, (size_t)1 << (opcode - 2)) * code_unit;
    case 0x05: /* rules for other registers, with two operands */
    case 0x09:
    case 0x11:
    case 0x14:
    case 0x15:
    case 0x2f: rea__leb128(in, false); /* fall through */
    case 0x06:                         /* and with one */
    case 0x07:
    case 0x08: rea__leb128(in, false); break;
    case 0x0a: /* remember_state */
        in->failed |= machine->depth == REA__COUNT(machine->remembered);
        if (!in->failed) machine->remembered[machine->depth++] = *cfa;
        break;
    case 0x0b: /* restore_state */
        in->failed |= !machine->depth;
        if (!in->failed) *cfa = machine->remembered[--machine->depth];
        break;
    case 0x0c: /* def_cfa, def_cfa_register and def_cfa_sf */
    case 0x0d:
    case 0x12:
        cfa->column = rea__leb128(in, false);
        cfa->is_expression = false;
        if (opcode == 0x0c) cfa->offset = (int64_t)rea__leb128(in, false);
        if (opcode == 0x12) cfa->offset = (int64_t)(rea__leb128(in, true) * data_unit);
        break;
    case 0x0e: cfa->offset = (int64_t)rea__leb128(in, false); break; /* def_cfa_offset */
    case 0x13: cfa->offset = (int64_t)(rea__leb128(in, true) * data_unit); break;
    case 0x0f: /* def_cfa_expression */
        cfa->is_expression = true;
        rea__take(in, rea__leb128(in, false));
        break;
    case 0x10: /* expression and val_expression */
    case 0x16:
        rea__leb128(in, false);
        rea__take(in, rea__leb128(in, false));
        break;
    case 0x2e: machine->argument_bytes = rea__leb128(in, false); break; /* GNU_args_size */
    default: in->failed = true;
    }
    return 0;
}

/* Moves to the next row. Returns false after the last. */
static bool rea__cfa_step(rea__cfa_machine *machine) {
    rea__reader *in = &machine->program.in;
    machine->start = machine->end;
    if (machine->start >= machine->limit) return false;
    uint64_t advance = 0;
    while (!advance && rea__remaining(in) && !in->failed) advance = rea__cfa_execute(machine);
    machine->cfa.is_expression |= in->failed;
    bool is_last = !advance || advance > machine->limit - machine->start;
    machine->end = is_last ? machine->limit : machine->start + advance;
    return true;
}

/* The CFA's register in x86's numbering, or -1. */
static int rea__cfa_base(const rea__image *image, const rea__cfa *cfa) {
    static const int8_t from_dwarf64[] = {0, 2, 1, 3, 6, 7, 5, 4};
    if (cfa->is_expression || cfa->column >= image->bits / 4) return -1;
    return image->bits == 64 && cfa->column < 8 ? from_dwarf64[cfa->column] : (int)cfa->column;
}

/* ---- entries ---- */

static bool rea__read_cie(const rea__image *image, uint64_t address, rea__cie *cie) {
    enum { LONGEST_CIE = 512 };
    rea__eh_reader table = rea__eh_reader_at(image, address), record = rea__eh_record(&table);
    rea__reader *in = &record.in;
    REA__ZERO(*cie);
    if (in->size > LONGEST_CIE || rea__u32(in)) return false;
    uint8_t version = rea__u8(in);
    const char *augmentation = rea__read_text(in);
    if (version >= 4) rea__take(in, 2);
    cie->code_alignment = rea__leb128(in, false);
    cie->data_alignment = (int64_t)rea__leb128(in, true);
    version == 1 ? rea__u8(in) : rea__leb128(in, false);
    cie->lsda_encoding = REA__PE_OMIT;
    cie->has_augmentation = *augmentation == 'z';
    if (cie->has_augmentation) {
        uint64_t size = rea__leb128(in, false), end = in->at + size;
        while (*++augmentation) {
            if (*augmentation == 'L') cie->lsda_encoding = rea__u8(in);
            if (*augmentation == 'R') cie->pointer_encoding = rea__u8(in);
            if (*augmentation == 'P') rea__eh_number(&record, rea__u8(in));
            if (*augmentation == 'S') cie->is_signal_frame = true;
        }
        rea__seek(in, end);
    }
    if (in->failed || *augmentation) return false;

    rea__fde initial = {0, 1, 0, record};
    rea__cfa_machine machine;
    cie->cfa.is_expression = true;
    rea__cfa_start(&machine, cie, &initial);
    rea__cfa_step(&machine);
    cie->cfa = machine.cfa;
    cie->address = address;
    return true;
}

/* Reads a record if it is an FDE. `cie` is the last one read, which most entries share. */
static bool rea__read_fde(rea__eh_reader record, rea__cie *cie, rea__fde *fde) {
    uint64_t distance = rea__u32(&record.in), parent = record.address - distance;
    if (!distance || !parent) return false;
    if (parent != cie->address && !rea__read_cie(record.image, parent, cie)) return false;
    fde->start = rea__eh_pointer(&record, cie->pointer_encoding);
    fde->end = fde->start + rea__eh_number(&record, cie->pointer_encoding);
    fde->lsda = 0;
    if (cie->has_augmentation) {
        uint64_t size = rea__leb128(&record.in, false), end = record.in.at + size;
        if (size) fde->lsda = rea__eh_pointer(&record, cie->lsda_encoding);
        rea__seek(&record.in, end);
    }
    fde->program = record;
    return !record.in.failed && fde->start < fde->end;
}

/* Adds the call sites of an LSDA, cut wherever the size of the pushed arguments changes. */
static void rea__read_call_sites(rea__loader *loader, const rea__cie *cie, const rea__fde *fde) {
    rea__eh_reader table = rea__eh_reader_at(loader->image, fde->lsda);
    uint8_t encoding = rea__u8(&table.in);
    uint64_t pads = encoding == REA__PE_OMIT ? fde->start : rea__eh_pointer(&table, encoding);
    if (rea__u8(&table.in) != REA__PE_OMIT) rea__leb128(&table.in, false);
    encoding = rea__u8(&table.in);
    uint64_t size = rea__leb128(&table.in, false);
    table.in = rea__slice(&table.in, table.in.at, size);

    rea__cfa_machine machine;
    rea__cfa_start(&machine, cie, fde);
    const rea__reader *program = &fde->program.in;
    if (!rea__remaining(program) ||
        !memchr(program->bytes + program->at, 0x2e, rea__remaining(program)))
        machine.end = fde->end;
    for (uint64_t covered = fde->start; rea__remaining(&table.in);) {
        uint64_t start = fde->start + rea__eh_number(&table, encoding);
        uint64_t end = start + rea__eh_number(&table, encoding);
        uint64_t pad = rea__eh_number(&table, encoding);
        rea__leb128(&table.in, false);
        /* With basic-block sections, a table runs on into that of the next section. */
        if (table.in.failed || start < covered || end < start || end > fde->end) return;
        covered = end;
        rea__spend(loader, 32);
        if (!pad || !rea__is_code(loader, pads + pad)) continue;
        for (uint64_t site = start; start < end; start = machine.end) {
            while (machine.end <= start) rea__cfa_step(&machine);
            rea__landing landing = {start, REA__MIN(end, machine.end), pads + pad,
                                    (uint32_t)machine.argument_bytes};
            rea__image *image = loader->image;
            rea__landing *last =
                start > site ? &image->landings.items[image->landings.count - 1] : NULL;
            if (last && last->argument_bytes == landing.argument_bytes)
                last->end = landing.end;
            else
                REA__PUSH(loader->keep, image->landings, landing);
        }
    }
}

void rea__read_eh_frame(rea__loader *loader, uint64_t address) {
    rea__image *image = loader->image;
    rea__eh_reader table = rea__eh_reader_at(image, address);
    const rea__segment *segment = rea__segment_at(image, address);
    bool fills_section = segment && segment->start == address && segment->is_metadata;
    rea__cie cie;
    REA__ZERO(cie);
    while (rea__remaining(&table.in)) {
        uint64_t place = rea__eh_position(&table), last_cie = cie.address;
        rea__eh_reader record = rea__eh_record(&table);
        if (!record.in.size && !fills_section) break;
        rea__fde fde;
        bool is_entry = rea__read_fde(record, &cie, &fde);
        if (cie.address != last_cie) rea__spend(loader, 32);
        const rea__segment *code = is_entry ? rea__segment_at(image, fde.start) : NULL;
        if (!code || !code->is_code) continue;
        fde.end = REA__MIN(fde.end, loader->code.end);

        rea__cfa_machine machine;
        rea__cfa_start(&machine, &cie, &fde);
        rea__cfa_step(&machine);
        bool is_fresh = rea__cfa_base(image, &machine.cfa) == 4 &&
                        machine.cfa.offset == image->pointer_size && !cie.is_signal_frame;
        rea__unwind_range range = {fde.start, fde.end, place, 0, !is_fresh, REA__UNWIND_DWARF};
        REA__PUSH(loader->keep, image->unwind, range);
        if (fde.lsda) rea__read_call_sites(loader, &cie, &fde);
    }
}

uint64_t rea__eh_frame_of_header(const rea__image *image, uint64_t header) {
    rea__eh_reader reader = rea__eh_reader_at(image, header);
    uint8_t version = rea__u8(&reader.in), encoding = rea__u8(&reader.in);
    rea__take(&reader.in, 2);
    return version == 1 ? rea__eh_pointer(&reader, encoding) : 0;
}

void rea__dwarf_rows(rea__arena *arena, const rea__image *image, const rea__unwind_range *range,
                     rea__unwind_rows *rows) {
    rea__eh_reader table = rea__eh_reader_at(image, range->record);
    rea__cie cie;
    rea__fde fde;
    REA__ZERO(cie);
    if (!rea__read_fde(rea__eh_record(&table), &cie, &fde)) return;
    fde.end = range->end;
    rea__cfa_machine machine;
    rea__cfa_start(&machine, &cie, &fde);
    while (rea__cfa_step(&machine))
        rea__add_row(arena, rows, machine.start, machine.end, rea__cfa_base(image, &machine.cfa),
                     machine.cfa.offset);
}

/* ---- src/image/elf.c ---- */
/* ELF: the headers, sections and symbols that objects and linked files share. */

/* ---- src/image/elf.h ---- */
/* ELF's records, widened so that one reader serves both classes. The numbers are those of the
 * System V ABI and its x86 supplements. */
#ifndef REA__ELF_H
#define REA__ELF_H


enum { REA__ET_REL = 1, REA__ET_EXEC, REA__ET_DYN, REA__ET_CORE };
enum {
    REA__PT_LOAD = 1,
    REA__PT_DYNAMIC,
    REA__PT_INTERP,
    REA__PT_NOTE,
    REA__PT_GNU_EH_FRAME = 0x6474e550,
    REA__PT_GNU_RELRO = 0x6474e552
};
enum {
    REA__SHT_PROGBITS = 1,
    REA__SHT_SYMTAB,
    REA__SHT_RELA = 4,
    REA__SHT_NOTE = 7,
    REA__SHT_NOBITS,
    REA__SHT_REL,
    REA__SHT_DYNSYM = 11,
    REA__SHT_INIT_ARRAY = 14,
    REA__SHT_PREINIT_ARRAY = 16,
    REA__SHT_SYMTAB_SHNDX = 18
};
enum {
    REA__SHF_WRITE = 1,
    REA__SHF_ALLOC = 2,
    REA__SHF_EXECINSTR = 4,
    REA__SHF_GROUP = 0x200,
    REA__SHF_TLS = 0x400
};
enum {
    REA__SHN_LORESERVE = 0xff00,
    REA__SHN_ABS = 0xfff1,
    REA__SHN_COMMON = 0xfff2,
    REA__SHN_XINDEX = 0xffff
};
enum {
    REA__STT_NOTYPE,
    REA__STT_OBJECT,
    REA__STT_FUNC,
    REA__STT_SECTION,
    REA__STT_TLS = 6,
    REA__STT_GNU_IFUNC = 10
};

typedef struct rea__elf_section {
    const char *name;
    uint32_t type, link, info;
    uint64_t flags, address, offset, size;
} rea__elf_section;

typedef struct rea__elf_segment {
    uint32_t type, flags;
    uint64_t offset, address, file_size, size;
} rea__elf_segment;

typedef struct rea__elf_symbol {
    const char *name;
    uint64_t value, size;
    uint32_t section;
    uint8_t type;
    rea__binding binding;
    bool is_hidden, is_protected;
} rea__elf_symbol;

typedef struct rea__elf_symbols {
    rea__reader records, names;
    size_t count;
} rea__elf_symbols;

typedef struct rea__elf_relocation {
    uint64_t offset, addend;
    uint32_t type, symbol;
} rea__elf_relocation;

typedef struct rea__elf {
    rea__loader *loader;
    size_t word; /* 4 or 8 */
    unsigned type, machine;
    uint64_t entry;
    rea__elf_section *sections;
    rea__elf_segment *segments;
    size_t section_count, segment_count;
} rea__elf;

/* Reads the headers. Returns false for a big-endian file, of which it knows only the machine. */
REA__INTERNAL bool rea__elf_open(rea__elf *elf, rea__loader *loader);

REA__INTERNAL rea__reader rea__elf_contents(const rea__elf *elf, const rea__elf_section *section);
REA__INTERNAL const rea__elf_section *rea__elf_section_of_type(const rea__elf *elf, uint32_t type);
REA__INTERNAL const rea__elf_section *rea__elf_section_named(const rea__elf *elf, const char *name);
REA__INTERNAL const rea__elf_segment *rea__elf_segment_of_type(const rea__elf *elf, uint32_t type);
REA__INTERNAL const char *rea__elf_build_id(const rea__elf *elf);

/* Whether a section takes up addresses. */
REA__INTERNAL bool rea__elf_is_loaded(const rea__elf_section *section);
REA__INTERNAL void rea__elf_add_section(const rea__elf *elf, const rea__elf_section *section);

/* The symbols of a section, which may be NULL. */
REA__INTERNAL rea__elf_symbols rea__elf_symbols_of(const rea__elf *elf,
                                                   const rea__elf_section *section);
REA__INTERNAL rea__elf_symbol rea__elf_symbol_at(const rea__elf *elf, const rea__elf_symbols *table,
                                                 size_t index);

/* Adds a symbol to the image if it defines a place there, or returns NULL. */
REA__INTERNAL rea__symbol *rea__elf_define(rea__loader *loader, const rea__elf_symbol *symbol);
REA__INTERNAL rea__import *rea__elf_import(rea__loader *loader, const rea__elf_symbol *symbol);

/* Takes "@VERSION" or "@@VERSION" off a name. Returns whether it was the former. */
REA__INTERNAL bool rea__elf_split_version(rea__loader *loader, const char **name,
                                          const char **version);

REA__INTERNAL void rea__elf_load_linked(rea__elf *elf);
REA__INTERNAL void rea__elf_load_dynamic(rea__elf *elf);

/* Reads the next record of a table of relocations. Returns false at its end. */
REA__HOT bool rea__elf_next_relocation(const rea__elf *elf, rea__reader *table, bool has_addend,
                                       rea__elf_relocation *relocation) {
    size_t word = elf->word;
    const uint8_t *record = rea__take(table, word * (has_addend ? 3 : 2));
    if (!record) return false;
    uint64_t info = rea__load(record + word, word);
    relocation->offset = rea__load(record, word);
    relocation->type = word == 8 ? (uint32_t)info : (uint8_t)info;
    relocation->symbol = (uint32_t)(info >> (word == 8 ? 32 : 8));
    relocation->addend =
        has_addend ? (uint64_t)rea__signed(rea__load(record + 2 * word, word), word) : 0;
    return true;
}

#endif

enum { REA__EM_386 = 3, REA__EM_X86_64 = 62 };

static void rea__elf_read_sections(rea__elf *elf, uint64_t offset, size_t stride, uint64_t count,
                                   uint64_t names_index) {
    rea__loader *loader = elf->loader;
    size_t word = elf->word;
    if (stride < 16 + 6 * word) rea__malformed(loader, "its section headers are too small");
    /* Numbers that do not fit in the file's header are in the first section's. */
    rea__reader first = rea__part(loader, offset, stride, "its section headers");
    if (!count) count = (uint32_t)rea__field(&first, 8 + 3 * word, word);
    if (names_index == REA__SHN_XINDEX) names_index = rea__field(&first, 8 + 4 * word, 4);

    rea__reader table = rea__part(loader, offset, count * stride, "its section headers");
    elf->section_count = (size_t)count;
    elf->sections = REA__NEW(loader->scratch, rea__elf_section, elf->section_count);
    for (size_t i = 1; i < count; i++) {
        rea__elf_section *section = &elf->sections[i];
        rea__seek(&table, i * stride + 4);
        section->type = rea__u32(&table);
        section->flags = rea__read(&table, word);
        section->address = rea__read(&table, word);
        section->offset = rea__read(&table, word);
        section->size = rea__read(&table, word);
        section->link = rea__u32(&table);
        section->info = rea__u32(&table);
    }
    rea__reader names = rea__reader_of(NULL, 0);
    if (names_index < count) names = rea__elf_contents(elf, &elf->sections[names_index]);
    for (size_t i = 0; i < count; i++)
        elf->sections[i].name = rea__text_at(&names, rea__field(&table, i * stride, 4));
}

static void rea__elf_read_segments(rea__elf *elf, uint64_t offset, size_t stride, size_t count) {
    rea__loader *loader = elf->loader;
    size_t word = elf->word;
    if (stride < 8 + 6 * word) rea__malformed(loader, "its program headers are too small");
    rea__reader table = rea__part(loader, offset, (uint64_t)count * stride, "its program headers");
    elf->segment_count = count;
    elf->segments = REA__NEW(loader->scratch, rea__elf_segment, count);
    for (size_t i = 0; i < count; i++) {
        rea__elf_segment *segment = &elf->segments[i];
        rea__seek(&table, i * stride);
        segment->type = rea__u32(&table);
        if (word == 8) segment->flags = rea__u32(&table);
        segment->offset = rea__read(&table, word);
        segment->address = rea__read(&table, word);
        rea__take(&table, word);
        segment->file_size = rea__read(&table, word);
        segment->size = rea__read(&table, word);
        if (word == 4) segment->flags = rea__u32(&table);
    }
}

bool rea__elf_open(rea__elf *elf, rea__loader *loader) {
    REA__ZERO(*elf);
    elf->loader = loader;
    rea__reader header = rea__part(loader, 0, 20, "its ELF header");
    uint8_t elf_class = header.bytes[4], byte_order = header.bytes[5];
    if (elf_class != 1 && elf_class != 2) rea__malformed(loader, "its ELF class is unknown");
    if (byte_order == 2) {
        rea__seek(&header, 18);
        elf->machine = (unsigned)rea__read_big_endian(&header, 2);
        return false;
    }
    size_t word = elf->word = (size_t)elf_class * 4;
    header = rea__part(loader, 0, 40 + 3 * word, "its ELF header");
    rea__seek(&header, 16);
    elf->type = rea__u16(&header);
    elf->machine = rea__u16(&header);
    rea__take(&header, 4);
    elf->entry = rea__read(&header, word);
    uint64_t segments = rea__read(&header, word), sections = rea__read(&header, word);
    rea__take(&header, 6);
    size_t segment_stride = rea__u16(&header), segment_count = rea__u16(&header);
    size_t section_stride = rea__u16(&header), section_count = rea__u16(&header);
    if (segments && segment_count)
        rea__elf_read_segments(elf, segments, segment_stride, segment_count);
    if (sections && section_stride)
        rea__elf_read_sections(elf, sections, section_stride, section_count, rea__u16(&header));
    return true;
}

rea__reader rea__elf_contents(const rea__elf *elf, const rea__elf_section *section) {
    if (!section || section->type == REA__SHT_NOBITS) return rea__reader_of(NULL, 0);
    return rea__part(elf->loader, section->offset, section->size, "a section");
}

const rea__elf_section *rea__elf_section_of_type(const rea__elf *elf, uint32_t type) {
    for (size_t i = 0; i < elf->section_count; i++)
        if (elf->sections[i].type == type) return &elf->sections[i];
    return NULL;
}

const rea__elf_section *rea__elf_section_named(const rea__elf *elf, const char *name) {
    for (size_t i = 0; i < elf->section_count; i++)
        if (!strcmp(elf->sections[i].name, name)) return &elf->sections[i];
    return NULL;
}

const rea__elf_segment *rea__elf_segment_of_type(const rea__elf *elf, uint32_t type) {
    for (size_t i = 0; i < elf->segment_count; i++)
        if (elf->segments[i].type == type) return &elf->segments[i];
    return NULL;
}

static const char *rea__build_id_in_notes(rea__loader *loader, uint64_t offset, uint64_t size) {
    enum { NT_GNU_BUILD_ID_TYPE = 3, LONGEST_ID = 64 };
    rea__reader notes = rea__slice(&loader->file, offset, size);
    rea__spend(loader, notes.size);
    while (rea__remaining(&notes)) {
        uint64_t name_size = rea__u32(&notes), id_size = rea__u32(&notes), type = rea__u32(&notes);
        const uint8_t *name = rea__take(&notes, (name_size + 3) / 4 * 4);
        const uint8_t *id = rea__take(&notes, (id_size + 3) / 4 * 4);
        if (name && id && type == NT_GNU_BUILD_ID_TYPE && name_size == 4 &&
            !memcmp(name, "GNU", 4) && id_size >= 2 && id_size <= LONGEST_ID)
            return rea__hex_text(loader->keep, id, (size_t)id_size);
    }
    return NULL;
}

const char *rea__elf_build_id(const rea__elf *elf) {
    const char *id = NULL;
    for (size_t i = 0; i < elf->section_count && !id; i++)
        if (elf->sections[i].type == REA__SHT_NOTE)
            id =
                rea__build_id_in_notes(elf->loader, elf->sections[i].offset, elf->sections[i].size);
    for (size_t i = 0; i < elf->segment_count && !id; i++)
        if (elf->segments[i].type == REA__PT_NOTE)
            id = rea__build_id_in_notes(elf->loader, elf->segments[i].offset,
                                        elf->segments[i].file_size);
    return id;
}

bool rea__elf_is_loaded(const rea__elf_section *section) {
    bool is_thread_bss = (section->flags & REA__SHF_TLS) && section->type == REA__SHT_NOBITS;
    return (section->flags & REA__SHF_ALLOC) && !is_thread_bss;
}

static bool rea__elf_is_metadata(const rea__elf_section *section) {
    static const char *const prefixes[] = {
        ".eh_frame",  ".gcc_except_table", ".got.plt",     ".gopclntab",      ".orc_",
        "__ex_table", "__jump_table",      "__mcount_loc", "__patchable_fun", ".parainstructions",
        ".sframe",    ".altinstructions",  "__bug_table"};
    bool is_array = section->type >= REA__SHT_INIT_ARRAY && section->type <= REA__SHT_PREINIT_ARRAY;
    if (section->type != REA__SHT_PROGBITS && section->type != REA__SHT_NOBITS) return !is_array;
    for (size_t i = 0; i < REA__COUNT(prefixes); i++)
        if (section->name[0] && section->name[1] == prefixes[i][1] &&
            rea__has_prefix(section->name, prefixes[i]))
            return true;
    return false;
}

void rea__elf_add_section(const rea__elf *elf, const rea__elf_section *section) {
    const char *name = section->name;
    rea__segment *segment = rea__add_segment(elf->loader, name, section->address, section->size,
                                             rea__elf_contents(elf, section));
    segment->is_code = (section->flags & REA__SHF_EXECINSTR) != 0;
    segment->is_writable = (section->flags & REA__SHF_WRITE) != 0;
    segment->is_stubs =
        segment->is_code && (rea__has_prefix(name, ".plt") || !strcmp(name, ".iplt"));
    segment->is_metadata = !segment->is_code && rea__elf_is_metadata(section);
}

rea__elf_symbols rea__elf_symbols_of(const rea__elf *elf, const rea__elf_section *section) {
    rea__elf_symbols table;
    REA__ZERO(table);
    if (!section || section->link >= elf->section_count) return table;
    table.records = rea__elf_contents(elf, section);
    table.names = rea__elf_contents(elf, &elf->sections[section->link]);
    table.count = table.records.size / (8 + 2 * elf->word);
    return table;
}

rea__elf_symbol rea__elf_symbol_at(const rea__elf *elf, const rea__elf_symbols *table,
                                   size_t index) {
    enum { BIND_WEAK = 2, BIND_UNIQUE = 10, VISIBLE_PROTECTED = 3 };
    size_t word = elf->word;
    const uint8_t *record = table->records.bytes + index * (8 + 2 * word);
    const uint8_t *numbers = record + word, *flags = record + (word == 8 ? 4 : 12);
    unsigned binding = flags[0] >> 4, visibility = flags[1] & 3;
    rea__elf_symbol symbol;
    symbol.name = rea__text_at(&table->names, rea__load(record, 4));
    symbol.value = rea__load(numbers, word);
    symbol.size = rea__load(numbers + word, word);
    symbol.section = (uint32_t)rea__load(flags + 2, 2);
    symbol.type = flags[0] & 15;
    symbol.binding = binding == BIND_WEAK || binding == BIND_UNIQUE ? REA__WEAK : REA__GLOBAL;
    if (!binding) symbol.binding = REA__LOCAL;
    symbol.is_protected = visibility == VISIBLE_PROTECTED;
    symbol.is_hidden = visibility && !symbol.is_protected;
    return symbol;
}

rea__symbol *rea__elf_define(rea__loader *loader, const rea__elf_symbol *symbol) {
    rea__symbol_kind kind;
    switch (symbol->type) {
    case REA__STT_NOTYPE: kind = REA__SYMBOL_LABEL; break;
    case REA__STT_OBJECT: kind = REA__SYMBOL_DATA; break;
    case REA__STT_FUNC: kind = REA__SYMBOL_FUNCTION; break;
    case REA__STT_GNU_IFUNC: kind = REA__SYMBOL_IFUNC; break;
    default: return NULL;
    }
    if (!symbol->section || symbol->section == REA__SHN_ABS || !*symbol->name ||
        !rea__segment_at(loader->image, symbol->value))
        return NULL;
    if (kind == REA__SYMBOL_LABEL && rea__has_prefix(symbol->name, ".L")) return NULL;
    rea__symbol *defined =
        rea__add_symbol(loader, symbol->name, symbol->value, kind, symbol->binding);
    defined->size = REA__MIN(symbol->size, UINT64_MAX - symbol->value);
    return defined;
}

rea__import *rea__elf_import(rea__loader *loader, const rea__elf_symbol *symbol) {
    rea__import *import = rea__add_import(loader, symbol->name);
    import->is_weak = symbol->binding == REA__WEAK;
    import->is_data = symbol->type == REA__STT_OBJECT || symbol->type == REA__STT_TLS;
    if (symbol->section) {
        import->module = REA__THIS_MODULE;
        import->address = symbol->value;
        import->is_ifunc = symbol->type == REA__STT_GNU_IFUNC;
    }
    return import;
}

bool rea__elf_split_version(rea__loader *loader, const char **name, const char **version) {
    size_t length = strcspn(*name, "@");
    rea__spend(loader, length / 4);
    const char *at = *name + length;
    if (!*at || !length) return false;
    rea__spend(loader, length);
    *name = rea__copy_text(loader->keep, *name, length);
    *version = at + 1 + (at[1] == '@');
    return at[1] != '@';
}

static const char *rea__elf_other_machine(const rea__elf *elf) {
    static const struct {
        unsigned machine;
        const char *name;
    } machines[] = {{2, "SPARC"},        {8, "MIPS"},       {20, "PowerPC"}, {21, "PowerPC"},
                    {22, "s390"},        {40, "ARM"},       {43, "SPARC"},   {50, "Itanium"},
                    {62, "the x32 ABI"}, {83, "AVR"},       {94, "Xtensa"},  {183, "ARM (AArch64)"},
                    {190, "CUDA"},       {224, "AMD GPUs"}, {243, "RISC-V"}, {247, "BPF"},
                    {258, "LoongArch"}};
    const char *name = rea__format(elf->loader->scratch, "processor %u", elf->machine);
    for (size_t i = 0; i < REA__COUNT(machines); i++)
        if (machines[i].machine == elf->machine) name = machines[i].name;
    return rea__format(elf->loader->keep, "an ELF file for %s, not for x86-64 or i386", name);
}

/* Why a file for x86 has no code to analyse, or NULL. */
static const char *rea__elf_without_code(const rea__elf *elf) {
    if (elf->type == REA__ET_CORE) return "a core dump; give the program that made it";
    if (elf->type < REA__ET_REL || elf->type > REA__ET_DYN) return "an ELF file of an unknown type";
    bool has_code = false, lost_code = false, has_bytecode = false;
    for (size_t i = 0; i < elf->section_count; i++) {
        const rea__elf_section *section = &elf->sections[i];
        if ((section->flags & REA__SHF_EXECINSTR) && section->size)
            *(section->type == REA__SHT_NOBITS ? &lost_code : &has_code) = true;
        else if (rea__has_prefix(section->name, ".gnu.lto_"))
            has_bytecode = true;
    }
    if (has_code) return NULL;
    if (lost_code) return "holds only debug information; give the file that it belongs to";
    if (has_bytecode) {
        rea__elf_symbols table =
            rea__elf_symbols_of(elf, rea__elf_section_of_type(elf, REA__SHT_SYMTAB));
        for (size_t i = 0; i < table.count; i++)
            if (!strcmp(rea__elf_symbol_at(elf, &table, i).name, "__gnu_lto_slim"))
                return "holds only GCC's LTO bytecode; build it without -flto, or with "
                       "-ffat-lto-objects";
    }
    /* UPX keeps no sections, and puts its own header just after the program headers. */
    size_t packer = 40 + 3 * elf->word + elf->segment_count * (8 + 6 * elf->word) + 4;
    rea__reader mark = rea__rest(&elf->loader->file, packer);
    return REA__HAS_MAGIC(mark, "UPX!") ? "packed with UPX; unpack it with upx -d" : NULL;
}

void rea__load_elf(rea__loader *loader) {
    rea__image *image = loader->image;
    rea__elf elf;
    bool is_little_endian = rea__elf_open(&elf, loader);
    image->format = "elf";
    image->pointer_size = (unsigned)elf.word;
    if (!is_little_endian || elf.machine != (elf.word == 8 ? REA__EM_X86_64 : REA__EM_386)) {
        image->not_x86 = rea__elf_other_machine(&elf);
    } else {
        image->not_x86 = rea__elf_without_code(&elf);
        if (image->not_x86) return;
        image->bits = image->pointer_size * 8;
    }
    image->build_id = rea__elf_build_id(&elf);
    if (elf.type == REA__ET_EXEC || elf.type == REA__ET_DYN)
        rea__elf_load_linked(&elf);
    else if (image->bits)
        rea__fail(loader->job, REA_ERROR_UNSUPPORTED, "an unlinked object");
    rea__resize(loader->scratch, elf.sections, elf.section_count * sizeof *elf.sections, 0);
}

/* ---- src/image/elf_dynamic.c ---- */
/* What the dynamic loader does to an ELF file: needed libraries, versioned symbols, relocations
 * and initializers. A static program has only the IFUNC relocations that it applies itself. */

enum {
    REA__DT_NEEDED = 1,
    REA__DT_PLTRELSZ,
    REA__DT_PLTGOT,
    REA__DT_HASH,
    REA__DT_STRTAB,
    REA__DT_SYMTAB,
    REA__DT_RELA,
    REA__DT_RELASZ,
    REA__DT_INIT = 12,
    REA__DT_FINI,
    REA__DT_SONAME,
    REA__DT_RPATH,
    REA__DT_REL = 17,
    REA__DT_RELSZ,
    REA__DT_PLTREL = 20,
    REA__DT_JMPREL = 23,
    REA__DT_INIT_ARRAY = 25,
    REA__DT_FINI_ARRAY,
    REA__DT_INIT_ARRAYSZ,
    REA__DT_FINI_ARRAYSZ,
    REA__DT_RUNPATH,
    REA__DT_PREINIT_ARRAY = 32,
    REA__DT_PREINIT_ARRAYSZ,
    REA__DT_RELRSZ = 35,
    REA__DT_RELR,
    /* GNU's tags, renumbered to follow the others. */
    REA__DT_GNU_HASH,
    REA__DT_VERSYM,
    REA__DT_FLAGS_1,
    REA__DT_VERDEF,
    REA__DT_VERNEED,
    REA__DT_COUNT
};

typedef struct rea__dynamic {
    const rea__elf *elf;
    rea__loader *loader;
    uint64_t tags[REA__DT_COUNT]; /* 0 when absent */
    rea__elf_symbols symbols;
    rea__reader version_indices;
    rea__texts versions;  /* by index */
    rea_id *imports;      /* by symbol: its import's index plus 1, or 0 */
    rea__map ifunc_slots; /* from a resolver to its import */
} rea__dynamic;

/* The file's bytes from `address` to the end of the segment that loads them. */
static rea__reader rea__elf_loaded_at(const rea__elf *elf, uint64_t address) {
    for (size_t i = 0; address && i < elf->segment_count; i++) {
        const rea__elf_segment *load = &elf->segments[i];
        uint64_t skipped = address - load->address;
        if (load->type == REA__PT_LOAD && skipped < load->file_size)
            return rea__slice(&elf->loader->file, load->offset + skipped,
                              load->file_size - skipped);
    }
    return rea__reader_of(NULL, 0);
}

static rea__reader rea__dynamic_table(const rea__dynamic *dynamic, int tag, int size_tag) {
    rea__reader rest = rea__elf_loaded_at(dynamic->elf, dynamic->tags[tag]);
    rea__reader table = rea__slice(&rest, 0, dynamic->tags[tag] ? dynamic->tags[size_tag] : 0);
    if (table.failed) rea__malformed(dynamic->loader, "a dynamic table lies outside its segment");
    return table;
}

static const char *rea__dynamic_text(const rea__dynamic *dynamic, uint64_t offset) {
    const char *text = offset ? rea__text_at(&dynamic->symbols.names, offset) : NULL;
    if (text) rea__spend(dynamic->loader, strlen(text));
    return text;
}

static void rea__read_dynamic_tags(rea__dynamic *dynamic, rea__reader entries) {
    static const uint32_t gnu_tags[] = {0x6ffffef5, 0x6ffffff0, 0x6ffffffb, 0x6ffffffc, 0x6ffffffe};
    rea__image *image = dynamic->loader->image;
    size_t word = dynamic->elf->word;
    for (uint64_t tag; (tag = rea__read(&entries, word));) {
        uint64_t value = rea__read(&entries, word);
        if (tag < REA__DT_GNU_HASH) dynamic->tags[tag] = value;
        for (size_t i = 0; i < REA__COUNT(gnu_tags); i++)
            if (tag == gnu_tags[i]) dynamic->tags[REA__DT_GNU_HASH + i] = value;
    }
    dynamic->symbols.names = rea__elf_loaded_at(dynamic->elf, dynamic->tags[REA__DT_STRTAB]);
    rea__seek(&entries, 0);
    for (uint64_t tag; (tag = rea__read(&entries, word));) {
        uint64_t value = rea__read(&entries, word);
        const char *name = tag == REA__DT_NEEDED ? rea__dynamic_text(dynamic, value) : NULL;
        if (name && *name) REA__PUSH(dynamic->loader->keep, image->needed, name);
    }
    image->soname = rea__dynamic_text(dynamic, dynamic->tags[REA__DT_SONAME]);
    image->rpath = rea__dynamic_text(dynamic, dynamic->tags[REA__DT_RPATH]);
    image->runpath = rea__dynamic_text(dynamic, dynamic->tags[REA__DT_RUNPATH]);
    if (dynamic->tags[REA__DT_PLTGOT]) image->got = dynamic->tags[REA__DT_PLTGOT];
}

/* ---- symbols ---- */

/* Only the hash tables tell how many symbols there are to look up. */
static uint64_t rea__hashed_symbol_count(const rea__dynamic *dynamic) {
    rea__reader hash = rea__elf_loaded_at(dynamic->elf, dynamic->tags[REA__DT_HASH]);
    if (hash.size) return rea__field(&hash, 4, 4);
    hash = rea__elf_loaded_at(dynamic->elf, dynamic->tags[REA__DT_GNU_HASH]);
    uint64_t buckets = rea__u32(&hash), first = rea__u32(&hash), last = 0;
    rea__take(&hash, 4 + (uint64_t)rea__u32(&hash) * dynamic->elf->word);
    while (buckets-- && !hash.failed) {
        uint64_t start = rea__u32(&hash);
        last = REA__MAX(last, start);
    }
    if (last < first) return first;
    rea__take(&hash, (last - first) * 4);
    while (!(rea__u32(&hash) & 1) && !hash.failed) last++;
    return last + 1;
}

static void rea__name_version(rea__dynamic *dynamic, uint64_t index, uint64_t name) {
    rea__texts *versions = &dynamic->versions;
    index &= 0x7fff;
    while (versions->count <= index) REA__PUSH(dynamic->loader->scratch, *versions, NULL);
    if (index > 1) versions->items[index] = rea__dynamic_text(dynamic, name);
}

/* Steps along a list in which each record holds the distance to the next at `link`. */
static rea__reader rea__next_version_record(rea__dynamic *dynamic, rea__reader record,
                                            size_t link) {
    rea__spend(dynamic->loader, 16);
    uint64_t distance = rea__field(&record, link, 4);
    return rea__rest(&record, distance ? distance : record.size);
}

static void rea__read_versions(rea__dynamic *dynamic) {
    const rea__elf *elf = dynamic->elf;
    dynamic->version_indices = rea__elf_loaded_at(elf, dynamic->tags[REA__DT_VERSYM]);
    for (rea__reader defined = rea__elf_loaded_at(elf, dynamic->tags[REA__DT_VERDEF]); defined.size;
         defined = rea__next_version_record(dynamic, defined, 16))
        rea__name_version(dynamic, rea__field(&defined, 4, 2),
                          rea__field(&defined, rea__field(&defined, 12, 4), 4));
    for (rea__reader file = rea__elf_loaded_at(elf, dynamic->tags[REA__DT_VERNEED]); file.size;
         file = rea__next_version_record(dynamic, file, 12))
        for (rea__reader needed = rea__rest(&file, rea__field(&file, 8, 4)); needed.size;
             needed = rea__next_version_record(dynamic, needed, 12))
            rea__name_version(dynamic, rea__field(&needed, 6, 2), rea__field(&needed, 8, 4));
}

static const char *rea__version_of(const rea__dynamic *dynamic, size_t symbol) {
    uint64_t index = rea__field(&dynamic->version_indices, symbol * 2, 2) & 0x7fff;
    return index < dynamic->versions.count ? dynamic->versions.items[index] : NULL;
}

static void rea__read_dynamic_symbols(rea__dynamic *dynamic) {
    rea__loader *loader = dynamic->loader;
    const rea__elf *elf = dynamic->elf;
    rea__elf_symbols *table = &dynamic->symbols;
    size_t stride = 8 + 2 * elf->word;
    table->records = rea__elf_loaded_at(elf, dynamic->tags[REA__DT_SYMTAB]);
    table->count = table->records.size / stride;
    const rea__elf_section *section = rea__elf_section_of_type(elf, REA__SHT_DYNSYM);
    uint64_t count = section ? section->size / stride : rea__hashed_symbol_count(dynamic);
    count = REA__MIN(count, table->count);
    /* With no section, relocations may name undefined symbols past the hashed ones. */
    if (section) table->count = (size_t)count;
    dynamic->imports = REA__NEW(loader->scratch, rea_id, table->count);
    REA__RESERVE(loader->keep, loader->image->symbols, (size_t)count);
    for (size_t i = 1; i < count; i++) {
        rea__elf_symbol symbol = rea__elf_symbol_at(elf, table, i);
        rea__symbol *defined = rea__elf_define(loader, &symbol);
        if (!defined) continue;
        defined->version = rea__version_of(dynamic, i);
        defined->is_old_version = rea__field(&dynamic->version_indices, i * 2, 2) >> 15;
        defined->is_exported = symbol.binding != REA__LOCAL && !symbol.is_hidden;
    }
}

/* ---- relocations ---- */

/* What a relocation against a symbol stores. */
static uint64_t rea__bind_symbol(rea__dynamic *dynamic, uint32_t index, uint64_t addend) {
    rea__loader *loader = dynamic->loader;
    rea__image *image = loader->image;
    if (!index) return addend;
    if (!dynamic->imports[index]) {
        rea__elf_symbol symbol = rea__elf_symbol_at(dynamic->elf, &dynamic->symbols, index);
        bool can_be_interposed = symbol.binding != REA__LOCAL && !symbol.is_protected &&
                                 symbol.type != REA__STT_OBJECT &&
                                 rea__is_code(loader, symbol.value);
        if (symbol.section && !can_be_interposed && symbol.type != REA__STT_GNU_IFUNC)
            return symbol.value + addend;
        rea__elf_import(loader, &symbol)->version = rea__version_of(dynamic, index);
        dynamic->imports[index] = (rea_id)image->imports.count;
    }
    const rea__import *import = &image->imports.items[dynamic->imports[index] - 1];
    if (addend && import->module == REA__THIS_MODULE) return import->address + addend;
    /* A place inside an import must not pass for the next import. */
    return rea__address_of_import(image, import) + (addend ? REA__IMPORT_STRIDE / 2 : 0);
}

static uint64_t rea__bind_ifunc(rea__dynamic *dynamic, uint64_t resolver) {
    rea__loader *loader = dynamic->loader;
    uint32_t *index = rea__map_place(loader->scratch, &dynamic->ifunc_slots, resolver);
    if (*index == REA_NONE) {
        *index = (uint32_t)loader->image->imports.count;
        rea__import *import = rea__add_import(loader, "");
        import->module = REA__THIS_MODULE;
        import->is_ifunc = true;
        import->address = resolver;
        rea__add_start(loader, resolver);
    }
    return rea__address_of_import(loader->image, &loader->image->imports.items[*index]);
}

static void rea__apply_dynamic(rea__dynamic *dynamic, rea__reader table, bool has_addend,
                               bool is_for_plt) {
    /* Both processors give these the same numbers. */
    enum { NONE, WORD, PC32, COPY = 5, GLOB_DAT, JUMP_SLOT, RELATIVE_WORD };
    rea__loader *loader = dynamic->loader;
    size_t word = dynamic->elf->word;
    const uint32_t irelative = word == 8 ? 37 : 42, tls_descriptor = word == 8 ? 36 : 41;
    rea__spend(loader, table.size);
    rea__elf_relocation relocation;
    while (rea__elf_next_relocation(dynamic->elf, &table, has_addend, &relocation)) {
        uint64_t at = relocation.offset;
        uint64_t addend = has_addend ? relocation.addend : rea__peek(loader, at, word);
        uint32_t symbol = relocation.symbol, type = relocation.type;
        if (!loader->image->bits) type = symbol || !type ? NONE : RELATIVE_WORD;
        if (symbol && symbol >= dynamic->symbols.count)
            rea__malformed(loader, "a relocation names a symbol that does not exist");
        if (type == RELATIVE_WORD) {
            rea__poke_pointer(loader, at, addend);
        } else if (type == WORD) {
            rea__poke_pointer(loader, at, rea__bind_symbol(dynamic, symbol, addend));
        } else if (type == GLOB_DAT) {
            rea__poke_pointer(loader, at, rea__bind_symbol(dynamic, symbol, 0));
            rea__add_constant(loader, at, word);
        } else if (type == JUMP_SLOT || (type == irelative && is_for_plt)) {
            uint64_t target = type == JUMP_SLOT ? rea__bind_symbol(dynamic, symbol, 0)
                                                : rea__bind_ifunc(dynamic, addend);
            rea__poke(loader, at, word, target);
            rea__add_constant(loader, at, word);
        } else if (type == irelative) {
            rea__poke_pointer(loader, at, rea__bind_ifunc(dynamic, addend));
        } else if (type == PC32) {
            rea__poke(loader, at, 4, rea__bind_symbol(dynamic, symbol, 0) + addend - at);
        } else if (type == COPY && symbol) {
            rea__add_variable(loader, at,
                              rea__elf_symbol_at(dynamic->elf, &dynamic->symbols, symbol).size);
        } else if (type != NONE) {
            rea__add_variable(loader, at, type == tls_descriptor ? 2 * word : word);
        }
    }
}

/* An even word is a place; an odd one is a bitmap of the places that follow. */
static void rea__apply_relr(rea__loader *loader, rea__reader table, size_t word) {
    uint64_t next = 0;
    while (rea__remaining(&table) >= word) {
        uint64_t entry = rea__read(&table, word), places = entry & 1 ? entry >> 1 : 1;
        if (!(entry & 1)) next = entry;
        for (; places; places &= places - 1) {
            uint64_t at = next + rea__lowest_bit(places) * word;
            rea__spend(loader, 32);
            rea__poke_pointer(loader, at, rea__peek(loader, at, word));
        }
        next += entry & 1 ? (8 * word - 1) * word : word;
    }
}

static void rea__add_initializers(rea__loader *loader, rea__reader array) {
    size_t word = loader->image->pointer_size;
    rea__spend(loader, array.size);
    while (rea__remaining(&array) >= word) rea__add_start(loader, rea__read(&array, word));
}

static void rea__load_as_static(rea__dynamic *dynamic) {
    const rea__elf *elf = dynamic->elf;
    for (size_t i = 0; i < elf->section_count; i++) {
        const rea__elf_section *section = &elf->sections[i];
        if (!rea__elf_is_loaded(section)) continue;
        if (section->type == REA__SHT_RELA || section->type == REA__SHT_REL)
            rea__apply_dynamic(dynamic, rea__elf_contents(elf, section),
                               section->type == REA__SHT_RELA, true);
        if (section->type >= REA__SHT_INIT_ARRAY && section->type <= REA__SHT_PREINIT_ARRAY)
            rea__add_initializers(dynamic->loader, rea__elf_contents(elf, section));
        if (!strcmp(section->name, ".init") || !strcmp(section->name, ".fini"))
            rea__add_start(dynamic->loader, section->address);
    }
}

static void rea__load_as_dynamic(rea__dynamic *dynamic, const rea__elf_segment *segment) {
    rea__loader *loader = dynamic->loader;
    const uint64_t *tags = dynamic->tags;
    rea__read_dynamic_tags(
        dynamic, rea__part(loader, segment->offset, segment->file_size, "its dynamic section"));
    rea__read_versions(dynamic);
    rea__read_dynamic_symbols(dynamic);

    rea__reader plt = rea__dynamic_table(dynamic, REA__DT_JMPREL, REA__DT_PLTRELSZ);
    rea__reader rela = rea__dynamic_table(dynamic, REA__DT_RELA, REA__DT_RELASZ);
    rea__reader rel = rea__dynamic_table(dynamic, REA__DT_REL, REA__DT_RELSZ);
    bool plt_has_addend = tags[REA__DT_PLTREL] == REA__DT_RELA;
    /* Some linkers count the PLT's relocations among the others too. */
    rea__reader *others = plt_has_addend ? &rela : &rel;
    uint64_t before_plt = tags[REA__DT_JMPREL] - tags[plt_has_addend ? REA__DT_RELA : REA__DT_REL];
    if (plt.size && before_plt < others->size && others->size - before_plt == plt.size)
        others->size = (size_t)before_plt;
    rea__apply_relr(loader, rea__dynamic_table(dynamic, REA__DT_RELR, REA__DT_RELRSZ),
                    dynamic->elf->word);
    rea__apply_dynamic(dynamic, rela, true, false);
    rea__apply_dynamic(dynamic, rel, false, false);
    rea__apply_dynamic(dynamic, plt, plt_has_addend, true);
    /* The loader keeps its own handle and its resolver in the GOT's second and third words. */
    if (plt.size) rea__add_variable(loader, loader->image->got, 3 * dynamic->elf->word);
    rea__add_variable(loader, segment->address, segment->size);

    static const int arrays[][2] = {{REA__DT_INIT_ARRAY, REA__DT_INIT_ARRAYSZ},
                                    {REA__DT_FINI_ARRAY, REA__DT_FINI_ARRAYSZ},
                                    {REA__DT_PREINIT_ARRAY, REA__DT_PREINIT_ARRAYSZ}};
    for (size_t i = 0; i < REA__COUNT(arrays); i++)
        rea__add_initializers(loader, rea__dynamic_table(dynamic, arrays[i][0], arrays[i][1]));
    if (tags[REA__DT_INIT]) rea__add_start(loader, tags[REA__DT_INIT]);
    if (tags[REA__DT_FINI]) rea__add_start(loader, tags[REA__DT_FINI]);
}

void rea__elf_load_dynamic(rea__elf *elf) {
    enum { FLAG_PIE = 0x08000000 };
    rea__image *image = elf->loader->image;
    rea__dynamic dynamic;
    REA__ZERO(dynamic);
    dynamic.elf = elf;
    dynamic.loader = elf->loader;
    const rea__elf_segment *segment = rea__elf_segment_of_type(elf, REA__PT_DYNAMIC);
    if (segment)
        rea__load_as_dynamic(&dynamic, segment);
    else
        rea__load_as_static(&dynamic);
    segment = rea__elf_segment_of_type(elf, REA__PT_INTERP);
    if (segment && segment->file_size)
        image->interpreter = rea__text_at(&elf->loader->file, segment->offset);
    image->is_executable |=
        (dynamic.tags[REA__DT_FLAGS_1] & FLAG_PIE) || (image->interpreter && !image->soname);
    /* Older linkers point a library's entry at the start of its code, where nothing enters. */
    if (!image->is_executable && !image->interpreter && image->needed.count) image->entry = 0;
}

/* ---- src/image/elf_linked.c ---- */
/* ELF executables and shared libraries. Sections give the layout where the file has them, since
 * they tell code from data better; all else comes from the program headers, as for the loader. */

enum { REA__PF_X = 1, REA__PF_W = 2 };

static bool rea__elf_has_code_sections(const rea__elf *elf) {
    for (size_t i = 0; i < elf->section_count; i++)
        if (rea__elf_is_loaded(&elf->sections[i]) && (elf->sections[i].flags & REA__SHF_EXECINSTR))
            return true;
    return false;
}

static void rea__elf_lay_out(rea__elf *elf) {
    rea__loader *loader = elf->loader;
    rea__image *image = loader->image;
    bool has_sections = rea__elf_has_code_sections(elf);
    uint64_t lowest = UINT64_MAX;
    for (size_t i = 0; i < elf->segment_count; i++) {
        const rea__elf_segment *load = &elf->segments[i];
        if (load->type != REA__PT_LOAD) continue;
        rea__reader bytes = rea__part(loader, load->offset, load->file_size, "a segment");
        lowest = REA__MIN(lowest, load->address);
        if (has_sections) continue;
        rea__segment *segment = rea__add_segment(loader, "LOAD", load->address, load->size, bytes);
        segment->is_code = (load->flags & REA__PF_X) != 0;
        segment->is_writable = (load->flags & REA__PF_W) != 0;
    }
    if (lowest == UINT64_MAX && !has_sections) rea__malformed(loader, "it has nothing to load");
    image->base = lowest == UINT64_MAX ? 0 : lowest & ~(uint64_t)0xfff;
    for (size_t i = 0; has_sections && i < elf->section_count; i++)
        if (rea__elf_is_loaded(&elf->sections[i])) rea__elf_add_section(elf, &elf->sections[i]);
    rea__seal_segments(loader);

    const rea__elf_segment *relro = rea__elf_segment_of_type(elf, REA__PT_GNU_RELRO);
    if (relro) rea__add_constant(loader, relro->address, relro->size);
    const rea__segment *got = rea__segment_named(image, ".got");
    if (got) rea__add_constant(loader, got->start, got->size);
    const rea__segment *plt_slots = rea__segment_named(image, ".got.plt");
    if (plt_slots || got) image->got = (plt_slots ? plt_slots : got)->start;
}

static void rea__elf_add_symbol_table(rea__loader *loader, const rea__elf *from) {
    rea__elf_symbols table =
        rea__elf_symbols_of(from, rea__elf_section_of_type(from, REA__SHT_SYMTAB));
    REA__RESERVE(loader->keep, loader->image->symbols, loader->image->symbols.count + table.count);
    for (size_t i = 1; i < table.count; i++) {
        rea__elf_symbol symbol = rea__elf_symbol_at(from, &table, i);
        rea__symbol *defined = rea__elf_define(loader, &symbol);
        if (!defined || symbol.binding == REA__LOCAL) continue;
        /* The dynamic symbol of this name has the version. */
        const char *version;
        defined->is_old_version = rea__elf_split_version(loader, &defined->name, &version);
    }
}

static void rea__elf_read_unwind(const rea__elf *elf) {
    rea__loader *loader = elf->loader;
    const rea__segment *section = rea__segment_named(loader->image, ".eh_frame");
    const rea__elf_segment *header = rea__elf_segment_of_type(elf, REA__PT_GNU_EH_FRAME);
    if (section)
        rea__read_eh_frame(loader, section->start);
    else if (header)
        rea__read_eh_frame(loader, rea__eh_frame_of_header(loader->image, header->address));
}

void rea__elf_load_linked(rea__elf *elf) {
    rea__loader *loader = elf->loader;
    rea__image *image = loader->image;
    image->is_fixed = image->is_executable = elf->type == REA__ET_EXEC;
    image->entry = elf->entry;
    rea__elf_lay_out(elf);
    rea__elf_load_dynamic(elf);
    rea__elf_add_symbol_table(loader, elf);
    if (!image->bits) return;
    if (image->is_fixed) rea__scan_for_pointers(loader);
    if (!loader->job->options.no_unwind) rea__elf_read_unwind(elf);
}

/* ---- src/image/file.c ---- */
/* Reading files. rea never maps one: a rebuild that cuts a mapped file short kills the process. */

#include <errno.h>
#include <stdio.h>

static void rea__close_stream(void *stream) { fclose((FILE *)stream); }

rea__reader rea__read_file(rea__job *job, rea__arena *arena, const char *path) {
    rea__cleanup *cleanup = rea__defer(job, rea__close_stream);
    FILE *stream = fopen(path, "rb");
    if (!stream) rea__fail(job, REA_ERROR_IO, "%s", strerror(errno));
    cleanup->resource = stream;
    long length = fseek(stream, 0, SEEK_END) ? 0 : ftell(stream);
    rewind(stream);
    size_t size = 0, room = length > 0 && (uint64_t)length < REA__MAX_FILE_SIZE ? length + 1 : 4096;
    uint8_t *bytes = REA__NEW_RAW(arena, uint8_t, room);
    while ((size += fread(bytes + size, 1, room - size, stream)) == room) {
        if (size > REA__MAX_FILE_SIZE) rea__fail(job, REA_ERROR_LIMIT, "larger than 4 GiB");
        bytes = (uint8_t *)rea__resize(arena, bytes, room, room * 2);
        room *= 2;
    }
    if (ferror(stream)) rea__fail(job, REA_ERROR_IO, "%s", strerror(errno));
    cleanup->resource = NULL;
    fclose(stream);
    bytes[size] = 0;
    return rea__reader_of(bytes, size);
}

/* ---- src/image/foreign.c ---- */
/* Names the files that people mistake for binaries, so that a refusal says what to do. */

#define REA__SIGNATURE(magic, cause)                                                               \
    { magic, sizeof(magic) - 1, cause }

static bool rea__holds_text(rea__reader file, const char *text) {
    size_t length = strlen(text);
    for (size_t i = 0; i + length <= file.size; i++)
        if (!memcmp(file.bytes + i, text, length)) return true;
    return false;
}

const char *rea__describe_foreign(rea__reader file) {
    static const struct {
        const char *magic;
        size_t size;
        const char *cause;
    } signatures[] = {
        REA__SIGNATURE("\x1f\x8b", "compressed with gzip; unpack it first"),
        REA__SIGNATURE("\3757zXZ", "compressed with xz; unpack it first"),
        REA__SIGNATURE("\x28\xb5\x2f\xfd", "compressed with zstd; unpack it first"),
        REA__SIGNATURE("BZh", "compressed with bzip2; unpack it first"),
        REA__SIGNATURE("\x04\x22\x4d\x18", "compressed with lz4; unpack it first"),
        REA__SIGNATURE("PK\3\4", "a zip archive; unpack it first"),
        REA__SIGNATURE("BC\xc0\xde", "holds only LLVM's LTO bytecode; build it without -flto"),
        REA__SIGNATURE("\xde\xc0\x17\x0b",
                       "holds only LLVM's LTO bytecode; build it without -flto"),
        REA__SIGNATURE("\xcf\xfa\xed\xfe", "a Mach-O file; rea reads ELF, PE and COFF"),
        REA__SIGNATURE("\xce\xfa\xed\xfe", "a Mach-O file; rea reads ELF, PE and COFF"),
        REA__SIGNATURE("\xca\xfe\xba\xbe",
                       "a Mach-O or Java class file; rea reads ELF, PE and COFF"),
        REA__SIGNATURE("\0asm", "WebAssembly, not x86 code"),
        REA__SIGNATURE("#!", "a script, not a binary"),
        REA__SIGNATURE("Microsoft C/C++ MSF",
                       "a PDB, which holds no code; give the image beside it"),
    };
    for (size_t i = 0; i < REA__COUNT(signatures); i++)
        if (file.size >= signatures[i].size &&
            !memcmp(file.bytes, signatures[i].magic, signatures[i].size))
            return signatures[i].cause;

    rea__reader head = rea__slice(&file, 0, REA__MIN(file.size, (size_t)4096));
    if (memchr(head.bytes, 0, head.size)) return "not an ELF, PE or COFF file, nor an archive";
    static const char *const commands[] = {"GROUP (", "GROUP(", "INPUT (", "INPUT(",
                                           "OUTPUT_FORMAT"};
    for (size_t i = 0; i < REA__COUNT(commands); i++)
        if (rea__holds_text(head, commands[i]))
            return "a linker script, not a binary; give the files that it names";
    return "text, not an ELF, PE or COFF file, nor an archive";
}

/* ---- src/image/load.c ---- */
/* The way in: tells a file's format from its first bytes, and hands it to that format's reader. */

static void rea__load_bytes(rea__job *job, rea__reader file, const char *name, bool is_on_disk,
                            rea__images *images) {
    if (!file.size) rea__fail(job, REA_ERROR_FORMAT, "the file is empty");
    rea__loader loader;
    rea__start_image(&loader, job, file, rea__copy_text(&job->keep, name, strlen(name)));
    loader.is_on_disk = is_on_disk;
    rea__image *image = loader.image;
    if (REA__HAS_MAGIC(file, "\177ELF"))
        rea__load_elf(&loader);
    else
        image->not_x86 = rea__describe_foreign(file);
    if (image->not_x86 && !image->segments.count) {
        rea__add_segment(&loader, "", 0, file.size, file);
        rea__seal_segments(&loader);
    }
    rea__finish_image(&loader);
    REA__PUSH(&job->keep, *images, image);
}

static rea__reader rea__copy_input(rea__job *job, const void *bytes, size_t size) {
    if (size > REA__MAX_FILE_SIZE - 1) rea__fail(job, REA_ERROR_LIMIT, "larger than 4 GiB");
    return rea__reader_of(rea__copy_text(&job->keep, (const char *)bytes, size), size);
}

void rea__load_file(rea__job *job, const char *path, rea__images *images) {
    const char *outer = job->subject;
    job->subject = path;
    rea__load_bytes(job, rea__read_file(job, &job->keep, path), path, true, images);
    job->subject = outer;
}

void rea__load_memory(rea__job *job, const void *bytes, size_t size, const char *name,
                      rea__images *images) {
    const char *outer = job->subject;
    job->subject = name = name ? name : "memory";
    rea__load_bytes(job, rea__copy_input(job, bytes, size), name, false, images);
    job->subject = outer;
}

void rea__load_code(rea__job *job, const void *bytes, size_t size, uint64_t address, unsigned bits,
                    rea__images *images) {
    if (bits != 32 && bits != 64)
        rea__fail(job, REA_ERROR_ARGUMENT, "code has 32 or 64 bits, not %u", bits);
    if (!size) rea__fail(job, REA_ERROR_ARGUMENT, "the code is empty");
    uint64_t last = bits == 32 ? UINT32_MAX : UINT64_MAX;
    if (address > last || size > last - address)
        rea__fail(job, REA_ERROR_ARGUMENT, "the code does not fit in %u-bit addresses", bits);
    rea__loader loader;
    rea__start_image(&loader, job, rea__copy_input(job, bytes, size), "code");
    rea__image *image = loader.image;
    image->format = "code";
    image->bits = bits;
    image->pointer_size = bits / 8;
    image->is_fixed = true;
    image->base = image->entry = address;
    rea__add_segment(&loader, ".text", address, size, loader.file)->is_code = true;
    rea__seal_segments(&loader);
    rea__add_start(&loader, address);
    rea__finish_image(&loader);
    REA__PUSH(&job->keep, *images, image);
}

void rea__unwind_rows_of(rea__arena *arena, const rea__image *image, const rea__unwind_range *range,
                         rea__unwind_rows *rows) {
    rea__dwarf_rows(arena, image, range, rows);
}

/* ---- src/graph/open.c ---- */
/* Opening and closing a program. Opening loads the images and analyses nothing. */

/* ---- src/graph/program.h ---- */
/* The program: its modules, and each analysis once it has been asked for. */
#ifndef REA__PROGRAM_H
#define REA__PROGRAM_H


struct rea_program {
    rea__store store; /* owns all below, and this struct */
    rea_options options;
    rea__images images; /* indexed by module id */

    /* These are filled in by rea_analyze. */
    struct rea__flow *flow;  /* its function ids are the public ones */
    rea_function *functions; /* those of `flow`, then the imports */
    size_t function_count;
    size_t site_count, open_site_count;
    rea_id **import_functions; /* by module and import: the function that stands for it, if any */
    bool *is_doubtful;         /* by function: unreadable code may replace it; or NULL */
    rea_graph *graph;

    struct rea__lexers *lexers; /* the lexer layer's; NULL until asked for */
};

#endif

typedef struct rea__opening {
    const char *const *paths; /* or NULL for bytes in memory */
    size_t count;             /* of paths or bytes */
    const void *bytes;
    const char *name; /* or NULL for raw code */
    uint64_t address;
    unsigned bits;
    rea_program *program;
} rea__opening;

static void rea__open_task(rea__job *job, void *context) {
    rea__opening *opening = (rea__opening *)context;
    rea_program *program = REA__NEW(&job->keep, rea_program, 1);
    rea__images *images = &program->images;
    if (opening->paths ? !opening->count : !opening->bytes && opening->count)
        rea__fail(job, REA_ERROR_ARGUMENT, "no input was given");
    if (opening->paths) {
        for (size_t i = 0; i < opening->count; i++) {
            job->subject = NULL;
            if (!opening->paths[i]) rea__fail(job, REA_ERROR_ARGUMENT, "a path is NULL");
            rea__load_file(job, opening->paths[i], images);
        }
    } else if (opening->name) {
        rea__load_memory(job, opening->bytes, opening->count, opening->name, images);
    } else {
        rea__load_code(job, opening->bytes, opening->count, opening->address, opening->bits,
                       images);
    }
    program->options = job->options;
    program->options.root = NULL;
    opening->program = program;
}

static rea_program *rea__open(rea__opening *opening, const rea_options *options, rea_error *error) {
    rea__store store;
    REA__ZERO(store);
    if (!rea__run(options, &store, rea__open_task, opening, error)) return NULL;
    opening->program->store = store;
    return opening->program;
}

rea_program *rea_open(const char *path, const rea_options *options, rea_error *error) {
    return rea_open_files(&path, 1, options, error);
}

rea_program *rea_open_files(const char *const *paths, size_t count, const rea_options *options,
                            rea_error *error) {
    const char *none = NULL;
    rea__opening opening = {paths ? paths : &none, paths ? count : 0, NULL, NULL, 0, 0, NULL};
    return rea__open(&opening, options, error);
}

rea_program *rea_open_memory(const void *bytes, size_t size, const char *name,
                             const rea_options *options, rea_error *error) {
    rea__opening opening = {NULL, size, bytes, name ? name : "memory", 0, 0, NULL};
    return rea__open(&opening, options, error);
}

rea_program *rea_open_code(const void *bytes, size_t size, uint64_t address, unsigned bits,
                           const rea_options *options, rea_error *error) {
    rea__opening opening = {NULL, size, bytes, NULL, address, bits, NULL};
    return rea__open(&opening, options, error);
}

void rea_close(rea_program *program) {
    if (program) rea__store_free(&program->store);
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
