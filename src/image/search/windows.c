/* Where Windows looks for a DLL: beside the program, then in the system's folders. */
#include "image/search/search.h"

#include <dirent.h>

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

bool rea__find_dll(rea__library_search *search, rea_id module, const char *name) {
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
