/* Windows x86-64 unwind tables. An entry describes only its prologue: the unwinder recognises an
 * epilogue by its instructions, so the rows here are those of the prologue and of the body. */
#include "image/pe/coff.h"

enum {
    REA__UNWIND_CATCHES = 1,
    REA__UNWIND_HAS_HANDLER = 3,
    REA__UNWIND_IS_CHAINED = 4,
    REA__LONGEST_CHAIN = 32
};

typedef struct rea__unwind_info {
    uint64_t start, end;
    unsigned flags, prologue_size, frame_register, frame_offset;
    rea__reader codes;
    uint64_t trailer; /* the address of the handler or the parent entry */
} rea__unwind_info;

/* The stack after part of a prologue, in bytes below the stack pointer before the call. */
typedef struct rea__prologue {
    int64_t height, frame_height;
    int frame_register; /* or -1 */
    bool has_codes, is_interrupt;
    unsigned next_offset; /* of the first code that has not run */
    size_t steps;
} rea__prologue;

static bool rea__read_unwind_info(const rea__image *image, uint64_t entry, rea__unwind_info *info) {
    rea__reader in = rea__reader_at(image, entry);
    info->start = image->base + rea__u32(&in);
    info->end = image->base + rea__u32(&in);
    uint64_t address = image->base + rea__u32(&in);
    if (in.failed) return false;
    if (address & 1) {
        /* It shares the entry at that address, and has no codes of its own. */
        info->flags = REA__UNWIND_IS_CHAINED;
        info->prologue_size = info->frame_register = info->frame_offset = 0;
        info->codes = rea__reader_of(NULL, 0);
        info->trailer = address - 1;
        return true;
    }
    in = rea__reader_at(image, address);
    unsigned first = rea__u8(&in), version = first & 7;
    info->flags = first >> 3;
    info->prologue_size = rea__u8(&in);
    unsigned count = rea__u8(&in), frame = rea__u8(&in);
    info->frame_register = frame & 15;
    info->frame_offset = frame & 0xf0;
    info->codes = rea__slice(&in, 4, 2 * count);
    info->trailer = address + 4 + (count + 1) / 2 * 4;
    return !info->codes.failed && (version == 1 || version == 2);
}

/* Adds the codes that have run by `offset`. They are listed last to first, so `frame_height` counts
 * only what follows the setting of the frame register in the list. */
static void rea__run_unwind_codes(const rea__unwind_info *info, unsigned offset,
                                  rea__prologue *state) {
    enum {
        PUSH,
        LARGE,
        SMALL,
        SET_FRAME,
        SAVE,
        SAVE_FAR,
        EPILOGUE,
        SAVE_XMM = 8,
        SAVE_XMM_FAR,
        MACHINE
    };
    for (rea__reader in = info->codes; rea__remaining(&in);) {
        unsigned at = rea__u8(&in), code = rea__u8(&in), kind = code & 15, operand = code >> 4;
        int64_t bytes = kind == PUSH ? 8 : kind == SMALL ? 8 * (int64_t)operand + 8 : 0;
        if (kind == LARGE) bytes = operand ? (int64_t)rea__u32(&in) : 8 * (int64_t)rea__u16(&in);
        if (kind == SAVE || kind == SAVE_XMM) rea__take(&in, 2);
        if (kind == SAVE_FAR || kind == SAVE_XMM_FAR) rea__take(&in, 4);
        state->steps++;
        if (kind == EPILOGUE) continue;
        if (at > offset) {
            state->next_offset = REA__MIN(state->next_offset, at);
            continue;
        }
        state->has_codes = true;
        state->is_interrupt |= kind == MACHINE;
        state->height += bytes;
        state->frame_height += bytes;
        if (kind != SET_FRAME) continue;
        state->frame_register = (int)info->frame_register;
        state->frame_height = 8 - (int64_t)info->frame_offset;
    }
}

/* The state at `offset` of an entry, with all of its parents' prologues. Returns the start of the
 * first of the chain, or 0 for a broken one. */
static uint64_t rea__prologue_at(const rea__image *image, rea__unwind_info info, unsigned offset,
                                 rea__prologue *state) {
    REA__ZERO(*state);
    state->height = 8;
    state->frame_register = -1;
    state->next_offset = UINT8_MAX;
    for (int depth = 0; depth < REA__LONGEST_CHAIN; depth++, offset = UINT8_MAX) {
        rea__run_unwind_codes(&info, offset, state);
        if (!(info.flags & REA__UNWIND_IS_CHAINED)) return info.start;
        state->steps += 4;
        if (!rea__read_unwind_info(image, info.trailer, &info)) break;
    }
    return 0;
}

void rea__windows_rows(rea__arena *arena, const rea__image *image, const rea__unwind_range *range,
                       rea__unwind_rows *rows) {
    rea__unwind_info info;
    if (!rea__read_unwind_info(image, range->record, &info)) return;
    for (unsigned offset = 0, next; offset <= info.prologue_size; offset = next) {
        bool is_body = offset == info.prologue_size;
        rea__prologue state;
        rea__prologue_at(image, info, is_body ? UINT8_MAX : offset, &state);
        next = is_body ? offset + 1 : REA__MIN(state.next_offset, info.prologue_size);
        bool has_frame = is_body && state.frame_register >= 0;
        uint64_t end = is_body ? range->end : REA__MIN(range->start + next, range->end);
        int base = state.is_interrupt ? -1 : has_frame ? state.frame_register : 4;
        rea__add_row(arena, rows, range->start + offset, end, base,
                     has_frame ? state.frame_height : state.height);
    }
}

/* The scopes of __try. Only the handler knows the format of its data, and a stripped file does not
 * name it, so the table must prove itself. */
static bool rea__read_scope_table(rea__loader *loader, const rea__unwind_info *info,
                                  rea__reader data, rea__unwind_range *range) {
    enum { ALWAYS_HANDLE = 1 };
    uint64_t base = loader->image->base, count = rea__u32(&data);
    rea__reader table = rea__slice(&data, 4, count * 16);
    for (int is_proven = 0; is_proven < 2; is_proven++)
        for (rea__reader in = table; rea__remaining(&in);) {
            rea__spend(loader, 16);
            uint64_t start = base + rea__u32(&in), end = base + rea__u32(&in);
            uint64_t handler = rea__u32(&in), target = rea__u32(&in);
            if (start >= end || !rea__is_code(loader, start) || !rea__is_code(loader, end - 1) ||
                (handler != ALWAYS_HANDLE && !rea__is_code(loader, base + handler)) ||
                (target && !rea__is_code(loader, base + target)))
                return false;
            range->has_funclets |= is_proven && handler != ALWAYS_HANDLE;
            if (!is_proven || !target) continue;
            rea__landing landing = {start, end, base + target, 0};
            if (start >= info->start && start < info->end)
                REA__PUSH(loader->keep, loader->image->landings, landing);
        }
    return table.size != 0;
}

static void rea__read_handler(rea__loader *loader, const rea__unwind_info *info,
                              rea__unwind_range *range) {
    rea__reader data = rea__reader_at(loader->image, info->trailer);
    rea__add_start(loader, loader->image->base + rea__u32(&data));
    data = rea__rest(&data, 4);
    /* GCC's exception table opens with no base for its pads, and an encoding for its types. */
    if (REA__HAS_MAGIC(data, "\xff\xff\x01") || REA__HAS_MAGIC(data, "\xff\x9b") ||
        (REA__HAS_MAGIC(data, "\xff\0") && rea__field(&data, 2, 2))) {
        rea__read_lsda(loader, info->start, info->end, info->trailer + 4);
        return;
    }
    if (rea__read_scope_table(loader, info, data, range)) return;
    range->may_resume = info->flags & REA__UNWIND_CATCHES;
    /* The handlers of C++ get the address of a record that lists funclets. That of /GS alone gets
     * an offset in the frame. */
    const rea__segment *record =
        rea__segment_at(loader->image, loader->image->base + rea__u32(&data));
    range->has_funclets = record && !record->is_code;
}

void rea__read_pdata(rea__loader *loader, uint64_t address, uint64_t size) {
    enum { ENTRY = 12 };
    rea__image *image = loader->image;
    size = REA__MIN(size, rea__reader_at(image, address).size);
    for (uint64_t entry = address; entry + ENTRY <= address + size; entry += ENTRY) {
        rea__unwind_info info;
        if (!rea__read_unwind_info(image, entry, &info) || info.start >= info.end ||
            !rea__is_code(loader, info.start))
            continue;
        rea__prologue state;
        uint64_t first = rea__prologue_at(image, info, 0, &state);
        rea__spend(loader, state.steps);
        if (!first) continue;
        bool is_chained = (info.flags & REA__UNWIND_IS_CHAINED) != 0;
        rea__unwind_range range = {info.start,
                                   REA__MIN(info.end, loader->code.end),
                                   entry,
                                   is_chained ? first : 0,
                                   is_chained || state.has_codes,
                                   REA__UNWIND_WINDOWS,
                                   false,
                                   false};
        if (!is_chained && (info.flags & REA__UNWIND_HAS_HANDLER))
            rea__read_handler(loader, &info, &range);
        REA__PUSH(loader->keep, image->unwind, range);
    }
}
