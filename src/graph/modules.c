/* The public view of a program's images. */
#include "graph/narrow/narrow.h"

void rea__list_modules(rea__job *job, rea_program *program) {
    program->modules = REA__NEW(&job->keep, rea_module, program->images.count);
    for (size_t i = 0; i < program->images.count; i++) {
        const rea__image *image = program->images.items[i];
        rea_module *module = &program->modules[i];
        module->id = (rea_id)i;
        module->name = image->name;
        module->path = image->path;
        module->member = image->member;
        module->format = image->format;
        module->not_x86 = image->not_x86;
        module->soname = image->soname;
        module->build_id = image->build_id;
        module->bits = image->bits;
        module->is_object = image->is_object;
        module->is_executable = image->is_executable;
        module->is_needed = image->linkage.is_needed;
        module->is_incomplete = image->is_incomplete;
        module->has_debug_information = image->debug != NULL;
        module->base = image->base;
        module->entry = image->entry;
        module->needed = image->linkage.needed.items;
        module->needed_count = image->linkage.needed.count;
        module->warnings = image->warnings.items;
        module->warning_count = image->warnings.count;
        module->segment_count = image->segments.count;
        module->symbol_count = image->symbols.count;
        module->import_count = image->imports.count;
    }
}

const rea_module *rea_modules(const rea_program *program, size_t *count) {
    if (count) *count = program->images.count;
    return program->modules;
}

const char *const *rea_input_files(const rea_program *program, size_t *count) {
    if (count) *count = program->inputs->paths.count;
    return program->inputs->paths.items;
}

static const rea__image *rea__image_of_module(const rea_program *program, rea_id module) {
    const rea__images *images = program->narrowing ? &program->narrowing->loaded : &program->images;
    return module < images->count ? images->items[module] : NULL;
}

bool rea_module_segment(const rea_program *program, rea_id module, size_t index,
                        rea_segment *segment) {
    const rea__image *image = rea__image_of_module(program, module);
    if (!image || index >= image->segments.count) return false;
    const rea__segment *from = &image->segments.items[index];
    rea_segment shown = {from->name, from->start,   from->end - from->start, from->bytes,
                         from->size, from->is_code, from->is_writable};
    *segment = shown;
    return true;
}

bool rea_module_symbol(const rea_program *program, rea_id module, size_t index,
                       rea_symbol *symbol) {
    const rea__image *image = rea__image_of_module(program, module);
    if (!image || index >= image->symbols.count) return false;
    const rea__symbol *from = &image->symbols.items[index];
    rea_symbol shown = {from->name,
                        from->version,
                        from->address,
                        from->size,
                        (rea_symbol_kind)from->kind,
                        (rea_binding)from->binding,
                        from->is_exported};
    *symbol = shown;
    return true;
}

bool rea_module_import(const rea_program *program, rea_id module, size_t index,
                       rea_import *import) {
    const rea__image *image = rea__image_of_module(program, module);
    if (!image || index >= image->imports.count) return false;
    const rea__import *from = &image->imports.items[index];
    rea_import shown = {from->name,
                        from->version,
                        from->library,
                        from->ordinal,
                        rea__import_address(image, index),
                        from->is_weak,
                        from->is_own};
    *import = shown;
    return true;
}

rea_id rea_segment_at(const rea_program *program, rea_id module, uint64_t address) {
    const rea__image *image = rea__image_of_module(program, module);
    const rea__segment *segment = image ? rea__segment_at(image, address) : NULL;
    return segment ? (rea_id)(segment - image->segments.items) : REA_NONE;
}

rea_id rea_symbol_before(const rea_program *program, rea_id module, uint64_t address) {
    const rea__image *image = rea__image_of_module(program, module);
    const rea__segment *segment = image ? rea__segment_at(image, address) : NULL;
    if (!segment) return REA_NONE;
    const rea__symbol *symbols = image->symbols.items;
    size_t rank = rea__rank(symbols, image->symbols.count, sizeof *symbols, address);
    if (!rank || symbols[rank - 1].address < segment->start) return REA_NONE;
    return (rea_id)rea__rank_below(symbols, rank, sizeof *symbols, symbols[rank - 1].address);
}

size_t rea_read(const rea_program *program, rea_id module, uint64_t address, void *out,
                size_t size) {
    const rea__image *image = rea__image_of_module(program, module);
    size_t done = 0;
    while (image && done < size) {
        const rea__segment *segment = rea__segment_at(image, address + done);
        if (!segment) break;
        rea__reader held = rea__reader_at(image, address + done);
        size_t part = (size_t)REA__MIN(size - done, segment->end - (address + done));
        size_t copied = REA__MIN(part, held.size);
        if (copied) memcpy((uint8_t *)out + done, held.bytes, copied);
        memset((uint8_t *)out + done + copied, 0, part - copied);
        done += part;
    }
    return done;
}

uint64_t rea_shown_address(const rea_program *program, rea_id module, uint64_t address) {
    const rea__image *image = rea__image_of_module(program, module);
    return image ? rea__shown_address(image, address) : address;
}
