/* What a condition code says of the two sides of the comparison that set the flags. */
#include "eval/eval.h"

typedef struct rea__interval {
    uint64_t low, high;
} rea__interval;

static bool rea__comparison_in(const rea__state *state, unsigned condition, unsigned *width) {
    if ((state->known & REA__FLAGS) != REA__FLAGS || condition >= REA__IF_OTHER) return false;
    const rea__value *comparison = &state->registers[REA__COMPARISON];
    *width = comparison->low & 0xff;
    if (!rea__is_constant(comparison)) return false;
    if (comparison->low & REA__CARRY_ONLY) return (condition & ~1u) == REA__IF_BELOW;
    switch (condition & ~1u) {
    case REA__IF_EQUAL: return true;
    case REA__IF_SIGN:
        return rea__is_constant(&state->registers[REA__RIGHT]) && !state->registers[REA__RIGHT].low;
    case REA__IF_BELOW:
    case REA__IF_BELOW_OR_EQUAL:
    case REA__IF_LESS:
    case REA__IF_LESS_OR_EQUAL: return !(comparison->low & REA__RESULT_ONLY);
    default: return false;
    }
}

/* A side's values, shifted so that unsigned order is the order that the condition means. */
static rea__interval rea__ordered(rea__value side, unsigned width, bool is_signed) {
    uint64_t mask = rea__mask(width), bias = is_signed ? (mask >> 1) + 1 : 0;
    rea__interval all = {0, mask};
    if (side.kind != REA__NUMBER || side.width < width) return all;
    uint64_t low = (side.low + bias) & mask, length = rea__highest(&side) - side.low;
    rea__interval some = {low, low + length};
    return length <= mask - low ? some : all;
}

rea__verdict rea__holds(const rea__state *state, unsigned condition) {
    unsigned width, test = condition & ~1u;
    if (!rea__comparison_in(state, condition, &width)) return REA__MAYBE;
    rea__value left = state->registers[REA__LEFT], right = state->registers[REA__RIGHT];
    bool is_signed = test >= REA__IF_SIGN;
    bool has_base =
        left.kind == REA__STACK || (left.kind == REA__SYMBOLIC && test == REA__IF_EQUAL);
    if (has_base && left.kind == right.kind && left.addend == right.addend) {
        left = rea__constant(left.low);
        right = rea__constant(right.low);
        is_signed = true;
    }
    rea__interval a = rea__ordered(left, width, is_signed),
                  b = rea__ordered(right, width, is_signed);
    bool always, never;
    if (test == REA__IF_EQUAL) {
        always = a.low == a.high && b.low == b.high && a.low == b.low;
        never = a.high < b.low || b.high < a.low;
    } else if (test == REA__IF_BELOW_OR_EQUAL || test == REA__IF_LESS_OR_EQUAL) {
        always = a.high <= b.low;
        never = a.low > b.high;
    } else {
        always = a.high < b.low;
        never = a.low >= b.high;
    }
    if (!always && !never) return REA__MAYBE;
    return always != (bool)(condition & 1) ? REA__YES : REA__NO;
}

static void rea__restrict_copy(rea__value *copy, const rea__value *side, unsigned width,
                               rea__interval range) {
    if (copy->tag != side->tag) return;
    unsigned shared = REA__MIN(copy->tag_width, side->tag_width);
    shared = REA__MIN(shared, width);
    if (range.high <= rea__mask(shared))
        *copy = rea__restrict(*copy, shared, range.low, range.high);
}

/* Narrows every register and slot that holds the same bytes as a side. */
static void rea__restrict_copies(rea__state *state, rea__value side, unsigned width,
                                 rea__interval range) {
    for (uint32_t rest = state->known & ~REA__BIT(REA__COMPARISON); rest; rest &= rest - 1)
        rea__restrict_copy(&state->registers[rea__lowest_bit(rest)], &side, width, range);
    for (uint32_t i = 0; i < state->slot_count; i++)
        rea__restrict_copy(&state->slots[i].value, &side, width, range);
}

/* Narrows `side`, given that it is below (or above) `other`, or perhaps equal. */
static void rea__assume_order(rea__state *state, unsigned place, unsigned width, bool is_signed,
                              bool is_below, bool may_equal) {
    rea__value side = state->registers[place];
    rea__value other = state->registers[place == REA__LEFT ? REA__RIGHT : REA__LEFT];
    if (!side.tag || other.kind != REA__NUMBER || other.span) return;
    rea__interval range = rea__ordered(side, width, is_signed);
    rea__interval limit = rea__ordered(other, width, is_signed);
    uint64_t mask = rea__mask(width), bias = is_signed ? (mask >> 1) + 1 : 0;
    if (limit.low != limit.high || (!may_equal && limit.low == (is_below ? 0 : mask))) return;
    if (is_below) {
        range.high = limit.low - !may_equal;
        range.low = range.low < bias ? 0 : bias;
    } else {
        range.low = limit.low + !may_equal;
        range.high = mask;
    }
    if (range.low < bias || range.high < range.low) return;
    range.low -= bias;
    range.high -= bias;
    rea__restrict_copies(state, side, width, range);
}

void rea__assume(rea__state *state, unsigned condition) {
    unsigned width, test = condition & ~1u;
    if (!rea__comparison_in(state, condition, &width)) return;
    bool is_negated = condition & 1;
    if (test == REA__IF_EQUAL) {
        rea__value left = state->registers[REA__LEFT], right = state->registers[REA__RIGHT];
        rea__interval only = rea__ordered(right, width, false);
        if (!is_negated && left.tag && only.low == only.high)
            rea__restrict_copies(state, left, width, only);
        return;
    }
    bool is_signed = test >= REA__IF_SIGN;
    bool may_equal =
        (test == REA__IF_BELOW_OR_EQUAL || test == REA__IF_LESS_OR_EQUAL) != is_negated;
    rea__assume_order(state, REA__LEFT, width, is_signed, !is_negated, may_equal);
    rea__assume_order(state, REA__RIGHT, width, is_signed, is_negated, may_equal);
}
