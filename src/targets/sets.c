/* The sets of targets, which calls that look alike share.
 *
 * A large program has too many kinds of call for each to get a set. There a kind gets its own only
 * if that takes more members from the sets of all calls than it adds to the output. Otherwise it
 * shares that of its slot, or that of the arguments it prepares, whichever is smaller. */
#include "targets/targets.h"

typedef struct rea__kind_of_call {
    uint64_t rank; /* the same for those that find their target in the same place */
    rea__call_shape shape;
    uint32_t number, call_count;
} rea__kind_of_call;

typedef struct rea__target_builder {
    rea__job *job;
    const rea_graph *graph;
    const rea__narrowing *narrowing;
    REA__ARRAY(rea__set_member) taken; /* those in scope */
    REA__ARRAY(rea__set_member) kept;  /* those of them that are kept in the place in hand */
    rea__ids members;
    rea__names contents; /* numbers the sets by their members */
    REA__ARRAY(rea__set) sets;
    rea__map coarse_sets; /* by what the call lacks */
    bool is_thrifty;      /* a set must spare its calls as many members as it has itself */
    size_t room, work;    /* the budgets: for members of sets, and for candidates looked at */
} rea__target_builder;

/* Leaves in builder->members those of some functions that need nothing which a call lacks. */
static void rea__select_fitting(rea__target_builder *builder, const rea__set_member *functions,
                                size_t count, uint32_t lacks) {
    rea_id *members = builder->members.items;
    size_t fitting = 0;
    for (size_t i = 0; i < count; i++) {
        members[fitting] = functions[i].function;
        fitting += !(functions[i].needs & lacks);
    }
    builder->members.count = fitting;
    builder->work -= REA__MIN(builder->work, count);
}

/* The set of builder->members, for calls that would otherwise have one of `wider` members. Returns
 * REA_NONE if it is not worth it. */
static uint32_t rea__make_set(rea__target_builder *builder, size_t call_count, size_t wider) {
    rea__job *job = builder->job;
    size_t count = builder->members.count, size = count * sizeof(rea_id);
    if (wider != SIZE_MAX && builder->is_thrifty &&
        (uint64_t)call_count * (wider - REA__MIN(count, wider)) < count)
        return REA_NONE;
    uint32_t number = rea__names_find(&builder->contents, builder->members.items, size);
    if (number != REA_NONE || (wider != SIZE_MAX && count > builder->room)) return number;
    builder->room -= REA__MIN(builder->room, count);
    rea__set set = {REA__COPY(&job->keep, rea_id, builder->members.items, count), count};
    REA__PUSH(&job->keep, builder->sets, set);
    return rea__names_add(&job->scratch, &builder->contents, set.members, size);
}

static uint32_t rea__coarse_set(rea__target_builder *builder, const rea__call_shape *shape) {
    rea__call_shape coarse = rea__coarse_shape(shape);
    uint32_t *set = rea__map_place(&builder->job->scratch, &builder->coarse_sets, coarse.lacks);
    if (*set != REA_NONE) return *set;
    rea__select_fitting(builder, builder->taken.items, builder->taken.count, coarse.lacks);
    return *set = rea__make_set(builder, 0, SIZE_MAX);
}

typedef REA__ARRAY(rea__kind_of_call) rea__kinds_of_call;

/* Numbers the kinds of call in `kind_of_call`. */
static rea__kinds_of_call rea__sort_calls(rea__target_builder *builder, const rea__ids *callers,
                                          uint32_t *kind_of_call) {
    rea__arena *arena = &builder->job->scratch;
    rea__kinds_of_call kinds;
    rea__names shapes, places;
    REA__ZERO(places);
    REA__ZERO(kinds);
    REA__ZERO(shapes);
    for (size_t i = 0; i < callers->count; i++) {
        REA__EACH (c, builder->graph->parts->open_calls, callers->items[i]) {
            rea__kind_of_call kind = {0, rea__shape_of_call(builder->graph, c),
                                      (uint32_t)kinds.count, 0};
            rea__call_shape *shape = &kind.shape;
            shape->module = REA_NONE;
            /* Only the slot of a table rules a function out. */
            if (shape->source < REA__FROM_TABLE) shape->slot = REA__NO_SLOT;
            kind_of_call[c] = rea__names_find(&shapes, shape, sizeof *shape);
            if (kind_of_call[c] == REA_NONE) {
                kind_of_call[c] = rea__names_add(
                    arena, &shapes, REA__COPY(arena, rea__call_shape, shape, 1), sizeof *shape);
                rea__call_shape *place = REA__COPY(arena, rea__call_shape, shape, 1);
                place->lacks = 0;
                kind.rank = rea__names_add(arena, &places, place, sizeof *place);
                REA__PUSH(arena, kinds, kind);
            }
            kinds.items[kind_of_call[c]].call_count++;
        }
    }
    rea__sort(arena, kinds.items, kinds.count, sizeof *kinds.items);
    return kinds;
}

/* For the kinds of call that find their target in one place. */
static void rea__make_sets_of_place(rea__target_builder *builder, const rea__kind_of_call *kinds,
                                    size_t count, uint32_t *set_of_kind) {
    uint32_t shared_lacks = UINT32_MAX, shared = REA_NONE;
    size_t call_count = 0, widest = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t set = set_of_kind[kinds[i].number] = rea__coarse_set(builder, &kinds[i].shape);
        shared_lacks &= kinds[i].shape.lacks;
        call_count += kinds[i].call_count;
        widest = REA__MAX(widest, builder->sets.items[set].count);
    }
    if (!builder->work) return;
    builder->work -= REA__MIN(builder->work, builder->taken.count);
    size_t kept = rea__select_kept(builder->graph, &kinds->shape, builder->taken.items,
                                   builder->taken.count, builder->kept.items);
    if (builder->is_thrifty) {
        rea__select_fitting(builder, builder->kept.items, kept, shared_lacks);
        shared = rea__make_set(builder, call_count, widest);
    }
    for (size_t i = 0; i < count; i++) {
        uint32_t *set = &set_of_kind[kinds[i].number];
        if (shared != REA_NONE &&
            builder->sets.items[shared].count < builder->sets.items[*set].count)
            *set = shared;
        if (!builder->work) continue;
        rea__select_fitting(builder, builder->kept.items, kept, kinds[i].shape.lacks);
        uint32_t own = rea__make_set(builder, kinds[i].call_count, builder->sets.items[*set].count);
        if (own != REA_NONE) *set = own;
    }
}

/* Returns the set of each kind of call. */
static const uint32_t *rea__make_sets(rea__target_builder *builder,
                                      const rea__kinds_of_call *kinds) {
    enum { FEW_PAIRS = 1 << 21 };
    rea__arena *arena = &builder->job->scratch;
    REA__RESERVE(arena, builder->kept, builder->taken.count + 1);
    REA__RESERVE(arena, builder->members, builder->taken.count + 1);
    builder->is_thrifty = (uint64_t)kinds->count * builder->taken.count > FEW_PAIRS;
    uint32_t *set_of_kind = REA__NEW_RAW(arena, uint32_t, kinds->count);
    for (size_t first = 0, end; first < kinds->count; first = end) {
        for (end = first; end < kinds->count && kinds->items[end].rank == kinds->items[first].rank;)
            end++;
        rea__make_sets_of_place(builder, kinds->items + first, end - first, set_of_kind);
    }
    return set_of_kind;
}

/* Only the part that holds the sets of all calls is built under the graph's lock. */
static rea__targets rea__targets_among(rea__job *job, const rea_graph *graph,
                                       const rea__ids *callees, const rea__ids *callers,
                                       bool has_lock) {
    const rea__open_calls *open = &graph->parts->open_calls;
    const rea__narrowing *narrowing = graph->parts->narrowing;
    size_t count = open->first[graph->functions.count];
    uint32_t *set_of_call = REA__NEW_RAW(&job->keep, uint32_t, count);
    int32_t *virtual_slots = REA__NEW_RAW(&job->keep, int32_t, count);
    rea__targets targets = {NULL, 0, set_of_call, virtual_slots};
    if (!count) return targets;
    rea__narrow(job, graph, callees, callers, has_lock);
    rea__target_builder builder;
    REA__ZERO(builder);
    builder.job = job;
    builder.graph = graph;
    builder.narrowing = narrowing;
    builder.room = ((size_t)1 << 20) + 48 * (graph->functions.count + count);
    builder.work = 16 * builder.room;
    for (size_t i = 0; i < callees->count; i++)
        REA__PUSH(&job->scratch, builder.taken, rea__member_for(graph, callees->items[i]));
    rea__kinds_of_call kinds = rea__sort_calls(&builder, callers, set_of_call);
    const uint32_t *set_of_kind = rea__make_sets(&builder, &kinds);
    for (size_t i = 0; i < callers->count; i++) {
        REA__EACH (c, *open, callers->items[i]) {
            const rea__call_setup *setup = &narrowing->setups[c];
            set_of_call[c] = set_of_kind[set_of_call[c]];
            virtual_slots[c] = setup->source == REA__FROM_VTABLE ? setup->slot : REA__NO_SLOT;
        }
    }
    targets.sets = builder.sets.items;
    targets.set_count = builder.sets.count;
    return targets;
}

void rea__build_targets(rea__job *job, const rea_graph *graph) {
    const rea__narrowing *narrowing = graph->parts->narrowing;
    graph->parts->targets =
        rea__targets_among(job, graph, &narrowing->taken, &narrowing->callers, true);
}

rea__targets rea__find_targets(rea__job *job, const rea_graph *graph, const rea__addresses *scope) {
    const rea__narrowing *narrowing = rea__require(job, graph, REA__PART_NARROWING)->narrowing;
    rea__ids callees, callers;
    REA__ZERO(callees);
    REA__ZERO(callers);
    for (size_t i = 0; i < scope->count; i++) {
        rea_id f = (rea_id)scope->items[i];
        REA__PUSH(&job->scratch, callers, f);
        if (narrowing->place_of[f] != REA_NONE) REA__PUSH(&job->scratch, callees, f);
    }
    return rea__targets_among(job, graph, &callees, &callers, false);
}
