/* The cases of a switch. The evaluator runs the jump's block once for each index of its table. A
 * backward slice undoes the scaling and the subtraction that made the index. */
#include "inspect/inspect.h"

#define REA__LONGEST_SLICE 48

/* The first load from a table that the jump's target depends on. */
typedef struct rea__table_load {
    rea_id insn;
    rea__state before;
    rea__value table;
    unsigned index; /* the register that varies */
    uint64_t scale, fixed;
} rea__table_load;

static bool rea__find_table_load(const rea__cfg *cfg, const rea__cfg_block *block,
                                 rea__table_load *load) {
    rea__machine machine = rea__machine_for(cfg->image, cfg->image->bits);
    uint32_t wanted = 0;
    load->insn = REA_NONE;
    for (rea_id i = block->end; i-- > block->first && block->end - i <= REA__LONGEST_SLICE;) {
        const rea__insn *insn = &cfg->insns[i].insn;
        const rea__shape *shape = &insn->shape;
        if (i + 1 < block->end && !(shape->writes & wanted)) continue;
        wanted &= ~shape->writes;
        if (shape->op == REA__OP_AND || shape->op == REA__OP_CALL) continue;
        wanted |= shape->reads & ~(REA__BIT(REA__RSP));
        if (!(shape->traits & REA__LOADS)) continue;
        rea__state state;
        rea__cfg_state_before(cfg, i, &state);
        rea__value table = rea__load_operand(&machine, &state, insn, shape->memory_width),
                   base = rea__register(&state, shape->base);
        if (table.kind != REA__TABLE) continue;
        bool has_index =
            shape->index != REA__ABSENT && (shape->base == REA__ABSENT || rea__is_constant(&base));
        load->insn = i;
        load->before = state;
        load->table = table;
        load->index = has_index ? shape->index : shape->base;
        load->scale = has_index ? shape->scale : 1;
        rea__set_register(&state, load->index, rea__constant(0));
        load->fixed = rea__address_of(&machine, &state, insn).low;
    }
    return load->insn != REA_NONE && load->index < REA__GENERAL_COUNT;
}

/* index << shift = factor * selector + bias, in `width` bytes. */
typedef struct rea__affine {
    uint64_t factor, bias;
    unsigned shift, width;
    bool is_signed; /* the code extends the selector's sign */
} rea__affine;

/* The instruction that must have run before one, or REA_NONE. */
static rea_id rea__only_predecessor(const rea__cfg *cfg, rea_id insn) {
    const rea__cfg_block *block = &cfg->blocks[cfg->insns[insn].block];
    if (insn > block->first) return insn - 1;
    return block->predecessor_count == 1 && cfg->insns[insn].block != cfg->entry
               ? cfg->blocks[block->predecessors->from].end - 1
               : REA_NONE;
}

/* By how many bits an instruction rotates a register to the right, or 0. clang does that to divide
 * cases by their common factor. `place` becomes the register that is rotated. */
static unsigned rea__rotation_by(const rea__cfg *cfg, const rea__insn *insn, unsigned *place) {
    rea__reader code = rea__reader_at(cfg->image, insn->address);
    unsigned bits = cfg->image->bits;
    uint32_t read = insn->shape.reads & ~REA__FLAGS;
    rea_text text;
    rea_operand count;
    if (!read || insn->shape.traits & REA__LOADS ||
        !rea_disassemble(code.bytes, code.size, 0, bits, &text) ||
        !rea_decode_operand(code.bytes, code.size, 0, bits, text.operand_count - 1u, &count) ||
        count.kind != REA_OPERAND_IMMEDIATE)
        return 0;
    int64_t right = !strncmp(text.text, "ror", 3)   ? count.value
                    : !strncmp(text.text, "rol", 3) ? -count.value
                                                    : 0;
    *place = rea__lowest_bit(read);
    return (unsigned)right & (8u * insn->shape.width - 1) & 63;
}

/* Whether a register holds a constant before an instruction. One of 64 bits fits no immediate. */
static bool rea__holds_constant(const rea__cfg *cfg, rea_id insn, unsigned place, uint64_t *value) {
    if (place >= REA__GENERAL_COUNT) return false;
    rea__state state;
    rea__cfg_state_before(cfg, insn, &state);
    rea__value held = rea__register(&state, place);
    if (rea__is_constant(&held)) *value = held.low;
    return rea__is_constant(&held);
}

static rea__affine rea__slice_index(const rea__cfg *cfg, rea_id insn, unsigned place) {
    rea__affine affine = {1, 0, 0, cfg->abi->word, false};
    unsigned kept = cfg->abi->word; /* the bytes of the value in hand that reach the index */
    int64_t slot = 0, offset = 0;
    for (int steps = 0;
         steps < REA__LONGEST_SLICE && (insn = rea__only_predecessor(cfg, insn)) != REA_NONE;
         steps++) {
        const rea__cfg_insn *at = &cfg->insns[insn];
        const rea__shape *shape = &at->insn.shape;
        bool is_in_frame = rea__cfg_frame_offset(at, &offset),
             is_immediate = shape->from == REA__IMMEDIATE;
        if (shape->op == REA__OP_CALL && at->effects.kind != REA__GIVES_PC) break;
        if (place == REA__MEMORY ? !(shape->traits & REA__STORES && is_in_frame && offset == slot)
                                 : !(shape->writes >> place & 1))
            continue;
        uint64_t added = 0, factor = 1;
        bool has_base = shape->base != REA__ABSENT, has_index = shape->index != REA__ABSENT;
        if (shape->op == REA__OP_MOVE || shape->op == REA__OP_MOVE_SIGNED) {
            if (!affine.bias && shape->from_width) kept = REA__MIN(kept, shape->from_width);
            affine.is_signed |= affine.bias && shape->op == REA__OP_MOVE_SIGNED &&
                                shape->from_width <= affine.width;
            place = shape->from;
            slot = offset;
            if (place == REA__MEMORY && !is_in_frame) place = REA__ABSENT;
        } else if (shape->op == REA__OP_LEA && has_base != has_index) {
            place = has_base ? shape->base : shape->index;
            factor = has_base ? 1 : shape->scale;
            added = (uint64_t)at->insn.displacement;
        } else if ((shape->op == REA__OP_ADD || shape->op == REA__OP_SUB) &&
                   (is_immediate || rea__holds_constant(cfg, insn, shape->from, &added))) {
            if (is_immediate) added = (uint64_t)at->insn.immediate;
            if (shape->op == REA__OP_SUB) added = 0 - added;
        } else if (shape->op == REA__OP_ADD && rea__holds_constant(cfg, insn, place, &added)) {
            place = shape->from;
        } else if (shape->op == REA__OP_SHL && is_immediate && (uint64_t)at->insn.immediate <= 3) {
            factor <<= at->insn.immediate;
        } else if (affine.bias || affine.shift ||
                   !(affine.shift = rea__rotation_by(cfg, &at->insn, &place))) {
            break;
        }
        if (added) affine.width = REA__MIN(REA__MIN(affine.width, kept), shape->width);
        affine.bias += affine.factor * added;
        affine.factor *= factor;
        if (place > REA__MEMORY || place == REA__RSP || affine.factor > 8) break;
    }
    return affine;
}

/* A selector of one or two bytes is unsigned, unless the code extends its sign or the indices up to
 * `last` run through zero. */
static int64_t rea__selector_for(rea__affine affine, uint64_t index, uint64_t last) {
    uint64_t mask = rea__mask(affine.width);
    bool is_signed = affine.width >= 4 || affine.is_signed ||
                     (((last << affine.shift) - affine.bias) & mask) < ((0 - affine.bias) & mask);
    uint64_t sign = is_signed ? (mask >> 1) + 1 : 0;
    return (int64_t)(((((index << affine.shift) - affine.bias) & mask) ^ sign) - sign) /
           (int64_t)affine.factor;
}

/* Where the check of the index goes when it fails, or 0. */
static uint64_t rea__default_target(const rea__cfg *cfg, rea_id block) {
    rea_id check = rea__only_predecessor(cfg, cfg->blocks[block].first);
    const rea__insn *insn = check == REA_NONE ? NULL : &cfg->insns[check].insn;
    unsigned condition = insn ? insn->shape.condition & ~1u : 0;
    if (!insn || insn->shape.op != REA__OP_BRANCH ||
        (condition != REA__IF_BELOW && condition != REA__IF_BELOW_OR_EQUAL))
        return 0;
    uint64_t start = cfg->insns[cfg->blocks[block].first].insn.address;
    return start == rea__insn_end(insn) ? (uint64_t)insn->immediate : rea__insn_end(insn);
}

static uint64_t rea__case_target(const rea__cfg *cfg, const rea__table_load *load, rea_id jump,
                                 uint64_t index) {
    rea__machine machine = rea__machine_for(cfg->image, cfg->image->bits);
    rea__state state = load->before;
    for (uint32_t known = state.known; known; known &= known - 1)
        state.registers[rea__lowest_bit(known)].flags &= (uint8_t)~REA__STALE;
    rea__set_register(&state, load->index, rea__constant(index));
    for (rea_id i = load->insn; i < jump; i++) rea__cfg_step(&machine, &state, &cfg->insns[i]);
    const rea__insn *insn = &cfg->insns[jump].insn;
    rea__value target = rea__operand(&machine, &state, insn, insn->shape.from, machine.word);
    return rea__is_constant(&target) ? target.low : 0;
}

static bool rea__jumps_to(const rea__cfg *cfg, rea_id block, uint64_t target) {
    rea_id insn = rea__cfg_insn_at(cfg, target);
    const rea__cfg_block *to = insn == REA_NONE ? NULL : &cfg->blocks[cfg->insns[insn].block];
    for (uint32_t i = 0; to && to->first == insn && i < to->predecessor_count; i++)
        if (to->predecessors[i].from == block) return true;
    return false;
}

void rea__find_cases(rea__arena *arena, const rea__cfg *cfg, rea_id id, rea__cases *cases) {
    const rea__cfg_block *block = &cfg->blocks[id];
    rea__table_load load;
    if (!rea__find_table_load(cfg, block, &load)) return;
    rea__affine affine = rea__slice_index(cfg, load.insn, load.index);
    rea_case found = {cfg->insns[block->end - 1].insn.address, 0, 0, false, 0};
    uint64_t otherwise = rea__default_target(cfg, id), mask = rea__mask(cfg->abi->word);
    /* A table whose index is not checked may be shorter than its span, so its end tells nothing. */
    uint64_t last = load.table.flags & REA__CHECKED ? load.table.span * affine.factor : 0;
    bool may_be_signed = false;
    for (uint64_t k = 0; k <= load.table.span; k++) {
        uint64_t index =
            ((load.table.low + k * load.table.stride - load.fixed) & mask) / load.scale;
        found.target = rea__case_target(cfg, &load, block->end - 1, index);
        found.value = rea__selector_for(affine, index, last);
        /* Cases that run on past the largest signed number are unsigned. */
        rea__affine as_signed = affine;
        as_signed.is_signed = true;
        if (!k) may_be_signed = rea__selector_for(as_signed, index, last) < 0;
        found.signed_value =
            may_be_signed ? rea__selector_for(as_signed, index, last) : found.value;
        if (!found.target ||
            !(load.table.flags & REA__CHECKED || rea__jumps_to(cfg, id, found.target)))
            break;
        if (found.target != otherwise) REA__PUSH(arena, *cases, found);
    }
    rea_case rest = {found.jump, otherwise, 0, true, 0};
    if (otherwise) REA__PUSH(arena, *cases, rest);
}
