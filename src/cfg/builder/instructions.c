/* Finding the instruction at an address. The code after the entry has an index by offset, and so
 * has one cold part. A map holds the instructions that lie elsewhere. */
#include "cfg/builder/builder.h"

/* With no extent an area is small at first, since the next sure start may be far beyond the
 * function's end. */
#define REA__FIRST_AREA ((uint64_t)1 << 14)
#define REA__LARGEST_AREA ((uint64_t)1 << 22)

static void rea__size_area(rea__builder *builder, rea__area *area, size_t size) {
    rea__ids *index = &area->index;
    size_t had = index->capacity,
           room = area->segment->size - (size_t)(area->start - area->segment->start);
    REA__RESERVE(builder->arena, *index, size);
    if (index->capacity > had)
        memset(index->items + had, 0, (index->capacity - had) * sizeof(rea_id));
    index->count = size;
    area->skim_limit = REA__MIN(size, room - REA__MIN(room, (size_t)REA__DECODE_WINDOW));
}

static void rea__widen_area(rea__builder *builder, uint64_t wanted) {
    rea__area *area = &builder->area;
    const uint64_t start = area->start;
    rea__ids *index = &area->index;
    size_t old = index->count, size = (size_t)REA__MIN(wanted, builder->fn.home.end - start);
    rea__size_area(builder, area, size);
    /* Many guessed starts may share one region, and each use little of it. */
    bool is_all_its_own = builder->fn.home.entry == REA_NONE
                              ? builder->fn.entry.flags & REA__SURE
                              : builder->fn.home.entry == builder->fn.entry_id;
    if (is_all_its_own && area->skim_limit > old) {
        area->looked_ahead = area->skim_limit;
        rea__look_ahead(builder->decoder, area->code + old, area->looked_ahead - old,
                        index->items + old);
    }
    for (rea_id id = 0; id < builder->fn.instrs.count; id++) {
        uint64_t offset = builder->fn.instrs.items[id].insn.address - start;
        if (offset - old < size - old) index->items[offset] = id + builder->first_serial;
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

static void rea__place_area(const rea__image *image, rea__area *area, const rea__region *region,
                            uint64_t start) {
    area->start = start;
    area->segment = region->segment;
    area->code = region->segment->bytes + (start - region->segment->start);
    area->first_landing =
        rea__first_landing(image, region->start, area->first_landing + area->landing_count);
    area->landing_count =
        rea__first_landing(image, region->end, area->first_landing) - area->first_landing;
}

static void rea__empty_area(rea__area *area, bool starts_over) {
    size_t stale = starts_over ? area->index.capacity : area->looked_ahead;
    if (stale && area->index.capacity) memset(area->index.items, 0, stale * sizeof(rea_id));
    area->index.count = area->looked_ahead = area->skim_limit = 0;
}

void rea__open_home(rea__builder *builder) {
    const rea__region *home = &builder->fn.home;
    builder->first_serial += (uint32_t)builder->fn.instrs.count;
    bool starts_over = !builder->first_serial || builder->first_serial > INT32_MAX / 2;
    if (starts_over) builder->first_serial = 1;
    rea__empty_area(&builder->area, starts_over);
    rea__empty_area(&builder->cold, starts_over);
    builder->fn.instrs.count = 0;
    rea__map_clear(builder->arena, &builder->fn.distant);
    if (rea__decoder_size(builder->decoder) > builder->largest_cache && builder->decoder->arena)
        rea__decoder_forget(builder->decoder);
    rea__place_area(builder->image, &builder->area, home, builder->fn.entry.address);
    rea__widen_area(builder, home->entry == REA_NONE ? REA__FIRST_AREA : REA__LARGEST_AREA);
}

static void rea__open_cold(rea__builder *builder, const rea__region *region) {
    if (region == &builder->fn.home || region->end - region->start > REA__LARGEST_AREA ||
        !rea__is_own_part(builder, region))
        return;
    rea__place_area(builder->image, &builder->cold, region, region->start);
    rea__size_area(builder, &builder->cold, (size_t)(region->end - region->start));
}

rea_id rea__far_instr(rea__builder *builder, uint64_t address) {
    uint64_t wider = 4 * (uint64_t)builder->area.index.count;
    if (address - builder->fn.entry.address < wider && wider <= REA__LARGEST_AREA &&
        address < builder->fn.home.end) {
        rea__widen_area(builder, wider);
        return rea__instr_in(builder, &builder->area, address);
    }
    if (!builder->cold.index.count) rea__open_cold(builder, rea__region_of(builder, address));
    if (rea__holds_code(&builder->cold, address))
        return rea__instr_in(builder, &builder->cold, address);
    uint32_t *place = rea__map_place(builder->arena, &builder->fn.distant, address);
    if (*place == REA_NONE)
        *place = rea__new_instr(builder, rea__region_of(builder, address)->segment, address, 0);
    if (rea__is_too_far(builder)) rea__restart(builder);
    return *place;
}

const rea__region *rea__region_of(rea__builder *builder, uint64_t address) {
    if (rea__is_home(builder, address)) return &builder->fn.home;
    if (!rea__within(address, builder->fn.away.start, builder->fn.away.end))
        builder->fn.away = rea__region_at(builder->module, address);
    return &builder->fn.away;
}
