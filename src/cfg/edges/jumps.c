/* Where a function ends: whether a jump is a tail call, and whether code runs on into the next. */
#include "cfg/builder/builder.h"

static void rea__note_exit(rea__builder *builder, rea_id from, rea_id callee) {
    REA__PUSH(builder->arena, builder->found.exits, rea__pair(from, callee));
}

static bool rea__absorb(rea__builder *builder, rea_id id) {
    if (id == REA_NONE) return true;
    REA__PUSH(builder->arena, builder->found.absorbed, id);
    const rea__entry *entry = &builder->facts->entries.items[id];
    if (entry->flags & REA__OWNS_EXTENT && !builder->request.is_strict) {
        builder->pass.part.start = entry->address + 1;
        builder->pass.part.end = entry->end;
    }
    return true;
}

bool rea__is_own_part(const rea__builder *builder, const rea__region *region) {
    if (region->entry == REA_NONE) return false;
    const rea__entry *entry = &builder->facts->entries.items[region->entry];
    if (entry->flags & REA__SURE) return false;
    return entry->flags & REA__PART ||
           (entry->owner != REA_NONE && entry->owner == builder->fn.entry_id);
}

/* Whether a jump made with nothing on the stack, to an entry that no one calls, is to a cold part
 * and not to a function. */
static bool rea__is_cold_part(const rea__builder *builder, const rea__instr *jump,
                              const rea__entry *entry) {
    if (entry->flags & REA__PART) return true;

    /* gcc has cold parts and no conditional tail calls; clang has it the other way round. */
    bool is_conditional =
        jump->insn.shape.op == REA__OP_BRANCH || !(jump->insn.shape.traits & REA__DIRECT);
    /* Nor does gcc jump to a function that never returns. */
    uint64_t distance =
        entry->address < builder->fn.entry.address ? builder->fn.entry.address - entry->address : 0;
    bool is_unaligned = entry->address % 16 && distance;
    if (!entry->end && !entry->returns) return is_conditional || is_unaligned || distance > 65536;
    if (!entry->end)
        return (is_conditional && !(entry->flags & REA__TAIL_CALLED)) ||
               (is_unaligned && distance > 16384 && builder->fn.entry.address % 16 == 0);
    return entry->owner != REA_NONE && entry->owner == builder->fn.entry_id &&
           (is_conditional || !entry->returns);
}

/* Whether an address is in the padding before another function. No-ops that a jump does lead to
 * are single bytes, in unoptimized code. */
static bool rea__is_last_padding(rea__builder *builder, uint64_t address) {
    rea__insn insn;
    rea__decode_at(builder, address, &insn);
    if (!rea__is_filler(&insn) || (insn.shape.length == 1 && insn.shape.op == REA__OP_NOP))
        return false;
    return rea__skip_padding(builder, address, builder->fn.home.end) % 16 == 0;
}

bool rea__stays_inside(rea__builder *builder, rea_id from, uint64_t target, bool is_case) {
    const rea__instr *jump = &builder->fn.instrs.items[from];
    bool is_balanced = rea__is_balanced(builder, jump);
    bool is_home = rea__is_home(builder, target);
    if (is_home &&
        (builder->fn.home.entry != REA_NONE || target == builder->fn.entry.address || !is_balanced))
        return true;
    if (is_home && rea__is_last_padding(builder, target)) return false;
    rea_id id = rea__map_get(&builder->module->entry_at, target);
    const rea__entry *entry = id == REA_NONE ? NULL : &builder->facts->entries.items[id];
    if (entry && entry->flags & REA__SURE && (is_balanced || jump->insn.shape.op == REA__OP_JUMP) &&
        jump->insn.shape.traits & REA__DIRECT) {
        rea__note_exit(builder, from, rea__callee_at(builder, target));
        return false;
    }

    /* A compiler puts the label of unreachable code at the very end of the function. */
    const rea__region *source = rea__region_of(builder, jump->insn.address);
    bool is_end = target == source->end && source->entry != REA_NONE;
    const rea__region *region = rea__region_of(builder, target);
    bool is_guess =
        !entry && (jump->insn.shape.op == REA__OP_BRANCH || is_case ||
                   rea__skip_padding(builder, target, target + 1) != target || !region->segment);
    if (is_end && (!is_balanced || is_guess || (is_case && jump->insn.shape.from != REA__MEMORY)) &&
        !rea__is_own_part(builder, region))
        return false;
    if (is_home && !entry && jump->insn.shape.op == REA__OP_BRANCH) return true;
    if (entry && !(entry->flags & REA__SURE) &&
        (!is_balanced || rea__is_cold_part(builder, jump, entry)))
        return rea__absorb(builder, id);

    if (!entry && region->segment && !region->segment->is_stubs && region->entry != REA_NONE &&
        target != region->start) {
        if (builder->request.is_strict)
            rea__doubt_at(builder, "a jump into another function", jump->insn.address);
        return rea__absorb(builder, rea__is_own_part(builder, region) ? region->entry : REA_NONE);
    }
    rea_id callee = rea__callee_at(builder, target);
    const rea__callee *description = &builder->callees.items[callee];
    if (description->kind == REA__CALLEE_NOWHERE) {
        /* A weak function that no file defines is at 0, behind a test. What cannot be reached may
         * be an empty cold part, which in an object is in no section's bytes. */
        bool is_empty_part = builder->image->is_object && jump->insn.shape.op == REA__OP_BRANCH &&
                             target > builder->image->got &&
                             !rea__segment_at(builder->image, target);
        if (target && !is_empty_part)
            rea__doubt_at(builder, "a jump out of the code", jump->insn.address);
        return false;
    }
    if (!entry && description->kind == REA__CALLEE_FUNCTION && !description->is_elsewhere) {
        bool is_away = !rea__is_home(builder, jump->insn.address);
        bool is_near =
            is_home || (is_away && rea__within(jump->insn.address, region->start, region->end));
        bool is_unaligned = !(jump->insn.shape.traits & REA__DIRECT) && target % 16 &&
                            builder->fn.entry.address % 16 == 0;
        if (is_near || is_unaligned || !is_balanced || jump->insn.shape.op == REA__OP_BRANCH)
            return true;
    }
    rea__note_exit(builder, from, callee);
    return false;
}

bool rea__always_returns(rea__builder *builder, uint64_t start) {
    enum { LONGEST = 64 };
    uint64_t furthest = start;
    rea__insn insn;
    for (uint64_t address = start, steps = 0; steps < LONGEST;
         address = rea__insn_end(&insn), steps++) {
        rea__decode_at(builder, address, &insn);
        if (insn.shape.op == REA__OP_RETURN && furthest <= address) return true;
        if (insn.shape.op < REA__OP_BRANCH || insn.shape.op == REA__OP_RETURN) continue;
        if (insn.shape.op > REA__OP_JUMP || !(insn.shape.traits & REA__DIRECT) ||
            (uint64_t)insn.immediate < start)
            return false;
        furthest = REA__MAX(furthest, (uint64_t)insn.immediate);
    }
    return false;
}

/* A compiler ends a function with a call only if that does not return, and does so on a frame.
 * Assembly may go on from it into the next function. */
static void rea__run_on_after_call(rea__builder *builder, rea_id from, rea_id id, uint64_t next) {
    const rea__instr *call = &builder->fn.instrs.items[id];
    const rea__callee *callee =
        call->callee == REA_NONE ? NULL : &builder->callees.items[call->callee];
    if (!callee || callee->kind != REA__CALLEE_FUNCTION ||
        callee->module != builder->fn.entry.module ||
        !(rea__is_balanced(builder, call) || rea__always_returns(builder, callee->address)))
        return;
    next = rea__skip_padding(builder, next, next + 64);
    rea_id entry = rea__map_get(&builder->module->entry_at, next);
    const rea__entry *following = entry == REA_NONE ? NULL : &builder->facts->entries.items[entry];
    if (!following || next == callee->address || builder->image->is_go ||
        (!(following->flags & REA__SURE) &&
         (following->flags & REA__PART || following->owner != REA_NONE)) ||
        !rea__is_home(builder, call->insn.address))
        return;
    builder->pass.may_resume = true;
    rea__note_exit(builder, from, rea__callee_at(builder, next));
}

bool rea__runs_over(rea__builder *builder, const rea__state *state, rea_id from, uint64_t next) {
    rea_id call = rea__call_behind(builder, from);
    /* A call to the very next instruction may be there only to push that address. */
    builder->pass.may_resume |= call == from &&
                                (uint64_t)builder->fn.instrs.items[call].insn.immediate == next &&
                                rea__callee_returns(builder, rea__callee_at(builder, next));
    if (call != REA_NONE) {
        rea__run_on_after_call(builder, from, call, next);
        return false;
    }
    uint64_t source = builder->fn.instrs.items[from].insn.address;
    bool was_extent = rea__region_of(builder, source)->entry != REA_NONE;
    rea__region region = *rea__region_of(builder, next);
    if (!region.segment) {
        if (!was_extent) rea__doubt_at(builder, "the code runs off its end", source);
        return false;
    }
    rea__value top = rea__register(state, REA__RSP);
    bool is_balanced =
        rea__is_exact_stack(&top) && rea__height(&top) == (int64_t)builder->machine.word;
    rea_id id = rea__map_get(&builder->module->entry_at, next);
    if (id == REA_NONE) return is_balanced || rea__skip_padding(builder, next, region.end) == next;
    const rea__entry *entry = &builder->facts->entries.items[id];
    /* Cold parts lie side by side, so one that ends in unreachable code is followed by another's.
     */
    bool is_home = rea__is_home(builder, source);
    if (entry->flags & REA__PART && !(entry->flags & REA__SURE))
        return is_home && rea__absorb(builder, id);
    if (is_balanced && !(builder->fn.instrs.items[from].marks & REA__GOES_ON))
        rea__note_exit(builder, from, rea__callee_at(builder, next));
    /* Assembly may run on with its registers still pushed. */
    builder->pass.may_resume |=
        !is_balanced && builder->fn.instrs.items[from].insn.shape.op == REA__OP_PUSH;
    return false;
}
