/* Reading a module's code outside any function, through a builder's caches. */
#ifndef REA__CODE_H
#define REA__CODE_H

#include "cfg/cfg.h"

/* Selects the module that the functions below read, and returns its decoder. A build also selects
 * its own. */
REA__INTERNAL rea__decoder *rea__enter_module(rea__builder *builder, rea_id module);

/* Decodes at any address; REA__OP_INVALID outside code. */
REA__INTERNAL void rea__decode_at(rea__builder *builder, uint64_t address, rea__insn *insn);

/* The end, at most `end`, of the run of equal bytes at `start`. Padding can be megabytes long. */
REA__INTERNAL uint64_t rea__skip_repeats(const rea__image *image, uint64_t start, uint64_t end);

/* The first address from `start`, and at most `end`, that is not padding. */
REA__INTERNAL uint64_t rea__skip_padding(rea__builder *builder, uint64_t start, uint64_t end);

/* Whether the code at an address starts as a landing pad does, by using what the unwinder gave. */
REA__INTERNAL bool rea__looks_like_pad(rea__builder *builder, uint64_t address);

/* Whether a direct call is to a thunk that lies right beside it. */
REA__INTERNAL bool rea__is_inline_thunk(rea__builder *builder, const rea__insn *call);

/* Whether a call to an address may return, by the facts so far. */
REA__INTERNAL bool rea__call_returns(rea__builder *builder, uint64_t address);

/* Whether an address is that of a stub. `target` is then the entry or import that it leads to. */
REA__INTERNAL bool rea__find_stub_target(rea__builder *builder, uint64_t address,
                                         rea__target *target);

/* Makes a new builder keep its decoders in job->keep, for rea__release_builder to hand on. */
REA__INTERNAL void rea__keep_decoders(rea__builder *builder);

/* Gives back the room that the largest function so far needed. */
REA__INTERNAL void rea__shrink_builder(rea__builder *builder);

/* Gives back its caches too, after which it cannot be used. Kept decoders go to `facts`. */
REA__INTERNAL void rea__release_builder(rea__builder *builder, rea__facts *facts);

#endif
