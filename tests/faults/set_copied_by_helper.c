// A helper copies function pointers with memcpy, to places of other signatures.
// build: gcc -g -O2 -I{dir} {src} {dir}/paint.c -Wl,-z,now -o {out}
// expect: at-least whole_record 20000
// expect: at-least field_to_first 20000
// expect: at-least first_to_field 20000
// expect: at-least through_bytes 20000
// expect: at-least at_offset 20000
// expect: covers root
#include "frames.h"
#include <string.h>
#define OPAQUE __attribute__((noipa))
F(big, 20000);
OPAQUE static void copy(void *to, const void *from, size_t size) { memcpy(to, from, size); }
OPAQUE static long shallow(long a, const char *b) { return a + !b; }

OPAQUE static int deep1(int x) { return big(x) + 1; }
struct { int key; int (*run)(int); } from1 = {0, deep1};
struct { int key; long (*run)(long, const char *); } to1 = {0, shallow};
OPAQUE int whole_record(int x) { copy(&to1, &from1, sizeof to1); return to1.run(x, "") + 1; }

OPAQUE static short deep2(short x) { return big(x) + 2; }
struct { long before[2]; short (*run)(short); } from2 = {{0}, deep2};
struct { long (*run)(long, const char *); char after; } to2 = {shallow, 0};
OPAQUE int field_to_first(int x) { copy(&to2, &from2.run, sizeof to2.run); return to2.run(x, "") + 1; }

OPAQUE static char deep3(void) { return big(3); }
struct { char (*run)(void); short after; } from3 = {deep3, 0};
struct { long before[3]; long (*run)(long, const char *); } to3 = {{0}, shallow};
OPAQUE int first_to_field(int x) { copy(&to3.run, &from3, sizeof to3.run); return to3.run(x, "") + 1; }

OPAQUE static unsigned deep4(unsigned x) { return big(x) + 4; }
struct { long before[4]; unsigned (*run)(unsigned); } from4 = {{0}, deep4};
unsigned char bytes[32], *volatile cursor = bytes + 3;
OPAQUE static void save(void) { memcpy(cursor, &from4.run, sizeof from4.run); }
OPAQUE int through_bytes(int x) {
    long (*run)(long, const char *);
    save();
    memcpy(&run, cursor, sizeof run);
    return run(x, "") + 1;
}

OPAQUE static long deep5(long x) { return big(x) + 5; }
struct { long before[5]; long (*run)(long); } from5 = {{0}, deep5};
struct { char before[48]; long (*run)(long, const char *); } to5 = {{0}, shallow};
void *volatile box = &to5;
OPAQUE static void store(void) { memcpy((char *)box + 48, &from5.run, sizeof from5.run); }
OPAQUE int at_offset(int x) { store(); return to5.run(x, "") + 1; }

int root(int x) { return whole_record(x) + field_to_first(x) + first_to_field(x) + through_bytes(x) + at_offset(x); }
