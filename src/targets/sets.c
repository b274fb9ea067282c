/* The sets of all open calls, which calls share.
 *
 * A large program has too many shapes of call for each to get a wide set of its own. There a shape
 * gets one only if that takes more members from the sets of all calls than it adds to the output.
 * Otherwise it shares that of its slot, or that of the arguments it prepares. */
#include "targets/targets.h"

typedef struct rea__shape_group {
    uint64_t slots; /* that of the shape, to sort by */
    rea__call_shape shape;
    uint32_t number, call_count;
} rea__shape_group;

/* The functions that have the same slots and needs. */
typedef struct rea__callable_class {
    rea__callable callable;
    size_t count;
} rea__callable_class;

typedef struct rea__target_builder {
    rea__job *job;
    const rea_graph *graph;
    REA__ARRAY(rea__callable) taken; /* those in scope */
    REA__ARRAY(rea__callable_class) classes;
    REA__ARRAY(rea__shape_group) groups;
    rea__names shapes;   /* numbers the groups */
    rea__names contents; /* numbers the sets by their members */
    REA__ARRAY(rea__set) sets;
    rea__names pointers; /* numbers what `sets_of_pointers` has */
    rea__ids sets_of_pointers;
    rea_id *members;
    rea__map coarse_sets; /* by what the call lacks */
    bool is_thrifty;      /* a set must spare its calls as many members as it has itself */
    size_t room, work;    /* the budgets: for members of sets, and for candidates looked at */
} rea__target_builder;

static uint32_t rea__add_set(rea__target_builder *builder, const rea_id *members, size_t count) {
    rea__job *job = builder->job;
    uint32_t number = rea__names_find(&builder->contents, members, count * sizeof *members);
    if (number != REA_NONE) return number;
    rea__set set = {REA__COPY(&job->keep, rea_id, members, count), count};
    REA__PUSH(&job->keep, builder->sets, set);
    builder->room -= REA__MIN(builder->room, count);
    return rea__names_add(&job->scratch, &builder->contents, set.members, count * sizeof *members);
}

/* The set for `call_count` calls of a shape, or `wider` if one of their own is not worth it. */
static uint32_t rea__set_for_shape(rea__target_builder *builder, const rea__call_shape *shape,
                                   size_t call_count, uint32_t wider) {
    if (wider != REA_NONE && !builder->work) return wider;
    size_t count = 0;
    for (const rea__callable_class *one = builder->classes.items; one < REA__END(builder->classes);
         one++)
        count += rea__fits(&one->callable, shape) ? one->count : 0;
    builder->work -= REA__MIN(builder->work, builder->taken.count);
    if (wider != REA_NONE) {
        size_t spared =
            builder->sets.items[wider].count - REA__MIN(count, builder->sets.items[wider].count);
        if (count > builder->room || (builder->is_thrifty && (uint64_t)call_count * spared < count))
            return wider;
    }
    count = 0;
    for (const rea__callable *one = builder->taken.items; one < REA__END(builder->taken); one++) {
        builder->members[count] = one->function;
        count += rea__fits(one, shape);
    }
    return rea__add_set(builder, builder->members, count);
}

/* Far fewer classes than functions tell how large a set would be. */
static void rea__classify_callables(rea__target_builder *builder) {
    rea__arena *arena = &builder->job->scratch;
    rea__names kinds = {{NULL, 0, 0}, NULL, 0, 0};
    for (const rea__callable *one = builder->taken.items; one < REA__END(builder->taken); one++) {
        rea__callable_class first = {*one, 0};
        uint32_t number = rea__names_add(arena, &kinds, one, offsetof(rea__callable, function));
        if (number == builder->classes.count) REA__PUSH(arena, builder->classes, first);
        builder->classes.items[number].count++;
    }
}

/* For the groups whose calls read one slot. */
static void rea__make_sets_of_slot(rea__target_builder *builder, const rea__shape_group *groups,
                                   size_t count, uint32_t *set_of_group) {
    rea__call_shape common = groups->shape;
    size_t call_count = 0;
    uint32_t widest = REA_NONE;
    for (size_t i = 0; i < count; i++) {
        rea__call_shape coarse = rea__coarse_shape(&groups[i].shape);
        uint32_t *set = rea__map_place(&builder->job->scratch, &builder->coarse_sets, coarse.lacks);
        if (*set == REA_NONE) *set = rea__set_for_shape(builder, &coarse, 0, REA_NONE);
        set_of_group[groups[i].number] = *set;
        common.lacks &= groups[i].shape.lacks;
        call_count += groups[i].call_count;
        if (!i || builder->sets.items[*set].count > builder->sets.items[widest].count)
            widest = *set;
    }
    uint32_t shared =
        builder->is_thrifty ? rea__set_for_shape(builder, &common, call_count, widest) : widest;
    for (size_t i = 0; i < count; i++) {
        uint32_t *set = &set_of_group[groups[i].number];
        if (builder->sets.items[shared].count < builder->sets.items[*set].count) *set = shared;
        *set = rea__set_for_shape(builder, &groups[i].shape, groups[i].call_count, *set);
    }
}

/* Returns the set of each group. */
static const uint32_t *rea__make_wide_sets(rea__target_builder *builder) {
    enum { FEW_PAIRS = 1 << 21 };
    rea__arena *arena = &builder->job->scratch;
    const rea__shape_group *groups = builder->groups.items;
    size_t count = builder->groups.count;
    rea__sort(arena, builder->groups.items, count, sizeof *groups);
    rea__classify_callables(builder);
    builder->members = REA__NEW_RAW(arena, rea_id, builder->taken.count + 1);
    builder->is_thrifty = (uint64_t)count * builder->taken.count > FEW_PAIRS;
    uint32_t *set_of_group = REA__NEW_RAW(arena, uint32_t, count);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && groups[end].slots == groups[first].slots) end++;
        rea__make_sets_of_slot(builder, groups + first, end - first, set_of_group);
    }
    return set_of_group;
}

static uint32_t rea__group_of_call(rea__target_builder *builder, uint32_t open_call) {
    rea__arena *arena = &builder->job->scratch;
    rea__call_shape shape = rea__shape_of_call(builder->graph, open_call);
    shape.module = REA_NONE;
    uint32_t number = rea__names_find(&builder->shapes, &shape, sizeof shape);
    if (number == REA_NONE) {
        number = rea__names_add(arena, &builder->shapes,
                                REA__COPY(arena, rea__call_shape, &shape, 1), sizeof shape);
        rea__shape_group group = {shape.slots, shape, number, 0};
        REA__PUSH(arena, builder->groups, group);
    }
    builder->groups.items[number].call_count++;
    return number;
}

/* Those of a pointer's targets that are in scope, and whose arguments fit the call. */
static uint32_t rea__set_of_pointer(rea__target_builder *builder, const rea__ids *callees,
                                    uint32_t open_call) {
    const rea__target_cache *cache = builder->graph->parts->target_cache;
    const rea__pointer_targets *own = cache->calls[open_call].targets;
    uint64_t key[2] = {(uintptr_t)own->members,
                       (uint64_t)own->count << 32 |
                           rea__shape_of_call(builder->graph, open_call).lacks};
    rea__arena *arena = &builder->job->scratch;
    uint32_t number =
        rea__names_add(arena, &builder->pointers, REA__COPY(arena, uint64_t, key, 2), sizeof key);
    if (number < builder->sets_of_pointers.count) return builder->sets_of_pointers.items[number];
    size_t count = 0;
    for (uint32_t i = 0; i < own->count; i++) {
        uint32_t place = rea__place_among(callees->items, callees->count, own->members[i]);
        if (place != REA_NONE && !(builder->taken.items[place].needs & key[1]))
            builder->members[count++] = own->members[i];
    }
    uint32_t set = rea__add_set(builder, builder->members, count);
    REA__PUSH(arena, builder->sets_of_pointers, set);
    return set;
}

/* The cache must have both lists. */
static rea__targets rea__targets_among(rea__job *job, const rea_graph *graph,
                                       const rea__ids *callees, const rea__ids *callers) {
    const rea__open_calls *open = &graph->parts->open_calls;
    const rea__target_cache *cache = graph->parts->target_cache;
    size_t count = open->first[graph->functions.count];
    uint32_t *set_of_call = REA__NEW_RAW(&job->keep, uint32_t, count);
    rea__target_builder builder;
    REA__ZERO(builder);
    builder.job = job;
    builder.graph = graph;
    builder.room = ((size_t)1 << 20) + 48 * (graph->functions.count + count);
    builder.work = 64 * builder.room;
    for (size_t i = 0; i < callees->count; i++)
        REA__PUSH(&job->scratch, builder.taken,
                  cache->candidates[cache->place_of[callees->items[i]]]);
    for (size_t i = 0; i < callers->count; i++)
        REA__EACH (c, *open, callers->items[i])
            if (!cache->calls[c].targets->basis) set_of_call[c] = rea__group_of_call(&builder, c);
    const uint32_t *set_of_group = rea__make_wide_sets(&builder);

    rea__addresses uses = {NULL, 0, 0};
    for (size_t i = 0; i < callers->count; i++) {
        REA__EACH (c, *open, callers->items[i]) {
            set_of_call[c] = cache->calls[c].targets->basis
                                 ? rea__set_of_pointer(&builder, callees, c)
                                 : set_of_group[set_of_call[c]];
            REA__PUSH(&job->scratch, uses, (uint64_t)set_of_call[c] << 32 | callers->items[i]);
        }
    }
    uses.count = rea__sort_unique(&job->scratch, uses.items, uses.count);
    rea__targets targets = {builder.sets.items, builder.sets.count, set_of_call, cache->calls,
                            rea__group_pairs(&job->keep, &uses, builder.sets.count)};
    return targets;
}

static void rea__build_targets(rea__job *job, const rea_graph *graph) {
    const rea__target_cache *cache = graph->parts->target_cache;
    rea__targets targets = rea__targets_among(job, graph, &cache->taken, &cache->callers);
    graph->parts->targets = REA__COPY(&job->keep, rea__targets, &targets, 1);
}

const rea__targets *rea__require_targets(rea__job *job, const rea_graph *graph) {
    if (!rea__has_parts(graph, REA__PART_TARGETS)) {
        rea__need_all(job, graph);
        const rea__target_cache *cache = rea__require_cache(job, graph);
        rea__fill_cache(job, graph, &cache->taken, &cache->callers);
    }
    return rea__require_built_by(job, graph, REA__PART_TARGETS, rea__build_targets)->targets;
}

rea__targets rea__find_targets(rea__job *job, const rea_graph *graph, const rea__addresses *scope) {
    rea__need_all(job, graph);
    const rea__target_cache *cache = rea__require_cache(job, graph);
    rea__ids callees = {NULL, 0, 0}, callers = {NULL, 0, 0};
    for (size_t i = 0; i < scope->count; i++) {
        rea_id f = (rea_id)scope->items[i];
        REA__PUSH(&job->scratch, callers, f);
        if (cache->place_of[f] != REA_NONE) REA__PUSH(&job->scratch, callees, f);
    }
    rea__fill_cache(job, graph, &callees, &callers);
    return rea__targets_among(job, graph, &callees, &callers);
}

const rea__targets *rea__small_targets(rea__job *job, const rea_graph *graph) {
    enum { MOST_MEMBERS = 8 };
    rea__targets *small =
        REA__COPY(&job->scratch, rea__targets, rea__require_targets(job, graph), 1);
    rea__set *sets = REA__NEW(&job->scratch, rea__set, small->set_count);
    for (size_t i = 0; i < graph->parts->open_calls.first[graph->functions.count]; i++) {
        uint32_t set = small->set_of_call[i];
        if (small->calls[i].targets->basis && small->sets[set].count <= MOST_MEMBERS)
            sets[set] = small->sets[set];
    }
    small->sets = sets;
    return small;
}

uint32_t rea__place_among(const rea_id *members, size_t count, rea_id function) {
    size_t low = 0;
    for (size_t high = count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (members[middle] < function)
            low = middle + 1;
        else
            high = middle;
    }
    return low < count && members[low] == function ? (uint32_t)low : REA_NONE;
}

/* ---- The API ---- */

const char *rea_basis_name(rea_basis basis) {
    static const char *const names[] = {"address taken", "signature", "class", "flow"};
    return (size_t)basis < REA__COUNT(names) ? names[basis] : "";
}

typedef struct rea__set_question {
    const rea_graph *graph;
    rea_id function;
    uint64_t site;
    rea_target_set set;
    const rea__pointer_targets *own;
} rea__set_question;

static void rea__target_set_task(rea__job *job, void *context) {
    rea__set_question *question = (rea__set_question *)context;
    const rea_graph *graph = question->graph;
    rea__check_id(job, graph, question->function);
    uint32_t call = rea__open_call_at(rea__require(job, graph, REA__PART_SITES), question->function,
                                      question->site);
    if (call == REA_NONE)
        rea__fail(job, REA_ERROR_ARGUMENT, "%.200s has no open call at 0x%llx",
                  graph->functions.items[question->function].name,
                  (unsigned long long)question->site);
    const rea__targets *targets = rea__require_targets(job, graph);
    const rea__set *set = &targets->sets[targets->set_of_call[call]];
    const rea__pointer_targets *own = question->own = targets->calls[call].targets;
    rea_target_set answer = {set->members, set->count, own->through, own->basis, own->is_closed};
    question->set = answer;
}

bool rea_graph_target_set(const rea_graph *graph, rea_id function, uint64_t site,
                          rea_target_set *set, rea_error *error) {
    rea__set_question question = {
        graph, function, site, {NULL, 0, NULL, REA_BASIS_ADDRESS_TAKEN, false}, NULL};
    bool succeeded = rea__run(&graph->options, NULL, rea__target_set_task, &question, error);
    *set = question.set;
    return succeeded;
}

const rea_id *rea_graph_targets(const rea_graph *graph, rea_id function, uint64_t site,
                                size_t *count, rea_error *error) {
    rea_target_set set;
    rea_graph_target_set(graph, function, site, &set, error);
    *count = set.count;
    return set.targets;
}

bool rea_graph_target_origin(const rea_graph *graph, rea_id function, uint64_t site, rea_id target,
                             rea_reference *origin, rea_error *error) {
    rea__set_question question = {
        graph, function, site, {NULL, 0, NULL, REA_BASIS_ADDRESS_TAKEN, false}, NULL};
    rea_reference found = {0, REA_NONE, REA_NONE, target};
    *origin = found;
    if (!rea__run(&graph->options, NULL, rea__target_set_task, &question, error)) return false;
    if (rea__place_among(question.set.targets, question.set.count, target) == REA_NONE) return true;
    const rea__references *references = &graph->parts->references;
    uint32_t place = rea__place_among(question.own->members, question.own->count, target);
    if (place != REA_NONE && question.own->origins[place].module != REA_NONE) {
        origin->address = question.own->origins[place].address;
        origin->module = question.own->origins[place].module;
        origin->from = rea__function_holding(graph, origin->module, origin->address);
    } else if (references->first[target] != references->first[target + 1]) {
        *origin = references->items[references->first[target]];
    }
    return true;
}
