/* For the explorer: what debug information tells of each function. Each batch of functions numbers
 * its own texts and places; these are then merged into the page's, in the order of the batches. */
#include "base/parallel.h"
#include "report/explorer/page.h"

typedef struct rea__page_local {
    int64_t bytes;
    uint32_t name, type, note, place;
} rea__page_local;

typedef struct rea__page_site_place {
    uint64_t address;
    uint64_t place;
} rea__page_site_place;

typedef struct rea__page_source {
    rea__page_site_place *sites; /* by address */
    rea__page_local *locals;     /* the account of a frame that holds a variable */
    uint32_t *inlined;           /* the names of the functions that are inlined into it, once */
    uint32_t site_count, local_count, inlined_count, place;
} rea__page_source;

/* A batch's numbers start at 1. Symbols are demangled when they are merged. */
typedef struct rea__source_tables {
    rea__arena *arena;
    rea__names texts, symbols, places;
} rea__source_tables;

/* What a thread uses again from one function to the next. */
typedef struct rea__source_worker {
    rea__builder *builder;
    rea__addresses keys;
    rea__map callees;
    rea__texts names;
} rea__source_worker;

typedef struct rea__source_loop {
    const rea_stack *stack;
    rea__source_batches batches;
    rea__source_tables *tables; /* by batch */
    rea__page_source *source;
    rea__source_worker workers[REA__MAX_THREADS];
} rea__source_loop;

/* ---- Reading ---- */

static uint32_t rea__place_number(rea__source_tables *tables, rea_source_place place) {
    enum { MOST_LEVELS = 256 };
    const rea_source_place *levels[MOST_LEVELS];
    size_t count = 0;
    for (const rea_source_place *at = &place; place.file && at && count < MOST_LEVELS;
         at = at->inlined_at)
        levels[count++] = at;
    uint32_t number = 0;
    while (count--) {
        const rea_source_place *at = levels[count];
        const uint32_t fields[REA__PLACE_FIELDS] = {
            rea__text_number(tables->arena, &tables->texts, at->file), at->line,
            number ? rea__text_number(tables->arena, &tables->symbols, at->function) : 0, number};
        number = rea__intern_copy(tables->arena, &tables->places, fields, sizeof fields) + 1;
    }
    return number;
}

/* One call of each callee, the open calls and the reasons. */
static void rea__list_page_sites(rea__arena *arena, const rea_stack *stack, rea_id f,
                                 rea__source_worker *own) {
    const rea__open_calls *open = &stack->graph->parts->open_calls;
    own->keys.count = 0;
    rea__map_clear(arena, &own->callees);
    REA__EACH (i, stack->calls, f) {
        *rea__map_place(arena, &own->callees, stack->calls.items[i].to) = true;
        REA__PUSH(arena, own->keys, rea__edge_call(&stack->calls, i).site);
    }
    REA__EACH_CALL (each, stack->graph, f) {
        uint32_t *is_listed = rea__map_place(arena, &own->callees, each.call.to);
        if (*is_listed == REA_NONE) REA__PUSH(arena, own->keys, each.call.site);
        *is_listed = true;
    }
    REA__EACH (i, *open, f) REA__PUSH(arena, own->keys, open->items[i].site);
    REA__EACH (i, stack->reasons, f) REA__PUSH(arena, own->keys, stack->reasons.items[i].address);
    own->keys.count = rea__sort_unique(arena, own->keys.items, own->keys.count);
}

static uint32_t rea__note_number(rea__source_tables *tables, const rea_locals *locals,
                                 const rea_local *row) {
    if (row->kind != REA_LOCAL_VARIABLE) return 0;
    if (row->shares == REA_NONE)
        return rea__text_number(tables->arena, &tables->texts,
                                !row->offset        ? "of variable length"
                                : row->is_estimated ? "estimated"
                                                    : NULL);
    char *note =
        rea__format(tables->arena, "%sshares space with %s", row->is_estimated ? "estimated, " : "",
                    locals->rows[row->shares].name);
    uint32_t number = rea__text_number(tables->arena, &tables->texts, note);
    REA__FREE(tables->arena, note, strlen(note) + 1);
    return number;
}

static void rea__number_locals(rea__source_tables *tables, rea_locals locals,
                               rea__page_source *source) {
    rea__arena *arena = tables->arena;
    if (locals.count && locals.rows->kind == REA_LOCAL_VARIABLE)
        source->local_count = (uint32_t)locals.count;
    source->locals = REA__NEW_RAW(arena, rea__page_local, source->local_count);
    for (uint32_t i = 0; i < source->local_count; i++) {
        const rea_local *row = &locals.rows[i];
        rea__page_local *local = &source->locals[i];
        local->bytes = row->bytes;
        local->name = rea__text_number(arena, &tables->texts, row->name);
        local->type = rea__text_number(arena, &tables->texts, row->type);
        local->note = rea__note_number(tables, &locals, row);
        local->place = rea__place_number(tables, row->place);
    }
    REA__FREE(arena, locals.rows, locals.count);
}

static void rea__read_function_source(rea__job *job, rea__source_loop *loop, rea__debug *debug,
                                      rea__source_tables *tables, const rea_function *function) {
    rea__arena *arena = &job->scratch;
    rea__source_worker *own = &loop->workers[job->worker];
    rea__page_source *source = &loop->source[function->id];
    rea_id module = function->module;
    source->place =
        rea__place_number(tables, rea__place_of_function(job, debug, module, function->address));

    rea__list_page_sites(arena, loop->stack, function->id, own);
    source->sites = REA__NEW_RAW(arena, rea__page_site_place, own->keys.count);
    for (const uint64_t *site = own->keys.items; site < REA__END(own->keys); site++) {
        rea__page_site_place one = {
            *site, rea__place_number(tables, rea__place_of_code(job, debug, module, *site))};
        source->sites[source->site_count++] = one;
    }

    rea__variables variables;
    rea__find_variables(job, debug, module, function->address, &variables);
    if (variables.count)
        rea__number_locals(tables,
                           rea__account_for_frame(arena, loop->stack->graph, function->id,
                                                  variables, &own->builder),
                           source);

    own->names.count = own->keys.count = 0;
    rea__find_inlined_names(job, debug, module, function->address, &own->names);
    for (const char **name = own->names.items; name < REA__END(own->names); name++)
        REA__PUSH(arena, own->keys, rea__text_number(arena, &tables->symbols, *name));
    source->inlined_count = (uint32_t)rea__sort_unique(arena, own->keys.items, own->keys.count);
    source->inlined = REA__NEW_RAW(arena, uint32_t, source->inlined_count);
    for (uint32_t i = 0; i < source->inlined_count; i++)
        source->inlined[i] = (uint32_t)own->keys.items[i];
}

static void rea__read_source_batch(rea__job *worker, void *context, rea__debug *debug,
                                   size_t batch) {
    rea__source_loop *loop = (rea__source_loop *)context;
    rea__source_tables *tables = &loop->tables[batch];
    tables->arena = &worker->scratch;
    REA__EACH (i, loop->batches, batch)
        rea__read_function_source(worker, loop, debug, tables,
                                  &loop->stack->graph->functions.items[loop->batches.items[i]]);
    rea__map_release(tables->arena, &tables->texts.ids);
    rea__map_release(tables->arena, &tables->symbols.ids);
    rea__map_release(tables->arena, &tables->places.ids);
}

/* ---- Merging ---- */

typedef struct rea__source_merger {
    rea__page *page;
    rea__names symbols;
    rea__ids labels;               /* by symbol: the number of its demangled text */
    rea__ids texts, names, places; /* from the numbers of the batch in hand to the page's */
} rea__source_merger;

static uint32_t rea__label_number(rea__source_merger *merger, const rea__name *symbol) {
    rea__page *page = merger->page;
    uint32_t number = rea__names_add(page->arena, &merger->symbols, symbol->bytes, symbol->size);
    if (number < merger->labels.count) return merger->labels.items[number];
    const char *label = rea__demangle(page->out->job, &page->speller.buffer, symbol->bytes);
    uint32_t text = rea__text_number(page->arena, &page->texts, label ? label : symbol->bytes);
    REA__PUSH(page->arena, merger->labels, text);
    return text;
}

static void rea__merge_source_tables(rea__source_merger *merger, const rea__source_tables *tables) {
    rea__page *page = merger->page;
    rea__arena *arena = page->arena;
    merger->texts.count = merger->names.count = merger->places.count = 0;
    REA__PUSH(arena, merger->texts, 0);
    REA__PUSH(arena, merger->names, 0);
    REA__PUSH(arena, merger->places, 0);
    for (const rea__name *text = tables->texts.items; text < REA__END(tables->texts); text++)
        REA__PUSH(arena, merger->texts,
                  rea__names_add(arena, &page->texts, text->bytes, text->size) + 1);
    for (const rea__name *name = tables->symbols.items; name < REA__END(tables->symbols); name++)
        REA__PUSH(arena, merger->names, rea__label_number(merger, name));
    for (const rea__name *place = tables->places.items; place < REA__END(tables->places); place++) {
        uint32_t *fields = (uint32_t *)(void *)place->bytes;
        fields[REA__PLACE_FILE] = merger->texts.items[fields[REA__PLACE_FILE]];
        fields[REA__PLACE_FUNCTION] = merger->names.items[fields[REA__PLACE_FUNCTION]];
        fields[REA__PLACE_CALL] = merger->places.items[fields[REA__PLACE_CALL]];
        REA__PUSH(arena, merger->places,
                  rea__names_add(arena, &page->places, fields, place->size) + 1);
    }
}

static void rea__renumber_source(const rea__source_merger *merger, rea__page_source *source) {
    const uint32_t *texts = merger->texts.items, *places = merger->places.items;
    source->place = places[source->place];
    for (uint32_t i = 0; i < source->site_count; i++)
        source->sites[i].place = places[source->sites[i].place];
    for (uint32_t i = 0; i < source->inlined_count; i++)
        source->inlined[i] = merger->names.items[source->inlined[i]];
    for (uint32_t i = 0; i < source->local_count; i++) {
        rea__page_local *local = &source->locals[i];
        local->name = texts[local->name];
        local->type = texts[local->type];
        local->note = texts[local->note];
        local->place = places[local->place];
    }
}

void rea__read_page_source(rea__page *page) {
    rea__job *job = page->out->job;
    const rea_graph *graph = page->graph;
    if (!graph->program) return;
    rea__debug *debug = graph->program->debug;
    rea__require(job, graph, REA__PART_SITES);
    rea__source_loop *loop = REA__NEW(page->arena, rea__source_loop, 1);
    loop->stack = page->stack;
    loop->batches = rea__plan_batches(job, debug, graph->functions.items, graph->summary_count);
    if (!loop->batches.count) return;
    loop->tables = REA__NEW(page->arena, rea__source_tables, loop->batches.count);
    page->source = loop->source = REA__NEW(page->arena, rea__page_source, graph->functions.count);
    rea__read_batches(job, debug, loop->batches.count, rea__read_source_batch, loop);
    rea__source_merger merger;
    REA__ZERO(merger);
    merger.page = page;
    for (size_t batch = 0; batch < loop->batches.count; batch++) {
        rea__merge_source_tables(&merger, &loop->tables[batch]);
        REA__EACH (i, loop->batches, batch) {
            rea_id f = loop->batches.items[i];
            rea__renumber_source(&merger, &loop->source[f]);
            if (rea__is_debug_damaged(debug, graph->functions.items[f].module))
                REA__ZERO(loop->source[f]);
        }
    }
}

/* ---- Writing ---- */

void rea__page_place_at(rea__page *page, rea_id function, uint64_t address) {
    const rea__page_source *source = page->source ? &page->source[function] : NULL;
    size_t rank =
        source ? rea__rank(source->sites, source->site_count, sizeof *source->sites, address) : 0;
    rea__page_number(page, rank && source->sites[rank - 1].address == address
                               ? source->sites[rank - 1].place
                               : 0);
}

/* A row of "locals" is its bytes, name, type, note and place. */
void rea__page_source_columns(rea__page *page) {
    const rea__page_source *source = page->source;
    if (!source) return;
    REA__PAGE_COLUMN (page, "place", f) rea__page_number(page, source[f].place);
    REA__PAGE_COLUMN (page, "locals", f) {
        rea__page_open(page);
        for (uint32_t i = 0; i < source[f].local_count; i++) {
            const rea__page_local *local = &source[f].locals[i];
            rea__page_element(page);
            rea__put_signed(page->out, local->bytes);
            rea__page_number(page, local->name);
            rea__page_number(page, local->type);
            rea__page_number(page, local->note);
            rea__page_number(page, local->place);
        }
        rea__page_close(page);
    }
    REA__PAGE_COLUMN (page, "inlined", f) {
        rea__page_open(page);
        for (uint32_t i = 0; i < source[f].inlined_count; i++)
            rea__page_number(page, source[f].inlined[i]);
        rea__page_close(page);
    }
}
