/* Evaluating one run of instructions, from a stored state to the next. */
#include "flow/walker.h"

/* A run is cut this often, so that an edge into its middle costs little. */
#define REA__LONGEST_RUN 32

void rea__note_below(rea__walker *walker, const rea__insn *insn, int64_t below) {
    const rea__image *image = walker->image;
    bool has_red_zone = image->bits == 64 && !image->is_windows && !image->is_go;
    bool is_access = insn->shape.traits & (REA__LOADS | REA__STORES);
    if (is_access && insn->shape.index == REA__ABSENT)
        walker->red_zone = REA__MAX(walker->red_zone, below);
    else if (has_red_zone && below <= REA_RED_ZONE &&
             (is_access || (insn->shape.op == REA__OP_LEA && insn->shape.to != REA__RSP)))
        walker->guessed_red_zone = REA__MAX(walker->guessed_red_zone, below);
    else if (insn->shape.op == REA__OP_LEA)
        walker->copies_top |= insn->shape.to != REA__RSP;
}

static void rea__note_access(rea__walker *walker, const rea__state *state, const rea__insn *insn) {
    const rea__value *base = &state->registers[insn->shape.base],
                     *top = &state->registers[REA__RSP];
    if (base->kind != REA__STACK || !(state->known >> REA__RSP & 1) || base->addend != top->addend)
        return;
    int64_t below = (int64_t)(top->low - base->low - (uint64_t)insn->displacement);
    if (below > 0) rea__note_below(walker, insn, below);
}

void rea__note_taken(rea__walker *walker, rea_id id, uint64_t address) {
    rea__node *node = &walker->nodes.items[id];
    const rea__shape *shape = &node->insn.shape;
    bool is_import = rea__import_at(walker->image, address) != REA_NONE;
    if (!address) return;
    if (!is_import && !rea__within(address, walker->module->code.start, walker->module->code.end))
        return;
    if (node->marks & REA__TAKES) return;
    /* Not every number in constant data is an address. */
    if (shape->traits & REA__LOADS && !is_import &&
        rea__map_get(&walker->module->entry_at, address) == REA_NONE &&
        !rea__is_among(&walker->module->pointed_at, address))
        return;
    node->marks |= REA__TAKES;
    rea__taken taken = {id, address};
    REA__PUSH(walker->arena, walker->taken, taken);
}

/* In the medium and large code models, an address is the GOT's plus a 64-bit immediate. A compiler
 * spells no other small number so. Only the whole evaluator follows the sums. */
void rea__note_got_offset(rea__walker *walker, rea_id id) {
    const rea__insn *insn = &walker->nodes.items[id].insn;
    if (insn->shape.immediate_size != 8 || insn->immediate != (int32_t)insn->immediate ||
        !walker->image->got)
        return;
    uint64_t address = walker->image->got + (uint64_t)insn->immediate;
    if (rea__may_be_callee(walker, address) ||
        rea__read_constant(&walker->machine, address, 8, &address))
        rea__note_taken(walker, id, address);
    if (!walker->image->is_fixed || walker->image->is_object) rea__raise_level(walker);
}

/* Whether an instruction that has just moved a constant spelled it out as an address. */
static bool rea__spells_address(const rea__walker *walker, const rea__insn *insn) {
    const rea__shape *shape = &insn->shape;
    if (shape->traits & REA__HOLDS_NUMBER) return walker->image->is_fixed;
    if (shape->traits & REA__MAKES_ADDRESS) return shape->op != REA__OP_MOVE_IF;
    /* i386 code counts from the GOT. */
    if (!walker->image->got || shape->from != REA__MEMORY || shape->displacement_size < 4 ||
        shape->base == REA__RSP)
        return false;
    if (shape->op == REA__OP_LEA)
        return (uint32_t)(walker->machine.moved.low - (uint64_t)insn->displacement) ==
               walker->image->got;
    return (shape->op == REA__OP_MOVE || shape->op == REA__OP_PUSH) &&
           shape->from_width == walker->machine.word;
}

static uint8_t rea__certainty_of(const rea__state *state) {
    const rea__value *top = &state->registers[REA__RSP];
    if (!(state->known >> REA__RSP & 1)) return REA__LOST;
    return (uint8_t)(top->flags & REA__UNBOUNDED ? REA__DYNAMIC : top->addend ? REA__BOUNDED : 0);
}

/* After a node has given the stack pointer a new unknown part, or lost it. */
static void rea__note_inexact(rea__walker *walker, const rea__state *state, rea_id id) {
    const rea__node *node = &walker->nodes.items[id];
    const rea__shape *shape = &node->insn.shape;
    bool is_adjustment = shape->op != REA__OP_AND && shape->op != REA__OP_PUSH &&
                         shape->op != REA__OP_POP && shape->from != REA__IMMEDIATE &&
                         shape->op != REA__OP_CALL;
    bool is_new = !(node->certainty & REA__DYNAMIC) ||
                  (is_adjustment && shape->op != REA__OP_MOVE && shape->op != REA__OP_LEA &&
                   shape->op != REA__OP_LEAVE);
    if (rea__certainty_of(state) == REA__DYNAMIC && is_new)
        REA__PUSH(walker->arena, walker->allocas, node->insn.address);
}

static rea__outcome rea__walk_jump(rea__walker *walker, rea__state *state, rea_id id) {
    rea__node *node = &walker->nodes.items[id];
    uint64_t target = (uint64_t)node->insn.immediate;
    bool is_branch = node->insn.shape.op == REA__OP_BRANCH;
    rea__outcome outcome = is_branch ? REA__CONTINUES : REA__ENDS;
    if (!(node->insn.shape.traits & REA__DIRECT)) {
        rea__note_indirect(walker, id);
        return REA__ENDS;
    }
    state->known &= ~node->insn.shape.writes;
    if (!rea__within(target, walker->inside.start, walker->inside.end) &&
        !rea__stays_inside(walker, id, target, false)) {
        if (is_branch || !walker->exits.count) return outcome;
        uint64_t last = walker->exits.items[walker->exits.count - 1];
        if (last >> 32 == id) rea__see_through_thunk(walker, node, (rea_id)last);
        if (node->insn.shape.traits & REA__DIRECT) return outcome;
        walker->exits.count--;
        return REA__REWRITTEN;
    }
    node->marks |= REA__BRANCHES;
    bool narrows = is_branch && walker->level == REA__EVERYTHING;
    if (narrows && target < node->insn.address && rea__finish_loop(walker, state, id)) {
        /* A replay would run the loop only once, so the state after it is stored. */
        uint64_t next = rea__insn_end(&node->insn);
        node->marks |= REA__GOES_ON;
        if (rea__region_of(walker, next)->segment)
            rea__add_edge(walker, state, id, rea__node_at(walker, next));
        return REA__ENDS;
    }
    unsigned condition = node->insn.shape.condition;
    rea_id to = rea__node_at(walker, target);
    if (!narrows || !rea__may_narrow(state)) {
        rea__add_edge(walker, state, id, to);
        return outcome;
    }
    rea__state taken;
    memcpy(&taken, state, offsetof(rea__state, slots) + state->slot_count * sizeof(rea__slot));
    rea__assume(&taken, condition);
    rea__add_edge(walker, &taken, id, to);
    rea__assume(state, condition ^ 1);
    return outcome;
}

rea__outcome rea__walk_control(rea__walker *walker, rea__state *state, rea_id id) {
    const rea__insn *insn = &walker->nodes.items[id].insn;
    if (walker->follows_return && rea__follow_return(walker, state, id)) return REA__ENDS;
    switch (insn->shape.op) {
    case REA__OP_BRANCH:
    case REA__OP_JUMP: return rea__walk_jump(walker, state, id);
    case REA__OP_CALL: return rea__walk_call(walker, state, id);
    case REA__OP_RETURN:
    case REA__OP_FAR_EXIT: rea__list_node(walker, &walker->returns, id); break;
    case REA__OP_INVALID:
        rea__doubt_at(walker, "an instruction that does not decode", insn->address);
        break;
    default: break;
    }
    return REA__ENDS;
}

/* The node that follows `id` in its run, or REA_NONE when the run ends there. */
static rea_id rea__run_on(rea__walker *walker, const rea__state *state, rea_id id, uint64_t next,
                          bool is_long) {
    walker->nodes.items[id].marks |= REA__GOES_ON;
    rea_id to = rea__node_at(walker, next);
    rea__node *node = &walker->nodes.items[to];
    if (node->label != REA_NONE || is_long || node->marks & (REA__GROWS | REA__FOREIGN) ||
        (node->marks & REA__REACHED && node->previous != id)) {
        rea__add_edge(walker, state, id, to);
        return REA_NONE;
    }
    node->previous = id;
    return to;
}

/* rea__step, and a conditional move between two labels gives a label. */
static void rea__step_choosing_labels(rea__walker *walker, rea__state *state,
                                      const rea__insn *insn) {
    const rea__shape *shape = &insn->shape;
    if (shape->op != REA__OP_MOVE_IF || shape->width != walker->machine.word) {
        rea__step(&walker->machine, state, insn);
        return;
    }
    rea__value kept = rea__register(state, shape->to);
    rea__value moved = rea__operand(&walker->machine, state, insn, shape->from, shape->width);
    rea__step(&walker->machine, state, insn);
    rea__value result = rea__register(state, shape->to);
    rea__join_labels(walker, &kept, &moved, &result);
    rea__set_register(state, shape->to, result);
}

void rea__walk_run(rea__walker *walker, rea_id id) {
    rea__state state;
    rea__load_state(walker, id, &state);
    rea__range run = {walker->nodes.items[id].insn.address, 0};
    uint64_t region_end = rea__region_of(walker, run.start)->end;
    unsigned length = 0;

    while (id != REA_NONE) {
        rea__node *node = &walker->nodes.items[id];
        const rea__shape *shape = &node->insn.shape;
        bool may_move = shape->writes >> REA__RSP & 1;
        run.end = rea__insn_end(&node->insn);
        node->marks |= REA__REACHED | REA__EVALUATED;
        node->certainty = rea__certainty_of(&state);
        node->height = node->certainty == REA__LOST ? 0 : rea__height(&state.registers[REA__RSP]);
        node->frame_pointer = rea__frame_pointer_in(&state);
        length++;
        if (state.known >> shape->base & 1) rea__note_access(walker, &state, &node->insn);

        rea__note_handler(walker, &node->insn);
        if (shape->immediate_size == 8) rea__note_got_offset(walker, id);
        if (rea__may_count_from_got(node))
            rea__note_taken(walker, id, rea__spelled_from_got(walker, &node->insn));
        if (shape->op >= REA__OP_BRANCH) {
            rea__outcome outcome = rea__walk_control(walker, &state, id);
            if (outcome == REA__REWRITTEN) continue;
            if (outcome == REA__ENDS) break;
        } else {
            rea__step_choosing_labels(walker, &state, &node->insn);
            if (rea__is_constant(&walker->machine.moved) &&
                rea__spells_address(walker, &node->insn))
                rea__note_taken(walker, id, walker->machine.moved.low);
        }
        if (may_move && rea__certainty_of(&state)) rea__note_inexact(walker, &state, id);
        if (walker->must_restart) break;
        if (run.end >= region_end) {
            if (!rea__runs_over(walker, &state, id, run.end)) break;
            region_end = rea__region_of(walker, run.end)->end;
        }
        id = rea__run_on(walker, &state, id, run.end, length >= REA__LONGEST_RUN);
    }
    walker->work += length;
    rea__note_range(walker, run);
}
