/* The gate that some functions must never reach others. One search from each start finds all that
 * it reaches, and notes each step into forbidden code without taking it. Inlined copies and system
 * calls are then looked for in what was reached. */
#include "depth/rules.h"
#include "inspect/inspect.h"
#include "source/source.h"
#include "targets/targets.h"

#define REA__MOST_VIOLATIONS 1000

typedef struct rea__owned_violations {
    rea_violations violations;
    rea__store store;
} rea__owned_violations;

typedef struct rea__gate {
    rea__hinted_rules rules;
    rea__job *job;
    const rea_graph *graph;
    const char *const *from, *const *to;
    size_t from_count, to_count;
    const rea_path_rules *given;

    /* What is forbidden. */
    rea_id *forbidden_as;     /* by function: itself, the IFUNC that it is a form of, or REA_NONE */
    rea__source_ranges code;  /* inlined copies and lines */
    rea__texts system_calls;  /* patterns */
    rea_system_calls entries; /* all of the program, if there is such a pattern */

    REA__ARRAY(rea_call) trespasses; /* of the search in hand */
    rea__map noted;                  /* the same, by rea__site_key */
    bool *is_reached;                /* by any search */
    REA__ARRAY(rea_violation) found;
    rea__texts absent;
    rea__owned_violations *result;
} rea__gate;

/* ---- What is forbidden ---- */

static bool rea__forbid_functions(rea__gate *gate, const rea__ids *functions) {
    for (size_t i = 0; i < functions->count; i++) {
        rea__ids forms = rea__forms_of(gate->job, gate->graph, functions->items[i]);
        for (size_t j = 0; j < forms.count; j++)
            gate->forbidden_as[forms.items[j]] = forms.items[0];
    }
    return functions->count;
}

typedef struct rea__pattern_test {
    rea__job *job;
    const char *pattern;
    rea__name_buffer buffer;
} rea__pattern_test;

static bool rea__passes_pattern(void *context, const char *name) {
    rea__pattern_test *test = (rea__pattern_test *)context;
    return rea__matches_name(test->pattern, name, rea__demangle(test->job, &test->buffer, name));
}

/* The inlined copies in the files that the user named. */
static bool rea__forbid_copies(rea__gate *gate, const rea__subject *subject) {
    rea__job *job = gate->job;
    const rea_graph *graph = gate->graph;
    bool *is_allowed = REA__NEW(&job->scratch, bool, graph->modules.count);
    for (rea_id m = 0; rea__image_of(graph, m); m++)
        is_allowed[m] = !rea__image_of(graph, m)->linkage.is_needed;
    rea__source_ranges code = subject->found.code;
    rea__pattern_test test = {job, subject->text, {NULL, 0, 0}};
    if (!code.count && !subject->is_many)
        rea__find_copies(job, graph, subject->text, is_allowed, &code);
    for (rea_id m = 0; !subject->found.code.count && subject->is_many && rea__image_of(graph, m);
         m++)
        if (is_allowed[m])
            rea__find_inlined(job, graph->program->debug, m, rea__passes_pattern, &test, &code);
    size_t before = gate->code.count;
    for (const rea__source_range *each = code.items; each < REA__END(code); each++) {
        const char *name = each->inlined ? each->inlined->function : NULL;
        if (subject->is_many && (!name || !rea__passes_pattern(&test, name))) continue;
        /* glibc's headers wrap a call in an inline function of the same name. */
        if (name && strncmp(name, "_Z", 2) != 0 && each->inlined->file &&
            strstr(each->inlined->file, "/bits/"))
            continue;
        /* A clone, such as f.isra.0, is a whole function. */
        rea_id host = rea__function_holding(graph, each->module, each->start);
        if (each->inlined || subject->is_site)
            REA__PUSH(&job->scratch, gate->code, *each);
        else if (host != REA_NONE)
            gate->forbidden_as[host] = host;
    }
    return gate->code.count > before;
}

static bool rea__forbid_system_calls(rea__gate *gate, const char *pattern) {
    enum { MOST_NUMBERS = 512 };
    bool names_one = rea__matches_name(pattern, "syscall", NULL);
    for (unsigned i = 0; !names_one && i < 2u * MOST_NUMBERS; i++) {
        const char *name = rea__system_call_name(&gate->job->scratch, i % 2 ? 32 : 64, i / 2);
        names_one = name && rea__matches_name(pattern, name, NULL);
    }
    if (!names_one || !gate->graph->program) return false;
    if (!gate->system_calls.count)
        gate->entries =
            rea__find_system_calls(gate->job, &gate->job->scratch, gate->graph->program, NULL);
    REA__PUSH(&gate->job->scratch, gate->system_calls, pattern);
    return gate->entries.count;
}

static bool rea__forbid_symbol(rea__gate *gate, const char *name) {
    rea__need_symbols(gate->job, gate->graph, name, 0);
    rea__ids named = rea__functions_named(gate->job, gate->graph, name, NULL);
    return rea__forbid_functions(gate, &named);
}

/* Returns whether the text stands for anything. */
static bool rea__forbid_text(rea__gate *gate, const char *text) {
    /* What glibc's headers turn a call into. */
    static const char *const variants[][2] = {{"", ""},          {"__", "_chk"},    {"", "64"},
                                              {"__isoc99_", ""}, {"__isoc23_", ""}, {"__", "_2"},
                                              {"__", "64_2"}};
    /* And what compilers do. */
    static const char *const rewrites[][2] = {
        {"printf", "puts"},    {"printf", "putchar"}, {"fprintf", "fputs"}, {"fprintf", "fputc"},
        {"fprintf", "fwrite"}, {"fputs", "fputc"},    {"fputs", "fwrite"},  {"puts", "putchar"},
        {"malloc", "calloc"},  {"realloc", "malloc"}};
    rea__job *job = gate->job;
    rea__subject subject = rea__match_subject(job, gate->graph, text);
    bool exists =
        !subject.found.code.count && rea__forbid_functions(gate, &subject.found.functions);
    for (size_t i = 0; i < REA__COUNT(variants); i++) {
        const char *name =
            rea__format(&job->scratch, "%s%s%s", variants[i][0], text, variants[i][1]);
        exists |= rea__forbid_symbol(gate, name);
    }
    for (size_t i = 0; i < REA__COUNT(rewrites); i++)
        if (!strcmp(text, rewrites[i][0])) exists |= rea__forbid_symbol(gate, rewrites[i][1]);
    exists |= rea__forbid_copies(gate, &subject);
    exists |= rea__forbid_system_calls(gate, text);
    return exists;
}

static void rea__read_forbidden(rea__gate *gate) {
    rea__job *job = gate->job;
    for (size_t i = 0; i < gate->to_count; i++) {
        if (strchr(gate->to[i], ',') && rea__forbid_text(gate, gate->to[i])) continue;
        char *list = rea__format(&job->keep, "%s", gate->to[i]);
        if (!*list) rea__fail(job, REA_ERROR_ARGUMENT, "a forbidden name is empty");
        for (const char *name; (name = rea__take_listed_name(&list)) != NULL;)
            if (*name && !rea__forbid_text(gate, name)) REA__PUSH(&job->keep, gate->absent, name);
    }
}

/* ---- One search ---- */

static bool rea__gate_allows(rea__path_rules *base, const rea_call *call) {
    rea__gate *gate = (rea__gate *)base;
    if (!rea__hints_allow(&gate->rules, call)) return false;
    if (call->to == REA_NONE) return true;
    if (gate->forbidden_as[call->to] == REA_NONE) return !gate->rules.is_excluded[call->to];
    if (gate->rules.is_excluded[call->to] && !rea__hint_of(&gate->rules.hints, call->to)->aborts)
        return false;
    rea_call step = *call;
    step.to = gate->forbidden_as[call->to];
    uint32_t *last = rea__map_place(&gate->job->scratch, &gate->noted,
                                    rea__site_key(gate->graph, call->from, call->site));
    if (*last != step.to) REA__PUSH(&gate->job->scratch, gate->trespasses, step);
    *last = step.to;
    return false;
}

/* The way to a function that was reached, or to the start's own code; and then `last`, if any. */
static rea_violation *rea__add_violation(rea__gate *gate, const rea__reach_tree *tree,
                                         const rea__found *from, rea_id f, uint64_t site,
                                         const rea_call *last) {
    rea_id module = gate->graph->functions.items[f].module;
    const rea__source_range *own = from->code.count ? rea__found_code_at(from, module, site) : NULL;
    if ((!own && !tree->reach[f]) || gate->result->violations.total++ >= REA__MOST_VIOLATIONS)
        return NULL;
    rea_violation *violation = REA__APPEND(&gate->job->keep, gate->found);
    REA__ZERO(*violation);
    rea_path *path = &violation->way.path;
    rea_path here = {f, f, REA_REACH_PROVEN, NULL, 0};
    *path = own ? here : rea__path_in_tree(gate->job, tree, f);
    if (!own && from->code.count)
        own = rea__found_code_at(from, gate->graph->functions.items[path->from].module,
                                 path->steps->site);
    violation->way.from_inlined = own ? own->inlined : NULL;
    if (!last) return violation;
    rea_call *steps = REA__NEW_RAW(&gate->job->keep, rea_call, path->step_count + 1);
    for (size_t i = 0; i < path->step_count; i++) steps[i] = path->steps[i];
    steps[path->step_count++] = *last;
    path->steps = steps;
    path->to = last->to;
    if (last->kind >= REA_CALL_POSSIBLE) path->reach = REA_REACH_POSSIBLE;
    return violation;
}

static void rea__find_inlined_violations(rea__gate *gate, const rea__reach_tree *tree,
                                         const rea__found *from) {
    rea__map listed = {NULL, 0, 0};
    for (const rea__source_range *each = gate->code.items; each < REA__END(gate->code); each++) {
        rea_id host = rea__function_holding(gate->graph, each->module, each->start);
        uint64_t key = each->inlined ? (uintptr_t)each->inlined : host;
        if (host == REA_NONE || rea__map_get(&listed, key) != REA_NONE) continue;
        rea_violation *violation = rea__add_violation(gate, tree, from, host, each->start, NULL);
        if (!violation) continue;
        violation->way.to_inlined = each->inlined;
        *rea__map_place(&gate->job->scratch, &listed, key) = true;
    }
}

static void rea__find_system_call_violations(rea__gate *gate, const rea__reach_tree *tree,
                                             const rea__found *from) {
    for (size_t i = 0; i < gate->entries.count; i++) {
        const rea_system_call *entry = &gate->entries.items[i];
        bool is_named = false;
        for (const char **pattern = gate->system_calls.items;
             pattern < REA__END(gate->system_calls); pattern++)
            is_named |= rea__matches_name(*pattern, "syscall", NULL) ||
                        (entry->name && rea__matches_name(*pattern, entry->name, NULL));
        bool may_be = entry->number < 0 && !entry->is_forwarded && !gate->rules.base.only_proven;
        if ((!is_named && !may_be) ||
            rea__is_dead_site(&gate->rules.hints, gate->graph, entry->function, entry->site))
            continue;
        rea_violation *violation =
            rea__add_violation(gate, tree, from, entry->function, entry->site, NULL);
        if (!violation) continue;
        violation->system_call =
            rea__format(&gate->job->keep, "%s", entry->name ? entry->name : "?");
        violation->site = entry->site;
        if (!is_named) violation->way.path.reach = REA_REACH_POSSIBLE;
    }
}

static void rea__search_from_text(rea__gate *gate, const char *text) {
    rea__job *job = gate->job;
    const rea_graph *graph = gate->graph;
    rea__subject from = rea__match_subject(job, graph, text);
    if (from.is_many && !from.found.functions.count)
        rea__fail(job, REA_ERROR_ARGUMENT, "no function matches '%.200s'", text);
    if (!from.found.functions.count) rea__find_one_subject(job, graph, text);
    rea__path_question question;
    REA__ZERO(question);
    question.from = REA_NONE;
    REA__ZERO(gate->rules.base.starts);
    if (from.found.code.count)
        rea__list_first_steps(job, graph, &from.found, &gate->rules.base, &question);
    else
        gate->rules.base.starts = from.found.functions;
    gate->trespasses.count = 0;
    rea__map_clear(&job->scratch, &gate->noted);
    rea__reach_tree tree = rea__search_tree(job, graph, &question, &gate->rules.base);
    for (const rea_call *step = gate->trespasses.items; step < REA__END(gate->trespasses); step++)
        rea__add_violation(gate, &tree, &from.found, step->from, step->site, step);
    rea__find_inlined_violations(gate, &tree, &from.found);
    rea__find_system_call_violations(gate, &tree, &from.found);
    for (rea_id f = 0; f < graph->functions.count; f++) gate->is_reached[f] |= tree.reach[f] != 0;
}

static void rea__list_blind_spots(rea__gate *gate, rea_violations *result) {
    const rea_graph *graph = gate->graph;
    const rea__parts *parts = graph->parts;
    rea__ids imports = {NULL, 0, 0};
    for (rea_id f = 0; f < graph->functions.count; f++) {
        if (!gate->is_reached[f]) continue;
        if (graph->functions.items[f].is_import && !(parts->outside.roles[f] & REA__IS_ABSENT))
            REA__PUSH(&gate->job->keep, imports, f);
        REA__EACH (i, parts->open_calls, f) {
            rea_call call = {
                parts->open_calls.items[i].site, 0, f, REA_NONE, REA_CALL_POSSIBLE, false, false};
            if (gate->rules.base.only_proven) {
                result->open_call_count += !gate->rules.hints.open_calls[i].is_closed;
            } else if (rea__hints_allow(&gate->rules, &call)) {
                const rea__pointer_targets *own =
                    rea__require_targets(gate->job, graph)->calls[i].targets;
                if (own->basis ? !own->is_closed : parts->outside.has_unknown_code)
                    result->open_call_count++;
            }
        }
    }
    result->imports = imports.items;
    result->import_count = imports.count;
}

static void rea__forbid_task(rea__job *job, void *context) {
    rea__gate *gate = (rea__gate *)context;
    const rea_graph *graph = gate->graph;
    size_t count = graph->functions.count;
    if (!gate->from_count || !gate->to_count)
        rea__fail(job, REA_ERROR_ARGUMENT, "give a function to start from, and one to forbid");
    gate->job = job;
    gate->result = REA__NEW(&job->keep, rea__owned_violations, 1);
    rea__require(job, graph, REA__PART_PLACES | REA__PART_OUTSIDE);
    rea__read_rules(job, graph, gate->given, true, &gate->rules);
    gate->rules.base.allows = rea__gate_allows;
    gate->rules.base.skips_unknown = true;
    gate->is_reached = REA__NEW(&job->scratch, bool, count);
    gate->forbidden_as = REA__NEW_RAW(&job->scratch, rea_id, count);
    memset(gate->forbidden_as, 0xff, count * sizeof *gate->forbidden_as);
    rea__read_forbidden(gate);
    for (size_t i = 0; i < gate->from_count; i++) rea__search_from_text(gate, gate->from[i]);
    rea_violations *result = &gate->result->violations;
    rea__list_blind_spots(gate, result);
    result->items = gate->found.items;
    result->count = gate->found.count;
    result->absent = gate->absent.items;
    result->absent_count = gate->absent.count;
}

rea_violations *rea_graph_forbid(const rea_graph *graph, const char *const *from, size_t from_count,
                                 const char *const *to, size_t to_count,
                                 const rea_path_rules *rules, rea_error *error) {
    rea__gate gate;
    rea__store store;
    REA__ZERO(gate);
    REA__ZERO(store);
    gate.graph = graph;
    gate.from = from;
    gate.from_count = from_count;
    gate.to = to;
    gate.to_count = to_count;
    gate.given = rules;
    if (!rea__run(&graph->options, &store, rea__forbid_task, &gate, error)) return NULL;
    gate.result->store = store;
    return &gate.result->violations;
}

void rea_violations_free(rea_violations *violations) {
    if (violations) rea__store_free(&((rea__owned_violations *)(void *)violations)->store);
}
