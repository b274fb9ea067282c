/* Indirect jumps and calls: asking the evaluator for their targets, and reading tables. */
#include "flow/walker.h"

#define REA__LONGEST_TABLE 65536u
/* How far back a replay goes: for most tables, for any, for a call's target, and for its slot. */
#define REA__SHORT_REACH 7
#define REA__JUMP_REACH 48
#define REA__CALL_REACH 12
#define REA__SLOT_REACH 3
/* Neighbouring functions' tables follow this one's, so their references are wanted too. */
#define REA__SURVEY_MARGIN 2048u
#define REA__LONGEST_SURVEY ((uint64_t)1 << 20)

void rea__note_indirect(rea__walker *walker, rea_id id) {
    rea__node *node = &walker->nodes.items[id];
    if (!(node->marks & REA__LISTED_NODE)) {
        node->marks |= REA__LISTED_NODE;
        node->callee = (rea_id)walker->indirects.count;
        rea__indirect indirect = {id, rea__unknown(), 0, false, false, false};
        REA__PUSH(walker->arena, walker->indirects, indirect);
    }
    rea__indirect *indirect = &walker->indirects.items[node->callee];
    if (!indirect->is_stale) REA__PUSH(walker->arena, walker->stale, node->callee);
    indirect->is_stale = true;
}

static void rea__note_reference(rea__walker *walker, uint64_t address) {
    REA__PUSH(walker->arena, walker->references, address & walker->decoder->address_mask);
}

/* Notes where instructions start, and each address that one may refer to: in all of an extent, and
 * otherwise somewhat beyond `wanted`, since the next sure start may be far away. */
static void rea__survey(rea__walker *walker, uint64_t wanted) {
    const rea__image *image = walker->image;
    uint64_t start = walker->home.start, size = walker->home.end - start;
    if (walker->home.entry == REA_NONE) size = REA__MIN(size, wanted - start);
    size = REA__MIN(size, REA__LONGEST_SURVEY);
    if (walker->surveyed > size) return;
    if (!walker->surveyed) walker->boundaries.count = walker->references.count = 0;
    size = REA__MAX(size + REA__SURVEY_MARGIN, 2 * walker->surveyed);
    for (rea__insn insn; walker->surveyed < size;
         walker->surveyed += insn.shape.length, walker->work++) {
        rea__decode_at(walker, start + walker->surveyed, &insn);
        REA__PUSH(walker->arena, walker->boundaries, insn.address);
        if (insn.shape.traits & REA__HOLDS_NUMBER)
            rea__note_reference(walker, (uint64_t)insn.immediate);
        if (insn.shape.displacement_size < 4) continue;
        rea__note_reference(walker, (uint64_t)insn.displacement);
        uint64_t base = image->is_windows ? image->base : image->bits == 32 ? image->got : 0;
        if (base && insn.shape.base != REA__ABSENT)
            rea__note_reference(walker, base + (uint64_t)insn.displacement);
    }
    walker->references.count =
        rea__sort_unique(walker->arena, walker->references.items, walker->references.count);
}

bool rea__starts_instruction(rea__walker *walker, uint64_t address) {
    rea__survey(walker, address);
    return rea__is_among(&walker->boundaries, address);
}

/* Whether an entry that leads out of the function can be a cold case, or a tail call. What follows
 * a table is most often that of a later function, so its entries lead further on, less at most
 * their `offset` in this table. */
static bool rea__may_be_far_case(rea__walker *walker, uint64_t target, uint64_t offset,
                                 bool is_balanced) {
    const rea__region *region = rea__region_of(walker, target);
    if (rea__is_own_part(walker, region)) return true;
    if (!region->segment || target == walker->home.end) return false;
    rea_id id = rea__map_get(&walker->module->entry_at, target);
    if (id != REA_NONE && walker->facts->entries.items[id].flags & (REA__SURE | REA__HAS_UNWIND))
        return is_balanced;
    if (region->entry != REA_NONE || target + offset >= walker->home.start) return false;
    /* It may yet be the table of an earlier function; then heights differ, and only the first far
     * entry counts. */
    walker->has_trusted_table = true;
    return !walker->doubts_tables || !walker->far_cases++;
}

/* How many entries a table has when no test bounds its index: it ends where something else begins,
 * or at the first entry that is not an instruction of this function. */
static uint64_t rea__measure_table(rea__walker *walker, const rea__value *table, bool is_balanced) {
    const rea__addresses *references = &walker->references;
    uint64_t end = UINT64_MAX;
    rea__survey(walker, walker->entry.address);
    bool is_in_code = rea__within(table->low, walker->home.start, walker->home.end);
    walker->far_cases = 0;
    uint64_t count = 0, own = 0, target;
    bool has_case = false;
    for (; count <= table->span && count < REA__LONGEST_TABLE; count++) {
        size_t rank = rea__rank(references->items, references->count, sizeof(uint64_t), table->low);
        if (rank < references->count) end = REA__MIN(end, references->items[rank]);
        if (table->low + count * table->stride >= end ||
            !rea__table_entry(&walker->machine, table, count, &target))
            break;
        const rea__region *region = rea__region_of(walker, target);
        if (region == &walker->home) {
            bool is_behind = is_in_code && target > table->low;
            if (is_behind) end = REA__MIN(end, target);
            if (!is_behind && !rea__starts_instruction(walker, target)) break;
            own = count + 1;
            has_case = true;
        } else if (rea__may_be_far_case(walker, target, count * table->stride, is_balanced)) {
            own = count + 1;
        } else if (target != walker->home.end) {
            break;
        }
    }
    /* A table of nothing but other functions has no end that can be told. */
    return has_case ? own : 0;
}

/* Target `index` of a table, or of a number with one or two values. */
static bool rea__nth_target(const rea__walker *walker, const rea__value *value, uint64_t index,
                            uint64_t *target) {
    if (value->kind == REA__TABLE) return rea__table_entry(&walker->machine, value, index, target);
    *target = value->low + index * value->stride;
    return true;
}

/* How many targets a value has, when the evaluator has proven them all to be code; else 0. */
static uint64_t rea__proven_targets(rea__walker *walker, const rea__value *value) {
    if (value->kind != REA__TABLE && !(rea__is_number(value) && value->span <= 1)) return 0;
    if (value->span >= REA__LONGEST_TABLE) return 0;
    uint64_t count = 0, target;
    for (uint64_t i = 0; i <= value->span; i++, walker->work++) {
        if (!rea__nth_target(walker, value, i, &target)) return 0;
        /* A null entry is a hole, which the code tests for or never uses. */
        if (!target) continue;
        if (!rea__region_of(walker, target)->segment && target != walker->home.end &&
            rea__import_at(walker->image, target) == REA_NONE)
            return 0;
        count = i + 1;
    }
    return count;
}

/* How many targets a jump has that counts its way into equally long pieces of code, or 0. */
static uint64_t rea__counted_targets(rea__walker *walker, const rea__value *value, uint64_t jump) {
    const rea__region region = *rea__region_of(walker, jump);
    if (!rea__is_number(value) || value->span > 255) return 0;
    for (uint64_t i = 0; i <= value->span; i++) {
        uint64_t target = value->low + i * value->stride;
        if (!rea__within(target, region.start, region.end) ||
            (region.start == walker->home.start && !rea__starts_instruction(walker, target)))
            return 0;
    }
    return (uint64_t)value->span + 1;
}

/* A weak function that no file defines is null, and the code tests for that. */
static bool rea__is_null(const rea__value *target) {
    return rea__is_constant(target) && !target->low;
}

/* Asks for the level that could do better for a jump or call whose target is not known. */
static void rea__try_harder(rea__walker *walker, const rea__node *node, uint32_t written) {
    bool is_inherited = node->insn.shape.reads & ~written & ~REA__BIT(REA__RSP);
    bool is_plain = node->insn.shape.from != REA__MEMORY;
    if (walker->taken.count && is_inherited && is_plain) rea__raise_level(walker, REA__ADDRESSES);
    if (node->insn.shape.index != REA__ABSENT && is_inherited && !walker->image->is_fixed)
        rea__raise_level(walker, REA__ADDRESSES);
}

static void rea__follow_targets(rea__walker *walker, const rea__state *state, rea_id id,
                                const rea__value *value, uint64_t count) {
    uint64_t target, last = 0;
    for (uint64_t i = 0; i < count && !walker->must_restart; i++) {
        if (!rea__nth_target(walker, value, i, &target) || !target || target == last) continue;
        last = target;
        /* A case that cannot occur may be given the end of the function, where the next one starts.
         */
        bool is_next_function = value->addend && walker->home.entry == REA_NONE &&
                                target % 16 == 0 && !walker->image->is_fixed &&
                                rea__is_among(&walker->module->pointed_at, target);
        if (!is_next_function && rea__stays_inside(walker, id, target))
            rea__add_hidden_edge(walker, state, id, target);
    }
    if (count && value->kind == REA__TABLE && rea__code_at(walker->image, value->low)) {
        rea__range table = {value->low, value->low + (count - 1) * value->stride + value->width};
        REA__PUSH(walker->arena, walker->tables, table);
    }
}

static bool rea__leaves_extent(rea__walker *walker, const rea__value *table, uint64_t count) {
    uint64_t target;
    for (uint64_t i = 0; i < count && rea__nth_target(walker, table, i, &target); i++) {
        bool may_be_cold = walker->home.entry == REA_NONE && target < walker->home.start;
        if (!may_be_cold && !rea__within(target, walker->home.start, walker->home.end + 1) &&
            !rea__is_own_part(walker, rea__region_of(walker, target)))
            return true;
    }
    return false;
}

/* The last test of an index need not be for the table, where the compiler knows that the other
 * values cannot occur. So a table that leads to strange places is measured after all. */
static uint64_t rea__jump_targets(rea__walker *walker, const rea__value *value, bool is_balanced) {
    uint64_t count = rea__proven_targets(walker, value);
    if (value->kind != REA__TABLE) return count;
    bool is_checked = value->flags & REA__CHECKED;
    if (is_checked && count && !walker->doubts_tables &&
        !rea__leaves_extent(walker, value, count)) {
        walker->has_trusted_table = true;
        return count;
    }
    uint64_t measured = rea__measure_table(walker, value, is_balanced);
    return measured || (value->addend && !is_checked) ? measured : count;
}

void rea__resolve_jump(rea__walker *walker, rea_id index) {
    rea__indirect *indirect = &walker->indirects.items[index];
    rea_id id = indirect->node;
    if (!indirect->is_stale &&
        rea__find_path(walker, id, indirect->replayed - 1u) >= indirect->replayed)
        return;
    const rea__node *node = &walker->nodes.items[id];
    rea__state state;
    uint32_t written = rea__state_before(walker, id, REA__SHORT_REACH, &state);
    rea__value value = rea__target_of(walker, &state, &node->insn);
    if (walker->path.count > REA__SHORT_REACH &&
        !(value.kind == REA__TABLE && value.flags & REA__CHECKED)) {
        written = rea__state_before(walker, id, REA__JUMP_REACH, &state);
        value = rea__target_of(walker, &state, &node->insn);
    }
    indirect->replayed = (uint8_t)walker->path.count;
    value.tag = value.tag_width = 0;
    bool was_stale = indirect->is_stale;
    indirect->is_stale = false;
    if (!was_stale && rea__same_value(&value, &indirect->target)) return;
    indirect->target = value;

    uint64_t count = rea__jump_targets(walker, &value, rea__is_balanced(walker, node));
    if (!count && rea__is_computed(&value))
        count = rea__counted_targets(walker, &value, node->insn.address);
    indirect->is_resolved = count || rea__is_null(&value);
    if (indirect->is_resolved) {
        rea__follow_targets(walker, &state, id, &value, count);
    } else if (!rea__is_balanced(walker, node) || rea__is_computed(&value) ||
               (value.kind == REA__TABLE && value.addend)) {
        rea__raise_level(walker, walker->level == REA__HEIGHTS ? REA__ADDRESSES : REA__EVERYTHING);
    } else {
        rea__try_harder(walker, node, written);
    }
}

void rea__resolve_calls(rea__walker *walker) {
    for (size_t i = 0; i < walker->calls.count && !walker->must_restart; i++) {
        rea_id id = walker->calls.items[i];
        const rea__node *node = &walker->nodes.items[id];
        if (node->callee != REA_NONE) continue;
        rea__state state;
        bool spells_address = walker->level != REA__HEIGHTS;
        uint32_t written = 0;
        for (size_t j = rea__find_path(walker, id, REA__CALL_REACH); j--;) {
            const rea__shape *shape = &walker->nodes.items[walker->path.items[j]].insn.shape;
            spells_address |= shape->traits & (REA__MAKES_ADDRESS | REA__HOLDS_NUMBER) ||
                              shape->immediate_size == 8 || shape->from == REA__IMMEDIATE ||
                              (shape->displacement_size >= 4 && shape->index != REA__ABSENT);
            written |= j ? shape->writes : 0;
        }
        rea__state_before(walker, id, spells_address ? REA__CALL_REACH : REA__SLOT_REACH, &state);
        rea__indirect indirect = {
            id, rea__target_of(walker, &state, &node->insn), 0, false, false, false};
        uint64_t count = rea__proven_targets(walker, &indirect.target), target;
        indirect.is_resolved = count || rea__is_null(&indirect.target);
        REA__PUSH(walker->arena, walker->indirects, indirect);
        if (!count) rea__try_harder(walker, node, written);
        for (uint64_t j = 0; j < count; j++) {
            if (!rea__nth_target(walker, &indirect.target, j, &target) || !target) continue;
            uint64_t link = rea__pair(id, rea__callee_at(walker, target));
            REA__PUSH(walker->arena, walker->exits, link);
        }
    }
}
