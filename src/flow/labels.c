/* The labels of a computed goto. Only their own function can name them, in an instruction or in a
 * table that it refers to, so that is where they are looked for. Those in its extent also show as
 * holes; those in a cold part that no edge reaches would be missed altogether. */
#include "flow/walker.h"

/* A table may have null entries, and its index need not count from 0. */
#define REA__WIDEST_TABLE_GAP 2048u
#define REA__WIDEST_TABLE_ROW 64u

/* Whether a jump whose target is not known is more likely to stay in the function than to leave. */
static bool rea__seems_local(const rea__walker *walker, const rea__indirect *jump) {
    return !rea__is_balanced(walker, &walker->nodes.items[jump->node]) ||
           rea__is_computed(&jump->target);
}

static void rea__adopt_label(rea__walker *walker, rea__indirect *jump, uint64_t label) {
    jump->is_local |= rea__seems_local(walker, jump);
    if (rea__reached_at(walker, label) == REA_NONE) rea__adopt(walker, jump->node, 0, label);
}

static bool rea__is_near_label(rea__walker *walker, uint64_t address) {
    /* A mere guess is not worth a long survey. */
    if (walker->is_strict && address - walker->entry.address > 16384) return false;
    return address != walker->entry.address && rea__is_home(walker, address) &&
           rea__starts_instruction(walker, address);
}

/* Whether an address in a table is surely in this function's code, and not its start. */
static bool rea__is_own_label(rea__walker *walker, uint64_t address) {
    if (rea__reached_at(walker, address) != REA_NONE) return address != walker->entry.address;
    return address < REA__MAX(walker->entry.end, walker->entry.reach) &&
           rea__is_near_label(walker, address);
}

/* Decoding that starts inside an instruction soon falls into step, so it need not start far back.
 */
static bool rea__starts_instruction_in(rea__walker *walker, uint64_t start, uint64_t address) {
    if (address - start > 256) start = address - 256;
    for (rea__insn insn; start < address; start = rea__insn_end(&insn), walker->work++)
        rea__decode_at(walker, start, &insn);
    return start == address;
}

/* Whether an address can be in a cold part of this function. It `has_company` in a table that also
 * holds one of the function's own labels. */
static bool rea__may_be_far_label(rea__walker *walker, uint64_t address, bool has_company) {
    const rea__region region = *rea__region_of(walker, address);
    if (!region.segment || region.segment->is_stubs || rea__is_home(walker, address)) return false;
    if (region.entry != REA_NONE) {
        rea_id owner = walker->facts->entries.items[region.entry].owner;
        return rea__is_own_part(walker, &region) &&
               (has_company || owner == REA_NONE || owner == walker->entry_id) &&
               rea__starts_instruction_in(walker, region.start, address);
    }
    rea_id id = rea__map_get(&walker->module->entry_at, address);
    if ((id != REA_NONE && walker->facts->entries.items[id].flags & REA__SURE) ||
        rea__skip_padding(walker, address, region.end) == region.end)
        return false;
    if (walker->home.entry != REA_NONE) return true;
    /* With no extents, other functions look much the same. Cold code comes first, unaligned. */
    if (address > walker->home.start) return false;
    if (address % 16 && walker->entry.address % 16 == 0) return true;
    walker->has_trusted_table |= has_company;
    return has_company && !walker->doubts_tables;
}

static void rea__adopt_far_label(rea__walker *walker, rea__indirect *jump, uint64_t label) {
    rea_id id = rea__map_get(&walker->module->entry_at, label);
    if (id == REA_NONE) id = rea__region_of(walker, label)->entry;
    if (id != REA_NONE) REA__PUSH(walker->arena, walker->absorbed, id);
    rea__adopt_label(walker, jump, label);
}

/* Lists an entry of a table in walker->targets, if it can be a label at all. */
static bool rea__list_label(rea__walker *walker, uint64_t address) {
    walker->work++;
    if (!rea__is_own_label(walker, address) && !rea__may_be_far_label(walker, address, true))
        return false;
    REA__PUSH(walker->arena, walker->targets, address);
    return true;
}

/* Adopts the far labels that were listed. Only a `sure` table may hold no others. The list may take
 * in the tables of other functions, or be one of pointers to functions. Then the walk does not add
 * up, and the next one leaves out what may have come from those. */
static void rea__adopt_listed(rea__walker *walker, rea__indirect *jump, bool is_sure) {
    const rea__addresses *labels = &walker->targets;
    size_t first_own = 0, own_end = labels->count;
    while (first_own < own_end && !rea__is_own_label(walker, labels->items[first_own])) first_own++;
    while (first_own < own_end && !rea__is_own_label(walker, labels->items[own_end - 1])) own_end--;
    bool has_own = first_own < own_end;
    for (size_t i = 0; i < labels->count && (has_own || is_sure); i++) {
        uint64_t label = labels->items[i];
        if (rea__reached_at(walker, label) != REA_NONE ||
            !rea__may_be_far_label(walker, label, has_own))
            continue;
        bool may_be_foreign =
            rea__region_of(walker, label)->entry == REA_NONE &&
            (has_own ? !is_sure && (i < first_own || i >= own_end) : label % 16 == 0);
        walker->has_trusted_table |= may_be_foreign;
        if (!may_be_foreign || !walker->doubts_tables) rea__adopt_far_label(walker, jump, label);
    }
    walker->targets.count = 0;
}

/* Reads the data at `start` as addresses, and as offsets from itself. It may be writable, and then
 * holds at first all the labels that it ever will. */
static void rea__adopt_table(rea__walker *walker, rea__indirect *jump, uint64_t start,
                             uint64_t end) {
    bool seems_local = rea__seems_local(walker, jump);
    if (!seems_local && REA__RANGE_AT(rea__range, walker->image->constants, start)) return;
    const rea__addresses *places = &walker->image->pointers,
                         *landmarks = &walker->module->landmarks;
    size_t rank = rea__rank(landmarks->items, landmarks->count, sizeof start, start);
    if (rank < landmarks->count) end = REA__MIN(end, landmarks->items[rank]);

    walker->targets.count = 0;
    rea__pointer_reader pointers = {walker->image, {NULL, 0, 0, false}, 0};
    size_t first = rea__rank_below(places->items, places->count, sizeof start, start), i = first;
    for (uint64_t last = start;
         i < places->count && places->items[i] < end &&
         places->items[i] - last <= REA__WIDEST_TABLE_GAP &&
         rea__list_label(walker, rea__read_pointer(&pointers, places->items[i]));)
        last = places->items[i++];
    rea__adopt_listed(walker, jump,
                      seems_local && i > first &&
                          places->items[first] - start < REA__WIDEST_TABLE_ROW);

    rea__reader offsets = rea__reader_at(walker->image, start);
    for (uint64_t left = seems_local ? REA__MIN(end - start, offsets.size) / 4 : 0;
         left && rea__list_label(walker, start + (uint64_t)rea__signed(rea__u32(&offsets), 4));)
        left--;
    rea__adopt_listed(walker, jump, false);
}

/* Goes through the data that the function refers to, and what that points to in turn. */
static void rea__adopt_tables(rea__walker *walker, rea__indirect *jump) {
    const rea__image *image = walker->image;
    rea__addresses *tables = &walker->trail;
    tables->count = 0;
    for (rea_id id = 0; id < walker->nodes.count; id++) {
        const rea__node *node = &walker->nodes.items[id];
        if (node->insn.shape.op == REA__OP_CALL ||
            (node->insn.shape.displacement_size | node->insn.shape.immediate_size) < 4)
            continue;
        bool is_switch = node->insn.shape.op == REA__OP_JUMP && node->marks & REA__LISTED_NODE &&
                         node->callee < walker->indirects.count &&
                         walker->indirects.items[node->callee].is_resolved;
        if (!(node->marks & REA__EVALUATED) || is_switch) continue;
        uint64_t address = rea__reference_of(walker, id);
        if (!address || rea__code_at(image, address)) continue;
        REA__PUSH(walker->arena, *tables, address);
        rea__pointer_reader pointer = {image, {NULL, 0, 0, false}, 0};
        address = rea__read_pointer(&pointer, address);
        if (address && rea__segment_at(image, address) && !rea__code_at(image, address))
            REA__PUSH(walker->arena, *tables, address);
    }
    tables->count = rea__sort_unique(walker->arena, tables->items, tables->count);
    for (size_t i = 0; i < tables->count; i++)
        rea__adopt_table(walker, jump, tables->items[i],
                         i + 1 < tables->count ? tables->items[i + 1] : UINT64_MAX);
}

static void rea__adopt_named_labels(rea__walker *walker, rea__indirect *jump) {
    const rea__addresses *pointed_at = &walker->module->pointed_at;
    /* The pointers further on are to other functions. In an extent, labels come as holes. */
    for (size_t i = rea__rank(pointed_at->items, pointed_at->count, sizeof(uint64_t),
                              walker->entry.address);
         i < pointed_at->count && pointed_at->items[i] < walker->entry.reach; i++, walker->work++)
        if (rea__is_near_label(walker, pointed_at->items[i]))
            rea__adopt_label(walker, jump, pointed_at->items[i]);
    for (size_t i = 0; i < walker->taken.count; i++) {
        uint64_t address = walker->taken.items[i].address;
        if (rea__is_near_label(walker, address))
            rea__adopt_label(walker, jump, address);
        else if (rea__may_be_far_label(walker, address, false))
            rea__adopt_far_label(walker, jump, address);
    }
}

rea__indirect *rea__adopt_labels(rea__walker *walker) {
    rea__indirect *jump = NULL, *leaving = NULL;
    for (size_t i = walker->indirects.count; i--;) {
        rea__indirect *each = &walker->indirects.items[i];
        if (each->is_resolved) continue;
        if (rea__seems_local(walker, each))
            jump = each;
        else if (each->target.kind != REA__METHOD)
            leaving = each;
    }
    if (!walker->adopts) return jump;
    if (jump) rea__adopt_named_labels(walker, jump);
    /* What looks like a tail call may be a goto, through a writable table, with no frame yet. */
    if ((jump || leaving) && !walker->queue.count) rea__adopt_tables(walker, jump ? jump : leaving);
    if (!jump) return NULL;
    /* The other jumps of a threaded interpreter lead to the same labels. */
    for (size_t i = 0; jump->is_local && i < walker->indirects.count; i++) {
        rea__indirect *each = &walker->indirects.items[i];
        each->is_local |= !each->is_resolved && rea__seems_local(walker, each);
    }
    return jump;
}
