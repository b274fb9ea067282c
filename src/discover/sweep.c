/* A linear sweep over the code that no symbol or unwind entry covers. It finds most functions at
 * once, so that builds know where their neighbours start: an address counts when the sweep sees a
 * call to it, and sees it follow an instruction that can end a function. */
#include "discover/analysis.h"

#define REA__SWEEP_PIECE ((uint64_t)1 << 17)
#define REA__SWEEP_STRIDE 2048u
/* Decoding that starts inside an instruction falls into step well within this many bytes. */
#define REA__SWEEP_RUN_UP 64u

typedef struct rea__piece {
    uint64_t start, end;
    rea_id module;
    bool continues; /* the piece before ends where it starts */
    bool has_code;
    rea__arena *arena; /* of its lists */
    rea__addresses openings, called;
} rea__piece;

typedef struct rea__sweep {
    rea__analysis *analysis;
    REA__ARRAY(rea__piece) pieces;
} rea__sweep;

static rea__range rea__look_ahead_from(const rea__decoder *decoder, const rea__segment *segment,
                                       uint64_t address, uint64_t end, uint32_t *leaves) {
    size_t offset = (size_t)(address - segment->start),
           size = (size_t)REA__MIN(end - address, REA__SWEEP_STRIDE);
    memset(leaves, 0, size * sizeof *leaves);
    if (segment->size - offset > size + REA__DECODE_WINDOW)
        rea__look_ahead(decoder, segment->bytes + offset, size, leaves);
    rea__range range = {address, address + size};
    return range;
}

static void rea__sweep_piece(rea__job *worker, void *context, size_t index) {
    rea__sweep *sweep = (rea__sweep *)context;
    rea__piece *piece = &sweep->pieces.items[index];
    rea__builder *builder = rea__builder_of(sweep->analysis, worker);
    rea__decoder *decoder = rea__enter_module(builder, piece->module);
    const rea__image *image = sweep->analysis->facts->modules[piece->module].image;
    const rea__segment *segment = rea__code_at(image, piece->start);
    piece->arena = &worker->scratch;
    bool may_open = !piece->continues;
    rea__insn insn;
    uint32_t leaves[REA__SWEEP_STRIDE];
    rea__range seen = {0, 0}; /* what `leaves` is for */
    for (uint64_t address = piece->start - (piece->continues ? REA__SWEEP_RUN_UP : 0);
         address < piece->end; address = rea__insn_end(&insn)) {
        if (address >= seen.end)
            seen = rea__look_ahead_from(decoder, segment, address, piece->end, leaves);
        while (!may_open && address + 15 < seen.end &&
               rea__is_leaf_without(leaves[address - seen.start], REA__LEAF_IS_ODD))
            address += leaves[address - seen.start] & 15;
        size_t offset = (size_t)(address - segment->start);
        rea__decode_with(decoder, leaves[address - seen.start], segment->bytes + offset,
                         segment->size - offset, address, &insn);
        if (may_open) {
            if (!segment->bytes[offset] || segment->bytes[offset] == 0xcc) {
                insn.address = rea__skip_repeats(image, address, piece->end);
                insn.shape.length = 0;
                continue;
            }
            if (rea__is_filler(&insn)) continue;
            if (address >= piece->start) REA__PUSH(piece->arena, piece->openings, address);
        }
        piece->has_code = true;
        may_open = insn.shape.op > REA__OP_BRANCH;
        if (insn.shape.op == REA__OP_CALL && insn.shape.traits & REA__DIRECT &&
            (uint64_t)insn.immediate != rea__insn_end(&insn) && address >= piece->start &&
            !rea__is_inline_thunk(builder, &insn))
            REA__PUSH(piece->arena, piece->called, (uint64_t)insn.immediate);
    }
    rea__addresses *called = &piece->called;
    size_t size = called->capacity * sizeof *called->items;
    called->capacity = called->count = rea__sort_unique(piece->arena, called->items, called->count);
    called->items = (uint64_t *)rea__resize(piece->arena, called->items, size,
                                            called->count * sizeof *called->items);
}

static void rea__add_pieces(rea__sweep *sweep, rea_id module, uint64_t start, uint64_t end) {
    for (uint64_t at = start; at < end; at += REA__MIN(end - at, REA__SWEEP_PIECE)) {
        rea__piece *piece = REA__APPEND(&sweep->analysis->job->scratch, sweep->pieces);
        REA__ZERO(*piece);
        piece->start = at;
        piece->end = at + REA__MIN(end - at, REA__SWEEP_PIECE);
        piece->module = module;
        piece->continues = at != start;
    }
}

static void rea__cut_pieces(rea__sweep *sweep, rea_id module) {
    const rea__module_facts *facts = &sweep->analysis->facts->modules[module];
    size_t next = 0;
    for (size_t i = 0; i < facts->image->segments.count; i++) {
        const rea__segment *segment = &facts->image->segments.items[i];
        if (!segment->is_code || segment->is_stubs) continue;
        uint64_t start = segment->start, end = start + segment->size;
        while (start < end) {
            const rea__extent *extent =
                next < facts->extents.count && facts->extents.items[next].start < end
                    ? &facts->extents.items[next++]
                    : NULL;
            uint64_t stop = extent ? extent->start : end;
            /* What lies just before an aligned function is padding; a call would show otherwise. */
            bool is_padding =
                extent && stop % 16 == 0 && stop - start < 16 && start != segment->start;
            if (start < stop && !is_padding) rea__add_pieces(sweep, module, start, stop);
            start = extent ? REA__MAX(start, extent->end) : end;
        }
    }
}

/* Takes the results of one module's pieces. */
static void rea__gather_pieces(rea__analysis *analysis, const rea__piece *pieces, size_t count) {
    rea__arena *scratch = &analysis->job->scratch;
    rea__module_search *search = &analysis->searches[pieces->module];
    rea__addresses called = {NULL, 0, 0};
    for (const rea__piece *piece = pieces; piece < pieces + count; piece++) {
        rea__range range = {piece->start, piece->end};
        if (piece->continues && search->uncovered.count &&
            search->uncovered.items[search->uncovered.count - 1].end == piece->start)
            search->uncovered.items[search->uncovered.count - 1].end = piece->end;
        else if (piece->has_code)
            REA__PUSH(scratch, search->uncovered, range);
        for (size_t i = 0; i < piece->called.count; i++)
            REA__PUSH(scratch, called, piece->called.items[i]);
    }
    called.count = rea__sort_unique(scratch, called.items, called.count);
    size_t next = 0, starts = 0;
    for (const rea__piece *piece = pieces; piece < pieces + count; piece++) {
        for (size_t i = 0; i < piece->openings.count; i++) {
            uint64_t opening = piece->openings.items[i];
            while (next < called.count && called.items[next] < opening) next++;
            if (next < called.count && called.items[next] == opening)
                called.items[starts++] = called.items[next++];
        }
    }
    /* Leave room for the functions that nothing calls, which the search of the gaps finds. */
    rea__map *entry_at = &analysis->facts->modules[pieces->module].entry_at;
    rea__map_reserve(&analysis->job->keep, entry_at, entry_at->count + 5 * starts / 2);
    for (size_t i = 0; i < starts; i++) {
        if (i + 8 < starts) rea__map_prefetch(entry_at, called.items[i + 8]);
        rea__discover(analysis, pieces->module, called.items[i], REA__CALLED);
    }
    REA__RELEASE(scratch, called);
}

void rea__sweep_uncovered(rea__analysis *analysis) {
    rea__sweep sweep;
    REA__ZERO(sweep);
    sweep.analysis = analysis;
    for (rea_id module = 0; module < analysis->facts->module_count; module++)
        rea__cut_pieces(&sweep, module);
    size_t count = sweep.pieces.count;
    rea__share_out(analysis, "code", count, count / 4096 + 1, rea__sweep_piece, &sweep);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && sweep.pieces.items[end].module == sweep.pieces.items[first].module)
            end++;
        rea__gather_pieces(analysis, sweep.pieces.items + first, end - first);
    }
    for (size_t i = 0; i < count; i++) {
        rea__piece *piece = &sweep.pieces.items[i];
        REA__RELEASE(piece->arena, piece->openings);
        REA__RELEASE(piece->arena, piece->called);
    }
    REA__RELEASE(&analysis->job->scratch, sweep.pieces);
}
