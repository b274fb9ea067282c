/* Seeding the facts from what a file says of its functions. */
#include "discover/analysis.h"

rea_id rea__facts_add(rea__job *job, rea__facts *facts, rea_id module, uint64_t address,
                      unsigned flags) {
    uint32_t *place = rea__map_place(&job->keep, &facts->modules[module].entry_at, address);
    if (*place == REA_NONE) {
        *place = (rea_id)facts->entries.count;
        rea__entry entry = {address, 0, 0, module, REA_NONE, 0, 0, true, 0};
        REA__PUSH(&job->keep, facts->entries, entry);
    }
    facts->entries.items[*place].flags |= (uint16_t)flags;
    return *place;
}

/* Adds an entry where the file claims a function of `size` bytes, if that is code. */
static rea__entry *rea__seed(rea__job *job, rea__facts *facts, rea_id module, uint64_t address,
                             uint64_t size, unsigned flags) {
    rea__module_facts *own = &facts->modules[module];
    const rea__segment *segment = own->last_seeded;
    if (!segment || address - segment->start >= segment->size)
        segment = own->last_seeded = rea__code_at(own->image, address);
    if (!segment || segment->is_stubs) return NULL;
    rea_id id = rea__facts_add(job, facts, module, address, flags);
    rea__entry *entry = &facts->entries.items[id];
    uint64_t room = segment->start + segment->size - address;
    if (size) entry->end = REA__MAX(entry->end, address + REA__MIN(size, room));
    return entry;
}

typedef struct rea__symbol_flags {
    const rea__image *image;
    uint16_t *flags;
} rea__symbol_flags;

static void rea__flag_symbol(rea__job *worker, void *context, size_t index) {
    (void)worker;
    const rea__symbol_flags *all = (const rea__symbol_flags *)context;
    const rea__symbol *symbol = &all->image->symbols.items[index];
    rea__prefetch_name(all->image->symbols.items, all->image->symbols.count, index);
    if (symbol->kind == REA__SYMBOL_DATA) return;
    unsigned flags = rea__names_cold_part(symbol->name) ? REA__PART : REA__NAMED;
    if (rea__names_return_thunk(symbol->name)) flags |= REA__RETURN_THUNK;
    if (symbol->kind == REA__SYMBOL_IFUNC)
        flags |= REA__RESOLVER;
    else if (symbol->binding != REA__LOCAL && rea__leaves_by_jump(symbol->name))
        flags |= REA__NAMED_NORETURN;
    all->flags[index] = (uint16_t)flags;
}

static void rea__seed_symbols(rea__job *job, rea__facts *facts, rea_id module) {
    const rea__image *image = facts->modules[module].image;
    rea__symbol_flags all = {image, REA__NEW_RAW(&job->scratch, uint16_t, image->symbols.count)};
    rea__parallel(job, NULL, image->symbols.count, 8192, rea__flag_symbol, &all);
    uint64_t covered = 0;
    for (size_t i = 0; i < image->symbols.count; i++) {
        const rea__symbol *symbol = &image->symbols.items[i];
        if (i + 8 < image->symbols.count)
            rea__map_prefetch(&facts->modules[module].entry_at, symbol[8].address);
        if (symbol->kind == REA__SYMBOL_DATA) continue;
        /* Assembly often gives a function no type, but it gives a label none either. */
        if (symbol->kind == REA__SYMBOL_LABEL &&
            (!symbol->is_exported || !image->is_object || symbol->address < covered))
            continue;
        unsigned flags = all.flags[i];
        rea__entry *entry = rea__seed(job, facts, module, symbol->address, symbol->size, flags);
        if (!entry) continue;
        covered = REA__MAX(covered, entry->end);
        if (flags & REA__NAMED_NORETURN) entry->returns = false;
    }
    rea__resize(&job->scratch, all.flags, image->symbols.count * sizeof *all.flags, 0);
}

typedef struct rea__record_order {
    uint64_t record;
    uint64_t entry;
} rea__record_order;

/* gcc writes the unwind entry of a cold part just after its function's, and the linker puts cold
 * code first. */
static void rea__pair_cold_parts(rea__job *job, rea__facts *facts, rea__record_order *order,
                                 size_t count) {
    rea__sort(&job->scratch, order, count, sizeof *order);
    for (size_t i = 1; i < count; i++) {
        rea__entry *entry = &facts->entries.items[order[i].entry];
        const rea__entry *before = &facts->entries.items[order[i - 1].entry];
        if (entry->address < before->address && entry->owner == REA_NONE &&
            !(entry->flags & REA__NAMED))
            entry->owner = (rea_id)order[i - 1].entry;
    }
}

static void rea__seed_unwind(rea__job *job, rea__facts *facts, rea_id module, size_t first_entry) {
    const rea__module_facts *own = &facts->modules[module];
    const rea__image *image = own->image;
    rea__record_order *order = REA__NEW_RAW(&job->scratch, rea__record_order, image->unwind.count);
    size_t count = 0, next_named = first_entry, named_end = facts->entries.count;
    uint64_t covered = 0;
    for (size_t i = 0; i < image->unwind.count; i++) {
        const rea__unwind_range *range = &image->unwind.items[i];
        if (i + 8 < image->unwind.count) rea__map_prefetch(&own->entry_at, range[8].start);
        for (; next_named < named_end && facts->entries.items[next_named].address < range->start;
             next_named++)
            covered = REA__MAX(covered, facts->entries.items[next_named].end);
        if (range->start < covered || range->end <= range->start) continue;

        rea_id parent = range->parent ? rea__map_get(&own->entry_at, range->parent) : REA_NONE;
        if (parent != REA_NONE && facts->entries.items[parent].end == range->start) {
            const rea__entry *whole = &facts->entries.items[parent];
            rea__seed(job, facts, module, whole->address, range->end - whole->address, 0);
            continue;
        }
        rea__entry *entry =
            rea__seed(job, facts, module, range->start, range->end - range->start, REA__HAS_UNWIND);
        if (!entry) continue;
        if ((range->is_mid_frame || range->parent) && !(entry->flags & REA__NAMED))
            entry->flags |= REA__PART;
        entry->owner = parent;
        if (range->may_resume) entry->flags |= REA__RESUMES;
        if (range->has_funclets) entry->flags |= REA__HAS_FUNCLETS;
        order[count].record = range->record;
        order[count++].entry = (uint64_t)(entry - facts->entries.items);
    }
    if (!image->is_go) rea__pair_cold_parts(job, facts, order, count);
    rea__resize(&job->scratch, order, image->unwind.count * sizeof *order, 0);
}

static void rea__index_entries(rea__job *job, rea__facts *facts, rea_id module,
                               size_t first_entry) {
    rea__module_facts *own = &facts->modules[module];
    REA__RESERVE(&job->keep, own->extents, facts->entries.count - first_entry);
    for (size_t id = first_entry; id < facts->entries.count; id++) {
        const rea__entry *entry = &facts->entries.items[id];
        rea__extent extent = {entry->address, entry->end, (rea_id)id};
        if (entry->end)
            REA__PUSH(&job->keep, own->extents, extent);
        else
            REA__PUSH(&job->keep, own->bounds, entry->address);
    }
    rea__sort(&job->scratch, own->bounds.items, own->bounds.count, sizeof(uint64_t));
    rea__extent *extents = own->extents.items;
    rea__sort(&job->scratch, extents, own->extents.count, sizeof *extents);
    /* A second way into a function has no extent of its own. */
    size_t kept = 0;
    for (size_t i = 0; i < own->extents.count; i++) {
        if (kept && extents[i].start < extents[kept - 1].end)
            extents[kept - 1].end = REA__MAX(extents[kept - 1].end, extents[i].end);
        else
            extents[kept++] = extents[i];
    }
    own->extents.count = kept;
    for (size_t i = 0; i < kept; i++) {
        rea__entry *entry = &facts->entries.items[extents[i].entry];
        if (entry->end == extents[i].end) entry->flags |= REA__OWNS_EXTENT;
    }
}

/* Symbols and unwind entries mostly tell of the same functions, and builds find a few more. */
static size_t rea__expected_entries(const rea__image *image) {
    const rea__symbol *symbols = image->symbols.items;
    size_t count = 0;
    for (size_t i = 0; !image->unwind.count && i < image->symbols.count; i++)
        count += symbols[i].kind != REA__SYMBOL_DATA;
    count += image->unwind.count;
    return count + count / 8;
}

static void rea__seed_module(rea__job *job, rea__facts *facts, rea_id module) {
    rea__module_facts *own = &facts->modules[module];
    const rea__image *image = own->image;
    for (size_t i = 0; i < image->segments.count; i++) {
        const rea__segment *segment = &image->segments.items[i];
        if (!segment->is_code) continue;
        if (!own->code.end) own->code.start = segment->start;
        own->code.end = segment->end;
    }
    if (image->constants.count)
        own->constant_end = image->constants.items[image->constants.count - 1].end;
    size_t first_entry = facts->entries.count;
    size_t expected = rea__expected_entries(image);
    rea__map_reserve(&job->keep, &own->entry_at, expected);
    REA__RESERVE(&job->keep, facts->entries, first_entry + expected);
    rea__seed_symbols(job, facts, module);
    rea__seed_unwind(job, facts, module, first_entry);
    if (image->entry) rea__seed(job, facts, module, image->entry, 0, REA__NAMED);
    for (size_t i = 0; i < image->starts.count; i++)
        rea__seed(job, facts, module, image->starts.items[i], 0, REA__NAMED);
    for (size_t i = 0; i < image->imports.count; i++) {
        const rea__import *import = &image->imports.items[i];
        if (import->is_ifunc && (import->module == REA__THIS_MODULE || import->module == module))
            rea__seed(job, facts, module, import->address, 0, REA__NAMED | REA__RESOLVER);
    }
    rea__index_entries(job, facts, module, first_entry);
}

rea__facts *rea__blank_facts(rea__job *job, rea__image *const *images, size_t count) {
    rea__require_zydis(job);
    rea__facts *facts = REA__NEW(&job->keep, rea__facts, 1);
    facts->modules = REA__NEW(&job->keep, rea__module_facts, count);
    facts->module_count = count;
    for (rea_id module = 0; module < count; module++) facts->modules[module].image = images[module];
    return facts;
}

void rea__seed_facts(rea__job *job, void *context) {
    rea__facts *facts = (rea__facts *)context;
    for (rea_id module = 0; module < facts->module_count; module++)
        if (facts->modules[module].image->bits) rea__seed_module(job, facts, module);
}

rea__facts *rea__facts_new(rea__job *job, rea__image *const *images, size_t count) {
    rea__facts *facts = rea__blank_facts(job, images, count);
    rea__seed_facts(job, facts);
    return facts;
}
