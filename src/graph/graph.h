/* The graph inside: what was put in, and the parts that are derived from it on demand.
 *
 * A part is built once, under the graph's lock, and then only read; that is why threads can share
 * a const graph. A change to the graph drops every part. */
#ifndef REA__GRAPH_H
#define REA__GRAPH_H

#include "base/map.h"
#include "discover/discover.h"
#include "graph/program.h"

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

/* The function that makes each call, grouped by callee. */
typedef struct rea__caller_ids {
    const rea_id *items;
    const uint32_t *first;
} rea__caller_ids;

typedef struct rea__open_calls {
    const rea_open_call *items;
    const uint32_t *first;
} rea__open_calls;

typedef struct rea__references {
    const rea_reference *items;
    const uint32_t *first;
} rea__references;

typedef REA__ARRAY(rea_cycle) rea__cycles;

/* What a function is to the code outside the graph. */
enum {
    REA__IS_ENTRY = 1,   /* an entry point, an initializer, or an export that is there to be used */
    REA__RUNS_FIRST = 2, /* only while its module is loaded: a constructor, a resolver, `main` */
    REA__RUNS_LATER = 4, /* the loader may also call it later, as it does a destructor */
    REA__IS_PERSONALITY = 8,   /* the unwinder calls it */
    REA__IS_ALLOCATOR = 16,    /* it replaces the C or C++ library's */
    REA__IS_EXPORT = 32,       /* unknown code may call it, or hand its address to the program */
    REA__IS_LOADABLE = 64,     /* the same, in a library that was only searched for */
    REA__IS_ABSENT = 128,      /* a weak import that nothing defines, so it is never called */
    REA__IS_RESOLVER = 256,    /* of an IFUNC */
    REA__RESOLVES_LAZILY = 512 /* and the first call of that runs it */
};

typedef struct rea__outside {
    const uint16_t *roles; /* by function */
    unsigned hooked_kinds; /* a bit for each rea__library_kind that the program can set a hook in */
    /* A missing library, a plug-in or a library's user: any but the C and C++ runtime. */
    bool has_unknown_code;
} rea__outside;

/* In an order in which each needs only earlier ones. The lists of whole calls are as large as the
 * code, so the library's own searches read the sites, and the callers' ids. */
typedef enum rea__graph_part {
    REA__PART_SITES = 1 << 0, /* the open calls, and what REA__EACH_CALL needs */
    REA__PART_CALLER_IDS = 1 << 1,
    REA__PART_CALLS = 1 << 2,
    REA__PART_CALLERS = 1 << 3,
    REA__PART_CYCLES = 1 << 4,
    REA__PART_PLACES = 1 << 5,
    REA__PART_NAMES = 1 << 6,
    REA__PART_REFERENCES = 1 << 7,
    REA__PART_CALLBACKS = 1 << 8,
    REA__PART_OUTSIDE = 1 << 9,
    REA__PART_USES = 1 << 10,
    /* The targets layer builds these. */
    REA__PART_CALL_FACTS = 1 << 11,
    REA__PART_TARGETS = 1 << 12
} rea__graph_part;

typedef struct rea__parts {
    rea__store store, names_store; /* a new name drops only the index of names */
    unsigned ready;                /* rea__graph_part bits */
#ifndef REA_NO_THREADS
    pthread_mutex_t lock;
#endif
    /* These three are REA__PART_SITES. */
    const uint32_t *first_call; /* by function, as in `calls` */
    rea__calls merged;          /* all calls of the functions to which some were added */
    rea__open_calls open_calls;
    rea__caller_ids caller_ids;
    rea__calls calls, callers;
    rea__cycles cycles;
    const struct rea__place_index *places;
    const struct rea__name_index *names;
    rea__references references;
    rea__calls callbacks; /* by the function that hands an address to an import */
    rea__outside outside;
    const struct rea__use_index *uses;
    size_t searched_for_uses; /* functions, while there was no index */
    struct rea__target_cache *target_cache;
    const struct rea__targets *targets;
} rea__parts;

struct rea_graph {
    rea__store store; /* owns an embedder's graph itself, and all that was added to any */
    rea_options options;
    const rea_program *program; /* or NULL */
    size_t summary_count;       /* the first functions, which the discover layer knows */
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

/* For rea__lock. */
REA__INTERNAL void *rea__graph_lock(const rea_graph *graph);

/* Builds the parts that are missing, or fails the job. */
REA__INTERNAL const rea__parts *rea__require(rea__job *job, const rea_graph *graph, unsigned parts);

/* The same for one part, whose own needs are met. */
typedef void rea__part_builder(rea__job *job, const rea_graph *graph);
REA__INTERNAL const rea__parts *rea__require_built_by(rea__job *job, const rea_graph *graph,
                                                      unsigned part, rea__part_builder *build);

REA__INTERNAL bool rea__has_parts(const rea_graph *graph, unsigned parts);

REA__INTERNAL void rea__check_id(rea__job *job, const rea_graph *graph, rea_id function);
REA__INTERNAL void rea__check_analysed(rea__job *job, const rea_program *program);
REA__INTERNAL void rea__check_has_code(rea__job *job, const rea_program *program,
                                       const rea_function *function);

/* A copy in the graph's own memory, which job->keep must pass to. */
REA__INTERNAL const char *rea__graph_text(rea__job *job, rea_graph *graph, const char *text);

/* The quickest CFG of a function in which each instruction has its `reference`. */
REA__INTERNAL const rea__cfg *rea__cfg_with_references(rea__builder *builder,
                                                       const rea_program *program, rea_id function);

/* Each builds one part in job->keep. */
REA__INTERNAL void rea__build_sites(rea__job *job, const rea_graph *graph);
REA__INTERNAL void rea__build_caller_ids(rea__job *job, const rea_graph *graph);
REA__INTERNAL void rea__build_calls(rea__job *job, const rea_graph *graph);
REA__INTERNAL void rea__build_callers(rea__job *job, const rea_graph *graph);
REA__INTERNAL void rea__build_cycles(rea__job *job, const rea_graph *graph);
REA__INTERNAL void rea__build_places(rea__job *job, const rea_graph *graph);
REA__INTERNAL void rea__build_names(rea__job *job, const rea_graph *graph);
REA__INTERNAL void rea__build_references(rea__job *job, const rea_graph *graph);
REA__INTERNAL void rea__build_callbacks(rea__job *job, const rea_graph *graph);
REA__INTERNAL void rea__build_outside(rea__job *job, const rea_graph *graph);
REA__INTERNAL void rea__build_uses(rea__job *job, const rea_graph *graph);

/* Sorts `count` elements stably by the id at `key_offset`, which is below `groups`, into a new
 * array. `first` gets where each group starts, and then the end. */
REA__INTERNAL void *rea__group_by(rea__arena *arena, const void *items, size_t count, size_t size,
                                  size_t key_offset, size_t groups, const uint32_t **first);
#define REA__GROUP_BY(arena, type, key, items, count, groups, first)                               \
    ((type *)rea__group_by(arena, items, count, sizeof(type), offsetof(type, key), groups, first))

/* The index of the open call of `function` at `site`, or REA_NONE. */
REA__INTERNAL uint32_t rea__open_call_at(const rea__parts *parts, rea_id function, uint64_t site);

/* Whether a name, or a variant of it in the C library, is in a list with spaces around each word.
 */
REA__INTERNAL bool rea__is_library_name(const char *list, const char *name);

/* What a function of the C or C++ library can run of the program's code. */
typedef enum rea__library_kind {
    REA__LIBRARY_PURE,       /* none */
    REA__LIBRARY_ALLOCATES,  /* its allocator */
    REA__LIBRARY_STREAMS,    /* that, and the hooks of a stream or a format */
    REA__LIBRARY_UNWINDS,    /* its allocator, personality routines, and the handlers of C++ */
    REA__LIBRARY_SIGNALS,    /* its allocator, and the handlers of signals */
    REA__LIBRARY_CLEANS_UP,  /* destructors, and what was registered before */
    REA__LIBRARY_CALLS_BACK, /* a function that it is given, on its caller's stack */
    REA__LIBRARY_KEEPS_CODE, /* a function that it is given, later */
    REA__LIBRARY_UNKNOWN
} rea__library_kind;

REA__INTERNAL rea__library_kind rea__library_kind_of(const char *name);

/* A bit for each kind in which a function such as `signal` sets a hook. */
REA__INTERNAL unsigned rea__kinds_hooked_by(const char *name);

/* Whether it is an import that only the start-up code or the unwinder calls, in every module. */
REA__INTERNAL bool rea__is_runtime_import(const rea_function *function);

/* Whether a function runs code whose address it was given, in a way that the graph cannot show. */
REA__INTERNAL bool rea__may_call_back(const rea_function *function);

/* Which argument of a function such as `qsort` or `atexit` is the one to call. */
REA__INTERNAL unsigned rea__callback_argument(const char *name);

/* Whether a file is a part of the C or C++ runtime, by its name. NULL is none. */
REA__INTERNAL bool rea__is_runtime_library(const char *name);

/* Whether an import is sure to be given code, and runs it on its caller's stack. */
REA__INTERNAL bool rea__must_call_back(const rea_function *function);

/* Of the functions that share the code at an address, the one that starts at it or nearest before
 * it; or REA_NONE. It needs REA__PART_PLACES. */
REA__INTERNAL rea_id rea__function_holding(const rea_graph *graph, rea_id module, uint64_t address);

/* If a function is the resolver of an IFUNC, and so bears the name that users know the IFUNC by:
 * the instructions that take the addresses among which it chooses. Otherwise none. */
REA__INTERNAL const rea__taking *rea__choices_of(const rea_graph *graph, rea_id function,
                                                 size_t *count);

/* REA__RUNS_FIRST or REA__RUNS_LATER if only the loader and the start-up code use a reference. */
REA__INTERNAL unsigned rea__role_of_reference(const rea_graph *graph,
                                              const rea_reference *reference);

typedef enum rea__mention_kind {
    REA__TAKES_ADDRESS = 1, /* or, in a fixed image, any operand */
    REA__ACCESSES = 2,
    REA__CALLS_THROUGH = 4,
    REA__POINTS_AT = 8 /* a word of data */
} rea__mention_kind;

/* If an immediate follows its operand, `target` is up to four bytes too low. */
typedef struct rea__mention {
    uint64_t target, place;
    rea__mention_kind kind;
} rea__mention;

typedef REA__ARRAY(rea__mention) rea__mentions;

/* The places that may name an address from `low` up to `high`, by that address. Pointers in data
 * count if they have `alignment`. */
REA__INTERNAL rea__mentions rea__find_mentions(rea__arena *arena, const rea__image *image,
                                               uint64_t low, uint64_t high);

#define REA__NEAR_POINTER 64

/* At least those within that many bytes of a pointer that the image lists; it must have some. Only
 * aligned words of the data count. */
REA__INTERNAL rea__mentions rea__find_pointer_mentions(rea__arena *arena, const rea__image *image);

/* The kinds of those that name an address from `low` up to `high`. */
REA__INTERNAL unsigned rea__mention_kinds(const rea__mentions *mentions, uint64_t low,
                                          uint64_t high);

REA__INLINE bool rea__is_in_got(const rea__image *image, uint64_t place) {
    const rea__segment *segment = rea__segment_at(image, place);
    return segment && segment->name && !strncmp(segment->name, ".got", 4);
}

/* What the discover layer knows of a function, or NULL. */
REA__INLINE const rea__summary *rea__summary_of(const rea_graph *graph, rea_id function) {
    return function < graph->summary_count ? &graph->program->discovery->functions[function] : NULL;
}

/* For loops over all functions, whose sites lie in the order in which they were summarized. */
REA__HOT void rea__prefetch_sites(const rea_graph *graph, rea_id function) {
    const rea__summary *summary = rea__summary_of(graph, function);
    for (uint32_t i = 0; summary && i < summary->site_count && i < 16; i += 2)
        REA__PREFETCH(&summary->sites[i]);
}

/* The function that the discover layer's target stands for, or REA_NONE. */
REA__INLINE rea_id rea__function_of(const rea_program *program, rea__target target) {
    return target.module == REA_NONE ? target.id
                                     : program->import_functions[target.module][target.id];
}

/* Goes through the calls that one function makes, by site. */
typedef struct rea__call_reader {
    rea_call call; /* the one in hand */
    const rea_program *program;
    const rea__site *site;
    const rea_call *merged;
    uint32_t left;
} rea__call_reader;

REA__HOT rea__call_reader rea__own_calls_of(const rea_graph *graph, rea_id function,
                                            uint32_t count) {
    const rea__summary *summary = rea__summary_of(graph, function);
    rea__call_reader reader = {{0, 0, function, REA_NONE, REA_CALL_DIRECT, false, false},
                               graph->program,
                               summary ? summary->sites : NULL,
                               NULL,
                               count};
    return reader;
}

/* It needs REA__PART_SITES. */
REA__HOT rea__call_reader rea__calls_of(const rea_graph *graph, rea_id function) {
    const uint32_t *first = graph->parts->first_call + function;
    const rea__calls *merged = &graph->parts->merged;
    rea__call_reader reader = rea__own_calls_of(graph, function, first[1] - first[0]);
    if (merged->first[function] != merged->first[function + 1])
        reader.merged = merged->items + merged->first[function];
    return reader;
}

REA__HOT bool rea__next_call(rea__call_reader *reader) {
    if (!reader->left) return false;
    reader->left--;
    rea_call *call = &reader->call;
    if (reader->merged) {
        *call = *reader->merged++;
        return true;
    }
    const rea__site *site;
    do site = reader->site++;
    while ((call->to = rea__function_of(reader->program, site->target)) == REA_NONE);
    call->site = site->address;
    call->height = site->height;
    call->kind = site->is_tail ? REA_CALL_TAIL : REA_CALL_DIRECT;
    if (site->kind != REA__SITE_DIRECT) call->kind = REA_CALL_INDIRECT;
    call->is_tail = site->is_tail;
    call->is_dynamic = site->is_dynamic;
    return true;
}

#define REA__EACH_CALL(reader, graph, function)                                                    \
    for (rea__call_reader reader = rea__calls_of(graph, function); rea__next_call(&(reader));)

/* What a call through the pointer at `place` reaches. */
REA__INLINE rea__target rea__pointed_at(const rea_program *program, rea_id module, uint64_t place) {
    const rea__image *image = program->images.items[module];
    rea__reader reader = rea__reader_at(image, place);
    return rea__target_at(program->discovery, module, rea__read(&reader, image->bits / 8));
}

/* The function that a call to `address` reaches, or REA_NONE. */
REA__INLINE rea_id rea__function_entered_at(const rea_program *program, rea_id module,
                                            uint64_t address) {
    return rea__function_of(program, rea__target_at(program->discovery, module, address));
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
