/* What an open call can reach.
 *
 * The analysis in pointers/ follows a call's target back to the functions that were put there.
 * Where it cannot, the call gets a wide set: every function whose address is in use, less those
 * that rules.c proves not to fit. Each fact is found when a question first needs it, and is then
 * kept. */
#ifndef REA__TARGETS_H
#define REA__TARGETS_H

#include "base/parallel.h"
#include "cfg/cfg.h"
#include "graph/narrow/narrow.h"

/* ---- For other layers ---- */

/* How a function comes to be among a call's targets. */
typedef struct rea__target_origin {
    uint64_t address; /* where its address was taken or stored, in `module` */
    rea_id module;    /* REA_NONE if only code outside the graph has it */
    bool is_seen;     /* every step from there to the call was seen; else it is not ruled out */
} rea__target_origin;

/* What is known of the pointer that a call goes through. Calls share these. */
typedef struct rea__pointer_targets {
    /* A call's set is these, less any whose arguments do not fit it. But with
     * REA_BASIS_ADDRESS_TAKEN it has a wide set, and these are only those that were seen. */
    const rea_id *members; /* sorted */
    const rea__target_origin *origins;
    uint32_t count;
    const char *through; /* such as "z_stream.zalloc", or NULL */
    rea_basis basis;
    bool is_closed; /* the pointer holds nothing else; never so for a wide set */
} rea__pointer_targets;

/* The masks have a bit for each argument register, in the order of the calling convention. Where
 * arguments are on the stack, as on i386, everything is prepared and nothing is used. */
#define REA__ALL_ARGUMENTS 0x3f

typedef struct rea__call_facts {
    uint64_t site;
    const rea__pointer_targets *targets;
    int32_t offset;   /* in the record or the element that the target came from, or REA__NO_SLOT */
    uint8_t prepared; /* may hold an argument; the others hold what a call left behind */
    uint8_t nulls;    /* hold zero */
    uint8_t integers; /* hold something else that is no address */
    bool is_by_table; /* the record's address was loaded too, so `offset` may be a vtable's slot */
    bool is_virtual;  /* and from the first word of the object that the call passes */
    bool is_indexed;  /* the target came from an element of an array */
    bool tests_result;
} rea__call_facts;

typedef REA__ARRAY(rea__call_facts) rea__call_facts_list;

/* Finds the facts of the open calls of `callers`, or of all for NULL, and returns them by open
 * call. That builds the CFG of each caller, and on first use those of all modules that have types.
 */
REA__INTERNAL const rea__call_facts *rea__facts_of_calls(rea__job *job, const rea_graph *graph,
                                                         const rea__ids *callers);

/* What the call of `qsort` or the like at a site is given to call back, or NULL if there is none.
 * The caller must have been resolved. */
REA__INTERNAL const rea__pointer_targets *rea__callback_at(const rea_graph *graph, rea_id caller,
                                                           uint64_t site);

/* Adds what the targets of the calls of `callers`, which have no types, rest on. */
REA__INTERNAL void rea__need_pointer_sources(rea__needs *needs, const rea__ids *callers);

typedef struct rea__set {
    const rea_id *members; /* sorted */
    size_t count;
} rea__set;

/* The sets of open calls, the wide ones included. */
typedef struct rea__targets {
    const rea__set *sets;
    size_t set_count;
    const uint32_t *set_of_call;  /* by open call */
    const rea__call_facts *calls; /* the same */
    rea__lists users;             /* by set: the functions that call it, each once */
} rea__targets;

REA__INTERNAL const rea__targets *rea__require_targets(rea__job *job, const rea_graph *graph);

/* The same, in job->keep, as far as it concerns the sorted functions in `scope`: only their open
 * calls have sets, of which only they are members. */
REA__INTERNAL rea__targets rea__find_targets(rea__job *job, const rea_graph *graph,
                                             const rea__addresses *scope);

/* Whether the types of any module are used, so that sets may be small enough to show unasked. */
REA__INTERNAL bool rea__may_have_small_sets(rea__job *job, const rea_graph *graph);

/* So much code with no types takes about a second to follow pointers through, for very few proofs.
 */
#define REA__MOST_UNTYPED_CODE ((uint64_t)4 << 20)

/* Whether a module has more than that, and its types are not used. */
REA__INTERNAL bool rea__is_vast(rea__job *job, const rea_graph *graph, rea_id module);

/* All sets, in job->scratch, but those that are wide or have more than a few members are empty. */
REA__INTERNAL const rea__targets *rea__small_targets(rea__job *job, const rea_graph *graph);

/* Appends the functions that lie in one column with `function`, in a table of the data that a call
 * with these facts may have read. That is a guess, for telling when a hint is out of date. */
REA__INTERNAL void rea__table_peers(rea__job *job, const rea_graph *graph,
                                    const rea__call_facts *facts, rea_id function, rea__ids *peers);

/* The place of a function among sorted ones, or REA_NONE. */
REA__INTERNAL uint32_t rea__place_among(const rea_id *members, size_t count, rea_id function);

/* ---- vtables.c ---- */

enum { REA__ONLY_CALLED = -2 };

/* For each of image->pointers, in job->keep: its offset in the vtable that holds it; or
 * REA__ONLY_CALLED, for a slot of the GOT that code only calls through; or REA__NO_SLOT. */
REA__INTERNAL const int32_t *rea__find_vtable_slots(rea__job *job, const rea__image *image);

/* That of the pointer at a place. */
REA__INTERNAL int32_t rea__slot_at(const rea__image *image, const int32_t *slots, uint64_t place);

/* What the analyses of one job share. */
typedef struct rea__target_work {
    rea__job *job;
    const rea_graph *graph;
    const int32_t **slots;                    /* by module, or NULL until they are needed */
    rea__builder *builders[REA__MAX_THREADS]; /* by thread, or NULL */
} rea__target_work;

/* The CFG of a function, from the builder of a thread. */
REA__INTERNAL const rea__cfg *rea__cfg_for_work(rea__target_work *work, rea__job *worker,
                                                rea_id function);

/* ---- arguments.c ---- */

typedef struct rea__function_arguments {
    uint8_t used;         /* read before they are written; it may have more parameters */
    uint8_t dereferenced; /* as addresses, before any branch */
    uint8_t pointers;     /* the same, but after a test of itself for zero too */
    bool has_no_result;   /* it can return without having set one */
} rea__function_arguments;

/* By function, in job->scratch. Only `functions` are filled in. */
REA__INTERNAL const rea__function_arguments *rea__find_arguments(rea__target_work *work,
                                                                 const rea__ids *functions);

/* The offset from the canonical frame address of an operand that counts from rsp or the frame
 * pointer, without its index. After a realignment it only names the place. */
REA__INLINE bool rea__frame_place_of(const rea__cfg_insn *insn, int64_t *offset) {
    unsigned base = insn->insn.shape.base;
    *offset = insn->insn.displacement + (base == REA__RSP ? -insn->height : insn->frame_pointer);
    return base == REA__RSP ? insn->certainty <= REA__BOUNDED
                            : base == REA__RBP && insn->frame_pointer != REA__NO_FRAME_POINTER;
}

REA__INLINE uint32_t rea__general_bit(unsigned place) {
    return place < REA__GENERAL_COUNT ? REA__BIT(place) : 0;
}

REA__INLINE uint32_t rea__address_registers(const rea__shape *shape) {
    return rea__general_bit(shape->base) | rea__general_bit(shape->index);
}

/* ---- rules.c ---- */

/* A function whose address is in use, as the wide sets see it. */
typedef struct rea__callable {
    uint64_t slots; /* a rea__slot_bit for each of its places in vtables; all, if it is elsewhere */
    uint32_t needs; /* it does not fit a call that lacks any of these */
    rea_id function;
} rea__callable;

/* What a call asks of its target. Its bytes are a key, so it has no padding. */
typedef struct rea__call_shape {
    uint64_t slots;
    uint32_t lacks;
    rea_id module;
} rea__call_shape;

REA__INLINE bool rea__fits(const rea__callable *candidate, const rea__call_shape *shape) {
    return !(candidate->needs & shape->lacks) && candidate->slots & shape->slots;
}

REA__INTERNAL rea__callable rea__describe_candidate(const rea_graph *graph,
                                                    const int32_t *const *slots, rea_id function,
                                                    const rea__function_arguments *arguments);

/* It needs the call's facts. */
REA__INTERNAL rea__call_shape rea__shape_of_call(const rea_graph *graph, uint32_t open_call);

/* The same with only the count of its arguments. */
REA__INTERNAL rea__call_shape rea__coarse_shape(const rea__call_shape *shape);

/* ---- cache.c ---- */

/* REA__PART_CALL_FACTS. An entry is filled in under the graph's lock, and then only read. */
typedef struct rea__target_cache {
    rea__ids taken;                  /* the functions whose address may be in use, by id */
    const uint32_t *place_of;        /* by function: its place in `taken`, or REA_NONE */
    rea__ids callers;                /* the functions that have open calls, or hand out callbacks */
    rea__callable *candidates;       /* by place in `taken` */
    rea__call_facts *calls;          /* by open call */
    rea__call_facts_list *callbacks; /* by function */
    bool *has_types;                 /* by module, once any call has its facts */
    /* These are only for use under the lock. */
    const int32_t **slots; /* by module, or NULL until they are needed */
    uint8_t *known;        /* by function */
    size_t batch_count;
} rea__target_cache;

REA__INTERNAL const rea__target_cache *rea__require_cache(rea__job *job, const rea_graph *graph);

/* Fills in the candidates of `callees`, which are among the taken, and the facts of the calls of
 * `callers`. Either may be NULL, for none. */
REA__INTERNAL void rea__fill_cache(rea__job *job, const rea_graph *graph, const rea__ids *callees,
                                   const rea__ids *callers);

/* The vtable slots of a module. */
REA__INTERNAL const int32_t *rea__slots_of(rea__target_work *work, rea_id module);

/* ---- pointers/ ---- */

/* The facts of the open calls and the callbacks of one function, by site, in job->keep. */
typedef struct rea__resolved_function {
    rea__call_facts_list calls, callbacks;
    rea_id function;
} rea__resolved_function;

typedef REA__ARRAY(rea__resolved_function) rea__resolved_functions;

/* Resolves the calls of `callers`. Unless `has_types` is NULL, it marks there the modules whose
 * types it uses, and adds all their calls; after that no such caller may be asked for again. */
REA__INTERNAL rea__resolved_functions rea__follow_pointers(rea__target_work *work,
                                                           const rea__ids *callers,
                                                           bool *has_types);

#endif
