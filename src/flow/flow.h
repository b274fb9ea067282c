/* What the flow layer finds in the images of one program: functions, frames and call sites. */
#ifndef REA__FLOW_H
#define REA__FLOW_H

#include "api/frame.h"
#include "image/image.h"

/* A function, or an import that no module defines. Stubs, thunks and bound imports are already
 * seen through. */
typedef struct rea__target {
    rea_id id;     /* of the function or, with a module, of that module's import; or REA_NONE */
    rea_id module; /* REA_NONE for a function */
} rea__target;

REA__INLINE rea__target rea__target_for(rea_id id, rea_id module) {
    rea__target target = {id, module};
    return target;
}

/* The function, or REA_NONE for an import or no target. */
REA__INLINE rea_id rea__target_function(rea__target target) {
    return target.module == REA_NONE ? target.id : REA_NONE;
}

typedef enum rea__site_kind {
    REA__SITE_DIRECT,
    REA__SITE_PROVEN, /* through a pointer or an IFUNC; one site for each target */
    REA__SITE_OPEN
} rea__site_kind;

#define REA__NO_SLOT (-1)

/* There are about as many bytes of these as of code, so they are kept small. */
typedef struct rea__site {
    uint64_t address;
    rea__target target; /* none for an open call */
    /* Bytes that the caller holds under the callee's frame: the depth through this site is `height`
     * plus the callee's. A plain tail call has 0. After an alloca it is the fixed part. */
    uint32_t height;
    int16_t slot;     /* for an open call through [[object] + slot], that offset; or REA__NO_SLOT */
    uint8_t kind;     /* rea__site_kind */
    bool is_tail : 1; /* a jump */
    bool is_dynamic : 1; /* an alloca may lie under it */
} rea__site;

/* An instruction that makes the address of a function into a value, or reads it from a slot. */
typedef struct rea__taking {
    uint64_t address;
    rea__target target;
} rea__taking;

typedef struct rea__routine {
    uint64_t address;
    rea_id module;
    bool returns;
    bool calls_out; /* it has a site or a taking whose target is no function */
    bool realigns;  /* its frame counts on the alignment with which it is called */
    uint64_t size;  /* of its ranges */
    rea_frame frame;
    const rea__site *sites;     /* by address */
    const rea__taking *takings; /* of functions and imports only, by address */
    const rea__range *ranges;   /* its code, by address, with the padding inside it */
    const uint64_t *allocas;    /* the adjustments that have no bound */
    uint32_t site_count, taking_count, range_count, alloca_count;
} rea__routine;

/* The red zone that a depth counts. */
REA__INLINE uint32_t rea__counted_red_zone(const rea_frame *frame) {
    return frame->is_red_zone_open ? REA__MAX(frame->red_zone, (uint32_t)REA_RED_ZONE)
                                   : frame->red_zone;
}

typedef struct rea__facts rea__facts;

typedef struct rea__flow {
    rea__routine *functions; /* by module, then address; no stubs and no cold parts */
    size_t function_count;
    rea__facts *facts; /* what it takes to walk a function again */
} rea__flow;

/* Analyses images whose imports are already bound, into job->keep. Each has `bits` 32 or 64. */
REA__INTERNAL rea__flow *rea__flow_analyze(rea__job *job, rea__image *const *images, size_t count);

/* What a call to `address` of a module reaches. Its id is REA_NONE when it is no function. */
REA__INTERNAL rea__target rea__flow_target(const rea__flow *flow, rea_id module, uint64_t address);

/* A quick test: false when that is surely no import. */
REA__INTERNAL bool rea__flow_may_import(const rea__flow *flow, rea_id module, uint64_t address);

/* Reads pointers at rising places with few lookups. Zeroed but for the image, it is ready. */
typedef struct rea__pointer_reader {
    const rea__image *image;
    rea__reader bytes;
    uint64_t start;
} rea__pointer_reader;

REA__HOT uint64_t rea__read_pointer(rea__pointer_reader *reader, uint64_t place) {
    if (place - reader->start >= reader->bytes.size)
        reader->bytes = rea__reader_at(reader->image, reader->start = place);
    rea__seek(&reader->bytes, place - reader->start);
    return reader->image->bits == 64 ? rea__u64(&reader->bytes) : rea__u32(&reader->bytes);
}

/* Whether an import of this name is known never to return. */
REA__INTERNAL bool rea__never_returns(const char *name);

#endif
