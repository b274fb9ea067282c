/* Liveness: the general registers whose values an instruction of this function may yet read. */
#ifndef REA__LIVENESS_H
#define REA__LIVENESS_H

#include "dataflow/solver.h"

/* The state is a uint32_t with a REA__BIT for each register that is live after an instruction. A
 * return reads rax. A call sets rax, and does not count as reading its arguments. */
REA__INTERNAL rea__solution rea__solve_liveness(const rea__cfg *cfg);

REA__INTERNAL uint32_t rea__live_before(const rea__solution *liveness, rea_id insn);

#endif
