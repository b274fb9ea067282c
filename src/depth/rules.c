/* The user's hints and exclusions, as rules for the search of a path. */
#include "depth/rules.h"

bool rea__hints_allow(const rea__hinted_rules *rules, const rea_call *call) {
    const rea__hints *hints = &rules->hints;
    if (rea__is_dead_site(hints, rules->graph, call->from, call->site) ||
        (call->to != REA_NONE && (rea__hint_of(hints, call->to)->never_runs ||
                                  rea__is_dead_call(hints, call->from, call->to))))
        return false;
    if (call->kind < REA_CALL_POSSIBLE) return true;
    if (rules->base.only_proven) return false;
    if (!call->site) return !rea__hint_of(hints, call->from)->has_callbacks;
    uint32_t open = rea__open_call_at(rules->graph->parts, call->from, call->site);
    return open == REA_NONE ||
           !(hints->open_calls[open].is_closed || hints->open_calls[open].is_system);
}

static bool rea__rules_allow(rea__path_rules *base, const rea_call *call) {
    const rea__hinted_rules *rules = (const rea__hinted_rules *)base;
    return rea__hints_allow(rules, call) && (call->to == REA_NONE || !rules->is_excluded[call->to]);
}

void rea__read_rules(rea__job *job, const rea_graph *graph, const rea_path_rules *rules,
                     bool is_gate, rea__hinted_rules *result) {
    static const rea_hints_file no_profile = {"", 0, NULL};
    rea_stack_options options;
    REA__ZERO(options);
    if (rules && rules->hints) options = *rules->hints;
    if (!options.profile && !is_gate) options.profile = &no_profile;
    REA__ZERO(*result);
    result->graph = graph;
    result->hints = rea__read_hints(job, graph, &options);
    result->is_excluded = REA__NEW(&job->scratch, bool, graph->functions.count);
    result->base.allows = rea__rules_allow;
    result->base.added = &result->hints.calls;
    result->base.only_proven = rules && rules->only_proven;
    for (rea_id f = 0; is_gate && !options.with_aborts && f < graph->functions.count; f++)
        result->is_excluded[f] = rea__hint_of(&result->hints, f)->aborts;
    for (size_t i = 0; rules && i < rules->exclude_count; i++) {
        rea__subject subject = rea__match_subject(job, graph, rules->exclude[i]);
        if (subject.is_site)
            rea__fail(
                job, REA_ERROR_ARGUMENT,
                "%.200s is only a part of a function; leave its calls out with a `never` hint",
                subject.text);
        for (size_t j = 0; j < subject.found.functions.count; j++) {
            rea__ids forms = rea__forms_of(job, graph, subject.found.functions.items[j]);
            while (forms.count) result->is_excluded[forms.items[--forms.count]] = true;
        }
    }
}
