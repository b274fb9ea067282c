/* A CFG and its states as text, for those who work on rea: see docs/architecture.md. */
#include "cfg/cfg.h"

#include <inttypes.h>

typedef struct rea__dump {
    rea__arena *arena;
    REA__ARRAY(char) text;
} rea__dump;

static void rea__dump_text(rea__dump *dump, const char *text) {
    while (*text) REA__PUSH(dump->arena, dump->text, *text++);
}

#define REA__DUMP(dump, ...) rea__dump_text(dump, rea__format((dump)->arena, __VA_ARGS__))

static void rea__dump_value(rea__dump *dump, const rea__value *value) {
    static const char kinds[][8] = {"?",       "",        "cfa", "symbol", "table@",
                                    "vtable+", "method@", "sum", "label"};
    bool is_offset = value->kind == REA__STACK || value->kind == REA__SYMBOLIC;
    if (value->kind == REA__UNKNOWN || value->kind >= REA__SUM)
        rea__dump_text(dump, kinds[value->kind]);
    else if (is_offset)
        REA__DUMP(dump, "%s%+" PRId64, kinds[value->kind], (int64_t)value->low);
    else
        REA__DUMP(dump, "%s%#" PRIx64, kinds[value->kind], value->low);
    if (value->span) REA__DUMP(dump, "+%" PRIu32 "*[0..%" PRIu32 "]", value->stride, value->span);
    if (value->flags & REA__UNBOUNDED) rea__dump_text(dump, ",unbounded");
    if (value->flags & REA__STALE) rea__dump_text(dump, ",stale");
}

static void rea__dump_state(rea__dump *dump, const rea__state *state) {
    for (unsigned place = 0; place < REA__GENERAL_COUNT; place++) {
        if (rea__kind_in(state, place) == REA__UNKNOWN) continue;
        REA__DUMP(dump, " %s=", rea__register_name(place));
        rea__dump_value(dump, &state->registers[place]);
    }
    for (const rea__slot *slot = state->slots; slot < state->slots + state->slot_count; slot++) {
        if (!slot->is_on_stack || slot->value.kind == REA__UNKNOWN) continue;
        REA__DUMP(dump, " [cfa%+" PRId64 "]=", (int64_t)slot->offset);
        rea__dump_value(dump, &slot->value);
    }
}

const char *rea__dump_cfg(rea__arena *arena, const rea__cfg *cfg) {
    static const char edge_kinds[][8] = {"next", "taken", "table", "throw", "guessed"};
    rea__dump dump = {arena, {NULL, 0, 0}};
    for (rea_id id = 0; id < cfg->block_count; id++) {
        const rea__cfg_block *block = &cfg->blocks[id];
        rea__state state;
        rea__cfg_state_before(cfg, block->first, &state);
        REA__DUMP(&dump, "block %u%s:", (unsigned)id, id == cfg->entry ? " (entry)" : "");
        rea__dump_state(&dump, &state);
        for (const rea__cfg_insn *at = cfg->insns + block->first; at < cfg->insns + block->end;
             at++) {
            rea__reader code = rea__reader_at(cfg->image, at->insn.address);
            rea_text text;
            rea_disassemble(code.bytes, code.size, at->insn.address, cfg->image->bits, &text);
            REA__DUMP(&dump, "\n  %#" PRIx64 " %5" PRId64 "%c %s", at->insn.address, at->height,
                      " <++????"[at->certainty & 7], text.text);
        }
        for (uint32_t i = 0; i < block->successor_count; i++)
            REA__DUMP(&dump, "\n  -> block %u (%s)", (unsigned)block->successors[i].to,
                      edge_kinds[block->successors[i].kind]);
        rea__dump_text(&dump, "\n");
    }
    REA__PUSH(arena, dump.text, '\0');
    return dump.text.items;
}
