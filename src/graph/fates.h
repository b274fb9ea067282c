/* What becomes of an address that code comes by: at which offsets it is stored, and what is read
 * through it. A leg follows it through one function. Where it is an argument of a known callee, a
 * leg from that one's entry goes on. It is not followed out of other memory than the frame. */
#ifndef REA__FATES_H
#define REA__FATES_H

#include "graph/study.h"

enum {
    REA__IS_LOST = 1, /* anything may become of it */
    REA__IS_STORED = 2,
    REA__IS_STORED_IN_GLOBAL = 4,
    REA__IS_STORED_IN_ARRAY = 8, /* or at another offset that is not known */
    REA__IS_IMPORTED = 16,       /* it is an argument of an import */
    REA__IS_HANDED_OUT = 32,     /* of an open call or the C library, or one on the stack */
    REA__IS_HANDED_FAR = 64,     /* through more calls than are followed */
    REA__IS_RETURNED = 128,
    REA__IS_MOVED = 256, /* other addresses are made from it */
    REA__IS_KEPT = 512,  /* it was more than a guess */
    REA__IS_DATA = 1024  /* it proves to be a number, or to point to data */
};

/* The masks hold a rea__slot_bit for each offset. */
typedef struct rea__fate {
    uint64_t stored_at; /* in records */
    uint64_t read_at;   /* from it, at which words are loaded */
    uint64_t called_at; /* those from which a call takes its target */
    unsigned flags;
} rea__fate;

typedef enum rea__cargo {
    REA__AN_ADDRESS,
    REA__A_GUESS, /* a virtual function's, which a compiler may take only to compare */
    /* These two are followed only to find copies, and most prove to be data. */
    REA__A_PART, /* of a record; it goes on only into wrappers and functions with open calls */
    REA__A_WORD  /* any that is loaded or returned */
} rea__cargo;

typedef struct rea__leg {
    uint64_t address; /* of any byte of the instruction that comes by it */
    uint64_t table;   /* its value, if the instruction may not name that after all; or 0 */
    rea_id function;  /* REA_NONE loses it */
    uint8_t cargo;    /* rea__cargo */
    uint8_t place;    /* REA__ABSENT, or instead of an instruction a register at the entry */
    int32_t note;     /* the caller's own */
    /* These are filled in. */
    uint32_t link_count;
    const uint64_t *links; /* the legs that go on from it, as keys: the callee is the upper half */
    rea__fate fate;
} rea__leg;

typedef REA__ARRAY(rea__leg) rea__legs;

REA__INLINE rea__leg rea__leg_from(rea_id function, uint64_t address, rea__cargo cargo) {
    rea__leg leg = {address, 0, function, (uint8_t)cargo, REA__ABSENT, 0, 0, NULL, {0, 0, 0, 0}};
    return leg;
}

/* Follows a leg through the function in hand. It uses the marks. */
REA__INTERNAL void rea__follow_leg(rea__student *student, rea__leg *leg);

/* The same for some legs in any functions. */
REA__INTERNAL void rea__follow_legs(rea__study *study, rea__leg *legs, size_t count);

/* Adds to the fate of legs that were followed those of the legs that go on from them. */
REA__INTERNAL void rea__finish_legs(rea__study *study, rea__leg *legs, size_t count);

#endif
