/* What a call does to the caller's state, and where control goes after it. */
#include "cfg/builder/builder.h"

void rea__see_through_thunk(rea__builder *builder, rea__instr *instr, rea_id id) {
    const rea__callee *callee = &builder->callees.items[id];
    rea__shape *shape = &instr->insn.shape;
    if (callee->kind < REA__CALLEE_REGISTER || (callee->drops_return && shape->op != REA__OP_CALL))
        return;
    if (callee->kind == REA__CALLEE_RETURN && shape->op == REA__OP_CALL && !callee->drops_return)
        return;
    if (callee->kind == REA__CALLEE_RETURN) {
        shape->op = REA__OP_RETURN;
    } else {
        if (callee->drops_return) shape->op = REA__OP_JUMP;
        shape->from = callee->place;
        shape->reads |= (uint16_t)REA__BIT(callee->place);
    }
    shape->traits &= (uint16_t) ~(REA__DIRECT | REA__LOADS);
    instr->insn.immediate = 0;
    instr->marks |= REA__THUNKED;
    builder->fn.has_thunks |= !callee->is_guard;
}

/* What the unwind table says that the callee removed, or -1. */
static int32_t rea__popped_by_unwind_table(rea__builder *builder, const rea__insn *call) {
    const rea__unwind_range *range =
        REA__RANGE_AT(rea__unwind_range, builder->image->unwind, call->address);
    if (!range) return -1;
    if (range != builder->scratch.rows_range) {
        builder->scratch.rows.count = 0;
        rea__unwind_rows_of(builder->arena, builder->image, range, &builder->scratch.rows);
        builder->scratch.rows_range = range;
    }
    const rea__unwind_row *before =
        REA__RANGE_AT(rea__unwind_row, builder->scratch.rows, call->address);
    const rea__unwind_row *after =
        REA__RANGE_AT(rea__unwind_row, builder->scratch.rows, rea__insn_end(call));
    if (!before || !after || before->base != REA__RSP || after->base != REA__RSP) return -1;
    uint64_t popped = (uint64_t)before->offset - (uint64_t)after->offset;
    /* A table may leave pushed arguments out, so no change proves nothing. */
    return popped && popped < REA__UNKNOWN_POPPED ? (int32_t)popped : -1;
}

/* Whether one of the next few instructions takes rax bytes of stack. */
static bool rea__subtracts_size_next(rea__builder *builder, uint64_t address) {
    for (int i = 0; i < 4; i++) {
        rea__insn insn;
        rea__decode_at(builder, address, &insn);
        if (insn.shape.op == REA__OP_SUB && insn.shape.to == REA__RSP)
            return insn.shape.from == REA__RAX;
        if (insn.shape.op >= REA__OP_BRANCH) break;
        address = rea__insn_end(&insn);
    }
    return false;
}

rea__call_effects rea__effects_of_call(rea__builder *builder, const rea__instr *call) {
    int32_t popped = rea__popped_by(builder, call->callee);
    if (popped < 0) popped = rea__popped_by_unwind_table(builder, &call->insn);
    rea__call_effects effects = {0, (uint16_t)(popped < 0 ? call->popped : popped),
                                 REA__ORDINARY_CALL, 0};
    if (call->callee == REA_NONE) return effects;
    const rea__callee *callee = &builder->callees.items[call->callee];
    bool is_here =
        callee->kind == REA__CALLEE_FUNCTION && callee->module == builder->fn.entry.module;
    if (callee->place != REA__ABSENT && callee->kind < REA__CALLEE_REGISTER) {
        effects.kind = REA__GIVES_PC;
        effects.place = callee->place;
    } else if (callee->sets_frame) {
        effects.kind = REA__SETS_FRAME;
        effects.helper = callee->address;
    } else if (callee->moves_stack) {
        effects.kind = REA__TAKES_SIZE;
    } else if (rea__subtracts_size_next(builder, rea__insn_end(&call->insn)) &&
               (callee->keeps_size || (is_here && rea__keeps_size(builder, callee->address)))) {
        effects.kind = REA__KEEPS_SIZE;
    }
    return effects;
}

void rea__step_instr(rea__builder *builder, rea__state *state, rea_id id) {
    const rea__instr *instr = &builder->fn.instrs.items[id];
    if (instr->insn.shape.op != REA__OP_CALL) {
        rea__step(&builder->machine, state, &instr->insn);
        return;
    }
    rea__call_effects effects = rea__effects_of_call(builder, instr);
    rea__step_call(&builder->machine, state, &instr->insn, &effects);
}

/* Whether error(3) gets a status that makes it exit. */
static bool rea__gets_exit_status(rea__builder *builder, const rea__state *state) {
    rea__use_evaluator(builder);
    const rea__abi *abi = builder->machine.abi;
    rea__value status = rea__register(state, abi->argument_order[0]),
               code = rea__register(state, abi->argument_order[1]);
    if (!abi->argument_count) {
        rea__value top = rea__register(state, REA__RSP);
        rea__location location = rea__location_on_stack(&top);
        status = rea__load_slot(state, location, 4);
        location.offset += 4;
        code = rea__load_slot(state, location, 4);
    }
    status = rea__zero_extend(status, 4);
    /* A program's own function of that name would get a message first or second. */
    return rea__is_number(&status) && status.low >= 1 && rea__highest(&status) <= 255 &&
           !rea__is_data_address(&builder->machine, &code);
}

void rea__land(rea__builder *builder, const rea__state *state, rea_id instr,
               const rea__landing *landing) {
    if (!rea__region_of(builder, landing->pad)->segment) return;
    rea__state after = *state;
    rea__clobber(&builder->machine, &after);
    after.known &= ~REA__BIT(REA__RDX); /* the unwinder sets it */
    rea__take_stack(&after,
                    -rea__released_at(builder, landing, rea__height(&after.registers[REA__RSP])));
    rea__add_hidden_edge(builder, &after, instr, landing->pad);
}

/* Whether a call to the next instruction is there to push its address. It may instead be a call to
 * the function that follows, or one that a linker has yet to fill in. */
static bool rea__reads_own_address(rea__builder *builder, const rea__insn *call) {
    rea__insn next;
    rea__decode_at(builder, rea__insn_end(call), &next);
    if (next.shape.op == REA__OP_POP) return true;
    return rea__is_home(builder, next.address) && builder->fn.entry.end;
}

/* Finds the one callee, if there is one, and may rewrite the instruction. */
static void rea__find_callee(rea__builder *builder, const rea__state *state, rea__instr *instr) {
    rea__insn *insn = &instr->insn;
    if (insn->shape.traits & REA__DIRECT) {
        if (instr->callee != REA_NONE) return;
        if ((uint64_t)insn->immediate == rea__insn_end(insn) &&
            rea__reads_own_address(builder, insn)) {
            insn->shape.op = REA__OP_PUSH;
            insn->shape.width = (uint8_t)builder->machine.word;
            insn->shape.traits = REA__MOVES_STACK | REA__STEPS_STACK;
            return;
        }
        instr->callee = rea__callee_at(builder, (uint64_t)insn->immediate);
        rea__see_through_thunk(builder, instr, instr->callee);
        if (insn->shape.traits & REA__DIRECT) return;
    }
    instr->callee = REA_NONE;
    if (insn->shape.op != REA__OP_CALL) return;
    if (insn->shape.from == REA__MEMORY && insn->shape.base != REA__ABSENT &&
        !(state->known >> insn->shape.base & 1))
        return;
    rea__value target = rea__target_of(builder, state, insn);
    if (!rea__is_constant(&target)) return;
    rea_id callee = rea__callee_at(builder, target.low);
    unsigned kind = builder->callees.items[callee].kind;
    if (kind == REA__CALLEE_REGISTER && !(instr->marks & REA__THUNKED))
        rea__see_through_thunk(builder, instr, callee);
    else if (kind == REA__CALLEE_FUNCTION || kind == REA__CALLEE_IMPORT)
        instr->callee = callee;
}

rea__outcome rea__follow_call(rea__builder *builder, rea__state *state, rea_id id) {
    rea__instr *instr = &builder->fn.instrs.items[id];
    rea__find_callee(builder, state, instr);
    if (instr->insn.shape.op != REA__OP_CALL) return REA__REWRITTEN;
    rea__list_instr(builder, &builder->found.calls, id);
    if (instr->callee != REA_NONE && builder->callees.items[instr->callee].sets_frame) {
        instr->marks |= REA__THUNKED;
        builder->pass.may_resume = builder->fn.has_thunks = true;
        builder->pass.has_handler |= builder->image->is_windows;
    }

    bool returns = !(instr->marks & REA__DEAD_END);
    if (returns && instr->callee != REA_NONE)
        returns = rea__callee_returns(builder, instr->callee) &&
                  !(builder->callees.items[instr->callee].exits_by_status &&
                    rea__gets_exit_status(builder, state));
    const rea__landing *landing = rea__landing_of(builder, &instr->insn);
    if (landing) rea__land(builder, state, id, landing);
    if (!returns) return REA__ENDS;
    rea__step_instr(builder, state, id);
    instr = &builder->fn.instrs.items[id];
    const rea__entry *callee = instr->callee == REA_NONE
                                   ? NULL
                                   : rea__entry_of(builder, &builder->callees.items[instr->callee]);
    if (!callee || !callee->skips) return REA__CONTINUES;
    rea__range data = {rea__insn_end(&instr->insn), rea__insn_end(&instr->insn) + callee->skips};
    REA__PUSH(builder->arena, builder->found.tables, data);
    if (rea__region_of(builder, data.end)->segment)
        rea__add_hidden_edge(builder, state, id, data.end);
    return REA__ENDS;
}
