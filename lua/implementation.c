/* The one copy of the library that the module and the benchmarks link. */
#define REA_IMPLEMENTATION
#include "rea.h"
