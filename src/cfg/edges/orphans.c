/* Code of a function that no known edge leads to: the labels of a computed goto, landing pads with
 * no table, what follows a breakpoint, blocks that the kernel patches in. Leaving it out could make
 * a frame too small, so it is built from the likeliest place. If it does not fit there, and could
 * take stack, the frame is unknown. */
#include "cfg/builder/builder.h"

void rea__adopt(rea__builder *builder, rea_id source, int64_t released, uint64_t address) {
    rea__state state;
    rea__state_before(builder, source, 0, &state);
    rea__take_stack(&state, -released);
    /* The true edges are not known, so nothing is passed on that they might not bring. */
    for (unsigned place = 0; place < REA__REGISTER_COUNT; place++) {
        rea__value value = rea__register(&state, place);
        bool lasts = value.kind == REA__STACK ||
                     (rea__is_constant(&value) && value.low == builder->image->got && value.low);
        if (!lasts || place == REA__RAX || place == REA__RDX) state.known &= ~REA__BIT(place);
    }
    if (!builder->pass.adopted) builder->pass.adopted = REA__ORPHANS;
    rea__forget_across_call(&builder->machine, &state);
    rea__add_hidden_edge(builder, &state, source, address);
    rea_id orphan = rea__instr_at(builder, address);
    builder->fn.instrs.items[orphan].marks |= REA__ORPHAN;
}

/* Landing pads of instructions that throw without a call. */
static void rea__adopt_pads(rea__builder *builder, rea__range code) {
    rea__landings landings = rea__landings_near(builder, code.start);
    if (code.end > rea__region_of(builder, code.start)->end) {
        landings.items = builder->image->landings.items;
        landings.count = builder->image->landings.count;
    }
    for (size_t i =
             rea__rank_below(landings.items, landings.count, sizeof(rea__landing), code.start);
         i < landings.count && landings.items[i].start < code.end; i++, builder->fn.work++) {
        const rea__landing *landing = &landings.items[i];
        if (rea__reached_at(builder, landing->pad) != REA_NONE) continue;
        rea_id source = rea__reached_at(builder, landing->start);
        if (source == REA_NONE) continue;
        rea__state state;
        rea__state_before(builder, source, 0, &state);
        rea__landing without_arguments = {landing->start, landing->end, landing->pad, 0};
        rea__land(builder, &state, source, &without_arguments);
    }
}

/* The bytes that i386 code has pushed for a call, at the least: it is aligned before them too. */
static int64_t rea__pushed_arguments(const rea__builder *builder, rea_id call) {
    const rea__instr *instrs = builder->fn.instrs.items;
    if (!builder->fn.trusts_alignment || instrs[call].height % 16 || instrs[call].height == 16)
        return 0;
    rea_id id = instrs[call].previous;
    while (id != REA_NONE && !(instrs[id].insn.shape.writes >> REA__RSP & 1))
        id = instrs[id].previous;
    return id != REA_NONE && instrs[id].insn.shape.op == REA__OP_PUSH ? 16 : 0;
}

/* Where an orphan is entered from, less `released` bytes. */
typedef struct rea__source {
    rea_id instr;
    int64_t released;
} rea__source;

/* The instruction whose state is that of the function's body: that of its shallowest call in the
 * frame. */
static rea__source rea__body_of(const rea__builder *builder) {
    const rea__instr *instrs = builder->fn.instrs.items;
    rea__source best = {REA_NONE, 0};
    int64_t least = INT64_MAX;
    for (size_t i = 0; i < builder->found.calls.count; i++) {
        const rea__instr *call = &instrs[builder->found.calls.items[i]];
        if (call->height >= least && !builder->fn.trusts_alignment) continue;
        bool is_pc_thunk =
            call->callee != REA_NONE && builder->callees.items[call->callee].place != REA__ABSENT;
        if (is_pc_thunk || rea__is_balanced(builder, call) || call->certainty == REA__LOST)
            continue;
        rea__source source = {builder->found.calls.items[i],
                              rea__pushed_arguments(builder, builder->found.calls.items[i])};
        if (call->height - source.released >= least) continue;
        least = call->height - source.released;
        best = source;
    }
    if (best.instr != REA_NONE) return best;
    best.instr = 0;
    for (rea_id id = 1; id < builder->fn.instrs.count; id++)
        if (instrs[id].marks & REA__EVALUATED && instrs[id].height > instrs[best.instr].height)
            best.instr = id;
    return best;
}

/* The evaluated instruction that ends at `address`, or REA_NONE. */
static rea_id rea__instr_ending_at(const rea__builder *builder, uint64_t address) {
    for (uint64_t length = 1; length <= 15; length++) {
        rea_id id = rea__reached_at(builder, address - length);
        if (id != REA_NONE && rea__insn_end(&builder->fn.instrs.items[id].insn) == address)
            return id;
    }
    return REA_NONE;
}

/* Steps over what is left of a retpoline that is written out in place, which is no code of its own.
 */
static uint64_t rea__skip_thunk(rea__builder *builder, uint64_t start, uint64_t end) {
    rea__insn insn;
    rea__decode_at(builder, start, &insn);
    bool is_thunk = insn.shape.op == REA__OP_CALL && insn.shape.traits & REA__DIRECT &&
                    rea__is_inline_thunk(builder, &insn);
    rea_id before = rea__instr_ending_at(builder, start);
    if (before != REA_NONE && builder->fn.instrs.items[before].marks & REA__THUNKED)
        is_thunk |= insn.shape.op <= REA__OP_NOP && !insn.shape.writes && !rea__is_filler(&insn) &&
                    insn.shape.length == 2;
    for (; is_thunk && start < end; is_thunk = insn.shape.op != REA__OP_RETURN) {
        rea__decode_at(builder, start, &insn);
        start = rea__insn_end(&insn);
    }
    return start;
}

/* The first instruction in a hole that should be built, or `end`. */
static uint64_t rea__orphan_in(rea__builder *builder, uint64_t start, uint64_t end,
                               bool only_pads) {
    const rea__range *table;
    while ((start = rea__skip_padding(builder, start, end)) < end) {
        builder->fn.work++;
        if ((table = REA__RANGE_AT(rea__range, builder->found.tables, start)) != NULL) return end;
        if (!only_pads || rea__looks_like_pad(builder, start)) return start;
        for (rea__insn insn; start < end; builder->fn.work++) {
            rea__decode_at(builder, start, &insn);
            start = rea__insn_end(&insn);
            if (insn.shape.op > REA__OP_BRANCH && insn.shape.op != REA__OP_CALL) break;
        }
    }
    return end;
}

static void rea__adopt_hole(rea__builder *builder, uint64_t start, uint64_t end,
                            rea__indirect *jump, rea__source *body) {
    if (rea__skip_padding(builder, start, end) >= end) return;
    start = rea__skip_thunk(builder, start, end);
    rea_id before = rea__instr_ending_at(builder, start);

    unsigned op = before == REA_NONE ? (unsigned)REA__OP_JUMP
                                     : builder->fn.instrs.items[before].insn.shape.op;
    /* What follows a call that never returns is dead, unless the unwinder goes there. After padding
     * it is a label, or with no extent the next function. */
    bool is_adjacent =
        op == REA__OP_CALL && rea__orphan_in(builder, start, end, false) - start <= 1;
    bool only_pads =
        op == REA__OP_CALL && !jump && (is_adjacent || builder->fn.home.entry == REA_NONE);
    uint64_t orphan = rea__orphan_in(builder, start, end, only_pads);
    if (orphan >= end && is_adjacent) REA__PUSH(builder->arena, builder->scratch.dead_ends, before);
    if (orphan >= end || op == REA__OP_INVALID) return;
    if (jump) jump->is_local = true;
    if (op == REA__OP_TRAP && orphan == start && !jump && !rea__looks_like_pad(builder, start)) {
        rea__adopt(builder, before, 0, orphan);
        return;
    }
    if (!jump && body->instr == REA_NONE) *body = rea__body_of(builder);
    rea__adopt(builder, jump ? jump->instr : body->instr, jump ? 0 : body->released, orphan);
}

static void rea__mark_live_ways_out(rea__builder *builder) {
    rea__instr *instrs = builder->fn.instrs.items;
    instrs->marks |= REA__LIVE;
    for (size_t i = 0; i < builder->found.returns.count; i++)
        instrs[builder->found.returns.items[i]].marks |= REA__LIVE;
    for (size_t i = 0; i < builder->found.exits.count; i++)
        instrs[builder->found.exits.items[i] >> 32].marks |= REA__LIVE;
    for (size_t i = 0; i < builder->found.indirects.count; i++)
        instrs[builder->found.indirects.items[i].instr].marks |= REA__LIVE;
}

/* The compiler kept what follows these calls, so it counts for frames and calls, though it cannot
 * make the function return. */
static void rea__adopt_dead_code(rea__builder *builder) {
    if (builder->pass.adopted != REA__DEAD_CODE) rea__mark_live_ways_out(builder);
    builder->pass.adopted = REA__DEAD_CODE;
    for (size_t i = 0; i < builder->scratch.dead_ends.count; i++) {
        rea_id call = builder->scratch.dead_ends.items[i];
        rea__state state;
        rea__state_before(builder, call, 0, &state);
        rea__step_instr(builder, &state, call);
        rea__add_hidden_edge(builder, &state, call,
                             rea__insn_end(&builder->fn.instrs.items[call].insn));
    }
}

/* How far orphans are looked for. A function start that has since been found within `reach` ends
 * the search, unless it is a label that this function takes. */
static uint64_t rea__end_of_own_code(const rea__builder *builder) {
    uint64_t end = REA__MAX(builder->fn.entry.end, builder->fn.entry.reach);
    if (builder->fn.entry.reach <= builder->fn.home.end) return end;
    for (size_t i = 0; i < builder->found.taken.count; i++)
        if (builder->found.taken.items[i].address == builder->fn.home.end) return end;
    return builder->fn.home.end;
}

/* The function's own code after one of its ranges, up to the next. */
static rea__range rea__hole_after(rea__builder *builder, size_t range) {
    rea__range hole = {builder->found.ranges.items[range].end, 0};
    const rea__region *region = rea__region_of(builder, hole.start - 1);
    if (region != &builder->fn.home)
        hole.end = rea__is_own_part(builder, region) ? region->end : 0;
    else if (region->entry == builder->fn.entry_id || region->entry == REA_NONE)
        hole.end = rea__end_of_own_code(builder); /* a second way into a function does not own it */
    if (range + 1 < builder->found.ranges.count)
        hole.end = REA__MIN(hole.end, builder->found.ranges.items[range + 1].start);
    return hole;
}

/* Whether a hole holds a call to a function, or is all code and takes stack in some other way. */
static bool rea__may_take_stack(rea__builder *builder, uint64_t address, uint64_t end) {
    bool is_code = true, takes_stack = false;
    for (rea__insn insn; address < end; address = rea__insn_end(&insn), builder->fn.work++) {
        rea__decode_at(builder, address, &insn);
        const rea__shape *shape = &insn.shape;
        is_code &= shape->op != REA__OP_INVALID && !(shape->traits & REA__PRIVILEGED);
        takes_stack |=
            shape->op == REA__OP_CALL || (shape->op == REA__OP_SUB && shape->to == REA__RSP);
        if ((shape->op != REA__OP_CALL && shape->op != REA__OP_JUMP) ||
            !(shape->traits & REA__DIRECT) ||
            !rea__may_be_callee(builder, (uint64_t)insn.immediate) ||
            rea__reached_at(builder, (uint64_t)insn.immediate) != REA_NONE)
            continue;
        rea_id id = rea__callee_at(builder, (uint64_t)insn.immediate);
        rea__callee *callee = &builder->callees.items[id];
        if (callee->is_elsewhere || rea__entry_of(builder, callee)) return true;
    }
    return is_code && takes_stack;
}

/* Whether nothing can run the code at an address, since the call before it never returns. */
static bool rea__is_dead_code(rea__builder *builder, uint64_t start, uint64_t code) {
    rea_id call = rea__instr_ending_at(builder, start);
    if (call == REA_NONE || builder->fn.instrs.items[call].insn.shape.op != REA__OP_CALL ||
        code - start > 1 || builder->pass.may_resume || builder->pass.has_handler ||
        rea__looks_like_pad(builder, code))
        return false;
    for (size_t i = 0; i < builder->found.indirects.count; i++, builder->fn.work++)
        if (!builder->found.indirects.items[i].is_resolved) return false;
    return true;
}

bool rea__adopt_unplaced(rea__builder *builder) {
    if (builder->request.is_trial) return false;
    if (builder->pass.adopted == REA__UNPLACED) rea__merge_ranges(builder);
    rea__source body = {REA_NONE, 0};
    for (size_t i = 0; i < builder->found.ranges.count; i++) {
        rea__range hole = rea__hole_after(builder, i);
        /* What follows cold code with no extent is that of other functions. */
        bool is_cold = builder->fn.home.entry == REA_NONE &&
                       !(builder->fn.entry.flags & REA__NAMED) && builder->found.calls.count &&
                       !builder->found.returns.count && !builder->found.exits.count &&
                       i + 1 == builder->found.ranges.count;
        if (hole.start >= hole.end || is_cold) continue;
        uint64_t code = rea__orphan_in(builder, rea__skip_thunk(builder, hole.start, hole.end),
                                       hole.end, false);
        if (code >= hole.end || rea__reached_at(builder, code) != REA_NONE ||
            (builder->pass.adopted != REA__UNPLACED &&
             rea__is_dead_code(builder, hole.start, code)) ||
            !rea__may_take_stack(builder, code, hole.end))
            continue;
        rea__doubt_at(builder, "code that nothing is seen to reach", code);
        if (body.instr == REA_NONE) body = rea__body_of(builder);
        builder->pass.adopted = REA__UNPLACED;
        rea__adopt(builder, body.instr, body.released, code);
    }
    return builder->todo.queue.count != 0;
}

bool rea__adopt_orphans(rea__builder *builder) {
    rea__merge_ranges(builder);
    for (size_t i = 0; i < builder->found.ranges.count && builder->image->landings.count; i++)
        rea__adopt_pads(builder, builder->found.ranges.items[i]);
    if (builder->todo.queue.count) return true;
    rea__indirect *jump = rea__adopt_labels(builder);
    if (builder->todo.queue.count || !builder->fn.adopts) return builder->todo.queue.count != 0;

    rea__sort(builder->arena, builder->found.tables.items, builder->found.tables.count,
              sizeof(rea__range));
    rea__source body = {REA_NONE, 0};
    builder->scratch.dead_ends.count = 0;
    builder->fn.work += (int64_t)builder->found.ranges.count;
    for (size_t i = 0; i < builder->found.ranges.count; i++) {
        rea__range hole = rea__hole_after(builder, i);
        if (hole.start < hole.end) rea__adopt_hole(builder, hole.start, hole.end, jump, &body);
    }
    if (!builder->todo.queue.count && builder->scratch.dead_ends.count &&
        builder->fn.adopts == REA__DEAD_CODE)
        rea__adopt_dead_code(builder);
    return builder->todo.queue.count != 0;
}
