/* A parallel loop. Each thread runs as a worker job with arenas of its own, which last as long as
 * the parent's do, so a worker can keep state from one loop to the next under its number. */
#ifndef REA__PARALLEL_H
#define REA__PARALLEL_H

#include "base/job.h"

#define REA__MAX_THREADS 64

typedef void rea__loop_body(rea__job *worker, void *context, size_t index);

/* One more than the largest `worker` that a loop of this job can have. */
REA__INTERNAL unsigned rea__thread_count(rea__job *job);

/* Runs `body` for each index below `count`, handing out `grain` indices at a time. A loop of one
 * grain starts no thread. The failure at the lowest index fails `job`. Loops do not nest. With no
 * `stage` it reports no progress. */
REA__INTERNAL void rea__parallel(rea__job *job, const char *stage, size_t count, size_t grain,
                                 rea__loop_body *body, void *context);

/* The same, but first the calling thread runs `task` on `job` itself, while the others start on the
 * loop. The two must not depend on each other. A loop inside the task gets no threads. */
REA__INTERNAL void rea__parallel_beside(rea__job *job, rea__task *task, void *task_context,
                                        size_t count, size_t grain, rea__loop_body *body,
                                        void *context);

/* NULL is no lock. */
REA__INTERNAL void rea__lock(void *lock);
REA__INTERNAL void rea__unlock(void *lock);

#endif
