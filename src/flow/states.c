/* Storing the state where paths meet, joining it there, and getting it back at any node. A stored
 * state only ever loses knowledge, and a value that keeps changing is given up, so walks end. */
#include "flow/walker.h"

void rea__note_conflict(rea__walker *walker, rea_id node, rea_id first, int64_t first_height,
                        rea_id second, int64_t second_height) {
    enum { MOST_CONFLICTS = 4096 };
    rea__conflict conflict = {node, {first, second}, {first_height, second_height}};
    if (walker->conflicts.count < MOST_CONFLICTS)
        REA__PUSH(walker->arena, walker->conflicts, conflict);
}

static void rea__new_label(rea__walker *walker, const rea__state *state, rea_id from, rea_id to) {
    rea__node *node = &walker->nodes.items[to];
    node->label = (rea_id)walker->labels.count;
    rea__label *label = REA__APPEND(walker->arena, walker->labels);
    REA__ZERO(*label);
    label->source = from;
    rea__state kept;
    memcpy(&kept, state, offsetof(rea__state, slots) + state->slot_count * sizeof(rea__slot));
    unsigned op = node->insn.shape.op;
    if (op != REA__OP_BRANCH && op != REA__OP_MOVE_IF && op != REA__OP_SET_IF)
        kept.known &= ~REA__FLAGS;
    if (node->marks & REA__GROWS && kept.known >> REA__RSP & 1) {
        kept.registers[REA__RSP].flags |= REA__UNBOUNDED;
        kept.registers[REA__RSP].addend = rea__origin(node->insn.address, REA__RSP + 2);
        REA__PUSH(walker->arena, walker->allocas, node->insn.address);
    }
    label->state = rea__pack_state(walker->arena, &walker->store, &kept);
}

bool rea__descends_from(rea__walker *walker, rea_id node, rea_id ancestor) {
    for (; node != REA_NONE && node != ancestor; walker->work++)
        node = walker->nodes.items[node].previous;
    return node == ancestor;
}

/* Joins `arriving` into `stored`, and returns whether that changed. */
static bool rea__widen(rea__walker *walker, const rea__label *label, rea__value *stored,
                       const rea__value *arriving, uint64_t origin) {
    if (rea__same_value(stored, arriving)) return false;
    rea__value joined = rea__join(stored, arriving, origin);
    rea__join_labels(walker, stored, arriving, &joined);
    if (rea__same_value(stored, &joined)) return false;
    bool has_grown = joined.low != stored->low || joined.span != stored->span;
    /* Constants are few, so they get longer to settle. */
    unsigned patience = joined.flags & REA__LISTED ? 32 : joined.kind == REA__TABLE ? 8 : 1;
    if (joined.kind == REA__STACK && stored->addend == origin &&
        (stored->flags & REA__UNBOUNDED || (has_grown && label->changes))) {
        /* An address that keeps moving is still on the stack, at no fixed height. */
        if (stored->flags & REA__UNBOUNDED) return false;
        stored->flags |= REA__UNBOUNDED;
        stored->span = 0;
    } else if (has_grown && label->changes >= patience && joined.kind != REA__STACK &&
               joined.kind != REA__LABEL) {
        *stored = rea__unknown();
        stored->tag = joined.tag;
        stored->tag_width = joined.tag_width;
    } else {
        *stored = joined;
    }
    return true;
}

static bool rea__join_stack_pointer(rea__walker *walker, rea__label *label, rea__value *stored,
                                    const rea__value *arriving, rea_id from, rea_id to) {
    rea__node *node = &walker->nodes.items[to];
    if (rea__same_value(stored, arriving) ||
        (node->marks & REA__GROWS && arriving->kind == REA__STACK))
        return false;
    if (arriving->kind == REA__STACK && stored->addend == arriving->addend &&
        stored->low != arriving->low && !walker->joins_heights) {
        rea__note_conflict(walker, to, label->source, rea__height(stored), from,
                           rea__height(arriving));
        return false;
    }
    rea__value joined = rea__join(stored, arriving, rea__origin(node->insn.address, REA__RSP + 2));
    if (rea__same_value(stored, &joined)) return false;
    bool has_moved = joined.low != stored->low || joined.span > stored->span;
    *stored = joined;
    if (has_moved && ++label->stack_changes > 2 &&
        (label->stack_changes > 64 || rea__descends_from(walker, from, to))) {
        node->marks |= REA__GROWS;
        walker->must_restart = true;
    }
    return true;
}

static bool rea__join_slots(rea__walker *walker, rea__label *label, const rea__state *state,
                            uint64_t origin) {
    if (!label->state.slot_count) return false;
    rea__slot *slots = walker->store.slots.items + label->state.first_slot;
    bool has_changed = false;
    uint32_t kept = 0;
    for (uint32_t i = 0; i < label->state.slot_count; i++) {
        rea__slot slot = slots[i];
        rea__location location = {slot.region, slot.offset, true, slot.is_on_stack};
        rea__value arriving = rea__load_slot(state, location, slot.width);
        if (rea__widen(walker, label, &slot.value, &arriving, origin ^ slot.offset << 48)) {
            has_changed = true;
            slot.is_durable = slot.is_durable &&
                              (slot.value.kind == REA__STACK || rea__is_constant(&slot.value) ||
                               rea__is_return_address(&slot.value));
        }
        if (slot.value.kind != REA__UNKNOWN || slot.value.tag) slots[kept++] = slot;
    }
    label->state.slot_count = kept;
    return has_changed;
}

static bool rea__join_label(rea__walker *walker, const rea__state *state, rea_id from, rea_id to) {
    uint64_t address = walker->nodes.items[to].insn.address;
    rea__label *label = &walker->labels.items[walker->nodes.items[to].label];
    rea__value *stored = walker->store.values.items + label->state.first_value, *kept = stored;
    bool has_changed = rea__join_slots(walker, label, state, rea__origin(address, 31));
    for (uint32_t rest = label->state.known; rest; rest &= rest - 1, stored++) {
        unsigned place = rea__lowest_bit(rest);
        if (state->known >> place & 1 && kept == stored &&
            rea__same_value(stored, &state->registers[place])) {
            kept++;
            continue;
        }
        rea__value arriving = rea__register(state, place);
        has_changed |=
            place == REA__RSP
                ? rea__join_stack_pointer(walker, label, stored, &arriving, from, to)
                : rea__widen(walker, label, stored, &arriving, rea__origin(address, place + 2));
        if (stored->kind != REA__UNKNOWN || stored->tag || place >= REA__LEFT)
            *kept++ = *stored;
        else
            label->state.known &= ~REA__BIT(place);
    }
    if (has_changed && !label->is_queued && label->changes < UINT16_MAX) label->changes++;
    return has_changed;
}

static bool rea__claim_label(rea__walker *walker, rea_id node) {
    rea__label *label = &walker->labels.items[walker->nodes.items[node].label];
    bool was_queued = label->is_queued;
    label->is_queued = true;
    return !was_queued;
}

bool rea__merge_state(rea__walker *walker, const rea__state *state, rea_id from, rea_id to) {
    walker->work++;
    if (walker->nodes.items[to].marks & REA__FOREIGN) return false;
    if (walker->level == REA__HEIGHTS) return rea__merge_heights(walker, state, from, to);
    rea__node *nodes = walker->nodes.items;
    if (walker->adopted == REA__MISFITS && nodes[to].marks & REA__REACHED) return false;
    if (!(nodes[to].marks & REA__REACHED)) {
        nodes[to].marks |= REA__REACHED;
        nodes[to].previous = from;
    }
    if (from != nodes[to].previous) nodes[to].marks |= REA__JOIN;
    if (nodes[to].label != REA_NONE)
        return rea__join_label(walker, state, from, to) && rea__claim_label(walker, to);
    if (nodes[to].marks & REA__EVALUATED) {
        rea__value top = rea__register(state, REA__RSP);
        if (!walker->joins_heights && !nodes[to].certainty && rea__is_exact_stack(&top) &&
            rea__height(&top) != nodes[to].height) {
            rea__note_conflict(walker, to, nodes[to].previous, nodes[to].height, from,
                               rea__height(&top));
            return false;
        }
        /* The state that fell through here was not kept, so its run is evaluated again. */
        rea_id head = to;
        while (nodes[head].label == REA_NONE) head = nodes[head].previous;
        if (rea__claim_label(walker, head)) rea__queue_node(walker, head);
    }
    rea__new_label(walker, state, from, to);
    return rea__claim_label(walker, to);
}

void rea__load_state(rea__walker *walker, rea_id id, rea__state *state) {
    const rea__node *node = &walker->nodes.items[id];
    if (walker->level == REA__HEIGHTS) {
        rea__load_heights(walker, node, state);
        return;
    }
    rea__unpack_state(&walker->store, &walker->labels.items[node->label].state, state);
}

size_t rea__find_path(rea__walker *walker, rea_id id, size_t reach) {
    const rea__node *nodes = walker->nodes.items;
    rea__ids *path = &walker->path;
    path->count = 0;
    if (walker->level == REA__EVERYTHING) reach = 0;
    for (;; id = nodes[id].previous) {
        REA__PUSH(walker->arena, *path, id);
        bool has_state = walker->level == REA__HEIGHTS || nodes[id].label != REA_NONE;
        if (has_state && (path->count > reach || !rea__follows_plainly(&nodes[id], nodes))) break;
    }
    return path->count;
}

void rea__replay(rea__walker *walker, rea__state *state) {
    const rea__node *nodes = walker->nodes.items;
    const rea__ids *path = &walker->path;
    for (size_t i = path->count - 1; i; i--) {
        const rea__insn *insn = &nodes[path->items[i]].insn;
        rea__walk_step(walker, state, path->items[i]);

        uint64_t next = nodes[path->items[i - 1]].insn.address;
        if (insn->shape.op == REA__OP_BRANCH && (uint64_t)insn->immediate != rea__insn_end(insn))
            rea__assume(state, insn->shape.condition ^ (next == rea__insn_end(insn)));
    }
    walker->work += (int64_t)path->count;
}

void rea__state_before(rea__walker *walker, rea_id id, size_t reach, rea__state *state) {
    size_t length = rea__find_path(walker, id, reach);
    rea__load_state(walker, walker->path.items[length - 1], state);
    if (rea__uses_got(walker)) rea__add_got(walker, walker->path.items, length, state);
    rea__replay(walker, state);
}
