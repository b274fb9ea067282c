/* Heuristics for where a function starts, in code that has no symbols and no unwind tables. They
 * rest on the habits of compilers, so they decide only what is listed as a function. */
#include "discover/analysis.h"

static const rea__module_facts *rea__module_of(const rea__trial *trial) {
    return &trial->analysis->facts->modules[trial->gap->module];
}

static bool rea__is_referenced(const rea__trial *trial, uint64_t address) {
    return rea__is_among(&rea__module_of(trial)->pointed_at, address) ||
           rea__is_among(&trial->analysis->searches[trial->gap->module].taken, address);
}

/* ---- Before a trial ---- */

/* A function may begin with no-ops: to be patched, or because it is empty and unoptimized. Padding
 * would have ended at an aligned address. */
static uint64_t rea__leading_nops(rea__builder *builder, uint64_t start, uint64_t code) {
    uint64_t first = code % 2 && code == start + 1 ? start : code & ~(uint64_t)15;
    if (first < start || code - first > 8 || first == code) return code;
    rea__insn insn;
    rea__decode_at(builder, first, &insn);
    return insn.shape.op == REA__OP_NOP && rea__skip_padding(builder, start, first) == first &&
                   rea__skip_padding(builder, first, code + 1) == code
               ? first
               : code;
}

/* Where the one-byte no-ops before `code` start, at `start` or later. */
static uint64_t rea__start_of_nops(const rea__image *image, uint64_t start, uint64_t code) {
    start = REA__MAX(start, code - REA__MIN(code, REA__MOST_ENTRY_NOPS));
    const uint8_t *bytes = rea__reader_at(image, start).bytes;
    while (code > start && bytes[code - 1 - start] == 0x90) code--;
    return code;
}

void rea__skip_to_start(rea__trial *trial) {
    const rea__image *image = rea__module_of(trial)->image;
    const uint64_t end = trial->gap->end;
    for (rea__insn insn;; trial->address = rea__insn_end(&insn)) {
        uint64_t code = rea__skip_padding(trial->builder, trial->address, end);
        bool has_zeros = code < end && !*rea__reader_at(image, code).bytes;
        while (code < end && !*rea__reader_at(image, code).bytes)
            code = rea__skip_padding(trial->builder, rea__skip_repeats(image, code, end), end);
        uint64_t nops = rea__start_of_nops(image, trial->address, code);
        trial->address = has_zeros || code >= end
                             ? code
                             : rea__leading_nops(trial->builder, trial->address, code);
        /* No-ops may lie both before and after the start of a function that is to be patched. */
        for (uint64_t first = REA__MIN(nops, trial->address), at = first;
             first < code && at <= code && at < end; at++)
            if (rea__is_referenced(trial, at)) code = trial->address = at;
        /* A compiler may put a trap wherever control cannot come. */
        if (trial->address >= end) return;
        rea__decode_at(trial->builder, trial->address, &insn);
        if (insn.shape.op != REA__OP_TRAP || insn.shape.length == 1 || trial->address % 16 == 0 ||
            rea__is_referenced(trial, trial->address))
            return;
    }
}

/* Whether the code at an address sets up a frame pointer, as only a function's start does. */
static bool rea__opens_with_prologue(rea__builder *builder, uint64_t address) {
    rea__insn first, second;
    rea__decode_at(builder, address, &first);
    if (!first.shape.writes && first.shape.op <= REA__OP_NOP)
        rea__decode_at(builder, rea__insn_end(&first), &first);
    rea__decode_at(builder, rea__insn_end(&first), &second);
    return first.shape.op == REA__OP_PUSH && first.shape.from == REA__RBP &&
           second.shape.to == REA__RBP && second.shape.from == REA__RSP;
}

/* The registers that a function must keep for its caller. Go saves rbp as it pleases. */
static uint32_t rea__kept_registers(const rea__image *image) {
    return image->is_go ? 0 : rea__abi_of(image)->preserved;
}

/* Whether the code uses a register of its caller's before it has saved that. */
static bool rea__opens_as_a_piece(const rea__trial *trial) {
    enum { LONGEST_OPENING = 12 };
    const rea__image *image = rea__module_of(trial)->image;
    uint32_t kept = rea__kept_registers(image);
    rea__register_use use = {0, 0, 0};
    uint64_t address = trial->address;
    for (int steps = 0; steps < LONGEST_OPENING && kept & ~use.saved; steps++) {
        rea__insn insn;
        rea__decode_at(trial->builder, address, &insn);
        /* What follows padding may be another function, which this one runs on into. */
        if (steps && rea__is_filler(&insn) && rea__insn_end(&insn) % 16 == 0) break;
        if (!rea__is_filler(&insn)) rea__note_register_use(&use, &insn.shape);
        /* A PC thunk hands back one of them. */
        if (kept & ~use.saved & (use.used | (image->bits == 64 ? use.written : 0))) return true;
        bool comes_back = insn.shape.op == REA__OP_CALL && insn.shape.traits & REA__DIRECT &&
                          image->bits == 64 &&
                          rea__call_returns(trial->builder, (uint64_t)insn.immediate) &&
                          !rea__is_inline_thunk(trial->builder, &insn);
        if (insn.shape.op > REA__OP_BRANCH && !comes_back) break;
        kept &= ~use.written;
        address = rea__insn_end(&insn);
    }
    return false;
}

/* ---- After it ---- */

bool rea__is_plausible(rea__builder *builder, const rea__image *image, const rea__result *result,
                       const rea__traits *traits, bool is_vouched) {
    const rea__register_use *use = &traits->registers;
    bool is_pc_thunk = image->bits == 32 && traits->instruction_count == 2;
    bool spoils_registers =
        rea__kept_registers(image) & ((use->written & ~use->saved) | (use->used & ~use->written));
    if (traits->has_privileged || (spoils_registers && !is_pc_thunk) ||
        rea__looks_like_pad(builder, result->summary.address))
        return false;
    /* What surely has its address taken may do odd things to its stack. A jump that could not be
     * followed is no sign of data. */
    return is_vouched ||
           !((result->summary.frame.kind == REA_FRAME_UNKNOWN && !result->has_lost_jump) ||
             traits->has_unbalanced_jump || traits->leaves_frame || traits->has_unaligned_call);
}

/* Whether the function on trial keeps out of the code of other functions. */
static bool rea__stays_clear(const rea__trial *trial, const rea__result *result) {
    const rea__module_facts *module = rea__module_of(trial);
    const rea__gap *gap = trial->gap;
    for (uint32_t i = 0; i < result->summary.range_count; i++) {
        const rea__range *range = &result->summary.ranges[i];
        if (range->start >= trial->address && range->end <= gap->end) continue;
        if ((rea__within(range->start, gap->start, trial->address) &&
             trial->address - range->start < 4096) ||
            rea__region_at(module, range->start).entry != REA_NONE)
            return false;
        /* The function may end in a tail call to one that is known only as a guess. */
        if (rea__claim_at(&trial->analysis->searches[gap->module], range->start) &&
            rea__map_get(&module->entry_at, range->start) == REA_NONE)
            return false;
    }
    for (uint32_t i = 0; i < result->found->candidate_count; i++) {
        const rea__candidate_start *candidate = &result->found->candidates[i];
        if (candidate->flags & REA__TAIL_CALLED &&
            rea__is_inner_code(trial->analysis, gap->module, candidate->address))
            return false;
    }
    return true;
}

/* Code that nothing refers to must look like a whole function, and the test is stricter after data.
 */
static bool rea__stands_alone(const rea__trial *trial, const rea__summary *summary,
                              const rea__traits *traits) {
    if (trial->follows_data)
        return summary->returns && (traits->has_calls || traits->opens_with_push);
    if (summary->address % 16 == 0) return true;
    return summary->returns ? summary->size > 1
                            : traits->has_calls && (rea__module_of(trial)->image->bits == 64 ||
                                                    traits->opens_with_push);
}

static bool rea__run_trial(rea__trial *trial, const rea__request *request, rea__result *result,
                           rea__traits *traits) {
    bool is_done = rea__summarize(trial->builder, request, result, traits);
    trial->work += rea__work_of(trial->builder);
    return is_done;
}

static bool rea__try_function(rea__trial *trial, const rea__symbol *label, bool is_referenced,
                              rea__result *result) {
    const rea__image *image = rea__module_of(trial)->image;
    bool has_prologue = rea__opens_with_prologue(trial->builder, trial->address);
    bool is_marked = trial->address % 16 == 0 || has_prologue,
         is_doubtful = trial->follows_data || trial->is_spoken_for;
    rea__request request = {trial->address,
                            trial->gap->module,
                            REA__WITH_HEIGHTS,
                            false,
                            true,
                            !is_referenced && !has_prologue,
                            0};
    rea__traits traits;
    if ((is_doubtful && !is_referenced && !is_marked) || rea__opens_as_a_piece(trial) ||
        rea__looks_like_pad(trial->builder, trial->address) ||
        !rea__run_trial(trial, &request, result, &traits))
        return false;
    result->is_vouched = (label && label->binding != REA__LOCAL) ||
                         (is_referenced && !image->is_fixed && !is_doubtful);
    if (!rea__is_plausible(trial->builder, image, result, &traits, result->is_vouched))
        return false;
    if (is_referenced || result->is_vouched) return true;
    bool has_frame = is_marked && result->summary.frame.size > image->bits / 4;
    return (has_frame || (!trial->is_spoken_for && rea__stays_clear(trial, result))) &&
           rea__stands_alone(trial, &result->summary, &traits);
}

/* The stub of an interrupt keeps to no convention. It counts if something names it, and it calls a
 * function that is already known, which data next to never seems to do. */
static bool rea__try_stub(rea__trial *trial, const rea__symbol *label, bool is_referenced,
                          rea__result *result) {
    bool is_named =
        label ? label->kind == REA__SYMBOL_LABEL && (label->binding != REA__LOCAL || is_referenced)
              : is_referenced && !trial->follows_data && !trial->is_spoken_for &&
                    !rea__looks_like_pad(trial->builder, trial->address);
    rea__request request = {
        trial->address, trial->gap->module, REA__WITH_HEIGHTS, false, false, false, 0};
    rea__traits traits;
    if (!is_named || !rea__run_trial(trial, &request, result, &traits)) return false;
    for (uint32_t i = 0; i < result->summary.site_count; i++)
        result->is_named |= result->summary.sites[i].target.id != REA_NONE;
    bool is_sure = !rea__module_of(trial)->image->is_fixed ||
                   rea__opens_with_prologue(trial->builder, trial->address);
    return result->is_named &&
           (label || traits.leaves_as_interrupt ||
            (is_sure && !traits.leaves_frame && rea__stays_clear(trial, result)));
}

bool rea__try_start(rea__trial *trial, rea__result *result) {
    const rea__module_facts *module = rea__module_of(trial);
    if (rea__map_get(&module->entry_at, trial->address) != REA_NONE) return false;
    const rea__symbol *label = rea__symbol_starting_at(module->image, trial->address);
    bool is_referenced = rea__is_referenced(trial, trial->address);
    result->is_plausible = rea__try_function(trial, label, is_referenced, result) ||
                           rea__try_stub(trial, label, is_referenced, result);
    if (!result->is_plausible) rea__release_result(trial->builder, result);
    return result->is_plausible;
}
