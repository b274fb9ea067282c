/* The fast path, REA__HEIGHTS, which nearly all code takes. The state is two numbers, rsp and rbp,
 * and how well the first is known. Each instruction stores them, so following an edge is a
 * comparison. This file runs the instructions that leave them alone or add a constant, and passes
 * any other to the evaluator. */
#include "cfg/builder/builder.h"

typedef struct rea__heights {
    int64_t height;
    int32_t frame_pointer;
    uint8_t certainty; /* never REA__LOST */
} rea__heights;

REA__HOT rea__heights rea__heights_of(const rea__instr *instr) {
    rea__heights at = {instr->height, instr->frame_pointer, instr->certainty};
    return at;
}

static void rea__note_growth(rea__builder *builder, rea_id head) {
    if (rea__may_count_rounds(builder, head)) {
        rea__use_evaluator(builder);
        return;
    }
    builder->fn.instrs.items[head].marks |= REA__GROWS;
    builder->pass.has_new_growth = true;
}

/* Returns whether the heights of an instruction that has been reached before have changed. */
static bool rea__join_heights(rea__builder *builder, rea__heights at, rea_id from, rea_id to) {
    rea__instr *instr = &builder->fn.instrs.items[to];
    if (instr->marks & REA__GROWS) at.height = instr->height;
    bool is_level = instr->height == at.height;
    if (builder->pass.adopted == REA__UNPLACED) return false;
    if (rea__is_over_budget(builder)) rea__restart(builder);
    if (!is_level && !builder->fn.joins_heights) {
        if (instr->certainty || at.certainty)
            rea__use_evaluator(builder);
        else
            rea__note_conflict(builder, to, instr->previous, instr->height, from, at.height);
        return false;
    }
    rea__heights old = rea__heights_of(instr);
    if (at.height > instr->height && instr->marks & REA__JOIN &&
        rea__keeps_growing(builder, from, to, ++instr->deepenings))
        rea__note_growth(builder, to);
    instr->height = REA__MAX(instr->height, at.height);
    if (!is_level && !at.certainty) at.certainty = REA__BOUNDED;
    instr->certainty = REA__MAX(instr->certainty, at.certainty);
    if (instr->frame_pointer != at.frame_pointer) instr->frame_pointer = REA__NO_FRAME_POINTER;
    builder->pass.has_inexact |= instr->certainty;
    if (instr->height == old.height && instr->frame_pointer == old.frame_pointer &&
        instr->certainty == old.certainty)
        return false;
    instr->marks &= (uint16_t)~REA__EVALUATED;
    return true;
}

/* Returns whether `to` has yet to be evaluated with these heights. */
REA__HOT bool rea__reach(rea__builder *builder, rea__heights at, rea_id from, rea_id to) {
    rea__instr *instr = &builder->fn.instrs.items[to];
    if (!(instr->marks & (REA__REACHED | REA__FOREIGN))) {
        instr->marks |= REA__REACHED;
        instr->previous = from;
        instr->height = at.height;
        instr->frame_pointer = at.frame_pointer;
        instr->certainty = at.certainty;
        instr->deepenings = 0;
        return true;
    }
    instr->marks |= from != instr->previous ? REA__JOIN : 0;
    REA__RESERVE(builder->arena, builder->todo.joins, builder->todo.joins.count + 1);
    rea__join_edge edge = {from, to, REA_NONE};
    builder->todo.joins.items[builder->todo.joins.count] = edge;
    builder->todo.joins.count += from != instr->previous;
    bool is_same = instr->height == at.height && instr->frame_pointer == at.frame_pointer &&
                   instr->certainty == at.certainty;
    if (!is_same && !(instr->marks & REA__FOREIGN) && rea__join_heights(builder, at, from, to))
        return true;
    /* A replay further on may look back past it, to heights that did change. */
    if (!builder->todo.replays.count || instr->marks & (REA__JOIN | REA__FOREIGN)) return false;
    instr->marks &= (uint16_t)~REA__EVALUATED;
    return true;
}

static rea__heights rea__heights_in(const rea__state *state) {
    const rea__value *top = &state->registers[REA__RSP];
    rea__heights at = {rea__height(top), rea__frame_pointer_in(state), rea__certainty_of(state)};
    return at;
}

bool rea__merge_heights(rea__builder *builder, const rea__state *state, rea_id from, rea_id to) {
    return rea__reach(builder, rea__heights_in(state), from, to);
}

static void rea__state_of_heights(const rea__builder *builder, rea__heights at, rea__state *state) {
    rea__state_of_frame(&builder->machine, at.height, at.certainty, at.frame_pointer, state);
}

void rea__load_heights(const rea__builder *builder, const rea__instr *instr, rea__state *state) {
    rea__state_of_heights(builder, rea__heights_of(instr), state);
}

/* Runs any instruction, and returns whether control goes on to the next. */
static bool rea__evaluate_heights(rea__builder *builder, rea_id id, rea__heights *at) {
    rea__state state;
    rea__state_of_heights(builder, *at, &state);
    /* On i386 the callee decides the height after a call, so it cannot wait. */
    if (builder->machine.word == 4 && builder->fn.instrs.items[id].insn.shape.op == REA__OP_CALL) {
        if (rea__uses_got(builder)) rea__add_got(builder, &id, 1, &state);
        rea__assume_constant_callee(builder, id, &state);
    }
    rea__outcome outcome = REA__REWRITTEN;
    while (outcome == REA__REWRITTEN) {
        const rea__insn *insn = &builder->fn.instrs.items[id].insn;
        outcome = insn->shape.op >= REA__OP_BRANCH ? rea__follow_control(builder, &state, id)
                                                   : REA__CONTINUES;
        if (outcome == REA__CONTINUES &&
            builder->fn.instrs.items[id].insn.shape.op < REA__OP_BRANCH)
            rea__step(&builder->machine, &state, &builder->fn.instrs.items[id].insn);
    }
    if (!rea__follow_stack_pointer(builder, id, &state)) return false;
    *at = rea__heights_in(&state);
    builder->pass.has_inexact |= at->certainty;
    if (outcome == REA__CONTINUES)
        builder->pass.highest = REA__MAX(builder->pass.highest, at->height);
    return outcome == REA__CONTINUES && !builder->pass.must_restart;
}

REA__HOT void rea__note_spelled(rea__builder *builder, rea_id id) {
    const rea__insn *insn = &builder->fn.instrs.items[id].insn;
    uint64_t address = (uint64_t)insn->displacement & builder->decoder->address_mask;
    bool is_number = insn->shape.traits & rea__spelling_traits(builder) & REA__HOLDS_NUMBER;
    if (insn->shape.immediate_size == 8) {
        rea__note_got_offset(builder, id);
        if (!is_number) return;
    }
    if (insn->shape.traits & REA__MAY_USE_GOT && !is_number) {
        address = rea__spelled_from_got(builder, insn);
        if (address) builder->pass.spelled_into |= insn->shape.writes;
        if (address && rea__may_be_callee(builder, address) &&
            (rea__may_count_from_got(&builder->fn.instrs.items[id]) ||
             rea__counts_from_got(builder, id)))
            rea__note_taken(builder, id, address);
        return;
    }
    builder->pass.spelled_into |= insn->shape.writes;
    if (is_number)
        address = (uint64_t)insn->immediate & rea__mask(insn->shape.width);
    else if (insn->shape.traits & REA__LOADS &&
             (address >= builder->module->constant_end ||
              !rea__read_constant(&builder->machine, address, builder->machine.word, &address)))
        return;
    if (address && rea__may_be_callee(builder, address)) rea__note_taken(builder, id, address);
}

/* Runs an instruction that leaves rsp alone or adds a constant to it, or that sets the frame
 * pointer. Returns false, with nothing changed, for any other. */
REA__HOT bool rea__step_heights(const rea__insn *insn, rea__heights *at) {
    const rea__shape *shape = &insn->shape;
    if (shape->traits & REA__STEPS_STACK) {
        at->height += rea__stack_step(insn);
    } else if (shape->traits & (REA__MOVES_STACK | REA__TRANSFERS | REA__SETS_HANDLER)) {
        bool sets_frame = shape->traits & REA__COPIES && shape->op == REA__OP_MOVE &&
                          shape->to == REA__RBP && !at->certainty &&
                          at->height == (int16_t)at->height;
        if (sets_frame) at->frame_pointer = (int32_t)-at->height;
        return sets_frame;
    }
    if (shape->writes >> REA__RBP & 1) at->frame_pointer = REA__NO_FRAME_POINTER;
    return true;
}

/* Runs an instruction that is no jump, call or return. Returns whether control goes on to the next.
 */
REA__HOT bool rea__move_heights(rea__builder *builder, rea_id id, rea__heights *at) {
    const rea__insn *insn = &builder->fn.instrs.items[id].insn;
    const rea__shape *shape = &insn->shape;
    if (rea__step_heights(insn, at)) {
        builder->pass.highest = REA__MAX(builder->pass.highest, at->height);
        return true;
    }
    rea__note_handler(builder, insn);
    if (!(shape->traits & REA__MOVES_STACK)) return true;
    builder->pass.copies_top |=
        shape->to != REA__RSP && shape->to != REA__RBP && shape->from == REA__RSP;
    return !(shape->writes & (REA__BIT(REA__RSP) | REA__BIT(REA__RBP))) ||
           rea__evaluate_heights(builder, id, at);
}

#define REA__SLOT_KEY ((uint64_t)1 << 63)

/* The key in builder->callee_at of what a call names: its address, or that of its slot with the top
 * bit flipped. 0 for neither. */
REA__HOT uint64_t rea__callee_key(const rea__builder *builder, const rea__insn *call) {
    uint64_t target = (uint64_t)call->immediate;
    if (call->shape.traits & REA__DIRECT) return target == rea__insn_end(call) ? 0 : target;
    bool is_slot = call->shape.from == REA__MEMORY &&
                   call->shape.from_width == builder->machine.word &&
                   call->shape.base == REA__ABSENT && call->shape.index == REA__ABSENT;
    return is_slot ? ((uint64_t)call->displacement & builder->decoder->address_mask) ^ REA__SLOT_KEY
                   : 0;
}

static void rea__meet_callee(rea__builder *builder, const rea__insn *call) {
    uint64_t key = rea__callee_key(builder, call), target = key;
    if (!key || (!(call->shape.traits & REA__DIRECT) &&
                 (!rea__read_constant(&builder->machine, key ^ REA__SLOT_KEY, builder->machine.word,
                                      &target) ||
                  !target)))
        return;
    rea_id callee = rea__callee_at(builder, target);
    if (key != target)
        *rea__map_place(builder->arena, &builder->callee_at[builder->fn.entry.module], key) =
            callee;
}

/* Lists a call if its callee has been met before and just comes back. The list has room for it. */
REA__HOT bool rea__pass_call(rea__builder *builder, rea__instr *instr, rea_id id) {
    uint64_t key = rea__callee_key(builder, &instr->insn);
    rea_id callee =
        key ? rea__map_get(&builder->callee_at[builder->fn.entry.module], key) : REA_NONE;
    if (callee == REA_NONE || !rea__is_ordinary(builder, callee)) return false;
    instr->callee = callee;
    builder->found.calls.items[builder->found.calls.count] = id;
    builder->found.calls.count += !(instr->marks & REA__IS_LISTED);
    instr->marks |= REA__IS_LISTED;
    return true;
}

/* Follows the edge to the landing pad of a call that rea__pass_call has listed. */
static void rea__follow_throw(rea__builder *builder, rea_id id) {
    const rea__landing *landing = rea__landing_of(builder, &builder->fn.instrs.items[id].insn);
    if (!landing) return;
    rea__heights at = rea__heights_of(&builder->fn.instrs.items[id]);
    at.height -= rea__released_at(builder, landing, at.height);
    rea_id pad = rea__region_of(builder, landing->pad)->segment
                     ? rea__note_hidden_edge(builder, id, landing->pad)
                     : REA_NONE;
    if (pad != REA_NONE && rea__reach(builder, at, id, pad)) rea__queue_instr(builder, pad);
}

/* Carries the heights along a direct jump, or to the landing pad of a call. Returns its target if
 * that is to be evaluated now. */
REA__HOT rea_id rea__follow_jump(rea__builder *builder, rea_id id) {
    rea__instr *instr = &builder->fn.instrs.items[id];
    rea__heights at = rea__heights_of(instr);
    uint64_t target = (uint64_t)instr->insn.immediate;
    if (instr->insn.shape.op == REA__OP_CALL) {
        rea__follow_throw(builder, id);
        return REA_NONE;
    }
    bool is_local = rea__within(target, builder->fn.inside.start, builder->fn.inside.end) ||
                    rea__within(target, builder->pass.part.start, builder->pass.part.end) ||
                    (at.height != (int64_t)builder->machine.word && rea__is_home(builder, target));
    if (!is_local || instr->marks & REA__THUNKED) {
        rea__evaluate_heights(builder, id, &at);
        return REA_NONE;
    }
    instr->marks |= REA__BRANCHES;
    rea_id to = rea__instr_at(builder, target);
    return rea__reach(builder, at, id, to) ? to : REA_NONE;
}

static void rea__follow_jump_now(rea__builder *builder, rea_id id) {
    rea_id to = rea__follow_jump(builder, id);
    if (to != REA_NONE) rea__queue_instr(builder, to);
}

REA__HOT void rea__defer_jump(rea__builder *builder, rea_id id) {
    if (REA__RARELY(builder->fn.is_in_order))
        rea__follow_jump_now(builder, id);
    else
        REA__PUSH(builder->arena, builder->todo.deferred, id);
}

/* Returns whether control goes on to the next instruction. */
REA__HOT bool rea__transfer_heights(rea__builder *builder, rea_id id, rea__heights *at) {
    rea__instr *instr = &builder->fn.instrs.items[id];
    const rea__insn *insn = &instr->insn;
    unsigned op = insn->shape.op;
    if (op == REA__OP_CALL) {
        rea__meet_callee(builder, insn);
        REA__RESERVE(builder->arena, builder->found.calls, builder->found.calls.count + 1);
        if (instr->marks & REA__DEAD_END || !rea__pass_call(builder, instr, id))
            return rea__evaluate_heights(builder, id, at);
        if (builder->image->landings.count) rea__defer_jump(builder, id);
        return true;
    }
    if (op == REA__OP_RETURN) {
        rea__list_instr(builder, &builder->found.returns, id);
        return false;
    }
    if (!(insn->shape.traits & REA__DIRECT)) return rea__evaluate_heights(builder, id, at);
    rea__defer_jump(builder, id);
    return op == REA__OP_BRANCH;
}

/* Sets builder->floors for rbp. Returns the bits of a trie leaf that rea__decode_straight must look
 * at more closely. */
REA__HOT uint32_t rea__watch_frame(rea__builder *builder, rea__heights at) {
    bool has_frame = at.frame_pointer != REA__NO_FRAME_POINTER;
    builder->floors[REA__RBP] =
        has_frame && !at.certainty ? -(int64_t)at.frame_pointer - at.height : REA__NO_FLOOR;
    return REA__LEAF_IS_ODD |
           (has_frame ? REA__LEAF_WRITES_RBP | (REA__LEAF_POPS - REA__LEAF_PUSHES) : 0);
}

/* Decodes and evaluates the new instructions after `id` that need no decision, as most do not. The
 * loop avoids branches that the processor could mispredict. Returns the last instruction that it
 * made, which is yet to be evaluated, or `id` if there was none. */
REA__HOT rea_id rea__decode_straight(rea__builder *builder, const rea__area *area, rea_id id,
                                     rea__heights at, unsigned word) {
    enum { MOST = 512 };
    REA__RESERVE(builder->arena, builder->found.calls, builder->found.calls.count + MOST);
    REA__RESERVE(builder->arena, builder->fn.instrs, builder->fn.instrs.count + MOST);
    REA__RESERVE(builder->arena, builder->todo.deferred, builder->todo.deferred.count + MOST);
    const uint64_t start = area->start;
    uint64_t offset = rea__insn_end(&builder->fn.instrs.items[id].insn) - start;
    const uint64_t limit = REA__MIN(area->skim_limit, offset + MOST);
    const rea_id first = (rea_id)builder->fn.instrs.count;
    rea_id last = first - 1,
           *deferred = builder->todo.deferred.items + builder->todo.deferred.count;
    rea__instr *instr = builder->fn.instrs.items + first;
    const rea__template *templates = builder->decoder->templates.items;
    const uint8_t *code = area->code;
    uint32_t *index = area->index.items, odd = rea__watch_frame(builder, at);
    int64_t highest = builder->pass.highest, signs = 0;

    for (; offset < limit; instr++) {
        uint32_t leaf = index[offset];
        if (REA__RARELY(!(leaf & REA__TRIE_LEAF)) &&
            (leaf >= builder->first_serial ||
             !(leaf = rea__trie_find(builder->decoder->trie.items, code + offset))))
            break;
        const rea__template *form = rea__template_of(templates, leaf);
        rea__fill_in(&instr->insn, form, code + offset, start + offset);
        rea__wrap_target(&instr->insn, 8 * word);
        instr->state = instr->callee = REA_NONE;
        instr->frame_pointer = at.frame_pointer;
        instr->marks = REA__REACHED | REA__EVALUATED | REA__GOES_ON;
        instr->popped = 0;
        instr->certainty = at.certainty;
        instr->deepenings = 0;
        instr->height = at.height;
        instr->previous = last++;
        index[offset] = last + builder->first_serial;
        *deferred = last;
        offset += leaf & 15;
        /* An access below the stack pointer, or to the return address, needs a closer look. */
        int64_t above = (int64_t)((uint64_t)instr->insn.displacement -
                                  (uint64_t)builder->floors[form->shape.base]);
        if (REA__RARELY((above < 0) | (above == at.height - word))) break;
        if (!(leaf & odd)) {
            at.height += rea__leaf_stack_step(leaf, word);
        } else if (form->shape.op == REA__OP_CALL) {
            if (!rea__pass_call(builder, instr, last)) break;
            deferred += area->landing_count != 0;
        } else {
            if (!rea__step_heights(&instr->insn, &at)) break;
            odd = rea__watch_frame(builder, at);
        }
        deferred += (leaf & REA__LEAF_NAMES_PLACE) != 0;
        highest = REA__MAX(highest, at.height);
        signs |= at.height - 1;
    }
    if (last + 1 == first) return id;
    builder->fn.instrs.items[first].previous = id;
    builder->fn.instrs.items[last].marks &= REA__REACHED | REA__IS_LISTED;
    builder->pass.highest = highest;
    builder->pass.may_touch_return |= signs < 0;
    /* Where this loop stops depends on the thread's cache, so the last instruction must not count
     * twice. */
    deferred -= deferred > builder->todo.deferred.items && deferred[-1] == last;
    builder->todo.deferred.count = (size_t)(deferred - builder->todo.deferred.items);
    builder->fn.work += last - first;
    builder->fn.instrs.count = last + 1;
    return last;
}

static bool rea__heights_run_over(rea__builder *builder, rea__heights at, rea_id from,
                                  uint64_t next) {
    rea__state state;
    rea__state_of_heights(builder, at, &state);
    return rea__runs_over(builder, &state, from, next);
}

REA__HOT void rea__watch_access(rea__builder *builder, const rea__insn *insn, rea__heights at) {
    int64_t base = insn->shape.base == REA__RBP ? -(int64_t)at.frame_pointer : at.height;
    int64_t below = base - at.height - insn->displacement;
    bool is_on_stack = (insn->shape.base == REA__RSP) |
                       ((insn->shape.base == REA__RBP) &
                        (at.frame_pointer != REA__NO_FRAME_POINTER) & !at.certainty);
    builder->pass.may_touch_return |= is_on_stack & (builder->machine.word - below == at.height);
    if (is_on_stack & (below > 0)) rea__note_below(builder, insn, below);
}

/* A landing pad may first be reached with too small a height, by a count of arguments that only a
 * frame pointer makes harmless. Its locals then seemed to lie below the stack pointer. */
static void rea__recount_red_zone(rea__builder *builder) {
    builder->pass.red_zone = 0;
    for (const rea__instr *instr = builder->fn.instrs.items; instr < REA__END(builder->fn.instrs);
         instr++)
        if (instr->marks & REA__REACHED)
            rea__watch_access(builder, &instr->insn, rea__heights_of(instr));
    builder->fn.work += (int64_t)builder->fn.instrs.count / 8;
}

/* Evaluates from an instruction until control leaves the straight line or meets what is done. */
REA__HOT rea__range rea__run_heights(rea__builder *builder, rea_id id) {
    rea__instr *instr = &builder->fn.instrs.items[id];
    rea__range run = {instr->insn.address, 0};
    uint64_t region_end = rea__region_of(builder, run.start)->end;
    for (;; builder->fn.work++) {
        if (REA__RARELY(instr->marks & REA__GROWS)) {
            instr->certainty = REA__DYNAMIC;
            builder->pass.has_inexact = true;
            REA__PUSH(builder->arena, builder->found.allocas, instr->insn.address);
        }
        rea__heights at = rea__heights_of(instr);
        const rea__insn *insn = &instr->insn;
        instr->marks |= REA__EVALUATED;
        run.end = rea__insn_end(insn);
        builder->pass.may_touch_return |= at.height <= 0 || (insn->shape.op == REA__OP_RETURN &&
                                                             at.height != builder->machine.word);
        rea__watch_access(builder, insn, at);

        if (insn->shape.op >= REA__OP_BRANCH) {
            if (!rea__transfer_heights(builder, id, &at)) return run;
        } else {
            if (insn->shape.traits & (REA__MAKES_ADDRESS | REA__HOLDS_NUMBER | REA__MAY_USE_GOT))
                REA__PUSH(builder->arena, builder->todo.deferred, id);
            if (!rea__move_heights(builder, id, &at)) return run;
        }
        if (builder->pass.must_restart) return run;
        if (run.end >= region_end) {
            if (!rea__heights_run_over(builder, at, id, run.end)) return run;
            region_end = rea__region_of(builder, run.end)->end;
        }
        builder->fn.instrs.items[id].marks |= REA__GOES_ON;
        const rea__area *area =
            rea__holds_code(&builder->area, run.end) ? &builder->area : &builder->cold;
        rea_id next = run.end - area->start >= area->skim_limit || builder->fn.is_in_order ? id
                      : builder->machine.word == 8 ? rea__decode_straight(builder, area, id, at, 8)
                                                   : rea__decode_straight(builder, area, id, at, 4);
        if (next != id) {
            instr = &builder->fn.instrs.items[id = next];
            continue;
        }
        next = rea__instr_at(builder, run.end);
        instr = &builder->fn.instrs.items[next];
        if (!rea__reach(builder, at, id, next) &&
            (instr->marks & (REA__EVALUATED | REA__FOREIGN) || instr->height != at.height))
            return run;
        id = next;
    }
}

REA__HOT void rea__sort_deferred(rea__builder *builder) {
    unsigned spelling =
        rea__spelling_traits(builder) | (builder->image->got ? REA__MAY_USE_GOT : 0);
    size_t count = builder->todo.deferred.count, jumps = builder->todo.jumps.count,
           spellers = builder->todo.spellers.count;
    REA__RESERVE(builder->arena, builder->todo.jumps, jumps + count);
    REA__RESERVE(builder->arena, builder->todo.spellers, spellers + count);
    for (size_t i = 0; i < count; i++) {
        rea_id id = builder->todo.jumps.items[jumps] = builder->todo.spellers.items[spellers] =
            builder->todo.deferred.items[i];
        const rea__insn *insn = &builder->fn.instrs.items[id].insn;
        jumps += insn->shape.op >= REA__OP_BRANCH;
        spellers += ((insn->shape.traits & spelling) != 0) | (insn->shape.immediate_size == 8);
    }
    builder->todo.deferred.count = 0;
    builder->todo.jumps.count = jumps;
    builder->todo.spellers.count = spellers;
}

/* Unless the pass is in order, jumps are followed first in, first out, which visits their targets
 * roughly by address. */
void rea__drain_heights(rea__builder *builder) {
    size_t followed = 0, taken = 0;
    while (!builder->pass.must_restart &&
           (followed < builder->todo.jumps.count || taken < builder->todo.queue.count)) {
        rea_id id = followed < builder->todo.jumps.count
                        ? rea__follow_jump(builder, builder->todo.jumps.items[followed++])
                    : builder->fn.is_in_order ? (rea_id)rea__heap_pop(&builder->todo.queue)
                                              : (rea_id)builder->todo.queue.items[taken++];
        if (id == REA_NONE || builder->fn.instrs.items[id].marks & REA__EVALUATED) continue;
        rea__note_range(builder, rea__run_heights(builder, id));
        rea__sort_deferred(builder);
    }
    for (size_t i = 0; i < builder->todo.spellers.count; i++)
        rea__note_spelled(builder, builder->todo.spellers.items[i]);
    builder->todo.queue.count = builder->todo.jumps.count = builder->todo.spellers.count = 0;
    if (builder->pass.red_zone && builder->fn.joins_heights && builder->machine.word == 4)
        rea__recount_red_zone(builder);
}
