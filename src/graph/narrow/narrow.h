/* Analysing only the modules that one question needs.
 *
 * Every module is loaded and linked. The analysis then gets a list of images in which each skipped
 * module keeps only its imports, and a reference to one is unbound. Such an import is a stand-in.
 *
 * A question lists what its answer rests on. If a skipped module is among that, it notes the module
 * and fails, and rea_analyze_for starts again with more. So soundness rests on these checks alone,
 * and not on the guess at which modules to start with. With nothing skipped they do nothing. */
#ifndef REA__NARROW_H
#define REA__NARROW_H

#include "debug/types.h"
#include "graph/names.h"

typedef struct rea__code_address {
    uint64_t address;
    rea_id module;
} rea__code_address;

typedef REA__ARRAY(rea__code_address) rea__code_addresses;

typedef struct rea__narrowing {
    rea__store store;
    rea__images loaded;         /* all of them, whole */
    bool *is_skipped;           /* by module */
    bool *is_wanted;            /* by module: a question lacked it; under the graph's lock */
    rea__name_index symbols;    /* of code, in all modules; `function` is an index into: */
    rea__code_addresses places; /* of those symbols */
} rea__narrowing;

/* NULL when every module is analysed. */
REA__INLINE const rea__narrowing *rea__narrowing_of(const rea_graph *graph) {
    return graph->program ? graph->program->narrowing : NULL;
}

REA__INLINE bool rea__is_skipped(const rea_program *program, rea_id module) {
    return program && program->narrowing && module < program->images.count &&
           program->narrowing->is_skipped[module];
}

REA__INLINE bool rea__is_stand_in(const rea_graph *graph, rea_id f) {
    return rea__narrowing_of(graph) && f >= graph->summary_count &&
           f < graph->program->function_count && graph->program->is_stand_in[f];
}

/* Fills in program->is_stand_in, once the imports have their functions. */
REA__INTERNAL void rea__find_stand_ins(rea__job *job, rea_program *program);

/* ---- needs.c ---- */

/* What an answer rests on, in job->scratch. The graph must be narrowed. */
typedef struct rea__needs {
    rea__job *job;
    const rea_graph *graph;
    uint8_t *of_function;       /* rea__need bits */
    bool *has_neighbours;       /* by module: all its functions with no extent are needed */
    bool *lacks;                /* by module */
    rea__ids queue;             /* functions whose callees are yet to be needed */
    rea__code_addresses starts; /* skipped code that will be followed */
} rea__needs;

typedef enum rea__need {
    /* Its code as the whole analysis reads it, which depends on whether its callees return. */
    REA__NEEDS_CODE = 1,
    REA__NEEDS_USERS = 2,       /* every module that imports it */
    REA__NEEDS_NAMED_USERS = 4, /* those of them that the user named */
    REA__NEEDS_TAKERS = 8,      /* every module that holds its address */
    REA__NEEDS_TABLES = 16      /* those of them that hold it outside the GOT */
} rea__need;

REA__INTERNAL rea__needs rea__start_needs(rea__job *job, const rea_graph *graph);

/* `needed` has rea__need bits. The second takes NULL for the needs of a graph that is whole. */
REA__INTERNAL void rea__need_function(rea__needs *needs, rea_id f, unsigned needed);
REA__INTERNAL void rea__need_functions(rea__needs *needs, const rea__ids *functions,
                                       unsigned needed);

/* Fails the job if any of that is skipped. Otherwise more can be added. */
REA__INTERNAL void rea__check_needs(rea__needs *needs);

/* Each of these starts, fills and checks its own needs. With no module skipped it does nothing. */
REA__INTERNAL void rea__need_all(rea__job *job, const rea_graph *graph);
REA__INTERNAL void rea__need_code(rea__job *job, const rea_graph *graph, const rea_id *functions,
                                  size_t count);

enum { REA__IS_PATTERN = 1, REA__NOT_IN_RUNTIME = 2 };

/* The same for the modules that define a name. `how` has the bits above. */
REA__INTERNAL void rea__need_symbols(rea__job *job, const rea_graph *graph, const char *text,
                                     unsigned how);

/* ---- predict.c ---- */

/* Marks in `modules` those that the code at `starts` likely reaches by direct calls. */
REA__INTERNAL void rea__predict_modules(rea__job *job, const rea__images *images,
                                        const rea__code_addresses *starts, bool *modules);

/* Whether the code of some modules, and `more` bytes, come to half of all the code. */
REA__INTERNAL bool rea__is_most_code(const rea__images *images, const bool *modules, uint64_t more);

#endif
