// exit runs destructors, the C library calls the program's allocator, and abort its signal handler.
// build: gcc -O2 -fno-builtin {src} -o {out}
// expect: reaches die last_words
// expect: reaches copy malloc
// expect: reaches give_up on_abort
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
static char heap[1 << 16];
static size_t used;
void *malloc(size_t size) { return heap + (used += 64 + size / 16 * 16); }
__attribute__((destructor)) static void last_words(void) { used = 0; }
static void on_abort(int number) { _exit(number); }
__attribute__((noipa)) void die(void) { exit(0); }
__attribute__((noipa)) char *copy(const char *text) { return strdup(text); }
__attribute__((noipa)) void give_up(void) { abort(); }
int main(int count, char **words) {
    signal(SIGABRT, on_abort);
    if (!copy(words[0]) || count > 1) give_up();
    die();
}
