/* Instructions: what one does to the stack, and the stack height at each in a function. */
#ifndef REA_API_CODE_H
#define REA_API_CODE_H

#include "api/functions.h"

typedef enum rea_effect_kind {
    REA_EFFECT_NONE,     /* the stack pointer stays */
    REA_EFFECT_CONSTANT, /* it moves by `bytes` */
    REA_EFFECT_ALIGN,    /* it is rounded down to a multiple of `bytes` */
    REA_EFFECT_DYNAMIC   /* it depends on another register or on memory */
} rea_effect_kind;

typedef enum rea_control {
    REA_CONTROL_NEXT,   /* goes on to the next instruction */
    REA_CONTROL_BRANCH, /* a conditional jump */
    REA_CONTROL_JUMP,
    REA_CONTROL_CALL,
    REA_CONTROL_RETURN,
    REA_CONTROL_STOP /* a trap or a halt */
} rea_control;

/* What one instruction does to the stack pointer. A plain value: copy it and keep it. */
typedef struct rea_effect {
    int64_t bytes; /* positive when it takes stack: 8 for a 64-bit push or call, -8 for a ret */
    rea_effect_kind kind;
    rea_control control;
    uint8_t length;   /* of the instruction, in bytes */
    bool is_indirect; /* a jump or call through a register or memory */
} rea_effect;

/* Decodes the instruction at the start of `bytes` as 32- or 64-bit code. Returns false when there
 * is none. It allocates nothing and may run on any thread. */
REA_API bool rea_stack_effect(const void *bytes, size_t size, unsigned bits, rea_effect *effect);

typedef struct rea_instruction {
    uint64_t address;
    uint64_t target;    /* of a direct jump or call; otherwise 0 */
    uint64_t reference; /* an address in the module that an operand spells out; otherwise 0 */
    /* Bytes of stack in use before it runs, counted as a frame is: 8 at a 64-bit entry. It is the
     * worst case after a realignment, and the fixed part after an alloca. */
    int64_t height;
    rea_frame_kind height_kind;
    rea_effect effect;
} rea_instruction;

typedef struct rea_block {
    uint64_t address;
    size_t first, count; /* its instructions in rea_code.instructions */
    const rea_id *successors;
    size_t successor_count;
} rea_block;

/* Where a switch that jumps through a table goes for one value. */
typedef struct rea_case {
    uint64_t jump, target;
    int64_t value;   /* before the code subtracts the lowest case from it */
    bool is_default; /* it stands for every value that is not listed */
    /* `value`, unless the selector has one or two bytes and the code is the same for either sign:
     * then `value` is for an unsigned type, and this for a signed one. */
    int64_t signed_value;
} rea_case;

/* The reachable code of one function, in address order. */
typedef struct rea_code {
    const rea_instruction *instructions;
    size_t instruction_count;
    const rea_block *blocks;
    size_t block_count;
    const rea_case *cases; /* by jump, and in the order of its table */
    size_t case_count;
} rea_code;

/* Decodes a function of an analysed program again. The caller frees the result with rea_code_free,
 * before or after closing the program. Returns NULL on failure. */
REA_API rea_code *rea_function_code(const rea_program *program, const rea_function *function,
                                    rea_error *error);
REA_API void rea_code_free(rea_code *code);

/* The instruction that holds `address`, or NULL. It lives as long as `code`. */
REA_API const rea_instruction *rea_code_at(const rea_code *code, uint64_t address);

/* An instruction in Intel syntax. A plain value. */
typedef struct rea_text {
    char text[160];
    uint8_t length; /* of the instruction, in bytes */
    uint8_t mnemonic_start, mnemonic_length;
    uint8_t operand_count;
    uint8_t operand_start[5], operand_length[5]; /* places in `text` */
} rea_text;

/* Spells the instruction at the start of `bytes`, as if at `address`. Returns false when there is
 * none. It allocates nothing and may run on any thread. */
REA_API bool rea_disassemble(const void *bytes, size_t size, uint64_t address, unsigned bits,
                             rea_text *text);

typedef enum rea_operand_kind {
    REA_OPERAND_REGISTER,
    REA_OPERAND_IMMEDIATE,
    REA_OPERAND_MEMORY
} rea_operand_kind;

/* A plain value. The names of registers are static text, or NULL for none. */
typedef struct rea_operand {
    rea_operand_kind kind;
    unsigned size;  /* in bytes */
    unsigned scale; /* of the index */
    /* An immediate or a displacement. One that counts from the instruction is made an address. */
    int64_t value;
    const char *name;                   /* of a register */
    const char *base, *index, *segment; /* of memory; the last is only ever fs or gs */
} rea_operand;

/* Gives operand `index`, from 0, of the same instruction. Returns false when there is none. */
REA_API bool rea_decode_operand(const void *bytes, size_t size, uint64_t address, unsigned bits,
                                unsigned index, rea_operand *operand);

#endif
