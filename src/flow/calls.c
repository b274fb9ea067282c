/* What a call does to the caller's state, and where control goes after it. */
#include "flow/walker.h"

void rea__see_through_thunk(rea__walker *walker, rea__node *node, rea_id id) {
    const rea__callee *callee = &walker->callees.items[id];
    rea__shape *shape = &node->insn.shape;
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
    node->insn.immediate = 0;
    node->marks |= REA__THUNKED;
    walker->has_thunks |= !callee->is_guard;
}

/* What the unwind table says that the callee removed, or -1. */
static int32_t rea__unwound_pops(rea__walker *walker, const rea__insn *call) {
    const rea__unwind_range *range =
        REA__RANGE_AT(rea__unwind_range, walker->image->unwind, call->address);
    if (!range) return -1;
    if (range != walker->rows_range) {
        walker->rows.count = 0;
        rea__unwind_rows_of(walker->arena, walker->image, range, &walker->rows);
        walker->rows_range = range;
    }
    const rea__unwind_row *before = REA__RANGE_AT(rea__unwind_row, walker->rows, call->address);
    const rea__unwind_row *after =
        REA__RANGE_AT(rea__unwind_row, walker->rows, rea__insn_end(call));
    if (!before || !after || before->base != REA__RSP || after->base != REA__RSP) return -1;
    uint64_t pops = (uint64_t)before->offset - (uint64_t)after->offset;
    /* A table may leave pushed arguments out, so no change proves nothing. */
    return pops && pops < REA__UNKNOWN_POPS ? (int32_t)pops : -1;
}

/* Whether one of the next few instructions takes rax bytes of stack. */
static bool rea__subtracts_size_next(rea__walker *walker, uint64_t address) {
    for (int i = 0; i < 4; i++) {
        rea__insn insn;
        rea__decode_at(walker, address, &insn);
        if (insn.shape.op == REA__OP_SUB && insn.shape.to == REA__RSP)
            return insn.shape.from == REA__RAX;
        if (insn.shape.op >= REA__OP_BRANCH) break;
        address = rea__insn_end(&insn);
    }
    return false;
}

rea__call_effects rea__effects_of_call(rea__walker *walker, const rea__node *call) {
    int32_t pops = rea__callee_pops(walker, call->callee);
    if (pops < 0) pops = rea__unwound_pops(walker, &call->insn);
    rea__call_effects effects = {0, (uint16_t)(pops < 0 ? call->pops : pops), REA__ORDINARY_CALL,
                                 0};
    if (call->callee == REA_NONE) return effects;
    const rea__callee *callee = &walker->callees.items[call->callee];
    bool is_here = callee->kind == REA__CALLEE_FUNCTION && callee->module == walker->entry.module;
    if (callee->place != REA__ABSENT && callee->kind < REA__CALLEE_REGISTER) {
        effects.kind = REA__GIVES_PC;
        effects.place = callee->place;
    } else if (callee->sets_frame) {
        effects.kind = REA__SETS_FRAME;
        effects.helper = callee->address;
    } else if (callee->moves_stack) {
        effects.kind = REA__TAKES_SIZE;
    } else if (rea__subtracts_size_next(walker, rea__insn_end(&call->insn)) &&
               (callee->keeps_size || (is_here && rea__keeps_size(walker, callee->address)))) {
        effects.kind = REA__KEEPS_SIZE;
    }
    return effects;
}

void rea__walk_step(rea__walker *walker, rea__state *state, rea_id id) {
    const rea__node *node = &walker->nodes.items[id];
    if (node->insn.shape.op != REA__OP_CALL) {
        rea__step(&walker->machine, state, &node->insn);
        return;
    }
    rea__call_effects effects = rea__effects_of_call(walker, node);
    rea__step_call(&walker->machine, state, &node->insn, &effects);
}

/* Whether error(3) gets a status that makes it exit. */
static bool rea__gets_exit_status(rea__walker *walker, const rea__state *state) {
    rea__raise_level(walker);
    rea__value status = rea__register(state, REA__RDI), code = rea__register(state, REA__RSI);
    if (walker->machine.word == 4) {
        rea__value top = rea__register(state, REA__RSP);
        rea__location location = rea__location_on_stack(&top);
        status = rea__load_slot(state, location, 4);
        location.offset += 4;
        code = rea__load_slot(state, location, 4);
    }
    status = rea__zero_extend(status, 4);
    /* A program's own function of that name would get a message first or second. */
    return rea__is_number(&status) && status.low >= 1 && rea__highest(&status) <= 255 &&
           !rea__is_data_address(&walker->machine, &code);
}

void rea__land(rea__walker *walker, rea__state *state, rea_id node, const rea__landing *landing) {
    if (!rea__region_of(walker, landing->pad)->segment) return;
    uint32_t known = state->known;
    state->known &= ~(REA__BIT(REA__RAX) | REA__BIT(REA__RDX) | REA__FLAGS);
    rea__forget_across_call(&walker->machine, state);
    int64_t released = rea__released_at(walker, landing, rea__height(&state->registers[REA__RSP]));
    rea__take_stack(state, -released);
    rea__add_hidden_edge(walker, state, node, landing->pad);
    rea__take_stack(state, released);
    state->known = known;
}

/* Whether a call to the next instruction is there to push its address. It may instead be a call to
 * the function that follows, or one that a linker has yet to fill in. */
static bool rea__reads_own_address(rea__walker *walker, const rea__insn *call) {
    rea__insn next;
    rea__decode_at(walker, rea__insn_end(call), &next);
    if (next.shape.op == REA__OP_POP) return true;
    return rea__is_home(walker, next.address) && walker->entry.end;
}

/* Finds the one callee, if there is one, and may rewrite the node. */
static void rea__find_callee(rea__walker *walker, const rea__state *state, rea__node *node) {
    rea__insn *insn = &node->insn;
    if (insn->shape.traits & REA__DIRECT) {
        if (node->callee != REA_NONE) return;
        if ((uint64_t)insn->immediate == rea__insn_end(insn) &&
            rea__reads_own_address(walker, insn)) {
            insn->shape.op = REA__OP_PUSH;
            insn->shape.width = (uint8_t)walker->machine.word;
            insn->shape.traits = REA__MOVES_STACK | REA__STEPS_STACK;
            return;
        }
        node->callee = rea__callee_at(walker, (uint64_t)insn->immediate);
        rea__see_through_thunk(walker, node, node->callee);
        if (insn->shape.traits & REA__DIRECT) return;
    }
    node->callee = REA_NONE;
    if (insn->shape.op != REA__OP_CALL) return;
    if (insn->shape.from == REA__MEMORY && insn->shape.base != REA__ABSENT &&
        !(state->known >> insn->shape.base & 1))
        return;
    rea__value target = rea__target_of(walker, state, insn);
    if (!rea__is_constant(&target)) return;
    rea_id callee = rea__callee_at(walker, target.low);
    unsigned kind = walker->callees.items[callee].kind;
    if (kind == REA__CALLEE_REGISTER && !(node->marks & REA__THUNKED))
        rea__see_through_thunk(walker, node, callee);
    else if (kind == REA__CALLEE_FUNCTION || kind == REA__CALLEE_IMPORT)
        node->callee = callee;
}

rea__outcome rea__walk_call(rea__walker *walker, rea__state *state, rea_id id) {
    rea__node *node = &walker->nodes.items[id];
    rea__find_callee(walker, state, node);
    if (node->insn.shape.op != REA__OP_CALL) return REA__REWRITTEN;
    rea__list_node(walker, &walker->calls, id);
    if (node->callee != REA_NONE && walker->callees.items[node->callee].sets_frame) {
        node->marks |= REA__THUNKED;
        walker->may_resume = walker->has_thunks = true;
        walker->has_handler |= walker->image->is_windows;
    }

    bool returns = !(node->marks & REA__DEAD_END);
    if (returns && node->callee != REA_NONE)
        returns = rea__callee_returns(walker, node->callee) &&
                  !(walker->callees.items[node->callee].exits_by_status &&
                    rea__gets_exit_status(walker, state));
    const rea__landing *landing = rea__landing_of(walker, &node->insn);
    if (landing) rea__land(walker, state, id, landing);
    if (!returns) return REA__ENDS;
    rea__walk_step(walker, state, id);
    node = &walker->nodes.items[id];
    const rea__entry *callee = node->callee == REA_NONE
                                   ? NULL
                                   : rea__entry_of(walker, &walker->callees.items[node->callee]);
    if (!callee || !callee->skips) return REA__CONTINUES;
    rea__range data = {rea__insn_end(&node->insn), rea__insn_end(&node->insn) + callee->skips};
    REA__PUSH(walker->arena, walker->tables, data);
    if (rea__region_of(walker, data.end)->segment)
        rea__add_hidden_edge(walker, state, id, data.end);
    return REA__ENDS;
}
