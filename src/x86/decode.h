/* Decoding. Zydis decodes each shape once, and a trie over the bytes that make the shape keeps the
 * result. A hit copies the shape and reads the displacement and immediate from the bytes. */
#ifndef REA__DECODE_H
#define REA__DECODE_H

#include "base/array.h"
#include "base/reader.h"
#include "x86/insn.h"

/* The longest instruction, and a whole word read at its last byte. */
#define REA__DECODE_WINDOW 24
#define REA__TRIE_LEAF 0x80000000u

/* For one thread. */
typedef struct rea__decoder {
    rea__arena *arena;
    unsigned bits;
    uint64_t address_mask;
    /* Nodes of 256 entries: 0, the place of a child, or LEAF | shape << 4 | length. */
    rea__ids trie;
    REA__ARRAY(rea__shape) shapes;
} rea__decoder;

REA__INTERNAL void rea__decoder_init(rea__decoder *decoder, rea__arena *arena, unsigned bits);

/* Decodes with Zydis alone; bad bytes give REA__OP_INVALID of length 1. Returns how many leading
 * bytes make the shape, or 0 when the shape must not be cached. */
REA__INTERNAL size_t rea__decode_afresh(unsigned bits, const uint8_t *bytes, size_t size,
                                        uint64_t address, rea__insn *insn);

REA__INTERNAL void rea__decode_and_learn(rea__decoder *decoder, const uint8_t *bytes, size_t size,
                                         uint64_t address, rea__insn *insn);

REA__HOT int64_t rea__number_in(const uint8_t *bytes, unsigned at, unsigned size) {
    return rea__signed(rea__load(bytes + at, 8), size) & -(int64_t)(size != 0);
}

/* Fills in the numbers of an instruction whose shape is set. A whole window is readable. */
REA__HOT void rea__patch_numbers(rea__insn *insn, const rea__shape *shape, const uint8_t *bytes,
                                 uint64_t address, uint64_t address_mask) {
    uint64_t end = address + shape->length;
    uint64_t relative = -(uint64_t)((shape->traits & REA__RIP_RELATIVE) != 0);
    uint64_t direct = -(uint64_t)((shape->traits & REA__DIRECT) != 0);
    int64_t displacement = rea__number_in(bytes, shape->displacement_at, shape->displacement_size);
    int64_t immediate =
        rea__number_in(bytes, shape->immediate_at, shape->immediate_size) + shape->constant;
    insn->address = address;
    insn->displacement =
        (int64_t)(((uint64_t)displacement << shape->displacement_shift) + (end & relative));
    insn->immediate = (int64_t)(((uint64_t)immediate + (end & direct)) & (address_mask | ~direct));
}

/* The trie's entry for the instruction at `bytes`, or 0. A whole window is readable. */
REA__HOT uint32_t rea__trie_find(const rea__decoder *decoder, const uint8_t *bytes) {
    const uint32_t *trie = decoder->trie.items;
    uint32_t entry = trie[*bytes];
    while ((int32_t)entry > 0) entry = trie[entry + *++bytes];
    return entry;
}

/* `size` is at least 1. */
REA__HOT void rea__decode(rea__decoder *decoder, const uint8_t *bytes, size_t size,
                          uint64_t address, rea__insn *insn) {
    uint32_t entry = size >= REA__DECODE_WINDOW ? rea__trie_find(decoder, bytes) : 0;
    if (!entry) {
        rea__decode_and_learn(decoder, bytes, size, address, insn);
        return;
    }
    const rea__shape *shape = &decoder->shapes.items[(entry & ~REA__TRIE_LEAF) >> 4];
    insn->shape = *shape;
    rea__patch_numbers(insn, shape, bytes, address, decoder->address_mask);
}

#endif
