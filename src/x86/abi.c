/* The table of calling conventions. */
#include "x86/abi.h"

#define REA__R(name) REA__BIT(REA__##name)
#define REA__SCRATCH_I386 (REA__R(RAX) | REA__R(RCX) | REA__R(RDX))
#define REA__SCRATCH_WINDOWS                                                                       \
    (REA__SCRATCH_I386 | REA__R(R8) | REA__R(R9) | REA__R(R10) | REA__R(R11))
#define REA__SCRATCH_SYSTEM_V (REA__SCRATCH_WINDOWS | REA__R(RSI) | REA__R(RDI))
#define REA__ALL_I386 (0xffu & ~REA__R(RSP))
#define REA__ALL_X64 (0xffffu & ~REA__R(RSP))
#define REA__GO_ARGUMENTS (REA__SCRATCH_SYSTEM_V ^ REA__R(RDX) ^ REA__R(RBX))

const rea__abi *rea__abi_for(const rea__image *image, unsigned bits) {
    /* clang-format off */
    static const rea__abi system_v = {
        8, 16, 128, 0, 6, {REA__RDI, REA__RSI, REA__RDX, REA__RCX, REA__R8, REA__R9},
        REA__R(RDI) | REA__R(RSI) | REA__R(RDX) | REA__R(RCX) | REA__R(R8) | REA__R(R9),
        REA__SCRATCH_I386, REA__SCRATCH_SYSTEM_V, REA__ALL_X64 & ~REA__SCRATCH_SYSTEM_V};
    static const rea__abi windows = {
        8, 16, 0, 32, 4, {REA__RCX, REA__RDX, REA__R8, REA__R9},
        REA__R(RCX) | REA__R(RDX) | REA__R(R8) | REA__R(R9),
        REA__SCRATCH_I386, REA__SCRATCH_WINDOWS, REA__ALL_X64 & ~REA__SCRATCH_WINDOWS};
    /* Linux and Windows differ only in who removes the arguments, which each callee decides. */
    static const rea__abi intel_386 = {
        4, 4, 0, 0, 0, {0},
        0,
        REA__SCRATCH_I386, REA__SCRATCH_I386, REA__ALL_I386 & ~REA__SCRATCH_I386};
    static const rea__abi go = {
        8, 8, 0, 0, 9, {REA__RAX, REA__RBX, REA__RCX, REA__RDI, REA__RSI, REA__R8, REA__R9,
                        REA__R10, REA__R11},
        REA__GO_ARGUMENTS,
        REA__ALL_X64 & ~REA__R(RBP), REA__ALL_X64 & ~REA__R(RBP), REA__R(RBP)};
    static const rea__abi go_386 = {
        4, 4, 0, 0, 0, {0},
        0,
        REA__ALL_I386, REA__ALL_I386, 0};
    /* clang-format on */
    if (image && image->is_go) return bits == 64 ? &go : &go_386;
    if (bits != 64) return &intel_386;
    return image && image->is_windows ? &windows : &system_v;
}

const char *rea__register_name(unsigned place) {
    static const char names[REA__GENERAL_COUNT][4] = {"rax", "rcx", "rdx", "rbx", "rsp", "rbp",
                                                      "rsi", "rdi", "r8",  "r9",  "r10", "r11",
                                                      "r12", "r13", "r14", "r15"};
    return names[place];
}
