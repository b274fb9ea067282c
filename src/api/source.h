/* The source behind the code: lines, inlined calls and the variables in a frame.
 *
 * All of it comes from DWARF, which is read on demand and only with REA_WITH_LIBDW. Without that,
 * or for code that has no debug information, each answer is empty and no error. Texts and places
 * live until the program is closed. */
#ifndef REA_API_SOURCE_H
#define REA_API_SOURCE_H

#include "api/graph.h"

/* A place in the source. */
typedef struct rea_source_place {
    const char *file;     /* as the compiler recorded it, after its folder; NULL when not known */
    const char *function; /* whose source this is: its symbol, or else its plain name; or NULL */
    /* If that function was inlined here, the call that it replaced; otherwise NULL. */
    const struct rea_source_place *inlined_at;
    uint32_t line, column; /* from 1; 0 when not known */
} rea_source_place;

/* The place of the instruction at `address` of a module. Returns false on failure. */
REA_API bool rea_code_place(const rea_graph *graph, rea_id module, uint64_t address,
                            rea_source_place *place, rea_error *error);

/* Where a function is declared; for assembly, its first line. Returns false on failure. */
REA_API bool rea_function_place(const rea_graph *graph, rea_id function, rea_source_place *place,
                                rea_error *error);

/* Debug information that is damaged, or of another build, is left out with a warning, which can
 * come from any question. This returns each so far, with its module's name, and NULL past the last.
 */
REA_API const char *rea_debug_warning(const rea_program *program, size_t index);

/* ---- Inlined functions ---- */

/* A call that the compiler replaced by the callee's code. */
typedef struct rea_inlined_call {
    uint64_t address; /* of one of its instructions; if none is left, of its host's */
    const rea_source_place *declaration; /* of the callee; its `inlined_at` is the call */
    rea_id host;                         /* the function that holds the code */
} rea_inlined_call;

/* Finds the inlined calls of the functions that `text` names, as for rea_graph_find_all, or all of
 * them for NULL. Stores the first `capacity`, and sets `count` to how many there are. It reads all
 * the debug information. Returns false on failure. */
REA_API bool rea_graph_inlined(const rea_graph *graph, const char *text, rea_inlined_call *calls,
                               size_t capacity, size_t *count, rea_error *error);

/* As rea_graph_find_all, but it fails as rea_graph_find does unless `text` stands for one function,
 * or for a line or an inlined function, whose code may lie in several. */
REA_API bool rea_graph_find_hosts(const rea_graph *graph, const char *text, rea_id *ids,
                                  size_t capacity, size_t *count, rea_error *error);

/* As rea_graph_find, but for a function that is only inlined it adds one to the graph, so that a
 * view can have it as its focus. That has `is_inlined`, no frame, its hosts as callers, and the
 * calls of all its copies; so the hosts' depths may grow. Returns REA_NONE on failure. */
REA_API rea_id rea_graph_add_inlined(rea_graph *graph, const char *text, rea_error *error);

/* An end of a path: a text, as for rea_graph_find_hosts, or else a function's id. */
typedef struct rea_path_end {
    const char *text;
    rea_id function;
} rea_path_end;

typedef struct rea_source_path {
    rea_path path;
    /* Where an end is inlined code in the path's `from` or `to`: that function's declaration, with
     * its call as `inlined_at`. Otherwise NULL. */
    const rea_source_place *from_inlined, *to_inlined;
    /* There is no path, but no debug information tells whether `to` was inlined somewhere. */
    bool may_be_inlined;
} rea_source_path;

/* As rea_graph_path, but an inlined call of `to` is an end too, and from a function that is only
 * inlined the path starts with a call that it makes. The caller frees its `path` with
 * rea_path_free. */
REA_API rea_source_path *rea_graph_source_path(const rea_graph *graph, rea_path_end from,
                                               rea_path_end to, rea_error *error);

/* ---- What fills a frame ---- */

typedef enum rea_local_kind {
    REA_LOCAL_VARIABLE,
    REA_LOCAL_RETURN_ADDRESS,
    REA_LOCAL_SAVED_REGISTERS,
    REA_LOCAL_ARGUMENTS, /* of the calls that the function makes */
    REA_LOCAL_REST,      /* spills, temporaries, padding, and variables that are not described */
    /* These two are negative. */
    REA_LOCAL_SHARED,  /* bytes that several variables use in turn, and so are counted again */
    REA_LOCAL_RED_ZONE /* bytes of variables below the stack pointer, which are no part of a frame
                        */
} rea_local_kind;

/* A row in the account of a frame. All but its first three fields are for a variable. */
typedef struct rea_local {
    int64_t bytes; /* of a variable, those that are in memory; 0 for an array of variable length */
    rea_local_kind kind;
    const char *name;
    const char *type;
    rea_source_place place; /* of its declaration, in the function that declares it */
    int64_t offset;    /* from the stack pointer before the call; at worst, after a realignment */
    rea_id shares;     /* the row of the largest other variable in its space, or REA_NONE */
    bool is_estimated; /* its type is only declared, so `bytes` is the room that it has */
} rea_local;

typedef struct rea_locals {
    const rea_local *rows; /* the variables, the largest first, and then the others by kind */
    size_t count;          /* their bytes add up to the size of the frame */
    rea_id function;
    bool has_variables; /* debug information describes the function */
} rea_locals;

/* The caller frees the result with rea_locals_free. Returns NULL on failure, as for an import. */
REA_API rea_locals *rea_function_locals(const rea_graph *graph, rea_id function, rea_error *error);
REA_API void rea_locals_free(rea_locals *locals);

#endif
