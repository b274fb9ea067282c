/* From the heights of a walk to a frame, and the reasons why it may not be a static one. */
#include "flow/summary.h"
#include "flow/walker.h"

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

static void rea__check_lost_heights(rea__walker *walker) {
    const rea__node *nodes = walker->nodes.items;
    for (rea_id id = 0; id < walker->nodes.count; id++) {
        if (!(nodes[id].marks & REA__REACHED) || nodes[id].certainty != REA__LOST ||
            rea__only_leaves(&nodes[id].insn))
            continue;
        while (nodes[id].certainty == REA__LOST && nodes[id].previous != REA_NONE)
            id = nodes[id].previous;
        rea__doubt_at(walker, "the stack pointer gets a value that is not known",
                      nodes[id].insn.address);
        return;
    }
}

static void rea__check_exits(rea__walker *walker, bool is_dynamic) {
    const rea__node *nodes = walker->nodes.items;

    for (size_t i = 0; i < walker->returns.count; i++) {
        const rea__node *node = &nodes[walker->returns.items[i]];
        if (node->insn.shape.op == REA__OP_FAR_EXIT || node->marks & REA__MOVED_RETURN ||
            node->certainty == REA__LOST || rea__is_balanced(walker, node))
            continue;
        if (!is_dynamic || !node->certainty)
            rea__doubt_at(walker, "the stack is not balanced at a return", node->insn.address);
    }
    /* Such a callee returns to what lies on top, which may be an address that was pushed for it. */
    for (size_t i = 0; walker->taken.count && i < walker->exits.count; i++) {
        const rea__node *node = &nodes[walker->exits.items[i] >> 32];
        if (node->insn.shape.op == REA__OP_JUMP && !node->certainty &&
            node->height > (int64_t)walker->machine.word &&
            rea__callee_returns(walker, (rea_id)walker->exits.items[i]))
            rea__doubt_at(walker, "the stack is not balanced at a tail call", node->insn.address);
    }
    for (size_t i = 0; i < walker->indirects.count; i++) {
        const rea__indirect *jump = &walker->indirects.items[i];
        const rea__node *node = &nodes[jump->node];
        if (node->insn.shape.op == REA__OP_CALL || jump->is_resolved || jump->is_local) continue;
        /* In an extent, any code that the jump could lead to would have been found as an orphan. */
        bool may_be_local =
            rea__is_computed(&jump->target) ||
            (node->certainty != REA__LOST && node->height > (int64_t)walker->machine.word);
        if (may_be_local && (walker->home.entry == REA_NONE || !walker->adopts)) {
            walker->has_lost_jump |= !walker->doubt.reason;
            rea__doubt_at(walker, "a jump whose targets are not known", node->insn.address);
        }
    }
}

/* What a thunk pushes for a moment. */
static int64_t rea__thunk_bytes(const rea__walker *walker, const rea__ids *list) {
    int64_t words = 0;
    for (size_t i = 0; i < list->count; i++) {
        const rea__node *node = &walker->nodes.items[list->items[i]];
        if (node->marks & REA__THUNKED)
            words = REA__MAX(words, node->insn.shape.op == REA__OP_CALL ? 2 : 1);
    }
    return words * walker->machine.word;
}

/* A leaf that works out addresses in its frame may have an array that reaches into the red zone.
 * One that also counts down may start at the array's end. */
static void rea__judge_red_zone(const rea__walker *walker, rea_frame *frame, int64_t *red_zone) {
    const rea__image *image = walker->image;
    bool counts_down = false;
    if (image->bits != 64 || image->is_windows || image->is_go) return;
    for (const rea__node *node = walker->nodes.items; node < REA__END(walker->nodes); node++) {
        const rea__shape *shape = &node->insn.shape;
        if (!(node->marks & REA__REACHED) || shape->to == REA__RSP) continue;
        bool from_frame = shape->base == REA__RBP && node->frame_pointer != REA__NO_FRAME_POINTER;
        bool is_local = from_frame
                            ? node->insn.displacement < 0
                            : shape->base == REA__RSP && node->insn.displacement < node->height - 8;
        frame->is_red_zone_open |=
            (is_local && (shape->op == REA__OP_LEA || shape->index != REA__ABSENT)) ||
            (shape->from == REA__RSP && shape->op == REA__OP_MOVE && shape->to != REA__RBP &&
             walker->level != REA__HEIGHTS && !node->certainty && walker->labels.count > 1);
        counts_down |= shape->op == REA__OP_NEGATE || shape->op == REA__OP_NOT ||
                       (shape->op == REA__OP_SUB && shape->width == 8) ||
                       (shape->op == REA__OP_ADD && shape->width == 8 && node->insn.immediate < 0);
    }
    if (frame->is_red_zone_open && counts_down) *red_zone = REA__MAX(*red_zone, REA_RED_ZONE);
}

rea_frame rea__frame_of(rea__walker *walker) {
    int64_t highest = REA__MAX(walker->highest, (int64_t)walker->machine.word);
    unsigned certainty = 0;
    for (size_t id = 0;
         (walker->level != REA__HEIGHTS || walker->has_inexact) && id < walker->nodes.count; id++) {
        const rea__node *node = &walker->nodes.items[id];
        if (!(node->marks & REA__REACHED)) continue;
        highest = REA__MAX(highest, node->height);
        certainty |= node->certainty;
    }
    /* The stack that a probe goes over is its caller's frame. */
    bool is_plain = !certainty && !walker->doubt.reason;
    if (is_plain) rea__check_exits(walker, false);
    bool has_odd_exit =
        walker->indirects.count == 1 &&
        !rea__is_balanced(walker, &walker->nodes.items[walker->indirects.items->node]) &&
        !walker->calls.count;
    bool is_probe = (!is_plain || walker->doubt.reason || has_odd_exit) &&
                    walker->calls.count <= 1 && rea__is_probe(walker, walker->entry.address);
    if (is_probe) {
        walker->doubt.reason = NULL;
        walker->allocas.count = 0;
        walker->may_resume = true;
        walker->indirects.count = walker->skips = walker->has_handler = 0;
        walker->red_zone = certainty = 0;
        highest = REA__MIN(highest, 4 * (int64_t)walker->machine.word);
    } else if (!is_plain) {
        if (certainty & REA__LOST) rea__check_lost_heights(walker);
        rea__check_exits(walker, certainty & REA__DYNAMIC);
    }

    rea_frame frame = {(uint64_t)highest,     0,    REA_FRAME_STATIC, walker->doubt.reason,
                       walker->doubt.address, false};
    bool is_leaf = rea__is_like_leaf(walker);
    int64_t red_zone = REA__MAX(walker->red_zone, is_leaf ? walker->guessed_red_zone : 0);
    if (is_leaf) rea__judge_red_zone(walker, &frame, &red_zone);
    if (walker->has_thunks) {
        int64_t in_calls = rea__thunk_bytes(walker, &walker->calls),
                in_returns = rea__thunk_bytes(walker, &walker->returns);
        red_zone = REA__MAX(red_zone, REA__MAX(in_calls, in_returns));
    }
    frame.red_zone = (uint32_t)REA__MIN(red_zone, (int64_t)UINT32_MAX);
    walker->allocas.count =
        certainty & REA__DYNAMIC
            ? rea__sort_unique(walker->arena, walker->allocas.items, walker->allocas.count)
            : 0;
    if (frame.reason) {
        frame.kind = REA_FRAME_UNKNOWN;
    } else if (certainty & REA__DYNAMIC) {
        if (!walker->allocas.count)
            REA__PUSH(walker->arena, walker->allocas, walker->entry.address);
        frame.kind = REA_FRAME_DYNAMIC;
        frame.reason = "the stack grows by an amount that has no bound";
        frame.reason_address = walker->allocas.items[0];
    } else {
        frame.reason_address = 0;
    }
    return frame;
}
