/* The address that a register holds at an instruction, which REA__HEIGHTS does not carry. A
 * compiler loads a callee or the base of a table once, far ahead of its uses. Searching back along
 * every path for the instructions that set the register costs much less than a second pass with the
 * full evaluator. */
#include "cfg/builder/builder.h"

typedef struct rea__constant_search {
    rea__builder *builder;
    rea_id serial; /* with a register's number, it labels the instructions that were passed */
    rea__reaching result;
    uint64_t address;
} rea__constant_search;

static void rea__meet_address(rea__constant_search *search, uint64_t address) {
    if (search->address && search->address != address) search->result = REA__SOME_CONSTANTS;
    search->address = address;
}

/* Searches back over one instruction. Returns false if it may leave an unknown value in the
 * register. */
REA__HOT bool rea__pass_back(rea__constant_search *search, rea_id id, unsigned place) {
    rea__builder *builder = search->builder;
    if (id == REA_NONE) return false;
    rea__instr *instr = &builder->fn.instrs.items[id];
    const rea__shape *shape = &instr->insn.shape;
    if ((instr->state ^ search->serial) < REA__GENERAL_COUNT) {
        if (instr->state != search->serial + place) search->result = REA__SOME_CONSTANTS;
        return true;
    }
    instr->state = search->serial + place;
    builder->pass.searched++;
    if (shape->op == REA__OP_CALL) {
        if (builder->machine.abi->results >> place & 1) return false;
        if (shape->from == place && instr->callee != REA_NONE) {
            rea__meet_address(search, builder->callees.items[instr->callee].called);
            return true;
        }
    } else if (shape->writes >> place & 1 && !rea__is_filler(&instr->insn)) {
        unsigned spelling = rea__spelling_traits(builder);
        if (shape->traits & REA__MAY_USE_GOT) {
            uint64_t address = rea__spelled_from_got(builder, &instr->insn);
            rea__meet_address(search, address);
            return address && rea__counts_from_got(builder, id);
        }
        if (!(shape->traits & (spelling | REA__COPIES))) return false;
        if (shape->op == REA__OP_MOVE_IF) {
            search->result = REA__SOME_CONSTANTS;
            return true;
        }
        if (shape->traits & spelling) {
            rea__state state;
            rea__load_heights(builder, instr, &state);
            rea__step(&builder->machine, &state, &instr->insn);
            rea__value value = rea__register(&state, place);
            rea__meet_address(search, value.low);
            return rea__is_constant(&value) && value.low;
        }
        place = shape->from;
    }
    REA__PUSH(builder->arena, builder->scratch.worklist, rea__pair(id, place));
    return true;
}

static void rea__link_joins(rea__builder *builder) {
    rea__ids *last = &builder->todo.last_join;
    REA__RESERVE(builder->arena, *last, builder->fn.instrs.count);
    memset(last->items + last->count, 0xff,
           (builder->fn.instrs.count - last->count) * sizeof(rea_id));
    last->count = builder->fn.instrs.count;
    for (; builder->pass.linked_joins < builder->todo.joins.count; builder->pass.linked_joins++) {
        rea__join_edge *edge = &builder->todo.joins.items[builder->pass.linked_joins];
        edge->earlier = last->items[edge->to];
        last->items[edge->to] = (rea_id)builder->pass.linked_joins;
    }
}

/* What a register holds before an instruction, by the edges known so far. */
static rea__reaching rea__find_reaching_constant(rea__builder *builder, rea_id id, unsigned place,
                                                 uint64_t *address) {
    rea__addresses *worklist = &builder->scratch.worklist;
    if (builder->pass.searched > 24 * builder->fn.instrs.count + 1024) return REA__SOME_CONSTANTS;
    rea__link_joins(builder);
    rea__constant_search search = {builder, (rea_id)++builder->pass.searched * REA__GENERAL_COUNT,
                                   REA__ONE_CONSTANT, 0};
    worklist->count = 0;
    REA__PUSH(builder->arena, *worklist, rea__pair(id, place));
    while (worklist->count) {
        uint64_t next = worklist->items[--worklist->count];
        id = (rea_id)(next >> 32);
        place = (unsigned)next;
        const rea__instr *instr = &builder->fn.instrs.items[id];
        if (instr->marks & REA__ORPHAN) return REA__NO_CONSTANT;
        for (rea_id i = builder->todo.last_join.items[id]; i != REA_NONE;
             i = builder->todo.joins.items[i].earlier)
            if (!rea__pass_back(&search, builder->todo.joins.items[i].from, place))
                return REA__NO_CONSTANT;
        if (!rea__pass_back(&search, instr->previous, place)) return REA__NO_CONSTANT;
    }
    *address = search.address;
    return search.result;
}

/* Puts the address into `state` if there is one, and notes that it is yet to be checked. */
static rea__reaching rea__assume_constant(rea__builder *builder, rea_id id, unsigned place,
                                          rea__state *state) {
    rea__assumption assumption = {0, id, place};
    rea__reaching reaching = rea__find_reaching_constant(builder, id, place, &assumption.address);
    if (reaching != REA__ONE_CONSTANT) return reaching;
    REA__PUSH(builder->arena, builder->todo.assumptions, assumption);
    rea__set_register(state, place, rea__constant(assumption.address));
    return reaching;
}

rea__reaching rea__find_constant_callee(rea__builder *builder, rea_id id) {
    unsigned place = builder->fn.instrs.items[id].insn.shape.from;
    uint64_t address;
    if (!builder->found.taken.count || place >= REA__GENERAL_COUNT) return REA__NO_CONSTANT;
    rea__reaching reaching = rea__find_reaching_constant(builder, id, place, &address);
    if (reaching != REA__ONE_CONSTANT) return reaching;
    rea_id callee = rea__callee_at(builder, address);
    if (!rea__is_ordinary(builder, callee) ||
        builder->callees.items[callee].kind == REA__CALLEE_NOWHERE)
        return REA__SOME_CONSTANTS;
    builder->fn.instrs.items[id].callee = callee;
    return reaching;
}

void rea__assume_constant_callee(rea__builder *builder, rea_id call, rea__state *state) {
    unsigned place = builder->fn.instrs.items[call].insn.shape.from;
    if (place < REA__GENERAL_COUNT &&
        rea__assume_constant(builder, call, place, state) == REA__SOME_CONSTANTS)
        rea__use_evaluator(builder);
}

rea__stretch rea__stretch_before(const rea__builder *builder, rea_id id, size_t longest) {
    /* How far back to look: a virtual call takes two loads, and the test of an index, or a store to
     * a local, comes within TEST_REACH instructions of its use. */
    enum { METHOD_LOADS = 2, TEST_REACH = 12 };
    const rea__instr *instrs = builder->fn.instrs.items;
    rea__stretch stretch = {id, 0, 0, 0};
    int64_t spill = 0;
    for (unsigned loads = 0;; stretch.length++, stretch.first = instrs[stretch.first].previous) {
        const rea__instr *instr = &instrs[stretch.first];
        const rea__shape *shape = &instr->insn.shape;
        bool is_spilling = spill && shape->to == REA__MEMORY && rea__spill_of(instr) == spill;
        if (stretch.length && shape->op == REA__OP_CALL) {
            stretch.inherited &= ~REA__BIT(REA__RAX);
            spill = 0; /* it may be part of an object that the callee changes */
        } else if (!stretch.length ||
                   (shape->writes & stretch.inherited && !rea__is_filler(&instr->insn)) ||
                   is_spilling) {
            int64_t reloaded = shape->traits & REA__LOADS ? rea__spill_of(instr) : 0;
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
            !rea__follows_plainly(instr, instrs))
            return stretch;
    }
}

rea__reaching rea__replay_with_constants(rea__builder *builder, rea_id id,
                                         const rea__stretch *stretch, rea__state *state) {
    rea__reaching most = REA__NO_CONSTANT;
    uint32_t rest = stretch->inherited;
    if (!builder->found.taken.count || builder->fn.instrs.items[id].insn.shape.op == REA__OP_CALL)
        rest &= builder->pass.spelled_into;
    if (!rest) return most;
    rea__state before;
    rea__load_heights(builder, &builder->fn.instrs.items[stretch->first], &before);
    size_t assumed = builder->todo.assumptions.count;
    for (; rest; rest &= rest - 1) {
        rea__reaching reaching =
            rea__assume_constant(builder, stretch->first, rea__lowest_bit(rest), &before);
        most = REA__MAX(most, reaching);
    }
    if (builder->todo.assumptions.count == assumed) return most;
    rea__find_path(builder, id, stretch->length);
    if (rea__uses_got(builder))
        rea__add_got(builder, builder->scratch.path.items, builder->scratch.path.count, &before);
    rea__replay(builder, &before);
    *state = before;
    return most;
}

void rea__check_assumptions(rea__builder *builder) {
    for (size_t i = 0; i < builder->todo.replays.count; i++) {
        size_t length = (rea_id)builder->todo.replays.items[i];
        if (rea__find_path(builder, (rea_id)(builder->todo.replays.items[i] >> 32), length) <=
            length)
            rea__use_evaluator(builder);
    }
    if (builder->todo.got_users.count && !builder->pass.must_restart &&
        !rea__got_holds_everywhere(builder))
        rea__use_evaluator(builder);
    for (size_t i = 0; i < builder->todo.assumptions.count && !builder->pass.must_restart; i++) {
        const rea__assumption *assumption = &builder->todo.assumptions.items[i];
        uint64_t address;
        if (rea__find_reaching_constant(builder, assumption->instr, assumption->place, &address) !=
                REA__ONE_CONSTANT ||
            address != assumption->address)
            rea__use_evaluator(builder);
    }
}
