/* How much stack one function takes. */
#ifndef REA_API_FRAME_H
#define REA_API_FRAME_H

#include "api/core.h"

typedef enum rea_frame_kind {
    REA_FRAME_STATIC,  /* the size is exact, or a proven upper bound */
    REA_FRAME_DYNAMIC, /* an adjustment has no bound; the size is the fixed part */
    REA_FRAME_UNKNOWN  /* the analysis lost track; the size is what it saw */
} rea_frame_kind;

/* The bytes below the stack pointer that x86-64 code outside Windows may use. */
#define REA_RED_ZONE 128

typedef struct rea_frame {
    /* The most bytes by which the stack pointer goes below its value before the call that entered
     * the function. It includes the return address. */
    uint64_t size;
    uint32_t red_zone; /* the most bytes touched below the stack pointer; no part of `size` */
    rea_frame_kind kind;
    const char *reason;      /* why the frame is not static, or NULL; a string constant */
    uint64_t reason_address; /* the instruction that `reason` speaks of */
    /* An index into its red zone has no lower bound, so a depth counts all of that, whatever
     * `red_zone` says. */
    bool is_red_zone_open;
} rea_frame;

#endif
