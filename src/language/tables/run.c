/* One step of a run: the evaluator's step, with names for unknown pointers, and with the frame's
 * slots kept across calls and stores for as long as nothing else can know their addresses. */
#include "language/flex/code.h"

#include "base/map.h"

#define REA__NAMED_POINTER ((uint64_t)1 << 63)
#define REA__LOADED_POINTER ((uint64_t)1) /* from outside the frame */
#define REA__SPARE_SLOTS 3

static rea__value rea__name_pointer(uint64_t first, uint64_t second) {
    const uint64_t key[] = {first, second};
    rea__value pointer = rea__value_of(REA__STACK, 0);
    pointer.addend = (rea__hash(key, sizeof key) | REA__NAMED_POINTER) & ~REA__LOADED_POINTER;
    pointer.stride = 1;
    return pointer;
}

rea__value rea__pointer_at(rea__location place) {
    rea__value pointer = rea__name_pointer(place.region, place.offset);
    bool is_in_frame = place.is_on_stack && !(place.region & REA__NAMED_POINTER);
    pointer.addend |= is_in_frame ? 0 : REA__LOADED_POINTER;
    return pointer;
}

bool rea__is_field(rea__location place, rea__location field) {
    /* The structure's address may be both in a register and in the frame, under two names. */
    bool may_be_same =
        field.is_on_stack && place.is_on_stack &&
        (place.region & (REA__NAMED_POINTER | REA__LOADED_POINTER)) == REA__NAMED_POINTER;
    if (may_be_same) place.region = field.region;
    return rea__same_place(place, field);
}

bool rea__is_named_pointer(const rea__value *value) {
    return value->kind == REA__STACK && value->addend & REA__NAMED_POINTER;
}

REA__INLINE bool rea__is_frame_region(bool is_on_stack, uint64_t region) {
    return is_on_stack && !(region & REA__NAMED_POINTER);
}

static void rea__note_escape(rea__run_state *state, unsigned place) {
    rea__value value = rea__register(&state->values, place);
    if (place != REA__RSP && rea__is_exact_stack(&value) &&
        !(place == REA__RBP && value.flags & REA__WAS_RSP))
        state->lowest_escaped = REA__MIN(state->lowest_escaped, (int64_t)value.low);
}

void rea__begin_run(rea__walker *walker, rea_id node, rea__run_state *state) {
    rea__state_before(walker, node, 0, &state->values);
    state->lowest_escaped = INT64_MAX;
    for (unsigned place = 0; place < REA__GENERAL_COUNT; place++) {
        rea__value value = rea__register(&state->values, place);
        if (value.kind != REA__STACK && !rea__is_constant(&value))
            rea__set_register(&state->values, place, rea__name_pointer(0, place));
    }
}

/* Makes room for a slot, and lets no slot outside the frame outlast a call. */
static void rea__tidy_slots(rea__run_state *state, bool is_call) {
    rea__state *values = &state->values;
    uint32_t kept = 0, excess = values->slot_count + REA__SPARE_SLOTS > REA__MAX_SLOTS;
    for (uint32_t i = 0; i < values->slot_count; i++) {
        rea__slot *slot = &values->slots[i];
        bool is_in_frame = rea__is_frame_region(slot->is_on_stack, slot->region);
        bool is_private =
            is_in_frame && ((int64_t)slot->offset < state->lowest_escaped || slot->is_durable);
        if (slot->value.kind == REA__UNKNOWN || (is_call && !is_in_frame)) continue;
        if (excess && !rea__is_constant(&slot->value)) {
            excess--;
            continue;
        }
        slot->is_durable |= is_private;
        values->slots[kept++] = *slot;
    }
    values->slot_count = kept;
}

static void rea__release_escaped(rea__run_state *state, const rea__machine *machine) {
    for (uint32_t i = 0; i < state->values.slot_count; i++) {
        rea__slot *slot = &state->values.slots[i];
        if ((int64_t)slot->offset >= state->lowest_escaped && slot->value.kind != REA__STACK &&
            !rea__is_data_address(machine, &slot->value))
            slot->is_durable = false;
    }
}

static void rea__forget_place(rea__state *values, rea__location place) {
    for (uint32_t i = 0; i < values->slot_count; i++)
        if (values->slots[i].region == place.region && values->slots[i].offset == place.offset)
            values->slots[i] = values->slots[--values->slot_count];
}

/* Whether the instruction after `insn` loads from `place`, as for `return last = 258` at -O0. */
static bool rea__is_loaded_next(rea__walker *walker, const rea__state *values,
                                const rea__insn *insn, rea__location place) {
    rea_id next = rea__reached_at(walker, rea__insn_end(insn));
    if (next == REA_NONE) return false;
    insn = &walker->nodes.items[next].insn;
    return insn->shape.from == REA__MEMORY &&
           rea__same_place(place, rea__location_of(&walker->machine, values, insn));
}

static rea__access rea__run_named_step(rea__walker *walker, rea__run_state *state, rea_id node) {
    rea__machine *machine = &walker->machine;
    rea__state *values = &state->values;
    const rea__insn *insn = &walker->nodes.items[node].insn;
    const rea__shape *shape = &insn->shape;
    rea__access access;
    REA__ZERO(access);
    if (shape->to == REA__MEMORY || shape->from == REA__MEMORY) {
        access.is_load = shape->traits & REA__LOADS;
        access.is_store = shape->traits & REA__STORES;
    }
    if (access.is_load || access.is_store) {
        access.place = rea__location_of(machine, values, insn);
        access.width = shape->memory_width;
        access.is_in_frame = access.place.is_known &&
                             rea__is_frame_region(access.place.is_on_stack, access.place.region);
    }
    if (access.is_load || access.is_store || shape->op == REA__OP_CALL || shape->op == REA__OP_PUSH)
        rea__tidy_slots(state, shape->op == REA__OP_CALL);
    bool is_word = access.place.is_known && access.width == machine->word, is_lent = false;
    if (is_word && access.is_load && shape->op != REA__OP_COMPARE) {
        rea__value held = rea__load_operand(machine, values, insn, access.width);
        is_lent = held.kind == REA__UNKNOWN || held.kind > REA__TABLE;
        if (is_lent)
            rea__remember(machine, values, access.place, access.width,
                          rea__pointer_at(access.place));
    }
    rea__walk_step(walker, values, node);
    if (is_lent && !access.is_store) rea__forget_place(values, access.place);
    if (access.is_store) {
        access.stored = shape->op == REA__OP_OTHER
                            ? rea__unknown()
                            : rea__cut(machine, machine->moved, access.width);
        if (!access.place.is_on_stack && rea__is_constant(&access.stored) &&
            rea__is_loaded_next(walker, values, insn, access.place))
            rea__remember(machine, values, access.place, access.width, access.stored);
        /* What is loaded from here next is not what was here at first. */
        if (is_word && access.is_in_frame && access.stored.kind == REA__UNKNOWN)
            rea__remember(machine, values, access.place, access.width,
                          rea__name_pointer(1, insn->address));
    }
    /* A named pointer plus something unknown is no address in the frame. */
    rea__value result = rea__register(values, shape->to), top = rea__register(values, REA__RSP);
    if (shape->to < REA__GENERAL_COUNT && result.kind == REA__STACK && result.addend &&
        result.addend != top.addend && !rea__is_named_pointer(&result))
        rea__set_register(values, shape->to, rea__unknown());
    if (shape->to < REA__GENERAL_COUNT && (shape->op == REA__OP_LEA || shape->from == REA__RSP)) {
        rea__note_escape(state, shape->to);
        rea__release_escaped(state, machine);
    }
    return access;
}

/* A compiler may keep a pointer as a base and an index. Their sum gets a name that follows from
 * theirs, by lending all of it to one register for this step. */
rea__access rea__run_step(rea__walker *walker, rea__run_state *state, rea_id node) {
    const rea__shape *shape = &walker->nodes.items[node].insn.shape;
    bool is_sum = shape->op == REA__OP_ADD && shape->to < REA__GENERAL_COUNT &&
                  shape->from < REA__GENERAL_COUNT;
    unsigned places[] = {is_sum ? shape->to : shape->base, is_sum ? shape->from : shape->index};
    if (places[0] == places[1] || REA__MAX(places[0], places[1]) >= REA__GENERAL_COUNT ||
        (!is_sum && shape->scale > 1))
        return rea__run_named_step(walker, state, node);
    rea__value terms[] = {rea__register(&state->values, places[0]),
                          rea__register(&state->values, places[1])};
    if (!rea__is_named_pointer(&terms[0]) || !rea__is_named_pointer(&terms[1]) ||
        (!is_sum && (shape->from == places[0] || shape->from == places[1] ||
                     (shape->op > REA__OP_MOVE_SIGNED && shape->op != REA__OP_LEA &&
                      shape->to != REA__MEMORY))))
        return rea__run_named_step(walker, state, node);
    rea__value sum = terms[0];
    sum.addend = (sum.addend + terms[1].addend) | REA__NAMED_POINTER;
    sum.low += terms[1].low;
    rea__set_register(&state->values, places[0], sum);
    rea__set_register(&state->values, places[1], rea__constant(0));
    rea__access access = rea__run_named_step(walker, state, node);
    for (size_t i = 0; i < 2; i++)
        if (!(shape->writes >> places[i] & 1))
            rea__set_register(&state->values, places[i], terms[i]);
    return access;
}

rea_id rea__decided_successor(rea__walker *walker, const rea__state *state, rea_id node) {
    const rea__insn *insn = &walker->nodes.items[node].insn;
    if (insn->shape.op == REA__OP_BRANCH) {
        rea__verdict verdict = rea__holds(state, insn->shape.condition);
        if (verdict == REA__MAYBE) return REA_NONE;
        return rea__reached_at(walker, verdict == REA__YES ? (uint64_t)insn->immediate
                                                           : rea__insn_end(insn));
    }
    if (insn->shape.op != REA__OP_JUMP) return REA_NONE;
    if (insn->shape.traits & REA__DIRECT) return rea__reached_at(walker, (uint64_t)insn->immediate);
    rea__value target = rea__target_of(walker, state, insn);
    return rea__is_constant(&target) ? rea__reached_at(walker, target.low) : REA_NONE;
}
