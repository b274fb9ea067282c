/* The files that configure the dynamic loader: glibc's ld.so.conf and ld.so.preload, and musl's
 * path file. rea reads ld.so.conf, and not the cache that ldconfig makes of it. */
#include "image/search/search.h"

#ifndef _WIN32
#include <glob.h>
#endif

static rea__reader rea__read_under_root(rea__library_search *search, const char *path) {
    rea__arena *scratch = &search->job->scratch;
    return rea__try_read_file(search->job, scratch,
                              rea__resolve_links(scratch, search->root, path));
}

/* The words of `text` that come before any of the characters in `stops`. */
static rea__texts rea__split_words(rea__arena *arena, const char *text, const char *separators,
                                   const char *stops) {
    rea__texts words = {NULL, 0, 0};
    for (text = rea__copy_text(arena, text, strcspn(text, stops));
         *(text += strspn(text, separators));) {
        size_t length = strcspn(text, separators);
        REA__PUSH(arena, words, rea__copy_text(arena, text, length));
        text += length;
    }
    return words;
}

#ifdef _WIN32
static void rea__read_ld_so_conf(rea__library_search *search) { (void)search; }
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

/* A pattern that is not absolute is relative to the file that includes it. */
static void rea__include_files(rea__library_search *search, const char *from, const char *patterns,
                               rea__configurations *stack) {
    enum { MOST_PATTERNS = 64 };
    rea__arena *scratch = &search->job->scratch;
    rea__texts words = rea__split_words(scratch, patterns, " \t\r", "#\n");
    for (size_t i = REA__MIN(words.count, (size_t)MOST_PATTERNS); i--;) {
        const char *word = words.items[i];
        const char *path = *word == '/' ? rea__format(scratch, "%s%s", search->root, word)
                                        : rea__path_beside(scratch, from, word);
        /* A pattern can match "..", and so leave the root, only with a dot that starts a name. */
        const char *inside = path + strlen(search->root);
        if (!*search->root || (!strstr(inside, "/.") && !strchr(inside, '\\')))
            rea__push_matches(search->job, path, stack);
    }
}

static void rea__read_ld_so_conf(rea__library_search *search) {
    enum { MOST_LINES = 10000, MOST_FILES = 256 };
    rea__arena *scratch = &search->job->scratch;
    rea__configurations stack;
    REA__ZERO(stack);
    rea__configuration first = {rea__format(scratch, "%s/etc/ld.so.conf", search->root), NULL};
    REA__PUSH(scratch, stack, first);
    for (int lines = 0, files = 0; stack.count && lines < MOST_LINES && files < MOST_FILES;
         lines++) {
        rea__configuration *file = &stack.items[stack.count - 1];
        if (!file->text) {
            rea__reader bytes = rea__read_under_root(search, file->path);
            file->text = bytes.size ? (const char *)bytes.bytes : "";
            files++;
        }
        const char *text = file->text + strspn(file->text, " \t\r\n");
        file->text = text + strcspn(text, "\n");
        if (!*text) {
            stack.count--;
        } else if (rea__has_prefix(text, "include") && (text[7] == ' ' || text[7] == '\t')) {
            rea__include_files(search, file->path, text + 7, &stack);
        } else if (*text == '/') {
            /* A folder may have spaces in its name, and "=TYPE" after it. */
            size_t length = strcspn(text, "\r\n#=");
            while (text[length - 1] == ' ' || text[length - 1] == '\t') length--;
            REA__PUSH(scratch, search->configured,
                      rea__format(scratch, "%s%.*s", search->root, (int)length, text));
        }
    }
}
#endif

/* PREFIX/lib/ld-musl-ARCH.so.1 reads PREFIX/etc/ld-musl-ARCH.path. */
static void rea__read_musl_path(rea__library_search *search, unsigned bits) {
    rea__arena *scratch = &search->job->scratch;
    const char *loader =
        search->interpreter && *search->interpreter == '/' ? search->interpreter : "/lib/";
    const char *folder = rea__folder_of(scratch, loader);
    rea__reader file =
        rea__read_under_root(search, rea__format(scratch, "%s%s/etc/ld-musl-%s.path", search->root,
                                                 *folder ? rea__folder_of(scratch, folder) : "",
                                                 bits == 64 ? "x86_64" : "i386"));
    const char *text = file.failed ? "/lib:/usr/local/lib:/usr/lib" : (const char *)file.bytes;
    rea__texts folders = rea__split_words(scratch, text, ":\n", "");
    for (size_t i = 0; i < folders.count; i++)
        REA__PUSH(scratch, search->configured,
                  rea__format(scratch, "%s%s", search->root, folders.items[i]));
}

/* A glibc that was built for another prefix has its libraries beside its loader, which then does
 * not name the system's cache. */
static void rea__find_own_folder(rea__library_search *search) {
    static const char cache[] = "\0/etc/ld.so.cache";
    rea__arena *scratch = &search->job->scratch;
    const char *loader = search->interpreter;
    if (!loader || *loader != '/' || rea__has_prefix(loader, "/lib")) return;
    loader = rea__format(scratch, "%s%s", search->root, loader);
    rea__reader file = rea__read_under_root(search, loader);
    if (!file.failed && !rea__holds_bytes(file, cache, sizeof cache))
        search->own_folder =
            rea__folder_of(scratch, rea__resolve_links(scratch, search->root, loader));
}

rea__texts rea__read_loader_configuration(rea__library_search *search) {
    rea__arena *scratch = &search->job->scratch;
    const rea__image *musl = NULL;
    for (size_t i = 0; i < search->images->count; i++) {
        const rea__image *image = search->images->items[i];
        if (!search->interpreter) search->interpreter = image->linkage.interpreter;
        if (image->linkage.is_musl) musl = image;
    }
    rea__reader preloads = rea__reader_of(NULL, 0);
    if (musl) {
        rea__read_musl_path(search, musl->bits);
    } else {
        rea__read_ld_so_conf(search);
        rea__find_own_folder(search);
        preloads = rea__read_under_root(search,
                                        rea__format(scratch, "%s/etc/ld.so.preload", search->root));
    }
    /* Comments run to the end of their line. */
    rea__texts names = {NULL, 0, 0};
    rea__texts lines =
        rea__split_words(scratch, preloads.size ? (const char *)preloads.bytes : "", "\n", "");
    for (size_t i = 0; i < lines.count; i++) {
        rea__texts words = rea__split_words(scratch, lines.items[i], ": \t\r", "#");
        for (size_t j = 0; j < words.count; j++) REA__PUSH(scratch, names, words.items[j]);
    }
    return names;
}
