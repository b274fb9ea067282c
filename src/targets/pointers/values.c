/* Abstract values: their sums and unions, their conversions to types, and the flows that they make.
 */
#include "targets/pointers/pointers.h"

static void rea__keep_flow(rea__tracker *tracker, rea__term from, rea__term to) {
    rea__arena *arena = &tracker->job->scratch;
    rea__pointer_flows *flows = tracker->summary->buffer;
    rea__pointer_flow flow = {from, to, tracker->site};
    uint32_t *last = rea__map_place(arena, &tracker->recorded, from * 0x9e3779b97f4a7c15u + to);
    if (*last != REA_NONE && flows->items[*last].from == from && flows->items[*last].to == to)
        return;
    *last = (uint32_t)flows->count;
    REA__PUSH(arena, *flows, flow);
}

/* Without types, only what goes into a cell matters, and that a variable's address goes anywhere.
 * A parameter that has unseen callers is unknown, whatever the others pass. */
void rea__push_flow(rea__tracker *tracker, rea__term from, rea__term to) {
    if (!tracker->summary->has_flows) return;
    if (!tracker->is_typed && rea__term_kind_of(from) == REA__TERM_GLOBAL)
        rea__keep_flow(tracker, REA__UNKNOWN_TERM,
                       rea__plain_term(REA__TERM_VARIABLE, rea__term_id(from)));
    if (tracker->is_typed ||
        (rea__is_cell(to) && (rea__term_kind_of(to) != REA__TERM_PARAMETER ||
                              !rea__has_unseen_callers(tracker->context->graph, rea__term_id(to)))))
        rea__keep_flow(tracker, from, to);
}

rea__term rea__pointer_into_local(const rea__binding_note *local, rea__term frame) {
    uint64_t inside = (uint64_t)rea__term_offset(frame) + REA__FRAME_BIAS - local->at;
    if (inside >= local->variable->size) return 0;
    return rea__term_for(REA__TERM_POINTER, local->variable->type,
                         (int64_t)(inside + local->variable->piece), rea__term_stride(frame));
}

static void rea__record_term(rea__tracker *tracker, rea__term term, rea__term to) {
    rea_id id = rea__term_id(term);
    switch (rea__term_kind_of(term)) {
    case REA__TERM_NUMBER:
        if (id == REA__WIDE ? to != REA__UNTYPED_STORE : id == REA__RAW && to == REA__UNTYPED_STORE)
            break;
        if (id == REA__LARGE_LITERAL && rea__is_cell(to)) rea__push_flow(tracker, term, to);
        return;
    case REA__TERM_FRAME: {
        bool is_typed = false;
        for (const rea__binding_note *local = tracker->locals.items;
             local < REA__END(tracker->locals); local++) {
            rea__term pointer = rea__pointer_into_local(local, term);
            if (pointer) rea__push_flow(tracker, pointer, to);
            if (!pointer && local->is_aliased && rea__term_stride(term) == 1)
                rea__push_flow(tracker, rea__plain_term(REA__TERM_POINTER, local->variable->type),
                               REA__UNTYPED_USE);
            is_typed |= pointer != 0;
        }
        if (is_typed) return;
    } /* fall through */
    case REA__TERM_ADDRESS:
    case REA__TERM_VTABLE:
        if (to == REA__UNTYPED_STORE) return;
        break;
    case REA__TERM_OPAQUE: break;
    case REA__TERM_CAST: rea__push_flow(tracker, rea__plain_term(REA__TERM_CAST, id), to); return;
    default:
        if (term == REA__UNKNOWN_TERM || (term == REA__COPIED_TERM && !rea__is_cell(to))) break;
        if (term != to) rea__push_flow(tracker, term, to);
        return;
    }
    if (to != REA__ESCAPED_TERM && to != REA__UNTYPED_USE && to != REA__FOREIGN_TERM)
        rea__push_flow(tracker, REA__UNKNOWN_TERM, to);
}

void rea__record_flow(rea__tracker *tracker, rea__term value, rea__term to) {
    if (tracker->is_recording && tracker->summary->has_flows)
        REA__EACH_TERM(term, &tracker->sets, value) rea__record_term(tracker, term, to);
}

/* The terms of a set that is too large go into a cell of the function's own. */
rea__term rea__either_term(rea__tracker *tracker, rea__term a, rea__term b) {
    if (a == b || !a || !b) return a | b;
    rea__term overflow = rea__term_for(REA__TERM_RESULT,
                                       tracker->summary->function & (REA__MOST_TERM_IDS - 1), 1, 0);
    rea__term united = a == overflow || b == overflow ? 0 : rea__unite_terms(&tracker->sets, a, b);
    if (united) return united;
    REA__EACH_TERM(term, &tracker->sets, a) rea__record_term(tracker, term, overflow);
    REA__EACH_TERM(term, &tracker->sets, b) rea__record_term(tracker, term, overflow);
    return overflow;
}

rea__term rea__term_of_address(const rea__pointer_context *context, rea_id module,
                               uint64_t address) {
    const rea_program *program = context->graph->program;
    const rea__image *image = program->images.items[module];
    const rea__segment *segment = rea__segment_at(image, address);
    rea_id import = segment ? REA_NONE : rea__import_at(image, address);
    if (!segment && import == REA_NONE)
        return rea__literal_term(rea__signed(address, image->pointer_size));
    rea_id id = !segment || segment->is_code ? rea__function_entered_at(program, module, address)
                                             : REA_NONE;
    if (id != REA_NONE) return rea__plain_term(REA__TERM_FUNCTION, id);
    rea_id home = segment ? module : image->imports.items[import].module;
    if (!segment) address = image->imports.items[import].address;
    id = home < program->images.count ? rea__global_at(context, home, address) : REA_NONE;
    if (id != REA_NONE && (home == module || rea__has_types(context, home)))
        return rea__term_for(REA__TERM_GLOBAL, id,
                             (int64_t)(address - context->globals.items[id].start), 0);
    if (!segment) return REA__FOREIGN_TERM;
    uint64_t offset = address - image->segments.items[0].start;
    if (offset >> 18 >= REA__MOST_TERM_IDS) return REA__UNKNOWN_TERM;
    return rea__term_for(REA__TERM_ADDRESS, (rea_id)(offset >> 18), offset & ((1 << 18) - 1), 0);
}

rea__term rea__moved_by(rea__tracker *tracker, rea__term value, rea__term amount) {
    if (amount == rea__literal_term(0)) return value;
    rea__term result = 0;
    REA__EACH_TERM(term, &tracker->sets, value) {
        rea__term_kind kind = rea__term_kind_of(term);
        rea_id id = rea__term_id(term);
        if (kind == REA__TERM_NUMBER && id != REA__WIDE && !rea__is_literal_term(amount))
            id = rea__term_id(amount) == REA__NARROW && id != REA__LARGE_LITERAL ? REA__NARROW
                                                                                 : REA__WIDE;
        if (kind <= REA__TERM_OPAQUE) {
            term = rea__term_for(kind, id, rea__term_offset(term) + rea__term_offset(amount),
                                 rea__gcd(rea__term_stride(term), rea__term_stride(amount)));
        } else if (kind != REA__TERM_SPECIAL) {
            rea__record_flow(tracker, term, REA__ESCAPED_TERM);
            term = REA__UNKNOWN_TERM;
        }
        result = rea__either_term(tracker, result, term);
    }
    return result;
}

/* ---- Conversions ---- */

rea__term rea__typed_pointer(rea__tracker *tracker, rea__term term, rea_id wanted) {
    if (rea__term_kind_of(term) == REA__TERM_GLOBAL) {
        rea_id type = tracker->context->globals.items[rea__term_id(term)].type;
        return type ? rea__term_for(REA__TERM_POINTER, type, rea__term_offset(term),
                                    rea__term_stride(term))
                    : term;
    }
    for (const rea__binding_note *local = tracker->locals.items;
         rea__term_kind_of(term) == REA__TERM_FRAME && local < REA__END(tracker->locals); local++) {
        rea__term pointer = rea__pointer_into_local(local, term);
        if (pointer && (!wanted || rea__is_known_at(tracker, pointer, wanted))) return pointer;
    }
    return term;
}

static bool rea__is_fresh(const rea__tracker *tracker, rea__term term) {
    return rea__term_kind_of(term) == REA__TERM_OPAQUE &&
           tracker->facts.items[rea__term_id(term)].address == rea__literal_term(0);
}

static rea__term rea__term_as_pointer_to(rea__tracker *tracker, rea__term term, rea_id type) {
    rea__term_kind kind = rea__term_kind_of(term);
    rea__term plain = rea__plain_term(REA__TERM_POINTER, type);
    if (term == plain || (kind == REA__TERM_NUMBER && rea__term_id(term) != REA__WIDE)) return term;
    /* In a union, a function pointer is read together with the others. */
    if (kind == REA__TERM_FIELD || kind == REA__TERM_FUNCTION) return term;
    rea__term typed = rea__typed_pointer(tracker, term, type);
    if (rea__term_kind_of(typed) == REA__TERM_POINTER && rea__is_known_at(tracker, typed, type))
        return kind == REA__TERM_POINTER && rea__term_id(term) == type ? plain : term;
    if (!rea__is_fresh(tracker, term)) rea__record_flow(tracker, term, plain);
    /* A handle and the record behind it are often in one register. */
    bool is_handle = kind == REA__TERM_POINTER && !rea__term_offset(term) &&
                     tracker->types->types.items[rea__term_id(term)].size >
                         tracker->types->types.items[type].size &&
                     rea__start_alike(tracker->types, rea__term_id(term), type);
    return is_handle ? rea__either_term(tracker, term, plain) : plain;
}

rea__term rea__as_pointer_to(rea__tracker *tracker, rea__term value, rea_id type) {
    bool is_code = rea__is_signature(tracker->types, type);
    rea__term result = 0, cast = rea__plain_term(REA__TERM_CAST, type);
    if (!is_code && !tracker->types->types.items[type].size) return value;
    REA__EACH_TERM(term, &tracker->sets, value) {
        rea__term_kind kind = rea__term_kind_of(term);
        if (!is_code)
            term = rea__term_as_pointer_to(tracker, term, type);
        else if (kind == REA__TERM_PARAMETER || kind == REA__TERM_VARIABLE)
            rea__record_flow(tracker, term, cast);
        else if (kind == REA__TERM_OPAQUE || term == REA__UNKNOWN_TERM ||
                 term == REA__COPIED_TERM ||
                 (kind == REA__TERM_NUMBER && rea__term_id(term) == REA__WIDE))
            term = cast;
        result = rea__either_term(tracker, result, term);
    }
    return result;
}

void rea__assign(rea__tracker *tracker, rea__term value, rea_id type, rea__term cell) {
    rea_id pointee = rea__pointee(tracker->types, type);
    rea__term plain = rea__plain_term(REA__TERM_POINTER, pointee);
    if (!tracker->is_recording) return;
    if (cell || !tracker->types->types.items[pointee].size) {
        rea__record_flow(tracker, value, cell ? cell : REA__ESCAPED_TERM);
        return;
    }
    REA__EACH_TERM(term, &tracker->sets, value)
    if (!rea__is_fresh(tracker, term)) rea__record_flow(tracker, term, plain);
}
