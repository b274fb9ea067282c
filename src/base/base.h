/* What every file of the library needs: linkage, and the few compiler extensions in use. */
#ifndef REA__BASE_H
#define REA__BASE_H

#include "api/core.h"

#include <string.h>

#if defined(__GNUC__)
#define REA__UNUSED __attribute__((__unused__))
#define REA__NORETURN __attribute__((__noreturn__))
/* Without the empty statement, gcc drops the calls of a function that only prefetches. */
#define REA__PREFETCH(address)                                                                     \
    do {                                                                                           \
        __builtin_prefetch(address);                                                               \
        __asm__ __volatile__("");                                                                  \
    } while (0)
#define REA__RARELY(condition) __builtin_expect(!!(condition), 0)

#else
#define REA__UNUSED
#define REA__NORETURN
#define REA__PREFETCH(address) (void)(address)
#define REA__RARELY(condition) (condition)
#endif

#if defined(__GNUC__) && defined(__OPTIMIZE__)
#define REA__HOT static inline __attribute__((__always_inline__, __unused__))
#else
#define REA__HOT static inline REA__UNUSED
#endif

/* For what is called from hundreds of places and gains nothing from being copied into each. */
#ifdef __GNUC__
#define REA__NOINLINE __attribute__((__noinline__))
#else
#define REA__NOINLINE
#endif

#if defined(__MINGW32__) && !defined(__clang__)
#define REA__PRINTF(text, first) __attribute__((__format__(__gnu_printf__, text, first)))
#elif defined(__GNUC__)
#define REA__PRINTF(text, first) __attribute__((__format__(__printf__, text, first)))
#else
#define REA__PRINTF(text, first)
#endif

/* Marks the declaration of a function that other files use. Packed, it is private to rea.h. */
#ifdef REA__PACKED
#define REA__INTERNAL static REA__UNUSED
#else
#define REA__INTERNAL extern
#endif
#define REA__INLINE static inline REA__UNUSED

/* States an invariant. Only the builds for tests check it, since the library never aborts. */
#ifdef REA__ASSERTIONS
#include <assert.h>
#define REA__ASSERT(condition) assert(condition)
#else
#define REA__ASSERT(condition) ((void)sizeof(!(condition)))
#endif

#define REA__COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define REA__MIN(a, b) ((a) < (b) ? (a) : (b))
#define REA__MAX(a, b) ((a) > (b) ? (a) : (b))

/* Clears a variable; C and C++ share no initializer that does so without a warning. */
#define REA__ZERO(variable) memset(&(variable), 0, sizeof(variable))

/* Mangled names mostly take two lines of the processor's cache. */
REA__HOT void rea__prefetch_text(const char *text) {
    REA__PREFETCH(text);
    REA__PREFETCH((const char *)((uintptr_t)text + 64));
}

/* The index of the lowest set bit; `bits` is not 0. */
REA__INLINE unsigned rea__lowest_bit(uint64_t bits) {
#if defined(__GNUC__)
    return (unsigned)__builtin_ctzll(bits);
#else
    unsigned index = 0;
    while (!(bits >> index & 1)) index++;
    return index;
#endif
}

#endif
