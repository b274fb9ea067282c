/* Finding C++ vtables, with or without symbols. A vtable is a run of pointers to code, in memory
 * that cannot change, after the header that the ABI gives it: an offset and the class's type
 * information (Itanium), or a complete object locator (Microsoft). Without type information the
 * header is two plain words, so there the code must also refer to the run itself.
 *
 * Any other table may follow a vtable directly. So a run ends at the first place that anything
 * seems to refer to; a false alarm only means that the rest is not narrowed. */
#include "graph/targets.h"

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
    uint64_t offset = address - tables->low, index = offset >> (tables->word == 8 ? 3 : 2);
    return offset < tables->span && tables->referred[index / 8] >> index % 8 & 1;
}

REA__HOT void rea__mark_referred(rea__pointer_tables *tables, uint64_t address) {
    uint64_t offset = address - tables->low;
    if (offset >= tables->span || offset & (tables->word - 1)) return;
    uint64_t index = offset / tables->word;
    tables->referred[index / 8] |= (uint8_t)(1u << index % 8);
}

/* Takes any four bytes after a byte that could introduce them as an address. */
static void rea__scan_for_references(rea__pointer_tables *tables, const rea__segment *segment) {
    const rea__image *image = tables->image;
    const uint8_t *bytes = segment->bytes, *end = bytes + segment->size;
    if (!segment->is_code) {
        for (size_t at = (size_t)(0 - segment->start) % tables->word;
             at + tables->word <= segment->size; at += tables->word)
            rea__mark_referred(tables, rea__load(bytes + at, tables->word));
        return;
    }
    if (image->is_fixed || image->is_object || tables->word == 4)
        for (const uint8_t *at = bytes; end - at >= 4; at++)
            rea__mark_referred(tables, rea__load(at, 4));
    for (const uint8_t *at = bytes; end - at >= 6; at++) {
        at = (const uint8_t *)memchr(at, 0x8d, (size_t)(end - at) - 5); /* lea */
        if (!at) break;
        uint64_t from =
            tables->word == 8 ? segment->start + (uint64_t)(at - bytes) + 6 : image->got;
        rea__mark_referred(tables, from + (uint64_t)rea__signed(rea__load(at + 2, 4), 4));
    }
}

static void rea__find_references(rea__job *job, rea__pointer_tables *tables) {
    const rea__image *image = tables->image;
    tables->referred =
        REA__NEW(&job->scratch, uint8_t, (size_t)(tables->span / tables->word / 8 + 1));
    for (size_t i = 0; i < image->segments.count; i++)
        if (!image->segments.items[i].is_metadata && image->segments.items[i].size)
            rea__scan_for_references(tables, &image->segments.items[i]);
    for (size_t i = 0; i < image->symbols.count; i++)
        rea__mark_referred(tables, image->symbols.items[i].address);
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
    rea__pointer_tables tables = {
        image, REA__NEW_RAW(&job->scratch, int32_t, count), false, image->bits / 8, 0, 0, NULL};
    for (size_t i = 0; i < count; i++) tables.slots[i] = REA__NO_SLOT;
    if (!count) return tables;
    uint64_t low = (places[0] - REA__MIN(places[0], (uint64_t)MOST_SLOT_BYTES)) & ~(uint64_t)7;
    uint64_t span = places[count - 1] + tables.word - low;
    /* Segments can lie far apart, and the bits must stay in step with the file. */
    if (span / 64 > image->file_size + MOST_SLOT_BYTES) return tables;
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
    for (size_t i = 0; i < maybe.count; i++) rea__mark_referred(&tables, maybe.items[i]);
    return tables;
}

bool rea__may_start_table(const rea__pointer_tables *tables, uint64_t address) {
    return !tables->referred || address & (tables->word - 1) || rea__is_referred(tables, address);
}
