/* Indirect jumps and calls: asking the evaluator for their targets, and reading tables. */
#include "cfg/builder/builder.h"

#define REA__LONGEST_TABLE 65536u
/* How far back a replay goes: for most tables, for any, and for a call's target. */
#define REA__SHORT_REACH 7
#define REA__JUMP_REACH 48
#define REA__CALL_REACH 32

void rea__note_indirect(rea__builder *builder, rea_id id) {
    rea__instr *instr = &builder->fn.instrs.items[id];
    if (!(instr->marks & REA__IS_LISTED)) {
        instr->marks |= REA__IS_LISTED;
        instr->callee = (rea_id)builder->found.indirects.count;
        rea__indirect indirect = {id, rea__unknown(), 0, false, false, false};
        REA__PUSH(builder->arena, builder->found.indirects, indirect);
    }
    rea__indirect *indirect = &builder->found.indirects.items[instr->callee];
    if (!indirect->is_stale) REA__PUSH(builder->arena, builder->todo.stale, instr->callee);
    indirect->is_stale = true;
}

static bool rea__is_label_value(const rea__builder *builder, const rea__value *value) {
    uint64_t first = value->low;
    if (value->kind == REA__TABLE
            ? !rea__table_entry(&builder->machine, value, 0, &first)
            : !rea__is_number(value) || value->span > 1 || !(value->flags & REA__LISTED))
        return value->kind == REA__LABEL;
    return first != builder->fn.entry.address &&
           rea__within(first, builder->fn.inside.start, builder->fn.inside.end);
}

/* Adds a value to those that REA__LABEL stands for, and marks the jumps to such a label as stale.
 */
static void rea__note_label_value(rea__builder *builder, rea__value value) {
    value.tag = value.tag_width = 0;
    if (value.kind == REA__LABEL) return;
    for (size_t i = 0; i < builder->todo.label_values.count; i++, builder->fn.work++)
        if (rea__same_value(&builder->todo.label_values.items[i], &value)) return;
    REA__PUSH(builder->arena, builder->todo.label_values, value);
    for (size_t i = 0; i < builder->found.indirects.count; i++, builder->fn.work++)
        if (builder->found.indirects.items[i].target.kind == REA__LABEL)
            rea__note_indirect(builder, builder->found.indirects.items[i].instr);
}

void rea__join_labels(rea__builder *builder, const rea__value *a, const rea__value *b,
                      rea__value *joined) {
    bool is_lost =
        joined->kind == REA__UNKNOWN || (joined->kind == REA__NUMBER && joined->span > 1);
    if (!is_lost || !rea__is_label_value(builder, a) || !rea__is_label_value(builder, b)) return;
    rea__note_label_value(builder, *a);
    rea__note_label_value(builder, *b);
    *joined = rea__value_of(REA__LABEL, 0);
}

/* Whether an entry that leads out of the function can be a cold case, or a tail call. Past its end,
 * a table most often runs into that of a later function. Read from this table's base, those entries
 * lead at most `offset` bytes before that function. */
static bool rea__may_be_far_case(rea__builder *builder, uint64_t target, uint64_t offset,
                                 bool is_balanced) {
    const rea__region *region = rea__region_of(builder, target);
    if (rea__is_own_part(builder, region)) return true;
    if (!region->segment || target == builder->fn.home.end) return false;
    rea_id id = rea__map_get(&builder->module->entry_at, target);
    if (id != REA_NONE && builder->facts->entries.items[id].flags & (REA__SURE | REA__HAS_UNWIND))
        return is_balanced;
    if (region->entry != REA_NONE || target + offset >= builder->fn.home.start) return false;
    /* It may be an entry of an earlier function's table. Heights then conflict, and the next pass
     * takes only the first far entry. */
    builder->pass.has_trusted_table = true;
    return !builder->fn.doubts_tables || !builder->fn.far_cases++;
}

/* How many entries a table has when no test bounds its index: it ends where something else begins,
 * or at the first entry that is not an instruction of this function. */
static uint64_t rea__measure_table(rea__builder *builder, const rea__value *table,
                                   bool is_balanced) {
    const rea__addresses *landmarks = &builder->module->landmarks;
    bool is_in_code = rea__is_home(builder, table->low);
    /* Between two landmarks, entries are trusted with no linear sweep, until heights conflict. */
    bool has_landmark =
        !is_in_code && rea__is_among(landmarks, table->addend) && table->low - table->addend < 4096;
    bool is_marked = has_landmark && !builder->fn.doubts_tables;
    size_t rank = has_landmark
                      ? rea__rank(landmarks->items, landmarks->count, sizeof(uint64_t), table->low)
                      : landmarks->count;
    uint64_t end = rank < landmarks->count ? landmarks->items[rank] : UINT64_MAX,
             swept = UINT64_MAX;
    builder->pass.has_trusted_table |= is_marked;
    builder->fn.far_cases = 0;
    uint64_t count = 0, own = 0, target, last_case = 0;
    bool has_case = false;
    for (; count <= table->span && count < REA__LONGEST_TABLE; count++) {
        /* A far case makes the sweep go further. */
        if (!is_marked && swept != builder->fn.swept) {
            uint64_t next = rea__next_reference(builder, table->low);
            end = REA__MIN(end, next);
        }
        swept = builder->fn.swept;
        if (table->low + count * table->stride >= end ||
            !rea__table_entry(&builder->machine, table, count, &target))
            break;
        if (has_case && target == last_case) {
            own = count + 1;
        } else if (rea__is_home(builder, target)) {
            bool is_behind = is_in_code && target > table->low;
            if (is_behind) end = REA__MIN(end, target);
            if (!is_behind && !is_marked && !rea__starts_instruction(builder, target)) break;
            own = count + 1;
            has_case = true;
            last_case = target;
        } else if (rea__may_be_far_case(builder, target, count * table->stride, is_balanced)) {
            own = count + 1;
            has_case |= is_marked && rea__is_own_part(builder, rea__region_of(builder, target));
        } else if (target != builder->fn.home.end) {
            break;
        }
    }
    /* A table of nothing but other functions has no end that can be told. */
    return has_case ? own : 0;
}

/* A null entry is a hole, which the code tests for or never uses. */
static bool rea__may_be_target(const rea__builder *builder, uint64_t target) {
    return rea__within(target, builder->fn.home.start, builder->fn.home.end + 1) || !target ||
           rea__code_at(builder->image, target) ||
           rea__import_at(builder->image, target) != REA_NONE;
}

/* Leaves the first `count` targets of a table or a number in builder->scratch.targets. Returns how
 * many there are up to the last that is not null, or 0 when one cannot be read or is not code. */
static uint64_t rea__gather_targets(rea__builder *builder, const rea__value *value,
                                    uint64_t count) {
    enum { BATCH = 32 };
    rea__addresses *targets = &builder->scratch.targets;
    uint64_t batch[BATCH], used = 0, last = 0;
    targets->count = 0;
    for (uint64_t first = 0; first < count; first += BATCH) {
        size_t size = (size_t)REA__MIN(count - first, (uint64_t)BATCH);
        builder->fn.work += (int64_t)size;
        if (value->kind != REA__TABLE)
            for (size_t i = 0; i < size; i++) batch[i] = value->low + (first + i) * value->stride;
        else if (!rea__table_entries(&builder->machine, value, first, size, batch))
            return 0;
        for (size_t i = 0; i < size; last = batch[i++]) {
            used = batch[i] ? first + i + 1 : used;
            if (batch[i] == last && targets->count) continue;
            if (!rea__may_be_target(builder, batch[i])) return 0;
            REA__PUSH(builder->arena, *targets, batch[i]);
        }
    }
    targets->count -= targets->count && !last;
    return used;
}

static bool rea__leaves_extent(rea__builder *builder) {
    for (size_t i = 0; i < builder->scratch.targets.count; i++) {
        uint64_t target = builder->scratch.targets.items[i];
        bool may_be_cold = builder->fn.home.entry == REA_NONE && target < builder->fn.home.start;
        if (!may_be_cold &&
            !rea__within(target, builder->fn.home.start, builder->fn.home.end + 1) &&
            !rea__is_own_part(builder, rea__region_of(builder, target)))
            return true;
    }
    return false;
}

/* Lists the targets of a value and counts them, when the evaluator has proven them all to be code;
 * else 0. */
static uint64_t rea__proven_targets(rea__builder *builder, const rea__value *value) {
    if (value->kind != REA__TABLE && !(rea__is_number(value) && value->span <= 1)) return 0;
    uint64_t count = value->span < REA__LONGEST_TABLE
                         ? rea__gather_targets(builder, value, (uint64_t)value->span + 1)
                         : 0;
    /* An extra case of a switch does no harm, but an extra callee is a false edge in the call
     * graph. */
    return count && value->flags & (REA__SPARSE | REA__STALE) && rea__leaves_extent(builder)
               ? 0
               : count;
}

/* The number of targets of a jump to base + index * size, as into an unrolled loop; or 0. */
static uint64_t rea__counted_targets(rea__builder *builder, const rea__value *value,
                                     uint64_t jump) {
    const rea__region region = *rea__region_of(builder, jump);
    if (!rea__is_number(value) || value->span > 255) return 0;
    for (uint64_t i = 0; i <= value->span; i++) {
        uint64_t target = value->low + i * value->stride;
        if (!rea__within(target, region.start, region.end) ||
            (region.start == builder->fn.home.start && !rea__starts_instruction(builder, target)))
            return 0;
    }
    return rea__gather_targets(builder, value, (uint64_t)value->span + 1);
}

/* A weak function that no file defines is null, and the code tests for that. */
static bool rea__is_null(const rea__value *target) {
    return rea__is_constant(target) && !target->low;
}

static void rea__follow_targets(rea__builder *builder, const rea__state *state, rea_id id,
                                const rea__value *value, uint64_t count) {
    size_t first_new = builder->fn.instrs.count;
    bool is_switch = value->kind == REA__TABLE && value->addend;
    for (size_t i = 0;
         count && value->kind == REA__TABLE && i < builder->scratch.targets.count && !is_switch;
         i++)
        is_switch = rea__within(builder->scratch.targets.items[i], builder->fn.home.start + 1,
                                builder->fn.home.end);
    for (size_t i = 0; count && i < builder->scratch.targets.count && !builder->pass.must_restart;
         i++) {
        uint64_t target = builder->scratch.targets.items[i];
        rea_id known = rea__reached_at(builder, target);
        /* Most entries of a large table are its default case. */
        if (!target || (known != REA_NONE && builder->fn.instrs.items[known].previous == id &&
                        builder->pass.level == REA__HEIGHTS && known >= first_new))
            continue;
        /* A case that cannot occur may be given the end of the function, where the next one starts.
         */
        bool is_next_function = value->addend && builder->fn.home.entry == REA_NONE &&
                                target % 16 == 0 && !builder->image->is_fixed &&
                                rea__is_among(&builder->module->pointed_at, target);
        if (!is_next_function && rea__stays_inside(builder, id, target, is_switch))
            rea__add_hidden_edge(builder, state, id, target);
    }
    if (count && value->kind == REA__TABLE && rea__code_at(builder->image, value->low)) {
        rea__range table = {value->low, value->low + (count - 1) * value->stride + value->width};
        REA__PUSH(builder->arena, builder->found.tables, table);
    }
}

/* The last test of an index may allow more values than the table has, when the compiler knows that
 * they cannot occur. So a table whose entries leave the function is measured instead. */
static uint64_t rea__jump_targets(rea__builder *builder, const rea__value *value,
                                  bool is_balanced) {
    bool is_checked = value->flags & REA__CHECKED;
    if (value->kind != REA__TABLE) return rea__proven_targets(builder, value);
    uint64_t count =
        is_checked && !builder->fn.doubts_tables ? rea__proven_targets(builder, value) : 0;
    if (count && !rea__leaves_extent(builder)) {
        builder->pass.has_trusted_table = true;
        return count;
    }
    count = rea__measure_table(builder, value, is_balanced);
    return count || (value->addend && !is_checked) ? rea__gather_targets(builder, value, count)
                                                   : rea__proven_targets(builder, value);
}

/* Follows the targets of a value, and returns whether they are known. */
static bool rea__follow_value(rea__builder *builder, const rea__state *state, rea_id id,
                              const rea__value *value) {
    const rea__instr *instr = &builder->fn.instrs.items[id];
    uint64_t count = rea__jump_targets(builder, value, rea__is_balanced(builder, instr));
    if (!count && rea__is_computed(value))
        count = rea__counted_targets(builder, value, instr->insn.address);
    rea__follow_targets(builder, state, id, value, count);
    return count || rea__is_null(value);
}

static bool rea__takes_own_label(const rea__builder *builder) {
    for (size_t i = 0; i < builder->found.taken.count; i++)
        if (builder->found.taken.items[i].address != builder->fn.entry.address &&
            rea__within(builder->found.taken.items[i].address, builder->fn.inside.start,
                        builder->fn.inside.end))
            return true;
    return false;
}

void rea__resolve_jump(rea__builder *builder, rea_id index) {
    rea__indirect *indirect = &builder->found.indirects.items[index];
    rea_id id = indirect->instr;
    if (!indirect->is_stale &&
        rea__find_path(builder, id, indirect->replayed - 1u) >= indirect->replayed)
        return;
    const rea__instr *instr = &builder->fn.instrs.items[id];
    rea__state state;
    rea__state_before(builder, id, REA__SHORT_REACH, &state);
    rea__value value = rea__target_of(builder, &state, &instr->insn);
    if (builder->scratch.path.count > REA__SHORT_REACH &&
        !(value.kind == REA__TABLE && value.flags & REA__CHECKED)) {
        rea__state_before(builder, id, REA__JUMP_REACH, &state);
        rea__value better = rea__target_of(builder, &state, &instr->insn);
        /* On a path that cannot be taken, the index may be a constant that lies outside the table.
         */
        if (value.kind != REA__TABLE || better.kind == REA__TABLE || rea__is_number(&better))
            value = better;
    }
    indirect->replayed = (uint8_t)builder->scratch.path.count;
    rea__reaching reaching = REA__NO_CONSTANT;
    if (builder->pass.level == REA__HEIGHTS && value.kind != REA__TABLE &&
        !rea__is_constant(&value)) {
        rea__stretch stretch = rea__stretch_before(builder, id, REA__JUMP_REACH);
        reaching = rea__replay_with_constants(builder, id, &stretch, &state);
        value = rea__target_of(builder, &state, &instr->insn);
    }
    value.tag = value.tag_width = 0;
    bool was_stale = indirect->is_stale;
    indirect->is_stale = false;
    if (!was_stale && rea__same_value(&value, &indirect->target)) return;
    indirect->target = value;

    bool is_resolved = value.kind == REA__LABEL || rea__follow_value(builder, &state, id, &value);
    for (size_t i = 0; value.kind == REA__LABEL && i < builder->todo.label_values.count; i++) {
        rea__value each = builder->todo.label_values.items[i];
        is_resolved &= rea__follow_value(builder, &state, id, &each);
    }
    builder->found.indirects.items[index].is_resolved = is_resolved;
    if (!is_resolved && (!rea__is_balanced(builder, &builder->fn.instrs.items[id]) ||
                         rea__is_computed(&value) || (value.kind == REA__TABLE && value.addend) ||
                         reaching == REA__SOME_CONSTANTS || rea__takes_own_label(builder)))
        builder->pass.needs_values = builder->pass.level == REA__HEIGHTS;
}

/* Returns what the registers that the target depends on hold before the replay. */
static rea__reaching rea__state_at_call(rea__builder *builder, rea_id id, rea__state *state) {
    rea__stretch stretch = rea__stretch_before(builder, id, REA__CALL_REACH);
    rea__state_before(builder, id, stretch.reach, state);
    return builder->pass.level == REA__HEIGHTS
               ? rea__replay_with_constants(builder, id, &stretch, state)
               : REA__NO_CONSTANT;
}

void rea__resolve_calls(rea__builder *builder) {
    for (size_t i = 0; i < builder->found.calls.count && !builder->pass.must_restart; i++) {
        rea_id id = builder->found.calls.items[i];
        const rea__instr *instr = &builder->fn.instrs.items[id];
        if (instr->callee != REA_NONE) continue;
        rea__reaching reaching = builder->pass.level == REA__HEIGHTS
                                     ? rea__find_constant_callee(builder, id)
                                     : REA__NO_CONSTANT;
        if (reaching == REA__ONE_CONSTANT) continue;
        rea__state state;
        if (rea__state_at_call(builder, id, &state) == REA__SOME_CONSTANTS)
            reaching = REA__SOME_CONSTANTS;
        rea__indirect indirect = {
            id, rea__target_of(builder, &state, &instr->insn), 0, false, false, false};
        uint64_t count = indirect.target.flags & (REA__SPARSE | REA__STALE)
                             ? 0
                             : rea__proven_targets(builder, &indirect.target);
        indirect.is_resolved = count || rea__is_null(&indirect.target);
        REA__PUSH(builder->arena, builder->found.indirects, indirect);
        /* The heights after an i386 call depend on what the callee pops, so a callee found this
         * late needs another pass. */
        bool is_late = builder->machine.word == 4 && (count || indirect.target.kind == REA__TABLE);
        if (is_late || (!count && reaching == REA__SOME_CONSTANTS)) rea__use_evaluator(builder);
        for (size_t j = 0; count && j < builder->scratch.targets.count; j++) {
            uint64_t target = builder->scratch.targets.items[j];
            if (!target) continue;
            uint64_t link = rea__pair(id, rea__callee_at(builder, target));
            REA__PUSH(builder->arena, builder->found.exits, link);
        }
    }
}
