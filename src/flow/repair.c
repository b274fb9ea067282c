/* Heights that do not add up are usually the work of a callee that rea cannot see: one that never
 * returns or, on i386, one that removes its arguments. Each repair blames the latest call that can
 * explain the fault, which keeps every height on the safe side. */
#include "flow/walker.h"

static bool rea__cut_off(rea__walker *walker, rea_id call) {
    if (walker->nodes.items[call].marks & REA__DEAD_END) return false;
    walker->nodes.items[call].marks |= REA__DEAD_END;
    return walker->must_restart = true;
}

/* Whether an addition to esp may remove the frame, and not arguments. */
static bool rea__opens_epilogue(rea__walker *walker, const rea__insn *insn) {
    rea__insn next;
    rea__decode_at(walker, rea__insn_end(insn), &next);
    return next.shape.op == REA__OP_POP || next.shape.op == REA__OP_RETURN;
}

/* The most that an unknown callee can have removed: what was pushed for it, or what the caller
 * takes again just afterwards, as code does that keeps its arguments in a fixed area. */
static int64_t rea__removable_bytes(rea__walker *walker, rea_id call) {
    const rea__node *nodes = walker->nodes.items;
    rea__insn next;
    rea__decode_at(walker, rea__insn_end(&nodes[call].insn), &next);
    int64_t bytes = 0;
    for (rea_id id = nodes[call].previous; id != REA_NONE;
         id = nodes[id].previous, walker->work++) {
        const rea__shape *shape = &nodes[id].insn.shape;
        /* A check of the target may come between the pushes and the call. */
        if (shape->op == REA__OP_PUSH)
            bytes += shape->width;
        else if (shape->op == REA__OP_POP && rea__follows_push(walker, &nodes[id]))
            bytes -= shape->width; /* a short way to load a constant */
        else if (shape->op == REA__OP_CALL ? bytes || rea__callee_pops(walker, nodes[id].callee)
                                           : shape->traits & REA__MOVES_STACK)
            break;
    }
    for (int i = 0;
         i < 8 && next.shape.op < REA__OP_BRANCH && !(next.shape.traits & REA__MOVES_STACK); i++)
        rea__decode_at(walker, rea__insn_end(&next), &next);
    if (next.shape.to == REA__RSP && next.shape.from == REA__IMMEDIATE) {
        if (next.shape.op == REA__OP_SUB) bytes = REA__MAX(bytes, next.immediate);
        /* A caller that cleans up itself leaves at most the pointer to a returned struct. */
        if (next.shape.op == REA__OP_ADD &&
            (next.immediate == bytes || next.immediate == bytes - 4) && walker->image->is_windows &&
            !rea__opens_epilogue(walker, &next))
            bytes -= next.immediate;
    }
    /* The return address is no argument, and nor is the saved frame pointer. */
    bool has_saved_pointer =
        nodes[0].insn.shape.op == REA__OP_PUSH && nodes[0].insn.shape.from == REA__RBP;
    if (!nodes[call].certainty)
        bytes = REA__MIN(bytes, nodes[call].height - (has_saved_pointer ? 8 : 4));
    return walker->image->is_windows || !walker->trusts_alignment ? REA__MIN(bytes, 0xfff0) : 4;
}

static bool rea__has_unknown_pops(rea__walker *walker, const rea__node *node) {
    return node->insn.shape.op == REA__OP_CALL && rea__callee_pops(walker, node->callee) < 0;
}

/* Shares `excess` bytes among the unknown callees on the way to `last`, back to where that way
 * parts from the one to `other`. Changes nothing unless they can take it all. */
static bool rea__blame_pops(rea__walker *walker, rea_id last, rea_id other, int64_t excess) {
    rea__node *nodes = walker->nodes.items;
    if (walker->machine.word != 4 || excess <= 0 || excess % 4 ||
        (walker->trusts_alignment && excess % 16 == 0))
        return false;
    /* With no alignment to go by, only a return could show a share to be wrong, and a frame pointer
     * hides that. The deeper height then counts. */
    if (!walker->trusts_alignment && !walker->image->is_windows && rea__has_frame_pointer(walker))
        return false;
    for (rea_id id = other; id != REA_NONE; id = nodes[id].previous, walker->work++)
        nodes[id].marks |= REA__ON_PATH;
    int64_t rest = excess;
    for (int commit = 0; commit < 2 && (!commit || !rest); commit++) {
        rest = excess;
        for (rea_id id = last; id != REA_NONE && rest && !(nodes[id].marks & REA__ON_PATH);
             id = nodes[id].previous) {
            walker->work++;
            if (!rea__has_unknown_pops(walker, &nodes[id])) continue;
            int64_t share = REA__MIN(rest, rea__removable_bytes(walker, id) - nodes[id].pops);
            if (share <= 0) continue;
            rest -= share;
            if (commit) nodes[id].pops = (uint16_t)(nodes[id].pops + share);
        }
    }
    for (rea_id id = other; id != REA_NONE; id = nodes[id].previous)
        nodes[id].marks &= (uint16_t)~REA__ON_PATH;
    return !rest && (walker->must_restart = true);
}

/* Whether the stack that a call has beyond `height` is its arguments, and so no alloca. */
static bool rea__only_arguments_above(const rea__walker *walker, rea_id call, int64_t height) {
    const rea__node *nodes = walker->nodes.items;
    bool has_pushed = false;
    for (rea_id id = call; id != REA_NONE && nodes[id].height > height;) {
        id = nodes[id].previous;
        if (id == REA_NONE) break;
        const rea__insn *insn = &nodes[id].insn;
        has_pushed |= insn->shape.op == REA__OP_PUSH;
        if (insn->shape.op == REA__OP_MOVE && insn->shape.from == REA__RSP &&
            insn->shape.to != REA__RBP)
            return false;
        if (insn->shape.op == REA__OP_LEA && insn->shape.base == REA__RSP &&
            nodes[id].height > height && !has_pushed)
            return false;
    }
    return true;
}

/* A call, or a system call, that falls into code which is also reached with another height does not
 * return. */
static bool rea__blame_fall(rea__walker *walker, const rea__conflict *conflict, int side,
                            bool may_alloca) {
    rea_id source = conflict->sources[side], other = conflict->sources[!side];
    if (source == REA_NONE) return false;
    const rea__node *nodes = walker->nodes.items;
    if (rea__insn_end(&nodes[source].insn) != nodes[conflict->node].insn.address) return false;
    if (nodes[source].insn.shape.traits & REA__SYSTEM_CALL &&
        nodes[source].insn.shape.op != REA__OP_TRAP) {
        walker->nodes.items[source].insn.shape.op = REA__OP_TRAP;
        walker->nodes.items[source].insn.shape.traits |= REA__TRANSFERS;
        return walker->must_restart = true;
    }
    rea_id call = rea__call_behind(walker, source);
    if (call == REA_NONE ||
        (other != REA_NONE && rea__descends_from(walker, other, call) && other != call))
        return false;
    if (may_alloca && conflict->heights[!side] > (int64_t)walker->machine.word &&
        !rea__only_arguments_above(walker, call, conflict->heights[!side]))
        return false;
    return rea__cut_off(walker, call);
}

static bool rea__repair_conflicts(rea__walker *walker) {
    bool may_alloca =
        walker->conflicts.count && !walker->image->is_go && rea__has_frame_pointer(walker);
    for (size_t i = 0; i < walker->conflicts.count; i++) {
        const rea__conflict *conflict = &walker->conflicts.items[i];
        int deeper = conflict->heights[1] > conflict->heights[0];
        int64_t excess = conflict->heights[deeper] - conflict->heights[!deeper];
        /* Sharing out bytes shifts all that follows, so the other conflicts wait for the next walk.
         */
        bool prefers_pops = excess == 4 || walker->image->is_windows;
        if (prefers_pops && !walker->must_restart &&
            rea__blame_pops(walker, conflict->sources[deeper], conflict->sources[!deeper], excess))
            return true;
        if (rea__blame_fall(walker, conflict, deeper, may_alloca) ||
            rea__blame_fall(walker, conflict, !deeper, may_alloca)) {
            if (walker->machine.word == 4) return true;
        } else if (!walker->must_restart && rea__blame_pops(walker, conflict->sources[deeper],
                                                            conflict->sources[!deeper], excess)) {
            return true;
        }
    }
    return walker->must_restart;
}

/* Whether the way from `first` to `last` pushes or pops nothing that was there before it. */
static bool rea__opens_frame(const rea__walker *walker, rea_id last, rea_id first) {
    const rea__node *nodes = walker->nodes.items;
    for (rea_id id = last; id != first; id = nodes[id].previous)
        if (nodes[id].height < nodes[first].height) return false;
    return true;
}

/* Whether there is a sign that a function starts at a node. */
static bool rea__looks_like_start(const rea__walker *walker, const rea__node *node) {
    const rea__shape *shape = &node->insn.shape;
    bool saves = shape->op == REA__OP_PUSH && shape->from < REA__GENERAL_COUNT &&
                 (walker->machine.word == 8 || shape->from == REA__RBP);
    bool reserves = shape->op == REA__OP_SUB && shape->to == REA__RSP && walker->machine.word == 8;
    return saves || reserves ||
           rea__map_get(&walker->module->entry_at, node->insn.address) != REA_NONE ||
           rea__is_among(&walker->module->pointed_at, node->insn.address);
}

/* A callee that is in sight and has a way back is blamed only if a function seems to follow. */
static bool rea__may_be_dead_end(const rea__walker *walker, const rea__node *call, rea_id next) {
    const rea__node *nodes = walker->nodes.items;
    if (call->callee == REA_NONE || walker->callees.items[call->callee].kind == REA__CALLEE_IMPORT)
        return true;
    while (next != REA_NONE && !nodes[next].insn.shape.writes &&
           nodes[next].insn.shape.op <= REA__OP_NOP && !rea__looks_like_start(walker, &nodes[next]))
        next = rea__reached_at(walker, rea__insn_end(&nodes[next].insn));
    return next != REA_NONE && rea__looks_like_start(walker, &nodes[next]);
}

/* With no extent to stop it, a walk runs into the next function from a call that does not return,
 * or from a label of unreachable code at the very end. That function then leaves with the height
 * at which it was entered. */
static bool rea__blame_run_on(rea__walker *walker, rea_id last) {
    rea__node *nodes = walker->nodes.items;
    for (rea_id id = last, before; (before = nodes[id].previous) != REA_NONE;
         id = before, walker->work++) {
        if (nodes[id].height != nodes[last].height ||
            rea__region_of(walker, nodes[id].insn.address)->entry != REA_NONE)
            continue;
        bool falls_in = rea__insn_end(&nodes[before].insn) == nodes[id].insn.address &&
                        nodes[before].marks & REA__GOES_ON;
        if (nodes[before].insn.shape.op == REA__OP_CALL)
            return falls_in &&
                   (rea__may_be_dead_end(walker, &nodes[before], id) ||
                    rea__skip_padding(walker, nodes[id].insn.address, walker->home.end) % 16 ==
                        0) &&
                   rea__cut_off(walker, before);
        bool is_entered = !falls_in || rea__is_filler(&nodes[before].insn);
        if (is_entered && nodes[id].insn.address % 16 == 0 && !(nodes[id].marks & REA__FOREIGN) &&
            !walker->adopted && rea__call_behind(walker, before) == REA_NONE &&
            rea__opens_frame(walker, last, id)) {
            nodes[id].marks |= REA__FOREIGN;
            return walker->must_restart = true;
        }
    }
    return false;
}

#define REA__MOST_RESTORE_STEPS ((size_t)1 << 19)

typedef struct rea__restore {
    rea_id push, pop;
    int64_t excess;
} rea__restore;

/* A frame pointer hides a stack that is off, but not from the pops that restore saved registers. */
static rea__restore rea__restore_before(rea__walker *walker, size_t return_index) {
    const rea__node *nodes = walker->nodes.items;
    rea_id pop = REA_NONE, push = REA_NONE;
    /* Each search may pass all the nodes, so a huge function gets only a few. */
    bool is_wanted = walker->machine.word == 4 && walker->image->is_windows &&
                     return_index <= REA__MOST_RESTORE_STEPS / walker->nodes.count;
    rea_id last = is_wanted ? walker->returns.items[return_index] : REA_NONE;
    for (rea_id id = last; id != REA_NONE; id = nodes[id].previous, walker->work++) {
        const rea__shape *shape = &nodes[id].insn.shape;
        bool is_saved = shape->to == REA__RBX || shape->to == REA__RSI || shape->to == REA__RDI;
        if (pop == REA_NONE && shape->op == REA__OP_POP && is_saved) pop = id;
        if (pop != REA_NONE && shape->op == REA__OP_PUSH && shape->from == nodes[pop].insn.shape.to)
            push = id;
    }
    rea__restore restore = {push, pop, 0};
    if (push != REA_NONE && !nodes[pop].certainty)
        restore.excess = nodes[pop].height - nodes[push].height - 4;
    return restore;
}

static bool rea__repair_restores(rea__walker *walker, size_t return_index) {
    rea__restore restore = rea__restore_before(walker, return_index);
    return rea__blame_pops(walker, restore.pop, restore.push, restore.excess);
}

bool rea__restores_amiss(rea__walker *walker) {
    for (size_t i = 0; i < walker->returns.count; i++)
        if (rea__restore_before(walker, i).excess > 0) return true;
    return false;
}

static bool rea__distrust_alignment(rea__walker *walker) {
    walker->trusts_alignment = false;
    for (rea__node *node = walker->nodes.items; node < REA__END(walker->nodes); node++)
        node->pops = 0;
    return walker->must_restart = true;
}

static bool rea__repair_exit(rea__walker *walker, rea_id id) {
    const rea__node *node = &walker->nodes.items[id];
    int64_t excess = node->height - (int64_t)walker->machine.word;
    if (node->certainty || !excess || node->insn.shape.op == REA__OP_FAR_EXIT ||
        node->marks & REA__MOVED_RETURN)
        return false;
    if (rea__blame_pops(walker, id, REA_NONE, excess) || rea__blame_run_on(walker, id)) return true;
    /* A callee may remove all its arguments on Linux too. */
    if (!walker->trusts_alignment || excess < 0 || node->insn.shape.op != REA__OP_RETURN ||
        walker->adopted)
        return false;
    return rea__distrust_alignment(walker);
}

/* Whether a call is followed by a clean-up that is one word short of a multiple of 16. */
static bool rea__cleans_up_short(rea__walker *walker, const rea__node *call) {
    rea__insn next;
    rea__decode_at(walker, rea__insn_end(&call->insn), &next);
    return next.shape.traits & REA__STEPS_STACK && next.shape.op == REA__OP_ADD &&
           next.immediate % 16 == 12;
}

/* Code for Linux keeps the stack aligned at each call out of sight, and at most others. One that is
 * off by a word follows a callee that removed the pointer to its result. All such are found at
 * once; what else is off may only follow from them. */
bool rea__repair_alignment(rea__walker *walker) {
    bool has_blamed = false;
    rea__node *nodes = walker->nodes.items;
    for (size_t i = 0; i < walker->calls.count; i++) {
        const rea__node *node = &nodes[walker->calls.items[i]];
        bool is_out_of_sight = rea__has_unknown_pops(walker, node);
        if (node->certainty || node->height % 16 == 0 ||
            (!is_out_of_sight && node->height % 16 != 4))
            continue;
        rea_id id = node->previous;
        for (; id != REA_NONE && !rea__has_unknown_pops(walker, &nodes[id]);
             id = nodes[id].previous, walker->work++)
            if (!is_out_of_sight && nodes[id].insn.shape.op == REA__OP_CALL) break;
        bool can_explain = id != REA_NONE && nodes[id].height % 16 == 0 && !nodes[id].pops &&
                           node->height % 16 == 4 && rea__has_unknown_pops(walker, &nodes[id]);
        if (!is_out_of_sight && !(can_explain && rea__cleans_up_short(walker, &nodes[id])))
            continue;
        if (can_explain) {
            nodes[id].pops = 4;
            has_blamed = true;
        } else if (!has_blamed) {
            return rea__distrust_alignment(walker);
        }
    }
    walker->must_restart |= has_blamed;
    return has_blamed;
}

/* Padding after a call, before code that nothing jumps to, is the alignment of another function. */
static bool rea__blame_padding(rea__walker *walker) {
    for (size_t i = 0; i < walker->calls.count; i++) {
        const rea__node *nodes = walker->nodes.items, *call = &nodes[walker->calls.items[i]];
        uint64_t start = rea__insn_end(&call->insn), address = start;
        /* The next node is nearly always the next instruction, and no padding. */
        if (call + 1 < nodes + walker->nodes.count && call[1].insn.address == start &&
            !(call[1].insn.shape.traits & REA__FILLER))
            continue;
        if (!(call->marks & REA__GOES_ON) ||
            rea__region_of(walker, call->insn.address)->entry != REA_NONE)
            continue;
        rea_id id = rea__reached_at(walker, address);
        while (id != REA_NONE && !(nodes[id].marks & REA__JOIN) && rea__is_filler(&nodes[id].insn))
            id = rea__reached_at(walker, address = rea__insn_end(&nodes[id].insn));
        /* A single nop is what unoptimized code and Windows put after a call. */
        if (id != REA_NONE && !(nodes[id].marks & REA__JOIN) && address - start > 1 &&
            address % 16 == 0 && rea__reached_at(walker, start + 1) == REA_NONE &&
            rea__may_be_dead_end(walker, call, id))
            rea__cut_off(walker, walker->calls.items[i]);
    }
    return walker->must_restart;
}

void rea__repair(rea__walker *walker) {
    if (walker->home.entry == REA_NONE && rea__blame_padding(walker)) return;
    if (walker->trusts_alignment && rea__repair_alignment(walker)) return;
    if (rea__repair_conflicts(walker)) return;
    for (size_t i = 0; i < walker->returns.count; i++)
        if (rea__repair_exit(walker, walker->returns.items[i]) || rea__repair_restores(walker, i))
            return;
    for (size_t i = 0; i < walker->exits.count; i++) {
        rea_id id = (rea_id)(walker->exits.items[i] >> 32);
        if (walker->nodes.items[id].insn.shape.op == REA__OP_JUMP && rea__repair_exit(walker, id))
            return;
    }
    for (size_t i = 0; i < walker->indirects.count; i++) {
        const rea__indirect *jump = &walker->indirects.items[i];
        if (!jump->is_resolved && !jump->is_local && rea__repair_exit(walker, jump->node)) return;
    }
}
