/* Finding the way into a scanner's actions.
 *
 * The switch may be a jump table, a tree of comparisons or both, so nothing looks for one. Instead
 * each load near the entry is tried as the load of the rule: the evaluator runs on from it with two
 * numbers side by side, and the runs must part both for the last two rules and for the switch's
 * upper bound. The code in between ends the text with a NUL and saves the cursor, which shows where
 * those live. */
#include "language/flex/code.h"

#define REA__MAX_TRIED_NODES 4000
#define REA__MAX_FORK_STEPS 600
#define REA__MAX_LEAD_IN 24
#define REA__MAX_SETUP_NODES 400

typedef struct rea__twin_run {
    rea__run_state states[2];
    rea_id node;
    size_t length; /* of the path before it */
} rea__twin_run;

typedef struct rea__dispatch_search {
    rea__arena *arena;
    const rea_lexer *lexer;
    rea__dispatch *dispatch;
    rea__ids order; /* the nodes, nearest to the entry first */
    rea_id *parent;
    uint32_t *stamps, stamp;
    REA__ARRAY(rea__twin_run) runs;
} rea__dispatch_search;

static void rea__list_successors(rea__dispatch_search *search) {
    rea__walker *walker = search->dispatch->walker;
    size_t count = walker->nodes.count;
    rea__ids all = {NULL, 0, 0}, own = {NULL, 0, 0};
    uint32_t *first = REA__NEW(search->arena, uint32_t, count + 1);
    for (rea_id node = 0; node < count; first[++node] = (uint32_t)all.count) {
        const rea__node *from = &walker->nodes.items[node];
        if (!(from->marks & REA__REACHED)) continue;
        rea__successors(walker, node, &own);
        /* An exception is no way for an action to end. */
        if (from->insn.shape.op != REA__OP_JUMP && from->insn.shape.op != REA__OP_BRANCH)
            own.count = REA__MIN(own.count, from->marks & REA__GOES_ON ? 1u : 0u);
        for (size_t i = 0; i < own.count; i++) REA__PUSH(search->arena, all, own.items[i]);
    }
    REA__RESERVE(search->arena, all, 1);
    search->dispatch->successors.first = first;
    search->dispatch->successors.items = all.items;

    search->parent = REA__NEW_RAW(search->arena, rea_id, count);
    memset(search->parent, 0xff, count * sizeof(rea_id));
    search->stamps = REA__NEW(search->arena, uint32_t, count);
    search->order.count = 0;
    REA__PUSH(search->arena, search->order, 0);
    for (size_t i = 0; i < search->order.count; i++)
        REA__EACH_IN(next, search->dispatch->successors, search->order.items[i]) {
            if (!*next || search->parent[*next] != REA_NONE) continue;
            search->parent[*next] = search->order.items[i];
            REA__PUSH(search->arena, search->order, *next);
        }
}

/* A step in which the load of the rule gives `rule`. */
static rea__access rea__prelude_step(const rea__dispatch *dispatch, rea__run_state *state,
                                     rea_id node, uint32_t rule) {
    rea__access access = rea__run_step(dispatch->walker, state, node);
    const rea__shape *shape = &dispatch->walker->nodes.items[node].insn.shape;
    if (node == dispatch->rule_load)
        rea__set_register(&state->values, shape->to, rea__constant(rule));
    return access;
}

static const rea__table *rea__table_of_rules(const rea__tables *tables) {
    if (tables->form == REA__FAST) return &tables->nxt;
    return tables->acclist.bytes ? &tables->acclist : &tables->accept;
}

/* Whether the rule is still somewhere, and the instruction does not lose it: the evaluator does not
 * follow a change to ah, which only the way for trailing context makes, or a test of a copy just
 * before a branch. */
static bool rea__carries_rule(const rea__walker *walker, const rea__twin_run *run) {
    const rea__insn *insn = &walker->nodes.items[run->node].insn;
    const rea__shape *shape = &insn->shape;
    const rea__state *a = &run->states[0].values, *b = &run->states[1].values;
    uint32_t holders = 0;
    for (uint32_t rest = a->known & b->known; rest; rest &= rest - 1) {
        unsigned place = rea__lowest_bit(rest);
        if (a->registers[place].low != b->registers[place].low) holders |= REA__BIT(place);
    }
    if (shape->to == REA__UNTRACKED && shape->writes & holders & ~REA__FLAGS) {
        rea_id next = rea__reached_at(walker, rea__insn_end(insn));
        if (next == REA_NONE || walker->nodes.items[next].insn.shape.op != REA__OP_BRANCH)
            return false;
    }
    for (uint32_t i = 0; i < REA__MIN(a->slot_count, b->slot_count); i++)
        if (a->slots[i].value.low != b->slots[i].value.low) return true;
    return holders != 0;
}

/* Whether runs from the load of the rule with `rule` and the next number come to part. The way
 * there is left in the prelude. */
static bool rea__runs_part(rea__dispatch_search *search, uint32_t rule) {
    rea__dispatch *dispatch = search->dispatch;
    rea__walker *walker = dispatch->walker;
    const rea__table *table = rea__table_of_rules(&rea__scanner_of(search->lexer)->tables);
    search->runs.count = 0;
    search->stamp++;
    rea__twin_run *first = REA__APPEND(search->arena, search->runs), run;
    rea__begin_run(walker, dispatch->rule_load, &first->states[0]);
    first->states[1] = first->states[0];
    first->node = dispatch->rule_load;
    first->length = 0;
    for (size_t steps = 0; search->runs.count && steps < REA__MAX_FORK_STEPS;) {
        run = search->runs.items[--search->runs.count];
        dispatch->prelude.count = run.length;
        for (; run.node != REA_NONE && search->stamps[run.node] != search->stamp; steps++) {
            rea_id node = run.node, next[2];
            rea__access access;
            if (steps && !rea__carries_rule(walker, &run)) break;
            search->stamps[node] = search->stamp;
            REA__PUSH(search->arena, dispatch->prelude, node);
            for (uint32_t side = 0; side < 2; side++) {
                next[side] = rea__decided_successor(walker, &run.states[side].values, node);
                access = rea__prelude_step(dispatch, &run.states[side], node, rule + side);
            }
            /* What was loaded was an index into the table of rules, and no rule. Past the last
             * rule, an index into another table can stray there. */
            if (rule == search->lexer->rule_count && node != dispatch->rule_load &&
                access.is_load && access.place.is_known && !access.place.is_on_stack &&
                access.place.offset - table->address < table->count * table->width)
                return false;
            if (next[0] != next[1] && next[0] != REA_NONE && next[1] != REA_NONE) return true;
            const uint32_t *successors =
                dispatch->successors.items + dispatch->successors.first[node];
            size_t count = dispatch->successors.first[node + 1] - dispatch->successors.first[node];
            if (next[0] == REA_NONE && count == 2) {
                run.node = successors[1];
                run.length = dispatch->prelude.count;
                REA__PUSH(search->arena, search->runs, run);
            }
            run.node = next[0] != REA_NONE   ? next[0]
                       : count && count <= 2 ? successors[0]
                                             : REA_NONE;
            if (steps > REA__MAX_FORK_STEPS) return false;
        }
    }
    return false;
}

static bool rea__find_rule_load(rea__dispatch_search *search, rea__verdict is_from_table) {
    const rea_lexer *lexer = search->lexer;
    const rea__tables *tables = &rea__scanner_of(lexer)->tables;
    rea__dispatch *dispatch = search->dispatch;
    const rea__table *table = rea__table_of_rules(tables);
    unsigned width = table->width;
    for (size_t i = 0; i < REA__MIN(search->order.count, REA__MAX_TRIED_NODES); i++) {
        const rea__shape *shape = &dispatch->walker->nodes.items[search->order.items[i]].insn.shape;
        if ((shape->op != REA__OP_MOVE && shape->op != REA__OP_MOVE_SIGNED) ||
            shape->from != REA__MEMORY || shape->to >= REA__GENERAL_COUNT ||
            (shape->base == REA__ABSENT && shape->index == REA__ABSENT) ||
            (shape->memory_width != width && (width != 8 || shape->memory_width != 4)))
            continue;
        dispatch->rule_load = search->order.items[i];
        if (rea__loads_from(dispatch->walker, dispatch->rule_load, table) == is_from_table &&
            rea__runs_part(search, lexer->rule_count + 1 + lexer->condition_count) &&
            rea__runs_part(search, lexer->rule_count))
            return true;
    }
    return false;
}

static bool rea__stores_byte_constant(const rea__walker *walker, rea_id node) {
    const rea__shape *shape = &walker->nodes.items[node].insn.shape;
    return shape->op == REA__OP_MOVE && shape->to == REA__MEMORY && shape->from == REA__IMMEDIATE &&
           shape->width == 1 && shape->base != REA__ABSENT && shape->base != REA__RSP;
}

/* Puts the straight code before the load of the rule in front of the prelude, and more if the
 * compiler ended the text earlier than that. */
static void rea__lead_into_prelude(rea__dispatch_search *search) {
    rea__dispatch *dispatch = search->dispatch;
    const rea__walker *walker = dispatch->walker;
    rea__ids *prelude = &dispatch->prelude;
    size_t least = 0, back = 0;
    for (rea_id node = dispatch->rule_load; node != REA_NONE && back < REA__MAX_LEAD_IN && !least;
         back++) {
        if (rea__stores_byte_constant(walker, node)) least = back;
        node = search->parent[node];
    }
    for (size_t i = 0; i < prelude->count; i++)
        if (rea__stores_byte_constant(walker, prelude->items[i])) least = 0;
    for (size_t i = 0; i < least + REA__MAX_LEAD_IN; i++) {
        rea_id first = prelude->items[0], before = search->parent[first];
        if (before == REA_NONE) break;
        bool is_straight = !(walker->nodes.items[first].marks & REA__JOIN) &&
                           walker->nodes.items[before].insn.shape.op < REA__OP_BRANCH;
        if (i >= least && !is_straight) break;
        REA__RESERVE(search->arena, *prelude, prelude->count + 1);
        memmove(prelude->items + 1, prelude->items, prelude->count++ * sizeof(rea_id));
        prelude->items[0] = before;
    }
    rea__begin_run(dispatch->walker, prelude->items[0], &dispatch->before);
}

rea_id rea__enter_action(const rea__dispatch *dispatch, uint32_t rule, rea__run_state *state) {
    *state = dispatch->before;
    for (size_t i = 0;; i++) {
        rea_id node = dispatch->prelude.items[i];
        if (i + 1 == dispatch->prelude.count) return node;
        rea_id next = rea__decided_successor(dispatch->walker, &state->values, node);
        if (next != REA_NONE && next != dispatch->prelude.items[i + 1]) return next;
        rea__prelude_step(dispatch, state, node, rule);
    }
}

/* Watches the prelude store a NUL at the cursor, and then looks for where it saves the cursor. */
static void rea__find_cursor(rea__dispatch *dispatch) {
    rea__run_state state = dispatch->before;
    rea__value *stored = dispatch->own_values;
    for (size_t i = 0; i + 1 < dispatch->prelude.count; i++) {
        rea__access access = rea__prelude_step(dispatch, &state, dispatch->prelude.items[i], 1);
        if (!access.is_store || access.is_in_frame || !access.place.is_known) continue;
        if (access.width == 1 && rea__is_constant(&access.stored) && !access.stored.low &&
            access.place.is_on_stack) {
            dispatch->cursor = rea__value_of(REA__STACK, access.place.offset);
            dispatch->cursor.addend = access.place.region;
            continue;
        }
        size_t place = dispatch->own_count % REA__COUNT(dispatch->own);
        stored[place] = access.stored;
        dispatch->own[place] = access.place;
        dispatch->own_count++;
    }
    size_t total = dispatch->own_count;
    dispatch->own_count = REA__MIN(total, REA__COUNT(dispatch->own));
    for (size_t i = total - dispatch->own_count; i < total; i++) {
        const rea__value *value = &stored[i % REA__COUNT(dispatch->own)];
        if (rea__is_named_pointer(value) && value->addend == dispatch->cursor.addend &&
            value->low == dispatch->cursor.low)
            dispatch->saved_cursor = dispatch->own[i % REA__COUNT(dispatch->own)];
    }
}

/* The variable that an instruction touches, if it is a global one. */
static uint64_t rea__global_of(rea__walker *walker, rea_id node, unsigned trait,
                               rea__value *stored) {
    const rea__insn *insn = &walker->nodes.items[node].insn;
    if (!(insn->shape.traits & trait) || insn->shape.memory_width > 4) return 0;
    rea__state state;
    rea__state_before(walker, node, 0, &state);
    rea__value address = rea__address_of(&walker->machine, &state, insn);
    *stored =
        rea__operand(&walker->machine, &state, insn, insn->shape.from, insn->shape.memory_width);
    return rea__is_constant(&address) ? address.low : 0;
}

/* The first call sets two variables to 1, which every call then reads: yy_init first, yy_start
 * last. In a structure they follow the saved cursor. Returns the place of the test of yy_init on
 * the way. */
static size_t rea__find_start(rea__dispatch_search *search, const rea__ids *way) {
    rea__dispatch *dispatch = search->dispatch;
    rea__walker *walker = dispatch->walker;
    if (dispatch->saved_cursor.is_on_stack) {
        dispatch->start = dispatch->saved_cursor;
        dispatch->start.offset += walker->machine.word + 4;
        dispatch->init = dispatch->start;
        dispatch->init.offset -= 4;
        for (size_t i = way->count; i--;) {
            const rea__insn *insn = &walker->nodes.items[way->items[i]].insn;
            if (insn->shape.traits & REA__LOADS &&
                insn->displacement == (int64_t)dispatch->start.offset - 4 &&
                insn->shape.base != REA__RSP)
                return i;
        }
        return way->count;
    }
    rea__addresses set_to_one = {NULL, 0, 0};
    rea__ids setup = {NULL, 0, 0};
    rea__value stored;
    REA__PUSH(search->arena, setup, 0);
    search->stamps[dispatch->rule_load] = ++search->stamp;
    for (size_t i = 0; i < REA__MIN(setup.count, way->count + REA__MAX_SETUP_NODES); i++) {
        uint64_t address = rea__global_of(walker, setup.items[i], REA__STORES, &stored);
        if (address && rea__is_constant(&stored) && stored.low == 1)
            REA__PUSH(search->arena, set_to_one, address);
        REA__EACH_IN(next, dispatch->successors, setup.items[i]) {
            if (search->stamps[*next] != search->stamp) REA__PUSH(search->arena, setup, *next);
            search->stamps[*next] = search->stamp;
        }
    }
    set_to_one.count = rea__sort_unique(search->arena, set_to_one.items, set_to_one.count);
    size_t found = 0;
    for (size_t i = 0; i < way->count; i++) {
        uint64_t address = rea__global_of(walker, way->items[i], REA__LOADS, &stored);
        if (!rea__is_among(&set_to_one, address) || address == dispatch->start.offset) continue;
        if (found++) {
            dispatch->init = dispatch->start;
            dispatch->init.offset = address;
            return i;
        }
        dispatch->start = dispatch->saved_cursor;
        dispatch->start.offset = address;
    }
    return way->count;
}

/* An action is over once it comes to the way from the entry to the load of the rule. */
static void rea__mark_way(rea__dispatch_search *search) {
    rea__dispatch *dispatch = search->dispatch;
    rea__ids way = {NULL, 0, 0};
    for (rea_id node = dispatch->rule_load; node != REA_NONE; node = search->parent[node])
        REA__PUSH(search->arena, way, node);
    size_t entry = rea__find_start(search, &way);
    dispatch->entry_test = entry < way.count ? way.items[entry] : REA_NONE;
    if (entry == way.count) REA__ZERO(dispatch->init);
    rea__find_more(dispatch, way.items, entry);
    dispatch->toward = REA__NEW_RAW(search->arena, rea_id, dispatch->walker->nodes.count);
    for (size_t i = 0; i < way.count; i++)
        dispatch->toward[way.items[i]] = i ? way.items[i - 1] : REA_NONE;
    uint8_t role = search->lexer->has_accept_lists ? REA__LEADS_TO_RULE : REA__LEADS_TO_MATCH;
    for (size_t i = 0; i < way.count; i++) {
        const rea__shape *shape = &dispatch->walker->nodes.items[way.items[i]].insn.shape;
        if (shape->traits & REA__LOADS && shape->memory_width == 1) role = REA__LEADS_TO_MATCH;
        dispatch->roles[way.items[i]] |= i >= entry ? (uint8_t)REA__LEADS_TO_ENTRY : role;
    }
}

/* A depth-first search from the fork marks the targets of edges that lead back, and its postorder
 * suits the search for live registers. */
static void rea__mark_loops_and_lives(rea__dispatch_search *search) {
    rea__dispatch *dispatch = search->dispatch;
    const rea__lists *successors = &dispatch->successors;
    const rea__node *nodes = dispatch->walker->nodes.items;
    uint32_t *taken = REA__NEW(search->arena, uint32_t, dispatch->walker->nodes.count);
    uint32_t is_open = ++search->stamp, is_done = ++search->stamp;
    rea__ids stack = {NULL, 0, 0}, postorder = {NULL, 0, 0};
    REA__PUSH(search->arena, stack, dispatch->rule_load);
    search->stamps[dispatch->rule_load] = is_open;
    while (stack.count) {
        rea_id node = stack.items[stack.count - 1];
        uint32_t place = successors->first[node] + taken[node]++;
        if (place == successors->first[node + 1]) {
            search->stamps[node] = is_done;
            REA__PUSH(search->arena, postorder, stack.items[--stack.count]);
            continue;
        }
        rea_id next = successors->items[place];
        if (search->stamps[next] == is_open) dispatch->roles[next] |= REA__LOOP_HEAD;
        if (search->stamps[next] >= is_open || dispatch->roles[next] & REA__LEADS) continue;
        search->stamps[next] = is_open;
        REA__PUSH(search->arena, stack, next);
    }
    for (bool is_changed = true; is_changed;) {
        is_changed = false;
        for (size_t i = 0; i < postorder.count; i++) {
            rea_id node = postorder.items[i];
            const rea__shape *shape = &nodes[node].insn.shape;
            uint32_t live = shape->op == REA__OP_RETURN ? REA__BIT(REA__RAX) : 0;
            REA__EACH_IN(next, *successors, node) live |= dispatch->live[*next];
            if (shape->op == REA__OP_CALL)
                live &= ~REA__BIT(REA__RAX);
            else if (shape->width >= 4 && shape->op != REA__OP_MOVE_IF)
                live &= ~shape->writes;
            live |= shape->reads | REA__BIT(REA__RSP);
            is_changed |= dispatch->live[node] != (uint16_t)live;
            dispatch->live[node] = (uint16_t)live;
        }
    }
}

/* The code of a -CF scanner names only the list of its start states, which begins with pairs 1
 * and 3. */
static uint64_t rea__find_start_list(const rea__image *image, const rea__table *pairs) {
    uint64_t dummy = pairs->address + 2ull * pairs->width, initial = dummy + 4ull * pairs->width;
    for (uint64_t at = 0; (at = rea__find_pointer(image, dummy, at + 1));) {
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
    rea__referrers referrers = {job, scanner->image, target, NULL, 0, 0};
    rea__dispatch_search search;
    REA__ZERO(search);
    search.arena = &job->scratch;
    search.lexer = lexer;
    search.dispatch = dispatch;
    REA__ZERO(*dispatch);
    while (rea__next_referrer(&referrers)) {
        dispatch->walker = referrers.walker;
        if (!dispatch->walker->nodes.count) continue;
        rea__list_successors(&search);
        if (!rea__find_rule_load(&search, REA__YES) && !rea__find_rule_load(&search, REA__MAYBE))
            continue;
        dispatch->roles = REA__NEW(search.arena, uint8_t, dispatch->walker->nodes.count);
        dispatch->live = REA__NEW(search.arena, uint16_t, dispatch->walker->nodes.count);
        rea__lead_into_prelude(&search);
        rea__find_cursor(dispatch);
        rea__mark_way(&search);
        rea__mark_loops_and_lives(&search);
        return true;
    }
    return false;
}
