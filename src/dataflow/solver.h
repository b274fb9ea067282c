/* The one dataflow solver: the worklist algorithm over the basic blocks of a CFG. An analysis is a
 * domain: a state of a fixed size, a transfer function and a join. */
#ifndef REA__SOLVER_H
#define REA__SOLVER_H

#include "cfg/cfg.h"

typedef struct rea__domain {
    size_t state_size; /* states are copied with memcpy */
    bool is_backward;
    /* Turns the state before an instruction into the one after it; backward, the other way. */
    void (*transfer)(void *context, const rea__cfg *cfg, const rea__cfg_insn *insn, void *state);
    /* Makes `into` cover `from` too, and returns whether that changed it. A state may change only
     * a limited number of times. */
    bool (*join)(void *context, void *into, const void *from);
    /* May be NULL. Changes the state that crosses an edge, or returns false if none does. */
    bool (*cross)(void *context, const rea__cfg *cfg, const rea__cfg_edge *edge, void *state);
    void *context;
} rea__domain;

/* The fixed point: the state at the entry of each block; backward, at its end. */
typedef struct rea__solution {
    const rea__cfg *cfg;
    rea__domain domain;
    uint8_t *states; /* by block, and then two for scratch */
    uint8_t *marks;  /* by block */
} rea__solution;

/* Forward, `boundary` is the state at the function's entry. Backward, it is the least state, with
 * which every block starts. The solution is in the CFG's arena. */
REA__INTERNAL rea__solution rea__solve(const rea__cfg *cfg, const rea__domain *domain,
                                       const void *boundary);
REA__INTERNAL void rea__solution_free(const rea__solution *solution);

/* The state that an instruction's transfer function gets: the one before it; backward, the one
 * after it. It lasts until the next question. NULL when `cross` lets no state get there. */
REA__INTERNAL const void *rea__state_at(const rea__solution *solution, rea_id insn);

/* Calls `visit` for each instruction with that same state, in time linear in the function. */
typedef void rea__visitor(void *context, const rea__cfg *cfg, const rea__cfg_insn *insn,
                          const void *state);
REA__INTERNAL void rea__visit_states(const rea__solution *solution, rea__visitor *visit,
                                     void *context);

/* The same for one block. */
REA__INTERNAL void rea__visit_block(const rea__solution *solution, rea_id block,
                                    rea__visitor *visit, void *context);

/* The join of a domain whose state is one uint32_t of bits: their union. */
REA__INTERNAL bool rea__join_bits(void *context, void *into, const void *from);

#endif
