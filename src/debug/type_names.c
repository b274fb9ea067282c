/* The names and sizes of types. A name is built as a C declarator is read: from the outermost
 * pointer, array or function inwards, until a type that has a name. */
#include "debug/dwarf.h"

#ifdef REA_WITH_LIBDW

#define REA__MOST_TYPE_LAYERS 64

/* The elements in one dimension of an array. False when only a run knows, or nothing tells. */
bool rea__dimension_of(Dwarf_Die *subrange, uint64_t *count) {
    Dwarf_Attribute value;
    Dwarf_Word bound;
    Dwarf_Die unit;
    Dwarf_Sword lowest = 0;
    bool is_count = dwarf_attr_integrate(subrange, DW_AT_count, &value) != NULL;
    if ((!is_count && !dwarf_attr_integrate(subrange, DW_AT_upper_bound, &value)) ||
        dwarf_formudata(&value, &bound))
        return false;
    if (dwarf_hasattr_integrate(subrange, DW_AT_lower_bound))
        lowest = (Dwarf_Sword)rea__die_number(subrange, DW_AT_lower_bound);
    else if (dwarf_diecu(subrange, &unit, NULL, NULL))
        dwarf_default_lower_bound(dwarf_srclang(&unit), &lowest);
    *count = is_count ? bound : bound - (uint64_t)lowest + 1;
    return true;
}

/* Steps to an array's next dimension. `subrange` is zeroed before the first. */
static bool rea__next_dimension(Dwarf_Die *array, Dwarf_Die *subrange) {
    return !(subrange->addr ? dwarf_siblingof(subrange, subrange) : dwarf_child(array, subrange)) &&
           dwarf_tag(subrange) == DW_TAG_subrange_type;
}

static const char *rea__with_dimensions(rea__arena *arena, const char *declarator, Dwarf_Die *array,
                                        const char *form) {
    Dwarf_Die subrange;
    REA__ZERO(subrange);
    for (int i = 0; i < REA__MOST_TYPE_LAYERS && rea__next_dimension(array, &subrange); i++) {
        uint64_t count;
        const char *length = rea__dimension_of(&subrange, &count)
                                 ? rea__format(arena, "%llu", (unsigned long long)count)
                                 : "";
        declarator = *form == '[' ? rea__format(arena, "%s[%s]", declarator, length)
                                  : rea__format(arena, "; %s]%s", length, declarator);
    }
    return declarator;
}

static const char *rea__type_keyword(int tag, bool has_name, int language) {
    bool is_c = language == DW_LANG_C89 || language == DW_LANG_C || language == DW_LANG_C99 ||
                language == DW_LANG_C11;
    if (has_name && !is_c) return "";
    switch (tag) {
    case DW_TAG_structure_type: return "struct ";
    case DW_TAG_class_type: return "class ";
    case DW_TAG_union_type: return "union ";
    case DW_TAG_enumeration_type: return "enum ";
    default: return "";
    }
}

const char *rea__type_name(rea__dwarf *dwarf, const Dwarf_Die *type) {
    rea__arena *arena = &dwarf->job->keep;
    Dwarf_Die layer, unit, *die = type ? &layer : NULL;
    if (type) layer = *type;
    int language = die && dwarf_diecu(die, &unit, NULL, NULL) ? dwarf_srclang(&unit) : 0;
    const char *before = "", *declarator = "", *qualifier = "", *name = "void";
    for (int i = 0; die && i < REA__MOST_TYPE_LAYERS; i++, die = rea__die_type(dwarf, die, die)) {
        int tag = dwarf_tag(die);
        const char *own = dwarf_diename(die);
        if (!own && (tag == DW_TAG_array_type || tag == DW_TAG_subroutine_type) &&
            strchr("*&", *declarator) && *declarator)
            declarator = rea__format(arena, "(%s)", declarator);
        if (own) {
            name = rea__format(arena, "%s%.200s", rea__type_keyword(tag, true, language), own);
            break;
        }
        if (tag == DW_TAG_array_type) {
            if (language == DW_LANG_Rust) before = rea__format(arena, "%s[", before);
            declarator =
                rea__with_dimensions(arena, declarator, die, language == DW_LANG_Rust ? ";" : "[");
        } else if (tag == DW_TAG_subroutine_type) {
            declarator = rea__format(arena, "%s()", declarator);
        } else if (tag == DW_TAG_const_type || tag == DW_TAG_volatile_type) {
            const char *word = tag == DW_TAG_const_type ? "const " : "volatile ";
            if (!strstr(qualifier, word)) qualifier = rea__format(arena, "%s%s", qualifier, word);
        } else if (tag == DW_TAG_pointer_type || tag == DW_TAG_ptr_to_member_type ||
                   tag == DW_TAG_reference_type || tag == DW_TAG_rvalue_reference_type) {
            const char *mark = tag == DW_TAG_reference_type          ? "&"
                               : tag == DW_TAG_rvalue_reference_type ? "&&"
                                                                     : "*";
            declarator = rea__format(arena, "%s%.*s%s", mark,
                                     (int)(strlen(qualifier) - (*qualifier && !*declarator)),
                                     qualifier, declarator);
            qualifier = "";
        } else if (*rea__type_keyword(tag, false, language)) {
            name = rea__format(arena, "%s{...}", rea__type_keyword(tag, false, language));
            break;
        }
    }
    return rea__format(arena, "%s%s%s%s%s", before, qualifier, name,
                       *declarator && strchr("*&(", *declarator) ? " " : "", declarator);
}

static bool rea__is_class(int tag) {
    return tag == DW_TAG_class_type || tag == DW_TAG_structure_type || tag == DW_TAG_union_type;
}

/* Goes through the namespaces and classes of a unit, and hashes their qualified names. Returns the
 * hash of `wanted`. With none, it notes the size of each class that has one. */
static uint64_t rea__hash_classes(rea__dwarf *dwarf, const Dwarf_Die *unit,
                                  const Dwarf_Die *wanted) {
    uint64_t hashes[REA__DEEPEST_DIE] = {0};
    rea__die_traversal traversal;
    rea__start_traversal(&traversal, unit);
    const char *name = NULL;
    for (Dwarf_Die *die; (die = rea__next_die(dwarf, &traversal, name != NULL));) {
        int tag = dwarf_tag(die);
        name = tag == DW_TAG_namespace || rea__is_class(tag) ? dwarf_diename(die) : NULL;
        if (!name) continue;
        uint64_t both[2] = {hashes[traversal.depth - 1], rea__hash(name, strlen(name))};
        uint64_t hash = hashes[traversal.depth] = rea__hash(both, sizeof both);
        if (wanted && die->addr == wanted->addr) return hash;
        uint64_t size = wanted ? 0 : rea__die_number(die, DW_AT_byte_size);
        if (!size || size >= REA_NONE) continue;
        uint32_t *known = rea__map_place(&dwarf->job->keep, &dwarf->class_sizes, hash);
        *known = *known == REA_NONE || *known == size ? (uint32_t)size : 0;
    }
    return 0;
}

/* gcc describes a class only in the unit that has its vtable, and clang only in those that have a
 * constructor. Returns the size that all classes of that qualified name have, or 0. */
static uint64_t rea__size_in_other_units(rea__dwarf *dwarf, Dwarf_Die *declaration) {
    for (; dwarf->sized_units < dwarf->units.count; dwarf->sized_units++)
        rea__hash_classes(dwarf, rea__unit_die(dwarf, &dwarf->units.items[dwarf->sized_units]),
                          NULL);
    Dwarf_Die unit;
    if (!dwarf_diecu(declaration, &unit, NULL, NULL)) rea__dwarf_damaged(dwarf);
    uint32_t size = rea__map_get(&dwarf->class_sizes, rea__hash_classes(dwarf, &unit, declaration));
    return size == REA_NONE ? 0 : size;
}

uint64_t rea__type_size(rea__dwarf *dwarf, const Dwarf_Die *type, bool *is_dynamic) {
    Dwarf_Die layer, *die = type ? &layer : NULL;
    if (type) layer = *type;
    uint64_t elements = 1, size = 0;
    *is_dynamic = false;
    for (int i = 0; die && i < REA__MOST_TYPE_LAYERS; i++, die = rea__die_type(dwarf, die, die)) {
        int tag = dwarf_tag(die);
        size = rea__die_number(die, DW_AT_byte_size);
        if (size) break;
        if (dwarf_hasattr(die, DW_AT_byte_size)) return REA__EMPTY_TYPE;
        if (tag == DW_TAG_array_type) {
            Dwarf_Die subrange;
            REA__ZERO(subrange);
            for (uint64_t count = 0; rea__next_dimension(die, &subrange) && !*is_dynamic;
                 elements *= count)
                *is_dynamic = !rea__dimension_of(&subrange, &count);
            if (*is_dynamic || !elements) return *is_dynamic ? 0 : REA__EMPTY_TYPE;
        } else if (tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type ||
                   tag == DW_TAG_rvalue_reference_type || tag == DW_TAG_unspecified_type ||
                   tag == DW_TAG_ptr_to_member_type) {
            /* A pointer to a method also holds an adjustment of `this`. */
            bool is_method = tag == DW_TAG_ptr_to_member_type && rea__die_type(dwarf, die, die) &&
                             dwarf_tag(die) == DW_TAG_subroutine_type;
            size = (uint64_t)dwarf->image->pointer_size << is_method;
            break;
        } else if (rea__is_class(tag) && dwarf_hasattr(die, DW_AT_declaration)) {
            size = rea__size_in_other_units(dwarf, die);
            break;
        }
    }
    return size && elements > UINT32_MAX / size ? 0 : elements * size;
}

#endif
