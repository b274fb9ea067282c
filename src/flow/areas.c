/* Finding the node at an address. The code after the entry has an index by offset, and a map holds
 * the nodes that lie elsewhere. */
#include "flow/walker.h"

/* With no extent an area is small at first, since the next sure start may be far beyond the
 * function's end. */
#define REA__FIRST_AREA ((uint64_t)1 << 14)
#define REA__LARGEST_AREA ((uint64_t)1 << 22)

static void rea__widen_area(rea__walker *walker, uint64_t wanted) {
    rea__area *area = &walker->area;
    const uint64_t start = walker->entry.address;
    rea__ids *index = &area->index;
    size_t had = index->capacity, old = index->count,
           size = (size_t)REA__MIN(wanted, walker->home.end - start);
    REA__RESERVE(walker->arena, *index, size);
    if (index->capacity > had)
        memset(index->items + had, 0, (index->capacity - had) * sizeof(rea_id));
    index->count = size;

    const rea__segment *segment = walker->home.segment;
    size_t room = segment->size - (size_t)(start - segment->start);
    area->skim_limit = REA__MIN(size, room - REA__MIN(room, (size_t)REA__DECODE_WINDOW));
    /* Many guesses may share a region, and each take little of it. */
    bool is_all_its_own = walker->home.entry == REA_NONE ? walker->entry.flags & REA__SURE
                                                         : walker->home.entry == walker->entry_id;
    if (is_all_its_own && area->skim_limit > old) {
        area->looked_ahead = area->skim_limit;
        rea__look_ahead(walker->decoder, area->code + old, area->looked_ahead - old,
                        index->items + old);
    }
    for (rea_id id = 0; id < walker->nodes.count; id++) {
        uint64_t offset = walker->nodes.items[id].insn.address - start;
        if (offset - old < size - old) index->items[offset] = id + walker->first_serial;
    }
}

/* The place of the first landing from `address`. Functions mostly come in the order of their
 * addresses, so the search spreads from `hint`. */
static size_t rea__first_landing(const rea__image *image, uint64_t address, size_t hint) {
    const rea__landing *landings = image->landings.items;
    size_t count = image->landings.count, reach = 4;
    if (!count) return 0;
    if (hint > count || (hint && landings[hint - 1].start >= address)) hint = 0;
    for (; hint + reach < count && landings[hint + reach].start < address; reach *= 4)
        hint += reach;
    return hint + rea__rank_below(landings + hint, REA__MIN(reach, count - hint), sizeof *landings,
                                  address);
}

void rea__open_home(rea__walker *walker) {
    rea__area *area = &walker->area;
    const rea__region *home = &walker->home;
    walker->first_serial += (uint32_t)walker->nodes.count;
    bool starts_over = !walker->first_serial || walker->first_serial > INT32_MAX / 2;
    if (starts_over) walker->first_serial = 1;
    size_t stale = starts_over ? area->index.capacity : area->looked_ahead;
    if (stale && area->index.capacity) memset(area->index.items, 0, stale * sizeof(rea_id));
    area->index.count = area->looked_ahead = walker->nodes.count = 0;
    rea__map_clear(walker->arena, &walker->distant);
    if (rea__decoder_size(walker->decoder) > walker->largest_cache && walker->decoder->arena)
        rea__decoder_forget(walker->decoder);

    area->code = home->segment->bytes + (walker->entry.address - home->segment->start);
    area->first_landing =
        rea__first_landing(walker->image, home->start, area->first_landing + area->landing_count);
    area->landing_count =
        rea__first_landing(walker->image, home->end, area->first_landing) - area->first_landing;
    rea__widen_area(walker, home->entry == REA_NONE ? REA__FIRST_AREA : REA__LARGEST_AREA);
}

rea_id rea__far_node(rea__walker *walker, uint64_t address) {
    uint64_t wider = 4 * (uint64_t)walker->area.index.count;
    if (address - walker->entry.address < wider && wider <= REA__LARGEST_AREA &&
        address < walker->home.end) {
        rea__widen_area(walker, wider);
        rea_id id = rea__map_get(&walker->distant, address);
        if (id != REA_NONE) return id;
        id = rea__new_node(walker, walker->home.segment, address, 0);
        walker->area.index.items[address - walker->entry.address] = id + walker->first_serial;
        return id;
    }
    uint32_t *place = rea__map_place(walker->arena, &walker->distant, address);
    if (*place == REA_NONE)
        *place = rea__new_node(walker, rea__region_of(walker, address)->segment, address, 0);
    walker->must_restart |= rea__is_too_far(walker);
    return *place;
}

const rea__region *rea__region_of(rea__walker *walker, uint64_t address) {
    if (rea__is_home(walker, address)) return &walker->home;
    if (!rea__within(address, walker->away.start, walker->away.end))
        walker->away = rea__region_at(walker->module, address);
    return &walker->away;
}
