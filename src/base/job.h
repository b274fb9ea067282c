/* Jobs and their memory. Each public call that can fail runs as one job, which owns two arenas:
 * `keep` passes to a store when the job succeeds, and `scratch` is always freed. A failure, a
 * failed allocation included, unwinds to rea__run with longjmp. So allocation never returns NULL,
 * and a job must publish pointers to its results only after its last step that can fail. */
#ifndef REA__JOB_H
#define REA__JOB_H

#include "base/base.h"

#include <setjmp.h>

typedef struct rea__block rea__block;
typedef struct rea__job rea__job;

/* Memory that outlives a job. Zeroed, it is empty. It may itself lie in the memory that it owns. */
typedef struct rea__store {
    rea__block *blocks;
    rea_allocator allocator;
} rea__store;

typedef struct rea__arena {
    rea__job *job;
    rea__block *blocks;
    uint8_t *next;    /* the free part of the newest shared block */
    size_t room;      /* its size */
    size_t last_size; /* of that block; the next is larger */
    void *
        spare[256]; /* lists of small allocations that were given back, by their size in 16 bytes */
} rea__arena;

/* Releases what is not memory, such as a file, when its job ends either way. */
typedef struct rea__cleanup {
    void (*release)(void *resource);
    void *resource;
    struct rea__cleanup *next;
} rea__cleanup;

struct rea__job {
    rea__arena keep, scratch;
    rea_options options; /* with the default allocator filled in */
    const char *subject; /* the file that messages name, or NULL */
    rea_error error;
    jmp_buf *handler;
    rea__cleanup *cleanups;
    struct rea__inputs *inputs; /* the files that the image layer has read */
    unsigned worker;            /* which thread of a parallel loop this is, from 0 */
    rea__job *workers;          /* made by the first parallel loop */
    unsigned worker_count;
    void *allocator_lock; /* set while threads run, unless the allocator needs none */
    bool has_busy_workers;
};

typedef void rea__task(rea__job *job, void *context);

/* Runs `task` as a new job and returns whether it succeeded. `store` takes what the job kept; it is
 * first touched after the task, and may be NULL. `options` and `error` may be NULL. */
REA__INTERNAL bool rea__run(const rea_options *options, rea__store *store, rea__task *task,
                            void *context, rea_error *error);
REA__INTERNAL void rea__store_free(rea__store *store);

/* Passes a store's memory to an arena with the same allocator, and leaves the store empty. */
REA__INTERNAL void rea__take_store(rea__arena *arena, rea__store *store);

/* Runs `task` inside `job` and catches its failure, which is left in job->error. What it allocated
 * stays in the job's arenas. Pass REA_ERROR_MEMORY and _CANCELLED on with rea__rethrow. */
REA__INTERNAL bool rea__try(rea__job *job, rea__task *task, void *context);
REA__INTERNAL REA__NORETURN void rea__rethrow(rea__job *job);

/* Ends the job with the message "SUBJECT: ...", in which control characters become '?'. */
REA__INTERNAL REA__NORETURN REA__PRINTF(3, 4) void rea__fail(rea__job *job, rea_status status,
                                                             const char *format, ...);

/* Makes a message one safe line. */
REA__INLINE void rea__blank_controls(char *message) {
    for (char *c = message; *c; c++)
        if ((uint8_t)*c < ' ' || *c == 0x7f) *c = '?';
}

/* Registers a cleanup. Do so before acquiring, then set `resource`; NULL is not released. */
REA__INTERNAL rea__cleanup *rea__defer(rea__job *job, void (*release)(void *resource));

/* Tells the progress callback, and ends the job if that says so. */
REA__INTERNAL void rea__progress(rea__job *job, const char *stage, size_t done, size_t total);

/* `count` elements of `size` bytes, aligned to 16: zeroed, or left as they are. */
REA__INTERNAL REA__NOINLINE void *rea__alloc(rea__arena *arena, size_t count, size_t size);
REA__INTERNAL void *rea__alloc_raw(rea__arena *arena, size_t count, size_t size);
#define REA__NEW(arena, type, count) ((type *)rea__alloc(arena, count, sizeof(type)))
#define REA__NEW_RAW(arena, type, count) ((type *)rea__alloc_raw(arena, count, sizeof(type)))

/* Resizes an allocation of this arena; `old_size` must be exact. A new size of 0 gives it back.
 * Large allocations really are freed; small ones are used again. */
REA__INTERNAL void *rea__resize(rea__arena *arena, void *memory, size_t old_size, size_t new_size);

#define REA__FREE(arena, items, count)                                                             \
    ((void)rea__resize(arena, (void *)(items), (count) * sizeof *(items), 0))

/* Offers memory that nothing needs for small allocations to come. It may be from another arena, if
 * that lasts as long. */
REA__INTERNAL void rea__recycle(rea__arena *arena, const void *memory, size_t size);

REA__INTERNAL REA__NOINLINE void *rea__copy(rea__arena *arena, const void *items, size_t count,
                                            size_t size);
#define REA__COPY(arena, type, items, count) ((type *)rea__copy(arena, items, count, sizeof(type)))
REA__INTERNAL REA__NOINLINE char *rea__copy_text(rea__arena *arena, const char *text,
                                                 size_t length);
REA__INTERNAL REA__PRINTF(2, 3) char *rea__format(rea__arena *arena, const char *format, ...);

/* For jobs that rea__run does not start: workers, and caches that outlive a call. */
REA__INTERNAL void *rea__default_resize(void *user, void *block, size_t old_size, size_t new_size);
REA__INTERNAL void rea__job_init(rea__job *job, const rea_options *options);
REA__INTERNAL void rea__job_end(rea__job *job, rea__store *store);
REA__INTERNAL void rea__arena_end(rea__arena *arena, rea__store *store);

#endif
