/* What is known of a program's functions. The builder only reads it, and
 * discover changes it between rounds. */
#ifndef REA__FACTS_H
#define REA__FACTS_H

#include "base/map.h"
#include "image/image.h"
#include "x86/decode.h"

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

enum {
    REA__NAMED = 1,      /* a symbol, or the file's header, says that a function starts here */
    REA__CALLED = 2,     /* some code calls it */
    REA__HAS_UNWIND = 4, /* an unwind entry starts here */
    REA__PART = 8,       /* a piece of another function, unless it is called */
    REA__RESOLVER = 16,  /* of an IFUNC */
    REA__NAMED_NORETURN = 32,

    REA__TAKEN = 64, /* a relocation, a label or an instruction surely gives its address */
    REA__TAIL_CALLED = 128,
    REA__ABSORBED = 256, /* another function's build goes through it */
    REA__QUEUED = 512,
    REA__SUMMARIZED = 1024,
    REA__OWNS_EXTENT = 2048,  /* one of the extents is exactly its own */
    REA__RETURN_THUNK = 4096, /* by its name; until it is patched, the kernel's is a plain return */
    REA__RESUMES = 8192,      /* a handler of an exception may continue it */
    REA__SETTLED = 16384,     /* it returns, whatever else comes to be known */
    REA__HAS_FUNCLETS = 32768 /* an exception may run filters or catch blocks below its frame */
};
#define REA__SURE (REA__NAMED | REA__CALLED)
#define REA__UNKNOWN_POPPED UINT16_MAX

/* A place where a function may start. Its extent is the range from `address` to `end`. It is sure
 * when it is named or called, and otherwise a guess. */
typedef struct rea__entry {
    uint64_t address;
    uint64_t end;   /* from a symbol or an unwind entry; 0 when neither tells */
    uint64_t reach; /* with no `end`: how far its orphans are looked for */
    rea_id module;
    rea_id owner; /* the function whose cold part this may be, or REA_NONE */
    uint16_t flags;
    uint16_t popped; /* bytes of arguments that it removes */
    bool returns;    /* true until a build shows otherwise */
    uint8_t skips;   /* bytes of data after a call to it, which it returns beyond */
} rea__entry;

typedef struct rea__extent {
    uint64_t start, end;
    rea_id entry;
} rea__extent;

typedef struct rea__module_facts {
    const rea__image *image;
    rea__range code;                 /* around all its code */
    uint64_t constant_end;           /* of all its constant memory */
    rea__map entry_at;               /* by address */
    REA__ARRAY(rea__extent) extents; /* of the entries that have an end; sorted, disjoint */
    rea__addresses bounds;           /* where the sure entries outside them start, sorted */
    rea__map stub_at;                /* index into `stubs`, by address */
    rea__addresses pointed_at;       /* code with no extent that data points to, sorted */
    /* The data that code takes the address of, sorted. Only position-independent x86-64 code has
     * any. */
    rea__addresses landmarks;
    const rea__segment *last_seeded; /* or NULL */
} rea__module_facts;

typedef struct rea__facts {
    rea__module_facts *modules;
    size_t module_count;
    REA__ARRAY(rea__entry) entries;
    REA__ARRAY(rea__target) stubs; /* where each leads, once the analysis is over */
    rea__decoder
        decoders[2]; /* what the analysis of a small program learned, for later builds; or zero */
    rea_id *function_of; /* for each entry, once the analysis is over; or REA_NONE */
} rea__facts;

/* A stretch of code that control does not simply run out of: an extent, or else the space between
 * two sure starts. */
typedef struct rea__region {
    uint64_t start, end;
    rea_id entry;                /* of an extent; else REA_NONE */
    const rea__segment *segment; /* NULL when the address is not in code */
} rea__region;

REA__INTERNAL rea__region rea__region_at(const rea__module_facts *module, uint64_t address);

/* The segment whose file bytes are code at `address`, or NULL. */
REA__INLINE const rea__segment *rea__code_at(const rea__image *image, uint64_t address) {
    const rea__segment *segment = rea__segment_at(image, address);
    return segment && segment->is_code && address - segment->start < segment->size ? segment : NULL;
}

REA__INLINE bool rea__within(uint64_t address, uint64_t start, uint64_t end) {
    return address - start < end - start;
}

REA__INLINE bool rea__is_among(const rea__addresses *sorted, uint64_t address) {
    size_t rank = rea__rank(sorted->items, sorted->count, sizeof address, address);
    return rank && sorted->items[rank - 1] == address;
}

/* The most bytes of no-ops that a function is taken to start with, to be patched. */
#define REA__MOST_ENTRY_NOPS ((uint64_t)64)

/* The entry at an address, or that no-ops lead to from there, or one less than 16 bytes before it;
 * or REA_NONE. A pointer to a function may carry a tag in its low bits, and gcc's i386 trampolines
 * add their own length to it. */
REA__INTERNAL rea_id rea__entry_near(const rea__module_facts *module, uint64_t address);

/* The first symbol at exactly this address, or NULL. */
REA__INTERNAL const rea__symbol *rea__symbol_starting_at(const rea__image *image, uint64_t address);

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

#endif
