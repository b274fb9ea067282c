/* The parallel loop, on pthreads. A thread that cannot be started leaves its share to the rest. */
#include "base/parallel.h"

#include <stdlib.h>

#ifndef REA_NO_THREADS
#include <pthread.h>
#include <sched.h>
#include <unistd.h>
#endif

typedef struct rea__loop {
    const char *stage;
    size_t count, grain, next;
    rea__loop_body *body;
    void *context;
    void *lock;
    rea__job *job;
    rea__task *task; /* that runs beside it, or NULL */
    void *task_context;
    bool has_task_failed;
} rea__loop;

typedef struct rea__loop_thread {
    rea__loop *loop;
    rea__job *worker;
    size_t index; /* the one in hand */
    bool has_begun, failed;
} rea__loop_thread;

static void rea__take_indices(rea__job *worker, void *context) {
    rea__loop_thread *thread = (rea__loop_thread *)context;
    rea__loop *loop = thread->loop;
    for (;;) {
        rea__lock(loop->lock);
        thread->has_begun = true;
        size_t first = loop->next;
        size_t end = loop->next = first + REA__MIN(loop->grain, loop->count - first);
        rea__unlock(loop->lock);
        if (first == end) return;
        thread->index = first;
        if (loop->stage) rea__progress(worker, loop->stage, first, loop->count);
        for (; thread->index < end; thread->index++)
            loop->body(worker, loop->context, thread->index);
    }
}

static void rea__stop_loop(rea__loop *loop) {
    rea__lock(loop->lock);
    loop->next = loop->count;
    rea__unlock(loop->lock);
}

static void *rea__loop_thread_main(void *context) {
    rea__loop_thread *thread = (rea__loop_thread *)context;
    rea__loop *loop = thread->loop;
    if (loop->task && !thread->worker->worker) {
        loop->has_task_failed = !rea__try(loop->job, loop->task, loop->task_context);
        if (loop->has_task_failed) rea__stop_loop(loop);
    }
    thread->failed = !rea__try(thread->worker, rea__take_indices, thread);
    if (thread->failed) rea__stop_loop(loop);
    return NULL;
}

#ifdef REA_NO_THREADS

static long rea__wanted_threads(const rea_options *options) {
    (void)options;
    return 1;
}

void rea__lock(void *lock) { (void)lock; }
void rea__unlock(void *lock) { (void)lock; }

static void rea__run_threads(rea__loop_thread *threads, unsigned count) {
    (void)count;
    rea__loop_thread_main(threads);
}

#else

#ifdef __GLIBC__

#ifndef CPU_SETSIZE /* strict C11 hides these */
extern int pthread_getaffinity_np(pthread_t, size_t, cpu_set_t *);
extern int pthread_setaffinity_np(pthread_t, size_t, const cpu_set_t *);
extern int sched_getcpu(void);
#endif

/* A container or taskset may allow only a few of the machine's. */
static long rea__processor_count(void) {
    cpu_set_t allowed;
    if (pthread_getaffinity_np(pthread_self(), sizeof allowed, &allowed))
        return sysconf(_SC_NPROCESSORS_ONLN);
    return __CPU_COUNT_S(sizeof allowed, &allowed);
}

#else

static long rea__processor_count(void) {
#ifdef _WIN32
    return pthread_num_processors_np();
#else
    return sysconf(_SC_NPROCESSORS_ONLN);
#endif
}

#endif

/* Only on request, since a sandbox may end a process that sets an affinity. */
#if defined(__GLIBC__) && defined(REA_PLACE_THREADS)

/* Linux may queue a new thread behind its busy maker, and move it only when a short loop is long
 * over. This moves it at once, and leaves it free again. */
static void rea__send_elsewhere(pthread_t thread) {
    cpu_set_t allowed;
    if (pthread_getaffinity_np(pthread_self(), sizeof allowed, &allowed)) return;
    cpu_set_t others = allowed;
    __CPU_CLR_S((size_t)sched_getcpu(), sizeof others, &others);
    if (!pthread_setaffinity_np(thread, sizeof others, &others))
        pthread_setaffinity_np(thread, sizeof allowed, &allowed);
}

/* On a busy machine it may then wait there for its turn, with nothing left to do but end. */
static void rea__call_back_here(pthread_t thread) {
    cpu_set_t here;
    REA__ZERO(here);
    __CPU_SET_S((size_t)sched_getcpu(), sizeof here, &here);
    pthread_setaffinity_np(thread, sizeof here, &here);
}

#else

static void rea__send_elsewhere(pthread_t thread) { (void)thread; }
static void rea__call_back_here(pthread_t thread) { (void)thread; }

#endif

static long rea__wanted_threads(const rea_options *options) {
    return options->threads ? (long)REA__MIN(options->threads, REA__MAX_THREADS)
                            : rea__processor_count();
}

void rea__lock(void *lock) {
    if (lock) pthread_mutex_lock((pthread_mutex_t *)lock);
}

void rea__unlock(void *lock) {
    if (lock) pthread_mutex_unlock((pthread_mutex_t *)lock);
}

/* `lock` is NULL once the threads have ended. */
static void rea__share_job(rea__job *job, void *lock) {
    job->has_busy_workers = lock != NULL;
    job->allocator_lock = job->options.allocator.resize == rea__default_resize ? NULL : lock;
    for (unsigned i = 0; i < job->worker_count; i++)
        job->workers[i].allocator_lock = job->allocator_lock;
}

static void rea__run_threads(rea__loop_thread *threads, unsigned count) {
    if (count == 1) {
        rea__loop_thread_main(threads);
        return;
    }
    rea__loop *loop = threads->loop;
    pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_t handles[REA__MAX_THREADS];
    rea__share_job(loop->job, loop->lock = &lock);
    unsigned started = 1;
    while (started < count &&
           !pthread_create(&handles[started], NULL, rea__loop_thread_main, &threads[started]))
        rea__send_elsewhere(handles[started++]);
    rea__loop_thread_main(threads);
    rea__lock(&lock);
    for (unsigned i = 1; i < started; i++)
        if (!threads[i].has_begun) rea__call_back_here(handles[i]);
    rea__unlock(&lock);
    for (unsigned i = 1; i < started; i++) pthread_join(handles[i], NULL);
    rea__share_job(loop->job, loop->lock = NULL);
    pthread_mutex_destroy(&lock);
}

#endif

unsigned rea__thread_count(rea__job *job) {
    long wanted = rea__wanted_threads(&job->options);
    job->options.threads = wanted < 1 ? 1 : (unsigned)REA__MIN(wanted, REA__MAX_THREADS);
    return job->options.threads;
}

static void rea__run_loop(rea__loop *loop) {
    rea__job *job = loop->job;
    if (!job->workers) {
        unsigned wanted = rea__thread_count(job);
        job->workers = REA__NEW(&job->scratch, rea__job, wanted);
        job->worker_count = wanted;
        for (unsigned i = 0; i < wanted; i++) {
            rea__job_init(&job->workers[i], &job->options);
            job->workers[i].worker = i;
        }
    }
    /* A task is worth a thread of its own only if the loop has a whole grain. */
    size_t work = loop->count + (loop->task != NULL);
    rea__loop_thread threads[REA__MAX_THREADS];
    REA__ZERO(threads);
    unsigned used = 0;
    do {
        threads[used].loop = loop;
        threads[used].worker = &job->workers[used];
        job->workers[used++].subject = job->subject;
    } while (!job->has_busy_workers && used < job->worker_count && used * loop->grain < work);
    rea__run_threads(threads, used);
    if (loop->has_task_failed) rea__rethrow(job);

    const rea__loop_thread *first = NULL;
    for (unsigned i = 0; i < used; i++)
        if (threads[i].failed && (!first || threads[i].index < first->index)) first = &threads[i];
    if (!first) return;
    job->error = first->worker->error;
    rea__rethrow(job);
}

void rea__parallel(rea__job *job, const char *stage, size_t count, size_t grain,
                   rea__loop_body *body, void *context) {
    rea__loop loop = {stage, count, grain, 0, body, context, NULL, job, NULL, NULL, false};
    if (count) rea__run_loop(&loop);
}

void rea__parallel_beside(rea__job *job, rea__task *task, void *task_context, size_t count,
                          size_t grain, rea__loop_body *body, void *context) {
    rea__loop loop = {NULL, count, grain, 0, body, context, NULL, job, task, task_context, false};
    rea__run_loop(&loop);
}
