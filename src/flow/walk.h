/* Walking one function: decoding what its entry reaches while the evaluator runs over it.
 *
 * A walk starts at the cheapest level and starts again at a higher one when that loses something
 * that matters. What a level does not carry, such as the bound of a switch, is found by replaying
 * the few instructions before the place in question with the whole evaluator. */
#ifndef REA__WALK_H
#define REA__WALK_H

#include "cfg/cfg.h"
#include "eval/eval.h"
#include "x86/decode.h"

typedef enum rea__level {
    REA__HEIGHTS, /* rsp and rbp, as offsets that each node holds; that of rsp may be only a bound
                   */
    REA__EVERYTHING
} rea__level;

/* The kinds of code that no known edge reaches. */
typedef enum rea__adoption {
    REA__NO_ORPHANS,
    REA__ORPHANS,
    REA__DEAD_CODE, /* after a call that never returns, which the compiler did not know */
    REA__MISFITS    /* what fits at no height; its edges change nothing, and the frame is unknown */
} rea__adoption;

enum {
    REA__REACHED = 1,
    REA__EVALUATED = 2,
    REA__JOIN = 4,      /* it has more than one predecessor */
    REA__GOES_ON = 8,   /* control was followed to the next instruction */
    REA__BRANCHES = 16, /* and to the target of this direct jump */
    REA__TAKES = 32,    /* it makes the address of code, or of an import, into a value */
    REA__LISTED_NODE = 64,
    REA__ON_PATH = 128,
    REA__LIVE = 256,          /* a way out that was found before any dead code was taken in */
    REA__MOVED_RETURN = 512,  /* it leaves through the return address, which the code has moved */
    REA__ORPHAN = 1 << 14,    /* its edge is a guess, which brings no register */
    REA__KNOWS_GOT = 1 << 15, /* its `got` has been worked out */
                              /* These last across restarts. */
    REA__DEAD_END = 1024,     /* a call that evidently does not come back */
    REA__GROWS = 2048,        /* the head of a loop that takes more stack each time round */
    REA__FOREIGN = 4096,      /* the start of another function */
    REA__THUNKED = 8192       /* it was rewritten to what its thunk stands for */
};
#define REA__LASTING_MARKS (REA__DEAD_END | REA__GROWS | REA__THUNKED | REA__FOREIGN)

typedef struct rea__node {
    rea__insn insn;
    rea_id label;          /* its stored state; at REA__HEIGHTS, the last search that passed it */
    rea_id callee;         /* of a call with one known target; of an indirect jump, its record */
    int32_t frame_pointer; /* rbp as an offset, at REA__HEIGHTS */
    uint16_t marks;
    uint16_t pops;      /* what its callee is taken to remove, when nothing tells */
    int64_t height;     /* before it runs */
    rea_id previous;    /* the node from which it was first reached */
    uint8_t certainty;  /* 0 when the height is exact */
    uint8_t deepenings; /* of its height, at REA__HEIGHTS */
    uint16_t got;       /* see got.c */
} rea__node;

typedef struct rea__label {
    rea__packed_state state;
    rea_id source; /* the node whose edge gave it its stack pointer */
    uint16_t changes, stack_changes;
    bool is_queued;
} rea__label;

typedef enum rea__callee_kind {
    REA__CALLEE_NOWHERE, /* not code */
    REA__CALLEE_FUNCTION,
    REA__CALLEE_IMPORT,
    REA__CALLEE_REGISTER, /* a thunk that jumps through `place` */
    REA__CALLEE_RETURN    /* a thunk that returns */
} rea__callee_kind;

/* What control reaches at an address, with stubs seen through. */
typedef struct rea__callee {
    uint64_t address; /* of a function */
    uint64_t called;  /* what the code names, which may be a stub */
    rea_id module;
    rea_id id;     /* its entry, or REA_NONE while it has none; or the import */
    int32_t pops;  /* of an import, or -1 */
    uint8_t kind;  /* rea__callee_kind */
    uint8_t place; /* that of a thunk, or where a function leaves its return address; else absent */
    bool is_plain : 1;      /* a function or an import, with none of the oddities below */
    bool is_settled : 1;    /* it is ordinary, and will stay so */
    bool is_elsewhere : 1;  /* the address was that of a stub or an import */
    bool is_ifunc : 1;      /* `address` is its resolver's */
    bool drops_return : 1;  /* a thunk that first discards the return address of a call to it */
    bool is_guard : 1;      /* a thunk that only jumps, and so takes no stack of its own */
    bool never_returns : 1; /* by its name */
    bool exits_by_status : 1;
    bool is_placeholder : 1; /* a weak definition, whose replacement may return */
    bool moves_stack : 1;    /* a probe that takes eax bytes for its caller */
    bool sets_frame : 1;     /* it builds or removes its caller's frame */
    bool keeps_size : 1;     /* an imported probe that leaves rax alone */
} rea__callee;

/* An indirect jump or call. */
typedef struct rea__indirect {
    rea_id node;
    rea__value target;
    uint8_t replayed; /* how many nodes `target` was worked out from */
    bool is_stale, is_resolved;
    bool is_local; /* not resolved, but taken to stay inside the function */
} rea__indirect;

typedef struct rea__conflict {
    rea_id node, sources[2];
    int64_t heights[2];
} rea__conflict;

/* An edge that its node's `previous` does not hold. */
typedef struct rea__join_edge {
    rea_id from, to;
    rea_id earlier; /* to the same node, once it is linked */
} rea__join_edge;

/* That a register holds an address before a node, as it did on every way known at the time. */
typedef struct rea__assumption {
    uint64_t address;
    rea_id node;
    unsigned place;
} rea__assumption;

typedef struct rea__taken {
    uint64_t node, address;
} rea__taken;

typedef struct rea__draft_site {
    uint64_t address;
    rea_id node, callee; /* no callee for an open call */
    int32_t slot;
    uint8_t kind;
} rea__draft_site;

/* A target that had no entry when the walk ran. */
typedef struct rea__wish {
    uint64_t address;
    rea__target *target;
    rea_id module;
    uint16_t flags; /* of the entry to make; a taking makes none, and has 0 or REA__TAKEN */
} rea__wish;

typedef struct rea__doubt {
    const char *reason;
    uint64_t address;
} rea__doubt;

/* Code of the function in hand whose nodes are found by their offset from `start`. */
typedef struct rea__area {
    const uint8_t *code; /* at `start` */
    /* A node's id plus `first_serial`, or a leaf of the decoder's trie for an instruction that has
     * no node yet. Less is left from an earlier walk. */
    rea__ids index;
    size_t looked_ahead; /* the offset up to which there may be leaves */
    size_t skim_limit;   /* the offset up to which decoding needs no further check */
    size_t first_landing, landing_count; /* those of its region */
} rea__area;

/* For one thread. It keeps its memory and caches from one walk to the next. */
typedef struct rea__walker {
    rea__job *job;
    rea__arena *arena;
    const rea__facts *facts;
    const rea__flow *flow; /* once rea__walk_around has had to analyse the whole image */
    rea__decoder decoders[2];
    uint64_t largest_cache; /* of each; past it, it starts again */
    bool keeps_decoders;    /* in job->keep */
    rea__map *callee_at;    /* for each module */
    REA__ARRAY(rea__callee) callees;

    /* The function in hand. */
    rea_id entry_id; /* REA_NONE for a candidate */
    rea__entry entry;
    const rea__module_facts *module;
    const rea__image *image;
    rea__decoder *decoder;
    rea__machine machine;
    rea__window window;
    rea__region home, away;        /* its own region, and the last other one that it was in */
    rea__range inside;             /* `home` if that is an extent, else empty */
    rea__level level, next_level;  /* of this pass, and of one after a restart */
    rea__adoption adopts, adopted; /* what it may take in, and the most that it has */
    bool must_restart;
    bool trusts_alignment;  /* calls are made at multiples of 16, which tells what callees pop */
    bool copies_top;        /* another register got an address on the stack */
    bool may_resume;        /* it may go on to return by a way that the walk cannot follow */
    bool has_trusted_table; /* a table's size was taken from a bound that the code tests */
    bool has_thunks;
    bool has_handler;                    /* it installs a handler of exceptions */
    uint8_t skips;                       /* by how much it returns beyond its return address */
    REA__ARRAY(rea__value) label_values; /* all that a REA__LABEL stands for */
    bool follows_return; /* the return address is tracked as a value, since the code moves it */
    bool doubts_tables;  /* a bound that the code tests may be another than the table's */
    /* Set by the caller. A trial ends at its first doubt, and a strict one in other code too. */
    bool ignores_reach, is_trial, is_strict;
    size_t most_far_nodes; /* set by the caller, or 0; see rea__is_too_far */
    bool is_vouched;       /* a label or a relocation shows the candidate to be code */
    bool has_inexact;      /* some height at REA__HEIGHTS is only a bound */
    bool joins_heights;    /* no call explains why they differ, so the deeper one counts */
    int64_t work;          /* steps so far */

    REA__ARRAY(rea__node) nodes;
    rea__area area;
    size_t last_landing; /* among those of an area; only a hint */
    uint32_t first_serial;
    int64_t floors[REA__ABSENT + 1];
    /* At REA__HEIGHTS, the nodes that name a place are put aside, and later sorted into direct
     * jumps and what may spell out an address. */
    rea__ids aside, jumps, spellers;
    rea__map distant;     /* node by address, outside the areas */
    rea__addresses queue; /* a heap of rank << 32 | node; nodes in their order at REA__HEIGHTS */
    REA__ARRAY(rea__label) labels;
    rea__state_store store;

    /* What the walk found. */
    rea__ids calls, returns; /* nodes */
    rea__addresses exits;    /* node << 32 | callee, for tail calls and calls through tables */
    rea__addresses edges;    /* from << 32 | to, for tables, landing pads and orphans */
    REA__ARRAY(rea__indirect) indirects;
    rea__ids stale; /* indirects */
    REA__ARRAY(rea__taken) taken;
    REA__ARRAY(rea__range) ranges; /* sorted and merged once the walk is over */
    REA__ARRAY(rea__range) tables; /* those that lie in code */
    REA__ARRAY(rea__conflict) conflicts;
    rea__addresses allocas;
    rea__addresses absorbed; /* entries that it went through */
    rea__doubt doubt;        /* the first reason why the frame is unknown */
    bool has_lost_jump;      /* that reason is a jump whose targets are not known */
    int64_t highest;         /* at REA__HEIGHTS, the greatest height so far */
    bool has_sorted_edges;
    int64_t red_zone;
    int64_t guessed_red_zone; /* from addresses below rsp, which a leaf's arrays start at */

    /* For searches back from a node, at REA__HEIGHTS. */
    REA__ARRAY(rea__join_edge) joins;
    rea__ids last_join; /* by node, for the first `linked_joins`: the last that leads to it, or
                           REA_NONE */
    rea__addresses trail;
    uint32_t spelled_into; /* the registers that an instruction may give an address */
    size_t linked_joins;
    size_t searched; /* steps so far */
    REA__ARRAY(rea__assumption) assumptions;
    rea__addresses replays; /* a node << 32 | how many before it were taken to have one way in */

    /* Where i386 code keeps the GOT's address, at REA__HEIGHTS. */
    int64_t got_spills[8]; /* offsets in the frame */
    size_t got_spill_count;
    rea__ids got_way, got_users;

    /* A linear sweep of `home`, made when a table has no checked bound. */
    uint32_t far_cases;  /* in the table that is being measured */
    uint64_t surveyed;   /* bytes so far */
    rea__ids boundaries; /* by offset */
    rea__addresses references;
    rea__addresses targets; /* of the jump or call in hand, with no two neighbours equal */
    rea__unwind_rows rows;
    const rea__unwind_range *rows_range;
    rea__ids path, dead_ends;

    /* Room for a summary while it is made. */
    REA__ARRAY(rea__draft_site) drafts;
    REA__ARRAY(rea__wish) wishes;
    rea__addresses splits;
    REA__ARRAY(int32_t) crossings;
} rea__walker;

/* Its memory is job->scratch. */
REA__INTERNAL rea__walker *rea__walker_new(rea__job *job, const rea__facts *facts);

/* Gives back the room that the largest function so far needed, and forgets the last walk. */
REA__INTERNAL void rea__walker_shrink(rea__walker *walker);

/* Gives back its caches too, after which it cannot be used. */
REA__INTERNAL void rea__walker_release(rea__walker *walker);

/* Walks the function at an address in code, at `level` or above. Afterwards the nodes that are
 * marked REA__REACHED are its instructions, in no particular order; node 0 is the entry. */
REA__INTERNAL void rea__walk(rea__walker *walker, rea_id module, uint64_t address,
                             rea__level level);

/* Walks, at REA__EVERYTHING, the function that holds `address`, and analyses no more of the image
 * than that takes. Returns NULL when there is none. Pass `walker` NULL at first, and then the
 * walker from an earlier call on the same image. */
REA__INTERNAL rea__walker *rea__walk_around(rea__job *job, rea__walker *walker, rea__image *image,
                                            uint64_t address);

/* Whether the walk was given up, with no result, for the code that it met outside its own region.
 */
REA__INLINE bool rea__is_too_far(const rea__walker *walker) {
    return walker->most_far_nodes && walker->distant.count > walker->most_far_nodes;
}

/* The reached node at an address, or REA_NONE. */
REA__HOT rea_id rea__reached_at(const rea__walker *walker, uint64_t address) {
    uint64_t offset = address - walker->entry.address;
    const rea__ids *index = &walker->area.index;
    rea_id id = offset < index->count ? index->items[offset] - walker->first_serial
                                      : rea__map_get(&walker->distant, address);
    return id < walker->nodes.count && walker->nodes.items[id].marks & REA__REACHED ? id : REA_NONE;
}

/* Replaces the contents of `successors`, which grows in walker->arena. */
REA__INTERNAL void rea__successors(rea__walker *walker, rea_id node, rea__ids *successors);

/* All that is known just before a node runs. Below REA__EVERYTHING it comes from at most `reach`
 * instructions before it. */
REA__INTERNAL void rea__state_before(rea__walker *walker, rea_id node, size_t reach,
                                     rea__state *state);

/* rea__step with what is known of a callee. */
REA__INTERNAL void rea__walk_step(rea__walker *walker, rea__state *state, rea_id node);

/* The address in the image that an operand spells out, or 0. */
REA__INTERNAL uint64_t rea__reference_of(rea__walker *walker, rea_id node);

/* The target of an indirect jump or call. */
REA__INLINE rea__value rea__target_of(const rea__walker *walker, const rea__state *state,
                                      const rea__insn *insn) {
    return rea__operand(&walker->machine, state, insn, insn->shape.from, walker->machine.word);
}

#endif
