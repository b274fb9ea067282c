/* The user's hints and exclusions, as rules for the search of a path. */
#ifndef REA__DEPTH_RULES_H
#define REA__DEPTH_RULES_H

#include "api/forbid.h"
#include "depth/hints.h"
#include "targets/path.h"

typedef struct rea__hinted_rules {
    rea__path_rules base;
    const rea_graph *graph;
    rea__hints hints;
    bool *is_excluded; /* by function */
} rea__hinted_rules;

/* `rules` may be NULL. A gate assumes the default profile, and leaves aborts out. */
REA__INTERNAL void rea__read_rules(rea__job *job, const rea_graph *graph,
                                   const rea_path_rules *rules, bool is_gate,
                                   rea__hinted_rules *result);

/* Whether the hints leave a call in place, whatever its callee is. */
REA__INTERNAL bool rea__hints_allow(const rea__hinted_rules *rules, const rea_call *call);

#endif
