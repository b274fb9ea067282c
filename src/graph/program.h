/* The program: its modules, and each analysis once it has been asked for. */
#ifndef REA__PROGRAM_H
#define REA__PROGRAM_H

#include "api/graph.h"
#include "flow/flow.h"

struct rea_program {
    rea__store store; /* owns all below, and this struct */
    rea_options options;
    rea__images images;      /* indexed by module id */
    rea__flow *flow;         /* NULL before rea_analyze; its function ids are the public ones */
    rea_function *functions; /* those of `flow`, then the imports */
    size_t function_count;
    rea_graph *graph;           /* NULL before rea_analyze */
    struct rea__lexers *lexers; /* the lexer layer's; NULL until asked for */
};

#endif
