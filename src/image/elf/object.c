/* Unlinked ELF objects, kernel modules among them. */
#include "image/object.h"
#include "image/elf/elf.h"

/* A relocation stores a target minus an origin. */
typedef enum rea__elf_target {
    REA__TO_UNKNOWN,
    REA__TO_NOTHING, /* a mark, which stores nothing */
    REA__TO_NUMBER,  /* a size, or an offset in thread-local storage, that only linking tells */
    REA__TO_SYMBOL,
    REA__TO_SLOT,
    REA__TO_GOT
} rea__elf_target;
typedef enum rea__elf_origin { REA__FROM_ZERO, REA__FROM_PLACE, REA__FROM_GOT } rea__elf_origin;

typedef struct rea__elf_formula {
    rea__elf_target target;
    rea__elf_origin origin;
    size_t width;
} rea__elf_formula;

static rea__elf_formula rea__formula(rea__elf_target target, rea__elf_origin origin, size_t width) {
    rea__elf_formula formula = {target, origin, width};
    return formula;
}

static rea__elf_formula rea__formula_x86_64(uint32_t type) {
    switch (type) {
    case 1: return rea__formula(REA__TO_SYMBOL, REA__FROM_ZERO, 8); /* 64 */
    case 2:                                                         /* PC32 and PLT32 */
    case 4: return rea__formula(REA__TO_SYMBOL, REA__FROM_PLACE, 4);
    case 3: return rea__formula(REA__TO_SLOT, REA__FROM_GOT, 4); /* GOT32 */
    case 9: /* GOTPCREL and its relaxable forms */
    case 41:
    case 42:
    case 43:
    case 46:
    case 49: return rea__formula(REA__TO_SLOT, REA__FROM_PLACE, 4);
    case 10: /* 32 and 32S */
    case 11: return rea__formula(REA__TO_SYMBOL, REA__FROM_ZERO, 4);
    case 15: return rea__formula(REA__TO_SYMBOL, REA__FROM_PLACE, 1); /* PC8 */
    case 19: /* TLSGD, TLSLD, GOTTPOFF and GOTPC32_TLSDESC take the GOT's reserved slots. */
    case 20:
    case 22:
    case 34:
    case 44: /* the forms of the last two with longer prefixes */
    case 45:
    case 47:
    case 48:
    case 50:
    case 51:
    case 26: return rea__formula(REA__TO_GOT, REA__FROM_PLACE, 4);    /* GOTPC32 */
    case 24: return rea__formula(REA__TO_SYMBOL, REA__FROM_PLACE, 8); /* PC64 */
    case 25:                                                          /* GOTOFF64 and PLTOFF64 */
    case 31: return rea__formula(REA__TO_SYMBOL, REA__FROM_GOT, 8);
    case 27: /* GOT64 and GOTPLT64 */
    case 30: return rea__formula(REA__TO_SLOT, REA__FROM_GOT, 8);
    case 28: return rea__formula(REA__TO_SLOT, REA__FROM_PLACE, 8);   /* GOTPCREL64 */
    case 29: return rea__formula(REA__TO_GOT, REA__FROM_PLACE, 8);    /* GOTPC64 */
    case 12: return rea__formula(REA__TO_SYMBOL, REA__FROM_ZERO, 2);  /* 16 */
    case 13: return rea__formula(REA__TO_SYMBOL, REA__FROM_PLACE, 2); /* PC16 */
    case 14: return rea__formula(REA__TO_SYMBOL, REA__FROM_ZERO, 1);  /* 8 */
    case 17: /* DTPOFF64, TPOFF64 and SIZE64 */
    case 18:
    case 33: return rea__formula(REA__TO_NUMBER, REA__FROM_ZERO, 8);
    case 21: /* DTPOFF32, TPOFF32 and SIZE32 */
    case 23:
    case 32: return rea__formula(REA__TO_NUMBER, REA__FROM_ZERO, 4);
    case 0: /* NONE, TLSDESC_CALL, and GNU's marks on vtables */
    case 35:
    case 250:
    case 251: return rea__formula(REA__TO_NOTHING, REA__FROM_ZERO, 0);
    default: return rea__formula(REA__TO_UNKNOWN, REA__FROM_ZERO, 0);
    }
}

static rea__elf_formula rea__formula_i386(uint32_t type, uint8_t byte_before) {
    /* An operand with no base register takes the slot's whole address. */
    rea__elf_origin base = (byte_before & 0xc7) == 5 ? REA__FROM_ZERO : REA__FROM_GOT;
    switch (type) {
    case 1: return rea__formula(REA__TO_SYMBOL, REA__FROM_ZERO, 4); /* 32 */
    case 2:                                                         /* PC32 and PLT32 */
    case 4: return rea__formula(REA__TO_SYMBOL, REA__FROM_PLACE, 4);
    case 3: /* GOT32 and GOT32X */
    case 43: return rea__formula(REA__TO_SLOT, base, 4);
    case 9: return rea__formula(REA__TO_SYMBOL, REA__FROM_GOT, 4);    /* GOTOFF */
    case 10: return rea__formula(REA__TO_GOT, REA__FROM_PLACE, 4);    /* GOTPC */
    case 23: return rea__formula(REA__TO_SYMBOL, REA__FROM_PLACE, 1); /* PC8 */
    case 20: return rea__formula(REA__TO_SYMBOL, REA__FROM_ZERO, 2);  /* 16 */
    case 21: return rea__formula(REA__TO_SYMBOL, REA__FROM_PLACE, 2); /* PC16 */
    case 22: return rea__formula(REA__TO_SYMBOL, REA__FROM_ZERO, 1);  /* 8 */
    case 0: /* NONE, TLS_DESC_CALL, and GNU's marks on vtables */
    case 40:
    case 250:
    case 251: return rea__formula(REA__TO_NOTHING, REA__FROM_ZERO, 0);
    default: /* 14 to 39 are otherwise for thread-local storage, and SIZE32. */
        return rea__formula(type >= 14 && type <= 39 ? REA__TO_NUMBER : REA__TO_UNKNOWN,
                            REA__FROM_ZERO, 4);
    }
}

static void rea__elf_relocate(const rea__elf *elf, rea__object *object,
                              const rea__elf_section *table) {
    rea__loader *loader = elf->loader;
    const rea__elf_section *section = &elf->sections[table->info];
    const rea__segment *segment = rea__object_section_to_relocate(object, section->address);
    if (!segment) return;
    rea__relocation_format format = rea__elf_relocation_format(table);
    if (format == REA__NOT_RELOCATIONS) {
        rea__doubt_image(
            loader->job, loader->image,
            rea__format(loader->scratch,
                        "its section %.80s holds relocations in a format that rea does not know",
                        table->name));
        return;
    }
    uint64_t got = loader->image->got;
    rea__elf_relocations all = rea__elf_relocations_in(elf, rea__elf_contents(elf, table), format);
    while (rea__elf_next_relocation(elf, &all)) {
        const rea__elf_relocation relocation = all.current;
        uint64_t at = section->address + relocation.offset;
        if (relocation.offset >= segment->size)
            rea__malformed(loader, "a relocation lies outside its section");
        uint8_t before = relocation.offset ? segment->bytes[relocation.offset - 1] : 0;
        rea__elf_formula formula = elf->word == 8 ? rea__formula_x86_64(relocation.type)
                                                  : rea__formula_i386(relocation.type, before);
        if (formula.target == REA__TO_UNKNOWN) rea__elf_unknown_relocation(elf, relocation.type);
        if (formula.target == REA__TO_NUMBER && !segment->is_code)
            rea__add_variable(loader, at, formula.width);
        if (formula.target < REA__TO_SYMBOL) continue;
        size_t width = formula.width;
        uint64_t addend = all.has_addend
                              ? relocation.addend
                              : (uint64_t)rea__signed(rea__peek(loader, at, width), width);
        rea__object_symbol *symbol = rea__object_symbol_at(object, relocation.symbol);
        /* An instruction counts from its end, and the addend makes up for that. */
        uint64_t bias = formula.origin == REA__FROM_PLACE && segment->is_code ? width : 0;
        uint64_t value = got + addend;
        if (formula.target == REA__TO_SLOT) value = rea__object_slot(object, symbol) + addend;
        if (formula.target == REA__TO_SYMBOL)
            value = rea__object_target(object, segment, symbol, addend + bias) - bias;
        if (formula.origin != REA__FROM_ZERO) value -= formula.origin == REA__FROM_GOT ? got : at;
        if (formula.origin == REA__FROM_ZERO && width == elf->word)
            rea__poke_pointer(loader, at, value);
        else
            rea__poke(loader, at, width, value);
    }
}

static void rea__elf_lay_out_object(rea__elf *elf, rea__object *object) {
    /* Zero-filled sections come last, since they can be of any size. */
    for (int is_filled = 0; is_filled < 2; is_filled++)
        for (size_t i = 0; i < elf->section_count; i++) {
            rea__elf_section *section = &elf->sections[i];
            if ((section->type == REA__SHT_NOBITS) != is_filled) continue;
            section->address = 0;
            if (!rea__elf_is_loaded(section)) continue;
            section->address = rea__object_room(object, section->size);
            rea__elf_add_section(elf, section);
        }
}

static void rea__elf_read_object_symbols(const rea__elf *elf, rea__object *object,
                                         const rea__elf_symbols *table, bool exports_all) {
    rea__loader *loader = elf->loader;
    for (size_t i = 1; i < table->count; i++) {
        rea__elf_symbol symbol = rea__elf_symbol_at(elf, table, i);
        rea__object_symbol *entry = &object->symbols[i];
        uint64_t index = rea__elf_section_of_symbol(elf, table, i);
        bool is_in_group = false;
        if (index != UINT64_MAX) {
            if (index >= elf->section_count)
                rea__malformed(loader, "a symbol lies in a section that does not exist");
            symbol.value += elf->sections[index].address;
            is_in_group = (elf->sections[index].flags & REA__SHF_GROUP) != 0;
        } else if (symbol.section != REA__SHN_ABS) {
            /* A common symbol has no place until it is linked. */
            symbol.section = 0;
            symbol.type = REA__STT_OBJECT;
        }
        bool is_local = symbol.binding == REA__LOCAL;
        const char *version = NULL;
        bool is_old = !is_local && rea__elf_split_version(loader, &symbol.name, &version);
        if (is_in_group && !is_local) symbol.binding = REA__WEAK;
        rea__symbol *defined = rea__elf_define(loader, &symbol);
        if (defined) {
            defined->version = version;
            defined->is_old_version = is_old;
            defined->is_hidden = symbol.is_hidden;
            defined->is_exported = !is_local && exports_all;
        }
        bool is_code = defined && rea__is_code(loader, symbol.value);
        entry->import = rea__elf_import(&symbol);
        entry->import.version = version;
        entry->is_imported =
            !symbol.section || entry->import.is_ifunc || (is_code && symbol.binding == REA__WEAK);
        if (entry->import.is_ifunc && is_local) entry->import.name = "";
        if (defined && !is_code && symbol.binding == REA__WEAK && !is_in_group)
            rea__add_variable(loader, symbol.value, symbol.size);
    }
}

void rea__elf_load_object(rea__elf *elf) {
    rea__loader *loader = elf->loader;
    rea__image *image = loader->image;
    rea__elf_symbols table =
        rea__elf_symbols_of(elf, rea__elf_section_of_type(elf, REA__SHT_SYMTAB));
    bool is_kernel_module = rea__elf_section_named(elf, ".gnu.linkonce.this_module") != NULL;
    rea__object object;
    rea__object_start(&object, loader, table.count);
    rea__elf_lay_out_object(elf, &object);
    rea__seal_segments(loader);
    rea__elf_read_object_symbols(elf, &object, &table, !is_kernel_module);
    for (size_t i = 0; i < elf->section_count; i++) {
        const rea__elf_section *section = &elf->sections[i];
        /* In any format, relocations name the symbol table and the section that they change. */
        bool relocates =
            rea__elf_relocation_format(section) != REA__NOT_RELOCATIONS ||
            ((section->flags & REA__SHF_INFO_LINK) && section->link < elf->section_count &&
             elf->sections[section->link].type == REA__SHT_SYMTAB);
        if (relocates && section->info < elf->section_count)
            rea__elf_relocate(elf, &object, section);
    }
    rea__object_finish(&object);
    if (rea__elf_dwarf_section(elf)) {
        rea__debug_source *debug = rea__note_dwarf(loader, false);
        for (size_t i = 0; i < elf->section_count; i++)
            REA__PUSH(loader->keep, debug->section_addresses, elf->sections[i].address);
    }
    if (is_kernel_module) rea__read_kernel_exports(loader);
    rea__doubt_kernel_patches(loader);
    if (loader->job->options.no_unwind) return;
    rea__read_kernel_detours(loader);
    for (size_t i = 0; i < image->segments.count; i++)
        if (!strcmp(image->segments.items[i].name, ".eh_frame"))
            rea__read_eh_frame(loader, image->segments.items[i].start);
}
