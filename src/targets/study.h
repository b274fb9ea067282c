/* What the walks that narrow target sets share: each thread's walker, and what it learns of
 * arguments, of open calls, of tables and of where an address goes. */
#ifndef REA__STUDY_H
#define REA__STUDY_H

#include "base/parallel.h"
#include "flow/walk.h"
#include "targets/targets.h"

/* For one thread. */
typedef struct rea__student {
    const rea_graph *graph;
    rea__walker *walker;
    rea_id function;            /* the one that was walked last */
    uint8_t *effects;           /* by function: the rea__call_effect in its own module, or 0 */
    REA__ARRAY(uint32_t) marks; /* by node; all 0 but those of `marked` */
    rea__ids marked, queue, successors;
    rea__addresses places, links;
    bool has_places;
} rea__student;

typedef struct rea__study {
    rea__job *job;
    const rea_graph *graph;
    /* By function, or NULL: whatever walks it next is to fill in the setups of its open calls. */
    bool *lacks_setups;
    rea__student students[REA__MAX_THREADS];
} rea__study;

/* Walks a function on a worker's thread. Returns NULL when it has no instructions. */
REA__INTERNAL rea__student *rea__study_function(rea__study *study, rea__job *worker, rea_id f);

REA__INTERNAL void rea__clear_marks(rea__student *student);

/* Adds marks to a node, and queues it if any is new. */
REA__INTERNAL void rea__mark_node(rea__student *student, rea_id node, uint32_t marks);

/* The same for the nodes that can follow one. */
REA__INTERNAL void rea__mark_successors(rea__student *student, rea_id node, uint32_t marks);

/* The node after one that simply goes on to it, or REA_NONE. */
REA__HOT rea_id rea__only_successor(const rea__walker *walker, rea_id id) {
    const rea__node *node = &walker->nodes.items[id];
    if (node->insn.shape.op >= REA__OP_BRANCH || !(node->marks & REA__GOES_ON)) return REA_NONE;
    return rea__reached_at(walker, rea__insn_end(&node->insn));
}

/* The offset in its record of the part that a register points to, if code just made that; or 0. */
REA__INTERNAL int64_t rea__offset_in(const rea__walker *walker, const rea__node *node,
                                     unsigned place);

/* The first site of the function in hand at an address, or NULL. */
REA__INTERNAL const rea__site *rea__site_at(const rea__student *student, uint64_t address);

/* What a call does to the argument registers. */
typedef enum rea__call_effect {
    REA__MAY_KEEP = 1,
    REA__RUNS_LONG, /* through too many functions for a compiler to find one that is left alone */
    REA__CLOBBERS
} rea__call_effect;

REA__INTERNAL rea__call_effect rea__effect_of_call(rea__student *student, const rea__node *node);

/* The mask of the argument registers among some general ones. */
REA__INTERNAL uint8_t rea__argument_mask(const rea__image *image, uint32_t registers);

REA__INLINE uint32_t rea__argument_registers(const rea__image *image) {
    uint32_t shared =
        REA__BIT(REA__RCX) | REA__BIT(REA__RDX) | REA__BIT(REA__R8) | REA__BIT(REA__R9);
    return image->is_windows ? shared : shared | REA__BIT(REA__RDI) | REA__BIT(REA__RSI);
}

/* The registers whose old value surely matters to an instruction. */
REA__INTERNAL uint32_t rea__registers_needed(const rea__insn *insn);

REA__INLINE uint32_t rea__general_bit(unsigned place) {
    return place < REA__GENERAL_COUNT ? REA__BIT(place) : 0;
}

REA__INLINE uint32_t rea__address_registers(const rea__shape *shape) {
    bool has_address = shape->to == REA__MEMORY || shape->from == REA__MEMORY;
    return has_address ? rea__general_bit(shape->base) | rea__general_bit(shape->index) : 0;
}

/* Whether an operand may lie in the frame. rbp may also be any other pointer. */
REA__INLINE bool rea__is_in_frame(const rea__shape *shape) {
    return shape->base == REA__RSP || shape->base == REA__RBP;
}

/* A name for a place in the frame that does not change with the stack pointer. */
REA__INLINE uint64_t rea__frame_place(const rea__node *node) {
    uint64_t displacement = (uint64_t)node->insn.displacement;
    return node->insn.shape.base == REA__RBP ? displacement + ((uint64_t)1 << 62)
                                             : displacement - (uint64_t)node->height;
}

/* Leaves in student->places, sorted, the places in the frame whose address the function makes. */
REA__INTERNAL void rea__find_frame_addresses(rea__student *student);

/* ---- arguments.c ---- */

/* What each of some functions does with its arguments, by function and in scratch. */
REA__INTERNAL const rea__function_arguments *rea__find_arguments(rea__study *study,
                                                                 const rea__ids *functions);

/* ---- call_setup.c ---- */

/* Fills in what the instructions around each open call of the function in hand tell. It uses the
 * marks. */
REA__INTERNAL void rea__find_setups(rea__student *student);

/* ---- homes.c ---- */

/* Fills in where the addresses of some functions go, in a candidate for each. */
REA__INTERNAL void rea__find_homes(rea__study *study, const rea__pointer_tables *tables,
                                   const rea__ids *functions, rea__callable *candidates);

#endif
