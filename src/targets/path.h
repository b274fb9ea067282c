/* The search for a path, for questions with more than one start or goal. */
#ifndef REA__PATH_H
#define REA__PATH_H

#include "graph/graph.h"

typedef struct rea__path_question {
    rea_id from; /* or REA_NONE, to start with any of: */
    REA__ARRAY(rea_call) first_steps;
    rea__ids goals; /* not empty */
} rea__path_question;

/* A path in job->keep. With no path, its ends are `from` and the first goal. */
REA__INTERNAL rea_source_path *rea__search_path(rea__job *job, const rea_graph *graph,
                                                const rea__path_question *question);

/* Runs a task that leaves a result of rea__search_path in `*path`, and returns that for the caller
 * to free with rea_path_free; or NULL. */
REA__INTERNAL rea_source_path *rea__run_path_task(const rea_graph *graph, rea__task *task,
                                                  void *context, rea_source_path *const *path,
                                                  rea_error *error);

#endif
