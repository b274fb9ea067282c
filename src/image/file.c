/* Reading files. rea never maps one: a rebuild that cuts a mapped file short kills the process. */
#include "image/loader.h"

#include <errno.h>
#include <stdio.h>

static void rea__close_stream(void *stream) { fclose((FILE *)stream); }

rea__reader rea__read_file(rea__job *job, rea__arena *arena, const char *path) {
    rea__cleanup *cleanup = rea__defer(job, rea__close_stream);
    FILE *stream = fopen(path, "rb");
    if (!stream) rea__fail(job, REA_ERROR_IO, "%s", strerror(errno));
    cleanup->resource = stream;
    long length = fseek(stream, 0, SEEK_END) ? 0 : ftell(stream);
    rewind(stream);
    size_t size = 0, room = length > 0 && (uint64_t)length < REA__MAX_FILE_SIZE ? length + 1 : 4096;
    uint8_t *bytes = REA__NEW_RAW(arena, uint8_t, room);
    while ((size += fread(bytes + size, 1, room - size, stream)) == room) {
        if (size > REA__MAX_FILE_SIZE) rea__fail(job, REA_ERROR_LIMIT, "larger than 4 GiB");
        bytes = (uint8_t *)rea__resize(arena, bytes, room, room * 2);
        room *= 2;
    }
    if (ferror(stream)) rea__fail(job, REA_ERROR_IO, "%s", strerror(errno));
    cleanup->resource = NULL;
    fclose(stream);
    bytes[size] = 0;
    return rea__reader_of(bytes, size);
}
