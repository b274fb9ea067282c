/* Building an image: the steps that every format takes. */
#include "image/loader.h"

void rea__start_image(rea__loader *loader, rea__job *job, rea__reader file, const char *name) {
    REA__ZERO(*loader);
    loader->job = job;
    loader->keep = &job->keep;
    loader->scratch = &job->scratch;
    loader->file = file;
    loader->budget = (uint64_t)file.size * REA__STEPS_PER_BYTE + 4096;
    rea__image *image = loader->image = REA__NEW(&job->keep, rea__image, 1);
    image->name = image->path = name;
    image->format = "unknown";
    image->file = file.bytes;
    image->file_size = file.size;
}

void rea__malformed(rea__loader *loader, const char *what) {
    rea__fail(loader->job, REA_ERROR_FORMAT, "malformed: %s", what);
}

void rea__over_budget(rea__loader *loader) {
    rea__fail(loader->job, REA_ERROR_LIMIT,
              "its tables overlap, and describe more than %d times what the file holds",
              REA__STEPS_PER_BYTE);
}

void rea__warn(rea__job *job, rea__image *image, const char *warning) {
    char *line = rea__copy_text(&job->keep, warning, strlen(warning));
    rea__blank_controls(line);
    REA__PUSH(&job->keep, image->warnings, line);
}

void rea__doubt_image(rea__job *job, rea__image *image, const char *cause) {
    if (image->doubt) return;
    rea__warn(job, image, cause);
    image->doubt = image->warnings.items[image->warnings.count - 1];
    image->is_incomplete = true;
}

void rea__doubt_code(rea__loader *loader, uint64_t start, uint64_t size, const char *cause) {
    rea__doubtful_code doubt = {start, start + size, cause};
    REA__PUSH(loader->keep, loader->image->doubts, doubt);
}

bool rea__holds_bytes(rea__reader in, const char *bytes, size_t size) {
    for (size_t i = 0; i + size <= in.size; i++)
        if (in.bytes[i] == (uint8_t)*bytes && !memcmp(in.bytes + i, bytes, size)) return true;
    return false;
}

rea__reader rea__part(rea__loader *loader, uint64_t offset, uint64_t size, const char *what) {
    rea__reader part = rea__slice(&loader->file, size ? offset : 0, size);
    if (part.failed)
        rea__fail(loader->job, REA_ERROR_FORMAT, "cut off at %llu bytes, before the end of %s",
                  (unsigned long long)loader->file.size, what);
    return part;
}

const char *rea__hex_text(rea__arena *arena, const uint8_t *bytes, size_t size) {
    char *text = REA__NEW(arena, char, 2 * size + 1);
    for (size_t i = 0; i < 2 * size; i++)
        text[i] = "0123456789abcdef"[bytes[i / 2] >> (i % 2 ? 0 : 4) & 15];
    return text;
}

/* ---- segments ---- */

rea__segment *rea__add_segment(rea__loader *loader, const char *name, uint64_t start, uint64_t size,
                               rea__reader bytes) {
    uint64_t last = rea__wrap_address(loader->image, UINT64_MAX);
    if (start > last || size > last - start)
        rea__malformed(loader, "a section runs past the end of the address space");
    rea__segment *segment = REA__APPEND(loader->keep, loader->image->segments);
    REA__ZERO(*segment);
    segment->name = name;
    segment->start = start;
    segment->end = start + size;
    segment->bytes = bytes.bytes;
    segment->size = (size_t)REA__MIN(size, bytes.size);
    /* Analysis costs far more for each byte than loading does. */
    rea__spend(loader, (uint64_t)segment->size * (REA__STEPS_PER_BYTE / 4));
    return segment;
}

/* The first gap above a segment that holds all imports. Addresses just past a segment are left
 * free, since programs compute them. */
static uint64_t rea__room_for_imports(rea__loader *loader) {
    const rea__image *image = loader->image;
    const uint64_t margin = 0x100000, needed = REA__MAX_IMPORTS * REA__IMPORT_STRIDE + 3 * margin;
    uint64_t limit = rea__wrap_address(image, UINT64_MAX);
    for (size_t i = image->segments.count; i--; limit = image->segments.items[i].start) {
        uint64_t end = image->segments.items[i].end;
        if (limit - end >= needed) return (end + 2 * margin) / margin * margin + 0xa5a0;
    }
    if (limit < needed) rea__malformed(loader, "its sections fill the address space");
    return margin;
}

void rea__seal_segments(rea__loader *loader) {
    rea__image *image = loader->image;
    rea__segment *segments = image->segments.items;
    rea__sort(loader->scratch, segments, image->segments.count, sizeof *segments);
    size_t kept = 0;
    for (size_t i = 0; i < image->segments.count; i++) {
        rea__segment segment = segments[i];
        /* Of two that overlap, as overlays do, the first keeps the addresses. */
        uint64_t taken = kept ? segments[kept - 1].end : 0;
        if (segment.start < taken) {
            size_t hidden = (size_t)REA__MIN(taken - segment.start, segment.size);
            if (hidden) segment.bytes += hidden;
            segment.size -= hidden;
            segment.start = taken;
        }
        if (segment.start >= segment.end) continue;
        segment.is_code &= segment.size && image->bits;
        segments[kept++] = segment;
        if (!segment.is_writable) rea__add_constant(loader, segment.start, segment.size);
        if (!segment.is_code) continue;
        if (!loader->code.end) loader->code.start = segment.start;
        loader->code.end = segment.end;
        rea__range range = {segment.start, segment.end};
        if (range.end - range.start > loader->text.end - loader->text.start) loader->text = range;
    }
    image->segments.count = kept;
    if (!image->import_address) image->import_address = rea__room_for_imports(loader);
}

const rea__segment *rea__segment_named(const rea__image *image, const char *name) {
    for (size_t i = 0; i < image->segments.count; i++)
        if (!strcmp(image->segments.items[i].name, name)) return &image->segments.items[i];
    return NULL;
}

/* Neighbours mostly come in order, so joining them here keeps the lists short. */
#define REA__ADD_RANGE(arena, ranges, first, size)                                                 \
    do {                                                                                           \
        rea__range range = {first, (first) + (size)};                                              \
        if (range.end <= range.start) break;                                                       \
        if ((ranges).count && (ranges).items[(ranges).count - 1].end == range.start)               \
            (ranges).items[(ranges).count - 1].end = range.end;                                    \
        else                                                                                       \
            REA__PUSH(arena, ranges, range);                                                       \
    } while (0)

void rea__add_constant(rea__loader *loader, uint64_t start, uint64_t size) {
    REA__ADD_RANGE(loader->keep, loader->image->constants, start, size);
}

void rea__add_variable(rea__loader *loader, uint64_t start, uint64_t size) {
    REA__ADD_RANGE(loader->scratch, loader->variables, start, size);
}

/* ---- symbols and imports ---- */

rea__symbol *rea__add_symbol(rea__loader *loader, const char *name, uint64_t address,
                             rea__symbol_kind kind, rea__binding binding) {
    rea__symbol *symbol = REA__APPEND(loader->keep, loader->image->symbols);
    REA__ZERO(*symbol);
    symbol->name = name;
    symbol->address = address;
    symbol->kind = (uint8_t)kind;
    symbol->binding = (uint8_t)binding;
    return symbol;
}

uint64_t rea__add_import(rea__loader *loader, const rea__import *import) {
    rea__image *image = loader->image;
    if (image->imports.count == REA__MAX_IMPORTS)
        rea__fail(loader->job, REA_ERROR_LIMIT, "more than %zu imports", REA__MAX_IMPORTS);
    REA__PUSH(loader->keep, image->imports, *import);
    image->imports.items[image->imports.count - 1].is_own = import->module == REA__THIS_MODULE;
    return rea__import_address(image, image->imports.count - 1);
}

void rea__add_start(rea__loader *loader, uint64_t address) {
    if (rea__is_code(loader, address)) REA__PUSH(loader->keep, loader->image->starts, address);
}

/* ---- relocations ---- */

uint8_t *rea__place(rea__loader *loader, uint64_t address, size_t width) {
    const rea__segment *segment = loader->last;
    if (!segment || address < segment->start || address >= segment->end)
        segment = loader->last = rea__segment_at(loader->image, address);
    if (!segment || width > segment->size || address - segment->start > segment->size - width)
        return NULL;
    return (uint8_t *)segment->bytes + (address - segment->start);
}

uint64_t rea__peek(rea__loader *loader, uint64_t address, size_t width) {
    const uint8_t *place = rea__place(loader, address, width);
    return place ? rea__load(place, width) : 0;
}

void rea__poke(rea__loader *loader, uint64_t address, size_t width, uint64_t value) {
    uint8_t *place = rea__place(loader, address, width);
    if (place) rea__store_number(place, width, value);
}

void rea__poke_pointer(rea__loader *loader, uint64_t address, uint64_t value) {
    rea__image *image = loader->image;
    value = rea__wrap_address(image, value);
    uint8_t *place = rea__place(loader, address, image->pointer_size);
    if (!place) return;
    /* GNU ld leaves the value there already, and a mapped page is copied only if it is written. */
    if (rea__load(place, image->pointer_size) != value)
        rea__store_number(place, image->pointer_size, value);
    if (!rea__may_hold_pointers(loader, loader->last)) return;
    if (rea__is_code(loader, value) || rea__import_at(image, value) != REA_NONE)
        REA__PUSH(loader->keep, image->pointers, address);
}

/* ---- unwind rows ---- */

void rea__add_row(rea__arena *arena, rea__unwind_rows *rows, uint64_t start, uint64_t end, int base,
                  int64_t offset) {
    rea__unwind_row row = {start, end, base < 0 ? 0 : offset, base};
    rea__unwind_row *last = rows->count ? &rows->items[rows->count - 1] : NULL;
    if (start >= end) return;
    if (last && last->end == start && last->base == base && last->offset == row.offset)
        last->end = end;
    else
        REA__PUSH(arena, *rows, row);
}
