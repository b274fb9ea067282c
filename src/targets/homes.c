/* Where the address of a function is kept: in which kinds of place, and at which offsets in them.
 * Each pointer in data and each instruction that takes the address adds to that. */
#include "targets/fates.h"

static size_t rea__pointer_index(const rea__image *image, uint64_t place) {
    return rea__rank(image->pointers.items, image->pointers.count, sizeof place, place) - 1;
}

static void rea__add_slot(rea__callable *candidate, uint64_t offset, unsigned word) {
    if (offset / word >= REA__FAR_WORD && offset <= INT32_MAX &&
        candidate->far_home == REA__NO_SLOT)
        candidate->far_home = (int32_t)offset;
    if (offset != (uint64_t)candidate->far_home) candidate->slots |= rea__slot_bit(offset, word);
    if (offset / word < REA__FAR_WORD) candidate->homes |= rea__slot_bit(offset, word);
}

static bool rea__is_in_got(const rea__image *image, uint64_t place) {
    const char *section = rea__segment_at(image, place)->name;
    return section && !strncmp(section, ".got", 4);
}

/* Returns false for a pointer in the GOT that code may read. */
static bool rea__add_pointer(const rea__pointer_tables *tables, uint64_t place,
                             rea__callable *candidate) {
    size_t index = rea__pointer_index(tables->image, place);
    bool is_listed = index != SIZE_MAX && tables->image->pointers.items[index] == place;
    int32_t slot = is_listed ? tables->slots[index] : REA__NO_SLOT;
    if (slot != REA__NO_SLOT) {
        candidate->ways |= REA__TO_VTABLE;
        rea__add_slot(candidate, (uint64_t)slot, tables->word);
        return true;
    }
    if (tables->word == 8 && rea__is_in_got(tables->image, place))
        return rea__is_only_called(tables, place);
    candidate->ways |= REA__TO_MEMORY;
    candidate->homes |= rea__offsets_from_starts(tables, place);
    return true;
}

static void rea__add_fate(const rea__fate *fate, rea__callable *candidate) {
    candidate->homes |= fate->stored_at;
    if (fate->flags & (REA__IS_LOST | REA__ESCAPES)) candidate->ways |= REA__TO_MEMORY;
    if (fate->flags & REA__IS_LODGED) candidate->ways |= REA__TO_RUNTIME;
    if (fate->flags) candidate->ways |= REA__TO_CALLS;
}

/* What the resolver of an IFUNC takes goes where the IFUNC's address does, which is nowhere unless
 * that is taken. glibc also lists the same functions, for its own tests. */
static bool rea__only_resolves(const rea_graph *graph, rea_id f) {
    const rea__routine *routine = rea__routine_of(graph, f);
    const rea__facts *facts = graph->program->flow->facts;
    const uint32_t *first = graph->parts->references.first;
    if (first[f] != first[f + 1] || graph->parts->outside.roles[f] & REA__IS_EXPORT) return false;
    rea_id entry = rea__map_get(&facts->modules[routine->module].entry_at, routine->address);
    size_t choice_count;
    rea__choices_of(graph, f, &choice_count);
    return choice_count ||
           (entry != REA_NONE && facts->entries.items[entry].flags & REA__RESOLVER) ||
           !strcmp(graph->functions.items[f].name, "__libc_ifunc_impl_list");
}

void rea__find_homes(rea__study *study, const rea__pointer_tables *tables,
                     const rea__ids *functions, rea__callable *candidates) {
    rea__arena *arena = &study->job->scratch;
    const rea_graph *graph = study->graph;
    const rea__references *references = &graph->parts->references;
    rea__legs takings;
    rea__ids owners; /* by taking: the function's place */
    REA__ZERO(takings);
    REA__ZERO(owners);
    for (size_t i = 0; i < functions->count; i++) {
        rea__callable *candidate = &candidates[i];
        size_t first_taking = takings.count;
        bool is_read_from_got = false;
        candidate->far_home = REA__NO_SLOT;
        REA__EACH (r, *references, functions->items[i]) {
            const rea_reference *reference = &references->items[r];
            if (rea__role_of_reference(graph, reference)) {
                candidate->ways |= REA__TO_VTABLE;
            } else if (reference->from == REA_NONE) {
                is_read_from_got |=
                    !rea__add_pointer(&tables[reference->module], reference->address, candidate);
            } else if (!rea__only_resolves(graph, reference->from)) {
                REA__PUSH(arena, takings, rea__leg_from(reference->from, reference->address));
                REA__PUSH(arena, owners, (uint32_t)i);
            }
        }
        bool is_virtual = candidate->ways & REA__TO_VTABLE;
        while (first_taking < takings.count) takings.items[first_taking++].is_guess = is_virtual;
        /* Not every load from the GOT is seen. A virtual function is there to be compared. */
        if (is_read_from_got && !is_virtual) candidate->ways |= REA__TO_MEMORY;
    }
    rea__find_fates(study, takings.items, takings.count);
    for (size_t i = 0; i < takings.count; i++)
        rea__add_fate(&takings.items[i].fate, &candidates[owners.items[i]]);
}
