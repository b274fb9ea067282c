/* The summary of a function: what is kept of its CFG. Making one is much faster than making a CFG.
 */
#ifndef REA__SUMMARY_H
#define REA__SUMMARY_H

#include "api/frame.h"
#include "cfg/cfg.h"

typedef enum rea__site_kind {
    REA__SITE_DIRECT,
    REA__SITE_PROVEN, /* through a pointer or an IFUNC; one site for each target */
    REA__SITE_OPEN
} rea__site_kind;

#define REA__NO_SLOT (-1)

/* There are about as many bytes of these as of code, so they are kept small. */
typedef struct rea__site {
    uint64_t address;
    rea__target target; /* none for an open call */
    /* Bytes that the caller holds under the callee's frame: the depth through this site is `height`
     * plus the callee's. A plain tail call has 0. After an alloca it is the fixed part. */
    uint32_t height;
    int16_t slot;     /* for an open call through [[object] + slot], that offset; or REA__NO_SLOT */
    uint8_t kind;     /* rea__site_kind */
    bool is_tail : 1; /* a jump */
    bool is_dynamic : 1; /* an alloca may lie under it */
} rea__site;

/* An instruction that makes the address of a function into a value, or reads it from a slot. */
typedef struct rea__taking {
    uint64_t address;
    rea__target target;
} rea__taking;

typedef struct rea__summary {
    uint64_t address;
    rea_id module;
    bool returns;
    bool calls_out; /* it has a site or a taking whose target is no function */
    bool realigns;  /* its frame counts on the alignment with which it is called */
    bool is_thunk;  /* a retpoline or the like, whose users list what it stands for instead */
    /* It has no extent, and took in code that no edge reaches, which may be another function's. So
     * a pointer to anywhere in it may enter it. */
    bool may_hold_others;
    uint64_t size; /* of its ranges */
    rea_frame frame;
    const rea__site *sites;     /* by address */
    const rea__taking *takings; /* of functions and imports only, by address */
    const rea__range *ranges;   /* its code, by address, with the padding inside it */
    const uint64_t *allocas;    /* the adjustments that have no bound */
    uint32_t site_count, taking_count, range_count, alloca_count;
} rea__summary;

/* The red zone that a depth counts. */
REA__INLINE uint32_t rea__counted_red_zone(const rea_frame *frame) {
    return frame->is_red_zone_open ? REA__MAX(frame->red_zone, (uint32_t)REA_RED_ZONE)
                                   : frame->red_zone;
}

/* A candidate function start: a target that had no entry. */
typedef struct rea__candidate_start {
    uint64_t address;
    rea__target *target; /* in the site or the taking */
    rea_id module;
    uint16_t flags; /* of the entry to make; a taking makes none, and has 0 or REA__TAKEN */
} rea__candidate_start;

/* The parts of a result that most functions lack. */
typedef struct rea__findings {
    const rea__candidate_start *candidates;
    const uint64_t *absorbed; /* the entries of its cold parts */
    const uint64_t *splits;   /* places in its code where another function seems to start */
    const rea__range *tables; /* data in its code */
    rea__range results;       /* around all that a resolver returns; empty when that is not known */
    uint32_t candidate_count, absorbed_count, split_count, table_count;
} rea__findings;

/* A summary, with what it adds to the facts. Its targets name entries, and not yet functions. */
typedef struct rea__result {
    rea__summary summary;
    const rea__findings *found;
    const uint32_t *unsettled; /* the sites that may add to the facts, or be affected by them */
    uint32_t unsettled_count;
    uint16_t popped;
    uint8_t skips;
    uint8_t padding; /* bytes of it after the last range, if that is outside every extent */
    bool has_ifunc_sites : 1, has_tail_to_guess : 1, has_lost_jump : 1;
    bool is_settled : 1; /* it returns, whatever else comes to be known */
    /* Set by discover. A sure start, or one with an extent, is always plausible as a function. */
    bool is_plausible : 1, is_vouched : 1, is_named : 1;
} rea__result;

/* A site whose target is the resolver of an IFUNC, until that is expanded. */
#define REA__SITE_IFUNC (REA__SITE_OPEN + 1)

typedef struct rea__register_use {
    uint32_t written, saved;
    uint32_t used; /* read, other than to be saved */
} rea__register_use;

REA__INTERNAL void rea__note_register_use(rea__register_use *use, const rea__shape *shape);

/* How some code behaves, for telling whether it is a function. */
typedef struct rea__traits {
    rea__register_use registers;
    uint32_t instruction_count;
    bool has_calls, has_orphans, has_privileged, opens_with_push;
    bool leaves_frame;        /* it loses the stack pointer, or pops its return address */
    bool has_unbalanced_jump; /* to another function */
    bool has_unaligned_call;  /* of a kind that a compiler makes on a frame */
    bool leaves_as_interrupt; /* by `iret`, or by pushing a number for another function */
} rea__traits;

typedef struct rea__request {
    uint64_t address;
    rea_id module;
    rea__cfg_detail detail;
    bool ignores_reach; /* it looks for no orphans up to its entry's `reach` */
    bool is_trial;      /* it is given up at its first doubt */
    bool is_strict;     /* a jump into another function is a doubt */
    size_t most_far;    /* if not 0, it is given up past so many instructions outside its region */
} rea__request;

/* Summarizes the function at an address in code, in job->keep. `result` is zeroed or an earlier
 * one, whose memory is used again. `traits` may be NULL. Returns false, with neither changed, when
 * it was given up. */
REA__INTERNAL bool rea__summarize(rea__builder *builder, const rea__request *request,
                                  rea__result *result, rea__traits *traits);

/* The CFG of the function that was just summarized, which has this frame. */
REA__INTERNAL const rea__cfg *rea__freeze_cfg(rea__builder *builder, const rea_frame *frame);

/* Gives back the memory of a result, and zeroes it. */
REA__INTERNAL void rea__release_result(rea__builder *builder, rea__result *result);

/* The steps that the last function took. It does not depend on the thread or its caches. */
REA__INTERNAL int64_t rea__work_of(const rea__builder *builder);

#endif
