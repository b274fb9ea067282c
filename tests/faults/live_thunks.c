// Retpoline and return thunks run, though the graph shows what they stand for.
// build: gcc -O2 -mindirect-branch=thunk -mfunction-return=thunk {src} -o {out}
// expect: live __x86_indirect_thunk_rax
// expect: live __x86_return_thunk
static int one(void) { return 1; }
int (*volatile pointer)(void) = one;
int main(void) { return pointer() - 1; }
