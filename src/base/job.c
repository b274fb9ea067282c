/* Starting, failing and ending jobs. */
#include "base/job.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

void *rea__default_resize(void *user, void *block, size_t old_size, size_t new_size) {
    (void)user;
    (void)old_size;
    if (new_size) return realloc(block, new_size);
    free(block);
    return NULL;
}

void rea__job_init(rea__job *job, const rea_options *options) {
    REA__ZERO(*job);
    if (options) job->options = *options;
    if (!job->options.allocator.resize) job->options.allocator.resize = rea__default_resize;
    job->keep.job = job->scratch.job = job;
}

static void rea__job_clean_up(rea__job *job) {
    for (rea__cleanup *cleanup = job->cleanups; cleanup; cleanup = cleanup->next)
        if (cleanup->resource) cleanup->release(cleanup->resource);
}

static void rea__job_free(rea__job *job, rea__store *store) {
    rea__arena_end(&job->keep, store);
    rea__arena_end(&job->scratch, NULL);
}

void rea__job_end(rea__job *job, rea__store *store) {
    for (unsigned i = 0; i < job->worker_count; i++) rea__job_clean_up(&job->workers[i]);
    rea__job_clean_up(job);
    for (unsigned i = 0; i < job->worker_count; i++) rea__job_free(&job->workers[i], store);
    rea__job_free(job, store);
}

bool rea__run(const rea_options *options, rea__store *store, rea__task *task, void *context,
              rea_error *error) {
    rea__job job;
    rea__job_init(&job, options);
    bool succeeded = rea__try(&job, task, context);
    if (succeeded) REA__ZERO(job.error);
    if (error) *error = job.error;

    rea__job_end(&job, succeeded ? store : NULL);
    return succeeded;
}

bool rea__try(rea__job *job, rea__task *task, void *context) {
    jmp_buf handler;
    jmp_buf *outer = job->handler;
    job->handler = &handler;
    if (setjmp(handler)) {
        job->handler = outer;
        return false;
    }
    task(job, context);
    job->handler = outer;
    return true;
}

void rea__rethrow(rea__job *job) { longjmp(*job->handler, 1); }

void rea__fail(rea__job *job, rea_status status, const char *format, ...) {
    /* A long path loses its start, so that the cause always fits. */
    enum { LONGEST_SUBJECT = 250 };
    char message[sizeof job->error.message];
    int used = 0;
    if (job->subject) {
        size_t length = strlen(job->subject);
        size_t cut = length > LONGEST_SUBJECT ? length - LONGEST_SUBJECT : 0;
        used = snprintf(message, sizeof message, "%s%.*s: ", cut ? "..." : "", LONGEST_SUBJECT,
                        job->subject + cut);
    }
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message + used, sizeof message - (size_t)used, format, arguments);
    va_end(arguments);
    rea__blank_controls(message);
    memcpy(job->error.message, message, strlen(message) + 1);
    job->error.status = status;
    rea__rethrow(job);
}

rea__cleanup *rea__defer(rea__job *job, void (*release)(void *resource)) {
    rea__cleanup *cleanup = REA__NEW(&job->scratch, rea__cleanup, 1);
    cleanup->release = release;
    cleanup->next = job->cleanups;
    return job->cleanups = cleanup;
}

void rea__progress(rea__job *job, const char *stage, size_t done, size_t total) {
    const rea_progress *progress = &job->options.progress;
    if (job->worker == 0 && progress->report &&
        !progress->report(progress->user, stage, done, total))
        rea__fail(job, REA_ERROR_CANCELLED, "interrupted");
}
