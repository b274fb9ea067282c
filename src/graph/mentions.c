/* The places that may name an address in an image's data, found with no decoding: each run of bytes
 * that could be an operand or a pointer counts. So some are no real uses, but none that spells its
 * address out is missed. */
#include "base/words.h"
#include "graph/graph.h"

typedef struct rea__mention_scan {
    rea__arena *arena;
    uint64_t low, span;
    rea__mentions found;
    uint8_t *is_wanted; /* by an address over REA__NEAR_POINTER, modulo mask + 1; or NULL for all */
    size_t mask;
} rea__mention_scan;

REA__HOT void rea__note_mention(rea__mention_scan *scan, uint64_t target, uint64_t place,
                                rea__mention_kind kind) {
    rea__mention mention = {target, place, kind};
    if (target - scan->low < scan->span &&
        (!scan->is_wanted || scan->is_wanted[target / REA__NEAR_POINTER & scan->mask]))
        REA__PUSH(scan->arena, scan->found, mention);
}

/* It looks at eight bytes at a time for the one that makes an operand count from rip. */
static void rea__scan_relative(rea__mention_scan *scan, const rea__segment *segment) {
    enum { LEA = 0x8d, CALL_OR_PUSH = 0xff, PUSH_FORM = 0x35 };
    const uint8_t *bytes = segment->bytes;
    for (size_t at = 1; at + 5 <= segment->size; at += 8) {
        uint64_t modes = rea__load(bytes + at, REA__MIN(segment->size - 4 - at, (size_t)8));
        modes = (modes & 0xc7 * REA__ONE_IN_EACH_BYTE) ^ 5 * REA__ONE_IN_EACH_BYTE;
        for (uint64_t hits = rea__zero_bytes(modes); hits; hits &= hits - 1) {
            const uint8_t *mode = bytes + at + rea__lowest_bit(hits) / 8;
            uint64_t place = segment->start + (uint64_t)(mode - bytes);
            bool is_call = mode[-1] == CALL_OR_PUSH && *mode != PUSH_FORM;
            rea__note_mention(scan, place + 5 + (uint64_t)rea__signed(rea__load(mode + 1, 4), 4),
                              place,
                              mode[-1] == LEA ? REA__TAKES_ADDRESS
                              : is_call       ? REA__CALLS_THROUGH
                                              : REA__ACCESSES);
        }
    }
}

static void rea__scan_absolute(rea__mention_scan *scan, const rea__segment *segment,
                               uint64_t origin) {
    for (size_t at = 0; at + 4 <= segment->size; at++) {
        uint32_t low_half = (uint32_t)(origin + rea__load(segment->bytes + at, 4));
        rea__note_mention(scan, scan->low + (uint32_t)(low_half - scan->low), segment->start + at,
                          REA__TAKES_ADDRESS);
    }
}

static rea__mentions rea__scan_for_mentions(rea__mention_scan scan, const rea__image *image,
                                            unsigned alignment) {
    unsigned word = image->pointer_size;
    for (const rea__segment *segment = image->segments.items; segment < REA__END(image->segments);
         segment++) {
        if (segment->is_code) {
            if (word == 8) rea__scan_relative(&scan, segment);
            if (image->is_fixed) rea__scan_absolute(&scan, segment, 0);
            if (word == 4 && image->got) rea__scan_absolute(&scan, segment, image->got);
        } else if (!segment->is_metadata || rea__is_in_got(image, segment->start)) {
            for (size_t at = (size_t)(0 - segment->start) % alignment; at + word <= segment->size;
                 at += alignment)
                rea__note_mention(&scan, rea__load(segment->bytes + at, word), segment->start + at,
                                  REA__POINTS_AT);
        }
    }
    rea__sort(scan.arena, scan.found.items, scan.found.count, sizeof(rea__mention));
    return scan.found;
}

rea__mentions rea__find_mentions(rea__arena *arena, const rea__image *image, uint64_t low,
                                 uint64_t high) {
    rea__mention_scan scan = {arena, low, high - low, {NULL, 0, 0}, NULL, 0};
    return rea__scan_for_mentions(scan, image, 1);
}

rea__mentions rea__find_pointer_mentions(rea__arena *arena, const rea__image *image) {
    const uint64_t *places = image->pointers.items;
    size_t count = image->pointers.count, size = 1;
    uint64_t low = places[0] - REA__MIN(places[0], (uint64_t)REA__NEAR_POINTER);
    while (size < 16 * count) size *= 2;
    rea__mention_scan scan = {arena,
                              low,
                              places[count - 1] + REA__NEAR_POINTER - low,
                              {NULL, 0, 0},
                              REA__NEW(arena, uint8_t, size),
                              size - 1};
    for (size_t i = 0; i < 3 * count; i++)
        scan.is_wanted[(places[i / 3] / REA__NEAR_POINTER + i % 3 - 1) & scan.mask] = true;
    rea__mentions found = rea__scan_for_mentions(scan, image, image->pointer_size);
    REA__FREE(arena, scan.is_wanted, size);
    return found;
}

unsigned rea__mention_kinds(const rea__mentions *mentions, uint64_t low, uint64_t high) {
    unsigned kinds = 0;
    for (size_t i = rea__rank_below(mentions->items, mentions->count, sizeof(rea__mention), low);
         i < mentions->count && mentions->items[i].target < high; i++)
        kinds |= (unsigned)mentions->items[i].kind;
    return kinds;
}
