/* Reading and writing one character of UTF-8. */
#ifndef REA__UTF8_H
#define REA__UTF8_H

#include "base/base.h"

/* The length of the character beyond ASCII that starts `bytes`, or 0 when it is not UTF-8. */
REA__INLINE size_t rea__utf8_character(const uint8_t *bytes, size_t size, uint32_t *point) {
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    if (bytes[0] < 0xc0 || bytes[0] > 0xf4) return 0;
    size_t length = 2 + (size_t)(bytes[0] >= 0xe0) + (size_t)(bytes[0] >= 0xf0);
    if (length > size) return 0;
    uint32_t value = bytes[0] & (0x7fu >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80) return 0;
        value = value << 6 | (bytes[i] & 0x3f);
    }
    if (value < least[length] || value > 0x10ffff || (value >= 0xd800 && value < 0xe000)) return 0;
    *point = value;
    return length;
}

/* Returns how many bytes it wrote, at most four. */
REA__INLINE size_t rea__encode_utf8(uint32_t point, char *out) {
    size_t length = 1 + (size_t)(point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
    for (size_t i = length; --i; point >>= 6) out[i] = (char)(0x80 | (point & 0x3f));
    out[0] = (char)(length > 1 ? 0xff00u >> length | point : point);
    return length;
}

#endif
