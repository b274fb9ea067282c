/* Heights that do not add up are usually the work of a callee that rea cannot see: one that never
 * returns or, on i386, one that removes its arguments. Each repair blames the latest call that can
 * explain the fault, which keeps every height on the safe side. */
#include "cfg/builder/builder.h"

static bool rea__cut_off(rea__builder *builder, rea_id call) {
    if (builder->fn.instrs.items[call].marks & REA__DEAD_END) return false;
    builder->fn.instrs.items[call].marks |= REA__DEAD_END;
    return rea__restart(builder);
}

/* Compiled i386 code pushes the arguments of calls that never return; x86-64 code seldom does. */
static bool rea__may_spare(rea__builder *builder, const rea__instr *call) {
    if (builder->machine.word == 8) return true;
    const rea__callee *callee =
        call->callee == REA_NONE ? NULL : &builder->callees.items[call->callee];
    return callee && callee->kind == REA__CALLEE_FUNCTION &&
           callee->module == builder->fn.entry.module &&
           rea__always_returns(builder, callee->address);
}

/* Whether it gives rsp a value that does not just count from the last one. */
static bool rea__sets_top(const rea__shape *shape) {
    return shape->writes >> REA__RSP & 1 && shape->op < REA__OP_BRANCH &&
           !(shape->traits & REA__STEPS_STACK);
}

static rea__shift *rea__shift_of(rea__builder *builder, rea_id id) {
    size_t count = builder->fn.instrs.count;
    if (!builder->scratch.shifts.count) {
        REA__RESERVE(builder->arena, builder->scratch.shifts, count);
        memset(builder->scratch.shifts.items, 0, count * sizeof(rea__shift));
        builder->scratch.shifts.count = count;
    }
    return &builder->scratch.shifts.items[id];
}

/* What the repairs so far add to the height along an edge. With that, one pass serves for many
 * repairs. */
static int64_t rea__shift_along(rea__builder *builder, rea_id from, rea_id to) {
    const rea__instr *instrs = builder->fn.instrs.items;
    const rea__shift *shifts = builder->scratch.shifts.items;
    int64_t sum = 0;
    for (; builder->scratch.shifts.count && from != REA_NONE;
         to = from, from = instrs[from].previous, builder->fn.work++) {
        if (rea__sets_top(&instrs[from].insn.shape)) break;
        sum += shifts[from].before;
        if (rea__insn_end(&instrs[from].insn) == instrs[to].insn.address) sum += shifts[from].after;
    }
    return sum;
}

/* Whether an addition to esp may remove the frame, and not arguments. */
static bool rea__opens_epilogue(rea__builder *builder, const rea__insn *insn) {
    rea__insn next;
    rea__decode_at(builder, rea__insn_end(insn), &next);
    return next.shape.op == REA__OP_POP || next.shape.op == REA__OP_RETURN;
}

/* The most that an unknown callee can have removed: what was pushed or stored for it, or what the
 * caller takes again just afterwards, as code does that keeps its arguments in a fixed area. */
static int64_t rea__removable_bytes(rea__builder *builder, rea_id call) {
    const rea__instr *instrs = builder->fn.instrs.items;
    rea__insn next;
    rea__decode_at(builder, rea__insn_end(&instrs[call].insn), &next);
    int64_t bytes = 0, stored = 0;
    for (rea_id id = instrs[call].previous; id != REA_NONE;
         id = instrs[id].previous, builder->fn.work++) {
        const rea__shape *shape = &instrs[id].insn.shape;
        if (shape->traits & REA__STORES && shape->base == REA__RSP &&
            instrs[id].insn.displacement < 16 + stored - bytes)
            stored = REA__MAX(stored, bytes + instrs[id].insn.displacement + shape->memory_width);
        /* A check of the target may come between the pushes and the call. */
        if (shape->op == REA__OP_PUSH)
            bytes += shape->width;
        else if (shape->op == REA__OP_POP && rea__follows_push(builder, &instrs[id]))
            bytes -= shape->width; /* a short way to load a constant */
        else if (shape->op == REA__OP_CALL ? bytes || rea__popped_by(builder, instrs[id].callee)
                                           : shape->traits & REA__MOVES_STACK)
            break;
    }
    if (!builder->image->is_windows) bytes = REA__MAX(bytes, stored);
    for (int i = 0;
         i < 8 && next.shape.op < REA__OP_BRANCH && !(next.shape.traits & REA__MOVES_STACK); i++)
        rea__decode_at(builder, rea__insn_end(&next), &next);
    if (next.shape.to == REA__RSP && next.shape.from == REA__IMMEDIATE) {
        if (next.shape.op == REA__OP_SUB) bytes = REA__MAX(bytes, next.immediate);
        /* A caller that cleans up itself leaves at most the pointer to a returned struct. */
        if (next.shape.op == REA__OP_ADD &&
            (next.immediate == bytes || next.immediate == bytes - 4) &&
            builder->image->is_windows && !rea__opens_epilogue(builder, &next))
            bytes -= next.immediate;
    }
    /* The return address is no argument, and nor is the saved frame pointer. */
    bool has_saved_pointer =
        instrs[0].insn.shape.op == REA__OP_PUSH && instrs[0].insn.shape.from == REA__RBP;
    if (!instrs[call].certainty)
        bytes = REA__MIN(bytes, instrs[call].height - (has_saved_pointer ? 8 : 4));
    return builder->image->is_windows || !builder->fn.trusts_alignment ? REA__MIN(bytes, 0xfff0)
                                                                       : 4;
}

static bool rea__may_pop(rea__builder *builder, const rea__instr *instr) {
    return instr->insn.shape.op == REA__OP_CALL && rea__popped_by(builder, instr->callee) < 0;
}

static bool rea__restores_from_frame_pointer(const rea__builder *builder) {
    for (const rea__instr *instr = builder->fn.instrs.items; instr < REA__END(builder->fn.instrs);
         instr++) {
        const rea__shape *shape = &instr->insn.shape;
        if (rea__sets_top(shape) && shape->op != REA__OP_AND) return true;
    }
    return false;
}

/* Takes the unknown callees on the path to `last` to pop `excess` bytes between them, going back to
 * where that path parts from the one to `other`. Changes nothing unless they can account for all.
 */
static bool rea__blame_callees(rea__builder *builder, rea_id last, rea_id other, int64_t excess) {
    rea__instr *instrs = builder->fn.instrs.items;
    if (builder->machine.word != 4 || excess <= 0 || excess % 4 ||
        (builder->fn.trusts_alignment && excess != 4))
        return false;
    /* With no alignment to go by, only a return could show a share to be wrong, and a frame pointer
     * hides that. The deeper height then counts. */
    if (!builder->fn.trusts_alignment && !builder->image->is_windows &&
        rea__restores_from_frame_pointer(builder))
        return false;
    for (rea_id id = other; id != REA_NONE; id = instrs[id].previous, builder->fn.work++)
        instrs[id].marks |= REA__ON_PATH;
    int64_t rest = excess;
    for (int commit = 0; commit < 2 && (!commit || !rest); commit++) {
        rest = excess;
        for (rea_id id = last; id != REA_NONE && rest && !(instrs[id].marks & REA__ON_PATH);
             id = instrs[id].previous) {
            builder->fn.work++;
            if (!rea__may_pop(builder, &instrs[id])) continue;
            int64_t share = REA__MIN(rest, rea__removable_bytes(builder, id) - instrs[id].popped);
            if (share <= 0) continue;
            rest -= share;
            if (!commit) continue;
            instrs[id].popped = (uint16_t)(instrs[id].popped + share);
            rea__shift_of(builder, id)->after -= share;
        }
    }
    for (rea_id id = other; id != REA_NONE; id = instrs[id].previous)
        instrs[id].marks &= (uint16_t)~REA__ON_PATH;
    return !rest && rea__restart(builder);
}

/* Whether the stack that a call has beyond `height` is its arguments, and so no alloca. */
static bool rea__only_arguments_above(const rea__builder *builder, rea_id call, int64_t height) {
    const rea__instr *instrs = builder->fn.instrs.items;
    for (rea_id id = call; instrs[id].height > height && (id = instrs[id].previous) != REA_NONE;) {
        const rea__shape *shape = &instrs[id].insn.shape;
        bool sets_top = shape->to == REA__RSP && !(shape->traits & REA__STEPS_STACK);
        bool copies_top = (shape->from == REA__RSP && shape->to != REA__RBP) ||
                          (shape->op == REA__OP_LEA && shape->base == REA__RSP);
        if (sets_top || copies_top) return false;
    }
    return true;
}

/* What else may explain heights that differ in a function. */
typedef struct rea__excuses {
    bool may_alloca;
    bool may_join; /* they really do, and a frame pointer makes up for it */
} rea__excuses;

/* A call, or a system call, that falls into code which is also reached with another height does not
 * return. */
static bool rea__blame_fall(rea__builder *builder, const rea__conflict *conflict, int side,
                            rea__excuses excuses) {
    rea_id source = conflict->sources[side], other = conflict->sources[!side];
    if (source == REA_NONE || source == other) return false;
    const rea__instr *instrs = builder->fn.instrs.items;
    if (rea__insn_end(&instrs[source].insn) != instrs[conflict->instr].insn.address) return false;
    if (instrs[source].insn.shape.traits & REA__SYSTEM_CALL &&
        instrs[source].insn.shape.op != REA__OP_TRAP) {
        builder->fn.instrs.items[source].insn.shape.op = REA__OP_TRAP;
        builder->fn.instrs.items[source].insn.shape.traits |= REA__TRANSFERS;
        return rea__restart(builder);
    }
    rea_id call = rea__call_behind(builder, source);
    if (call == REA_NONE ||
        (other != REA_NONE && rea__descends_from(builder, other, call) && other != call))
        return false;
    int64_t shift = rea__shift_along(builder, source, conflict->instr);
    if (excuses.may_alloca && conflict->heights[!side] > (int64_t)builder->machine.word &&
        !rea__only_arguments_above(builder, call, conflict->heights[!side] - shift))
        return false;
    if (excuses.may_join && conflict->heights[!side] > (int64_t)builder->machine.word &&
        rea__may_spare(builder, &instrs[call])) {
        builder->fn.has_spared_call = true;
        return false;
    }
    if (!rea__cut_off(builder, call)) return false;
    if (builder->machine.word == 4 && other != REA_NONE &&
        instrs[conflict->instr].previous == source) {
        builder->fn.instrs.items[conflict->instr].previous = other;
        rea__shift_of(builder, conflict->instr)->before =
            conflict->heights[!side] - instrs[conflict->instr].height -
            rea__shift_along(builder, other, conflict->instr);
    }
    return true;
}

static bool rea__is_cut_off(const rea__builder *builder, rea_id source) {
    rea_id call = rea__call_behind(builder, source);
    return call != REA_NONE && builder->fn.instrs.items[call].marks & REA__DEAD_END;
}

static void rea__repair_conflict(rea__builder *builder, rea__conflict conflict,
                                 rea__excuses excuses) {
    for (int side = 0; side < 2; side++) {
        if (builder->machine.word == 4 && builder->pass.must_restart &&
            rea__is_cut_off(builder, conflict.sources[side]))
            return;
        conflict.heights[side] += rea__shift_along(builder, conflict.sources[side], conflict.instr);
    }
    int deeper = conflict.heights[1] > conflict.heights[0];
    int64_t excess = conflict.heights[deeper] - conflict.heights[!deeper];
    rea_id last = conflict.sources[deeper], other = conflict.sources[!deeper];
    bool prefers_callees = excess == 4 || builder->image->is_windows;
    if (!excess || (prefers_callees && rea__blame_callees(builder, last, other, excess)) ||
        rea__blame_fall(builder, &conflict, deeper, excuses) ||
        rea__blame_fall(builder, &conflict, !deeper, excuses))
        return;
    if (!prefers_callees) rea__blame_callees(builder, last, other, excess);
}

static bool rea__repair_conflicts(rea__builder *builder) {
    rea__excuses excuses;
    excuses.may_alloca =
        builder->found.conflicts.count && !builder->image->is_go && rea__has_frame_pointer(builder);
    excuses.may_join = excuses.may_alloca && !builder->fn.spares_no_call &&
                       rea__restores_from_frame_pointer(builder);
    builder->scratch.shifts.count = 0;
    for (size_t i = 0; i < builder->found.conflicts.count && !rea__is_over_budget(builder); i++)
        rea__repair_conflict(builder, builder->found.conflicts.items[i], excuses);
    return builder->pass.must_restart;
}

/* Whether the path from `first` to `last` pops nothing that was on the stack at `first`. */
static bool rea__opens_frame(const rea__builder *builder, rea_id last, rea_id first) {
    const rea__instr *instrs = builder->fn.instrs.items;
    for (rea_id id = last; id != first; id = instrs[id].previous)
        if (instrs[id].height < instrs[first].height) return false;
    return true;
}

/* Whether there is a sign that a function, and no mere label, starts at an instruction. */
static bool rea__opens_function(const rea__builder *builder, const rea__instr *instr) {
    const rea__shape *shape = &instr->insn.shape;
    bool saves = shape->op == REA__OP_PUSH && shape->from < REA__GENERAL_COUNT &&
                 (builder->machine.word == 8 || shape->from == REA__RBP);
    bool reserves = shape->op == REA__OP_SUB && shape->to == REA__RSP && builder->machine.word == 8;
    return saves || reserves ||
           rea__map_get(&builder->module->entry_at, instr->insn.address) != REA_NONE;
}

static bool rea__looks_like_start(const rea__builder *builder, const rea__instr *instr) {
    return rea__opens_function(builder, instr) ||
           rea__is_among(&builder->module->pointed_at, instr->insn.address);
}

/* Whether a call may be taken never to return. For a callee whose code can return, a function must
 * seem to start at `next`. */
static bool rea__may_be_dead_end(const rea__builder *builder, const rea__instr *call, rea_id next) {
    const rea__instr *instrs = builder->fn.instrs.items;
    if (call->callee == REA_NONE || builder->callees.items[call->callee].kind == REA__CALLEE_IMPORT)
        return true;
    while (next != REA_NONE && !instrs[next].insn.shape.writes &&
           instrs[next].insn.shape.op <= REA__OP_NOP &&
           !rea__looks_like_start(builder, &instrs[next]))
        next = rea__reached_at(builder, rea__insn_end(&instrs[next].insn));
    return next != REA_NONE && rea__looks_like_start(builder, &instrs[next]);
}

static bool rea__is_indirect_jump(const rea__instr *instr) {
    return instr->insn.shape.op == REA__OP_JUMP && !(instr->insn.shape.traits & REA__DIRECT);
}

/* Whether `next`, which follows a call, may start another function that leaves at `last`. An
 * indirect jump there may as well be a computed goto, so that needs a prologue or padding too. */
static bool rea__may_run_on(rea__builder *builder, rea_id call, rea_id next, rea_id last) {
    const rea__instr *instrs = builder->fn.instrs.items;
    uint64_t address = instrs[next].insn.address,
             code = rea__skip_padding(builder, address, builder->fn.home.end);
    if (rea__is_indirect_jump(&instrs[last]) && code - address <= 1 &&
        !rea__looks_like_start(builder, &instrs[next]))
        return false;
    return code % 16 == 0 || rea__may_be_dead_end(builder, &instrs[call], next);
}

/* With no extent to stop it, a build can run into another function: after a call that does not
 * return, from a label of unreachable code at the very end, or by reading a table past its end.
 * That function then leaves with the height at which it was entered. */
static bool rea__blame_run_on(rea__builder *builder, rea_id last) {
    rea__instr *instrs = builder->fn.instrs.items;
    for (rea_id id = last, before; (before = instrs[id].previous) != REA_NONE;
         id = before, builder->fn.work++) {
        if (instrs[id].height != instrs[last].height ||
            rea__region_of(builder, instrs[id].insn.address)->entry != REA_NONE)
            continue;
        bool falls_in = rea__insn_end(&instrs[before].insn) == instrs[id].insn.address &&
                        instrs[before].marks & REA__GOES_ON;
        if (instrs[before].insn.shape.op == REA__OP_CALL)
            return falls_in && rea__may_run_on(builder, before, id, last) &&
                   rea__cut_off(builder, before);
        /* An indirect jump may as well be a computed goto, to which a plain jump leads. */
        bool is_entered =
            (!falls_in || rea__is_filler(&instrs[before].insn)) &&
            (!rea__is_indirect_jump(&instrs[last]) || rea__opens_function(builder, &instrs[id]));
        bool is_far_case = rea__is_indirect_jump(&instrs[before]) &&
                           !rea__is_indirect_jump(&instrs[last]) &&
                           instrs[id].insn.address < builder->fn.home.start;
        if (is_entered && (instrs[id].insn.address % 16 == 0 || is_far_case) &&
            !(instrs[id].marks & REA__FOREIGN) && !builder->pass.adopted &&
            rea__call_behind(builder, before) == REA_NONE && rea__opens_frame(builder, last, id)) {
            instrs[id].marks |= REA__FOREIGN;
            return rea__restart(builder);
        }
    }
    return false;
}

#define REA__MOST_RESTORE_STEPS ((size_t)1 << 19)

typedef struct rea__restore {
    rea_id push, pop;
    int64_t excess;
} rea__restore;

/* Compares the heights at which a register is saved and restored. That shows a wrong height which
 * the frame pointer would hide at the return. */
static rea__restore rea__restore_before(rea__builder *builder, size_t return_index) {
    const rea__instr *instrs = builder->fn.instrs.items;
    rea_id pop = REA_NONE, push = REA_NONE;
    /* Each search may pass all the instructions, so a huge function gets only a few. */
    bool is_wanted = builder->machine.word == 4 && builder->image->is_windows &&
                     return_index <= REA__MOST_RESTORE_STEPS / builder->fn.instrs.count;
    rea_id last = is_wanted ? builder->found.returns.items[return_index] : REA_NONE;
    for (rea_id id = last; id != REA_NONE; id = instrs[id].previous, builder->fn.work++) {
        const rea__shape *shape = &instrs[id].insn.shape;
        bool is_saved = builder->machine.abi->preserved >> shape->to & 1 && shape->to != REA__RBP;
        if (pop == REA_NONE && shape->op == REA__OP_POP && is_saved) pop = id;
        if (pop != REA_NONE && shape->op == REA__OP_PUSH &&
            shape->from == instrs[pop].insn.shape.to)
            push = id;
    }
    rea__restore restore = {push, pop, 0};
    if (push != REA_NONE && !instrs[pop].certainty)
        restore.excess = instrs[pop].height - instrs[push].height - 4;
    return restore;
}

static bool rea__repair_restores(rea__builder *builder, size_t return_index) {
    rea__restore restore = rea__restore_before(builder, return_index);
    return rea__blame_callees(builder, restore.pop, restore.push, restore.excess);
}

bool rea__restores_amiss(rea__builder *builder) {
    for (size_t i = 0; i < builder->found.returns.count; i++)
        if (rea__restore_before(builder, i).excess > 0) return true;
    return false;
}

static bool rea__distrust_alignment(rea__builder *builder) {
    builder->fn.trusts_alignment = false;
    for (rea__instr *instr = builder->fn.instrs.items; instr < REA__END(builder->fn.instrs);
         instr++)
        instr->popped = 0;
    return rea__restart(builder);
}

static bool rea__repair_exit(rea__builder *builder, rea_id id) {
    const rea__instr *instr = &builder->fn.instrs.items[id];
    int64_t excess = instr->height - (int64_t)builder->machine.word;
    if (instr->certainty || !excess || instr->insn.shape.op == REA__OP_FAR_EXIT ||
        instr->marks & REA__MOVED_RETURN)
        return false;
    if (rea__blame_callees(builder, id, REA_NONE, excess) || rea__blame_run_on(builder, id))
        return true;
    /* A callee may remove all its arguments on Linux too. */
    if (!builder->fn.trusts_alignment || excess < 0 || instr->insn.shape.op != REA__OP_RETURN ||
        builder->pass.adopted)
        return false;
    return rea__distrust_alignment(builder);
}

/* Whether a call is followed by a clean-up that is one word short of a multiple of 16. */
static bool rea__cleans_up_short(rea__builder *builder, const rea__instr *call) {
    rea__insn next;
    rea__decode_at(builder, rea__insn_end(&call->insn), &next);
    return next.shape.traits & REA__STEPS_STACK && next.shape.op == REA__OP_ADD &&
           next.immediate % 16 == 12;
}

/* Whether the code after a call leaves its arguments in place and pushes one more word for the
 * next. That is how code that aligns the stack to words alone looks, as does a word that is put
 * back. */
static bool rea__pushes_on(rea__builder *builder, const rea__instr *call) {
    rea__insn next = call->insn;
    unsigned pushes = 0;
    for (int i = 0; i < 16; i++) {
        rea__decode_at(builder, rea__insn_end(&next), &next);
        if (next.shape.op == REA__OP_PUSH)
            pushes++;
        else if (next.shape.op >= REA__OP_BRANCH || next.shape.traits & REA__MOVES_STACK)
            break;
    }
    return pushes % 4 == 1 && next.shape.op == REA__OP_CALL;
}

static bool rea__returns_record(rea__builder *builder) {
    builder->fn.work += (int64_t)builder->fn.instrs.count;
    for (const rea__instr *instr = builder->fn.instrs.items; instr < REA__END(builder->fn.instrs);
         instr++)
        if (instr->insn.shape.op == REA__OP_RETURN) return instr->insn.immediate == 4;
    return false;
}

/* Whether the first argument of a call looks like the address of a result. */
static bool rea__passes_result(rea__builder *builder, rea_id call) {
    enum { LONGEST = 256 };
    const rea__instr *instrs = builder->fn.instrs.items;
    unsigned place = REA__RSP; /* until the push is found */
    rea_id id = instrs[call].previous;
    for (int i = 0; id != REA_NONE && i < LONGEST; i++, id = instrs[id].previous) {
        const rea__shape *shape = &instrs[id].insn.shape;
        builder->fn.work++;
        if (!(shape->writes >> place & 1)) continue;
        if (shape->op == REA__OP_LEA) return place != REA__RSP && shape->base == REA__RBP;
        if (shape->op != (place == REA__RSP ? REA__OP_PUSH : REA__OP_MOVE)) return false;
        /* The address may have been spilled, or be that of this function's own result. */
        int64_t offset = instrs[id].insn.displacement;
        if (shape->from == REA__MEMORY)
            return shape->base == REA__RBP &&
                   (offset < 0 || (offset == 8 && rea__returns_record(builder)));
        if (shape->from >= REA__GENERAL_COUNT) return false;
        place = shape->from;
    }
    return false;
}

/* Linux code aligns the stack at every call to an unknown callee, and at most other calls. A call
 * that is off by a word follows a callee that popped the pointer to its result. All such callees
 * are blamed in one pass; other misalignments may only follow from them. */
static bool rea__repair_alignment(rea__builder *builder) {
    bool has_blamed = false;
    rea__instr *instrs = builder->fn.instrs.items;
    for (size_t i = 0; i < builder->found.calls.count; i++) {
        const rea__instr *instr = &instrs[builder->found.calls.items[i]];
        bool is_out_of_sight = rea__may_pop(builder, instr);
        if (instr->certainty || instr->height % 16 == 0 ||
            (!is_out_of_sight && instr->height % 16 != 4))
            continue;
        rea_id id = instr->previous;
        for (; id != REA_NONE && !rea__may_pop(builder, &instrs[id]);
             id = instrs[id].previous, builder->fn.work++)
            if (!is_out_of_sight && instrs[id].insn.shape.op == REA__OP_CALL) break;
        bool can_explain = id != REA_NONE && instrs[id].height % 16 == 0 && !instrs[id].popped &&
                           instr->height % 16 == 4 && rea__may_pop(builder, &instrs[id]);
        if (!is_out_of_sight && !(can_explain && rea__cleans_up_short(builder, &instrs[id])))
            continue;
        /* A frame pointer hides the balance that would tell the two apart. */
        if (can_explain && rea__pushes_on(builder, &instrs[id]) &&
            !rea__passes_result(builder, id) && rea__restores_from_frame_pointer(builder))
            return rea__distrust_alignment(builder);
        if (can_explain) {
            instrs[id].popped = 4;
            has_blamed = true;
        } else if (!has_blamed) {
            return rea__distrust_alignment(builder);
        }
    }
    if (has_blamed) rea__restart(builder);
    return has_blamed;
}

/* Padding after a call, before code that nothing jumps to, is the alignment of another function. */
static bool rea__blame_padding(rea__builder *builder) {
    for (size_t i = 0; i < builder->found.calls.count; i++) {
        const rea__instr *instrs = builder->fn.instrs.items,
                         *call = &instrs[builder->found.calls.items[i]];
        uint64_t start = rea__insn_end(&call->insn), address = start;
        /* A shortcut: the next record is nearly always the instruction that follows, and no
         * padding. */
        if (call + 1 < instrs + builder->fn.instrs.count && call[1].insn.address == start &&
            !(call[1].insn.shape.traits & REA__FILLER))
            continue;
        if (!(call->marks & REA__GOES_ON) ||
            rea__region_of(builder, call->insn.address)->entry != REA_NONE)
            continue;
        rea_id id = rea__reached_at(builder, address);
        while (id != REA_NONE && !(instrs[id].marks & REA__JOIN) &&
               rea__is_filler(&instrs[id].insn))
            id = rea__reached_at(builder, address = rea__insn_end(&instrs[id].insn));
        /* A single nop is what unoptimized code and Windows put after a call. */
        if (id != REA_NONE && !(instrs[id].marks & REA__JOIN) && address - start > 1 &&
            address % 16 == 0 && rea__reached_at(builder, start + 1) == REA_NONE &&
            rea__may_be_dead_end(builder, call, id))
            rea__cut_off(builder, builder->found.calls.items[i]);
    }
    return builder->pass.must_restart;
}

void rea__repair(rea__builder *builder) {
    if (builder->fn.home.entry == REA_NONE && rea__blame_padding(builder)) return;
    if (builder->fn.trusts_alignment && rea__repair_alignment(builder)) return;
    if (rea__repair_conflicts(builder) || builder->pass.needs_values) return;
    for (size_t i = 0; i < builder->found.returns.count; i++)
        if (rea__repair_exit(builder, builder->found.returns.items[i]) ||
            rea__repair_restores(builder, i))
            return;
    for (size_t i = 0; i < builder->found.exits.count; i++) {
        rea_id id = (rea_id)(builder->found.exits.items[i] >> 32);
        if (builder->fn.instrs.items[id].insn.shape.op == REA__OP_JUMP &&
            rea__repair_exit(builder, id))
            return;
    }
    for (size_t i = 0; i < builder->found.indirects.count; i++) {
        const rea__indirect *jump = &builder->found.indirects.items[i];
        if (!jump->is_resolved && !jump->is_local && rea__repair_exit(builder, jump->instr)) return;
    }
}
