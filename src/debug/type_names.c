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
