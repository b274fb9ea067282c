/* Code that treats a return address as data. It may pop its own and go there later, step it over
 * data that follows the call, or push another address and return to that. */
#include "flow/walker.h"

/* A fence is written as `lock or [rsp], 0`. */
static bool rea__changes_memory(const rea__insn *insn) {
    const rea__shape *shape = &insn->shape;
    bool adds_nothing = shape->from == REA__IMMEDIATE && !insn->immediate &&
                        shape->op != REA__OP_MOVE && shape->op != REA__OP_AND;
    return shape->traits & REA__STORES && !adds_nothing;
}

bool rea__handles_return_address(const rea__walker *walker) {
    const int64_t word = walker->machine.word;
    for (const rea__node *node = walker->nodes.items; node < REA__END(walker->nodes); node++) {
        uint64_t reach = (uint64_t)node->insn.displacement + (uint64_t)word;
        if (!REA__RARELY((reach == (uint64_t)node->height) |
                         (reach + (uint64_t)node->frame_pointer == 0) | (node->height < word)) ||
            !(node->marks & REA__EVALUATED) ||
            (node->certainty && node->insn.shape.base != REA__RBP))
            continue;
        unsigned op = node->insn.shape.op;
        if (rea__changes_memory(&node->insn) && rea__spill_of(node) == -word) return true;
        if (node->height < word && (op == REA__OP_PUSH || op == REA__OP_JUMP)) return true;
    }
    for (size_t i = 0; i < walker->returns.count; i++) {
        const rea__node *node = &walker->nodes.items[walker->returns.items[i]];
        if (!node->certainty && node->height > word && rea__follows_push(walker, node)) return true;
    }
    return false;
}

/* A return to an address that the code has put there is a jump. */
static bool rea__return_elsewhere(rea__walker *walker, rea__state *state, rea_id id,
                                  const rea__value *target) {
    rea__node *node = &walker->nodes.items[id];
    bool is_balanced = rea__is_balanced(walker, node);
    if (rea__is_constant(target) && !is_balanced && rea__may_be_callee(walker, target->low)) {
        rea__take_stack(state, -(int64_t)(walker->machine.word + rea__return_pops(&node->insn)));
        if (rea__within(target->low, walker->home.start + 1, walker->home.end))
            rea__add_hidden_edge(walker, state, id, target->low);
        else if (node->height == 2 * (int64_t)walker->machine.word)
            REA__PUSH(walker->arena, walker->exits,
                      rea__pair(id, rea__callee_at(walker, target->low)));
        else
            return false;
        return true;
    }
    if (is_balanced && !(node->marks & REA__MOVED_RETURN)) {
        rea__indirect jump = {id, rea__unknown(), 0, false, false, false};
        node->marks |= REA__MOVED_RETURN;
        node->pops = (uint16_t)rea__return_pops(&node->insn);
        REA__PUSH(walker->arena, walker->indirects, jump);
    }
    return false;
}

bool rea__follow_return(rea__walker *walker, rea__state *state, rea_id id) {
    rea__node *node = &walker->nodes.items[id];
    const rea__shape *shape = &node->insn.shape;
    bool is_return = shape->op == REA__OP_RETURN;
    if (node->certainty ||
        (!is_return && (shape->op != REA__OP_JUMP || shape->traits & REA__DIRECT)))
        return false;
    rea__value target =
        is_return ? rea__load_slot(state, rea__location_on_stack(&state->registers[REA__RSP]),
                                   walker->machine.word)
                  : rea__target_of(walker, state, &node->insn);
    int64_t pops =
        (is_return ? walker->machine.word + rea__return_pops(&node->insn) : 0) - node->height;
    if (!rea__is_return_address(&target) || target.low > UINT8_MAX || pops < 0 ||
        pops >= REA__UNKNOWN_POPS)
        return is_return && rea__return_elsewhere(walker, state, id, &target);
    if (walker->returns.count && target.low != walker->skips)
        rea__doubt_at(walker, "it returns to more than one place", node->insn.address);
    walker->skips = (uint8_t)target.low;
    if (is_return && rea__is_balanced(walker, node)) return false;
    node->marks |= REA__MOVED_RETURN;
    node->pops = (uint16_t)pops;
    rea__list_node(walker, &walker->returns, id);
    return true;
}
