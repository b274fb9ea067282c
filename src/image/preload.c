/* Loading many files side by side. Each is loaded ahead as a job of its own, whose memory then
 * passes to the program's. One that fails is simply loaded again in its turn, so that errors and
 * the order of modules do not depend on the threads. */
#include "base/parallel.h"
#include "image/loader.h"

typedef struct rea__preloaded_file {
    const char *path;
    rea__store store;
    rea__images images;
    rea__inputs *inputs; /* NULL unless it is loaded, and not taken yet */
} rea__preloaded_file;

static void rea__preload_task(rea__job *job, void *context) {
    rea__preloaded_file *file = (rea__preloaded_file *)context;
    rea__load_file(job, file->path, &file->images);
    file->inputs = rea__job_inputs(job);
}

static void rea__preload_file(rea__job *worker, void *context, size_t index) {
    rea__preloaded_file *file = (rea__preloaded_file *)context + index;
    rea_options options = worker->options;
    options.threads = 1;
    options.progress.report = NULL;
    rea__run(&options, &file->store, rea__preload_task, file, NULL);
}

rea__preloads rea__preload_files(rea__job *job, const char *const *paths, size_t count) {
    rea__preloads preloads;
    REA__ZERO(preloads);
    /* Another allocator may not be thread-safe, and a map is for whichever file comes first. */
    unsigned threads = rea__thread_count(job);
    if (count < 2 || threads < 2 || job->options.allocator.resize != rea__default_resize ||
        job->options.linker_map)
        return preloads;
    uint64_t *sizes = REA__NEW_RAW(&job->scratch, uint64_t, count), total = 0;
    for (size_t i = 0; i < count; i++) total += sizes[i] = paths[i] ? rea__file_size(paths[i]) : 0;
    preloads.files = REA__NEW(&job->scratch, rea__preloaded_file, count);
    /* A file that would keep the other threads waiting is better loaded by them all. */
    for (size_t i = 0; i < count; i++)
        if (sizes[i] && sizes[i] <= total / threads)
            preloads
                .files[rea__names_add(&job->scratch, &preloads.paths, paths[i], strlen(paths[i]))]
                .path = paths[i];
    rea__inputs *inputs = rea__job_inputs(job);
    rea__parallel(job, NULL, preloads.paths.count, 1, rea__preload_file, preloads.files);
    for (size_t i = 0; i < preloads.paths.count; i++) {
        rea__take_store(&job->keep, &preloads.files[i].store);
        if (preloads.files[i].inputs) rea__take_mappings(inputs, preloads.files[i].inputs);
    }
    return preloads;
}

void rea__load_preloaded(rea__job *job, const rea__preloads *preloads, const char *path,
                         rea__images *images) {
    uint32_t number = rea__names_find(&preloads->paths, path, strlen(path));
    rea__preloaded_file *file = number == REA_NONE ? NULL : &preloads->files[number];
    if (!file || !file->inputs) {
        rea__load_file(job, path, images);
        return;
    }
    rea__inputs *inputs = rea__job_inputs(job);
    for (size_t i = 0; i < file->images.count; i++)
        REA__PUSH(&job->keep, *images, file->images.items[i]);
    for (size_t i = 0; i < file->inputs->paths.count; i++)
        REA__PUSH(&job->keep, inputs->paths, file->inputs->paths.items[i]);
    file->inputs = NULL;
}
