/* Debug information as format-free records: places, inlined calls and variables.
 *
 * A rea__debug opens each module's DWARF when it is first asked about, and keeps what it has read
 * until it is closed. It has a lock, so threads can share it. A module whose DWARF turns out to be
 * damaged gets a warning, and from then on has none. Without REA_WITH_LIBDW no module has any. */
#ifndef REA__DEBUG_H
#define REA__DEBUG_H

#include "api/source.h"
#include "base/map.h"
#include "image/image.h"

typedef struct rea__debug rea__debug;

/* The number of some bytes in a table, which gets a copy of them if they are new. */
REA__INLINE uint32_t rea__intern_copy(rea__arena *arena, rea__names *table, const void *bytes,
                                      size_t size) {
    uint32_t number = rea__names_find(table, bytes, size);
    return number != REA_NONE
               ? number
               : rea__names_add(arena, table, REA__COPY(arena, char, bytes, size), size);
}

/* It lies in job->keep, and holds nothing else until it is asked. Once the job has succeeded, the
 * caller must close it. */
REA__INTERNAL rea__debug *rea__debug_new(rea__job *job, const rea__images *images);
REA__INTERNAL void rea__debug_close(rea__debug *debug);

/* The warnings so far, each with its module's name; NULL past the last. */
REA__INTERNAL const char *rea__debug_warning(rea__debug *debug, size_t index);

/* The place of an instruction. Its `file` is NULL when there is none. */
REA__INTERNAL rea_source_place rea__place_of_code(rea__job *job, rea__debug *debug, rea_id module,
                                                  uint64_t address);

/* Where the function that holds `address` is declared. Its `function` is NULL unless the DWARF
 * describes that function, and so tells what was inlined into it. */
REA__INTERNAL rea_source_place rea__place_of_function(rea__job *job, rea__debug *debug,
                                                      rea_id module, uint64_t address);

/* Appends, in job->scratch, the name of each call that is inlined into the function at `address`.
 */
REA__INTERNAL void rea__find_inlined_names(rea__job *job, rea__debug *debug, rea_id module,
                                           uint64_t address, rea__texts *names);

/* A stretch of code that a question about the source has found. It may be empty. */
typedef struct rea__source_range {
    uint64_t start, end;
    rea_id module;
    /* For an inlined call: the function's declaration, with the call as its `inlined_at`. */
    const rea_source_place *inlined;
} rea__source_range;
typedef REA__ARRAY(rea__source_range) rea__source_ranges;

/* Appends, in job->scratch, the code of a line, with what was inlined there. `file` is the end of a
 * path, from a slash. */
REA__INTERNAL void rea__find_line(rea__job *job, rea__debug *debug, rea_id module, const char *file,
                                  uint32_t line, rea__source_ranges *found);

/* Appends, in job->scratch, the code of each copy of a function whose name passes a test: its
 * inlined calls, and its own code, which may be a clone with another symbol. This reads all of the
 * module's DWARF. The test must not ask about debug information. */
typedef bool rea__name_test(void *context, const char *name);
REA__INTERNAL void rea__find_inlined(rea__job *job, rea__debug *debug, rea_id module,
                                     rea__name_test *test, void *context,
                                     rea__source_ranges *found);

#define REA__FROM_FRAME_ADDRESS (-1)

/* Memory that holds a variable or a piece of it. */
typedef struct rea__variable_slot {
    rea__range code; /* where that is so */
    int64_t offset;
    uint64_t size;
    /* What the offset counts from: a register, in x86's numbering, or REA__FROM_FRAME_ADDRESS for
     * the stack pointer before the call. */
    int base;
    bool is_frame_base; /* the register stands for its value after the prologue */
} rea__variable_slot;

typedef struct rea__variable {
    const char *name, *type;
    rea_source_place place;
    uint64_t size;   /* 0 when it is not known */
    bool is_dynamic; /* an array of variable length; it has no slots */
    REA__ARRAY(rea__variable_slot) slots;
} rea__variable;
typedef REA__ARRAY(rea__variable) rea__variables;

/* The variables that the function at `address`, and all that is inlined into it, keep in memory
 * that a register locates. Returns false when the DWARF does not describe the function. */
REA__INTERNAL bool rea__find_variables(rea__job *job, rea__debug *debug, rea_id module,
                                       uint64_t address, rea__variables *variables);

/* ---- batches.c ---- */

/* The functions that debug information may describe: those of batch b are items[first[b]] up to
 * items[first[b + 1]]. It does not depend on the threads. */
typedef struct rea__source_batches {
    const rea_id *items;
    const uint32_t *first;
    size_t count;
} rea__source_batches;

/* In job->scratch. `functions` lie in the order of their modules, and their ids are their places.
 */
REA__INTERNAL rea__source_batches rea__plan_batches(rea__job *job, rea__debug *debug,
                                                    const rea_function *functions, size_t count);

/* `debug` is the batch's own. It is closed afterwards, with all that it has returned. */
typedef void rea__batch_reader(rea__job *worker, void *context, rea__debug *debug, size_t batch);

/* Reads the batches on all threads. */
REA__INTERNAL void rea__read_batches(rea__job *job, rea__debug *debug, size_t count,
                                     rea__batch_reader *read, void *context);

/* Damage that one batch meets takes back what the others have read of that module. */
REA__INTERNAL bool rea__is_debug_damaged(rea__debug *debug, rea_id module);

#endif
