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

/* The entry that no-ops lead to from an address, or REA_NONE. */
static rea_id rea__entry_after_nops(const rea__module_facts *module, uint64_t address) {
    rea__reader code = rea__reader_at(module->image, address);
    rea_id id = REA_NONE;
    for (size_t at = 0; id == REA_NONE && at < REA__MIN(code.size, REA__MOST_ENTRY_NOPS);) {
        if (code.bytes[at] != 0x90 && code.bytes[at] != 0x66 && code.bytes[at] != 0x0f &&
            code.bytes[at] != 0x2e)
            break;
        rea__insn insn;
        rea__decode_afresh(module->image->bits, code.bytes + at, code.size - at, address + at,
                           &insn);
        if (insn.shape.op != REA__OP_NOP) break;
        /* A guessed start may lie inside one. */
        for (size_t end = at + insn.shape.length; id == REA_NONE && at < end;)
            id = rea__map_get(&module->entry_at, address + ++at);
    }
    return id;
}

rea_id rea__entry_near(const rea__module_facts *module, uint64_t address) {
    rea_id id = rea__map_get(&module->entry_at, address);
    if (id == REA_NONE) id = rea__entry_after_nops(module, address);
    for (unsigned offset = 1; offset < 16 && id == REA_NONE; offset++)
        id = rea__map_get(&module->entry_at, address - offset);
    return id;
}
