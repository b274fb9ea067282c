/* The level at which nearly all code is walked. Its whole state is two numbers, and whether the
 * first is only a bound. Each node holds them, so an edge is a comparison. The loop here deals with
 * the instructions that cannot change them, or only add a constant; for any other it builds a state
 * and asks the evaluator. */
#include "flow/walker.h"

typedef struct rea__heights {
    int64_t height;
    int32_t frame_pointer;
    uint8_t certainty; /* 0 or REA__BOUNDED */
} rea__heights;

REA__HOT rea__heights rea__heights_of(const rea__node *node) {
    rea__heights at = {node->height, node->frame_pointer, node->certainty};
    return at;
}

/* Returns whether the heights of a node that has been reached before have changed. */
static bool rea__join_heights(rea__walker *walker, rea__heights at, rea_id from, rea_id to) {
    rea__node *node = &walker->nodes.items[to];
    bool is_level = node->height == at.height;
    if (walker->adopted == REA__MISFITS) return false;
    if (!is_level && !walker->joins_heights) {
        if (node->certainty || at.certainty)
            rea__raise_level(walker);
        else
            rea__note_conflict(walker, to, node->previous, node->height, from, at.height);
        return false;
    }
    rea__heights old = rea__heights_of(node);
    if (at.height > node->height && ++node->deepenings > 2) rea__raise_level(walker);
    node->height = REA__MAX(node->height, at.height);
    if (!is_level || at.certainty) node->certainty = REA__BOUNDED;
    if (node->frame_pointer != at.frame_pointer) node->frame_pointer = REA__NO_FRAME_POINTER;
    walker->has_inexact |= node->certainty;
    if (node->height == old.height && node->frame_pointer == old.frame_pointer &&
        node->certainty == old.certainty)
        return false;
    node->marks &= (uint16_t)~REA__EVALUATED;
    return true;
}

/* Returns whether `to` has yet to be evaluated with these heights. */
REA__HOT bool rea__reach(rea__walker *walker, rea__heights at, rea_id from, rea_id to) {
    rea__node *node = &walker->nodes.items[to];
    if (!(node->marks & (REA__REACHED | REA__FOREIGN))) {
        node->marks |= REA__REACHED;
        node->previous = from;
        node->height = at.height;
        node->frame_pointer = at.frame_pointer;
        node->certainty = at.certainty;
        node->deepenings = 0;
        return true;
    }
    node->marks |= from != node->previous ? REA__JOIN : 0;
    REA__RESERVE(walker->arena, walker->joins, walker->joins.count + 1);
    rea__join_edge edge = {from, to, REA_NONE};
    walker->joins.items[walker->joins.count] = edge;
    walker->joins.count += from != node->previous;
    bool is_same = node->height == at.height && node->frame_pointer == at.frame_pointer &&
                   node->certainty == at.certainty;
    return !is_same && !(node->marks & REA__FOREIGN) && rea__join_heights(walker, at, from, to);
}

static rea__heights rea__heights_in(const rea__state *state) {
    const rea__value *top = &state->registers[REA__RSP];
    rea__heights at = {rea__height(top), rea__frame_pointer_in(state),
                       (uint8_t)(top->addend ? REA__BOUNDED : 0)};
    return at;
}

bool rea__merge_heights(rea__walker *walker, const rea__state *state, rea_id from, rea_id to) {
    return rea__reach(walker, rea__heights_in(state), from, to);
}

static void rea__state_of_heights(const rea__walker *walker, rea__heights at, rea__state *state) {
    rea__state_of_frame(&walker->machine, at.height, at.certainty, at.frame_pointer, state);
}

void rea__load_heights(const rea__walker *walker, const rea__node *node, rea__state *state) {
    rea__state_of_heights(walker, rea__heights_of(node), state);
}

static void rea__lose_height(rea__walker *walker, const rea__insn *insn) {
    bool is_epilogue = insn->shape.op == REA__OP_LEAVE || insn->shape.from == REA__RBP ||
                       (insn->shape.op == REA__OP_LEA && insn->shape.base == REA__RBP);
    if (walker->is_strict && is_epilogue && !rea__has_frame_pointer(walker))
        rea__doubt_at(walker, "it leaves a frame that it did not enter", insn->address);
    rea__raise_level(walker);
}

/* Microsoft's code takes rsp from a register that it has just worked out, and a large frame's size
 * from one that it has just given to a probe. */
static void rea__replay_stack_pointer(rea__walker *walker, rea_id id, rea__state *state) {
    enum { LONGEST_EPILOGUE = 32, LONGEST_PROBE_CALL = 4 };
    const rea__shape *shape = &walker->nodes.items[id].insn.shape;
    rea__stretch stretch = rea__stretch_before(walker, id, LONGEST_EPILOGUE);
    bool takes_size = shape->op == REA__OP_SUB && shape->from == REA__RAX;
    if (stretch.inherited || shape->traits & (REA__LOADS | REA__TRANSFERS)) return;
    rea__state replayed;
    rea__state_before(walker, id, stretch.length + (takes_size ? LONGEST_PROBE_CALL : 0),
                      &replayed);
    rea__step(&walker->machine, &replayed, &walker->nodes.items[id].insn);
    rea__value top = rea__register(&replayed, REA__RSP);
    if (!rea__is_exact_stack(&top)) return;
    rea__set_register(state, REA__RSP, top);
    REA__PUSH(walker->arena, walker->replays, rea__pair(id, (rea_id)walker->path.count - 1));
}

/* Runs any instruction, and returns whether control goes on to the next. */
static bool rea__evaluate_heights(rea__walker *walker, rea_id id, rea__heights *at) {
    rea__state state;
    rea__state_of_heights(walker, *at, &state);
    /* On i386 the callee decides the height after a call, so it cannot wait. */
    if (walker->machine.word == 4 && walker->nodes.items[id].insn.shape.op == REA__OP_CALL) {
        if (rea__uses_got(walker)) rea__add_got(walker, &id, 1, &state);
        rea__assume_held_callee(walker, id, &state);
    }
    rea__outcome outcome = REA__REWRITTEN;
    while (outcome == REA__REWRITTEN) {
        const rea__insn *insn = &walker->nodes.items[id].insn;
        outcome = insn->shape.op >= REA__OP_BRANCH ? rea__walk_control(walker, &state, id)
                                                   : REA__CONTINUES;
        if (outcome == REA__CONTINUES && walker->nodes.items[id].insn.shape.op < REA__OP_BRANCH)
            rea__step(&walker->machine, &state, &walker->nodes.items[id].insn);
    }
    const rea__value *top = &state.registers[REA__RSP];
    if (!(state.known >> REA__RSP & 1) || top->flags & REA__UNBOUNDED)
        rea__replay_stack_pointer(walker, id, &state);
    /* One realignment needs no more than a bound on the height. */
    bool realigns = walker->nodes.items[id].insn.shape.op == REA__OP_AND && !at->certainty;
    if (!(state.known >> REA__RSP & 1) || top->kind != REA__STACK || top->flags & REA__UNBOUNDED ||
        (top->addend > at->certainty && !realigns))
        rea__lose_height(walker, &walker->nodes.items[id].insn);
    *at = rea__heights_in(&state);
    walker->has_inexact |= at->certainty;
    if (outcome == REA__CONTINUES) walker->highest = REA__MAX(walker->highest, at->height);
    return outcome == REA__CONTINUES && !walker->must_restart;
}

REA__HOT void rea__note_spelled(rea__walker *walker, rea_id id) {
    const rea__insn *insn = &walker->nodes.items[id].insn;
    uint64_t address = (uint64_t)insn->displacement & walker->decoder->address_mask;
    bool is_number = insn->shape.traits & rea__spelling_traits(walker) & REA__HOLDS_NUMBER;
    if (insn->shape.immediate_size == 8) {
        rea__note_got_offset(walker, id);
        if (!is_number) return;
    }
    if (insn->shape.traits & REA__MAY_USE_GOT && !is_number) {
        address = rea__spelled_from_got(walker, insn);
        if (address) walker->spelled_into |= insn->shape.writes;
        if (address && rea__may_be_callee(walker, address) &&
            (rea__may_count_from_got(&walker->nodes.items[id]) || rea__counts_from_got(walker, id)))
            rea__note_taken(walker, id, address);
        return;
    }
    walker->spelled_into |= insn->shape.writes;
    if (is_number)
        address = (uint64_t)insn->immediate & rea__mask(insn->shape.width);
    else if (insn->shape.traits & REA__LOADS &&
             (address >= walker->module->constant_end ||
              !rea__read_constant(&walker->machine, address, walker->machine.word, &address)))
        return;
    if (address && rea__may_be_callee(walker, address)) rea__note_taken(walker, id, address);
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

/* Any instruction but a transfer. Returns whether control goes on to the next. */
REA__HOT bool rea__move_heights(rea__walker *walker, rea_id id, rea__heights *at) {
    const rea__insn *insn = &walker->nodes.items[id].insn;
    const rea__shape *shape = &insn->shape;
    if (rea__step_heights(insn, at)) {
        walker->highest = REA__MAX(walker->highest, at->height);
        return true;
    }
    rea__note_handler(walker, insn);
    if (!(shape->traits & REA__MOVES_STACK)) return true;
    walker->copies_top |= shape->to != REA__RSP && shape->to != REA__RBP && shape->from == REA__RSP;
    return !(shape->writes & (REA__BIT(REA__RSP) | REA__BIT(REA__RBP))) ||
           rea__evaluate_heights(walker, id, at);
}

#define REA__SLOT_KEY ((uint64_t)1 << 63)

/* The key in walker->callee_at of what a call names: its address, or that of its slot with the top
 * bit flipped. 0 for neither. */
REA__HOT uint64_t rea__callee_key(const rea__walker *walker, const rea__insn *call) {
    uint64_t target = (uint64_t)call->immediate;
    if (call->shape.traits & REA__DIRECT) return target == rea__insn_end(call) ? 0 : target;
    bool is_slot = call->shape.from == REA__MEMORY &&
                   call->shape.from_width == walker->machine.word &&
                   call->shape.base == REA__ABSENT && call->shape.index == REA__ABSENT;
    return is_slot ? ((uint64_t)call->displacement & walker->decoder->address_mask) ^ REA__SLOT_KEY
                   : 0;
}

static void rea__meet_callee(rea__walker *walker, const rea__insn *call) {
    uint64_t key = rea__callee_key(walker, call), target = key;
    if (!key || (!(call->shape.traits & REA__DIRECT) &&
                 (!rea__read_constant(&walker->machine, key ^ REA__SLOT_KEY, walker->machine.word,
                                      &target) ||
                  !target)))
        return;
    rea_id callee = rea__callee_at(walker, target);
    if (key != target)
        *rea__map_place(walker->arena, &walker->callee_at[walker->entry.module], key) = callee;
}

/* Lists a call if its callee has been met before and just comes back. The list has room for it. */
REA__HOT bool rea__pass_call(rea__walker *walker, rea__node *node, rea_id id) {
    uint64_t key = rea__callee_key(walker, &node->insn);
    rea_id callee = key ? rea__map_get(&walker->callee_at[walker->entry.module], key) : REA_NONE;
    if (callee == REA_NONE || !rea__is_ordinary(walker, callee)) return false;
    node->callee = callee;
    walker->calls.items[walker->calls.count] = id;
    walker->calls.count += !(node->marks & REA__LISTED_NODE);
    node->marks |= REA__LISTED_NODE;
    return true;
}

/* The edge from a call that was passed to its landing pad. */
static void rea__follow_throw(rea__walker *walker, rea_id id) {
    const rea__landing *landing = rea__landing_of(walker, &walker->nodes.items[id].insn);
    if (!landing) return;
    rea__heights at = rea__heights_of(&walker->nodes.items[id]);
    at.height -= rea__released_at(walker, landing, at.height);
    rea_id pad = rea__region_of(walker, landing->pad)->segment
                     ? rea__note_hidden_edge(walker, id, landing->pad)
                     : REA_NONE;
    if (pad != REA_NONE && rea__reach(walker, at, id, pad))
        REA__PUSH(walker->arena, walker->queue, pad);
}

/* Returns whether control goes on to the next instruction. */
REA__HOT bool rea__transfer_heights(rea__walker *walker, rea_id id, rea__heights *at) {
    rea__node *node = &walker->nodes.items[id];
    const rea__insn *insn = &node->insn;
    unsigned op = insn->shape.op;
    if (op == REA__OP_CALL) {
        rea__meet_callee(walker, insn);
        REA__RESERVE(walker->arena, walker->calls, walker->calls.count + 1);
        if (node->marks & REA__DEAD_END || !rea__pass_call(walker, node, id))
            return rea__evaluate_heights(walker, id, at);
        if (walker->image->landings.count) REA__PUSH(walker->arena, walker->aside, id);
        return true;
    }
    if (op == REA__OP_RETURN) {
        rea__list_node(walker, &walker->returns, id);
        return false;
    }
    if (!(insn->shape.traits & REA__DIRECT)) return rea__evaluate_heights(walker, id, at);
    REA__PUSH(walker->arena, walker->aside, id);
    return op == REA__OP_BRANCH;
}

/* Carries the heights along a direct jump, or to the landing pad of a call. Returns its target if
 * that is to be evaluated now. */
REA__HOT rea_id rea__follow_jump(rea__walker *walker, rea_id id) {
    rea__node *node = &walker->nodes.items[id];
    rea__heights at = rea__heights_of(node);
    uint64_t target = (uint64_t)node->insn.immediate;
    if (node->insn.shape.op == REA__OP_CALL) {
        rea__follow_throw(walker, id);
        return REA_NONE;
    }
    bool is_local = rea__within(target, walker->inside.start, walker->inside.end) ||
                    (at.height != (int64_t)walker->machine.word && rea__is_home(walker, target));
    if (!is_local || node->marks & REA__THUNKED) {
        rea__evaluate_heights(walker, id, &at);
        return REA_NONE;
    }
    node->marks |= REA__BRANCHES;
    rea_id to = rea__node_at(walker, target);
    return rea__reach(walker, at, id, to) ? to : REA_NONE;
}

/* Sets the displacement from rbp below which an access is below the stack pointer, and returns the
 * traits of a leaf that may raise that, or need a decision. */
REA__HOT uint32_t rea__watch_frame(rea__walker *walker, rea__heights at) {
    bool has_frame = at.frame_pointer != REA__NO_FRAME_POINTER;
    walker->floors[REA__RBP] =
        has_frame && !at.certainty ? -(int64_t)at.frame_pointer - at.height : INT64_MIN;
    return REA__LEAF_IS_ODD |
           (has_frame ? REA__LEAF_WRITES_RBP | (REA__LEAF_POPS - REA__LEAF_PUSHES) : 0);
}

/* Decodes on from a node, through instructions that are new and need no decision, which most are.
 * Only a call, the frame's code or the end is a branch that the processor could guess wrong.
 * Returns the last node that it made, which is yet to be evaluated; or `id` if there was none. */
REA__HOT rea_id rea__skim(rea__walker *walker, rea_id id, rea__heights at, unsigned word) {
    enum { MOST = 512 };
    REA__RESERVE(walker->arena, walker->calls, walker->calls.count + MOST);
    REA__RESERVE(walker->arena, walker->nodes, walker->nodes.count + MOST);
    REA__RESERVE(walker->arena, walker->aside, walker->aside.count + MOST);
    const rea__area *area = &walker->area;
    const uint64_t start = walker->entry.address;
    uint64_t offset = rea__insn_end(&walker->nodes.items[id].insn) - start;
    const uint64_t limit = REA__MIN(area->skim_limit, offset + MOST);
    const rea_id first = (rea_id)walker->nodes.count;
    rea_id last = first - 1, *aside = walker->aside.items + walker->aside.count;
    rea__node *node = walker->nodes.items + first;
    const rea__template *templates = walker->decoder->templates.items;
    const uint8_t *code = area->code;
    uint32_t *index = area->index.items, odd = rea__watch_frame(walker, at);
    int64_t highest = walker->highest;

    for (; offset < limit; node++) {
        uint32_t leaf = index[offset];
        if (REA__RARELY(!(leaf & REA__TRIE_LEAF)) &&
            (leaf >= walker->first_serial ||
             !(leaf = rea__trie_find(walker->decoder->trie.items, code + offset))))
            break;
        const rea__template *form = rea__template_of(templates, leaf);
        rea__fill_in(&node->insn, form, code + offset, start + offset);
        rea__wrap_target(&node->insn, 8 * word);
        node->label = node->callee = REA_NONE;
        node->frame_pointer = at.frame_pointer;
        node->marks = REA__REACHED | REA__EVALUATED | REA__GOES_ON;
        node->pops = 0;
        node->certainty = at.certainty;
        node->deepenings = 0;
        node->height = at.height;
        node->previous = last++;
        index[offset] = last + walker->first_serial;
        *aside = last;
        offset += leaf & 15;
        if (REA__RARELY(node->insn.displacement < walker->floors[form->shape.base])) break;
        if (!(leaf & odd)) {
            at.height += rea__leaf_stack_step(leaf, word);
        } else if (form->shape.op == REA__OP_CALL) {
            if (!rea__pass_call(walker, node, last)) break;
            aside += area->landing_count != 0;
        } else {
            if (!rea__step_heights(&node->insn, &at)) break;
            odd = rea__watch_frame(walker, at);
        }
        aside += (leaf & REA__LEAF_NAMES_PLACE) != 0;
        highest = REA__MAX(highest, at.height);
    }
    if (last + 1 == first) return id;
    walker->nodes.items[first].previous = id;
    walker->nodes.items[last].marks &= REA__REACHED | REA__LISTED_NODE;
    walker->highest = highest;
    /* Where a skim ends depends on this thread's cache, so the last node must not count twice. */
    aside -= aside > walker->aside.items && aside[-1] == last;
    walker->aside.count = (size_t)(aside - walker->aside.items);
    walker->work += last - first;
    walker->nodes.count = last + 1;
    return last;
}

static bool rea__heights_run_over(rea__walker *walker, rea__heights at, rea_id from,
                                  uint64_t next) {
    rea__state state;
    rea__state_of_heights(walker, at, &state);
    return rea__runs_over(walker, &state, from, next);
}

REA__HOT void rea__watch_access(rea__walker *walker, const rea__insn *insn, rea__heights at) {
    int64_t base = insn->shape.base == REA__RBP ? -(int64_t)at.frame_pointer : at.height;
    int64_t below = base - at.height - insn->displacement;
    bool is_on_stack = (insn->shape.base == REA__RSP) |
                       ((insn->shape.base == REA__RBP) &
                        (at.frame_pointer != REA__NO_FRAME_POINTER) & !at.certainty);
    if (is_on_stack & (below > 0)) rea__note_below(walker, insn, below);
}

/* A landing pad may first be reached with too small a height, by a count of arguments that only a
 * frame pointer makes harmless. Its locals then seemed to lie below the stack pointer. */
static void rea__recount_red_zone(rea__walker *walker) {
    walker->red_zone = 0;
    for (const rea__node *node = walker->nodes.items; node < REA__END(walker->nodes); node++)
        if (node->marks & REA__REACHED)
            rea__watch_access(walker, &node->insn, rea__heights_of(node));
    walker->work += (int64_t)walker->nodes.count / 8;
}

/* Evaluates from a node until control leaves the straight line or meets what is done. */
REA__HOT rea__range rea__run_heights(rea__walker *walker, rea_id id) {
    rea__node *node = &walker->nodes.items[id];
    rea__range run = {node->insn.address, 0};
    uint64_t region_end = rea__region_of(walker, run.start)->end;
    for (;; walker->work++) {
        rea__heights at = rea__heights_of(node);
        const rea__insn *insn = &node->insn;
        node->marks |= REA__EVALUATED;
        run.end = rea__insn_end(insn);
        rea__watch_access(walker, insn, at);

        if (insn->shape.op >= REA__OP_BRANCH) {
            if (!rea__transfer_heights(walker, id, &at)) return run;
        } else {
            if (insn->shape.traits & (REA__MAKES_ADDRESS | REA__HOLDS_NUMBER | REA__MAY_USE_GOT))
                REA__PUSH(walker->arena, walker->aside, id);
            if (!rea__move_heights(walker, id, &at)) return run;
        }
        if (walker->must_restart) return run;
        if (run.end >= region_end) {
            if (!rea__heights_run_over(walker, at, id, run.end)) return run;
            region_end = rea__region_of(walker, run.end)->end;
        }
        walker->nodes.items[id].marks |= REA__GOES_ON;
        rea_id next = run.end - walker->entry.address >= walker->area.skim_limit ? id
                      : walker->machine.word == 8 ? rea__skim(walker, id, at, 8)
                                                  : rea__skim(walker, id, at, 4);
        if (next != id) {
            node = &walker->nodes.items[id = next];
            continue;
        }
        next = rea__node_at(walker, run.end);
        node = &walker->nodes.items[next];
        if (!rea__reach(walker, at, id, next) &&
            (node->marks & (REA__EVALUATED | REA__FOREIGN) || node->height != at.height))
            return run;
        id = next;
    }
}

REA__HOT void rea__sort_aside(rea__walker *walker) {
    unsigned spelling = rea__spelling_traits(walker) | (walker->image->got ? REA__MAY_USE_GOT : 0);
    size_t count = walker->aside.count, jumps = walker->jumps.count,
           spellers = walker->spellers.count;
    REA__RESERVE(walker->arena, walker->jumps, jumps + count);
    REA__RESERVE(walker->arena, walker->spellers, spellers + count);
    for (size_t i = 0; i < count; i++) {
        rea_id id = walker->jumps.items[jumps] = walker->spellers.items[spellers] =
            walker->aside.items[i];
        const rea__insn *insn = &walker->nodes.items[id].insn;
        jumps += insn->shape.op >= REA__OP_BRANCH;
        spellers += ((insn->shape.traits & spelling) != 0) | (insn->shape.immediate_size == 8);
    }
    walker->aside.count = 0;
    walker->jumps.count = jumps;
    walker->spellers.count = spellers;
}

/* Jumps are followed in the order in which they were met, which is much that of their targets. */
void rea__drain_heights(rea__walker *walker) {
    size_t followed = 0, taken = 0;
    while (!walker->must_restart &&
           (followed < walker->jumps.count || taken < walker->queue.count)) {
        rea_id id = followed < walker->jumps.count
                        ? rea__follow_jump(walker, walker->jumps.items[followed++])
                        : (rea_id)walker->queue.items[taken++];
        if (id == REA_NONE || walker->nodes.items[id].marks & REA__EVALUATED) continue;
        rea__note_range(walker, rea__run_heights(walker, id));
        rea__sort_aside(walker);
    }
    for (size_t i = 0; i < walker->spellers.count; i++)
        rea__note_spelled(walker, walker->spellers.items[i]);
    walker->queue.count = walker->jumps.count = walker->spellers.count = 0;
    if (walker->red_zone && walker->joins_heights && walker->machine.word == 4)
        rea__recount_red_zone(walker);
}
