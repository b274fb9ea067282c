/* The only file that knows Zydis: it turns a full decode into a shape, or into text. */
#include "base/words.h"
#include "x86/decode.h"
#include "x86/vector.h"

/* The amalgamated header, if the user has put one beside rea.h or included it first. */
#if defined(__has_include) && !defined(ZYDIS_H)
#if __has_include("Zydis.h")
#include "Zydis.h"
#endif
#endif
#ifndef ZYDIS_H
#include <Zydis/Zydis.h>
#endif

typedef struct rea__decoded {
    ZydisDecodedInstruction instruction;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
} rea__decoded;

static ZydisDecoder rea__zydis_decoder(unsigned bits) {
    ZydisDecoder decoder;
    if (bits == 64)
        ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    else
        ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LEGACY_32, ZYDIS_STACK_WIDTH_32);
#ifdef ZYDIS_DFV_NONE
    /* APX gives old mnemonics a third operand and more registers, which a shape cannot hold. */
    ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_APX, ZYAN_FALSE);
#endif
    return decoder;
}

/* Each minor version numbers its mnemonics and registers anew, under the same library name. */
static bool rea__is_expected_zydis(void) { return ZydisGetVersion() >> 32 == ZYDIS_VERSION >> 32; }

void rea__require_zydis(rea__job *job) {
    if (rea__is_expected_zydis()) return;
    job->subject = NULL;
    rea__fail(job, REA_ERROR_UNSUPPORTED,
              "rea was built for Zydis %u.%u, but runs with %u.%u; build it again",
              (unsigned)ZYDIS_VERSION_MAJOR(ZYDIS_VERSION),
              (unsigned)ZYDIS_VERSION_MINOR(ZYDIS_VERSION),
              (unsigned)ZYDIS_VERSION_MAJOR(ZydisGetVersion()),
              (unsigned)ZYDIS_VERSION_MINOR(ZydisGetVersion()));
}

static bool rea__zydis_decode(unsigned bits, const void *bytes, size_t size, rea__decoded *out) {
    ZydisDecoder decoder = rea__zydis_decoder(bits);
    if (!rea__is_expected_zydis() || !ZYAN_SUCCESS(ZydisDecoderDecodeFull(
                                         &decoder, bytes, size, &out->instruction, out->operands)))
        return false;
    /* Only the first Xeon Phi had branches with a vector prefix. */
    return out->instruction.meta.category != ZYDIS_CATEGORY_COND_BR ||
           out->instruction.encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY;
}

/* The general register that `part` belongs to, or REA__UNTRACKED. */
static uint8_t rea__general_register(ZydisRegister part) {
    ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, part);
    if (whole < ZYDIS_REGISTER_RAX || whole > ZYDIS_REGISTER_R15) return REA__UNTRACKED;
    return (uint8_t)(whole - ZYDIS_REGISTER_RAX);
}

static uint16_t rea__register_bit(ZydisRegister part) {
    uint8_t general = rea__general_register(part);
    return general < REA__GENERAL_COUNT ? (uint16_t)REA__BIT(general) : 0;
}

static uint8_t rea__place_of(const ZydisDecodedOperand *operand) {
    if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY) return REA__MEMORY;
    if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) return REA__IMMEDIATE;
    if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER) return REA__UNTRACKED;
    ZydisRegister part = operand->reg.value;
    bool is_high_byte = part >= ZYDIS_REGISTER_AH && part <= ZYDIS_REGISTER_BH;
    return is_high_byte ? (uint8_t)REA__UNTRACKED : rea__general_register(part);
}

static rea__op rea__op_of_category(const ZydisDecodedInstruction *instruction) {
    bool is_far = instruction->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR;
    switch (instruction->meta.category) {
    case ZYDIS_CATEGORY_NOP:
    case ZYDIS_CATEGORY_WIDENOP: return REA__OP_NOP;
    case ZYDIS_CATEGORY_CMOV: return REA__OP_MOVE_IF;
    case ZYDIS_CATEGORY_SETCC: return REA__OP_SET_IF;
    case ZYDIS_CATEGORY_PUSH: return REA__OP_PUSH;
    case ZYDIS_CATEGORY_POP: return REA__OP_POP;
    case ZYDIS_CATEGORY_COND_BR: return REA__OP_BRANCH;
    case ZYDIS_CATEGORY_UNCOND_BR: return is_far ? REA__OP_FAR_EXIT : REA__OP_JUMP;
    case ZYDIS_CATEGORY_CALL: return REA__OP_CALL;
    case ZYDIS_CATEGORY_RET:
        return instruction->mnemonic == ZYDIS_MNEMONIC_RET && !is_far ? REA__OP_RETURN
                                                                      : REA__OP_FAR_EXIT;
    case ZYDIS_CATEGORY_SYSRET: return REA__OP_FAR_EXIT;
    default: return REA__OP_OTHER;
    }
}

static rea__op rea__op_of(const ZydisDecodedInstruction *instruction) {
    switch (instruction->mnemonic) {
    case ZYDIS_MNEMONIC_MOV:
    case ZYDIS_MNEMONIC_MOVZX: return REA__OP_MOVE;
    case ZYDIS_MNEMONIC_MOVSX:
    case ZYDIS_MNEMONIC_MOVSXD:
    case ZYDIS_MNEMONIC_CWDE:
    case ZYDIS_MNEMONIC_CDQE: return REA__OP_MOVE_SIGNED;
    case ZYDIS_MNEMONIC_XCHG: return REA__OP_EXCHANGE;
    case ZYDIS_MNEMONIC_LEA: return REA__OP_LEA;
    case ZYDIS_MNEMONIC_ADD:
    case ZYDIS_MNEMONIC_INC: return REA__OP_ADD;
    case ZYDIS_MNEMONIC_SUB:
    case ZYDIS_MNEMONIC_DEC: return REA__OP_SUB;
    case ZYDIS_MNEMONIC_ADC: return REA__OP_ADD_CARRY;
    case ZYDIS_MNEMONIC_SBB: return REA__OP_SUB_BORROW;
    case ZYDIS_MNEMONIC_AND: return REA__OP_AND;
    case ZYDIS_MNEMONIC_OR: return REA__OP_OR;
    case ZYDIS_MNEMONIC_XOR: return REA__OP_XOR;
    case ZYDIS_MNEMONIC_SHL: return REA__OP_SHL;
    case ZYDIS_MNEMONIC_SHR: return REA__OP_SHR;
    case ZYDIS_MNEMONIC_SAR: return REA__OP_SAR;
    case ZYDIS_MNEMONIC_IMUL:
        return instruction->operand_count_visible > 1 ? REA__OP_MULTIPLY : REA__OP_OTHER;
    case ZYDIS_MNEMONIC_NEG: return REA__OP_NEGATE;
    case ZYDIS_MNEMONIC_NOT: return REA__OP_NOT;
    case ZYDIS_MNEMONIC_CMP: return REA__OP_COMPARE;
    case ZYDIS_MNEMONIC_TEST: return REA__OP_TEST;
    case ZYDIS_MNEMONIC_BT: return REA__OP_TEST_BIT;
    case ZYDIS_MNEMONIC_ENTER: return REA__OP_ENTER;
    case ZYDIS_MNEMONIC_LEAVE: return REA__OP_LEAVE;
    case ZYDIS_MNEMONIC_UD0:
    case ZYDIS_MNEMONIC_UD1:
    case ZYDIS_MNEMONIC_UD2:
    case ZYDIS_MNEMONIC_HLT:
    case ZYDIS_MNEMONIC_INT1:
    case ZYDIS_MNEMONIC_INT3: return REA__OP_TRAP;
    /* Zydis files these under branches, but they name no target. */
    case ZYDIS_MNEMONIC_XABORT:
    case ZYDIS_MNEMONIC_XEND: return REA__OP_OTHER;
    case ZYDIS_MNEMONIC_INT:
        /* Windows' __fastfail. */
        return instruction->raw.imm[0].value.u == 0x29 ? REA__OP_TRAP : REA__OP_OTHER;
    default: return rea__op_of_category(instruction);
    }
}

static void rea__shape_memory(rea__shape *shape, const ZydisDecodedInstruction *instruction,
                              const ZydisDecodedOperand *operand) {
    const ZydisDecodedOperandMem *memory = &operand->mem;
    shape->base = memory->base ? rea__general_register(memory->base) : (uint8_t)REA__ABSENT;
    shape->index = memory->index ? rea__general_register(memory->index) : (uint8_t)REA__ABSENT;
    shape->scale = memory->scale;
    shape->memory_width = (uint8_t)REA__MIN(operand->size / 8, 255);
    if (memory->base == ZYDIS_REGISTER_RIP) {
        shape->base = REA__ABSENT;
        shape->traits |= REA__RIP_RELATIVE;
    }
    bool is_segmented =
        memory->type != ZYDIS_MEMOP_TYPE_AGEN &&
        (memory->segment == ZYDIS_REGISTER_FS || memory->segment == ZYDIS_REGISTER_GS);
    if (is_segmented || instruction->address_width != instruction->stack_width)
        shape->base = REA__UNTRACKED;
    /* A string instruction covers a stretch that its operand does not tell. */
    if (operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN) shape->base = REA__UNTRACKED;
    if (memory->type == ZYDIS_MEMOP_TYPE_AGEN) return;
    if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ) shape->traits |= REA__LOADS;
    if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) shape->traits |= REA__STORES;
}

/* The registers and memory that the instruction touches. */
static void rea__shape_accesses(rea__shape *shape, const rea__decoded *decoded) {
    const ZydisDecodedInstruction *instruction = &decoded->instruction;
    bool stack_is_implied = shape->op >= REA__OP_PUSH;
    for (unsigned i = 0; i < instruction->operand_count; i++) {
        const ZydisDecodedOperand *operand = &decoded->operands[i];
        if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER) {
            uint16_t bit = rea__register_bit(operand->reg.value);
            if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ) shape->reads |= bit;
            if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) shape->writes |= bit;
        } else if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY) {
            shape->reads |= rea__register_bit(operand->mem.base);
            shape->reads |= rea__register_bit(operand->mem.index);
            if (!stack_is_implied || operand->visibility != ZYDIS_OPERAND_VISIBILITY_HIDDEN)
                rea__shape_memory(shape, instruction, operand);
            else if (shape->op == REA__OP_PUSH || shape->op == REA__OP_POP)
                shape->width = (uint8_t)(operand->size / 8);
        }
    }
    const ZydisAccessedFlags *flags = instruction->cpu_flags;
    if (flags && (flags->modified | flags->set_0 | flags->set_1 | flags->undefined))
        shape->writes |= REA__FLAGS;
    ZydisInstructionCategory category = instruction->meta.category;
    if (category == ZYDIS_CATEGORY_SYSCALL || category == ZYDIS_CATEGORY_INTERRUPT) {
        /* The kernel comes back with a result, on the same stack, and may have written anywhere. */
        shape->writes = (shape->writes | REA__BIT(REA__RAX)) & ~REA__BIT(REA__RSP);
        shape->traits |= REA__STORES | REA__SYSTEM_CALL;
        shape->base = REA__UNTRACKED;
    }
    if (category == ZYDIS_CATEGORY_IO || category == ZYDIS_CATEGORY_IOSTRINGOP ||
        category == ZYDIS_CATEGORY_DECIMAL || shape->op == REA__OP_FAR_EXIT ||
        (instruction->attributes & ZYDIS_ATTRIB_IS_PRIVILEGED && shape->op != REA__OP_TRAP))
        shape->traits |= REA__PRIVILEGED;
}

static void rea__shape_operands(rea__shape *shape, const rea__decoded *decoded) {
    const ZydisDecodedInstruction *instruction = &decoded->instruction;
    const ZydisDecodedOperand *operands = decoded->operands;
    unsigned count = shape->op == REA__OP_MOVE_SIGNED ? 2 : instruction->operand_count_visible;
    if (!count) return;
    bool only_reads = shape->op == REA__OP_PUSH || shape->op >= REA__OP_ENTER;
    const ZydisDecodedOperand *from = only_reads ? &operands[0] : count > 1 ? &operands[1] : NULL;
    if (!only_reads) {
        shape->to = rea__place_of(&operands[0]);
        shape->width = (uint8_t)REA__MIN(operands[0].size / 8, 255);
    }
    if (from) {
        shape->from = rea__place_of(from);
        shape->from_width = (uint8_t)REA__MIN(from->size / 8, 255);
    }
    if (shape->from == REA__IMMEDIATE) {
        shape->from_width = shape->width;
        if (from && from->imm.is_relative) shape->traits |= REA__DIRECT;
        if (!shape->immediate_size) shape->constant = 1; /* a shift by one */
    }
    if (instruction->mnemonic == ZYDIS_MNEMONIC_INC ||
        instruction->mnemonic == ZYDIS_MNEMONIC_DEC) {
        shape->from = REA__IMMEDIATE;
        shape->from_width = shape->width;
        shape->constant = 1;
    }
}

/* Rewrites the idioms that name a register but do not depend on it, or do nothing. */
static void rea__shape_idioms(rea__shape *shape, unsigned bits) {
    if (shape->to >= REA__GENERAL_COUNT) return;
    bool is_whole = shape->width * 8u == bits;
    if (shape->op == REA__OP_LEA && is_whole && shape->base == shape->to &&
        shape->index == REA__ABSENT)
        shape->traits |= REA__FILLER;
    if (shape->from != shape->to) return;
    if (shape->op == REA__OP_XOR || shape->op == REA__OP_SUB) {
        shape->op = REA__OP_MOVE;
        shape->from = REA__IMMEDIATE;
        shape->reads = 0;
    } else if (shape->op == REA__OP_SUB_BORROW) {
        shape->reads = 0;
    } else if (is_whole && shape->from_width == shape->width &&
               (shape->op == REA__OP_MOVE || shape->op == REA__OP_EXCHANGE)) {
        shape->op = REA__OP_NOP;
    }
}

static void rea__shape_traits(rea__shape *shape, ZydisMnemonic mnemonic, unsigned bits) {
    rea__op op = (rea__op)shape->op;
    if (op == REA__OP_NOP) {
        shape->reads = shape->traits = 0;
        shape->writes = 0;
    }
    /* Microsoft's `mov edi, edi` does nothing, but it opens a function. */
    bool is_hot_patch = mnemonic == ZYDIS_MNEMONIC_MOV && shape->to == REA__RDI;
    if ((op == REA__OP_NOP && !is_hot_patch) || mnemonic == ZYDIS_MNEMONIC_INT3)
        shape->traits |= REA__FILLER;
    bool copies_top = (op == REA__OP_MOVE && shape->from == REA__RSP) ||
                      (op == REA__OP_LEA && shape->to == REA__RBP && shape->base == REA__RSP);
    if (op < REA__OP_BRANCH && (copies_top || (shape->writes & REA__BIT(REA__RSP))))
        shape->traits |= REA__MOVES_STACK;
    bool adds_constant = (op == REA__OP_ADD || op == REA__OP_SUB) && shape->to == REA__RSP &&
                         shape->from == REA__IMMEDIATE && shape->width * 8u == bits;
    if (adds_constant || op == REA__OP_PUSH || (op == REA__OP_POP && shape->to != REA__RSP))
        shape->traits |= REA__STEPS_STACK;
    if (bits == 32 && op != REA__OP_NOP && shape->displacement_size == 4 &&
        shape->base < REA__GENERAL_COUNT && shape->base != REA__RSP)
        shape->traits |= REA__MAY_USE_GOT;
    if (op == REA__OP_MOVE && shape->to == REA__MEMORY && shape->base == REA__UNTRACKED)
        shape->traits |= REA__SETS_HANDLER;
    if (op != REA__OP_MOVE && op != REA__OP_LEA && op != REA__OP_PUSH && op != REA__OP_MOVE_IF)
        return;
    bool is_whole = shape->from_width * 8u == bits;
    if (shape->from == REA__MEMORY && shape->base == REA__ABSENT && shape->index == REA__ABSENT &&
        (op == REA__OP_LEA || is_whole))
        shape->traits |= REA__MAKES_ADDRESS;
    if (shape->from == REA__IMMEDIATE && shape->immediate_size >= 4)
        shape->traits |= REA__HOLDS_NUMBER;
    if (shape->from < REA__GENERAL_COUNT && shape->to < REA__GENERAL_COUNT && is_whole)
        shape->traits |= REA__COPIES;
}

/* How many leading bytes decide the shape; 0 when a number has a say in it too. */
static size_t rea__key_size(const rea__shape *shape, const ZydisDecodedInstruction *instruction) {
    size_t size = shape->length;
    if (shape->immediate_size) size = instruction->raw.imm[0].offset;
    if (shape->displacement_size) size = instruction->raw.disp.offset;
    /* The whole instruction is the key, which works when no other of its shape has a shorter one.
     */
    if (instruction->mnemonic == ZYDIS_MNEMONIC_INT ||
        instruction->mnemonic == ZYDIS_MNEMONIC_ENTER)
        return shape->length;
    return instruction->encoding == ZYDIS_INSTRUCTION_ENCODING_3DNOW ? 0 : size;
}

/* EVEX scales a one-byte displacement by a power of two: Zydis tells which for a 1. */
static uint8_t rea__displacement_shift(unsigned bits, const uint8_t *bytes,
                                       const rea__decoded *decoded) {
    const ZydisDecodedInstruction *instruction = &decoded->instruction;
    if (instruction->encoding < ZYDIS_INSTRUCTION_ENCODING_EVEX || instruction->raw.disp.size != 8)
        return 0;
    uint8_t copy[ZYDIS_MAX_INSTRUCTION_LENGTH];
    memcpy(copy, bytes, instruction->length);
    copy[instruction->raw.disp.offset] = 1;
    rea__decoded unit;
    if (!rea__zydis_decode(bits, copy, instruction->length, &unit)) return 0;
    for (unsigned i = 0; i < unit.instruction.operand_count; i++)
        if (unit.operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY && unit.operands[i].mem.disp.value)
            return (uint8_t)rea__lowest_bit((uint64_t)unit.operands[i].mem.disp.value);
    return 0;
}

static rea__number_field rea__number_field_of(unsigned at, unsigned size, unsigned shift,
                                              bool is_relative) {
    unsigned unused = (64 - 8 * size) & 63;
    rea__number_field field = {(uint8_t)at, (uint8_t)unused, (uint8_t)(unused - shift),
                               (int8_t)-is_relative};
    return field;
}

/* The field of the first clear bit, or for a 1, of the first that follows a set bit, with that one.
 * Every opcode that implies the number has them, ahead of any byte that its shape leaves open. */
static rea__number_field rea__implied_field(const uint8_t *bytes, size_t length, bool is_one) {
    uint64_t word = rea__load(bytes, REA__MIN(length, (size_t)8));
    unsigned top = rea__lowest_bit(~word & (is_one ? word << 1 : UINT64_MAX));
    rea__number_field field = {0, (uint8_t)(63 - top), (uint8_t)(63 - is_one), 0};
    return field;
}

/* How many leading bytes are enough to show that there is no instruction; 0 when they are many. */
static size_t rea__bad_key_size(unsigned bits, const uint8_t *bytes, size_t size) {
    ZydisDecoder decoder = rea__zydis_decoder(bits);
    for (size_t count = 1; count <= REA__MIN(size, (size_t)3); count++) {
        ZydisDecodedInstruction instruction;
        ZyanStatus status =
            ZydisDecoderDecodeInstruction(&decoder, NULL, bytes, count, &instruction);
        if (status != ZYDIS_STATUS_NO_MORE_DATA) return ZYAN_SUCCESS(status) ? 0 : count;
    }
    return 0;
}

size_t rea__make_template(unsigned bits, const uint8_t *bytes, size_t size, rea__template *form) {
    rea__shape *shape = &form->shape;
    rea__decoded decoded;
    REA__ZERO(*form);
    shape->to = shape->from = shape->base = shape->index = REA__ABSENT;
    shape->op = REA__OP_INVALID;
    shape->traits = REA__TRANSFERS;
    shape->length = 1;
    if (!rea__zydis_decode(bits, bytes, size, &decoded)) {
        form->displacement = form->immediate = rea__number_field_of(0, 1, 0, false);
        return rea__bad_key_size(bits, bytes, size);
    }

    const ZydisDecodedInstruction *instruction = &decoded.instruction;
    shape->op = (uint8_t)rea__op_of(instruction);
    shape->traits = shape->op >= REA__OP_BRANCH ? REA__TRANSFERS : 0;
    shape->length = instruction->length;
    shape->width = instruction->operand_width / 8;

    shape->displacement_size = instruction->raw.disp.size / 8;

    shape->immediate_size = instruction->raw.imm[0].size / 8;
    bool is_jcc = instruction->opcode >> 4 == (instruction->opcode_map ? 8 : 7);
    shape->condition =
        shape->op != REA__OP_BRANCH || is_jcc ? instruction->opcode & 15 : REA__IF_OTHER;
    /* The nesting level of `enter`. */
    if (shape->op == REA__OP_ENTER) shape->condition = instruction->raw.imm[1].value.u & 31;

    rea__shape_operands(shape, &decoded);
    rea__shape_accesses(shape, &decoded);
    rea__shape_idioms(shape, bits);
    rea__shape_traits(shape, instruction->mnemonic, bits);
    form->displacement =
        shape->displacement_size
            ? rea__number_field_of(instruction->raw.disp.offset, shape->displacement_size,
                                   rea__displacement_shift(bits, bytes, &decoded),
                                   shape->traits & REA__RIP_RELATIVE)
            : rea__implied_field(bytes, shape->length, 0);
    form->immediate =
        shape->immediate_size
            ? rea__number_field_of(instruction->raw.imm[0].offset, shape->immediate_size, 0,
                                   shape->traits & REA__DIRECT)
            : rea__implied_field(bytes, shape->length, shape->constant);
    return rea__key_size(shape, instruction);
}

static uint8_t rea__vector_place_of(const ZydisDecodedOperand *operand) {
    ZydisRegisterClass kind = operand->type == ZYDIS_OPERAND_TYPE_REGISTER
                                  ? ZydisRegisterGetClass(operand->reg.value)
                                  : ZYDIS_REGCLASS_INVALID;
    bool is_vector =
        kind == ZYDIS_REGCLASS_XMM || kind == ZYDIS_REGCLASS_YMM || kind == ZYDIS_REGCLASS_ZMM;
    return is_vector ? (uint8_t)(REA__VECTOR + ZydisRegisterGetId(operand->reg.value))
                     : rea__place_of(operand);
}

/* Each form with a VEX prefix is named as the older one is, after a v. */
bool rea__decode_vector_move(unsigned bits, const uint8_t *bytes, size_t size,
                             rea__vector_move *move) {
    rea__decoded decoded;
    if (!rea__zydis_decode(bits, bytes, size, &decoded)) return false;
    const ZydisDecodedOperand *operands[4];
    unsigned count = 0, chosen = (unsigned)decoded.instruction.raw.imm[0].value.u;
    for (unsigned i = 0; i < decoded.instruction.operand_count_visible && count < 4; i++)
        if (decoded.operands[i].type != ZYDIS_OPERAND_TYPE_IMMEDIATE &&
            decoded.operands[i].encoding != ZYDIS_OPERAND_ENCODING_MASK)
            operands[count++] = &decoded.operands[i];
    if (count < 2) return false;
    const ZydisDecodedOperand *to = operands[0], *from = operands[count - 1];
    rea__vector_move found = {rea__vector_place_of(to),
                              rea__vector_place_of(from),
                              rea__vector_place_of(operands[count - 2]),
                              0,
                              0,
                              0,
                              false};
    if (found.to < REA__VECTOR && found.from < REA__VECTOR) return false;
    const char *name = ZydisMnemonicGetString(decoded.instruction.mnemonic);
    name += *name == 'v';
    bool is_masked = decoded.instruction.avx.mask.reg > ZYDIS_REGISTER_K0;
    bool is_short = decoded.instruction.avx.vector_length <= 128;
    uint8_t narrower = (uint8_t)(REA__MIN(to->size, from->size) / 8),
            piece = (uint8_t)(name[strlen(name) - 1] == 'q' ? 8 : 4);
    if (found.to < REA__VECTOR ||
        (count == 2 && !(to->actions & ZYDIS_OPERAND_ACTION_MASK_READ) && to->size >= 128))
        found.rest = REA__ABSENT;
    if (is_masked) {
        found.computes = true;
    } else if (!(to->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)) {
        found.to = REA__ABSENT;
    } else if (rea__is_listed(" pxor xorps xorpd pxord pxorq ", name) && found.from == found.rest) {
        found.from = found.rest = REA__ABSENT;
    } else if (rea__is_listed(
                   " movups movaps movupd movapd movdqa movdqu movdqa32 movdqa64 movdqu8 movdqu32 "
                   "movdqu64 movq movd movsd movss movlps movlpd movntdq lddqu ",
                   name)) {
        found.size = narrower;
    } else if (is_short &&
               rea__is_listed(" movhps movhpd movlhps punpcklqdq unpcklpd movhlps ", name)) {
        found.size = 8;
        *(found.to == REA__MEMORY || !strcmp(name, "movhlps") ? &found.from_offset
                                                              : &found.to_offset) = 8;
    } else if (rea__is_listed(" pinsrq pinsrd pextrq pextrd ", name)) {
        found.size = piece;
        *(name[1] == 'i' ? &found.to_offset : &found.from_offset) = (uint8_t)(chosen * piece % 16);
    } else if (rea__is_listed(" inserti128 insertf128 inserti64x2 extracti128 extractf128 ",
                              name)) {
        found.size = 16;
        *(name[0] == 'i' ? &found.to_offset : &found.from_offset) =
            (uint8_t)(chosen % (strstr(name, "128") ? 2 : 4) * 16);
    } else {
        found.computes = !strncmp(name, "padd", 4) || !strncmp(name, "psub", 4);
    }
    *move = found;
    return true;
}

/* Notes where the mnemonic and each operand lie in the text, and appends one token. */
static void rea__append_token(rea_text *text, ZydisTokenType type, const char *token,
                              bool *in_operand) {
    size_t start = strlen(text->text), length = strlen(token);
    if (start + length >= sizeof text->text) return;
    memcpy(text->text + start, token, length + 1);
    if (type == ZYDIS_TOKEN_MNEMONIC) {
        if (!text->mnemonic_length) text->mnemonic_start = (uint8_t)start;
        text->mnemonic_length = (uint8_t)(start + length - text->mnemonic_start);
    } else if (type == ZYDIS_TOKEN_DELIMITER && token[0] == ',') {
        *in_operand = false;
    } else if (text->mnemonic_length && type != ZYDIS_TOKEN_WHITESPACE) {
        if (!*in_operand && text->operand_count < sizeof text->operand_start)
            text->operand_start[text->operand_count++] = (uint8_t)start;
        *in_operand = true;
        unsigned last = text->operand_count - 1u;
        text->operand_length[last] = (uint8_t)(start + length - text->operand_start[last]);
    }
}

bool rea_disassemble(const void *bytes, size_t size, uint64_t address, unsigned bits,
                     rea_text *text) {
    rea__decoded decoded;
    REA__ZERO(*text);
    if ((bits != 32 && bits != 64) || !rea__zydis_decode(bits, bytes, size, &decoded)) return false;
    text->length = decoded.instruction.length;

    ZydisFormatter formatter;
    ZydisFormatterInit(&formatter, ZYDIS_FORMATTER_STYLE_INTEL);
    ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE);
    const ZydisFormatterProperty paddings[] = {ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE,
                                               ZYDIS_FORMATTER_PROP_DISP_PADDING,
                                               ZYDIS_FORMATTER_PROP_IMM_PADDING};
    for (size_t i = 0; i < REA__COUNT(paddings); i++)
        ZydisFormatterSetProperty(&formatter, paddings[i], ZYDIS_PADDING_DISABLED);
    char buffer[512];
    ZydisFormatterTokenConst *token;
    ZyanStatus status = ZydisFormatterTokenizeInstruction(
        &formatter, &decoded.instruction, decoded.operands,
        decoded.instruction.operand_count_visible, buffer, sizeof buffer, address, &token, NULL);
    bool in_operand = false;
    for (; ZYAN_SUCCESS(status); status = ZydisFormatterTokenNext(&token)) {
        ZydisTokenType type;
        ZyanConstCharPointer value;
        ZydisFormatterTokenGetValue(token, &type, &value);
        rea__append_token(text, type, value, &in_operand);
    }
    return text->mnemonic_length != 0;
}

static const char *rea__zydis_name(ZydisRegister part) {
    return part == ZYDIS_REGISTER_NONE ? NULL : ZydisRegisterGetString(part);
}

bool rea_decode_operand(const void *bytes, size_t size, uint64_t address, unsigned bits,
                        unsigned index, rea_operand *operand) {
    rea__decoded decoded;
    REA__ZERO(*operand);
    if ((bits != 32 && bits != 64) || !rea__zydis_decode(bits, bytes, size, &decoded)) return false;
    /* The text shows a mask as a part of the operand before it. */
    index += index && decoded.instruction.operand_count_visible > 1 &&
             decoded.operands[1].encoding == ZYDIS_OPERAND_ENCODING_MASK;
    if (index >= decoded.instruction.operand_count_visible) return false;
    const ZydisDecodedOperand *found = &decoded.operands[index];
    operand->size = found->size / 8u;
    operand->kind = REA_OPERAND_IMMEDIATE;
    if (found->type == ZYDIS_OPERAND_TYPE_REGISTER) {
        operand->kind = REA_OPERAND_REGISTER;
        operand->name = rea__zydis_name(found->reg.value);
    } else if (found->type == ZYDIS_OPERAND_TYPE_MEMORY) {
        operand->kind = REA_OPERAND_MEMORY;
        operand->base = rea__zydis_name(found->mem.base);
        operand->index = rea__zydis_name(found->mem.index);
        operand->scale = found->mem.scale;
        operand->value = found->mem.disp.value;
        if (found->mem.segment == ZYDIS_REGISTER_FS || found->mem.segment == ZYDIS_REGISTER_GS)
            operand->segment = rea__zydis_name(found->mem.segment);
    } else {
        operand->value =
            found->type == ZYDIS_OPERAND_TYPE_POINTER ? found->ptr.offset : found->imm.value.s;
    }
    ZyanU64 absolute;
    if (ZYAN_SUCCESS(ZydisCalcAbsoluteAddress(&decoded.instruction, found, address, &absolute))) {
        operand->value = (int64_t)absolute;
        operand->base = NULL;
    }
    return true;
}
