/* The debug information of a whole program: one reader for each module, opened on demand.
 *
 * The readers live in a job of their own, which lasts until the program is closed, so a call that
 * fails cannot free what they have cached. A reader marks a cache as filled only when it is whole.
 */
#include "base/parallel.h"
#include "debug/readers.h"
#include "image/loader.h"

rea__debug *rea__debug_new(rea__job *job, const rea__images *images) {
    rea__debug *debug = REA__NEW(&job->keep, rea__debug, 1);
    debug->images = *images;
    debug->modules = REA__NEW(&job->keep, rea__debug_module, images->count);
    rea__job_init(&debug->job, &job->options);
    debug->job.options.root = debug->job.options.linker_map = NULL;
#ifndef REA_NO_THREADS
    pthread_mutex_t unlocked = PTHREAD_MUTEX_INITIALIZER;
    debug->mutex = unlocked;
    debug->lock = &debug->mutex;
#endif
    return debug;
}

void rea__debug_close(rea__debug *debug) {
    if (debug->job.inputs) rea__close_inputs(debug->job.inputs);
    rea__job_end(&debug->job, NULL);
#ifndef REA_NO_THREADS
    pthread_mutex_destroy(&debug->mutex);
#endif
}

const char *rea__debug_warning(rea__debug *debug, size_t index) {
    rea__lock(debug->lock);
    const char *warning = index < debug->warnings.count ? debug->warnings.items[index] : NULL;
    rea__unlock(debug->lock);
    return warning;
}

/* What any of the questions below takes and gives. */
typedef struct rea__debug_question {
    uint64_t address;
    const char *file;
    uint32_t line;
    rea__name_test *test;
    void *context;
    rea__arena *arena;
    rea_source_place place;
    rea__source_ranges *found;
    const rea__variables *variables;
} rea__debug_question;

#ifdef REA_WITH_LIBDW

typedef struct rea__dwarf_request {
    rea__debug *debug;
    rea_id module;
    rea__dwarf_task *task;
    void *context;
    bool is_answered;
} rea__dwarf_request;

static void rea__add_debug_warning(rea__debug *debug, rea_id module, const char *cause,
                                   const char *effect) {
    char *line =
        rea__format(&debug->job.keep, "%s: %s%s", debug->images.items[module]->name, cause, effect);
    rea__blank_controls(line);
    REA__PUSH(&debug->job.keep, debug->warnings, line);
    debug->modules[module].warning = line;
}

static void rea__open_beside_lender(rea__job *own, void *context) {
    const rea__dwarf_request *request = (const rea__dwarf_request *)context;
    const rea__debug_module *lent = &request->debug->lender->modules[request->module];
    if (!lent->reader || lent->is_unusable) return;
    rea__dwarf *reader = rea__dwarf_open_beside(own, lent->reader);
    reader->lender = request->debug->lender;
    reader->module = request->module;
    request->debug->modules[request->module].reader = reader;
}

static void rea__ask_reader(rea__job *own, void *context) {
    const rea__dwarf_request *request = (const rea__dwarf_request *)context;
    rea__debug *lender = request->debug->lender;
    rea__debug_module *module = &request->debug->modules[request->module];
    if (!module->reader && lender) {
        rea__lock(lender->lock);
        bool succeeded = rea__try(own, rea__open_beside_lender, context);
        rea__unlock(lender->lock);
        if (!succeeded) rea__rethrow(own);
    }
    if (!module->reader)
        module->reader = rea__dwarf_open(own, request->debug->images.items[request->module]);
    rea__dwarf_resume(module->reader);
    request->task(module->reader, request->context);
}

static void rea__answer_or_warn(rea__job *own, void *context) {
    rea__dwarf_request *request = (rea__dwarf_request *)context;
    rea__debug *debug = request->debug;
    rea__debug_module *module = &debug->modules[request->module];
    if (module->is_unusable) return;
    request->is_answered = rea__attempt(own, rea__ask_reader, request);
    if (!request->is_answered)
        rea__add_debug_warning(debug, request->module, own->error.message,
                               "; rea goes on without debug information");
    module->is_unusable = !request->is_answered;
    if (module->reader && module->reader->warning && !module->warning)
        rea__add_debug_warning(debug, request->module, module->reader->warning, "");
}

/* A failure of the readers' job becomes one of the caller's. */
static void rea__run_request(rea__job *job, void *context) {
    rea__job *own = &((rea__dwarf_request *)context)->debug->job;
    if (rea__try(own, rea__answer_or_warn, context)) return;
    job->error = own->error;
    rea__rethrow(job);
}

bool rea__with_dwarf(rea__job *job, rea__debug *debug, rea_id module, rea__dwarf_task *task,
                     void *context) {
    const rea__image *image =
        debug && module < debug->images.count ? debug->images.items[module] : NULL;
    if (!image || !image->debug || !image->bits) return false;
    rea__dwarf_request request = {debug, module, task, context, false};
    rea__lock(debug->lock);
    debug->job.allocator_lock = job->allocator_lock;
    bool succeeded = rea__try(job, rea__run_request, &request);
    /* The task may have failed the caller's job, and so jumped past the readers' own handlers. */
    debug->job.handler = NULL;
    debug->job.allocator_lock = NULL;
    rea__unlock(debug->lock);
    if (!succeeded) rea__rethrow(job);
    return request.is_answered;
}

#define REA__QUESTION(context) ((rea__debug_question *)(context))

static void rea__ask_code_place(rea__dwarf *dwarf, void *context) {
    REA__QUESTION(context)->place = rea__dwarf_code_place(dwarf, REA__QUESTION(context)->address);
}

static void rea__ask_function_place(rea__dwarf *dwarf, void *context) {
    REA__QUESTION(context)->place =
        rea__dwarf_function_place(dwarf, REA__QUESTION(context)->address);
}

static void rea__ask_line(rea__dwarf *dwarf, void *context) {
    const rea__debug_question *question = REA__QUESTION(context);
    rea__dwarf_find_line(dwarf, question->file, question->line, question->arena, question->found);
}

static void rea__ask_inlined(rea__dwarf *dwarf, void *context) {
    const rea__debug_question *question = REA__QUESTION(context);
    rea__dwarf_find_inlined(dwarf, question->test, question->context, question->arena,
                            question->found);
}

static void rea__ask_variables(rea__dwarf *dwarf, void *context) {
    rea__dwarf_function *function = rea__dwarf_function_at(dwarf, REA__QUESTION(context)->address);
    if (function && !function->variables) {
        rea__variables variables = rea__dwarf_variables(dwarf, function);
        function->variables = REA__COPY(&dwarf->job->keep, rea__variables, &variables, 1);
    }
    if (function) REA__QUESTION(context)->variables = function->variables;
}

static void rea__ask_inlined_names(rea__dwarf *dwarf, void *context) {
    const rea__debug_question *question = REA__QUESTION(context);
    rea__dwarf_function *function = rea__dwarf_function_at(dwarf, question->address);
    if (!function) return;
    rea__list_inlined_calls(dwarf, function);
    for (const rea__inlined_call *call = function->calls.items; call < REA__END(function->calls);
         call++)
        if (call->name) REA__PUSH(question->arena, *(rea__texts *)question->context, call->name);
}

#define REA__ASK(task, question) rea__with_dwarf(job, debug, module, task, question)
#else
#define REA__ASK(task, question) ((void)job, (void)debug, (void)module, (void)(question), false)
#endif

static rea__debug_question rea__question_at(uint64_t address) {
    rea__debug_question question;
    REA__ZERO(question);
    question.address = address;
    return question;
}

rea_source_place rea__place_of_code(rea__job *job, rea__debug *debug, rea_id module,
                                    uint64_t address) {
    rea__debug_question question = rea__question_at(address);
    (void)REA__ASK(rea__ask_code_place, &question);
    return question.place;
}

rea_source_place rea__place_of_function(rea__job *job, rea__debug *debug, rea_id module,
                                        uint64_t address) {
    rea__debug_question question = rea__question_at(address);
    (void)REA__ASK(rea__ask_function_place, &question);
    return question.place;
}

void rea__find_inlined_names(rea__job *job, rea__debug *debug, rea_id module, uint64_t address,
                             rea__texts *names) {
    rea__debug_question question = rea__question_at(address);
    question.arena = &job->scratch;
    question.context = names;
    (void)REA__ASK(rea__ask_inlined_names, &question);
}

bool rea__find_variables(rea__job *job, rea__debug *debug, rea_id module, uint64_t address,
                         rea__variables *variables) {
    rea__debug_question question = rea__question_at(address);
    REA__ZERO(*variables);
    if (REA__ASK(rea__ask_variables, &question) && question.variables)
        *variables = *question.variables;
    return question.variables != NULL;
}

/* Gives the ranges from `first` on their module, or drops them if the search failed. */
static void rea__end_source_search(rea__source_ranges *found, size_t first, rea_id module,
                                   bool is_answered) {
    if (!is_answered) found->count = first;
    for (size_t i = first; i < found->count; i++) found->items[i].module = module;
}

void rea__find_line(rea__job *job, rea__debug *debug, rea_id module, const char *file,
                    uint32_t line, rea__source_ranges *found) {
    rea__debug_question question = rea__question_at(0);
    size_t first = found->count;
    question.file = file;
    question.line = line;
    question.arena = &job->scratch;
    question.found = found;
    rea__end_source_search(found, first, module, REA__ASK(rea__ask_line, &question));
}

void rea__find_inlined(rea__job *job, rea__debug *debug, rea_id module, rea__name_test *test,
                       void *context, rea__source_ranges *found) {
    rea__debug_question question = rea__question_at(0);
    size_t first = found->count;
    question.test = test;
    question.context = context;
    question.arena = &job->scratch;
    question.found = found;
    rea__end_source_search(found, first, module, REA__ASK(rea__ask_inlined, &question));
}
