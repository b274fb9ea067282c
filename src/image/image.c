/* Looking up an address in an image, by binary search of its segments. */
#include "image/image.h"

REA__NOINLINE bool rea__is_in_code_segment(const rea__image *image, uint64_t address) {
    const rea__segment *segment = rea__segment_at(image, address);
    return segment && segment->is_code;
}

REA__NOINLINE uint64_t rea__shown_address(const rea__image *image, uint64_t address) {
    const rea__segment *segment = image->is_object ? rea__segment_at(image, address) : NULL;
    return segment ? address - segment->start : address;
}

REA__NOINLINE rea__reader rea__reader_at(const rea__image *image, uint64_t address) {
    const rea__segment *segment = rea__segment_at(image, address);
    if (!segment || address - segment->start >= segment->size) return rea__reader_of(NULL, 0);
    size_t offset = (size_t)(address - segment->start);
    return rea__reader_of(segment->bytes + offset, segment->size - offset);
}
