/* Opening a module's DWARF, and the files that it refers to: dwz's shared file and split units'
 * .dwo files. libdw would look for both itself, so each is checked here first. Nothing is
 * downloaded. */
#include "debug/dwarf.h"
#include "image/loader.h"

#ifdef REA_WITH_LIBDW
#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

/* libdw's handler for lack of memory takes no argument. */
static __thread rea__job *rea__dwarf_job;

void rea__dwarf_out_of_memory(void) {
    rea__fail(rea__dwarf_job, REA_ERROR_MEMORY, "out of memory");
}

void rea__dwarf_resume(rea__dwarf *dwarf) { rea__dwarf_job = dwarf->job; }

void rea__dwarf_damaged(rea__dwarf *dwarf) {
    const char *cause = dwarf_errmsg(0);
    rea__fail(dwarf->job, REA_ERROR_FORMAT, "its debug information is damaged (%s)",
              cause ? cause : "invalid DWARF");
}

typedef struct rea__dwarf_file {
    int descriptor; /* or -1 */
    Elf *elf;       /* NULL when it is another reader's */
    Dwarf *handle;
} rea__dwarf_file;

static void rea__close_dwarf_file(void *resource) {
    const rea__dwarf_file *file = (const rea__dwarf_file *)resource;
    dwarf_end(file->handle);
    elf_end(file->elf);
    if (file->descriptor >= 0) close(file->descriptor);
}

static rea__dwarf_file *rea__new_dwarf_file(rea__job *job) {
    rea__dwarf_file *file = REA__NEW(&job->keep, rea__dwarf_file, 1);
    file->descriptor = -1;
    rea__defer(job, rea__close_dwarf_file)->resource = file;
    return file;
}

/* Opens the ELF file at `path`, or else the one in `bytes`, which libelf may change. */
static rea__dwarf_file *rea__open_dwarf_file(rea__job *job, const char *path, rea__reader bytes) {
    rea__dwarf_file *file = rea__new_dwarf_file(job);
    if (path) {
        file->descriptor = open(path, O_RDONLY);
        file->elf = elf_begin(file->descriptor,
                              job->options.no_copy ? ELF_C_READ_MMAP_PRIVATE : ELF_C_READ, NULL);
    } else {
        file->elf = elf_memory((char *)bytes.bytes, bytes.size);
    }
    return file;
}

/* Returns whether libdw took the file. It has then read or mapped all that it needs. */
static bool rea__begin_dwarf(rea__dwarf_file *file) {
    file->handle = file->elf ? dwarf_begin_elf(file->elf, DWARF_C_READ, NULL) : NULL;
    if (file->handle) dwarf_new_oom_handler(file->handle, rea__dwarf_out_of_memory);
    if (file->descriptor >= 0) {
        elf_cntl(file->elf, ELF_C_FDDONE);
        close(file->descriptor);
        file->descriptor = -1;
    }
    return file->handle != NULL;
}

/* libdw passes over a section that it cannot unpack, and would then miss what that holds. */
static void rea__check_compression(rea__dwarf *dwarf, Elf *elf) {
    size_t names = 0;
    elf_getshdrstrndx(elf, &names);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        GElf_Chdr packing;
        if (!gelf_getshdr(section, &header) || !(header.sh_flags & SHF_COMPRESSED)) continue;
        const char *name = elf_strptr(elf, names, header.sh_name);
        if (!name || !rea__names_dwarf(name)) continue;
        bool is_zstd = gelf_getchdr(section, &packing) && packing.ch_type == 2;
        rea__fail(dwarf->job, REA_ERROR_FORMAT, "its debug information is %s",
                  is_zstd ? "compressed with zstd, which this libdw cannot read"
                          : "damaged (it does not unpack)");
    }
}

/* A path that the DWARF names, which may be relative to the folder of its own file. */
static const char *rea__path_from_dwarf(rea__dwarf *dwarf, const char *root, const char *name) {
    rea__arena *scratch = &dwarf->job->scratch;
    const rea__debug_source *source = dwarf->image->debug;
    if (*name == '/') return rea__format(scratch, "%s%s", root, name);
    return rea__path_beside(
        scratch,
        rea__resolve_links(scratch, root, source->path ? source->path : dwarf->image->path), name);
}

/* dwz moves what several files share into one that .gnu_debugaltlink names, with its build id. */
static void rea__open_shared_dwarf(rea__dwarf *dwarf) {
    rea__job *job = dwarf->job;
    const char *name, *root = dwarf->image->debug->root;
    const void *id, *found;
    ssize_t size = dwelf_dwarf_gnu_debugaltlink(dwarf->handle, &name, &id);
    if (size < 0) rea__dwarf_damaged(dwarf);
    if (!size) return;
    const char *paths[] = {
        rea__path_from_dwarf(dwarf, root, name),
        rea__path_of_build(&job->scratch, root,
                           rea__hex_text(&job->scratch, (const uint8_t *)id, (size_t)size))};
    for (size_t i = 0; i < REA__COUNT(paths) && !job->options.no_side_files; i++) {
        const char *path = rea__resolve_links(&job->scratch, root, paths[i]);
        if (!rea__file_identity(path)) continue;
        rea__dwarf_file *file = rea__open_dwarf_file(job, path, rea__reader_of(NULL, 0));
        bool fits = file->elf && dwelf_elf_gnu_build_id(file->elf, &found) == size &&
                    !memcmp(id, found, (size_t)size);
        if (!rea__begin_dwarf(file) || !fits) continue;
        dwarf_setalt(dwarf->handle, dwarf->shared = file->handle);
        return;
    }
    rea__fail(job, REA_ERROR_FORMAT,
              "its debug information needs %s, which is missing or of another build", name);
}

static rea__dwarf *rea__new_dwarf(rea__job *job, const rea__image *image) {
    rea__dwarf *dwarf = REA__NEW(&job->keep, rea__dwarf, 1);
    dwarf->job = job;
    dwarf->image = image;
    rea__dwarf_resume(dwarf);
    return dwarf;
}

rea__dwarf *rea__dwarf_open(rea__job *job, const rea__image *image) {
    const rea__debug_source *source = image->debug;
    if (!source || !image->bits) return NULL;
    rea__dwarf *dwarf = rea__new_dwarf(job, image);
    elf_version(EV_CURRENT);

    /* libdw finds split units beside a file only if it opens that by its path. */
    const char *path =
        source->path && rea__file_stamp(source->path) == source->stamp ? source->path : NULL;
    if (!path && !source->is_in_memory)
        rea__fail(job, REA_ERROR_FORMAT, "%s has changed since it was opened", source->path);
    rea__reader bytes = rea__reader_of(image->file, image->file_size);
    rea__dwarf_file *file;
    if (image->is_windows) {
        if (!source->is_in_memory) bytes = rea__try_read_file(job, &job->keep, path);
        file = rea__new_dwarf_file(job);
        file->elf = rea__dwarf_as_elf(dwarf, bytes);
    } else {
        if (!path) bytes = rea__copy_file(job, bytes.bytes, bytes.size);
        file = rea__open_dwarf_file(job, path, bytes);
    }
    if (file->elf && image->is_object && !image->is_windows) rea__relocate_dwarf(dwarf, file->elf);
    bool has_begun = rea__begin_dwarf(file);
    if (file->elf) rea__check_compression(dwarf, file->elf);
    if (!has_begun) rea__dwarf_damaged(dwarf);
    dwarf->handle = file->handle;
    rea__open_shared_dwarf(dwarf);
    rea__find_line_sections(dwarf);
    rea__list_units(dwarf);
    return dwarf;
}

static Dwarf *rea__another_handle(rea__dwarf *dwarf, Dwarf *other) {
    rea__dwarf_file *file = rea__new_dwarf_file(dwarf->job);
    file->handle = dwarf_begin_elf(dwarf_getelf(other), DWARF_C_READ, NULL);
    if (!file->handle) rea__dwarf_out_of_memory();
    dwarf_new_oom_handler(file->handle, rea__dwarf_out_of_memory);
    return file->handle;
}

rea__dwarf *rea__dwarf_open_beside(rea__job *job, const rea__dwarf *other) {
    if (other->has_split_units) return rea__dwarf_open(job, other->image);
    rea__dwarf *dwarf = rea__new_dwarf(job, other->image);
    dwarf->handle = rea__another_handle(dwarf, other->handle);
    if (other->shared) dwarf_setalt(dwarf->handle, rea__another_handle(dwarf, other->shared));
    dwarf->spans = other->spans;
    memcpy(dwarf->line_sections, other->line_sections, sizeof dwarf->line_sections);
    rea__list_units(dwarf);
    return dwarf;
}

/* Opening a pipe or a device can block, so libdw may not even try one. */
static bool rea__is_safe_to_open(const char *path) {
    struct stat status;
    return stat(path, &status) || S_ISREG(status.st_mode);
}

Dwarf_Die *rea__unit_die(rea__dwarf *dwarf, rea__dwarf_unit *unit) {
    if (!unit->is_split) return &unit->die;
    rea__job *job = dwarf->job;
    const char *name = rea__die_text(&unit->skeleton, DW_AT_dwo_name);
    const char *folder = rea__die_text(&unit->skeleton, DW_AT_comp_dir);
    if (!name) name = rea__die_text(&unit->skeleton, DW_AT_GNU_dwo_name);
    if (!name) rea__dwarf_damaged(dwarf);
    const char *in_folder = rea__format(&job->scratch, "%s/%s", folder ? folder : ".", name);
    Dwarf_Die split;
    split.addr = NULL;
    if (!job->options.no_side_files &&
        rea__is_safe_to_open(rea__path_from_dwarf(dwarf, "", name)) &&
        rea__is_safe_to_open(rea__path_from_dwarf(dwarf, "", in_folder)))
        dwarf_cu_info(unit->skeleton.cu, NULL, NULL, NULL, &split, NULL, NULL, NULL);
    if (split.addr) {
        dwarf_new_oom_handler(dwarf_cu_getdwarf(split.cu), rea__dwarf_out_of_memory);
        unit->die = split;
    } else if (!dwarf->warning && !job->options.no_side_files) {
        dwarf->warning = rea__format(
            &job->keep, "%s is missing or of another build, so its functions have only lines",
            name);
    }
    unit->is_split = false;
    return &unit->die;
}

#endif
