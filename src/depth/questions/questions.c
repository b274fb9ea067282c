/* Reasons, grouped by the place where the user can answer them.
 *
 * A reason in the program's own code is a question: about a field, a function or an import. One in
 * a library is better answered by the depth of a function that the library is known by. Which
 * functions is a minimum vertex cut between the roots and the reasons. Whatever can still be
 * reached is then asked as it stands, so the answers always give a bound. */
#include "depth/questions/questions.h"

/* What the cut pays for each. */
enum { REA__PLAIN_QUESTION = 2, REA__DEPTH_QUESTION = 3, REA__OBSCURE_QUESTION = 1000 };

typedef struct rea__question_search {
    rea__job *job;
    const rea_stack *stack;
    rea__ids roots;
    bool *stops;                  /* by function: the search does not go through it */
    bool *last_stops;             /* as they were for `reached`; or NULL */
    const rea__image **libraries; /* by module: its image if it is one; or NULL */
    rea__ids reached;             /* from the roots, nearest first */
    uint64_t *heights;            /* by function: 1 above the stack under it on some path, or 0 */
    rea__names keys;              /* numbers the questions */
    rea__questions questions;
} rea__question_search;

static bool rea__is_exported(const rea__image *image, uint64_t address) {
    const rea__symbol *symbols = image->symbols.items;
    size_t i = rea__rank(symbols, image->symbols.count, sizeof *symbols, address);
    while (i-- && symbols[i].address == address)
        if (symbols[i].is_exported) return true;
    return false;
}

static void rea__list_libraries(rea__question_search *search) {
    const rea_graph *graph = search->stack->graph;
    search->libraries = REA__NEW(&search->job->scratch, const rea__image *, graph->modules.count);
    const rea__image *image;
    for (rea_id m = 0; (image = rea__image_of(graph, m)) != NULL; m++)
        if (image->linkage.is_needed || rea__is_runtime_library(image->soname))
            search->libraries[m] = image;
}

static const rea__image *rea__library_of(const rea__question_search *search, rea_id f) {
    rea_id module = search->stack->graph->functions.items[f].module;
    return module == REA_NONE ? NULL : search->libraries[module];
}

/* Whether a user can be expected to know, or to measure, the depth of a function. */
static bool rea__is_askable(const rea__question_search *search, rea_id f) {
    const rea_stack *stack = search->stack;
    const rea_function *function = &stack->graph->functions.items[f];
    const rea__image *library = rea__library_of(search, f);
    if (function->is_import || function->module == REA_NONE) return false;
    if (library) return rea__is_exported(library, function->address);
    if (stack->hints.is_library[function->module] && strcmp(function->name, "main") != 0 &&
        rea__library_kind_of(function->name) != REA__LIBRARY_UNKNOWN)
        return true;
    for (size_t i = 0; i < stack->hints.askable.count; i++)
        if (rea__matches_name(stack->hints.askable.items[i], function->name, NULL)) return true;
    return false;
}

static void rea__reach_for_questions(rea__question_search *search, rea_id f, uint64_t height) {
    if (!search->stack->witnesses[f].has_reasons) return;
    if (!search->heights[f]) REA__PUSH(&search->job->scratch, search->reached, f);
    search->heights[f] = REA__MAX(search->heights[f], height);
}

static void rea__reach_from_roots(rea__question_search *search) {
    const rea__edges *calls = &search->stack->calls;
    if (search->last_stops && !memcmp(search->last_stops, search->stops, calls->function_count))
        return;
    if (!search->last_stops)
        search->last_stops = REA__NEW_RAW(&search->job->scratch, bool, calls->function_count);
    memcpy(search->last_stops, search->stops, calls->function_count);
    while (search->reached.count)
        search->heights[search->reached.items[--search->reached.count]] = 0;
    for (size_t i = 0; i < search->roots.count; i++)
        rea__reach_for_questions(search, search->roots.items[i], 1);
    for (size_t next = 0; next < search->reached.count; next++) {
        rea_id f = search->reached.items[next];
        for (uint32_t i = calls->first[f]; !search->stops[f] && i < calls->first[f + 1]; i++)
            rea__reach_for_questions(
                search, calls->items[i].to,
                rea__add_saturating(search->heights[f], rea__edge_height(calls, i)));
    }
}

/* ---- One question ---- */

/* Whether the reader of hints takes a text as one name. */
static bool rea__is_one_word(const char *name, const char *forbidden) {
    for (const char *c = name; *c; c++)
        if ((uint8_t)*c < ' ' || (uint8_t)*c > '~' || strchr(forbidden, *c)) return false;
    return *name && strlen(name) < REA__LONGEST_HINT / 2 && !strstr(name, "->");
}

/* Its name if that is enough, else with its module, else its address. */
static const char *rea__subject_for(rea__job *job, const rea_graph *graph, rea_id f) {
    const rea_function *function = &graph->functions.items[f];
    const char *module = rea_graph_module_name(graph, function->module);
    const char *file = module && strrchr(module, '/') ? strrchr(module, '/') + 1 : module;
    const char *address = rea__format(
        &job->scratch, "0x%llx", (unsigned long long)rea__shown_in(graph, f, function->address));
    const char *names[] = {function->name, address}, *prefixes[] = {"", file, module};
    for (size_t n = !rea__is_one_word(function->name, " #,"); n < REA__COUNT(names); n++) {
        for (size_t p = 0; p < REA__COUNT(prefixes); p++) {
            if (p && (!module || !rea__is_one_word(prefixes[p], "#,"))) continue;
            const char *text =
                rea__format(&job->scratch, "%s%s%s", prefixes[p], p ? ":" : "", names[n]);
            if (rea__names_only(job, graph, text, f)) return text;
        }
    }
    return address;
}

/* The field or variable that a question can name in place of the function, or NULL. */
static const char *rea__field_of(const rea_reason *reason) {
    const char *name = reason->through;
    return name && rea__is_one_word(name, " #,") && name[0] != '.' ? name : NULL;
}

static rea__hint_question rea__question_about(const rea_reason *reason) {
    static const rea__question_kind kinds[REA__REASON_KINDS] = {
        REA__ASKS_RECURSION, REA__ASKS_ALLOCA, REA__ASKS_DEPTH,  REA__ASKS_CALLBACK,
        REA__ASKS_IMPORT,    REA__ASKS_DEPTH,  REA__ASKS_BINDING};
    rea_id function = reason->import != REA_NONE ? reason->import : reason->function;
    rea__hint_question question = {0, 0, reason, NULL, 0, 1, function, kinds[reason->kind]};
    return question;
}

/* The number of a question among search->keys. */
static uint32_t rea__number_question(rea__question_search *search,
                                     const rea__hint_question *question) {
    rea__arena *arena = &search->job->scratch;
    const char *field = question->reason ? rea__field_of(question->reason) : NULL;
    if (field) return rea__names_add(arena, &search->keys, field, strlen(field));
    uint32_t key[2] = {question->kind,
                       question->kind == REA__ASKS_BINDING ? 0 : question->function};
    uint32_t number = rea__names_find(&search->keys, key, sizeof key);
    return number != REA_NONE ? number
                              : rea__names_add(arena, &search->keys,
                                               REA__COPY(arena, uint32_t, key, 2), sizeof key);
}

static const char *rea__line_of(rea__job *job, const rea_graph *graph,
                                const rea__hint_question *question) {
    static const char *const words[] = {"depth", "import", "callback", "alloca", "recursion"};
    const char *field = question->reason ? rea__field_of(question->reason) : NULL;
    if (question->kind == REA__ASKS_BINDING)
        return rea__image_of(graph, graph->functions.items[question->function].module)->bits == 32
                   ? "system binding on i386 ?"
                   : "system binding ?";
    return rea__format(&job->scratch, "%s %s%s ?", words[question->kind],
                       field                          ? "through "
                       : question->function_count > 1 ? "cycle of "
                                                      : "",
                       field ? field : rea__subject_for(job, graph, question->function));
}

/* `place` is the function in which it arises. */
static void rea__pose_question(rea__question_search *search, rea__hint_question question,
                               rea_id place) {
    uint32_t number = rea__number_question(search, &question);
    uint64_t order =
        ~rea__add_saturating(search->heights[place], search->stack->links.items[place].depth);
    if (number == search->questions.count) {
        question.order = order;
        REA__PUSH(&search->job->scratch, search->questions, question);
    }
    rea__hint_question *asked = &search->questions.items[number];
    asked->order = REA__MIN(asked->order, order);
    asked->reason_count += question.reason != NULL;
}

/* ---- Where to ask about a library ---- */

typedef struct rea__cut_builder {
    rea__network network;
    uint32_t *node_of; /* by function: its way in, which its way out follows; or 0 */
    rea__ids functions;
    rea__map node_of_question;
    size_t sure_count; /* the questions with lower numbers are asked whatever the cut */
} rea__cut_builder;

static uint32_t rea__node_for(rea__cut_builder *builder, rea_id f) {
    if (builder->node_of[f]) return builder->node_of[f];
    builder->node_of[f] = rea__add_node(&builder->network);
    rea__add_node(&builder->network);
    REA__PUSH(builder->network.arena, builder->functions, f);
    return builder->node_of[f];
}

static void rea__connect_reasons(rea__question_search *search, rea__cut_builder *builder,
                                 rea_id f) {
    const rea__image *library = rea__library_of(search, f);
    bool is_obscure =
        library && (rea__is_runtime_library(library->soname) ||
                    rea__is_in_library(&search->stack->hints, search->stack->graph, f));
    REA__EACH (i, search->stack->reasons, f) {
        rea__hint_question question = rea__question_about(&search->stack->reasons.items[i]);
        uint32_t number = rea__number_question(search, &question);
        if (number < builder->sure_count) continue;
        uint32_t *node = rea__map_place(builder->network.arena, &builder->node_of_question, number);
        if (*node == REA_NONE) {
            *node = rea__add_node(&builder->network);
            bool is_plain = !is_obscure || question.kind == REA__ASKS_BINDING;
            rea__add_flow_arc(&builder->network, *node, 1,
                              is_plain ? REA__PLAIN_QUESTION : REA__OBSCURE_QUESTION);
        }
        rea__add_flow_arc(&builder->network, builder->node_of[f] + 1, *node, REA__UNLIMITED);
    }
}

/* Every askable function comes in as a stop, and only those of the cut stay so. */
static void rea__choose_stops(rea__question_search *search) {
    const rea_stack *stack = search->stack;
    rea__arena *arena = &search->job->scratch;
    rea__cut_builder builder;
    REA__ZERO(builder);
    builder.network.arena = arena;
    builder.node_of = REA__NEW(arena, uint32_t, stack->calls.function_count);
    rea__add_node(&builder.network);
    rea__add_node(&builder.network);
    for (const rea_id *f = search->reached.items; f < REA__END(search->reached); f++) {
        if (search->stops[*f]) {
            rea__add_flow_arc(&builder.network, 0, rea__node_for(&builder, *f), REA__UNLIMITED);
            continue;
        }
        REA__EACH (i, stack->reasons, *f) {
            rea__hint_question question = rea__question_about(&stack->reasons.items[i]);
            rea__number_question(search, &question);
        }
    }
    builder.sure_count = search->keys.count;
    for (size_t next = 0; next < builder.functions.count; next++) {
        rea_id f = builder.functions.items[next];
        uint32_t node = builder.node_of[f];
        rea__add_flow_arc(&builder.network, node, node + 1,
                          search->stops[f] ? (uint32_t)REA__DEPTH_QUESTION : REA__UNLIMITED);
        rea__connect_reasons(search, &builder, f);
        REA__EACH (i, stack->calls, f) {
            rea_id to = stack->calls.items[i].to;
            if (stack->witnesses[to].has_reasons && !search->heights[to])
                rea__add_flow_arc(&builder.network, node + 1, rea__node_for(&builder, to),
                                  REA__UNLIMITED);
        }
    }
    const bool *is_near = rea__find_minimum_cut(&builder.network);
    for (const rea_id *f = builder.functions.items; is_near && f < REA__END(builder.functions); f++)
        search->stops[*f] = is_near[builder.node_of[*f]] && !is_near[builder.node_of[*f] + 1];
    REA__ZERO(search->keys);
}

/* ---- All questions ---- */

static void rea__ask_about_library(rea__question_search *search, rea_id f,
                                   rea__reason_search *behind, size_t *budget) {
    rea__hint_question question = {
        0, search->stack->links.items[f].depth, NULL, NULL, 0, 1, f, REA__ASKS_DEPTH};
    rea__gather_reasons(search->job, search->stack, f, behind, budget);
    for (size_t kind = 0; kind < REA__REASON_KINDS; kind++)
        question.reason_count += behind->by_kind[kind].count;
    rea__pose_question(search, question, f);
}

static rea__cycle_breakers rea__break_cycles_left(rea__question_search *search) {
    rea__ids passed = {NULL, 0, 0};
    for (const rea_id *f = search->reached.items; f < REA__END(search->reached); f++)
        if (!search->stops[*f]) REA__PUSH(&search->job->scratch, passed, *f);
    return rea__break_cycles(search->job, search->stack, &passed);
}

/* Nobody knows how often a library recurses, so its depth is asked instead. */
static rea__cycle_breakers rea__choose_breakers_to_ask(rea__question_search *search) {
    rea__cycle_breakers breakers = rea__break_cycles_left(search);
    bool has_changed = false;
    for (const rea__cycle_breaker *one = breakers.items; one < REA__END(breakers); one++)
        has_changed |= search->stops[one->function] = rea__is_askable(search, one->function);
    if (!has_changed) return breakers;
    rea__reach_from_roots(search);
    return rea__break_cycles_left(search);
}

/* One figure serves for the functions of a library that are about as deep as each other, and one
 * for its pointers that have no name. */
static bool rea__can_share_answer(const rea__question_search *search, const rea__hint_question *a,
                                  const rea__hint_question *b) {
    enum { MOST_SHARING = 16 };
    const rea__image *library = rea__library_of(search, a->function);
    uint64_t most = REA__MAX(a->bytes, b->bytes);
    if (a->kind != b->kind || !library || library != rea__library_of(search, b->function) ||
        a->function_count == MOST_SHARING)
        return false;
    if (a->kind == REA__ASKS_CALLBACK)
        return !rea__field_of(a->reason) && !rea__field_of(b->reason) &&
               a->reason->import == REA_NONE && b->reason->import == REA_NONE;
    return a->kind == REA__ASKS_DEPTH && !a->reason && !b->reason &&
           most - REA__MIN(a->bytes, b->bytes) <= most / 8 + 4096;
}

/* The length of "record." in the field that a question is about, or 0. */
static size_t rea__record_prefix(const rea__hint_question *question) {
    const char *field = question->reason ? rea__field_of(question->reason) : NULL;
    return field && strrchr(field, '.') ? (size_t)(strrchr(field, '.') - field) + 1 : 0;
}

/* A record with many callbacks gets one question, as a pattern. */
static void rea__merge_fields(rea__question_search *search) {
    enum { MOST_FIELDS = 3 };
    rea__arena *arena = &search->job->scratch;
    rea__hint_question *all = search->questions.items;
    size_t count = search->questions.count, kept = 0;
    rea__names records = {{NULL, 0, 0}, NULL, 0, 0};
    uint32_t *record_of = REA__NEW_RAW(arena, uint32_t, count),
             *fields = REA__NEW(arena, uint32_t, count);
    rea__hint_question **merged = REA__NEW(arena, rea__hint_question *, count);
    for (size_t i = 0; i < count; i++) {
        size_t size = rea__record_prefix(&all[i]);
        record_of[i] =
            size ? rea__names_add(arena, &records, all[i].reason->through, size) : REA_NONE;
        if (size) fields[record_of[i]]++;
    }
    for (size_t i = 0; i < count; i++) {
        bool is_merged = record_of[i] != REA_NONE && fields[record_of[i]] > MOST_FIELDS;
        if (is_merged && merged[record_of[i]]) {
            merged[record_of[i]]->reason_count += all[i].reason_count;
            continue;
        }
        all[kept++] = all[i];
        if (!is_merged) continue;
        merged[record_of[i]] = &all[kept - 1];
        all[kept - 1].line = rea__format(arena, "callback through %.*s* ?",
                                         (int)rea__record_prefix(&all[i]), all[i].reason->through);
    }
    search->questions.count = kept;
}

static void rea__word_questions(rea__question_search *search) {
    enum { MOST_COMPARED = 256 };
    rea__job *job = search->job;
    const rea_graph *graph = search->stack->graph;
    rea__hint_question *all = search->questions.items;
    size_t kept = 0;
    rea__sort(&job->scratch, all, search->questions.count, sizeof *all);
    for (size_t i = 0; i < search->questions.count; i++) {
        size_t same = rea__library_of(search, all[i].function)
                          ? kept - REA__MIN(kept, (size_t)MOST_COMPARED)
                          : kept;
        while (same < kept && !rea__can_share_answer(search, &all[same], &all[i])) same++;
        if (same == kept) {
            all[i].line = rea__line_of(job, graph, &all[i]);
            all[kept++] = all[i];
            continue;
        }
        all[same].line = rea__format(&job->scratch, "%.*s, %s ?", (int)strlen(all[same].line) - 2,
                                     all[same].line, rea__subject_for(job, graph, all[i].function));
        all[same].bytes = REA__MAX(all[same].bytes, all[i].bytes);
        all[same].reason_count = all[i].reason
                                     ? all[same].reason_count + all[i].reason_count
                                     : REA__MAX(all[same].reason_count, all[i].reason_count);
        all[same].function_count++;
    }
    search->questions.count = kept;
}

rea__questions rea__find_questions(rea__job *job, const rea_stack *stack, const rea_depth *roots,
                                   size_t count) {
    rea__arena *arena = &job->scratch;
    size_t function_count = stack->calls.function_count, budget = (size_t)1 << 24;
    rea__question_search search;
    REA__ZERO(search);
    search.job = job;
    search.stack = stack;
    for (size_t i = 0; i < count; i++)
        if (!roots[i].bounded) REA__PUSH(arena, search.roots, roots[i].function);
    if (!search.roots.count) return search.questions;
    for (size_t i = 0; i < stack->hints.handlers.count; i++)
        REA__PUSH(arena, search.roots, stack->hints.handlers.items[i].function);
    rea__list_libraries(&search);
    search.stops = REA__NEW(arena, bool, function_count);
    search.heights = REA__NEW(arena, uint64_t, function_count);
    rea__reach_from_roots(&search);
    for (const rea_id *f = search.reached.items; f < REA__END(search.reached); f++)
        search.stops[*f] = rea__is_askable(&search, *f);
    rea__reach_from_roots(&search);
    rea__choose_stops(&search);
    rea__reach_from_roots(&search);
    /* The depth of a function answers for all that it calls. */
    for (const rea_id *f = search.reached.items; f < REA__END(search.reached); f++)
        REA__EACH (i, stack->reasons, *f)
            search.stops[*f] |=
                rea__question_about(&stack->reasons.items[i]).kind == REA__ASKS_DEPTH;
    rea__reach_from_roots(&search);
    rea__cycle_breakers breakers = rea__choose_breakers_to_ask(&search);

    rea__reason_search behind;
    REA__ZERO(behind);
    for (const rea_id *f = search.reached.items; f < REA__END(search.reached); f++) {
        if (search.stops[*f]) rea__ask_about_library(&search, *f, &behind, &budget);
        REA__EACH (i, stack->reasons, *f) {
            rea__hint_question question = rea__question_about(&stack->reasons.items[i]);
            if (question.kind == REA__ASKS_DEPTH)
                REA__END(search.questions)[-1].reason = question.reason;
            else if (!search.stops[*f] && question.kind != REA__ASKS_RECURSION)
                rea__pose_question(&search, question, *f);
        }
    }
    for (const rea__cycle_breaker *one = breakers.items; one < REA__END(breakers); one++) {
        rea__hint_question question = {0, one->round, NULL,          NULL,
                                       1, 1,          one->function, REA__ASKS_RECURSION};
        if (one->cycle_size) question.function_count = one->cycle_size;
        rea__pose_question(&search, question, one->function);
    }
    rea__word_questions(&search);
    rea__merge_fields(&search);
    return search.questions;
}
