/* What rea reads from around an image: PDBs, maps, debug files, ld.so.conf and libraries. The input
 * is the image's size in two bytes, the image, and one file that stands in all those places. */
#define _POSIX_C_SOURCE 200809L
#include "support/image_checks.h"

#include <sys/stat.h>
#include <unistd.h>

static const char *const places[] = {"image.pdb", "image.map", "linked.debug", "other.dll",
                                     "etc/ld.so.conf"};
static char root[256];

static const char *in_root(const char *name) {
    static char path[sizeof root + 32];
    snprintf(path, sizeof path, "%s/%s", root, name);
    return path;
}

static void write_file(const char *name, const uint8_t *bytes, size_t size) {
    unlink(in_root(name));
    FILE *file = fopen(in_root(name), "wb");
    REQUIRE(file && fwrite(bytes, 1, size, file) == size && !fclose(file));
}

static void remove_root(void) {
    for (size_t i = 0; i < REA__COUNT(places); i++) remove(in_root(places[i]));
    remove(in_root("etc"));
    remove(in_root("side"));
    remove(in_root("image"));
    remove(root);
}

static void make_root(void) {
    snprintf(root, sizeof root, "%s/rea-XXXXXX", getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp");
    REQUIRE(mkdtemp(root) && !atexit(remove_root) && !mkdir(in_root("etc"), 0700));
    for (size_t i = 0; i < REA__COUNT(places); i++)
        REQUIRE(!symlink(strchr(places[i], '/') ? "../side" : "side", in_root(places[i])));
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    if (size < 2 || rea__load(bytes, 2) > size - 2) return 0;
    if (!*root) make_root();
    size_t image_size = rea__load(bytes, 2);
    write_file("image", bytes + 2, image_size);
    write_file("side", bytes + 2 + image_size, size - 2 - image_size);
    rea_options options = {.threads = 1, .libraries = true, .root = root};
    checked_input input = {in_root("image"), NULL, 0};
    rea__run(&options, NULL, load_and_check, &input, NULL);
    return 0;
}
