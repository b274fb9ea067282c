/* Filling the decode cache, and reading it in bulk. */
#include "x86/decode.h"

static uint32_t rea__trie_add_node(rea__decoder *decoder) {
    size_t place = decoder->trie.count;
    REA__RESERVE(decoder->arena, decoder->trie, place + 256);
    memset(decoder->trie.items + place, 0, 256 * sizeof(uint32_t));
    decoder->trie.count += 256;
    return (uint32_t)place;
}

void rea__decoder_forget(rea__decoder *decoder) {
    decoder->trie.count = decoder->templates.count = 0;
    rea__trie_add_node(decoder);
    rea__trie_add_node(decoder);
}

void rea__decoder_init(rea__decoder *decoder, rea__arena *arena, unsigned bits) {
    REA__ZERO(*decoder);
    decoder->arena = arena;
    decoder->bits = bits;
    decoder->address_mask = bits == 64 ? UINT64_MAX : UINT32_MAX;
    rea__decoder_forget(decoder);
}

static uint32_t rea__leaf_for(const rea__shape *shape, size_t template_id) {
    uint32_t leaf = REA__TRIE_LEAF | (uint32_t)template_id << 4 | shape->length;
    if (shape->op == REA__OP_BRANCH && shape->traits & REA__DIRECT)
        return leaf | REA__LEAF_NAMES_PLACE;
    if (shape->traits & (REA__MAKES_ADDRESS | REA__HOLDS_NUMBER)) leaf |= REA__LEAF_NAMES_PLACE;
    if (shape->traits & REA__HOLDS_NUMBER ||
        (shape->displacement_size >= 4 && shape->base != REA__RSP))
        leaf |= REA__LEAF_IS_WIDE;
    if (shape->writes >> REA__RBP & 1) leaf |= REA__LEAF_WRITES_RBP;
    if (shape->traits & REA__STEPS_STACK && shape->op >= REA__OP_PUSH && shape->width == 8)
        return leaf | (shape->op == REA__OP_PUSH ? REA__LEAF_PUSHES : REA__LEAF_POPS);
    return shape->traits & (REA__TRANSFERS | REA__MOVES_STACK) ? leaf | REA__LEAF_IS_ODD : leaf;
}

static size_t rea__decode_anew(unsigned bits, const uint8_t *bytes, size_t size, uint64_t address,
                               rea__template *form, rea__insn *insn) {
    size_t key_size = rea__make_template(bits, bytes, size, form);
    uint8_t window[REA__DECODE_WINDOW] = {0};
    if (form->shape.op != REA__OP_INVALID) memcpy(window, bytes, form->shape.length);
    rea__fill_in(insn, form, window, address);
    rea__wrap_target(insn, bits);
    return key_size;
}

void rea__decode_afresh(unsigned bits, const uint8_t *bytes, size_t size, uint64_t address,
                        rea__insn *insn) {
    rea__template form;
    rea__decode_anew(bits, bytes, size, address, &form, insn);
}

void rea__decode_and_learn(rea__decoder *decoder, const uint8_t *bytes, size_t size,
                           uint64_t address, rea__insn *insn) {
    rea__template form;
    size_t key_size = rea__decode_anew(decoder->bits, bytes, size, address, &form, insn);
    /* Real programs need a fraction of the limit. Past it, new shapes are decoded each time. */
    if (!key_size || !decoder->arena ||
        decoder->trie.count + 256 * key_size > REA__MAX_TRIE_ENTRIES ||
        decoder->templates.count == REA__MAX_TEMPLATES)
        return;
    size_t place = REA__TRIE_ROOT + bytes[0];
    for (size_t i = 1; i < key_size; i++) {
        uint32_t child = decoder->trie.items[place];
        if (child & REA__TRIE_LEAF) return;
        if (!child) child = rea__trie_add_node(decoder);
        decoder->trie.items[place] = child;
        place = (size_t)child + bytes[i];
    }
    if (decoder->trie.items[place]) return;
    REA__PUSH(decoder->arena, decoder->templates, form);
    decoder->trie.items[place] = rea__leaf_for(&form.shape, decoder->templates.count - 1);
}

/* One level down with no branch. After a leaf, which `least` keeps, it is in the empty node. */
REA__HOT int32_t rea__trie_step(const uint32_t *trie, int32_t entry, uint8_t byte, int32_t *least) {
    *least = REA__MIN(*least, entry);
    return (int32_t)trie[(uint32_t)REA__MAX(entry, 0) + byte];
}

/* Returns the offset of the next instruction, at most `last`. */
REA__HOT size_t rea__look_at(const uint32_t *trie, const uint8_t *code, size_t at, size_t last,
                             uint32_t *entries) {
    const uint8_t *bytes = code + at;
    int32_t entry = (int32_t)trie[REA__TRIE_ROOT + bytes[0]], leaf = 0;
    entry = rea__trie_step(trie, entry, bytes[1], &leaf);
    entry = rea__trie_step(trie, entry, bytes[2], &leaf);
    entry = rea__trie_step(trie, entry, bytes[3], &leaf);
    for (bytes += 4; REA__RARELY(entry > 0); bytes++) entry = (int32_t)trie[entry + *bytes];
    leaf |= entry;
    entries[at] = (uint32_t)leaf;
    at += REA__MAX((uint32_t)leaf & 15, 1u);
    return REA__MIN(at, last);
}

/* Where an instruction starts depends on the one before, so four stretches are read side by side to
 * keep the processor busy. One that starts inside an instruction soon falls into step. */
void rea__look_ahead(const rea__decoder *decoder, const uint8_t *bytes, size_t size,
                     uint32_t *entries) {
    const uint32_t *trie = decoder->trie.items;
    size_t part = size / 4, last = size - 1;
    for (size_t a = 0, b = part, c = 2 * part, d = 3 * part; a + b + c + d < 10 * part;) {
        a = rea__look_at(trie, bytes, a, last, entries);
        b = rea__look_at(trie, bytes, b, last, entries);
        c = rea__look_at(trie, bytes, c, last, entries);
        d = rea__look_at(trie, bytes, d, last, entries);
    }
}
