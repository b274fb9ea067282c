/* The search for needed libraries, and what the loader does once it has them all. */
#ifndef REA__SEARCH_H
#define REA__SEARCH_H

#include "image/loader.h"

typedef struct rea__missing_library {
    rea__image *user;
    const char *name, *key;
} rea__missing_library;

typedef struct rea__library_search {
    rea__job *job;
    rea__images *images;
    const char *root;
    rea__ids parents;        /* by module: the one that needed it, or REA_NONE */
    rea__names loaded;       /* the keys of the names that a module answers to */
    rea__map files;          /* from a file's identity and the width sought to its module */
    rea__texts configured;   /* the folders of ld.so.conf, or of musl's path file */
    const char *interpreter; /* the program's dynamic loader, or NULL */
    const char *own_folder;  /* that loader's, if it is not the system's; or NULL */
    rea__names folders;      /* those whose subfolders for processors are known */
    REA__ARRAY(rea__texts) subfolders; /* by folder */
    rea__texts variants; /* builds of the library that is sought, for some processors */
    rea__image *found;
    REA__ARRAY(rea__missing_library) missing;
    size_t places_tried;
    const rea__image *user; /* the module whose library is sought */
    const char *candidate;
    /* A dry run loads nothing. It takes the first file that exists for each name, as a guess. */
    bool is_dry_run;
    rea__names guessed; /* the keys of those names */
    rea__texts guesses;
    rea__preloads preloads;
} rea__library_search;

REA__INTERNAL void rea__load_libraries(rea__job *job, rea__images *images);
REA__INTERNAL void rea__count_place(rea__library_search *search);
REA__INTERNAL const char *rea__in_lower_case(rea__arena *arena, const char *text);

/* Loads the file at `path` into search->found. As the loader does, it passes over a file for
 * another processor. */
REA__INTERNAL bool rea__try_library(rea__library_search *search, const char *path);

/* Each tries the places where its system's loader looks for a library that `module` needs. */
REA__INTERNAL bool rea__find_shared_library(rea__library_search *search, rea_id module,
                                            const char *name);
REA__INTERNAL bool rea__find_dll(rea__library_search *search, rea_id module, const char *name);

/* Reads the loader's folders into `search`. Returns the libraries that it loads for every program.
 */
REA__INTERNAL rea__texts rea__read_loader_configuration(rea__library_search *search);

/* Tells whose loader the ELF modules have, before their libraries are sought. */
REA__INTERNAL void rea__identify_loader(rea__images *images);

/* Sets each module's place in the search for symbols, and applies the interposition of data. */
REA__INTERNAL void rea__order_modules(rea__job *job, rea__images *images);

#endif
