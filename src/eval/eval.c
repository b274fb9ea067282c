/* The evaluator's step: the effect of one instruction on a state. */
#include "eval/eval.h"

rea__value rea__operand(const rea__machine *machine, const rea__state *state, const rea__insn *insn,
                        unsigned place, unsigned width) {
    if (place == REA__IMMEDIATE) return rea__constant((uint64_t)insn->immediate & rea__mask(width));
    rea__value value = place == REA__MEMORY ? rea__load_operand(machine, state, insn, width)
                                            : rea__register(state, place);
    return rea__cut(machine, value, width);
}

/* Gives a register a tag that covers `width` bytes, so that copies of it can be narrowed later. */
REA__HOT void rea__tag_register(rea__state *state, const rea__insn *insn, unsigned place,
                                unsigned width, unsigned part) {
    if (place >= REA__GENERAL_COUNT) return;
    rea__value *value = &state->registers[place];
    if (!(state->known >> place & 1)) *value = rea__unknown();
    if (value->kind == REA__STACK ||
        (value->tag &&
         (value->tag_width >= width ||
          (rea__is_number(value) && rea__highest(value) <= rea__mask(value->tag_width)))))
        return;
    value->tag = (uint32_t)insn->address << 3 | 4 | part;
    value->tag_width = 8;
    state->known |= REA__BIT(place);
}

/* Reads an operand that is about to be copied or compared. */
static rea__value rea__tagged_operand(const rea__machine *machine, rea__state *state,
                                      const rea__insn *insn, unsigned place, unsigned width,
                                      unsigned part) {
    rea__tag_register(state, insn, place, width, part);
    return rea__operand(machine, state, insn, place, width);
}

/* The same, and memory gets a slot, since the code may load it again after the test. */
static rea__value rea__compared_operand(const rea__machine *machine, rea__state *state,
                                        const rea__insn *insn, unsigned place, unsigned part) {
    const rea__shape *shape = &insn->shape;
    rea__value value = rea__tagged_operand(machine, state, insn, place, shape->width, part);
    /* Only a compiler compares with rsp. */
    if (value.flags & REA__STALE && shape->to != REA__RSP && shape->from != REA__RSP)
        return rea__unknown();
    if (place != REA__MEMORY || value.tag || value.kind == REA__STACK ||
        shape->from != REA__IMMEDIATE)
        return value;
    rea__tag_register(state, insn, shape->base, machine->word, 2);
    rea__tag_register(state, insn, shape->index, machine->word, 3);
    value.tag = (uint32_t)insn->address << 3 | 4 | part;
    value.tag_width = shape->width;
    rea__remember(machine, state, rea__location_of(machine, state, insn), shape->width, value);
    return value;
}

REA__HOT void rea__write_register(const rea__machine *machine, rea__state *state, unsigned place,
                                  unsigned width, rea__value value) {
    value = rea__cut(machine, value, width);
    if (width < 4) {
        rea__value old = rea__is_stale(state, place) ? rea__unknown() : rea__register(state, place);
        bool fits = rea__is_number(&old) && rea__highest(&old) >= old.low &&
                    rea__highest(&old) <= rea__mask(width);
        if (value.kind != REA__NUMBER) value = rea__as_number(machine, value);
        if (rea__is_constant(&old) && rea__is_number(&value) && !fits) {
            value.low |= old.low & ~rea__mask(width);
        } else if (!fits) {
            value.width = (uint8_t)REA__MIN(value.width, width);
        }
    }
    if (place == REA__RSP) {
        if (value.kind != REA__STACK) value = rea__unknown();
        value.flags = (uint8_t)((value.flags | REA__WAS_RSP) & ~REA__STALE);
    }
    rea__set_register(state, place, value);
}

/* Forgets all that the instruction writes, and then puts `value` in its destination. */
static void rea__write_result(rea__machine *machine, rea__state *state, const rea__insn *insn,
                              rea__value value) {
    const rea__shape *shape = &insn->shape;
    machine->moved = value;
    if (shape->traits & REA__STORES) {
        rea__value stored =
            shape->to == REA__MEMORY ? rea__cut(machine, value, shape->width) : rea__unknown();
        /* The widest operands save the processor's whole state. */
        unsigned width = shape->memory_width == 255 ? 4096 : shape->memory_width;
        rea__store_slot(machine, state, rea__location_of(machine, state, insn), width, stored);
    }
    uint32_t kept = 0;
    if (shape->to < REA__GENERAL_COUNT && shape->op != REA__OP_OTHER) {
        rea__write_register(machine, state, shape->to, shape->width, value);
        kept = REA__BIT(shape->to);
    }
    state->known &= ~shape->writes | kept;
}

static void rea__set_flags(rea__state *state, rea__value left, rea__value right, unsigned kind) {
    state->registers[REA__LEFT] = left;
    state->registers[REA__RIGHT] = right;
    state->registers[REA__COMPARISON] = rea__constant(kind);
    state->known |= REA__FLAGS;
}

void rea__take_stack(rea__state *state, int64_t bytes) {
    state->registers[REA__RSP].low -= (uint64_t)bytes;
}

void rea__push_value(rea__machine *machine, rea__state *state, rea__value value, unsigned width) {
    machine->moved = value;
    rea__take_stack(state, width);
    rea__value top = rea__register(state, REA__RSP);
    rea__store_slot(machine, state, rea__location_on_stack(&top), width, value);
}

rea__value rea__pop_value(rea__machine *machine, rea__state *state, unsigned width) {
    rea__value top = rea__register(state, REA__RSP);
    rea__take_stack(state, -(int64_t)width);
    return rea__cut(machine, rea__load_slot(state, rea__location_on_stack(&top), width), width);
}

static void rea__step_pop(rea__machine *machine, rea__state *state, const rea__insn *insn) {
    rea__value value = rea__pop_value(machine, state, insn->shape.width);
    uint32_t has_stack = state->known & REA__BIT(REA__RSP);
    rea__write_result(machine, state, insn, value);
    if (insn->shape.to != REA__RSP) state->known |= has_stack;
}

static void rea__step_enter(rea__machine *machine, rea__state *state, const rea__insn *insn) {
    rea__push_value(machine, state, rea__register(state, REA__RBP), insn->shape.width);
    rea__set_register(state, REA__RBP, rea__register(state, REA__RSP));
    int64_t nested_frames = (int64_t)insn->shape.condition * insn->shape.width;
    rea__take_stack(state, nested_frames + (uint16_t)insn->immediate);
}

/* 1 where the condition holds, else 0. */
static rea__value rea__truth(const rea__state *state, unsigned condition) {
    rea__verdict verdict = rea__holds(state, condition);
    return verdict == REA__MAYBE ? rea__between(0, 1) : rea__constant(verdict);
}

static rea__value rea__choice(const rea__machine *machine, const rea__state *state,
                              const rea__insn *insn) {
    const rea__shape *shape = &insn->shape;
    rea__value sides[2];
    for (unsigned moves = 0; moves < 2; moves++) {
        sides[moves] =
            rea__operand(machine, state, insn, moves ? shape->from : shape->to, shape->width);
        /* Each side is narrowed by the test that picks it, as in a minimum. */
        rea__state narrowed;
        narrowed.known = (state->known & REA__FLAGS) | REA__BIT(REA__RAX);
        narrowed.slot_count = 0;
        narrowed.registers[REA__RAX] = sides[moves];
        if ((narrowed.known & REA__FLAGS) != REA__FLAGS) continue;
        memcpy(&narrowed.registers[REA__LEFT], &state->registers[REA__LEFT],
               3 * sizeof(rea__value));
        rea__assume(&narrowed, shape->condition ^ !moves);
        sides[moves] = rea__cut(machine, narrowed.registers[REA__RAX], shape->width);
    }
    rea__verdict verdict = rea__holds(state, shape->condition);
    if (verdict != REA__MAYBE) return sides[verdict];
    return rea__join(&sides[0], &sides[1], rea__origin(insn->address, 0));
}

/* Applies `or` or `xor` with a constant to a number that has at most two values. */
static rea__value rea__bitwise(rea__op op, rea__value a, uint64_t bits, unsigned width) {
    if (op == REA__OP_OR && (bits & rea__mask(width)) == rea__mask(width))
        return rea__constant(bits);
    if (!rea__is_number(&a) || a.span > 1) return rea__unknown();
    uint64_t high = rea__highest(&a);
    rea__value first = rea__constant(op == REA__OP_OR ? a.low | bits : a.low ^ bits);
    rea__value last = rea__constant(op == REA__OP_OR ? high | bits : high ^ bits);
    return rea__join(&first, &last, 0);
}

static rea__value rea__by_constant(const rea__insn *insn, rea__value a, uint64_t constant) {
    unsigned width = insn->shape.width, count = (unsigned)constant & (width == 8 ? 63 : 31);
    rea__op op = (rea__op)insn->shape.op;
    switch (op) {
    case REA__OP_AND:
        if (a.kind != REA__STACK) constant &= rea__mask(width);
        return rea__and(a, constant, rea__origin(insn->address, 0));
    case REA__OP_OR:
    case REA__OP_XOR: return rea__bitwise(op, a, constant, width);
    case REA__OP_SHL: return rea__multiply(a, (uint64_t)1 << count);
    case REA__OP_SHR:
        if (!rea__is_number(&a) && width < 8) a = rea__between(0, rea__mask(width));
        return rea__shift_right(a, count);
    case REA__OP_SAR:
        if (rea__is_constant(&a))
            return rea__constant((uint64_t)(rea__signed(a.low, width) >> count));
        if (rea__is_number(&a) && rea__highest(&a) <= rea__mask(width) >> 1 &&
            rea__highest(&a) >= a.low)
            return rea__shift_right(a, count);
        return count + 1 == width * 8 ? rea__between(UINT64_MAX, 0) : rea__unknown();
    default: return rea__multiply(a, constant);
    }
}

static rea__value rea__arithmetic(const rea__machine *machine, const rea__state *state,
                                  const rea__insn *insn, rea__value a, rea__value b) {
    const rea__shape *shape = &insn->shape;
    uint64_t origin = rea__origin(insn->address, 0);
    /* A stack address is not cut to 32 bits, so what is added to it must keep its sign. */
    if (a.kind == REA__STACK || shape->op == REA__OP_MULTIPLY)
        b = rea__sign_extend(b, shape->from_width);
    if (b.kind == REA__STACK && a.kind != REA__STACK) a = rea__sign_extend(a, shape->width);
    switch (shape->op) {
    case REA__OP_ADD: return rea__add(a, b, origin);
    case REA__OP_SUB: return rea__subtract(a, b, origin);
    case REA__OP_ADD_CARRY:
        return rea__add(rea__add(a, b, origin), rea__truth(state, REA__IF_BELOW), origin);
    case REA__OP_SUB_BORROW:
        a = shape->to == shape->from ? rea__constant(0) : rea__subtract(a, b, origin);
        return rea__subtract(a, rea__truth(state, REA__IF_BELOW), origin);
    case REA__OP_NEGATE: return rea__multiply(a, UINT64_MAX);
    case REA__OP_NOT: return rea__subtract(rea__constant(UINT64_MAX), a, origin);
    default: break;
    }
    if (shape->op == REA__OP_MULTIPLY && shape->immediate_size)
        return rea__multiply(rea__as_number(machine, b), (uint64_t)insn->immediate);
    if (rea__is_constant(&b)) return rea__by_constant(insn, rea__as_number(machine, a), b.low);
    bool commutes = shape->op < REA__OP_SHL || shape->op == REA__OP_MULTIPLY;
    if (commutes && rea__is_constant(&a)) return rea__by_constant(insn, b, a.low);
    return rea__unknown();
}

static void rea__step_arithmetic(rea__machine *machine, rea__state *state, const rea__insn *insn) {
    const rea__shape *shape = &insn->shape;
    rea__value a = rea__operand(machine, state, insn, shape->to, shape->width);
    rea__value b = rea__operand(machine, state, insn, shape->from, shape->from_width);
    rea__value result = rea__arithmetic(machine, state, insn, a, b);
    bool is_stale = (a.flags | b.flags) & REA__STALE;
    if (is_stale) result = rea__from_stale(result);
    machine->has_aligned |= shape->op == REA__OP_AND && result.kind == REA__STACK;
    rea__write_result(machine, state, insn, result);
    if (is_stale) return;
    /* `dec` leaves the carry alone. */
    if (shape->op == REA__OP_SUB && !shape->constant && (a.tag || a.kind == REA__NUMBER))
        rea__set_flags(state, a, b, shape->width);
    else if (shape->op <= REA__OP_XOR && result.kind == REA__NUMBER)
        rea__set_flags(state, result, rea__constant(0), shape->width | REA__RESULT_ONLY);
}

static void rea__step_compare(rea__machine *machine, rea__state *state, const rea__insn *insn) {
    const rea__shape *shape = &insn->shape;
    state->known &= ~REA__FLAGS;
    if (shape->op == REA__OP_TEST && shape->to != shape->from) {
        rea__value a = rea__operand(machine, state, insn, shape->to, shape->width);
        rea__value b = rea__operand(machine, state, insn, shape->from, shape->width);
        if (rea__is_constant(&a) && rea__is_constant(&b) && !((a.flags | b.flags) & REA__STALE))
            rea__set_flags(state, rea__constant(a.low & b.low), rea__constant(0), shape->width);
        return;
    }
    if (shape->to == REA__UNTRACKED) return;
    rea__value left = rea__compared_operand(machine, state, insn, shape->to, 0);
    rea__value right = shape->op == REA__OP_TEST
                           ? rea__constant(0)
                           : rea__compared_operand(machine, state, insn, shape->from, 1);
    rea__set_flags(state, left, right, shape->width);
}

/* The bit goes to the carry, and the zero flag stays, so only "below" can be told. */
static void rea__step_test_bit(const rea__machine *machine, rea__state *state,
                               const rea__insn *insn) {
    const rea__shape *shape = &insn->shape;
    state->known &= ~REA__FLAGS;
    rea__value bits = rea__register(state, shape->to),
               index = rea__operand(machine, state, insn, shape->from, 1);
    if (rea__is_constant(&bits) && rea__is_constant(&index) &&
        !((bits.flags | index.flags) & REA__STALE))
        rea__set_flags(state, rea__constant(0),
                       rea__constant(bits.low >> index.low % (8 * shape->width) & 1),
                       shape->width | REA__CARRY_ONLY);
}

static void rea__step_exchange(rea__machine *machine, rea__state *state, const rea__insn *insn) {
    const rea__shape *shape = &insn->shape;
    rea__value first = rea__operand(machine, state, insn, shape->to, shape->width);
    rea__value second = rea__operand(machine, state, insn, shape->from, shape->width);
    rea__write_result(machine, state, insn, second);
    if (shape->from < REA__GENERAL_COUNT)
        rea__write_register(machine, state, shape->from, shape->width, first);
    /* `xchg al, ah` also writes the byte above the one that was just set. */
    if (shape->from == REA__UNTRACKED) state->known &= ~(uint32_t)shape->writes;
}

void rea__step(rea__machine *machine, rea__state *state, const rea__insn *insn) {
    const rea__shape *shape = &insn->shape;
    rea__value value = rea__unknown();
    switch (shape->op) {
    case REA__OP_MOVE:
        value = rea__tagged_operand(machine, state, insn, shape->from, shape->from_width, 0);
        break;
    case REA__OP_MOVE_SIGNED:
        value = rea__tagged_operand(machine, state, insn, shape->from, shape->from_width, 0);
        if (value.flags & REA__STALE) value = rea__from_stale(value);
        value = rea__sign_extend(value, shape->from_width);
        break;
    case REA__OP_MOVE_IF: value = rea__choice(machine, state, insn); break;
    case REA__OP_SET_IF: value = rea__truth(state, shape->condition); break;
    case REA__OP_LEA: value = rea__address_of(machine, state, insn); break;
    case REA__OP_OTHER:
    case REA__OP_BRANCH: break;
    case REA__OP_EXCHANGE: rea__step_exchange(machine, state, insn); return;
    case REA__OP_COMPARE:
    case REA__OP_TEST: rea__step_compare(machine, state, insn); return;
    case REA__OP_TEST_BIT: rea__step_test_bit(machine, state, insn); return;
    case REA__OP_PUSH:
        value = rea__operand(machine, state, insn, shape->from, shape->width);
        rea__push_value(machine, state, value, shape->width);
        return;
    case REA__OP_POP: rea__step_pop(machine, state, insn); return;
    case REA__OP_ENTER: rea__step_enter(machine, state, insn); return;
    case REA__OP_LEAVE:
        rea__write_register(machine, state, REA__RSP, machine->word,
                            rea__register(state, REA__RBP));
        rea__set_register(state, REA__RBP, rea__pop_value(machine, state, shape->width));
        return;
    case REA__OP_CALL: rea__clobber(machine, state); return;
    default:
        if (shape->op >= REA__OP_ADD && shape->op <= REA__OP_NOT)
            rea__step_arithmetic(machine, state, insn);
        return;
    }
    rea__write_result(machine, state, insn, value);
}
