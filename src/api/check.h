/* The self-check: rea's heights against the compiler's own unwind tables. */
#ifndef REA_API_CHECK_H
#define REA_API_CHECK_H

#include "api/core.h"

/* Consecutive instructions at which rea and the table differ in the same way. */
typedef struct rea_disagreement {
    uint64_t address;  /* of the first */
    uint64_t function; /* the address of the function that reached it */
    int64_t height;    /* rea's, in bytes; that of rbp where the table counts from rbp */
    int64_t table_height;
    rea_id module;
    uint32_t instruction_count;
} rea_disagreement;

typedef struct rea_check {
    uint64_t compared; /* instructions at which both give a height */
    uint64_t agreed;
    uint64_t skipped; /* instructions for which the table has no height that can be compared */
    uint64_t functions, unknown_functions; /* as found without the tables */
    const rea_disagreement *disagreements; /* by module and address */
    size_t disagreement_count;
} rea_check;

/* Analyses each module again, alone and with its unwind tables ignored, and compares the height at
 * every instruction with those tables. A program opened with `no_unwind` has none to compare. The
 * caller frees the result with rea_check_free. Returns NULL on failure. */
REA_API rea_check *rea_self_check(const rea_program *program, rea_error *error);
REA_API void rea_check_free(rea_check *check);

#endif
