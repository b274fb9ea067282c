/* The references to functions: the instructions that take an address, the pointers that the image
 * lists, and what a scan of the data adds to those: pointers that are not aligned, and 32-bit
 * offsets. A number counts only if it leads to the very start of a function. One that does so by
 * chance only keeps that function alive. */
#include "flow/facts.h"
#include "graph/graph.h"

typedef struct rea__reference_list {
    rea__job *job;
    const rea_graph *graph;
    rea_id module;
    rea__range code; /* around the module's code, and an object's imports */
    REA__ARRAY(rea_reference) found;
} rea__reference_list;

/* Returns whether `target` is a function. */
REA__HOT bool rea__add_data_reference(rea__reference_list *list, uint64_t place, uint64_t target) {
    if (target - list->code.start >= list->code.end - list->code.start) return false;
    rea_reference reference = {
        place, list->module, REA_NONE,
        rea__function_entered_at(list->graph->program, list->module, target)};
    if (reference.to != REA_NONE) REA__PUSH(&list->job->scratch, list->found, reference);
    return reference.to != REA_NONE;
}

/* A packed record may hold a pointer at any offset, and a fixed image has no relocation for it.
 * Between functions, a pointer may also lie among the code. */
static void rea__scan_unlisted_pointers(rea__reference_list *list, const rea__image *image,
                                        const rea__segment *segment) {
    unsigned word = image->pointer_size;
    uint64_t low = list->code.start, span = list->code.end - low;
    for (size_t at = 0; at + word <= segment->size; at++) {
        const uint8_t *bytes = segment->bytes + at;
        uint64_t value = word == 8 ? rea__load(bytes, 8) : rea__load(bytes, 4);
        uint64_t place = segment->start + at;
        if (value - low >= span) continue;
        if (segment->is_code ? rea__function_holding(list->graph, list->module, place) == REA_NONE
                             : place % word != 0)
            rea__add_data_reference(list, place, value);
    }
}

/* An offset counts from its own place (Linux's initcalls), from the start of its table (relative
 * vtables), from the start of the code (Go's methods) or from the image's base (Windows' exception
 * tables). A table starts where code points, or at an offset that counts from itself. */
static void rea__scan_offsets(rea__reference_list *list, const rea__image *image,
                              const rea__segment *segment) {
    enum { LONGEST_TABLE = 1 << 16 };
    const rea__addresses *named =
        &list->graph->program->flow->facts->modules[list->module].landmarks;
    size_t next = rea__rank_below(named->items, named->count, sizeof(uint64_t), segment->start);
    uint64_t origin = image->is_go && image->starts.count ? image->starts.items[0]
                      : image->is_windows                 ? image->base
                                                          : 0;
    uint64_t starts[3] = {0, 0,
                          0}; /* the last that code names, and the last two of the other kind */
    for (size_t at = (size_t)(0 - segment->start) % 4; at + 4 <= segment->size; at += 4) {
        uint64_t place = segment->start + at;
        uint64_t offset = (uint64_t)rea__signed(rea__load(segment->bytes + at, 4), 4);
        while (next < named->count && named->items[next] <= place) starts[0] = named->items[next++];
        if (!offset) continue;
        for (size_t i = 0; i < REA__COUNT(starts); i++)
            if (starts[i] && place - starts[i] - 1 < LONGEST_TABLE)
                rea__add_data_reference(list, place, starts[i] + offset);
        if (rea__add_data_reference(list, place, place + offset)) {
            starts[2] = starts[1];
            starts[1] = place;
        }
        if (origin) rea__add_data_reference(list, place, origin + offset);
    }
}

static void rea__list_data_references(rea__reference_list *list, const rea__image *image) {
    rea__range everything = {0, UINT64_MAX}, code = {UINT64_MAX, 0};
    rea__pointer_reader pointers = {image, {NULL, 0, 0, false}, 0};
    list->code = everything;
    for (size_t i = 0; i < image->pointers.count; i++)
        rea__add_data_reference(list, image->pointers.items[i],
                                rea__read_pointer(&pointers, image->pointers.items[i]));

    const rea__segment *segment, *end = REA__END(image->segments);
    for (segment = image->segments.items; segment < end; segment++) {
        if (!segment->is_code) continue;
        code.start = REA__MIN(code.start, segment->start);
        code.end = segment->end;
    }
    list->code = image->is_object ? everything : code;
    for (segment = image->segments.items; segment < end && (code.end || image->is_object);
         segment++) {
        /* Go's table of all functions is for its unwinder. */
        if (segment->is_metadata || (segment->name && strstr(segment->name, ".gopclntab")))
            continue;
        if (image->is_fixed && !image->is_object) rea__scan_unlisted_pointers(list, image, segment);
        if (!segment->is_code) rea__scan_offsets(list, image, segment);
    }
}

void rea__build_references(rea__job *job, const rea_graph *graph) {
    rea__reference_list list = {job, graph, 0, {0, 0}, {NULL, 0, 0}};
    for (rea_id f = 0; f < graph->routine_count; f++) {
        const rea__routine *routine = rea__routine_of(graph, f);
        for (uint32_t i = 0; i < routine->taking_count; i++) {
            const rea__taking *taking = &routine->takings[i];
            rea_reference reference = {taking->address, routine->module, f,
                                       rea__function_of(graph->program, taking->target)};
            if (reference.to != REA_NONE) REA__PUSH(&job->scratch, list.found, reference);
        }
    }
    for (const rea__image *image; (image = rea__image_of(graph, list.module)); list.module++)
        if (image->bits) rea__list_data_references(&list, image);
    rea__references *references = &graph->parts->references;
    references->items = REA__GROUP_BY(&job->keep, rea_reference, to, list.found.items,
                                      list.found.count, graph->functions.count, &references->first);
}
