/* The walk itself: runs of instructions from a queue, until no state changes; then the tables, the
 * orphans and the repairs, each of which may give it more to do. */
#include "flow/walker.h"

/* The budget of one function, in evaluated instructions. */
#define REA__BASE_WORK ((int64_t)1 << 20)
#define REA__WORK_PER_NODE 512

static bool rea__is_over_budget(const rea__walker *walker) {
    return walker->work > REA__BASE_WORK + REA__WORK_PER_NODE * (int64_t)walker->nodes.count ||
           rea__is_too_far(walker);
}

static void rea__drain(rea__walker *walker) {
    if (walker->level == REA__HEIGHTS) {
        rea__drain_heights(walker);
        return;
    }
    while (walker->queue.count && !walker->must_restart && !rea__is_over_budget(walker)) {
        rea_id id = (rea_id)rea__heap_pop(&walker->queue);
        walker->labels.items[walker->nodes.items[id].label].is_queued = false;
        rea__walk_run(walker, id);
    }
}

/* What was blamed on the callees of i386 code holds for one level only. */
static void rea__forget_blame(rea__walker *walker) {
    walker->trusts_alignment = walker->machine.word == 4 && !walker->image->is_windows;
    for (rea__node *node = walker->nodes.items; node < REA__END(walker->nodes); node++) {
        node->marks &= (uint16_t) ~(REA__DEAD_END | REA__FOREIGN);
        node->pops = 0;
    }
}

static void rea__start_pass(rea__walker *walker) {
    if (walker->machine.word == 4 && walker->level != walker->next_level) rea__forget_blame(walker);
    for (size_t i = 0; i < walker->nodes.count; i++) {
        rea__node *node = &walker->nodes.items[i];
        node->marks &= REA__LASTING_MARKS;
        node->previous = node->label = REA_NONE;
    }
    walker->must_restart = false;
    walker->level = walker->next_level;
    walker->adopted = REA__NO_ORPHANS;
    walker->queue.count = walker->labels.count = walker->store.values.count =
        walker->store.slots.count = 0;
    walker->calls.count = walker->returns.count = walker->exits.count = walker->edges.count = 0;
    walker->indirects.count = walker->stale.count = walker->taken.count = walker->ranges.count = 0;
    walker->tables.count = walker->conflicts.count = walker->allocas.count =
        walker->absorbed.count = 0;
    walker->label_values.count = walker->spelled_into = walker->skips = 0;
    walker->has_handler = walker->entry.flags & REA__HAS_FUNCLETS;
    walker->machine.has_aligned = false;
    walker->replays.count = walker->got_spill_count = walker->got_users.count = 0;
    walker->joins.count = walker->last_join.count = walker->linked_joins = walker->searched =
        walker->assumptions.count = 0;
    walker->may_resume = walker->entry.flags & REA__RESUMES;
    walker->doubt.reason = NULL;
    walker->has_lost_jump = walker->has_inexact = walker->copies_top = walker->has_trusted_table =
        false;
    walker->highest = walker->red_zone = walker->guessed_red_zone = 0;
    rea__state state;
    rea__state_at_entry(&walker->machine, &state);
    if (walker->follows_return)
        rea__remember(&walker->machine, &state, rea__location_on_stack(&state.registers[REA__RSP]),
                      walker->machine.word, rea__return_address());
    rea__add_edge(walker, &state, REA_NONE, rea__node_at(walker, walker->entry.address));
}

/* Walks until no edge, table or state is left to follow. */
static void rea__settle(rea__walker *walker) {
    for (;;) {
        rea__drain(walker);
        if (walker->must_restart || rea__is_over_budget(walker) || !walker->indirects.count) return;
        /* A replay took each node on its way to have one predecessor, which new code may have
         * changed. */
        bool must_recheck = !walker->stale.count && walker->level != REA__EVERYTHING;
        for (size_t i = 0; i < walker->stale.count && !walker->must_restart; i++)
            rea__resolve_jump(walker, walker->stale.items[i]);
        walker->stale.count = 0;
        for (rea_id i = 0; must_recheck && i < walker->indirects.count && !walker->must_restart;
             i++)
            if (walker->indirects.items[i].is_resolved) rea__resolve_jump(walker, i);
        if (!walker->queue.count && (must_recheck || walker->level == REA__EVERYTHING)) return;
    }
}

static bool rea__has_unbalanced_return(const rea__walker *walker) {
    for (size_t i = 0; i < walker->returns.count; i++) {
        const rea__node *node = &walker->nodes.items[walker->returns.items[i]];
        if (node->certainty <= REA__BOUNDED && !rea__is_balanced(walker, node) &&
            node->insn.shape.op == REA__OP_RETURN && !(node->marks & REA__MOVED_RETURN))
            return true;
    }
    return false;
}

static bool rea__is_sound(const rea__walker *walker) {
    /* With no extent, what follows a function that never returns is its own only if it does. */
    if (walker->adopted == REA__DEAD_CODE && walker->home.entry == REA_NONE &&
        !walker->returns.count)
        return false;
    return !walker->doubt.reason && !walker->conflicts.count && !rea__has_unbalanced_return(walker);
}

static bool rea__is_at_pad(rea__walker *walker, const rea__conflict *conflict) {
    const rea__node *nodes = walker->nodes.items;
    rea_id source = conflict->sources[1];
    const rea__landing *landing =
        source == REA_NONE ? NULL : rea__landing_of(walker, &nodes[source].insn);
    return landing && landing->pad == nodes[conflict->node].insn.address;
}

/* Whether heights differ at a landing pad, and everywhere by whole aligned blocks, which is no
 * callee's fault. */
static bool rea__differs_by_throws(rea__walker *walker) {
    bool has_pad = false;
    for (const rea__conflict *conflict = walker->conflicts.items;
         conflict < REA__END(walker->conflicts); conflict++) {
        if ((conflict->heights[0] - conflict->heights[1]) % 16) return false;
        has_pad |= rea__is_at_pad(walker, conflict);
    }
    return has_pad;
}

/* Which callee is blamed depends on the order of the walk, unless the alignment tells, so only the
 * whole evaluator makes the other repairs to i386 code. */
static void rea__reconsider_i386(rea__walker *walker, bool is_sound) {
    if (walker->trusts_alignment && rea__repair_alignment(walker) && walker->trusts_alignment)
        return;
    if (!walker->must_restart) rea__repair(walker);
    bool may_join = walker->conflicts.count && walker->trusts_alignment && !walker->doubt.reason &&
                    !walker->adopted && rea__differs_by_throws(walker);
    if (walker->must_restart || (!is_sound && !may_join) || rea__restores_amiss(walker))
        rea__raise_level(walker);
    else if (may_join)
        walker->joins_heights = walker->must_restart = true;
}

/* Asks for a restart when a settled walk shows that one of its assumptions was wrong. The cheapest
 * explanation is tried first. `was_sound` is from before the last orphans were taken in. */
static void rea__reconsider(rea__walker *walker, bool is_sound, bool was_sound) {
    if (!walker->follows_return && rea__handles_return_address(walker)) {
        rea__raise_level(walker);
        walker->follows_return = walker->must_restart = true;
        return;
    }
    if (walker->machine.word == 4 && walker->level == REA__HEIGHTS) {
        rea__reconsider_i386(walker, is_sound);
        return;
    }
    /* What a bound on the height does not explain, the whole evaluator may. */
    if (!is_sound && walker->level == REA__HEIGHTS && walker->joins_heights && !walker->adopted) {
        rea__raise_level(walker);
        return;
    }
    if (!is_sound && !walker->doubts_tables && walker->has_trusted_table) {
        walker->doubts_tables = walker->must_restart = true;
        return;
    }
    if (walker->adopted != REA__DEAD_CODE &&
        (!is_sound || walker->home.entry == REA_NONE || walker->machine.word == 4))
        rea__repair(walker);
    if (walker->must_restart) return;
    if (walker->adopted && was_sound && !is_sound) {
        walker->adopts = (rea__adoption)(walker->adopted - 1);
        walker->must_restart = true;
    } else if (walker->conflicts.count) {
        walker->joins_heights = walker->must_restart = true;
    }
}

static void rea__walk_pass(rea__walker *walker) {
    rea__start_pass(walker);
    bool was_sound = true;
    do {
        rea__settle(walker);
        if (walker->must_restart || rea__is_over_budget(walker)) break;
        bool is_sound = rea__is_sound(walker);
        if (!is_sound) rea__check_assumptions(walker);
        if (walker->must_restart) break;
        rea__reconsider(walker, is_sound, was_sound);
        was_sound = is_sound;
    } while (!walker->must_restart && rea__adopt_orphans(walker));
    while (!walker->must_restart && !rea__is_over_budget(walker) && rea__adopt_misfits(walker))
        rea__settle(walker);
    /* A leaf may reach its red zone through a copy of the stack pointer. */
    if (walker->copies_top && rea__is_like_leaf(walker)) rea__raise_level(walker);
    if (!walker->must_restart && !rea__is_over_budget(walker)) rea__resolve_calls(walker);
    rea__check_assumptions(walker);
}

static void rea__begin_walk(rea__walker *walker, rea_id module, uint64_t address) {
    rea__enter_module(walker, module);
    const rea__image *image = walker->image;
    walker->entry_id = rea__map_get(&walker->module->entry_at, address);
    rea__entry candidate = {address, 0, 0, module, REA_NONE, 0, 0, true, 0};
    walker->entry =
        walker->entry_id == REA_NONE ? candidate : walker->facts->entries.items[walker->entry_id];
    rea__region extent = {address, walker->entry.end, walker->entry_id, NULL};
    if (walker->entry.flags & REA__OWNS_EXTENT) extent.segment = rea__code_at(image, address);
    walker->home = extent.segment ? extent : rea__region_at(walker->module, address);
    if (walker->home.entry == REA_NONE) walker->home.start = address;
    walker->inside.start = walker->home.start;
    walker->inside.end = walker->home.entry == REA_NONE ? walker->home.start : walker->home.end;

    rea__open_home(walker);

    walker->work = 0;
    walker->surveyed = 0;
    walker->follows_return = walker->has_thunks = walker->joins_heights = walker->doubts_tables =
        false;
    if (walker->ignores_reach) walker->entry.reach = 0;
    walker->adopts = REA__DEAD_CODE;
    rea__forget_blame(walker);
}

/* Callees are numbered as this thread met them, so the exits of one node are put in the order of
 * their addresses, which is the same on any thread. */
static void rea__order_exits(rea__walker *walker) {
    uint64_t *exits = walker->exits.items;
    size_t count = walker->exits.count =
        rea__sort_unique(walker->arena, exits, walker->exits.count);
    for (size_t first = 0, end; first < count; first = end) {
        rea_id node = (rea_id)(exits[first] >> 32);
        for (end = first + 1; end < count && exits[end] >> 32 == node;) end++;
        if (end - first == 1) continue;
        for (size_t i = first; i < end; i++)
            exits[i] = walker->callees.items[(rea_id)exits[i]].called;
        rea__sort(walker->arena, exits + first, end - first, sizeof *exits);
        for (size_t i = first; i < end; i++)
            exits[i] = rea__pair(node, rea__callee_at(walker, exits[i]));
    }
}

void rea__walk(rea__walker *walker, rea_id module, uint64_t address, rea__level level) {
    rea__begin_walk(walker, module, address);
    /* A resolver's result is wanted. */
    walker->next_level = walker->entry.flags & REA__RESOLVER ? REA__EVERYTHING : level;
    do rea__walk_pass(walker);
    while (walker->must_restart && !rea__is_over_budget(walker) &&
           !(walker->is_trial && walker->doubt.reason));

    if (rea__is_over_budget(walker)) {
        walker->doubt.reason = "the function is past the limit on work";
        walker->doubt.address = address;
        for (size_t i = 0; i < walker->nodes.count; i++) {
            rea__node *node = &walker->nodes.items[i];
            if (!(node->marks & REA__EVALUATED)) node->marks &= REA__LASTING_MARKS;
        }
        rea__merge_ranges(walker);
    }
    walker->has_sorted_edges = false;
    rea__order_exits(walker);
}
