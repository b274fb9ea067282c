/* How many allocas of a function are live at once. A forward analysis gives each copy of the stack
 * pointer the number of unknown amounts that were taken from it. Restoring a saved copy restores
 * its number, so an array of variable length counts once, and an alloca in a loop without end. */
#include "depth/allocas.h"

#include "dataflow/solver.h"

/* A compiler rounds an alloca up and aligns it, so each moves the stack a little further. */
#define REA__ALLOCA_SLACK 32

enum { REA__MOST_LIVE_ALLOCAS = 64, REA__HASHED_SLOTS = 64 };

/* 1 above the number, or 0 for what is no copy. Slots that share an element keep the highest. */
typedef struct rea__alloca_levels {
    uint8_t of[REA__GENERAL_COUNT + REA__HASHED_SLOTS];
} rea__alloca_levels;

static bool rea__is_listed_alloca(const rea__summary *summary, uint64_t address) {
    size_t rank = rea__rank(summary->allocas, summary->alloca_count, sizeof address, address);
    return rank && summary->allocas[rank - 1] == address;
}

static void rea__transfer_levels(void *summary, const rea__cfg *cfg, const rea__cfg_insn *at,
                                 void *state) {
    uint8_t *levels = ((rea__alloca_levels *)state)->of, *top = &levels[REA__RSP], *slot = NULL;
    const rea__shape *shape = &at->insn.shape;
    int64_t offset;
    if (!(at->certainty & (REA__DYNAMIC | REA__LOST))) *top = 1;
    if (rea__cfg_frame_offset(at, &offset))
        slot = &levels[REA__GENERAL_COUNT + (uint64_t)offset / cfg->abi->word % REA__HASHED_SLOTS];
    /* Besides what sets the stack pointer, the list has probes and the heads of loops that grow. */
    unsigned least = *top + rea__is_listed_alloca((const rea__summary *)summary, at->insn.address);
    if (shape->to != REA__RSP) *top = (uint8_t)REA__MIN(least, REA__MOST_LIVE_ALLOCAS + 1u);
    if (shape->op >= REA__OP_COMPARE) return;

    uint32_t reads = shape->reads;
    if (shape->traits & (REA__LOADS | REA__STORES))
        reads &= (shape->to < REA__GENERAL_COUNT ? REA__BIT(shape->to) : 0) |
                 (shape->from < REA__GENERAL_COUNT ? REA__BIT(shape->from) : 0);
    unsigned level = shape->traits & REA__LOADS && slot ? *slot : 0;
    for (; reads; reads &= reads - 1) level = REA__MAX(level, levels[rea__lowest_bit(reads)]);
    bool adds = shape->op == REA__OP_ADD || shape->op == REA__OP_SUB;
    bool adjusts = shape->op == REA__OP_AND || (adds && shape->from != REA__IMMEDIATE) ||
                   (shape->op == REA__OP_LEA && shape->index != REA__ABSENT);
    if (level ? adjusts : shape->to == REA__RSP) level = (level ? level : *top) + 1;
    if (shape->to == REA__RSP && least > *top) level = REA__MAX(level, least);
    level = REA__MIN(level, REA__MOST_LIVE_ALLOCAS + 1u);
    if (shape->to < REA__GENERAL_COUNT) levels[shape->to] = (uint8_t)level;
    if (shape->to == REA__MEMORY && slot && level > *slot) *slot = (uint8_t)level;
}

static bool rea__join_levels(void *context, void *into, const void *from) {
    (void)context;
    uint8_t *stored = (uint8_t *)into;
    bool has_changed = false;
    for (size_t i = 0; i < sizeof(rea__alloca_levels); i++) {
        has_changed |= ((const uint8_t *)from)[i] > stored[i];
        stored[i] = REA__MAX(stored[i], ((const uint8_t *)from)[i]);
    }
    return has_changed;
}

static void rea__note_level(void *most, const rea__cfg *cfg, const rea__cfg_insn *at,
                            const void *state) {
    (void)cfg;
    if (at->certainty & REA__DYNAMIC)
        *(uint32_t *)most =
            REA__MAX(*(uint32_t *)most, ((const rea__alloca_levels *)state)->of[REA__RSP]);
}

/* An array that asks for more alignment takes that too. A compiler aligns with a mask, or by
 * shifting right and back, so this takes the largest of those in the function. */
static uint64_t rea__extra_alignment(const rea__cfg *cfg) {
    enum { USUAL_ALIGNMENT = 16, LARGEST_SHIFT = 21 };
    uint64_t largest = 0, shifted_right = 0;
    for (uint32_t i = 0; i < cfg->insn_count; i++) {
        const rea__insn *insn = &cfg->insns[i].insn;
        if (insn->shape.from != REA__IMMEDIATE) continue;
        uint64_t unit = insn->shape.op == REA__OP_AND ? 0 - (uint64_t)insn->immediate
                                                      : (uint64_t)1 << (insn->immediate & 63);
        if (unit & (unit - 1) || unit >> LARGEST_SHIFT >> 1) continue;
        if (insn->shape.op == REA__OP_SHR) shifted_right |= unit;
        if (insn->shape.op == REA__OP_AND ||
            (insn->shape.op == REA__OP_SHL && shifted_right & unit))
            largest = REA__MAX(largest, unit);
    }
    return largest > USUAL_ALIGNMENT ? largest : 0;
}

rea__alloca_use rea__alloca_use_of(rea__job *job, const rea_graph *graph, rea_id function,
                                   rea__builder **builder) {
    const rea__summary *summary = rea__summary_of(graph, function);
    rea__alloca_use use = {REA__ALLOCA_SLACK, 1, false};
    if (!summary || !summary->alloca_count) return use;
    if (!*builder) *builder = rea__builder_new(job, graph->program->discovery->facts);
    const rea__cfg *cfg =
        rea__build_cfg(*builder, summary->module, summary->address, REA__WITH_HEIGHTS);
    rea__alloca_levels at_entry = {{0}};
    rea__domain domain = {sizeof at_entry,  false, rea__transfer_levels,
                          rea__join_levels, NULL,  (void *)summary};
    rea__solution solution = rea__solve(cfg, &domain, &at_entry);
    uint32_t level = 1;
    rea__visit_states(&solution, rea__note_level, &level);
    rea__solution_free(&solution);
    use.slack += rea__extra_alignment(cfg);
    use.repeats = level > REA__MOST_LIVE_ALLOCAS;
    use.most_live = REA__MAX(summary->alloca_count, use.repeats ? 1 : level - 1);
    rea__cfg_free(cfg);
    return use;
}
