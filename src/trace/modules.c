/* The files behind the process's code: finding them in /proc, opening and analysing those that are
 * needed, and naming addresses. Each file is a program of its own, so one can come at any time. */
#include "trace/tracer.h"

#ifdef REA__CAN_TRACE

static void rea__close_traced(void *program) { rea_close((rea_program *)program); }

/* A file that the user asked for must be readable; without any other the trace only knows less. */
static void rea__do_without(rea__tracer *tracer, const rea_error *error, bool is_vital) {
    rea__job *job = tracer->job;
    if (is_vital || error->status == REA_ERROR_MEMORY || error->status == REA_ERROR_CANCELLED)
        rea__fail_as(job, error);
    const char *warning = rea__format(&job->keep, "not traced: %s", error->message);
    REA__PUSH(&job->keep, tracer->lists.warnings, warning);
}

static void rea__open_traced(rea__tracer *tracer, rea__traced_file *file, bool is_executable) {
    rea__job *job = tracer->job;
    file->is_opened = true;
    if (file->path[0] != '/') return;
    rea_options options = job->options;
    options.libraries &= is_executable;
    rea__cleanup *cleanup = rea__defer(job, rea__close_traced);
    rea_error error;
    /* The link also leads to a file that was deleted, or never had a name. */
    bool is_deleted = is_executable && strstr(file->path, " (deleted)");
    file->program =
        rea_open(is_deleted ? rea__format(&job->scratch, "/proc/%d/exe", tracer->pid) : file->path,
                 &options, &error);
    cleanup->resource = file->program;
    if (!file->program)
        rea__do_without(tracer, &error, is_executable && !tracer->lists.modules.count);
}

/* Opens the file of mapped code, and finds where it was loaded. */
static const rea__image *rea__image_behind(rea__tracer *tracer, rea__mapped *mapped) {
    if (mapped->image || !mapped->file) return mapped->image;
    if (!mapped->file->is_opened)
        rea__open_traced(tracer, mapped->file, mapped->file == tracer->executable);
    const rea__image *image = mapped->file->program ? mapped->file->program->images.items[0] : NULL;
    for (size_t i = 0; image && image->bits == tracer->bits && i < image->segments.count; i++) {
        const rea__segment *segment = &image->segments.items[i];
        uint64_t address = mapped->origin + ((uintptr_t)segment->bytes - (uintptr_t)image->file);
        if (!segment->is_code || address < mapped->start || address >= mapped->end) continue;
        mapped->bias = address - segment->start;
        return mapped->image = image;
    }
    return NULL;
}

static rea_id rea__module_in_trace(rea__tracer *tracer, rea__traced_file *file) {
    if (file->module != REA_NONE) return file->module;
    rea__arena *keep = &tracer->job->keep;
    const rea__image *image = file->program ? file->program->images.items[0] : NULL;
    rea_traced_module module;
    REA__ZERO(module);
    module.path = rea__copy_text(keep, file->path, strlen(file->path));
    module.name = rea__last_component(module.path);
    if (image && image->build_id)
        module.build_id = rea__copy_text(keep, image->build_id, strlen(image->build_id));
    if (image) module.fingerprint = rea__fingerprint(image);
    REA__PUSH(keep, tracer->lists.modules, module);
    return file->module = (rea_id)tracer->lists.modules.count - 1;
}

/* `main`: by name, or else the last function whose address the entry point takes. */
static rea_id rea__find_main(rea__job *job, const rea_program *program) {
    rea__ids named = rea__find_functions(job, program->graph, "main").functions;
    for (size_t i = 0; i < named.count; i++)
        if (program->functions[named.items[i]].module == 0) return named.items[i];
    rea_id start = rea__target_function(
        rea__target_at(program->discovery, 0, program->images.items[0]->entry));
    /* A library that can be run, as the loader can, has no `main`. */
    if (program->images.items[0]->soname) return start;
    const rea__summary *summary = rea__summary_of(program->graph, start);
    for (uint32_t i = summary ? summary->taking_count : 0; i--;) {
        rea_id taken = rea__target_function(summary->takings[i].target);
        if (taken != REA_NONE && program->functions[taken].module == 0) return taken;
    }
    return start;
}

static void rea__mark_log_start(rea__tracer *tracer, rea_id id) {
    rea__job *job = tracer->job;
    const rea__mapped *mapped = &tracer->mapped.items[id];
    const rea_program *program = mapped->file->program;
    const char *from = tracer->how.from;
    rea_id root = mapped->file == tracer->executable ? tracer->root : REA_NONE;
    rea__ids found = {&root, root != REA_NONE, 1};
    if (from && strcmp(from, "main") != 0) {
        found = rea__find_functions(job, program->graph, from).functions;
        /* Fail before the program runs if no later file could define the name. */
        bool is_last_chance = !job->options.libraries && tracer->lists.modules.count == 1;
        if (found.count > 1 || is_last_chance) rea__find_one_function(job, program->graph, from);
        if (is_last_chance && program->functions[found.items[0]].is_import)
            rea__fail(job, REA_ERROR_ARGUMENT, "%s is in a library, and those are not traced",
                      from);
    }
    if (!found.count || program->functions[found.items[0]].module != 0) return;
    uint64_t address = program->functions[found.items[0]].address + mapped->bias;
    if (rea__add_roles(tracer, id, address, REA__ROLE_OPEN)) tracer->has_found_from = true;
}

static void rea__trace_mapped(rea__tracer *tracer, rea_id id) {
    rea__mapped *mapped = &tracer->mapped.items[id];
    rea__traced_file *file = mapped->file;
    rea_error error;
    if (!rea_analyze(file->program, &error)) {
        rea__do_without(tracer, &error, !tracer->lists.modules.count);
        return;
    }
    if (!file->builder)
        file->builder = rea__builder_new(tracer->job, file->program->discovery->facts);
    rea_id module = rea__module_in_trace(tracer, file);
    tracer->lists.modules.items[module].is_traced = mapped->is_traced = true;
    if (file == tracer->executable) tracer->root = rea__find_main(tracer->job, file->program);
    rea__guard_entries(tracer, id);
    if (tracer->how.all) rea__mark_log_start(tracer, id);
}

static bool rea__is_c_library(const char *path) {
    static const char *const starts[] = {"libc.", "libc-", "libpthread", "libuClibc"};
    for (size_t i = 0; i < REA__COUNT(starts); i++)
        if (!strncmp(rea__last_component(path), starts[i], strlen(starts[i]))) return true;
    return false;
}

static unsigned rea__role_of_symbol(const char *name) {
    if (!strcmp(name, "_dl_debug_state")) return REA__ROLE_LOADER;
    if (!strcmp(name, "syscall")) return REA__ROLE_SYSCALL;
    if (!strcmp(name, "setcontext")) return REA__ROLE_SET_CONTEXT;
    return strcmp(name, "swapcontext") ? 0 : REA__ROLE_SWAP_CONTEXT;
}

static void rea__set_up_mapped(rea__tracer *tracer, rea_id id) {
    rea__mapped *mapped = &tracer->mapped.items[id];
    mapped->is_set_up = true;
    if (!mapped->file || mapped->is_shared) return;
    bool is_own = mapped->file == tracer->executable;
    bool makes_calls = is_own || id == rea__mapped_at(tracer, tracer->loader_entry) ||
                       rea__is_c_library(mapped->file->path);
    bool is_wanted = is_own || tracer->job->options.libraries;
    const rea__image *image = makes_calls || is_wanted ? rea__image_behind(tracer, mapped) : NULL;
    if (!image) return;
    if (is_wanted) rea__trace_mapped(tracer, id);
    if (!makes_calls) return;
    rea__watch_system_calls(tracer, id);
    for (size_t i = 0; i < image->symbols.count; i++) {
        unsigned role = rea__role_of_symbol(image->symbols.items[i].name);
        if (role) rea__add_roles(tracer, id, image->symbols.items[i].address + mapped->bias, role);
    }
    rea__add_roles(tracer, id, tracer->entry, REA__ROLE_START);
}

static rea__traced_file *rea__file_of_mapping(rea__tracer *tracer,
                                              const rea__memory_area *mapping) {
    if (!*mapping->path) return NULL;
    for (size_t i = 0; i < tracer->files.count; i++) {
        rea__traced_file *file = tracer->files.items[i];
        /* The path gains a suffix when the file is deleted. */
        if (file->inode == mapping->inode &&
            !strncmp(file->path, mapping->path, strlen(file->path)))
            return file;
    }
    rea__arena *scratch = &tracer->job->scratch;
    rea__traced_file *file = REA__NEW(scratch, rea__traced_file, 1);
    file->path = rea__copy_text(scratch, mapping->path, strlen(mapping->path));
    file->inode = mapping->inode;
    file->module = REA_NONE;
    REA__PUSH(scratch, tracer->files, file);
    return file;
}

/* mprotect can split a mapping, so the pieces of one are told by where the file starts. */
static void rea__note_mapping(rea__tracer *tracer, const rea__memory_area *mapping) {
    uint64_t origin = mapping->start - mapping->offset;
    rea__mapped *same = NULL;
    for (size_t i = 0; !same && i < tracer->mapped.count; i++) {
        rea__mapped *old = &tracer->mapped.items[i];
        if (!old->is_gone && old->origin == origin &&
            (old->file ? old->file->inode : 0) == mapping->inode && mapping->start <= old->end &&
            old->start <= mapping->end)
            same = old;
    }
    if (!same && !mapping->is_code) return;
    if (!same) {
        rea__traced_file *file = rea__file_of_mapping(tracer, mapping);
        same = REA__APPEND(&tracer->job->scratch, tracer->mapped);
        REA__ZERO(*same);
        same->start = mapping->start;
        same->origin = origin;
        same->file = file;
        same->is_shared = mapping->is_shared;
    }
    same->is_seen = true;
    if (mapping->is_code) same->end = REA__MAX(same->end, mapping->end);
}

void rea__survey_code(rea__tracer *tracer, int tid, bool is_ready) {
    rea__read_mappings(tracer->job, &tracer->space, tid);
    if (!tracer->space.mappings.count) return;
    for (size_t i = 0; i < tracer->mapped.count; i++) tracer->mapped.items[i].is_seen = false;
    for (size_t i = 0; i < tracer->space.mappings.count; i++)
        rea__note_mapping(tracer, &tracer->space.mappings.items[i]);
    for (size_t i = 0; i < tracer->mapped.count; i++)
        tracer->mapped.items[i].is_gone = !tracer->mapped.items[i].is_seen;
    if (!is_ready) return;
    rea_id own = rea__mapped_at(tracer, tracer->entry);
    if (own != REA_NONE && !tracer->mapped.items[own].is_set_up) {
        tracer->executable = tracer->mapped.items[own].file;
        rea__set_up_mapped(tracer, own);
    }
    for (rea_id id = 0; id < tracer->mapped.count; id++)
        if (!tracer->mapped.items[id].is_gone && !tracer->mapped.items[id].is_set_up)
            rea__set_up_mapped(tracer, id);
}

rea_id rea__mapped_at(const rea__tracer *tracer, uint64_t address) {
    for (rea_id id = 0; id < tracer->mapped.count; id++) {
        const rea__mapped *mapped = &tracer->mapped.items[id];
        if (!mapped->is_gone && mapped->start <= address && address < mapped->end) return id;
    }
    return REA_NONE;
}

/* ---- Places ---- */

/* `name` NULL makes one up, and `start` 0 stands for no function. */
static rea_place rea__named_place(rea__tracer *tracer, rea__traced_file *file, uint64_t address,
                                  uint64_t start, const char *name) {
    rea__job *job = tracer->job;
    rea_id module = rea__module_in_trace(tracer, file);
    rea_place place = {address, start, NULL, tracer->lists.modules.items[module].name, module};
    if (!start) return place;
    if (rea__map_get(&file->names, start) == REA_NONE) {
        char made_up[REA__MADE_UP_NAME_SIZE];
        rea__make_up_name(made_up, start);
        if (!name) name = made_up;
        name = rea__copy_text(&job->keep, name, strlen(name));
        REA__PUSH(&job->scratch, tracer->lists.names, name);
        *rea__map_place(&job->scratch, &file->names, start) =
            (uint32_t)tracer->lists.names.count - 1;
    }
    place.function = tracer->lists.names.items[rea__map_get(&file->names, start)];
    return place;
}

rea_place rea__place_in_function(rea__tracer *tracer, rea__traced_file *file, rea_id function,
                                 uint64_t own_address) {
    const rea_function *holder = &file->program->functions[function];
    return rea__named_place(tracer, file, own_address, holder->address, holder->name);
}

static rea_place rea__place_by_analysis(rea__tracer *tracer, rea__traced_file *file,
                                        uint64_t address) {
    const rea_program *program = file->program;
    rea__target target = rea__target_at(program->discovery, 0, address);
    rea_id entered = rea__function_of(program, target);
    /* A stub goes by the name of what it leads to. */
    if (entered != REA_NONE)
        return rea__named_place(tracer, file, address, address, program->functions[entered].name);
    if (target.module == 0)
        return rea__named_place(tracer, file, address, address,
                                program->images.items[0]->imports.items[target.id].name);
    rea_error error;
    const rea_function *holder = rea_graph_function_at(program->graph, 0, address, &error);
    if (error.status) rea__fail_as(tracer->job, &error);
    return holder ? rea__place_in_function(tracer, file, holder->id, address)
                  : rea__named_place(tracer, file, address, 0, NULL);
}

static rea_place rea__place_by_tables(rea__tracer *tracer, rea__traced_file *file,
                                      const rea__image *image, uint64_t address) {
    const rea__symbol *symbols = image->symbols.items;
    size_t rank = rea__rank(symbols, image->symbols.count, sizeof *symbols, address);
    while (rank > 1 && symbols[rank - 2].address == symbols[rank - 1].address) rank--;
    const rea__symbol *symbol = rank ? &symbols[rank - 1] : NULL;
    if (symbol && address - symbol->address < REA__MAX(symbol->size, 1))
        return rea__named_place(tracer, file, address, symbol->address, symbol->name);
    const rea__unwind_range *range = REA__RANGE_AT(rea__unwind_range, image->unwind, address);
    return rea__named_place(tracer, file, address, range ? range->start : 0, NULL);
}

rea_place rea__place_in_run(rea__tracer *tracer, rea_id id, uint64_t address) {
    rea__mapped *mapped = id == REA_NONE ? NULL : &tracer->mapped.items[id];
    if (!mapped || !mapped->file) {
        rea_place nowhere = {address, 0, NULL, NULL, REA_NONE};
        return nowhere;
    }
    const rea__image *image = rea__image_behind(tracer, mapped);
    if (!image) return rea__named_place(tracer, mapped->file, address - mapped->origin, 0, NULL);
    address -= mapped->bias;
    return mapped->file->builder ? rea__place_by_analysis(tracer, mapped->file, address)
                                 : rea__place_by_tables(tracer, mapped->file, image, address);
}

void rea__note_static_depth(rea__tracer *tracer) {
    tracer->trace->root.module = REA_NONE;
    if (tracer->root == REA_NONE) return;
    const rea_program *program = tracer->executable->program;
    tracer->trace->root = rea__place_in_function(tracer, tracer->executable, tracer->root,
                                                 program->functions[tracer->root].address);
    rea_stack_options options;
    REA__ZERO(options);
    options.roots = &tracer->root;
    options.root_count = 1;
    options.only_roots = true;
    rea_error error;
    rea_stack *stack = rea_graph_stack(program->graph, &options, &error);
    if (!stack) rea__fail_as(tracer->job, &error);
    rea_depth depth = rea_stack_depth(stack, tracer->root);
    rea_stack_free(stack);
    tracer->trace->depth = depth.bytes;
    tracer->trace->bounded = depth.bounded;
}

#endif
