/* Arithmetic on abstract values. Every result covers all that the real one can be. */
#include "eval/value.h"

/* An alloca that can be larger than this counts as having no bound: such a bound comes from the
 * type of a variable, and would say nothing useful. */
#define REA__LARGEST_BOUNDED_ALLOCA 65535u
/* No real frame is larger, and it keeps sums of heights far from overflow. */
#define REA__LARGEST_STACK_OFFSET ((int64_t)1 << 40)

/* The numbers from `low` to `low + length`, in steps that divide `length`. */
static rea__value rea__stepped(uint64_t low, uint64_t length, uint64_t stride) {
    rea__value value = rea__value_of(REA__NUMBER, low);
    if (!length) return value;
    if (!stride || stride > UINT32_MAX || length / stride > UINT32_MAX) return rea__unknown();
    value.span = (uint32_t)(length / stride);
    value.stride = (uint32_t)stride;
    return value;
}

static uint64_t rea__length(const rea__value *number) {
    return (uint64_t)number->span * number->stride;
}

/* Gives a result the width and the flags that two numbers have in common. */
static rea__value rea__derived(rea__value result, const rea__value *a, const rea__value *b,
                               unsigned flags) {
    if (result.kind != REA__NUMBER) return result;
    result.width = REA__MIN(a->width, b->width);
    result.flags = (uint8_t)((a->flags & b->flags & flags) | ((a->flags | b->flags) & REA__SPARSE));
    if (rea__is_constant(&result)) result.flags = REA__CHECKED | REA__LISTED;
    return result;
}

static rea__value rea__with_tag_of(rea__value value, const rea__value *source, unsigned width) {
    value.tag = source->tag;
    value.tag_width = (uint8_t)REA__MIN(source->tag_width, width);
    return value;
}

static rea__value rea__either(uint64_t a, uint64_t b) {
    uint64_t low = b - a <= a - b ? a : b, length = REA__MIN(b - a, a - b);
    return rea__stepped(low, length, length);
}

rea__value rea__between(uint64_t low, uint64_t high) { return rea__stepped(low, high - low, 1); }

rea__value rea__zero_extend(rea__value value, unsigned width) {
    if (width >= 8) return value;
    uint64_t mask = rea__mask(width);
    if (value.kind == REA__TABLE && (width == 4 || (value.width <= width && !value.addend))) {
        /* Whoever reads a 32-bit table's entries cuts them to the size of an address. */
        if (value.width >= width && !value.addend) {
            value.width = (uint8_t)width;
            value.flags &= (uint8_t)~REA__SIGNED;
        }
        if (!(value.flags & REA__SIGNED)) return rea__with_tag_of(value, &value, width);
    }
    if (value.kind == REA__NUMBER && value.width < width &&
        (value.flags & REA__CHECKED || !value.span))
        return rea__with_tag_of(value, &value, width);
    if (value.kind == REA__NUMBER && value.width >= width) {
        uint64_t low = value.low & mask;
        rea__value cut = rea__unknown();
        if (rea__length(&value) <= mask - low)
            cut = rea__stepped(low, rea__length(&value), value.stride);
        else if (value.span == 1)
            cut = rea__either(low, rea__highest(&value) & mask);
        if (cut.kind == REA__NUMBER) {
            cut.flags = value.flags;
            return rea__with_tag_of(cut, &value, width);
        }
    }
    /* That the upper half is zero is worth keeping only for a copy, which a test may yet bound. */
    bool is_worth_keeping = width < 4 || value.tag;
    return rea__with_tag_of(is_worth_keeping ? rea__between(0, mask) : rea__unknown(), &value,
                            width);
}

rea__value rea__sign_extend(rea__value value, unsigned width) {
    if (width >= 8) return value;
    value = rea__zero_extend(value, width);
    if (value.kind == REA__TABLE) {
        if (value.addend) return rea__unknown();
        if (value.width == width) value.flags |= REA__SIGNED;
        return value;
    }
    uint64_t mask = rea__mask(width), largest = mask >> 1;
    if (!rea__is_number(&value) || rea__highest(&value) <= largest) return value;
    if (value.low > largest)
        value.low |= ~mask;
    else if (value.span == 1)
        value =
            rea__with_tag_of(rea__either(value.low, rea__highest(&value) | ~mask), &value, width);
    else
        value.width = (uint8_t)width;
    return value;
}

static rea__value rea__add_to_stack(rea__value stack, const rea__value *amount, uint64_t origin) {
    stack.tag = stack.tag_width = 0;
    stack.flags &= (uint8_t)~REA__WAS_RSP;
    int64_t offset = (int64_t)(stack.low + amount->low);
    bool is_bounded = rea__is_number(amount) && offset > -REA__LARGEST_STACK_OFFSET &&
                      offset < REA__LARGEST_STACK_OFFSET;
    if (is_bounded && !amount->span) {
        stack.low = (uint64_t)offset;
        return stack;
    }
    stack.addend = origin;
    if (is_bounded && !(stack.flags & REA__UNBOUNDED) &&
        rea__length(amount) <= REA__LARGEST_BOUNDED_ALLOCA && stack.span < INT32_MAX) {
        stack.low = (uint64_t)offset;
        stack.span += (uint32_t)rea__length(amount);
        stack.stride = (uint32_t)rea__gcd(stack.stride, amount->stride);
    } else {
        stack.flags |= REA__UNBOUNDED;
    }
    return stack;
}

static bool rea__is_linear(const rea__value *value) {
    return value->kind == REA__SYMBOLIC || rea__is_constant(value);
}

/* A constant has base 0. */
static rea__value rea__linear(uint64_t base, uint64_t offset) {
    rea__value value = base ? rea__value_of(REA__SYMBOLIC, offset) : rea__constant(offset);
    value.addend = base;
    return value;
}

rea__value rea__add(rea__value a, rea__value b, uint64_t origin) {
    if (rea__is_linear(&a) && rea__is_linear(&b))
        return rea__linear(a.addend + b.addend, a.low + b.low);
    if (b.kind == REA__STACK || (b.kind == REA__TABLE && a.kind != REA__STACK)) {
        rea__value first = b;
        b = a;
        a = first;
    }
    if (a.kind == REA__STACK && b.kind != REA__STACK) return rea__add_to_stack(a, &b, origin);
    if (a.kind == REA__TABLE && rea__is_constant(&b)) {
        a.addend += b.low;
        a.tag = a.tag_width = 0;
        return a;
    }
    if (a.kind == REA__POINTEE && rea__is_constant(&b))
        return rea__value_of(REA__POINTEE, a.low + b.low);
    if (a.kind != REA__NUMBER || b.kind != REA__NUMBER) return rea__value_of(REA__SUM, 0);
    uint64_t length = rea__length(&a) + rea__length(&b);
    if (length < rea__length(&a)) return rea__value_of(REA__SUM, 0);
    rea__value sum = rea__stepped(a.low + b.low, length, rea__gcd(a.stride, b.stride));
    return rea__derived(sum, &a, &b, REA__CHECKED);
}

rea__value rea__multiply(rea__value a, uint64_t factor) {
    if (a.kind != REA__NUMBER) return rea__unknown();
    bool is_negative = (int64_t)factor < 0;
    uint64_t size = is_negative ? 0 - factor : factor;
    if (a.span && (size > UINT32_MAX || a.stride * size > UINT32_MAX)) return rea__unknown();
    uint64_t low = (is_negative ? rea__highest(&a) : a.low) * factor;
    rea__value product = rea__stepped(low, rea__length(&a) * size, a.stride * size);
    return rea__derived(product, &a, &a, REA__CHECKED);
}

rea__value rea__subtract(rea__value a, rea__value b, uint64_t origin) {
    if (rea__is_linear(&a) && rea__is_linear(&b))
        return rea__linear(a.addend - b.addend, a.low - b.low);
    if (b.kind != REA__STACK) return rea__add(a, rea__multiply(b, UINT64_MAX), origin);
    return a.kind == REA__STACK && a.addend == b.addend ? rea__constant(a.low - b.low)
                                                        : rea__unknown();
}

/* The stack pointer before the call is taken to be a multiple of `stride`. */
static rea__value rea__align_stack(rea__value stack, uint64_t alignment, uint64_t origin) {
    uint64_t sure = REA__MIN(alignment, stack.stride);
    stack.tag = stack.tag_width = 0;
    stack.low = (stack.low & (0 - sure)) - (alignment - sure);
    stack.span += (uint32_t)(alignment - sure);
    if (alignment > sure || stack.addend) stack.addend = origin;
    return stack;
}

rea__value rea__and(rea__value a, uint64_t mask, uint64_t origin) {
    uint64_t unit = mask & (0 - mask);
    bool rounds_down = mask && mask + unit == 0;
    if (a.kind == REA__STACK && rounds_down && unit <= INT32_MAX / 2 && a.span < INT32_MAX)
        return rea__align_stack(a, unit, origin);
    if (a.kind == REA__NUMBER && a.span <= 1 && (a.width == 8 || mask <= rea__mask(a.width))) {
        a.width = 8;
        rea__value both = rea__either(a.low & mask, rea__highest(&a) & mask);
        return rea__derived(both, &a, &a, REA__CHECKED);
    }
    if (!mask) return rea__constant(0);
    if (rea__is_number(&a) && rea__highest(&a) >= a.low) {
        uint64_t high = rea__highest(&a), first_cleared = (mask + unit) & (0 - (mask + unit));
        /* A mask that clears only low bits of these numbers keeps their order. */
        if (rounds_down || high < first_cleared) {
            rea__value kept = rea__stepped(a.low & mask, (high & mask) - (a.low & mask), unit);
            return rea__derived(kept, &a, &a, REA__CHECKED);
        }
    }
    return mask <= INT32_MAX ? rea__stepped(0, mask, unit) : rea__unknown();
}

rea__value rea__shift_right(rea__value a, unsigned count) {
    if (!rea__is_number(&a) || rea__highest(&a) < a.low)
        return count >= 48 ? rea__between(0, UINT64_MAX >> count) : rea__unknown();
    uint64_t low = a.low >> count, high = rea__highest(&a) >> count;
    rea__value shifted = a.span == 1 ? rea__either(low, high) : rea__between(low, high);
    return rea__derived(shifted, &a, &a, REA__CHECKED);
}

static rea__value rea__join_numbers(const rea__value *a, const rea__value *b) {
    if (b->low - a->low > a->low - b->low) {
        const rea__value *lower = b;
        b = a;
        a = lower;
    }
    uint64_t gap = b->low - a->low, end = gap + rea__length(b);
    if (end < gap) return rea__unknown();
    uint64_t stride = rea__gcd(rea__gcd(a->stride, b->stride), gap);
    rea__value hull = rea__stepped(a->low, REA__MAX(end, rea__length(a)), stride);
    hull = rea__derived(hull, a, b, REA__CHECKED | REA__LISTED);
    if (hull.span > (uint64_t)a->span + b->span + 1) hull.flags |= REA__SPARSE;
    return hull;
}

static rea__value rea__join_stacks(const rea__value *a, const rea__value *b, uint64_t origin) {
    rea__value stack = *a;
    stack.flags = (uint8_t)((a->flags | b->flags) & (REA__UNBOUNDED | REA__WAS_RSP));
    if (a->low == b->low && a->addend == b->addend && a->span == b->span) return stack;
    int64_t low = REA__MIN((int64_t)a->low, (int64_t)b->low);
    int64_t high = REA__MAX((int64_t)a->low + a->span, (int64_t)b->low + b->span);
    stack.low = (uint64_t)low;
    stack.addend = origin;
    stack.stride = (uint32_t)rea__gcd(rea__gcd(a->stride, b->stride),
                                      (a->low - (uint64_t)low) + (b->low - (uint64_t)low));
    if (high - low > INT32_MAX) stack.flags |= REA__UNBOUNDED;
    stack.span = stack.flags & REA__UNBOUNDED ? 0 : (uint32_t)(high - low);
    return stack;
}

rea__value rea__join(const rea__value *a, const rea__value *b, uint64_t origin) {
    rea__value joined = rea__unknown();
    if (a->kind != b->kind) {
        /* Nothing in common but perhaps the tag. */
    } else if (a->kind == REA__NUMBER) {
        joined = rea__join_numbers(a, b);
    } else if (a->kind == REA__STACK) {
        joined = rea__join_stacks(a, b, origin);
    } else if (a->low == b->low && a->addend == b->addend && a->stride == b->stride &&
               a->width == b->width && !((a->flags ^ b->flags) & REA__SIGNED)) {
        joined = *a;
        joined.span = REA__MAX(a->span, b->span);
        joined.flags &= b->flags;
    }
    if (joined.kind != REA__UNKNOWN)
        joined.flags |= (a->flags | b->flags) & (REA__SPARSE | REA__STALE);
    joined.tag = a->tag == b->tag ? a->tag : 0;
    joined.tag_width = joined.tag ? REA__MIN(a->tag_width, b->tag_width) : 0;
    return joined;
}

rea__value rea__restrict(rea__value value, unsigned width, uint64_t low, uint64_t high) {
    if (value.kind == REA__STACK || value.kind == REA__SYMBOLIC || value.flags & REA__STALE)
        return value;
    rea__value bound = rea__between(low, high);
    if (bound.kind != REA__NUMBER) return value;
    bound.width = (uint8_t)width;
    if (value.kind == REA__NUMBER && value.width >= width && rea__highest(&value) >= value.low &&
        rea__highest(&value) <= rea__mask(width)) {
        uint64_t stride = REA__MAX(value.stride, 1u), first = value.low,
                 last = rea__highest(&value);
        if (low > first && low <= last) first += (low - first + stride - 1) / stride * stride;
        if (high < last && high >= value.low) last -= (last - high + stride - 1) / stride * stride;
        /* On a path that cannot be taken the bound alone is as true as anything. */
        if (first >= low && last <= high && first <= last)
            bound = rea__stepped(first, last - first, stride);
        bound.width = value.width;
        /* A lower bound does not make the limit of a type a checked one. */
        bound.flags =
            high < rea__mask(width) >> 1 ? (uint8_t)REA__CHECKED : value.flags & REA__CHECKED;
        bound.flags |= value.flags & REA__LISTED;
    } else if (value.kind == REA__TABLE && value.width <= width && !value.addend &&
               !(value.flags & REA__SIGNED) && high < rea__mask(width) >> 1) {
        bound.width = 8;
        bound.flags = REA__CHECKED;
    } else if (high < rea__mask(width) >> 1 && !rea__is_constant(&value)) {
        bound.flags = REA__CHECKED;
    } else {
        return value;
    }
    return rea__with_tag_of(bound, &value, 8);
}
