/* What the fast path does when an instruction gives rsp a value that the heights do not tell. It
 * replays the instructions before it, and failing that asks for the evaluator. */
#include "cfg/builder/builder.h"

static void rea__lose_height(rea__builder *builder, const rea__insn *insn) {
    bool is_epilogue = insn->shape.op == REA__OP_LEAVE || insn->shape.from == REA__RBP ||
                       (insn->shape.op == REA__OP_LEA && insn->shape.base == REA__RBP);
    if (builder->request.is_strict && is_epilogue && !rea__has_frame_pointer(builder))
        rea__doubt_at(builder, "it leaves a frame that it did not enter", insn->address);
    builder->pass.needs_values = true;
}

/* Whether an instruction that has just run has lost rsp, or given it a new unknown part. */
static bool rea__has_new_part(const rea__state *state) {
    return !(state->known >> REA__RSP & 1) || state->registers[REA__RSP].addend > 1;
}

/* How many instructions back rsp was copied to a register, on a path with no join; or 0. */
static size_t rea__distance_to_copy(const rea__builder *builder, rea_id id) {
    enum { FURTHEST = 64 };
    const rea__instr *instrs = builder->fn.instrs.items;
    for (size_t length = 1; length < FURTHEST && rea__follows_plainly(&instrs[id], instrs);
         length++) {
        id = instrs[id].previous;
        const rea__shape *shape = &instrs[id].insn.shape;
        if (shape->traits & REA__COPIES && shape->from == REA__RSP) return length;
    }
    return 0;
}

/* Code that realigns the stack for one call takes rsp back from where it has just saved it.
 * Microsoft's code takes rsp from a register that it has just worked out, and a large frame's size
 * from one that it has just given to a probe. */
static void rea__replay_stack_pointer(rea__builder *builder, rea_id id, rea__state *state) {
    enum { LONGEST_EPILOGUE = 32, LONGEST_PROBE_CALL = 4 };
    const rea__shape *shape = &builder->fn.instrs.items[id].insn.shape;
    if (shape->traits & REA__TRANSFERS) return;
    rea__stretch stretch = rea__stretch_before(builder, id, LONGEST_EPILOGUE);
    bool takes_size = shape->op == REA__OP_SUB && shape->from == REA__RAX;
    size_t reach = stretch.inherited || shape->traits & REA__LOADS
                       ? rea__distance_to_copy(builder, id)
                       : stretch.length + (takes_size ? LONGEST_PROBE_CALL : 0);
    rea__state replayed;
    rea__state_before(builder, id, reach, &replayed);
    rea__step(&builder->machine, &replayed, &builder->fn.instrs.items[id].insn);
    if (rea__has_new_part(&replayed)) return;
    rea__set_register(state, REA__RSP, replayed.registers[REA__RSP]);
    REA__PUSH(builder->arena, builder->todo.replays,
              rea__pair(id, (rea_id)builder->scratch.path.count - 1));
}

bool rea__follow_stack_pointer(rea__builder *builder, rea_id id, rea__state *state) {
    const rea__instr *instr = &builder->fn.instrs.items[id];
    if (!rea__has_new_part(state)) return true;
    /* Rounding keeps the order of heights, so it turns a bound into a bound. */
    if (instr->insn.shape.op == REA__OP_AND && state->known >> REA__RSP & 1) return true;
    rea__replay_stack_pointer(builder, id, state);
    if (!rea__has_new_part(state)) return true;
    /* With its return address popped, a function removes as many arguments as it was given. */
    bool pops_arguments = !instr->certainty && instr->height < (int64_t)builder->machine.word &&
                          rea__certainty_of(state) == REA__DYNAMIC;
    if (pops_arguments)
        REA__PUSH(builder->arena, builder->found.allocas, instr->insn.address);
    else
        rea__lose_height(builder, &instr->insn);
    return pops_arguments;
}
