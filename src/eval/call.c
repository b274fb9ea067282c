/* The effect of a call on its caller's state. */
#include "eval/eval.h"
#include "x86/decode.h"

/* Whether a compiler may have left this value in a clobbered register, for a callee that it knows
 * to spare it. Only addresses are worth keeping. */
static bool rea__may_be_spared(const rea__value *value) {
    if (value->kind == REA__STACK) return value->flags & REA__WAS_RSP || rea__height(value) <= 0;
    return rea__is_constant(value) && value->low > 0xfff;
}

void rea__clobber(const rea__machine *machine, rea__state *state) {
    const rea__abi *abi = machine->abi;
    bool is_go = machine->image && machine->image->is_go;
    state->known &= ~((is_go ? abi->clobbered : REA__BIT(REA__RAX)) | REA__FLAGS);
    /* Code reads a clobbered register after a call only if the callee spares it, or returns a
     * value in it. */
    for (uint32_t rest = state->known & abi->clobbered; rest; rest &= rest - 1) {
        unsigned place = rea__lowest_bit(rest);
        rea__value *value = &state->registers[place];
        bool is_result = abi->results >> place & 1;
        if (!rea__may_be_spared(value) ||
            (is_result && value->kind != REA__STACK && !rea__is_data_address(machine, value)))
            state->known &= ~REA__BIT(place);
        else if (is_result)
            rea__make_stale(machine, value);
    }
    if (state->slot_count) rea__forget_across_call(machine, state);
}

static void rea__run_frame_helper(rea__machine *machine, rea__state *state, uint64_t address) {
    rea__push_value(machine, state, rea__unknown(), machine->word);
    for (rea__insn insn;; address = insn.shape.op == REA__OP_JUMP ? (uint64_t)insn.immediate
                                                                  : rea__insn_end(&insn)) {
        rea__reader code = rea__reader_at(machine->image, address);
        rea__decode_afresh(8 * machine->word, code.bytes, code.size, address, &insn);
        if (insn.shape.op == REA__OP_JUMP && !(insn.shape.traits & REA__DIRECT)) return;
        if (insn.shape.op == REA__OP_RETURN) break;
        rea__step(machine, state, &insn);
    }
    rea__take_stack(state, -(int64_t)machine->word);
}

void rea__step_call(rea__machine *machine, rea__state *state, const rea__insn *call,
                    const rea__call_effects *effects) {
    if (effects->kind == REA__GIVES_PC) {
        rea__set_register(state, effects->place, rea__constant(rea__insn_end(call)));
    } else if (effects->kind == REA__SETS_FRAME) {
        rea__run_frame_helper(machine, state, effects->helper);
    } else {
        rea__value size = rea__register(state, REA__RAX), *top = &state->registers[REA__RSP];
        rea__clobber(machine, state);
        if (effects->kind == REA__KEEPS_SIZE) rea__set_register(state, REA__RAX, size);
        if (effects->kind == REA__TAKES_SIZE && state->known >> REA__RSP & 1) {
            *top = rea__subtract(*top, size, rea__origin(call->address, 0));
            if (top->kind != REA__STACK) state->known &= ~REA__BIT(REA__RSP);
        }
    }
    rea__take_stack(state, -(int64_t)effects->popped);
}
