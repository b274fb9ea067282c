/* Linking. All definitions of a name are chained in input order. One pass over the inputs finds the
 * archive members that a linker would pull in; then each reference takes the best of its chain:
 *
 *     objects and pulled members, strong before weak;  executables;  shared libraries, in order;
 *     the other members, as if they were pulled in last.
 *
 * A member that was not pulled in looks in its own archive before it looks in shared libraries. */
#include "graph/link/link.h"

#include "base/map.h"
#include "base/parallel.h"

typedef struct rea__definition {
    const rea__symbol *symbol; /* or else */
    const rea__forward *forward;
    rea_id module;
    uint32_t next;
} rea__definition;

typedef struct rea__link_name {
    uint32_t first, last;
    /* For strong and for weak references: the last choice, and 1 + the scope that it was made for.
     */
    uint32_t chosen[2], chosen_for[2];
    bool is_wanted, is_defined;
} rea__link_name;

typedef struct rea__link_module {
    rea_id input; /* the first module of the same file */
    bool is_loaded;
    uint32_t *symbol_names, *import_names; /* the number of each one's name, or REA_NONE */
} rea__link_module;

typedef struct rea__linker {
    rea__arena *arena;
    rea__image *const *images;
    rea_id count;
    rea__link_module *modules;
    rea__names numbers;
    REA__ARRAY(rea__link_name) names;
    REA__ARRAY(rea__definition) definitions;
    rea__ids pulled; /* members whose references are still to be followed */
} rea__linker;

static uint32_t rea__number_of_name(const rea__linker *linker, const char *name) {
    return rea__names_find(&linker->numbers, name, strlen(name));
}

static rea__link_name *rea__link_name_at(const rea__linker *linker, uint32_t number) {
    return number == REA_NONE ? NULL : &linker->names.items[number];
}

static rea__link_name *rea__exported_name(const rea__linker *linker, rea_id module, size_t symbol) {
    return linker->images[module]->symbols.items[symbol].is_exported
               ? rea__link_name_at(linker, linker->modules[module].symbol_names[symbol])
               : NULL;
}

/* Returns the number of its name. */
static uint32_t rea__define(rea__linker *linker, rea_id module, const rea__symbol *symbol,
                            const rea__forward *forward) {
    const char *text = symbol ? symbol->name : forward->name;
    if (!*text) return REA_NONE;
    uint32_t index = (uint32_t)linker->definitions.count;
    uint32_t number = rea__names_add(linker->arena, &linker->numbers, text, strlen(text));
    rea__definition definition = {symbol, forward, module, REA_NONE};
    REA__PUSH(linker->arena, linker->definitions, definition);
    if (number == linker->names.count) {
        rea__link_name name = {index, index, {REA_NONE, REA_NONE}, {0, 0}, false, false};
        REA__PUSH(linker->arena, linker->names, name);
        return number;
    }
    rea__link_name *name = &linker->names.items[number];
    name->last = linker->definitions.items[name->last].next = index;
    return number;
}

static void rea__look_up_imports(rea__job *worker, void *context, size_t module) {
    const rea__linker *linker = (const rea__linker *)context;
    const rea__image *image = linker->images[module];
    uint32_t *numbers = REA__NEW_RAW(&worker->scratch, uint32_t, image->imports.count);
    for (size_t i = 0; i < image->imports.count; i++)
        numbers[i] = rea__number_of_name(linker, image->imports.items[i].name);
    linker->modules[module].import_names = numbers;
}

static void rea__collect_definitions(rea__linker *linker) {
    bool has_objects = false;
    size_t exported = 0;
    for (rea_id m = 0; m < linker->count; m++) {
        const rea__image *image = linker->images[m];
        has_objects |= image->is_object;
        for (size_t i = 0; i < image->symbols.count; i++)
            exported += image->symbols.items[i].is_exported;
    }
    rea__map_reserve(linker->arena, &linker->numbers.ids, exported);
    for (rea_id m = 0; m < linker->count; m++) {
        const rea__image *image = linker->images[m], *before = linker->images[m ? m - 1 : 0];
        bool continues = m && image->member && before->member && image->path == before->path;
        linker->modules[m].input = continues ? linker->modules[m - 1].input : m;
        /* A kernel's modules link against its symbol table. */
        bool shares_globals = has_objects && image->is_executable && !image->linkage.interpreter;
        uint32_t *numbers = linker->modules[m].symbol_names =
            REA__NEW_RAW(linker->arena, uint32_t, image->symbols.count);
        for (size_t i = 0; i < image->symbols.count; i++) {
            const rea__symbol *symbol = &image->symbols.items[i];
            rea__prefetch_name(image->symbols.items, image->symbols.count, i);
            if (i + 6 < image->symbols.count && symbol[6].is_exported)
                rea__names_prefetch(&linker->numbers, symbol[6].name);
            bool is_shared =
                symbol->is_exported || (shares_globals && symbol->binding != REA__LOCAL);
            numbers[i] = is_shared ? rea__define(linker, m, symbol, NULL) : REA_NONE;
        }
        for (size_t i = 0; i < image->linkage.forwards.count; i++)
            rea__define(linker, m, NULL, &image->linkage.forwards.items[i]);
    }
}

static bool rea__are_compatible(const rea__image *a, const rea__image *b) {
    return (a->bits == b->bits || !a->bits || !b->bits) && a->is_windows == b->is_windows;
}

/* ---- Archive members ---- */

static void rea__load_module(rea__linker *linker, rea_id module) {
    const rea__image *image = linker->images[module];
    linker->modules[module].is_loaded = true;
    if (image->is_object) REA__PUSH(linker->arena, linker->pulled, module);
    for (size_t i = 0; i < image->symbols.count; i++) {
        rea__link_name *name = rea__exported_name(linker, module, i);
        if (name) name->is_defined = true;
    }
}

/* Loads the first member of `archive`, or of any for REA_NONE, that defines a wanted name. */
static void rea__pull_member(rea__linker *linker, rea__link_name *name, rea_id archive) {
    const rea__definition *definitions = linker->definitions.items;
    for (uint32_t d = name->first; !name->is_defined && d != REA_NONE; d = definitions[d].next) {
        const rea__link_module *module = &linker->modules[definitions[d].module];
        if (module->is_loaded || (archive != REA_NONE && module->input != archive)) continue;
        rea__load_module(linker, definitions[d].module);
        name->is_defined = true;
    }
}

static void rea__follow_references(rea__linker *linker, bool may_pull, rea_id archive) {
    for (size_t next = 0; next < linker->pulled.count; next++) {
        const rea__image *image = linker->images[linker->pulled.items[next]];
        const uint32_t *numbers = linker->modules[linker->pulled.items[next]].import_names;
        for (size_t i = 0; i < image->imports.count; i++) {
            const rea__import *import = &image->imports.items[i];
            rea__link_name *name = import->is_weak ? NULL : rea__link_name_at(linker, numbers[i]);
            if (!name || name->is_wanted) continue;
            name->is_wanted = true;
            if (may_pull) rea__pull_member(linker, name, archive);
        }
    }
    linker->pulled.count = 0;
}

static void rea__select_members(rea__linker *linker) {
    for (rea_id m = 0; m < linker->count; m++) {
        const rea__image *image = linker->images[m];
        rea_id archive = linker->modules[m].input;
        if (!image->member) {
            /* A library that was only searched for comes after every archive. */
            if (image->linkage.is_needed) linker->modules[m].is_loaded = true;
            if (!image->linkage.is_needed) rea__load_module(linker, m);
            rea__follow_references(linker, false, REA_NONE);
            continue;
        }
        for (size_t i = 0; i < image->symbols.count && !linker->modules[m].is_loaded; i++) {
            rea__link_name *name = rea__exported_name(linker, m, i);
            if (name && name->is_wanted) rea__pull_member(linker, name, archive);
        }
        rea__follow_references(linker, true, archive);
    }
    /* As lld does, and GNU ld in a group, an earlier archive supplies what is still missing. */
    for (size_t i = 0; i < linker->names.count; i++) {
        if (linker->names.items[i].is_wanted)
            rea__pull_member(linker, &linker->names.items[i], REA_NONE);
        rea__follow_references(linker, true, REA_NONE);
    }
}

/* ---- Choosing ---- */

static int rea__lower_case(char c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; }

/* A forwarder leaves out ".dll". */
static bool rea__is_library(const rea__image *image, const char *wanted) {
    const char *file = image->path ? image->path + strlen(image->path) : NULL;
    while (file && file > image->path && file[-1] != '/' && file[-1] != '\\') file--;
    const char *names[] = {image->soname, file};
    for (size_t n = 0; n < REA__COUNT(names) && !image->is_object; n++) {
        const char *name = names[n];
        size_t i = 0;
        if (!name) continue;
        while (wanted[i] && rea__lower_case(wanted[i]) == rea__lower_case(name[i])) i++;
        if (!wanted[i] && (!name[i] || name + i == strrchr(name, '.'))) return true;
    }
    return false;
}

/* Windows maps these names to real DLLs by a table of its own. */
static bool rea__is_api_set(const char *library) {
    char start[8] = "";
    for (size_t i = 0; i < 7 && library[i]; i++) start[i] = (char)rea__lower_case(library[i]);
    return !strcmp(start, "api-ms-") || !strcmp(start, "ext-ms-");
}

/* Whether a DLL may be the one behind an API set. One that the importer also names is its own,
 * unless it is a well-known host of such sets. */
static bool rea__may_host_api_set(const rea__image *image, const rea__image *importer) {
    static const char *const hosts[] = {"ucrtbase", "kernelbase", "kernel32", "ntdll",  "advapi32",
                                        "sechost",  "combase",    "rpcrt4",   "user32", "shcore"};
    for (size_t i = 0; i < REA__COUNT(hosts); i++)
        if (rea__is_library(image, hosts[i])) return true;
    for (size_t i = 0; i < importer->linkage.needed.count; i++)
        if (rea__is_library(image, importer->linkage.needed.items[i])) return false;
    return !image->is_object && !image->linkage.is_needed && image != importer;
}

/* Whether a reference gets a definition that has a version. The linker gives an unversioned one the
 * default version, and so does musl to any; glibc prefers the library's first version. */
static bool rea__accepts_version(const rea__image *from, const rea__import *import,
                                 const rea__symbol *symbol) {
    if (from->linkage.is_musl && !from->is_object) return !symbol->is_old_version;
    if (import->version) return !strcmp(import->version, symbol->version);
    return !symbol->is_old_version || (symbol->is_first_version && !from->is_object);
}

/* Lower is better, and REA_NONE will not do. */
static uint32_t rea__rank_definition(const rea__linker *linker, const rea__definition *definition,
                                     rea_id from, const rea__import *import) {
    const rea__image *image = linker->images[definition->module];
    const rea__link_module *module = &linker->modules[definition->module];
    const rea__symbol *symbol = definition->symbol;
    if (!rea__are_compatible(image, linker->images[from])) return REA_NONE;
    if (import->library && !rea__is_library(image, import->library))
        return rea__is_api_set(import->library) && symbol &&
                       rea__may_host_api_set(image, linker->images[from])
                   ? 20
                   : REA_NONE;
    if (symbol && symbol->version && !rea__accepts_version(linker->images[from], import, symbol))
        return REA_NONE;
    if (symbol && symbol->is_hidden && !linker->images[from]->is_object) return REA_NONE;
    if (!image->is_object) return image->is_executable ? 6 : 7;

    uint32_t weakness = symbol ? symbol->binding == REA__WEAK : 2;
    if (module->is_loaded) return weakness;
    if (!linker->modules[from].is_loaded)
        return weakness + (module->input == linker->modules[from].input ? 3 : 8);
    /* A weak reference pulls in no member. */
    return import->is_weak ? REA_NONE : weakness + 8;
}

static uint32_t rea__choose_definition(rea__linker *linker, rea_id from, const rea__import *import,
                                       uint32_t number) {
    rea__link_name *name = rea__link_name_at(linker, number);
    if (!name) return REA_NONE;
    /* Thousands of members may define and use one inline function, so the choice is remembered. */
    const rea__image *image = linker->images[from];
    const rea__link_module *module = &linker->modules[from];
    uint32_t scope = 1 + 2u * (image->bits == 64) + 4u * image->is_windows + 8u * image->is_object +
                     16 * (module->is_loaded ? 0 : module->input + 1);
    bool is_plain = !import->version && !import->library;
    if (is_plain && name->chosen_for[import->is_weak] == scope)
        return name->chosen[import->is_weak];

    uint32_t best = REA_NONE;
    uint64_t best_rank = UINT64_MAX;
    const rea__definition *definitions = linker->definitions.items;
    for (uint32_t d = name->first; d != REA_NONE; d = definitions[d].next) {
        uint64_t rank = rea__rank_definition(linker, &definitions[d], from, import);
        if (rank == REA_NONE) continue;
        const rea__symbol *symbol = definitions[d].symbol;
        rank = rank << 33 | (uint64_t)linker->images[definitions[d].module]->linkage.order << 1 |
               !(symbol && symbol->is_first_version);
        if (rank >= best_rank) continue;
        best = d;
        best_rank = rank;
    }
    name->chosen[import->is_weak] = best;
    name->chosen_for[import->is_weak] = is_plain ? scope : 0;
    return best;
}

/* Binds an import that has only a number, or returns where its DLL forwards it. */
static const rea__forward *rea__bind_ordinal(const rea__linker *linker, rea_id from,
                                             const rea__import *wanted, rea__import *import) {
    for (rea_id m = 0; m < linker->count; m++) {
        const rea__image *image = linker->images[m];
        if (!rea__are_compatible(image, linker->images[from]) ||
            !rea__is_library(image, wanted->library))
            continue;
        const rea__ordinal *ordinals = image->linkage.ordinals.items;
        size_t rank =
            rea__rank(ordinals, image->linkage.ordinals.count, sizeof *ordinals, wanted->ordinal);
        if (rank && ordinals[rank - 1].ordinal == wanted->ordinal) {
            import->module = m;
            import->address = ordinals[rank - 1].address;
            return NULL;
        }
        for (size_t i = 0; i < image->linkage.forwards.count; i++)
            if (image->linkage.forwards.items[i].ordinal == wanted->ordinal)
                return &image->linkage.forwards.items[i];
    }
    return NULL;
}

static void rea__bind_import(rea__linker *linker, rea_id from, rea__import *import,
                             uint32_t number) {
    enum { MOST_FORWARDS = 16 };
    const rea__import *wanted = import;
    for (unsigned hop = 0; hop < MOST_FORWARDS; hop++) {
        const rea__forward *forward;
        if (wanted->library && wanted->ordinal != REA_NONE) {
            forward = rea__bind_ordinal(linker, from, wanted, import);
        } else {
            uint32_t chosen = rea__choose_definition(linker, from, wanted, number);
            if (chosen == REA_NONE) return;
            const rea__definition *definition = &linker->definitions.items[chosen];
            forward = definition->forward;
            if (!forward) {
                import->module = definition->module;
                import->address = definition->symbol->address;
                import->is_ifunc = definition->symbol->kind == REA__SYMBOL_IFUNC;
                import->is_data |= definition->symbol->kind == REA__SYMBOL_DATA;
                /* An object does not tell how it will be linked, and lazily is the default. */
                const rea__image *user = linker->images[from];
                import->is_lazy |= user->is_object && !user->is_windows && !user->linkage.is_musl &&
                                   linker->images[definition->module]->linkage.order;
            }
        }
        if (!forward) return;
        wanted = &forward->target;
        number = rea__number_of_name(linker, wanted->name);
    }
}

/* ---- What became of each definition ---- */

static uint8_t rea__standing_of(rea__linker *linker, rea_id module, size_t index,
                                rea_id first_unread) {
    const rea__image *image = linker->images[module];
    const rea__symbol *symbol = &image->symbols.items[index];
    if (!symbol->is_exported || symbol->kind == REA__SYMBOL_DATA || image->is_executable) return 0;
    bool is_weak = symbol->binding == REA__WEAK && image->is_object;
    bool is_sure = image->is_object && !image->member && !is_weak;
    uint8_t standing = 0;
    if (first_unread != REA_NONE && !is_sure &&
        (is_weak || linker->modules[module].input > linker->modules[first_unread].input))
        standing = REA__DOUBTFUL;
    /* A DLL's exports are told apart by its name, and two strong definitions are both kept. */
    if (is_sure || (image->is_windows && !image->is_object)) return standing | REA__CHOSEN;

    const rea__link_name *name = rea__exported_name(linker, module, index);
    if (!name || name->first == name->last) return standing | REA__CHOSEN;

    rea__import reference;
    REA__ZERO(reference);
    reference.name = symbol->name;
    reference.version = symbol->version;
    uint32_t chosen = rea__choose_definition(linker, module, &reference,
                                             linker->modules[module].symbol_names[index]);
    bool is_chosen = chosen == REA_NONE || linker->definitions.items[chosen].module == module;
    return standing | (is_chosen ? REA__CHOSEN : REA__REPLACED);
}

uint8_t **rea__link(rea__job *job, const rea__images *images) {
    rea__linker linker;
    REA__ZERO(linker);
    linker.arena = &job->scratch;
    linker.images = images->items;
    linker.count = (rea_id)images->count;
    rea_id first_unread = REA_NONE;
    for (rea_id m = linker.count; m--;) {
        const rea__image *image = images->items[m];
        if (image->is_incomplete || !image->bits) first_unread = m;
        for (size_t i = 0; i < image->imports.count; i++)
            if (image->imports.items[i].module == REA__THIS_MODULE)
                image->imports.items[i].module = m;
    }
    if (linker.count == 1 && !images->items[0]->is_object) return NULL;

    linker.modules = REA__NEW(linker.arena, rea__link_module, linker.count);
    rea__collect_definitions(&linker);
    rea__parallel(job, NULL, linker.count, 16, rea__look_up_imports, &linker);
    rea__select_members(&linker);
    uint8_t **standings = REA__NEW(&job->keep, uint8_t *, linker.count);
    for (rea_id m = 0; m < linker.count; m++) {
        const rea__image *image = images->items[m];
        rea__progress(job, "linking", m, linker.count);
        for (size_t i = 0; i < image->imports.count; i++) {
            rea__import *import = &image->imports.items[i];
            /* Nothing interposes on an executable. */
            if (import->module != m || !image->is_executable)
                rea__bind_import(&linker, m, import, linker.modules[m].import_names[i]);
        }
        standings[m] = REA__NEW_RAW(&job->keep, uint8_t, image->symbols.count);
        for (size_t i = 0; i < image->symbols.count; i++)
            standings[m][i] = rea__standing_of(&linker, m, i, first_unread);
    }
    return standings;
}
