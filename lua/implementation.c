/* The one copy of the library that the module and the benchmarks link. */
#define REA_IMPLEMENTATION
#define REA_PLACE_THREADS
#define REA_WITH_LIBDW 1
#define REA_WITH_LZMA 1
#include "rea.h"
