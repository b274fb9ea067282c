/* The evaluator's memory: addresses, slots, and loads from constant data. */
#include "eval/eval.h"

/* The most entries of a table that are read to learn their range. */
#define REA__LONGEST_SCANNED_TABLE 4096u

static rea__window rea__window_at(const rea__image *image, uint64_t address) {
    rea__window window = {0, 0, NULL};
    const rea__range *range = image ? REA__RANGE_AT(rea__range, image->constants, address) : NULL;
    const rea__segment *segment = range ? rea__segment_at(image, address) : NULL;
    if (!segment || address - segment->start >= segment->size) return window;
    window.start = REA__MAX(range->start, segment->start);
    window.size = REA__MIN(range->end, segment->start + segment->size) - window.start;
    window.bytes = segment->bytes + (window.start - segment->start);
    return window;
}

REA__HOT bool rea__read_through(const rea__image *image, rea__window *window, uint64_t address,
                                unsigned width, uint64_t *value) {
    if (address - window->start >= window->size) {
        rea__window found = rea__window_at(image, address);
        if (!found.size) return false;
        *window = found;
    }
    uint64_t offset = address - window->start;
    if (window->size - offset < width) return false;
    *value = rea__load(window->bytes + offset, width);
    return true;
}

bool rea__read_constant(const rea__machine *machine, uint64_t address, unsigned width,
                        uint64_t *value) {
    rea__window own = {0, 0, NULL};
    return rea__read_through(machine->image, machine->window ? machine->window : &own, address,
                             width, value);
}

bool rea__table_entries(const rea__machine *machine, const rea__value *table, uint64_t first,
                        size_t count, uint64_t *entries) {
    rea__window own = {0, 0, NULL}, *kept = machine->window ? machine->window : &own,
                window = *kept;
    const rea__value form = *table;
    const uint64_t mask = rea__mask(machine->word),
                   sign = form.flags & REA__SIGNED ? (rea__mask(form.width) >> 1) + 1 : 0;
    for (uint64_t address = form.low + first * form.stride, entry; count;
         count--, address += form.stride) {
        if (!rea__read_through(machine->image, &window, address & mask, form.width, &entry))
            return false;
        *entries++ = ((entry ^ sign) - sign + form.addend) & mask;
    }
    *kept = window;
    return true;
}

rea__value rea__as_number(const rea__machine *machine, rea__value value) {
    if (value.kind != REA__TABLE) return value;
    if (value.flags & REA__STALE) return rea__unknown();
    uint64_t low = UINT64_MAX, high = 0, entry = 0;
    bool is_read = value.span < REA__LONGEST_SCANNED_TABLE;
    for (uint64_t i = 0; is_read && i <= value.span; i++) {
        is_read = rea__table_entry(machine, &value, i, &entry);
        low = REA__MIN(low, entry);
        high = REA__MAX(high, entry);
    }
    if (!is_read && (value.width > 2 || value.addend || (value.flags & REA__SIGNED)))
        return rea__unknown();
    rea__value number = is_read ? rea__between(low, high) : rea__between(0, rea__mask(value.width));
    if (is_read && number.kind == REA__NUMBER) number.flags = value.flags & REA__CHECKED;
    return number;
}

bool rea__is_data_address(const rea__machine *machine, const rea__value *value) {
    const rea__image *image = machine->image;
    if (!image || !rea__is_constant(value)) return false;
    if (value->low &&
        (value->low == image->got || (image->is_windows && value->low == image->base)))
        return true;
    /* In a PIE a small number is more likely a count. */
    const rea__segment *segment = value->low > 0xfff ? rea__segment_at(image, value->low) : NULL;
    return segment && !segment->is_code;
}

/* The two terms of an address that can vary: base plus displacement, and the scaled index. */
typedef struct rea__terms {
    rea__value base, index;
} rea__terms;

static rea__terms rea__terms_of(const rea__machine *machine, const rea__state *state,
                                const rea__shape *shape) {
    rea__terms terms = {rea__constant(0), rea__constant(0)};
    if (shape->base != REA__ABSENT) terms.base = rea__register(state, shape->base);
    if (shape->index != REA__ABSENT) terms.index = rea__register(state, shape->index);
    if (shape->base == shape->index && terms.base.kind == REA__NUMBER) {
        terms.index = rea__multiply(terms.index, shape->scale + 1u);
        terms.base = rea__constant(0);
    } else if (shape->scale > 1)
        terms.index = rea__multiply(rea__as_number(machine, terms.index), shape->scale);
    return terms;
}

static bool rea__has_stale_address(const rea__state *state, const rea__shape *shape) {
    return rea__is_stale(state, shape->base) || rea__is_stale(state, shape->index);
}

rea__value rea__address_of(const rea__machine *machine, const rea__state *state,
                           const rea__insn *insn) {
    uint64_t origin = rea__origin(insn->address, 1);
    if (insn->shape.index == REA__ABSENT && insn->shape.base != REA__ABSENT &&
        rea__kind_in(state, insn->shape.base) == REA__UNKNOWN)
        return rea__value_of(REA__SUM, 0);
    rea__value address = rea__constant((uint64_t)insn->displacement);
    if (insn->shape.base != REA__ABSENT || insn->shape.index != REA__ABSENT) {
        rea__terms terms = rea__terms_of(machine, state, &insn->shape);
        address = rea__add(terms.base, address, origin);
        if (insn->shape.index != REA__ABSENT) address = rea__add(address, terms.index, origin);
    }
    address = rea__cut(machine, address, machine->word);
    return rea__has_stale_address(state, &insn->shape) ? rea__from_stale(address) : address;
}

rea__location rea__location_on_stack(const rea__value *address) {
    bool is_on_stack = address->kind == REA__STACK;
    rea__location location = {address->addend, address->low, is_on_stack, is_on_stack};
    return location;
}

/* The tag that stands for all of a register in an address; 0 when it has none. */
static uint64_t rea__term_tag(const rea__state *state, unsigned place) {
    if (place == REA__ABSENT) return 1;
    return state->known >> place & 1 ? state->registers[place].tag : 0;
}

rea__location rea__location_of(const rea__machine *machine, const rea__state *state,
                               const rea__insn *insn) {
    const rea__shape *shape = &insn->shape;
    unsigned kind = rea__kind_in(state, shape->base);
    bool is_field =
        shape->index == REA__ABSENT && shape->base != REA__ABSENT && kind != REA__NUMBER;
    rea__location location = {0, 0, false, false};
    if (rea__has_stale_address(state, shape)) return location;
    if (is_field && kind == REA__STACK) {
        location = rea__location_on_stack(&state->registers[shape->base]);
        location.offset += (uint64_t)insn->displacement;
        return location;
    }
    if (!is_field || kind == REA__SYMBOLIC) {
        rea__value address = rea__address_of(machine, state, insn);
        location = rea__location_on_stack(&address);
        /* An index that varies gives another place each time. */
        location.is_known = address.addend != rea__origin(insn->address, 1);
        if (location.is_on_stack || address.kind == REA__SYMBOLIC) return location;
        location.region = REA__ABSOLUTE_REGION;
        if (rea__is_constant(&address)) return location;
    }
    uint64_t base = rea__term_tag(state, shape->base), index = rea__term_tag(state, shape->index);
    location.region = base << 32 | index;
    location.offset = (uint64_t)insn->displacement + ((uint64_t)shape->scale << 48);
    location.is_known = base && index;
    return location;
}

static bool rea__in_region(const rea__slot *slot, const rea__location *location) {
    return slot->region == location->region && slot->is_on_stack == location->is_on_stack;
}

rea__value rea__load_slot(const rea__state *state, rea__location location, unsigned width) {
    for (uint32_t i = 0; location.is_known && i < state->slot_count; i++) {
        const rea__slot *slot = &state->slots[i];
        if (slot->offset == location.offset && slot->width >= width &&
            rea__in_region(slot, &location))
            return slot->value;
    }
    return rea__unknown();
}

/* A load whose address is a constant plus something that varies. */
static rea__value rea__load_indexed(const rea__machine *machine, const rea__state *state,
                                    const rea__insn *insn, unsigned width) {
    rea__terms terms = rea__terms_of(machine, state, &insn->shape);
    bool base_is_fixed = rea__is_constant(&terms.base);
    rea__value fixed = base_is_fixed ? terms.base : terms.index;
    rea__value varying = rea__as_number(machine, base_is_fixed ? terms.index : terms.base);
    if (!rea__is_constant(&fixed) || varying.kind == REA__STACK) return rea__unknown();

    rea__value table = rea__value_of(REA__TABLE, fixed.low + (uint64_t)insn->displacement);
    table.width = (uint8_t)width;
    /* Code that indexes with a whole register after testing part of it knows the rest is zero. */
    if (varying.kind == REA__NUMBER && (varying.flags & REA__CHECKED || varying.width == 8) &&
        (int64_t)varying.low >= 0) {
        table.low += varying.low;
        table.span = varying.span;
        table.stride = varying.stride;
        table.flags = varying.flags & (REA__CHECKED | REA__SPARSE);
    } else {
        /* With no base, an unscaled register is the pointer and the displacement its field. */
        if (!machine->image || (!fixed.low && !machine->image->is_fixed)) return rea__unknown();
        table.span = UINT32_MAX;
        table.stride = base_is_fixed ? REA__MAX(insn->shape.scale, width) : width;
    }
    table.low &= rea__mask(machine->word);
    uint64_t first;
    return rea__table_entry(machine, &table, 0, &first) ? table : rea__unknown();
}

rea__value rea__load_operand(const rea__machine *machine, const rea__state *state,
                             const rea__insn *insn, unsigned width) {
    const rea__shape *shape = &insn->shape;
    if (shape->base == REA__UNTRACKED || width > 8) return rea__unknown();
    rea__location location = rea__location_of(machine, state, insn);
    rea__value value = rea__load_slot(state, location, width);
    if (value.kind != REA__UNKNOWN || value.tag || location.is_on_stack) return value;

    if (rea__has_stale_address(state, shape)) {
        if (shape->index != REA__ABSENT) value = rea__load_indexed(machine, state, insn, width);
        return value.kind == REA__TABLE ? rea__from_stale(value) : rea__unknown();
    }
    uint64_t constant;
    if (location.region == REA__ABSOLUTE_REGION)
        return rea__read_constant(machine, location.offset, width, &constant)
                   ? rea__constant(constant)
                   : rea__unknown();
    unsigned kind = rea__kind_in(state, shape->base);
    bool is_field = shape->index == REA__ABSENT && shape->displacement_size < 4 &&
                    kind != REA__NUMBER && kind != REA__TABLE;
    if (!is_field) value = rea__load_indexed(machine, state, insn, width);
    if (value.kind == REA__TABLE || width != machine->word || shape->index != REA__ABSENT)
        return value;
    rea__value base = rea__register(state, shape->base);
    if (base.kind == REA__POINTEE)
        return rea__value_of(REA__METHOD, base.low + (uint64_t)insn->displacement);
    return rea__value_of(insn->displacement ? REA__UNKNOWN : REA__POINTEE, 0);
}

/* The least needed slot goes first: plain values, then pointers to locals, then the rest. */
static unsigned rea__slot_worth(const rea__slot *slot) {
    if (!slot->is_durable) return 0;
    bool is_local = slot->value.kind == REA__STACK && !(slot->value.flags & REA__WAS_RSP) &&
                    rea__height(&slot->value) > 0;
    return is_local ? 1 : 2;
}

static void rea__remove_slot(rea__state *state, uint32_t index) {
    state->slot_count--;
    memmove(&state->slots[index], &state->slots[index + 1],
            (state->slot_count - index) * sizeof(rea__slot));
}

void rea__remember(const rea__machine *machine, rea__state *state, rea__location location,
                   unsigned width, rea__value value) {
    if (!location.is_known || width > 8 || (value.kind == REA__UNKNOWN && !value.tag)) return;
    rea__slot slot = {location.region, location.offset,      value,
                      (uint8_t)width,  location.is_on_stack, false};
    slot.is_durable = location.is_on_stack && width == machine->word &&
                      (value.kind == REA__STACK || rea__is_return_address(&value) ||
                       rea__is_data_address(machine, &value));
    uint32_t least = 0;
    for (uint32_t i = 0; i < state->slot_count; i++) {
        if (state->slots[i].offset == slot.offset && rea__in_region(&state->slots[i], &location)) {
            state->slots[i] = slot;
            return;
        }
        if (rea__slot_worth(&state->slots[i]) < rea__slot_worth(&state->slots[least])) least = i;
    }
    if (state->slot_count == REA__MAX_SLOTS) {
        if (rea__slot_worth(&state->slots[least]) > rea__slot_worth(&slot)) return;
        rea__remove_slot(state, least);
    }
    state->slots[state->slot_count++] = slot;
}

static bool rea__may_overwrite(const rea__location *location, unsigned width,
                               const rea__slot *slot) {
    if (location->is_known && rea__in_region(slot, location))
        return slot->offset - location->offset < width ||
               location->offset - slot->offset < slot->width;
    bool is_global = location->is_known && location->region == REA__ABSOLUTE_REGION;
    if (is_global) return !slot->is_on_stack;
    return !location->is_on_stack || slot->region != REA__ABSOLUTE_REGION;
}

void rea__store_slot(const rea__machine *machine, rea__state *state, rea__location location,
                     unsigned width, rea__value value) {
    for (uint32_t i = state->slot_count; i--;) {
        rea__slot *slot = &state->slots[i];
        if (!rea__may_overwrite(&location, width, slot)) continue;
        if (slot->is_durable && !(location.is_known && rea__in_region(slot, &location)))
            rea__make_stale(machine, &slot->value);
        else
            rea__remove_slot(state, i);
    }
    if (location.is_on_stack) rea__remember(machine, state, location, width, value);
}

void rea__make_stale(const rea__machine *machine, rea__value *value) {
    uint64_t got = !machine->image              ? 0
                   : machine->image->is_windows ? machine->image->base
                                                : machine->image->got;
    /* No variable holds the base that position-independent code counts from. */
    bool is_base = rea__is_constant(value) && value->low == got;
    if (!is_base && !rea__is_return_address(value) && !machine->trusts_slots)
        value->flags |= REA__STALE;
}

void rea__forget_across_call(const rea__machine *machine, rea__state *state) {
    rea__value top = rea__register(state, REA__RSP);
    for (uint32_t i = state->slot_count; i--;) {
        rea__slot *slot = &state->slots[i];
        rea__make_stale(machine, &slot->value);
        bool is_below = top.kind == REA__STACK && slot->region == top.addend &&
                        (int64_t)slot->offset < (int64_t)top.low;
        if (!slot->is_durable || is_below) rea__remove_slot(state, i);
    }
}
