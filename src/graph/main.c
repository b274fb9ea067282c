/* A heuristic that names the `main` of a stripped program, by what the start-up code does with it.
 *
 * ELF's hands its address to __libc_start_main, as the first argument. Windows' calls it, as the
 * last function of the program to which it passes three arguments, and keeps the result. */
#include "cfg/cfg.h"
#include "graph/names.h"

typedef struct rea__main_search {
    const rea_program *program;
    rea_id module;
    rea__builder *builder;
} rea__main_search;

static const rea_function *rea__callee_of(const rea__main_search *search,
                                          const rea__cfg_insn *call) {
    rea_id f = call->callee
                   ? rea__function_entered_at(search->program, search->module, call->callee)
                   : REA_NONE;
    return f == REA_NONE ? NULL : &search->program->functions[f];
}

static bool rea__is_unnamed(const rea_function *function) {
    return !function->is_import && !strncmp(function->name, "sub_", 4);
}

/* The first argument of a call or a tail call if it is a constant, or else 0. */
static uint64_t rea__first_argument(const rea__cfg *cfg, const rea__cfg_insn *call) {
    rea__state state;
    rea__cfg_state_before(cfg, (rea_id)(call - cfg->insns), &state);
    rea__value value = rea__register(&state, cfg->abi->word == 8 ? cfg->abi->argument_order[0]
                                                                 : (unsigned)REA__RSP);
    if (cfg->abi->word == 4) value = rea__load_slot(&state, rea__location_on_stack(&value), 4);
    if (cfg->abi->word == 4) value = rea__zero_extend(value, 4);
    return rea__is_constant(&value) ? value.low : 0;
}

/* ---- ELF ---- */

/* The entry of every C library clears the frame pointer first, as the ABI asks. */
static bool rea__is_libc_entry(const rea__cfg *cfg) {
    rea_id at = rea__cfg_insn_at(cfg, cfg->address);
    if (at == REA_NONE) return false;
    at += at + 1 < cfg->insn_count && !cfg->insns[at].insn.shape.writes; /* endbr64 */
    return cfg->insns[at].insn.shape.writes & REA__BIT(REA__RBP) &&
           cfg->insns[at].insn.shape.op != REA__OP_POP &&
           cfg->insns[at].insn.shape.op != REA__OP_LEA;
}

/* musl's entry leaves the call to a second function. */
static rea_id rea__find_elf_main(const rea__main_search *search, uint64_t address) {
    for (int level = 0; level < 2 && address; level++) {
        const rea__cfg *cfg =
            rea__build_cfg(search->builder, search->module, address, REA__WITH_VALUES);
        if (!level && !rea__is_libc_entry(cfg)) break;
        address = 0;
        for (const rea__cfg_insn *at = cfg->insns; at < cfg->insns + cfg->insn_count; at++) {
            if (at->insn.shape.op != REA__OP_CALL && !at->leaves) continue;
            const rea_function *callee = rea__callee_of(search, at);
            bool may_start =
                !callee || rea__is_unnamed(callee) || !strcmp(callee->name, "__libc_start_main");
            uint64_t argument = may_start ? rea__first_argument(cfg, at) : 0;
            rea_id taken = argument
                               ? rea__function_entered_at(search->program, search->module, argument)
                               : REA_NONE;
            if (taken != REA_NONE) return taken;
            if (callee && callee->module == search->module) address = callee->address;
        }
    }
    return REA_NONE;
}

/* ---- Windows ---- */

/* Whether the instructions since the call before this one set three arguments. */
static bool rea__passes_three_arguments(const rea__cfg *cfg, const rea__cfg_insn *call) {
    uint32_t registers = 0, slots = 0;
    for (const rea__cfg_insn *at = call; at-- > cfg->insns && at->insn.shape.op != REA__OP_CALL;) {
        const rea__shape *shape = &at->insn.shape;
        registers |= shape->writes;
        slots += shape->op == REA__OP_PUSH || (shape->to == REA__MEMORY && shape->base == REA__RSP);
    }
    for (size_t i = 0; i < 3 && cfg->abi->word == 8; i++)
        if (!(registers & REA__BIT(cfg->abi->argument_order[i]))) return false;
    return cfg->abi->word == 8 || slots >= 3;
}

static bool rea__keeps_result(const rea__cfg *cfg, const rea__cfg_insn *call) {
    for (const rea__cfg_insn *at = call + 1; at < cfg->insns + cfg->insn_count && at <= call + 3;
         at++)
        if (at->insn.shape.op == REA__OP_MOVE && at->insn.shape.from == REA__RAX) return true;
    return false;
}

/* WinMain's first argument is the image's base, and main's is no constant. */
static rea_id rea__find_call_of_main(const rea__main_search *search, uint64_t address,
                                     const char **name) {
    const rea__cfg *cfg =
        rea__build_cfg(search->builder, search->module, address, REA__WITH_VALUES);
    for (const rea__cfg_insn *at = cfg->insns + cfg->insn_count; at-- > cfg->insns;) {
        const rea_function *callee =
            at->insn.shape.op == REA__OP_CALL ? rea__callee_of(search, at) : NULL;
        if (!callee || callee->module != search->module || !rea__passes_three_arguments(cfg, at) ||
            (callee->returns && !rea__keeps_result(cfg, at)))
            continue;
        uint64_t first = rea__first_argument(cfg, at);
        if (first && first != cfg->image->base) continue;
        if (first) *name = "WinMain";
        return callee->id;
    }
    return REA_NONE;
}

/* The function that calls main is the entry, or one that the entry calls. It makes many calls. */
static rea_id rea__find_windows_main(const rea__main_search *search, rea_id entry,
                                     const char **name) {
    enum { FEWEST_CALLS = 8 };
    const rea__summary *summaries = search->program->discovery->functions,
                       *first = &summaries[entry];
    if (first->site_count >= FEWEST_CALLS)
        return rea__find_call_of_main(search, first->address, name);
    for (uint32_t i = first->site_count; i--;) {
        rea_id f = rea__target_function(first->sites[i].target);
        if (f != REA_NONE && summaries[f].module == search->module &&
            summaries[f].site_count >= FEWEST_CALLS)
            return rea__find_call_of_main(search, summaries[f].address, name);
    }
    return REA_NONE;
}

void rea__name_main(rea__job *job, rea_program *program) {
    for (rea_id m = 0; m < program->images.count; m++) {
        const rea__image *image = program->images.items[m];
        if (!image->is_executable || image->linkage.is_needed || image->is_go || !image->bits ||
            !image->entry)
            continue;
        rea_id entry = rea__function_entered_at(program, m, image->entry);
        if (entry >= program->discovery->function_count) continue;
        rea__main_search search = {program, m, rea__builder_new(job, program->discovery->facts)};
        const char *name = "main";
        rea_id f = image->is_windows ? rea__find_windows_main(&search, entry, &name)
                                     : rea__find_elf_main(&search, image->entry);
        if (f != REA_NONE && rea__is_unnamed(&program->functions[f]))
            program->functions[f].name = name;
    }
}
