/* Looking up the region or the symbol at an address, by binary search. */
#include "cfg/facts.h"

rea__region rea__region_at(const rea__module_facts *module, uint64_t address) {
    rea__region region = {address, address, REA_NONE, rea__code_at(module->image, address)};
    if (!region.segment) return region;
    region.start = region.segment->start;
    region.end = region.segment->start + region.segment->size;

    const rea__extent *extents = module->extents.items;
    size_t rank = rea__rank(extents, module->extents.count, sizeof *extents, address);
    if (rank && address < extents[rank - 1].end) {
        region.start = extents[rank - 1].start;
        region.end = extents[rank - 1].end;
        region.entry = extents[rank - 1].entry;
        return region;
    }
    if (rank) region.start = REA__MAX(region.start, extents[rank - 1].end);
    if (rank < module->extents.count) region.end = REA__MIN(region.end, extents[rank].start);

    const uint64_t *bounds = module->bounds.items;
    rank = rea__rank(bounds, module->bounds.count, sizeof *bounds, address);
    if (rank) region.start = REA__MAX(region.start, bounds[rank - 1]);
    if (rank < module->bounds.count) region.end = REA__MIN(region.end, bounds[rank]);
    return region;
}

const rea__symbol *rea__symbol_starting_at(const rea__image *image, uint64_t address) {
    const rea__symbol *symbols = image->symbols.items;
    size_t before = rea__rank_below(symbols, image->symbols.count, sizeof *symbols, address);
    return before < image->symbols.count && symbols[before].address == address ? &symbols[before]
                                                                               : NULL;
}

rea_id rea__entry_near(const rea__module_facts *module, uint64_t address) {
    rea_id id = REA_NONE;
    for (unsigned offset = 0; offset < 16 && id == REA_NONE; offset++)
        id = rea__map_get(&module->entry_at, address - offset);
    return id;
}
