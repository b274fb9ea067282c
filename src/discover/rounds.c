/* The main loop of discovery, a fixed-point iteration. Functions are built in parallel waves,
 * during which the facts do not change. The results are merged in a fixed order, so nothing depends
 * on the number of threads. Small functions go first: those that never return are mostly small, and
 * their callers are then built only once. */
#include "dataflow/red_zone.h"
#include "discover/analysis.h"

#define REA__MOST_CHANGES 24
#define REA__MOST_GAP_SEARCHES 6
/* With less code, a second thread costs as much to fill its decode cache as it saves, so it is used
 * only if the options ask. */
#define REA__LEAST_SHARED_CODE ((uint64_t)1 << 18)
#define REA__MOST_EARLY_FAR 192

rea__builder *rea__builder_of(rea__analysis *analysis, rea__job *worker) {
    rea__builder **builder = &analysis->builders[worker->worker];
    if (*builder) return *builder;
    *builder = rea__builder_new(worker, analysis->facts);
    if (analysis->is_small) rea__keep_decoders(*builder);
    return *builder;
}

static void rea__track_entries(rea__analysis *analysis) {
    rea__entry_work fresh = {NULL, REA_NONE, REA_NONE, REA_NONE, 0, 0, false};
    REA__RESERVE(&analysis->job->scratch, analysis->work, analysis->facts->entries.count);
    while (analysis->work.count < analysis->facts->entries.count)
        analysis->work.items[analysis->work.count++] = fresh;
}

void rea__queue_entry(rea__analysis *analysis, rea_id id) {
    rea__entry *entry = &analysis->facts->entries.items[id];
    if (entry->flags & REA__QUEUED) return;
    entry->flags |= REA__QUEUED;
    REA__PUSH(&analysis->job->scratch, analysis->queue, id);
}

static void rea__queue_dependents(rea__analysis *analysis, rea_id id) {
    rea__entry_work *work = &analysis->work.items[id];
    for (rea_id link = work->first_dependent; link != REA_NONE;
         link = analysis->dependents.items[link].next)
        rea__queue_entry(analysis, analysis->dependents.items[link].entry);
    work->first_dependent = work->last_user = REA_NONE;
}

static void rea__depend(rea__analysis *analysis, rea_id user, rea_id id) {
    rea__entry_work *work = &analysis->work.items[id];
    if (work->last_user == user) return;
    rea__dependent link = {user, work->first_dependent};
    work->last_user = user;
    work->first_dependent = (rea_id)analysis->dependents.count;
    REA__PUSH(&analysis->job->scratch, analysis->dependents, link);
}

static void rea__raise_flags(rea__analysis *analysis, rea_id id, unsigned flags) {
    rea__entry *entry = &analysis->facts->entries.items[id];
    unsigned old = entry->flags, gained = flags & ~old;
    if (!gained) return;
    entry->flags |= (uint16_t)flags;
    if ((!(old & REA__SUMMARIZED) && !(gained & REA__PART)) || gained & REA__RESOLVER)
        rea__queue_entry(analysis, id);
    if (old & REA__SURE) return;
    if (old & REA__ABSORBED || gained & REA__PART) rea__queue_dependents(analysis, id);
    if (entry->end || gained & REA__PART) return;
    if (gained & REA__SURE && old & REA__PART) rea__queue_entry(analysis, id);

    rea__module_search *search = &analysis->searches[entry->module];
    if (!search->new_starts.count)
        REA__PUSH(&analysis->job->scratch, analysis->touched, entry->module);
    REA__PUSH(&analysis->job->scratch, search->new_starts, id);
}

rea_id rea__discover(rea__analysis *analysis, rea_id module, uint64_t address, unsigned flags) {
    rea_id id = rea__facts_add(analysis->job, analysis->facts, module, address, 0);
    rea__track_entries(analysis);
    rea__raise_flags(analysis, id, flags);
    return id;
}

static void rea__accept(rea__analysis *analysis, rea_id id) {
    const rea__result *result = analysis->work.items[id].result;
    const rea__summary *summary = &result->summary;
    rea__note_claims(analysis, id);
    if (!result->is_plausible) return;
    /* A guess waits until the facts are stable, since a build that ran on past a call which never
     * returns makes wrong ones. */
    bool has_guesses = result->found->split_count != 0;
    for (uint32_t i = 0; i < result->found->candidate_count; i++) {
        const rea__candidate_start *candidate = &result->found->candidates[i];
        if (candidate->flags & REA__CALLED)
            candidate->target->id =
                rea__discover(analysis, candidate->module, candidate->address, candidate->flags);
        else
            has_guesses = true;
    }
    if (has_guesses) REA__PUSH(&analysis->job->scratch, analysis->with_candidates, id);
    for (uint32_t i = 0; i < result->unsettled_count; i++) {
        const rea__site *site = &summary->sites[result->unsettled[i]];
        rea_id callee = rea__target_function(site->target);
        if (callee == REA_NONE) continue;
        rea__raise_flags(analysis, callee, site->is_tail ? REA__TAIL_CALLED : REA__CALLED);
        rea__depend(analysis, id, callee);
    }
    for (uint32_t i = 0; i < result->found->absorbed_count; i++) {
        analysis->facts->entries.items[result->found->absorbed[i]].flags |= REA__ABSORBED;
        rea__depend(analysis, id, (rea_id)result->found->absorbed[i]);
    }
}

static void rea__publish(rea__analysis *analysis, rea_id id) {
    rea__entry *entry = &analysis->facts->entries.items[id];
    rea__entry_work *work = &analysis->work.items[id];
    bool returns = work->result->summary.returns;
    uint16_t popped = work->result->popped;
    if (work->result->is_settled) entry->flags |= REA__SETTLED;
    if (!work->result->is_plausible) rea__raise_flags(analysis, id, REA__PART);
    bool is_same =
        returns == entry->returns && popped == entry->popped && work->result->skips == entry->skips;
    if (is_same || !work->result->is_plausible) return;
    /* Facts that keep changing are frozen at the safe value: the function returns. */
    if (work->changes == REA__MOST_CHANGES) return;
    if (++work->changes == REA__MOST_CHANGES) returns = true;
    entry->returns = returns;
    entry->popped = popped;
    entry->skips = work->result->skips;
    rea__queue_dependents(analysis, id);
}

void rea__merge_wave(rea__analysis *analysis) {
    const rea__ids *wave = &analysis->wave;
    for (size_t i = 0; i < wave->count; i++) {
        if (i + 8 < wave->count) rea__prefetch_result(analysis, wave->items[i + 8]);
        rea__accept(analysis, wave->items[i]);
    }
    for (size_t i = 0; i < wave->count; i++) {
        if (i + 8 < wave->count) rea__prefetch_result(analysis, wave->items[i + 8]);
        rea__publish(analysis, wave->items[i]);
    }
}

static void rea__admit_candidate(rea__analysis *analysis, rea_id user,
                                 const rea__candidate_start *candidate) {
    rea_id module = candidate->module;
    rea__module_search *search = &analysis->searches[module];
    const rea__module_facts *facts = &analysis->facts->modules[module];
    if (candidate->flags & REA__TAIL_CALLED) {
        /* A jump into the middle of other code shares that code. */
        bool is_new = rea__map_get(&facts->entry_at, candidate->address) == REA_NONE;
        rea__discover(analysis, module, candidate->address,
                      is_new && rea__is_inner_code(analysis, module, candidate->address)
                          ? REA__PART
                          : REA__TAIL_CALLED);
        rea__queue_entry(analysis, user);
    } else if (!(candidate->flags & REA__CALLED) &&
               REA__RANGE_AT(rea__range, search->uncovered, candidate->address)) {
        const rea__summary *summary = &analysis->work.items[user].result->summary;
        if (rea__range_at(summary->ranges, summary->range_count, sizeof(rea__range),
                          candidate->address))
            return;
        REA__PUSH(&analysis->job->scratch, search->taken, candidate->address);
        if (!candidate->flags || candidate->address % 16) return;
        uint32_t *place =
            rea__map_place(&analysis->job->scratch, &search->surely_taken_at, candidate->address);
        rea__taken_address taken = {candidate->address, user};
        if (*place == REA_NONE) {
            *place = (uint32_t)search->surely_taken.count;
            REA__PUSH(&analysis->job->scratch, search->surely_taken, taken);
        } else if (search->surely_taken.items[*place].taker != user) {
            search->surely_taken.items[*place].taker = REA_NONE;
        }
    }
}

bool rea__admit_candidates(rea__analysis *analysis) {
    for (size_t i = 0; i < analysis->with_candidates.count; i++) {
        rea_id user = analysis->with_candidates.items[i];
        if (i + 8 < analysis->with_candidates.count)
            rea__prefetch_result(analysis, analysis->with_candidates.items[i + 8]);
        const rea__result *result = analysis->work.items[user].result;
        if (!result->is_plausible) continue;
        for (uint32_t j = 0; j < result->found->split_count; j++) {
            rea_id id = rea__discover(analysis, result->summary.module, result->found->splits[j],
                                      REA__TAIL_CALLED);
            if (!analysis->work.items[id].result)
                analysis->facts->entries.items[id].flags &= (uint16_t)~REA__PART;
        }
        for (uint32_t j = 0; j < result->found->candidate_count; j++)
            rea__admit_candidate(analysis, user, &result->found->candidates[j]);
    }
    analysis->with_candidates.count = 0;
    return analysis->queue.count || analysis->touched.count;
}

static void rea__prefetch_code(const rea__analysis *analysis, rea_id id) {
    const rea__entry *entry = &analysis->facts->entries.items[id];
    rea__reader code =
        rea__reader_at(analysis->facts->modules[entry->module].image, entry->address);
    size_t size = (size_t)REA__MIN(code.size,
                                   entry->end ? REA__MIN(entry->end - entry->address, 1024u) : 256);
    for (size_t at = 0; at < size; at += 64) REA__PREFETCH(code.bytes + at);
    REA__PREFETCH(&analysis->work.items[id]);
    rea__map_prefetch(&analysis->facts->modules[entry->module].entry_at, entry->address);
}

/* Few functions have an array in their red zone, so each can afford a CFG. */
void rea__bound_red_zone(rea__builder *builder, rea__summary *summary) {
    if (!summary->frame.is_red_zone_open) return;
    const rea__cfg *cfg = rea__freeze_cfg(builder, &summary->frame);
    int64_t reach = rea__red_zone_reach(cfg);
    rea__cfg_free(cfg);
    if (reach < 0) return;
    /* A return thunk pushes a word or two, which no instruction here shows. */
    summary->frame.red_zone =
        (uint32_t)REA__MAX(reach, (int64_t)REA__MIN(summary->frame.red_zone, 16u));
    summary->frame.is_red_zone_open = false;
}

static void rea__summarize_entry(rea__job *worker, void *context, size_t index) {
    rea__analysis *analysis = (rea__analysis *)context;
    rea_id id = analysis->wave.items[index];
    const rea__entry *entry = &analysis->facts->entries.items[id];
    rea__builder *builder = rea__builder_of(analysis, worker);
    if (index + 1 < analysis->wave.count)
        rea__prefetch_code(analysis, analysis->wave.items[index + 1]);
    rea__request request = {
        entry->address, entry->module, REA__WITH_HEIGHTS, false, false, false, 0};
    /* Cold parts lie side by side, so until it is known which calls never return, a build goes
     * through them all. */
    if (analysis->size_class != REA__LARGE_CLASS) request.most_far = REA__MOST_EARLY_FAR;
    rea__entry_work *work = &analysis->work.items[id];
    rea__result *result = work->result ? work->result : REA__NEW(&worker->scratch, rea__result, 1);
    bool is_guess = !entry->end && !(entry->flags & REA__SURE);
    rea__traits traits;
    while (rea__summarize(builder, &request, result, is_guess ? &traits : NULL)) {
        work->result = result;
        rea__bound_red_zone(builder, &result->summary);
        result->is_plausible =
            !is_guess || rea__is_plausible(builder, analysis->facts->modules[entry->module].image,
                                           result, &traits, entry->flags & REA__TAKEN);
        if (result->is_plausible || !traits.has_orphans || request.ignores_reach) return;
        request.ignores_reach = true;
        request.most_far = 0;
    }
    work->runs_far = true;
}

static void rea__class_queued(rea__job *worker, void *context, size_t index) {
    (void)worker;
    const rea__analysis *analysis = (const rea__analysis *)context;
    rea_id id = analysis->queue.items[index];
    const rea__entry *entry = &analysis->facts->entries.items[id];
    rea__entry_work *work = &analysis->work.items[id];
    uint64_t end =
        entry->end ? entry->end
                   : rea__region_at(&analysis->facts->modules[entry->module], entry->address).end;
    work->size_class = end - entry->address > 192 ? REA__MEDIUM_CLASS : REA__SMALL_CLASS;
    if (end - entry->address > 1024 || work->runs_far) work->size_class = REA__LARGE_CLASS;
}

static void rea__put_off_far_entries(rea__analysis *analysis) {
    size_t kept = 0;
    for (size_t i = 0; i < analysis->wave.count; i++) {
        rea_id id = analysis->wave.items[i];
        if (analysis->work.items[id].runs_far)
            rea__queue_entry(analysis, id);
        else
            analysis->wave.items[kept++] = id;
    }
    analysis->wave.count = kept;
}

void rea__run_waves(rea__analysis *analysis) {
    rea__job *job = analysis->job;
    rea__ids *waiting = analysis->waiting;
    for (;;) {
        for (size_t i = 0; i < analysis->touched.count; i++)
            rea__apply_new_starts(analysis, analysis->touched.items[i]);
        analysis->touched.count = 0;
        rea__parallel(job, NULL, analysis->queue.count, 8192, rea__class_queued, analysis);
        for (size_t i = 0; i < analysis->queue.count; i++) {
            rea__ids *list = &waiting[analysis->work.items[analysis->queue.items[i]].size_class];
            REA__PUSH(&job->scratch, *list, analysis->queue.items[i]);
        }
        analysis->queue.count = 0;
        unsigned size_class = 0;
        while (size_class < REA__SIZE_CLASSES && !waiting[size_class].count) size_class++;
        if (size_class == REA__SIZE_CLASSES) break;

        rea__ids wave = waiting[size_class];
        waiting[size_class] = analysis->wave;
        waiting[size_class].count = 0;
        analysis->wave = wave;
        analysis->size_class = size_class;
        for (size_t i = 0; i < wave.count; i++) {
            rea__entry *entry = &analysis->facts->entries.items[wave.items[i]];
            entry->flags = (uint16_t)((entry->flags & ~REA__QUEUED) | REA__SUMMARIZED);
        }
        rea__share_out(analysis, "functions", wave.count, size_class == REA__LARGE_CLASS ? 4 : 128,
                       rea__summarize_entry, analysis);
        if (size_class != REA__LARGE_CLASS) rea__put_off_far_entries(analysis);
        rea__merge_wave(analysis);
    }
    for (size_t i = 0; i < REA__MAX_THREADS; i++)
        if (analysis->builders[i]) rea__shrink_builder(analysis->builders[i]);
}

/* Notes the code outside every extent that data points to. */
static void rea__collect_pointers(rea__analysis *analysis, rea_id module) {
    rea__job *job = analysis->job;
    rea__module_facts *facts = &analysis->facts->modules[module];
    const rea__image *image = facts->image;
    rea__pointer_reader pointers = {image, {NULL, 0, 0, false}, 0};
    for (size_t i = 0; i < image->pointers.count; i++) {
        uint64_t target = rea__read_pointer(&pointers, image->pointers.items[i]);
        if (!rea__within(target, facts->code.start, facts->code.end)) continue;
        bool is_uncovered =
            REA__RANGE_AT(rea__range, analysis->searches[module].uncovered, target) != NULL;
        bool is_amid_extents =
            facts->extents.count && rea__within(target, facts->extents.items->start,
                                                facts->extents.items[facts->extents.count - 1].end);
        if (is_uncovered || !is_amid_extents) REA__PUSH(&job->keep, facts->pointed_at, target);
    }
    facts->pointed_at.count =
        rea__sort_unique(&job->scratch, facts->pointed_at.items, facts->pointed_at.count);
}

static uint64_t rea__code_bytes(rea__image *const *images, size_t count) {
    uint64_t bytes = 0;
    for (size_t i = 0; i < count; i++)
        for (const rea__segment *segment = images[i]->segments.items;
             segment < REA__END(images[i]->segments); segment++)
            bytes += segment->is_code ? segment->size : 0;
    return bytes;
}

static void rea__queue_seeds(rea__job *job, void *context) {
    rea__analysis *analysis = (rea__analysis *)context;
    rea__facts *facts = analysis->facts;
    rea__seed_facts(job, facts);
    rea__track_entries(analysis);
    for (rea_id id = 0; id < facts->entries.count; id++)
        if (!(facts->entries.items[id].flags & REA__PART) ||
            facts->entries.items[id].flags & REA__SURE)
            rea__queue_entry(analysis, id);
}

rea__discovery *rea__discover_functions(rea__job *job, rea__image *const *images, size_t count) {
    rea__analysis *analysis = REA__NEW(&job->scratch, rea__analysis, 1);
    analysis->is_small =
        job->options.threads <= 1 && rea__code_bytes(images, count) < REA__LEAST_SHARED_CODE;
    rea__facts *facts = analysis->facts = rea__blank_facts(job, images, count);
    analysis->job = job;
    analysis->searches = REA__NEW(&job->scratch, rea__module_search, count);
    rea__find_landmarks(job, facts, rea__queue_seeds, analysis);
    rea__sweep_uncovered(analysis);
    rea__guess_popped_bytes(analysis);
    for (rea_id module = 0; module < count; module++) rea__collect_pointers(analysis, module);
    rea__run_waves(analysis);

    for (int search = 0; search < REA__MOST_GAP_SEARCHES; search++) {
        for (rea_id module = 0; module < count; module++) {
            rea__index_claims(analysis, module);
            rea__separate_cold_parts(analysis, module);
        }
        bool has_found = rea__admit_candidates(analysis);
        for (rea_id module = 0; module < count; module++) rea__separate_taken(analysis, module);
        has_found |= analysis->queue.count != 0;
        rea__run_waves(analysis);
        if (!rea__search_gaps(analysis) && !has_found && !analysis->with_candidates.count) break;
        rea__run_waves(analysis);
    }
    /* A supposed cold part that no function has absorbed is a function itself. */
    for (rea_id id = 0; id < facts->entries.count; id++) {
        const rea__entry *entry = &facts->entries.items[id];
        if (entry->flags & (REA__SUMMARIZED | REA__ABSORBED) || !entry->end) continue;
        bool is_cold = entry->owner != REA_NONE || !(entry->flags & REA__HAS_UNWIND) ||
                       rea__symbol_starting_at(images[entry->module], entry->address);
        if (!is_cold) rea__queue_entry(analysis, id);
    }
    do rea__run_waves(analysis);
    while (rea__admit_candidates(analysis));
    REA__RELEASE(&job->scratch, analysis->dependents);
    for (size_t i = 0; i < REA__MAX_THREADS; i++)
        if (analysis->builders[i]) rea__release_builder(analysis->builders[i], facts);
    return rea__finish_analysis(analysis);
}
