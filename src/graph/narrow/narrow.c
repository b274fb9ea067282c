/* The rounds of an analysis for one question. The first skips every module, and so only learns
 * where the names in the question lie. Each later one starts afresh with what the last lacked. When
 * that is half of the code, all of it is analysed instead. A question that has outgrown one round
 * often outgrows the next, so the rounds after that may together take only about a quarter. */
#include "graph/narrow/narrow.h"

#include "image/names/names_file.h"

static void rea__index_symbol(rea__job *job, rea__narrowing *narrowing, rea__named_list *list,
                              const char *name, rea__code_address place, bool is_second_choice) {
    rea__index_name(job, &narrowing->symbols, list, name, (rea_id)narrowing->places.count,
                    is_second_choice);
    REA__PUSH(&job->keep, narrowing->places, place);
}

/* Every name that the analysis could give a function, but for the made-up ones. */
static void rea__index_symbols(rea__job *job, const rea_program *program,
                               rea__narrowing *narrowing) {
    rea__name_index *index = &narrowing->symbols;
    rea__named_list list = {NULL, 0, 0};
    size_t expected = 1;
    for (rea_id m = 0; m < program->images.count; m++)
        expected += program->images.items[m]->symbols.count;
    rea__map_reserve(&job->keep, &index->names.ids, expected);
    for (rea_id m = 0; m < program->images.count; m++) {
        const rea__image *image = program->images.items[m];
        for (size_t i = 0; i < image->symbols.count; i++) {
            const rea__symbol *symbol = &image->symbols.items[i];
            rea__code_address place = {symbol->address, m};
            rea__prefetch_name(image->symbols.items, image->symbols.count, i);
            if (i + 6 < image->symbols.count) rea__names_prefetch(&index->names, symbol[6].name);
            if (rea__code_at(image, symbol->address))
                rea__index_symbol(job, narrowing, &list, symbol->name, place,
                                  rea__is_second_choice(image, symbol));
        }
        if (!image->is_executable || image->linkage.is_needed) continue;
        rea__code_address entry = {image->entry, m};
        rea__index_symbol(job, narrowing, &list, "main", entry, false);
        rea__index_symbol(job, narrowing, &list, "WinMain", entry, false);
    }
    const rea__names_file *file = program->inputs->names;
    for (size_t b = 0; file && b < file->builds.count; b++) {
        const rea__named_build *build = &file->builds.items[b];
        for (size_t i = 0; build->module != REA_NONE && i < build->names.count; i++) {
            rea__code_address place = {build->names.items[i].address, build->module};
            rea__index_symbol(job, narrowing, &list, build->names.items[i].name, place, false);
        }
    }
    index->items = REA__GROUP_BY(&job->keep, rea__named, name, list.items, list.count,
                                 index->names.count, &index->first);
}

/* Objects are linked into one module, so a program with any is not narrowed. Nor is one that is
 * mostly the runtime, which nearly every question needs. Most need the executable too, so a small
 * one is wanted from the start. */
static void rea__start_narrowing(rea__job *job, void *context) {
    rea_program *program = (rea_program *)context;
    const rea__images *images = &program->images;
    uint64_t total = 0, runtime = 0;
    for (size_t m = 0; m < images->count; m++) {
        const rea__image *image = images->items[m];
        if (image->is_object || !image->bits) return;
        total += rea__code_size(image);
        if (rea__is_runtime_library(image->soname)) runtime += rea__code_size(image);
    }
    if (images->count < 2 || runtime >= total - runtime) return;
    bool *is_wanted = REA__NEW(&job->keep, bool, images->count);
    is_wanted[0] = images->items[0]->is_executable && rea__code_size(images->items[0]) < total / 32;
    rea__narrowing *narrowing = REA__NEW(&job->keep, rea__narrowing, 1);
    narrowing->loaded = *images;
    narrowing->is_wanted = is_wanted;
    narrowing->is_skipped = REA__NEW_RAW(&job->keep, bool, images->count);
    memset(narrowing->is_skipped, true, images->count);
    rea__index_symbols(job, program, narrowing);
    program->narrowing = narrowing;
}

static void rea__empty_image(rea__image *image) {
    REA__ZERO(image->segments);
    REA__ZERO(image->constants);
    REA__ZERO(image->symbols);
    REA__ZERO(image->unwind);
    REA__ZERO(image->landings);
    REA__ZERO(image->starts);
    REA__ZERO(image->personalities);
    REA__ZERO(image->pointers);
    image->entry = image->file_size = 0;
    image->debug = NULL;
}

static void rea__derive_images(rea__job *job, void *context) {
    rea_program *program = (rea_program *)context;
    const rea__images *loaded = &program->narrowing->loaded;
    rea__image **images = REA__NEW_RAW(&job->keep, rea__image *, loaded->count);
    for (rea_id m = 0; m < loaded->count; m++) {
        rea__image *image = images[m] = REA__COPY(&job->keep, rea__image, loaded->items[m], 1);
        if (rea__is_skipped(program, m)) {
            rea__empty_image(image);
            continue;
        }
        image->imports.items =
            REA__COPY(&job->keep, rea__import, image->imports.items, image->imports.count);
        for (rea__import *import = image->imports.items; import < REA__END(image->imports);
             import++) {
            if (!rea__is_skipped(program, import->module)) continue;
            import->module = REA_NONE;
            import->is_ifunc = false;
        }
    }
    program->images.items = images;
}

void rea__find_stand_ins(rea__job *job, rea_program *program) {
    program->is_stand_in = REA__NEW(&job->keep, bool, program->function_count);
    for (rea_id m = 0; m < program->images.count; m++) {
        const rea__image *image = program->narrowing->loaded.items[m];
        for (size_t i = 0; i < image->imports.count; i++)
            if (program->import_functions[m][i] != REA_NONE &&
                image->imports.items[i].module != REA_NONE)
                program->is_stand_in[program->import_functions[m][i]] = true;
    }
}

/* Chooses the modules of the next round, and returns false if all should be analysed instead.
 * `spent` is the code that the rounds have analysed. */
static bool rea__choose_modules(rea__narrowing *narrowing, uint64_t *spent, unsigned round) {
    enum { MOST_ROUNDS = 16 };
    const rea__images *images = &narrowing->loaded;
    uint64_t handicap = 2 * *spent;
    for (size_t m = 0; round && m < images->count; m++)
        handicap += rea__code_size(images->items[m]) / 4;
    bool is_cheap =
        round < MOST_ROUNDS && !rea__is_most_code(images, narrowing->is_wanted, handicap);
    bool has_more = false;
    for (size_t m = 0; m < images->count; m++) {
        has_more |= narrowing->is_wanted[m] && narrowing->is_skipped[m];
        narrowing->is_skipped[m] = !narrowing->is_wanted[m];
        if (narrowing->is_wanted[m]) *spent += rea__code_size(images->items[m]);
    }
    return has_more && is_cheap;
}

static void rea__end_narrowing(rea_program *program) {
    rea__narrowing *narrowing = program->narrowing;
    program->images = narrowing->loaded;
    program->narrowing = NULL;
    rea__store_free(&narrowing->store);
}

bool rea_analyze_for(rea_program *program, rea_question *ask, void *user, rea_error *error) {
    if (program->graph) return rea_analyze(program, error);
    rea__store store;
    REA__ZERO(store);
    if (!rea__link_program(program, error) ||
        !rea__run(&program->options, &store, rea__start_narrowing, program, error))
        return false;
    if (program->narrowing)
        program->narrowing->store = store;
    else
        rea__store_free(&store);
    uint64_t spent = 0;
    for (unsigned round = 0; program->narrowing; round++) {
        bool is_analysed = rea__run(&program->options, &program->analysis_store, rea__derive_images,
                                    program, error) &&
                           rea_analyze(program, error);
        if (is_analysed && ask(user, program->graph)) return true;
        rea__drop_analysis(program);
        if (!is_analysed || !rea__choose_modules(program->narrowing, &spent, round))
            rea__end_narrowing(program);
        if (!is_analysed) return false;
    }
    return rea_analyze(program, error);
}
