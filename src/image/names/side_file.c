/* Files beside an image that name its functions: debug files, PDBs and linker maps. One that is
 * broken or of another build costs a warning and adds no name. */
#include "image/loader.h"

typedef struct rea__side_file {
    rea__loader *loader;
    const char *path;
    rea__side_reader *read;
    void *context;
} rea__side_file;

static void rea__run_side_reader(rea__job *job, void *context) {
    const rea__side_file *side = (const rea__side_file *)context;
    rea__loader *loader = side->loader;
    rea__image *image = loader->image;
    size_t first = image->symbols.count;
    job->subject = side->path;
    /* With no build id, only a checksum of all its bytes tells that a debug file fits. */
    loader->file = rea__read_file(job, loader->scratch, side->path, !image->build_id);
    loader->budget += (uint64_t)loader->file.size * REA__STEPS_PER_BYTE;
    side->read(loader, side->context);
    for (size_t i = first; i < image->symbols.count; i++) {
        const char **name = &image->symbols.items[i].name;
        size_t length = strlen(*name);
        rea__spend(loader, length);
        *name = rea__copy_text(loader->keep, *name, length);
    }
}

bool rea__read_named_side_file(rea__loader *loader, const char *path, rea__side_reader *read,
                               void *context) {
    rea__side_file side = {loader, path, read, context};
    rea__reader file = loader->file;
    size_t symbol_count = loader->image->symbols.count;
    uint64_t budget = loader->budget;
    bool succeeded = rea__attempt(loader->job, rea__run_side_reader, &side);
    loader->file = file;
    if (succeeded) return true;
    loader->image->symbols.count = symbol_count;
    loader->budget = budget;
    return false;
}

bool rea__read_side_file(rea__loader *loader, const char *path, rea__side_reader *read,
                         void *context) {
    rea__job *job = loader->job;
    if (!rea__wants_side_files(loader) || !rea__file_identity(path)) return false;
    if (rea__read_named_side_file(loader, path, read, context)) return true;
    rea__warn(job, loader->image,
              rea__format(loader->scratch, "%s; its names are not used", job->error.message));
    return false;
}

void rea__other_build(rea__loader *loader) {
    rea__fail(loader->job, REA_ERROR_FORMAT, "it belongs to another build");
}

const char *rea__root_of(rea__job *job) {
    const char *root = job->options.root ? job->options.root : "";
    size_t length = strlen(root);
    while (length && root[length - 1] == '/') length--;
    return rea__copy_text(&job->scratch, root, length);
}

/* A debug link is a file name and, at the next multiple of four, the CRC-32 of that file. */
void rea__check_debug_link(rea__loader *loader, rea__reader link) {
    uint32_t table[256], checksum = UINT32_MAX;
    for (uint32_t i = 0; i < 256; i++) {
        table[i] = i;
        for (int bit = 0; bit < 8; bit++) table[i] = table[i] >> 1 ^ (table[i] & 1) * 0xedb88320u;
    }
    for (size_t i = 0; i < loader->file.size; i++)
        checksum = checksum >> 8 ^ table[(checksum ^ loader->file.bytes[i]) & 0xff];
    rea__read_text(&link);
    if ((uint32_t)~checksum != rea__field(&link, (link.at + 3) / 4 * 4, 4))
        rea__other_build(loader);
}

/* Looks where GDB does. */
bool rea__follow_debug_link(rea__loader *loader, rea__reader link, rea__side_reader *read,
                            void *context) {
    const char *name = rea__file_name(rea__read_text(&link));
    if (!*name || !rea__wants_side_files(loader)) return false;
    rea__arena *scratch = loader->scratch;
    const char *root = rea__root_of(loader->job), *path = loader->image->path;
    const char *folder = rea__folder_of(scratch, rea__resolve_links(scratch, root, path));
    const char *inside = folder + (rea__has_prefix(folder, root) ? strlen(root) : 0);
    const char *places[] = {rea__format(scratch, "%s/%s", folder, name),
                            rea__format(scratch, "%s/.debug/%s", folder, name),
                            rea__format(scratch, "%s/usr/lib/debug%s/%s", root, inside, name)};
    uint64_t itself = rea__file_identity(path);
    for (size_t i = 0; i < REA__COUNT(places); i++)
        if (rea__file_identity(places[i]) != itself &&
            rea__read_side_file(loader, places[i], read, context))
            return true;
    return false;
}

rea__debug_source *rea__note_dwarf(rea__loader *loader, bool is_side_file) {
    rea__debug_source *source = REA__NEW(loader->keep, rea__debug_source, 1);
    const char *path = is_side_file ? loader->job->subject : loader->image->path;
    bool is_file = is_side_file || (loader->is_on_disk && !loader->is_member);
    source->stamp = is_file ? rea__file_stamp(path) : 0;
    if (source->stamp) source->path = rea__format(loader->keep, "%s", path);
    source->is_in_memory = !is_side_file;
    source->root = rea__format(loader->keep, "%s", rea__root_of(loader->job));
    loader->image->debug = source;
    return source;
}
