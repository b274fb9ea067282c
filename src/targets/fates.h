/* What becomes of a function's address that code takes: whether it is stored, and at which offsets.
 * A leg follows it through one function. Where it is an argument of a known callee, a leg from that
 * one's entry goes on. It is not followed out of other memory than the frame. */
#ifndef REA__FATES_H
#define REA__FATES_H

#include "targets/study.h"

enum {
    REA__IS_LOST = 1,   /* anything may become of it, so the trail ends */
    REA__ESCAPES = 2,   /* it is stored or returned, or handed to code that is not followed */
    REA__IS_LODGED = 4, /* with atexit or the like */
    REA__IS_KEPT = 8    /* it was more than a guess */
};

typedef struct rea__fate {
    uint64_t stored_at; /* a rea__slot_bit for each offset in a record */
    unsigned flags;
} rea__fate;

typedef struct rea__leg {
    uint64_t address; /* of the instruction that takes it */
    rea_id function;
    bool is_guess; /* of a virtual function, which a compiler may take only to compare */
    uint8_t place; /* REA__ABSENT, or instead of an instruction a register at the entry */
    /* These are filled in. */
    size_t last_visitor;
    uint32_t link_count;
    const uint64_t *links; /* the legs that go on from it: the callee above the register */
    rea__fate fate;
} rea__leg;

typedef REA__ARRAY(rea__leg) rea__legs;

REA__INLINE rea__leg rea__leg_from(rea_id function, uint64_t address) {
    rea__leg leg = {address, function, false, REA__ABSENT, 0, 0, NULL, {0, 0}};
    return leg;
}

/* Fills in the fates of some legs, with those of the legs that go on from them. */
REA__INTERNAL void rea__find_fates(rea__study *study, rea__leg *legs, size_t count);

#endif
