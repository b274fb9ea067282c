/* The end of discovery: choosing which entries are functions, numbering them, and changing the
 * targets of their sites from entries to functions. */
#include "discover/analysis.h"

typedef struct rea__ordered_entry {
    uint64_t key;
    uint64_t entry;
} rea__ordered_entry;

typedef REA__ARRAY(rea__site) rea__site_list;

/* What an instruction of function `taker` takes. Its own labels are no functions. */
static rea_id rea__entry_taken(const rea__analysis *analysis, const rea__candidate_start *taken,
                               rea_id taker) {
    const rea__facts *facts = analysis->facts;
    rea_id id = rea__entry_near(&facts->modules[taken->module], taken->address);
    const rea__claim *claim =
        id == REA_NONE ? rea__claim_at(&analysis->searches[taken->module], taken->address) : NULL;
    if (claim && analysis->work.items[claim->entry].result->summary.may_hold_others)
        id = claim->entry;
    return id == taker && facts->entries.items[id].address != taken->address ? REA_NONE : id;
}

static void rea__mark_references(rea__analysis *analysis) {
    rea__entry *entries = analysis->facts->entries.items;
    size_t count = analysis->facts->entries.count;
    for (size_t id = 0; id < count; id++)
        entries[id].flags &= (uint16_t) ~(REA__ABSORBED | REA__TAIL_CALLED);
    for (size_t id = 0; id < count; id++) {
        rea__prefetch_result(analysis, id + 8);
        const rea__result *result = analysis->work.items[id].result;
        if (!result || !result->is_plausible) continue;
        for (uint32_t i = 0; i < result->found->candidate_count; i++) {
            const rea__candidate_start *candidate = &result->found->candidates[i];
            if (candidate->flags <= REA__TAKEN && !(candidate->flags & REA__CALLED))
                candidate->target->id = rea__entry_taken(analysis, candidate, (rea_id)id);
        }
        for (uint32_t i = 0; i < result->found->absorbed_count; i++)
            if (result->found->absorbed[i] != id)
                entries[result->found->absorbed[i]].flags |= REA__ABSORBED;
        for (uint32_t i = 0; result->has_tail_to_guess && i < result->summary.site_count; i++) {
            const rea__site *site = &result->summary.sites[i];
            if (site->is_tail && rea__target_function(site->target) != REA_NONE)
                entries[site->target.id].flags |= REA__TAIL_CALLED;
        }
    }
}

/* A guess that lies in another function's code is a piece of that function. */
static void rea__mark_covered_guesses(rea__analysis *analysis, rea_id module) {
    const rea__module_search *search = &analysis->searches[module];
    uint64_t furthest = 0;
    for (const rea__claim *claim = search->claims.items; claim < REA__END(search->claims);
         claim++) {
        rea__entry *entry = &analysis->facts->entries.items[claim->entry];
        bool is_shared = claim + 1 < REA__END(search->claims) && claim[1].start == claim->start;
        if (claim->start == entry->address && !entry->end && (is_shared || furthest > claim->start))
            entry->flags |= REA__ABSORBED;
        furthest = claim->furthest;
    }
}

/* Records where a stub leads, for pointers in data that hold its address. Returns whether it is a
 * stub. */
static bool rea__note_stub(rea__analysis *analysis, rea__builder *builder, rea_id module,
                           uint64_t address) {
    rea__facts *facts = analysis->facts;
    rea__target target;
    if (!rea__find_stub_target(builder, address, &target)) return false;
    if (target.id == REA_NONE) return true;
    *rea__map_place(&analysis->job->keep, &facts->modules[module].stub_at, address) =
        (uint32_t)facts->stubs.count;
    REA__PUSH(&analysis->job->keep, facts->stubs, target);
    return true;
}

/* Data may lead to any stub: a fixed image gives that as the import's address, and so does a table
 * of offsets. */
static void rea__note_stubs(rea__analysis *analysis, rea__builder *builder, rea_id module) {
    const rea__image *image = analysis->facts->modules[module].image;
    if (!image->bits) return;
    rea__enter_module(builder, module);
    for (const rea__segment *segment = image->segments.items; segment < REA__END(image->segments);
         segment++) {
        if (!segment->is_stubs || !segment->is_code) continue;
        size_t step = image->is_windows ? 1
                      : segment->name && !strcmp(segment->name, ".plt") && segment->size % 16 == 0
                          ? 16
                          : 8;
        for (size_t at = 0; at < segment->size; at += step)
            rea__note_stub(analysis, builder, module, segment->start + at);
    }
}

static bool rea__is_listed_function(rea__analysis *analysis, rea__builder *builder, rea_id id) {
    const rea__entry *entry = &analysis->facts->entries.items[id];
    if (!analysis->work.items[id].result || !analysis->work.items[id].result->is_plausible)
        return false;
    if (entry->flags & REA__ABSORBED && !(entry->flags & (REA__SURE | REA__TAIL_CALLED)))
        return false;
    /* A stub is one instruction, or one after a landing mark. */
    const rea__summary *summary = &analysis->work.items[id].result->summary;
    if (summary->size > 16 || summary->site_count != 1 || !summary->sites->is_tail) return true;
    rea__enter_module(builder, entry->module);
    return !rea__note_stub(analysis, builder, entry->module, entry->address);
}

static void rea__renumber(const rea__facts *facts, rea__target *target) {
    if (rea__target_function(*target) != REA_NONE) target->id = facts->function_of[target->id];
}

/* Appends a site for each function that a resolver can return, and an open one if there may be
 * more. */
static void rea__expand_ifunc(rea__analysis *analysis, rea__site site, rea__site_list *sites) {
    rea__arena *keep = &analysis->job->keep;
    const rea__result *resolver = analysis->work.items[site.target.id].result;
    const rea__summary *chooser = &resolver->summary;
    size_t first = sites->count;
    site.kind = REA__SITE_PROVEN;
    /* An unoptimized resolver leaves the choice to a function that it calls. */
    for (uint32_t next = 0; chooser;) {
        for (uint32_t i = 0; i < chooser->taking_count; i++) {
            site.target = chooser->takings[i].target;
            bool is_new = site.target.id != REA_NONE;
            for (size_t j = first; j < sites->count && is_new; j++)
                is_new = memcmp(&sites->items[j].target, &site.target, sizeof site.target) != 0;
            if (is_new && sites->count - first < 256) REA__PUSH(keep, *sites, site);
        }
        for (chooser = NULL;
             !chooser && sites->count == first && next < resolver->summary.site_count; next++) {
            rea_id helper = rea__target_function(resolver->summary.sites[next].target);
            if (helper != REA_NONE) chooser = &analysis->work.items[helper].result->summary;
        }
    }
    if (resolver->found->results.end && sites->count > first && sites->count - first < 256) return;
    site.kind = REA__SITE_OPEN;
    site.target = rea__target_for(REA_NONE, REA_NONE);
    REA__PUSH(keep, *sites, site);
}

static void rea__expand_ifuncs(rea__analysis *analysis, rea__summary *summary) {
    rea__site_list sites = {NULL, 0, 0};
    for (uint32_t i = 0; i < summary->site_count; i++) {
        if (summary->sites[i].kind == REA__SITE_IFUNC)
            rea__expand_ifunc(analysis, summary->sites[i], &sites);
        else
            REA__PUSH(&analysis->job->keep, sites, summary->sites[i]);
    }
    summary->sites = sites.items;
    summary->site_count = (uint32_t)sites.count;
}

typedef struct rea__numbering {
    const rea__analysis *analysis;
    const rea__ordered_entry *order;
    rea__summary *functions;
    size_t count;
} rea__numbering;

static void rea__renumber_summary(rea__job *worker, void *context, size_t index) {
    (void)worker;
    const rea__numbering *numbering = (const rea__numbering *)context;
    const rea__facts *facts = numbering->analysis->facts;
    rea__summary *summary = &numbering->functions[index];
    if (index + 8 < numbering->count)
        rea__prefetch_result(numbering->analysis, (rea_id)numbering->order[index + 8].entry);
    *summary = numbering->analysis->work.items[numbering->order[index].entry].result->summary;
    rea__site *sites = (rea__site *)summary->sites;
    for (uint32_t i = 0; i < summary->site_count; i++) {
        rea__renumber(facts, &sites[i].target);
        if (sites[i].target.id == REA_NONE) sites[i].kind = REA__SITE_OPEN;
        summary->calls_out |= rea__target_function(sites[i].target) == REA_NONE;
    }
    rea__taking *takings = (rea__taking *)summary->takings;
    uint32_t kept = 0;
    for (uint32_t i = 0; i < summary->taking_count; i++) {
        rea__renumber(facts, &takings[i].target);
        summary->calls_out |= takings[i].target.module != REA_NONE;
        if (takings[i].target.id != REA_NONE) takings[kept++] = takings[i];
    }
    summary->taking_count = kept;
}

rea__discovery *rea__finish_analysis(rea__analysis *analysis) {
    rea__job *job = analysis->job;
    rea__facts *facts = analysis->facts;
    for (rea_id module = 0; module < facts->module_count; module++)
        rea__index_claims(analysis, module);
    rea__mark_references(analysis);
    rea__builder *builder = rea__builder_new(job, facts);
    for (rea_id module = 0; module < facts->module_count; module++) {
        rea__mark_covered_guesses(analysis, module);
        rea__note_stubs(analysis, builder, module);
    }

    rea__ordered_entry *order =
        REA__NEW_RAW(&job->scratch, rea__ordered_entry, facts->entries.count);
    rea__ids with_ifuncs = {NULL, 0, 0};
    size_t count = 0;
    for (rea_id id = 0; id < facts->entries.count; id++) {
        rea__ordered_entry ordered = {facts->entries.items[id].address, id};
        rea__prefetch_result(analysis, id + 8);
        if (!rea__is_listed_function(analysis, builder, id)) continue;
        order[count++] = ordered;
        if (analysis->work.items[id].result->has_ifunc_sites)
            REA__PUSH(&job->scratch, with_ifuncs, id);
    }
    rea__sort(&job->scratch, order, count, sizeof *order);
    for (size_t i = 0; i < count; i++) order[i].key = facts->entries.items[order[i].entry].module;
    rea__sort(&job->scratch, order, count, sizeof *order);

    facts->function_of = REA__NEW_RAW(&job->keep, rea_id, facts->entries.count);
    memset(facts->function_of, 0xff, facts->entries.count * sizeof(rea_id));
    rea__discovery *discovery = REA__NEW(&job->keep, rea__discovery, 1);
    discovery->facts = facts;
    discovery->function_count = count;
    discovery->functions = REA__NEW_RAW(&job->keep, rea__summary, count);
    for (size_t i = 0; i < count; i++) facts->function_of[order[i].entry] = (rea_id)i;
    for (size_t i = 0; i < with_ifuncs.count; i++)
        rea__expand_ifuncs(analysis, &analysis->work.items[with_ifuncs.items[i]].result->summary);
    rea__numbering numbering = {analysis, order, discovery->functions, count};
    rea__parallel(job, "calls", count, 2048, rea__renumber_summary, &numbering);
    for (size_t i = 0; i < facts->stubs.count; i++) rea__renumber(facts, &facts->stubs.items[i]);
    return discovery;
}

bool rea__may_be_import(const rea__discovery *discovery, rea_id module, uint64_t address) {
    const rea__module_facts *own = &discovery->facts->modules[module];
    return !rea__within(address, own->code.start, own->code.end) ||
           rea__map_get(&own->stub_at, address) != REA_NONE;
}

rea__target rea__target_at(const rea__discovery *discovery, rea_id module, uint64_t address) {
    const rea__facts *facts = discovery->facts;
    const rea__module_facts *own = &facts->modules[module];
    rea_id stub = rea__map_get(&own->stub_at, address), index = rea__import_at(own->image, address);
    if (stub != REA_NONE) return facts->stubs.items[stub];
    if (index != REA_NONE) {
        const rea__import *import = &own->image->imports.items[index];
        if (import->module == REA_NONE)
            return import->is_data ? rea__target_for(REA_NONE, REA_NONE)
                                   : rea__target_for(index, module);
        if (import->module != REA__THIS_MODULE) module = import->module;
        address = import->address;
    }
    rea_id entry = rea__map_get(&facts->modules[module].entry_at, address);
    return rea__target_for(entry == REA_NONE ? REA_NONE : facts->function_of[entry], REA_NONE);
}
