/* Whether the code at a guessed start behaves as a function, and not as a piece of one or as data.
 */
#include "flow/summary.h"
#include "flow/walker.h"

typedef struct rea__register_use {
    uint32_t written, saved;
    uint32_t used; /* read, other than to be saved */
} rea__register_use;

/* The registers that a function must keep for its caller. */
static uint32_t rea__kept_registers(const rea__walker *walker) {
    uint32_t kept = REA__BIT(REA__RBX) | REA__BIT(REA__RBP) | 0xf000u;
    if (walker->machine.word == 4 || walker->image->is_windows)
        kept |= REA__BIT(REA__RSI) | REA__BIT(REA__RDI);
    return walker->image->is_go ? 0 : kept;
}

REA__HOT void rea__note_register_use(rea__register_use *use, const rea__shape *shape) {
    bool is_push = shape->op == REA__OP_PUSH, pushes_all = is_push && shape->from == REA__ABSENT;
    bool is_save = is_push | ((shape->op == REA__OP_MOVE) & (shape->to == REA__MEMORY));
    uint32_t stored = (uint32_t)is_save << shape->from & (REA__BIT(REA__GENERAL_COUNT) - 1);
    use->written |= shape->writes;
    use->saved |= pushes_all || shape->op == REA__OP_ENTER ? shape->reads : stored;
    if (!pushes_all) use->used |= shape->reads & ~stored;
}

bool rea__opens_as_a_piece(rea__walker *walker, uint64_t address) {
    enum { LONGEST_OPENING = 12 };
    uint32_t kept = rea__kept_registers(walker);
    rea__register_use use = {0, 0, 0};
    for (int steps = 0; steps < LONGEST_OPENING && kept & ~use.saved; steps++) {
        rea__insn insn;
        rea__decode_at(walker, address, &insn);
        /* What follows padding may be another function, which this one runs on into. */
        if (steps && rea__is_filler(&insn) && rea__insn_end(&insn) % 16 == 0) break;
        if (!rea__is_filler(&insn)) rea__note_register_use(&use, &insn.shape);
        /* A PC thunk hands back one of them. */
        if (kept & ~use.saved & (use.used | (walker->machine.word == 8 ? use.written : 0)))
            return true;
        bool comes_back =
            insn.shape.op == REA__OP_CALL && insn.shape.traits & REA__DIRECT &&
            walker->machine.word == 8 &&
            rea__is_ordinary(walker, rea__callee_at(walker, (uint64_t)insn.immediate));
        if (insn.shape.op > REA__OP_BRANCH && !comes_back) break;
        kept &= ~use.written;
        address = rea__insn_end(&insn);
    }
    return false;
}

bool rea__spares_registers(const rea__walker *walker) {
    rea__register_use use = {0, 0, 0};
    for (const rea__node *node = walker->nodes.items; node < REA__END(walker->nodes); node++) {
        if (!(node->marks & REA__REACHED) || rea__is_filler(&node->insn)) continue;
        rea__note_register_use(&use, &node->insn.shape);
        if (node->insn.shape.op == REA__OP_CALL && node->callee != REA_NONE)
            use.written |= REA__BIT(walker->callees.items[node->callee].place);
    }
    /* A PC thunk is the one function that hands back one of them. */
    return !(rea__kept_registers(walker) &
             ((use.written & ~use.saved) | (use.used & ~use.written))) ||
           (walker->machine.word == 4 && walker->nodes.count == 2);
}

/* A function also stays above its return address, and holds no instruction that only a kernel may
 * run. */
static bool rea__keeps_to_abi(const rea__walker *walker, bool is_vouched) {
    for (const rea__node *node = walker->nodes.items; node < REA__END(walker->nodes); node++) {
        if (!(node->marks & REA__REACHED)) continue;
        bool is_off = node->certainty == REA__LOST ||
                      (node->height < (int64_t)walker->machine.word && !walker->follows_return);
        if ((node->insn.shape.traits & REA__PRIVILEGED || (is_off && !is_vouched)) &&
            !rea__is_filler(&node->insn))
            return false;
    }
    return rea__spares_registers(walker);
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
