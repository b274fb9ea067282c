/* What an open call with a wide set is likely to reach. That counts in an estimate, never in a
 * bound. */
#ifndef REA__GUESSES_H
#define REA__GUESSES_H

#include "depth/hints.h"

typedef struct rea__guesser {
    rea__job *job;
    const rea_graph *graph;
    rea__lists taken;   /* by module: the functions whose address it takes */
    bool *is_described; /* by module: their arguments are known */
    rea__ids found;
} rea__guesser;

/* The facts of the call must be known. The result lasts until the next. A zeroed guesser needs only
 * its job and graph. */
REA__INTERNAL rea__ids rea__guess_targets(rea__guesser *guesser, const rea__hints *hints,
                                          uint32_t open_call);

#endif
