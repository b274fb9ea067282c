/* Hints: what no binary tells. They come from the user's files, and from a profile of the C library
 * in the same language. All of the result lies in job->keep. */
#ifndef REA__HINTS_H
#define REA__HINTS_H

#include "api/depth.h"
#include "graph/names.h"

typedef struct rea__function_hint {
    uint64_t bytes;      /* that its allocas take, or its depth as an import */
    uint64_t depth;      /* that stands for it and all it calls, or 0 */
    uint64_t callback;   /* the most that what a library calls back takes */
    uint64_t limit;      /* with `has_limit` */
    uint32_t times;      /* its recursion limit, or 0 */
    uint32_t nesting;    /* the most calls nested among all functions on its cycle, or 0 */
    uint32_t cause;      /* the assumption behind `aborts` or `never_runs` */
    bool *is_alloca_set; /* for each of its allocas; or NULL */
    uint8_t registers;   /* the rea_entry_kind of a function that is handed to it */
    bool has_bytes;      /* `bytes` covers all of it */
    bool has_callbacks;  /* it is a library's, and a hint says what it calls back */
    bool has_limit, aborts, never_runs;
} rea__function_hint;

typedef struct rea__open_call_hint {
    uint64_t bytes; /* the most that a target which the graph does not show takes */
    bool has_bytes;
    bool is_system; /* the profile says that, so such a target is no code of the program's */
    bool is_closed; /* a hint names all its targets */
} rea__open_call_hint;

/* An interrupt or signal handler, which may run on top of any depth. */
typedef struct rea__handler {
    uint64_t level; /* only a higher one interrupts it; 0 when any other may */
    uint64_t frame; /* that the processor or the kernel pushes */
    rea_id function;
    rea_entry_kind kind;
    uint32_t number; /* in the order of the hints */
} rea__handler;

/* The bytes that code outside the graph takes; 0 when no hint says. */
typedef struct rea__system_costs {
    uint64_t binding, under_resolver, signal, interrupt, raise;
    uint32_t binding_cause;
} rea__system_costs;

typedef struct rea__hints {
    rea__ids place_of; /* by function: its place in `functions`, whose first has no hints */
    REA__ARRAY(rea__function_hint) functions;
    rea__open_call_hint *open_calls; /* by open call */
    rea__calls calls;                /* by caller */
    rea__map hinted_sites;           /* those of `calls`, by rea__site_key */
    rea__map dead_sites;             /* the calls that never run, likewise */
    rea__map dead_calls;             /* the same for any call of a callee, by its caller above it */
    REA__ARRAY(rea__handler) handlers;
    rea__ids limited;           /* the functions that have a limit of their own */
    rea__system_costs costs[2]; /* on i386, and on x86-64 */
    bool *is_library;           /* by module: the profile describes it */
    bool removes_calls;         /* a function has a `depth`, or never runs */
    rea__texts askable;         /* patterns of the names that a question may be about */
    REA__ARRAY(rea_assumption) assumptions;
    rea__addresses uses; /* a function, above an assumption that its depth rests on */
    rea__texts registrars[REA_ENTRY_EXIT + 1]; /* by kind: the names in a profile's `registers` */
    rea__addresses recursions; /* the user's assumption, above a function that it limits */
} rea__hints;

/* Fails the job with the line that is wrong. */
REA__INTERNAL rea__hints rea__read_hints(rea__job *job, const rea_graph *graph,
                                         const rea_stack_options *options);

REA__INLINE const rea__function_hint *rea__hint_of(const rea__hints *hints, rea_id function) {
    return &hints->functions.items[hints->place_of.items[function]];
}

REA__INLINE uint64_t rea__site_key(const rea_graph *graph, rea_id function, uint64_t site) {
    return (uint64_t)function << 32 | (uint32_t)(site - graph->functions.items[function].address);
}

REA__INLINE bool rea__is_dead_site(const rea__hints *hints, const rea_graph *graph, rea_id function,
                                   uint64_t site) {
    return hints->dead_sites.count &&
           rea__map_get(&hints->dead_sites, rea__site_key(graph, function, site)) != REA_NONE;
}

REA__INLINE bool rea__is_dead_call(const rea__hints *hints, rea_id from, rea_id to) {
    return rea__map_get(&hints->dead_calls, (uint64_t)from << 32 | to) != REA_NONE;
}

REA__INLINE const rea__system_costs *rea__costs_for(const rea__hints *hints, const rea_graph *graph,
                                                    rea_id function) {
    const rea__image *image = rea__image_of(graph, graph->functions.items[function].module);
    return &hints->costs[!image || image->bits != 32];
}

/* Whether a function may be the C library's: an import, or in a module that holds that. */
REA__INLINE bool rea__is_in_c_library(const rea__hints *hints, const rea_graph *graph, rea_id f) {
    const rea_function *function = &graph->functions.items[f];
    return function->is_import ||
           (function->module != REA_NONE && hints->is_library[function->module]);
}

/* Whether it surely is: its module is a shared library that the profile describes. */
REA__INLINE bool rea__is_in_library(const rea__hints *hints, const rea_graph *graph, rea_id f) {
    const rea__image *image = rea__image_of(graph, graph->functions.items[f].module);
    return image && hints->is_library[graph->functions.items[f].module] && !image->is_object &&
           (image->soname || image->linkage.is_needed);
}

/* Whether it is the C library's own `qsort` or the like. */
REA__INLINE bool rea__is_given_code(const rea__hints *hints, const rea_graph *graph, rea_id f) {
    const rea_function *function = &graph->functions.items[f];
    return !function->is_import && rea__is_in_c_library(hints, graph, f) &&
           rea__library_kind_of(function->name) == REA__LIBRARY_CALLS_BACK;
}

/* ---- words.c ---- */

REA__INTERNAL char *rea__trim(char *text);

/* Copies the next line to `line`, with plain spaces for other blanks, and ends it before its
 * comment, which follows it. Returns where the next one starts. */
#define REA__LONGEST_HINT ((size_t)64 << 10)
REA__INTERNAL size_t rea__copy_hint_line(rea__job *job, const rea_hints_file *file, size_t at,
                                         char *line);

/* Cuts the number off the end of `text`. */
REA__INTERNAL uint64_t rea__take_hint_number(rea__job *job, char *text, uint64_t most);

/* Cuts `text` at a word with spaces around it, and returns what follows; or NULL. */
REA__INTERNAL char *rea__cut_at_word(char *text, const char *word);

/* The same, but only after a number, since a function may have the word for a name. */
REA__INTERNAL char *rea__cut_after_number(char *text, const char *word);

/* The same for "->". */
REA__INTERNAL char *rea__cut_at_arrow(char *text);

/* Cuts the first name off a list, and returns it; NULL at the end. */
REA__INTERNAL char *rea__take_listed_name(char **list);

/* ---- subjects.c ---- */

/* What a hint is about. */
typedef struct rea__subject {
    rea__found found;
    const char *text;
    const char *through;   /* only the calls through this field or variable; or NULL */
    const bool *is_callee; /* by function: only the calls of these; or NULL */
    bool is_site;          /* only some instructions of its functions */
    bool is_many;          /* a pattern: the hint need fit only some of its functions */
    bool is_cycle;         /* each function stands for its cycle */
} rea__subject;

typedef REA__ARRAY(rea__subject) rea__subjects;

/* The fields and variables that open calls go through. Zeroed, it is built on first use. */
typedef struct rea__field_index {
    rea__names names;
    rea__lists callers; /* by name */
} rea__field_index;

typedef struct rea__subject_scope {
    bool is_profile;         /* names are plain symbols, and need not exist */
    const bool *is_allowed;  /* by module; or NULL for all, and for imports */
    const rea__hints *hints; /* so far */
    /* The hint in hand adds its functions to an answer, as targets, handlers or roots. So they
     * matter even in a module that is not analysed. */
    bool needs_skipped;
    struct rea__needs *needs; /* what the hints rest on; NULL unless modules are skipped */
    rea__field_index *fields;
} rea__subject_scope;

/* Reads a list with commas, into job->scratch. */
REA__INTERNAL rea__subjects rea__read_subjects(rea__job *job, const rea_graph *graph,
                                               rea__subject_scope scope, char *text);

REA__INTERNAL bool rea__subject_covers(const rea_graph *graph, const rea__subject *subject,
                                       rea_id function, uint64_t address);

/* The functions that a name or a pattern stands for, which may be none. */
REA__INTERNAL rea__subject rea__match_subject(rea__job *job, const rea_graph *graph,
                                              const char *text);

/* The functions that have a symbol, in job->scratch. */
REA__INTERNAL rea__ids rea__functions_named(rea__job *job, const rea_graph *graph, const char *name,
                                            const bool *is_allowed);

#endif
