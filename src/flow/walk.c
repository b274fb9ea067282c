/* The walk itself: runs of instructions from a queue, until no state changes; then the tables, the
 * orphans and the repairs, each of which may give it more to do. */
#include "flow/walker.h"

/* The budget of one function, in evaluated instructions. */
#define REA__BASE_WORK ((int64_t)1 << 20)
#define REA__WORK_PER_NODE 512
/* A run is cut this often, so that an edge into its middle costs little. */
#define REA__LONGEST_RUN 32
#define REA__LARGEST_WINDOW ((uint64_t)1 << 22)
#define REA__RED_ZONE 128

static bool rea__is_over_budget(const rea__walker *walker) {
    return walker->work > REA__BASE_WORK + REA__WORK_PER_NODE * (int64_t)walker->nodes.count;
}

/* Notes an access, or an address worked out for one, that may lie below the stack pointer. */
REA__HOT void rea__note_access(rea__walker *walker, const rea__state *state,
                               const rea__insn *insn) {
    const rea__value *base = &state->registers[insn->shape.base],
                     *top = &state->registers[REA__RSP];
    int64_t below = (int64_t)(top->low - base->low - (uint64_t)insn->displacement);
    if (below <= walker->red_zone || base->kind != REA__STACK || !(state->known >> REA__RSP & 1) ||
        base->addend != top->addend)
        return;
    const rea__image *image = walker->image;
    bool has_red_zone = image->bits == 64 && !image->is_windows && !image->is_go;
    bool is_access = insn->shape.traits & (REA__LOADS | REA__STORES);
    if (is_access && insn->shape.index == REA__ABSENT)
        walker->red_zone = below;
    else if (has_red_zone && below <= REA__RED_ZONE &&
             (is_access || (insn->shape.op == REA__OP_LEA && insn->shape.to != REA__RSP)))
        walker->guessed_red_zone = REA__MAX(walker->guessed_red_zone, below);
}

static void rea__note_taken(rea__walker *walker, rea_id id) {
    const rea__value *value = &walker->machine.moved;
    rea__node *node = &walker->nodes.items[id];
    const rea__shape *shape = &node->insn.shape;
    if (!rea__is_constant(value) || node->marks & REA__TAKES) return;
    bool is_spelled =
        shape->from == REA__IMMEDIATE
            ? shape->traits & REA__HOLDS_NUMBER && walker->image->is_fixed
            : shape->from == REA__MEMORY && shape->displacement_size >= 4 &&
                  shape->base != REA__RSP &&
                  (shape->op == REA__OP_LEA || shape->from_width == walker->machine.word);
    bool is_move =
        shape->op == REA__OP_MOVE || shape->op == REA__OP_LEA || shape->op == REA__OP_PUSH;
    if (!is_spelled || !is_move) return;
    /* An offset is an address only from the GOT. */
    bool is_offset =
        shape->op == REA__OP_LEA && (shape->base != REA__ABSENT || shape->index != REA__ABSENT);
    if (is_offset && (uint32_t)(value->low - (uint64_t)node->insn.displacement) !=
                         (walker->image->got ? walker->image->got : 1))
        return;
    if (!rea__within(value->low, walker->module->code.start, walker->module->code.end) &&
        rea__import_at(walker->image, value->low) == REA_NONE)
        return;
    /* Nor is every number in constant data. */
    bool is_loaded = shape->from == REA__MEMORY && shape->op != REA__OP_LEA &&
                     rea__import_at(walker->image, value->low) == REA_NONE;
    if (is_loaded && rea__map_get(&walker->module->entry_at, value->low) == REA_NONE &&
        !rea__is_among(&walker->module->pointed_at, value->low))
        return;
    node->marks |= REA__TAKES;
    rea__taken taken = {id, value->low};
    REA__PUSH(walker->arena, walker->taken, taken);
}

REA__HOT uint8_t rea__certainty_of(const rea__state *state) {
    const rea__value *top = &state->registers[REA__RSP];
    if (!(state->known >> REA__RSP & 1)) return REA__LOST;
    return (uint8_t)(top->flags & REA__UNBOUNDED ? REA__DYNAMIC : top->addend ? REA__BOUNDED : 0);
}

/* After a node has given the stack pointer a new unknown part, or lost it. */
static void rea__note_inexact(rea__walker *walker, const rea__state *state, rea_id id) {
    rea__raise_level(walker, REA__EVERYTHING);
    const rea__node *node = &walker->nodes.items[id];
    const rea__shape *shape = &node->insn.shape;
    bool is_adjustment = shape->op != REA__OP_AND && shape->op != REA__OP_PUSH &&
                         shape->op != REA__OP_POP && shape->from != REA__IMMEDIATE &&
                         shape->op != REA__OP_CALL;
    bool is_new = !(node->certainty & REA__DYNAMIC) ||
                  (is_adjustment && shape->op != REA__OP_MOVE && shape->op != REA__OP_LEA &&
                   shape->op != REA__OP_LEAVE);
    if (rea__certainty_of(state) == REA__DYNAMIC && is_new)
        REA__PUSH(walker->arena, walker->allocas, node->insn.address);
}

static rea__outcome rea__walk_jump(rea__walker *walker, rea__state *state, rea_id id) {
    rea__node *node = &walker->nodes.items[id];
    uint64_t target = (uint64_t)node->insn.immediate;
    bool is_branch = node->insn.shape.op == REA__OP_BRANCH;
    rea__outcome outcome = is_branch ? REA__CONTINUES : REA__ENDS;
    if (!(node->insn.shape.traits & REA__DIRECT)) {
        rea__note_indirect(walker, id);
        return REA__ENDS;
    }
    state->known &= ~node->insn.shape.writes;
    if (!rea__within(target, walker->inside.start, walker->inside.end) &&
        !rea__stays_inside(walker, id, target)) {
        if (is_branch || !walker->exits.count) return outcome;
        uint64_t last = walker->exits.items[walker->exits.count - 1];
        if (last >> 32 == id) rea__see_through_thunk(walker, node, (rea_id)last);
        if (node->insn.shape.traits & REA__DIRECT) return outcome;
        walker->exits.count--;
        return REA__REWRITTEN;
    }
    node->marks |= REA__BRANCHES;
    bool narrows = is_branch && walker->level == REA__EVERYTHING;
    if (narrows && target < node->insn.address && rea__finish_loop(walker, state, id))
        return outcome;
    unsigned condition = node->insn.shape.condition;
    rea_id to = rea__node_at(walker, target);
    if (!narrows || (state->known & REA__FLAGS) != REA__FLAGS) {
        rea__add_edge(walker, state, id, to);
        return outcome;
    }
    rea__state taken;
    memcpy(&taken, state, offsetof(rea__state, slots) + state->slot_count * sizeof(rea__slot));
    rea__assume(&taken, condition);
    rea__add_edge(walker, &taken, id, to);
    rea__assume(state, condition ^ 1);
    return outcome;
}

static rea__outcome rea__walk_control(rea__walker *walker, rea__state *state, rea_id id) {
    const rea__insn *insn = &walker->nodes.items[id].insn;
    switch (insn->shape.op) {
    case REA__OP_BRANCH:
    case REA__OP_JUMP: return rea__walk_jump(walker, state, id);
    case REA__OP_CALL: return rea__walk_call(walker, state, id);
    case REA__OP_RETURN:
    case REA__OP_FAR_EXIT: rea__list_node(walker, &walker->returns, id); break;
    case REA__OP_INVALID:
        rea__doubt_at(walker, "an instruction that does not decode", insn->address);
        break;
    default: break;
    }
    return REA__ENDS;
}

/* The node that follows `id` in its run, or REA_NONE when the run ends there. */
REA__HOT rea_id rea__run_on(rea__walker *walker, const rea__state *state, rea_id id, uint64_t next,
                            bool is_long, bool keeps_heights) {
    walker->nodes.items[id].marks |= REA__GOES_ON;
    rea_id to = rea__node_at(walker, next);
    rea__node *node = &walker->nodes.items[to];
    if (node->marks & REA__FOREIGN) return REA_NONE;
    if (keeps_heights) {
        if (node->marks & REA__REACHED) {
            rea__merge_state(walker, state, id, to);
            bool agrees = node->height == rea__height(&state->registers[REA__RSP]) &&
                          node->frame_pointer == rea__frame_pointer_in(state);
            if (node->marks & REA__EVALUATED) return REA_NONE;
            /* Only what all the edges agree on may go further. */
            if (agrees &&
                state->known == (state->known & (REA__BIT(REA__RSP) | REA__BIT(REA__RBP))))
                return to;
            rea__queue_node(walker, to);
            return REA_NONE;
        }
    } else if (node->label != REA_NONE || is_long || node->marks & REA__GROWS ||
               (node->marks & REA__REACHED && node->previous != id)) {
        rea__add_edge(walker, state, id, to);
        return REA_NONE;
    }
    node->previous = id;
    return to;
}

/* Evaluates from a queued node until control leaves the straight line or meets a stored state. */
REA__HOT void rea__walk_run(rea__walker *walker, rea_id id, bool keeps_heights) {
    rea__state state;
    rea__load_state(walker, id, &state);
    rea__range run = {walker->nodes.items[id].insn.address, 0};
    uint64_t region_end = rea__region_of(walker, run.start)->end;
    unsigned stepped = REA__MOVES_STACK | REA__MAKES_ADDRESS;
    if (walker->image->is_fixed) stepped |= REA__HOLDS_NUMBER;
    if (!keeps_heights) stepped |= REA__COPIES;
    bool steps_all = !keeps_heights && walker->level == REA__EVERYTHING;
    uint8_t certainty = rea__certainty_of(&state);
    int32_t frame_pointer = rea__frame_pointer_in(&state);
    unsigned length = 0;

    while (id != REA_NONE) {
        rea__node *node = &walker->nodes.items[id];
        const rea__shape *shape = &node->insn.shape;
        run.end = rea__insn_end(&node->insn);
        node->marks |= REA__REACHED | REA__EVALUATED;
        node->height = certainty == REA__LOST ? 0 : rea__height(&state.registers[REA__RSP]);
        node->certainty = certainty;
        node->frame_pointer = state.known >> REA__RBP & 1 ? frame_pointer : REA__NO_FRAME_POINTER;
        length++;
        if ((node->insn.displacement < 0) & state.known >> shape->base)
            rea__note_access(walker, &state, &node->insn);

        bool may_move = false;
        if (shape->op >= REA__OP_BRANCH) {
            may_move = !keeps_heights;
            rea__outcome outcome = rea__walk_control(walker, &state, id);
            if (outcome == REA__REWRITTEN) continue;
            if (outcome == REA__ENDS || walker->must_restart) break;
        } else if (shape->traits & stepped || steps_all) {
            rea__step(&walker->machine, &state, &node->insn);
            if (shape->traits & (REA__MAKES_ADDRESS | REA__HOLDS_NUMBER) ||
                (steps_all && shape->displacement_size >= 4))
                rea__note_taken(walker, id);
            frame_pointer = rea__frame_pointer_in(&state);
            may_move = shape->writes >> REA__RSP & 1;
        } else {
            state.known &= ~shape->writes;
        }
        if (may_move && (certainty = rea__certainty_of(&state)) != 0) {
            if (walker->nodes.items[id].insn.shape.writes >> REA__RSP & 1)
                rea__note_inexact(walker, &state, id);
            if (walker->must_restart) break;
        }
        if (run.end >= region_end) {
            if (!rea__runs_over(walker, &state, id, run.end)) break;
            region_end = rea__region_of(walker, run.end)->end;
        }
        id = rea__run_on(walker, &state, id, run.end, length >= REA__LONGEST_RUN, keeps_heights);
    }
    walker->work += length;
    rea__range *last =
        walker->ranges.count ? &walker->ranges.items[walker->ranges.count - 1] : NULL;
    if (last && run.start >= last->start && run.start <= last->end)
        last->end = REA__MAX(last->end, run.end);
    else
        REA__PUSH(walker->arena, walker->ranges, run);
}

static void rea__drain(rea__walker *walker) {
    while (walker->queue.count && !walker->must_restart && !rea__is_over_budget(walker)) {
        rea_id id = rea__next_queued(walker);
        const rea__node *node = &walker->nodes.items[id];
        if (walker->level != REA__HEIGHTS) {
            walker->labels.items[node->label].is_queued = false;
            rea__walk_run(walker, id, false);
        } else if (!(node->marks & REA__EVALUATED)) {
            rea__walk_run(walker, id, true);
        }
    }
}

static void rea__start_pass(rea__walker *walker) {
    for (size_t i = 0; i < walker->nodes.count; i++) {
        rea__node *node = &walker->nodes.items[i];
        node->marks &= REA__LASTING_MARKS;
        node->previous = node->label = REA_NONE;
    }
    walker->must_restart = walker->has_orphans = false;
    walker->machine.is_light = walker->level != REA__EVERYTHING;
    walker->queue.count = walker->labels.count = walker->values.count = walker->slots.count = 0;
    walker->calls.count = walker->returns.count = walker->exits.count = walker->edges.count = 0;
    walker->indirects.count = walker->stale.count = walker->taken.count = walker->ranges.count = 0;
    walker->tables.count = walker->conflicts.count = walker->allocas.count =
        walker->absorbed.count = 0;
    walker->doubt.reason = NULL;
    walker->has_lost_jump = false;
    walker->red_zone = walker->guessed_red_zone = 0;
    rea__state state;
    rea__state_at_entry(&walker->machine, &state);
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
        if (!node->certainty && !rea__is_balanced(walker, node)) return true;
    }
    return false;
}

static void rea__walk_pass(rea__walker *walker) {
    rea__start_pass(walker);
    bool was_sound = true;
    do {
        rea__settle(walker);
        if (walker->must_restart || rea__is_over_budget(walker)) break;
        bool is_sound = !walker->doubt.reason && !walker->conflicts.count &&
                        !rea__has_unbalanced_return(walker);
        if (!is_sound || walker->home.entry == REA_NONE || walker->machine.word == 4)
            rea__repair(walker);
        if (!walker->must_restart && walker->has_orphans && was_sound && !is_sound) {
            walker->adopts_orphans = false;
            walker->must_restart = true;
        }
        if (!walker->must_restart && walker->conflicts.count)
            rea__raise_level(walker, REA__EVERYTHING);
        was_sound = is_sound;
    } while (!walker->must_restart && rea__adopt_orphans(walker));
    if (!walker->must_restart && !rea__is_over_budget(walker)) rea__resolve_calls(walker);
}

static void rea__begin_walk(rea__walker *walker, rea_id module, uint64_t address) {
    rea__enter_module(walker, module);
    const rea__image *image = walker->image;
    walker->entry_id = rea__map_get(&walker->module->entry_at, address);
    rea__entry candidate = {address, 0, 0, module, REA_NONE, 0, 0, true};
    walker->entry =
        walker->entry_id == REA_NONE ? candidate : walker->facts->entries.items[walker->entry_id];
    walker->home = rea__region_at(walker->module, address);
    if (walker->home.entry == REA_NONE) walker->home.start = address;
    walker->inside.start = walker->home.start;
    walker->inside.end = walker->home.entry == REA_NONE ? walker->home.start : walker->home.end;

    size_t window = (size_t)REA__MIN(walker->home.end - address, REA__LARGEST_WINDOW),
           had = walker->near.capacity;
    REA__RESERVE(walker->arena, walker->near, window);
    if (walker->near.capacity > had)
        memset(walker->near.items + had, 0xff, (walker->near.capacity - had) * sizeof(rea_id));
    walker->near.count = window;
    rea__map_clear(walker->arena, &walker->far);
    walker->nodes.count = 0;
    walker->work = 0;
    walker->is_surveyed = false;
    walker->adopts_orphans = true;
    walker->trusts_alignment = image->bits == 32 && !image->is_windows;

    const rea__landing *landings = image->landings.items;
    size_t count = image->landings.count;
    walker->first_landing =
        walker->home.start ? rea__rank(landings, count, sizeof *landings, walker->home.start - 1)
                           : 0;
    walker->landing_count = 0;
    while (walker->first_landing + walker->landing_count < count &&
           landings[walker->first_landing + walker->landing_count].start < walker->home.end)
        walker->landing_count++;
}

void rea__walk(rea__walker *walker, rea_id module, uint64_t address, rea__level level) {
    rea__begin_walk(walker, module, address);
    /* i386 code keeps the base of its tables in memory, and a resolver's result is wanted. */
    walker->level =
        walker->machine.word == 4 || walker->entry.flags & REA__RESOLVER ? REA__EVERYTHING : level;
    do rea__walk_pass(walker);
    while (walker->must_restart && !rea__is_over_budget(walker));

    if (rea__is_over_budget(walker)) {
        walker->doubt.reason = "the function is past the limit on work";
        walker->doubt.address = address;
        for (size_t i = 0; i < walker->nodes.count; i++) {
            rea__node *node = &walker->nodes.items[i];
            if (!(node->marks & REA__EVALUATED)) node->marks &= REA__LASTING_MARKS;
        }
        rea__merge_ranges(walker);
    }
    walker->edges.count = rea__sort_unique(walker->arena, walker->edges.items, walker->edges.count);
    walker->exits.count = rea__sort_unique(walker->arena, walker->exits.items, walker->exits.count);
}
