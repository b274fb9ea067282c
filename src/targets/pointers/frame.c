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

static void rea__add_slots(rea__tracker *tracker, int64_t offset, unsigned bytes, bool is_loaded,
                           bool is_pushed) {
    for (unsigned at = 0; at + tracker->word <= bytes; at += tracker->word) {
        rea__frame_slot slot = {(uint64_t)offset + at + REA__FRAME_BIAS, is_loaded, is_pushed,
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
        rea__add_slots(tracker, -insn->height - tracker->word, shape->width, false, true);
    if (shape->op == REA__OP_POP && !(insn->certainty & REA__LOST))
        rea__add_slots(tracker, -insn->height, shape->width, true, false);
    if (shape->from == REA__RSP && !makes_frame)
        REA__PUSH(arena, tracker->escapes, REA__FRAME_BIAS - (uint64_t)insn->height);
    if (shape->from == REA__RBP && !makes_frame && insn->frame_pointer != REA__NO_FRAME_POINTER)
        REA__PUSH(arena, tracker->escapes, REA__FRAME_BIAS + (uint64_t)insn->frame_pointer);
    if (!rea__frame_place_of(insn, &offset) || shape->op == REA__OP_NOP) return false;
    if (shape->index != REA__ABSENT || (shape->op == REA__OP_LEA && !makes_frame))
        REA__PUSH(arena, tracker->escapes, REA__FRAME_BIAS + (uint64_t)offset);
    else if (shape->op != REA__OP_LEA)
        rea__add_slots(tracker, offset, shape->memory_width, shape->traits & REA__LOADS, false);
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
                               tracker->types->types.items[variable->type].kind == REA__TYPE_ARRAY};
    if (tracker->locals.count < 512) REA__PUSH(&tracker->job->scratch, tracker->locals, local);
}

/* An address reaches all of the variable that it is in, and on up to the next, since a temporary
 * of unknown size may lie there. Of the variables that no pointer reaches, only the types are used.
 */
static void rea__mark_aliased(rea__tracker *tracker) {
    rea__binding_note *local, *locals_end = REA__END(tracker->locals);
    for (size_t i = 0; i < tracker->escapes.count + tracker->locals.count; i++) {
        const rea__binding_note *array =
            i < tracker->escapes.count ? NULL : &tracker->locals.items[i - tracker->escapes.count];
        if (array && !array->is_aliased) continue;
        uint64_t taken = array ? array->at : tracker->escapes.items[i], low = taken,
                 high = taken + 1;
        uint64_t next = taken < REA__FRAME_BIAS ? REA__FRAME_BIAS - tracker->word : UINT64_MAX;
        for (local = tracker->locals.items; local < locals_end; local++) {
            if (taken - local->at >= local->variable->size) continue;
            low = REA__MIN(low, local->at);
            high = REA__MAX(high, local->at + local->variable->size);
        }
        for (local = tracker->locals.items; local < locals_end; local++) {
            bool is_whole = local->variable->size > tracker->word ||
                            local->variable->start <= tracker->cfg->address;
            if (local->at >= high && is_whole) next = REA__MIN(next, local->at);
            if (local->at < high && local->at + local->variable->size > low)
                local->is_aliased = true;
        }
        for (size_t s = rea__rank_below(tracker->slots.items, tracker->slots.count,
                                        sizeof(rea__frame_slot), low);
             s < tracker->slots.count && tracker->slots.items[s].key < REA__MAX(next, high); s++)
            tracker->slots.items[s].is_aliased = true;
        /* With no variables, the lowest address of each side reaches all that the others do. */
        while (!tracker->locals.count && i + 1 < tracker->escapes.count &&
               tracker->escapes.items[i + 1] < next)
            i++;
    }
}

static void rea__merge_slots(rea__tracker *tracker) {
    enum { MOST_VALUES = 1 << 22 };
    rea__frame_slot *slots = tracker->slots.items;
    size_t count = 0;
    rea__sort(&tracker->job->scratch, slots, tracker->slots.count, sizeof *slots);
    for (size_t i = 0; i < tracker->slots.count; i++) {
        if (!count || slots[count - 1].key != slots[i].key) slots[count++] = slots[i];
        slots[count - 1].is_loaded |= slots[i].is_loaded;
        slots[count - 1].is_pushed |= slots[i].is_pushed;
    }
    /* Without slots the whole frame is memory of no type, which is less exact but as sound. */
    tracker->slots.count = count * tracker->cfg->block_count > MOST_VALUES ? 0 : count;
}

void rea__survey_function(rea__tracker *tracker) {
    rea__arena *arena = &tracker->job->scratch;
    const rea__cfg *cfg = tracker->cfg;
    const rea__routine *routine = tracker->routine;
    tracker->slots.count = tracker->notes.count = tracker->locals.count = tracker->escapes.count =
        0;
    tracker->lanes = 0;
    REA__RESERVE(arena, tracker->facts, cfg->insn_count + (size_t)1);
    rea__insn_facts *facts = (rea__insn_facts *)memset(
        tracker->facts.items, 0, (cfg->insn_count + (size_t)1) * sizeof *facts);
    rea__multiple multiples[REA__GENERAL_COUNT];
    int64_t height = INT64_MAX;
    int32_t frame_pointer = REA__NO_FRAME_POINTER;
    unsigned vector_count = 0;
    bool has_tail_call = false;
    for (uint32_t i = 0, site = 0, taking = 0; i < cfg->insn_count; i++) {
        const rea__cfg_insn *insn = &cfg->insns[i];
        while (site < routine->site_count && routine->sites[site].address < insn->insn.address)
            site++;
        facts[i].site =
            site < routine->site_count && routine->sites[site].address == insn->insn.address
                ? site
                : REA_NONE;
        has_tail_call |= facts[i].site != REA_NONE && insn->leaves;
        for (; taking < routine->taking_count &&
               routine->takings[taking].address <= insn->insn.address;
             taking++) {
            rea_id taken =
                rea__function_of(tracker->context->graph->program, routine->takings[taking].target);
            if (taken != REA_NONE && routine->takings[taking].address == insn->insn.address)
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
                       (REA__LATER_WORDS - REA__STACK_WORD + 1) * tracker->word, true, false);
    rea__merge_slots(tracker);
    tracker->first_slot = REA__GENERAL_COUNT + (size_t)vector_count * tracker->lanes;
    tracker->location_count = tracker->first_slot + tracker->slots.count;

    const rea__definition_type *own =
        rea__definition_at(tracker->types, routine->module, routine->address);
    for (uint32_t i = 0; own && i < own->count; i++)
        rea__place_variable(tracker, &tracker->types->variables.items[own->first + i], height,
                            frame_pointer);
    tracker->escapes.count =
        rea__sort_unique(arena, tracker->escapes.items, tracker->escapes.count);
    rea__mark_aliased(tracker);
    rea__sort(arena, tracker->notes.items, tracker->notes.count, sizeof *tracker->notes.items);
    for (uint32_t i = 0, note = 0; i <= cfg->insn_count; i++) {
        while (note < tracker->notes.count && tracker->notes.items[note].at < i) note++;
        facts[i].first_note = note;
    }
}
