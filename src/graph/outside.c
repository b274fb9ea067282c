/* How code that is not in the graph meets it: which functions the loader, the unwinder, a missing
 * library or a plug-in can call, and which imports nothing will supply. */
#include "graph/narrow/narrow.h"
#include "image/file.h"

unsigned rea__role_of_reference(const rea_graph *graph, const rea_reference *reference) {
    static const char *const first[] = {".init_array", ".preinit_array", ".ctors"};
    static const char *const last[] = {".fini_array", ".dtors"};
    const rea__image *image = rea__image_of(graph, reference->module);
    if (reference->from != REA_NONE) {
        bool is_main = image->entry && image->is_executable && image->linkage.interpreter &&
                       graph->functions.items[reference->from].address == image->entry;
        return is_main ? REA__RUNS_FIRST : 0;
    }
    const char *name = rea__segment_at(image, reference->address)->name;
    if (rea__starts_with_any(name, first, REA__COUNT(first))) return REA__RUNS_FIRST;
    return rea__starts_with_any(name, last, REA__COUNT(last)) ? REA__RUNS_LATER : 0;
}

const rea__taking *rea__choices_of(const rea_graph *graph, rea_id function, size_t *count) {
    const rea__summary *summary = rea__summary_of(graph, function);
    *count = 0;
    if (!summary || !summary->taking_count) return NULL;
    const rea__image *image = rea__image_of(graph, summary->module);
    const rea__symbol *symbols = image->symbols.items;
    size_t i = rea__rank(symbols, image->symbols.count, sizeof *symbols, summary->address);
    while (i-- && symbols[i].address == summary->address)
        if (symbols[i].kind == REA__SYMBOL_IFUNC) *count = summary->taking_count;
    return summary->takings;
}

typedef struct rea__outside_search {
    rea__job *job;
    const rea_graph *graph;
    rea__outside outside;
    uint16_t *roles;
    bool has_program;
    bool *looks_up; /* by module: it finds functions by name while it runs */
} rea__outside_search;

static void rea__give_role(rea__outside_search *search, rea_id module, uint64_t address,
                           unsigned role) {
    rea_id f = rea__function_entered_at(search->graph->program, module, address);
    if (f != REA_NONE) search->roles[f] |= (uint16_t)role;
}

/* These call nothing of a program by name but its allocator, and what the linker exported. */
bool rea__is_runtime_library(const char *name) {
    static const char *const prefixes[] = {"libc.",         "libm.so",   "ld-",        "libdl.so",
                                           "libpthread.so", "librt.so",  "libutil.so", "libgcc_s",
                                           "libstdc++",     "libc++",    "kernel32.",  "msvcrt.",
                                           "api-ms-win-",   "ucrtbase.", "vcruntime1", "ntdll."};
    return rea__starts_with_any(name, prefixes, REA__COUNT(prefixes));
}

/* Other than the C and C++ runtime. */
static bool rea__lacks_library(rea__arena *arena, const rea__images *images) {
    rea__names loaded = {{NULL, 0, 0}, NULL, 0, 0};
    for (size_t m = 0; m < images->count; m++) {
        const rea__image *image = images->items[m];
        const char *own =
            image->soname ? image->soname : rea__file_name(image->path ? image->path : image->name);
        rea__names_add(arena, &loaded, own, strlen(own));
    }
    for (size_t m = 0; m < images->count; m++) {
        const rea__texts *needed = &images->items[m]->linkage.needed;
        for (size_t i = 0; images->items[m]->bits && i < needed->count; i++) {
            const char *name = rea__file_name(needed->items[i]);
            if (!rea__is_runtime_library(needed->items[i]) &&
                rea__names_find(&loaded, name, strlen(name)) == REA_NONE)
                return true;
        }
    }
    return false;
}

static void rea__survey_imports(rea__outside_search *search, rea_id m) {
    const rea_program *program = search->graph->program;
    const rea__image *image = program->images.items[m];
    search->has_program |= image->is_executable && !image->linkage.is_needed;
    for (size_t i = 0; i < image->imports.count; i++) {
        const rea__import *import = &image->imports.items[i];
        if (import->is_ifunc)
            rea__give_role(search, import->module, import->address,
                           REA__RUNS_FIRST | REA__IS_RESOLVER |
                               (import->is_lazy ? REA__RESOLVES_LAZILY : 0));
        if (import->is_own) continue;
        search->outside.hooked_kinds |= rea__kinds_hooked_by(import->name);
        search->looks_up[m] |=
            rea__is_library_name(" dlmopen dlopen dlsym dlvsym GetProcAddress ", import->name);
        rea_id f = program->import_functions[m][i];
        if (f == REA_NONE) continue;
        bool is_known = rea__library_kind_of(import->name) != REA__LIBRARY_UNKNOWN;
        bool is_optional = import->is_weak && !import->version &&
                           (!is_known || rea__is_runtime_import(&program->functions[f]));
        if (!is_optional) search->roles[f] &= (uint16_t)~REA__IS_ABSENT;
        search->outside.has_unknown_code |= image->is_object && !is_known && !is_optional;
    }
}

/* Marks the exports whose names are the last word of a string in the data of an image. */
static void rea__mark_spelled_names(const rea__image *image, const rea__names *names,
                                    bool *is_spelled) {
    for (size_t s = 0; s < image->segments.count; s++) {
        const rea__segment *segment = &image->segments.items[s];
        if (segment->is_code || segment->is_metadata) continue;
        for (size_t at = 0, start = 0; at < segment->size; at++) {
            char c = (char)segment->bytes[at];
            if (rea__is_word_character(c)) continue;
            uint32_t name = !c && at - start > 1
                                ? rea__names_find(names, segment->bytes + start, at - start)
                                : REA_NONE;
            if (name != REA_NONE) is_spelled[name] = true;
            start = at + 1;
        }
    }
}

static bool rea__is_allocator_name(const char *name) {
    return !strncmp(name, "_Zn", 3) || !strncmp(name, "_Zdl", 4) || !strncmp(name, "_Zda", 4) ||
           (name[0] != '_' &&
            rea__is_library_name(
                " aligned_alloc calloc free malloc memalign posix_memalign realloc ", name));
}

/* Unknown code can take the address of any export. Of the libraries that were only searched for,
 * which have thousands, the target sets get those that a module looks up by a name in its data. */
static void rea__give_export_roles(rea__outside_search *search) {
    rea__arena *arena = &search->job->scratch;
    const rea__images *images = &search->graph->program->images;
    bool is_open = search->outside.has_unknown_code;
    rea__names names = {{NULL, 0, 0}, NULL, 0, 0};
    rea__addresses named = {NULL, 0, 0}; /* the number of a name, above a function */
    for (rea_id m = 0; m < images->count; m++) {
        const rea__image *image = images->items[m];
        bool is_entry = image->is_executable ? !image->linkage.is_needed
                                             : !search->has_program && !image->linkage.is_needed;
        for (size_t i = 0; image->bits && i < image->symbols.count; i++) {
            const rea__symbol *symbol = &image->symbols.items[i];
            if (!symbol->is_exported || symbol->kind == REA__SYMBOL_DATA) continue;
            rea_id f = rea__function_entered_at(search->graph->program, m, symbol->address);
            if (f == REA_NONE) continue;
            uint16_t *role = &search->roles[f];
            if (symbol->kind == REA__SYMBOL_IFUNC) *role |= REA__IS_RESOLVER;
            if (is_entry) *role |= REA__IS_ENTRY;
            if (is_entry || is_open)
                *role |= image->linkage.is_needed ? REA__IS_LOADABLE : REA__IS_EXPORT;
            if (!image->linkage.is_needed && rea__is_allocator_name(symbol->name))
                *role |= REA__IS_ALLOCATOR;
            if (!is_open || !image->linkage.is_needed) continue;
            uint64_t number = rea__names_add(arena, &names, symbol->name, strlen(symbol->name));
            REA__PUSH(arena, named, number << 32 | f);
        }
    }
    bool *is_spelled = REA__NEW(arena, bool, names.count);
    for (rea_id m = 0; m < images->count && names.count; m++)
        if (search->looks_up[m]) rea__mark_spelled_names(images->items[m], &names, is_spelled);
    for (size_t i = 0; i < named.count; i++)
        if (is_spelled[named.items[i] >> 32])
            search->roles[(rea_id)named.items[i]] |= REA__IS_EXPORT;
}

static void rea__give_loader_roles(rea__outside_search *search, rea_id m) {
    const rea__image *image = search->graph->program->images.items[m];
    if (image->entry) rea__give_role(search, m, image->entry, REA__IS_ENTRY | REA__RUNS_FIRST);
    for (size_t i = 0; i < image->starts.count && !image->is_go; i++)
        rea__give_role(search, m, image->starts.items[i], REA__IS_ENTRY | REA__RUNS_LATER);
    for (size_t i = 0; i < image->personalities.count; i++)
        rea__give_role(search, m, image->personalities.items[i], REA__IS_PERSONALITY);
    /* glibc's loader finds this one by name. */
    for (size_t i = 0; i < image->symbols.count && rea__is_runtime_library(image->soname); i++)
        if (!strcmp(image->symbols.items[i].name, "__libc_early_init"))
            rea__give_role(search, m, image->symbols.items[i].address, REA__RUNS_FIRST);
}

void rea__build_outside(rea__job *job, const rea_graph *graph) {
    size_t count = graph->functions.count;
    rea__outside_search search;
    REA__ZERO(search);
    search.job = job;
    search.graph = graph;
    search.outside.roles = search.roles = REA__NEW(&job->keep, uint16_t, count);
    graph->parts->outside = search.outside;
    if (!graph->program) return;

    const rea__images *images = &graph->program->images;
    search.looks_up = REA__NEW(&job->scratch, bool, images->count);
    for (rea_id f = (rea_id)graph->summary_count; f < graph->program->function_count; f++)
        search.roles[f] = rea__is_stand_in(graph, f) ? 0 : REA__IS_ABSENT;
    for (rea_id m = 0; m < images->count; m++) {
        if (!images->items[m]->bits) continue;
        rea__survey_imports(&search, m);
        rea__give_loader_roles(&search, m);
        search.outside.has_unknown_code |= search.looks_up[m];
    }
    bool lacks_library = !graph->is_complete || rea__lacks_library(&job->scratch, images);
    for (rea_id f = 0; f < graph->program->function_count; f++) {
        const rea_function *function = &graph->functions.items[f];
        if (lacks_library) search.roles[f] &= (uint16_t)~REA__IS_ABSENT;
        if (function->is_import || function->is_replaced) continue;
        const rea__image *image = images->items[function->module];
        /* In a static program, what sets a hook is no import. */
        if (image->is_executable && !image->linkage.interpreter && strstr(function->name, "sig"))
            search.outside.hooked_kinds |= rea__kinds_hooked_by(function->name);
        if (!image->is_object || strcmp(function->name, "main") != 0) continue;
        search.has_program = true;
        search.roles[f] |= REA__IS_ENTRY;
    }
    search.outside.has_unknown_code |= lacks_library || !search.has_program;
    rea__give_export_roles(&search);
    graph->parts->outside = search.outside;
}
