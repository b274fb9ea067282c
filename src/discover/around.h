/* CFGs of single functions, in an image that has not been analysed as a whole. */
#ifndef REA__AROUND_H
#define REA__AROUND_H

#include "discover/discover.h"

/* The image is module 0. `builder` and `facts` may change with each rea__cfg_around. */
typedef struct rea__lone_image {
    rea__job *job;
    rea__image *image;
    rea__builder *builder;
    const rea__facts *facts;
    const rea__discovery *discovery; /* once all of the image has had to be analysed */
} rea__lone_image;

REA__INTERNAL rea__lone_image *rea__lone_image_new(rea__job *job, rea__image *image);

/* The CFG, with values, of the function that holds `address`, or NULL when there is none. It
 * analyses no more of the image than that takes. */
REA__INTERNAL const rea__cfg *rea__cfg_around(rea__lone_image *lone, uint64_t address);

#endif
