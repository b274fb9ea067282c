/* The start conditions that an action enters through a small function, such as yy_push_state.
 *
 * The function is run from the action's state, so its arguments are known. It is walked only once
 * if it leaves yy_start alone, and the functions that it calls in turn are not entered. */
#include "language/flex/code.h"

#define REA__MAX_HELPER_BYTES 512
#define REA__MAX_HELPER_VISITS 8 /* to one instruction */

static void rea__end_helper_path(rea__helper_begin *begin, const rea__helper_path *path,
                                 bool is_first) {
    if (is_first) begin->start = path->start;
    if (!rea__same_value(&begin->start, &path->start)) begin->start = rea__unknown();
    begin->is_always = (is_first || begin->is_always) && path->has_stored;
}

static rea__helper_begin rea__run_helper(rea__helpers *helpers, const rea__dispatch *dispatch,
                                         const rea__run_state *state) {
    rea__walker *walker = helpers->walker;
    rea__helper_begin begin = {false, false, rea__unknown()};
    uint8_t *visits = REA__NEW(walker->arena, uint8_t, walker->nodes.count);
    size_t ends = 0, node_count = walker->nodes.count;
    bool is_cut = false;
    rea__helper_path path = {*state, rea__unknown(), 0, false};
    rea__take_stack(&path.state.values, walker->machine.word);
    REA__PUSH(walker->arena, helpers->paths, path);
    while (helpers->paths.count) {
        path = helpers->paths.items[--helpers->paths.count];
        for (rea_id next; path.node < node_count; path.node = next) {
            is_cut |= visits[path.node] == REA__MAX_HELPER_VISITS;
            if (visits[path.node] == REA__MAX_HELPER_VISITS) break;
            visits[path.node]++;
            rea__node node = walker->nodes.items[path.node];
            unsigned op = node.insn.shape.op;
            next = rea__decided_successor(walker, &path.state.values, path.node);
            if (op == REA__OP_RETURN || (op == REA__OP_JUMP && next == REA_NONE)) {
                rea__end_helper_path(&begin, &path, !ends++);
                break;
            }
            rea__access access = rea__run_step(walker, &path.state, path.node);
            if (access.is_store && !access.is_in_frame && access.width <= 4 &&
                rea__is_field(access.place, dispatch->start)) {
                begin.is_possible = path.has_stored = true;
                path.start = access.stored;
            }
            if (next != REA_NONE) continue;
            if (op == REA__OP_BRANCH) {
                path.node = rea__reached_at(walker, (uint64_t)node.insn.immediate);
                REA__PUSH(walker->arena, helpers->paths, path);
            }
            if (node.marks & REA__GOES_ON)
                next = rea__reached_at(walker, rea__insn_end(&node.insn));
        }
    }
    if (is_cut) begin.start = rea__unknown();
    begin.is_always &= !is_cut;
    return begin;
}

rea__helper_begin rea__begin_of_call(rea__helpers *helpers, const rea__dispatch *dispatch,
                                     const rea__run_state *state, rea_id call) {
    const rea__walker *caller = dispatch->walker;
    rea__helper_begin begin = {false, false, rea__unknown()};
    rea_id id = caller->nodes.items[call].callee;
    if (id == REA_NONE || !dispatch->start.is_known) return begin;
    const rea__callee *callee = &caller->callees.items[id];
    if (callee->kind != REA__CALLEE_FUNCTION ||
        rea__map_get(&helpers->harmless, callee->address) != REA_NONE)
        return begin;
    rea__region region = rea__region_at(caller->module, callee->address);
    if (region.segment &&
        (region.entry == REA_NONE || region.end - region.start <= REA__MAX_HELPER_BYTES)) {
        if (!helpers->walker) helpers->walker = rea__walker_new(caller->job, caller->facts);
        rea__walk(helpers->walker, 0, callee->address, REA__EVERYTHING);
        if (helpers->walker->nodes.count <= REA__MAX_HELPER_BYTES)
            begin = rea__run_helper(helpers, dispatch, state);
    }
    if (!begin.is_possible) *rea__map_place(caller->arena, &helpers->harmless, callee->address) = 1;
    return begin;
}
