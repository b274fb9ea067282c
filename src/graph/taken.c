/* The ways in which a function's address gets about that references alone do not show. */
#include "graph/graph.h"

bool rea__is_for_the_loader(const rea_graph *graph, const rea_reference *reference) {
    static const char *const sections[] = {".init_array", ".fini_array", ".preinit_array", ".ctors",
                                           ".dtors"};
    const rea__image *image = rea__image_of(graph, reference->module);
    if (reference->from != REA_NONE)
        return image->entry && graph->functions.items[reference->from].address == image->entry;
    const char *name = rea__segment_at(image, reference->address)->name;
    for (size_t i = 0; name && i < REA__COUNT(sections); i++)
        if (!strncmp(name, sections[i], strlen(sections[i]))) return true;
    return false;
}

const rea__taking *rea__choices_of(const rea_graph *graph, rea_id function, size_t *count) {
    const rea__routine *routine = rea__routine_of(graph, function);
    *count = 0;
    if (!routine || !routine->taking_count) return NULL;
    const rea__image *image = rea__image_of(graph, routine->module);
    const rea__symbol *symbols = image->symbols.items;
    size_t i = rea__rank(symbols, image->symbols.count, sizeof *symbols, routine->address);
    while (i-- && symbols[i].address == routine->address)
        if (symbols[i].kind == REA__SYMBOL_IFUNC) *count = routine->taking_count;
    return routine->takings;
}

static bool rea__looks_up_names(const rea__image *image) {
    for (size_t i = 0; i < image->imports.count; i++) {
        const char *name = image->imports.items[i].name;
        if (!strcmp(name, "dlsym") || !strcmp(name, "dlvsym") || !strcmp(name, "GetProcAddress"))
            return true;
    }
    return false;
}

/* Marks the names that are the last word of a string in the data of an image. */
static void rea__mark_spelled_names(const rea__image *image, const rea__names *names,
                                    bool *is_spelled) {
    for (size_t s = 0; s < image->segments.count; s++) {
        const rea__segment *segment = &image->segments.items[s];
        if (segment->is_code || segment->is_metadata) continue;
        for (size_t at = 0, start = 0; at < segment->size; at++) {
            uint8_t c = segment->bytes[at];
            if (c == '_' || (c >= '0' && c <= '9') || (uint8_t)((c | 0x20) - 'a') < 26) continue;
            uint32_t name = !c && at - start > 1
                                ? rea__names_find(names, segment->bytes + start, at - start)
                                : REA_NONE;
            if (name != REA_NONE) is_spelled[name] = true;
            start = at + 1;
        }
    }
}

/* They are the exports whose names a module that calls dlsym spells out, and every export of a
 * plug-in: a library that the user named and that nothing links against. */
rea__ids rea__find_looked_up(rea__job *job, const rea_graph *graph) {
    rea__arena *arena = &job->scratch;
    const rea__images *images = &graph->program->images;
    rea__ids found, functions, numbers;
    rea__names names;
    REA__ZERO(found);
    REA__ZERO(functions);
    REA__ZERO(numbers);
    REA__ZERO(names);
    bool *is_linked = REA__NEW(arena, bool, images->count);
    bool *looks_up = REA__NEW(arena, bool, images->count);
    size_t lookers = 0;
    for (rea_id m = 0; m < images->count; m++) {
        const rea__image *image = images->items[m];
        lookers += looks_up[m] = rea__looks_up_names(image);
        for (size_t i = 0; i < image->imports.count; i++) {
            rea_id module = image->imports.items[i].module;
            if (module != m && module != REA_NONE) is_linked[module] = true;
        }
    }
    for (rea_id m = 0; lookers && m < images->count; m++) {
        const rea__image *image = images->items[m];
        bool is_plug_in = !image->is_executable && !image->is_object && !image->is_needed &&
                          !is_linked[m] && lookers > looks_up[m];
        for (size_t i = 0; image->bits && i < image->symbols.count; i++) {
            const rea__symbol *symbol = &image->symbols.items[i];
            if (!symbol->is_exported || symbol->kind == REA__SYMBOL_DATA) continue;
            rea_id function = rea__function_entered_at(graph->program, m, symbol->address);
            if (function == REA_NONE) continue;
            if (is_plug_in) REA__PUSH(arena, found, function);
            uint32_t number = rea__names_add(arena, &names, symbol->name, strlen(symbol->name));
            REA__PUSH(arena, functions, function);
            REA__PUSH(arena, numbers, number);
        }
    }
    bool *is_spelled = REA__NEW(arena, bool, names.count);
    for (rea_id m = 0; m < images->count; m++)
        if (looks_up[m]) rea__mark_spelled_names(images->items[m], &names, is_spelled);
    for (size_t i = 0; i < functions.count; i++)
        if (is_spelled[numbers.items[i]]) REA__PUSH(arena, found, functions.items[i]);
    return found;
}
