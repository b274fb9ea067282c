/* ELF, PE, COFF, archives and their unwind tables. */
#include "support/image_checks.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    rea_options options = {.threads = 1};
    checked_input input = {NULL, bytes, size};
    rea__run(&options, NULL, load_and_check, &input, NULL);
    return 0;
}
