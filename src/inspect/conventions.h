/* Which registers take a function's first arguments. */
#ifndef REA__CONVENTIONS_H
#define REA__CONVENTIONS_H

#include "dataflow/solver.h"
#include "graph/graph.h"

typedef struct rea__convention {
    uint8_t count, registers[9];
} rea__convention;

/* Whose numbers the instruction at the start of `bytes` uses: 32, 64, or 0 for no system call. */
REA__INTERNAL unsigned rea__system_call_bits(const uint8_t *bytes, size_t size, unsigned bits);

/* The same for an instruction of a CFG. The number is in eax. */
REA__INTERNAL unsigned rea__system_call_made_by(const rea__cfg *cfg, const rea__insn *insn);

/* By which the function of a CFG is called. */
REA__INTERNAL rea__convention rea__convention_of(const rea__cfg *cfg);

/* By which one of its instructions calls another. */
REA__INTERNAL rea__convention rea__convention_at(rea__builder *builder, const rea_program *program,
                                                 const rea__cfg *cfg, rea_id call);

#endif
