/* ELF: the headers, sections and symbols that objects and linked files share. */
#include "image/elf/elf.h"

enum { REA__EM_386 = 3, REA__EM_X86_64 = 62 };

static void rea__elf_read_sections(rea__elf *elf, uint64_t offset, size_t stride, uint64_t count,
                                   uint64_t names_index) {
    rea__loader *loader = elf->loader;
    size_t word = elf->word;
    if (stride < 16 + 6 * word) rea__malformed(loader, "its section headers are too small");
    /* Numbers that do not fit in the file's header are in the first section's. */
    rea__reader first = rea__part(loader, offset, stride, "its section headers");
    if (!count) count = (uint32_t)rea__field(&first, 8 + 3 * word, word);
    if (names_index == REA__SHN_XINDEX) names_index = rea__field(&first, 8 + 4 * word, 4);

    rea__reader table = rea__part(loader, offset, count * stride, "its section headers");
    elf->section_count = (size_t)count;
    elf->sections = REA__NEW(loader->scratch, rea__elf_section, elf->section_count);
    for (size_t i = 1; i < count; i++) {
        rea__elf_section *section = &elf->sections[i];
        rea__seek(&table, i * stride + 4);
        section->type = rea__u32(&table);
        section->flags = rea__read(&table, word);
        section->address = rea__read(&table, word);
        section->offset = rea__read(&table, word);
        section->size = rea__read(&table, word);
        section->link = rea__u32(&table);
        section->info = rea__u32(&table);
    }
    rea__reader names = rea__reader_of(NULL, 0);
    if (names_index < count)
        names = rea__string_table(rea__elf_contents(elf, &elf->sections[names_index]));
    for (size_t i = 0; i < count; i++)
        elf->sections[i].name = rea__text_at(&names, rea__field(&table, i * stride, 4));
}

static void rea__elf_read_segments(rea__elf *elf, uint64_t offset, size_t stride, size_t count) {
    rea__loader *loader = elf->loader;
    size_t word = elf->word;
    if (stride < 8 + 6 * word) rea__malformed(loader, "its program headers are too small");
    rea__reader table = rea__part(loader, offset, (uint64_t)count * stride, "its program headers");
    elf->segment_count = count;
    elf->segments = REA__NEW(loader->scratch, rea__elf_segment, count);
    for (size_t i = 0; i < count; i++) {
        rea__elf_segment *segment = &elf->segments[i];
        rea__seek(&table, i * stride);
        segment->type = rea__u32(&table);
        if (word == 8) segment->flags = rea__u32(&table);
        segment->offset = rea__read(&table, word);
        segment->address = rea__read(&table, word);
        rea__take(&table, word);
        segment->file_size = rea__read(&table, word);
        segment->size = rea__read(&table, word);
        if (word == 4) segment->flags = rea__u32(&table);
    }
}

bool rea__elf_open(rea__elf *elf, rea__loader *loader) {
    REA__ZERO(*elf);
    elf->loader = loader;
    rea__reader header = rea__part(loader, 0, 20, "its ELF header");
    uint8_t elf_class = header.bytes[4], byte_order = header.bytes[5];
    if (elf_class != 1 && elf_class != 2) rea__malformed(loader, "its ELF class is unknown");
    if (byte_order == 2) {
        rea__seek(&header, 18);
        elf->machine = (unsigned)rea__read_big_endian(&header, 2);
        return false;
    }
    size_t word = elf->word = (size_t)elf_class * 4;
    header = rea__part(loader, 0, 40 + 3 * word, "its ELF header");
    rea__seek(&header, 16);
    elf->type = rea__u16(&header);
    elf->machine = rea__u16(&header);
    rea__take(&header, 4);
    elf->entry = rea__read(&header, word);
    uint64_t segments = rea__read(&header, word), sections = rea__read(&header, word);
    rea__take(&header, 6);
    size_t segment_stride = rea__u16(&header), segment_count = rea__u16(&header);
    size_t section_stride = rea__u16(&header), section_count = rea__u16(&header);
    if (segments && segment_count)
        rea__elf_read_segments(elf, segments, segment_stride, segment_count);
    size_t names_index = rea__u16(&header);
    /* The loader reads no section headers, so those who hide a program's workings spoil them. */
    bool is_spoiled = sections >= REA__MAX_FILE_SIZE || section_stride != 16 + 6 * word ||
                      (section_count && names_index >= section_count);
    if (sections && section_stride && is_spoiled && elf->segment_count)
        rea__warn(loader->job, loader->image, "its section headers make no sense, and are ignored");
    else if (sections && section_stride)
        rea__elf_read_sections(elf, sections, section_stride, section_count, names_index);
    return true;
}

rea__reader rea__elf_contents(const rea__elf *elf, const rea__elf_section *section) {
    if (!section || section->type == REA__SHT_NOBITS) return rea__reader_of(NULL, 0);
    return rea__part(elf->loader, section->offset, section->size, "a section");
}

const rea__elf_section *rea__elf_section_of_type(const rea__elf *elf, uint32_t type) {
    for (size_t i = 0; i < elf->section_count; i++)
        if (elf->sections[i].type == type) return &elf->sections[i];
    return NULL;
}

const rea__elf_section *rea__elf_section_named(const rea__elf *elf, const char *name) {
    for (size_t i = 0; i < elf->section_count; i++)
        if (!strcmp(elf->sections[i].name, name)) return &elf->sections[i];
    return NULL;
}

const rea__elf_segment *rea__elf_segment_of_type(const rea__elf *elf, uint32_t type) {
    for (size_t i = 0; i < elf->segment_count; i++)
        if (elf->segments[i].type == type) return &elf->segments[i];
    return NULL;
}

const rea__elf_section *rea__elf_dwarf_section(const rea__elf *elf) {
    for (size_t i = 0; i < elf->section_count; i++)
        if (elf->sections[i].type == REA__SHT_PROGBITS && rea__names_dwarf(elf->sections[i].name))
            return &elf->sections[i];
    return NULL;
}

static const char *rea__build_id_in_notes(rea__loader *loader, uint64_t offset, uint64_t size) {
    enum { NT_GNU_BUILD_ID_TYPE = 3, LONGEST_ID = 64 };
    rea__reader notes = rea__slice(&loader->file, offset, size);
    rea__spend(loader, notes.size);
    while (rea__remaining(&notes)) {
        uint64_t name_size = rea__u32(&notes), id_size = rea__u32(&notes), type = rea__u32(&notes);
        const uint8_t *name = rea__take(&notes, (name_size + 3) / 4 * 4);
        const uint8_t *id = rea__take(&notes, (id_size + 3) / 4 * 4);
        loader->has_go_note |= name && name_size == 4 && !memcmp(name, "Go\0", 4);
        if (name && id && type == NT_GNU_BUILD_ID_TYPE && name_size == 4 &&
            !memcmp(name, "GNU", 4) && id_size >= 2 && id_size <= LONGEST_ID)
            return rea__hex_text(loader->keep, id, (size_t)id_size);
    }
    return NULL;
}

const char *rea__elf_build_id(const rea__elf *elf) {
    const char *id = NULL;
    for (size_t i = 0; i < elf->section_count && !id; i++)
        if (elf->sections[i].type == REA__SHT_NOTE)
            id =
                rea__build_id_in_notes(elf->loader, elf->sections[i].offset, elf->sections[i].size);
    for (size_t i = 0; i < elf->segment_count && !id; i++)
        if (elf->segments[i].type == REA__PT_NOTE)
            id = rea__build_id_in_notes(elf->loader, elf->segments[i].offset,
                                        elf->segments[i].file_size);
    return id;
}

bool rea__elf_is_loaded(const rea__elf_section *section) {
    bool is_thread_bss = (section->flags & REA__SHF_TLS) && section->type == REA__SHT_NOBITS;
    return (section->flags & REA__SHF_ALLOC) && !is_thread_bss;
}

static bool rea__elf_is_metadata(const rea__elf_section *section) {
    static const char *const prefixes[] = {
        ".eh_frame",  ".gcc_except_table", ".got.plt",     ".gopclntab",      ".orc_",
        "__ex_table", "__jump_table",      "__mcount_loc", "__patchable_fun", ".parainstructions",
        ".sframe",    ".altinstructions",  "__bug_table"};
    bool is_array = section->type >= REA__SHT_INIT_ARRAY && section->type <= REA__SHT_PREINIT_ARRAY;
    if (section->type != REA__SHT_PROGBITS && section->type != REA__SHT_NOBITS) return !is_array;
    for (size_t i = 0; i < REA__COUNT(prefixes); i++)
        if (section->name[0] && section->name[1] == prefixes[i][1] &&
            rea__has_prefix(section->name, prefixes[i]))
            return true;
    return false;
}

void rea__elf_add_section(const rea__elf *elf, const rea__elf_section *section) {
    const char *name = section->name;
    rea__segment *segment = rea__add_segment(elf->loader, name, section->address, section->size,
                                             rea__elf_contents(elf, section));
    /* The pieces that Linux may copy over its own code do not run where they lie. */
    segment->is_code =
        (section->flags & REA__SHF_EXECINSTR) && strcmp(name, ".altinstr_replacement") != 0;
    segment->is_writable = (section->flags & REA__SHF_WRITE) != 0;
    segment->is_stubs =
        segment->is_code && (rea__has_prefix(name, ".plt") || !strcmp(name, ".iplt"));
    segment->is_metadata = !segment->is_code && rea__elf_is_metadata(section);
    /* Only relocations write to these, whether or not the file has them made read-only afterwards.
     */
    if (segment->is_writable && (rea__has_prefix(name, ".data.rel.ro") || !strcmp(name, ".got") ||
                                 section->type == REA__SHT_INIT_ARRAY))
        rea__add_constant(elf->loader, section->address, section->size);
}

rea__elf_symbols rea__elf_symbols_of(const rea__elf *elf, const rea__elf_section *section) {
    rea__elf_symbols table;
    REA__ZERO(table);
    if (!section || section->link >= elf->section_count) return table;
    table.records = rea__elf_contents(elf, section);
    table.names = rea__string_table(rea__elf_contents(elf, &elf->sections[section->link]));
    table.wide_indices =
        rea__elf_contents(elf, rea__elf_section_of_type(elf, REA__SHT_SYMTAB_SHNDX));
    table.count = table.records.size / (8 + 2 * elf->word);
    return table;
}

rea__elf_symbol rea__elf_symbol_at(const rea__elf *elf, const rea__elf_symbols *table,
                                   size_t index) {
    enum { BIND_WEAK = 2, BIND_UNIQUE = 10, VISIBLE_PROTECTED = 3 };
    size_t word = elf->word;
    const uint8_t *record = table->records.bytes + index * (8 + 2 * word);
    const uint8_t *numbers = record + word, *flags = record + (word == 8 ? 4 : 12);
    unsigned binding = flags[0] >> 4, visibility = flags[1] & 3;
    if (index + 16 < table->count)
        rea__prefetch_text(rea__text_at(&table->names, rea__load(record + 16 * (8 + 2 * word), 4)));
    rea__elf_symbol symbol;
    symbol.name = rea__text_at(&table->names, rea__load(record, 4));
    symbol.value = rea__load(numbers, word);
    symbol.size = rea__load(numbers + word, word);
    symbol.section = (uint32_t)rea__load(flags + 2, 2);
    symbol.type = flags[0] & 15;
    symbol.binding = binding == BIND_WEAK || binding == BIND_UNIQUE ? REA__WEAK : REA__GLOBAL;
    if (!binding) symbol.binding = REA__LOCAL;
    symbol.is_protected = visibility == VISIBLE_PROTECTED;
    symbol.is_hidden = visibility && !symbol.is_protected;
    return symbol;
}

uint64_t rea__elf_section_of_symbol(const rea__elf *elf, const rea__elf_symbols *table,
                                    size_t index) {
    uint64_t section =
        rea__field(&table->records, index * (8 + 2 * elf->word) + (elf->word == 8 ? 6 : 14), 2);
    if (section == REA__SHN_XINDEX) return rea__field(&table->wide_indices, index * 4, 4);
    return section < REA__SHN_LORESERVE ? section : UINT64_MAX;
}

rea__symbol *rea__elf_define(rea__loader *loader, const rea__elf_symbol *symbol) {
    rea__symbol_kind kind;
    switch (symbol->type) {
    case REA__STT_NOTYPE: kind = REA__SYMBOL_LABEL; break;
    case REA__STT_OBJECT: kind = REA__SYMBOL_DATA; break;
    case REA__STT_FUNC: kind = REA__SYMBOL_FUNCTION; break;
    case REA__STT_GNU_IFUNC: kind = REA__SYMBOL_IFUNC; break;
    default: return NULL;
    }
    if (!symbol->section || symbol->section == REA__SHN_ABS || !*symbol->name ||
        !rea__segment_at(loader->image, symbol->value))
        return NULL;
    if (kind == REA__SYMBOL_LABEL && rea__has_prefix(symbol->name, ".L")) return NULL;
    rea__symbol *defined =
        rea__add_symbol(loader, symbol->name, symbol->value, kind, symbol->binding);
    defined->size = REA__MIN(symbol->size, UINT64_MAX - symbol->value);
    return defined;
}

rea__import rea__elf_import(const rea__elf_symbol *symbol) {
    rea__import import = rea__import_named(symbol->name);
    import.is_weak = symbol->binding == REA__WEAK;
    import.is_data = symbol->type == REA__STT_OBJECT || symbol->type == REA__STT_TLS;
    if (symbol->section) {
        import.module = REA__THIS_MODULE;
        import.address = symbol->value;
        import.is_ifunc = symbol->type == REA__STT_GNU_IFUNC;
    }
    return import;
}

bool rea__elf_split_version(rea__loader *loader, const char **name, const char **version) {
    const char *at = strchr(*name, '@');
    size_t length = at ? (size_t)(at - *name) : strlen(*name);
    rea__spend(loader, length / 4);
    if (!at || !length) return false;
    rea__spend(loader, length);
    *name = rea__copy_text(loader->keep, *name, length);
    *version = at + 1 + (at[1] == '@');
    return at[1] != '@';
}

static const char *rea__elf_other_machine(const rea__elf *elf) {
    static const struct {
        unsigned machine;
        const char *name;
    } machines[] = {{2, "SPARC"},        {8, "MIPS"},       {20, "PowerPC"}, {21, "PowerPC"},
                    {22, "s390"},        {40, "ARM"},       {43, "SPARC"},   {50, "Itanium"},
                    {62, "the x32 ABI"}, {83, "AVR"},       {94, "Xtensa"},  {183, "ARM (AArch64)"},
                    {190, "CUDA"},       {224, "AMD GPUs"}, {243, "RISC-V"}, {247, "BPF"},
                    {258, "LoongArch"}};
    const char *name = rea__format(elf->loader->scratch, "processor %u", elf->machine);
    for (size_t i = 0; i < REA__COUNT(machines); i++)
        if (machines[i].machine == elf->machine) name = machines[i].name;
    return rea__format(elf->loader->keep, "an ELF file for %s, not for x86-64 or i386", name);
}

/* Why a file for x86 has no code to analyse, or NULL. */
static const char *rea__elf_without_code(const rea__elf *elf) {
    if (elf->type == REA__ET_CORE) return "a core dump; give the program that made it";
    if (elf->type < REA__ET_REL || elf->type > REA__ET_DYN) return "an ELF file of an unknown type";
    bool has_code = false, has_bytecode = false;
    bool lost_code =
        rea__elf_section_named(elf, ".debug_info.dwo") && !rea__elf_section_named(elf, ".text");
    for (size_t i = 0; i < elf->section_count; i++) {
        const rea__elf_section *section = &elf->sections[i];
        if ((section->flags & REA__SHF_EXECINSTR) && section->size)
            *(section->type == REA__SHT_NOBITS ? &lost_code : &has_code) = true;
        else if (rea__has_prefix(section->name, ".gnu.lto_"))
            has_bytecode = true;
    }
    if (has_code) return NULL;
    if (lost_code) return "holds only debug information; give the file that it belongs to";
    if (has_bytecode) {
        rea__elf_symbols table =
            rea__elf_symbols_of(elf, rea__elf_section_of_type(elf, REA__SHT_SYMTAB));
        for (size_t i = 0; i < table.count; i++)
            if (!strcmp(rea__elf_symbol_at(elf, &table, i).name, "__gnu_lto_slim"))
                return REA__GCC_BYTECODE;
    }
    /* UPX keeps no sections, and puts its own header just after the program headers. */
    size_t packer = 40 + 3 * elf->word + elf->segment_count * (8 + 6 * elf->word) + 4;
    rea__reader mark = rea__rest(&elf->loader->file, packer);
    return REA__HAS_MAGIC(mark, "UPX!") ? REA__PACKED_WITH_UPX : NULL;
}

void rea__load_elf(rea__loader *loader) {
    rea__image *image = loader->image;
    rea__elf elf;
    bool is_little_endian = rea__elf_open(&elf, loader);
    image->format = "elf";
    image->pointer_size = (unsigned)elf.word;
    if (!is_little_endian || elf.machine != (elf.word == 8 ? REA__EM_X86_64 : REA__EM_386)) {
        image->not_x86 = rea__elf_other_machine(&elf);
    } else {
        image->not_x86 = rea__elf_without_code(&elf);
        if (image->not_x86) return;
        image->bits = image->pointer_size * 8;
    }
    image->build_id = rea__elf_build_id(&elf);
    if (elf.type == REA__ET_EXEC || elf.type == REA__ET_DYN)
        rea__elf_load_linked(&elf);
    else if (image->bits)
        rea__elf_load_object(&elf);
    rea__resize(loader->scratch, elf.sections, elf.section_count * sizeof *elf.sections, 0);
}
