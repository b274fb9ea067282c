/* The order of the work: summarize functions in parallel, add their flows to the graph in a fixed
 * order, and solve. In a module without types, the functions that can write to a cell are
 * summarized when a call's pointer is found to come from that cell. */
#include "targets/pointers/pointers.h"

typedef struct rea__pointer_analysis {
    rea__job *job;
    rea__pointer_context context;
    rea__flow_graph flows;
    rea__tracker *trackers;                          /* by thread */
    rea__pointer_flows buffers[REA__MAX_THREADS][2]; /* by thread: for this batch, and the last */
    size_t added, first; /* in `pending`: where the last batch starts, and this one */
    size_t batch_count;
    rea__pointer_summary **summaries; /* by function; NULL until one is wanted */
    REA__ARRAY(rea__pointer_summary *) pending, resolved;
    rea__mentions *mentions; /* by module; of its variables, once they are needed */
    rea__ids requests;       /* the cells whose edges are yet to be looked at */
} rea__pointer_analysis;

static void rea__classify_function(rea__pointer_context *context, rea_id f, const char *name,
                                   bool is_library) {
    static const char *const effects[] = {
        " memcpy memmove ",
        " memset ",
        " memchr ",
        " calloc cxa_allocate_exception malloc Znaj Znam Znwj Znwm ",
        " realloc ",
        " fread fwrite read write ",
        " mmap ",
        " fprintf printf snprintf sprintf ",
        " fscanf scanf sscanf "};
    rea__library_kind kind = is_library ? rea__library_kind_of(name) : REA__LIBRARY_UNKNOWN;
    size_t effect = 0;
    while (kind < REA__LIBRARY_CLEANS_UP && effect < REA__COUNT(effects) &&
           !rea__is_library_name(effects[effect], name))
        effect++;
    if (strncmp(name, "_Z", 2) != 0 &&
        (strstr(name, "setjmp") || strstr(name, "etcontext") || strstr(name, "swapcontext")))
        effect = REA__RETURNS_TWICE;
    context->library_kinds[f] = (uint8_t)kind;
    context->library_effects[f] = (uint8_t)effect;
}

/* What the runtime defines is known by the names that it is imported under, as if it were not
 * loaded. */
static void rea__classify_definitions(rea__pointer_context *context, const rea__image *image) {
    const rea_graph *graph = context->graph;
    for (const rea__import *import = image->imports.items; import < REA__END(image->imports);
         import++) {
        const rea__image *home = rea__image_of(graph, import->module);
        if (!home || !rea__is_runtime_library(home->soname) ||
            rea__library_kind_of(import->name) == REA__LIBRARY_UNKNOWN)
            continue;
        rea_id f = rea__function_entered_at(graph->program, import->module, import->address);
        if (f == REA_NONE) continue;
        size_t count;
        const rea__taking *choices = rea__choices_of(graph, f, &count);
        for (size_t i = 0; i <= count; i++) {
            rea_id form = i < count ? rea__function_of(graph->program, choices[i].target) : f;
            if (form != REA_NONE && context->library_kinds[form] == REA__LIBRARY_UNKNOWN)
                rea__classify_function(context, form, import->name, true);
        }
    }
}

static void rea__classify_library(rea__job *job, rea__pointer_context *context) {
    const rea_graph *graph = context->graph;
    context->library_kinds = REA__NEW_RAW(&job->scratch, uint8_t, graph->functions.count);
    context->library_effects = REA__NEW_RAW(&job->scratch, uint8_t, graph->functions.count);
    for (rea_id f = 0; f < graph->functions.count; f++) {
        const rea_function *function = &graph->functions.items[f];
        const char *name = function->name;
        /* A static program has the forms of these IFUNCs. */
        const char *copier = !strncmp(name, "__memcpy", 8) || !strncmp(name, "__memmove", 9)
                                 ? "memcpy"
                             : !strncmp(name, "__memset", 8) ? "memset"
                                                             : NULL;
        rea__classify_function(context, f, copier ? copier : name, copier || function->is_import);
    }
    for (size_t m = 0; m < graph->program->images.count; m++)
        rea__classify_definitions(context, graph->program->images.items[m]);
}

static rea__tracker *rea__tracker_of(rea__pointer_analysis *analysis, rea__job *job) {
    rea__tracker *tracker = &analysis->trackers[job->worker];
    if (tracker->job) return tracker;
    const rea_graph *graph = analysis->context.graph;
    tracker->job = job;
    tracker->context = &analysis->context;
    tracker->types = &analysis->context.types;
    tracker->sets.arena = &job->scratch;
    tracker->keeps_registers = REA__NEW(&job->scratch, uint8_t, graph->functions.count);
    tracker->work = analysis->flows.work;
    return tracker;
}

static void rea__summarize_pending(rea__job *worker, void *context, size_t index) {
    rea__pointer_analysis *analysis = (rea__pointer_analysis *)context;
    rea__tracker *tracker = rea__tracker_of(analysis, worker);
    rea__pointer_summary *summary = tracker->summary =
        analysis->pending.items[analysis->first + index];
    summary->buffer = &analysis->buffers[worker->worker][analysis->batch_count % 2];
    summary->first_flow = summary->buffer->count;
    tracker->image = rea__image_of(analysis->context.graph, summary->module);
    tracker->word = tracker->image->pointer_size;
    tracker->is_typed = rea__has_types(&analysis->context, summary->module);
    tracker->insn = NULL;
    tracker->is_recording = true;
    rea__reset_term_sets(&tracker->sets);
    rea__map_clear(&worker->scratch, &tracker->recorded);
    if (summary->function != REA_NONE)
        rea__summarize_pointers(tracker);
    else
        rea__summarize_data(tracker,
                            tracker->is_typed ? tracker->work->slots[summary->module] : NULL);
    summary->end_flow = summary->buffer->count;
}

static rea__pointer_summary *rea__add_pending(rea__pointer_analysis *analysis, rea_id f,
                                              rea_id module) {
    rea__pointer_summary *summary = REA__NEW(&analysis->job->scratch, rea__pointer_summary, 1);
    summary->function = f;
    summary->module = module;
    summary->has_flows = true;
    REA__PUSH(&analysis->job->scratch, analysis->pending, summary);
    return summary;
}

/* Few flows of a module with no types are ever asked for. So a function is summarized for its calls
 * alone, and again if its flows are wanted. */
static rea__pointer_summary *rea__want_function(rea__pointer_analysis *analysis, rea_id f) {
    if (!analysis->summaries[f] || !analysis->summaries[f]->has_flows)
        analysis->summaries[f] =
            rea__add_pending(analysis, f, analysis->context.graph->functions.items[f].module);
    return analysis->summaries[f];
}

static void rea__want_data(rea__pointer_analysis *analysis, rea_id module, uint64_t start,
                           uint64_t end) {
    enum { PIECE = 1 << 13 };
    const rea__segment *segment =
        rea__segment_at(rea__image_of(analysis->context.graph, module), start);
    end = REA__MIN(end, segment->start + segment->size);
    while (start < end) {
        rea__range piece = {start, start + REA__MIN(end - start, (uint64_t)PIECE)};
        rea__add_pending(analysis, REA_NONE, module)->data = piece;
        start = piece.end;
    }
}

/* The first batch has none before it. Beside it, this finds the vtables that the data will need. */
static void rea__add_last_batch(rea__job *job, void *context) {
    rea__pointer_analysis *analysis = (rea__pointer_analysis *)context;
    const rea_graph *graph = analysis->context.graph;
    (void)job;
    for (rea_id m = 0; !analysis->batch_count && m < graph->program->images.count; m++)
        if (rea__has_types(&analysis->context, m)) rea__slots_of(analysis->flows.work, m);
    for (; analysis->added < analysis->first; analysis->added++) {
        const rea__pointer_summary *summary = analysis->pending.items[analysis->added];
        for (size_t i = summary->first_flow; i < summary->end_flow; i++) {
            const rea__pointer_flow *flow = &summary->buffer->items[i];
            rea__add_flow(&analysis->flows, flow->from, flow->to, summary->module, flow->site);
        }
    }
    for (size_t i = 0; i < REA__MAX_THREADS; i++)
        analysis->buffers[i][(analysis->batch_count + 1) % 2].count = 0;
}

/* One thread adds the flows of a batch to the graph while the others start on the next. */
static void rea__run_pending(rea__pointer_analysis *analysis) {
    enum { BATCH = 2048, GRAIN = 8 };
    size_t count = analysis->pending.count;
    for (analysis->added = analysis->first = 0; analysis->added < count; analysis->batch_count++) {
        size_t size = REA__MIN(count - analysis->first, (size_t)BATCH);
        rea__progress(analysis->job, "following pointers", analysis->first, count);
        rea__parallel_beside(analysis->job, rea__add_last_batch, analysis, size, GRAIN,
                             rea__summarize_pending, analysis);
        analysis->first += size;
    }
    analysis->pending.count = 0;
}

/* ---- Modules with types ---- */

/* An offset, or a pointer among the code, is no word that the types of the data tell of. A large
 * variable of numbers may lead to a few functions by chance. */
static void rea__add_odd_references(rea__pointer_analysis *analysis) {
    enum { LARGEST_ROW = 128 };
    const rea__pointer_context *context = &analysis->context;
    const rea_graph *graph = context->graph;
    const rea__references *references = &graph->parts->references;
    uint32_t *counts = REA__NEW(&analysis->job->scratch, uint32_t, context->globals.count);
    rea__ids odd = {NULL, 0, 0};
    for (uint32_t i = 0; i < references->first[graph->functions.count]; i++) {
        const rea_reference *reference = &references->items[i];
        if (reference->from != REA_NONE || !rea__has_types(context, reference->module)) continue;
        if (!rea__segment_at(rea__image_of(graph, reference->module), reference->address)
                 ->is_code &&
            rea__function_of(graph->program, rea__pointed_at(graph->program, reference->module,
                                                             reference->address)) == reference->to)
            continue;
        rea_id id = rea__global_at(context, reference->module, reference->address);
        if (id != REA_NONE) counts[id]++;
        REA__PUSH(&analysis->job->scratch, odd, i);
    }
    for (size_t i = 0; i < odd.count; i++) {
        const rea_reference *reference = &references->items[odd.items[i]];
        rea_id id = rea__global_at(context, reference->module, reference->address);
        const rea__global *global = id == REA_NONE ? NULL : &context->globals.items[id];
        if (!global || !global->type || (global->end - global->start) / LARGEST_ROW <= counts[id])
            rea__add_flow(&analysis->flows, rea__plain_term(REA__TERM_FUNCTION, reference->to),
                          REA__UNTYPED_STORE, reference->module, reference->address);
    }
}

static void rea__add_typed_modules(rea__pointer_analysis *analysis) {
    const rea__pointer_context *context = &analysis->context;
    const rea_graph *graph = context->graph;
    rea__flow_graph *flows = &analysis->flows;
    flows->meets_foreign = graph->parts->outside.has_unknown_code;
    for (rea_id f = 0; f < graph->summary_count; f++) {
        rea_id module = graph->functions.items[f].module;
        if (!rea__has_types(context, module)) continue;
        REA__PUSH(&analysis->job->scratch, analysis->resolved, rea__want_function(analysis, f));
        flows->is_called_from_afar[f] |=
            (graph->parts->outside.roles[f] & (REA__IS_EXPORT | REA__IS_LOADABLE)) != 0;
    }
    if (!analysis->pending.count) return;
    rea__run_pending(analysis);
    for (rea_id m = 0; m < graph->program->images.count; m++) {
        const rea__image *image = rea__image_of(graph, m);
        if (!rea__has_types(context, m)) {
            flows->meets_foreign |= image->bits && !rea__is_runtime_library(image->soname);
            continue;
        }
        for (const rea__segment *segment = image->segments.items;
             segment < REA__END(image->segments); segment++)
            if (!segment->is_code && !segment->is_metadata &&
                !rea__is_in_got(image, segment->start))
                rea__want_data(analysis, m, segment->start, segment->end);
    }
    rea__run_pending(analysis);
    rea__add_odd_references(analysis);
    rea__close_flow_graph(flows);
}

/* ---- Modules without ---- */

static void rea__request_variable(rea__pointer_analysis *analysis, rea_id id) {
    const rea_graph *graph = analysis->context.graph;
    const rea__global *global = &analysis->context.globals.items[id];
    const rea__image *image = rea__image_of(graph, global->module);
    bool escapes = false;
    for (const rea__symbol *alias = global->symbol;
         alias < REA__END(image->symbols) && alias->address < global->end; alias++)
        escapes |= alias->is_exported && (!image->is_object || graph->modules.count > 1 ||
                                          graph->parts->outside.has_unknown_code);
    bool is_writable_array = global->end - global->start > image->pointer_size &&
                             !REA__RANGE_AT(rea__range, image->constants, global->start);
    /* Code that spells addresses out folds any bias of an index into them. */
    escapes |= is_writable_array && (image->is_fixed || image->bits == 32);
    rea__want_data(analysis, global->module, global->start, global->end);
    rea__mentions *mentions = &analysis->mentions[global->module];
    if (!escapes && !mentions->capacity) {
        uint64_t low = REA__END(analysis->context.globals)[-1].end, high = 0;
        for (uint32_t i = analysis->context.first_global[global->module];
             i < analysis->context.first_global[global->module + 1]; i++)
            low = REA__MIN(low, analysis->context.globals.items[i].start),
            high = analysis->context.globals.items[i].end;
        *mentions = rea__find_mentions(&analysis->job->scratch, image,
                                       low - REA__MIN(low, (uint64_t)REA__LARGEST_BIAS), high + 1);
        REA__RESERVE(&analysis->job->scratch, *mentions, 1);
    }
    uint64_t low =
        global->start -
        REA__MIN(
            global->start,
            (uint64_t)(global->end - global->start > image->pointer_size ? REA__LARGEST_BIAS : 4));
    for (size_t i = rea__rank_below(mentions->items, mentions->count, sizeof(rea__mention), low);
         !escapes && i < mentions->count && mentions->items[i].target <= global->end; i++) {
        const rea__mention *mention = &mentions->items[i];
        bool is_inside = mention->target >= global->start && mention->target < global->end;
        /* A pointer just past an array looks like one to the next variable. */
        escapes = is_writable_array && mention->target == global->end &&
                  mention->kind & (REA__TAKES_ADDRESS | REA__POINTS_AT);
        if (mention->kind != REA__TAKES_ADDRESS && !is_inside &&
            mention->target + 4 < global->start)
            continue;
        rea_id f = mention->kind == REA__POINTS_AT
                       ? REA_NONE
                       : rea__function_holding(graph, global->module, mention->place);
        if (f < graph->summary_count) rea__want_function(analysis, f);
        escapes |= f >= graph->summary_count && is_inside;
    }
    if (escapes)
        rea__add_flow(&analysis->flows, REA__UNKNOWN_TERM, rea__plain_term(REA__TERM_VARIABLE, id),
                      REA_NONE, 0);
}

static void rea__request_cell(rea__pointer_analysis *analysis, rea__term cell) {
    const rea_graph *graph = analysis->context.graph;
    if (!rea__is_cell(cell)) return;
    rea_id node = rea__flow_node_for(&analysis->flows, cell), id = rea__term_id(cell);
    if (analysis->flows.nodes.items[node].marks & REA__IS_REQUESTED) return;
    analysis->flows.nodes.items[node].marks |= REA__IS_REQUESTED;
    REA__PUSH(&analysis->job->scratch, analysis->requests, node);
    if (rea__term_kind_of(cell) == REA__TERM_VARIABLE) rea__request_variable(analysis, id);
    if (rea__term_kind_of(cell) == REA__TERM_RESULT && rea__term_offset(cell))
        rea__want_function(analysis, id);
    if (rea__term_kind_of(cell) != REA__TERM_PARAMETER || rea__has_unseen_callers(graph, id))
        return;
    REA__EACH (i, graph->parts->caller_ids, id) {
        rea_id caller = graph->parts->caller_ids.items[i];
        if (caller < graph->summary_count &&
            !rea__has_types(&analysis->context, graph->functions.items[caller].module))
            rea__want_function(analysis, caller);
    }
}

static void rea__add_untyped_callers(rea__pointer_analysis *analysis, const rea__ids *callers) {
    const rea__flow_graph *flows = &analysis->flows;
    size_t first = analysis->resolved.count;
    for (size_t i = 0; i < callers->count; i++) {
        if (analysis->summaries[callers->items[i]]) continue;
        rea__pointer_summary *summary = rea__want_function(analysis, callers->items[i]);
        summary->has_flows = false;
        REA__PUSH(&analysis->job->scratch, analysis->resolved, summary);
    }
    rea__run_pending(analysis);
    for (size_t i = first; i < analysis->resolved.count; i++) {
        const rea__pointer_summary *summary = analysis->resolved.items[i];
        for (size_t j = 0; j < summary->calls.count + summary->callbacks.count; j++) {
            const rea__tracked_call *call =
                j < summary->calls.count ? &summary->calls.items[j]
                                         : &summary->callbacks.items[j - summary->calls.count];
            for (uint32_t k = 0; k < call->count; k++) rea__request_cell(analysis, call->terms[k]);
        }
    }
    for (size_t done = 0; done < analysis->requests.count;) {
        rea__run_pending(analysis);
        for (size_t end = analysis->requests.count; done < end; done++) {
            rea__term cell = flows->nodes.items[analysis->requests.items[done]].term;
            if (rea__term_kind_of(cell) == REA__TERM_PARAMETER &&
                rea__has_unseen_callers(analysis->context.graph, rea__term_id(cell)))
                continue;
            for (rea_id i = flows->nodes.items[analysis->requests.items[done]].first; i != REA_NONE;
                 i = flows->edges.items[i].next)
                rea__request_cell(analysis, flows->nodes.items[flows->edges.items[i].from].term);
        }
    }
}

/* ---- All of it ---- */

/* A call that the dataflow did not meet has a wide set. */
static rea__resolved_function rea__resolved_from(rea__job *job, const rea_graph *graph,
                                                 const rea__pointer_summary *summary) {
    static const rea__pointer_targets wide = {NULL, NULL, 0, NULL, REA_BASIS_ADDRESS_TAKEN, false};
    rea__resolved_function resolved = {{NULL, 0, 0}, {NULL, 0, 0}, summary->function};
    REA__EACH (i, graph->parts->open_calls, summary->function) {
        const rea_open_call *open = &graph->parts->open_calls.items[i];
        size_t rank = rea__rank(summary->calls.items, summary->calls.count,
                                sizeof(rea__tracked_call), open->site);
        rea__call_facts facts = {
            open->site, &wide, open->slot, REA__ALL_ARGUMENTS, 0, 0, open->slot != REA__NO_SLOT,
            false,      false, false};
        if (rank && summary->calls.items[rank - 1].facts.site == open->site)
            facts = summary->calls.items[rank - 1].facts;
        REA__PUSH(&job->scratch, resolved.calls, facts);
    }
    for (size_t i = 0; i < summary->callbacks.count; i++)
        REA__PUSH(&job->keep, resolved.callbacks, summary->callbacks.items[i].facts);
    return resolved;
}

static void rea__index_members(rea__job *job, rea__pointer_context *context) {
    const rea__types *types = &context->types;
    rea__addresses pairs = {NULL, 0, 0};
    context->owners = REA__NEW(&job->scratch, rea_id, types->members.count);
    for (rea_id id = 0; id < types->types.count; id++) {
        const rea__type *type = &types->types.items[id];
        for (uint32_t i = type->first; i < type->first + type->count; i++) {
            context->owners[i] = id;
            if (type->kind == REA__TYPE_RECORD && types->members.items[i].kind <= REA__MEMBER_BASE)
                REA__PUSH(&job->scratch, pairs, (uint64_t)types->members.items[i].type << 32 | i);
        }
    }
    context->containers = rea__group_pairs(&job->scratch, &pairs, types->types.count);
}

/* Types need all of their module to be analysed, which a few described functions are not worth. */
static void rea__drop_sparse_types(rea__job *job, rea__pointer_context *context) {
    const rea_graph *graph = context->graph;
    size_t count = graph->program->images.count;
    uint64_t *typed = REA__NEW(&job->scratch, uint64_t, count);
    for (rea_id f = 0; f < graph->summary_count; f++) {
        const rea_function *function = &graph->functions.items[f];
        if (rea__has_types(context, function->module) &&
            rea__definition_at(&context->types, function->module, function->address))
            typed[function->module] += function->size;
    }
    for (rea_id m = 0; m < count; m++)
        if (rea__code_size(rea__image_of(graph, m)) >
            typed[m] + REA__MAX(REA__MOST_UNTYPED_CODE, 3 * typed[m]))
            context->types.definitions[m].count = 0;
}

static void rea__start_analysis(rea__pointer_analysis *analysis, bool reads_types) {
    rea__job *job = analysis->job;
    rea__pointer_context *context = &analysis->context;
    const rea_graph *graph = context->graph;
    const rea__images *images = &graph->program->images;
    rea__flow_graph *flows = &analysis->flows;
    /* The runtime's functions are known by name, so nothing is followed into them. */
    bool *is_read = REA__NEW(&job->scratch, bool, images->count);
    for (size_t m = 0; m < images->count && reads_types; m++)
        is_read[m] = !images->items[m]->is_go && !rea__is_runtime_library(images->items[m]->soname);
    context->types = rea__read_types(job, images, is_read);
    rea__drop_sparse_types(job, context);
    const rea__types *types = &context->types;
    if (REA__MAX(REA__MAX(types->types.count, types->members.count), graph->functions.count) >=
        REA__MOST_TERM_IDS - 1)
        rea__fail(job, REA_ERROR_LIMIT,
                  "the program has more than 2^26 functions, types or members");
    rea__list_globals(job, context);
    rea__list_signatures(job, context);
    rea__classify_library(job, context);
    analysis->trackers = REA__NEW(&job->scratch, rea__tracker, REA__MAX_THREADS);
    analysis->summaries = REA__NEW(&job->scratch, rea__pointer_summary *, graph->summary_count);
    analysis->mentions = REA__NEW(&job->scratch, rea__mentions, images->count);
    flows->job = job;
    flows->context = context;
    flows->types = types;
    flows->type_marks = REA__NEW(&job->scratch, uint8_t, types->types.count);
    rea__index_members(job, context);
    /* A call between a module with types and one without is not followed, nor is one of a
     * function of the C library whose effect is known. */
    flows->is_called_from_afar = REA__NEW(&job->scratch, bool, graph->functions.count);
    for (rea_id f = 0; f < graph->summary_count; f++) {
        rea_id module = graph->functions.items[f].module;
        flows->is_called_from_afar[f] = context->library_kinds[f] != REA__LIBRARY_UNKNOWN;
        REA__EACH (i, graph->parts->caller_ids, f) {
            rea_id other = graph->functions.items[graph->parts->caller_ids.items[i]].module;
            flows->is_called_from_afar[f] |=
                other != module && (other >= images->count || !rea__has_types(context, module) ||
                                    !rea__has_types(context, other));
        }
    }
}

rea__resolved_functions rea__follow_pointers(rea__target_work *work, const rea__ids *callers,
                                             bool *has_types) {
    rea__job *job = work->job;
    const rea_graph *graph = work->graph;
    rea__resolved_functions results = {NULL, 0, 0};
    if (!callers->count) return results;
    rea__pointer_analysis *analysis = REA__NEW(&job->scratch, rea__pointer_analysis, 1);
    analysis->job = job;
    analysis->context.graph = graph;
    analysis->flows.work = work;
    rea__start_analysis(analysis, has_types);
    for (rea_id m = 0; has_types && m < graph->program->images.count; m++)
        has_types[m] = rea__has_types(&analysis->context, m);
    rea__add_typed_modules(analysis);
    rea__add_untyped_callers(analysis, callers);
    rea__solve_calls(&analysis->flows, analysis->resolved.items, analysis->resolved.count);
    rea__map_release(&job->scratch, &analysis->flows.node_of);
    REA__RELEASE(&job->scratch, analysis->flows.nodes);
    REA__RELEASE(&job->scratch, analysis->flows.edges);
    for (size_t i = 0; i < analysis->resolved.count; i++) {
        rea__resolved_function resolved =
            rea__resolved_from(job, graph, analysis->resolved.items[i]);
        REA__PUSH(&job->scratch, results, resolved);
    }
    return results;
}

void rea__need_pointer_sources(rea__needs *needs, const rea__ids *callers) {
    if (!callers->count) return;
    rea__job *job = needs->job;
    const rea_graph *graph = needs->graph;
    rea__pointer_analysis *analysis = REA__NEW(&job->scratch, rea__pointer_analysis, 1);
    analysis->job = job;
    rea__target_work work = {job, graph, NULL, {NULL}};
    analysis->context.graph = graph;
    analysis->flows.work = &work;
    rea__start_analysis(analysis, false);
    rea__add_untyped_callers(analysis, callers);
    for (rea_id f = 0; f < graph->summary_count; f++)
        if (analysis->summaries[f]) rea__need_function(needs, f, REA__NEEDS_CODE);
    for (size_t i = 0; i < analysis->requests.count; i++) {
        rea__term cell = analysis->flows.nodes.items[analysis->requests.items[i]].term;
        if (rea__term_kind_of(cell) == REA__TERM_PARAMETER &&
            !rea__is_called_unseen(graph, rea__term_id(cell)))
            rea__need_function(needs, rea__term_id(cell), REA__NEEDS_USERS);
    }
}
