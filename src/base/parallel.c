/* The parallel loop, on pthreads. A thread that cannot be started leaves its share to the rest. */
#include "base/parallel.h"

#include <stdlib.h>

#ifndef REA_NO_THREADS
#include <pthread.h>
#include <unistd.h>
#endif

typedef struct rea__loop {
    const char *stage;
    size_t count, grain, next;
    rea__loop_body *body;
    void *context;
    void *lock;
} rea__loop;

typedef struct rea__loop_thread {
    rea__loop *loop;
    rea__job *worker;
    size_t index; /* the one in hand */
    bool failed;
} rea__loop_thread;

static void rea__take_indices(rea__job *worker, void *context) {
    rea__loop_thread *thread = (rea__loop_thread *)context;
    rea__loop *loop = thread->loop;
    for (;;) {
        rea__lock(loop->lock);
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

static void *rea__loop_thread_main(void *context) {
    rea__loop_thread *thread = (rea__loop_thread *)context;
    thread->failed = !rea__try(thread->worker, rea__take_indices, thread);
    if (thread->failed) {
        rea__lock(thread->loop->lock);
        thread->loop->next = thread->loop->count;
        rea__unlock(thread->loop->lock);
    }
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

static long rea__wanted_threads(const rea_options *options) {
    if (options->threads) return (long)REA__MIN(options->threads, REA__MAX_THREADS);
#ifdef _WIN32
    return pthread_num_processors_np();
#else
    return sysconf(_SC_NPROCESSORS_ONLN);
#endif
}

void rea__lock(void *lock) {
    if (lock) pthread_mutex_lock((pthread_mutex_t *)lock);
}

void rea__unlock(void *lock) {
    if (lock) pthread_mutex_unlock((pthread_mutex_t *)lock);
}

static void rea__run_threads(rea__loop_thread *threads, unsigned count) {
    pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_t handles[REA__MAX_THREADS];
    threads->loop->lock = &lock;
    for (unsigned i = 0; i < count; i++) threads[i].worker->allocator_lock = &lock;
    unsigned started = 1;
    while (started < count &&
           !pthread_create(&handles[started], NULL, rea__loop_thread_main, &threads[started]))
        started++;
    rea__loop_thread_main(threads);
    for (unsigned i = 1; i < started; i++) pthread_join(handles[i], NULL);
    for (unsigned i = 0; i < count; i++) threads[i].worker->allocator_lock = NULL;
    threads->loop->lock = NULL;
    pthread_mutex_destroy(&lock);
}

#endif

unsigned rea__thread_count(rea__job *job) {
    long wanted = rea__wanted_threads(&job->options);
    job->options.threads = wanted < 1 ? 1 : (unsigned)REA__MIN(wanted, REA__MAX_THREADS);
    return job->options.threads;
}

void rea__parallel(rea__job *job, const char *stage, size_t count, size_t grain,
                   rea__loop_body *body, void *context) {
    if (!count) return;
    if (!job->workers) {
        unsigned wanted = rea__thread_count(job);
        job->workers = REA__NEW(&job->scratch, rea__job, wanted);
        job->worker_count = wanted;
        for (unsigned i = 0; i < wanted; i++) {
            rea__job_init(&job->workers[i], &job->options);
            job->workers[i].worker = i;
        }
    }
    rea__loop loop = {stage, count, grain, 0, body, context, NULL};
    rea__loop_thread threads[REA__MAX_THREADS];
    REA__ZERO(threads);
    unsigned used = 0;
    do {
        threads[used].loop = &loop;
        threads[used].worker = &job->workers[used];
        job->workers[used++].subject = job->subject;
    } while (used < job->worker_count && used * grain < count);
    rea__run_threads(threads, used);

    const rea__loop_thread *first = NULL;
    for (unsigned i = 0; i < used; i++)
        if (threads[i].failed && (!first || threads[i].index < first->index)) first = &threads[i];
    if (!first) return;
    job->error = first->worker->error;
    rea__rethrow(job);
}
