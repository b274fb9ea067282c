/* The uses of an address: which code and which pointers refer to a string, a global or a label. */
#ifndef REA_API_USES_H
#define REA_API_USES_H

#include "api/core.h"

typedef struct rea_use {
    uint64_t address; /* of the instruction or the pointer */
    uint64_t target;  /* the address that it names */
    rea_id function;  /* that holds the instruction; REA_NONE for a pointer in data */
} rea_use;

typedef struct rea_uses {
    const rea_use *items; /* by address */
    size_t count;
} rea_uses;

/* Finds what in a module of an analysed program names one of the `size` bytes at `address`: jumps,
 * calls, operands that spell the address out, and aligned words of data that equal it. An address
 * that code computes in several steps is not found. The first questions decode the module's
 * functions again; then the program keeps an index. The caller frees the result with rea_uses_free.
 * Returns NULL on failure. */
REA_API rea_uses *rea_find_uses(const rea_program *program, rea_id module, uint64_t address,
                                uint64_t size, rea_error *error);
REA_API void rea_uses_free(rea_uses *uses);

#endif
