/* Choosing, planting and lifting breakpoints. An int3 in data would change what the program does,
 * so one goes only where the analysis is sure of an instruction and memory agrees with the file. */
#include "trace/tracer.h"

#ifdef REA__CAN_TRACE

rea__breakpoint *rea__breakpoint_at(const rea__tracer *tracer, uint64_t address) {
    uint32_t index = rea__map_get(&tracer->breakpoint_at, address);
    rea__breakpoint *breakpoint = index == REA_NONE ? NULL : tracer->breakpoints.items[index];
    return breakpoint && !tracer->mapped.items[breakpoint->mapped].is_gone ? breakpoint : NULL;
}

/* `live` is the byte that memory holds there. */
static rea__breakpoint *rea__new_breakpoint(rea__tracer *tracer, rea_id id, uint64_t address,
                                            uint8_t live) {
    const rea__mapped *mapped = &tracer->mapped.items[id];
    if (address < mapped->start || address >= mapped->end || mapped->is_shared || live == REA__INT3)
        return NULL;
    if (mapped->image) {
        rea__reader code = rea__reader_at(mapped->image, address - mapped->bias);
        if (!code.size || code.bytes[0] != live) return NULL;
    }
    rea__arena *scratch = &tracer->job->scratch;
    rea__breakpoint *breakpoint = REA__NEW(scratch, rea__breakpoint, 1);
    breakpoint->address = address;
    breakpoint->mapped = id;
    breakpoint->function = breakpoint->adjustment = REA_NONE;
    breakpoint->original = live;
    breakpoint->target_register = REA__ABSENT;
    REA__PUSH(scratch, tracer->breakpoints, breakpoint);
    *rea__map_place(scratch, &tracer->breakpoint_at, address) =
        (uint32_t)tracer->breakpoints.count - 1;
    return breakpoint;
}

void rea__update_breakpoint(rea__tracer *tracer, rea__breakpoint *breakpoint) {
    bool is_wanted =
        breakpoint->roles && !breakpoint->is_asleep && !breakpoint->steppers && !tracer->is_blind;
    if (is_wanted == breakpoint->is_planted || tracer->mapped.items[breakpoint->mapped].is_gone)
        return;
    uint8_t byte = is_wanted ? REA__INT3 : breakpoint->original;
    if (rea__write_at(tracer->space.memory, breakpoint->address, &byte, 1))
        breakpoint->is_planted = is_wanted;
}

rea__breakpoint *rea__add_roles(rea__tracer *tracer, rea_id mapped, uint64_t address,
                                unsigned roles) {
    rea__breakpoint *breakpoint = rea__breakpoint_at(tracer, address);
    if (!breakpoint)
        breakpoint = rea__new_breakpoint(tracer, mapped, address,
                                         (uint8_t)rea__live_word(tracer, address, 1));
    if (!breakpoint) return NULL;
    breakpoint->roles |= (uint16_t)roles;
    breakpoint->is_asleep = false;
    rea__update_breakpoint(tracer, breakpoint);
    return breakpoint;
}

/* A function that was only found in a gap, or by its address, may be a table that decodes. */
static bool rea__is_surely_code(const rea_program *program, const rea__summary *summary) {
    const rea__facts *facts = program->discovery->facts;
    uint32_t entry = rea__map_get(&facts->modules[0].entry_at, summary->address);
    unsigned flags = entry == REA_NONE ? 0 : facts->entries.items[entry].flags;
    if (flags & (REA__SURE | REA__HAS_UNWIND)) return true;
    if (summary->frame.kind == REA_FRAME_UNKNOWN) return false;
    if (flags & REA__TAIL_CALLED) return true;
    for (uint32_t i = 0; i < summary->site_count; i++)
        if (summary->sites[i].kind != REA__SITE_OPEN) return true;
    return summary->returns && summary->frame.size > program->images.items[0]->bits / 8 &&
           summary->size > 8;
}

/* One read and one write, as a large program has very many functions. */
void rea__guard_entries(rea__tracer *tracer, rea_id id) {
    const rea__mapped *mapped = &tracer->mapped.items[id];
    const rea_program *program = mapped->file->program;
    if (tracer->is_blind) return;
    size_t size =
        rea__live_bytes(tracer, tracer->space.memory, mapped->start, mapped->end - mapped->start)
            .size;
    uint8_t *bytes = tracer->buffer.items;
    for (rea_id f = 0; f < program->discovery->function_count; f++) {
        const rea__summary *summary = &program->discovery->functions[f];
        uint64_t address = summary->address + mapped->bias, offset = address - mapped->start;
        if (summary->module != 0 || offset >= size || !rea__is_surely_code(program, summary))
            continue;
        rea__breakpoint *entry = rea__new_breakpoint(tracer, id, address, bytes[offset]);
        if (!entry) continue;
        entry->roles = REA__ROLE_PLAN;
        entry->function = f;
        entry->is_planted = true;
        bytes[offset] = REA__INT3;
    }
    if (!size || !rea__write_at(tracer->space.memory, mapped->start, bytes, size))
        rea__fail(tracer->job, REA_ERROR_IO,
                  "tracing is forbidden here: the code cannot be changed through /proc/%d/mem",
                  tracer->pid);
}

void rea__clean_memory(rea__tracer *tracer, int memory) {
    for (rea_id id = 0; id < tracer->mapped.count; id++) {
        const rea__mapped *mapped = &tracer->mapped.items[id];
        if (mapped->is_gone) continue;
        /* Code that is not traced has only a few. */
        size_t size = mapped->is_traced ? mapped->end - mapped->start : 0;
        if (size) size = rea__live_bytes(tracer, memory, mapped->start, size).size;
        for (size_t i = 0; i < tracer->breakpoints.count; i++) {
            const rea__breakpoint *breakpoint = tracer->breakpoints.items[i];
            if (breakpoint->mapped != id) continue;
            uint64_t offset = breakpoint->address - mapped->start;
            uint8_t live = 0;
            if (offset < size) {
                uint8_t *byte = &tracer->buffer.items[offset];
                if (*byte == REA__INT3) *byte = breakpoint->original;
            } else if (rea__read_at(memory, breakpoint->address, &live, 1) && live == REA__INT3) {
                rea__write_at(memory, breakpoint->address, &breakpoint->original, 1);
            }
        }
        if (size) rea__write_at(memory, mapped->start, tracer->buffer.items, size);
    }
}

/* ---- The breakpoints of one function ---- */

typedef struct rea__planner {
    rea__tracer *tracer;
    const rea__cfg *cfg;
    rea_id mapped, function;
    /* The current group: constant adjustments in one block, with no call between them. */
    size_t first_member;
    const rea__cfg_insn *last;
    int64_t last_bytes, sum, deepest;
    bool is_prologue; /* it starts at the entry, and no other instruction in it can fault */
} rea__planner;

static rea__breakpoint *rea__plan_at(rea__planner *planner, const rea__cfg_insn *at,
                                     unsigned role) {
    rea__tracer *tracer = planner->tracer;
    uint64_t address = at->insn.address + tracer->mapped.items[planner->mapped].bias;
    rea__breakpoint *breakpoint = rea__add_roles(tracer, planner->mapped, address, role);
    if (!breakpoint) return NULL;
    if (!(breakpoint->roles & REA__ROLE_PLAN)) breakpoint->function = planner->function;
    breakpoint->is_frameless = !at->certainty && at->height == tracer->bits / 8;
    return breakpoint;
}

/* One stop at a group's last adjustment shows that all ran. A prologue uses the entry's stop. */
static void rea__end_group(rea__planner *planner) {
    rea__addresses *members = &planner->tracer->members;
    const rea__cfg *cfg = planner->cfg;
    if (planner->last) {
        const rea__cfg_insn *at =
            planner->is_prologue ? &cfg->insns[cfg->blocks[cfg->entry].first] : planner->last;
        rea__breakpoint *breakpoint = rea__plan_at(planner, at, REA__ROLE_GROUP);
        if (breakpoint) {
            breakpoint->first_member = (uint32_t)planner->first_member;
            breakpoint->member_count = (uint32_t)(members->count - planner->first_member);
            breakpoint->reach = planner->deepest;
            if (!planner->is_prologue) breakpoint->reach -= planner->sum - planner->last_bytes;
        }
    }
    planner->first_member = members->count;
    planner->last = NULL;
    planner->sum = planner->deepest = 0;
    planner->is_prologue = false;
}

static void rea__plan_adjustment(rea__planner *planner, const rea__cfg_insn *at) {
    rea__tracer *tracer = planner->tracer;
    rea_effect effect = rea__effect_of(&at->insn, tracer->bits);
    if (effect.kind == REA_EFFECT_NONE) return;
    if (effect.kind == REA_EFFECT_CONSTANT && !tracer->how.all) {
        REA__PUSH(&tracer->job->scratch, tracer->members, at->insn.address);
        planner->last = at;
        planner->last_bytes = effect.bytes;
        planner->sum += effect.bytes;
        planner->deepest = REA__MAX(planner->deepest, planner->sum);
        /* What follows a large one may overflow the stack. */
        if (effect.bytes >= (int64_t)REA__PAGE) rea__end_group(planner);
        return;
    }
    rea__end_group(planner);
    rea__breakpoint *breakpoint = rea__plan_at(planner, at, REA__ROLE_ADJUST);
    if (!breakpoint) return;
    rea_id next = rea__cfg_insn_at(planner->cfg, rea__insn_end(&at->insn));
    unsigned after = next == REA_NONE ? (unsigned)REA__LOST : planner->cfg->insns[next].certainty;
    unsigned op = at->insn.shape.op;
    /* Between two exact heights, `leave` and its like do the same each time. */
    breakpoint->is_constant = effect.kind == REA_EFFECT_CONSTANT || !(at->certainty | after);
    breakpoint->loads_pointer = effect.kind == REA_EFFECT_DYNAMIC && !breakpoint->is_constant &&
                                op != REA__OP_ADD && op != REA__OP_SUB;
    breakpoint->loses_height = after & REA__LOST;
}

static void rea__plan_calls(rea__planner *planner, const rea__summary *summary) {
    for (uint32_t i = 0; i < summary->site_count; i++) {
        const rea__site *site = &summary->sites[i];
        rea_id id = rea__cfg_insn_at(planner->cfg, site->address);
        if (site->kind == REA__SITE_DIRECT || id == REA_NONE) continue;
        const rea__cfg_insn *at = &planner->cfg->insns[id];
        const rea__shape *shape = &at->insn.shape;
        if (shape->traits & REA__DIRECT || (shape->op != REA__OP_CALL && shape->op != REA__OP_JUMP))
            continue;
        rea__breakpoint *breakpoint = rea__plan_at(planner, at, REA__ROLE_CALL);
        if (!breakpoint) continue;
        breakpoint->is_tail = site->is_tail;
        /* The CFG shows a direct call of a retpoline as the indirect call that it stands for. */
        rea__reader code = rea__reader_at(planner->cfg->image, site->address);
        rea_effect real;
        if (rea_stack_effect(code.bytes, code.size, planner->tracer->bits, &real) &&
            !real.is_indirect)
            breakpoint->target_register = shape->from;
    }
}

void rea__plan_function(rea__tracer *tracer, rea__breakpoint *entry) {
    const rea__traced_file *file = tracer->mapped.items[entry->mapped].file;
    const rea__summary *summary = &file->program->discovery->functions[entry->function];
    const rea__cfg *cfg = rea__build_cfg(file->builder, 0, summary->address, REA__WITH_HEIGHTS);
    rea__planner planner;
    REA__ZERO(planner);
    planner.tracer = tracer;
    planner.cfg = cfg;
    planner.mapped = entry->mapped;
    planner.function = entry->function;
    for (rea_id block = 0; block < cfg->block_count; block++) {
        rea__end_group(&planner);
        planner.is_prologue = block == cfg->entry;
        for (rea_id id = cfg->blocks[block].first; id < cfg->blocks[block].end; id++) {
            const rea__shape *shape = &cfg->insns[id].insn.shape;
            bool is_transfer = shape->op >= REA__OP_BRANCH;
            if (is_transfer || (planner.is_prologue && shape->traits & (REA__LOADS | REA__STORES)))
                rea__end_group(&planner);
            if (!is_transfer && shape->writes & REA__BIT(REA__RSP))
                rea__plan_adjustment(&planner, &cfg->insns[id]);
        }
    }
    rea__end_group(&planner);
    rea__plan_calls(&planner, summary);
    rea__cfg_free(cfg);
}

#endif
