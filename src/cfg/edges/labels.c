/* The labels of a computed goto. Only their own function can name them, in an instruction or in a
 * table that it refers to, so that is where they are looked for. Those in its extent also show as
 * holes; those in a cold part that no edge reaches would be missed altogether. */
#include "cfg/builder/builder.h"

/* A table may have null entries, and its index need not count from 0. */
#define REA__WIDEST_TABLE_GAP 2048u
#define REA__WIDEST_TABLE_ROW 64u

/* Whether a jump whose target is not known is more likely to stay in the function than to leave. */
static bool rea__seems_local(const rea__builder *builder, const rea__indirect *jump) {
    return !rea__is_balanced(builder, &builder->fn.instrs.items[jump->instr]) ||
           rea__is_computed(&jump->target);
}

static void rea__adopt_label(rea__builder *builder, rea__indirect *jump, uint64_t label) {
    jump->is_local |= rea__seems_local(builder, jump);
    if (rea__reached_at(builder, label) == REA_NONE) rea__adopt(builder, jump->instr, 0, label);
}

static bool rea__is_near_label(rea__builder *builder, uint64_t address) {
    /* A guessed start is not worth a long linear sweep. */
    if (builder->request.is_strict && address - builder->fn.entry.address > 16384) return false;
    return address != builder->fn.entry.address && rea__is_home(builder, address) &&
           rea__starts_instruction(builder, address);
}

/* Whether an address in a table is surely in this function's code, and not its start. */
static bool rea__is_own_label(rea__builder *builder, uint64_t address) {
    if (rea__reached_at(builder, address) != REA_NONE) return address != builder->fn.entry.address;
    return address < REA__MAX(builder->fn.entry.end, builder->fn.entry.reach) &&
           rea__is_near_label(builder, address);
}

/* x86 decoding resynchronizes within a few instructions, so it need not start far back. */
static bool rea__starts_instruction_in(rea__builder *builder, uint64_t start, uint64_t address) {
    if (address - start > 256) start = address - 256;
    for (rea__insn insn; start < address; start = rea__insn_end(&insn), builder->fn.work++)
        rea__decode_at(builder, start, &insn);
    return start == address;
}

/* Whether an address can be in a cold part of this function. It `has_company` in a table that also
 * holds one of the function's own labels. */
static bool rea__may_be_far_label(rea__builder *builder, uint64_t address, bool has_company) {
    const rea__region region = *rea__region_of(builder, address);
    if (!region.segment || region.segment->is_stubs || rea__is_home(builder, address)) return false;
    if (region.entry != REA_NONE) {
        rea_id owner = builder->facts->entries.items[region.entry].owner;
        return rea__is_own_part(builder, &region) &&
               (has_company || owner == REA_NONE || owner == builder->fn.entry_id) &&
               rea__starts_instruction_in(builder, region.start, address);
    }
    rea_id id = rea__map_get(&builder->module->entry_at, address);
    if ((id != REA_NONE && builder->facts->entries.items[id].flags & REA__SURE) ||
        rea__skip_padding(builder, address, region.end) == region.end)
        return false;
    if (builder->fn.home.entry != REA_NONE) return true;
    /* With no extents, other functions look much the same. Cold code comes first, unaligned. */
    if (address > builder->fn.home.start) return false;
    if (address % 16 && builder->fn.entry.address % 16 == 0) return true;
    builder->pass.has_trusted_table |= has_company;
    return has_company && !builder->fn.doubts_tables;
}

static void rea__adopt_far_label(rea__builder *builder, rea__indirect *jump, uint64_t label) {
    rea_id id = rea__map_get(&builder->module->entry_at, label);
    if (id == REA_NONE) id = rea__region_of(builder, label)->entry;
    if (id != REA_NONE) REA__PUSH(builder->arena, builder->found.absorbed, id);
    rea__adopt_label(builder, jump, label);
}

/* Lists an entry of a table in builder->scratch.targets, if it can be a label at all. */
static bool rea__list_label(rea__builder *builder, uint64_t address) {
    builder->fn.work++;
    if (!rea__is_own_label(builder, address) && !rea__may_be_far_label(builder, address, true))
        return false;
    REA__PUSH(builder->arena, builder->scratch.targets, address);
    return true;
}

/* Adopts the listed labels that lie in cold code. Unless the table `is_sure`, it needs a label in
 * the function's own code too. The list may run on into another function's table, or be one of
 * function pointers. Heights then conflict, and the next pass leaves out the doubtful entries. */
static void rea__adopt_listed(rea__builder *builder, rea__indirect *jump, bool is_sure) {
    const rea__addresses *labels = &builder->scratch.targets;
    size_t first_own = 0, own_end = labels->count;
    while (first_own < own_end && !rea__is_own_label(builder, labels->items[first_own]))
        first_own++;
    while (first_own < own_end && !rea__is_own_label(builder, labels->items[own_end - 1]))
        own_end--;
    bool has_own = first_own < own_end;
    for (size_t i = 0; i < labels->count && (has_own || is_sure); i++) {
        uint64_t label = labels->items[i];
        if (rea__reached_at(builder, label) != REA_NONE ||
            !rea__may_be_far_label(builder, label, has_own))
            continue;
        bool may_be_foreign =
            rea__region_of(builder, label)->entry == REA_NONE &&
            (has_own ? !is_sure && (i < first_own || i >= own_end) : label % 16 == 0);
        builder->pass.has_trusted_table |= may_be_foreign;
        if (!may_be_foreign || !builder->fn.doubts_tables)
            rea__adopt_far_label(builder, jump, label);
    }
    builder->scratch.targets.count = 0;
}

/* Reads the data at `start` as addresses, and as offsets from itself. It may be writable, and then
 * holds at first all the labels that it ever will. */
static void rea__adopt_table(rea__builder *builder, rea__indirect *jump, uint64_t start,
                             uint64_t end) {
    bool seems_local = rea__seems_local(builder, jump);
    if (!seems_local && REA__RANGE_AT(rea__range, builder->image->constants, start)) return;
    const rea__addresses *places = &builder->image->pointers,
                         *landmarks = &builder->module->landmarks;
    size_t rank = rea__rank(landmarks->items, landmarks->count, sizeof start, start);
    if (rank < landmarks->count) end = REA__MIN(end, landmarks->items[rank]);

    builder->scratch.targets.count = 0;
    rea__pointer_reader pointers = {builder->image, {NULL, 0, 0, false}, 0};
    size_t first = rea__rank_below(places->items, places->count, sizeof start, start), i = first;
    for (uint64_t last = start;
         i < places->count && places->items[i] < end &&
         places->items[i] - last <= REA__WIDEST_TABLE_GAP &&
         rea__list_label(builder, rea__read_pointer(&pointers, places->items[i]));)
        last = places->items[i++];
    rea__adopt_listed(builder, jump,
                      seems_local && i > first &&
                          places->items[first] - start < REA__WIDEST_TABLE_ROW);

    rea__reader offsets = rea__reader_at(builder->image, start);
    for (uint64_t left = seems_local ? REA__MIN(end - start, offsets.size) / 4 : 0;
         left && rea__list_label(builder, start + (uint64_t)rea__signed(rea__u32(&offsets), 4));)
        left--;
    rea__adopt_listed(builder, jump, false);
}

/* Goes through the data that the function refers to, and what that points to in turn. */
static void rea__adopt_tables(rea__builder *builder, rea__indirect *jump) {
    const rea__image *image = builder->image;
    rea__addresses *tables = &builder->scratch.worklist;
    tables->count = 0;
    for (rea_id id = 0; id < builder->fn.instrs.count; id++) {
        const rea__instr *instr = &builder->fn.instrs.items[id];
        if (instr->insn.shape.op == REA__OP_CALL ||
            (instr->insn.shape.displacement_size | instr->insn.shape.immediate_size) < 4)
            continue;
        bool is_switch = instr->insn.shape.op == REA__OP_JUMP && instr->marks & REA__IS_LISTED &&
                         instr->callee < builder->found.indirects.count &&
                         builder->found.indirects.items[instr->callee].is_resolved;
        if (!(instr->marks & REA__EVALUATED) || is_switch) continue;
        uint64_t address = rea__reference_of(builder, id);
        if (!address || rea__code_at(image, address)) continue;
        REA__PUSH(builder->arena, *tables, address);
        rea__pointer_reader pointer = {image, {NULL, 0, 0, false}, 0};
        address = rea__read_pointer(&pointer, address);
        if (address && rea__segment_at(image, address) && !rea__code_at(image, address))
            REA__PUSH(builder->arena, *tables, address);
    }
    tables->count = rea__sort_unique(builder->arena, tables->items, tables->count);
    for (size_t i = 0; i < tables->count; i++)
        rea__adopt_table(builder, jump, tables->items[i],
                         i + 1 < tables->count ? tables->items[i + 1] : UINT64_MAX);
}

/* How far after the entry a pointer may be to a label. Once one label is known, a jump on a frame
 * may lead anywhere among the code reached so far, even if another function has claimed what lies
 * between. Until then the jump stays a doubt, which the search of the gaps relies on. */
static uint64_t rea__end_of_labels(const rea__builder *builder, const rea__indirect *jump) {
    uint64_t end = builder->fn.entry.reach;
    if (!jump->is_local || builder->fn.home.entry != REA_NONE ||
        rea__is_balanced(builder, &builder->fn.instrs.items[jump->instr]))
        return end;
    for (size_t i = 0; i < builder->found.ranges.count; i++)
        if (rea__is_home(builder, builder->found.ranges.items[i].start))
            end = REA__MAX(end, builder->found.ranges.items[i].start);
    return end;
}

static void rea__adopt_named_labels(rea__builder *builder, rea__indirect *jump) {
    const rea__addresses *pointed_at = &builder->module->pointed_at;
    uint64_t end = rea__end_of_labels(builder, jump);
    /* The pointers further on are to other functions. In an extent, labels come as holes. */
    for (size_t i = rea__rank(pointed_at->items, pointed_at->count, sizeof(uint64_t),
                              builder->fn.entry.address);
         i < pointed_at->count && pointed_at->items[i] < end; i++, builder->fn.work++)
        if (rea__is_near_label(builder, pointed_at->items[i]))
            rea__adopt_label(builder, jump, pointed_at->items[i]);
    for (size_t i = 0; i < builder->found.taken.count; i++) {
        uint64_t address = builder->found.taken.items[i].address;
        if (rea__is_near_label(builder, address))
            rea__adopt_label(builder, jump, address);
        else if (rea__may_be_far_label(builder, address, false))
            rea__adopt_far_label(builder, jump, address);
    }
}

rea__indirect *rea__adopt_labels(rea__builder *builder) {
    rea__indirect *jump = NULL, *leaving = NULL;
    for (size_t i = builder->found.indirects.count; i--;) {
        rea__indirect *each = &builder->found.indirects.items[i];
        if (each->is_resolved) continue;
        if (rea__seems_local(builder, each))
            jump = each;
        else if (each->target.kind != REA__METHOD)
            leaving = each;
    }
    if (!builder->fn.adopts) return jump;
    if (jump) rea__adopt_named_labels(builder, jump);
    /* What looks like a tail call may be a goto, through a writable table, with no frame yet. */
    if ((jump || leaving) && !builder->todo.queue.count)
        rea__adopt_tables(builder, jump ? jump : leaving);
    if (!jump) return NULL;
    /* The other jumps of a threaded interpreter lead to the same labels. */
    for (size_t i = 0; jump->is_local && i < builder->found.indirects.count; i++) {
        rea__indirect *each = &builder->found.indirects.items[i];
        each->is_local |= !each->is_resolved && rea__seems_local(builder, each);
    }
    return jump;
}
