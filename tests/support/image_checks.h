/* What later layers rely on in any image, however odd its file. */
#ifndef IMAGE_CHECKS_H
#define IMAGE_CHECKS_H

#include "image/image.h"

#include <stdio.h>
#include <stdlib.h>

#define REQUIRE(condition)                                                                         \
    ((condition) ? (void)0 : (fprintf(stderr, "broken image: %s\n", #condition), abort()))

#define REQUIRE_SORTED(array)                                                                      \
    for (size_t k = 1; k < (array).count; k++)                                                     \
    REQUIRE(rea__key_at((array).items, k - 1, sizeof *(array).items) <=                            \
            rea__key_at((array).items, k, sizeof *(array).items))

static void check_segments(const rea__image *image) {
    for (size_t i = 0; i < image->segments.count; i++) {
        const rea__segment *segment = &image->segments.items[i];
        REQUIRE(segment->start < segment->end && segment->size <= segment->end - segment->start);
        REQUIRE(!i || segment[-1].end <= segment->start);
        REQUIRE(image->bits != 32 || segment->end <= UINT32_MAX);
        REQUIRE(strlen(segment->name) <= image->file_size + 8);
        volatile uint8_t last = segment->size ? segment->bytes[segment->size - 1] : 0;
        (void)last;
    }
    for (size_t i = 0; i < image->constants.count; i++) {
        const rea__range *range = &image->constants.items[i];
        REQUIRE(range->start < range->end && (!i || range[-1].end <= range->start));
    }
}

static void check_image(rea__arena *scratch, const rea__image *image) {
    REQUIRE(!image->bits == !!image->not_x86);
    check_segments(image);
    REQUIRE_SORTED(image->symbols);
    REQUIRE_SORTED(image->unwind);
    REQUIRE_SORTED(image->landings);
    REQUIRE_SORTED(image->starts);
    REQUIRE_SORTED(image->pointers);
    for (size_t i = 0; i < image->symbols.count; i++) {
        const rea__symbol *symbol = &image->symbols.items[i];
        REQUIRE(strlen(symbol->name) != SIZE_MAX && rea__segment_at(image, symbol->address));
    }
    for (size_t i = 0; i < image->imports.count; i++) {
        REQUIRE(strlen(image->imports.items[i].name) != SIZE_MAX);
        REQUIRE(!rea__segment_at(image, rea__import_address(image, i)));
    }
    for (size_t i = 0; i < image->starts.count; i++)
        REQUIRE(rea__segment_at(image, image->starts.items[i])->is_code);
    for (size_t i = 0; i < image->landings.count; i++)
        REQUIRE(rea__segment_at(image, image->landings.items[i].pad)->is_code);
    rea__unwind_rows rows = {0};
    for (size_t i = 0; i < image->unwind.count; i++) {
        const rea__unwind_range *range = &image->unwind.items[i];
        REQUIRE(range->start < range->end && rea__segment_at(image, range->start)->is_code);
        rows.count = 0;
        rea__unwind_rows_of(scratch, image, range, &rows);
        REQUIRE_SORTED(rows);
    }
}

typedef struct checked_input {
    const char *path; /* or NULL for bytes in memory */
    const void *bytes;
    size_t size;
} checked_input;

REA__INLINE void load_and_check(rea__job *job, void *context) {
    const checked_input *input = context;
    rea__images images = {0};
    if (input->path)
        rea__load_file(job, input->path, &images);
    else
        rea__load_memory(job, input->bytes, input->size, "input", &images);
    rea__inputs *inputs = rea__finish_loading(job, &images);
    for (size_t i = 0; i < images.count; i++) check_image(&job->scratch, images.items[i]);
    rea__close_inputs(inputs);
}

#endif
