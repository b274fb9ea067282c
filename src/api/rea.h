/* rea: stack frames, call graphs, scanners and grammars from x86 and x86-64 binaries. MIT licence.
 *
 *     #define REA_IMPLEMENTATION
 *     #include "rea.h"
 *     #include <inttypes.h>
 *     #include <stdio.h>
 *
 *     int main(int argc, char **argv) {
 *         rea_error error;
 *         rea_program *program = rea_open(argv[argc - 1], NULL, &error);
 *         if (!program || !rea_analyze(program, &error)) {
 *             fprintf(stderr, "%s\n", error.message);
 *             rea_close(program);
 *             return 2;
 *         }
 *         size_t count;
 *         const rea_function *functions = rea_functions(program, &count);
 *         for (size_t i = 0; i < count; i++)
 *             printf("%8" PRIu64 " %s\n", functions[i].frame.size, functions[i].name);
 *         rea_close(program);
 *         return 0;
 *     }
 *
 * Build it with `cc frames.c -lZydis -pthread`. Define these before the include:
 *
 *     REA_IMPLEMENTATION   in one C or C++ file, to get the code and not just the declarations
 *     REA_STATIC           to keep every function private to that file
 *     REA_NO_THREADS       to do all work on the calling thread, with no need for pthreads
 *     REA_PLACE_THREADS    to start each thread on another processor, by setting its affinity
 *     REA_WITH_LIBDW       to read DWARF: lines, inlined calls and variables; link -ldw -lelf
 *     REA_WITH_LZMA        to read the names in .gnu_debugdata; link -llzma
 *     REA_NO_LANGUAGES     to leave out the code for scanners and parsers
 *     REA_NO_TRACE         to leave out the tracer, the only code that can run a program
 *
 * rea.h is packed from src/ by src/pack.lua: edit the files there.
 */
#ifndef REA_H
#define REA_H

#include "api/core.h"

#include "api/check.h"
#include "api/code.h"
#include "api/depth.h"
#include "api/forbid.h"
#include "api/functions.h"
#include "api/graph.h"
#include "api/inspect.h"
#include "api/lexer.h"
#include "api/modules.h"
#include "api/parser.h"
#include "api/report.h"
#include "api/source.h"
#include "api/trace.h"
#include "api/uses.h"

#endif
