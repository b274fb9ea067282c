/* One step of symbolic execution: the evaluator's step, with symbols for unknown pointers, and with
 * the frame's slots kept across calls and stores for as long as their addresses have not escaped.
 */
#include "dataflow/solver.h"
#include "language/tables/code.h"

#define REA__LOADED_POINTER ((uint64_t)1) /* in a symbol: it was loaded from outside the frame */
#define REA__SPARE_SLOTS 3

rea__runner rea__runner_for(const rea__cfg *cfg) {
    rea__runner runner = {cfg, rea__machine_for(cfg->image, cfg->image->bits)};
    runner.machine.trusts_slots = true;
    return runner;
}

rea_id rea__successor(const rea__runner *runner, rea_id id, size_t index) {
    const rea__cfg *cfg = runner->cfg;
    const rea__cfg_block *block = &cfg->blocks[cfg->insns[id].block];
    if (id + 1 < block->end) return index ? REA_NONE : id + 1;
    unsigned op = cfg->insns[id].insn.shape.op;
    bool is_jump = op == REA__OP_JUMP || op == REA__OP_BRANCH;
    if (index >= block->successor_count ||
        (!is_jump && block->successors[index].kind != REA__EDGE_NEXT))
        return REA_NONE;
    return cfg->blocks[block->successors[index].to].first;
}

rea_id rea__decided_successor(const rea__runner *runner, const rea__state *state, rea_id id) {
    const rea__insn *insn = rea__insn_in(runner, id);
    uint64_t target = (uint64_t)insn->immediate;
    if (insn->shape.op == REA__OP_BRANCH) {
        rea__verdict verdict = rea__holds(state, insn->shape.condition);
        if (verdict == REA__MAYBE) return REA_NONE;
        if (verdict == REA__NO) target = rea__insn_end(insn);
    } else if (insn->shape.op != REA__OP_JUMP) {
        return REA_NONE;
    } else if (!(insn->shape.traits & REA__DIRECT)) {
        const rea__machine *machine = &runner->machine;
        rea__value value = rea__operand(machine, state, insn, insn->shape.from, machine->word);
        if (!rea__is_constant(&value)) return REA_NONE;
        target = value.low;
    }
    return rea__cfg_insn_at(runner->cfg, target);
}

/* Shortest paths as a dataflow problem. The state is distance << 32 | the instruction before. */
static void rea__lengthen_path(void *context, const rea__cfg *cfg, const rea__cfg_insn *insn,
                               void *state) {
    (void)context;
    *(uint64_t *)state = ((*(uint64_t *)state >> 32) + 1) << 32 | (uint64_t)(insn - cfg->insns);
}

static bool rea__keep_shorter_path(void *context, void *into, const void *from) {
    (void)context;
    bool is_shorter = *(const uint64_t *)from < *(uint64_t *)into;
    if (is_shorter) *(uint64_t *)into = *(const uint64_t *)from;
    return is_shorter;
}

static bool rea__cross_unless_thrown(void *context, const rea__cfg *cfg, const rea__cfg_edge *edge,
                                     void *state) {
    (void)context, (void)cfg, (void)state;
    return edge->kind != REA__EDGE_THROW;
}

typedef struct rea__path_listing {
    rea__addresses by_distance;
    rea_id *previous;
} rea__path_listing;

static void rea__list_path(void *context, const rea__cfg *cfg, const rea__cfg_insn *insn,
                           const void *state) {
    rea__path_listing *listing = (rea__path_listing *)context;
    uint64_t path = *(const uint64_t *)state, id = (uint64_t)(insn - cfg->insns);
    listing->previous[id] = (rea_id)path;
    REA__PUSH(cfg->arena, listing->by_distance, path >> 32 << 32 | id);
}

rea__entry_paths rea__paths_from_entry(const rea__cfg *cfg) {
    rea__domain domain = {sizeof(uint64_t),         false,
                          rea__lengthen_path,       rea__keep_shorter_path,
                          rea__cross_unless_thrown, NULL};
    uint64_t at_entry = REA_NONE;
    rea__path_listing listing = {{NULL, 0, 0}, REA__NEW_RAW(cfg->arena, rea_id, cfg->insn_count)};
    memset(listing.previous, 0xff, cfg->insn_count * sizeof(rea_id));
    rea__solution solution = rea__solve(cfg, &domain, &at_entry);
    rea__visit_states(&solution, rea__list_path, &listing);
    rea__solution_free(&solution);
    rea__sort(cfg->arena, listing.by_distance.items, listing.by_distance.count, sizeof(uint64_t));
    rea__entry_paths paths = {{NULL, 0, 0}, listing.previous};
    for (size_t i = 0; i < listing.by_distance.count; i++)
        REA__PUSH(cfg->arena, paths.order, (rea_id)listing.by_distance.items[i]);
    REA__RELEASE(cfg->arena, listing.by_distance);
    return paths;
}

static rea__value rea__name_pointer(uint64_t first, uint64_t second) {
    rea__value pointer = rea__symbolic(rea__symbolic(first).addend + second);
    pointer.addend &= ~REA__LOADED_POINTER;
    return pointer;
}

rea__value rea__pointer_at(rea__location place) {
    rea__value pointer = rea__name_pointer(place.region, place.offset);
    pointer.addend |= place.is_on_stack ? 0 : REA__LOADED_POINTER;
    return pointer;
}

bool rea__is_field(rea__location place, rea__location field) {
    /* The structure's address may be both in a register and in the frame, under two symbols. */
    if (rea__is_behind_pointer(field) && rea__is_behind_pointer(place) &&
        !(place.region & REA__LOADED_POINTER))
        place.region = field.region;
    return rea__same_place(place, field);
}

void rea__begin_run(const rea__runner *runner, rea_id id, rea__run_state *state) {
    rea__cfg_state_before(runner->cfg, id, &state->values);
    state->lowest_escaped = INT64_MAX;
    for (unsigned place = 0; place < REA__GENERAL_COUNT; place++) {
        rea__value value = rea__register(&state->values, place);
        if (value.kind != REA__STACK && !rea__is_constant(&value))
            rea__set_register(&state->values, place, rea__name_pointer(2, place));
        state->values.registers[place].flags &= (uint8_t)~REA__STALE;
    }
    for (uint32_t i = 0; i < state->values.slot_count; i++)
        state->values.slots[i].value.flags &= (uint8_t)~REA__STALE;
}

/* Makes room for a slot, lets the frame's private slots outlast a call, and drops the others. */
static void rea__tidy_slots(rea__run_state *state, bool is_call) {
    rea__state *values = &state->values;
    uint32_t kept = 0, excess = values->slot_count + REA__SPARE_SLOTS > REA__MAX_SLOTS;
    for (uint32_t i = 0; i < values->slot_count; i++) {
        rea__slot *slot = &values->slots[i];
        if (slot->value.kind == REA__UNKNOWN || (is_call && !slot->is_on_stack)) continue;
        if (excess && !rea__is_constant(&slot->value)) {
            excess--;
            continue;
        }
        slot->is_durable |= slot->value.kind == REA__SYMBOLIC ||
                            (slot->is_on_stack && (int64_t)slot->offset < state->lowest_escaped);
        values->slots[kept++] = *slot;
    }
    values->slot_count = kept;
}

/* Once a register holds an address in the frame, other code may change the numbers from there up.
 */
static void rea__note_escape(const rea__machine *machine, rea__run_state *state, unsigned place) {
    rea__value value = rea__register(&state->values, place);
    if (place != REA__RSP && rea__is_exact_stack(&value) &&
        !(place == REA__RBP && value.flags & REA__WAS_RSP))
        state->lowest_escaped = REA__MIN(state->lowest_escaped, (int64_t)value.low);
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

/* Whether the next instruction loads from `place`, as for `return last = 258` at -O0. */
static bool rea__is_loaded_next(const rea__runner *runner, const rea__state *values, rea_id id,
                                rea__location place) {
    rea_id next = rea__successor(runner, id, 0);
    const rea__insn *insn = next == REA_NONE ? NULL : rea__insn_in(runner, next);
    return insn && insn->shape.from == REA__MEMORY &&
           rea__same_place(place, rea__location_of(&runner->machine, values, insn));
}

static rea__access rea__access_of(const rea__machine *machine, const rea__state *values,
                                  const rea__insn *insn) {
    const rea__shape *shape = &insn->shape;
    rea__access access;
    REA__ZERO(access);
    if (shape->to != REA__MEMORY && shape->from != REA__MEMORY) return access;
    access.is_load = shape->traits & REA__LOADS;
    access.is_store = shape->traits & REA__STORES;
    if (!access.is_load && !access.is_store) return access;
    access.width = shape->memory_width;
    access.place = rea__location_of(machine, values, insn);
    if (rea__is_behind_pointer(access.place))
        access.place.is_known = rea__address_of(machine, values, insn).kind == REA__SYMBOLIC;
    return access;
}

rea__access rea__run_step(rea__runner *runner, rea__run_state *state, rea_id id) {
    rea__machine *machine = &runner->machine;
    rea__state *values = &state->values;
    const rea__insn *insn = rea__insn_in(runner, id);
    const rea__shape *shape = &insn->shape;
    rea__access access = rea__access_of(machine, values, insn);
    if (access.is_load || access.is_store || shape->op == REA__OP_CALL || shape->op == REA__OP_PUSH)
        rea__tidy_slots(state, shape->op == REA__OP_CALL);
    /* An unknown word is loaded as the symbol of its place, from a slot that lasts for this step.
     */
    bool is_word = access.place.is_known && access.width == machine->word, is_lent = false;
    if (is_word && access.is_load && shape->op != REA__OP_COMPARE) {
        rea__value held = rea__load_slot(values, access.place, access.width);
        if (!rea__is_behind_pointer(access.place))
            held = rea__load_operand(machine, values, insn, access.width);
        is_lent = held.kind == REA__UNKNOWN || held.kind > REA__TABLE;
        if (is_lent)
            rea__remember(machine, values, access.place, access.width,
                          rea__pointer_at(access.place));
    }
    rea__cfg_step(machine, values, &runner->cfg->insns[id]);
    if (is_lent && !access.is_store) rea__forget_place(values, access.place);
    if (access.is_store) {
        access.stored = shape->op == REA__OP_OTHER
                            ? rea__unknown()
                            : rea__cut(machine, machine->moved, access.width);
        if (rea__is_behind_pointer(access.place) ||
            (rea__is_constant(&access.stored) &&
             rea__is_loaded_next(runner, values, id, access.place)))
            rea__remember(machine, values, access.place, access.width, access.stored);
        /* What is loaded from here next is not what was here at first. */
        if (is_word && access.place.is_on_stack && access.stored.kind == REA__UNKNOWN)
            rea__remember(machine, values, access.place, access.width,
                          rea__name_pointer(1, insn->address));
    }
    if (shape->to >= REA__GENERAL_COUNT) return access;
    if (rea__kind_in(values, shape->to) == REA__SYMBOLIC)
        values->registers[shape->to].low =
            (uint64_t)rea__signed(values->registers[shape->to].low, machine->word);
    if (shape->op == REA__OP_LEA || shape->from == REA__RSP)
        rea__note_escape(machine, state, shape->to);
    return access;
}

bool rea__join_runs(rea__run_state *state, const rea__run_state *other) {
    rea__state *values = &state->values;
    uint32_t known = values->known, slot_count = values->slot_count;
    bool has_escape = other->lowest_escaped < state->lowest_escaped;
    if (has_escape) state->lowest_escaped = other->lowest_escaped;
    for (uint32_t rest = values->known &= other->values.known; rest; rest &= rest - 1) {
        unsigned place = rea__lowest_bit(rest);
        if (!rea__same_value(&values->registers[place], &other->values.registers[place]))
            values->known &= ~REA__BIT(place);
    }
    values->slot_count = 0;
    for (uint32_t i = 0; i < slot_count; i++) {
        const rea__slot *slot = &values->slots[i];
        rea__location place = {slot->region, slot->offset, true, slot->is_on_stack};
        rea__value theirs = rea__load_slot(&other->values, place, slot->width);
        if (rea__is_constant(&theirs)) theirs.flags = slot->value.flags; /* a call changes them */
        if (rea__same_value(&slot->value, &theirs)) values->slots[values->slot_count++] = *slot;
    }
    return has_escape || known != values->known || slot_count != values->slot_count;
}
