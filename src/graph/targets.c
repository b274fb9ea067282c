/* The functions that each open call may reach: those whose address is taken, less those whose
 * arguments do not fit the call, and those that are not kept where the call finds its target.
 * docs/call-graphs.md lists the rules.
 *
 * Calls that look alike share a set. The sets of a large program have a budget, past which the
 * rarer kinds of call share wider ones. */
#include "graph/targets.h"

/* ---- Arguments ---- */

/* What a function needs and what a call lacks are masks with these fields, and must not meet. */
enum {
    REA__UNPREPARED_AT = 0,
    REA__NULLS_AT = 6,
    REA__INTEGERS_AT = 12,
    REA__PASSED_AT = 15, /* a bit for each count from 3 to 6 */
    REA__RESULT_AT = 22,
    REA__PLATFORM_AT = 23 /* a bit for each of four */
};
#define REA__COARSE_LACKS (REA__ALL_ARGUMENTS << REA__UNPREPARED_AT | 15u << REA__PLATFORM_AT)

static uint32_t rea__platform_of(const rea__image *image) {
    return 1u << ((image->bits == 64) + 2 * image->is_windows) << REA__PLATFORM_AT;
}

static uint32_t rea__needs_of(const rea_graph *graph, rea_id f, const rea__callable *candidate) {
    const rea__image *image = rea__image_of(graph, graph->functions.items[f].module);
    const rea__function_arguments *arguments = &candidate->arguments;
    uint32_t too_many = candidate->most_passed ? 0xfeu << candidate->most_passed & 0x78 : 0;
    return (uint32_t)arguments->used << REA__UNPREPARED_AT |
           (uint32_t)arguments->dereferenced << REA__NULLS_AT |
           (uint32_t)(arguments->pointers | arguments->dereferenced) << REA__INTEGERS_AT |
           too_many << REA__PASSED_AT | (uint32_t)arguments->has_no_result << REA__RESULT_AT |
           (image ? rea__platform_of(image) : 0);
}

rea__call_shape rea__shape_of_call(const rea_graph *graph, uint32_t open_call) {
    const rea__call_setup *call = &graph->parts->narrowing->setups[open_call];
    rea_id module = graph->functions.items[graph->parts->open_calls.items[open_call].from].module;
    const rea__image *image = rea__image_of(graph, module);
    /* Arguments fill the registers in order, so none comes after one that is not prepared. */
    unsigned known = call->prepared | call->passed, passed = rea__argument_count(call->passed);
    unsigned prepared = ((known ^ (known + 1)) >> 1) | ((1u << passed) - 1);
    uint32_t lacks = (~prepared & REA__ALL_ARGUMENTS) << REA__UNPREPARED_AT |
                     (call->nulls & prepared) << REA__NULLS_AT |
                     (call->integers & prepared) << REA__INTEGERS_AT |
                     (1u << passed & 0x78) << REA__PASSED_AT |
                     (uint32_t)call->tests_result << REA__RESULT_AT |
                     (15u << REA__PLATFORM_AT & ~rea__platform_of(image));
    rea__call_shape shape = {call->slot, module, lacks, call->source, (uint16_t)(image->bits / 8)};
    return shape;
}

/* ---- Places ---- */

static bool rea__is_at_home(const rea__callable *candidate, const rea__call_shape *shape) {
    return shape->slot != REA__NO_SLOT &&
           (candidate->far_home == shape->slot ||
            candidate->homes & rea__slot_bit((uint64_t)shape->slot, shape->word));
}

/* By source: the ways by which a function gets there, whatever the slot. */
static bool rea__may_be_kept_there(const rea__callable *candidate, const rea__call_shape *shape) {
    enum { STORED = REA__TO_ANYWHERE | REA__TO_FIELD | REA__TO_DATA };
    static const uint8_t ways[] = {0xff,
                                   STORED | REA__TO_IMPORT | REA__TO_VTABLE,
                                   STORED | REA__TO_IMPORT | REA__TO_VTABLE,
                                   STORED | REA__TO_IMPORT,
                                   STORED,
                                   REA__TO_ANYWHERE};
    /* A pointer to an array may be moved along it. */
    bool is_element = candidate->ways & REA__TO_ARRAY && !shape->slot;
    return candidate->ways & ways[shape->source] || is_element || rea__is_at_home(candidate, shape);
}

rea__likelihood rea__likelihood_of(const rea_graph *graph, const rea__call_shape *shape,
                                   rea_id function) {
    const rea__narrowing *narrowing = graph->parts->narrowing;
    const rea__callable *candidate = &narrowing->candidates[narrowing->place_of[function]];
    if (!rea__may_be_kept_there(candidate, shape) ||
        rea__needs_of(graph, function, candidate) & shape->lacks)
        return REA__UNLIKELY;
    return rea__is_at_home(candidate, shape) ? REA__AT_HOME : REA__FITS;
}

static bool rea__is_word_copied(const rea__copies *copies, uint64_t word,
                                const rea__call_shape *shape) {
    return shape->source == REA__FROM_GLOBAL
               ? copies->to_global[word]
               : (copies->to[word] & rea__slot_bit((uint64_t)shape->slot, 8)) != 0;
}

/* Whether some code copies one of a method's slots to where a call finds its target. */
static bool rea__is_copied_there(const rea__copies *copies, const rea__callable *candidate,
                                 const rea__call_shape *shape) {
    if (candidate->slots >> REA__FAR_WORD) return true;
    if (candidate->ways & REA__TO_ARRAY && rea__is_word_copied(copies, REA__ANY_ELEMENT, shape))
        return true;
    for (uint64_t slots = candidate->slots; slots; slots &= slots - 1)
        if (rea__is_word_copied(copies, rea__lowest_bit(slots), shape)) return true;
    return candidate->far_home != REA__NO_SLOT &&
           rea__is_word_copied(
               copies, REA__MIN((uint64_t)candidate->far_home / 8, (uint64_t)REA__COPIED_WORDS - 1),
               shape);
}

/* ---- Sets ---- */

typedef struct rea__kind_of_call {
    uint64_t rank; /* the order in which the budget is spent */
    rea__call_shape shape;
    uint32_t number, call_count;
} rea__kind_of_call;

typedef struct rea__set_member {
    const rea__callable *candidate;
    rea_id function;
    uint32_t needs;
} rea__set_member;

typedef struct rea__target_builder {
    rea__job *job;
    const rea_graph *graph;
    const rea__narrowing *narrowing;
    REA__ARRAY(rea__set_member) taken; /* those in scope */
    const rea__copies *const *copies;  /* by module; NULL when methods are too few to matter */
    rea__call_shape place;             /* the source, slot and module of `kept_there` */
    REA__ARRAY(rea__set_member) kept_there;
    rea__ids members;
    rea__names contents; /* numbers the sets by their members */
    REA__ARRAY(rea__set) sets;
    size_t room, work; /* the budgets: for members of sets, and for candidates looked at */
} rea__target_builder;

static bool rea__needs_copies(unsigned source) {
    return source != REA__FROM_ANYWHERE && source != REA__FROM_VTABLE;
}

static void rea__find_needed_copies(rea__target_builder *builder, const rea__ids *callers,
                                    bool has_lock) {
    rea__arena *arena = &builder->job->scratch;
    const rea_graph *graph = builder->graph;
    rea__ids modules;
    REA__ZERO(modules);
    for (size_t i = 0; i < builder->taken.count; i++)
        if (rea__is_method(builder->taken.items[i].candidate))
            REA__PUSH(arena, modules, builder->taken.items[i].candidate->holder);
    size_t method_count = modules.count;
    for (size_t i = 0; method_count && i < callers->count; i++)
        REA__EACH (c, graph->parts->open_calls, callers->items[i])
            if (rea__needs_copies(builder->narrowing->setups[c].source))
                REA__PUSH(arena, modules, graph->functions.items[callers->items[i]].module);
    if (modules.count > method_count && rea__narrow_copies(builder->job, graph, &modules, has_lock))
        builder->copies = builder->narrowing->copies;
}

static void rea__list_kept_there(rea__target_builder *builder, const rea__call_shape *shape) {
    rea__call_shape place = *shape;
    place.lacks = 0;
    if (!memcmp(&place, &builder->place, sizeof place)) return;
    builder->place = place;
    builder->kept_there.count = 0;
    builder->work -= REA__MIN(builder->work, builder->taken.count);
    const rea__copies *const *copies = builder->copies;
    for (size_t i = 0; i < builder->taken.count; i++) {
        const rea__callable *candidate = builder->taken.items[i].candidate;
        bool may_be_copied = candidate->ways & REA__TO_METHODS && rea__needs_copies(shape->source);
        if (rea__may_be_kept_there(candidate, shape) ||
            (may_be_copied &&
             (!copies || rea__is_copied_there(copies[candidate->holder], candidate, shape) ||
              rea__is_copied_there(copies[shape->module], candidate, shape))))
            builder->kept_there.items[builder->kept_there.count++] = builder->taken.items[i];
    }
}

/* Returns REA_NONE if the set is new, `is_optional` and too large for the budget. */
static uint32_t rea__make_set(rea__target_builder *builder, const rea__call_shape *shape,
                              bool is_optional) {
    rea__job *job = builder->job;
    if (is_optional && !builder->work) return REA_NONE;
    rea__list_kept_there(builder, shape);
    rea_id *members = builder->members.items;
    size_t count = 0;
    for (size_t i = 0; i < builder->kept_there.count; i++) {
        members[count] = builder->kept_there.items[i].function;
        count += !(builder->kept_there.items[i].needs & shape->lacks);
    }
    builder->work -= REA__MIN(builder->work, builder->kept_there.count);
    uint32_t number = rea__names_find(&builder->contents, members, count * sizeof *members);
    if (number != REA_NONE) return number;
    if (is_optional && count > builder->room) {
        builder->work = 0;
        return REA_NONE;
    }
    builder->room -= REA__MIN(builder->room, count);
    rea__set set = {REA__COPY(&job->keep, rea_id, members, count), count};
    REA__PUSH(&job->keep, builder->sets, set);
    return rea__names_add(&job->scratch, &builder->contents, set.members, count * sizeof *members);
}

typedef REA__ARRAY(rea__kind_of_call) rea__kinds_of_call;

/* Numbers the kinds of call in `kind_of_call`. Virtual calls come first, by slot, since their sets
 * are small; then the commonest. */
static rea__kinds_of_call rea__sort_calls(rea__target_builder *builder, const rea__ids *callers,
                                          uint32_t *kind_of_call) {
    rea__arena *arena = &builder->job->scratch;
    rea__kinds_of_call kinds;
    rea__names shapes;
    REA__ZERO(kinds);
    REA__ZERO(shapes);
    for (size_t i = 0; i < callers->count; i++) {
        REA__EACH (c, builder->graph->parts->open_calls, callers->items[i]) {
            rea__kind_of_call kind = {0, rea__shape_of_call(builder->graph, c),
                                      (uint32_t)kinds.count, 0};
            rea__call_shape *shape = &kind.shape;
            if (!builder->copies || !rea__needs_copies(shape->source)) shape->module = REA_NONE;
            kind_of_call[c] = rea__names_find(&shapes, shape, sizeof *shape);
            if (kind_of_call[c] == REA_NONE) {
                kind_of_call[c] = rea__names_add(
                    arena, &shapes, REA__COPY(arena, rea__call_shape, shape, 1), sizeof *shape);
                REA__PUSH(arena, kinds, kind);
            }
            kinds.items[kind_of_call[c]].call_count++;
        }
    }
    for (size_t i = 0; i < kinds.count; i++) {
        rea__kind_of_call *kind = &kinds.items[i];
        kind->rank = (uint32_t)kind->shape.slot;
        if (kind->shape.source != REA__FROM_VTABLE) kind->rank |= (uint64_t)~kind->call_count << 32;
    }
    rea__sort(arena, kinds.items, kinds.count, sizeof *kinds.items);
    return kinds;
}

/* Returns the set of each kind of call. */
static const uint32_t *rea__make_sets(rea__target_builder *builder,
                                      const rea__kinds_of_call *kinds) {
    rea__arena *arena = &builder->job->scratch;
    REA__RESERVE(arena, builder->kept_there, builder->taken.count + 1);
    REA__RESERVE(arena, builder->members, builder->taken.count + 1);
    uint32_t *set_of_kind = REA__NEW_RAW(arena, uint32_t, kinds->count);
    rea__map coarse_sets;
    REA__ZERO(coarse_sets);
    for (size_t i = 0; i < kinds->count; i++) {
        const rea__kind_of_call *kind = &kinds->items[i];
        set_of_kind[kind->number] = rea__make_set(builder, &kind->shape, true);
        if (set_of_kind[kind->number] != REA_NONE) continue;
        rea__call_shape coarse = {REA__NO_SLOT, REA_NONE, kind->shape.lacks & REA__COARSE_LACKS,
                                  REA__FROM_ANYWHERE, 0};
        uint32_t *set = rea__map_place(arena, &coarse_sets, coarse.lacks);
        if (*set == REA_NONE) *set = rea__make_set(builder, &coarse, false);
        set_of_kind[kind->number] = *set;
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
    builder.room = ((size_t)1 << 19) + 12 * (graph->functions.count + count);
    builder.work = 32 * builder.room;
    for (size_t i = 0; i < callees->count; i++) {
        rea_id f = callees->items[i];
        const rea__callable *candidate = &narrowing->candidates[narrowing->place_of[f]];
        rea__set_member member = {candidate, f, rea__needs_of(graph, f, candidate)};
        REA__PUSH(&job->scratch, builder.taken, member);
    }
    rea__find_needed_copies(&builder, callers, has_lock);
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
