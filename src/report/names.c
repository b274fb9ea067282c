/* Writing a file of names. It keeps the lines that were read and fit no function of the program. */
#include "api/inspect.h"
#include "image/file.h"
#include "image/names/names_file.h"
#include "report/functions.h"

static void rea__put_build(rea__writer *out, const char *mark, const char *file) {
    rea__put(out, "build ");
    rea__put_visible(out, mark);
    rea__put_char(out, ' ');
    rea__put_visible(out, file);
    rea__put_char(out, '\n');
}

static void rea__put_given_name(rea__writer *out, uint64_t address, const char *name) {
    rea__put_hex(out, address);
    rea__put_char(out, ' ');
    rea__put(out, name);
    rea__put_char(out, '\n');
}

static void rea__put_unused_names(rea__writer *out, const rea_program *program, rea_id module) {
    const rea__names_file *file = program->inputs->names;
    for (size_t b = 0; file && b < file->builds.count; b++) {
        const rea__named_build *build = &file->builds.items[b];
        if (build->module != module) continue;
        if (module == REA_NONE) rea__put_build(out, build->mark, build->file);
        for (const rea__given_name *n = build->names.items; n < REA__END(build->names); n++)
            if (rea__function_starting_at(program, module, n->address) == REA_NONE)
                rea__put_given_name(out, n->address, n->name);
    }
}

static bool rea__has_given_names(const rea_program *program, rea_id module) {
    const rea__names_file *file = program->inputs->names;
    for (size_t b = 0; file && b < file->builds.count; b++)
        if (file->builds.items[b].module == module) return true;
    return false;
}

static void rea__names_report(rea__writer *out, const void *context) {
    const rea_program *program = (const rea_program *)context;
    rea__check_analysed(out->job, program);
    const rea_graph *graph = program->graph;
    const rea_function *functions = graph->functions.items;
    bool *is_renamed = REA__NEW(&out->job->scratch, bool, program->images.count),
         has_linked = false;
    for (rea_id f = 0; f < graph->summary_count; f++) {
        const rea__image *image = program->images.items[functions[f].module];
        if (!rea__is_renamed(graph, &functions[f])) continue;
        is_renamed[functions[f].module] = true;
        if (image->is_object)
            rea__fail(out->job, REA_ERROR_UNSUPPORTED,
                      "%s: the new names of an object that is not linked cannot be saved",
                      image->name);
    }
    for (rea_id m = 0; m < program->images.count; m++)
        has_linked |= program->images.items[m]->bits && !program->images.items[m]->is_object;
    if (!has_linked)
        rea__fail(out->job, REA_ERROR_UNSUPPORTED, "a file of names needs a linked file");

    rea__put(out, REA__NAMES_HEADING " ");
    rea__put_number(out, REA__NAMES_VERSION);
    rea__put_char(out, '\n');
    for (rea_id m = 0, f = 0; m < program->images.count; m++) {
        const rea__image *image = program->images.items[m];
        bool is_written =
            image->bits && !image->is_object &&
            (!image->linkage.is_needed || is_renamed[m] || rea__has_given_names(program, m));
        if (is_written)
            rea__put_build(out, rea__mark_of_build(&out->job->scratch, image),
                           rea__file_name(image->name));
        for (; f < graph->summary_count && functions[f].module == m; f++)
            if (is_written && !rea__has_made_up_name(graph, &functions[f]) &&
                rea__is_plain_name(functions[f].name))
                rea__put_given_name(out, functions[f].address, functions[f].name);
        if (is_written) rea__put_unused_names(out, program, m);
    }
    rea__put_unused_names(out, program, REA_NONE);
}

bool rea_write_names(const rea_program *program, const rea_output *output, rea_error *error) {
    return rea__write(&program->options, output, rea__names_report, program, error);
}
