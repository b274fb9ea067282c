/* The rules by which a function whose address is taken is left out of an open call's targets: its
 * arguments do not fit the call, or it is not kept where the call finds its target.
 * docs/call-graphs.md says which are proofs. */
#include "targets/targets.h"

/* ---- Arguments ---- */

/* What a function needs and what a call lacks are masks with these fields, and must not meet. */
enum {
    REA__UNPREPARED_AT = 0,
    REA__NULLS_AT = 6,
    REA__INTEGERS_AT = 12,
    REA__RESULT_AT = 22,
    REA__PLATFORM_AT = 23 /* a bit for each of four */
};

static uint32_t rea__platform_of(const rea__image *image) {
    return 1u << ((image->bits == 64) + 2 * image->is_windows) << REA__PLATFORM_AT;
}

rea__set_member rea__member_for(const rea_graph *graph, rea_id f) {
    const rea__narrowing *narrowing = graph->parts->narrowing;
    const rea__callable *candidate = &narrowing->candidates[narrowing->place_of[f]];
    const rea__image *image = rea__image_of(graph, graph->functions.items[f].module);
    const rea__function_arguments *arguments = &candidate->arguments;
    uint32_t needs = (uint32_t)arguments->used << REA__UNPREPARED_AT |
                     (uint32_t)arguments->dereferenced << REA__NULLS_AT |
                     (uint32_t)(arguments->pointers | arguments->dereferenced) << REA__INTEGERS_AT |
                     (uint32_t)arguments->has_no_result << REA__RESULT_AT |
                     (image ? rea__platform_of(image) : 0);
    rea__set_member member = {candidate, f, needs};
    return member;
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
                     (uint32_t)call->tests_result << REA__RESULT_AT |
                     (15u << REA__PLATFORM_AT & ~rea__platform_of(image));
    rea__call_shape shape = {call->slot, module, lacks, call->source, (uint16_t)(image->bits / 8)};
    return shape;
}

rea__call_shape rea__coarse_shape(const rea__call_shape *shape) {
    const uint32_t kept = REA__ALL_ARGUMENTS << REA__UNPREPARED_AT | 15u << REA__PLATFORM_AT;
    rea__call_shape coarse = {REA__NO_SLOT, REA_NONE, shape->lacks & kept, REA__FROM_ANYWHERE, 0};
    return coarse;
}

/* ---- Places ---- */

/* The masks say nothing of where a table starts that is far before its pointer. */
static bool rea__may_be_in_far_slot(const rea_graph *graph, rea_id f, int32_t slot) {
    const rea__references *references = &graph->parts->references;
    for (uint32_t i = references->first[f + 1]; i-- > references->first[f];) {
        const rea_reference *reference = &references->items[i];
        if (reference->from != REA_NONE) break;
        if (rea__may_start_table(&graph->parts->narrowing->tables[reference->module],
                                 reference->address - (uint64_t)slot))
            return true;
    }
    return false;
}

static bool rea__is_at_home(const rea_graph *graph, const rea__set_member *member,
                            const rea__call_shape *shape) {
    const rea__callable *candidate = member->candidate;
    if (shape->slot == REA__NO_SLOT) return false;
    bool is_far = shape->slot >= REA__FAR_WORD * shape->word;
    uint64_t bit =
        (uint64_t)1 << (is_far ? REA__FAR_WORD : shape->slot >> (shape->word == 8 ? 3 : 2));
    return candidate->homes & bit || candidate->far_home == shape->slot ||
           (is_far && candidate->slots & bit &&
            rea__may_be_in_far_slot(graph, member->function, shape->slot));
}

/* By source: the ways by which a function gets there, whatever the slot. */
static bool rea__may_be_kept_there(const rea_graph *graph, const rea__set_member *member,
                                   const rea__call_shape *shape) {
    static const uint8_t ways[] = {0xff, REA__TO_MEMORY | REA__TO_RUNTIME | REA__TO_VTABLE,
                                   REA__TO_MEMORY | REA__TO_RUNTIME, REA__TO_MEMORY};
    return member->candidate->ways & ways[shape->source] || rea__is_at_home(graph, member, shape);
}

rea__likelihood rea__likelihood_of(const rea_graph *graph, const rea__call_shape *shape,
                                   rea_id function) {
    rea__set_member member = rea__member_for(graph, function);
    if (member.needs & shape->lacks || !rea__may_be_kept_there(graph, &member, shape))
        return REA__UNLIKELY;
    return rea__is_at_home(graph, &member, shape) ? REA__AT_HOME : REA__FITS;
}

size_t rea__select_kept(const rea_graph *graph, const rea__call_shape *shape,
                        const rea__set_member *members, size_t count, rea__set_member *kept) {
    size_t kept_count = 0;
    for (size_t i = 0; i < count; i++)
        if (rea__may_be_kept_there(graph, &members[i], shape)) kept[kept_count++] = members[i];
    return kept_count;
}
