/* The builder's state, by how long each part lives: a thread, a function, or one pass over it. */
#ifndef REA__BUILDER_STATE_H
#define REA__BUILDER_STATE_H

#include "cfg/code.h"
#include "cfg/summary.h"

typedef enum rea__level {
    REA__HEIGHTS, /* the fast path: edges carry rsp and rbp alone */
    REA__VALUES   /* edges carry the evaluator's whole state */
} rea__level;

/* The kinds of orphan: code that no known edge reaches. */
typedef enum rea__adoption {
    REA__NO_ORPHANS,
    REA__ORPHANS,
    REA__DEAD_CODE, /* after a call that never returns, which the compiler did not know */
    REA__UNPLACED   /* what fits at no height; its edges change nothing, and the frame is unknown */
} rea__adoption;

enum {
    REA__REACHED = 1,
    REA__EVALUATED = 2,
    REA__JOIN = 4,      /* it has more than one predecessor */
    REA__GOES_ON = 8,   /* control was followed to the next instruction */
    REA__BRANCHES = 16, /* and to the target of this direct jump */
    REA__TAKES = 32,    /* it makes the address of code, or of an import, into a value */
    REA__IS_LISTED = 64,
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

/* An instruction, with what the builder has found out about it. */
typedef struct rea__instr {
    rea__insn insn;
    rea_id state;  /* its rea__block_state, if it has one; at REA__HEIGHTS, the last search that
                      passed it */
    rea_id callee; /* of a call with one known target; of an indirect jump, its record */
    int32_t frame_pointer; /* rbp as an offset */
    uint16_t marks;
    uint16_t popped;    /* what its callee is taken to remove, when nothing tells */
    int64_t height;     /* before it runs */
    rea_id previous;    /* the instruction from which it was first reached */
    uint8_t certainty;  /* 0 when the height is exact */
    uint8_t deepenings; /* of its height, at REA__HEIGHTS */
    uint16_t got;       /* see got.c */
} rea__instr;

/* The state at the entry of a block, at REA__VALUES. */
typedef struct rea__block_state {
    rea__packed_state packed;
    rea_id source; /* the instruction whose edge gave it its stack pointer */
    uint16_t changes, stack_changes;
    bool is_queued;
} rea__block_state;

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
    rea_id id;      /* its entry, or REA_NONE while it has none; or the import */
    int32_t popped; /* of an import, or -1 */
    uint8_t kind;   /* rea__callee_kind */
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
    rea_id instr;
    rea__value target;
    uint8_t replayed; /* how many instructions `target` was worked out from */
    bool is_stale, is_resolved;
    bool is_local; /* not resolved, but taken to stay inside the function */
} rea__indirect;

/* Two edges that bring an instruction different heights. */
typedef struct rea__conflict {
    rea_id instr, sources[2];
    int64_t heights[2];
} rea__conflict;

/* An edge to an instruction, other than the one that first reached it, which is in `previous`. */
typedef struct rea__join_edge {
    rea_id from, to;
    rea_id earlier; /* the previous join edge with the same `to`, once the edges are linked */
} rea__join_edge;

/* An assumption that a register holds an address before an instruction. It was true on the paths
 * known at the time, and is checked when the pass ends. */
typedef struct rea__assumption {
    uint64_t address;
    rea_id instr;
    unsigned place;
} rea__assumption;

typedef struct rea__taken {
    uint64_t instr, address;
} rea__taken;

typedef struct rea__draft_site {
    uint64_t address;
    rea_id instr, callee; /* no callee for an open call */
    int32_t slot;
    uint8_t kind;
} rea__draft_site;

typedef struct rea__doubt {
    const char *reason;
    uint64_t address;
} rea__doubt;

/* An index of a stretch of code, by offset. Its memory is used again for each function. */
typedef struct rea__area {
    uint64_t start;
    const rea__segment *segment;
    const uint8_t *code; /* at the start */
    /* An instruction's id plus `first_serial`, or the decoder's leaf for bytes that are no
     * instruction yet. A smaller number is left from an earlier function. */
    rea__ids index;
    size_t looked_ahead; /* the offset up to which there may be leaves */
    size_t skim_limit;   /* the offset up to which decoding needs no further check */
    size_t first_landing, landing_count; /* those of its region */
} rea__area;

/* What lasts across the passes over one function. A pass that finds one of these assumptions wrong
 * changes it, and asks for a restart. */
typedef struct rea__function_state {
    rea_id entry_id; /* REA_NONE for a trial */
    rea__entry entry;
    rea__region home, away; /* its own region, and the last other one that it was in */
    rea__range inside;      /* `home` if that is an extent, else empty */
    REA__ARRAY(rea__instr) instrs;
    rea__map distant; /* those outside the areas, by address */
    int64_t work;     /* steps so far */
    bool has_thunks;

    rea__level next_level;
    rea__adoption adopts; /* the orphans that are taken to fit */
    bool
        trusts_alignment; /* i386 calls are made at multiples of 16, which tells what callees pop */
    bool is_in_order;     /* the run with the lowest address goes first, as always at REA__VALUES */
    bool follows_return;  /* the return address is tracked as a value, since the code moves it */
    bool doubts_tables;   /* tables are measured, since a tested bound may not be theirs */
    /* A call that falls into code with another height was taken to return, since a frame pointer
     * may make up the difference; and whether that proved wrong. */
    bool has_spared_call, spares_no_call;
    bool joins_heights; /* no call explains why they differ, so the deeper one counts */

    /* A linear sweep of `home`, made when a table has no checked bound. */
    uint64_t swept;      /* bytes so far */
    rea__ids boundaries; /* by offset */
    rea__addresses references;
    uint32_t far_cases; /* in the table that is being measured */
} rea__function_state;

/* Zeroed for each pass. */
typedef struct rea__pass {
    rea__level level;
    rea__adoption adopted; /* the most that it has taken in */
    rea__range part;       /* the last cold part that a jump has led into, but for its start */
    bool must_restart;
    /* At REA__HEIGHTS, some path needs the evaluator. The others are followed first, so that what
     * they show to be wrong costs no pass at that level. */
    bool needs_values;
    /* It has found loops that grow. Once it has found them all, the heights after them start over.
     */
    bool has_new_growth;
    bool copies_top;        /* another register got an address on the stack */
    bool may_touch_return;  /* a quick sign that the code uses its return address */
    bool may_resume;        /* it may go on to return by a way that the builder cannot follow */
    bool has_trusted_table; /* a table's size was taken from a bound that the code tests */
    bool has_handler;       /* it installs a handler of exceptions */
    bool has_inexact;       /* some height at REA__HEIGHTS is only a bound */
    bool has_sorted_edges;
    uint8_t skips;      /* by how much it returns beyond its return address */
    rea__doubt doubt;   /* the first reason why the frame is unknown */
    bool has_lost_jump; /* that reason is a jump whose targets are not known */
    int64_t highest;    /* at REA__HEIGHTS, the greatest height so far */
    int64_t red_zone;
    int64_t guessed_red_zone; /* from addresses below rsp, which a leaf's arrays start at */

    /* For constants.c and got.c. */
    uint32_t spelled_into; /* the registers that an instruction may give an address */
    size_t linked_joins, searched;
    int64_t got_spills[8]; /* offsets in the frame */
    size_t got_spill_count;
} rea__pass;

/* What a pass has yet to do or to check. Emptied for each. */
typedef struct rea__agenda {
    /* Instructions: a heap of rank << 32 | id if the pass is in order, else a plain queue. */
    rea__addresses queue;
    rea__ids stale; /* indirect jumps whose state has changed */

    /* At REA__HEIGHTS, the instructions that name a place are deferred, and later sorted into
     * direct jumps and what may spell out an address. */
    rea__ids deferred, jumps, spellers;
    REA__ARRAY(rea__join_edge) joins;
    rea__ids last_join; /* by instruction: the last of the linked joins that leads to it */
    REA__ARRAY(rea__assumption) assumptions;
    rea__addresses replays; /* id << 32 | the length of its replay, which assumed no joins */
    rea__ids got_users;

    /* At REA__VALUES. */
    REA__ARRAY(rea__block_state) states;
    rea__state_store store;
    REA__ARRAY(rea__value) label_values; /* all that a REA__LABEL stands for */
} rea__agenda;

/* What a pass has found. Emptied for each. */
typedef struct rea__pass_findings {
    rea__ids calls, returns; /* instructions */
    rea__addresses exits;    /* id << 32 | callee, for tail calls and calls through tables */
    rea__addresses edges;    /* from << 32 | to, for tables, landing pads and orphans */
    REA__ARRAY(rea__indirect) indirects;
    REA__ARRAY(rea__taken) taken;
    REA__ARRAY(rea__range) ranges; /* sorted and merged once the pass is over */
    REA__ARRAY(rea__range) tables; /* data that lies in the code */
    REA__ARRAY(rea__conflict) conflicts;
    rea__addresses allocas;
    rea__addresses absorbed; /* entries that it went through */
} rea__pass_findings;

/* What the repairs since the last pass have added to the heights from an instruction on. */
typedef struct rea__shift {
    int64_t before, after; /* it runs */
} rea__shift;

/* The edges near a place where another function may start; see splits.c. */
typedef struct rea__cut_use {
    int32_t crossings;    /* how many more cross the cut before it than this one */
    uint32_t jumped_over; /* the most cuts that a jump to it passes */
} rea__cut_use;

/* Room that one step fills and uses. */
typedef struct rea__builder_scratch {
    rea__addresses worklist, splits;
    rea__addresses targets; /* of the jump or call in hand, with no two neighbours equal */
    rea__ids path, dead_ends, got_way;
    rea__unwind_rows rows;
    const rea__unwind_range *rows_range; /* that `rows` are of */
    REA__ARRAY(rea__draft_site) drafts;
    REA__ARRAY(rea__candidate_start) candidates;
    REA__ARRAY(rea__cut_use) cuts;
    REA__ARRAY(rea__shift) shifts; /* by instruction; empty until a repair moves a height */
} rea__builder_scratch;

/* Far below any displacement, but a difference from it does not overflow. */
#define REA__NO_FLOOR (INT64_MIN / 2)

/* For one thread. */
struct rea__builder {
    rea__job *job;
    rea__arena *arena;
    const rea__facts *facts;
    rea__decoder decoders[2];
    uint64_t largest_cache; /* of each; past it, it starts again */
    bool keeps_decoders;    /* in job->keep */
    rea__map *callee_at;    /* for each module */
    REA__ARRAY(rea__callee) callees;
    rea__area area, cold; /* from the entry on; and the first cold part with an extent, if any */
    uint32_t first_serial;
    size_t last_landing; /* among those of the area; only a hint */
    /* By base register: the displacement below which an access is below the stack pointer. */
    int64_t floors[REA__ABSENT + 1];

    /* The module in hand. */
    const rea__module_facts *module;
    const rea__image *image;
    const rea__segment *segment; /* the last that was decoded from, or NULL */
    rea__decoder *decoder;
    rea__machine machine;
    rea__window window;

    rea__request request;
    rea__function_state fn;
    rea__pass pass;
    rea__agenda todo;
    rea__pass_findings found;
    rea__builder_scratch scratch;
};

#endif
