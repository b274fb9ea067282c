/* Following function pointers: a field-based, inclusion-based (Andersen's) pointer analysis.
 *
 * A forward dataflow over each function (transfer.c, call.c, values.c, memory.c, frame.c) turns its
 * code into flows between terms: "this function is stored in that field". constraints.c joins the
 * flows of all into one graph, and solve.c searches it back from each call.
 *
 * A module with debug information is analysed whole. In any other there are no fields, and only
 * the functions that a call's pointer may come from are analysed, on demand. */
#ifndef REA__POINTERS_H
#define REA__POINTERS_H

#include "debug/types.h"
#include "targets/pointers/terms.h"
#include "targets/targets.h"
#include "x86/vector.h"

/* A variable of static storage that has a symbol. */
typedef struct rea__global {
    uint64_t start, end;
    const rea__symbol *symbol;
    rea_id module, type;
} rea__global;

/* What a function of the C library that runs no code does with pointers. */
typedef enum rea__library_effect {
    REA__COPIES_MEMORY,
    REA__RETURNS_FIRST,
    REA__RETURNS_INSIDE, /* a pointer into its first argument */
    REA__RETURNS_NEW,    /* memory that has no type yet */
    REA__RESIZES,
    REA__MOVES_BYTES,  /* between one of its first two arguments and a file */
    REA__RETURNS_CODE, /* memory that the program may run */
    REA__PRINTS,       /* perhaps an address, which can be parsed again */
    REA__SCANS,
    REA__NO_EFFECT,
    REA__RETURNS_TWICE /* as setjmp does; this one may be of any kind */
} rea__library_effect;

/* What all threads read. */
typedef struct rea__pointer_context {
    const rea_graph *graph;
    rea__types types;
    REA__ARRAY(rea__global) globals; /* by module, then address; disjoint */
    rea__lists containers;           /* by type: the members that have it */
    rea_id *owners;                  /* by member: its record */
    uint32_t *first_global;          /* by module */
    rea_id *signatures;              /* by function */
    bool *is_folded;        /* by function: it stands for several, so its types may be another's */
    uint8_t *library_kinds; /* by function: a rea__library_kind */
    uint8_t *library_effects; /* and a rea__library_effect */
} rea__pointer_context;

REA__INLINE bool rea__has_types(const rea__pointer_context *context, rea_id module) {
    return module != REA_NONE && context->types.definitions[module].count;
}

/* The signature of a function, or REA__NO_TYPE. */
REA__INLINE rea_id rea__signature_of(const rea__pointer_context *context, rea_id function) {
    return function == REA_NONE ? REA__NO_TYPE : context->signatures[function];
}

/* All that `from` stands for may come to be in `to`. Into a REA__TERM_POINTER or a REA__TERM_CAST,
 * it means that `from` is used as having that type. */
typedef struct rea__pointer_flow {
    rea__term from, to;
    uint64_t site;
} rea__pointer_flow;

typedef REA__ARRAY(rea__pointer_flow) rea__pointer_flows;

/* A call whose target is one of `count` terms. */
typedef struct rea__tracked_call {
    rea__call_facts facts;
    const rea__term *terms;
    uint32_t count;
    const char *variable; /* that holds the target, or NULL */
} rea__tracked_call;

/* What one function, or some data, does with pointers. */
typedef struct rea__pointer_summary {
    rea_id function, module;
    rea__range data; /* if there is no function */
    bool has_flows;  /* else only its calls are wanted */
    /* Its flows lie in a thread's buffer, until they are in the graph. */
    rea__pointer_flows *buffer;
    size_t first_flow, end_flow;
    REA__ARRAY(rea__tracked_call) calls, callbacks; /* by site */
} rea__pointer_summary;

/* ---- layout.c: what a type has at an offset ---- */

/* One word of an object. A union has several at an offset. */
typedef struct rea__leaf {
    rea_id type;   /* REA__NO_TYPE if the offset may not be one of the object's */
    rea_id member; /* that it is, or is an element of; REA_NONE outside any record */
    rea_id object; /* for the pointer to a vtable: the most derived class that shares it */
    bool is_in_array;
} rea__leaf;

#define REA__MOST_LEAVES 12

/* Stores the leaves that a term's offset and stride may mean, and returns how many; at least one.
 */
REA__INTERNAL size_t rea__leaves_at(const rea__types *types, rea__term pointer, rea__leaf *leaves);

/* Whether a pointer points at an object of `type`: the whole, a member, a base or an element. */
REA__INTERNAL bool rea__points_at(const rea__types *types, rea__term pointer, rea_id type);

/* Whether the members of two records have the same places and sizes, as far as both go. */
REA__INTERNAL bool rea__start_alike(const rea__types *types, rea_id a, rea_id b);

/* What a pointer type points to; otherwise REA__NO_TYPE. */
REA__INLINE rea_id rea__pointee(const rea__types *types, rea_id type) {
    const rea__type *pointer = &types->types.items[type];
    return pointer->kind == REA__TYPE_POINTER ? pointer->target : REA__NO_TYPE;
}

REA__INLINE bool rea__is_signature(const rea__types *types, rea_id type) {
    return types->types.items[type].kind == REA__TYPE_FUNCTION;
}

/* Whether a signature is one that C code uses for any function, and casts before a call. */
REA__INLINE bool rea__is_generic(const rea__types *types, rea_id signature) {
    const rea__type *type = &types->types.items[signature];
    return !type->count && (!type->target || type->is_incomplete);
}

/* The type of the innermost elements of an array, or the type itself. */
REA__INTERNAL rea_id rea__element_type(const rea__types *types, rea_id type);

/* The cell of a leaf that is a function pointer, or 0. */
REA__INTERNAL rea__term rea__cell_of_leaf(const rea__types *types, const rea__leaf *leaf);

/* ---- The dataflow over one function ---- */

/* A word of the frame that the state keeps. */
typedef struct rea__frame_slot {
    uint64_t key; /* its offset, biased so that it sorts */
    bool is_loaded, is_pushed;
    bool is_addressed; /* by an operand, and not only pushed and popped */
    bool is_aliased;   /* a pointer may reach it */
    bool is_in_object; /* and it lies no lower than where one points */
} rea__frame_slot;

/* Debug information says that a register, or the frame, holds a part of a variable. */
typedef struct rea__binding_note {
    uint64_t at; /* an instruction's index; or for the frame the offset of the part, biased */
    const rea__variable_place *variable;
    bool is_aliased;
} rea__binding_note;

typedef REA__ARRAY(rea__binding_note) rea__binding_notes;

/* What is known of an instruction beforehand, and what its last run found. */
typedef struct rea__insn_facts {
    rea__term address;   /* that it loaded from; the literal 0 if it allocates */
    rea__term taken;     /* the function whose address it takes, or 0 */
    uint32_t site;       /* its first, or REA_NONE */
    uint32_t first_note; /* of those that apply before it */
    uint32_t multiple;   /* its result is a multiple of this; or 0 */
    rea__vector_move vector;
    bool is_vector;
} rea__insn_facts;

/* What was last found in the types at a pointer: whether an object of `wanted` lies there, or with
 * none its one leaf. */
typedef struct rea__known_place {
    rea__term pointer;
    rea_id wanted;
    rea__leaf leaf;
    bool is_there;
} rea__known_place;

#define REA__KNOWN_PLACES 4096

typedef enum rea__block_need { REA__NOT_NEEDED, REA__LEADS_TO_CALL, REA__HAS_CALL } rea__block_need;

/* For one thread. The state is an array of values: the registers, the words of the vector
 * registers, and the slots. */
typedef struct rea__tracker {
    rea__job *job;
    const rea__pointer_context *context;
    const rea__types *types;
    rea__target_work *work;
    uint8_t *keeps_registers; /* by function, from 1; 0 until it is known */
    rea__known_place *places; /* a direct-mapped cache, or NULL until it is needed */
    rea__term_sets sets;
    rea__map recorded; /* the flows of the summary, by hash */

    /* The function in hand. */
    rea__pointer_summary *summary;
    const rea__image *image;
    const rea__summary *cfg_summary;
    const rea__cfg *cfg;
    unsigned word,
        lanes; /* bytes in an address, and words that a vector register has in the state */
    size_t first_slot, location_count;
    REA__ARRAY(rea__insn_facts) facts;
    REA__ARRAY(rea__frame_slot) slots;
    rea__binding_notes notes, locals;
    rea__addresses escapes; /* the biased offsets in the frame whose address is taken */
    uint8_t *needs;         /* by block: a rea__block_need; or NULL if all are needed */
    rea_id result_type;
    bool is_all_aliased; /* any part of the frame may be reached unseen */
    bool is_windows_function, is_typed;

    /* The instruction in hand. */
    const rea__cfg_insn *insn;
    rea__term *state;
    uint64_t site;
    bool is_copying;   /* it moves several words at once */
    bool is_recording; /* the fixed point is known, so its flows count */
} rea__tracker;

#define REA__FRAME_BIAS ((uint64_t)1 << 40)

REA__INTERNAL void rea__summarize_pointers(rea__tracker *tracker);

/* layout.c: rea__leaves_at and rea__points_at, through the tracker's cache. */
REA__INTERNAL size_t rea__known_leaves(rea__tracker *tracker, rea__term pointer, rea__leaf *leaves);
REA__INTERNAL bool rea__is_known_at(rea__tracker *tracker, rea__term pointer, rea_id type);

/* frame.c: fills in the facts, slots and notes of the function in hand. */
REA__INTERNAL void rea__survey_function(rea__tracker *tracker);

/* By block, in the CFG's arena: what the targets of its open calls and callbacks depend on. */
REA__INTERNAL uint8_t *rea__find_needed_blocks(const rea__tracker *tracker);

/* The lowest biased offset from `key` on whose address is taken, or UINT64_MAX. */
REA__INTERNAL uint64_t rea__next_escape(const rea__tracker *tracker, uint64_t key);

/* The slot at an offset, or NULL. */
REA__INTERNAL rea__frame_slot *rea__frame_slot_at(const rea__tracker *tracker, int64_t offset);

/* call.c. Whether a function of System V has the convention of Windows, and calls out of it. */
REA__INTERNAL bool rea__is_windows_function(const rea__image *image,
                                            const rea__summary *cfg_summary);

/* The call or the way out that the instruction in hand is. */
REA__INTERNAL void rea__track_call(rea__tracker *tracker, rea__term target, rea__term address);
REA__INTERNAL void rea__track_return(rea__tracker *tracker);

/* values.c. The first records a flow as it is, and the second what a value's terms come to. */
REA__INTERNAL void rea__push_flow(rea__tracker *tracker, rea__term from, rea__term to);
REA__INTERNAL void rea__record_flow(rea__tracker *tracker, rea__term value, rea__term to);

REA__INTERNAL rea__term rea__either_term(rea__tracker *tracker, rea__term a, rea__term b);
REA__INTERNAL rea__term rea__term_of_address(const rea__pointer_context *context, rea_id module,
                                             uint64_t address);

/* `value` plus the number `amount`. */
REA__INTERNAL rea__term rea__moved_by(rea__tracker *tracker, rea__term value, rea__term amount);

/* A pointer into a variable of the frame, as one to its type; 0 if it lies outside. */
REA__INTERNAL rea__term rea__pointer_into_local(const rea__binding_note *local, rea__term frame);

/* A term that points into a variable, as a pointer to that one's type; or else the term. */
REA__INTERNAL rea__term rea__typed_pointer(rea__tracker *tracker, rea__term term, rea_id wanted);

/* A value that is known to be a pointer to `type`, which may be a signature. */
REA__INTERNAL rea__term rea__as_pointer_to(rea__tracker *tracker, rea__term value, rea_id type);

/* Records that a value goes to a place of `type`, which is `cell` if it is a function pointer. */
REA__INTERNAL void rea__assign(rea__tracker *tracker, rea__term value, rea_id type, rea__term cell);

/* memory.c. These move one word. */
REA__INTERNAL rea__term rea__load_word(rea__tracker *tracker, rea__term address);
REA__INTERNAL void rea__store_word(rea__tracker *tracker, rea__term address, rea__term value);

/* Code adds an index to an address. If that starts no array, a bias may have been folded into it.
 */
REA__INTERNAL void rea__add_index(rea__tracker *tracker, rea__term address, uint64_t stride);

/* Clang turns a table of pointers into one of offsets from its start. What those lead to escapes.
 */
REA__INTERNAL void rea__load_offset(rea__tracker *tracker, rea__term address);

/* An access of less than a word. If that is a part of a function pointer, its object escapes. */
REA__INTERNAL void rea__access_part(rea__tracker *tracker, rea__term address);

/* Code takes an address. If an array ends there, the pointer may be one into that, so it escapes.
 */
REA__INTERNAL void rea__take_array_end(rea__tracker *tracker, rea__term address);

/* A word that was loaded along with others, as a part of a record is. */
REA__INTERNAL rea__term rea__as_copied(rea__tracker *tracker, rea__term value);
REA__INTERNAL void rea__copy_memory(rea__tracker *tracker, rea__term to, rea__term from,
                                    rea__term size);

/* The value that the instruction in hand makes when nothing is known of it. */
REA__INLINE rea__term rea__opaque_result(const rea__tracker *tracker) {
    return tracker->insn
               ? rea__plain_term(REA__TERM_OPAQUE, (rea_id)(tracker->insn - tracker->cfg->insns))
               : REA__UNKNOWN_TERM;
}

/* data.c: the flows that initial data stands for. `slots` are those of its module, or NULL. */
REA__INTERNAL void rea__summarize_data(rea__tracker *tracker, const int32_t *slots);

/* The global variable that holds an address, or REA_NONE. */
REA__INTERNAL rea_id rea__global_at(const rea__pointer_context *context, rea_id module,
                                    uint64_t address);
REA__INTERNAL void rea__list_globals(rea__job *job, rea__pointer_context *context);

/* A pointer whose offset was folded into it, as in table[i - 1], may lie this far before its
 * variable. */
#define REA__LARGEST_BIAS 1024

/* ---- The graph of all flows ---- */

typedef struct rea__flow_edge {
    uint64_t site;
    rea_id from, to; /* nodes */
    rea_id next;     /* that comes into the same node */
    rea_id module;
} rea__flow_edge;

enum {
    REA__IS_EXPOSED = 1,    /* code that does not know its type may read or write it */
    REA__IS_CAST_TO = 2,    /* something of another type may be used as it */
    REA__IS_SHARED = 4,     /* it was handed to or from code that is not followed */
    REA__IS_USED = 8,       /* a parameter whose value matters */
    REA__LOSES_TYPE = 16,   /* a parameter that is used before it gets a type */
    REA__GOES_OUT = 32,     /* a parameter that is handed to code that is not followed */
    REA__IS_REQUESTED = 64, /* all that can write to it is analysed */
    REA__IS_IN_UNION = 128,
    REA__IS_COPIED_TO = 256, /* a cell that is filled, along with others, from memory of no type */
    REA__IS_HANDED_ON = 512  /* its address went to other code with no type, or with another */
};

typedef struct rea__flow_node {
    rea__term term;
    rea_id first;     /* edge that comes into it, or REA_NONE */
    rea_id signature; /* or REA__NO_TYPE */
    uint32_t visit;   /* the last search that met it */
    uint32_t marks;
} rea__flow_node;

typedef struct rea__flow_graph {
    rea__job *job;
    const rea__pointer_context *context;
    const rea__types *types;
    rea__target_work *work;
    rea__map node_of; /* by term */
    REA__ARRAY(rea__flow_node) nodes;
    REA__ARRAY(rea__flow_edge) edges;
    uint8_t *type_marks;       /* by type */
    bool *is_called_from_afar; /* by function: code that is not followed calls it by name */
    bool meets_foreign;        /* code that is not followed may get hold of what is exposed */
} rea__flow_graph;

/* The signature that a term's own type gives it, or REA__NO_TYPE. */
REA__INTERNAL rea_id rea__signature_of_term(const rea__pointer_context *context, rea__term term);

REA__INTERNAL rea_id rea__flow_node_for(rea__flow_graph *flows, rea__term term);
REA__INTERNAL void rea__add_flow(rea__flow_graph *flows, rea__term from, rea__term to,
                                 rea_id module, uint64_t site);

/* Once all flows of the modules with types are in: draws what follows from those between types. */
REA__INTERNAL void rea__close_flow_graph(rea__flow_graph *flows);

/* Whether the outside or a pointer may call a function. More modules cannot undo that. */
REA__INLINE bool rea__is_called_unseen(const rea_graph *graph, rea_id f) {
    const rea__parts *parts = graph->parts;
    return parts->outside.roles[f] || parts->references.first[f] != parts->references.first[f + 1];
}

/* Whether anything else than the calls in the graph may call a function. A question about one that
 * nothing calls supposes that something does. */
REA__INLINE bool rea__has_unseen_callers(const rea_graph *graph, rea_id f) {
    const uint32_t *first = graph->parts->caller_ids.first;
    return rea__is_called_unseen(graph, f) || first[f] == first[f + 1];
}

/* solve.c: fills in the targets of the calls of some summaries. */
REA__INTERNAL void rea__solve_calls(rea__flow_graph *flows, rea__pointer_summary *const *summaries,
                                    size_t count);

/* ---- signatures.c ---- */

typedef enum rea__fit {
    REA__FITS_EXACTLY,
    REA__FITS_CLOSELY, /* its pointers are to the same records, their first members, or void; it may
                          ignore the last argument */
    REA__FITS_IN_SHAPE, /* it has as many parameters, of the same kinds */
    REA__FITS_IN_USE,   /* it may ignore arguments, but takes no record for one of another layout */
    REA__FITS_LOOSELY   /* it may also take any pointer for any other */
} rea__fit;

/* Whether a function can be called through a signature. One that has none can. */
REA__INTERNAL bool rea__fits_signature(const rea__types *types, rea_id own, rea_id called,
                                       rea__fit fit);

/* Fills in the signatures of the functions, and which are folded. */
REA__INTERNAL void rea__list_signatures(rea__job *job, rea__pointer_context *context);

/* Whether a function that a vtable holds may be the one that a virtual call on `type` finds. */
REA__INTERNAL bool rea__may_override(const rea__pointer_context *context, rea_id function,
                                     rea_id type);

/* The virtual function that a REA__TERM_METHOD calls, or NULL. `owner` gets its class. */
REA__INTERNAL const rea__type_member *rea__method_of(const rea__types *types, rea__term method,
                                                     rea_id *owner);

#endif
