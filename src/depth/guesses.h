/* What an open call with a wide set is likely to reach. That counts in an estimate, never in a
 * bound. */
#ifndef REA__GUESSES_H
#define REA__GUESSES_H

#include "depth/hints.h"
#include "targets/targets.h"

/* Larger sets are not followed, so that the calls stay linear in the program. */
enum { REA__LARGEST_CLOSED_SET = 512, REA__LARGEST_OPEN_SET = 64 };

REA__INLINE bool rea__is_followed(const rea__pointer_targets *targets) {
    return targets->count <=
           (uint32_t)(targets->is_closed ? REA__LARGEST_CLOSED_SET : REA__LARGEST_OPEN_SET);
}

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

/* What a module may have registered as a handler, where that is not known. */
REA__INTERNAL rea__ids rea__guess_handlers(rea__guesser *guesser, rea_id module);

#endif
