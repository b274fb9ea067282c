/* Questions about a CFG, and running the evaluator over it. */
#include "cfg/cfg.h"

void rea__cfg_free(const rea__cfg *cfg) {
    if (!cfg) return;
    rea__arena *arena = cfg->arena;
    rea__state_store store = cfg->store;
    REA__FREE(arena, cfg->insns, cfg->insn_count);
    REA__FREE(arena, cfg->blocks, cfg->block_count);
    REA__FREE(arena, cfg->edges, 2 * (size_t)cfg->edge_count);
    REA__FREE(arena, cfg->states, cfg->states ? cfg->block_count : 0);
    REA__RELEASE(arena, store.values);
    REA__RELEASE(arena, store.slots);
    REA__FREE(arena, cfg, 1);
}

bool rea__cfg_frame_offset(const rea__cfg_insn *insn, int64_t *offset) {
    const rea__shape *shape = &insn->insn.shape;
    bool from_top = shape->base == REA__RSP && !insn->certainty;
    *offset = insn->insn.displacement + (from_top ? -insn->height : insn->frame_pointer);
    return shape->index == REA__ABSENT &&
           (from_top || (shape->base == REA__RBP && insn->frame_pointer != REA__NO_FRAME_POINTER));
}

void rea__cfg_step(rea__machine *machine, rea__state *state, const rea__cfg_insn *insn) {
    if (insn->insn.shape.op == REA__OP_CALL)
        rea__step_call(machine, state, &insn->insn, &insn->effects);
    else
        rea__step(machine, state, &insn->insn);
}

void rea__cfg_state_before(const rea__cfg *cfg, rea_id insn, rea__state *state) {
    rea__machine machine = rea__machine_for(cfg->image, cfg->image->bits);
    rea_id block = cfg->insns[insn].block;
    const rea__cfg_insn *next = &cfg->insns[cfg->blocks[block].first];
    if (cfg->states) {
        rea__unpack_state(&cfg->store, &cfg->states[block], state);
    } else {
        rea__state_of_frame(&machine, next->height, next->certainty, next->frame_pointer, state);
        if (next->certainty & REA__DYNAMIC) state->registers[REA__RSP].flags |= REA__UNBOUNDED;
        if (next->certainty & REA__LOST) state->known &= ~REA__BIT(REA__RSP);
    }
    for (; next < &cfg->insns[insn]; next++) rea__cfg_step(&machine, state, next);
}
