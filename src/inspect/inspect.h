/* What other layers use of the answers about a function's code. */
#ifndef REA__INSPECT_H
#define REA__INSPECT_H

#include "api/inspect.h"
#include "cfg/cfg.h"
#include "graph/graph.h"

/* As rea_find_system_calls, in `arena`. */
REA__INTERNAL rea_system_calls rea__find_system_calls(rea__job *job, rea__arena *arena,
                                                      const rea_program *program,
                                                      const bool *is_wanted);

/* NULL for a number that has no name. */
REA__INTERNAL const char *rea__system_call_name(rea__arena *arena, unsigned bits, uint64_t number);

/* The instructions, blocks and cases of a function, in `arena`. */
REA__INTERNAL rea_code rea__code_of(rea__job *job, rea__arena *arena, const rea_program *program,
                                    const rea_function *function);

typedef REA__ARRAY(rea_case) rea__cases;

/* Appends the cases of the jump that ends a block, in a CFG with values. */
REA__INTERNAL void rea__find_cases(rea__arena *arena, const rea__cfg *cfg, rea_id block,
                                   rea__cases *cases);

#endif
