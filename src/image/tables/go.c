/* Go's function table (pclntab), which stripping leaves in place. It gives each function's start
 * and name, and its stack height at every instruction, which serves as its unwind table. The
 * layouts are those of Go 1.2, 1.16, and 1.18 and later. */
#include "image/loader.h"

typedef struct rea__go_table {
    uint64_t address, count;
    uint64_t names, heights, functions, records; /* offsets in the table */
    uint64_t text;                               /* what entries are counted from */
    size_t width;                                /* of an entry */
    rea__reader bytes;
} rea__go_table;

static uint64_t rea__go_entry(const rea__go_table *table, uint64_t index) {
    return table->text +
           rea__field(&table->bytes, table->functions + index * 2 * table->width, table->width);
}

static bool rea__open_go_table(const rea__loader *loader, uint64_t address, rea__go_table *table) {
    size_t word = loader->image->pointer_size;
    rea__reader in = rea__reader_at(loader->image, address);
    REA__ZERO(*table);
    table->address = address;
    table->bytes = in;
    table->width = word;
    uint32_t magic = rea__u32(&in);
    if (rea__u32(&in) != (word << 24 | 1u << 16)) return false;
    table->count = rea__read(&in, word);
    if (magic == 0xfffffffb) {
        table->functions = in.at;
    } else if (magic == 0xfffffffa || magic == 0xfffffff0 || magic == 0xfffffff1) {
        rea__take(&in, word);
        if (magic != 0xfffffffa) {
            table->width = 4;
            table->text = rea__read(&in, word);
            const rea__segment *text = rea__segment_named(loader->image, ".text");
            if (!table->text && text) table->text = text->start;
        }
        table->names = rea__read(&in, word);
        rea__take(&in, 2 * word);
        table->heights = rea__read(&in, word);
        table->functions = table->records = rea__read(&in, word);
    } else {
        return false;
    }
    return table->functions < in.size && table->count &&
           table->count < (in.size - table->functions) / (2 * table->width) &&
           rea__is_code(loader, rea__go_entry(table, 0)) &&
           rea__is_code(loader, rea__go_entry(table, table->count - 1));
}

static bool rea__find_go_table(rea__loader *loader, rea__go_table *table) {
    const rea__image *image = loader->image;
    rea__reader code = rea__reader_at(image, loader->code.start);
    const rea__segment *section = rea__segment_named(image, ".gopclntab");
    if (!section) section = rea__segment_named(image, ".data.rel.ro.gopclntab");
    if (section) return rea__open_go_table(loader, section->start, table);
    /* PE files, and some that an outside linker made, keep it among other data. */
    if (!REA__HAS_MAGIC(code, "\xff Go build ID") && !rea__segment_named(image, ".go.buildinfo") &&
        !rea__segment_named(image, ".symtab") && !loader->has_go_note)
        return false;
    for (size_t i = 0; i < image->segments.count; i++) {
        const rea__segment *segment = &image->segments.items[i];
        for (size_t at = 0; at + 8 <= segment->size; at += 4)
            if (rea__load(segment->bytes + at, 4) >> 4 == 0xfffffff &&
                rea__open_go_table(loader, segment->start + at, table))
                return true;
    }
    return false;
}

/* A table of heights is pairs of varints: a zig-zag change of the height, which starts at -1, and
 * the length of the code that has it. Returns that length, or 0 at the end. */
static uint64_t rea__next_go_height(rea__reader *in, int64_t *height) {
    uint32_t change = (uint32_t)rea__leb128(in, false);
    if (!change) return 0;
    *height += change & 1 ? -(int64_t)(change >> 1) - 1 : (int64_t)(change >> 1);
    return (uint32_t)rea__leb128(in, false);
}

void rea__go_rows(rea__arena *arena, const rea__image *image, const rea__unwind_range *range,
                  rea__unwind_rows *rows) {
    rea__reader in = rea__reader_at(image, range->record);
    int64_t height = -1;
    for (uint64_t at = range->start, length;
         at < range->end && (length = rea__next_go_height(&in, &height)); at += length)
        rea__add_row(arena, rows, at, at + length, 4, height + image->pointer_size);
}

void rea__read_go_table(rea__loader *loader, bool adds_names) {
    rea__image *image = loader->image;
    rea__go_table table;
    if (!rea__find_go_table(loader, &table)) return;
    image->is_go = true;
    for (uint64_t i = 0; i < table.count; i++) {
        uint64_t start = rea__go_entry(&table, i), end = rea__go_entry(&table, i + 1), size = 0;
        if (!rea__is_code(loader, start) || end <= start) continue;
        uint64_t record =
            table.records + table.width +
            rea__field(&table.bytes, table.functions + (2 * i + 1) * table.width, table.width);
        uint64_t heights = rea__field(&table.bytes, record + 12, 4);
        rea__reader in = rea__rest(&table.bytes, heights ? table.heights + heights : UINT64_MAX);
        int64_t height = -1;
        for (uint64_t length; size < end - start && (length = rea__next_go_height(&in, &height));)
            size += length;
        rea__spend(loader, 32 + in.at);
        /* What has no heights is C code, or a marker of the linker's. */
        if (!size || size > end - start) continue;
        rea__add_start(loader, start);
        rea__unwind_range range = {start, start + size, table.address + table.heights + heights,
                                   0,     false,        REA__UNWIND_GO,
                                   false, false};
        if (!loader->job->options.no_unwind) REA__PUSH(loader->keep, image->unwind, range);
        const char *name =
            rea__text_at(&table.bytes, table.names + rea__field(&table.bytes, record, 4));
        if (*name && adds_names)
            rea__add_symbol(loader, name, start, REA__SYMBOL_FUNCTION, REA__LOCAL)->size = size;
    }
}
