/* A guess at the modules that some code reaches, so that a chain of libraries does not cost one
 * analysis for each link. It is a search of the call graph with no decoding: any bytes of an unwind
 * entry that look like a call or a jump count, if they lead to the start of an entry, to a stub, or
 * through a slot to an import. A wrong guess only costs time. */
#include "graph/narrow/narrow.h"

typedef struct rea__prediction {
    rea__arena *arena;
    const rea__images *images;
    rea__map *seen; /* by module, then address */
    rea__code_addresses queue;
} rea__prediction;

bool rea__is_most_code(const rea__images *images, const bool *modules, uint64_t more) {
    uint64_t sizes[2] = {0, 0};
    for (size_t m = 0; m < images->count; m++)
        sizes[modules[m]] += rea__code_size(images->items[m]);
    return sizes[true] + 2 * more >= sizes[false];
}

static void rea__predict_code(rea__prediction *prediction, rea_id module, uint64_t address) {
    uint32_t *is_seen = rea__map_place(prediction->arena, &prediction->seen[module], address);
    rea__code_address place = {address, module};
    if (*is_seen == REA_NONE) REA__PUSH(prediction->arena, prediction->queue, place);
    *is_seen = true;
}

static void rea__predict_direct(rea__prediction *prediction, rea_id module, uint64_t target) {
    const rea__image *image = prediction->images->items[module];
    const rea__segment *segment = rea__code_at(image, target);
    if (!segment) return;
    const rea__unwind_range *range = REA__RANGE_AT(rea__unwind_range, image->unwind, target);
    if (segment->is_stubs ? target % 2 == 0 : range && range->start == target)
        rea__predict_code(prediction, module, target);
}

static void rea__predict_slot(rea__prediction *prediction, const rea__image *image, uint64_t slot) {
    rea__reader reader = rea__reader_at(image, slot);
    rea_id index = rea__import_at(image, rea__read(&reader, image->pointer_size));
    const rea__import *import = index == REA_NONE ? NULL : &image->imports.items[index];
    if (import && import->module != REA_NONE && !import->is_data)
        rea__predict_code(prediction, import->module, import->address);
}

static void rea__predict_callees(rea__prediction *prediction, rea__code_address place) {
    enum { STUB = 16 };
    const rea__image *image = prediction->images->items[place.module];
    const rea__segment *segment = rea__code_at(image, place.address);
    const rea__unwind_range *range = REA__RANGE_AT(rea__unwind_range, image->unwind, place.address);
    if (!segment || (!range && !segment->is_stubs)) return;
    uint64_t start = segment->is_stubs ? place.address : range->start;
    rea__reader code = rea__reader_at(image, start);
    size_t size =
        (size_t)REA__MIN(code.size, segment->is_stubs ? (uint64_t)STUB : range->end - start);
    /* `at` is the last byte before a 32-bit operand. */
    for (size_t at = 0; at + 5 <= size; at++) {
        unsigned byte = code.bytes[at], before = at ? code.bytes[at - 1] : 0;
        uint64_t operand = (uint64_t)rea__signed(rea__load(code.bytes + at + 1, 4), 4);
        uint64_t next = start + at + 5;
        if (byte == 0xe8 || byte == 0xe9 || (before == 0x0f && byte >> 4 == 8))
            rea__predict_direct(prediction, place.module, next + operand);
        if (before != 0xff || (byte != 0x15 && byte != 0x25 && byte != 0xa3)) continue;
        rea__predict_slot(prediction, image,
                          byte == 0xa3        ? image->got + operand
                          : image->bits == 64 ? next + operand
                                              : (uint32_t)operand);
        if (segment->is_stubs) break;
    }
}

void rea__predict_modules(rea__job *job, const rea__images *images,
                          const rea__code_addresses *starts, bool *modules) {
    rea__prediction prediction = {
        &job->scratch, images, REA__NEW(&job->scratch, rea__map, images->count), {NULL, 0, 0}};
    for (size_t i = 0; i < starts->count; i++)
        rea__predict_code(&prediction, starts->items[i].module, starts->items[i].address);
    for (size_t next = 0; next < prediction.queue.count; next++) {
        rea__code_address place = prediction.queue.items[next];
        bool is_new = !modules[place.module];
        modules[place.module] = true;
        if ((is_new || !next) && rea__is_most_code(images, modules, 0)) return;
        rea__predict_callees(&prediction, place);
    }
}
