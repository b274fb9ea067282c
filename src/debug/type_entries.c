/* From DWARF's entries for types to records. A type gets its id when it is first named, and its
 * parts are read later from a queue. A record that every unit repeats is read once. */
#include "debug/type_batch.h"

#ifdef REA_WITH_LIBDW

/* The low bits of a scope's hash. */
enum { REA__IN_STD = 1, REA__IN_TEMPLATE = 2 };

static bool rea__is_record_tag(int tag) {
    return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

static uint64_t rea__inner_scope(uint64_t outer, const char *name) {
    uint64_t parts[2] = {outer, name ? rea__hash(name, strlen(name)) : 0};
    bool is_std = name && !outer && !strcmp(name, "std");
    return rea__hash(parts, sizeof parts) << 2 | (outer & 3) | (is_std ? REA__IN_STD : 0) |
           (name && strchr(name, '<') ? REA__IN_TEMPLATE : 0);
}

static void rea__set_scope(rea__type_batch *batch, const Dwarf_Die *die, uint64_t scope) {
    rea__arena *arena = &batch->dwarf->job->scratch;
    *rea__map_place(arena, &batch->scope_of, (uintptr_t)die->addr) = (uint32_t)batch->scopes.count;
    REA__PUSH(arena, batch->scopes, scope);
}

/* An entry does not know its parent, so the records of a unit are given their scopes in one pass.
 */
static void rea__index_scopes(rea__type_batch *batch, Dwarf_Die *unit) {
    int tag = 0;
    rea__set_scope(batch, unit, 0);
    if (rea__is_c_unit(unit)) return;
    uint64_t scopes[REA__DEEPEST_DIE] = {0};
    rea__die_traversal traversal;
    rea__start_traversal(&traversal, unit);
    bool descends = true;
    for (Dwarf_Die *die; (die = rea__next_die(batch->dwarf, &traversal, descends));) {
        uint64_t outer = scopes[traversal.depth] = scopes[traversal.depth - 1];
        bool is_record = rea__is_record_tag(tag = dwarf_tag(die));
        descends = is_record || tag == DW_TAG_namespace || tag == DW_TAG_lexical_block ||
                   (tag == DW_TAG_subprogram && !dwarf_hasattr(die, DW_AT_declaration));
        if (is_record && outer) rea__set_scope(batch, die, outer);
        if (descends && tag != DW_TAG_lexical_block && dwarf_haschildren(die) > 0)
            scopes[traversal.depth] = rea__inner_scope(
                outer, tag == DW_TAG_subprogram ? rea__die_symbol(die) : dwarf_diename(die));
    }
}

static uint64_t rea__scope_of(rea__type_batch *batch, Dwarf_Die *record) {
    Dwarf_Attribute value;
    Dwarf_Die unit, declaration;
    if (dwarf_attr(record, DW_AT_specification, &value) && dwarf_formref_die(&value, &declaration))
        record = &declaration;
    if (!dwarf_diecu(record, &unit, NULL, NULL)) rea__dwarf_damaged(batch->dwarf);
    if (rea__map_get(&batch->scope_of, (uintptr_t)unit.addr) == REA_NONE)
        rea__index_scopes(batch, &unit);
    uint32_t place = rea__map_get(&batch->scope_of, (uintptr_t)record->addr);
    return place == REA_NONE ? 0 : batch->scopes.items[place];
}

static rea_id rea__add_unmerged(rea__type_batch *batch, const Dwarf_Die *die, rea__type_kind kind,
                                uint64_t size) {
    rea__unmerged_type *added = REA__APPEND(&batch->dwarf->job->scratch, batch->types);
    REA__ZERO(*added);
    added->die = *die;
    added->type.kind = (uint8_t)kind;
    added->type.size = size;
    return (rea_id)batch->types.count - 1;
}

/* Two records that agree in all of this are one. If they were not, their fields would only be
 * taken for one another. */
static rea_id rea__record_id(rea__type_batch *batch, Dwarf_Die *die) {
    const char *name = rea__die_text(die, DW_AT_name);
    Dwarf_Die first;
    bool is_declared = dwarf_hasattr(die, DW_AT_declaration);
    const char *spelling = name || dwarf_child(die, &first) ? name : dwarf_diename(&first);
    uint64_t parts[4] = {rea__inner_scope(rea__scope_of(batch, die), spelling), 0, 0, 0};
    if (!is_declared) {
        parts[1] = rea__die_number(die, DW_AT_byte_size);
        parts[2] = rea__die_number(die, DW_AT_decl_line) + 1;
        parts[3] = name ? 0 : rea__die_number(die, DW_AT_decl_column);
    }
    uint64_t key = rea__hash(parts, sizeof parts);
    uint32_t *id = rea__map_place(&batch->dwarf->job->scratch, &batch->records, key);
    if (*id != REA_NONE) return *id;
    *id = rea__add_unmerged(
        batch, die, dwarf_tag(die) == DW_TAG_union_type ? REA__TYPE_UNION : REA__TYPE_RECORD,
        parts[1]);
    rea__unmerged_type *added = &batch->types.items[*id];
    added->key = key;
    added->type.name = name;
    added->type.hash = name ? parts[0] : key;
    added->type.is_incomplete = is_declared;
    added->type.is_standard = parts[0] & REA__IN_STD;
    added->type.is_template = parts[0] & REA__IN_TEMPLATE;
    return *id;
}

/* Steps over qualifiers and typedefs, and gives the name of the last of those. NULL for void. */
static Dwarf_Die *rea__bare_type(rea__dwarf *dwarf, Dwarf_Die *die, const char **name) {
    enum { MOST_LAYERS = 64 };
    for (unsigned i = 0; die && i < MOST_LAYERS; i++, die = rea__die_type(dwarf, die, die)) {
        int tag = dwarf_tag(die);
        if (tag == DW_TAG_typedef) *name = dwarf_diename(die);
        if (tag != DW_TAG_typedef && tag != DW_TAG_const_type && tag != DW_TAG_volatile_type &&
            tag != DW_TAG_restrict_type && tag != DW_TAG_atomic_type &&
            tag != DW_TAG_template_alias)
            return die;
    }
    return NULL;
}

static rea_id rea__pointer_id(rea__type_batch *batch, Dwarf_Die *die) {
    Dwarf_Die entry;
    const char *unused;
    Dwarf_Die *target =
        rea__bare_type(batch->dwarf, rea__die_type(batch->dwarf, die, &entry), &unused);
    uint64_t word = batch->dwarf->image->pointer_size;
    bool is_member = dwarf_tag(die) == DW_TAG_ptr_to_member_type;
    if (is_member && (!target || dwarf_tag(target) != DW_TAG_subroutine_type))
        return rea__add_unmerged(batch, die, REA__TYPE_INTEGER, word);
    /* A pointer to a method also holds an adjustment of `this`. */
    rea_id id = rea__add_unmerged(batch, die, REA__TYPE_POINTER, word << is_member);
    batch->types.items[id].is_plain = !target || (dwarf_tag(target) == DW_TAG_base_type &&
                                                  rea__die_number(target, DW_AT_byte_size) <= 1);
    return id;
}

static rea_id rea__new_type_id(rea__type_batch *batch, Dwarf_Die *die) {
    int tag = dwarf_tag(die);
    if (rea__is_record_tag(tag)) return rea__record_id(batch, die);
    if (tag == DW_TAG_array_type) return rea__add_unmerged(batch, die, REA__TYPE_ARRAY, 1);
    if (tag == DW_TAG_subroutine_type || tag == DW_TAG_subprogram)
        return rea__add_unmerged(batch, die, REA__TYPE_FUNCTION, 0);
    if (tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type ||
        tag == DW_TAG_rvalue_reference_type || tag == DW_TAG_ptr_to_member_type)
        return rea__pointer_id(batch, die);
    uint64_t encoding = rea__die_number(die, DW_AT_encoding),
             size = rea__die_number(die, DW_AT_byte_size);
    bool is_float =
        tag == DW_TAG_base_type && (encoding == DW_ATE_float || encoding == DW_ATE_complex_float);
    if (tag == DW_TAG_unspecified_type) size = batch->dwarf->image->pointer_size;
    rea_id id = rea__add_unmerged(batch, die, is_float ? REA__TYPE_FLOAT : REA__TYPE_INTEGER, size);
    batch->types.items[id].is_plain = true;
    return id;
}

static rea_id rea__id_of_type(rea__type_batch *batch, Dwarf_Die *named) {
    rea__arena *arena = &batch->dwarf->job->scratch;
    uint64_t entry = (uintptr_t)named->addr;
    rea_id id = rea__map_get(&batch->ids, entry);
    if (id != REA_NONE) return id;
    const char *name = NULL;
    Dwarf_Die *die = rea__bare_type(batch->dwarf, named, &name);
    id = die ? rea__map_get(&batch->ids, (uintptr_t)die->addr) : REA__NO_TYPE;
    if (id == REA_NONE) {
        id = rea__new_type_id(batch, die);
        *rea__map_place(arena, &batch->ids, (uintptr_t)die->addr) = id;
    }
    *rea__map_place(arena, &batch->ids, entry) = id;
    /* In C, people know a record by its typedef. */
    rea__unmerged_type *own = &batch->types.items[id];
    if (name && own->key && !own->has_typedef && (!own->type.name || !rea__scope_of(batch, die)) &&
        !own->type.is_template) {
        own->type.name = name;
        own->has_typedef = true;
    }
    return id;
}

rea_id rea__type_of_entry(rea__type_batch *batch, Dwarf_Die *die) {
    Dwarf_Die type;
    return rea__die_type(batch->dwarf, die, &type) ? rea__id_of_type(batch, &type) : REA__NO_TYPE;
}

/* A copy that the compiler specialized may list fewer parameters than its origin. */
rea_id rea__signature_of_entry(rea__type_batch *batch, Dwarf_Die *function) {
    enum { MOST_ORIGINS = 8 };
    Dwarf_Attribute value;
    Dwarf_Die origin = *function;
    for (unsigned i = 0; i < MOST_ORIGINS && dwarf_attr(&origin, DW_AT_abstract_origin, &value);
         i++)
        if (!dwarf_formref_die(&value, &origin)) rea__dwarf_damaged(batch->dwarf);
    return rea__id_of_type(batch, &origin);
}

/* ---- Parts ---- */

/* A number, or an expression that is only one. */
static bool rea__constant_of(Dwarf_Die *die, unsigned attribute, uint64_t *number) {
    Dwarf_Attribute value;
    Dwarf_Op *ops;
    size_t count;
    Dwarf_Word word = 0;
    *number = 0;
    if (!dwarf_attr(die, attribute, &value)) return false;
    if (dwarf_formudata(&value, &word)) {
        if (dwarf_getlocation(&value, &ops, &count) || count != 1) return false;
        word = ops->number;
    }
    *number = word;
    return true;
}

static bool rea__read_member(rea__type_batch *batch, const char *owner, Dwarf_Die *die, int tag,
                             rea__type_member *member) {
    if (tag == DW_TAG_subprogram) {
        if (!rea__constant_of(die, DW_AT_vtable_elem_location, &member->offset)) return false;
        member->offset *= batch->dwarf->image->pointer_size;
        member->kind = REA__MEMBER_METHOD;
        member->name = dwarf_diename(die);
        member->type = rea__id_of_type(batch, die);
        return true;
    }
    if (tag != DW_TAG_inheritance &&
        (tag != DW_TAG_member || dwarf_hasattr(die, DW_AT_declaration) ||
         dwarf_hasattr(die, DW_AT_bit_size)))
        return false;
    const char *name = member->name = dwarf_diename(die);
    member->type = rea__type_of_entry(batch, die);
    if (tag == DW_TAG_inheritance)
        member->kind =
            dwarf_hasattr(die, DW_AT_virtuality) ? REA__MEMBER_VIRTUAL_BASE : REA__MEMBER_BASE;
    if (member->kind != REA__MEMBER_VIRTUAL_BASE)
        rea__constant_of(die, DW_AT_data_member_location, &member->offset);
    if (name &&
        (!strncmp(name, "_vptr", 5) || (!strcmp(name, "vtable") && owner && strstr(owner, "dyn "))))
        member->kind = REA__MEMBER_VTABLE;
    return true;
}

/* The variants of a Rust enum count as the members of a union. */
static void rea__fill_type(rea__type_batch *batch, rea_id id) {
    rea__unmerged_type own = batch->types.items[id];
    rea__type *type = &own.type;
    if (!own.key && !own.is_plain) type->target = rea__type_of_entry(batch, &own.die);
    type->first = (uint32_t)batch->members.count;
    rea__die_traversal traversal;
    rea__start_traversal(&traversal, &own.die);
    int tag = 0;
    for (Dwarf_Die *die; type->kind >= REA__TYPE_ARRAY &&
                         (die = rea__next_die(batch->dwarf, &traversal,
                                              tag == DW_TAG_variant_part || tag == DW_TAG_variant ||
                                                  tag == DW_TAG_GNU_formal_parameter_pack));) {
        rea__type_member member = {0, NULL, REA__NO_TYPE, REA__MEMBER_DATA};
        uint64_t length;
        tag = dwarf_tag(die);
        if (tag == DW_TAG_variant_part) type->kind = REA__TYPE_UNION;
        if (tag == DW_TAG_unspecified_parameters) type->is_incomplete = true;
        if (tag == DW_TAG_subrange_type)
            type->size =
                rea__dimension_of(die, &length) && length <= UINT32_MAX && type->size <= UINT32_MAX
                    ? type->size * length
                    : 0;
        if (tag == DW_TAG_formal_parameter) {
            if (batch->members.count == type->first)
                type->is_method = dwarf_hasattr_integrate(die, DW_AT_artificial);
            member.type = rea__type_of_entry(batch, die);
        } else if (!own.key || !rea__read_member(batch, type->name, die, tag, &member)) {
            continue;
        }
        REA__PUSH(&batch->dwarf->job->scratch, batch->members, member);
    }
    type->count = (uint32_t)batch->members.count - type->first;
    type->name = batch->types.items[id].type.name;
    batch->types.items[id].type = *type;
}

void rea__fill_types(rea__type_batch *batch) {
    for (; batch->filled < batch->types.count; batch->filled++)
        rea__fill_type(batch, (rea_id)batch->filled);
}

#endif
