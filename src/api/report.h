/* Results as text, through a callback. Whatever bytes a name holds, it stays text in the output. */
#ifndef REA_API_REPORT_H
#define REA_API_REPORT_H

#include "api/forbid.h"

/* Takes the next `size` bytes, on the calling thread. Returning false ends the call with
 * REA_ERROR_IO. */
typedef struct rea_output {
    bool (*write)(void *user, const char *bytes, size_t size);
    void *user;
} rea_output;

typedef enum rea_format {
    REA_FORMAT_TABLE, /* for people, and safe on a terminal */
    REA_FORMAT_JSON,  /* one line */
    REA_FORMAT_DOT,
    REA_FORMAT_FLEX,       /* a lexer's source */
    REA_FORMAT_DICTIONARY, /* a lexer's or a parser's texts, for AFL++ and libFuzzer */
    REA_FORMAT_HINTS,      /* what keeps a stack's roots from their bounds, as a file to fill in */
    REA_FORMAT_BISON,      /* a parser's source */
    REA_FORMAT_MUTATOR     /* its grammar, for AFL++'s Grammar-Mutator */
} rea_format;

/* Each writer returns false on failure. A format that it lacks is REA_ERROR_ARGUMENT. */

/* Every function that is no import, and its frame, as a table or JSON. */
REA_API bool rea_write_frames(const rea_graph *graph, rea_format format, const rea_output *output,
                              rea_error *error);

/* The same, with the place of each function's declaration. */
REA_API bool rea_write_frames_with_source(const rea_graph *graph, rea_format format,
                                          const rea_output *output, rea_error *error);

/* What fills a frame of `graph`, as a table or JSON. */
REA_API bool rea_write_locals(const rea_graph *graph, const rea_locals *locals, rea_format format,
                              const rea_output *output, rea_error *error);

/* A place as tables show it: "a.h:5 in helper, inlined at a.c:9". */
REA_API bool rea_write_source_place(const rea_graph *graph, const rea_source_place *place,
                                    const rea_output *output, rea_error *error);

#define REA_NO_LEVELS (-1)

/* A part of a graph. Zero means default in every field, and NULL means the whole graph. */
typedef struct rea_view {
    const rea_function *focus; /* default: every function */
    int callers, callees;      /* levels around the focus, or REA_NO_LEVELS; default: 4 */
    /* Functions to leave out, by name or demangled name; * and ? are wildcards. */
    const char *const *exclude;
    size_t exclude_count;
    /* The most nodes in DOT, which says what it left out. Default: 60 around a focus, and no limit
     * otherwise. */
    size_t max_nodes;
    bool possible;  /* also follow and draw the targets of open calls, and callbacks */
    bool modules;   /* a node for each module, in place of its functions */
    bool cuts_text; /* `max_nodes`, if it is given, also holds for a table and JSON */
} rea_view;

/* A graph as a table, JSON or DOT. JSON numbers the functions that it lists from 0. */
REA_API bool rea_write_graph(const rea_graph *graph, const rea_view *view, rea_format format,
                             const rea_output *output, rea_error *error);

/* The roots, with their paths, reasons and assumptions, as a table, JSON or hints. */
REA_API bool rea_write_stack(const rea_stack *stack, rea_format format, const rea_output *output,
                             rea_error *error);

/* All that the explorer's page shows of the graph of `stack`, as JSON that can lie in an HTML
 * script. Its layout belongs to that page, and changes with it. */
REA_API bool rea_write_explorer_data(const rea_stack *stack, const rea_output *output,
                                     rea_error *error);

/* A path of `graph`, or that there is none, as a table or JSON. */
REA_API bool rea_write_path(const rea_graph *graph, const rea_path *path, rea_format format,
                            const rea_output *output, rea_error *error);
REA_API bool rea_write_source_path(const rea_graph *graph, const rea_source_path *path,
                                   rea_format format, const rea_output *output, rea_error *error);

/* Each violation with its path, and what could not be looked into, as a table or JSON. */
REA_API bool rea_write_violations(const rea_graph *graph, const rea_violations *violations,
                                  rea_format format, const rea_output *output, rea_error *error);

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
