/* Analysing a program: link, discover the functions, and name what it found. Everything else about
 * the graph waits until it is asked for. */
#include "base/parallel.h"
#include "graph/link/link.h"
#include "graph/narrow/narrow.h"

static void rea__check_for_code(rea__job *job, const rea__images *images) {
    const rea__image *foreign = NULL;
    bool has_code = false;
    for (size_t m = 0; m < images->count; m++) {
        const rea__image *image = images->items[m];
        has_code |= image->bits != 0;
        if (image->bits || !image->not_x86) continue;
        /* One odd member does not hide the rest of its archive. */
        if (!foreign || (foreign->member && !image->member)) foreign = image;
    }
    if (!foreign || (has_code && foreign->member)) return;
    job->subject = foreign->name;
    rea__fail(job, REA_ERROR_UNSUPPORTED, "%s", foreign->not_x86);
}

/* The imports that something calls or points to, one function for each name. */
typedef struct rea__import_list {
    rea__job *job;
    rea_program *program;
    rea__names names;
    REA__ARRAY(rea_function) functions;
} rea__import_list;

/* An object does not say whether an undefined symbol is a function. These common ones are not. */
static bool rea__is_known_data(const char *name) {
    return (!strncmp(name, "_ZT", 3) && name[3] && strchr("CISTV", name[3])) ||
           !strncmp(name, "_ZGV", 4) ||
           rea__is_library_name(
               " dso_handle environ GLOBAL_OFFSET_TABLE_ optarg optind stack_chk_guard "
               "stderr stdin stdout"
               " ZSt3cin ZSt4cerr ZSt4clog ZSt4cout ZSt7nothrow ",
               name);
}

static void rea__note_import(rea__import_list *list, rea__target target, bool is_called) {
    if (target.module == REA_NONE) return;
    rea_id *id = &list->program->import_functions[target.module][target.id];
    const rea__image *image = list->program->images.items[target.module];
    const rea__import *import = &image->imports.items[target.id];
    if (*id != REA_NONE || (!is_called && (import->is_data || import->module != REA_NONE ||
                                           rea__is_known_data(import->name))))
        return;
    rea__job *job = list->job;
    const char *name = import->name;
    if (!*name && import->library)
        name = rea__format(&job->keep, "%s#%u", import->library, (unsigned)import->ordinal);
    if (!*name) return;
    uint32_t number = rea__names_add(&job->scratch, &list->names, name, strlen(name));
    *id = (rea_id)list->program->discovery->function_count + number;
    if (number < list->functions.count && list->functions.items[number].returns) return;
    bool returns = !rea__never_returns(name, rea__may_be_from_c_library(image, import));
    if (number < list->functions.count) {
        list->functions.items[number].returns = returns;
        return;
    }
    rea_function *function = REA__APPEND(&job->scratch, list->functions);
    REA__ZERO(*function);
    function->id = *id;
    function->module = REA_NONE;
    function->name = name;
    function->frame.size = image->bits / 8;
    function->frame.kind = REA_FRAME_UNKNOWN;
    function->frame.reason = "no file defines it";
    function->returns = returns;
    function->is_import = true;
}

static void rea__list_imports(rea__job *job, void *context) {
    rea__import_list *list = (rea__import_list *)context;
    rea_program *program = list->program;
    rea__arena *keep = &job->keep;
    program->import_functions = REA__NEW(keep, rea_id *, program->images.count);
    for (size_t m = 0; m < program->images.count; m++) {
        size_t count = program->images.items[m]->imports.count;
        program->import_functions[m] = REA__NEW_RAW(keep, rea_id, count);
        memset(program->import_functions[m], 0xff, count * sizeof(rea_id));
    }
    for (size_t f = 0; f < program->discovery->function_count; f++) {
        const rea__summary *summary = &program->discovery->functions[f];
        if (!summary->calls_out) continue;
        for (uint32_t i = 0; i < summary->site_count; i++) {
            rea__target target = summary->sites[i].target;
            if (rea__target_function(target) != REA_NONE) continue;
            rea__note_import(list, target, true);
            program->open_site_count += rea__function_of(program, target) == REA_NONE;
        }
        for (uint32_t i = 0; i < summary->taking_count; i++)
            rea__note_import(list, summary->takings[i].target, false);
    }
    for (rea_id m = 0; m < program->images.count; m++) {
        const rea__image *image = program->images.items[m];
        /* Which of them a skipped module uses is not known. */
        for (rea_id i = 0; rea__is_skipped(program, m) && i < image->imports.count; i++)
            rea__note_import(list, rea__target_for(i, m), false);
        rea__pointer_reader pointers = {image, {NULL, 0, 0, false}, 0};
        for (size_t i = 0; image->bits && i < image->pointers.count; i++) {
            uint64_t address = rea__read_pointer(&pointers, image->pointers.items[i]);
            if (rea__may_be_import(program->discovery, m, address))
                rea__note_import(list, rea__target_at(program->discovery, m, address), false);
        }
    }
}

static const char *rea__doubt_about_function(const rea__image *image, const rea__summary *summary,
                                             unsigned standing) {
    const char *doubt = image->doubt;
    for (uint32_t i = 0; !doubt && i < summary->range_count; i++)
        doubt = rea__doubt_about(image, summary->ranges[i]);
    return !doubt && (standing & REA__DOUBTFUL) ? "what could not be read may replace it" : doubt;
}

#define REA__NAMED_AT_ONCE 2048

/* Functions and symbols are both in address order, so one pass over each names a run of them. */
static void rea__name_functions(rea__job *job, void *context, size_t run) {
    enum { BLOCK = 2048 };
    rea_program *program = (rea_program *)context;
    uint8_t *const *standings = program->standings;
    char *text = NULL;
    size_t room = 0, next_symbol = 0, first = run * REA__NAMED_AT_ONCE;
    size_t end = REA__MIN(first + REA__NAMED_AT_ONCE, program->discovery->function_count);
    for (rea_id f = (rea_id)first; f < end; f++) {
        const rea__summary *summary = &program->discovery->functions[f];
        const rea__image *image = program->images.items[summary->module];
        rea_function *function = &program->functions[f];
        REA__ZERO(*function);
        function->id = f;
        function->module = summary->module;
        function->address = summary->address;
        function->size = summary->size;
        function->frame = summary->frame;
        function->returns = summary->returns;

        if (f == first || summary[-1].module != summary->module)
            next_symbol = summary->address ? rea__rank(image->symbols.items, image->symbols.count,
                                                       sizeof(rea__symbol), summary->address - 1)
                                           : 0;
        unsigned standing = 0;
        for (; next_symbol < image->symbols.count; next_symbol++) {
            const rea__symbol *symbol = &image->symbols.items[next_symbol];
            if (symbol->address > summary->address) break;
            rea__prefetch_name(image->symbols.items, image->symbols.count, next_symbol);
            if (symbol->address < summary->address) continue;
            if (!function->name && *symbol->name) function->name = symbol->name;
            if (standings) standing |= standings[summary->module][next_symbol];
        }
        function->is_replaced = (standing & (REA__REPLACED | REA__CHOSEN)) == REA__REPLACED;
        if (program->doubts)
            program->doubts[f] = rea__doubt_about_function(image, summary, standing);
        if (function->name) continue;

        if (room < REA__MADE_UP_NAME_SIZE) text = REA__NEW_RAW(&job->keep, char, room = BLOCK);
        size_t size = rea__make_up_name(text, rea__shown_address(image, summary->address));
        function->name = text;
        text += size;
        room -= size;
    }
}

static void rea__link_task(rea__job *job, void *context) {
    rea_program *program = (rea_program *)context;
    const rea__images *images = &program->images;
    rea__check_for_code(job, images);
    if (images->count == 1) job->subject = images->items[0]->name;
    program->standings = rea__link(job, images);
    program->is_linked = true;
}

bool rea__link_program(rea_program *program, rea_error *error) {
    return program->is_linked ||
           rea__run(&program->options, &program->store, rea__link_task, program, error);
}

static void rea__discovery_task(rea__job *job, void *context) {
    rea_program *program = (rea_program *)context;
    const rea__images *images = &program->images;
    if (images->count == 1) job->subject = images->items[0]->name;
    program->discovery = rea__discover_functions(job, images->items, images->count);
}

static void rea__graph_task(rea__job *job, void *context) {
    rea_program *program = (rea_program *)context;
    const rea__images *images = &program->images;
    if (images->count == 1) job->subject = images->items[0]->name;
    rea_graph *graph = program->graph = rea__graph_make(job);
    graph->modules.items = REA__NEW(&job->keep, const char *, images->count);
    bool has_doubts = false;
    for (size_t m = 0; m < images->count; m++) {
        has_doubts |= images->items[m]->doubts.count != 0;
        graph->modules.items[graph->modules.count++] = images->items[m]->name;
        graph->is_complete &=
            !images->items[m]->is_incomplete && !images->items[m]->linkage.lacks_library;
    }

    rea__import_list imports;
    REA__ZERO(imports);
    imports.job = job;
    imports.program = program;
    size_t count = graph->summary_count = program->discovery->function_count;
    program->functions = REA__NEW_RAW(&job->keep, rea_function, count);
    if (!graph->is_complete || has_doubts)
        program->doubts = REA__NEW(&job->keep, const char *, count);
    size_t runs = (count + REA__NAMED_AT_ONCE - 1) / REA__NAMED_AT_ONCE;
    rea__parallel_beside(job, rea__list_imports, &imports, runs, 2, rea__name_functions, program);
    program->function_count = graph->functions.count = count + imports.functions.count;
    graph->functions.items = program->functions =
        (rea_function *)rea__resize(&job->keep, program->functions, count * sizeof(rea_function),
                                    program->function_count * sizeof(rea_function));
    for (size_t i = 0; i < imports.functions.count; i++)
        program->functions[count + i] = imports.functions.items[i];
    if (program->narrowing) rea__find_stand_ins(job, program);
    rea__add_delay_loads(job, program);
    rea__name_main(job, program);
    rea__give_names(program);
}

void rea__drop_analysis(rea_program *program) {
    if (program->graph) rea__graph_end(program->graph);
    rea__store_free(&program->analysis_store);
    program->graph = NULL;
    program->discovery = NULL;
    program->functions = NULL;
    program->doubts = NULL;
    program->function_count = program->open_site_count = 0;
}

bool rea_analyze(rea_program *program, rea_error *error) {
    if (program->graph) {
        if (error) REA__ZERO(*error);
        return true;
    }
    /* The tasks fill in a copy. They are two, so that the first's scratch is gone for the second.
     */
    if (!rea__link_program(program, error)) return false;
    rea_program analysed = *program;
    rea__store *store = &analysed.analysis_store;
    if (!rea__run(&program->options, store, rea__discovery_task, &analysed, error) ||
        !rea__run(&program->options, store, rea__graph_task, &analysed, error)) {
        program->analysis_store = *store;
        rea__drop_analysis(program);
        return false;
    }
    *program = analysed;
    program->graph->program = program;
    rea__graph_start(program->graph);
    return true;
}

const rea_function *rea_functions(const rea_program *program, size_t *count) {
    *count = program->function_count;
    return program->functions;
}

rea_graph *rea_program_graph(rea_program *program, rea_error *error) {
    return rea_analyze(program, error) ? program->graph : NULL;
}
