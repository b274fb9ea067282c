/* The calling conventions, each declared once. */
#ifndef REA__ABI_H
#define REA__ABI_H

#include "image/image.h"
#include "x86/insn.h"

/* A set of registers has a REA__BIT for each. */
typedef struct rea__abi {
    uint8_t word;      /* bytes in an address */
    uint8_t alignment; /* of the stack pointer before a call, at the least */
    uint8_t red_zone;  /* bytes below the stack pointer that a function may use */
    uint8_t home_area; /* bytes that a caller leaves between the return address and the arguments */
    uint8_t argument_count, argument_order[9]; /* the integer arguments that go in registers */
    uint32_t arguments;                        /* the same, as a set */
    /* What a callee may hand back. Beyond the ABI, LLVM returns a third word in rcx. */
    uint32_t results;
    /* What a callee need not restore. A compiler that has seen the callee may still keep a value
     * there across the call. */
    uint32_t clobbered;
    uint32_t preserved; /* the rest, but for rsp */
} rea__abi;

/* `image` may be NULL, for System V's convention. */
REA__INTERNAL const rea__abi *rea__abi_for(const rea__image *image, unsigned bits);

REA__INLINE const rea__abi *rea__abi_of(const rea__image *image) {
    return rea__abi_for(image, image->bits);
}

/* Such as "rax", for any width. */
REA__INTERNAL const char *rea__register_name(unsigned place);

#endif
