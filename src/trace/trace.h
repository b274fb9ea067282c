/* What a trace, its writers and its reader share on any host. */
#ifndef REA__TRACE_H
#define REA__TRACE_H

#include "api/trace.h"
#include "image/image.h"

#define REA__TRACE_FORMAT "rea-trace"

typedef struct rea__owned_trace {
    rea_trace trace;
    rea_options options;
    rea__store store;
} rea__owned_trace;

/* Tells one build from another, and is the same for a stripped copy. Never 0. */
REA__INTERNAL uint64_t rea__fingerprint(const rea__image *image);

REA__INLINE const char *rea__last_component(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* Fails the job with the error of a public call that it made. */
REA__INLINE REA__NORETURN void rea__fail_as(rea__job *job, const rea_error *error) {
    job->error = *error;
    rea__rethrow(job);
}

#endif
