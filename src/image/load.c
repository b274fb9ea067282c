/* The way in: tells a file's format from its first bytes, and hands it to that format's reader. */
#include "image/names/names_file.h"
#include "image/search/search.h"

void rea__load_by_format(rea__loader *loader) {
    rea__image *image = loader->image;
    rea__reader file = loader->file, boot_header = rea__rest(&file, 0x202);
    if (!file.size) rea__fail(loader->job, REA_ERROR_FORMAT, "the file is empty");
    if (REA__HAS_MAGIC(file, "\177ELF"))
        rea__load_elf(loader);
    else if (REA__HAS_MAGIC(boot_header, "HdrS"))
        image->not_x86 =
            "a compressed Linux kernel; give its vmlinux, or unpack it with extract-vmlinux";
    else if (REA__HAS_MAGIC(file, "MZ"))
        rea__load_pe(loader);
    else if (rea__is_coff_object(file))
        rea__load_coff_object(loader);
    else
        image->not_x86 = rea__describe_foreign(file);
    if (image->not_x86 && !image->segments.count) {
        rea__add_segment(loader, "", 0, file.size, file);
        rea__seal_segments(loader);
    }
    rea__finish_image(loader);
}

static void rea__load_bytes(rea__job *job, rea__reader file, const char *name, bool is_on_disk,
                            rea__images *images) {
    rea__loader loader;
    rea__start_image(&loader, job, file, rea__copy_text(&job->keep, name, strlen(name)));
    loader.is_on_disk = is_on_disk;
    if (rea__is_archive(file)) {
        rea__load_archive(&loader, images);
    } else {
        rea__load_by_format(&loader);
        REA__PUSH(&job->keep, *images, loader.image);
    }
}

void rea__load_file(rea__job *job, const char *path, rea__images *images) {
    const char *outer = job->subject;
    job->subject = path;
    rea__load_bytes(job, rea__read_file(job, &job->keep, path, false), path, true, images);
    job->subject = outer;
}

void rea__load_memory(rea__job *job, const void *bytes, size_t size, const char *name,
                      rea__images *images) {
    const char *outer = job->subject;
    job->subject = name = name ? name : "memory";
    rea__load_bytes(job, rea__copy_file(job, bytes, size), name, false, images);
    job->subject = outer;
}

static void rea__add_raw_entries(rea__loader *loader, const rea_raw_layout *layout, uint64_t end) {
    if (!layout->entry_count) rea__add_start(loader, loader->image->entry = layout->address);
    for (size_t i = 0; i < layout->entry_count; i++) {
        const rea_raw_entry *entry = &layout->entries[i];
        if (entry->address < layout->address || entry->address >= end)
            rea__fail(loader->job, REA_ERROR_ARGUMENT,
                      "the entry point 0x%llx lies outside the code, from 0x%llx to 0x%llx",
                      (unsigned long long)entry->address, (unsigned long long)layout->address,
                      (unsigned long long)end);
        rea__add_start(loader, entry->address);
        if (entry->name)
            rea__add_symbol(loader, rea__copy_text(loader->keep, entry->name, strlen(entry->name)),
                            entry->address, REA__SYMBOL_FUNCTION, REA__GLOBAL);
    }
}

void rea__load_code(rea__job *job, const void *bytes, size_t size, uint64_t address, unsigned bits,
                    rea__images *images) {
    rea_raw_layout layout = {address, address + size, bits, NULL, 0};
    rea__load_raw(job, bytes, size, "code", &layout, images);
}

void rea__load_raw(rea__job *job, const void *bytes, size_t size, const char *name,
                   const rea_raw_layout *layout, rea__images *images) {
    uint64_t address = layout->address;
    unsigned bits = layout->bits;
    if (bits != 32 && bits != 64)
        rea__fail(job, REA_ERROR_ARGUMENT, "code has 32 or 64 bits, not %u", bits);
    if (!size) rea__fail(job, REA_ERROR_ARGUMENT, "the code is empty");
    uint64_t last = bits == 32 ? UINT32_MAX : UINT64_MAX;
    /* A ROM may end at the very top of 32-bit memory. */
    if (address > last || size - (bits == 32) > last - address)
        rea__fail(job, REA_ERROR_ARGUMENT, "the code does not fit in %u-bit addresses", bits);
    if (layout->data && layout->data <= address)
        rea__fail(job, REA_ERROR_ARGUMENT, "the data must start after the first byte");
    size_t code_size = layout->data ? (size_t)REA__MIN(layout->data - address, size) : size;
    rea__loader loader;
    rea__start_image(&loader, job, rea__copy_file(job, bytes, size),
                     rea__copy_text(&job->keep, name, strlen(name)));
    rea__image *image = loader.image;
    image->format = "code";
    image->bits = bits;
    image->pointer_size = bits / 8;
    image->is_fixed = true;
    image->base = address;
    rea__segment *code = rea__add_segment(&loader, ".text", address, code_size,
                                          rea__reader_of(loader.file.bytes, code_size));
    code->is_code = true;
    code->is_writable = !layout->data;
    if (code_size < size)
        rea__add_segment(&loader, ".data", layout->data, size - code_size,
                         rea__rest(&loader.file, code_size))
            ->is_writable = true;
    rea__seal_segments(&loader);
    rea__add_raw_entries(&loader, layout, address + code_size);
    rea__finish_image(&loader);
    REA__PUSH(&job->keep, *images, image);
}

static const char *rea__platform_name(const rea__image *image) {
    if (image->is_windows) return image->bits == 64 ? "x86-64 Windows" : "i386 Windows";
    return image->bits == 64 ? "x86-64 ELF" : "i386 ELF";
}

/* No linker would take them together, so one of them is likely a slip. */
static void rea__warn_of_mixed_platforms(rea__job *job, const rea__images *images) {
    const rea__image *first = NULL;
    for (size_t i = 0; i < images->count; i++) {
        rea__image *image = images->items[i];
        if (!image->bits || !image->segments.count) continue;
        if (!first) first = image;
        if (image->bits == first->bits && image->is_windows == first->is_windows) continue;
        rea__warn(job, image,
                  rea__format(&job->scratch,
                              "is for %s, and does not link with %s, which is for %s",
                              rea__platform_name(image), first->name, rea__platform_name(first)));
        return;
    }
}

rea__inputs *rea__finish_loading(rea__job *job, rea__images *images) {
    if (job->options.linker_map)
        rea__fail(job, REA_ERROR_ARGUMENT, "%s: a map needs a linked x86 file to name",
                  job->options.linker_map);
    rea__warn_of_mixed_platforms(job, images);
    rea__identify_loader(images);
    if (job->options.libraries) rea__load_libraries(job, images);
    rea__order_modules(job, images);
    rea__inputs *inputs = rea__job_inputs(job);
    if (inputs->names) rea__match_builds(job, inputs->names, images);
    return inputs;
}

void rea__unwind_rows_of(rea__arena *arena, const rea__image *image, const rea__unwind_range *range,
                         rea__unwind_rows *rows) {
    switch (range->format) {
    case REA__UNWIND_WINDOWS: rea__windows_rows(arena, image, range, rows); break;
    case REA__UNWIND_GO: rea__go_rows(arena, image, range, rows); break;
    default: rea__dwarf_rows(arena, image, range, rows);
    }
}
