/* The fuzzers' own checks, on their seeds and on a fixed series of damaged copies of them. A check
 * that fails aborts; the log then ends with the seed. */
#define _GNU_SOURCE

/* NOLINTBEGIN(bugprone-suspicious-include) */
#define LLVMFuzzerTestOneInput check_code
#include "fuzz/code_fuzzer.c"
#undef LLVMFuzzerTestOneInput
#define LLVMFuzzerTestOneInput check_debug
#include "fuzz/debug_fuzzer.c"
#undef LLVMFuzzerTestOneInput
#define LLVMFuzzerTestOneInput check_graph
#include "fuzz/graph_fuzzer.c"
#undef LLVMFuzzerTestOneInput
#define LLVMFuzzerTestOneInput check_hints
#include "fuzz/hints_fuzzer.c"
#undef LLVMFuzzerTestOneInput
#define LLVMFuzzerTestOneInput check_lexers
#include "fuzz/lexer_fuzzer.c"
#undef LLVMFuzzerTestOneInput
#define LLVMFuzzerTestOneInput check_parsers
#include "fuzz/parser_fuzzer.c"
#undef LLVMFuzzerTestOneInput
#undef _POSIX_C_SOURCE
#define LLVMFuzzerTestOneInput check_side_file
#include "fuzz/side_file_fuzzer.c"
#undef LLVMFuzzerTestOneInput
#define LLVMFuzzerTestOneInput check_trace
#include "fuzz/trace_fuzzer.c"
/* NOLINTEND(bugprone-suspicious-include) */

#include <glob.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

typedef struct fuzzer {
    const char *name;
    int (*check)(const uint8_t *, size_t);
    int rounds; /* for each seed */
} fuzzer;

static size_t below(uint64_t *random, size_t limit) {
    *random = *random * 6364136223846793005u + 1442695040888963407u;
    return (size_t)(*random >> 33) % limit;
}

/* Files are mostly padding, so a change goes to a byte that is not zero, or just after it. */
static void damage(uint64_t *random, uint8_t *bytes, size_t size) {
    size_t at = below(random, size);
    for (int tries = 0; tries < 16 && !bytes[at]; tries++) at = below(random, size);
    at = (at + below(random, 2)) % size;
    switch (below(random, 4)) {
    case 0: bytes[at] ^= (uint8_t)(1 << below(random, 8)); break;
    case 1: bytes[at] = bytes[below(random, size)]; break;
    case 2: bytes[at] = (uint8_t)below(random, 256); break;
    default: memset(bytes + at, 0xff, REA__MIN(size - at, (size_t)4));
    }
}

static void try_seed(const fuzzer *target, const char *path) {
    static uint8_t seed[1 << 18];
    FILE *file = fopen(path, "rb");
    assert_non_null(file);
    size_t whole = fread(seed, 1, sizeof seed, file);
    fclose(file);
    assert_in_range(whole, 1, sizeof seed - 1);
    printf("# %s\n", path);
    fflush(stdout);
    uint64_t random = 1;
    for (int round = 0; round < target->rounds; round++) {
        /* A block of the exact size, so that a sanitizer sees a read past its end. */
        size_t size = round % 16 == 15 ? 1 + below(&random, whole) : whole;
        uint8_t *bytes = memcpy(malloc(size), seed, size);
        for (int change = 0; change < round % 8; change++) damage(&random, bytes, size);
        target->check(bytes, size);
        free(bytes);
    }
}

static void survives_damage(void **state) {
    const fuzzer *target = *state;
    char folder[400], pattern[sizeof folder + 2];
    snprintf(folder, sizeof folder, "%s/seeds-XXXXXX",
             getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp");
    assert_non_null(mkdtemp(folder));
    setenv("NAME", target->name, 1);
    setenv("SEEDS", folder, 1);
    assert_int_equal(system("\"$REA_BUILD/rea\" run tests/fuzz/${NAME}_seeds.lua \"$SEEDS\""), 0);
    snprintf(pattern, sizeof pattern, "%s/*", folder);
    glob_t seeds;
    assert_int_equal(glob(pattern, 0, NULL, &seeds), 0);
    for (size_t i = 0; i < seeds.gl_pathc; i++) try_seed(target, seeds.gl_pathv[i]);
    globfree(&seeds);
}

int main(void) {
    static fuzzer fuzzers[] = {{"code", check_code, 32},     {"graph", check_graph, 64},
                               {"debug", check_debug, 100},  {"hints", check_hints, 400},
                               {"lexer", check_lexers, 32},  {"side_file", check_side_file, 64},
                               {"parser", check_parsers, 2}, {"trace", check_trace, 1000}};
    struct CMUnitTest tests[REA__COUNT(fuzzers)];
    for (size_t i = 0; i < REA__COUNT(fuzzers); i++)
        tests[i] = (struct CMUnitTest){fuzzers[i].name, survives_damage, NULL, NULL, &fuzzers[i]};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
