/* DWARF: every question about places, inlined calls and locals. */
#include "support/source_checks.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    check_source(bytes, size, NULL);
    return 0;
}
