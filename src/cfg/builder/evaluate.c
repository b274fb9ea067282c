/* Evaluating one run of instructions, from a stored state to the next. */
#include "cfg/builder/builder.h"

/* A run is cut this often, so that an edge into its middle costs little. */
#define REA__LONGEST_RUN 32

void rea__note_below(rea__builder *builder, const rea__insn *insn, int64_t below) {
    bool is_access = insn->shape.traits & (REA__LOADS | REA__STORES);
    if (is_access && insn->shape.index == REA__ABSENT)
        builder->pass.red_zone = REA__MAX(builder->pass.red_zone, below);
    else if (below <= builder->machine.abi->red_zone &&
             (is_access || (insn->shape.op == REA__OP_LEA && insn->shape.to != REA__RSP)))
        builder->pass.guessed_red_zone = REA__MAX(builder->pass.guessed_red_zone, below);
    else if (insn->shape.op == REA__OP_LEA)
        builder->pass.copies_top |= insn->shape.to != REA__RSP;
}

static void rea__note_access(rea__builder *builder, const rea__state *state,
                             const rea__insn *insn) {
    const rea__value *base = &state->registers[insn->shape.base],
                     *top = &state->registers[REA__RSP];
    if (base->kind != REA__STACK || !(state->known >> REA__RSP & 1) || base->addend != top->addend)
        return;
    int64_t below = (int64_t)(top->low - base->low - (uint64_t)insn->displacement);
    if (below > 0) rea__note_below(builder, insn, below);
}

void rea__note_taken(rea__builder *builder, rea_id id, uint64_t address) {
    rea__instr *instr = &builder->fn.instrs.items[id];
    const rea__shape *shape = &instr->insn.shape;
    bool is_import = rea__import_at(builder->image, address) != REA_NONE;
    if (!address) return;
    if (!is_import && !rea__within(address, builder->module->code.start, builder->module->code.end))
        return;
    if (instr->marks & REA__TAKES) return;
    /* Not every number in constant data is an address. */
    if (shape->traits & REA__LOADS && !is_import &&
        rea__map_get(&builder->module->entry_at, address) == REA_NONE &&
        !rea__is_among(&builder->module->pointed_at, address))
        return;
    instr->marks |= REA__TAKES;
    rea__taken taken = {id, address};
    REA__PUSH(builder->arena, builder->found.taken, taken);
}

/* In the medium and large code models, an address is the GOT's plus a 64-bit immediate. A compiler
 * spells no other small number so. Only the full evaluator follows the sums. */
void rea__note_got_offset(rea__builder *builder, rea_id id) {
    const rea__insn *insn = &builder->fn.instrs.items[id].insn;
    if (insn->shape.immediate_size != 8 || insn->immediate != (int32_t)insn->immediate ||
        !builder->image->got)
        return;
    uint64_t address = builder->image->got + (uint64_t)insn->immediate;
    if (rea__may_be_callee(builder, address) ||
        rea__read_constant(&builder->machine, address, 8, &address))
        rea__note_taken(builder, id, address);
    if (!builder->image->is_fixed || builder->image->is_object) rea__use_evaluator(builder);
}

/* Whether an instruction that has just moved a constant spelled it out as an address. */
static bool rea__spells_address(const rea__builder *builder, const rea__insn *insn) {
    const rea__shape *shape = &insn->shape;
    if (shape->traits & REA__HOLDS_NUMBER) return builder->image->is_fixed;
    if (shape->traits & REA__MAKES_ADDRESS) return shape->op != REA__OP_MOVE_IF;
    /* i386 code counts from the GOT. */
    if (!builder->image->got || shape->from != REA__MEMORY || shape->displacement_size < 4 ||
        shape->base == REA__RSP)
        return false;
    if (shape->op == REA__OP_LEA)
        return (uint32_t)(builder->machine.moved.low - (uint64_t)insn->displacement) ==
               builder->image->got;
    return (shape->op == REA__OP_MOVE || shape->op == REA__OP_PUSH) &&
           shape->from_width == builder->machine.word;
}

/* clang works an alloca out in another register, and then moves that to the stack pointer. */
static bool rea__moves_new_top(const rea__state *state, const rea__shape *shape) {
    if (shape->op != REA__OP_MOVE || shape->to != REA__RSP || shape->from >= REA__GENERAL_COUNT)
        return false;
    rea__value moved = rea__register(state, shape->from), top = rea__register(state, REA__RSP);
    return !(moved.flags & REA__WAS_RSP) && moved.addend != top.addend;
}

/* After an instruction has given the stack pointer a new unknown part, or lost it. */
static void rea__note_inexact(rea__builder *builder, const rea__state *state, rea_id id,
                              bool has_new_top) {
    const rea__instr *instr = &builder->fn.instrs.items[id];
    const rea__shape *shape = &instr->insn.shape;
    bool is_adjustment = shape->op != REA__OP_AND && shape->op != REA__OP_PUSH &&
                         shape->op != REA__OP_POP && shape->from != REA__IMMEDIATE &&
                         shape->op != REA__OP_CALL;
    bool is_new = !(instr->certainty & REA__DYNAMIC) || has_new_top ||
                  (is_adjustment && shape->op != REA__OP_MOVE && shape->op != REA__OP_LEA &&
                   shape->op != REA__OP_LEAVE);
    if (rea__certainty_of(state) == REA__DYNAMIC && is_new)
        REA__PUSH(builder->arena, builder->found.allocas, instr->insn.address);
}

static rea__outcome rea__follow_branch(rea__builder *builder, rea__state *state, rea_id id) {
    rea__instr *instr = &builder->fn.instrs.items[id];
    uint64_t target = (uint64_t)instr->insn.immediate;
    bool is_branch = instr->insn.shape.op == REA__OP_BRANCH;
    rea__outcome outcome = is_branch ? REA__CONTINUES : REA__ENDS;
    if (!(instr->insn.shape.traits & REA__DIRECT)) {
        rea__note_indirect(builder, id);
        return REA__ENDS;
    }
    state->known &= ~instr->insn.shape.writes;
    if (!rea__within(target, builder->fn.inside.start, builder->fn.inside.end) &&
        !rea__stays_inside(builder, id, target, false)) {
        if (is_branch || !builder->found.exits.count) return outcome;
        uint64_t last = builder->found.exits.items[builder->found.exits.count - 1];
        if (last >> 32 == id) rea__see_through_thunk(builder, instr, (rea_id)last);
        if (instr->insn.shape.traits & REA__DIRECT) return outcome;
        builder->found.exits.count--;
        return REA__REWRITTEN;
    }
    instr->marks |= REA__BRANCHES;
    bool narrows = is_branch && builder->pass.level == REA__VALUES;
    if (narrows && target < instr->insn.address && rea__finish_loop(builder, state, id)) {
        /* A replay would run the loop only once, so the state after it is stored. */
        uint64_t next = rea__insn_end(&instr->insn);
        instr->marks |= REA__GOES_ON;
        if (rea__region_of(builder, next)->segment)
            rea__add_edge(builder, state, id, rea__instr_at(builder, next));
        return REA__ENDS;
    }
    unsigned condition = instr->insn.shape.condition;
    rea_id to = rea__instr_at(builder, target);
    if (!narrows || !rea__may_narrow(state)) {
        rea__add_edge(builder, state, id, to);
        return outcome;
    }
    rea__state taken;
    memcpy(&taken, state, offsetof(rea__state, slots) + state->slot_count * sizeof(rea__slot));
    rea__assume(&taken, condition);
    rea__add_edge(builder, &taken, id, to);
    rea__assume(state, condition ^ 1);
    return outcome;
}

rea__outcome rea__follow_control(rea__builder *builder, rea__state *state, rea_id id) {
    const rea__insn *insn = &builder->fn.instrs.items[id].insn;
    if (builder->fn.follows_return && rea__follow_return(builder, state, id)) return REA__ENDS;
    switch (insn->shape.op) {
    case REA__OP_BRANCH:
    case REA__OP_JUMP: return rea__follow_branch(builder, state, id);
    case REA__OP_CALL: return rea__follow_call(builder, state, id);
    case REA__OP_RETURN:
    case REA__OP_FAR_EXIT: rea__list_instr(builder, &builder->found.returns, id); break;
    case REA__OP_INVALID:
        rea__doubt_at(builder, "an instruction that does not decode", insn->address);
        break;
    default: break;
    }
    return REA__ENDS;
}

/* The instruction that follows `id` in its run, or REA_NONE when the run ends there. */
static rea_id rea__run_on(rea__builder *builder, const rea__state *state, rea_id id, uint64_t next,
                          bool is_long) {
    builder->fn.instrs.items[id].marks |= REA__GOES_ON;
    rea_id to = rea__instr_at(builder, next);
    rea__instr *instr = &builder->fn.instrs.items[to];
    if (instr->state != REA_NONE || is_long || instr->marks & (REA__GROWS | REA__FOREIGN) ||
        (instr->marks & REA__REACHED && instr->previous != id)) {
        rea__add_edge(builder, state, id, to);
        return REA_NONE;
    }
    instr->previous = id;
    return to;
}

/* rea__step, and a conditional move between two labels gives a label. */
static void rea__step_choosing_labels(rea__builder *builder, rea__state *state,
                                      const rea__insn *insn) {
    const rea__shape *shape = &insn->shape;
    if (shape->op != REA__OP_MOVE_IF || shape->width != builder->machine.word) {
        rea__step(&builder->machine, state, insn);
        return;
    }
    rea__value kept = rea__register(state, shape->to);
    rea__value moved = rea__operand(&builder->machine, state, insn, shape->from, shape->width);
    rea__step(&builder->machine, state, insn);
    rea__value result = rea__register(state, shape->to);
    rea__join_labels(builder, &kept, &moved, &result);
    rea__set_register(state, shape->to, result);
}

void rea__evaluate_run(rea__builder *builder, rea_id id) {
    rea__state state;
    rea__load_state(builder, id, &state);
    rea__range run = {builder->fn.instrs.items[id].insn.address, 0};
    uint64_t region_end = rea__region_of(builder, run.start)->end;
    unsigned length = 0;

    while (id != REA_NONE) {
        rea__instr *instr = &builder->fn.instrs.items[id];
        const rea__shape *shape = &instr->insn.shape;
        bool may_move = shape->writes >> REA__RSP & 1;
        run.end = rea__insn_end(&instr->insn);
        instr->marks |= REA__REACHED | REA__EVALUATED;
        instr->certainty = rea__certainty_of(&state);
        instr->height = instr->certainty == REA__LOST ? 0 : rea__height(&state.registers[REA__RSP]);
        instr->frame_pointer = rea__frame_pointer_in(&state);
        length++;
        if (state.known >> shape->base & 1) rea__note_access(builder, &state, &instr->insn);

        bool has_new_top = may_move && rea__moves_new_top(&state, shape);
        rea__note_handler(builder, &instr->insn);
        if (shape->immediate_size == 8) rea__note_got_offset(builder, id);
        if (rea__may_count_from_got(instr))
            rea__note_taken(builder, id, rea__spelled_from_got(builder, &instr->insn));
        if (shape->op >= REA__OP_BRANCH) {
            rea__outcome outcome = rea__follow_control(builder, &state, id);
            if (outcome == REA__REWRITTEN) continue;
            if (outcome == REA__ENDS) break;
        } else {
            rea__step_choosing_labels(builder, &state, &instr->insn);
            if (rea__is_constant(&builder->machine.moved) &&
                rea__spells_address(builder, &instr->insn))
                rea__note_taken(builder, id, builder->machine.moved.low);
        }
        if (may_move && rea__certainty_of(&state))
            rea__note_inexact(builder, &state, id, has_new_top);
        if (builder->pass.must_restart) break;
        if (run.end >= region_end) {
            if (!rea__runs_over(builder, &state, id, run.end)) break;
            region_end = rea__region_of(builder, run.end)->end;
        }
        id = rea__run_on(builder, &state, id, run.end, length >= REA__LONGEST_RUN);
    }
    builder->fn.work += length;
    rea__note_range(builder, run);
}
