/* Finding the node at an address. The code after the entry, and each cold part that has an extent,
 * is an area, with an index by offset. A map holds the nodes that lie elsewhere. */
#include "flow/walker.h"

/* With no extent an area is small at first, since the next sure start may be far beyond the
 * function's end. */
#define REA__FIRST_AREA ((uint64_t)1 << 14)
#define REA__LARGEST_AREA ((uint64_t)1 << 22)
/* A cold part becomes an area once it has a node for so many bytes, since many functions may lead
 * into one that is large. */
#define REA__BYTES_PER_FAR_NODE 1024u

/* `has_nodes` is false when there are surely none in the bytes that it gains. */
static void rea__widen_area(rea__walker *walker, rea__area *area, uint64_t wanted, bool has_nodes) {
    rea__ids *index = &area->index;
    size_t had = index->capacity, old = index->count,
           size = (size_t)REA__MIN(wanted, area->region.end - area->start);
    REA__RESERVE(walker->arena, *index, size);
    if (index->capacity > had)
        memset(index->items + had, 0, (index->capacity - had) * sizeof(rea_id));
    index->count = size;

    const rea__segment *segment = area->region.segment;
    size_t room = segment->size - (size_t)(area->start - segment->start);
    area->skim_limit = REA__MIN(size, room - REA__MIN(room, (size_t)REA__DECODE_WINDOW));
    /* Many guesses may share a region, and each take little of it. */
    bool is_all_its_own = area != walker->areas ||
                          (walker->home.entry == REA_NONE ? walker->entry.flags & REA__SURE
                                                          : walker->home.entry == walker->entry_id);
    if (is_all_its_own && area->skim_limit > old) {
        area->looked_ahead = area->skim_limit;
        rea__look_ahead(walker->decoder, area->code + old, area->looked_ahead - old,
                        index->items + old);
    }
    for (rea_id id = 0; has_nodes && id < walker->nodes.count; id++) {
        uint64_t offset = walker->nodes.items[id].insn.address - area->start;
        if (offset - old < size - old) index->items[offset] = id + walker->first_serial;
    }
}

/* The place of the first landing from `address`. Functions mostly come in the order of their
 * addresses, so the search spreads from `hint`. */
static size_t rea__first_landing(const rea__image *image, uint64_t address, size_t hint) {
    const rea__landing *landings = image->landings.items;
    size_t count = image->landings.count, reach = 4;
    if (hint > count || (hint && landings[hint - 1].start >= address)) hint = 0;
    for (; hint + reach < count && landings[hint + reach].start < address; reach *= 4)
        hint += reach;
    return hint + rea__rank_below(landings + hint, REA__MIN(reach, count - hint), sizeof *landings,
                                  address);
}

static void rea__open_area(rea__walker *walker, const rea__region *region, uint64_t start) {
    rea__area *area = &walker->areas[walker->area_count++];
    area->region = *region;
    area->start = start;
    area->code = region->segment->bytes + (start - region->segment->start);
    area->is_absorbed = false;
    size_t end = area->first_landing + area->landing_count;
    area->first_landing = area->landing_count = 0;
    if (walker->image->landings.count) {
        area->first_landing = rea__first_landing(walker->image, region->start, end);
        area->landing_count = rea__first_landing(walker->image, region->end, area->first_landing) -
                              area->first_landing;
    }
    rea__widen_area(walker, area, region->entry == REA_NONE ? REA__FIRST_AREA : REA__LARGEST_AREA,
                    walker->distant.count != 0);
}

void rea__open_home(rea__walker *walker) {
    walker->first_serial += (uint32_t)walker->nodes.count;
    bool starts_over = !walker->first_serial || walker->first_serial > INT32_MAX / 2;
    if (starts_over) {
        walker->first_serial = 1;
        REA__ZERO(walker->jump_to);
    }
    for (rea__area *area = walker->areas; area < walker->areas + REA__MOST_AREAS; area++) {
        size_t stale = starts_over ? area->index.capacity : area->looked_ahead;
        if (stale && area->index.capacity) memset(area->index.items, 0, stale * sizeof(rea_id));
        area->index.count = area->looked_ahead = 0;
    }
    rea__map_clear(walker->arena, &walker->distant);
    walker->nodes.count = walker->area_count = 0;

    if (rea__decoder_size(walker->decoder) > walker->largest_cache && walker->decoder->arena)
        rea__decoder_forget(walker->decoder);
    rea__open_area(walker, &walker->home, walker->entry.address);
}

rea_id rea__far_node(rea__walker *walker, uint64_t address) {
    for (size_t i = 1; i < walker->area_count; i++)
        if (address - walker->areas[i].start < walker->areas[i].index.count)
            return rea__node_in(walker, &walker->areas[i], address);
    uint64_t wider = 4 * (uint64_t)walker->areas->index.count;
    if (address - walker->entry.address < wider && wider <= REA__LARGEST_AREA &&
        address < walker->home.end) {
        rea__widen_area(walker, walker->areas, wider, true);
        return rea__node_in(walker, walker->areas, address);
    }
    rea_id id = rea__map_get(&walker->distant, address);
    if (id != REA_NONE) return id;
    const rea__region *region = rea__region_of(walker, address);
    uint64_t size = region->end - region->start;
    if (region == &walker->away && walker->area_count < REA__MOST_AREAS &&
        size <=
            REA__MIN((walker->distant.count + 4) * REA__BYTES_PER_FAR_NODE, REA__LARGEST_AREA) &&
        rea__is_own_part(walker, region)) {
        rea__open_area(walker, region, region->start);
        return rea__node_in(walker, &walker->areas[walker->area_count - 1], address);
    }
    id = rea__new_node(walker, region->segment, address, 0);
    *rea__map_place(walker->arena, &walker->distant, address) = id;
    walker->must_restart |= rea__is_too_far(walker);
    return id;
}

rea_id rea__known_far_node(const rea__walker *walker, uint64_t address) {
    for (const rea__area *area = walker->areas + 1; area < walker->areas + walker->area_count;
         area++)
        if (address - area->start < area->index.count)
            return area->index.items[address - area->start] - walker->first_serial;
    return rea__map_get(&walker->distant, address);
}

const rea__region *rea__region_of(rea__walker *walker, uint64_t address) {
    if (rea__within(address, walker->home.start, walker->home.end)) return &walker->home;
    const rea__area *area = rea__area_of(walker, address);
    if (area) return &area->region;
    if (!rea__within(address, walker->away.start, walker->away.end))
        walker->away = rea__region_at(walker->module, address);
    return &walker->away;
}
