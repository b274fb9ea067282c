/* The builder's main loop. A pass evaluates runs of instructions from a worklist until no state
 * changes, resolves indirect jumps, and takes in orphans; each may give it more to do.
 *
 * A pass is optimistic. It starts on the fast path for heights, and trusts tables and callees. When
 * it finds such an assumption wrong it changes that, and the function gets another pass. */
#include "cfg/builder/builder.h"

static void rea__drain(rea__builder *builder) {
    if (builder->pass.level == REA__HEIGHTS) {
        rea__drain_heights(builder);
        return;
    }
    while (builder->todo.queue.count && !builder->pass.must_restart &&
           !rea__is_over_budget(builder)) {
        rea_id id = (rea_id)rea__heap_pop(&builder->todo.queue);
        builder->todo.states.items[builder->fn.instrs.items[id].state].is_queued = false;
        rea__evaluate_run(builder, id);
    }
}

/* Clears the repairs made to i386 code, which hold for one level only. */
static void rea__forget_blame(rea__builder *builder) {
    builder->fn.trusts_alignment = builder->machine.word == 4 && !builder->image->is_windows;
    for (rea__instr *instr = builder->fn.instrs.items; instr < REA__END(builder->fn.instrs);
         instr++) {
        instr->marks &= (uint16_t) ~(REA__DEAD_END | REA__FOREIGN);
        instr->popped = 0;
    }
}

static void rea__start_pass(rea__builder *builder) {
    if (builder->machine.word == 4 && builder->pass.level != builder->fn.next_level)
        rea__forget_blame(builder);
    for (size_t i = 0; i < builder->fn.instrs.count; i++) {
        rea__instr *instr = &builder->fn.instrs.items[i];
        instr->marks &= REA__LASTING_MARKS;
        instr->previous = instr->state = REA_NONE;
    }
    rea__agenda *todo = &builder->todo;
    todo->queue.count = todo->stale.count = todo->joins.count = todo->last_join.count = 0;
    todo->assumptions.count = todo->replays.count = todo->got_users.count = 0;
    todo->states.count = todo->store.values.count = todo->store.slots.count =
        todo->label_values.count = 0;
    rea__pass_findings *found = &builder->found;
    found->calls.count = found->returns.count = found->exits.count = found->edges.count = 0;
    found->indirects.count = found->taken.count = found->ranges.count = found->tables.count = 0;
    found->conflicts.count = found->allocas.count = found->absorbed.count = 0;
    REA__ZERO(builder->pass);
    builder->pass.level = builder->fn.next_level;
    builder->fn.is_in_order |= builder->pass.level == REA__VALUES;
    builder->pass.may_touch_return = builder->pass.level == REA__VALUES;
    builder->pass.may_resume = builder->fn.entry.flags & REA__RESUMES;
    builder->pass.has_handler = builder->fn.entry.flags & REA__HAS_FUNCLETS;
    builder->machine.has_aligned = false;

    rea__state state;
    rea__state_at_entry(&builder->machine, &state);
    if (builder->fn.follows_return)
        rea__remember(&builder->machine, &state, rea__location_on_stack(&state.registers[REA__RSP]),
                      builder->machine.word, rea__return_address());
    rea__add_edge(builder, &state, REA_NONE, rea__instr_at(builder, builder->fn.entry.address));
}

/* Evaluates until no edge, table or changed state is left to follow. */
static void rea__settle(rea__builder *builder) {
    for (;;) {
        rea__drain(builder);
        if (builder->pass.has_new_growth) rea__restart(builder);
        if (builder->pass.must_restart || rea__is_over_budget(builder) ||
            !builder->found.indirects.count)
            return;
        /* A replay took each instruction on its way to have one predecessor, which new code may
         * have changed. */
        bool must_recheck = !builder->todo.stale.count && builder->pass.level != REA__VALUES;
        for (size_t i = 0; i < builder->todo.stale.count && !builder->pass.must_restart; i++)
            rea__resolve_jump(builder, builder->todo.stale.items[i]);
        builder->todo.stale.count = 0;
        for (rea_id i = 0;
             must_recheck && i < builder->found.indirects.count && !builder->pass.must_restart; i++)
            if (builder->found.indirects.items[i].is_resolved) rea__resolve_jump(builder, i);
        if (!builder->todo.queue.count && (must_recheck || builder->pass.level == REA__VALUES))
            return;
    }
}

static bool rea__has_unbalanced_return(const rea__builder *builder) {
    for (size_t i = 0; i < builder->found.returns.count; i++) {
        const rea__instr *instr = &builder->fn.instrs.items[builder->found.returns.items[i]];
        if (instr->certainty <= REA__BOUNDED && !rea__is_balanced(builder, instr) &&
            instr->insn.shape.op == REA__OP_RETURN && !(instr->marks & REA__MOVED_RETURN))
            return true;
    }
    return false;
}

static bool rea__is_sound(const rea__builder *builder) {
    /* With no extent, what follows a function that never returns is its own only if it does. */
    if (builder->pass.adopted == REA__DEAD_CODE && builder->fn.home.entry == REA_NONE &&
        !builder->found.returns.count)
        return false;
    return !builder->pass.doubt.reason && !builder->found.conflicts.count &&
           !rea__has_unbalanced_return(builder);
}

/* Which callee is blamed for i386 heights depends on the edge that first reaches each instruction.
 * So repairs wait for a pass that goes by address, as the evaluator does. */
static void rea__try_in_order(rea__builder *builder, bool is_sound) {
    if (is_sound) rea__repair(builder);
    if (is_sound && !builder->pass.must_restart && !rea__restores_amiss(builder)) return;
    rea__forget_blame(builder);
    builder->fn.is_in_order = rea__restart(builder);
}

/* Whether heights differ only as they do when an alloca follows the label of a computed goto. */
static bool rea__differs_by_alloca(const rea__builder *builder) {
    bool has_goto = false;
    for (size_t i = 0; i < builder->found.indirects.count; i++)
        has_goto |= builder->found.indirects.items[i].is_local;
    return has_goto && builder->found.conflicts.count && !builder->fn.joins_heights &&
           !builder->pass.doubt.reason && !rea__has_unbalanced_return(builder) &&
           rea__has_frame_pointer(builder);
}

/* Goes on to the evaluator once the heights have no conflict left for it to find. */
static void rea__prepare_for_values(rea__builder *builder, bool moves_return) {
    if (builder->pass.level == REA__HEIGHTS && builder->machine.word == 8 &&
        builder->found.conflicts.count && !builder->pass.adopted) {
        builder->pass.needs_values = true;
        if (!builder->fn.doubts_tables && builder->pass.has_trusted_table)
            builder->fn.doubts_tables = rea__restart(builder);
        else
            rea__repair(builder);
        if (!builder->pass.must_restart) builder->fn.joins_heights = rea__restart(builder);
        return;
    }
    builder->fn.follows_return |= moves_return;
    builder->fn.next_level = REA__VALUES;
    rea__restart(builder);
}

/* Asks for a restart when a finished pass shows that one of its assumptions was wrong. The cheapest
 * explanation is tried first. `was_sound` is from before the last orphans were taken in. */
static void rea__reconsider(rea__builder *builder, bool is_sound, bool was_sound) {
    bool moves_return = !builder->fn.follows_return && builder->pass.may_touch_return &&
                        rea__handles_return_address(builder);
    if (moves_return || builder->pass.needs_values) {
        rea__prepare_for_values(builder, moves_return);
        return;
    }
    if (builder->machine.word == 4 && !builder->fn.is_in_order) {
        rea__try_in_order(builder, is_sound);
        return;
    }
    if (!is_sound && builder->fn.joins_heights && builder->fn.has_spared_call &&
        !builder->fn.spares_no_call && rea__has_unbalanced_return(builder)) {
        builder->fn.joins_heights = false;
        builder->fn.spares_no_call = rea__restart(builder);
        return;
    }
    /* What a bound on the height does not explain, the full evaluator may. */
    if (!is_sound && builder->pass.level == REA__HEIGHTS && builder->fn.joins_heights &&
        !builder->pass.adopted) {
        rea__use_evaluator(builder);
        return;
    }
    if (!is_sound && !builder->fn.doubts_tables && builder->pass.has_trusted_table) {
        builder->fn.doubts_tables = rea__restart(builder);
        return;
    }
    if (builder->pass.adopted != REA__DEAD_CODE &&
        (!is_sound || builder->fn.home.entry == REA_NONE || builder->machine.word == 4))
        rea__repair(builder);
    if (builder->pass.must_restart) return;
    if (builder->pass.adopted && was_sound && !is_sound && !rea__differs_by_alloca(builder)) {
        builder->fn.adopts = (rea__adoption)(builder->pass.adopted - 1);
        rea__restart(builder);
    } else if (builder->found.conflicts.count) {
        builder->fn.joins_heights = rea__restart(builder);
    } else if (!is_sound && builder->machine.word == 4) {
        rea__use_evaluator(builder);
    }
}

static void rea__run_pass(rea__builder *builder) {
    rea__start_pass(builder);
    bool was_sound = true;
    do {
        rea__settle(builder);
        if (builder->pass.must_restart || rea__is_over_budget(builder)) break;
        bool is_sound = rea__is_sound(builder);
        if (!is_sound) rea__check_assumptions(builder);
        if (builder->pass.must_restart) break;
        rea__reconsider(builder, is_sound, was_sound);
        was_sound = is_sound;
    } while (!builder->pass.must_restart && rea__adopt_orphans(builder));
    while (!builder->pass.must_restart && !rea__is_over_budget(builder) &&
           rea__adopt_unplaced(builder))
        rea__settle(builder);
    /* A leaf may reach its red zone through a copy of the stack pointer. */
    if ((builder->pass.copies_top && rea__is_like_leaf(builder)) ||
        (builder->pass.needs_values && !builder->pass.must_restart))
        rea__use_evaluator(builder);
    if (!builder->pass.must_restart && !rea__is_over_budget(builder)) rea__resolve_calls(builder);
    rea__check_assumptions(builder);
}

static void rea__begin_function(rea__builder *builder) {
    rea_id module = builder->request.module;
    uint64_t address = builder->request.address;
    REA__ZERO(builder->fn.away);
    rea__enter_module(builder, module);
    const rea__image *image = builder->image;
    builder->fn.entry_id = rea__map_get(&builder->module->entry_at, address);
    rea__entry candidate = {address, 0, 0, module, REA_NONE, 0, 0, true, 0};
    builder->fn.entry = builder->fn.entry_id == REA_NONE
                            ? candidate
                            : builder->facts->entries.items[builder->fn.entry_id];
    rea__region extent = {address, builder->fn.entry.end, builder->fn.entry_id, NULL};
    if (builder->fn.entry.flags & REA__OWNS_EXTENT) extent.segment = rea__code_at(image, address);
    builder->fn.home = extent.segment ? extent : rea__region_at(builder->module, address);
    REA__ASSERT(builder->fn.home.segment);
    builder->segment = builder->fn.home.segment;
    if (builder->fn.home.entry == REA_NONE) builder->fn.home.start = address;
    builder->fn.inside.start = builder->fn.home.start;
    builder->fn.inside.end =
        builder->fn.home.entry == REA_NONE ? builder->fn.home.start : builder->fn.home.end;

    rea__open_home(builder);

    builder->fn.work = 0;
    builder->fn.swept = 0;
    builder->fn.follows_return = builder->fn.has_thunks = builder->fn.joins_heights =
        builder->fn.doubts_tables = builder->fn.is_in_order = false;
    builder->fn.has_spared_call = builder->fn.spares_no_call = false;
    if (builder->request.ignores_reach) builder->fn.entry.reach = 0;
    builder->fn.adopts = REA__DEAD_CODE;
    rea__forget_blame(builder);
}

/* Callees are numbered as this thread met them, so the exits of one instruction are put in the
 * order of their addresses, which is the same on any thread. */
static void rea__order_exits(rea__builder *builder) {
    uint64_t *exits = builder->found.exits.items;
    size_t count = builder->found.exits.count =
        rea__sort_unique(builder->arena, exits, builder->found.exits.count);
    for (size_t first = 0, end; first < count; first = end) {
        rea_id instr = (rea_id)(exits[first] >> 32);
        for (end = first + 1; end < count && exits[end] >> 32 == instr;) end++;
        if (end - first == 1) continue;
        for (size_t i = first; i < end; i++)
            exits[i] = builder->callees.items[(rea_id)exits[i]].called;
        rea__sort(builder->arena, exits + first, end - first, sizeof *exits);
        for (size_t i = first; i < end; i++)
            exits[i] = rea__pair(instr, rea__callee_at(builder, exits[i]));
    }
}

void rea__build(rea__builder *builder) {
    rea__begin_function(builder);
    /* A resolver's result is wanted. */
    bool wants_values =
        builder->request.detail == REA__WITH_VALUES || builder->fn.entry.flags & REA__RESOLVER;
    builder->fn.next_level = wants_values ? REA__VALUES : REA__HEIGHTS;
    do rea__run_pass(builder);
    while (builder->pass.must_restart && !rea__is_over_budget(builder) &&
           !(builder->request.is_trial && builder->pass.doubt.reason));

    if (rea__is_over_budget(builder)) {
        builder->pass.doubt.reason = "the function is past the limit on work";
        builder->pass.doubt.address = builder->request.address;
        for (size_t i = 0; i < builder->fn.instrs.count; i++) {
            rea__instr *instr = &builder->fn.instrs.items[i];
            if (!(instr->marks & REA__EVALUATED)) instr->marks &= REA__LASTING_MARKS;
        }
        rea__merge_ranges(builder);
    }
    builder->pass.has_sorted_edges = false;
    rea__order_exits(builder);
}
