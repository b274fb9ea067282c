/* Reading actions: the evaluator follows every path from the switch to a return or the next match.
 *
 * Paths stay apart, so each returns a constant of its own. Where they meet, one that brings nothing
 * new ends; where too many differ, as in a loop, they go on as one with only what they agree on. */
#include "language/flex/code.h"

#include "base/map.h"

#define REA__MAX_ACTION_STEPS 200000
#define REA__MAX_ARRIVALS 300
#define REA__MAX_LOOP_ARRIVALS 2
#define REA__CAREFUL_STEPS 20000 /* after these, paths stay apart only in what they return */
#define REA__MAX_HANDOVER_STEPS 300
#define REA__MAX_TRIED_HANDOVERS 8
#define REA__MAX_CURSOR_STEPS 40
#define REA__MAX_TABLE_TOKENS 256
#define REA__FIRST_BYTE_TAG 3u /* the evaluator's own tags have bit 2 set */

/* What a path has done so far. It has no padding. */
typedef struct rea__deeds {
    int64_t value;
    uint16_t kept_bytes;
    uint8_t more;       /* see rea__note_more */
    bool begins_other;  /* its last BEGIN was computed */
    uint8_t kept;       /* rea_kept */
    uint8_t value_kind; /* REA__NO for none stored, REA__YES for `value`, or REA__MAYBE */
    bool has_begun;
    bool has_moved; /* it has stored the cursor, and `kept` is not confirmed yet */
} rea__deeds;

typedef struct rea__action_path {
    rea__run_state state;
    rea__deeds deeds;
    rea_id node;
    /* To keep part of the text, it stores a cursor, a NUL there, and a length, in any order. */
    rea__location cursor, last_nul;
    uint64_t lengths; /* a bit for each constant stored, modulo 64 */
    uint32_t chosen;  /* registers that the action filled from immediates, not from its rule */
} rea__action_path;

/* A place outside the scanner's own that actions store to, and how much it looks like yylval. */
typedef struct rea__value_place {
    rea__location place;
    int64_t score;
    uint32_t last_stored, last_loaded; /* rules */
    bool gets_constant;
} rea__value_place;

typedef struct rea__meeting {
    uint32_t stamp, arrivals;
    uint32_t merged; /* an index into `merged`, plus 1 */
} rea__meeting;

/* A register at a meeting, in which an inlined scanner may hand its token to the code around it. */
typedef struct rea__handover {
    rea_id node;
    unsigned place;
    uint32_t constants; /* how many different ones the actions bring there */
} rea__handover;

typedef struct rea__action_reader {
    rea__job *job;
    const rea_lexer *lexer;
    rea__dispatch dispatch;
    rea__helpers helpers;
    rea__location value_place;
    REA__ARRAY(rea__value_place) places;
    rea__map place_numbers;
    bool is_inlined, seeks_handover;
    REA__ARRAY(rea__handover) handovers;
    rea__map handover_numbers, brought;
    const rea__handover *handover;
    rea__meeting *meetings;
    uint32_t stamp;

    /* The action in hand. */
    uint32_t rule;
    rea_action *action;
    REA__ARRAY(rea__action_path) paths, merged;
    rea__map seen;
    rea__addresses tokens, begins;
    rea__ids stored_places;
    rea__deeds common; /* to the paths that have ended */
    size_t steps, ends, returns;
    bool has_exit;
    bool has_left; /* a path has gone through the code around an inlined scanner */
} rea__action_reader;

static void rea__join_deeds(rea__deeds *deeds, const rea__deeds *other) {
    deeds->has_begun &= other->has_begun;
    deeds->begins_other |= other->begins_other;
    deeds->has_moved &= other->has_moved;
    deeds->more = rea__join_more(deeds->more, other->more);
    if (deeds->kept != other->kept || deeds->kept_bytes != other->kept_bytes) {
        deeds->kept = REA_KEPT_UNKNOWN;
        deeds->kept_bytes = 0;
    }
    if (deeds->value_kind != other->value_kind || deeds->value != other->value) {
        deeds->value_kind = REA__MAYBE;
        deeds->value = 0;
    }
}

static void rea__end_path(rea__action_reader *reader, rea__deeds deeds) {
    if (!reader->ends++) reader->common = deeds;
    rea__join_deeds(&reader->common, &deeds);
}

static void rea__add_token(rea__action_reader *reader, uint64_t bits) {
    /* Biased, so that they sort as signed numbers. */
    REA__PUSH(&reader->job->scratch, reader->tokens, (uint32_t)bits ^ 0x80000000u);
}

static void rea__end_by_returning(rea__action_reader *reader, const rea__action_path *path,
                                  rea__value result) {
    const rea__machine *machine = &reader->dispatch.walker->machine;
    rea__value token = rea__cut(machine, result, 4);
    uint64_t entry;
    if (rea__is_constant(&token)) {
        rea__add_token(reader, token.low);
    } else if (token.kind == REA__TABLE && token.flags & REA__CHECKED &&
               token.span < REA__MAX_TABLE_TOKENS) {
        for (uint64_t i = 0; i <= token.span && rea__table_entry(machine, &token, i, &entry); i++)
            rea__add_token(reader, entry);
    } else {
        bool is_first_byte = token.tag == REA__FIRST_BYTE_TAG;
        reader->action->returns_first_byte =
            is_first_byte && (reader->action->returns_first_byte || !reader->action->returns_other);
        reader->action->returns_other = true;
    }
    reader->returns++;
    rea__end_path(reader, path->deeds);
}

/* What makes two paths the same at a meeting: constants, pointers, and the first byte of the text.
 */
static rea__value rea__essence(rea__value value) {
    uint32_t tag = value.tag == REA__FIRST_BYTE_TAG ? value.tag : 0;
    if (value.kind != REA__STACK && value.kind != REA__TABLE && !rea__is_constant(&value))
        value = rea__unknown();
    if (rea__is_constant(&value)) value = rea__constant(value.low);
    value.tag = tag;
    value.tag_width = tag ? 1 : 0;
    return value;
}

/* Reduces a path to its essence, and returns the hash of that. */
static uint64_t rea__reduce_path(rea__action_path *path, uint32_t live) {
    rea__state *values = &path->state.values;
    const rea__value *left = &values->registers[REA__LEFT], *right = &values->registers[REA__RIGHT];
    if ((values->known & REA__FLAGS) == REA__FLAGS && rea__is_constant(left) &&
        rea__is_constant(right))
        live |= REA__FLAGS;
    values->known &= live;
    uint64_t hash = rea__hash(&path->deeds, sizeof path->deeds) + path->node +
                    (uint64_t)path->state.lowest_escaped * 65599;
    for (uint32_t rest = values->known; rest; rest &= rest - 1) {
        unsigned place = rea__lowest_bit(rest);
        rea__set_register(values, place, rea__essence(values->registers[place]));
        if (values->known >> place & 1)
            hash += rea__hash(&values->registers[place], sizeof(rea__value)) * (2 * place + 1);
    }
    uint32_t kept = 0;
    for (uint32_t i = 0; i < values->slot_count; i++) {
        rea__slot slot = values->slots[i];
        slot.value = rea__essence(slot.value);
        if (slot.value.kind == REA__UNKNOWN && !slot.value.tag) continue;
        hash += rea__hash(&slot.value, sizeof slot.value) * (2 * (slot.offset + slot.region) + 65);
        values->slots[kept++] = slot;
    }
    values->slot_count = kept;
    return hash;
}

/* Drops what `path` does not share with `other`. */
static void rea__merge_paths(rea__action_path *path, const rea__action_path *other) {
    rea__state *values = &path->state.values;
    rea__join_deeds(&path->deeds, &other->deeds);
    path->state.lowest_escaped = REA__MIN(path->state.lowest_escaped, other->state.lowest_escaped);
    for (uint32_t rest = values->known &= other->state.values.known; rest; rest &= rest - 1) {
        unsigned place = rea__lowest_bit(rest);
        if (!rea__same_value(&values->registers[place], &other->state.values.registers[place]))
            values->known &= ~REA__BIT(place);
    }
    uint32_t kept = 0;
    for (uint32_t i = 0; i < values->slot_count; i++) {
        const rea__slot *slot = &values->slots[i];
        rea__location place = {slot->region, slot->offset, true, slot->is_on_stack};
        rea__value theirs = rea__load_slot(&other->state.values, place, slot->width);
        if (rea__same_value(&slot->value, &theirs)) values->slots[kept++] = *slot;
    }
    values->slot_count = kept;
}

/* Whether a place lies behind a pointer that the prelude stores, as the text does. */
static bool rea__is_in_text(const rea__dispatch *dispatch, rea__location place,
                            bool is_first_byte) {
    for (size_t i = 0; place.is_known && place.is_on_stack && i < dispatch->own_count; i++) {
        const rea__value *stored = &dispatch->own_values[i];
        bool is_pointer = stored->kind == REA__STACK;
        /* With yymore, yytext is the start of the match less an unknown length. */
        if (is_pointer ? is_first_byte && stored->addend == dispatch->cursor.addend
                       : !dispatch->more_flag.is_known)
            continue;
        if (is_pointer && place.region == stored->addend &&
            (!is_first_byte || place.offset == stored->low))
            return true;
        if (place.region == rea__pointer_at(dispatch->own[i]).addend &&
            (!is_first_byte || !place.offset))
            return true;
    }
    return false;
}

/* Whether a path that has come to a meeting brings something new, and so goes on. */
static bool rea__meet_paths(rea__action_reader *reader, rea__action_path *path) {
    rea__arena *scratch = &reader->job->scratch;
    rea__meeting *meeting = &reader->meetings[path->node];
    /* An inlined scanner's token may be read only as the argument of a call. */
    uint32_t live = reader->is_inlined ? UINT16_MAX : reader->dispatch.live[path->node];
    for (unsigned place = 0; place < REA__GENERAL_COUNT; place++) {
        rea__value value = rea__register(&path->state.values, place);
        if (rea__is_in_text(&reader->dispatch, rea__location_on_stack(&value), false))
            live |= REA__BIT(place);
    }
    if (meeting->stamp != reader->stamp) REA__ZERO(*meeting);
    meeting->stamp = reader->stamp;
    uint64_t hash = rea__reduce_path(path, live);
    if (rea__map_get(&reader->seen, hash) != REA_NONE) return false;
    bool is_crowded = reader->dispatch.roles[path->node] & REA__LOOP_HEAD ||
                      (reader->steps > REA__CAREFUL_STEPS && !(live & REA__BIT(REA__RAX)));
    if (++meeting->arrivals >= (is_crowded ? REA__MAX_LOOP_ARRIVALS : REA__MAX_ARRIVALS)) {
        if (meeting->merged) {
            rea__merge_paths(path, &reader->merged.items[meeting->merged - 1]);
            hash = rea__reduce_path(path, live);
            if (rea__map_get(&reader->seen, hash) != REA_NONE) return false;
        } else {
            (void)REA__APPEND(scratch, reader->merged);
            meeting->merged = (uint32_t)reader->merged.count;
        }
        reader->merged.items[meeting->merged - 1] = *path;
    }
    *rea__map_place(scratch, &reader->seen, hash) = 1;
    return true;
}

static bool rea__is_own_place(const rea__dispatch *dispatch, rea__location place) {
    for (size_t i = 0; i < dispatch->own_count; i++)
        if (rea__same_place(place, dispatch->own[i])) return true;
    return rea__same_place(place, dispatch->more_flag) || rea__is_in_text(dispatch, place, false);
}

/* yylval is a global, or lies behind a pointer other than the first field of the scanner's
 * structure. */
static void rea__note_value_place(rea__action_reader *reader, const rea__access *access) {
    const rea__dispatch *dispatch = &reader->dispatch;
    rea__location place = access->place, first_field = dispatch->saved_cursor;
    first_field.offset = 0;
    const rea__image *image = dispatch->walker->image;
    bool is_global = !place.is_on_stack && (rea__segment_at(image, place.offset) ||
                                            rea__import_at(image, place.offset) != REA_NONE);
    bool is_pointee = place.is_on_stack && !place.offset && place.region != first_field.region &&
                      place.region != rea__pointer_at(first_field).addend;
    if ((!is_global && !is_pointee) || rea__is_own_place(dispatch, place)) return;
    rea__arena *scratch = &reader->job->scratch;
    uint32_t *number =
        rea__map_place(scratch, &reader->place_numbers, is_global ? place.offset : place.region);
    if (*number == REA_NONE) {
        *number = (uint32_t)reader->places.count;
        rea__value_place fresh = {place, 0, 0, 0, false};
        REA__PUSH(scratch, reader->places, fresh);
    }
    rea__value_place *known = &reader->places.items[*number];
    if (access->is_load && known->last_stored != reader->rule &&
        known->last_loaded != reader->rule) {
        known->last_loaded = reader->rule;
        known->score -= 2;
    }
    if (!access->is_store) return;
    /* Nobody wrote the default rule, so that is YY_USER_ACTION at work, as on yylloc. */
    if (reader->rule == reader->lexer->rule_count) known->score = INT32_MIN;
    known->gets_constant |= rea__is_constant(&access->stored);
    if (known->last_stored != reader->rule) REA__PUSH(scratch, reader->stored_places, *number);
    known->last_stored = reader->rule;
}

/* Takes path->cursor as the end of the text that is kept. */
static void rea__keep_to_cursor(const rea__dispatch *dispatch, rea__action_path *path) {
    rea__deeds *deeds = &path->deeds;
    uint64_t dropped = dispatch->cursor.low - path->cursor.offset, first = path->cursor.offset;
    if (path->cursor.region == dispatch->cursor.addend && dropped <= UINT16_MAX) {
        deeds->kept = dropped ? REA_KEPT_ALL_BUT : REA_KEPT_ALL;
        deeds->kept_bytes = (uint16_t)dropped;
    } else if (first <= UINT16_MAX && (path->lengths >> first % 64 & 1 ||
                                       rea__is_in_text(dispatch, path->cursor, false))) {
        deeds->kept = REA_KEPT_FIRST;
        deeds->kept_bytes = (uint16_t)first;
    }
    deeds->has_moved = deeds->kept == REA_KEPT_UNKNOWN;
}

/* An action that skips may pass its cursor to the next match in a register, and never store it. */
static void rea__follow_cursor(const rea__dispatch *dispatch, rea__action_path *path) {
    rea_id node = path->node;
    for (unsigned step = 0; step < REA__MAX_CURSOR_STEPS && node != REA_NONE;
         step++, node = dispatch->toward[node]) {
        rea__access access = rea__run_step(dispatch->walker, &path->state, node);
        if (access.width != 1 || !rea__is_in_text(dispatch, access.place, false)) continue;
        if (access.place.region == rea__pointer_at(dispatch->saved_cursor).addend) return;
        path->cursor = access.place;
        rea__keep_to_cursor(dispatch, path);
        return;
    }
}

static void rea__note_cursor(const rea__dispatch *dispatch, rea__action_path *path,
                             const rea__access *access) {
    rea__deeds *deeds = &path->deeds;
    if (rea__is_field(access->place, dispatch->saved_cursor) &&
        access->width == dispatch->walker->machine.word) {
        path->cursor = rea__location_on_stack(&access->stored);
        deeds->has_moved = true;
        deeds->kept = REA_KEPT_UNKNOWN;
        deeds->kept_bytes = 0;
    } else if (rea__is_constant(&access->stored)) {
        if (access->width == 1 && !access->stored.low && access->place.is_on_stack)
            path->last_nul = access->place;
        if (access->width >= 4) path->lengths |= (uint64_t)1 << access->stored.low % 64;
    }
    if (deeds->has_moved && rea__same_place(path->cursor, path->last_nul))
        rea__keep_to_cursor(dispatch, path);
}

static void rea__note_begin(rea__action_reader *reader, rea__deeds *deeds, const rea__value *start,
                            bool is_always) {
    uint64_t state = start->low;
    bool is_known =
        rea__is_constant(start) && state % 2 && state / 2 < reader->lexer->condition_count;
    if (is_known) REA__PUSH(&reader->job->scratch, reader->begins, state / 2);
    if (is_always || !is_known) deeds->begins_other = !is_known;
    deeds->has_begun |= is_always;
}

static void rea__note_deed(rea__action_reader *reader, rea__action_path *path,
                           const rea__access *access) {
    const rea__dispatch *dispatch = &reader->dispatch;
    rea__deeds *deeds = &path->deeds;
    bool is_constant = access->is_store && rea__is_constant(&access->stored);
    if (access->is_in_frame) return;
    if (!access->place.is_known) return;
    if (access->is_store) rea__note_cursor(dispatch, path, access);
    if (dispatch->more_length.is_known) deeds->more = rea__note_more(dispatch, deeds->more, access);
    if (rea__is_field(access->place, dispatch->start) && access->width <= 4) {
        if (access->is_store) rea__note_begin(reader, deeds, &access->stored, true);
    } else if (access->is_store && rea__same_place(access->place, reader->value_place)) {
        const rea__machine *machine = &dispatch->walker->machine;
        is_constant &=
            access->width < machine->word || !rea__is_data_address(machine, &access->stored);
        deeds->value_kind = is_constant ? REA__YES : REA__MAYBE;
        deeds->value =
            is_constant ? rea__signed(access->stored.low, REA__MIN(access->width, 8)) : 0;
    } else if (!reader->value_place.is_known) {
        rea__note_value_place(reader, access);
    }
}

static void rea__fork_path(rea__action_reader *reader, const rea__action_path *path, rea_id node) {
    rea__action_path *fork = REA__APPEND(&reader->job->scratch, reader->paths);
    *fork = *path;
    fork->node = node;
}

REA__INLINE rea__state *rea__last_fork(rea__action_reader *reader) {
    return &reader->paths.items[reader->paths.count - 1].state.values;
}

/* Runs an instruction that goes on to `next`. One that picks between two values makes two paths.
 * Returns false when it enters the scanner anew. */
static bool rea__run_plain(rea__action_reader *reader, rea__action_path *path, rea_id next) {
    const rea__dispatch *dispatch = &reader->dispatch;
    rea__insn insn = dispatch->walker->nodes.items[path->node].insn;
    rea__state *values = &path->state.values;
    unsigned to = insn.shape.to;
    if (insn.shape.op == REA__OP_MOVE_IF &&
        rea__holds(values, insn.shape.condition) == REA__MAYBE) {
        rea__fork_path(reader, path, next);
        rea__assume(rea__last_fork(reader), insn.shape.condition ^ 1);
        rea__assume(values, insn.shape.condition);
        insn.shape.op = REA__OP_MOVE;
        rea__step(&dispatch->walker->machine, values, &insn);
        return true;
    }
    if (insn.shape.op == REA__OP_CALL && reader->lexer->condition_count > 1) {
        rea__helper_begin begin =
            rea__begin_of_call(&reader->helpers, dispatch, &path->state, path->node);
        if (begin.is_possible) rea__note_begin(reader, &path->deeds, &begin.start, begin.is_always);
    }
    rea__access access = rea__run_step(dispatch->walker, &path->state, path->node);
    if (access.is_load || access.is_store) rea__note_deed(reader, path, &access);
    /* Only the scanner's entry reads yy_init, and a caller's loop may hold a copy of that. */
    if (access.is_load && rea__same_place(access.place, dispatch->init)) return false;
    if (to >= REA__GENERAL_COUNT || !(insn.shape.writes >> to & 1)) return true;
    rea__value result = rea__register(values, to);
    bool is_move = insn.shape.op == REA__OP_MOVE || insn.shape.op == REA__OP_MOVE_SIGNED;
    if (is_move && access.width == 1 && rea__is_in_text(dispatch, access.place, true) &&
        !rea__is_constant(&result)) {
        result.tag = REA__FIRST_BYTE_TAG;
        result.tag_width = 1;
        rea__set_register(values, to, result);
    } else if (rea__is_number(&result) && result.span == 1) {
        rea__fork_path(reader, path, next);
        rea__set_register(rea__last_fork(reader), to, rea__constant(rea__highest(&result)));
        rea__set_register(values, to, rea__constant(result.low));
    }
    return true;
}

/* The node that a jump or a branch leads to; other ways become paths of their own. */
static rea_id rea__run_jump(rea__action_reader *reader, rea__action_path *path) {
    const rea__dispatch *dispatch = &reader->dispatch;
    rea__walker *walker = dispatch->walker;
    const rea__insn *insn = &walker->nodes.items[path->node].insn;
    rea_id next = rea__decided_successor(walker, &path->state.values, path->node);
    if (next != REA_NONE) return next;
    size_t count = 0;
    REA__EACH_IN(successor, dispatch->successors, path->node) {
        rea__fork_path(reader, path, *successor);
        bool falls_through = walker->nodes.items[*successor].insn.address == rea__insn_end(insn);
        if (insn->shape.op == REA__OP_BRANCH)
            rea__assume(rea__last_fork(reader), insn->shape.condition ^ falls_through);
        count++;
    }
    if (count >= (insn->shape.op == REA__OP_BRANCH ? 2u : 1u) ||
        (uint64_t)insn->immediate == rea__insn_end(insn))
        return REA_NONE;
    rea__value stack = rea__register(&path->state.values, REA__RSP);
    if (rea__is_exact_stack(&stack) && rea__height(&stack) == walker->machine.word) {
        reader->action->has_calls = true;
        rea__end_by_returning(reader, path, rea__unknown());
    } else if (!(insn->shape.traits & REA__DIRECT)) {
        reader->action->is_read = false;
    }
    return REA_NONE;
}

static void rea__note_handovers(rea__action_reader *reader, const rea__action_path *path) {
    rea__arena *scratch = &reader->job->scratch;
    for (unsigned place = 0; place < REA__GENERAL_COUNT; place++) {
        rea__value value = rea__register(&path->state.values, place);
        if (!rea__is_constant(&value) || !(path->chosen >> place & 1)) continue;
        uint32_t *number =
            rea__map_place(scratch, &reader->handover_numbers, (uint64_t)path->node << 8 | place);
        if (*number == REA_NONE) {
            *number = (uint32_t)reader->handovers.count;
            rea__handover fresh = {path->node, place, 0};
            REA__PUSH(scratch, reader->handovers, fresh);
        }
        uint32_t *seen = rea__map_place(scratch, &reader->brought,
                                        (uint64_t)*number << 32 | (uint32_t)value.low);
        reader->handovers.items[*number].constants += *seen == REA_NONE;
        *seen = 1;
    }
}

static void rea__follow_path(rea__action_reader *reader, rea__action_path *path) {
    const rea__dispatch *dispatch = &reader->dispatch;
    rea_action *action = reader->action;
    for (rea_id next; path->node != REA_NONE; path->node = next, reader->steps++) {
        const rea__node *node = &dispatch->walker->nodes.items[path->node];
        if (reader->handover && reader->handover->node == path->node) {
            rea__end_by_returning(reader, path,
                                  rea__register(&path->state.values, reader->handover->place));
            return;
        }
        unsigned leads = dispatch->roles[path->node] & REA__LEADS;
        if (leads) {
            if (leads == REA__LEADS_TO_MATCH && path->deeds.kept == REA_KEPT_ALL)
                rea__follow_cursor(dispatch, path);
            action->can_skip |= leads == REA__LEADS_TO_MATCH;
            action->can_reject |= leads == REA__LEADS_TO_RULE;
            action->is_read &= leads != REA__LEADS_TO_ENTRY;
            reader->has_left |= leads == REA__LEADS_TO_ENTRY;
            reader->is_inlined |= reader->has_left;
            rea__end_path(reader, path->deeds);
            return;
        }
        if ((node->marks & REA__JOIN || dispatch->roles[path->node]) &&
            !rea__meet_paths(reader, path))
            return;
        if (reader->seeks_handover && !reader->handover && node->marks & REA__JOIN)
            rea__note_handovers(reader, path);
        const rea__shape *shape = &node->insn.shape;
        bool is_chosen = !(shape->reads & ~path->chosen) && !(shape->traits & REA__LOADS) &&
                         (shape->op != REA__OP_LEA || shape->reads);
        path->chosen = is_chosen ? path->chosen | shape->writes : path->chosen & ~shape->writes;
        unsigned op = shape->op;
        /* What the caller of an inlined scanner returns is no token. */
        if (op == REA__OP_RETURN && reader->is_inlined) {
            action->is_read = false;
            reader->has_left = true;
        }
        if (op == REA__OP_RETURN)
            rea__end_by_returning(reader, path, rea__register(&path->state.values, REA__RAX));
        action->has_calls |= op == REA__OP_CALL && node->marks & REA__GOES_ON;
        reader->has_exit |= op == REA__OP_CALL || op == REA__OP_TRAP;
        action->is_read &= op != REA__OP_INVALID;
        uint32_t first = dispatch->successors.first[path->node];
        next = first < dispatch->successors.first[path->node + 1]
                   ? dispatch->successors.items[first]
                   : REA_NONE;
        if (op == REA__OP_BRANCH || op == REA__OP_JUMP)
            next = rea__run_jump(reader, path);
        else if (next != REA_NONE && !rea__run_plain(reader, path, next))
            next = dispatch->entry_test;
    }
}

static void rea__follow_action(rea__action_reader *reader, uint32_t rule, rea_action *action) {
    rea__arena *scratch = &reader->job->scratch;
    reader->rule = rule;
    reader->action = action;
    reader->stamp++;
    reader->merged.count = reader->tokens.count = reader->begins.count =
        reader->stored_places.count = 0;
    reader->paths.count = reader->steps = reader->ends = reader->returns = 0;
    rea__map_release(scratch, &reader->seen);
    REA__ZERO(reader->common);
    REA__ZERO(*action);
    action->is_read = true;
    reader->has_exit = reader->has_left = false;
    rea__action_path path;
    REA__ZERO(path);
    path.node = rea__enter_action(&reader->dispatch, rule, &path.state);
    for (rea__follow_path(reader, &path); reader->paths.count; rea__follow_path(reader, &path)) {
        path = reader->paths.items[--reader->paths.count];
        if (reader->steps <
            (reader->seeks_handover ? REA__MAX_HANDOVER_STEPS : REA__MAX_ACTION_STEPS))
            continue;
        action->is_read = false;
        break;
    }
    /* Past its token, an action runs into its caller's code, and on into other tokens. */
    if (reader->has_left) {
        reader->tokens.count = 0;
        action->returns_other = action->returns_first_byte = false;
    }
    /* Only a call or a trap can end every path without an end of the action. */
    action->is_read &= reader->ends || reader->has_exit;
}

static void rea__keep_action(rea__action_reader *reader) {
    rea__job *job = reader->job;
    rea_action *action = reader->action;
    action->token_count =
        rea__sort_unique(&job->scratch, reader->tokens.items, reader->tokens.count);
    rea_token *tokens = REA__NEW(&job->keep, rea_token, action->token_count);
    for (size_t i = 0; i < action->token_count; i++)
        tokens[i].value = (int64_t)reader->tokens.items[i] - 0x80000000;
    action->tokens = tokens;
    action->begin_count =
        rea__sort_unique(&job->scratch, reader->begins.items, reader->begins.count);
    uint32_t *begins = REA__NEW(&job->keep, uint32_t, action->begin_count);
    for (size_t i = 0; i < action->begin_count; i++) begins[i] = (uint32_t)reader->begins.items[i];
    action->begins = begins;
    action->begins_other = reader->common.begins_other;
    action->always_begins = action->is_read && reader->common.has_begun;
    rea__verdict more = rea__asks_for_more(reader->common.more);
    action->can_more = more != REA__NO;
    action->always_more = action->is_read && more == REA__YES;
    action->kept =
        reader->dispatch.saved_cursor.is_known ? (rea_kept)reader->common.kept : REA_KEPT_UNKNOWN;
    action->kept_bytes = action->kept == REA_KEPT_UNKNOWN ? 0 : reader->common.kept_bytes;
    for (size_t i = 0; i < reader->stored_places.count; i++)
        reader->places.items[reader->stored_places.items[i]].score += reader->returns ? 1 : -2;
}

/* yylval is the place that the most actions store to before they return, and that few read or store
 * to otherwise. A symbol that names the place has the last word. */
static bool rea__choose_value_place(rea__action_reader *reader) {
    const rea__image *image = reader->dispatch.walker->image;
    const rea__value_place *best = NULL;
    for (size_t i = 0; i < reader->places.count; i++) {
        rea__value_place *known = &reader->places.items[i];
        const rea__symbol *symbol =
            known->place.is_on_stack ? NULL : rea__symbol_starting_at(image, known->place.offset);
        rea_id import =
            known->place.is_on_stack ? REA_NONE : rea__import_at(image, known->place.offset);
        const char *name = symbol && symbol->kind == REA__SYMBOL_DATA ? symbol->name : NULL;
        if (import != REA_NONE) name = image->imports.items[import].name;
        if (name) known->score = strstr(name, "lval") ? INT32_MAX : 0;
        if (known->score > (best ? best->score : 0)) best = known;
    }
    if (best) reader->value_place = best->place;
    return best && best->gets_constant;
}

/* Follows every action a short way, and counts those that come to an end. */
static uint32_t rea__try_actions(rea__action_reader *reader) {
    uint32_t count = 0;
    for (uint32_t rule = 1; rule <= reader->lexer->rule_count; rule++) {
        rea_action action;
        rea__follow_action(reader, rule, &action);
        count += action.is_read;
    }
    return count;
}

/* An inlined scanner has no return. Its token is where the actions bring the most different
 * constants; of several such places, at the one that the fewest actions can pass by. */
static void rea__find_handover(rea__action_reader *reader) {
    reader->seeks_handover = true;
    rea__try_actions(reader);
    const rea__handover *best = NULL;
    uint32_t most_constants = 2, most_read = 0, tried = 0;
    for (size_t i = 0; i < reader->handovers.count; i++)
        most_constants = REA__MAX(most_constants, reader->handovers.items[i].constants);
    for (size_t i = 0; i < reader->handovers.count && tried < REA__MAX_TRIED_HANDOVERS; i++) {
        if (reader->handovers.items[i].constants < most_constants) continue;
        reader->handover = &reader->handovers.items[i];
        tried++;
        uint32_t read = rea__try_actions(reader);
        if (read <= most_read) continue;
        best = reader->handover;
        most_read = read;
    }
    reader->handover = best;
    reader->seeks_handover = false;
}

static void rea__follow_actions(rea__action_reader *reader, rea_action *rules) {
    bool was_inlined = reader->is_inlined;
    for (uint32_t rule = 1; rule <= reader->lexer->rule_count && was_inlined == reader->is_inlined;
         rule++) {
        rea__progress(reader->job, "reading actions", rule, reader->lexer->rule_count);
        rea__follow_action(reader, rule, &rules[rule]);
        rea__keep_action(reader);
    }
}

static void rea__read_actions(rea__job *job, void *context) {
    const rea_lexer *lexer = (const rea_lexer *)context;
    const rea__image *image = rea__scanner_of(lexer)->image;
    job->subject = lexer->module_name;
    rea_actions *actions = REA__NEW(&job->keep, rea_actions, 1);
    rea_action *rules = REA__NEW(&job->keep, rea_action, lexer->rule_count + 1);
    actions->rules = rules;
    rea__action_reader *reader = REA__NEW(&job->scratch, rea__action_reader, 1);
    reader->job = job;
    reader->lexer = lexer;
    if (!image || !image->bits) {
        actions->reason = "tokens need x86 code";
    } else if (!rea__find_dispatch(job, lexer, &reader->dispatch)) {
        actions->reason = "no code was found that switches on its rules";
    } else {
        rea__walker *walker = reader->dispatch.walker;
        actions->function = walker->nodes.items[0].insn.address;
        reader->meetings = REA__NEW(&job->scratch, rea__meeting, walker->nodes.count);
        rea__follow_actions(reader, rules);
        if (reader->is_inlined) {
            rea__find_handover(reader);
            reader->places.count = 0;
            REA__ZERO(reader->place_numbers);
            rea__follow_actions(reader, rules);
        } else if (rea__is_main(image, actions->function)) {
            /* Nothing marks where the scanner ends, so a return may look like a skip. */
            for (uint32_t rule = 1; rule <= lexer->rule_count; rule++) {
                rules[rule].is_read = rules[rule].can_skip = false;
                rules[rule].returns_other = rules[rule].returns_first_byte = false;
                rules[rule].token_count = 0;
            }
        }
        bool has_values = rea__choose_value_place(reader);
        for (uint32_t rule = 1; has_values && rule <= lexer->rule_count; rule++) {
            rea_action again;
            if (!rules[rule].token_count && !rules[rule].returns_other) continue;
            rea__follow_action(reader, rule, &again);
            rules[rule].has_value = again.is_read && reader->common.value_kind == REA__YES;
            rules[rule].value = rules[rule].has_value ? reader->common.value : 0;
        }
        rea__name_tokens(job, lexer, walker, actions);
    }
    rea__scanner_of(lexer)->actions = actions;
}

const rea_actions *rea_lexer_actions(rea_lexer *lexer, rea_error *error) {
    if (!rea_lexer_rules(lexer, error)) return NULL;
    if (!rea__scanner_of(lexer)->actions && !rea__lexer_run(lexer, rea__read_actions, error))
        return NULL;
    return rea__scanner_of(lexer)->actions;
}
