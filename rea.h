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
    /* A linker's map, or the output of nm, that names the functions of the first linked file. Read
     * only while opening. */
    const char *linker_map;
    bool no_side_files; /* look for no debug file, PDB or map to take names from */
    /* Map large files instead of copying them. That is faster, but a file that is cut short while
     * the program is open then raises SIGBUS. */
    bool no_copy;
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


/* ---- src/api/check.h ---- */
/* The self-check: rea's heights against the compiler's own unwind tables. */
#ifndef REA_API_CHECK_H
#define REA_API_CHECK_H


/* Consecutive instructions at which rea and the table differ in the same way. */
typedef struct rea_disagreement {
    uint64_t address;  /* of the first */
    uint64_t function; /* the address of the function whose walk reached it */
    int64_t height;    /* rea's, in bytes; that of rbp where the table counts from rbp */
    int64_t table_height;
    rea_id module;
    uint32_t instruction_count;
} rea_disagreement;

typedef struct rea_check {
    uint64_t compared; /* instructions at which both give a height */
    uint64_t agreed;
    uint64_t skipped; /* instructions for which the table has no height that can be compared */
    uint64_t functions, unknown_functions; /* as found without the tables */
    const rea_disagreement *disagreements; /* by module and address */
    size_t disagreement_count;
} rea_check;

/* Analyses each module again, alone and with its unwind tables ignored, and compares the height at
 * every instruction with those tables. A program opened with `no_unwind` has none to compare. The
 * caller frees the result with rea_check_free. Returns NULL on failure. */
REA_API rea_check *rea_self_check(const rea_program *program, rea_error *error);
REA_API void rea_check_free(rea_check *check);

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
    uint64_t target;    /* of a direct jump or call; otherwise 0 */
    uint64_t reference; /* an address in the module that an operand spells out; otherwise 0 */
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

/* Whether every input could be read. If not, no "no" is final, and no depth that may depend on
 * the missing code is bounded. */
REA_API bool rea_graph_is_complete(const rea_graph *graph);

/* Finds the functions that `text` stands for: a name, an alias, a demangled name with or without
 * its parameters, `main` of a stripped ELF program, or a hex address anywhere in a function, each
 * with an optional "MODULE:" before it. Stores the first `capacity` ids, and sets `count` to how
 * many there are. */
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
    REA_REASON_INCOMPLETE /* input that could not be read may replace the function */
} rea_reason_kind;

/* Something that keeps a depth from being a bound. */
typedef struct rea_reason {
    rea_reason_kind kind;
    rea_id function;        /* where it lies */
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

/* ---- src/api/modules.h ---- */
/* What the files hold, before any analysis: modules, segments, symbols, imports and bytes.
 *
 * All of it is there as soon as the program is open, lives until it is closed, and may be read from
 * many threads at once. Addresses are the file's own virtual addresses. An unlinked object has
 * none, so rea gives each of its sections one; rea_shown_address turns those back into offsets. */
#ifndef REA_API_MODULES_H
#define REA_API_MODULES_H


/* A file, or a member of an archive. */
typedef struct rea_module {
    rea_id id;            /* its index in rea_modules */
    const char *name;     /* as results show it: "a.out", "libz.a(crc32.o)" */
    const char *path;     /* of the file, or of the archive that holds it */
    const char *member;   /* its name in that archive, or NULL */
    const char *format;   /* "elf", "pe", "coff", "imports", "archive", "code" or "unknown" */
    const char *not_x86;  /* why it has no code to analyse, or NULL */
    const char *soname;   /* the name that other modules need it by, or NULL */
    const char *build_id; /* in hex: GNU's, or the GUID and age of its PDB; or NULL */
    unsigned bits;        /* 32 or 64; 0 with `not_x86` */
    bool is_object;       /* not linked yet */
    bool is_executable;
    bool is_needed;            /* the search for libraries found it */
    bool is_incomplete;        /* it holds code that rea could not read; a warning says why */
    uint64_t base;             /* its lowest address when loaded */
    uint64_t entry;            /* where the process or DLL starts, or 0 */
    const char *const *needed; /* the libraries that it asks for */
    /* What went wrong without stopping the load, such as a missing library or a PDB of another
     * build. Each is one line that does not repeat the module's name. */
    const char *const *warnings;
    size_t needed_count, warning_count, segment_count, symbol_count, import_count;
} rea_module;

/* A section, or a segment of a file that has no sections. */
typedef struct rea_segment {
    const char *name;
    uint64_t address;
    uint64_t size;        /* bytes in memory */
    const uint8_t *bytes; /* with relocations applied */
    size_t byte_count;    /* the rest of `size` is zeros */
    bool is_code, is_writable;
} rea_segment;

typedef enum rea_symbol_kind {
    REA_SYMBOL_FUNCTION,
    REA_SYMBOL_IFUNC, /* its address is that of the resolver */
    REA_SYMBOL_DATA,
    REA_SYMBOL_LABEL /* the file gives it no type */
} rea_symbol_kind;

typedef enum rea_binding { REA_BINDING_LOCAL, REA_BINDING_WEAK, REA_BINDING_GLOBAL } rea_binding;

typedef struct rea_symbol {
    const char *name;
    const char *version; /* or NULL */
    uint64_t address;
    uint64_t size; /* in bytes; 0 when the file does not say */
    rea_symbol_kind kind;
    rea_binding binding; /* COMDAT counts as weak */
    bool is_exported;    /* other modules can bind to it */
} rea_symbol;

/* A reference that the linker or the loader resolves. The module may define the name itself. */
typedef struct rea_import {
    const char *name;    /* "" for the slot of an unnamed IFUNC */
    const char *version; /* or NULL */
    const char *library; /* the DLL that it must come from, or NULL */
    uint32_t ordinal;    /* or REA_NONE */
    uint64_t address;    /* outside every segment; what the slots that refer to it hold */
    bool is_weak;
    bool is_own; /* the module has a definition, which another may replace */
} rea_import;

/* Every module, in link order; needed libraries come last, in the loader's order. */
REA_API const rea_module *rea_modules(const rea_program *program, size_t *count);

/* The path of every file that opening read: also debug files, PDBs, maps, and the members of thin
 * archives. */
REA_API const char *const *rea_input_files(const rea_program *program, size_t *count);

/* Each fills in element `index` of a module, and returns false when there is none. Segments and
 * symbols are sorted by address; of several names for one address, the best known comes first. */
REA_API bool rea_module_segment(const rea_program *program, rea_id module, size_t index,
                                rea_segment *segment);
REA_API bool rea_module_symbol(const rea_program *program, rea_id module, size_t index,
                               rea_symbol *symbol);
REA_API bool rea_module_import(const rea_program *program, rea_id module, size_t index,
                               rea_import *import);

/* The index of the segment that holds `address`, or REA_NONE. */
REA_API rea_id rea_segment_at(const rea_program *program, rea_id module, uint64_t address);

/* The index of the last symbol at or before `address` in the same segment, or REA_NONE. */
REA_API rea_id rea_symbol_before(const rea_program *program, rea_id module, uint64_t address);

/* Copies up to `size` bytes of a module's memory, as the loader would leave it, to `out`. Returns
 * how many there were before the first address that is in no segment. */
REA_API size_t rea_read(const rea_program *program, rea_id module, uint64_t address, void *out,
                        size_t size);

/* The address that reports show: for an object, the offset in its section. */
REA_API uint64_t rea_shown_address(const rea_program *program, rea_id module, uint64_t address);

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
    struct rea__inputs *inputs; /* the files that the image layer has read */
    unsigned worker;            /* which thread of a parallel loop this is, from 0 */
    rea__job *workers;          /* made by the first parallel loop */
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

/* Empties a map, in time that does not depend on how large it once was. */
REA__INTERNAL void rea__map_clear(rea__arena *arena, rea__map *map);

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

void rea__map_clear(rea__arena *arena, rea__map *map) {
    enum { KEPT_CAPACITY = 256 };
    if (map->capacity > KEPT_CAPACITY && map->capacity > 8 * map->count) {
        rea__resize(arena, map->entries, map->capacity * sizeof *map->entries, 0);
        REA__ZERO(*map);
    }
    if (map->count) memset(map->entries, 0xff, map->capacity * sizeof *map->entries);
    map->count = 0;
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

/* ---- src/image/archive.c ---- */
/* Archives: GNU, BSD and Microsoft's, thin ones too. The members load in parallel and keep their
 * order. One that cannot be read becomes a module that says so, and does not hide the others. */

/* ---- src/image/coff.h ---- */
/* The records that COFF objects and PE images share, as Microsoft's PE format describes them. */
#ifndef REA__COFF_H
#define REA__COFF_H


/* ---- src/image/loader.h ---- */
/* What the readers of all formats share. A reader adds segments and seals them, adds symbols and
 * imports, applies relocations, reads unwind tables, and leaves the sorting to rea__finish_image.
 *
 * Every buffer of file bytes is followed by a NUL, so a name that points into one always ends. */
#ifndef REA__LOADER_H
#define REA__LOADER_H


/* ---- src/image/file.h ---- */
/* Files and paths. Every buffer of file bytes may be changed, and is followed by a NUL. */
#ifndef REA__FILE_H
#define REA__FILE_H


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
    bool is_own;  /* the module has a definition itself, whatever linking chooses */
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
    const char *format; /* "elf", "pe", "coff", "imports", "archive", "code" or "unknown" */
    /* All its bytes, relocated. Debug sections may have been cut out. */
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

/* The files that a program was read from. */
typedef struct rea__inputs {
    rea__texts paths;
    struct rea__mapping *mappings;
} rea__inputs;

/* Ends the loading of a program's files, and appends the libraries that they need if the options
 * ask for them. Once the job has succeeded, the caller must close the result. */
REA__INTERNAL rea__inputs *rea__finish_loading(rea__job *job, rea__images *images);
REA__INTERNAL void rea__close_inputs(rea__inputs *inputs);

/* Appends the rows of one unwind entry, in address order. Windows' do not describe epilogues. */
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

REA__INLINE uint64_t rea__import_address(const rea__image *image, size_t index) {
    return image->import_address + (uint64_t)index * REA__IMPORT_STRIDE;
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

#include <stdio.h>

#define REA__MAX_FILE_SIZE ((uint64_t)UINT32_MAX)

/* The bytes of a file or pipe, in `arena` or mapped. Unless `is_whole` is set, a large ELF file
 * comes without its debug sections. */
REA__INTERNAL rea__reader rea__read_file(rea__job *job, rea__arena *arena, const char *path,
                                         bool is_whole);

/* The same for a file that another names: a failed reader unless it is a readable, regular one. */
REA__INTERNAL rea__reader rea__try_read_file(rea__job *job, rea__arena *arena, const char *path);
REA__INTERNAL rea__reader rea__copy_file(rea__job *job, const void *bytes, size_t size);

/* Reads `size` bytes at `offset`, or fails. */
REA__INTERNAL void rea__read_exactly(rea__job *job, FILE *stream, uint64_t offset, void *bytes,
                                     size_t size);

/* An ELF file of `size` bytes as stripping it of debug sections would leave it, or a failed reader
 * when that saves little. */
REA__INTERNAL rea__reader rea__read_without_debug(rea__job *job, rea__arena *arena, FILE *stream,
                                                  size_t size);

/* The files that this job has read. */
REA__INTERNAL rea__inputs *rea__inputs_of(rea__job *job);

/* A number that all paths of one regular file share; 0 for anything else, which rea never opens
 * unasked, since a pipe or a device can block. */
REA__INTERNAL uint64_t rea__file_identity(const char *path);

/* The last part of a path, after either kind of slash. */
REA__INTERNAL const char *rea__file_name(const char *path);
REA__INTERNAL const char *rea__folder_of(rea__arena *arena, const char *path);
REA__INTERNAL const char *rea__path_beside(rea__arena *arena, const char *path, const char *name);
REA__INTERNAL const char *rea__with_extension(rea__arena *arena, const char *path,
                                              const char *extension);

/* Follows symbolic links. Under `root`, which may be "", they are followed as if that were /. */
REA__INTERNAL const char *rea__resolve_links(rea__arena *arena, const char *root, const char *path);

/* Runs `task` and returns whether it succeeded. Lack of memory and cancelling still end the job. */
REA__INTERNAL bool rea__attempt(rea__job *job, rea__task *task, void *context);

#endif

#define REA__STEPS_PER_BYTE 32
#define REA__MAX_IMPORTS ((size_t)1 << 22)

/* Added to an import's address for a place inside it, which must not pass for the next import. */
#define REA__INSIDE_IMPORT (REA__IMPORT_STRIDE / 2)

#define REA__GCC_BYTECODE                                                                          \
    "holds only GCC's LTO bytecode; build it without -flto, or with -ffat-lto-objects"
#define REA__PACKED_WITH_UPX "packed with UPX; unpack it with upx -d"

typedef REA__ARRAY(rea__range) rea__ranges;

typedef struct rea__loader {
    rea__job *job;
    rea__arena *keep, *scratch;
    rea__image *image;
    rea__reader file;
    bool is_on_disk; /* other files can lie beside it */
    bool is_member;
    bool has_go_note;
    /* Steps that are left. Records may overlap in a file, so each loop that could visit bytes again
     * pays from here, which keeps time and memory in step with the file's size. */
    uint64_t budget;
    rea__range code;          /* spans all code segments */
    const rea__segment *last; /* the segment of the last lookup */
    rea__ranges variables;    /* holes in the constants: what the loader or start-up code sets */
} rea__loader;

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

/* Returns the new symbol, which stays in place until the next is added. */
REA__INTERNAL rea__symbol *rea__add_symbol(rea__loader *loader, const char *name, uint64_t address,
                                           rea__symbol_kind kind, rea__binding binding);

/* An import with no definition, version or library. */
REA__INTERNAL rea__import rea__import_named(const char *name);

/* Returns the address that stands for it. */
REA__INTERNAL uint64_t rea__add_import(rea__loader *loader, const rea__import *import);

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

REA__HOT void rea__store_number(uint8_t *bytes, size_t width, uint64_t value) {
#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
    if (width == 4 || width == 8) {
        width == 4 ? memcpy(bytes, &value, 4) : memcpy(bytes, &value, 8);
        return;
    }
#endif
    for (size_t i = 0; i < width; i++) bytes[i] = (uint8_t)(value >> 8 * i);
}

/* What follows `offset`; empty and failed when that is past the end. */
REA__INLINE rea__reader rea__rest(const rea__reader *reader, uint64_t offset) {
    return rea__slice(reader, offset, offset <= reader->size ? reader->size - offset : 0);
}

/* The name at `offset` of a string table, or "". */
REA__INLINE const char *rea__text_at(const rea__reader *table, uint64_t offset) {
    return offset < table->size ? (const char *)table->bytes + offset : "";
}

/* Cuts a table after its last NUL, so that no name runs on into what follows. */
REA__INLINE rea__reader rea__string_table(rea__reader table) {
    while (table.size && table.bytes[table.size - 1]) table.size--;
    return table;
}

REA__INLINE bool rea__has_prefix(const char *text, const char *prefix) {
    return !strncmp(text, prefix, strlen(prefix));
}

#define REA__HAS_MAGIC(reader, magic)                                                              \
    ((reader).size >= sizeof(magic) - 1 && !memcmp((reader).bytes, magic, sizeof(magic) - 1))

/* ---- files that name an image's functions ---- */

/* Adds the symbols of loader->file, which is the side file meanwhile, or fails. */
typedef void rea__side_reader(rea__loader *loader, void *context);

/* Both return whether the file's names were added. The first warns of a file that is there but of
 * no use; the second leaves the cause in the job's error. */
REA__INTERNAL bool rea__read_side_file(rea__loader *loader, const char *path,
                                       rea__side_reader *read, void *context);
REA__INTERNAL bool rea__read_named_side_file(rea__loader *loader, const char *path,
                                             rea__side_reader *read, void *context);
REA__INTERNAL REA__NORETURN void rea__other_build(rea__loader *loader);

REA__INLINE bool rea__wants_side_files(const rea__loader *loader) {
    return loader->is_on_disk && loader->image->bits && !loader->job->options.no_side_files;
}

/* `link` is a .gnu_debuglink section. The check fails unless loader->file is the file it means. */
REA__INTERNAL bool rea__follow_debug_link(rea__loader *loader, rea__reader link,
                                          rea__side_reader *read, void *context);
REA__INTERNAL void rea__check_debug_link(rea__loader *loader, rea__reader link);

/* Reads the map that the options name or, for want of other names, one beside the image. */
REA__INTERNAL void rea__find_linker_map(rea__loader *loader, bool has_names, uint32_t timestamp);

/* The options' root with no slash at its end, or "". */
REA__INTERNAL const char *rea__root_of(rea__job *job);

/* ---- the formats ---- */

/* Reads a file of any format but an archive, and finishes its image. */
REA__INTERNAL void rea__load_by_format(rea__loader *loader);
REA__INTERNAL void rea__load_libraries(rea__job *job, rea__images *images);

REA__INTERNAL bool rea__is_archive(rea__reader file);
REA__INTERNAL bool rea__is_coff_object(rea__reader file);
REA__INTERNAL void rea__load_archive(rea__loader *loader, rea__images *images);
REA__INTERNAL void rea__load_elf(rea__loader *loader);
REA__INTERNAL void rea__load_coff_object(rea__loader *loader);
REA__INTERNAL void rea__load_pe(rea__loader *loader);

/* Each does nothing in a file that has no such table. */
REA__INTERNAL void rea__read_kernel_exports(rea__loader *loader);
REA__INTERNAL void rea__read_kallsyms(rea__loader *loader);
REA__INTERNAL void rea__read_go_table(rea__loader *loader, bool adds_names);

/* Says what a file of no known format is. */
REA__INTERNAL const char *rea__describe_foreign(rea__reader file);

/* Reads the entries of an .eh_frame that starts at `address`, with their landing pads. */
REA__INTERNAL void rea__read_eh_frame(rea__loader *loader, uint64_t address);
REA__INTERNAL uint64_t rea__eh_frame_of_header(const rea__image *image, uint64_t header);

/* Reads the landing pads of the code in [start, end) from GCC's exception table at `lsda`. */
REA__INTERNAL void rea__read_lsda(rea__loader *loader, uint64_t start, uint64_t end, uint64_t lsda);

typedef void rea__row_reader(rea__arena *arena, const rea__image *image,
                             const rea__unwind_range *range, rea__unwind_rows *rows);
REA__INTERNAL rea__row_reader rea__dwarf_rows, rea__windows_rows, rea__go_rows;

/* Appends a row, or extends the last when it says the same. */
REA__INTERNAL void rea__add_row(rea__arena *arena, rea__unwind_rows *rows, uint64_t start,
                                uint64_t end, int base, int64_t offset);

#endif

enum { REA__MACHINE_I386 = 0x14c, REA__MACHINE_AMD64 = 0x8664 };
enum { REA__CLASS_EXTERNAL = 2, REA__CLASS_STATIC = 3, REA__CLASS_WEAK_EXTERNAL = 105 };

#define REA__SCN_CODE 0x20u
#define REA__SCN_UNINITIALIZED 0x80u
#define REA__SCN_NOT_LINKED 0xa00u
#define REA__SCN_COMDAT 0x1000u
#define REA__SCN_MANY_RELOCATIONS 0x1000000u
#define REA__SCN_EXECUTE 0x20000000u
#define REA__SCN_WRITE 0x80000000u

typedef struct rea__coff_section {
    const char *name;
    uint64_t address; /* relative in the file; a reader makes it whole, or 0 if it is not loaded */
    uint32_t size, file_size, offset, relocations, relocation_count, flags;
    bool is_replaceable; /* a COMDAT of which the linker keeps any one copy */
} rea__coff_section;

typedef struct rea__coff_symbol {
    const char *name;
    uint32_t value;
    const rea__coff_section *section; /* or NULL */
    bool is_undefined, is_function;
    uint8_t storage_class, extra_count;
    rea__reader extra; /* its auxiliary records */
} rea__coff_symbol;

typedef struct rea__coff {
    rea__loader *loader;
    unsigned machine, flags;
    uint32_t timestamp;
    rea__reader optional_header, symbols, names;
    size_t symbol_size, symbol_count, section_count;
    rea__coff_section *sections;
} rea__coff;

/* Reads the file header at `offset`, and the sections. */
REA__INTERNAL void rea__coff_open(rea__coff *coff, rea__loader *loader, uint64_t offset);
REA__INTERNAL rea__coff_symbol rea__coff_symbol_at(const rea__coff *coff, size_t index);
REA__INTERNAL rea__reader rea__coff_contents(const rea__coff *coff,
                                             const rea__coff_section *section);
REA__INTERNAL void rea__coff_add_section(const rea__coff *coff, const rea__coff_section *section);

/* Sets the image's processor. Returns false, with the cause set, for one that is not x86. */
REA__INTERNAL bool rea__coff_set_machine(rea__loader *loader, unsigned machine);

/* Whether a name is the assembler's own, and no part of the program. */
REA__INTERNAL bool rea__is_coff_label(const char *name);

/* An import of a linker's symbol. On i386 that has a prefix and a suffix which tell the calling
 * convention; they are taken off, as they are in exports, PDBs and on x86-64. */
REA__INTERNAL rea__import rea__undecorate(rea__loader *loader, const char *symbol);

/* The same for a name in an export or import table, which is decorated only if it has a suffix. */
REA__INTERNAL rea__import rea__undecorate_export(rea__loader *loader, const char *name);

/* Names an address of an image by a linker's symbol, from a symbol table, a PDB or a map. */
REA__INTERNAL void rea__add_linked_name(rea__loader *loader, const char *symbol, uint64_t address,
                                        bool is_function, rea__binding binding);

/* Reads a table of x86-64 unwind entries. */
REA__INTERNAL void rea__read_pdata(rea__loader *loader, uint64_t address, uint64_t size);

/* Adds the names of a PDB if it is the one for `identity`, a GUID and an age. Else it fails. */
REA__INTERNAL void rea__read_pdb(rea__loader *loader, const rea__coff *coff,
                                 const uint8_t *identity);

/* ---- import libraries ---- */

/* A member that only describes imports. GNU's lead to their DLL's name through two others. */
typedef struct rea__import_member {
    unsigned machine;
    rea__forward entry;         /* its name is NULL when it has none */
    const char *defines, *uses; /* the symbols that link such members, or NULL */
} rea__import_member;

/* Returns whether the loader's file is such a member. */
REA__INTERNAL bool rea__read_import_member(rea__loader *loader, rea__import_member *member);

/* Makes the loader's image the one module that stands for them all. */
REA__INTERNAL void rea__load_import_members(rea__loader *loader,
                                            const rea__import_member *const *members, size_t count);

#endif

#include <stdlib.h>

#define REA__MAX_MEMBERS 1000000
#define REA__LONGEST_MEMBER_NAME 4096

typedef struct rea__member {
    const struct rea__archive *archive;
    const char *name, *shown;
    rea__reader bytes;
    rea__image *image;           /* or NULL, when it only holds imports */
    rea__import_member *imports; /* then these */
} rea__member;

typedef struct rea__archive {
    rea__loader *loader;
    bool is_thin;
    REA__ARRAY(rea__member) members;
} rea__archive;

static uint64_t rea__archive_number(const uint8_t *field, size_t size) {
    char digits[17] = {0};
    memcpy(digits, field, size);
    return strtoull(digits, NULL, 10);
}

/* GNU ends a name with "/" and a newline or padding, Microsoft and BSD with a NUL or padding. */
static const char *rea__member_name(rea__loader *loader, rea__reader text) {
    size_t length = 0, limit = REA__MIN(text.size, (size_t)REA__LONGEST_MEMBER_NAME);
    while (length < limit && text.bytes[length] && text.bytes[length] != '\n') length++;
    while (length && text.bytes[length - 1] == ' ') length--;
    if (length && text.bytes[length - 1] == '/') length--;
    rea__spend(loader, 4 * length);
    return rea__copy_text(loader->keep, (const char *)text.bytes, length);
}

static void rea__list_members(rea__archive *archive) {
    enum { HEADER = 60 };
    rea__loader *loader = archive->loader;
    rea__reader long_names = rea__reader_of(NULL, 0);
    for (uint64_t at = 8; at < loader->file.size; at += at & 1) {
        rea__reader header = rea__part(loader, at, HEADER, "a member's header");
        const uint8_t *field = header.bytes;
        if (memcmp(field + 58, "`\n", 2)) rea__malformed(loader, "a member has no header");
        bool has_long_name = field[0] == '/' && field[1] >= '0' && field[1] <= '9';
        bool is_table = field[0] == '/' && !has_long_name;
        uint64_t size = archive->is_thin && !is_table ? 0 : rea__archive_number(field + 48, 10);
        rea__reader bytes = rea__part(loader, at + HEADER, size, "a member");
        at += HEADER + size;
        if (is_table && field[1] == '/') long_names = bytes;
        if (is_table) continue;

        rea__reader name = rea__slice(&header, 0, 16);
        if (has_long_name) name = rea__rest(&long_names, rea__archive_number(field + 1, 15));
        if (REA__HAS_MAGIC(header, "#1/") && field[3] != ' ') {
            name = rea__slice(&bytes, 0, rea__archive_number(field + 3, 13));
            bytes = rea__rest(&bytes, name.size);
        }
        rea__member member = {archive, rea__member_name(loader, name), NULL, bytes, NULL, NULL};
        if (rea__has_prefix(member.name, "__.SYMDEF") || !strcmp(member.name, "__.LIBDEP"))
            continue;
        if (archive->members.count == REA__MAX_MEMBERS)
            rea__fail(loader->job, REA_ERROR_LIMIT, "more than %d members", REA__MAX_MEMBERS);
        member.shown = rea__format(loader->keep, "%s(%s)", loader->image->name, member.name);
        REA__PUSH(loader->scratch, archive->members, member);
    }
}

/* Reads the members of a thin archive, each file once. One that is missing stays failed. */
static void rea__read_thin_members(rea__archive *archive) {
    rea__loader *loader = archive->loader;
    rea__map seen;
    REA__ZERO(seen);
    size_t kept = 0;
    for (size_t i = 0; i < archive->members.count; i++) {
        rea__member member = archive->members.items[i];
        const char *path =
            member.name[0] == '/'
                ? member.name
                : rea__path_beside(loader->scratch, loader->image->path, member.name);
        uint64_t identity = loader->is_on_disk ? rea__file_identity(path) : 0;
        member.bytes.failed = !identity;
        if (identity) {
            uint32_t *place = rea__map_place(loader->scratch, &seen, identity);
            if (*place != REA_NONE) continue;
            *place = 0;
            member.bytes = rea__try_read_file(loader->job, loader->keep, path);
        }
        archive->members.items[kept++] = member;
    }
    archive->members.count = kept;
}

static void rea__try_member(rea__job *job, void *context) {
    rea__member *member = (rea__member *)context;
    if (member->bytes.failed) rea__fail(job, REA_ERROR_IO, "its file is missing or unreadable");
    rea__loader loader;
    rea__start_image(&loader, job, member->bytes, member->shown);
    loader.is_member = true;
    rea__import_member imports;
    if (rea__read_import_member(&loader, &imports)) {
        member->imports = REA__COPY(&job->scratch, rea__import_member, &imports, 1);
        return;
    }
    rea__load_by_format(&loader);
    member->image = loader.image;
}

static void rea__load_member(rea__job *job, void *context, size_t index) {
    rea__member *member = &((rea__archive *)context)->members.items[index];
    job->subject = NULL;
    if (!rea__attempt(job, rea__try_member, member)) {
        rea__loader loader;
        rea__start_image(&loader, job, rea__reader_of(NULL, 0), member->shown);
        member->image = loader.image;
        member->image->not_x86 = rea__format(&job->keep, "%s", job->error.message);
    }
    rea__image *image = member->image;
    if (!image) return;
    image->path = member->archive->loader->image->path;
    image->member = member->name;
    image->is_incomplete |= image->not_x86 != NULL;
    if (image->not_x86) rea__warn(job, image, image->not_x86);
}

bool rea__is_archive(rea__reader file) {
    return REA__HAS_MAGIC(file, "!<arch>\n") || REA__HAS_MAGIC(file, "!<thin>\n");
}

void rea__load_archive(rea__loader *loader, rea__images *images) {
    rea__archive archive;
    REA__ZERO(archive);
    archive.loader = loader;
    archive.is_thin = loader->file.bytes[2] == 't';
    rea__list_members(&archive);
    if (archive.is_thin) rea__read_thin_members(&archive);
    rea__parallel(loader->job, "loading", archive.members.count, 32, rea__load_member, &archive);

    REA__ARRAY(const rea__import_member *) imports;
    REA__ZERO(imports);
    for (size_t i = 0; i < archive.members.count; i++) {
        const rea__member *member = &archive.members.items[i];
        if (member->image)
            REA__PUSH(loader->keep, *images, member->image);
        else
            REA__PUSH(loader->scratch, imports, member->imports);
    }
    if (archive.members.count && !imports.count) return;
    rea__image *image = loader->image;
    if (imports.count) {
        rea__load_import_members(loader, imports.items, imports.count);
    } else {
        /* An archive with no members, such as glibc's libpthread.a, links with anything. */
        image->format = "archive";
        image->bits = 64;
        image->pointer_size = 8;
    }
    image->is_object = true;
    image->member = "";
    REA__PUSH(loader->keep, *images, image);
}

/* ---- src/image/build.c ---- */
/* Building an image: the steps that every format takes, and the sorting that ends them. */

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
    if (!image->import_address) image->import_address = rea__room_for_imports(loader);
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

rea__import rea__import_named(const char *name) {
    rea__import import;
    REA__ZERO(import);
    import.name = name;
    import.ordinal = import.module = REA_NONE;
    import.pops = -1;
    return import;
}

uint64_t rea__add_import(rea__loader *loader, const rea__import *import) {
    rea__image *image = loader->image;
    if (image->imports.count == REA__MAX_IMPORTS)
        rea__fail(loader->job, REA_ERROR_LIMIT, "more than %zu imports", REA__MAX_IMPORTS);
    REA__PUSH(loader->keep, image->imports, *import);
    image->imports.items[image->imports.count - 1].is_own = import->module == REA__THIS_MODULE;
    return rea__import_address(image, image->imports.count - 1);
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
            if (*place != REA_NONE && !symbol.version) {
                rea__symbol *twin = &symbols[*place];
                twin->is_exported |= symbol.is_exported;
                twin->size = REA__MAX(twin->size, symbol.size);
                continue;
            }
            *place = (uint32_t)kept;
        }
        symbols[kept++] = symbol;
    }
    for (size_t i = first = 0; i < kept; i++) {
        rea__symbol symbol = symbols[i];
        if (symbols[first].address != symbol.address) first = i;
        if (first == i || !rea__is_better_alias(&symbol, &symbols[first])) continue;
        symbols[i] = symbols[first];
        symbols[first] = symbol;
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
    if (place) rea__store_number(place, width, value);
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

/* ---- src/image/coff.c ---- */
/* COFF: the headers, sections and symbols that objects and PE images share, and their names. */

#include <stdlib.h>

static const char *rea__coff_machine_name(unsigned machine) {
    switch (machine) {
    case REA__MACHINE_I386:
    case REA__MACHINE_AMD64: return "x86";
    case 0x1c0:
    case 0x1c2:
    case 0x1c4: return "ARM";
    case 0xa641:
    case 0xa64e:
    case 0xaa64: return "ARM (AArch64)";
    case 0x200: return "Itanium";
    case 0x5064: return "RISC-V";
    default: return NULL;
    }
}

bool rea__is_coff_object(rea__reader file) {
    if (REA__HAS_MAGIC(file, "\0\0\xff\xff"))
        file = rea__rest(&file, 6);
    else if (file.size < 20 || rea__field(&file, 16, 2))
        return false;
    return rea__coff_machine_name((unsigned)rea__field(&file, 0, 2)) != NULL;
}

bool rea__coff_set_machine(rea__loader *loader, unsigned machine) {
    rea__image *image = loader->image;
    image->is_windows = true;
    if (machine == REA__MACHINE_I386 || machine == REA__MACHINE_AMD64) {
        image->bits = machine == REA__MACHINE_I386 ? 32 : 64;
        image->pointer_size = image->bits / 8;
        return true;
    }
    const char *name = rea__coff_machine_name(machine);
    image->not_x86 = rea__format(loader->keep, "a Windows file for %s, not for x86-64 or i386",
                                 name ? name : "another processor");
    return false;
}

/* Eight bytes, which end in a NUL only if the name is shorter. */
static const char *rea__coff_short_name(const rea__coff *coff, const uint8_t *bytes) {
    const char *name = (const char *)bytes;
    return memchr(bytes, 0, 8) ? name : rea__copy_text(coff->loader->keep, name, 8);
}

static const char *rea__coff_section_name(const rea__coff *coff, const uint8_t *bytes) {
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    const char *name = rea__coff_short_name(coff, bytes);
    if (name[0] != '/') return name;
    uint64_t offset = strtoul(name + 1, NULL, 10);
    for (size_t i = 2; name[1] == '/' && name[i] && strchr(digits, name[i]); i++)
        offset = offset * 64 + (uint64_t)(strchr(digits, name[i]) - digits);
    return offset < coff->names.size ? rea__text_at(&coff->names, offset) : name;
}

void rea__coff_open(rea__coff *coff, rea__loader *loader, uint64_t offset) {
    REA__ZERO(*coff);
    coff->loader = loader;
    bool is_big = REA__HAS_MAGIC(loader->file, "\0\0\xff\xff");
    rea__reader header = rea__part(loader, offset, is_big ? 56 : 20, "its COFF header");
    coff->machine = (unsigned)rea__field(&header, is_big ? 6 : 0, 2);
    coff->timestamp = (uint32_t)rea__field(&header, 4, 4);
    coff->flags = (unsigned)rea__field(&header, 18, 2);
    coff->section_count = (size_t)(is_big ? rea__field(&header, 44, 4) : rea__field(&header, 2, 2));
    coff->optional_header = rea__part(loader, offset + header.size,
                                      is_big ? 0 : rea__field(&header, 16, 2), "its PE header");
    rea__reader table = rea__part(loader, offset + header.size + coff->optional_header.size,
                                  (uint64_t)coff->section_count * 40, "its section headers");

    uint64_t symbols = rea__field(&header, is_big ? 48 : 8, 4);
    coff->symbol_size = is_big ? 20 : 18;
    if (symbols) {
        coff->symbol_count = (size_t)rea__field(&header, is_big ? 52 : 12, 4);
        coff->symbols = rea__part(loader, symbols, (uint64_t)coff->symbol_count * coff->symbol_size,
                                  "its symbols");
        uint64_t names = symbols + coff->symbols.size;
        coff->names = rea__part(loader, names, rea__field(&loader->file, names, 4), "its names");
        coff->names = rea__string_table(coff->names);
    }

    coff->sections = REA__NEW(loader->scratch, rea__coff_section, coff->section_count);
    for (size_t i = 0; i < coff->section_count; i++) {
        rea__coff_section *section = &coff->sections[i];
        section->name = rea__coff_section_name(coff, rea__take(&table, 8));
        section->size = rea__u32(&table);
        section->address = rea__u32(&table);
        section->file_size = rea__u32(&table);
        section->offset = rea__u32(&table);
        section->relocations = rea__u32(&table);
        rea__take(&table, 4);
        section->relocation_count = rea__u32(&table) & 0xffff;
        section->flags = rea__u32(&table);
        if (!section->size || !coff->optional_header.size) section->size = section->file_size;
    }
}

rea__coff_symbol rea__coff_symbol_at(const rea__coff *coff, size_t index) {
    size_t size = coff->symbol_size;
    const uint8_t *record = coff->symbols.bytes + index * size;
    uint64_t section = rea__load(record + 12, size - 16);
    rea__coff_symbol symbol;
    symbol.name = rea__load(record, 4) ? rea__coff_short_name(coff, record)
                                       : rea__text_at(&coff->names, rea__load(record + 4, 4));
    symbol.value = (uint32_t)rea__load(record + 8, 4);
    symbol.section = section - 1 < coff->section_count ? &coff->sections[section - 1] : NULL;
    symbol.is_undefined = !section;
    symbol.is_function = (record[size - 4] & 0x30) == 0x20;
    symbol.storage_class = record[size - 2];
    symbol.extra_count = record[size - 1];
    symbol.extra = rea__slice(&coff->symbols, (index + 1) * size, symbol.extra_count * size);
    return symbol;
}

rea__reader rea__coff_contents(const rea__coff *coff, const rea__coff_section *section) {
    uint32_t size = section->offset ? REA__MIN(section->size, section->file_size) : 0;
    return rea__part(coff->loader, section->offset, size, "a section");
}

void rea__coff_add_section(const rea__coff *coff, const rea__coff_section *section) {
    static const char *const tables[] = {".pdata", ".xdata",  ".eh_fram", ".gcc_exc",
                                         ".reloc", ".rsrc",   ".edata",   ".idata",
                                         ".gfids", ".sxdata", ".symtab"};
    rea__segment *segment = rea__add_segment(coff->loader, section->name, section->address,
                                             section->size, rea__coff_contents(coff, section));
    segment->is_code = (section->flags & (REA__SCN_CODE | REA__SCN_EXECUTE)) != 0;
    segment->is_writable = (section->flags & REA__SCN_WRITE) != 0;
    for (size_t i = 0; i < REA__COUNT(tables) && !segment->is_code; i++)
        segment->is_metadata |= rea__has_prefix(section->name, tables[i]);
}

/* ---- names ---- */

bool rea__is_coff_label(const char *name) {
    return !*name || *name == '.' || *name == '$' || rea__has_prefix(name, "??_C@");
}

/* The "@12" that ends the name of a stdcall, fastcall or vectorcall function, or NULL. */
static const char *rea__size_suffix(rea__loader *loader, const char *name) {
    size_t length = strlen(name), digits = 0;
    rea__spend(loader, length);
    while (digits < length && name[length - 1 - digits] >= '0' && name[length - 1 - digits] <= '9')
        digits++;
    bool has_suffix = digits && digits <= 5 && length > digits + 1 && *name != '?' &&
                      name[length - 1 - digits] == '@';
    return has_suffix ? name + length - 1 - digits : NULL;
}

rea__import rea__undecorate(rea__loader *loader, const char *symbol) {
    rea__import import = rea__import_named(symbol);
    if (loader->image->bits != 32) return import;
    const char *suffix = rea__size_suffix(loader, symbol);
    /* Fastcall and vectorcall count the bytes in registers too. */
    bool uses_registers = suffix && (*symbol == '@' || suffix[-1] == '@');
    if (suffix && suffix[-1] == '@')
        suffix--;
    else if ((*symbol == '_' || (suffix && *symbol == '@')) && symbol[1])
        import.name++;
    if (suffix && suffix > import.name) {
        import.name = rea__copy_text(loader->keep, import.name, (size_t)(suffix - import.name));
        if (!uses_registers) import.pops = (int32_t)strtoul(suffix + 1, NULL, 10);
    } else if (*symbol == '_' && symbol[1] != '_') {
        /* Cdecl. Reserved names are left out: they hold C++ and the compiler's own routines. */
        import.pops = 0;
    }
    return import;
}

rea__import rea__undecorate_export(rea__loader *loader, const char *name) {
    return rea__size_suffix(loader, name) ? rea__undecorate(loader, name) : rea__import_named(name);
}

void rea__add_linked_name(rea__loader *loader, const char *symbol, uint64_t address,
                          bool is_function, rea__binding binding) {
    rea__image *image = loader->image;
    if (rea__is_coff_label(symbol) || !rea__segment_at(image, address)) return;
    if (rea__has_prefix(symbol, "__imp_")) {
        /* The slot's symbol tells what the import table does not. */
        rea_id index = rea__import_at(image, rea__peek(loader, address, image->pointer_size));
        if (index != REA_NONE) {
            rea__import *import = &image->imports.items[index];
            rea__import named = rea__undecorate(loader, symbol + 6);
            import->pops = REA__MAX(import->pops, named.pops);
            if (import->ordinal != REA_NONE && *named.name)
                import->name = rea__copy_text(loader->keep, named.name, strlen(named.name));
        }
    }
    rea__symbol_kind kind = is_function ? REA__SYMBOL_FUNCTION : REA__SYMBOL_LABEL;
    rea__add_symbol(loader, rea__undecorate(loader, symbol).name, address,
                    rea__is_code(loader, address) ? kind : REA__SYMBOL_DATA, binding);
}

/* ---- src/image/coff_object.c ---- */
/* Unlinked COFF objects, in the plain and the big format. */

/* ---- src/image/object.h ---- */
/* What ELF and COFF objects share: made-up addresses, and references that wait for a linker. */
#ifndef REA__OBJECT_H
#define REA__OBJECT_H


/* An entry of the object's symbol table, as relocations see it. */
typedef struct rea__object_symbol {
    rea__import import; /* what a reference becomes; `address` is that of its own definition */
    bool is_imported;   /* undefined, or a function that another object may replace */
    bool is_slot;       /* it names a pointer to the import, as __imp_NAME does */
    uint64_t import_address, slot; /* 0 until first used */
} rea__object_symbol;

typedef struct rea__object {
    rea__loader *loader;
    rea__object_symbol *symbols;
    size_t symbol_count;
    uint64_t next_section, next_slot;
} rea__object;

REA__INTERNAL void rea__object_start(rea__object *object, rea__loader *loader, size_t symbol_count);
REA__INTERNAL void rea__object_finish(rea__object *object);

/* An address for a section. No two sections touch, so that code never runs on into the next. */
REA__INTERNAL uint64_t rea__object_room(rea__object *object, uint64_t size);

/* The symbol that a relocation names, or a failure. */
REA__INTERNAL rea__object_symbol *rea__object_symbol_at(rea__object *object, uint64_t index);

/* The address `offset` bytes into a symbol, as a relocation in `from` should see it. */
REA__INTERNAL uint64_t rea__object_target(rea__object *object, const rea__segment *from,
                                          rea__object_symbol *symbol, uint64_t offset);

/* The address of a constant slot that points to a symbol. */
REA__INTERNAL uint64_t rea__object_slot(rea__object *object, rea__object_symbol *symbol);

#endif

static void rea__coff_lay_out(rea__coff *coff, rea__object *object) {
    for (int is_filled = 0; is_filled < 2; is_filled++)
        for (size_t i = 0; i < coff->section_count; i++) {
            rea__coff_section *section = &coff->sections[i];
            if ((section->offset == 0) != is_filled) continue;
            section->address = 0;
            if ((section->flags & REA__SCN_NOT_LINKED) || rea__has_prefix(section->name, ".debug"))
                continue;
            section->address = rea__object_room(object, section->size);
            rea__coff_add_section(coff, section);
        }
    rea__seal_segments(coff->loader);
}

static void rea__coff_define(rea__loader *loader, rea__object_symbol *entry, bool is_function,
                             rea__binding binding) {
    uint64_t address = entry->import.address;
    bool is_code = rea__is_code(loader, address);
    entry->import.module = REA__THIS_MODULE;
    entry->import.is_weak = binding == REA__WEAK;
    entry->is_imported = is_code && binding == REA__WEAK;
    if (rea__is_coff_label(entry->import.name) || !rea__segment_at(loader->image, address)) {
        entry->is_imported = false;
        return;
    }
    rea__symbol_kind kind = is_function ? REA__SYMBOL_FUNCTION : REA__SYMBOL_LABEL;
    rea__add_symbol(loader, entry->import.name, address, is_code ? kind : REA__SYMBOL_DATA, binding)
        ->is_exported = binding != REA__LOCAL;
}

static bool rea__is_image_base(const char *name) {
    return !strcmp(name, "__ImageBase") || !strcmp(name, "__image_base__") ||
           !strcmp(name, "_image_base__");
}

static void rea__coff_read_symbol(rea__coff *coff, const rea__coff_symbol *symbol,
                                  rea__object_symbol *entry) {
    enum { SELECTION = 14, NO_DUPLICATES = 1 };
    rea__loader *loader = coff->loader;
    bool is_external = symbol->storage_class == REA__CLASS_EXTERNAL;
    entry->is_slot = symbol->is_undefined && rea__has_prefix(symbol->name, "__imp_");
    entry->import = rea__undecorate(loader, symbol->name + (entry->is_slot ? 6 : 0));
    if (symbol->is_undefined) {
        entry->is_imported = !rea__is_image_base(entry->import.name);
        entry->import.address = entry->is_imported ? 0 : loader->image->base;
        entry->import.is_data = symbol->value != 0; /* a common symbol */
        return;
    }
    entry->import.address = symbol->value + (symbol->section ? symbol->section->address : 0);
    if (!symbol->section || !symbol->section->address) return;
    rea__coff_section *section = &coff->sections[symbol->section - coff->sections];
    if (!is_external && symbol->extra_count && !symbol->is_function) {
        section->is_replaceable = (section->flags & REA__SCN_COMDAT) &&
                                  rea__field(&symbol->extra, SELECTION, 1) != NO_DUPLICATES;
    } else if (is_external || symbol->storage_class == REA__CLASS_STATIC) {
        rea__binding global = section->is_replaceable ? REA__WEAK : REA__GLOBAL;
        rea__coff_define(loader, entry, symbol->is_function, is_external ? global : REA__LOCAL);
    }
}

/* A weak external stands for another symbol unless some object defines it. */
static void rea__coff_read_weak_symbol(rea__object *object, const rea__coff_symbol *symbol,
                                       rea__object_symbol *entry) {
    rea__loader *loader = object->loader;
    const rea__object_symbol *other =
        rea__object_symbol_at(object, rea__field(&symbol->extra, 0, 4));
    entry->import.is_weak = true;
    if (other->import.module == REA__THIS_MODULE) {
        entry->import.address = other->import.address;
        rea__coff_define(loader, entry, true, REA__WEAK);
    } else if (other->is_imported) {
        rea__forward alias = {entry->import.name, REA_NONE, other->import};
        REA__PUSH(loader->keep, loader->image->forwards, alias);
    }
}

static void rea__coff_relocate(const rea__coff *coff, rea__object *object,
                               const rea__coff_section *section) {
    enum { RECORD = 10 };
    rea__loader *loader = coff->loader;
    const rea__segment *segment = rea__segment_at(loader->image, section->address);
    if (!segment) return;
    uint64_t count = section->relocation_count;
    bool has_many = (section->flags & REA__SCN_MANY_RELOCATIONS) && count == 0xffff;
    if (has_many) count = rea__field(&loader->file, section->relocations, 4);
    rea__reader table = rea__part(loader, section->relocations, count * RECORD, "its relocations");
    rea__spend(loader, table.size);
    if (has_many) rea__take(&table, RECORD);
    bool is_64 = loader->image->bits == 64;
    while (rea__remaining(&table)) {
        uint64_t offset = rea__u32(&table), index = rea__u32(&table), type = rea__u16(&table);
        uint64_t at = section->address + offset, origin = 0;
        size_t width = is_64 && type == 1 ? 8 : 4;
        if (is_64 ? type == 3 : type == 7) /* ADDR32NB, DIR32NB */
            origin = loader->image->base;
        else if (is_64 ? type >= 4 && type <= 9 : type == 0x14) /* REL32, and REL32_1 to 5 */
            origin = at + (is_64 ? type : 4);
        else if (is_64 ? type != 1 && type != 2 : type != 6) /* ADDR64, ADDR32, DIR32 */
            continue;
        if (offset >= segment->size)
            rea__malformed(loader, "a relocation lies outside its section");
        uint64_t addend = (uint64_t)rea__signed(rea__peek(loader, at, width), width);
        uint64_t value =
            rea__object_target(object, segment, rea__object_symbol_at(object, index), addend);
        if (!origin && width == loader->image->pointer_size)
            rea__poke_pointer(loader, at, value);
        else
            rea__poke(loader, at, width, value - origin);
    }
}

void rea__load_coff_object(rea__loader *loader) {
    rea__image *image = loader->image;
    image->format = "coff";
    rea__reader class_id = rea__rest(&loader->file, 12);
    if (REA__HAS_MAGIC(loader->file, "\0\0\xff\xff") &&
        !REA__HAS_MAGIC(class_id, "\xc7\xa1\xba\xd1\xee\xba\xa9\x4b")) {
        image->not_x86 = "holds only MSVC's LTO bytecode; build it without /GL";
        return;
    }
    rea__coff coff;
    rea__coff_open(&coff, loader, 0);
    if (!rea__coff_set_machine(loader, coff.machine)) return;
    rea__object object;
    rea__object_start(&object, loader, coff.symbol_count);
    rea__coff_lay_out(&coff, &object);
    for (int weak_ones = 0; weak_ones < 2; weak_ones++)
        for (size_t i = 0; i < coff.symbol_count; i++) {
            rea__coff_symbol symbol = rea__coff_symbol_at(&coff, i);
            if (!weak_ones)
                rea__coff_read_symbol(&coff, &symbol, &object.symbols[i]);
            else if (symbol.storage_class == REA__CLASS_WEAK_EXTERNAL && symbol.is_undefined)
                rea__coff_read_weak_symbol(&object, &symbol, &object.symbols[i]);
            else if (!strcmp(object.symbols[i].import.name, "__gnu_lto_slim"))
                image->not_x86 = REA__GCC_BYTECODE;
            i += symbol.extra_count;
        }
    for (size_t i = 0; i < coff.section_count; i++)
        rea__coff_relocate(&coff, &object, &coff.sections[i]);
    rea__object_finish(&object);
    if (image->not_x86) image->bits = 0;

    for (size_t i = 0; i < image->segments.count && !loader->job->options.no_unwind; i++) {
        const rea__segment *segment = &image->segments.items[i];
        if (rea__has_prefix(segment->name, ".eh_frame")) rea__read_eh_frame(loader, segment->start);
        if (rea__has_prefix(segment->name, ".pdata") && image->bits == 64)
            rea__read_pdata(loader, segment->start, segment->size);
    }
    rea__resize(loader->scratch, coff.sections, coff.section_count * sizeof *coff.sections, 0);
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

void rea__read_lsda(rea__loader *loader, uint64_t start, uint64_t end, uint64_t lsda) {
    rea__cie cie;
    REA__ZERO(cie);
    rea__fde fde = {start, end, lsda, rea__eh_reader_at(loader->image, lsda)};
    fde.program.in.size = 0;
    rea__read_call_sites(loader, &cie, &fde);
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
    bool is_bare; /* no section tells where its code is */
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
REA__INTERNAL rea__import rea__elf_import(const rea__elf_symbol *symbol);

/* Takes "@VERSION" or "@@VERSION" off a name. Returns whether it was the former. */
REA__INTERNAL bool rea__elf_split_version(rea__loader *loader, const char **name,
                                          const char **version);

REA__INTERNAL void rea__elf_load_object(rea__elf *elf);
REA__INTERNAL void rea__elf_load_linked(rea__elf *elf);
REA__INTERNAL void rea__elf_load_dynamic(rea__elf *elf);

/* The file's bytes from `address` to the end of the segment that loads them. */
REA__INTERNAL rea__reader rea__elf_loaded_at(const rea__elf *elf, uint64_t address);

/* For a file with no sections. The last two give 0 or nothing when they find no such table. */
REA__INTERNAL void rea__elf_add_bare_segment(const rea__elf *elf, const rea__elf_segment *load);
REA__INTERNAL uint64_t rea__elf_find_eh_frame(const rea__elf *elf);
REA__INTERNAL rea__reader rea__elf_find_ifunc_relocations(const rea__elf *elf);

REA__INLINE uint32_t rea__elf_irelative(const rea__elf *elf) { return elf->word == 8 ? 37 : 42; }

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
    if (names_index < count)
        names = rea__string_table(rea__elf_contents(elf, &elf->sections[names_index]));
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
        loader->has_go_note |= name && name_size == 4 && !memcmp(name, "Go\0", 4);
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
    table.names = rea__string_table(rea__elf_contents(elf, &elf->sections[section->link]));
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

rea__import rea__elf_import(const rea__elf_symbol *symbol) {
    rea__import import = rea__import_named(symbol->name);
    import.is_weak = symbol->binding == REA__WEAK;
    import.is_data = symbol->type == REA__STT_OBJECT || symbol->type == REA__STT_TLS;
    if (symbol->section) {
        import.module = REA__THIS_MODULE;
        import.address = symbol->value;
        import.is_ifunc = symbol->type == REA__STT_GNU_IFUNC;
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
                return REA__GCC_BYTECODE;
    }
    /* UPX keeps no sections, and puts its own header just after the program headers. */
    size_t packer = 40 + 3 * elf->word + elf->segment_count * (8 + 6 * elf->word) + 4;
    rea__reader mark = rea__rest(&elf->loader->file, packer);
    return REA__HAS_MAGIC(mark, "UPX!") ? REA__PACKED_WITH_UPX : NULL;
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
        rea__elf_load_object(&elf);
    rea__resize(loader->scratch, elf.sections, elf.section_count * sizeof *elf.sections, 0);
}

/* ---- src/image/elf_bare.c ---- */
/* ELF files with no section headers. What the sections would have told is found from the program
 * headers, or by the look of the tables themselves. */

enum { REA__PF_X = 1, REA__PF_W = 2 };

/* _fini is a few instructions and a `ret`, whose byte is also the second of i386's `add ebx`. */
static uint64_t rea__end_of_fini(const rea__elf *elf, uint64_t start) {
    rea__reader code = rea__elf_loaded_at(elf, start);
    for (size_t i = 1; i < 32 && i < code.size; i++)
        if (code.bytes[i] == 0xc3 && code.bytes[i - 1] != 0x81) return start + i + 1;
    return 0;
}

/* Where the code is in a segment that also loads the file's header and its read-only data. GNU's
 * linkers put it between _init and _fini; the index of the unwind table has to agree. */
static rea__range rea__elf_code_in(const rea__elf *elf, const rea__elf_segment *load) {
    enum { INIT = 12, FINI = 13, INDEX_HEADER = 12 };
    rea__range whole = {load->address, load->address + load->file_size}, code = {0, 0};
    const rea__elf_segment *dynamic = rea__elf_segment_of_type(elf, REA__PT_DYNAMIC);
    const rea__elf_segment *unwind = rea__elf_segment_of_type(elf, REA__PT_GNU_EH_FRAME);
    if (!dynamic || !unwind) return whole;
    rea__reader entries = rea__slice(&elf->loader->file, dynamic->offset, dynamic->file_size);
    for (uint64_t tag; (tag = rea__read(&entries, elf->word));) {
        uint64_t value = rea__read(&entries, elf->word);
        rea__spend(elf->loader, tag == FINI ? elf->segment_count : 1);
        if (tag == INIT) code.start = value;
        if (tag == FINI) code.end = rea__end_of_fini(elf, value);
    }
    rea__reader index = rea__slice(&elf->loader->file, unwind->offset, unwind->file_size);
    uint64_t count = rea__field(&index, 8, 4);
    if (!REA__HAS_MAGIC(index, "\x01\x1b\x03\x3b") || !count) return whole;
    uint64_t first = rea__field(&index, INDEX_HEADER, 4),
             last = rea__field(&index, 4 + 8 * count, 4);
    first = unwind->address + (uint64_t)rea__signed(first, 4);
    last = unwind->address + (uint64_t)rea__signed(last, 4);
    bool agrees = whole.start < code.start && code.start <= first && first <= last &&
                  last < code.end && code.end <= whole.end;
    return agrees ? code : whole;
}

void rea__elf_add_bare_segment(const rea__elf *elf, const rea__elf_segment *load) {
    rea__loader *loader = elf->loader;
    rea__reader bytes = rea__slice(&loader->file, load->offset, load->file_size);
    bool is_code = (load->flags & REA__PF_X) != 0;
    uint64_t cuts[] = {0, 0, load->size, load->size};
    if (is_code && !load->offset && load->size == load->file_size) {
        rea__range code = rea__elf_code_in(elf, load);
        cuts[1] = code.start - load->address;
        cuts[2] = code.end - load->address;
    }
    rea__spend(loader, elf->segment_count);
    for (size_t i = 0; i < 3; i++) {
        rea__segment *segment = rea__add_segment(loader, "LOAD", load->address + cuts[i],
                                                 cuts[i + 1] - cuts[i], rea__rest(&bytes, cuts[i]));
        segment->is_code = is_code && i == 1;
        segment->is_writable = (load->flags & REA__PF_W) != 0;
    }
}

uint64_t rea__elf_find_eh_frame(const rea__elf *elf) {
    /* What follows the length of the first record: its id, its version and its augmentation. */
    static const char first_record[] = "\0\0\0\0\1zR";
    const rea__image *image = elf->loader->image;
    for (size_t i = 0; i < image->segments.count; i++) {
        const rea__segment *segment = &image->segments.items[i];
        for (size_t at = 0; at + 4 + sizeof first_record <= segment->size; at += 4)
            if (!memcmp(segment->bytes + at + 4, first_record, sizeof first_record) &&
                rea__load(segment->bytes + at, 4) - 16 <= 16)
                return segment->start + at;
    }
    return 0;
}

static bool rea__is_ifunc_relocation(const rea__elf *elf, const rea__reader *bytes, size_t at) {
    if (rea__field(bytes, at + elf->word, elf->word) != rea__elf_irelative(elf)) return false;
    uint64_t slot = rea__field(bytes, at, elf->word);
    const rea__segment *segment = rea__segment_at(elf->loader->image, slot);
    return segment && segment->is_writable &&
           rea__is_code(elf->loader, elf->word == 8 ? rea__field(bytes, at + 16, 8)
                                                    : rea__peek(elf->loader, slot, 4));
}

/* Linkers put them in the first page, after the headers and notes. */
rea__reader rea__elf_find_ifunc_relocations(const rea__elf *elf) {
    const rea__reader *file = &elf->loader->file;
    size_t start = 0, stride = elf->word == 8 ? 24 : 8;
    while (start < 4096 && !rea__is_ifunc_relocation(elf, file, start)) start += elf->word;
    size_t end = start;
    while (rea__is_ifunc_relocation(elf, file, end)) end += stride;
    return rea__slice(file, start, end - start);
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

rea__reader rea__elf_loaded_at(const rea__elf *elf, uint64_t address) {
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
        rea__import import = rea__elf_import(&symbol);
        import.version = rea__version_of(dynamic, index);
        rea__add_import(loader, &import);
        dynamic->imports[index] = (rea_id)image->imports.count;
    }
    rea_id id = dynamic->imports[index] - 1;
    const rea__import *import = &image->imports.items[id];
    if (addend && import->is_own) return import->address + addend;
    return rea__import_address(image, id) + (addend ? REA__INSIDE_IMPORT : 0);
}

static uint64_t rea__bind_ifunc(rea__dynamic *dynamic, uint64_t resolver) {
    rea__loader *loader = dynamic->loader;
    uint32_t *index = rea__map_place(loader->scratch, &dynamic->ifunc_slots, resolver);
    if (*index == REA_NONE) {
        *index = (uint32_t)loader->image->imports.count;
        rea__import import = rea__import_named("");
        import.module = REA__THIS_MODULE;
        import.is_ifunc = true;
        import.address = resolver;
        rea__add_import(loader, &import);
        rea__add_start(loader, resolver);
    }
    return rea__import_address(loader->image, *index);
}

static void rea__apply_dynamic(rea__dynamic *dynamic, rea__reader table, bool has_addend,
                               bool is_for_plt) {
    /* Both processors give these the same numbers. */
    enum { NONE, WORD, PC32, COPY = 5, GLOB_DAT, JUMP_SLOT, RELATIVE_WORD };
    rea__loader *loader = dynamic->loader;
    size_t word = dynamic->elf->word;
    const uint32_t irelative = rea__elf_irelative(dynamic->elf),
                   tls_descriptor = word == 8 ? 36 : 41;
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
    if (elf->is_bare)
        rea__apply_dynamic(dynamic, rea__elf_find_ifunc_relocations(elf), elf->word == 8, true);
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
    elf->is_bare = !has_sections;
    uint64_t lowest = UINT64_MAX;
    for (size_t i = 0; i < elf->segment_count; i++) {
        const rea__elf_segment *load = &elf->segments[i];
        if (load->type != REA__PT_LOAD) continue;
        rea__part(loader, load->offset, load->file_size, "a segment");
        lowest = REA__MIN(lowest, load->address);
        if (elf->is_bare) rea__elf_add_bare_segment(elf, load);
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

static void rea__elf_read_debug_file(rea__loader *loader, void *link) {
    rea__elf debug;
    if (!REA__HAS_MAGIC(loader->file, "\177ELF") || !rea__elf_open(&debug, loader))
        rea__malformed(loader, "it is no ELF file");
    const char *wanted = loader->image->build_id, *id = rea__elf_build_id(&debug);
    if (!wanted)
        rea__check_debug_link(loader, *(const rea__reader *)link);
    else if (!id || strcmp(id, wanted) != 0)
        rea__other_build(loader);
    rea__elf_add_symbol_table(loader, &debug);
}

static bool rea__elf_find_debug_file(const rea__elf *elf) {
    rea__loader *loader = elf->loader;
    const char *id = loader->image->build_id;
    rea__reader link = rea__elf_contents(elf, rea__elf_section_named(elf, ".gnu_debuglink"));
    if (id) {
        const char *path = rea__format(loader->scratch, "%s/usr/lib/debug/.build-id/%.2s/%s.debug",
                                       rea__root_of(loader->job), id, id + 2);
        if (rea__read_side_file(loader, path, rea__elf_read_debug_file, &link)) return true;
    }
    return rea__follow_debug_link(loader, link, rea__elf_read_debug_file, &link);
}

static void rea__elf_read_unwind(const rea__elf *elf) {
    rea__loader *loader = elf->loader;
    const rea__segment *section = rea__segment_named(loader->image, ".eh_frame");
    const rea__elf_segment *header = rea__elf_segment_of_type(elf, REA__PT_GNU_EH_FRAME);
    if (section)
        rea__read_eh_frame(loader, section->start);
    else if (header)
        rea__read_eh_frame(loader, rea__eh_frame_of_header(loader->image, header->address));
    else if (elf->is_bare)
        rea__read_eh_frame(loader, rea__elf_find_eh_frame(elf));
}

/* A static program and the dynamic loader run their own start-up code before RELRO is sealed, and
 * keep there what they learn, such as the processor's features and the vDSO's functions. Those
 * words are still zero in the file. */
static void rea__elf_mark_start_up_variables(const rea__elf *elf) {
    rea__loader *loader = elf->loader;
    const rea__elf_segment *relro = rea__elf_segment_of_type(elf, REA__PT_GNU_RELRO);
    if (!relro || loader->image->needed.count || !loader->image->entry) return;
    rea__reader bytes = rea__elf_loaded_at(elf, relro->address);
    for (size_t at = 0; at < REA__MIN(bytes.size, relro->size); at += elf->word)
        if (!rea__field(&bytes, at, elf->word))
            rea__add_variable(loader, relro->address + at, elf->word);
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
    rea__elf_mark_start_up_variables(elf);
    rea__read_kernel_exports(loader);

    bool has_names =
        rea__elf_section_of_type(elf, REA__SHT_SYMTAB) || rea__elf_find_debug_file(elf);
    if (!has_names) rea__read_kallsyms(loader);
    rea__read_go_table(loader, !has_names);
    rea__find_linker_map(loader, has_names, 0);
    if (image->is_fixed) rea__scan_for_pointers(loader);
    if (!loader->job->options.no_unwind) rea__elf_read_unwind(elf);
}

/* ---- src/image/elf_object.c ---- */
/* Unlinked ELF objects, kernel modules among them. */

/* A relocation stores a target minus an origin. */
typedef enum rea__elf_target {
    REA__TO_NOTHING,
    REA__TO_SYMBOL,
    REA__TO_SLOT,
    REA__TO_GOT
} rea__elf_target;
typedef enum rea__elf_origin { REA__FROM_ZERO, REA__FROM_PLACE, REA__FROM_GOT } rea__elf_origin;

typedef struct rea__elf_formula {
    rea__elf_target target;
    rea__elf_origin origin;
    size_t width;
} rea__elf_formula;

static rea__elf_formula rea__formula(rea__elf_target target, rea__elf_origin origin, size_t width) {
    rea__elf_formula formula = {target, origin, width};
    return formula;
}

static rea__elf_formula rea__formula_x86_64(uint32_t type) {
    switch (type) {
    case 1: return rea__formula(REA__TO_SYMBOL, REA__FROM_ZERO, 8); /* 64 */
    case 2:                                                         /* PC32 and PLT32 */
    case 4: return rea__formula(REA__TO_SYMBOL, REA__FROM_PLACE, 4);
    case 3: return rea__formula(REA__TO_SLOT, REA__FROM_GOT, 4); /* GOT32 */
    case 9: /* GOTPCREL and its relaxable forms */
    case 41:
    case 42:
    case 43: return rea__formula(REA__TO_SLOT, REA__FROM_PLACE, 4);
    case 10: /* 32 and 32S */
    case 11: return rea__formula(REA__TO_SYMBOL, REA__FROM_ZERO, 4);
    case 15: return rea__formula(REA__TO_SYMBOL, REA__FROM_PLACE, 1); /* PC8 */
    case 19: /* TLSGD, TLSLD, GOTTPOFF and GOTPC32_TLSDESC take the GOT's reserved slots. */
    case 20:
    case 22:
    case 34:
    case 26: return rea__formula(REA__TO_GOT, REA__FROM_PLACE, 4);    /* GOTPC32 */
    case 24: return rea__formula(REA__TO_SYMBOL, REA__FROM_PLACE, 8); /* PC64 */
    case 25:                                                          /* GOTOFF64 and PLTOFF64 */
    case 31: return rea__formula(REA__TO_SYMBOL, REA__FROM_GOT, 8);
    case 27: /* GOT64 and GOTPLT64 */
    case 30: return rea__formula(REA__TO_SLOT, REA__FROM_GOT, 8);
    case 28: return rea__formula(REA__TO_SLOT, REA__FROM_PLACE, 8); /* GOTPCREL64 */
    case 29: return rea__formula(REA__TO_GOT, REA__FROM_PLACE, 8);  /* GOTPC64 */
    default: return rea__formula(REA__TO_NOTHING, REA__FROM_ZERO, 0);
    }
}

static rea__elf_formula rea__formula_i386(uint32_t type, uint8_t byte_before) {
    /* An operand with no base register takes the slot's whole address. */
    rea__elf_origin base = (byte_before & 0xc7) == 5 ? REA__FROM_ZERO : REA__FROM_GOT;
    switch (type) {
    case 1: return rea__formula(REA__TO_SYMBOL, REA__FROM_ZERO, 4); /* 32 */
    case 2:                                                         /* PC32 and PLT32 */
    case 4: return rea__formula(REA__TO_SYMBOL, REA__FROM_PLACE, 4);
    case 3: /* GOT32 and GOT32X */
    case 43: return rea__formula(REA__TO_SLOT, base, 4);
    case 9: return rea__formula(REA__TO_SYMBOL, REA__FROM_GOT, 4);    /* GOTOFF */
    case 10: return rea__formula(REA__TO_GOT, REA__FROM_PLACE, 4);    /* GOTPC */
    case 23: return rea__formula(REA__TO_SYMBOL, REA__FROM_PLACE, 1); /* PC8 */
    default: return rea__formula(REA__TO_NOTHING, REA__FROM_ZERO, 0);
    }
}

static void rea__elf_relocate(const rea__elf *elf, rea__object *object,
                              const rea__elf_section *table) {
    rea__loader *loader = elf->loader;
    const rea__elf_section *section = &elf->sections[table->info];
    const rea__segment *segment = rea__segment_at(loader->image, section->address);
    if (!segment) return;
    rea__reader records = rea__elf_contents(elf, table);
    rea__spend(loader, records.size);
    bool has_addend = table->type == REA__SHT_RELA;
    uint64_t got = loader->image->got;
    rea__elf_relocation relocation;
    while (rea__elf_next_relocation(elf, &records, has_addend, &relocation)) {
        uint64_t at = section->address + relocation.offset;
        if (relocation.offset >= segment->size)
            rea__malformed(loader, "a relocation lies outside its section");
        uint8_t before = relocation.offset ? segment->bytes[relocation.offset - 1] : 0;
        rea__elf_formula formula = elf->word == 8 ? rea__formula_x86_64(relocation.type)
                                                  : rea__formula_i386(relocation.type, before);
        if (formula.target == REA__TO_NOTHING) continue;
        size_t width = formula.width;
        uint64_t addend = has_addend ? relocation.addend
                                     : (uint64_t)rea__signed(rea__peek(loader, at, width), width);
        rea__object_symbol *symbol = rea__object_symbol_at(object, relocation.symbol);
        /* An instruction counts from its end, and the addend makes up for that. */
        uint64_t bias = formula.origin == REA__FROM_PLACE && segment->is_code ? width : 0;
        uint64_t value = got + addend;
        if (formula.target == REA__TO_SLOT) value = rea__object_slot(object, symbol) + addend;
        if (formula.target == REA__TO_SYMBOL)
            value = rea__object_target(object, segment, symbol, addend + bias) - bias;
        if (formula.origin != REA__FROM_ZERO) value -= formula.origin == REA__FROM_GOT ? got : at;
        if (formula.origin == REA__FROM_ZERO && width == elf->word)
            rea__poke_pointer(loader, at, value);
        else
            rea__poke(loader, at, width, value);
    }
}

static void rea__elf_lay_out_object(rea__elf *elf, rea__object *object) {
    /* Zero-filled sections come last, since they can be of any size. */
    for (int is_filled = 0; is_filled < 2; is_filled++)
        for (size_t i = 0; i < elf->section_count; i++) {
            rea__elf_section *section = &elf->sections[i];
            if ((section->type == REA__SHT_NOBITS) != is_filled) continue;
            section->address = 0;
            if (!rea__elf_is_loaded(section)) continue;
            section->address = rea__object_room(object, section->size);
            rea__elf_add_section(elf, section);
            /* The linker makes these read-only once they are relocated. */
            if (rea__has_prefix(section->name, ".data.rel.ro") ||
                section->type == REA__SHT_INIT_ARRAY)
                rea__add_constant(elf->loader, section->address, section->size);
        }
}

static void rea__elf_read_object_symbols(const rea__elf *elf, rea__object *object,
                                         const rea__elf_symbols *table, bool exports_all) {
    rea__loader *loader = elf->loader;
    rea__reader wide_indices =
        rea__elf_contents(elf, rea__elf_section_of_type(elf, REA__SHT_SYMTAB_SHNDX));
    for (size_t i = 1; i < table->count; i++) {
        rea__elf_symbol symbol = rea__elf_symbol_at(elf, table, i);
        rea__object_symbol *entry = &object->symbols[i];
        uint64_t index = symbol.section;
        bool is_in_group = false;
        if (index == REA__SHN_XINDEX) index = rea__field(&wide_indices, i * 4, 4);
        if (symbol.section < REA__SHN_LORESERVE || symbol.section == REA__SHN_XINDEX) {
            if (index >= elf->section_count)
                rea__malformed(loader, "a symbol lies in a section that does not exist");
            symbol.value += elf->sections[index].address;
            is_in_group = (elf->sections[index].flags & REA__SHF_GROUP) != 0;
        } else if (symbol.section != REA__SHN_ABS) {
            /* A common symbol has no place until it is linked. */
            symbol.section = 0;
            symbol.type = REA__STT_OBJECT;
        }
        bool is_local = symbol.binding == REA__LOCAL;
        const char *version = NULL;
        bool is_old = !is_local && rea__elf_split_version(loader, &symbol.name, &version);
        if (is_in_group && !is_local) symbol.binding = REA__WEAK;
        rea__symbol *defined = rea__elf_define(loader, &symbol);
        if (defined) {
            defined->version = version;
            defined->is_old_version = is_old;
            defined->is_exported = !is_local && exports_all;
        }
        bool is_code = defined && rea__is_code(loader, symbol.value);
        entry->import = rea__elf_import(&symbol);
        entry->import.version = version;
        entry->is_imported =
            !symbol.section || entry->import.is_ifunc || (is_code && symbol.binding == REA__WEAK);
        if (entry->import.is_ifunc && is_local) entry->import.name = "";
        if (defined && !is_code && symbol.binding == REA__WEAK && !is_in_group)
            rea__add_variable(loader, symbol.value, symbol.size);
    }
}

void rea__elf_load_object(rea__elf *elf) {
    rea__loader *loader = elf->loader;
    rea__image *image = loader->image;
    rea__elf_symbols table =
        rea__elf_symbols_of(elf, rea__elf_section_of_type(elf, REA__SHT_SYMTAB));
    bool is_kernel_module = rea__elf_section_named(elf, ".gnu.linkonce.this_module") != NULL;
    rea__object object;
    rea__object_start(&object, loader, table.count);
    rea__elf_lay_out_object(elf, &object);
    rea__seal_segments(loader);
    rea__elf_read_object_symbols(elf, &object, &table, !is_kernel_module);
    for (size_t i = 0; i < elf->section_count; i++) {
        const rea__elf_section *section = &elf->sections[i];
        if ((section->type == REA__SHT_RELA || section->type == REA__SHT_REL) &&
            section->info < elf->section_count)
            rea__elf_relocate(elf, &object, section);
    }
    rea__object_finish(&object);
    if (is_kernel_module) rea__read_kernel_exports(loader);
    for (size_t i = 0; i < image->segments.count && !loader->job->options.no_unwind; i++)
        if (!strcmp(image->segments.items[i].name, ".eh_frame"))
            rea__read_eh_frame(loader, image->segments.items[i].start);
}

/* ---- src/image/elf_trim.c ---- */
/* Debug sections are often nine tenths of a linked ELF file, and rea has no use for them. This
 * reads around them and corrects the section headers, so what is left is a whole, smaller file. */

typedef struct rea__elf_tables {
    size_t word, segment_stride, section_stride, segment_count, section_count;
    uint64_t segments, sections;
} rea__elf_tables;

static uint64_t rea__end_of(uint64_t offset, uint64_t size) {
    return size > UINT64_MAX - offset ? UINT64_MAX : offset + size;
}

static rea__range rea__extent_of_section(const rea__elf_tables *tables, const uint8_t *header,
                                         bool *is_unused) {
    size_t word = tables->word;
    uint64_t type = rea__load(header + 4, 4), offset = rea__load(header + 8 + 2 * word, word);
    *is_unused = type == REA__SHT_PROGBITS && !(rea__load(header + 8, word) & REA__SHF_ALLOC);
    uint64_t size = type == REA__SHT_NOBITS ? 0 : rea__load(header + 8 + 3 * word, word);
    rea__range extent = {offset, rea__end_of(offset, size)};
    return extent;
}

/* From the first large unused section to the last; empty if anything else needs those bytes. */
static rea__range rea__find_debug_span(const rea__elf_tables *tables, const uint8_t *segments,
                                       const uint8_t *sections) {
    enum { LARGE = 64 * 1024 };
    size_t word = tables->word;
    rea__range span = {UINT64_MAX, 0}, none = {0, 0};
    for (int is_checking = 0; is_checking < 2; is_checking++)
        for (size_t i = 0; i < tables->section_count; i++) {
            bool is_unused;
            rea__range extent =
                rea__extent_of_section(tables, sections + i * tables->section_stride, &is_unused);
            if (is_unused && extent.end - extent.start >= LARGE) {
                span.start = REA__MIN(span.start, extent.start);
                span.end = REA__MAX(span.end, extent.end);
            } else if (is_checking && !is_unused &&
                       REA__MAX(extent.start, span.start) < REA__MIN(extent.end, span.end)) {
                return none;
            }
        }
    uint64_t loaded = tables->segments + tables->segment_count * tables->segment_stride;
    for (size_t i = 0; i < tables->segment_count; i++) {
        const uint8_t *header = segments + i * tables->segment_stride;
        uint64_t size = rea__load(header + 4 * word, word);
        uint64_t end = size ? rea__end_of(rea__load(header + word, word), size) : 0;
        loaded = REA__MAX(loaded, end);
    }
    bool is_free = span.start >= REA__MAX(loaded, 64) && span.end <= tables->sections;
    return span.start < span.end && is_free ? span : none;
}

rea__reader rea__read_without_debug(rea__job *job, rea__arena *arena, FILE *stream, size_t size) {
    enum { SMALLEST = 1024 * 1024 };
    rea__reader failed = {NULL, 0, 0, true};
    uint8_t header[64];
    if (size < SMALLEST) return failed;
    rea__read_exactly(job, stream, 0, header, sizeof header);
    if (memcmp(header, "\177ELF\1\1", 6) != 0 && memcmp(header, "\177ELF\2\1", 6) != 0)
        return failed;
    size_t word = (size_t)header[4] * 4;
    const uint8_t *counts = header + 30 + 3 * word;
    rea__elf_tables tables = {word,
                              8 + 6 * word,
                              16 + 6 * word,
                              (size_t)rea__load(counts + 2, 2),
                              (size_t)rea__load(counts + 6, 2),
                              rea__load(header + 24 + word, word),
                              rea__load(header + 24 + 2 * word, word)};
    size_t segments_size = tables.segment_count * tables.segment_stride;
    size_t sections_size = tables.section_count * tables.section_stride;
    if (!segments_size || !sections_size || rea__load(counts, 2) != tables.segment_stride ||
        rea__load(counts + 4, 2) != tables.section_stride ||
        rea__end_of(tables.segments, segments_size) > size ||
        rea__end_of(tables.sections, sections_size) > size)
        return failed;
    uint8_t *segments = REA__NEW_RAW(&job->scratch, uint8_t, segments_size + sections_size);
    uint8_t *sections = segments + segments_size;
    rea__read_exactly(job, stream, tables.segments, segments, segments_size);
    rea__read_exactly(job, stream, tables.sections, sections, sections_size);
    rea__range span = rea__find_debug_span(&tables, segments, sections);
    if (!span.end) return failed;

    size_t gap = (size_t)(span.end - span.start), before = (size_t)span.start;
    uint8_t *bytes = REA__NEW_RAW(arena, uint8_t, size - gap + 1);
    rea__read_exactly(job, stream, 0, bytes, before);
    rea__read_exactly(job, stream, span.end, bytes + before, size - gap - before);
    bytes[size - gap] = 0;
    rea__store_number(bytes + 24 + 2 * word, word, tables.sections - gap);
    for (size_t i = 0; i < tables.section_count; i++) {
        uint8_t *section = bytes + (tables.sections - gap) + i * tables.section_stride;
        bool is_unused;
        rea__range extent = rea__extent_of_section(&tables, section, &is_unused);
        if (extent.start >= span.end)
            rea__store_number(section + 8 + 2 * word, word, extent.start - gap);
        else if (is_unused && extent.end > span.start)
            rea__store_number(section + 8 + 3 * word, word, 0);
    }
    return rea__reader_of(bytes, size - gap);
}

/* ---- src/image/file.c ---- */
/* Reading files. By default rea copies them, since a rebuild that cuts a mapped file short kills
 * the process; a program that accepts or handles that can ask for mappings, which cost less. */


#include <errno.h>
#include <sys/stat.h>

#ifndef _WIN32
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>
#endif

bool rea__attempt(rea__job *job, rea__task *task, void *context) {
    const char *subject = job->subject;
    bool succeeded = rea__try(job, task, context);
    job->subject = subject;
    rea_status status = job->error.status;
    if (!succeeded && (status == REA_ERROR_MEMORY || status == REA_ERROR_CANCELLED))
        rea__rethrow(job);
    return succeeded;
}

/* ---- mappings ---- */

typedef struct rea__mapping {
    void *bytes; /* or NULL */
    size_t size;
    struct rea__mapping *next;
} rea__mapping;

void rea__close_inputs(rea__inputs *inputs) {
#ifndef _WIN32
    for (const rea__mapping *mapping = inputs->mappings; mapping; mapping = mapping->next)
        if (mapping->bytes) munmap(mapping->bytes, mapping->size);
#endif
    inputs->mappings = NULL;
}

static void rea__close_inputs_on_failure(void *resource) {
    rea__job *job = (rea__job *)resource;
    if (job->error.status != REA_OK) rea__close_inputs(job->inputs);
}

rea__inputs *rea__inputs_of(rea__job *job) {
    if (!job->inputs) {
        job->inputs = REA__NEW(&job->keep, rea__inputs, 1);
        rea__defer(job, rea__close_inputs_on_failure)->resource = job;
    }
    return job->inputs;
}

/* A private mapping of a large file, or a failed reader. */
static rea__reader rea__map_file(rea__job *job, const char *path) {
    rea__reader file = {NULL, 0, 0, true};
#ifdef _WIN32
    (void)job;
    (void)path;
#else
    enum { SMALLEST = 256 * 1024 };
    struct stat status;
    if (stat(path, &status) || !S_ISREG(status.st_mode) || status.st_size < SMALLEST) return file;
    rea__inputs *inputs = rea__inputs_of(job);
    rea__mapping *mapping = REA__NEW(&job->keep, rea__mapping, 1);
    mapping->next = inputs->mappings;
    inputs->mappings = mapping;
    int descriptor = open(path, O_RDONLY), access = PROT_READ | PROT_WRITE;
    if (descriptor < 0) return file;
    if (!fstat(descriptor, &status) && (uint64_t)status.st_size < REA__MAX_FILE_SIZE) {
        size_t size = (size_t)status.st_size;
        uint8_t *bytes = (uint8_t *)mmap(NULL, size + 1, access, MAP_PRIVATE, descriptor, 0);
        if (bytes != MAP_FAILED) {
            mapping->bytes = bytes;
            mapping->size = size + 1;
            /* A page wholly past the end cannot be touched, so the NUL gets a copy of the first. */
            if (size % (size_t)sysconf(_SC_PAGESIZE) ||
                mmap(bytes + size, 1, access, MAP_PRIVATE | MAP_FIXED, descriptor, 0) !=
                    MAP_FAILED) {
                bytes[size] = 0;
                file = rea__reader_of(bytes, size);
            }
        }
    }
    close(descriptor);
#endif
    return file;
}

/* ---- copies ---- */

static void rea__check_file_size(rea__job *job, uint64_t size) {
    if (size >= REA__MAX_FILE_SIZE)
        rea__fail(job, REA_ERROR_LIMIT, "larger than the limit of 4 GiB");
}

rea__reader rea__copy_file(rea__job *job, const void *bytes, size_t size) {
    rea__check_file_size(job, size);
    return rea__reader_of(rea__copy_text(&job->keep, (const char *)bytes, size), size);
}

void rea__read_exactly(rea__job *job, FILE *stream, uint64_t offset, void *bytes, size_t size) {
    if (fseek(stream, (long)offset, SEEK_SET) || fread(bytes, 1, size, stream) != size)
        rea__fail(job, REA_ERROR_IO, "%s",
                  feof(stream) ? "it was cut short while being read" : strerror(errno));
}

static rea__reader rea__read_to_end(rea__job *job, rea__arena *arena, FILE *stream, size_t room) {
    uint8_t *bytes = REA__NEW_RAW(arena, uint8_t, room);
    size_t size = 0;
    while ((size += fread(bytes + size, 1, room - size, stream)) == room) {
        rea__check_file_size(job, size);
        rea__progress(job, "reading", 0, 1);
        room = (size_t)REA__MIN((uint64_t)size * 2, REA__MAX_FILE_SIZE);
        bytes = (uint8_t *)rea__resize(arena, bytes, size, room);
    }
    if (ferror(stream)) rea__fail(job, REA_ERROR_IO, "%s", strerror(errno));
    bytes[size] = 0;
    return rea__reader_of(bytes, size);
}

static void rea__close_stream(void *stream) { fclose((FILE *)stream); }

rea__reader rea__read_file(rea__job *job, rea__arena *arena, const char *path, bool is_whole) {
    rea__reader file = {NULL, 0, 0, true};
    rea__texts *paths = &rea__inputs_of(job)->paths;
    path = rea__copy_text(&job->keep, path, strlen(path));
    REA__PUSH(&job->keep, *paths, path);
    if (job->options.no_copy) file = rea__map_file(job, path);
    if (!file.failed) return file;

    struct stat status;
    if (stat(path, &status)) rea__fail(job, REA_ERROR_IO, "%s", strerror(errno));
    uint64_t size = S_ISREG(status.st_mode) ? (uint64_t)status.st_size : 0;
    rea__check_file_size(job, size);
    rea__cleanup *cleanup = rea__defer(job, rea__close_stream);
    FILE *stream = fopen(path, "rb");
    if (!stream) rea__fail(job, REA_ERROR_IO, "%s", strerror(errno));
    cleanup->resource = stream;
    if (!is_whole) file = rea__read_without_debug(job, arena, stream, (size_t)size);
    if (file.failed) {
        if (size && fseek(stream, 0, SEEK_SET)) rea__fail(job, REA_ERROR_IO, "%s", strerror(errno));
        file = rea__read_to_end(job, arena, stream, size ? (size_t)size + 1 : 65536);
    }
    cleanup->resource = NULL;
    fclose(stream);
    return file;
}

typedef struct rea__reading {
    rea__arena *arena;
    const char *path;
    rea__reader file;
} rea__reading;

static void rea__run_reading(rea__job *job, void *context) {
    rea__reading *reading = (rea__reading *)context;
    reading->file = rea__read_file(job, reading->arena, reading->path, false);
}

rea__reader rea__try_read_file(rea__job *job, rea__arena *arena, const char *path) {
    rea__reading reading = {arena, path, {NULL, 0, 0, true}};
    if (rea__file_identity(path)) rea__attempt(job, rea__run_reading, &reading);
    return reading.file;
}

/* ---- paths ---- */

uint64_t rea__file_identity(const char *path) {
    struct stat status;
    if (stat(path, &status) || !S_ISREG(status.st_mode)) return 0;
    uint64_t numbers[] = {(uint64_t)status.st_dev, (uint64_t)status.st_ino};
    /* Windows does not number its files. */
    return (numbers[1] ? rea__hash(numbers, sizeof numbers) : rea__hash(path, strlen(path))) | 1;
}

const char *rea__file_name(const char *path) {
    const char *name = path + strlen(path);
    while (name > path && name[-1] != '/' && name[-1] != '\\') name--;
    return name;
}

const char *rea__folder_of(rea__arena *arena, const char *path) {
    size_t length = (size_t)(rea__file_name(path) - path);
    return length ? rea__copy_text(arena, path, length - 1) : ".";
}

const char *rea__path_beside(rea__arena *arena, const char *path, const char *name) {
    return rea__format(arena, "%.*s%s", (int)(rea__file_name(path) - path), path, name);
}

const char *rea__with_extension(rea__arena *arena, const char *path, const char *extension) {
    const char *dot = strrchr(rea__file_name(path), '.');
    return rea__format(arena, "%.*s%s", (int)(dot ? (size_t)(dot - path) : strlen(path)), path,
                       extension);
}

#ifdef _WIN32

const char *rea__resolve_links(rea__arena *arena, const char *root, const char *path) {
    (void)arena;
    (void)root;
    return path;
}

#else

#ifndef __cplusplus
/* Strict C11 hides it. */
/* NOLINTNEXTLINE(readability-redundant-declaration,readability-inconsistent-*) */
extern ssize_t(readlink)(const char *, char *, size_t);
#endif

const char *rea__resolve_links(rea__arena *arena, const char *root, const char *path) {
    enum { LONGEST = 4096, MOST_LINKS = 40 };
    size_t base = strlen(root);
    if (strncmp(path, root, base) != 0 || path[base] != '/') base = 0;
    char *done = REA__NEW_RAW(arena, char, LONGEST);
    const char *rest = path + base;
    size_t length = base;
    if (strlen(path) < LONGEST)
        memcpy(done, path, base);
    else
        rest = NULL;
    for (int links = 0; rest && *rest;) {
        size_t part = strspn(rest, "/"), before = length;
        part += strcspn(rest + part, "/");
        if (length + part + 1 >= LONGEST) break;
        memcpy(done + length, rest, part);
        done[length += part] = '\0';
        rest += part;
        /* The target goes after the path so far, and then in place of its last part. */
        char *target = done + length + 1;
        ssize_t size = readlink(done, target, LONGEST - length - 1);
        if (size <= 0) continue;
        if (++links > MOST_LINKS) break;
        bool is_absolute = *target == '/';
        rest = rea__format(arena, "%s%.*s%s", !is_absolute && done[before] == '/' ? "/" : "",
                           (int)size, target, rest);
        length = is_absolute ? base : before;
    }
    if (rest && !*rest) path = rea__copy_text(arena, done, length);
    rea__resize(arena, done, LONGEST, 0);
    return path;
}

#endif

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

/* ---- src/image/go.c ---- */
/* Go's function table (pclntab), which stripping leaves in place. It gives each function's start
 * and name, and its stack height at every instruction, which serves as its unwind table. The
 * layouts are those of Go 1.2, 1.16, and 1.18 and later. */

typedef struct rea__go_table {
    uint64_t address, count;
    uint64_t names, heights, functions, records; /* offsets in the table */
    uint64_t text;                               /* what entries are counted from */
    size_t width;                                /* of an entry */
    rea__reader bytes;
} rea__go_table;

static uint64_t rea__go_entry(const rea__go_table *table, uint64_t index) {
    return table->text +
           rea__field(&table->bytes, table->functions + index * 2 * table->width, table->width);
}

static bool rea__open_go_table(const rea__loader *loader, uint64_t address, rea__go_table *table) {
    size_t word = loader->image->pointer_size;
    rea__reader in = rea__reader_at(loader->image, address);
    REA__ZERO(*table);
    table->address = address;
    table->bytes = in;
    table->width = word;
    uint32_t magic = rea__u32(&in);
    if (rea__u32(&in) != (word << 24 | 1u << 16)) return false;
    table->count = rea__read(&in, word);
    if (magic == 0xfffffffb) {
        table->functions = in.at;
    } else if (magic == 0xfffffffa || magic == 0xfffffff0 || magic == 0xfffffff1) {
        rea__take(&in, word);
        if (magic != 0xfffffffa) {
            table->width = 4;
            table->text = rea__read(&in, word);
            const rea__segment *text = rea__segment_named(loader->image, ".text");
            if (!table->text && text) table->text = text->start;
        }
        table->names = rea__read(&in, word);
        rea__take(&in, 2 * word);
        table->heights = rea__read(&in, word);
        table->functions = table->records = rea__read(&in, word);
    } else {
        return false;
    }
    return table->functions < in.size && table->count &&
           table->count < (in.size - table->functions) / (2 * table->width) &&
           rea__is_code(loader, rea__go_entry(table, 0)) &&
           rea__is_code(loader, rea__go_entry(table, table->count - 1));
}

static bool rea__find_go_table(rea__loader *loader, rea__go_table *table) {
    const rea__image *image = loader->image;
    rea__reader code = rea__reader_at(image, loader->code.start);
    const rea__segment *section = rea__segment_named(image, ".gopclntab");
    if (!section) section = rea__segment_named(image, ".data.rel.ro.gopclntab");
    if (section) return rea__open_go_table(loader, section->start, table);
    /* PE files, and some that an outside linker made, keep it among other data. */
    if (!REA__HAS_MAGIC(code, "\xff Go build ID") && !rea__segment_named(image, ".go.buildinfo") &&
        !rea__segment_named(image, ".symtab") && !loader->has_go_note)
        return false;
    for (size_t i = 0; i < image->segments.count; i++) {
        const rea__segment *segment = &image->segments.items[i];
        for (size_t at = 0; at + 8 <= segment->size; at += 4)
            if (rea__load(segment->bytes + at, 4) >> 4 == 0xfffffff &&
                rea__open_go_table(loader, segment->start + at, table))
                return true;
    }
    return false;
}

/* A table of heights is pairs of varints: a zig-zag change of the height, which starts at -1, and
 * the length of the code that has it. Returns that length, or 0 at the end. */
static uint64_t rea__next_go_height(rea__reader *in, int64_t *height) {
    uint32_t change = (uint32_t)rea__leb128(in, false);
    if (!change) return 0;
    *height += change & 1 ? -(int64_t)(change >> 1) - 1 : (int64_t)(change >> 1);
    return (uint32_t)rea__leb128(in, false);
}

void rea__go_rows(rea__arena *arena, const rea__image *image, const rea__unwind_range *range,
                  rea__unwind_rows *rows) {
    rea__reader in = rea__reader_at(image, range->record);
    int64_t height = -1;
    for (uint64_t at = range->start, length;
         at < range->end && (length = rea__next_go_height(&in, &height)); at += length)
        rea__add_row(arena, rows, at, at + length, 4, height + image->pointer_size);
}

void rea__read_go_table(rea__loader *loader, bool adds_names) {
    rea__image *image = loader->image;
    rea__go_table table;
    if (!rea__find_go_table(loader, &table)) return;
    image->is_go = true;
    for (uint64_t i = 0; i < table.count; i++) {
        uint64_t start = rea__go_entry(&table, i), end = rea__go_entry(&table, i + 1), size = 0;
        if (!rea__is_code(loader, start) || end <= start) continue;
        uint64_t record =
            table.records + table.width +
            rea__field(&table.bytes, table.functions + (2 * i + 1) * table.width, table.width);
        uint64_t heights = rea__field(&table.bytes, record + 12, 4);
        rea__reader in = rea__rest(&table.bytes, heights ? table.heights + heights : UINT64_MAX);
        int64_t height = -1;
        for (uint64_t length; size < end - start && (length = rea__next_go_height(&in, &height));)
            size += length;
        rea__spend(loader, 32 + in.at);
        /* What has no heights is C code, or a marker of the linker's. */
        if (!size || size > end - start) continue;
        rea__add_start(loader, start);
        rea__unwind_range range = {start, start + size, table.address + table.heights + heights,
                                   0,     false,        REA__UNWIND_GO};
        if (!loader->job->options.no_unwind) REA__PUSH(loader->keep, image->unwind, range);
        const char *name =
            rea__text_at(&table.bytes, table.names + rea__field(&table.bytes, record, 4));
        if (*name && adds_names)
            rea__add_symbol(loader, name, start, REA__SYMBOL_FUNCTION, REA__LOCAL)->size = size;
    }
}

/* ---- src/image/import_library.c ---- */
/* Import libraries. Their members hold no code of the program, only which DLL has each name, so
 * together they become one module of forwards. Microsoft's and LLVM's members are short records.
 * GNU's are objects: each entry uses a head, which uses a tail, which holds the DLL's name. */

static void rea__read_short_import(rea__loader *loader, rea__import_member *member) {
    enum { BY_ORDINAL, BY_NAME, WITHOUT_PREFIX, UNDECORATED, BY_OTHER_NAME };
    rea__reader header = rea__part(loader, 0, 20, "its import header");
    rea__reader names = rea__part(loader, 20, rea__field(&header, 12, 4), "its names");
    member->machine = (unsigned)rea__field(&header, 6, 2);
    rea__coff_set_machine(loader, member->machine);
    unsigned flags = (unsigned)rea__field(&header, 18, 2), naming = flags >> 2 & 7;
    rea__import *target = &member->entry.target;
    *target = rea__undecorate(loader, rea__read_text(&names));
    member->entry.name = target->name;
    target->library = rea__read_text(&names);
    target->is_data = (flags & 3) != 0;
    if (naming == BY_ORDINAL) target->ordinal = (uint32_t)rea__field(&header, 16, 2);
    if (naming == BY_OTHER_NAME) target->name = rea__read_text(&names);
}

/* Whether an object has import tables, and no code but a stub. */
static bool rea__only_imports(const rea__coff *coff) {
    enum { LARGEST_STUB = 16 };
    bool has_tables = false;
    for (size_t i = 0; i < coff->section_count; i++) {
        const rea__coff_section *section = &coff->sections[i];
        if ((section->flags & REA__SCN_CODE) && section->size > LARGEST_STUB) return false;
        has_tables |= rea__has_prefix(section->name, ".idata$");
    }
    return has_tables;
}

static void rea__read_long_import(const rea__coff *coff, rea__import_member *member) {
    rea__loader *loader = coff->loader;
    rea__import *target = &member->entry.target;
    member->machine = coff->machine;
    rea__coff_set_machine(loader, coff->machine);
    for (size_t i = 0; i < coff->symbol_count; i++) {
        rea__coff_symbol symbol = rea__coff_symbol_at(coff, i);
        i += symbol.extra_count;
        if (symbol.storage_class != REA__CLASS_EXTERNAL) continue;
        if (symbol.is_undefined) member->uses = symbol.name;
        if (!symbol.section) continue;
        rea__reader contents = rea__coff_contents(coff, symbol.section);
        if (rea__has_prefix(symbol.name, "__imp_")) {
            *target = rea__undecorate(loader, symbol.name + 6);
            member->entry.name = target->name;
            if (rea__field(&contents, loader->image->pointer_size - 1, 1) & 0x80)
                target->ordinal = (uint32_t)rea__field(&contents, 0, 2);
        } else if (rea__has_prefix(symbol.section->name, ".idata$")) {
            member->defines = symbol.name;
            if (!strcmp(symbol.section->name, ".idata$7"))
                target->library = rea__text_at(&contents, symbol.value);
        }
    }
    if (!member->entry.name || target->ordinal != REA_NONE) return;
    for (size_t i = 0; i < coff->section_count; i++) {
        rea__reader hint_and_name = rea__coff_contents(coff, &coff->sections[i]);
        if (!strcmp(coff->sections[i].name, ".idata$6") && hint_and_name.size > 2)
            target->name = rea__undecorate_export(loader, rea__text_at(&hint_and_name, 2)).name;
    }
}

bool rea__read_import_member(rea__loader *loader, rea__import_member *member) {
    REA__ZERO(*member);
    member->entry.ordinal = REA_NONE;
    if (REA__HAS_MAGIC(loader->file, "\0\0\xff\xff\0\0")) {
        rea__read_short_import(loader, member);
        return true;
    }
    if (!rea__is_coff_object(loader->file) || !loader->file.bytes[0]) return false;
    rea__coff coff;
    rea__coff_open(&coff, loader, 0);
    bool only_imports = rea__only_imports(&coff);
    if (only_imports) rea__read_long_import(&coff, member);
    rea__resize(loader->scratch, coff.sections, coff.section_count * sizeof *coff.sections, 0);
    return only_imports;
}

void rea__load_import_members(rea__loader *loader, const rea__import_member *const *members,
                              size_t count) {
    rea__image *image = loader->image;
    image->format = "imports";
    if (!rea__coff_set_machine(loader, members[0]->machine)) return;
    rea__names defined;
    REA__ZERO(defined);
    const rea__import_member **definers =
        REA__NEW(loader->scratch, const rea__import_member *, count);
    for (size_t i = 0; i < count; i++) {
        const char *name = members[i]->defines;
        if (!name) continue;
        rea__spend(loader, strlen(name));
        definers[rea__names_add(loader->scratch, &defined, name, strlen(name))] = members[i];
    }
    for (size_t i = 0; i < count; i++) {
        const rea__import_member *holder = members[i];
        if (!holder->entry.name) continue;
        for (int hop = 0; hop < 2 && holder->uses; hop++) {
            rea__spend(loader, strlen(holder->uses));
            rea_id found = rea__names_find(&defined, holder->uses, strlen(holder->uses));
            if (found != REA_NONE) holder = definers[found];
        }
        rea__forward entry = members[i]->entry;
        entry.target.library = holder->entry.target.library;
        if (entry.target.library) REA__PUSH(loader->keep, image->forwards, entry);
    }
}

/* ---- src/image/kallsyms.c ---- */
/* Linux's own table of names, which is all that a vmlinux unpacked from a distribution's image has.
 *
 * Nothing points to it. Names are strings of tokens, and each digit is its own token, which shows
 * where the tokens are. Before them lie a count, the names, and the offset of every 256th name. The
 * addresses come before all that or, since Linux 6.4, after. */

typedef struct rea__kallsyms {
    rea__reader data;
    size_t word;
    size_t tokens, token_index, count_at; /* offsets in `data` */
    uint64_t count;
} rea__kallsyms;

static size_t rea__kallsyms_align(const rea__kallsyms *table, uint64_t offset) {
    return (size_t)((offset + table->word - 1) / table->word * table->word);
}

/* `digits` may be the token for '0'. Then the tokens end in an index that agrees. */
static bool rea__find_kallsyms_tokens(rea__kallsyms *table, size_t digits) {
    enum { LONGEST_TABLE = 4096 };
    rea__reader in = rea__rest(&table->data, digits);
    in.size = REA__MIN(in.size, (size_t)LONGEST_TABLE);
    for (int token = '0'; token < 256; token++) rea__read_text(&in);
    table->token_index = rea__kallsyms_align(table, digits + in.at);
    uint64_t zero = rea__field(&table->data, table->token_index + 2 * '0', 2);
    table->tokens = digits - (size_t)zero;
    return !in.failed && zero && zero <= digits &&
           rea__field(&table->data, table->token_index + 2 * '9', 2) == zero + 18;
}

static rea__reader rea__next_kallsyms_name(rea__reader *names) {
    uint64_t length = rea__leb128(names, false);
    rea__reader name = rea__slice(names, names->at, length);
    rea__take(names, length);
    return name;
}

static bool rea__find_kallsyms_names(rea__loader *loader, rea__kallsyms *table) {
    for (size_t at = table->tokens / table->word * table->word; at; at -= table->word) {
        uint64_t count = rea__field(&table->data, at, table->word), index = 0, marked = 0;
        if (count <= 256 || count > (table->tokens - at) / 2) continue;
        rea__reader names = rea__rest(&table->data, at + table->word);
        for (; index < count && rea__next_kallsyms_name(&names).size; index++)
            if (index == 255) marked = names.at;
        if (index / 8 > loader->budget / 2) return false;
        rea__spend(loader, index / 8);
        size_t markers = rea__kallsyms_align(table, at + table->word + names.at);
        if (index < count || rea__field(&table->data, markers, 8) != marked << 32) continue;
        table->count = count;
        table->count_at = at;
        return true;
    }
    return false;
}

static void rea__add_kallsyms(rea__loader *loader, const rea__kallsyms *table) {
    const rea__reader *data = &table->data;
    size_t offsets_size = rea__kallsyms_align(table, 4 * table->count);
    uint64_t base_at = table->count_at - table->word, offsets = base_at - offsets_size;
    if (!rea__is_code(loader, rea__field(data, base_at, table->word))) {
        offsets = table->token_index + 2 * 256;
        base_at = offsets + offsets_size;
    }
    uint64_t base = rea__field(data, base_at, table->word);
    /* Where per-CPU variables take the positive offsets, the rest count down from -1. */
    bool counts_down = rea__field(data, offsets + 4 * (table->count - 1), 4) >> 31;
    rea__reader names = rea__rest(data, table->count_at + table->word);
    for (uint64_t i = 0; i < table->count && rea__is_code(loader, base); i++) {
        uint32_t offset = (uint32_t)rea__field(data, offsets + 4 * i, 4);
        uint64_t address = base + (counts_down ? (uint32_t)~offset : offset);
        char name[514]; /* a letter for its type, then the name */
        size_t length = 0;
        for (rea__reader in = rea__next_kallsyms_name(&names); rea__remaining(&in);) {
            uint64_t token = rea__field(data, table->token_index + 2 * (size_t)rea__u8(&in), 2);
            for (const char *c = rea__text_at(data, table->tokens + token);
                 *c && length < sizeof name; c++)
                name[length++] = *c;
        }
        rea__spend(loader, length);
        if (length < 2 || !rea__is_code(loader, address)) continue;
        const char *text = rea__copy_text(loader->keep, name + 1, length - 1);
        if (!rea__has_prefix(text, "__pfx_"))
            rea__add_symbol(loader, text, address, REA__SYMBOL_FUNCTION,
                            *name == 't' ? REA__LOCAL : REA__GLOBAL);
    }
}

void rea__read_kallsyms(rea__loader *loader) {
    static const char digits[] = "0\0001\0002\0003\0004\0005\0006\0007\0008\0009";
    const rea__segment *section = rea__segment_named(loader->image, ".rodata");
    if (!section || !rea__segment_named(loader->image, "__ksymtab_strings")) return;
    rea__kallsyms table;
    REA__ZERO(table);
    table.data = rea__reader_of(section->bytes, section->size);
    table.word = loader->image->pointer_size;
    for (size_t at = 0; at + sizeof digits <= section->size; at++) {
        if (section->bytes[at] != '0' || memcmp(section->bytes + at, digits, sizeof digits) != 0)
            continue;
        rea__spend(loader, 256);
        if (!rea__find_kallsyms_tokens(&table, at)) continue;
        if (rea__find_kallsyms_names(loader, &table)) rea__add_kallsyms(loader, &table);
        return;
    }
}

/* ---- src/image/kernel.c ---- */
/* What Linux and its modules export to other modules. The tables survive stripping, so they also
 * name the functions of a vmlinux that was unpacked from a distribution's image. */

/* An entry is the symbol and its name, and since Linux 5.4 a namespace: relative 32-bit numbers
 * since 4.19, pointers before. */
typedef struct rea__export_layout {
    size_t width, stride;
    bool is_relative;
} rea__export_layout;

static uint64_t rea__export_field(const rea__segment *table, rea__export_layout layout, size_t at) {
    uint64_t value = rea__load(table->bytes + at, layout.width);
    return layout.is_relative ? table->start + at + (uint64_t)rea__signed(value, 4) : value;
}

static bool rea__has_layout(const rea__segment *table, const rea__segment *names,
                            rea__export_layout layout) {
    if (table->size % layout.stride) return false;
    for (size_t at = 0; at < table->size; at += layout.stride)
        if (rea__export_field(table, layout, at + layout.width) - names->start >= names->size)
            return false;
    return true;
}

static void rea__read_export_table(rea__loader *loader, const rea__segment *table,
                                   const rea__segment *names) {
    size_t word = loader->image->pointer_size;
    const rea__export_layout layouts[] = {
        {4, 12, true}, {4, 8, true}, {word, 2 * word, false}, {word, 3 * word, false}};
    for (size_t i = 0; i < REA__COUNT(layouts); i++) {
        if (!rea__has_layout(table, names, layouts[i])) continue;
        for (size_t at = 0; at < table->size; at += layouts[i].stride) {
            uint64_t address = rea__export_field(table, layouts[i], at);
            uint64_t name = rea__export_field(table, layouts[i], at + layouts[i].width);
            if (!rea__segment_at(loader->image, address)) continue;
            rea__add_symbol(loader, (const char *)names->bytes + (name - names->start), address,
                            rea__is_code(loader, address) ? REA__SYMBOL_FUNCTION : REA__SYMBOL_DATA,
                            REA__GLOBAL)
                ->is_exported = true;
        }
        return;
    }
}

void rea__read_kernel_exports(rea__loader *loader) {
    static const char *const tables[] = {"__ksymtab", "__ksymtab_gpl"};
    const rea__segment *names = rea__segment_named(loader->image, "__ksymtab_strings");
    for (size_t i = 0; names && i < REA__COUNT(tables); i++) {
        const rea__segment *table = rea__segment_named(loader->image, tables[i]);
        if (table) rea__read_export_table(loader, table, names);
    }
}

/* ---- src/image/libraries.c ---- */
/* The search for needed libraries, breadth first and in the order of the system's loader. It reads
 * files and runs nothing, and does not look at the environment. */

#include <dirent.h>

#ifndef _WIN32
#include <glob.h>
#endif

#define REA__MAX_NEEDED 4096
#define REA__MAX_PLACES_TRIED 1000000

typedef struct rea__library_search {
    rea__job *job;
    rea__images *images;
    const char *root;
    rea__ids parents;      /* by module: the one that needed it, or REA_NONE */
    rea__names loaded;     /* the keys of the names that a module answers to */
    rea__map files;        /* the identities of the files that were read */
    rea__texts configured; /* the folders of ld.so.conf */
    size_t places_tried;
    const rea__image *user; /* the module whose library is sought */
    const char *candidate;
} rea__library_search;

static const char *rea__in_lower_case(rea__arena *arena, const char *text) {
    char *lower = rea__copy_text(arena, text, strlen(text));
    for (char *c = lower; *c; c++)
        if (*c >= 'A' && *c <= 'Z') *c = (char)(*c - 'A' + 'a');
    return lower;
}

static const char *rea__library_key(rea__library_search *search, const rea__image *image,
                                    const char *name) {
    rea__arena *scratch = &search->job->scratch;
    return rea__format(scratch, "%u %s", image->bits,
                       image->is_windows ? rea__in_lower_case(scratch, name) : name);
}

static void rea__note_library(rea__library_search *search, const rea__image *image,
                              const char *name) {
    const char *key = rea__library_key(search, image, name);
    rea__names_add(&search->job->scratch, &search->loaded, key, strlen(key));
}

static void rea__count_place(rea__library_search *search) {
    if (++search->places_tried > REA__MAX_PLACES_TRIED)
        rea__fail(search->job, REA_ERROR_LIMIT,
                  "%s: its libraries are sought in more than %d places", search->user->name,
                  REA__MAX_PLACES_TRIED);
}

static void rea__load_candidate(rea__job *job, void *context) {
    rea__library_search *search = (rea__library_search *)context;
    rea__load_file(job, search->candidate, search->images);
}

/* As the loader does, this passes over a file for another processor. */
static bool rea__try_library(rea__library_search *search, const char *path) {
    rea__job *job = search->job;
    rea__images *images = search->images;
    rea__count_place(search);
    const char *real = *search->root ? rea__resolve_links(&job->scratch, search->root, path) : path;
    uint64_t identity = rea__file_identity(real);
    if (!identity) return false;
    size_t count = images->count;
    uint32_t *module = rea__map_place(&job->scratch, &search->files, identity);
    if (*module == REA_NONE) {
        *module = REA__THIS_MODULE; /* for a file that is no library */
        search->candidate = real;
        bool is_read = rea__attempt(job, rea__load_candidate, search);
        if (!is_read) rea__warn(job, (rea__image *)search->user, job->error.message);
        if (is_read && images->items[count]->bits && !images->items[count]->is_object)
            *module = (uint32_t)count;
    }
    rea__image *image = *module < images->count ? images->items[*module] : NULL;
    bool fits =
        image && image->bits == search->user->bits && image->is_windows == search->user->is_windows;
    if (fits && *module == count) {
        image->is_needed = true;
        image->name = rea__format(&job->keep, "%s", path);
        return true;
    }
    /* A module of the other width may yet want it. */
    if (*module == count) *module = REA__THIS_MODULE;
    images->count = count;
    return fits;
}

/* ---- ELF ---- */

#ifdef _WIN32
static void rea__read_configuration(rea__library_search *search) { (void)search; }
#else

static void rea__free_matches(void *matches) { globfree((glob_t *)matches); }

/* Pushes the files that a pattern matches, the first last. */
static void rea__push_matches(rea__job *job, const char *pattern, rea__texts *files) {
    glob_t *matches = REA__NEW(&job->scratch, glob_t, 1);
    rea__defer(job, rea__free_matches)->resource = matches;
    if (glob(pattern, 0, NULL, matches) == GLOB_NOSPACE)
        rea__fail(job, REA_ERROR_MEMORY, "out of memory");
    for (size_t i = matches->gl_pathc; i--;) {
        const char *line = rea__format(&job->scratch, "<%s", matches->gl_pathv[i]);
        REA__PUSH(&job->scratch, *files, line);
    }
}

/* The stack holds text yet to be read: "<FILE", or the rest of a file's lines. */
static void rea__read_configuration(rea__library_search *search) {
    enum { MOST_FILES = 1000 };
    rea__job *job = search->job;
    rea__arena *scratch = &job->scratch;
    rea__texts stack;
    REA__ZERO(stack);
    const char *first = rea__format(scratch, "<%s/etc/ld.so.conf", search->root);
    REA__PUSH(scratch, stack, first);
    for (int files = 0; stack.count && files < MOST_FILES;) {
        const char *text = stack.items[--stack.count];
        text += strspn(text, " \t\r\n");
        if (*text == '<') {
            const char *path = rea__resolve_links(scratch, search->root, text + 1);
            rea__reader file = rea__try_read_file(job, scratch, path);
            if (file.size) REA__PUSH(scratch, stack, (const char *)file.bytes);
            files++;
            continue;
        }
        if (*text) REA__PUSH(scratch, stack, text + strcspn(text, "\n"));
        bool includes = rea__has_prefix(text, "include");
        if (includes) text += 7 + strspn(text + 7, " \t");
        const char *path =
            rea__format(scratch, "%s%s%.*s", search->root, *text == '/' ? "" : "/etc/",
                        (int)strcspn(text, " \t\r\n#"), text);
        if (includes)
            rea__push_matches(job, path, &stack);
        else if (*text == '/')
            REA__PUSH(scratch, search->configured, path);
    }
}
#endif

/* Fills in $ORIGIN, $LIB and $PLATFORM, or puts the root in front. */
static const char *rea__expand_path(rea__library_search *search, const rea__image *owner,
                                    const char *text, size_t length) {
    enum { LONGEST = 4096 };
    rea__arena *scratch = &search->job->scratch;
    bool is_64 = owner->bits == 64;
    /* The kernel tells the loader where a program really is; a library stays where it was found. */
    const char *place =
        owner->is_executable ? rea__resolve_links(scratch, search->root, owner->path) : owner->name;
    const char *const tokens[][2] = {{"ORIGIN", rea__folder_of(scratch, place)},
                                     {"LIB", is_64 ? "lib/x86_64-linux-gnu" : "lib/i386-linux-gnu"},
                                     {"PLATFORM", is_64 ? "x86_64" : "i686"}};
    const char *path = rea__format(scratch, "%s%.*s",
                                   *text == '/' ? search->root
                                   : length     ? ""
                                                : ".",
                                   (int)REA__MIN(length, (size_t)LONGEST), text);
    for (size_t at = 0, i = 0; i < 8 && path[at += strcspn(path + at, "$")]; at++, i++) {
        size_t braces = path[at + 1] == '{';
        for (size_t j = 0; j < REA__COUNT(tokens); j++) {
            size_t end = at + 1 + braces + strlen(tokens[j][0]);
            if (!rea__has_prefix(path + at + 1 + braces, tokens[j][0]) ||
                (braces && path[end] != '}'))
                continue;
            path =
                rea__format(scratch, "%.*s%s%s", (int)at, path, tokens[j][1], path + end + braces);
            at += strlen(tokens[j][1]) - 1;
            break;
        }
    }
    return path;
}

static bool rea__try_folder(rea__library_search *search, const char *folder, const char *name) {
    rea__arena *scratch = &search->job->scratch;
    /* Long paths count for more, which bounds the memory that they take. */
    search->places_tried += (strlen(folder) + strlen(name)) / 16;
    return rea__try_library(search, rea__format(scratch, "%s/%s", folder, name));
}

static bool rea__try_folders(rea__library_search *search, const rea__image *owner,
                             const char *folders, const char *name) {
    while (folders) {
        size_t length = strcspn(folders, ":");
        if (rea__try_folder(search, rea__expand_path(search, owner, folders, length), name))
            return true;
        folders = folders[length] ? folders + length + 1 : NULL;
    }
    return false;
}

static bool rea__find_shared_library(rea__library_search *search, rea_id module, const char *name) {
    const rea__image *user = search->user;
    if (strchr(name, '/'))
        return rea__try_library(search, rea__expand_path(search, user, name, strlen(name)));
    /* RPATH also serves what a file's libraries need; RUNPATH does not, and switches RPATH off. */
    for (; !user->runpath && module != REA_NONE; module = search->parents.items[module]) {
        const rea__image *owner = search->images->items[module];
        if (!owner->runpath && rea__try_folders(search, owner, owner->rpath, name)) return true;
    }
    if (rea__try_folders(search, user, user->runpath, name)) return true;
    for (size_t i = 0; i < search->configured.count; i++)
        if (rea__try_folder(search, search->configured.items[i], name)) return true;
    return rea__try_folders(search, user,
                            user->bits == 64
                                ? "/$LIB:/usr/$LIB:/lib64:/usr/lib64:/lib:/usr/lib:/usr/local/lib"
                                : "/$LIB:/usr/$LIB:/lib32:/usr/lib32:/lib:/usr/lib:/usr/local/lib",
                            name);
}

/* ---- Windows ---- */

static void rea__close_folder(void *folder) { closedir((DIR *)folder); }

/* The path of a folder's entry, whose name may differ in case; NULL if either is missing. */
static const char *rea__find_in_folder(rea__library_search *search, const char *folder,
                                       const char *name) {
    rea__arena *scratch = &search->job->scratch;
    rea__count_place(search);
    if (!folder) return NULL;
    const char *path = rea__format(scratch, "%s/%s", folder, name);
    if (rea__file_identity(path)) return path;
    const char *wanted = rea__in_lower_case(scratch, name), *found = NULL;
    rea__cleanup *cleanup = rea__defer(search->job, rea__close_folder);
    DIR *entries = opendir(*folder ? folder : "/");
    if (!entries) return NULL;
    cleanup->resource = entries;
    for (const struct dirent *entry; !found && (entry = readdir(entries));) {
        size_t i = 0;
        while (wanted[i] &&
               (entry->d_name[i] == wanted[i] ||
                (wanted[i] >= 'a' && wanted[i] <= 'z' && entry->d_name[i] == wanted[i] - 32)))
            i++;
        if (!wanted[i] && !entry->d_name[i])
            found = rea__format(scratch, "%s/%s", folder, entry->d_name);
    }
    cleanup->resource = NULL;
    closedir(entries);
    return found;
}

static bool rea__find_dll(rea__library_search *search, rea_id module, const char *name) {
    rea__arena *scratch = &search->job->scratch;
    while (search->parents.items[module] != REA_NONE) module = search->parents.items[module];
    const char *root = search->job->options.root ? search->root : NULL;
    const char *windows = rea__find_in_folder(search, root, "Windows");
    const char *system = rea__find_in_folder(search, windows, "System32");
    const char *folders[] = {
        rea__folder_of(scratch, search->images->items[module]->path),
        search->user->bits == 32 ? rea__find_in_folder(search, windows, "SysWOW64") : NULL,
        system,
        rea__find_in_folder(search, system, "drivers"),
        windows,
        root};
    for (size_t i = 0; i < REA__COUNT(folders); i++) {
        const char *path = rea__find_in_folder(search, folders[i], rea__file_name(name));
        if (path && rea__try_library(search, path)) return true;
    }
    return false;
}

/* ---- the search ---- */

static void rea__load_needs_of(rea__library_search *search, rea_id module) {
    rea__job *job = search->job;
    rea__image *user = search->images->items[module];
    search->user = user;
    if (user->needed.count > REA__MAX_NEEDED)
        rea__fail(job, REA_ERROR_LIMIT, "%s: it needs more than %d libraries", user->name,
                  REA__MAX_NEEDED);
    for (size_t i = 0; i < user->needed.count; i++) {
        const char *name = user->needed.items[i], *key = rea__library_key(search, user, name);
        if (rea__names_find(&search->loaded, key, strlen(key)) != REA_NONE) continue;
        rea__progress(job, "loading", module, search->images->count);
        if (user->is_windows ? rea__find_dll(search, module, name)
                             : rea__find_shared_library(search, module, name))
            rea__note_library(search, user, name);
        else
            rea__warn(job, user,
                      rea__format(&job->scratch,
                                  "needs %s, which was not found; its functions stay imports",
                                  name));
        if (search->parents.count == search->images->count) continue;
        const rea__image *found = search->images->items[search->parents.count];
        if (found->soname) rea__note_library(search, found, found->soname);
        REA__PUSH(&job->scratch, search->parents, module);
    }
}

void rea__load_libraries(rea__job *job, rea__images *images) {
    rea__library_search search;
    REA__ZERO(search);
    search.job = job;
    search.images = images;
    search.root = rea__root_of(job);
    rea__read_configuration(&search);
    for (size_t i = 0; i < images->count; i++) {
        const rea__image *image = images->items[i];
        REA__PUSH(&job->scratch, search.parents, REA_NONE);
        if (image->is_object || image->member || !image->bits) continue;
        rea__note_library(&search, image,
                          image->soname ? image->soname : rea__file_name(image->path));
        uint64_t identity = rea__file_identity(image->path);
        if (identity) *rea__map_place(&job->scratch, &search.files, identity) = (uint32_t)i;
    }
    for (size_t i = 0; i < images->count; i++)
        if (images->items[i]->bits && !images->items[i]->member)
            rea__load_needs_of(&search, (rea_id)i);
}

/* ---- src/image/linker_map.c ---- */
/* Names from a linker's map: Microsoft's and lld-link's, GNU ld's and gold's, lld's and mold's, and
 * the output of nm, which System.map is. Lines are read as words, so spacing does not matter. A map
 * is checked against the image by all that it tells: time stamp, extent of .text, exports. */

#include <stdlib.h>

typedef enum rea__map_dialect {
    REA__MAP_NM, /* until a heading says otherwise */
    REA__MAP_MICROSOFT,
    REA__MAP_GNU,
    REA__MAP_COLUMNS
} rea__map_dialect;

typedef struct rea__linker_map {
    rea__loader *loader;
    uint32_t timestamp;
    bool is_named; /* the user asked for it, so it must be a map */
    rea__map_dialect dialect;
    size_t number_columns;
    uint64_t origin; /* of its addresses */
    bool lists_statics, marks_functions, drops_underscores;
    const char *section_function; /* the one that the GNU input section in hand is named for */
    rea__range text;
    uint64_t text_filled; /* where the last piece of .text ends */
    rea__map exports;     /* from the hash of a name to a symbol */
} rea__linker_map;

static char *rea__skip_word(char *text) {
    text += strcspn(text, " \t");
    return text + strspn(text, " \t");
}

static bool rea__is_word(const char *text, const char *word) {
    return strcspn(text, " \t") == strlen(word) && rea__has_prefix(text, word);
}

/* Steps over a word that is a hexadecimal number. */
static bool rea__take_hex(char **text, uint64_t *number) {
    char *end;
    *number = strtoull(*text, &end, 16);
    if (end == *text || (*end && *end != ' ' && *end != '\t')) return false;
    *text = rea__skip_word(*text);
    return true;
}

static void rea__map_name(rea__linker_map *map, const char *name, uint64_t address,
                          bool is_function, rea__binding binding) {
    rea__loader *loader = map->loader;
    rea__image *image = loader->image;
    const rea__segment *segment = rea__segment_at(image, address);
    if (!segment || segment->is_stubs || rea__is_coff_label(name) || strstr(name, " = ") ||
        !strcmp(name, segment->name))
        return;
    rea_id known = rea__map_get(&map->exports, rea__hash(name, strlen(name)));
    if (known != REA_NONE && binding == REA__GLOBAL &&
        image->symbols.items[known].address != address)
        rea__other_build(loader);
    if (map->drops_underscores && *name != '@' && *name != '?')
        name = rea__format(loader->scratch, "_%s", name);
    rea__symbol_kind kind = is_function ? REA__SYMBOL_FUNCTION : REA__SYMBOL_LABEL;
    if (image->is_windows)
        rea__add_linked_name(loader, name, address, is_function, binding);
    else
        rea__add_symbol(loader, name, address, segment->is_code ? kind : REA__SYMBOL_DATA, binding);
}

/* 0001:00000030 NAME ADDRESS [f] OBJECT */
static void rea__read_microsoft_line(rea__linker_map *map, char *line) {
    map->lists_statics |= rea__has_prefix(line, "Static symbols");
    if (strcspn(line, ":") != 4) return;
    char *name = rea__skip_word(line), *rest = rea__skip_word(name);
    uint64_t address;
    if (!rea__take_hex(&rest, &address)) return;
    bool is_marked = rea__is_word(rest, "f");
    map->marks_functions |= is_marked;
    name[strcspn(name, " \t")] = '\0';
    rea__map_name(map, name, address, is_marked || !map->marks_functions,
                  map->lists_statics ? REA__LOCAL : REA__GLOBAL);
}

/* GNU's maps leave static functions out, but -ffunction-sections names a section for each. */
static const char *rea__function_of_section(rea__linker_map *map, const char *section) {
    if (!rea__has_prefix(section, ".text$") && !rea__has_prefix(section, ".text.")) return NULL;
    const char *name = section + 6;
    static const char *const groups[] = {"startup", "hot", "exit", "unlikely"};
    for (size_t i = 0; i < REA__COUNT(groups); i++) {
        size_t length = strlen(groups[i]);
        if (strcspn(name, ".$ \t") != length || !rea__has_prefix(name, groups[i])) continue;
        /* An unlikely section may hold just the cold part of the function. */
        if (*groups[i] == 'u' || (name[length] != '.' && name[length] != '$')) return NULL;
        name += length + 1;
    }
    return rea__copy_text(map->loader->scratch, name, strcspn(name, " \t"));
}

/* [SECTION] 0xADDRESS 0xSIZE [OBJECT], which a long SECTION splits in two; or 0xADDRESS NAME */
static void rea__read_gnu_line(rea__linker_map *map, char *line) {
    bool is_text = rea__is_word(line, ".text"), has_title = !rea__has_prefix(line, "0x");
    if (has_title) {
        map->section_function = rea__function_of_section(map, line);
        line = rea__skip_word(line);
    }
    uint64_t address, size;
    if (!rea__has_prefix(line, "0x") || !rea__take_hex(&line, &address)) return;
    if (!rea__has_prefix(line, "0x") || !rea__take_hex(&line, &size)) {
        if (!has_title && !rea__has_prefix(line, "PROVIDE") && !rea__has_prefix(line, "ASSERT"))
            rea__map_name(map, line, address, true, REA__GLOBAL);
    } else if (is_text && !map->text.end) {
        map->text.start = address;
        map->text.end = address + size;
    } else if (size && address >= map->text.start && address < map->text.end) {
        map->text_filled = REA__MAX(map->text_filled, address + size);
        if (map->section_function)
            rea__map_name(map, map->section_function, address, true, REA__LOCAL);
        map->section_function = NULL;
    }
}

/* ADDRESS [LMA] SIZE ALIGNMENT, then a section, OBJECT:(SECTION) or a name */
static void rea__read_column_line(rea__linker_map *map, char *line) {
    uint64_t numbers[4] = {0};
    for (size_t i = 0; i < map->number_columns; i++)
        if (!rea__take_hex(&line, &numbers[i])) return;
    uint64_t address = map->origin + numbers[0];
    if (!strcmp(line, ".text") && !map->text.end) {
        map->text.start = address;
        map->text.end = address + numbers[map->number_columns - 2];
    }
    const char *input = strstr(line, ":(");
    if (!input || input[-1] == ':') rea__map_name(map, line, address, true, REA__LOCAL);
}

/* ADDRESS LETTER NAME */
static void rea__read_nm_line(rea__linker_map *map, char *line) {
    uint64_t address;
    if (!map->is_named || !rea__take_hex(&line, &address) || strcspn(line, " \t") != 1) return;
    if (*line != 'A' && *line != 'a')
        rea__map_name(map, rea__skip_word(line), address, false,
                      *line == 'T' ? REA__GLOBAL : REA__LOCAL);
}

static void rea__read_map_heading(rea__linker_map *map, char *line) {
    const rea__image *image = map->loader->image;
    if (rea__has_prefix(line, "Timestamp is ") && map->timestamp &&
        strtoull(line + 13, NULL, 16) != map->timestamp)
        rea__other_build(map->loader);
    if (strstr(line, "Publics by Value")) {
        map->dialect = REA__MAP_MICROSOFT;
    } else if (!strcmp(line, "Linker script and memory map") || !strcmp(line, "Memory map")) {
        map->dialect = REA__MAP_GNU;
        /* Unless it is told not to demangle. */
        map->drops_underscores =
            image->is_windows && image->bits == 32 && !strstr(line + strlen(line) + 1, " __imp__");
    } else if (strstr(line, "Align") && strstr(line, "Symbol")) {
        map->dialect = REA__MAP_COLUMNS;
        map->number_columns = strstr(line, "LMA") ? 4 : 3;
        map->origin = image->is_windows ? image->base : 0;
    } else {
        rea__read_nm_line(map, line);
    }
}

static void rea__read_linker_map(rea__loader *loader, void *context) {
    rea__linker_map *map = (rea__linker_map *)context;
    const rea__image *image = loader->image;
    size_t known = image->symbols.count;
    for (size_t i = 0; i < known && !image->is_windows; i++) {
        const rea__symbol *symbol = &image->symbols.items[i];
        if (!symbol->is_exported || symbol->version) continue;
        size_t length = strlen(symbol->name);
        rea__spend(loader, length);
        *rea__map_place(loader->scratch, &map->exports, rea__hash(symbol->name, length)) =
            (rea_id)i;
    }
    char *next =
        (char *)loader->file.bytes + (REA__HAS_MAGIC(loader->file, "\xef\xbb\xbf") ? 3 : 0);
    while (*(next += strspn(next, " \t\r\n"))) {
        char *line = next, *end = next += strcspn(next, "\r\n");
        if (*next) next++;
        while (end[-1] == ' ' || end[-1] == '\t') end--;
        memset(end, ' ', (size_t)(next - end));
        *end = '\0';
        switch (map->dialect) {
        case REA__MAP_NM: rea__read_map_heading(map, line); break;
        case REA__MAP_MICROSOFT: rea__read_microsoft_line(map, line); break;
        case REA__MAP_GNU: rea__read_gnu_line(map, line); break;
        case REA__MAP_COLUMNS: rea__read_column_line(map, line); break;
        }
    }
    const rea__segment *text = rea__segment_named(image, ".text");
    if (text && map->text.end &&
        (map->text.start != text->start ||
         (map->text.end != text->end && map->text_filled != text->end)))
        rea__other_build(loader);
    if (map->is_named && image->symbols.count == known)
        rea__fail(loader->job, REA_ERROR_FORMAT, "not a linker map of %s in UTF-8", image->name);
}

void rea__find_linker_map(rea__loader *loader, bool has_names, uint32_t timestamp) {
    rea__job *job = loader->job;
    const char *named = job->options.linker_map, *path = loader->image->path;
    rea__linker_map map;
    REA__ZERO(map);
    map.loader = loader;
    map.timestamp = timestamp;
    map.is_named = named != NULL;
    if (named && !loader->is_member) {
        job->options.linker_map = NULL;
        if (!rea__read_named_side_file(loader, named, rea__read_linker_map, &map))
            rea__rethrow(job);
    } else if (!has_names && rea__wants_side_files(loader)) {
        const char *longer = rea__format(loader->scratch, "%s.map", path);
        if (!rea__file_identity(longer))
            longer = rea__with_extension(loader->scratch, path, ".map");
        rea__read_side_file(loader, longer, rea__read_linker_map, &map);
    }
}

/* ---- src/image/load.c ---- */
/* The way in: tells a file's format from its first bytes, and hands it to that format's reader. */

void rea__load_by_format(rea__loader *loader) {
    rea__image *image = loader->image;
    rea__reader file = loader->file, boot_header = rea__rest(&file, 0x202);
    if (!file.size) rea__fail(loader->job, REA_ERROR_FORMAT, "the file is empty");
    if (REA__HAS_MAGIC(file, "\177ELF"))
        rea__load_elf(loader);
    else if (REA__HAS_MAGIC(boot_header, "HdrS"))
        image->not_x86 =
            "a compressed Linux kernel; give its vmlinux, or unpack it with extract-vmlinux";
    else if (REA__HAS_MAGIC(file, "MZ"))
        rea__load_pe(loader);
    else if (rea__is_coff_object(file))
        rea__load_coff_object(loader);
    else
        image->not_x86 = rea__describe_foreign(file);
    if (image->not_x86 && !image->segments.count) {
        rea__add_segment(loader, "", 0, file.size, file);
        rea__seal_segments(loader);
    }
    rea__finish_image(loader);
}

static void rea__load_bytes(rea__job *job, rea__reader file, const char *name, bool is_on_disk,
                            rea__images *images) {
    rea__loader loader;
    rea__start_image(&loader, job, file, rea__copy_text(&job->keep, name, strlen(name)));
    loader.is_on_disk = is_on_disk;
    if (rea__is_archive(file)) {
        rea__load_archive(&loader, images);
    } else {
        rea__load_by_format(&loader);
        REA__PUSH(&job->keep, *images, loader.image);
    }
}

void rea__load_file(rea__job *job, const char *path, rea__images *images) {
    const char *outer = job->subject;
    job->subject = path;
    rea__load_bytes(job, rea__read_file(job, &job->keep, path, false), path, true, images);
    job->subject = outer;
}

void rea__load_memory(rea__job *job, const void *bytes, size_t size, const char *name,
                      rea__images *images) {
    const char *outer = job->subject;
    job->subject = name = name ? name : "memory";
    rea__load_bytes(job, rea__copy_file(job, bytes, size), name, false, images);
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
    rea__start_image(&loader, job, rea__copy_file(job, bytes, size), "code");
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

rea__inputs *rea__finish_loading(rea__job *job, rea__images *images) {
    if (job->options.linker_map)
        rea__fail(job, REA_ERROR_ARGUMENT, "%s: a map needs a linked x86 file to name",
                  job->options.linker_map);
    if (job->options.libraries) rea__load_libraries(job, images);
    return rea__inputs_of(job);
}

void rea__unwind_rows_of(rea__arena *arena, const rea__image *image, const rea__unwind_range *range,
                         rea__unwind_rows *rows) {
    switch (range->format) {
    case REA__UNWIND_WINDOWS: rea__windows_rows(arena, image, range, rows); break;
    case REA__UNWIND_GO: rea__go_rows(arena, image, range, rows); break;
    default: rea__dwarf_rows(arena, image, range, rows);
    }
}

/* ---- src/image/object.c ---- */
/* Laying out an object as a linker would. From the bottom: the image base, the imports, a made-up
 * GOT, the sections. All lie under 2 GiB, where each kind of relocation reaches them, at addresses
 * that no ordinary constant has. */

#define REA__OBJECT_BASE 0x39a00000u
#define REA__OBJECT_GOT 0x3ea10000u
/* The first slots stand for thread-local storage, and are not constant. */
#define REA__RESERVED_SLOTS 2

void rea__object_start(rea__object *object, rea__loader *loader, size_t symbol_count) {
    rea__image *image = loader->image;
    image->is_object = image->is_fixed = true;
    image->base = REA__OBJECT_BASE;
    image->import_address = REA__OBJECT_BASE + 0xa5a0;
    object->loader = loader;
    object->symbol_count = symbol_count;
    object->symbols = REA__NEW(loader->scratch, rea__object_symbol, symbol_count);
    for (size_t i = 0; i < symbol_count; i++) object->symbols[i].import = rea__import_named("");
    object->next_section = REA__OBJECT_GOT;

    size_t size = (symbol_count + REA__RESERVED_SLOTS) * image->pointer_size;
    rea__reader slots = rea__reader_of(REA__NEW(loader->keep, uint8_t, size), size);
    image->got = rea__object_room(object, size);
    rea__segment *got = rea__add_segment(loader, ".got", image->got, size, slots);
    got->is_writable = got->is_metadata = true;
    object->next_slot = image->got + REA__RESERVED_SLOTS * image->pointer_size;
}

void rea__object_finish(rea__object *object) {
    rea__segment *got = object->loader->image->segments.items;
    got->end = object->next_slot;
    got->size = (size_t)(got->end - got->start);
    rea__resize(object->loader->scratch, object->symbols,
                object->symbol_count * sizeof *object->symbols, 0);
}

uint64_t rea__object_room(rea__object *object, uint64_t size) {
    uint64_t start = object->next_section;
    if (size >> 44 || start >> 60) rea__malformed(object->loader, "a section is impossibly large");
    object->next_section = (start + size + 64) / 64 * 64;
    return start;
}

rea__object_symbol *rea__object_symbol_at(rea__object *object, uint64_t index) {
    if (index >= object->symbol_count)
        rea__malformed(object->loader, "a relocation names a symbol that does not exist");
    return &object->symbols[index];
}

static uint64_t rea__object_address(rea__object *object, rea__object_symbol *symbol) {
    if (!symbol->is_imported) return symbol->import.address;
    if (!symbol->import_address)
        symbol->import_address = rea__add_import(object->loader, &symbol->import);
    return symbol->import_address;
}

uint64_t rea__object_target(rea__object *object, const rea__segment *from,
                            rea__object_symbol *symbol, uint64_t offset) {
    if (symbol->is_slot) return rea__object_slot(object, symbol) + offset;
    /* Unwind tables, and labels inside a function, belong to this very copy of it. */
    bool is_own = symbol->import.module == REA__THIS_MODULE;
    if (!symbol->is_imported || (is_own && (offset || from->is_metadata)))
        return symbol->import.address + offset;
    return rea__object_address(object, symbol) + (offset ? REA__INSIDE_IMPORT : 0);
}

uint64_t rea__object_slot(rea__object *object, rea__object_symbol *symbol) {
    if (!symbol->slot) {
        size_t word = object->loader->image->pointer_size;
        symbol->slot = object->next_slot;
        object->next_slot += word;
        rea__poke(object->loader, symbol->slot, word, rea__object_address(object, symbol));
        rea__add_constant(object->loader, symbol->slot, word);
    }
    return symbol->slot;
}

/* ---- src/image/pdata.c ---- */
/* Windows x86-64 unwind tables. An entry describes only its prologue: the unwinder recognises an
 * epilogue by its instructions, so the rows here are those of the prologue and of the body. */

enum { REA__UNWIND_HAS_HANDLER = 3, REA__UNWIND_IS_CHAINED = 4, REA__LONGEST_CHAIN = 32 };

typedef struct rea__unwind_info {
    uint64_t start, end;
    unsigned flags, prologue_size, frame_register, frame_offset;
    rea__reader codes;
    uint64_t trailer; /* the address of the handler or the parent entry */
} rea__unwind_info;

/* The stack after part of a prologue, in bytes below the stack pointer before the call. */
typedef struct rea__prologue {
    int64_t height, frame_height;
    int frame_register; /* or -1 */
    bool has_codes, is_interrupt;
    unsigned next_offset; /* of the first code that has not run */
    size_t steps;
} rea__prologue;

static bool rea__read_unwind_info(const rea__image *image, uint64_t entry, rea__unwind_info *info) {
    rea__reader in = rea__reader_at(image, entry);
    info->start = image->base + rea__u32(&in);
    info->end = image->base + rea__u32(&in);
    uint64_t address = image->base + rea__u32(&in);
    if (in.failed) return false;
    if (address & 1) {
        /* It shares the entry at that address, and has no codes of its own. */
        info->flags = REA__UNWIND_IS_CHAINED;
        info->prologue_size = info->frame_register = info->frame_offset = 0;
        info->codes = rea__reader_of(NULL, 0);
        info->trailer = address - 1;
        return true;
    }
    in = rea__reader_at(image, address);
    unsigned first = rea__u8(&in), version = first & 7;
    info->flags = first >> 3;
    info->prologue_size = rea__u8(&in);
    unsigned count = rea__u8(&in), frame = rea__u8(&in);
    info->frame_register = frame & 15;
    info->frame_offset = frame & 0xf0;
    info->codes = rea__slice(&in, 4, 2 * count);
    info->trailer = address + 4 + (count + 1) / 2 * 4;
    return !info->codes.failed && (version == 1 || version == 2);
}

/* Adds the codes that have run by `offset`. They are listed last to first, so `frame_height` counts
 * only what follows the setting of the frame register in the list. */
static void rea__run_unwind_codes(const rea__unwind_info *info, unsigned offset,
                                  rea__prologue *state) {
    enum {
        PUSH,
        LARGE,
        SMALL,
        SET_FRAME,
        SAVE,
        SAVE_FAR,
        EPILOGUE,
        SAVE_XMM = 8,
        SAVE_XMM_FAR,
        MACHINE
    };
    for (rea__reader in = info->codes; rea__remaining(&in);) {
        unsigned at = rea__u8(&in), code = rea__u8(&in), kind = code & 15, operand = code >> 4;
        int64_t bytes = kind == PUSH ? 8 : kind == SMALL ? 8 * (int64_t)operand + 8 : 0;
        if (kind == LARGE) bytes = operand ? (int64_t)rea__u32(&in) : 8 * (int64_t)rea__u16(&in);
        if (kind == SAVE || kind == SAVE_XMM) rea__take(&in, 2);
        if (kind == SAVE_FAR || kind == SAVE_XMM_FAR) rea__take(&in, 4);
        state->steps++;
        if (kind == EPILOGUE) continue;
        if (at > offset) {
            state->next_offset = REA__MIN(state->next_offset, at);
            continue;
        }
        state->has_codes = true;
        state->is_interrupt |= kind == MACHINE;
        state->height += bytes;
        state->frame_height += bytes;
        if (kind != SET_FRAME) continue;
        state->frame_register = (int)info->frame_register;
        state->frame_height = 8 - (int64_t)info->frame_offset;
    }
}

/* The state at `offset` of an entry, with all of its parents' prologues. Returns the start of the
 * first of the chain, or 0 for a broken one. */
static uint64_t rea__prologue_at(const rea__image *image, rea__unwind_info info, unsigned offset,
                                 rea__prologue *state) {
    REA__ZERO(*state);
    state->height = 8;
    state->frame_register = -1;
    state->next_offset = UINT8_MAX;
    for (int depth = 0; depth < REA__LONGEST_CHAIN; depth++, offset = UINT8_MAX) {
        rea__run_unwind_codes(&info, offset, state);
        if (!(info.flags & REA__UNWIND_IS_CHAINED)) return info.start;
        state->steps += 4;
        if (!rea__read_unwind_info(image, info.trailer, &info)) break;
    }
    return 0;
}

void rea__windows_rows(rea__arena *arena, const rea__image *image, const rea__unwind_range *range,
                       rea__unwind_rows *rows) {
    rea__unwind_info info;
    if (!rea__read_unwind_info(image, range->record, &info)) return;
    for (unsigned offset = 0, next; offset <= info.prologue_size; offset = next) {
        bool is_body = offset == info.prologue_size;
        rea__prologue state;
        rea__prologue_at(image, info, is_body ? UINT8_MAX : offset, &state);
        next = is_body ? offset + 1 : REA__MIN(state.next_offset, info.prologue_size);
        bool has_frame = is_body && state.frame_register >= 0;
        uint64_t end = is_body ? range->end : REA__MIN(range->start + next, range->end);
        int base = state.is_interrupt ? -1 : has_frame ? state.frame_register : 4;
        rea__add_row(arena, rows, range->start + offset, end, base,
                     has_frame ? state.frame_height : state.height);
    }
}

/* The scopes of __try. Only the handler knows the format of its data, and a stripped file does not
 * name it, so the table must prove itself. */
static void rea__read_scope_table(rea__loader *loader, const rea__unwind_info *info,
                                  rea__reader data) {
    enum { ALWAYS_HANDLE = 1 };
    uint64_t base = loader->image->base, count = rea__u32(&data);
    rea__reader table = rea__slice(&data, 4, count * 16);
    for (int is_proven = 0; is_proven < 2; is_proven++)
        for (rea__reader in = table; rea__remaining(&in);) {
            rea__spend(loader, 16);
            uint64_t start = base + rea__u32(&in), end = base + rea__u32(&in);
            uint64_t handler = rea__u32(&in), target = rea__u32(&in);
            if (start >= end || !rea__is_code(loader, start) || !rea__is_code(loader, end - 1) ||
                (handler != ALWAYS_HANDLE && !rea__is_code(loader, base + handler)) ||
                (target && !rea__is_code(loader, base + target)))
                return;
            if (!is_proven || !target) continue;
            rea__landing landing = {start, end, base + target, 0};
            if (start >= info->start && start < info->end)
                REA__PUSH(loader->keep, loader->image->landings, landing);
        }
}

static void rea__read_handler(rea__loader *loader, const rea__unwind_info *info) {
    rea__reader data = rea__reader_at(loader->image, info->trailer);
    rea__add_start(loader, loader->image->base + rea__u32(&data));
    data = rea__rest(&data, 4);
    /* GCC's exception table opens with no base for its pads, and an encoding for its types. */
    if (REA__HAS_MAGIC(data, "\xff\xff\x01") || REA__HAS_MAGIC(data, "\xff\x9b") ||
        (REA__HAS_MAGIC(data, "\xff\0") && rea__field(&data, 2, 2)))
        rea__read_lsda(loader, info->start, info->end, info->trailer + 4);
    else
        rea__read_scope_table(loader, info, data);
}

void rea__read_pdata(rea__loader *loader, uint64_t address, uint64_t size) {
    enum { ENTRY = 12 };
    rea__image *image = loader->image;
    size = REA__MIN(size, rea__reader_at(image, address).size);
    for (uint64_t entry = address; entry + ENTRY <= address + size; entry += ENTRY) {
        rea__unwind_info info;
        if (!rea__read_unwind_info(image, entry, &info) || info.start >= info.end ||
            !rea__is_code(loader, info.start))
            continue;
        rea__prologue state;
        uint64_t first = rea__prologue_at(image, info, 0, &state);
        rea__spend(loader, state.steps);
        if (!first) continue;
        bool is_chained = (info.flags & REA__UNWIND_IS_CHAINED) != 0;
        rea__unwind_range range = {info.start,
                                   REA__MIN(info.end, loader->code.end),
                                   entry,
                                   is_chained ? first : 0,
                                   is_chained || state.has_codes,
                                   REA__UNWIND_WINDOWS};
        REA__PUSH(loader->keep, image->unwind, range);
        if (!is_chained && (info.flags & REA__UNWIND_HAS_HANDLER)) rea__read_handler(loader, &info);
    }
}

/* ---- src/image/pdb.c ---- */
/* Names from a PDB: the public symbols, which are spelled as in the objects, and then the
 * procedures of each module, for the static functions. A PDB is a small file system (MSF) whose
 * streams are scattered over blocks. */

typedef struct rea__pdb {
    rea__loader *loader;
    const rea__coff *coff;
    uint64_t block_size;
    rea__reader directory;
    uint32_t stream_count;
    size_t *block_lists; /* where each stream's list starts in the directory */
    rea__map named;      /* the addresses that have a public symbol */
} rea__pdb;

/* Gathers `size` bytes from the blocks in a list. rea__pdb_free gives them back. */
static rea__reader rea__pdb_gather(const rea__pdb *pdb, rea__reader list, uint64_t size) {
    rea__loader *loader = pdb->loader;
    if (size > loader->file.size) rea__malformed(loader, "a stream is larger than the file");
    rea__spend(loader, 8 * size);
    uint8_t *bytes = REA__NEW_RAW(loader->scratch, uint8_t, (size_t)size + 1);
    for (uint64_t at = 0; at < size; at += pdb->block_size) {
        rea__reader block = rea__part(loader, rea__u32(&list) * pdb->block_size,
                                      REA__MIN(pdb->block_size, size - at), "a stream");
        memcpy(bytes + at, block.bytes, block.size);
    }
    bytes[size] = 0;
    return rea__reader_of(bytes, (size_t)size);
}

static void rea__pdb_free(const rea__pdb *pdb, rea__reader stream) {
    rea__resize(pdb->loader->scratch, (void *)stream.bytes, stream.size + 1, 0);
}

static uint64_t rea__pdb_stream_size(const rea__pdb *pdb, uint64_t index) {
    uint64_t size = index < pdb->stream_count ? rea__field(&pdb->directory, 4 + 4 * index, 4) : 0;
    return size == UINT32_MAX ? 0 : size;
}

/* The first `limit` bytes of a stream. */
static rea__reader rea__pdb_stream(const rea__pdb *pdb, uint64_t index, uint64_t limit) {
    uint64_t size = REA__MIN(rea__pdb_stream_size(pdb, index), limit);
    return rea__pdb_gather(pdb, rea__rest(&pdb->directory, size ? pdb->block_lists[index] : 0),
                           size);
}

static void rea__pdb_open(rea__pdb *pdb) {
    rea__loader *loader = pdb->loader;
    if (!REA__HAS_MAGIC(loader->file, "Microsoft C/C++ MSF 7.00"))
        rea__fail(loader->job, REA_ERROR_UNSUPPORTED, "not a PDB for native code");
    rea__reader header = rea__part(loader, 0, 56, "its header");
    pdb->block_size = rea__field(&header, 32, 4);
    if (pdb->block_size < 512) rea__malformed(loader, "its blocks are too small");
    pdb->directory =
        rea__pdb_gather(pdb, rea__rest(&loader->file, rea__field(&header, 52, 4) * pdb->block_size),
                        rea__field(&header, 44, 4));
    pdb->stream_count = (uint32_t)rea__field(&pdb->directory, 0, 4);
    if (pdb->stream_count > pdb->directory.size / 4)
        rea__malformed(loader, "it has too many streams");
    pdb->block_lists = REA__NEW_RAW(loader->scratch, size_t, pdb->stream_count);
    uint64_t at = 4 + 4 * (uint64_t)pdb->stream_count;
    for (uint32_t i = 0; i < pdb->stream_count; i++) {
        pdb->block_lists[i] = (size_t)at;
        at += (rea__pdb_stream_size(pdb, i) + pdb->block_size - 1) / pdb->block_size * 4;
    }
    if (at > pdb->directory.size) rea__malformed(loader, "its list of streams is cut short");
}

static void rea__pdb_read_symbols(rea__pdb *pdb, rea__reader in) {
    enum {
        PUBLIC = 0x110e,
        LOCAL = 0x110f,
        GLOBAL = 0x1110,
        LOCAL_ID = 0x1146,
        GLOBAL_ID = 0x1147
    };
    enum { IS_FUNCTION = 2 };
    rea__loader *loader = pdb->loader;
    for (uint64_t size; (size = rea__u16(&in)); rea__take(&in, size)) {
        rea__reader record = rea__slice(&in, in.at, size);
        unsigned kind = rea__u16(&record);
        bool is_local = kind == LOCAL || kind == LOCAL_ID, is_public = kind == PUBLIC;
        if (!is_public && !is_local && kind != GLOBAL && kind != GLOBAL_ID) continue;
        uint32_t flags = rea__u32(&record);
        if (!is_public) rea__take(&record, 24);
        uint64_t offset = rea__u32(&record), section = (uint64_t)rea__u16(&record) - 1;
        if (!is_public) rea__take(&record, 1);
        const char *name = rea__read_text(&record);
        if (section >= pdb->coff->section_count || rea__is_coff_label(name)) continue;
        uint64_t address = pdb->coff->sections[section].address + offset;
        bool is_function = (!is_public || (flags & IS_FUNCTION)) && rea__is_code(loader, address);
        if (!is_public && (!is_function || rea__map_get(&pdb->named, address) != REA_NONE))
            continue;
        if (is_function) *rea__map_place(loader->scratch, &pdb->named, address) = 0;
        name = rea__copy_text(loader->scratch, name, strlen(name));
        if (is_public)
            rea__add_linked_name(loader, name, address, is_function, REA__GLOBAL);
        else
            rea__add_symbol(loader, name, address, REA__SYMBOL_FUNCTION,
                            is_local ? REA__LOCAL : REA__GLOBAL);
    }
}

/* Whether a tool moved the code after linking, so that the symbols need a translation (OMAP). */
static bool rea__pdb_is_rearranged(const rea__pdb *pdb, rea__reader index) {
    enum { FROM_SOURCE = 4 };
    static const size_t part_sizes[] = {24, 28, 32, 36, 40, 52};
    uint64_t extras = 64;
    for (size_t i = 0; i < REA__COUNT(part_sizes); i++)
        extras += rea__field(&index, part_sizes[i], 4);
    uint64_t stream = rea__field(&index, extras + 2 * FROM_SOURCE, 2);
    return stream && rea__pdb_stream_size(pdb, stream);
}

void rea__read_pdb(rea__loader *loader, const rea__coff *coff, const uint8_t *identity) {
    enum { INFORMATION = 1, INDEX = 3, GUID = 16, HEADER = 64 };
    rea__pdb pdb;
    REA__ZERO(pdb);
    pdb.loader = loader;
    pdb.coff = coff;
    rea__pdb_open(&pdb);
    rea__reader information = rea__pdb_stream(&pdb, INFORMATION, 12 + GUID);
    rea__reader index = rea__pdb_stream(&pdb, INDEX, UINT64_MAX);
    /* Tools that add to a PDB raise the age in its information, but not that in its index. */
    if (information.size < 12 + GUID || memcmp(information.bytes + 12, identity, GUID) != 0 ||
        rea__field(&index, 8, 4) != rea__load(identity + GUID, 4))
        rea__other_build(loader);
    if (rea__pdb_is_rearranged(&pdb, index))
        rea__fail(loader->job, REA_ERROR_UNSUPPORTED, "its code was rearranged after linking");

    rea__reader publics = rea__pdb_stream(&pdb, rea__field(&index, 20, 2), UINT64_MAX);
    rea__pdb_read_symbols(&pdb, publics);
    rea__pdb_free(&pdb, publics);
    rea__reader modules = rea__slice(&index, HEADER, rea__field(&index, 24, 4));
    for (const uint8_t *module; (module = rea__take(&modules, HEADER));) {
        rea__reader symbols =
            rea__pdb_stream(&pdb, rea__load(module + 34, 2), rea__load(module + 36, 4));
        rea__pdb_read_symbols(&pdb, rea__rest(&symbols, 4));
        rea__pdb_free(&pdb, symbols);
        rea__read_text(&modules);
        rea__read_text(&modules);
        rea__take(&modules, (0 - modules.at) % 4);
    }
    rea__pdb_free(&pdb, index);
}

/* ---- src/image/pe.c ---- */
/* PE executables, DLLs and drivers, at their preferred base. */

#include <stdlib.h>

enum {
    REA__PE_EXPORTS,
    REA__PE_IMPORTS,
    REA__PE_EXCEPTIONS = 3,
    REA__PE_RELOCATIONS = 5,
    REA__PE_DEBUG,
    REA__PE_TLS = 9,
    REA__PE_CONFIGURATION,
    REA__PE_DELAY_IMPORTS = 13,
    REA__PE_CLR,
    REA__PE_DIRECTORIES
};

typedef struct rea__pe {
    rea__coff coff;
    rea__loader *loader;
    rea__range directories[REA__PE_DIRECTORIES]; /* empty when absent */
    rea__names libraries;
    const uint8_t *pdb_identity;
} rea__pe;

static rea__reader rea__pe_at(const rea__pe *pe, uint64_t relative) {
    const rea__image *image = pe->loader->image;
    return relative ? rea__reader_at(image, image->base + relative) : rea__reader_of(NULL, 0);
}

static const char *rea__pe_text(const rea__pe *pe, uint64_t relative) {
    rea__reader in = rea__pe_at(pe, relative);
    const char *text = rea__read_text(&in);
    rea__spend(pe->loader, in.at);
    return text;
}

/* From a directory's start to the end of its section; the loader ignores most of their sizes. */
static rea__reader rea__pe_directory(const rea__pe *pe, int index) {
    return rea__pe_at(pe, pe->directories[index].start);
}

static rea__reader rea__pe_sized_directory(const rea__pe *pe, int index) {
    rea__reader in = rea__pe_directory(pe, index);
    in.size = (size_t)REA__MIN(in.size, pe->directories[index].end - pe->directories[index].start);
    return in;
}

static void rea__pe_read_header(rea__pe *pe) {
    enum { IS_DLL = 0x2000, NO_RELOCATIONS = 1, PE32 = 0x10b, PE32_PLUS = 0x20b };
    rea__image *image = pe->loader->image;
    rea__reader header = pe->coff.optional_header;
    uint64_t magic = rea__field(&header, 0, 2);
    size_t word = magic == PE32_PLUS ? 8 : 4;
    if ((magic != PE32 && magic != PE32_PLUS) || (image->bits && word != image->pointer_size))
        rea__malformed(pe->loader, "its PE header does not fit its processor");
    image->pointer_size = (unsigned)word;
    image->base = rea__field(&header, 32 - word, word);
    if (image->base > UINT64_MAX - 2 * (uint64_t)UINT32_MAX)
        rea__malformed(pe->loader, "its image base is at the end of the address space");
    uint64_t entry = rea__field(&header, 16, 4);
    image->entry = entry ? image->base + entry : 0;
    image->is_executable = !(pe->coff.flags & IS_DLL);
    image->is_fixed = word == 4 || (pe->coff.flags & NO_RELOCATIONS);
    rea__seek(&header, 76 + 4 * word);
    uint64_t count = rea__u32(&header);
    for (size_t i = 0; i < count && i < REA__PE_DIRECTORIES; i++) {
        pe->directories[i].start = rea__u32(&header);
        pe->directories[i].end = pe->directories[i].start + rea__u32(&header);
    }
}

/* Returns false, with the cause set, when the file's real code is not x86 code that rea can see. */
static bool rea__pe_lay_out(rea__pe *pe) {
    enum { CLR_FLAGS = 16, ONLY_IL = 1 };
    rea__loader *loader = pe->loader;
    rea__image *image = loader->image;
    for (size_t i = 0; i < pe->coff.section_count; i++) {
        rea__coff_section *section = &pe->coff.sections[i];
        section->address += image->base;
        if (!strcmp(section->name, "UPX0")) image->not_x86 = REA__PACKED_WITH_UPX;
        if (!rea__has_prefix(section->name, ".debug") && !rea__has_prefix(section->name, ".zdebug"))
            rea__coff_add_section(&pe->coff, section);
    }
    rea__seal_segments(loader);
    rea__reader runtime = rea__pe_directory(pe, REA__PE_CLR);
    if (rea__field(&runtime, CLR_FLAGS, 4) & ONLY_IL) {
        image->not_x86 = "a .NET assembly, which holds bytecode and no x86 code";
    } else if (runtime.size) {
        image->is_incomplete = true;
        rea__warn(loader->job, image, "a part of it is .NET bytecode, which rea does not analyse");
    }
    if (image->not_x86) image->bits = 0;
    return !image->not_x86;
}

/* ---- imports and exports ---- */

static void rea__pe_need(rea__pe *pe, const char *library) {
    rea__loader *loader = pe->loader;
    if (rea__names_add(loader->scratch, &pe->libraries, library, strlen(library)) ==
        loader->image->needed.count)
        REA__PUSH(loader->keep, loader->image->needed, library);
}

static rea__import rea__pe_import_by_ordinal(rea__pe *pe, const char *library, uint32_t ordinal) {
    rea__spend(pe->loader, strlen(library));
    rea__import import =
        rea__import_named(rea__format(pe->loader->keep, "%s#%u", library, (unsigned)ordinal));
    import.ordinal = ordinal;
    return import;
}

/* Old delay imports hold whole addresses; `bias` makes them relative. */
static void rea__pe_bind_slots(rea__pe *pe, uint64_t name, uint64_t names, uint64_t slots,
                               uint64_t bias) {
    rea__loader *loader = pe->loader;
    size_t word = loader->image->pointer_size;
    const char *library = rea__pe_text(pe, name - bias);
    if (!*library) rea__malformed(loader, "an import has no library");
    rea__pe_need(pe, library);
    rea__reader in = rea__pe_at(pe, names - bias);
    uint64_t slot = loader->image->base + slots - bias;
    for (uint64_t entry; (entry = rea__read(&in, word)); slot += word) {
        rea__spend(loader, 64);
        rea__import import =
            entry >> (8 * word - 1)
                ? rea__pe_import_by_ordinal(pe, library, (uint16_t)entry)
                : rea__undecorate_export(loader, rea__pe_text(pe, entry - bias + 2));
        if (!*import.name) rea__malformed(loader, "an import has no name");
        import.library = library;
        rea__poke(loader, slot, word, rea__add_import(loader, &import));
        rea__add_constant(loader, slot, word);
    }
}

static void rea__pe_read_imports(rea__pe *pe) {
    for (rea__reader in = rea__pe_directory(pe, REA__PE_IMPORTS); rea__field(&in, 12, 4);
         in = rea__rest(&in, 20)) {
        uint64_t names = rea__field(&in, 0, 4), slots = rea__field(&in, 16, 4);
        rea__pe_bind_slots(pe, rea__field(&in, 12, 4), names ? names : slots, slots, 0);
    }
    for (rea__reader in = rea__pe_directory(pe, REA__PE_DELAY_IMPORTS); rea__field(&in, 4, 4);
         in = rea__rest(&in, 32))
        rea__pe_bind_slots(pe, rea__field(&in, 4, 4), rea__field(&in, 16, 4),
                           rea__field(&in, 12, 4),
                           rea__field(&in, 0, 4) & 1 ? 0 : pe->loader->image->base);
}

/* A forwarder is "DLL.name" or "DLL.#ordinal". */
static void rea__pe_add_forwarder(rea__pe *pe, const char *name, uint32_t ordinal,
                                  const char *text) {
    rea__loader *loader = pe->loader;
    const char *dot = strrchr(text, '.');
    if (!dot) return;
    size_t length = (size_t)(dot - text);
    const char *library = rea__format(loader->keep, "%.*s%s", (int)length, text,
                                      memchr(text, '.', length) ? "" : ".dll");
    rea__forward forward = {
        name, ordinal,
        dot[1] == '#' ? rea__pe_import_by_ordinal(pe, library, (uint32_t)strtoul(dot + 2, NULL, 10))
                      : rea__undecorate_export(loader, dot + 1)};
    forward.target.library = library;
    rea__pe_need(pe, library);
    REA__PUSH(loader->keep, loader->image->forwards, forward);
}

static void rea__pe_add_export(rea__pe *pe, const char *name, uint32_t ordinal, uint64_t relative) {
    rea__loader *loader = pe->loader;
    const rea__range *directory = &pe->directories[REA__PE_EXPORTS];
    uint64_t address = loader->image->base + relative;
    rea__spend(loader, 32);
    if (relative >= directory->start && relative < directory->end) {
        rea__pe_add_forwarder(pe, name, ordinal, rea__pe_text(pe, relative));
    } else if (*name && rea__segment_at(loader->image, address)) {
        rea__add_symbol(loader, name, address,
                        rea__is_code(loader, address) ? REA__SYMBOL_FUNCTION : REA__SYMBOL_DATA,
                        REA__GLOBAL)
            ->is_exported = true;
    } else if (relative && !*name) {
        rea__ordinal numbered = {ordinal, address};
        REA__PUSH(loader->keep, loader->image->ordinals, numbered);
        rea__add_start(loader, address);
    }
}

static void rea__pe_read_exports(rea__pe *pe) {
    rea__reader header = rea__pe_directory(pe, REA__PE_EXPORTS);
    if (!header.size) return;
    const char *own_name = rea__pe_text(pe, rea__field(&header, 12, 4));
    if (*own_name && !pe->loader->is_on_disk) pe->loader->image->soname = own_name;
    uint32_t first = (uint32_t)rea__field(&header, 16, 4);
    uint64_t count = rea__field(&header, 20, 4), name_count = rea__field(&header, 24, 4);
    rea__reader addresses = rea__pe_at(pe, rea__field(&header, 28, 4));
    rea__reader names = rea__pe_at(pe, rea__field(&header, 32, 4));
    rea__reader indices = rea__pe_at(pe, rea__field(&header, 36, 4));
    if (count > addresses.size / 4 || name_count > names.size / 4)
        rea__malformed(pe->loader, "its export table lies outside its section");
    for (uint32_t i = 0; i < count; i++)
        rea__pe_add_export(pe, "", first + i, rea__field(&addresses, (uint64_t)i * 4, 4));
    while (name_count--) {
        const char *name = rea__pe_text(pe, rea__u32(&names));
        uint64_t index = rea__u16(&indices);
        if (index < count && *name)
            rea__pe_add_export(pe, rea__undecorate_export(pe->loader, name).name, REA_NONE,
                               rea__field(&addresses, index * 4, 4));
    }
}

/* ---- pointers and starts ---- */

static void rea__pe_list_pointers(rea__pe *pe) {
    enum { HIGHLOW = 3, DIR64 = 10 };
    rea__loader *loader = pe->loader;
    size_t word = loader->image->pointer_size;
    rea__reader in = rea__pe_sized_directory(pe, REA__PE_RELOCATIONS);
    if (!in.size) rea__scan_for_pointers(loader);
    for (uint64_t size; (size = rea__field(&in, 4, 4)) >= 8; in = rea__rest(&in, size)) {
        uint64_t page = loader->image->base + rea__field(&in, 0, 4);
        for (uint64_t at = 8; at < REA__MIN(size, in.size); at += 2) {
            uint64_t entry = rea__field(&in, at, 2), place = page + (entry & 0xfff);
            if (entry >> 12 != (word == 8 ? DIR64 : HIGHLOW)) continue;
            uint64_t value = rea__peek(loader, place, word);
            if (rea__is_code(loader, value)) rea__poke_pointer(loader, place, value);
        }
    }
}

static void rea__pe_add_listed_starts(rea__pe *pe, rea__reader configuration, size_t field,
                                      size_t stride) {
    rea__image *image = pe->loader->image;
    size_t word = image->pointer_size;
    rea__reader table = rea__reader_at(image, rea__field(&configuration, field, word));
    uint64_t count = rea__field(&configuration, field + word, word);
    for (uint64_t i = 0; i < count && i < table.size / stride; i++)
        rea__add_start(pe->loader, image->base + rea__field(&table, i * stride, 4));
}

/* TLS callbacks, i386's exception handlers, and the targets that Control Flow Guard allows. */
static void rea__pe_add_starts(rea__pe *pe) {
    rea__image *image = pe->loader->image;
    size_t word = image->pointer_size;
    rea__reader tls = rea__pe_directory(pe, REA__PE_TLS);
    rea__reader callbacks = rea__reader_at(image, rea__field(&tls, 3 * word, word));
    for (uint64_t callback; (callback = rea__read(&callbacks, word));)
        rea__add_start(pe->loader, callback);

    rea__reader configuration = rea__pe_directory(pe, REA__PE_CONFIGURATION);
    configuration = rea__slice(&configuration, 0, rea__field(&configuration, 0, 4));
    size_t guard_table = word == 8 ? 128 : 80;
    uint64_t guard_flags = rea__field(&configuration, guard_table + 2 * word, 4);
    if (word == 4) rea__pe_add_listed_starts(pe, configuration, 64, 4);
    rea__pe_add_listed_starts(pe, configuration, guard_table, 4 + (size_t)(guard_flags >> 28));
}

/* ---- names ---- */

static void rea__pe_add_symbol_table(rea__loader *loader, const rea__coff *from) {
    for (size_t i = 0; i < from->symbol_count; i++) {
        rea__coff_symbol symbol = rea__coff_symbol_at(from, i);
        i += symbol.extra_count;
        bool is_external = symbol.storage_class == REA__CLASS_EXTERNAL;
        if (symbol.section && (is_external || symbol.storage_class == REA__CLASS_STATIC))
            rea__add_linked_name(loader, symbol.name, symbol.section->address + symbol.value,
                                 symbol.is_function, is_external ? REA__GLOBAL : REA__LOCAL);
    }
}

static void rea__pe_read_pdb(rea__loader *loader, void *context) {
    const rea__pe *pe = (const rea__pe *)context;
    rea__read_pdb(loader, &pe->coff, pe->pdb_identity);
}

/* The path that the linker recorded is only trusted for its last part. */
static bool rea__pe_find_pdb(rea__pe *pe) {
    enum { ENTRY = 28, CODEVIEW = 2, IDENTITY = 20 };
    rea__loader *loader = pe->loader;
    for (rea__reader in = rea__pe_sized_directory(pe, REA__PE_DEBUG); in.size >= ENTRY;
         in = rea__rest(&in, ENTRY)) {
        rea__reader record =
            rea__slice(&loader->file, rea__field(&in, 24, 4), rea__field(&in, 16, 4));
        if (rea__field(&in, 12, 4) != CODEVIEW || !REA__HAS_MAGIC(record, "RSDS")) continue;
        rea__take(&record, 4);
        pe->pdb_identity = rea__take(&record, IDENTITY);
        if (!pe->pdb_identity) return false;
        loader->image->build_id = rea__hex_text(loader->keep, pe->pdb_identity, IDENTITY);
        const char *path = loader->image->path;
        const char *recorded =
            rea__path_beside(loader->scratch, path, rea__file_name(rea__read_text(&record)));
        const char *renamed = rea__with_extension(loader->scratch, path, ".pdb");
        return rea__read_side_file(loader, recorded, rea__pe_read_pdb, pe) ||
               (strcmp(recorded, renamed) != 0 &&
                rea__read_side_file(loader, renamed, rea__pe_read_pdb, pe));
    }
    return false;
}

static void rea__pe_read_debug_file(rea__loader *loader, void *context) {
    rea__check_debug_link(loader, *(const rea__reader *)context);
    rea__coff debug;
    rea__coff_open(&debug, loader, rea__field(&loader->file, 0x3c, 4) + 4);
    for (size_t i = 0; i < debug.section_count; i++)
        debug.sections[i].address += loader->image->base;
    rea__pe_add_symbol_table(loader, &debug);
}

static void rea__pe_add_names(rea__pe *pe) {
    rea__loader *loader = pe->loader;
    rea__pe_add_symbol_table(loader, &pe->coff);
    bool has_names = rea__pe_find_pdb(pe) || pe->coff.symbol_count;
    const rea__segment *section = rea__segment_named(loader->image, ".gnu_debuglink");
    if (section && !has_names) {
        rea__reader link = rea__reader_at(loader->image, section->start);
        has_names = rea__follow_debug_link(loader, link, rea__pe_read_debug_file, &link);
    }
    rea__read_go_table(loader, !has_names);
    rea__find_linker_map(loader, has_names, pe->coff.timestamp);
}

void rea__load_pe(rea__loader *loader) {
    rea__image *image = loader->image;
    uint64_t offset = rea__field(&loader->file, 0x3c, 4);
    rea__part(loader, 0, 0x40, "its DOS header");
    rea__reader signature = rea__rest(&loader->file, offset);
    if (!REA__HAS_MAGIC(signature, "PE\0\0")) {
        if (offset % 8 == 0 && offset < 0x1000) rea__part(loader, offset, 4, "its PE header");
        image->not_x86 = "a DOS or 16-bit Windows program, not a PE file";
        return;
    }
    rea__pe pe;
    REA__ZERO(pe);
    pe.loader = loader;
    image->format = "pe";
    rea__coff_open(&pe.coff, loader, offset + 4);
    rea__coff_set_machine(loader, pe.coff.machine);
    rea__pe_read_header(&pe);
    if (!rea__pe_lay_out(&pe)) return;
    /* The loader knows a DLL by its file's name, whatever its export table says. */
    image->soname = rea__file_name(image->path);
    rea__pe_read_imports(&pe);
    rea__pe_read_exports(&pe);
    rea__pe_list_pointers(&pe);
    rea__pe_add_starts(&pe);
    rea__pe_add_names(&pe);

    if (loader->job->options.no_unwind) return;
    const rea__range *table = &pe.directories[REA__PE_EXCEPTIONS];
    if (image->bits == 64 && table->start)
        rea__read_pdata(loader, image->base + table->start, table->end - table->start);
    const rea__segment *dwarf = rea__segment_named(image, ".eh_frame");
    if (!dwarf) dwarf = rea__segment_named(image, ".eh_fram");
    if (dwarf) rea__read_eh_frame(loader, dwarf->start);
}

/* ---- src/image/side_file.c ---- */
/* Files beside an image that name its functions: debug files, PDBs and linker maps. One that is
 * broken or of another build costs a warning and adds no name. */

typedef struct rea__side_file {
    rea__loader *loader;
    const char *path;
    rea__side_reader *read;
    void *context;
} rea__side_file;

static void rea__run_side_reader(rea__job *job, void *context) {
    const rea__side_file *side = (const rea__side_file *)context;
    rea__loader *loader = side->loader;
    rea__image *image = loader->image;
    size_t first = image->symbols.count;
    job->subject = side->path;
    /* With no build id, only a checksum of all its bytes tells that a debug file fits. */
    loader->file = rea__read_file(job, loader->scratch, side->path, !image->build_id);
    loader->budget += (uint64_t)loader->file.size * REA__STEPS_PER_BYTE;
    side->read(loader, side->context);
    for (size_t i = first; i < image->symbols.count; i++) {
        const char **name = &image->symbols.items[i].name;
        size_t length = strlen(*name);
        rea__spend(loader, length);
        *name = rea__copy_text(loader->keep, *name, length);
    }
}

bool rea__read_named_side_file(rea__loader *loader, const char *path, rea__side_reader *read,
                               void *context) {
    rea__side_file side = {loader, path, read, context};
    rea__reader file = loader->file;
    size_t symbol_count = loader->image->symbols.count;
    uint64_t budget = loader->budget;
    bool succeeded = rea__attempt(loader->job, rea__run_side_reader, &side);
    loader->file = file;
    if (succeeded) return true;
    loader->image->symbols.count = symbol_count;
    loader->budget = budget;
    return false;
}

bool rea__read_side_file(rea__loader *loader, const char *path, rea__side_reader *read,
                         void *context) {
    rea__job *job = loader->job;
    if (!rea__wants_side_files(loader) || !rea__file_identity(path)) return false;
    if (rea__read_named_side_file(loader, path, read, context)) return true;
    rea__warn(job, loader->image,
              rea__format(loader->scratch, "%s; its names are not used", job->error.message));
    return false;
}

void rea__other_build(rea__loader *loader) {
    rea__fail(loader->job, REA_ERROR_FORMAT, "it belongs to another build");
}

const char *rea__root_of(rea__job *job) {
    const char *root = job->options.root ? job->options.root : "";
    size_t length = strlen(root);
    while (length && root[length - 1] == '/') length--;
    return rea__copy_text(&job->scratch, root, length);
}

/* A debug link is a file name and, at the next multiple of four, the CRC-32 of that file. */
void rea__check_debug_link(rea__loader *loader, rea__reader link) {
    uint32_t table[256], checksum = UINT32_MAX;
    for (uint32_t i = 0; i < 256; i++) {
        table[i] = i;
        for (int bit = 0; bit < 8; bit++) table[i] = table[i] >> 1 ^ (table[i] & 1) * 0xedb88320u;
    }
    for (size_t i = 0; i < loader->file.size; i++)
        checksum = checksum >> 8 ^ table[(checksum ^ loader->file.bytes[i]) & 0xff];
    rea__read_text(&link);
    if ((uint32_t)~checksum != rea__field(&link, (link.at + 3) / 4 * 4, 4))
        rea__other_build(loader);
}

/* Looks where GDB does. */
bool rea__follow_debug_link(rea__loader *loader, rea__reader link, rea__side_reader *read,
                            void *context) {
    const char *name = rea__file_name(rea__read_text(&link));
    if (!*name || !rea__wants_side_files(loader)) return false;
    rea__arena *scratch = loader->scratch;
    const char *root = rea__root_of(loader->job), *path = loader->image->path;
    const char *folder = rea__folder_of(scratch, rea__resolve_links(scratch, root, path));
    const char *inside = folder + (rea__has_prefix(folder, root) ? strlen(root) : 0);
    const char *places[] = {rea__format(scratch, "%s/%s", folder, name),
                            rea__format(scratch, "%s/.debug/%s", folder, name),
                            rea__format(scratch, "%s/usr/lib/debug%s/%s", root, inside, name)};
    uint64_t itself = rea__file_identity(path);
    for (size_t i = 0; i < REA__COUNT(places); i++)
        if (rea__file_identity(places[i]) != itself &&
            rea__read_side_file(loader, places[i], read, context))
            return true;
    return false;
}

/* ---- src/x86/cache.c ---- */
/* Filling the decode cache. */

/* ---- src/x86/decode.h ---- */
/* Decoding. Zydis decodes each shape once, and a trie over the bytes that make the shape keeps the
 * result. A hit copies the shape and reads the displacement and immediate from the bytes. */
#ifndef REA__DECODE_H
#define REA__DECODE_H


/* ---- src/x86/insn.h ---- */
/* The instruction record: the little that the evaluator needs to know of an instruction. */
#ifndef REA__INSN_H
#define REA__INSN_H


/* Where an operand lives. Registers have x86's own numbers, whatever their width. */
enum {
    REA__RAX,
    REA__RCX,
    REA__RDX,
    REA__RBX,
    REA__RSP,
    REA__RBP,
    REA__RSI,
    REA__RDI,
    REA__R8,
    REA__R9,
    REA__R10,
    REA__R11,
    REA__GENERAL_COUNT = 16,
    /* The flags, kept as the comparison that set them: its two sides, and its width and kind. */
    REA__LEFT = REA__GENERAL_COUNT,
    REA__RIGHT,
    REA__COMPARISON,
    REA__REGISTER_COUNT,
    REA__MEMORY = REA__REGISTER_COUNT,
    REA__IMMEDIATE,
    REA__UNTRACKED, /* ah, a vector or segment register, a 16-bit or vector address */
    REA__ABSENT
};

#define REA__BIT(place) ((uint32_t)1 << (place))
#define REA__FLAGS (REA__BIT(REA__LEFT) | REA__BIT(REA__RIGHT) | REA__BIT(REA__COMPARISON))

typedef enum rea__op {
    REA__OP_OTHER, /* leaves unknown values in what it writes */
    REA__OP_NOP,
    REA__OP_MOVE, /* with zero extension */
    REA__OP_MOVE_SIGNED,
    REA__OP_MOVE_IF,
    REA__OP_SET_IF,
    REA__OP_EXCHANGE,
    REA__OP_LEA,
    REA__OP_ADD,
    REA__OP_SUB,
    REA__OP_ADD_CARRY,
    REA__OP_SUB_BORROW,
    REA__OP_AND,
    REA__OP_OR,
    REA__OP_XOR,
    REA__OP_SHL,
    REA__OP_SHR,
    REA__OP_SAR,
    REA__OP_MULTIPLY,
    REA__OP_NEGATE,
    REA__OP_NOT,
    REA__OP_COMPARE,
    REA__OP_TEST,
    REA__OP_PUSH,
    REA__OP_POP,
    REA__OP_ENTER,
    REA__OP_LEAVE,
    /* From here on, control does not simply go to the next instruction. */
    REA__OP_BRANCH,
    REA__OP_JUMP,
    REA__OP_CALL,
    REA__OP_RETURN,
    REA__OP_FAR_EXIT, /* iret, sysret, a far jump or return */
    REA__OP_TRAP,
    REA__OP_INVALID
} rea__op;

/* x86's condition codes; the low bit negates. */
enum {
    REA__IF_BELOW = 2,
    REA__IF_EQUAL = 4,
    REA__IF_BELOW_OR_EQUAL = 6,
    REA__IF_SIGN = 8,
    REA__IF_LESS = 12,
    REA__IF_LESS_OR_EQUAL = 14,
    REA__IF_OTHER = 16 /* loop, jrcxz, xbegin */
};

enum {
    REA__LOADS = 1,
    REA__STORES = 2,
    REA__RIP_RELATIVE = 4,
    REA__DIRECT = 8,         /* a jump or call whose target is in `immediate` */
    REA__MOVES_STACK = 16,   /* writes rsp or copies it; calls and returns aside */
    REA__MAKES_ADDRESS = 32, /* moves an address that it spells out, or loads from one */
    REA__COPIES = 64,        /* one whole register to another */
    REA__HOLDS_NUMBER = 128, /* moves an immediate wide enough to be a fixed address */
    REA__FILLER = 256,       /* see rea__is_filler */
    REA__STEPS_STACK = 1024, /* moves rsp by rea__stack_step, and sets nothing else from it */
    REA__PRIVILEGED = 512    /* not found in ordinary programs */
};

/* All that follows from the bytes before an instruction's displacement and immediates. */
typedef struct rea__shape {
    uint32_t writes; /* a REA__BIT for each register, with REA__FLAGS */
    uint16_t reads;  /* general registers, those of an address included */
    uint16_t traits;
    uint8_t op, length, condition;
    uint8_t to, from;          /* places; a push, jump or call has only `from` */
    uint8_t width, from_width; /* bytes of `to` (or pushed, or popped) and of `from` */
    uint8_t base, index, scale, memory_width;
    /* How to get the numbers from the bytes. */
    uint8_t displacement_at, displacement_size;
    uint8_t immediate_at, immediate_size;
    uint8_t displacement_shift : 4;
    uint8_t constant : 4; /* added to the immediate: the 1 of `inc` */
} rea__shape;

typedef struct rea__insn {
    uint64_t address;
    int64_t displacement; /* absolute when it was relative to rip, and `base` is then absent */
    int64_t immediate;    /* extended by its sign; absolute for a direct jump or call */
    rea__shape shape;
} rea__insn;

REA__INLINE uint64_t rea__insn_end(const rea__insn *insn) {
    return insn->address + insn->shape.length;
}

/* Whether the next instruction can run after this one, if a callee returns. */
REA__INLINE bool rea__falls_through(const rea__insn *insn) {
    return insn->shape.op <= REA__OP_BRANCH || insn->shape.op == REA__OP_CALL;
}

/* Whether it is what tools pad code with: a no-op or int3. */
REA__INLINE bool rea__is_filler(const rea__insn *insn) {
    return insn->shape.traits & REA__FILLER &&
           (insn->shape.op != REA__OP_LEA || !insn->displacement);
}

/* The bytes of stack that a push, a pop, or adding a constant to rsp takes. */
REA__HOT int64_t rea__stack_step(const rea__insn *insn) {
    const rea__shape *shape = &insn->shape;
    int64_t bytes = shape->op >= REA__OP_PUSH ? shape->width : insn->immediate;
    return shape->op == REA__OP_PUSH || shape->op == REA__OP_SUB ? bytes : -bytes;
}

/* The bytes of arguments that a return removes. */
REA__INLINE uint32_t rea__return_pops(const rea__insn *insn) { return (uint16_t)insn->immediate; }

REA__INTERNAL rea_effect rea__effect_of(const rea__insn *insn, unsigned bits);

#endif

/* The longest instruction, and a whole word read at its last byte. */
#define REA__DECODE_WINDOW 24
#define REA__TRIE_LEAF 0x80000000u

/* For one thread. */
typedef struct rea__decoder {
    rea__arena *arena;
    unsigned bits;
    uint64_t address_mask;
    /* Nodes of 256 entries: 0, the place of a child, or LEAF | shape << 4 | length. */
    rea__ids trie;
    REA__ARRAY(rea__shape) shapes;
} rea__decoder;

REA__INTERNAL void rea__decoder_init(rea__decoder *decoder, rea__arena *arena, unsigned bits);

/* Decodes with Zydis alone; bad bytes give REA__OP_INVALID of length 1. Returns how many leading
 * bytes make the shape, or 0 when the shape must not be cached. */
REA__INTERNAL size_t rea__decode_afresh(unsigned bits, const uint8_t *bytes, size_t size,
                                        uint64_t address, rea__insn *insn);

REA__INTERNAL void rea__decode_and_learn(rea__decoder *decoder, const uint8_t *bytes, size_t size,
                                         uint64_t address, rea__insn *insn);

REA__HOT int64_t rea__number_in(const uint8_t *bytes, unsigned at, unsigned size) {
    return rea__signed(rea__load(bytes + at, 8), size) & -(int64_t)(size != 0);
}

/* Fills in the numbers of an instruction whose shape is set. A whole window is readable. */
REA__HOT void rea__patch_numbers(rea__insn *insn, const rea__shape *shape, const uint8_t *bytes,
                                 uint64_t address, uint64_t address_mask) {
    uint64_t end = address + shape->length;
    uint64_t relative = -(uint64_t)((shape->traits & REA__RIP_RELATIVE) != 0);
    uint64_t direct = -(uint64_t)((shape->traits & REA__DIRECT) != 0);
    int64_t displacement = rea__number_in(bytes, shape->displacement_at, shape->displacement_size);
    int64_t immediate =
        rea__number_in(bytes, shape->immediate_at, shape->immediate_size) + shape->constant;
    insn->address = address;
    insn->displacement =
        (int64_t)(((uint64_t)displacement << shape->displacement_shift) + (end & relative));
    insn->immediate = (int64_t)(((uint64_t)immediate + (end & direct)) & (address_mask | ~direct));
}

/* The trie's entry for the instruction at `bytes`, or 0. A whole window is readable. */
REA__HOT uint32_t rea__trie_find(const rea__decoder *decoder, const uint8_t *bytes) {
    const uint32_t *trie = decoder->trie.items;
    uint32_t entry = trie[*bytes];
    while ((int32_t)entry > 0) entry = trie[entry + *++bytes];
    return entry;
}

/* `size` is at least 1. */
REA__HOT void rea__decode(rea__decoder *decoder, const uint8_t *bytes, size_t size,
                          uint64_t address, rea__insn *insn) {
    uint32_t entry = size >= REA__DECODE_WINDOW ? rea__trie_find(decoder, bytes) : 0;
    if (!entry) {
        rea__decode_and_learn(decoder, bytes, size, address, insn);
        return;
    }
    const rea__shape *shape = &decoder->shapes.items[(entry & ~REA__TRIE_LEAF) >> 4];
    insn->shape = *shape;
    rea__patch_numbers(insn, shape, bytes, address, decoder->address_mask);
}

#endif

/* Real programs need a fraction of this. Past it, new shapes are decoded each time. */
#define REA__MAX_TRIE_ENTRIES ((size_t)16384 * 256)

static uint32_t rea__trie_add_node(rea__decoder *decoder) {
    size_t place = decoder->trie.count;
    REA__RESERVE(decoder->arena, decoder->trie, place + 256);
    memset(decoder->trie.items + place, 0, 256 * sizeof(uint32_t));
    decoder->trie.count += 256;
    return (uint32_t)place;
}

void rea__decoder_init(rea__decoder *decoder, rea__arena *arena, unsigned bits) {
    REA__ZERO(*decoder);
    decoder->arena = arena;
    decoder->bits = bits;
    decoder->address_mask = bits == 64 ? UINT64_MAX : UINT32_MAX;
    rea__trie_add_node(decoder);
}

void rea__decode_and_learn(rea__decoder *decoder, const uint8_t *bytes, size_t size,
                           uint64_t address, rea__insn *insn) {
    size_t key_size = rea__decode_afresh(decoder->bits, bytes, size, address, insn);
    if (!key_size || decoder->trie.count >= REA__MAX_TRIE_ENTRIES) return;
    size_t place = bytes[0];
    for (size_t i = 1; i < key_size; i++) {
        uint32_t child = decoder->trie.items[place];
        if (child & REA__TRIE_LEAF) return;
        if (!child) child = rea__trie_add_node(decoder);
        decoder->trie.items[place] = child;
        place = (size_t)child + bytes[i];
    }
    if (decoder->trie.items[place]) return;
    uint32_t id = (uint32_t)decoder->shapes.count;
    REA__PUSH(decoder->arena, decoder->shapes, insn->shape);
    decoder->trie.items[place] = REA__TRIE_LEAF | id << 4 | insn->shape.length;
}

/* ---- src/x86/conditions.c ---- */
/* What a condition code says of the two sides of the comparison that set the flags. */

/* ---- src/x86/eval.h ---- */
/* The one evaluator: what an instruction does to the abstract values in registers and memory.
 *
 * Memory is a few slots, on the stack or wherever the code has just compared something. A call or a
 * store through an unknown pointer forgets them, except for saved stack pointers and addresses of
 * tables, which a compiler spills where nothing else can reach. */
#ifndef REA__EVAL_H
#define REA__EVAL_H


/* ---- src/x86/value.h ---- */
/* Abstract values: what the evaluator can know of a register or a slot. */
#ifndef REA__VALUE_H
#define REA__VALUE_H


typedef enum rea__value_kind {
    REA__UNKNOWN,
    /* One of low + k * stride for k up to span, in its low `width` bytes. A constant has span 0. */
    REA__NUMBER,
    /* The stack pointer before the call, plus `low`, plus up to `span` in multiples of `stride`.
     * Two with the same `addend` have the same unknown part, which is none for 0. */
    REA__STACK,
    /* `addend` plus a `width`-byte entry of constant memory at low + k * stride, k up to span. */
    REA__TABLE,
    REA__POINTEE, /* unknown, but loaded from offset 0 of an unknown pointer, as a vtable is */
    REA__METHOD,  /* unknown, but loaded from offset `low` of a pointee */
    REA__SUM      /* unknown, but worked out by an addition, so no plain pointer */
} rea__value_kind;

enum {
    REA__CHECKED = 1,   /* the code compared it with its bound; else only a type or mask gives it */
    REA__LISTED = 2,    /* a number that is one of the constants which the code spells out */
    REA__SIGNED = 4,    /* a table's entries */
    REA__UNBOUNDED = 8, /* a stack address less an amount that has no bound */
    REA__WAS_RSP = 16   /* a stack address that the stack pointer itself has held */
};

typedef struct rea__value {
    uint64_t low, addend;
    uint32_t span, stride;
    uint32_t tag; /* values with one tag, other than 0, agree in their low `tag_width` bytes */
    uint8_t kind, width, tag_width, flags;
} rea__value;

REA__INLINE rea__value rea__value_of(rea__value_kind kind, uint64_t low) {
    rea__value value = {low, 0, 0, 0, 0, (uint8_t)kind, 8, 0, 0};
    return value;
}

REA__INLINE rea__value rea__unknown(void) { return rea__value_of(REA__UNKNOWN, 0); }

REA__INLINE rea__value rea__constant(uint64_t number) {
    rea__value value = rea__value_of(REA__NUMBER, number);
    value.flags = REA__CHECKED | REA__LISTED;
    return value;
}

REA__INLINE bool rea__is_number(const rea__value *value) {
    return value->kind == REA__NUMBER && value->width == 8;
}

REA__INLINE bool rea__is_constant(const rea__value *value) {
    return rea__is_number(value) && !value->span;
}

/* The last of a number's values. */
REA__INLINE uint64_t rea__highest(const rea__value *value) {
    return value->low + (uint64_t)value->span * value->stride;
}

/* The bytes in use when the stack pointer has this value, at worst. */
REA__INLINE int64_t rea__height(const rea__value *stack) { return (int64_t)(0 - stack->low); }

REA__INLINE bool rea__is_exact_stack(const rea__value *value) {
    return value->kind == REA__STACK && !value->addend;
}

REA__INLINE uint64_t rea__mask(unsigned width) {
    return width >= 8 ? UINT64_MAX : ((uint64_t)1 << 8 * width) - 1;
}

REA__INLINE bool rea__same_value(const rea__value *a, const rea__value *b) {
    return !memcmp(a, b, sizeof *a);
}

/* Every number from `low` to `high`; unknown when they are too many. */
REA__INTERNAL rea__value rea__between(uint64_t low, uint64_t high);

/* The low `width` bytes, extended. */
REA__INTERNAL rea__value rea__zero_extend(rea__value value, unsigned width);
REA__INTERNAL rea__value rea__sign_extend(rea__value value, unsigned width);

/* Arithmetic in 64 bits. A result has no tag. `origin` is not 0 and names the place in the code,
 * for a stack address that gains an unknown part there. */
REA__INTERNAL rea__value rea__add(rea__value a, rea__value b, uint64_t origin);
REA__INTERNAL rea__value rea__subtract(rea__value a, rea__value b, uint64_t origin);
REA__INTERNAL rea__value rea__multiply(rea__value a, uint64_t factor);
REA__INTERNAL rea__value rea__and(rea__value a, uint64_t mask, uint64_t origin);
REA__INTERNAL rea__value rea__shift_right(rea__value a, unsigned count);

/* A value that covers both. */
REA__INTERNAL rea__value rea__join(const rea__value *a, const rea__value *b, uint64_t origin);

/* `value`, given that its low `width` bytes lie from `low` to `high`. */
REA__INTERNAL rea__value rea__restrict(rea__value value, unsigned width, uint64_t low,
                                       uint64_t high);

#endif

#define REA__MAX_SLOTS 20

typedef struct rea__slot {
    uint64_t region; /* what the offset counts from */
    uint64_t offset;
    rea__value value;
    uint8_t width;
    bool is_on_stack, is_durable;
} rea__slot;

/* A plain value. Only the registers in `known` and the first `slot_count` slots mean anything. */
typedef struct rea__state {
    uint32_t known, slot_count;
    rea__value registers[REA__REGISTER_COUNT];
    rea__slot slots[REA__MAX_SLOTS];
} rea__state;

typedef struct rea__machine {
    const rea__image *image; /* its constant memory; may be NULL */
    unsigned word;           /* bytes in an address */
    bool is_light;           /* keep registers only: no slots, tags or flags */
    rea__value moved;        /* what the last step moved, pushed or worked out */
} rea__machine;

REA__INLINE rea__machine rea__machine_for(const rea__image *image, unsigned bits) {
    rea__machine machine = {image, bits / 8, false, rea__unknown()};
    return machine;
}

REA__INLINE rea__value rea__register(const rea__state *state, unsigned place) {
    return state->known >> place & 1 ? state->registers[place] : rea__unknown();
}

REA__HOT void rea__set_register(rea__state *state, unsigned place, rea__value value) {
    state->registers[place] = value;
    state->known &= ~REA__BIT(place);
    if (value.kind != REA__UNKNOWN || value.tag) state->known |= REA__BIT(place);
}

/* Nothing is known but the stack pointer, just below the return address. */
REA__INTERNAL void rea__state_at_entry(const rea__machine *machine, rea__state *state);

/* Runs one instruction. Jumps and returns change nothing. A call has the effect of a callee that
 * keeps to the ABI and removes no arguments; rea__walk_step knows the callee. */
REA__INTERNAL void rea__step(rea__machine *machine, rea__state *state, const rea__insn *insn);

/* Before the instruction runs: the address of its memory operand, and the value at a place of it,
 * such as shape.from, extended with zeros from `width` bytes. */
REA__INTERNAL rea__value rea__address_of(const rea__machine *machine, const rea__state *state,
                                         const rea__insn *insn);
REA__INTERNAL rea__value rea__operand(const rea__machine *machine, const rea__state *state,
                                      const rea__insn *insn, unsigned place, unsigned width);

/* Moves the stack pointer down by `bytes`, or up when negative. */
REA__INTERNAL void rea__take_stack(rea__state *state, int64_t bytes);
REA__INTERNAL void rea__push_value(rea__machine *machine, rea__state *state, rea__value value,
                                   unsigned width);
REA__INTERNAL rea__value rea__pop_value(rea__machine *machine, rea__state *state, unsigned width);

/* False when the bytes are not all in constant memory. */
REA__INTERNAL bool rea__read_constant(const rea__image *image, uint64_t address, unsigned width,
                                      uint64_t *value);

/* Entry `index` of a REA__TABLE value, with the addend. False when it is not in constant memory. */
REA__INTERNAL bool rea__table_entry(const rea__machine *machine, const rea__value *table,
                                    uint64_t index, uint64_t *entry);

/* ---- conditions ---- */

typedef enum rea__verdict { REA__NO, REA__YES, REA__MAYBE } rea__verdict;

/* Whether a condition code holds. */
REA__INTERNAL rea__verdict rea__holds(const rea__state *state, unsigned condition);

/* Narrows the state by the fact that it does; pass `condition ^ 1` for the other way. */
REA__INTERNAL void rea__assume(rea__state *state, unsigned condition);

/* In REA__COMPARISON, beside the width: only equality and the sign can be told from the sides. */
#define REA__RESULT_ONLY 0x100u

/* ---- memory ---- */

/* Where a memory operand points, as far as slots go. */
typedef struct rea__location {
    uint64_t region, offset;
    bool is_known, is_on_stack;
} rea__location;

REA__INTERNAL rea__location rea__location_on_stack(const rea__value *address);
REA__INTERNAL rea__location rea__location_of(const rea__machine *machine, const rea__state *state,
                                             const rea__insn *insn);
REA__INTERNAL rea__value rea__load_slot(const rea__state *state, rea__location location,
                                        unsigned width);
REA__INTERNAL rea__value rea__load_operand(const rea__machine *machine, const rea__state *state,
                                           const rea__insn *insn, unsigned width);

/* Notes what memory holds. A store also forgets what it may have overwritten. */
REA__INTERNAL void rea__remember(const rea__machine *machine, rea__state *state,
                                 rea__location location, unsigned width, rea__value value);
REA__INTERNAL void rea__store_slot(const rea__machine *machine, rea__state *state,
                                   rea__location location, unsigned width, rea__value value);
REA__INTERNAL void rea__forget_across_call(rea__state *state);

/* A table as the range of its entries; any other value as it is. */
REA__INTERNAL rea__value rea__as_number(const rea__machine *machine, rea__value value);

/* Whether a value is the address of something in the image that is not code, or of a table in it.
 */
REA__INTERNAL bool rea__is_data_address(const rea__machine *machine, const rea__value *value);

/* The low `width` bytes of a value. What fills a whole address keeps its kind. */
REA__INLINE rea__value rea__cut(const rea__machine *machine, rea__value value, unsigned width) {
    if (width >= machine->word && value.kind != REA__NUMBER) return value;
    if (value.kind == REA__TABLE && value.addend) value = rea__as_number(machine, value);
    return rea__zero_extend(value, width);
}

/* Names the place in the code where a value gains an unknown part. Never 0. */
REA__INLINE uint64_t rea__origin(uint64_t address, unsigned part) {
    return (address + 1) << 6 | part | 32;
}

#endif

typedef struct rea__interval {
    uint64_t low, high;
} rea__interval;

static bool rea__comparison_in(const rea__state *state, unsigned condition, unsigned *width) {
    if ((state->known & REA__FLAGS) != REA__FLAGS || condition >= REA__IF_OTHER) return false;
    const rea__value *comparison = &state->registers[REA__COMPARISON];
    *width = comparison->low & 0xff;
    if (!rea__is_constant(comparison)) return false;
    switch (condition & ~1u) {
    case REA__IF_EQUAL: return true;
    case REA__IF_SIGN:
        return rea__is_constant(&state->registers[REA__RIGHT]) && !state->registers[REA__RIGHT].low;
    case REA__IF_BELOW:
    case REA__IF_BELOW_OR_EQUAL:
    case REA__IF_LESS:
    case REA__IF_LESS_OR_EQUAL: return !(comparison->low & REA__RESULT_ONLY);
    default: return false;
    }
}

/* A side's values, shifted so that unsigned order is the order that the condition means. */
static rea__interval rea__ordered(rea__value side, unsigned width, bool is_signed) {
    uint64_t mask = rea__mask(width), bias = is_signed ? (mask >> 1) + 1 : 0;
    rea__interval all = {0, mask};
    if (side.kind != REA__NUMBER || side.width < width) return all;
    uint64_t low = (side.low + bias) & mask, length = rea__highest(&side) - side.low;
    rea__interval some = {low, low + length};
    return length <= mask - low ? some : all;
}

rea__verdict rea__holds(const rea__state *state, unsigned condition) {
    unsigned width, test = condition & ~1u;
    if (!rea__comparison_in(state, condition, &width)) return REA__MAYBE;
    rea__value left = state->registers[REA__LEFT], right = state->registers[REA__RIGHT];
    bool is_signed = test >= REA__IF_SIGN;
    if (left.kind == REA__STACK && right.kind == REA__STACK && left.addend == right.addend) {
        left = rea__constant(left.low);
        right = rea__constant(right.low);
        is_signed = true;
    }
    rea__interval a = rea__ordered(left, width, is_signed),
                  b = rea__ordered(right, width, is_signed);
    bool always, never;
    if (test == REA__IF_EQUAL) {
        always = a.low == a.high && b.low == b.high && a.low == b.low;
        never = a.high < b.low || b.high < a.low;
    } else if (test == REA__IF_BELOW_OR_EQUAL || test == REA__IF_LESS_OR_EQUAL) {
        always = a.high <= b.low;
        never = a.low > b.high;
    } else {
        always = a.high < b.low;
        never = a.low >= b.high;
    }
    if (!always && !never) return REA__MAYBE;
    return always != (bool)(condition & 1) ? REA__YES : REA__NO;
}

static void rea__restrict_copy(rea__value *copy, const rea__value *side, unsigned width,
                               rea__interval range) {
    if (copy->tag != side->tag) return;
    unsigned shared = REA__MIN(copy->tag_width, side->tag_width);
    shared = REA__MIN(shared, width);
    if (range.high <= rea__mask(shared))
        *copy = rea__restrict(*copy, shared, range.low, range.high);
}

/* Narrows every register and slot that holds the same bytes as a side. */
static void rea__restrict_copies(rea__state *state, rea__value side, unsigned width,
                                 rea__interval range) {
    for (uint32_t rest = state->known & ~REA__BIT(REA__COMPARISON); rest; rest &= rest - 1)
        rea__restrict_copy(&state->registers[rea__lowest_bit(rest)], &side, width, range);
    for (uint32_t i = 0; i < state->slot_count; i++)
        rea__restrict_copy(&state->slots[i].value, &side, width, range);
}

/* Narrows `side`, given that it is below (or above) `other`, or perhaps equal. */
static void rea__assume_order(rea__state *state, unsigned place, unsigned width, bool is_signed,
                              bool is_below, bool may_equal) {
    rea__value side = state->registers[place];
    rea__value other = state->registers[place == REA__LEFT ? REA__RIGHT : REA__LEFT];
    if (!side.tag || other.kind != REA__NUMBER || other.span) return;
    rea__interval range = rea__ordered(side, width, is_signed);
    rea__interval limit = rea__ordered(other, width, is_signed);
    uint64_t mask = rea__mask(width), bias = is_signed ? (mask >> 1) + 1 : 0;
    if (limit.low != limit.high || (!may_equal && limit.low == (is_below ? 0 : mask))) return;
    if (is_below) {
        range.high = limit.low - !may_equal;
        range.low = range.low < bias ? 0 : bias;
    } else {
        range.low = limit.low + !may_equal;
        range.high = mask;
    }
    if (range.low < bias || range.high < range.low) return;
    range.low -= bias;
    range.high -= bias;
    rea__restrict_copies(state, side, width, range);
}

void rea__assume(rea__state *state, unsigned condition) {
    unsigned width, test = condition & ~1u;
    if (!rea__comparison_in(state, condition, &width)) return;
    bool is_negated = condition & 1;
    if (test == REA__IF_EQUAL) {
        rea__value left = state->registers[REA__LEFT], right = state->registers[REA__RIGHT];
        rea__interval only = rea__ordered(right, width, false);
        if (!is_negated && left.tag && only.low == only.high)
            rea__restrict_copies(state, left, width, only);
        return;
    }
    bool is_signed = test >= REA__IF_SIGN;
    bool may_equal =
        (test == REA__IF_BELOW_OR_EQUAL || test == REA__IF_LESS_OR_EQUAL) != is_negated;
    rea__assume_order(state, REA__LEFT, width, is_signed, !is_negated, may_equal);
    rea__assume_order(state, REA__RIGHT, width, is_signed, is_negated, may_equal);
}

/* ---- src/x86/effect.c ---- */
/* The stack effect of one instruction: what the evaluator does to a known stack pointer when it
 * knows nothing else. */

static rea_control rea__control_of(rea__op op) {
    switch (op) {
    case REA__OP_BRANCH: return REA_CONTROL_BRANCH;
    case REA__OP_JUMP: return REA_CONTROL_JUMP;
    case REA__OP_CALL: return REA_CONTROL_CALL;
    case REA__OP_RETURN:
    case REA__OP_FAR_EXIT: return REA_CONTROL_RETURN;
    case REA__OP_TRAP:
    case REA__OP_INVALID: return REA_CONTROL_STOP;
    default: return REA_CONTROL_NEXT;
    }
}

rea_effect rea__effect_of(const rea__insn *insn, unsigned bits) {
    const rea__shape *shape = &insn->shape;
    rea_effect effect;
    REA__ZERO(effect);
    effect.length = shape->length;
    effect.control = rea__control_of((rea__op)shape->op);
    effect.is_indirect =
        (shape->op == REA__OP_JUMP || shape->op == REA__OP_CALL) && !(shape->traits & REA__DIRECT);
    if (!(shape->writes & REA__BIT(REA__RSP))) return effect;

    rea__machine machine = rea__machine_for(NULL, bits);
    rea__state state;
    rea__state_at_entry(&machine, &state);
    /* With no alignment to go by, rounding shows as slack. */
    state.registers[REA__RSP].stride = 1;
    int64_t before = rea__height(&state.registers[REA__RSP]);
    rea__step(&machine, &state, insn);
    rea__value after = rea__register(&state, REA__RSP);

    effect.kind = REA_EFFECT_CONSTANT;
    if (shape->op == REA__OP_CALL) {
        effect.bytes = machine.word;
    } else if (shape->op == REA__OP_RETURN) {
        effect.bytes = -(int64_t)(machine.word + rea__return_pops(insn));
    } else if (shape->op == REA__OP_FAR_EXIT || after.kind != REA__STACK ||
               (after.flags & REA__UNBOUNDED)) {
        effect.kind = REA_EFFECT_DYNAMIC;
    } else if (after.span) {
        effect.kind = REA_EFFECT_ALIGN;
        effect.bytes = (int64_t)after.span + 1;
    } else {
        effect.bytes = rea__height(&after) - before;
        if (!effect.bytes) effect.kind = REA_EFFECT_NONE;
    }
    return effect;
}

bool rea_stack_effect(const void *bytes, size_t size, unsigned bits, rea_effect *effect) {
    REA__ZERO(*effect);
    if (bits != 32 && bits != 64) return false;
    rea__insn insn;
    rea__decode_afresh(bits, (const uint8_t *)bytes, size, 0, &insn);
    if (insn.shape.op == REA__OP_INVALID) return false;
    *effect = rea__effect_of(&insn, bits);
    return true;
}

/* ---- src/x86/eval.c ---- */
/* The evaluator's step: the effect of one instruction on a state. */

void rea__state_at_entry(const rea__machine *machine, rea__state *state) {
    rea__value top = rea__value_of(REA__STACK, 0 - (uint64_t)machine->word);
    /* Go keeps its stacks aligned to a word only. */
    bool is_go = machine->image && machine->image->is_go;
    top.stride = machine->word == 8 && !is_go ? 16 : machine->word;
    top.flags = REA__WAS_RSP;
    state->known = state->slot_count = 0;
    rea__set_register(state, REA__RSP, top);
}

rea__value rea__operand(const rea__machine *machine, const rea__state *state, const rea__insn *insn,
                        unsigned place, unsigned width) {
    if (place == REA__IMMEDIATE) return rea__constant((uint64_t)insn->immediate & rea__mask(width));
    rea__value value = place == REA__MEMORY ? rea__load_operand(machine, state, insn, width)
                                            : rea__register(state, place);
    return rea__cut(machine, value, width);
}

/* Gives a register a tag that covers `width` bytes, so that copies of it can be narrowed later. */
static void rea__tag_register(rea__state *state, const rea__insn *insn, unsigned place,
                              unsigned width, unsigned part) {
    if (place >= REA__GENERAL_COUNT) return;
    rea__value value = rea__register(state, place);
    bool is_extended = rea__is_number(&value) && rea__highest(&value) <= rea__mask(value.tag_width);
    if (value.kind == REA__STACK || (value.tag && (value.tag_width >= width || is_extended)))
        return;
    value.tag = (uint32_t)insn->address << 3 | 4 | part;
    value.tag_width = 8;
    rea__set_register(state, place, value);
}

/* Reads an operand that is about to be copied or compared. */
static rea__value rea__tagged_operand(const rea__machine *machine, rea__state *state,
                                      const rea__insn *insn, unsigned place, unsigned width,
                                      unsigned part) {
    if (!machine->is_light) rea__tag_register(state, insn, place, width, part);
    return rea__operand(machine, state, insn, place, width);
}

/* The same, and memory gets a slot, since the code may load it again after the test. */
static rea__value rea__compared_operand(const rea__machine *machine, rea__state *state,
                                        const rea__insn *insn, unsigned place, unsigned part) {
    const rea__shape *shape = &insn->shape;
    rea__value value = rea__tagged_operand(machine, state, insn, place, shape->width, part);
    if (place != REA__MEMORY || value.tag || value.kind == REA__STACK ||
        shape->from != REA__IMMEDIATE)
        return value;
    rea__tag_register(state, insn, shape->base, machine->word, 2);
    rea__tag_register(state, insn, shape->index, machine->word, 3);
    value.tag = (uint32_t)insn->address << 3 | 4 | part;
    value.tag_width = shape->width;
    rea__remember(machine, state, rea__location_of(machine, state, insn), shape->width, value);
    return value;
}

static void rea__write_register(const rea__machine *machine, rea__state *state, unsigned place,
                                unsigned width, rea__value value) {
    value = rea__cut(machine, value, width);
    if (width < 4) {
        rea__value old = rea__register(state, place);
        bool fits = rea__is_number(&old) && rea__highest(&old) >= old.low &&
                    rea__highest(&old) <= rea__mask(width);
        if (value.kind != REA__NUMBER) value = rea__as_number(machine, value);
        if (rea__is_constant(&old) && rea__is_number(&value) && !fits) {
            value.low |= old.low & ~rea__mask(width);
        } else if (!fits) {
            value.width = (uint8_t)REA__MIN(value.width, width);
        }
    }
    if (place == REA__RSP) {
        if (value.kind != REA__STACK) value = rea__unknown();
        value.flags |= REA__WAS_RSP;
    }
    rea__set_register(state, place, value);
}

/* Forgets all that the instruction writes, and then puts `value` in its destination. */
static void rea__write_result(rea__machine *machine, rea__state *state, const rea__insn *insn,
                              rea__value value) {
    const rea__shape *shape = &insn->shape;
    machine->moved = value;
    if ((shape->traits & REA__STORES) && !machine->is_light) {
        rea__value stored =
            shape->to == REA__MEMORY ? rea__cut(machine, value, shape->width) : rea__unknown();
        /* The widest operands save the processor's whole state. */
        unsigned width = shape->memory_width == 255 ? 4096 : shape->memory_width;
        rea__store_slot(machine, state, rea__location_of(machine, state, insn), width, stored);
    }
    uint32_t kept = 0;
    if (shape->to < REA__GENERAL_COUNT && shape->op != REA__OP_OTHER) {
        rea__write_register(machine, state, shape->to, shape->width, value);
        kept = REA__BIT(shape->to);
    }
    state->known &= ~shape->writes | kept;
}

static void rea__set_flags(rea__state *state, rea__value left, rea__value right, unsigned kind) {
    state->registers[REA__LEFT] = left;
    state->registers[REA__RIGHT] = right;
    state->registers[REA__COMPARISON] = rea__constant(kind);
    state->known |= REA__FLAGS;
}

void rea__take_stack(rea__state *state, int64_t bytes) {
    state->registers[REA__RSP].low -= (uint64_t)bytes;
}

void rea__push_value(rea__machine *machine, rea__state *state, rea__value value, unsigned width) {
    machine->moved = value;
    rea__take_stack(state, width);
    if (machine->is_light) return;
    rea__value top = rea__register(state, REA__RSP);
    rea__store_slot(machine, state, rea__location_on_stack(&top), width, value);
}

rea__value rea__pop_value(rea__machine *machine, rea__state *state, unsigned width) {
    rea__value top = rea__register(state, REA__RSP);
    rea__take_stack(state, -(int64_t)width);
    return rea__cut(machine, rea__load_slot(state, rea__location_on_stack(&top), width), width);
}

static void rea__step_pop(rea__machine *machine, rea__state *state, const rea__insn *insn) {
    rea__value value = rea__pop_value(machine, state, insn->shape.width);
    uint32_t has_stack = state->known & REA__BIT(REA__RSP);
    rea__write_result(machine, state, insn, value);
    if (insn->shape.to != REA__RSP) state->known |= has_stack;
}

static void rea__step_enter(rea__machine *machine, rea__state *state, const rea__insn *insn) {
    rea__push_value(machine, state, rea__register(state, REA__RBP), insn->shape.width);
    rea__set_register(state, REA__RBP, rea__register(state, REA__RSP));
    int64_t nested_frames = (int64_t)insn->shape.condition * insn->shape.width;
    rea__take_stack(state, nested_frames + (uint16_t)insn->immediate);
}

static void rea__step_call(const rea__machine *machine, rea__state *state) {
    /* Code reads another scratch register after a call only if it knows that the callee keeps it,
     * so only results are lost. No callee returns the address of its caller's switch table. */
    uint32_t lost = REA__BIT(REA__RAX) | REA__BIT(REA__RDX) | REA__FLAGS;
    const rea__image *image = machine->image;
    if (state->known >> REA__RDX & 1 && image && !image->is_fixed && machine->word == 8 &&
        rea__is_data_address(machine, &state->registers[REA__RDX]))
        lost &= ~REA__BIT(REA__RDX);
    /* Go returns results in most registers. */
    if (image && image->is_go) lost = ~(REA__BIT(REA__RSP) | REA__BIT(REA__RBP));
    state->known &= ~lost;
    if (state->slot_count) rea__forget_across_call(state);
}

/* 1 where the condition holds, else 0. */
static rea__value rea__truth(const rea__state *state, unsigned condition) {
    rea__verdict verdict = rea__holds(state, condition);
    return verdict == REA__MAYBE ? rea__between(0, 1) : rea__constant(verdict);
}

static rea__value rea__choice(const rea__machine *machine, const rea__state *state,
                              const rea__insn *insn) {
    const rea__shape *shape = &insn->shape;
    rea__value sides[2];
    for (unsigned moves = 0; moves < 2; moves++) {
        sides[moves] =
            rea__operand(machine, state, insn, moves ? shape->from : shape->to, shape->width);
        /* Each side is narrowed by the test that picks it, as in a minimum. */
        rea__state narrowed;
        narrowed.known = (state->known & REA__FLAGS) | REA__BIT(REA__RAX);
        narrowed.slot_count = 0;
        narrowed.registers[REA__RAX] = sides[moves];
        if ((narrowed.known & REA__FLAGS) != REA__FLAGS) continue;
        memcpy(&narrowed.registers[REA__LEFT], &state->registers[REA__LEFT],
               3 * sizeof(rea__value));
        rea__assume(&narrowed, shape->condition ^ !moves);
        sides[moves] = rea__cut(machine, narrowed.registers[REA__RAX], shape->width);
    }
    rea__verdict verdict = rea__holds(state, shape->condition);
    if (verdict != REA__MAYBE) return sides[verdict];
    return rea__join(&sides[0], &sides[1], rea__origin(insn->address, 0));
}

/* Applies `or` or `xor` with a constant to a number that has at most two values. */
static rea__value rea__bitwise(rea__op op, rea__value a, uint64_t bits, unsigned width) {
    if (op == REA__OP_OR && (bits & rea__mask(width)) == rea__mask(width))
        return rea__constant(bits);
    if (!rea__is_number(&a) || a.span > 1) return rea__unknown();
    uint64_t high = rea__highest(&a);
    rea__value first = rea__constant(op == REA__OP_OR ? a.low | bits : a.low ^ bits);
    rea__value last = rea__constant(op == REA__OP_OR ? high | bits : high ^ bits);
    return rea__join(&first, &last, 0);
}

static rea__value rea__by_constant(const rea__insn *insn, rea__value a, uint64_t constant) {
    unsigned width = insn->shape.width, count = constant & (width == 8 ? 63 : 31);
    rea__op op = (rea__op)insn->shape.op;
    switch (op) {
    case REA__OP_AND:
        if (a.kind != REA__STACK) constant &= rea__mask(width);
        return rea__and(a, constant, rea__origin(insn->address, 0));
    case REA__OP_OR:
    case REA__OP_XOR: return rea__bitwise(op, a, constant, width);
    case REA__OP_SHL: return rea__multiply(a, (uint64_t)1 << count);
    case REA__OP_SHR:
        if (!rea__is_number(&a) && width < 8) a = rea__between(0, rea__mask(width));
        return rea__shift_right(a, count);
    case REA__OP_SAR:
        if (rea__is_constant(&a))
            return rea__constant((uint64_t)(rea__signed(a.low, width) >> count));
        if (rea__is_number(&a) && rea__highest(&a) <= rea__mask(width) >> 1 &&
            rea__highest(&a) >= a.low)
            return rea__shift_right(a, count);
        return count + 1 == width * 8 ? rea__between(UINT64_MAX, 0) : rea__unknown();
    default: return rea__multiply(a, constant);
    }
}

static rea__value rea__arithmetic(const rea__machine *machine, const rea__state *state,
                                  const rea__insn *insn, rea__value a, rea__value b) {
    const rea__shape *shape = &insn->shape;
    uint64_t origin = rea__origin(insn->address, 0);
    /* A stack address is not cut to 32 bits, so what is added to it must keep its sign. */
    if (a.kind == REA__STACK || shape->op == REA__OP_MULTIPLY)
        b = rea__sign_extend(b, shape->from_width);
    if (b.kind == REA__STACK && a.kind != REA__STACK) a = rea__sign_extend(a, shape->width);
    switch (shape->op) {
    case REA__OP_ADD: return rea__add(a, b, origin);
    case REA__OP_SUB: return rea__subtract(a, b, origin);
    case REA__OP_ADD_CARRY:
        return rea__add(rea__add(a, b, origin), rea__truth(state, REA__IF_BELOW), origin);
    case REA__OP_SUB_BORROW:
        a = shape->to == shape->from ? rea__constant(0) : rea__subtract(a, b, origin);
        return rea__subtract(a, rea__truth(state, REA__IF_BELOW), origin);
    case REA__OP_NEGATE: return rea__multiply(a, UINT64_MAX);
    case REA__OP_NOT: return rea__subtract(rea__constant(UINT64_MAX), a, origin);
    default: break;
    }
    if (shape->op == REA__OP_MULTIPLY && shape->immediate_size)
        return rea__multiply(rea__as_number(machine, b), (uint64_t)insn->immediate);
    if (rea__is_constant(&b)) return rea__by_constant(insn, rea__as_number(machine, a), b.low);
    bool commutes = shape->op < REA__OP_SHL || shape->op == REA__OP_MULTIPLY;
    if (commutes && rea__is_constant(&a)) return rea__by_constant(insn, b, a.low);
    return rea__unknown();
}

static void rea__step_arithmetic(rea__machine *machine, rea__state *state, const rea__insn *insn) {
    const rea__shape *shape = &insn->shape;
    rea__value a = rea__operand(machine, state, insn, shape->to, shape->width);
    rea__value b = rea__operand(machine, state, insn, shape->from, shape->from_width);
    rea__value result = rea__arithmetic(machine, state, insn, a, b);
    rea__write_result(machine, state, insn, result);
    if (machine->is_light) return;
    /* `dec` leaves the carry alone. */
    if (shape->op == REA__OP_SUB && !shape->constant && (a.tag || a.kind == REA__NUMBER))
        rea__set_flags(state, a, b, shape->width);
    else if (shape->op <= REA__OP_XOR && result.kind == REA__NUMBER)
        rea__set_flags(state, result, rea__constant(0), shape->width | REA__RESULT_ONLY);
}

static void rea__step_compare(rea__machine *machine, rea__state *state, const rea__insn *insn) {
    const rea__shape *shape = &insn->shape;
    state->known &= ~REA__FLAGS;
    if (machine->is_light) return;
    if (shape->op == REA__OP_TEST && shape->to != shape->from) {
        rea__value a = rea__operand(machine, state, insn, shape->to, shape->width);
        rea__value b = rea__operand(machine, state, insn, shape->from, shape->width);
        if (rea__is_constant(&a) && rea__is_constant(&b))
            rea__set_flags(state, rea__constant(a.low & b.low), rea__constant(0), shape->width);
        return;
    }
    if (shape->to == REA__UNTRACKED) return;
    rea__value left = rea__compared_operand(machine, state, insn, shape->to, 0);
    rea__value right = shape->op == REA__OP_TEST
                           ? rea__constant(0)
                           : rea__compared_operand(machine, state, insn, shape->from, 1);
    rea__set_flags(state, left, right, shape->width);
}

static void rea__step_exchange(rea__machine *machine, rea__state *state, const rea__insn *insn) {
    const rea__shape *shape = &insn->shape;
    rea__value first = rea__operand(machine, state, insn, shape->to, shape->width);
    rea__value second = rea__operand(machine, state, insn, shape->from, shape->width);
    rea__write_result(machine, state, insn, second);
    if (shape->from < REA__GENERAL_COUNT)
        rea__write_register(machine, state, shape->from, shape->width, first);
}

void rea__step(rea__machine *machine, rea__state *state, const rea__insn *insn) {
    const rea__shape *shape = &insn->shape;
    rea__value value = rea__unknown();
    switch (shape->op) {
    case REA__OP_MOVE:
        value = rea__tagged_operand(machine, state, insn, shape->from, shape->from_width, 0);
        break;
    case REA__OP_MOVE_SIGNED:
        value = rea__tagged_operand(machine, state, insn, shape->from, shape->from_width, 0);
        value = rea__sign_extend(value, shape->from_width);
        break;
    case REA__OP_MOVE_IF: value = rea__choice(machine, state, insn); break;
    case REA__OP_SET_IF: value = rea__truth(state, shape->condition); break;
    case REA__OP_LEA: value = rea__address_of(machine, state, insn); break;
    case REA__OP_OTHER:
    case REA__OP_BRANCH: break;
    case REA__OP_EXCHANGE: rea__step_exchange(machine, state, insn); return;
    case REA__OP_COMPARE:
    case REA__OP_TEST: rea__step_compare(machine, state, insn); return;
    case REA__OP_PUSH:
        value = rea__operand(machine, state, insn, shape->from, shape->width);
        rea__push_value(machine, state, value, shape->width);
        return;
    case REA__OP_POP: rea__step_pop(machine, state, insn); return;
    case REA__OP_ENTER: rea__step_enter(machine, state, insn); return;
    case REA__OP_LEAVE:
        rea__write_register(machine, state, REA__RSP, machine->word,
                            rea__register(state, REA__RBP));
        rea__set_register(state, REA__RBP, rea__pop_value(machine, state, shape->width));
        return;
    case REA__OP_CALL: rea__step_call(machine, state); return;
    default:
        if (shape->op >= REA__OP_ADD && shape->op <= REA__OP_NOT)
            rea__step_arithmetic(machine, state, insn);
        return;
    }
    rea__write_result(machine, state, insn, value);
}

/* ---- src/x86/memory.c ---- */
/* The evaluator's memory: addresses, slots, and loads from constant data. */

/* The most entries of a table that are read to learn their range. */
#define REA__LONGEST_SCANNED_TABLE 4096u
#define REA__ABSOLUTE_REGION UINT64_MAX

bool rea__read_constant(const rea__image *image, uint64_t address, unsigned width,
                        uint64_t *value) {
    const rea__range *range = image ? REA__RANGE_AT(rea__range, image->constants, address) : NULL;
    if (!range || range->end - address < width) return false;
    rea__reader reader = rea__reader_at(image, address);
    *value = rea__read(&reader, width);
    return !reader.failed;
}

bool rea__table_entry(const rea__machine *machine, const rea__value *table, uint64_t index,
                      uint64_t *entry) {
    uint64_t mask = rea__mask(machine->word), address = table->low + index * table->stride;
    if (!rea__read_constant(machine->image, address & mask, table->width, entry)) return false;
    if (table->flags & REA__SIGNED) *entry = (uint64_t)rea__signed(*entry, table->width);
    *entry = (*entry + table->addend) & mask;
    return true;
}

rea__value rea__as_number(const rea__machine *machine, rea__value value) {
    if (value.kind != REA__TABLE) return value;
    uint64_t low = UINT64_MAX, high = 0, entry = 0;
    bool is_read = value.span < REA__LONGEST_SCANNED_TABLE;
    for (uint64_t i = 0; is_read && i <= value.span; i++) {
        is_read = rea__table_entry(machine, &value, i, &entry);
        low = REA__MIN(low, entry);
        high = REA__MAX(high, entry);
    }
    if (!is_read && (value.width > 2 || value.addend || (value.flags & REA__SIGNED)))
        return rea__unknown();
    rea__value number = is_read ? rea__between(low, high) : rea__between(0, rea__mask(value.width));
    if (is_read && number.kind == REA__NUMBER) number.flags = value.flags & REA__CHECKED;
    return number;
}

bool rea__is_data_address(const rea__machine *machine, const rea__value *value) {
    const rea__image *image = machine->image;
    if (!image || !rea__is_constant(value)) return false;
    if (value->low &&
        (value->low == image->got || (image->is_windows && value->low == image->base)))
        return true;
    /* In a PIE a small number is more likely a count. */
    const rea__segment *segment = value->low > 0xfff ? rea__segment_at(image, value->low) : NULL;
    return segment && !segment->is_code;
}

/* The two terms of an address that can vary: base plus displacement, and the scaled index. */
typedef struct rea__terms {
    rea__value base, index;
} rea__terms;

static rea__terms rea__terms_of(const rea__machine *machine, const rea__state *state,
                                const rea__shape *shape) {
    rea__terms terms = {rea__constant(0), rea__constant(0)};
    if (shape->base != REA__ABSENT) terms.base = rea__register(state, shape->base);
    if (shape->index != REA__ABSENT) terms.index = rea__register(state, shape->index);
    if (shape->base == shape->index && terms.base.kind == REA__NUMBER) {
        terms.index = rea__multiply(terms.index, shape->scale + 1u);
        terms.base = rea__constant(0);
    } else if (shape->scale > 1)
        terms.index = rea__multiply(rea__as_number(machine, terms.index), shape->scale);
    return terms;
}

rea__value rea__address_of(const rea__machine *machine, const rea__state *state,
                           const rea__insn *insn) {
    uint64_t origin = rea__origin(insn->address, 1);
    rea__value address = rea__constant((uint64_t)insn->displacement);
    if (insn->shape.base != REA__ABSENT || insn->shape.index != REA__ABSENT) {
        rea__terms terms = rea__terms_of(machine, state, &insn->shape);
        address = rea__add(terms.base, address, origin);
        if (insn->shape.index != REA__ABSENT) address = rea__add(address, terms.index, origin);
    }
    return rea__cut(machine, address, machine->word);
}

rea__location rea__location_on_stack(const rea__value *address) {
    bool is_on_stack = address->kind == REA__STACK;
    rea__location location = {address->addend, address->low, is_on_stack, is_on_stack};
    return location;
}

/* The tag that stands for all of a register in an address; 0 when it has none. */
static uint64_t rea__term_tag(const rea__state *state, unsigned place) {
    if (place == REA__ABSENT) return 1;
    return state->known >> place & 1 ? state->registers[place].tag : 0;
}

rea__location rea__location_of(const rea__machine *machine, const rea__state *state,
                               const rea__insn *insn) {
    const rea__shape *shape = &insn->shape;
    rea__value address = rea__address_of(machine, state, insn);
    rea__location location = rea__location_on_stack(&address);
    if (location.is_on_stack) {
        /* An index that varies gives another place each time. */
        location.is_known =
            shape->index == REA__ABSENT || address.addend != rea__origin(insn->address, 1);
    } else if (rea__is_constant(&address)) {
        location.region = REA__ABSOLUTE_REGION;
        location.is_known = true;
    } else {
        uint64_t base = rea__term_tag(state, shape->base),
                 index = rea__term_tag(state, shape->index);
        location.region = base << 32 | index;
        location.offset = (uint64_t)insn->displacement + ((uint64_t)shape->scale << 48);
        location.is_known = base && index;
    }
    return location;
}

static bool rea__in_region(const rea__slot *slot, const rea__location *location) {
    return slot->region == location->region && slot->is_on_stack == location->is_on_stack;
}

rea__value rea__load_slot(const rea__state *state, rea__location location, unsigned width) {
    for (uint32_t i = 0; location.is_known && i < state->slot_count; i++) {
        const rea__slot *slot = &state->slots[i];
        if (slot->offset == location.offset && slot->width >= width &&
            rea__in_region(slot, &location))
            return slot->value;
    }
    return rea__unknown();
}

/* A load whose address is a constant plus something that varies. */
static rea__value rea__load_indexed(const rea__machine *machine, const rea__state *state,
                                    const rea__insn *insn, unsigned width) {
    rea__terms terms = rea__terms_of(machine, state, &insn->shape);
    bool base_is_fixed = rea__is_constant(&terms.base);
    rea__value fixed = base_is_fixed ? terms.base : terms.index;
    rea__value varying = rea__as_number(machine, base_is_fixed ? terms.index : terms.base);
    if (!rea__is_constant(&fixed) || varying.kind == REA__STACK) return rea__unknown();

    rea__value table = rea__value_of(REA__TABLE, fixed.low + (uint64_t)insn->displacement);
    table.width = (uint8_t)width;
    /* Code that indexes with a whole register after testing part of it knows the rest is zero. */
    if (varying.kind == REA__NUMBER && (varying.width == 8 || varying.flags & REA__CHECKED)) {
        table.low += varying.low;
        table.span = varying.span;
        table.stride = varying.stride;
        table.flags = varying.flags & REA__CHECKED;
    } else {
        /* With no base, an unscaled register is the pointer and the displacement its field. */
        if (!machine->image || (!fixed.low && !machine->image->is_fixed)) return rea__unknown();
        table.span = UINT32_MAX;
        table.stride = base_is_fixed ? REA__MAX(insn->shape.scale, width) : width;
    }
    table.low &= rea__mask(machine->word);
    uint64_t first;
    return rea__table_entry(machine, &table, 0, &first) ? table : rea__unknown();
}

rea__value rea__load_operand(const rea__machine *machine, const rea__state *state,
                             const rea__insn *insn, unsigned width) {
    const rea__shape *shape = &insn->shape;
    if (shape->base == REA__UNTRACKED || width > 8) return rea__unknown();
    rea__location location = rea__location_of(machine, state, insn);
    rea__value value = rea__load_slot(state, location, width);
    if (value.kind != REA__UNKNOWN || value.tag || location.is_on_stack) return value;

    uint64_t constant;
    if (location.region == REA__ABSOLUTE_REGION)
        return rea__read_constant(machine->image, location.offset, width, &constant)
                   ? rea__constant(constant)
                   : rea__unknown();
    value = rea__load_indexed(machine, state, insn, width);
    if (value.kind == REA__TABLE || width != machine->word || shape->index != REA__ABSENT)
        return value;
    rea__value base = rea__register(state, shape->base);
    if (base.kind == REA__POINTEE)
        return rea__value_of(REA__METHOD, base.low + (uint64_t)insn->displacement);
    return rea__value_of(insn->displacement ? REA__UNKNOWN : REA__POINTEE, 0);
}

/* The least needed slot goes first: plain values, then pointers to locals, then the rest. */
static unsigned rea__slot_worth(const rea__slot *slot) {
    if (!slot->is_durable) return 0;
    bool is_local = slot->value.kind == REA__STACK && !(slot->value.flags & REA__WAS_RSP) &&
                    rea__height(&slot->value) > 0;
    return is_local ? 1 : 2;
}

static void rea__remove_slot(rea__state *state, uint32_t index) {
    state->slot_count--;
    memmove(&state->slots[index], &state->slots[index + 1],
            (state->slot_count - index) * sizeof(rea__slot));
}

void rea__remember(const rea__machine *machine, rea__state *state, rea__location location,
                   unsigned width, rea__value value) {
    if (!location.is_known || width > 8 || (value.kind == REA__UNKNOWN && !value.tag)) return;
    rea__slot slot = {location.region, location.offset,      value,
                      (uint8_t)width,  location.is_on_stack, false};
    slot.is_durable = location.is_on_stack && width == machine->word &&
                      (value.kind == REA__STACK || rea__is_data_address(machine, &value));
    uint32_t least = 0;
    for (uint32_t i = 0; i < state->slot_count; i++) {
        if (state->slots[i].offset == slot.offset && rea__in_region(&state->slots[i], &location)) {
            state->slots[i] = slot;
            return;
        }
        if (rea__slot_worth(&state->slots[i]) < rea__slot_worth(&state->slots[least])) least = i;
    }
    if (state->slot_count == REA__MAX_SLOTS) {
        if (rea__slot_worth(&state->slots[least]) > rea__slot_worth(&slot)) return;
        rea__remove_slot(state, least);
    }
    state->slots[state->slot_count++] = slot;
}

static bool rea__may_overwrite(const rea__location *location, unsigned width,
                               const rea__slot *slot) {
    if (location->is_known && rea__in_region(slot, location))
        return slot->offset - location->offset < width ||
               location->offset - slot->offset < slot->width;
    if (slot->is_durable) return false;
    bool is_global = location->is_known && location->region == REA__ABSOLUTE_REGION;
    if (is_global) return !slot->is_on_stack;
    return !location->is_on_stack || slot->region != REA__ABSOLUTE_REGION;
}

void rea__store_slot(const rea__machine *machine, rea__state *state, rea__location location,
                     unsigned width, rea__value value) {
    for (uint32_t i = state->slot_count; i--;)
        if (rea__may_overwrite(&location, width, &state->slots[i])) rea__remove_slot(state, i);
    if (location.is_on_stack) rea__remember(machine, state, location, width, value);
}

void rea__forget_across_call(rea__state *state) {
    rea__value top = rea__register(state, REA__RSP);
    for (uint32_t i = state->slot_count; i--;) {
        const rea__slot *slot = &state->slots[i];
        bool is_below = top.kind == REA__STACK && slot->region == top.addend &&
                        (int64_t)slot->offset < (int64_t)top.low;
        if (!slot->is_durable || is_below) rea__remove_slot(state, i);
    }
}

/* ---- src/x86/value.c ---- */
/* Arithmetic on abstract values. Every result covers all that the real one can be. */

/* An alloca that can be larger than this counts as having no bound: such a bound comes from the
 * type of a variable, and would say nothing useful. */
#define REA__LARGEST_BOUNDED_ALLOCA 65535u
/* No real frame is larger, and it keeps sums of heights far from overflow. */
#define REA__LARGEST_STACK_OFFSET ((int64_t)1 << 40)

static uint64_t rea__gcd(uint64_t a, uint64_t b) {
    while (b) {
        uint64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

/* The numbers from `low` to `low + length`, in steps that divide `length`. */
static rea__value rea__stepped(uint64_t low, uint64_t length, uint64_t stride) {
    rea__value value = rea__value_of(REA__NUMBER, low);
    if (!length) return value;
    if (!stride || stride > UINT32_MAX || length / stride > UINT32_MAX) return rea__unknown();
    value.span = (uint32_t)(length / stride);
    value.stride = (uint32_t)stride;
    return value;
}

static uint64_t rea__length(const rea__value *number) {
    return (uint64_t)number->span * number->stride;
}

/* Gives a result the width and the flags that two numbers have in common. */
static rea__value rea__derived(rea__value result, const rea__value *a, const rea__value *b,
                               unsigned flags) {
    if (result.kind != REA__NUMBER) return result;
    result.width = REA__MIN(a->width, b->width);
    result.flags = (uint8_t)(a->flags & b->flags & flags);
    if (rea__is_constant(&result)) result.flags = REA__CHECKED | REA__LISTED;
    return result;
}

static rea__value rea__with_tag_of(rea__value value, const rea__value *source, unsigned width) {
    value.tag = source->tag;
    value.tag_width = (uint8_t)REA__MIN(source->tag_width, width);
    return value;
}

static rea__value rea__either(uint64_t a, uint64_t b) {
    uint64_t low = b - a <= a - b ? a : b, length = REA__MIN(b - a, a - b);
    return rea__stepped(low, length, length);
}

rea__value rea__between(uint64_t low, uint64_t high) { return rea__stepped(low, high - low, 1); }

rea__value rea__zero_extend(rea__value value, unsigned width) {
    if (width >= 8) return value;
    uint64_t mask = rea__mask(width);
    if (value.kind == REA__TABLE && (width == 4 || (value.width <= width && !value.addend))) {
        /* Whoever reads a 32-bit table's entries cuts them to the size of an address. */
        if (value.width >= width && !value.addend) {
            value.width = (uint8_t)width;
            value.flags &= (uint8_t)~REA__SIGNED;
        }
        if (!(value.flags & REA__SIGNED)) return rea__with_tag_of(value, &value, width);
    }
    if (value.kind == REA__NUMBER && value.width < width &&
        (value.flags & REA__CHECKED || !value.span))
        return rea__with_tag_of(value, &value, width);
    if (value.kind == REA__NUMBER && value.width >= width) {
        uint64_t low = value.low & mask;
        rea__value cut = rea__unknown();
        if (rea__length(&value) <= mask - low)
            cut = rea__stepped(low, rea__length(&value), value.stride);
        else if (value.span == 1)
            cut = rea__either(low, rea__highest(&value) & mask);
        if (cut.kind == REA__NUMBER) {
            cut.flags = value.flags;
            return rea__with_tag_of(cut, &value, width);
        }
    }
    /* That the upper half is zero is worth keeping only for a copy, which a test may yet bound. */
    bool is_worth_keeping = width < 4 || value.tag;
    return rea__with_tag_of(is_worth_keeping ? rea__between(0, mask) : rea__unknown(), &value,
                            width);
}

rea__value rea__sign_extend(rea__value value, unsigned width) {
    if (width >= 8) return value;
    value = rea__zero_extend(value, width);
    if (value.kind == REA__TABLE) {
        if (value.addend) return rea__unknown();
        if (value.width == width) value.flags |= REA__SIGNED;
        return value;
    }
    uint64_t mask = rea__mask(width), largest = mask >> 1;
    if (!rea__is_number(&value) || rea__highest(&value) <= largest) return value;
    if (value.low > largest)
        value.low |= ~mask;
    else if (value.span == 1)
        value =
            rea__with_tag_of(rea__either(value.low, rea__highest(&value) | ~mask), &value, width);
    else
        value.width = (uint8_t)width;
    return value;
}

static rea__value rea__add_to_stack(rea__value stack, const rea__value *amount, uint64_t origin) {
    stack.tag = stack.tag_width = 0;
    stack.flags &= (uint8_t)~REA__WAS_RSP;
    int64_t offset = (int64_t)(stack.low + amount->low);
    bool is_bounded = rea__is_number(amount) && offset > -REA__LARGEST_STACK_OFFSET &&
                      offset < REA__LARGEST_STACK_OFFSET;
    if (is_bounded && !amount->span) {
        stack.low = (uint64_t)offset;
        return stack;
    }
    stack.addend = origin;
    if (is_bounded && !(stack.flags & REA__UNBOUNDED) &&
        rea__length(amount) <= REA__LARGEST_BOUNDED_ALLOCA && stack.span < INT32_MAX) {
        stack.low = (uint64_t)offset;
        stack.span += (uint32_t)rea__length(amount);
        stack.stride = (uint32_t)rea__gcd(stack.stride, amount->stride);
    } else {
        stack.flags |= REA__UNBOUNDED;
    }
    return stack;
}

rea__value rea__add(rea__value a, rea__value b, uint64_t origin) {
    if (b.kind == REA__STACK || (b.kind == REA__TABLE && a.kind != REA__STACK)) {
        rea__value first = b;
        b = a;
        a = first;
    }
    if (a.kind == REA__STACK && b.kind != REA__STACK) return rea__add_to_stack(a, &b, origin);
    if (a.kind == REA__TABLE && rea__is_constant(&b)) {
        a.addend += b.low;
        a.tag = a.tag_width = 0;
        return a;
    }
    if (a.kind == REA__POINTEE && rea__is_constant(&b))
        return rea__value_of(REA__POINTEE, a.low + b.low);
    if (a.kind != REA__NUMBER || b.kind != REA__NUMBER) return rea__value_of(REA__SUM, 0);
    uint64_t length = rea__length(&a) + rea__length(&b);
    if (length < rea__length(&a)) return rea__value_of(REA__SUM, 0);
    rea__value sum = rea__stepped(a.low + b.low, length, rea__gcd(a.stride, b.stride));
    return rea__derived(sum, &a, &b, REA__CHECKED);
}

rea__value rea__multiply(rea__value a, uint64_t factor) {
    if (a.kind != REA__NUMBER) return rea__unknown();
    bool is_negative = (int64_t)factor < 0;
    uint64_t size = is_negative ? 0 - factor : factor;
    if (a.span && (size > UINT32_MAX || a.stride * size > UINT32_MAX)) return rea__unknown();
    uint64_t low = (is_negative ? rea__highest(&a) : a.low) * factor;
    rea__value product = rea__stepped(low, rea__length(&a) * size, a.stride * size);
    return rea__derived(product, &a, &a, REA__CHECKED);
}

rea__value rea__subtract(rea__value a, rea__value b, uint64_t origin) {
    if (b.kind != REA__STACK) return rea__add(a, rea__multiply(b, UINT64_MAX), origin);
    return a.kind == REA__STACK && a.addend == b.addend ? rea__constant(a.low - b.low)
                                                        : rea__unknown();
}

/* The stack pointer before the call is taken to be a multiple of `stride`. */
static rea__value rea__align_stack(rea__value stack, uint64_t alignment, uint64_t origin) {
    uint64_t sure = REA__MIN(alignment, stack.stride);
    stack.tag = stack.tag_width = 0;
    stack.low = (stack.low & (0 - sure)) - (alignment - sure);
    stack.span += (uint32_t)(alignment - sure);
    if (alignment > sure || stack.addend) stack.addend = origin;
    return stack;
}

rea__value rea__and(rea__value a, uint64_t mask, uint64_t origin) {
    uint64_t unit = mask & (0 - mask);
    bool rounds_down = mask && mask + unit == 0;
    if (a.kind == REA__STACK && rounds_down && unit <= INT32_MAX / 2 && a.span < INT32_MAX)
        return rea__align_stack(a, unit, origin);
    if (a.kind == REA__NUMBER && a.span <= 1 && (a.width == 8 || mask <= rea__mask(a.width))) {
        a.width = 8;
        rea__value both = rea__either(a.low & mask, rea__highest(&a) & mask);
        return rea__derived(both, &a, &a, REA__CHECKED);
    }
    if (!mask) return rea__constant(0);
    if (rea__is_number(&a) && rea__highest(&a) >= a.low) {
        uint64_t high = rea__highest(&a), first_cleared = (mask + unit) & (0 - (mask + unit));
        /* A mask that clears only low bits of these numbers keeps their order. */
        if (rounds_down || high < first_cleared) {
            rea__value kept = rea__stepped(a.low & mask, (high & mask) - (a.low & mask), unit);
            return rea__derived(kept, &a, &a, REA__CHECKED);
        }
    }
    return mask <= INT32_MAX ? rea__stepped(0, mask, unit) : rea__unknown();
}

rea__value rea__shift_right(rea__value a, unsigned count) {
    if (!rea__is_number(&a) || rea__highest(&a) < a.low)
        return count >= 48 ? rea__between(0, UINT64_MAX >> count) : rea__unknown();
    uint64_t low = a.low >> count, high = rea__highest(&a) >> count;
    rea__value shifted = a.span == 1 ? rea__either(low, high) : rea__between(low, high);
    return rea__derived(shifted, &a, &a, REA__CHECKED);
}

static rea__value rea__join_numbers(const rea__value *a, const rea__value *b) {
    if (b->low - a->low > a->low - b->low) {
        const rea__value *lower = b;
        b = a;
        a = lower;
    }
    uint64_t gap = b->low - a->low, end = gap + rea__length(b);
    if (end < gap) return rea__unknown();
    uint64_t stride = rea__gcd(rea__gcd(a->stride, b->stride), gap);
    rea__value hull = rea__stepped(a->low, REA__MAX(end, rea__length(a)), stride);
    return rea__derived(hull, a, b, REA__CHECKED | REA__LISTED);
}

static rea__value rea__join_stacks(const rea__value *a, const rea__value *b, uint64_t origin) {
    rea__value stack = *a;
    stack.flags = (uint8_t)((a->flags | b->flags) & (REA__UNBOUNDED | REA__WAS_RSP));
    if (a->low == b->low && a->addend == b->addend && a->span == b->span) return stack;
    int64_t low = REA__MIN((int64_t)a->low, (int64_t)b->low);
    int64_t high = REA__MAX((int64_t)a->low + a->span, (int64_t)b->low + b->span);
    stack.low = (uint64_t)low;
    stack.addend = origin;
    stack.stride = (uint32_t)rea__gcd(rea__gcd(a->stride, b->stride),
                                      (a->low - (uint64_t)low) + (b->low - (uint64_t)low));
    if (high - low > INT32_MAX) stack.flags |= REA__UNBOUNDED;
    stack.span = stack.flags & REA__UNBOUNDED ? 0 : (uint32_t)(high - low);
    return stack;
}

rea__value rea__join(const rea__value *a, const rea__value *b, uint64_t origin) {
    rea__value joined = rea__unknown();
    if (a->kind != b->kind) {
        /* Nothing in common but perhaps the tag. */
    } else if (a->kind == REA__NUMBER) {
        joined = rea__join_numbers(a, b);
    } else if (a->kind == REA__STACK) {
        joined = rea__join_stacks(a, b, origin);
    } else if (a->low == b->low && a->addend == b->addend && a->stride == b->stride &&
               a->width == b->width && !((a->flags ^ b->flags) & REA__SIGNED)) {
        joined = *a;
        joined.span = REA__MAX(a->span, b->span);
        joined.flags &= b->flags;
    }
    joined.tag = a->tag == b->tag ? a->tag : 0;
    joined.tag_width = joined.tag ? REA__MIN(a->tag_width, b->tag_width) : 0;
    return joined;
}

rea__value rea__restrict(rea__value value, unsigned width, uint64_t low, uint64_t high) {
    if (value.kind == REA__STACK) return value;
    rea__value bound = rea__between(low, high);
    if (bound.kind != REA__NUMBER) return value;
    bound.width = (uint8_t)width;
    if (value.kind == REA__NUMBER && value.width >= width && rea__highest(&value) >= value.low &&
        rea__highest(&value) <= rea__mask(width)) {
        uint64_t stride = REA__MAX(value.stride, 1u), first = value.low,
                 last = rea__highest(&value);
        if (low > first && low <= last) first += (low - first + stride - 1) / stride * stride;
        if (high < last && high >= value.low) last -= (last - high + stride - 1) / stride * stride;
        /* On a path that cannot be taken the bound alone is as true as anything. */
        if (first >= low && last <= high && first <= last)
            bound = rea__stepped(first, last - first, stride);
        bound.width = value.width;
        /* A lower bound does not make the limit of a type a checked one. */
        bound.flags =
            high < rea__mask(width) >> 1 ? (uint8_t)REA__CHECKED : value.flags & REA__CHECKED;
        bound.flags |= value.flags & REA__LISTED;
    } else if (value.kind == REA__TABLE && value.width <= width && !value.addend &&
               !(value.flags & REA__SIGNED) && high < rea__mask(width) >> 1) {
        bound.width = 8;
        bound.flags = REA__CHECKED;
    } else if (high < rea__mask(width) >> 1 && !rea__is_constant(&value)) {
        bound.flags = REA__CHECKED;
    } else {
        return value;
    }
    return rea__with_tag_of(bound, &value, 8);
}

/* ---- src/x86/zydis.c ---- */
/* The only file that knows Zydis: it turns a full decode into a shape, or into text. */

#include <Zydis/Zydis.h>

typedef struct rea__decoded {
    ZydisDecodedInstruction instruction;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
} rea__decoded;

static bool rea__zydis_decode(unsigned bits, const void *bytes, size_t size, rea__decoded *out) {
    ZydisDecoder decoder;
    if (bits == 64)
        ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    else
        ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LEGACY_32, ZYDIS_STACK_WIDTH_32);
    return ZYAN_SUCCESS(
        ZydisDecoderDecodeFull(&decoder, bytes, size, &out->instruction, out->operands));
}

/* The general register that `part` belongs to, or REA__UNTRACKED. */
static uint8_t rea__general_register(ZydisRegister part) {
    ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, part);
    if (whole < ZYDIS_REGISTER_RAX || whole > ZYDIS_REGISTER_R15) return REA__UNTRACKED;
    return (uint8_t)(whole - ZYDIS_REGISTER_RAX);
}

static uint16_t rea__register_bit(ZydisRegister part) {
    uint8_t general = rea__general_register(part);
    return general < REA__GENERAL_COUNT ? (uint16_t)REA__BIT(general) : 0;
}

static uint8_t rea__place_of(const ZydisDecodedOperand *operand) {
    if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY) return REA__MEMORY;
    if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) return REA__IMMEDIATE;
    if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER) return REA__UNTRACKED;
    ZydisRegister part = operand->reg.value;
    bool is_high_byte = part >= ZYDIS_REGISTER_AH && part <= ZYDIS_REGISTER_BH;
    return is_high_byte ? (uint8_t)REA__UNTRACKED : rea__general_register(part);
}

static rea__op rea__op_of_category(const ZydisDecodedInstruction *instruction) {
    bool is_far = instruction->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR;
    switch (instruction->meta.category) {
    case ZYDIS_CATEGORY_NOP:
    case ZYDIS_CATEGORY_WIDENOP: return REA__OP_NOP;
    case ZYDIS_CATEGORY_CMOV: return REA__OP_MOVE_IF;
    case ZYDIS_CATEGORY_SETCC: return REA__OP_SET_IF;
    case ZYDIS_CATEGORY_PUSH: return REA__OP_PUSH;
    case ZYDIS_CATEGORY_POP: return REA__OP_POP;
    case ZYDIS_CATEGORY_COND_BR: return REA__OP_BRANCH;
    case ZYDIS_CATEGORY_UNCOND_BR: return is_far ? REA__OP_FAR_EXIT : REA__OP_JUMP;
    case ZYDIS_CATEGORY_CALL: return REA__OP_CALL;
    case ZYDIS_CATEGORY_RET:
        return instruction->mnemonic == ZYDIS_MNEMONIC_RET && !is_far ? REA__OP_RETURN
                                                                      : REA__OP_FAR_EXIT;
    case ZYDIS_CATEGORY_SYSRET: return REA__OP_FAR_EXIT;
    default: return REA__OP_OTHER;
    }
}

static rea__op rea__op_of(const ZydisDecodedInstruction *instruction) {
    switch (instruction->mnemonic) {
    case ZYDIS_MNEMONIC_MOV:
    case ZYDIS_MNEMONIC_MOVZX: return REA__OP_MOVE;
    case ZYDIS_MNEMONIC_MOVSX:
    case ZYDIS_MNEMONIC_MOVSXD:
    case ZYDIS_MNEMONIC_CWDE:
    case ZYDIS_MNEMONIC_CDQE: return REA__OP_MOVE_SIGNED;
    case ZYDIS_MNEMONIC_XCHG: return REA__OP_EXCHANGE;
    case ZYDIS_MNEMONIC_LEA: return REA__OP_LEA;
    case ZYDIS_MNEMONIC_ADD:
    case ZYDIS_MNEMONIC_INC: return REA__OP_ADD;
    case ZYDIS_MNEMONIC_SUB:
    case ZYDIS_MNEMONIC_DEC: return REA__OP_SUB;
    case ZYDIS_MNEMONIC_ADC: return REA__OP_ADD_CARRY;
    case ZYDIS_MNEMONIC_SBB: return REA__OP_SUB_BORROW;
    case ZYDIS_MNEMONIC_AND: return REA__OP_AND;
    case ZYDIS_MNEMONIC_OR: return REA__OP_OR;
    case ZYDIS_MNEMONIC_XOR: return REA__OP_XOR;
    case ZYDIS_MNEMONIC_SHL: return REA__OP_SHL;
    case ZYDIS_MNEMONIC_SHR: return REA__OP_SHR;
    case ZYDIS_MNEMONIC_SAR: return REA__OP_SAR;
    case ZYDIS_MNEMONIC_IMUL:
        return instruction->operand_count_visible > 1 ? REA__OP_MULTIPLY : REA__OP_OTHER;
    case ZYDIS_MNEMONIC_NEG: return REA__OP_NEGATE;
    case ZYDIS_MNEMONIC_NOT: return REA__OP_NOT;
    case ZYDIS_MNEMONIC_CMP: return REA__OP_COMPARE;
    case ZYDIS_MNEMONIC_TEST: return REA__OP_TEST;
    case ZYDIS_MNEMONIC_ENTER: return REA__OP_ENTER;
    case ZYDIS_MNEMONIC_LEAVE: return REA__OP_LEAVE;
    case ZYDIS_MNEMONIC_UD0:
    case ZYDIS_MNEMONIC_UD1:
    case ZYDIS_MNEMONIC_UD2:
    case ZYDIS_MNEMONIC_HLT:
    case ZYDIS_MNEMONIC_INT1:
    case ZYDIS_MNEMONIC_INT3: return REA__OP_TRAP;
    /* Zydis files these under branches, but they name no target. */
    case ZYDIS_MNEMONIC_XABORT:
    case ZYDIS_MNEMONIC_XEND: return REA__OP_OTHER;
    case ZYDIS_MNEMONIC_INT:
        /* Windows' __fastfail. */
        return instruction->raw.imm[0].value.u == 0x29 ? REA__OP_TRAP : REA__OP_OTHER;
    default: return rea__op_of_category(instruction);
    }
}

static void rea__shape_memory(rea__shape *shape, const ZydisDecodedInstruction *instruction,
                              const ZydisDecodedOperand *operand) {
    const ZydisDecodedOperandMem *memory = &operand->mem;
    shape->base = memory->base ? rea__general_register(memory->base) : (uint8_t)REA__ABSENT;
    shape->index = memory->index ? rea__general_register(memory->index) : (uint8_t)REA__ABSENT;
    shape->scale = memory->scale;
    shape->memory_width = (uint8_t)REA__MIN(operand->size / 8, 255);
    if (memory->base == ZYDIS_REGISTER_RIP) {
        shape->base = REA__ABSENT;
        shape->traits |= REA__RIP_RELATIVE;
    }
    bool is_segmented =
        memory->type != ZYDIS_MEMOP_TYPE_AGEN &&
        (memory->segment == ZYDIS_REGISTER_FS || memory->segment == ZYDIS_REGISTER_GS);
    if (is_segmented || instruction->address_width != instruction->stack_width)
        shape->base = REA__UNTRACKED;
    /* A string instruction covers a stretch that its operand does not tell. */
    if (operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN) shape->base = REA__UNTRACKED;
    if (memory->type == ZYDIS_MEMOP_TYPE_AGEN) return;
    if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ) shape->traits |= REA__LOADS;
    if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) shape->traits |= REA__STORES;
}

/* The registers and memory that the instruction touches. */
static void rea__shape_accesses(rea__shape *shape, const rea__decoded *decoded) {
    const ZydisDecodedInstruction *instruction = &decoded->instruction;
    bool stack_is_implied = shape->op >= REA__OP_PUSH;
    for (unsigned i = 0; i < instruction->operand_count; i++) {
        const ZydisDecodedOperand *operand = &decoded->operands[i];
        if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER) {
            uint16_t bit = rea__register_bit(operand->reg.value);
            if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ) shape->reads |= bit;
            if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) shape->writes |= bit;
        } else if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY) {
            shape->reads |= rea__register_bit(operand->mem.base);
            shape->reads |= rea__register_bit(operand->mem.index);
            if (!stack_is_implied || operand->visibility != ZYDIS_OPERAND_VISIBILITY_HIDDEN)
                rea__shape_memory(shape, instruction, operand);
            else if (shape->op == REA__OP_PUSH || shape->op == REA__OP_POP)
                shape->width = (uint8_t)(operand->size / 8);
        }
    }
    const ZydisAccessedFlags *flags = instruction->cpu_flags;
    if (flags && (flags->modified | flags->set_0 | flags->set_1 | flags->undefined))
        shape->writes |= REA__FLAGS;
    ZydisInstructionCategory category = instruction->meta.category;
    if (category == ZYDIS_CATEGORY_SYSCALL || category == ZYDIS_CATEGORY_INTERRUPT) {
        /* The kernel comes back with a result, on the same stack, and may have written anywhere. */
        shape->writes = (shape->writes | REA__BIT(REA__RAX)) & ~REA__BIT(REA__RSP);
        shape->traits |= REA__STORES;
        shape->base = REA__UNTRACKED;
    }
    if (category == ZYDIS_CATEGORY_IO || category == ZYDIS_CATEGORY_IOSTRINGOP ||
        category == ZYDIS_CATEGORY_DECIMAL || shape->op == REA__OP_FAR_EXIT ||
        (instruction->attributes & ZYDIS_ATTRIB_IS_PRIVILEGED && shape->op != REA__OP_TRAP))
        shape->traits |= REA__PRIVILEGED;
}

static void rea__shape_operands(rea__shape *shape, const rea__decoded *decoded) {
    const ZydisDecodedInstruction *instruction = &decoded->instruction;
    const ZydisDecodedOperand *operands = decoded->operands;
    unsigned count = shape->op == REA__OP_MOVE_SIGNED ? 2 : instruction->operand_count_visible;
    if (!count) return;
    bool only_reads = shape->op == REA__OP_PUSH || shape->op >= REA__OP_ENTER;
    const ZydisDecodedOperand *from = only_reads ? &operands[0] : count > 1 ? &operands[1] : NULL;
    if (!only_reads) {
        shape->to = rea__place_of(&operands[0]);
        shape->width = (uint8_t)REA__MIN(operands[0].size / 8, 255);
    }
    if (from) {
        shape->from = rea__place_of(from);
        shape->from_width = (uint8_t)REA__MIN(from->size / 8, 255);
    }
    if (shape->from == REA__IMMEDIATE) {
        shape->from_width = shape->width;
        if (from && from->imm.is_relative) shape->traits |= REA__DIRECT;
        if (!shape->immediate_size) shape->constant = 1; /* a shift by one */
    }
    if (instruction->mnemonic == ZYDIS_MNEMONIC_INC ||
        instruction->mnemonic == ZYDIS_MNEMONIC_DEC) {
        shape->from = REA__IMMEDIATE;
        shape->from_width = shape->width;
        shape->constant = 1;
    }
}

/* Rewrites the idioms that name a register but do not depend on it, or do nothing. */
static void rea__shape_idioms(rea__shape *shape, unsigned bits) {
    if (shape->to >= REA__GENERAL_COUNT) return;
    bool is_whole = shape->width * 8u == bits;
    if (shape->op == REA__OP_LEA && is_whole && shape->base == shape->to &&
        shape->index == REA__ABSENT)
        shape->traits |= REA__FILLER;
    if (shape->from != shape->to) return;
    if (shape->op == REA__OP_XOR || shape->op == REA__OP_SUB) {
        shape->op = REA__OP_MOVE;
        shape->from = REA__IMMEDIATE;
        shape->reads = 0;
    } else if (shape->op == REA__OP_SUB_BORROW) {
        shape->reads = 0;
    } else if (is_whole && shape->from_width == shape->width &&
               (shape->op == REA__OP_MOVE || shape->op == REA__OP_EXCHANGE)) {
        shape->op = REA__OP_NOP;
    }
}

static void rea__shape_traits(rea__shape *shape, ZydisMnemonic mnemonic, unsigned bits) {
    rea__op op = (rea__op)shape->op;
    if (op == REA__OP_NOP) {
        shape->reads = shape->traits = 0;
        shape->writes = 0;
    }
    /* Microsoft's `mov edi, edi` does nothing, but it opens a function. */
    bool is_hot_patch = mnemonic == ZYDIS_MNEMONIC_MOV && shape->to == REA__RDI;
    if ((op == REA__OP_NOP && !is_hot_patch) || mnemonic == ZYDIS_MNEMONIC_INT3)
        shape->traits |= REA__FILLER;
    bool copies_top = (op == REA__OP_MOVE && shape->from == REA__RSP) ||
                      (op == REA__OP_LEA && shape->to == REA__RBP && shape->base == REA__RSP);
    if (op < REA__OP_BRANCH && (copies_top || (shape->writes & REA__BIT(REA__RSP))))
        shape->traits |= REA__MOVES_STACK;
    bool adds_constant = (op == REA__OP_ADD || op == REA__OP_SUB) && shape->to == REA__RSP &&
                         shape->from == REA__IMMEDIATE && shape->width * 8u == bits;
    if (adds_constant || op == REA__OP_PUSH || (op == REA__OP_POP && shape->to != REA__RSP))
        shape->traits |= REA__STEPS_STACK;
    if (op != REA__OP_MOVE && op != REA__OP_LEA && op != REA__OP_PUSH && op != REA__OP_MOVE_IF)
        return;
    bool is_whole = shape->from_width * 8u == bits;
    if (shape->from == REA__MEMORY && shape->base == REA__ABSENT && shape->index == REA__ABSENT &&
        (op == REA__OP_LEA || is_whole))
        shape->traits |= REA__MAKES_ADDRESS;
    if (shape->from == REA__IMMEDIATE && shape->immediate_size >= 4)
        shape->traits |= REA__HOLDS_NUMBER;
    if (shape->from < REA__GENERAL_COUNT && shape->to < REA__GENERAL_COUNT && is_whole)
        shape->traits |= REA__COPIES;
}

/* How many leading bytes decide the shape; 0 when a number has a say in it too. */
static size_t rea__key_size(const rea__shape *shape, const ZydisDecodedInstruction *instruction) {
    size_t size = shape->length;
    if (shape->immediate_size) size = shape->immediate_at;
    if (shape->displacement_size) size = shape->displacement_at;
    /* The whole instruction is the key, which works when no other of its shape has a shorter one.
     */
    if (instruction->mnemonic == ZYDIS_MNEMONIC_INT ||
        instruction->mnemonic == ZYDIS_MNEMONIC_ENTER)
        return shape->length;
    return instruction->encoding == ZYDIS_INSTRUCTION_ENCODING_3DNOW ? 0 : size;
}

/* EVEX scales a one-byte displacement by a power of two: Zydis tells which for a 1. */
static uint8_t rea__displacement_shift(unsigned bits, const uint8_t *bytes,
                                       const rea__decoded *decoded) {
    const ZydisDecodedInstruction *instruction = &decoded->instruction;
    if (instruction->encoding < ZYDIS_INSTRUCTION_ENCODING_EVEX || instruction->raw.disp.size != 8)
        return 0;
    uint8_t copy[ZYDIS_MAX_INSTRUCTION_LENGTH];
    memcpy(copy, bytes, instruction->length);
    copy[instruction->raw.disp.offset] = 1;
    rea__decoded unit;
    if (!rea__zydis_decode(bits, copy, instruction->length, &unit)) return 0;
    for (unsigned i = 0; i < unit.instruction.operand_count; i++)
        if (unit.operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY && unit.operands[i].mem.disp.value)
            return (uint8_t)rea__lowest_bit((uint64_t)unit.operands[i].mem.disp.value);
    return 0;
}

size_t rea__decode_afresh(unsigned bits, const uint8_t *bytes, size_t size, uint64_t address,
                          rea__insn *insn) {
    rea__shape *shape = &insn->shape;
    rea__decoded decoded;
    REA__ZERO(*insn);
    insn->address = address;
    shape->to = shape->from = shape->base = shape->index = REA__ABSENT;
    shape->op = REA__OP_INVALID;
    shape->length = 1;
    if (!rea__zydis_decode(bits, bytes, size, &decoded)) return 0;

    const ZydisDecodedInstruction *instruction = &decoded.instruction;
    shape->op = (uint8_t)rea__op_of(instruction);
    shape->length = instruction->length;
    shape->width = instruction->operand_width / 8;
    shape->displacement_at = instruction->raw.disp.offset;
    shape->displacement_size = instruction->raw.disp.size / 8;
    shape->immediate_at = instruction->raw.imm[0].offset;
    shape->immediate_size = instruction->raw.imm[0].size / 8;
    bool is_jcc = instruction->opcode >> 4 == (instruction->opcode_map ? 8 : 7);
    shape->condition =
        shape->op != REA__OP_BRANCH || is_jcc ? instruction->opcode & 15 : REA__IF_OTHER;
    /* The nesting level of `enter`. */
    if (shape->op == REA__OP_ENTER) shape->condition = instruction->raw.imm[1].value.u & 31;

    rea__shape_operands(shape, &decoded);
    rea__shape_accesses(shape, &decoded);
    rea__shape_idioms(shape, bits);
    rea__shape_traits(shape, instruction->mnemonic, bits);
    shape->displacement_shift = rea__displacement_shift(bits, bytes, &decoded);

    uint8_t window[REA__DECODE_WINDOW] = {0};
    memcpy(window, bytes, shape->length);
    rea__patch_numbers(insn, shape, window, address, bits == 64 ? UINT64_MAX : UINT32_MAX);
    return rea__key_size(shape, instruction);
}

/* Notes where the mnemonic and each operand lie in the text, and appends one token. */
static void rea__append_token(rea_text *text, ZydisTokenType type, const char *token,
                              bool *in_operand) {
    size_t start = strlen(text->text), length = strlen(token);
    if (start + length >= sizeof text->text) return;
    memcpy(text->text + start, token, length + 1);
    if (type == ZYDIS_TOKEN_MNEMONIC) {
        if (!text->mnemonic_length) text->mnemonic_start = (uint8_t)start;
        text->mnemonic_length = (uint8_t)(start + length - text->mnemonic_start);
    } else if (type == ZYDIS_TOKEN_DELIMITER && token[0] == ',') {
        *in_operand = false;
    } else if (text->mnemonic_length && type != ZYDIS_TOKEN_WHITESPACE) {
        if (!*in_operand && text->operand_count < sizeof text->operand_start)
            text->operand_start[text->operand_count++] = (uint8_t)start;
        *in_operand = true;
        unsigned last = text->operand_count - 1u;
        text->operand_length[last] = (uint8_t)(start + length - text->operand_start[last]);
    }
}

bool rea_disassemble(const void *bytes, size_t size, uint64_t address, unsigned bits,
                     rea_text *text) {
    rea__decoded decoded;
    REA__ZERO(*text);
    if ((bits != 32 && bits != 64) || !rea__zydis_decode(bits, bytes, size, &decoded)) return false;
    text->length = decoded.instruction.length;

    ZydisFormatter formatter;
    ZydisFormatterInit(&formatter, ZYDIS_FORMATTER_STYLE_INTEL);
    ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE);
    const ZydisFormatterProperty paddings[] = {ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE,
                                               ZYDIS_FORMATTER_PROP_DISP_PADDING,
                                               ZYDIS_FORMATTER_PROP_IMM_PADDING};
    for (size_t i = 0; i < REA__COUNT(paddings); i++)
        ZydisFormatterSetProperty(&formatter, paddings[i], ZYDIS_PADDING_DISABLED);
    char buffer[512];
    ZydisFormatterTokenConst *token;
    ZyanStatus status = ZydisFormatterTokenizeInstruction(
        &formatter, &decoded.instruction, decoded.operands,
        decoded.instruction.operand_count_visible, buffer, sizeof buffer, address, &token, NULL);
    bool in_operand = false;
    for (; ZYAN_SUCCESS(status); status = ZydisFormatterTokenNext(&token)) {
        ZydisTokenType type;
        ZyanConstCharPointer value;
        ZydisFormatterTokenGetValue(token, &type, &value);
        rea__append_token(text, type, value, &in_operand);
    }
    return text->mnemonic_length != 0;
}

/* ---- src/flow/around.c ---- */
/* Walking one function of an image that has not been analysed. */

/* ---- src/flow/summary.h ---- */
/* What is kept of a walk. */
#ifndef REA__SUMMARY_H
#define REA__SUMMARY_H


/* ---- src/flow/walk.h ---- */
/* Walking one function: decoding what its entry reaches while the evaluator runs over it.
 *
 * A walk starts at the cheapest level and starts again at a higher one when that loses something
 * that matters. What a level does not carry, such as the bound of a switch, is found by replaying
 * the few instructions before the place in question with the whole evaluator. */
#ifndef REA__WALK_H
#define REA__WALK_H


/* ---- src/flow/facts.h ---- */
/* What is known of a program's functions. Walks only read it; it changes between rounds of them. */
#ifndef REA__FACTS_H
#define REA__FACTS_H


/* ---- src/flow/flow.h ---- */
/* What the flow layer finds in the images of one program: functions, frames and call sites. */
#ifndef REA__FLOW_H
#define REA__FLOW_H


/* A function, or an import that no module defines. Stubs, thunks and bound imports are already
 * seen through. */
typedef struct rea__target {
    rea_id function; /* or REA_NONE */
    rea_id import;   /* else an import of module `module`; or REA_NONE too, for an open call */
    rea_id module;
} rea__target;

typedef enum rea__site_kind {
    REA__SITE_DIRECT,
    REA__SITE_PROVEN, /* through a pointer or an IFUNC; one site for each target */
    REA__SITE_OPEN
} rea__site_kind;

#define REA__NO_SLOT (-1)

typedef struct rea__site {
    uint64_t address;
    /* Bytes that the caller holds under the callee's frame: the depth through this site is `height`
     * plus the callee's. A plain tail call has 0. After an alloca it is the fixed part. */
    uint64_t height;
    rea__target target;
    int32_t slot;    /* for an open call through [[object] + slot], that offset; or REA__NO_SLOT */
    uint8_t kind;    /* rea__site_kind */
    bool is_tail;    /* a jump */
    bool is_dynamic; /* an alloca may lie under it */
} rea__site;

/* An instruction that makes the address of a function into a value, or reads it from a slot. */
typedef struct rea__taking {
    uint64_t address;
    rea__target target;
} rea__taking;

typedef struct rea__routine {
    uint64_t address;
    rea_id module;
    bool returns;
    uint64_t size; /* bytes of instructions */
    rea_frame frame;
    const rea__site *sites;     /* by address */
    const rea__taking *takings; /* of functions and imports only, by address */
    const rea__range *ranges;   /* its code, by address, with the padding inside it */
    const uint64_t *allocas;    /* the adjustments that have no bound */
    uint32_t site_count, taking_count, range_count, alloca_count;
} rea__routine;

typedef struct rea__facts rea__facts;

typedef struct rea__flow {
    rea__routine *functions; /* by module, then address; no stubs and no cold parts */
    size_t function_count;
    rea__facts *facts; /* what it takes to walk a function again */
} rea__flow;

/* Analyses images whose imports are already bound, into job->keep. Each has `bits` 32 or 64. */
REA__INTERNAL rea__flow *rea__flow_analyze(rea__job *job, rea__image *const *images, size_t count);

/* What a call to `address` of a module reaches. Both ids are REA_NONE when it is no function. */
REA__INTERNAL rea__target rea__flow_target(const rea__flow *flow, rea_id module, uint64_t address);

/* Whether an import of this name is known never to return. */
REA__INTERNAL bool rea__never_returns(const char *name);

#endif

enum {
    REA__NAMED = 1,      /* a symbol, or the file's header, says that a function starts here */
    REA__CALLED = 2,     /* some code calls it */
    REA__HAS_UNWIND = 4, /* an unwind entry starts here */
    REA__PART = 8,       /* a piece of another function, unless it is called */
    REA__RESOLVER = 16,  /* of an IFUNC */
    REA__NAMED_NORETURN = 32,
    REA__TAKEN = 64, /* some code or data holds its address */
    REA__TAIL_CALLED = 128,
    REA__ABSORBED = 256, /* another function's walk goes through it */
    REA__QUEUED = 512,
    REA__WALKED = 1024,
    REA__OWNS_EXTENT = 2048 /* one of the extents is exactly its own */
};
#define REA__SURE (REA__NAMED | REA__CALLED)
#define REA__UNKNOWN_POPS UINT16_MAX

/* A place where a function may start. */
typedef struct rea__entry {
    uint64_t address;
    uint64_t end;   /* from a symbol or an unwind entry; 0 when neither tells */
    uint64_t reach; /* without one: the end of the last stray piece that is taken to be its own */
    rea_id module;
    rea_id owner; /* the function whose cold part this may be, or REA_NONE */
    uint16_t flags;
    uint16_t pops; /* bytes of arguments that it removes */
    bool returns;  /* true until a walk shows otherwise */
} rea__entry;

typedef struct rea__extent {
    uint64_t start, end;
    rea_id entry;
} rea__extent;

typedef struct rea__module_facts {
    const rea__image *image;
    rea__range code;                 /* around all its code */
    uint64_t constant_end;           /* of all its constant memory */
    rea__map entry_at;               /* by address */
    REA__ARRAY(rea__extent) extents; /* of the entries that have an end; sorted, disjoint */
    rea__addresses bounds;           /* where the sure entries outside them start, sorted */
    rea__map stub_at;                /* index into `stubs`, by address */
    rea__addresses pointed_at;       /* the code that data points to, sorted */
} rea__module_facts;

struct rea__facts {
    rea__module_facts *modules;
    size_t module_count;
    REA__ARRAY(rea__entry) entries;
    REA__ARRAY(rea__target) stubs; /* where each leads, once the analysis is over */
    rea_id *function_of;           /* for each entry, once the analysis is over; or REA_NONE */
};

/* A stretch of code that control does not simply run out of: an extent, or else the space between
 * two sure starts. */
typedef struct rea__region {
    uint64_t start, end;
    rea_id entry;                /* of an extent; else REA_NONE */
    const rea__segment *segment; /* NULL when the address is not in code */
} rea__region;

/* The facts that symbols, unwind tables and headers give, in job->keep. */
REA__INTERNAL rea__facts *rea__facts_new(rea__job *job, rea__image *const *images, size_t count);

/* The entry at an address in code, which is made if it is new, with `flags` added. */
REA__INTERNAL rea_id rea__facts_add(rea__job *job, rea__facts *facts, rea_id module,
                                    uint64_t address, unsigned flags);

REA__INTERNAL rea__region rea__region_at(const rea__module_facts *module, uint64_t address);

/* The segment whose file bytes are code at `address`, or NULL. */
REA__INLINE const rea__segment *rea__code_at(const rea__image *image, uint64_t address) {
    const rea__segment *segment = rea__segment_at(image, address);
    return segment && segment->is_code && address - segment->start < segment->size ? segment : NULL;
}

REA__INLINE bool rea__within(uint64_t address, uint64_t start, uint64_t end) {
    return address - start < end - start;
}

REA__INLINE bool rea__is_among(const rea__addresses *sorted, uint64_t address) {
    size_t rank = rea__rank(sorted->items, sorted->count, sizeof address, address);
    return rank && sorted->items[rank - 1] == address;
}

/* The first symbol at exactly this address, or NULL. */
REA__INTERNAL const rea__symbol *rea__symbol_starting_at(const rea__image *image, uint64_t address);

#endif

typedef enum rea__level {
    REA__HEIGHTS,   /* rsp and rbp, as exact offsets that each node holds */
    REA__ADDRESSES, /* also the registers that hold addresses */
    REA__EVERYTHING
} rea__level;

/* The kinds of code that no known edge reaches. */
typedef enum rea__adoption {
    REA__NO_ORPHANS,
    REA__ORPHANS,
    REA__DEAD_CODE /* after a call that never returns, which the compiler did not know */
} rea__adoption;

/* How well a node's height is known. */
enum { REA__BOUNDED = 1, REA__DYNAMIC = 2, REA__LOST = 4 };

enum {
    REA__REACHED = 1,
    REA__EVALUATED = 2,
    REA__JOIN = 4,      /* it has more than one predecessor */
    REA__GOES_ON = 8,   /* control was followed to the next instruction */
    REA__BRANCHES = 16, /* and to the target of this direct jump */
    REA__LIVE = 4096,   /* it was reached before any dead code was taken in */
    REA__TAKES = 32,    /* it makes the address of code, or of an import, into a value */
    REA__LISTED_NODE = 64,
    REA__ON_PATH = 128,
    /* These last across restarts. */
    REA__DEAD_END = 256, /* a call that evidently does not come back */
    REA__GROWS = 512,    /* the head of a loop that takes more stack each time round */
    REA__FOREIGN = 2048, /* the start of another function */
    REA__THUNKED = 1024  /* it was rewritten to what its thunk stands for */
};
#define REA__LASTING_MARKS (REA__DEAD_END | REA__GROWS | REA__THUNKED | REA__FOREIGN)
#define REA__NO_FRAME_POINTER INT32_MIN

typedef struct rea__node {
    rea__insn insn;
    int64_t height;        /* before it runs */
    rea_id previous;       /* the node from which it was first reached */
    rea_id label;          /* its stored state, above REA__HEIGHTS */
    rea_id callee;         /* of a call with one known target; of an indirect jump, its record */
    int32_t frame_pointer; /* rbp as an offset, at REA__HEIGHTS */
    uint16_t marks;
    uint16_t pops;     /* what its callee is taken to remove, when nothing tells */
    uint8_t certainty; /* 0 when the height is exact */
} rea__node;

typedef struct rea__label {
    uint32_t known, slot_count, first_value, first_slot;
    rea_id source; /* the node whose edge gave it its stack pointer */
    uint16_t changes, stack_changes;
    bool is_queued;
} rea__label;

typedef enum rea__callee_kind {
    REA__CALLEE_NOWHERE, /* not code */
    REA__CALLEE_FUNCTION,
    REA__CALLEE_IMPORT,
    REA__CALLEE_REGISTER, /* a thunk that jumps through `place` */
    REA__CALLEE_RETURN    /* a thunk that returns */
} rea__callee_kind;

/* What control reaches at an address, with stubs seen through. */
typedef struct rea__callee {
    uint64_t address; /* of a function */
    rea_id module;
    rea_id id;     /* its entry, or REA_NONE while it has none; or the import */
    int32_t pops;  /* of an import, or -1 */
    uint8_t kind;  /* rea__callee_kind */
    uint8_t place; /* that of a thunk, or where a function leaves its return address; else absent */
    bool is_plain; /* a function or an import, with none of the oddities below */
    bool is_elsewhere;  /* the address was that of a stub or an import */
    bool is_ifunc;      /* `address` is its resolver's */
    bool drops_return;  /* a thunk that first discards the return address of a call to it */
    bool never_returns; /* by its name */
    bool exits_by_status;
    bool moves_stack; /* a probe that takes eax bytes for its caller */
    bool keeps_size;  /* an imported probe that leaves rax alone */
} rea__callee;

/* An indirect jump or call. */
typedef struct rea__indirect {
    rea_id node;
    rea__value target;
    bool is_stale, is_resolved;
    bool is_local; /* not resolved, but taken to stay inside the function */
} rea__indirect;

typedef struct rea__conflict {
    rea_id node, sources[2];
    int64_t heights[2];
} rea__conflict;

typedef struct rea__taken {
    uint64_t node, address;
} rea__taken;

typedef struct rea__draft_site {
    uint64_t address;
    rea_id node, callee; /* no callee for an open call */
    int32_t slot;
    uint8_t kind;
} rea__draft_site;

/* A target that had no entry when the walk ran. */
typedef struct rea__wish {
    uint64_t address;
    rea__target *target;
    uint16_t flags; /* of the entry to make; 0 for a taking, which makes none */
} rea__wish;

typedef struct rea__doubt {
    const char *reason;
    uint64_t address;
} rea__doubt;

/* For one thread. It keeps its memory and caches from one walk to the next. */
typedef struct rea__walker {
    rea__job *job;
    rea__arena *arena;
    const rea__facts *facts;
    const rea__flow *flow; /* once rea__walk_around has had to analyse the whole image */
    rea__decoder decoders[2];
    rea__map *callee_at; /* for each module */
    REA__ARRAY(rea__callee) callees;

    /* The function in hand. */
    rea_id entry_id; /* REA_NONE for a candidate */
    rea__entry entry;
    const rea__module_facts *module;
    const rea__image *image;
    rea__decoder *decoder;
    rea__machine machine;
    rea__region home, away; /* its own region, and the last other one that it was in */
    rea__range inside;      /* `home` if that is an extent, else empty */
    rea__level level;
    rea__adoption adopts, adopted; /* what it may take in, and the most that it has */
    bool must_restart, trusts_alignment, copies_top;
    bool joins_heights; /* no call explains why they differ, so the deeper one counts */
    int64_t work;       /* steps so far */

    REA__ARRAY(rea__node) nodes;
    /* By offset from the entry, a node's id plus `first_serial`; less is left from an earlier walk.
     */
    rea__ids nearby;
    uint32_t first_serial;
    rea__map distant;     /* node by address, for the rest */
    rea__addresses queue; /* a heap of rank << 32 | node; a stack of nodes at REA__HEIGHTS */
    REA__ARRAY(rea__label) labels;
    REA__ARRAY(rea__value) values;
    REA__ARRAY(rea__slot) slots;

    /* What the walk found. */
    rea__ids calls, returns; /* nodes */
    rea__addresses exits;    /* node << 32 | callee, for tail calls and calls through tables */
    rea__addresses edges;    /* from << 32 | to, for tables, landing pads and orphans */
    REA__ARRAY(rea__indirect) indirects;
    rea__ids stale; /* indirects */
    REA__ARRAY(rea__taken) taken;
    REA__ARRAY(rea__range) ranges; /* sorted and merged once the walk is over */
    REA__ARRAY(rea__range) tables; /* those that lie in code */
    REA__ARRAY(rea__conflict) conflicts;
    rea__addresses allocas;
    rea__addresses absorbed; /* entries that it went through */
    rea__doubt doubt;        /* the first reason why the frame is unknown */
    bool has_lost_jump;      /* that reason is a jump whose targets are not known */
    int64_t red_zone;
    int64_t guessed_red_zone; /* from addresses below rsp, which a leaf's arrays start at */
    size_t first_landing, landing_count;

    /* A linear sweep of `home`, made when a table has no checked bound. */
    bool is_surveyed;
    rea__addresses boundaries, references;
    rea__unwind_rows rows;
    const rea__unwind_range *rows_range;
    rea__ids path, dead_ends;

    /* Room for a summary while it is made. */
    REA__ARRAY(rea__draft_site) drafts;
    REA__ARRAY(rea__wish) wishes;
    rea__addresses splits;
    REA__ARRAY(int32_t) crossings;
} rea__walker;

/* Its memory is job->scratch. */
REA__INTERNAL rea__walker *rea__walker_new(rea__job *job, const rea__facts *facts);

/* Walks the function at an address in code, at `level` or above. Afterwards the nodes that are
 * marked REA__REACHED are its instructions, in no particular order; node 0 is the entry. */
REA__INTERNAL void rea__walk(rea__walker *walker, rea_id module, uint64_t address,
                             rea__level level);

/* Walks, at REA__EVERYTHING, the function that holds `address`, and analyses no more of the image
 * than that takes. Returns NULL when there is none. Pass `walker` NULL at first, and then the
 * walker from an earlier call on the same image. */
REA__INTERNAL rea__walker *rea__walk_around(rea__job *job, rea__walker *walker, rea__image *image,
                                            uint64_t address);

/* The reached node at an address, or REA_NONE. */
REA__HOT rea_id rea__reached_at(const rea__walker *walker, uint64_t address) {
    uint64_t offset = address - walker->entry.address;
    rea_id id = offset < walker->nearby.count ? walker->nearby.items[offset] - walker->first_serial
                                              : rea__map_get(&walker->distant, address);
    return id < walker->nodes.count && walker->nodes.items[id].marks & REA__REACHED ? id : REA_NONE;
}

/* Replaces the contents of `successors`, which grows in walker->arena. */
REA__INTERNAL void rea__successors(rea__walker *walker, rea_id node, rea__ids *successors);

/* All that is known just before a node runs. Below REA__EVERYTHING it comes from at most `reach`
 * instructions before it. Returns the registers that those instructions wrote. */
REA__INTERNAL uint32_t rea__state_before(rea__walker *walker, rea_id node, size_t reach,
                                         rea__state *state);

/* rea__step with what is known of a callee. */
REA__INTERNAL void rea__walk_step(rea__walker *walker, rea__state *state, rea_id node);

/* The address in the image that an operand spells out, or 0. */
REA__INTERNAL uint64_t rea__reference_of(const rea__image *image, const rea__insn *insn);

/* The target of an indirect jump or call. */
REA__INLINE rea__value rea__target_of(const rea__walker *walker, const rea__state *state,
                                      const rea__insn *insn) {
    return rea__operand(&walker->machine, state, insn, insn->shape.from, walker->machine.word);
}

#endif

/* Until the analysis is over, the targets in `routine` name entries and not functions. */
typedef struct rea__summary {
    rea__routine routine;
    const rea__wish *wishes;
    const uint64_t *absorbed; /* entries */
    const uint64_t *splits;   /* places in its code where another function seems to start */
    const rea__range *tables;
    rea__range results; /* around all that a resolver returns; empty when that is not known */
    uint32_t wish_count, absorbed_count, split_count, table_count;
    uint16_t pops;
    bool has_ifunc_sites;
    bool has_lost_jump;
    bool is_plausible; /* as a function; always so for a sure start or one with an extent */
} rea__summary;

/* A site whose target is the resolver of an IFUNC, until that is expanded. */
#define REA__SITE_IFUNC (REA__SITE_OPEN + 1)

/* The frame that the last walk shows, and the bytes of its instructions. */
REA__INTERNAL rea_frame rea__frame_of(rea__walker *walker, uint64_t *code_size);

/* Summarizes the last walk into walker->job->keep. */
REA__INTERNAL void rea__summarize(rea__walker *walker, rea__summary *summary);

REA__INTERNAL bool rea__is_plausible(rea__walker *walker, const rea_frame *frame);

/* Leaves in `splits` the targets of the walk's jumps that are really tail calls. */
REA__INTERNAL void rea__find_splits(rea__walker *walker, rea__addresses *splits);

#endif

/* ---- src/flow/walker.h ---- */
/* What the files that make up a walk share. */
#ifndef REA__WALKER_H
#define REA__WALKER_H


/* How far back a replay goes for a jump's table, and for a call's target. */
#define REA__JUMP_REACH 48
#define REA__CALL_REACH 12

/* What becomes of a path at a node. One that was rewritten has yet to be evaluated. */
typedef enum rea__outcome { REA__ENDS, REA__CONTINUES, REA__REWRITTEN } rea__outcome;

/* ---- nodes.c ---- */

REA__INTERNAL void rea__enter_module(rea__walker *walker, rea_id module);

/* Decodes at any address; REA__OP_INVALID outside code. */
REA__INTERNAL void rea__decode_at(rea__walker *walker, uint64_t address, rea__insn *insn);

/* The first address from `start`, and at most `end`, that is not padding. */
REA__INTERNAL uint64_t rea__skip_padding(rea__walker *walker, uint64_t start, uint64_t end);

REA__INTERNAL const rea__region *rea__region_of(rea__walker *walker, uint64_t address);
/* Forgets the nodes, and makes room to look up those in the first `size` bytes quickly. */
REA__INTERNAL void rea__open_window(rea__walker *walker, size_t size);
REA__INTERNAL rea_id rea__far_node(rea__walker *walker, uint64_t address);
REA__INTERNAL void rea__queue_node(rea__walker *walker, rea_id node);
REA__INTERNAL rea_id rea__next_queued(rea__walker *walker);
REA__INTERNAL void rea__merge_ranges(rea__walker *walker);

REA__HOT rea_id rea__new_node(rea__walker *walker, const rea__segment *segment, uint64_t address) {
    rea__node *node = REA__APPEND(walker->arena, walker->nodes);
    size_t offset = (size_t)(address - segment->start);
    rea__decode(walker->decoder, segment->bytes + offset, segment->size - offset, address,
                &node->insn);
    node->previous = node->label = node->callee = REA_NONE;
    node->marks = node->pops = 0;
    return (rea_id)walker->nodes.count - 1;
}

/* The node at an address in code, decoded if it is new. That may move the other nodes. */
REA__HOT rea_id rea__node_at(rea__walker *walker, uint64_t address) {
    uint64_t offset = address - walker->entry.address;
    if (offset >= walker->nearby.count) return rea__far_node(walker, address);
    rea_id id = walker->nearby.items[offset] - walker->first_serial;
    if (id < walker->nodes.count) return id;
    id = rea__new_node(walker, walker->home.segment, address);
    walker->nearby.items[offset] = id + walker->first_serial;
    return id;
}

REA__HOT void rea__note_range(rea__walker *walker, rea__range run) {
    rea__range *last =
        walker->ranges.count ? &walker->ranges.items[walker->ranges.count - 1] : NULL;
    if (last && run.start >= last->start && run.start <= last->end)
        last->end = REA__MAX(last->end, run.end);
    else
        REA__PUSH(walker->arena, walker->ranges, run);
}

/* Adds a node to one of the walker's lists, once. */
REA__INLINE void rea__list_node(rea__walker *walker, rea__ids *list, rea_id id) {
    if (walker->nodes.items[id].marks & REA__LISTED_NODE) return;
    walker->nodes.items[id].marks |= REA__LISTED_NODE;
    REA__PUSH(walker->arena, *list, id);
}

REA__INLINE uint64_t rea__pair(rea_id first, rea_id second) {
    return (uint64_t)first << 32 | second;
}

REA__INLINE void rea__doubt_at(rea__walker *walker, const char *reason, uint64_t address) {
    if (walker->doubt.reason) return;
    walker->doubt.reason = reason;
    walker->doubt.address = address;
}

REA__INLINE void rea__raise_level(rea__walker *walker, rea__level level) {
    if (walker->level >= level) return;
    walker->level = level;
    walker->must_restart = true;
}

/* Whether the stack is as it was at the entry. */
REA__INLINE bool rea__is_balanced(const rea__walker *walker, const rea__node *node) {
    return !node->certainty && node->height == (int64_t)walker->machine.word;
}

/* The call that control last passed before falling into `node` through padding, or REA_NONE. */
REA__INTERNAL rea_id rea__call_behind(const rea__walker *walker, rea_id node);

/* ---- heights.c ---- */

REA__INTERNAL void rea__drain_heights(rea__walker *walker);
REA__INTERNAL bool rea__merge_heights(rea__walker *walker, const rea__state *state, rea_id from,
                                      rea_id to);
REA__INTERNAL void rea__load_heights(const rea__walker *walker, int64_t height,
                                     int32_t frame_pointer, rea__state *state);

/* ---- runs.c ---- */

REA__INTERNAL void rea__walk_run(rea__walker *walker, rea_id node);
REA__INTERNAL rea__outcome rea__walk_control(rea__walker *walker, rea__state *state, rea_id node);

/* Notes an access, or an address worked out for one, `below` bytes under the stack pointer. */
REA__INTERNAL void rea__note_below(rea__walker *walker, const rea__insn *insn, int64_t below);

/* Notes that a node makes `address` into a value, if that is code or an import. */
REA__INTERNAL void rea__note_taken(rea__walker *walker, rea_id node, uint64_t address);

/* ---- states.c ---- */

REA__INTERNAL void rea__note_conflict(rea__walker *walker, rea_id node, rea_id first,
                                      int64_t first_height, rea_id second, int64_t second_height);

/* Carries a state along an edge. Returns whether `to` must be evaluated (again). */
REA__INTERNAL bool rea__merge_state(rea__walker *walker, const rea__state *state, rea_id from,
                                    rea_id to);
REA__INTERNAL void rea__load_state(rea__walker *walker, rea_id node, rea__state *state);
REA__INTERNAL bool rea__descends_from(rea__walker *walker, rea_id node, rea_id ancestor);

REA__INLINE void rea__add_edge(rea__walker *walker, const rea__state *state, rea_id from,
                               rea_id to) {
    if (rea__merge_state(walker, state, from, to)) rea__queue_node(walker, to);
}

/* The same for an edge that the instruction does not spell out. */
REA__INLINE void rea__add_hidden_edge(rea__walker *walker, const rea__state *state, rea_id from,
                                      uint64_t address) {
    rea_id to = rea__node_at(walker, address);
    if (walker->nodes.items[to].marks & REA__FOREIGN) return;
    REA__PUSH(walker->arena, walker->edges, rea__pair(from, to));
    rea__add_edge(walker, state, from, to);
}

REA__HOT int32_t rea__frame_pointer_in(const rea__state *state) {
    const rea__value *base = &state->registers[REA__RBP];
    bool is_known = state->known >> REA__RBP & 1 && rea__is_exact_stack(base) &&
                    base->low == (uint64_t)(int64_t)(int32_t)base->low;
    return is_known ? (int32_t)base->low : REA__NO_FRAME_POINTER;
}

/* ---- callees.c ---- */

REA__INTERNAL rea_id rea__add_callee(rea__walker *walker, uint64_t address);

/* An index into walker->callees, which may move. */
REA__HOT rea_id rea__callee_at(rea__walker *walker, uint64_t address) {
    rea_id id = rea__map_get(&walker->callee_at[walker->entry.module], address);
    return id != REA_NONE ? id : rea__add_callee(walker, address);
}

REA__HOT const rea__entry *rea__entry_of(const rea__walker *walker, rea__callee *callee) {
    if (callee->kind != REA__CALLEE_FUNCTION) return NULL;
    if (callee->id == REA_NONE)
        callee->id =
            rea__map_get(&walker->facts->modules[callee->module].entry_at, callee->address);
    return callee->id == REA_NONE ? NULL : &walker->facts->entries.items[callee->id];
}

/* Whether a call to it just comes back, with the stack as it was. */
REA__HOT bool rea__is_ordinary(rea__walker *walker, rea_id id) {
    rea__callee *callee = &walker->callees.items[id];
    const rea__entry *entry = rea__entry_of(walker, callee);
    return callee->is_plain && (!entry || (entry->returns && !entry->pops));
}

REA__INTERNAL bool rea__callee_returns(rea__walker *walker, rea_id callee);

/* The bytes of arguments that it removes, or -1 when nothing tells. `callee` may be REA_NONE. */
REA__INTERNAL int32_t rea__callee_pops(rea__walker *walker, rea_id callee);

/* Whether the code at an address is a stack probe, and whether it is one that leaves rax alone. */
REA__INTERNAL bool rea__is_probe(rea__walker *walker, uint64_t address);
REA__INTERNAL bool rea__keeps_size(rea__walker *walker, uint64_t address);

/* ---- calls.c ---- */

/* Rewrites a direct call or jump to a thunk as what it stands for. */
REA__INTERNAL void rea__see_through_thunk(rea__walker *walker, rea__node *node, rea_id callee);

REA__INTERNAL rea__outcome rea__walk_call(rea__walker *walker, rea__state *state, rea_id node);
REA__INTERNAL void rea__land(rea__walker *walker, rea__state *state, rea_id node,
                             const rea__landing *landing);

/* ---- jumps.c ---- */

/* Whether the target of a jump is part of this function. If not, a tail call is noted. */
REA__INTERNAL bool rea__stays_inside(rea__walker *walker, rea_id from, uint64_t target);

/* Whether to go on to `next`, which lies past the end of a region. */
REA__INTERNAL bool rea__runs_over(rea__walker *walker, const rea__state *state, rea_id from,
                                  uint64_t next);

/* Whether a region other than its own is a cold part of this function. */
REA__INTERNAL bool rea__is_own_part(const rea__walker *walker, const rea__region *region);

/* ---- indirect.c ---- */

/* Whether a jump's target was worked out, as an offset into the code, and not just loaded. */
REA__INLINE bool rea__is_computed(const rea__value *target) {
    return target->kind == REA__SUM ||
           (target->kind == REA__NUMBER && target->span > 1 && !(target->flags & REA__LISTED));
}

REA__INTERNAL void rea__note_indirect(rea__walker *walker, rea_id node);
REA__INTERNAL void rea__resolve_jump(rea__walker *walker, rea_id indirect);
REA__INTERNAL void rea__resolve_calls(rea__walker *walker);

/* Whether a linear sweep of the function comes upon this address. */
REA__INTERNAL bool rea__starts_instruction(rea__walker *walker, uint64_t address);

/* ---- orphans.c ---- */

/* Looks for code of this function that no edge has reached. Returns whether it queued any. */
REA__INTERNAL bool rea__adopt_orphans(rea__walker *walker);

/* Whether the code at an address starts as a landing pad does, by using what the unwinder gave. */
REA__INTERNAL bool rea__looks_like_pad(rea__walker *walker, uint64_t address);

/* ---- loops.c ---- */

/* Runs a loop that moves the stack pointer to its end, given the state at its backward branch.
 * Returns false, with nothing changed, when it is not such a loop or its end is not known. */
REA__INTERNAL bool rea__finish_loop(rea__walker *walker, rea__state *state, rea_id branch);

/* ---- repair.c ---- */

/* When heights do not add up, finds the call that explains it and asks for a restart. */
REA__INTERNAL void rea__repair(rea__walker *walker);

#endif

/* A function that reports an error and exits is no longer than this. */
#define REA__LARGEST_FATAL_FUNCTION 1024u
#define REA__MOST_LEARNED_CALLEES 4096u

/* Walks the small functions that this one calls, and theirs, to learn which never return. */
static void rea__learn_callees(rea__walker *walker, rea__facts *facts, uint64_t start) {
    rea__ids order = {NULL, 0, 0};
    rea_id root = rea__map_get(&facts->modules->entry_at, start);
    REA__PUSH(walker->arena, order, root);
    /* Callers come first in `order`: forwards to find the callees, and backwards to pass facts up.
     */
    for (size_t step = 0; step < 2 * order.count; step++) {
        bool is_finding = step < order.count;
        rea__entry *entry =
            &facts->entries.items[order.items[is_finding ? step : 2 * order.count - 1 - step]];
        if (!is_finding && entry->address == start) break;
        rea__summary summary;
        rea__walk(walker, 0, entry->address, REA__HEIGHTS);
        rea__summarize(walker, &summary);
        entry->returns = summary.routine.returns;
        entry->pops = summary.pops;
        for (uint32_t i = 0; is_finding && i < summary.routine.site_count; i++) {
            rea_id id = summary.routine.sites[i].target.function;
            if (id == REA_NONE || order.count == REA__MOST_LEARNED_CALLEES) continue;
            rea__entry *callee = &facts->entries.items[id];
            if (callee->flags & REA__WALKED ||
                callee->end - callee->address > REA__LARGEST_FATAL_FUNCTION)
                continue;
            callee->flags |= REA__WALKED;
            REA__PUSH(walker->arena, order, id);
        }
    }
    REA__RELEASE(walker->arena, order);
}

static const rea__routine *rea__routine_holding(const rea__flow *flow, uint64_t address) {
    for (const rea__routine *routine = flow->functions;
         routine < flow->functions + flow->function_count; routine++)
        if (rea__range_at(routine->ranges, routine->range_count, sizeof(rea__range), address))
            return routine;
    return NULL;
}

rea__walker *rea__walk_around(rea__job *job, rea__walker *walker, rea__image *image,
                              uint64_t address) {
    if (!image->bits || !rea__code_at(image, address)) return NULL;
    if (!walker) walker = rea__walker_new(job, rea__facts_new(job, &image, 1));
    rea__facts *facts = (rea__facts *)walker->facts;
    rea__region region = rea__region_at(facts->modules, address);
    uint64_t start = region.start;
    if (region.entry != REA_NONE) {
        const rea__entry *entry = &facts->entries.items[region.entry];
        if (entry->flags & REA__PART && entry->owner != REA_NONE)
            start = facts->entries.items[entry->owner].address;
        if (!walker->flow) rea__learn_callees(walker, facts, start);
    } else {
        if (!walker->flow) {
            const rea__flow *flow = rea__flow_analyze(job, &image, 1);
            *walker = *rea__walker_new(job, flow->facts);
            walker->flow = flow;
        }
        const rea__routine *routine = rea__routine_holding(walker->flow, address);
        if (!routine) return NULL;
        start = routine->address;
    }
    rea__walk(walker, 0, start, REA__EVERYTHING);
    return walker;
}

/* ---- src/flow/callees.c ---- */
/* What control reaches at an address. Stubs, thunks and probes are told by running their first few
 * instructions, so they need no names; an import has only its name to go by. */

/* ---- src/flow/names.h ---- */
/* What the names of the C library, the language runtimes and the compilers' helpers promise. */
#ifndef REA__NAMES_H
#define REA__NAMES_H


/* longjmp, the unwinder and their kin: they never return, though their code does not show it. */
REA__INTERNAL bool rea__leaves_by_jump(const char *name);

/* `work.cold`, `work.cold.3` */
REA__INTERNAL bool rea__names_cold_part(const char *name);

/* error(3), which exits unless its first argument is 0. */
REA__INTERNAL bool rea__exits_by_status(const char *name);

/* The register that a retpoline thunk of this name jumps through, or REA__ABSENT. */
REA__INTERNAL unsigned rea__thunk_register(const char *name);
REA__INTERNAL bool rea__names_return_thunk(const char *name);

/* The register in which a thunk of this name leaves its return address, or REA__ABSENT. */
REA__INTERNAL unsigned rea__pc_thunk_register(const char *name);

/* A stack probe, which takes a size in rax; on i386 most of them also move the stack pointer. */
REA__INTERNAL bool rea__names_stack_probe(const char *name);
REA__INTERNAL bool rea__names_moving_probe(const char *name);

#endif

#define REA__LONGEST_THUNK 12
#define REA__LONGEST_PROBE 48

/* The tag of what a register held at the entry; REA__MEMORY stands for the return address. */
static uint32_t rea__entry_tag(unsigned place) { return (place + 1) << 3; }

static rea__value rea__entry_value(unsigned place) {
    rea__value value = rea__unknown();
    value.tag = rea__entry_tag(place);
    value.tag_width = 8;
    return value;
}

/* Where a value was at the entry, or REA__ABSENT. */
static unsigned rea__entry_place(const rea__value *value) {
    return value->tag && !(value->tag & 7) && value->tag_width >= 4 ? (value->tag >> 3) - 1
                                                                    : (unsigned)REA__ABSENT;
}

static bool rea__may_open_thunk(const rea__insn *insn) {
    const rea__shape *shape = &insn->shape;
    if (shape->op == REA__OP_JUMP) return !(shape->traits & REA__DIRECT);
    if (shape->op == REA__OP_CALL)
        return shape->traits & REA__DIRECT && (uint64_t)insn->immediate - insn->address < 64;
    return (shape->op == REA__OP_MOVE || shape->op == REA__OP_LEA) && shape->base == REA__RSP &&
           (!insn->displacement || shape->to == REA__RSP);
}

/* Whether a function that only jumps through a slot is the linker's work and not the compiler's. */
static bool rea__is_stub(const rea__walker *walker, uint64_t address, uint64_t target) {
    const rea__image *image = walker->image;
    const rea__segment *segment = rea__code_at(image, address);
    if (segment->is_stubs) return true;
    rea_id import = rea__import_at(image, target);
    if (image->is_object && !image->is_windows) return false;
    const rea__symbol *symbol = rea__symbol_starting_at(image, address);
    if (symbol)
        return import != REA_NONE && !symbol->is_exported &&
               !strcmp(symbol->name, image->imports.items[import].name);
    if (image->is_windows) return rea__region_at(walker->module, address).entry == REA_NONE;
    /* With no section to tell, an entry of the PLT is one among several in its unwind range. */
    rea__region region = rea__region_at(walker->module, address);
    bool has_sections = segment->name && segment->name[0] == '.';
    return !has_sections && address % 8 == 0 &&
           (region.entry == REA_NONE || region.end - region.start >= 8) &&
           (region.end - region.start) % 8 == 0;
}

static void rea__thunk_returned(rea__walker *walker, rea__state *state, bool has_called,
                                rea__callee *callee) {
    rea__value target = rea__pop_value(&walker->machine, state, walker->machine.word);
    rea__value top = rea__register(state, REA__RSP);
    if (!rea__is_exact_stack(&top)) return;
    int64_t words = rea__height(&top) / (int64_t)walker->machine.word;
    unsigned place = rea__entry_place(&target);
    if (place < REA__GENERAL_COUNT && (words == 0 || words == 1)) {
        callee->kind = REA__CALLEE_REGISTER;
        callee->place = (uint8_t)place;
        callee->drops_return = words == 0;
    } else if (words == -1 || (place == REA__MEMORY && words == 0 && has_called)) {
        callee->kind = REA__CALLEE_RETURN;
        callee->drops_return = words == -1;
    } else if (place == REA__MEMORY && words == 0) {
        for (unsigned i = 0; i < REA__GENERAL_COUNT; i++)
            if (rea__register(state, i).tag == rea__entry_tag(REA__MEMORY))
                callee->place = (uint8_t)i;
    }
}

/* Runs the straight start of the code at `address`. Returns where a stub leads, or else 0. */
static uint64_t rea__run_thunk(rea__walker *walker, uint64_t address, rea__callee *callee) {
    rea__insn insn;
    rea__decode_at(walker, address, &insn);
    bool is_idle =
        insn.shape.op <= REA__OP_NOP && !insn.shape.writes && !(insn.shape.traits & ~REA__FILLER);
    if (is_idle) rea__decode_at(walker, rea__insn_end(&insn), &insn);
    bool in_stubs = rea__code_at(walker->image, address)->is_stubs;
    if (!in_stubs && !rea__may_open_thunk(&insn)) return 0;

    rea__machine *machine = &walker->machine;
    rea__state state;
    rea__state_at_entry(machine, &state);
    for (unsigned place = 0; place < REA__GENERAL_COUNT; place++)
        if (place != REA__RSP) rea__set_register(&state, place, rea__entry_value(place));
    if (machine->word == 4 && walker->image->got && (in_stubs || insn.shape.op == REA__OP_JUMP))
        rea__set_register(&state, REA__RBX, rea__constant(walker->image->got));
    rea__take_stack(&state, -(int64_t)machine->word);
    rea__push_value(machine, &state, rea__entry_value(REA__MEMORY), machine->word);

    bool has_called = false;
    for (int steps = 0; steps < REA__LONGEST_THUNK; steps++) {
        uint64_t next = rea__insn_end(&insn);
        if (insn.shape.op == REA__OP_RETURN && !rea__return_pops(&insn)) {
            rea__value top = rea__register(&state, REA__RSP);
            rea__value target = rea__load_slot(&state, rea__location_on_stack(&top), machine->word);
            if (in_stubs && rea__is_constant(&target)) return target.low;
            rea__thunk_returned(walker, &state, has_called, callee);
            return 0;
        }
        if (insn.shape.op == REA__OP_JUMP && !(insn.shape.traits & REA__DIRECT)) {
            rea__value target = rea__target_of(walker, &state, &insn);
            if (rea__is_constant(&target))
                return rea__is_stub(walker, address, target.low) ? target.low : 0;
            /* No function takes a pointer in rax, but the dispatcher of Control Flow Guard does. */
            unsigned place = insn.shape.from;
            if (!steps && machine->word == 8 && walker->image->is_windows && place == REA__RAX) {
                callee->kind = REA__CALLEE_REGISTER;
                callee->place = (uint8_t)place;
            }
            return 0;
        }
        if (insn.shape.op == REA__OP_CALL || insn.shape.op == REA__OP_JUMP) {
            if (!(insn.shape.traits & REA__DIRECT) ||
                (!in_stubs && (uint64_t)insn.immediate - address >= 64))
                return 0;
            if (insn.shape.op == REA__OP_CALL)
                rea__push_value(machine, &state, rea__constant(next), machine->word);
            has_called |= insn.shape.op == REA__OP_CALL;
            next = (uint64_t)insn.immediate;
        } else if (insn.shape.op >= REA__OP_BRANCH) {
            return 0;
        } else {
            rea__step(machine, &state, &insn);
        }
        rea__decode_at(walker, next, &insn);
    }
    return 0;
}

typedef enum rea__probe_kind {
    REA__NO_PROBE,
    REA__KEEPING_PROBE,
    REA__MOVING_PROBE
} rea__probe_kind;

/* Follows what rax held at the entry along one path to a return. A probe combines it with the stack
 * pointer, and calls nothing. */
static rea__probe_kind rea__probe_kind_at(rea__walker *walker, uint64_t address) {
    uint32_t sized = REA__BIT(REA__RAX), stack = REA__BIT(REA__RSP);
    bool is_combined = false;
    for (int steps = 0; steps < REA__LONGEST_PROBE && sized && !walker->image->is_go; steps++) {
        rea__insn insn;
        rea__decode_at(walker, address, &insn);
        const rea__shape *shape = &insn.shape;
        address = shape->op == REA__OP_JUMP ? (uint64_t)insn.immediate : rea__insn_end(&insn);
        if (shape->op == REA__OP_RETURN) {
            if (sized & REA__BIT(REA__RSP)) return REA__MOVING_PROBE;
            return is_combined ? REA__KEEPING_PROBE : REA__NO_PROBE;
        }
        if (shape->op > REA__OP_JUMP ||
            (shape->op == REA__OP_JUMP && !(shape->traits & REA__DIRECT)))
            break;
        if (shape->op == REA__OP_PUSH || shape->op == REA__OP_POP || shape->op >= REA__OP_BRANCH)
            continue;
        uint32_t reads = shape->op == REA__OP_LEAVE ? REA__BIT(REA__RBP) : shape->reads;
        is_combined |=
            reads & sized && (reads & stack || walker->machine.word == 8) && shape->width >= 4;
        if (shape->traits & REA__LOADS && shape->op == REA__OP_MOVE) reads = 0;
        uint32_t writes = shape->writes & ~REA__FLAGS;
        sized = reads & sized ? sized | writes : sized & ~writes;
        stack = reads & stack ? stack | writes : stack & ~writes;
    }
    return REA__NO_PROBE;
}

bool rea__is_probe(rea__walker *walker, uint64_t address) {
    rea__probe_kind kind = rea__probe_kind_at(walker, address);
    return kind == REA__MOVING_PROBE || (kind == REA__KEEPING_PROBE && walker->machine.word == 8);
}

bool rea__keeps_size(rea__walker *walker, uint64_t address) {
    return rea__probe_kind_at(walker, address) == REA__KEEPING_PROBE;
}

static void rea__describe_import(rea__walker *walker, rea_id index, rea__callee *callee) {
    const rea__import *import = &walker->image->imports.items[index];
    rea_id module = import->module == REA__THIS_MODULE ? walker->entry.module : import->module;
    callee->is_elsewhere = true;
    if (import->is_data) return;
    callee->kind = REA__CALLEE_IMPORT;
    callee->id = index;
    callee->pops = import->pops;
    if (module != REA_NONE) {
        bool is_code = rea__code_at(walker->facts->modules[module].image, import->address) != NULL;
        callee->kind = is_code ? REA__CALLEE_FUNCTION : REA__CALLEE_NOWHERE;
        callee->module = module;
        callee->address = import->address;
        callee->id = REA_NONE;
        callee->is_ifunc = import->is_ifunc;
    }
    const char *name = import->name;
    bool is_from_libc =
        module == REA_NONE || (import->version && !strncmp(import->version, "GLIBC_", 6));
    callee->never_returns = is_from_libc && rea__never_returns(name);
    callee->exits_by_status =
        is_from_libc && !walker->image->is_windows && rea__exits_by_status(name);
    if (name[0] != '_' && !walker->image->is_windows) return;
    callee->moves_stack = walker->machine.word == 4 && rea__names_moving_probe(name);
    callee->keeps_size = rea__names_stack_probe(name);
    callee->place = (uint8_t)rea__thunk_register(name);
    if (callee->place != REA__ABSENT) callee->kind = REA__CALLEE_REGISTER;
    if (rea__names_return_thunk(name)) callee->kind = REA__CALLEE_RETURN;
    if (callee->place == REA__ABSENT) callee->place = (uint8_t)rea__pc_thunk_register(name);
}

static rea__callee rea__describe(rea__walker *walker, uint64_t address) {
    rea__callee callee;
    REA__ZERO(callee);
    callee.module = walker->entry.module;
    callee.id = REA_NONE;
    callee.place = REA__ABSENT;
    callee.pops = -1;
    enum { MOST_STUBS = 4 };
    for (int hops = 0; hops < MOST_STUBS && rea__code_at(walker->image, address); hops++) {
        callee.kind = REA__CALLEE_FUNCTION;
        callee.address = address;
        uint64_t target = rea__run_thunk(walker, address, &callee);
        if (!target) {
            callee.moves_stack = walker->machine.word == 4 &&
                                 rea__probe_kind_at(walker, address) == REA__MOVING_PROBE;
            return callee;
        }
        address = target;
        callee.is_elsewhere = true;
    }
    callee.kind = REA__CALLEE_NOWHERE;
    rea_id import = rea__import_at(walker->image, address);
    if (import != REA_NONE) rea__describe_import(walker, import, &callee);
    return callee;
}

rea_id rea__add_callee(rea__walker *walker, uint64_t address) {
    rea__map *map = &walker->callee_at[walker->entry.module];
    bool was_light = walker->machine.is_light;
    walker->machine.is_light = false;
    rea__callee callee = rea__describe(walker, address);
    walker->machine.is_light = was_light;
    callee.is_plain = callee.kind < REA__CALLEE_REGISTER && callee.place == REA__ABSENT &&
                      !callee.never_returns && !callee.exits_by_status && !callee.moves_stack;
    REA__PUSH(walker->arena, walker->callees, callee);
    return *rea__map_place(walker->arena, map, address) = (rea_id)walker->callees.count - 1;
}

bool rea__callee_returns(rea__walker *walker, rea_id id) {
    rea__callee *callee = &walker->callees.items[id];
    const rea__entry *entry = rea__entry_of(walker, callee);
    return !callee->never_returns && (!entry || callee->is_ifunc || entry->returns);
}

int32_t rea__callee_pops(rea__walker *walker, rea_id id) {
    if (walker->machine.word == 8 && id == REA_NONE) return 0;
    if (id == REA_NONE) return -1;
    rea__callee *callee = &walker->callees.items[id];
    const rea__entry *entry = rea__entry_of(walker, callee);
    if (callee->kind == REA__CALLEE_FUNCTION && !callee->is_ifunc)
        return !entry ? 0 : entry->pops == REA__UNKNOWN_POPS ? -1 : entry->pops;
    return walker->machine.word == 8 ? 0 : callee->pops;
}

/* ---- src/flow/calls.c ---- */
/* What a call does to the caller's state, and where control goes after it. */

void rea__see_through_thunk(rea__walker *walker, rea__node *node, rea_id id) {
    const rea__callee *callee = &walker->callees.items[id];
    rea__shape *shape = &node->insn.shape;
    if (callee->kind < REA__CALLEE_REGISTER || (callee->drops_return && shape->op != REA__OP_CALL))
        return;
    if (callee->kind == REA__CALLEE_RETURN && shape->op == REA__OP_CALL && !callee->drops_return)
        return;
    if (callee->kind == REA__CALLEE_RETURN) {
        shape->op = REA__OP_RETURN;
    } else {
        if (callee->drops_return) shape->op = REA__OP_JUMP;
        shape->from = callee->place;
        shape->reads |= (uint16_t)REA__BIT(callee->place);
    }
    shape->traits &= (uint16_t) ~(REA__DIRECT | REA__LOADS);
    node->insn.immediate = 0;
    node->marks |= REA__THUNKED;
}

/* What the unwind table says that the callee removed, or -1. */
static int32_t rea__unwound_pops(rea__walker *walker, const rea__insn *call) {
    const rea__unwind_range *range =
        REA__RANGE_AT(rea__unwind_range, walker->image->unwind, call->address);
    if (!range) return -1;
    if (range != walker->rows_range) {
        walker->rows.count = 0;
        rea__unwind_rows_of(walker->arena, walker->image, range, &walker->rows);
        walker->rows_range = range;
    }
    const rea__unwind_row *before = REA__RANGE_AT(rea__unwind_row, walker->rows, call->address);
    const rea__unwind_row *after =
        REA__RANGE_AT(rea__unwind_row, walker->rows, rea__insn_end(call));
    if (!before || !after || before->base != REA__RSP || after->base != REA__RSP) return -1;
    uint64_t pops = (uint64_t)before->offset - (uint64_t)after->offset;
    /* A table may leave pushed arguments out, so no change proves nothing. */
    return pops && pops < REA__UNKNOWN_POPS ? (int32_t)pops : -1;
}

/* Whether one of the next few instructions takes rax bytes of stack. */
static bool rea__subtracts_size_next(rea__walker *walker, uint64_t address) {
    for (int i = 0; i < 4; i++) {
        rea__insn insn;
        rea__decode_at(walker, address, &insn);
        if (insn.shape.op == REA__OP_SUB && insn.shape.to == REA__RSP)
            return insn.shape.from == REA__RAX;
        if (insn.shape.op >= REA__OP_BRANCH) break;
        address = rea__insn_end(&insn);
    }
    return false;
}

static void rea__step_known_call(rea__walker *walker, rea__state *state, const rea__node *node) {
    const rea__callee *callee = &walker->callees.items[node->callee];
    if (callee->place != REA__ABSENT && callee->kind < REA__CALLEE_REGISTER) {
        rea__set_register(state, callee->place, rea__constant(rea__insn_end(&node->insn)));
        return;
    }
    bool has_size = state->known >> REA__RAX & 1;
    if (!has_size && !callee->moves_stack) {
        rea__step(&walker->machine, state, &node->insn);
        return;
    }
    rea__value size = rea__register(state, REA__RAX);
    rea__step(&walker->machine, state, &node->insn);
    if (callee->moves_stack && state->known >> REA__RSP & 1) {
        rea__value *top = &state->registers[REA__RSP];
        *top = rea__subtract(*top, size, rea__origin(node->insn.address, 0));
        if (top->kind != REA__STACK) state->known &= ~REA__BIT(REA__RSP);
    } else if (walker->level == REA__EVERYTHING && size.kind == REA__NUMBER &&
               rea__subtracts_size_next(walker, rea__insn_end(&node->insn))) {
        bool is_here =
            callee->kind == REA__CALLEE_FUNCTION && callee->module == walker->entry.module;
        if (callee->keeps_size || (is_here && rea__keeps_size(walker, callee->address)))
            rea__set_register(state, REA__RAX, size);
    }
}

void rea__walk_step(rea__walker *walker, rea__state *state, rea_id id) {
    const rea__node *node = &walker->nodes.items[id];
    if (node->insn.shape.op != REA__OP_CALL) {
        rea__step(&walker->machine, state, &node->insn);
        return;
    }
    if (node->callee == REA_NONE)
        rea__step(&walker->machine, state, &node->insn);
    else
        rea__step_known_call(walker, state, node);
    int32_t pops = rea__callee_pops(walker, node->callee);
    if (pops < 0) pops = rea__unwound_pops(walker, &node->insn);
    rea__take_stack(state, -(int64_t)(pops < 0 ? node->pops : pops));
}

/* Whether error(3) gets a status that makes it exit. */
static bool rea__gets_exit_status(rea__walker *walker, const rea__state *state) {
    rea__raise_level(walker, REA__EVERYTHING);
    rea__value status = rea__register(state, REA__RDI), code = rea__register(state, REA__RSI);
    if (walker->machine.word == 4) {
        rea__value top = rea__register(state, REA__RSP);
        rea__location location = rea__location_on_stack(&top);
        status = rea__load_slot(state, location, 4);
        location.offset += 4;
        code = rea__load_slot(state, location, 4);
    }
    status = rea__zero_extend(status, 4);
    /* A program's own function of that name would get a message first or second. */
    return rea__is_number(&status) && status.low >= 1 && rea__highest(&status) <= 255 &&
           !rea__is_data_address(&walker->machine, &code);
}

void rea__land(rea__walker *walker, rea__state *state, rea_id node, const rea__landing *landing) {
    if (!rea__region_of(walker, landing->pad)->segment) return;
    uint32_t known = state->known;
    state->known &= ~(REA__BIT(REA__RAX) | REA__BIT(REA__RDX) | REA__FLAGS);
    rea__forget_across_call(state);
    /* gcc counts the arguments of a call as they are after the callee has removed its share. */
    int64_t released = landing->argument_bytes;
    if (walker->machine.word == 4 && released % 16 == 12 &&
        rea__height(&state->registers[REA__RSP]) % 16 == 0)
        released += 4;
    rea__take_stack(state, -released);
    rea__add_hidden_edge(walker, state, node, landing->pad);
    rea__take_stack(state, released);
    state->known = known;
}

/* Whether a call to the next instruction is there to push its address. It may instead be a call to
 * the function that follows, or one that a linker has yet to fill in. */
static bool rea__reads_own_address(rea__walker *walker, const rea__insn *call) {
    rea__insn next;
    rea__decode_at(walker, rea__insn_end(call), &next);
    if (next.shape.op == REA__OP_POP) return true;
    return rea__within(next.address, walker->home.start, walker->home.end) && walker->entry.end;
}

/* Finds the one callee, if there is one, and may rewrite the node. */
static void rea__find_callee(rea__walker *walker, const rea__state *state, rea__node *node) {
    rea__insn *insn = &node->insn;
    if (insn->shape.traits & REA__DIRECT) {
        if (node->callee != REA_NONE) return;
        if ((uint64_t)insn->immediate == rea__insn_end(insn) &&
            rea__reads_own_address(walker, insn)) {
            insn->shape.op = REA__OP_PUSH;
            insn->shape.width = (uint8_t)walker->machine.word;
            insn->shape.traits = REA__MOVES_STACK;
            return;
        }
        node->callee = rea__callee_at(walker, (uint64_t)insn->immediate);
        rea__see_through_thunk(walker, node, node->callee);
        if (insn->shape.traits & REA__DIRECT) return;
    }
    node->callee = REA_NONE;
    if (insn->shape.op != REA__OP_CALL) return;
    if (insn->shape.from == REA__MEMORY && insn->shape.base != REA__ABSENT &&
        !(state->known >> insn->shape.base & 1))
        return;
    rea__value target = rea__target_of(walker, state, insn);
    if (!rea__is_constant(&target)) return;
    rea_id callee = rea__callee_at(walker, target.low);
    unsigned kind = walker->callees.items[callee].kind;
    if (kind == REA__CALLEE_REGISTER && !(node->marks & REA__THUNKED))
        rea__see_through_thunk(walker, node, callee);
    else if (kind == REA__CALLEE_FUNCTION || kind == REA__CALLEE_IMPORT)
        node->callee = callee;
}

rea__outcome rea__walk_call(rea__walker *walker, rea__state *state, rea_id id) {
    rea__node *node = &walker->nodes.items[id];
    rea__find_callee(walker, state, node);
    if (node->insn.shape.op != REA__OP_CALL) return REA__REWRITTEN;
    rea__list_node(walker, &walker->calls, id);

    bool returns = !(node->marks & REA__DEAD_END);
    if (returns && node->callee != REA_NONE)
        returns = rea__callee_returns(walker, node->callee) &&
                  !(walker->callees.items[node->callee].exits_by_status &&
                    rea__gets_exit_status(walker, state));
    if (walker->image->landings.count) {
        uint64_t last_byte = rea__insn_end(&node->insn) - 1;
        bool is_home = rea__within(last_byte, walker->home.start, walker->home.end);
        const rea__landing *landings =
            walker->image->landings.items + (is_home ? walker->first_landing : 0);
        size_t count = is_home ? walker->landing_count : walker->image->landings.count;
        const void *landing = rea__range_at(landings, count, sizeof *landings, last_byte);
        if (landing) rea__land(walker, state, id, (const rea__landing *)landing);
    }
    if (!returns) return REA__ENDS;
    rea__walk_step(walker, state, id);
    return REA__CONTINUES;
}

/* ---- src/flow/facts.c ---- */
/* Seeding the facts from what a file says of its functions. */

rea_id rea__facts_add(rea__job *job, rea__facts *facts, rea_id module, uint64_t address,
                      unsigned flags) {
    uint32_t *place = rea__map_place(&job->keep, &facts->modules[module].entry_at, address);
    if (*place == REA_NONE) {
        *place = (rea_id)facts->entries.count;
        rea__entry entry = {address, 0, 0, module, REA_NONE, 0, 0, true};
        REA__PUSH(&job->keep, facts->entries, entry);
    }
    facts->entries.items[*place].flags |= (uint16_t)flags;
    return *place;
}

const rea__symbol *rea__symbol_starting_at(const rea__image *image, uint64_t address) {
    const rea__symbol *symbols = image->symbols.items;
    size_t before =
        address ? rea__rank(symbols, image->symbols.count, sizeof *symbols, address - 1) : 0;
    return before < image->symbols.count && symbols[before].address == address ? &symbols[before]
                                                                               : NULL;
}

/* Adds an entry where the file claims a function of `size` bytes, if that is code. */
static rea__entry *rea__seed(rea__job *job, rea__facts *facts, rea_id module, uint64_t address,
                             uint64_t size, unsigned flags) {
    const rea__segment *segment = rea__code_at(facts->modules[module].image, address);
    if (!segment || segment->is_stubs) return NULL;
    rea_id id = rea__facts_add(job, facts, module, address, flags);
    rea__entry *entry = &facts->entries.items[id];
    uint64_t room = segment->start + segment->size - address;
    if (size) entry->end = REA__MAX(entry->end, address + REA__MIN(size, room));
    return entry;
}

static void rea__seed_symbols(rea__job *job, rea__facts *facts, rea_id module) {
    const rea__image *image = facts->modules[module].image;
    uint64_t covered = 0;
    for (size_t i = 0; i < image->symbols.count; i++) {
        const rea__symbol *symbol = &image->symbols.items[i];
        if (symbol->kind == REA__SYMBOL_DATA) continue;
        /* Assembly often gives a function no type, but it gives a label none either. */
        if (symbol->kind == REA__SYMBOL_LABEL &&
            (!symbol->is_exported || !image->is_object || symbol->address < covered))
            continue;
        unsigned flags = rea__names_cold_part(symbol->name) ? REA__PART : REA__NAMED;
        if (symbol->kind == REA__SYMBOL_IFUNC)
            flags |= REA__RESOLVER;
        else if (symbol->binding != REA__LOCAL && rea__leaves_by_jump(symbol->name))
            flags |= REA__NAMED_NORETURN;
        rea__entry *entry = rea__seed(job, facts, module, symbol->address, symbol->size, flags);
        if (!entry) continue;
        covered = REA__MAX(covered, entry->end);
        if (flags & REA__NAMED_NORETURN) entry->returns = false;
    }
}

typedef struct rea__record_order {
    uint64_t record;
    uint64_t entry;
} rea__record_order;

/* gcc writes the unwind entry of a cold part just after its function's, and the linker puts cold
 * code first. */
static void rea__pair_cold_parts(rea__job *job, rea__facts *facts, rea__record_order *order,
                                 size_t count) {
    rea__sort(&job->scratch, order, count, sizeof *order);
    for (size_t i = 1; i < count; i++) {
        rea__entry *entry = &facts->entries.items[order[i].entry];
        const rea__entry *before = &facts->entries.items[order[i - 1].entry];
        if (entry->address < before->address && entry->owner == REA_NONE &&
            !(entry->flags & REA__NAMED))
            entry->owner = (rea_id)order[i - 1].entry;
    }
}

static void rea__seed_unwind(rea__job *job, rea__facts *facts, rea_id module, size_t first_entry) {
    const rea__module_facts *own = &facts->modules[module];
    const rea__image *image = own->image;
    rea__record_order *order = REA__NEW_RAW(&job->scratch, rea__record_order, image->unwind.count);
    size_t count = 0, next_named = first_entry, named_end = facts->entries.count;
    uint64_t covered = 0;
    for (size_t i = 0; i < image->unwind.count; i++) {
        const rea__unwind_range *range = &image->unwind.items[i];
        for (; next_named < named_end && facts->entries.items[next_named].address < range->start;
             next_named++)
            covered = REA__MAX(covered, facts->entries.items[next_named].end);
        if (range->start < covered || range->end <= range->start) continue;

        rea_id parent = range->parent ? rea__map_get(&own->entry_at, range->parent) : REA_NONE;
        if (parent != REA_NONE && facts->entries.items[parent].end == range->start) {
            const rea__entry *whole = &facts->entries.items[parent];
            rea__seed(job, facts, module, whole->address, range->end - whole->address, 0);
            continue;
        }
        rea__entry *entry =
            rea__seed(job, facts, module, range->start, range->end - range->start, REA__HAS_UNWIND);
        if (!entry) continue;
        if ((range->is_mid_frame || range->parent) && !(entry->flags & REA__NAMED))
            entry->flags |= REA__PART;
        entry->owner = parent;
        order[count].record = range->record;
        order[count++].entry = (uint64_t)(entry - facts->entries.items);
    }
    if (!image->is_go) rea__pair_cold_parts(job, facts, order, count);
    rea__resize(&job->scratch, order, image->unwind.count * sizeof *order, 0);
}

static void rea__index_entries(rea__job *job, rea__facts *facts, rea_id module,
                               size_t first_entry) {
    rea__module_facts *own = &facts->modules[module];
    REA__RESERVE(&job->keep, own->extents, facts->entries.count - first_entry);
    for (size_t id = first_entry; id < facts->entries.count; id++) {
        const rea__entry *entry = &facts->entries.items[id];
        rea__extent extent = {entry->address, entry->end, (rea_id)id};
        if (entry->end)
            REA__PUSH(&job->keep, own->extents, extent);
        else
            REA__PUSH(&job->keep, own->bounds, entry->address);
    }
    rea__sort(&job->scratch, own->bounds.items, own->bounds.count, sizeof(uint64_t));
    rea__extent *extents = own->extents.items;
    rea__sort(&job->scratch, extents, own->extents.count, sizeof *extents);
    /* A second way into a function has no extent of its own. */
    size_t kept = 0;
    for (size_t i = 0; i < own->extents.count; i++) {
        if (kept && extents[i].start < extents[kept - 1].end)
            extents[kept - 1].end = REA__MAX(extents[kept - 1].end, extents[i].end);
        else
            extents[kept++] = extents[i];
    }
    own->extents.count = kept;
    for (size_t i = 0; i < kept; i++) {
        rea__entry *entry = &facts->entries.items[extents[i].entry];
        if (entry->end == extents[i].end) entry->flags |= REA__OWNS_EXTENT;
    }
}

static void rea__seed_module(rea__job *job, rea__facts *facts, rea_id module) {
    rea__module_facts *own = &facts->modules[module];
    const rea__image *image = own->image;
    for (size_t i = 0; i < image->segments.count; i++) {
        const rea__segment *segment = &image->segments.items[i];
        if (!segment->is_code) continue;
        if (!own->code.end) own->code.start = segment->start;
        own->code.end = segment->end;
    }
    if (image->constants.count)
        own->constant_end = image->constants.items[image->constants.count - 1].end;
    size_t first_entry = facts->entries.count;
    rea__seed_symbols(job, facts, module);
    rea__seed_unwind(job, facts, module, first_entry);
    if (image->entry) rea__seed(job, facts, module, image->entry, 0, REA__NAMED);
    for (size_t i = 0; i < image->starts.count; i++)
        rea__seed(job, facts, module, image->starts.items[i], 0, REA__NAMED);
    for (size_t i = 0; i < image->imports.count; i++) {
        const rea__import *import = &image->imports.items[i];
        if (import->is_ifunc && (import->module == REA__THIS_MODULE || import->module == module))
            rea__seed(job, facts, module, import->address, 0, REA__NAMED | REA__RESOLVER);
    }
    rea__index_entries(job, facts, module, first_entry);
}

rea__facts *rea__facts_new(rea__job *job, rea__image *const *images, size_t count) {
    rea__facts *facts = REA__NEW(&job->keep, rea__facts, 1);
    facts->modules = REA__NEW(&job->keep, rea__module_facts, count);
    facts->module_count = count;
    for (rea_id module = 0; module < count; module++) {
        facts->modules[module].image = images[module];
        if (images[module]->bits) rea__seed_module(job, facts, module);
    }
    return facts;
}

rea__region rea__region_at(const rea__module_facts *module, uint64_t address) {
    rea__region region = {address, address, REA_NONE, rea__code_at(module->image, address)};
    if (!region.segment) return region;
    region.start = region.segment->start;
    region.end = region.segment->start + region.segment->size;

    const rea__extent *extents = module->extents.items;
    size_t rank = rea__rank(extents, module->extents.count, sizeof *extents, address);
    if (rank && address < extents[rank - 1].end) {
        region.start = extents[rank - 1].start;
        region.end = extents[rank - 1].end;
        region.entry = extents[rank - 1].entry;
        return region;
    }
    if (rank) region.start = REA__MAX(region.start, extents[rank - 1].end);
    if (rank < module->extents.count) region.end = REA__MIN(region.end, extents[rank].start);

    const uint64_t *bounds = module->bounds.items;
    rank = rea__rank(bounds, module->bounds.count, sizeof *bounds, address);
    if (rank) region.start = REA__MAX(region.start, bounds[rank - 1]);
    if (rank < module->bounds.count) region.end = REA__MIN(region.end, bounds[rank]);
    return region;
}

/* ---- src/flow/finish.c ---- */
/* The end of the analysis: choosing which entries are functions, numbering them, and turning the
 * targets of their sites from entries into functions. */

/* ---- src/flow/analysis.h ---- */
/* The state of one analysis, which rounds.c, gaps.c and finish.c share. */
#ifndef REA__ANALYSIS_H
#define REA__ANALYSIS_H


/* Code that a function without an extent, or a table, takes up. */
typedef struct rea__claim {
    uint64_t start, end;
    rea_id entry;
    uint64_t furthest; /* the largest end of this claim and those before it */
    bool is_table;
} rea__claim;

typedef struct rea__module_search {
    REA__ARRAY(rea__range) uncovered; /* code outside every extent that is not just padding */
    rea__ids strays;                  /* the entries whose code lies there */
    REA__ARRAY(rea__claim) claims;    /* their code, sorted by start */
    rea__addresses news;              /* entries that walks so far may have gone over */
    rea__addresses taken;             /* addresses in it that code makes into values, sorted */
    unsigned reindexings;
} rea__module_search;

typedef struct rea__dependent {
    rea_id entry, next;
} rea__dependent;

typedef struct rea__entry_work {
    rea__summary *summary; /* of its last walk, or NULL */
    rea_id first_dependent, last_user;
    uint8_t changes; /* of its facts */
    bool is_stray;
} rea__entry_work;

enum { REA__SIZE_CLASSES = 3 };

typedef struct rea__analysis {
    rea__job *job;
    rea__facts *facts;
    rea__walker *walkers[REA__MAX_THREADS];
    rea__module_search *searches;     /* for each module */
    REA__ARRAY(rea__entry_work) work; /* for each entry */
    REA__ARRAY(rea__dependent) dependents;
    rea__ids queue, waiting[REA__SIZE_CLASSES], wave; /* entries */
    rea__ids wishful; /* entries whose summaries guess at other starts */
    rea__ids touched; /* the modules that have news */
} rea__analysis;

REA__INTERNAL rea__walker *rea__walker_of(rea__analysis *analysis, rea__job *worker);

/* Makes or flags an entry, and queues it and whatever that affects. */
REA__INTERNAL rea_id rea__discover(rea__analysis *analysis, rea_id module, uint64_t address,
                                   unsigned flags);
REA__INTERNAL void rea__queue_entry(rea__analysis *analysis, rea_id entry);

/* Turns the new summaries of the entries in `wave` into facts. */
REA__INTERNAL void rea__merge_wave(rea__analysis *analysis);

/* Walks what is queued, in waves, until no fact changes. */
REA__INTERNAL void rea__run_waves(rea__analysis *analysis);

REA__INTERNAL void rea__index_claims(rea__analysis *analysis, rea_id module);

/* The claim that starts last at or before an address, if any claim holds the address. */
REA__INLINE const rea__claim *rea__claim_at(const rea__module_search *search, uint64_t address) {
    size_t rank =
        rea__rank(search->claims.items, search->claims.count, sizeof(rea__claim), address);
    return rank && search->claims.items[rank - 1].furthest > address
               ? &search->claims.items[rank - 1]
               : NULL;
}

/* Whether an address lies in a function's code, and is not where it or a far piece of it starts. */
REA__INLINE bool rea__is_inner_code(const rea__analysis *analysis, rea_id module,
                                    uint64_t address) {
    const rea__claim *claim = rea__claim_at(&analysis->searches[module], address);
    return claim && (claim->start < address ||
                     address - analysis->facts->entries.items[claim->entry].address - 1 < 65536);
}

/* Makes entries of the starts that summaries guess at. Returns whether there were any. */
REA__INTERNAL bool rea__grant_wishes(rea__analysis *analysis);

/* Finds the code that no extent covers, and the functions in it that other code there calls. */
REA__INTERNAL void rea__sweep_uncovered(rea__analysis *analysis);

/* Looks for functions in the code that nothing has claimed. Returns whether it found anything. */
REA__INTERNAL bool rea__search_gaps(rea__analysis *analysis);

REA__INTERNAL rea__flow *rea__finish_analysis(rea__analysis *analysis);

#endif

typedef struct rea__ordered_entry {
    uint64_t key;
    uint64_t entry;
} rea__ordered_entry;

typedef REA__ARRAY(rea__site) rea__site_list;

static void rea__mark_references(rea__analysis *analysis) {
    rea__entry *entries = analysis->facts->entries.items;
    size_t count = analysis->facts->entries.count;
    for (size_t id = 0; id < count; id++)
        entries[id].flags &= (uint16_t) ~(REA__ABSORBED | REA__TAIL_CALLED);
    for (size_t id = 0; id < count; id++) {
        const rea__summary *summary = analysis->work.items[id].summary;
        if (!summary || !summary->is_plausible) continue;
        for (uint32_t i = 0; i < summary->wish_count; i++) {
            const rea__wish *wish = &summary->wishes[i];
            if (!wish->flags)
                wish->target->function = rea__map_get(
                    &analysis->facts->modules[wish->target->module].entry_at, wish->address);
        }
        for (uint32_t i = 0; i < summary->absorbed_count; i++)
            if (summary->absorbed[i] != id) entries[summary->absorbed[i]].flags |= REA__ABSORBED;
        for (uint32_t i = 0; i < summary->routine.site_count; i++) {
            const rea__site *site = &summary->routine.sites[i];
            if (site->is_tail && site->target.function != REA_NONE)
                entries[site->target.function].flags |= REA__TAIL_CALLED;
        }
    }
}

/* A guess that lies in another function's code is a piece of that function. */
static void rea__mark_covered_guesses(rea__analysis *analysis, rea_id module) {
    const rea__module_search *search = &analysis->searches[module];
    rea__index_claims(analysis, module);
    uint64_t furthest = 0;
    for (const rea__claim *claim = search->claims.items;
         claim < search->claims.items + search->claims.count; claim++) {
        rea__entry *entry = &analysis->facts->entries.items[claim->entry];
        bool is_shared = claim + 1 < search->claims.items + search->claims.count &&
                         claim[1].start == claim->start;
        if (claim->start == entry->address && !entry->end && (is_shared || furthest > claim->start))
            entry->flags |= REA__ABSORBED;
        furthest = claim->furthest;
    }
}

/* Keeps where a stub leads, for those who find its address in data. */
static void rea__note_stub(rea__analysis *analysis, rea__walker *walker, uint64_t address) {
    rea__facts *facts = analysis->facts;
    rea_id id = rea__callee_at(walker, address);
    rea__callee *callee = &walker->callees.items[id];
    if (!callee->is_elsewhere ||
        (callee->kind != REA__CALLEE_IMPORT && !rea__entry_of(walker, callee)))
        return;
    bool is_import = callee->kind == REA__CALLEE_IMPORT;
    rea__target target = {is_import ? REA_NONE : callee->id, is_import ? callee->id : REA_NONE,
                          callee->module};
    REA__PUSH(&analysis->job->keep, facts->stubs, target);
    *rea__map_place(&analysis->job->keep, &facts->modules[walker->entry.module].stub_at, address) =
        (uint32_t)facts->stubs.count - 1;
}

static void rea__note_pointed_stubs(rea__analysis *analysis, rea__walker *walker, rea_id module) {
    const rea__module_facts *facts = &analysis->facts->modules[module];
    if (!facts->image->is_fixed) return;
    rea__enter_module(walker, module);
    for (size_t i = 0; i < facts->pointed_at.count; i++) {
        const rea__segment *segment = rea__code_at(facts->image, facts->pointed_at.items[i]);
        if (segment && segment->is_stubs)
            rea__note_stub(analysis, walker, facts->pointed_at.items[i]);
    }
}

static bool rea__is_listed_function(rea__analysis *analysis, rea__walker *walker, rea_id id) {
    const rea__entry *entry = &analysis->facts->entries.items[id];
    if (!analysis->work.items[id].summary || !analysis->work.items[id].summary->is_plausible)
        return false;
    if (entry->flags & REA__ABSORBED && !(entry->flags & (REA__SURE | REA__TAIL_CALLED)))
        return false;
    /* A stub is one instruction, or one after a landing mark. */
    const rea__routine *routine = &analysis->work.items[id].summary->routine;
    if (routine->size > 16 || routine->site_count != 1 || !routine->sites->is_tail) return true;
    rea__enter_module(walker, entry->module);
    rea_id callee = rea__callee_at(walker, entry->address);
    if (!walker->callees.items[callee].is_elsewhere) return true;
    rea__note_stub(analysis, walker, entry->address);
    return false;
}

static void rea__renumber(const rea__facts *facts, rea__target *target) {
    if (target->function != REA_NONE) target->function = facts->function_of[target->function];
}

/* Appends a site for each function that a resolver can return, and an open one if there may be
 * more. */
static void rea__expand_ifunc(rea__analysis *analysis, rea__site site, rea__site_list *sites) {
    rea__arena *keep = &analysis->job->keep;
    const rea__summary *resolver = analysis->work.items[site.target.function].summary;
    const rea__routine *chooser = &resolver->routine;
    size_t first = sites->count;
    site.kind = REA__SITE_PROVEN;
    /* An unoptimized resolver leaves the choice to a function that it calls. */
    for (uint32_t next = 0; chooser;) {
        for (uint32_t i = 0; i < chooser->taking_count; i++) {
            site.target = chooser->takings[i].target;
            bool is_new = site.target.function != REA_NONE || site.target.import != REA_NONE;
            for (size_t j = first; j < sites->count && is_new; j++)
                is_new = memcmp(&sites->items[j].target, &site.target, sizeof site.target) != 0;
            if (is_new && sites->count - first < 256) REA__PUSH(keep, *sites, site);
        }
        for (chooser = NULL;
             !chooser && sites->count == first && next < resolver->routine.site_count; next++) {
            rea_id helper = resolver->routine.sites[next].target.function;
            if (helper != REA_NONE) chooser = &analysis->work.items[helper].summary->routine;
        }
    }
    if (resolver->results.end && sites->count > first && sites->count - first < 256) return;
    site.kind = REA__SITE_OPEN;
    site.target.function = site.target.import = site.target.module = REA_NONE;
    REA__PUSH(keep, *sites, site);
}

static void rea__expand_ifuncs(rea__analysis *analysis, rea__routine *routine) {
    rea__site_list sites = {NULL, 0, 0};
    for (uint32_t i = 0; i < routine->site_count; i++) {
        if (routine->sites[i].kind == REA__SITE_IFUNC)
            rea__expand_ifunc(analysis, routine->sites[i], &sites);
        else
            REA__PUSH(&analysis->job->keep, sites, routine->sites[i]);
    }
    routine->sites = sites.items;
    routine->site_count = (uint32_t)sites.count;
}

static void rea__renumber_routine(const rea__facts *facts, rea__routine *routine) {
    rea__site *sites = (rea__site *)routine->sites;
    for (uint32_t i = 0; i < routine->site_count; i++) {
        rea__renumber(facts, &sites[i].target);
        if (sites[i].target.function == REA_NONE && sites[i].target.import == REA_NONE)
            sites[i].kind = REA__SITE_OPEN;
    }
    rea__taking *takings = (rea__taking *)routine->takings;
    uint32_t kept = 0;
    for (uint32_t i = 0; i < routine->taking_count; i++) {
        rea__renumber(facts, &takings[i].target);
        if (takings[i].target.function != REA_NONE || takings[i].target.import != REA_NONE)
            takings[kept++] = takings[i];
    }
    routine->taking_count = kept;
}

rea__flow *rea__finish_analysis(rea__analysis *analysis) {
    rea__job *job = analysis->job;
    rea__facts *facts = analysis->facts;
    rea__mark_references(analysis);
    rea__walker *walker = rea__walker_new(job, facts);
    for (rea_id module = 0; module < facts->module_count; module++) {
        rea__mark_covered_guesses(analysis, module);
        rea__note_pointed_stubs(analysis, walker, module);
    }

    rea__ordered_entry *order =
        REA__NEW_RAW(&job->scratch, rea__ordered_entry, facts->entries.count);
    size_t count = 0;
    for (rea_id id = 0; id < facts->entries.count; id++) {
        rea__ordered_entry ordered = {facts->entries.items[id].address, id};
        if (rea__is_listed_function(analysis, walker, id)) order[count++] = ordered;
    }
    rea__sort(&job->scratch, order, count, sizeof *order);
    for (size_t i = 0; i < count; i++) order[i].key = facts->entries.items[order[i].entry].module;
    rea__sort(&job->scratch, order, count, sizeof *order);

    facts->function_of = REA__NEW_RAW(&job->keep, rea_id, facts->entries.count);
    memset(facts->function_of, 0xff, facts->entries.count * sizeof(rea_id));
    rea__flow *flow = REA__NEW(&job->keep, rea__flow, 1);
    flow->facts = facts;
    flow->function_count = count;
    flow->functions = REA__NEW_RAW(&job->keep, rea__routine, count);
    for (size_t i = 0; i < count; i++) {
        const rea__summary *summary = analysis->work.items[order[i].entry].summary;
        facts->function_of[order[i].entry] = (rea_id)i;
        flow->functions[i] = summary->routine;
        if (summary->has_ifunc_sites) rea__expand_ifuncs(analysis, &flow->functions[i]);
    }
    for (size_t i = 0; i < count; i++) rea__renumber_routine(facts, &flow->functions[i]);
    for (size_t i = 0; i < facts->stubs.count; i++) rea__renumber(facts, &facts->stubs.items[i]);
    return flow;
}

rea__target rea__flow_target(const rea__flow *flow, rea_id module, uint64_t address) {
    const rea__facts *facts = flow->facts;
    const rea__module_facts *own = &facts->modules[module];
    rea__target target = {REA_NONE, rea__import_at(own->image, address), module};
    rea_id stub = rea__map_get(&own->stub_at, address);
    if (stub != REA_NONE) return facts->stubs.items[stub];
    if (target.import != REA_NONE) {
        const rea__import *import = &own->image->imports.items[target.import];
        if (import->module == REA_NONE && !import->is_data) return target;
        target.import = REA_NONE;
        if (import->module == REA_NONE) return target;
        if (import->module != REA__THIS_MODULE) target.module = import->module;
        address = import->address;
    }
    rea_id entry = rea__map_get(&facts->modules[target.module].entry_at, address);
    if (entry != REA_NONE) target.function = facts->function_of[entry];
    return target;
}

/* ---- src/flow/frame.c ---- */
/* From the heights of a walk to a frame, and the reasons why it may not be a static one. */

/* Code may take its stack pointer from memory that rea does not follow, and then just leave. */
static bool rea__only_leaves(const rea__insn *insn) {
    const rea__shape *shape = &insn->shape;
    if (shape->op == REA__OP_POP || shape->op == REA__OP_RETURN || shape->op == REA__OP_FAR_EXIT)
        return true;
    if (shape->op == REA__OP_ADD && shape->from == REA__IMMEDIATE) return insn->immediate >= 0;
    return shape->op != REA__OP_CALL && !(shape->traits & REA__MOVES_STACK);
}

static void rea__check_lost_heights(rea__walker *walker) {
    const rea__node *nodes = walker->nodes.items;
    for (rea_id id = 0; id < walker->nodes.count; id++) {
        if (!(nodes[id].marks & REA__REACHED) || nodes[id].certainty != REA__LOST ||
            rea__only_leaves(&nodes[id].insn))
            continue;
        while (nodes[id].certainty == REA__LOST && nodes[id].previous != REA_NONE)
            id = nodes[id].previous;
        rea__doubt_at(walker, "the stack pointer gets a value that is not known",
                      nodes[id].insn.address);
        return;
    }
}

static void rea__check_exits(rea__walker *walker, bool is_dynamic) {
    const rea__node *nodes = walker->nodes.items;

    for (size_t i = 0; i < walker->returns.count; i++) {
        const rea__node *node = &nodes[walker->returns.items[i]];
        if (node->insn.shape.op == REA__OP_FAR_EXIT || node->certainty == REA__LOST ||
            rea__is_balanced(walker, node))
            continue;
        if (!is_dynamic || !node->certainty)
            rea__doubt_at(walker, "the stack is not balanced at a return", node->insn.address);
    }
    for (size_t i = 0; i < walker->indirects.count; i++) {
        const rea__indirect *jump = &walker->indirects.items[i];
        const rea__node *node = &nodes[jump->node];
        if (node->insn.shape.op == REA__OP_CALL || jump->is_resolved || jump->is_local) continue;
        /* In an extent, any code that the jump could lead to would have been found as an orphan. */
        bool may_be_local =
            rea__is_computed(&jump->target) ||
            (node->certainty != REA__LOST && node->height > (int64_t)walker->machine.word);
        if (may_be_local && (walker->home.entry == REA_NONE || !walker->adopts)) {
            walker->has_lost_jump |= !walker->doubt.reason;
            rea__doubt_at(walker, "a jump whose targets are not known", node->insn.address);
        }
    }
}

/* What a thunk pushes for a moment. */
static int64_t rea__thunk_bytes(const rea__walker *walker, const rea__ids *list) {
    int64_t words = 0;
    for (size_t i = 0; i < list->count; i++) {
        const rea__node *node = &walker->nodes.items[list->items[i]];
        if (node->marks & REA__THUNKED)
            words = REA__MAX(words, node->insn.shape.op == REA__OP_CALL ? 2 : 1);
    }
    return words * walker->machine.word;
}

rea_frame rea__frame_of(rea__walker *walker, uint64_t *code_size) {
    int64_t highest = walker->machine.word;
    unsigned certainty = 0, marks = 0;
    *code_size = 0;
    for (const rea__node *node = walker->nodes.items, *end = node + walker->nodes.count; node < end;
         node++) {
        if (!(node->marks & REA__REACHED)) continue;
        highest = REA__MAX(highest, node->height);
        certainty |= node->certainty;
        marks |= node->marks;
        *code_size += node->insn.shape.length;
    }
    /* The stack that a probe goes over is its caller's frame. */
    bool is_plain = !certainty && !walker->doubt.reason;
    if (is_plain) rea__check_exits(walker, false);
    bool is_probe = (!is_plain || walker->doubt.reason) && !walker->calls.count &&
                    rea__is_probe(walker, walker->entry.address);
    if (is_probe) {
        walker->doubt.reason = NULL;
        walker->allocas.count = 0;
        walker->red_zone = certainty = 0;
        highest = REA__MIN(highest, 4 * (int64_t)walker->machine.word);
    } else if (!is_plain) {
        if (certainty & REA__LOST) rea__check_lost_heights(walker);
        rea__check_exits(walker, certainty & REA__DYNAMIC);
    }

    rea_frame frame = {(uint64_t)highest, 0, REA_FRAME_STATIC, walker->doubt.reason,
                       walker->doubt.address};
    int64_t red_zone = walker->calls.count ? walker->red_zone
                                           : REA__MAX(walker->red_zone, walker->guessed_red_zone);
    if (marks & REA__THUNKED) {
        int64_t in_calls = rea__thunk_bytes(walker, &walker->calls),
                in_returns = rea__thunk_bytes(walker, &walker->returns);
        red_zone = REA__MAX(red_zone, REA__MAX(in_calls, in_returns));
    }
    frame.red_zone = (uint32_t)REA__MIN(red_zone, (int64_t)UINT32_MAX);
    walker->allocas.count =
        certainty & REA__DYNAMIC
            ? rea__sort_unique(walker->arena, walker->allocas.items, walker->allocas.count)
            : 0;
    if (frame.reason) {
        frame.kind = REA_FRAME_UNKNOWN;
    } else if (certainty & REA__DYNAMIC) {
        if (!walker->allocas.count)
            REA__PUSH(walker->arena, walker->allocas, walker->entry.address);
        frame.kind = REA_FRAME_DYNAMIC;
        frame.reason = "the stack grows by an amount that has no bound";
        frame.reason_address = walker->allocas.items[0];
    } else {
        frame.reason_address = 0;
    }
    return frame;
}

/* ---- src/flow/gaps.c ---- */
/* Functions that nothing calls: whatever starts an unclaimed gap is walked as a function, and kept
 * if it behaves as one. Code that does not is offered to the function before it, as its orphan. */

/* Data in a gap may look like the start of a long function at every byte. */
#define REA__GAP_WORK_PER_BYTE 64
#define REA__GAP_BASE_WORK 65536

typedef struct rea__find {
    rea__summary *summary; /* of a new function; NULL for a piece of the one before */
    uint64_t end;
} rea__find;

typedef struct rea__gap {
    uint64_t start, end;
    rea_id module;
    rea_id before;      /* the function whose own code ends where it starts, or REA_NONE */
    bool is_spoken_for; /* that function goes on after it, or has a jump that may lead into it */
    REA__ARRAY(rea__find) finds;
} rea__gap;

typedef struct rea__gap_search {
    rea__analysis *analysis;
    REA__ARRAY(rea__gap) gaps;
} rea__gap_search;

static bool rea__stays_clear(rea__walker *walker, const rea__analysis *analysis,
                             const rea__gap *gap) {
    const rea__module_search *search = &analysis->searches[gap->module];
    for (size_t i = 0; i < walker->ranges.count; i++) {
        const rea__range *range = &walker->ranges.items[i];
        if (range->start >= walker->entry.address && range->end <= gap->end) continue;
        if (rea__within(range->start, gap->start, walker->entry.address) &&
            walker->entry.address - range->start < 4096)
            return false;
        if (rea__region_of(walker, range->start)->entry != REA_NONE) return false;
        /* The function may end in a tail call to one that is known only as a guess. */
        if (rea__claim_at(search, range->start) &&
            rea__map_get(&walker->module->entry_at, range->start) == REA_NONE)
            return false;
    }
    for (size_t i = 0; i < walker->exits.count; i++) {
        rea__callee *callee = &walker->callees.items[(rea_id)walker->exits.items[i]];
        if (callee->kind == REA__CALLEE_FUNCTION && !callee->is_elsewhere &&
            !rea__entry_of(walker, callee) &&
            rea__is_inner_code(analysis, gap->module, callee->address))
            return false;
    }
    return true;
}

static uint64_t rea__skip_to_code(rea__walker *walker, uint64_t start, uint64_t end) {
    uint64_t address = rea__skip_padding(walker, start, end);
    /* Padding ends at an even address; an empty, unoptimized function begins with a nop. */
    if (address == start + 1 && address % 2 && address < end &&
        *rea__reader_at(walker->image, start).bytes == 0x90)
        return start;
    while (address < end && !*rea__reader_at(walker->image, address).bytes)
        address = rea__skip_padding(walker, address + 1, end);
    return address;
}

/* The end of the straight code at an address; `is_code` says whether all of it decodes. */
static uint64_t rea__skip_straight_code(rea__walker *walker, uint64_t address, uint64_t end,
                                        bool *is_code) {
    rea__insn insn;
    *is_code = true;
    for (; address < end; address = rea__insn_end(&insn)) {
        rea__decode_at(walker, address, &insn);
        *is_code &= insn.shape.op != REA__OP_INVALID && !(insn.shape.traits & REA__PRIVILEGED);
        bool is_last = insn.shape.op > REA__OP_BRANCH && insn.shape.op != REA__OP_INVALID;
        if (insn.shape.op == REA__OP_CALL)
            is_last =
                insn.shape.traits & REA__DIRECT &&
                !rea__callee_returns(walker, rea__callee_at(walker, (uint64_t)insn.immediate));
        if (is_last || (!*is_code && rea__insn_end(&insn) % 16 < insn.shape.length))
            return *is_code ? rea__insn_end(&insn) : rea__insn_end(&insn) & ~(uint64_t)15;
    }
    return end;
}

/* Where the code that starts at the walk's entry stops, before any function that it was split from.
 */
static uint64_t rea__end_of_first_range(const rea__summary *summary) {
    const rea__routine *routine = &summary->routine;
    const rea__range *range = (const rea__range *)rea__range_at(
        routine->ranges, routine->range_count, sizeof *range, routine->address);
    uint64_t end = range ? range->end : routine->address + 1;
    return summary->split_count ? REA__MIN(end, summary->splits[0]) : end;
}

/* The end of the code or table of a summary at `address`, or `address`. */
static uint64_t rea__skip_claimed(const rea__summary *summary, uint64_t address) {
    if (!summary || (summary->split_count && address >= summary->splits[0])) return address;
    const rea__range *range = (const rea__range *)rea__range_at(
        summary->routine.ranges, summary->routine.range_count, sizeof *range, address);
    if (!range)
        range = (const rea__range *)rea__range_at(summary->tables, summary->table_count,
                                                  sizeof *range, address);
    return range ? range->end : address;
}

/* With nothing that refers to it, code must look like a whole function, and more so amid data. */
static bool rea__stands_alone(const rea__walker *walker, const rea__routine *routine,
                              bool follows_data) {
    bool has_calls = walker->calls.count != 0;
    if (follows_data)
        return routine->returns &&
               (has_calls || walker->nodes.items[0].insn.shape.op == REA__OP_PUSH);
    if (routine->address % 16 == 0) return true;
    return routine->returns ? routine->size > 1
                            : has_calls && (walker->machine.word == 8 ||
                                            walker->nodes.items[0].insn.shape.op == REA__OP_PUSH);
}

/* The summary of the function that starts at an address, or NULL when none does. */
static rea__summary *rea__try_start(rea__walker *walker, const rea__analysis *analysis,
                                    const rea__gap *gap, uint64_t address, bool follows_data,
                                    bool is_spoken_for) {
    bool is_referenced = rea__is_among(&walker->module->pointed_at, address) ||
                         rea__is_among(&analysis->searches[gap->module].taken, address);
    if (rea__map_get(&walker->module->entry_at, address) != REA_NONE ||
        ((follows_data || is_spoken_for) && !is_referenced && address % 16) ||
        rea__looks_like_pad(walker, address))
        return NULL;
    rea__walk(walker, gap->module, address, REA__HEIGHTS);
    rea__summary summary;
    rea__summarize(walker, &summary);
    bool has_prologue =
        address % 16 == 0 && summary.routine.frame.size > 2 * (uint64_t)walker->machine.word;
    if (!is_referenced && !has_prologue &&
        (is_spoken_for || !rea__stays_clear(walker, analysis, gap)))
        return NULL;
    if (!summary.is_plausible ||
        !(is_referenced || rea__stands_alone(walker, &summary.routine, follows_data)))
        return NULL;
    return REA__COPY(walker->arena, rea__summary, &summary, 1);
}

/* Whether a function goes on after an address, or has a jump that may lead there. */
static bool rea__speaks_for(const rea__summary *summary, uint64_t address) {
    const rea__routine *routine = &summary->routine;
    size_t rank = rea__rank(routine->ranges, routine->range_count, sizeof(rea__range), address);
    uint64_t limit = summary->split_count ? summary->splits[0] : address + 65536;
    return summary->has_lost_jump ||
           (rank < routine->range_count && routine->ranges[rank].start < limit);
}

static void rea__search_gap(rea__job *worker, void *context, size_t index) {
    rea__gap_search *all = (rea__gap_search *)context;
    rea__gap *gap = &all->gaps.items[index];
    rea__walker *walker = rea__walker_of(all->analysis, worker);
    rea__enter_module(walker, gap->module);
    const rea__summary *last = NULL;
    int64_t budget = REA__GAP_BASE_WORK + (int64_t)(gap->end - gap->start) * REA__GAP_WORK_PER_BYTE;
    bool follows_data = false;
    uint64_t address = gap->start;
    while ((address = rea__skip_to_code(walker, address, gap->end)) < gap->end && budget > 0) {
        rea__find find = {NULL, rea__skip_claimed(last, address)};
        if (find.end == address) {
            walker->work = 0;
            find.summary =
                rea__try_start(walker, all->analysis, gap, address, follows_data,
                               last ? rea__speaks_for(last, address) : gap->is_spoken_for);
            budget -= walker->work;
            bool is_code = true;
            find.end = find.summary ? rea__end_of_first_range(last = find.summary)
                                    : rea__skip_straight_code(walker, address, gap->end, &is_code);
            follows_data = !find.summary && (follows_data || !is_code);
            if (!follows_data) REA__PUSH(walker->arena, gap->finds, find);
        }
        address = REA__MAX(find.end, address + 1);
    }
}

static void rea__add_gap(rea__gap_search *all, rea_id module, uint64_t start, uint64_t end,
                         rea_id before, rea_id after) {
    if (start >= end) return;
    bool is_spoken_for =
        before != REA_NONE &&
        (before == after || all->analysis->work.items[before].summary->has_lost_jump);
    rea__gap gap = {start, end, module, before, is_spoken_for, {NULL, 0, 0}};
    REA__PUSH(&all->analysis->job->scratch, all->gaps, gap);
}

static void rea__list_gaps(rea__gap_search *all, rea_id module) {
    rea__module_search *search = &all->analysis->searches[module];
    search->taken.count =
        rea__sort_unique(&all->analysis->job->scratch, search->taken.items, search->taken.count);
    rea__index_claims(all->analysis, module);
    size_t next = 0;
    uint64_t start = 0;
    for (size_t i = 0; i < search->uncovered.count; i++) {
        const rea__range *range = &search->uncovered.items[i];
        rea_id before = REA_NONE;
        start = REA__MAX(start, range->start);
        for (; next < search->claims.count && search->claims.items[next].start < range->end;
             next++) {
            const rea__claim *claim = &search->claims.items[next];
            rea__add_gap(all, module, start, claim->start, before, claim->entry);
            if (claim->end <= start) continue;
            start = claim->end;
            /* Cold code lies before its function, among that of others. */
            before =
                claim->is_table ||
                        claim->start < all->analysis->facts->entries.items[claim->entry].address
                    ? REA_NONE
                    : claim->entry;
        }
        rea__add_gap(all, module, start, range->end, before, REA_NONE);
    }
}

/* Lets a function look for orphans up to `end`. Returns whether that is news to it. */
static bool rea__extend_reach(rea__analysis *analysis, rea_id id, uint64_t end) {
    if (id == REA_NONE) return false;
    rea__entry *entry = &analysis->facts->entries.items[id];
    if (entry->end || end <= entry->reach || end <= entry->address ||
        end > rea__region_at(&analysis->facts->modules[entry->module], entry->address).end)
        return false;
    entry->reach = end;
    rea__queue_entry(analysis, id);
    return true;
}

bool rea__search_gaps(rea__analysis *analysis) {
    rea__gap_search all;
    REA__ZERO(all);
    all.analysis = analysis;
    for (rea_id module = 0; module < analysis->facts->module_count; module++)
        rea__list_gaps(&all, module);
    rea__parallel(analysis->job, "gaps", all.gaps.count, 64, rea__search_gap, &all);

    bool has_news = false;
    analysis->wave.count = 0;
    for (const rea__gap *gap = all.gaps.items; gap < all.gaps.items + all.gaps.count; gap++) {
        rea_id before = gap->before;
        for (size_t i = 0; i < gap->finds.count; i++) {
            rea__summary *summary = gap->finds.items[i].summary;
            if (!summary) {
                has_news |= rea__extend_reach(analysis, before, gap->finds.items[i].end);
                continue;
            }
            before = rea__discover(analysis, gap->module, summary->routine.address, 0);
            analysis->facts->entries.items[before].flags |= REA__WALKED;
            analysis->work.items[before].summary = summary;
            REA__PUSH(&analysis->job->scratch, analysis->wave, before);
        }
    }
    REA__RELEASE(&analysis->job->scratch, all.gaps);
    rea__merge_wave(analysis);
    return has_news || analysis->wave.count;
}

/* ---- src/flow/guesses.c ---- */
/* Whether the code at a guessed start behaves as a function, and not as a piece of one or as data.
 */

/* A function saves the registers that it must keep and makes no use of what they held, stays above
 * its return address, and holds no instruction that only a kernel may run. */
static bool rea__keeps_to_abi(const rea__walker *walker) {
    uint32_t kept = REA__BIT(REA__RBX) | REA__BIT(REA__RBP) | 0xf000u;
    if (walker->machine.word == 4 || walker->image->is_windows)
        kept |= REA__BIT(REA__RSI) | REA__BIT(REA__RDI);
    uint32_t written = 0, saved = 0, used = 0;
    for (const rea__node *node = walker->nodes.items, *end = node + walker->nodes.count; node < end;
         node++) {
        const rea__shape *shape = &node->insn.shape;
        if (!(node->marks & REA__REACHED) || rea__is_filler(&node->insn)) continue;
        if (shape->traits & REA__PRIVILEGED || node->certainty == REA__LOST ||
            node->height < (int64_t)walker->machine.word)
            return false;
        written |= shape->writes;
        if (shape->op == REA__OP_CALL && node->callee != REA_NONE)
            written |= REA__BIT(walker->callees.items[node->callee].place);
        bool is_save =
            shape->op == REA__OP_PUSH || (shape->op == REA__OP_MOVE && shape->to == REA__MEMORY);
        uint32_t stored = is_save && shape->from < REA__GENERAL_COUNT ? REA__BIT(shape->from) : 0;
        saved |= stored;
        if (shape->from != REA__ABSENT || shape->op != REA__OP_PUSH) used |= shape->reads & ~stored;
        if (shape->op == REA__OP_ENTER || (shape->op == REA__OP_PUSH && shape->from == REA__ABSENT))
            saved |= shape->reads;
    }
    /* A PC thunk is the one function that hands back one of them. */
    return walker->image->is_go || !(kept & ((written & ~saved) | (used & ~written))) ||
           (walker->machine.word == 4 && walker->nodes.count == 2);
}

/* The calls of a piece cut from a function's body seem to be made on a stack that is not aligned.
 */
static bool rea__calls_as_a_function(rea__walker *walker) {
    if (walker->machine.word != 8 || walker->image->is_go) return true;
    for (size_t i = 0; i < walker->calls.count; i++) {
        const rea__node *call = &walker->nodes.items[walker->calls.items[i]];
        if (!rea__is_balanced(walker, call) || call->callee == REA_NONE) continue;
        bool opens_function = call->insn.address - walker->entry.address <= 4;
        if (!rea__callee_returns(walker, call->callee) ||
            (walker->callees.items[call->callee].is_elsewhere && !opens_function))
            return false;
    }
    return true;
}

bool rea__is_plausible(rea__walker *walker, const rea_frame *frame) {
    /* A jump that could not be followed is no sign of data. */
    if (frame->kind == REA_FRAME_UNKNOWN && !walker->has_lost_jump) return false;
    for (size_t i = 0; i < walker->exits.count; i++) {
        const rea__node *node = &walker->nodes.items[walker->exits.items[i] >> 32];
        if (node->insn.shape.op == REA__OP_JUMP && !node->certainty &&
            !rea__is_balanced(walker, node))
            return false;
    }
    return rea__keeps_to_abi(walker) && rea__calls_as_a_function(walker) &&
           !rea__looks_like_pad(walker, walker->entry.address);
}

/* ---- src/flow/heights.c ---- */
/* The level at which nearly all code is walked. Its whole state is two numbers, which each node
 * holds, so an edge is a comparison. The loop here deals with the instructions that cannot change
 * them, or only add a constant; for any other it builds a state and asks the evaluator. */

typedef struct rea__heights {
    int64_t height;
    int32_t frame_pointer;
} rea__heights;

/* Returns whether `to` has yet to be evaluated with these heights. */
REA__HOT bool rea__reach(rea__walker *walker, rea__heights at, rea_id from, rea_id to) {
    rea__node *node = &walker->nodes.items[to];
    if (!(node->marks & (REA__REACHED | REA__FOREIGN))) {
        node->marks |= REA__REACHED;
        node->previous = from;
        node->height = at.height;
        node->frame_pointer = at.frame_pointer;
        node->certainty = 0;
        return true;
    }
    node->marks |= from != node->previous ? REA__JOIN : 0;
    if ((node->height == at.height && node->frame_pointer == at.frame_pointer) ||
        node->marks & REA__FOREIGN)
        return false;
    if (node->height != at.height) {
        rea__note_conflict(walker, to, node->previous, node->height, from, at.height);
        return false;
    }
    if (node->frame_pointer == REA__NO_FRAME_POINTER) return false;
    node->frame_pointer = REA__NO_FRAME_POINTER;
    node->marks &= (uint16_t)~REA__EVALUATED;
    return true;
}

static rea__heights rea__heights_in(const rea__state *state) {
    rea__heights at = {rea__height(&state->registers[REA__RSP]), rea__frame_pointer_in(state)};
    return at;
}

bool rea__merge_heights(rea__walker *walker, const rea__state *state, rea_id from, rea_id to) {
    return rea__reach(walker, rea__heights_in(state), from, to);
}

void rea__load_heights(const rea__walker *walker, int64_t height, int32_t frame_pointer,
                       rea__state *state) {
    rea__state_at_entry(&walker->machine, state);
    state->registers[REA__RBP] = state->registers[REA__RSP];
    state->registers[REA__RSP].low = 0 - (uint64_t)height;
    state->registers[REA__RBP].low = (uint64_t)(int64_t)frame_pointer;
    state->known |= (uint32_t)(frame_pointer != REA__NO_FRAME_POINTER) << REA__RBP;
}

/* Runs any instruction, and returns whether control goes on to the next. */
static bool rea__evaluate_heights(rea__walker *walker, rea_id id, rea__heights *at) {
    rea__state state;
    rea__load_heights(walker, at->height, at->frame_pointer, &state);
    rea__outcome outcome = REA__REWRITTEN;
    while (outcome == REA__REWRITTEN) {
        const rea__insn *insn = &walker->nodes.items[id].insn;
        outcome = insn->shape.op >= REA__OP_BRANCH ? rea__walk_control(walker, &state, id)
                                                   : REA__CONTINUES;
        if (outcome == REA__CONTINUES && walker->nodes.items[id].insn.shape.op < REA__OP_BRANCH)
            rea__step(&walker->machine, &state, &walker->nodes.items[id].insn);
    }
    if (!(state.known >> REA__RSP & 1) || !rea__is_exact_stack(&state.registers[REA__RSP]))
        rea__raise_level(walker, REA__EVERYTHING);
    *at = rea__heights_in(&state);
    return outcome == REA__CONTINUES && !walker->must_restart;
}

REA__HOT void rea__note_spelled(rea__walker *walker, rea_id id, const rea__insn *insn) {
    const rea__module_facts *module = walker->module;
    uint64_t address = (uint64_t)insn->displacement;
    if (insn->shape.traits & REA__HOLDS_NUMBER)
        address = (uint64_t)insn->immediate & rea__mask(insn->shape.width);
    else if (insn->shape.traits & REA__LOADS &&
             (address >= module->constant_end ||
              !rea__read_constant(walker->image, address, 8, &address)))
        return;
    if (rea__within(address, module->code.start, module->code.end) ||
        address - walker->image->import_address < walker->image->imports.count * REA__IMPORT_STRIDE)
        rea__note_taken(walker, id, address);
}

/* An instruction that does not transfer control, but has one of the traits that matter. */
REA__HOT bool rea__note_traits(rea__walker *walker, rea_id id, const rea__insn *insn,
                               rea__heights *at, unsigned spelling) {
    const rea__shape *shape = &insn->shape;
    if (shape->traits & spelling) rea__note_spelled(walker, id, insn);
    if (shape->traits & REA__STEPS_STACK) {
        at->height += rea__stack_step(insn);
    } else if (shape->traits & REA__MOVES_STACK) {
        walker->copies_top |=
            shape->to != REA__RSP && shape->to != REA__RBP && shape->from == REA__RSP;
        if (shape->writes & (REA__BIT(REA__RSP) | REA__BIT(REA__RBP)))
            return rea__evaluate_heights(walker, id, at);
    }
    if (shape->writes >> REA__RBP & 1) at->frame_pointer = REA__NO_FRAME_POINTER;
    return true;
}

/* Returns whether control goes on to the next instruction. */
REA__HOT bool rea__transfer_heights(rea__walker *walker, rea_id id, rea__heights *at) {
    rea__node *node = &walker->nodes.items[id];
    unsigned op = node->insn.shape.op;
    uint64_t target = (uint64_t)node->insn.immediate;
    if (op == REA__OP_RETURN) {
        rea__list_node(walker, &walker->returns, id);
        return false;
    }
    if (!(node->insn.shape.traits & REA__DIRECT)) return rea__evaluate_heights(walker, id, at);
    if (op == REA__OP_CALL) {
        if (walker->landing_count ||
            !rea__within(node->insn.address, walker->home.start, walker->home.end) ||
            target == rea__insn_end(&node->insn) || node->marks & REA__DEAD_END)
            return rea__evaluate_heights(walker, id, at);
        rea_id callee = rea__callee_at(walker, target);
        if (!rea__is_ordinary(walker, callee)) return rea__evaluate_heights(walker, id, at);
        node->callee = callee;
        rea__list_node(walker, &walker->calls, id);
        return true;
    }
    if (!rea__within(target, walker->inside.start, walker->inside.end) &&
        (at->height == 8 || !rea__within(target, walker->home.start, walker->home.end)))
        return rea__evaluate_heights(walker, id, at);
    node->marks |= REA__BRANCHES;
    rea_id to = rea__node_at(walker, target);
    if (rea__reach(walker, *at, id, to)) REA__PUSH(walker->arena, walker->queue, to);
    return op == REA__OP_BRANCH;
}

/* Evaluates from a node until control leaves the straight line or meets what is done. */
REA__HOT rea__range rea__run_heights(rea__walker *walker, rea_id id, unsigned spelling) {
    rea__node *node = &walker->nodes.items[id];
    rea__heights at = {node->height, node->frame_pointer};
    rea__range run = {node->insn.address, 0};
    uint64_t region_end = rea__region_of(walker, run.start)->end;
    unsigned notable = spelling | REA__MOVES_STACK;
    for (;; walker->work++) {
        const rea__insn *insn = &node->insn;
        node->marks |= REA__EVALUATED;
        run.end = rea__insn_end(insn);
        int64_t base = insn->shape.base == REA__RBP ? -(int64_t)at.frame_pointer : at.height;
        int64_t below = base - at.height - insn->displacement;
        bool is_on_stack =
            (insn->shape.base == REA__RSP) |
            ((insn->shape.base == REA__RBP) & (at.frame_pointer != REA__NO_FRAME_POINTER));
        if (is_on_stack & (below > 0)) rea__note_below(walker, insn, below);

        if (insn->shape.op >= REA__OP_BRANCH) {
            if (!rea__transfer_heights(walker, id, &at)) return run;
        } else if (insn->shape.traits & notable) {
            if (!rea__note_traits(walker, id, insn, &at, spelling)) return run;
        } else {
            at.frame_pointer =
                insn->shape.writes >> REA__RBP & 1 ? REA__NO_FRAME_POINTER : at.frame_pointer;
        }
        if (run.end >= region_end) {
            rea__state state;
            rea__load_heights(walker, at.height, at.frame_pointer, &state);
            if (!rea__runs_over(walker, &state, id, run.end)) return run;
            region_end = rea__region_of(walker, run.end)->end;
        }
        walker->nodes.items[id].marks |= REA__GOES_ON;
        rea_id next = rea__node_at(walker, run.end);
        node = &walker->nodes.items[next];
        if (!rea__reach(walker, at, id, next) &&
            (node->marks & (REA__EVALUATED | REA__FOREIGN) || node->height != at.height))
            return run;
        at.frame_pointer = node->frame_pointer;
        id = next;
    }
}

void rea__drain_heights(rea__walker *walker) {
    unsigned spelling = REA__MAKES_ADDRESS | (walker->image->is_fixed ? REA__HOLDS_NUMBER : 0);
    while (walker->queue.count && !walker->must_restart) {
        rea_id id = (rea_id)walker->queue.items[--walker->queue.count];
        /* Going on with what lies next keeps the ranges few and the memory warm. */
        while (id != REA_NONE && !(walker->nodes.items[id].marks & REA__EVALUATED) &&
               !walker->must_restart) {
            rea__range run = rea__run_heights(walker, id, spelling);
            id = rea__reached_at(walker, run.end);
            if (id == REA_NONE && run.end < walker->home.end && run.end > walker->home.start) {
                uint64_t next =
                    rea__skip_padding(walker, run.end, REA__MIN(walker->home.end, run.end + 64));
                id = rea__reached_at(walker, next);
                if (id != REA_NONE) run.end = next;
            }
            rea__note_range(walker, run);
        }
    }
}

/* ---- src/flow/indirect.c ---- */
/* Indirect jumps and calls: asking the evaluator for their targets, and reading tables. */

#define REA__LONGEST_TABLE 65536u
/* Neighbouring functions' tables follow this one's, so their references are wanted too. */
#define REA__SURVEY_MARGIN 2048u
#define REA__LONGEST_SURVEY ((uint64_t)1 << 20)

void rea__note_indirect(rea__walker *walker, rea_id id) {
    rea__node *node = &walker->nodes.items[id];
    if (!(node->marks & REA__LISTED_NODE)) {
        node->marks |= REA__LISTED_NODE;
        node->callee = (rea_id)walker->indirects.count;
        rea__indirect indirect = {id, rea__unknown(), false, false, false};
        REA__PUSH(walker->arena, walker->indirects, indirect);
    }
    rea__indirect *indirect = &walker->indirects.items[node->callee];
    if (!indirect->is_stale) REA__PUSH(walker->arena, walker->stale, node->callee);
    indirect->is_stale = true;
}

static void rea__note_reference(rea__walker *walker, uint64_t address) {
    REA__PUSH(walker->arena, walker->references, address & walker->decoder->address_mask);
}

/* Notes where instructions start, and each address that one may refer to. */
static void rea__survey(rea__walker *walker) {
    if (walker->is_surveyed) return;
    walker->is_surveyed = true;
    walker->boundaries.count = walker->references.count = 0;
    const rea__image *image = walker->image;
    uint64_t start = walker->home.entry == REA_NONE ? walker->entry.address : walker->home.start;
    uint64_t size = REA__MIN(walker->home.end - start, REA__LONGEST_SURVEY) + REA__SURVEY_MARGIN;
    rea__insn insn;
    for (uint64_t offset = 0; offset < size; offset += insn.shape.length) {
        rea__decode_at(walker, start + offset, &insn);
        REA__PUSH(walker->arena, walker->boundaries, insn.address);
        if (insn.shape.traits & REA__HOLDS_NUMBER)
            rea__note_reference(walker, (uint64_t)insn.immediate);
        if (insn.shape.displacement_size < 4) continue;
        rea__note_reference(walker, (uint64_t)insn.displacement);
        uint64_t base = image->is_windows ? image->base : image->bits == 32 ? image->got : 0;
        if (base && insn.shape.base != REA__ABSENT)
            rea__note_reference(walker, base + (uint64_t)insn.displacement);
    }
    walker->references.count =
        rea__sort_unique(walker->arena, walker->references.items, walker->references.count);
}

bool rea__starts_instruction(rea__walker *walker, uint64_t address) {
    rea__survey(walker);
    return rea__is_among(&walker->boundaries, address);
}

/* How many entries a table has when no test bounds its index: it ends where something else begins,
 * or at the first entry that is not an instruction of this function. */
static uint64_t rea__measure_table(rea__walker *walker, const rea__value *table) {
    rea__survey(walker);
    const rea__addresses *references = &walker->references;
    size_t rank = rea__rank(references->items, references->count, sizeof(uint64_t), table->low);
    uint64_t end = rank < references->count ? references->items[rank] : UINT64_MAX;
    bool is_in_code = rea__within(table->low, walker->home.start, walker->home.end);
    uint64_t count = 0, own = 0, target;
    for (; count <= table->span && count < REA__LONGEST_TABLE; count++) {
        if (table->low + count * table->stride >= end ||
            !rea__table_entry(&walker->machine, table, count, &target))
            break;
        const rea__region *region = rea__region_of(walker, target);
        if (region == &walker->home) {
            bool is_behind = is_in_code && target > table->low;
            if (is_behind) end = REA__MIN(end, target);
            if (!is_behind && !rea__is_among(&walker->boundaries, target)) break;
            own = count + 1;
        } else if (rea__is_own_part(walker, region)) {
            own = count + 1;
        } else if (target != walker->home.end) {
            /* With no extents, a cold part is just code further up, between two entries of its own.
             */
            if (!region->segment || region->entry != REA_NONE || target > walker->home.start ||
                rea__map_get(&walker->module->entry_at, target) != REA_NONE)
                break;
        }
    }
    return own;
}

/* Target `index` of a table, or of a number with one or two values. */
static bool rea__nth_target(const rea__walker *walker, const rea__value *value, uint64_t index,
                            uint64_t *target) {
    if (value->kind == REA__TABLE) return rea__table_entry(&walker->machine, value, index, target);
    *target = value->low + index * value->stride;
    return true;
}

/* How many targets a value has, when the evaluator has proven them all to be code; else 0. */
static uint64_t rea__proven_targets(rea__walker *walker, const rea__value *value) {
    if (value->kind != REA__TABLE && !(rea__is_number(value) && value->span <= 1)) return 0;
    if (value->span >= REA__LONGEST_TABLE) return 0;
    uint64_t count = 0, target;
    for (uint64_t i = 0; i <= value->span; i++, walker->work++) {
        if (!rea__nth_target(walker, value, i, &target)) return 0;
        /* A null entry is a hole, which the code tests for or never uses. */
        if (!target) continue;
        if (!rea__region_of(walker, target)->segment && target != walker->home.end &&
            rea__import_at(walker->image, target) == REA_NONE)
            return 0;
        count = i + 1;
    }
    return count;
}

/* How many targets a jump has that counts its way into equally long pieces of code, or 0. */
static uint64_t rea__counted_targets(rea__walker *walker, const rea__value *value) {
    if (!rea__is_number(value) || value->span > 255) return 0;
    for (uint64_t i = 0; i <= value->span; i++) {
        uint64_t target = value->low + i * value->stride;
        if (!rea__within(target, walker->home.start, walker->home.end) ||
            !rea__starts_instruction(walker, target))
            return 0;
    }
    return (uint64_t)value->span + 1;
}

/* Asks for the level that could do better for a jump or call whose target is not known. */
static void rea__try_harder(rea__walker *walker, const rea__node *node, uint32_t written) {
    bool is_inherited = node->insn.shape.reads & ~written & ~REA__BIT(REA__RSP);
    bool is_plain = node->insn.shape.from != REA__MEMORY;
    if (walker->taken.count && is_inherited && is_plain) rea__raise_level(walker, REA__ADDRESSES);
    if (node->insn.shape.index != REA__ABSENT && is_inherited && !walker->image->is_fixed)
        rea__raise_level(walker, REA__ADDRESSES);
}

static void rea__follow_targets(rea__walker *walker, const rea__state *state, rea_id id,
                                const rea__value *value, uint64_t count) {
    uint64_t target, last = 0;
    for (uint64_t i = 0; i < count && !walker->must_restart; i++) {
        if (!rea__nth_target(walker, value, i, &target) || !target || target == last) continue;
        last = target;
        if (rea__stays_inside(walker, id, target)) rea__add_hidden_edge(walker, state, id, target);
    }
    if (value->kind == REA__TABLE && rea__code_at(walker->image, value->low)) {
        rea__range table = {value->low, value->low + (count - 1) * value->stride + value->width};
        REA__PUSH(walker->arena, walker->tables, table);
    }
}

void rea__resolve_jump(rea__walker *walker, rea_id index) {
    rea__indirect *indirect = &walker->indirects.items[index];
    rea_id id = indirect->node;
    rea__state state;
    uint32_t written = rea__state_before(walker, id, REA__JUMP_REACH, &state);
    const rea__node *node = &walker->nodes.items[id];
    rea__value value = rea__target_of(walker, &state, &node->insn);
    value.tag = value.tag_width = 0;
    bool was_stale = indirect->is_stale;
    indirect->is_stale = false;
    if (!was_stale && rea__same_value(&value, &indirect->target)) return;
    indirect->target = value;

    bool is_unchecked = value.kind == REA__TABLE && !(value.flags & REA__CHECKED);
    uint64_t count = is_unchecked ? rea__measure_table(walker, &value) : 0;
    if (!count && (!is_unchecked || !value.addend)) count = rea__proven_targets(walker, &value);
    if (!count && rea__is_computed(&value)) count = rea__counted_targets(walker, &value);
    indirect->is_resolved = count != 0;
    if (count) {
        rea__follow_targets(walker, &state, id, &value, count);
    } else if (!rea__is_balanced(walker, node) || rea__is_computed(&value) ||
               value.kind == REA__TABLE) {
        rea__raise_level(walker, walker->level == REA__HEIGHTS ? REA__ADDRESSES : REA__EVERYTHING);
    } else {
        rea__try_harder(walker, node, written);
    }
}

void rea__resolve_calls(rea__walker *walker) {
    for (size_t i = 0; i < walker->calls.count && !walker->must_restart; i++) {
        rea_id id = walker->calls.items[i];
        const rea__node *node = &walker->nodes.items[id];
        if (node->callee != REA_NONE) continue;
        rea__state state;
        uint32_t written = rea__state_before(walker, id, REA__CALL_REACH, &state);
        rea__indirect indirect = {id, rea__target_of(walker, &state, &node->insn), false, false,
                                  false};
        uint64_t count = rea__proven_targets(walker, &indirect.target), target;
        indirect.is_resolved = count != 0;
        REA__PUSH(walker->arena, walker->indirects, indirect);
        if (!count) rea__try_harder(walker, node, written);
        for (uint64_t j = 0; j < count; j++) {
            if (!rea__nth_target(walker, &indirect.target, j, &target) || !target) continue;
            uint64_t link = rea__pair(id, rea__callee_at(walker, target));
            REA__PUSH(walker->arena, walker->exits, link);
        }
    }
}

/* ---- src/flow/jumps.c ---- */
/* Where a function ends: whether a jump is a tail call, and whether code runs on into the next. */

static void rea__note_exit(rea__walker *walker, rea_id from, rea_id callee) {
    REA__PUSH(walker->arena, walker->exits, rea__pair(from, callee));
}

static bool rea__absorb(rea__walker *walker, rea_id entry) {
    if (entry != REA_NONE) REA__PUSH(walker->arena, walker->absorbed, entry);
    return true;
}

bool rea__is_own_part(const rea__walker *walker, const rea__region *region) {
    if (region->entry == REA_NONE) return false;
    const rea__entry *entry = &walker->facts->entries.items[region->entry];
    if (entry->flags & REA__SURE) return false;
    return entry->flags & REA__PART ||
           (entry->owner != REA_NONE && entry->owner == walker->entry_id);
}

/* Whether a jump made with nothing on the stack, to an entry that no one calls, is to a cold part
 * and not to a function. */
static bool rea__is_cold_part(const rea__walker *walker, const rea__node *jump,
                              const rea__entry *entry) {
    if (entry->flags & REA__PART) return true;

    /* gcc has cold parts and no conditional tail calls; clang has it the other way round. */
    bool is_conditional =
        jump->insn.shape.op == REA__OP_BRANCH || !(jump->insn.shape.traits & REA__DIRECT);
    /* Nor does gcc jump to a function that never returns. */
    if (!entry->end)
        return (is_conditional && !(entry->flags & REA__TAIL_CALLED)) ||
               (!entry->returns && entry->address < walker->entry.address &&
                (entry->address % 16 || walker->entry.address - entry->address > 65536));
    return entry->owner != REA_NONE && entry->owner == walker->entry_id &&
           (is_conditional || !entry->returns);
}

bool rea__stays_inside(rea__walker *walker, rea_id from, uint64_t target) {
    const rea__node *jump = &walker->nodes.items[from];
    bool is_balanced = rea__is_balanced(walker, jump);
    bool is_home = rea__within(target, walker->home.start, walker->home.end);
    if (is_home &&
        (walker->home.entry != REA_NONE || target == walker->entry.address || !is_balanced))
        return true;
    rea_id id = rea__map_get(&walker->module->entry_at, target);
    const rea__entry *entry = id == REA_NONE ? NULL : &walker->facts->entries.items[id];
    if (entry && entry->flags & REA__SURE && is_balanced && jump->insn.shape.traits & REA__DIRECT) {
        rea__note_exit(walker, from, rea__callee_at(walker, target));
        return false;
    }
    /* A compiler puts the label of what cannot be reached at the very end. */
    const rea__region *source = rea__region_of(walker, jump->insn.address);
    bool is_end = target == source->end && source->entry != REA_NONE;
    const rea__region *region = rea__region_of(walker, target);
    bool is_table =
        !(jump->insn.shape.traits & REA__DIRECT) && jump->insn.shape.from != REA__MEMORY;
    if (is_end && (!is_balanced || !entry || is_table) && !rea__is_own_part(walker, region))
        return false;
    if (is_home && !entry && jump->insn.shape.op == REA__OP_BRANCH) return true;
    if (entry && !(entry->flags & REA__SURE) &&
        (!is_balanced || rea__is_cold_part(walker, jump, entry)))
        return rea__absorb(walker, id);

    if (!entry && region->segment && !region->segment->is_stubs && region->entry != REA_NONE &&
        target != region->start)
        return rea__absorb(walker, rea__is_own_part(walker, region) ? region->entry : REA_NONE);
    rea_id callee = rea__callee_at(walker, target);
    const rea__callee *description = &walker->callees.items[callee];
    if (description->kind == REA__CALLEE_NOWHERE) {
        /* A weak function that no file defines is at 0, behind a test. */
        if (target) rea__doubt_at(walker, "a jump out of the code", jump->insn.address);
        return false;
    }
    if (!entry && description->kind == REA__CALLEE_FUNCTION && !description->is_elsewhere) {
        bool is_away = !rea__within(jump->insn.address, walker->home.start, walker->home.end);
        bool is_near =
            is_home || (is_away && rea__within(jump->insn.address, region->start, region->end));
        if (is_near || !is_balanced || jump->insn.shape.op == REA__OP_BRANCH) return true;
    }
    rea__note_exit(walker, from, callee);
    return false;
}

bool rea__runs_over(rea__walker *walker, const rea__state *state, rea_id from, uint64_t next) {
    if (rea__call_behind(walker, from) != REA_NONE) return false;
    uint64_t source = walker->nodes.items[from].insn.address;
    bool was_extent = rea__region_of(walker, source)->entry != REA_NONE;
    rea__region region = *rea__region_of(walker, next);
    if (!region.segment) {
        if (!was_extent) rea__doubt_at(walker, "the code runs off its end", source);
        return false;
    }
    rea__value top = rea__register(state, REA__RSP);
    bool is_balanced =
        rea__is_exact_stack(&top) && rea__height(&top) == (int64_t)walker->machine.word;
    rea_id id = rea__map_get(&walker->module->entry_at, next);
    if (id == REA_NONE) return is_balanced || rea__skip_padding(walker, next, region.end) == next;
    const rea__entry *entry = &walker->facts->entries.items[id];
    /* Cold parts lie side by side, so one that ends in unreachable code is followed by another's.
     */
    bool is_home = rea__within(source, walker->home.start, walker->home.end);
    if (entry->flags & REA__PART && !(entry->flags & REA__SURE))
        return is_home && rea__absorb(walker, id);
    if (is_balanced && !(walker->nodes.items[from].marks & REA__GOES_ON))
        rea__note_exit(walker, from, rea__callee_at(walker, next));
    return false;
}

/* ---- src/flow/loops.c ---- */
/* Loops that move the stack pointer: probe loops and counted pushes. Each round of such a loop adds
 * the same amounts to the registers, so two rounds show how many are left, and the evaluator then
 * runs the last two to confirm that the loop ends there. */

#define REA__LONGEST_STACK_LOOP 16

typedef struct rea__stack_loop {
    rea_id nodes[REA__LONGEST_STACK_LOOP];
    size_t count;
    unsigned condition;
} rea__stack_loop;

/* Finds the straight run that a branch repeats. Its arithmetic must be linear. */
static bool rea__find_loop(const rea__walker *walker, rea_id branch, rea__stack_loop *loop) {
    const rea__insn *last = &walker->nodes.items[branch].insn;
    bool moves_stack = false;
    loop->count = 0;
    loop->condition = last->shape.condition;
    for (uint64_t address = (uint64_t)last->immediate; address != last->address;) {
        rea_id id = rea__reached_at(walker, address);
        if (id == REA_NONE || loop->count + 1 == REA__LONGEST_STACK_LOOP) return false;
        const rea__insn *insn = &walker->nodes.items[id].insn;
        if (insn->shape.op >= REA__OP_ENTER) return false;
        bool is_step = (insn->shape.op == REA__OP_ADD || insn->shape.op == REA__OP_SUB) &&
                       insn->shape.from == REA__IMMEDIATE;
        bool is_linear = is_step || insn->shape.op == REA__OP_PUSH ||
                         insn->shape.op == REA__OP_POP ||
                         (insn->shape.op == REA__OP_LEA && insn->shape.index == REA__ABSENT);
        if (insn->shape.writes & ~REA__FLAGS && !is_linear) return false;
        moves_stack |= insn->shape.writes >> REA__RSP & 1;
        loop->nodes[loop->count++] = id;
        address = rea__insn_end(insn);
    }
    loop->nodes[loop->count++] = branch;
    return moves_stack;
}

static rea__verdict rea__run_round(rea__walker *walker, const rea__stack_loop *loop,
                                   rea__state *state, bool is_last) {
    for (size_t i = 0; i < loop->count; i++) {
        rea__node *node = &walker->nodes.items[loop->nodes[i]];
        if (is_last) {
            node->height = REA__MAX(node->height, rea__height(&state->registers[REA__RSP]));
            node->certainty |= REA__BOUNDED;
        }
        rea__step(&walker->machine, state, &node->insn);
    }
    return rea__holds(state, loop->condition);
}

static int64_t rea__distance_to_go(const rea__state *state) {
    uint64_t distance = state->registers[REA__LEFT].low - state->registers[REA__RIGHT].low;
    return rea__signed(distance, state->registers[REA__COMPARISON].low & 0xff);
}

/* A loop that probes down to an address of no fixed height is part of that alloca. */
static bool rea__finish_dynamic_loop(rea__walker *walker, const rea__stack_loop *loop,
                                     rea__state *state) {
    if ((state->known & REA__FLAGS) != REA__FLAGS || loop->condition != (REA__IF_EQUAL ^ 1))
        return false;
    const rea__value *top = &state->registers[REA__RSP], *sides = &state->registers[REA__LEFT];
    bool top_is_left = sides[0].addend == top->addend && sides[0].low == top->low;
    rea__value limit = sides[top_is_left];
    if (sides[!top_is_left].kind != REA__STACK || limit.kind != REA__STACK ||
        limit.addend == top->addend)
        return false;
    limit.flags |= REA__WAS_RSP;
    state->registers[REA__RSP] = limit;
    for (size_t i = 0; i < loop->count; i++) {
        rea__node *node = &walker->nodes.items[loop->nodes[i]];
        node->height = rea__height(&limit);
        node->certainty |= limit.flags & REA__UNBOUNDED ? REA__DYNAMIC : REA__BOUNDED;
        state->known &= ~node->insn.shape.writes | REA__BIT(REA__RSP);
    }
    if (limit.flags & REA__UNBOUNDED)
        REA__PUSH(walker->arena, walker->allocas, walker->nodes.items[loop->nodes[0]].insn.address);
    rea__forget_across_call(state);
    return true;
}

bool rea__finish_loop(rea__walker *walker, rea__state *state, rea_id branch) {
    rea__stack_loop loop;
    if (!(state->known >> REA__RSP & 1) || !rea__find_loop(walker, branch, &loop)) return false;
    rea__verdict verdict = rea__holds(state, loop.condition);
    if (verdict != REA__YES)
        return verdict == REA__NO || rea__finish_dynamic_loop(walker, &loop, state);

    rea__state later = *state;
    verdict = rea__run_round(walker, &loop, &later, true);
    if (verdict == REA__YES) {
        int64_t distance = rea__distance_to_go(&later);
        int64_t pace = (int64_t)((uint64_t)rea__distance_to_go(state) - (uint64_t)distance);
        if (!pace || distance == INT64_MIN || distance / pace < 0 || distance / pace > INT32_MAX)
            return false;
        uint64_t skipped = (uint64_t)REA__MAX(distance / pace - 2, 0);
        for (unsigned place = 0; place < REA__GENERAL_COUNT; place++) {
            if (!((later.known & state->known) >> place & 1)) continue;
            rea__value *value = &later.registers[place];
            value->low += skipped * (value->low - state->registers[place].low);
        }
        rea__forget_across_call(&later);
    }
    for (int round = 0; round < 4 && verdict == REA__YES; round++)
        verdict = rea__run_round(walker, &loop, &later, true);
    if (verdict != REA__NO) return false;
    *state = later;
    return true;
}

/* ---- src/flow/names.c ---- */
/* Lists of well-known names. Each list is one string of words between spaces. */

static bool rea__is_listed(const char *list, const char *name) {
    size_t length = strlen(name);
    if (!length) return false;
    for (const char *at = strstr(list, name); at; at = strstr(at + 1, name))
        if (at > list && at[-1] == ' ' && at[length] == ' ') return true;
    return false;
}

static const char *rea__after_prefix(const char *name, const char *prefix) {
    size_t length = strlen(prefix);
    return strncmp(name, prefix, length) ? NULL : name + length;
}

bool rea__leaves_by_jump(const char *name) {
    if (name[0] != '_' && name[0] != 'l' && name[0] != 's') return false;
    if (!strstr(name, "longjmp") && !rea__after_prefix(name, "_Unwind_")) return false;
    return rea__is_listed(" longjmp _longjmp __longjmp siglongjmp __longjmp_chk ____longjmp_chk"
                          " __libc_longjmp __libc_siglongjmp _Unwind_Resume _Unwind_SjLj_Resume ",
                          name);
}

/* The throw helpers of libstdc++, libc++ and Microsoft's library. */
static bool rea__is_throw_helper(const char *name) {
    const char *rest = rea__after_prefix(name, "_ZSt");
    if (!rest) rest = rea__after_prefix(name, "_ZNSt3__1");
    if (rest) return rea__after_prefix(rest + strspn(rest, "0123456789"), "__throw_") != NULL;
    return rea__after_prefix(name, "?_X") && strstr(name, "@std@@YAX");
}

bool rea__never_returns(const char *name) {
    static const char c_library[] =
        " abort exit _exit _Exit quick_exit thrd_exit pthread_exit err errx verr verrx errc verrc"
        " __assert_fail __assert_perror_fail __assert __assert_func __assert2 __assert_rtn"
        " __stack_chk_fail __stack_chk_fail_local __chk_fail __fortify_fail __libc_fatal"
        " __libc_start_main __pthread_unwind __pthread_unwind_next _dl_fatal_printf"
        " _dl_signal_error _dl_signal_exception __libc_alloc_buffer_create_failure"
        " __libc_dynarray_at_failure ";
    static const char cpp_runtime[] =
        " __cxa_throw __cxa_rethrow __cxa_bad_cast __cxa_bad_typeid __cxa_pure_virtual"
        " __cxa_deleted_virtual __cxa_call_unexpected __cxa_call_terminate"
        " __cxa_throw_bad_array_new_length __cxa_throw_bad_array_length _ZSt9terminatev"
        " _ZSt10unexpectedv _ZSt21__glibcxx_assert_failPKciS0_S0_"
        " _ZSt17rethrow_exceptionNSt15__exception_ptr13exception_ptrE"
        " _ZSt17rethrow_exceptionSt13exception_ptr _ZNSt3__122__libcpp_verbose_abortEPKcz"
        " _ZNKSt16nested_exception14rethrow_nestedEv _ZN9__gnu_cxx27__verbose_terminate_handlerEv"
        " _ZNK11__gnu_debug16_Error_formatter8_M_errorEv ";
    static const char windows[] =
        " ExitProcess ExitThread FreeLibraryAndExitThread FatalExit RtlExitUserProcess"
        " RtlExitUserThread KeBugCheck KeBugCheckEx ExRaiseStatus ExRaiseAccessViolation"
        " ExRaiseDatatypeMisalignment _CxxThrowException _amsg_exit _endthreadex _endthread"
        " _invalid_parameter_noinfo_noreturn _invoke_watson __std_terminate __report_gsfailure"
        " __report_rangecheckfailure ?terminate@@YAXXZ ";
    static const char others[] =
        " __fortify_panic fortify_panic __module_put_and_kthread_exit kthread_exit make_task_dead"
        " g_assertion_message_expr _gfortran_runtime_error _gfortran_runtime_error_at"
        " _gfortran_os_error _gfortran_os_error_at _gfortran_stop_string _gfortran_stop_numeric"
        " _gfortran_error_stop_string _gfortran_error_stop_numeric ";
    return rea__is_listed(c_library, name) || rea__is_listed(cpp_runtime, name) ||
           rea__is_listed(windows, name) || rea__is_listed(others, name) ||
           rea__leaves_by_jump(name) || rea__is_throw_helper(name);
}

bool rea__names_cold_part(const char *name) {
    const char *suffix = strstr(name, ".cold");
    return suffix && suffix != name && !suffix[5 + strspn(suffix + 5, ".0123456789")];
}

bool rea__exits_by_status(const char *name) {
    return rea__is_listed(" error error_at_line ", name);
}

/* "ax" or "11", as in a register's name after its first letter. */
static unsigned rea__register_named(const char *name) {
    static const char names[REA__GENERAL_COUNT][3] = {"ax", "cx", "dx", "bx", "sp", "bp",
                                                      "si", "di", "8",  "9",  "10", "11",
                                                      "12", "13", "14", "15"};
    for (unsigned place = 0; place < REA__GENERAL_COUNT; place++)
        if (!strcmp(name, names[place])) return place;
    return REA__ABSENT;
}

unsigned rea__thunk_register(const char *name) {
    static const char prefixes[][32] = {"__x86_indirect_thunk_",      "__x86_indirect_call_thunk_",
                                        "__x86_indirect_jump_thunk_", "__x86_indirect_its_thunk_",
                                        "__x86_retpoline_",           "__llvm_retpoline_"};
    for (size_t i = 0; i < REA__COUNT(prefixes); i++) {
        const char *rest = rea__after_prefix(name, prefixes[i]);
        if (rest && *rest) return rea__register_named(rest + 1);
    }
    return REA__ABSENT;
}

unsigned rea__pc_thunk_register(const char *name) {
    const char *rest = rea__after_prefix(name, "__x86.get_pc_thunk.");
    if (!rest) rest = rea__after_prefix(name, "__i686.get_pc_thunk.");
    return rest ? rea__register_named(rest) : (unsigned)REA__ABSENT;
}

bool rea__names_return_thunk(const char *name) { return !strcmp(name, "__x86_return_thunk"); }

bool rea__names_moving_probe(const char *name) {
    return rea__is_listed(" chkstk _chkstk __chkstk ___chkstk alloca _alloca __alloca alloca_probe"
                          " _alloca_probe __alloca_probe _alloca_probe_8 _alloca_probe_16 ",
                          name);
}

bool rea__names_stack_probe(const char *name) {
    return rea__names_moving_probe(name) ||
           rea__is_listed(" _chkstk_ms __chkstk_ms ___chkstk_ms __rust_probestack __probestack ",
                          name);
}

/* ---- src/flow/nodes.c ---- */
/* The walker's store of decoded instructions, its queue, and the ranges that it has covered. */

rea__walker *rea__walker_new(rea__job *job, const rea__facts *facts) {
    rea__walker *walker = REA__NEW(&job->scratch, rea__walker, 1);
    walker->job = job;
    walker->arena = &job->scratch;
    walker->facts = facts;
    walker->callee_at = REA__NEW(walker->arena, rea__map, facts->module_count);
    return walker;
}

void rea__enter_module(rea__walker *walker, rea_id module) {
    walker->entry.module = module;
    walker->module = &walker->facts->modules[module];
    walker->image = walker->module->image;
    walker->machine = rea__machine_for(walker->image, walker->image->bits);
    walker->decoder = &walker->decoders[walker->image->bits == 64];
    if (!walker->decoder->bits)
        rea__decoder_init(walker->decoder, walker->arena, walker->image->bits);
    REA__ZERO(walker->home);
    walker->away = walker->home;
}

void rea__decode_at(rea__walker *walker, uint64_t address, rea__insn *insn) {
    const rea__segment *segment = walker->home.segment;
    if (!segment || address - segment->start >= segment->size)
        segment = rea__code_at(walker->image, address);
    if (!segment) {
        rea__decode_afresh(walker->image->bits, NULL, 0, address, insn);
        return;
    }
    size_t offset = (size_t)(address - segment->start);
    rea__decode(walker->decoder, segment->bytes + offset, segment->size - offset, address, insn);
}

uint64_t rea__skip_padding(rea__walker *walker, uint64_t start, uint64_t end) {
    for (rea__insn insn; start < end; start = rea__insn_end(&insn)) {
        rea__decode_at(walker, start, &insn);
        if (!rea__is_filler(&insn)) return start;
    }
    return end;
}

const rea__region *rea__region_of(rea__walker *walker, uint64_t address) {
    if (rea__within(address, walker->home.start, walker->home.end)) return &walker->home;
    if (!rea__within(address, walker->away.start, walker->away.end))
        walker->away = rea__region_at(walker->module, address);
    return &walker->away;
}

void rea__open_window(rea__walker *walker, size_t size) {
    size_t had = walker->nearby.capacity;
    REA__RESERVE(walker->arena, walker->nearby, size);
    walker->nearby.count = size;
    walker->first_serial += (uint32_t)walker->nodes.count;
    if (!walker->first_serial || walker->first_serial > INT32_MAX) {
        walker->first_serial = 1;
        had = 0;
    }
    if (walker->nearby.capacity > had)
        memset(walker->nearby.items + had, 0, (walker->nearby.capacity - had) * sizeof(rea_id));
    rea__map_clear(walker->arena, &walker->distant);
    walker->nodes.count = 0;
}

rea_id rea__far_node(rea__walker *walker, uint64_t address) {
    rea_id id = rea__map_get(&walker->distant, address);
    if (id != REA_NONE) return id;
    id = rea__new_node(walker, rea__region_of(walker, address)->segment, address);
    return *rea__map_place(walker->arena, &walker->distant, address) = id;
}

void rea__queue_node(rea__walker *walker, rea_id node) {
    if (walker->level == REA__HEIGHTS) {
        REA__PUSH(walker->arena, walker->queue, node);
        return;
    }
    /* Code before the entry wraps round to the end. */
    uint64_t key =
        rea__pair((uint32_t)(walker->nodes.items[node].insn.address - walker->entry.address), node);
    size_t place = walker->queue.count;
    REA__PUSH(walker->arena, walker->queue, key);
    uint64_t *heap = walker->queue.items;
    for (; place && heap[(place - 1) / 2] > key; place = (place - 1) / 2)
        heap[place] = heap[(place - 1) / 2];
    heap[place] = key;
}

rea_id rea__next_queued(rea__walker *walker) {
    if (!walker->queue.count) return REA_NONE;
    uint64_t *heap = walker->queue.items, first = heap[0];
    size_t count = --walker->queue.count, place = 0;
    uint64_t last = heap[count];
    for (size_t child = 1; child < count; child = 2 * place + 1) {
        child += heap[child + 1] < heap[child];
        if (heap[child] >= last) break;
        heap[place] = heap[child];
        place = child;
    }
    heap[place] = last;
    return (rea_id)first;
}

void rea__merge_ranges(rea__walker *walker) {
    rea__range *ranges = walker->ranges.items;
    rea__sort(walker->arena, ranges, walker->ranges.count, sizeof *ranges);
    size_t kept = 0;
    for (size_t i = 0; i < walker->ranges.count; i++) {
        rea__range *last = kept ? &ranges[kept - 1] : NULL;
        enum { LONGEST_PADDING = 64 };
        if (last && (ranges[i].start <= last->end ||
                     (ranges[i].start - last->end < LONGEST_PADDING &&
                      rea__skip_padding(walker, last->end, ranges[i].start) == ranges[i].start)))
            last->end = REA__MAX(last->end, ranges[i].end);
        else
            ranges[kept++] = ranges[i];
    }
    walker->ranges.count = kept;
}

rea_id rea__call_behind(const rea__walker *walker, rea_id node) {
    const rea__node *nodes = walker->nodes.items;
    while (node != REA_NONE && rea__is_filler(&nodes[node].insn) &&
           !(nodes[node].marks & REA__JOIN))
        node = nodes[node].previous;
    return node != REA_NONE && nodes[node].insn.shape.op == REA__OP_CALL ? node : REA_NONE;
}

void rea__successors(rea__walker *walker, rea_id node, rea__ids *successors) {
    const rea__node *from = &walker->nodes.items[node];
    successors->count = 0;
    rea_id next =
        from->marks & REA__GOES_ON ? rea__reached_at(walker, rea__insn_end(&from->insn)) : REA_NONE;
    if (next != REA_NONE) REA__PUSH(walker->arena, *successors, next);
    rea_id target = from->marks & REA__BRANCHES
                        ? rea__reached_at(walker, (uint64_t)from->insn.immediate)
                        : REA_NONE;
    if (target != REA_NONE && target != next) REA__PUSH(walker->arena, *successors, target);

    const uint64_t *edges = walker->edges.items;
    size_t i = rea__rank(edges, walker->edges.count, sizeof *edges, rea__pair(node, REA_NONE));
    for (; i && edges[i - 1] >> 32 == node; i--)
        if ((rea_id)edges[i - 1] != next)
            REA__PUSH(walker->arena, *successors, (rea_id)edges[i - 1]);
}

uint64_t rea__reference_of(const rea__image *image, const rea__insn *insn) {
    const rea__shape *shape = &insn->shape;
    uint64_t mask = rea__mask(image->bits / 8), address = 0;
    if (shape->traits & REA__RIP_RELATIVE) return (uint64_t)insn->displacement;
    if (shape->displacement_size >= 4 && shape->base != REA__UNTRACKED && image->is_fixed) {
        address = (uint64_t)insn->displacement & mask;
        if (rea__segment_at(image, address)) return address;
    }
    if (shape->immediate_size < 4 || shape->traits & REA__DIRECT || !image->is_fixed) return 0;
    address = (uint64_t)insn->immediate & mask & (shape->width == 4 ? UINT32_MAX : UINT64_MAX);
    return rea__segment_at(image, address) ? address : 0;
}

/* ---- src/flow/orphans.c ---- */
/* Code of a function that no known edge leads to: the labels of a computed goto, landing pads with
 * no table, what follows a breakpoint, blocks that the kernel patches in. Leaving it out could make
 * a frame too small, so it is walked from the likeliest place, and dropped again if it does not
 * fit. */

bool rea__looks_like_pad(rea__walker *walker, uint64_t address) {
    uint32_t given = REA__BIT(REA__RAX);
    for (int steps = 0; steps < 6 && given; steps++) {
        rea__insn insn;
        rea__decode_at(walker, address, &insn);
        const rea__shape *shape = &insn.shape;
        if (shape->op == REA__OP_PUSH && (walker->machine.word == 8 || shape->from != REA__RAX))
            break;
        if (shape->op == REA__OP_MOVE && shape->from == REA__RAX)
            return shape->from_width == walker->machine.word;
        /* Only a count of vector arguments comes to a 64-bit function in rax. */
        bool uses_all = shape->width >= 4 && (shape->op == REA__OP_EXCHANGE ||
                                              (walker->machine.word == 8 && !walker->image->is_go));
        if (uses_all && shape->op != REA__OP_OTHER && shape->reads & given &&
            (shape->to != REA__RAX || shape->op == REA__OP_EXCHANGE ||
             shape->op == REA__OP_COMPARE))
            return true;
        bool is_jump = shape->op == REA__OP_JUMP && shape->traits & REA__DIRECT;
        if (shape->op > REA__OP_BRANCH && !is_jump) break;
        given &= ~shape->writes;
        address = is_jump ? (uint64_t)insn.immediate : rea__insn_end(&insn);
    }
    return false;
}

static void rea__adopt(rea__walker *walker, rea_id source, int64_t released, uint64_t address) {
    rea__state state;
    rea__state_before(walker, source, 0, &state);
    rea__take_stack(&state, -released);
    /* The true edges are not known, so nothing is passed on that they might not bring. */
    for (unsigned place = 0; place < REA__REGISTER_COUNT; place++) {
        rea__value value = rea__register(&state, place);
        bool lasts = value.kind == REA__STACK ||
                     (rea__is_constant(&value) && value.low == walker->image->got && value.low);
        if (!lasts || place == REA__RAX || place == REA__RDX) state.known &= ~REA__BIT(place);
    }
    if (!walker->adopted) walker->adopted = REA__ORPHANS;
    rea__forget_across_call(&state);
    rea__add_hidden_edge(walker, &state, source, address);
}

/* Landing pads of instructions that throw without a call. */
static void rea__adopt_pads(rea__walker *walker) {
    for (size_t i = 0; i < walker->landing_count; i++) {
        const rea__landing *landing = &walker->image->landings.items[walker->first_landing + i];
        rea_id source = rea__reached_at(walker, landing->start);
        if (source == REA_NONE || rea__reached_at(walker, landing->pad) != REA_NONE) continue;
        rea__state state;
        rea__state_before(walker, source, 0, &state);
        rea__landing without_arguments = {landing->start, landing->end, landing->pad, 0};
        rea__land(walker, &state, source, &without_arguments);
    }
}

/* Whether a jump whose target is not known is more likely to stay in the function than to leave. */
static bool rea__seems_local(const rea__walker *walker, const rea__indirect *jump) {
    return !rea__is_balanced(walker, &walker->nodes.items[jump->node]) ||
           rea__is_computed(&jump->target);
}

static void rea__adopt_label(rea__walker *walker, rea__indirect *jump, uint64_t label) {
    if (label == walker->entry.address || !rea__within(label, walker->home.start, walker->home.end))
        return;
    if (!rea__starts_instruction(walker, label)) return;
    jump->is_local = true;
    if (rea__reached_at(walker, label) != REA_NONE) return;
    rea__adopt(walker, jump->node, 0, label);
}

/* A computed goto can reach any label of the function whose address is taken. Returns the jump. */
static rea__indirect *rea__adopt_labels(rea__walker *walker) {
    rea__indirect *jump = NULL;
    for (size_t i = walker->indirects.count; i--;) {
        rea__indirect *each = &walker->indirects.items[i];
        if (!each->is_resolved && rea__seems_local(walker, each)) jump = each;
    }
    if (!jump || !walker->adopts) return jump;
    /* With no extent, a pointer may be to another function; labels then come as orphans. */
    bool has_extent = walker->home.entry != REA_NONE;
    const rea__addresses *pointed_at = &walker->module->pointed_at;
    size_t first =
        rea__rank(pointed_at->items, pointed_at->count, sizeof(uint64_t), walker->entry.address);
    for (size_t i = first;
         has_extent && i < pointed_at->count && pointed_at->items[i] < walker->home.end;
         i++, walker->work++)
        rea__adopt_label(walker, jump, pointed_at->items[i]);
    for (size_t i = 0; i < walker->taken.count; i++)
        rea__adopt_label(walker, jump, walker->taken.items[i].address);
    /* The other jumps of a threaded interpreter lead to the same labels. */
    for (size_t i = 0; jump->is_local && i < walker->indirects.count; i++) {
        rea__indirect *each = &walker->indirects.items[i];
        each->is_local |= !each->is_resolved && rea__seems_local(walker, each);
    }
    return jump;
}

/* The bytes that i386 code has pushed for a call, at the least: it is aligned before them too. */
static int64_t rea__pushed_arguments(const rea__walker *walker, rea_id call) {
    const rea__node *nodes = walker->nodes.items;
    if (!walker->trusts_alignment || nodes[call].height % 16 || nodes[call].height == 16) return 0;
    rea_id id = nodes[call].previous;
    while (id != REA_NONE && !(nodes[id].insn.shape.writes >> REA__RSP & 1))
        id = nodes[id].previous;
    return id != REA_NONE && nodes[id].insn.shape.op == REA__OP_PUSH ? 16 : 0;
}

/* Where an orphan is entered from, less `released` bytes. */
typedef struct rea__source {
    rea_id node;
    int64_t released;
} rea__source;

/* The node whose state is that of the function's body: that of its shallowest call in the frame. */
static rea__source rea__body_of(const rea__walker *walker) {
    const rea__node *nodes = walker->nodes.items;
    rea__source best = {REA_NONE, 0};
    for (size_t i = 0; i < walker->calls.count; i++) {
        const rea__node *call = &nodes[walker->calls.items[i]];
        bool is_pc_thunk =
            call->callee != REA_NONE && walker->callees.items[call->callee].place != REA__ABSENT;
        if (is_pc_thunk || rea__is_balanced(walker, call) || call->certainty == REA__LOST) continue;
        rea__source source = {walker->calls.items[i],
                              rea__pushed_arguments(walker, walker->calls.items[i])};
        if (best.node == REA_NONE ||
            call->height - source.released < nodes[best.node].height - best.released)
            best = source;
    }
    if (best.node != REA_NONE) return best;
    best.node = 0;
    for (rea_id id = 1; id < walker->nodes.count; id++)
        if (nodes[id].marks & REA__EVALUATED && nodes[id].height > nodes[best.node].height)
            best.node = id;
    return best;
}

/* The evaluated instruction that ends at `address`, or REA_NONE. */
static rea_id rea__node_ending_at(const rea__walker *walker, uint64_t address) {
    for (uint64_t length = 1; length <= 15; length++) {
        rea_id id = rea__reached_at(walker, address - length);
        if (id != REA_NONE && rea__insn_end(&walker->nodes.items[id].insn) == address) return id;
    }
    return REA_NONE;
}

/* The first instruction in a hole that should be walked, or `end`. */
static uint64_t rea__orphan_in(rea__walker *walker, uint64_t start, uint64_t end, bool only_pads) {
    const rea__range *table;
    while ((start = rea__skip_padding(walker, start, end)) < end) {
        walker->work++;
        if ((table = REA__RANGE_AT(rea__range, walker->tables, start)) != NULL) return end;
        if (!only_pads || rea__looks_like_pad(walker, start)) return start;
        for (rea__insn insn; start < end; walker->work++) {
            rea__decode_at(walker, start, &insn);
            start = rea__insn_end(&insn);
            if (insn.shape.op > REA__OP_BRANCH && insn.shape.op != REA__OP_CALL) break;
        }
    }
    return end;
}

static void rea__adopt_hole(rea__walker *walker, uint64_t start, uint64_t end, rea__indirect *jump,
                            rea__source *body) {
    if (rea__skip_padding(walker, start, end) >= end) return;
    rea_id before = rea__node_ending_at(walker, start);
    unsigned op =
        before == REA_NONE ? (unsigned)REA__OP_JUMP : walker->nodes.items[before].insn.shape.op;
    /* What follows a call that never returns is dead, unless the unwinder goes there. */
    uint64_t orphan = rea__orphan_in(walker, start, end, op == REA__OP_CALL && !jump);
    if (orphan >= end && op == REA__OP_CALL &&
        rea__orphan_in(walker, start, end, false) - start <= 1)
        REA__PUSH(walker->arena, walker->dead_ends, before);
    if (orphan >= end || op == REA__OP_INVALID) return;
    if (jump) jump->is_local = true;
    if (op == REA__OP_TRAP && orphan == start && !jump && !rea__looks_like_pad(walker, start)) {
        rea__adopt(walker, before, 0, orphan);
        return;
    }
    if (!jump && body->node == REA_NONE) *body = rea__body_of(walker);
    rea__adopt(walker, jump ? jump->node : body->node, jump ? 0 : body->released, orphan);
}

/* The compiler kept what follows these calls, so it counts for frames and calls, though it cannot
 * make the function return. */
static void rea__adopt_dead_code(rea__walker *walker) {
    for (size_t id = 0; walker->adopted != REA__DEAD_CODE && id < walker->nodes.count; id++)
        if (walker->nodes.items[id].marks & REA__REACHED)
            walker->nodes.items[id].marks |= REA__LIVE;
    walker->adopted = REA__DEAD_CODE;
    for (size_t i = 0; i < walker->dead_ends.count; i++) {
        rea_id call = walker->dead_ends.items[i];
        rea__state state;
        rea__state_before(walker, call, 0, &state);
        rea__walk_step(walker, &state, call);
        rea__add_hidden_edge(walker, &state, call, rea__insn_end(&walker->nodes.items[call].insn));
    }
}

bool rea__adopt_orphans(rea__walker *walker) {
    rea__adopt_pads(walker);
    if (walker->queue.count) return true;
    rea__indirect *jump = rea__adopt_labels(walker);
    if (walker->queue.count) return true;
    rea__merge_ranges(walker);
    if (!walker->adopts) return false;

    rea__sort(walker->arena, walker->tables.items, walker->tables.count, sizeof(rea__range));
    rea__source body = {REA_NONE, 0};
    walker->dead_ends.count = 0;
    walker->work += (int64_t)walker->ranges.count;
    for (size_t i = 0; i < walker->ranges.count; i++) {
        uint64_t start = walker->ranges.items[i].end;
        const rea__region *region = rea__region_of(walker, start - 1);
        uint64_t end = region == &walker->home ? REA__MAX(walker->entry.end, walker->entry.reach)
                       : rea__is_own_part(walker, region) ? region->end
                                                          : 0;
        /* A second way into a function does not own all of it. */
        if (region == &walker->home && region->entry != walker->entry_id &&
            region->entry != REA_NONE)
            end = 0;
        if (i + 1 < walker->ranges.count) end = REA__MIN(end, walker->ranges.items[i + 1].start);
        if (start < end) rea__adopt_hole(walker, start, end, jump, &body);
    }
    if (!walker->queue.count && walker->dead_ends.count && walker->adopts == REA__DEAD_CODE)
        rea__adopt_dead_code(walker);
    return walker->queue.count != 0;
}

/* ---- src/flow/repair.c ---- */
/* Heights that do not add up are usually the work of a callee that rea cannot see: one that never
 * returns or, on i386, one that removes its arguments. Each repair blames the latest call that can
 * explain the fault, which keeps every height on the safe side. */

static bool rea__cut_off(rea__walker *walker, rea_id call) {
    if (walker->nodes.items[call].marks & REA__DEAD_END) return false;
    walker->nodes.items[call].marks |= REA__DEAD_END;
    return walker->must_restart = true;
}

/* The most that an unknown callee can have removed: what was pushed for it, or what the caller
 * takes again just afterwards, as code does that keeps its arguments in a fixed area. */
static int64_t rea__removable_bytes(rea__walker *walker, rea_id call) {
    const rea__node *nodes = walker->nodes.items;
    rea__insn next;
    rea__decode_at(walker, rea__insn_end(&nodes[call].insn), &next);
    int64_t bytes = 0;
    for (rea_id id = nodes[call].previous; id != REA_NONE;
         id = nodes[id].previous, walker->work++) {
        const rea__shape *shape = &nodes[id].insn.shape;
        if (shape->op == REA__OP_PUSH)
            bytes += shape->width;
        else if (shape->op == REA__OP_CALL && nodes[id].height < nodes[call].height - bytes)
            break;
        else if (shape->op == REA__OP_CALL || shape->traits & REA__MOVES_STACK)
            break;
    }
    for (int i = 0;
         i < 8 && next.shape.op < REA__OP_BRANCH && !(next.shape.traits & REA__MOVES_STACK); i++)
        rea__decode_at(walker, rea__insn_end(&next), &next);
    if (next.shape.to == REA__RSP && next.shape.from == REA__IMMEDIATE) {
        if (next.shape.op == REA__OP_SUB) bytes = REA__MAX(bytes, next.immediate);
        /* A caller that cleans up itself leaves at most the pointer to a returned struct. */
        if (next.shape.op == REA__OP_ADD && next.immediate <= bytes && walker->image->is_windows)
            bytes -= next.immediate;
    }
    return walker->image->is_windows || !walker->trusts_alignment ? REA__MIN(bytes, 0xfff0) : 4;
}

static bool rea__has_unknown_pops(rea__walker *walker, const rea__node *node) {
    return node->insn.shape.op == REA__OP_CALL && rea__callee_pops(walker, node->callee) < 0;
}

/* Shares `excess` bytes among the unknown callees on the way to `last`, back to where that way
 * parts from the one to `other`. Changes nothing unless they can take it all. */
static bool rea__blame_pops(rea__walker *walker, rea_id last, rea_id other, int64_t excess) {
    rea__node *nodes = walker->nodes.items;
    if (walker->machine.word != 4 || excess <= 0 || excess % 4 ||
        (walker->trusts_alignment && excess % 16 == 0))
        return false;
    for (rea_id id = other; id != REA_NONE; id = nodes[id].previous, walker->work++)
        nodes[id].marks |= REA__ON_PATH;
    int64_t rest = excess;
    for (int commit = 0; commit < 2 && (!commit || !rest); commit++) {
        rest = excess;
        for (rea_id id = last; id != REA_NONE && rest && !(nodes[id].marks & REA__ON_PATH);
             id = nodes[id].previous) {
            walker->work++;
            if (!rea__has_unknown_pops(walker, &nodes[id])) continue;
            int64_t share = REA__MIN(rest, rea__removable_bytes(walker, id) - nodes[id].pops);
            if (share <= 0) continue;
            rest -= share;
            if (commit) nodes[id].pops = (uint16_t)(nodes[id].pops + share);
        }
    }
    for (rea_id id = other; id != REA_NONE; id = nodes[id].previous)
        nodes[id].marks &= (uint16_t)~REA__ON_PATH;
    return !rest && (walker->must_restart = true);
}

/* Whether the stack that a call has beyond `height` is its arguments, and so no alloca. */
static bool rea__only_arguments_above(const rea__walker *walker, rea_id call, int64_t height) {
    const rea__node *nodes = walker->nodes.items;
    bool has_pushed = false;
    for (rea_id id = call; id != REA_NONE && nodes[id].height > height;) {
        id = nodes[id].previous;
        if (id == REA_NONE) break;
        const rea__insn *insn = &nodes[id].insn;
        has_pushed |= insn->shape.op == REA__OP_PUSH;
        if (insn->shape.op == REA__OP_MOVE && insn->shape.from == REA__RSP &&
            insn->shape.to != REA__RBP)
            return false;
        if (insn->shape.op == REA__OP_LEA && insn->shape.base == REA__RSP &&
            nodes[id].height > height && !has_pushed)
            return false;
    }
    return true;
}

static bool rea__has_frame_pointer(const rea__walker *walker) {
    for (size_t id = 0; id < walker->nodes.count; id++) {
        const rea__shape *shape = &walker->nodes.items[id].insn.shape;
        if (shape->op == REA__OP_ENTER ||
            (shape->to == REA__RBP && shape->op == REA__OP_MOVE && shape->from == REA__RSP))
            return true;
    }
    return walker->image->is_windows && walker->machine.word == 8;
}

/* A call that falls into code which is also reached with another height does not return. */
static bool rea__blame_fall(rea__walker *walker, const rea__conflict *conflict, int side,
                            bool may_alloca) {
    rea_id source = conflict->sources[side], other = conflict->sources[!side];
    if (source == REA_NONE) return false;
    const rea__node *nodes = walker->nodes.items;
    if (rea__insn_end(&nodes[source].insn) != nodes[conflict->node].insn.address) return false;
    rea_id call = rea__call_behind(walker, source);
    if (call == REA_NONE ||
        (other != REA_NONE && rea__descends_from(walker, other, call) && other != call))
        return false;
    if (may_alloca && !rea__only_arguments_above(walker, call, conflict->heights[!side]))
        return false;
    return rea__cut_off(walker, call);
}

static bool rea__repair_conflicts(rea__walker *walker) {
    bool may_alloca = walker->conflicts.count && rea__has_frame_pointer(walker);
    for (size_t i = 0; i < walker->conflicts.count; i++) {
        const rea__conflict *conflict = &walker->conflicts.items[i];
        int deeper = conflict->heights[1] > conflict->heights[0];
        int64_t excess = conflict->heights[deeper] - conflict->heights[!deeper];
        /* Sharing out bytes shifts all that follows, so the other conflicts wait for the next walk.
         */
        bool prefers_pops = excess == 4 || walker->image->is_windows;
        if (prefers_pops && !walker->must_restart &&
            rea__blame_pops(walker, conflict->sources[deeper], conflict->sources[!deeper], excess))
            return true;
        if (rea__blame_fall(walker, conflict, deeper, may_alloca) ||
            rea__blame_fall(walker, conflict, !deeper, may_alloca)) {
            if (walker->machine.word == 4) return true;
        } else if (!walker->must_restart && rea__blame_pops(walker, conflict->sources[deeper],
                                                            conflict->sources[!deeper], excess)) {
            return true;
        }
    }
    return walker->must_restart;
}

/* Whether the way from `first` to `last` pushes or pops nothing that was there before it. */
static bool rea__opens_frame(const rea__walker *walker, rea_id last, rea_id first) {
    const rea__node *nodes = walker->nodes.items;
    for (rea_id id = last; id != first; id = nodes[id].previous)
        if (nodes[id].height < nodes[first].height) return false;
    return true;
}

/* With no extent to stop it, a walk runs into the next function from a call that does not return,
 * or from a label of unreachable code at the very end. That function then leaves with the height
 * at which it was entered. */
static bool rea__blame_run_on(rea__walker *walker, rea_id last) {
    rea__node *nodes = walker->nodes.items;
    for (rea_id id = last, before; (before = nodes[id].previous) != REA_NONE;
         id = before, walker->work++) {
        if (nodes[id].height != nodes[last].height ||
            rea__region_of(walker, nodes[id].insn.address)->entry != REA_NONE)
            continue;
        bool falls_in = rea__insn_end(&nodes[before].insn) == nodes[id].insn.address &&
                        nodes[before].marks & REA__GOES_ON;
        if (nodes[before].insn.shape.op == REA__OP_CALL)
            return falls_in && rea__cut_off(walker, before);
        bool is_entered = !falls_in || rea__is_filler(&nodes[before].insn);
        if (is_entered && nodes[id].insn.address % 16 == 0 && !(nodes[id].marks & REA__FOREIGN) &&
            !walker->adopted && rea__call_behind(walker, before) == REA_NONE &&
            rea__opens_frame(walker, last, id)) {
            nodes[id].marks |= REA__FOREIGN;
            return walker->must_restart = true;
        }
    }
    return false;
}

static bool rea__repair_exit(rea__walker *walker, rea_id id) {
    const rea__node *node = &walker->nodes.items[id];
    int64_t excess = node->height - (int64_t)walker->machine.word;
    if (node->certainty || !excess || node->insn.shape.op == REA__OP_FAR_EXIT) return false;
    return rea__blame_pops(walker, id, REA_NONE, excess) || rea__blame_run_on(walker, id);
}

/* Whether a call is followed by a clean-up that is one word short of a multiple of 16. */
static bool rea__cleans_up_short(rea__walker *walker, const rea__node *call) {
    rea__insn next;
    rea__decode_at(walker, rea__insn_end(&call->insn), &next);
    return next.shape.traits & REA__STEPS_STACK && next.shape.op == REA__OP_ADD &&
           next.immediate % 16 == 12;
}

/* Code for Linux keeps the stack aligned at each call out of sight, and at most others. One that is
 * off by a word follows a callee that removed the pointer to its result. */
static bool rea__repair_alignment(rea__walker *walker) {
    rea__node *nodes = walker->nodes.items;
    for (size_t i = 0; i < walker->calls.count; i++) {
        const rea__node *node = &nodes[walker->calls.items[i]];
        bool is_out_of_sight = rea__has_unknown_pops(walker, node);
        if (node->certainty || node->height % 16 == 0 ||
            (!is_out_of_sight && node->height % 16 != 4))
            continue;
        rea_id id = node->previous;
        for (; id != REA_NONE && !rea__has_unknown_pops(walker, &nodes[id]);
             id = nodes[id].previous, walker->work++)
            if (!is_out_of_sight && nodes[id].insn.shape.op == REA__OP_CALL) break;
        bool can_explain = id != REA_NONE && nodes[id].height % 16 == 0 && !nodes[id].pops &&
                           node->height % 16 == 4 && rea__has_unknown_pops(walker, &nodes[id]);
        if (!is_out_of_sight && !(can_explain && rea__cleans_up_short(walker, &nodes[id])))
            continue;
        if (can_explain) {
            nodes[id].pops = 4;
        } else {
            walker->trusts_alignment = false;
            for (size_t j = 0; j < walker->nodes.count; j++) nodes[j].pops = 0;
        }
        return walker->must_restart = true;
    }
    return false;
}

/* Padding after a call, before code that nothing jumps to, is the alignment of another function. */
static bool rea__blame_padding(rea__walker *walker) {
    for (size_t i = 0; i < walker->calls.count; i++) {
        const rea__node *nodes = walker->nodes.items, *call = &nodes[walker->calls.items[i]];
        if (!(call->marks & REA__GOES_ON) ||
            rea__region_of(walker, call->insn.address)->entry != REA_NONE)
            continue;
        uint64_t start = rea__insn_end(&call->insn), address = start;
        rea_id id = rea__reached_at(walker, address);
        while (id != REA_NONE && !(nodes[id].marks & REA__JOIN) && rea__is_filler(&nodes[id].insn))
            id = rea__reached_at(walker, address = rea__insn_end(&nodes[id].insn));
        /* A single nop is what unoptimized code and Windows put after a call. */
        if (id != REA_NONE && !(nodes[id].marks & REA__JOIN) && address - start > 1 &&
            address % 16 == 0 && rea__reached_at(walker, start + 1) == REA_NONE)
            rea__cut_off(walker, walker->calls.items[i]);
    }
    return walker->must_restart;
}

void rea__repair(rea__walker *walker) {
    if (walker->home.entry == REA_NONE && rea__blame_padding(walker)) return;
    if (walker->trusts_alignment && rea__repair_alignment(walker)) return;
    if (rea__repair_conflicts(walker)) return;
    for (size_t i = 0; i < walker->returns.count; i++)
        if (rea__repair_exit(walker, walker->returns.items[i])) return;
    for (size_t i = 0; i < walker->exits.count; i++) {
        rea_id id = (rea_id)(walker->exits.items[i] >> 32);
        if (walker->nodes.items[id].insn.shape.op == REA__OP_JUMP && rea__repair_exit(walker, id))
            return;
    }
    for (size_t i = 0; i < walker->indirects.count; i++) {
        const rea__indirect *jump = &walker->indirects.items[i];
        if (!jump->is_resolved && !jump->is_local && rea__repair_exit(walker, jump->node)) return;
    }
}

/* ---- src/flow/rounds.c ---- */
/* The order of the analysis. Functions are walked in parallel waves against facts that stand still,
 * and the results are merged in a fixed order, so nothing depends on the number of threads. Small
 * functions go first: those that never return are mostly small, and their callers are then walked
 * only once. */

#define REA__MOST_CHANGES 24
#define REA__MOST_REINDEXINGS 48
#define REA__MOST_GAP_SEARCHES 6

rea__walker *rea__walker_of(rea__analysis *analysis, rea__job *worker) {
    rea__walker **walker = &analysis->walkers[worker->worker];
    if (!*walker) *walker = rea__walker_new(worker, analysis->facts);
    return *walker;
}

static void rea__track_entries(rea__analysis *analysis) {
    rea__entry_work fresh = {NULL, REA_NONE, REA_NONE, 0, false};
    REA__RESERVE(&analysis->job->scratch, analysis->work, analysis->facts->entries.count);
    while (analysis->work.count < analysis->facts->entries.count)
        analysis->work.items[analysis->work.count++] = fresh;
}

void rea__queue_entry(rea__analysis *analysis, rea_id id) {
    rea__entry *entry = &analysis->facts->entries.items[id];
    if (entry->flags & REA__QUEUED) return;
    entry->flags |= REA__QUEUED;
    REA__PUSH(&analysis->job->scratch, analysis->queue, id);
}

static void rea__queue_dependents(rea__analysis *analysis, rea_id id) {
    rea__entry_work *work = &analysis->work.items[id];
    for (rea_id link = work->first_dependent; link != REA_NONE;
         link = analysis->dependents.items[link].next)
        rea__queue_entry(analysis, analysis->dependents.items[link].entry);
    work->first_dependent = work->last_user = REA_NONE;
}

static void rea__depend(rea__analysis *analysis, rea_id user, rea_id id) {
    rea__entry_work *work = &analysis->work.items[id];
    if (work->last_user == user) return;
    rea__dependent link = {user, work->first_dependent};
    work->last_user = user;
    work->first_dependent = (rea_id)analysis->dependents.count;
    REA__PUSH(&analysis->job->scratch, analysis->dependents, link);
}

static void rea__raise_flags(rea__analysis *analysis, rea_id id, unsigned flags) {
    rea__entry *entry = &analysis->facts->entries.items[id];
    unsigned old = entry->flags, gained = flags & ~old;
    if (!gained) return;
    entry->flags |= (uint16_t)flags;
    if ((!(old & REA__WALKED) && !(gained & REA__PART)) || gained & REA__RESOLVER)
        rea__queue_entry(analysis, id);
    if (old & REA__SURE) return;
    if (old & REA__ABSORBED || gained & REA__PART) rea__queue_dependents(analysis, id);
    if (entry->end || gained & REA__PART) return;
    if (gained & REA__SURE && old & REA__PART) rea__queue_entry(analysis, id);

    rea__module_search *search = &analysis->searches[entry->module];
    if (!search->news.count) REA__PUSH(&analysis->job->scratch, analysis->touched, entry->module);
    REA__PUSH(&analysis->job->scratch, search->news, id);
}

rea_id rea__discover(rea__analysis *analysis, rea_id module, uint64_t address, unsigned flags) {
    rea_id id = rea__facts_add(analysis->job, analysis->facts, module, address, 0);
    rea__track_entries(analysis);
    rea__raise_flags(analysis, id, flags);
    return id;
}

static bool rea__strays(const rea__analysis *analysis, rea_id id, const rea__routine *routine) {
    const rea__entry *entry = &analysis->facts->entries.items[id];
    const rea__module_search *search = &analysis->searches[entry->module];
    for (uint32_t i = 0; i < routine->range_count; i++) {
        const rea__range *range = &routine->ranges[i];
        if (range->start >= entry->address && range->end <= entry->end) continue;
        size_t rank = rea__rank(search->uncovered.items, search->uncovered.count, sizeof *range,
                                range->end - 1);
        if (rank && search->uncovered.items[rank - 1].end > range->start) return true;
    }
    return false;
}

static void rea__accept(rea__analysis *analysis, rea_id id) {
    const rea__summary *summary = analysis->work.items[id].summary;
    const rea__routine *routine = &summary->routine;
    if (!summary->is_plausible) return;
    /* A guess waits until the facts are stable, since a walk that ran on past a call which never
     * returns makes wrong ones. */
    bool has_guesses = summary->split_count != 0;
    for (uint32_t i = 0; i < summary->wish_count; i++) {
        const rea__wish *wish = &summary->wishes[i];
        if (wish->flags & REA__CALLED)
            wish->target->function =
                rea__discover(analysis, wish->target->module, wish->address, wish->flags);
        else
            has_guesses = true;
    }
    if (has_guesses) REA__PUSH(&analysis->job->scratch, analysis->wishful, id);
    for (uint32_t i = 0; i < routine->site_count; i++) {
        const rea__site *site = &routine->sites[i];
        if (site->target.function == REA_NONE) continue;
        rea__raise_flags(analysis, site->target.function,
                         site->is_tail ? REA__TAIL_CALLED : REA__CALLED);
        rea__depend(analysis, id, site->target.function);
    }
    for (uint32_t i = 0; i < summary->absorbed_count; i++) {
        analysis->facts->entries.items[summary->absorbed[i]].flags |= REA__ABSORBED;
        rea__depend(analysis, id, (rea_id)summary->absorbed[i]);
    }
    if (!analysis->work.items[id].is_stray && rea__strays(analysis, id, routine)) {
        analysis->work.items[id].is_stray = true;
        REA__PUSH(&analysis->job->scratch, analysis->searches[routine->module].strays, id);
    }
}

static void rea__publish(rea__analysis *analysis, rea_id id) {
    rea__entry *entry = &analysis->facts->entries.items[id];
    rea__entry_work *work = &analysis->work.items[id];
    bool returns = work->summary->routine.returns;
    uint16_t pops = work->summary->pops;
    if (!work->summary->is_plausible) rea__raise_flags(analysis, id, REA__PART);
    if ((returns == entry->returns && pops == entry->pops) || !work->summary->is_plausible) return;
    /* Facts that keep changing come to rest on the safe side. */
    if (work->changes == REA__MOST_CHANGES) return;
    if (++work->changes == REA__MOST_CHANGES) returns = true;
    entry->returns = returns;
    entry->pops = pops;
    rea__queue_dependents(analysis, id);
}

void rea__merge_wave(rea__analysis *analysis) {
    for (size_t i = 0; i < analysis->wave.count; i++)
        rea__accept(analysis, analysis->wave.items[i]);
    for (size_t i = 0; i < analysis->wave.count; i++)
        rea__publish(analysis, analysis->wave.items[i]);
}

void rea__index_claims(rea__analysis *analysis, rea_id module) {
    rea__arena *scratch = &analysis->job->scratch;
    rea__module_search *search = &analysis->searches[module];
    search->claims.count = 0;
    for (size_t i = 0; i < search->strays.count; i++) {
        const rea__summary *summary = analysis->work.items[search->strays.items[i]].summary;
        if (!summary->is_plausible) continue;
        uint32_t count = summary->routine.range_count;
        for (uint32_t j = 0; j < count + summary->table_count; j++) {
            const rea__range *range =
                j < count ? &summary->routine.ranges[j] : &summary->tables[j - count];
            rea__claim claim = {range->start, range->end, search->strays.items[i], 0, j >= count};
            REA__PUSH(scratch, search->claims, claim);
        }
    }
    rea__sort(scratch, search->claims.items, search->claims.count, sizeof(rea__claim));
    uint64_t furthest = 0;
    for (size_t i = 0; i < search->claims.count; i++)
        search->claims.items[i].furthest = furthest =
            REA__MAX(furthest, search->claims.items[i].end);
}

static void rea__grant_wish(rea__analysis *analysis, rea_id user, const rea__wish *wish) {
    rea_id module = wish->target->module;
    rea__module_search *search = &analysis->searches[module];
    const rea__module_facts *facts = &analysis->facts->modules[module];
    bool is_inside = rea__is_inner_code(analysis, module, wish->address);
    if (wish->flags & REA__TAIL_CALLED) {
        /* A jump into the middle of other code shares that code. */
        bool is_new = rea__map_get(&facts->entry_at, wish->address) == REA_NONE;
        rea__discover(analysis, module, wish->address,
                      is_inside && is_new ? REA__PART : REA__TAIL_CALLED);
        rea__queue_entry(analysis, user);
    } else if (!wish->flags && REA__RANGE_AT(rea__range, search->uncovered, wish->address)) {
        const rea__routine *routine = &analysis->work.items[user].summary->routine;
        if (!rea__range_at(routine->ranges, routine->range_count, sizeof(rea__range),
                           wish->address))
            REA__PUSH(&analysis->job->scratch, search->taken, wish->address);
    }
}

/* One function may run on into another through padding, as the checking forms of memcpy do. Where
 * no number can pass for an address, another function that takes that address settles it. */
static void rea__separate_taken(rea__analysis *analysis, rea_id module) {
    const rea__module_search *search = &analysis->searches[module];
    for (size_t i = 0; i < search->taken.count && !analysis->facts->modules[module].image->is_fixed;
         i++) {
        uint64_t address = search->taken.items[i];
        const rea__claim *claim = rea__claim_at(search, address);
        if (claim && address % 16 == 0 && !claim->is_table &&
            analysis->facts->entries.items[claim->entry].address != address)
            rea__discover(analysis, module, address, REA__CALLED);
    }
}

/* Cold parts lie side by side, and one that ends in a call which is not known never to return runs
 * on into the next. Where another function's cold part starts inside it, it must stop. */
static void rea__separate_cold_parts(rea__analysis *analysis, rea_id module) {
    const rea__module_search *search = &analysis->searches[module];
    const rea__entry *entries = analysis->facts->entries.items;
    rea__addresses *bounds = &analysis->facts->modules[module].bounds;
    size_t known = bounds->count;
    uint64_t hot_end = 0;
    const rea__claim *open = NULL;
    for (const rea__claim *claim = search->claims.items;
         claim < search->claims.items + search->claims.count; claim++) {
        if (claim->end > entries[claim->entry].address) {
            if (entries[claim->entry].flags & REA__SURE) hot_end = REA__MAX(hot_end, claim->end);
            continue;
        }
        if (open && open->start < claim->start && claim->start < open->end &&
            claim->start >= hot_end) {
            REA__PUSH(&analysis->job->keep, *bounds, claim->start);
            rea__queue_entry(analysis, open->entry);
        }
        if (!open || claim->end >= open->end) open = claim;
    }
    if (bounds->count > known)
        bounds->count = rea__sort_unique(&analysis->job->scratch, bounds->items, bounds->count);
}

bool rea__grant_wishes(rea__analysis *analysis) {
    for (size_t i = 0; i < analysis->wishful.count; i++) {
        rea_id user = analysis->wishful.items[i];
        const rea__summary *summary = analysis->work.items[user].summary;
        if (!summary->is_plausible) continue;
        for (uint32_t j = 0; j < summary->split_count; j++) {
            rea_id id = rea__discover(analysis, summary->routine.module, summary->splits[j],
                                      REA__TAIL_CALLED);
            if (!analysis->work.items[id].summary)
                analysis->facts->entries.items[id].flags &= (uint16_t)~REA__PART;
        }
        for (uint32_t j = 0; j < summary->wish_count; j++)
            rea__grant_wish(analysis, user, &summary->wishes[j]);
    }
    analysis->wishful.count = 0;
    return analysis->queue.count || analysis->touched.count;
}

/* Makes new starts into bounds, and queues the functions whose walks went over them. */
static void rea__absorb_news(rea__analysis *analysis, rea_id module) {
    rea__job *job = analysis->job;
    rea__module_search *search = &analysis->searches[module];
    rea__addresses *news = &search->news, *bounds = &analysis->facts->modules[module].bounds;
    if (search->reindexings++ >= REA__MOST_REINDEXINGS) news->count = 0;
    if (!news->count) return;
    for (size_t i = 0; i < news->count; i++) {
        const rea__entry *entry = &analysis->facts->entries.items[news->items[i]];
        news->items[i] = entry->address;
        if (entry->flags & REA__SURE) REA__PUSH(&job->keep, *bounds, entry->address);
    }
    bounds->count = rea__sort_unique(&job->scratch, bounds->items, bounds->count);
    news->count = rea__sort_unique(&job->scratch, news->items, news->count);
    for (size_t i = 0; i < search->strays.count; i++) {
        const rea__routine *routine =
            &analysis->work.items[search->strays.items[i]].summary->routine;
        for (uint32_t j = 0; j < routine->range_count; j++) {
            size_t rank =
                rea__rank(news->items, news->count, sizeof(uint64_t), routine->ranges[j].end - 1);
            if (rank && news->items[rank - 1] == routine->address) rank--;
            if (rank && news->items[rank - 1] >= routine->ranges[j].start)
                rea__queue_entry(analysis, search->strays.items[i]);
        }
    }
    news->count = 0;
}

static void rea__walk_entry(rea__job *worker, void *context, size_t index) {
    rea__analysis *analysis = (rea__analysis *)context;
    rea_id id = analysis->wave.items[index];
    const rea__entry *entry = &analysis->facts->entries.items[id];
    rea__walker *walker = rea__walker_of(analysis, worker);
    rea__walk(walker, entry->module, entry->address, REA__HEIGHTS);
    rea__summary **summary = &analysis->work.items[id].summary;
    if (!*summary) *summary = REA__NEW_RAW(walker->arena, rea__summary, 1);
    rea__summarize(walker, *summary);
}

static unsigned rea__size_class(const rea__analysis *analysis, rea_id id) {
    const rea__entry *entry = &analysis->facts->entries.items[id];
    uint64_t end =
        entry->end ? entry->end
                   : rea__region_at(&analysis->facts->modules[entry->module], entry->address).end;
    return (unsigned)(end - entry->address > 192) + (end - entry->address > 1024);
}

void rea__run_waves(rea__analysis *analysis) {
    rea__job *job = analysis->job;
    rea__ids *waiting = analysis->waiting;
    for (;;) {
        for (size_t i = 0; i < analysis->touched.count; i++)
            rea__absorb_news(analysis, analysis->touched.items[i]);
        analysis->touched.count = 0;
        for (size_t i = 0; i < analysis->queue.count; i++) {
            rea__ids *list = &waiting[rea__size_class(analysis, analysis->queue.items[i])];
            REA__PUSH(&job->scratch, *list, analysis->queue.items[i]);
        }
        analysis->queue.count = 0;
        unsigned size_class = 0;
        while (size_class < REA__SIZE_CLASSES && !waiting[size_class].count) size_class++;
        if (size_class == REA__SIZE_CLASSES) return;

        rea__ids wave = waiting[size_class];
        waiting[size_class] = analysis->wave;
        waiting[size_class].count = 0;
        analysis->wave = wave;
        for (size_t i = 0; i < wave.count; i++) {
            rea__entry *entry = &analysis->facts->entries.items[wave.items[i]];
            entry->flags = (uint16_t)((entry->flags & ~REA__QUEUED) | REA__WALKED);
        }
        rea__parallel(job, "functions", wave.count, size_class == 2 ? 4 : 128, rea__walk_entry,
                      analysis);
        rea__merge_wave(analysis);
    }
}

/* Notes the code that data points to. */
static void rea__collect_pointers(rea__analysis *analysis, rea_id module) {
    rea__job *job = analysis->job;
    rea__module_facts *facts = &analysis->facts->modules[module];
    const rea__image *image = facts->image;
    rea__reader segment = rea__reader_of(NULL, 0);
    uint64_t start = 0;
    for (size_t i = 0; i < image->pointers.count; i++) {
        uint64_t place = image->pointers.items[i];
        if (place - start >= segment.size) segment = rea__reader_at(image, start = place);
        rea__seek(&segment, place - start);
        uint64_t target = rea__read(&segment, image->bits / 8);
        if (!rea__within(target, facts->code.start, facts->code.end)) continue;
        rea_id id = rea__map_get(&facts->entry_at, target);
        if (id != REA_NONE) analysis->facts->entries.items[id].flags |= REA__TAKEN;
        if (id == REA_NONE || !(analysis->facts->entries.items[id].flags & REA__HAS_UNWIND))
            REA__PUSH(&job->keep, facts->pointed_at, target);
    }
    facts->pointed_at.count =
        rea__sort_unique(&job->scratch, facts->pointed_at.items, facts->pointed_at.count);
}

rea__flow *rea__flow_analyze(rea__job *job, rea__image *const *images, size_t count) {
    rea__analysis *analysis = REA__NEW(&job->scratch, rea__analysis, 1);
    rea__facts *facts = rea__facts_new(job, images, count);
    analysis->job = job;
    analysis->facts = facts;
    analysis->searches = REA__NEW(&job->scratch, rea__module_search, count);
    rea__track_entries(analysis);
    for (rea_id module = 0; module < count; module++) rea__collect_pointers(analysis, module);
    for (rea_id id = 0; id < facts->entries.count; id++)
        if (!(facts->entries.items[id].flags & REA__PART) ||
            facts->entries.items[id].flags & REA__SURE)
            rea__queue_entry(analysis, id);
    rea__sweep_uncovered(analysis);
    rea__run_waves(analysis);

    for (int search = 0; search < REA__MOST_GAP_SEARCHES; search++) {
        for (rea_id module = 0; module < count; module++) {
            rea__index_claims(analysis, module);
            rea__separate_taken(analysis, module);
            rea__separate_cold_parts(analysis, module);
        }
        bool has_news = rea__grant_wishes(analysis);
        rea__run_waves(analysis);
        if (!rea__search_gaps(analysis) && !has_news && !analysis->wishful.count) break;
        rea__run_waves(analysis);
    }
    /* What looked like a part, but of nothing, is a function that is entered in some other way. */
    for (rea_id id = 0; id < facts->entries.count; id++) {
        const rea__entry *entry = &facts->entries.items[id];
        bool is_cold = entry->owner != REA_NONE || !(entry->flags & REA__HAS_UNWIND) ||
                       rea__symbol_starting_at(images[entry->module], entry->address);
        if (!(entry->flags & (REA__WALKED | REA__ABSORBED)) && entry->end &&
            (!is_cold || entry->flags & REA__TAKEN))
            rea__queue_entry(analysis, id);
    }
    do rea__run_waves(analysis);
    while (rea__grant_wishes(analysis));
    return rea__finish_analysis(analysis);
}

/* ---- src/flow/runs.c ---- */
/* Evaluating one run of instructions, from a stored state to the next. */

/* A run is cut this often, so that an edge into its middle costs little. */
#define REA__LONGEST_RUN 32
#define REA__RED_ZONE 128

void rea__note_below(rea__walker *walker, const rea__insn *insn, int64_t below) {
    const rea__image *image = walker->image;
    bool has_red_zone = image->bits == 64 && !image->is_windows && !image->is_go;
    bool is_access = insn->shape.traits & (REA__LOADS | REA__STORES);
    if (is_access && insn->shape.index == REA__ABSENT)
        walker->red_zone = REA__MAX(walker->red_zone, below);
    else if (has_red_zone && below <= REA__RED_ZONE &&
             (is_access || (insn->shape.op == REA__OP_LEA && insn->shape.to != REA__RSP)))
        walker->guessed_red_zone = REA__MAX(walker->guessed_red_zone, below);
}

static void rea__note_access(rea__walker *walker, const rea__state *state, const rea__insn *insn) {
    const rea__value *base = &state->registers[insn->shape.base],
                     *top = &state->registers[REA__RSP];
    if (base->kind != REA__STACK || !(state->known >> REA__RSP & 1) || base->addend != top->addend)
        return;
    int64_t below = (int64_t)(top->low - base->low - (uint64_t)insn->displacement);
    if (below > 0) rea__note_below(walker, insn, below);
}

void rea__note_taken(rea__walker *walker, rea_id id, uint64_t address) {
    rea__node *node = &walker->nodes.items[id];
    const rea__shape *shape = &node->insn.shape;
    bool is_import = rea__import_at(walker->image, address) != REA_NONE;
    if (!is_import && !rea__within(address, walker->module->code.start, walker->module->code.end))
        return;
    if (node->marks & REA__TAKES) return;
    /* Not every number in constant data is an address. */
    if (shape->traits & REA__LOADS && !is_import &&
        rea__map_get(&walker->module->entry_at, address) == REA_NONE &&
        !rea__is_among(&walker->module->pointed_at, address))
        return;
    node->marks |= REA__TAKES;
    rea__taken taken = {id, address};
    REA__PUSH(walker->arena, walker->taken, taken);
}

/* Whether an instruction that has just moved a constant spelled it out as an address. */
static bool rea__spells_address(const rea__walker *walker, const rea__insn *insn) {
    const rea__shape *shape = &insn->shape;
    if (shape->traits & REA__HOLDS_NUMBER) return walker->image->is_fixed;
    if (shape->traits & REA__MAKES_ADDRESS) return shape->op != REA__OP_MOVE_IF;
    /* i386 code counts from the GOT. */
    if (!walker->image->got || shape->from != REA__MEMORY || shape->displacement_size < 4 ||
        shape->base == REA__RSP)
        return false;
    if (shape->op == REA__OP_LEA)
        return (uint32_t)(walker->machine.moved.low - (uint64_t)insn->displacement) ==
               walker->image->got;
    return (shape->op == REA__OP_MOVE || shape->op == REA__OP_PUSH) &&
           shape->from_width == walker->machine.word;
}

static uint8_t rea__certainty_of(const rea__state *state) {
    const rea__value *top = &state->registers[REA__RSP];
    if (!(state->known >> REA__RSP & 1)) return REA__LOST;
    return (uint8_t)(top->flags & REA__UNBOUNDED ? REA__DYNAMIC : top->addend ? REA__BOUNDED : 0);
}

/* After a node has given the stack pointer a new unknown part, or lost it. */
static void rea__note_inexact(rea__walker *walker, const rea__state *state, rea_id id) {
    rea__raise_level(walker, REA__EVERYTHING);
    const rea__node *node = &walker->nodes.items[id];
    const rea__shape *shape = &node->insn.shape;
    bool is_adjustment = shape->op != REA__OP_AND && shape->op != REA__OP_PUSH &&
                         shape->op != REA__OP_POP && shape->from != REA__IMMEDIATE &&
                         shape->op != REA__OP_CALL;
    bool is_new = !(node->certainty & REA__DYNAMIC) ||
                  (is_adjustment && shape->op != REA__OP_MOVE && shape->op != REA__OP_LEA &&
                   shape->op != REA__OP_LEAVE);
    if (rea__certainty_of(state) == REA__DYNAMIC && is_new)
        REA__PUSH(walker->arena, walker->allocas, node->insn.address);
}

static rea__outcome rea__walk_jump(rea__walker *walker, rea__state *state, rea_id id) {
    rea__node *node = &walker->nodes.items[id];
    uint64_t target = (uint64_t)node->insn.immediate;
    bool is_branch = node->insn.shape.op == REA__OP_BRANCH;
    rea__outcome outcome = is_branch ? REA__CONTINUES : REA__ENDS;
    if (!(node->insn.shape.traits & REA__DIRECT)) {
        rea__note_indirect(walker, id);
        return REA__ENDS;
    }
    state->known &= ~node->insn.shape.writes;
    if (!rea__within(target, walker->inside.start, walker->inside.end) &&
        !rea__stays_inside(walker, id, target)) {
        if (is_branch || !walker->exits.count) return outcome;
        uint64_t last = walker->exits.items[walker->exits.count - 1];
        if (last >> 32 == id) rea__see_through_thunk(walker, node, (rea_id)last);
        if (node->insn.shape.traits & REA__DIRECT) return outcome;
        walker->exits.count--;
        return REA__REWRITTEN;
    }
    node->marks |= REA__BRANCHES;
    bool narrows = is_branch && walker->level == REA__EVERYTHING;
    if (narrows && target < node->insn.address && rea__finish_loop(walker, state, id))
        return outcome;
    unsigned condition = node->insn.shape.condition;
    rea_id to = rea__node_at(walker, target);
    if (!narrows || (state->known & REA__FLAGS) != REA__FLAGS) {
        rea__add_edge(walker, state, id, to);
        return outcome;
    }
    rea__state taken;
    memcpy(&taken, state, offsetof(rea__state, slots) + state->slot_count * sizeof(rea__slot));
    rea__assume(&taken, condition);
    rea__add_edge(walker, &taken, id, to);
    rea__assume(state, condition ^ 1);
    return outcome;
}

rea__outcome rea__walk_control(rea__walker *walker, rea__state *state, rea_id id) {
    const rea__insn *insn = &walker->nodes.items[id].insn;
    switch (insn->shape.op) {
    case REA__OP_BRANCH:
    case REA__OP_JUMP: return rea__walk_jump(walker, state, id);
    case REA__OP_CALL: return rea__walk_call(walker, state, id);
    case REA__OP_RETURN:
    case REA__OP_FAR_EXIT: rea__list_node(walker, &walker->returns, id); break;
    case REA__OP_INVALID:
        rea__doubt_at(walker, "an instruction that does not decode", insn->address);
        break;
    default: break;
    }
    return REA__ENDS;
}

/* The node that follows `id` in its run, or REA_NONE when the run ends there. */
static rea_id rea__run_on(rea__walker *walker, const rea__state *state, rea_id id, uint64_t next,
                          bool is_long) {
    walker->nodes.items[id].marks |= REA__GOES_ON;
    rea_id to = rea__node_at(walker, next);
    rea__node *node = &walker->nodes.items[to];
    if (node->label != REA_NONE || is_long || node->marks & (REA__GROWS | REA__FOREIGN) ||
        (node->marks & REA__REACHED && node->previous != id)) {
        rea__add_edge(walker, state, id, to);
        return REA_NONE;
    }
    node->previous = id;
    return to;
}

void rea__walk_run(rea__walker *walker, rea_id id) {
    rea__state state;
    rea__load_state(walker, id, &state);
    rea__range run = {walker->nodes.items[id].insn.address, 0};
    uint64_t region_end = rea__region_of(walker, run.start)->end;
    unsigned stepped = REA__MOVES_STACK | REA__MAKES_ADDRESS | REA__COPIES |
                       (walker->image->is_fixed ? REA__HOLDS_NUMBER : 0);
    unsigned length = 0;

    while (id != REA_NONE) {
        rea__node *node = &walker->nodes.items[id];
        const rea__shape *shape = &node->insn.shape;
        bool may_move = shape->writes >> REA__RSP & 1;
        run.end = rea__insn_end(&node->insn);
        node->marks |= REA__REACHED | REA__EVALUATED;
        node->certainty = rea__certainty_of(&state);
        node->height = node->certainty == REA__LOST ? 0 : rea__height(&state.registers[REA__RSP]);
        node->frame_pointer = rea__frame_pointer_in(&state);
        length++;
        if (node->insn.displacement < 0 && state.known >> shape->base & 1)
            rea__note_access(walker, &state, &node->insn);

        if (shape->op >= REA__OP_BRANCH) {
            rea__outcome outcome = rea__walk_control(walker, &state, id);
            if (outcome == REA__REWRITTEN) continue;
            if (outcome == REA__ENDS) break;
        } else if (shape->traits & stepped || walker->level == REA__EVERYTHING) {
            rea__step(&walker->machine, &state, &node->insn);
            if (rea__is_constant(&walker->machine.moved) &&
                rea__spells_address(walker, &node->insn))
                rea__note_taken(walker, id, walker->machine.moved.low);
        } else {
            state.known &= ~shape->writes;
        }
        if (may_move && rea__certainty_of(&state)) rea__note_inexact(walker, &state, id);
        if (walker->must_restart) break;
        if (run.end >= region_end) {
            if (!rea__runs_over(walker, &state, id, run.end)) break;
            region_end = rea__region_of(walker, run.end)->end;
        }
        id = rea__run_on(walker, &state, id, run.end, length >= REA__LONGEST_RUN);
    }
    walker->work += length;
    rea__note_range(walker, run);
}

/* ---- src/flow/splits.c ---- */
/* With no extents, a walk takes a tail call to a function further down for a jump of its own. Such
 * a target shows itself as a clean cut: nothing falls into it, and no other edge crosses it. */

static bool rea__may_be_tail_call(const rea__walker *walker, const rea__node *node) {
    uint64_t target = (uint64_t)node->insn.immediate;
    if (!(node->marks & REA__BRANCHES)) return false;
    /* Unoptimized code jumps to the next instruction; functions that are aligned all are. */
    if (target == rea__insn_end(&node->insn) && target % 16 && walker->entry.address % 16 == 0)
        return false;

    bool is_referenced = node->insn.shape.op == REA__OP_BRANCH && !walker->image->is_fixed &&
                         rea__is_among(&walker->module->pointed_at, target);
    return (node->insn.shape.op == REA__OP_JUMP || is_referenced) &&
           rea__is_balanced(walker, node) && target > node->insn.address &&
           target < walker->home.end && node->insn.address >= walker->home.start;
}

/* Rules out the cuts in (from, to] or (to, from]. */
static void rea__cross(rea__walker *walker, const rea__addresses *cuts, uint64_t from,
                       uint64_t to) {
    if (!rea__within(from, walker->home.start, walker->home.end) ||
        !rea__within(to, walker->home.start + 1, walker->home.end))
        return;
    walker->crossings.items[rea__rank(cuts->items, cuts->count, sizeof from, REA__MIN(from, to))]++;
    walker->crossings.items[rea__rank(cuts->items, cuts->count, sizeof from, REA__MAX(from, to))]--;
}

void rea__find_splits(rea__walker *walker, rea__addresses *splits) {
    splits->count = 0;
    if (walker->home.entry != REA_NONE) return;
    const rea__node *nodes = walker->nodes.items, *end = nodes + walker->nodes.count;
    for (const rea__node *node = nodes; node < end; node++)
        if (rea__may_be_tail_call(walker, node))
            REA__PUSH(walker->arena, *splits, (uint64_t)node->insn.immediate);
    if (!splits->count) return;
    splits->count = rea__sort_unique(walker->arena, splits->items, splits->count);
    REA__RESERVE(walker->arena, walker->crossings, splits->count + 1);
    memset(walker->crossings.items, 0, (splits->count + 1) * sizeof(int32_t));

    for (const rea__node *node = nodes; node < end; node++) {
        uint64_t address = node->insn.address, target = (uint64_t)node->insn.immediate;
        if (node->marks & REA__GOES_ON)
            rea__cross(walker, splits, address, rea__insn_end(&node->insn));
        if (node->marks & REA__BRANCHES)
            rea__cross(walker, splits, address, target - rea__may_be_tail_call(walker, node));
    }
    for (size_t i = 0; i < walker->edges.count; i++)
        rea__cross(walker, splits, nodes[walker->edges.items[i] >> 32].insn.address,
                   nodes[(rea_id)walker->edges.items[i]].insn.address);

    size_t kept = 0;
    int32_t crossing = 0;
    for (size_t i = 0; i < splits->count; i++)
        if ((crossing += walker->crossings.items[i]) == 0) splits->items[kept++] = splits->items[i];
    splits->count = kept;
}

/* ---- src/flow/states.c ---- */
/* Storing the state where paths meet, joining it there, and getting it back at any node. A stored
 * state only ever loses knowledge, and a value that keeps changing is given up, so walks end. */

void rea__note_conflict(rea__walker *walker, rea_id node, rea_id first, int64_t first_height,
                        rea_id second, int64_t second_height) {
    enum { MOST_CONFLICTS = 4096 };
    rea__conflict conflict = {node, {first, second}, {first_height, second_height}};
    if (walker->conflicts.count < MOST_CONFLICTS)
        REA__PUSH(walker->arena, walker->conflicts, conflict);
}

/* The registers that this level carries across edges. */
static uint32_t rea__carried(const rea__walker *walker, const rea__state *state) {
    if (walker->level == REA__EVERYTHING) return state->known;
    uint32_t carried = state->known & REA__BIT(REA__RSP);
    for (uint32_t rest = state->known & ~REA__FLAGS & ~carried; rest; rest &= rest - 1) {
        unsigned place = rea__lowest_bit(rest);
        const rea__value *value = &state->registers[place];
        if (value->kind == REA__STACK ? place == REA__RBP
                                      : rea__is_number(value) && value->flags & REA__LISTED &&
                                            value->low >= walker->module->code.start / 4096)
            carried |= REA__BIT(place);
    }
    return carried;
}

static void rea__new_label(rea__walker *walker, const rea__state *state, rea_id from, rea_id to) {
    rea__node *node = &walker->nodes.items[to];
    node->label = (rea_id)walker->labels.count;
    rea__label *label = REA__APPEND(walker->arena, walker->labels);
    REA__ZERO(*label);
    label->known = rea__carried(walker, state);
    label->source = from;
    label->first_value = (uint32_t)walker->values.count;
    REA__RESERVE(walker->arena, walker->values, walker->values.count + REA__REGISTER_COUNT);
    for (uint32_t rest = label->known; rest; rest &= rest - 1) {
        rea__value value = state->registers[rea__lowest_bit(rest)];
        if (walker->level != REA__EVERYTHING) value.tag = value.tag_width = 0;
        if (rea__lowest_bit(rest) == REA__RSP && node->marks & REA__GROWS) {
            value.flags |= REA__UNBOUNDED;
            value.addend = rea__origin(node->insn.address, REA__RSP + 2);
            REA__PUSH(walker->arena, walker->allocas, node->insn.address);
        }
        walker->values.items[walker->values.count++] = value;
    }
    if (walker->level != REA__EVERYTHING || !state->slot_count) return;
    label->first_slot = (uint32_t)walker->slots.count;
    label->slot_count = state->slot_count;
    REA__RESERVE(walker->arena, walker->slots, walker->slots.count + state->slot_count);
    memcpy(walker->slots.items + walker->slots.count, state->slots,
           state->slot_count * sizeof(rea__slot));
    walker->slots.count += state->slot_count;
}

bool rea__descends_from(rea__walker *walker, rea_id node, rea_id ancestor) {
    for (; node != REA_NONE && node != ancestor; walker->work++)
        node = walker->nodes.items[node].previous;
    return node == ancestor;
}

/* Joins `arriving` into `stored`, and returns whether that changed. */
static bool rea__widen(const rea__label *label, rea__value *stored, const rea__value *arriving,
                       uint64_t origin) {
    if (rea__same_value(stored, arriving)) return false;
    rea__value joined = rea__join(stored, arriving, origin);
    if (rea__same_value(stored, &joined)) return false;
    bool has_grown = joined.low != stored->low || joined.span != stored->span;
    /* Constants and saved stack pointers are few, so they get longer to settle. */
    unsigned patience = joined.flags & (REA__LISTED | REA__WAS_RSP) ? 32
                        : joined.kind == REA__TABLE                 ? 8
                                                                    : 1;
    if (has_grown && label->changes >= patience) {
        *stored = rea__unknown();
        stored->tag = joined.tag;
        stored->tag_width = joined.tag_width;
    } else {
        *stored = joined;
    }
    return true;
}

static bool rea__join_stack_pointer(rea__walker *walker, rea__label *label, rea__value *stored,
                                    const rea__value *arriving, rea_id from, rea_id to) {
    rea__node *node = &walker->nodes.items[to];
    if (rea__same_value(stored, arriving) ||
        (node->marks & REA__GROWS && arriving->kind == REA__STACK))
        return false;
    if (arriving->kind == REA__STACK && stored->addend == arriving->addend &&
        stored->low != arriving->low && !walker->joins_heights) {
        rea__note_conflict(walker, to, label->source, rea__height(stored), from,
                           rea__height(arriving));
        return false;
    }
    rea__value joined = rea__join(stored, arriving, rea__origin(node->insn.address, REA__RSP + 2));
    if (rea__same_value(stored, &joined)) return false;
    bool has_moved = joined.low != stored->low || joined.span > stored->span;
    *stored = joined;
    if (has_moved && ++label->stack_changes > 2 &&
        (label->stack_changes > 64 || rea__descends_from(walker, from, to))) {
        node->marks |= REA__GROWS;
        walker->must_restart = true;
    }
    return true;
}

static bool rea__join_slots(rea__walker *walker, rea__label *label, const rea__state *state,
                            uint64_t origin) {
    if (!label->slot_count) return false;
    rea__slot *slots = walker->slots.items + label->first_slot;
    bool has_changed = false;
    uint32_t kept = 0;
    for (uint32_t i = 0; i < label->slot_count; i++) {
        rea__slot slot = slots[i];
        rea__location location = {slot.region, slot.offset, true, slot.is_on_stack};
        rea__value arriving = rea__load_slot(state, location, slot.width);
        if (rea__widen(label, &slot.value, &arriving, origin ^ slot.offset << 48)) {
            has_changed = true;
            slot.is_durable = slot.is_durable && slot.value.kind == REA__STACK;
        }
        if (slot.value.kind != REA__UNKNOWN || slot.value.tag) slots[kept++] = slot;
    }
    label->slot_count = kept;
    return has_changed;
}

static bool rea__join_label(rea__walker *walker, const rea__state *state, rea_id from, rea_id to) {
    uint64_t address = walker->nodes.items[to].insn.address;
    rea__label *label = &walker->labels.items[walker->nodes.items[to].label];
    rea__value *stored = walker->values.items + label->first_value, *kept = stored;
    bool has_changed = rea__join_slots(walker, label, state, rea__origin(address, 31));
    for (uint32_t rest = label->known; rest; rest &= rest - 1, stored++) {
        unsigned place = rea__lowest_bit(rest);
        rea__value arriving = rea__register(state, place);
        has_changed |= place == REA__RSP
                           ? rea__join_stack_pointer(walker, label, stored, &arriving, from, to)
                           : rea__widen(label, stored, &arriving, rea__origin(address, place + 2));
        if (stored->kind != REA__UNKNOWN || stored->tag || place >= REA__LEFT)
            *kept++ = *stored;
        else
            label->known &= ~REA__BIT(place);
    }
    if (has_changed && !label->is_queued && label->changes < UINT16_MAX) label->changes++;
    return has_changed;
}

static bool rea__claim_label(rea__walker *walker, rea_id node) {
    rea__label *label = &walker->labels.items[walker->nodes.items[node].label];
    bool was_queued = label->is_queued;
    label->is_queued = true;
    return !was_queued;
}

bool rea__merge_state(rea__walker *walker, const rea__state *state, rea_id from, rea_id to) {
    walker->work++;
    if (walker->nodes.items[to].marks & REA__FOREIGN) return false;
    if (walker->level == REA__HEIGHTS) return rea__merge_heights(walker, state, from, to);
    rea__node *nodes = walker->nodes.items;
    if (!(nodes[to].marks & REA__REACHED)) {
        nodes[to].marks |= REA__REACHED;
        nodes[to].previous = from;
    }
    if (from != nodes[to].previous) nodes[to].marks |= REA__JOIN;
    if (nodes[to].label != REA_NONE)
        return rea__join_label(walker, state, from, to) && rea__claim_label(walker, to);
    if (nodes[to].marks & REA__EVALUATED) {
        rea__value top = rea__register(state, REA__RSP);
        if (!walker->joins_heights && !nodes[to].certainty && rea__is_exact_stack(&top) &&
            rea__height(&top) != nodes[to].height) {
            rea__note_conflict(walker, to, nodes[to].previous, nodes[to].height, from,
                               rea__height(&top));
            return false;
        }
        /* The state that fell through here was not kept, so its run is evaluated again. */
        rea_id head = to;
        while (nodes[head].label == REA_NONE) head = nodes[head].previous;
        if (rea__claim_label(walker, head)) rea__queue_node(walker, head);
    }
    rea__new_label(walker, state, from, to);
    return rea__claim_label(walker, to);
}

void rea__load_state(rea__walker *walker, rea_id id, rea__state *state) {
    const rea__node *node = &walker->nodes.items[id];
    if (walker->level == REA__HEIGHTS) {
        rea__load_heights(walker, node->height, node->frame_pointer, state);
        return;
    }
    const rea__label *label = &walker->labels.items[node->label];
    size_t next = label->first_value;
    state->known = label->known;
    for (uint32_t rest = label->known; rest; rest &= rest - 1)
        state->registers[rea__lowest_bit(rest)] = walker->values.items[next++];
    state->slot_count = label->slot_count;
    if (label->slot_count)
        memcpy(state->slots, walker->slots.items + label->first_slot,
               label->slot_count * sizeof(rea__slot));
}

/* Whether `node` is reached only by running its predecessor, or by that one's direct jump. */
static bool rea__follows_plainly(const rea__node *node, const rea__node *nodes) {
    if (node->marks & REA__JOIN || node->previous == REA_NONE) return false;
    const rea__node *before = &nodes[node->previous];
    if (before->marks & REA__GOES_ON && rea__insn_end(&before->insn) == node->insn.address)
        return before->insn.shape.op != REA__OP_TRAP;
    return before->marks & REA__BRANCHES && (uint64_t)before->insn.immediate == node->insn.address;
}

uint32_t rea__state_before(rea__walker *walker, rea_id id, size_t reach, rea__state *state) {
    const rea__node *nodes = walker->nodes.items;
    rea__ids *path = &walker->path;
    path->count = 0;
    if (walker->level == REA__EVERYTHING) reach = 0;
    for (;; id = nodes[id].previous) {
        REA__PUSH(walker->arena, *path, id);
        bool has_state = walker->level == REA__HEIGHTS || nodes[id].label != REA_NONE;
        if (has_state && (path->count > reach || !rea__follows_plainly(&nodes[id], nodes))) break;
    }
    rea__load_state(walker, id, state);
    bool was_light = walker->machine.is_light;
    walker->machine.is_light = false;
    uint32_t written = 0;
    for (size_t i = path->count - 1; i; i--) {
        const rea__insn *insn = &nodes[path->items[i]].insn;
        rea__walk_step(walker, state, path->items[i]);
        written |= insn->shape.writes;
        uint64_t next = nodes[path->items[i - 1]].insn.address;
        if (insn->shape.op == REA__OP_BRANCH && (uint64_t)insn->immediate != rea__insn_end(insn))
            rea__assume(state, insn->shape.condition ^ (next == rea__insn_end(insn)));
    }
    walker->machine.is_light = was_light;
    walker->work += (int64_t)path->count;
    return written;
}

/* ---- src/flow/summary.c ---- */
/* Summarizing a walk: its call sites, whether it returns, and what it asks of the facts. */

static void rea__draft(rea__walker *walker, rea_id node, rea_id callee, unsigned kind,
                       int32_t slot) {
    rea__draft_site draft = {walker->nodes.items[node].insn.address, node, callee, slot,
                             (uint8_t)kind};
    if (callee != REA_NONE) {
        const rea__callee *description = &walker->callees.items[callee];
        if (description->kind == REA__CALLEE_RETURN) return;
        if (description->kind == REA__CALLEE_NOWHERE || description->kind == REA__CALLEE_REGISTER) {
            /* A weak function that no file defines is at 0, behind a test. */
            const rea__insn *insn = &walker->nodes.items[node].insn;
            if (insn->shape.traits & REA__DIRECT && !insn->immediate &&
                !description->is_elsewhere && description->kind == REA__CALLEE_NOWHERE)
                return;
            draft.callee = REA_NONE;
            draft.kind = REA__SITE_OPEN;
        } else if (description->is_ifunc) {
            draft.kind = REA__SITE_IFUNC;
        }
    }
    REA__PUSH(walker->arena, walker->drafts, draft);
}

/* A call through the slot of an import is as direct as one through its stub. So is one through a
 * slot that the linker made for a function of the same file. */
static unsigned rea__site_kind_of(const rea__walker *walker, rea_id node, rea_id callee) {
    const rea__shape *shape = &walker->nodes.items[node].insn.shape;
    if (shape->traits & REA__DIRECT || shape->op < REA__OP_JUMP) return REA__SITE_DIRECT;
    bool is_slot =
        shape->from == REA__MEMORY && shape->index == REA__ABSENT && shape->displacement_size == 4;
    return is_slot && walker->callees.items[callee].is_elsewhere ? REA__SITE_DIRECT
                                                                 : REA__SITE_PROVEN;
}

static void rea__draft_sites(rea__walker *walker) {
    walker->drafts.count = 0;
    for (size_t i = 0; i < walker->calls.count; i++) {
        rea_id node = walker->calls.items[i], callee = walker->nodes.items[node].callee;
        if (callee != REA_NONE)
            rea__draft(walker, node, callee, rea__site_kind_of(walker, node, callee), REA__NO_SLOT);
    }
    for (size_t i = 0; i < walker->exits.count; i++) {
        rea_id node = (rea_id)(walker->exits.items[i] >> 32),
               callee = (rea_id)walker->exits.items[i];
        rea__draft(walker, node, callee, rea__site_kind_of(walker, node, callee), REA__NO_SLOT);
    }
    for (size_t i = 0; i < walker->indirects.count; i++) {
        const rea__indirect *indirect = &walker->indirects.items[i];
        if (indirect->is_resolved || indirect->is_local) continue;
        bool has_slot = indirect->target.kind == REA__METHOD && indirect->target.low <= INT32_MAX;
        rea__draft(walker, indirect->node, REA_NONE, REA__SITE_OPEN,
                   has_slot ? (int32_t)indirect->target.low : REA__NO_SLOT);
    }
    rea__sort(walker->arena, walker->drafts.items, walker->drafts.count, sizeof(rea__draft_site));
}

/* Fills in a target, and returns whether it still lacks its entry. */
static bool rea__aim(rea__walker *walker, rea_id id, rea__target *target) {
    target->function = target->import = target->module = REA_NONE;
    if (id == REA_NONE) return false;
    rea__callee *callee = &walker->callees.items[id];
    bool has_entry = rea__entry_of(walker, callee) != NULL;
    target->module = callee->module;
    *(callee->kind == REA__CALLEE_IMPORT ? &target->import : &target->function) = callee->id;
    return callee->kind == REA__CALLEE_FUNCTION && !has_entry;
}

static void rea__add_wish(rea__walker *walker, rea_id callee, rea__target *target, unsigned flags) {
    rea__wish wish = {walker->callees.items[callee].address, target, (uint16_t)flags};
    REA__PUSH(walker->arena, walker->wishes, wish);
}

static void rea__summarize_sites(rea__walker *walker, rea__summary *summary) {
    rea__draft_sites(walker);
    rea__site *sites = REA__NEW_RAW(&walker->job->keep, rea__site, walker->drafts.count);
    for (size_t i = 0; i < walker->drafts.count; i++) {
        const rea__draft_site *draft = &walker->drafts.items[i];
        const rea__node *node = &walker->nodes.items[draft->node];
        rea__site *site = &sites[i];
        site->address = draft->address;
        site->kind = draft->kind;
        site->slot = draft->slot;
        site->is_tail = node->insn.shape.op != REA__OP_CALL;
        site->is_dynamic = node->certainty & REA__DYNAMIC;
        int64_t height = node->height - (site->is_tail ? walker->machine.word : 0);
        /* Code that runs on into the next function does so after its last instruction. */
        site->height = height > 0 && node->insn.shape.op >= REA__OP_BRANCH ? (uint64_t)height : 0;
        summary->has_ifunc_sites |= site->kind == REA__SITE_IFUNC;
        if (!rea__aim(walker, draft->callee, &site->target)) continue;
        bool is_sure = !site->is_tail || walker->callees.items[draft->callee].is_elsewhere;
        unsigned flags = is_sure ? REA__CALLED : REA__TAIL_CALLED;
        rea__add_wish(walker, draft->callee, &site->target,
                      site->kind == REA__SITE_IFUNC ? flags | REA__RESOLVER : flags);
    }
    summary->routine.sites = sites;
    summary->routine.site_count = (uint32_t)walker->drafts.count;
}

static void rea__summarize_takings(rea__walker *walker, rea__summary *summary) {
    rea__taking *takings = REA__NEW_RAW(&walker->job->keep, rea__taking, walker->taken.count);
    for (size_t i = 0; i < walker->taken.count; i++)
        walker->taken.items[i].node = walker->nodes.items[walker->taken.items[i].node].insn.address;
    rea__sort(walker->arena, walker->taken.items, walker->taken.count, sizeof(rea__taken));
    uint32_t count = 0;
    for (size_t i = 0; i < walker->taken.count; i++) {
        rea_id callee = rea__callee_at(walker, walker->taken.items[i].address);
        unsigned kind = walker->callees.items[callee].kind;
        if (kind != REA__CALLEE_FUNCTION && kind != REA__CALLEE_IMPORT) continue;
        takings[count].address = walker->taken.items[i].node;
        if (rea__aim(walker, callee, &takings[count].target))
            rea__add_wish(walker, callee, &takings[count].target, 0);
        count++;
    }
    summary->routine.takings = takings;
    summary->routine.taking_count = count;
}

static void rea__note_way_out(const rea__walker *walker, rea_id node, int32_t pops,
                              rea__summary *summary) {
    if (walker->adopted == REA__DEAD_CODE && !(walker->nodes.items[node].marks & REA__LIVE)) return;
    summary->routine.returns = true;
    if (summary->pops == REA__UNKNOWN_POPS && pops >= 0) summary->pops = (uint16_t)pops;
}

static void rea__summarize_returns(rea__walker *walker, rea__summary *summary) {
    const rea__node *nodes = walker->nodes.items;
    summary->pops = REA__UNKNOWN_POPS;
    for (size_t i = 0; i < walker->returns.count; i++) {
        const rea__insn *insn = &nodes[walker->returns.items[i]].insn;
        rea__note_way_out(walker, walker->returns.items[i],
                          insn->shape.op == REA__OP_RETURN ? (int32_t)rea__return_pops(insn) : 0,
                          summary);
    }
    for (size_t i = 0; i < walker->exits.count; i++) {
        rea_id callee = (rea_id)walker->exits.items[i];
        if (nodes[walker->exits.items[i] >> 32].insn.shape.op != REA__OP_CALL &&
            rea__callee_returns(walker, callee))
            rea__note_way_out(walker, (rea_id)(walker->exits.items[i] >> 32),
                              rea__callee_pops(walker, callee), summary);
    }
    for (size_t i = 0; i < walker->indirects.count; i++) {
        const rea__indirect *jump = &walker->indirects.items[i];
        const rea__node *node = &nodes[jump->node];
        /* The unwinder ends by moving the stack pointer up to a handler's frame, and jumping there.
         */
        bool unwinds =
            node->certainty & REA__DYNAMIC && node->height <= (int64_t)walker->machine.word;
        if (!jump->is_resolved && node->insn.shape.op != REA__OP_CALL && !unwinds)
            rea__note_way_out(walker, jump->node, -1, summary);
    }
    if (summary->routine.frame.kind == REA_FRAME_UNKNOWN) rea__note_way_out(walker, 0, -1, summary);
    if (walker->entry.flags & REA__NAMED_NORETURN) summary->routine.returns = false;
    if (!summary->routine.returns ||
        (walker->machine.word == 8 && summary->pops == REA__UNKNOWN_POPS))
        summary->pops = 0;
}

/* What rax can hold at the returns of an IFUNC's resolver. */
static rea__range rea__resolver_results(rea__walker *walker) {
    rea__range results = {UINT64_MAX, 0}, none = {0, 0};
    for (size_t i = 0; i < walker->returns.count; i++) {
        rea__state state;
        rea__state_before(walker, walker->returns.items[i], 0, &state);
        rea__value result = rea__register(&state, REA__RAX);
        if (!rea__is_number(&result) || !(result.flags & REA__LISTED)) return none;
        results.start = REA__MIN(results.start, result.low);
        results.end = REA__MAX(results.end, rea__highest(&result) + 1);
    }
    return walker->exits.count || !walker->returns.count ? none : results;
}

void rea__summarize(rea__walker *walker, rea__summary *summary) {
    rea__arena *keep = &walker->job->keep, *scratch = walker->arena;
    rea__routine *routine = &summary->routine;
    REA__ZERO(*summary);
    routine->address = walker->entry.address;
    routine->module = walker->entry.module;
    routine->frame = rea__frame_of(walker, &routine->size);
    summary->has_lost_jump = walker->has_lost_jump;
    routine->range_count = (uint32_t)walker->ranges.count;
    routine->ranges = REA__COPY(keep, rea__range, walker->ranges.items, routine->range_count);
    routine->alloca_count = (uint32_t)walker->allocas.count;
    routine->allocas = REA__COPY(keep, uint64_t, walker->allocas.items, routine->alloca_count);

    bool is_guess =
        !walker->entry.end && !walker->entry.reach && !(walker->entry.flags & REA__SURE);
    summary->is_plausible = !is_guess || rea__is_plausible(walker, &routine->frame);
    walker->wishes.count = 0;
    rea__summarize_sites(walker, summary);
    rea__summarize_takings(walker, summary);
    rea__summarize_returns(walker, summary);
    if (walker->entry.flags & REA__RESOLVER) summary->results = rea__resolver_results(walker);
    rea__find_splits(walker, &walker->splits);

    summary->wish_count = (uint32_t)walker->wishes.count;
    summary->wishes = REA__COPY(scratch, rea__wish, walker->wishes.items, summary->wish_count);
    summary->absorbed_count =
        (uint32_t)rea__sort_unique(scratch, walker->absorbed.items, walker->absorbed.count);
    summary->absorbed =
        REA__COPY(scratch, uint64_t, walker->absorbed.items, summary->absorbed_count);
    summary->split_count = (uint32_t)walker->splits.count;
    summary->splits = REA__COPY(scratch, uint64_t, walker->splits.items, summary->split_count);
    summary->table_count = (uint32_t)walker->tables.count;
    summary->tables = REA__COPY(scratch, rea__range, walker->tables.items, summary->table_count);
}

/* ---- src/flow/sweep.c ---- */
/* A linear sweep over the code that no symbol or unwind entry covers. It finds most functions at
 * once, so that walks know where their neighbours start: an address counts when the sweep sees a
 * call to it, and sees it follow an instruction that can end a function. */

#define REA__SWEEP_PIECE ((uint64_t)1 << 17)
/* Decoding that starts inside an instruction falls into step well within this many bytes. */
#define REA__SWEEP_RUN_UP 64u

typedef struct rea__piece {
    uint64_t start, end;
    rea_id module;
    bool continues; /* the piece before ends where it starts */
    bool has_code;
    rea__arena *arena; /* of its lists */
    rea__addresses openings, called;
} rea__piece;

typedef struct rea__sweep {
    rea__analysis *analysis;
    REA__ARRAY(rea__piece) pieces;
} rea__sweep;

static void rea__sweep_piece(rea__job *worker, void *context, size_t index) {
    rea__sweep *sweep = (rea__sweep *)context;
    rea__piece *piece = &sweep->pieces.items[index];
    rea__walker *walker = rea__walker_of(sweep->analysis, worker);
    rea__enter_module(walker, piece->module);
    const rea__segment *segment = rea__code_at(walker->image, piece->start);
    piece->arena = walker->arena;
    bool may_open = !piece->continues;
    rea__insn insn;
    for (uint64_t address = piece->start - (piece->continues ? REA__SWEEP_RUN_UP : 0);
         address < piece->end; address = rea__insn_end(&insn)) {
        size_t offset = (size_t)(address - segment->start);
        rea__decode(walker->decoder, segment->bytes + offset, segment->size - offset, address,
                    &insn);
        if (may_open) {
            if (!segment->bytes[offset]) insn.shape.length = 1;
            if (!segment->bytes[offset] || rea__is_filler(&insn)) continue;
            if (address >= piece->start) REA__PUSH(walker->arena, piece->openings, address);
        }
        piece->has_code = true;
        may_open = insn.shape.op > REA__OP_BRANCH;
        if (insn.shape.op == REA__OP_CALL && insn.shape.traits & REA__DIRECT &&
            (uint64_t)insn.immediate != rea__insn_end(&insn) && address >= piece->start)
            REA__PUSH(walker->arena, piece->called, (uint64_t)insn.immediate);
    }
}

static void rea__add_pieces(rea__sweep *sweep, rea_id module, uint64_t start, uint64_t end) {
    for (uint64_t at = start; at < end; at += REA__MIN(end - at, REA__SWEEP_PIECE)) {
        rea__piece *piece = REA__APPEND(&sweep->analysis->job->scratch, sweep->pieces);
        REA__ZERO(*piece);
        piece->start = at;
        piece->end = at + REA__MIN(end - at, REA__SWEEP_PIECE);
        piece->module = module;
        piece->continues = at != start;
    }
}

static void rea__cut_pieces(rea__sweep *sweep, rea_id module) {
    const rea__module_facts *facts = &sweep->analysis->facts->modules[module];
    size_t next = 0;
    for (size_t i = 0; i < facts->image->segments.count; i++) {
        const rea__segment *segment = &facts->image->segments.items[i];
        if (!segment->is_code || segment->is_stubs) continue;
        uint64_t start = segment->start, end = start + segment->size;
        while (start < end) {
            const rea__extent *extent =
                next < facts->extents.count && facts->extents.items[next].start < end
                    ? &facts->extents.items[next++]
                    : NULL;
            uint64_t stop = extent ? extent->start : end;
            if (start < stop) rea__add_pieces(sweep, module, start, stop);
            start = extent ? REA__MAX(start, extent->end) : end;
        }
    }
}

/* Takes the results of one module's pieces. */
static void rea__gather_pieces(rea__analysis *analysis, const rea__piece *pieces, size_t count) {
    rea__arena *scratch = &analysis->job->scratch;
    rea__module_search *search = &analysis->searches[pieces->module];
    rea__addresses called = {NULL, 0, 0};
    for (const rea__piece *piece = pieces; piece < pieces + count; piece++) {
        rea__range range = {piece->start, piece->end};
        if (piece->continues && search->uncovered.count &&
            search->uncovered.items[search->uncovered.count - 1].end == piece->start)
            search->uncovered.items[search->uncovered.count - 1].end = piece->end;
        else if (piece->has_code)
            REA__PUSH(scratch, search->uncovered, range);
        for (size_t i = 0; i < piece->called.count; i++)
            REA__PUSH(scratch, called, piece->called.items[i]);
    }
    called.count = rea__sort_unique(scratch, called.items, called.count);
    size_t next = 0;
    for (const rea__piece *piece = pieces; piece < pieces + count; piece++) {
        for (size_t i = 0; i < piece->openings.count; i++) {
            uint64_t opening = piece->openings.items[i];
            while (next < called.count && called.items[next] < opening) next++;
            if (next < called.count && called.items[next] == opening)
                rea__discover(analysis, piece->module, opening, REA__CALLED);
        }
    }
    REA__RELEASE(scratch, called);
}

void rea__sweep_uncovered(rea__analysis *analysis) {
    rea__sweep sweep;
    REA__ZERO(sweep);
    sweep.analysis = analysis;
    for (rea_id module = 0; module < analysis->facts->module_count; module++)
        rea__cut_pieces(&sweep, module);
    size_t count = sweep.pieces.count;
    rea__parallel(analysis->job, "code", count, count / 256 + 1, rea__sweep_piece, &sweep);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && sweep.pieces.items[end].module == sweep.pieces.items[first].module)
            end++;
        rea__gather_pieces(analysis, sweep.pieces.items + first, end - first);
    }
    for (size_t i = 0; i < count; i++) {
        rea__piece *piece = &sweep.pieces.items[i];
        REA__RELEASE(piece->arena, piece->openings);
        REA__RELEASE(piece->arena, piece->called);
    }
    REA__RELEASE(&analysis->job->scratch, sweep.pieces);
}

/* ---- src/flow/walk.c ---- */
/* The walk itself: runs of instructions from a queue, until no state changes; then the tables, the
 * orphans and the repairs, each of which may give it more to do. */

/* The budget of one function, in evaluated instructions. */
#define REA__BASE_WORK ((int64_t)1 << 20)
#define REA__WORK_PER_NODE 512

#define REA__LARGEST_WINDOW ((uint64_t)1 << 22)

static bool rea__is_over_budget(const rea__walker *walker) {
    return walker->work > REA__BASE_WORK + REA__WORK_PER_NODE * (int64_t)walker->nodes.count;
}

static void rea__drain(rea__walker *walker) {
    if (walker->level == REA__HEIGHTS) {
        rea__drain_heights(walker);
        return;
    }
    while (walker->queue.count && !walker->must_restart && !rea__is_over_budget(walker)) {
        rea_id id = rea__next_queued(walker);
        walker->labels.items[walker->nodes.items[id].label].is_queued = false;
        rea__walk_run(walker, id);
    }
}

static void rea__start_pass(rea__walker *walker) {
    for (size_t i = 0; i < walker->nodes.count; i++) {
        rea__node *node = &walker->nodes.items[i];
        node->marks &= REA__LASTING_MARKS;
        node->previous = node->label = REA_NONE;
    }
    walker->must_restart = false;
    walker->adopted = REA__NO_ORPHANS;
    walker->machine.is_light = walker->level != REA__EVERYTHING;
    walker->queue.count = walker->labels.count = walker->values.count = walker->slots.count = 0;
    walker->calls.count = walker->returns.count = walker->exits.count = walker->edges.count = 0;
    walker->indirects.count = walker->stale.count = walker->taken.count = walker->ranges.count = 0;
    walker->tables.count = walker->conflicts.count = walker->allocas.count =
        walker->absorbed.count = 0;
    walker->doubt.reason = NULL;
    walker->has_lost_jump = walker->copies_top = false;
    walker->red_zone = walker->guessed_red_zone = 0;
    rea__state state;
    rea__state_at_entry(&walker->machine, &state);
    rea__add_edge(walker, &state, REA_NONE, rea__node_at(walker, walker->entry.address));
}

/* Walks until no edge, table or state is left to follow. */
static void rea__settle(rea__walker *walker) {
    for (;;) {
        rea__drain(walker);
        if (walker->must_restart || rea__is_over_budget(walker) || !walker->indirects.count) return;
        /* A replay took each node on its way to have one predecessor, which new code may have
         * changed. */
        bool must_recheck = !walker->stale.count && walker->level != REA__EVERYTHING;
        for (size_t i = 0; i < walker->stale.count && !walker->must_restart; i++)
            rea__resolve_jump(walker, walker->stale.items[i]);
        walker->stale.count = 0;
        for (rea_id i = 0; must_recheck && i < walker->indirects.count && !walker->must_restart;
             i++)
            if (walker->indirects.items[i].is_resolved) rea__resolve_jump(walker, i);
        if (!walker->queue.count && (must_recheck || walker->level == REA__EVERYTHING)) return;
    }
}

static bool rea__has_unbalanced_return(const rea__walker *walker) {
    for (size_t i = 0; i < walker->returns.count; i++) {
        const rea__node *node = &walker->nodes.items[walker->returns.items[i]];
        if (node->certainty <= REA__BOUNDED && !rea__is_balanced(walker, node) &&
            node->insn.shape.op == REA__OP_RETURN)
            return true;
    }
    return false;
}

static void rea__walk_pass(rea__walker *walker) {
    rea__start_pass(walker);
    bool was_sound = true;
    do {
        rea__settle(walker);
        if (walker->must_restart || rea__is_over_budget(walker)) break;
        bool is_sound = !walker->doubt.reason && !walker->conflicts.count &&
                        !rea__has_unbalanced_return(walker);
        if (walker->adopted != REA__DEAD_CODE &&
            (!is_sound || walker->home.entry == REA_NONE || walker->machine.word == 4))
            rea__repair(walker);
        if (!walker->must_restart && walker->adopted && was_sound && !is_sound) {
            walker->adopts = (rea__adoption)(walker->adopted - 1);
            walker->must_restart = true;
        }
        if (!walker->must_restart && walker->conflicts.count) {
            walker->joins_heights = walker->level == REA__EVERYTHING;
            walker->level = REA__EVERYTHING;
            walker->must_restart = true;
        }
        was_sound = is_sound;
    } while (!walker->must_restart && rea__adopt_orphans(walker));
    /* A leaf may reach its red zone through a copy of the stack pointer. */
    if (walker->copies_top && !walker->calls.count) rea__raise_level(walker, REA__EVERYTHING);
    if (!walker->must_restart && !rea__is_over_budget(walker)) rea__resolve_calls(walker);
}

static void rea__begin_walk(rea__walker *walker, rea_id module, uint64_t address) {
    rea__enter_module(walker, module);
    const rea__image *image = walker->image;
    walker->entry_id = rea__map_get(&walker->module->entry_at, address);
    rea__entry candidate = {address, 0, 0, module, REA_NONE, 0, 0, true};
    walker->entry =
        walker->entry_id == REA_NONE ? candidate : walker->facts->entries.items[walker->entry_id];
    rea__region extent = {address, walker->entry.end, walker->entry_id, NULL};
    if (walker->entry.flags & REA__OWNS_EXTENT) extent.segment = rea__code_at(image, address);
    walker->home = extent.segment ? extent : rea__region_at(walker->module, address);
    if (walker->home.entry == REA_NONE) walker->home.start = address;
    walker->inside.start = walker->home.start;
    walker->inside.end = walker->home.entry == REA_NONE ? walker->home.start : walker->home.end;

    rea__open_window(walker, (size_t)REA__MIN(walker->home.end - address, REA__LARGEST_WINDOW));

    walker->work = 0;
    walker->is_surveyed = walker->joins_heights = false;
    walker->adopts = REA__DEAD_CODE;
    walker->trusts_alignment = image->bits == 32 && !image->is_windows;

    const rea__landing *landings = image->landings.items;
    size_t count = image->landings.count;
    walker->first_landing =
        walker->home.start ? rea__rank(landings, count, sizeof *landings, walker->home.start - 1)
                           : 0;
    walker->landing_count = 0;
    while (walker->first_landing + walker->landing_count < count &&
           landings[walker->first_landing + walker->landing_count].start < walker->home.end)
        walker->landing_count++;
}

void rea__walk(rea__walker *walker, rea_id module, uint64_t address, rea__level level) {
    rea__begin_walk(walker, module, address);
    /* i386 code keeps the base of its tables in memory, and a resolver's result is wanted. */
    walker->level =
        walker->machine.word == 4 || walker->entry.flags & REA__RESOLVER ? REA__EVERYTHING : level;
    do rea__walk_pass(walker);
    while (walker->must_restart && !rea__is_over_budget(walker));

    if (rea__is_over_budget(walker)) {
        walker->doubt.reason = "the function is past the limit on work";
        walker->doubt.address = address;
        for (size_t i = 0; i < walker->nodes.count; i++) {
            rea__node *node = &walker->nodes.items[i];
            if (!(node->marks & REA__EVALUATED)) node->marks &= REA__LASTING_MARKS;
        }
        rea__merge_ranges(walker);
    }
    walker->edges.count = rea__sort_unique(walker->arena, walker->edges.items, walker->edges.count);
    walker->exits.count = rea__sort_unique(walker->arena, walker->exits.items, walker->exits.count);
}

/* ---- src/graph/analyze.c ---- */
/* Analysing a program: link, run the flow layer, and name what it found. Everything else about the
 * graph waits until it is asked for. */

/* ---- src/graph/link.h ---- */
/* Binding each module's imports to definitions, as the linker and the loader would. */
#ifndef REA__LINK_H
#define REA__LINK_H


typedef enum rea__standing {
    REA__REPLACED = 1, /* other modules get another definition of its name */
    REA__CHOSEN = 2,
    REA__DOUBTFUL = 4 /* code that could not be read may hold the one that they get */
} rea__standing;

/* Points each import at its definition, if there is one. Doing so again changes nothing. Returns,
 * in job->scratch, the rea__standing bits of each symbol of each module; NULL for a lone module. */
REA__INTERNAL uint8_t **rea__link(rea__job *job, const rea__images *images);

#endif

/* ---- src/graph/names.h ---- */
/* Names of functions: making them up, demangling, matching and looking them up. */
#ifndef REA__GRAPH_NAMES_H
#define REA__GRAPH_NAMES_H


/* ---- src/graph/graph.h ---- */
/* The graph inside: what was put in, and the parts that are derived from it on demand.
 *
 * A part is built once, under the graph's lock, and then only read; that is why threads can share
 * a const graph. A change to the graph drops every part. */
#ifndef REA__GRAPH_H
#define REA__GRAPH_H


/* ---- src/graph/program.h ---- */
/* The program: its modules, and each analysis once it has been asked for. */
#ifndef REA__PROGRAM_H
#define REA__PROGRAM_H


struct rea_program {
    rea__store store; /* owns all below, and this struct */
    rea_options options;
    rea__images images;  /* indexed by module id */
    rea_module *modules; /* the same */
    rea__inputs *inputs;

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

/* Fills in `modules` from the images. */
REA__INTERNAL void rea__list_modules(rea__job *job, rea_program *program);

#endif

#ifndef REA_NO_THREADS
#include <pthread.h>
#endif

/* Calls grouped by one end: those of function f are items[first[f]] up to items[first[f + 1]]. */
typedef struct rea__calls {
    const rea_call *items;
    const uint32_t *first;
    size_t function_count;
} rea__calls;

#define REA__EACH(index, group, id)                                                                \
    for (uint32_t index = (group).first[id]; index < (group).first[(id) + 1]; index++)

typedef struct rea__open_calls {
    const rea_open_call *items;
    const uint32_t *first;
} rea__open_calls;

typedef struct rea__references {
    const rea_reference *items;
    const uint32_t *first;
} rea__references;

typedef struct rea__set {
    const rea_id *members; /* sorted */
    size_t count;
} rea__set;

typedef REA__ARRAY(rea_cycle) rea__cycles;

/* In an order in which each needs only earlier ones. */
typedef enum rea__graph_part {
    REA__PART_CALLS = 1 << 0,
    REA__PART_CALLERS = 1 << 1,
    REA__PART_CYCLES = 1 << 2,
    REA__PART_PLACES = 1 << 3,
    REA__PART_NAMES = 1 << 4,
    REA__PART_REFERENCES = 1 << 5,
    REA__PART_CALLBACKS = 1 << 6,
    REA__PART_TARGETS = 1 << 7
} rea__graph_part;

typedef struct rea__parts {
    rea__store store;
    unsigned ready; /* rea__graph_part bits */
#ifndef REA_NO_THREADS
    pthread_mutex_t lock;
#endif
    rea__calls calls; /* REA__PART_CALLS, with the open calls */
    rea__open_calls open_calls;
    rea__calls callers;
    rea__cycles cycles;
    const struct rea__place_index *places;
    const struct rea__name_index *names;
    rea__references references;
    rea__calls callbacks; /* by the function that hands an address to an import */
    const rea__set *sets; /* REA__PART_TARGETS */
    size_t set_count;
    const uint32_t *set_of_call; /* for each open call */
    const bool *is_virtual;      /* the same: it looks like a call of a C++ virtual function */
} rea__parts;

struct rea_graph {
    rea__store store; /* owns an embedder's graph itself, and all that was added to any */
    rea_options options;
    const rea_program *program; /* or NULL */
    size_t routine_count;       /* the first functions, which the flow layer knows */
    REA__ARRAY(rea_function) functions;
    REA__ARRAY(const char *) modules;
    REA__ARRAY(rea_call) added;
    REA__ARRAY(char) text; /* the newest block of copied names */
    bool is_complete;
    rea__parts *parts;
};

/* Makes an empty graph in job->keep. Once the job has succeeded, it must be started. */
REA__INTERNAL rea_graph *rea__graph_make(rea__job *job);
REA__INTERNAL void rea__graph_start(rea_graph *graph);
REA__INTERNAL void rea__graph_end(rea_graph *graph);

/* Builds the parts that are missing, or fails the job. */
REA__INTERNAL const rea__parts *rea__require(rea__job *job, const rea_graph *graph, unsigned parts);

REA__INTERNAL void rea__check_id(rea__job *job, const rea_graph *graph, rea_id function);

/* Each builds one part in job->keep. */
REA__INTERNAL void rea__build_calls(rea__job *job, const rea_graph *graph);
REA__INTERNAL void rea__build_callers(rea__job *job, const rea_graph *graph);
REA__INTERNAL void rea__build_cycles(rea__job *job, const rea_graph *graph);
REA__INTERNAL void rea__build_places(rea__job *job, const rea_graph *graph);
REA__INTERNAL void rea__build_names(rea__job *job, const rea_graph *graph);
REA__INTERNAL void rea__build_references(rea__job *job, const rea_graph *graph);
REA__INTERNAL void rea__build_callbacks(rea__job *job, const rea_graph *graph);
REA__INTERNAL void rea__build_targets(rea__job *job, const rea_graph *graph);

/* Sorts `count` elements stably by the id at `key_offset`, which is below `groups`, into a new
 * array. `first` gets where each group starts, and then the end. */
REA__INTERNAL void *rea__group_by(rea__arena *arena, const void *items, size_t count, size_t size,
                                  size_t key_offset, size_t groups, const uint32_t **first);
#define REA__GROUP_BY(arena, type, key, items, count, groups, first)                               \
    ((type *)rea__group_by(arena, items, count, sizeof(type), offsetof(type, key), groups, first))

/* The index of the open call of `function` at `site`, or REA_NONE. */
REA__INTERNAL uint32_t rea__open_call_at(const rea__parts *parts, rea_id function, uint64_t site);

/* Whether a function runs code whose address it was given, in a way that the graph cannot show. */
REA__INTERNAL bool rea__may_call_back(const rea_function *function);

/* The exports that the program may look up by name while it runs, in job->scratch. */
REA__INTERNAL rea__ids rea__find_looked_up(rea__job *job, const rea_graph *graph);

/* Whether only the loader and the start-up code use a reference: a constructor, or `main`. */
REA__INTERNAL bool rea__is_for_the_loader(const rea_graph *graph, const rea_reference *reference);

REA__INTERNAL bool rea__set_has(const rea__set *set, rea_id function);

/* What the flow layer knows of a function, or NULL. */
REA__INLINE const rea__routine *rea__routine_of(const rea_graph *graph, rea_id function) {
    return function < graph->routine_count ? &graph->program->flow->functions[function] : NULL;
}

/* The function that the flow layer's target stands for, or REA_NONE. */
REA__INLINE rea_id rea__function_of(const rea_program *program, rea__target target) {
    if (target.function != REA_NONE || target.import == REA_NONE) return target.function;
    return program->import_functions[target.module][target.import];
}

/* What a call through the pointer at `place` reaches. */
REA__INLINE rea__target rea__pointed_at(const rea_program *program, rea_id module, uint64_t place) {
    const rea__image *image = program->images.items[module];
    rea__reader reader = rea__reader_at(image, place);
    return rea__flow_target(program->flow, module, rea__read(&reader, image->bits / 8));
}

/* The function that a call to `address` reaches, or REA_NONE. */
REA__INLINE rea_id rea__function_entered_at(const rea_program *program, rea_id module,
                                            uint64_t address) {
    return rea__function_of(program, rea__flow_target(program->flow, module, address));
}

/* The image of a module, or NULL for one that an embedder added and for REA_NONE. */
REA__INLINE const rea__image *rea__image_of(const rea_graph *graph, rea_id module) {
    const rea_program *program = graph->program;
    return program && module < program->images.count ? program->images.items[module] : NULL;
}

/* An address in a function, as results show it. */
REA__INLINE uint64_t rea__shown_in(const rea_graph *graph, rea_id function, uint64_t address) {
    const rea__image *image = rea__image_of(graph, graph->functions.items[function].module);
    return image ? rea__shown_address(image, address) : address;
}

REA__INLINE uint64_t rea__add_saturating(uint64_t a, uint64_t b) {
    return a + b < a ? UINT64_MAX : a + b;
}

#endif

#define REA__MADE_UP_NAME_SIZE 21

/* Writes sub_ADDRESS, and returns its size with the NUL. */
REA__INTERNAL size_t rea__make_up_name(char *out, uint64_t address);

typedef REA__ARRAY(char) rea__name_buffer;

/* The demangled form of `name`, or NULL. It lives in `buffer`, in job->scratch, until the next. */
REA__INTERNAL const char *rea__demangle(rea__job *job, rea__name_buffer *buffer, const char *name);

/* Where the parameters of a demangled name start; its length when it has none. */
REA__INTERNAL size_t rea__parameters_start(const char *name);

/* Whether all of `size` bytes of `text` match a pattern in which * and ? are wildcards. */
REA__INTERNAL bool rea__matches_pattern(const char *pattern, const char *text, size_t size);

/* The functions that a text stands for, as rea_graph_find_all has it, in job->scratch. */
typedef struct rea__found {
    rea__ids functions;
    bool is_address;
    uint64_t address;
} rea__found;

REA__INTERNAL rea__found rea__find_functions(rea__job *job, const rea_graph *graph,
                                             const char *text);

/* Fails the job, with the candidates or the nearest names, unless there is exactly one. */
REA__INTERNAL rea__found rea__find_one_function(rea__job *job, const rea_graph *graph,
                                                const char *text);

#endif

static void rea__check_for_code(rea__job *job, const rea__images *images) {
    const rea__image *foreign = NULL;
    bool has_code = false;
    for (size_t m = 0; m < images->count; m++) {
        const rea__image *image = images->items[m];
        has_code |= image->bits != 0;
        if (image->bits || !image->not_x86) continue;
        /* One odd member does not hide the rest of its archive. */
        if (!foreign || (foreign->member && !image->member)) foreign = image;
    }
    if (!foreign || (has_code && foreign->member)) return;
    job->subject = foreign->name;
    rea__fail(job, REA_ERROR_UNSUPPORTED, "%s", foreign->not_x86);
}

/* The imports that something calls or points to, one function for each name. */
typedef struct rea__import_list {
    rea__job *job;
    rea_program *program;
    rea__names names;
    REA__ARRAY(rea_function) functions;
} rea__import_list;

static void rea__note_import(rea__import_list *list, rea__target target, bool is_called) {
    if (target.function != REA_NONE || target.import == REA_NONE) return;
    rea_id *id = &list->program->import_functions[target.module][target.import];
    const rea__image *image = list->program->images.items[target.module];
    const rea__import *import = &image->imports.items[target.import];
    if (*id != REA_NONE || (!is_called && (import->is_data || import->module != REA_NONE))) return;
    rea__job *job = list->job;
    const char *name = import->name;
    if (!*name && import->library)
        name = rea__format(&job->keep, "%s#%u", import->library, (unsigned)import->ordinal);
    if (!*name) return;
    uint32_t number = rea__names_add(&job->scratch, &list->names, name, strlen(name));
    *id = (rea_id)list->program->flow->function_count + number;
    if (number < list->functions.count) return;
    rea_function *function = REA__APPEND(&job->scratch, list->functions);
    REA__ZERO(*function);
    function->id = *id;
    function->module = REA_NONE;
    function->name = name;
    function->frame.size = image->bits / 8;
    function->frame.kind = REA_FRAME_UNKNOWN;
    function->frame.reason = "no file defines it";
    function->returns = !rea__never_returns(name);
    function->is_import = true;
}

static void rea__list_imports(rea__import_list *list) {
    rea_program *program = list->program;
    rea__arena *keep = &list->job->keep;
    program->import_functions = REA__NEW(keep, rea_id *, program->images.count);
    for (size_t m = 0; m < program->images.count; m++) {
        size_t count = program->images.items[m]->imports.count;
        program->import_functions[m] = REA__NEW_RAW(keep, rea_id, count);
        memset(program->import_functions[m], 0xff, count * sizeof(rea_id));
    }
    for (size_t f = 0; f < program->flow->function_count; f++) {
        const rea__routine *routine = &program->flow->functions[f];
        program->site_count += routine->site_count;
        for (uint32_t i = 0; i < routine->site_count; i++) {
            rea__target target = routine->sites[i].target;
            if (target.function != REA_NONE) continue;
            rea__note_import(list, target, true);
            program->open_site_count += rea__function_of(program, target) == REA_NONE;
        }
        for (uint32_t i = 0; i < routine->taking_count; i++)
            rea__note_import(list, routine->takings[i].target, false);
    }
    for (rea_id m = 0; m < program->images.count; m++) {
        const rea__image *image = program->images.items[m];
        for (size_t i = 0; image->bits && i < image->pointers.count; i++)
            rea__note_import(list, rea__pointed_at(program, m, image->pointers.items[i]), false);
    }
}

/* Functions and symbols are both in address order, so one pass over each names them all. */
static void rea__name_functions(rea__job *job, rea_program *program, uint8_t *const *standings) {
    enum { BLOCK = 32768 };
    char *text = NULL;
    size_t room = 0, next_symbol = 0;
    for (rea_id f = 0; f < program->flow->function_count; f++) {
        const rea__routine *routine = &program->flow->functions[f];
        const rea__image *image = program->images.items[routine->module];
        rea_function *function = &program->functions[f];
        REA__ZERO(*function);
        function->id = f;
        function->module = routine->module;
        function->address = routine->address;
        function->size = routine->size;
        function->frame = routine->frame;
        function->returns = routine->returns;

        if (f && routine[-1].module != routine->module) next_symbol = 0;
        unsigned standing = 0;
        for (; next_symbol < image->symbols.count; next_symbol++) {
            const rea__symbol *symbol = &image->symbols.items[next_symbol];
            if (symbol->address > routine->address) break;
            if (symbol->address < routine->address) continue;
            if (!function->name && *symbol->name) function->name = symbol->name;
            if (standings) standing |= standings[routine->module][next_symbol];
        }
        function->is_replaced = (standing & (REA__REPLACED | REA__CHOSEN)) == REA__REPLACED;
        if (program->is_doubtful) program->is_doubtful[f] = standing & REA__DOUBTFUL;
        if (function->name) continue;

        if (room < REA__MADE_UP_NAME_SIZE) text = REA__NEW_RAW(&job->keep, char, room = BLOCK);
        size_t size = rea__make_up_name(text, rea__shown_address(image, routine->address));
        function->name = text;
        text += size;
        room -= size;
    }
}

/* It fills in a copy of the program, which replaces the original on success. */
static void rea__analyze_task(rea__job *job, void *context) {
    rea_program *program = (rea_program *)context;
    const rea__images *images = &program->images;
    rea__check_for_code(job, images);
    if (images->count == 1) job->subject = images->items[0]->name;
    uint8_t **standings = rea__link(job, images);
    program->flow = rea__flow_analyze(job, images->items, images->count);

    rea_graph *graph = program->graph = rea__graph_make(job);
    graph->modules.items = REA__NEW(&job->keep, const char *, images->count);
    for (size_t m = 0; m < images->count; m++) {
        graph->modules.items[graph->modules.count++] = images->items[m]->name;
        graph->is_complete &= !images->items[m]->is_incomplete;
    }

    rea__import_list imports;
    REA__ZERO(imports);
    imports.job = job;
    imports.program = program;
    rea__list_imports(&imports);
    size_t count = graph->routine_count = program->flow->function_count;
    program->function_count = graph->functions.count = count + imports.functions.count;
    program->functions = REA__NEW_RAW(&job->keep, rea_function, program->function_count);
    graph->functions.items = program->functions;
    if (!graph->is_complete) program->is_doubtful = REA__NEW(&job->keep, bool, count);
    rea__name_functions(job, program, standings);
    for (size_t i = 0; i < imports.functions.count; i++)
        program->functions[count + i] = imports.functions.items[i];
}

bool rea_analyze(rea_program *program, rea_error *error) {
    if (program->graph) {
        if (error) REA__ZERO(*error);
        return true;
    }
    rea_program analysed = *program;
    if (!rea__run(&program->options, &analysed.store, rea__analyze_task, &analysed, error))
        return false;
    *program = analysed;
    program->graph->program = program;
    rea__graph_start(program->graph);
    return true;
}

const rea_function *rea_functions(const rea_program *program, size_t *count) {
    *count = program->function_count;
    return program->functions;
}

rea_graph *rea_program_graph(rea_program *program, rea_error *error) {
    return rea_analyze(program, error) ? program->graph : NULL;
}

/* ---- src/graph/arguments.c ---- */
/* The argument registers that functions use and that open calls prepare, on x86-64.
 *
 * A function cannot be the target of a call that leaves a register unprepared which it uses. For
 * that to be safe, `used` must hold only true parameters and `prepared` all of them. So a register
 * that is only pushed or saved for va_arg is not used, and one is prepared unless some path leaves
 * it as a call that surely clobbers it did. Both come from one forward pass over a function. What a
 * function hands on untouched to one that uses it, it uses too; that is followed a few calls deep.
 */

/* ---- src/graph/targets.h ---- */
/* What narrows the targets of an open call: argument registers, and slots of vtables. */
#ifndef REA__TARGETS_H
#define REA__TARGETS_H


/* A mask has a bit for each argument register, in the order of the calling convention. Where
 * arguments are on the stack, as on i386, nothing is used and everything is prepared. */
#define REA__ALL_ARGUMENTS 0x3f

typedef struct rea__function_arguments {
    uint8_t used;         /* read before they are written; it may have more parameters */
    uint8_t dereferenced; /* as addresses, before any branch */
    uint8_t handed_on;    /* still as they came when it calls code that is not known */
} rea__function_arguments;

typedef struct rea__call_arguments {
    uint8_t prepared;   /* may hold an argument; the others hold what a call left behind */
    uint8_t passed;     /* just set, for no other use than the call */
    uint8_t numbers;    /* just set to something that is no address */
    bool passes_object; /* it passes the object whose table the target came from */
    int32_t slot;       /* the target's offset in the table that it came from, or REA__NO_SLOT */
} rea__call_arguments;

typedef struct rea__arguments {
    rea__function_arguments *of_function;
    rea__call_arguments *of_call; /* by open call */
} rea__arguments;

/* For the functions in `wanted`, and for every open call. The result lies in job->scratch. */
REA__INTERNAL rea__arguments rea__find_arguments(rea__job *job, const rea_graph *graph,
                                                 const uint8_t *wanted);

/* Fills in what the instructions just before an open call tell: all but `prepared`. */
struct rea__walker;
REA__INTERNAL void rea__look_behind_call(const struct rea__walker *walker, rea_id node,
                                         rea__call_arguments *call);

/* The mask of the argument registers among some general ones. */
REA__INTERNAL uint8_t rea__argument_mask(const rea__image *image, uint32_t registers);

/* The tables of function pointers in one image. */
typedef struct rea__pointer_tables {
    const rea__image *image;
    /* For each of image->pointers, its offset in the vtable that holds it, or REA__NO_SLOT. */
    int32_t *slots;
    bool has_vtables;
    unsigned word;
    uint64_t low, span; /* around the pointers */
    uint8_t *referred;  /* a bit for each word of that; NULL when it is not known */
} rea__pointer_tables;

/* The result lies in job->scratch. */
REA__INTERNAL rea__pointer_tables rea__find_vtables(rea__job *job, const rea__image *image);

/* Whether a table may start at an address, since something seems to refer to it. */
REA__INTERNAL bool rea__may_start_table(const rea__pointer_tables *tables, uint64_t address);

#endif

uint8_t rea__argument_mask(const rea__image *image, uint32_t registers) {
    static const uint8_t system_v[] = {REA__RDI, REA__RSI, REA__RDX, REA__RCX, REA__R8, REA__R9};
    static const uint8_t windows[] = {REA__RCX, REA__RDX, REA__R8, REA__R9};
    const uint8_t *order = image->is_windows ? windows : system_v;
    unsigned mask = 0;
    for (size_t i = image->is_windows ? sizeof windows : sizeof system_v; i--;)
        mask = mask << 1 | (registers >> order[i] & 1);
    return (uint8_t)mask;
}

/* On some path to an instruction, these registers are: */
typedef struct rea__register_flow {
    uint16_t untouched; /* as they were at the entry */
    uint16_t spoiled;   /* as a call left them */
    bool is_seen;
} rea__register_flow;

typedef struct rea__forwarding {
    rea_id from, to;
    uint8_t mask;
} rea__forwarding;

typedef struct rea__argument_worker {
    rea__walker *walker;
    REA__ARRAY(rea__register_flow) flows; /* by node */
    rea__ids queue, successors;
    rea__addresses frame_addresses; /* that the function computes */
    REA__ARRAY(rea__forwarding) forwards;
} rea__argument_worker;

typedef struct rea__argument_search {
    const rea_graph *graph;
    rea__arguments result;
    rea__ids functions; /* to walk now */
    uint8_t *is_wanted; /* by function: what it uses matters */
    bool *clobbers;     /* by function: it surely leaves no argument register as it was */
    rea__argument_worker workers[REA__MAX_THREADS];
} rea__argument_search;

/* ---- What a call leaves ---- */

/* Compilers insert calls to these between a value and its use. */
static bool rea__keeps_registers(const char *name) {
    static const char *const parts[] = {"mcount",    "fentry", "chkstk",   "probestack",
                                        "morestack", "_asan_", "_hwasan_", "tls_get_addr"};
    for (size_t i = 0; name[0] != 's' && i < REA__COUNT(parts); i++)
        if (strstr(name, parts[i])) return true;
    return false;
}

/* A compiler that has seen a callee keeps values in the registers which that leaves alone. It
 * cannot do so when the callee goes on to unseen code: another module, or an open call. */
static void rea__find_clobbers(rea__job *job, rea__argument_search *search) {
    const rea_graph *graph = search->graph;
    const rea__parts *parts = graph->parts;
    const rea_function *functions = graph->functions.items;
    bool *clobbers = search->clobbers = REA__NEW(&job->scratch, bool, graph->functions.count);
    rea_id *queue = REA__NEW_RAW(&job->scratch, rea_id, graph->functions.count);
    size_t queued = 0;
    for (rea_id f = 0; f < graph->routine_count; f++) {
        clobbers[f] = parts->open_calls.first[f] != parts->open_calls.first[f + 1];
        REA__EACH (i, parts->calls, f) {
            const rea_function *callee = &functions[parts->calls.items[i].to];
            clobbers[f] = clobbers[f] || (callee->module != functions[f].module &&
                                          callee->returns && !rea__keeps_registers(callee->name));
        }
        if (clobbers[f]) queue[queued++] = f;
    }
    for (size_t next = 0; next < queued; next++) {
        if (!functions[queue[next]].returns) continue;
        REA__EACH (i, parts->callers, queue[next]) {
            rea_id caller = parts->callers.items[i].from;
            if (!clobbers[caller]) queue[queued++] = caller;
            clobbers[caller] = true;
        }
    }
}

static bool rea__call_clobbers(const rea__argument_search *search, const rea__walker *walker,
                               rea_id f, const rea__node *node) {
    const rea_graph *graph = search->graph;
    const rea__routine *routine = rea__routine_of(graph, f);
    size_t rank =
        rea__rank(routine->sites, routine->site_count, sizeof(rea__site), node->insn.address);
    if (!rank || routine->sites[rank - 1].address != node->insn.address) return false;
    rea_id to = rea__function_of(graph->program, routine->sites[rank - 1].target);
    if (to == REA_NONE) {
        /* A call through a TLS descriptor or a kernel's table of hooks may keep every register. */
        const rea__shape *shape = &node->insn.shape;
        bool follows_lea = node->previous != REA_NONE &&
                           walker->nodes.items[node->previous].insn.shape.op == REA__OP_LEA;
        bool is_descriptor = follows_lea && shape->from == REA__MEMORY && shape->base == REA__RAX &&
                             !node->insn.displacement;
        bool is_hook = shape->traits & REA__RIP_RELATIVE && !walker->image->needed.count;
        return !is_descriptor && !is_hook;
    }
    const rea_function *callee = &graph->functions.items[to];
    return (callee->module != routine->module || search->clobbers[to]) &&
           !rea__keeps_registers(callee->name);
}

/* After a call that never returns, the code that follows is entered only from elsewhere. That looks
 * the same as a call at the end of one branch, so it spoils nothing. */
static bool rea__may_not_return(const rea__walker *walker, const rea__node *call) {
    rea_id next = rea__reached_at(walker, rea__insn_end(&call->insn));
    while (next != REA_NONE && !(walker->nodes.items[next].marks & REA__JOIN) &&
           rea__is_filler(&walker->nodes.items[next].insn))
        next = rea__reached_at(walker, rea__insn_end(&walker->nodes.items[next].insn));
    return next != REA_NONE && walker->nodes.items[next].marks & REA__JOIN;
}

static void rea__flow_registers(const rea__argument_search *search, rea__argument_worker *worker,
                                rea_id f) {
    rea__walker *walker = worker->walker;
    REA__RESERVE(walker->arena, worker->flows, walker->nodes.count);
    rea__register_flow *flows = worker->flows.items, entry = {UINT16_MAX, 0, true};
    memset(flows, 0, walker->nodes.count * sizeof *flows);
    flows[0] = entry;
    worker->queue.count = 0;
    REA__PUSH(walker->arena, worker->queue, 0);
    while (worker->queue.count) {
        rea_id id = worker->queue.items[--worker->queue.count];
        const rea__node *node = &walker->nodes.items[id];
        rea__register_flow after = flows[id];
        after.untouched &= (uint16_t)~node->insn.shape.writes;
        after.spoiled &= (uint16_t)~node->insn.shape.writes;
        bool is_call = node->insn.shape.op == REA__OP_CALL;
        if (is_call) {
            after.untouched = 0;
            if (rea__call_clobbers(search, walker, f, node)) after.spoiled = UINT16_MAX;
            /* A result may come back in rdx too. */
            if (!walker->image->is_windows) after.spoiled &= (uint16_t)~REA__BIT(REA__RDX);
        }
        rea__successors(walker, id, &worker->successors);
        if (is_call && rea__may_not_return(walker, node)) after.spoiled = 0;
        for (size_t i = 0; i < worker->successors.count; i++) {
            rea__register_flow *next = &flows[worker->successors.items[i]];
            if (next->is_seen && !(after.untouched & ~next->untouched) &&
                !(after.spoiled & ~next->spoiled))
                continue;
            next->untouched |= after.untouched;
            next->spoiled |= after.spoiled;
            next->is_seen = true;
            REA__PUSH(walker->arena, worker->queue, worker->successors.items[i]);
        }
    }
}

/* ---- What a function uses ---- */

static uint32_t rea__general_bit(unsigned place) {
    return place < REA__GENERAL_COUNT ? REA__BIT(place) : 0;
}

static uint32_t rea__address_registers(const rea__shape *shape) {
    bool has_address = shape->to == REA__MEMORY || shape->from == REA__MEMORY;
    return has_address ? rea__general_bit(shape->base) | rea__general_bit(shape->index) : 0;
}

/* The registers whose old value surely matters to an instruction. */
static uint32_t rea__registers_needed(const rea__insn *insn) {
    const rea__shape *shape = &insn->shape;
    uint32_t needed = rea__address_registers(shape) | rea__general_bit(shape->from);
    bool is_immediate = shape->from == REA__IMMEDIATE;
    switch (shape->op) {
    case REA__OP_PUSH: return shape->reads & rea__address_registers(shape);
    case REA__OP_OTHER:
    case REA__OP_MOVE_IF:
    case REA__OP_SET_IF: return shape->reads & needed & ~rea__general_bit(shape->to);
    /* A compiler fills a register piece by piece with these, whatever it held. */
    case REA__OP_AND:
    case REA__OP_OR: return shape->reads & (is_immediate ? rea__address_registers(shape) : needed);
    default: return shape->reads;
    }
}

/* A name for a place in the frame that does not change with the stack pointer. */
static uint64_t rea__frame_place(const rea__node *node, int64_t displacement) {
    return node->insn.shape.base == REA__RBP ? (uint64_t)displacement ^ (uint64_t)1 << 63
                                             : (uint64_t)displacement - (uint64_t)node->height;
}

static bool rea__is_in_frame(const rea__shape *shape) {
    return shape->base == REA__RSP || shape->base == REA__RBP;
}

static bool rea__is_saving(const rea__shape *shape) {
    return shape->op == REA__OP_MOVE && shape->to == REA__MEMORY && shape->width == 8 &&
           shape->from < REA__GENERAL_COUNT;
}

/* A variadic function reads al, or saves argument i at 8 * i past an address that it computes. */
static bool rea__is_variadic(rea__argument_worker *worker) {
    const rea__walker *walker = worker->walker;
    rea__addresses *computed = &worker->frame_addresses;
    computed->count = 0;
    for (size_t id = 0; id < walker->nodes.count; id++) {
        const rea__node *node = &walker->nodes.items[id];
        const rea__shape *shape = &node->insn.shape;
        if (!worker->flows.items[id].is_seen) continue;
        if (rea__registers_needed(&node->insn) & worker->flows.items[id].untouched &
            REA__BIT(REA__RAX))
            return true;
        if (shape->op == REA__OP_LEA && rea__is_in_frame(shape))
            REA__PUSH(walker->arena, *computed, rea__frame_place(node, node->insn.displacement));
        if (shape->op == REA__OP_MOVE && shape->from == REA__RSP)
            REA__PUSH(walker->arena, *computed, 0 - (uint64_t)node->height);
    }
    computed->count = rea__sort_unique(walker->arena, computed->items, computed->count);
    for (size_t id = 0; id < walker->nodes.count; id++) {
        const rea__node *node = &walker->nodes.items[id];
        const rea__shape *shape = &node->insn.shape;
        if (!rea__is_saving(shape) || !rea__is_in_frame(shape)) continue;
        unsigned saved = rea__argument_mask(walker->image, REA__BIT(shape->from) &
                                                               worker->flows.items[id].untouched);
        int64_t area = saved ? node->insn.displacement - 8 * (int64_t)rea__lowest_bit(saved) : 0;
        if (saved > 1 && rea__is_among(computed, rea__frame_place(node, area))) return true;
    }
    return false;
}

static rea__function_arguments rea__arguments_used(rea__argument_worker *worker) {
    const rea__walker *walker = worker->walker;
    /* Windows has every function's arguments saved in the same place as a variadic one's. */
    bool ignores_saving = walker->image->is_windows || rea__is_variadic(worker);
    uint32_t used = 0, dereferenced = 0;
    for (size_t id = 0; id < walker->nodes.count; id++) {
        const rea__insn *insn = &walker->nodes.items[id].insn;
        uint32_t needed = ignores_saving && rea__is_saving(&insn->shape)
                              ? rea__address_registers(&insn->shape)
                              : rea__registers_needed(insn);
        used |= needed & worker->flows.items[id].untouched;
    }
    for (rea_id id = 0; id != REA_NONE;) {
        const rea__insn *insn = &walker->nodes.items[id].insn;
        const rea__shape *shape = &insn->shape;
        if (shape->op >= REA__OP_BRANCH) break;
        if (shape->op != REA__OP_OTHER && shape->traits & (REA__LOADS | REA__STORES) &&
            shape->index == REA__ABSENT && shape->displacement_size < 4)
            dereferenced |= rea__address_registers(shape) & worker->flows.items[id].untouched;
        id = rea__reached_at(walker, rea__insn_end(insn));
    }
    rea__function_arguments result = {rea__argument_mask(walker->image, used),
                                      rea__argument_mask(walker->image, dereferenced & used), 0};
    return result;
}

/* Notes the calls that get registers as the function got them. */
static void rea__find_forwards(rea__argument_search *search, rea__argument_worker *worker,
                               rea_id f) {
    const rea__walker *walker = worker->walker;
    const rea__routine *routine = rea__routine_of(search->graph, f);
    for (uint32_t i = 0; i < routine->site_count; i++) {
        const rea__site *site = &routine->sites[i];
        rea_id node = rea__reached_at(walker, site->address);
        if (node == REA_NONE) continue;
        const rea__shape *shape = &walker->nodes.items[node].insn.shape;
        rea__forwarding forward = {
            f, site->target.function,
            rea__argument_mask(walker->image,
                               worker->flows.items[node].untouched & ~shape->writes)};
        if (forward.to != REA_NONE && site->kind == REA__SITE_DIRECT && forward.mask)
            REA__PUSH(walker->arena, worker->forwards, forward);
        else
            search->result.of_function[f].handed_on |= forward.mask;
    }
}

static void rea__search_arguments(rea__job *job, void *context, size_t index) {
    rea__argument_search *search = (rea__argument_search *)context;
    rea__argument_worker *worker = &search->workers[job->worker];
    const rea_graph *graph = search->graph;
    rea_id f = search->functions.items[index];
    const rea__routine *routine = rea__routine_of(graph, f);
    if (!worker->walker) worker->walker = rea__walker_new(job, graph->program->flow->facts);
    rea__walker *walker = worker->walker;
    rea__walk(walker, routine->module, routine->address, REA__HEIGHTS);
    if (!walker->nodes.count) return;
    rea__flow_registers(search, worker, f);
    if (search->is_wanted[f]) {
        search->result.of_function[f] = rea__arguments_used(worker);
        rea__find_forwards(search, worker, f);
    }

    REA__EACH (i, graph->parts->open_calls, f) {
        rea_id node = rea__reached_at(walker, graph->parts->open_calls.items[i].site);
        if (node == REA_NONE || !worker->flows.items[node].is_seen) continue;
        rea__call_arguments *call = &search->result.of_call[i];
        rea__look_behind_call(walker, node, call);
        /* Code that no edge reaches may bring its own values. */
        if (!walker->adopted && routine->frame.kind != REA_FRAME_UNKNOWN)
            call->prepared =
                rea__argument_mask(walker->image, ~(uint32_t)worker->flows.items[node].spoiled);
    }
}

static bool rea__passes_in_registers(const rea_graph *graph, rea_id function) {
    const rea__image *image = rea__image_of(graph, graph->functions.items[function].module);
    return image->bits == 64 && !image->is_go;
}

/* One step along every forwarding. It reads the old masks only, so order does not matter. */
static void rea__spread_uses(rea__job *job, rea__argument_search *search) {
    size_t size = search->graph->functions.count * sizeof(rea__function_arguments);
    rea__function_arguments *now = search->result.of_function;
    rea__function_arguments *old =
        (rea__function_arguments *)rea__copy(&job->scratch, now, size, 1);
    for (size_t w = 0; w < REA__MAX_THREADS; w++) {
        for (size_t i = 0; i < search->workers[w].forwards.count; i++) {
            const rea__forwarding *forward = &search->workers[w].forwards.items[i];
            now[forward->from].used |= old[forward->to].used & forward->mask;
        }
    }
    rea__resize(&job->scratch, old, size, 0);
}

rea__arguments rea__find_arguments(rea__job *job, const rea_graph *graph, const uint8_t *wanted) {
    enum { CALLS_DEEP = 2 };
    rea__arena *arena = &job->scratch;
    const rea__open_calls *open = &graph->parts->open_calls;
    size_t count = graph->functions.count, open_count = open->first[count];
    rea__argument_search *search = REA__NEW(arena, rea__argument_search, 1);
    search->graph = graph;
    search->is_wanted = REA__COPY(arena, uint8_t, wanted, count);
    search->result.of_function = REA__NEW(arena, rea__function_arguments, count);
    search->result.of_call = REA__NEW(arena, rea__call_arguments, open_count);
    for (size_t i = 0; i < open_count; i++) {
        search->result.of_call[i].prepared = REA__ALL_ARGUMENTS;
        search->result.of_call[i].slot = open->items[i].slot;
    }
    for (rea_id f = 0; f < count; f++) {
        search->result.of_function[f].handed_on = REA__ALL_ARGUMENTS;
        if (f < graph->routine_count && rea__passes_in_registers(graph, f) &&
            (wanted[f] || open->first[f] != open->first[f + 1]))
            REA__PUSH(arena, search->functions, f);
    }
    rea__find_clobbers(job, search);
    for (unsigned depth = 0; depth <= CALLS_DEEP; depth++) {
        rea__parallel(job, "narrowing targets", search->functions.count, 64, rea__search_arguments,
                      search);
        search->functions.count = 0;
        for (size_t w = 0; w < REA__MAX_THREADS && depth < CALLS_DEEP; w++) {
            for (size_t i = 0; i < search->workers[w].forwards.count; i++) {
                rea_id callee = search->workers[w].forwards.items[i].to;
                if (search->is_wanted[callee] || !rea__passes_in_registers(graph, callee)) continue;
                search->is_wanted[callee] = true;
                REA__PUSH(arena, search->functions, callee);
            }
        }
    }
    for (unsigned depth = 0; depth < CALLS_DEEP; depth++) rea__spread_uses(job, search);
    return search->result;
}

/* ---- src/graph/call_setup.c ---- */
/* What the instructions just before an open call tell about it. They are replayed along one path,
 * with a made-up number for each value, so that equal numbers mean equal values. */

#define REA__SETUP_REACH 24

typedef struct rea__provenance {
    uint64_t number;
    int64_t added;   /* to it since it was loaded or made */
    uint64_t source; /* the address that it was loaded from, or 0 */
    /* If that was an offset from a register: the offset, and where the register was loaded from. */
    int64_t slot;
    uint64_t table_source;
    bool has_slot;
} rea__provenance;

static rea__provenance rea__fresh_value(uint64_t seed) {
    rea__provenance value = {rea__hash(&seed, sizeof seed), 0, 0, 0, 0, false};
    return value;
}

static rea__provenance rea__operand_provenance(const rea__provenance *registers,
                                               const rea__insn *insn) {
    const rea__shape *shape = &insn->shape;
    if (shape->from < REA__GENERAL_COUNT) return registers[shape->from];
    if (shape->from != REA__MEMORY || shape->base >= REA__GENERAL_COUNT ||
        shape->index != REA__ABSENT)
        return rea__fresh_value(insn->address);
    const rea__provenance *base = &registers[shape->base];
    uint64_t address = base->number + (uint64_t)insn->displacement;
    rea__provenance value = rea__fresh_value(address);
    value.source = address;
    value.slot = base->added + insn->displacement;
    value.table_source = base->source;
    /* A pointer that is read straight through may point at any slot, or into the frame. */
    value.has_slot = shape->base != REA__RSP && value.slot >= 0 && value.slot <= INT32_MAX &&
                     (base->source || (value.slot && shape->base != REA__RBP));
    return value;
}

static void rea__replay_setup(rea__provenance *registers, const rea__insn *insn) {
    const uint32_t saved = REA__BIT(REA__RBX) | REA__BIT(REA__RSP) | REA__BIT(REA__RBP) | 0xf000;
    const rea__shape *shape = &insn->shape;
    bool is_whole = shape->to < REA__GENERAL_COUNT && shape->width == 8;
    bool adds = shape->op == REA__OP_ADD && shape->from == REA__IMMEDIATE;
    bool offsets =
        shape->op == REA__OP_LEA && shape->base < REA__GENERAL_COUNT && shape->index == REA__ABSENT;
    if (is_whole && shape->op == REA__OP_MOVE && shape->from_width == 8) {
        registers[shape->to] = rea__operand_provenance(registers, insn);
    } else if (is_whole && (adds || offsets)) {
        int64_t added = adds ? insn->immediate : insn->displacement;
        rea__provenance *value = &registers[shape->to];
        if (offsets) *value = registers[shape->base];
        value->number += (uint64_t)added;
        value->added += added;
    } else {
        uint32_t lost = (shape->op == REA__OP_CALL ? ~saved : shape->writes) & 0xffff;
        for (; lost; lost &= lost - 1)
            registers[rea__lowest_bit(lost)] = rea__fresh_value(insn->address << 4 ^ lost);
    }
}

/* `path` leads back from the call. */
static void rea__find_table(const rea__walker *walker, const rea_id *path, size_t length,
                            rea__call_arguments *call) {
    const rea__node *nodes = walker->nodes.items;
    rea__provenance registers[REA__GENERAL_COUNT];
    for (unsigned i = 0; i < REA__GENERAL_COUNT; i++) registers[i] = rea__fresh_value(~(uint64_t)i);
    for (size_t i = length; i-- > 1;) {
        rea__replay_setup(registers, &nodes[path[i]].insn);
        /* Another path may bring another target, as with a pointer to a member function. */
        for (unsigned r = 0; nodes[path[i - 1]].marks & REA__JOIN && r < REA__GENERAL_COUNT; r++)
            registers[r].has_slot = false;
    }
    rea__provenance target = rea__operand_provenance(registers, &nodes[path[0]].insn);
    if (!target.has_slot || target.added) return;
    /* The object is second when the first argument is where to put the result. */
    for (unsigned r = 0; r < REA__GENERAL_COUNT; r++)
        call->passes_object |= registers[r].number == target.table_source &&
                               rea__argument_mask(walker->image, REA__BIT(r)) & 3;
    if (target.slot || call->passes_object) call->slot = (int32_t)target.slot;
}

/* Only the call's own block counts: a value set before a branch may be meant for the other way. */
static void rea__find_passed(const rea__walker *walker, const rea_id *path, size_t length,
                             rea__call_arguments *call) {
    enum { FIRST_PAGE = 4096 };
    const rea__node *nodes = walker->nodes.items;
    uint32_t read = nodes[path[0]].insn.shape.reads, written = 0, passed = 0, numbers = 0;
    for (size_t i = 1; i < length && !(nodes[path[i - 1]].marks & REA__JOIN); i++) {
        const rea__insn *insn = &nodes[path[i]].insn;
        const rea__shape *shape = &insn->shape;
        if (shape->op >= REA__OP_BRANCH) break;
        uint32_t fresh = shape->to < REA__GENERAL_COUNT ? REA__BIT(shape->to) & ~written : 0;
        if (shape->op == REA__OP_MOVE || shape->op == REA__OP_MOVE_SIGNED ||
            shape->op == REA__OP_LEA)
            passed |= fresh & ~read;
        if (shape->op == REA__OP_MOVE && shape->from == REA__IMMEDIATE && shape->width >= 4 &&
            (uint64_t)insn->immediate < FIRST_PAGE)
            numbers |= fresh;
        written |= shape->writes;
        read |= shape->reads;
    }
    call->passed = rea__argument_mask(walker->image, passed);
    call->numbers = rea__argument_mask(walker->image, numbers);
}

void rea__look_behind_call(const rea__walker *walker, rea_id node, rea__call_arguments *call) {
    rea_id path[REA__SETUP_REACH] = {node};
    size_t length = 1;
    while (length < REA__SETUP_REACH && (node = walker->nodes.items[node].previous) != REA_NONE)
        path[length++] = node;
    rea__find_passed(walker, path, length, call);
    rea__find_table(walker, path, length, call);
}

/* ---- src/graph/callbacks.c ---- */
/* Functions that are handed to imports. An address counts as handed over when the next call after
 * the instruction that takes it goes to a function that may call back. */

/* Functions of the C and C++ libraries that are given no code to run. */
static bool rea__takes_no_code(const char *name) {
    static const char known[] =
        " abort abs access acos asin assert_fail atan atan2 atof atoi atol bcmp calloc ceil chdir"
        " clearerr clock clock_gettime close closedir cos ctype_b_loc ctype_tolower_loc"
        " ctype_toupper_loc cxa_allocate_exception cxa_begin_catch cxa_end_catch cxa_finalize"
        " cxa_free_exception cxa_guard_acquire cxa_guard_release dcgettext dup dup2 errno_location"
        " exit exp fabs fclose fcntl fdopen feof ferror fflush fgetc fgets fileno floor fmod fopen"
        " fopen64 fprintf fputc fputs fread free fscanf fseek fstat ftell fwrite getc getchar"
        " getcwd getenv getopt getopt_long getpid getppid gettimeofday getuid gmon_start__ gmtime"
        " ioctl isatty ITM_deregisterTMCloneTable ITM_registerTMCloneTable localtime log lseek"
        " lstat malloc memchr memcmp memcpy memmove memset mkdir mmap munmap nanosleep open open64"
        " opendir perror pipe poll pow printf pthread_cond_broadcast pthread_cond_signal"
        " pthread_cond_wait pthread_join pthread_mutex_destroy pthread_mutex_init"
        " pthread_mutex_lock pthread_mutex_unlock pthread_self putc putchar puts rand read readdir"
        " realloc remove rename scanf setlocale sin sleep snprintf sprintf sqrt srand sscanf"
        " stack_chk_fail stat stpcpy strcasecmp strcat strchr strcmp strcoll strcpy strcspn strdup"
        " strerror strftime strlen strncasecmp strncat strncmp strncpy strndup strnlen strpbrk"
        " strrchr strspn strstr strtod strtok strtol strtoll strtoul strtoull tan time"
        " tls_get_addr tolower toupper ungetc unlink Unwind_Resume usleep vfprintf vprintf"
        " vsnprintf vsprintf write ZdaPv ZdlPv ZdlPvj ZdlPvm Znaj Znam Znwj Znwm ";
    name += strspn(name, "_");
    if (!strncmp(name, "isoc99_", 7) || !strncmp(name, "isoc23_", 7)) name += 7;
    size_t size = strlen(name);
    if (size > 4 && !strcmp(name + size - 4, "_chk")) size -= 4;
    char word[40] = " ";
    if (size + 3 > sizeof word) return false;
    memcpy(word + 1, name, size);
    word[size + 1] = ' ';
    return strstr(known, word) != NULL;
}

bool rea__may_call_back(const rea_function *function) {
    if (function->is_import) return !rea__takes_no_code(function->name);
    /* Even with the C library loaded, it is the kernel that calls a signal's handler. */
    const char *name = function->name + strspn(function->name, "_");
    return !strcmp(name, "sigaction") || !strcmp(name, "signal") || !strcmp(name, "bsd_signal");
}

void rea__build_callbacks(rea__job *job, const rea_graph *graph) {
    REA__ARRAY(rea_call) found;
    REA__ZERO(found);
    for (rea_id f = 0; f < graph->routine_count; f++) {
        const rea__routine *routine = rea__routine_of(graph, f);
        uint32_t next = 0;
        for (uint32_t i = 0; i < routine->taking_count; i++) {
            const rea__taking *taking = &routine->takings[i];
            while (next < routine->site_count && routine->sites[next].address <= taking->address)
                next++;
            if (next == routine->site_count) break;
            const rea__site *site = &routine->sites[next];
            rea_id callee = rea__function_of(graph->program, site->target);
            rea_id handed = rea__function_of(graph->program, taking->target);
            if (callee == REA_NONE || handed == REA_NONE || handed == callee ||
                !rea__may_call_back(&graph->functions.items[callee]))
                continue;
            rea_call call = {site->address, site->height,    f, handed, REA_CALL_CALLBACK,
                             site->is_tail, site->is_dynamic};
            REA__PUSH(&job->scratch, found, call);
        }
    }
    rea__calls *callbacks = &graph->parts->callbacks;
    callbacks->function_count = graph->functions.count;
    callbacks->items = REA__GROUP_BY(&job->keep, rea_call, from, found.items, found.count,
                                     graph->functions.count, &callbacks->first);
}

/* ---- src/graph/calls.c ---- */
/* The flat arrays of calls, open calls and references, from the flow layer's sites and from what
 * was added. Grouping is by counting sort, so everything here is linear. */

void *rea__group_by(rea__arena *arena, const void *items, size_t count, size_t size,
                    size_t key_offset, size_t groups, const uint32_t **first) {
    const uint8_t *bytes = (const uint8_t *)items;
    uint8_t *sorted = (uint8_t *)rea__alloc_raw(arena, count, size);
    uint32_t *places = REA__NEW(arena, uint32_t, groups + 2);
    rea_id key;
    for (size_t i = 0; i < count; i++) {
        memcpy(&key, bytes + i * size + key_offset, sizeof key);
        places[key + 2]++;
    }
    for (size_t i = 2; i < groups + 2; i++) places[i] += places[i - 1];
    for (size_t i = 0; i < count; i++) {
        memcpy(&key, bytes + i * size + key_offset, sizeof key);
        memcpy(sorted + places[key + 1]++ * size, bytes + i * size, size);
    }
    *first = places;
    return sorted;
}

typedef struct rea__call_lists {
    rea_call *calls;
    rea_open_call *open;
    uint32_t call_count, open_count;
} rea__call_lists;

static void rea__list_sites(const rea_graph *graph, rea_id from, rea__call_lists *lists) {
    const rea__routine *routine = rea__routine_of(graph, from);
    for (uint32_t i = 0; routine && i < routine->site_count; i++) {
        const rea__site *site = &routine->sites[i];
        rea_id to = rea__function_of(graph->program, site->target);
        if (to == REA_NONE) {
            rea_open_call open = {site->address, site->height,  from,
                                  site->slot,    site->is_tail, site->is_dynamic};
            lists->open[lists->open_count++] = open;
            continue;
        }
        rea_call_kind kind = site->is_tail ? REA_CALL_TAIL : REA_CALL_DIRECT;
        if (site->kind != REA__SITE_DIRECT) kind = REA_CALL_INDIRECT;
        rea_call call = {site->address, site->height,    from, to, kind,
                         site->is_tail, site->is_dynamic};
        lists->calls[lists->call_count++] = call;
    }
}

/* Gives an observed call the height of its site, or else that of the caller's whole frame. */
static void rea__place_observed(const rea_graph *graph, const rea_call *known, size_t known_count,
                                const rea_open_call *open, size_t open_count, rea_call *call) {
    size_t rank = rea__rank(known, known_count, sizeof *known, call->site);
    size_t open_rank = rea__rank(open, open_count, sizeof *open, call->site);
    if (open_rank && open[open_rank - 1].site == call->site) {
        call->height = open[open_rank - 1].height;
        call->is_tail = open[open_rank - 1].is_tail;
        call->is_dynamic = open[open_rank - 1].is_dynamic;
    } else if (rank && known[rank - 1].site == call->site) {
        call->height = known[rank - 1].height;
        call->is_tail = known[rank - 1].is_tail;
        call->is_dynamic = known[rank - 1].is_dynamic;
    } else {
        call->height = graph->functions.items[call->from].frame.size;
    }
}

/* Merges the added calls of one function into its own, which start at `first` and end the lists.
 * `edges` finds a call by its ends and site, so that an observed one is not listed twice. */
static void rea__merge_added(rea__job *job, const rea_graph *graph, rea__call_lists *lists,
                             uint32_t first, uint32_t first_open, const rea_call *added,
                             size_t added_count, rea__map *edges) {
    rea_call *calls = lists->calls + first;
    size_t count = lists->call_count - first;
    for (size_t i = 0; i < added_count; i++)
        if (added[i].kind != REA_CALL_OBSERVED) calls[count++] = added[i];
    rea__sort(&job->scratch, calls, count, sizeof *calls);
    size_t known = count;
    for (size_t i = 0; i < known + added_count; i++) {
        rea_call call = i < known ? calls[i] : added[i - known];
        if (i >= known && call.kind != REA_CALL_OBSERVED) continue;
        uint64_t edge[2] = {call.site, (uint64_t)call.from << 32 | call.to};
        uint32_t *seen = rea__map_place(&job->scratch, edges, rea__hash(edge, sizeof edge));
        const rea_call *old = *seen == REA_NONE ? NULL : &lists->calls[*seen];
        bool is_repeat =
            old && old->site == call.site && old->from == call.from && old->to == call.to;
        if (!is_repeat) *seen = first + (uint32_t)(i < known ? i : count);
        if (i < known || is_repeat) continue;
        rea__place_observed(graph, calls, known, lists->open + first_open,
                            lists->open_count - first_open, &call);
        calls[count++] = call;
    }
    rea__sort(&job->scratch, calls, count, sizeof *calls);
    lists->call_count = first + (uint32_t)count;
}

void rea__build_calls(rea__job *job, const rea_graph *graph) {
    size_t count = graph->functions.count, sites = 0, open_sites = 0;
    if (graph->program) {
        sites = graph->program->site_count;
        open_sites = graph->program->open_site_count;
    }
    rea__call_lists lists = {
        REA__NEW_RAW(&job->keep, rea_call, sites - open_sites + graph->added.count),
        REA__NEW_RAW(&job->keep, rea_open_call, open_sites), 0, 0};
    uint32_t *first = REA__NEW(&job->keep, uint32_t, count + 1);
    uint32_t *first_open = REA__NEW(&job->keep, uint32_t, count + 1);
    const uint32_t *first_added;
    const rea_call *added = REA__GROUP_BY(&job->scratch, rea_call, from, graph->added.items,
                                          graph->added.count, count, &first_added);
    rea__map edges;
    REA__ZERO(edges);
    for (rea_id f = 0; f < count; f++) {
        rea__list_sites(graph, f, &lists);
        if (first_added[f] != first_added[f + 1])
            rea__merge_added(job, graph, &lists, first[f], first_open[f], added + first_added[f],
                             first_added[f + 1] - first_added[f], &edges);
        first[f + 1] = lists.call_count;
        first_open[f + 1] = lists.open_count;
    }
    rea__calls calls = {lists.calls, first, count};
    rea__open_calls open_calls = {lists.open, first_open};
    graph->parts->calls = calls;
    graph->parts->open_calls = open_calls;
}

void rea__build_callers(rea__job *job, const rea_graph *graph) {
    const rea__calls *calls = &graph->parts->calls;
    rea__calls *callers = &graph->parts->callers;
    size_t count = callers->function_count = calls->function_count;
    callers->items = REA__GROUP_BY(&job->keep, rea_call, to, calls->items, calls->first[count],
                                   count, &callers->first);
}

uint32_t rea__open_call_at(const rea__parts *parts, rea_id function, uint64_t site) {
    uint32_t first = parts->open_calls.first[function];
    const rea_open_call *calls = parts->open_calls.items + first;
    size_t count = parts->open_calls.first[function + 1] - first;
    size_t rank = rea__rank(calls, count, sizeof *calls, site);
    return rank && calls[rank - 1].site == site ? first + (uint32_t)rank - 1 : REA_NONE;
}

void rea__build_references(rea__job *job, const rea_graph *graph) {
    const rea_program *program = graph->program;
    REA__ARRAY(rea_reference) found;
    REA__ZERO(found);
    for (rea_id f = 0; f < graph->routine_count; f++) {
        const rea__routine *routine = rea__routine_of(graph, f);
        for (uint32_t i = 0; i < routine->taking_count; i++) {
            const rea__taking *taking = &routine->takings[i];
            rea_reference reference = {taking->address, routine->module, f,
                                       rea__function_of(program, taking->target)};
            if (reference.to != REA_NONE) REA__PUSH(&job->scratch, found, reference);
        }
    }
    for (rea_id m = 0; program && m < program->images.count; m++) {
        const rea__image *image = program->images.items[m];
        for (size_t i = 0; image->bits && i < image->pointers.count; i++) {
            uint64_t place = image->pointers.items[i];
            rea_reference reference = {
                place, m, REA_NONE, rea__function_of(program, rea__pointed_at(program, m, place))};
            if (reference.to != REA_NONE) REA__PUSH(&job->scratch, found, reference);
        }
    }
    rea__references *references = &graph->parts->references;
    references->items = REA__GROUP_BY(&job->keep, rea_reference, to, found.items, found.count,
                                      graph->functions.count, &references->first);
}

bool rea__set_has(const rea__set *set, rea_id function) {
    size_t low = 0, high = set->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (set->members[middle] < function)
            low = middle + 1;
        else
            high = middle;
    }
    return low < set->count && set->members[low] == function;
}

/* ---- src/graph/check.c ---- */
/* The self-check. Where a table counts from rsp it gives the height; where it counts from rbp it
 * gives what the walk must find in rbp. */

typedef REA__ARRAY(rea_disagreement) rea__disagreements;

typedef struct rea__checker {
    rea__walker *walker;
    rea_check counts;
    rea__disagreements found;
    rea__unwind_rows rows;
    const rea__unwind_range *range; /* that `rows` are of */
} rea__checker;

typedef struct rea__owned_check {
    rea_check check;
    rea__store store;
} rea__owned_check;

typedef struct rea__check_run {
    const rea_program *program;
    rea_id module;
    const rea__flow *flow;
    rea__checker *checkers;
    rea_check totals;
    rea__disagreements found;
    rea__owned_check *result;
    rea__store store;
} rea__check_run;

static const rea__unwind_row *rea__row_at(rea__checker *checker, const rea__image *image,
                                          uint64_t address) {
    const rea__unwind_range *range = checker->range;
    if (!range || !rea__within(address, range->start, range->end)) {
        range = REA__RANGE_AT(rea__unwind_range, image->unwind, address);
        if (!range) return NULL;
        checker->range = range;
        checker->rows.count = 0;
        rea__unwind_rows_of(checker->walker->arena, image, range, &checker->rows);
    }
    return REA__RANGE_AT(rea__unwind_row, checker->rows, address);
}

static void rea__check_function(rea__job *worker, void *context, size_t index) {
    rea__check_run *run = (rea__check_run *)context;
    rea__checker *checker = &run->checkers[worker->worker];
    if (!checker->walker) checker->walker = rea__walker_new(worker, run->flow->facts);
    const rea__routine *routine = &run->flow->functions[index];
    rea__walker *walker = checker->walker;
    /* Nothing calls the place where a process starts. */
    if (routine->address == run->program->images.items[run->module]->entry) return;
    rea__walk(walker, 0, routine->address, REA__HEIGHTS);
    checker->counts.unknown_functions += routine->frame.kind == REA_FRAME_UNKNOWN;

    for (const rea__node *node = walker->nodes.items, *end = node + walker->nodes.count; node < end;
         node++) {
        if (!(node->marks & REA__REACHED)) continue;
        const rea__unwind_row *row =
            rea__row_at(checker, run->program->images.items[run->module], node->insn.address);
        bool from_top = row && row->base == REA__RSP && !node->certainty;
        if (!from_top &&
            !(row && row->base == REA__RBP && node->frame_pointer != REA__NO_FRAME_POINTER)) {
            checker->counts.skipped++;
            continue;
        }
        int64_t height = from_top ? node->height : -(int64_t)node->frame_pointer;
        checker->counts.compared++;
        checker->counts.agreed += height == row->offset;
        /* Until runs are joined, the count is the instruction's length. */
        rea_disagreement found = {node->insn.address, routine->address, height,
                                  row->offset,        run->module,      node->insn.shape.length};
        if (height != row->offset) REA__PUSH(walker->arena, checker->found, found);
    }
}

/* Appends single instructions as runs. */
static void rea__join_disagreements(rea__job *job, rea__disagreements *singles,
                                    rea__disagreements *runs) {
    /* Two functions may share code, so the order is made total. */
    for (int pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < singles->count; i++) {
            uint64_t address = singles->items[i].address;
            singles->items[i].address = singles->items[i].function;
            singles->items[i].function = address;
        }
        rea__sort(&job->scratch, singles->items, singles->count, sizeof(rea_disagreement));
    }
    uint64_t end = 0;
    for (size_t i = 0; i < singles->count; i++) {
        rea_disagreement single = singles->items[i];
        rea_disagreement *last = i ? &runs->items[runs->count - 1] : NULL;
        bool continues = last && single.address == end && single.function == last->function &&
                         single.height - single.table_height == last->height - last->table_height;
        end = single.address + single.instruction_count;
        single.instruction_count = 1;
        if (continues)
            last->instruction_count++;
        else
            REA__PUSH(&job->keep, *runs, single);
    }
}

static void rea__check_module(rea__job *job, void *context) {
    rea__check_run *run = (rea__check_run *)context;
    rea__image bare = *run->program->images.items[run->module], *image = &bare;
    job->subject = bare.name;
    if (!bare.bits) rea__fail(job, REA_ERROR_UNSUPPORTED, "%s", bare.not_x86);
    bare.unwind.count = bare.landings.count = 0;
    bare.imports.items =
        REA__COPY(&job->scratch, rea__import, bare.imports.items, bare.imports.count);
    for (size_t i = 0; i < bare.imports.count; i++) {
        rea_id *module = &bare.imports.items[i].module;
        *module =
            *module == run->module || *module == REA__THIS_MODULE ? REA__THIS_MODULE : REA_NONE;
    }
    run->flow = rea__flow_analyze(job, &image, 1);
    unsigned threads = rea__thread_count(job);
    run->checkers = REA__NEW(&job->scratch, rea__checker, threads);
    rea__parallel(job, "check", run->flow->function_count, 32, rea__check_function, run);

    rea__disagreements singles = {NULL, 0, 0};
    run->totals.functions += run->flow->function_count;
    for (const rea__checker *checker = run->checkers; checker < run->checkers + threads;
         checker++) {
        run->totals.compared += checker->counts.compared;
        run->totals.agreed += checker->counts.agreed;
        run->totals.skipped += checker->counts.skipped;
        run->totals.unknown_functions += checker->counts.unknown_functions;
        for (size_t i = 0; i < checker->found.count; i++)
            REA__PUSH(&job->scratch, singles, checker->found.items[i]);
    }
    REA__ZERO(run->found);
    rea__join_disagreements(job, &singles, &run->found);
}

static void rea__free_store_at(void *store) { rea__store_free((rea__store *)store); }

static void rea__check_modules(rea__job *job, void *context) {
    rea__check_run *run = (rea__check_run *)context;
    rea__disagreements all = {NULL, 0, 0};
    /* Each module is a job of its own, so that its analysis is freed before the next. */
    rea__store *analysis = REA__NEW(&job->scratch, rea__store, 1);
    rea__defer(job, rea__free_store_at)->resource = analysis;
    for (run->module = 0; run->module < run->program->images.count; run->module++) {
        if (!rea__run(&job->options, analysis, rea__check_module, run, &job->error))
            rea__rethrow(job);
        for (size_t i = 0; i < run->found.count; i++)
            REA__PUSH(&job->keep, all, run->found.items[i]);
        rea__store_free(analysis);
    }
    run->result = REA__NEW(&job->keep, rea__owned_check, 1);
    run->result->check = run->totals;
    run->result->check.disagreements = all.items;
    run->result->check.disagreement_count = all.count;
}

rea_check *rea_self_check(const rea_program *program, rea_error *error) {
    rea__check_run run;
    REA__ZERO(run);
    run.program = program;
    if (!rea__run(&program->options, &run.store, rea__check_modules, &run, error)) return NULL;
    run.result->store = run.store;
    return &run.result->check;
}

void rea_check_free(rea_check *check) {
    if (check) rea__store_free(&((rea__owned_check *)(void *)check)->store);
}

/* ---- src/graph/code.c ---- */
/* The instructions and blocks of one function, for users: a fresh walk, put in address order. */

typedef struct rea__owned_code {
    rea_code code;
    rea__store store;
} rea__owned_code;

typedef struct rea__code_request {
    const rea_program *program;
    const rea_function *function;
    rea__owned_code *result;
    rea__store store;
} rea__code_request;

typedef struct rea__placed_node {
    uint64_t address;
    uint64_t node;
} rea__placed_node;

static rea_instruction rea__instruction_of(rea__walker *walker, const rea__node *node) {
    rea_instruction instruction;
    REA__ZERO(instruction);
    /* The node may stand for what a thunk does, and users want what the bytes do. */
    rea__insn insn;
    rea__decode_at(walker, node->insn.address, &insn);
    instruction.address = insn.address;
    if (insn.shape.traits & REA__DIRECT) instruction.target = (uint64_t)insn.immediate;
    instruction.reference = rea__reference_of(walker->image, &insn);
    instruction.height = node->height;
    instruction.height_kind = node->certainty & REA__LOST      ? REA_FRAME_UNKNOWN
                              : node->certainty & REA__DYNAMIC ? REA_FRAME_DYNAMIC
                                                               : REA_FRAME_STATIC;
    instruction.effect = rea__effect_of(&insn, walker->image->bits);
    return instruction;
}

static void rea__build_blocks(rea__job *job, rea__walker *walker, const rea__placed_node *order,
                              rea_code *code) {
    size_t count = code->instruction_count;
    rea_id *block_of = REA__NEW(&job->scratch, rea_id, walker->nodes.count);
    bool *leads = REA__NEW(&job->scratch, bool, walker->nodes.count);
    rea__ids successors = {NULL, 0, 0};
    leads[0] = leads[order[0].node] = true;
    for (size_t i = 0; i < count; i++) {
        rea__successors(walker, (rea_id)order[i].node, &successors);
        rea_id next = i + 1 < count ? (rea_id)order[i + 1].node : REA_NONE;
        unsigned op = walker->nodes.items[order[i].node].insn.shape.op;
        if (successors.count == 1 && successors.items[0] == next &&
            (op < REA__OP_BRANCH || op == REA__OP_CALL))
            continue;
        if (next != REA_NONE) leads[next] = true;
        for (size_t j = 0; j < successors.count; j++) leads[successors.items[j]] = true;
    }
    for (size_t i = 0; i < count; i++) {
        code->block_count += leads[order[i].node];
        block_of[order[i].node] = (rea_id)code->block_count - 1;
    }

    rea_block *blocks = REA__NEW(&job->keep, rea_block, code->block_count);
    for (size_t i = 0; i < count; i++) {
        rea_block *block = &blocks[block_of[order[i].node]];
        if (!block->count++) {
            block->address = order[i].address;
            block->first = i;
        }
        if (i + 1 < count && !leads[order[i + 1].node]) continue;
        rea__successors(walker, (rea_id)order[i].node, &successors);
        for (size_t j = 0; j < successors.count; j++)
            successors.items[j] = block_of[successors.items[j]];
        block->successors = REA__COPY(&job->keep, rea_id, successors.items, successors.count);
        block->successor_count = successors.count;
    }
    code->blocks = blocks;
}

static void rea__build_code(rea__job *job, void *context) {
    rea__code_request *request = (rea__code_request *)context;
    const rea__flow *flow = request->program->flow;
    if (!flow || !request->function || request->function->id >= flow->function_count)
        rea__fail(job, REA_ERROR_ARGUMENT, "%s has no code in this program",
                  request->function ? request->function->name : "NULL");
    const rea__routine *routine = &flow->functions[request->function->id];
    rea__walker *walker = rea__walker_new(job, flow->facts);
    rea__walk(walker, routine->module, routine->address, REA__HEIGHTS);

    rea__placed_node *order = REA__NEW_RAW(&job->scratch, rea__placed_node, walker->nodes.count);
    size_t count = 0;
    for (size_t id = 0; id < walker->nodes.count; id++) {
        rea__placed_node placed = {walker->nodes.items[id].insn.address, id};
        if (walker->nodes.items[id].marks & REA__REACHED) order[count++] = placed;
    }
    rea__sort(&job->scratch, order, count, sizeof *order);

    rea__owned_code *owned = REA__NEW(&job->keep, rea__owned_code, 1);
    rea_instruction *instructions = REA__NEW_RAW(&job->keep, rea_instruction, count);
    for (size_t i = 0; i < count; i++)
        instructions[i] = rea__instruction_of(walker, &walker->nodes.items[order[i].node]);
    owned->code.instructions = instructions;
    owned->code.instruction_count = count;
    if (count) rea__build_blocks(job, walker, order, &owned->code);
    request->result = owned;
}

rea_code *rea_function_code(const rea_program *program, const rea_function *function,
                            rea_error *error) {
    rea__code_request request;
    REA__ZERO(request);
    request.program = program;
    request.function = function;
    if (!rea__run(&program->options, &request.store, rea__build_code, &request, error)) return NULL;
    request.result->store = request.store;
    return &request.result->code;
}

void rea_code_free(rea_code *code) {
    if (code) rea__store_free(&((rea__owned_code *)(void *)code)->store);
}

const rea_instruction *rea_code_at(const rea_code *code, uint64_t address) {
    size_t rank =
        rea__rank(code->instructions, code->instruction_count, sizeof(rea_instruction), address);
    const rea_instruction *instruction = rank ? &code->instructions[rank - 1] : NULL;
    return instruction && address - instruction->address < instruction->effect.length ? instruction
                                                                                      : NULL;
}

/* ---- src/graph/components.c ---- */
/* Tarjan's algorithm on an explicit stack. A function waits for its component from the time that
 * the search leaves it, not enters it, which yields the members in postorder. */

/* ---- src/graph/components.h ---- */
/* Strongly connected components of calls, and a round through each. */
#ifndef REA__COMPONENTS_H
#define REA__COMPONENTS_H


/* Numbered so that a call never leads to a later one. */
typedef struct rea__components {
    const rea__calls *calls;
    const bool *is_cut; /* for each call, whether it is ignored; or NULL */
    uint32_t *of;       /* the component of each function */
    /* Functions by component, and then as the search left them, so each ends with its entry. */
    rea_id *members;
    uint32_t *first;
    size_t count;
} rea__components;

/* The search begins at `starts`, then at the other functions. The result lies in job->scratch. */
REA__INTERNAL rea__components rea__find_components(rea__job *job, const rea__calls *calls,
                                                   const bool *is_cut, const rea_id *starts,
                                                   size_t start_count);

/* Whether a call lies on a cycle. */
REA__INLINE bool rea__is_inner_call(const rea__components *components, uint32_t index) {
    const rea_call *call = &components->calls->items[index];
    return components->of[call->from] == components->of[call->to] &&
           !(components->is_cut && components->is_cut[index]);
}

/* The components that hold a cycle, by first member, in job->keep. */
REA__INTERNAL rea__cycles rea__describe_cycles(rea__job *job, const rea__components *components);

#endif

typedef struct rea__visit {
    rea_id function;
    uint32_t next_call;
    uint32_t number;  /* in order of entry, from 1 */
    uint32_t waiting; /* how many functions were waiting on entry */
} rea__visit;

typedef struct rea__component_search {
    rea__components result;
    uint32_t *low; /* the least number reached; 0 before entry */
    rea__visit *visits;
    rea_id *waiting;
    uint32_t depth, entered, waiting_count, placed;
} rea__component_search;

static void rea__enter_function(rea__component_search *search, rea_id function) {
    rea__visit visit = {function, search->result.calls->first[function], ++search->entered,
                        search->waiting_count};
    search->low[function] = visit.number;
    search->visits[search->depth++] = visit;
}

static void rea__leave_function(rea__component_search *search) {
    rea__components *result = &search->result;
    const rea__visit *visit = &search->visits[--search->depth];
    search->waiting[search->waiting_count++] = visit->function;
    if (search->low[visit->function] != visit->number) return;
    for (uint32_t i = visit->waiting; i < search->waiting_count; i++) {
        rea_id member = search->waiting[i];
        result->of[member] = (uint32_t)result->count;
        result->members[search->placed++] = member;
        search->low[member] = UINT32_MAX;
    }
    search->waiting_count = visit->waiting;
    result->first[++result->count] = search->placed;
}

static void rea__search_components(rea__component_search *search, rea_id start) {
    const rea__calls *calls = search->result.calls;
    const bool *is_cut = search->result.is_cut;
    uint32_t *low = search->low;
    if (!low[start]) rea__enter_function(search, start);
    while (search->depth) {
        rea__visit *visit = &search->visits[search->depth - 1];
        if (visit->next_call == calls->first[visit->function + 1]) {
            rea__leave_function(search);
            continue;
        }
        /* A call that enters a function is looked at again once that has been left. */
        rea_id to = calls->items[visit->next_call].to;
        if (is_cut && is_cut[visit->next_call]) {
            visit->next_call++;
        } else if (!low[to]) {
            rea__enter_function(search, to);
        } else {
            low[visit->function] = REA__MIN(low[visit->function], low[to]);
            visit->next_call++;
        }
    }
}

rea__components rea__find_components(rea__job *job, const rea__calls *calls, const bool *is_cut,
                                     const rea_id *starts, size_t start_count) {
    rea__arena *arena = &job->scratch;
    size_t count = calls->function_count;
    rea__component_search search;
    REA__ZERO(search);
    search.result.calls = calls;
    search.result.is_cut = is_cut;
    search.result.of = REA__NEW_RAW(arena, uint32_t, count);
    search.result.members = REA__NEW_RAW(arena, rea_id, count);
    search.result.first = REA__NEW(arena, uint32_t, count + 1);
    search.low = REA__NEW(arena, uint32_t, count);
    search.visits = REA__NEW_RAW(arena, rea__visit, count);
    search.waiting = REA__NEW_RAW(arena, rea_id, count);
    for (size_t i = 0; i < start_count; i++) rea__search_components(&search, starts[i]);
    for (rea_id f = 0; f < count; f++) rea__search_components(&search, f);
    return search.result;
}

/* The highest call inside a component, or REA_NONE when it has no cycle. */
static uint32_t rea__highest_inner_call(const rea__components *components, uint32_t component) {
    const rea__calls *calls = components->calls;
    uint32_t best = REA_NONE;
    REA__EACH (member, *components, component) {
        REA__EACH (i, *calls, components->members[member]) {
            if (!rea__is_inner_call(components, i)) continue;
            if (best == REA_NONE || calls->items[i].height >= calls->items[best].height) best = i;
        }
    }
    return best;
}

/* The round is the shortest through `closing`, found breadth first. `arrival` has REA_NONE for
 * every member, and `queue` has room for them. */
static void rea__find_round(rea__job *job, const rea__components *components, uint32_t closing,
                            uint32_t *arrival, rea_id *queue, rea_cycle *cycle) {
    const rea_call *calls = components->calls->items;
    rea_id start = calls[closing].to, end = calls[closing].from;
    size_t queued = 0;
    arrival[start] = closing;
    queue[queued++] = start;
    for (size_t next = 0; arrival[end] == REA_NONE; next++) {
        REA__EACH (i, *components->calls, queue[next]) {
            rea_id to = calls[i].to;
            if (to == start || !rea__is_inner_call(components, i)) continue;
            if (arrival[to] == REA_NONE)
                queue[queued++] = to;
            else if (calls[arrival[to]].from != calls[i].from ||
                     calls[arrival[to]].height >= calls[i].height)
                continue;
            arrival[to] = i;
        }
    }
    size_t length = 1;
    for (rea_id f = end; f != start; f = calls[arrival[f]].from) length++;
    rea_call *round = REA__NEW_RAW(&job->keep, rea_call, length);
    cycle->round = round;
    cycle->round_length = length;
    for (uint32_t i = closing; length--; i = arrival[calls[i].from]) {
        round[length] = calls[i];
        cycle->bytes = rea__add_saturating(cycle->bytes, calls[i].height);
    }
}

rea__cycles rea__describe_cycles(rea__job *job, const rea__components *components) {
    size_t count = components->calls->function_count;
    uint32_t *arrival = REA__NEW_RAW(&job->scratch, uint32_t, count);
    rea_id *queue = REA__NEW_RAW(&job->scratch, rea_id, count);
    rea_id **next_member = REA__NEW(&job->scratch, rea_id *, components->count);
    memset(arrival, 0xff, count * sizeof *arrival);
    rea__cycles cycles;
    REA__ZERO(cycles);
    REA__RESERVE(&job->keep, cycles, 1);
    for (rea_id f = 0; f < count; f++) {
        uint32_t component = components->of[f];
        if (!next_member[component]) {
            uint32_t closing = rea__highest_inner_call(components, component);
            if (closing == REA_NONE) continue;
            rea_cycle *cycle = REA__APPEND(&job->keep, cycles);
            REA__ZERO(*cycle);
            cycle->member_count = components->first[component + 1] - components->first[component];
            next_member[component] = REA__NEW_RAW(&job->keep, rea_id, cycle->member_count);
            cycle->members = next_member[component];
            rea__find_round(job, components, closing, arrival, queue, cycle);
        }
        *next_member[component]++ = f;
    }
    return cycles;
}

void rea__build_cycles(rea__job *job, const rea_graph *graph) {
    rea__components components = rea__find_components(job, &graph->parts->calls, NULL, NULL, 0);
    graph->parts->cycles = rea__describe_cycles(job, &components);
}

/* ---- src/graph/depth.c ---- */
/* Longest paths. Components are solved callees first, so without cycles the result is exact.
 *
 * Inside a cycle the longest path that repeats no function is too hard to find, so two linear
 * passes find a long one: the first ignores the calls that lead back, and the second lets each
 * member join the path of the entry. When the calls of a cycle take no stack, that is exact too.
 *
 * A recursion hint cuts the calls that enter its function h from its own cycle. What is left has no
 * cycle, or else a reason is given. Let round(f) be the most stack from entering f to a cut call,
 * and out(f) its depth without one. At most times(h) stretches of a stack start at h, so from any
 * hinted function the depth is at most the sum of times(h) * round(h), plus the most by which an
 * out(h) exceeds its round(h). */

/* ---- src/graph/stack.h ---- */
/* The depths of a graph inside, and the hints that go into them. */
#ifndef REA__STACK_H
#define REA__STACK_H


/* The kind of a call that a hint supplied. */
#define REA__CALL_HINTED REA_CALL_POSSIBLE
#define REA__REASON_KINDS (REA_REASON_INCOMPLETE + 1)

typedef struct rea__function_hint {
    uint64_t bytes;      /* that its allocas take, or its depth as an import */
    uint32_t times;      /* its recursion limit, or 0 */
    uint32_t line;       /* of that limit */
    bool *is_alloca_set; /* for each of its allocas; or NULL */
    bool has_bytes;      /* `bytes` covers all of it */
} rea__function_hint;

typedef struct rea__hints {
    const char *name;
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
    rea__calls calls; /* the highest between any two functions, hinted ones included */
    REA__ARRAY(rea__path_link) links; /* the path of function f starts at index f */
    struct {
        const rea_reason *items; /* grouped by the function in which they lie */
        const uint32_t *first;
    } reasons;
    rea__witnesses *witnesses; /* by function */
    rea_depth *roots;
    size_t root_count;
    bool has_given_roots, has_limit;
    uint64_t limit;
};

typedef REA__ARRAY(rea_reason) rea__reasons;

/* Fills in stack->links from stack->calls. It appends a reason for each cycle that has no bound. */
struct rea__components;
REA__INTERNAL void rea__find_depths(rea__job *job, rea_stack *stack, const rea__hints *hints,
                                    const struct rea__components *components,
                                    rea__reasons *reasons);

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

typedef struct rea__solver {
    rea__job *job;
    rea_stack *stack;
    const rea__hints *hints;
    const rea__components *outer;
    rea__components inner; /* without the cut calls */
    uint32_t *rank;        /* of each function in inner.members */
    struct {
        const uint32_t *items; /* pairs of a callee and the index of a call */
        const uint32_t *first;
    } inner_callers;
    rea__path_link *rounds; /* by function; only with cuts */
    rea_id *queue;
    bool *is_settled;
} rea__solver;

static void rea__link_through(const rea__solver *solver, rea__path_link *links, uint32_t index) {
    const rea_call *call = &solver->stack->calls.items[index];
    links[call->from].depth = rea__add_saturating(call->height, links[call->to].depth);
    links[call->from].call = index;
    links[call->from].next = call->to;
}

static bool rea__is_deeper(const rea__path_link *links, const rea_call *call) {
    return rea__add_saturating(call->height, links[call->to].depth) > links[call->from].depth;
}

/* Fixes the path from `function` as it stands, up to where it leaves or meets a fixed one. */
static void rea__settle_path(rea__solver *solver, rea__path_link *links, rea_id function,
                             size_t *queued) {
    size_t first = *queued;
    for (rea_id f = function; f != REA_NONE && !solver->is_settled[f] &&
                              solver->inner.of[f] == solver->inner.of[function];
         f = links[f].next) {
        solver->is_settled[f] = true;
        solver->queue[(*queued)++] = f;
    }
    for (size_t i = *queued; i-- > first;) {
        const rea__path_link *link = &links[solver->queue[i]];
        if (link->next != REA_NONE) rea__link_through(solver, links, link->call);
    }
}

/* Each member's link comes in as its depth with no call. */
static void rea__solve_component(rea__solver *solver, uint32_t component, rea__path_link *links,
                                 bool stays_in_cycle) {
    const rea__components *inner = &solver->inner;
    const rea__calls *calls = &solver->stack->calls;
    REA__EACH (member, *inner, component) {
        REA__EACH (i, *calls, inner->members[member]) {
            const rea_call *call = &calls->items[i];
            if (solver->rank[call->to] >= member || (inner->is_cut && inner->is_cut[i])) continue;
            if (stays_in_cycle && !rea__is_inner_call(solver->outer, i)) continue;
            if (rea__is_deeper(links, call)) rea__link_through(solver, links, i);
        }
    }
    uint32_t end = inner->first[component + 1];
    if (end - inner->first[component] == 1) return;

    size_t queued = 0;
    rea__settle_path(solver, links, inner->members[end - 1], &queued);
    for (size_t next = 0; next < queued; next++) {
        REA__EACH (i, solver->inner_callers, solver->queue[next]) {
            uint32_t index = solver->inner_callers.items[2 * (size_t)i + 1];
            const rea_call *call = &calls->items[index];
            if (solver->is_settled[call->from]) continue;
            if (rea__is_deeper(links, call)) rea__link_through(solver, links, index);
            rea__settle_path(solver, links, call->from, &queued);
        }
    }
    while (queued) solver->is_settled[solver->queue[--queued]] = false;
}

static uint32_t rea__add_link(rea__solver *solver, rea__path_link link) {
    REA__PUSH(&solver->job->keep, solver->stack->links, link);
    return (uint32_t)solver->stack->links.count - 1;
}

/* Puts the rounds of a hinted cycle in front of its way out. Returns the first link. */
static uint32_t rea__link_rounds(rea__solver *solver, const rea_id *members, uint32_t count,
                                 uint32_t ways_out) {
    const rea__function_hint *hints = solver->hints->functions;
    const rea__path_link *links = solver->stack->links.items, *rounds = solver->rounds;
    uint32_t last = REA_NONE;
    for (uint32_t i = 0; i < count; i++) {
        rea_id f = members[i];
        if (hints[f].times &&
            (last == REA_NONE ||
             rea__add_saturating(links[f].depth, rounds[members[last]].depth) >
                 rea__add_saturating(links[members[last]].depth, rounds[f].depth)))
            last = i;
    }
    uint32_t first = ways_out + last;
    for (uint32_t i = 0; i < count; i++) {
        rea_id f = members[i];
        uint32_t times = hints[f].times - (i == last);
        uint64_t round = rounds[f].depth;
        if (!times || !round) continue;
        uint64_t bytes = round > UINT64_MAX / times ? UINT64_MAX : round * times;
        rea__path_link link = {rea__add_saturating(bytes, solver->stack->links.items[first].depth),
                               rounds[f].call, first, times, f};
        first = rea__add_link(solver, link);
    }
    return first;
}

/* The links of the inner components from `first` to `end` hold out(f). This adds the rounds. */
static void rea__solve_hinted_cycle(rea__solver *solver, uint32_t first, uint32_t end) {
    rea_stack *stack = solver->stack;
    const rea__components *inner = &solver->inner;
    uint32_t base = inner->first[first], count = inner->first[end] - base;
    const rea_id *members = inner->members + base;
    rea__path_link *rounds = solver->rounds;
    for (uint32_t m = 0; m < count; m++) {
        rea__path_link link = {0, REA_NONE, REA_NONE, 0, members[m]};
        REA__EACH (i, stack->calls, members[m]) {
            if (!inner->is_cut[i] || stack->calls.items[i].height < link.depth) continue;
            link.depth = stack->calls.items[i].height;
            link.call = i;
        }
        rounds[members[m]] = link;
    }
    for (uint32_t c = first; c < end; c++) rea__solve_component(solver, c, rounds, true);

    /* Each member gets two more links: one on the way out, and one on the way to the rounds. */
    uint32_t ways_out = (uint32_t)stack->links.count;
    for (uint32_t m = 0; m < count; m++) {
        rea__path_link link = stack->links.items[members[m]];
        if (link.next != REA_NONE && solver->rank[link.next] >= base)
            link.next = ways_out + solver->rank[link.next] - base;
        rea__add_link(solver, link);
    }
    uint32_t recursion = rea__link_rounds(solver, members, count, ways_out);
    uint32_t ways_in = (uint32_t)stack->links.count;
    for (uint32_t m = 0; m < count; m++) {
        rea_id f = members[m];
        rea__path_link link = rounds[f], whole = stack->links.items[recursion];
        link.next = link.next == REA_NONE ? recursion : ways_in + solver->rank[link.next] - base;
        link.depth = rea__add_saturating(link.depth, whole.depth);
        rea__add_link(solver, link);
        if (solver->hints->functions[f].times) {
            /* A path starts with the function that it is the path of. */
            rea__path_link lead = {whole.depth, REA_NONE, recursion, 0, f};
            link = whole.function == f ? whole : lead;
        }
        if (link.depth > stack->links.items[f].depth) stack->links.items[f] = link;
    }
}

/* Cuts the calls that the recursion hints limit, and finds the components of the rest. */
static void rea__cut_cycles(rea__solver *solver) {
    rea__job *job = solver->job;
    const rea__calls *calls = &solver->stack->calls;
    const rea__function_hint *hints = solver->hints->functions;
    size_t count = calls->function_count;
    solver->inner = *solver->outer;
    if (!hints) return;
    bool *is_cut = REA__NEW(&job->scratch, bool, calls->first[count]);
    bool *is_used = REA__NEW(&job->scratch, bool, count);
    for (uint32_t i = 0; i < calls->first[count]; i++) {
        rea_id to = calls->items[i].to;
        is_cut[i] = hints[to].times && rea__is_inner_call(solver->outer, i);
        is_used[to] |= is_cut[i];
    }
    for (rea_id f = 0; f < count; f++) {
        if (!hints[f].times || is_used[f]) continue;
        job->subject = rea__format(&job->scratch, "%s:%u", solver->hints->name, hints[f].line);
        rea__fail(job, REA_ERROR_ARGUMENT, "%.200s is on no cycle",
                  solver->stack->graph->functions.items[f].name);
    }
    /* Starting from each cycle in turn keeps its parts together and in its order. */
    rea_id *starts = REA__NEW_RAW(&job->scratch, rea_id, count);
    for (uint32_t c = 0; c < solver->outer->count; c++) {
        uint32_t mirror = solver->outer->first[c] + solver->outer->first[c + 1] - 1;
        REA__EACH (i, *solver->outer, c) starts[i] = solver->outer->members[mirror - i];
    }
    solver->inner = rea__find_components(job, calls, is_cut, starts, count);
    solver->rounds = REA__NEW_RAW(&job->scratch, rea__path_link, count);
}

static void rea__index_inner_calls(rea__solver *solver) {
    rea__arena *arena = &solver->job->scratch;
    const rea__calls *calls = &solver->stack->calls;
    size_t count = calls->function_count;
    rea__ids pairs;
    REA__ZERO(pairs);
    for (uint32_t i = 0; i < calls->first[count]; i++) {
        if (!rea__is_inner_call(&solver->inner, i)) continue;
        REA__PUSH(arena, pairs, calls->items[i].to);
        REA__PUSH(arena, pairs, i);
    }
    solver->inner_callers.items =
        (const uint32_t *)rea__group_by(arena, pairs.items, pairs.count / 2, 2 * sizeof(uint32_t),
                                        0, count, &solver->inner_callers.first);
    solver->rank = REA__NEW_RAW(arena, uint32_t, count);
    for (uint32_t i = 0; i < count; i++) solver->rank[solver->inner.members[i]] = i;
    solver->queue = REA__NEW_RAW(arena, rea_id, count);
    solver->is_settled = REA__NEW(arena, bool, count);
}

void rea__find_depths(rea__job *job, rea_stack *stack, const rea__hints *hints,
                      const rea__components *components, rea__reasons *reasons) {
    rea__solver solver;
    REA__ZERO(solver);
    solver.job = job;
    solver.stack = stack;
    solver.hints = hints;
    solver.outer = components;
    rea__cut_cycles(&solver);
    rea__index_inner_calls(&solver);

    uint32_t next = 0;
    for (uint32_t c = 0; c < components->count; c++) {
        uint32_t first = next;
        while (solver.inner.first[next] < components->first[c + 1])
            rea__solve_component(&solver, next++, stack->links.items, false);
        bool is_hinted = false;
        REA__EACH (i, *components, c)
            is_hinted |= hints->functions && hints->functions[components->members[i]].times;
        if (is_hinted) rea__solve_hinted_cycle(&solver, first, next);
    }

    rea__cycles cycles = rea__describe_cycles(job, &solver.inner);
    for (size_t i = 0; i < cycles.count; i++) {
        const rea_cycle *cycle = &cycles.items[i];
        const rea_call *closing = &cycle->round[cycle->round_length - 1];
        rea_reason reason = {REA_REASON_RECURSION, closing->from, closing->site, REA_NONE, cycle};
        if (cycle->bytes) REA__PUSH(&job->scratch, *reasons, reason);
    }
}

/* ---- src/graph/find.c ---- */
/* Finding functions by address and by name. Plain names and aliases are hashed; a demangled name is
 * found by demangling only the names that hold its last word. */

#include <stdio.h>
#include <stdlib.h>

/* ---- By address ---- */

typedef struct rea__code_piece {
    uint64_t start, end;
    uint64_t reach; /* the largest `end` so far in this module, as functions may overlap */
    rea_id function, group;
} rea__code_piece;

/* Grouped by module, with the functions that have none last, and sorted by start. */
typedef struct rea__place_index {
    rea__code_piece *items;
    const uint32_t *first;
} rea__place_index;

void rea__build_places(rea__job *job, const rea_graph *graph) {
    REA__ARRAY(rea__code_piece) places;
    REA__ZERO(places);
    rea_id groups = (rea_id)graph->modules.count + 1;
    for (rea_id f = 0; f < graph->functions.count; f++) {
        const rea_function *function = &graph->functions.items[f];
        const rea__routine *routine = rea__routine_of(graph, f);
        uint64_t size = REA__MAX(function->size, (uint64_t)1);
        rea__code_piece place = {function->address, rea__add_saturating(function->address, size), 0,
                                 f, REA__MIN(function->module, groups - 1)};
        if (!function->is_import && !(routine && routine->range_count))
            REA__PUSH(&job->scratch, places, place);
        for (uint32_t i = 0; routine && i < routine->range_count; i++) {
            place.start = routine->ranges[i].start;
            place.end = routine->ranges[i].end;
            REA__PUSH(&job->scratch, places, place);
        }
    }
    rea__sort(&job->scratch, places.items, places.count, sizeof *places.items);
    rea__place_index *index = REA__NEW(&job->keep, rea__place_index, 1);
    index->items = REA__GROUP_BY(&job->keep, rea__code_piece, group, places.items, places.count,
                                 groups, &index->first);
    for (size_t i = 0; i < places.count; i++) {
        rea__code_piece *place = &index->items[i];
        uint64_t before = i && place[-1].group == place->group ? place[-1].reach : 0;
        place->reach = REA__MAX(before, place->end);
    }
    graph->parts->places = index;
}

/* Of the functions that share the code there, the one that starts at it or nearest before it. */
static rea_id rea__function_holding(rea__job *job, const rea_graph *graph, rea_id module,
                                    uint64_t address) {
    enum { MOST_OVERLAPS = 4096 };
    const rea__place_index *index = rea__require(job, graph, REA__PART_PLACES)->places;
    rea_id group = REA__MIN(module, (rea_id)graph->modules.count), best = REA_NONE;
    const rea__code_piece *places = index->items + index->first[group];
    size_t count = index->first[group + 1] - index->first[group];
    size_t rank = rea__rank(places, count, sizeof *places, address);
    const rea_function *functions = graph->functions.items;
    for (size_t i = rank; i-- && places[i].reach > address;) {
        rea_id f = places[i].function;
        if (best != REA_NONE && rank - i > MOST_OVERLAPS) break;
        if (places[i].end <= address) continue;
        if (best == REA_NONE || address - functions[f].address < address - functions[best].address)
            best = f;
    }
    return best;
}

/* ---- By name ---- */

typedef struct rea__named {
    rea_id name, function;
    bool is_old_version;
} rea__named;

typedef struct rea__name_index {
    rea__names names;
    const rea__named *items; /* grouped by name */
    const uint32_t *first;
} rea__name_index;

typedef REA__ARRAY(rea__named) rea__named_list;

/* Reads hex digits to the end of `text`. */
static bool rea__parse_hex(const char *text, uint64_t *value) {
    size_t digits = strspn(text, "0123456789abcdefABCDEF");
    *value = strtoull(text, NULL, 16);
    return digits && digits <= 16 && !text[digits];
}

static bool rea__has_made_up_name(const rea_graph *graph, const rea_function *function) {
    if (function->is_import || strncmp(function->name, "sub_", 4) != 0) return false;
    char name[REA__MADE_UP_NAME_SIZE];
    rea__make_up_name(name, rea__shown_in(graph, function->id, function->address));
    return !strcmp(name, function->name);
}

static void rea__index_name(rea__job *job, rea__name_index *index, rea__named_list *list,
                            const char *name, rea_id function, bool is_old_version) {
    rea__named named = {rea__names_add(&job->keep, &index->names, name, strlen(name)), function,
                        is_old_version};
    REA__PUSH(&job->scratch, *list, named);
}

/* In an ELF program, the last function whose address the entry point takes before it calls the C
 * library is main, though no symbol may say so. */
static void rea__index_main(rea__job *job, const rea_graph *graph, rea__name_index *index,
                            rea__named_list *list) {
    for (rea_id m = 0; m < graph->program->images.count; m++) {
        const rea__image *image = graph->program->images.items[m];
        if (!image->is_executable || image->is_needed || image->is_windows || image->is_go ||
            !image->bits)
            continue;
        const rea__routine *entry =
            rea__routine_of(graph, rea__function_entered_at(graph->program, m, image->entry));
        if (!entry || !entry->taking_count || !entry->site_count) continue;
        const rea__taking *last = &entry->takings[entry->taking_count - 1];
        if (last->target.function != REA_NONE &&
            rea__has_made_up_name(graph, &graph->functions.items[last->target.function]) &&
            last->address < entry->sites[entry->site_count - 1].address)
            rea__index_name(job, index, list, "main", last->target.function, false);
    }
}

void rea__build_names(rea__job *job, const rea_graph *graph) {
    rea__name_index *index = REA__NEW(&job->keep, rea__name_index, 1);
    rea__named_list list;
    REA__ZERO(list);
    for (rea_id f = 0; f < graph->functions.count; f++) {
        const rea_function *function = &graph->functions.items[f];
        if (rea__has_made_up_name(graph, function)) continue;
        size_t before = list.count;
        if (f < graph->routine_count) {
            const rea__image *image = rea__image_of(graph, function->module);
            const rea__symbol *symbols = image->symbols.items;
            size_t i = rea__rank(symbols, image->symbols.count, sizeof *symbols, function->address);
            while (i-- && symbols[i].address == function->address)
                rea__index_name(job, index, &list, symbols[i].name, f, symbols[i].is_old_version);
        }
        if (list.count == before) rea__index_name(job, index, &list, function->name, f, false);
    }
    if (graph->program) rea__index_main(job, graph, index, &list);
    index->items = REA__GROUP_BY(&job->keep, rea__named, name, list.items, list.count,
                                 index->names.count, &index->first);
    graph->parts->names = index;
}

/* One search. It keeps only the matches of the lowest cost. */
typedef struct rea__search {
    rea__job *job;
    const rea_graph *graph;
    const char *module; /* or NULL for any */
    size_t module_size;
    rea__found found;
    unsigned cost;
    rea__name_buffer buffer;
} rea__search;

/* "libz.a", "crc32.o" and "libz.a(crc32.o)" all name "/lib/libz.a(crc32.o)". */
static bool rea__search_allows(const rea__search *search, rea_id module) {
    if (!search->module) return true;
    const char *name = rea_graph_module_name(search->graph, module);
    for (const char *at = name; at && *at; at++) {
        if (at != name && !strchr("/\\(", at[-1])) continue;
        if (!strncmp(at, search->module, search->module_size) &&
            strchr("()", at[search->module_size]))
            return true;
    }
    const rea__image *image = rea__image_of(search->graph, module);
    return image && image->path && !strncmp(image->path, search->module, search->module_size) &&
           !image->path[search->module_size];
}

static void rea__offer_function(rea__search *search, rea_id id, unsigned looseness) {
    const rea_function *function = &search->graph->functions.items[id];
    if (!rea__search_allows(search, function->module)) return;
    const rea__image *image = rea__image_of(search->graph, function->module);
    /* The files that the user named come before the libraries that they brought in. */
    unsigned cost = looseness * 8 + function->is_import * 4u + function->is_replaced * 2u +
                    (image && image->is_needed);
    rea__ids *ids = &search->found.functions;
    if (ids->count && cost > search->cost) return;
    if (cost < search->cost) ids->count = 0;
    search->cost = cost;
    if (!ids->count || ids->items[ids->count - 1] != id) REA__PUSH(&search->job->scratch, *ids, id);
}

static void rea__search_address(rea__search *search, uint64_t address, bool is_start) {
    const rea_graph *graph = search->graph;
    for (rea_id m = 0; m <= graph->modules.count; m++) {
        const rea__image *image = rea__image_of(graph, m);
        if (!rea__search_allows(search, m)) continue;
        /* An object shows offsets, which each of its sections has. */
        bool by_section = image && image->is_object;
        for (size_t i = 0; i < (by_section ? image->segments.count : 1); i++) {
            const rea__segment *section = by_section ? &image->segments.items[i] : NULL;
            if (section && (!section->is_code || address >= section->end - section->start))
                continue;
            uint64_t inside = section ? section->start + address : address;
            rea_id f = rea__function_holding(search->job, graph, m, inside);
            if (f == REA_NONE) continue;
            bool starts = graph->functions.items[f].address == inside;
            if (starts || !is_start) rea__offer_function(search, f, !starts);
        }
    }
    search->found.is_address = !is_start && search->found.functions.count;
    search->found.address = address;
}

/* How loosely `text` names a demangled name, from 0, or REA_NONE. */
static unsigned rea__demangled_looseness(const char *name, const char *text) {
    size_t size = strlen(text), parameters = rea__parameters_start(name);
    if (!strcmp(name, text)) return 0;
    int depth = 0;
    for (size_t at = 0; at < parameters; at++) {
        bool follows_scope = at && name[at - 1] == ':';
        if (depth <= 0 && (!at || follows_scope || strchr(" *&", name[at - 1])) &&
            !strncmp(name + at, text, size)) {
            const char *rest = name + at + size;
            bool is_rust_hash = !strncmp(rest, "::h", 3) && strlen(rest) == 19;
            bool is_decorated =
                (*rest == '<' || *rest == '[') && strchr(">]", name[parameters - 1]);
            for (const char *c = rest, *end = name + parameters; is_decorated && c < end; c++) {
                depth += (*c == '<' || *c == '[') - (*c == '>' || *c == ']');
                is_decorated = depth > 0 || strchr(">]", *c);
            }
            if (at + size >= parameters || is_rust_hash || is_decorated)
                return 1 + 2u * follows_scope + (strstr(rest, "[clone") != NULL);
            if (*rest == '<' || *rest == '[') depth = 0;
        }
        depth += (name[at] == '<' || name[at] == '(') - (name[at] == '>' || name[at] == ')');
    }
    return REA_NONE;
}

static bool rea__is_word_character(char c) {
    return c == '_' || (c >= '0' && c <= '9') || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z');
}

static void rea__search_demangled(rea__search *search, const rea__name_index *index,
                                  const char *text) {
    if (!search->job->options.demangler.demangle) return;
    size_t end = strcspn(text + 1, "(<") + 1, start = end;
    while (start && rea__is_word_character(text[start - 1])) start--;
    const char *word = rea__copy_text(&search->job->scratch, text + start, end - start);
    /* Operators and the like are not spelled out when mangled, so then every name is tried. */
    for (unsigned pass = 0; pass < 2 && !search->found.functions.count; pass++) {
        for (uint32_t n = 0; n < index->names.count; n++) {
            const char *name = index->names.items[n].bytes;
            if ((strstr(name, word) != NULL) == (pass == 1)) continue;
            name = rea__demangle(search->job, &search->buffer, name);
            unsigned looseness = name ? rea__demangled_looseness(name, text) : REA_NONE;
            if (looseness == REA_NONE) continue;
            REA__EACH (i, *index, n)
                rea__offer_function(search, index->items[i].function, looseness);
        }
    }
}

static void rea__search_exactly(rea__search *search, const char *text) {
    uint64_t address;
    if (text[0] == '0' && (text[1] | 0x20) == 'x' && rea__parse_hex(text + 2, &address))
        rea__search_address(search, address, false);
    if (search->found.functions.count) return;
    const rea__name_index *index = rea__require(search->job, search->graph, REA__PART_NAMES)->names;
    uint32_t name = rea__names_find(&index->names, text, strlen(text));
    if (name != REA_NONE) {
        REA__EACH (i, *index, name)
            rea__offer_function(search, index->items[i].function, index->items[i].is_old_version);
    }
    if (!search->found.functions.count && !strncmp(text, "sub_", 4) &&
        rea__parse_hex(text + 4, &address))
        rea__search_address(search, address, true);
}

static void rea__search_loosely(rea__search *search, const char *text) {
    uint64_t address;
    rea__search_demangled(search, search->graph->parts->names, text);
    /* A word such as "add" is more likely a name than an address. */
    if (!search->found.functions.count && strpbrk(text, "0123456789") &&
        rea__parse_hex(text, &address))
        rea__search_address(search, address, false);
}

rea__found rea__find_functions(rea__job *job, const rea_graph *graph, const char *text) {
    rea__search search;
    REA__ZERO(search);
    search.job = job;
    search.graph = graph;
    const rea__ids *ids = &search.found.functions;
    if (!text || !*text) return search.found;
    rea__search_exactly(&search, text);
    /* The module ends at the last colon that stands alone and leaves a module's name before it. */
    for (size_t at = strlen(text) - 1; !ids->count && at-- > 1;) {
        if (text[at] != ':' || text[at - 1] == ':' || text[at + 1] == ':') continue;
        search.module = text;
        search.module_size = at;
        bool exists = false;
        for (rea_id m = 0; !exists && m < graph->modules.count; m++)
            exists = rea__search_allows(&search, m);
        if (!exists) continue;
        rea__search_exactly(&search, text + at + 1);
        if (!ids->count) rea__search_loosely(&search, text + at + 1);
    }
    search.module = NULL;
    if (!ids->count) rea__search_loosely(&search, text);

    uint64_t *sorted = REA__NEW_RAW(&job->scratch, uint64_t, ids->count);
    for (size_t i = 0; i < ids->count; i++) sorted[i] = ids->items[i];
    search.found.functions.count = rea__sort_unique(&job->scratch, sorted, ids->count);
    for (size_t i = 0; i < ids->count; i++) ids->items[i] = (rea_id)sorted[i];
    return search.found;
}

/* ---- When there is not exactly one ---- */

/* The edits between two short names, ignoring case; a swap of neighbours is one. */
static size_t rea__edit_distance(const char *a, size_t a_size, const char *b, size_t b_size) {
    uint8_t rows[3][64] = {{0}};
    if (a_size >= sizeof rows[0] || b_size >= sizeof rows[0] || a_size > b_size + 2 ||
        b_size > a_size + 2)
        return SIZE_MAX;
    for (size_t j = 0; j <= b_size; j++) rows[0][j] = (uint8_t)j;
    for (size_t i = 1; i <= a_size; i++) {
        uint8_t *row = rows[i % 3], *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
        row[0] = (uint8_t)i;
        for (size_t j = 1; j <= b_size; j++) {
            int best = REA__MIN(row[j - 1], above[j]) + 1;
            best = REA__MIN(best, above[j - 1] + ((a[i - 1] | 0x20) != (b[j - 1] | 0x20)));
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                best = REA__MIN(best, two_above[j - 2] + 1);
            row[j] = (uint8_t)best;
        }
    }
    return rows[a_size % 3][b_size];
}

/* A few edits, or else a name that holds the text; SIZE_MAX for any other. */
static size_t rea__name_distance(const char *name, size_t size, const char *text) {
    size_t text_size = strlen(text), last = size;
    while (last && name[last - 1] != ':') last--;
    size_t edits = rea__edit_distance(name, size, text, text_size);
    if (last)
        edits = REA__MIN(edits, rea__edit_distance(name + last, size - last, text, text_size));
    if (edits <= (text_size > 4 ? 2u : 1u)) return edits;
    const char *inside = text_size > 2 ? strstr(name, text) : NULL;
    return inside && inside < name + size ? size : SIZE_MAX;
}

static REA__NORETURN void rea__fail_with_near_names(rea__job *job, const rea_graph *graph,
                                                    const char *text) {
    enum { SHOWN = 3 };
    const char *nearest[SHOWN] = {NULL, NULL, NULL}, *list = "";
    size_t distances[SHOWN] = {SIZE_MAX, SIZE_MAX, SIZE_MAX}, defined = 0;
    const rea__name_index *index = rea__require(job, graph, REA__PART_NAMES)->names;
    rea__name_buffer buffer;
    REA__ZERO(buffer);
    for (uint32_t n = 0; n < index->names.count; n++) {
        defined += !graph->functions.items[index->items[index->first[n]].function].is_import;
        const char *demangled = rea__demangle(job, &buffer, index->names.items[n].bytes);
        const char *name = demangled ? demangled : index->names.items[n].bytes;
        size_t size = rea__parameters_start(name), distance = rea__name_distance(name, size, text);
        if (distance >= distances[SHOWN - 1]) continue;
        name = rea__copy_text(&job->scratch, name, size);
        bool is_listed = false;
        for (size_t i = 0; i < SHOWN && nearest[i]; i++) is_listed |= !strcmp(nearest[i], name);
        for (size_t i = SHOWN; !is_listed && i-- && distances[i] > distance;) {
            if (i + 1 < SHOWN) {
                nearest[i + 1] = nearest[i];
                distances[i + 1] = distances[i];
            }
            nearest[i] = name;
            distances[i] = distance;
        }
    }
    for (size_t i = 0; i < SHOWN && nearest[i]; i++)
        list = rea__format(&job->scratch, "%s%s%.80s", list,
                           i ? ", " : "; the nearest names: ", nearest[i]);
    uint64_t address;
    if (text[0] == '0' && (text[1] | 0x20) == 'x' && rea__parse_hex(text + 2, &address))
        rea__fail(job, REA_ERROR_ARGUMENT, "no function holds the address %s", text);
    if (!*list && graph->program && defined * 2 < graph->routine_count)
        list = "; most functions here have no names, so give an address";
    rea__fail(job, REA_ERROR_ARGUMENT, "no function is named '%.120s'%s", text, list);
}

static REA__NORETURN void rea__fail_with_candidates(rea__job *job, const rea_graph *graph,
                                                    const char *text, const rea__ids *ids) {
    enum { ROOM = 340 };
    rea__name_buffer buffer;
    REA__ZERO(buffer);
    const char *list = "";
    size_t shown = 0;
    for (; shown < ids->count; shown++) {
        const rea_function *function = &graph->functions.items[ids->items[shown]];
        const char *module = rea_graph_module_name(graph, function->module);
        const char *name = rea__demangle(job, &buffer, function->name);
        if (module && strrchr(module, '/')) module = strrchr(module, '/') + 1;
        if (graph->modules.count < 2) module = NULL;
        const char *longer =
            rea__format(&job->scratch, "%s%s%.100s%s%.120s at 0x%llx", list, shown ? ", " : "",
                        module ? module : "", module ? ":" : "", name ? name : function->name,
                        (unsigned long long)rea__shown_in(graph, function->id, function->address));
        if (strlen(longer) > ROOM) break;
        list = longer;
    }
    rea__fail(job, REA_ERROR_ARGUMENT, "'%.60s' is ambiguous among %llu functions: %s%s", text,
              (unsigned long long)ids->count, list, shown < ids->count ? ", ..." : "");
}

rea__found rea__find_one_function(rea__job *job, const rea_graph *graph, const char *text) {
    rea__found found = rea__find_functions(job, graph, text);
    if (!found.functions.count) rea__fail_with_near_names(job, graph, text ? text : "");
    if (found.functions.count > 1) rea__fail_with_candidates(job, graph, text, &found.functions);
    return found;
}

/* ---- The API ---- */

typedef struct rea__lookup {
    const rea_graph *graph;
    const char *text;
    rea_id *ids;
    size_t capacity, count;
    rea_id id; /* the module asked about, and then the function found */
    uint64_t address;
} rea__lookup;

static void rea__find_all_task(rea__job *job, void *context) {
    rea__lookup *lookup = (rea__lookup *)context;
    rea__ids ids = rea__find_functions(job, lookup->graph, lookup->text).functions;
    for (size_t i = 0; i < ids.count && i < lookup->capacity; i++) lookup->ids[i] = ids.items[i];
    lookup->count = ids.count;
}

bool rea_graph_find_all(const rea_graph *graph, const char *text, rea_id *ids, size_t capacity,
                        size_t *count, rea_error *error) {
    rea__lookup lookup = {graph, text, NULL, capacity, 0, 0, 0};
    lookup.ids = ids;
    bool succeeded = rea__run(&graph->options, NULL, rea__find_all_task, &lookup, error);
    *count = lookup.count;
    return succeeded;
}

static const rea_function *rea__look_up(rea__lookup *lookup, rea__task *task, rea_error *error) {
    const rea_graph *graph = lookup->graph;
    if (!rea__run(&graph->options, NULL, task, lookup, error)) return NULL;
    return lookup->id == REA_NONE ? NULL : &graph->functions.items[lookup->id];
}

static void rea__find_task(rea__job *job, void *context) {
    rea__lookup *lookup = (rea__lookup *)context;
    lookup->id = rea__find_one_function(job, lookup->graph, lookup->text).functions.items[0];
}

const rea_function *rea_graph_find(const rea_graph *graph, const char *text, rea_error *error) {
    rea__lookup lookup = {graph, text, NULL, 0, 0, 0, 0};
    return rea__look_up(&lookup, rea__find_task, error);
}

static void rea__function_at_task(rea__job *job, void *context) {
    rea__lookup *lookup = (rea__lookup *)context;
    if (lookup->id != REA_NONE && lookup->id >= lookup->graph->modules.count)
        rea__fail(job, REA_ERROR_ARGUMENT, "the graph has no module %u", lookup->id);
    lookup->id = rea__function_holding(job, lookup->graph, lookup->id, lookup->address);
}

const rea_function *rea_graph_function_at(const rea_graph *graph, rea_id module, uint64_t address,
                                          rea_error *error) {
    rea__lookup lookup = {graph, NULL, NULL, 0, 0, module, address};
    return rea__look_up(&lookup, rea__function_at_task, error);
}

/* ---- src/graph/graph.c ---- */
/* Making, filling and freeing a graph, building its parts on demand, and the plain questions. */


/* Ids and indices are 32 bits wide, and REA_NONE is not one. */
#define REA__MOST_GRAPH_ITEMS ((size_t)1 << 30)

static void *rea__graph_lock(const rea_graph *graph) {
#ifdef REA_NO_THREADS
    (void)graph;
    return NULL;
#else
    return &graph->parts->lock;
#endif
}

rea_graph *rea__graph_make(rea__job *job) {
    rea_graph *graph = REA__NEW(&job->keep, rea_graph, 1);
    graph->parts = REA__NEW(&job->keep, rea__parts, 1);
    graph->options = job->options;
    graph->is_complete = true;
    return graph;
}

void rea__graph_start(rea_graph *graph) {
#ifdef REA_NO_THREADS
    (void)graph;
#else
    pthread_mutex_init(&graph->parts->lock, NULL);
#endif
}

static void rea__drop_parts(rea_graph *graph) {
    rea__store_free(&graph->parts->store);
    graph->parts->ready = 0;
}

void rea__graph_end(rea_graph *graph) {
#ifndef REA_NO_THREADS
    pthread_mutex_destroy(&graph->parts->lock);
#endif
    rea__drop_parts(graph);
    rea__store_free(&graph->store);
}

static void rea__graph_new_task(rea__job *job, void *context) {
    *(rea_graph **)context = rea__graph_make(job);
}

rea_graph *rea_graph_new(const rea_options *options, rea_error *error) {
    rea__store store;
    REA__ZERO(store);
    rea_graph *graph = NULL;
    if (!rea__run(options, &store, rea__graph_new_task, &graph, error)) return NULL;
    graph->store = store;
    rea__graph_start(graph);
    return graph;
}

void rea_graph_free(rea_graph *graph) {
    if (graph && !graph->program) rea__graph_end(graph);
}

/* ---- Adding ---- */

/* An array outlives the job that made it, so it grows by copying and leaves the old one behind. */
#define REA__MAKE_ROOM(job, type, array)                                                           \
    if ((array).count >= (array).capacity)                                                         \
    (array).items =                                                                                \
        (type *)rea__doubled(job, (array).items, (array).count, sizeof(type), &(array).capacity)

static void *rea__doubled(rea__job *job, const void *items, size_t count, size_t size,
                          size_t *capacity) {
    if (count >= REA__MOST_GRAPH_ITEMS)
        rea__fail(job, REA_ERROR_LIMIT, "the graph is past the limit of 2^30 functions or calls");
    size_t wanted = REA__MAX(count * 2, (size_t)512);
    void *grown = rea__alloc_raw(&job->keep, wanted, size);
    if (count) memcpy(grown, items, count * size);
    *capacity = wanted;
    return grown;
}

static const char *rea__graph_text(rea__job *job, rea_graph *graph, const char *text) {
    size_t size = strlen(text) + 1;
    if (size > graph->text.capacity - graph->text.count) {
        graph->text.capacity = REA__MAX(size, (size_t)16384);
        graph->text.items = REA__NEW_RAW(&job->keep, char, graph->text.capacity);
        graph->text.count = 0;
    }
    char *copy = graph->text.items + graph->text.count;
    graph->text.count += size;
    return (const char *)memcpy(copy, text, size);
}

/* A task changes a copy of the graph, which replaces it on success. */
typedef struct rea__addition {
    rea_graph graph;
    const void *item;
} rea__addition;

static bool rea__change_graph(rea_graph *graph, rea__task *task, const void *item,
                              rea_error *error) {
    rea__addition addition = {*graph, item};
    if (!rea__run(&graph->options, &addition.graph.store, task, &addition, error)) return false;
    *graph = addition.graph;
    rea__drop_parts(graph);
    return true;
}

static void rea__add_module_task(rea__job *job, void *context) {
    rea__addition *addition = (rea__addition *)context;
    rea_graph *graph = &addition->graph;
    if (!addition->item) rea__fail(job, REA_ERROR_ARGUMENT, "a module needs a name");
    const char *name = rea__graph_text(job, graph, (const char *)addition->item);
    REA__MAKE_ROOM(job, const char *, graph->modules);
    graph->modules.items[graph->modules.count++] = name;
}

rea_id rea_graph_add_module(rea_graph *graph, const char *name, rea_error *error) {
    rea_id id = (rea_id)graph->modules.count;
    return rea__change_graph(graph, rea__add_module_task, name, error) ? id : REA_NONE;
}

static void rea__add_function_task(rea__job *job, void *context) {
    rea__addition *addition = (rea__addition *)context;
    rea_graph *graph = &addition->graph;
    rea_function function = *(const rea_function *)addition->item;
    if (function.module != REA_NONE && function.module >= graph->modules.count)
        rea__fail(job, REA_ERROR_ARGUMENT, "the graph has no module %u", function.module);
    if ((unsigned)function.frame.kind > REA_FRAME_UNKNOWN)
        rea__fail(job, REA_ERROR_ARGUMENT, "that is no kind of frame");
    char made_up[REA__MADE_UP_NAME_SIZE];
    rea__make_up_name(made_up, function.address);
    function.id = (rea_id)graph->functions.count;
    function.name = rea__graph_text(job, graph, function.name ? function.name : made_up);
    if (function.frame.reason)
        function.frame.reason = rea__graph_text(job, graph, function.frame.reason);
    REA__MAKE_ROOM(job, rea_function, graph->functions);
    graph->functions.items[graph->functions.count++] = function;
}

rea_id rea_graph_add_function(rea_graph *graph, const rea_function *function, rea_error *error) {
    rea_id id = (rea_id)graph->functions.count;
    return rea__change_graph(graph, rea__add_function_task, function, error) ? id : REA_NONE;
}

void rea__check_id(rea__job *job, const rea_graph *graph, rea_id function) {
    if (function >= graph->functions.count)
        rea__fail(job, REA_ERROR_ARGUMENT, "the graph has no function %u", function);
}

static void rea__add_call_task(rea__job *job, void *context) {
    rea__addition *addition = (rea__addition *)context;
    rea_graph *graph = &addition->graph;
    rea_call call = *(const rea_call *)addition->item;
    rea__check_id(job, graph, call.from);
    rea__check_id(job, graph, call.to);
    if ((unsigned)call.kind > REA_CALL_OBSERVED)
        rea__fail(job, REA_ERROR_ARGUMENT, "only a proven or observed call can be added");
    call.is_tail |= call.kind == REA_CALL_TAIL;
    REA__MAKE_ROOM(job, rea_call, graph->added);
    graph->added.items[graph->added.count++] = call;
}

bool rea_graph_add_call(rea_graph *graph, const rea_call *call, rea_error *error) {
    return rea__change_graph(graph, rea__add_call_task, call, error);
}

/* ---- Parts ---- */

typedef struct rea__part_recipe {
    void (*build)(rea__job *job, const rea_graph *graph);
    unsigned needs;
} rea__part_recipe;

typedef struct rea__part_request {
    const rea_graph *graph;
    const rea__part_recipe *recipe;
} rea__part_request;

static void rea__build_part_task(rea__job *job, void *context) {
    const rea__part_request *request = (const rea__part_request *)context;
    request->recipe->build(job, request->graph);
}

const rea__parts *rea__require(rea__job *job, const rea_graph *graph, unsigned wanted) {
    static const rea__part_recipe recipes[] = {
        {rea__build_calls, 0},
        {rea__build_callers, REA__PART_CALLS},
        {rea__build_cycles, REA__PART_CALLS},
        {rea__build_places, 0},
        {rea__build_names, 0},
        {rea__build_references, 0},
        {rea__build_callbacks, 0},
        {rea__build_targets, REA__PART_CALLERS | REA__PART_REFERENCES},
    };
    rea__parts *parts = graph->parts;
    for (size_t i = REA__COUNT(recipes); i--;)
        if (wanted >> i & 1) wanted |= recipes[i].needs;
    bool succeeded = true;
    rea__lock(rea__graph_lock(graph));
    while (succeeded && (wanted & ~parts->ready)) {
        unsigned part = rea__lowest_bit(wanted & ~parts->ready);
        rea__part_request request = {graph, &recipes[part]};
        succeeded =
            rea__run(&graph->options, &parts->store, rea__build_part_task, &request, &job->error);
        if (succeeded) parts->ready |= 1u << part;
    }
    rea__unlock(rea__graph_lock(graph));
    if (!succeeded) rea__rethrow(job);
    return parts;
}

/* ---- Questions ---- */

const rea_function *rea_graph_functions(const rea_graph *graph, size_t *count) {
    *count = graph->functions.count;
    return graph->functions.items;
}

const char *rea_graph_module_name(const rea_graph *graph, rea_id module) {
    return module < graph->modules.count ? graph->modules.items[module] : NULL;
}

bool rea_graph_is_complete(const rea_graph *graph) { return graph->is_complete; }

typedef struct rea__question {
    const rea_graph *graph;
    unsigned parts;
    rea_id function; /* or REA_NONE */
    uint64_t site;
} rea__question;

static void rea__question_task(rea__job *job, void *context) {
    const rea__question *question = (const rea__question *)context;
    if (question->function != REA_NONE) rea__check_id(job, question->graph, question->function);
    rea__require(job, question->graph, question->parts);
}

static bool rea__ask(const rea_graph *graph, unsigned parts, rea_id function, size_t *count,
                     rea_error *error) {
    rea__question question = {graph, parts, function, 0};
    *count = 0;
    return rea__run(&graph->options, NULL, rea__question_task, &question, error);
}

/* Where the group of a function, or of all, starts. */
static size_t rea__group_of(const rea_graph *graph, const uint32_t *first, rea_id function,
                            size_t *count) {
    size_t start = function == REA_NONE ? 0 : first[function];
    *count = first[function == REA_NONE ? graph->functions.count : function + 1] - start;
    return start;
}

#define REA__ANSWER(part, group)                                                                   \
    (rea__ask(graph, part, function, count, error)                                                 \
         ? graph->parts->group.items +                                                             \
               rea__group_of(graph, graph->parts->group.first, function, count)                    \
         : NULL)

const rea_call *rea_graph_callees(const rea_graph *graph, rea_id function, size_t *count,
                                  rea_error *error) {
    return REA__ANSWER(REA__PART_CALLS, calls);
}

const rea_call *rea_graph_callers(const rea_graph *graph, rea_id function, size_t *count,
                                  rea_error *error) {
    return REA__ANSWER(REA__PART_CALLERS, callers);
}

const rea_open_call *rea_graph_open_calls(const rea_graph *graph, rea_id function, size_t *count,
                                          rea_error *error) {
    return REA__ANSWER(REA__PART_CALLS, open_calls);
}

const rea_reference *rea_graph_references(const rea_graph *graph, rea_id function, size_t *count,
                                          rea_error *error) {
    return REA__ANSWER(REA__PART_REFERENCES, references);
}

const rea_cycle *rea_graph_cycles(const rea_graph *graph, size_t *count, rea_error *error) {
    if (!rea__ask(graph, REA__PART_CYCLES, REA_NONE, count, error)) return NULL;
    *count = graph->parts->cycles.count;
    return graph->parts->cycles.items;
}

static void rea__targets_task(rea__job *job, void *context) {
    const rea__question *question = (const rea__question *)context;
    const rea_graph *graph = question->graph;
    rea__check_id(job, graph, question->function);
    const rea__parts *parts = rea__require(job, graph, REA__PART_CALLS);
    if (rea__open_call_at(parts, question->function, question->site) == REA_NONE)
        rea__fail(job, REA_ERROR_ARGUMENT, "%.200s has no open call at 0x%llx",
                  graph->functions.items[question->function].name,
                  (unsigned long long)question->site);
    rea__require(job, graph, REA__PART_TARGETS);
}

const rea_id *rea_graph_targets(const rea_graph *graph, rea_id function, uint64_t site,
                                size_t *count, rea_error *error) {
    rea__question question = {graph, 0, function, site};
    *count = 0;
    if (!rea__run(&graph->options, NULL, rea__targets_task, &question, error)) return NULL;
    const rea__parts *parts = graph->parts;
    const rea__set *set =
        &parts->sets[parts->set_of_call[rea__open_call_at(parts, function, site)]];
    *count = set->count;
    return set->members;
}

/* ---- src/graph/hints.c ---- */
/* The hints file. It is data: one hint on a line, with comments after '#'.
 *
 *     calls FUNCTION-OR-SITE -> TARGET, ...      recursion FUNCTION TIMES
 *     alloca FUNCTION-OR-SITE BYTES              import NAME BYTES
 *
 * Names may hold spaces, as demangled ones do. Every hint must match something, and one that is
 * repeated keeps its larger number, so a slip never makes a bound smaller. */

#include <stdio.h>

#define REA__MOST_HINTS_BYTES ((size_t)16 << 20)
#define REA__LONGEST_HINT ((size_t)64 << 10)
#define REA__MOST_HINTED_CALLS ((size_t)1 << 22)
/* A compiler rounds an alloca up and aligns it, so each moves the stack a little further. */
#define REA__ALLOCA_SLACK 32

typedef struct rea__hint_reader {
    rea__job *job;
    const rea_graph *graph;
    const rea__parts *parts;
    rea__hints hints;
    REA__ARRAY(rea_call) calls;
    uint32_t line;
} rea__hint_reader;

static char *rea__trim(char *text) {
    text += strspn(text, " ");
    size_t size = strlen(text);
    while (size && text[size - 1] == ' ') size--;
    text[size] = '\0';
    return text;
}

/* Cuts the number off the end of `text`: decimal or hex, with an optional K or M. */
static uint64_t rea__take_hint_number(rea__job *job, char *text, uint64_t least, uint64_t most) {
    char *space = strrchr(text, ' ');
    if (!space) rea__fail(job, REA_ERROR_FORMAT, "expected a function and then a number");
    *space = '\0';
    const char *word = space + 1, *digits = "0123456789abcdef";
    bool is_hex = word[0] == '0' && (word[1] | 0x20) == 'x';
    const char *first = word + (is_hex ? 2 : 0), *at = first, *digit;
    uint64_t value = 0, base = is_hex ? 16 : 10;
    while (*at && (digit = (const char *)memchr(digits, *at | 0x20, (size_t)base)) != NULL) {
        value = REA__MIN(value * base + (uint64_t)(digit - digits), most + 1);
        at++;
    }
    bool has_digits = at != first;
    if ((*at | 0x20) == 'k' || *at == 'M') value <<= *at++ == 'M' ? 20 : 10;
    if (!has_digits || *at) rea__fail(job, REA_ERROR_FORMAT, "'%.40s' is not a number", word);
    if (value < least || value > most)
        rea__fail(job, REA_ERROR_FORMAT, "%.40s is not between %llu and %llu", word,
                  (unsigned long long)least, (unsigned long long)most);
    return value;
}

/* A function, or one instruction of it when the text is an address past its start. */
typedef struct rea__hint_subject {
    const rea_function *function;
    bool is_site;
    uint64_t site; /* as shown */
} rea__hint_subject;

static rea__hint_subject rea__read_subject(rea__hint_reader *reader, char *text) {
    rea__found found = rea__find_one_function(reader->job, reader->graph, rea__trim(text));
    const rea_function *function = &reader->graph->functions.items[found.functions.items[0]];
    uint64_t start = rea__shown_in(reader->graph, function->id, function->address);
    rea__hint_subject subject = {function, found.is_address && found.address != start,
                                 found.address};
    return subject;
}

static bool rea__subject_covers(const rea__hint_reader *reader, const rea__hint_subject *subject,
                                uint64_t address) {
    return !subject->is_site ||
           rea__shown_in(reader->graph, subject->function->id, address) == subject->site;
}

static REA__NORETURN void rea__fail_to_match(rea__job *job, const rea__hint_subject *subject,
                                             const char *what) {
    if (!subject->is_site)
        rea__fail(job, REA_ERROR_ARGUMENT, "%.200s has no %s", subject->function->name, what);
    rea__fail(job, REA_ERROR_ARGUMENT, "%.200s has no %s at 0x%llx", subject->function->name, what,
              (unsigned long long)subject->site);
}

/* Names are separated by commas, but not by those between brackets. */
static rea__ids rea__read_targets(rea__hint_reader *reader, char *text) {
    rea__ids targets;
    REA__ZERO(targets);
    if (!strcmp(text, "none")) return targets;
    if (!*text) rea__fail(reader->job, REA_ERROR_FORMAT, "expected targets, or 'none', after '->'");
    while (*text) {
        char *end = text;
        for (size_t depth = 0; *end && (depth || *end != ','); end++) {
            bool is_operator = end - text >= 8 && !strncmp(end - 8, "operator", 8);
            if (is_operator) end += strspn(end, "<>=-,");
            if (!*end) break;
            depth += *end == '(' || *end == '<';
            depth -= depth && (*end == ')' || *end == '>');
        }
        if (*end) *end++ = '\0';
        rea__hint_subject target = rea__read_subject(reader, text);
        if (target.is_site) rea__fail_to_match(reader->job, &target, "entry");
        REA__PUSH(&reader->job->scratch, targets, target.function->id);
        text = end;
    }
    return targets;
}

static void rea__add_hinted_calls(rea__hint_reader *reader, const rea_open_call *open,
                                  const rea__ids *targets) {
    if (reader->calls.count + targets->count > REA__MOST_HINTED_CALLS)
        rea__fail(reader->job, REA_ERROR_LIMIT, "the hints are past the limit of 4194304 calls");
    for (size_t i = 0; i < targets->count; i++) {
        rea_call call = {open->site,       open->height,  open->from,      targets->items[i],
                         REA__CALL_HINTED, open->is_tail, open->is_dynamic};
        REA__PUSH(&reader->job->scratch, reader->calls, call);
    }
}

static void rea__read_calls_hint(rea__hint_reader *reader, char *text) {
    char *arrow = strstr(text, "->");
    while (arrow && arrow - text >= 8 && !strncmp(arrow - 8, "operator", 8))
        arrow = strstr(arrow + 2, "->");
    if (!arrow)
        rea__fail(reader->job, REA_ERROR_FORMAT, "expected 'calls FUNCTION -> TARGET, ...'");
    *arrow = '\0';
    rea__hint_subject subject = rea__read_subject(reader, text);
    rea__ids targets = rea__read_targets(reader, rea__trim(arrow + 2));
    bool matches = subject.function->is_import;
    rea_open_call from_import = {0, 0, subject.function->id, -1, false, false};
    if (matches) rea__add_hinted_calls(reader, &from_import, &targets);
    REA__EACH (i, reader->parts->open_calls, subject.function->id) {
        const rea_open_call *open = &reader->parts->open_calls.items[i];
        if (!rea__subject_covers(reader, &subject, open->site)) continue;
        matches = reader->hints.is_closed[i] = true;
        rea__add_hinted_calls(reader, open, &targets);
    }
    if (!matches) rea__fail_to_match(reader->job, &subject, "open call");
}

static void rea__read_recursion_hint(rea__hint_reader *reader, char *text) {
    uint32_t times = (uint32_t)rea__take_hint_number(reader->job, text, 1, UINT32_MAX);
    rea__function_hint *hint =
        &reader->hints.functions[rea__read_subject(reader, text).function->id];
    hint->times = REA__MAX(hint->times, times);
    hint->line = reader->line;
}

static void rea__read_alloca_hint(rea__hint_reader *reader, char *text) {
    uint64_t bytes = rea__take_hint_number(reader->job, text, 0, (uint64_t)1 << 40);
    rea__hint_subject subject = rea__read_subject(reader, text);
    rea__function_hint *hint = &reader->hints.functions[subject.function->id];
    const rea__routine *routine = rea__routine_of(reader->graph, subject.function->id);
    uint32_t count = routine ? routine->alloca_count : 0;
    if (!subject.is_site && (count || subject.function->frame.kind == REA_FRAME_DYNAMIC)) {
        bytes += (uint64_t)REA__MAX(count, 1u) * REA__ALLOCA_SLACK;
        hint->bytes = REA__MAX(hint->bytes, bytes);
        hint->has_bytes = true;
        return;
    }
    for (uint32_t i = 0; i < count; i++) {
        if (!rea__subject_covers(reader, &subject, routine->allocas[i])) continue;
        if (!hint->is_alloca_set)
            hint->is_alloca_set = REA__NEW(&reader->job->scratch, bool, count);
        if (hint->is_alloca_set[i])
            rea__fail(reader->job, REA_ERROR_FORMAT, "this alloca has a hint already");
        hint->is_alloca_set[i] = true;
        hint->bytes += bytes + REA__ALLOCA_SLACK;
        return;
    }
    rea__fail_to_match(reader->job, &subject, "alloca");
}

static void rea__read_import_hint(rea__hint_reader *reader, char *text) {
    uint64_t bytes = rea__take_hint_number(reader->job, text, 0, (uint64_t)1 << 40);
    const rea_function *function = rea__read_subject(reader, text).function;
    if (!function->is_import)
        rea__fail(reader->job, REA_ERROR_ARGUMENT, "%.200s is no import: a file defines it",
                  function->name);
    rea__function_hint *hint = &reader->hints.functions[function->id];
    /* Even an import that does nothing has its return address. */
    bytes = REA__MAX(bytes, function->frame.size);
    hint->bytes = REA__MAX(hint->bytes, bytes);
    hint->has_bytes = true;
}

static void rea__read_hint(rea__hint_reader *reader, char *text) {
    static const struct {
        const char *word;
        void (*read)(rea__hint_reader *reader, char *text);
    } kinds[] = {{"calls", rea__read_calls_hint},
                 {"recursion", rea__read_recursion_hint},
                 {"alloca", rea__read_alloca_hint},
                 {"import", rea__read_import_hint}};
    size_t size = strcspn(text, " ");
    for (size_t i = 0; i < REA__COUNT(kinds); i++) {
        size_t same = 0;
        while (same < size && (text[same] | 0x20) == kinds[i].word[same]) same++;
        if (same < size || kinds[i].word[size]) continue;
        kinds[i].read(reader, rea__trim(text + size));
        return;
    }
    rea__fail(reader->job, REA_ERROR_FORMAT,
              "'%.*s' is no hint; expected calls, recursion, alloca or import",
              (int)REA__MIN(size, (size_t)40), text);
}

/* Copies the next line without its comment, and with plain spaces for tabs, no-break spaces and
 * byte-order marks. Returns where the following one starts. */
static size_t rea__copy_hint_line(rea__job *job, const char *text, size_t size, size_t at,
                                  char *line) {
    size_t used = 0;
    bool is_comment = false;
    for (; at < size && text[at] != '\n' && text[at] != '\r'; at++) {
        char c = text[at];
        size_t blank = c == '\t' || c == '\f' || c == '\v';
        if (size - at >= 2 && !memcmp(text + at, "\xc2\xa0", 2)) blank = 2;
        if (size - at >= 3 && !memcmp(text + at, "\xef\xbb\xbf", 3)) blank = 3;
        if (blank) at += blank - 1;
        if (blank) c = ' ';
        if ((uint8_t)c < ' ')
            rea__fail(job, REA_ERROR_FORMAT, "this is not UTF-8 text; save the hints as UTF-8");
        /* A name may hold '#', as a lambda's does. */
        is_comment |= c == '#' && (!used || line[used - 1] == ' ');
        if (is_comment) continue;
        if (used == REA__LONGEST_HINT)
            rea__fail(job, REA_ERROR_LIMIT, "the line is past the limit of 64 KiB");
        line[used++] = c;
    }
    line[used] = '\0';
    return at + 1 + (size - at >= 2 && text[at] == '\r' && text[at + 1] == '\n');
}

rea__hints rea__read_hints(rea__job *job, const rea_graph *graph,
                           const rea_stack_options *options) {
    rea__hint_reader reader;
    REA__ZERO(reader);
    if (!options->hints) return reader.hints;
    rea__arena *arena = &job->scratch;
    size_t count = graph->functions.count;
    reader.job = job;
    reader.graph = graph;
    reader.parts = rea__require(job, graph, REA__PART_CALLS);
    job->subject = reader.hints.name = options->hints_name ? options->hints_name : "hints";
    if (options->hints_size > REA__MOST_HINTS_BYTES)
        rea__fail(job, REA_ERROR_LIMIT, "the hints are past the limit of 16 MiB");
    reader.hints.functions = REA__NEW(arena, rea__function_hint, count);
    reader.hints.is_closed = REA__NEW(arena, bool, reader.parts->open_calls.first[count]);

    size_t subject_size = strlen(reader.hints.name) + 16;
    char *subject = REA__NEW_RAW(arena, char, subject_size);
    char *line = REA__NEW_RAW(arena, char, REA__LONGEST_HINT + 1);
    job->subject = subject;
    for (size_t at = 0; at < options->hints_size;) {
        snprintf(subject, subject_size, "%s:%u", reader.hints.name, ++reader.line);
        at = rea__copy_hint_line(job, options->hints, options->hints_size, at, line);
        char *text = rea__trim(line);
        if (*text) rea__read_hint(&reader, text);
    }
    job->subject = NULL;
    reader.hints.calls.function_count = count;
    reader.hints.calls.items = REA__GROUP_BY(arena, rea_call, from, reader.calls.items,
                                             reader.calls.count, count, &reader.hints.calls.first);
    return reader.hints;
}

/* ---- src/graph/link.c ---- */
/* Linking. All definitions of a name are chained in input order. One pass over the inputs finds the
 * archive members that a linker would pull in; then each reference takes the best of its chain:
 *
 *     objects and pulled members, strong before weak;  executables;  shared libraries, in order;
 *     the other members, as if they were pulled in last.
 *
 * A member that was not pulled in looks in its own archive before it looks in shared libraries. */


typedef struct rea__definition {
    const rea__symbol *symbol; /* or else */
    const rea__forward *forward;
    rea_id module;
    uint32_t next;
} rea__definition;

typedef struct rea__link_name {
    uint32_t first, last;
    uint32_t chosen, chosen_for; /* the last choice, and 1 + the scope that it was made for */
    bool is_wanted, is_defined;
} rea__link_name;

typedef struct rea__link_module {
    rea_id input; /* the first module of the same file */
    bool is_loaded;
} rea__link_module;

typedef struct rea__linker {
    rea__arena *arena;
    rea__image *const *images;
    rea_id count;
    rea__link_module *modules;
    rea__names numbers;
    REA__ARRAY(rea__link_name) names;
    REA__ARRAY(rea__definition) definitions;
    rea__ids pulled; /* members whose references are still to be followed */
} rea__linker;

static rea__link_name *rea__link_name_of(const rea__linker *linker, const char *name) {
    uint32_t number = rea__names_find(&linker->numbers, name, strlen(name));
    return number == REA_NONE ? NULL : &linker->names.items[number];
}

static void rea__define(rea__linker *linker, rea_id module, const rea__symbol *symbol,
                        const rea__forward *forward) {
    const char *text = symbol ? symbol->name : forward->name;
    if (!*text) return;
    uint32_t index = (uint32_t)linker->definitions.count;
    uint32_t number = rea__names_add(linker->arena, &linker->numbers, text, strlen(text));
    rea__definition definition = {symbol, forward, module, REA_NONE};
    REA__PUSH(linker->arena, linker->definitions, definition);
    if (number == linker->names.count) {
        rea__link_name name = {index, index, REA_NONE, 0, false, false};
        REA__PUSH(linker->arena, linker->names, name);
        return;
    }
    rea__link_name *name = &linker->names.items[number];
    name->last = linker->definitions.items[name->last].next = index;
}

static void rea__collect_definitions(rea__linker *linker) {
    bool has_objects = false;
    for (rea_id m = 0; m < linker->count; m++) has_objects |= linker->images[m]->is_object;
    for (rea_id m = 0; m < linker->count; m++) {
        const rea__image *image = linker->images[m], *before = linker->images[m ? m - 1 : 0];
        bool continues = m && image->member && before->member && image->path == before->path;
        linker->modules[m].input = continues ? linker->modules[m - 1].input : m;
        /* A kernel's modules link against its symbol table. */
        bool shares_globals = has_objects && image->is_executable && !image->interpreter;
        for (size_t i = 0; i < image->symbols.count; i++) {
            const rea__symbol *symbol = &image->symbols.items[i];
            if (symbol->is_exported || (shares_globals && symbol->binding != REA__LOCAL))
                rea__define(linker, m, symbol, NULL);
        }
        for (size_t i = 0; i < image->forwards.count; i++)
            rea__define(linker, m, NULL, &image->forwards.items[i]);
    }
}

static bool rea__are_compatible(const rea__image *a, const rea__image *b) {
    return (a->bits == b->bits || !a->bits || !b->bits) && a->is_windows == b->is_windows;
}

/* ---- Archive members ---- */

static void rea__load_module(rea__linker *linker, rea_id module) {
    const rea__image *image = linker->images[module];
    linker->modules[module].is_loaded = true;
    if (image->is_object) REA__PUSH(linker->arena, linker->pulled, module);
    for (size_t i = 0; i < image->symbols.count; i++) {
        const rea__symbol *symbol = &image->symbols.items[i];
        rea__link_name *name = symbol->is_exported ? rea__link_name_of(linker, symbol->name) : NULL;
        if (name) name->is_defined = true;
    }
}

/* Loads the first member of `archive`, or of any for REA_NONE, that defines a wanted name. */
static void rea__pull_member(rea__linker *linker, rea__link_name *name, rea_id archive) {
    const rea__definition *definitions = linker->definitions.items;
    for (uint32_t d = name->first; !name->is_defined && d != REA_NONE; d = definitions[d].next) {
        const rea__link_module *module = &linker->modules[definitions[d].module];
        if (module->is_loaded || (archive != REA_NONE && module->input != archive)) continue;
        rea__load_module(linker, definitions[d].module);
        name->is_defined = true;
    }
}

static void rea__follow_references(rea__linker *linker, bool may_pull, rea_id archive) {
    for (size_t next = 0; next < linker->pulled.count; next++) {
        const rea__image *image = linker->images[linker->pulled.items[next]];
        for (size_t i = 0; i < image->imports.count; i++) {
            const rea__import *import = &image->imports.items[i];
            rea__link_name *name = import->is_weak ? NULL : rea__link_name_of(linker, import->name);
            if (!name || name->is_wanted) continue;
            name->is_wanted = true;
            if (may_pull) rea__pull_member(linker, name, archive);
        }
    }
    linker->pulled.count = 0;
}

static void rea__select_members(rea__linker *linker) {
    for (rea_id m = 0; m < linker->count; m++) {
        const rea__image *image = linker->images[m];
        rea_id archive = linker->modules[m].input;
        if (!image->member) {
            /* A library that was only searched for comes after every archive. */
            if (image->is_needed) linker->modules[m].is_loaded = true;
            if (!image->is_needed) rea__load_module(linker, m);
            rea__follow_references(linker, false, REA_NONE);
            continue;
        }
        for (size_t i = 0; i < image->symbols.count && !linker->modules[m].is_loaded; i++) {
            const rea__symbol *symbol = &image->symbols.items[i];
            rea__link_name *name =
                symbol->is_exported ? rea__link_name_of(linker, symbol->name) : NULL;
            if (name && name->is_wanted) rea__pull_member(linker, name, archive);
        }
        rea__follow_references(linker, true, archive);
    }
    /* As lld does, and GNU ld in a group, an earlier archive supplies what is still missing. */
    for (size_t i = 0; i < linker->names.count; i++) {
        if (linker->names.items[i].is_wanted)
            rea__pull_member(linker, &linker->names.items[i], REA_NONE);
        rea__follow_references(linker, true, REA_NONE);
    }
}

/* ---- Choosing ---- */

static int rea__lower_case(char c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; }

/* A forwarder leaves out ".dll". */
static bool rea__is_library(const rea__image *image, const char *wanted) {
    const char *file = image->path ? image->path + strlen(image->path) : NULL;
    while (file && file > image->path && file[-1] != '/' && file[-1] != '\\') file--;
    const char *names[] = {image->soname, file};
    for (size_t n = 0; n < REA__COUNT(names) && !image->is_object; n++) {
        const char *name = names[n];
        size_t i = 0;
        if (!name) continue;
        while (wanted[i] && rea__lower_case(wanted[i]) == rea__lower_case(name[i])) i++;
        if (!wanted[i] && (!name[i] || name + i == strrchr(name, '.'))) return true;
    }
    return false;
}

/* Windows maps these names to real DLLs by a table of its own. */
static bool rea__is_api_set(const char *library) {
    return !strncmp(library, "api-ms-", 7) || !strncmp(library, "ext-ms-", 7);
}

/* Lower is better, and REA_NONE will not do. */
static uint32_t rea__rank_definition(const rea__linker *linker, const rea__definition *definition,
                                     rea_id from, const rea__import *import) {
    const rea__image *image = linker->images[definition->module];
    const rea__link_module *module = &linker->modules[definition->module];
    const rea__symbol *symbol = definition->symbol;
    if (!rea__are_compatible(image, linker->images[from])) return REA_NONE;
    if (import->library && !rea__is_library(image, import->library))
        return rea__is_api_set(import->library) && symbol && !image->is_object ? 20 : REA_NONE;
    if (symbol && symbol->version &&
        (import->version ? strcmp(import->version, symbol->version) != 0 : symbol->is_old_version))
        return REA_NONE;
    if (!image->is_object) return image->is_executable ? 6 : 7;

    uint32_t weakness = symbol ? symbol->binding == REA__WEAK : 2;
    if (module->is_loaded) return weakness;
    if (!linker->modules[from].is_loaded)
        return weakness + (module->input == linker->modules[from].input ? 3 : 8);
    /* A weak reference pulls in no member. */
    return import->is_weak ? REA_NONE : weakness + 8;
}

static uint32_t rea__choose_definition(rea__linker *linker, rea_id from,
                                       const rea__import *import) {
    rea__link_name *name = rea__link_name_of(linker, import->name);
    if (!name) return REA_NONE;
    /* Thousands of members may define and use one inline function, so the choice is remembered. */
    const rea__image *image = linker->images[from];
    const rea__link_module *module = &linker->modules[from];
    uint32_t scope = 1 + (uint32_t)import->is_weak + 2u * (image->bits == 64) +
                     4u * image->is_windows + 8 * (module->is_loaded ? 0 : module->input + 1);
    bool is_plain = !import->version && !import->library;
    if (is_plain && name->chosen_for == scope) return name->chosen;

    uint32_t best = REA_NONE, best_rank = REA_NONE;
    const rea__definition *definitions = linker->definitions.items;
    for (uint32_t d = name->first; d != REA_NONE; d = definitions[d].next) {
        uint32_t rank = rea__rank_definition(linker, &definitions[d], from, import);
        if (rank >= best_rank) continue;
        best = d;
        best_rank = rank;
    }
    name->chosen = best;
    name->chosen_for = is_plain ? scope : 0;
    return best;
}

/* Binds an import that has only a number, or returns where its DLL forwards it. */
static const rea__forward *rea__bind_ordinal(const rea__linker *linker, rea_id from,
                                             const rea__import *wanted, rea__import *import) {
    for (rea_id m = 0; m < linker->count; m++) {
        const rea__image *image = linker->images[m];
        if (!rea__are_compatible(image, linker->images[from]) ||
            !rea__is_library(image, wanted->library))
            continue;
        const rea__ordinal *ordinals = image->ordinals.items;
        size_t rank = rea__rank(ordinals, image->ordinals.count, sizeof *ordinals, wanted->ordinal);
        if (rank && ordinals[rank - 1].ordinal == wanted->ordinal) {
            import->module = m;
            import->address = ordinals[rank - 1].address;
            return NULL;
        }
        for (size_t i = 0; i < image->forwards.count; i++)
            if (image->forwards.items[i].ordinal == wanted->ordinal)
                return &image->forwards.items[i];
    }
    return NULL;
}

static void rea__bind_import(rea__linker *linker, rea_id from, rea__import *import) {
    enum { MOST_FORWARDS = 16 };
    const rea__import *wanted = import;
    for (unsigned hop = 0; hop < MOST_FORWARDS; hop++) {
        const rea__forward *forward;
        if (wanted->library && wanted->ordinal != REA_NONE) {
            forward = rea__bind_ordinal(linker, from, wanted, import);
        } else {
            uint32_t chosen = rea__choose_definition(linker, from, wanted);
            if (chosen == REA_NONE) return;
            const rea__definition *definition = &linker->definitions.items[chosen];
            forward = definition->forward;
            if (!forward) {
                import->module = definition->module;
                import->address = definition->symbol->address;
                import->is_ifunc = definition->symbol->kind == REA__SYMBOL_IFUNC;
                import->is_data |= definition->symbol->kind == REA__SYMBOL_DATA;
            }
        }
        if (!forward) return;
        wanted = &forward->target;
    }
}

/* ---- What became of each definition ---- */

static uint8_t rea__standing_of(rea__linker *linker, rea_id module, const rea__symbol *symbol,
                                rea_id first_unread) {
    const rea__image *image = linker->images[module];
    if (!symbol->is_exported || symbol->kind == REA__SYMBOL_DATA || image->is_executable) return 0;
    bool is_weak = symbol->binding == REA__WEAK && image->is_object;
    bool is_sure = image->is_object && !image->member && !is_weak;
    uint8_t standing = 0;
    if (first_unread != REA_NONE && !is_sure &&
        (is_weak || linker->modules[module].input > linker->modules[first_unread].input))
        standing = REA__DOUBTFUL;
    /* A DLL's exports are told apart by its name, and two strong definitions are both kept. */
    if (is_sure || (image->is_windows && !image->is_object)) return standing | REA__CHOSEN;

    rea__import reference;
    REA__ZERO(reference);
    reference.name = symbol->name;
    reference.version = symbol->version;
    uint32_t chosen = rea__choose_definition(linker, module, &reference);
    bool is_chosen = chosen == REA_NONE || linker->definitions.items[chosen].module == module;
    return standing | (is_chosen ? REA__CHOSEN : REA__REPLACED);
}

uint8_t **rea__link(rea__job *job, const rea__images *images) {
    rea__linker linker;
    REA__ZERO(linker);
    linker.arena = &job->scratch;
    linker.images = images->items;
    linker.count = (rea_id)images->count;
    rea_id first_unread = REA_NONE;
    for (rea_id m = linker.count; m--;) {
        const rea__image *image = images->items[m];
        if (image->is_incomplete || !image->bits) first_unread = m;
        for (size_t i = 0; i < image->imports.count; i++)
            if (image->imports.items[i].module == REA__THIS_MODULE)
                image->imports.items[i].module = m;
    }
    if (linker.count == 1 && !images->items[0]->is_object) return NULL;

    linker.modules = REA__NEW(linker.arena, rea__link_module, linker.count);
    rea__collect_definitions(&linker);
    rea__select_members(&linker);
    uint8_t **standings = REA__NEW(linker.arena, uint8_t *, linker.count);
    for (rea_id m = 0; m < linker.count; m++) {
        const rea__image *image = images->items[m];
        rea__progress(job, "linking", m, linker.count);
        for (size_t i = 0; i < image->imports.count; i++) {
            rea__import *import = &image->imports.items[i];
            /* Nothing interposes on an executable. */
            if (import->module != m || !image->is_executable) rea__bind_import(&linker, m, import);
        }
        standings[m] = REA__NEW_RAW(linker.arena, uint8_t, image->symbols.count);
        for (size_t i = 0; i < image->symbols.count; i++)
            standings[m][i] = rea__standing_of(&linker, m, &image->symbols.items[i], first_unread);
    }
    return standings;
}

/* ---- src/graph/modules.c ---- */
/* The public view of a program's images. */

void rea__list_modules(rea__job *job, rea_program *program) {
    program->modules = REA__NEW(&job->keep, rea_module, program->images.count);
    for (size_t i = 0; i < program->images.count; i++) {
        const rea__image *image = program->images.items[i];
        rea_module *module = &program->modules[i];
        module->id = (rea_id)i;
        module->name = image->name;
        module->path = image->path;
        module->member = image->member;
        module->format = image->format;
        module->not_x86 = image->not_x86;
        module->soname = image->soname;
        module->build_id = image->build_id;
        module->bits = image->bits;
        module->is_object = image->is_object;
        module->is_executable = image->is_executable;
        module->is_needed = image->is_needed;
        module->is_incomplete = image->is_incomplete;
        module->base = image->base;
        module->entry = image->entry;
        module->needed = image->needed.items;
        module->needed_count = image->needed.count;
        module->warnings = image->warnings.items;
        module->warning_count = image->warnings.count;
        module->segment_count = image->segments.count;
        module->symbol_count = image->symbols.count;
        module->import_count = image->imports.count;
    }
}

const rea_module *rea_modules(const rea_program *program, size_t *count) {
    if (count) *count = program->images.count;
    return program->modules;
}

const char *const *rea_input_files(const rea_program *program, size_t *count) {
    if (count) *count = program->inputs->paths.count;
    return program->inputs->paths.items;
}

static const rea__image *rea__image_of_module(const rea_program *program, rea_id module) {
    return module < program->images.count ? program->images.items[module] : NULL;
}

bool rea_module_segment(const rea_program *program, rea_id module, size_t index,
                        rea_segment *segment) {
    const rea__image *image = rea__image_of_module(program, module);
    if (!image || index >= image->segments.count) return false;
    const rea__segment *from = &image->segments.items[index];
    rea_segment shown = {from->name, from->start,   from->end - from->start, from->bytes,
                         from->size, from->is_code, from->is_writable};
    *segment = shown;
    return true;
}

bool rea_module_symbol(const rea_program *program, rea_id module, size_t index,
                       rea_symbol *symbol) {
    const rea__image *image = rea__image_of_module(program, module);
    if (!image || index >= image->symbols.count) return false;
    const rea__symbol *from = &image->symbols.items[index];
    rea_symbol shown = {from->name,
                        from->version,
                        from->address,
                        from->size,
                        (rea_symbol_kind)from->kind,
                        (rea_binding)from->binding,
                        from->is_exported};
    *symbol = shown;
    return true;
}

bool rea_module_import(const rea_program *program, rea_id module, size_t index,
                       rea_import *import) {
    const rea__image *image = rea__image_of_module(program, module);
    if (!image || index >= image->imports.count) return false;
    const rea__import *from = &image->imports.items[index];
    rea_import shown = {from->name,
                        from->version,
                        from->library,
                        from->ordinal,
                        rea__import_address(image, index),
                        from->is_weak,
                        from->is_own};
    *import = shown;
    return true;
}

rea_id rea_segment_at(const rea_program *program, rea_id module, uint64_t address) {
    const rea__image *image = rea__image_of_module(program, module);
    const rea__segment *segment = image ? rea__segment_at(image, address) : NULL;
    return segment ? (rea_id)(segment - image->segments.items) : REA_NONE;
}

rea_id rea_symbol_before(const rea_program *program, rea_id module, uint64_t address) {
    const rea__image *image = rea__image_of_module(program, module);
    const rea__segment *segment = image ? rea__segment_at(image, address) : NULL;
    if (!segment) return REA_NONE;
    const rea__symbol *symbols = image->symbols.items;
    size_t rank = rea__rank(symbols, image->symbols.count, sizeof *symbols, address);
    if (!rank || symbols[rank - 1].address < segment->start) return REA_NONE;
    uint64_t found = symbols[rank - 1].address;
    return found ? (rea_id)rea__rank(symbols, rank, sizeof *symbols, found - 1) : 0;
}

size_t rea_read(const rea_program *program, rea_id module, uint64_t address, void *out,
                size_t size) {
    const rea__image *image = rea__image_of_module(program, module);
    size_t done = 0;
    while (image && done < size) {
        const rea__segment *segment = rea__segment_at(image, address + done);
        if (!segment) break;
        rea__reader held = rea__reader_at(image, address + done);
        size_t part = (size_t)REA__MIN(size - done, segment->end - (address + done));
        size_t copied = REA__MIN(part, held.size);
        if (copied) memcpy((uint8_t *)out + done, held.bytes, copied);
        memset((uint8_t *)out + done + copied, 0, part - copied);
        done += part;
    }
    return done;
}

uint64_t rea_shown_address(const rea_program *program, rea_id module, uint64_t address) {
    const rea__image *image = rea__image_of_module(program, module);
    return image ? rea__shown_address(image, address) : address;
}

/* ---- src/graph/names.c ---- */
/* The spelling of names, apart from any graph. */

size_t rea__make_up_name(char *out, uint64_t address) {
    size_t length = 5;
    for (uint64_t rest = address >> 4; rest; rest >>= 4) length++;
    memcpy(out, "sub_", 4);
    for (size_t i = length; i-- > 4; address >>= 4) out[i] = "0123456789abcdef"[address & 15];
    out[length] = '\0';
    return length + 1;
}

const char *rea__demangle(rea__job *job, rea__name_buffer *buffer, const char *name) {
    const rea_demangler *demangler = &job->options.demangler;
    if (!demangler->demangle || !strncmp(name, "sub_", 4)) return NULL;
    size_t length = 1023;
    do {
        REA__RESERVE(&job->scratch, *buffer, length + 1);
        length = demangler->demangle(demangler->user, name, buffer->items, buffer->capacity);
    } while (length >= buffer->capacity && length < SIZE_MAX);
    return length && length < buffer->capacity ? buffer->items : NULL;
}

size_t rea__parameters_start(const char *name) {
    /* They are the last parentheses, unless a name follows, as in "(anonymous namespace)::f". */
    const char *close = strrchr(name, ')');
    if (close && !strchr(close, ':') && !strchr(close, '>') && close[1] != '.') {
        size_t depth = 0;
        for (size_t at = (size_t)(close - name); at; at--) {
            depth += name[at] == ')';
            if (name[at] == '(' && !--depth) return at;
        }
    }
    return strlen(name);
}

bool rea__matches_pattern(const char *pattern, const char *text, size_t size) {
    const char *after_star = NULL;
    size_t at = 0, star_end = 0;
    while (at < size) {
        if (*pattern == '*') {
            after_star = ++pattern;
            star_end = at;
        } else if (*pattern && (*pattern == '?' || *pattern == text[at])) {
            pattern++;
            at++;
        } else if (after_star) {
            pattern = after_star;
            at = ++star_end;
        } else {
            return false;
        }
    }
    return !pattern[strspn(pattern, "*")];
}

/* ---- src/graph/open.c ---- */
/* Opening and closing a program. Opening loads the images and analyses nothing. */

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
    program->inputs = rea__finish_loading(job, images);
    rea__list_modules(job, program);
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
    if (!program) return;
    if (program->graph) rea__graph_end(program->graph);
    rea__close_inputs(program->inputs);
    rea__store_free(&program->store);
}

/* ---- src/graph/reach.c ---- */
/* What a function reaches, and how. The search goes in rounds: breadth first through proven calls,
 * then one possible step from all that the round found. Each shared set of targets is opened once,
 * so the whole is linear. The last resort is that an import which was reached calls any function
 * whose address live code or data holds. */

typedef struct rea__reach_search {
    rea__job *job;
    const rea_graph *graph;
    const rea__parts *parts;
    uint8_t *reach;    /* rea_reach, by function */
    uint8_t now;       /* what a function that is found now gets */
    rea_call *arrival; /* by function; or NULL */
    rea_id *queue;
    size_t queued, followed, widened; /* the last two count the functions that had each step */
    bool *is_set_open;
    rea_id goal; /* or REA_NONE */
} rea__reach_search;

static rea__reach_search rea__start_reach(rea__job *job, const rea_graph *graph, uint8_t *reach) {
    rea__reach_search search;
    REA__ZERO(search);
    search.job = job;
    search.graph = graph;
    search.parts = rea__require(job, graph, REA__PART_CALLS);
    search.reach = reach ? reach : REA__NEW_RAW(&job->scratch, uint8_t, graph->functions.count);
    memset(search.reach, REA_REACH_NONE, graph->functions.count);
    search.now = REA_REACH_PROVEN;
    search.queue = REA__NEW_RAW(&job->scratch, rea_id, graph->functions.count);
    search.goal = REA_NONE;
    return search;
}

static void rea__reach_function(rea__reach_search *search, rea_id function, const rea_call *by) {
    if (function == REA_NONE || search->reach[function]) return;
    search->reach[function] = search->now;
    search->queue[search->queued++] = function;
    if (search->arrival && by) search->arrival[function] = *by;
}

static bool rea__goal_reached(const rea__reach_search *search) {
    return search->goal != REA_NONE && search->reach[search->goal];
}

static void rea__follow_calls(rea__reach_search *search, const rea__calls *calls, rea_id from) {
    REA__EACH (i, *calls, from) rea__reach_function(search, calls->items[i].to, &calls->items[i]);
}

static void rea__follow_proven(rea__reach_search *search) {
    while (search->followed < search->queued && !rea__goal_reached(search))
        rea__follow_calls(search, &search->parts->calls, search->queue[search->followed++]);
}

/* One possible step from each function that has not had one. Small sets go first, since a step
 * into one is the likelier to be real. */
static void rea__follow_possible(rea__reach_search *search) {
    rea__arena *arena = &search->job->scratch;
    const rea__parts *parts = rea__require(search->job, search->graph, REA__PART_CALLBACKS);
    rea__addresses opened; /* the size of a set, above the index of a call */
    REA__ZERO(opened);
    size_t first = search->widened, end = search->widened = search->queued;
    for (size_t next = first; next < end; next++)
        rea__follow_calls(search, &parts->callbacks, search->queue[next]);
    for (size_t next = first; next < end && !rea__goal_reached(search); next++) {
        REA__EACH (i, parts->open_calls, search->queue[next]) {
            if (!search->is_set_open) {
                rea__require(search->job, search->graph, REA__PART_TARGETS);
                search->is_set_open = REA__NEW(arena, bool, parts->set_count);
            }
            uint32_t set = parts->set_of_call[i];
            if (search->is_set_open[set]) continue;
            search->is_set_open[set] = true;
            REA__PUSH(arena, opened, (uint64_t)parts->sets[set].count << 32 | i);
        }
    }
    rea__sort(arena, opened.items, opened.count, sizeof *opened.items);
    for (size_t i = 0; i < opened.count; i++) {
        uint32_t index = (uint32_t)opened.items[i];
        const rea_open_call *open = &parts->open_calls.items[index];
        const rea__set *set = &parts->sets[parts->set_of_call[index]];
        rea_call call = {open->site,        open->height,  open->from,      REA_NONE,
                         REA_CALL_POSSIBLE, open->is_tail, open->is_dynamic};
        for (size_t member = 0; member < set->count; member++) {
            call.to = set->members[member];
            rea__reach_function(search, call.to, &call);
        }
    }
}

static void rea__follow_all(rea__reach_search *search) {
    rea__follow_proven(search);
    search->now = REA_REACH_POSSIBLE;
    while (search->widened < search->queued && !rea__goal_reached(search)) {
        rea__follow_possible(search);
        rea__follow_proven(search);
    }
}

/* ---- What is live ---- */

static void rea__reach_address(rea__reach_search *search, rea_id module, uint64_t address) {
    rea__reach_function(search, rea__function_entered_at(search->graph->program, module, address),
                        NULL);
}

/* What the outside world can call. With a program among the files, a library's exports are live
 * only if something uses them. */
static void rea__reach_entries(rea__reach_search *search) {
    const rea_graph *graph = search->graph;
    const rea__images *images = &graph->program->images;
    bool has_program = false;
    for (rea_id f = 0; f < graph->routine_count; f++) {
        const rea_function *function = &graph->functions.items[f];
        if (!images->items[function->module]->is_object || function->is_replaced ||
            strcmp(function->name, "main") != 0)
            continue;
        has_program = true;
        rea__reach_function(search, f, NULL);
    }
    for (rea_id m = 0; m < images->count; m++) has_program |= images->items[m]->is_executable;
    for (rea_id m = 0; m < images->count; m++) {
        const rea__image *image = images->items[m];
        if (!image->bits) continue;
        if (image->entry) rea__reach_address(search, m, image->entry);
        for (size_t i = 0; i < image->starts.count && !image->is_go; i++)
            rea__reach_address(search, m, image->starts.items[i]);
        if (image->is_needed || (has_program && !image->is_executable)) continue;
        for (size_t i = 0; i < image->symbols.count; i++)
            if (image->symbols.items[i].is_exported)
                rea__reach_address(search, m, image->symbols.items[i].address);
    }
}

static void rea__find_live(rea__reach_search *search) {
    const rea_graph *graph = search->graph;
    const rea__parts *parts =
        rea__require(search->job, graph, graph->program ? REA__PART_REFERENCES : REA__PART_CALLERS);
    if (graph->program) rea__reach_entries(search);
    for (rea_id f = 0; !graph->program && f < graph->functions.count; f++)
        if (parts->callers.first[f] == parts->callers.first[f + 1])
            rea__reach_function(search, f, NULL);
    rea__follow_proven(search);
    if (!graph->program) return;

    search->now = REA_REACH_POSSIBLE;
    for (uint32_t i = 0; i < parts->references.first[graph->functions.count]; i++)
        if (parts->references.items[i].from == REA_NONE)
            rea__reach_function(search, parts->references.items[i].to, NULL);
    rea__ids looked_up = rea__find_looked_up(search->job, graph);
    for (size_t i = 0; i < looked_up.count; i++)
        rea__reach_function(search, looked_up.items[i], NULL);
    for (; search->widened < search->queued; search->widened++) {
        const rea__routine *routine = rea__routine_of(graph, search->queue[search->widened]);
        for (uint32_t i = 0; routine && i < routine->taking_count; i++)
            rea__reach_function(search,
                                rea__function_of(graph->program, routine->takings[i].target), NULL);
        rea__follow_proven(search);
    }
}

/* ---- From one function ---- */

static void rea__search_from(rea__reach_search *search, rea_id from) {
    const rea_graph *graph = search->graph;
    rea__check_id(search->job, graph, from);
    rea__reach_function(search, from, NULL);
    rea__follow_all(search);
    if (rea__goal_reached(search) || !graph->program) return;

    rea_call call = {0, 0, REA_NONE, REA_NONE, REA_CALL_CALLBACK, false, false};
    for (size_t i = 0; i < search->queued && call.from == REA_NONE; i++)
        if (rea__may_call_back(&graph->functions.items[search->queue[i]]))
            call.from = search->queue[i];
    if (call.from == REA_NONE) return;
    rea__reach_search live = rea__start_reach(search->job, graph, NULL);
    /* The function asked about counts as live, whoever calls it. */
    for (size_t i = 0; i < search->queued; i++) rea__reach_function(&live, search->queue[i], NULL);
    rea__find_live(&live);
    const rea__references *references = &search->parts->references;
    for (uint32_t i = 0; i < references->first[graph->functions.count]; i++) {
        const rea_reference *reference = &references->items[i];
        if (reference->from != REA_NONE && !live.reach[reference->from]) continue;
        if (rea__is_for_the_loader(graph, reference)) continue;
        call.to = reference->to;
        rea__reach_function(search, call.to, &call);
    }
    rea__follow_all(search);
}

typedef struct rea__reach_request {
    const rea_graph *graph;
    rea_id from, to;
    uint8_t *reach;
    rea_path *path;
} rea__reach_request;

static void rea__reach_task(rea__job *job, void *context) {
    const rea__reach_request *request = (const rea__reach_request *)context;
    rea__reach_search search = rea__start_reach(job, request->graph, request->reach);
    if (request->from == REA_NONE)
        rea__find_live(&search);
    else
        rea__search_from(&search, request->from);
}

bool rea_graph_reach(const rea_graph *graph, rea_id from, uint8_t *reach, rea_error *error) {
    rea__reach_request request = {graph, from, REA_NONE, NULL, NULL};
    request.reach = reach;
    return rea__run(&graph->options, NULL, rea__reach_task, &request, error);
}

typedef struct rea__owned_path {
    rea_path path;
    rea__store store;
} rea__owned_path;

static void rea__path_task(rea__job *job, void *context) {
    rea__reach_request *request = (rea__reach_request *)context;
    rea__check_id(job, request->graph, request->to);
    rea__reach_search search = rea__start_reach(job, request->graph, NULL);
    search.goal = request->to;
    search.arrival = REA__NEW_RAW(&job->scratch, rea_call, request->graph->functions.count);
    rea__search_from(&search, request->from);

    rea_path *path = request->path = &REA__NEW(&job->keep, rea__owned_path, 1)->path;
    path->from = request->from;
    path->to = request->to;
    path->reach = (rea_reach)search.reach[path->to];
    for (rea_id f = path->to; path->reach && f != path->from; f = search.arrival[f].from)
        path->step_count++;
    rea_call *steps = REA__NEW_RAW(&job->keep, rea_call, path->step_count);
    rea_id f = path->to;
    for (size_t i = path->step_count; i--; f = steps[i].from) steps[i] = search.arrival[f];
    path->steps = steps;
}

rea_path *rea_graph_path(const rea_graph *graph, rea_id from, rea_id to, rea_error *error) {
    rea__reach_request request = {graph, from, to, NULL, NULL};
    rea__store store;
    REA__ZERO(store);
    if (!rea__run(&graph->options, &store, rea__path_task, &request, error)) return NULL;
    ((rea__owned_path *)(void *)request.path)->store = store;
    return request.path;
}

void rea_path_free(rea_path *path) {
    if (path) rea__store_free(&((rea__owned_path *)(void *)path)->store);
}

/* ---- src/graph/stack.c ---- */
/* The depths of a graph: its calls with the hints applied, the reasons that lie in each function,
 * and the roots. A depth is a bound when no reason can be reached from its function. Each function
 * keeps one reachable reason of each kind, so that all this stays linear; the whole list for one
 * function is searched for when it is asked for. */


typedef struct rea__stack_builder {
    rea__job *job;
    const rea_graph *graph;
    const rea_stack_options *options;
    rea_stack *stack;
    rea__hints hints;
    rea__reasons reasons;
    REA__ARRAY(rea_call) calls;
    uint32_t *call_to; /* by callee: its last index in `calls` */
    bool *is_called;
} rea__stack_builder;

static const rea__function_hint *rea__hint_of(const rea__stack_builder *builder, rea_id function) {
    static const rea__function_hint none = {0, 0, 0, NULL, false};
    return builder->hints.functions ? &builder->hints.functions[function] : &none;
}

static void rea__add_reason(rea__stack_builder *builder, rea_reason_kind kind, rea_id function,
                            uint64_t address, rea_id import) {
    rea_reason reason = {kind, function, address, import, NULL};
    REA__PUSH(&builder->job->scratch, builder->reasons, reason);
}

/* Keeps the highest call to each callee. */
static void rea__keep_call(rea__stack_builder *builder, rea_call call) {
    if (call.is_dynamic)
        call.height = rea__add_saturating(call.height, rea__hint_of(builder, call.from)->bytes);
    uint32_t *index = &builder->call_to[call.to];
    if (*index < builder->calls.count && builder->calls.items[*index].from == call.from) {
        if (call.height > builder->calls.items[*index].height) builder->calls.items[*index] = call;
        return;
    }
    *index = (uint32_t)builder->calls.count;
    REA__PUSH(&builder->job->keep, builder->calls, call);
    builder->is_called[call.to] |= call.to != call.from;
    if (builder->graph->functions.items[call.to].is_import &&
        !rea__hint_of(builder, call.to)->has_bytes)
        rea__add_reason(builder, REA_REASON_IMPORT, call.from, call.site, call.to);
}

/* An import whose depth is hinted may call, at that depth, whatever its caller points it to. */
static void rea__keep_callbacks(rea__stack_builder *builder, const rea_call *call) {
    const rea_graph *graph = builder->graph;
    const rea__routine *routine = rea__routine_of(graph, call->from);
    if (!routine || !routine->taking_count ||
        !rea__may_call_back(&graph->functions.items[call->to]))
        return;
    rea_call callback = *call;
    callback.kind = REA__CALL_HINTED;
    callback.height = rea__add_saturating(call->height, rea__hint_of(builder, call->to)->bytes);
    for (uint32_t i = 0; i < routine->taking_count; i++) {
        callback.to = rea__function_of(graph->program, routine->takings[i].target);
        if (callback.to != REA_NONE && callback.to != call->to) rea__keep_call(builder, callback);
    }
}

static void rea__add_frame_reasons(rea__stack_builder *builder, const rea_function *function,
                                   bool has_dynamic_call) {
    const rea__function_hint *hint = rea__hint_of(builder, function->id);
    const rea__routine *routine = rea__routine_of(builder->graph, function->id);
    const rea_frame *frame = &function->frame;
    uint64_t address = frame->reason_address ? frame->reason_address : function->address;
    if (function->is_import) {
        if (!hint->has_bytes)
            rea__add_reason(builder, REA_REASON_IMPORT, function->id, 0, function->id);
        return;
    }
    if (frame->kind == REA_FRAME_UNKNOWN)
        rea__add_reason(builder, REA_REASON_UNKNOWN_FRAME, function->id, address, REA_NONE);
    if (routine && builder->graph->program->is_doubtful &&
        builder->graph->program->is_doubtful[function->id])
        rea__add_reason(builder, REA_REASON_INCOMPLETE, function->id, function->address, REA_NONE);
    if (hint->has_bytes) return;
    uint32_t allocas = routine ? routine->alloca_count : 0;
    for (uint32_t i = 0; i < allocas; i++)
        if (!hint->is_alloca_set || !hint->is_alloca_set[i])
            rea__add_reason(builder, REA_REASON_DYNAMIC_FRAME, function->id, routine->allocas[i],
                            REA_NONE);
    if (!allocas &&
        (frame->kind == REA_FRAME_DYNAMIC || (frame->kind == REA_FRAME_STATIC && has_dynamic_call)))
        rea__add_reason(builder, REA_REASON_DYNAMIC_FRAME, function->id, address, REA_NONE);
}

static void rea__take_in_function(rea__stack_builder *builder, const rea__parts *parts, rea_id f) {
    const rea_function *functions = builder->graph->functions.items;
    size_t first = builder->calls.count;
    bool has_dynamic_call = false;
    REA__EACH (i, parts->calls, f) {
        rea__keep_call(builder, parts->calls.items[i]);
        has_dynamic_call |= parts->calls.items[i].is_dynamic;
    }
    if (builder->hints.functions) {
        for (size_t i = first, end = builder->calls.count; i < end; i++) {
            rea_call call = builder->calls.items[i];
            call.is_dynamic = false; /* its height holds the allocas already */
            if (functions[call.to].is_import && rea__hint_of(builder, call.to)->has_bytes)
                rea__keep_callbacks(builder, &call);
        }
        REA__EACH (i, builder->hints.calls, f) {
            rea_call call = builder->hints.calls.items[i];
            if (functions[f].is_import) call.height = rea__hint_of(builder, f)->bytes;
            rea__keep_call(builder, call);
        }
    }
    REA__EACH (i, parts->open_calls, f) {
        if (builder->hints.is_closed && builder->hints.is_closed[i]) continue;
        rea__add_reason(builder, REA_REASON_OPEN_CALL, f, parts->open_calls.items[i].site,
                        REA_NONE);
    }
    rea__add_frame_reasons(builder, &functions[f], has_dynamic_call);

    const rea__function_hint *hint = rea__hint_of(builder, f);
    uint64_t own = rea__add_saturating(functions[f].frame.size, functions[f].frame.red_zone);
    if (functions[f].is_import && hint->has_bytes) own = 0;
    rea__path_link link = {rea__add_saturating(own, hint->bytes), REA_NONE, REA_NONE, 0, f};
    REA__PUSH(&builder->job->keep, builder->stack->links, link);
}

static void rea__take_in_graph(rea__stack_builder *builder) {
    rea__job *job = builder->job;
    const rea__parts *parts = rea__require(job, builder->graph, REA__PART_CALLS);
    size_t count = builder->graph->functions.count;
    uint32_t *first = REA__NEW(&job->keep, uint32_t, count + 1);
    builder->call_to = REA__NEW_RAW(&job->scratch, uint32_t, count);
    memset(builder->call_to, 0xff, count * sizeof *builder->call_to);
    builder->is_called = REA__NEW(&job->scratch, bool, count);
    REA__RESERVE(&job->keep, builder->calls, parts->calls.first[count]);
    REA__RESERVE(&job->keep, builder->stack->links, count);
    for (rea_id f = 0; f < count; f++) {
        rea__take_in_function(builder, parts, f);
        first[f + 1] = (uint32_t)builder->calls.count;
    }
    rea__calls calls = {builder->calls.items, first, count};
    builder->stack->calls = calls;
}

static void rea__find_witnesses(rea__job *job, rea_stack *stack,
                                const rea__components *components) {
    stack->witnesses = REA__NEW_RAW(&job->keep, rea__witnesses, stack->calls.function_count);
    for (uint32_t c = 0; c < components->count; c++) {
        rea__witnesses all;
        memset(&all, 0xff, sizeof all);
        REA__EACH (member, *components, c) {
            rea_id f = components->members[member];
            REA__EACH (i, stack->calls, f) {
                rea_id to = stack->calls.items[i].to;
                for (size_t kind = 0; components->of[to] != c && kind < REA__REASON_KINDS; kind++)
                    all.of_kind[kind] =
                        REA__MIN(all.of_kind[kind], stack->witnesses[to].of_kind[kind]);
            }
            REA__EACH (i, stack->reasons, f) all.of_kind[stack->reasons.items[i].kind] = i;
        }
        REA__EACH (member, *components, c) stack->witnesses[components->members[member]] = all;
    }
}

/* The functions that nothing else calls, and all members of a cycle that nothing else calls. */
static void rea__rank_roots(rea__stack_builder *builder, const rea__components *components) {
    rea__job *job = builder->job;
    rea_stack *stack = builder->stack;
    const rea__calls *calls = &stack->calls;
    bool *is_entered = REA__NEW(&job->scratch, bool, components->count);
    for (uint32_t i = 0; i < calls->first[calls->function_count]; i++)
        if (!rea__is_inner_call(components, i))
            is_entered[components->of[calls->items[i].to]] = true;
    REA__ARRAY(rea_depth) roots;
    REA__ZERO(roots);
    REA__RESERVE(&job->keep, roots, 1);
    for (rea_id f = 0; f < calls->function_count; f++) {
        const rea_function *function = &builder->graph->functions.items[f];
        if (is_entered[components->of[f]] || function->is_import || function->is_replaced) continue;
        rea_depth depth = rea_stack_depth(stack, f);
        depth.bytes = ~depth.bytes;
        REA__PUSH(&job->keep, roots, depth);
    }
    rea__sort(&job->scratch, roots.items, roots.count, sizeof *roots.items);
    for (size_t i = 0; i < roots.count; i++) roots.items[i].bytes = ~roots.items[i].bytes;
    stack->roots = roots.items;
    stack->root_count = roots.count;
}

static void rea__stack_task(rea__job *job, void *context) {
    rea__stack_builder *builder = (rea__stack_builder *)context;
    const rea_graph *graph = builder->graph;
    const rea_stack_options *options = builder->options;
    rea_stack *stack = builder->stack = REA__NEW(&job->keep, rea_stack, 1);
    builder->job = job;
    stack->graph = graph;
    stack->has_given_roots = options->roots && options->root_count;
    stack->has_limit = options->has_limit;
    stack->limit = options->limit;

    /* A cycle is searched from where the roots enter it. */
    rea__ids starts;
    REA__ZERO(starts);
    for (size_t i = 0; stack->has_given_roots && i < options->root_count; i++) {
        rea__check_id(job, graph, options->roots[i]);
        REA__PUSH(&job->scratch, starts, options->roots[i]);
    }
    builder->hints = rea__read_hints(job, graph, options);
    rea__take_in_graph(builder);
    for (rea_id f = 0; f < graph->functions.count; f++)
        if (!builder->is_called[f]) REA__PUSH(&job->scratch, starts, f);
    rea__components components =
        rea__find_components(job, &stack->calls, NULL, starts.items, starts.count);
    rea__find_depths(job, stack, &builder->hints, &components, &builder->reasons);
    stack->reasons.items =
        REA__GROUP_BY(&job->keep, rea_reason, function, builder->reasons.items,
                      builder->reasons.count, graph->functions.count, &stack->reasons.first);
    rea__find_witnesses(job, stack, &components);

    if (!stack->has_given_roots) {
        rea__rank_roots(builder, &components);
        return;
    }
    stack->root_count = options->root_count;
    stack->roots = REA__NEW_RAW(&job->keep, rea_depth, stack->root_count);
    for (size_t i = 0; i < stack->root_count; i++)
        stack->roots[i] = rea_stack_depth(stack, options->roots[i]);
}

rea_stack *rea_graph_stack(const rea_graph *graph, const rea_stack_options *options,
                           rea_error *error) {
    rea_stack_options defaults;
    rea__stack_builder builder;
    rea__store store;
    REA__ZERO(defaults);
    REA__ZERO(builder);
    REA__ZERO(store);
    builder.graph = graph;
    builder.options = options ? options : &defaults;
    if (!rea__run(&graph->options, &store, rea__stack_task, &builder, error)) return NULL;
    builder.stack->store = store;
    return builder.stack;
}

void rea_stack_free(rea_stack *stack) {
    if (stack) rea__store_free(&stack->store);
}

const rea_depth *rea_stack_roots(const rea_stack *stack, size_t *count) {
    *count = stack->root_count;
    return stack->roots;
}

rea_depth rea_stack_depth(const rea_stack *stack, rea_id function) {
    rea_depth depth = {0, REA_NONE, false, stack->has_limit};
    if (function >= stack->calls.function_count) return depth;
    depth.function = function;
    depth.bytes = stack->links.items[function].depth;
    depth.bounded = true;
    for (size_t kind = 0; kind < REA__REASON_KINDS; kind++)
        depth.bounded &= stack->witnesses[function].of_kind[kind] == REA_NONE;
    depth.fails = stack->has_limit && (!depth.bounded || depth.bytes > stack->limit);
    return depth;
}

rea_step rea__step_of(const rea_stack *stack, const rea__path_link *link) {
    rea_step step = {link->depth, 0, link->rounds, link->function, false, false, false};
    if (link->next != REA_NONE) step.bytes -= stack->links.items[link->next].depth;
    if (link->call == REA_NONE) return step;
    const rea_call *call = &stack->calls.items[link->call];
    step.site = call->site;
    step.is_tail = call->is_tail;
    step.is_observed = call->kind == REA_CALL_OBSERVED;
    step.is_hinted = call->kind == REA__CALL_HINTED;
    return step;
}

size_t rea_stack_path(const rea_stack *stack, rea_id function, rea_step *steps, size_t capacity) {
    size_t length = 0;
    if (function >= stack->calls.function_count) return 0;
    for (uint32_t i = function; i != REA_NONE; i = stack->links.items[i].next, length++)
        if (length < capacity) steps[length] = rea__step_of(stack, &stack->links.items[i]);
    return length;
}

/* ---- All the reasons of one function ---- */

static bool rea__spend_work(size_t *budget, size_t work) {
    *budget -= REA__MIN(*budget, work);
    return *budget != 0;
}

static bool rea__search_reasons(rea__job *job, const rea_stack *stack, rea_id function,
                                rea__reason_search *search, size_t *budget) {
    enum { WORK_OF_A_REASON = 64 }; /* it will be written out */
    size_t queued = 0;
    uint32_t stamp = search->seen[function] = ++search->stamp;
    search->queue[queued++] = function;
    for (size_t next = 0; next < queued; next++) {
        rea_id f = search->queue[next];
        if (!rea__spend_work(budget, 1 + stack->calls.first[f + 1] - stack->calls.first[f]))
            return false;
        REA__EACH (i, stack->reasons, f) {
            const rea_reason *reason = &stack->reasons.items[i];
            if (reason->import != REA_NONE) {
                if (search->seen_import[reason->import] == stamp) continue;
                search->seen_import[reason->import] = stamp;
            }
            REA__PUSH(&job->scratch, search->by_kind[reason->kind], *reason);
            rea__spend_work(budget, WORK_OF_A_REASON);
        }
        REA__EACH (i, stack->calls, f) {
            rea_id to = stack->calls.items[i].to;
            if (search->seen[to] == stamp) continue;
            search->seen[to] = stamp;
            if (!rea_stack_depth(stack, to).bounded) search->queue[queued++] = to;
        }
    }
    return true;
}

bool rea__gather_reasons(rea__job *job, const rea_stack *stack, rea_id function,
                         rea__reason_search *search, size_t *budget) {
    if (!search->seen) {
        search->seen = REA__NEW(&job->scratch, uint32_t, stack->calls.function_count);
        search->seen_import = REA__NEW(&job->scratch, uint32_t, stack->calls.function_count);
        search->queue = REA__NEW_RAW(&job->scratch, rea_id, stack->calls.function_count);
    }
    for (size_t kind = 0; kind < REA__REASON_KINDS; kind++) search->by_kind[kind].count = 0;
    if (rea_stack_depth(stack, function).bounded) return true;
    if (rea__search_reasons(job, stack, function, search, budget)) return true;
    for (size_t kind = 0; kind < REA__REASON_KINDS; kind++) {
        uint32_t witness = stack->witnesses[function].of_kind[kind];
        search->by_kind[kind].count = 0;
        if (witness != REA_NONE)
            REA__PUSH(&job->scratch, search->by_kind[kind], stack->reasons.items[witness]);
    }
    return false;
}

typedef struct rea__reason_request {
    const rea_stack *stack;
    rea_id function;
    rea_reason *reasons;
    size_t capacity, count;
} rea__reason_request;

static void rea__reasons_task(rea__job *job, void *context) {
    rea__reason_request *request = (rea__reason_request *)context;
    if (request->function >= request->stack->calls.function_count)
        rea__fail(job, REA_ERROR_ARGUMENT, "the graph had no function %u", request->function);
    rea__reason_search search;
    REA__ZERO(search);
    size_t budget = SIZE_MAX;
    rea__gather_reasons(job, request->stack, request->function, &search, &budget);
    for (size_t kind = 0; kind < REA__REASON_KINDS; kind++)
        for (size_t i = 0; i < search.by_kind[kind].count; i++, request->count++)
            if (request->count < request->capacity)
                request->reasons[request->count] = search.by_kind[kind].items[i];
}

bool rea_stack_reasons(const rea_stack *stack, rea_id function, rea_reason *reasons,
                       size_t capacity, size_t *count, rea_error *error) {
    rea__reason_request request = {stack, function, reasons, capacity, 0};
    bool succeeded = rea__run(&stack->graph->options, NULL, rea__reasons_task, &request, error);
    *count = request.count;
    return succeeded;
}

/* ---- src/graph/taken.c ---- */
/* The ways in which a function's address gets about that references alone do not show. */

bool rea__is_for_the_loader(const rea_graph *graph, const rea_reference *reference) {
    static const char *const sections[] = {".init_array", ".fini_array", ".preinit_array", ".ctors",
                                           ".dtors"};
    const rea__image *image = rea__image_of(graph, reference->module);
    if (reference->from != REA_NONE)
        return image->entry && graph->functions.items[reference->from].address == image->entry;
    const char *name = rea__segment_at(image, reference->address)->name;
    for (size_t i = 0; name && i < REA__COUNT(sections); i++)
        if (!strncmp(name, sections[i], strlen(sections[i]))) return true;
    return false;
}

static bool rea__looks_up_names(const rea__image *image) {
    for (size_t i = 0; i < image->imports.count; i++) {
        const char *name = image->imports.items[i].name;
        if (!strcmp(name, "dlsym") || !strcmp(name, "dlvsym") || !strcmp(name, "GetProcAddress"))
            return true;
    }
    return false;
}

/* Marks the names that are the last word of a string in the data of an image. */
static void rea__mark_spelled_names(const rea__image *image, const rea__names *names,
                                    bool *is_spelled) {
    for (size_t s = 0; s < image->segments.count; s++) {
        const rea__segment *segment = &image->segments.items[s];
        if (segment->is_code || segment->is_metadata) continue;
        for (size_t at = 0, start = 0; at < segment->size; at++) {
            uint8_t c = segment->bytes[at];
            if (c == '_' || (c >= '0' && c <= '9') || (uint8_t)((c | 0x20) - 'a') < 26) continue;
            uint32_t name = !c && at - start > 1
                                ? rea__names_find(names, segment->bytes + start, at - start)
                                : REA_NONE;
            if (name != REA_NONE) is_spelled[name] = true;
            start = at + 1;
        }
    }
}

/* They are the exports whose names a module that calls dlsym spells out, and every export of a
 * plug-in: a library that the user named and that nothing links against. */
rea__ids rea__find_looked_up(rea__job *job, const rea_graph *graph) {
    rea__arena *arena = &job->scratch;
    const rea__images *images = &graph->program->images;
    rea__ids found, functions, numbers;
    rea__names names;
    REA__ZERO(found);
    REA__ZERO(functions);
    REA__ZERO(numbers);
    REA__ZERO(names);
    bool *is_linked = REA__NEW(arena, bool, images->count);
    bool *looks_up = REA__NEW(arena, bool, images->count);
    size_t lookers = 0;
    for (rea_id m = 0; m < images->count; m++) {
        const rea__image *image = images->items[m];
        lookers += looks_up[m] = rea__looks_up_names(image);
        for (size_t i = 0; i < image->imports.count; i++) {
            rea_id module = image->imports.items[i].module;
            if (module != m && module != REA_NONE) is_linked[module] = true;
        }
    }
    for (rea_id m = 0; lookers && m < images->count; m++) {
        const rea__image *image = images->items[m];
        bool is_plug_in = !image->is_executable && !image->is_object && !image->is_needed &&
                          !is_linked[m] && lookers > looks_up[m];
        for (size_t i = 0; image->bits && i < image->symbols.count; i++) {
            const rea__symbol *symbol = &image->symbols.items[i];
            if (!symbol->is_exported || symbol->kind == REA__SYMBOL_DATA) continue;
            rea_id function = rea__function_entered_at(graph->program, m, symbol->address);
            if (function == REA_NONE) continue;
            if (is_plug_in) REA__PUSH(arena, found, function);
            uint32_t number = rea__names_add(arena, &names, symbol->name, strlen(symbol->name));
            REA__PUSH(arena, functions, function);
            REA__PUSH(arena, numbers, number);
        }
    }
    bool *is_spelled = REA__NEW(arena, bool, names.count);
    for (rea_id m = 0; m < images->count; m++)
        if (looks_up[m]) rea__mark_spelled_names(images->items[m], &names, is_spelled);
    for (size_t i = 0; i < functions.count; i++)
        if (is_spelled[numbers.items[i]]) REA__PUSH(arena, found, functions.items[i]);
    return found;
}

/* ---- src/graph/targets.c ---- */
/* The functions that each open call may reach: those whose address is taken, narrowed four ways.
 *
 *  - A function is out when it needs an argument that the call does not prepare.
 *  - One that only vtables hold is out of a call through a slot in which none of them has it.
 *  - A virtual call leaves out what other tables hold, unless one may hold it in that slot too.
 *  - The functions in one column of a long table of records have one type. When the call passes
 *    two arguments more than any of them uses, they are out.
 *
 * Calls that look alike share a set. */


/* Where a function's address goes. */
enum {
    REA__TO_VTABLE = 1, /* or to the start-up code: no other table gets it */
    REA__TO_DATA = 2,
    REA__TO_ANYWHERE = 4
};

typedef struct rea__target_builder {
    rea__job *job;
    const rea_graph *graph;
    rea__pointer_tables *tables; /* by module */
    uint8_t *goes_to;            /* by function */
    uint8_t *most_passed;        /* by function: how many arguments a call of it may have; or 0 */
    rea__ids taken, at_large;    /* the second are those that go to more than vtables */
    rea__addresses virtuals;     /* slot << 32 | function, sorted */
    rea__arguments arguments;
    rea__names contents; /* numbers the sets by their members */
    REA__ARRAY(rea__set) sets;
    rea__ids members;
    size_t budget; /* for the work on sets that depend on more than `prepared` */
} rea__target_builder;

/* gcc guesses the target of a virtual call, and takes its address only to compare. */
static bool rea__only_compares(const rea__image *image, uint64_t address) {
    enum { REACH = 8 };
    uint32_t holder = 0;
    for (size_t i = 0; i < REACH; i++) {
        rea__reader code = rea__reader_at(image, address);
        rea__insn insn;
        if (!code.size) break;
        rea__decode_afresh(image->bits, code.bytes, code.size, address, &insn);
        if ((!i || insn.shape.reads & holder) && insn.shape.op == REA__OP_COMPARE) return true;
        if (insn.shape.op > REA__OP_BRANCH || (insn.shape.reads | insn.shape.writes) & holder)
            break;
        if (!i && insn.shape.to >= REA__GENERAL_COUNT) break;
        if (!i) holder = REA__BIT(insn.shape.to);
        address = rea__insn_end(&insn);
    }
    return false;
}

static size_t rea__pointer_index(const rea__image *image, uint64_t place) {
    return rea__rank(image->pointers.items, image->pointers.count, sizeof place, place) - 1;
}

static unsigned rea__pointer_goes_to(rea__target_builder *builder, const rea_reference *reference) {
    const rea__pointer_tables *tables = &builder->tables[reference->module];
    int32_t slot = tables->slots[rea__pointer_index(tables->image, reference->address)];
    if (slot != REA__NO_SLOT) {
        REA__PUSH(&builder->job->scratch, builder->virtuals, (uint64_t)slot << 32 | reference->to);
        return REA__TO_VTABLE;
    }
    /* Code reads an address from the GOT to do anything with it. */
    const char *section = rea__segment_at(tables->image, reference->address)->name;
    if (section && !strncmp(section, ".got", 4))
        return tables->image->bits == 64 ? 0 : REA__TO_ANYWHERE;
    return REA__TO_DATA;
}

static void rea__find_taken(rea__target_builder *builder) {
    rea__job *job = builder->job;
    const rea_graph *graph = builder->graph;
    const rea__references *references = &graph->parts->references;
    const rea__images *images = &graph->program->images;
    builder->tables = REA__NEW(&job->scratch, rea__pointer_tables, images->count);
    for (size_t m = 0; m < images->count; m++)
        if (images->items[m]->bits) builder->tables[m] = rea__find_vtables(job, images->items[m]);
    uint8_t *goes_to = builder->goes_to = REA__NEW(&job->scratch, uint8_t, graph->functions.count);
    rea__ids looked_up = rea__find_looked_up(job, graph);
    for (size_t i = 0; i < looked_up.count; i++) goes_to[looked_up.items[i]] = REA__TO_ANYWHERE;

    for (rea_id f = 0; f < graph->functions.count; f++) {
        unsigned how = goes_to[f];
        /* Backwards, so that pointers in data come first. */
        for (uint32_t i = references->first[f + 1]; i-- > references->first[f];) {
            const rea_reference *reference = &references->items[i];
            if (rea__is_for_the_loader(graph, reference))
                how |= REA__TO_VTABLE;
            else if (reference->from == REA_NONE)
                how |= rea__pointer_goes_to(builder, reference);
            else if (!(how & REA__TO_ANYWHERE) &&
                     (!how ||
                      !rea__only_compares(images->items[reference->module], reference->address)))
                how |= REA__TO_ANYWHERE;
        }
        /* What only the GOT holds is read by code that was not seen. */
        if (!how && references->first[f] != references->first[f + 1]) how = REA__TO_ANYWHERE;
        goes_to[f] = (uint8_t)how;
        if (how) REA__PUSH(&job->scratch, builder->taken, f);
        if (how > REA__TO_VTABLE) REA__PUSH(&job->scratch, builder->at_large, f);
    }
    builder->virtuals.count =
        rea__sort_unique(&job->scratch, builder->virtuals.items, builder->virtuals.count);
}

/* ---- Columns ---- */

static uint8_t rea__argument_count(unsigned mask) {
    uint8_t count = 0;
    for (; mask; mask >>= 1) count++;
    return count;
}

/* A function that hands its registers on to unknown code may have any number of parameters. */
static void rea__limit_column(rea__target_builder *builder, const rea_id *column, size_t length) {
    enum { LEAST_WITNESSES = 6 };
    const rea__function_arguments *arguments = builder->arguments.of_function;
    unsigned used = 1, witnesses = 0;
    for (size_t i = 0; i < length; i++) used |= arguments[column[i]].used;
    uint8_t count = rea__argument_count(used);
    for (size_t i = 0; i < length; i++)
        witnesses +=
            !(arguments[column[i]].handed_on >> count & 1) && (!i || column[i] != column[i - 1]);
    for (size_t i = 0; i < length; i++) {
        uint8_t *most = &builder->most_passed[column[i]];
        bool hands_on = arguments[column[i]].handed_on >> count & 1;
        if (witnesses >= LEAST_WITNESSES && !hands_on)
            *most = REA__MAX(*most, (uint8_t)(count + 1));
    }
}

/* Adjacent pointers may be the fields of one record, so a column needs something between them. */
static void rea__find_columns(rea__target_builder *builder, rea_id module) {
    const rea_program *program = builder->graph->program;
    const rea__image *image = program->images.items[module];
    const uint64_t *places = image->pointers.items;
    rea__ids *column = &builder->members;
    for (size_t first = 0, end; image->bits == 64 && first + 1 < image->pointers.count;
         first = end - 1) {
        uint64_t stride = places[first + 1] - places[first];
        for (end = first + 2;
             end < image->pointers.count && places[end] - places[end - 1] == stride;)
            end++;
        column->count = 0;
        for (size_t i = first; stride > 8 && end - first > 2 && i < end; i++) {
            rea_id f = rea__function_of(program, rea__pointed_at(program, module, places[i]));
            if (f != REA_NONE) REA__PUSH(&builder->job->scratch, *column, f);
        }
        rea__limit_column(builder, column->items, column->count);
    }
}

/* ---- Sets ---- */

/* What an open call looks like. Its bytes are a key, so it has no padding. */
typedef struct rea__call_shape {
    int32_t slot;
    uint8_t prepared, numbers, passed_count;
    uint8_t traits;
} rea__call_shape;

enum { REA__CALL_IS_64 = 1, REA__CALL_IS_WINDOWS = 2, REA__CALL_IS_VIRTUAL = 4 };

static unsigned rea__platform_of(const rea__image *image) {
    return (unsigned)(image->bits == 64) * REA__CALL_IS_64 |
           (unsigned)image->is_windows * REA__CALL_IS_WINDOWS;
}

static bool rea__may_be_in_slot(const rea__target_builder *builder, rea_id f, int32_t slot) {
    const rea__references *references = &builder->graph->parts->references;
    if (builder->goes_to[f] & REA__TO_ANYWHERE) return true;
    for (uint32_t i = references->first[f + 1]; i-- > references->first[f];) {
        const rea_reference *reference = &references->items[i];
        if (reference->from != REA_NONE) break;
        if (rea__may_start_table(&builder->tables[reference->module],
                                 reference->address - (uint64_t)slot))
            return true;
    }
    return false;
}

static void rea__offer_target(rea__target_builder *builder, const rea__call_shape *shape,
                              rea_id f) {
    const rea__image *image =
        rea__image_of(builder->graph, builder->graph->functions.items[f].module);
    const rea__function_arguments *arguments = &builder->arguments.of_function[f];
    if (image && rea__platform_of(image) != (shape->traits & ~(unsigned)REA__CALL_IS_VIRTUAL))
        return;
    if (arguments->used & ~shape->prepared || arguments->dereferenced & shape->numbers) return;
    if (builder->most_passed[f] && shape->passed_count > builder->most_passed[f]) return;
    REA__PUSH(&builder->job->scratch, builder->members, f);
}

static uint32_t rea__make_set(rea__target_builder *builder, const rea__call_shape *shape) {
    rea__job *job = builder->job;
    const rea__ids *others = shape->slot == REA__NO_SLOT ? &builder->taken : &builder->at_large;
    const rea__addresses *virtuals = &builder->virtuals;
    uint64_t slot = (uint64_t)(uint32_t)shape->slot << 32;
    size_t next = slot ? rea__rank(virtuals->items, virtuals->count, sizeof slot, slot - 1) : 0;
    builder->members.count = 0;
    for (size_t i = 0; i <= others->count; i++) {
        rea_id other = i < others->count ? others->items[i] : REA_NONE, last = REA_NONE;
        for (; next < virtuals->count && virtuals->items[next] <= (slot | other); next++)
            rea__offer_target(builder, shape, last = (rea_id)virtuals->items[next]);
        if (other == REA_NONE || other == last) continue;
        if (!(shape->traits & REA__CALL_IS_VIRTUAL) ||
            rea__may_be_in_slot(builder, other, shape->slot))
            rea__offer_target(builder, shape, other);
    }
    builder->budget -= REA__MIN(builder->budget, others->count + builder->members.count);

    size_t size = builder->members.count * sizeof(rea_id);
    uint32_t number = rea__names_find(&builder->contents, builder->members.items, size);
    if (number != REA_NONE) return number;
    rea__set set = {REA__COPY(&job->keep, rea_id, builder->members.items, builder->members.count),
                    builder->members.count};
    REA__PUSH(&job->keep, builder->sets, set);
    return rea__names_add(&job->scratch, &builder->contents, set.members, size);
}

static rea__call_shape rea__shape_of_call(const rea__target_builder *builder, size_t index) {
    const rea_graph *graph = builder->graph;
    const rea__call_arguments *call = &builder->arguments.of_call[index];
    rea_id module = graph->functions.items[graph->parts->open_calls.items[index].from].module;
    /* Arguments fill the registers in order, so none comes after one that is not prepared. */
    unsigned known = call->prepared | call->passed;
    unsigned prepared =
        ((known ^ (known + 1)) >> 1) | ((1u << rea__argument_count(call->passed)) - 1);
    rea__call_shape shape = {call->slot, (uint8_t)prepared, call->numbers,
                             rea__argument_count(call->passed),
                             (uint8_t)rea__platform_of(builder->tables[module].image)};
    if (!builder->virtuals.count) shape.slot = REA__MIN(shape.slot, 0);
    if (shape.passed_count < 3) shape.passed_count = 0;
    if (call->passes_object && builder->tables[module].has_vtables)
        shape.traits |= REA__CALL_IS_VIRTUAL;
    return shape;
}

void rea__build_targets(rea__job *job, const rea_graph *graph) {
    rea__parts *parts = graph->parts;
    size_t count = parts->open_calls.first[graph->functions.count];
    uint32_t *set_of_call = REA__NEW_RAW(&job->keep, uint32_t, count);
    bool *is_virtual = REA__NEW_RAW(&job->keep, bool, count);
    rea__target_builder builder;
    REA__ZERO(builder);
    builder.job = job;
    builder.graph = graph;
    builder.budget = ((size_t)1 << 24) + 64 * (graph->functions.count + count);
    if (count) {
        rea__find_taken(&builder);
        builder.arguments = rea__find_arguments(job, graph, builder.goes_to);
        builder.most_passed = REA__NEW(&job->scratch, uint8_t, graph->functions.count);
        for (rea_id m = 0; m < graph->program->images.count; m++) rea__find_columns(&builder, m);
    }
    rea__map known;
    REA__ZERO(known);
    for (size_t i = 0; i < count; i++) {
        rea__call_shape shape = rea__shape_of_call(&builder, i);
        is_virtual[i] = shape.traits & REA__CALL_IS_VIRTUAL;
        uint64_t key;
        memcpy(&key, &shape, sizeof key);
        /* Past the budget, a new kind of call shares a wider set. */
        if (!builder.budget && rea__map_get(&known, key) == REA_NONE) {
            shape.slot = REA__NO_SLOT;
            shape.numbers = shape.passed_count = 0;
            shape.traits &= (uint8_t)~REA__CALL_IS_VIRTUAL;
            memcpy(&key, &shape, sizeof key);
        }
        uint32_t *set = rea__map_place(&job->scratch, &known, key);
        if (*set == REA_NONE) *set = rea__make_set(&builder, &shape);
        set_of_call[i] = *set;
    }
    parts->sets = builder.sets.items;
    parts->set_count = builder.sets.count;
    parts->set_of_call = set_of_call;
    parts->is_virtual = is_virtual;
}

/* ---- src/graph/vtables.c ---- */
/* Finding C++ vtables, with or without symbols. A vtable is a run of pointers to code, in memory
 * that cannot change, after the header that the ABI gives it: an offset and the class's type
 * information (Itanium), or a complete object locator (Microsoft). Without type information the
 * header is two plain words, so there the code must also refer to the run itself.
 *
 * Any other table may follow a vtable directly. So a run ends at the first place that anything
 * seems to refer to; a false alarm only means that the rest is not narrowed. */

/* 0 when there is no such word. */
static uint64_t rea__number_at(const rea__image *image, uint64_t address, unsigned size) {
    rea__reader reader = rea__reader_at(image, address);
    return rea__read(&reader, size);
}

static const char *rea__string_at(const rea__image *image, uint64_t address) {
    rea__reader reader = rea__reader_at(image, address);
    return rea__read_text(&reader);
}

static bool rea__is_import_named(const rea__image *image, uint64_t address, const char *prefix) {
    rea_id import = rea__import_at(image, address);
    return import != REA_NONE &&
           !strncmp(image->imports.items[import].name, prefix, strlen(prefix));
}

static bool rea__is_type_info(const rea__pointer_tables *tables, uint64_t address) {
    const rea__image *image = tables->image;
    if (rea__is_import_named(image, address, "_ZTI")) return true;
    const rea__segment *segment = rea__segment_at(image, address);
    if (!segment || segment->is_code) return false;
    uint64_t name = rea__number_at(image, address + tables->word, tables->word);
    if (rea__is_import_named(image, name, "_ZTS")) return true;
    const char *text = rea__string_at(image, name);
    text += *text == '*';
    /* A mangled class name holds the length of an identifier, or is a standard abbreviation. */
    bool is_mangled =
        (*text >= '1' && *text <= '9' && strlen(text) > 1 && text[strspn(text, "0123456789")]) ||
        (*text && strchr("NSZ", *text) && (strpbrk(text, "123456789") || strlen(text) == 2));
    return is_mangled && !strpbrk(text, " -/:%") && rea__number_at(image, address, tables->word);
}

static bool rea__is_object_locator(const rea__pointer_tables *tables, uint64_t address) {
    const rea__image *image = tables->image;
    if (!image->is_windows || rea__number_at(image, address, 4) > 1) return false;
    uint64_t type = rea__number_at(image, address + 12, 4) + (tables->word == 8 ? image->base : 0);
    return !strncmp(rea__string_at(image, type + 2 * (uint64_t)tables->word), ".?A", 3);
}

static bool rea__is_referred(const rea__pointer_tables *tables, uint64_t address) {
    uint64_t offset = address - tables->low, index = offset / tables->word;
    return offset < tables->span && tables->referred[index / 8] >> index % 8 & 1;
}

REA__HOT void rea__mark_referred(rea__pointer_tables *tables, uint64_t address) {
    uint64_t offset = address - tables->low;
    if (offset >= tables->span || offset & (tables->word - 1)) return;
    uint64_t index = offset / tables->word;
    tables->referred[index / 8] |= (uint8_t)(1u << index % 8);
}

/* Takes any four bytes after a byte that could introduce them as an address. */
static void rea__scan_for_references(rea__pointer_tables *tables, const rea__segment *segment) {
    const rea__image *image = tables->image;
    const uint8_t *bytes = segment->bytes, *end = bytes + segment->size;
    if (!segment->is_code) {
        for (size_t at = (size_t)(0 - segment->start) % tables->word;
             at + tables->word <= segment->size; at += tables->word)
            rea__mark_referred(tables, rea__load(bytes + at, tables->word));
        return;
    }
    if (image->is_fixed || image->is_object || tables->word == 4)
        for (const uint8_t *at = bytes; end - at >= 4; at++)
            rea__mark_referred(tables, rea__load(at, 4));
    for (const uint8_t *at = bytes; end - at >= 6; at++) {
        at = (const uint8_t *)memchr(at, 0x8d, (size_t)(end - at) - 5); /* lea */
        if (!at) break;
        uint64_t from =
            tables->word == 8 ? segment->start + (uint64_t)(at - bytes) + 6 : image->got;
        rea__mark_referred(tables, from + (uint64_t)rea__signed(rea__load(at + 2, 4), 4));
    }
}

static void rea__find_references(rea__job *job, rea__pointer_tables *tables) {
    const rea__image *image = tables->image;
    tables->referred =
        REA__NEW(&job->scratch, uint8_t, (size_t)(tables->span / tables->word / 8 + 1));
    for (size_t i = 0; i < image->segments.count; i++)
        if (!image->segments.items[i].is_metadata && image->segments.items[i].size)
            rea__scan_for_references(tables, &image->segments.items[i]);
    for (size_t i = 0; i < image->symbols.count; i++)
        rea__mark_referred(tables, image->symbols.items[i].address);
}

/* Where the slots start of the vtable in which `place` is the first pointer to code, or 0. An
 * abstract class has null pointers for its two destructors. */
static uint64_t rea__address_point(const rea__pointer_tables *tables, bool is_cplusplus,
                                   uint64_t place) {
    enum { LARGEST_OBJECT = 1 << 24 };
    const rea__image *image = tables->image;
    uint64_t word = tables->word;
    for (uint64_t point = place; point + 2 * word >= place && point >= 2 * word;
         point -= 2 * word) {
        uint64_t type = rea__number_at(image, point - word, tables->word);
        int64_t offset =
            rea__signed(rea__number_at(image, point - 2 * word, tables->word), tables->word);
        bool has_offset = offset <= 0 && offset > -LARGEST_OBJECT;
        if (type)
            return rea__is_object_locator(tables, type) ||
                           (has_offset && rea__is_type_info(tables, type))
                       ? point
                       : 0;
        if (has_offset && is_cplusplus && rea__is_referred(tables, point)) return point;
        if (offset) break;
    }
    return 0;
}

static bool rea__has_mangled_names(const rea__image *image) {
    for (size_t i = 0; i < image->imports.count; i++)
        if (!strncmp(image->imports.items[i].name, "_Z", 2)) return true;
    for (size_t i = 0; i < image->symbols.count; i++)
        if (!strncmp(image->symbols.items[i].name, "_ZTV", 4)) return true;
    return false;
}

static bool rea__may_be_vtable(const rea__image *image, uint64_t place) {
    const rea__segment *segment = rea__segment_at(image, place);
    return segment && !segment->is_metadata && REA__RANGE_AT(rea__range, image->constants, place);
}

/* Whether the pointer at `place` continues the table that holds the one at `before`. */
static bool rea__continues_vtable(const rea__pointer_tables *tables, uint64_t point,
                                  uint64_t before, uint64_t place) {
    const rea__image *image = tables->image;
    uint64_t word = tables->word;
    bool has_type = rea__number_at(image, point - word, tables->word) != 0;
    if (rea__segment_at(image, before) != rea__segment_at(image, place)) return false;
    if (place == before + word) return !rea__is_referred(tables, place);
    /* Two null words are destructors, or else the header of a vtable without type information. */
    for (uint64_t at = before + word; place == before + 3 * word && has_type && at <= place;
         at += word) {
        if (rea__is_referred(tables, at)) break;
        if (at == place) return true;
        if (rea__number_at(image, at, tables->word)) break;
    }
    return false;
}

rea__pointer_tables rea__find_vtables(rea__job *job, const rea__image *image) {
    enum { MOST_SLOT_BYTES = 1 << 16 };
    const uint64_t *places = image->pointers.items;
    size_t count = image->pointers.count;
    rea__pointer_tables tables = {
        image, REA__NEW_RAW(&job->scratch, int32_t, count), false, image->bits / 8, 0, 0, NULL};
    for (size_t i = 0; i < count; i++) tables.slots[i] = REA__NO_SLOT;
    if (!count) return tables;
    uint64_t low = (places[0] - REA__MIN(places[0], (uint64_t)MOST_SLOT_BYTES)) & ~(uint64_t)7;
    uint64_t span = places[count - 1] + tables.word - low;
    /* Segments can lie far apart, and the bits must stay in step with the file. */
    if (span / 64 > image->file_size + MOST_SLOT_BYTES) return tables;
    tables.low = low;
    tables.span = span;
    rea__find_references(job, &tables);

    bool is_cplusplus = rea__has_mangled_names(image);
    uint64_t point = 0;
    for (size_t i = 0; i < count; i++) {
        /* In a library, the pointer to the type information is one to an import. */
        if (rea__is_import_named(image, rea__number_at(image, places[i], tables.word), "_ZTI") ||
            !rea__may_be_vtable(image, places[i]))
            point = 0;
        else if (!point || !rea__continues_vtable(&tables, point, places[i - 1], places[i]))
            point = rea__address_point(&tables, is_cplusplus, places[i]);
        if (!point || places[i] - point >= MOST_SLOT_BYTES) continue;
        tables.slots[i] = (int32_t)(places[i] - point);
        tables.has_vtables = true;
    }
    return tables;
}

bool rea__may_start_table(const rea__pointer_tables *tables, uint64_t address) {
    return !tables->referred || address % tables->word || rea__is_referred(tables, address);
}

/* ---- src/report/dot.c ---- */
/* A view of a graph as DOT: callers on the left, modules as clusters, frames on the nodes. Proven
 * calls are dark, observed ones green, and possible ones orange and dotted. A picture that has a
 * node budget also has one for edges, since it is they that make dot slow. Its caption says what
 * was left out. */

/* ---- src/report/view.h ---- */
/* Choosing the functions that a view of a graph shows. */
#ifndef REA__VIEW_H
#define REA__VIEW_H


/* ---- src/report/functions.h ---- */
/* What every report on a graph writes about a function. */
#ifndef REA__REPORT_FUNCTIONS_H
#define REA__REPORT_FUNCTIONS_H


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

/* Demangles each name at most once. */
typedef struct rea__speller {
    rea__writer *out;
    const rea_graph *graph;
    rea__name_buffer buffer;
    rea__map known; /* indices into `labels` */
    rea__texts labels;
} rea__speller;

REA__INTERNAL rea__speller rea__speller_of(rea__writer *out, const rea_graph *graph);

/* The demangled name, or else the name itself. It lives as long as the job. */
REA__INTERNAL const char *rea__label_of(rea__speller *speller, rea_id function);

/* The label, and the module when the graph has several. */
REA__INTERNAL void rea__put_label(rea__speller *speller, rea_id function);

/* A whole JSON object, as frames and graphs have it. */
REA__INTERNAL void rea__put_function_json(rea__speller *speller, rea_id function, rea_id shown_id);

/* The members "name" and, if there is one, "demangled". */
REA__INTERNAL void rea__put_name_json(rea__speller *speller, rea_id function);

/* Those, and "id", "module" and "address". */
REA__INTERNAL void rea__put_identity_json(rea__speller *speller, rea_id function);

/* An address in a function, as a JSON value; null in an import. */
REA__INTERNAL void rea__put_site_json(rea__speller *speller, rea_id function, uint64_t address);

/* The last member of a report's object, and the end of its line. */
REA__INTERNAL void rea__end_report_json(rea__writer *out, const rea_graph *graph);

REA__INTERNAL const char *rea__frame_kind_name(rea_frame_kind kind);
REA__INTERNAL const char *rea__call_kind_name(rea_call_kind kind);

/* "1 caller", "2 callers". */
REA__INTERNAL void rea__put_count(rea__writer *out, uint64_t count, const char *noun);

/* Returns whether the format is JSON, and fails the job unless it is that or a table. */
REA__INTERNAL bool rea__is_json_or_table(rea__writer *out, rea_format format);

/* Tells the progress callback now and then. */
REA__INLINE void rea__report_progress(rea__writer *out, size_t done, size_t total) {
    if (done % 4096 == 4095) rea__progress(out->job, "writing", done, total);
}

#endif

enum { REA__CALLEES, REA__CALLERS };

typedef struct rea__shown {
    rea_id function;
    rea_id parent;      /* the function through which it was found, or REA_NONE */
    uint32_t levels[2]; /* from the focus, towards its callees and its callers; or REA_NONE */
    uint32_t hidden[2]; /* its callees and callers that the node budget left out */
    bool is_folded[2];  /* those have a node of their own */
    uint8_t side;       /* of its parent on which it lies */
} rea__shown;

typedef struct rea__selection {
    rea__speller speller;
    const rea_graph *graph;
    const rea__parts *parts;
    rea_view view;
    uint32_t most_levels[2];
    REA__ARRAY(rea__shown) shown;
    bool is_whole;   /* `shown` is every function, by id, and `places` is empty */
    rea__map places; /* indices into `shown` */
    rea__map is_excluded;
    size_t excluded_count; /* that were met */
    size_t left_out_count; /* by the budget, next to those shown */
    rea__map met;          /* by function: the last list of neighbours that it was in */
    uint32_t list_count;
} rea__selection;

/* Chooses at most `most_nodes` nodes, folds included, or all for SIZE_MAX. */
REA__INTERNAL void rea__select(rea__selection *selection, rea__writer *out, const rea_graph *graph,
                               const rea_view *view, size_t most_nodes);

/* The index of a function in `shown`, or REA_NONE. */
REA__INLINE uint32_t rea__shown_place(const rea__selection *selection, rea_id function) {
    return selection->is_whole ? function : rea__map_get(&selection->places, function);
}

REA__INTERNAL void rea__put_graph_dot(rea__selection *selection);
REA__INTERNAL void rea__put_module_graph(rea__selection *selection, rea_format format);

/* The start of every picture, up to its nodes. */
REA__INTERNAL void rea__begin_dot(rea__writer *out);

/* Text for a DOT label: `size` bytes, with the middle left out when they are too many. */
REA__INTERNAL void rea__put_dot_text(rea__writer *out, const char *text, size_t size);

#endif

typedef struct rea__drawn_edge {
    uint32_t from, to; /* places */
    rea_call_kind kind;
    bool is_needed; /* it ties a function to the one through which it was found */
} rea__drawn_edge;

typedef struct rea__picture {
    rea__selection *selection;
    rea__writer *out;
    REA__ARRAY(rea__drawn_edge) edges;
    uint32_t *edge_to; /* by place: its last index in `edges` */
    size_t possible_budget, edges_left_out;
    bool is_possible_cut;
    unsigned kinds; /* a bit for each rea_call_kind that is drawn */
} rea__picture;

void rea__begin_dot(rea__writer *out) {
    rea__put(out, "digraph calls {\n"
                  "  graph [rankdir=LR, fontname=Helvetica, fontsize=11, nodesep=0.15, ranksep=0.6,"
                  " newrank=true, labeljust=l];\n"
                  "  node [shape=box, style=\"rounded,filled\", fillcolor=\"#f4f6f8\","
                  " color=\"#57606a\", fontname=Helvetica, fontsize=11, height=0.3];\n"
                  "  edge [color=\"#424a53\", arrowsize=0.7, fontname=Helvetica, fontsize=9];\n");
}

void rea__put_dot_text(rea__writer *out, const char *text, size_t size) {
    enum { HEAD = 36, TAIL = 32 };
    if (size > HEAD + TAIL + 3) {
        size_t head = HEAD, tail = size - TAIL;
        while (head > HEAD - 3 && (text[head] & 0xc0) == 0x80) head--;
        while (tail < size - TAIL + 3 && (text[tail] & 0xc0) == 0x80) tail++;
        rea__put_escaped(out, REA__FOR_DOT, text, head);
        rea__put(out, "...");
        text += tail;
        size -= tail;
    }
    rea__put_escaped(out, REA__FOR_DOT, text, size);
}

/* ---- Nodes ---- */

static const char *rea__side_noun(unsigned side) { return side ? "caller" : "callee"; }

static void rea__put_node_facts(rea__picture *picture, const rea__shown *shown) {
    rea__writer *out = picture->out;
    const rea__open_calls *open = &picture->selection->parts->open_calls;
    const rea_function *function = &picture->selection->graph->functions.items[shown->function];
    const char *separator = "\\n";
    if (!function->is_import) {
        rea__put(out, "\\n");
        rea__put_number(out, function->frame.size);
        rea__put(out, " B");
        if (function->frame.kind) rea__put_char(out, ' ');
        if (function->frame.kind) rea__put(out, rea__frame_kind_name(function->frame.kind));
        separator = ", ";
    }
    uint32_t open_count = open->first[shown->function + 1] - open->first[shown->function];
    if (open_count) {
        rea__put(out, ", ");
        rea__put_count(out, open_count, "open call");
    }
    for (unsigned side = 0; side < 2; side++) {
        if (!shown->hidden[side] || shown->is_folded[side]) continue;
        rea__put(out, separator);
        rea__put_char(out, '+');
        rea__put_count(out, shown->hidden[side], rea__side_noun(side));
    }
}

static void rea__put_node(rea__picture *picture, uint32_t place) {
    enum { LARGE_FRAME = 4096, LONGEST_SIGNATURE = 40, LONGEST_TOOLTIP = 1000 };
    rea__writer *out = picture->out;
    rea__selection *selection = picture->selection;
    const rea__shown *shown = &selection->shown.items[place];
    const rea_function *function = &selection->graph->functions.items[shown->function];
    const char *label = rea__label_of(&selection->speller, shown->function);
    size_t whole = strlen(label), size = whole;
    if (label != function->name && size > LONGEST_SIGNATURE) size = rea__parameters_start(label);
    rea__put(out, "  f");
    rea__put_number(out, place);
    rea__put(out, " [label=\"");
    rea__put_dot_text(out, label, size);
    if (size < whole) rea__put(out, "(...)");
    rea__put_node_facts(picture, shown);
    if (whole > LONGEST_SIGNATURE) {
        /* Graphviz reads a tooltip's escapes twice, so it gets none. */
        rea__put(out, "\", tooltip=\"");
        rea__put_escaped(out, REA__FOR_DOT, label,
                         REA__MIN(strcspn(label, "\\"), (size_t)LONGEST_TOOLTIP));
    }
    rea__put_char(out, '"');
    if (selection->view.focus && !place)
        rea__put(out, ", fillcolor=\"#ffe58a\", penwidth=2");
    else if (function->is_import)
        rea__put(out, ", style=\"rounded,dashed\", fontcolor=\"#57606a\"");
    else if (function->frame.kind || function->frame.size >= LARGE_FRAME)
        rea__put(out, ", fillcolor=\"#ffd8d3\"");
    rea__put(out, "];\n");
}

static void rea__put_folds(rea__picture *picture, uint32_t place) {
    rea__writer *out = picture->out;
    const rea__shown *shown = &picture->selection->shown.items[place];
    for (unsigned side = 0; side < 2; side++) {
        if (!shown->is_folded[side]) continue;
        const char *fold = side ? "more_callers" : "more_callees";
        rea__put(out, "  ");
        rea__put(out, fold);
        rea__put_number(out, place);
        rea__put(out, " [label=\"and ");
        rea__put_number(out, shown->hidden[side]);
        rea__put(out, " more\", shape=plaintext, style=\"\", fontcolor=\"#57606a\"];\n  ");
        rea__put(out, side ? fold : "f");
        rea__put_number(out, place);
        rea__put(out, " -> ");
        rea__put(out, side ? "f" : fold);
        rea__put_number(out, place);
        rea__put(out, " [color=\"#afb8c1\"];\n");
    }
}

static void rea__put_nodes(rea__picture *picture) {
    rea__writer *out = picture->out;
    const rea__selection *selection = picture->selection;
    const rea_graph *graph = selection->graph;
    size_t count = selection->shown.count;
    uint64_t *order = REA__NEW_RAW(&out->job->scratch, uint64_t, count);
    for (size_t i = 0; i < count; i++)
        order[i] =
            (uint64_t)graph->functions.items[selection->shown.items[i].function].module << 32 | i;
    rea__sort(&out->job->scratch, order, count, sizeof *order);
    for (size_t i = 0; i < count; i++) {
        rea_id module = (rea_id)(order[i] >> 32);
        const char *name = graph->modules.count > 1 ? rea_graph_module_name(graph, module) : NULL;
        if (name && (!i || order[i - 1] >> 32 != module)) {
            rea__put(out, "  subgraph cluster_");
            rea__put_number(out, module);
            rea__put(out, " {\n  style=rounded; color=\"#8c959f\"; label=\"");
            rea__put_dot_text(out, name, strlen(name));
            rea__put(out, "\";\n");
        }
        rea__put_node(picture, (uint32_t)order[i]);
        if (name && (i + 1 == count || order[i + 1] >> 32 != module)) rea__put(out, "  }\n");
    }
    for (uint32_t place = 0; place < count; place++) rea__put_folds(picture, place);
}

/* ---- Edges ---- */

/* Two functions get one edge, of the surest kind. */
static void rea__add_drawn_edge(rea__picture *picture, uint32_t from, rea_id callee,
                                rea_call_kind kind) {
    const rea__shown *shown = picture->selection->shown.items;
    uint32_t to = rea__shown_place(picture->selection, callee);
    if (to == REA_NONE) return;
    uint32_t last = picture->edge_to[to];
    if (last < picture->edges.count && picture->edges.items[last].from == from) {
        picture->edges.items[last].kind = REA__MIN(picture->edges.items[last].kind, kind);
        return;
    }
    bool is_needed = (shown[to].parent == shown[from].function && shown[to].side == REA__CALLEES) ||
                     (shown[from].parent == callee && shown[from].side == REA__CALLERS) ||
                     (picture->selection->view.focus && (!from || !to));
    if (kind >= REA_CALL_POSSIBLE && !is_needed) {
        picture->is_possible_cut |= !picture->possible_budget;
        if (!picture->possible_budget) return;
        picture->possible_budget--;
    }
    rea__drawn_edge edge = {from, to, kind, is_needed};
    picture->edge_to[to] = (uint32_t)picture->edges.count;
    REA__PUSH(&picture->out->job->scratch, picture->edges, edge);
}

static void rea__add_edges_from(rea__picture *picture, uint32_t place) {
    const rea__selection *selection = picture->selection;
    const rea__parts *parts = selection->parts;
    rea_id f = selection->shown.items[place].function;
    REA__EACH (i, parts->calls, f)
        rea__add_drawn_edge(picture, place, parts->calls.items[i].to, parts->calls.items[i].kind);
    if (!selection->view.possible) return;
    REA__EACH (i, parts->callbacks, f)
        rea__add_drawn_edge(picture, place, parts->callbacks.items[i].to, REA_CALL_CALLBACK);
    REA__EACH (i, parts->open_calls, f) {
        const rea__set *set = &parts->sets[parts->set_of_call[i]];
        if (picture->is_possible_cut && !selection->view.focus) return;
        for (size_t m = 0; m < set->count; m++)
            rea__add_drawn_edge(picture, place, set->members[m], REA_CALL_POSSIBLE);
    }
}

static void rea__put_edges(rea__picture *picture, size_t most_edges) {
    static const char *const styles[] = {"",
                                         " [style=dashed]",
                                         " [color=\"#0550ae\", arrowhead=odiamond]",
                                         " [color=\"#1a7f37\", arrowhead=vee, penwidth=1.5]",
                                         " [color=\"#d9730d\", style=dotted, arrowhead=empty]",
                                         " [color=\"#d9730d\", style=dotted, arrowhead=odot]"};
    rea__writer *out = picture->out;
    size_t spare = most_edges;
    for (size_t i = 0; i < picture->edges.count; i++)
        spare -= spare && picture->edges.items[i].is_needed;
    for (size_t i = 0; i < picture->edges.count; i++) {
        const rea__drawn_edge *edge = &picture->edges.items[i];
        if (!edge->is_needed && !spare) {
            picture->edges_left_out++;
            continue;
        }
        spare -= !edge->is_needed;
        picture->kinds |= 1u << edge->kind;
        rea__put(out, "  f");
        rea__put_number(out, edge->from);
        rea__put(out, " -> f");
        rea__put_number(out, edge->to);
        /* In a crowded picture, the calls by which the functions were found stand out. */
        bool is_faint = !edge->is_needed && picture->selection->view.focus &&
                        picture->selection->left_out_count && edge->kind <= REA_CALL_TAIL;
        rea__put(out, styles[edge->kind]);
        if (is_faint) rea__put(out, " [color=\"#b6bec8\"]");
        rea__put(out, ";\n");
    }
}

static void rea__put_omission(rea__writer *out, size_t count, const char *noun, const char *why) {
    if (!count) return;
    rea__put(out, "left out: ");
    rea__put_count(out, count, noun);
    rea__put(out, why);
    rea__put(out, "\\l");
}

static void rea__put_caption(rea__picture *picture) {
    static const char *const legend[] = {"",
                                         "dashed: tail call\\l",
                                         "blue: through a pointer, proven\\l",
                                         "green: observed in a run\\l",
                                         "orange, dotted: only possible\\l",
                                         "orange, ringed: possible callback\\l"};
    rea__writer *out = picture->out;
    const rea__selection *selection = picture->selection;
    rea__put(out, "  label=\"");
    for (size_t kind = 0; kind < REA__COUNT(legend); kind++)
        if (picture->kinds >> kind & 1) rea__put(out, legend[kind]);
    rea__put_omission(out, selection->left_out_count, "function",
                      selection->view.focus ? " next to these, and what lies beyond"
                                            : " with fewer calls than these");
    rea__put_omission(out, selection->excluded_count, "function", " by pattern");
    rea__put_omission(out, picture->edges_left_out, "edge", " between the functions shown");
    if (picture->is_possible_cut) rea__put(out, "left out: further possible edges\\l");
    if (!selection->graph->is_complete) rea__put(out, "part of the input could not be read\\l");
    rea__put(out, "\";\n}\n");
}

void rea__put_graph_dot(rea__selection *selection) {
    rea__picture picture;
    REA__ZERO(picture);
    picture.selection = selection;
    picture.out = selection->speller.out;
    size_t count = selection->shown.count;
    picture.edge_to = REA__NEW_RAW(&picture.out->job->scratch, uint32_t, count);
    memset(picture.edge_to, 0xff, count * sizeof *picture.edge_to);
    picture.possible_budget = 1000 + 4 * count;
    for (uint32_t place = 0; place < count; place++) rea__add_edges_from(&picture, place);

    bool has_budget = selection->view.focus || selection->view.max_nodes;
    size_t most_edges = selection->left_out_count ? 2 * count : 200 + 4 * count;
    rea__begin_dot(picture.out);
    rea__put_nodes(&picture);
    rea__put_edges(&picture, has_budget ? most_edges : SIZE_MAX);
    rea__put_caption(&picture);
}

/* ---- src/report/functions.c ---- */
/* Functions in reports, and the report that lists their frames. */

#include <stdio.h>

rea__speller rea__speller_of(rea__writer *out, const rea_graph *graph) {
    rea__speller speller;
    REA__ZERO(speller);
    speller.out = out;
    speller.graph = graph;
    return speller;
}

const char *rea__label_of(rea__speller *speller, rea_id function) {
    rea__job *job = speller->out->job;
    uint32_t index = rea__map_get(&speller->known, function);
    if (index != REA_NONE) return speller->labels.items[index];
    const char *name = speller->graph->functions.items[function].name;
    const char *label = rea__demangle(job, &speller->buffer, name);
    if (!label) return name;
    label = rea__copy_text(&job->scratch, label, strlen(label));
    REA__PUSH(&job->scratch, speller->labels, label);
    *rea__map_place(&job->scratch, &speller->known, function) = (uint32_t)speller->labels.count - 1;
    return label;
}

static void rea__put_module_after(rea__speller *speller, rea_id module) {
    const char *name = rea_graph_module_name(speller->graph, module);
    if (!name || speller->graph->modules.count < 2) return;
    rea__put(speller->out, " [");
    rea__put_visible(speller->out, name);
    rea__put_char(speller->out, ']');
}

void rea__put_label(rea__speller *speller, rea_id function) {
    rea__put_visible(speller->out, rea__label_of(speller, function));
    rea__put_module_after(speller, speller->graph->functions.items[function].module);
}

const char *rea__frame_kind_name(rea_frame_kind kind) {
    static const char *const names[] = {"static", "dynamic", "unknown"};
    return names[kind];
}

const char *rea__call_kind_name(rea_call_kind kind) {
    static const char *const names[] = {"call",     "tail",     "indirect",
                                        "observed", "possible", "callback"};
    return names[kind];
}

void rea__put_count(rea__writer *out, uint64_t count, const char *noun) {
    rea__put_number(out, count);
    rea__put_char(out, ' ');
    rea__put(out, noun);
    if (count != 1) rea__put_char(out, 's');
}

bool rea__is_json_or_table(rea__writer *out, rea_format format) {
    if (format != REA_FORMAT_JSON && format != REA_FORMAT_TABLE)
        rea__fail(out->job, REA_ERROR_ARGUMENT, "this report has no such format");
    return format == REA_FORMAT_JSON;
}

void rea__put_site_json(rea__speller *speller, rea_id function, uint64_t address) {
    if (speller->graph->functions.items[function].is_import)
        rea__put(speller->out, "null");
    else
        rea__put_json_address(speller->out, rea__shown_in(speller->graph, function, address));
}

static void rea__put_names(rea__writer *out, const char *name, const char *demangled) {
    rea__put(out, "\"name\":");
    rea__put_json_text(out, name);
    if (!demangled || demangled == name) return;
    rea__put(out, ",\"demangled\":");
    rea__put_json_text(out, demangled);
}

void rea__put_name_json(rea__speller *speller, rea_id function) {
    rea__put_names(speller->out, speller->graph->functions.items[function].name,
                   rea__label_of(speller, function));
}

static void rea__put_place_json(rea__speller *speller, const rea_function *function, rea_id id) {
    rea__writer *out = speller->out;
    rea__put(out, "\"id\":");
    rea__put_number(out, id);
    rea__put(out, ",\"module\":");
    rea__put_json_text(out, rea_graph_module_name(speller->graph, function->module));
    rea__put(out, ",\"address\":");
    rea__put_site_json(speller, function->id, function->address);
    const rea__image *image = rea__image_of(speller->graph, function->module);
    const rea__segment *section =
        image && image->is_object ? rea__segment_at(image, function->address) : NULL;
    if (!section) return;
    rea__put(out, ",\"section\":");
    rea__put_json_text(out, section->name);
}

void rea__put_identity_json(rea__speller *speller, rea_id function) {
    rea__put_name_json(speller, function);
    rea__put_char(speller->out, ',');
    rea__put_place_json(speller, &speller->graph->functions.items[function], function);
}

void rea__put_function_json(rea__speller *speller, rea_id id, rea_id shown_id) {
    rea__writer *out = speller->out;
    const rea_function *function = &speller->graph->functions.items[id];
    const rea_frame *frame = &function->frame;
    rea__put_char(out, '{');
    rea__put_place_json(speller, function, shown_id);
    rea__put_char(out, ',');
    rea__put_names(out, function->name, rea__demangle(out->job, &speller->buffer, function->name));
    rea__put(out, ",\"frame\":");
    rea__put_number(out, frame->size);
    rea__put(out, ",\"kind\":\"");
    rea__put(out, rea__frame_kind_name(frame->kind));
    rea__put(out, "\",\"red_zone\":");
    rea__put_number(out, frame->red_zone);
    rea__put(out, ",\"returns\":");
    rea__put_bool(out, function->returns);
    rea__put(out, ",\"size\":");
    rea__put_number(out, function->size);
    if (function->is_replaced) rea__put(out, ",\"replaced\":true");
    if (frame->reason) {
        rea__put(out, ",\"reason\":");
        rea__put_json_text(out, frame->reason);
        rea__put(out, ",\"reason_address\":");
        rea__put_site_json(speller, id, frame->reason_address);
    }
    rea__put_char(out, '}');
}

void rea__end_report_json(rea__writer *out, const rea_graph *graph) {
    rea__put(out, ",\"complete\":");
    rea__put_bool(out, graph->is_complete);
    rea__put(out, "}\n");
}

/* ---- Frames ---- */

static void rea__put_frame_row(rea__speller *speller, const rea_function *function) {
    rea__writer *out = speller->out;
    const rea_frame *frame = &function->frame;
    const char *demangled = rea__demangle(out->job, &speller->buffer, function->name);
    rea__put_hex_column(out, rea__shown_in(speller->graph, function->id, function->address), 11);
    rea__put_char(out, ' ');
    rea__put_number_column(out, frame->size, 8);
    rea__put(out, "  ");
    rea__put(out, frame->kind ? rea__frame_kind_name(frame->kind) : "static ");
    rea__put_number_column(out, frame->red_zone, 10);
    rea__put(out, "  ");
    rea__put_visible(out, demangled ? demangled : function->name);
    rea__put_module_after(speller, function->module);
    if (!function->returns) rea__put(out, "  (never returns)");
    if (frame->reason) {
        rea__put(out, "  (");
        rea__put_visible(out, frame->reason);
        rea__put(out, " at ");
        rea__put_hex(out, rea__shown_in(speller->graph, function->id, frame->reason_address));
        rea__put_char(out, ')');
    }
    rea__put_char(out, '\n');
}

typedef struct rea__frames_request {
    const rea_graph *graph;
    rea_format format;
} rea__frames_request;

static void rea__frames_report(rea__writer *out, const void *context) {
    const rea__frames_request *request = (const rea__frames_request *)context;
    const rea_graph *graph = request->graph;
    rea__speller speller = rea__speller_of(out, graph);
    bool is_json = rea__is_json_or_table(out, request->format), is_first = true;
    rea__put(out, is_json ? "{\"functions\":[" : "    address    frame  kind     red zone  name\n");
    for (rea_id f = 0; f < graph->functions.count; f++) {
        if (graph->functions.items[f].is_import) continue;
        rea__report_progress(out, f, graph->functions.count);
        if (is_json && !is_first) rea__put_char(out, ',');
        is_first = false;
        if (is_json)
            rea__put_function_json(&speller, f, f);
        else
            rea__put_frame_row(&speller, &graph->functions.items[f]);
    }
    if (!is_json) return;
    rea__put_char(out, ']');
    rea__end_report_json(out, graph);
}

bool rea_write_frames(const rea_graph *graph, rea_format format, const rea_output *output,
                      rea_error *error) {
    rea__frames_request request = {graph, format};
    return rea__write(&graph->options, output, rea__frames_report, &request, error);
}

rea_file_name rea_function_file_name(const rea_function *function) {
    rea_file_name name;
    REA__ZERO(name);
    size_t size = 0;
    for (const char *c = function->name; c && *c && size < 100; c++) {
        bool is_safe = (*c >= '0' && *c <= '9') || ((*c | 0x20) >= 'a' && (*c | 0x20) <= 'z');
        name.text[size++] = is_safe ? *c : '_';
    }
    if (!size) name.text[size++] = '_';
    /* The id makes it distinct, and keeps it from being a device's name on Windows. */
    snprintf(name.text + size, sizeof name.text - size, "-%u", (unsigned)function->id);
    return name;
}

/* ---- src/report/graph.c ---- */
/* A view of a graph as a table or JSON. It lists every call between the functions that it shows. */

static void rea__put_call_json(rea__selection *selection, const rea_call *call, size_t *count) {
    rea__writer *out = selection->speller.out;
    uint32_t to = rea__shown_place(selection, call->to);
    if (to == REA_NONE) return;
    if ((*count)++) rea__put_char(out, ',');
    rea__put(out, "{\"from\":");
    rea__put_number(out, rea__shown_place(selection, call->from));
    rea__put(out, ",\"to\":");
    rea__put_number(out, to);
    rea__put(out, ",\"kind\":\"");
    rea__put(out, rea__call_kind_name(call->kind));
    rea__put(out, "\",\"site\":");
    rea__put_site_json(&selection->speller, call->from, call->site);
    rea__put(out, ",\"height\":");
    rea__put_number(out, call->height);
    rea__put_char(out, '}');
}

static void rea__put_calls_json(rea__selection *selection, const rea__calls *calls) {
    size_t count = 0;
    for (size_t i = 0; i < selection->shown.count; i++) {
        rea__report_progress(selection->speller.out, i, selection->shown.count);
        REA__EACH (c, *calls, selection->shown.items[i].function)
            rea__put_call_json(selection, &calls->items[c], &count);
    }
}

static void rea__put_set_json(rea__selection *selection, const rea__set *set) {
    rea__writer *out = selection->speller.out;
    rea__put_char(out, '[');
    for (size_t i = 0, count = 0; i < set->count; i++) {
        uint32_t place = rea__shown_place(selection, set->members[i]);
        if (place == REA_NONE) continue;
        if (count++) rea__put_char(out, ',');
        rea__put_number(out, place);
    }
    rea__put_char(out, ']');
}

/* Sets are numbered as they are first used, and worked out only if an open call is shown. */
static void rea__put_open_calls_json(rea__selection *selection) {
    rea__writer *out = selection->speller.out;
    const rea__parts *parts = selection->parts;
    uint32_t *numbers = NULL; /* by set, from 1 */
    rea__ids used;
    REA__ZERO(used);
    rea__put(out, "],\"open_calls\":[");
    for (size_t place = 0; place < selection->shown.count; place++) {
        REA__EACH (i, parts->open_calls, selection->shown.items[place].function) {
            const rea_open_call *call = &parts->open_calls.items[i];
            rea__put(out, numbers ? ",{\"from\":" : "{\"from\":");
            if (!numbers) {
                rea__require(out->job, selection->graph, REA__PART_TARGETS);
                numbers = REA__NEW(&out->job->scratch, uint32_t, parts->set_count);
            }
            uint32_t set = parts->set_of_call[i];
            if (!numbers[set]) {
                REA__PUSH(&out->job->scratch, used, set);
                numbers[set] = (uint32_t)used.count;
            }
            rea__put_number(out, place);
            rea__put(out, ",\"site\":");
            rea__put_site_json(&selection->speller, call->from, call->site);
            rea__put(out, ",\"targets\":");
            rea__put_number(out, numbers[set] - 1);
            rea__put(out, ",\"target_count\":");
            rea__put_number(out, parts->sets[set].count);
            if (call->slot >= 0) {
                rea__put(out, ",\"slot\":");
                rea__put_signed(out, call->slot);
            }
            if (parts->is_virtual[i]) rea__put(out, ",\"virtual\":true");
            rea__put(out, call->is_tail ? ",\"tail\":true}" : "}");
        }
    }
    rea__put(out, "],\"target_sets\":[");
    for (size_t i = 0; i < used.count; i++) {
        if (i) rea__put_char(out, ',');
        rea__put_set_json(selection, &parts->sets[used.items[i]]);
    }
}

static void rea__put_graph_json(rea__selection *selection) {
    rea__writer *out = selection->speller.out;
    rea__put(out, "{\"functions\":[");
    for (size_t i = 0; i < selection->shown.count; i++) {
        rea__report_progress(out, i, selection->shown.count);
        if (i) rea__put_char(out, ',');
        rea__put_function_json(&selection->speller, selection->shown.items[i].function, (rea_id)i);
    }
    rea__put(out, "],\"calls\":[");
    rea__put_calls_json(selection, &selection->parts->calls);
    rea__put_open_calls_json(selection);
    rea__put(out, "],\"callbacks\":[");
    rea__put_calls_json(selection,
                        &rea__require(out->job, selection->graph, REA__PART_CALLBACKS)->callbacks);
    rea__put(out, selection->view.focus ? "],\"focus\":0" : "]");
    rea__end_report_json(out, selection->graph);
}

static void rea__begin_call_row(rea__selection *selection, rea_id from, uint64_t site,
                                const char *kind) {
    rea__writer *out = selection->speller.out;
    rea__put_hex_column(out, rea__shown_in(selection->graph, from, site), 12);
    rea__put(out, "  ");
    rea__put(out, kind);
    rea__put_bytes(out, "          ", 10 - strlen(kind));
}

static void rea__put_call_rows(rea__selection *selection, const rea__calls *calls, rea_id from) {
    REA__EACH (i, *calls, from) {
        const rea_call *call = &calls->items[i];
        if (rea__shown_place(selection, call->to) == REA_NONE) continue;
        rea__begin_call_row(selection, from, call->site, rea__call_kind_name(call->kind));
        rea__put_label(&selection->speller, call->to);
        rea__put_char(selection->speller.out, '\n');
    }
}

static void rea__put_graph_table(rea__selection *selection) {
    rea__writer *out = selection->speller.out;
    const rea__parts *parts = selection->parts;
    for (size_t place = 0; place < selection->shown.count; place++) {
        rea_id f = selection->shown.items[place].function;
        const rea_function *function = &selection->graph->functions.items[f];
        if (function->is_import) continue;
        rea__report_progress(out, place, selection->shown.count);
        rea__put_label(&selection->speller, f);
        rea__put(out, "  (frame ");
        rea__put_number(out, function->frame.size);
        if (function->frame.kind) rea__put(out, ", ");
        if (function->frame.kind) rea__put(out, rea__frame_kind_name(function->frame.kind));
        rea__put(out, ")\n");
        rea__put_call_rows(selection, &parts->calls, f);
        if (selection->view.possible) rea__put_call_rows(selection, &parts->callbacks, f);
        REA__EACH (i, parts->open_calls, f) {
            rea__begin_call_row(selection, f, parts->open_calls.items[i].site, "open");
            if (selection->view.possible)
                rea__put_count(out, parts->sets[parts->set_of_call[i]].count, "possible target");
            rea__put(out, selection->view.possible ? "\n" : "?\n");
        }
    }
}

typedef struct rea__graph_request {
    const rea_graph *graph;
    rea_view view;
    rea_format format;
} rea__graph_request;

static void rea__graph_report(rea__writer *out, const void *context) {
    /* Choosing takes time that is quadratic in the budget, and dot far more. */
    enum { DEFAULT_NODES = 60, MOST_NODES = 10000 };
    const rea__graph_request *request = (const rea__graph_request *)context;
    const rea_view *view = &request->view;
    bool is_dot = request->format == REA_FORMAT_DOT;
    bool is_json = !is_dot && rea__is_json_or_table(out, request->format);
    size_t most_nodes = view->max_nodes ? view->max_nodes : (size_t)DEFAULT_NODES;
    if (!is_dot || view->modules || (!view->focus && !view->max_nodes)) most_nodes = SIZE_MAX;
    if (view->focus && most_nodes > MOST_NODES && most_nodes < request->graph->functions.count)
        rea__fail(out->job, REA_ERROR_LIMIT,
                  "a picture that is cut is limited to 10000 nodes; ask for fewer, or for all");
    rea__selection selection;
    rea__select(&selection, out, request->graph, view, most_nodes);
    if (view->modules)
        rea__put_module_graph(&selection, request->format);
    else if (is_dot)
        rea__put_graph_dot(&selection);
    else if (is_json)
        rea__put_graph_json(&selection);
    else
        rea__put_graph_table(&selection);
}

bool rea_write_graph(const rea_graph *graph, const rea_view *view, rea_format format,
                     const rea_output *output, rea_error *error) {
    rea__graph_request request;
    REA__ZERO(request);
    request.graph = graph;
    if (view) request.view = *view;
    request.format = format;
    return rea__write(&graph->options, output, rea__graph_report, &request, error);
}

/* ---- src/report/module_graph.c ---- */
/* The graph of modules alone: how many calls of a view lead from each module to each other one.
 * The imports that no file defines count as one more module. */

typedef struct rea__module_edge {
    uint64_t calls;
    rea_id from, to;
} rea__module_edge;

typedef struct rea__module_graph {
    const rea_graph *graph;
    rea__writer *out;
    rea_id count;      /* with the one of the imports, which is last */
    uint32_t *sizes;   /* functions, by module */
    uint32_t *numbers; /* by module, counting those that have any */
    REA__ARRAY(rea__module_edge) edges;
} rea__module_graph;

static rea_id rea__module_node(const rea__module_graph *modules, rea_id function) {
    return REA__MIN(modules->graph->functions.items[function].module, modules->count - 1);
}

static const char *rea__module_node_name(const rea__module_graph *modules, rea_id module) {
    return module + 1 < modules->count ? modules->graph->modules.items[module] : "(imports)";
}

static void rea__count_module_calls(rea__module_graph *modules, const rea__selection *selection) {
    rea__arena *arena = &modules->out->job->scratch;
    const rea__calls *calls = &selection->parts->calls;
    rea__map places;
    REA__ZERO(places);
    for (size_t place = 0; place < selection->shown.count; place++) {
        rea_id f = selection->shown.items[place].function;
        modules->sizes[rea__module_node(modules, f)]++;
        REA__EACH (i, *calls, f) {
            rea__module_edge edge = {0, rea__module_node(modules, f),
                                     rea__module_node(modules, calls->items[i].to)};
            if (edge.from == edge.to || rea__shown_place(selection, calls->items[i].to) == REA_NONE)
                continue;
            uint32_t *index = rea__map_place(arena, &places, (uint64_t)edge.from << 32 | edge.to);
            if (*index == REA_NONE) {
                *index = (uint32_t)modules->edges.count;
                REA__PUSH(arena, modules->edges, edge);
            }
            modules->edges.items[*index].calls++;
        }
    }
    for (uint32_t m = 0, used = 0; m < modules->count; m++) {
        modules->numbers[m] = used;
        used += modules->sizes[m] != 0;
    }
}

static void rea__put_modules_json(const rea__module_graph *modules) {
    rea__writer *out = modules->out;
    rea__put(out, "{\"modules\":[");
    for (rea_id m = 0; m < modules->count; m++) {
        if (!modules->sizes[m]) continue;
        rea__put(out, modules->numbers[m] ? ",{\"id\":" : "{\"id\":");
        rea__put_number(out, modules->numbers[m]);
        rea__put(out, ",\"name\":");
        rea__put_json_text(out, rea_graph_module_name(modules->graph, m));
        rea__put(out, ",\"functions\":");
        rea__put_number(out, modules->sizes[m]);
        rea__put_char(out, '}');
    }
    rea__put(out, "],\"calls\":[");
    for (size_t i = 0; i < modules->edges.count; i++) {
        rea__put(out, i ? ",{\"from\":" : "{\"from\":");
        rea__put_number(out, modules->numbers[modules->edges.items[i].from]);
        rea__put(out, ",\"to\":");
        rea__put_number(out, modules->numbers[modules->edges.items[i].to]);
        rea__put(out, ",\"count\":");
        rea__put_number(out, modules->edges.items[i].calls);
        rea__put_char(out, '}');
    }
    rea__put_char(out, ']');
    rea__end_report_json(out, modules->graph);
}

static void rea__put_modules_table(const rea__module_graph *modules) {
    rea__writer *out = modules->out;
    rea__put(out, "     calls  from -> to\n");
    for (size_t i = 0; i < modules->edges.count; i++) {
        const rea__module_edge *edge = &modules->edges.items[i];
        rea__put_number_column(out, edge->calls, 10);
        rea__put(out, "  ");
        rea__put_visible(out, rea__module_node_name(modules, edge->from));
        rea__put(out, " -> ");
        rea__put_visible(out, rea__module_node_name(modules, edge->to));
        rea__put_char(out, '\n');
    }
}

/* A budget keeps the edges with the most calls, and the modules at their ends. */
static void rea__put_modules_dot(rea__module_graph *modules, size_t most_nodes) {
    rea__writer *out = modules->out;
    rea__module_edge *edges = modules->edges.items;
    bool *is_drawn = REA__NEW(&out->job->scratch, bool, modules->count);
    size_t nodes = 0, drawn_edges = 0, nodes_left_out = 0;
    rea__sort(&out->job->scratch, edges, modules->edges.count, sizeof *edges);
    rea__begin_dot(out);
    for (size_t i = modules->edges.count; i-- && drawn_edges / 3 < most_nodes;) {
        size_t fresh = (size_t)!is_drawn[edges[i].from] + !is_drawn[edges[i].to];
        if (nodes + fresh > most_nodes) continue;
        nodes += fresh;
        drawn_edges++;
        is_drawn[edges[i].from] = is_drawn[edges[i].to] = true;
        rea__put(out, "  m");
        rea__put_number(out, edges[i].from);
        rea__put(out, " -> m");
        rea__put_number(out, edges[i].to);
        rea__put(out, " [label=");
        rea__put_number(out, edges[i].calls);
        rea__put(out, "];\n");
    }
    for (rea_id m = 0; m < modules->count; m++) {
        if (!modules->sizes[m]) continue;
        if (!is_drawn[m] && nodes++ >= most_nodes) {
            nodes_left_out++;
            continue;
        }
        const char *name = rea__module_node_name(modules, m);
        rea__put(out, "  m");
        rea__put_number(out, m);
        rea__put(out, " [label=\"");
        rea__put_dot_text(out, name, strlen(name));
        rea__put(out, "\\n");
        rea__put_count(out, modules->sizes[m], "function");
        rea__put(out, m + 1 < modules->count ? "\"];\n" : "\", style=\"rounded,dashed\"];\n");
    }
    if (nodes_left_out || drawn_edges < modules->edges.count) {
        rea__put(out, "  label=\"left out: ");
        rea__put_count(out, nodes_left_out, "module");
        rea__put(out, " and ");
        rea__put_count(out, modules->edges.count - drawn_edges, "edge");
        rea__put(out, "\";\n");
    }
    rea__put(out, "}\n");
}

void rea__put_module_graph(rea__selection *selection, rea_format format) {
    rea__module_graph modules;
    REA__ZERO(modules);
    modules.graph = selection->graph;
    modules.out = selection->speller.out;
    modules.count = (rea_id)selection->graph->modules.count + 1;
    modules.sizes = REA__NEW(&modules.out->job->scratch, uint32_t, modules.count);
    modules.numbers = REA__NEW(&modules.out->job->scratch, uint32_t, modules.count);
    rea__count_module_calls(&modules, selection);
    if (format == REA_FORMAT_JSON)
        rea__put_modules_json(&modules);
    else if (format == REA_FORMAT_TABLE)
        rea__put_modules_table(&modules);
    else
        rea__put_modules_dot(&modules,
                             selection->view.max_nodes ? selection->view.max_nodes : SIZE_MAX);
}

/* ---- src/report/path.c ---- */
/* A path from one function to another, with the steps that are only possible marked. */

typedef struct rea__path_request {
    const rea_graph *graph;
    const rea_path *path;
    rea_format format;
} rea__path_request;

static void rea__put_route_json(rea__speller *speller, const rea_path *path) {
    rea__writer *out = speller->out;
    rea__put(out, "{\"from\":");
    rea__put_json_text(out, speller->graph->functions.items[path->from].name);
    rea__put(out, ",\"to\":");
    rea__put_json_text(out, speller->graph->functions.items[path->to].name);
    rea__put(out, ",\"found\":");
    rea__put_bool(out, path->reach != REA_REACH_NONE);
    rea__put(out, ",\"proven\":");
    rea__put_bool(out, path->reach == REA_REACH_PROVEN);
    rea__put(out, ",\"path\":[");
    if (path->reach) {
        rea__put_char(out, '{');
        rea__put_identity_json(speller, path->from);
        rea__put_char(out, '}');
    }
    for (size_t i = 0; i < path->step_count; i++) {
        const rea_call *step = &path->steps[i];
        rea__put(out, ",{");
        rea__put_identity_json(speller, step->to);
        rea__put(out, ",\"kind\":");
        rea__put_json_text(out, rea__call_kind_name(step->kind));
        rea__put(out, ",\"site\":");
        rea__put_site_json(speller, step->from, step->site);
        rea__put(out, step->kind >= REA_CALL_POSSIBLE ? ",\"possible\":true}" : "}");
    }
    rea__put_char(out, ']');
    rea__end_report_json(out, speller->graph);
}

static void rea__put_route_table(rea__speller *speller, const rea_path *path) {
    static const char *const verbs[] = {"call",          "tail call",     "indirect call",
                                        "observed call", "possible call", "possible callback"};
    rea__writer *out = speller->out;
    const rea_graph *graph = speller->graph;
    if (!path->reach) {
        rea__put(out, "no path from ");
        rea__put_label(speller, path->from);
        rea__put(out, " to ");
        rea__put_label(speller, path->to);
        rea__put(out, graph->is_complete ? "\n" : " in the code that could be read\n");
        return;
    }
    rea__put_label(speller, path->from);
    rea__put_char(out, '\n');
    for (size_t i = 0; i < path->step_count; i++) {
        const rea_call *step = &path->steps[i];
        rea__put(out, step->kind >= REA_CALL_POSSIBLE ? "  ?> " : "  -> ");
        rea__put_label(speller, step->to);
        rea__put(out, "  (");
        rea__put(out, verbs[step->kind]);
        if (step->site || step->kind != REA_CALL_CALLBACK) {
            rea__put(out, " at ");
            rea__put_hex(out, rea__shown_in(graph, step->from, step->site));
        }
        rea__put(out, ")\n");
    }
}

static void rea__path_report(rea__writer *out, const void *context) {
    const rea__path_request *request = (const rea__path_request *)context;
    const rea_path *path = request->path;
    rea__check_id(out->job, request->graph, path->from);
    rea__check_id(out->job, request->graph, path->to);
    for (size_t i = 0; i < path->step_count; i++)
        rea__check_id(out->job, request->graph, path->steps[i].to);
    rea__speller speller = rea__speller_of(out, request->graph);
    if (rea__is_json_or_table(out, request->format))
        rea__put_route_json(&speller, path);
    else
        rea__put_route_table(&speller, path);
}

bool rea_write_path(const rea_graph *graph, const rea_path *path, rea_format format,
                    const rea_output *output, rea_error *error) {
    rea__path_request request = {graph, path, format};
    return rea__write(&graph->options, output, rea__path_report, &request, error);
}

/* ---- src/report/stack.c ---- */
/* Depths as a table or JSON. The paths and reasons of all roots together can be quadratic in the
 * graph, so ranked roots share a budget that is linear in it. Past that, a root keeps the start of
 * its path and one reason of each kind, and says so. Roots that were asked for are never cut. */


typedef struct rea__stack_report {
    rea__speller speller;
    const rea_stack *stack;
    rea__reason_search search;
    size_t reason_budget, step_budget;
} rea__stack_report;

static const char *rea__reason_kind_name(size_t kind) {
    static const char *const names[] = {"recursion", "dynamic frame",  "unknown frame",
                                        "open call", "missing import", "unreadable input"};
    return names[kind];
}

static void rea__put_reason_label(rea__stack_report *report, rea__escaping escaping, rea_id f) {
    const char *label = rea__label_of(&report->speller, f);
    rea__put_escaped(report->speller.out, escaping, label, strlen(label));
}

static void rea__put_round(rea__stack_report *report, rea__escaping escaping,
                           const rea_cycle *cycle) {
    enum { MOST_NAMED = 12 };
    rea__writer *out = report->speller.out;
    for (size_t i = 0; i < cycle->round_length && i < MOST_NAMED; i++) {
        rea__put_reason_label(report, escaping, cycle->round[i].from);
        rea__put(out, " -> ");
    }
    if (cycle->round_length > MOST_NAMED) rea__put(out, "... -> ");
    rea__put_reason_label(report, escaping, cycle->round[0].from);
    rea__put(out, " takes ");
    rea__put_count(out, cycle->bytes, "byte");
    rea__put(out, " a round");
    if (cycle->member_count == cycle->round_length) return;
    rea__put(out, ", one of the cycles among ");
    rea__put_count(out, cycle->member_count, "function");
}

/* One sentence, which starts with the kind. */
static void rea__put_reason(rea__stack_report *report, rea__escaping escaping,
                            const rea_reason *reason) {
    rea__writer *out = report->speller.out;
    const rea_graph *graph = report->stack->graph;
    const rea_function *function = &graph->functions.items[reason->function];
    rea__put(out, rea__reason_kind_name(reason->kind));
    if (reason->import != REA_NONE) {
        rea__put_char(out, ' ');
        rea__put_reason_label(report, escaping, reason->import);
        if (function->is_import) return;
        rea__put(out, ", called");
    }
    rea__put(out, " in ");
    rea__put_reason_label(report, escaping, reason->function);
    rea__put(out, " at ");
    rea__put_hex(out, rea__shown_in(graph, reason->function, reason->address));
    const char *detail = reason->kind == REA_REASON_UNKNOWN_FRAME ? function->frame.reason : NULL;
    if (reason->kind == REA_REASON_INCOMPLETE) detail = "what could not be read may replace it";
    if (detail || reason->cycle) rea__put(out, ": ");
    if (detail) rea__put_escaped(out, escaping, detail, strlen(detail));
    if (reason->cycle) rea__put_round(report, escaping, reason->cycle);
}

/* ---- JSON ---- */

static void rea__put_reason_json(rea__stack_report *report, const rea_reason *reason) {
    enum { MOST_NAMED = 64 };
    rea__writer *out = report->speller.out;
    const rea_function *functions = report->stack->graph->functions.items;
    rea__put(out, "{\"kind\":");
    rea__put_json_text(out, rea__reason_kind_name(reason->kind));
    rea__put(out, ",\"function\":");
    rea__put_json_text(out, functions[reason->function].name);
    rea__put(out, ",\"id\":");
    rea__put_number(out, reason->function);
    rea__put(out, ",\"address\":");
    rea__put_site_json(&report->speller, reason->function, reason->address);
    if (reason->import != REA_NONE) {
        rea__put(out, ",\"import\":");
        rea__put_json_text(out, functions[reason->import].name);
    }
    if (reason->cycle) {
        rea__put(out, ",\"bytes\":");
        rea__put_number(out, reason->cycle->bytes);
        rea__put(out, ",\"length\":");
        rea__put_number(out, reason->cycle->round_length);
        rea__put(out, ",\"cycle\":[");
        for (size_t i = 0; i < reason->cycle->round_length && i < MOST_NAMED; i++) {
            if (i) rea__put_char(out, ',');
            rea__put_json_text(out, functions[reason->cycle->round[i].from].name);
        }
        rea__put_char(out, ']');
    }
    rea__put(out, ",\"text\":\"");
    rea__put_reason(report, REA__FOR_JSON, reason);
    rea__put(out, "\"}");
}

static void rea__put_path_json(rea__stack_report *report, rea_id root) {
    enum { STEPS_OF_A_CUT_PATH = 4 };
    rea__writer *out = report->speller.out;
    const rea_stack *stack = report->stack;
    bool is_cut = !report->step_budget;
    size_t count = 0;
    for (uint32_t i = root; i != REA_NONE; i = stack->links.items[i].next) {
        const rea__path_link *link = &stack->links.items[i];
        rea_step step = rea__step_of(stack, link);
        bool is_rest = ++count == STEPS_OF_A_CUT_PATH && is_cut && link->next != REA_NONE;
        rea__put(out, count > 1 ? ",{" : "{");
        rea__put_name_json(&report->speller, step.function);
        rea__put(out, ",\"id\":");
        rea__put_number(out, step.function);
        rea__put(out, ",\"bytes\":");
        rea__put_number(out, is_rest ? link->depth : step.bytes);
        if (is_rest) {
            rea__put(out, ",\"includes_rest\":true}");
            break;
        }
        if (link->call != REA_NONE) {
            rea__put(out, ",\"site\":");
            rea__put_site_json(&report->speller, step.function, step.site);
        }
        if (step.rounds) {
            rea__put(out, ",\"rounds\":");
            rea__put_number(out, step.rounds);
        }
        if (step.is_tail) rea__put(out, ",\"tail\":true");
        if (step.is_observed) rea__put(out, ",\"observed\":true");
        if (step.is_hinted) rea__put(out, ",\"hinted\":true");
        rea__put_char(out, '}');
    }
    report->step_budget -= REA__MIN(report->step_budget, count);
}

static void rea__put_root_json(rea__stack_report *report, const rea_depth *root) {
    rea__writer *out = report->speller.out;
    rea__put_char(out, '{');
    rea__put_identity_json(&report->speller, root->function);
    rea__put(out, ",\"depth\":");
    rea__put_number(out, root->bytes);
    rea__put(out, ",\"bounded\":");
    rea__put_bool(out, root->bounded);
    if (report->stack->has_limit) {
        rea__put(out, ",\"fails\":");
        rea__put_bool(out, root->fails);
    }
    if (!rea__gather_reasons(out->job, report->stack, root->function, &report->search,
                             &report->reason_budget))
        rea__put(out, ",\"more_reasons\":true");
    rea__put(out, ",\"reasons\":[");
    for (size_t kind = 0, count = 0; kind < REA__REASON_KINDS; kind++) {
        for (size_t i = 0; i < report->search.by_kind[kind].count; i++) {
            if (count++) rea__put_char(out, ',');
            rea__put_reason_json(report, &report->search.by_kind[kind].items[i]);
        }
    }
    rea__put(out, "],\"path\":[");
    rea__put_path_json(report, root->function);
    rea__put(out, "]}");
}

static void rea__put_stack_json(rea__stack_report *report) {
    rea__writer *out = report->speller.out;
    const rea_stack *stack = report->stack;
    rea__put(out, "{\"roots\":[");
    for (size_t i = 0; i < stack->root_count; i++) {
        rea__report_progress(out, i, stack->root_count);
        if (i) rea__put_char(out, ',');
        rea__put_root_json(report, &stack->roots[i]);
    }
    rea__put_char(out, ']');
    if (stack->has_limit) {
        rea__put(out, ",\"limit\":");
        rea__put_number(out, stack->limit);
    }
    rea__end_report_json(out, stack->graph);
}

/* ---- Table ---- */

static void rea__put_step_row(rea__stack_report *report, const rea__path_link *link,
                              uint64_t total) {
    rea__writer *out = report->speller.out;
    const rea_graph *graph = report->stack->graph;
    const rea_function *function = &graph->functions.items[link->function];
    rea_step step = rea__step_of(report->stack, link);
    rea__put_number_column(out, step.bytes, 10);
    rea__put_char(out, ' ');
    rea__put_number_column(out, total - link->depth + step.bytes, 9);
    rea__put(out, "  ");
    rea__put_label(&report->speller, step.function);
    if (step.rounds) {
        rea__put(out, "  (");
        rea__put_count(out, step.rounds, "round");
        rea__put_char(out, ')');
    } else if (function->is_import) {
        rea__put(out, "  (import)");
    } else if (link->call != REA_NONE) {
        rea__put(out, step.is_observed ? "  (observed " : step.is_hinted ? "  (hinted " : "  (");
        rea__put(out, step.is_tail ? "tail call at " : "call at ");
        rea__put_hex(out, rea__shown_in(graph, step.function, step.site));
        rea__put_char(out, ')');
    } else if (function->frame.red_zone && link->next == REA_NONE) {
        rea__put(out, "  (with a red zone of ");
        rea__put_number(out, function->frame.red_zone);
        rea__put_char(out, ')');
    }
    rea__put_char(out, '\n');
}

static void rea__put_root_details(rea__stack_report *report, const rea_depth *root) {
    const size_t most_reasons = report->stack->has_given_roots ? SIZE_MAX : 10;
    const size_t most_steps = report->stack->has_given_roots ? SIZE_MAX : 100;
    rea__writer *out = report->speller.out;
    const rea_stack *stack = report->stack;
    rea__put_label(&report->speller, root->function);
    rea__put(out, root->bounded ? ": at most " : ": no bound; the deepest path found takes ");
    rea__put_count(out, root->bytes, "byte");
    if (stack->has_limit && root->bytes > stack->limit) {
        rea__put(out, ", over the limit of ");
        rea__put_number(out, stack->limit);
    }
    rea__put(out, "\n     bytes     total  function\n");
    size_t steps = 0;
    for (uint32_t i = root->function; i != REA_NONE; i = stack->links.items[i].next)
        if (steps++ < most_steps) rea__put_step_row(report, &stack->links.items[i], root->bytes);
    if (steps > most_steps) {
        rea__put(out, "                      and ");
        rea__put_count(out, steps - most_steps, "more step");
        rea__put_char(out, '\n');
    }

    size_t budget = SIZE_MAX;
    rea__gather_reasons(out->job, stack, root->function, &report->search, &budget);
    for (size_t kind = 0; kind < REA__REASON_KINDS; kind++) {
        const rea__reasons *reasons = &report->search.by_kind[kind];
        for (size_t i = 0; i < reasons->count && i < most_reasons; i++) {
            rea__put(out, "  - ");
            rea__put_reason(report, REA__FOR_TERMINAL, &reasons->items[i]);
            rea__put_char(out, '\n');
        }
        if (reasons->count <= most_reasons) continue;
        rea__put(out, "  - and ");
        rea__put_number(out, reasons->count - most_reasons);
        rea__put(out, " more of this kind\n");
    }
}

static void rea__put_ranking_row(rea__stack_report *report, const rea_depth *root) {
    rea__writer *out = report->speller.out;
    rea__put_number_column(out, root->bytes, 10);
    rea__put(out, root->bounded ? "  yes      " : "  no       ");
    if (report->stack->has_limit) rea__put(out, root->fails ? "FAILS  " : "ok     ");
    rea__put_label(&report->speller, root->function);
    const char *separator = "  (";
    for (size_t kind = 0; kind < REA__REASON_KINDS; kind++) {
        if (report->stack->witnesses[root->function].of_kind[kind] == REA_NONE) continue;
        rea__put(out, separator);
        rea__put(out, rea__reason_kind_name(kind));
        separator = ", ";
    }
    rea__put(out, root->bounded ? "\n" : ")\n");
}

/* A ranking is followed by the details of its first root, or of the first few that fail. */
static void rea__put_stack_table(rea__stack_report *report) {
    enum { MOST_FAILURES_DETAILED = 5 };
    rea__writer *out = report->speller.out;
    const rea_stack *stack = report->stack;
    size_t failures = 0, detailed = 0;
    if (!stack->has_given_roots)
        rea__put(out, stack->has_limit ? "     depth  bounded  limit  root\n"
                                       : "     depth  bounded  root\n");
    for (size_t i = 0; i < stack->root_count; i++) {
        failures += stack->roots[i].fails;
        if (!stack->has_given_roots) rea__put_ranking_row(report, &stack->roots[i]);
    }
    for (size_t i = 0; i < stack->root_count; i++) {
        bool is_notable =
            failures ? stack->roots[i].fails && detailed < MOST_FAILURES_DETAILED : !i;
        if (!stack->has_given_roots && !is_notable) continue;
        if (detailed++ || !stack->has_given_roots) rea__put_char(out, '\n');
        rea__put_root_details(report, &stack->roots[i]);
    }
}

typedef struct rea__stack_request {
    const rea_stack *stack;
    rea_format format;
} rea__stack_request;

static void rea__write_stack_report(rea__writer *out, const void *context) {
    const rea__stack_request *request = (const rea__stack_request *)context;
    const rea_stack *stack = request->stack;
    size_t count = stack->calls.function_count;
    rea__stack_report report;
    REA__ZERO(report);
    report.speller = rea__speller_of(out, stack->graph);
    report.stack = stack;
    report.reason_budget = ((size_t)1 << 20) + 2 * (count + stack->calls.first[count]);
    report.step_budget = ((size_t)1 << 15) + count;
    if (stack->has_given_roots) report.reason_budget = report.step_budget = SIZE_MAX;
    if (rea__is_json_or_table(out, request->format))
        rea__put_stack_json(&report);
    else
        rea__put_stack_table(&report);
}

bool rea_write_stack(const rea_stack *stack, rea_format format, const rea_output *output,
                     rea_error *error) {
    rea__stack_request request = {stack, format};
    return rea__write(&stack->graph->options, output, rea__write_stack_report, &request, error);
}

/* ---- src/report/view.c ---- */
/* Selecting part of a graph. Around a focus the search is breadth first, separately towards callees
 * and callers. When that overruns a picture's budget, it starts again and grows best first: near
 * functions before far ones, and the first few neighbours of each before the rest of a hub's. */

static bool rea__is_excluded(rea__selection *selection, rea_id function) {
    const rea_view *view = &selection->view;
    if (!view->exclude_count) return false;
    uint32_t known = rea__map_get(&selection->is_excluded, function);
    if (known != REA_NONE) return known;
    const char *name = selection->graph->functions.items[function].name;
    const char *label = rea__label_of(&selection->speller, function);
    bool matches = false;
    for (size_t i = 0; i < view->exclude_count && !matches; i++) {
        const char *pattern = view->exclude[i];
        matches =
            rea__matches_pattern(pattern, name, strlen(name)) ||
            (label != name && (rea__matches_pattern(pattern, label, strlen(label)) ||
                               rea__matches_pattern(pattern, label, rea__parameters_start(label))));
    }
    matches &= !view->focus || view->focus->id != function;
    selection->excluded_count += matches;
    *rea__map_place(&selection->speller.out->job->scratch, &selection->is_excluded, function) =
        matches;
    return matches;
}

static rea__shown *rea__show(rea__selection *selection, rea_id function, rea_id parent,
                             unsigned side) {
    rea__arena *arena = &selection->speller.out->job->scratch;
    uint32_t place = rea__map_get(&selection->places, function);
    if (place != REA_NONE) return &selection->shown.items[place];
    rea__shown shown = {function, parent, {REA_NONE, REA_NONE}, {0, 0}, {0, 0}, (uint8_t)side};
    REA__PUSH(arena, selection->shown, shown);
    if (!selection->is_whole)
        *rea__map_place(arena, &selection->places, function) = (uint32_t)selection->shown.count - 1;
    return &selection->shown.items[selection->shown.count - 1];
}

static void rea__meet(rea__selection *selection, rea_id function, rea__ids *list) {
    rea__arena *arena = &selection->speller.out->job->scratch;
    if (rea__is_excluded(selection, function)) return;
    uint32_t *last = rea__map_place(arena, &selection->met, function);
    if (*last == selection->list_count) return;
    *last = selection->list_count;
    REA__PUSH(arena, *list, function);
}

/* `is_used` may mark the sets that need not be opened again. */
static void rea__meet_possible(rea__selection *selection, rea_id f, unsigned side, bool *is_used,
                               rea__ids *list) {
    const rea__parts *parts = selection->parts;
    size_t count = selection->graph->functions.count;
    if (side == REA__CALLEES) {
        REA__EACH (i, parts->callbacks, f) rea__meet(selection, parts->callbacks.items[i].to, list);
        REA__EACH (i, parts->open_calls, f) {
            const rea__set *set = &parts->sets[parts->set_of_call[i]];
            if (is_used && is_used[parts->set_of_call[i]]) continue;
            if (is_used) is_used[parts->set_of_call[i]] = true;
            for (size_t m = 0; m < set->count; m++) rea__meet(selection, set->members[m], list);
        }
        return;
    }
    REA__EACH (r, parts->references, f) {
        rea_id from = parts->references.items[r].from;
        if (from == REA_NONE) continue;
        REA__EACH (i, parts->callbacks, from) {
            if (parts->callbacks.items[i].to == f) rea__meet(selection, from, list);
        }
    }
    for (uint32_t set = 0; set < parts->set_count; set++) {
        if ((is_used && is_used[set]) || !rea__set_has(&parts->sets[set], f)) continue;
        if (is_used) is_used[set] = true;
        for (uint32_t i = 0; i < parts->open_calls.first[count]; i++)
            if (parts->set_of_call[i] == set)
                rea__meet(selection, parts->open_calls.items[i].from, list);
    }
}

/* Replaces `list` by the distinct callees or callers of `f`, proven ones first. */
static void rea__list_neighbours(rea__selection *selection, rea_id f, unsigned side, bool *is_used,
                                 rea__ids *list) {
    const rea__calls *calls = side ? &selection->parts->callers : &selection->parts->calls;
    list->count = 0;
    selection->list_count++;
    REA__EACH (i, *calls, f)
        rea__meet(selection, side ? calls->items[i].from : calls->items[i].to, list);
    if (selection->view.possible) rea__meet_possible(selection, f, side, is_used, list);
}

static void rea__show_only_focus(rea__selection *selection) {
    selection->shown.count = 0;
    REA__ZERO(selection->places);
    rea__shown *focus = rea__show(selection, selection->view.focus->id, REA_NONE, 0);
    focus->levels[REA__CALLEES] = focus->levels[REA__CALLERS] = 0;
}

/* Returns false as soon as there are too many. */
static bool rea__select_levels(rea__selection *selection, unsigned side, size_t most_nodes) {
    rea__arena *arena = &selection->speller.out->job->scratch;
    bool *is_used =
        selection->view.possible ? REA__NEW(arena, bool, selection->parts->set_count) : NULL;
    rea__ids queue, list;
    REA__ZERO(queue);
    REA__ZERO(list);
    REA__PUSH(arena, queue, selection->view.focus->id);
    for (size_t next = 0; next < queue.count; next++) {
        rea_id f = queue.items[next];
        uint32_t level = selection->shown.items[rea__shown_place(selection, f)].levels[side];
        if (level >= selection->most_levels[side]) break;
        rea__list_neighbours(selection, f, side, is_used, &list);
        for (size_t i = 0; i < list.count; i++) {
            rea__shown *shown = rea__show(selection, list.items[i], f, side);
            if (selection->shown.count > most_nodes) return false;
            if (shown->levels[side] != REA_NONE) continue;
            shown->levels[side] = level + 1;
            REA__PUSH(arena, queue, list.items[i]);
        }
    }
    return true;
}

/* ---- Within a budget ---- */

/* One side of a function that is shown, and how far its neighbours have been taken. */
typedef struct rea__fan {
    rea__ids neighbours;
    size_t next, taken;
    uint64_t cost; /* of its own function */
    uint32_t place, level;
    unsigned side;
} rea__fan;

typedef REA__ARRAY(rea__fan) rea__fans;

/* Neighbours that lead somewhere come first, and then the large frames. */
static void rea__order_neighbours(rea__selection *selection, unsigned side, rea__ids *list) {
    rea__arena *arena = &selection->speller.out->job->scratch;
    const rea__calls *calls = side ? &selection->parts->callers : &selection->parts->calls;
    if (selection->view.possible) return; /* the proven ones stay first */
    uint64_t *keys = REA__NEW_RAW(arena, uint64_t, list->count);
    for (size_t i = 0; i < list->count; i++) {
        rea_id f = list->items[i];
        uint64_t frame = REA__MIN(selection->graph->functions.items[f].frame.size, INT32_MAX);
        keys[i] = (uint64_t)(calls->first[f] == calls->first[f + 1]) << 63 |
                  (INT32_MAX - frame) << 32 | f;
    }
    rea__sort(arena, keys, list->count, sizeof *keys);
    for (size_t i = 0; i < list->count; i++) list->items[i] = (rea_id)keys[i];
    rea__resize(arena, keys, list->count * sizeof *keys, 0);
}

static void rea__open_fan(rea__selection *selection, rea__fans *fans, uint32_t place, unsigned side,
                          uint32_t level, uint64_t cost) {
    selection->shown.items[place].levels[side] = level;
    if (level >= selection->most_levels[side]) return;
    rea__fan fan = {{NULL, 0, 0}, 0, 0, cost, place, level, side};
    rea__list_neighbours(selection, selection->shown.items[place].function, side, NULL,
                         &fan.neighbours);
    rea__order_neighbours(selection, side, &fan.neighbours);
    REA__PUSH(&selection->speller.out->job->scratch, *fans, fan);
}

/* Steps over the neighbours that are shown already, and returns whether any is left. */
static bool rea__fan_has_more(const rea__selection *selection, rea__fan *fan) {
    while (fan->next < fan->neighbours.count &&
           rea__shown_place(selection, fan->neighbours.items[fan->next]) != REA_NONE)
        fan->next++;
    return fan->next < fan->neighbours.count;
}

/* What is left of a hub gets a node of its own; the rest is only counted in its function's. */
static bool rea__fan_folds(const rea__fan *fan) {
    enum { HUB = 8 };
    return !fan->level || (fan->taken && fan->neighbours.count >= HUB);
}

static uint64_t rea__next_cost(const rea__fan *fan) {
    enum { COST_OF_A_LEVEL = 3 };
    return fan->cost + COST_OF_A_LEVEL + fan->taken * (fan->level ? 4 : 1);
}

static void rea__count_hidden(rea__selection *selection, const rea__fans *fans, size_t most_nodes) {
    rea__arena *arena = &selection->speller.out->job->scratch;
    size_t nodes = selection->shown.count;
    selection->list_count++;
    rea__ids all;
    REA__ZERO(all);
    for (size_t i = 0; i < fans->count; i++) {
        const rea__fan *fan = &fans->items[i];
        rea__shown *shown = &selection->shown.items[fan->place];
        for (size_t n = fan->next; n < fan->neighbours.count; n++) {
            if (rea__shown_place(selection, fan->neighbours.items[n]) != REA_NONE) continue;
            shown->hidden[fan->side]++;
            rea__meet(selection, fan->neighbours.items[n], &all);
        }
        shown->is_folded[fan->side] =
            shown->hidden[fan->side] && rea__fan_folds(fan) && nodes < most_nodes;
        nodes += shown->is_folded[fan->side];
    }
    selection->left_out_count = all.count;
    REA__RELEASE(arena, all);
}

static void rea__select_best(rea__selection *selection, size_t most_nodes) {
    rea__fans fans;
    REA__ZERO(fans);
    rea__show_only_focus(selection);
    rea__open_fan(selection, &fans, 0, REA__CALLEES, 0, 0);
    rea__open_fan(selection, &fans, 0, REA__CALLERS, 0, 0);
    for (;;) {
        rea__fan *best = NULL;
        size_t nodes = selection->shown.count;
        for (rea__fan *fan = fans.items; fan && fan < fans.items + fans.count; fan++) {
            if (!rea__fan_has_more(selection, fan)) continue;
            nodes += rea__fan_folds(fan);
            if (!best || rea__next_cost(fan) < rea__next_cost(best)) best = fan;
        }
        if (!best || nodes >= most_nodes) break;
        uint64_t cost = rea__next_cost(best);
        nodes -= rea__fan_folds(best);
        best->taken++;
        if (nodes + rea__fan_folds(best) >= most_nodes) {
            best->taken--;
            break;
        }
        rea__show(selection, best->neighbours.items[best->next],
                  selection->shown.items[best->place].function, best->side);
        rea__open_fan(selection, &fans, (uint32_t)selection->shown.count - 1, best->side,
                      best->level + 1, cost);
    }
    rea__count_hidden(selection, &fans, most_nodes);
}

/* With no focus, a budget keeps the functions that have the most calls. */
static void rea__select_all(rea__selection *selection, size_t most_nodes) {
    rea__job *job = selection->speller.out->job;
    size_t count = selection->graph->functions.count;
    selection->is_whole = !selection->view.exclude_count && count <= most_nodes;
    if (count <= most_nodes) {
        for (rea_id f = 0; f < count; f++)
            if (!rea__is_excluded(selection, f)) rea__show(selection, f, REA_NONE, 0);
        return;
    }
    const rea__parts *parts = rea__require(job, selection->graph, REA__PART_CALLERS);
    rea__addresses keys;
    REA__ZERO(keys);
    for (rea_id f = 0; f < count; f++) {
        uint32_t calls = parts->calls.first[f + 1] - parts->calls.first[f] +
                         parts->callers.first[f + 1] - parts->callers.first[f];
        if (!rea__is_excluded(selection, f))
            REA__PUSH(&job->scratch, keys, (uint64_t)~calls << 32 | f);
    }
    rea__sort(&job->scratch, keys.items, keys.count, sizeof *keys.items);
    for (size_t i = 0; i < keys.count && i < most_nodes; i++)
        rea__show(selection, (rea_id)keys.items[i], REA_NONE, 0);
    selection->left_out_count = keys.count - selection->shown.count;
}

void rea__select(rea__selection *selection, rea__writer *out, const rea_graph *graph,
                 const rea_view *view, size_t most_nodes) {
    enum { DEFAULT_LEVELS = 4 };
    REA__ZERO(*selection);
    selection->speller = rea__speller_of(out, graph);
    selection->graph = graph;
    selection->view = *view;
    unsigned parts = view->focus ? REA__PART_CALLERS : REA__PART_CALLS;
    if (view->possible) parts |= REA__PART_CALLBACKS | REA__PART_TARGETS;
    selection->parts = rea__require(out->job, graph, parts);
    if (!view->focus) {
        rea__select_all(selection, most_nodes);
        return;
    }
    rea__check_id(out->job, graph, view->focus->id);
    const int levels[] = {view->callees, view->callers};
    for (size_t side = 0; side < 2; side++)
        selection->most_levels[side] =
            levels[side] ? (uint32_t)REA__MAX(levels[side], 0) : (uint32_t)DEFAULT_LEVELS;
    rea__show_only_focus(selection);
    if (!rea__select_levels(selection, REA__CALLEES, most_nodes) ||
        !rea__select_levels(selection, REA__CALLERS, most_nodes))
        rea__select_best(selection, most_nodes);
}

/* ---- src/report/writer.c ---- */
/* The buffered writer. Numbers are spelled by hand, since printf would cost more than the analysis.
 * An escaper copies runs of plain ASCII whole, and looks closely only at the other bytes. */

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
