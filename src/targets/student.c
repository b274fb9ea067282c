/* What each thread needs to study a function: its walk, marks on its nodes that flow along the
 * edges, and which of its calls destroy the argument registers. */
#include "targets/study.h"

rea__student *rea__study_function(rea__study *study, rea__job *worker, rea_id f) {
    const rea_graph *graph = study->graph;
    rea__student *student = &study->students[worker->worker];
    if (!student->walker) {
        student->graph = graph;
        student->walker = rea__walker_new(worker, graph->program->flow->facts);
        student->effects = REA__NEW(&worker->scratch, uint8_t, graph->functions.count);
    }
    const rea__routine *routine = rea__routine_of(graph, student->function = f);
    rea__walk(student->walker, routine->module, routine->address, REA__HEIGHTS);
    student->has_places = false;
    size_t count = student->walker->nodes.count, old = student->marks.count;
    if (count > old) {
        REA__RESERVE(&worker->scratch, student->marks, count);
        memset(student->marks.items + old, 0, (count - old) * sizeof(uint32_t));
        student->marks.count = count;
    }
    if (count && study->lacks_setups && study->lacks_setups[f]) {
        rea__find_setups(student);
        study->lacks_setups[f] = false;
    }
    return count ? student : NULL;
}

void rea__clear_marks(rea__student *student) {
    for (size_t i = 0; i < student->marked.count; i++)
        student->marks.items[student->marked.items[i]] = 0;
    student->marked.count = student->queue.count = 0;
}

void rea__mark_node(rea__student *student, rea_id node, uint32_t marks) {
    uint32_t *own = &student->marks.items[node];
    if (!(marks & ~*own)) return;
    if (!*own) REA__PUSH(student->walker->arena, student->marked, node);
    *own |= marks;
    REA__PUSH(student->walker->arena, student->queue, node);
}

void rea__mark_successors(rea__student *student, rea_id node, uint32_t marks) {
    rea_id next = rea__only_successor(student->walker, node);
    if (next != REA_NONE) {
        rea__mark_node(student, next, marks);
        return;
    }
    rea__successors(student->walker, node, &student->successors);
    for (size_t i = 0; i < student->successors.count; i++)
        rea__mark_node(student, student->successors.items[i], marks);
}

/* The constant that an instruction adds to a register to make another value, or 0. */
static int64_t rea__offset_added(const rea__insn *insn) {
    const rea__shape *shape = &insn->shape;
    if (shape->to >= REA__GENERAL_COUNT || shape->to == REA__RSP || shape->width != 8) return 0;
    if (shape->op == REA__OP_LEA) {
        bool is_local =
            shape->base == REA__RSP || (shape->base == REA__RBP && insn->displacement < 0);
        return shape->base < REA__GENERAL_COUNT && shape->index == REA__ABSENT && !is_local
                   ? insn->displacement
                   : 0;
    }
    if (shape->from != REA__IMMEDIATE) return 0;
    return shape->op == REA__OP_ADD   ? insn->immediate
           : shape->op == REA__OP_SUB ? -insn->immediate
                                      : 0;
}

/* The instruction shortly before a node that sets a register, with copies seen through; or NULL. */
static const rea__node *rea__setter_of(const rea__walker *walker, const rea__node *node,
                                       unsigned place) {
    enum { REACH = 12 };
    for (unsigned i = 0; i < REACH && node->previous != REA_NONE; i++) {
        node = &walker->nodes.items[node->previous];
        const rea__shape *shape = &node->insn.shape;
        if (shape->op == REA__OP_CALL) break;
        if (!(shape->writes & REA__BIT(place))) continue;
        if (shape->op != REA__OP_MOVE || shape->from >= REA__GENERAL_COUNT) return node;
        place = shape->from;
    }
    return NULL;
}

int64_t rea__offset_in(const rea__walker *walker, const rea__node *node, unsigned place) {
    const rea__node *setter = place == REA__RSP ? NULL : rea__setter_of(walker, node, place);
    return setter ? rea__offset_added(&setter->insn) : 0;
}

const rea__site *rea__site_at(const rea__student *student, uint64_t address) {
    const rea__routine *routine = rea__routine_of(student->graph, student->function);
    size_t rank = rea__rank_below(routine->sites, routine->site_count, sizeof(rea__site), address);
    bool is_there = rank < routine->site_count && routine->sites[rank].address == address;
    return is_there ? &routine->sites[rank] : NULL;
}

uint8_t rea__argument_mask(const rea__image *image, uint32_t registers) {
    uint32_t cx = registers >> REA__RCX & 1, dx = registers >> REA__RDX & 1;
    uint32_t numbered = registers >> REA__R8 & 3;
    if (image->is_windows) return (uint8_t)(cx | dx << 1 | numbered << 2);
    return (uint8_t)((registers >> REA__RDI & 1) | (registers >> REA__RSI & 1) << 1 | dx << 2 |
                     cx << 3 | numbered << 4);
}

uint32_t rea__registers_needed(const rea__insn *insn) {
    const rea__shape *shape = &insn->shape;
    uint32_t needed = rea__address_registers(shape) | rea__general_bit(shape->from);
    bool is_immediate = shape->from == REA__IMMEDIATE;
    switch (shape->op) {
    case REA__OP_PUSH: return shape->reads & rea__address_registers(shape);
    case REA__OP_OTHER:
    case REA__OP_MOVE_IF:
    case REA__OP_SET_IF: return shape->reads & needed & ~rea__general_bit(shape->to);
    /* A compiler fills a register piece by piece with these, whatever it held. */
    case REA__OP_AND:
    case REA__OP_OR: return shape->reads & (is_immediate ? rea__address_registers(shape) : needed);
    default: return shape->reads;
    }
}

void rea__find_frame_addresses(rea__student *student) {
    const rea__walker *walker = student->walker;
    rea__addresses *places = &student->places;
    if (student->has_places) return;
    student->has_places = true;
    places->count = 0;
    for (size_t id = 0; id < walker->nodes.count; id++) {
        const rea__node *node = &walker->nodes.items[id];
        const rea__shape *shape = &node->insn.shape;
        if (!(node->marks & REA__REACHED)) continue;
        if (shape->op == REA__OP_LEA && rea__is_in_frame(shape))
            REA__PUSH(walker->arena, *places, rea__frame_place(node));
        if (shape->op == REA__OP_MOVE && shape->from == REA__RSP)
            REA__PUSH(walker->arena, *places, 0 - (uint64_t)node->height);
    }
    places->count = rea__sort_unique(walker->arena, places->items, places->count);
}

/* ---- What a call leaves ---- */

/* Compilers insert calls to these between a value and its use. */
static bool rea__keeps_registers(const char *name) {
    static const char *const parts[] = {"mcount",    "fentry", "chkstk",   "probestack",
                                        "morestack", "_asan_", "_hwasan_", "tls_get_addr"};
    for (size_t i = 0;
         (name[0] == '_' || name[0] == 'm') && name[1] != 'Z' && i < REA__COUNT(parts); i++)
        if (strstr(name, parts[i])) return true;
    return false;
}

/* A compiler that has seen a callee keeps values in the registers which that leaves alone. It
 * cannot do so when the callee goes on to unseen code: another module, or an open call. */
static rea__call_effect rea__effect_of_callee(const rea_graph *graph, rea_id start) {
    enum { MOST_FUNCTIONS = 32, MOST_SITES = 32 };
    const rea_function *functions = graph->functions.items;
    rea_id queue[MOST_FUNCTIONS] = {start};
    size_t count = 1;
    for (size_t next = 0; next < count; next++) {
        rea_id f = queue[next];
        const rea__routine *routine = rea__routine_of(graph, f);
        if (graph->parts->open_calls.first[f] != graph->parts->open_calls.first[f + 1])
            return REA__CLOBBERS;
        for (uint32_t i = 0; i < routine->site_count && i < MOST_SITES; i++) {
            rea_id to = rea__function_of(graph->program, routine->sites[i].target);
            if (!functions[to].returns || rea__keeps_registers(functions[to].name)) continue;
            if (functions[to].module != routine->module) return REA__CLOBBERS;
            size_t place = 0;
            while (place < count && queue[place] != to) place++;
            if (place == count && count < MOST_FUNCTIONS) queue[count++] = to;
        }
    }
    return count == MOST_FUNCTIONS ? REA__RUNS_LONG : REA__MAY_KEEP;
}

rea__call_effect rea__effect_of_call(rea__student *student, const rea__node *node) {
    const rea_graph *graph = student->graph;
    const rea__walker *walker = student->walker;
    const rea__site *site = rea__site_at(student, node->insn.address);
    if (!site) return REA__MAY_KEEP;
    rea_id to = rea__function_of(graph->program, site->target);
    if (to == REA_NONE) {
        /* A call through a TLS descriptor or a kernel's hook or Windows' guard may keep every
         * register. */
        const rea__shape *shape = &node->insn.shape;
        bool follows_lea = node->previous != REA_NONE &&
                           walker->nodes.items[node->previous].insn.shape.op == REA__OP_LEA;
        bool is_descriptor = follows_lea && shape->from == REA__MEMORY && shape->base == REA__RAX &&
                             !node->insn.displacement;
        bool is_hook = shape->traits & REA__RIP_RELATIVE &&
                       (!walker->image->needed.count || walker->image->is_windows);
        return is_descriptor || is_hook ? REA__MAY_KEEP : REA__CLOBBERS;
    }
    const rea_function *callee = &graph->functions.items[to];
    if (callee->module != walker->entry.module)
        return rea__keeps_registers(callee->name) ? REA__MAY_KEEP : REA__CLOBBERS;
    if (!student->effects[to])
        student->effects[to] =
            (uint8_t)(rea__keeps_registers(callee->name) ? REA__MAY_KEEP
                                                         : rea__effect_of_callee(graph, to));
    return (rea__call_effect)student->effects[to];
}
