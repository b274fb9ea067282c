/* How far a leaf's pointers and indexes can reach into its red zone. */
#ifndef REA__RED_ZONE_H
#define REA__RED_ZONE_H

#include "dataflow/solver.h"

/* The most bytes that a function can touch below its stack pointer, or -1 when an address in its
 * frame has no lower bound. */
REA__INTERNAL int64_t rea__red_zone_reach(const rea__cfg *cfg);

#endif
