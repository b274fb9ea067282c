/* Binding each module's imports to definitions, as the linker and the loader would. */
#ifndef REA__LINK_H
#define REA__LINK_H

#include "image/image.h"

typedef enum rea__standing {
    REA__REPLACED = 1, /* other modules get another definition of its name */
    REA__CHOSEN = 2,
    REA__DOUBTFUL = 4 /* code that could not be read may hold the one that they get */
} rea__standing;

/* Points each import at its definition, if there is one. Doing so again changes nothing. Returns,
 * in job->keep, the rea__standing bits of each symbol of each module; NULL for a lone module. */
REA__INTERNAL uint8_t **rea__link(rea__job *job, const rea__images *images);

#endif
