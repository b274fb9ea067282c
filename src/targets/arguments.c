/* What functions do with their argument registers and their result, on x86-64.
 *
 * A function cannot be the target of a call that leaves a register unprepared which it uses. For
 * that to be safe, `used` must hold only true parameters: a register that is only pushed, or saved
 * for va_arg, is not used. What a function hands on untouched to one that uses it, it uses too;
 * that is followed a few calls deep. */
#include "targets/study.h"

#define REA__POINTER_REACH 96
#define REA__AS_AT_ENTRY 0xfedcba9876543210u

typedef struct rea__forwarding {
    rea_id from, to;
    uint8_t mask;     /* the arguments that some path brings there untouched */
    uint32_t sources; /* four bits for each of the callee's: 1 + the argument that it surely is */
} rea__forwarding;

typedef struct rea__argument_search {
    rea__study *study;
    rea__function_arguments *result;
    rea__ids functions; /* to walk now */
    REA__ARRAY(rea__forwarding) forwards[REA__MAX_THREADS];
} rea__argument_search;

/* Marks each instruction with the registers that some path brings to it as they were at the entry.
 */
static void rea__flow_untouched(rea__student *student) {
    rea__clear_marks(student);
    rea__mark_node(student, 0,
                   rea__argument_registers(student->walker->image) | REA__BIT(REA__RAX));
    while (student->queue.count) {
        rea_id id = student->queue.items[--student->queue.count];
        const rea__shape *shape = &student->walker->nodes.items[id].insn.shape;
        uint32_t after = student->marks.items[id] & ~shape->writes;
        if (shape->op != REA__OP_CALL && after) rea__mark_successors(student, id, after);
    }
}

static bool rea__is_saving(const rea__shape *shape) {
    return shape->op == REA__OP_MOVE && shape->to == REA__MEMORY && shape->width == 8 &&
           shape->from < REA__GENERAL_COUNT;
}

/* A variadic function reads al, or saves argument i at 8 * i past an address that it computes. */
static bool rea__is_variadic(rea__student *student) {
    const rea__walker *walker = student->walker;
    for (size_t i = 0; i < student->marked.count; i++) {
        const rea__node *node = &walker->nodes.items[student->marked.items[i]];
        const rea__shape *shape = &node->insn.shape;
        uint32_t untouched = student->marks.items[student->marked.items[i]];
        if (shape->reads & untouched & REA__BIT(REA__RAX) &&
            rea__registers_needed(&node->insn) & REA__BIT(REA__RAX))
            return true;
        if (!rea__is_saving(shape) || !rea__is_in_frame(shape)) continue;
        unsigned saved = rea__argument_mask(walker->image, REA__BIT(shape->from) & untouched);
        if (saved <= 1) continue;
        rea__find_frame_addresses(student);
        if (rea__is_among(&student->places, rea__frame_place(node) - 8 * rea__lowest_bit(saved)))
            return true;
    }
    return false;
}

/* The register that an instruction surely takes for an address. */
static uint32_t rea__pointer_read(const rea__shape *shape) {
    bool is_plain = shape->op != REA__OP_OTHER && shape->traits & (REA__LOADS | REA__STORES) &&
                    shape->index == REA__ABSENT && shape->displacement_size < 4;
    return is_plain ? rea__address_registers(shape) : 0;
}

/* The instruction that tests a whole register for zero, if a branch is taken by that; or REA_NONE.
 */
static rea_id rea__test_for_null(const rea__walker *walker, const rea__node *branch) {
    if (branch->insn.shape.op != REA__OP_BRANCH ||
        (branch->insn.shape.condition & ~1) != REA__IF_EQUAL)
        return REA_NONE;
    rea_id id = branch->previous;
    for (unsigned i = 0; i < 16 && id != REA_NONE; i++, id = walker->nodes.items[id].previous) {
        const rea__insn *insn = &walker->nodes.items[id].insn;
        const rea__shape *shape = &insn->shape;
        if (!(shape->writes & REA__FLAGS)) continue;
        bool is_for_zero =
            shape->op == REA__OP_TEST
                ? shape->to == shape->from
                : shape->op == REA__OP_COMPARE && shape->from == REA__IMMEDIATE && !insn->immediate;
        return is_for_zero && shape->width == 8 && shape->to < REA__GENERAL_COUNT ? id : REA_NONE;
    }
    return REA_NONE;
}

/* The registers at the entry that are used as addresses, themselves or through copies, on the ways
 * by which the first instructions were found. Past any other test than its own for zero, an
 * argument may be a pointer for one command and a number for the next, or that of an empty slice.
 * `after` gets four bits for each register after each instruction: the register at the entry whose
 * value it has, or rsp. */
static uint32_t rea__find_pointers(const rea__walker *walker, uint64_t *after) {
    const uint64_t none = 0x4444444444444444, kept = 0xffff000000f0f000;
    uint32_t pointers = 0;
    for (size_t id = 0; id < REA__POINTER_REACH && id < walker->nodes.count; id++) {
        const rea__node *node = &walker->nodes.items[id];
        const rea__shape *shape = &node->insn.shape;
        uint64_t old = !id ? REA__AS_AT_ENTRY : node->previous < id ? after[node->previous] : none;
        uint64_t now = shape->op == REA__OP_CALL ? (old & kept) | (none & ~kept) : old;
        if (rea__pointer_read(shape)) pointers |= REA__BIT(old >> 4 * shape->base & 15);
        for (uint32_t lost = shape->writes & 0xffff; lost; lost &= lost - 1) {
            unsigned at = 4 * rea__lowest_bit(lost);
            bool copies = shape->traits & REA__COPIES && shape->op == REA__OP_MOVE;
            now = (now & ~((uint64_t)15 << at)) | ((copies ? old >> 4 * shape->from : none) & 15)
                                                      << at;
        }
        if (shape->op == REA__OP_BRANCH || shape->op == REA__OP_JUMP) {
            rea_id test = old == none ? REA_NONE : rea__test_for_null(walker, node);
            uint64_t tested = test < id
                                  ? after[test] >> 4 * walker->nodes.items[test].insn.shape.to & 15
                                  : none & 15;
            now = none;
            for (unsigned at = 0; test < id && at < 64; at += 4)
                if ((old >> at & 15) == tested) now ^= (tested ^ (none & 15)) << at;
        }
        after[id] = now;
    }
    return pointers;
}

static rea__function_arguments rea__arguments_used(rea__student *student) {
    const uint32_t results = REA__BIT(REA__RAX) | REA__BIT(REA__RDX);
    const rea__walker *walker = student->walker;
    /* Windows has every function's arguments saved in the same place as a variadic one's. */
    bool ignores_saving = walker->image->is_windows || rea__is_variadic(student);
    uint32_t used = 0, dereferenced = 0;
    bool enters_kernel = false;
    rea__function_arguments result;
    REA__ZERO(result);
    for (size_t i = 0; i < student->marked.count; i++) {
        const rea__insn *insn = &walker->nodes.items[student->marked.items[i]].insn;
        uint32_t untouched = student->marks.items[student->marked.items[i]];
        /* Half of a result of two words may be left unset. */
        result.has_no_result |= insn->shape.op == REA__OP_RETURN && !(results & ~untouched);
        enters_kernel |= insn->shape.traits & REA__SYSTEM_CALL;
        if (!(insn->shape.reads & untouched)) continue;
        bool is_ignored = ignores_saving && rea__is_saving(&insn->shape);
        used |= untouched &
                (is_ignored ? rea__address_registers(&insn->shape) : rea__registers_needed(insn));
    }
    for (rea_id id = 0; id != REA_NONE;) {
        const rea__insn *insn = &walker->nodes.items[id].insn;
        if (insn->shape.op >= REA__OP_BRANCH) break;
        dereferenced |= rea__pointer_read(&insn->shape) & student->marks.items[id];
        id = rea__reached_at(walker, rea__insn_end(insn));
    }
    /* `syscall` and its like move every argument that they may have been given. */
    if (enters_kernel) used &= REA__BIT(REA__RDI);
    if (enters_kernel) result.handed_on = REA__ALL_ARGUMENTS;
    result.used = rea__argument_mask(walker->image, used);
    result.dereferenced = rea__argument_mask(walker->image, dereferenced & used);
    return result;
}

static bool rea__passes_in_registers(const rea_graph *graph, rea_id function) {
    const rea__routine *routine = rea__routine_of(graph, function);
    const rea__image *image = routine ? rea__image_of(graph, routine->module) : NULL;
    return image && image->bits == 64 && !image->is_go;
}

/* A call of a variadic function says in al how many vectors it passes. */
static bool rea__may_pass_any_number(const rea__walker *walker, rea_id id) {
    enum { REACH = 12 };
    for (size_t i = 0; i < REACH && (id = walker->nodes.items[id].previous) != REA_NONE; i++) {
        const rea__shape *shape = &walker->nodes.items[id].insn.shape;
        if (shape->writes & REA__BIT(REA__RAX))
            return shape->op == REA__OP_MOVE && shape->from == REA__IMMEDIATE;
    }
    return false;
}

/* The `sources` of a forwarding. */
static uint32_t rea__sources_at(const rea__walker *walker, rea_id id, const uint64_t *after) {
    const rea__node *node = &walker->nodes.items[id];
    if (id >= REA__POINTER_REACH || (id && node->previous >= id) ||
        node->insn.shape.op < REA__OP_JUMP)
        return 0;
    uint64_t values = id ? after[node->previous] : REA__AS_AT_ENTRY;
    uint32_t sources = 0;
    for (uint32_t left = rea__argument_registers(walker->image); left; left &= left - 1) {
        unsigned r = rea__lowest_bit(left);
        unsigned source = rea__argument_mask(walker->image, REA__BIT(values >> 4 * r & 15));
        sources |= (uint32_t)rea__argument_count(source)
                   << 4 * rea__lowest_bit(rea__argument_mask(walker->image, REA__BIT(r)));
    }
    return sources;
}

/* Also notes the calls that get registers as the function got them. */
static void rea__search_arguments(rea__job *job, void *context, size_t index) {
    enum { LONGEST_CALLEE = 2048 };
    rea__argument_search *search = (rea__argument_search *)context;
    const rea_graph *graph = search->study->graph;
    rea_id f = search->functions.items[index];
    rea__student *student = rea__study_function(search->study, job, f);
    if (!student) return;
    const rea__walker *walker = student->walker;
    rea__flow_untouched(student);
    search->result[f] = rea__arguments_used(student);
    uint64_t after[REA__POINTER_REACH];
    search->result[f].pointers =
        rea__argument_mask(walker->image, rea__find_pointers(walker, after));
    const rea__routine *routine = rea__routine_of(graph, f);
    for (uint32_t i = 0; i < routine->site_count; i++) {
        const rea__site *site = &routine->sites[i];
        rea_id node = rea__reached_at(walker, site->address);
        if (node == REA_NONE) continue;
        const rea__shape *shape = &walker->nodes.items[node].insn.shape;
        rea__forwarding forward = {
            f, rea__target_function(site->target),
            rea__argument_mask(walker->image, student->marks.items[node] & ~shape->writes),
            rea__sources_at(walker, node, after)};
        /* A long callee is not worth a walk. */
        if ((forward.mask || forward.sources) && site->kind == REA__SITE_DIRECT &&
            rea__passes_in_registers(graph, forward.to) &&
            graph->functions.items[forward.to].size <= LONGEST_CALLEE &&
            !rea__may_pass_any_number(walker, node))
            REA__PUSH(&job->scratch, search->forwards[job->worker], forward);
        else
            search->result[f].handed_on |= forward.mask;
    }
}

/* One step along every forwarding. It reads the old masks only, so order does not matter. What the
 * last callees hand on is not known. */
static void rea__spread_uses(rea__argument_search *search, uint8_t *open) {
    rea__arena *arena = &search->study->job->scratch;
    size_t count = search->study->graph->functions.count;
    rea__function_arguments *now = search->result;
    rea__function_arguments *old = REA__COPY(arena, rea__function_arguments, now, count);
    uint8_t *was_open = REA__COPY(arena, uint8_t, open, count);
    memset(open, 0, count);
    for (size_t w = 0; w < REA__MAX_THREADS; w++) {
        for (size_t i = 0; i < search->forwards[w].count; i++) {
            const rea__forwarding *forward = &search->forwards[w].items[i];
            const rea__function_arguments *callee = &old[forward->to];
            now[forward->from].used |= callee->used & forward->mask;
            now[forward->from].handed_on |= callee->handed_on & forward->mask;
            for (unsigned left = callee->pointers; left; left &= left - 1)
                now[forward->from].pointers |=
                    (uint8_t)(1u << (forward->sources >> 4 * rea__lowest_bit(left) & 15) >> 1);
            open[forward->from] |= was_open[forward->to] & forward->mask;
        }
    }
    rea__resize(arena, old, count * sizeof *old, 0);
    rea__resize(arena, was_open, count, 0);
}

const rea__function_arguments *rea__find_arguments(rea__study *study, const rea__ids *functions) {
    enum { CALLS_DEEP = 2 };
    rea__arena *arena = &study->job->scratch;
    size_t count = study->graph->functions.count;
    rea__argument_search *search = REA__NEW(arena, rea__argument_search, 1);
    bool *is_listed = REA__NEW(arena, bool, count);
    search->study = study;
    search->result = REA__NEW(arena, rea__function_arguments, count);
    for (size_t i = 0; i < functions->count; i++) {
        rea_id f = functions->items[i];
        search->result[f].handed_on = REA__ALL_ARGUMENTS;
        if (!is_listed[f] && rea__passes_in_registers(study->graph, f))
            REA__PUSH(arena, search->functions, f);
        is_listed[f] = true;
    }
    for (unsigned depth = 0; depth <= CALLS_DEEP; depth++) {
        rea__parallel(study->job, "narrowing targets", search->functions.count, 64,
                      rea__search_arguments, search);
        search->functions.count = 0;
        for (size_t w = 0; w < REA__MAX_THREADS; w++) {
            for (size_t i = 0; i < search->forwards[w].count; i++) {
                rea_id callee = search->forwards[w].items[i].to;
                if (!is_listed[callee]) REA__PUSH(arena, search->functions, callee);
                is_listed[callee] = true;
            }
        }
    }
    uint8_t *open = REA__NEW(arena, uint8_t, count);
    for (size_t w = 0; w < REA__MAX_THREADS; w++)
        for (size_t i = 0; i < search->forwards[w].count; i++)
            open[search->forwards[w].items[i].from] |= search->forwards[w].items[i].mask;
    for (unsigned depth = 0; depth < CALLS_DEEP; depth++) rea__spread_uses(search, open);
    for (size_t f = 0; f < count; f++) search->result[f].handed_on |= open[f];
    return search->result;
}
