/* The control-flow graph (CFG) of one function: its instructions in basic blocks, with the edges of
 * switch tables and exceptions, and the stack's height at each instruction.
 *
 * A CFG is built on request and never changes. To analyse one, see dataflow/solver.h. */
#ifndef REA__CFG_H
#define REA__CFG_H

#include "cfg/facts.h"
#include "eval/eval.h"

typedef struct rea__cfg_insn {
    /* A call or jump to a thunk, such as a retpoline, is given as what the thunk stands for. The
     * registers that a call reads and writes leave out the callee's: see the CFG's `abi`. */
    rea__insn insn;
    /* The bytes of stack in use before it runs, with the return address. So rsp is at offset
     * -height from its value before the call, which is DWARF's canonical frame address. */
    int64_t height;
    uint64_t reference; /* the address in the image that an operand spells out, or 0 */
    /* For a call with one known callee: the address that it names, which may be a stub's or an
     * import's. rea__target_at tells what that is. Else 0, also for a tail call, which is a jump
     * that `leaves`. */
    uint64_t callee;
    rea__call_effects effects; /* of a call */
    int32_t frame_pointer;     /* rbp as such an offset, or REA__NO_FRAME_POINTER */
    rea_id block;
    uint8_t certainty; /* of the height: 0, REA__BOUNDED, REA__DYNAMIC or REA__LOST */
    /* Control may leave the function here for good: by a return, a tail call, a jump whose targets
     * are not known, or by running on into the next function. */
    bool leaves;
} rea__cfg_insn;

typedef enum rea__cfg_edge_kind {
    REA__EDGE_NEXT,   /* to the instruction that follows */
    REA__EDGE_TAKEN,  /* a direct jump, or a branch whose condition holds */
    REA__EDGE_TABLE,  /* an indirect jump, to one of its proven targets */
    REA__EDGE_THROW,  /* to a landing pad, where the unwinder has set rax and rdx */
    REA__EDGE_GUESSED /* to code whose true predecessors are not known; it brings no register */
} rea__cfg_edge_kind;

typedef struct rea__cfg_edge {
    rea_id from, to; /* blocks */
    rea__cfg_edge_kind kind;
} rea__cfg_edge;

/* A call ends a block only if it has a landing pad or does not return. */
typedef struct rea__cfg_block {
    rea_id first, end;                              /* instructions; `end` is just past the last */
    const rea__cfg_edge *successors, *predecessors; /* REA__EDGE_NEXT is the first successor */
    uint32_t successor_count, predecessor_count;
} rea__cfg_block;

typedef struct rea__cfg {
    rea__arena *arena; /* that holds it */
    const rea__image *image;
    const rea__abi *abi;
    rea_id module;
    uint64_t address;
    const rea__cfg_insn *insns; /* by address; a cold part may come before the entry */
    const rea__cfg_block *blocks;
    const rea__cfg_edge *edges; /* by `from`, and then all again by `to` */
    uint32_t insn_count, block_count, edge_count;
    rea_id entry;     /* a block; REA_NONE when there is no instruction */
    bool is_complete; /* no edge is guessed, and the frame has no doubt */
    /* With REA__WITH_VALUES, the state at the entry of each block. */
    const rea__packed_state *states;
    rea__state_store store;
} rea__cfg;

typedef enum rea__cfg_detail {
    REA__WITH_HEIGHTS,
    REA__WITH_VALUES /* also what the evaluator knows of registers and slots; five times the work */
} rea__cfg_detail;

/* For one thread. It keeps caches from one function to the next, in job->scratch. */
typedef struct rea__builder rea__builder;

REA__INTERNAL rea__builder *rea__builder_new(rea__job *job, const rea__facts *facts);

/* The CFG of the function at an address in code. It lasts until it is freed or the job ends. */
REA__INTERNAL const rea__cfg *rea__build_cfg(rea__builder *builder, rea_id module, uint64_t address,
                                             rea__cfg_detail detail);
REA__INTERNAL void rea__cfg_free(const rea__cfg *cfg);

/* The instruction that starts at an address, or REA_NONE. */
REA__INLINE rea_id rea__cfg_insn_at(const rea__cfg *cfg, uint64_t address) {
    size_t rank = rea__rank(cfg->insns, cfg->insn_count, sizeof *cfg->insns, address);
    return rank && cfg->insns[rank - 1].insn.address == address ? (rea_id)rank - 1 : REA_NONE;
}

/* The offset from the canonical frame address of a memory operand that counts from rsp or the frame
 * pointer, with no index. False for any other, and when the height is not exact. */
REA__INTERNAL bool rea__cfg_frame_offset(const rea__cfg_insn *insn, int64_t *offset);

/* Runs the evaluator over one instruction, with what is known of a callee. */
REA__INTERNAL void rea__cfg_step(rea__machine *machine, rea__state *state,
                                 const rea__cfg_insn *insn);

/* What the evaluator knows just before an instruction. Without REA__WITH_VALUES it starts from rsp
 * and rbp alone at the entry of the block. */
REA__INTERNAL void rea__cfg_state_before(const rea__cfg *cfg, rea_id insn, rea__state *state);

/* The CFG as text, with its states, for debugging. */
REA__INTERNAL const char *rea__dump_cfg(rea__arena *arena, const rea__cfg *cfg);

#endif
