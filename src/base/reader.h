/* The one bounds-checked reader. Reading past the end gives zeros and sets `failed`, which stays
 * set, so a parser reads a whole record and checks once. Numbers are little-endian. */
#ifndef REA__READER_H
#define REA__READER_H

#include "base/base.h"

typedef struct rea__reader {
    const uint8_t *bytes;
    size_t size, at;
    bool failed;
} rea__reader;

/* The `width` bytes, at most 8, that the caller knows to be there. */
REA__HOT uint64_t rea__load(const uint8_t *bytes, size_t width) {
    uint64_t value = 0;
#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
    switch (width) {
    case 2: memcpy(&value, bytes, 2); return value;
    case 4: memcpy(&value, bytes, 4); return value;
    case 8: memcpy(&value, bytes, 8); return value;
    default: break;
    }
#endif
    while (width--) value = value << 8 | bytes[width];
    return value;
}

/* Extends the low `width` bytes, 1 to 8, by their sign. */
REA__HOT int64_t rea__signed(uint64_t value, size_t width) {
    unsigned unused = (64 - 8 * (unsigned)width) & 63;
    return (int64_t)(value << unused) >> unused;
}

REA__INLINE rea__reader rea__reader_of(const void *bytes, size_t size) {
    rea__reader reader = {(const uint8_t *)bytes, size, 0, false};
    return reader;
}

REA__INLINE size_t rea__remaining(const rea__reader *reader) { return reader->size - reader->at; }

/* A reader of `size` bytes at `offset`; empty and failed when they are not all there. */
REA__INLINE rea__reader rea__slice(const rea__reader *reader, uint64_t offset, uint64_t size) {
    rea__reader slice = {reader->bytes, 0, 0, true};
    if (offset > reader->size || size > reader->size - offset) return slice;
    return rea__reader_of(offset ? reader->bytes + offset : reader->bytes, (size_t)size);
}

REA__INLINE void rea__seek(rea__reader *reader, uint64_t offset) {
    reader->failed |= offset > reader->size;
    reader->at = offset > reader->size ? reader->size : (size_t)offset;
}

/* Steps over `size` bytes and returns them, or NULL. */
REA__INLINE const uint8_t *rea__take(rea__reader *reader, uint64_t size) {
    if (size > rea__remaining(reader) || !reader->bytes) {
        reader->failed = true;
        reader->at = reader->size;
        return NULL;
    }
    reader->at += (size_t)size;
    return reader->bytes + (reader->at - size);
}

REA__HOT uint64_t rea__read(rea__reader *reader, size_t width) {
    const uint8_t *bytes = rea__take(reader, width);
    return bytes ? rea__load(bytes, width) : 0;
}

REA__INLINE uint8_t rea__u8(rea__reader *reader) { return (uint8_t)rea__read(reader, 1); }
REA__INLINE uint16_t rea__u16(rea__reader *reader) { return (uint16_t)rea__read(reader, 2); }
REA__INLINE uint32_t rea__u32(rea__reader *reader) { return (uint32_t)rea__read(reader, 4); }
REA__INLINE uint64_t rea__u64(rea__reader *reader) { return rea__read(reader, 8); }

REA__INLINE uint64_t rea__read_big_endian(rea__reader *reader, size_t width) {
    uint64_t value = 0;
    while (width--) value = value << 8 | rea__u8(reader);
    return value;
}

REA__INLINE uint64_t rea__leb128(rea__reader *reader, bool is_signed) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 70; shift += 7) {
        uint8_t byte = rea__u8(reader);
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte & 0x80) continue;
        if (is_signed && (byte & 0x40) && shift + 7 < 64) value |= UINT64_MAX << (shift + 7);
        return value;
    }
    reader->failed = true;
    return 0;
}

/* A string that ends in a NUL before the reader does, or "". */
REA__INLINE const char *rea__read_text(rea__reader *reader) {
    size_t left = rea__remaining(reader);
    const uint8_t *start = left ? reader->bytes + reader->at : NULL;
    const uint8_t *end = left ? (const uint8_t *)memchr(start, 0, left) : NULL;
    rea__take(reader, end ? (uint64_t)(end - start) + 1 : UINT64_MAX);
    return end ? (const char *)start : "";
}

#endif
