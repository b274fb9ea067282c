/* Where the dynamic loaders of glibc and musl look for a shared library.
 *
 * glibc prefers a build for the processor that it runs on, from a subfolder. rea cannot know that
 * processor, so a library with several builds is doubtful until the user names one. */
#include "image/search/search.h"

#include "base/words.h"

#include <sys/stat.h>

/* Fills in $ORIGIN, $LIB and $PLATFORM, or puts the root in front. With no `platform`, it is
 * the one that every processor has. */
static const char *rea__expand_path(rea__library_search *search, const rea__image *owner,
                                    const char *text, size_t length, const char *platform) {
    enum { LONGEST = 4096 };
    rea__arena *scratch = &search->job->scratch;
    bool is_64 = owner->bits == 64;
    /* The kernel tells the loader where a program really is; a library stays where it was found. */
    const char *place =
        owner->is_executable ? rea__resolve_links(scratch, search->root, owner->path) : owner->name;
    const char *const tokens[][2] = {{"ORIGIN", rea__folder_of(scratch, place)},
                                     {"LIB", is_64 ? "lib/x86_64-linux-gnu" : "lib/i386-linux-gnu"},
                                     {"PLATFORM", platform ? platform
                                                  : is_64  ? "x86_64"
                                                           : "i686"}};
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

/* The subfolders of `folder` for processors: glibc-hwcaps, and the nested ones that glibc searched
 * up to version 2.36. Each row holds the choices at one level, and any row may be left out. */
static rea__texts rea__processor_folders(rea__library_search *search, const char *folder) {
    static const char *const levels[][4] = {
        {"tls"},
        {"haswell", "xeon_phi", "i686", "i586"},
        {"x86_64"},
        {"avx512_1"},
        {"x86_64", "sse2"},
        {"cmov"},
        {"glibc-hwcaps/x86-64-v2", "glibc-hwcaps/x86-64-v3", "glibc-hwcaps/x86-64-v4"}};
    rea__arena *scratch = &search->job->scratch;
    uint32_t number = rea__names_add(scratch, &search->folders, folder, strlen(folder));
    if (number < search->subfolders.count) return search->subfolders.items[number];
    rea__texts found = {NULL, 0, 0};
    for (size_t level = 0; level < REA__COUNT(levels); level++)
        for (size_t parent = 0, count = found.count; parent <= count; parent++)
            for (size_t i = 0; i < REA__COUNT(*levels) && levels[level][i]; i++) {
                const char *path = rea__format(
                    scratch, "%s/%s", parent ? found.items[parent - 1] : folder, levels[level][i]);
                struct stat status;
                rea__count_place(search);
                if (!stat(*search->root ? rea__resolve_links(scratch, search->root, path) : path,
                          &status))
                    REA__PUSH(scratch, found, path);
            }
    REA__PUSH(scratch, search->subfolders, found);
    return found;
}

static void rea__note_variant(rea__library_search *search, const char *folder, const char *name) {
    rea__arena *scratch = &search->job->scratch;
    const char *path = rea__format(scratch, "%s/%s", folder, name);
    rea__count_place(search);
    if (rea__file_identity(rea__resolve_links(scratch, search->root, path)))
        REA__PUSH(scratch, search->variants, path);
}

static void rea__note_variants(rea__library_search *search, const char *folder, const char *name) {
    if (search->user->linkage.is_musl) return;
    rea__texts subfolders = rea__processor_folders(search, folder);
    for (size_t i = 0; i < subfolders.count; i++)
        rea__note_variant(search, subfolders.items[i], name);
}

static bool rea__try_folder(rea__library_search *search, const char *folder, const char *name) {
    /* Long paths count for more, which bounds the memory that they take. */
    search->places_tried += (strlen(folder) + strlen(name)) / 128;
    rea__note_variants(search, folder, name);
    return rea__try_library(search, rea__format(&search->job->scratch, "%s/%s", folder, name));
}

static bool rea__try_folders(rea__library_search *search, const rea__image *owner,
                             const char *folders, const char *name) {
    static const char *const platforms[] = {"haswell", "xeon_phi"};
    while (folders) {
        size_t length = strcspn(folders, ":");
        bool has_platform = rea__holds_bytes(rea__reader_of(folders, length), "PLATFORM", 8);
        for (size_t i = 0; has_platform && i < REA__COUNT(platforms); i++)
            rea__note_variant(search,
                              rea__expand_path(search, owner, folders, length, platforms[i]), name);
        if (rea__try_folder(search, rea__expand_path(search, owner, folders, length, NULL), name))
            return true;
        folders = folders[length] ? folders + length + 1 : NULL;
    }
    return false;
}

/* Whether the loader answers to a name itself. musl's is also its whole C library. */
static bool rea__names_the_loader(const rea__library_search *search, const char *name) {
    if (!search->interpreter) return false;
    if (!search->user->linkage.is_musl)
        return rea__has_prefix(name, "ld-linux") ||
               !strcmp(name, rea__file_name(search->interpreter));
    return rea__has_prefix(name, "lib") && strchr(name, '.') &&
           rea__lists_word(" c pthread rt m dl util xnet ", name + 3, strcspn(name + 3, "."));
}

static bool rea__search_for_library(rea__library_search *search, rea_id module, const char *name) {
    const rea__image *user = search->user;
    const rea__linkage *own = &user->linkage;
    if (rea__names_the_loader(search, name)) name = search->interpreter;
    if (strchr(name, '/'))
        return rea__try_library(search, rea__expand_path(search, user, name, strlen(name), NULL));
    /* RPATH also serves what a file's libraries need. With glibc, RUNPATH does not, and switches
     * RPATH off; to musl the two are the same. */
    for (; (own->is_musl || !own->runpath) && module != REA_NONE;
         module = search->parents.items[module]) {
        const rea__image *owner = search->images->items[module];
        const char *runpath = owner->linkage.runpath;
        if ((own->is_musl || !runpath) &&
            rea__try_folders(search, owner, runpath ? runpath : owner->linkage.rpath, name))
            return true;
    }
    if (!own->is_musl && rea__try_folders(search, user, own->runpath, name)) return true;
    if (search->own_folder && rea__try_folder(search, search->own_folder, name)) return true;
    /* In the cache, a build for the processor beats a plain one in an earlier folder. */
    for (size_t i = 0; i < search->configured.count; i++)
        rea__note_variants(search, search->configured.items[i], name);
    for (size_t i = 0; i < search->configured.count; i++)
        if (rea__try_folder(search, search->configured.items[i], name)) return true;
    return !own->is_musl &&
           rea__try_folders(search, user,
                            user->bits == 64
                                ? "/$LIB:/usr/$LIB:/lib64:/usr/lib64:/lib:/usr/lib:/usr/local/lib"
                                : "/$LIB:/usr/$LIB:/lib32:/usr/lib32:/lib:/usr/lib:/usr/local/lib",
                            name);
}

/* Whether the file at `path` is another build than `image` that the loader could take for it. */
static bool rea__is_other_build(rea__job *job, const char *path, const rea__image *image) {
    if (rea__file_identity(path) == rea__file_identity(image->path)) return false;
    rea__reader file = rea__try_read_file(job, &job->scratch, path);
    return REA__HAS_MAGIC(file, "\177ELF") && rea__field(&file, 4, 1) == image->bits / 32;
}

bool rea__find_shared_library(rea__library_search *search, rea_id module, const char *name) {
    rea__job *job = search->job;
    search->variants.count = 0;
    bool is_found = rea__search_for_library(search, module, name);
    for (size_t i = 0; i < search->variants.count && !search->is_dry_run; i++) {
        const char *path = search->variants.items[i];
        if (!is_found)
            is_found = rea__try_library(search, path);
        else if (!search->found->doubt &&
                 rea__is_other_build(job, rea__resolve_links(&job->scratch, search->root, path),
                                     search->found))
            rea__doubt_image(job, search->found,
                             rea__format(&job->scratch,
                                         "some processors get %s in its place; name the one that "
                                         "you mean after the program",
                                         path));
    }
    return is_found;
}
