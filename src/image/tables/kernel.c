/* The tables of Linux and its modules, which survive stripping: what they export to each other, and
 * where their code goes on without a jump that says so. */
#include "image/loader.h"

/* An entry is the symbol and its name, and since Linux 5.4 a namespace: relative 32-bit numbers
 * since 4.19, pointers before. */
typedef struct rea__table_layout {
    size_t width, stride;
    bool is_relative;
} rea__table_layout;

static uint64_t rea__table_field(const rea__segment *table, rea__table_layout layout, size_t at) {
    uint64_t value = rea__load(table->bytes + at, layout.width);
    return layout.is_relative ? table->start + at + (uint64_t)rea__signed(value, 4) : value;
}

static bool rea__has_layout(const rea__segment *table, const rea__segment *names,
                            rea__table_layout layout) {
    if (table->size % layout.stride) return false;
    for (size_t at = 0; at < table->size; at += layout.stride)
        if (rea__table_field(table, layout, at + layout.width) - names->start >= names->size)
            return false;
    return true;
}

static void rea__read_export_table(rea__loader *loader, const rea__segment *table,
                                   const rea__segment *names) {
    size_t word = loader->image->pointer_size;
    const rea__table_layout layouts[] = {
        {4, 12, true}, {4, 8, true}, {word, 2 * word, false}, {word, 3 * word, false}};
    for (size_t i = 0; i < REA__COUNT(layouts); i++) {
        if (!rea__has_layout(table, names, layouts[i])) continue;
        for (size_t at = 0; at < table->size; at += layouts[i].stride) {
            uint64_t address = rea__table_field(table, layouts[i], at);
            uint64_t name = rea__table_field(table, layouts[i], at + layouts[i].width);
            if (!rea__segment_at(loader->image, address)) continue;
            rea__add_symbol(loader, (const char *)names->bytes + (name - names->start), address,
                            rea__is_code(loader, address) ? REA__SYMBOL_FUNCTION : REA__SYMBOL_DATA,
                            REA__GLOBAL)
                ->is_exported = true;
        }
        return;
    }
}

void rea__read_kernel_exports(rea__loader *loader) {
    static const char *const tables[] = {"__ksymtab", "__ksymtab_gpl"};
    const rea__segment *names = rea__segment_named(loader->image, "__ksymtab_strings");
    for (size_t i = 0; names && i < REA__COUNT(tables); i++) {
        const rea__segment *table = rea__segment_named(loader->image, tables[i]);
        if (table) rea__read_export_table(loader, table, names);
    }
}

/* ---- hidden edges ---- */

static uint64_t rea__relative_field(const rea__segment *table, size_t at) {
    rea__table_layout relative = {4, 4, true};
    return rea__table_field(table, relative, at);
}

static void rea__add_detour(rea__loader *loader, uint64_t from, uint64_t to) {
    rea__landing landing = {from, from + 1, to, 0};
    if (rea__is_code(loader, from) && rea__is_code(loader, to))
        REA__PUSH(loader->keep, loader->image->landings, landing);
}

/* A static key's site is a no-op or a jump, and is patched to the other while the kernel runs.
 * vmlinux keeps the entries among other data, so each must prove itself. */
static void rea__read_static_keys(rea__loader *loader, const rea__segment *table) {
    size_t word = loader->image->pointer_size;
    for (size_t at = 0; table && at + 8 + word <= table->size; at += word) {
        uint64_t site = rea__relative_field(table, at), target = rea__relative_field(table, at + 4);
        if (!rea__is_code(loader, site) || !rea__is_code(loader, target)) continue;
        uint64_t key = table->start + at + 8 + rea__load(table->bytes + at + 8, word);
        key = rea__wrap_address(loader->image, key);
        if (!table->is_metadata && !rea__segment_at(loader->image, key)) continue;
        rea__reader code = rea__reader_at(loader->image, site);
        size_t width = REA__HAS_MAGIC(code, "\xe9") ? 4 : REA__HAS_MAGIC(code, "\xeb");
        uint64_t next = site + 1 + width;
        if (width && next + (uint64_t)rea__signed(rea__field(&code, 1, width), width) == target)
            rea__add_detour(loader, site, next);
        else if (REA__HAS_MAGIC(code, "\x66\x90") || REA__HAS_MAGIC(code, "\x0f\x1f\x44\0\0") ||
                 REA__HAS_MAGIC(code, "\x3e\x8d\x74\x26\0"))
            rea__add_detour(loader, site, target);
    }
}

void rea__read_kernel_detours(rea__loader *loader) {
    enum { ENTRY = 12, FLAGS = 10, IS_WARNING = 1 };
    const rea__image *image = loader->image;
    rea__read_static_keys(loader,
                          rea__segment_named(image, image->is_object ? "__jump_table" : ".rodata"));
    /* An instruction that may fault, and where to go on if it does. */
    const rea__segment *table = rea__segment_named(image, "__ex_table");
    for (size_t at = 0; table && at + ENTRY <= table->size; at += ENTRY)
        rea__add_detour(loader, rea__relative_field(table, at), rea__relative_field(table, at + 4));
    /* WARN is a ud2 that the kernel steps over. */
    table = rea__segment_named(image, "__bug_table");
    for (size_t at = 0; table && at + ENTRY <= table->size; at += ENTRY) {
        uint64_t site = rea__relative_field(table, at);
        if (rea__peek(loader, site, 2) == 0x0b0f && (table->bytes[at + FLAGS] & IS_WARNING))
            rea__add_detour(loader, site, site + 2);
    }
}

/* ---- patched code ---- */

/* An entry starts with the place and its replacement. Its size has changed between versions. */
static void rea__doubt_alternatives(rea__loader *loader) {
    const rea__segment *table = rea__segment_named(loader->image, ".altinstructions");
    for (size_t stride = 12; table && stride <= 14; stride++) {
        size_t at = 0;
        while (at + stride <= table->size && rea__is_code(loader, rea__relative_field(table, at)))
            at += stride;
        if (at != table->size) continue;
        for (at = 0; at < table->size; at += stride) {
            uint64_t place = rea__relative_field(table, at);
            /* Only a call is a risk: other replacements leave the stack as they found it. */
            size_t length = table->bytes[at + (stride == 13 ? 11 : stride - 1)];
            if (length >= 5 && rea__peek(loader, rea__relative_field(table, at + 4), 1) == 0xe8)
                rea__doubt_code(loader, place, 1, "the kernel may patch a call into it");
        }
        return;
    }
}

void rea__doubt_kernel_patches(rea__loader *loader) {
    const rea__image *image = loader->image;
    rea__doubt_alternatives(loader);
    /* Each static call goes through a trampoline, whose name is all that vmlinux tells of it. */
    bool has_trampolines = !image->is_object || rea__segment_named(image, ".static_call.text");
    for (size_t i = 0; has_trampolines && i < image->symbols.count; i++)
        if (rea__has_prefix(image->symbols.items[i].name, "__SCT__"))
            rea__doubt_code(loader, image->symbols.items[i].address, 1,
                            "it is a static call, whose target the kernel changes");
}
