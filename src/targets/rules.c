/* The proofs that leave a function out of a wide set: its arguments do not fit the call, or only
 * vtables hold it, and not in the slot that the call reads. */
#include "targets/targets.h"
#include "x86/decode.h"

/* What a function needs and what a call lacks are masks with these fields, and must not meet. */
enum {
    REA__UNPREPARED_AT = 0,
    REA__NULLS_AT = 6,
    REA__INTEGERS_AT = 12,
    REA__RESULT_AT = 18,
    REA__PLATFORM_AT = 19 /* a bit for each of four */
};

static uint32_t rea__platform_of(const rea__image *image) {
    return 1u << ((image->bits == 64) + 2 * image->is_windows) << REA__PLATFORM_AT;
}

static uint64_t rea__slot_bit(const rea__image *image, int32_t offset) {
    return (uint64_t)1 << (unsigned)offset / image->pointer_size % 64;
}

/* A compiler that guesses the target of a virtual call takes its address only to compare. */
static bool rea__is_only_compared(const rea__image *image, uint64_t address) {
    enum { REACH = 8 };
    uint32_t holder = 0;
    for (unsigned i = 0; i < REACH; i++) {
        rea__reader code = rea__reader_at(image, address);
        rea__insn insn;
        rea__decode_afresh(image->bits, code.bytes, code.size, address, &insn);
        if (insn.shape.op == REA__OP_COMPARE && (!i || insn.shape.reads & holder)) return true;
        if (insn.shape.op >= REA__OP_BRANCH || insn.shape.reads & holder) break;
        if (!i) holder = rea__general_bit(insn.shape.to);
        if (!holder) break;
        address = rea__insn_end(&insn);
    }
    return false;
}

/* What the resolver of an IFUNC takes goes where the IFUNC's address does, which is nowhere unless
 * that is taken. glibc also lists the same functions, for its own tests. */
static bool rea__only_resolves(const rea_graph *graph, rea_id f) {
    const uint32_t *first = graph->parts->references.first;
    unsigned roles = graph->parts->outside.roles[f];
    if (first[f] != first[f + 1] || roles & REA__IS_EXPORT) return false;
    return roles & REA__IS_RESOLVER ||
           !strcmp(graph->functions.items[f].name, "__libc_ifunc_impl_list");
}

static uint64_t rea__slots_holding(const rea_graph *graph, const int32_t *const *slots, rea_id f) {
    const rea__references *references = &graph->parts->references;
    uint64_t bits = 0;
    bool is_compared = false;
    REA__EACH (i, *references, f) {
        const rea_reference *reference = &references->items[i];
        const rea__image *image = rea__image_of(graph, reference->module);
        if (reference->from != REA_NONE) {
            if (rea__only_resolves(graph, reference->from)) continue;
            if (!rea__is_only_compared(image, reference->address)) return UINT64_MAX;
            is_compared = true;
            continue;
        }
        int32_t slot = rea__slot_at(image, slots[reference->module], reference->address);
        if (slot >= 0) bits |= rea__slot_bit(image, slot);
        if (slot == REA__NO_SLOT && !rea__is_in_got(image, reference->address)) return UINT64_MAX;
        is_compared |= slot == REA__NO_SLOT;
    }
    /* Other modules, and the GOT, have a virtual function only for the same slot or to compare. */
    bool is_elsewhere =
        is_compared || graph->parts->outside.roles[f] & ~(REA__IS_LOADABLE | REA__IS_RESOLVER);
    return !bits && is_elsewhere ? UINT64_MAX : bits;
}

/* A runtime that finds its code by offsets, as V8 does, has a calling convention of its own. */
static bool rea__is_held_by_offset(const rea_graph *graph, rea_id f) {
    REA__EACH (i, graph->parts->references, f) {
        const rea_reference *reference = &graph->parts->references.items[i];
        if (reference->from == REA_NONE &&
            rea__function_of(graph->program, rea__pointed_at(graph->program, reference->module,
                                                             reference->address)) != f)
            return true;
    }
    return false;
}

rea__callable rea__describe_candidate(const rea_graph *graph, const int32_t *const *slots,
                                      rea_id function, const rea__function_arguments *arguments) {
    const rea__image *image = rea__image_of(graph, graph->functions.items[function].module);
    uint32_t needs = (uint32_t)arguments->used << REA__UNPREPARED_AT |
                     (uint32_t)arguments->dereferenced << REA__NULLS_AT |
                     (uint32_t)arguments->pointers << REA__INTEGERS_AT |
                     (uint32_t)arguments->has_no_result << REA__RESULT_AT |
                     (image ? rea__platform_of(image) : 0);
    if (rea__is_held_by_offset(graph, function)) needs = image ? rea__platform_of(image) : 0;
    rea__callable candidate = {rea__slots_holding(graph, slots, function), needs, function};
    return candidate;
}

rea__call_shape rea__shape_of_call(const rea_graph *graph, uint32_t open_call) {
    const rea__call_facts *call = &graph->parts->target_cache->calls[open_call];
    rea_id module = graph->functions.items[graph->parts->open_calls.items[open_call].from].module;
    const rea__image *image = rea__image_of(graph, module);
    uint32_t prepared = call->prepared;
    uint32_t lacks = (~prepared & REA__ALL_ARGUMENTS) << REA__UNPREPARED_AT |
                     (call->nulls & prepared) << REA__NULLS_AT |
                     (call->integers & prepared) << REA__INTEGERS_AT |
                     (uint32_t)call->tests_result << REA__RESULT_AT |
                     (15u << REA__PLATFORM_AT & ~rea__platform_of(image));
    rea__call_shape shape = {call->is_by_table ? rea__slot_bit(image, call->offset) : UINT64_MAX,
                             lacks, module};
    return shape;
}

rea__call_shape rea__coarse_shape(const rea__call_shape *shape) {
    const uint32_t kept = REA__ALL_ARGUMENTS << REA__UNPREPARED_AT | 15u << REA__PLATFORM_AT;
    rea__call_shape coarse = {UINT64_MAX, shape->lacks & kept, REA_NONE};
    return coarse;
}
