/* Summarizing a walk: its call sites, whether it returns, and what it asks of the facts. */
#include "flow/summary.h"
#include "flow/walker.h"

static void rea__draft(rea__walker *walker, rea_id node, rea_id callee, unsigned kind,
                       int32_t slot) {
    rea__draft_site draft = {walker->nodes.items[node].insn.address, node, callee, slot,
                             (uint8_t)kind};
    if (callee != REA_NONE) {
        const rea__callee *description = &walker->callees.items[callee];
        if (description->kind == REA__CALLEE_RETURN) return;
        if (description->kind == REA__CALLEE_NOWHERE || description->kind == REA__CALLEE_REGISTER) {
            /* A weak function that no file defines is at 0, behind a test. */
            const rea__insn *insn = &walker->nodes.items[node].insn;
            if (insn->shape.traits & REA__DIRECT && !insn->immediate &&
                !description->is_elsewhere && description->kind == REA__CALLEE_NOWHERE)
                return;
            draft.callee = REA_NONE;
            draft.kind = REA__SITE_OPEN;
        } else if (description->is_ifunc) {
            draft.kind = REA__SITE_IFUNC;
        }
    }
    REA__PUSH(walker->arena, walker->drafts, draft);
}

/* A call through the slot of an import is as direct as one through its stub. So is one through a
 * slot that the linker made for a function of the same file. */
static unsigned rea__site_kind_of(const rea__walker *walker, rea_id node, rea_id callee) {
    const rea__shape *shape = &walker->nodes.items[node].insn.shape;
    if (shape->traits & REA__DIRECT || shape->op < REA__OP_JUMP) return REA__SITE_DIRECT;
    bool is_slot =
        shape->from == REA__MEMORY && shape->index == REA__ABSENT && shape->displacement_size == 4;
    return is_slot && walker->callees.items[callee].is_elsewhere ? REA__SITE_DIRECT
                                                                 : REA__SITE_PROVEN;
}

static void rea__draft_sites(rea__walker *walker) {
    walker->drafts.count = 0;
    for (size_t i = 0; i < walker->calls.count; i++) {
        rea_id node = walker->calls.items[i], callee = walker->nodes.items[node].callee;
        if (callee != REA_NONE)
            rea__draft(walker, node, callee, rea__site_kind_of(walker, node, callee), REA__NO_SLOT);
    }
    for (size_t i = 0; i < walker->exits.count; i++) {
        rea_id node = (rea_id)(walker->exits.items[i] >> 32),
               callee = (rea_id)walker->exits.items[i];
        rea__draft(walker, node, callee, rea__site_kind_of(walker, node, callee), REA__NO_SLOT);
    }
    for (size_t i = 0; i < walker->indirects.count; i++) {
        const rea__indirect *indirect = &walker->indirects.items[i];
        /* With no frame, a sum may as well be a tail call through a table of offsets. */
        bool may_leave =
            !indirect->is_local ||
            (indirect->target.kind != REA__TABLE && indirect->target.kind != REA__NUMBER &&
             rea__is_balanced(walker, &walker->nodes.items[indirect->node]));
        if (indirect->is_resolved || !may_leave) continue;
        bool has_slot = indirect->target.kind == REA__METHOD && indirect->target.low <= INT16_MAX;
        rea__draft(walker, indirect->node, REA_NONE, REA__SITE_OPEN,
                   has_slot ? (int32_t)indirect->target.low : REA__NO_SLOT);
    }
    /* The dispatcher of an exception calls filters and catch blocks before it unwinds the frame. */
    if (walker->has_handler) rea__draft(walker, 0, REA_NONE, REA__SITE_HANDLER, REA__NO_SLOT);
    rea__sort(walker->arena, walker->drafts.items, walker->drafts.count, sizeof(rea__draft_site));
}

/* Fills in a target, and returns whether it still lacks its entry. */
static bool rea__aim(rea__walker *walker, rea_id id, rea__target *target) {
    *target = rea__target_for(REA_NONE, REA_NONE);
    if (id == REA_NONE) return false;
    rea__callee *callee = &walker->callees.items[id];
    bool has_entry = rea__entry_of(walker, callee) != NULL;
    *target =
        rea__target_for(callee->id, callee->kind == REA__CALLEE_IMPORT ? callee->module : REA_NONE);
    return callee->kind == REA__CALLEE_FUNCTION && !has_entry;
}

static void rea__add_wish(rea__walker *walker, rea_id callee, rea__target *target, unsigned flags) {
    rea__wish wish = {walker->callees.items[callee].address, target,
                      walker->callees.items[callee].module, (uint16_t)flags};
    REA__PUSH(walker->arena, walker->wishes, wish);
}

/* An earlier summary's array, if that is long enough. */
static void *rea__room_for(rea__arena *arena, const void *earlier, size_t had, size_t count,
                           size_t size) {
    if (count <= had) return (void *)earlier;
    rea__recycle(arena, earlier, had * size);
    return rea__alloc_raw(arena, count, size);
}

static void *rea__copy_over(rea__arena *arena, const void *earlier, uint32_t *had,
                            const void *items, size_t count, size_t size) {
    void *room = rea__room_for(arena, earlier, *had, count, size);
    *had = (uint32_t)count;
    return count ? memcpy(room, items, count * size) : room;
}

static void rea__summarize_sites(rea__walker *walker, rea__summary *summary) {
    rea__draft_sites(walker);
    walker->path.count = 0;
    summary->has_ifunc_sites = summary->has_tail_to_guess = false;
    rea__site *sites = (rea__site *)rea__room_for(&walker->job->keep, summary->routine.sites,
                                                  summary->routine.site_count, walker->drafts.count,
                                                  sizeof *sites);
    for (size_t i = 0; i < walker->drafts.count; i++) {
        const rea__draft_site *draft = &walker->drafts.items[i];
        const rea__node *node = &walker->nodes.items[draft->node];
        rea__site *site = &sites[i];
        site->address = draft->address;
        site->kind = draft->kind;
        site->slot = (int16_t)draft->slot;
        site->is_tail = node->insn.shape.op != REA__OP_CALL;
        site->is_dynamic = node->certainty & REA__DYNAMIC;
        int64_t height = node->height - (site->is_tail ? walker->machine.word : 0);
        if (node->insn.shape.op == REA__OP_RETURN) height -= walker->machine.word;
        /* Code that runs on into the next function does so after its last instruction. */
        site->height = height > 0 && node->insn.shape.op >= REA__OP_BRANCH
                           ? (uint32_t)REA__MIN(height, (int64_t)UINT32_MAX)
                           : 0;
        site->is_dynamic |= height > (int64_t)UINT32_MAX;
        if (draft->kind == REA__SITE_HANDLER) {
            site->kind = REA__SITE_OPEN;
            site->is_tail = false;
            site->height = (uint32_t)REA__MIN(summary->routine.frame.size, (uint64_t)UINT32_MAX);
        }
        summary->has_ifunc_sites |= site->kind == REA__SITE_IFUNC;
        bool lacks_entry = rea__aim(walker, draft->callee, &site->target);
        rea_id callee = rea__target_function(site->target);
        unsigned known = callee == REA_NONE ? 0 : walker->facts->entries.items[callee].flags;
        unsigned wanted = REA__SETTLED | (site->is_tail ? REA__TAIL_CALLED : REA__CALLED);
        if (lacks_entry || (callee != REA_NONE && (known & wanted) != wanted))
            REA__PUSH(walker->arena, walker->path, (uint32_t)i);
        summary->has_tail_to_guess |= site->is_tail && !(known & REA__SURE);
        if (!lacks_entry) continue;
        bool is_sure = !site->is_tail || walker->callees.items[draft->callee].is_elsewhere;
        unsigned flags = is_sure ? REA__CALLED : REA__TAIL_CALLED;
        rea__add_wish(walker, draft->callee, &site->target,
                      site->kind == REA__SITE_IFUNC ? flags | REA__RESOLVER : flags);
    }
    summary->unsettled = (const uint32_t *)rea__copy_over(
        walker->arena, summary->unsettled, &summary->unsettled_count, walker->path.items,
        walker->path.count, sizeof(uint32_t));
    summary->routine.sites = sites;
    summary->routine.site_count = (uint32_t)walker->drafts.count;
}

/* In a fixed image, a number that an instruction holds may be just a number. */
static bool rea__is_surely_address(const rea__walker *walker, uint64_t instruction) {
    rea_id node = rea__reached_at(walker, instruction);
    return !walker->image->is_fixed ||
           (node != REA_NONE && walker->nodes.items[node].insn.shape.traits & REA__RIP_RELATIVE);
}

static void rea__summarize_takings(rea__walker *walker, rea__summary *summary) {
    rea__taking *takings = (rea__taking *)rea__room_for(
        &walker->job->keep, summary->routine.takings, summary->routine.taking_count,
        walker->taken.count, sizeof *takings);
    for (size_t i = 0; i < walker->taken.count; i++)
        walker->taken.items[i].node = walker->nodes.items[walker->taken.items[i].node].insn.address;
    rea__sort(walker->arena, walker->taken.items, walker->taken.count, sizeof(rea__taken));
    uint32_t count = 0;
    for (size_t i = 0; i < walker->taken.count; i++) {
        rea_id callee = rea__callee_at(walker, walker->taken.items[i].address);
        unsigned kind = walker->callees.items[callee].kind;
        if (kind != REA__CALLEE_FUNCTION && kind != REA__CALLEE_IMPORT) continue;
        takings[count].address = walker->taken.items[i].node;
        if (rea__aim(walker, callee, &takings[count].target))
            rea__add_wish(walker, callee, &takings[count].target,
                          rea__is_surely_address(walker, takings[count].address) ? REA__TAKEN : 0);
        count++;
    }
    summary->routine.takings = takings;
    summary->routine.taking_count = count;
}

static void rea__note_way_out(const rea__walker *walker, rea_id node, int32_t pops,
                              rea__summary *summary) {
    if (walker->adopted == REA__DEAD_CODE && !(walker->nodes.items[node].marks & REA__LIVE)) return;
    summary->routine.returns = true;
    if (summary->pops == REA__UNKNOWN_POPS && pops >= 0) summary->pops = (uint16_t)pops;
}

static void rea__summarize_returns(rea__walker *walker, rea__summary *summary) {
    const rea__node *nodes = walker->nodes.items;
    summary->routine.returns = false;
    summary->pops = REA__UNKNOWN_POPS;
    for (size_t i = 0; i < walker->returns.count; i++) {
        const rea__node *node = &nodes[walker->returns.items[i]];
        uint32_t pops = node->insn.shape.op == REA__OP_RETURN ? rea__return_pops(&node->insn) : 0;
        rea__note_way_out(walker, walker->returns.items[i],
                          (int32_t)(node->marks & REA__MOVED_RETURN ? node->pops : pops), summary);
    }
    for (size_t i = 0; i < walker->exits.count; i++) {
        rea_id callee = (rea_id)walker->exits.items[i];
        if (nodes[walker->exits.items[i] >> 32].insn.shape.op != REA__OP_CALL &&
            rea__callee_returns(walker, callee))
            rea__note_way_out(walker, (rea_id)(walker->exits.items[i] >> 32),
                              rea__callee_pops(walker, callee), summary);
    }
    for (size_t i = 0; i < walker->indirects.count; i++) {
        const rea__indirect *jump = &walker->indirects.items[i];
        const rea__node *node = &nodes[jump->node];
        /* The unwinder ends by moving the stack pointer up to a handler's frame, and jumping there.
         */
        bool unwinds =
            node->certainty & REA__DYNAMIC && node->height <= (int64_t)walker->machine.word;
        if (!jump->is_resolved && node->insn.shape.op != REA__OP_CALL && !unwinds)
            rea__note_way_out(walker, jump->node, -1, summary);
    }
    if (summary->routine.frame.kind == REA_FRAME_UNKNOWN || walker->may_resume ||
        (walker->has_handler && walker->machine.word == 4))
        rea__note_way_out(walker, 0, -1, summary);
    if (walker->entry.flags & REA__NAMED_NORETURN) summary->routine.returns = false;
    if (!summary->routine.returns ||
        (walker->machine.word == 8 && summary->pops == REA__UNKNOWN_POPS))
        summary->pops = 0;
}

/* Whether one way from the entry to a return passes only calls that are sure to come back. */
static bool rea__surely_returns(rea__walker *walker) {
    const rea__node *nodes = walker->nodes.items;
    if (!walker->returns.count || walker->machine.word != 8 || walker->adopted ||
        walker->follows_return || !(walker->entry.flags & REA__OWNS_EXTENT) ||
        walker->entry.flags & REA__NAMED_NORETURN)
        return false;
    for (rea_id id = walker->returns.items[0]; id != REA_NONE; id = nodes[id].previous) {
        if (nodes[id].insn.shape.op != REA__OP_CALL || nodes[id].callee == REA_NONE) continue;
        rea__callee *callee = &walker->callees.items[nodes[id].callee];
        const rea__entry *entry = rea__entry_of(walker, callee);
        if (callee->kind == REA__CALLEE_FUNCTION && !(entry && entry->flags & REA__SETTLED))
            return false;
    }
    return true;
}

/* What rax can hold at the returns of an IFUNC's resolver. */
static rea__range rea__resolver_results(rea__walker *walker) {
    rea__range results = {UINT64_MAX, 0}, none = {0, 0};
    for (size_t i = 0; i < walker->returns.count; i++) {
        rea__state state;
        rea__state_before(walker, walker->returns.items[i], 0, &state);
        rea__value result = rea__register(&state, REA__RAX);
        if (!rea__is_number(&result) || !(result.flags & REA__LISTED)) return none;
        results.start = REA__MIN(results.start, result.low);
        results.end = REA__MAX(results.end, rea__highest(&result) + 1);
    }
    return walker->exits.count || !walker->returns.count ? none : results;
}

static const rea__findings *rea__findings_of(rea__walker *walker) {
    static const rea__findings none = {NULL, NULL, NULL, NULL, {0, 0}, 0, 0, 0, 0};
    rea__arena *scratch = walker->arena;
    bool is_resolver = walker->entry.flags & REA__RESOLVER;
    rea__find_splits(walker, &walker->splits);
    if (!(walker->wishes.count | walker->absorbed.count | walker->splits.count |
          walker->tables.count | is_resolver))
        return &none;
    rea__findings *found = REA__NEW(scratch, rea__findings, 1);
    if (is_resolver) found->results = rea__resolver_results(walker);
    found->wish_count = (uint32_t)walker->wishes.count;
    found->wishes = REA__COPY(scratch, rea__wish, walker->wishes.items, found->wish_count);
    found->absorbed_count =
        (uint32_t)rea__sort_unique(scratch, walker->absorbed.items, walker->absorbed.count);
    found->absorbed = REA__COPY(scratch, uint64_t, walker->absorbed.items, found->absorbed_count);
    found->split_count = (uint32_t)walker->splits.count;
    found->splits = REA__COPY(scratch, uint64_t, walker->splits.items, found->split_count);
    found->table_count = (uint32_t)walker->tables.count;
    found->tables = REA__COPY(scratch, rea__range, walker->tables.items, found->table_count);
    return found;
}

void rea__judge_walk(rea__walker *walker, rea__summary *summary) {
    rea__routine *routine = &summary->routine;
    routine->address = walker->entry.address;
    routine->module = walker->entry.module;
    routine->frame = rea__frame_of(walker);
    routine->size = 0;
    for (size_t i = 0; i < walker->ranges.count; i++)
        routine->size += walker->ranges.items[i].end - walker->ranges.items[i].start;
    routine->realigns = walker->machine.has_aligned && walker->machine.abi->alignment == 16;
    summary->skips = walker->skips;
    summary->has_lost_jump = walker->has_lost_jump;
    summary->is_vouched = false;
    bool is_guess = !walker->entry.end && !(walker->entry.flags & REA__SURE);
    summary->is_plausible = !is_guess || rea__is_plausible(walker, &routine->frame);
    rea__summarize_returns(walker, summary);
    summary->is_settled = rea__surely_returns(walker);
}

void rea__keep_walk(rea__walker *walker, rea__summary *summary) {
    rea__arena *keep = &walker->job->keep;
    rea__routine *routine = &summary->routine;
    routine->ranges = (const rea__range *)rea__copy_over(
        keep, routine->ranges, &routine->range_count, walker->ranges.items, walker->ranges.count,
        sizeof(rea__range));
    routine->allocas = (const uint64_t *)rea__copy_over(
        keep, routine->allocas, &routine->alloca_count, walker->allocas.items,
        walker->allocas.count, sizeof(uint64_t));
    walker->wishes.count = 0;
    rea__summarize_sites(walker, summary);
    rea__summarize_takings(walker, summary);
    summary->found = rea__findings_of(walker);
}
