/* What the files that build a CFG share. Nothing outside this layer may include it.
 *
 * The builder is a recursive-traversal disassembler joined to an abstract interpreter: it decodes
 * what the entry reaches while it evaluates that. passes.c has the main loop. */
#ifndef REA__BUILDER_H
#define REA__BUILDER_H

#include "cfg/builder/state.h"

/* Builds the function that builder->request names. Its instructions are then those marked
 * REA__REACHED: the entry first, the rest in no particular order. */
REA__INTERNAL void rea__build(rea__builder *builder);

/* Whether the build has passed the request's limit on instructions outside the function's region,
 * and so has no result. */
REA__INLINE bool rea__is_too_far(const rea__builder *builder) {
    return builder->request.most_far && builder->fn.distant.count > builder->request.most_far;
}

/* The budget of one function, in evaluated instructions. */
#define REA__BASE_WORK ((int64_t)1 << 20)
#define REA__WORK_PER_INSTR 512

REA__INLINE bool rea__is_over_budget(const rea__builder *builder) {
    return builder->fn.work >
               REA__BASE_WORK + REA__WORK_PER_INSTR * (int64_t)builder->fn.instrs.count ||
           rea__is_too_far(builder);
}

REA__HOT bool rea__holds_code(const rea__area *area, uint64_t address) {
    return address - area->start < area->index.count;
}

/* The reached instruction at an address, or REA_NONE. */
REA__HOT rea_id rea__reached_at(const rea__builder *builder, uint64_t address) {
    const rea__area *area =
        rea__holds_code(&builder->area, address) ? &builder->area : &builder->cold;
    rea_id id = rea__holds_code(area, address)
                    ? area->index.items[address - area->start] - builder->first_serial
                    : rea__map_get(&builder->fn.distant, address);
    return id < builder->fn.instrs.count && builder->fn.instrs.items[id].marks & REA__REACHED
               ? id
               : REA_NONE;
}

/* Replaces the contents of `successors`, which grows in builder->arena. */
REA__INTERNAL void rea__successors(rea__builder *builder, rea_id instr, rea__ids *successors);

/* All that is known just before an instruction runs. At REA__HEIGHTS it comes from at most
 * `reach` instructions before it. */
REA__INTERNAL void rea__state_before(rea__builder *builder, rea_id instr, size_t reach,
                                     rea__state *state);

/* rea__step with what is known of a callee. */
REA__INTERNAL void rea__step_instr(rea__builder *builder, rea__state *state, rea_id instr);

/* The address in the image that an operand spells out, or 0. */
REA__INTERNAL uint64_t rea__reference_of(rea__builder *builder, rea_id instr);

/* The target of an indirect jump or call. */
REA__INLINE rea__value rea__target_of(const rea__builder *builder, const rea__state *state,
                                      const rea__insn *insn) {
    return rea__operand(&builder->machine, state, insn, insn->shape.from, builder->machine.word);
}

/* What becomes of a path at an instruction. One that was rewritten has yet to be evaluated. */
typedef enum rea__outcome { REA__ENDS, REA__CONTINUES, REA__REWRITTEN } rea__outcome;

/* ---- builder.c ---- */

REA__INTERNAL void rea__queue_instr(rea__builder *builder, rea_id instr);
REA__INTERNAL void rea__merge_ranges(rea__builder *builder);

/* Decodes a new instruction. `leaf` is the decoder's trie leaf for the address, if rea__look_ahead
 * has found one. */
REA__HOT rea_id rea__new_instr(rea__builder *builder, const rea__segment *segment, uint64_t address,
                               uint32_t leaf) {
    rea__instr *instr = REA__APPEND(builder->arena, builder->fn.instrs);
    size_t offset = (size_t)(address - segment->start);
    rea__decode_with(builder->decoder, leaf, segment->bytes + offset, segment->size - offset,
                     address, &instr->insn);
    instr->previous = instr->state = instr->callee = REA_NONE;
    instr->marks = instr->popped = 0;
    return (rea_id)builder->fn.instrs.count - 1;
}

REA__HOT void rea__note_range(rea__builder *builder, rea__range run) {
    rea__range *last = builder->found.ranges.count
                           ? &builder->found.ranges.items[builder->found.ranges.count - 1]
                           : NULL;
    if (last && run.start >= last->start && run.start <= last->end)
        last->end = REA__MAX(last->end, run.end);
    else
        REA__PUSH(builder->arena, builder->found.ranges, run);
}

/* Adds an instruction to one of the builder's lists, once. */
REA__INLINE void rea__list_instr(rea__builder *builder, rea__ids *list, rea_id id) {
    if (builder->fn.instrs.items[id].marks & REA__IS_LISTED) return;
    builder->fn.instrs.items[id].marks |= REA__IS_LISTED;
    REA__PUSH(builder->arena, *list, id);
}

REA__INLINE uint64_t rea__pair(rea_id first, rea_id second) {
    return (uint64_t)first << 32 | second;
}

/* Ends the pass, after one of the assumptions in builder->fn has been changed. Returns true. */
REA__INLINE bool rea__restart(rea__builder *builder) { return builder->pass.must_restart = true; }

REA__INLINE void rea__doubt_at(rea__builder *builder, const char *reason, uint64_t address) {
    if (builder->pass.doubt.reason) return;
    builder->pass.doubt.reason = reason;
    builder->pass.doubt.address = address;
    if (builder->request.is_trial) rea__restart(builder);
}

/* Asks for a pass with the full evaluator at once, since this one may be going wrong. */
REA__INLINE void rea__use_evaluator(rea__builder *builder) {
    if (builder->fn.next_level == REA__VALUES) return;
    builder->fn.next_level = REA__VALUES;
    builder->fn.joins_heights = false;
    rea__restart(builder);
}

/* Whether the stack is as it was at the entry. */
REA__INLINE bool rea__is_balanced(const rea__builder *builder, const rea__instr *instr) {
    return !instr->certainty && instr->height == (int64_t)builder->machine.word;
}

/* Whether it may use a red zone. A leaf still may after one call that a compiler puts at its start,
 * as to __morestack or __fentry__. */
REA__INLINE bool rea__is_like_leaf(const rea__builder *builder) {
    return !builder->found.calls.count ||
           (builder->found.calls.count == 1 &&
            rea__is_balanced(builder, &builder->fn.instrs.items[builder->found.calls.items[0]]));
}

/* The traits of the instructions whose operand may be an address. In a fixed image, any immediate
 * may. */
REA__HOT unsigned rea__spelling_traits(const rea__builder *builder) {
    return REA__MAKES_ADDRESS | (builder->image->is_fixed ? REA__HOLDS_NUMBER : 0);
}

/* The offset in the frame of an operand that counts from rsp or the frame pointer; else 0. */
REA__HOT int64_t rea__spill_of(const rea__instr *instr) {
    const rea__shape *shape = &instr->insn.shape;
    if (shape->index != REA__ABSENT) return 0;
    if (shape->base == REA__RSP) return instr->insn.displacement - instr->height;
    return shape->base == REA__RBP && instr->frame_pointer != REA__NO_FRAME_POINTER
               ? instr->insn.displacement + instr->frame_pointer
               : 0;
}

/* Whether an address is that of code or of an import, by a quick test. */
REA__HOT bool rea__may_be_callee(const rea__builder *builder, uint64_t address) {
    return rea__within(address, builder->module->code.start, builder->module->code.end) ||
           address - builder->image->import_address <
               builder->image->imports.count * REA__IMPORT_STRIDE;
}

/* 32-bit Windows code installs a handler, which may continue the function, by a store to fs:[0]. */
REA__HOT void rea__note_handler(rea__builder *builder, const rea__insn *insn) {
    builder->pass.has_handler |=
        insn->shape.traits & REA__SETS_HANDLER && !insn->displacement && builder->image->is_windows;
}

/* Whether `instr` has one predecessor, which falls into it or jumps to it directly. */
REA__HOT bool rea__follows_plainly(const rea__instr *instr, const rea__instr *instrs) {
    if (instr->marks & REA__JOIN || instr->previous == REA_NONE) return false;
    const rea__instr *before = &instrs[instr->previous];
    if (before->marks & REA__GOES_ON && rea__insn_end(&before->insn) == instr->insn.address)
        return before->insn.shape.op != REA__OP_TRAP;
    return before->marks & REA__BRANCHES && (uint64_t)before->insn.immediate == instr->insn.address;
}

REA__INLINE bool rea__follows_push(const rea__builder *builder, const rea__instr *instr) {
    return instr->previous != REA_NONE &&
           builder->fn.instrs.items[instr->previous].insn.shape.op == REA__OP_PUSH;
}

/* Whether any code so far sets rbp from rsp, or the platform lets any register be the frame
 * pointer. */
REA__INTERNAL bool rea__has_frame_pointer(const rea__builder *builder);

/* The call from which control falls into `instr`, over any padding, or REA_NONE. */
REA__INTERNAL rea_id rea__call_behind(const rea__builder *builder, rea_id instr);

/* ---- instructions.c ---- */

/* Forgets the instructions, and opens the area after the entry. */
REA__INTERNAL void rea__open_home(rea__builder *builder);
REA__INTERNAL const rea__region *rea__region_of(rea__builder *builder, uint64_t address);
REA__INTERNAL rea_id rea__far_instr(rea__builder *builder, uint64_t address);

REA__HOT bool rea__is_home(const rea__builder *builder, uint64_t address) {
    return rea__within(address, builder->fn.home.start, builder->fn.home.end);
}

REA__HOT rea_id rea__instr_in(rea__builder *builder, const rea__area *area, uint64_t address) {
    uint32_t *place = &area->index.items[address - area->start];
    rea_id id = *place - builder->first_serial;
    if (id < builder->fn.instrs.count) return id;
    id = rea__new_instr(builder, area->segment, address, *place);
    *place = id + builder->first_serial;
    return id;
}

/* The instruction at an address in code, decoded if it is new. That may move the other
 * instructions. */
REA__HOT rea_id rea__instr_at(rea__builder *builder, uint64_t address) {
    return rea__holds_code(&builder->area, address)
               ? rea__instr_in(builder, &builder->area, address)
               : rea__far_instr(builder, address);
}

typedef struct rea__landings {
    const rea__landing *items;
    size_t count;
} rea__landings;

/* A slice of the image's landing pads that has at least those of the region at an address. */
REA__HOT rea__landings rea__landings_near(rea__builder *builder, uint64_t address) {
    rea__landings landings = {builder->image->landings.items, builder->image->landings.count};
    const rea__area *area = rea__is_home(builder, address) ? &builder->area : &builder->cold;
    if (!landings.count || (area == &builder->cold && !rea__holds_code(area, address)))
        return landings;
    landings.items += area->first_landing;
    landings.count = area->landing_count;
    return landings;
}

/* ---- heights.c ---- */

REA__INTERNAL void rea__drain_heights(rea__builder *builder);
REA__INTERNAL bool rea__merge_heights(rea__builder *builder, const rea__state *state, rea_id from,
                                      rea_id to);
REA__INTERNAL void rea__load_heights(const rea__builder *builder, const rea__instr *instr,
                                     rea__state *state);

/* ---- stack_pointer.c ---- */

/* Completes rsp in the state just after an instruction. Returns whether the fast path can go on
 * from there. */
REA__INTERNAL bool rea__follow_stack_pointer(rea__builder *builder, rea_id instr,
                                             rea__state *state);

/* ---- constants.c ---- */

/* The constants that reach a register. ONE: the same on every path. SOME: several, or the budget
 * ran out; retry with the full evaluator. */
typedef enum rea__reaching {
    REA__NO_CONSTANT,
    REA__ONE_CONSTANT,
    REA__SOME_CONSTANTS
} rea__reaching;

/* The straight-line code before an indirect jump or call, back to where its target starts to be
 * computed. */
typedef struct rea__stretch {
    rea_id first;
    size_t length;
    size_t reach;       /* how many instructions to replay when no constant is known */
    uint32_t inherited; /* the registers that the target depends on before `first` */
} rea__stretch;

REA__INTERNAL rea__stretch rea__stretch_before(const rea__builder *builder, rea_id instr,
                                               size_t longest);

/* Replays a stretch into `state` if an inherited register holds one address by the edges known so
 * far, which is checked again once all are. Otherwise it leaves `state` alone. */
REA__INTERNAL rea__reaching rea__replay_with_constants(rea__builder *builder, rea_id instr,
                                                       const rea__stretch *stretch,
                                                       rea__state *state);
REA__INTERNAL void rea__check_assumptions(rea__builder *builder);

/* Gives a call through a register its callee, if that is the same ordinary one on every path. */
REA__INTERNAL rea__reaching rea__find_constant_callee(rea__builder *builder, rea_id call);

/* Puts into `state` the address that the register of a call holds by the edges known so far, if it
 * is one. */
REA__INTERNAL void rea__assume_constant_callee(rea__builder *builder, rea_id call,
                                               rea__state *state);

/* ---- got.c ---- */

/* The address that an instruction makes or loads if it counts from the GOT, or 0; and whether an
 * instruction does count from it, which costs more to tell. */
REA__INTERNAL uint64_t rea__spelled_from_got(rea__builder *builder, const rea__insn *insn);
REA__INTERNAL bool rea__counts_from_got(rea__builder *builder, rea_id instr);

/* Whether an instruction may take a function's address relative to the GOT, even if its register
 * was lost track of. Such an offset is negative, since code lies below the GOT; that of a field is
 * not. */
REA__INLINE bool rea__may_count_from_got(const rea__instr *instr) {
    return instr->insn.shape.traits & REA__MAY_USE_GOT && instr->insn.displacement < 0 &&
           !rea__spill_of(instr);
}

/* Puts the GOT's address into the state before some instructions, given last first, if they use it.
 */
REA__INTERNAL void rea__add_got(rea__builder *builder, const rea_id *path, size_t count,
                                rea__state *state);

/* Whether each register that rea__add_got took to hold the GOT's address does so on every path. */
REA__INTERNAL bool rea__got_holds_everywhere(rea__builder *builder);

REA__HOT bool rea__uses_got(const rea__builder *builder) {
    return builder->machine.word == 4 && builder->image->got && builder->pass.level == REA__HEIGHTS;
}

/* ---- evaluate.c ---- */

REA__INTERNAL void rea__evaluate_run(rea__builder *builder, rea_id instr);
REA__INTERNAL rea__outcome rea__follow_control(rea__builder *builder, rea__state *state,
                                               rea_id instr);

/* Notes an access, or an address worked out for one, `below` bytes under the stack pointer. */
REA__INTERNAL void rea__note_below(rea__builder *builder, const rea__insn *insn, int64_t below);

/* Notes that an instruction makes `address` into a value, if that is code or an import. */
REA__INTERNAL void rea__note_taken(rea__builder *builder, rea_id instr, uint64_t address);

/* Notes what an instruction with a 64-bit immediate takes, if that is an offset from the GOT. */
REA__INTERNAL void rea__note_got_offset(rea__builder *builder, rea_id instr);

/* ---- states.c ---- */

REA__INTERNAL void rea__note_conflict(rea__builder *builder, rea_id instr, rea_id first,
                                      int64_t first_height, rea_id second, int64_t second_height);

/* Carries a state along an edge. Returns whether `to` must be evaluated (again). */
REA__INTERNAL bool rea__merge_state(rea__builder *builder, const rea__state *state, rea_id from,
                                    rea_id to);
REA__INTERNAL void rea__load_state(rea__builder *builder, rea_id instr, rea__state *state);
/* Puts into builder->scratch.path the instructions that a replay up to `instr` would run, last
 * first, and returns their number. */
REA__INTERNAL size_t rea__find_path(rea__builder *builder, rea_id instr, size_t reach);
/* Runs those instructions on the state before the first. */
REA__INTERNAL void rea__replay(rea__builder *builder, rea__state *state);
REA__INTERNAL bool rea__descends_from(rea__builder *builder, rea_id instr, rea_id ancestor);

/* Whether `to` is the head of a loop that takes more stack each time round, now that an edge has
 * made it deeper for the given number of times. */
REA__INLINE bool rea__keeps_growing(rea__builder *builder, rea_id from, rea_id to, unsigned times) {
    return times > 2 && (times > 64 || rea__descends_from(builder, from, to));
}

REA__INLINE void rea__add_edge(rea__builder *builder, const rea__state *state, rea_id from,
                               rea_id to) {
    if (rea__merge_state(builder, state, from, to)) rea__queue_instr(builder, to);
}

/* Lists an edge that the instruction does not spell out. Returns its target, or REA_NONE when that
 * is another function. */
REA__HOT rea_id rea__note_hidden_edge(rea__builder *builder, rea_id from, uint64_t address) {
    rea_id to = rea__instr_at(builder, address);
    if (builder->fn.instrs.items[to].marks & REA__FOREIGN) return REA_NONE;
    REA__PUSH(builder->arena, builder->found.edges, rea__pair(from, to));
    return to;
}

REA__INLINE void rea__add_hidden_edge(rea__builder *builder, const rea__state *state, rea_id from,
                                      uint64_t address) {
    rea_id to = rea__note_hidden_edge(builder, from, address);
    if (to != REA_NONE) rea__add_edge(builder, state, from, to);
}

REA__HOT int32_t rea__frame_pointer_in(const rea__state *state) {
    const rea__value *base = &state->registers[REA__RBP];
    bool is_known = state->known >> REA__RBP & 1 && rea__is_exact_stack(base) &&
                    base->low == (uint64_t)(int64_t)(int32_t)base->low;
    return is_known ? (int32_t)base->low : REA__NO_FRAME_POINTER;
}

/* ---- callees.c ---- */

REA__INTERNAL rea_id rea__add_callee(rea__builder *builder, uint64_t address);

/* An index into builder->callees, which may move. */
REA__HOT rea_id rea__callee_at(rea__builder *builder, uint64_t address) {
    rea_id id = rea__map_get(&builder->callee_at[builder->fn.entry.module], address);
    return id != REA_NONE ? id : rea__add_callee(builder, address);
}

REA__HOT const rea__entry *rea__entry_of(const rea__builder *builder, rea__callee *callee) {
    if (callee->kind != REA__CALLEE_FUNCTION) return NULL;
    if (callee->id == REA_NONE)
        callee->id =
            rea__map_get(&builder->facts->modules[callee->module].entry_at, callee->address);
    return callee->id == REA_NONE ? NULL : &builder->facts->entries.items[callee->id];
}

/* Whether a call to it just comes back, with the stack as it was. */
REA__HOT bool rea__is_ordinary(rea__builder *builder, rea_id id) {
    rea__callee *callee = &builder->callees.items[id];
    if (callee->is_settled) return true;
    const rea__entry *entry = rea__entry_of(builder, callee);
    bool is_ordinary =
        callee->is_plain && (!entry || (entry->returns && !entry->popped && !entry->skips));
    callee->is_settled =
        is_ordinary && (entry ? entry->flags & REA__SETTLED : callee->kind != REA__CALLEE_FUNCTION);
    return is_ordinary;
}

/* Sets `target` to a callee. Returns true if that is a function which has no entry yet. */
REA__INTERNAL bool rea__aim(rea__builder *builder, rea_id callee, rea__target *target);

REA__INTERNAL bool rea__callee_returns(rea__builder *builder, rea_id callee);

/* The bytes of arguments that it removes, or -1 when nothing tells. `callee` may be REA_NONE. */
REA__INTERNAL int32_t rea__popped_by(rea__builder *builder, rea_id callee);

/* Whether the code at an address is a stack probe, and whether it is one that leaves rax alone. */
REA__INTERNAL bool rea__is_probe(rea__builder *builder, uint64_t address);
REA__INTERNAL bool rea__keeps_size(rea__builder *builder, uint64_t address);

/* ---- returns.c ---- */

/* Whether the code so far does more with a return address than to return to it. */
REA__INTERNAL bool rea__handles_return_address(const rea__builder *builder);

/* With builder->fn.follows_return: follows a return, or a jump to the return address. Returns false
 * for any other instruction, and for a plain return. */
REA__INTERNAL bool rea__follow_return(rea__builder *builder, rea__state *state, rea_id instr);

/* ---- calls.c ---- */

/* Rewrites a direct call or jump to a thunk as what it stands for. */
REA__INTERNAL void rea__see_through_thunk(rea__builder *builder, rea__instr *instr, rea_id callee);

REA__INTERNAL rea__call_effects rea__effects_of_call(rea__builder *builder, const rea__instr *call);
REA__INTERNAL rea__outcome rea__follow_call(rea__builder *builder, rea__state *state, rea_id instr);
REA__INTERNAL void rea__land(rea__builder *builder, const rea__state *state, rea_id instr,
                             const rea__landing *landing);

/* The bytes that the unwinder removes on its way to a pad, from a call at `height`. */
REA__HOT int64_t rea__released_at(const rea__builder *builder, const rea__landing *landing,
                                  int64_t height) {
    /* gcc counts the arguments of a call as they are after the callee has removed its share. */
    bool is_short =
        builder->machine.word == 4 && landing->argument_bytes % 16 == 12 && height % 16 == 0;
    return (int64_t)landing->argument_bytes + (is_short ? 4 : 0);
}

/* Where the unwinder goes when a call throws, or NULL. */
REA__HOT const rea__landing *rea__landing_of(rea__builder *builder, const rea__insn *call) {
    uint64_t last_byte = rea__insn_end(call) - 1;
    rea__landings landings = rea__landings_near(builder, last_byte);
    /* Calls mostly come in order, so it is the one found last or the next. */
    if (!landings.count) return NULL;
    size_t first = builder->last_landing;
    if (first + 2 >= landings.count || landings.items[first].start > last_byte ||
        landings.items[first + 2].start <= last_byte)
        first = 0;
    else
        landings.count = first + 2;
    size_t rank = first + rea__rank(landings.items + first, landings.count - first,
                                    sizeof(rea__landing), last_byte);
    if (!rank) return NULL;
    builder->last_landing = rank - 1;
    return last_byte < landings.items[rank - 1].end ? &landings.items[rank - 1] : NULL;
}

/* ---- jumps.c ---- */

/* Whether the target of a jump is part of this function. If not, a tail call is noted.
 * `is_case` says that it comes from a table that also has labels of this function. */
REA__INTERNAL bool rea__stays_inside(rea__builder *builder, rea_id from, uint64_t target,
                                     bool is_case);

/* Whether the code at an address runs to a return, and can go nowhere else. */
REA__INTERNAL bool rea__always_returns(rea__builder *builder, uint64_t start);

/* Whether to go on to `next`, which lies past the end of a region. */
REA__INTERNAL bool rea__runs_over(rea__builder *builder, const rea__state *state, rea_id from,
                                  uint64_t next);

/* Whether a region other than its own is a cold part of this function. */
REA__INTERNAL bool rea__is_own_part(const rea__builder *builder, const rea__region *region);

/* ---- indirect.c ---- */

/* Whether a jump's target was worked out, as an offset into the code, and not just loaded. */
REA__INLINE bool rea__is_computed(const rea__value *target) {
    return target->kind == REA__SUM ||
           (target->kind == REA__NUMBER && target->span > 1 && !(target->flags & REA__LISTED));
}

/* If two values are both labels of this function, or tables of them, makes `joined` a REA__LABEL.
 */
REA__INTERNAL void rea__join_labels(rea__builder *builder, const rea__value *a, const rea__value *b,
                                    rea__value *joined);

REA__INTERNAL void rea__note_indirect(rea__builder *builder, rea_id instr);
REA__INTERNAL void rea__resolve_jump(rea__builder *builder, rea_id indirect);
REA__INTERNAL void rea__resolve_calls(rea__builder *builder);

/* ---- linear_sweep.c ---- */

/* Whether a linear sweep of the function comes upon this address. */
REA__INTERNAL bool rea__starts_instruction(rea__builder *builder, uint64_t address);

/* The lowest address above `address` that the function or its next neighbours may
 * refer to, or UINT64_MAX. */
REA__INTERNAL uint64_t rea__next_reference(rea__builder *builder, uint64_t address);

/* ---- labels.c ---- */

/* Queues the labels that a jump with no known target may lead to. Returns that jump, if it seems to
 * stay in the function. */
REA__INTERNAL rea__indirect *rea__adopt_labels(rea__builder *builder);

/* ---- orphans.c ---- */

/* Queues an orphan, with the stack of `source` less `released` bytes. */
REA__INTERNAL void rea__adopt(rea__builder *builder, rea_id source, int64_t released,
                              uint64_t address);

/* Looks for code of this function that no edge has reached. Returns whether it queued any. */
REA__INTERNAL bool rea__adopt_orphans(rea__builder *builder);

/* Queues the code of this function that is still not reached, if that may run and take stack.
 * Returns whether there was any. */
REA__INTERNAL bool rea__adopt_unplaced(rea__builder *builder);

/* ---- results ---- */

/* The frame that the last pass shows. */
REA__INTERNAL rea_frame rea__frame_of(rea__builder *builder);

REA__INTERNAL rea__traits rea__traits_of(rea__builder *builder);

/* Leaves in `splits` the targets of the function's jumps that are really tail calls. */
REA__INTERNAL void rea__find_splits(rea__builder *builder, rea__addresses *splits);

/* ---- loops.c ---- */

/* Whether an instruction is in a loop that rea__finish_loop may be able to run. */
REA__INTERNAL bool rea__may_count_rounds(const rea__builder *builder, rea_id instr);

/* Runs a loop that moves the stack pointer to its end, given the state at its backward branch.
 * Returns false, with nothing changed, when it is not such a loop or its end is not known. */
REA__INTERNAL bool rea__finish_loop(rea__builder *builder, rea__state *state, rea_id branch);

/* ---- repair.c ---- */

/* When heights do not add up, finds the call that explains it and asks for a restart. */
REA__INTERNAL void rea__repair(rea__builder *builder);

/* Whether 32-bit Windows code restores a register with more on the stack than when it saved it. */
REA__INTERNAL bool rea__restores_amiss(rea__builder *builder);

#endif
