/* Two small searches: for a word in a list, and for zero bytes in a machine word. */
#ifndef REA__WORDS_H
#define REA__WORDS_H

#include "base/base.h"

/* Whether `length` bytes are one of the words of a list, which has a space on both sides of each.
 */
REA__INLINE bool rea__lists_word(const char *list, const char *word, size_t length) {
    char spaced[96] = " ";
    if (!length || length + 3 > sizeof spaced || memchr(word, ' ', length)) return false;
    memcpy(spaced + 1, word, length);
    spaced[length + 1] = ' ';
    return strstr(list, spaced) != NULL;
}

REA__INLINE bool rea__is_listed(const char *list, const char *word) {
    return rea__lists_word(list, word, strlen(word));
}

#define REA__ONE_IN_EACH_BYTE ((uint64_t)0x0101010101010101u)

/* The top bit of each byte that is zero. */
REA__HOT uint64_t rea__zero_bytes(uint64_t word) {
    return ~(((word & 0x7f * REA__ONE_IN_EACH_BYTE) + 0x7f * REA__ONE_IN_EACH_BYTE) | word) &
           0x80 * REA__ONE_IN_EACH_BYTE;
}

#endif
