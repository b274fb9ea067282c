/* From a table to the code that uses it, with no analysis of the rest: a search of the code's bytes
 * for each way to spell the address, and a walk of the function around each hit. */
#include "language/flex/code.h"

#define REA__MAX_REFERRERS 64
#define REA__LARGE_CODE ((size_t)32 << 20) /* too much to analyse for the sake of one function */
#define REA__LONGEST_LEAD ((size_t)65536)  /* from a function's start to its use of a table */
#define REA__MAX_TRIED_STARTS 64
#define REA__ENTRY_BYTES 44 /* within these, the C library's entry point has named main */
#define REA__SEARCH_WINDOW ((size_t)65536)

/* The first offset in [at, end) whose four bytes hold `value` less `slope` times the offset. Their
 * third byte is the same throughout, which lets memchr do the work. */
static size_t rea__find_word(const uint8_t *bytes, size_t at, size_t end, uint32_t value,
                             uint32_t slope) {
    while (at < end) {
        uint32_t first = value - slope * (uint32_t)at;
        size_t stop = slope ? REA__MIN(end, at + (first & 0xffff) + 1) : end;
        unsigned place = slope ? 2 : 1;
        const uint8_t *hit =
            (const uint8_t *)memchr(bytes + at + place, (uint8_t)(first >> 8 * place), stop - at);
        at = hit ? (size_t)(hit - bytes) - place : stop;
        if (hit && rea__load(bytes + at, 4) == value - slope * (uint32_t)at) return at;
        at += hit != NULL;
    }
    return end;
}

static size_t rea__find_spelling(const rea__image *image, const rea__segment *segment, size_t at,
                                 size_t end, uint64_t target) {
    if (image->bits == 64)
        end = rea__find_word(segment->bytes, at, end, (uint32_t)(target - segment->start - 4), 1);
    if (image->bits == 32 || image->is_fixed)
        end = rea__find_word(segment->bytes, at, end, (uint32_t)target, 0);
    uint64_t base = image->bits == 32 ? image->got : image->is_windows ? image->base : 0;
    return base ? rea__find_word(segment->bytes, at, end, (uint32_t)(target - base), 0) : end;
}

/* Whether the walked function has an instruction that holds the byte at `address`. */
static bool rea__walk_covers(const rea__walker *walker, uint64_t address) {
    for (uint64_t back = 1; back < 12; back++) {
        rea_id node = rea__reached_at(walker, address - back);
        if (node != REA_NONE) return rea__insn_end(&walker->nodes.items[node].insn) > address;
    }
    return false;
}

/* Tries the aligned places after padding or a return, nearest first, as the start of the function
 * that holds `address`. From a place inside a function, its returns come at the wrong height. */
static bool rea__walk_from_likely_start(rea__walker *walker, const rea__segment *segment,
                                        uint64_t address) {
    size_t tried = 0;
    for (uint64_t start = address & ~(uint64_t)15;
         start > segment->start && address - start < REA__LONGEST_LEAD &&
         tried < REA__MAX_TRIED_STARTS;
         start -= 16) {
        uint8_t before = segment->bytes[start - segment->start - 1];
        if (before != 0xcc && before != 0xc3 && before != 0x90 && before != 0) continue;
        tried++;
        rea__walk(walker, 0, start, REA__EVERYTHING);
        bool fits = walker->returns.count && rea__walk_covers(walker, address);
        for (size_t i = 0; fits && i < walker->returns.count; i++)
            fits = walker->nodes.items[walker->returns.items[i]].height == walker->machine.word;
        if (fits) return true;
    }
    return false;
}

static bool rea__walk_referrer(rea__referrers *referrers, const rea__segment *segment,
                               uint64_t address) {
    rea__image *image = (rea__image *)referrers->image;
    if (!referrers->walker)
        referrers->walker =
            rea__walker_new(referrers->job, rea__facts_new(referrers->job, &image, 1));
    rea__walker *walker = referrers->walker;
    if (segment->size > REA__LARGE_CODE &&
        rea__region_at(walker->facts->modules, address).entry == REA_NONE)
        return rea__walk_from_likely_start(walker, segment, address);
    return rea__walk_around(referrers->job, walker, image, address) != NULL;
}

bool rea__next_referrer(rea__referrers *referrers) {
    const rea__image *image = referrers->image;
    uint64_t last = 0;
    for (size_t i = 0; image->bits && referrers->target && i < image->segments.count; i++) {
        const rea__segment *segment = &image->segments.items[i];
        if (!segment->is_code || segment->size < 4 || referrers->next >= segment->end) continue;
        size_t at = (size_t)(REA__MAX(referrers->next, segment->start) - segment->start);
        while (at < segment->size - 3 && referrers->walks < REA__MAX_REFERRERS) {
            size_t end = REA__MIN(at + REA__SEARCH_WINDOW, segment->size - 3);
            at = rea__find_spelling(image, segment, at, end, referrers->target);
            if (at == end) continue;
            last = segment->start + at++;
            if (referrers->walks && referrers->walker->nodes.count &&
                rea__walk_covers(referrers->walker, last))
                continue;
            referrers->next = last + 1;
            referrers->walks++;
            if (rea__walk_referrer(referrers, segment, last)) return true;
        }
    }
    return false;
}

uint64_t rea__find_pointer(const rea__image *image, uint64_t target, uint64_t from) {
    size_t word = image->pointer_size;
    for (size_t i = 0; word && i < image->segments.count; i++) {
        const rea__segment *segment = &image->segments.items[i];
        if (segment->is_metadata || segment->size < word || from >= segment->end ||
            !rea__may_hold_tables(image, segment))
            continue;
        size_t at = (size_t)(REA__MAX(from, segment->start) - segment->start),
               end = segment->size - word + 1;
        for (; (at = rea__find_word(segment->bytes, at, end, (uint32_t)target, 0)) < end; at++)
            if (rea__load(segment->bytes + at, word) == target && (segment->start + at) % word == 0)
                return segment->start + at;
    }
    return 0;
}

bool rea__is_main(const rea__image *image, uint64_t function) {
    const rea__symbol *symbol = rea__symbol_starting_at(image, function);
    if (symbol) return strcmp(symbol->name, "main") == 0;
    const rea__segment *segment = image->entry ? rea__segment_at(image, image->entry) : NULL;
    if (!segment || segment->size < 4) return false;
    size_t at = (size_t)(image->entry - segment->start);
    size_t end = REA__MIN(at + REA__ENTRY_BYTES, segment->size - 3);
    uint64_t slot = rea__find_pointer(image, function, 0);
    return rea__find_spelling(image, segment, at, end, function) < end ||
           (slot && rea__find_spelling(image, segment, at, end, slot) < end);
}

/* Runs from a load of an input byte with every unknown taken as 0. The byte is then NUL and the
 * state 0, whose edges begin their table, so the first edge that is looked up tells NUL's symbol.
 */
static uint64_t rea__run_on_nul(rea__walker *walker, const rea__tables *tables, rea_id node) {
    const rea__table *edges = tables->form == REA__COMPRESSED ? &tables->chk : &tables->nxt;
    uint64_t stride = (uint64_t)edges->width * (tables->form == REA__FAST ? 2 : 1);
    rea__machine *machine = &walker->machine;
    rea__state state;
    rea__state_before(walker, node, 0, &state);
    bool has_chosen = false; /* between the table and the constant */
    for (unsigned step = 0; step < 80 && node != REA_NONE; step++) {
        const rea__insn *insn = &walker->nodes.items[node].insn;
        for (unsigned place = 0; place < REA__GENERAL_COUNT; place++) {
            rea__value value = rea__register(&state, place);
            if (!rea__is_constant(&value) && value.kind != REA__STACK)
                rea__set_register(&state, place, rea__constant(0));
        }
        if (insn->shape.traits & REA__LOADS) {
            rea__location place = rea__location_of(machine, &state, insn);
            unsigned width = insn->shape.memory_width;
            /* A pointer to the state's edges that was made earlier is 0 too. */
            uint64_t index =
                (place.offset - (place.offset < edges->address ? 0 : edges->address)) / stride;
            if (!place.is_on_stack && width == edges->width && index <= tables->symbols)
                return has_chosen ? index : 0;
            rea__value value = rea__load_operand(machine, &state, insn, width);
            if (!rea__is_constant(&value) && value.kind != REA__STACK) {
                rea__remember(machine, &state, place, width, rea__constant(0));
            }
        }
        if (insn->shape.op >= REA__OP_CALL) break;
        has_chosen |= insn->shape.op == REA__OP_BRANCH || insn->shape.op == REA__OP_MOVE_IF;
        rea_id next = rea__decided_successor(walker, &state, node);
        rea__walk_step(walker, &state, node);
        node = next != REA_NONE ? next : rea__reached_at(walker, rea__insn_end(insn));
    }
    return 0;
}

rea__verdict rea__loads_from(rea__walker *walker, rea_id node, const rea__table *table) {
    const rea__insn *insn = &walker->nodes.items[node].insn;
    if (!(walker->nodes.items[node].marks & REA__REACHED) || !(insn->shape.traits & REA__LOADS) ||
        insn->shape.memory_width > table->width || insn->shape.base == REA__RSP)
        return REA__NO;
    rea__state state;
    rea__state_before(walker, node, 0, &state);
    if (rea__location_of(&walker->machine, &state, insn).is_on_stack) return REA__NO;
    rea__value value = rea__load_operand(&walker->machine, &state, insn, insn->shape.memory_width);
    uint64_t address = value.kind == REA__TABLE ? value.low : rea__reference_of(walker, node);
    if (!address) return REA__MAYBE;
    return address - table->address < table->count * table->width ? REA__YES : REA__NO;
}

uint32_t rea__read_nul_symbol(rea__job *job, const rea__scanner *scanner, rea__walker **walker) {
    rea__referrers referrers = {job, scanner->image, scanner->tables.ec.address, *walker, 0, 0};
    while (rea__next_referrer(&referrers)) {
        *walker = referrers.walker;
        const rea__node *nodes = referrers.walker->nodes.items;
        for (rea_id lookup = 0; lookup < referrers.walker->nodes.count; lookup++) {
            if (rea__loads_from(referrers.walker, lookup, &scanner->tables.ec) != REA__YES)
                continue;
            /* The byte may be loaded once to test it and again to look it up. */
            rea_id node = nodes[lookup].previous;
            for (unsigned back = 0, tried = 0; back < 24 && node != REA_NONE;
                 back++, node = nodes[node].previous) {
                const rea__shape *shape = &nodes[node].insn.shape;
                if (!(shape->traits & REA__LOADS) || shape->memory_width != 1) continue;
                uint64_t symbol = rea__run_on_nul(referrers.walker, &scanner->tables, node);
                if (symbol) return (uint32_t)symbol;
                if (++tried == 2) break;
            }
        }
    }
    return 0;
}
