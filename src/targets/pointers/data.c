/* Global variables, and their initial contents, which count as stores. */
#include "targets/pointers/pointers.h"

void rea__list_globals(rea__job *job, rea__pointer_context *context) {
    const rea__images *images = &context->graph->program->images;
    context->first_global = REA__NEW(&job->scratch, uint32_t, images->count + 1);
    for (rea_id m = 0; m < images->count; m++) {
        const rea__image *image = images->items[m];
        uint64_t end = 0;
        for (const rea__symbol *symbol = image->symbols.items; symbol < REA__END(image->symbols);
             symbol++) {
            if (symbol->kind != REA__SYMBOL_DATA || !symbol->size || symbol->address < end)
                continue;
            const rea__segment *segment = rea__segment_at(image, symbol->address);
            if (!segment || symbol->size > segment->end - symbol->address) continue;
            const rea__definition_type *own =
                rea__definition_at(&context->types, m, symbol->address);
            bool is_typed = own && !rea__is_signature(&context->types, own->type) &&
                            context->types.types.items[own->type].size;
            rea__global global = {symbol->address, end = symbol->address + symbol->size, symbol, m,
                                  is_typed ? own->type : REA__NO_TYPE};
            if (context->globals.count < REA__MOST_TERM_IDS)
                REA__PUSH(&job->scratch, context->globals, global);
        }
        context->first_global[m + 1] = (uint32_t)context->globals.count;
    }
}

rea_id rea__global_at(const rea__pointer_context *context, rea_id module, uint64_t address) {
    uint32_t first = context->first_global[module],
             count = context->first_global[module + 1] - first;
    const rea__global *global =
        count ? (const rea__global *)rea__range_at(context->globals.items + first, count,
                                                   sizeof *global, address)
              : NULL;
    return global ? (rea_id)(global - context->globals.items) : REA_NONE;
}

/* A table of C that only looks like a vtable has a type of its own. */
static bool rea__is_class_table(const rea__pointer_context *context, rea_id module,
                                uint64_t place) {
    rea_id id = rea__global_at(context, module, place);
    return id == REA_NONE || !strncmp(context->globals.items[id].symbol->name, "_ZT", 3);
}

/* A place in a variable. A term's offset is short, and all elements of an array are alike. */
static int64_t rea__offset_in_global(const rea__tracker *tracker, const rea__global *global,
                                     uint64_t place) {
    const rea__type *types = tracker->types->types.items, *type = &types[global->type];
    uint64_t size = type->kind == REA__TYPE_ARRAY ? types[type->target].size : !global->type;
    return (int64_t)(size ? (place - global->start) % size : place - global->start);
}

/* Whether the type of a variable has a pointer at a place. */
static bool rea__has_word_at(const rea__tracker *tracker, uint64_t place) {
    rea_id id = rea__global_at(tracker->context, tracker->summary->module, place);
    const rea__global *global = id == REA_NONE ? NULL : &tracker->context->globals.items[id];
    rea__leaf leaves[REA__MOST_LEAVES];
    if (!global || !global->type) return false;
    rea__leaves_at(tracker->types,
                   rea__term_for(REA__TERM_POINTER, global->type,
                                 rea__offset_in_global(tracker, global, place), 0),
                   leaves);
    return tracker->types->types.items[leaves->type].kind == REA__TYPE_POINTER;
}

static void rea__store_initial(rea__tracker *tracker, uint64_t place, rea__term value) {
    rea_id id = rea__global_at(tracker->context, tracker->summary->module, place);
    if (id != REA_NONE) {
        int64_t offset =
            rea__offset_in_global(tracker, &tracker->context->globals.items[id], place);
        rea__store_word(tracker, rea__term_for(REA__TERM_GLOBAL, id, offset, 0), value);
    } else if (rea__term_kind_of(value) == REA__TERM_FUNCTION ||
               rea__term_kind_of(value) == REA__TERM_GLOBAL) {
        rea__record_flow(tracker, value, REA__UNTYPED_STORE);
    }
}

/* A number that is no address only tells that the place holds one from outside. So of an array of
 * numbers, one is enough. Returns how many bytes from `place` on tell no more than that. */
static uint64_t rea__bytes_like(const rea__tracker *tracker, uint64_t place) {
    const rea__pointer_context *context = tracker->context;
    rea_id module = tracker->summary->module, id = rea__global_at(context, module, place);
    const rea__global *globals = context->globals.items;
    if (id != REA_NONE) {
        unsigned kind =
            tracker->types->types.items[rea__element_type(tracker->types, globals[id].type)].kind;
        return kind < REA__TYPE_POINTER ? globals[id].end - place : 0;
    }
    uint32_t first = context->first_global[module],
             count = context->first_global[module + 1] - first;
    size_t rank = count ? rea__rank(globals + first, count, sizeof *globals, place) : 0;
    return (rank < count ? globals[first + rank].start : UINT64_MAX) - place;
}

void rea__summarize_data(rea__tracker *tracker, const int32_t *slots) {
    const rea__pointer_summary *summary = tracker->summary;
    const rea__image *image = tracker->image;
    const rea__segment *segment = rea__segment_at(image, summary->data.start);
    unsigned word = tracker->word;
    tracker->slots.count = tracker->locals.count = 0;
    /* In an image that can move, only what the loader writes can hold an address. */
    if (!image->is_fixed && !segment->is_writable && !image->is_windows) return;
    const rea__segment *last = REA__END(image->segments) - 1;
    uint64_t low = image->segments.items[0].start, numbers_end = 0;
    uint64_t high = REA__MAX(last->end, rea__import_address(image, image->imports.count));
    /* A packed record may hold a pointer at any offset. */
    for (uint64_t place = summary->data.start;
         place < summary->data.end && place - segment->start + word <= segment->size; place++) {
        const uint8_t *bytes = segment->bytes + (place - segment->start);
        uint64_t value = word == 8 ? rea__load(bytes, 8) : rea__load(bytes, 4);
        bool is_number = value - low >= high - low;
        if (!value || (is_number && (place & (word - 1) || place < numbers_end))) continue;
        rea__term term = is_number ? rea__literal_term(rea__signed(value, word))
                                   : rea__term_of_address(tracker->context, summary->module, value);
        rea__term_kind kind = rea__term_kind_of(term);
        if (is_number && !rea__is_literal_term(term))
            numbers_end = place + rea__bytes_like(tracker, place);
        if (rea__is_literal_term(term) ||
            (place % word && kind != REA__TERM_FUNCTION && !rea__has_word_at(tracker, place)))
            continue;
        rea_reference reference = {place, summary->module, REA_NONE, REA_NONE};
        if (kind == REA__TERM_FUNCTION &&
            rea__role_of_reference(tracker->context->graph, &reference))
            continue;
        tracker->site = place;
        rea__take_array_end(tracker, term);
        if (kind == REA__TERM_FUNCTION && slots && rea__slot_at(image, slots, place) >= 0 &&
            rea__is_class_table(tracker->context, summary->module, place))
            rea__record_flow(tracker, term, REA__UNSEEN_READ);
        else
            rea__store_initial(tracker, place, term);
    }
}
