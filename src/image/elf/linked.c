/* ELF executables and shared libraries. Sections give the layout where the file has them, since
 * they tell code from data better; all else comes from the program headers, as for the loader. */
#include "image/elf/elf.h"

static bool rea__elf_has_code_sections(const rea__elf *elf) {
    for (size_t i = 0; i < elf->section_count; i++)
        if (rea__elf_is_loaded(&elf->sections[i]) && (elf->sections[i].flags & REA__SHF_EXECINSTR))
            return true;
    return false;
}

/* Linker scripts for firmware often put read-only data, or all data, in the section of the code. */
static bool rea__elf_has_data_in_code(const rea__image *image) {
    bool has_constants = false;
    for (size_t i = 0; i < image->segments.count; i++) {
        const rea__segment *segment = &image->segments.items[i];
        if (segment->is_code && segment->is_writable) return true;
        has_constants |= rea__has_prefix(segment->name, ".rodata");
    }
    return !has_constants;
}

static void rea__elf_lay_out(rea__elf *elf) {
    rea__loader *loader = elf->loader;
    rea__image *image = loader->image;
    bool has_sections = rea__elf_has_code_sections(elf);
    elf->is_bare = !has_sections;
    uint64_t lowest = UINT64_MAX;
    for (size_t i = 0; i < elf->segment_count; i++) {
        const rea__elf_segment *load = &elf->segments[i];
        if (load->type != REA__PT_LOAD) continue;
        rea__part(loader, load->offset, load->file_size, "a segment");
        lowest = REA__MIN(lowest, load->address);
        if (elf->is_bare) rea__elf_add_bare_segment(elf, load);
    }
    if (lowest == UINT64_MAX && !has_sections) rea__malformed(loader, "it has nothing to load");
    image->base = lowest == UINT64_MAX ? 0 : lowest & ~(uint64_t)0xfff;
    for (size_t i = 0; has_sections && i < elf->section_count; i++)
        if (rea__elf_is_loaded(&elf->sections[i])) rea__elf_add_section(elf, &elf->sections[i]);
    rea__seal_segments(loader);
    loader->has_data_in_code =
        !rea__elf_segment_of_type(elf, REA__PT_DYNAMIC) && rea__elf_has_data_in_code(image);

    const rea__elf_segment *relro = rea__elf_segment_of_type(elf, REA__PT_GNU_RELRO);
    if (relro) rea__add_constant(loader, relro->address, relro->size);
    const rea__segment *got = rea__segment_named(image, ".got");

    const rea__segment *plt_slots = rea__segment_named(image, ".got.plt");
    if (plt_slots || got) image->got = (plt_slots ? plt_slots : got)->start;
}

static void rea__elf_add_symbol_table(rea__loader *loader, const rea__elf *from) {
    rea__elf_symbols table =
        rea__elf_symbols_of(from, rea__elf_section_of_type(from, REA__SHT_SYMTAB));
    REA__RESERVE(loader->keep, loader->image->symbols, loader->image->symbols.count + table.count);
    for (size_t i = 1; i < table.count; i++) {
        rea__elf_symbol symbol = rea__elf_symbol_at(from, &table, i);
        rea__symbol *defined = rea__elf_define(loader, &symbol);
        if (!defined || symbol.binding == REA__LOCAL) continue;
        /* The dynamic symbol of this name has the version. */
        const char *version;
        defined->is_old_version = rea__elf_split_version(loader, &defined->name, &version);
    }
}

/* `strip -x` and `strip -K` leave a symbol table, but no static function in it. */
static bool rea__names_static_functions(const rea__image *image) {
    for (size_t i = 0; i < image->symbols.count; i++) {
        const rea__symbol *symbol = &image->symbols.items[i];
        if (symbol->binding == REA__LOCAL && symbol->kind == REA__SYMBOL_FUNCTION) return true;
    }
    return false;
}

typedef struct rea__debug_file_search {
    rea__reader link; /* .gnu_debuglink */
    bool wants_names;
} rea__debug_file_search;

static void rea__elf_open_side_file(rea__elf *side, rea__loader *loader) {
    if (!REA__HAS_MAGIC(loader->file, "\177ELF") || !rea__elf_open(side, loader))
        rea__malformed(loader, "it is no ELF file");
}

static void rea__elf_read_debug_file(rea__loader *loader, void *context) {
    const rea__debug_file_search *search = (const rea__debug_file_search *)context;
    rea__elf debug;
    rea__elf_open_side_file(&debug, loader);
    const char *wanted = loader->image->build_id, *id = rea__elf_build_id(&debug);
    if (!wanted)
        rea__check_debug_link(loader, search->link);
    else if (!id || strcmp(id, wanted) != 0)
        rea__other_build(loader);
    if (search->wants_names) rea__elf_add_symbol_table(loader, &debug);
    if (rea__elf_dwarf_section(&debug)) rea__note_dwarf(loader, true);
}

static bool rea__elf_find_debug_file(rea__loader *loader, rea__debug_file_search *search) {
    const char *id = loader->image->build_id;
    if (id) {
        const char *path = rea__path_of_build(loader->scratch, rea__root_of(loader->job), id);
        if (rea__read_side_file(loader, path, rea__elf_read_debug_file, search)) return true;
    }
    return rea__follow_debug_link(loader, search->link, rea__elf_read_debug_file, search);
}

static void rea__elf_add_mini_debug_names(rea__job *job, void *context) {
    rea__elf names;
    job->subject = ".gnu_debugdata";
    rea__elf_open_side_file(&names, (rea__loader *)context);
    rea__elf_add_symbol_table((rea__loader *)context, &names);
}

static bool rea__elf_read_mini_debug_file(const rea__elf *elf) {
    rea__loader inner = *elf->loader;
    inner.file = rea__elf_mini_debug_file(elf);
    if (!inner.file.size) return false;
    elf->loader->budget = inner.budget += (uint64_t)inner.file.size * REA__STEPS_PER_BYTE;
    if (rea__attempt(inner.job, rea__elf_add_mini_debug_names, &inner)) return true;
    rea__warn(inner.job, inner.image,
              rea__format(inner.scratch, "%s; its names are not used", inner.job->error.message));
    return false;
}

/* The address of .eh_frame, or 0. */
static uint64_t rea__elf_eh_frame(const rea__elf *elf) {
    const rea__image *image = elf->loader->image;
    const rea__segment *section = rea__segment_named(image, ".eh_frame");
    const rea__elf_segment *header = rea__elf_segment_of_type(elf, REA__PT_GNU_EH_FRAME);
    if (section) return section->start;
    if (header) return rea__eh_frame_of_header(image, header->address);
    return elf->is_bare ? rea__elf_find_eh_frame(elf) : 0;
}

/* A static program and the dynamic loader run their own start-up code before RELRO is sealed, and
 * keep there what they learn, such as the processor's features and the vDSO's functions. Those
 * words are still zero in the file. */
static void rea__elf_mark_start_up_variables(const rea__elf *elf) {
    rea__loader *loader = elf->loader;
    const rea__elf_segment *relro = rea__elf_segment_of_type(elf, REA__PT_GNU_RELRO);
    const rea__elf_section *section = rea__elf_section_named(elf, ".data.rel.ro");
    if ((!relro && !section) || loader->image->linkage.needed.count || !loader->image->entry)
        return;
    uint64_t start = relro ? relro->address : section->address,
             size = relro ? relro->size : section->size;
    rea__reader bytes = rea__elf_loaded_at(elf, start);
    for (size_t at = 0; at < REA__MIN(bytes.size, size); at += elf->word)
        if (!rea__field(&bytes, at, elf->word)) rea__add_variable(loader, start + at, elf->word);
}

void rea__elf_load_linked(rea__elf *elf) {
    rea__loader *loader = elf->loader;
    rea__image *image = loader->image;
    image->is_fixed = image->is_executable = elf->type == REA__ET_EXEC;
    image->entry = elf->entry;
    rea__elf_lay_out(elf);
    rea__elf_load_dynamic(elf);
    rea__elf_add_symbol_table(loader, elf);
    if (!image->bits) return;
    rea__elf_mark_start_up_variables(elf);
    rea__read_kernel_exports(loader);

    const rea__elf_section *dwarf = rea__elf_dwarf_section(elf);
    /* The copy of a large file leaves its debug sections empty. */
    if (dwarf) rea__note_dwarf(loader, false)->is_in_memory = dwarf->size != 0;
    bool has_names = rea__elf_section_of_type(elf, REA__SHT_SYMTAB) != NULL;
    rea__debug_file_search search = {
        rea__elf_contents(elf, rea__elf_section_named(elf, ".gnu_debuglink")),
        !has_names || !rea__names_static_functions(image)};
    if (search.wants_names || !dwarf) has_names |= rea__elf_find_debug_file(loader, &search);
    if (!has_names) has_names = rea__elf_read_mini_debug_file(elf);
    search.wants_names = true;
    bool is_kernel =
        rea__segment_named(image, "__ksymtab_strings") || rea__segment_named(image, "__ex_table");
    if (is_kernel && !has_names) rea__read_kallsyms(loader);
    rea__read_go_table(loader, !has_names);
    rea__name_sources sources = {has_names, 0, rea__elf_read_debug_file, &search};
    rea__find_linker_map(loader, sources);
    loader->scans_for_pointers |= elf->type == REA__ET_EXEC;
    if (is_kernel) rea__doubt_kernel_patches(loader);
    if (loader->job->options.no_unwind) return;
    loader->eh_frame = rea__elf_eh_frame(elf);
    loader->has_detours = is_kernel;
}
