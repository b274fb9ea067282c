/* The references to functions: the instructions that take an address, the pointers that the image
 * lists, and what a scan of the data adds to those: pointers that are not aligned, and 32-bit
 * offsets. A number from that scan counts only if it leads to the very start of a function. One
 * that does so by chance only keeps that function alive. */
#include "base/parallel.h"
#include "cfg/facts.h"
#include "graph/graph.h"
#include "x86/decode.h"

/* A scan that keeps no state takes so many bytes of a segment at a time. */
#define REA__SCANNED_PIECE ((size_t)1 << 20)

typedef struct rea__reference_list {
    rea__job *job;
    const rea_graph *graph;
    rea_id module;
    rea__range code;  /* around the module's code, and an object's imports */
    rea__range stubs; /* around its PLT */
    REA__ARRAY(rea_reference) found;
} rea__reference_list;

/* The function behind a stub that no code calls, and that the analysis has so not met. */
static rea_id rea__function_behind_stub(const rea_program *program, rea_id module,
                                        uint64_t address) {
    const rea__image *image = program->images.items[module];
    const rea__segment *segment = rea__segment_at(image, address);
    for (unsigned i = 0; i < 2 && segment && segment->is_stubs && address % 4 == 0; i++) {
        rea__reader code = rea__reader_at(image, address);
        rea__insn insn;
        rea__decode_afresh(image->bits, code.bytes, code.size, address, &insn);
        uint64_t slot =
            (uint64_t)insn.displacement + (insn.shape.base == REA__RBX ? image->got : 0);
        if (insn.shape.op == REA__OP_JUMP && insn.shape.from == REA__MEMORY)
            return rea__function_of(program, rea__pointed_at(program, module, slot));
        address = rea__insn_end(&insn);
    }
    return REA_NONE;
}

/* Returns whether `target` is a function. */
REA__HOT bool rea__add_data_reference(rea__reference_list *list, uint64_t place, uint64_t target) {
    if (target - list->code.start >= list->code.end - list->code.start) return false;
    rea_reference reference = {
        place, list->module, REA_NONE,
        rea__function_entered_at(list->graph->program, list->module, target)};
    if (reference.to == REA_NONE && target % 8 == 0 &&
        target - list->stubs.start < list->stubs.end - list->stubs.start)
        reference.to = rea__function_behind_stub(list->graph->program, list->module, target);
    if (reference.to != REA_NONE) REA__PUSH(&list->job->scratch, list->found, reference);
    return reference.to != REA_NONE;
}

/* A pointer that the image lists also counts if it leads near the start of a function, or into one
 * that may hold others. */
static void rea__add_listed_pointer(rea__reference_list *list, uint64_t place, uint64_t target) {
    const rea__facts *facts = list->graph->program->discovery->facts;
    const rea__module_facts *module = &facts->modules[list->module];
    if (rea__add_data_reference(list, place, target) ||
        !rea__within(target, module->code.start, module->code.end))
        return;
    rea_id entry = rea__entry_near(module, target);
    if (entry != REA_NONE &&
        rea__add_data_reference(list, place, facts->entries.items[entry].address))
        return;
    if (!rea__is_among(&module->pointed_at, target)) return;
    const rea__summary *holder =
        rea__summary_of(list->graph, rea__function_holding(list->graph, list->module, target));
    if (holder && holder->may_hold_others) rea__add_data_reference(list, place, holder->address);
}

/* A packed record may hold a pointer at any offset, and a fixed image has no relocation for it.
 * Between functions, a pointer may also lie among the code. */
static void rea__scan_unlisted_pointers(rea__reference_list *list, const rea__image *image,
                                        const rea__segment *segment, size_t start) {
    unsigned word = image->pointer_size;
    uint64_t low = list->code.start, span = list->code.end - low;
    for (size_t at = start; at < start + REA__SCANNED_PIECE && at + word <= segment->size; at++) {
        const uint8_t *bytes = segment->bytes + at;
        uint64_t value = word == 8 ? rea__load(bytes, 8) : rea__load(bytes, 4);
        uint64_t place = segment->start + at;
        if (value - low >= span) continue;
        if (segment->is_code ? rea__function_holding(list->graph, list->module, place) == REA_NONE
                             : place % word != 0)
            rea__add_data_reference(list, place, value);
    }
}

/* The bytes of a switch's table at `start`: offsets into code, not all of which lead to functions.
 */
static size_t rea__switch_table_size(const rea__reference_list *list, const rea__segment *segment,
                                     uint64_t start, uint64_t end) {
    const rea_program *program = list->graph->program;
    bool is_switch = false;
    uint64_t place = start;
    for (end = REA__MIN(end, segment->start + segment->size); place + 4 <= end; place += 4) {
        uint64_t offset =
            (uint64_t)rea__signed(rea__load(segment->bytes + (place - segment->start), 4), 4);
        if (start + offset - list->code.start >= list->code.end - list->code.start) break;
        is_switch = is_switch ||
                    (start + offset - list->stubs.start >= list->stubs.end - list->stubs.start &&
                     rea__function_entered_at(program, list->module, start + offset) == REA_NONE &&
                     rea__function_entered_at(program, list->module, place + offset) == REA_NONE);
    }
    return is_switch ? (size_t)(place - start) : 0;
}

/* An offset counts from its own place (Linux's initcalls), from the start of its table (relative
 * vtables), from the start of the code (Go's methods) or from the image's base (Windows' exception
 * tables). A table starts where code points, or at an offset that counts from itself. */
static void rea__scan_offsets(rea__reference_list *list, const rea__image *image,
                              const rea__segment *segment) {
    enum { LONGEST_TABLE = 1 << 16 };
    const rea__addresses *named =
        &list->graph->program->discovery->facts->modules[list->module].landmarks;
    size_t next = rea__rank_below(named->items, named->count, sizeof(uint64_t), segment->start);
    uint64_t origin = image->is_go && image->starts.count ? image->starts.items[0]
                      : image->is_windows                 ? image->base
                                                          : 0;
    uint64_t starts[3] = {0, 0,
                          0}; /* the last that code names, and the last two of the other kind */
    for (size_t at = (size_t)(0 - segment->start) % 4; at + 4 <= segment->size; at += 4) {
        uint64_t place = segment->start + at;
        uint64_t offset = (uint64_t)rea__signed(rea__load(segment->bytes + at, 4), 4);
        while (next < named->count && named->items[next] <= place) starts[0] = named->items[next++];
        size_t skipped =
            starts[0] == place && !image->is_go && !image->is_object
                ? rea__switch_table_size(list, segment, place,
                                         next < named->count ? named->items[next] : UINT64_MAX)
                : 0;
        if (skipped) at += skipped - 4;
        if (skipped || (!offset && !image->is_windows)) continue;
        for (size_t i = 0; i < REA__COUNT(starts); i++)
            if (offset && starts[i] && place - starts[i] - 1 < LONGEST_TABLE)
                rea__add_data_reference(list, place, starts[i] + offset);
        if (offset && rea__add_data_reference(list, place, place + offset)) {
            starts[2] = starts[1];
            starts[1] = place;
        }
        if (origin) rea__add_data_reference(list, place, origin + offset);
        /* MSVC packs its newer exception tables. */
        for (size_t odd = 1; image->is_windows && odd < 4 && at + odd + 4 <= segment->size; odd++)
            rea__add_data_reference(list, place + odd,
                                    origin + rea__load(segment->bytes + at + odd, 4));
    }
}

/* How many words from `at` on, `step` bytes apart, could be the offsets of functions, in order. */
static size_t rea__column_length(const rea__segment *segment, size_t at, size_t step,
                                 uint64_t span) {
    size_t length = 0;
    for (uint64_t last = 0, offset; at + 4 <= segment->size; at += step, last = offset, length++) {
        offset = rea__load(segment->bytes + at, 4);
        if (offset % 16 || offset >= span || offset <= last) break;
    }
    return length;
}

/* Offsets from a function that starts a block of code, as V8 has for its built-ins. Any that is
 * taken and starts a cache line may be the origin, so all of a long column must lead to functions.
 */
static void rea__scan_columns(rea__reference_list *list, const rea__segment *segment,
                              const rea__addresses *origins, size_t start) {
    enum { SHORTEST = 32, WIDEST_RECORD = 64 };
    uint64_t span = list->code.end - list->code.start;
    size_t end = REA__MIN((size_t)segment->size, start + REA__SCANNED_PIECE + 3);
    size_t budget = REA__MIN((size_t)segment->size, 16 * REA__SCANNED_PIECE) + 64 * origins->count;
    for (size_t at = start + (size_t)(0 - segment->start) % 4; at + 4 <= end; at += 4) {
        uint64_t first = rea__load(segment->bytes + at, 4);
        if (!first || first % 16 || first >= span) continue;
        for (size_t step = 4; step <= WIDEST_RECORD && budget > origins->count; step += 4) {
            if (at >= step && rea__load(segment->bytes + at - step, 4) < first &&
                rea__column_length(segment, at - step, segment->size, span))
                continue;
            size_t length = rea__column_length(segment, at, step, span), before = list->found.count;
            budget -= REA__MIN(budget, length < SHORTEST ? length / 4 : origins->count);
            for (size_t i = 0;
                 length >= SHORTEST && i < origins->count && list->found.count == before; i++) {
                size_t fitting = 0, place = at;
                for (; fitting < length &&
                       rea__add_data_reference(list, segment->start + place,
                                               origins->items[i] +
                                                   rea__load(segment->bytes + place, 4));
                     place += step)
                    fitting++;
                if (fitting < SHORTEST) list->found.count = before;
            }
            if (list->found.count == before) continue;
            at += (list->found.count - before - 1) * step;
            break;
        }
    }
}

/* An image lists no slot of its PLT, but code may load the address of an IFUNC from one. */
static void rea__scan_ifunc_slots(rea__reference_list *list, const rea__image *image,
                                  const rea__segment *segment) {
    for (size_t at = 0; at + image->pointer_size <= segment->size; at += image->pointer_size) {
        rea_id import = rea__import_at(image, rea__load(segment->bytes + at, image->pointer_size));
        if (import != REA_NONE && !*image->imports.items[import].name &&
            !REA__RANGE_AT(rea__range, image->constants, segment->start + at))
            rea__add_data_reference(list, segment->start + at,
                                    image->imports.items[import].address);
    }
}

/* The scans of the data do not depend on each other. Their results are joined in a fixed order. */
typedef enum rea__scan_kind {
    REA__SCAN_POINTERS,
    REA__SCAN_OFFSETS,
    REA__SCAN_COLUMNS
} rea__scan_kind;

typedef struct rea__reference_scan {
    rea__reference_list list;
    const rea__segment *segment;
    rea__addresses origins;
    size_t first;
    rea__scan_kind kind;
} rea__reference_scan;

typedef REA__ARRAY(rea__reference_scan) rea__reference_scans;

static void rea__run_reference_scan(rea__job *worker, void *context, size_t index) {
    rea__reference_scan *scan = (rea__reference_scan *)context + index;
    const rea__image *image = rea__image_of(scan->list.graph, scan->list.module);
    scan->list.job = worker;
    if (scan->kind == REA__SCAN_POINTERS)
        rea__scan_unlisted_pointers(&scan->list, image, scan->segment, scan->first);
    if (scan->kind == REA__SCAN_OFFSETS) rea__scan_offsets(&scan->list, image, scan->segment);
    if (scan->kind == REA__SCAN_COLUMNS)
        rea__scan_columns(&scan->list, scan->segment, &scan->origins, scan->first);
}

static void rea__add_scans(rea__reference_scans *scans, rea__reference_scan scan,
                           rea__scan_kind kind) {
    for (scan.kind = kind; scan.first < scan.segment->size; scan.first += REA__SCANNED_PIECE) {
        REA__PUSH(&scan.list.job->scratch, *scans, scan);
        if (kind == REA__SCAN_OFFSETS) break;
    }
}

/* Goes through the references and the functions once, as the modules come in order. */
typedef struct rea__origin_search {
    bool *is_taken; /* by function */
    size_t reference;
    rea_id function;
} rea__origin_search;

/* The functions of the module in hand that a column of offsets may count from. */
static rea__addresses rea__list_origins(const rea__reference_list *list,
                                        rea__origin_search *search) {
    rea__addresses origins = {NULL, 0, 0};
    for (; search->reference < list->found.count; search->reference++)
        search->is_taken[list->found.items[search->reference].to] = true;
    for (const rea__summary *each;
         (each = rea__summary_of(list->graph, search->function)) && each->module <= list->module;
         search->function++)
        if (search->is_taken[search->function] && each->address % 64 == 0)
            REA__PUSH(&list->job->scratch, origins, each->address);
    return origins;
}

static void rea__list_data_references(rea__reference_list *list, const rea__image *image,
                                      rea__origin_search *search, rea__reference_scans *scans) {
    rea__range everything = {0, UINT64_MAX}, code = {UINT64_MAX, 0};
    rea__pointer_reader pointers = {image, {NULL, 0, 0, false}, 0};
    list->code = everything;
    REA__ZERO(list->stubs);
    for (size_t i = 0; i < image->pointers.count; i++)
        rea__add_listed_pointer(list, image->pointers.items[i],
                                rea__read_pointer(&pointers, image->pointers.items[i]));

    const rea__segment *segment, *end = REA__END(image->segments);
    for (segment = image->segments.items; segment < end; segment++) {
        if (!segment->is_code) continue;
        code.start = REA__MIN(code.start, segment->start);
        code.end = segment->end;
        if (segment->is_stubs && !list->stubs.end) list->stubs.start = segment->start;
        if (segment->is_stubs) list->stubs.end = segment->end;
    }
    list->code = image->is_object ? everything : code;
    rea__addresses origins = rea__list_origins(list, search);
    if (image->is_object) origins.count = 0;
    for (segment = image->segments.items; segment < end && (code.end || image->is_object);
         segment++) {
        if (segment->is_metadata && rea__is_in_got(image, segment->start))
            rea__scan_ifunc_slots(list, image, segment);
        /* Go's table of all functions is for its unwinder. */
        if (segment->is_metadata || (segment->name && strstr(segment->name, ".gopclntab")))
            continue;
        rea__reference_scan scan = {*list, segment, origins, 0, REA__SCAN_POINTERS};
        REA__ZERO(scan.list.found);
        if (image->is_fixed && !image->is_object) rea__add_scans(scans, scan, REA__SCAN_POINTERS);
        if (!segment->is_code) rea__add_scans(scans, scan, REA__SCAN_OFFSETS);
        if (!segment->is_code && !segment->is_writable && origins.count)
            rea__add_scans(scans, scan, REA__SCAN_COLUMNS);
    }
}

void rea__build_references(rea__job *job, const rea_graph *graph) {
    rea__reference_list list = {job, graph, 0, {0, 0}, {0, 0}, {NULL, 0, 0}};
    for (rea_id f = 0; f < graph->summary_count; f++) {
        const rea__summary *summary = rea__summary_of(graph, f);
        for (uint32_t i = 0; i < summary->taking_count; i++) {
            const rea__taking *taking = &summary->takings[i];
            rea_reference reference = {taking->address, summary->module, f,
                                       rea__function_of(graph->program, taking->target)};
            if (reference.to != REA_NONE) REA__PUSH(&job->scratch, list.found, reference);
        }
    }
    rea__reference_scans scans = {NULL, 0, 0};
    rea__origin_search search = {REA__NEW(&job->scratch, bool, graph->functions.count), 0, 0};
    for (const rea__image *image; (image = rea__image_of(graph, list.module)); list.module++)
        if (image->bits) rea__list_data_references(&list, image, &search, &scans);
    rea__parallel(job, NULL, scans.count, 1, rea__run_reference_scan, scans.items);
    for (rea__reference_scan *scan = scans.items; scan < REA__END(scans); scan++) {
        for (size_t i = 0; i < scan->list.found.count; i++)
            REA__PUSH(&job->scratch, list.found, scan->list.found.items[i]);
        REA__RELEASE(&scan->list.job->scratch, scan->list.found);
    }
    rea__references *references = &graph->parts->references;
    references->items = REA__GROUP_BY(&job->keep, rea_reference, to, list.found.items,
                                      list.found.count, graph->functions.count, &references->first);
}
