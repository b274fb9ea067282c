/* The strings in a module's data: runs of printable characters in UTF-8, UTF-16 or UTF-32. */
#include "api/inspect.h"
#include "base/utf8.h"
#include "graph/graph.h"

/* The size of the printable character at `at`, or 0. */
REA__HOT size_t rea__printable_at(const rea__reader *data, size_t at, unsigned unit,
                                  uint32_t *point) {
    if (data->size - at < unit) return 0;
    size_t size = unit;
    *point = (uint32_t)rea__load(data->bytes + at, unit);
    if (unit == 1 && *point >= 0x80)
        size = rea__utf8_character(data->bytes + at, data->size - at, point);
    uint32_t low =
        unit == 2 && data->size - at >= 4 ? (uint32_t)rea__load(data->bytes + at + 2, 2) : 0;
    if (*point >> 10 == 0xd800 >> 10 && low >> 10 == 0xdc00 >> 10) {
        *point = 0x10000 + ((*point & 0x3ff) << 10 | (low & 0x3ff));
        size = 4;
    }
    if (*point < ' ') return (*point >= '\a' && *point <= '\r') || *point == '\033' ? size : 0;
    bool is_reserved = (*point >= 0x7f && *point < 0xa0) || (*point >= 0xd800 && *point < 0xf900) ||
                       (*point & 0xfffe) == 0xfffe || *point > 0x10ffff;
    return is_reserved ? 0 : size;
}

typedef struct rea__text_run {
    size_t size, characters;
    size_t ascii, alphabetic; /* of those; the second are past the controls and below U+0700 */
    bool is_terminated;
} rea__text_run;

REA__HOT rea__text_run rea__text_run_at(const rea__reader *data, size_t at, unsigned unit) {
    rea__text_run run = {0, 0, 0, 0, false};
    uint32_t point = 1;
    while (unit == 1 && at + run.size < data->size &&
           (uint8_t)(data->bytes[at + run.size] - ' ') < 0x7f - ' ')
        run.size++;
    run.characters = run.ascii = run.alphabetic = run.size;
    for (size_t size; (size = rea__printable_at(data, at + run.size, unit, &point));) {
        run.size += size;
        run.characters++;
        run.ascii += point < 0x80;
        run.alphabetic += point >= ' ' && point < 0x700;
    }
    run.is_terminated = !point;
    return run;
}

/* Nearly any two bytes are some character of UTF-16, so a wide string needs more evidence. */
static bool rea__is_wide_text(const rea__text_run *run) {
    return run->is_terminated && 2 * run->alphabetic > run->characters &&
           (2 * run->ascii >= run->characters || run->alphabetic + 2 >= run->characters);
}

/* The longest reading of the bytes at `at`. `ends` has, for each unit, where its last run ended,
 * so that no byte is read twice. */
static rea__text_run rea__best_run_at(const rea__reader *data, size_t at, rea_string *string,
                                      size_t ends[5]) {
    rea__text_run best = {0, 0, 0, 0, false};
    string->unit = 1;
    for (unsigned unit = 1; unit <= 4; unit *= 2) {
        if (string->address & (unit - 1) || at < ends[unit] || data->size - at < unit) continue;
        /* It may not open with two letters that are misread as one. */
        if (unit > 1 && data->bytes[at + 1] >= 7) continue;
        rea__text_run run = unit == 1   ? rea__text_run_at(data, at, 1)
                            : unit == 2 ? rea__text_run_at(data, at, 2)
                                        : rea__text_run_at(data, at, 4);
        ends[unit] = at + run.size;
        if (run.characters <= best.characters || (unit > 1 && !rea__is_wide_text(&run))) continue;
        best = run;
        string->unit = unit;
    }
    string->size = best.size;
    return best;
}

/* A file with no sections may keep its constants in the segment of its code. */
static bool rea__has_constants_apart(const rea__image *image) {
    for (const rea__segment *s = image->segments.items; s < REA__END(image->segments); s++)
        if (!s->is_code && !s->is_metadata && !s->is_writable && s->start > image->base)
            return true;
    return image->is_object;
}

bool rea_next_string(const rea_program *program, rea_id module, uint64_t from, size_t least,
                     rea_string *string) {
    if (module >= program->images.count) return false;
    const rea__image *image = program->images.items[module];
    size_t rank =
        rea__rank(image->segments.items, image->segments.count, sizeof(rea__segment), from);
    for (size_t i = rank - (rank != 0); i < image->segments.count; i++) {
        const rea__segment *segment = &image->segments.items[i];
        if (segment->is_metadata || (segment->is_code && rea__has_constants_apart(image))) continue;
        rea__reader data = rea__reader_of(segment->bytes, segment->size);
        size_t ends[5] = {0};
        for (uint64_t at = from - REA__MIN(from, segment->start); at < data.size; at++) {
            if (!data.bytes[at] && (at + 1 == data.size || !data.bytes[at + 1])) continue;
            string->module = module;
            string->address = segment->start + at;
            /* The last letter of a short string and its terminator are no wide character. */
            if (at && data.bytes[at - 1] >= ' ' && data.bytes[at - 1] < 0x7f)
                ends[2] = ends[4] = REA__MAX(REA__MAX(ends[2], ends[4]), (size_t)at + 1);
            if (rea__best_run_at(&data, (size_t)at, string, ends).characters >= REA__MAX(least, 1))
                return true;
        }
    }
    return false;
}

bool rea_string_at(const rea_program *program, rea_id module, uint64_t address,
                   rea_string *string) {
    if (module >= program->images.count) return false;
    const rea__image *image = program->images.items[module];
    const rea__segment *segment = rea__segment_at(image, address);
    rea__reader data = rea__reader_at(image, address);
    if (!data.size || segment->is_metadata || (segment->is_code && rea__has_constants_apart(image)))
        return false;
    string->module = module;
    string->address = address;
    size_t ends[5] = {0};
    rea__text_run run = rea__best_run_at(&data, 0, string, ends);
    /* "%" and then "d" would be the wide "%d", so outside Windows it takes more than that. */
    if (string->unit == 2 && !image->is_windows && run.characters < 4) {
        ends[1] = 0, ends[2] = ends[4] = 1;
        run = rea__best_run_at(&data, 0, string, ends);
    }
    return run.size ? run.is_terminated && (run.characters > 2 || !segment->is_writable)
                    : !data.bytes[0] && !segment->is_writable && !segment->is_code;
}

size_t rea_string_text(const rea_program *program, const rea_string *string, char *out,
                       size_t size) {
    rea__reader data = string->module < program->images.count
                           ? rea__reader_at(program->images.items[string->module], string->address)
                           : rea__reader_of(NULL, 0);
    size_t length = 0, step;
    uint32_t point;
    for (size_t at = 0;
         at < string->size && (step = rea__printable_at(&data, at, string->unit, &point));
         at += step) {
        char bytes[4];
        for (size_t i = 0, count = rea__encode_utf8(point, bytes); i < count; i++, length++)
            if (length + 1 < size) out[length] = bytes[i];
    }
    if (size) out[REA__MIN(length, size - 1)] = '\0';
    return length;
}
