/* Abstract values: what the evaluator can know of a register or a slot. */
#ifndef REA__VALUE_H
#define REA__VALUE_H

#include "base/base.h"

typedef enum rea__value_kind {
    REA__UNKNOWN,
    /* One of low + k * stride for k up to span, in its low `width` bytes. A constant has span 0. */
    REA__NUMBER,
    /* The stack pointer before the call, plus `low`, plus up to `span` in multiples of `stride`.
     * Two with the same `addend` have the same unknown part, which is none for 0. */
    REA__STACK,
    /* An unknown base, which `addend` names, plus `low`. Only a caller makes the first one. */
    REA__SYMBOLIC,
    /* `addend` plus a `width`-byte entry of constant memory at low + k * stride, k up to span. */
    REA__TABLE,
    REA__POINTEE, /* unknown, but loaded from offset 0 of an unknown pointer, as a vtable is */
    REA__METHOD,  /* unknown, but loaded from offset `low` of a pointee */
    REA__SUM,     /* unknown, but worked out by an addition, so no plain pointer */
    REA__LABEL    /* one of the places in its own code that the function chooses among */
} rea__value_kind;

enum {
    REA__CHECKED = 1,   /* the code compared it with its bound; else only a type or mask gives it */
    REA__LISTED = 2,    /* a number that is one of the constants which the code spells out */
    REA__SIGNED = 4,    /* a table's entries */
    REA__UNBOUNDED = 8, /* a stack address less an amount that has no bound */
    REA__WAS_RSP = 16,  /* a stack address that the stack pointer itself has held */
    REA__SPARSE = 32,   /* a range around values with others between them, or a table read by one */
    /* A callee or a store through a pointer may have replaced it, unless it is a compiler's own
     * spill. So it is good only for what no source can ask for: restoring rsp, or finding a switch
     * table. */
    REA__STALE = 64
};

typedef struct rea__value {
    uint64_t low, addend;
    uint32_t span, stride;
    uint32_t tag; /* values with one tag, other than 0, agree in their low `tag_width` bytes */
    uint8_t kind, width, tag_width, flags;
} rea__value;

REA__INLINE uint64_t rea__gcd(uint64_t a, uint64_t b) {
    while (b) {
        uint64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

REA__INLINE rea__value rea__value_of(rea__value_kind kind, uint64_t low) {
    rea__value value = {low, 0, 0, 0, 0, (uint8_t)kind, 8, 0, 0};
    return value;
}

REA__INLINE rea__value rea__unknown(void) { return rea__value_of(REA__UNKNOWN, 0); }

REA__INLINE rea__value rea__constant(uint64_t number) {
    rea__value value = rea__value_of(REA__NUMBER, number);
    value.flags = REA__CHECKED | REA__LISTED;
    return value;
}

/* The unknown value that `name` stands for. Names are hashed, so that the sum or difference of two
 * bases can be named by that of their hashes. */
REA__INLINE rea__value rea__symbolic(uint64_t name) {
    rea__value value = rea__value_of(REA__SYMBOLIC, 0);
    name = (name ^ name >> 31 ^ 0x2545f4914f6cdd1du) * 0x9e3779b97f4a7c15u;
    value.addend = (name ^ name >> 29) * 0xbf58476d1ce4e5b9u;
    return value;
}

/* What the function in hand was to return to. */
REA__INLINE rea__value rea__return_address(void) { return rea__symbolic(UINT64_MAX); }

/* Whether a value is that, plus `low`. */
REA__INLINE bool rea__is_return_address(const rea__value *value) {
    return value->kind == REA__SYMBOLIC && value->addend == rea__return_address().addend;
}

REA__INLINE bool rea__is_number(const rea__value *value) {
    return value->kind == REA__NUMBER && value->width == 8;
}

REA__INLINE bool rea__is_constant(const rea__value *value) {
    return rea__is_number(value) && !value->span;
}

/* What is left of a result that was worked out from a stale value. */
REA__INLINE rea__value rea__from_stale(rea__value value) {
    if (value.kind != REA__STACK && value.kind != REA__TABLE) return rea__value_of(REA__SUM, 0);
    value.flags |= REA__STALE;
    return value;
}

/* The last of a number's values. */
REA__INLINE uint64_t rea__highest(const rea__value *value) {
    return value->low + (uint64_t)value->span * value->stride;
}

/* The bytes in use when the stack pointer has this value, at worst. */
REA__INLINE int64_t rea__height(const rea__value *stack) { return (int64_t)(0 - stack->low); }

REA__INLINE bool rea__is_exact_stack(const rea__value *value) {
    return value->kind == REA__STACK && !value->addend;
}

REA__INLINE uint64_t rea__mask(unsigned width) {
    return width >= 8 ? UINT64_MAX : ((uint64_t)1 << 8 * width) - 1;
}

REA__INLINE bool rea__same_value(const rea__value *a, const rea__value *b) {
    return !memcmp(a, b, sizeof *a);
}

/* Every number from `low` to `high`; unknown when they are too many. */
REA__INTERNAL rea__value rea__between(uint64_t low, uint64_t high);

/* The low `width` bytes, extended. */
REA__INTERNAL rea__value rea__zero_extend(rea__value value, unsigned width);
REA__INTERNAL rea__value rea__sign_extend(rea__value value, unsigned width);

/* Arithmetic in 64 bits. A result has no tag. `origin` is not 0 and names the place in the code,
 * for a stack address that gains an unknown part there. */
REA__INTERNAL rea__value rea__add(rea__value a, rea__value b, uint64_t origin);
REA__INTERNAL rea__value rea__subtract(rea__value a, rea__value b, uint64_t origin);
REA__INTERNAL rea__value rea__multiply(rea__value a, uint64_t factor);
REA__INTERNAL rea__value rea__and(rea__value a, uint64_t mask, uint64_t origin);
REA__INTERNAL rea__value rea__shift_right(rea__value a, unsigned count);

/* A value that covers both. */
REA__INTERNAL rea__value rea__join(const rea__value *a, const rea__value *b, uint64_t origin);

/* `value`, given that its low `width` bytes lie from `low` to `high`. */
REA__INTERNAL rea__value rea__restrict(rea__value value, unsigned width, uint64_t low,
                                       uint64_t high);

#endif
