/* The address that a register holds at a node, which REA__HEIGHTS does not carry. A compiler loads
 * a callee or the base of a table once, far ahead of its uses. Searching back along every way for
 * the instructions that set the register costs much less than a second walk at a higher level. */
#include "flow/walker.h"

typedef struct rea__holding_search {
    rea__walker *walker;
    rea_id serial; /* with a register's number, it labels the nodes that were passed */
    rea__holding result;
    uint64_t address;
} rea__holding_search;

static void rea__meet_address(rea__holding_search *search, uint64_t address) {
    if (search->address && search->address != address) search->result = REA__HOLDS_SOME;
    search->address = address;
}

/* Goes back over one node. Returns false when that may leave anything in the register. */
REA__HOT bool rea__pass_back(rea__holding_search *search, rea_id id, unsigned place) {
    rea__walker *walker = search->walker;
    if (id == REA_NONE) return false;
    rea__node *node = &walker->nodes.items[id];
    const rea__shape *shape = &node->insn.shape;
    if ((node->label ^ search->serial) < REA__GENERAL_COUNT) {
        if (node->label != search->serial + place) search->result = REA__HOLDS_SOME;
        return true;
    }
    node->label = search->serial + place;
    walker->searched++;
    if (shape->op == REA__OP_CALL) {
        if (walker->machine.abi->results >> place & 1) return false;
        if (shape->from == place && node->callee != REA_NONE) {
            rea__meet_address(search, walker->callees.items[node->callee].called);
            return true;
        }
    } else if (shape->writes >> place & 1 && !rea__is_filler(&node->insn)) {
        unsigned spelling = rea__spelling_traits(walker);
        if (shape->traits & REA__MAY_USE_GOT) {
            uint64_t address = rea__spelled_from_got(walker, &node->insn);
            rea__meet_address(search, address);
            return address && rea__counts_from_got(walker, id);
        }
        if (!(shape->traits & (spelling | REA__COPIES))) return false;
        if (shape->op == REA__OP_MOVE_IF) {
            search->result = REA__HOLDS_SOME;
            return true;
        }
        if (shape->traits & spelling) {
            rea__state state;
            rea__load_heights(walker, node, &state);
            rea__step(&walker->machine, &state, &node->insn);
            rea__value value = rea__register(&state, place);
            rea__meet_address(search, value.low);
            return rea__is_constant(&value) && value.low;
        }
        place = shape->from;
    }
    REA__PUSH(walker->arena, walker->trail, rea__pair(id, place));
    return true;
}

static void rea__link_joins(rea__walker *walker) {
    rea__ids *last = &walker->last_join;
    REA__RESERVE(walker->arena, *last, walker->nodes.count);
    memset(last->items + last->count, 0xff, (walker->nodes.count - last->count) * sizeof(rea_id));
    last->count = walker->nodes.count;
    for (; walker->linked_joins < walker->joins.count; walker->linked_joins++) {
        rea__join_edge *edge = &walker->joins.items[walker->linked_joins];
        edge->earlier = last->items[edge->to];
        last->items[edge->to] = (rea_id)walker->linked_joins;
    }
}

/* What a register holds before a node, by the edges known so far. */
static rea__holding rea__find_holding(rea__walker *walker, rea_id id, unsigned place,
                                      uint64_t *address) {
    rea__addresses *trail = &walker->trail;
    if (walker->searched > 8 * walker->nodes.count + 1024) return REA__HOLDS_SOME;
    rea__link_joins(walker);
    rea__holding_search search = {walker, (rea_id)++walker->searched * REA__GENERAL_COUNT,
                                  REA__HOLDS_ONE, 0};
    trail->count = 0;
    REA__PUSH(walker->arena, *trail, rea__pair(id, place));
    while (trail->count) {
        uint64_t next = trail->items[--trail->count];
        id = (rea_id)(next >> 32);
        place = (unsigned)next;
        const rea__node *node = &walker->nodes.items[id];
        if (node->marks & REA__ORPHAN) return REA__HOLDS_ANYTHING;
        for (rea_id i = walker->last_join.items[id]; i != REA_NONE;
             i = walker->joins.items[i].earlier)
            if (!rea__pass_back(&search, walker->joins.items[i].from, place))
                return REA__HOLDS_ANYTHING;
        if (!rea__pass_back(&search, node->previous, place)) return REA__HOLDS_ANYTHING;
    }
    *address = search.address;
    return search.result;
}

/* Puts the address into `state` if there is one, and notes that it is yet to be checked. */
static rea__holding rea__assume_holding(rea__walker *walker, rea_id id, unsigned place,
                                        rea__state *state) {
    rea__assumption assumption = {0, id, place};
    rea__holding holding = rea__find_holding(walker, id, place, &assumption.address);
    if (holding != REA__HOLDS_ONE) return holding;
    REA__PUSH(walker->arena, walker->assumptions, assumption);
    rea__set_register(state, place, rea__constant(assumption.address));
    return holding;
}

rea__holding rea__find_held_callee(rea__walker *walker, rea_id id) {
    unsigned place = walker->nodes.items[id].insn.shape.from;
    uint64_t address;
    if (!walker->taken.count || place >= REA__GENERAL_COUNT) return REA__HOLDS_ANYTHING;
    rea__holding holding = rea__find_holding(walker, id, place, &address);
    if (holding != REA__HOLDS_ONE) return holding;
    rea_id callee = rea__callee_at(walker, address);
    if (!rea__is_ordinary(walker, callee) ||
        walker->callees.items[callee].kind == REA__CALLEE_NOWHERE)
        return REA__HOLDS_SOME;
    walker->nodes.items[id].callee = callee;
    return holding;
}

void rea__assume_held_callee(rea__walker *walker, rea_id call, rea__state *state) {
    unsigned place = walker->nodes.items[call].insn.shape.from;
    if (place < REA__GENERAL_COUNT &&
        rea__assume_holding(walker, call, place, state) == REA__HOLDS_SOME)
        rea__raise_level(walker);
}

rea__stretch rea__stretch_before(const rea__walker *walker, rea_id id, size_t longest) {
    /* A vtable is two loads away, and the test of an index, or a store to a local, this many
     * instructions before its use.
     */
    enum { METHOD_LOADS = 2, TEST_REACH = 12 };
    const rea__node *nodes = walker->nodes.items;
    rea__stretch stretch = {id, 0, 0, 0};
    int64_t spill = 0;
    for (unsigned loads = 0;; stretch.length++, stretch.first = nodes[stretch.first].previous) {
        const rea__node *node = &nodes[stretch.first];
        const rea__shape *shape = &node->insn.shape;
        bool is_spilling = spill && shape->to == REA__MEMORY && rea__spill_of(node) == spill;
        if (stretch.length && shape->op == REA__OP_CALL) {
            stretch.inherited &= ~REA__BIT(REA__RAX);
            spill = 0; /* it may be part of an object that the callee changes */
        } else if (!stretch.length ||
                   (shape->writes & stretch.inherited && !rea__is_filler(&node->insn)) ||
                   is_spilling) {
            int64_t reloaded = shape->traits & REA__LOADS ? rea__spill_of(node) : 0;
            spill = reloaded || is_spilling ? reloaded : spill;
            stretch.inherited = (stretch.inherited & ~shape->writes) |
                                (reloaded ? 0 : shape->reads & ~REA__BIT(REA__RSP));
            bool is_copy = shape->op == REA__OP_MOVE || !stretch.length;
            if (shape->index != REA__ABSENT || (!is_copy && !(shape->traits & REA__MAKES_ADDRESS)))
                stretch.reach = stretch.length + TEST_REACH;
            if (loads < METHOD_LOADS || shape->from == REA__IMMEDIATE ||
                shape->traits & REA__MAKES_ADDRESS)
                stretch.reach = REA__MAX(stretch.reach, stretch.length);
            loads += shape->traits & REA__LOADS && !reloaded;
        }
        if (!(stretch.inherited || spill) || stretch.length == longest ||
            !rea__follows_plainly(node, nodes))
            return stretch;
    }
}

rea__holding rea__replay_with_holdings(rea__walker *walker, rea_id id, const rea__stretch *stretch,
                                       rea__state *state) {
    rea__holding most = REA__HOLDS_ANYTHING;
    uint32_t rest = stretch->inherited;
    if (!walker->taken.count || walker->nodes.items[id].insn.shape.op == REA__OP_CALL)
        rest &= walker->spelled_into;
    if (!rest) return most;
    rea__state before;
    rea__load_heights(walker, &walker->nodes.items[stretch->first], &before);
    size_t assumed = walker->assumptions.count;
    for (; rest; rest &= rest - 1) {
        rea__holding holding =
            rea__assume_holding(walker, stretch->first, rea__lowest_bit(rest), &before);
        most = REA__MAX(most, holding);
    }
    if (walker->assumptions.count == assumed) return most;
    rea__find_path(walker, id, stretch->length);
    if (rea__uses_got(walker))
        rea__add_got(walker, walker->path.items, walker->path.count, &before);
    rea__replay(walker, &before);
    *state = before;
    return most;
}

void rea__check_assumptions(rea__walker *walker) {
    for (size_t i = 0; i < walker->replays.count; i++) {
        size_t length = (rea_id)walker->replays.items[i];
        if (rea__find_path(walker, (rea_id)(walker->replays.items[i] >> 32), length) <= length)
            rea__raise_level(walker);
    }
    if (walker->got_users.count && !walker->must_restart && !rea__got_holds_everywhere(walker))
        rea__raise_level(walker);
    for (size_t i = 0; i < walker->assumptions.count && !walker->must_restart; i++) {
        const rea__assumption *assumption = &walker->assumptions.items[i];
        uint64_t address;
        if (rea__find_holding(walker, assumption->node, assumption->place, &address) !=
                REA__HOLDS_ONE ||
            address != assumption->address)
            rea__raise_level(walker);
    }
}
