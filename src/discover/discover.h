/* What is found in the images of one program: functions, frames and call sites. */
#ifndef REA__DISCOVER_H
#define REA__DISCOVER_H

#include "cfg/names.h"
#include "cfg/summary.h"

typedef struct rea__discovery {
    rea__summary *functions; /* by module, then address; no stubs and no cold parts */
    size_t function_count;
    rea__facts *facts; /* what it takes to build a function again */
} rea__discovery;

/* Analyses images whose imports are already bound, into job->keep. Each has `bits` 32 or 64. */
REA__INTERNAL rea__discovery *rea__discover_functions(rea__job *job, rea__image *const *images,
                                                      size_t count);

/* What a call to `address` of a module reaches. Its id is REA_NONE when it is no function. */
REA__INTERNAL rea__target rea__target_at(const rea__discovery *discovery, rea_id module,
                                         uint64_t address);

/* A quick test: false when that is surely no import. */
REA__INTERNAL bool rea__may_be_import(const rea__discovery *discovery, rea_id module,
                                      uint64_t address);

#endif
