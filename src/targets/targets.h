/* What narrows the targets of an open call: how the call is set up, what each function does with
 * its arguments, and where its address is kept. All of it is found on demand, and then kept. */
#ifndef REA__TARGETS_H
#define REA__TARGETS_H

#include "graph/graph.h"

/* A mask has a bit for each argument register, in the order of the calling convention. Where
 * arguments are on the stack, as on i386, nothing is used and everything is prepared. */
#define REA__ALL_ARGUMENTS 0x3f

REA__INLINE uint8_t rea__argument_count(unsigned mask) {
    uint8_t count = 0;
    for (; mask; mask >>= 1) count++;
    return count;
}

/* A set of offsets in records is a mask with a bit for each word. The last stands for all the rest.
 */
#define REA__FAR_WORD 63

REA__INLINE uint64_t rea__slot_bit(uint64_t offset, unsigned word) {
    return (uint64_t)1 << REA__MIN(offset / word, (uint64_t)REA__FAR_WORD);
}

typedef struct rea__function_arguments {
    uint8_t used;         /* read before they are written; it may have more parameters */
    uint8_t dereferenced; /* as addresses, before any branch */
    uint8_t pointers;     /* the same, but after a test of itself for zero too */
    uint8_t handed_on;    /* still as they came when it calls code that is not known */
    bool has_no_result;   /* it can return without having set one */
} rea__function_arguments;

/* Where a function's address goes. */
enum {
    REA__TO_VTABLE = 1,  /* or to the start-up code */
    REA__TO_CALLS = 2,   /* code passes it about or calls it */
    REA__TO_RUNTIME = 4, /* to atexit or the like */
    REA__TO_MEMORY = 8   /* or out of sight. Code may copy it from there to any record. */
};

typedef struct rea__callable {
    /* The offsets in tables and records at which its address is put; a far one only if by code. */
    uint64_t homes;
    uint64_t slots;   /* those of its slots in vtables */
    int32_t far_home; /* one more slot, if it is too large for the masks; or REA__NO_SLOT */
    rea__function_arguments arguments;
    uint8_t ways; /* REA__TO_ bits; none when no pointer can hold its address */
} rea__callable;

/* Where a call's target comes from. */
typedef enum rea__target_source {
    REA__FROM_ANYWHERE,
    REA__FROM_FIELD, /* [record + slot], or a global */
    REA__FROM_TABLE, /* [record + slot], and the record's address was loaded too */
    REA__FROM_VTABLE /* from the first word of an object that it passes, in a module with vtables */
} rea__target_source;

typedef struct rea__call_setup {
    int32_t slot;     /* the target's offset in the record that it came from, or REA__NO_SLOT */
    uint8_t source;   /* rea__target_source */
    uint8_t prepared; /* may hold an argument; the others hold what a call left behind */
    uint8_t passed;   /* just set, for no other use than the call */
    uint8_t nulls;    /* just set to zero */
    uint8_t integers; /* just set to something else that is no address */
    bool tests_result;
} rea__call_setup;

/* A place where something seems to refer to a table of function pointers. */
typedef struct rea__mention {
    uint64_t target, place;
} rea__mention;

/* The tables of function pointers in one image. */
typedef struct rea__pointer_tables {
    const rea__image *image; /* NULL until they are found */
    /* For each of image->pointers, its offset in the vtable that holds it, or REA__NO_SLOT. */
    int32_t *slots;
    bool has_vtables;
    unsigned word;
    uint64_t low, span; /* around the pointers */
    uint8_t *referred;  /* a bit for each word of that; NULL when it is not known */
    uint8_t *loaded;    /* the same, for the words that code seems to load by their address */
    REA__ARRAY(rea__mention) mentions; /* sorted; of the pointers and the words just before them */
} rea__pointer_tables;

/* The result lies in job->keep. */
REA__INTERNAL rea__pointer_tables rea__find_vtables(rea__job *job, const rea__image *image);

/* Whether a table may start at an address, since something seems to refer to it. */
REA__INTERNAL bool rea__may_start_table(const rea__pointer_tables *tables, uint64_t address);

/* The offsets, other than far ones, that a place has from what anything seems to refer to. */
REA__INTERNAL uint64_t rea__offsets_from_starts(const rea__pointer_tables *tables, uint64_t place);

/* Whether code calls through a word by its address, and does nothing else with it. */
REA__INTERNAL bool rea__is_only_called(const rea__pointer_tables *tables, uint64_t place);

enum { REA__HAS_CANDIDATE = 4, REA__HAS_SETUPS = 8 };

/* REA__PART_NARROWING. An entry is filled in under the graph's lock, and then only read. */
typedef struct rea__narrowing {
    rea__ids taken;              /* the functions whose address may be taken, by id */
    const uint32_t *place_of;    /* by function: its place in `taken`, or REA_NONE */
    rea__ids callers;            /* the functions that have open calls */
    rea__callable *candidates;   /* by place in `taken` */
    rea__call_setup *setups;     /* by open call */
    rea__pointer_tables *tables; /* by module */
    /* These are only for use under the lock. */
    uint8_t *known; /* by function */
    size_t lesson_count;
} rea__narrowing;

/* Fills in the candidates of `callees`, which are among the taken, and the setups of the open calls
 * of `callers`. It takes the graph's lock, unless the caller `has_lock`. */
REA__INTERNAL void rea__narrow(rea__job *job, const rea_graph *graph, const rea__ids *callees,
                               const rea__ids *callers, bool has_lock);

/* What a call asks of its target. Its bytes are a key, so it has no padding. */
typedef struct rea__call_shape {
    int32_t slot;
    rea_id module;
    uint32_t lacks;
    uint16_t source, word;
} rea__call_shape;

/* It needs the setup. */
REA__INTERNAL rea__call_shape rea__shape_of_call(const rea_graph *graph, uint32_t open_call);

/* The same with only the count of its arguments. */
REA__INTERNAL rea__call_shape rea__coarse_shape(const rea__call_shape *shape);

/* A function as the sets see it. It does not fit a call that lacks any of what it needs. */
typedef struct rea__set_member {
    const rea__callable *candidate;
    rea_id function;
    uint32_t needs;
} rea__set_member;

/* It needs the function's candidate. */
REA__INTERNAL rea__set_member rea__member_for(const rea_graph *graph, rea_id function);

/* Stores in `kept` the members that may be kept where a call finds its target, and counts them. */
REA__INTERNAL size_t rea__select_kept(const rea_graph *graph, const rea__call_shape *shape,
                                      const rea__set_member *members, size_t count,
                                      rea__set_member *kept);

typedef enum rea__likelihood {
    REA__UNLIKELY, /* it is in the call's set only when that is shared with others */
    REA__FITS,
    REA__AT_HOME /* it also is kept at the offset that the call reads */
} rea__likelihood;

/* It needs the function's candidate. */
REA__INTERNAL rea__likelihood rea__likelihood_of(const rea_graph *graph,
                                                 const rea__call_shape *shape, rea_id function);

#endif
