/* Code of a function that no known edge leads to: the labels of a computed goto, landing pads with
 * no table, what follows a breakpoint, blocks that the kernel patches in. Leaving it out could make
 * a frame too small, so it is walked from the likeliest place. If it does not fit there, and could
 * take stack, the frame is unknown. */
#include "flow/walker.h"

bool rea__looks_like_pad(rea__walker *walker, uint64_t address) {
    uint32_t given = REA__BIT(REA__RAX);
    for (int steps = 0; steps < 6 && given; steps++) {
        rea__insn insn;
        rea__decode_at(walker, address, &insn);
        const rea__shape *shape = &insn.shape;
        if (shape->op == REA__OP_PUSH && (walker->machine.word == 8 || shape->from != REA__RAX))
            break;
        if (shape->op == REA__OP_MOVE && shape->from == REA__RAX)
            return shape->from_width == walker->machine.word;
        /* Only a count of vector arguments comes to a 64-bit function in rax. */
        bool uses_all = shape->width >= 4 && (shape->op == REA__OP_EXCHANGE ||
                                              (walker->machine.word == 8 && !walker->image->is_go));
        if (uses_all && shape->op != REA__OP_OTHER && shape->reads & given &&
            (shape->to != REA__RAX || shape->op == REA__OP_EXCHANGE ||
             shape->op == REA__OP_COMPARE))
            return true;
        bool is_jump = shape->op == REA__OP_JUMP && shape->traits & REA__DIRECT;
        if (shape->op > REA__OP_BRANCH && !is_jump) break;
        given &= ~shape->writes;
        address = is_jump ? (uint64_t)insn.immediate : rea__insn_end(&insn);
    }
    return false;
}

void rea__adopt(rea__walker *walker, rea_id source, int64_t released, uint64_t address) {
    rea__state state;
    rea__state_before(walker, source, 0, &state);
    rea__take_stack(&state, -released);
    /* The true edges are not known, so nothing is passed on that they might not bring. */
    for (unsigned place = 0; place < REA__REGISTER_COUNT; place++) {
        rea__value value = rea__register(&state, place);
        bool lasts = value.kind == REA__STACK ||
                     (rea__is_constant(&value) && value.low == walker->image->got && value.low);
        if (!lasts || place == REA__RAX || place == REA__RDX) state.known &= ~REA__BIT(place);
    }
    if (!walker->adopted) walker->adopted = REA__ORPHANS;
    rea__forget_across_call(&walker->machine, &state);
    rea__add_hidden_edge(walker, &state, source, address);
    rea_id orphan = rea__node_at(walker, address);
    walker->nodes.items[orphan].marks |= REA__ORPHAN;
}

/* Landing pads of instructions that throw without a call. */
static void rea__adopt_pads(rea__walker *walker, rea__range code) {
    rea__landings landings = rea__landings_near(walker, code.start);
    if (code.end > rea__region_of(walker, code.start)->end) {
        landings.items = walker->image->landings.items;
        landings.count = walker->image->landings.count;
    }
    for (size_t i =
             rea__rank_below(landings.items, landings.count, sizeof(rea__landing), code.start);
         i < landings.count && landings.items[i].start < code.end; i++, walker->work++) {
        const rea__landing *landing = &landings.items[i];
        if (rea__reached_at(walker, landing->pad) != REA_NONE) continue;
        rea_id source = rea__reached_at(walker, landing->start);
        if (source == REA_NONE) continue;
        rea__state state;
        rea__state_before(walker, source, 0, &state);
        rea__landing without_arguments = {landing->start, landing->end, landing->pad, 0};
        rea__land(walker, &state, source, &without_arguments);
    }
}

/* The bytes that i386 code has pushed for a call, at the least: it is aligned before them too. */
static int64_t rea__pushed_arguments(const rea__walker *walker, rea_id call) {
    const rea__node *nodes = walker->nodes.items;
    if (!walker->trusts_alignment || nodes[call].height % 16 || nodes[call].height == 16) return 0;
    rea_id id = nodes[call].previous;
    while (id != REA_NONE && !(nodes[id].insn.shape.writes >> REA__RSP & 1))
        id = nodes[id].previous;
    return id != REA_NONE && nodes[id].insn.shape.op == REA__OP_PUSH ? 16 : 0;
}

/* Where an orphan is entered from, less `released` bytes. */
typedef struct rea__source {
    rea_id node;
    int64_t released;
} rea__source;

/* The node whose state is that of the function's body: that of its shallowest call in the frame. */
static rea__source rea__body_of(const rea__walker *walker) {
    const rea__node *nodes = walker->nodes.items;
    rea__source best = {REA_NONE, 0};
    int64_t least = INT64_MAX;
    for (size_t i = 0; i < walker->calls.count; i++) {
        const rea__node *call = &nodes[walker->calls.items[i]];
        if (call->height >= least && !walker->trusts_alignment) continue;
        bool is_pc_thunk =
            call->callee != REA_NONE && walker->callees.items[call->callee].place != REA__ABSENT;
        if (is_pc_thunk || rea__is_balanced(walker, call) || call->certainty == REA__LOST) continue;
        rea__source source = {walker->calls.items[i],
                              rea__pushed_arguments(walker, walker->calls.items[i])};
        if (call->height - source.released >= least) continue;
        least = call->height - source.released;
        best = source;
    }
    if (best.node != REA_NONE) return best;
    best.node = 0;
    for (rea_id id = 1; id < walker->nodes.count; id++)
        if (nodes[id].marks & REA__EVALUATED && nodes[id].height > nodes[best.node].height)
            best.node = id;
    return best;
}

/* The evaluated instruction that ends at `address`, or REA_NONE. */
static rea_id rea__node_ending_at(const rea__walker *walker, uint64_t address) {
    for (uint64_t length = 1; length <= 15; length++) {
        rea_id id = rea__reached_at(walker, address - length);
        if (id != REA_NONE && rea__insn_end(&walker->nodes.items[id].insn) == address) return id;
    }
    return REA_NONE;
}

/* Steps over what is left of a retpoline that is written out in place, which is no code of its own.
 */
static uint64_t rea__skip_thunk(rea__walker *walker, uint64_t start, uint64_t end) {
    rea__insn insn;
    rea__decode_at(walker, start, &insn);
    bool is_thunk = insn.shape.op == REA__OP_CALL && insn.shape.traits & REA__DIRECT &&
                    rea__is_inline_thunk(walker, &insn);
    rea_id before = rea__node_ending_at(walker, start);
    if (before != REA_NONE && walker->nodes.items[before].marks & REA__THUNKED)
        is_thunk |= insn.shape.op <= REA__OP_NOP && !insn.shape.writes && !rea__is_filler(&insn) &&
                    insn.shape.length == 2;
    for (; is_thunk && start < end; is_thunk = insn.shape.op != REA__OP_RETURN) {
        rea__decode_at(walker, start, &insn);
        start = rea__insn_end(&insn);
    }
    return start;
}

/* The first instruction in a hole that should be walked, or `end`. */
static uint64_t rea__orphan_in(rea__walker *walker, uint64_t start, uint64_t end, bool only_pads) {
    const rea__range *table;
    while ((start = rea__skip_padding(walker, start, end)) < end) {
        walker->work++;
        if ((table = REA__RANGE_AT(rea__range, walker->tables, start)) != NULL) return end;
        if (!only_pads || rea__looks_like_pad(walker, start)) return start;
        for (rea__insn insn; start < end; walker->work++) {
            rea__decode_at(walker, start, &insn);
            start = rea__insn_end(&insn);
            if (insn.shape.op > REA__OP_BRANCH && insn.shape.op != REA__OP_CALL) break;
        }
    }
    return end;
}

static void rea__adopt_hole(rea__walker *walker, uint64_t start, uint64_t end, rea__indirect *jump,
                            rea__source *body) {
    if (rea__skip_padding(walker, start, end) >= end) return;
    start = rea__skip_thunk(walker, start, end);
    rea_id before = rea__node_ending_at(walker, start);

    unsigned op =
        before == REA_NONE ? (unsigned)REA__OP_JUMP : walker->nodes.items[before].insn.shape.op;
    /* What follows a call that never returns is dead, unless the unwinder goes there. After padding
     * it is a label, or with no extent the next function. */
    bool is_adjacent = op == REA__OP_CALL && rea__orphan_in(walker, start, end, false) - start <= 1;
    bool only_pads = op == REA__OP_CALL && !jump && (is_adjacent || walker->home.entry == REA_NONE);
    uint64_t orphan = rea__orphan_in(walker, start, end, only_pads);
    if (orphan >= end && is_adjacent) REA__PUSH(walker->arena, walker->dead_ends, before);
    if (orphan >= end || op == REA__OP_INVALID) return;
    if (jump) jump->is_local = true;
    if (op == REA__OP_TRAP && orphan == start && !jump && !rea__looks_like_pad(walker, start)) {
        rea__adopt(walker, before, 0, orphan);
        return;
    }
    if (!jump && body->node == REA_NONE) *body = rea__body_of(walker);
    rea__adopt(walker, jump ? jump->node : body->node, jump ? 0 : body->released, orphan);
}

static void rea__mark_live_ways_out(rea__walker *walker) {
    rea__node *nodes = walker->nodes.items;
    nodes->marks |= REA__LIVE;
    for (size_t i = 0; i < walker->returns.count; i++)
        nodes[walker->returns.items[i]].marks |= REA__LIVE;
    for (size_t i = 0; i < walker->exits.count; i++)
        nodes[walker->exits.items[i] >> 32].marks |= REA__LIVE;
    for (size_t i = 0; i < walker->indirects.count; i++)
        nodes[walker->indirects.items[i].node].marks |= REA__LIVE;
}

/* The compiler kept what follows these calls, so it counts for frames and calls, though it cannot
 * make the function return. */
static void rea__adopt_dead_code(rea__walker *walker) {
    if (walker->adopted != REA__DEAD_CODE) rea__mark_live_ways_out(walker);
    walker->adopted = REA__DEAD_CODE;
    for (size_t i = 0; i < walker->dead_ends.count; i++) {
        rea_id call = walker->dead_ends.items[i];
        rea__state state;
        rea__state_before(walker, call, 0, &state);
        rea__walk_step(walker, &state, call);
        rea__add_hidden_edge(walker, &state, call, rea__insn_end(&walker->nodes.items[call].insn));
    }
}

/* How far orphans are looked for. A start may have been found since in what was offered to the
 * function; that ends it, unless it is a label that the function itself takes. */
static uint64_t rea__end_of_own_code(const rea__walker *walker) {
    uint64_t end = REA__MAX(walker->entry.end, walker->entry.reach);
    if (walker->entry.reach <= walker->home.end) return end;
    for (size_t i = 0; i < walker->taken.count; i++)
        if (walker->taken.items[i].address == walker->home.end) return end;
    return walker->home.end;
}

/* The function's own code after one of its ranges, up to the next. */
static rea__range rea__hole_after(rea__walker *walker, size_t range) {
    rea__range hole = {walker->ranges.items[range].end, 0};
    const rea__region *region = rea__region_of(walker, hole.start - 1);
    if (region != &walker->home)
        hole.end = rea__is_own_part(walker, region) ? region->end : 0;
    else if (region->entry == walker->entry_id || region->entry == REA_NONE)
        hole.end = rea__end_of_own_code(walker); /* a second way into a function does not own it */
    if (range + 1 < walker->ranges.count)
        hole.end = REA__MIN(hole.end, walker->ranges.items[range + 1].start);
    return hole;
}

/* Whether a hole holds a call to a function, or is all code and takes stack in some other way. */
static bool rea__may_take_stack(rea__walker *walker, uint64_t address, uint64_t end) {
    bool is_code = true, takes_stack = false;
    for (rea__insn insn; address < end; address = rea__insn_end(&insn), walker->work++) {
        rea__decode_at(walker, address, &insn);
        const rea__shape *shape = &insn.shape;
        is_code &= shape->op != REA__OP_INVALID && !(shape->traits & REA__PRIVILEGED);
        takes_stack |=
            shape->op == REA__OP_CALL || (shape->op == REA__OP_SUB && shape->to == REA__RSP);
        if ((shape->op != REA__OP_CALL && shape->op != REA__OP_JUMP) ||
            !(shape->traits & REA__DIRECT) ||
            !rea__may_be_callee(walker, (uint64_t)insn.immediate) ||
            rea__reached_at(walker, (uint64_t)insn.immediate) != REA_NONE)
            continue;
        rea_id id = rea__callee_at(walker, (uint64_t)insn.immediate);
        rea__callee *callee = &walker->callees.items[id];
        if (callee->is_elsewhere || rea__entry_of(walker, callee)) return true;
    }
    return is_code && takes_stack;
}

/* Whether nothing can run the code at an address, since the call before it never returns. */
static bool rea__is_dead_code(rea__walker *walker, uint64_t start, uint64_t code) {
    rea_id call = rea__node_ending_at(walker, start);
    if (call == REA_NONE || walker->nodes.items[call].insn.shape.op != REA__OP_CALL ||
        code - start > 1 || walker->may_resume || walker->has_handler ||
        rea__looks_like_pad(walker, code))
        return false;
    for (size_t i = 0; i < walker->indirects.count; i++, walker->work++)
        if (!walker->indirects.items[i].is_resolved) return false;
    return true;
}

bool rea__adopt_misfits(rea__walker *walker) {
    if (walker->is_trial) return false;
    if (walker->adopted == REA__MISFITS) rea__merge_ranges(walker);
    rea__source body = {REA_NONE, 0};
    for (size_t i = 0; i < walker->ranges.count; i++) {
        rea__range hole = rea__hole_after(walker, i);
        /* What follows cold code with no extent is that of other functions. */
        bool is_cold = walker->home.entry == REA_NONE && !(walker->entry.flags & REA__NAMED) &&
                       walker->calls.count && !walker->returns.count && !walker->exits.count &&
                       i + 1 == walker->ranges.count;
        if (hole.start >= hole.end || is_cold) continue;
        uint64_t code =
            rea__orphan_in(walker, rea__skip_thunk(walker, hole.start, hole.end), hole.end, false);
        if (code >= hole.end || rea__reached_at(walker, code) != REA_NONE ||
            (walker->adopted != REA__MISFITS && rea__is_dead_code(walker, hole.start, code)) ||
            !rea__may_take_stack(walker, code, hole.end))
            continue;
        rea__doubt_at(walker, "code that nothing is seen to reach", code);
        if (body.node == REA_NONE) body = rea__body_of(walker);
        walker->adopted = REA__MISFITS;
        rea__adopt(walker, body.node, body.released, code);
    }
    return walker->queue.count != 0;
}

bool rea__adopt_orphans(rea__walker *walker) {
    rea__merge_ranges(walker);
    for (size_t i = 0; i < walker->ranges.count && walker->image->landings.count; i++)
        rea__adopt_pads(walker, walker->ranges.items[i]);
    if (walker->queue.count) return true;
    rea__indirect *jump = rea__adopt_labels(walker);
    if (walker->queue.count || !walker->adopts) return walker->queue.count != 0;

    rea__sort(walker->arena, walker->tables.items, walker->tables.count, sizeof(rea__range));
    rea__source body = {REA_NONE, 0};
    walker->dead_ends.count = 0;
    walker->work += (int64_t)walker->ranges.count;
    for (size_t i = 0; i < walker->ranges.count; i++) {
        rea__range hole = rea__hole_after(walker, i);
        if (hole.start < hole.end) rea__adopt_hole(walker, hole.start, hole.end, jump, &body);
    }
    if (!walker->queue.count && walker->dead_ends.count && walker->adopts == REA__DEAD_CODE)
        rea__adopt_dead_code(walker);
    return walker->queue.count != 0;
}
