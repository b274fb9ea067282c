/* Making and freeing a builder, its worklist, and questions about the instructions that it has
 * decoded. */
#include "cfg/builder/builder.h"

#define REA__USUAL_CACHE ((uint64_t)9 << 19)

rea__builder *rea__builder_new(rea__job *job, const rea__facts *facts) {
    rea__builder *builder = REA__NEW(&job->scratch, rea__builder, 1);
    builder->job = job;
    builder->arena = &job->scratch;
    builder->facts = facts;
    memcpy(builder->decoders, facts->decoders, sizeof builder->decoders);
    for (unsigned place = 0; place <= REA__ABSENT; place++)
        builder->floors[place] = place == REA__RSP ? 0 : REA__NO_FLOOR;
    /* Vector code has so many shapes that the cache would outgrow the files. */
    for (size_t i = 0; i < facts->module_count; i++)
        builder->largest_cache += facts->modules[i].image->file_size / 4;
    builder->largest_cache = REA__MAX(builder->largest_cache, REA__USUAL_CACHE);
    builder->callee_at = REA__NEW(builder->arena, rea__map, facts->module_count);
    return builder;
}

void rea__shrink_builder(rea__builder *builder) {
    REA__RELEASE(builder->arena, builder->fn.instrs);
    REA__RELEASE(builder->arena, builder->area.index);
    REA__RELEASE(builder->arena, builder->cold.index);
    REA__RELEASE(builder->arena, builder->fn.boundaries);
    REA__RELEASE(builder->arena, builder->todo.states);
    REA__RELEASE(builder->arena, builder->todo.store.values);
    REA__RELEASE(builder->arena, builder->todo.store.slots);
}

void rea__keep_decoders(rea__builder *builder) { builder->keeps_decoders = true; }

int64_t rea__work_of(const rea__builder *builder) { return builder->fn.work; }

void rea__release_builder(rea__builder *builder, rea__facts *facts) {
    rea__shrink_builder(builder);
    for (size_t i = 0; builder->keeps_decoders && i < REA__COUNT(builder->decoders); i++) {
        builder->decoders[i].arena = NULL;
        facts->decoders[i] = builder->decoders[i];
    }
    REA__RELEASE(builder->arena, builder->callees);
    for (size_t i = 0; i < builder->facts->module_count; i++)
        rea__map_release(builder->arena, &builder->callee_at[i]);
    for (size_t i = 0; i < REA__COUNT(builder->decoders); i++)
        rea__decoder_release(&builder->decoders[i]);
}

void rea__queue_instr(rea__builder *builder, rea_id instr) {
    if (!builder->fn.is_in_order) {
        REA__PUSH(builder->arena, builder->todo.queue, instr);
        return;
    }
    /* Code before the entry, such as a cold part, sorts last. */
    uint64_t key = rea__pair(
        (uint32_t)(builder->fn.instrs.items[instr].insn.address - builder->fn.entry.address),
        instr);
    rea__heap_push(builder->arena, &builder->todo.queue, key);
}

void rea__merge_ranges(rea__builder *builder) {
    rea__range *ranges = builder->found.ranges.items;
    rea__sort(builder->arena, ranges, builder->found.ranges.count, sizeof *ranges);
    size_t kept = 0;
    for (size_t i = 0; i < builder->found.ranges.count; i++) {
        rea__range *last = kept ? &ranges[kept - 1] : NULL;
        enum { LONGEST_PADDING = 64 };
        if (last && (ranges[i].start <= last->end ||
                     (ranges[i].start - last->end < LONGEST_PADDING &&
                      rea__skip_padding(builder, last->end, ranges[i].start) == ranges[i].start)))
            last->end = REA__MAX(last->end, ranges[i].end);
        else
            ranges[kept++] = ranges[i];
    }
    builder->found.ranges.count = kept;
}

bool rea__has_frame_pointer(const rea__builder *builder) {
    for (size_t id = 0; id < builder->fn.instrs.count; id++) {
        const rea__shape *shape = &builder->fn.instrs.items[id].insn.shape;
        if (shape->op == REA__OP_ENTER ||
            (shape->to == REA__RBP && shape->op == REA__OP_MOVE && shape->from == REA__RSP))
            return true;
    }
    return builder->image->is_windows && builder->machine.word == 8;
}

rea_id rea__call_behind(const rea__builder *builder, rea_id instr) {
    const rea__instr *instrs = builder->fn.instrs.items;
    while (instr != REA_NONE && rea__is_filler(&instrs[instr].insn) &&
           !(instrs[instr].marks & REA__JOIN))
        instr = instrs[instr].previous;
    return instr != REA_NONE && instrs[instr].insn.shape.op == REA__OP_CALL ? instr : REA_NONE;
}

void rea__successors(rea__builder *builder, rea_id instr, rea__ids *successors) {
    const rea__instr *from = &builder->fn.instrs.items[instr];
    successors->count = 0;
    rea_id next = from->marks & REA__GOES_ON ? rea__reached_at(builder, rea__insn_end(&from->insn))
                                             : REA_NONE;
    if (next != REA_NONE) REA__PUSH(builder->arena, *successors, next);
    rea_id target = from->marks & REA__BRANCHES
                        ? rea__reached_at(builder, (uint64_t)from->insn.immediate)
                        : REA_NONE;
    if (target != REA_NONE && target != next) REA__PUSH(builder->arena, *successors, target);

    if (!builder->pass.has_sorted_edges)
        builder->found.edges.count = rea__sort_unique(builder->arena, builder->found.edges.items,
                                                      builder->found.edges.count);
    builder->pass.has_sorted_edges = true;
    const uint64_t *edges = builder->found.edges.items;
    size_t i =
        rea__rank(edges, builder->found.edges.count, sizeof *edges, rea__pair(instr, REA_NONE));
    for (; i && edges[i - 1] >> 32 == instr; i--)
        if ((rea_id)edges[i - 1] != next)
            REA__PUSH(builder->arena, *successors, (rea_id)edges[i - 1]);
}

uint64_t rea__reference_of(rea__builder *builder, rea_id instr) {
    const rea__image *image = builder->image;
    const rea__insn *insn = &builder->fn.instrs.items[instr].insn;
    const rea__shape *shape = &insn->shape;
    uint64_t mask = rea__mask(image->bits / 8), address = 0;
    if (shape->traits & REA__RIP_RELATIVE) return (uint64_t)insn->displacement;
    if (shape->displacement_size >= 4 && shape->base != REA__UNTRACKED && image->is_fixed) {
        address = (uint64_t)insn->displacement & mask;
        if (rea__segment_at(image, address)) return address;
    }
    if (image->bits == 32 && image->got && shape->displacement_size == 4 &&
        shape->base < REA__GENERAL_COUNT) {
        rea__state state;
        rea__state_before(builder, instr, 0, &state);
        rea__value base = rea__register(&state, shape->base);
        if (rea__is_constant(&base) && base.low == image->got)
            return (image->got + (uint64_t)insn->displacement) & mask;
    }
    if (shape->immediate_size < 4 || shape->traits & REA__DIRECT || !image->is_fixed) return 0;
    address = (uint64_t)insn->immediate & mask & (shape->width == 4 ? UINT32_MAX : UINT64_MAX);
    return rea__segment_at(image, address) ? address : 0;
}
