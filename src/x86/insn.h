/* The instruction record: the little that the evaluator needs to know of an instruction. */
#ifndef REA__INSN_H
#define REA__INSN_H

#include "api/code.h"
#include "base/base.h"

/* Where an operand lives. Registers have x86's own numbers, whatever their width. */
enum {
    REA__RAX,
    REA__RCX,
    REA__RDX,
    REA__RBX,
    REA__RSP,
    REA__RBP,
    REA__RSI,
    REA__RDI,
    REA__R8,
    REA__R9,
    REA__R10,
    REA__R11,
    REA__GENERAL_COUNT = 16,
    /* The flags, kept as the comparison that set them: its two sides, and its width and kind. */
    REA__LEFT = REA__GENERAL_COUNT,
    REA__RIGHT,
    REA__COMPARISON,
    REA__REGISTER_COUNT,
    REA__MEMORY = REA__REGISTER_COUNT,
    REA__IMMEDIATE,
    REA__UNTRACKED, /* ah, a vector or segment register, a 16-bit or vector address */
    REA__ABSENT
};

#define REA__BIT(place) ((uint32_t)1 << (place))
#define REA__FLAGS (REA__BIT(REA__LEFT) | REA__BIT(REA__RIGHT) | REA__BIT(REA__COMPARISON))

typedef enum rea__op {
    REA__OP_OTHER, /* leaves unknown values in what it writes */
    REA__OP_NOP,
    REA__OP_MOVE, /* with zero extension */
    REA__OP_MOVE_SIGNED,
    REA__OP_MOVE_IF,
    REA__OP_SET_IF,
    REA__OP_EXCHANGE,
    REA__OP_LEA,
    REA__OP_ADD,
    REA__OP_SUB,
    REA__OP_ADD_CARRY,
    REA__OP_SUB_BORROW,
    REA__OP_AND,
    REA__OP_OR,
    REA__OP_XOR,
    REA__OP_SHL,
    REA__OP_SHR,
    REA__OP_SAR,
    REA__OP_MULTIPLY,
    REA__OP_NEGATE,
    REA__OP_NOT,
    REA__OP_COMPARE,
    REA__OP_TEST,
    REA__OP_TEST_BIT,
    REA__OP_PUSH,
    REA__OP_POP,
    REA__OP_ENTER,
    REA__OP_LEAVE,
    /* From here on, control does not simply go to the next instruction. */
    REA__OP_BRANCH,
    REA__OP_JUMP,
    REA__OP_CALL,
    REA__OP_RETURN,
    REA__OP_FAR_EXIT, /* iret, sysret, a far jump or return */
    REA__OP_TRAP,
    REA__OP_INVALID
} rea__op;

/* x86's condition codes; the low bit negates. */
enum {
    REA__IF_BELOW = 2,
    REA__IF_EQUAL = 4,
    REA__IF_BELOW_OR_EQUAL = 6,
    REA__IF_SIGN = 8,
    REA__IF_LESS = 12,
    REA__IF_LESS_OR_EQUAL = 14,
    REA__IF_OTHER = 16 /* loop, jrcxz, xbegin */
};

enum {
    REA__LOADS = 1,
    REA__STORES = 2,
    REA__RIP_RELATIVE = 4,
    REA__DIRECT = 8,         /* a jump or call whose target is in `immediate` */
    REA__MOVES_STACK = 16,   /* writes rsp or copies it; calls and returns aside */
    REA__MAKES_ADDRESS = 32, /* moves an address that it spells out, or loads from one */
    REA__COPIES = 64,        /* one whole register to another */
    REA__HOLDS_NUMBER = 128, /* moves an immediate wide enough to be a fixed address */
    REA__FILLER = 256,       /* see rea__is_filler */
    REA__SYSTEM_CALL = 2048,
    REA__MAY_USE_GOT = 8192, /* i386 code may count its address from the GOT */
    REA__SETS_HANDLER =
        16384, /* it may be a store to fs:[0], where 32-bit Windows keeps its handlers */
    REA__TRANSFERS = 4096,   /* its op is REA__OP_BRANCH or later */
    REA__STEPS_STACK = 1024, /* moves rsp by rea__stack_step, and sets nothing else from it */
    REA__PRIVILEGED = 512    /* not found in ordinary programs */
};

/* All that follows from the bytes before an instruction's displacement and immediates. */
typedef struct rea__shape {
    uint32_t writes; /* a REA__BIT for each register, with REA__FLAGS */
    uint16_t reads;  /* general registers, those of an address included */
    uint16_t traits;
    uint8_t op, length, condition;
    uint8_t to, from;          /* places; a push, jump or call has only `from` */
    uint8_t width, from_width; /* bytes of `to` (or pushed, or popped) and of `from` */
    uint8_t base, index, scale, memory_width;
    uint8_t displacement_size, immediate_size; /* in its bytes */
    uint8_t constant;                          /* an immediate that is implied: the 1 of `inc` */
    uint16_t unused;                           /* so that equal shapes have equal bytes */
} rea__shape;

typedef struct rea__insn {
    uint64_t address;
    int64_t displacement; /* absolute when it was relative to rip, and `base` is then absent */
    int64_t immediate;    /* extended by its sign; absolute for a direct jump or call */
    rea__shape shape;
} rea__insn;

REA__INLINE uint64_t rea__insn_end(const rea__insn *insn) {
    return insn->address + insn->shape.length;
}

/* Whether it is what tools pad code with: a no-op or int3. */
REA__INLINE bool rea__is_filler(const rea__insn *insn) {
    return insn->shape.traits & REA__FILLER &&
           (insn->shape.op != REA__OP_LEA || !insn->displacement);
}

/* The bytes of stack that a push, a pop, or adding a constant to rsp takes. */
REA__HOT int64_t rea__stack_step(const rea__insn *insn) {
    const rea__shape *shape = &insn->shape;
    int64_t bytes = shape->op >= REA__OP_PUSH ? shape->width : insn->immediate;
    return shape->op == REA__OP_PUSH || shape->op == REA__OP_SUB ? bytes : -bytes;
}

/* The bytes of arguments that a return removes. */
REA__INLINE uint32_t rea__return_pops(const rea__insn *insn) { return (uint16_t)insn->immediate; }

REA__INTERNAL rea_effect rea__effect_of(const rea__insn *insn, unsigned bits);

#endif
