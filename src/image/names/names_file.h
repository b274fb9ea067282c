/* rea's own file of names, which docs/inputs.md describes. It is a stored format. */
#ifndef REA__NAMES_FILE_H
#define REA__NAMES_FILE_H

#include "image/image.h"

#define REA__NAMES_HEADING "rea names"
#define REA__NAMES_VERSION 1

typedef struct rea__given_name {
    uint64_t address;
    const char *name;
} rea__given_name;

/* The names for one module. */
typedef struct rea__named_build {
    const char *mark, *file;
    rea_id module; /* or REA_NONE when it is not in the program */
    REA__ARRAY(rea__given_name) names;
} rea__named_build;

typedef struct rea__names_file {
    const char *path;
    REA__ARRAY(rea__named_build) builds;
} rea__names_file;

/* What tells a linked module from other builds: its build id, or else a hash of its code. */
REA__INTERNAL const char *rea__mark_of_build(rea__arena *arena, const rea__image *image);

/* Whether a name can stand in such a file. */
REA__INTERNAL bool rea__is_plain_name(const char *name);

/* Reads the text of job->subject into job->keep. NULL when it is a file of another kind. */
REA__INTERNAL rea__names_file *rea__read_names_file(rea__job *job, const char *text);

/* Finds the module of each build, and fails the job when one is of another build. */
REA__INTERNAL void rea__match_builds(rea__job *job, rea__names_file *file,
                                     const rea__images *images);

#endif
