/* Reading actions by symbolic execution: every path from the switch to a return or the next match.
 *
 * Paths stay apart, so each returns a constant of its own. At a join, a path whose state has been
 * seen there ends; where too many differ, as in a loop, they are widened to what they agree on. */
#include "language/flex/code.h"

#include "dataflow/liveness.h"

#define REA__MAX_ACTION_STEPS 200000
#define REA__MAX_ARRIVALS 300
#define REA__MAX_LOOP_ARRIVALS 2
#define REA__CAREFUL_STEPS 20000 /* after these, paths stay apart only in what they return */
#define REA__MAX_TOKEN_EXIT_STEPS 300
#define REA__MAX_TRIED_TOKEN_EXITS 8
#define REA__MAX_CURSOR_STEPS 40
#define REA__MAX_TABLE_TOKENS 256
#define REA__FIRST_BYTE_TAG 3u /* the evaluator's own tags have bit 2 set */

/* What a path has done so far. It has no padding. */
typedef struct rea__path_effects {
    int64_t value;
    uint16_t kept_bytes;
    uint8_t more;       /* see rea__note_more */
    bool begins_other;  /* its last BEGIN was computed */
    uint8_t kept;       /* rea_kept */
    uint8_t value_kind; /* REA__NO for none stored, REA__YES for `value`, or REA__MAYBE */
    bool has_begun;
    bool has_moved; /* it has stored the cursor, and `kept` is not confirmed yet */
} rea__path_effects;

typedef struct rea__action_path {
    rea__run_state state;
    rea__path_effects effects;
    rea_id at;
    uint32_t depth; /* how many joins it has passed */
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

typedef struct rea__join_point {
    uint32_t stamp, arrivals;
    uint32_t merged; /* an index into `merged`, plus 1 */
    uint32_t depth;  /* of the last path that went on from here */
    uint32_t live;   /* the registers that may be read from here on; 0 until that is asked */
    bool is_loop;    /* a path has come back to it */
} rea__join_point;

/* A register at a join, in which an inlined scanner may hand its token to the code around it. */
typedef struct rea__token_exit {
    rea_id at;
    unsigned place;
    uint32_t constants; /* how many different ones the actions bring there */
} rea__token_exit;

typedef struct rea__action_reader {
    rea__job *job;
    const rea_lexer *lexer;
    rea__dispatch dispatch;
    rea__runner *runner;
    rea__solution liveness;
    rea__map harmless; /* callees that leave yy_start alone */
    rea__location value_place;
    REA__ARRAY(rea__value_place) places;
    rea__map place_numbers;
    bool is_inlined, seeks_token_exit;
    REA__ARRAY(rea__token_exit) token_exits;
    rea__map token_exit_numbers, brought;
    const rea__token_exit *token_exit;
    rea__join_point *joins;
    uint32_t stamp;

    /* The action in hand. */
    uint32_t rule;
    rea_action *action;
    REA__ARRAY(rea__action_path) paths, merged;
    rea__ids trail; /* the joins that the path in hand has passed */
    rea__map seen;
    rea__addresses tokens, begins;
    rea__ids stored_places;
    rea__path_effects common; /* to the paths that have ended */
    size_t steps, ends, returns;
    bool has_exit;
    bool has_left; /* a path has gone through the code around an inlined scanner */
} rea__action_reader;

static void rea__join_path_effects(rea__path_effects *effects, const rea__path_effects *other) {
    effects->has_begun &= other->has_begun;
    effects->begins_other |= other->begins_other;
    effects->has_moved &= other->has_moved;
    effects->more = rea__join_more(effects->more, other->more);
    if (effects->kept != other->kept || effects->kept_bytes != other->kept_bytes) {
        effects->kept = REA_KEPT_UNKNOWN;
        effects->kept_bytes = 0;
    }
    if (effects->value_kind != other->value_kind || effects->value != other->value) {
        effects->value_kind = REA__MAYBE;
        effects->value = 0;
    }
}

static void rea__end_path(rea__action_reader *reader, rea__path_effects effects) {
    if (!reader->ends++) reader->common = effects;
    rea__join_path_effects(&reader->common, &effects);
}

static void rea__add_token(rea__action_reader *reader, uint64_t bits) {
    /* Biased, so that they sort as signed numbers. */
    REA__PUSH(&reader->job->scratch, reader->tokens, (uint32_t)bits ^ 0x80000000u);
}

static void rea__end_by_returning(rea__action_reader *reader, const rea__action_path *path,
                                  rea__value result) {
    const rea__machine *machine = &reader->runner->machine;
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
    rea__end_path(reader, path->effects);
}

/* What makes two paths the same at a join: constants, pointers, and the first byte of the text.
 */
static rea__value rea__abstract_value(rea__value value) {
    uint32_t tag = value.tag == REA__FIRST_BYTE_TAG ? value.tag : 0;
    if (value.kind != REA__STACK && value.kind != REA__SYMBOLIC && value.kind != REA__TABLE &&
        !rea__is_constant(&value))
        value = rea__unknown();
    if (rea__is_constant(&value)) value = rea__constant(value.low);
    value.tag = tag;
    value.tag_width = tag ? 1 : 0;
    return value;
}

/* Drops all else from a path, and dead registers too. Returns the hash of what is left. */
static uint64_t rea__reduce_path(rea__action_path *path, uint32_t live) {
    rea__state *values = &path->state.values;
    const rea__value *left = &values->registers[REA__LEFT], *right = &values->registers[REA__RIGHT];
    if ((values->known & REA__FLAGS) == REA__FLAGS && rea__is_constant(left) &&
        rea__is_constant(right))
        live |= REA__FLAGS;
    values->known &= live;
    uint64_t hash = rea__hash(&path->effects, sizeof path->effects) + path->at +
                    (uint64_t)path->state.lowest_escaped * 65599;
    for (uint32_t rest = values->known; rest; rest &= rest - 1) {
        unsigned place = rea__lowest_bit(rest);
        rea__set_register(values, place, rea__abstract_value(values->registers[place]));
        if (values->known >> place & 1)
            hash += rea__hash(&values->registers[place], sizeof(rea__value)) * (2 * place + 1);
    }
    uint32_t kept = 0;
    for (uint32_t i = 0; i < values->slot_count; i++) {
        rea__slot slot = values->slots[i];
        slot.value = rea__abstract_value(slot.value);
        if (slot.value.kind == REA__UNKNOWN && !slot.value.tag) continue;
        hash += rea__hash(&slot.value, sizeof slot.value) * (2 * (slot.offset + slot.region) + 65);
        values->slots[kept++] = slot;
    }
    values->slot_count = kept;
    return hash;
}

/* Whether a place lies behind a pointer that the prelude stores, as the text does. */
static bool rea__is_in_text(const rea__dispatch *dispatch, rea__location place,
                            bool is_first_byte) {
    for (size_t i = 0; rea__is_behind_pointer(place) && i < dispatch->own_count; i++) {
        const rea__value *stored = &dispatch->own_values[i];
        bool is_pointer = stored->kind == REA__SYMBOLIC;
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

/* Whether a path that has come to a join brings something new, and so goes on. */
static bool rea__pass_join(rea__action_reader *reader, rea__action_path *path) {
    rea__arena *scratch = &reader->job->scratch;
    rea__join_point *join = &reader->joins[reader->runner->cfg->insns[path->at].block];
    if (!join->live) join->live = rea__live_before(&reader->liveness, path->at);
    /* An inlined scanner's token may be read only as the argument of a call. */
    uint32_t live = reader->is_inlined ? UINT16_MAX : join->live;
    for (unsigned place = 0; place < REA__GENERAL_COUNT; place++) {
        rea__value value = rea__register(&path->state.values, place);
        if (rea__is_in_text(&reader->dispatch, rea__pointee_of(&value), false))
            live |= REA__BIT(place);
    }
    if (join->stamp != reader->stamp) join->arrivals = join->merged = 0;
    join->stamp = reader->stamp;
    /* Paths are taken depth first, so the trail up to this one's depth is its own. */
    reader->trail.count = path->depth;
    join->is_loop |= join->depth < path->depth && reader->trail.items[join->depth] == path->at;
    uint64_t hash = rea__reduce_path(path, live);
    if (rea__map_get(&reader->seen, hash) != REA_NONE) return false;
    bool is_crowded =
        join->is_loop || (reader->steps > REA__CAREFUL_STEPS && !(live & REA__BIT(REA__RAX)));
    if (++join->arrivals >= (is_crowded ? REA__MAX_LOOP_ARRIVALS : REA__MAX_ARRIVALS)) {
        if (join->merged) {
            const rea__action_path *other = &reader->merged.items[join->merged - 1];
            rea__join_path_effects(&path->effects, &other->effects);
            rea__join_runs(&path->state, &other->state);
            hash = rea__reduce_path(path, live);
            if (rea__map_get(&reader->seen, hash) != REA_NONE) return false;
        } else {
            (void)REA__APPEND(scratch, reader->merged);
            join->merged = (uint32_t)reader->merged.count;
        }
        reader->merged.items[join->merged - 1] = *path;
    }
    *rea__map_place(scratch, &reader->seen, hash) = 1;
    join->depth = path->depth++;
    REA__PUSH(scratch, reader->trail, path->at);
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
    const rea__image *image = reader->runner->cfg->image;
    bool is_global = rea__is_global(place) && (rea__segment_at(image, place.offset) ||
                                               rea__import_at(image, place.offset) != REA_NONE);
    bool is_pointee = rea__is_behind_pointer(place) && !place.offset &&
                      place.region != first_field.region &&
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
    rea__path_effects *effects = &path->effects;
    uint64_t dropped = dispatch->cursor.low - path->cursor.offset, first = path->cursor.offset;
    if (path->cursor.region == dispatch->cursor.addend && dropped <= UINT16_MAX) {
        effects->kept = dropped ? REA_KEPT_ALL_BUT : REA_KEPT_ALL;
        effects->kept_bytes = (uint16_t)dropped;
    } else if (first <= UINT16_MAX && (path->lengths >> first % 64 & 1 ||
                                       rea__is_in_text(dispatch, path->cursor, false))) {
        effects->kept = REA_KEPT_FIRST;
        effects->kept_bytes = (uint16_t)first;
    }
    effects->has_moved = effects->kept == REA_KEPT_UNKNOWN;
}

/* An action that skips may pass its cursor to the next match in a register, and never store it. */
static void rea__follow_cursor(rea__dispatch *dispatch, rea__action_path *path) {
    rea_id at = path->at;
    for (unsigned step = 0; step < REA__MAX_CURSOR_STEPS && at != REA_NONE;
         step++, at = dispatch->toward[at]) {
        rea__access access = rea__run_step(&dispatch->choice.runner, &path->state, at);
        if (access.width != 1 || !rea__is_in_text(dispatch, access.place, false)) continue;
        if (access.place.region == rea__pointer_at(dispatch->saved_cursor).addend) return;
        path->cursor = access.place;
        rea__keep_to_cursor(dispatch, path);
        return;
    }
}

static void rea__note_cursor(const rea__dispatch *dispatch, rea__action_path *path,
                             const rea__access *access) {
    rea__path_effects *effects = &path->effects;
    if (rea__is_field(access->place, dispatch->saved_cursor) &&
        access->width == dispatch->choice.runner.machine.word) {
        path->cursor = rea__pointee_of(&access->stored);
        effects->has_moved = true;
        effects->kept = REA_KEPT_UNKNOWN;
        effects->kept_bytes = 0;
    } else if (rea__is_constant(&access->stored)) {
        if (access->width == 1 && !access->stored.low && rea__is_behind_pointer(access->place))
            path->last_nul = access->place;
        if (access->width >= 4) path->lengths |= (uint64_t)1 << access->stored.low % 64;
    }
    if (effects->has_moved && rea__same_place(path->cursor, path->last_nul))
        rea__keep_to_cursor(dispatch, path);
}

static void rea__note_begin(rea__action_reader *reader, rea__path_effects *effects,
                            const rea__value *start, bool is_always) {
    uint64_t state = start->low;
    bool is_known =
        rea__is_constant(start) && state % 2 && state / 2 < reader->lexer->condition_count;
    if (is_known) REA__PUSH(&reader->job->scratch, reader->begins, state / 2);
    if (is_always || !is_known) effects->begins_other = !is_known;
    effects->has_begun |= is_always;
}

static void rea__note_effect(rea__action_reader *reader, rea__action_path *path,
                             const rea__access *access) {
    const rea__dispatch *dispatch = &reader->dispatch;
    rea__path_effects *effects = &path->effects;
    bool is_constant = access->is_store && rea__is_constant(&access->stored);
    if (access->place.is_on_stack || !access->place.is_known) return;
    if (access->is_store) rea__note_cursor(dispatch, path, access);
    if (dispatch->more_length.is_known)
        effects->more = rea__note_more(dispatch, effects->more, access);
    if (rea__is_field(access->place, dispatch->start) && access->width <= 4) {
        if (access->is_store) rea__note_begin(reader, effects, &access->stored, true);
    } else if (access->is_store && rea__same_place(access->place, reader->value_place)) {
        const rea__machine *machine = &reader->runner->machine;
        is_constant &=
            access->width < machine->word || !rea__is_data_address(machine, &access->stored);
        effects->value_kind = is_constant ? REA__YES : REA__MAYBE;
        effects->value =
            is_constant ? rea__signed(access->stored.low, REA__MIN(access->width, 8)) : 0;
    } else if (!reader->value_place.is_known) {
        rea__note_value_place(reader, access);
    }
}

static void rea__fork_path(rea__action_reader *reader, const rea__action_path *path, rea_id at) {
    rea__action_path *fork = REA__APPEND(&reader->job->scratch, reader->paths);
    *fork = *path;
    fork->at = at;
}

REA__INLINE rea__state *rea__last_fork(rea__action_reader *reader) {
    return &reader->paths.items[reader->paths.count - 1].state.values;
}

/* Runs an instruction that goes on to `next`. One that picks between two values makes two paths.
 * Returns false when it enters the scanner anew. */
static bool rea__run_plain(rea__action_reader *reader, rea__action_path *path, rea_id next) {
    const rea__dispatch *dispatch = &reader->dispatch;
    rea__insn insn = *rea__insn_in(reader->runner, path->at);
    rea__state *values = &path->state.values;
    unsigned to = insn.shape.to;
    if (insn.shape.op == REA__OP_MOVE_IF &&
        rea__holds(values, insn.shape.condition) == REA__MAYBE) {
        rea__fork_path(reader, path, next);
        rea__assume(rea__last_fork(reader), insn.shape.condition ^ 1);
        rea__assume(values, insn.shape.condition);
        insn.shape.op = REA__OP_MOVE;
        rea__step(&reader->runner->machine, values, &insn);
        return true;
    }
    if (insn.shape.op == REA__OP_CALL && reader->lexer->condition_count > 1) {
        rea__helper_begin begin =
            rea__begin_of_call(dispatch, &reader->harmless, &path->state, path->at);
        if (begin.is_possible)
            rea__note_begin(reader, &path->effects, &begin.start, begin.is_always);
    }
    rea__access access = rea__run_step(reader->runner, &path->state, path->at);
    if (access.is_load || access.is_store) rea__note_effect(reader, path, &access);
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

/* The instruction that a jump or a branch leads to; other ways become paths of their own. */
static rea_id rea__run_jump(rea__action_reader *reader, rea__action_path *path) {
    const rea__runner *runner = reader->runner;
    const rea__insn *insn = rea__insn_in(runner, path->at);
    rea_id next = rea__decided_successor(runner, &path->state.values, path->at);
    if (next != REA_NONE) return next;
    size_t count = 0;
    for (; (next = rea__successor(runner, path->at, count)) != REA_NONE; count++) {
        rea__fork_path(reader, path, next);
        bool falls_through = rea__insn_in(runner, next)->address == rea__insn_end(insn);
        if (insn->shape.op == REA__OP_BRANCH)
            rea__assume(rea__last_fork(reader), insn->shape.condition ^ falls_through);
    }
    if (count >= (insn->shape.op == REA__OP_BRANCH ? 2u : 1u) ||
        (uint64_t)insn->immediate == rea__insn_end(insn))
        return REA_NONE;
    rea__value stack = rea__register(&path->state.values, REA__RSP);
    if (rea__is_exact_stack(&stack) && rea__height(&stack) == runner->machine.word) {
        reader->action->has_calls = true;
        rea__end_by_returning(reader, path, rea__unknown());
    } else if (!(insn->shape.traits & REA__DIRECT)) {
        reader->action->is_read = false;
    }
    return REA_NONE;
}

static void rea__note_token_exits(rea__action_reader *reader, const rea__action_path *path) {
    rea__arena *scratch = &reader->job->scratch;
    for (unsigned place = 0; place < REA__GENERAL_COUNT; place++) {
        rea__value value = rea__register(&path->state.values, place);
        if (!rea__is_constant(&value) || !(path->chosen >> place & 1)) continue;
        uint32_t *number =
            rea__map_place(scratch, &reader->token_exit_numbers, (uint64_t)path->at << 8 | place);
        if (*number == REA_NONE) {
            *number = (uint32_t)reader->token_exits.count;
            rea__token_exit fresh = {path->at, place, 0};
            REA__PUSH(scratch, reader->token_exits, fresh);
        }
        uint32_t *seen = rea__map_place(scratch, &reader->brought,
                                        (uint64_t)*number << 32 | (uint32_t)value.low);
        reader->token_exits.items[*number].constants += *seen == REA_NONE;
        *seen = 1;
    }
}

static void rea__follow_path(rea__action_reader *reader, rea__action_path *path) {
    rea__dispatch *dispatch = &reader->dispatch;
    rea_action *action = reader->action;
    for (rea_id next; path->at != REA_NONE; path->at = next, reader->steps++) {
        if (reader->token_exit && reader->token_exit->at == path->at) {
            rea__end_by_returning(reader, path,
                                  rea__register(&path->state.values, reader->token_exit->place));
            return;
        }
        unsigned leads = dispatch->continuations[path->at];
        if (leads) {
            if (leads == REA__LEADS_TO_MATCH && path->effects.kept == REA_KEPT_ALL)
                rea__follow_cursor(dispatch, path);
            action->can_skip |= leads == REA__LEADS_TO_MATCH;
            action->can_reject |= leads == REA__LEADS_TO_RULE;
            action->is_read &= leads != REA__LEADS_TO_ENTRY;
            reader->has_left |= leads == REA__LEADS_TO_ENTRY;
            reader->is_inlined |= reader->has_left;
            rea__end_path(reader, path->effects);
            return;
        }
        bool is_join = rea__is_join(reader->runner, path->at);
        if (is_join && !rea__pass_join(reader, path)) return;
        if (is_join && reader->seeks_token_exit && !reader->token_exit)
            rea__note_token_exits(reader, path);
        const rea__shape *shape = &rea__insn_in(reader->runner, path->at)->shape;
        next = rea__successor(reader->runner, path->at, 0);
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
        action->has_calls |= op == REA__OP_CALL && next != REA_NONE;
        reader->has_exit |= op == REA__OP_CALL || op == REA__OP_TRAP;
        action->is_read &= op != REA__OP_INVALID;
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
    path.at = rea__enter_case(&reader->dispatch.choice, rule, &path.state);
    for (rea__follow_path(reader, &path); reader->paths.count; rea__follow_path(reader, &path)) {
        path = reader->paths.items[--reader->paths.count];
        if (reader->steps <
            (reader->seeks_token_exit ? REA__MAX_TOKEN_EXIT_STEPS : REA__MAX_ACTION_STEPS))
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
    const rea__image *image = reader->runner->cfg->image;
    const rea__value_place *best = NULL;
    for (size_t i = 0; i < reader->places.count; i++) {
        rea__value_place *known = &reader->places.items[i];
        const rea__symbol *symbol = !rea__is_global(known->place)
                                        ? NULL
                                        : rea__symbol_starting_at(image, known->place.offset);
        rea_id import =
            !rea__is_global(known->place) ? REA_NONE : rea__import_at(image, known->place.offset);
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
static void rea__find_token_exit(rea__action_reader *reader) {
    reader->seeks_token_exit = true;
    rea__try_actions(reader);
    const rea__token_exit *best = NULL;
    uint32_t most_constants = 2, most_read = 0, tried = 0;
    for (size_t i = 0; i < reader->token_exits.count; i++)
        most_constants = REA__MAX(most_constants, reader->token_exits.items[i].constants);
    for (size_t i = 0; i < reader->token_exits.count && tried < REA__MAX_TRIED_TOKEN_EXITS; i++) {
        if (reader->token_exits.items[i].constants < most_constants) continue;
        reader->token_exit = &reader->token_exits.items[i];
        tried++;
        uint32_t read = rea__try_actions(reader);
        if (read <= most_read) continue;
        best = reader->token_exit;
        most_read = read;
    }
    reader->token_exit = best;
    reader->seeks_token_exit = false;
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
        reader->runner = &reader->dispatch.choice.runner;
        const rea__cfg *cfg = reader->runner->cfg;
        actions->function = cfg->address;
        reader->liveness = rea__solve_liveness(cfg);
        reader->joins = REA__NEW(&job->scratch, rea__join_point, cfg->block_count);
        rea__follow_actions(reader, rules);
        if (reader->is_inlined) {
            rea__find_token_exit(reader);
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
        for (uint32_t rule = 1; rule <= lexer->rule_count; rule++) {
            rea__switch *choice = &reader->dispatch.choice;
            rea_id start = rea__case_start(choice, rule);
            rules[rule].address =
                start == REA_NONE ? 0 : rea__insn_in(&choice->runner, start)->address;
        }
    }
    rea__scanner_of(lexer)->actions = actions;
}

const rea_actions *rea__lexer_actions(rea_lexer *lexer, rea_error *error) {
    if (!rea_lexer_rules(lexer, error)) return NULL;
    if (!rea__scanner_of(lexer)->actions && !rea__lexer_run(lexer, rea__read_actions, error))
        return NULL;
    return rea__scanner_of(lexer)->actions;
}
