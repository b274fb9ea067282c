/* From a table to the code that uses it, with no analysis of the rest: a search of the code's bytes
 * for each way to spell the address, and the CFG of the function around each hit. */
#include "language/tables/code.h"

#define REA__MAX_REFERRERS 64
#define REA__LARGE_CODE ((size_t)32 << 20) /* too much to analyse for the sake of one function */
#define REA__LONGEST_LEAD ((size_t)65536)  /* from a function's start to its use of a table */
#define REA__MAX_TRIED_STARTS 64
#define REA__ENTRY_BYTES 44 /* within these, the C library's entry point has named main */
#define REA__SEARCH_WINDOW ((size_t)65536)

/* An operand names the address that is its four bytes, plus a base, plus a slope times their own
 * address: relative to rip, as it is, or relative to the GOT or the image's base. */
typedef struct rea__spellings {
    uint64_t bases[3];
    uint32_t slopes[3];
    size_t count;
} rea__spellings;

static rea__spellings rea__spellings_in(const rea__image *image) {
    rea__spellings ways = {{4, 0, 0}, {1, 0, 0}, 1};
    if (image->bits != 64) REA__ZERO(ways);
    ways.count += image->bits == 32 || (image->bits && image->is_fixed);
    ways.bases[ways.count] = image->bits == 32 ? image->got : image->is_windows ? image->base : 0;
    ways.count += image->bits && ways.bases[ways.count];
    return ways;
}

/* The first offset in [at, end) of code at which an operand may name `target`, or `end`. */
static size_t rea__find_spelling(const rea__image *image, const rea__segment *segment, size_t at,
                                 size_t end, uint64_t target) {
    rea__spellings ways = rea__spellings_in(image);
    for (size_t i = 0; i < ways.count; i++)
        end = rea__find_word(segment->bytes, at, end,
                             (uint32_t)(target - ways.bases[i] - ways.slopes[i] * segment->start),
                             ways.slopes[i]);
    return end;
}

uint64_t rea__find_reference(const rea__image *image, uint64_t target, rea__range range) {
    for (size_t i = 0; image->bits && target && i < image->segments.count; i++) {
        const rea__segment *segment = &image->segments.items[i];
        if (!segment->is_code || segment->size < 4 || range.end <= segment->start) continue;
        uint64_t stop = REA__MIN(range.end - segment->start, segment->size - 3);
        for (uint64_t at = REA__MAX(range.start, segment->start) - segment->start; at < stop;) {
            size_t end = (size_t)REA__MIN(at + REA__SEARCH_WINDOW, stop);
            at = rea__find_spelling(image, segment, (size_t)at, end, target);
            if (at < end) return segment->start + at;
        }
    }
    return 0;
}

void rea__mark_named_places(const rea__image *image, uint64_t start, size_t size, bool *is_named) {
    rea__spellings ways = rea__spellings_in(image);
    for (const rea__segment *code = image->segments.items; code != REA__END(image->segments);
         code++)
        for (size_t way = 0; code->is_code && way < ways.count; way++) {
            uint32_t slope = ways.slopes[way],
                     bias = (uint32_t)(ways.bases[way] + slope * code->start - start);
            for (size_t at = 0; at + 4 <= code->size; at++, bias += slope) {
                uint32_t offset = (uint32_t)rea__load(code->bytes + at, 4) + bias;
                if (offset < size) is_named[offset] = true;
            }
        }
}

static bool rea__cfg_covers(const rea__cfg *cfg, uint64_t address) {
    size_t rank = cfg ? rea__rank(cfg->insns, cfg->insn_count, sizeof *cfg->insns, address) : 0;
    return rank && rea__insn_end(&cfg->insns[rank - 1].insn) > address;
}

/* Tries the aligned places after padding or a return, nearest first, as the start of the function
 * that holds `address`. From a place inside a function, its returns come at the wrong height. */
static const rea__cfg *rea__cfg_from_likely_start(rea__lone_image *lone,
                                                  const rea__segment *segment, uint64_t address) {
    size_t tried = 0;
    for (uint64_t start = address & ~(uint64_t)15;
         start > segment->start && address - start < REA__LONGEST_LEAD &&
         tried < REA__MAX_TRIED_STARTS;
         start -= 16) {
        uint8_t before = segment->bytes[start - segment->start - 1];
        if (before != 0xcc && before != 0xc3 && before != 0x90 && before != 0) continue;
        tried++;
        const rea__cfg *cfg = rea__build_cfg(lone->builder, 0, start, REA__WITH_VALUES);
        size_t returns = 0, balanced = 0;
        for (const rea__cfg_insn *insn = cfg->insns; insn < cfg->insns + cfg->insn_count; insn++) {
            returns += insn->insn.shape.op == REA__OP_RETURN;
            balanced += insn->insn.shape.op == REA__OP_RETURN && insn->height == cfg->abi->word;
        }
        if (returns && balanced == returns && rea__cfg_covers(cfg, address)) return cfg;
        rea__cfg_free(cfg);
    }
    return NULL;
}

static uint64_t rea__find_slot(const rea__image *image, uint64_t target) {
    for (const rea__segment *got = image->segments.items; got != REA__END(image->segments); got++)
        for (size_t at = 0;
             got->name && !strcmp(got->name, ".got") && at + image->pointer_size <= got->size;
             at += image->pointer_size) {
            uint64_t value = rea__load(got->bytes + at, image->pointer_size);
            rea_id import = rea__import_at(image, value);
            if (import != REA_NONE && image->imports.items[import].is_own)
                value = image->imports.items[import].address;
            if (target && value == target) return got->start + at;
        }
    return 0;
}

bool rea__next_referrer(rea__referrers *referrers) {
    rea__lone_image *lone = referrers->lone;
    while (referrers->tried < REA__MAX_REFERRERS) {
        rea__range rest = {referrers->next, referrers->end ? referrers->end : UINT64_MAX};
        uint64_t address = rea__find_reference(lone->image, referrers->target, rest);
        if (!address && !referrers->next && !referrers->is_by_slot) {
            /* Code takes the address of an exported table from the GOT. */
            referrers->is_by_slot = true;
            referrers->target = rea__find_slot(lone->image, referrers->target);
            continue;
        }
        if (!address) break;
        referrers->next = address + 1;
        if (rea__cfg_covers(referrers->cfg, address)) continue;
        referrers->tried++;
        rea__cfg_free(referrers->cfg);
        const rea__segment *segment = rea__segment_at(lone->image, address);
        bool has_no_extent = rea__region_at(lone->facts->modules, address).entry == REA_NONE;
        referrers->cfg = segment->size > REA__LARGE_CODE && has_no_extent
                             ? rea__cfg_from_likely_start(lone, segment, address)
                             : rea__cfg_around(lone, address);
        if (referrers->cfg && referrers->cfg->insn_count) return true;
    }
    return false;
}

uint64_t rea__own_callee(rea__lone_image *lone, const rea__cfg_insn *insn) {
    const rea__image *image = lone->image;
    bool is_tail_call = insn->leaves && insn->insn.shape.traits & REA__DIRECT;
    uint64_t address = is_tail_call ? (uint64_t)insn->insn.immediate : insn->callee;
    const rea__segment *segment = rea__code_at(image, address);
    if (segment && segment->is_stubs) {
        const rea__cfg *stub = rea__build_cfg(lone->builder, 0, address, REA__WITH_HEIGHTS);
        address = 0;
        for (rea_id i = 0; i < stub->insn_count && !address; i++) {
            const rea__insn *jump = &stub->insns[i].insn;
            if (jump->shape.op != REA__OP_JUMP || jump->shape.from != REA__MEMORY) continue;
            uint64_t base = jump->shape.base == REA__ABSENT ? 0 : image->got;
            rea__reader slot = rea__reader_at(image, base + (uint64_t)jump->displacement);
            address = rea__read(&slot, image->pointer_size);
        }
        rea__cfg_free(stub);
    }
    rea_id import = rea__import_at(image, address);
    if (import != REA_NONE && image->imports.items[import].is_own)
        address = image->imports.items[import].address;
    return rea__code_at(image, address) ? address : 0;
}

rea__verdict rea__loads_from(const rea__runner *runner, rea_id id, const rea__table *table) {
    const rea__insn *insn = rea__insn_in(runner, id);
    if (!(insn->shape.traits & REA__LOADS) || insn->shape.memory_width > table->width ||
        insn->shape.base == REA__RSP)
        return REA__NO;
    rea__state state;
    rea__cfg_state_before(runner->cfg, id, &state);
    if (rea__location_of(&runner->machine, &state, insn).is_on_stack) return REA__NO;
    rea__value value = rea__load_operand(&runner->machine, &state, insn, insn->shape.memory_width);
    uint64_t address = value.kind == REA__TABLE ? value.low : runner->cfg->insns[id].reference;
    if (!address) return REA__MAYBE;
    return rea__table_holds(table, address) ? REA__YES : REA__NO;
}

bool rea__is_main(const rea__image *image, uint64_t function) {
    const rea__symbol *symbol = rea__symbol_starting_at(image, function);
    if (symbol) return strcmp(symbol->name, "main") == 0;
    rea__range entry = {image->entry, image->entry + REA__ENTRY_BYTES};
    return image->entry &&
           (rea__find_reference(image, function, entry) ||
            rea__find_reference(image, rea__find_pointer(image, &function, 1, 0), entry));
}
