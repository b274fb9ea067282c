/* Finding C++ vtables, with or without symbols. A vtable is a run of pointers to code, in memory
 * that cannot change, after the header that the ABI gives it: an offset and the class's type
 * information (Itanium), or a complete object locator (Microsoft). Without type information the
 * header is two plain words, so there the code must also refer to the run itself.
 *
 * Any other table may follow a vtable directly. So a run ends at the first place that anything
 * seems to refer to; a false alarm only means that the rest is not narrowed. */
#include "base/words.h"
#include "targets/targets.h"

/* 0 when there is no such word. */
static uint64_t rea__number_at(const rea__image *image, uint64_t address, unsigned size) {
    rea__reader reader = rea__reader_at(image, address);
    return rea__read(&reader, size);
}

static const char *rea__string_at(const rea__image *image, uint64_t address) {
    rea__reader reader = rea__reader_at(image, address);
    return rea__read_text(&reader);
}

static bool rea__is_import_named(const rea__image *image, uint64_t address, const char *prefix) {
    rea_id import = rea__import_at(image, address);
    return import != REA_NONE &&
           !strncmp(image->imports.items[import].name, prefix, strlen(prefix));
}

static bool rea__is_type_info(const rea__pointer_tables *tables, uint64_t address) {
    const rea__image *image = tables->image;
    if (rea__is_import_named(image, address, "_ZTI")) return true;
    const rea__segment *segment = rea__segment_at(image, address);
    if (!segment || segment->is_code) return false;
    uint64_t name = rea__number_at(image, address + tables->word, tables->word);
    if (rea__is_import_named(image, name, "_ZTS")) return true;
    const char *text = rea__string_at(image, name);
    text += *text == '*';
    /* A mangled class name holds the length of an identifier, or is a standard abbreviation. */
    bool is_mangled =
        (*text >= '1' && *text <= '9' && strlen(text) > 1 && text[strspn(text, "0123456789")]) ||
        (*text && strchr("NSZ", *text) && (strpbrk(text, "123456789") || strlen(text) == 2));
    return is_mangled && !strpbrk(text, " -/:%") && rea__number_at(image, address, tables->word);
}

static bool rea__is_object_locator(const rea__pointer_tables *tables, uint64_t address) {
    const rea__image *image = tables->image;
    if (!image->is_windows || rea__number_at(image, address, 4) > 1) return false;
    uint64_t type = rea__number_at(image, address + 12, 4) + (tables->word == 8 ? image->base : 0);
    return !strncmp(rea__string_at(image, type + 2 * (uint64_t)tables->word), ".?A", 3);
}

/* The bit of a word in the span, or SIZE_MAX. */
REA__HOT size_t rea__bit_of_word(const rea__pointer_tables *tables, uint64_t address) {
    uint64_t offset = address - tables->low;
    if (offset >= tables->span || offset & (tables->word - 1)) return SIZE_MAX;
    return (size_t)(offset >> (tables->word == 8 ? 3 : 2));
}

REA__HOT void rea__mark_word(const rea__pointer_tables *tables, uint8_t *bits, uint64_t address) {
    size_t index = rea__bit_of_word(tables, address);
    if (index != SIZE_MAX) bits[index / 8] |= (uint8_t)(1u << index % 8);
}

static bool rea__is_marked(const rea__pointer_tables *tables, const uint8_t *bits,
                           uint64_t address) {
    size_t index = rea__bit_of_word(tables, address);
    return index != SIZE_MAX && bits[index / 8] >> index % 8 & 1;
}

static bool rea__is_referred(const rea__pointer_tables *tables, uint64_t address) {
    return rea__is_marked(tables, tables->referred, address);
}

static bool rea__is_loaded(const rea__pointer_tables *tables, uint64_t address) {
    return rea__is_marked(tables, tables->loaded, address);
}

typedef struct rea__reference_scan {
    rea__job *job;
    rea__pointer_tables *tables;
    uint8_t *is_dense; /* a bit for each word whose mentions are listed */
} rea__reference_scan;

/* What only reads or writes at an address starts no table there. */
REA__HOT void rea__note_mention(const rea__reference_scan *scan, uint64_t target, uint64_t place,
                                bool may_start) {
    size_t index = rea__bit_of_word(scan->tables, target);
    if (index == SIZE_MAX) return;
    scan->tables->referred[index / 8] |= (uint8_t)((unsigned)may_start << index % 8);
    rea__mention mention = {target, place};
    if (scan->is_dense[index / 8] >> index % 8 & 1)
        REA__PUSH(&scan->job->keep, scan->tables->mentions, mention);
}

/* Up to eight bytes, before `end`; any others are all ones. */
REA__HOT uint64_t rea__next_bytes(const uint8_t *bytes, size_t at, size_t end) {
    if (end - at >= 8) return rea__load(bytes + at, 8);
    uint64_t word = UINT64_MAX;
    while (end-- > at) word = word << 8 | bytes[end];
    return word;
}

/* The top bit of each byte that is from `low` to `high`, which is below 128. */
REA__HOT uint64_t rea__lanes_between(uint64_t word, uint64_t low, uint64_t high) {
    uint64_t rest = word & 0x7f * REA__ONE_IN_EACH_BYTE;
    return (rest + (128 - low) * REA__ONE_IN_EACH_BYTE) &
           ~(rest + (127 - high) * REA__ONE_IN_EACH_BYTE) & ~word & 0x80 * REA__ONE_IN_EACH_BYTE;
}

/* Finds the bytes that would make an operand relative to rip. */
static void rea__scan_relative(const rea__reference_scan *scan, const rea__segment *segment) {
    enum { MOVE = 0x8b, LEA = 0x8d, CALL = 0xff, PUSH_FORM = 0x35 };
    const uint8_t *bytes = segment->bytes;
    for (size_t at = 1; at + 5 <= segment->size; at += 8) {
        uint64_t modes =
            rea__next_bytes(bytes, at, segment->size - 4) & 0xc7 * REA__ONE_IN_EACH_BYTE;
        for (uint64_t hits = rea__zero_bytes(modes ^ 5 * REA__ONE_IN_EACH_BYTE); hits;
             hits &= hits - 1) {
            size_t found = at + rea__lowest_bit(hits) / 8;
            uint64_t place = segment->start + found;
            uint64_t target = place + 5 + (uint64_t)rea__signed(rea__load(bytes + found + 1, 4), 4);
            uint8_t opcode = bytes[found - 1];
            rea__note_mention(scan, target, place, opcode == LEA);
            if (opcode == LEA || (opcode == CALL && bytes[found] != PUSH_FORM)) continue;
            rea__mark_word(scan->tables, scan->tables->loaded, target);
            if (opcode != MOVE) rea__mark_word(scan->tables, scan->tables->loaded, target + 8);
        }
    }
}

/* Finds the bytes that would end an address of four in the span. */
static void rea__scan_absolute(const rea__reference_scan *scan, const rea__segment *segment) {
    uint64_t low = scan->tables->low >> 24, high = (scan->tables->low + scan->tables->span) >> 24;
    for (size_t at = 3; at < segment->size; at += 8) {
        uint64_t word = rea__next_bytes(segment->bytes, at, segment->size);
        for (uint64_t hits = high < 128 ? rea__lanes_between(word, low, high)
                                        : 0x80 * REA__ONE_IN_EACH_BYTE;
             hits; hits &= hits - 1) {
            size_t found = at + rea__lowest_bit(hits) / 8 - 3;
            if (found + 4 > segment->size) break;
            rea__note_mention(scan, rea__load(segment->bytes + found, 4), segment->start + found,
                              true);
        }
    }
}

/* Takes any four bytes after a byte that could introduce them as an address. */
static void rea__scan_for_references(const rea__reference_scan *scan, const rea__segment *segment) {
    const rea__image *image = scan->tables->image;
    const uint8_t *bytes = segment->bytes;
    unsigned word = scan->tables->word;
    if (!segment->is_code) {
        for (size_t at = (size_t)(0 - segment->start) % word; at + word <= segment->size;
             at += word)
            rea__note_mention(scan, word == 8 ? rea__load(bytes + at, 8) : rea__load(bytes + at, 4),
                              segment->start + at, true);
        return;
    }
    if (image->is_fixed || image->is_object || word == 4) rea__scan_absolute(scan, segment);
    if (word == 8) rea__scan_relative(scan, segment);
    for (size_t at = 0; word == 4 && at + 6 <= segment->size; at++)
        if (bytes[at] == 0x8d)
            rea__note_mention(scan,
                              image->got + (uint64_t)rea__signed(rea__load(bytes + at + 2, 4), 4),
                              segment->start + at, true);
}

static void rea__find_references(rea__job *job, rea__pointer_tables *tables) {
    enum { LONGEST_RECORD = 128 };
    const rea__image *image = tables->image;
    const uint64_t *places = image->pointers.items;
    size_t size = (size_t)(tables->span / tables->word / 8 + 1);
    tables->referred = REA__NEW(&job->keep, uint8_t, size);
    tables->loaded = REA__NEW(&job->keep, uint8_t, size);
    rea__reference_scan scan = {job, tables, REA__NEW(&job->scratch, uint8_t, size)};
    for (size_t i = 0; tables->word == 8 && i < image->pointers.count; i++) {
        uint64_t gap = places[i] - (i ? places[i - 1] : 0);
        for (uint64_t back = 0; back < gap && back < LONGEST_RECORD; back += 8)
            rea__mark_word(tables, scan.is_dense, places[i] - back);
    }
    for (size_t i = 0; i < image->segments.count; i++)
        if (!image->segments.items[i].is_metadata && image->segments.items[i].size)
            rea__scan_for_references(&scan, &image->segments.items[i]);
    for (size_t i = 0; i < image->symbols.count; i++)
        rea__mark_word(tables, tables->referred, image->symbols.items[i].address);
    rea__sort(&job->scratch, tables->mentions.items, tables->mentions.count, sizeof(rea__mention));
}

typedef enum rea__vtable_header {
    REA__NO_HEADER,
    REA__PLAIN_HEADER, /* it has no type information, so other data may look the same */
    REA__TYPED_HEADER
} rea__vtable_header;

/* What lies before `point`, were the slots to start there. */
static rea__vtable_header rea__header_before(const rea__pointer_tables *tables, uint64_t point) {
    enum { LARGEST_OBJECT = 1 << 24 };
    unsigned word = tables->word;
    uint64_t type = rea__number_at(tables->image, point - word, word);
    int64_t offset =
        rea__signed(rea__number_at(tables->image, point - 2 * (uint64_t)word, word), word);
    if (type && rea__is_object_locator(tables, type)) return REA__TYPED_HEADER;
    if (offset > 0 || offset <= -LARGEST_OBJECT) return REA__NO_HEADER;
    if (!type) return REA__PLAIN_HEADER;
    return rea__is_type_info(tables, type) ? REA__TYPED_HEADER : REA__NO_HEADER;
}

/* Where the slots start of the vtable in which `place` is the first pointer to code, or 0. An
 * abstract class has null pointers for its two destructors. Every place where they might start is
 * added to `maybe`, since code may reach it by adding to another address. */
static uint64_t rea__address_point(rea__job *job, const rea__pointer_tables *tables,
                                   bool is_cplusplus, uint64_t place, rea__addresses *maybe) {
    uint64_t point = place;
    for (unsigned i = 0; i < 2; i++, point -= 2 * (uint64_t)tables->word) {
        rea__vtable_header header = rea__header_before(tables, point);
        if (header == REA__NO_HEADER) break;
        REA__PUSH(&job->scratch, *maybe, point);
        if (header == REA__TYPED_HEADER || (is_cplusplus && rea__is_referred(tables, point)))
            return point;
    }
    return 0;
}

static bool rea__has_mangled_names(const rea__image *image) {
    for (size_t i = 0; i < image->imports.count; i++)
        if (!strncmp(image->imports.items[i].name, "_Z", 2)) return true;
    for (size_t i = 0; i < image->symbols.count; i++)
        if (!strncmp(image->symbols.items[i].name, "_ZTV", 4)) return true;
    return false;
}

static bool rea__may_be_vtable(const rea__image *image, uint64_t place) {
    const rea__segment *segment = rea__segment_at(image, place);
    return segment && !segment->is_metadata && REA__RANGE_AT(rea__range, image->constants, place);
}

/* Whether the pointer at `place` continues the table that holds the one at `before`. */
static bool rea__continues_vtable(const rea__pointer_tables *tables, uint64_t point,
                                  uint64_t before, uint64_t place) {
    const rea__image *image = tables->image;
    uint64_t word = tables->word;
    bool has_type = rea__number_at(image, point - word, tables->word) != 0;
    if (rea__segment_at(image, before) != rea__segment_at(image, place)) return false;
    if (rea__is_loaded(tables, place)) return false;
    if (place == before + word) return !rea__is_referred(tables, place);
    /* Two null words are destructors, or else the header of a vtable without type information. */
    for (uint64_t at = before + word; place == before + 3 * word && has_type && at <= place;
         at += word) {
        if (rea__is_referred(tables, at)) break;
        if (at == place) return true;
        if (rea__number_at(image, at, tables->word)) break;
    }
    return false;
}

rea__pointer_tables rea__find_vtables(rea__job *job, const rea__image *image) {
    enum { MOST_SLOT_BYTES = 1 << 16 };
    const uint64_t *places = image->pointers.items;
    size_t count = image->pointers.count;
    rea__pointer_tables tables;
    REA__ZERO(tables);
    tables.image = image;
    tables.slots = REA__NEW_RAW(&job->keep, int32_t, count);
    tables.word = image->bits / 8;
    for (size_t i = 0; i < count; i++) tables.slots[i] = REA__NO_SLOT;
    if (!count) return tables;
    uint64_t low = (places[0] - REA__MIN(places[0], (uint64_t)MOST_SLOT_BYTES)) & ~(uint64_t)7;
    uint64_t span = places[count - 1] + tables.word - low;
    /* Segments can lie far apart, and the bits must stay in step with the file. */
    if (span / 64 > image->file_size + MOST_SLOT_BYTES) return tables;
    /* The variables come after the pointers, and calls go through those too. */
    uint64_t whole = image->segments.items[image->segments.count - 1].end - low;
    if (whole / 64 <= image->file_size) span = REA__MAX(span, whole);
    tables.low = low;
    tables.span = span;
    rea__find_references(job, &tables);

    bool is_cplusplus = rea__has_mangled_names(image);
    rea__addresses maybe;
    REA__ZERO(maybe);
    uint64_t point = 0;
    for (size_t i = 0; i < count; i++) {
        /* In a library, the pointer to the type information is one to an import. */
        if (rea__is_import_named(image, rea__number_at(image, places[i], tables.word), "_ZTI") ||
            !rea__may_be_vtable(image, places[i]))
            point = 0;
        else if (!point || !rea__continues_vtable(&tables, point, places[i - 1], places[i]))
            point = rea__address_point(job, &tables, is_cplusplus, places[i], &maybe);
        if (!point || places[i] - point >= MOST_SLOT_BYTES) continue;
        tables.slots[i] = (int32_t)(places[i] - point);
        tables.has_vtables = true;
    }
    for (size_t i = 0; i < maybe.count; i++)
        rea__mark_word(&tables, tables.referred, maybe.items[i]);
    return tables;
}

bool rea__may_start_table(const rea__pointer_tables *tables, uint64_t address) {
    return !tables->referred || address & (tables->word - 1) || rea__is_referred(tables, address);
}

uint64_t rea__offsets_from_starts(const rea__pointer_tables *tables, uint64_t place) {
    size_t index = rea__bit_of_word(tables, place);
    if (index == SIZE_MAX) return UINT64_MAX;
    uint64_t offsets = 0;
    for (size_t byte = (index - REA__MIN(index, (size_t)REA__FAR_WORD)) / 8; byte <= index / 8;
         byte++) {
        for (unsigned bits = tables->referred[byte]; bits; bits &= bits - 1) {
            size_t words = index - (8 * byte + rea__lowest_bit(bits));
            if (words < REA__FAR_WORD) offsets |= (uint64_t)1 << words;
        }
    }
    return offsets;
}

bool rea__is_only_called(const rea__pointer_tables *tables, uint64_t place) {
    const rea__mention *mentions = tables->mentions.items;
    size_t rank = rea__rank(mentions, tables->mentions.count, sizeof *mentions, place);
    return rank && mentions[rank - 1].target == place && !rea__is_loaded(tables, place) &&
           !rea__is_referred(tables, place);
}
