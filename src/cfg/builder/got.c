/* Where position-independent i386 code keeps the address of its GOT, which REA__HEIGHTS does not
 * carry. It is in a few registers and spills, so one bit for each tells it. The bits of an
 * instruction are worked out when they are first asked for, along the path by which it was reached.
 * What a jump or call has been resolved by is checked along every path once all are known. */
#include "cfg/builder/builder.h"

enum { REA__GOT_REGISTERS = 8 }; /* the bits of the spills follow theirs */

/* The bit of the spill at an offset in the frame, or 0. */
static unsigned rea__got_spill(rea__builder *builder, int64_t offset, bool may_add) {
    size_t i = 0;
    while (i < builder->pass.got_spill_count && builder->pass.got_spills[i] != offset) i++;
    if (i == builder->pass.got_spill_count) {
        if (!may_add || !offset || i == REA__COUNT(builder->pass.got_spills)) return 0;
        builder->pass.got_spills[builder->pass.got_spill_count++] = offset;
    }
    return REA__BIT(REA__GOT_REGISTERS + i);
}

/* Whether an addition is to the address that a thunk or a `pop` has just put in its register, and
 * makes the GOT's of it. */
static bool rea__makes_got(const rea__builder *builder, const rea__insn *add) {
    rea_id id =
        rea__reached_at(builder, (uint32_t)(builder->image->got - (uint64_t)add->immediate));
    if (id == REA_NONE || builder->fn.instrs.items[id].previous == REA_NONE) return false;
    const rea__instr *instr = &builder->fn.instrs.items[id],
                     *call = &builder->fn.instrs.items[instr->previous];
    if (call->insn.shape.op == REA__OP_CALL)
        return call->callee != REA_NONE &&
               builder->callees.items[call->callee].place == add->shape.to;
    return instr->insn.shape.op == REA__OP_POP && instr->insn.shape.to == add->shape.to;
}

REA__HOT unsigned rea__got_after(rea__builder *builder, const rea__instr *instr) {
    const rea__shape *shape = &instr->insn.shape;
    if (rea__is_filler(&instr->insn)) return instr->got;
    unsigned before = instr->got, after = before & ~(shape->writes & 0xff);
    if (shape->op == REA__OP_CALL) {
        unsigned place = instr->callee == REA_NONE ? (unsigned)REA__RAX
                                                   : builder->callees.items[instr->callee].place;
        return after &
               ~(place < REA__GOT_REGISTERS && instr->callee != REA_NONE ? REA__BIT(place)
                                                                         : REA__BIT(REA__RAX));
    }
    bool is_move = shape->op == REA__OP_MOVE && shape->from_width == 4;
    bool has_got = is_move && shape->from < REA__GOT_REGISTERS && before >> shape->from & 1;
    if (shape->traits & REA__STORES && (has_got || builder->pass.got_spill_count)) {
        unsigned spill = rea__got_spill(builder, rea__spill_of(instr), has_got);
        return has_got ? after | spill : after & ~spill;
    }
    if (is_move && shape->from == REA__MEMORY && before >> REA__GOT_REGISTERS)
        has_got = before & rea__got_spill(builder, rea__spill_of(instr), false);
    else if (shape->op == REA__OP_ADD && shape->immediate_size == 4)
        has_got = rea__makes_got(builder, &instr->insn);
    return has_got && shape->to < REA__GOT_REGISTERS ? after | REA__BIT(shape->to) : after;
}

static unsigned rea__got_before(rea__builder *builder, rea_id id) {
    rea__instr *instrs = builder->fn.instrs.items;
    rea__ids *way = &builder->scratch.got_way;
    way->count = 0;
    for (; id != REA_NONE && !(instrs[id].marks & REA__KNOWS_GOT); id = instrs[id].previous)
        REA__PUSH(builder->arena, *way, id);
    while (way->count) {
        rea__instr *instr = &instrs[way->items[--way->count]];
        instr->got = id == REA_NONE ? 0 : (uint16_t)rea__got_after(builder, &instrs[id]);
        instr->marks |= REA__KNOWS_GOT;
        id = way->items[way->count];
    }
    return instrs[id].got;
}

/* The register of an instruction's address that holds the GOT's, or REA__ABSENT. */
static unsigned rea__got_operand(rea__builder *builder, rea_id id) {
    const rea__shape *shape = &builder->fn.instrs.items[id].insn.shape;
    if (!(shape->traits & REA__MAY_USE_GOT)) return REA__ABSENT;
    unsigned got = rea__got_before(builder, id) & 0xff;
    return got >> shape->base & 1    ? shape->base
           : got >> shape->index & 1 ? shape->index
                                     : (unsigned)REA__ABSENT;
}

uint64_t rea__spelled_from_got(rea__builder *builder, const rea__insn *insn) {
    const rea__shape *shape = &insn->shape;
    bool is_load = (shape->op == REA__OP_MOVE || shape->op == REA__OP_PUSH) &&
                   shape->from == REA__MEMORY && shape->from_width == 4;
    uint64_t address = (uint32_t)(builder->image->got + (uint64_t)insn->displacement);
    if (!builder->image->got || shape->index != REA__ABSENT) return 0;
    if (is_load ? address >= builder->module->constant_end ||
                      !rea__read_constant(&builder->machine, address, 4, &address)
                : shape->op != REA__OP_LEA)
        return 0;
    return address;
}

bool rea__counts_from_got(rea__builder *builder, rea_id id) {
    return rea__got_operand(builder, id) != REA__ABSENT;
}

void rea__add_got(rea__builder *builder, const rea_id *path, size_t count, rea__state *state) {
    size_t assumed = builder->todo.got_users.count;
    for (size_t i = 0; i < count; i++)
        if (rea__got_operand(builder, path[i]) != REA__ABSENT)
            REA__PUSH(builder->arena, builder->todo.got_users, path[i]);
    if (builder->todo.got_users.count == assumed) return;
    rea__value got = rea__constant(builder->image->got);
    for (unsigned rest = rea__got_before(builder, path[count - 1]); rest; rest &= rest - 1) {
        unsigned bit = rea__lowest_bit(rest);
        if (bit < REA__GOT_REGISTERS) {
            rea__set_register(state, bit, got);
            continue;
        }
        rea__location spill = rea__location_on_stack(&state->registers[REA__RSP]);
        spill.offset = (uint64_t)builder->pass.got_spills[bit - REA__GOT_REGISTERS];
        rea__remember(&builder->machine, state, spill, 4, got);
    }
}

/* Takes from an instruction the bits that an edge does not bring, and lists it if there were any.
 */
static void rea__join_got(rea__builder *builder, rea_id from, rea_id to) {
    if (from == REA_NONE || !(builder->fn.instrs.items[to].marks & REA__REACHED)) return;
    unsigned had = rea__got_before(builder, to);
    if (!had) return;
    rea__got_before(builder, from);
    unsigned kept = had & rea__got_after(builder, &builder->fn.instrs.items[from]);
    builder->fn.instrs.items[to].got = (uint16_t)kept;
    if (kept != had) REA__PUSH(builder->arena, builder->scratch.worklist, to);
}

bool rea__got_holds_everywhere(rea__builder *builder) {
    builder->scratch.worklist.count = 0;
    for (size_t i = 0; i < builder->todo.joins.count; i++)
        rea__join_got(builder, builder->todo.joins.items[i].from, builder->todo.joins.items[i].to);
    builder->pass.has_sorted_edges = false;
    while (builder->scratch.worklist.count) {
        rea_id id = (rea_id)builder->scratch.worklist.items[--builder->scratch.worklist.count];
        rea__successors(builder, id, &builder->scratch.path);
        for (size_t i = 0; i < builder->scratch.path.count; i++)
            rea__join_got(builder, id, builder->scratch.path.items[i]);
    }
    for (size_t i = 0; i < builder->todo.got_users.count; i++)
        if (rea__got_operand(builder, builder->todo.got_users.items[i]) == REA__ABSENT)
            return false;
    return true;
}
