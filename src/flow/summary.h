/* What is kept of a walk. */
#ifndef REA__SUMMARY_H
#define REA__SUMMARY_H

#include "flow/walk.h"

/* What few walks find. */
typedef struct rea__findings {
    const rea__wish *wishes;
    const uint64_t *absorbed; /* entries */
    const uint64_t *splits;   /* places in its code where another function seems to start */
    const rea__range *tables;
    rea__range results; /* around all that a resolver returns; empty when that is not known */
    uint32_t wish_count, absorbed_count, split_count, table_count;
} rea__findings;

/* Until the analysis is over, the targets in `routine` name entries and not functions. */
typedef struct rea__summary {
    rea__routine routine;
    const rea__findings *found;
    const uint32_t *unsettled; /* the sites that may add to the facts, or be affected by them */
    uint32_t unsettled_count;
    uint16_t pops;
    uint8_t skips;
    bool has_ifunc_sites : 1, has_tail_to_guess : 1, is_settled : 1;
    bool has_lost_jump : 1, is_vouched : 1, is_named : 1;
    bool is_plausible : 1; /* as a function; always so for a sure start or one with an extent */
} rea__summary;

/* A site whose target is the resolver of an IFUNC, until that is expanded. */
#define REA__SITE_IFUNC (REA__SITE_OPEN + 1)
/* An open one that stands for what an exception may run, until it is written. */
#define REA__SITE_HANDLER (REA__SITE_OPEN + 2)

/* The frame that the last walk shows. */
REA__INTERNAL rea_frame rea__frame_of(rea__walker *walker);

/* Fills in what takes no memory: the frame, the size, whether it returns, and whether it is
 * plausible. */
REA__INTERNAL void rea__judge_walk(rea__walker *walker, rea__summary *summary);

/* Fills in the rest, in walker->job->keep, or in the room of an earlier summary. */
REA__INTERNAL void rea__keep_walk(rea__walker *walker, rea__summary *summary);

/* `summary` is zeroed, or an earlier one. */
REA__INLINE void rea__summarize(rea__walker *walker, rea__summary *summary) {
    rea__judge_walk(walker, summary);
    rea__keep_walk(walker, summary);
}

/* Whether the code at an address uses a register of its caller's before it has saved that. It is
 * then no function, and needs no walk. */
REA__INTERNAL bool rea__opens_as_a_piece(rea__walker *walker, uint64_t address);

REA__INTERNAL bool rea__is_plausible(rea__walker *walker, const rea_frame *frame);

/* Leaves in `splits` the targets of the walk's jumps that are really tail calls. */
REA__INTERNAL void rea__find_splits(rea__walker *walker, rea__addresses *splits);

#endif
