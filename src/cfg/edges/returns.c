/* Code that treats a return address as data. It may pop its own and go there later, step it over
 * data that follows the call, or push another address and return to that. */
#include "cfg/builder/builder.h"

/* A fence is written as `lock or [rsp], 0`. */
static bool rea__changes_memory(const rea__insn *insn) {
    const rea__shape *shape = &insn->shape;
    bool adds_nothing = shape->from == REA__IMMEDIATE && !insn->immediate &&
                        shape->op != REA__OP_MOVE && shape->op != REA__OP_AND;
    return shape->traits & REA__STORES && !adds_nothing;
}

bool rea__handles_return_address(const rea__builder *builder) {
    const int64_t word = builder->machine.word;
    for (const rea__instr *instr = builder->fn.instrs.items; instr < REA__END(builder->fn.instrs);
         instr++) {
        uint64_t reach = (uint64_t)instr->insn.displacement + (uint64_t)word;
        if (!REA__RARELY((reach == (uint64_t)instr->height) |
                         (reach + (uint64_t)instr->frame_pointer == 0) | (instr->height < word)) ||
            !(instr->marks & REA__EVALUATED) ||
            (instr->certainty && instr->insn.shape.base != REA__RBP))
            continue;
        unsigned op = instr->insn.shape.op;
        if (rea__changes_memory(&instr->insn) && rea__spill_of(instr) == -word) return true;
        if (instr->height < word && (op == REA__OP_PUSH || op == REA__OP_JUMP)) return true;
    }
    for (size_t i = 0; i < builder->found.returns.count; i++) {
        const rea__instr *instr = &builder->fn.instrs.items[builder->found.returns.items[i]];
        if (!instr->certainty && instr->height > word && rea__follows_push(builder, instr))
            return true;
    }
    return false;
}

/* A return to an address that the code has put there is a jump. */
static bool rea__return_elsewhere(rea__builder *builder, rea__state *state, rea_id id,
                                  const rea__value *target) {
    rea__instr *instr = &builder->fn.instrs.items[id];
    bool is_balanced = rea__is_balanced(builder, instr);
    if (rea__is_constant(target) && !is_balanced && rea__may_be_callee(builder, target->low)) {
        rea__take_stack(state, -(int64_t)(builder->machine.word + rea__return_pops(&instr->insn)));
        if (rea__within(target->low, builder->fn.home.start + 1, builder->fn.home.end))
            rea__add_hidden_edge(builder, state, id, target->low);
        else if (instr->height == 2 * (int64_t)builder->machine.word)
            REA__PUSH(builder->arena, builder->found.exits,
                      rea__pair(id, rea__callee_at(builder, target->low)));
        else
            return false;
        return true;
    }
    if (is_balanced && !(instr->marks & REA__MOVED_RETURN)) {
        rea__indirect jump = {id, rea__unknown(), 0, false, false, false};
        instr->marks |= REA__MOVED_RETURN;
        instr->popped = (uint16_t)rea__return_pops(&instr->insn);
        REA__PUSH(builder->arena, builder->found.indirects, jump);
    }
    return false;
}

bool rea__follow_return(rea__builder *builder, rea__state *state, rea_id id) {
    rea__instr *instr = &builder->fn.instrs.items[id];
    const rea__shape *shape = &instr->insn.shape;
    bool is_return = shape->op == REA__OP_RETURN;
    if (instr->certainty ||
        (!is_return && (shape->op != REA__OP_JUMP || shape->traits & REA__DIRECT)))
        return false;
    rea__value target =
        is_return ? rea__load_slot(state, rea__location_on_stack(&state->registers[REA__RSP]),
                                   builder->machine.word)
                  : rea__target_of(builder, state, &instr->insn);
    int64_t popped =
        (is_return ? builder->machine.word + rea__return_pops(&instr->insn) : 0) - instr->height;
    if (!rea__is_return_address(&target) || target.low > UINT8_MAX || popped < 0 ||
        popped >= REA__UNKNOWN_POPPED)
        return is_return && rea__return_elsewhere(builder, state, id, &target);
    if (builder->found.returns.count && target.low != builder->pass.skips)
        rea__doubt_at(builder, "it returns to more than one place", instr->insn.address);
    builder->pass.skips = (uint8_t)target.low;
    if (is_return && rea__is_balanced(builder, instr)) return false;
    instr->marks |= REA__MOVED_RETURN;
    instr->popped = (uint16_t)popped;
    rea__list_instr(builder, &builder->found.returns, id);
    return true;
}
