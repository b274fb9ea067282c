/* Where position-independent i386 code keeps the address of its GOT, which REA__HEIGHTS does not
 * carry. It is in a few registers and spills, so one bit for each tells it. The bits of a node are
 * worked out when they are first asked for, along the way by which it was reached. What a jump or
 * call has been resolved by is checked along every way once all are known. */
#include "flow/walker.h"

enum { REA__GOT_REGISTERS = 8 }; /* the bits of the spills follow theirs */

/* The bit of the spill at an offset in the frame, or 0. */
static unsigned rea__got_spill(rea__walker *walker, int64_t offset, bool may_add) {
    size_t i = 0;
    while (i < walker->got_spill_count && walker->got_spills[i] != offset) i++;
    if (i == walker->got_spill_count) {
        if (!may_add || !offset || i == REA__COUNT(walker->got_spills)) return 0;
        walker->got_spills[walker->got_spill_count++] = offset;
    }
    return REA__BIT(REA__GOT_REGISTERS + i);
}

/* Whether an addition is to the address that a thunk or a `pop` has just put in its register, and
 * makes the GOT's of it. */
static bool rea__makes_got(const rea__walker *walker, const rea__insn *add) {
    rea_id id = rea__reached_at(walker, (uint32_t)(walker->image->got - (uint64_t)add->immediate));
    if (id == REA_NONE || walker->nodes.items[id].previous == REA_NONE) return false;
    const rea__node *node = &walker->nodes.items[id], *call = &walker->nodes.items[node->previous];
    if (call->insn.shape.op == REA__OP_CALL)
        return call->callee != REA_NONE &&
               walker->callees.items[call->callee].place == add->shape.to;
    return node->insn.shape.op == REA__OP_POP && node->insn.shape.to == add->shape.to;
}

REA__HOT unsigned rea__got_after(rea__walker *walker, const rea__node *node) {
    const rea__shape *shape = &node->insn.shape;
    if (rea__is_filler(&node->insn)) return node->got;
    unsigned before = node->got, after = before & ~(shape->writes & 0xff);
    if (shape->op == REA__OP_CALL) {
        unsigned place = node->callee == REA_NONE ? (unsigned)REA__RAX
                                                  : walker->callees.items[node->callee].place;
        return after &
               ~(place < REA__GOT_REGISTERS && node->callee != REA_NONE ? REA__BIT(place)
                                                                        : REA__BIT(REA__RAX));
    }
    bool is_move = shape->op == REA__OP_MOVE && shape->from_width == 4;
    bool has_got = is_move && shape->from < REA__GOT_REGISTERS && before >> shape->from & 1;
    if (shape->traits & REA__STORES && (has_got || walker->got_spill_count)) {
        unsigned spill = rea__got_spill(walker, rea__spill_of(node), has_got);
        return has_got ? after | spill : after & ~spill;
    }
    if (is_move && shape->from == REA__MEMORY && before >> REA__GOT_REGISTERS)
        has_got = before & rea__got_spill(walker, rea__spill_of(node), false);
    else if (shape->op == REA__OP_ADD && shape->immediate_size == 4)
        has_got = rea__makes_got(walker, &node->insn);
    return has_got && shape->to < REA__GOT_REGISTERS ? after | REA__BIT(shape->to) : after;
}

static unsigned rea__got_before(rea__walker *walker, rea_id id) {
    rea__node *nodes = walker->nodes.items;
    rea__ids *way = &walker->got_way;
    way->count = 0;
    for (; id != REA_NONE && !(nodes[id].marks & REA__KNOWS_GOT); id = nodes[id].previous)
        REA__PUSH(walker->arena, *way, id);
    while (way->count) {
        rea__node *node = &nodes[way->items[--way->count]];
        node->got = id == REA_NONE ? 0 : (uint16_t)rea__got_after(walker, &nodes[id]);
        node->marks |= REA__KNOWS_GOT;
        id = way->items[way->count];
    }
    return nodes[id].got;
}

/* The register of a node's address that holds the GOT's, or REA__ABSENT. */
static unsigned rea__got_operand(rea__walker *walker, rea_id id) {
    const rea__shape *shape = &walker->nodes.items[id].insn.shape;
    if (!(shape->traits & REA__MAY_USE_GOT)) return REA__ABSENT;
    unsigned got = rea__got_before(walker, id) & 0xff;
    return got >> shape->base & 1    ? shape->base
           : got >> shape->index & 1 ? shape->index
                                     : (unsigned)REA__ABSENT;
}

uint64_t rea__spelled_from_got(rea__walker *walker, const rea__insn *insn) {
    const rea__shape *shape = &insn->shape;
    bool is_load = (shape->op == REA__OP_MOVE || shape->op == REA__OP_PUSH) &&
                   shape->from == REA__MEMORY && shape->from_width == 4;
    uint64_t address = (uint32_t)(walker->image->got + (uint64_t)insn->displacement);
    if (!walker->image->got || shape->index != REA__ABSENT) return 0;
    if (is_load ? address >= walker->module->constant_end ||
                      !rea__read_constant(&walker->machine, address, 4, &address)
                : shape->op != REA__OP_LEA)
        return 0;
    return address;
}

bool rea__counts_from_got(rea__walker *walker, rea_id id) {
    return rea__got_operand(walker, id) != REA__ABSENT;
}

void rea__add_got(rea__walker *walker, const rea_id *path, size_t count, rea__state *state) {
    size_t assumed = walker->got_users.count;
    for (size_t i = 0; i < count; i++)
        if (rea__got_operand(walker, path[i]) != REA__ABSENT)
            REA__PUSH(walker->arena, walker->got_users, path[i]);
    if (walker->got_users.count == assumed) return;
    rea__value got = rea__constant(walker->image->got);
    for (unsigned rest = rea__got_before(walker, path[count - 1]); rest; rest &= rest - 1) {
        unsigned bit = rea__lowest_bit(rest);
        if (bit < REA__GOT_REGISTERS) {
            rea__set_register(state, bit, got);
            continue;
        }
        rea__location spill = rea__location_on_stack(&state->registers[REA__RSP]);
        spill.offset = (uint64_t)walker->got_spills[bit - REA__GOT_REGISTERS];
        rea__remember(&walker->machine, state, spill, 4, got);
    }
}

/* Takes from a node the bits that an edge does not bring, and lists it if there were any. */
static void rea__join_got(rea__walker *walker, rea_id from, rea_id to) {
    if (from == REA_NONE || !(walker->nodes.items[to].marks & REA__REACHED)) return;
    unsigned had = rea__got_before(walker, to);
    if (!had) return;
    rea__got_before(walker, from);
    unsigned kept = had & rea__got_after(walker, &walker->nodes.items[from]);
    walker->nodes.items[to].got = (uint16_t)kept;
    if (kept != had) REA__PUSH(walker->arena, walker->trail, to);
}

bool rea__got_holds_everywhere(rea__walker *walker) {
    walker->trail.count = 0;
    for (size_t i = 0; i < walker->joins.count; i++)
        rea__join_got(walker, walker->joins.items[i].from, walker->joins.items[i].to);
    walker->has_sorted_edges = false;
    while (walker->trail.count) {
        rea_id id = (rea_id)walker->trail.items[--walker->trail.count];
        rea__successors(walker, id, &walker->path);
        for (size_t i = 0; i < walker->path.count; i++)
            rea__join_got(walker, id, walker->path.items[i]);
    }
    for (size_t i = 0; i < walker->got_users.count; i++)
        if (rea__got_operand(walker, walker->got_users.items[i]) == REA__ABSENT) return false;
    return true;
}
