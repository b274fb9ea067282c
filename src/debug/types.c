/* The types of a whole program. Batches of units are read in parallel, and their types are then
 * merged by hash-consing, in an order that does not depend on the threads. */
#include "base/parallel.h"
#include "debug/type_batch.h"

#ifdef REA_WITH_LIBDW

typedef struct rea__type_merger {
    rea__arena *arena;
    const rea__images *images;
    rea__types *all;
    REA__ARRAY(rea__type_batch) batches;
    rea__ids runs; /* the first of each run of batches that have one set of readers, and the end */
    rea__names names[REA__MAX_THREADS]; /* that each thread has copied */
    rea__map by_key;                    /* of records, and of the structure of any other type */
    rea__map by_name; /* of records that are defined; REA__NO_TYPE if several are */
} rea__type_merger;

static void rea__keep_name(rea__type_merger *merger, rea__job *worker, const char **name) {
    if (!*name) return;
    rea__names *names = &merger->names[worker->worker];
    size_t length = strlen(*name);
    uint32_t number = rea__names_find(names, *name, length);
    if (number == REA_NONE)
        number = rea__names_add(&worker->scratch, names,
                                rea__copy_text(&worker->scratch, *name, length), length);
    *name = names->items[number].bytes;
}

#define REA__MOVE_ARRAY(arena, type, array)                                                        \
    ((array).items = REA__COPY(arena, type, (array).items, (array).capacity = (array).count))

/* What is read outlasts its readers, which hold many times as much. */
static void rea__read_type_run(rea__job *worker, void *context, rea__debug *debug, size_t run) {
    rea__type_merger *merger = (rea__type_merger *)context;
    rea__arena *arena = &worker->scratch;
    for (uint32_t next = merger->runs.items[run]; next < merger->runs.items[run + 1]; next++) {
        rea__type_batch *batch = &merger->batches.items[next];
        batch->is_damaged =
            !rea__with_dwarf(worker, debug, batch->module, rea__read_type_batch, batch);
        if (batch->is_damaged || !batch->has_types) continue;
        batch->arena = arena;
        REA__MOVE_ARRAY(arena, rea__unmerged_type, batch->types);
        REA__MOVE_ARRAY(arena, rea__type_member, batch->members);
        REA__MOVE_ARRAY(arena, rea__variable_place, batch->places);
        REA__MOVE_ARRAY(arena, uint32_t, batch->pointed_at);
        REA__MOVE_ARRAY(arena, rea__definition_type, batch->definitions);
        for (size_t i = 0; i < batch->types.count; i++)
            rea__keep_name(merger, worker, &batch->types.items[i].type.name);
        for (size_t i = 0; i < batch->members.count; i++)
            rea__keep_name(merger, worker, &batch->members.items[i].name);
        for (size_t i = 0; i < batch->places.count; i++)
            rea__keep_name(merger, worker, &batch->places.items[i].name);
    }
}

/* Returns the id of the type with a key. A new one is a copy of `type`, with no members yet. */
static rea_id rea__merged_id(rea__type_merger *merger, uint64_t key, const rea__type *type) {
    uint32_t *id = rea__map_place(merger->arena, &merger->by_key, key);
    if (*id != REA_NONE) return *id;
    *id = (uint32_t)merger->all->types.count;
    REA__PUSH(merger->arena, merger->all->types, *type);
    REA__END(merger->all->types)[-1].first = REA_NONE;
    return *id;
}

static void rea__merge_records(rea__type_merger *merger, const rea__type_batch *batch, rea_id *ids,
                               bool are_declared) {
    for (rea_id i = 1; i < batch->types.count; i++) {
        const rea__unmerged_type *own = &batch->types.items[i];
        if (!own->key || own->type.is_incomplete != are_declared) continue;
        uint32_t *named = rea__map_place(merger->arena, &merger->by_name, own->type.hash);
        ids[i] = are_declared && *named != REA_NONE && *named
                     ? *named
                     : rea__merged_id(merger, own->key, &own->type);
        if (*named == REA_NONE || !are_declared)
            *named =
                !are_declared && (*named == REA_NONE || *named == ids[i]) ? ids[i] : REA__NO_TYPE;
        if (own->has_typedef) merger->all->types.items[ids[i]].name = own->type.name;
    }
}

/* Returns false while one of its parts is not merged. Signatures that are spelled alike are one. */
static bool rea__merge_derived(rea__type_merger *merger, const rea__type_batch *batch, rea_id *ids,
                               rea_id i) {
    rea__type type = batch->types.items[i].type;
    const rea__type *all = merger->all->types.items;
    if ((type.target = ids[type.target]) == REA_NONE) return false;
    if (type.kind == REA__TYPE_ARRAY)
        type.size = all[type.target].size <= UINT32_MAX && type.size <= UINT32_MAX
                        ? type.size * all[type.target].size
                        : 0;
    uint64_t parts[3] = {type.kind | (uint64_t)type.is_incomplete << 8 |
                             (uint64_t)type.is_method << 9,
                         type.size, all[type.target].hash};
    type.hash = rea__hash(parts, sizeof parts);
    for (uint32_t j = 0; j < type.count; j++) {
        rea_id parameter = ids[batch->members.items[type.first + j].type];
        if (parameter == REA_NONE) return false;
        uint64_t pair[2] = {type.hash, all[parameter].hash};
        type.hash = rea__hash(pair, sizeof pair);
    }
    ids[i] = rea__merged_id(merger, type.hash + (type.kind == REA__TYPE_FUNCTION ? 0 : type.target),
                            &type);
    return true;
}

static void rea__merge_batch(rea__type_merger *merger, const rea__type_batch *batch, rea_id *ids) {
    enum { DEEPEST = 32 };
    rea__types *all = merger->all;
    for (unsigned round = 0, is_done = false; round < DEEPEST && !is_done; round++) {
        is_done = true;
        for (rea_id i = (rea_id)batch->types.count; --i;)
            if (ids[i] == REA_NONE) is_done &= rea__merge_derived(merger, batch, ids, i);
    }
    for (rea_id i = 1; i < batch->types.count; i++)
        if (ids[i] == REA_NONE) ids[i] = REA__NO_TYPE;
    for (rea_id i = 1; i < batch->types.count; i++) {
        const rea__type *own = &batch->types.items[i].type;
        rea__type *merged = &all->types.items[ids[i]];
        if (merged->first != REA_NONE || own->is_incomplete != merged->is_incomplete) continue;
        merged->first = (uint32_t)all->members.count;
        merged->count = own->count;
        for (uint32_t j = 0; j < own->count; j++) {
            rea__type_member member = batch->members.items[own->first + j];
            member.type = ids[member.type];
            if (own->kind != REA__TYPE_FUNCTION)
                all->types.items[member.type].is_embedded |=
                    all->types.items[member.type].kind >= REA__TYPE_RECORD;
            REA__PUSH(merger->arena, all->members, member);
        }
    }
    size_t first = all->variables.count;
    for (size_t i = 0, pointer = 0; i < batch->places.count; i++) {
        rea__variable_place place = batch->places.items[i];
        place.type = ids[place.type];
        if (pointer < batch->pointed_at.count && batch->pointed_at.items[pointer] == i) {
            place.type = all->types.items[place.type].target;
            pointer++;
        }
        if (!place.size)
            place.size = (uint32_t)REA__MIN(all->types.items[place.type].size, (uint64_t)INT32_MAX);
        REA__PUSH(merger->arena, all->variables, place);
    }
    for (const rea__definition_type *own = batch->definitions.items;
         own < REA__END(batch->definitions); own++) {
        rea__definition_type definition = {own->address, ids[own->type],
                                           own->first + (uint32_t)first, own->count};
        REA__PUSH(merger->arena, all->definitions[batch->module], definition);
    }
}

/* The C++ library's streams are described only in the library. They start with a vtable's pointer,
 * and the rest of them stays unknown. */
static void rea__complete_streams(rea__type_merger *merger, unsigned word) {
    rea__types *all = merger->all;
    rea__type address = {NULL,  word,  0,     REA__NO_TYPE, 0,    0, REA__TYPE_POINTER,
                         false, false, false, false,        false};
    rea__type_member pointer = {0, NULL, (rea_id)all->types.count, REA__MEMBER_VTABLE};
    REA__PUSH(merger->arena, all->types, address);
    for (rea__type *type = all->types.items; type < REA__END(all->types); type++) {
        const char *name = type->is_incomplete && type->is_standard ? type->name : NULL;
        size_t length = name ? strcspn(name, "<") : 0;
        if (length < 12 || strncmp(name, "basic_", 6) != 0 ||
            strncmp(name + length - 6, "stream", 6) != 0)
            continue;
        type->first = (uint32_t)all->members.count;
        type->count = 1;
        type->size = word;
        type->is_embedded = true;
        REA__PUSH(merger->arena, all->members, pointer);
    }
}

/* Of the copies of a function that the linker merged, it kept the first. */
static void rea__sort_definitions(rea__arena *arena, rea__definition_types *definitions) {
    size_t count = 0;
    rea__sort(arena, definitions->items, definitions->count, sizeof *definitions->items);
    for (size_t i = 0; i < definitions->count; i++)
        if (!count || definitions->items[count - 1].address != definitions->items[i].address)
            definitions->items[count++] = definitions->items[i];
    definitions->count = count;
}

static void rea__open_types(rea__dwarf *dwarf, void *context) { (void)dwarf, (void)context; }

/* A large module is opened once, and lends its sections to its batches. */
static void rea__list_batches(rea__type_merger *merger, rea__debug *lender, const bool *is_wanted) {
    enum { MOST_BATCHES = 16, CODE_IN_A_BATCH = 1 << 18, MOST_IN_A_RUN = 64 };
    uint64_t taken = CODE_IN_A_BATCH;
    for (rea_id m = 0; m < merger->images->count; m++) {
        const rea__image *image = merger->images->items[m];
        if (!is_wanted[m] || !image->debug || !image->bits) continue;
        uint64_t code = rea__code_size(image);
        rea__type_batch batch;
        REA__ZERO(batch);
        batch.module = m;
        batch.of = (uint32_t)REA__MIN(code / CODE_IN_A_BATCH + 1, (uint64_t)MOST_BATCHES);
        if (batch.of > 1 && !rea__with_dwarf(merger->arena->job, lender, m, rea__open_types, NULL))
            continue;
        for (; batch.number < batch.of; batch.number++) {
            if (taken >= CODE_IN_A_BATCH) {
                REA__PUSH(merger->arena, merger->runs, (uint32_t)merger->batches.count);
                taken = 0;
            }
            taken += REA__MAX(code, (uint64_t)CODE_IN_A_BATCH / MOST_IN_A_RUN);
            REA__PUSH(merger->arena, merger->batches, batch);
        }
    }
    REA__PUSH(merger->arena, merger->runs, (uint32_t)merger->batches.count);
}

static void rea__close_lender(void *debug) { rea__debug_close((rea__debug *)debug); }

static void rea__read_and_merge(rea__job *job, const rea__images *images, const bool *is_wanted,
                                rea__types *all) {
    rea__type_merger *merger = REA__NEW(&job->scratch, rea__type_merger, 1);
    merger->arena = &job->scratch;
    merger->images = images;
    merger->all = all;
    rea__cleanup *cleanup = rea__defer(job, rea__close_lender);
    rea__debug *lender = rea__debug_new(job, images);
    cleanup->resource = lender;
    rea__list_batches(merger, lender, is_wanted);
    rea__read_batches(job, lender, merger->runs.count - 1, rea__read_type_run, merger);
    cleanup->resource = NULL;
    rea__debug_close(lender);

    bool *is_damaged = REA__NEW(&job->scratch, bool, images->count);
    rea__type_batch *batches = merger->batches.items;
    size_t count = 0;
    for (size_t i = 0; i < merger->batches.count; i++)
        is_damaged[batches[i].module] |= batches[i].is_damaged;
    for (size_t i = 0; i < merger->batches.count; i++)
        if (!is_damaged[batches[i].module] && batches[i].has_types) batches[count++] = batches[i];
    rea_id **ids = REA__NEW(&job->scratch, rea_id *, count);
    for (size_t i = 0; i < count; i++) {
        ids[i] = REA__NEW_RAW(&job->scratch, rea_id, batches[i].types.count);
        memset(ids[i], 0xff, batches[i].types.count * sizeof(rea_id));
        *ids[i] = REA__NO_TYPE;
        rea__merge_records(merger, &batches[i], ids[i], false);
    }
    for (size_t i = 0; i < count; i++) rea__merge_records(merger, &batches[i], ids[i], true);
    for (size_t i = 0; i < count; i++) {
        rea__merge_batch(merger, &batches[i], ids[i]);
        REA__RELEASE(batches[i].arena, batches[i].types);
        REA__RELEASE(batches[i].arena, batches[i].members);
        REA__RELEASE(batches[i].arena, batches[i].places);
    }
    if (count) rea__complete_streams(merger, images->items[batches->module]->pointer_size);
    for (size_t m = 0; m < images->count; m++)
        rea__sort_definitions(&job->scratch, &all->definitions[m]);
}

#endif

rea__types rea__read_types(rea__job *job, const rea__images *images, const bool *is_wanted) {
    rea__types all;
    REA__ZERO(all);
    all.definitions = REA__NEW(&job->scratch, rea__definition_types, images->count);
    REA__RESERVE(&job->scratch, all.members, 1);
    REA__ZERO(*REA__APPEND(&job->scratch, all.types));
#ifdef REA_WITH_LIBDW
    if (memchr(is_wanted, true, images->count)) rea__read_and_merge(job, images, is_wanted, &all);
#else
    (void)is_wanted;
#endif
    return all;
}
