/* The code that uses a table: finding it, and symbolic execution of short stretches of it.
 *
 * A run gives every unknown pointer a symbolic base, so that it can tell a scanner's cursor less 2,
 * or a field of its state, from any other place. */
#ifndef REA__TABLES_CODE_H
#define REA__TABLES_CODE_H

#include "discover/around.h"
#include "language/tables/table.h"

/* ---- references.c ---- */

/* The first address in `range` at which code may name `target`, by its bytes alone; or 0. */
REA__INTERNAL uint64_t rea__find_reference(const rea__image *image, uint64_t target,
                                           rea__range range);

/* Sets is_named[i] for each address `start` + i, below `size`, that code may name. */
REA__INTERNAL void rea__mark_named_places(const rea__image *image, uint64_t start, size_t size,
                                          bool *is_named);

/* Goes through the functions whose code may name one address. Zero the rest at first. */
typedef struct rea__referrers {
    rea__lone_image *lone;
    uint64_t target;
    const rea__cfg *cfg; /* lasts until the next step */
    uint64_t next;       /* where the search goes on */
    size_t tried;
    bool is_by_slot; /* the target is now a slot that holds the address */
    uint64_t end;    /* where it stops, or 0 */
} rea__referrers;

/* Returns false when there is no further one. */
REA__INTERNAL bool rea__next_referrer(rea__referrers *referrers);

/* The function of this image that a call or a tail call reaches, through a stub too; or 0. */
REA__INTERNAL uint64_t rea__own_callee(rea__lone_image *lone, const rea__cfg_insn *insn);

/* Whether a function is the program's main: by its symbol, or since the entry point names it. */
REA__INTERNAL bool rea__is_main(const rea__image *image, uint64_t function);

/* ---- run.c: instructions go by their index in the CFG ---- */

typedef struct rea__runner {
    const rea__cfg *cfg;
    rea__machine machine;
} rea__runner;

REA__INTERNAL rea__runner rea__runner_for(const rea__cfg *cfg);

REA__INLINE const rea__insn *rea__insn_in(const rea__runner *runner, rea_id id) {
    return &runner->cfg->insns[id].insn;
}

/* Whether an instruction loads an entry of a table. */
REA__INTERNAL rea__verdict rea__loads_from(const rea__runner *runner, rea_id id,
                                           const rea__table *table);

/* The successor of an instruction with this index, or REA_NONE past the last. The one that follows
 * it comes first. Exceptions are left out. */
REA__INTERNAL rea_id rea__successor(const rea__runner *runner, rea_id id, size_t index);

/* Whether several edges meet before an instruction. */
REA__INLINE bool rea__is_join(const rea__runner *runner, rea_id id) {
    const rea__cfg_block *block = &runner->cfg->blocks[runner->cfg->insns[id].block];
    return block->first == id && block->predecessor_count > 1;
}

/* Where a branch or jump must go, or REA_NONE when the state does not tell. */
REA__INTERNAL rea_id rea__decided_successor(const rea__runner *runner, const rea__state *state,
                                            rea_id id);

/* A shortest path from the function's entry to each instruction. */
typedef struct rea__entry_paths {
    rea__ids order;   /* the instructions that have one, nearest first */
    rea_id *previous; /* of each on its path; REA_NONE for the entry and those with none */
} rea__entry_paths;

REA__INTERNAL rea__entry_paths rea__paths_from_entry(const rea__cfg *cfg);

typedef struct rea__run_state {
    rea__state values;
    int64_t lowest_escaped; /* the lowest offset in the frame that other code may know */
} rea__run_state;

/* The memory that one step touched. Its place is in the frame, a global or behind a pointer. */
typedef struct rea__access {
    rea__location place;
    rea__value stored;
    unsigned width;
    bool is_load, is_store;
} rea__access;

REA__INLINE bool rea__is_global(rea__location place) {
    return place.is_known && !place.is_on_stack && place.region == UINT64_MAX;
}

REA__INLINE bool rea__is_behind_pointer(rea__location place) {
    return place.is_known && !place.is_on_stack && place.region != UINT64_MAX;
}

REA__INLINE bool rea__same_place(rea__location a, rea__location b) {
    return a.is_known && b.is_known && a.region == b.region && a.offset == b.offset;
}

/* Where a symbolic value points; not known for any other. */
REA__INLINE rea__location rea__pointee_of(const rea__value *pointer) {
    rea__location place = {pointer->addend, pointer->low, pointer->kind == REA__SYMBOLIC, false};
    return place;
}

/* The pointer that a place holds if no run has stored to it. */
REA__INTERNAL rea__value rea__pointer_at(rea__location place);

/* Whether a place is a given variable, which is a global or a field of an argument's structure. */
REA__INTERNAL bool rea__is_field(rea__location place, rea__location field);

/* The state before an instruction, with a symbol for each unknown register. */
REA__INTERNAL void rea__begin_run(const rea__runner *runner, rea_id id, rea__run_state *state);
REA__INTERNAL rea__access rea__run_step(rea__runner *runner, rea__run_state *state, rea_id id);

/* Drops what `state` does not share with `other`, and returns whether there was any. */
REA__INTERNAL bool rea__join_runs(rea__run_state *state, const rea__run_state *other);

/* ---- switch.c ---- */

typedef struct rea__twin_run {
    rea__run_state states[2];
    rea_id insn;
    size_t length; /* of the path before it */
} rea__twin_run;

/* The number is one of the first three arguments. A static function of i386 code may take it in
 * eax, edx or ecx instead, which count as the next three. */
enum { REA__RULE_ARGUMENTS = 3, REA__I386_ARGUMENTS = 6 };

/* A switch on the number of a rule. Zero it, and set the first fields. */
typedef struct rea__switch {
    rea__runner runner;
    /* The load that gives the number; or the entry, for the argument that `argument` counts from 1.
     */
    rea_id source;
    unsigned argument;
    const rea__table
        *opaque[2]; /* tables indexed by the number, on which the switch cannot depend */
    const rea__table *forbidden; /* one that the number must not index */

    rea__ids prelude;      /* a path through the source to a jump that depends on the number */
    rea__run_state before; /* the first of those */
    bool has_read_length;  /* some run has loaded from the first opaque table */
    /* When set, a branch by which the number would abort is an assertion, and is not taken. */
    bool passes_assertions;
    rea_id assertion; /* the last of those, plus 1; it chooses no case for any number */
    uint32_t *stamps, stamp;
    REA__ARRAY(rea__twin_run) runs;
} rea__switch;

/* Whether the runs for two numbers come to a jump at which they part. It sets the prelude. */
REA__INTERNAL bool rea__cases_part(rea__switch *choice, uint32_t first, uint32_t second);

/* A step in which the source gives `number`. */
REA__INTERNAL rea__access rea__prelude_step(rea__switch *choice, rea__run_state *state, rea_id id,
                                            uint32_t number);

/* Runs the prelude for a number, and returns the instruction at which it leaves it. */
REA__INTERNAL rea_id rea__enter_case(rea__switch *choice, uint32_t number, rea__run_state *state);

/* Where the code of a number's case begins, or REA_NONE. */
REA__INTERNAL rea_id rea__case_start(rea__switch *choice, uint32_t number);

/* Whether the code from an instruction on goes straight into a call that never returns. */
REA__INTERNAL bool rea__only_aborts(const rea__runner *runner, rea_id id);

#endif
