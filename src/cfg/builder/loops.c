/* Loops that move the stack pointer: probe loops and counted pushes. Each round of such a loop adds
 * the same amounts to the registers, so two rounds show how many are left, and the evaluator then
 * runs the last two to confirm that the loop ends there. */
#include "cfg/builder/builder.h"

#define REA__LONGEST_STACK_LOOP 16

typedef struct rea__stack_loop {
    rea_id instrs[REA__LONGEST_STACK_LOOP];
    size_t count;
    unsigned condition;
} rea__stack_loop;

/* Finds the straight run that a branch repeats. Its arithmetic must be linear. */
static bool rea__find_loop(const rea__builder *builder, rea_id branch, rea__stack_loop *loop) {
    const rea__insn *last = &builder->fn.instrs.items[branch].insn;
    bool moves_stack = false;
    loop->count = 0;
    loop->condition = last->shape.condition;
    for (uint64_t address = (uint64_t)last->immediate; address != last->address;) {
        rea_id id = rea__reached_at(builder, address);
        if (id == REA_NONE || loop->count + 1 == REA__LONGEST_STACK_LOOP) return false;
        const rea__insn *insn = &builder->fn.instrs.items[id].insn;
        if (insn->shape.op >= REA__OP_ENTER) return false;
        bool is_step = (insn->shape.op == REA__OP_ADD || insn->shape.op == REA__OP_SUB) &&
                       insn->shape.from == REA__IMMEDIATE;
        bool is_linear = is_step || insn->shape.op == REA__OP_PUSH ||
                         insn->shape.op == REA__OP_POP ||
                         (insn->shape.op == REA__OP_LEA && insn->shape.index == REA__ABSENT);
        if (insn->shape.writes & ~REA__FLAGS && !is_linear) return false;
        moves_stack |= insn->shape.writes >> REA__RSP & 1;
        loop->instrs[loop->count++] = id;
        address = rea__insn_end(insn);
    }
    loop->instrs[loop->count++] = branch;
    return moves_stack;
}

bool rea__may_count_rounds(const rea__builder *builder, rea_id id) {
    for (int steps = 0; id != REA_NONE && steps < REA__LONGEST_STACK_LOOP; steps++) {
        const rea__insn *insn = &builder->fn.instrs.items[id].insn;
        rea__stack_loop loop;
        if (insn->shape.op >= REA__OP_BRANCH)
            return insn->shape.op == REA__OP_BRANCH && rea__find_loop(builder, id, &loop);
        id = rea__reached_at(builder, rea__insn_end(insn));
    }
    return false;
}

static rea__verdict rea__run_round(rea__builder *builder, const rea__stack_loop *loop,
                                   rea__state *state, bool is_last) {
    for (size_t i = 0; i < loop->count; i++) {
        rea__instr *instr = &builder->fn.instrs.items[loop->instrs[i]];
        if (is_last) {
            instr->height = REA__MAX(instr->height, rea__height(&state->registers[REA__RSP]));
            instr->certainty |= REA__BOUNDED;
        }
        rea__step(&builder->machine, state, &instr->insn);
    }
    return rea__holds(state, loop->condition);
}

static int64_t rea__distance_to_go(const rea__state *state) {
    uint64_t distance = state->registers[REA__LEFT].low - state->registers[REA__RIGHT].low;
    return rea__signed(distance, state->registers[REA__COMPARISON].low & 0xff);
}

/* A loop that probes down to an address of no fixed height is part of that alloca. */
static bool rea__finish_dynamic_loop(rea__builder *builder, const rea__stack_loop *loop,
                                     rea__state *state) {
    if ((state->known & REA__FLAGS) != REA__FLAGS) return false;
    const rea__value *top = &state->registers[REA__RSP], *sides = &state->registers[REA__LEFT];
    bool top_is_left = sides[0].addend == top->addend && sides[0].low == top->low;
    rea__value limit = sides[top_is_left];
    if (sides[!top_is_left].kind != REA__STACK || limit.kind != REA__STACK ||
        limit.addend == top->addend)
        return false;
    /* Any other test lets the last round go past the limit. */
    if (loop->condition != (REA__IF_EQUAL ^ 1) && !(limit.flags & REA__UNBOUNDED)) return false;
    limit.flags |= REA__WAS_RSP;
    state->registers[REA__RSP] = limit;
    for (size_t i = 0; i < loop->count; i++) {
        rea__instr *instr = &builder->fn.instrs.items[loop->instrs[i]];
        instr->height = rea__height(&limit);
        instr->certainty |= limit.flags & REA__UNBOUNDED ? REA__DYNAMIC : REA__BOUNDED;
        state->known &= ~instr->insn.shape.writes | REA__BIT(REA__RSP);
    }
    if (limit.flags & REA__UNBOUNDED)
        REA__PUSH(builder->arena, builder->found.allocas,
                  builder->fn.instrs.items[loop->instrs[0]].insn.address);
    rea__forget_across_call(&builder->machine, state);
    return true;
}

bool rea__finish_loop(rea__builder *builder, rea__state *state, rea_id branch) {
    rea__stack_loop loop;
    if (!(state->known >> REA__RSP & 1) || !rea__find_loop(builder, branch, &loop)) return false;
    rea__verdict verdict = rea__holds(state, loop.condition);
    if (verdict != REA__YES)
        return verdict == REA__NO || rea__finish_dynamic_loop(builder, &loop, state);

    rea__state later = *state;
    verdict = rea__run_round(builder, &loop, &later, true);
    if (verdict == REA__YES) {
        int64_t distance = rea__distance_to_go(&later);
        int64_t pace = (int64_t)((uint64_t)rea__distance_to_go(state) - (uint64_t)distance);
        if (!pace || distance == INT64_MIN || distance / pace < 0 || distance / pace > INT32_MAX)
            return false;
        uint64_t skipped = (uint64_t)REA__MAX(distance / pace - 2, 0);
        for (unsigned place = 0; place < REA__GENERAL_COUNT; place++) {
            if (!((later.known & state->known) >> place & 1)) continue;
            rea__value *value = &later.registers[place];
            value->low += skipped * (value->low - state->registers[place].low);
        }
        rea__forget_across_call(&builder->machine, &later);
    }
    for (int round = 0; round < 4 && verdict == REA__YES; round++)
        verdict = rea__run_round(builder, &loop, &later, true);
    if (verdict != REA__NO) return false;
    *state = later;
    return true;
}
