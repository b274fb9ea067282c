/* The program: its modules, and each analysis once it has been asked for. */
#ifndef REA__PROGRAM_H
#define REA__PROGRAM_H

#include "api/graph.h"
#include "api/modules.h"
#include "debug/debug.h"

/* The most that a traced run moved the stack at an instruction. */
typedef struct rea__observed_adjustment {
    uint64_t site, bytes;
    rea_id module;
} rea__observed_adjustment;

struct rea_program {
    rea__store store; /* owns this struct, and what analysis_store does not */
    rea_options options;
    rea__images images;  /* indexed by module id */
    rea_module *modules; /* the same */
    rea__inputs *inputs;
    rea__debug *debug;

    bool is_linked;
    uint8_t **standings;              /* as linking gives them */
    struct rea__narrowing *narrowing; /* or NULL; with one, `images` are made from its own */

    /* These are filled in by rea_analyze. */
    rea__store analysis_store;
    struct rea__discovery *discovery; /* its function ids are the public ones */
    rea_function *functions;          /* those of `discovery`, then the imports */
    size_t function_count;
    size_t open_site_count;
    rea_id **import_functions; /* by module and import: the function that stands for it, if any */
    bool *is_stand_in;         /* by function, with a narrowing: a skipped module defines it */
    const char **doubts; /* by function: why other code may run in its place, or NULL; or NULL */
    rea_graph *graph;
    const rea__observed_adjustment *adjustments; /* of saved traces, by site */
    size_t adjustment_count;

    /* The language layer's; NULL until asked for. */
    struct rea__lexers *lexers;
    struct rea__parsers *parsers;
};

/* 0 when no saved trace saw the instruction take stack. */
REA__INLINE uint64_t rea__observed_bytes(const rea_program *program, rea_id module, uint64_t site) {
    const rea__observed_adjustment *all = program->adjustments;
    size_t i = rea__rank(all, program->adjustment_count, sizeof *all, site);
    uint64_t bytes = 0;
    while (i-- && all[i].site == site)
        if (all[i].module == module) bytes = REA__MAX(bytes, all[i].bytes);
    return bytes;
}

/* Binds the imports, unless that is done. Returns false on failure. */
REA__INTERNAL bool rea__link_program(rea_program *program, rea_error *error);

/* Frees what rea_analyze made. */
REA__INTERNAL void rea__drop_analysis(rea_program *program);

/* Adds to the new graph a call of the thunk that loads a DLL, wherever a delay import is called. */
REA__INTERNAL void rea__add_delay_loads(rea__job *job, rea_program *program);

/* Fills in `modules` from the images. */
REA__INTERNAL void rea__list_modules(rea__job *job, rea_program *program);

#endif
