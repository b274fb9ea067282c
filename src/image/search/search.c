/* The search for needed libraries, breadth first and in the order of the system's loader. It reads
 * files and runs nothing, and does not look at the environment. */
#include "image/loader.h"

#include <dirent.h>
#include <sys/stat.h>

#ifndef _WIN32
#include <glob.h>
#endif

#define REA__MAX_NEEDED 4096
#define REA__MAX_PLACES_TRIED 200000

typedef struct rea__missing_library {
    rea__image *user;
    const char *name, *key;
} rea__missing_library;

typedef struct rea__library_search {
    rea__job *job;
    rea__images *images;
    const char *root;
    rea__ids parents;      /* by module: the one that needed it, or REA_NONE */
    rea__names loaded;     /* the keys of the names that a module answers to */
    rea__map files;        /* from a file's identity and the width sought to its module */
    rea__texts configured; /* the folders of ld.so.conf */
    REA__ARRAY(rea__missing_library) missing;
    size_t places_tried;
    const rea__image *user; /* the module whose library is sought */
    const char *candidate;
} rea__library_search;

static const char *rea__in_lower_case(rea__arena *arena, const char *text) {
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

static void rea__count_place(rea__library_search *search) {
    if (++search->places_tried > REA__MAX_PLACES_TRIED)
        rea__fail(search->job, REA_ERROR_LIMIT,
                  "%s: its libraries are sought in more than %d places", search->user->name,
                  REA__MAX_PLACES_TRIED);
}

static void rea__load_candidate(rea__job *job, void *context) {
    rea__library_search *search = (rea__library_search *)context;
    rea__load_file(job, search->candidate, search->images);
}

/* As the loader does, this passes over a file for another processor. */
static bool rea__try_library(rea__library_search *search, const char *path) {
    rea__job *job = search->job;
    rea__images *images = search->images;
    rea__count_place(search);
    const char *real = *search->root ? rea__resolve_links(&job->scratch, search->root, path) : path;
    uint64_t identity = rea__file_identity(real);
    if (!identity) return false;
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
    if (fits && *module == count) {
        image->is_needed = true;
        image->name = rea__format(&job->keep, "%s", path);
        return true;
    }

    if (*module == count) *module = REA__THIS_MODULE;
    images->count = count;
    return fits;
}

/* ---- ELF ---- */

#ifdef _WIN32
static void rea__read_configuration(rea__library_search *search) { (void)search; }
#else

static void rea__free_matches(void *matches) { globfree((glob_t *)matches); }

/* A file of the configuration: its path until it is read, and then the rest of its lines. */
typedef struct rea__configuration {
    const char *path, *text;
} rea__configuration;
typedef REA__ARRAY(rea__configuration) rea__configurations;

/* Pushes the files that a pattern matches, the first last. */
static void rea__push_matches(rea__job *job, const char *pattern, rea__configurations *stack) {
    glob_t *matches = REA__NEW(&job->scratch, glob_t, 1);
    rea__defer(job, rea__free_matches)->resource = matches;
    if (glob(pattern, 0, NULL, matches) == GLOB_NOSPACE)
        rea__fail(job, REA_ERROR_MEMORY, "out of memory");
    for (size_t i = matches->gl_pathc; i--;) {
        rea__configuration file = {rea__format(&job->scratch, "%s", matches->gl_pathv[i]), NULL};
        REA__PUSH(&job->scratch, *stack, file);
    }
}

static void rea__read_configuration(rea__library_search *search) {
    enum { MOST_LINES = 10000, MOST_FILES = 256 };
    rea__job *job = search->job;
    rea__arena *scratch = &job->scratch;
    rea__configurations stack;
    REA__ZERO(stack);
    rea__configuration first = {rea__format(scratch, "%s/etc/ld.so.conf", search->root), NULL};
    REA__PUSH(scratch, stack, first);
    for (int lines = 0, files = 0; stack.count && lines < MOST_LINES && files < MOST_FILES;
         lines++) {
        rea__configuration *file = &stack.items[stack.count - 1];
        if (!file->text) {
            const char *path = rea__resolve_links(scratch, search->root, file->path);
            rea__reader bytes = rea__try_read_file(job, scratch, path);
            file->text = bytes.size ? (const char *)bytes.bytes : "";
            files++;
        }
        const char *text = file->text + strspn(file->text, " \t\r\n");
        file->text = text + strcspn(text, "\n");
        if (!*text) stack.count--;
        bool includes = rea__has_prefix(text, "include");
        if (includes) text += 7 + strspn(text + 7, " \t");
        const char *path =
            rea__format(scratch, "%s%s%.*s", search->root, *text == '/' ? "" : "/etc/",
                        (int)strcspn(text, " \t\r\n#"), text);
        /* A pattern can match "..", and so leave the root, only with a dot that starts a name. */
        const char *inside = path + strlen(search->root);
        if (includes && !strstr(inside, "/.") && !strchr(inside, '\\'))
            rea__push_matches(job, path, &stack);
        if (!includes && *text == '/') REA__PUSH(scratch, search->configured, path);
    }
}
#endif

/* Fills in $ORIGIN, $LIB and $PLATFORM, or puts the root in front. */
static const char *rea__expand_path(rea__library_search *search, const rea__image *owner,
                                    const char *text, size_t length) {
    enum { LONGEST = 4096 };
    rea__arena *scratch = &search->job->scratch;
    bool is_64 = owner->bits == 64;
    /* The kernel tells the loader where a program really is; a library stays where it was found. */
    const char *place =
        owner->is_executable ? rea__resolve_links(scratch, search->root, owner->path) : owner->name;
    const char *const tokens[][2] = {{"ORIGIN", rea__folder_of(scratch, place)},
                                     {"LIB", is_64 ? "lib/x86_64-linux-gnu" : "lib/i386-linux-gnu"},
                                     {"PLATFORM", is_64 ? "x86_64" : "i686"}};
    const char *path = rea__format(scratch, "%s%.*s",
                                   *text == '/' ? search->root
                                   : length     ? ""
                                                : ".",
                                   (int)REA__MIN(length, (size_t)LONGEST), text);
    for (size_t at = 0, i = 0; i < 8 && path[at += strcspn(path + at, "$")]; at++, i++) {
        size_t braces = path[at + 1] == '{';
        for (size_t j = 0; j < REA__COUNT(tokens); j++) {
            size_t end = at + 1 + braces + strlen(tokens[j][0]);
            if (!rea__has_prefix(path + at + 1 + braces, tokens[j][0]) ||
                (braces && path[end] != '}'))
                continue;
            path =
                rea__format(scratch, "%.*s%s%s", (int)at, path, tokens[j][1], path + end + braces);
            at += strlen(tokens[j][1]) - 1;
            break;
        }
    }
    return path;
}

static bool rea__try_folder(rea__library_search *search, const char *folder, const char *name) {
    rea__arena *scratch = &search->job->scratch;
    /* Long paths count for more, which bounds the memory that they take. */
    search->places_tried += (strlen(folder) + strlen(name)) / 128;
    return rea__try_library(search, rea__format(scratch, "%s/%s", folder, name));
}

static bool rea__try_folders(rea__library_search *search, const rea__image *owner,
                             const char *folders, const char *name) {
    while (folders) {
        size_t length = strcspn(folders, ":");
        if (rea__try_folder(search, rea__expand_path(search, owner, folders, length), name))
            return true;
        folders = folders[length] ? folders + length + 1 : NULL;
    }
    return false;
}

static bool rea__find_shared_library(rea__library_search *search, rea_id module, const char *name) {
    const rea__image *user = search->user;
    if (strchr(name, '/'))
        return rea__try_library(search, rea__expand_path(search, user, name, strlen(name)));
    /* RPATH also serves what a file's libraries need; RUNPATH does not, and switches RPATH off. */
    for (; !user->runpath && module != REA_NONE; module = search->parents.items[module]) {
        const rea__image *owner = search->images->items[module];
        if (!owner->runpath && rea__try_folders(search, owner, owner->rpath, name)) return true;
    }
    if (rea__try_folders(search, user, user->runpath, name)) return true;
    for (size_t i = 0; i < search->configured.count; i++)
        if (rea__try_folder(search, search->configured.items[i], name)) return true;
    return rea__try_folders(search, user,
                            user->bits == 64
                                ? "/$LIB:/usr/$LIB:/lib64:/usr/lib64:/lib:/usr/lib:/usr/local/lib"
                                : "/$LIB:/usr/$LIB:/lib32:/usr/lib32:/lib:/usr/lib:/usr/local/lib",
                            name);
}

/* ---- Windows ---- */

static void rea__close_folder(void *folder) { closedir((DIR *)folder); }

/* The path of a folder's entry, whose name may differ in case; NULL if either is missing. */
static const char *rea__find_in_folder(rea__library_search *search, const char *folder,
                                       const char *name) {
    rea__arena *scratch = &search->job->scratch;
    rea__count_place(search);
    if (!folder) return NULL;
    const char *path = rea__format(scratch, "%s/%s", folder, name);
    if (rea__file_identity(path)) return path;
    const char *wanted = rea__in_lower_case(scratch, name), *found = NULL;
    rea__cleanup *cleanup = rea__defer(search->job, rea__close_folder);
    DIR *entries = opendir(*folder ? folder : "/");
    if (!entries) return NULL;
    cleanup->resource = entries;
    for (const struct dirent *entry; !found && (entry = readdir(entries));) {
        size_t i = 0;
        while (wanted[i] &&
               (entry->d_name[i] == wanted[i] ||
                (wanted[i] >= 'a' && wanted[i] <= 'z' && entry->d_name[i] == wanted[i] - 32)))
            i++;
        if (!wanted[i] && !entry->d_name[i])
            found = rea__format(scratch, "%s/%s", folder, entry->d_name);
    }
    cleanup->resource = NULL;
    closedir(entries);
    return found;
}

static bool rea__find_dll(rea__library_search *search, rea_id module, const char *name) {
    rea__arena *scratch = &search->job->scratch;
    while (search->parents.items[module] != REA_NONE) module = search->parents.items[module];
    const char *root = search->job->options.root ? search->root : NULL;
    const char *windows = rea__find_in_folder(search, root, "Windows");
    const char *system = rea__find_in_folder(search, windows, "System32");
    const char *folders[] = {
        rea__folder_of(scratch, search->images->items[module]->path),
        search->user->bits == 32 ? rea__find_in_folder(search, windows, "SysWOW64") : NULL,
        system,
        rea__find_in_folder(search, system, "drivers"),
        windows,
        root};
    for (size_t i = 0; i < REA__COUNT(folders); i++) {
        const char *path = rea__find_in_folder(search, folders[i], rea__file_name(name));
        if (path && rea__try_library(search, path)) return true;
    }
    return false;
}

/* ---- the search ---- */

static void rea__load_needs_of(rea__library_search *search, rea_id module) {
    rea__job *job = search->job;
    rea__image *user = search->images->items[module];
    search->user = user;
    if (user->needed.count > REA__MAX_NEEDED)
        rea__fail(job, REA_ERROR_LIMIT, "%s: it needs more than %d libraries", user->name,
                  REA__MAX_NEEDED);
    for (size_t i = 0; i < user->needed.count; i++) {
        const char *name = user->needed.items[i], *key = rea__library_key(search, user, name);
        if (rea__names_find(&search->loaded, key, strlen(key)) != REA_NONE) continue;
        rea__progress(job, "loading", module, search->images->count);
        rea__missing_library missing = {user, name, key};
        if (user->is_windows ? rea__find_dll(search, module, name)
                             : rea__find_shared_library(search, module, name))
            rea__note_library(search, user, name);
        else
            REA__PUSH(&job->scratch, search->missing, missing);
        if (search->parents.count == search->images->count) continue;
        const rea__image *found = search->images->items[search->parents.count];
        if (found->soname) rea__note_library(search, found, found->soname);
        REA__PUSH(&job->scratch, search->parents, module);
    }
}

/* It comes last, since another module's search path may lead to a library that one did not find. */
static void rea__warn_of_missing(rea__library_search *search) {
    for (size_t i = 0; i < search->missing.count; i++) {
        const rea__missing_library *missing = &search->missing.items[i];
        bool is_loaded =
            rea__names_find(&search->loaded, missing->key, strlen(missing->key)) != REA_NONE;
        missing->user->lacks_library |= !is_loaded;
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
    rea__read_configuration(&search);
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
    for (size_t i = 0; i < images->count; i++)
        if (images->items[i]->bits && !images->items[i]->member)
            rea__load_needs_of(&search, (rea_id)i);
    rea__warn_of_missing(&search);
}
