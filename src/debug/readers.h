/* A rea__debug inside: its readers, and what they have to warn of. */
#ifndef REA__DEBUG_READERS_H
#define REA__DEBUG_READERS_H

#include "debug/dwarf.h"

#ifndef REA_NO_THREADS
#include <pthread.h>
#endif

typedef struct rea__debug_module {
    struct rea__dwarf *reader; /* or NULL */
    bool is_unusable;
    const char *warning; /* its last, or NULL */
} rea__debug_module;

struct rea__debug {
    rea__job job;
    rea__images images;
    rea__debug_module *modules;
    rea__texts warnings;
    rea__debug *lender; /* for the readers of a batch: the program's; else NULL */
    void *lock;         /* or NULL */
#ifndef REA_NO_THREADS
    pthread_mutex_t mutex;
#endif
};

#endif
