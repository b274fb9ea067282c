/* A function's frame from its heights, with the reason when that is not static. */
#include "cfg/builder/builder.h"

/* Code may take its stack pointer from memory that rea does not follow, and then just leave, as
 * longjmp and setcontext do. */
static bool rea__only_leaves(const rea__insn *insn) {
    const rea__shape *shape = &insn->shape;
    if (shape->op == REA__OP_POP || shape->op == REA__OP_PUSH || shape->op == REA__OP_RETURN ||
        shape->op == REA__OP_FAR_EXIT)
        return true;
    if (shape->op == REA__OP_ADD && shape->from == REA__IMMEDIATE) return insn->immediate >= 0;
    return shape->op != REA__OP_CALL && !(shape->traits & REA__MOVES_STACK);
}

static void rea__check_lost_heights(rea__builder *builder) {
    const rea__instr *instrs = builder->fn.instrs.items;
    for (rea_id id = 0; id < builder->fn.instrs.count; id++) {
        if (!(instrs[id].marks & REA__REACHED) || instrs[id].certainty != REA__LOST ||
            rea__only_leaves(&instrs[id].insn))
            continue;
        while (instrs[id].certainty == REA__LOST && instrs[id].previous != REA_NONE)
            id = instrs[id].previous;
        rea__doubt_at(builder, "the stack pointer gets a value that is not known",
                      instrs[id].insn.address);
        return;
    }
}

/* The labels of a computed goto were given the height of one jump. If a jump is deeper than that,
 * an alloca lies between them, and may run any number of times. */
static void rea__check_gotos(rea__builder *builder) {
    const rea__instr *instrs = builder->fn.instrs.items, *deepest = NULL;
    for (size_t i = 0; i < builder->found.indirects.count; i++) {
        const rea__indirect *jump = &builder->found.indirects.items[i];
        if (!jump->is_resolved && jump->is_local &&
            (!deepest || instrs[jump->instr].height > deepest->height))
            deepest = &instrs[jump->instr];
    }
    if (!deepest || !rea__has_frame_pointer(builder)) return;
    for (size_t i = 0; i < builder->found.edges.count; i++) {
        const rea__instr *label = &instrs[(rea_id)builder->found.edges.items[i]];
        if (label->marks & REA__ORPHAN && label->height < deepest->height &&
            !rea__is_balanced(builder, label))
            rea__doubt_at(builder, "a computed goto is deeper than its labels",
                          deepest->insn.address);
    }
}

static void rea__check_exits(rea__builder *builder, bool is_dynamic) {
    const rea__instr *instrs = builder->fn.instrs.items;
    if (!is_dynamic) rea__check_gotos(builder);
    for (size_t i = 0; i < builder->found.returns.count; i++) {
        const rea__instr *instr = &instrs[builder->found.returns.items[i]];
        if (instr->insn.shape.op == REA__OP_FAR_EXIT || instr->marks & REA__MOVED_RETURN ||
            instr->certainty == REA__LOST || rea__is_balanced(builder, instr))
            continue;
        if (!is_dynamic || !instr->certainty)
            rea__doubt_at(builder, "the stack is not balanced at a return", instr->insn.address);
    }
    /* A tail call made with something still pushed returns to that, which may be the address of
     * other code. */
    for (size_t i = 0; builder->found.taken.count && i < builder->found.exits.count; i++) {
        const rea__instr *instr = &instrs[builder->found.exits.items[i] >> 32];
        if (instr->insn.shape.op == REA__OP_JUMP && !instr->certainty &&
            instr->height > (int64_t)builder->machine.word &&
            rea__callee_returns(builder, (rea_id)builder->found.exits.items[i]))
            rea__doubt_at(builder, "the stack is not balanced at a tail call", instr->insn.address);
    }
    for (size_t i = 0; i < builder->found.indirects.count; i++) {
        const rea__indirect *jump = &builder->found.indirects.items[i];
        const rea__instr *instr = &instrs[jump->instr];
        if (instr->insn.shape.op == REA__OP_CALL || jump->is_resolved || jump->is_local) continue;
        /* In an extent, any code that the jump could lead to would have been found as an orphan. */
        bool may_be_local =
            rea__is_computed(&jump->target) ||
            (instr->certainty != REA__LOST && instr->height > (int64_t)builder->machine.word);
        if (may_be_local && (builder->fn.home.entry == REA_NONE || !builder->fn.adopts)) {
            builder->pass.has_lost_jump |= !builder->pass.doubt.reason;
            rea__doubt_at(builder, "a jump whose targets are not known", instr->insn.address);
        }
    }
}

/* What a thunk pushes for a moment. */
static int64_t rea__thunk_bytes(const rea__builder *builder, const rea__ids *list) {
    int64_t words = 0;
    for (size_t i = 0; i < list->count; i++) {
        const rea__instr *instr = &builder->fn.instrs.items[list->items[i]];
        if (instr->marks & REA__THUNKED)
            words = REA__MAX(words, instr->insn.shape.op == REA__OP_CALL ? 2 : 1);
    }
    return words * builder->machine.word;
}

/* A leaf that works out addresses in its frame may have an array that reaches into the red zone.
 * One that also counts down may start at the array's end. */
static void rea__judge_red_zone(const rea__builder *builder, rea_frame *frame, int64_t *red_zone) {
    bool counts_down = false;
    if (!builder->machine.abi->red_zone) return;
    for (const rea__instr *instr = builder->fn.instrs.items; instr < REA__END(builder->fn.instrs);
         instr++) {
        const rea__shape *shape = &instr->insn.shape;
        if (!(instr->marks & REA__REACHED) || shape->to == REA__RSP) continue;
        bool from_frame = shape->base == REA__RBP && instr->frame_pointer != REA__NO_FRAME_POINTER;
        bool is_local =
            from_frame ? instr->insn.displacement < 0
                       : shape->base == REA__RSP && instr->insn.displacement < instr->height - 8;
        frame->is_red_zone_open |=
            (is_local && (shape->op == REA__OP_LEA || shape->index != REA__ABSENT)) ||
            (shape->from == REA__RSP && shape->op == REA__OP_MOVE && shape->to != REA__RBP &&
             builder->pass.level != REA__HEIGHTS && !instr->certainty &&
             builder->todo.states.count > 1);
        counts_down |= shape->op == REA__OP_NEGATE || shape->op == REA__OP_NOT ||
                       (shape->op == REA__OP_SUB && shape->width == 8) ||
                       (shape->op == REA__OP_ADD && shape->width == 8 && instr->insn.immediate < 0);
    }
    if (frame->is_red_zone_open && counts_down) *red_zone = REA__MAX(*red_zone, REA_RED_ZONE);
}

rea_frame rea__frame_of(rea__builder *builder) {
    int64_t highest = REA__MAX(builder->pass.highest, (int64_t)builder->machine.word);
    unsigned certainty = 0;
    for (size_t id = 0; (builder->pass.level != REA__HEIGHTS || builder->pass.has_inexact) &&
                        id < builder->fn.instrs.count;
         id++) {
        const rea__instr *instr = &builder->fn.instrs.items[id];
        if (!(instr->marks & REA__REACHED)) continue;
        highest = REA__MAX(highest, instr->height);
        certainty |= instr->certainty;
    }
    /* The pages that a stack probe touches count in its caller's frame. */
    bool is_plain = !certainty && !builder->pass.doubt.reason;
    if (is_plain) rea__check_exits(builder, false);
    bool has_odd_exit =
        builder->found.indirects.count == 1 &&
        !rea__is_balanced(builder,
                          &builder->fn.instrs.items[builder->found.indirects.items->instr]) &&
        !builder->found.calls.count;
    bool is_probe = (!is_plain || builder->pass.doubt.reason || has_odd_exit) &&
                    builder->found.calls.count <= 1 &&
                    rea__is_probe(builder, builder->fn.entry.address);
    if (is_probe) {
        builder->pass.doubt.reason = NULL;
        builder->found.allocas.count = 0;
        builder->pass.may_resume = true;
        builder->found.indirects.count = builder->pass.skips = builder->pass.has_handler = 0;
        builder->pass.red_zone = certainty = 0;
        highest = REA__MIN(highest, 4 * (int64_t)builder->machine.word);
    } else if (!is_plain) {
        if (certainty & REA__LOST) rea__check_lost_heights(builder);
        rea__check_exits(builder, certainty & REA__DYNAMIC);
    }

    rea_frame frame = {
        (uint64_t)highest,           0,    REA_FRAME_STATIC, builder->pass.doubt.reason,
        builder->pass.doubt.address, false};
    bool is_leaf = rea__is_like_leaf(builder);
    int64_t red_zone =
        REA__MAX(builder->pass.red_zone, is_leaf ? builder->pass.guessed_red_zone : 0);
    if (is_leaf) rea__judge_red_zone(builder, &frame, &red_zone);
    if (builder->fn.has_thunks) {
        int64_t in_calls = rea__thunk_bytes(builder, &builder->found.calls),
                in_returns = rea__thunk_bytes(builder, &builder->found.returns);
        red_zone = REA__MAX(red_zone, REA__MAX(in_calls, in_returns));
    }
    frame.red_zone = (uint32_t)REA__MIN(red_zone, (int64_t)UINT32_MAX);
    builder->found.allocas.count =
        certainty & REA__DYNAMIC ? rea__sort_unique(builder->arena, builder->found.allocas.items,
                                                    builder->found.allocas.count)
                                 : 0;
    if (frame.reason) {
        frame.kind = REA_FRAME_UNKNOWN;
    } else if (certainty & REA__DYNAMIC) {
        if (!builder->found.allocas.count)
            REA__PUSH(builder->arena, builder->found.allocas, builder->fn.entry.address);
        frame.kind = REA_FRAME_DYNAMIC;
        frame.reason = "the stack grows by an amount that has no bound";
        frame.reason_address = builder->found.allocas.items[0];
    } else {
        frame.reason_address = 0;
    }
    return frame;
}
