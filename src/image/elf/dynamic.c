/* What the dynamic loader does to an ELF file: needed libraries, versioned symbols, relocations
 * and initializers. A static program has only the IFUNC relocations that it applies itself. */
#include "image/elf/elf.h"

enum {
    REA__DT_NEEDED = 1,
    REA__DT_PLTRELSZ,
    REA__DT_PLTGOT,
    REA__DT_HASH,
    REA__DT_STRTAB,
    REA__DT_SYMTAB,
    REA__DT_RELA,
    REA__DT_RELASZ,
    REA__DT_INIT = 12,
    REA__DT_FINI,
    REA__DT_SONAME,
    REA__DT_RPATH,
    REA__DT_REL = 17,
    REA__DT_RELSZ,
    REA__DT_PLTREL = 20,
    REA__DT_JMPREL = 23,
    REA__DT_INIT_ARRAY = 25,
    REA__DT_FINI_ARRAY,
    REA__DT_INIT_ARRAYSZ,
    REA__DT_FINI_ARRAYSZ,
    REA__DT_RUNPATH,
    REA__DT_PREINIT_ARRAY = 32,
    REA__DT_PREINIT_ARRAYSZ,
    REA__DT_RELRSZ = 35,
    REA__DT_RELR,
    /* GNU's tags, renumbered to follow the others. */
    REA__DT_GNU_HASH,
    REA__DT_VERSYM,
    REA__DT_FLAGS_1,
    REA__DT_VERDEF,
    REA__DT_VERNEED,
    REA__DT_COUNT
};

typedef struct rea__dynamic {
    const rea__elf *elf;
    rea__loader *loader;
    uint64_t tags[REA__DT_COUNT]; /* 0 when absent */
    rea__elf_symbols symbols;
    rea__reader version_indices;
    rea__texts versions;  /* by index */
    rea_id *imports;      /* by symbol: its import's index plus 1, or 0 */
    rea__map ifunc_slots; /* from a resolver to its import */
} rea__dynamic;

rea__reader rea__elf_loaded_at(const rea__elf *elf, uint64_t address) {
    for (size_t i = 0; address && i < elf->segment_count; i++) {
        const rea__elf_segment *load = &elf->segments[i];
        uint64_t skipped = address - load->address;
        if (load->type == REA__PT_LOAD && skipped < load->file_size)
            return rea__slice(&elf->loader->file, load->offset + skipped,
                              load->file_size - skipped);
    }
    return rea__reader_of(NULL, 0);
}

static rea__reader rea__dynamic_table(const rea__dynamic *dynamic, int tag, int size_tag) {
    rea__reader rest = rea__elf_loaded_at(dynamic->elf, dynamic->tags[tag]);
    rea__reader table = rea__slice(&rest, 0, dynamic->tags[tag] ? dynamic->tags[size_tag] : 0);
    if (table.failed) rea__malformed(dynamic->loader, "a dynamic table lies outside its segment");
    return table;
}

static const char *rea__dynamic_text(const rea__dynamic *dynamic, uint64_t offset) {
    const char *text = offset ? rea__text_at(&dynamic->symbols.names, offset) : NULL;
    if (text) rea__spend(dynamic->loader, strlen(text));
    return text;
}

static void rea__read_dynamic_tags(rea__dynamic *dynamic, rea__reader entries) {
    static const uint32_t gnu_tags[] = {0x6ffffef5, 0x6ffffff0, 0x6ffffffb, 0x6ffffffc, 0x6ffffffe};
    rea__image *image = dynamic->loader->image;
    size_t word = dynamic->elf->word;
    for (uint64_t tag; (tag = rea__read(&entries, word));) {
        uint64_t value = rea__read(&entries, word);
        if (tag < REA__DT_GNU_HASH) dynamic->tags[tag] = value;
        for (size_t i = 0; i < REA__COUNT(gnu_tags); i++)
            if (tag == gnu_tags[i]) dynamic->tags[REA__DT_GNU_HASH + i] = value;
    }
    dynamic->symbols.names = rea__elf_loaded_at(dynamic->elf, dynamic->tags[REA__DT_STRTAB]);
    rea__seek(&entries, 0);
    for (uint64_t tag; (tag = rea__read(&entries, word));) {
        uint64_t value = rea__read(&entries, word);
        const char *name = tag == REA__DT_NEEDED ? rea__dynamic_text(dynamic, value) : NULL;
        if (name && *name) REA__PUSH(dynamic->loader->keep, image->needed, name);
    }
    image->soname = rea__dynamic_text(dynamic, dynamic->tags[REA__DT_SONAME]);
    image->rpath = rea__dynamic_text(dynamic, dynamic->tags[REA__DT_RPATH]);
    image->runpath = rea__dynamic_text(dynamic, dynamic->tags[REA__DT_RUNPATH]);
    if (dynamic->tags[REA__DT_PLTGOT]) image->got = dynamic->tags[REA__DT_PLTGOT];
}

/* ---- symbols ---- */

/* Only the hash tables tell how many symbols there are to look up. */
static uint64_t rea__hashed_symbol_count(const rea__dynamic *dynamic) {
    rea__reader hash = rea__elf_loaded_at(dynamic->elf, dynamic->tags[REA__DT_HASH]);
    if (hash.size) return rea__field(&hash, 4, 4);
    hash = rea__elf_loaded_at(dynamic->elf, dynamic->tags[REA__DT_GNU_HASH]);
    uint64_t buckets = rea__u32(&hash), first = rea__u32(&hash), last = 0;
    rea__take(&hash, 4 + (uint64_t)rea__u32(&hash) * dynamic->elf->word);
    while (buckets-- && !hash.failed) {
        uint64_t start = rea__u32(&hash);
        last = REA__MAX(last, start);
    }
    if (last < first) return first;
    rea__take(&hash, (last - first) * 4);
    while (!(rea__u32(&hash) & 1) && !hash.failed) last++;
    return last + 1;
}

static void rea__name_version(rea__dynamic *dynamic, uint64_t index, uint64_t name) {
    rea__texts *versions = &dynamic->versions;
    index &= 0x7fff;
    if (index >= versions->count) rea__spend(dynamic->loader, 8 * (index - versions->count));
    while (versions->count <= index) REA__PUSH(dynamic->loader->scratch, *versions, NULL);
    if (index > 1) versions->items[index] = rea__dynamic_text(dynamic, name);
}

/* Steps along a list in which each record holds the distance to the next at `link`. */
static rea__reader rea__next_version_record(rea__dynamic *dynamic, rea__reader record,
                                            size_t link) {
    rea__spend(dynamic->loader, 16);
    uint64_t distance = rea__field(&record, link, 4);
    return rea__rest(&record, distance ? distance : record.size);
}

static void rea__read_versions(rea__dynamic *dynamic) {
    const rea__elf *elf = dynamic->elf;
    dynamic->version_indices = rea__elf_loaded_at(elf, dynamic->tags[REA__DT_VERSYM]);
    for (rea__reader defined = rea__elf_loaded_at(elf, dynamic->tags[REA__DT_VERDEF]); defined.size;
         defined = rea__next_version_record(dynamic, defined, 16))
        rea__name_version(dynamic, rea__field(&defined, 4, 2),
                          rea__field(&defined, rea__field(&defined, 12, 4), 4));
    for (rea__reader file = rea__elf_loaded_at(elf, dynamic->tags[REA__DT_VERNEED]); file.size;
         file = rea__next_version_record(dynamic, file, 12))
        for (rea__reader needed = rea__rest(&file, rea__field(&file, 8, 4)); needed.size;
             needed = rea__next_version_record(dynamic, needed, 12))
            rea__name_version(dynamic, rea__field(&needed, 6, 2), rea__field(&needed, 8, 4));
}

static const char *rea__version_of(const rea__dynamic *dynamic, size_t symbol) {
    uint64_t index = rea__field(&dynamic->version_indices, symbol * 2, 2) & 0x7fff;
    return index < dynamic->versions.count ? dynamic->versions.items[index] : NULL;
}

static void rea__read_dynamic_symbols(rea__dynamic *dynamic) {
    rea__loader *loader = dynamic->loader;
    const rea__elf *elf = dynamic->elf;
    rea__elf_symbols *table = &dynamic->symbols;
    size_t stride = 8 + 2 * elf->word;
    table->records = rea__elf_loaded_at(elf, dynamic->tags[REA__DT_SYMTAB]);
    table->count = table->records.size / stride;
    const rea__elf_section *section = rea__elf_section_of_type(elf, REA__SHT_DYNSYM);
    uint64_t count = section ? section->size / stride : rea__hashed_symbol_count(dynamic);
    count = REA__MIN(count, table->count);
    /* With no section, relocations may name undefined symbols past the hashed ones. */
    if (section) table->count = (size_t)count;
    dynamic->imports = REA__NEW(loader->scratch, rea_id, table->count);
    REA__RESERVE(loader->keep, loader->image->symbols, (size_t)count);
    for (size_t i = 1; i < count; i++) {
        rea__elf_symbol symbol = rea__elf_symbol_at(elf, table, i);
        rea__symbol *defined = rea__elf_define(loader, &symbol);
        if (!defined) continue;
        defined->version = rea__version_of(dynamic, i);
        defined->is_old_version = rea__field(&dynamic->version_indices, i * 2, 2) >> 15;
        defined->is_exported = symbol.binding != REA__LOCAL && !symbol.is_hidden;
    }
}

/* ---- relocations ---- */

/* What a relocation against a symbol stores. */
static uint64_t rea__bind_symbol(rea__dynamic *dynamic, uint32_t index, uint64_t addend) {
    rea__loader *loader = dynamic->loader;
    rea__image *image = loader->image;
    if (!index) return addend;
    if (!dynamic->imports[index]) {
        rea__elf_symbol symbol = rea__elf_symbol_at(dynamic->elf, &dynamic->symbols, index);
        bool can_be_interposed = symbol.binding != REA__LOCAL && !symbol.is_protected &&
                                 symbol.type != REA__STT_OBJECT &&
                                 rea__is_code(loader, symbol.value);
        if (symbol.section && !can_be_interposed && symbol.type != REA__STT_GNU_IFUNC)
            return symbol.value + addend;
        rea__import import = rea__elf_import(&symbol);
        import.version = rea__version_of(dynamic, index);
        rea__add_import(loader, &import);
        dynamic->imports[index] = (rea_id)image->imports.count;
    }
    rea_id id = dynamic->imports[index] - 1;
    const rea__import *import = &image->imports.items[id];
    if (addend && import->is_own) return import->address + addend;
    return rea__import_address(image, id) + (addend ? REA__INSIDE_IMPORT : 0);
}

static uint64_t rea__bind_ifunc(rea__dynamic *dynamic, uint64_t resolver) {
    rea__loader *loader = dynamic->loader;
    uint32_t *index = rea__map_place(loader->scratch, &dynamic->ifunc_slots, resolver);
    if (*index == REA_NONE) {
        *index = (uint32_t)loader->image->imports.count;
        rea__import import = rea__import_named("");
        import.module = REA__THIS_MODULE;
        import.is_ifunc = true;
        import.address = resolver;
        rea__add_import(loader, &import);
        rea__add_start(loader, resolver);
    }
    return rea__import_address(loader->image, *index);
}

static void rea__apply_dynamic(rea__dynamic *dynamic, rea__reader table, bool has_addend,
                               bool is_for_plt) {
    /* Both processors give these the same numbers. */
    enum { NONE, WORD, PC32, COPY = 5, GLOB_DAT, JUMP_SLOT, RELATIVE_WORD };
    rea__loader *loader = dynamic->loader;
    size_t word = dynamic->elf->word;
    const uint32_t irelative = rea__elf_irelative(dynamic->elf),
                   tls_descriptor = word == 8 ? 36 : 41;
    rea__spend(loader, table.size);
    rea__elf_relocation relocation;
    while (rea__elf_next_relocation(dynamic->elf, &table, has_addend, &relocation)) {
        uint64_t at = relocation.offset;
        uint64_t addend = has_addend ? relocation.addend : rea__peek(loader, at, word);
        uint32_t symbol = relocation.symbol, type = relocation.type;
        if (!loader->image->bits) type = symbol || !type ? NONE : RELATIVE_WORD;
        if (symbol && symbol >= dynamic->symbols.count)
            rea__malformed(loader, "a relocation names a symbol that does not exist");
        if (type == RELATIVE_WORD) {
            rea__poke_pointer(loader, at, addend);
        } else if (type == WORD) {
            rea__poke_pointer(loader, at, rea__bind_symbol(dynamic, symbol, addend));
        } else if (type == GLOB_DAT) {
            rea__poke_pointer(loader, at, rea__bind_symbol(dynamic, symbol, 0));
            rea__add_constant(loader, at, word);
        } else if (type == JUMP_SLOT || (type == irelative && is_for_plt)) {
            uint64_t target = type == JUMP_SLOT ? rea__bind_symbol(dynamic, symbol, 0)
                                                : rea__bind_ifunc(dynamic, addend);
            rea__poke(loader, at, word, target);
            rea__add_constant(loader, at, word);
        } else if (type == irelative) {
            rea__poke_pointer(loader, at, rea__bind_ifunc(dynamic, addend));
        } else if (type == PC32) {
            rea__poke(loader, at, 4, rea__bind_symbol(dynamic, symbol, 0) + addend - at);
        } else if (type == COPY && symbol) {
            rea__add_variable(loader, at,
                              rea__elf_symbol_at(dynamic->elf, &dynamic->symbols, symbol).size);
        } else if (type != NONE) {
            rea__add_variable(loader, at, type == tls_descriptor ? 2 * word : word);
        }
    }
}

/* An even word is a place; an odd one is a bitmap of the places that follow. */
static void rea__apply_relr(rea__loader *loader, rea__reader table, size_t word) {
    uint64_t next = 0;
    while (rea__remaining(&table) >= word) {
        uint64_t entry = rea__read(&table, word), places = entry & 1 ? entry >> 1 : 1;
        if (!(entry & 1)) next = entry;
        for (; places; places &= places - 1) {
            uint64_t at = next + rea__lowest_bit(places) * word;
            rea__spend(loader, 32);
            rea__poke_pointer(loader, at, rea__peek(loader, at, word));
        }
        next += entry & 1 ? (8 * word - 1) * word : word;
    }
}

static void rea__add_initializers(rea__loader *loader, rea__reader array) {
    size_t word = loader->image->pointer_size;
    rea__spend(loader, array.size);
    while (rea__remaining(&array) >= word) rea__add_start(loader, rea__read(&array, word));
}

static void rea__load_as_static(rea__dynamic *dynamic) {
    const rea__elf *elf = dynamic->elf;
    if (elf->is_bare)
        rea__apply_dynamic(dynamic, rea__elf_find_ifunc_relocations(elf), elf->word == 8, true);
    for (size_t i = 0; i < elf->section_count; i++) {
        const rea__elf_section *section = &elf->sections[i];
        if (!rea__elf_is_loaded(section)) continue;
        if (section->type == REA__SHT_RELA || section->type == REA__SHT_REL)
            rea__apply_dynamic(dynamic, rea__elf_contents(elf, section),
                               section->type == REA__SHT_RELA, true);
        if (section->type >= REA__SHT_INIT_ARRAY && section->type <= REA__SHT_PREINIT_ARRAY)
            rea__add_initializers(dynamic->loader, rea__elf_contents(elf, section));
        if (!strcmp(section->name, ".init") || !strcmp(section->name, ".fini"))
            rea__add_start(dynamic->loader, section->address);
    }
}

static void rea__load_as_dynamic(rea__dynamic *dynamic, const rea__elf_segment *segment) {
    rea__loader *loader = dynamic->loader;
    const uint64_t *tags = dynamic->tags;
    rea__read_dynamic_tags(
        dynamic, rea__part(loader, segment->offset, segment->file_size, "its dynamic section"));
    rea__read_versions(dynamic);
    rea__read_dynamic_symbols(dynamic);

    rea__reader plt = rea__dynamic_table(dynamic, REA__DT_JMPREL, REA__DT_PLTRELSZ);
    rea__reader rela = rea__dynamic_table(dynamic, REA__DT_RELA, REA__DT_RELASZ);
    rea__reader rel = rea__dynamic_table(dynamic, REA__DT_REL, REA__DT_RELSZ);
    bool plt_has_addend = tags[REA__DT_PLTREL] == REA__DT_RELA;
    /* Some linkers count the PLT's relocations among the others too. */
    rea__reader *others = plt_has_addend ? &rela : &rel;
    uint64_t before_plt = tags[REA__DT_JMPREL] - tags[plt_has_addend ? REA__DT_RELA : REA__DT_REL];
    if (plt.size && before_plt < others->size && others->size - before_plt == plt.size)
        others->size = (size_t)before_plt;
    rea__apply_relr(loader, rea__dynamic_table(dynamic, REA__DT_RELR, REA__DT_RELRSZ),
                    dynamic->elf->word);
    rea__apply_dynamic(dynamic, rela, true, false);
    rea__apply_dynamic(dynamic, rel, false, false);
    rea__apply_dynamic(dynamic, plt, plt_has_addend, true);
    /* The loader keeps its own handle and its resolver in the GOT's second and third words. */
    if (plt.size) rea__add_variable(loader, loader->image->got, 3 * dynamic->elf->word);
    rea__add_variable(loader, segment->address, segment->size);

    static const int arrays[][2] = {{REA__DT_INIT_ARRAY, REA__DT_INIT_ARRAYSZ},
                                    {REA__DT_FINI_ARRAY, REA__DT_FINI_ARRAYSZ},
                                    {REA__DT_PREINIT_ARRAY, REA__DT_PREINIT_ARRAYSZ}};
    for (size_t i = 0; i < REA__COUNT(arrays); i++)
        rea__add_initializers(loader, rea__dynamic_table(dynamic, arrays[i][0], arrays[i][1]));
    if (tags[REA__DT_INIT]) rea__add_start(loader, tags[REA__DT_INIT]);
    if (tags[REA__DT_FINI]) rea__add_start(loader, tags[REA__DT_FINI]);
}

void rea__elf_load_dynamic(rea__elf *elf) {
    enum { FLAG_PIE = 0x08000000 };
    rea__image *image = elf->loader->image;
    rea__dynamic dynamic;
    REA__ZERO(dynamic);
    dynamic.elf = elf;
    dynamic.loader = elf->loader;
    const rea__elf_segment *segment = rea__elf_segment_of_type(elf, REA__PT_DYNAMIC);
    if (segment)
        rea__load_as_dynamic(&dynamic, segment);
    else
        rea__load_as_static(&dynamic);
    segment = rea__elf_segment_of_type(elf, REA__PT_INTERP);
    if (segment && segment->file_size)
        image->interpreter = rea__text_at(&elf->loader->file, segment->offset);
    image->is_executable |=
        (dynamic.tags[REA__DT_FLAGS_1] & FLAG_PIE) || (image->interpreter && !image->soname);
    /* Older linkers point a library's entry at the start of its code, where nothing enters. */
    if (!image->is_executable && !image->interpreter && image->needed.count) image->entry = 0;
}
