/* Whole states: the one at a function's entry, and a compact form for keeping many. */
#include "eval/eval.h"

void rea__state_at_entry(const rea__machine *machine, rea__state *state) {
    rea__value top = rea__value_of(REA__STACK, 0 - (uint64_t)machine->word);
    top.stride = machine->abi->alignment;
    top.flags = REA__WAS_RSP;
    state->known = state->slot_count = 0;
    rea__set_register(state, REA__RSP, top);
}

void rea__state_of_frame(const rea__machine *machine, int64_t height, unsigned certainty,
                         int32_t frame_pointer, rea__state *state) {
    rea__state_at_entry(machine, state);
    state->registers[REA__RBP] = state->registers[REA__RSP];
    state->registers[REA__RSP].low = 0 - (uint64_t)height;
    state->registers[REA__RSP].addend = certainty != 0;
    if (certainty & REA__DYNAMIC) state->registers[REA__RSP].flags |= REA__UNBOUNDED;
    state->registers[REA__RBP].low = (uint64_t)(int64_t)frame_pointer;
    state->known |= (uint32_t)(frame_pointer != REA__NO_FRAME_POINTER) << REA__RBP;
}

rea__packed_state rea__pack_state(rea__arena *arena, rea__state_store *store,
                                  const rea__state *state) {
    rea__packed_state packed = {state->known, state->slot_count, (uint32_t)store->values.count,
                                (uint32_t)store->slots.count};
    for (uint32_t rest = state->known; rest; rest &= rest - 1)
        REA__PUSH(arena, store->values, state->registers[rea__lowest_bit(rest)]);
    for (uint32_t i = 0; i < state->slot_count; i++)
        REA__PUSH(arena, store->slots, state->slots[i]);
    return packed;
}

void rea__unpack_state(const rea__state_store *store, const rea__packed_state *packed,
                       rea__state *state) {
    size_t next = packed->first_value;
    state->known = packed->known;
    for (uint32_t rest = packed->known; rest; rest &= rest - 1)
        state->registers[rea__lowest_bit(rest)] = store->values.items[next++];
    state->slot_count = packed->slot_count;
    for (uint32_t i = 0; i < packed->slot_count; i++)
        state->slots[i] = store->slots.items[packed->first_slot + i];
}
