/* Filling the decode cache, and reading it in bulk. */
#include "x86/decode.h"

#define REA__LONGEST_RARE_KEY 7u
#define REA__RARE_MEETINGS 6u

static uint32_t rea__trie_add_node(rea__decoder *decoder, uint32_t rare_sizes) {
    size_t place = decoder->trie.count;
    REA__RESERVE(decoder->arena, decoder->trie, place + 256);
    uint32_t *node = decoder->trie.items + place;
    for (size_t i = 0; i < 256; i++) node[i] = rare_sizes;
    decoder->trie.count += 256;
    return (uint32_t)place;
}

void rea__decoder_forget(rea__decoder *decoder) {
    decoder->trie.count = decoder->templates.count = 0;
    rea__map_clear(decoder->arena, &decoder->rare);
    while (decoder->trie.count <= REA__TRIE_ROOT) rea__trie_add_node(decoder, 0);
}

void rea__decoder_init(rea__decoder *decoder, rea__arena *arena, unsigned bits) {
    REA__ZERO(*decoder);
    decoder->arena = arena;
    decoder->bits = bits;
    decoder->address_mask = bits == 64 ? UINT64_MAX : UINT32_MAX;
    rea__decoder_forget(decoder);
}

void rea__decoder_release(rea__decoder *decoder) {
    if (!decoder->arena) return;
    REA__RELEASE(decoder->arena, decoder->trie);
    REA__RELEASE(decoder->arena, decoder->templates);
    rea__map_release(decoder->arena, &decoder->rare);
}

static uint32_t rea__leaf_for(const rea__shape *shape, size_t template_id, unsigned bits) {
    uint32_t leaf = REA__TRIE_LEAF | (uint32_t)template_id << 5 | shape->length;
    if (shape->op == REA__OP_BRANCH && shape->traits & REA__DIRECT)
        return leaf | REA__LEAF_NAMES_PLACE;
    if (shape->traits & (REA__MAKES_ADDRESS | REA__HOLDS_NUMBER | REA__MAY_USE_GOT))
        leaf |= REA__LEAF_NAMES_PLACE;
    if (shape->traits & REA__HOLDS_NUMBER ||
        (shape->displacement_size >= 4 && shape->base != REA__RSP))
        leaf |= REA__LEAF_IS_WIDE;
    if (shape->writes >> REA__RBP & 1) leaf |= REA__LEAF_WRITES_RBP;
    if (shape->traits & REA__STEPS_STACK && shape->op >= REA__OP_PUSH && shape->width * 8u == bits)
        return leaf | (shape->op == REA__OP_PUSH ? REA__LEAF_PUSHES : REA__LEAF_POPS);
    return shape->traits & (REA__TRANSFERS | REA__MOVES_STACK | REA__SETS_HANDLER)
               ? leaf | REA__LEAF_IS_ODD
               : leaf;
}

static void rea__fill_in_from(const rea__template *form, unsigned bits, const uint8_t *bytes,
                              size_t size, uint64_t address, rea__insn *insn) {
    uint8_t window[REA__DECODE_WINDOW] = {0};
    if (size && size < sizeof window) memcpy(window, bytes, size);
    rea__fill_in(insn, form, size < sizeof window ? window : bytes, address);
    rea__wrap_target(insn, bits);
}

void rea__decode_afresh(unsigned bits, const uint8_t *bytes, size_t size, uint64_t address,
                        rea__insn *insn) {
    rea__template form;
    rea__make_template(bits, bytes, size, &form);
    rea__fill_in_from(&form, bits, bytes, size, address, insn);
}

/* The place of the entry at which the bytes leave the trie; `depth` of them lead to nodes. */
static size_t rea__trie_exit(const rea__decoder *decoder, const uint8_t *bytes, size_t *depth) {
    size_t place = REA__TRIE_ROOT + bytes[0];
    for (*depth = 0; (int32_t)decoder->trie.items[place] >= REA__TRIE_ROOT;)
        place = (size_t)decoder->trie.items[place] + bytes[++*depth];
    return place;
}

/* Returns whether there was a place for it. */
static bool rea__trie_add(rea__decoder *decoder, const uint8_t *key, size_t size,
                          const rea__template *form, size_t id) {
    size_t place = REA__TRIE_ROOT + key[0];
    for (size_t i = 1; i < size; i++) {
        uint32_t child = decoder->trie.items[place];
        /* Real programs need a fraction of the limit. */
        if (child & REA__TRIE_LEAF ||
            (child < REA__TRIE_ROOT && decoder->trie.count == REA__MAX_TRIE_ENTRIES))
            return false;
        if (child < REA__TRIE_ROOT) child = rea__trie_add_node(decoder, child);
        decoder->trie.items[place] = child;
        place = (size_t)child + key[i];
    }
    if (decoder->trie.items[place] >= REA__TRIE_ROOT) return false;
    decoder->trie.items[place] = rea__leaf_for(&form->shape, id, decoder->bits);
    return true;
}

static uint64_t rea__rare_key(const uint8_t *bytes, size_t size) {
    return (rea__load(bytes, 8) & (UINT64_MAX >> (64 - 8 * size))) << 8 | size;
}

/* The template of a shape that is not in the trie, but has been met; or NULL. */
static const rea__template *rea__meet_rare(rea__decoder *decoder, const uint8_t *bytes,
                                           size_t depth, uint32_t sizes) {
    for (sizes &= UINT32_MAX << (depth + 1); sizes; sizes &= sizes - 1) {
        size_t size = rea__lowest_bit(sizes);
        uint32_t *record = &rea__map_probe(&decoder->rare, rea__rare_key(bytes, size))->value;
        if (*record == REA_NONE) continue;
        size_t id = *record % REA__MAX_TEMPLATES;
        if (decoder->arena &&
            (size == depth + 1 || *record / REA__MAX_TEMPLATES == REA__RARE_MEETINGS))
            rea__trie_add(decoder, bytes, size, &decoder->templates.items[id], id);
        else if (decoder->arena)
            *record += (uint32_t)REA__MAX_TEMPLATES;
        return &decoder->templates.items[id];
    }
    return NULL;
}

static void rea__decode_uncached(rea__decoder *decoder, const uint8_t *bytes, uint64_t address,
                                 rea__insn *insn) {
    const size_t size = REA__DECODE_WINDOW;
    size_t depth, place = rea__trie_exit(decoder, bytes, &depth);
    const rea__template *known = rea__meet_rare(decoder, bytes, depth, decoder->trie.items[place]);
    rea__template form;
    size_t key_size = known ? 0 : rea__make_template(decoder->bits, bytes, size, &form),
           id = decoder->templates.count;
    rea__fill_in_from(known ? known : &form, decoder->bits, bytes, size, address, insn);
    if (!key_size || !decoder->arena || id == REA__MAX_TEMPLATES) return;
    if (key_size > depth + 1 && key_size <= REA__LONGEST_RARE_KEY) {
        *rea__map_place(decoder->arena, &decoder->rare, rea__rare_key(bytes, key_size)) =
            (uint32_t)id;
        decoder->trie.items[place] |= REA__BIT(key_size);
    } else if (!rea__trie_add(decoder, bytes, key_size, &form, id)) {
        return;
    }
    REA__PUSH(decoder->arena, decoder->templates, form);
}

void rea__decode_and_learn(rea__decoder *decoder, const uint8_t *bytes, size_t size,
                           uint64_t address, rea__insn *insn) {
    if (size >= REA__DECODE_WINDOW) {
        rea__decode_uncached(decoder, bytes, address, insn);
        return;
    }
    /* In an object, each function may end a section. */
    uint8_t window[REA__DECODE_WINDOW] = {0};
    memcpy(window, bytes, size);
    uint32_t leaf = rea__trie_find(decoder->trie.items, window);
    if (leaf)
        rea__fill_in_from(rea__template_of(decoder->templates.items, leaf), decoder->bits, window,
                          sizeof window, address, insn);
    else
        rea__decode_uncached(decoder, window, address, insn);
    if (insn->shape.length > size) rea__decode_afresh(decoder->bits, bytes, size, address, insn);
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
