/* The functions that each open call may reach: those whose address is taken, narrowed four ways.
 *
 *  - A function is out when it needs an argument that the call does not prepare.
 *  - One that only vtables hold is out of a call through a slot in which none of them has it.
 *  - A virtual call leaves out what other tables hold, unless one may hold it in that slot too.
 *  - The functions in one column of a long table of records have one type. When the call passes
 *    two arguments more than any of them uses, they are out.
 *
 * Calls that look alike share a set. */
#include "graph/targets.h"

#include "x86/decode.h"

/* Where a function's address goes. */
enum {
    REA__TO_VTABLE = 1,  /* or to the start-up code: no other table gets it */
    REA__TO_RUNTIME = 2, /* to atexit or the like, and so to no virtual call */
    REA__TO_DATA = 4,
    REA__TO_ANYWHERE = 8
};

typedef struct rea__target_builder {
    rea__job *job;
    const rea_graph *graph;
    const bool *scope;           /* or NULL */
    rea__pointer_tables *tables; /* by module */
    uint8_t *goes_to;            /* by function */
    uint8_t *most_passed;        /* by function: how many arguments a call of it may have; or 0 */
    rea__ids taken, at_large;    /* the second are those that go to more than vtables */
    rea__addresses virtuals;     /* slot << 32 | function, sorted */
    rea__arguments arguments;
    rea__names contents; /* numbers the sets by their members */
    REA__ARRAY(rea__set) sets;
    rea__ids members;
    rea__ids columns;       /* their functions, with REA_NONE after each */
    uint32_t *needs;        /* by function: what rules it out, as bits that rea__lacks_of gives */
    rea__map candidates_at; /* by slot and virtuality: an index into `candidates` */
    REA__ARRAY(rea__set) candidates;
    size_t budget; /* for the work on sets that depend on more than `prepared` */
} rea__target_builder;

static bool rea__is_runtime_call(const rea_graph *graph, rea_id from, uint64_t site) {
    const rea__calls *calls = &graph->parts->calls;
    const rea_call *own = calls->items + calls->first[from];
    size_t rank = rea__rank(own, calls->first[from + 1] - calls->first[from], sizeof *own, site);
    return rank && own[rank - 1].site == site &&
           rea__is_library_name(
               " atexit cxa_atexit cxa_thread_atexit cxa_throw pthread_create pthread_once qsort ",
               graph->functions.items[own[rank - 1].to].name);
}

/* Follows the register that an instruction takes an address into. gcc guesses the target of a
 * virtual call, and takes its address only to compare. */
static unsigned rea__taking_goes_to(const rea_graph *graph, const rea_reference *reference,
                                    bool is_held) {
    enum { REACH = 8 };
    const rea__image *image = rea__image_of(graph, reference->module);
    uint64_t address = reference->address;
    uint32_t holder = 0;
    for (size_t i = 0; i < REACH; i++) {
        rea__reader code = rea__reader_at(image, address);
        rea__insn insn;
        if (!code.size) break;
        rea__decode_afresh(image->bits, code.bytes, code.size, address, &insn);
        const rea__shape *shape = &insn.shape;
        if (is_held && (!i || shape->reads & holder) && shape->op == REA__OP_COMPARE) return 0;
        if (shape->op > REA__OP_BRANCH && image->bits == 64 && rea__argument_mask(image, holder) &&
            rea__is_runtime_call(graph, reference->from, address))
            return REA__TO_RUNTIME;
        if (shape->op > REA__OP_BRANCH || (shape->reads | shape->writes) & holder) break;
        if (shape->op == REA__OP_BRANCH && !is_held) break;
        if (!i && shape->to >= REA__GENERAL_COUNT) break;
        if (!i) holder = REA__BIT(shape->to);
        address = rea__insn_end(&insn);
    }
    return REA__TO_ANYWHERE;
}

static size_t rea__pointer_index(const rea__image *image, uint64_t place) {
    return rea__rank(image->pointers.items, image->pointers.count, sizeof place, place) - 1;
}

static unsigned rea__pointer_goes_to(rea__target_builder *builder, const rea_reference *reference) {
    const rea__pointer_tables *tables = &builder->tables[reference->module];
    int32_t slot = tables->slots[rea__pointer_index(tables->image, reference->address)];
    if (slot != REA__NO_SLOT) {
        REA__PUSH(&builder->job->scratch, builder->virtuals, (uint64_t)slot << 32 | reference->to);
        return REA__TO_VTABLE;
    }
    /* Code reads an address from the GOT to do anything with it. */
    const char *section = rea__segment_at(tables->image, reference->address)->name;
    if (section && !strncmp(section, ".got", 4))
        return tables->image->bits == 64 ? 0 : REA__TO_ANYWHERE;
    return REA__TO_DATA;
}

static void rea__find_taken(rea__target_builder *builder) {
    rea__job *job = builder->job;
    const rea_graph *graph = builder->graph;
    const rea__references *references = &graph->parts->references;
    const rea__images *images = &graph->program->images;
    builder->tables = REA__NEW(&job->scratch, rea__pointer_tables, images->count);
    for (size_t m = 0; m < images->count; m++)
        if (images->items[m]->bits) builder->tables[m] = rea__find_vtables(job, images->items[m]);
    uint8_t *goes_to = builder->goes_to = REA__NEW(&job->scratch, uint8_t, graph->functions.count);
    rea__ids looked_up = rea__find_looked_up(job, graph);
    for (size_t i = 0; i < looked_up.count; i++) goes_to[looked_up.items[i]] = REA__TO_ANYWHERE;

    for (rea_id f = 0; f < graph->functions.count; f++) {
        unsigned how = goes_to[f];
        goes_to[f] = 0;
        if (builder->scope && !builder->scope[f]) continue;
        /* Backwards, so that pointers in data come first. */
        for (uint32_t i = references->first[f + 1]; i-- > references->first[f];) {
            const rea_reference *reference = &references->items[i];
            if (rea__is_for_the_loader(graph, reference))
                how |= REA__TO_VTABLE;
            else if (reference->from == REA_NONE)
                how |= rea__pointer_goes_to(builder, reference);
            else if (!(how & REA__TO_ANYWHERE))
                how |= rea__taking_goes_to(graph, reference, how != 0);
        }
        /* What only the GOT holds is read by code that was not seen. */
        if (!how && references->first[f] != references->first[f + 1]) how = REA__TO_ANYWHERE;
        if (rea__is_runtime_import(&graph->functions.items[f])) how = 0;
        goes_to[f] = (uint8_t)how;
        if (how) REA__PUSH(&job->scratch, builder->taken, f);
        if (how > REA__TO_VTABLE) REA__PUSH(&job->scratch, builder->at_large, f);
    }
    builder->virtuals.count =
        rea__sort_unique(&job->scratch, builder->virtuals.items, builder->virtuals.count);
}

/* ---- Columns ---- */

#define REA__LEAST_WITNESSES 6

static uint8_t rea__argument_count(unsigned mask) {
    uint8_t count = 0;
    for (; mask; mask >>= 1) count++;
    return count;
}

/* A function that hands its registers on to unknown code may have any number of parameters. */
static void rea__limit_column(rea__target_builder *builder, const rea_id *column, size_t length) {
    const rea__function_arguments *arguments = builder->arguments.of_function;
    unsigned used = 1, witnesses = 0;
    for (size_t i = 0; i < length; i++) used |= arguments[column[i]].used;
    uint8_t count = rea__argument_count(used);
    for (size_t i = 0; i < length; i++)
        witnesses +=
            !(arguments[column[i]].handed_on >> count & 1) && (!i || column[i] != column[i - 1]);
    for (size_t i = 0; i < length; i++) {
        uint8_t *most = &builder->most_passed[column[i]];
        bool hands_on = arguments[column[i]].handed_on >> count & 1;
        if (witnesses >= REA__LEAST_WITNESSES && !hands_on)
            *most = REA__MAX(*most, (uint8_t)(count + 1));
    }
}

/* Adjacent pointers may be the fields of one record, so a column needs something between them. It
 * marks the members of each column in `wanted`, if one of them is in scope. */
static void rea__find_columns(rea__target_builder *builder, rea_id module, uint8_t *wanted) {
    const rea_program *program = builder->graph->program;
    const rea__addresses *pointers = &program->images.items[module]->pointers;
    const uint64_t *places = pointers->items;
    rea__ids *columns = &builder->columns;
    for (size_t first = 0, end; first + 1 < pointers->count; first = end - 1) {
        uint64_t stride = places[first + 1] - places[first];
        for (end = first + 2; end < pointers->count && places[end] - places[end - 1] == stride;)
            end++;
        if (stride <= 8 || end - first < REA__LEAST_WITNESSES) continue;
        size_t start = columns->count;
        bool matters = false;
        for (size_t i = first; i < end; i++) {
            rea_id f = rea__function_of(program, rea__pointed_at(program, module, places[i]));
            if (f == REA_NONE) continue;
            REA__PUSH(&builder->job->scratch, *columns, f);
            matters |= builder->goes_to[f] != 0;
        }
        if (!matters) columns->count = start;
        for (size_t i = start; i < columns->count; i++) wanted[columns->items[i]] = true;
        REA__PUSH(&builder->job->scratch, *columns, REA_NONE);
    }
}

static void rea__study_arguments(rea__target_builder *builder) {
    rea__job *job = builder->job;
    const rea_graph *graph = builder->graph;
    uint8_t *wanted = REA__COPY(&job->scratch, uint8_t, builder->goes_to, graph->functions.count);
    for (rea_id m = 0; m < graph->program->images.count; m++)
        if (graph->program->images.items[m]->bits == 64) rea__find_columns(builder, m, wanted);
    builder->arguments = rea__find_arguments(job, graph, wanted, builder->scope);
    builder->most_passed = REA__NEW(&job->scratch, uint8_t, graph->functions.count);
    for (size_t i = 0, start = 0; i < builder->columns.count; i++) {
        if (builder->columns.items[i] != REA_NONE) continue;
        rea__limit_column(builder, builder->columns.items + start, i - start);
        start = i + 1;
    }
}

/* ---- Sets ---- */

/* What an open call looks like. Its bytes are a key, so it has no padding. */
typedef struct rea__call_shape {
    int32_t slot;
    uint8_t prepared, numbers, passed_count;
    uint8_t traits;
} rea__call_shape;

enum { REA__CALL_IS_64 = 1, REA__CALL_IS_WINDOWS = 2, REA__CALL_IS_VIRTUAL = 4 };

static unsigned rea__platform_of(const rea__image *image) {
    return (unsigned)(image->bits == 64) * REA__CALL_IS_64 |
           (unsigned)image->is_windows * REA__CALL_IS_WINDOWS;
}

static bool rea__may_be_in_slot(const rea__target_builder *builder, rea_id f, int32_t slot) {
    const rea__references *references = &builder->graph->parts->references;
    if (builder->goes_to[f] & REA__TO_ANYWHERE) return true;
    for (uint32_t i = references->first[f + 1]; i-- > references->first[f];) {
        const rea_reference *reference = &references->items[i];
        if (reference->from != REA_NONE) break;
        if (rea__may_start_table(&builder->tables[reference->module],
                                 reference->address - (uint64_t)slot))
            return true;
    }
    return false;
}

/* A byte each for the arguments used, those dereferenced, counts of arguments and platforms. */
static uint32_t rea__needs_of(const rea__target_builder *builder, rea_id f) {
    const rea__image *image =
        rea__image_of(builder->graph, builder->graph->functions.items[f].module);
    const rea__function_arguments *arguments = &builder->arguments.of_function[f];
    uint32_t too_many = builder->most_passed[f] ? 0xffu << (builder->most_passed[f] + 1) & 0xff : 0;
    return arguments->used | (uint32_t)arguments->dereferenced << 8 | too_many << 16 |
           (image ? 1u << rea__platform_of(image) : 0) << 24;
}

static uint32_t rea__lacks_of(const rea__call_shape *shape) {
    unsigned platform = shape->traits & ~(unsigned)REA__CALL_IS_VIRTUAL;
    return (uint8_t)~shape->prepared | (uint32_t)shape->numbers << 8 |
           1u << shape->passed_count << 16 | ~(1u << platform) << 24;
}

/* The functions that a call through a slot may reach, whatever its arguments. */
static rea__set rea__candidates_for(rea__target_builder *builder, int32_t slot, bool is_virtual) {
    rea__arena *arena = &builder->job->scratch;
    rea__set all = {builder->taken.items, builder->taken.count};
    if (slot == REA__NO_SLOT) return all;
    uint64_t key = (uint64_t)slot << 32;
    uint32_t *known = rea__map_place(arena, &builder->candidates_at, key | is_virtual);
    if (*known != REA_NONE) return builder->candidates.items[*known];
    *known = (uint32_t)builder->candidates.count;

    const rea__addresses *virtuals = &builder->virtuals;
    const rea__ids *others = &builder->at_large;
    rea__ids *members = &builder->members;
    size_t next = key ? rea__rank(virtuals->items, virtuals->count, sizeof key, key - 1) : 0;
    members->count = 0;
    for (size_t i = 0; i <= others->count; i++) {
        rea_id other = i < others->count ? others->items[i] : REA_NONE, last = REA_NONE;
        for (; next < virtuals->count && virtuals->items[next] <= (key | other); next++)
            REA__PUSH(arena, *members, last = (rea_id)virtuals->items[next]);
        if (other != REA_NONE && other != last &&
            (!is_virtual || rea__may_be_in_slot(builder, other, slot)))
            REA__PUSH(arena, *members, other);
    }
    builder->budget -= REA__MIN(builder->budget, others->count);
    rea__set set = {REA__COPY(arena, rea_id, members->items, members->count), members->count};
    REA__PUSH(arena, builder->candidates, set);
    return set;
}

static uint32_t rea__make_set(rea__target_builder *builder, const rea__call_shape *shape) {
    rea__job *job = builder->job;
    rea__set candidates =
        rea__candidates_for(builder, shape->slot, shape->traits & REA__CALL_IS_VIRTUAL);
    uint32_t lacks = rea__lacks_of(shape);
    REA__RESERVE(&job->scratch, builder->members, candidates.count + 1);
    size_t count = 0;
    for (size_t i = 0; i < candidates.count; i++) {
        builder->members.items[count] = candidates.members[i];
        count += !(builder->needs[candidates.members[i]] & lacks);
    }
    builder->members.count = count;
    builder->budget -= REA__MIN(builder->budget, candidates.count);

    size_t size = builder->members.count * sizeof(rea_id);
    uint32_t number = rea__names_find(&builder->contents, builder->members.items, size);
    if (number != REA_NONE) return number;
    rea__set set = {REA__COPY(&job->keep, rea_id, builder->members.items, builder->members.count),
                    builder->members.count};
    REA__PUSH(&job->keep, builder->sets, set);
    return rea__names_add(&job->scratch, &builder->contents, set.members, size);
}

static rea__call_shape rea__shape_of_call(const rea__target_builder *builder, size_t index) {
    const rea_graph *graph = builder->graph;
    const rea__call_arguments *call = &builder->arguments.of_call[index];
    rea_id module = graph->functions.items[graph->parts->open_calls.items[index].from].module;
    /* Arguments fill the registers in order, so none comes after one that is not prepared. */
    unsigned known = call->prepared | call->passed;
    unsigned prepared =
        ((known ^ (known + 1)) >> 1) | ((1u << rea__argument_count(call->passed)) - 1);
    rea__call_shape shape = {call->slot, (uint8_t)prepared, call->numbers,
                             rea__argument_count(call->passed),
                             (uint8_t)rea__platform_of(builder->tables[module].image)};

    if (shape.passed_count < 3) shape.passed_count = 0;
    if (call->passes_object && builder->tables[module].has_vtables)
        shape.traits |= REA__CALL_IS_VIRTUAL;
    else if (!builder->virtuals.count)
        shape.slot = REA__MIN(shape.slot, 0);
    return shape;
}

rea__targets rea__find_targets(rea__job *job, const rea_graph *graph, const bool *scope) {
    const rea__parts *parts = graph->parts;
    size_t count = parts->open_calls.first[graph->functions.count];
    uint32_t *set_of_call = REA__NEW_RAW(&job->keep, uint32_t, count);
    int32_t *virtual_slots = REA__NEW_RAW(&job->keep, int32_t, count);
    rea__target_builder builder;
    REA__ZERO(builder);
    builder.job = job;
    builder.graph = graph;
    builder.scope = scope;
    builder.budget = ((size_t)1 << 24) + 64 * (graph->functions.count + count);
    if (count) {
        rea__find_taken(&builder);
        rea__study_arguments(&builder);
        builder.needs = REA__NEW_RAW(&job->scratch, uint32_t, graph->functions.count);
        for (size_t i = 0; i < builder.taken.count; i++)
            builder.needs[builder.taken.items[i]] = rea__needs_of(&builder, builder.taken.items[i]);
    }
    rea__map known;
    REA__ZERO(known);
    for (size_t i = 0; i < count; i++) {
        if (scope && !scope[parts->open_calls.items[i].from]) continue;
        rea__call_shape shape = rea__shape_of_call(&builder, i);
        virtual_slots[i] = shape.traits & REA__CALL_IS_VIRTUAL ? shape.slot : REA__NO_SLOT;
        uint64_t key;
        memcpy(&key, &shape, sizeof key);
        /* Past the budget, a new kind of call shares a wider set. */
        if (!builder.budget && rea__map_get(&known, key) == REA_NONE) {
            shape.slot = REA__NO_SLOT;
            shape.numbers = shape.passed_count = 0;
            shape.traits &= (uint8_t)~REA__CALL_IS_VIRTUAL;
            memcpy(&key, &shape, sizeof key);
        }
        uint32_t *set = rea__map_place(&job->scratch, &known, key);
        if (*set == REA_NONE) *set = rea__make_set(&builder, &shape);
        set_of_call[i] = *set;
    }
    rea__targets targets = {builder.sets.items, builder.sets.count, set_of_call, virtual_slots,
                            !builder.budget};
    return targets;
}

void rea__build_targets(rea__job *job, const rea_graph *graph) {
    graph->parts->targets = rea__find_targets(job, graph, NULL);
}
