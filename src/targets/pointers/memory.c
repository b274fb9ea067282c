/* Loads and stores of abstract values, by the types of the places involved. What is not understood
 * is read as unknown, and is recorded as a store or a use with no type. */
#include "targets/pointers/pointers.h"

typedef struct rea__word_access {
    rea__tracker *tracker;
    bool is_store;
    rea__term value;      /* that is stored, or has been loaded so far */
    bool keeps_signature; /* it is stored with the rest of its record, or only set aside */
} rea__word_access;

static void rea__access_loads(rea__word_access *access, rea__term term) {
    if (!access->is_store) access->value = rea__either_term(access->tracker, access->value, term);
}

/* What a store adds to a pointer that does not count from the frame, or 0. */
static int64_t rea__field_offset(const rea__cfg_insn *insn) {
    const rea__shape *shape = &insn->insn.shape;
    int64_t place;
    bool is_plain = shape->op == REA__OP_MOVE && shape->to == REA__MEMORY &&
                    shape->base < REA__GENERAL_COUNT && shape->base != REA__RSP &&
                    shape->index == REA__ABSENT && !insn->reference &&
                    !rea__frame_place_of(insn, &place);
    return is_plain && insn->insn.displacement < REA__LARGEST_OFFSET ? insn->insn.displacement : 0;
}

/* A cell that is stored with no type may be on its way to a place of any signature. But not if it
 * is only one of the things that the word may be, as in a union. And if the store names an offset,
 * that is its field's. */
static void rea__access_untyped(rea__word_access *access) {
    rea__tracker *tracker = access->tracker;
    rea__term stored = access->is_store && tracker->is_recording ? access->value : 0;
    bool keeps_signature = access->keeps_signature;
    int64_t offset = stored && tracker->insn ? rea__field_offset(tracker->insn) : 0;
    REA__EACH_TERM(term, &tracker->sets, stored)
    keeps_signature |= term == REA__UNKNOWN_TERM || (rea__term_kind_of(term) >= REA__TERM_POINTER &&
                                                     rea__term_kind_of(term) <= REA__TERM_OPAQUE);
    REA__EACH_TERM(term, &tracker->sets, stored) {
        rea_id signature =
            rea__is_cell(term) ? rea__signature_of_term(tracker->context, term) : REA__NO_TYPE;
        bool is_kept = keeps_signature;
        if (signature && (is_kept || offset > 0) && !rea__is_generic(tracker->types, signature)) {
            if (!is_kept) rea__record_flow(tracker, term, rea__stored_at_term(offset));
            rea__record_flow(tracker, term, REA__ESCAPED_TERM);
            term = REA__UNKNOWN_TERM;
        }
        rea__record_flow(tracker, term, REA__UNTYPED_STORE);
    }
    rea__access_loads(access, rea__opaque_result(tracker));
}

/* `variable` is the cell of a global that is no record, or 0. Returns false if the place is not
 * sure. */
static bool rea__access_typed(rea__word_access *access, rea__term pointer, rea__term variable) {
    rea__tracker *tracker = access->tracker;
    const rea__type *types = tracker->types->types.items;
    rea__leaf leaves[REA__MOST_LEAVES];
    size_t count = rea__known_leaves(tracker, pointer, leaves);
    for (const rea__leaf *leaf = leaves; leaf < leaves + count; leaf++) {
        rea_id pointee = rea__pointee(tracker->types, leaf->type);
        rea__term cell = rea__cell_of_leaf(tracker->types, leaf);
        bool is_typed = cell || types[pointee].size;
        /* A lone word or an array of them may be the storage of anything. */
        bool is_storage = leaf->is_in_array || leaf->member == REA_NONE || !leaf->type;
        if (variable && (cell || (!is_typed && leaf->type))) cell = variable;
        if (leaf->object) {
            rea__access_loads(access, rea__plain_term(REA__TERM_VTABLE, leaf->object));
        } else if (!is_typed && !cell && is_storage) {
            rea__access_untyped(access);
        } else if (access->is_store) {
            rea__assign(tracker, access->value, leaf->type, cell);
        } else if (cell || is_typed) {
            rea__access_loads(access, cell ? cell : rea__plain_term(REA__TERM_POINTER, pointee));
        } else {
            bool is_word =
                (uint64_t)rea__term_offset(pointer) >= types[rea__term_id(pointer)].size ||
                (types[leaf->type].size >= tracker->word &&
                 types[leaf->type].kind != REA__TYPE_FLOAT);
            rea__access_loads(access, is_word ? rea__opaque_result(tracker)
                                              : rea__number_term(REA__NARROW, 1));
        }
    }
    return leaves[count - 1].type != REA__NO_TYPE;
}

/* Code may cast a pointer to a record that holds its object, with no variable to show it. If all
 * the nearest that reach so far have a function pointer at the offset, returns their cells;
 * otherwise 0. */
static rea__term rea__cells_around(rea__tracker *tracker, rea__term pointer) {
    enum { MOST_RECORDS = 12 };
    const rea__pointer_context *context = tracker->context;
    const rea__types *types = tracker->types;
    rea__term records[MOST_RECORDS] = {pointer}, cells = 0;
    int64_t size = (int64_t)types->types.items[rea__term_id(pointer)].size,
            offset = rea__term_offset(pointer);
    bool has_container = false;
    if (rea__term_stride(pointer) || size <= 0 || (offset >= 0 && offset < size)) return 0;
    for (size_t next = 0, count = 1, level_end = 1; next < count; next++) {
        if (next == level_end && has_container) break;
        if (next == level_end) level_end = count;
        rea_id type = rea__term_id(records[next]);
        int64_t inside = next ? rea__term_offset(records[next]) : (offset % size + size) % size;
        bool is_inside = (uint64_t)inside < types->types.items[type].size;
        rea__leaf leaves[REA__MOST_LEAVES];
        for (size_t i = is_inside
                            ? rea__leaves_at(
                                  types, rea__term_for(REA__TERM_POINTER, type, inside, 0), leaves)
                            : 0;
             i--;) {
            rea__term cell = rea__cell_of_leaf(types, &leaves[i]);
            if (!cell && next) return 0;
            cells = rea__either_term(tracker, cells, cell);
        }
        has_container |= is_inside && next;
        if (is_inside && next) continue;
        REA__EACH (i, context->containers, type) {
            uint32_t member = context->containers.items[i];
            if (count == MOST_RECORDS) return 0;
            records[count++] = rea__term_for(
                REA__TERM_POINTER, context->owners[member],
                rea__term_offset(records[next]) + (int64_t)types->members.items[member].offset, 0);
        }
    }
    return has_container ? cells : 0;
}

static bool rea__load_around(rea__word_access *access, rea__term pointer) {
    rea__term cells = rea__cells_around(access->tracker, pointer);
    REA__EACH_TERM(cell, &access->tracker->sets, cells)
    if (rea__term_kind_of(cell) == REA__TERM_FIELD)
        rea__record_flow(access->tracker,
                         rea__plain_term(REA__TERM_POINTER,
                                         access->tracker->context->owners[rea__term_id(cell)]),
                         REA__UNTYPED_USE);
    rea__access_loads(access, cells);
    return cells;
}

static bool rea__load_constant(rea__word_access *access, rea_id module, uint64_t address) {
    const rea__tracker *tracker = access->tracker;
    const rea__image *image = rea__image_of(tracker->context->graph, module);
    if (access->is_store || module != tracker->summary->module ||
        !(REA__RANGE_AT(rea__range, image->constants, address) || rea__is_in_got(image, address)))
        return false;
    rea__reader reader = rea__reader_at(image, address);
    rea__access_loads(
        access, rea__term_of_address(tracker->context, module, rea__read(&reader, tracker->word)));
    return true;
}

/* An address that lies outside the variable that it counts from is in another; with an index, in
 * any near it. */
static void rea__access_near(rea__word_access *access, rea_id module, uint64_t address,
                             bool is_indexed) {
    uint64_t reach = is_indexed ? REA__LARGEST_BIAS : access->tracker->word - 1;
    const rea__pointer_context *context = access->tracker->context;
    const rea__global *globals = context->globals.items;
    uint32_t first = context->first_global[module], end = context->first_global[module + 1];
    rea__access_untyped(access);
    if (!access->tracker->is_recording || first == end) return;
    size_t rank = rea__rank_below(globals + first, end - first, sizeof *globals, address);
    for (rea_id id = first + (rea_id)rank - (rank != 0);
         id < end && globals[id].start <= address + reach; id++)
        if (globals[id].end + is_indexed > address)
            rea__record_flow(access->tracker, rea__plain_term(REA__TERM_GLOBAL, id),
                             REA__UNTYPED_USE);
}

/* In table[i - 3] the compiler folds the 3 into the address, which may then be that of an earlier
 * variable. So an indexed access also goes to the function pointers of the arrays that follow. */
static void rea__access_later_tables(rea__word_access *access, rea__term term) {
    rea__tracker *tracker = access->tracker;
    const rea__pointer_context *context = tracker->context;
    const rea__global *own = &context->globals.items[rea__term_id(term)],
                      *end = context->globals.items + context->first_global[own->module + 1];
    uint64_t address = own->start + (uint64_t)rea__term_offset(term),
             stride = rea__term_stride(term);
    for (const rea__global *next = own + 1;
         next < end && next->start - address <= REA__MIN(8 * stride, (uint64_t)REA__LARGEST_BIAS);
         next++) {
        const rea__type *types = context->types.types.items, *type = &types[next->type];
        rea__term cell =
            rea__plain_term(REA__TERM_VARIABLE, (rea_id)(next - context->globals.items));
        rea__leaf leaves[REA__MOST_LEAVES];
        if (next->type ? type->kind != REA__TYPE_ARRAY || types[type->target].size != stride
                       : own->type || next->end - next->start <= stride)
            continue;
        if (next->type) {
            uint64_t inside = (stride - (next->start - address) % stride) % stride;
            rea__leaves_at(&context->types,
                           rea__term_for(REA__TERM_POINTER, next->type, (int64_t)inside, 0),
                           leaves);
            if (!rea__cell_of_leaf(&context->types, leaves)) continue;
            if (leaves->member != REA_NONE) cell = rea__cell_of_leaf(&context->types, leaves);
        }
        if (access->is_store) rea__record_flow(tracker, access->value, cell);
        rea__access_loads(access, cell);
    }
}

/* The program that loads a library may define its exported data too. C++ makes such tables equal.
 */
static bool rea__may_be_replaced(const rea__pointer_context *context, const rea__global *global) {
    const rea__image *image = rea__image_of(context->graph, global->module);
    return global->symbol->is_exported && context->graph->parts->outside.has_unknown_code &&
           !image->is_executable && !image->is_object && !image->is_windows &&
           strncmp(global->symbol->name, "_ZT", 3) != 0;
}

static void rea__access_global(rea__word_access *access, rea__term term) {
    const rea__pointer_context *context = access->tracker->context;
    const rea__global *global = &context->globals.items[rea__term_id(term)];
    uint64_t offset = (uint64_t)rea__term_offset(term), stride = rea__term_stride(term),
             size = global->end - global->start;
    rea__term variable = rea__plain_term(REA__TERM_VARIABLE, rea__term_id(term));
    if (!stride && !rea__may_be_replaced(context, global) &&
        rea__load_constant(access, global->module, global->start + offset))
        return;
    const rea__type *type = &context->types.types.items[global->type];
    /* This may be a bias that leads to another array. */
    if (stride && offset >= stride && type->kind == REA__TYPE_ARRAY &&
        offset >= context->types.types.items[type->target].size)
        rea__access_untyped(access);
    if (stride && offset < size) rea__access_later_tables(access, term);
    if (offset >= size || stride >= size ||
        (stride && !global->type && (offset >= stride || stride % access->tracker->word))) {
        rea__record_flow(access->tracker, term, REA__UNTYPED_USE);
        rea__access_near(access, global->module, global->start + offset, stride);
    } else if (!global->type) {
        if (access->is_store) rea__record_flow(access->tracker, access->value, variable);
        rea__access_loads(access, variable);
    } else {
        unsigned kind =
            context->types.types.items[rea__element_type(&context->types, global->type)].kind;
        if (!rea__access_typed(access, rea__typed_pointer(access->tracker, term, 0),
                               kind < REA__TYPE_RECORD ? variable : 0))
            rea__access_near(access, global->module, global->start + offset, stride);
        else
            return;
        rea__record_flow(access->tracker, term, REA__UNTYPED_USE);
    }
}

/* A slot that no pointer reaches has only what the state says. Any other is memory as well. */
static void rea__access_frame(rea__word_access *access, rea__term term, bool is_sure) {
    rea__tracker *tracker = access->tracker;
    const rea__frame_slot *slot =
        rea__term_stride(term) ? NULL : rea__frame_slot_at(tracker, rea__term_offset(term));
    rea__term *kept =
        slot ? &tracker->state[tracker->first_slot + (size_t)(slot - tracker->slots.items)] : NULL;
    if (kept && access->is_store)
        *kept = is_sure ? access->value : rea__either_term(tracker, *kept, access->value);
    bool is_private = slot && !slot->is_aliased, is_typed = false, is_lost = false;
    for (const rea__binding_note *local = tracker->locals.items; local < REA__END(tracker->locals);
         local++) {
        rea__term pointer = rea__pointer_into_local(local, term);
        if (!pointer) continue;
        rea__leaf leaves[REA__MOST_LEAVES];
        if (!is_private)
            is_lost |= !rea__access_typed(access, pointer, 0);
        else if (tracker->site >= local->variable->start && tracker->site < local->variable->end &&
                 rea__known_leaves(tracker, pointer, leaves) == 1 && !leaves->object)
            *kept = rea__as_pointer_to(tracker, *kept, rea__pointee(tracker->types, leaves->type));
        is_typed = true;
    }
    if (is_private) {
        rea__access_loads(access, *kept ? *kept : rea__opaque_result(tracker));
        return;
    }
    /* Whatever a callee stores over a typed pointer has the same type. */
    if (kept && !is_typed) rea__access_loads(access, *kept);
    access->keeps_signature |= slot && slot->is_loaded;
    if (!is_typed && (access->is_store || !kept || rea__term_kind_of(*kept) != REA__TERM_POINTER))
        rea__access_untyped(access);
    for (const rea__binding_note *local = tracker->locals.items;
         (is_lost || (!is_typed && !kept)) && local < REA__END(tracker->locals); local++)
        if (local->is_aliased && (rea__term_stride(term) || rea__pointer_into_local(local, term)))
            rea__record_flow(tracker, rea__plain_term(REA__TERM_POINTER, local->variable->type),
                             REA__UNTYPED_USE);
}

static uint64_t rea__address_of_term(const rea__tracker *tracker, rea__term term) {
    uint64_t start =
        rea__term_kind_of(term) == REA__TERM_GLOBAL
            ? tracker->context->globals.items[rea__term_id(term)].start
            : tracker->image->segments.items[0].start + ((uint64_t)rea__term_id(term) << 18);
    return start + (uint64_t)rea__term_offset(term);
}

/* Whether an index may well count from an address: it lies in a record that has such an array
 * there, or within an element of an array's first, as in table[i + 1]. */
static bool rea__starts_index(rea__tracker *tracker, rea__term term, uint64_t stride) {
    const rea__pointer_context *context = tracker->context;
    const rea__type *types = tracker->types->types.items;
    uint64_t address = rea__address_of_term(tracker, term);
    rea_id module = tracker->summary->module;
    if (rea__term_kind_of(term) == REA__TERM_GLOBAL) {
        const rea__global *own = &context->globals.items[rea__term_id(term)];
        rea__leaf leaves[REA__MOST_LEAVES];
        /* Only code that names this variable counts from it to outside it. */
        if (address - own->start >= own->end - own->start) return true;
        rea__known_leaves(
            tracker, rea__term_for(REA__TERM_POINTER, own->type, rea__term_offset(term), stride),
            leaves);
        if (types[own->type].kind > REA__TYPE_ARRAY && leaves->type) return true;
        module = own->module;
    }
    for (int step = -1; step <= 1; step++) {
        uint64_t place = address + (uint64_t)step * stride;
        rea_id id = rea__global_at(context, module, place);
        const rea__global *array = id == REA_NONE ? NULL : &context->globals.items[id];
        uint64_t size = array ? types[types[array->type].target].size : 0;
        if (array && types[array->type].kind == REA__TYPE_ARRAY && size &&
            place - array->start < REA__MAX(size, stride) &&
            (size % stride == 0 || stride % size == 0))
            return true;
    }
    return false;
}

void rea__add_index(rea__tracker *tracker, rea__term address, uint64_t stride) {
    if (!tracker->is_recording || !tracker->is_typed || stride < tracker->word) return;
    REA__EACH_TERM(term, &tracker->sets, address) {
        rea__term_kind kind = rea__term_kind_of(term);
        /* Where code spells addresses out, a bias may move one out of the image. It then seems a
         * number. */
        bool is_biased = kind == REA__TERM_NUMBER
                             ? rea__term_id(term) == REA__LARGE_LITERAL &&
                                   (tracker->image->is_fixed || tracker->word == 4)
                             : (kind == REA__TERM_ADDRESS || kind == REA__TERM_GLOBAL) &&
                                   !rea__term_stride(term) &&
                                   !rea__starts_index(tracker, term, stride);
        if (is_biased)
            rea__push_flow(tracker, rea__number_term(REA__NARROW, stride), REA__BIASED_INDEX);
    }
}

void rea__load_offset(rea__tracker *tracker, rea__term address) {
    enum { MOST_ENTRIES = 1024 };
    rea__term_kind kind = rea__term_kind_of(address);
    if (!tracker->is_recording || rea__term_stride(address) != 4 ||
        (kind != REA__TERM_GLOBAL && kind != REA__TERM_ADDRESS))
        return;
    uint64_t start = rea__address_of_term(tracker, address);
    rea__reader table = rea__reader_at(tracker->image, start);
    for (size_t at = 0; at < 4 * MOST_ENTRIES && at + 4 <= table.size; at += 4) {
        uint64_t target = start + (uint64_t)rea__signed(rea__load(table.bytes + at, 4), 4);
        const rea__segment *segment = rea__segment_at(tracker->image, target);
        if (!segment || segment->is_code) return;
        rea__term term = rea__term_of_address(tracker->context, tracker->summary->module, target);
        if (rea__term_kind_of(term) == REA__TERM_GLOBAL && !rea__term_offset(term))
            rea__record_flow(tracker, term, REA__UNTYPED_USE);
    }
}

void rea__access_part(rea__tracker *tracker, rea__term address) {
    REA__EACH_TERM(term, &tracker->sets, tracker->is_recording ? address : 0) {
        rea__term typed = rea__typed_pointer(tracker, term, 0);
        rea__leaf leaves[REA__MOST_LEAVES];
        bool may_be_code = rea__term_kind_of(typed) == REA__TERM_GLOBAL;
        if (rea__term_kind_of(typed) == REA__TERM_POINTER) {
            typed = rea__term_for(REA__TERM_POINTER, rea__term_id(typed),
                                  rea__term_offset(typed) & -(int64_t)tracker->word,
                                  rea__term_stride(typed));
            may_be_code = rea__known_leaves(tracker, typed, leaves) == 1 &&
                          rea__cell_of_leaf(tracker->types, leaves);
        }
        if (may_be_code) rea__record_flow(tracker, term, REA__ESCAPED_TERM);
        if (may_be_code && rea__term_kind_of(typed) == REA__TERM_POINTER)
            rea__record_flow(tracker, REA__UNKNOWN_TERM, REA__UNTYPED_STORE);
    }
}

void rea__take_array_end(rea__tracker *tracker, rea__term address) {
    rea__term_kind kind = rea__term_kind_of(address);
    if (!tracker->is_recording || rea__term_stride(address) ||
        (kind != REA__TERM_GLOBAL && kind != REA__TERM_ADDRESS))
        return;
    uint64_t end = rea__address_of_term(tracker, address);
    rea_id id = rea__global_at(tracker->context, tracker->summary->module, end - 1);
    const rea__global *before = id == REA_NONE ? NULL : &tracker->context->globals.items[id];
    if (before && before->end == end &&
        tracker->types->types.items[before->type].kind == REA__TYPE_ARRAY)
        rea__record_flow(tracker, rea__plain_term(REA__TERM_GLOBAL, id), REA__UNTYPED_USE);
}

/* An index from a small number, with no pointer: the bias took the address close to 0. */
static void rea__access_number(rea__tracker *tracker, rea__term address) {
    if (rea__term_kind_of(address) == REA__TERM_NUMBER)
        rea__add_index(tracker, rea__number_term(REA__LARGE_LITERAL, 1), rea__term_stride(address));
}

static void rea__access_memory(rea__word_access *access, rea__term address) {
    rea__tracker *tracker = access->tracker;
    if (!address) rea__access_untyped(access);
    REA__EACH_TERM(term, &tracker->sets, address) {
        rea_id module = tracker->summary->module;
        switch (rea__term_kind_of(term)) {
        case REA__TERM_GLOBAL: rea__access_global(access, term); break;
        case REA__TERM_FRAME: rea__access_frame(access, term, term == address); break;
        case REA__TERM_POINTER:
            if (!access->is_store && tracker->types->types.items[rea__term_id(term)].is_embedded &&
                rea__load_around(access, term))
                break;
            if (!rea__access_typed(access, term, 0))
                rea__record_flow(tracker, term, REA__UNTYPED_USE);
            break;
        case REA__TERM_ADDRESS: {
            uint64_t place = rea__address_of_term(tracker, term);
            if (rea__term_stride(term) || !rea__load_constant(access, module, place))
                rea__access_near(access, module, place, rea__term_stride(term));
            break;
        }
        case REA__TERM_VTABLE:
            rea__access_loads(access,
                              rea__term_offset(term) < 0 && !rea__term_stride(term)
                                  ? rea__opaque_result(tracker)
                                  : rea__term_for(REA__TERM_METHOD, rea__term_id(term),
                                                  rea__term_offset(term), rea__term_stride(term)));
            break;
        default:
            /* Beside a pointer, a small number is null, and a function is the other part of a
             * union. */
            if (term != address && (rea__term_kind_of(term) == REA__TERM_FIELD ||
                                    (rea__term_kind_of(term) == REA__TERM_NUMBER &&
                                     rea__term_id(term) <= REA__NARROW)))
                break;
            rea__record_flow(tracker, term, REA__UNTYPED_USE);
            rea__access_untyped(access);
            rea__access_number(tracker, address);
            if (term != REA__FOREIGN_TERM) break;
            if (access->is_store) rea__record_flow(tracker, access->value, term);
            rea__access_loads(access, term);
        }
    }
}

rea__term rea__load_word(rea__tracker *tracker, rea__term address) {
    rea__word_access access = {tracker, false, 0, false};
    rea__access_memory(&access, address);
    return access.value ? access.value : rea__opaque_result(tracker);
}

void rea__store_word(rea__tracker *tracker, rea__term address, rea__term value) {
    rea__word_access access = {tracker, true, value, tracker->is_copying};
    rea__access_memory(&access, address);
}

rea__term rea__as_copied(rea__tracker *tracker, rea__term value) {
    rea__term result = 0;
    REA__EACH_TERM(term, &tracker->sets, value)
    result = rea__either_term(
        tracker, result, rea__term_kind_of(term) == REA__TERM_OPAQUE ? REA__COPIED_TERM : term);
    return result;
}

/* The bytes from where a value points to the end of its object, or 0 if it has no type. */
static uint64_t rea__bytes_left(rea__tracker *tracker, rea__term value) {
    uint64_t most = 0;
    REA__EACH_TERM(term, &tracker->sets, value) {
        rea__term typed = rea__typed_pointer(tracker, term, 0);
        if (rea__term_kind_of(typed) == REA__TERM_POINTER)
            most = REA__MAX(most, tracker->types->types
                                      .items[rea__element_type(tracker->types, rea__term_id(typed))]
                                      .size);
    }
    return most;
}

/* It copies word by word. With no known size, one element stands for all. */
void rea__copy_memory(rea__tracker *tracker, rea__term to, rea__term from, rea__term size) {
    enum { MOST_BYTES = 2048 };
    if (!tracker->is_recording || (to == from && rea__term_kind_of(to) == REA__TERM_POINTER))
        return;
    uint64_t bytes =
        rea__is_literal_term(size)
            ? (uint64_t)rea__term_offset(size)
            : REA__MAX(REA__MAX(rea__bytes_left(tracker, to), rea__bytes_left(tracker, from)),
                       tracker->word);
    bool is_whole = rea__is_literal_term(size) && bytes <= MOST_BYTES && bytes % tracker->word == 0;
    if (!is_whole) {
        rea__record_flow(tracker, to, REA__UNTYPED_USE);
        rea__record_flow(tracker, from, REA__UNTYPED_USE);
        rea__record_flow(tracker, REA__UNKNOWN_TERM, REA__UNTYPED_STORE);
    }
    /* The slots that it may write are aliased, so the state need not change. */
    size_t slot_count = tracker->slots.count;
    tracker->slots.count = 0;
    tracker->is_copying = bytes > tracker->word;
    for (uint64_t at = 0; at + tracker->word <= REA__MIN(bytes, (uint64_t)MOST_BYTES);
         at += tracker->word) {
        rea__term step = rea__literal_term((int64_t)at);
        rea__term value = rea__load_word(tracker, rea__moved_by(tracker, from, step));
        rea__store_word(tracker, rea__moved_by(tracker, to, step),
                        is_whole && bytes == tracker->word ? value
                                                           : rea__as_copied(tracker, value));
    }
    tracker->slots.count = slot_count;
    tracker->is_copying = false;
}
