/* The walker's store of decoded instructions, its queue, and the ranges that it has covered. */
#include "flow/walker.h"

#define REA__USUAL_CACHE ((uint64_t)9 << 19)

rea__walker *rea__walker_new(rea__job *job, const rea__facts *facts) {
    rea__walker *walker = REA__NEW(&job->scratch, rea__walker, 1);
    walker->job = job;
    walker->arena = &job->scratch;
    walker->facts = facts;
    memcpy(walker->decoders, facts->decoders, sizeof walker->decoders);
    for (unsigned place = 0; place <= REA__ABSENT; place++)
        walker->floors[place] = place == REA__RSP ? 0 : INT64_MIN;
    /* Vector code has so many shapes that the cache would outgrow the files. */
    for (size_t i = 0; i < facts->module_count; i++)
        walker->largest_cache += facts->modules[i].image->file_size / 4;
    walker->largest_cache = REA__MAX(walker->largest_cache, REA__USUAL_CACHE);
    walker->callee_at = REA__NEW(walker->arena, rea__map, facts->module_count);
    return walker;
}

void rea__walker_shrink(rea__walker *walker) {
    REA__RELEASE(walker->arena, walker->nodes);
    REA__RELEASE(walker->arena, walker->area.index);
    REA__RELEASE(walker->arena, walker->boundaries);
    REA__RELEASE(walker->arena, walker->labels);
    REA__RELEASE(walker->arena, walker->store.values);
    REA__RELEASE(walker->arena, walker->store.slots);
}

void rea__walker_release(rea__walker *walker) {
    rea__walker_shrink(walker);
    REA__RELEASE(walker->arena, walker->callees);
    for (size_t i = 0; i < walker->facts->module_count; i++)
        rea__map_release(walker->arena, &walker->callee_at[i]);
    for (size_t i = 0; i < REA__COUNT(walker->decoders); i++)
        rea__decoder_release(&walker->decoders[i]);
}

void rea__enter_module(rea__walker *walker, rea_id module) {
    walker->entry.module = module;
    walker->module = &walker->facts->modules[module];
    walker->image = walker->module->image;
    walker->machine = rea__machine_for(walker->image, walker->image->bits);
    walker->decoder = &walker->decoders[walker->image->bits == 64];
    if (!walker->decoder->bits)
        rea__decoder_init(walker->decoder,
                          walker->keeps_decoders ? &walker->job->keep : walker->arena,
                          walker->image->bits);
    REA__ZERO(walker->window);
    walker->machine.window = &walker->window;
    REA__ZERO(walker->home);
    walker->away = walker->home;
}

void rea__decode_at(rea__walker *walker, uint64_t address, rea__insn *insn) {
    const rea__segment *segment = walker->home.segment;
    if (!segment || address - segment->start >= segment->size) segment = walker->away.segment;
    if (!segment || address - segment->start >= segment->size)
        segment = rea__code_at(walker->image, address);
    if (!segment) {
        rea__decode_afresh(walker->image->bits, NULL, 0, address, insn);
        return;
    }
    size_t offset = (size_t)(address - segment->start);
    rea__decode(walker->decoder, segment->bytes + offset, segment->size - offset, address, insn);
}

uint64_t rea__skip_repeats(const rea__image *image, uint64_t start, uint64_t end) {
    rea__reader reader = rea__reader_at(image, start);
    size_t size = (size_t)REA__MIN(reader.size, end - start), length = 1;
    while (length < size && reader.bytes[length] == reader.bytes[0]) length++;
    return start + length;
}

uint64_t rea__skip_padding(rea__walker *walker, uint64_t start, uint64_t end) {
    const rea__segment *segment = walker->home.segment;
    while (start < end) {
        /* Most linkers pad with int3. */
        if (segment && start - segment->start < segment->size &&
            segment->bytes[start - segment->start] == 0xcc) {
            start++;
            continue;
        }
        rea__insn insn;
        rea__decode_at(walker, start, &insn);
        if (!rea__is_filler(&insn)) return start;
        start = insn.shape.length == 1 && end - start > 16
                    ? rea__skip_repeats(walker->image, start, end)
                    : rea__insn_end(&insn);
    }
    return end;
}

bool rea__opens_with_prologue(rea__walker *walker, uint64_t address) {
    rea__insn first, second;
    rea__decode_at(walker, address, &first);
    if (!first.shape.writes && first.shape.op <= REA__OP_NOP)
        rea__decode_at(walker, rea__insn_end(&first), &first);
    rea__decode_at(walker, rea__insn_end(&first), &second);
    return first.shape.op == REA__OP_PUSH && first.shape.from == REA__RBP &&
           second.shape.to == REA__RBP && second.shape.from == REA__RSP;
}

void rea__queue_node(rea__walker *walker, rea_id node) {
    if (walker->level == REA__HEIGHTS) {
        REA__PUSH(walker->arena, walker->queue, node);
        return;
    }
    /* Code before the entry wraps round to the end. */
    uint64_t key =
        rea__pair((uint32_t)(walker->nodes.items[node].insn.address - walker->entry.address), node);
    rea__heap_push(walker->arena, &walker->queue, key);
}

void rea__merge_ranges(rea__walker *walker) {
    rea__range *ranges = walker->ranges.items;
    rea__sort(walker->arena, ranges, walker->ranges.count, sizeof *ranges);
    size_t kept = 0;
    for (size_t i = 0; i < walker->ranges.count; i++) {
        rea__range *last = kept ? &ranges[kept - 1] : NULL;
        enum { LONGEST_PADDING = 64 };
        if (last && (ranges[i].start <= last->end ||
                     (ranges[i].start - last->end < LONGEST_PADDING &&
                      rea__skip_padding(walker, last->end, ranges[i].start) == ranges[i].start)))
            last->end = REA__MAX(last->end, ranges[i].end);
        else
            ranges[kept++] = ranges[i];
    }
    walker->ranges.count = kept;
}

bool rea__has_frame_pointer(const rea__walker *walker) {
    for (size_t id = 0; id < walker->nodes.count; id++) {
        const rea__shape *shape = &walker->nodes.items[id].insn.shape;
        if (shape->op == REA__OP_ENTER ||
            (shape->to == REA__RBP && shape->op == REA__OP_MOVE && shape->from == REA__RSP))
            return true;
    }
    return walker->image->is_windows && walker->machine.word == 8;
}

rea_id rea__call_behind(const rea__walker *walker, rea_id node) {
    const rea__node *nodes = walker->nodes.items;
    while (node != REA_NONE && rea__is_filler(&nodes[node].insn) &&
           !(nodes[node].marks & REA__JOIN))
        node = nodes[node].previous;
    return node != REA_NONE && nodes[node].insn.shape.op == REA__OP_CALL ? node : REA_NONE;
}

void rea__successors(rea__walker *walker, rea_id node, rea__ids *successors) {
    const rea__node *from = &walker->nodes.items[node];
    successors->count = 0;
    rea_id next =
        from->marks & REA__GOES_ON ? rea__reached_at(walker, rea__insn_end(&from->insn)) : REA_NONE;
    if (next != REA_NONE) REA__PUSH(walker->arena, *successors, next);
    rea_id target = from->marks & REA__BRANCHES
                        ? rea__reached_at(walker, (uint64_t)from->insn.immediate)
                        : REA_NONE;
    if (target != REA_NONE && target != next) REA__PUSH(walker->arena, *successors, target);

    if (!walker->has_sorted_edges)
        walker->edges.count =
            rea__sort_unique(walker->arena, walker->edges.items, walker->edges.count);
    walker->has_sorted_edges = true;
    const uint64_t *edges = walker->edges.items;
    size_t i = rea__rank(edges, walker->edges.count, sizeof *edges, rea__pair(node, REA_NONE));
    for (; i && edges[i - 1] >> 32 == node; i--)
        if ((rea_id)edges[i - 1] != next)
            REA__PUSH(walker->arena, *successors, (rea_id)edges[i - 1]);
}

uint64_t rea__reference_of(rea__walker *walker, rea_id node) {
    const rea__image *image = walker->image;
    const rea__insn *insn = &walker->nodes.items[node].insn;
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
        rea__state_before(walker, node, 0, &state);
        rea__value base = rea__register(&state, shape->base);
        if (rea__is_constant(&base) && base.low == image->got)
            return (image->got + (uint64_t)insn->displacement) & mask;
    }
    if (shape->immediate_size < 4 || shape->traits & REA__DIRECT || !image->is_fixed) return 0;
    address = (uint64_t)insn->immediate & mask & (shape->width == 4 ? UINT32_MAX : UINT64_MAX);
    return rea__segment_at(image, address) ? address : 0;
}
