/* Decoding at any address, and the short patterns that need no CFG: padding and landing pads. */
#include "cfg/builder/builder.h"

rea__decoder *rea__enter_module(rea__builder *builder, rea_id module) {
    builder->fn.entry.module = module;
    builder->module = &builder->facts->modules[module];
    builder->image = builder->module->image;
    builder->machine = rea__machine_for(builder->image, builder->image->bits);
    builder->decoder = &builder->decoders[builder->image->bits == 64];
    if (!builder->decoder->bits)
        rea__decoder_init(builder->decoder,
                          builder->keeps_decoders ? &builder->job->keep : builder->arena,
                          builder->image->bits);
    REA__ZERO(builder->window);
    builder->machine.window = &builder->window;
    builder->segment = NULL;
    return builder->decoder;
}

void rea__decode_at(rea__builder *builder, uint64_t address, rea__insn *insn) {
    const rea__segment *segment = builder->segment;
    if (!segment || address - segment->start >= segment->size)
        segment = builder->segment = rea__code_at(builder->image, address);
    if (!segment) {
        rea__decode_afresh(builder->image->bits, NULL, 0, address, insn);
        return;
    }
    size_t offset = (size_t)(address - segment->start);
    rea__decode(builder->decoder, segment->bytes + offset, segment->size - offset, address, insn);
}

uint64_t rea__skip_repeats(const rea__image *image, uint64_t start, uint64_t end) {
    rea__reader reader = rea__reader_at(image, start);
    size_t size = (size_t)REA__MIN(reader.size, end - start), length = 1;
    while (length < size && reader.bytes[length] == reader.bytes[0]) length++;
    return start + length;
}

uint64_t rea__skip_padding(rea__builder *builder, uint64_t start, uint64_t end) {
    const rea__segment *segment = builder->segment;
    while (start < end) {
        /* Most linkers pad with int3. */
        if (segment && start - segment->start < segment->size &&
            segment->bytes[start - segment->start] == 0xcc) {
            start++;
            continue;
        }
        rea__insn insn;
        rea__decode_at(builder, start, &insn);
        if (!rea__is_filler(&insn)) return start;
        start = insn.shape.length == 1 && end - start > 16
                    ? rea__skip_repeats(builder->image, start, end)
                    : rea__insn_end(&insn);
    }
    return end;
}

bool rea__looks_like_pad(rea__builder *builder, uint64_t address) {
    uint32_t given = REA__BIT(REA__RAX);
    for (int steps = 0; steps < 6 && given; steps++) {
        rea__insn insn;
        rea__decode_at(builder, address, &insn);
        const rea__shape *shape = &insn.shape;
        if (shape->op == REA__OP_PUSH && (builder->machine.word == 8 || shape->from != REA__RAX))
            break;
        if (shape->op == REA__OP_MOVE && shape->from == REA__RAX)
            return shape->from_width == builder->machine.word;
        /* Only a count of vector arguments comes to a 64-bit function in rax. */
        bool uses_all =
            shape->width >= 4 && (shape->op == REA__OP_EXCHANGE ||
                                  (builder->machine.word == 8 && !builder->image->is_go));
        if (uses_all && shape->op != REA__OP_OTHER && shape->reads & given &&
            (shape->to != REA__RAX || shape->op == REA__OP_EXCHANGE ||
             shape->op == REA__OP_COMPARE))
            return true;
        bool is_jump = shape->op == REA__OP_JUMP && shape->traits & REA__DIRECT;
        if (shape->op > REA__OP_BRANCH && !is_jump) break;
        given &= ~shape->writes;
        address = is_jump ? (uint64_t)insn.immediate : rea__insn_end(&insn);
    }
    return false;
}
