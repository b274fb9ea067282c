/* The end of loading: an image's lists are completed and sorted. The three long steps each write
 * lists of their own and only read the rest, so for a large file they run side by side. */
#include "base/parallel.h"
#include "image/loader.h"

/* ---- constants ---- */

/* Sorts ranges and joins those that touch. Returns how many are left. */
static size_t rea__join_ranges(rea__arena *scratch, rea__range *ranges, size_t count) {
    rea__sort(scratch, ranges, count, sizeof *ranges);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (kept && ranges[i].start <= ranges[kept - 1].end)
            ranges[kept - 1].end = REA__MAX(ranges[kept - 1].end, ranges[i].end);
        else
            ranges[kept++] = ranges[i];
    }
    return kept;
}

static void rea__finish_constants(rea__loader *loader) {
    rea__image *image = loader->image;
    const rea__range *ranges = image->constants.items, *holes = loader->variables.items;
    size_t count =
        rea__join_ranges(loader->scratch, image->constants.items, image->constants.count);
    size_t hole_count =
        rea__join_ranges(loader->scratch, loader->variables.items, loader->variables.count);
    image->constants.count = count;
    if (!hole_count) return;
    REA__ZERO(image->constants);
    for (size_t i = 0, hole = 0; i < count; i++) {
        uint64_t start = ranges[i].start, end = ranges[i].end;
        for (; hole < hole_count && holes[hole].start < end; hole++) {
            if (holes[hole].start > start)
                rea__add_constant(loader, start, holes[hole].start - start);
            start = REA__MAX(start, holes[hole].end);
            if (start > end) break;
        }
        if (start < end) rea__add_constant(loader, start, end - start);
    }
}

/* ---- symbols ---- */

/* Of aliases, people know the public, current one: `write`, not `__libc_write`. Lower is better. */
static unsigned rea__alias_rank(const rea__symbol *symbol) {
    unsigned underscores = symbol->name[0] != '_' ? 0 : symbol->name[1] != '_' ? 1 : 2;
    unsigned kind = symbol->kind == REA__SYMBOL_IFUNC ? 0 : symbol->kind;
    return kind << 8 | (unsigned)symbol->is_old_version << 7 | (unsigned)!symbol->is_exported << 6 |
           (unsigned)(symbol->binding == REA__LOCAL) << 5 | underscores << 2 |
           (unsigned)(symbol->binding == REA__WEAK) << 1 | (unsigned)!symbol->size;
}

static bool rea__is_better_alias(const rea__symbol *a, const rea__symbol *b) {
    unsigned rank = rea__alias_rank(a), other = rea__alias_rank(b);
    return rank != other ? rank < other : strcmp(a->name, b->name) < 0;
}

/* Many records can share one long text, and later layers read it for each. */
static void rea__pay_for_text(rea__loader *loader, const char *text) {
    if (text) rea__spend(loader, strlen(text) / 4);
}

/* The first `count` aliases of one address, by name. Few addresses have enough to need it. */
typedef struct rea__alias_index {
    rea__map places;
    uint32_t count;
} rea__alias_index;

static uint64_t rea__alias_key(const rea__symbol *symbol) {
    return rea__hash(symbol->name, strlen(symbol->name));
}

/* The last of the aliases that has the name of `symbol`, or NULL. */
static rea__symbol *rea__find_twin(rea__loader *loader, rea__symbol *aliases, size_t count,
                                   const rea__symbol *symbol, rea__alias_index *index) {
    enum { FEW = 4 };
    if (count <= FEW) {
        while (count--)
            if (!strcmp(aliases[count].name, symbol->name)) return &aliases[count];
        return NULL;
    }
    for (; index->count < count; index->count++)
        *rea__map_place(loader->scratch, &index->places, rea__alias_key(&aliases[index->count])) =
            index->count;
    uint32_t place = rea__map_get(&index->places, rea__alias_key(symbol));
    return place == REA_NONE ? NULL : &aliases[place];
}

static void rea__put_best_alias_first(rea__symbol *aliases, size_t count) {
    for (size_t i = 1; i < count; i++) {
        rea__symbol symbol = aliases[i];
        if (!rea__is_better_alias(&symbol, aliases)) continue;
        aliases[i] = *aliases;
        *aliases = symbol;
    }
}

/* Sorts the symbols, and drops each that repeats an earlier one's name and address without a
 * version of its own: a file's tables overlap, and readers add the most telling table first. */
static void rea__finish_symbols(rea__loader *loader) {
    rea__symbol *symbols = loader->image->symbols.items;
    size_t count = loader->image->symbols.count, kept = 0;
    rea__sort(loader->scratch, symbols, count, sizeof *symbols);
    rea__alias_index index;
    REA__ZERO(index);
    for (size_t i = 0; i < count;) {
        size_t first = kept;
        for (uint64_t address = symbols[i].address; i < count && symbols[i].address == address;
             i++) {
            rea__prefetch_name(symbols, count, i);
            rea__symbol symbol = symbols[i];
            rea__pay_for_text(loader, symbol.name);
            rea__pay_for_text(loader, symbol.version);
            rea__symbol *twin = symbol.version ? NULL
                                               : rea__find_twin(loader, symbols + first,
                                                                kept - first, &symbol, &index);
            if (twin) {
                twin->is_exported |= symbol.is_exported;
                twin->size = REA__MAX(twin->size, symbol.size);
            } else {
                symbols[kept++] = symbol;
            }
        }
        rea__put_best_alias_first(symbols + first, kept - first);
        if (index.count) rea__map_clear(loader->scratch, &index.places);
        index.count = 0;
    }
    loader->image->symbols.count = kept;
    rea__map_release(loader->scratch, &index.places);
}

/* ---- pointers ---- */

REA__HOT void rea__scan_segment(rea__loader *loader, const rea__segment *segment, size_t word) {
    const uint8_t *bytes = segment->bytes;
    uint64_t first = loader->code.start, span = loader->code.end - first;
    for (size_t at = (size_t)(0 - segment->start) % word, size = segment->size; at + word <= size;
         at += word) {
        uint64_t value = rea__load(bytes + at, word);
        if (value - first < span && rea__is_code(loader, value))
            REA__PUSH(loader->keep, loader->image->pointers, segment->start + at);
    }
}

static void rea__scan_for_pointers(rea__loader *loader) {
    const rea__image *image = loader->image;
    for (size_t i = 0; i < image->segments.count; i++) {
        const rea__segment *segment = &image->segments.items[i];
        if (!rea__may_hold_pointers(loader, segment)) continue;
        /* With a constant width, the loop is several times faster. */
        if (image->pointer_size == 8)
            rea__scan_segment(loader, segment, 8);
        else
            rea__scan_segment(loader, segment, 4);
    }
}

static void rea__finish_pointers(rea__loader *loader) {
    rea__addresses *pointers = &loader->image->pointers;
    pointers->count = rea__sort_unique(loader->scratch, pointers->items, pointers->count);
    if (!loader->scans_for_pointers) return;
    rea__addresses relocated = *pointers;
    REA__ZERO(*pointers);
    rea__scan_for_pointers(loader);
    /* Both lists are sorted, so they merge from their ends. */
    size_t scanned = pointers->count, left = relocated.count, count = scanned + left;
    REA__RESERVE(loader->keep, *pointers, count);
    for (uint64_t *items = pointers->items; left;) {
        uint64_t *place = &items[scanned + left - 1];
        bool is_scanned = scanned && items[scanned - 1] > relocated.items[left - 1];
        *place = is_scanned ? items[--scanned] : relocated.items[--left];
    }
    pointers->count = rea__sort_unique(loader->scratch, pointers->items, count);
}

/* ---- the steps ---- */

#define REA__SORT_ARRAY(scratch, array)                                                            \
    rea__sort(scratch, (array).items, (array).count, sizeof *(array).items)

static void rea__finish_unwind(rea__loader *loader) {
    if (loader->eh_frame) rea__read_eh_frame(loader, loader->eh_frame);
    if (loader->has_detours) rea__read_kernel_detours(loader);
    REA__SORT_ARRAY(loader->scratch, loader->image->unwind);
    REA__SORT_ARRAY(loader->scratch, loader->image->landings);
}

enum { REA__FINISHING_STEPS = 3 };

/* Each step has a copy of the loader, for the arenas of its thread and a budget of its own. */
static void rea__take_finishing_step(rea__job *worker, void *context, size_t index) {
    static void (*const steps[REA__FINISHING_STEPS])(rea__loader *) = {
        rea__finish_unwind, rea__finish_symbols, rea__finish_pointers};
    rea__loader *shared = (rea__loader *)context + index, loader = *shared;
    loader.job = worker;
    loader.keep = &worker->keep;
    loader.scratch = &worker->scratch;
    steps[index](&loader);
    shared->budget = loader.budget;
}

static void rea__take_finishing_steps(rea__loader *loader) {
    enum { WORTH_A_THREAD = 1 << 20 };
    rea__loader copies[REA__FINISHING_STEPS] = {*loader, *loader, *loader};
    uint64_t budget = loader->budget;
    /* A list must go on growing in its own arena, and members are in a parallel loop already. */
    bool extends_lists = (loader->eh_frame || loader->has_detours) &&
                         (loader->image->unwind.count || loader->image->landings.count);
    if (loader->file.size >= WORTH_A_THREAD && !loader->is_member && !extends_lists)
        rea__parallel(loader->job, NULL, REA__FINISHING_STEPS, 1, rea__take_finishing_step, copies);
    else
        for (size_t i = 0; i < REA__FINISHING_STEPS; i++)
            rea__take_finishing_step(loader->job, copies, i);
    for (size_t i = 0; i < REA__FINISHING_STEPS; i++) rea__spend(loader, budget - copies[i].budget);
}

void rea__finish_image(rea__loader *loader) {
    rea__image *image = loader->image;
    rea__arena *scratch = loader->scratch;
    for (size_t i = 0; i < image->imports.count; i++) {
        rea__pay_for_text(loader, image->imports.items[i].name);
        rea__pay_for_text(loader, image->imports.items[i].version);
        rea__pay_for_text(loader, image->imports.items[i].library);
    }
    for (size_t i = 0; i < image->segments.count; i++)
        rea__pay_for_text(loader, image->segments.items[i].name);
    rea__finish_constants(loader);
    rea__take_finishing_steps(loader);
    REA__SORT_ARRAY(scratch, image->linkage.ordinals);
    REA__SORT_ARRAY(scratch, image->doubts);
    image->starts.count = rea__sort_unique(scratch, image->starts.items, image->starts.count);
    if (!rea__is_code(loader, image->entry)) image->entry = 0;
    REA__RELEASE(scratch, loader->variables);
}
