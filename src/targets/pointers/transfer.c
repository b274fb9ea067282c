/* The dataflow domain that follows pointers through one function. Its state has a set of terms for
 * each register, each word of a vector register and each slot of the frame. Once the fixed point is
 * known, one more run over the function records the flows. */
#include "dataflow/solver.h"
#include "targets/pointers/pointers.h"

static rea__insn_facts *rea__facts_in_hand(const rea__tracker *tracker) {
    return &tracker->facts.items[tracker->insn - tracker->cfg->insns];
}

static rea__term rea__register_term(const rea__tracker *tracker, unsigned place) {
    const rea__cfg_insn *insn = tracker->insn;
    if (place == REA__RSP && insn->certainty <= REA__BOUNDED)
        return rea__term_for(REA__TERM_FRAME, 0, -insn->height, 0);
    if (place == REA__RBP && insn->frame_pointer != REA__NO_FRAME_POINTER)
        return rea__term_for(REA__TERM_FRAME, 0, insn->frame_pointer, 0);
    return place < REA__GENERAL_COUNT && place != REA__RSP && tracker->state[place]
               ? tracker->state[place]
               : REA__UNKNOWN_TERM;
}

/* A value as a number that is multiplied by `factor`. */
static rea__term rea__as_amount(rea__tracker *tracker, rea__term value, int64_t factor) {
    uint64_t size = (uint64_t)(factor < 0 ? -factor : factor), stride = 0;
    if (rea__is_literal_term(value) && size <= INT32_MAX)
        return rea__literal_term(rea__term_offset(value) * factor);
    rea__number_kind kind = REA__NARROW;
    REA__EACH_TERM(term, &tracker->sets, value) {
        bool is_number = rea__term_kind_of(term) == REA__TERM_NUMBER;
        int64_t offset = rea__term_offset(term);
        stride = is_number ? rea__gcd(rea__gcd(stride, rea__term_stride(term)),
                                      (uint64_t)(offset < 0 ? -offset : offset))
                           : 1;
        if (!is_number || rea__term_id(term) > REA__NARROW) kind = REA__WIDE;
        if (!is_number)
            rea__record_flow(tracker, term,
                             rea__points_to_data(term) ? REA__UNTYPED_USE : REA__ESCAPED_TERM);
    }
    return rea__number_term(kind, size > INT32_MAX || !size ? 1 : stride * size);
}

/* How likely a value is to be the pointer in a sum. */
static unsigned rea__pointer_rank(const rea__tracker *tracker, rea__term value) {
    unsigned rank = 0;
    REA__EACH_TERM(term, &tracker->sets, value)
    rank = REA__MAX(rank,
                    rea__points_to_data(term) ? 2u : rea__term_kind_of(term) != REA__TERM_NUMBER);
    return rank;
}

static rea__term rea__sum_of(rea__tracker *tracker, rea__term a, rea__term b) {
    bool swaps = rea__pointer_rank(tracker, b) > rea__pointer_rank(tracker, a);
    rea__term amount = rea__as_amount(tracker, swaps ? a : b, 1);
    rea__add_index(tracker, swaps ? b : a, rea__term_stride(amount));
    return rea__moved_by(tracker, swaps ? b : a, amount);
}

/* A number that an instruction holds may be an address, or its distance from the GOT. If the GOT is
 * not known to be added, the variable there is only taken to escape. */
static rea__term rea__spelled_term(rea__tracker *tracker, int64_t number, unsigned size) {
    const rea__image *image = tracker->image;
    rea_id module = tracker->summary->module;
    uint64_t mask = rea__mask(tracker->word);
    for (uint64_t back = 0;
         back <= size && size == tracker->word && image->got && tracker->is_recording;
         back += size) {
        rea__term nearby = rea__term_of_address(tracker->context, module,
                                                (image->got + (uint64_t)number - back) & mask);
        if (rea__term_kind_of(nearby) == REA__TERM_GLOBAL)
            rea__record_flow(tracker, nearby, REA__UNTYPED_USE);
    }
    return size >= 4 && image->is_fixed
               ? rea__term_of_address(tracker->context, module, (uint64_t)number & mask)
               : rea__literal_term(number);
}

static rea__term rea__operand_address(rea__tracker *tracker) {
    const rea__insn *insn = &tracker->insn->insn;
    const rea__shape *shape = &insn->shape;
    uint64_t reference = tracker->insn->reference;
    bool uses_got = tracker->word == 4 && reference && shape->base < REA__GENERAL_COUNT &&
                    tracker->image->got &&
                    reference == (uint32_t)(tracker->image->got + (uint64_t)insn->displacement);
    rea__term address;
    if (shape->traits & REA__RIP_RELATIVE || uses_got) {
        address = rea__term_of_address(tracker->context, tracker->summary->module, reference);
        /* The CFG supposes the GOT in a register that it knows nothing of. */
        rea__term base = uses_got ? rea__register_term(tracker, shape->base) : 0;
        if (rea__term_kind_of(base) == REA__TERM_OPAQUE)
            address = rea__either_term(tracker, address, base);
    } else {
        bool is_in_frame =
            shape->base == REA__RSP ||
            (shape->base == REA__RBP && tracker->insn->frame_pointer != REA__NO_FRAME_POINTER);
        address = rea__spelled_term(tracker, insn->displacement,
                                    is_in_frame ? 0 : shape->displacement_size);
        if (shape->base != REA__ABSENT) {
            rea__term base = rea__register_term(tracker, shape->base);
            /* Small offsets from a parameter are common, and lose nothing that a load could keep.
             */
            if (rea__is_cell(base) && shape->op != REA__OP_LEA && shape->index == REA__ABSENT &&
                rea__is_literal_term(address))
                return base;
            address = rea__sum_of(tracker, base, address);
        }
    }
    if (shape->index == REA__ABSENT) return address;
    rea__term index = rea__register_term(tracker, shape->index);
    return rea__sum_of(tracker, address,
                       shape->scale > 1 ? rea__as_amount(tracker, index, shape->scale) : index);
}

/* What is left of a value in fewer bytes than an address has. */
static rea__term rea__narrowed(rea__tracker *tracker, rea__term value, unsigned bytes) {
    if (bytes >= tracker->word || (bytes == 4 && tracker->image->is_fixed)) return value;
    bool is_number = rea__term_kind_of(value) == REA__TERM_NUMBER;
    if (is_number &&
        (rea__term_id(value) == REA__RAW || (rea__is_literal_term(value) && bytes == 4)))
        return value;
    return rea__number_term(REA__NARROW, is_number && bytes == 4 && !rea__term_offset(value)
                                             ? REA__MAX(rea__term_stride(value), 1u)
                                             : 1);
}

/* Whether nothing tells the type of what a value points to. */
static bool rea__is_untyped_address(const rea__tracker *tracker, rea__term address) {
    REA__EACH_TERM(term, &tracker->sets, address) {
        if (rea__term_kind_of(term) == REA__TERM_POINTER) {
            const rea__type *type = &tracker->types->types.items[rea__term_id(term)];
            if (type->kind == REA__TYPE_INTEGER || rea__term_stride(term) == 1) return true;
        } else if (rea__term_kind_of(term) >= REA__TERM_OPAQUE || rea__term_stride(term) == 1) {
            return true;
        }
    }
    return false;
}

static rea__term rea__read_place(rea__tracker *tracker, unsigned place, unsigned bytes) {
    const rea__insn *insn = &tracker->insn->insn;
    if (place == REA__IMMEDIATE)
        return rea__spelled_term(tracker, insn->immediate, insn->shape.immediate_size);
    if (place != REA__MEMORY)
        return rea__narrowed(tracker, rea__register_term(tracker, place), bytes);
    rea__term address = rea__facts_in_hand(tracker)->address = rea__operand_address(tracker);
    if (address == rea__literal_term(0)) rea__facts_in_hand(tracker)->address = REA__UNKNOWN_TERM;
    if (bytes >= tracker->word) return rea__load_word(tracker, address);
    rea__access_part(tracker, address);
    if (bytes == 4 && insn->shape.op == REA__OP_MOVE_SIGNED) rea__load_offset(tracker, address);
    if (!rea__is_untyped_address(tracker, address)) return rea__number_term(REA__NARROW, 1);
    rea__record_flow(tracker, address, REA__UNTYPED_USE);
    return rea__number_term(REA__RAW, 1);
}

static void rea__write_place(rea__tracker *tracker, unsigned place, unsigned bytes,
                             rea__term value) {
    if (place < REA__GENERAL_COUNT) tracker->state[place] = rea__narrowed(tracker, value, bytes);
    if (place != REA__MEMORY) return;
    rea__term address = rea__operand_address(tracker);
    if (bytes < tracker->word) rea__access_part(tracker, address);
    if (bytes >= tracker->word) {
        rea__store_word(tracker, address, value);
    } else if (value == rea__number_term(REA__RAW, 1) &&
               rea__is_untyped_address(tracker, address)) {
        rea__record_flow(tracker, address, REA__UNTYPED_USE);
        rea__record_flow(tracker, value, REA__UNTYPED_STORE);
    } else if (rea__term_kind_of(address) == REA__TERM_FRAME && !rea__term_stride(address)) {
        const rea__frame_slot *slot = rea__frame_slot_at(tracker, rea__term_offset(address));
        if (slot)
            tracker->state[tracker->first_slot + (size_t)(slot - tracker->slots.items)] =
                rea__narrowed(tracker, value, bytes);
    }
}

/* ---- Vectors ---- */

static rea__term *rea__lanes_of(const rea__tracker *tracker, unsigned place) {
    size_t first = REA__GENERAL_COUNT + (size_t)(place - REA__VECTOR) * tracker->lanes;
    return place >= REA__VECTOR && first < tracker->first_slot ? &tracker->state[first] : NULL;
}

/* `address` is that of the memory operand. */
static rea__term rea__read_lane(rea__tracker *tracker, unsigned place, rea__term address,
                                unsigned offset) {
    const rea__term *lanes = rea__lanes_of(tracker, place);
    if (place == REA__MEMORY) {
        rea__term word =
            rea__load_word(tracker, rea__moved_by(tracker, address, rea__literal_term(offset)));
        return tracker->insn->insn.shape.memory_width > tracker->word
                   ? rea__as_copied(tracker, word)
                   : word;
    }
    if (place < REA__GENERAL_COUNT) return offset ? 0 : rea__register_term(tracker, place);
    return lanes && offset / tracker->word < tracker->lanes ? lanes[offset / tracker->word] : 0;
}

static void rea__track_vector(rea__tracker *tracker, const rea__vector_move *move) {
    const rea__shape *shape = &tracker->insn->insn.shape;
    unsigned word = tracker->word;
    rea__term address =
        move->to == REA__MEMORY || move->from == REA__MEMORY ? rea__operand_address(tracker) : 0;
    rea__term result[16] = {0}, mixed = 0, *lanes = rea__lanes_of(tracker, move->to);
    unsigned to_bytes = move->to == REA__MEMORY ? REA__MIN(shape->memory_width, 64u)
                        : lanes                 ? tracker->lanes * word
                                                : shape->width;
    for (unsigned at = 0; !move->size && at < tracker->lanes * word; at += word) {
        if (move->from != REA__MEMORY || at + word <= shape->memory_width)
            mixed =
                rea__either_term(tracker, mixed, rea__read_lane(tracker, move->from, address, at));
        mixed = rea__either_term(tracker, mixed, rea__read_lane(tracker, move->rest, address, at));
    }
    tracker->is_copying = to_bytes > word;
    if (move->computes) mixed = rea__moved_by(tracker, mixed, rea__number_term(REA__WIDE, 1));
    for (unsigned at = 0; at + word <= REA__MIN(to_bytes, 16 * word); at += word) {
        bool is_moved =
            at >= move->to_offset && at + word <= (unsigned)move->to_offset + move->size;
        result[at / word] = !move->size ? mixed
                            : is_moved  ? rea__read_lane(tracker, move->from, address,
                                                         at - move->to_offset + move->from_offset)
                                        : rea__read_lane(tracker, move->rest, address, at);
        if (move->to == REA__MEMORY)
            rea__store_word(tracker, rea__moved_by(tracker, address, rea__literal_term(at)),
                            result[at / word] ? result[at / word] : rea__literal_term(0));
    }
    tracker->is_copying = false;
    if (lanes) memcpy(lanes, result, tracker->lanes * sizeof *lanes);
    for (uint32_t left = shape->writes & 0xffff; left; left &= left - 1)
        tracker->state[rea__lowest_bit(left)] =
            *result ? *result : rea__number_term(REA__NARROW, 1);
}

/* ---- Other instructions ---- */

/* All that it reads escapes, and all that it writes is unknown. */
static void rea__track_other(rea__tracker *tracker) {
    const rea__shape *shape = &tracker->insn->insn.shape;
    const uint32_t strings = REA__BIT(REA__RSI) | REA__BIT(REA__RDI);
    uint32_t reads = shape->reads & ~rea__address_registers(shape) & ~REA__BIT(REA__RSP),
             writes = shape->writes & 0xffff;
    bool is_system_call = shape->traits & REA__SYSTEM_CALL;
    if (shape->base == REA__UNTRACKED && writes & strings && !is_system_call) {
        rea__term size = rea__literal_term(shape->memory_width);
        if (writes & REA__BIT(REA__RCX))
            size =
                rea__as_amount(tracker, rea__register_term(tracker, REA__RCX), shape->memory_width);
        if (shape->traits & REA__STORES && writes & REA__BIT(REA__RSI))
            rea__copy_memory(tracker, rea__register_term(tracker, REA__RDI),
                             rea__register_term(tracker, REA__RSI), size);
        else if (shape->traits & REA__STORES && shape->memory_width == tracker->word)
            rea__store_word(tracker,
                            rea__moved_by(tracker, rea__register_term(tracker, REA__RDI),
                                          rea__number_term(REA__NARROW, tracker->word)),
                            rea__register_term(tracker, REA__RAX));
        for (uint32_t left = writes & strings; left; left &= left - 1)
            tracker->state[rea__lowest_bit(left)] =
                rea__moved_by(tracker, rea__register_term(tracker, rea__lowest_bit(left)), size);
        reads = 0;
        writes &= ~strings;
    } else if (!is_system_call && shape->memory_width >= tracker->word &&
               shape->traits & (REA__LOADS | REA__STORES)) {
        rea__term address = rea__operand_address(tracker);
        for (unsigned at = 0; at < REA__MIN(shape->memory_width, 16u); at += tracker->word) {
            rea__term place = rea__moved_by(tracker, address, rea__literal_term(at));
            if (shape->traits & REA__LOADS)
                rea__record_flow(tracker, rea__load_word(tracker, place), REA__ESCAPED_TERM);
            if (shape->traits & REA__STORES) rea__store_word(tracker, place, REA__UNKNOWN_TERM);
        }
    }
    if (is_system_call)
        reads |=
            tracker->cfg->abi->arguments | REA__BIT(REA__R10) | (tracker->word == 4 ? 0xce : 0);
    bool is_narrow = shape->width && shape->width < tracker->word;
    for (; reads && !is_narrow; reads &= reads - 1)
        rea__record_flow(tracker, tracker->state[rea__lowest_bit(reads)], REA__ESCAPED_TERM);
    for (; writes; writes &= writes - 1)
        tracker->state[rea__lowest_bit(writes)] =
            is_narrow ? rea__number_term(REA__NARROW, 1) : REA__UNKNOWN_TERM;
}

static rea__term rea__term_arithmetic(rea__tracker *tracker, rea__term old, rea__term source) {
    const rea__insn *insn = &tracker->insn->insn;
    const rea__shape *shape = &insn->shape;
    switch (shape->op) {
    case REA__OP_ADD: return rea__sum_of(tracker, old, source);
    case REA__OP_SUB:
        if (rea__pointer_rank(tracker, source) < 2)
            return rea__moved_by(tracker, old, rea__as_amount(tracker, source, -1));
        break;
    case REA__OP_SHL:
        if (shape->from == REA__IMMEDIATE)
            return rea__as_amount(tracker, old, (int64_t)1 << (insn->immediate & 31));
        break;
    /* Inline forms of memset and memcpy align a pointer, which then singles out no field. */
    case REA__OP_AND:
        if (shape->from == REA__IMMEDIATE && insn->immediate < 0)
            old = rea__moved_by(tracker, old, rea__number_term(REA__NARROW, 1));
        break;
    case REA__OP_MULTIPLY:
        if (shape->immediate_size) return rea__as_amount(tracker, source, insn->immediate);
        break;
    default: break;
    }
    rea__as_amount(tracker, old, 1);
    rea__as_amount(tracker, source, 1);
    return rea__number_term(REA__WIDE, 1);
}

static void rea__track_instruction(rea__tracker *tracker, const rea__insn_facts *facts) {
    const rea__cfg_insn *insn = tracker->insn;
    const rea__shape *shape = &insn->insn.shape;
    rea__term top = rea__term_for(REA__TERM_FRAME, 0, -insn->height, 0), source = facts->taken;
    if (insn->certainty & REA__LOST) top = REA__UNKNOWN_TERM;
    if (shape->op == REA__OP_OTHER || shape->to == REA__UNTRACKED) {
        if (facts->is_vector) rea__track_vector(tracker, &facts->vector);
        if (!facts->is_vector) rea__track_other(tracker);
        return;
    }
    if (shape->to == REA__RSP || (shape->op >= REA__OP_COMPARE && shape->op <= REA__OP_TEST_BIT))
        return;
    if (!source && shape->op == REA__OP_LEA)
        source = facts->multiple ? rea__number_term(REA__WIDE, facts->multiple)
                                 : rea__operand_address(tracker);
    else if (shape->from != REA__ABSENT &&
             !(source && (shape->op == REA__OP_LEA || shape->op == REA__OP_ADD)))
        source = rea__either_term(
            tracker, source,
            rea__read_place(tracker, shape->from,
                            shape->op == REA__OP_PUSH ? shape->width : shape->from_width));
    if (shape->op == REA__OP_LEA || shape->from == REA__IMMEDIATE)
        rea__take_array_end(tracker, source);
    switch (shape->op) {
    case REA__OP_PUSH:
        /* A register that holds nothing is only saved, or makes room. */
        if (shape->from < REA__GENERAL_COUNT && shape->from != REA__RSP &&
            source == REA__UNKNOWN_TERM)
            source = tracker->state[shape->from];
        rea__store_word(tracker,
                        rea__moved_by(tracker, top, rea__literal_term(-(int64_t)tracker->word)),
                        source);
        return;
    case REA__OP_POP: source = rea__load_word(tracker, top); break;
    case REA__OP_ENTER:
    case REA__OP_LEAVE: tracker->state[REA__RBP] = 0; return;
    case REA__OP_SET_IF: source = rea__number_term(REA__NARROW, 1); break;
    case REA__OP_MOVE_IF:
        source = rea__either_term(tracker, rea__register_term(tracker, shape->to), source);
        break;
    case REA__OP_EXCHANGE:
        if (shape->to == REA__MEMORY) {
            rea__term old = rea__read_place(tracker, shape->to, shape->width);
            rea__write_place(tracker, shape->to, shape->width, source);
            rea__write_place(tracker, shape->from, shape->width, old);
            return;
        }
        rea__write_place(tracker, shape->from, shape->width,
                         rea__read_place(tracker, shape->to, shape->width));
        break;
    case REA__OP_MOVE:
    case REA__OP_MOVE_SIGNED:
    case REA__OP_LEA: break;
    default:
        if (facts->multiple)
            source = rea__number_term(REA__WIDE, facts->multiple);
        else if (!facts->taken || shape->op != REA__OP_ADD)
            source = rea__term_arithmetic(
                tracker, rea__read_place(tracker, shape->to, shape->width), source);
    }
    rea__write_place(tracker, shape->to, shape->width, source);
}

/* The copies of a value that has no type yet get it too. */
static void rea__apply_note(rea__tracker *tracker, const rea__variable_place *variable) {
    rea__term old = tracker->state[variable->base], typed;
    if (!old) return;
    if (variable->is_in_memory) {
        int64_t inside = (int64_t)variable->piece - variable->offset;
        if (inside < 0 ||
            (inside && (uint64_t)inside >= tracker->types->types.items[variable->type].size))
            return;
        typed = rea__as_pointer_to(tracker, rea__moved_by(tracker, old, rea__literal_term(-inside)),
                                   variable->type);
        typed = rea__moved_by(tracker, typed, rea__literal_term(inside));
    } else {
        rea__leaf leaves[REA__MOST_LEAVES];
        if (rea__known_leaves(tracker,
                              rea__term_for(REA__TERM_POINTER, variable->type, variable->piece, 0),
                              leaves) != 1)
            return;
        bool is_unknown = rea__term_kind_of(old) == REA__TERM_OPAQUE ||
                          rea__term_kind_of(old) == REA__TERM_PARAMETER || old == REA__UNKNOWN_TERM;
        typed = !leaves->object
                    ? rea__as_pointer_to(tracker, old, rea__pointee(tracker->types, leaves->type))
                : is_unknown ? rea__plain_term(REA__TERM_VTABLE, leaves->object)
                             : old;
    }
    tracker->state[variable->base] = typed;
    bool is_unique = rea__term_kind_of(old) == REA__TERM_PARAMETER ||
                     (rea__term_kind_of(old) == REA__TERM_OPAQUE && !rea__term_stride(old) &&
                      !rea__facts_in_hand(tracker)->is_vector &&
                      !tracker->facts.items[rea__term_id(old)].is_vector);
    for (size_t i = 0; is_unique && typed != old && i < tracker->location_count; i++)
        if (tracker->state[i] == old && rea__term_offset(old) != REA__LATER_WORDS)
            tracker->state[i] = typed;
}

static void rea__transfer_pointers(void *context, const rea__cfg *cfg, const rea__cfg_insn *insn,
                                   void *state) {
    rea__tracker *tracker = (rea__tracker *)context;
    const rea__insn_facts *facts = &tracker->facts.items[insn - cfg->insns];
    const rea__shape *shape = &insn->insn.shape;
    tracker->insn = insn;
    tracker->state = (rea__term *)state;
    tracker->site = insn->insn.address;
    for (uint32_t i = facts->first_note; i < facts[1].first_note; i++)
        rea__apply_note(tracker, tracker->notes.items[i].variable);
    if (shape->op < REA__OP_BRANCH && shape->op != REA__OP_NOP)
        rea__track_instruction(tracker, facts);
    if (facts->site != REA_NONE || shape->op == REA__OP_CALL) {
        bool is_indirect = shape->op >= REA__OP_JUMP && !(shape->traits & REA__DIRECT) &&
                           shape->from != REA__ABSENT;
        rea__term target =
            is_indirect ? rea__read_place(tracker, shape->from, tracker->word) : REA__FOREIGN_TERM;
        rea__track_call(tracker, target,
                        is_indirect && shape->from == REA__MEMORY ? facts->address : 0);
    } else if (shape->op == REA__OP_RETURN) {
        rea__track_return(tracker);
    }
}

static bool rea__join_pointers(void *context, void *opaque, const void *from) {
    rea__tracker *tracker = (rea__tracker *)context;
    rea__term *into = (rea__term *)opaque;
    bool has_changed = false;
    for (size_t i = 0; i < tracker->location_count; i++) {
        rea__term other = ((const rea__term *)from)[i];
        if (into[i] == other || !other) continue;
        rea__term united = rea__either_term(tracker, into[i], other);
        has_changed |= united != into[i];
        into[i] = united;
    }
    return has_changed;
}

static bool rea__cross_pointers(void *context, const rea__cfg *cfg, const rea__cfg_edge *edge,
                                void *opaque) {
    rea__tracker *tracker = (rea__tracker *)context;
    rea__term *state = (rea__term *)opaque;
    (void)cfg;
    if (tracker->needs && !tracker->needs[edge->to]) return false;
    if (edge->kind == REA__EDGE_THROW) state[REA__RAX] = state[REA__RDX] = REA__UNKNOWN_TERM;
    for (size_t i = 0; edge->kind == REA__EDGE_GUESSED && i < REA__GENERAL_COUNT; i++)
        state[i] = rea__either_term(tracker, state[i], REA__UNKNOWN_TERM);
    return true;
}

/* An argument on the stack that a pointer reaches is in memory from the start. */
static void rea__seed_entry_terms(rea__tracker *tracker, rea__term *state) {
    const rea__abi *abi = tracker->cfg->abi;
    rea_id f = tracker->summary->function;
    tracker->state = state;
    tracker->site = tracker->cfg->address;
    for (uint32_t left = abi->clobbered; left; left &= left - 1)
        state[rea__lowest_bit(left)] =
            rea__term_for(REA__TERM_PARAMETER, f, rea__lowest_bit(left), 0);
    uint64_t first = REA__FRAME_BIAS + abi->home_area;
    bool takes_address =
        tracker->escapes.count && REA__END(tracker->escapes)[-1] >= REA__FRAME_BIAS;
    for (uint64_t word = 0;
         word <= REA__LATER_WORDS - REA__STACK_WORD && (takes_address || !tracker->slots.count);
         word++) {
        const rea__frame_slot *slot =
            rea__frame_slot_at(tracker, (int64_t)(abi->home_area + word * tracker->word));
        if (slot ? slot->is_aliased : takes_address || tracker->cfg->block_count > 1024)
            rea__store_word(
                tracker,
                rea__term_for(REA__TERM_FRAME, 0, (int64_t)(abi->home_area + word * tracker->word),
                              word == 8 ? tracker->word : 0),
                rea__term_for(REA__TERM_PARAMETER, f, (int64_t)(REA__STACK_WORD + word), 0));
    }
    for (size_t i = 0; i < tracker->slots.count; i++) {
        uint64_t key = tracker->slots.items[i].key,
                 word = REA__STACK_WORD + (key - first) / tracker->word;
        if (key >= first)
            state[tracker->first_slot + i] = rea__term_for(
                REA__TERM_PARAMETER, f, (int64_t)REA__MIN(word, (uint64_t)REA__LATER_WORDS), 0);
    }
}

void rea__summarize_pointers(rea__tracker *tracker) {
    rea__arena *arena = &tracker->job->scratch;
    const rea__pointer_summary *summary = tracker->summary;
    const rea__summary *cfg_summary = tracker->cfg_summary =
        rea__summary_of(tracker->context->graph, summary->function);
    tracker->result_type =
        tracker->types->types.items[rea__signature_of(tracker->context, summary->function)].target;
    tracker->is_windows_function = rea__is_windows_function(tracker->image, cfg_summary);
    if (tracker->image->is_go) return;
    const rea__cfg *cfg = tracker->cfg =
        rea__cfg_for_work(tracker->work, tracker->job, summary->function);
    if (cfg->insn_count >= REA__MOST_TERM_IDS)
        rea__fail(tracker->job, REA_ERROR_LIMIT, "a function has more than 2^26 instructions");
    rea__survey_function(tracker);

    size_t size = tracker->location_count * sizeof(rea__term);
    rea__term *entry = REA__NEW(arena, rea__term, tracker->location_count);
    rea__seed_entry_terms(tracker, entry);
    tracker->is_recording = false;
    rea__domain domain = {size, false, rea__transfer_pointers, rea__join_pointers, NULL, tracker};
    tracker->needs = summary->has_flows ? NULL : rea__find_needed_blocks(tracker);
    for (uint32_t i = 0; i < cfg->edge_count; i++)
        if (tracker->needs || cfg->edges[i].kind >= REA__EDGE_THROW)
            domain.cross = rea__cross_pointers;
    rea__solution solution = rea__solve(cfg, &domain, entry);
    tracker->is_recording = true;
    for (rea_id block = 0; block < cfg->block_count; block++)
        if (!tracker->needs || tracker->needs[block] == REA__HAS_CALL)
            rea__visit_block(&solution, block, NULL, NULL);
    if (tracker->needs) REA__FREE(cfg->arena, tracker->needs, cfg->block_count);
    rea__solution_free(&solution);
    REA__FREE(arena, entry, tracker->location_count);
    rea__cfg_free(cfg);
}
