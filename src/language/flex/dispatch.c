/* Finding the way into a scanner's actions.
 *
 * Each load near the entry is tried as the load of the rule: the runs from it must part both for
 * the last two rules and for the switch's upper bound. The code in between ends the text with a NUL
 * and saves the cursor, which shows where those variables are. */
#include "language/flex/code.h"

#define REA__MAX_TRIED_INSNS 4000
#define REA__MAX_LEAD_IN 24
#define REA__MAX_SETUP_INSNS 400

typedef struct rea__dispatch_search {
    rea__arena *arena;
    const rea_lexer *lexer;
    rea__dispatch *dispatch;
    rea__runner *runner;
    rea__entry_paths paths;
} rea__dispatch_search;

static const rea__table *rea__table_of_rules(const rea__tables *tables) {
    if (tables->form == REA__FAST) return &tables->nxt;
    return tables->acclist.bytes ? &tables->acclist : &tables->accept;
}

static bool rea__find_rule_load(rea__dispatch_search *search, rea__verdict is_from_table) {
    const rea_lexer *lexer = search->lexer;
    rea__switch *choice = &search->dispatch->choice;
    const rea__table *table = rea__table_of_rules(&rea__scanner_of(lexer)->tables);
    unsigned width = table->width;
    uint32_t last_case = lexer->rule_count + 1 + lexer->condition_count;
    for (size_t i = 0; i < REA__MIN(search->paths.order.count, REA__MAX_TRIED_INSNS); i++) {
        choice->source = search->paths.order.items[i];
        const rea__shape *shape = &rea__insn_in(search->runner, choice->source)->shape;
        if ((shape->op != REA__OP_MOVE && shape->op != REA__OP_MOVE_SIGNED) ||
            shape->from != REA__MEMORY || shape->to >= REA__GENERAL_COUNT ||
            (shape->base == REA__ABSENT && shape->index == REA__ABSENT) ||
            (shape->memory_width != width && (width != 8 || shape->memory_width != 4)) ||
            rea__loads_from(search->runner, choice->source, table) != is_from_table)
            continue;
        choice->forbidden = NULL;
        if (!rea__cases_part(choice, last_case, last_case + 1)) continue;
        /* What indexes the table of rules is a state. Past the last rule, an index into another
         * table can stray there, so only this second test forbids it. */
        choice->forbidden = table;
        if (rea__cases_part(choice, lexer->rule_count, lexer->rule_count + 1)) return true;
    }
    return false;
}

static bool rea__stores_byte_constant(const rea__runner *runner, rea_id id) {
    const rea__shape *shape = &rea__insn_in(runner, id)->shape;
    return shape->op == REA__OP_MOVE && shape->to == REA__MEMORY && shape->from == REA__IMMEDIATE &&
           shape->width == 1 && shape->base != REA__ABSENT && shape->base != REA__RSP;
}

/* Puts the straight code before the load of the rule in front of the prelude, and more if the
 * compiler ended the text earlier than that. */
static void rea__lead_into_prelude(rea__dispatch_search *search) {
    rea__switch *choice = &search->dispatch->choice;
    const rea__runner *runner = search->runner;
    rea__ids *prelude = &choice->prelude;
    size_t least = 0, back = 0;
    for (rea_id id = choice->source; id != REA_NONE && back < REA__MAX_LEAD_IN && !least; back++) {
        if (rea__stores_byte_constant(runner, id)) least = back;
        id = search->paths.previous[id];
    }
    for (size_t i = 0; i < prelude->count; i++)
        if (rea__stores_byte_constant(runner, prelude->items[i])) least = 0;
    for (size_t i = 0; i < least + REA__MAX_LEAD_IN; i++) {
        rea_id first = prelude->items[0], before = search->paths.previous[first];
        if (before == REA_NONE) break;
        bool is_straight =
            !rea__is_join(runner, first) && rea__insn_in(runner, before)->shape.op < REA__OP_BRANCH;
        if (i >= least && !is_straight) break;
        REA__RESERVE(runner->cfg->arena, *prelude, prelude->count + 1);
        memmove(prelude->items + 1, prelude->items, prelude->count++ * sizeof(rea_id));
        prelude->items[0] = before;
    }
    rea__begin_run(runner, prelude->items[0], &choice->before);
}

/* Watches the prelude store a NUL at the cursor, and then looks for where it saves the cursor. */
static void rea__find_cursor(rea__dispatch *dispatch) {
    rea__switch *choice = &dispatch->choice;
    rea__run_state state = choice->before;
    size_t total = 0, room = REA__COUNT(dispatch->own);
    for (size_t i = 0; i + 1 < choice->prelude.count; i++) {
        rea__access access = rea__prelude_step(choice, &state, choice->prelude.items[i], 1);
        if (!access.is_store || access.place.is_on_stack || !access.place.is_known) continue;
        if (access.width == 1 && rea__is_constant(&access.stored) && !access.stored.low &&
            rea__is_behind_pointer(access.place)) {
            dispatch->cursor = rea__value_of(REA__SYMBOLIC, access.place.offset);
            dispatch->cursor.addend = access.place.region;
            continue;
        }
        dispatch->own_values[total % room] = access.stored;
        dispatch->own[total++ % room] = access.place;
    }
    dispatch->own_count = REA__MIN(total, room);
    for (size_t i = total - dispatch->own_count; i < total; i++)
        if (rea__same_place(rea__pointee_of(&dispatch->own_values[i % room]),
                            rea__pointee_of(&dispatch->cursor)))
            dispatch->saved_cursor = dispatch->own[i % room];
}

/* The variable that an instruction touches, if it is a global one. */
static uint64_t rea__global_of(const rea__runner *runner, rea_id id, unsigned trait,
                               rea__value *stored) {
    const rea__insn *insn = rea__insn_in(runner, id);
    if (!(insn->shape.traits & trait) || insn->shape.memory_width > 4) return 0;
    rea__state state;
    rea__cfg_state_before(runner->cfg, id, &state);
    rea__value address = rea__address_of(&runner->machine, &state, insn);
    *stored =
        rea__operand(&runner->machine, &state, insn, insn->shape.from, insn->shape.memory_width);
    return rea__is_constant(&address) ? address.low : 0;
}

/* The globals that the code before the switch sets to 1, sorted. */
static rea__addresses rea__globals_set_to_one(const rea__dispatch_search *search, size_t most) {
    rea__addresses globals = {NULL, 0, 0};
    bool *is_action = REA__NEW(search->arena, bool, search->runner->cfg->insn_count);
    for (size_t i = 1; i < search->paths.order.count && most; i++) {
        rea_id id = search->paths.order.items[i];
        is_action[id] =
            id == search->dispatch->choice.source || is_action[search->paths.previous[id]];
        if (is_action[id]) continue;
        most--;
        rea__value stored;
        uint64_t address = rea__global_of(search->runner, id, REA__STORES, &stored);
        if (address && rea__is_constant(&stored) && stored.low == 1)
            REA__PUSH(search->arena, globals, address);
    }
    globals.count = rea__sort_unique(search->arena, globals.items, globals.count);
    return globals;
}

/* The first call sets two variables to 1, which every call then reads: yy_init first, yy_start
 * last. In a structure they follow the saved cursor. `path` leads backward from the switch to the
 * entry. Returns the place in it of the test of yy_init. */
static size_t rea__find_start(rea__dispatch_search *search, const rea__ids *path) {
    rea__dispatch *dispatch = search->dispatch;
    if (rea__is_behind_pointer(dispatch->saved_cursor)) {
        dispatch->start = dispatch->init = dispatch->saved_cursor;
        dispatch->init.offset += search->runner->machine.word;
        dispatch->start.offset = dispatch->init.offset + 4;
        for (size_t i = path->count; i--;) {
            const rea__insn *insn = rea__insn_in(search->runner, path->items[i]);
            if (insn->shape.traits & REA__LOADS &&
                insn->displacement == (int64_t)dispatch->init.offset &&
                insn->shape.base != REA__RSP)
                return i;
        }
        return path->count;
    }
    rea__addresses set_to_one = rea__globals_set_to_one(search, path->count + REA__MAX_SETUP_INSNS);
    for (size_t i = 0, found = 0; i < path->count; i++) {
        rea__value stored;
        uint64_t address = rea__global_of(search->runner, path->items[i], REA__LOADS, &stored);
        if (!rea__is_among(&set_to_one, address) || address == dispatch->start.offset) continue;
        rea__location *variable = found++ ? &dispatch->init : &dispatch->start;
        *variable = dispatch->saved_cursor;
        variable->offset = address;
        if (found == 2) return i;
    }
    return path->count;
}

/* An action is over once it comes to the path from the entry to the load of the rule. */
static void rea__mark_continuations(rea__dispatch_search *search) {
    rea__dispatch *dispatch = search->dispatch;
    rea__ids path = {NULL, 0, 0};
    for (rea_id id = dispatch->choice.source; id != REA_NONE; id = search->paths.previous[id])
        REA__PUSH(search->arena, path, id);
    size_t entry = rea__find_start(search, &path), count = search->runner->cfg->insn_count;
    dispatch->entry_test = entry < path.count ? path.items[entry] : REA_NONE;
    if (entry == path.count) REA__ZERO(dispatch->init);
    rea__find_more(dispatch, path.items, entry);
    dispatch->toward = REA__NEW_RAW(search->arena, rea_id, count);
    dispatch->continuations = REA__NEW(search->arena, uint8_t, count);
    uint8_t kind = search->lexer->has_accept_lists ? REA__LEADS_TO_RULE : REA__LEADS_TO_MATCH;
    for (size_t i = 0; i < path.count; i++) {
        const rea__shape *shape = &rea__insn_in(search->runner, path.items[i])->shape;
        if (shape->traits & REA__LOADS && shape->memory_width == 1) kind = REA__LEADS_TO_MATCH;
        dispatch->toward[path.items[i]] = i ? path.items[i - 1] : REA_NONE;
        dispatch->continuations[path.items[i]] = i >= entry ? (uint8_t)REA__LEADS_TO_ENTRY : kind;
    }
}

/* The code of a -CF scanner names only the list of its start states, which begins with pairs 1
 * and 3. */
static uint64_t rea__find_start_list(const rea__image *image, const rea__table *pairs) {
    uint64_t dummy = pairs->address + 2ull * pairs->width, initial = dummy + 4ull * pairs->width;
    for (uint64_t at = 0; (at = rea__find_pointer(image, &dummy, 1, at + 1));) {
        rea__reader next = rea__reader_at(image, at + image->pointer_size);
        if (rea__read(&next, image->pointer_size) == initial) return at;
    }
    /* clang can make its entries relative to the list. */
    const rea__segment *segment = rea__segment_at(image, pairs->address);
    for (uint64_t at = (0 - segment->start) % 4; at + 8 <= segment->size; at += 4)
        if (rea__load(segment->bytes + at, 4) == (uint32_t)(dummy - segment->start - at) &&
            rea__load(segment->bytes + at + 4, 4) == (uint32_t)(initial - segment->start - at))
            return segment->start + at;
    return initial;
}

bool rea__find_dispatch(rea__job *job, const rea_lexer *lexer, rea__dispatch *dispatch) {
    const rea__scanner *scanner = rea__scanner_of(lexer);
    const rea__tables *tables = &scanner->tables;
    uint64_t target = rea__table_of_rules(tables)->address;
    if (tables->form == REA__FAST) target = rea__find_start_list(scanner->image, &tables->nxt);
    rea__referrers referrers = {
        rea__lone_image_new(job, (rea__image *)scanner->image), target, NULL, 0, 0, false, 0};
    while (rea__next_referrer(&referrers)) {
        REA__ZERO(*dispatch);
        dispatch->lone = referrers.lone;
        dispatch->choice.runner = rea__runner_for(referrers.cfg);
        rea__dispatch_search search = {&job->scratch, lexer, dispatch, &dispatch->choice.runner,
                                       rea__paths_from_entry(referrers.cfg)};
        if (!rea__find_rule_load(&search, REA__YES) && !rea__find_rule_load(&search, REA__MAYBE))
            continue;
        rea__lead_into_prelude(&search);
        rea__find_cursor(dispatch);
        rea__mark_continuations(&search);
        return true;
    }
    return false;
}
