/* What Linux and its modules export to other modules. The tables survive stripping, so they also
 * name the functions of a vmlinux that was unpacked from a distribution's image. */
#include "image/loader.h"

/* An entry is the symbol and its name, and since Linux 5.4 a namespace: relative 32-bit numbers
 * since 4.19, pointers before. */
typedef struct rea__export_layout {
    size_t width, stride;
    bool is_relative;
} rea__export_layout;

static uint64_t rea__export_field(const rea__segment *table, rea__export_layout layout, size_t at) {
    uint64_t value = rea__load(table->bytes + at, layout.width);
    return layout.is_relative ? table->start + at + (uint64_t)rea__signed(value, 4) : value;
}

static bool rea__has_layout(const rea__segment *table, const rea__segment *names,
                            rea__export_layout layout) {
    if (table->size % layout.stride) return false;
    for (size_t at = 0; at < table->size; at += layout.stride)
        if (rea__export_field(table, layout, at + layout.width) - names->start >= names->size)
            return false;
    return true;
}

static void rea__read_export_table(rea__loader *loader, const rea__segment *table,
                                   const rea__segment *names) {
    size_t word = loader->image->pointer_size;
    const rea__export_layout layouts[] = {
        {4, 12, true}, {4, 8, true}, {word, 2 * word, false}, {word, 3 * word, false}};
    for (size_t i = 0; i < REA__COUNT(layouts); i++) {
        if (!rea__has_layout(table, names, layouts[i])) continue;
        for (size_t at = 0; at < table->size; at += layouts[i].stride) {
            uint64_t address = rea__export_field(table, layouts[i], at);
            uint64_t name = rea__export_field(table, layouts[i], at + layouts[i].width);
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
