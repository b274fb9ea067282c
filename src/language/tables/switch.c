/* Reading a switch on the number of a rule, by symbolic execution.
 *
 * The switch may be a jump table, a tree of comparisons or both, so nothing looks for one. Two runs
 * start where the number is made, with a different one each, and go in step until they part. */
#include "language/tables/code.h"

#define REA__MAX_TWIN_STEPS 600
#define REA__MAX_CASE_STEPS 64 /* outside the prelude */
#define REA__MAX_ABORT_STEPS 24

static void rea__set_argument(rea__switch *choice, rea__run_state *state, uint32_t number) {
    const rea__machine *machine = &choice->runner.machine;
    static const unsigned private_order[] = {REA__RAX, REA__RDX, REA__RCX};
    if (machine->word == 8 || choice->argument > REA__RULE_ARGUMENTS) {
        unsigned place = machine->word == 8
                             ? machine->abi->argument_order[choice->argument - 1]
                             : private_order[choice->argument - REA__RULE_ARGUMENTS - 1];
        rea__set_register(&state->values, place, rea__constant(number));
        return;
    }
    rea__location slot = {0, 4 * (uint64_t)(choice->argument - 1), true, true};
    rea__remember(machine, &state->values, slot, 4, rea__constant(number));
}

rea__access rea__prelude_step(rea__switch *choice, rea__run_state *state, rea_id id,
                              uint32_t number) {
    if (id == choice->source && choice->argument) rea__set_argument(choice, state, number);
    rea__access access = rea__run_step(&choice->runner, state, id);
    const rea__shape *shape = &rea__insn_in(&choice->runner, id)->shape;
    if (id == choice->source && !choice->argument)
        rea__set_register(&state->values, shape->to, rea__constant(number));
    if (!choice->opaque[0] || id == choice->source || !access.is_load ||
        !rea__is_global(access.place))
        return access;
    bool is_length = rea__table_holds(choice->opaque[0], access.place.offset);
    /* Only Microsoft's compiler indexes its jump tables with bytes. */
    if (is_length || rea__table_holds(choice->opaque[1], access.place.offset) ||
        (access.width == 1 && !choice->runner.cfg->image->is_windows))
        state->values.known &= ~shape->writes;
    choice->has_read_length |= is_length;
    return access;
}

/* Whether the runs still differ, and the instruction does not lose the number. The evaluator does
 * not follow a change to ah, which is harmless only in a test just before a branch. */
static bool rea__carries_number(const rea__runner *runner, const rea__twin_run *run) {
    const rea__shape *shape = &rea__insn_in(runner, run->insn)->shape;
    const rea__state *a = &run->states[0].values, *b = &run->states[1].values;
    uint32_t holders = 0;
    for (uint32_t rest = a->known & b->known; rest; rest &= rest - 1) {
        unsigned place = rea__lowest_bit(rest);
        if (a->registers[place].low != b->registers[place].low) holders |= REA__BIT(place);
    }
    if (shape->to == REA__UNTRACKED && shape->writes & holders & ~REA__FLAGS) {
        rea_id next = rea__successor(runner, run->insn, 0);
        if (next == REA_NONE || rea__insn_in(runner, next)->shape.op != REA__OP_BRANCH)
            return false;
    }
    for (uint32_t i = 0; i < REA__MIN(a->slot_count, b->slot_count); i++)
        if (a->slots[i].value.low != b->slots[i].value.low) return true;
    return holders != 0;
}

bool rea__cases_part(rea__switch *choice, uint32_t first, uint32_t second) {
    const rea__runner *runner = &choice->runner;
    rea__arena *arena = runner->cfg->arena;
    if (!choice->stamps) choice->stamps = REA__NEW(arena, uint32_t, runner->cfg->insn_count);
    choice->stamp++;
    choice->has_read_length = false;
    rea__begin_run(runner, choice->source, &choice->before);
    rea__twin_run run = {{choice->before, choice->before}, choice->source, 0};
    choice->runs.count = 0;
    REA__PUSH(arena, choice->runs, run);
    for (size_t steps = 0; choice->runs.count;) {
        run = choice->runs.items[--choice->runs.count];
        choice->prelude.count = run.length;
        for (; run.insn != REA_NONE && choice->stamps[run.insn] != choice->stamp; steps++) {
            rea_id id = run.insn, next[2];
            rea__access access;
            if (steps > REA__MAX_TWIN_STEPS) return false;
            if (steps && !rea__carries_number(runner, &run)) break;
            choice->stamps[id] = choice->stamp;
            REA__PUSH(arena, choice->prelude, id);
            for (size_t side = 0; side < 2; side++) {
                next[side] = rea__decided_successor(runner, &run.states[side].values, id);
                access = rea__prelude_step(choice, &run.states[side], id, side ? second : first);
            }
            if (choice->forbidden && id != choice->source && access.is_load &&
                rea__is_global(access.place) &&
                rea__table_holds(choice->forbidden, access.place.offset))
                return false;
            if (next[0] != next[1] && next[0] != REA_NONE && next[1] != REA_NONE) return true;
            run.insn = next[0];
            if (next[0] != REA_NONE || rea__successor(runner, id, 2) != REA_NONE) continue;
            run.insn = rea__successor(runner, id, 1);
            run.length = choice->prelude.count;
            if (run.insn != REA_NONE) REA__PUSH(arena, choice->runs, run);
            run.insn = rea__successor(runner, id, 0);
        }
    }
    return false;
}

rea_id rea__enter_case(rea__switch *choice, uint32_t number, rea__run_state *state) {
    *state = choice->before;
    for (size_t i = 0;; i++) {
        rea_id id = choice->prelude.items[i];
        if (i + 1 == choice->prelude.count) return id;
        rea_id next = rea__decided_successor(&choice->runner, &state->values, id);
        if (next != REA_NONE && next != choice->prelude.items[i + 1]) return next;
        rea__prelude_step(choice, state, id, number);
    }
}

/* The place of an instruction in the prelude from `first` on, or the prelude's length. */
static size_t rea__place_in_prelude(const rea__ids *prelude, size_t first, rea_id id) {
    while (first < prelude->count && prelude->items[first] != id) first++;
    return first;
}

/* The successor by which a detour may come back to the prelude from `place` on. */
static rea_id rea__way_back(const rea__switch *choice, rea_id id, size_t place) {
    rea_id taken = rea__successor(&choice->runner, id, 1);
    bool is_back = rea__place_in_prelude(&choice->prelude, place, taken) < choice->prelude.count;
    return is_back ? taken : rea__successor(&choice->runner, id, 0);
}

/* The case begins after the last jump that the number decides before any real work. A compiler may
 * also test the number in place of a small table; such a detour comes back to the prelude. */
rea_id rea__case_start(rea__switch *choice, uint32_t number) {
    const rea__ids *prelude = &choice->prelude;
    rea__run_state state = choice->before;
    rea_id id = prelude->items[0], start = REA_NONE;
    bool has_worked = false;
    for (size_t steps = 0, place = 0; id != REA_NONE; steps++) {
        /* A chain of comparisons can be as long as the function. */
        if (steps > (has_worked ? REA__MAX_CASE_STEPS : choice->runner.cfg->insn_count)) break;
        size_t found = rea__place_in_prelude(prelude, place, id);
        /* An earlier place of the prelude is the next round of the loop. */
        if (found == prelude->count && rea__place_in_prelude(prelude, 0, id) < place) break;
        if (found < prelude->count) {
            place = found + 1;
            steps = 0;
            start = REA_NONE;
            has_worked = false;
        }
        const rea__shape *shape = &rea__insn_in(&choice->runner, id)->shape;
        rea_id next = rea__decided_successor(&choice->runner, &state.values, id);
        if (choice->passes_assertions && shape->op == REA__OP_BRANCH &&
            rea__only_aborts(&choice->runner, next))
            choice->assertion = id + 1;
        if (id + 1 == choice->assertion && found + 1 >= prelude->count) break;
        if (id + 1 == choice->assertion) next = REA_NONE;
        bool is_table = shape->op == REA__OP_JUMP && !(shape->traits & REA__DIRECT);
        if (next != REA_NONE && !has_worked &&
            (shape->op == REA__OP_BRANCH || is_table || id == start))
            start = next;
        /* Comparisons can share one branch, and jump to it. */
        bool is_to_branch =
            next != REA_NONE && rea__insn_in(&choice->runner, next)->shape.op == REA__OP_BRANCH;
        has_worked |= is_table || (shape->op == REA__OP_JUMP && start != next && !is_to_branch);
        rea__access access = rea__prelude_step(choice, &state, id, number);
        has_worked |= (access.is_store && !access.place.is_on_stack) || shape->op == REA__OP_CALL;
        if (next == REA_NONE)
            next = found + 1 < prelude->count ? prelude->items[place]
                                              : rea__way_back(choice, id, place);
        if (has_worked && place == prelude->count) break;
        has_worked |= shape->op == REA__OP_BRANCH && start != next;
        id = next;
    }
    return start;
}

bool rea__only_aborts(const rea__runner *runner, rea_id id) {
    for (size_t steps = 0; id != REA_NONE && steps < REA__MAX_ABORT_STEPS; steps++) {
        rea_id next = rea__successor(runner, id, 0);
        if (rea__insn_in(runner, id)->shape.op == REA__OP_CALL && next == REA_NONE) return true;
        id = rea__successor(runner, id, 1) == REA_NONE ? next : REA_NONE;
    }
    return false;
}
