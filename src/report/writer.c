/* The buffered writer. Numbers are formatted by hand, since printf would cost more than the
 * analysis. An escaper copies runs of plain ASCII whole, and looks closely only at the other bytes.
 */
#include "report/writer.h"

#include "base/utf8.h"

#include "base/array.h"
#include "base/parallel.h"
#include "base/reader.h"
#include "base/words.h"

typedef struct rea__write_request {
    const rea_output *output;
    rea__report *report;
    const void *context;
    char *buffer; /* or NULL for a large one from the job */
    size_t capacity;
} rea__write_request;

static void rea__write_task(rea__job *job, void *context) {
    const rea__write_request *request = (const rea__write_request *)context;
    if (!request->output || !request->output->write)
        rea__fail(job, REA_ERROR_ARGUMENT, "no output was given");
    rea__writer out = {job, *request->output, request->buffer, 0, request->capacity, 0, 0};
    if (!out.buffer) out.buffer = REA__NEW_RAW(&job->scratch, char, out.capacity);
    request->report(&out, request->context);
    rea__flush(&out);
}

bool rea__write(const rea_options *options, const rea_output *output, rea__report *report,
                const void *context, rea_error *error) {
    rea__write_request request = {output, report, context, NULL, (size_t)64 * 1024};
    return rea__run(options, NULL, rea__write_task, &request, error);
}

typedef struct rea__apart_request {
    rea__writer *out;
    rea__report *report;
    const void *context;
} rea__apart_request;

static void rea__apart_task(rea__job *job, void *context) {
    const rea__apart_request *piece = (const rea__apart_request *)context;
    rea__writer own = *piece->out;
    own.job = job;
    piece->report(&own, piece->context);
    own.job = piece->out->job;
    *piece->out = own;
}

void rea__put_apart(rea__writer *out, rea__report *report, const void *context) {
    rea__apart_request piece = {out, report, context};
    if (!rea__run(&out->job->options, NULL, rea__apart_task, &piece, &out->job->error))
        rea__rethrow(out->job);
}

void rea__flush(rea__writer *out) {
    size_t first = REA__MIN(out->dropped, out->used);
    out->dropped -= first;
    /* The callback may use the allocator's heap while other threads are formatting. */
    void *lock = out->job->has_busy_workers ? out->job->allocator_lock : NULL;
    rea__lock(lock);
    bool succeeded = out->used == first ||
                     out->output.write(out->output.user, out->buffer + first, out->used - first);
    rea__unlock(lock);
    if (!succeeded) rea__fail(out->job, REA_ERROR_IO, "cannot write the output");
    out->flushed += out->used;
    out->used = 0;
}

void rea__put_bytes(rea__writer *out, const char *bytes, size_t size) {
    for (size_t room; size > (room = out->capacity - out->used); bytes += room, size -= room) {
        memcpy(out->buffer + out->used, bytes, room);
        out->used += room;
        rea__flush(out);
    }
    out->used += size;
    memcpy(out->buffer + out->used - size, bytes, size);
}

void rea__put_char(rea__writer *out, char c) {
    if (out->used == out->capacity) rea__flush(out);
    out->buffer[out->used++] = c;
}

enum { REA__PARTS_AT_ONCE = 16 };

/* The text that one thread has formatted for the current batch. */
typedef struct rea__part_text {
    rea__arena *arena;
    REA__ARRAY(char) bytes;
} rea__part_text;

/* Parts of a report that are formatted in parallel. */
typedef struct rea__batch {
    rea__writer *out;
    rea__report_part *part;
    const void *context;
    size_t first, end, grain; /* in items */
    size_t part_count;
    rea__part_text texts[REA__MAX_THREADS];
    struct {
        const rea__part_text *text;
        size_t start, end;
    } places[REA__PARTS_AT_ONCE];
} rea__batch;

static bool rea__keep_part(void *user, const char *bytes, size_t size) {
    rea__part_text *text = (rea__part_text *)user;
    REA__RESERVE(text->arena, text->bytes, text->bytes.count + size);
    memcpy(text->bytes.items + text->bytes.count, bytes, size);
    text->bytes.count += size;
    return true;
}

static void rea__spell_part(rea__job *worker, void *context, size_t index) {
    rea__batch *batch = (rea__batch *)context;
    rea__part_text *text = &batch->texts[worker->worker];
    char buffer[8192];
    rea__writer out = {worker, {rea__keep_part, text}, buffer, 0, sizeof buffer, 0, 0};
    size_t first = batch->first + index * batch->grain;
    text->arena = &worker->scratch;
    batch->places[index].text = text;
    batch->places[index].start = text->bytes.count;
    batch->part(&out, batch->context, first, REA__MIN(first + batch->grain, batch->end));
    rea__flush(&out);
    batch->places[index].end = text->bytes.count;
}

/* Writes the formatted parts, and leaves the batch empty. */
static void rea__put_batch(rea__job *job, void *context) {
    (void)job;
    rea__batch *batch = (rea__batch *)context;
    for (size_t i = 0; i < batch->part_count; i++)
        if (batch->places[i].end > batch->places[i].start)
            rea__put_bytes(batch->out, batch->places[i].text->bytes.items + batch->places[i].start,
                           batch->places[i].end - batch->places[i].start);
    batch->part_count = 0;
    for (size_t i = 0; i < REA__MAX_THREADS; i++) batch->texts[i].bytes.count = 0;
}

void rea__put_parts(rea__writer *out, size_t count, size_t grain, rea__report_part *part,
                    const void *context) {
    enum { FEW_PARTS = 16 };
    rea__job *job = out->job;
    const rea_demangler *demangler = &job->options.demangler;
    bool is_alone = count < FEW_PARTS * grain || rea__thread_count(job) == 1 ||
                    (demangler->demangle && !demangler->is_thread_safe);
    /* Double buffering: one batch is written while the next is formatted. */
    rea__batch *batches = REA__NEW(&job->scratch, rea__batch, 2);
    size_t turn = 0;
    for (size_t first = 0, end; first < count; first = end, turn = !turn) {
        end = first + REA__MIN(grain * REA__PARTS_AT_ONCE, count - first);
        rea__progress(job, "writing", first, count);
        if (is_alone) {
            part(out, context, first, end);
            continue;
        }
        rea__batch *batch = &batches[turn];
        batch->out = out;
        batch->part = part;
        batch->context = context;
        batch->first = first;
        batch->end = end;
        batch->grain = grain;
        batch->part_count = (end - first + grain - 1) / grain;
        rea__parallel_beside(job, rea__put_batch, &batches[!turn], batch->part_count, 1,
                             rea__spell_part, batch);
    }
    rea__put_batch(job, &batches[!turn]);
    for (size_t i = 0; i < 2 * (size_t)REA__MAX_THREADS; i++) {
        rea__part_text *text = &batches[i % 2].texts[i / 2];
        if (text->arena) REA__RELEASE(text->arena, text->bytes);
    }
    REA__FREE(&job->scratch, batches, 2);
}

void rea__put_array(rea__writer *out, size_t count, size_t grain, rea__report_part *part,
                    const void *context) {
    rea__put_char(out, '[');
    rea__flush(out);
    out->dropped = 1;
    rea__put_parts(out, count, grain, part, context);
    if (!out->used) out->dropped = 0;
    rea__put_char(out, ']');
}

static const char rea__hex_digits[] = "0123456789abcdef";

/* Pads to `width`, and returns the end of the `length` bytes that come next, to be filled in. */
REA__HOT char *rea__put_field(rea__writer *out, size_t length, size_t width) {
    for (; width > length; width--) rea__put_char(out, ' ');
    if (out->capacity - out->used < length) rea__flush(out);
    out->used += length;
    return out->buffer + out->used;
}

void rea__put_number_column(rea__writer *out, uint64_t value, size_t width) {
    size_t length = 1;
    for (uint64_t power = 1; power <= value / 10; power *= 10) length++;
    char *digit = rea__put_field(out, length, width);
    do *--digit = (char)('0' + value % 10);
    while (value /= 10);
}

void rea__put_hex_column(rea__writer *out, uint64_t value, size_t width) {
    size_t length = 3;
    for (uint64_t rest = value; rest >>= 4;) length++;
    char *digit = rea__put_field(out, length, width);
    do *--digit = rea__hex_digits[value & 15];
    while (value >>= 4);
    digit[-1] = 'x';
    digit[-2] = '0';
}

void rea__put_number(rea__writer *out, uint64_t value) { rea__put_number_column(out, value, 0); }
void rea__put_hex(rea__writer *out, uint64_t value) { rea__put_hex_column(out, value, 0); }

void rea__put_signed(rea__writer *out, int64_t value) {
    if (value < 0) rea__put_char(out, '-');
    rea__put_number(out, value < 0 ? 0 - (uint64_t)value : (uint64_t)value);
}

/* Controls, line separators, marks that reorder text, and what XML forbids. */
static bool rea__is_unsafe_character(uint32_t point) {
    return point < 0xa0 || (point >= 0x2028 && point <= 0x202e) ||
           (point >= 0x2066 && point <= 0x2069) || point == 0xfffe || point == 0xffff;
}

/* How many bytes are printable ASCII that no format escapes. */
static size_t rea__plain_length(const uint8_t *bytes, size_t size) {
    const uint64_t ones = REA__ONE_IN_EACH_BYTE;
    for (size_t at = 0;; at += 8) {
        /* The last word is padded with zeros, which end the run. */
        size_t left = size - at;
        uint64_t word = left >= 8    ? rea__load(bytes + at, 8)
                        : left && at ? rea__load(bytes + size - 8, 8) >> 8 * (8 - left)
                                     : rea__load(bytes + at, left);
        /* The top bit of a byte is set by a borrow or carry; that is exact up to the first one. */
        uint64_t special = word | (word + ones) | (word - ones * ' ') |
                           (((word | ones * ('"' ^ '&')) ^ ones * '&') - ones) |
                           ((word ^ ones * '<') - ones) | ((word ^ ones * '\\') - ones);
        special &= ones << 7;
        if (special) return at + rea__lowest_bit(special) / 8;
    }
}

static void rea__put_coded(rea__writer *out, const char *prefix, uint32_t value, unsigned digits) {
    rea__put(out, prefix);
    while (digits--) rea__put_char(out, rea__hex_digits[value >> 4 * digits & 15]);
}

/* Writes the character that starts `bytes`, and returns how many bytes it took. */
static size_t rea__put_special(rea__writer *out, rea__escaping escaping, const uint8_t *bytes,
                               size_t size) {
    uint32_t point = bytes[0];
    size_t length = escaping == REA__FOR_JSON_BYTES ? 0 : rea__utf8_character(bytes, size, &point);
    if (length && !rea__is_unsafe_character(point)) {
        rea__put_bytes(out, (const char *)bytes, length);
        return length;
    }
    bool is_json = escaping >= REA__FOR_JSON, is_quoted = escaping != REA__FOR_TERMINAL;
    if (point == '"' || point == '\\') {
        if (is_quoted) rea__put_char(out, '\\');
        rea__put_char(out, (char)point);
    } else if (point == '&') {
        rea__put(out, escaping == REA__FOR_DOT ? "&amp;" : "&");
    } else if (is_json) {
        rea__put_coded(out, "\\u", point, 4);
        return REA__MAX(length, (size_t)1);
    } else if (point == '<') {
        rea__put(out, escaping == REA__FOR_PAGE ? "\\u003c" : "<");
    } else {
        rea__put_coded(out, is_quoted ? "\\\\x" : "\\x", bytes[0], 2);
    }
    return 1;
}

void rea__put_escaped(rea__writer *out, rea__escaping escaping, const char *bytes, size_t size) {
    const uint8_t *text = (const uint8_t *)bytes;
    for (size_t at = 0; at < size;) {
        size_t end = at + rea__plain_length(text + at, size - at);
        rea__put_bytes(out, bytes + at, end - at);
        at = end < size ? end + rea__put_special(out, escaping, text + end, size - end) : end;
    }
}

void rea__put_json_text(rea__writer *out, const char *text) {
    if (!text) {
        rea__put(out, "null");
        return;
    }
    rea__put_char(out, '"');
    rea__put_escaped(out, REA__FOR_JSON, text, strlen(text));
    rea__put_char(out, '"');
}

void rea__put_json_address(rea__writer *out, uint64_t address) {
    rea__put_char(out, '"');
    rea__put_hex(out, address);
    rea__put_char(out, '"');
}

static void rea__visible_report(rea__writer *out, const void *context) {
    const char *const *ends = (const char *const *)context;
    rea__put_escaped(out, REA__FOR_TERMINAL, ends[0], (size_t)(ends[1] - ends[0]));
}

bool rea_write_visible(const char *bytes, size_t size, const rea_output *output, rea_error *error) {
    char buffer[256];
    const char *ends[] = {bytes, size ? bytes + size : bytes};
    rea__write_request request = {output, rea__visible_report, ends, buffer, sizeof buffer};
    return rea__run(NULL, NULL, rea__write_task, &request, error);
}
