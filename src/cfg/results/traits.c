/* How the code that was just built behaves. From that, discover/heuristics.c judges whether it is a
 * function. */
#include "cfg/builder/builder.h"

void rea__note_register_use(rea__register_use *use, const rea__shape *shape) {
    bool is_push = shape->op == REA__OP_PUSH, pushes_all = is_push && shape->from == REA__ABSENT;
    bool is_save = is_push | ((shape->op == REA__OP_MOVE) & (shape->to == REA__MEMORY));
    uint32_t stored = (uint32_t)is_save << shape->from & (REA__BIT(REA__GENERAL_COUNT) - 1);
    use->written |= shape->writes;
    use->saved |= pushes_all || shape->op == REA__OP_ENTER ? shape->reads : stored;
    if (!pushes_all) use->used |= shape->reads & ~stored;
}

/* With no frame, a compiler calls only a function that it has seen, or a profiler at the start. */
static bool rea__is_unaligned_call(rea__builder *builder, const rea__instr *call) {
    if (builder->machine.abi->alignment != 16 || !rea__is_balanced(builder, call)) return false;
    return !rea__callee_returns(builder, call->callee) ||
           (builder->callees.items[call->callee].is_elsewhere &&
            call->insn.address - builder->fn.entry.address > 4);
}

rea__traits rea__traits_of(rea__builder *builder) {
    const rea__pass_findings *found = &builder->found;
    const rea__instr *instrs = builder->fn.instrs.items;
    const int64_t word = builder->machine.word;
    rea__traits traits;
    REA__ZERO(traits);
    traits.instruction_count = (uint32_t)builder->fn.instrs.count;
    traits.has_calls = found->calls.count;
    traits.has_orphans = builder->pass.adopted;
    traits.opens_with_push = instrs->insn.shape.op == REA__OP_PUSH;
    for (const rea__instr *instr = instrs; instr < instrs + traits.instruction_count; instr++) {
        if (!(instr->marks & REA__REACHED) || rea__is_filler(&instr->insn)) continue;
        rea__note_register_use(&traits.registers, &instr->insn.shape);
        traits.has_privileged |= instr->insn.shape.traits & REA__PRIVILEGED;
        traits.leaves_frame |=
            instr->certainty == REA__LOST || (instr->height < word && !builder->fn.follows_return);
    }
    for (size_t i = 0; i < found->calls.count; i++) {
        const rea__instr *call = &instrs[found->calls.items[i]];
        if (call->callee == REA_NONE) continue;
        traits.registers.written |= REA__BIT(builder->callees.items[call->callee].place);
        traits.has_unaligned_call |= rea__is_unaligned_call(builder, call);
    }
    for (size_t i = 0; i < found->exits.count; i++) {
        const rea__instr *jump = &instrs[found->exits.items[i] >> 32];
        if (jump->insn.shape.op != REA__OP_JUMP || jump->certainty) continue;
        traits.has_unbalanced_jump |= jump->height != word;
        traits.leaves_as_interrupt |= jump->height > word && traits.instruction_count <= 8;
    }
    for (size_t i = 0; i < found->returns.count; i++)
        traits.leaves_as_interrupt |=
            instrs[found->returns.items[i]].insn.shape.op == REA__OP_FAR_EXIT;
    return traits;
}
