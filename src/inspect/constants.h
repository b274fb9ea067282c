/* Constant propagation with sets: all the constants that a register or an argument can be. */
#ifndef REA__CONSTANTS_H
#define REA__CONSTANTS_H

#include "base/map.h"
#include "dataflow/solver.h"
#include "graph/graph.h"

typedef enum rea__possibility_kind {
    REA__PLAIN_NUMBER,
    REA__OWN_ADDRESS, /* a number that may point into the module */
    /* The rest are not known until it runs. */
    REA__PARAMETER,      /* what the function's caller passed as argument `value`, from 0 */
    REA__IMPORT_ADDRESS, /* `value` is the one that the image makes up for the import */
    REA__LOCAL_ADDRESS   /* `value` is its offset */
} rea__possibility_kind;

typedef struct rea__possibility {
    uint64_t value;
    uint64_t kind; /* a rea__possibility_kind; sets are compared by their bytes */
} rea__possibility;

/* Sorted. An empty one stands for any value. */
typedef struct rea__constant_set {
    const rea__possibility *members;
    size_t count;
} rea__constant_set;

typedef struct rea__constants rea__constants;

/* A function's code, and its constants. Both are in job->scratch. */
REA__INTERNAL rea__constants *rea__propagate_constants(rea__job *job, rea__builder *builder,
                                                       const rea_program *program, rea_id function);
REA__INTERNAL void rea__constants_free(rea__constants *constants);
REA__INTERNAL const rea__cfg *rea__cfg_of_constants(const rea__constants *constants);

/* What a register holds before an instruction. */
REA__INTERNAL rea__constant_set rea__constants_in(rea__constants *constants, rea_id insn,
                                                  unsigned place);

/* The first `count` arguments of a call or a tail call. */
REA__INTERNAL void rea__constant_arguments(rea__constants *constants, rea_id call,
                                           rea__constant_set *arguments, unsigned count);

/* What the word at a REA__LOCAL_ADDRESS holds before an instruction. */
REA__INTERNAL rea__constant_set rea__constants_at(rea__constants *constants, rea_id insn,
                                                  uint64_t offset);

#endif
