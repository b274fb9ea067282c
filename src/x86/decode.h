/* Decoding. Zydis decodes each shape once, and a trie over the bytes that make the shape keeps the
 * result. A hit copies the shape and reads the displacement and immediate from the bytes. */
#ifndef REA__DECODE_H
#define REA__DECODE_H

#include "base/array.h"
#include "base/map.h"
#include "base/reader.h"
#include "x86/insn.h"

/* The longest instruction, and a whole word read at its last byte. */
#define REA__DECODE_WINDOW 24

/* An entry of the trie is the place of a child, or a leaf: an instruction's length, its template
 * from bit 5, and what the builder must know before the template has come from memory. Any other is
 * below 256, and has a bit for each length of the rare keys that may lie under it. As a place, that
 * leads to 0. */
#define REA__TRIE_LEAF 0x80000000u
#define REA__MAX_TRIE_ENTRIES ((size_t)1 << 22)
#define REA__MAX_TEMPLATES ((size_t)1 << 21)
#define REA__TRIE_ROOT 512
enum {
    REA__LEAF_IS_WIDE =
        1 << 4, /* it holds a number that is wide enough for an address, not counted from rsp */
    REA__LEAF_WRITES_RBP = 1 << 26,
    REA__LEAF_NAMES_PLACE = 1 << 27, /* a conditional jump, or what may spell out an address */
    REA__LEAF_IS_ODD = 1 << 28,      /* any other transfer, or other use of rsp than the next two */
    REA__LEAF_PUSHES = 1 << 29,      /* a word */
    REA__LEAF_POPS = 3 << 29
};

/* Whether an entry is a leaf with none of these traits. */
REA__HOT bool rea__is_leaf_without(uint32_t entry, uint32_t traits) {
    return (entry & (REA__TRIE_LEAF | traits)) == REA__TRIE_LEAF;
}

REA__HOT int64_t rea__leaf_stack_step(uint32_t leaf, unsigned word) {
    return (int64_t)((int32_t)(leaf << 1) >> 30) * word;
}

/* How to get a number from an instruction's bytes with no branch: read a word at `at`, shift it up
 * and then down, and add the instruction's end masked with `relative`. A 0 or 1 that has no bytes
 * of its own is taken from bits of the opcode that happen to spell it.
 */
typedef struct rea__number_field {
    uint8_t at, up, down;
    int8_t relative;
} rea__number_field;

typedef struct rea__template {
    rea__shape shape;
    rea__number_field displacement, immediate;
} rea__template;

/* For one thread, until it has no arena: then it learns no more, and any number may read it. */
typedef struct rea__decoder {
    rea__arena *arena;
    unsigned bits;
    uint64_t address_mask;
    rea__ids trie; /* nodes of 256 entries; the first two stay empty, and the root is next */
    REA__ARRAY(rea__template) templates;
    /* Most shapes are rare, and would each take a node. Until one has been met a few times it is
     * kept here, by its bytes and their number: the times that it was met, and its template. */
    rea__map rare;
} rea__decoder;

/* Fails the job unless the Zydis library is the one whose headers rea was built with. */
REA__INTERNAL void rea__require_zydis(rea__job *job);

REA__INTERNAL void rea__decoder_init(rea__decoder *decoder, rea__arena *arena, unsigned bits);

REA__INTERNAL void rea__decoder_release(rea__decoder *decoder);

/* Empties the cache, after which the leaves that it gave mean nothing. */
REA__INTERNAL void rea__decoder_forget(rea__decoder *decoder);

/* Asks Zydis for a template; bad bytes give REA__OP_INVALID of length 1. Returns how many leading
 * bytes decide it, or 0 when it must not be cached. */
REA__INTERNAL size_t rea__make_template(unsigned bits, const uint8_t *bytes, size_t size,
                                        rea__template *form);

/* Decodes with no cache. */
REA__INTERNAL void rea__decode_afresh(unsigned bits, const uint8_t *bytes, size_t size,
                                      uint64_t address, rea__insn *insn);

REA__INTERNAL void rea__decode_and_learn(rea__decoder *decoder, const uint8_t *bytes, size_t size,
                                         uint64_t address, rea__insn *insn);

/* Looks up most of the instructions in `size` bytes of code, much faster than one by one. Each
 * element of `entries` stays as it is, or becomes 0 or the leaf for the bytes at its offset. A
 * whole window is readable at each offset. */
REA__INTERNAL void rea__look_ahead(const rea__decoder *decoder, const uint8_t *bytes, size_t size,
                                   uint32_t *entries);

/* The bytes that the cache takes. */
REA__INLINE size_t rea__decoder_size(const rea__decoder *decoder) {
    return decoder->trie.count * sizeof(uint32_t) +
           decoder->templates.count * sizeof(rea__template) +
           decoder->rare.capacity * sizeof(rea__map_entry);
}

REA__HOT uint64_t rea__number_in(const rea__number_field *field, const uint8_t *bytes,
                                 uint64_t end) {
    int64_t number = (int64_t)(rea__load(bytes + field->at, 8) << field->up) >> field->down;
    return (uint64_t)number + (end & (uint64_t)(int64_t)field->relative);
}

/* Fills in an instruction as 64-bit code. A whole window is readable. */
REA__HOT void rea__fill_in(rea__insn *insn, const rea__template *form, const uint8_t *bytes,
                           uint64_t address) {
    uint64_t end = address + form->shape.length;
    uint64_t displacement = rea__number_in(&form->displacement, bytes, end);
    uint64_t immediate = rea__number_in(&form->immediate, bytes, end);
    insn->shape = form->shape;
    insn->address = address;
    insn->displacement = (int64_t)displacement;
    insn->immediate = (int64_t)immediate;
}

/* A 32-bit jump wraps round. */
REA__HOT void rea__wrap_target(rea__insn *insn, unsigned bits) {
    if (bits == 32 && insn->shape.traits & REA__DIRECT) insn->immediate = (uint32_t)insn->immediate;
}

REA__HOT const rea__template *rea__template_of(const rea__template *templates, uint32_t entry) {
    /* Saves two shifts, as a template is 32 bytes long. */
    size_t offset = (entry & (REA__MAX_TEMPLATES - 1) << 5) * (sizeof *templates / 32);
    return (const rea__template *)(const void *)((const uint8_t *)templates + offset);
}

/* The trie's entry for the instruction at `bytes`, or 0. A whole window is readable. */
REA__HOT uint32_t rea__trie_find(const uint32_t *trie, const uint8_t *bytes) {
    uint32_t entry = trie[REA__TRIE_ROOT + *bytes];
    while ((int32_t)entry > 0) entry = trie[entry + *++bytes];
    return entry;
}

/* `size` is at least 1. If `entry` is a leaf, it is the one for these bytes. */
REA__HOT void rea__decode_with(rea__decoder *decoder, uint32_t entry, const uint8_t *bytes,
                               size_t size, uint64_t address, rea__insn *insn) {
    if (!(entry & REA__TRIE_LEAF))
        entry = size >= REA__DECODE_WINDOW ? rea__trie_find(decoder->trie.items, bytes) : 0;
    if (!entry) {
        rea__decode_and_learn(decoder, bytes, size, address, insn);
        return;
    }
    rea__fill_in(insn, rea__template_of(decoder->templates.items, entry), bytes, address);
    rea__wrap_target(insn, decoder->bits);
}

REA__HOT void rea__decode(rea__decoder *decoder, const uint8_t *bytes, size_t size,
                          uint64_t address, rea__insn *insn) {
    rea__decode_with(decoder, 0, bytes, size, address, insn);
}

#endif
