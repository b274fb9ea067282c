/* Opening and closing a program. Opening loads the images and analyses nothing. */
#include "graph/narrow/narrow.h"

typedef struct rea__opening {
    const char *const *paths; /* or NULL for bytes in memory */
    size_t count;             /* of paths or bytes */
    const void *bytes;
    const char *name; /* or NULL for raw code */
    uint64_t address;
    unsigned bits;
    const rea_raw_layout *layout; /* or NULL */
    rea_program *program;
} rea__opening;

static void rea__open_task(rea__job *job, void *context) {
    rea__opening *opening = (rea__opening *)context;
    rea_program *program = REA__NEW(&job->keep, rea_program, 1);
    rea__images *images = &program->images;
    if (opening->paths ? !opening->count : !opening->bytes && opening->count)
        rea__fail(job, REA_ERROR_ARGUMENT, "no input was given");
    if (opening->paths) {
        rea__preloads preloads = rea__preload_files(job, opening->paths, opening->count);
        for (size_t i = 0; i < opening->count; i++) {
            job->subject = NULL;
            if (!opening->paths[i]) rea__fail(job, REA_ERROR_ARGUMENT, "a path is NULL");
            rea__load_preloaded(job, &preloads, opening->paths[i], images);
        }
    } else if (opening->layout) {
        job->subject = opening->name;
        rea__load_raw(job, opening->bytes, opening->count, opening->name, opening->layout, images);
        job->subject = NULL;
    } else if (opening->name) {
        rea__load_memory(job, opening->bytes, opening->count, opening->name, images);
    } else {
        rea__load_code(job, opening->bytes, opening->count, opening->address, opening->bits,
                       images);
    }
    program->inputs = rea__finish_loading(job, images);
    rea__list_modules(job, program);
    program->debug = rea__debug_new(job, images);
    program->options = job->options;
    program->options.root = NULL;
    opening->program = program;
}

static rea_program *rea__open(rea__opening *opening, const rea_options *options, rea_error *error) {
    rea__store store;
    REA__ZERO(store);
    if (!rea__run(options, &store, rea__open_task, opening, error)) return NULL;
    opening->program->store = store;
    return opening->program;
}

rea_program *rea_open(const char *path, const rea_options *options, rea_error *error) {
    return rea_open_files(&path, 1, options, error);
}

rea_program *rea_open_files(const char *const *paths, size_t count, const rea_options *options,
                            rea_error *error) {
    const char *none = NULL;
    rea__opening opening = {paths ? paths : &none, paths ? count : 0, NULL, NULL, 0, 0, NULL, NULL};
    return rea__open(&opening, options, error);
}

rea_program *rea_open_memory(const void *bytes, size_t size, const char *name,
                             const rea_options *options, rea_error *error) {
    rea__opening opening = {NULL, size, bytes, name ? name : "memory", 0, 0, NULL, NULL};
    return rea__open(&opening, options, error);
}

rea_program *rea_open_code(const void *bytes, size_t size, uint64_t address, unsigned bits,
                           const rea_options *options, rea_error *error) {
    rea__opening opening = {NULL, size, bytes, NULL, address, bits, NULL, NULL};
    return rea__open(&opening, options, error);
}

rea_program *rea_open_raw(const void *bytes, size_t size, const char *name,
                          const rea_raw_layout *layout, const rea_options *options,
                          rea_error *error) {
    rea__opening opening = {NULL, size, bytes, name ? name : "raw", 0, 0, layout, NULL};
    return rea__open(&opening, options, error);
}

void rea_close(rea_program *program) {
    if (!program) return;
    rea__drop_analysis(program);
    if (program->narrowing) rea__store_free(&program->narrowing->store);
    rea__debug_close(program->debug);
    rea__close_inputs(program->inputs);
    rea__store_free(&program->store);
}
