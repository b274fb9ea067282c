/* Archives: GNU, BSD and Microsoft's, thin ones too. The members load in parallel and keep their
 * order. One that cannot be read becomes a module that says so, and does not hide the others. */
#include "base/parallel.h"
#include "image/pe/coff.h"

#include <stdlib.h>

#define REA__MAX_MEMBERS 1000000
#define REA__LONGEST_MEMBER_NAME 4096

typedef struct rea__member {
    const struct rea__archive *archive;
    const char *name, *shown;
    rea__reader bytes;
    rea__image *image;           /* or NULL, when it only holds imports */
    rea__import_member *imports; /* then these */
} rea__member;
typedef REA__ARRAY(rea__member) rea__members;

typedef struct rea__archive {
    rea__loader *loader;
    rea__members members;
} rea__archive;

static uint64_t rea__archive_number(const uint8_t *field, size_t size) {
    char digits[17] = {0};
    memcpy(digits, field, size);
    return strtoull(digits, NULL, 10);
}

/* GNU ends a name with "/" and a newline or padding, Microsoft and BSD with a NUL or padding. */
static const char *rea__member_name(rea__loader *loader, rea__reader text) {
    size_t length = 0, limit = REA__MIN(text.size, (size_t)REA__LONGEST_MEMBER_NAME);
    while (length < limit && text.bytes[length] && text.bytes[length] != '\n') length++;
    while (length && text.bytes[length - 1] == ' ') length--;
    if (length && text.bytes[length - 1] == '/') length--;
    rea__spend(loader, 4 * length);
    return rea__copy_text(loader->keep, (const char *)text.bytes, length);
}

/* A COFF object for no processor, such as those of Microsoft's oldnames.lib, has no code. */
static bool rea__holds_only_aliases(rea__reader bytes) {
    uint64_t symbols = rea__field(&bytes, 8, 4), count = rea__field(&bytes, 12, 4);
    return REA__HAS_MAGIC(bytes, "\0\0") && rea__field(&bytes, 2, 2) <= 2 && symbols && count &&
           symbols + 18 * count <= bytes.size;
}

/* Adds the members of the loader's file. */
static void rea__list_members(rea__archive *archive, rea__loader *loader) {
    enum { HEADER = 60 };
    bool is_thin = REA__HAS_MAGIC(loader->file, "!<thin>");
    rea__reader long_names = rea__reader_of(NULL, 0);
    for (uint64_t at = 8; at < loader->file.size; at += at & 1) {
        rea__reader header = rea__part(loader, at, HEADER, "a member's header");
        const uint8_t *field = header.bytes;
        if (memcmp(field + 58, "`\n", 2)) rea__malformed(loader, "a member has no header");
        bool has_long_name = field[0] == '/' && field[1] >= '0' && field[1] <= '9';
        bool is_table = field[0] == '/' && !has_long_name;
        uint64_t size = is_thin && !is_table ? 0 : rea__archive_number(field + 48, 10);
        rea__reader bytes = rea__part(loader, at + HEADER, size, "a member");
        at += HEADER + size;
        if (is_table && field[1] == '/') long_names = bytes;
        if (is_table) continue;

        rea__reader name = rea__slice(&header, 0, 16);
        if (has_long_name) name = rea__rest(&long_names, rea__archive_number(field + 1, 15));
        if (REA__HAS_MAGIC(header, "#1/") && field[3] != ' ') {
            name = rea__slice(&bytes, 0, rea__archive_number(field + 3, 13));
            bytes = rea__rest(&bytes, name.size);
        }
        rea__member member = {archive, rea__member_name(loader, name), NULL, bytes, NULL, NULL};
        if (rea__has_prefix(member.name, "__.SYMDEF") || !strcmp(member.name, "__.LIBDEP"))
            continue;
        if (rea__holds_only_aliases(bytes)) continue;
        if (archive->members.count == REA__MAX_MEMBERS)
            rea__fail(loader->job, REA_ERROR_LIMIT, "more than %d members", REA__MAX_MEMBERS);
        REA__PUSH(loader->scratch, archive->members, member);
    }
}

/* Reads the members of a thin archive, each file once. One that is missing stays failed, and an
 * ordinary archive stands for its own members. */
static void rea__read_thin_members(rea__archive *archive) {
    rea__loader *loader = archive->loader;
    rea__map seen;
    REA__ZERO(seen);
    rea__members listed = archive->members;
    REA__ZERO(archive->members);
    for (size_t i = 0; i < listed.count; i++) {
        rea__member member = listed.items[i];
        const char *path =
            member.name[0] == '/'
                ? member.name
                : rea__path_beside(loader->scratch, loader->image->path, member.name);
        uint64_t identity = loader->is_on_disk ? rea__file_identity(path) : 0;
        member.bytes.failed = !identity;
        if (identity) {
            uint32_t *place = rea__map_place(loader->scratch, &seen, identity);
            if (*place != REA_NONE) continue;
            *place = 0;
            member.bytes = rea__try_read_file(loader->job, loader->keep, path);
        }
        if (!REA__HAS_MAGIC(member.bytes, "!<arch>\n")) {
            REA__PUSH(loader->scratch, archive->members, member);
            continue;
        }
        const char *outer = loader->job->subject;
        rea__loader inner;
        rea__start_image(&inner, loader->job, member.bytes, member.name);
        loader->job->subject = path;
        rea__list_members(archive, &inner);
        loader->job->subject = outer;
    }
}

/* Members may share a name, as when two folders have a util.c. The second is then "util.o#2". */
static void rea__name_members(rea__archive *archive) {
    rea__loader *loader = archive->loader;
    rea__map uses;
    REA__ZERO(uses);
    for (size_t i = 0; i < archive->members.count; i++) {
        rea__member *member = &archive->members.items[i];
        uint32_t *count =
            rea__map_place(loader->scratch, &uses, rea__hash(member->name, strlen(member->name)));
        *count = *count == REA_NONE ? 1 : *count + 1;
        const char *mark = *count > 1 ? rea__format(loader->scratch, "#%u", (unsigned)*count) : "";
        member->shown =
            rea__format(loader->keep, "%s(%s%s)", loader->image->name, member->name, mark);
    }
}

static void rea__try_member(rea__job *job, void *context) {
    rea__member *member = (rea__member *)context;
    if (member->bytes.failed) rea__fail(job, REA_ERROR_IO, "its file is missing or unreadable");
    rea__loader loader;
    rea__start_image(&loader, job, member->bytes, member->shown);
    loader.is_member = true;
    rea__import_member imports;
    if (rea__read_import_member(&loader, &imports)) {
        member->imports = REA__COPY(&job->scratch, rea__import_member, &imports, 1);
        return;
    }
    rea__load_by_format(&loader);
    member->image = loader.image;
}

static void rea__load_member(rea__job *job, void *context, size_t index) {
    rea__member *member = &((rea__archive *)context)->members.items[index];
    job->subject = NULL;
    if (!rea__attempt(job, rea__try_member, member)) {
        rea__loader loader;
        rea__start_image(&loader, job, rea__reader_of(NULL, 0), member->shown);
        member->image = loader.image;
        member->image->not_x86 = rea__format(&job->keep, "%s", job->error.message);
    }
    rea__image *image = member->image;
    if (!image) return;
    image->path = member->archive->loader->image->path;
    image->member = member->name;
    image->is_incomplete |= image->not_x86 != NULL;
    if (image->not_x86) rea__warn(job, image, image->not_x86);
}

bool rea__is_archive(rea__reader file) {
    return REA__HAS_MAGIC(file, "!<arch>\n") || REA__HAS_MAGIC(file, "!<thin>\n");
}

void rea__load_archive(rea__loader *loader, rea__images *images) {
    rea__archive archive;
    REA__ZERO(archive);
    archive.loader = loader;
    rea__list_members(&archive, loader);
    if (REA__HAS_MAGIC(loader->file, "!<thin>")) rea__read_thin_members(&archive);
    rea__name_members(&archive);
    enum { BYTES_AT_ONCE = 128 * 1024 };
    uint64_t size = 1;
    for (size_t i = 0; i < archive.members.count; i++) size += archive.members.items[i].bytes.size;
    uint64_t grain = (uint64_t)archive.members.count * BYTES_AT_ONCE / size;
    rea__parallel(loader->job, "loading", archive.members.count, 1 + (size_t)REA__MIN(grain, 256u),
                  rea__load_member, &archive);

    REA__ARRAY(const rea__import_member *) imports;
    REA__ZERO(imports);
    for (size_t i = 0; i < archive.members.count; i++) {
        const rea__member *member = &archive.members.items[i];
        if (member->image)
            REA__PUSH(loader->keep, *images, member->image);
        else
            REA__PUSH(loader->scratch, imports, member->imports);
    }
    if (archive.members.count && !imports.count) return;
    rea__image *image = loader->image;
    if (imports.count) {
        rea__load_import_members(loader, imports.items, imports.count);
    } else {
        /* An archive with no members, such as glibc's libpthread.a, links with anything. */
        image->format = "archive";
        image->bits = 64;
        image->pointer_size = 8;
    }
    image->is_object = true;
    image->member = "";
    REA__PUSH(loader->keep, *images, image);
}
