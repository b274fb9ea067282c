/* What calls and returns do to pointers: arguments flow into the callee's parameters, or out of
 * sight, and the result takes the callee's type. At an open call the state also tells how it is set
 * up, which narrows a wide set. */
#include "targets/pointers/pointers.h"
#include "x86/decode.h"

/* ---- What a callee leaves ---- */

/* Compilers insert calls to these between a value and its use. */
static bool rea__is_instrumentation(const char *name) {
    static const char *const parts[] = {"mcount",    "fentry", "chkstk",   "probestack",
                                        "morestack", "_asan_", "_hwasan_", "tls_get_addr"};
    for (size_t i = 0;
         (name[0] == '_' || name[0] == 'm') && name[1] != 'Z' && i < REA__COUNT(parts); i++)
        if (strstr(name, parts[i])) return true;
    return false;
}

/* Such a function keeps rdi and rsi, so it saves them before it calls one that does not. */
bool rea__is_windows_function(const rea__image *image, const rea__summary *cfg_summary) {
    enum { REACH = 24, SAVED_VECTOR_BYTES = 160 };
    uint64_t address = cfg_summary->address;
    uint32_t pushed = 0;
    for (unsigned i = 0; i < REACH && image->bits == 64 && !image->is_windows &&
                         cfg_summary->frame.size > SAVED_VECTOR_BYTES;
         i++) {
        rea__reader code = rea__reader_at(image, address);
        rea__insn insn;
        rea__decode_afresh(64, code.bytes, code.size, address, &insn);
        if (insn.shape.op >= REA__OP_BRANCH) break;
        if (insn.shape.op == REA__OP_PUSH) pushed |= rea__general_bit(insn.shape.from);
        address = rea__insn_end(&insn);
    }
    return pushed >> REA__RDI & pushed >> REA__RSI & 1;
}

/* A compiler that has seen a callee keeps values in the registers which that leaves alone. It
 * cannot do so when the callee goes on to unseen code: another module, or an open call. */
static bool rea__stays_in_module(const rea_graph *graph, rea_id start) {
    enum { MOST_FUNCTIONS = 32, MOST_SITES = 32 };
    const rea_function *functions = graph->functions.items;
    rea_id queue[MOST_FUNCTIONS] = {start};
    for (size_t next = 0, count = 1; next < count; next++) {
        rea_id f = queue[next];
        const rea__summary *cfg_summary = rea__summary_of(graph, f);
        if (rea__is_windows_function(rea__image_of(graph, cfg_summary->module), cfg_summary))
            continue;
        if (graph->parts->open_calls.first[f] != graph->parts->open_calls.first[f + 1])
            return false;
        for (uint32_t i = 0; i < cfg_summary->site_count && i < MOST_SITES; i++) {
            rea_id to = rea__function_of(graph->program, cfg_summary->sites[i].target);
            if (!functions[to].returns || rea__is_instrumentation(functions[to].name)) continue;
            if (functions[to].module != cfg_summary->module) return false;
            size_t place = 0;
            while (place < count && queue[place] != to) place++;
            if (place == count && count < MOST_FUNCTIONS) queue[count++] = to;
        }
    }
    return true;
}

/* Whether the call in hand sets the first argument of Windows' convention. */
static bool rea__may_call_windows(const rea__tracker *tracker) {
    const rea__cfg_insn *insn = tracker->insn,
                        *first = tracker->cfg->insns + tracker->cfg->blocks[insn->block].first;
    uint32_t written = 0;
    while (insn-- > first && insn->insn.shape.op != REA__OP_CALL)
        written |= insn->insn.shape.writes;
    return !tracker->image->is_windows && tracker->word == 8 &&
           (tracker->is_windows_function || (written >> REA__RCX & 1));
}

static bool rea__may_keep_registers(rea__tracker *tracker, rea_id callee) {
    const rea_graph *graph = tracker->context->graph;
    const rea__cfg_insn *insn = tracker->insn;
    if (callee == REA_NONE) {
        if (rea__may_call_windows(tracker)) return true;
        /* So may a call through a TLS descriptor, a kernel's hook or Windows' guard. */
        const rea__shape *shape = &insn->insn.shape;
        bool follows_lea = insn > tracker->cfg->insns && insn[-1].insn.shape.op == REA__OP_LEA;
        return (follows_lea && shape->from == REA__MEMORY && shape->base == REA__RAX &&
                !insn->insn.displacement) ||
               (shape->traits & REA__RIP_RELATIVE &&
                (!tracker->image->linkage.needed.count || tracker->image->is_windows));
    }
    const rea_function *function = &graph->functions.items[callee];
    if (function->module != tracker->summary->module)
        return rea__is_instrumentation(function->name);
    if (!tracker->keeps_registers[callee])
        tracker->keeps_registers[callee] =
            rea__is_instrumentation(function->name) || rea__stays_in_module(graph, callee) ? 2 : 1;
    return tracker->keeps_registers[callee] == 2;
}

/* ---- Arguments ---- */

static int64_t rea__first_argument_offset(const rea__tracker *tracker) {
    return tracker->cfg->abi->home_area - tracker->insn->height +
           (tracker->insn->leaves ? tracker->word : 0);
}

/* A word of the arguments on the stack, or 0. A slot that the caller reads itself is no argument,
 * nor is a part of an object. One that starts below the stack pointer, as an alloca may, is gone.
 */
static rea__term rea__stack_argument(const rea__tracker *tracker, const rea__frame_slot *slot) {
    uint64_t first = REA__FRAME_BIAS + (uint64_t)rea__first_argument_offset(tracker);
    bool is_argument =
        tracker->insn->leaves
            ? slot->key >= REA__FRAME_BIAS
            : slot->is_pushed ||
                  (!slot->is_loaded &&
                   (!slot->is_in_object || slot->key < rea__next_escape(tracker, first)));
    return is_argument ? tracker->state[tracker->first_slot + (size_t)(slot - tracker->slots.items)]
                       : 0;
}

/* By its place among the integer arguments. */
static rea__term rea__argument_term(const rea__tracker *tracker, unsigned place) {
    const rea__abi *abi = tracker->cfg->abi;
    if (place < abi->argument_count) return tracker->state[abi->argument_order[place]];
    const rea__frame_slot *slot =
        rea__frame_slot_at(tracker, rea__first_argument_offset(tracker) +
                                        (int64_t)(place - abi->argument_count) * tracker->word);
    return slot ? rea__stack_argument(tracker, slot) : 0;
}

static rea__term rea__known_argument(const rea__tracker *tracker, unsigned place) {
    rea__term value = rea__argument_term(tracker, place);
    return value ? value : REA__UNKNOWN_TERM;
}

/* The callee's own analysis tells which of these matter. */
static void rea__pass_arguments(rea__tracker *tracker, rea_id callee) {
    const rea__abi *abi = tracker->cfg->abi;
    /* r10 is the static chain, and i386's local functions take arguments in registers. */
    for (uint32_t left = abi->arguments ? abi->arguments | REA__BIT(REA__R10) : abi->clobbered;
         left; left &= left - 1)
        rea__record_flow(tracker, tracker->state[rea__lowest_bit(left)],
                         rea__term_for(REA__TERM_PARAMETER, callee, rea__lowest_bit(left), 0));
    uint64_t first = REA__FRAME_BIAS + (uint64_t)rea__first_argument_offset(tracker);
    for (size_t i = rea__rank_below(tracker->slots.items, tracker->slots.count,
                                    sizeof(rea__frame_slot), first);
         i < tracker->slots.count; i++) {
        uint64_t word = REA__STACK_WORD + (tracker->slots.items[i].key - first) / tracker->word;
        if (word > REA__LATER_WORDS + 24) break;
        rea__record_flow(tracker, rea__stack_argument(tracker, &tracker->slots.items[i]),
                         rea__term_for(REA__TERM_PARAMETER, callee,
                                       (int64_t)REA__MIN(word, (uint64_t)REA__LATER_WORDS), 0));
    }
    /* A large record is copied to the stack through a pointer. */
    uint64_t lowest = rea__next_escape(tracker, first);
    bool is_copied = !tracker->insn->leaves && lowest <= first + 8 * tracker->word &&
                     lowest < REA__FRAME_BIAS - 2 * tracker->word;
    for (const rea__binding_note *local = tracker->locals.items; local < REA__END(tracker->locals);
         local++)
        is_copied &= lowest - local->at >= local->variable->size;
    if (is_copied || tracker->insn->certainty > REA__BOUNDED || !tracker->slots.count)
        rea__record_flow(tracker, REA__UNKNOWN_TERM,
                         rea__term_for(REA__TERM_PARAMETER, callee, REA__LATER_WORDS + 1, 0));
}

/* The most integer words that a signature takes. */
static unsigned rea__argument_words(const rea__tracker *tracker, rea_id signature) {
    enum { MOST = 24 };
    const rea__type *types = tracker->types->types.items, *own = &types[signature];
    if (!signature || own->is_incomplete) return MOST;
    uint64_t words =
        types[own->target].kind >= REA__TYPE_ARRAY || (own->target && !types[own->target].kind);
    REA__EACH_MEMBER(parameter, tracker->types, own) {
        const rea__type *type = &types[parameter->type];
        if (type->kind >= REA__TYPE_ARRAY || !type->size) return MOST;
        if (type->kind != REA__TYPE_FLOAT || tracker->word == 4 || tracker->image->is_windows)
            words += (REA__MIN(type->size, (uint64_t)64) + tracker->word - 1) / tracker->word;
    }
    return (unsigned)REA__MIN(words, (uint64_t)MOST);
}

/* To a callee that is not known, or not followed. A pointer keeps its type if the signature has it.
 */
static void rea__release_arguments(rea__tracker *tracker, rea_id signature, rea__term to,
                                   rea__term target) {
    const rea__types *types = tracker->types;
    unsigned words = rea__argument_words(tracker, signature);
    if (tracker->word == 4 && tracker->image->is_windows)
        rea__record_flow(tracker, tracker->state[REA__RCX], to);
    for (unsigned place = 0; place < words; place++) {
        rea__term value = rea__argument_term(tracker, place);
        if (!value && place >= tracker->cfg->abi->argument_count && tracker->word == 8) break;
        bool is_target = place < tracker->cfg->abi->argument_count &&
                         tracker->cfg->abi->argument_order[place] == tracker->insn->insn.shape.from;
        if (is_target && value == target) continue;
        const rea__type *own = &types->types.items[signature];
        rea_id declared =
            words == own->count ? types->members.items[own->first + place].type : REA__NO_TYPE;
        rea_id pointee = rea__pointee(types, declared);
        if (rea__is_signature(types, pointee))
            rea__record_flow(tracker, value, rea__plain_term(REA__TERM_SIGNATURE, pointee));
        REA__EACH_TERM(term, &tracker->sets,
                       to == REA__ESCAPED_TERM && !rea__is_signature(types, pointee) ? value : 0)
        if (rea__term_kind_of(term) == REA__TERM_FUNCTION)
            rea__record_flow(tracker, term, REA__UNTYPED_STORE);
        if (to == REA__ESCAPED_TERM && !rea__is_signature(types, pointee))
            rea__assign(tracker, value, declared, 0);
        if (to != REA__ESCAPED_TERM) rea__record_flow(tracker, value, to);
    }
}

/* ---- Results ---- */

/* `code` stands for the result if that is a function pointer. */
static rea__term rea__typed_result(const rea__tracker *tracker, rea_id signature, rea__term code) {
    const rea__type *types = tracker->types->types.items;
    rea_id result = types[signature].target, pointee = rea__pointee(tracker->types, result);
    if (rea__is_signature(tracker->types, pointee))
        return code ? code : rea__plain_term(REA__TERM_CAST, pointee);
    if (types[pointee].size) return rea__plain_term(REA__TERM_POINTER, pointee);
    bool is_narrow = types[result].kind == REA__TYPE_INTEGER && types[result].size < tracker->word;
    return is_narrow ? rea__number_term(REA__NARROW, 1) : rea__opaque_result(tracker);
}

static void rea__return_value(rea__tracker *tracker, rea__term value, rea__term second) {
    const rea__type *result = &tracker->types->types.items[tracker->result_type];
    bool is_typed = rea__signature_of(tracker->context, tracker->summary->function);
    bool is_code =
        rea__is_signature(tracker->types, rea__pointee(tracker->types, tracker->result_type));
    if (is_typed && (!tracker->result_type || result->kind == REA__TYPE_FLOAT ||
                     (result->size && result->size < tracker->word)))
        return;
    rea__assign(tracker, value, tracker->result_type,
                is_code ? rea__plain_term(REA__TERM_RESULT, tracker->summary->function) : 0);
    if (!is_typed || result->size != tracker->word)
        rea__record_flow(tracker, second, REA__ESCAPED_TERM);
}

void rea__track_return(rea__tracker *tracker) {
    rea__return_value(tracker, tracker->state[REA__RAX], tracker->state[REA__RDX]);
}

/* ---- Open calls ---- */

static bool rea__is_meeting_point(const rea__cfg *cfg, const rea__cfg_insn *insn) {
    return cfg->blocks[insn->block].predecessor_count > 1 &&
           cfg->insns + cfg->blocks[insn->block].first == insn;
}

/* Sloppy code calls a function that has no result as if it had one, but then only keeps it. Where
 * another path joins right after a call, that may never return, so nothing there is its result. */
static bool rea__tests_result(const rea__cfg *cfg, const rea__cfg_insn *call) {
    enum { REACH = 8 };
    bool has_work = false;
    for (const rea__cfg_insn *next = call + 1;
         next <= call + REACH && next < cfg->insns + cfg->insn_count; next++) {
        const rea__shape *shape = &next->insn.shape;
        if (next->insn.address != rea__insn_end(&next[-1].insn) ||
            (!has_work && rea__is_meeting_point(cfg, next)))
            break;
        if (next->block != next[-1].block && !cfg->blocks[next[-1].block].successor_count) break;
        has_work |= !rea__is_filler(&next->insn);
        if ((shape->op == REA__OP_TEST || shape->op == REA__OP_COMPARE) &&
            shape->reads & REA__BIT(REA__RAX))
            return true;
        if (shape->op >= REA__OP_BRANCH || shape->writes & REA__BIT(REA__RAX)) break;
    }
    return false;
}

/* A register is no argument if every path leaves it as a call that surely clobbers it did. Half of
 * a pair, such as the value of Rust's None, is left unset where its tag says so. So a constant
 * counts for its neighbours too. */
static void rea__describe_arguments(const rea__tracker *tracker, rea__call_facts *facts) {
    const rea__abi *abi = tracker->cfg->abi;
    unsigned held = 0, tags = 0, fresh = 0;
    for (unsigned i = 0; i < abi->argument_count; i++) {
        rea__term value = tracker->state[abi->argument_order[i]];
        bool is_integer = value != 0;
        REA__EACH_TERM(term, &tracker->sets, value) {
            bool is_number = rea__term_kind_of(term) == REA__TERM_NUMBER;
            tags |= (unsigned)(is_number && rea__term_id(term) == REA__LITERAL) << i;
            is_integer &=
                is_number && (rea__is_literal_term(term)
                                  ? (uint64_t)rea__term_offset(term) - 1 < 4095
                                  : rea__term_id(term) == REA__NARROW && !tracker->image->is_fixed);
        }
        held |= (unsigned)(value != 0) << i;
        if (value == rea__literal_term(0)) facts->nulls |= (uint8_t)(1u << i);
        if (is_integer || abi->argument_order[i] == tracker->insn->insn.shape.from)
            facts->integers |= (uint8_t)(1u << i);
    }
    /* Arguments fill the registers in order, so after a gap only one that was just set counts. */
    const rea__cfg_insn *first =
        tracker->cfg->insns + tracker->cfg->blocks[tracker->insn->block].first;
    uint32_t read = tracker->insn->insn.shape.reads;
    for (const rea__cfg_insn *insn = tracker->insn;
         insn-- > first && insn->insn.shape.op != REA__OP_CALL;) {
        for (unsigned i = 0; i < abi->argument_count; i++)
            if (insn->insn.shape.to == abi->argument_order[i] &&
                insn->insn.shape.writes & ~read & REA__BIT(insn->insn.shape.to))
                fresh |= (2u << i) - 1;
        read |= insn->insn.shape.reads;
    }
    held |= tags << 1 | tags >> 1 | fresh;
    if (abi->argument_count && tracker->cfg->is_complete)
        facts->prepared = (uint8_t)((held ^ (held + 1)) >> 1 & REA__ALL_ARGUMENTS);
}

/* `address` is where the target was loaded from. The object is the second argument when the first
 * is where to put the result. */
static void rea__describe_source(const rea__tracker *tracker, rea__term address,
                                 const rea__insn *load, rea__call_facts *facts) {
    rea__term_kind kind = rea__term_kind_of(address);
    bool has_offset = kind > REA__TERM_SET && kind <= REA__TERM_OPAQUE;
    int64_t offset = has_offset ? rea__term_offset(address) : load->displacement;
    facts->is_indexed =
        load->shape.index != REA__ABSENT || (has_offset && rea__term_stride(address));
    if (facts->is_indexed || offset < 0 || offset > REA__LARGEST_OFFSET || offset % tracker->word ||
        load->shape.base >= REA__GENERAL_COUNT)
        return;
    rea__term table =
        kind == REA__TERM_OPAQUE ? tracker->facts.items[rea__term_id(address)].address : 0;
    if (facts->is_by_table && !table) return;
    facts->offset = (int32_t)offset;
    bool is_loaded =
        table && table != rea__literal_term(0) && rea__term_kind_of(table) != REA__TERM_FRAME;
    facts->is_virtual = kind == REA__TERM_VTABLE ||
                        (is_loaded && (table == rea__argument_term(tracker, 0) ||
                                       table == rea__argument_term(tracker, 1) ||
                                       (tracker->word == 4 && table == tracker->state[REA__RCX])));
    facts->is_by_table |= facts->is_virtual || (is_loaded && offset);
}

static rea__tracked_call rea__tracked_call_to(rea__tracker *tracker, rea__term target) {
    rea__term terms[REA__MOST_TERMS];
    rea__tracked_call call = {
        {tracker->site, NULL, REA__NO_SLOT, REA__ALL_ARGUMENTS, 0, 0, false, false, false, false},
        NULL,
        0,
        NULL};
    REA__EACH_TERM(term, &tracker->sets, target) terms[call.count++] = term;
    call.terms = REA__COPY(&tracker->job->scratch, rea__term, terms, call.count);
    /* The nearest variable before the call that is a function pointer in the call's register. */
    const rea__insn_facts *facts = &tracker->facts.items[tracker->insn - tracker->cfg->insns];
    for (uint32_t i = facts[1].first_note, left = 64; i-- && left-- && !call.variable;) {
        const rea__variable_place *variable = tracker->notes.items[i].variable;
        if (!variable->is_in_memory && tracker->site < variable->end &&
            tracker->state[variable->base] == target)
            call.variable = variable->name;
    }
    for (const rea__binding_note *local = tracker->locals.items;
         !call.variable && local < REA__END(tracker->locals); local++) {
        const rea__frame_slot *slot =
            rea__frame_slot_at(tracker, (int64_t)(local->at - REA__FRAME_BIAS));
        if (slot &&
            tracker->state[tracker->first_slot + (size_t)(slot - tracker->slots.items)] == target)
            call.variable = local->variable->name;
    }
    return call;
}

static void rea__record_open_call(rea__tracker *tracker, const rea__site *site, rea__term target,
                                  rea__term address) {
    rea__tracked_call call = rea__tracked_call_to(tracker, target);
    const rea__insn *load = &tracker->insn->insn;
    call.facts.offset = site->slot;
    call.facts.is_by_table = site->slot != REA__NO_SLOT;
    if (!address && rea__term_kind_of(target) == REA__TERM_OPAQUE && !rea__term_offset(target) &&
        !tracker->facts.items[rea__term_id(target)].is_vector) {
        address = tracker->facts.items[rea__term_id(target)].address;
        load = &tracker->cfg->insns[rea__term_id(target)].insn;
    }
    if (address && load->shape.from == REA__MEMORY)
        rea__describe_source(tracker, address, load, &call.facts);
    if (rea__term_kind_of(target) == REA__TERM_METHOD && !rea__term_stride(target)) {
        call.facts.offset = (int32_t)rea__term_offset(target);
        call.facts.is_by_table = call.facts.is_virtual = true;
    }
    rea__describe_arguments(tracker, &call.facts);
    call.facts.tests_result = tracker->word == 8 && !tracker->insn->leaves &&
                              rea__tests_result(tracker->cfg, tracker->insn);
    REA__PUSH(&tracker->job->scratch, tracker->summary->calls, call);
}

/* The signature that a variable has given a parameter so far, or REA__NO_TYPE. */
static rea_id rea__signature_given(const rea__pointer_summary *summary, rea__term parameter) {
    for (size_t i = summary->first_flow; i < summary->buffer->count; i++) {
        const rea__pointer_flow *flow = &summary->buffer->items[i];
        if (flow->from == parameter && rea__term_kind_of(flow->to) == REA__TERM_CAST)
            return rea__term_id(flow->to);
    }
    return REA__NO_TYPE;
}

/* The signature that all terms of a target have, or REA__NO_TYPE. */
static rea_id rea__signature_called(const rea__tracker *tracker, rea__term target) {
    const rea__types *types = tracker->types;
    rea_id signature = REA__NO_TYPE, owner;
    REA__EACH_TERM(term, &tracker->sets, target) {
        rea_id id = rea__term_id(term), own = REA__NO_TYPE;
        switch (rea__term_kind_of(term)) {
        case REA__TERM_NUMBER: continue;
        case REA__TERM_FUNCTION: own = rea__signature_of(tracker->context, id); break;
        case REA__TERM_CAST:
        case REA__TERM_ELEMENT: own = id; break;
        case REA__TERM_FIELD:
            own = rea__pointee(types, rea__element_type(types, types->members.items[id].type));
            break;
        case REA__TERM_VARIABLE:
            own = rea__pointee(types,
                               rea__element_type(types, tracker->context->globals.items[id].type));
            break;
        case REA__TERM_METHOD: {
            const rea__type_member *method = rea__method_of(types, term, &owner);
            own = method ? method->type : REA__NO_TYPE;
            break;
        }
        case REA__TERM_PARAMETER:
            if (tracker->is_recording && tracker->is_typed)
                own = rea__signature_given(tracker->summary, term);
            break;
        default: break;
        }
        if (!rea__is_signature(types, own) || (signature && signature != own)) return REA__NO_TYPE;
        signature = own;
    }
    return rea__is_generic(types, signature) ? REA__NO_TYPE : signature;
}

/* ---- The C library ---- */

/* A function may leave as text, and come back through any argument of scanf. */
static void rea__convert_text(rea__tracker *tracker, bool scans) {
    for (unsigned place = 1;
         tracker->is_recording && place < rea__argument_words(tracker, REA__NO_TYPE); place++) {
        rea__term value = rea__argument_term(tracker, place);
        REA__EACH_TERM(term, &tracker->sets, value)
        if (scans || !rea__points_to_data(term))
            rea__record_flow(tracker, term, scans ? REA__UNTYPED_USE : REA__ESCAPED_TERM);
    }
    if (scans) rea__record_flow(tracker, REA__UNKNOWN_TERM, REA__UNTYPED_STORE);
}

/* Returns the result. */
static rea__term rea__track_library_call(rea__tracker *tracker, rea_id callee,
                                         rea__library_kind kind) {
    const char *name = tracker->context->graph->functions.items[callee].name;
    rea__term first = rea__known_argument(tracker, 0), result = rea__opaque_result(tracker);
    if (kind >= REA__LIBRARY_CLEANS_UP) {
        if (tracker->is_recording &&
            rea__must_call_back(&tracker->context->graph->functions.items[callee])) {
            rea__tracked_call call = rea__tracked_call_to(
                tracker, rea__known_argument(tracker, rea__callback_argument(name)));
            REA__PUSH(&tracker->job->scratch, tracker->summary->callbacks, call);
        }
        /* It calls one argument, and may hand any other on to that. */
        for (unsigned place = 0; place < 5 && tracker->is_recording; place++)
            rea__record_flow(tracker, rea__argument_term(tracker, place),
                             place == rea__callback_argument(name) ? REA__CALLED_BACK
                                                                   : REA__ESCAPED_TERM);
        return result;
    }
    switch (tracker->context->library_effects[callee]) {
    case REA__COPIES_MEMORY:
        rea__copy_memory(tracker, first, rea__known_argument(tracker, 1),
                         rea__known_argument(tracker, 2));
        return first;
    case REA__RETURNS_FIRST: return first;
    case REA__RETURNS_INSIDE: rea__record_flow(tracker, first, REA__UNTYPED_USE); return result;
    case REA__RETURNS_NEW:
        tracker->facts.items[rea__term_id(result)].address = rea__literal_term(0);
        return result;
    case REA__RESIZES:
        return rea__term_kind_of(first) == REA__TERM_POINTER
                   ? first
                   : (rea__record_flow(tracker, first, REA__UNTYPED_USE), result);
    case REA__MOVES_BYTES:
        rea__copy_memory(tracker, first, rea__known_argument(tracker, 1), REA__UNKNOWN_TERM);
        return result;
    case REA__RETURNS_CODE: return rea__either_term(tracker, result, REA__FOREIGN_TERM);
    case REA__PRINTS:
    case REA__SCANS:
        rea__convert_text(tracker, tracker->context->library_effects[callee] == REA__SCANS);
        return result;
    default: return result;
    }
}

/* Returns the result. */
static rea__term rea__track_site(rea__tracker *tracker, const rea__site *site, rea__term target,
                                 rea__term address) {
    const rea__pointer_context *context = tracker->context;
    rea_id callee = rea__function_of(context->graph->program, site->target);
    if (callee == REA_NONE) {
        rea_id signature = rea__signature_called(tracker, target);
        bool is_foreign = false;
        REA__EACH_TERM(term, &tracker->sets, target) is_foreign |= term == REA__FOREIGN_TERM;
        if (tracker->is_recording) rea__record_open_call(tracker, site, target, address);
        if (tracker->is_recording && tracker->summary->has_flows)
            rea__release_arguments(tracker, signature,
                                   is_foreign ? REA__FOREIGN_TERM : REA__ESCAPED_TERM, target);
        return rea__either_term(tracker, rea__typed_result(tracker, signature, 0),
                                is_foreign ? REA__FOREIGN_TERM : 0);
    }
    rea_id module = context->graph->functions.items[callee].module;
    if (context->library_kinds[callee] != REA__LIBRARY_UNKNOWN)
        return rea__track_library_call(tracker, callee,
                                       (rea__library_kind)context->library_kinds[callee]);
    if (module == REA_NONE ||
        rea__has_types(context, module) != rea__has_types(context, tracker->summary->module)) {
        if (tracker->is_recording)
            rea__release_arguments(tracker, REA__NO_TYPE, REA__FOREIGN_TERM, 0);
        return rea__either_term(tracker, rea__opaque_result(tracker), REA__FOREIGN_TERM);
    }
    if (tracker->is_recording && tracker->summary->has_flows) rea__pass_arguments(tracker, callee);
    return rea__typed_result(tracker, rea__signature_of(context, callee),
                             rea__plain_term(REA__TERM_RESULT, callee));
}

/* A copy that the compiler specialized, such as f.isra.0, may have lost its result. */
static bool rea__sets_result(const rea__tracker *tracker, rea_id callee) {
    const rea__pointer_context *context = tracker->context;
    if (callee == REA_NONE || strchr(context->graph->functions.items[callee].name, '.'))
        return false;
    return context->library_kinds[callee] != REA__LIBRARY_UNKNOWN ||
           tracker->types->types.items[rea__signature_of(context, callee)].target;
}

void rea__track_call(rea__tracker *tracker, rea__term target, rea__term address) {
    const rea__summary *cfg_summary = tracker->cfg_summary;
    const rea__cfg_insn *insn = tracker->insn;
    rea__term *state = tracker->state, result = 0;
    uint32_t first = tracker->facts.items[insn - tracker->cfg->insns].site;
    bool keeps = first == REA_NONE, has_result = true;
    for (uint32_t i = first;
         i < cfg_summary->site_count && cfg_summary->sites[i].address == tracker->site; i++) {
        rea_id callee =
            rea__function_of(tracker->context->graph->program, cfg_summary->sites[i].target);
        result = rea__either_term(
            tracker, result, rea__track_site(tracker, &cfg_summary->sites[i], target, address));
        keeps |= rea__may_keep_registers(tracker, callee);
        has_result &= rea__sets_result(tracker, callee);
    }
    if (insn->insn.shape.op != REA__OP_CALL) {
        rea__return_value(tracker, result, 0);
        return;
    }
    if (first == REA_NONE || insn->effects.kind == REA__GIVES_PC) {
        state[insn->effects.kind == REA__GIVES_PC ? insn->effects.place : (unsigned)REA__RAX] =
            REA__UNKNOWN_TERM;
        return;
    }
    for (uint32_t left = keeps ? 0 : tracker->cfg->abi->clobbered; left; left &= left - 1)
        state[rea__lowest_bit(left)] = 0;
    if (!keeps && !tracker->image->is_windows)
        memset(state + REA__GENERAL_COUNT, 0,
               (tracker->first_slot - REA__GENERAL_COUNT) * sizeof *state);
    /* A result of two words comes back in rdx too. */
    state[REA__RAX] = rea__either_term(tracker, has_result ? 0 : state[REA__RAX], result);
    bool is_one_word =
        rea__term_kind_of(result) != REA__TERM_OPAQUE && rea__term_kind_of(result) != REA__TERM_SET;
    if (!tracker->image->is_windows || tracker->word == 4)
        state[REA__RDX] = keeps && is_one_word
                              ? state[REA__RDX]
                              : rea__either_term(tracker, state[REA__RDX], REA__UNKNOWN_TERM);
    for (size_t i = 0; i < tracker->slots.count && tracker->slots.items[i].key < REA__FRAME_BIAS;
         i++)
        if (!tracker->slots.items[i].is_loaded && tracker->slots.items[i].is_pushed)
            state[tracker->first_slot + i] = 0;
}
