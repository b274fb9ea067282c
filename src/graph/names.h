/* Names of functions: making them up, demangling, matching and looking them up. */
#ifndef REA__GRAPH_NAMES_H
#define REA__GRAPH_NAMES_H

#include "graph/graph.h"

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

/* The same for a name or its demangled form, which may be NULL, with or without its parameters. */
REA__INLINE bool rea__matches_name(const char *pattern, const char *name, const char *demangled) {
    return rea__matches_pattern(pattern, name, strlen(name)) ||
           (demangled &&
            (rea__matches_pattern(pattern, demangled, strlen(demangled)) ||
             rea__matches_pattern(pattern, demangled, rea__parameters_start(demangled))));
}

REA__INLINE bool rea__is_word_character(char c) {
    return c == '_' || (c >= '0' && c <= '9') || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z');
}

typedef struct rea__named {
    rea_id name, function;
    bool is_second_choice; /* an old version, or private to a library that was searched for */
} rea__named;

typedef struct rea__name_index {
    rea__names names;
    const rea__named *items; /* grouped by name */
    const uint32_t *first;
} rea__name_index;

typedef REA__ARRAY(rea__named) rea__named_list;

/* Numbers a name in `index`, in job->keep, and appends its entry to `list`, in job->scratch. */
REA__INTERNAL void rea__index_name(rea__job *job, rea__name_index *index, rea__named_list *list,
                                   const char *name, rea_id function, bool is_second_choice);

REA__INLINE bool rea__is_second_choice(const rea__image *image, const rea__symbol *symbol) {
    return symbol->is_old_version || (image->linkage.is_needed && !symbol->is_exported);
}

/* The functions that a text stands for, as rea_graph_find_all has it, in job->scratch. */
typedef struct rea__found {
    rea__ids functions;
    bool is_address;
    uint64_t address;
    /* Empty, unless the text is a line or the name of an inlined function: then its code, sorted,
     * in `functions`. */
    rea__source_ranges code;
} rea__found;

/* Appends the code of every copy of the functions that `text` names, from the debug information of
 * each module that `is_allowed`, which may be NULL for all. A NULL text names any function. */
REA__INTERNAL void rea__find_copies(rea__job *job, const rea_graph *graph, const char *text,
                                    const bool *is_allowed, rea__source_ranges *code);

/* The stretch of `found->code` that holds an instruction, or NULL. */
REA__INTERNAL const rea__source_range *rea__found_code_at(const rea__found *found, rea_id module,
                                                          uint64_t address);

REA__INTERNAL bool rea__has_made_up_name(const rea_graph *graph, const rea_function *function);

/* Whether a function of a program has a name that its file does not give it. */
REA__INTERNAL bool rea__is_renamed(const rea_graph *graph, const rea_function *function);

/* REA_NONE when there is none, also for a `module` of REA_NONE. */
REA__INTERNAL rea_id rea__function_starting_at(const rea_program *program, rea_id module,
                                               uint64_t address);

/* Gives the names of the program's file of names, if it has one. */
REA__INTERNAL void rea__give_names(rea_program *program);

/* Names the `main` of each stripped program. */
REA__INTERNAL void rea__name_main(rea__job *job, rea_program *program);

REA__INTERNAL rea__found rea__find_functions(rea__job *job, const rea_graph *graph,
                                             const char *text);

/* Whether a text surely stands for one function and no other. */
REA__INTERNAL bool rea__names_only(rea__job *job, const rea_graph *graph, const char *text,
                                   rea_id function);

/* Fails the job unless the text stands for one function, or for some `code`, which may lie in
 * several. */
REA__INTERNAL rea__found rea__find_one_subject(rea__job *job, const rea_graph *graph,
                                               const char *text);

/* Fails the job, with the candidates or the nearest names, unless there is exactly one. */
REA__INTERNAL rea__found rea__find_one_function(rea__job *job, const rea_graph *graph,
                                                const char *text);

#endif
