/* The symbol of NUL, which only the code holds: yy_c = *yy_cp ? yy_ec[*yy_cp] : SYMBOL. */
#include "language/flex/code.h"

#define REA__MAX_NUL_STEPS 80
#define REA__MAX_NUL_LEAD 24 /* instructions from the load of a byte to its lookup */

/* Runs from a load of an input byte with every unknown taken as 0. The byte is then NUL and the
 * state 0, whose edges begin their table, so the first edge that is looked up tells NUL's symbol.
 */
static uint64_t rea__run_on_nul(rea__runner *runner, const rea__tables *tables, rea_id id) {
    const rea__table *edges = tables->form == REA__COMPRESSED ? &tables->chk : &tables->nxt;
    uint64_t stride = (uint64_t)edges->width * (tables->form == REA__FAST ? 2 : 1);
    rea__machine *machine = &runner->machine;
    rea__state state;
    rea__cfg_state_before(runner->cfg, id, &state);
    bool has_chosen = false; /* between the table and the constant */
    for (unsigned step = 0; step < REA__MAX_NUL_STEPS && id != REA_NONE; step++) {
        const rea__insn *insn = rea__insn_in(runner, id);
        for (unsigned place = 0; place < REA__GENERAL_COUNT; place++) {
            rea__value value = rea__register(&state, place);
            if (!rea__is_constant(&value) && value.kind != REA__STACK)
                rea__set_register(&state, place, rea__constant(0));
        }
        if (insn->shape.traits & REA__LOADS) {
            rea__location place = rea__location_of(machine, &state, insn);
            unsigned width = insn->shape.memory_width;
            /* A pointer to the state's edges that was made earlier is 0 too. */
            uint64_t index =
                (place.offset - (place.offset < edges->address ? 0 : edges->address)) / stride;
            if (!place.is_on_stack && width == edges->width && index <= tables->symbols)
                return has_chosen ? index : 0;
            rea__value value = rea__load_operand(machine, &state, insn, width);
            if (!rea__is_constant(&value) && value.kind != REA__STACK)
                rea__remember(machine, &state, place, width, rea__constant(0));
        }
        if (insn->shape.op >= REA__OP_CALL) break;
        has_chosen |= insn->shape.op == REA__OP_BRANCH || insn->shape.op == REA__OP_MOVE_IF;
        rea_id next = rea__decided_successor(runner, &state, id);
        rea__step(machine, &state, insn);
        id = next != REA_NONE ? next : rea__cfg_insn_at(runner->cfg, rea__insn_end(insn));
    }
    return 0;
}

uint32_t rea__read_nul_symbol(rea__lone_image *lone, const rea__tables *tables) {
    rea__referrers referrers = {lone, tables->ec.address, NULL, 0, 0, false, 0};
    while (rea__next_referrer(&referrers)) {
        rea__runner runner = rea__runner_for(referrers.cfg);
        rea__entry_paths paths = rea__paths_from_entry(referrers.cfg);
        for (size_t i = 0; i < paths.order.count; i++) {
            if (rea__loads_from(&runner, paths.order.items[i], &tables->ec) != REA__YES) continue;
            /* The byte may be loaded once to test it and again to look it up. */
            rea_id id = paths.previous[paths.order.items[i]];
            for (unsigned back = 0, tried = 0;
                 back < REA__MAX_NUL_LEAD && id != REA_NONE && tried < 2;
                 back++, id = paths.previous[id]) {
                const rea__shape *shape = &rea__insn_in(&runner, id)->shape;
                if (!(shape->traits & REA__LOADS) || shape->memory_width != 1) continue;
                uint64_t symbol = rea__run_on_nul(&runner, tables, id);
                if (symbol) return (uint32_t)symbol;
                tried++;
            }
        }
    }
    return 0;
}
