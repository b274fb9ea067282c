/* The search for a path, for questions with more than one start or goal. */
#ifndef REA__PATH_H
#define REA__PATH_H

#include "graph/graph.h"

typedef struct rea__path_question {
    rea_id from; /* or REA_NONE, to start with any of: */
    REA__ARRAY(rea_call) first_steps;
    rea__ids goals;
} rea__path_question;

/* What a search may do. One that needs more starts with this. */
typedef struct rea__path_rules {
    /* Is asked of each step, and with no `to` of each open call as a whole. */
    bool (*allows)(struct rea__path_rules *rules, const rea_call *call);
    const rea__calls *added; /* further calls, which count as proven */
    rea__ids starts;         /* besides the question's */
    bool only_proven;
    bool skips_unknown; /* it does not assume that unknown code calls every function in use */
} rea__path_rules;

/* How each function was first reached. All of it lies in job->scratch. */
typedef struct rea__reach_tree {
    const uint8_t *reach;    /* rea_reach */
    const rea_call *arrival; /* with no `to` at a start */
    const bool *is_first;    /* it was reached by a first step */
    rea_id goal;             /* at which the search ended, or REA_NONE */
} rea__reach_tree;

/* With no goals it finds all that is reached. Here and below, `rules` may be NULL. */
REA__INTERNAL rea__reach_tree rea__search_tree(rea__job *job, const rea_graph *graph,
                                               const rea__path_question *question,
                                               rea__path_rules *rules);

/* The path to a function that was reached, in job->keep. */
REA__INTERNAL rea_path rea__path_in_tree(rea__job *job, const rea__reach_tree *tree, rea_id to);

/* A function and, if it is the resolver of an IFUNC, its choices; in job->scratch. */
REA__INTERNAL rea__ids rea__forms_of(rea__job *job, const rea_graph *graph, rea_id function);

/* A path in job->keep. With no path, its ends are `from` and the first goal. */
REA__INTERNAL rea_source_path *rea__search_path(rea__job *job, const rea_graph *graph,
                                                const rea__path_question *question,
                                                rea__path_rules *rules);

/* Runs a task that leaves a result of rea__search_path in `*path`, and returns that for the caller
 * to free with rea_path_free; or NULL. */
REA__INTERNAL rea_source_path *rea__run_path_task(const rea_graph *graph, rea__task *task,
                                                  void *context, rea_source_path *const *path,
                                                  rea_error *error);

#endif
