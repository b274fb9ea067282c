/* The stack effect of one instruction: what the evaluator does to a known stack pointer when it
 * knows nothing else. */
#include "eval/eval.h"
#include "x86/decode.h"

static rea_control rea__control_of(rea__op op) {
    switch (op) {
    case REA__OP_BRANCH: return REA_CONTROL_BRANCH;
    case REA__OP_JUMP: return REA_CONTROL_JUMP;
    case REA__OP_CALL: return REA_CONTROL_CALL;
    case REA__OP_RETURN:
    case REA__OP_FAR_EXIT: return REA_CONTROL_RETURN;
    case REA__OP_TRAP:
    case REA__OP_INVALID: return REA_CONTROL_STOP;
    default: return REA_CONTROL_NEXT;
    }
}

rea_effect rea__effect_of(const rea__insn *insn, unsigned bits) {
    const rea__shape *shape = &insn->shape;
    rea_effect effect;
    REA__ZERO(effect);
    effect.length = shape->length;
    effect.control = rea__control_of((rea__op)shape->op);
    effect.is_indirect =
        (shape->op == REA__OP_JUMP || shape->op == REA__OP_CALL) && !(shape->traits & REA__DIRECT);
    if (!(shape->writes & REA__BIT(REA__RSP))) return effect;

    rea__machine machine = rea__machine_for(NULL, bits);
    rea__state state;
    rea__state_at_entry(&machine, &state);
    /* With no alignment to go by, rounding shows as slack. */
    state.registers[REA__RSP].stride = 1;
    int64_t before = rea__height(&state.registers[REA__RSP]);
    rea__step(&machine, &state, insn);
    rea__value after = rea__register(&state, REA__RSP);

    effect.kind = REA_EFFECT_CONSTANT;
    if (shape->op == REA__OP_CALL) {
        effect.bytes = machine.word;
    } else if (shape->op == REA__OP_RETURN) {
        effect.bytes = -(int64_t)(machine.word + rea__return_pops(insn));
    } else if (shape->op == REA__OP_FAR_EXIT || after.kind != REA__STACK ||
               (after.flags & REA__UNBOUNDED)) {
        effect.kind = REA_EFFECT_DYNAMIC;
    } else if (after.span) {
        effect.kind = REA_EFFECT_ALIGN;
        effect.bytes = (int64_t)after.span + 1;
    } else {
        effect.bytes = rea__height(&after) - before;
        if (!effect.bytes) effect.kind = REA_EFFECT_NONE;
    }
    return effect;
}

bool rea_stack_effect(const void *bytes, size_t size, unsigned bits, rea_effect *effect) {
    REA__ZERO(*effect);
    if (bits != 32 && bits != 64) return false;
    rea__insn insn;
    rea__decode_afresh(bits, (const uint8_t *)bytes, size, 0, &insn);
    if (insn.shape.op == REA__OP_INVALID) return false;
    *effect = rea__effect_of(&insn, bits);
    return true;
}
