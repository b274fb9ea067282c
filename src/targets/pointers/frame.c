/* What the dataflow needs to know of a function beforehand: the words of its frame that it uses,
 * which of them a pointer may reach, and where debug information places its variables. */
#include "targets/pointers/pointers.h"

rea__frame_slot *rea__frame_slot_at(const rea__tracker *tracker, int64_t offset) {
    uint64_t key = (uint64_t)offset + REA__FRAME_BIAS;
    size_t rank =
        rea__rank(tracker->slots.items, tracker->slots.count, sizeof(rea__frame_slot), key);
    return rank && tracker->slots.items[rank - 1].key == key ? &tracker->slots.items[rank - 1]
                                                             : NULL;
}

uint64_t rea__next_escape(const rea__tracker *tracker, uint64_t key) {
    size_t rank = rea__rank_below(tracker->escapes.items, tracker->escapes.count, sizeof key, key);
    return rank < tracker->escapes.count ? tracker->escapes.items[rank] : UINT64_MAX;
}

static void rea__add_slots(rea__tracker *tracker, int64_t offset, unsigned bytes, bool is_loaded,
                           bool is_pushed, bool is_addressed) {
    for (unsigned at = 0; at + tracker->word <= bytes; at += tracker->word) {
        rea__frame_slot slot = {(uint64_t)offset + at + REA__FRAME_BIAS,
                                is_loaded,
                                is_pushed,
                                is_addressed,
                                false,
                                false};
        if (offset > -REA__LARGEST_OFFSET && offset + at < REA__LARGEST_OFFSET)
            REA__PUSH(&tracker->job->scratch, tracker->slots, slot);
    }
}

/* Returns whether it uses a local through rsp. */
static bool rea__survey_frame_use(rea__tracker *tracker, const rea__cfg_insn *insn) {
    const rea__shape *shape = &insn->insn.shape;
    rea__arena *arena = &tracker->job->scratch;
    const rea__cfg_insn *next = insn + (insn + 1 < tracker->cfg->insns + tracker->cfg->insn_count);
    bool makes_frame = shape->to == REA__RSP ||
                       (shape->to == REA__RBP && next->frame_pointer != REA__NO_FRAME_POINTER);
    int64_t offset;
    if (shape->op == REA__OP_PUSH && !(insn->certainty & REA__LOST))
        rea__add_slots(tracker, -insn->height - tracker->word, shape->width, false, true, false);
    if (shape->op == REA__OP_POP && !(insn->certainty & REA__LOST))
        rea__add_slots(tracker, -insn->height, shape->width, true, false, false);
    if (shape->from == REA__RSP && !makes_frame)
        REA__PUSH(arena, tracker->escapes, REA__FRAME_BIAS - (uint64_t)insn->height);
    if (shape->from == REA__RBP && !makes_frame && insn->frame_pointer != REA__NO_FRAME_POINTER)
        REA__PUSH(arena, tracker->escapes, REA__FRAME_BIAS + (uint64_t)insn->frame_pointer);
    bool has_frame_pointer = insn->frame_pointer != REA__NO_FRAME_POINTER;
    bool adds_frame = shape->op != REA__OP_MOVE && shape->op != REA__OP_PUSH &&
                      (shape->from == REA__RSP || (shape->from == REA__RBP && has_frame_pointer));
    bool alters_frame = shape->to == REA__RBP && has_frame_pointer &&
                        shape->reads & shape->writes & REA__BIT(REA__RBP) &&
                        shape->op != REA__OP_LEAVE;
    tracker->is_all_aliased |= alters_frame;
    tracker->is_all_aliased |= shape->op != REA__OP_NOP && shape->op != REA__OP_COMPARE &&
                               (adds_frame || (shape->index == REA__RBP && has_frame_pointer));
    if (!rea__frame_place_of(insn, &offset) || shape->op == REA__OP_NOP) return false;
    /* A word that is changed in place, as by `and $0, (%esp)`, may still be an argument. */
    bool is_loaded = shape->traits & REA__LOADS &&
                     (!(shape->traits & REA__STORES) || shape->op == REA__OP_EXCHANGE);
    if (shape->index != REA__ABSENT || (shape->op == REA__OP_LEA && !makes_frame))
        REA__PUSH(arena, tracker->escapes, REA__FRAME_BIAS + (uint64_t)offset);
    else if (shape->op != REA__OP_LEA)
        rea__add_slots(tracker, offset, shape->memory_width, is_loaded, false, true);
    bool is_probe = shape->from == REA__IMMEDIATE && !insn->insn.displacement;
    return shape->base == REA__RSP && offset < -(int64_t)tracker->word && !is_probe && !makes_frame;
}

/* A register's value as a multiple of another's, within a block. Compilers multiply by 24 with
 * shifts and additions, and the result must still be known as a whole number of elements. */
typedef struct rea__multiple {
    uint32_t root;
    int64_t factor;
} rea__multiple;

static uint32_t rea__survey_multiple(rea__multiple *registers, const rea__insn *insn,
                                     uint32_t index) {
    const rea__shape *shape = &insn->shape;
    rea__multiple result = {0, 0}, none = {0, 0};
    if (shape->to < REA__GENERAL_COUNT) {
        rea__multiple old = registers[shape->to],
                      from = shape->from < REA__GENERAL_COUNT ? registers[shape->from] : none;
        if (shape->op == REA__OP_MOVE || shape->op == REA__OP_MOVE_SIGNED) result = from;
        if ((shape->op == REA__OP_ADD || shape->op == REA__OP_SUB) && from.factor &&
            from.root == old.root)
            result.root = old.root,
            result.factor = old.factor + (shape->op == REA__OP_ADD ? from.factor : -from.factor);
        if (shape->op == REA__OP_SHL && shape->from == REA__IMMEDIATE &&
            (uint64_t)insn->immediate < 16)
            result.root = old.root, result.factor = old.factor * ((int64_t)1 << insn->immediate);
        if (shape->op == REA__OP_LEA && shape->index < REA__GENERAL_COUNT && !insn->displacement) {
            rea__multiple base = shape->base < REA__GENERAL_COUNT ? registers[shape->base] : none;
            result = registers[shape->index];
            result.factor = shape->base == REA__ABSENT || base.root == result.root
                                ? result.factor * shape->scale + base.factor
                                : 0;
        }
    }
    if (result.factor > INT32_MAX || result.factor < -INT32_MAX) result.factor = 0;
    for (uint32_t left = (shape->op == REA__OP_CALL ? UINT32_MAX : shape->writes) & 0xffff; left;
         left &= left - 1) {
        rea__multiple fresh = {(index + 1) * REA__GENERAL_COUNT + rea__lowest_bit(left), 1};
        registers[rea__lowest_bit(left)] = result.factor ? result : fresh;
    }
    bool is_copy = shape->op == REA__OP_MOVE || shape->op == REA__OP_MOVE_SIGNED;
    return is_copy ? 0 : (uint32_t)(result.factor < 0 ? -result.factor : result.factor);
}

static void rea__survey_vector(rea__tracker *tracker, const rea__insn *insn, rea__insn_facts *facts,
                               unsigned *registers) {
    const rea__shape *shape = &insn->shape;
    if (shape->op != REA__OP_OTHER ||
        (shape->to != REA__UNTRACKED && shape->from != REA__UNTRACKED))
        return;
    rea__reader code = rea__reader_at(tracker->image, insn->address);
    facts->is_vector =
        rea__decode_vector_move(tracker->image->bits, code.bytes, code.size, &facts->vector);
    if (!facts->is_vector) return;
    if (facts->vector.to >= REA__VECTOR)
        *registers = REA__MAX(*registers, facts->vector.to - REA__VECTOR + 1u);
    tracker->lanes =
        REA__MAX(tracker->lanes, REA__MAX(16u, REA__MIN(shape->width, 64u)) / tracker->word);
}

/* ---- Variables ---- */

/* A register gets its variable's type where the range starts, and wherever it may get another
 * value. */
static void rea__note_register(rea__tracker *tracker, const rea__variable_place *variable) {
    const rea__cfg *cfg = tracker->cfg;
    size_t first =
        rea__rank_below(cfg->insns, cfg->insn_count, sizeof *cfg->insns, variable->start);
    for (size_t i = first; i < cfg->insn_count && cfg->insns[i].insn.address < variable->end; i++) {
        const rea__cfg_insn *insn = &cfg->insns[i];
        rea__binding_note note = {i, variable, false};
        bool may_change =
            i == first || insn[-1].insn.shape.writes >> variable->base & 1 ||
            (insn[-1].block != insn->block && cfg->blocks[insn->block].predecessor_count != 1) ||
            (insn[-1].block != insn->block &&
             cfg->blocks[insn->block].predecessors->from != insn[-1].block);
        if (may_change) REA__PUSH(&tracker->job->scratch, tracker->notes, note);
    }
}

/* `height` is that of the function's body, from which clang counts when there is no frame pointer.
 */
static void rea__place_variable(rea__tracker *tracker, const rea__variable_place *variable,
                                int64_t height, int32_t frame_pointer) {
    const rea__cfg *cfg = tracker->cfg;
    int64_t origin = 0;
    bool is_in_frame = variable->is_in_memory && variable->base == REA__FRAME_ADDRESS;
    if (variable->is_in_memory && variable->base == REA__RSP)
        origin = -height, is_in_frame = height != INT64_MAX;
    if (variable->is_in_memory && variable->base == REA__RBP &&
        frame_pointer != REA__NO_FRAME_POINTER)
        origin = frame_pointer, is_in_frame = true;
    if (!is_in_frame) {
        if (variable->base < REA__GENERAL_COUNT && variable->base != REA__RSP &&
            tracker->notes.count < 64 * (size_t)cfg->insn_count)
            rea__note_register(tracker, variable);
        return;
    }
    rea__binding_note local = {REA__FRAME_BIAS + (uint64_t)(origin + variable->offset), variable,
                               false};
    if (tracker->locals.count < 512) REA__PUSH(&tracker->job->scratch, tracker->locals, local);
}

/* An address reaches all of the variables that it is in, and on up to the next, since a temporary
 * of unknown size may share their place. If it is in none, it may be that of any part of a
 * temporary. Returns the end of what it reaches. */
static uint64_t rea__mark_reach(rea__tracker *tracker, uint64_t taken) {
    rea__binding_note *local, *end = REA__END(tracker->locals);
    bool is_argument = taken >= REA__FRAME_BIAS;
    uint64_t low = taken, high = taken + 1, below = is_argument ? REA__FRAME_BIAS : 0;
    uint64_t above = is_argument ? UINT64_MAX : REA__FRAME_BIAS - tracker->word;
    for (local = tracker->locals.items; local < end; local++) {
        if (taken - local->at >= local->variable->size) continue;
        below = low = REA__MIN(low, local->at);
        high = REA__MAX(high, local->at + local->variable->size);
    }
    for (local = tracker->locals.items; local < end; local++) {
        uint64_t local_end = local->at + local->variable->size;
        bool is_whole = local->variable->size > tracker->word || local->variable->is_fixed;
        if (is_whole && local->at >= high) above = REA__MIN(above, local->at);
        if (is_whole && local_end <= low) below = REA__MAX(below, local_end);
        if (local->at < high && local_end > low) local->is_aliased = true;
    }
    rea__frame_slot *slots = tracker->slots.items;
    for (size_t i = rea__rank_below(slots, tracker->slots.count, sizeof *slots, below);
         i < tracker->slots.count && slots[i].key < REA__MAX(above, high); i++) {
        slots[i].is_in_object |= slots[i].key >= low;
        slots[i].is_aliased |= slots[i].is_in_object || slots[i].is_addressed;
    }
    return above;
}

/* Whether control can come back into the function by a way that its CFG lacks, as after setjmp. */
static bool rea__is_reentered(const rea__tracker *tracker) {
    const rea_graph *graph = tracker->context->graph;
    REA__EACH_CALL (each, graph, tracker->summary->function)
        if (tracker->context->library_effects[each.call.to] == REA__RETURNS_TWICE) return true;
    return !tracker->cfg->is_complete;
}

/* An array may be indexed from an address that lies outside it, so each counts as taken. Of the
 * variables that no pointer reaches, only the types are used. */
static void rea__mark_aliased(rea__tracker *tracker) {
    for (const rea__binding_note *local = tracker->locals.items; local < REA__END(tracker->locals);
         local++)
        if (tracker->types->types.items[local->variable->type].kind == REA__TYPE_ARRAY)
            rea__mark_reach(tracker, local->at);
    if (tracker->is_all_aliased || rea__is_reentered(tracker)) {
        for (size_t i = 0; i < tracker->slots.count; i++)
            tracker->slots.items[i].is_aliased |= tracker->slots.items[i].is_addressed;
        for (size_t i = 0; i < tracker->locals.count; i++)
            tracker->locals.items[i].is_aliased = true;
    }
    uint64_t reached = 0;
    for (size_t i = 0; i < tracker->escapes.count; i++)
        if (tracker->locals.count || tracker->escapes.items[i] >= reached)
            reached = rea__mark_reach(tracker, tracker->escapes.items[i]);
}

static void rea__merge_slots(rea__tracker *tracker) {
    rea__frame_slot *slots = tracker->slots.items;
    size_t count = 0;
    rea__sort(&tracker->job->scratch, slots, tracker->slots.count, sizeof *slots);
    for (size_t i = 0; i < tracker->slots.count; i++) {
        if (!count || slots[count - 1].key != slots[i].key) slots[count++] = slots[i];
        slots[count - 1].is_loaded |= slots[i].is_loaded;
        slots[count - 1].is_addressed |= slots[i].is_addressed;
        slots[count - 1].is_pushed |= slots[i].is_pushed;
    }
    tracker->slots.count = count;
}

/* The states must stay in step with the function. A word of an object that a pointer reaches is
 * memory anyway, so those go first. Without slots the whole frame is memory of no type, which is
 * less exact but as sound. */
static void rea__limit_slots(rea__tracker *tracker, uint64_t highest_arguments) {
    enum { FEW_VALUES = 1 << 10, MOST_VALUES = 1 << 22 };
    rea__frame_slot *slots = tracker->slots.items;
    size_t count = 0, blocks = tracker->cfg->block_count;
    if (tracker->slots.count * blocks <= (tracker->is_typed ? MOST_VALUES : FEW_VALUES)) return;
    uint64_t objects = rea__next_escape(tracker, highest_arguments);
    for (size_t i = 0; i < tracker->slots.count; i++)
        if (!slots[i].is_in_object || slots[i].key < objects || slots[i].is_pushed ||
            slots[i].key >= REA__FRAME_BIAS)
            slots[count++] = slots[i];
    tracker->slots.count = count * blocks > MOST_VALUES ? 0 : count;
}

void rea__survey_function(rea__tracker *tracker) {
    rea__arena *arena = &tracker->job->scratch;
    const rea__cfg *cfg = tracker->cfg;
    const rea__summary *cfg_summary = tracker->cfg_summary;
    tracker->slots.count = tracker->notes.count = tracker->locals.count = tracker->escapes.count =
        0;
    tracker->lanes = 0;
    tracker->is_all_aliased = false;
    REA__RESERVE(arena, tracker->facts, cfg->insn_count + (size_t)1);
    rea__insn_facts *facts = (rea__insn_facts *)memset(
        tracker->facts.items, 0, (cfg->insn_count + (size_t)1) * sizeof *facts);
    rea__multiple multiples[REA__GENERAL_COUNT];
    int64_t height = INT64_MAX;
    int32_t frame_pointer = REA__NO_FRAME_POINTER;
    unsigned vector_count = 0;
    bool has_tail_call = false;
    uint64_t highest_arguments = 0; /* where those of a call start, biased */
    for (uint32_t i = 0, site = 0, taking = 0; i < cfg->insn_count; i++) {
        const rea__cfg_insn *insn = &cfg->insns[i];
        while (site < cfg_summary->site_count &&
               cfg_summary->sites[site].address < insn->insn.address)
            site++;
        facts[i].site =
            site < cfg_summary->site_count && cfg_summary->sites[site].address == insn->insn.address
                ? site
                : REA_NONE;
        has_tail_call |= facts[i].site != REA_NONE && insn->leaves;
        if (facts[i].site != REA_NONE && !insn->leaves && insn->certainty <= REA__BOUNDED)
            highest_arguments =
                REA__MAX(highest_arguments,
                         REA__FRAME_BIAS + (uint64_t)(cfg->abi->home_area - insn->height));
        for (; taking < cfg_summary->taking_count &&
               cfg_summary->takings[taking].address <= insn->insn.address;
             taking++) {
            rea_id taken = rea__function_of(tracker->context->graph->program,
                                            cfg_summary->takings[taking].target);
            if (taken != REA_NONE && cfg_summary->takings[taking].address == insn->insn.address)
                facts[i].taken = rea__either_term(tracker, facts[i].taken,
                                                  rea__plain_term(REA__TERM_FUNCTION, taken));
        }
        for (uint32_t r = 0; cfg->blocks[insn->block].first == i && r < REA__GENERAL_COUNT; r++)
            multiples[r].root = r, multiples[r].factor = 1;
        facts[i].multiple = rea__survey_multiple(multiples, &insn->insn, i);
        rea__survey_vector(tracker, &insn->insn, &facts[i], &vector_count);
        if (rea__survey_frame_use(tracker, insn)) height = REA__MIN(height, insn->height);
        if (frame_pointer == REA__NO_FRAME_POINTER) frame_pointer = insn->frame_pointer;
    }
    /* A tail call hands on the arguments that are on the stack. */
    if (has_tail_call)
        rea__add_slots(tracker, cfg->abi->home_area,
                       (REA__LATER_WORDS - REA__STACK_WORD + 1) * tracker->word, true, false, true);
    rea__merge_slots(tracker);

    const rea__definition_type *own =
        rea__definition_at(tracker->types, cfg_summary->module, cfg_summary->address);
    for (uint32_t i = 0;
         own && !tracker->context->is_folded[tracker->summary->function] && i < own->count; i++)
        rea__place_variable(tracker, &tracker->types->variables.items[own->first + i], height,
                            frame_pointer);
    tracker->escapes.count =
        rea__sort_unique(arena, tracker->escapes.items, tracker->escapes.count);
    rea__mark_aliased(tracker);
    rea__limit_slots(tracker, highest_arguments);
    tracker->first_slot = REA__GENERAL_COUNT + (size_t)vector_count * tracker->lanes;
    tracker->location_count = tracker->first_slot + tracker->slots.count;
    rea__sort(arena, tracker->notes.items, tracker->notes.count, sizeof *tracker->notes.items);
    for (uint32_t i = 0, note = 0; i <= cfg->insn_count; i++) {
        while (note < tracker->notes.count && tracker->notes.items[note].at < i) note++;
        facts[i].first_note = note;
    }
}

uint8_t *rea__find_needed_blocks(const rea__tracker *tracker) {
    const rea__cfg *cfg = tracker->cfg;
    const rea__summary *summary = tracker->cfg_summary;
    uint8_t *needs = REA__NEW(cfg->arena, uint8_t, cfg->block_count);
    rea__ids queue = {NULL, 0, 0};
    for (const rea__site *site = summary->sites; site < summary->sites + summary->site_count;
         site++) {
        rea_id callee = rea__function_of(tracker->context->graph->program, site->target);
        if (callee != REA_NONE &&
            tracker->context->library_kinds[callee] != REA__LIBRARY_CALLS_BACK)
            continue;
        rea_id insn = rea__cfg_insn_at(cfg, site->address);
        if (insn == REA_NONE) continue;
        needs[cfg->insns[insn].block] = REA__HAS_CALL;
        REA__PUSH(cfg->arena, queue, cfg->insns[insn].block);
    }
    while (queue.count) {
        const rea__cfg_block *block = &cfg->blocks[queue.items[--queue.count]];
        for (uint32_t i = 0; i < block->predecessor_count; i++) {
            rea_id from = block->predecessors[i].from;
            if (needs[from]) continue;
            needs[from] = REA__LEADS_TO_CALL;
            REA__PUSH(cfg->arena, queue, from);
        }
    }
    REA__RELEASE(cfg->arena, queue);
    return needs;
}
