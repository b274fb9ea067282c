/* Storing the state where paths meet, joining it there, and getting it back at any instruction. A
 * stored state only ever loses knowledge, and a value that keeps changing is given up, so a pass
 * ends. */
#include "cfg/builder/builder.h"

void rea__note_conflict(rea__builder *builder, rea_id instr, rea_id first, int64_t first_height,
                        rea_id second, int64_t second_height) {
    enum { MOST_CONFLICTS = 4096 };
    rea__conflict conflict = {instr, {first, second}, {first_height, second_height}};
    if (builder->found.conflicts.count < MOST_CONFLICTS)
        REA__PUSH(builder->arena, builder->found.conflicts, conflict);
}

static void rea__let_grow(rea__builder *builder, const rea__instr *head, rea__value *top) {
    top->flags |= REA__UNBOUNDED;
    top->addend = rea__origin(head->insn.address, REA__RSP + 2);
    REA__PUSH(builder->arena, builder->found.allocas, head->insn.address);
}

static void rea__store_state(rea__builder *builder, const rea__state *state, rea_id from,
                             rea_id to) {
    rea__instr *instr = &builder->fn.instrs.items[to];
    instr->state = (rea_id)builder->todo.states.count;
    rea__block_state *block = REA__APPEND(builder->arena, builder->todo.states);
    REA__ZERO(*block);
    block->source = from;
    rea__state kept;
    memcpy(&kept, state, offsetof(rea__state, slots) + state->slot_count * sizeof(rea__slot));
    unsigned op = instr->insn.shape.op;
    if (op != REA__OP_BRANCH && op != REA__OP_MOVE_IF && op != REA__OP_SET_IF)
        kept.known &= ~REA__FLAGS;
    if (instr->marks & REA__GROWS && kept.known >> REA__RSP & 1)
        rea__let_grow(builder, instr, &kept.registers[REA__RSP]);
    block->packed = rea__pack_state(builder->arena, &builder->todo.store, &kept);
}

bool rea__descends_from(rea__builder *builder, rea_id instr, rea_id ancestor) {
    for (; instr != REA_NONE && instr != ancestor; builder->fn.work++)
        instr = builder->fn.instrs.items[instr].previous;
    return instr == ancestor;
}

/* Joins `arriving` into `stored`, and returns whether that changed. */
static bool rea__widen(rea__builder *builder, const rea__block_state *block, rea__value *stored,
                       const rea__value *arriving, uint64_t origin) {
    if (rea__same_value(stored, arriving)) return false;
    rea__value joined = rea__join(stored, arriving, origin);
    rea__join_labels(builder, stored, arriving, &joined);
    if (rea__same_value(stored, &joined)) return false;
    bool has_grown = joined.low != stored->low || joined.span != stored->span;
    /* A set of constants cannot grow for long, so it is widened later. */
    unsigned patience = joined.flags & REA__LISTED ? 32 : joined.kind == REA__TABLE ? 8 : 1;
    if (joined.kind == REA__STACK && stored->addend == origin &&
        (stored->flags & REA__UNBOUNDED || (has_grown && block->changes))) {
        /* An address that keeps moving is still on the stack, at no fixed height. */
        if (stored->flags & REA__UNBOUNDED) return false;
        stored->flags |= REA__UNBOUNDED;
        stored->span = 0;
    } else if (has_grown && block->changes >= patience && joined.kind != REA__STACK &&
               joined.kind != REA__LABEL) {
        *stored = rea__unknown();
        stored->tag = joined.tag;
        stored->tag_width = joined.tag_width;
    } else {
        *stored = joined;
    }
    return true;
}

static bool rea__join_stack_pointer(rea__builder *builder, rea__block_state *block,
                                    rea__value *stored, const rea__value *arriving, rea_id from,
                                    rea_id to) {
    rea__instr *instr = &builder->fn.instrs.items[to];
    if (rea__same_value(stored, arriving) ||
        (instr->marks & REA__GROWS && arriving->kind == REA__STACK))
        return false;
    if (arriving->kind == REA__STACK && stored->addend == arriving->addend &&
        stored->low != arriving->low && !builder->fn.joins_heights) {
        rea__note_conflict(builder, to, block->source, rea__height(stored), from,
                           rea__height(arriving));
        return false;
    }
    rea__value joined = rea__join(stored, arriving, rea__origin(instr->insn.address, REA__RSP + 2));
    if (rea__same_value(stored, &joined)) return false;
    /* Only the deep end of its range matters. */
    bool has_moved = joined.low != stored->low;
    if (!has_moved && joined.addend == stored->addend && joined.flags == stored->flags &&
        joined.stride == stored->stride && joined.kind == stored->kind)
        return false;
    *stored = joined;
    if (has_moved && rea__keeps_growing(builder, from, to, ++block->stack_changes)) {
        instr->marks |= REA__GROWS;
        builder->pass.has_new_growth = true;
        rea__let_grow(builder, instr, stored);
    }
    return true;
}

static bool rea__join_slots(rea__builder *builder, rea__block_state *block, const rea__state *state,
                            uint64_t origin) {
    if (!block->packed.slot_count) return false;
    rea__slot *slots = builder->todo.store.slots.items + block->packed.first_slot;
    bool has_changed = false;
    uint32_t kept = 0;
    for (uint32_t i = 0; i < block->packed.slot_count; i++) {
        rea__slot slot = slots[i];
        rea__location location = {slot.region, slot.offset, true, slot.is_on_stack};
        rea__value arriving = rea__load_slot(state, location, slot.width);
        if (rea__widen(builder, block, &slot.value, &arriving, origin ^ slot.offset << 48)) {
            has_changed = true;
            slot.is_durable = slot.is_durable &&
                              (slot.value.kind == REA__STACK || rea__is_constant(&slot.value) ||
                               rea__is_return_address(&slot.value));
        }
        if (slot.value.kind != REA__UNKNOWN || slot.value.tag) slots[kept++] = slot;
    }
    block->packed.slot_count = kept;
    return has_changed;
}

static bool rea__join_state(rea__builder *builder, const rea__state *state, rea_id from,
                            rea_id to) {
    uint64_t address = builder->fn.instrs.items[to].insn.address;
    rea__block_state *block = &builder->todo.states.items[builder->fn.instrs.items[to].state];
    rea__value *stored = builder->todo.store.values.items + block->packed.first_value,
               *kept = stored;
    bool has_changed = rea__join_slots(builder, block, state, rea__origin(address, 31));
    for (uint32_t rest = block->packed.known; rest; rest &= rest - 1, stored++) {
        unsigned place = rea__lowest_bit(rest);
        if (state->known >> place & 1 && kept == stored &&
            rea__same_value(stored, &state->registers[place])) {
            kept++;
            continue;
        }
        rea__value arriving = rea__register(state, place);
        has_changed |=
            place == REA__RSP
                ? rea__join_stack_pointer(builder, block, stored, &arriving, from, to)
                : rea__widen(builder, block, stored, &arriving, rea__origin(address, place + 2));
        if (stored->kind != REA__UNKNOWN || stored->tag || place >= REA__LEFT)
            *kept++ = *stored;
        else
            block->packed.known &= ~REA__BIT(place);
    }
    if (has_changed && !block->is_queued && block->changes < UINT16_MAX) block->changes++;
    return has_changed;
}

static bool rea__mark_queued(rea__builder *builder, rea_id instr) {
    rea__block_state *block = &builder->todo.states.items[builder->fn.instrs.items[instr].state];
    bool was_queued = block->is_queued;
    block->is_queued = true;
    return !was_queued;
}

bool rea__merge_state(rea__builder *builder, const rea__state *state, rea_id from, rea_id to) {
    builder->fn.work++;
    if (builder->fn.instrs.items[to].marks & REA__FOREIGN) return false;
    if (builder->pass.level == REA__HEIGHTS) return rea__merge_heights(builder, state, from, to);
    rea__instr *instrs = builder->fn.instrs.items;
    if (builder->pass.adopted == REA__UNPLACED && instrs[to].marks & REA__REACHED) return false;
    if (!(instrs[to].marks & REA__REACHED)) {
        instrs[to].marks |= REA__REACHED;
        instrs[to].previous = from;
    }
    if (from != instrs[to].previous) instrs[to].marks |= REA__JOIN;
    if (instrs[to].state != REA_NONE)
        return rea__join_state(builder, state, from, to) && rea__mark_queued(builder, to);
    if (instrs[to].marks & REA__EVALUATED) {
        rea__value top = rea__register(state, REA__RSP);
        if (!builder->fn.joins_heights && !instrs[to].certainty && rea__is_exact_stack(&top) &&
            rea__height(&top) != instrs[to].height) {
            rea__note_conflict(builder, to, instrs[to].previous, instrs[to].height, from,
                               rea__height(&top));
            return false;
        }
        /* The state that fell through here was not kept, so its run is evaluated again. */
        rea_id head = to;
        while (instrs[head].state == REA_NONE) head = instrs[head].previous;
        if (rea__mark_queued(builder, head)) rea__queue_instr(builder, head);
    }
    rea__store_state(builder, state, from, to);
    return rea__mark_queued(builder, to);
}

void rea__load_state(rea__builder *builder, rea_id id, rea__state *state) {
    const rea__instr *instr = &builder->fn.instrs.items[id];
    if (builder->pass.level == REA__HEIGHTS) {
        rea__load_heights(builder, instr, state);
        return;
    }
    rea__unpack_state(&builder->todo.store, &builder->todo.states.items[instr->state].packed,
                      state);
}

size_t rea__find_path(rea__builder *builder, rea_id id, size_t reach) {
    const rea__instr *instrs = builder->fn.instrs.items;
    rea__ids *path = &builder->scratch.path;
    path->count = 0;
    if (builder->pass.level == REA__VALUES) reach = 0;
    for (;; id = instrs[id].previous) {
        REA__PUSH(builder->arena, *path, id);
        bool has_state = builder->pass.level == REA__HEIGHTS || instrs[id].state != REA_NONE;
        if (has_state && (path->count > reach || !rea__follows_plainly(&instrs[id], instrs))) break;
    }
    return path->count;
}

void rea__replay(rea__builder *builder, rea__state *state) {
    const rea__instr *instrs = builder->fn.instrs.items;
    const rea__ids *path = &builder->scratch.path;
    for (size_t i = path->count - 1; i; i--) {
        const rea__insn *insn = &instrs[path->items[i]].insn;
        rea__step_instr(builder, state, path->items[i]);

        uint64_t next = instrs[path->items[i - 1]].insn.address;
        if (insn->shape.op == REA__OP_BRANCH && (uint64_t)insn->immediate != rea__insn_end(insn))
            rea__assume(state, insn->shape.condition ^ (next == rea__insn_end(insn)));
    }
    builder->fn.work += (int64_t)path->count;
}

void rea__state_before(rea__builder *builder, rea_id id, size_t reach, rea__state *state) {
    size_t length = rea__find_path(builder, id, reach);
    rea__load_state(builder, builder->scratch.path.items[length - 1], state);
    if (rea__uses_got(builder)) rea__add_got(builder, builder->scratch.path.items, length, state);
    rea__replay(builder, state);
}
