/* The summary of a function that has been built: its call sites, whether it returns, and the
 * candidate function starts that it names. */
#include "cfg/builder/builder.h"

/* An open site that stands for what an exception may run. */
#define REA__SITE_HANDLER (REA__SITE_IFUNC + 1)

static void rea__draft(rea__builder *builder, rea_id instr, rea_id callee, unsigned kind,
                       int32_t slot) {
    rea__draft_site draft = {builder->fn.instrs.items[instr].insn.address, instr, callee, slot,
                             (uint8_t)kind};
    if (callee != REA_NONE) {
        const rea__callee *description = &builder->callees.items[callee];
        if (description->kind == REA__CALLEE_RETURN) return;
        if (description->kind == REA__CALLEE_NOWHERE || description->kind == REA__CALLEE_REGISTER) {
            /* A weak function that no file defines is at 0, behind a test. */
            const rea__insn *insn = &builder->fn.instrs.items[instr].insn;
            if (insn->shape.traits & REA__DIRECT && !insn->immediate &&
                !description->is_elsewhere && description->kind == REA__CALLEE_NOWHERE)
                return;
            draft.callee = REA_NONE;
            draft.kind = REA__SITE_OPEN;
        } else if (description->is_ifunc) {
            draft.kind = REA__SITE_IFUNC;
        }
    }
    REA__PUSH(builder->arena, builder->scratch.drafts, draft);
}

/* A call through the slot of an import is as direct as one through its stub. So is one through a
 * slot that the linker made for a function of the same file. */
static unsigned rea__site_kind_of(const rea__builder *builder, rea_id instr, rea_id callee) {
    const rea__shape *shape = &builder->fn.instrs.items[instr].insn.shape;
    if (shape->traits & REA__DIRECT || shape->op < REA__OP_JUMP) return REA__SITE_DIRECT;
    bool is_slot =
        shape->from == REA__MEMORY && shape->index == REA__ABSENT && shape->displacement_size == 4;
    return is_slot && builder->callees.items[callee].is_elsewhere ? REA__SITE_DIRECT
                                                                  : REA__SITE_PROVEN;
}

static void rea__draft_sites(rea__builder *builder) {
    builder->scratch.drafts.count = 0;
    for (size_t i = 0; i < builder->found.calls.count; i++) {
        rea_id instr = builder->found.calls.items[i],
               callee = builder->fn.instrs.items[instr].callee;
        if (callee != REA_NONE)
            rea__draft(builder, instr, callee, rea__site_kind_of(builder, instr, callee),
                       REA__NO_SLOT);
    }
    for (size_t i = 0; i < builder->found.exits.count; i++) {
        rea_id instr = (rea_id)(builder->found.exits.items[i] >> 32),
               callee = (rea_id)builder->found.exits.items[i];
        rea__draft(builder, instr, callee, rea__site_kind_of(builder, instr, callee), REA__NO_SLOT);
    }
    for (size_t i = 0; i < builder->found.indirects.count; i++) {
        const rea__indirect *indirect = &builder->found.indirects.items[i];
        const rea__instr *jump = &builder->fn.instrs.items[indirect->instr];
        /* With no frame, or none that is known, it may as well be a tail call. */
        bool may_leave =
            !indirect->is_local ||
            (indirect->target.kind != REA__TABLE && indirect->target.kind != REA__NUMBER &&
             (jump->certainty & REA__LOST || rea__is_balanced(builder, jump)));
        if (indirect->is_resolved || !may_leave) continue;
        bool has_slot = indirect->target.kind == REA__METHOD && indirect->target.low <= INT16_MAX;
        rea__draft(builder, indirect->instr, REA_NONE, REA__SITE_OPEN,
                   has_slot ? (int32_t)indirect->target.low : REA__NO_SLOT);
    }
    /* The dispatcher of an exception calls filters and catch blocks before it unwinds the frame. */
    if (builder->pass.has_handler)
        rea__draft(builder, 0, REA_NONE, REA__SITE_HANDLER, REA__NO_SLOT);
    rea__sort(builder->arena, builder->scratch.drafts.items, builder->scratch.drafts.count,
              sizeof(rea__draft_site));
}

static void rea__add_candidate(rea__builder *builder, rea_id callee, rea__target *target,
                               unsigned flags) {
    rea__candidate_start candidate = {builder->callees.items[callee].address, target,
                                      builder->callees.items[callee].module, (uint16_t)flags};
    REA__PUSH(builder->arena, builder->scratch.candidates, candidate);
}

static void rea__summarize_sites(rea__builder *builder, rea__result *result) {
    rea__draft_sites(builder);
    builder->scratch.path.count = 0;
    rea__site *sites = REA__NEW_RAW(&builder->job->keep, rea__site, builder->scratch.drafts.count);
    for (size_t i = 0; i < builder->scratch.drafts.count; i++) {
        const rea__draft_site *draft = &builder->scratch.drafts.items[i];
        const rea__instr *instr = &builder->fn.instrs.items[draft->instr];
        rea__site *site = &sites[i];
        site->address = draft->address;
        site->kind = draft->kind;
        site->slot = (int16_t)draft->slot;
        site->is_tail = instr->insn.shape.op != REA__OP_CALL;
        site->is_dynamic = instr->certainty & REA__DYNAMIC;
        int64_t height = instr->height - (site->is_tail ? builder->machine.word : 0);
        if (instr->insn.shape.op == REA__OP_RETURN) height -= builder->machine.word;
        /* Code that runs on into the next function does so after its last instruction. */
        site->height = height > 0 && instr->insn.shape.op >= REA__OP_BRANCH
                           ? (uint32_t)REA__MIN(height, (int64_t)UINT32_MAX)
                           : 0;
        site->is_dynamic |= height > (int64_t)UINT32_MAX;
        if (draft->kind == REA__SITE_HANDLER) {
            site->kind = REA__SITE_OPEN;
            site->is_tail = false;
            site->height = (uint32_t)REA__MIN(result->summary.frame.size, (uint64_t)UINT32_MAX);
        }
        result->has_ifunc_sites |= site->kind == REA__SITE_IFUNC;
        site->target = rea__target_for(REA_NONE, REA_NONE);
        bool lacks_entry =
            draft->callee != REA_NONE && rea__aim(builder, draft->callee, &site->target);
        rea_id callee = rea__target_function(site->target);
        unsigned known = callee == REA_NONE ? 0 : builder->facts->entries.items[callee].flags;
        unsigned wanted = REA__SETTLED | (site->is_tail ? REA__TAIL_CALLED : REA__CALLED);
        if (lacks_entry || (callee != REA_NONE && (known & wanted) != wanted))
            REA__PUSH(builder->arena, builder->scratch.path, (uint32_t)i);
        result->has_tail_to_guess |= site->is_tail && !(known & REA__SURE);
        if (!lacks_entry) continue;
        bool is_sure = !site->is_tail || builder->callees.items[draft->callee].is_elsewhere;
        unsigned flags = is_sure ? REA__CALLED : REA__TAIL_CALLED;
        rea__add_candidate(builder, draft->callee, &site->target,
                           site->kind == REA__SITE_IFUNC ? flags | REA__RESOLVER : flags);
    }
    result->unsettled_count = (uint32_t)builder->scratch.path.count;
    result->unsettled =
        REA__COPY(builder->arena, uint32_t, builder->scratch.path.items, result->unsettled_count);
    result->summary.sites = sites;
    result->summary.site_count = (uint32_t)builder->scratch.drafts.count;
}

/* In a fixed image, a number that an instruction holds may be just a number. */
static bool rea__is_surely_address(const rea__builder *builder, uint64_t instruction) {
    rea_id instr = rea__reached_at(builder, instruction);
    return !builder->image->is_fixed ||
           (instr != REA_NONE &&
            builder->fn.instrs.items[instr].insn.shape.traits & REA__RIP_RELATIVE);
}

static void rea__summarize_takings(rea__builder *builder, rea__result *result) {
    rea__taking *takings =
        REA__NEW_RAW(&builder->job->keep, rea__taking, builder->found.taken.count);
    for (size_t i = 0; i < builder->found.taken.count; i++)
        builder->found.taken.items[i].instr =
            builder->fn.instrs.items[builder->found.taken.items[i].instr].insn.address;
    rea__sort(builder->arena, builder->found.taken.items, builder->found.taken.count,
              sizeof(rea__taken));
    uint32_t count = 0;
    for (size_t i = 0; i < builder->found.taken.count; i++) {
        rea_id callee = rea__callee_at(builder, builder->found.taken.items[i].address);
        unsigned kind = builder->callees.items[callee].kind;
        if (kind != REA__CALLEE_FUNCTION && kind != REA__CALLEE_IMPORT) continue;
        takings[count].address = builder->found.taken.items[i].instr;
        if (rea__aim(builder, callee, &takings[count].target))
            rea__add_candidate(builder, callee, &takings[count].target,
                               rea__is_surely_address(builder, takings[count].address) ? REA__TAKEN
                                                                                       : 0);
        count++;
    }
    result->summary.takings = takings;
    result->summary.taking_count = count;
}

static void rea__note_way_out(const rea__builder *builder, rea_id instr, int32_t popped,
                              rea__result *result) {
    if (builder->pass.adopted == REA__DEAD_CODE &&
        !(builder->fn.instrs.items[instr].marks & REA__LIVE))
        return;
    result->summary.returns = true;
    if (result->popped == REA__UNKNOWN_POPPED && popped >= 0) result->popped = (uint16_t)popped;
}

static void rea__summarize_returns(rea__builder *builder, rea__result *result) {
    const rea__instr *instrs = builder->fn.instrs.items;
    result->summary.returns = false;
    result->popped = REA__UNKNOWN_POPPED;
    for (size_t i = 0; i < builder->found.returns.count; i++) {
        const rea__instr *instr = &instrs[builder->found.returns.items[i]];
        uint32_t popped =
            instr->insn.shape.op == REA__OP_RETURN ? rea__return_pops(&instr->insn) : 0;
        rea__note_way_out(builder, builder->found.returns.items[i],
                          (int32_t)(instr->marks & REA__MOVED_RETURN ? instr->popped : popped),
                          result);
    }
    for (size_t i = 0; i < builder->found.exits.count; i++) {
        rea_id callee = (rea_id)builder->found.exits.items[i];
        if (instrs[builder->found.exits.items[i] >> 32].insn.shape.op != REA__OP_CALL &&
            rea__callee_returns(builder, callee))
            rea__note_way_out(builder, (rea_id)(builder->found.exits.items[i] >> 32),
                              rea__popped_by(builder, callee), result);
    }
    for (size_t i = 0; i < builder->found.indirects.count; i++) {
        const rea__indirect *jump = &builder->found.indirects.items[i];
        const rea__instr *instr = &instrs[jump->instr];
        /* The unwinder ends by moving the stack pointer up to a handler's frame, and jumping there.
         */
        bool unwinds =
            instr->certainty & REA__DYNAMIC && instr->height <= (int64_t)builder->machine.word;
        if (!jump->is_resolved && instr->insn.shape.op != REA__OP_CALL && !unwinds)
            rea__note_way_out(builder, jump->instr, -1, result);
    }
    if (result->summary.frame.kind == REA_FRAME_UNKNOWN || builder->pass.may_resume ||
        (builder->pass.has_handler && builder->machine.word == 4))
        rea__note_way_out(builder, 0, -1, result);
    if (builder->fn.entry.flags & REA__NAMED_NORETURN) result->summary.returns = false;
    if (!result->summary.returns ||
        (builder->machine.word == 8 && result->popped == REA__UNKNOWN_POPPED))
        result->popped = 0;
}

/* Whether some path from the entry to a return has only calls that are sure to return. */
static bool rea__surely_returns(rea__builder *builder) {
    const rea__instr *instrs = builder->fn.instrs.items;
    if (!builder->found.returns.count || builder->machine.word != 8 || builder->pass.adopted ||
        builder->fn.follows_return || !(builder->fn.entry.flags & REA__OWNS_EXTENT) ||
        builder->fn.entry.flags & REA__NAMED_NORETURN)
        return false;
    for (rea_id id = builder->found.returns.items[0]; id != REA_NONE; id = instrs[id].previous) {
        if (instrs[id].insn.shape.op != REA__OP_CALL || instrs[id].callee == REA_NONE) continue;
        rea__callee *callee = &builder->callees.items[instrs[id].callee];
        const rea__entry *entry = rea__entry_of(builder, callee);
        if (callee->kind == REA__CALLEE_FUNCTION && !(entry && entry->flags & REA__SETTLED))
            return false;
    }
    return true;
}

/* What rax can hold at the returns of an IFUNC's resolver. */
static rea__range rea__resolver_results(rea__builder *builder) {
    rea__range results = {UINT64_MAX, 0}, none = {0, 0};
    for (size_t i = 0; i < builder->found.returns.count; i++) {
        rea__state state;
        rea__state_before(builder, builder->found.returns.items[i], 0, &state);
        rea__value result = rea__register(&state, REA__RAX);
        if (!rea__is_number(&result) || !(result.flags & REA__LISTED)) return none;
        results.start = REA__MIN(results.start, result.low);
        results.end = REA__MAX(results.end, rea__highest(&result) + 1);
    }
    return builder->found.exits.count || !builder->found.returns.count ? none : results;
}

static bool rea__is_thunk(rea__builder *builder) {
    if (!builder->fn.has_thunks && !(builder->fn.entry.flags & REA__RETURN_THUNK)) return false;
    rea_id callee = rea__callee_at(builder, builder->fn.entry.address);
    return builder->callees.items[callee].kind >= REA__CALLEE_REGISTER;
}

static const rea__findings rea__no_findings = {NULL, NULL, NULL, NULL, {0, 0}, 0, 0, 0, 0};

static const rea__findings *rea__findings_of(rea__builder *builder) {
    rea__arena *scratch = builder->arena;
    bool is_resolver = builder->fn.entry.flags & REA__RESOLVER;
    rea__find_splits(builder, &builder->scratch.splits);
    if (!(builder->scratch.candidates.count | builder->found.absorbed.count |
          builder->scratch.splits.count | builder->found.tables.count | is_resolver))
        return &rea__no_findings;
    rea__findings *found = REA__NEW(scratch, rea__findings, 1);
    if (is_resolver) found->results = rea__resolver_results(builder);
    found->candidate_count = (uint32_t)builder->scratch.candidates.count;
    found->candidates = REA__COPY(scratch, rea__candidate_start, builder->scratch.candidates.items,
                                  found->candidate_count);
    found->absorbed_count = (uint32_t)rea__sort_unique(scratch, builder->found.absorbed.items,
                                                       builder->found.absorbed.count);
    found->absorbed =
        REA__COPY(scratch, uint64_t, builder->found.absorbed.items, found->absorbed_count);
    found->split_count = (uint32_t)builder->scratch.splits.count;
    found->splits = REA__COPY(scratch, uint64_t, builder->scratch.splits.items, found->split_count);
    found->table_count = (uint32_t)builder->found.tables.count;
    found->tables = REA__COPY(scratch, rea__range, builder->found.tables.items, found->table_count);
    return found;
}

#define REA__RECYCLE(arena, items, count) rea__recycle(arena, items, (count) * sizeof *(items))

/* With no extents, most functions are summarized twice. */
void rea__release_result(rea__builder *builder, rea__result *result) {
    const rea__summary *summary = &result->summary;
    const rea__findings *found = result->found;
    REA__RECYCLE(&builder->job->keep, summary->sites, summary->site_count);
    REA__RECYCLE(&builder->job->keep, summary->takings, summary->taking_count);
    REA__RECYCLE(&builder->job->keep, summary->ranges, summary->range_count);
    REA__RECYCLE(builder->arena, result->unsettled, result->unsettled_count);
    if (found && found != &rea__no_findings) {
        REA__RECYCLE(builder->arena, found->candidates, found->candidate_count);
        REA__RECYCLE(builder->arena, found, 1);
    }
    REA__ZERO(*result);
}

bool rea__summarize(rea__builder *builder, const rea__request *request, rea__result *result,
                    rea__traits *traits) {
    builder->request = *request;
    rea__build(builder);
    if (rea__is_too_far(builder) || (request->is_trial && builder->pass.doubt.reason)) return false;
    rea__release_result(builder, result);
    rea__arena *keep = &builder->job->keep;
    rea__summary *summary = &result->summary;
    summary->address = request->address;
    summary->module = request->module;
    summary->frame = rea__frame_of(builder);
    summary->realigns = builder->machine.has_aligned && builder->machine.abi->alignment == 16;
    summary->may_hold_others = builder->pass.adopted && builder->fn.home.entry == REA_NONE;
    summary->is_thunk = rea__is_thunk(builder);
    summary->range_count = (uint32_t)builder->found.ranges.count;
    summary->ranges =
        REA__COPY(keep, rea__range, builder->found.ranges.items, summary->range_count);
    for (uint32_t i = 0; i < summary->range_count; i++)
        summary->size += summary->ranges[i].end - summary->ranges[i].start;
    summary->alloca_count = (uint32_t)builder->found.allocas.count;
    summary->allocas =
        REA__COPY(keep, uint64_t, builder->found.allocas.items, summary->alloca_count);
    if (builder->fn.home.entry == REA_NONE && summary->range_count) {
        uint64_t end = summary->ranges[summary->range_count - 1].end;
        result->padding = (uint8_t)(rea__skip_padding(builder, end, end + 64) - end);
    }
    result->skips = builder->pass.skips;
    result->has_lost_jump = builder->pass.has_lost_jump;
    result->is_settled = rea__surely_returns(builder);
    if (traits) *traits = rea__traits_of(builder);
    builder->scratch.candidates.count = 0;
    rea__summarize_returns(builder, result);
    rea__summarize_sites(builder, result);
    rea__summarize_takings(builder, result);
    result->found = rea__findings_of(builder);
    return true;
}
