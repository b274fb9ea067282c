/* Reading a file of names. They are given after the analysis, so they never change a frame. */
#include "image/names/names_file.h"

#include "image/loader.h"

#include <stdlib.h>

/* The hash is FNV-1a of 64 bits. Files store it, so it must never change. */
const char *rea__mark_of_build(rea__arena *arena, const rea__image *image) {
    if (image->build_id) return image->build_id;
    uint64_t hash = 0xcbf29ce484222325u;
    for (const rea__segment *s = image->segments.items; s < REA__END(image->segments); s++)
        for (size_t i = 0; s->is_code && i < s->size; i++)
            hash = (hash ^ s->bytes[i]) * 0x100000001b3u;
    return rea__format(arena, "code-%016llx", (unsigned long long)hash);
}

bool rea__is_plain_name(const char *name) {
    size_t length = strlen(name);
    for (size_t i = 0; i < length; i++)
        if ((uint8_t)name[i] < ' ' || name[i] == 0x7f) return false;
    return length && name[0] != ' ' && name[length - 1] != ' ';
}

/* Cuts the first word off a line, and returns the rest. */
static char *rea__split_word(char *line) {
    char *end = line + strcspn(line, " \t"), *rest = end + strspn(end, " \t");
    *end = '\0';
    return rest;
}

/* Returns what is wrong with the line, or NULL. */
static const char *rea__read_names_line(rea__job *job, rea__names_file *file, char *line) {
    char *rest = rea__split_word(line), *end;
    if (!strcmp(line, "build")) {
        rea__named_build build = {rest, rea__split_word(rest), REA_NONE, {NULL, 0, 0}};
        REA__PUSH(&job->keep, file->builds, build);
        return *rest ? NULL : "`build` lacks its id";
    }
    rea__given_name given = {strtoull(line, &end, 16), rest};
    if (*end || *line == '-' || end - line > 18 || !rea__is_plain_name(rest))
        return "expected a hexadecimal address and a name";
    if (!file->builds.count) return "a `build` line must come before the names";
    REA__PUSH(&job->keep, REA__END(file->builds)[-1].names, given);
    return NULL;
}

/* Ends the line at `*next` without its spaces, and moves on to the next. */
static char *rea__take_line(char **next) {
    char *line = *next + strspn(*next, " \t"), *end = line + strcspn(line, "\r\n");
    *next = end + (*end != '\0') + (*end == '\r' && end[1] == '\n');
    while (end > line && (end[-1] == ' ' || end[-1] == '\t')) end--;
    *end = '\0';
    return line;
}

rea__names_file *rea__read_names_file(rea__job *job, const char *text) {
    if (rea__has_prefix(text, "\xef\xbb\xbf")) text += 3;
    const char *heading = text + strspn(text, " \t\r\n");
    while (*heading == '#') {
        heading += strcspn(heading, "\r\n");
        heading += strspn(heading, " \t\r\n");
    }
    if (!rea__has_prefix(heading, REA__NAMES_HEADING)) return NULL;
    rea__names_file *file = REA__NEW(&job->keep, rea__names_file, 1);
    file->path = rea__format(&job->keep, "%s", job->subject);
    char *next = rea__format(&job->keep, "%s", text);
    bool has_heading = false;
    for (size_t number = 1; *next; number++) {
        char *line = rea__take_line(&next), *end;
        if (!*line || *line == '#') continue;
        const char *fault = NULL;
        if (has_heading)
            fault = rea__read_names_line(job, file, line);
        else if (strtoull(line + strlen(REA__NAMES_HEADING), &end, 10) != REA__NAMES_VERSION ||
                 *end)
            fault = "this rea reads only version 1 of a file of names";
        has_heading = true;
        if (fault) rea__fail(job, REA_ERROR_FORMAT, "line %zu: %s", number, fault);
    }
    return file;
}

void rea__match_builds(rea__job *job, rea__names_file *file, const rea__images *images) {
    job->subject = file->path;
    size_t matched = 0;
    for (rea_id m = 0; m < images->count; m++) {
        const rea__image *image = images->items[m];
        if (image->is_object || !image->bits) continue;
        const char *mark = rea__mark_of_build(&job->scratch, image);
        bool fits = false, is_named = false;
        for (rea__named_build *build = file->builds.items; build < REA__END(file->builds);
             build++) {
            is_named |= !strcmp(build->file, rea__file_name(image->name));
            if (build->module != REA_NONE || strcmp(build->mark, mark) != 0) continue;
            build->module = m;
            fits = true;
        }
        if (is_named && !fits)
            rea__fail(job, REA_ERROR_FORMAT, "it belongs to another build of %s", image->name);
        matched += fits;
    }
    if (!matched) rea__fail(job, REA_ERROR_FORMAT, "it belongs to another build");
}
