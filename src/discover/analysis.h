/* The state of discovery, which the files of this layer share. */
#ifndef REA__ANALYSIS_H
#define REA__ANALYSIS_H

#include "base/parallel.h"
#include "cfg/code.h"
#include "discover/discover.h"

/* The facts that symbols, unwind tables and headers give, in job->keep. */
REA__INTERNAL rea__facts *rea__facts_new(rea__job *job, rea__image *const *images, size_t count);

/* The same in two steps, of which the second is a task that takes the first's result. */
REA__INTERNAL rea__facts *rea__blank_facts(rea__job *job, rea__image *const *images, size_t count);
REA__INTERNAL void rea__seed_facts(rea__job *job, void *context);

/* The entry at an address in code, which is made if it is new, with `flags` added. */
REA__INTERNAL rea_id rea__facts_add(rea__job *job, rea__facts *facts, rea_id module,
                                    uint64_t address, unsigned flags);

/* Code that a function without an extent, or a table, takes up. */
typedef struct rea__claim {
    uint64_t start, end;
    rea_id entry;
    bool is_table;
    bool has_lost_jump; /* its function has a jump whose targets are not known */
    uint8_t padding;    /* bytes of it that are known to follow */
    uint64_t furthest;  /* the largest end of this claim and those before it */
} rea__claim;

/* An entry with code outside every extent, and a range around all of that code. */
typedef struct rea__claimant {
    rea__range hull;
    rea_id entry;
    bool has_changed; /* since the claims were indexed */
    bool holds_new_start;
} rea__claimant;

typedef struct rea__taken_address {
    uint64_t address;
    rea_id taker; /* REA_NONE for several */
} rea__taken_address;

/* A gap whose search changed nothing. It is searched again only if it changes, or code takes
 * another address in it. */
typedef struct rea__barren_gap {
    uint64_t start, end;
    size_t taken_count;
    rea_id before;
    bool is_spoken_for;
} rea__barren_gap;

typedef struct rea__module_search {
    REA__ARRAY(rea__range) uncovered; /* code outside every extent that is not just padding */
    REA__ARRAY(rea__claimant) claimants;
    REA__ARRAY(rea__claim) claims;               /* their code, sorted by start */
    rea__addresses new_starts;                   /* entries that builds so far may have gone over */
    REA__ARRAY(rea__taken_address) surely_taken; /* the aligned ones that cannot be mere numbers */
    rea__map surely_taken_at;                    /* index into that, by address */
    rea__addresses taken;               /* addresses in it that code makes into values, sorted */
    REA__ARRAY(rea__barren_gap) barren; /* by start */
    unsigned reindexings;
    bool has_changed; /* some claimant has, since the claims were indexed */
} rea__module_search;

typedef struct rea__dependent {
    rea_id entry, next;
} rea__dependent;

typedef struct rea__entry_work {
    rea__result *result; /* of its last build, or NULL */
    rea_id first_dependent, last_user;
    rea_id claimant;    /* its index among the claimants of its module, or REA_NONE */
    uint8_t changes;    /* of its facts */
    uint8_t size_class; /* while it is queued */
    bool runs_far;      /* it has much code outside its region, and counts as large */
} rea__entry_work;

enum { REA__SMALL_CLASS, REA__MEDIUM_CLASS, REA__LARGE_CLASS, REA__SIZE_CLASSES };

typedef struct rea__analysis {
    rea__job *job;
    rea__facts *facts;
    rea__builder *builders[REA__MAX_THREADS];
    bool is_small;                /* one thread does it all, and hands on what its decoders learn */
    rea__module_search *searches; /* for each module */
    REA__ARRAY(rea__entry_work) work; /* for each entry */
    REA__ARRAY(rea__dependent) dependents;
    rea__ids queue, waiting[REA__SIZE_CLASSES], wave; /* entries */
    unsigned size_class;                              /* of the wave */
    rea__ids with_candidates; /* entries whose summaries guess at other starts */
    rea__ids touched;         /* the modules that have new starts */
} rea__analysis;

REA__INTERNAL rea__builder *rea__builder_of(rea__analysis *analysis, rea__job *worker);

/* For loops over many entries, whose summaries lie all over memory. */
REA__HOT void rea__prefetch_result(const rea__analysis *analysis, size_t id) {
    const char *result =
        id < analysis->work.count ? (const char *)analysis->work.items[id].result : NULL;
    for (size_t at = 0; result && at < sizeof(rea__result); at += 64) REA__PREFETCH(result + at);
}

/* rea__parallel for a loop that builds functions. A small program stays on one thread. */
REA__INLINE void rea__share_out(rea__analysis *analysis, const char *stage, size_t count,
                                size_t grain, rea__loop_body *body, void *context) {
    rea__parallel(analysis->job, stage, count, analysis->is_small ? count : grain, body, context);
}

/* Makes or flags an entry, and queues it and whatever that affects. */
REA__INTERNAL rea_id rea__discover(rea__analysis *analysis, rea_id module, uint64_t address,
                                   unsigned flags);
REA__INTERNAL void rea__queue_entry(rea__analysis *analysis, rea_id entry);

/* Closes the red zone of the function that was just summarized, if dataflow/red_zone.h finds a
 * bound for it. */
REA__INTERNAL void rea__bound_red_zone(rea__builder *builder, rea__summary *summary);

/* Turns the new summaries of the entries in `wave` into facts. */
REA__INTERNAL void rea__merge_wave(rea__analysis *analysis);

/* Builds what is queued, in waves, until no fact changes. */
REA__INTERNAL void rea__run_waves(rea__analysis *analysis);

/* Records the new summary of an entry, if it has or had code outside every extent. */
REA__INTERNAL void rea__note_claims(rea__analysis *analysis, rea_id entry);

/* Makes new starts into bounds, and queues the functions whose builds went over them. */
REA__INTERNAL void rea__apply_new_starts(rea__analysis *analysis, rea_id module);

REA__INTERNAL void rea__index_claims(rea__analysis *analysis, rea_id module);

/* These two find more starts or bounds inside the claims, which must be indexed first. */
REA__INTERNAL void rea__separate_taken(rea__analysis *analysis, rea_id module);
REA__INTERNAL void rea__separate_cold_parts(rea__analysis *analysis, rea_id module);

/* The claim that starts last at or before an address, if any claim holds the address. */
REA__INLINE const rea__claim *rea__claim_at(const rea__module_search *search, uint64_t address) {
    size_t rank =
        rea__rank(search->claims.items, search->claims.count, sizeof(rea__claim), address);
    return rank && search->claims.items[rank - 1].furthest > address
               ? &search->claims.items[rank - 1]
               : NULL;
}

/* Whether an address lies in a function's code, and is not where it or a far piece of it starts. */
REA__INLINE bool rea__is_inner_code(const rea__analysis *analysis, rea_id module,
                                    uint64_t address) {
    const rea__claim *claim = rea__claim_at(&analysis->searches[module], address);
    return claim && (claim->start < address ||
                     address - analysis->facts->entries.items[claim->entry].address - 1 < 65536);
}

/* Makes entries of the starts that summaries guess at. Returns whether there were any. */
REA__INTERNAL bool rea__admit_candidates(rea__analysis *analysis);

/* Finds each module's landmarks. That needs only the images, so the task `meanwhile` runs beside
 * it. */
REA__INTERNAL void rea__find_landmarks(rea__job *job, rea__facts *facts, rea__task *meanwhile,
                                       void *context);

/* Finds the code that no extent covers, and the functions in it that other code there calls. */
REA__INTERNAL void rea__sweep_uncovered(rea__analysis *analysis);

/* Gives the queued entries of i386 code a guess at the arguments that they remove. */
REA__INTERNAL void rea__guess_popped_bytes(rea__analysis *analysis);

/* Looks for functions in the code that nothing has claimed. Returns whether it found anything. */
REA__INTERNAL bool rea__search_gaps(rea__analysis *analysis);

/* ---- heuristics.c ---- */

/* Whether the code at a guessed start behaves as a function, and not as a piece of one or as data.
 * It `is_vouched` for when a label or a relocation shows it to be code. */
REA__INTERNAL bool rea__is_plausible(rea__builder *builder, const rea__image *image,
                                     const rea__result *result, const rea__traits *traits,
                                     bool is_vouched);

/* A stretch of code that no function has claimed. */
typedef struct rea__gap {
    uint64_t start, end;
    rea_id module;
    rea_id before;      /* the function whose own code ends where it starts, or REA_NONE */
    bool is_spoken_for; /* that function goes on after it, or has a jump that may lead into it */
    uint8_t worker;
    uint32_t first_find, find_count; /* among those of that worker */
} rea__gap;

/* An address in a gap, at which a function may start. */
typedef struct rea__trial {
    const rea__analysis *analysis;
    const rea__gap *gap;
    rea__builder *builder;
    uint64_t address;
    bool follows_data, is_spoken_for;
    int64_t work; /* of all trials in the gap */
} rea__trial;

/* Whether a function starts there. If so, it fills in `result`, which must be zeroed. */
REA__INTERNAL bool rea__try_start(rea__trial *trial, rea__result *result);

/* Moves the trial over padding and lone traps, to where a function could start. */
REA__INTERNAL void rea__skip_to_start(rea__trial *trial);

REA__INTERNAL rea__discovery *rea__finish_analysis(rea__analysis *analysis);

#endif
