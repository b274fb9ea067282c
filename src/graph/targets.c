/* The functions that each open call may reach: those whose address is taken. */
#include "graph/graph.h"

void rea__build_targets(rea__job *job, const rea_graph *graph) {
    rea__parts *parts = graph->parts;
    rea__ids taken;
    REA__ZERO(taken);
    REA__RESERVE(&job->keep, taken, 1);
    for (rea_id f = 0; f < graph->functions.count; f++)
        if (parts->references.first[f] != parts->references.first[f + 1])
            REA__PUSH(&job->keep, taken, f);
    rea__set set = {taken.items, taken.count};
    parts->sets = REA__COPY(&job->keep, rea__set, &set, 1);
    parts->set_count = 1;
    parts->set_of_call =
        REA__NEW(&job->keep, uint32_t, parts->open_calls.first[graph->functions.count]);
}
