/* What narrows the targets of an open call: argument registers, and slots of vtables. */
#ifndef REA__TARGETS_H
#define REA__TARGETS_H

#include "graph/graph.h"

/* A mask has a bit for each argument register, in the order of the calling convention. Where
 * arguments are on the stack, as on i386, nothing is used and everything is prepared. */
#define REA__ALL_ARGUMENTS 0x3f

typedef struct rea__function_arguments {
    uint8_t used;         /* read before they are written; it may have more parameters */
    uint8_t dereferenced; /* as addresses, before any branch */
    uint8_t handed_on;    /* still as they came when it calls code that is not known */
} rea__function_arguments;

typedef struct rea__call_arguments {
    uint8_t prepared;   /* may hold an argument; the others hold what a call left behind */
    uint8_t passed;     /* just set, for no other use than the call */
    uint8_t numbers;    /* just set to something that is no address */
    bool passes_object; /* it passes the object whose table the target came from */
    int32_t slot;       /* the target's offset in the table that it came from, or REA__NO_SLOT */
} rea__call_arguments;

typedef struct rea__arguments {
    rea__function_arguments *of_function;
    rea__call_arguments *of_call; /* by open call */
} rea__arguments;

/* For the functions in `wanted`, and the open calls of those in `scope`, or of all for NULL. The
 * result lies in job->scratch. */
REA__INTERNAL rea__arguments rea__find_arguments(rea__job *job, const rea_graph *graph,
                                                 const uint8_t *wanted, const bool *scope);

/* For each function, in job->scratch: whether it surely leaves no argument register as it was. */
REA__INTERNAL const bool *rea__find_clobbers(rea__job *job, const rea_graph *graph);

typedef struct rea__call_context {
    const rea_graph *graph;
    const bool *clobbers;
    const struct rea__walker *walker; /* which has just walked */
    rea_id function;
} rea__call_context;

/* Fills in what the instructions before the open call at `node` tell. */
REA__INTERNAL void rea__look_behind_call(const rea__call_context *caller, rea_id node,
                                         rea__call_arguments *call);

/* The mask of the argument registers among some general ones. */
REA__INTERNAL uint8_t rea__argument_mask(const rea__image *image, uint32_t registers);

/* The tables of function pointers in one image. */
typedef struct rea__pointer_tables {
    const rea__image *image;
    /* For each of image->pointers, its offset in the vtable that holds it, or REA__NO_SLOT. */
    int32_t *slots;
    bool has_vtables;
    unsigned word;
    uint64_t low, span; /* around the pointers */
    uint8_t *referred;  /* a bit for each word of that; NULL when it is not known */
} rea__pointer_tables;

/* The result lies in job->scratch. */
REA__INTERNAL rea__pointer_tables rea__find_vtables(rea__job *job, const rea__image *image);

/* Whether a table may start at an address, since something seems to refer to it. */
REA__INTERNAL bool rea__may_start_table(const rea__pointer_tables *tables, uint64_t address);

#endif
