/* Whether the code at a guessed start behaves as a function, and not as a piece of one or as data.
 */
#include "flow/summary.h"
#include "flow/walker.h"

/* A function saves the registers that it must keep and makes no use of what they held, stays above
 * its return address, and holds no instruction that only a kernel may run. */
static bool rea__keeps_to_abi(const rea__walker *walker, bool is_vouched) {
    uint32_t kept = REA__BIT(REA__RBX) | REA__BIT(REA__RBP) | 0xf000u;
    if (walker->machine.word == 4 || walker->image->is_windows)
        kept |= REA__BIT(REA__RSI) | REA__BIT(REA__RDI);
    uint32_t written = 0, saved = 0, used = 0;
    for (const rea__node *node = walker->nodes.items, *end = node + walker->nodes.count; node < end;
         node++) {
        const rea__shape *shape = &node->insn.shape;
        if (!(node->marks & REA__REACHED) || rea__is_filler(&node->insn)) continue;
        if (shape->traits & REA__PRIVILEGED ||
            (!is_vouched &&
             (node->certainty == REA__LOST ||
              (node->height < (int64_t)walker->machine.word && !walker->follows_return))))
            return false;
        written |= shape->writes;
        if (shape->op == REA__OP_CALL && node->callee != REA_NONE)
            written |= REA__BIT(walker->callees.items[node->callee].place);
        bool is_save =
            shape->op == REA__OP_PUSH || (shape->op == REA__OP_MOVE && shape->to == REA__MEMORY);
        uint32_t stored = is_save && shape->from < REA__GENERAL_COUNT ? REA__BIT(shape->from) : 0;
        saved |= stored;
        if (shape->from != REA__ABSENT || shape->op != REA__OP_PUSH) used |= shape->reads & ~stored;
        if (shape->op == REA__OP_ENTER || (shape->op == REA__OP_PUSH && shape->from == REA__ABSENT))
            saved |= shape->reads;
    }
    /* A PC thunk is the one function that hands back one of them. */
    return walker->image->is_go || !(kept & ((written & ~saved) | (used & ~written))) ||
           (walker->machine.word == 4 && walker->nodes.count == 2);
}

/* The calls of a piece cut from a function's body seem to be made on a stack that is not aligned.
 */
static bool rea__calls_as_a_function(rea__walker *walker) {
    if (walker->machine.word != 8 || walker->image->is_go) return true;
    for (size_t i = 0; i < walker->calls.count; i++) {
        const rea__node *call = &walker->nodes.items[walker->calls.items[i]];
        if (!rea__is_balanced(walker, call) || call->callee == REA_NONE) continue;
        bool opens_function = call->insn.address - walker->entry.address <= 4;
        if (!rea__callee_returns(walker, call->callee) ||
            (walker->callees.items[call->callee].is_elsewhere && !opens_function))
            return false;
    }
    return true;
}

bool rea__is_plausible(rea__walker *walker, const rea_frame *frame) {
    /* What surely has its address taken may do odd things to its stack. */
    if ((walker->entry.flags & REA__TAKEN || walker->is_vouched) &&
        !rea__looks_like_pad(walker, walker->entry.address))
        return rea__keeps_to_abi(walker, true);
    /* A jump that could not be followed is no sign of data. */
    if (frame->kind == REA_FRAME_UNKNOWN && !walker->has_lost_jump) return false;
    for (size_t i = 0; i < walker->exits.count; i++) {
        const rea__node *node = &walker->nodes.items[walker->exits.items[i] >> 32];
        if (node->insn.shape.op == REA__OP_JUMP && !node->certainty &&
            !rea__is_balanced(walker, node))
            return false;
    }
    return rea__keeps_to_abi(walker, false) && rea__calls_as_a_function(walker) &&
           !rea__looks_like_pad(walker, walker->entry.address);
}
