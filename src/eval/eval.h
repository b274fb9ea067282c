/* The one evaluator: what an instruction does to the abstract values in registers and memory.
 *
 * Memory is a few slots, on the stack or wherever the code has just compared something. A call, or
 * a store that may alias them, forgets them. Only durable slots stay, which hold addresses that a
 * compiler may have spilled, and their values become REA__STALE. */
#ifndef REA__EVAL_H
#define REA__EVAL_H

#include "eval/value.h"
#include "x86/abi.h"

#define REA__MAX_SLOTS 20

typedef struct rea__slot {
    uint64_t region; /* what the offset counts from */
    uint64_t offset;
    rea__value value;
    uint8_t width;
    bool is_on_stack, is_durable;
} rea__slot;

/* A plain value. Only the registers in `known` and the first `slot_count` slots mean anything. */
typedef struct rea__state {
    uint32_t known, slot_count;
    rea__value registers[REA__REGISTER_COUNT];
    rea__slot slots[REA__MAX_SLOTS];
} rea__state;

/* The stretch of constant memory that was read last. */
typedef struct rea__window {
    uint64_t start, size;
    const uint8_t *bytes;
} rea__window;

typedef struct rea__machine {
    const rea__image *image; /* its constant memory; may be NULL */
    const rea__abi *abi;
    unsigned word;       /* bytes in an address */
    bool trusts_slots;   /* take every durable slot for a spill; not for proofs */
    bool has_aligned;    /* a step has rounded down an address on the stack */
    rea__window *window; /* may be NULL */
    rea__value moved;    /* what the last step moved, pushed or worked out */
} rea__machine;

REA__INLINE rea__machine rea__machine_for(const rea__image *image, unsigned bits) {
    rea__machine machine = {image,         rea__abi_for(image, bits), bits / 8, false, false, NULL,
                            rea__unknown()};
    return machine;
}

REA__INLINE rea__value rea__register(const rea__state *state, unsigned place) {
    return state->known >> place & 1 ? state->registers[place] : rea__unknown();
}

REA__HOT unsigned rea__kind_in(const rea__state *state, unsigned place) {
    return state->known >> place & 1 ? state->registers[place].kind : (unsigned)REA__UNKNOWN;
}

REA__HOT bool rea__is_stale(const rea__state *state, unsigned place) {
    return state->known >> place & 1 && state->registers[place].flags & REA__STALE;
}

REA__HOT void rea__set_register(rea__state *state, unsigned place, rea__value value) {
    state->registers[place] = value;
    state->known &= ~REA__BIT(place);
    if (value.kind != REA__UNKNOWN || value.tag) state->known |= REA__BIT(place);
}

/* Nothing is known but the stack pointer, just below the return address. */
REA__INTERNAL void rea__state_at_entry(const rea__machine *machine, rea__state *state);

#define REA__NO_FRAME_POINTER INT32_MIN

/* How well a height is known; 0 when it is exact. */
enum {
    REA__BOUNDED = 1, /* it is an upper bound, as after a realignment */
    REA__DYNAMIC = 2, /* it leaves out an alloca */
    REA__LOST = 4     /* it means nothing */
};

REA__HOT uint8_t rea__certainty_of(const rea__state *state) {
    const rea__value *top = &state->registers[REA__RSP];
    if (!(state->known >> REA__RSP & 1)) return REA__LOST;
    return (uint8_t)(top->flags & REA__UNBOUNDED ? REA__DYNAMIC : top->addend ? REA__BOUNDED : 0);
}

/* Nothing is known but rsp, by its height, and perhaps rbp, by its offset. The unknown part of a
 * height that is not exact is named 1. */
REA__INTERNAL void rea__state_of_frame(const rea__machine *machine, int64_t height,
                                       unsigned certainty, int32_t frame_pointer,
                                       rea__state *state);

/* A state that takes only the room that it needs, in a store that many share. */
typedef struct rea__packed_state {
    uint32_t known, slot_count, first_value, first_slot;
} rea__packed_state;

typedef struct rea__state_store {
    REA__ARRAY(rea__value) values;
    REA__ARRAY(rea__slot) slots;
} rea__state_store;

REA__INTERNAL rea__packed_state rea__pack_state(rea__arena *arena, rea__state_store *store,
                                                const rea__state *state);
REA__INTERNAL void rea__unpack_state(const rea__state_store *store, const rea__packed_state *packed,
                                     rea__state *state);

typedef enum rea__call_kind {
    REA__ORDINARY_CALL, /* the callee keeps to the ABI */
    REA__GIVES_PC,      /* it only leaves its return address in the register `place` */
    REA__KEEPS_SIZE,    /* a stack probe that leaves rax alone */
    REA__TAKES_SIZE,    /* a stack probe that takes rax bytes of stack for its caller */
    REA__SETS_FRAME     /* the straight code at `helper` builds or removes its caller's frame */
} rea__call_kind;

/* What a callee does to its caller's state. Zeroed, it is ordinary. */
typedef struct rea__call_effects {
    uint64_t helper;
    uint16_t popped; /* bytes of arguments that it removes */
    uint8_t kind, place;
} rea__call_effects;

/* The effect of an ordinary call. */
REA__INTERNAL void rea__clobber(const rea__machine *machine, rea__state *state);

REA__INTERNAL void rea__step_call(rea__machine *machine, rea__state *state, const rea__insn *call,
                                  const rea__call_effects *effects);

/* Runs one instruction. Jumps and returns change nothing. A call is an ordinary one. */
REA__INTERNAL void rea__step(rea__machine *machine, rea__state *state, const rea__insn *insn);

/* Before the instruction runs: the address of its memory operand, and the value at a place of it,
 * such as shape.from, extended with zeros from `width` bytes. */
REA__INTERNAL rea__value rea__address_of(const rea__machine *machine, const rea__state *state,
                                         const rea__insn *insn);
REA__INTERNAL rea__value rea__operand(const rea__machine *machine, const rea__state *state,
                                      const rea__insn *insn, unsigned place, unsigned width);

/* Moves the stack pointer down by `bytes`, or up when negative. */
REA__INTERNAL void rea__take_stack(rea__state *state, int64_t bytes);
REA__INTERNAL void rea__push_value(rea__machine *machine, rea__state *state, rea__value value,
                                   unsigned width);
REA__INTERNAL rea__value rea__pop_value(rea__machine *machine, rea__state *state, unsigned width);

/* False when the bytes are not all in constant memory. */
REA__INTERNAL bool rea__read_constant(const rea__machine *machine, uint64_t address, unsigned width,
                                      uint64_t *value);

/* Entries of a REA__TABLE value, with the addend. False when one is not in constant memory. */
REA__INTERNAL bool rea__table_entries(const rea__machine *machine, const rea__value *table,
                                      uint64_t first, size_t count, uint64_t *entries);

REA__INLINE bool rea__table_entry(const rea__machine *machine, const rea__value *table,
                                  uint64_t index, uint64_t *entry) {
    return rea__table_entries(machine, table, index, 1, entry);
}

/* ---- conditions ---- */

typedef enum rea__verdict { REA__NO, REA__YES, REA__MAYBE } rea__verdict;

/* Whether a condition code holds. */
REA__INTERNAL rea__verdict rea__holds(const rea__state *state, unsigned condition);

/* Narrows the state by the fact that it does; pass `condition ^ 1` for the other way. */
REA__INTERNAL void rea__assume(rea__state *state, unsigned condition);

/* False when no condition could narrow anything, which is quick to tell. */
REA__HOT bool rea__may_narrow(const rea__state *state) {
    const rea__value *left = &state->registers[REA__LEFT], *right = &state->registers[REA__RIGHT];
    return (state->known & REA__FLAGS) == REA__FLAGS &&
           ((left->tag && right->kind == REA__NUMBER) || (right->tag && left->kind == REA__NUMBER));
}

/* In REA__COMPARISON, beside the width: only equality and the sign can be told from the sides. */
#define REA__RESULT_ONLY 0x100u
/* Or only the carry. */
#define REA__CARRY_ONLY 0x200u

/* ---- memory ---- */

#define REA__ABSOLUTE_REGION UINT64_MAX

/* Where a memory operand points, as far as slots go. */
typedef struct rea__location {
    uint64_t region, offset;
    bool is_known, is_on_stack;
} rea__location;

REA__INTERNAL rea__location rea__location_on_stack(const rea__value *address);
REA__INTERNAL rea__location rea__location_of(const rea__machine *machine, const rea__state *state,
                                             const rea__insn *insn);
REA__INTERNAL rea__value rea__load_slot(const rea__state *state, rea__location location,
                                        unsigned width);
REA__INTERNAL rea__value rea__load_operand(const rea__machine *machine, const rea__state *state,
                                           const rea__insn *insn, unsigned width);

/* Notes what memory holds. A store also forgets what it may have overwritten. */
REA__INTERNAL void rea__remember(const rea__machine *machine, rea__state *state,
                                 rea__location location, unsigned width, rea__value value);
REA__INTERNAL void rea__store_slot(const rea__machine *machine, rea__state *state,
                                   rea__location location, unsigned width, rea__value value);
REA__INTERNAL void rea__forget_across_call(const rea__machine *machine, rea__state *state);

/* Notes that other code may have replaced a value. */
REA__INTERNAL void rea__make_stale(const rea__machine *machine, rea__value *value);

/* A table as the range of its entries; any other value as it is. */
REA__INTERNAL rea__value rea__as_number(const rea__machine *machine, rea__value value);

/* Whether a value is the address of something in the image that is not code, or of a table in it.
 */
REA__INTERNAL bool rea__is_data_address(const rea__machine *machine, const rea__value *value);

/* The low `width` bytes of a value. What fills a whole address keeps its kind. */
REA__INLINE rea__value rea__cut(const rea__machine *machine, rea__value value, unsigned width) {
    if (width >= 8 || (width >= machine->word && value.kind != REA__NUMBER) ||
        (width == 4 && value.kind == REA__UNKNOWN && !value.tag))
        return value;
    if (value.flags & REA__STALE && value.kind != REA__TABLE && width < 4) return rea__unknown();
    if (value.kind == REA__TABLE && value.addend) value = rea__as_number(machine, value);
    return rea__zero_extend(value, width);
}

/* Names the place in the code where a value gains an unknown part. Never 0. */
REA__INLINE uint64_t rea__origin(uint64_t address, unsigned part) {
    return (address + 1) << 6 | part | 32;
}

#endif
