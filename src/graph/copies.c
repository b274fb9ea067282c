/* Where code copies a word from one record to another. A method that is copied so can be called
 * through the field that it was copied to.
 *
 * Each load of a word from a record is followed to where it is stored, also through one return,
 * unless it turns out to be a number or the address of data. Making the address of a part of a
 * record, and calling through that, counts as a copy too. Records have no types here, so only the
 * offsets are kept. */
#include "graph/fates.h"

/* A word that goes through a vector register. */
typedef struct rea__word_move {
    uint64_t to; /* the bit of its offset, or 0 for a global */
    rea_id module;
    uint32_t word;
} rea__word_move;

typedef struct rea__copy_search {
    rea__study *study;
    rea__ids functions;
    rea__copies *const *copies;
    /* The note of a word is its index in the record, or REA__ANY_ELEMENT; that of the address of a
     * part is the index at which the part starts. */
    rea__legs legs[REA__MAX_THREADS];
    REA__ARRAY(rea__word_move) moved[REA__MAX_THREADS];
} rea__copy_search;

static uint32_t rea__word_of(int64_t offset) {
    return (uint32_t)REA__MIN((uint64_t)offset / 8, (uint64_t)REA__COPIED_WORDS - 1);
}

/* The offset of a memory operand in its record, or in the one around that if the code just made the
 * address of a part. */
static int64_t rea__field_offset(const rea__walker *walker, const rea__node *node) {
    unsigned base = node->insn.shape.base;
    int64_t part = base < REA__GENERAL_COUNT ? rea__offset_in(walker, node, base) : 0;
    return node->insn.displacement + REA__MAX(part, (int64_t)0);
}

/* Unoptimized code adds the index first. */
static bool rea__is_indexed(const rea__walker *walker, const rea__node *node) {
    if (node->insn.shape.index != REA__ABSENT) return true;
    const rea__node *setter = rea__setter_of(walker, node, node->insn.shape.base);
    const rea__shape *shape = setter ? &setter->insn.shape : NULL;
    return shape && ((shape->op == REA__OP_ADD && shape->from != REA__IMMEDIATE) ||
                     (shape->op == REA__OP_LEA && shape->index != REA__ABSENT));
}

/* Most loads show within a few instructions that they are of no pointer to code. */
static bool rea__is_soon_data(const rea__walker *walker, const rea__node *node) {
    enum { REACH = 6 };
    uint32_t holder = REA__BIT(node->insn.shape.to);
    for (unsigned i = 0; i < REACH && (node = rea__next_in_line(walker, node)) != NULL; i++) {
        const rea__shape *shape = &node->insn.shape;
        if (shape->reads & holder && (rea__address_registers(shape) & holder ||
                                      (shape->op >= REA__OP_ADD && shape->op <= REA__OP_NOT)))
            return true;
        if (shape->writes & holder) break;
    }
    return false;
}

static bool rea__stores_vector(const rea__shape *shape) {
    return shape->to == REA__MEMORY && shape->from == REA__UNTRACKED && shape->memory_width >= 16;
}

/* An instruction record does not say which vector register it names. So a load may feed the next
 * store, and one more for each load that lies between or just before, unless one has its own
 * offset, as in the copy of a whole record. A single word goes this way only if it is a real
 * number. */
static void rea__pair_vectors(rea__copy_search *search, rea__job *job, const rea__student *student,
                              const rea__node *load) {
    enum { REACH = 12 };
    const rea__walker *walker = student->walker;
    size_t count = search->moved[job->worker].count;
    unsigned width = load->insn.shape.memory_width, in_flight = 1;
    int64_t source = rea__field_offset(walker, load);
    const rea__node *node = load;
    for (unsigned i = 0; i < REACH && node->previous != REA_NONE; i++) {
        node = &walker->nodes.items[node->previous];
        if (node->insn.shape.op == REA__OP_CALL) break;
        in_flight += node->insn.shape.to == REA__UNTRACKED;
        if (rea__stores_vector(&node->insn.shape) && in_flight == 1) break;
    }
    node = load;
    for (unsigned i = 0; i < REACH && in_flight && (node = rea__next_in_line(walker, node)) != NULL;
         i++) {
        const rea__shape *shape = &node->insn.shape;
        in_flight += shape->to == REA__UNTRACKED;
        if (!rea__stores_vector(shape)) continue;
        in_flight--;
        int64_t target = rea__field_offset(walker, node);
        if (target == source && shape->base != REA__RSP && shape->memory_width == width) {
            search->moved[job->worker].count = count;
            return;
        }
        bool is_global = shape->base >= REA__GENERAL_COUNT;
        for (unsigned at = 0; at < shape->memory_width; at += 8) {
            int64_t offset = target + at;
            rea__word_move moved = {is_global ? 0 : rea__slot_bit((uint64_t)offset, 8),
                                    walker->entry.module, rea__word_of(source + at % width)};
            if (is_global || (offset >= 0 && shape->base != REA__RSP))
                REA__PUSH(&job->scratch, search->moved[job->worker], moved);
        }
    }
}

/* A long record is copied by a string instruction or by memcpy, with a constant size. */
static void rea__add_long_copy(rea__copy_search *search, rea__job *job, const rea__student *student,
                               const rea__node *node) {
    enum { FEWEST_BYTES = 24 };
    const rea__walker *walker = student->walker;
    const rea__shape *shape = &node->insn.shape;
    unsigned to = REA__RDI, from = REA__RSI, count = REA__RCX, unit = shape->memory_width;
    if (shape->op != REA__OP_OTHER) {
        const rea__site *site = rea__site_at(student, node->insn.address);
        if (!site || !rea__copies_memory(student->graph,
                                         rea__function_of(student->graph->program, site->target)))
            return;
        bool is_windows = walker->image->is_windows;
        to = is_windows ? REA__RCX : REA__RDI;
        from = is_windows ? REA__RDX : REA__RSI;
        count = is_windows ? REA__R8 : REA__RDX;
        unit = 1;
    }
    const rea__node *size = rea__setter_of(walker, node, count),
                    *place = rea__setter_of(walker, node, to);
    if (!size || size->insn.shape.op != REA__OP_MOVE || size->insn.shape.from != REA__IMMEDIATE)
        return;
    uint64_t bytes =
        REA__MIN((uint64_t)size->insn.immediate * unit, (uint64_t)8 * REA__COPIED_WORDS);
    bool is_global = place && place->insn.shape.op == REA__OP_LEA
                         ? place->insn.shape.base == REA__ABSENT
                         : place && place->insn.shape.from == REA__IMMEDIATE &&
                               place->insn.shape.op == REA__OP_MOVE;
    int64_t source = rea__offset_in(walker, node, from), target = rea__offset_in(walker, node, to);
    if (bytes < FEWEST_BYTES || (source | target) < 0 || (source | target) % 8 ||
        (source == target && !is_global))
        return;
    for (int64_t at = 0; (uint64_t)at < bytes; at += 8) {
        rea__word_move moved = {is_global ? 0 : rea__slot_bit((uint64_t)(target + at), 8),
                                walker->entry.module, rea__word_of(source + at)};
        REA__PUSH(&job->scratch, search->moved[job->worker], moved);
    }
}

/* Keeps a leg only if something may come of it. */
static void rea__try_leg(rea__copy_search *search, rea__job *job, rea__student *student,
                         const rea__node *node, rea__cargo cargo, int32_t word) {
    rea__leg leg = rea__leg_from(student->function, node->insn.address, cargo);
    leg.note = word;
    rea__follow_leg(student, &leg);
    bool is_copied =
        !(leg.fate.flags & REA__IS_DATA) && leg.fate.flags & (REA__IS_STORED | REA__IS_RETURNED);
    if (leg.link_count || (cargo == REA__A_WORD ? is_copied : leg.fate.called_at != 0))
        REA__PUSH(&job->scratch, search->legs[job->worker], leg);
}

static void rea__list_loads(rea__job *job, void *context, size_t index) {
    rea__copy_search *search = (rea__copy_search *)context;
    rea_id f = search->functions.items[index];
    rea__student *student = rea__study_function(search->study, job, f);
    for (size_t id = 0; student && id < student->walker->nodes.count; id++) {
        const rea__node *node = &student->walker->nodes.items[id];
        const rea__shape *shape = &node->insn.shape;
        if (!(node->marks & REA__REACHED)) continue;
        int64_t part = rea__offset_added(&node->insn);
        if (part && part % 8 == 0 && rea__routine_of(student->graph, f)->site_count)
            rea__try_leg(search, job, student, node, REA__A_PART, (int32_t)(part / 8));
        bool moves_string = shape->to != REA__MEMORY && shape->base == REA__UNTRACKED &&
                            shape->traits & REA__LOADS && shape->traits & REA__STORES;
        if (shape->op == REA__OP_CALL || shape->op == REA__OP_JUMP ||
            (shape->op == REA__OP_OTHER && moves_string))
            rea__add_long_copy(search, job, student, node);
        if (shape->from != REA__MEMORY || shape->memory_width < 8 ||
            shape->base >= REA__GENERAL_COUNT || shape->base == REA__RSP ||
            node->insn.displacement < 0)
            continue;
        bool is_indexed = rea__is_indexed(student->walker, node);
        int32_t word = is_indexed ? REA__ANY_ELEMENT
                                  : (int32_t)rea__word_of(rea__field_offset(student->walker, node));
        if (shape->op == REA__OP_OTHER && shape->to == REA__UNTRACKED && !is_indexed)
            rea__pair_vectors(search, job, student, node);
        else if ((shape->op == REA__OP_MOVE || shape->op == REA__OP_MOVE_IF) &&
                 shape->to < REA__GENERAL_COUNT && !rea__is_soon_data(student->walker, node))
            rea__try_leg(search, job, student, node, REA__A_WORD, word);
    }
}

static rea__copies *rea__copies_in(const rea__copy_search *search, rea_id function) {
    return search->copies[search->study->graph->functions.items[function].module];
}

static void rea__add_part(rea__copies *copies, const rea__leg *part) {
    for (uint64_t slots = part->fate.called_at; slots; slots &= slots - 1) {
        int64_t word = (int64_t)part->note + rea__lowest_bit(slots);
        if (word >= 0) copies->to[rea__word_of(8 * word)] |= (uint64_t)1 << rea__lowest_bit(slots);
    }
}

/* `returned` gets, by function, 1 more than the word that it may return, as a getter does. */
static void rea__add_legs(const rea__copy_search *search, rea__legs *legs, uint16_t *returned) {
    enum { LONGEST_ECHO = 32 };
    rea__finish_legs(search->study, legs->items, legs->count);
    for (size_t i = 0; i < legs->count; i++) {
        const rea__leg *leg = &legs->items[i];
        rea__copies *copies = rea__copies_in(search, leg->function);
        if (leg->cargo != REA__A_WORD) rea__add_part(copies, leg);
        if (leg->cargo != REA__A_WORD || leg->fate.flags & REA__IS_DATA) continue;
        copies->to[leg->note] |= leg->fate.stored_at;
        copies->to_global[leg->note] |= (leg->fate.flags & REA__IS_STORED_IN_GLOBAL) != 0;
        /* It may be a short callee that hands it back. */
        for (uint32_t link = 0; leg->fate.flags & REA__IS_RETURNED && link <= leg->link_count;
             link++) {
            rea_id f = link < leg->link_count ? (rea_id)(leg->links[link] >> 32) : leg->function;
            if (f == leg->function || search->study->graph->functions.items[f].size <= LONGEST_ECHO)
                returned[f] = (uint16_t)REA__MAX(returned[f], leg->note + 1);
        }
    }
    legs->count = 0;
}

void rea__find_copies(rea__study *study, rea__copies *const *copies) {
    /* More code than this copies nearly any word to any offset. */
    enum { MOST_CODE = 3 << 20, LONGEST_GETTER = 256 };
    rea__job *job = study->job;
    const rea_graph *graph = study->graph;
    rea__copy_search *search = REA__NEW(&job->scratch, rea__copy_search, 1);
    search->study = study;
    search->copies = copies;
    /* The sanitizer's checks part each load from its store, and move the frame to the heap. */
    bool is_sanitized = false;
    for (rea_id f = 0; f < graph->functions.count; f++) {
        const rea_function *function = &graph->functions.items[f];
        is_sanitized |= function->name[0] == '_' && !strcmp(function->name, "__asan_init");
        if (f < graph->routine_count && rea__copies_in(search, f))
            rea__copies_in(search, f)->code_size += function->size;
    }
    for (rea_id f = 0; f < graph->routine_count; f++) {
        rea__copies *own = rea__copies_in(search, f);
        if (own) own->copies_all = is_sanitized || own->code_size > MOST_CODE;
        if (own && !own->copies_all) REA__PUSH(&job->scratch, search->functions, f);
    }
    rea__parallel(job, "narrowing targets", search->functions.count, 64, rea__list_loads, search);
    rea__legs legs;
    REA__ZERO(legs);
    for (size_t w = 0; w < REA__MAX_THREADS; w++) {
        for (size_t i = 0; i < search->legs[w].count; i++)
            REA__PUSH(&job->scratch, legs, search->legs[w].items[i]);
        for (size_t i = 0; i < search->moved[w].count; i++) {
            const rea__word_move *moved = &search->moved[w].items[i];
            copies[moved->module]->to[moved->word] |= moved->to;
            copies[moved->module]->to_global[moved->word] |= !moved->to;
        }
    }
    uint16_t *returned = REA__NEW(&job->scratch, uint16_t, graph->functions.count);
    rea__add_legs(search, &legs, returned);
    for (size_t i = 0; i < search->functions.count; i++) {
        rea_id f = search->functions.items[i];
        const rea__routine *routine = rea__routine_of(graph, f);
        for (uint32_t s = 0; s < routine->site_count; s++) {
            const rea__site *site = &routine->sites[s];
            rea_id to = rea__target_function(site->target);
            if (to == REA_NONE || site->is_tail || !returned[to] ||
                graph->functions.items[to].size > LONGEST_GETTER ||
                rea__copies_in(search, to) != rea__copies_in(search, f))
                continue;
            rea__leg result = rea__leg_from(f, site->address, REA__A_WORD);
            result.note = returned[to] - 1;
            REA__PUSH(&job->scratch, legs, result);
        }
    }
    rea__follow_legs(study, legs.items, legs.count);
    rea__add_legs(search, &legs, returned);
}
