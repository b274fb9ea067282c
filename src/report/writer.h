/* Buffered text output, and the escapers that keep text from a binary harmless. A writer belongs
 * to a job, which ends with REA_ERROR_IO when the callback refuses. */
#ifndef REA__WRITER_H
#define REA__WRITER_H

#include "api/report.h"
#include "base/job.h"

typedef struct rea__writer {
    rea__job *job;
    rea_output output;
    char *buffer;
    size_t used, capacity;
    size_t dropped; /* how many of the next bytes to leave out */
    size_t flushed; /* the bytes so far, before those in the buffer */
} rea__writer;

typedef void rea__report(rea__writer *out, const void *context);

/* Runs `report` as a new job that keeps nothing, and flushes what it wrote. */
REA__INTERNAL bool rea__write(const rea_options *options, const rea_output *output,
                              rea__report *report, const void *context, rea_error *error);

/* Runs a piece of a report as a job of its own, so that its scratch memory is freed. */
REA__INTERNAL void rea__put_apart(rea__writer *out, rea__report *report, const void *context);

/* Writes the part of a report for the items from `first` to `end`. */
typedef void rea__report_part(rea__writer *out, const void *context, size_t first, size_t end);

/* Writes the parts for `count` items in order, `grain` items to a part, and formats them on all
 * threads if it may. */
REA__INTERNAL void rea__put_parts(rea__writer *out, size_t count, size_t grain,
                                  rea__report_part *part, const void *context);

/* The same for a JSON array, with its brackets. The parts put a comma before each element. */
REA__INTERNAL void rea__put_array(rea__writer *out, size_t count, size_t grain,
                                  rea__report_part *part, const void *context);

REA__INTERNAL void rea__flush(rea__writer *out);
REA__INTERNAL REA__NOINLINE void rea__put_bytes(rea__writer *out, const char *bytes, size_t size);
REA__INTERNAL REA__NOINLINE void rea__put_char(rea__writer *out, char c);

/* Text that needs no escaping. The length of a literal is known at compile time. */
REA__HOT void rea__put(rea__writer *out, const char *text) {
    rea__put_bytes(out, text, strlen(text));
}

REA__HOT void rea__put_bool(rea__writer *out, bool value) {
    rea__put(out, value ? "true" : "false");
}

REA__INTERNAL void rea__put_number(rea__writer *out, uint64_t value);
REA__INTERNAL void rea__put_signed(rea__writer *out, int64_t value);
REA__INTERNAL void rea__put_hex(rea__writer *out, uint64_t value); /* with 0x */

/* For tables: right-aligned in `width` columns. */
REA__INTERNAL void rea__put_number_column(rea__writer *out, uint64_t value, size_t width);
REA__INTERNAL void rea__put_hex_column(rea__writer *out, uint64_t value, size_t width);

typedef enum rea__escaping {
    REA__FOR_TERMINAL, /* UTF-8 stays; controls and other bytes become \xNN */
    REA__FOR_DOT,      /* shows the same inside a quoted string */
    REA__FOR_PAGE,     /* the same inside a JSON string, which can lie in an HTML script */
    /* UTF-8 stays, and any other byte becomes the code point of its value. '<' is escaped, so the
     * result can lie in an HTML script. */
    REA__FOR_JSON,
    REA__FOR_JSON_BYTES /* the same, but every byte stands for one code point */
} rea__escaping;

/* Writes no quotes. */
REA__INTERNAL void rea__put_escaped(rea__writer *out, rea__escaping escaping, const char *bytes,
                                    size_t size);

REA__INLINE void rea__put_visible(rea__writer *out, const char *text) {
    rea__put_escaped(out, REA__FOR_TERMINAL, text, strlen(text));
}

/* These write the quotes too. A NULL text is null. */
REA__INTERNAL void rea__put_json_text(rea__writer *out, const char *text);
REA__INTERNAL void rea__put_json_address(rea__writer *out, uint64_t address);

#endif
