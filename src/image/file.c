/* Reading files. By default rea copies them, since a rebuild that cuts a mapped file short kills
 * the process; a program that accepts or handles that can ask for mappings, which cost less. */
#include "image/file.h"

#include "base/map.h"

#include <errno.h>
#include <sys/stat.h>

#ifndef _WIN32
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>
#endif

bool rea__attempt(rea__job *job, rea__task *task, void *context) {
    const char *subject = job->subject;
    bool succeeded = rea__try(job, task, context);
    job->subject = subject;
    rea_status status = job->error.status;
    if (!succeeded && (status == REA_ERROR_MEMORY || status == REA_ERROR_CANCELLED))
        rea__rethrow(job);
    return succeeded;
}

/* ---- mappings ---- */

typedef struct rea__mapping {
    void *bytes; /* or NULL */
    size_t size;
    struct rea__mapping *next;
} rea__mapping;

void rea__close_inputs(rea__inputs *inputs) {
#ifndef _WIN32
    for (const rea__mapping *mapping = inputs->mappings; mapping; mapping = mapping->next)
        if (mapping->bytes) munmap(mapping->bytes, mapping->size);
#endif
    inputs->mappings = NULL;
}

void rea__take_mappings(rea__inputs *inputs, rea__inputs *other) {
    for (rea__mapping *mapping; (mapping = other->mappings) != NULL; inputs->mappings = mapping) {
        other->mappings = mapping->next;
        mapping->next = inputs->mappings;
    }
}

static void rea__close_inputs_on_failure(void *resource) {
    rea__job *job = (rea__job *)resource;
    if (job->error.status != REA_OK) rea__close_inputs(job->inputs);
}

rea__inputs *rea__job_inputs(rea__job *job) {
    if (!job->inputs) {
        job->inputs = REA__NEW(&job->keep, rea__inputs, 1);
        rea__defer(job, rea__close_inputs_on_failure)->resource = job;
    }
    return job->inputs;
}

/* A private mapping of a large file, or a failed reader. */
static rea__reader rea__map_file(rea__job *job, const char *path) {
    rea__reader file = {NULL, 0, 0, true};
#ifdef _WIN32
    (void)job;
    (void)path;
#else
    enum { SMALLEST = 256 * 1024 };
    struct stat status;
    if (rea__file_size(path) < SMALLEST) return file;
    rea__inputs *inputs = rea__job_inputs(job);
    rea__mapping *mapping = REA__NEW(&job->keep, rea__mapping, 1);
    mapping->next = inputs->mappings;
    inputs->mappings = mapping;
    int descriptor = open(path, O_RDONLY), access = PROT_READ | PROT_WRITE;
    if (descriptor < 0) return file;
    if (!fstat(descriptor, &status) && (uint64_t)status.st_size < REA__MAX_FILE_SIZE) {
        size_t size = (size_t)status.st_size;
        uint8_t *bytes = (uint8_t *)mmap(NULL, size + 1, access, MAP_PRIVATE, descriptor, 0);
        if (bytes != MAP_FAILED) {
            mapping->bytes = bytes;
            mapping->size = size + 1;
            /* A page wholly past the end cannot be touched, so the NUL gets a copy of the first. */
            if (size % (size_t)sysconf(_SC_PAGESIZE) ||
                mmap(bytes + size, 1, access, MAP_PRIVATE | MAP_FIXED, descriptor, 0) !=
                    MAP_FAILED) {
                bytes[size] = 0;
                file = rea__reader_of(bytes, size);
            }
        }
    }
    close(descriptor);
#endif
    return file;
}

/* ---- copies ---- */

static void rea__check_file_size(rea__job *job, uint64_t size) {
    if (size >= REA__MAX_FILE_SIZE)
        rea__fail(job, REA_ERROR_LIMIT, "larger than the limit of 4 GiB");
}

rea__reader rea__copy_file(rea__job *job, const void *bytes, size_t size) {
    rea__check_file_size(job, size);
    return rea__reader_of(rea__copy_text(&job->keep, (const char *)bytes, size), size);
}

void rea__read_exactly(rea__job *job, FILE *stream, uint64_t offset, void *bytes, size_t size) {
    if (fseek(stream, (long)offset, SEEK_SET) || fread(bytes, 1, size, stream) != size)
        rea__fail(job, REA_ERROR_IO, "%s",
                  feof(stream) ? "it was cut short while being read" : strerror(errno));
}

/* A pipe or a device may never end, so only one that starts as a binary does is read far. */
static void rea__check_stream_size(rea__job *job, rea__reader start) {
    if (start.size < (size_t)128 << 20 || !memcmp(start.bytes, "\177ELF", 4) ||
        !memcmp(start.bytes, "MZ", 2) || !memcmp(start.bytes, "!<arch>", 7))
        return;
    rea__fail(job, REA_ERROR_LIMIT,
              "past the limit of 128 MiB for a stream that is not ELF, PE or an archive");
}

/* `expected` is 0 when the size is not known. */
static rea__reader rea__read_to_end(rea__job *job, rea__arena *arena, FILE *stream,
                                    size_t expected) {
    size_t room = expected ? expected + 1 : 65536;
    uint8_t *bytes = REA__NEW_RAW(arena, uint8_t, room);
    size_t size = 0;
    while ((size += fread(bytes + size, 1, room - size, stream)) == room) {
        rea__check_file_size(job, size);
        if (!expected) rea__check_stream_size(job, rea__reader_of(bytes, size));
        rea__progress(job, "reading", 0, 1);
        room = (size_t)REA__MIN((uint64_t)size * 2, REA__MAX_FILE_SIZE);
        bytes = (uint8_t *)rea__resize(arena, bytes, size, room);
    }
    if (ferror(stream)) rea__fail(job, REA_ERROR_IO, "%s", strerror(errno));
    bytes[size] = 0;
    return rea__reader_of(bytes, size);
}

static void rea__close_stream(void *stream) { fclose((FILE *)stream); }

rea__reader rea__read_file(rea__job *job, rea__arena *arena, const char *path, bool is_whole) {
    rea__reader file = {NULL, 0, 0, true};
    rea__texts *paths = &rea__job_inputs(job)->paths;
    path = rea__copy_text(&job->keep, path, strlen(path));
    REA__PUSH(&job->keep, *paths, path);
    if (job->options.no_copy) file = rea__map_file(job, path);
    if (!file.failed) return file;

    struct stat status;
    if (stat(path, &status)) rea__fail(job, REA_ERROR_IO, "%s", strerror(errno));
    uint64_t size = S_ISREG(status.st_mode) ? (uint64_t)status.st_size : 0;
    rea__check_file_size(job, size);
    rea__cleanup *cleanup = rea__defer(job, rea__close_stream);
    FILE *stream = fopen(path, "rb");
    if (!stream) rea__fail(job, REA_ERROR_IO, "%s", strerror(errno));
    cleanup->resource = stream;
    if (!is_whole) file = rea__read_without_debug(job, arena, stream, (size_t)size);
    if (file.failed) {
        if (size && fseek(stream, 0, SEEK_SET)) rea__fail(job, REA_ERROR_IO, "%s", strerror(errno));
        file = rea__read_to_end(job, arena, stream, (size_t)size);
    }
    cleanup->resource = NULL;
    fclose(stream);
    return file;
}

typedef struct rea__reading {
    rea__arena *arena;
    const char *path;
    rea__reader file;
} rea__reading;

static void rea__run_reading(rea__job *job, void *context) {
    rea__reading *reading = (rea__reading *)context;
    reading->file = rea__read_file(job, reading->arena, reading->path, false);
}

rea__reader rea__try_read_file(rea__job *job, rea__arena *arena, const char *path) {
    rea__reading reading = {arena, path, {NULL, 0, 0, true}};
    if (rea__file_identity(path)) rea__attempt(job, rea__run_reading, &reading);
    return reading.file;
}

/* ---- paths ---- */

uint64_t rea__file_size(const char *path) {
    struct stat status;
    return stat(path, &status) || !S_ISREG(status.st_mode) ? 0 : (uint64_t)status.st_size;
}

uint64_t rea__file_identity(const char *path) {
    struct stat status;
    if (stat(path, &status) || !S_ISREG(status.st_mode) || !status.st_size) return 0;
    uint64_t numbers[] = {(uint64_t)status.st_dev, (uint64_t)status.st_ino};
    /* Windows does not number its files. */
    return (numbers[1] ? rea__hash(numbers, sizeof numbers) : rea__hash(path, strlen(path))) | 1;
}

uint64_t rea__file_stamp(const char *path) {
    struct stat status;
    REA__ZERO(status);
    if (stat(path, &status) || !S_ISREG(status.st_mode)) return 0;
    /* C11 names no field for the nanoseconds of its times, so all but the access time is hashed. */
    size_t accessed = (size_t)((char *)&status.st_atime - (char *)&status);
    size_t modified = (size_t)((char *)&status.st_mtime - (char *)&status);
    if (accessed < modified) memset((char *)&status + accessed, 0, modified - accessed);
    return rea__hash(&status, sizeof status) | 1;
}

const char *rea__file_name(const char *path) {
    const char *name = path + strlen(path);
    while (name > path && name[-1] != '/' && name[-1] != '\\') name--;
    return name;
}

const char *rea__folder_of(rea__arena *arena, const char *path) {
    size_t length = (size_t)(rea__file_name(path) - path);
    return length ? rea__copy_text(arena, path, length - 1) : ".";
}

const char *rea__path_beside(rea__arena *arena, const char *path, const char *name) {
    return rea__format(arena, "%.*s%s", (int)(rea__file_name(path) - path), path, name);
}

const char *rea__with_extension(rea__arena *arena, const char *path, const char *extension) {
    const char *dot = strrchr(rea__file_name(path), '.');
    return rea__format(arena, "%.*s%s", (int)(dot ? (size_t)(dot - path) : strlen(path)), path,
                       extension);
}

#ifdef _WIN32

const char *rea__resolve_links(rea__arena *arena, const char *root, const char *path) {
    (void)arena;
    (void)root;
    return path;
}

#else

#ifndef __cplusplus
/* Strict C11 hides it. */
/* NOLINTNEXTLINE(readability-redundant-declaration,readability-inconsistent-*) */
extern ssize_t(readlink)(const char *, char *, size_t);
#endif

const char *rea__resolve_links(rea__arena *arena, const char *root, const char *path) {
    enum { LONGEST = 4096, MOST_LINKS = 40 };
    size_t base = strlen(root);
    if (strncmp(path, root, base) != 0 || path[base] != '/') base = 0;
    char *done = REA__NEW_RAW(arena, char, LONGEST);
    const char *rest = path + base;
    size_t length = base;
    if (strlen(path) < LONGEST)
        memcpy(done, path, base);
    else
        rest = NULL;
    for (int links = 0; rest && *rest;) {
        size_t part = strspn(rest, "/"), before = length;
        part += strcspn(rest + part, "/");
        if (length + part + 1 >= LONGEST) break;
        memcpy(done + length, rest, part);
        done[length += part] = '\0';
        rest += part;
        if (base && !strcmp(done + length - REA__MIN(length, (size_t)3), "/..")) {
            /* The root is its own parent. */
            for (length = before; length > base && done[--length] != '/';) continue;
            continue;
        }
        if (base && done[length - 1] == '.' && done[length - 2] == '/') {
            length = before;
            continue;
        }
        /* The target goes after the path so far, and then in place of its last part. */
        char *target = done + length + 1;
        ssize_t size = readlink(done, target, LONGEST - length - 1);
        if (size <= 0) continue;
        if (++links > MOST_LINKS) break;
        bool is_absolute = *target == '/';
        rest = rea__format(arena, "%s%.*s%s", !is_absolute && done[before] == '/' ? "/" : "",
                           (int)size, target, rest);
        length = is_absolute ? base : before;
    }
    if (rest && !*rest) path = rea__copy_text(arena, done, length);
    rea__resize(arena, done, LONGEST, 0);
    return path;
}

#endif
