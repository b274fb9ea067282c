/* A forward analysis whose values are small sets of constants. The evaluator works out what each
 * instruction computes, but joins constants into ranges; this follows only copies, so that a set
 * stays exact. Memory is a few slots of the stack. */
#include "inspect/constants.h"

#include "api/inspect.h"
#include "inspect/conventions.h"

#define REA__LARGEST_SET 64
#define REA__MOST_SET_SLOTS 32

/* A set is known by its number in `sets`, and 0 is any value. */
typedef struct rea__set_slot {
    uint64_t region, offset;
    uint32_t set, width;
} rea__set_slot;

typedef struct rea__sets {
    uint32_t registers[REA__GENERAL_COUNT], slot_count;
    rea__set_slot slots[REA__MOST_SET_SLOTS];
} rea__sets;

/* What the evaluator says of one instruction. */
typedef struct rea__evaluated {
    rea__location operand, top; /* its memory operand, and rsp before it */
    uint32_t source, result;    /* the sets of `from` before it, and of `to` after it */
    uint32_t written;           /* the general registers */
} rea__evaluated;

struct rea__constants {
    rea__arena *arena;
    rea__builder *builder;
    const rea_program *program;
    const rea__cfg *cfg;
    rea__evaluated *evaluated;
    rea__names sets;
    bool is_frame_private; /* only its own code can reach it, and only through rsp or rbp */
    rea__solution solution;
    rea__sets state; /* before the instruction `asked`, since questions mostly come in order */
    rea_id asked;
};

/* ---- Sets ---- */

static rea__constant_set rea__set_numbered(const rea__constants *constants, uint32_t set) {
    const rea__name *name = &constants->sets.items[set];
    rea__constant_set result = {(const rea__possibility *)(const void *)name->bytes,
                                name->size / sizeof(rea__possibility)};
    return result;
}

static uint32_t rea__number_set(rea__constants *constants, rea__possibility *members,
                                size_t count) {
    rea__sort(constants->arena, members, count, sizeof *members);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        bool is_repeat = false;
        for (size_t j = kept; j-- && members[j].value == members[i].value;)
            is_repeat |= members[j].kind == members[i].kind;
        if (!is_repeat) members[kept++] = members[i];
    }
    if (kept > REA__LARGEST_SET) return 0;
    uint32_t set = rea__names_find(&constants->sets, members, kept * sizeof *members);
    if (set != REA_NONE) return set;
    return rea__names_add(constants->arena, &constants->sets,
                          REA__COPY(constants->arena, rea__possibility, members, kept),
                          kept * sizeof *members);
}

static uint32_t rea__unite_sets(rea__constants *constants, uint32_t a, uint32_t b) {
    if (a == b || !a || !b) return a == b ? a : 0;
    rea__possibility members[2 * REA__LARGEST_SET];
    rea__constant_set first = rea__set_numbered(constants, a),
                      second = rea__set_numbered(constants, b);
    memcpy(members, first.members, first.count * sizeof *members);
    memcpy(members + first.count, second.members, second.count * sizeof *members);
    uint32_t both = rea__number_set(constants, members, first.count + second.count);
    return both && rea__set_numbered(constants, both).count == first.count ? a : both;
}

/* The low `from` bytes of each member, extended to `to` bytes. */
static uint32_t rea__resize_set(rea__constants *constants, uint32_t set, unsigned from, unsigned to,
                                bool is_signed) {
    if (!set || from >= 8) return set;
    rea__possibility members[REA__LARGEST_SET];
    rea__constant_set old = rea__set_numbered(constants, set);
    uint64_t sign = is_signed ? (rea__mask(from) >> 1) + 1 : 0;
    for (size_t i = 0; i < old.count; i++) {
        members[i] = old.members[i];
        if (members[i].kind >= REA__PARAMETER && from < 4) return 0;
        if (members[i].kind < REA__PARAMETER)
            members[i].value =
                (((members[i].value & rea__mask(from)) ^ sign) - sign) & rea__mask(to);
    }
    return rea__number_set(constants, members, old.count);
}

/* A constant, an address in the frame, or the entries of a table whose index is checked. */
static uint32_t rea__set_of_value(rea__constants *constants, const rea__machine *machine,
                                  rea__value value, bool is_address) {
    rea__possibility members[REA__LARGEST_SET];
    rea__location in_frame = rea__location_on_stack(&value);
    if (value.kind == REA__STACK && in_frame.is_known && !(value.flags & REA__STALE)) {
        rea__possibility address = {in_frame.offset, REA__LOCAL_ADDRESS};
        return rea__number_set(constants, &address, 1);
    }
    bool is_table = value.kind == REA__TABLE && value.span < REA__LARGEST_SET &&
                    !(value.flags & REA__SPARSE) && (value.flags & REA__CHECKED || value.span < 16);
    if (value.flags & REA__STALE || !(is_table || rea__is_constant(&value))) return 0;
    for (size_t i = 0; i <= value.span; i++) {
        members[i].value = value.low & rea__mask(machine->word);
        if (is_table && !rea__table_entry(machine, &value, i, &members[i].value)) return 0;
        bool is_import = members[i].value - machine->image->import_address <
                         machine->image->imports.count * REA__IMPORT_STRIDE;
        members[i].kind = !is_address                                         ? REA__PLAIN_NUMBER
                          : is_import                                         ? REA__IMPORT_ADDRESS
                          : rea__segment_at(machine->image, members[i].value) ? REA__OWN_ADDRESS
                                                                              : REA__PLAIN_NUMBER;
    }
    return rea__number_set(constants, members, value.span + (size_t)1);
}

/* ---- The evaluator's part ---- */

static rea_id rea__function_called_by(const rea__constants *constants, const rea__cfg_insn *at) {
    return at->callee
               ? rea__function_entered_at(constants->program, constants->cfg->module, at->callee)
               : REA_NONE;
}

static const char *rea__name_called_by(const rea__constants *constants, const rea__cfg_insn *at) {
    rea_id callee = rea__function_called_by(constants, at);
    return callee == REA_NONE ? "" : constants->program->functions[callee].name;
}

/* With any ordinary callee. */
static uint32_t rea__registers_changed(const rea__cfg *cfg, const rea__cfg_insn *at) {
    if (at->insn.shape.op != REA__OP_CALL) return at->insn.shape.writes & ~REA__FLAGS;
    if (rea__system_call_made_by(cfg, &at->insn)) return REA__BIT(REA__RAX);
    return at->effects.kind == REA__GIVES_PC     ? REA__BIT(at->effects.place)
           : at->effects.kind == REA__SETS_FRAME ? REA__BIT(REA__GENERAL_COUNT) - 1
                                                 : cfg->abi->clobbered;
}

/* A compiler keeps values in the scratch registers that it knows a small leaf to spare. */
static uint32_t rea__registers_written(const rea__constants *constants, const rea__cfg_insn *at) {
    enum { LARGEST_LEAF = 512 };
    const rea__summary *callee =
        rea__summary_of(constants->program->graph, rea__function_called_by(constants, at));
    uint32_t changed = rea__registers_changed(constants->cfg, at), by_leaf = 0;
    if (!callee || at->insn.shape.op != REA__OP_CALL || at->effects.kind != REA__ORDINARY_CALL ||
        callee->address != at->callee || callee->site_count > 1 || callee->size > LARGEST_LEAF)
        return changed;
    const rea__cfg *leaf =
        rea__build_cfg(constants->builder, callee->module, callee->address, REA__WITH_HEIGHTS);
    for (const rea__cfg_insn *each = leaf->insns; each < leaf->insns + leaf->insn_count; each++)
        by_leaf |= each->leaves && each->insn.shape.op != REA__OP_RETURN
                       ? changed
                       : rea__registers_changed(leaf, each);
    if (leaf->is_complete) changed &= by_leaf;
    rea__cfg_free(leaf);
    return changed;
}

/* Whether an address in the frame becomes a value, or the function may be entered a second time. */
static bool rea__exposes_frame(const rea__constants *constants, const rea__cfg_insn *at,
                               const rea__state *before) {
    const rea__shape *shape = &at->insn.shape;
    const char *name = rea__name_called_by(constants, at);
    if (strstr(name, "setjmp") || strstr(name, "vfork") || strstr(name, "context")) return true;
    if (shape->to == REA__RSP ||
        (shape->to == REA__RBP && shape->op == REA__OP_MOVE && shape->from == REA__RSP))
        return false;
    return at->certainty & (REA__LOST | REA__DYNAMIC) ||
           rea__kind_in(before, shape->op == REA__OP_LEA ? shape->base : shape->from) == REA__STACK;
}

static void rea__evaluate_all(rea__constants *constants) {
    const rea__cfg *cfg = constants->cfg;
    rea__machine machine = rea__machine_for(cfg->image, cfg->image->bits);
    rea__state state;
    for (rea_id i = 0; i < cfg->insn_count; i++) {
        const rea__cfg_insn *at = &cfg->insns[i];
        const rea__shape *shape = &at->insn.shape;
        if (cfg->blocks[at->block].first == i) rea__cfg_state_before(cfg, i, &state);
        rea__evaluated *found = &constants->evaluated[i];
        rea__value top = rea__register(&state, REA__RSP);
        found->top = rea__location_on_stack(&top);
        found->written = rea__registers_written(constants, at);
        if (shape->traits & (REA__LOADS | REA__STORES) && shape->base != REA__UNTRACKED)
            found->operand = rea__location_of(&machine, &state, &at->insn);
        constants->is_frame_private &= !rea__exposes_frame(constants, at, &state);
        /* In position-independent code an immediate is never an address. */
        bool is_address = cfg->image->is_fixed || at->reference || shape->from != REA__IMMEDIATE ||
                          shape->op == REA__OP_ADD;
        if (shape->from <= REA__IMMEDIATE && shape->op != REA__OP_LEA)
            found->source = rea__set_of_value(
                constants, &machine,
                rea__operand(&machine, &state, &at->insn, shape->from,
                             shape->from == REA__IMMEDIATE ? shape->width : shape->from_width),
                is_address);
        rea__cfg_step(&machine, &state, at);
        if (shape->to < REA__GENERAL_COUNT)
            found->result = rea__set_of_value(constants, &machine, rea__register(&state, shape->to),
                                              is_address);
    }
}

/* ---- The domain ---- */

static rea__set_slot *rea__set_slot_at(rea__sets *state, uint64_t region, uint64_t offset) {
    for (uint32_t i = 0; i < state->slot_count; i++)
        if (state->slots[i].region == region && state->slots[i].offset == offset)
            return &state->slots[i];
    return NULL;
}

static uint32_t rea__load_set(rea__sets *state, rea__location from, unsigned width) {
    const rea__set_slot *slot = from.is_known && from.is_on_stack
                                    ? rea__set_slot_at(state, from.region, from.offset)
                                    : NULL;
    return slot && slot->width >= width ? slot->set : 0;
}

static void rea__store_set(const rea__constants *constants, rea__sets *state, rea__location to,
                           unsigned width, uint32_t set) {
    bool is_global = to.is_known && to.region == REA__ABSOLUTE_REGION;
    if (!to.is_on_stack && (constants->is_frame_private || is_global)) return;
    uint32_t kept = 0;
    for (uint32_t i = 0; to.is_known && to.is_on_stack && i < state->slot_count; i++) {
        rea__set_slot slot = state->slots[i];
        if (slot.region == to.region && slot.offset - to.offset >= width &&
            to.offset - slot.offset >= slot.width)
            state->slots[kept++] = slot;
    }
    state->slot_count = kept;
    if (!set || !to.is_known || !to.is_on_stack) return;
    if (kept == REA__MOST_SET_SLOTS)
        memmove(state->slots, state->slots + 1, --state->slot_count * sizeof *state->slots);
    rea__set_slot slot = {to.region, to.offset, set, width};
    state->slots[state->slot_count++] = slot;
}

/* Where argument `index` lies, given rsp as the callee finds it, above the return address. */
static rea__location rea__argument_location(const rea__cfg *cfg, const rea__convention *convention,
                                            rea__location base, unsigned index) {
    base.offset += cfg->abi->home_area + (uint64_t)(index - convention->count) * cfg->abi->word;
    return base;
}

static uint32_t rea__argument_set(const rea__cfg *cfg, const rea__convention *convention,
                                  rea__sets *state, rea__location base, unsigned index) {
    return index < convention->count
               ? state->registers[convention->registers[index]]
               : rea__load_set(state, rea__argument_location(cfg, convention, base, index),
                               cfg->abi->word == 8 ? 1 : 4);
}

/* A callee may change any local that it can reach. Those that fill in a `struct sigaction` write
 * through one argument, and so leave its handler known. */
static void rea__forget_locals(const rea__constants *constants, const rea__cfg_insn *at,
                               rea__sets *state) {
    enum { SIGSET_BYTES = 128, SIGACTION_BYTES = 152, OLD_ACTION = 2 };
    const rea__cfg *cfg = constants->cfg;
    const char *name = rea__name_called_by(constants, at);
    bool is_action = rea__is_library_name(" sigaction ", name);
    uint32_t set = 0;
    rea__location place = constants->evaluated[at - cfg->insns].top;
    if (is_action || rea__is_library_name(" sigaddset sigdelset sigemptyset sigfillset ", name)) {
        rea__convention convention = rea__convention_at(constants->builder, constants->program, cfg,
                                                        (rea_id)(at - cfg->insns));
        set = rea__argument_set(cfg, &convention, state, place, is_action ? OLD_ACTION : 0);
    }
    rea__constant_set written = rea__set_numbered(constants, set);
    if (!written.count) state->slot_count = 0;
    for (size_t i = 0; i < written.count; i++) {
        place.offset = written.members[i].value;
        if (written.members[i].kind == REA__LOCAL_ADDRESS)
            rea__store_set(constants, state, place, is_action ? SIGACTION_BYTES : SIGSET_BYTES, 0);
    }
}

static void rea__transfer_sets(void *context, const rea__cfg *cfg, const rea__cfg_insn *at,
                               void *sets) {
    rea__constants *constants = (rea__constants *)context;
    rea__sets *state = (rea__sets *)sets;
    const rea__shape *shape = &at->insn.shape;
    const rea__evaluated *evaluated = &constants->evaluated[at - cfg->insns];
    bool is_pop = shape->op == REA__OP_POP;
    unsigned from_width =
        is_pop || shape->from == REA__IMMEDIATE ? shape->width : shape->from_width;
    uint32_t set = is_pop ? rea__load_set(state, evaluated->top, from_width)
                   : shape->from == REA__MEMORY
                       ? rea__load_set(state, evaluated->operand, from_width)
                   : shape->from < REA__GENERAL_COUNT ? state->registers[shape->from]
                                                      : 0;
    set = rea__resize_set(constants, set ? set : evaluated->source, from_width, shape->width,
                          shape->op == REA__OP_MOVE_SIGNED);
    if (shape->op == REA__OP_MOVE_IF && shape->to < REA__GENERAL_COUNT)
        set = rea__unite_sets(constants, set,
                              rea__resize_set(constants, state->registers[shape->to], shape->width,
                                              shape->width, false));
    else if (shape->op != REA__OP_MOVE && shape->op != REA__OP_MOVE_SIGNED &&
             shape->op != REA__OP_PUSH && !is_pop)
        set = 0;

    rea__location place = evaluated->operand;
    if (shape->op == REA__OP_PUSH) {
        place = evaluated->top;
        place.offset -= shape->width;
        rea__store_set(constants, state, place, shape->width, set);
    } else if (shape->op == REA__OP_CALL) {
        /* A callee also owns its arguments, but no compiler reads them again. */
        if (at->effects.kind == REA__SETS_FRAME) state->slot_count = 0;
        if (!constants->is_frame_private && state->slot_count)
            rea__forget_locals(constants, at, state);
    } else if (shape->traits & REA__STORES) {
        rea__store_set(constants, state, place, shape->memory_width ? shape->memory_width : 4096,
                       shape->to == REA__MEMORY ? set : 0);
    }
    for (uint32_t written = evaluated->written; written; written &= written - 1) {
        unsigned each = rea__lowest_bit(written);
        state->registers[each] = each != shape->to          ? 0
                                 : set && shape->width >= 4 ? set
                                                            : evaluated->result;
    }
}

static bool rea__join_sets(void *context, void *into, const void *from) {
    rea__constants *constants = (rea__constants *)context;
    rea__sets *stored = (rea__sets *)into, arriving = *(const rea__sets *)from;
    bool has_changed = false;
    for (unsigned place = 0; place < REA__GENERAL_COUNT; place++) {
        uint32_t old = stored->registers[place];
        stored->registers[place] = rea__unite_sets(constants, old, arriving.registers[place]);
        has_changed |= stored->registers[place] != old;
    }
    for (uint32_t i = stored->slot_count; i--;) {
        rea__set_slot *slot = &stored->slots[i];
        const rea__set_slot *other = rea__set_slot_at(&arriving, slot->region, slot->offset);
        uint32_t old = slot->set;
        slot->set =
            other && other->width == slot->width ? rea__unite_sets(constants, old, other->set) : 0;
        has_changed |= slot->set != old;
        if (!slot->set) *slot = stored->slots[--stored->slot_count];
    }
    return has_changed;
}

static bool rea__cross_with_sets(void *context, const rea__cfg *cfg, const rea__cfg_edge *edge,
                                 void *state) {
    (void)context, (void)cfg;
    uint32_t *registers = ((rea__sets *)state)->registers;
    if (edge->kind == REA__EDGE_GUESSED) memset(state, 0, sizeof(rea__sets));
    if (edge->kind == REA__EDGE_THROW) registers[REA__RAX] = registers[REA__RDX] = 0;
    return true;
}

rea__constants *rea__propagate_constants(rea__job *job, rea__builder *builder,
                                         const rea_program *program, rea_id function) {
    enum { PARAMETERS = 8 };
    const rea_function *subject = &program->functions[function];
    rea__constants *constants = REA__NEW(&job->scratch, rea__constants, 1);
    constants->arena = &job->scratch;
    constants->builder = builder;
    constants->program = program;
    const rea__cfg *cfg = constants->cfg =
        rea__build_cfg(builder, subject->module, subject->address, REA__WITH_VALUES);
    constants->evaluated = REA__NEW(&job->scratch, rea__evaluated, cfg->insn_count);
    constants->is_frame_private = true;
    constants->asked = REA_NONE;
    rea__names_add(&job->scratch, &constants->sets, "", 0);
    rea__evaluate_all(constants);

    rea__sets at_entry;
    REA__ZERO(at_entry);
    rea__convention convention = rea__convention_of(cfg);
    rea__location base = {0, 0, true, true};
    for (unsigned i = 0; i < PARAMETERS; i++) {
        rea__possibility parameter = {i, REA__PARAMETER};
        uint32_t set = rea__number_set(constants, &parameter, 1);
        if (i < convention.count)
            at_entry.registers[convention.registers[i]] = set;
        else
            rea__store_set(constants, &at_entry, rea__argument_location(cfg, &convention, base, i),
                           cfg->abi->word, set);
    }
    rea__domain domain = {sizeof at_entry,      false,    rea__transfer_sets, rea__join_sets,
                          rea__cross_with_sets, constants};
    constants->solution = rea__solve(cfg, &domain, &at_entry);
    return constants;
}

void rea__constants_free(rea__constants *constants) {
    rea__solution_free(&constants->solution);
    REA__FREE(constants->arena, constants->evaluated, constants->cfg->insn_count);
    for (size_t i = 1; i < constants->sets.count; i++)
        REA__FREE(constants->arena, constants->sets.items[i].bytes, constants->sets.items[i].size);
    rea__map_release(constants->arena, &constants->sets.ids);
    REA__RELEASE(constants->arena, constants->sets);
    rea__cfg_free(constants->cfg);
    REA__FREE(constants->arena, constants, 1);
}

const rea__cfg *rea__cfg_of_constants(const rea__constants *constants) { return constants->cfg; }

/* ---- Questions ---- */

/* Nothing is known of code that no edge reaches. */
static rea__sets *rea__sets_before(rea__constants *constants, rea_id insn) {
    const rea__cfg *cfg = constants->cfg;
    if (constants->asked > insn || cfg->insns[constants->asked].block != cfg->insns[insn].block) {
        const rea__sets *found = (const rea__sets *)rea__state_at(&constants->solution, insn);
        constants->asked = found ? insn : REA_NONE;
        REA__ZERO(constants->state);
        if (found) constants->state = *found;
    }
    for (; constants->asked < insn; constants->asked++)
        rea__transfer_sets(constants, cfg, &cfg->insns[constants->asked], &constants->state);
    return &constants->state;
}

rea__constant_set rea__constants_in(rea__constants *constants, rea_id insn, unsigned place) {
    return rea__set_numbered(constants, rea__sets_before(constants, insn)->registers[place]);
}

void rea__constant_arguments(rea__constants *constants, rea_id call, rea__constant_set *arguments,
                             unsigned count) {
    const rea__cfg *cfg = constants->cfg;
    rea__sets state = *rea__sets_before(constants, call);
    rea__convention convention =
        rea__convention_at(constants->builder, constants->program, cfg, call);
    rea__location base = constants->evaluated[call].top;
    if (cfg->insns[call].insn.shape.op != REA__OP_CALL) base.offset += cfg->abi->word;
    for (unsigned i = 0; i < count; i++)
        arguments[i] =
            rea__set_numbered(constants, rea__argument_set(cfg, &convention, &state, base, i));
}

rea__constant_set rea__constants_at(rea__constants *constants, rea_id insn, uint64_t offset) {
    rea__location place = constants->evaluated[insn].top;
    place.offset = offset;
    return rea__set_numbered(constants, rea__load_set(rea__sets_before(constants, insn), place,
                                                      constants->cfg->abi->word));
}
