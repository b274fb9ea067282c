/* Filling the decode cache. */
#include "x86/decode.h"

/* Real programs need a fraction of this. Past it, new shapes are decoded each time. */
#define REA__MAX_TRIE_ENTRIES ((size_t)16384 * 256)

static uint32_t rea__trie_add_node(rea__decoder *decoder) {
    size_t place = decoder->trie.count;
    REA__RESERVE(decoder->arena, decoder->trie, place + 256);
    memset(decoder->trie.items + place, 0, 256 * sizeof(uint32_t));
    decoder->trie.count += 256;
    return (uint32_t)place;
}

void rea__decoder_init(rea__decoder *decoder, rea__arena *arena, unsigned bits) {
    REA__ZERO(*decoder);
    decoder->arena = arena;
    decoder->bits = bits;
    decoder->address_mask = bits == 64 ? UINT64_MAX : UINT32_MAX;
    rea__trie_add_node(decoder);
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
    if (!key_size || decoder->trie.count >= REA__MAX_TRIE_ENTRIES) return;
    size_t place = bytes[0];
    for (size_t i = 1; i < key_size; i++) {
        uint32_t child = decoder->trie.items[place];
        if (child & REA__TRIE_LEAF) return;
        if (!child) child = rea__trie_add_node(decoder);
        decoder->trie.items[place] = child;
        place = (size_t)child + bytes[i];
    }
    if (decoder->trie.items[place]) return;
    uint32_t id = (uint32_t)decoder->templates.count;
    REA__PUSH(decoder->arena, decoder->templates, form);
    decoder->trie.items[place] = REA__TRIE_LEAF | id << 4 | insn->shape.length;
}
