// In a fixed program only the unwind table names the personality routine.
// build: g++ -O2 -no-pie -fno-pie {src} -o {out}
// expect: live own_personality
// expect: reaches main own_personality
#include <stdio.h>
#include <unwind.h>
extern "C" int own_personality() {
    puts("own_personality ran");
    return _URC_CONTINUE_UNWIND;
}
extern "C" void thrower() { throw 1; }
extern "C" void middle();
asm(".text; .type middle, @function; middle: .cfi_startproc; .cfi_personality 3, own_personality;"
    "push %rax; .cfi_adjust_cfa_offset 8; call thrower; pop %rax; ret; .cfi_endproc");
int main() {
    try {
        middle();
    } catch (int) {
    }
}
