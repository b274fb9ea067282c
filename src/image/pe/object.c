/* Unlinked COFF objects, in the plain and the big format. */
#include "image/object.h"
#include "image/pe/coff.h"

static void rea__coff_lay_out(rea__coff *coff, rea__object *object) {
    for (int is_filled = 0; is_filled < 2; is_filled++)
        for (size_t i = 0; i < coff->section_count; i++) {
            rea__coff_section *section = &coff->sections[i];
            if ((section->offset == 0) != is_filled) continue;
            section->address = 0;
            if ((section->flags & REA__SCN_NOT_LINKED) || rea__has_prefix(section->name, ".debug"))
                continue;
            section->address = rea__object_room(object, section->size);
            rea__coff_add_section(coff, section);
        }
    rea__seal_segments(coff->loader);
}

static void rea__coff_define(rea__loader *loader, rea__object_symbol *entry, bool is_function,
                             rea__binding binding) {
    uint64_t address = entry->import.address;
    bool is_code = rea__is_code(loader, address);
    entry->import.module = REA__THIS_MODULE;
    entry->import.is_weak = binding == REA__WEAK;
    entry->is_imported = is_code && binding == REA__WEAK;
    if (rea__is_coff_label(entry->import.name) || !rea__segment_at(loader->image, address)) {
        entry->is_imported = false;
        return;
    }
    rea__symbol_kind kind = is_function ? REA__SYMBOL_FUNCTION : REA__SYMBOL_LABEL;
    rea__add_symbol(loader, entry->import.name, address, is_code ? kind : REA__SYMBOL_DATA, binding)
        ->is_exported = binding != REA__LOCAL;
}

static bool rea__is_image_base(const char *name) {
    return !strcmp(name, "__ImageBase") || !strcmp(name, "__image_base__") ||
           !strcmp(name, "_image_base__");
}

static void rea__coff_read_symbol(rea__coff *coff, const rea__coff_symbol *symbol,
                                  rea__object_symbol *entry) {
    enum { SELECTION = 14, NO_DUPLICATES = 1 };
    rea__loader *loader = coff->loader;
    bool is_external = symbol->storage_class == REA__CLASS_EXTERNAL;
    entry->is_slot = symbol->is_undefined && rea__has_prefix(symbol->name, "__imp_");
    entry->import = rea__undecorate(loader, symbol->name + (entry->is_slot ? 6 : 0));
    if (symbol->is_undefined) {
        entry->is_imported = !rea__is_image_base(entry->import.name);
        entry->import.address = entry->is_imported ? 0 : loader->image->base;
        entry->import.is_data = symbol->value != 0; /* a common symbol */
        return;
    }
    entry->import.address = symbol->value + (symbol->section ? symbol->section->address : 0);
    if (!symbol->section || !symbol->section->address) return;
    rea__coff_section *section = &coff->sections[symbol->section - coff->sections];
    if (!is_external && symbol->extra_count && !symbol->is_function) {
        section->is_replaceable = (section->flags & REA__SCN_COMDAT) &&
                                  rea__field(&symbol->extra, SELECTION, 1) != NO_DUPLICATES;
    } else if (is_external || symbol->storage_class == REA__CLASS_STATIC) {
        rea__binding global = section->is_replaceable ? REA__WEAK : REA__GLOBAL;
        rea__coff_define(loader, entry, symbol->is_function, is_external ? global : REA__LOCAL);
    }
}

/* A weak external stands for another symbol unless some object defines it. */
static void rea__coff_read_weak_symbol(rea__object *object, const rea__coff_symbol *symbol,
                                       rea__object_symbol *entry) {
    rea__loader *loader = object->loader;
    const rea__object_symbol *other =
        rea__object_symbol_at(object, rea__field(&symbol->extra, 0, 4));
    entry->import.is_weak = true;
    if (other->import.module == REA__THIS_MODULE) {
        entry->import.address = other->import.address;
        rea__coff_define(loader, entry, true, REA__WEAK);
    } else if (other->is_imported) {
        rea__forward alias = {entry->import.name, REA_NONE, other->import};
        REA__PUSH(loader->keep, loader->image->linkage.forwards, alias);
    }
}

rea__reader rea__coff_relocations(const rea__coff *coff, const rea__coff_section *section) {
    enum { RECORD = 10 };
    rea__loader *loader = coff->loader;
    uint64_t count = section->relocation_count;
    bool has_many = (section->flags & REA__SCN_MANY_RELOCATIONS) && count == 0xffff;
    if (has_many) count = rea__field(&loader->file, section->relocations, 4);
    rea__reader table = rea__part(loader, section->relocations, count * RECORD, "its relocations");
    rea__spend(loader, table.size);
    if (has_many) rea__take(&table, RECORD);
    return table;
}

static void rea__coff_relocate(const rea__coff *coff, rea__object *object,
                               const rea__coff_section *section) {
    rea__loader *loader = coff->loader;
    const rea__segment *segment = rea__object_section_to_relocate(object, section->address);
    if (!segment) return;
    rea__reader table = rea__coff_relocations(coff, section);
    bool is_64 = loader->image->bits == 64;
    while (rea__remaining(&table)) {
        uint64_t offset = rea__u32(&table), index = rea__u32(&table), type = rea__u16(&table);
        uint64_t at = section->address + offset, origin = 0;
        size_t width = is_64 && type == 1 ? 8 : 4;
        if (is_64 ? type == 3 : type == 7) /* ADDR32NB, DIR32NB */
            origin = loader->image->base;
        else if (is_64 ? type >= 4 && type <= 9 : type == 0x14) /* REL32, and REL32_1 to 5 */
            origin = at + (is_64 ? type : 4);
        else if (!type || (type >= 0xa && type <= 0xc)) /* ABSOLUTE, SECTION, SECREL: no address */
            continue;
        else if (is_64 ? type != 1 && type != 2 : type != 6) /* ADDR64, ADDR32, DIR32 */
            rea__doubt_image(loader->job, loader->image,
                             "it has relocations of a type that rea does not know");
        if (offset >= segment->size)
            rea__malformed(loader, "a relocation lies outside its section");
        uint64_t addend = (uint64_t)rea__signed(rea__peek(loader, at, width), width);
        uint64_t value =
            rea__object_target(object, segment, rea__object_symbol_at(object, index), addend);
        if (!origin && width == loader->image->pointer_size)
            rea__poke_pointer(loader, at, value);
        else
            rea__poke(loader, at, width, value - origin);
    }
}

void rea__load_coff_object(rea__loader *loader) {
    rea__image *image = loader->image;
    image->format = "coff";
    rea__reader class_id = rea__rest(&loader->file, 12);
    if (REA__HAS_MAGIC(loader->file, "\0\0\xff\xff") &&
        !REA__HAS_MAGIC(class_id, "\xc7\xa1\xba\xd1\xee\xba\xa9\x4b")) {
        image->not_x86 = "holds only MSVC's LTO bytecode; build it without /GL";
        return;
    }
    rea__coff coff;
    rea__coff_open(&coff, loader, 0);
    if (!rea__coff_set_machine(loader, coff.machine)) return;
    rea__object object;
    rea__object_start(&object, loader, coff.symbol_count);
    rea__coff_lay_out(&coff, &object);
    for (int weak_ones = 0; weak_ones < 2; weak_ones++)
        for (size_t i = 0; i < coff.symbol_count; i++) {
            rea__coff_symbol symbol = rea__coff_symbol_at(&coff, i);
            if (!weak_ones)
                rea__coff_read_symbol(&coff, &symbol, &object.symbols[i]);
            else if (symbol.storage_class == REA__CLASS_WEAK_EXTERNAL && symbol.is_undefined)
                rea__coff_read_weak_symbol(&object, &symbol, &object.symbols[i]);
            else if (!strcmp(object.symbols[i].import.name, "__gnu_lto_slim"))
                image->not_x86 = REA__GCC_BYTECODE;
            i += symbol.extra_count;
        }
    for (size_t i = 0; i < coff.section_count; i++)
        rea__coff_relocate(&coff, &object, &coff.sections[i]);
    rea__object_finish(&object);
    if (image->not_x86) image->bits = 0;
    if (rea__coff_has_dwarf(&coff)) {
        rea__debug_source *debug = rea__note_dwarf(loader, false);
        for (size_t i = 0; i < coff.section_count; i++)
            REA__PUSH(loader->keep, debug->section_addresses, coff.sections[i].address);
    }

    for (size_t i = 0; i < image->segments.count && !loader->job->options.no_unwind; i++) {
        const rea__segment *segment = &image->segments.items[i];
        if (rea__has_prefix(segment->name, ".eh_frame")) rea__read_eh_frame(loader, segment->start);
        if (rea__has_prefix(segment->name, ".pdata") && image->bits == 64)
            rea__read_pdata(loader, segment->start, segment->size);
    }
    rea__resize(loader->scratch, coff.sections, coff.section_count * sizeof *coff.sections, 0);
}
