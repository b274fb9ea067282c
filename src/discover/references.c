/* Landmarks: the data that position-independent x86-64 code takes the address of. Every switch
 * table starts at one, so a table with no tested bound ends at the next. A scan of the bytes finds
 * them with no decoding: other bytes seldom look like such a `lea`, and almost never like one that
 * leads into a table. */
#include "base/words.h"
#include "discover/analysis.h"

#define REA__LANDMARK_PIECE ((size_t)1 << 18)

typedef struct rea__landmark_piece {
    rea_id module;
    const rea__segment *segment;
    size_t start;
    rea__arena *arena; /* of `found` */
    rea__addresses found;
} rea__landmark_piece;

static void rea__find_landmarks_in(rea__job *worker, void *context, size_t index) {
    const uint64_t each = REA__ONE_IN_EACH_BYTE;
    rea__landmark_piece *piece = (rea__landmark_piece *)context + index;
    const rea__segment *segment = piece->segment;
    piece->arena = &worker->scratch;
    /* Eight places at a time: the opcode, then an operand that counts from rip, then its offset. */
    size_t end = REA__MIN(piece->start + REA__LANDMARK_PIECE, segment->size - 12);
    for (size_t at = piece->start; at < end; at += 8) {
        uint64_t differs = (rea__load(segment->bytes + at, 8) ^ 0x8d * each) |
                           ((rea__load(segment->bytes + at + 1, 8) & 0xc7 * each) ^ 5 * each);
        for (uint64_t hits = rea__zero_bytes(differs); hits; hits &= hits - 1) {
            size_t operand = at + rea__lowest_bit(hits) / 8 + 2;
            uint64_t address = segment->start + operand + 4 +
                               (uint64_t)rea__signed(rea__load(segment->bytes + operand, 4), 4);
            if (address % 4 == 0) REA__PUSH(piece->arena, piece->found, address);
        }
    }
    piece->found.count = rea__sort_unique(piece->arena, piece->found.items, piece->found.count);
}

void rea__find_landmarks(rea__job *job, rea__facts *facts, rea__task *meanwhile, void *context) {
    REA__ARRAY(rea__landmark_piece) pieces = {NULL, 0, 0};
    for (rea_id module = 0; module < facts->module_count; module++) {
        const rea__image *image = facts->modules[module].image;
        if (image->bits != 64 || image->is_fixed) continue;
        for (const rea__segment *segment = image->segments.items;
             segment < REA__END(image->segments); segment++) {
            rea__landmark_piece piece = {module, segment, 0, NULL, {NULL, 0, 0}};
            for (; segment->is_code && piece.start + 12 < segment->size;
                 piece.start += REA__LANDMARK_PIECE)
                REA__PUSH(&job->scratch, pieces, piece);
        }
    }
    rea__parallel_beside(job, meanwhile, context, pieces.count, pieces.count / 64 + 4,
                         rea__find_landmarks_in, pieces.items);
    for (rea__landmark_piece *piece = pieces.items; piece < REA__END(pieces); piece++) {
        rea__addresses *landmarks = &facts->modules[piece->module].landmarks;
        for (size_t i = 0; i < piece->found.count; i++)
            REA__PUSH(&job->keep, *landmarks, piece->found.items[i]);
        REA__RELEASE(piece->arena, piece->found);
        if (piece + 1 == REA__END(pieces) || piece[1].module != piece->module)
            landmarks->count = rea__sort_unique(&job->scratch, landmarks->items, landmarks->count);
    }
    REA__RELEASE(&job->scratch, pieces);
}
