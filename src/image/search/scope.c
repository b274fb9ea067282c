/* The loader's lookup scope: the order in which modules are searched for a symbol, and what follows
 * from it for data. Functions are bound later, by the linker in the graph layer. */
#include "image/search/search.h"

void rea__identify_loader(rea__images *images) {
    bool is_musl = false;
    for (size_t m = 0; m < images->count; m++) {
        const rea__image *image = images->items[m];
        is_musl |= image->linkage.interpreter &&
                   rea__has_prefix(rea__file_name(image->linkage.interpreter), "ld-musl-");
        for (size_t i = 0; i < image->linkage.needed.count; i++)
            is_musl |= rea__has_prefix(image->linkage.needed.items[i], "libc.musl-");
    }
    for (size_t m = 0; m < images->count; m++)
        images->items[m]->linkage.is_musl = is_musl && !images->items[m]->is_windows;
}

/* A module's order is its index times this, which leaves room for filtees before their filter. */
#define REA__ORDER_STEP 256

static rea__image *rea__library_named(const rea__images *images, const char *name) {
    name = rea__file_name(name);
    for (size_t m = 0; m < images->count; m++) {
        rea__image *image = images->items[m];
        if (!strcmp(rea__file_name(image->name), name) ||
            (image->soname && !strcmp(image->soname, name)))
            return image;
    }
    return NULL;
}

static void rea__put_filtees_first(rea__job *job, const rea__images *images, rea__image *filter,
                                   rea__texts names, bool may_be_absent) {
    size_t count = REA__MIN(names.count, (size_t)REA__ORDER_STEP / 8);
    for (size_t i = 0; i < names.count; i++) {
        rea__image *filtee = i < count ? rea__library_named(images, names.items[i]) : NULL;
        uint32_t before = filter->linkage.order - (uint32_t)(count - i);
        if (filtee)
            filtee->linkage.order = REA__MIN(filtee->linkage.order, before);
        else if (!may_be_absent && !filter->doubt)
            rea__doubt_image(job, filter,
                             rea__format(&job->scratch,
                                         "it is a filter for %s, which is not loaded",
                                         names.items[i]));
    }
}

/* Whether a symbol holds the address of a function. C++ makes its own such tables equal everywhere.
 */
static bool rea__is_function_table(const rea__image *image, const rea__symbol *symbol) {
    const uint64_t *places = image->pointers.items;
    size_t next = rea__rank_below(places, image->pointers.count, sizeof *places, symbol->address);
    return next < image->pointers.count && places[next] - symbol->address < symbol->size &&
           !rea__has_prefix(symbol->name, "_ZT");
}

/* A library's pointer to data that another module defines first no longer leads to its own. Nor
 * does one to a table of functions, if the program that may define it too is not there. */
static void rea__interpose_data(rea__job *job, const rea__images *images) {
    rea__arena *scratch = &job->scratch;
    rea__names names;
    REA__ZERO(names);
    bool has_program = false;
    for (size_t m = 0; m < images->count; m++) {
        has_program |= !images->items[m]->linkage.order;
        const rea__linkage *linkage = &images->items[m]->linkage;
        for (size_t i = 0; i < linkage->data_references.count; i++) {
            const char *name = linkage->data_references.items[i].name;
            rea__names_add(scratch, &names, name, strlen(name));
        }
    }
    const rea__image **firsts = REA__NEW(scratch, const rea__image *, names.count);
    bool *is_open = REA__NEW(scratch, bool, names.count);
    for (size_t m = 0; names.count && m < images->count; m++) {
        const rea__image *image = images->items[m];
        for (size_t i = 0; !image->is_windows && i < image->symbols.count; i++) {
            const rea__symbol *symbol = &image->symbols.items[i];
            if (!symbol->is_exported || symbol->is_hidden || symbol->is_copy ||
                symbol->kind < REA__SYMBOL_DATA)
                continue;
            uint32_t number = rea__names_find(&names, symbol->name, strlen(symbol->name));
            if (number == REA_NONE) continue;
            is_open[number] |= !has_program && rea__is_function_table(image, symbol);
            if (!firsts[number] || image->linkage.order < firsts[number]->linkage.order)
                firsts[number] = image;
        }
    }
    for (size_t m = 0; m < images->count; m++) {
        rea__loader loader;
        REA__ZERO(loader);
        loader.job = job;
        loader.keep = &job->keep;
        loader.image = images->items[m];
        const rea__linkage *linkage = &loader.image->linkage;
        for (size_t i = 0; i < linkage->data_references.count; i++) {
            const rea__data_reference *reference = &linkage->data_references.items[i];
            uint32_t number = rea__names_find(&names, reference->name, strlen(reference->name));
            if (!firsts[number] ||
                (firsts[number] == loader.image && !(is_open[number] && reference->place)))
                continue;
            rea__import import = rea__import_named(reference->name);
            import.version = reference->version;
            import.is_data = true;
            if (reference->place)
                rea__poke(&loader, reference->place, loader.image->pointer_size,
                          rea__add_import(&loader, &import));
            else
                rea__doubt_image(
                    job, loader.image,
                    rea__format(scratch,
                                "its code is relocated to %s, which another module replaces",
                                reference->name));
        }
    }
}

void rea__order_modules(rea__job *job, rea__images *images) {
    size_t linked = 0;
    for (size_t m = 0; m < images->count; m++) {
        rea__image *image = images->items[m];
        /* Objects are part of the program, wherever they are named. */
        bool is_library = !image->is_object && !image->is_executable;
        image->linkage.order = is_library ? (uint32_t)++linked * REA__ORDER_STEP : 0;
        for (size_t i = 0; image->linkage.is_musl && i < image->imports.count; i++)
            image->imports.items[i].is_lazy = false;
    }
    for (size_t m = 0; m < images->count; m++) {
        rea__image *image = images->items[m];
        if (image->linkage.is_musl || !image->linkage.order) continue;
        rea__put_filtees_first(job, images, image, image->linkage.filtees, false);
        rea__put_filtees_first(job, images, image, image->linkage.optional_filtees,
                               job->options.libraries);
    }
    if (linked) rea__interpose_data(job, images);
}
