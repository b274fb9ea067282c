/* What the names of the C library, the language runtimes and the compilers' helpers promise. */
#ifndef REA__NAMES_H
#define REA__NAMES_H

#include "image/image.h"

/* Case does not matter, and NULL starts with nothing. */
REA__INTERNAL bool rea__starts_with_any(const char *text, const char *const *prefixes,
                                        size_t count);

/* False when its version or its DLL shows that an import only shares a name with the C library's.
 */
REA__INTERNAL bool rea__may_be_from_c_library(const rea__image *image, const rea__import *import);

/* Whether an import of this name is known never to return. */
REA__INTERNAL bool rea__never_returns(const char *name, bool may_be_from_c_library);

/* longjmp, the unwinder and their kin: they never return, though their code does not show it. */
REA__INTERNAL bool rea__leaves_by_jump(const char *name);

/* `work.cold`, `work.cold.3` */
REA__INTERNAL bool rea__names_cold_part(const char *name);

/* error(3), which exits unless its first argument is 0. */
REA__INTERNAL bool rea__exits_by_status(const char *name);

/* The register that a retpoline thunk of this name jumps through, or REA__ABSENT. */
REA__INTERNAL unsigned rea__thunk_register(const char *name);
REA__INTERNAL bool rea__names_return_thunk(const char *name);

/* The register in which a thunk of this name leaves its return address, or REA__ABSENT. */
REA__INTERNAL unsigned rea__pc_thunk_register(const char *name);

/* A stack probe, which takes a size in rax; on i386 most of them also move the stack pointer. */
REA__INTERNAL bool rea__names_stack_probe(const char *name);
REA__INTERNAL bool rea__names_moving_probe(const char *name);

#endif
