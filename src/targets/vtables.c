/* Finding vtables, with or without symbols. A vtable is a run of pointers to code, in memory that
 * cannot change, with the header that its ABI gives it: an offset and the class's type information
 * (Itanium), a complete object locator (Microsoft), or a size and an alignment (Rust). Without type
 * information Itanium's header is two plain words, so there the code must also refer to the run.
 *
 * Any other table may follow a vtable directly. So a run ends at the first place that anything
 * seems to refer to; a false alarm only means that the rest is not narrowed. */
#include "targets/targets.h"

typedef struct rea__pointer_tables {
    const rea__image *image;
    unsigned word;
    rea__mentions mentions;
    bool is_cplusplus, is_rust;
} rea__pointer_tables;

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

static bool rea__is_referred(const rea__pointer_tables *tables, uint64_t address) {
    return rea__mention_kinds(&tables->mentions, address, address + 1) &
               (REA__TAKES_ADDRESS | REA__POINTS_AT) ||
           rea__symbol_starting_at(tables->image, address);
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

/* Rust's vtable holds a destructor or null, the size and the alignment, and then the methods. */
static bool rea__is_rust_vtable(const rea__pointer_tables *tables, uint64_t point) {
    uint64_t word = tables->word, size = rea__number_at(tables->image, point + word, tables->word);
    uint64_t alignment = rea__number_at(tables->image, point + 2 * word, tables->word);
    return tables->is_rust && alignment - 1 < 512 && !(alignment & (alignment - 1)) &&
           size % alignment == 0 && size < 1 << 24 && rea__is_referred(tables, point) &&
           !rea__is_referred(tables, point + word) && !rea__is_referred(tables, point + 2 * word);
}

/* Where the slots start of the vtable in which `place` is the first pointer to code, or 0. An
 * abstract class has null pointers for its two destructors. */
static uint64_t rea__address_point(const rea__pointer_tables *tables, uint64_t place) {
    uint64_t point = place, word = tables->word;
    if (rea__is_rust_vtable(tables, place)) return place;
    if (!rea__number_at(tables->image, place - 3 * word, tables->word) &&
        !rea__is_referred(tables, place) && rea__is_rust_vtable(tables, place - 3 * word))
        return place - 3 * word;
    for (unsigned i = 0; i < 2; i++, point -= 2 * word) {
        rea__vtable_header header = rea__header_before(tables, point);
        if (header == REA__NO_HEADER) break;
        if (header == REA__TYPED_HEADER ||
            (tables->is_cplusplus && rea__is_referred(tables, point)))
            return point;
    }
    return 0;
}

static void rea__find_languages(rea__pointer_tables *tables) {
    const rea__image *image = tables->image;
    for (size_t i = 0; i < image->imports.count; i++)
        tables->is_cplusplus |= !strncmp(image->imports.items[i].name, "_Z", 2);
    for (size_t i = 0; i < image->symbols.count; i++) {
        tables->is_cplusplus |= !strncmp(image->symbols.items[i].name, "_ZTV", 4);
        tables->is_rust |= !strcmp(image->symbols.items[i].name, "rust_eh_personality");
    }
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
    /* A vector may load this word together with the one before. */
    if (rea__mention_kinds(&tables->mentions, place - word, place + 1) & REA__ACCESSES)
        return false;
    if (before == point && place == point + 3 * word && rea__is_rust_vtable(tables, point))
        return !rea__is_referred(tables, place);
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

const int32_t *rea__find_vtable_slots(rea__job *job, const rea__image *image) {
    enum { MOST_SLOT_BYTES = 1 << 16 };
    const uint64_t *places = image->pointers.items;
    size_t count = image->pointers.count;
    int32_t *slots = REA__NEW_RAW(&job->keep, int32_t, count + 1);
    if (!count) return slots;
    rea__pointer_tables tables = {image, image->pointer_size,
                                  rea__find_pointer_mentions(&job->scratch, image), false, false};
    rea__find_languages(&tables);
    uint64_t point = 0;
    for (size_t i = 0; i < count; i++) {
        bool is_in_got = rea__is_in_got(image, places[i]);
        /* In a library, the pointer to the type information is one to an import. */
        if (is_in_got || !rea__may_be_vtable(image, places[i]) ||
            rea__is_import_named(image, rea__number_at(image, places[i], tables.word), "_ZTI"))
            point = 0;
        else if (!point || !rea__continues_vtable(&tables, point, places[i - 1], places[i]))
            point = rea__address_point(&tables, places[i]);
        slots[i] = point && places[i] - point < MOST_SLOT_BYTES ? (int32_t)(places[i] - point)
                                                                : REA__NO_SLOT;
        if (is_in_got &&
            rea__mention_kinds(&tables.mentions, places[i], places[i] + 1) == REA__CALLS_THROUGH)
            slots[i] = REA__ONLY_CALLED;
    }
    REA__RELEASE(&job->scratch, tables.mentions);
    return slots;
}

int32_t rea__slot_at(const rea__image *image, const int32_t *slots, uint64_t place) {
    size_t rank = rea__rank(image->pointers.items, image->pointers.count, sizeof place, place);
    return rank && image->pointers.items[rank - 1] == place ? slots[rank - 1] : REA__NO_SLOT;
}
