/* Names that users give to functions: one at a time, or from a file. */
#include "api/inspect.h"
#include "graph/names.h"
#include "image/names/names_file.h"

bool rea__has_made_up_name(const rea_graph *graph, const rea_function *function) {
    if (function->is_import || strncmp(function->name, "sub_", 4) != 0) return false;
    char name[REA__MADE_UP_NAME_SIZE];
    rea__make_up_name(name, rea__shown_in(graph, function->id, function->address));
    return !strcmp(name, function->name);
}

bool rea__is_renamed(const rea_graph *graph, const rea_function *function) {
    const rea__image *image = rea__image_of(graph, function->module);
    const rea__symbol *symbols = image->symbols.items;
    for (size_t i =
             rea__rank_below(symbols, image->symbols.count, sizeof *symbols, function->address);
         i < image->symbols.count && symbols[i].address == function->address; i++)
        if (*symbols[i].name) return strcmp(symbols[i].name, function->name) != 0;
    return !rea__has_made_up_name(graph, function);
}

rea_id rea__function_starting_at(const rea_program *program, rea_id module, uint64_t address) {
    rea_id f = module == REA_NONE ? REA_NONE : rea__function_entered_at(program, module, address);
    return f < program->discovery->function_count && program->functions[f].module == module &&
                   program->functions[f].address == address
               ? f
               : REA_NONE;
}

void rea__give_names(rea_program *program) {
    const rea__names_file *file = program->inputs->names;
    for (size_t b = 0; file && b < file->builds.count; b++) {
        const rea__named_build *build = &file->builds.items[b];
        for (const rea__given_name *n = build->names.items; n < REA__END(build->names); n++) {
            rea_id f = rea__function_starting_at(program, build->module, n->address);
            if (f != REA_NONE) program->functions[f].name = n->name;
        }
    }
}

typedef struct rea__renaming {
    rea_graph graph; /* a copy, which replaces the graph on success */
    rea_id function;
    const char *name;
} rea__renaming;

static void rea__rename_task(rea__job *job, void *context) {
    rea__renaming *renaming = (rea__renaming *)context;
    rea__check_id(job, &renaming->graph, renaming->function);
    const rea_function *function = &renaming->graph.functions.items[renaming->function];
    if (function->is_import)
        rea__fail(job, REA_ERROR_ARGUMENT, "%s is an import, which goes by its name",
                  function->name);
    if (!renaming->name || !rea__is_plain_name(renaming->name))
        rea__fail(job, REA_ERROR_ARGUMENT, "a name is one line, with no space at either end");
    renaming->name = rea__graph_text(job, &renaming->graph, renaming->name);
}

bool rea_graph_rename(rea_graph *graph, rea_id function, const char *name, rea_error *error) {
    rea__renaming renaming = {*graph, function, name};
    if (!rea__run(&graph->options, &renaming.graph.store, rea__rename_task, &renaming, error))
        return false;
    *graph = renaming.graph;
    graph->functions.items[function].name = renaming.name;
    /* A graph that has grown has its own copy of the functions. */
    if (function < graph->summary_count) graph->program->functions[function].name = renaming.name;
    rea__store_free(&graph->parts->names_store);
    graph->parts->ready &= ~(unsigned)REA__PART_NAMES;
    return true;
}
