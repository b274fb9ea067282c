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
    REA__DT_SYMBOLIC,
    REA__DT_REL,
    REA__DT_RELSZ,
    REA__DT_PLTREL = 20,
    REA__DT_JMPREL = 23,
    REA__DT_BIND_NOW,
    REA__DT_INIT_ARRAY,
    REA__DT_FINI_ARRAY,
    REA__DT_INIT_ARRAYSZ,
    REA__DT_FINI_ARRAYSZ,
    REA__DT_RUNPATH,
    REA__DT_FLAGS,
    REA__DT_PREINIT_ARRAY = 32,
    REA__DT_PREINIT_ARRAYSZ,
    REA__DT_RELRSZ = 35,
    REA__DT_RELR,
    REA__DT_RELRENT,
    /* The tags of GNU, Android and LLVM, renumbered to follow the others. */
    REA__DT_GNU_HASH,
    REA__DT_VERSYM,
    REA__DT_FLAGS_1,
    REA__DT_VERDEF,
    REA__DT_VERNEED,
    REA__DT_AUDIT,
    REA__DT_DEPAUDIT,
    REA__DT_ANDROID_REL,
    REA__DT_ANDROID_RELSZ,
    REA__DT_ANDROID_RELA,
    REA__DT_ANDROID_RELASZ,
    REA__DT_ANDROID_RELR,
    REA__DT_ANDROID_RELRSZ,
    REA__DT_CREL,
    REA__DT_COUNT
};
enum { REA__DT_AUXILIARY = 0x7ffffffd, REA__DT_FILTER = 0x7fffffff, REA__DT_CREL_TAG = 0x40000026 };

typedef struct rea__dynamic {
    const rea__elf *elf;
    rea__loader *loader;
    uint64_t tags[REA__DT_COUNT]; /* 0 when absent */
    rea__elf_symbols symbols;
    rea__reader version_indices;
    rea__texts versions;  /* by index */
    rea_id *imports;      /* by symbol: its import's index plus 1, or 0 */
    rea__map ifunc_slots; /* from a resolver to its import */
    rea__map copies;      /* the places that copy relocations fill */
    bool is_lazy, is_symbolic;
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

/* Whether a tag that rea does not read is known to change nothing that it reports. */
static bool rea__is_harmless_tag(uint64_t tag) {
    static const rea__range harmless[] = {
        {0x6ffffdf4, 0x6ffffe00}, /* GNU's and Sun's numbers: prelinking, checksums, features */
        {0x6ffffef6, 0x6fffff00}, /* their addresses: TLS descriptors, prelinking */
        {0x6ffffff9,
         0x70000004}, /* counts of relocations and versions; x86-64's marks on the PLT */
        {0x6fffe003, 0x6fffe006}, /* the entry size and count of Android's RELR */
        {0x7ffffffd, 0x80000000}  /* libraries */
    };
    for (size_t i = 0; i < REA__COUNT(harmless); i++)
        if (tag >= harmless[i].start && tag < harmless[i].end) return true;
    return false;
}

static void rea__read_dynamic_tag(rea__dynamic *dynamic, uint64_t tag, uint64_t value) {
    static const uint32_t renumbered[] = {
        0x6ffffef5, 0x6ffffff0, 0x6ffffffb, 0x6ffffffc, 0x6ffffffe, 0x6ffffefc, 0x6ffffefb,
        0x6000000f, 0x60000010, 0x60000011, 0x60000012, 0x6fffe000, 0x6fffe001, REA__DT_CREL_TAG};
    rea__loader *loader = dynamic->loader;
    size_t index = tag < REA__DT_GNU_HASH ? (size_t)tag : (size_t)REA__DT_COUNT;
    for (size_t i = 0; i < REA__COUNT(renumbered); i++)
        if (tag == renumbered[i]) index = REA__DT_GNU_HASH + i;
    if (index < REA__DT_COUNT)
        dynamic->tags[index] = tag == REA__DT_BIND_NOW || tag == REA__DT_SYMBOLIC ? 1 : value;
    else if (!rea__is_harmless_tag(tag) && loader->image->bits && !loader->image->doubt)
        rea__doubt_image(loader->job, loader->image,
                         rea__format(loader->scratch,
                                     "it has the dynamic tag 0x%llx, which rea does not know",
                                     (unsigned long long)tag));
}

static void rea__read_dynamic_tags(rea__dynamic *dynamic, rea__reader entries) {
    enum { FLAG_SYMBOLIC = 2, FLAG_BIND_NOW = 8, FLAG_1_NOW = 1 };
    rea__image *image = dynamic->loader->image;
    const uint64_t *tags = dynamic->tags;
    size_t word = dynamic->elf->word;
    for (uint64_t tag; (tag = rea__read(&entries, word));)
        rea__read_dynamic_tag(dynamic, tag, rea__read(&entries, word));
    dynamic->symbols.names = rea__elf_loaded_at(dynamic->elf, tags[REA__DT_STRTAB]);
    rea__seek(&entries, 0);
    for (uint64_t tag; (tag = rea__read(&entries, word));) {
        uint64_t value = rea__read(&entries, word);
        rea__texts *list = tag == REA__DT_NEEDED      ? &image->linkage.needed
                           : tag == REA__DT_FILTER    ? &image->linkage.filtees
                           : tag == REA__DT_AUXILIARY ? &image->linkage.optional_filtees
                                                      : NULL;
        const char *name = list ? rea__dynamic_text(dynamic, value) : NULL;
        if (name && *name) REA__PUSH(dynamic->loader->keep, *list, name);
    }
    dynamic->is_symbolic = tags[REA__DT_SYMBOLIC] || (tags[REA__DT_FLAGS] & FLAG_SYMBOLIC);
    dynamic->is_lazy = !tags[REA__DT_BIND_NOW] && !(tags[REA__DT_FLAGS] & FLAG_BIND_NOW) &&
                       !(tags[REA__DT_FLAGS_1] & FLAG_1_NOW);
    if (tags[REA__DT_AUDIT] || tags[REA__DT_DEPAUDIT])
        rea__doubt_image(dynamic->loader->job, image,
                         "it names an audit library, which can run at any call and redirect it");
    image->soname = rea__dynamic_text(dynamic, dynamic->tags[REA__DT_SONAME]);
    image->linkage.rpath = rea__dynamic_text(dynamic, dynamic->tags[REA__DT_RPATH]);
    image->linkage.runpath = rea__dynamic_text(dynamic, dynamic->tags[REA__DT_RUNPATH]);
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

/* Returns how many symbols other modules can look up. */
static size_t rea__find_dynamic_symbols(rea__dynamic *dynamic) {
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
    dynamic->imports = REA__NEW(dynamic->loader->scratch, rea_id, table->count);
    return (size_t)count;
}

static void rea__define_dynamic_symbols(rea__dynamic *dynamic, size_t count) {
    enum { FIRST_VERSION = 2 };
    rea__loader *loader = dynamic->loader;
    const rea__elf *elf = dynamic->elf;
    const rea__elf_symbols *table = &dynamic->symbols;
    REA__RESERVE(loader->keep, loader->image->symbols, count);
    for (size_t i = 1; i < count; i++) {
        rea__elf_symbol symbol = rea__elf_symbol_at(elf, table, i);
        rea__symbol *defined = rea__elf_define(loader, &symbol);
        if (!defined) continue;
        defined->version = rea__version_of(dynamic, i);
        uint64_t version = rea__field(&dynamic->version_indices, i * 2, 2);
        defined->is_old_version = version >> 15;
        defined->is_first_version = (version & 0x7fff) == FIRST_VERSION;
        defined->is_copy = rea__map_get(&dynamic->copies, symbol.value) != REA_NONE;
        defined->is_exported = symbol.binding != REA__LOCAL && !symbol.is_hidden;
    }
}

/* ---- relocations ---- */

/* What a relocation against a symbol stores at `place`. */
static uint64_t rea__bind_symbol(rea__dynamic *dynamic, uint64_t place, uint32_t index,
                                 uint64_t addend) {
    rea__loader *loader = dynamic->loader;
    rea__image *image = loader->image;
    if (!index) return addend;
    if (!dynamic->imports[index]) {
        rea__elf_symbol symbol = rea__elf_symbol_at(dynamic->elf, &dynamic->symbols, index);
        bool can_be_interposed =
            symbol.binding != REA__LOCAL && !symbol.is_protected && !dynamic->is_symbolic;
        bool is_code = symbol.type != REA__STT_OBJECT && rea__is_code(loader, symbol.value);
        if (symbol.section && can_be_interposed && !is_code) {
            rea__data_reference reference = {place, symbol.name, rea__version_of(dynamic, index)};
            rea__spend(loader, strlen(symbol.name) / 4);
            REA__PUSH(loader->keep, image->linkage.data_references, reference);
        }
        if (symbol.section && !(can_be_interposed && is_code) && symbol.type != REA__STT_GNU_IFUNC)
            return symbol.value + addend;
        rea__import import = rea__elf_import(&symbol);
        import.version = rea__version_of(dynamic, index);
        import.is_canonical = !symbol.section && symbol.value;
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

/* The bytes of a relocation whose result is a number that only a run tells, such as an offset in
 * thread-local storage or a symbol's size. 0 for any other type. */
static size_t rea__size_of_runtime_number(const rea__elf *elf, uint32_t type) {
    if (elf->word == 4) return type == 41 ? 8 : type == 14 || (type >= 35 && type <= 38) ? 4 : 0;
    return type == 36 ? 16 : type == 32 ? 4 : type == 33 || (type >= 16 && type <= 18) ? 8 : 0;
}

static void rea__apply_rare_relocation(rea__dynamic *dynamic, const rea__elf_relocation *relocation,
                                       uint64_t addend) {
    enum { X86_64_32 = 10 };
    rea__loader *loader = dynamic->loader;
    const rea__elf *elf = dynamic->elf;
    uint64_t at = relocation->offset;
    uint32_t type = relocation->type, symbol = relocation->symbol;
    if (type == REA__R_PC32) {
        rea__poke(loader, at, 4, rea__bind_symbol(dynamic, 0, symbol, 0) + addend - at);
    } else if (type == X86_64_32 && elf->word == 8) {
        rea__poke(loader, at, 4, rea__bind_symbol(dynamic, 0, symbol, addend));
    } else if (type == REA__R_COPY && symbol) {
        rea__add_variable(loader, at, rea__elf_symbol_at(elf, &dynamic->symbols, symbol).size);
        *rea__map_place(loader->scratch, &dynamic->copies, at) = 0;
    } else if (rea__size_of_runtime_number(elf, type)) {
        rea__add_variable(loader, at, rea__size_of_runtime_number(elf, type));
    } else if (type != REA__R_NONE) {
        rea__add_variable(loader, at, elf->word);
        rea__elf_unknown_relocation(elf, type);
    }
}

static void rea__apply_dynamic(rea__dynamic *dynamic, rea__reader table,
                               rea__relocation_format format, bool is_for_plt) {
    rea__loader *loader = dynamic->loader;
    rea__image *image = loader->image;
    size_t word = dynamic->elf->word;
    const uint32_t irelative = rea__elf_irelative(dynamic->elf);
    rea__elf_relocations all = rea__elf_relocations_in(dynamic->elf, table, format);
    while (rea__elf_next_relocation(dynamic->elf, &all)) {
        uint64_t at = all.current.offset;
        uint64_t addend = all.has_addend ? all.current.addend : rea__peek(loader, at, word);
        uint32_t symbol = all.current.symbol, type = all.current.type;
        /* For another processor, only the pointers within the file are of use. */
        if (!image->bits && (symbol || !type)) continue;
        if (symbol && symbol >= dynamic->symbols.count)
            rea__malformed(loader, "a relocation names a symbol that does not exist");
        /* A text relocation: the code holds absolute addresses, as that of a fixed program does. */
        if (type != REA__R_PC32 && type != REA__R_NONE && rea__is_code(loader, at))
            image->is_fixed = true;
        if (type == REA__R_RELATIVE || !image->bits) {
            rea__poke_pointer(loader, at, addend);
        } else if (type == REA__R_WORD) {
            rea__poke_pointer(loader, at, rea__bind_symbol(dynamic, at, symbol, addend));
        } else if (type == REA__R_GLOB_DAT) {
            rea__poke_pointer(loader, at, rea__bind_symbol(dynamic, at, symbol, 0));
            rea__add_constant(loader, at, word);
        } else if (type == REA__R_JUMP_SLOT) {
            uint64_t target = rea__bind_symbol(dynamic, at, symbol, 0);
            rea_id import = rea__import_at(image, target);
            if (import != REA_NONE) image->imports.items[import].is_lazy |= dynamic->is_lazy;
            rea__poke(loader, at, word, target);
            rea__add_constant(loader, at, word);
        } else if (type == irelative && is_for_plt) {
            rea__poke(loader, at, word, rea__bind_ifunc(dynamic, addend));
            rea__add_constant(loader, at, word);
        } else if (type == irelative) {
            rea__poke_pointer(loader, at, rea__bind_ifunc(dynamic, addend));
        } else {
            rea__apply_rare_relocation(dynamic, &all.current, addend);
        }
    }
}

static void rea__add_initializers(rea__loader *loader, rea__reader array) {
    size_t word = loader->image->pointer_size;
    rea__spend(loader, array.size);
    while (rea__remaining(&array) >= word) rea__add_start(loader, rea__read(&array, word));
}

/* With no dynamic section, the program's own start-up code applies the tables that it loads. */
static void rea__load_as_static(rea__dynamic *dynamic) {
    const rea__elf *elf = dynamic->elf;
    rea__loader *loader = dynamic->loader;
    dynamic->symbols = rea__elf_symbols_of(elf, rea__elf_section_of_type(elf, REA__SHT_DYNSYM));
    dynamic->imports = REA__NEW(loader->scratch, rea_id, dynamic->symbols.count);
    if (elf->is_bare)
        rea__apply_dynamic(dynamic, rea__elf_find_ifunc_relocations(elf),
                           elf->word == 8 ? REA__FORMAT_RELA : REA__FORMAT_REL, true);
    for (size_t i = 0; i < elf->section_count; i++) {
        const rea__elf_section *section = &elf->sections[i];
        rea__relocation_format format = rea__elf_relocation_format(section);
        if (rea__elf_is_loaded(section) && format != REA__NOT_RELOCATIONS)
            rea__apply_dynamic(dynamic, rea__elf_contents(elf, section), format, true);
    }
    for (size_t i = 0; i < elf->section_count; i++) {
        const rea__elf_section *section = &elf->sections[i];
        if (!rea__elf_is_loaded(section)) continue;
        if (section->type >= REA__SHT_INIT_ARRAY && section->type <= REA__SHT_PREINIT_ARRAY)
            rea__add_initializers(loader, rea__elf_contents(elf, section));
        if (!strcmp(section->name, ".init") || !strcmp(section->name, ".fini"))
            rea__add_start(loader, section->address);
    }
    rea__define_dynamic_symbols(dynamic, dynamic->symbols.count);
    /* A linker script may have discarded the relocations, which leaves their values in place. */
    loader->scans_for_pointers = true;
}

static void rea__apply_dynamic_tables(rea__dynamic *dynamic) {
    static const struct {
        int tag, size_tag;
        rea__relocation_format format;
    } tables[] = {{REA__DT_RELR, REA__DT_RELRSZ, REA__FORMAT_RELR},
                  {REA__DT_ANDROID_RELR, REA__DT_ANDROID_RELRSZ, REA__FORMAT_RELR},
                  {REA__DT_ANDROID_RELA, REA__DT_ANDROID_RELASZ, REA__FORMAT_ANDROID_RELA},
                  {REA__DT_ANDROID_REL, REA__DT_ANDROID_RELSZ, REA__FORMAT_ANDROID_REL},
                  {REA__DT_RELA, REA__DT_RELASZ, REA__FORMAT_RELA},
                  {REA__DT_REL, REA__DT_RELSZ, REA__FORMAT_REL}};
    const uint64_t *tags = dynamic->tags;
    rea__reader plt = rea__dynamic_table(dynamic, REA__DT_JMPREL, REA__DT_PLTRELSZ);
    for (size_t i = 0; i < REA__COUNT(tables); i++) {
        rea__reader table = rea__dynamic_table(dynamic, tables[i].tag, tables[i].size_tag);
        /* Some linkers count the PLT's relocations among the others too. */
        uint64_t before_plt = tags[REA__DT_JMPREL] - tags[tables[i].tag];
        if (plt.size && before_plt < table.size && table.size - before_plt == plt.size)
            table.size = (size_t)before_plt;
        rea__apply_dynamic(dynamic, table, tables[i].format, false);
    }
    rea__apply_dynamic(dynamic, rea__elf_loaded_at(dynamic->elf, tags[REA__DT_CREL]),
                       REA__FORMAT_CREL, false);
    rea__apply_dynamic(dynamic, plt,
                       tags[REA__DT_PLTREL] == REA__DT_RELA       ? REA__FORMAT_RELA
                       : tags[REA__DT_PLTREL] == REA__DT_CREL_TAG ? REA__FORMAT_CREL
                                                                  : REA__FORMAT_REL,
                       true);
}

static void rea__load_as_dynamic(rea__dynamic *dynamic, uint64_t address, rea__reader entries) {
    rea__loader *loader = dynamic->loader;
    const uint64_t *tags = dynamic->tags;
    rea__read_dynamic_tags(dynamic, entries);
    rea__read_versions(dynamic);
    size_t symbol_count = rea__find_dynamic_symbols(dynamic);
    rea__apply_dynamic_tables(dynamic);
    rea__define_dynamic_symbols(dynamic, symbol_count);
    /* The loader keeps its own handle and its resolver in the GOT's second and third words. */
    if (tags[REA__DT_JMPREL]) rea__add_variable(loader, loader->image->got, 3 * dynamic->elf->word);
    rea__add_variable(loader, address, entries.size);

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
    const rea__elf_section *section = rea__elf_section_of_type(elf, REA__SHT_DYNAMIC);
    if (segment && segment->file_size)
        rea__load_as_dynamic(
            &dynamic, segment->address,
            rea__part(elf->loader, segment->offset, segment->file_size, "its dynamic section"));
    else if (section && rea__elf_is_loaded(section))
        rea__load_as_dynamic(&dynamic, section->address, rea__elf_contents(elf, section));
    else
        rea__load_as_static(&dynamic);
    segment = rea__elf_segment_of_type(elf, REA__PT_INTERP);
    if (segment && segment->file_size)
        image->linkage.interpreter = rea__text_at(&elf->loader->file, segment->offset);
    image->is_executable |= (dynamic.tags[REA__DT_FLAGS_1] & FLAG_PIE) ||
                            (image->linkage.interpreter && !image->soname);
    /* Older linkers point a library's entry at the start of its code, where nothing enters. */
    if (!image->is_executable && !image->linkage.interpreter && image->linkage.needed.count)
        image->entry = 0;
}
