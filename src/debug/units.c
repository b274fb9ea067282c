/* From an address to its unit and its function, and the reading of entries (DIEs) that all files of
 * this folder share. Units are found by their own ranges, since clang writes no .debug_aranges. */
#include "debug/dwarf.h"

#ifdef REA_WITH_LIBDW

const char *rea__die_text(Dwarf_Die *die, unsigned attribute) {
    Dwarf_Attribute value;
    return dwarf_attr_integrate(die, attribute, &value) ? dwarf_formstring(&value) : NULL;
}

uint64_t rea__die_number(Dwarf_Die *die, unsigned attribute) {
    Dwarf_Attribute value;
    Dwarf_Word number;
    return dwarf_attr_integrate(die, attribute, &value) && !dwarf_formudata(&value, &number)
               ? number
               : 0;
}

const char *rea__die_symbol(Dwarf_Die *die) {
    const char *name = rea__die_text(die, DW_AT_linkage_name);
    if (!name) name = rea__die_text(die, DW_AT_MIPS_linkage_name);
    return name ? name : rea__die_text(die, DW_AT_name);
}

Dwarf_Die *rea__die_type(rea__dwarf *dwarf, Dwarf_Die *die, Dwarf_Die *type) {
    Dwarf_Attribute value;
    if (!dwarf_attr_integrate(die, DW_AT_type, &value)) return NULL;
    /* libdw cannot find the type units of an object, which lie in section groups. */
    if (!dwarf_formref_die(&value, type)) {
        if (value.form != DW_FORM_ref_sig8) rea__dwarf_damaged(dwarf);
        return NULL;
    }
    /* A stub stands for a type that has a unit of its own. */
    Dwarf_Die whole;
    if (dwarf_attr(type, DW_AT_signature, &value) && dwarf_formref_die(&value, &whole))
        *type = whole;
    return type;
}

Dwarf_Die *rea__next_die(rea__dwarf *dwarf, rea__die_traversal *traversal, bool descends) {
    Dwarf_Die *die = &traversal->path[traversal->depth], next;
    int status = descends || !traversal->depth ? dwarf_child(die, &next) : 1;
    if (!status && ++traversal->depth == REA__DEEPEST_DIE)
        rea__fail(dwarf->job, REA_ERROR_FORMAT,
                  "its debug information nests more than %d levels deep", REA__DEEPEST_DIE);
    if (status > 0 && traversal->depth) status = dwarf_siblingof(die, &next);
    /* After the last child, libdw leaves the address of the byte that closes the list. Going on
     * from there saves it a second pass over the parent's children. */
    while (status > 0 && traversal->depth > 1) {
        Dwarf_Die *parent = &traversal->path[--traversal->depth];
        uint8_t *after = next.addr ? (uint8_t *)next.addr + 1 : NULL;
        if (after && dwarf_die_addr_die(dwarf_cu_getdwarf(parent->cu), after, &next) &&
            next.cu == parent->cu)
            status = !*after;
        else
            status = dwarf_siblingof(parent, &next);
    }
    if (status > 0) return NULL;
    if (status < 0 || dwarf_tag(&next) == DW_TAG_invalid) rea__dwarf_damaged(dwarf);
    traversal->path[traversal->depth] = next;
    return &traversal->path[traversal->depth];
}

bool rea__next_range(rea__dwarf *dwarf, Dwarf_Die *die, rea__die_ranges *ranges) {
    Dwarf_Addr start, end;
    while ((ranges->offset = dwarf_ranges(die, ranges->offset, &ranges->base, &start, &end)) > 0) {
        const rea__segment *segment = rea__segment_at(dwarf->image, start);
        /* A linker moves discarded code to address 0, 1 or -1; firmware may have real code at 0. */
        if (!segment || !segment->is_code || end < start) continue;
        ranges->range.start = start;
        ranges->range.end = end;
        return true;
    }
    if (ranges->offset < 0) rea__dwarf_damaged(dwarf);
    return false;
}

/* Returns whether the entry has any code. */
static bool rea__add_spans(rea__dwarf *dwarf, Dwarf_Die *die, size_t index,
                           rea__dwarf_spans *spans) {
    size_t count = spans->count;
    for (rea__die_ranges each = {{0, 0}, 0, 0}; rea__next_range(dwarf, die, &each);) {
        rea__dwarf_span span = {each.range.start, each.range.end, (uint32_t)index};
        if (span.start < span.end) REA__PUSH(&dwarf->job->keep, *spans, span);
    }
    return spans->count > count;
}

/* Sorts spans and makes them disjoint. Copies of an inline function that the linker merged all
 * claim the one that it kept, which is the first. */
static void rea__sort_spans(rea__dwarf *dwarf, rea__dwarf_spans *spans) {
    rea__sort(&dwarf->job->scratch, spans->items, spans->count, sizeof *spans->items);
    size_t kept = 0;
    for (size_t i = 0; i < spans->count; i++) {
        rea__dwarf_span span = spans->items[i];
        if (kept) span.start = REA__MAX(span.start, spans->items[kept - 1].end);
        if (span.start < span.end) spans->items[kept++] = span;
    }
    spans->count = kept;
}

void rea__list_units(rea__dwarf *dwarf) {
    rea__dwarf_unit unit;
    REA__ZERO(unit);
    uint8_t type;
    int status;
    bool has_spans = dwarf->spans.count;
    for (Dwarf_CU *each = NULL;
         !(status = dwarf_get_units(dwarf->handle, each, &each, NULL, &type, &unit.die, NULL));) {
        if (!unit.die.addr || (!has_spans && dwarf_tag(&unit.die) == DW_TAG_invalid))
            rea__dwarf_damaged(dwarf);
        if (type != DW_UT_compile && type != DW_UT_skeleton) continue;
        unit.skeleton = unit.die;
        dwarf->has_split_units |= unit.is_split = type == DW_UT_skeleton;
        if (!has_spans) rea__add_spans(dwarf, &unit.skeleton, dwarf->units.count, &dwarf->spans);
        REA__PUSH(&dwarf->job->keep, dwarf->units, unit);
    }
    if (status < 0 || !dwarf->units.count) rea__dwarf_damaged(dwarf);
    if (!has_spans) rea__sort_spans(dwarf, &dwarf->spans);
}

rea__dwarf_unit *rea__unit_at(rea__dwarf *dwarf, uint64_t address) {
    const rea__dwarf_span *span = REA__RANGE_AT(rea__dwarf_span, dwarf->spans, address);
    return span ? &dwarf->units.items[span->index] : NULL;
}

bool rea__is_written_in_c(Dwarf_Die *unit) {
    int language = dwarf_srclang(unit);
    return language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 ||
           language == DW_LANG_C11;
}

/* Most functions lie in the unit itself or in its namespaces, and level 1 reads no further. Level 2
 * adds methods, lambdas and nested functions. */
static void rea__index_functions(rea__dwarf *dwarf, rea__dwarf_unit *unit, uint8_t level) {
    if (unit->indexed >= level) return;
    rea__arena *keep = &dwarf->job->keep;
    rea__dwarf_unit indexed = *unit;
    REA__ZERO(indexed.functions);
    REA__ZERO(indexed.spans);
    rea__die_traversal traversal;
    rea__start_traversal(&traversal, rea__unit_die(dwarf, unit));
    size_t known = 0;
    bool has_methods = !rea__is_written_in_c(&unit->die), descends = false;
    for (Dwarf_Die *die; (die = rea__next_die(dwarf, &traversal, descends));) {
        int tag = dwarf_tag(die);
        descends =
            tag == DW_TAG_namespace || tag == DW_TAG_module ||
            (level > 1 && (has_methods || tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block));
        if (tag != DW_TAG_subprogram ||
            !rea__add_spans(dwarf, die, indexed.functions.count, &indexed.spans))
            continue;
        bool is_known =
            known < unit->functions.count && unit->functions.items[known]->die.addr == die->addr;
        rea__dwarf_function *function =
            is_known ? unit->functions.items[known++] : REA__NEW(keep, rea__dwarf_function, 1);
        function->die = *die;
        function->unit = unit;
        REA__PUSH(keep, indexed.functions, function);
    }
    rea__sort_spans(dwarf, &indexed.spans);
    unit->functions = indexed.functions;
    unit->spans = indexed.spans;
    unit->indexed = level;
}

void rea__list_functions(rea__dwarf *dwarf, rea__dwarf_unit *unit) {
    rea__index_functions(dwarf, unit, 2);
}

rea__dwarf_function *rea__dwarf_function_at(rea__dwarf *dwarf, uint64_t address) {
    rea__dwarf_unit *unit = rea__unit_at(dwarf, address);
    for (uint8_t level = 1; unit && level <= 2; level++) {
        rea__index_functions(dwarf, unit, level);
        const rea__dwarf_span *span = REA__RANGE_AT(rea__dwarf_span, unit->spans, address);
        if (span) return unit->functions.items[span->index];
    }
    return NULL;
}

#endif
