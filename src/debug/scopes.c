/* C++'s qualified names, which DWARF gives only by how its entries nest. A preorder traversal of a
 * unit's namespaces and classes has the scopes of each entry on its path. */
#include "debug/dwarf.h"

#include <stdio.h>

#ifdef REA_WITH_LIBDW

static Dwarf_Die *rea__next_member(rea__dwarf *dwarf, rea__die_traversal *traversal) {
    int tag = dwarf_tag(&traversal->path[traversal->depth]);
    return rea__next_die(dwarf, traversal, tag == DW_TAG_namespace || rea__is_class(tag));
}

static const char *rea__name_of_scope(Dwarf_Die *die) {
    const char *name = dwarf_diename(die);
    return name ? name : dwarf_tag(die) == DW_TAG_namespace ? "(anonymous namespace)" : "{unnamed}";
}

static uint64_t rea__hash_of_path(rea__die_traversal *traversal) {
    uint64_t both[2] = {0, 0};
    for (unsigned depth = 1; depth <= traversal->depth; depth++) {
        const char *name = rea__name_of_scope(&traversal->path[depth]);
        both[1] = rea__hash(name, strlen(name));
        both[0] = rea__hash(both, sizeof both);
    }
    return both[0];
}

static void rea__start_in_unit_of(rea__dwarf *dwarf, rea__die_traversal *traversal,
                                  Dwarf_Die *die) {
    Dwarf_Die unit;
    if (!dwarf_diecu(die, &unit, NULL, NULL)) rea__dwarf_damaged(dwarf);
    rea__start_traversal(traversal, &unit);
}

/* `context` holds the hash of a qualified name, and gets the size or 0. */
static void rea__ask_class_size(rea__dwarf *dwarf, void *context) {
    rea__die_traversal *traversal = REA__NEW_RAW(&dwarf->job->scratch, rea__die_traversal, 1);
    for (; dwarf->sized_units < dwarf->units.count; dwarf->sized_units++) {
        rea__start_traversal(traversal,
                             rea__unit_die(dwarf, &dwarf->units.items[dwarf->sized_units]));
        for (Dwarf_Die *die; (die = rea__next_member(dwarf, traversal));) {
            uint64_t size =
                rea__is_class(dwarf_tag(die)) ? rea__die_number(die, DW_AT_byte_size) : 0;
            if (!size || size >= REA_NONE) continue;
            uint32_t *known = rea__map_place(&dwarf->job->keep, &dwarf->class_sizes,
                                             rea__hash_of_path(traversal));
            *known = *known == REA_NONE || *known == size ? (uint32_t)size : 0;
        }
    }
    REA__FREE(&dwarf->job->scratch, traversal, 1);
    uint32_t size = rea__map_get(&dwarf->class_sizes, *(uint64_t *)context);
    *(uint64_t *)context = size == REA_NONE ? 0 : size;
}

uint64_t rea__size_in_other_units(rea__dwarf *dwarf, Dwarf_Die *declaration) {
    uint32_t known = rea__map_get(&dwarf->declared_sizes, (uintptr_t)declaration->addr);
    if (known != REA_NONE) return known;
    rea__die_traversal traversal;
    Dwarf_Die *die;
    rea__start_in_unit_of(dwarf, &traversal, declaration);
    do die = rea__next_member(dwarf, &traversal);
    while (die && die->addr != declaration->addr);
    uint64_t answer = die ? rea__hash_of_path(&traversal) : 0;
    if (die && !dwarf->lender)
        rea__ask_class_size(dwarf, &answer);
    else if (die && !rea__with_dwarf(dwarf->job, dwarf->lender, dwarf->module, rea__ask_class_size,
                                     &answer))
        answer = 0;
    rea__dwarf_resume(dwarf);
    *rea__map_place(&dwarf->job->keep, &dwarf->declared_sizes, (uintptr_t)declaration->addr) =
        (uint32_t)answer;
    return answer;
}

static bool rea__has_linkage_name(Dwarf_Die *die) {
    return rea__die_symbol(die) != rea__die_text(die, DW_AT_name);
}

static void rea__qualify_functions(rea__dwarf *dwarf, rea__die_traversal *traversal) {
    enum { LONGEST_NAME = 4096 };
    rea__arena *keep = &dwarf->job->keep;
    for (Dwarf_Die *die; (die = rea__next_member(dwarf, traversal));) {
        if (traversal->depth == 1 || dwarf_tag(die) != DW_TAG_subprogram ||
            rea__has_linkage_name(die))
            continue;
        char name[LONGEST_NAME];
        size_t length = 0;
        for (unsigned depth = 1; depth <= traversal->depth && length < sizeof name; depth++)
            length +=
                (size_t)snprintf(name + length, sizeof name - length, "%s%s", length ? "::" : "",
                                 rea__name_of_scope(&traversal->path[depth]));
        if (length >= sizeof name) continue;
        const char *kept = rea__format(keep, "%s", name);
        REA__PUSH(keep, dwarf->qualified_names, kept);
        *rea__map_place(keep, &dwarf->qualified_numbers, (uintptr_t)die->addr) =
            (uint32_t)dwarf->qualified_names.count - 1;
    }
}

const char *rea__qualified_name(rea__dwarf *dwarf, const Dwarf_Die *function) {
    enum { LONGEST_CHAIN = 8 };
    Dwarf_Die declaration = *function;
    Dwarf_Attribute value;
    if (rea__has_linkage_name(&declaration)) return NULL;
    for (int i = 0; i < LONGEST_CHAIN && (dwarf_attr(&declaration, DW_AT_abstract_origin, &value) ||
                                          dwarf_attr(&declaration, DW_AT_specification, &value));
         i++)
        if (!dwarf_formref_die(&value, &declaration)) return NULL;
    rea__die_traversal traversal;
    rea__start_in_unit_of(dwarf, &traversal, &declaration);
    uintptr_t unit = (uintptr_t)traversal.path[0].addr;
    if (rea__map_get(&dwarf->qualified_numbers, unit) == REA_NONE) {
        rea__qualify_functions(dwarf, &traversal);
        *rea__map_place(&dwarf->job->keep, &dwarf->qualified_numbers, unit) = 0;
    }
    uint32_t number = declaration.addr == traversal.path[0].addr
                          ? REA_NONE
                          : rea__map_get(&dwarf->qualified_numbers, (uintptr_t)declaration.addr);
    return number == REA_NONE ? NULL : dwarf->qualified_names.items[number];
}

#endif
