/* The search for needed libraries, breadth first and in the order of the system's loader. It reads
 * files and runs nothing, and does not look at the environment. */
#include "image/search/search.h"

#include <sys/stat.h>

#define REA__MAX_NEEDED 4096
#define REA__MAX_PLACES_TRIED 200000

const char *rea__in_lower_case(rea__arena *arena, const char *text) {
    char *lower = rea__copy_text(arena, text, strlen(text));
    for (char *c = lower; *c; c++)
        if (*c >= 'A' && *c <= 'Z') *c = (char)(*c - 'A' + 'a');
    return lower;
}

static const char *rea__library_key(rea__library_search *search, const rea__image *image,
                                    const char *name) {
    rea__arena *scratch = &search->job->scratch;
    return rea__format(scratch, "%u %s", image->bits,
                       image->is_windows ? rea__in_lower_case(scratch, name) : name);
}

static void rea__note_library(rea__library_search *search, const rea__image *image,
                              const char *name) {
    const char *key = rea__library_key(search, image, name);
    rea__names_add(&search->job->scratch, &search->loaded, key, strlen(key));
}

void rea__count_place(rea__library_search *search) {
    if (++search->places_tried > REA__MAX_PLACES_TRIED)
        rea__fail(search->job, REA_ERROR_LIMIT,
                  "%s: its libraries are sought in more than %d places", search->user->name,
                  REA__MAX_PLACES_TRIED);
}

static void rea__load_candidate(rea__job *job, void *context) {
    rea__library_search *search = (rea__library_search *)context;
    rea__load_preloaded(job, &search->preloads, search->candidate, search->images);
}

bool rea__try_library(rea__library_search *search, const char *path) {
    rea__job *job = search->job;
    rea__images *images = search->images;
    rea__count_place(search);
    const char *real = *search->root ? rea__resolve_links(&job->scratch, search->root, path) : path;
    uint64_t identity = rea__file_identity(real);
    if (!identity) return false;
    if (search->is_dry_run) {
        if (rea__map_get(&search->files, identity + search->user->bits) == REA_NONE)
            REA__PUSH(&job->scratch, search->guesses, real);
        return true;
    }
    size_t count = images->count;
    uint32_t *module = rea__map_place(&job->scratch, &search->files, identity + search->user->bits);
    if (*module == REA_NONE) {
        *module = REA__THIS_MODULE; /* for a file that is no library */
        search->candidate = real;
        bool is_read = rea__attempt(job, rea__load_candidate, search);
        if (!is_read) rea__warn(job, (rea__image *)search->user, job->error.message);
        if (is_read && images->items[count]->bits && !images->items[count]->is_object)
            *module = (uint32_t)count;
    }
    rea__image *image = *module < images->count ? images->items[*module] : NULL;
    bool fits =
        image && image->bits == search->user->bits && image->is_windows == search->user->is_windows;
    if (fits) search->found = image;
    if (fits && *module == count) {
        image->linkage.is_needed = true;
        image->name = rea__format(&job->keep, "%s", path);
        return true;
    }

    if (*module == count) *module = REA__THIS_MODULE;
    images->count = count;
    return fits;
}

static void rea__load_library(rea__library_search *search, rea_id module, const char *name,
                              bool is_required) {
    rea__job *job = search->job;
    rea__image *user = search->images->items[module];
    const char *key = rea__library_key(search, user, name);
    if (rea__names_find(&search->loaded, key, strlen(key)) != REA_NONE) return;
    rea__progress(job, "loading", module, search->images->count);
    search->user = user;
    bool (*find)(rea__library_search *, rea_id, const char *) =
        user->is_windows ? rea__find_dll : rea__find_shared_library;
    if (search->is_dry_run) {
        size_t known = search->guessed.count;
        if (rea__names_add(&job->scratch, &search->guessed, key, strlen(key)) == known)
            find(search, module, name);
        return;
    }
    rea__missing_library missing = {user, name, key};
    if (find(search, module, name))
        rea__note_library(search, user, name);
    else if (is_required)
        REA__PUSH(&job->scratch, search->missing, missing);
    if (search->parents.count == search->images->count) return;
    const rea__image *found = search->images->items[search->parents.count];
    search->found->linkage.is_musl = user->linkage.is_musl;
    if (found->soname) rea__note_library(search, found, found->soname);
    REA__PUSH(&job->scratch, search->parents, module);
}

static void rea__load_each(rea__library_search *search, rea_id module, rea__texts names,
                           bool are_required) {
    if (names.count > REA__MAX_NEEDED)
        rea__fail(search->job, REA_ERROR_LIMIT, "%s: it needs more than %d libraries",
                  search->images->items[module]->name, REA__MAX_NEEDED);
    for (size_t i = 0; i < names.count; i++)
        rea__load_library(search, module, names.items[i], are_required);
}

/* Loads ahead what the modules from `first` on need, which is one level of the search. */
static void rea__preload_level(rea__library_search *search, rea_id first) {
    const rea__images *images = search->images;
    size_t places_tried = search->places_tried;
    search->is_dry_run = true;
    search->guesses.count = 0;
    for (rea_id m = first; m < images->count; m++)
        if (images->items[m]->bits && !images->items[m]->member)
            rea__load_each(search, m, images->items[m]->linkage.needed, false);
    search->is_dry_run = false;
    search->places_tried = places_tried;
    search->preloads =
        rea__preload_files(search->job, search->guesses.items, search->guesses.count);
}

/* It comes last, since another module's search path may lead to a library that one did not find. */
static void rea__warn_of_missing(rea__library_search *search) {
    for (size_t i = 0; i < search->missing.count; i++) {
        const rea__missing_library *missing = &search->missing.items[i];
        bool is_loaded =
            rea__names_find(&search->loaded, missing->key, strlen(missing->key)) != REA_NONE;
        missing->user->linkage.lacks_library |= !is_loaded;
        rea__warn(search->job, missing->user,
                  rea__format(&search->job->scratch, "needs %s, which %s", missing->name,
                              is_loaded ? "only another module's search path leads to"
                                        : "was not found; its functions stay imports"));
    }
}

void rea__load_libraries(rea__job *job, rea__images *images) {
    rea__library_search search;
    REA__ZERO(search);
    search.job = job;
    search.images = images;
    search.root = rea__root_of(job);
    struct stat root;
    if (*search.root && (stat(search.root, &root) || !S_ISDIR(root.st_mode)))
        rea__fail(job, REA_ERROR_ARGUMENT, "%s: the root is not a folder", search.root);
    rea__texts preloads = rea__read_loader_configuration(&search);
    for (size_t i = 0; i < images->count; i++) {
        const rea__image *image = images->items[i];
        REA__PUSH(&job->scratch, search.parents, REA_NONE);
        if (image->is_object || image->member || !image->bits) continue;
        rea__note_library(&search, image,
                          image->soname ? image->soname : rea__file_name(image->path));
        uint64_t identity = rea__file_identity(image->path);
        if (identity)
            *rea__map_place(&job->scratch, &search.files, identity + image->bits) = (uint32_t)i;
    }
    for (rea_id m = 0, level_end = 0; m < images->count; m++) {
        if (m == level_end) {
            level_end = (rea_id)images->count;
            rea__preload_level(&search, m);
        }
        const rea__image *image = images->items[m];
        if (!image->bits || image->member) continue;
        if (image->linkage.interpreter && image->is_executable)
            rea__load_each(&search, m, preloads, false);
        rea__load_each(&search, m, image->linkage.needed, true);
        if (image->linkage.is_musl) continue;
        rea__load_each(&search, m, image->linkage.filtees, true);
        rea__load_each(&search, m, image->linkage.optional_filtees, false);
    }
    rea__warn_of_missing(&search);
}
