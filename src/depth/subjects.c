/* What a hint is about: a function, an address or a line, as on the command line; a pattern;
 * `under F` for F and all that it calls in its module, short of an abort; `callers of F`; `callees
 * of F`; `calls of F`; `cycle of F`; or `through FIELD`. */
#include "depth/hints.h"
#include "graph/narrow/narrow.h"
#include "targets/path.h"
#include "targets/targets.h"

rea__ids rea__functions_named(rea__job *job, const rea_graph *graph, const char *name,
                              const bool *is_allowed) {
    const rea__name_index *index = rea__require(job, graph, REA__PART_NAMES)->names;
    uint32_t number = rea__names_find(&index->names, name, strlen(name));
    rea__ids found = {NULL, 0, 0};
    if (number == REA_NONE) return found;
    REA__EACH (i, *index, number) {
        rea_id f = index->items[i].function, module = graph->functions.items[f].module;
        if (!is_allowed || (module != REA_NONE && is_allowed[module]))
            REA__PUSH(&job->scratch, found, f);
    }
    return found;
}

static rea__ids rea__functions_matching(rea__job *job, const rea_graph *graph, const char *pattern,
                                        const bool *is_allowed) {
    const rea__name_index *index = rea__require(job, graph, REA__PART_NAMES)->names;
    rea__addresses matches = {NULL, 0, 0};
    rea__name_buffer buffer = {NULL, 0, 0};
    for (uint32_t n = 0; n < index->names.count; n++) {
        const char *name = index->names.items[n].bytes;
        if (!rea__matches_name(pattern, name, rea__demangle(job, &buffer, name))) continue;
        REA__EACH (i, *index, n) REA__PUSH(&job->scratch, matches, index->items[i].function);
    }
    matches.count = rea__sort_unique(&job->scratch, matches.items, matches.count);
    rea__ids found = {NULL, 0, 0};
    for (size_t i = 0; i < matches.count; i++) {
        rea_id module = graph->functions.items[matches.items[i]].module;
        if (!is_allowed || (module != REA_NONE && is_allowed[module]))
            REA__PUSH(&job->scratch, found, (rea_id)matches.items[i]);
    }
    return found;
}

/* A name may hold a wildcard itself, as `operator*` does, so it is tried as it stands first. */
rea__subject rea__match_subject(rea__job *job, const rea_graph *graph, const char *text) {
    rea__subject subject = {
        rea__find_functions(job, graph, text), text, NULL, NULL, false, false, false};
    const rea__found *found = &subject.found;
    if (found->functions.count) {
        const rea_function *first = &graph->functions.items[found->functions.items[0]];
        uint64_t start = rea__shown_in(graph, first->id, first->address);
        subject.is_site = found->code.count || (found->is_address && found->address != start);
    } else if (strpbrk(text, "*?")) {
        rea__need_symbols(job, graph, text, REA__IS_PATTERN);
        subject.found.functions = rea__functions_matching(job, graph, text, NULL);
        subject.is_many = true;
    }
    return subject;
}

static rea__subject rea__read_plain_subject(rea__job *job, const rea_graph *graph,
                                            rea__subject_scope scope, const char *text) {
    rea__subject subject;
    if (scope.is_profile) {
        if (scope.needs_skipped && !scope.is_allowed)
            rea__need_symbols(job, graph, text, strchr(text, '*') ? REA__IS_PATTERN : 0);
        REA__ZERO(subject);
        subject.text = text;
        subject.found.functions =
            (strchr(text, '*') ? rea__functions_matching : rea__functions_named)(job, graph, text,
                                                                                 scope.is_allowed);
        subject.is_many = true;
        return subject;
    }
    subject = rea__match_subject(job, graph, text);
    size_t count = subject.found.functions.count;
    if (subject.is_many && !count)
        rea__fail(job, REA_ERROR_ARGUMENT, "no function matches '%.200s'", text);
    /* This fails, with the nearest names or the candidates. */
    if (!subject.is_many && count != 1) rea__find_one_subject(job, graph, text);
    return subject;
}

static void rea__widen_to_callees(rea__job *job, const rea_graph *graph, const rea__hints *hints,
                                  rea__ids *functions) {
    rea__map seen = {NULL, 0, 0};
    for (size_t i = 0; i < functions->count; i++)
        *rea__map_place(&job->scratch, &seen, functions->items[i]) = true;
    for (size_t i = 0; i < functions->count; i++) {
        REA__EACH_CALL (each, graph, functions->items[i]) {
            const rea_function *all = graph->functions.items;
            if (all[each.call.to].module != all[each.call.from].module ||
                (hints && rea__hint_of(hints, each.call.to)->aborts))
                continue;
            uint32_t *is_seen = rea__map_place(&job->scratch, &seen, each.call.to);
            if (*is_seen == REA_NONE) REA__PUSH(&job->scratch, *functions, each.call.to);
            *is_seen = true;
        }
    }
}

static rea__ids rea__callers_among(rea__job *job, const rea_graph *graph, const rea__ids *callees,
                                   const bool *is_allowed) {
    rea__ids callers = {NULL, 0, 0};
    for (size_t i = 0; i < callees->count; i++) {
        const rea__caller_ids *all = &rea__require(job, graph, REA__PART_CALLER_IDS)->caller_ids;
        REA__EACH (c, *all, callees->items[i]) {
            rea_id module = graph->functions.items[all->items[c]].module;
            if (!is_allowed || (module != REA_NONE && is_allowed[module]))
                REA__PUSH(&job->scratch, callers, all->items[c]);
        }
    }
    return callers;
}

static rea__ids rea__callees_of(rea__job *job, const rea_graph *graph, const rea__ids *callers) {
    rea__ids callees = {NULL, 0, 0};
    for (size_t i = 0; i < callers->count; i++)
        REA__EACH_CALL (each, graph, callers->items[i])
            REA__PUSH(&job->scratch, callees, each.call.to);
    return callees;
}

/* A call of an IFUNC goes to the resolver's choices, and is open if those may not be all. */
static void rea__turn_to_calls(rea__job *job, const rea_graph *graph, rea__subject *subject) {
    rea__ids *functions = &subject->found.functions;
    bool *is_callee = REA__NEW(&job->scratch, bool, graph->functions.count);
    for (size_t i = 0, end = functions->count; i < end; i++) {
        rea__ids forms = rea__forms_of(job, graph, functions->items[i]);
        for (size_t j = 1; j < forms.count; j++)
            REA__PUSH(&job->scratch, *functions, forms.items[j]);
    }
    for (size_t i = 0; i < functions->count; i++) is_callee[functions->items[i]] = true;
    *functions = rea__callers_among(job, graph, functions, NULL);
    subject->is_callee = is_callee;
    subject->is_site = true;
}

static bool rea__goes_through(const rea_graph *graph, uint32_t open_call, const char *name) {
    const char *through = graph->parts->target_cache->calls[open_call].targets->through;
    return through && (!strcmp(through, name) || rea__matches_name(name, through, NULL));
}

static void rea__index_fields(rea__job *job, const rea_graph *graph, rea__field_index *fields) {
    rea__addresses pairs = {NULL, 0, 0};
    if (graph->program) rea__facts_of_calls(job, graph, NULL);
    for (rea_id f = 0; f < graph->summary_count; f++) {
        REA__EACH (i, graph->parts->open_calls, f) {
            const char *name = graph->parts->target_cache->calls[i].targets->through;
            if (!name) continue;
            uint64_t number = rea__names_add(&job->scratch, &fields->names, name, strlen(name));
            REA__PUSH(&job->scratch, pairs, number << 32 | f);
        }
    }
    fields->callers = rea__group_pairs(&job->scratch, &pairs, fields->names.count);
}

static rea__subject rea__read_field_subject(rea__job *job, const rea_graph *graph,
                                            rea__field_index *fields, const char *name) {
    rea__subject subject;
    REA__ZERO(subject);
    subject.text = subject.through = name;
    subject.is_site = subject.is_many = true;
    if (!fields->callers.first) rea__index_fields(job, graph, fields);
    uint32_t exact = rea__names_find(&fields->names, name, strlen(name));
    bool is_pattern = strpbrk(name, "*?") != NULL;
    rea__addresses callers = {NULL, 0, 0};
    for (uint32_t n = is_pattern ? 0 : exact; n < fields->names.count; n++) {
        if (n == exact || rea__matches_name(name, fields->names.items[n].bytes, NULL))
            REA__EACH (i, fields->callers, n)
                REA__PUSH(&job->scratch, callers, fields->callers.items[i]);
        if (!is_pattern) break;
    }
    callers.count = rea__sort_unique(&job->scratch, callers.items, callers.count);
    for (size_t i = 0; i < callers.count; i++)
        REA__PUSH(&job->scratch, subject.found.functions, (rea_id)callers.items[i]);
    return subject;
}

static rea__subject rea__read_subject(rea__job *job, const rea_graph *graph,
                                      rea__subject_scope scope, const char *text) {
    enum { THROUGH, UNDER, CALLERS, CALLEES, CALLS, CYCLE, PLAIN };
    static const char *const forms[] = {"through ",    "under ",    "callers of ",
                                        "callees of ", "calls of ", "cycle of "};
    size_t form = 0;
    while (form < PLAIN && strncmp(text, forms[form], strlen(forms[form])) != 0) form++;
    if (form == PLAIN) return rea__read_plain_subject(job, graph, scope, text);
    const char *name = text + strlen(forms[form]);
    name += strspn(name, " ");
    if (form == THROUGH) {
        rea__subject subject = rea__read_field_subject(job, graph, scope.fields, name);
        if (!subject.found.functions.count && !scope.is_profile)
            rea__fail(job, REA_ERROR_ARGUMENT, "no call goes through '%.200s'", name);
        return subject;
    }
    bool needs_callers = form == CALLERS && scope.needs_skipped && !scope.is_allowed;
    scope.needs_skipped |= form == CALLEES;
    rea__subject subject = rea__read_plain_subject(job, graph, scope, name);
    rea__ids *functions = &subject.found.functions;
    if (subject.is_site) rea__fail(job, REA_ERROR_ARGUMENT, "%.200s is no whole function", name);
    subject.is_cycle = form == CYCLE;
    if (needs_callers) rea__need_functions(scope.needs, functions, REA__NEEDS_USERS);
    if (form == UNDER) rea__widen_to_callees(job, graph, scope.hints, functions);
    if (form == CALLERS) *functions = rea__callers_among(job, graph, functions, scope.is_allowed);
    if (form == CALLEES) *functions = rea__callees_of(job, graph, functions);
    if (form == CALLS && functions->count) rea__turn_to_calls(job, graph, &subject);
    subject.text = text;
    subject.is_many = true;
    return subject;
}

rea__subjects rea__read_subjects(rea__job *job, const rea_graph *graph, rea__subject_scope scope,
                                 char *text) {
    rea__subjects subjects = {NULL, 0, 0};
    text = rea__trim(text);
    if (!*text) rea__fail(job, REA_ERROR_FORMAT, "expected a function");
    bool is_one_name = !scope.is_profile && strchr(text, ',') &&
                       rea__find_functions(job, graph, text).functions.count;
    for (const char *name; (name = is_one_name ? text : rea__take_listed_name(&text)) != NULL;) {
        rea__subject subject = rea__read_subject(job, graph, scope, name);
        REA__PUSH(&job->scratch, subjects, subject);
        if (is_one_name) break;
    }
    return subjects;
}

bool rea__subject_covers(const rea_graph *graph, const rea__subject *subject, rea_id function,
                         uint64_t address) {
    if (subject->through) {
        uint32_t call = rea__open_call_at(graph->parts, function, address);
        return call != REA_NONE && rea__goes_through(graph, call, subject->through);
    }
    if (subject->is_callee) {
        REA__EACH_CALL (each, graph, function)
            if (each.call.site == address && subject->is_callee[each.call.to]) return true;
        return false;
    }
    if (subject->found.code.count)
        return rea__found_code_at(&subject->found, graph->functions.items[function].module,
                                  address) != NULL;
    return !subject->is_site || rea__shown_in(graph, function, address) == subject->found.address;
}
