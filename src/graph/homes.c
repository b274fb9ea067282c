/* Where the address of a function is kept: in which kinds of place, and at which offsets in them.
 * Each pointer in data and each instruction that takes the address adds to that. */
#include "graph/methods.h"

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

/* The first step for a pointer: a vtable's is done with, and any other's run is listed. */
static void rea__meet_pointer(rea__method_search *search, const rea_reference *reference,
                              rea__callable *candidate) {
    const rea__pointer_tables *tables = &search->tables[reference->module];
    size_t index = rea__pointer_index(tables->image, reference->address);
    if (tables->slots[index] != REA__NO_SLOT) {
        candidate->ways |= REA__TO_VTABLE;
        rea__add_slot(candidate, (uint64_t)tables->slots[index], tables->word);
    } else if (!rea__is_in_got(tables->image, reference->address)) {
        rea__run_over(search, reference->module, index);
    }
}

static void rea__add_pointer(rea__method_search *search, const rea_reference *reference,
                             rea__callable *candidate) {
    const rea__pointer_tables *tables = &search->tables[reference->module];
    uint64_t place = reference->address;
    size_t index = rea__pointer_index(tables->image, place);
    if (tables->slots[index] != REA__NO_SLOT) return;
    /* Not every load from the GOT is seen. A virtual function is there to be called or compared. */
    if (rea__is_in_got(tables->image, place)) {
        if (tables->word != 8 ||
            !(candidate->ways & REA__TO_VTABLE || rea__is_only_called(tables, place)))
            candidate->ways |= REA__TO_ANYWHERE;
        return;
    }
    const rea__run_of_pointers *run = rea__run_over(search, reference->module, index);
    unsigned ways = run ? rea__ways_of_method(search, run, place) : 0;
    if (ways && (!(candidate->ways & REA__TO_METHODS) || candidate->holder == reference->module)) {
        candidate->ways |= (uint8_t)ways;
        candidate->holder = reference->module;
        for (uint64_t starts = run->starts; starts; starts &= starts - 1) {
            uint64_t start = run->low + 8 * (uint64_t)rea__lowest_bit(starts);
            if (start <= place) rea__add_slot(candidate, place - start, 8);
        }
    } else {
        candidate->ways |= REA__TO_DATA;
    }
    /* Compilers keep an address among their constants, to load it into a vector. */
    if (rea__is_loaded(tables, place) && REA__RANGE_AT(rea__range, tables->image->constants, place))
        candidate->ways |= REA__TO_ANYWHERE;
    /* The table may be part of a larger one. */
    candidate->homes |= rea__offsets_from_starts(tables, place);
}

static void rea__add_fate(const rea__fate *fate, rea__callable *candidate) {
    const unsigned unknown =
        REA__IS_LOST | REA__IS_HANDED_FAR | REA__IS_STORED_IN_GLOBAL | REA__IS_STORED_IN_ARRAY;
    /* What was stored from rax is still there at the return. */
    bool is_result = (fate->flags & (REA__IS_RETURNED | REA__IS_STORED)) == REA__IS_RETURNED;
    candidate->homes |= fate->stored_at;
    if (fate->flags & unknown || is_result) candidate->ways |= REA__TO_ANYWHERE;
    if (fate->flags & (REA__IS_STORED | REA__IS_HANDED_OUT | REA__IS_MOVED))
        candidate->ways |= REA__TO_FIELD;
    if (fate->flags & REA__IS_IMPORTED) candidate->ways |= REA__TO_IMPORT;
    if (fate->flags) candidate->ways |= REA__TO_CALLS;
}

/* What the resolver of an IFUNC takes goes where the IFUNC's address does, which is nowhere unless
 * that is taken. glibc also lists the same functions, for its own tests. */
static bool rea__only_resolves(const rea_graph *graph, rea_id f) {
    const rea__routine *routine = rea__routine_of(graph, f);
    const rea__facts *facts = graph->program->flow->facts;
    const uint32_t *first = graph->parts->references.first;
    if (first[f] != first[f + 1] || graph->parts->narrowing->known[f] & REA__IS_LOOKED_UP)
        return false;
    rea_id entry = rea__map_get(&facts->modules[routine->module].entry_at, routine->address);
    size_t choice_count;
    rea__choices_of(graph, f, &choice_count);
    return choice_count ||
           (entry != REA_NONE && facts->entries.items[entry].flags & REA__RESOLVER) ||
           !strcmp(graph->functions.items[f].name, "__libc_ifunc_impl_list");
}

const rea__function_arguments *rea__find_homes(rea__study *study, const rea__pointer_tables *tables,
                                               const rea__ids *functions, rea__callable *candidates,
                                               rea__ids walked) {
    rea__arena *arena = &study->job->scratch;
    const rea_graph *graph = study->graph;
    const rea__references *references = &graph->parts->references;
    rea__method_search search;
    REA__ZERO(search);
    search.study = study;
    search.tables = tables;
    search.members = walked;
    search.run_of = REA__NEW(arena, uint32_t *, graph->program->images.count);
    rea__addresses takings, pointers; /* each a function's place above that of a reference */
    REA__ZERO(takings);
    REA__ZERO(pointers);
    for (size_t i = 0; i < functions->count; i++) {
        candidates[i].far_home = REA__NO_SLOT;
        REA__EACH (r, *references, functions->items[i]) {
            const rea_reference *reference = &references->items[r];
            if (rea__is_for_the_loader(graph, reference)) {
                candidates[i].ways |= REA__TO_VTABLE;
            } else if (reference->from == REA_NONE) {
                rea__meet_pointer(&search, reference, &candidates[i]);
                REA__PUSH(arena, pointers, (uint64_t)i << 32 | r);
            } else if (!rea__only_resolves(graph, reference->from)) {
                REA__PUSH(arena, takings, (uint64_t)i << 32 | r);
            }
        }
    }
    size_t first_taking = search.sightings.count;
    for (size_t i = 0; i < takings.count; i++) {
        const rea_reference *reference = &references->items[(uint32_t)takings.items[i]];
        bool is_virtual = candidates[takings.items[i] >> 32].ways & REA__TO_VTABLE;
        rea__leg sighting = rea__leg_from(reference->from, reference->address,
                                          is_virtual ? REA__A_GUESS : REA__AN_ADDRESS);
        REA__PUSH(arena, search.sightings, sighting);
    }
    rea__follow_legs(study, search.sightings.items, search.sightings.count);
    rea__finish_legs(study, search.sightings.items, search.sightings.count);
    const rea__function_arguments *arguments = rea__find_arguments(study, &search.members);
    rea__judge_runs(&search, arguments);
    for (size_t i = 0; i < takings.count; i++)
        rea__add_fate(&search.sightings.items[first_taking + i].fate,
                      &candidates[takings.items[i] >> 32]);
    for (size_t i = 0; i < pointers.count; i++)
        rea__add_pointer(&search, &references->items[(uint32_t)pointers.items[i]],
                         &candidates[pointers.items[i] >> 32]);
    return arguments;
}
