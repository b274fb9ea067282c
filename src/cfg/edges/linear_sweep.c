/* A linear sweep of the function in hand, made only when a table has no checked bound or a label
 * must be vetted: it tells where instructions start, and what they may refer to. */
#include "cfg/builder/builder.h"

/* Neighbouring functions' tables follow this one's, so their references are wanted too. */
#define REA__SWEEP_MARGIN 2048u
#define REA__LONGEST_SWEEP ((uint64_t)1 << 20)

/* Marks the start of an instruction in builder->fn.boundaries, whose other elements are trie
 * leaves. */
#define REA__BOUNDARY ((uint32_t)INT32_MAX)

REA__HOT void rea__note_references(rea__builder *builder, const rea__insn *insn, uint64_t base) {
    rea__addresses *references = &builder->fn.references;
    REA__RESERVE(builder->arena, *references, references->count + 3);
    uint64_t *next = references->items + references->count, mask = builder->decoder->address_mask;
    bool is_wide = insn->shape.displacement_size >= 4 && insn->shape.base != REA__RSP;
    *next = (uint64_t)insn->immediate & mask;
    next += (insn->shape.traits & REA__HOLDS_NUMBER) != 0;
    *next = (uint64_t)insn->displacement & mask;
    next += is_wide;
    if (base && is_wide && insn->shape.base != REA__ABSENT)
        *next++ = (base + (uint64_t)insn->displacement) & mask;
    references->count = (size_t)(next - references->items);
}

/* Covers all of an extent, and otherwise somewhat beyond `wanted`, since the next sure start may be
 * far away. */
static void rea__sweep_function(rea__builder *builder, uint64_t wanted) {
    const rea__image *image = builder->image;
    const rea__segment *segment = builder->fn.home.segment;
    uint64_t start = builder->fn.home.start, size = builder->fn.home.end - start,
             at = builder->fn.swept;
    if (builder->fn.home.entry == REA_NONE) size = REA__MIN(size, wanted - start);
    size = REA__MIN(size, REA__LONGEST_SWEEP);
    if (at > size) return;
    if (!at) builder->fn.boundaries.count = builder->fn.references.count = 0;
    size = REA__MAX(size + REA__SWEEP_MARGIN, 2 * at);

    size_t had = builder->fn.boundaries.count, offset = (size_t)(start - segment->start),
           room = segment->size - offset;
    REA__RESERVE(builder->arena, builder->fn.boundaries, (size_t)size);
    uint32_t *boundaries = builder->fn.boundaries.items;
    memset(boundaries + had, 0, ((size_t)size - had) * sizeof *boundaries);
    builder->fn.boundaries.count = (size_t)size;
    size_t known = REA__MAX(
        (size_t)at, REA__MIN(start == builder->fn.entry.address ? builder->area.looked_ahead : 0,
                             (size_t)size));
    memcpy(boundaries + at, builder->area.index.items + at,
           (known - (size_t)at) * sizeof *boundaries);
    if (room > size + REA__DECODE_WINDOW)
        rea__look_ahead(builder->decoder, segment->bytes + offset + known, (size_t)size - known,
                        boundaries + known);
    uint64_t base = image->is_windows ? image->base : image->bits == 32 ? image->got : 0;
    for (uint64_t length; at < REA__MIN(size, room); at += length) {
        uint32_t leaf = boundaries[at];
        boundaries[at] = REA__BOUNDARY;
        length = leaf & 15;
        if (rea__is_leaf_without(leaf, REA__LEAF_IS_WIDE)) continue;
        rea__insn insn;
        rea__decode_with(builder->decoder, leaf, segment->bytes + offset + at, (size_t)(room - at),
                         start + at, &insn);
        rea__note_references(builder, &insn, base);
        length = insn.shape.length;
    }
    at = REA__MAX(at, size);
    builder->fn.work += (int64_t)(at - builder->fn.swept) / 4;
    builder->fn.swept = at;
    builder->fn.references.count = rea__sort_unique(builder->arena, builder->fn.references.items,
                                                    builder->fn.references.count);
}

bool rea__starts_instruction(rea__builder *builder, uint64_t address) {
    rea__sweep_function(builder, address);
    uint64_t offset = address - builder->fn.home.start;
    return offset < builder->fn.boundaries.count &&
           builder->fn.boundaries.items[offset] == REA__BOUNDARY;
}

uint64_t rea__next_reference(rea__builder *builder, uint64_t address) {
    const rea__addresses *references = &builder->fn.references;
    rea__sweep_function(builder, builder->fn.entry.address);
    size_t rank = rea__rank(references->items, references->count, sizeof address, address);
    return rank < references->count ? references->items[rank] : UINT64_MAX;
}
