/* Where the variables that can hold an address lie: one pass over the entries of some units. Of
 * DWARF's location expressions it reads a register, a register plus a constant and a fixed address,
 * alone or as pieces of a larger value. */
#include "debug/type_batch.h"

#ifdef REA_WITH_LIBDW

/* The function whose entries are in hand. Its variables come together, and those of a function
 * that is nested in it come later. */
typedef struct rea__function_reader {
    rea__type_batch *batch;
    rea__variable_slot frame;
    Dwarf_Die *scope; /* the innermost block around the variable in hand */
} rea__function_reader;

static void rea__add_static(rea__type_batch *batch, Dwarf_Attribute *location, Dwarf_Op *op,
                            rea_id type) {
    Dwarf_Attribute indexed;
    Dwarf_Addr address = op->number;
    bool is_indexed = op->atom == DW_OP_addrx || op->atom == DW_OP_GNU_addr_index;
    if (is_indexed
            ? dwarf_getlocation_attr(location, op, &indexed) || dwarf_formaddr(&indexed, &address)
            : op->atom != DW_OP_addr)
        return;
    rea__definition_type definition = {address, type, 0, 0};
    const rea__segment *segment = rea__segment_at(batch->dwarf->image, address);
    if (segment && address > 1)
        REA__PUSH(&batch->dwarf->job->scratch, batch->definitions, definition);
}

/* One expression holds wherever its variable is in scope. */
static void rea__add_place(const rea__function_reader *reader, rea__variable_place place,
                           bool is_pointed_at) {
    rea__type_batch *batch = reader->batch;
    rea__arena *arena = &batch->dwarf->job->scratch;
    size_t first = batch->places.count;
    if (!place.is_fixed) REA__PUSH(arena, batch->places, place);
    for (rea__die_ranges each = {{0, 0}, 0, 0};
         place.is_fixed && rea__next_range(batch->dwarf, reader->scope, &each);) {
        place.start = each.range.start;
        place.end = each.range.end;
        if (!place.is_in_memory || batch->places.count == first)
            REA__PUSH(arena, batch->places, place);
        rea__variable_place *last = REA__END(batch->places) - 1;
        last->start = REA__MIN(last->start, place.start);
        last->end = REA__MAX(last->end, place.end);
    }
    while (is_pointed_at && first < batch->places.count)
        REA__PUSH(arena, batch->pointed_at, (uint32_t)first++);
}

/* A pointer whose value is an address that can be worked out tells the type of what lies there. */
static void rea__add_location_pieces(const rea__function_reader *reader, const Dwarf_Op *ops,
                                     size_t count, rea__variable_place place) {
    const rea__dwarf *dwarf = reader->batch->dwarf;
    bool is_pointer = reader->batch->types.items[place.type].type.kind == REA__TYPE_POINTER;
    for (size_t first = 0, end; first < count; first = end + 1, place.piece += place.size) {
        for (end = first; end < count && ops[end].atom != DW_OP_piece; end++)
            if (ops[end].atom == DW_OP_bit_piece) return;
        bool is_value =
            is_pointer && !first && end == count && ops[end - 1].atom == DW_OP_stack_value;
        bool is_register =
            end == first + 1 && ops[first].atom >= DW_OP_reg0 && ops[first].atom <= DW_OP_reg31;
        rea__variable_slot slot =
            rea__slot_named_by(dwarf, &ops[first], &ops[end - is_value], &reader->frame);
        if (is_register)
            slot.base = rea__register_from_dwarf(dwarf, (unsigned)ops[first].atom - DW_OP_reg0);
        place.size = end < count ? (uint32_t)REA__MIN(ops[end].number, (Dwarf_Word)INT32_MAX) : 0;
        place.base = slot.base == REA__FROM_FRAME_ADDRESS ? REA__FRAME_ADDRESS : (uint8_t)slot.base;
        place.offset = is_register ? 0 : slot.offset;
        place.is_in_memory = !is_register;
        if (slot.base != REA__NO_BASE && (end == count || place.size >= dwarf->image->pointer_size))
            rea__add_place(reader, place, is_value);
    }
}

/* `reader->scope` is NULL outside any function. */
static void rea__read_places(const rea__function_reader *reader, Dwarf_Die *die) {
    rea__type_batch *batch = reader->batch;
    Dwarf_Attribute location;
    if (!dwarf_attr(die, DW_AT_location, &location)) return;
    rea__variable_place place = {0, 0, 0, NULL,  rea__type_of_entry(batch, die),
                                 0, 0, 0, false, false};
    unsigned form = dwarf_whatform(&location);
    place.is_fixed = form == DW_FORM_exprloc || form == DW_FORM_block1 || form == DW_FORM_block;
    batch->has_types |= place.type != REA__NO_TYPE;
    if (!place.type || (!place.is_fixed && batch->types.items[place.type].is_plain)) return;
    if (batch->types.items[place.type].type.kind == REA__TYPE_POINTER)
        place.name = rea__die_text(die, DW_AT_name);
    Dwarf_Addr base, start, end;
    Dwarf_Op *ops;
    size_t count;
    /* An operation that this libdw does not know ends the list, and is no sign of damage. */
    for (ptrdiff_t next = 0;
         (next = dwarf_getlocations(&location, next, &base, &start, &end, &ops, &count)) > 0;) {
        if (place.is_fixed && count == 1) rea__add_static(batch, &location, ops, place.type);
        place.start = start;
        place.end = end;
        if (reader->scope && start < end) rea__add_location_pieces(reader, ops, count, place);
    }
}

/* Appends the functions that are nested in this one, such as lambdas, to `later`. */
typedef REA__ARRAY(Dwarf_Die) rea__dies;
static void rea__read_scope(rea__type_batch *batch, Dwarf_Die root, rea__dies *later) {
    rea__arena *arena = &batch->dwarf->job->scratch;
    rea__die_ranges each = {{0, 0}, 0, 0};
    bool is_function = dwarf_tag(&root) == DW_TAG_subprogram;
    bool has_code = is_function && rea__next_range(batch->dwarf, &root, &each);
    rea__function_reader reader = {batch, rea__frame_base_of(batch->dwarf, &root), NULL};
    size_t first = batch->places.count;
    rea__die_traversal traversal;
    rea__start_traversal(&traversal, &root);
    int tag = 0;
    for (Dwarf_Die *die;
         (die = rea__next_die(
              batch->dwarf, &traversal,
              rea__is_inner_scope(tag) || tag == DW_TAG_namespace || tag == DW_TAG_module ||
                  (batch->has_methods &&
                   (tag == DW_TAG_structure_type || tag == DW_TAG_class_type ||
                    tag == DW_TAG_union_type || tag == DW_TAG_enumeration_type))));) {
        tag = dwarf_tag(die);
        if (tag == DW_TAG_subprogram && !dwarf_hasattr(die, DW_AT_declaration))
            REA__PUSH(arena, *later, *die);
        if (tag != DW_TAG_variable && tag != DW_TAG_formal_parameter) continue;
        unsigned depth = traversal.depth - 1;
        while (depth && dwarf_tag(&traversal.path[depth]) == DW_TAG_GNU_formal_parameter_pack)
            depth--;
        reader.scope = has_code ? &traversal.path[depth] : NULL;
        rea__read_places(&reader, die);
    }
    if (!has_code) return;
    rea__definition_type definition = {0, rea__signature_of_entry(batch, &root), (uint32_t)first,
                                       (uint32_t)(batch->places.count - first)};
    do {
        definition.address = each.range.start;
        REA__PUSH(arena, batch->definitions, definition);
    } while (rea__next_range(batch->dwarf, &root, &each));
}

void rea__read_type_batch(rea__dwarf *dwarf, void *context) {
    rea__type_batch *batch = (rea__type_batch *)context;
    rea__job *job = dwarf->job;
    batch->dwarf = dwarf;
    size_t count = batch->dwarf->units.count;
    rea__dies scopes = {NULL, 0, 0};
    REA__ZERO(*REA__APPEND(&job->scratch, batch->types));
    batch->filled = 1;
    bool has_any = false;
    for (size_t i = count * batch->number / batch->of; i < count * (batch->number + 1) / batch->of;
         i++) {
        size_t first = batch->definitions.count;
        Dwarf_Die *unit = rea__unit_die(batch->dwarf, &batch->dwarf->units.items[i]);
        batch->has_types = false;
        batch->has_methods = !rea__is_c_unit(unit);
        scopes.count = 0;
        REA__PUSH(&job->scratch, scopes, *unit);
        for (size_t next = 0; next < scopes.count; next++)
            rea__read_scope(batch, scopes.items[next], &scopes);
        rea__fill_types(batch);
        /* In a unit that has only lines, every function seems to take and return nothing. */
        if (!batch->has_types) batch->definitions.count = first;
        has_any |= batch->has_types;
    }
    batch->has_types = has_any;
}

#endif
