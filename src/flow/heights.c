/* The level at which nearly all code is walked. Its whole state is two numbers, which each node
 * holds, so an edge is a comparison. The loop here deals with the instructions that cannot change
 * them, or only add a constant; for any other it builds a state and asks the evaluator. */
#include "flow/walker.h"

typedef struct rea__heights {
    int64_t height;
    int32_t frame_pointer;
} rea__heights;

/* Returns whether `to` has yet to be evaluated with these heights. */
REA__HOT bool rea__reach(rea__walker *walker, rea__heights at, rea_id from, rea_id to) {
    rea__node *node = &walker->nodes.items[to];
    if (!(node->marks & (REA__REACHED | REA__FOREIGN))) {
        node->marks |= REA__REACHED;
        node->previous = from;
        node->height = at.height;
        node->frame_pointer = at.frame_pointer;
        node->certainty = 0;
        return true;
    }
    node->marks |= from != node->previous ? REA__JOIN : 0;
    if ((node->height == at.height && node->frame_pointer == at.frame_pointer) ||
        node->marks & REA__FOREIGN)
        return false;
    if (node->height != at.height) {
        rea__note_conflict(walker, to, node->previous, node->height, from, at.height);
        return false;
    }
    if (node->frame_pointer == REA__NO_FRAME_POINTER) return false;
    node->frame_pointer = REA__NO_FRAME_POINTER;
    node->marks &= (uint16_t)~REA__EVALUATED;
    return true;
}

static rea__heights rea__heights_in(const rea__state *state) {
    rea__heights at = {rea__height(&state->registers[REA__RSP]), rea__frame_pointer_in(state)};
    return at;
}

bool rea__merge_heights(rea__walker *walker, const rea__state *state, rea_id from, rea_id to) {
    return rea__reach(walker, rea__heights_in(state), from, to);
}

void rea__load_heights(const rea__walker *walker, int64_t height, int32_t frame_pointer,
                       rea__state *state) {
    rea__state_at_entry(&walker->machine, state);
    state->registers[REA__RBP] = state->registers[REA__RSP];
    state->registers[REA__RSP].low = 0 - (uint64_t)height;
    state->registers[REA__RBP].low = (uint64_t)(int64_t)frame_pointer;
    state->known |= (uint32_t)(frame_pointer != REA__NO_FRAME_POINTER) << REA__RBP;
}

/* Runs any instruction, and returns whether control goes on to the next. */
static bool rea__evaluate_heights(rea__walker *walker, rea_id id, rea__heights *at) {
    rea__state state;
    rea__load_heights(walker, at->height, at->frame_pointer, &state);
    rea__outcome outcome = REA__REWRITTEN;
    while (outcome == REA__REWRITTEN) {
        const rea__insn *insn = &walker->nodes.items[id].insn;
        outcome = insn->shape.op >= REA__OP_BRANCH ? rea__walk_control(walker, &state, id)
                                                   : REA__CONTINUES;
        if (outcome == REA__CONTINUES && walker->nodes.items[id].insn.shape.op < REA__OP_BRANCH)
            rea__step(&walker->machine, &state, &walker->nodes.items[id].insn);
    }
    if (!(state.known >> REA__RSP & 1) || !rea__is_exact_stack(&state.registers[REA__RSP]))
        rea__raise_level(walker, REA__EVERYTHING);
    *at = rea__heights_in(&state);
    if (outcome == REA__CONTINUES) walker->highest = REA__MAX(walker->highest, at->height);
    return outcome == REA__CONTINUES && !walker->must_restart;
}

REA__HOT void rea__note_spelled(rea__walker *walker, rea_id id, const rea__insn *insn) {
    const rea__module_facts *module = walker->module;
    uint64_t address = (uint64_t)insn->displacement;
    if (insn->shape.traits & REA__HOLDS_NUMBER)
        address = (uint64_t)insn->immediate & rea__mask(insn->shape.width);
    else if (insn->shape.traits & REA__LOADS &&
             (address >= module->constant_end ||
              !rea__read_constant(&walker->machine, address, 8, &address)))
        return;
    if (rea__within(address, module->code.start, module->code.end) ||
        address - walker->image->import_address < walker->image->imports.count * REA__IMPORT_STRIDE)
        rea__note_taken(walker, id, address);
}

/* An instruction that does not transfer control, but has one of the traits that matter. */
REA__HOT bool rea__note_traits(rea__walker *walker, rea_id id, const rea__insn *insn,
                               rea__heights *at, unsigned spelling) {
    const rea__shape *shape = &insn->shape;
    if (shape->traits & spelling) rea__note_spelled(walker, id, insn);
    if (shape->traits & REA__STEPS_STACK) {
        at->height += rea__stack_step(insn);
        walker->highest = REA__MAX(walker->highest, at->height);
    } else if (shape->traits & REA__MOVES_STACK) {
        walker->copies_top |=
            shape->to != REA__RSP && shape->to != REA__RBP && shape->from == REA__RSP;
        if (shape->writes & (REA__BIT(REA__RSP) | REA__BIT(REA__RBP)))
            return rea__evaluate_heights(walker, id, at);
    }
    if (shape->writes >> REA__RBP & 1) at->frame_pointer = REA__NO_FRAME_POINTER;
    return true;
}

/* Returns whether control goes on to the next instruction. */
REA__HOT bool rea__transfer_heights(rea__walker *walker, rea_id id, rea__heights *at) {
    rea__node *node = &walker->nodes.items[id];
    unsigned op = node->insn.shape.op;
    uint64_t target = (uint64_t)node->insn.immediate;
    if (op == REA__OP_RETURN) {
        rea__list_node(walker, &walker->returns, id);
        return false;
    }
    if (!(node->insn.shape.traits & REA__DIRECT)) return rea__evaluate_heights(walker, id, at);
    if (op == REA__OP_CALL) {
        if (walker->landing_count ||
            !rea__within(node->insn.address, walker->home.start, walker->home.end) ||
            target == rea__insn_end(&node->insn) || node->marks & REA__DEAD_END)
            return rea__evaluate_heights(walker, id, at);
        rea_id callee = rea__callee_at(walker, target);
        if (!rea__is_ordinary(walker, callee)) return rea__evaluate_heights(walker, id, at);
        node->callee = callee;
        rea__list_node(walker, &walker->calls, id);
        return true;
    }
    if (!rea__within(target, walker->inside.start, walker->inside.end) &&
        (at->height == 8 || !rea__within(target, walker->home.start, walker->home.end)))
        return rea__evaluate_heights(walker, id, at);
    node->marks |= REA__BRANCHES;
    rea_id to = rea__node_at(walker, target);
    if (rea__reach(walker, *at, id, to)) REA__PUSH(walker->arena, walker->queue, to);
    return op == REA__OP_BRANCH;
}

/* Decodes on from a node, through instructions that are new and that change nothing, which most do.
 * Returns the last that it decoded, which is yet to be evaluated; or `id` if there was none. */
REA__HOT rea_id rea__skim(rea__walker *walker, rea_id id, rea__heights at, unsigned notable) {
    enum { MOST = 64 };
    REA__RESERVE(walker->arena, walker->nodes, walker->nodes.count + MOST);
    rea__node *last = &walker->nodes.items[id], *node = REA__END(walker->nodes);
    const rea__node *full = node + MOST;
    uint64_t offset = rea__insn_end(&last->insn) - walker->entry.address;
    const uint64_t start = walker->entry.address, limit = walker->skim_limit;
    const uint32_t *trie = walker->decoder->trie.items, first_serial = walker->first_serial;
    const rea__template *templates = walker->decoder->templates.items;
    const uint8_t *code = walker->home.segment->bytes + (start - walker->home.segment->start);
    uint32_t *serials = walker->nearby.items, next = (uint32_t)walker->nodes.count;
    bool has_frame = at.frame_pointer != REA__NO_FRAME_POINTER;
    uint32_t watched = has_frame ? REA__BIT(REA__RBP) : 0;
    /* A displacement below this, from each base, is below the stack pointer. */
    int64_t *floors = walker->floors;
    floors[REA__RBP] = has_frame ? -(int64_t)at.frame_pointer - at.height : INT64_MIN;

    for (; offset < limit && serials[offset] < first_serial && node < full; node++) {
        uint32_t entry = rea__trie_find(trie, code + offset);
        if (!entry) break;
        const rea__template *form = rea__template_of(templates, entry);
        last->marks |= REA__EVALUATED | REA__GOES_ON;
        last = node;
        rea__fill_in(&node->insn, form, code + offset, start + offset);
        node->height = at.height;
        node->frame_pointer = at.frame_pointer;
        node->previous = id;
        node->label = node->callee = REA_NONE;
        node->marks = REA__REACHED;
        node->pops = node->certainty = 0;
        id = next++;
        serials[offset] = id + first_serial;
        offset += entry & 15;
        if ((form->shape.traits & notable) | (form->shape.writes & watched) |
            (node->insn.displacement < floors[form->shape.base]))
            break;
    }
    walker->work += (int64_t)(next - walker->nodes.count);
    walker->nodes.count = next;
    return id;
}

/* Evaluates from a node until control leaves the straight line or meets what is done. */
REA__HOT rea__range rea__run_heights(rea__walker *walker, rea_id id, unsigned spelling) {
    rea__node *node = &walker->nodes.items[id];
    rea__heights at = {node->height, node->frame_pointer};
    rea__range run = {node->insn.address, 0};
    uint64_t region_end = rea__region_of(walker, run.start)->end;
    unsigned notable = spelling | REA__MOVES_STACK;
    for (;; walker->work++) {
        const rea__insn *insn = &node->insn;
        node->marks |= REA__EVALUATED;
        run.end = rea__insn_end(insn);
        int64_t base = insn->shape.base == REA__RBP ? -(int64_t)at.frame_pointer : at.height;
        int64_t below = base - at.height - insn->displacement;
        bool is_on_stack =
            (insn->shape.base == REA__RSP) |
            ((insn->shape.base == REA__RBP) & (at.frame_pointer != REA__NO_FRAME_POINTER));
        if (is_on_stack & (below > 0)) rea__note_below(walker, insn, below);

        if (insn->shape.op >= REA__OP_BRANCH) {
            if (!rea__transfer_heights(walker, id, &at)) return run;
        } else if (insn->shape.traits & notable) {
            if (!rea__note_traits(walker, id, insn, &at, spelling)) return run;
        } else {
            at.frame_pointer =
                insn->shape.writes >> REA__RBP & 1 ? REA__NO_FRAME_POINTER : at.frame_pointer;
        }
        if (run.end >= region_end) {
            rea__state state;
            rea__load_heights(walker, at.height, at.frame_pointer, &state);
            if (!rea__runs_over(walker, &state, id, run.end)) return run;
            region_end = rea__region_of(walker, run.end)->end;
        }
        walker->nodes.items[id].marks |= REA__GOES_ON;
        rea_id next = rea__skim(walker, id, at, notable | REA__TRANSFERS);
        if (next != id) {
            node = &walker->nodes.items[id = next];
            continue;
        }
        next = rea__node_at(walker, run.end);
        node = &walker->nodes.items[next];
        if (!rea__reach(walker, at, id, next) &&
            (node->marks & (REA__EVALUATED | REA__FOREIGN) || node->height != at.height))
            return run;
        at.frame_pointer = node->frame_pointer;
        id = next;
    }
}

void rea__drain_heights(rea__walker *walker) {
    unsigned spelling = REA__MAKES_ADDRESS | (walker->image->is_fixed ? REA__HOLDS_NUMBER : 0);
    uint64_t room =
        walker->home.segment->start + walker->home.segment->size - walker->entry.address;
    walker->skim_limit = REA__MIN(walker->nearby.count, room - REA__MIN(room, REA__DECODE_WINDOW));
    while (walker->queue.count && !walker->must_restart) {
        rea_id id = (rea_id)walker->queue.items[--walker->queue.count];
        /* Going on with what lies next keeps the ranges few and the memory warm. */
        while (id != REA_NONE && !(walker->nodes.items[id].marks & REA__EVALUATED) &&
               !walker->must_restart) {
            rea__range run = rea__run_heights(walker, id, spelling);
            id = rea__reached_at(walker, run.end);
            if (id == REA_NONE && run.end < walker->home.end && run.end > walker->home.start) {
                uint64_t next =
                    rea__skip_padding(walker, run.end, REA__MIN(walker->home.end, run.end + 64));
                id = rea__reached_at(walker, next);
                if (id != REA_NONE) run.end = next;
            }
            rea__note_range(walker, run);
        }
    }
}
