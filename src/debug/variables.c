/* The variables of a function, and where each lies in memory. Of DWARF's location expressions this
 * reads those that are a register plus a constant, alone or as pieces of a larger value. */
#include "debug/dwarf.h"

#ifdef REA_WITH_LIBDW

int rea__register_from_dwarf(const rea__dwarf *dwarf, unsigned number) {
    static const uint8_t first_eight[] = {0, 2, 1, 3, 6, 7, 5, 4};
    if (number >= dwarf->image->bits / 4) return REA__NO_BASE;
    return dwarf->image->bits == 64 && number < 8 ? first_eight[number] : (int)number;
}

rea__variable_slot rea__slot_named_by(const rea__dwarf *dwarf, const Dwarf_Op *op,
                                      const Dwarf_Op *end, const rea__variable_slot *frame) {
    rea__variable_slot slot = {{0, 0}, 0, 0, REA__NO_BASE, false};
    if (op == end) return slot;
    if (op->atom == DW_OP_fbreg) {
        slot = *frame;
    } else if (op->atom == DW_OP_call_frame_cfa) {
        slot.base = REA__FROM_FRAME_ADDRESS;
    } else if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31) {
        slot.base = rea__register_from_dwarf(dwarf, (unsigned)op->atom - DW_OP_breg0);
        slot.is_frame_base = slot.base == frame->base;
    }
    uint64_t offset = (uint64_t)slot.offset + (op->atom == DW_OP_call_frame_cfa ? 0 : op->number);
    while (++op < end) {
        bool is_term = op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts && op + 1 < end;
        if (op->atom == DW_OP_plus_uconst)
            offset += op->number;
        else if (is_term && (op[1].atom == DW_OP_plus || op[1].atom == DW_OP_minus))
            offset += op[1].atom == DW_OP_plus ? op->number : 0 - op->number;
        else
            slot.base = REA__NO_BASE;
        op += is_term;
    }
    slot.offset = (int64_t)offset;
    if (slot.offset != (int32_t)slot.offset) slot.base = REA__NO_BASE;
    return slot;
}

rea__variable_slot rea__frame_base_of(const rea__dwarf *dwarf, Dwarf_Die *function) {
    rea__variable_slot none = {{0, 0}, 0, 0, REA__NO_BASE, true}, base = none;
    Dwarf_Attribute value;
    Dwarf_Op *ops;
    size_t count;
    if (!dwarf_attr(function, DW_AT_frame_base, &value)) return none;
    /* For a list, as in DWARF 2, each entry spells out the frame address at its own instructions.
     */
    if (dwarf_getlocation(&value, &ops, &count))
        base.base = REA__FROM_FRAME_ADDRESS;
    else if (count == 1 && ops->atom >= DW_OP_reg0 && ops->atom <= DW_OP_reg31)
        base.base = rea__register_from_dwarf(dwarf, (unsigned)ops->atom - DW_OP_reg0);
    else if (count)
        base = rea__slot_named_by(dwarf, ops, ops + count, &none);
    base.is_frame_base = true;
    return base;
}

/* Adds the slots of one expression, which holds in `code`. */
static void rea__add_variable_slots(rea__dwarf *dwarf, const Dwarf_Op *ops, size_t count,
                                    const rea__variable_slot *frame, rea__range code,
                                    rea__variable *variable) {
    for (size_t first = 0, end = 0; first < count; first = ++end) {
        while (end < count && ops[end].atom != DW_OP_piece) end++;
        rea__variable_slot slot = rea__slot_named_by(dwarf, ops + first, ops + end, frame);
        slot.code = code;
        slot.size =
            end < count ? REA__MIN(ops[end].number, (Dwarf_Word)UINT32_MAX) : variable->size;
        if (slot.base != REA__NO_BASE) REA__PUSH(&dwarf->job->keep, variable->slots, slot);
    }
}

/* Returns whether the variable is in memory that a register locates, or has a variable length. */
static bool rea__read_variable(rea__dwarf *dwarf, Dwarf_Die *die, const rea__variable_slot *frame,
                               rea__variable *variable) {
    Dwarf_Attribute location;
    Dwarf_Die entry, *type;
    REA__ZERO(*variable);
    if (!dwarf_attr(die, DW_AT_location, &location)) return false;
    type = rea__die_type(dwarf, die, &entry);
    variable->size = rea__type_size(dwarf, type, &variable->is_dynamic);
    if (variable->size == REA__EMPTY_TYPE) return false;
    Dwarf_Addr base, start, end;
    Dwarf_Op *ops;
    size_t count;
    /* An operation that this libdw does not know ends the list, and is no sign of damage. */
    for (ptrdiff_t next = 0;
         !variable->is_dynamic &&
         (next = dwarf_getlocations(&location, next, &base, &start, &end, &ops, &count)) > 0;) {
        rea__range code = {start, end};
        if (start < end) rea__add_variable_slots(dwarf, ops, count, frame, code, variable);
    }
    if (!variable->slots.count && !variable->is_dynamic) return false;
    variable->name = rea__die_text(die, DW_AT_name);
    variable->type = rea__type_name(dwarf, type);
    variable->place = rea__declaration_of(dwarf, die);
    return true;
}

rea__variables rea__dwarf_variables(rea__dwarf *dwarf, rea__dwarf_function *function) {
    rea__variables variables = {NULL, 0, 0};
    rea__variable_slot frame = rea__frame_base_of(dwarf, &function->die);
    /* By depth: the function that the entry there lies in, with the call that it was inlined at. */
    const rea_source_place *owners[REA__DEEPEST_DIE];
    rea_source_place whole = {NULL, rea__die_symbol(&function->die), NULL, 0, 0};
    owners[0] = &whole;
    uint32_t calls = 0;
    /* The search for a variable's type has another of these on the stack. */
    rea__die_traversal *traversal = REA__NEW_RAW(&dwarf->job->scratch, rea__die_traversal, 1);
    rea__start_traversal(traversal, &function->die);
    int tag = 0;
    for (Dwarf_Die *die; (die = rea__next_die(dwarf, traversal, rea__is_inner_scope(tag)));) {
        const rea_source_place *owner = owners[traversal->depth] = owners[traversal->depth - 1];
        rea__variable variable;
        tag = dwarf_tag(die);
        if (tag == DW_TAG_inlined_subroutine)
            owners[traversal->depth] = rea__inlined_declaration(dwarf, function, calls++);
        if ((tag != DW_TAG_variable && tag != DW_TAG_formal_parameter) ||
            !rea__read_variable(dwarf, die, &frame, &variable))
            continue;
        variable.place.function = owner->function;
        variable.place.inlined_at = owner->inlined_at;
        REA__PUSH(&dwarf->job->keep, variables, variable);
    }
    REA__FREE(&dwarf->job->scratch, traversal, 1);
    return variables;
}

#endif
