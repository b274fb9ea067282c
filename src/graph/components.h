/* Strongly connected components of calls, and a round through each. */
#ifndef REA__COMPONENTS_H
#define REA__COMPONENTS_H

#include "graph/edges.h"

/* Numbered so that a call never leads to a later one. */
typedef struct rea__components {
    const rea__edges *calls;
    const bool *is_cut; /* for each call, whether it is ignored; or NULL */
    uint32_t *of;       /* the component of each function */
    /* Functions by component, and then as the search left them, so each ends with its entry. */
    rea_id *members;
    uint32_t *first;
    size_t count;
} rea__components;

/* The search begins at `starts`, then at the other functions. The result lies in job->scratch. */
REA__INTERNAL rea__components rea__find_components(rea__job *job, const rea__edges *calls,
                                                   const bool *is_cut, const rea_id *starts,
                                                   size_t start_count);

REA__INTERNAL void rea__free_components(rea__job *job, const rea__components *components);

/* Whether a call lies on a cycle. */
REA__INLINE bool rea__is_inner_call(const rea__components *components, uint32_t index) {
    const rea__edge *call = &components->calls->items[index];
    return components->of[call->from] == components->of[call->to] &&
           !(components->is_cut && components->is_cut[index]);
}

/* The components that hold a cycle, by first member, in job->keep. */
REA__INTERNAL rea__cycles rea__describe_cycles(rea__job *job, const rea__components *components);

#endif
