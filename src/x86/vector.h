/* How a vector instruction moves bytes, which is all that following a pointer needs of it. */
#ifndef REA__VECTOR_H
#define REA__VECTOR_H

#include "x86/insn.h"

/* Vector register n is the place REA__VECTOR + n. */
#define REA__VECTOR 32

/* `size` bytes go from `from_offset` of `from` to `to_offset` of `to`. The rest of a vector
 * register comes from `rest`, or is cleared if that is REA__ABSENT. With a `size` of 0, each part
 * of `to` may come from any part of `from` or `rest`, as in a shuffle. */
typedef struct rea__vector_move {
    uint8_t to, from, rest; /* places */
    uint8_t size, to_offset, from_offset;
    bool computes; /* it may also change what it moves */
} rea__vector_move;

/* False for an instruction that has no vector register. */
REA__INTERNAL bool rea__decode_vector_move(unsigned bits, const uint8_t *bytes, size_t size,
                                           rea__vector_move *move);

#endif
