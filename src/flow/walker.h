/* What the files that make up a walk share. */
#ifndef REA__WALKER_H
#define REA__WALKER_H

#include "flow/walk.h"

/* What becomes of a path at a node. One that was rewritten has yet to be evaluated. */
typedef enum rea__outcome { REA__ENDS, REA__CONTINUES, REA__REWRITTEN } rea__outcome;

/* ---- nodes.c ---- */

REA__INTERNAL void rea__enter_module(rea__walker *walker, rea_id module);

/* Decodes at any address; REA__OP_INVALID outside code. */
REA__INTERNAL void rea__decode_at(rea__walker *walker, uint64_t address, rea__insn *insn);

/* The end, at most `end`, of the run of equal bytes at `start`. Padding can be megabytes long. */
REA__INTERNAL uint64_t rea__skip_repeats(const rea__image *image, uint64_t start, uint64_t end);

/* The first address from `start`, and at most `end`, that is not padding. */
REA__INTERNAL uint64_t rea__skip_padding(rea__walker *walker, uint64_t start, uint64_t end);

/* Whether the code at an address sets up a frame pointer, as only a function's start does. */
REA__INTERNAL bool rea__opens_with_prologue(rea__walker *walker, uint64_t address);

REA__INTERNAL void rea__queue_node(rea__walker *walker, rea_id node);
REA__INTERNAL void rea__merge_ranges(rea__walker *walker);

/* `leaf` is what looking ahead has left for the address, which may be no leaf. */
REA__HOT rea_id rea__new_node(rea__walker *walker, const rea__segment *segment, uint64_t address,
                              uint32_t leaf) {
    rea__node *node = REA__APPEND(walker->arena, walker->nodes);
    size_t offset = (size_t)(address - segment->start);
    rea__decode_with(walker->decoder, leaf, segment->bytes + offset, segment->size - offset,
                     address, &node->insn);
    node->previous = node->label = node->callee = REA_NONE;
    node->marks = node->pops = 0;
    return (rea_id)walker->nodes.count - 1;
}

REA__HOT void rea__note_range(rea__walker *walker, rea__range run) {
    rea__range *last =
        walker->ranges.count ? &walker->ranges.items[walker->ranges.count - 1] : NULL;
    if (last && run.start >= last->start && run.start <= last->end)
        last->end = REA__MAX(last->end, run.end);
    else
        REA__PUSH(walker->arena, walker->ranges, run);
}

/* Adds a node to one of the walker's lists, once. */
REA__INLINE void rea__list_node(rea__walker *walker, rea__ids *list, rea_id id) {
    if (walker->nodes.items[id].marks & REA__LISTED_NODE) return;
    walker->nodes.items[id].marks |= REA__LISTED_NODE;
    REA__PUSH(walker->arena, *list, id);
}

REA__INLINE uint64_t rea__pair(rea_id first, rea_id second) {
    return (uint64_t)first << 32 | second;
}

REA__INLINE void rea__doubt_at(rea__walker *walker, const char *reason, uint64_t address) {
    if (walker->doubt.reason) return;
    walker->doubt.reason = reason;
    walker->doubt.address = address;
    walker->must_restart |= walker->is_trial;
}

/* Asks for a pass with the full evaluator. */
REA__INLINE void rea__raise_level(rea__walker *walker) {
    if (walker->next_level == REA__EVERYTHING) return;
    walker->next_level = REA__EVERYTHING;
    walker->joins_heights = false;
    walker->must_restart = true;
}

/* Whether the stack is as it was at the entry. */
REA__INLINE bool rea__is_balanced(const rea__walker *walker, const rea__node *node) {
    return !node->certainty && node->height == (int64_t)walker->machine.word;
}

/* Whether it may use a red zone. A leaf still may after one call that a compiler puts at its start,
 * as to __morestack or __fentry__. */
REA__INLINE bool rea__is_like_leaf(const rea__walker *walker) {
    return !walker->calls.count ||
           (walker->calls.count == 1 &&
            rea__is_balanced(walker, &walker->nodes.items[walker->calls.items[0]]));
}

/* The traits of an instruction that may spell out an address. In a fixed image a number can. */
REA__HOT unsigned rea__spelling_traits(const rea__walker *walker) {
    return REA__MAKES_ADDRESS | (walker->image->is_fixed ? REA__HOLDS_NUMBER : 0);
}

/* The offset in the frame of an operand that counts from rsp or the frame pointer; else 0. */
REA__HOT int64_t rea__spill_of(const rea__node *node) {
    const rea__shape *shape = &node->insn.shape;
    if (shape->index != REA__ABSENT) return 0;
    if (shape->base == REA__RSP) return node->insn.displacement - node->height;
    return shape->base == REA__RBP && node->frame_pointer != REA__NO_FRAME_POINTER
               ? node->insn.displacement + node->frame_pointer
               : 0;
}

/* Whether an address is that of code or of an import, by a quick test. */
REA__HOT bool rea__may_be_callee(const rea__walker *walker, uint64_t address) {
    return rea__within(address, walker->module->code.start, walker->module->code.end) ||
           address - walker->image->import_address <
               walker->image->imports.count * REA__IMPORT_STRIDE;
}

/* 32-bit Windows code installs a handler, which may continue the function, by a store to fs:[0]. */
REA__HOT void rea__note_handler(rea__walker *walker, const rea__insn *insn) {
    walker->has_handler |=
        insn->shape.traits & REA__SETS_HANDLER && !insn->displacement && walker->image->is_windows;
}

/* Whether `node` is reached only by running its predecessor, or by that one's direct jump. */
REA__HOT bool rea__follows_plainly(const rea__node *node, const rea__node *nodes) {
    if (node->marks & REA__JOIN || node->previous == REA_NONE) return false;
    const rea__node *before = &nodes[node->previous];
    if (before->marks & REA__GOES_ON && rea__insn_end(&before->insn) == node->insn.address)
        return before->insn.shape.op != REA__OP_TRAP;
    return before->marks & REA__BRANCHES && (uint64_t)before->insn.immediate == node->insn.address;
}

REA__INLINE bool rea__follows_push(const rea__walker *walker, const rea__node *node) {
    return node->previous != REA_NONE &&
           walker->nodes.items[node->previous].insn.shape.op == REA__OP_PUSH;
}

/* Whether any code so far sets rbp from rsp, or the platform lets any register be the frame
 * pointer. */
REA__INTERNAL bool rea__has_frame_pointer(const rea__walker *walker);

/* The call that control last passed before falling into `node` through padding, or REA_NONE. */
REA__INTERNAL rea_id rea__call_behind(const rea__walker *walker, rea_id node);

/* ---- areas.c ---- */

/* Forgets the nodes, and opens the area after the entry. */
REA__INTERNAL void rea__open_home(rea__walker *walker);
REA__INTERNAL const rea__region *rea__region_of(rea__walker *walker, uint64_t address);
REA__INTERNAL rea_id rea__far_node(rea__walker *walker, uint64_t address);

REA__HOT bool rea__is_home(const rea__walker *walker, uint64_t address) {
    return rea__within(address, walker->home.start, walker->home.end);
}

/* The node at an address in code, decoded if it is new. That may move the other nodes. */
REA__HOT rea_id rea__node_at(rea__walker *walker, uint64_t address) {
    uint64_t offset = address - walker->entry.address;
    if (offset >= walker->area.index.count) return rea__far_node(walker, address);
    uint32_t *place = &walker->area.index.items[offset];
    rea_id id = *place - walker->first_serial;
    if (id < walker->nodes.count) return id;
    id = rea__new_node(walker, walker->home.segment, address, *place);
    *place = id + walker->first_serial;
    return id;
}

typedef struct rea__landings {
    const rea__landing *items;
    size_t count;
} rea__landings;

/* Landings among which are all of the region at an address. */
REA__HOT rea__landings rea__landings_near(rea__walker *walker, uint64_t address) {
    rea__landings landings = {walker->image->landings.items, walker->image->landings.count};
    if (!landings.count || !rea__is_home(walker, address)) return landings;
    landings.items += walker->area.first_landing;
    landings.count = walker->area.landing_count;
    return landings;
}

/* ---- heights.c ---- */

REA__INTERNAL void rea__drain_heights(rea__walker *walker);
REA__INTERNAL bool rea__merge_heights(rea__walker *walker, const rea__state *state, rea_id from,
                                      rea_id to);
REA__INTERNAL void rea__load_heights(const rea__walker *walker, const rea__node *node,
                                     rea__state *state);

/* ---- holdings.c ---- */

/* Between one address and anything lies what only a higher level can tell. */
typedef enum rea__holding { REA__HOLDS_ANYTHING, REA__HOLDS_ONE, REA__HOLDS_SOME } rea__holding;

/* The straight stretch of code before an indirect jump or call, as far as it makes the target. */
typedef struct rea__stretch {
    rea_id first;
    size_t length;
    size_t reach;       /* how much of it tells all that it can alone */
    uint32_t inherited; /* the registers that the target depends on before `first` */
} rea__stretch;

REA__INTERNAL rea__stretch rea__stretch_before(const rea__walker *walker, rea_id node,
                                               size_t longest);

/* Replays a stretch into `state` if an inherited register holds one address by the edges known so
 * far, which is checked again once all are. Otherwise it leaves `state` alone. */
REA__INTERNAL rea__holding rea__replay_with_holdings(rea__walker *walker, rea_id node,
                                                     const rea__stretch *stretch,
                                                     rea__state *state);
REA__INTERNAL void rea__check_assumptions(rea__walker *walker);

/* Gives a call through a register its callee, if that is the same ordinary one on every way. */
REA__INTERNAL rea__holding rea__find_held_callee(rea__walker *walker, rea_id call);

/* Puts into `state` the address that the register of a call holds by the edges known so far, if it
 * is one. */
REA__INTERNAL void rea__assume_held_callee(rea__walker *walker, rea_id call, rea__state *state);

/* ---- got.c ---- */

/* The address that an instruction makes or loads if it counts from the GOT, or 0; and whether a
 * node does count from it, which costs more to tell. */
REA__INTERNAL uint64_t rea__spelled_from_got(rea__walker *walker, const rea__insn *insn);
REA__INTERNAL bool rea__counts_from_got(rea__walker *walker, rea_id node);

/* Code lies below the GOT, and the fields of a record above its address. So this holds for whatever
 * takes a function's address, also where the register was lost track of. */
REA__INLINE bool rea__may_count_from_got(const rea__node *node) {
    return node->insn.shape.traits & REA__MAY_USE_GOT && node->insn.displacement < 0 &&
           !rea__spill_of(node);
}

/* Puts the GOT's address into the state before some nodes, given last first, if they use it. */
REA__INTERNAL void rea__add_got(rea__walker *walker, const rea_id *path, size_t count,
                                rea__state *state);

/* Whether what that took to hold does so on every way. */
REA__INTERNAL bool rea__got_holds_everywhere(rea__walker *walker);

REA__HOT bool rea__uses_got(const rea__walker *walker) {
    return walker->machine.word == 4 && walker->image->got && walker->level == REA__HEIGHTS;
}

/* ---- runs.c ---- */

REA__INTERNAL void rea__walk_run(rea__walker *walker, rea_id node);
REA__INTERNAL rea__outcome rea__walk_control(rea__walker *walker, rea__state *state, rea_id node);

/* Notes an access, or an address worked out for one, `below` bytes under the stack pointer. */
REA__INTERNAL void rea__note_below(rea__walker *walker, const rea__insn *insn, int64_t below);

/* Notes that a node makes `address` into a value, if that is code or an import. */
REA__INTERNAL void rea__note_taken(rea__walker *walker, rea_id node, uint64_t address);

/* Notes what an instruction with a 64-bit immediate takes, if that is an offset from the GOT. */
REA__INTERNAL void rea__note_got_offset(rea__walker *walker, rea_id node);

/* ---- states.c ---- */

REA__INTERNAL void rea__note_conflict(rea__walker *walker, rea_id node, rea_id first,
                                      int64_t first_height, rea_id second, int64_t second_height);

/* Carries a state along an edge. Returns whether `to` must be evaluated (again). */
REA__INTERNAL bool rea__merge_state(rea__walker *walker, const rea__state *state, rea_id from,
                                    rea_id to);
REA__INTERNAL void rea__load_state(rea__walker *walker, rea_id node, rea__state *state);
/* Leaves in walker->path the nodes that a replay to `node` would run, last first, and counts them.
 */
REA__INTERNAL size_t rea__find_path(rea__walker *walker, rea_id node, size_t reach);
/* Runs those nodes on the state before the first. */
REA__INTERNAL void rea__replay(rea__walker *walker, rea__state *state);
REA__INTERNAL bool rea__descends_from(rea__walker *walker, rea_id node, rea_id ancestor);

REA__INLINE void rea__add_edge(rea__walker *walker, const rea__state *state, rea_id from,
                               rea_id to) {
    if (rea__merge_state(walker, state, from, to)) rea__queue_node(walker, to);
}

/* Lists an edge that the instruction does not spell out. Returns its target, or REA_NONE when that
 * is another function. */
REA__HOT rea_id rea__note_hidden_edge(rea__walker *walker, rea_id from, uint64_t address) {
    rea_id to = rea__node_at(walker, address);
    if (walker->nodes.items[to].marks & REA__FOREIGN) return REA_NONE;
    REA__PUSH(walker->arena, walker->edges, rea__pair(from, to));
    return to;
}

REA__INLINE void rea__add_hidden_edge(rea__walker *walker, const rea__state *state, rea_id from,
                                      uint64_t address) {
    rea_id to = rea__note_hidden_edge(walker, from, address);
    if (to != REA_NONE) rea__add_edge(walker, state, from, to);
}

REA__HOT int32_t rea__frame_pointer_in(const rea__state *state) {
    const rea__value *base = &state->registers[REA__RBP];
    bool is_known = state->known >> REA__RBP & 1 && rea__is_exact_stack(base) &&
                    base->low == (uint64_t)(int64_t)(int32_t)base->low;
    return is_known ? (int32_t)base->low : REA__NO_FRAME_POINTER;
}

/* ---- callees.c ---- */

REA__INTERNAL rea_id rea__add_callee(rea__walker *walker, uint64_t address);

/* An index into walker->callees, which may move. */
REA__HOT rea_id rea__callee_at(rea__walker *walker, uint64_t address) {
    rea_id id = rea__map_get(&walker->callee_at[walker->entry.module], address);
    return id != REA_NONE ? id : rea__add_callee(walker, address);
}

REA__HOT const rea__entry *rea__entry_of(const rea__walker *walker, rea__callee *callee) {
    if (callee->kind != REA__CALLEE_FUNCTION) return NULL;
    if (callee->id == REA_NONE)
        callee->id =
            rea__map_get(&walker->facts->modules[callee->module].entry_at, callee->address);
    return callee->id == REA_NONE ? NULL : &walker->facts->entries.items[callee->id];
}

/* Whether a call to it just comes back, with the stack as it was. */
REA__HOT bool rea__is_ordinary(rea__walker *walker, rea_id id) {
    rea__callee *callee = &walker->callees.items[id];
    if (callee->is_settled) return true;
    const rea__entry *entry = rea__entry_of(walker, callee);
    bool is_ordinary =
        callee->is_plain && (!entry || (entry->returns && !entry->pops && !entry->skips));
    callee->is_settled =
        is_ordinary && (entry ? entry->flags & REA__SETTLED : callee->kind != REA__CALLEE_FUNCTION);
    return is_ordinary;
}

REA__INTERNAL bool rea__callee_returns(rea__walker *walker, rea_id callee);

/* The bytes of arguments that it removes, or -1 when nothing tells. `callee` may be REA_NONE. */
REA__INTERNAL int32_t rea__callee_pops(rea__walker *walker, rea_id callee);

/* Whether the code at an address is a stack probe, and whether it is one that leaves rax alone. */
REA__INTERNAL bool rea__is_probe(rea__walker *walker, uint64_t address);
REA__INTERNAL bool rea__keeps_size(rea__walker *walker, uint64_t address);

/* Whether a direct call is to a thunk that lies right beside it. */
REA__INTERNAL bool rea__is_inline_thunk(rea__walker *walker, const rea__insn *call);

/* ---- returns.c ---- */

/* Whether the code so far does more with a return address than to return to it. */
REA__INTERNAL bool rea__handles_return_address(const rea__walker *walker);

/* With walker->follows_return: follows a return, or a jump to the return address. Returns false for
 * any other instruction, and for a plain return. */
REA__INTERNAL bool rea__follow_return(rea__walker *walker, rea__state *state, rea_id node);

/* ---- calls.c ---- */

/* Rewrites a direct call or jump to a thunk as what it stands for. */
REA__INTERNAL void rea__see_through_thunk(rea__walker *walker, rea__node *node, rea_id callee);

REA__INTERNAL rea__call_effects rea__effects_of_call(rea__walker *walker, const rea__node *call);
REA__INTERNAL rea__outcome rea__walk_call(rea__walker *walker, rea__state *state, rea_id node);
REA__INTERNAL void rea__land(rea__walker *walker, rea__state *state, rea_id node,
                             const rea__landing *landing);

/* The bytes that the unwinder removes on its way to a pad, from a call at `height`. */
REA__HOT int64_t rea__released_at(const rea__walker *walker, const rea__landing *landing,
                                  int64_t height) {
    /* gcc counts the arguments of a call as they are after the callee has removed its share. */
    bool is_short =
        walker->machine.word == 4 && landing->argument_bytes % 16 == 12 && height % 16 == 0;
    return (int64_t)landing->argument_bytes + (is_short ? 4 : 0);
}

/* Where the unwinder goes when a call throws, or NULL. */
REA__HOT const rea__landing *rea__landing_of(rea__walker *walker, const rea__insn *call) {
    uint64_t last_byte = rea__insn_end(call) - 1;
    rea__landings landings = rea__landings_near(walker, last_byte);
    /* Calls mostly come in order, so it is the one found last or the next. */
    if (!landings.count) return NULL;
    size_t first = walker->last_landing;
    if (first + 2 >= landings.count || landings.items[first].start > last_byte ||
        landings.items[first + 2].start <= last_byte)
        first = 0;
    else
        landings.count = first + 2;
    size_t rank = first + rea__rank(landings.items + first, landings.count - first,
                                    sizeof(rea__landing), last_byte);
    if (!rank) return NULL;
    walker->last_landing = rank - 1;
    return last_byte < landings.items[rank - 1].end ? &landings.items[rank - 1] : NULL;
}

/* ---- jumps.c ---- */

/* Whether the target of a jump is part of this function. If not, a tail call is noted.
 * `is_case` says that it comes from a table that also has labels of this function. */
REA__INTERNAL bool rea__stays_inside(rea__walker *walker, rea_id from, uint64_t target,
                                     bool is_case);

/* Whether to go on to `next`, which lies past the end of a region. */
REA__INTERNAL bool rea__runs_over(rea__walker *walker, const rea__state *state, rea_id from,
                                  uint64_t next);

/* Whether a region other than its own is a cold part of this function. */
REA__INTERNAL bool rea__is_own_part(const rea__walker *walker, const rea__region *region);

/* ---- indirect.c ---- */

/* Whether a jump's target was worked out, as an offset into the code, and not just loaded. */
REA__INLINE bool rea__is_computed(const rea__value *target) {
    return target->kind == REA__SUM ||
           (target->kind == REA__NUMBER && target->span > 1 && !(target->flags & REA__LISTED));
}

/* If two values are both labels of this function, or tables of them, makes `joined` a REA__LABEL.
 */
REA__INTERNAL void rea__join_labels(rea__walker *walker, const rea__value *a, const rea__value *b,
                                    rea__value *joined);

REA__INTERNAL void rea__note_indirect(rea__walker *walker, rea_id node);
REA__INTERNAL void rea__resolve_jump(rea__walker *walker, rea_id indirect);
REA__INTERNAL void rea__resolve_calls(rea__walker *walker);

/* ---- survey.c ---- */

/* Whether a linear sweep of the function comes upon this address. */
REA__INTERNAL bool rea__starts_instruction(rea__walker *walker, uint64_t address);

/* The lowest address above `address` that the function or its next neighbours may
 * refer to, or UINT64_MAX. */
REA__INTERNAL uint64_t rea__next_reference(rea__walker *walker, uint64_t address);

/* ---- labels.c ---- */

/* Queues the labels that a jump with no known target may lead to. Returns that jump, if it seems to
 * stay in the function. */
REA__INTERNAL rea__indirect *rea__adopt_labels(rea__walker *walker);

/* ---- orphans.c ---- */

/* Queues an orphan, with the stack of `source` less `released` bytes. */
REA__INTERNAL void rea__adopt(rea__walker *walker, rea_id source, int64_t released,
                              uint64_t address);

/* Looks for code of this function that no edge has reached. Returns whether it queued any. */
REA__INTERNAL bool rea__adopt_orphans(rea__walker *walker);

/* Queues the code of this function that is still not reached, if that may run and take stack.
 * Returns whether there was any. */
REA__INTERNAL bool rea__adopt_misfits(rea__walker *walker);

/* Whether the code at an address starts as a landing pad does, by using what the unwinder gave. */
REA__INTERNAL bool rea__looks_like_pad(rea__walker *walker, uint64_t address);

/* ---- guesses.c ---- */

/* Whether the code so far saves the registers that it must keep, and makes no use of what they
 * held. */
REA__INTERNAL bool rea__spares_registers(const rea__walker *walker);

/* ---- loops.c ---- */

/* Runs a loop that moves the stack pointer to its end, given the state at its backward branch.
 * Returns false, with nothing changed, when it is not such a loop or its end is not known. */
REA__INTERNAL bool rea__finish_loop(rea__walker *walker, rea__state *state, rea_id branch);

/* ---- repair.c ---- */

/* On i386, finds the callee that leaves the stack a word off its alignment, and asks for a restart.
 */
REA__INTERNAL bool rea__repair_alignment(rea__walker *walker);

/* When heights do not add up, finds the call that explains it and asks for a restart. */
REA__INTERNAL void rea__repair(rea__walker *walker);

/* Whether 32-bit Windows code restores a register with more on the stack than when it saved it. */
REA__INTERNAL bool rea__restores_amiss(rea__walker *walker);

#endif
