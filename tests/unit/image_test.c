/* The image layer, on the small files of tests/fixtures/inputs. Expected values come from their
 * sources, or from binutils. */
#define _POSIX_C_SOURCE 200809L
#include "support/failing_heap.h"
#include "support/image_checks.h"

#include <inttypes.h>
#include <stdarg.h>
#include <unistd.h>

#include <cmocka.h>

static rea__store store;
static rea_error error;
static rea_options options;
static rea__images images;

REA__PRINTF(1, 2) static const char *text(const char *format, ...) {
    static char texts[8][512];
    static unsigned next;
    char *result = texts[next++ % 8];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(result, sizeof *texts, format, arguments);
    va_end(arguments);
    return result;
}

static void run(const char *command) { assert_int_equal(system(command), 0); }

static uint64_t hex_from(const char *command) {
    FILE *output = popen(command, "r");
    uint64_t number = 0;
    assert_int_equal(fscanf(output, "%" SCNx64, &number), 1);
    pclose(output);
    return number;
}

static void load_task(rea__job *job, void *path) {
    REA__ZERO(images);
    rea__load_file(job, path, &images);
    rea__finish_loading(job, &images);
    for (size_t i = 0; i < images.count; i++) check_image(&job->scratch, images.items[i]);
}

static bool try_load(const char *path) {
    return rea__run(&options, &store, load_task, (void *)path, &error);
}

static const rea__image *load(const char *path) {
    if (!try_load(path)) fail_msg("%s", error.message);
    return images.items[0];
}

static void assert_holds(const char *whole, const char *part) {
    if (!whole || !strstr(whole, part)) fail_msg("'%s' lacks '%s'", whole ? whole : "NULL", part);
}

static const rea__symbol *find_symbol(const rea__image *image, const char *name) {
    for (size_t i = 0; i < image->symbols.count; i++)
        if (!strcmp(image->symbols.items[i].name, name)) return &image->symbols.items[i];
    return NULL;
}

static uint64_t address_of(const rea__image *image, const char *name) {
    const rea__symbol *symbol = find_symbol(image, name);
    if (!symbol) fail_msg("%s has no symbol %s", image->name, name);
    return symbol ? symbol->address : 0;
}

static const rea__import *import_named(const rea__image *image, const char *name) {
    for (size_t i = 0; i < image->imports.count; i++)
        if (!strcmp(image->imports.items[i].name, name)) return &image->imports.items[i];
    fail_msg("%s has no import %s", image->name, name);
    return NULL;
}

static uint64_t word_at(const rea__image *image, uint64_t address) {
    rea__reader in = rea__reader_at(image, address);
    return rea__read(&in, image->pointer_size);
}

static bool is_constant(const rea__image *image, uint64_t address) {
    return REA__RANGE_AT(rea__range, image->constants, address) != NULL;
}

/* Where the pointer at `address` leads, with an import's own definition standing for it. */
static uint64_t target_at(const rea__image *image, uint64_t address) {
    rea_id import = rea__import_at(image, word_at(image, address));
    return import == REA_NONE ? word_at(image, address) : image->imports.items[import].address;
}

/* The place of the relocation of a type against a symbol, as readelf lists it. */
static uint64_t relocated(const char *path, const char *type, const char *symbol) {
    return hex_from(text("readelf -rW %s | grep -E '%s.*%s'", path, type, symbol));
}

typedef struct rows_request {
    const rea__image *image;
    rea__unwind_rows rows;
} rows_request;

static void rows_task(rea__job *job, void *context) {
    rows_request *request = context;
    for (size_t i = 0; i < request->image->unwind.count; i++)
        rea__unwind_rows_of(&job->keep, request->image, &request->image->unwind.items[i],
                            &request->rows);
}

static rea__unwind_rows rows_of(const rea__image *image) {
    rows_request request = {image, {0}};
    assert_true(rea__run(NULL, &store, rows_task, &request, NULL));
    return request.rows;
}

static void assert_row(rea__unwind_rows rows, uint64_t address, int base, int64_t offset) {
    const rea__unwind_row *row = REA__RANGE_AT(rea__unwind_row, rows, address);
    assert_non_null(row);
    assert_int_equal(row->base, base);
    assert_int_equal(row->offset, offset);
}

#define TEST(name) static void name(REA__UNUSED void **state)

/* ---- every format ---- */

TEST(a_constant_table_leads_to_its_functions) {
    static const char *const paths[] = {"one32.o",   "one64.o",   "lib32.so",  "lib64.so",
                                        "relr.so",   "linked.so", "one32.obj", "one64.obj",
                                        "big32.obj", "big64.obj", "one32.dll", "one64.dll",
                                        "gnu.a",     "bsd.a",     "thin.a",    "static.lib"};
    for (size_t i = 0; i < REA__COUNT(paths); i++) {
        const rea__image *image = load(paths[i]);
        uint64_t table = address_of(image, "table"), second = table + image->pointer_size;
        assert_int_equal(image->bits, strstr(paths[i], "32") ? 32 : 64);
        assert_int_equal(image->warnings.count, 0);
        assert_int_equal(word_at(image, table), address_of(image, "hidden"));
        assert_int_equal(target_at(image, second), address_of(image, "replaceable"));
        assert_true(is_constant(image, table) && is_constant(image, second));
        assert_false(is_constant(image, address_of(image, "counter")));
        size_t rank = rea__rank(image->pointers.items, image->pointers.count, 8, second);
        assert_true(rank >= 2 && image->pointers.items[rank - 2] == table);
        assert_true(find_symbol(image, "shown")->is_exported);
        assert_false(find_symbol(image, "hidden")->is_exported);
        assert_false(import_named(image, "outside")->is_own);
    }
}

TEST(exceptions_land_in_their_function) {
    static const char *const paths[] = {"throws32.o", "throws64.o", "lib32.so", "bare.so",
                                        "throws64.obj"};
    for (size_t i = 0; i < REA__COUNT(paths); i++) {
        const rea__image *image = load(paths[i]);
        const rea__unwind_range *function =
            REA__RANGE_AT(rea__unwind_range, image->unwind, address_of(image, "guarded"));
        assert_true(image->landings.count);
        const rea__landing *first = image->landings.items;
        assert_in_range(first->start, function->start, function->end);
        assert_in_range(first->pad, first->end, function->end - 1);
        /* Two pushed arguments, and the padding that aligns them. */
        assert_int_equal(first->argument_bytes, image->bits == 32 ? 16 : 0);
    }
    options.no_unwind = true;
    const rea__image *image = load("lib64.so");
    assert_int_equal(image->unwind.count + image->landings.count, 0);
}

/* ---- ELF ---- */

TEST(slots_hold_imports) {
    for (int bits = 32; bits <= 64; bits += 32) {
        const char *path = bits == 32 ? "lib32.so" : "lib64.so";
        const rea__image *image = load(path);
        uint64_t slot = relocated(path, "JUMP_SLOT", "shown");
        const rea__import *own = &image->imports.items[rea__import_at(image, word_at(image, slot))];
        assert_true(is_constant(image, slot));
        assert_string_equal(own->name, "shown");
        assert_string_equal(own->version, "V1");
        assert_int_equal(own->address, hex_from(text("nm %s | grep shown", path)));
        assert_int_equal(word_at(image, relocated(path, "GLOB_DAT", "counter")),
                         address_of(image, "counter"));
        assert_string_equal(image->soname, "libone.so");
    }
}

TEST(what_the_loader_fills_in_is_no_constant) {
    run("echo 'extern __thread int t; int f(void) { return t; }' | gcc -xc - -shared -fPIC -o "
        "tls.so");
    assert_false(is_constant(load("tls.so"), relocated("tls.so", "DTPMOD", "t")));
    run("echo 'extern const char in6addr_any[]; int main(void) { return *in6addr_any; }'"
        "| gcc -xc - -o copy");
    assert_false(is_constant(load("copy"), relocated("copy", "COPY", "in6addr_any")));
}

TEST(a_static_program_needs_no_sections) {
    for (int bits = 32; bits <= 64; bits += 32) {
        run(text("echo 'int main(void) {}' | gcc -xc - -m%d -static -o static &&"
                 "cp static bare && dd if=/dev/zero of=bare bs=4 seek=%d count=1 conv=notrunc "
                 "status=none",
                 bits, bits == 32 ? 8 : 10));
        const rea__image *whole = load("static"), *bare = load("bare");
        uint64_t slot = relocated("static", "IRELATIVE", "");
        assert_true(bare->imports.items[rea__import_at(bare, word_at(bare, slot))].is_ifunc);
        assert_int_equal(bare->imports.count, whole->imports.count);
        assert_int_equal(bare->unwind.count, whole->unwind.count);
        assert_int_equal(bare->landings.count, whole->landings.count);
        assert_false(is_constant(whole, address_of(whole, "__libc_stack_end")));
    }
}

TEST(spoiled_section_headers_are_ignored) {
    run("cp lib64.so spoiled.so; printf '\\377\\377\\377\\377' | dd of=spoiled.so bs=4 seek=15 "
        "conv=notrunc status=none");
    const rea__image *image = load("spoiled.so");
    assert_holds(image->warnings.items[0], "section headers");
    assert_non_null(find_symbol(image, "shown"));
}

TEST(rows_agree_with_readelf) {
    run("echo 'int main(void) {}' | gcc -xc - -static -o rows");
    rea__unwind_rows rows = rows_of(load("rows"));
    FILE *listing = popen("readelf --debug-dump=frames-interp rows", "r");
    size_t compared = 0;
    for (char line[512], base[4]; fgets(line, sizeof line, listing);) {
        uint64_t address;
        int offset;
        if (sscanf(line, "%" SCNx64 " r%2[sbp]+%d", &address, base, &offset) != 3 ||
            !REA__RANGE_AT(rea__unwind_row, rows, address))
            continue;
        /* A row at an entry's very end belongs to no instruction of it. */
        if (REA__RANGE_AT(rea__unwind_range, images.items[0]->unwind, address)->start == address)
            continue;
        assert_row(rows, address, *base == 's' ? 4 : *base == 'b' && base[1] ? 5 : 3, offset);
        compared++;
    }
    pclose(listing);
    assert_true(compared > 5000);
}

TEST(an_object_may_have_very_many_sections) {
    run("seq 66000 | sed 's/.*/.section .text.f&,\"ax\"; f&: ret/' | as -o many.o");
    const rea__image *image = load("many.o");
    uint64_t last = address_of(image, "f66000");
    assert_string_equal(rea__segment_at(image, last)->name, ".text.f66000");
    assert_int_equal(rea__shown_address(image, last), 0);
}

TEST(a_kernel_module_exports_only_its_table) {
    const rea__image *image = load("module.ko");
    assert_true(find_symbol(image, "offered")->is_exported);
    assert_false(find_symbol(image, "kept")->is_exported);
}

TEST(a_kernel_module_has_hidden_edges) {
    const rea__image *image = load("module.ko");
    static const uint64_t edges[][2] = {{0, 7}, {2, 12}, {4, 6}};
    assert_int_equal(image->landings.count, REA__COUNT(edges));
    for (size_t i = 0; i < REA__COUNT(edges); i++) {
        assert_int_equal(image->landings.items[i].start,
                         address_of(image, "patched") + edges[i][0]);
        assert_int_equal(image->landings.items[i].pad, address_of(image, "patched") + edges[i][1]);
    }
}

TEST(a_stripped_kernel_names_its_functions) {
    for (int is_newer = 0; is_newer < 2; is_newer++) {
        const rea__image *image = load(is_newer ? "newer-kernel" : "kernel");
        assert_int_equal(address_of(image, "f000"), image->entry);
        assert_int_equal(address_of(image, "f299"), image->entry + 299);
    }
}

TEST(go_describes_itself) {
    const rea__image *image = load("go");
    uint64_t start = address_of(image, "main.main");
    assert_true(image->is_go && start == image->entry && image->starts.items[0] == start);
    rea__unwind_rows rows = rows_of(image);
    assert_row(rows, start, 4, 8);
    assert_row(rows, start + 4, 4, 32);
    assert_row(rows, start + 8, 4, 8);
}

TEST(debug_sections_are_not_read) {
    run("head -c 2000000 /dev/zero >zeros && objcopy --add-section .debug_info=zeros lib64.so "
        "big.so");
    const rea__image *image = load("big.so");
    assert_true(image->file_size < 100000);
    assert_int_equal(address_of(image, "hidden"), hex_from("nm big.so | grep hidden"));
}

TEST(a_mapped_file_gives_the_same_and_stays_unchanged) {
    run("cp lib64.so padded.so && truncate -s 1M padded.so && cp padded.so before.so");
    options.no_copy = true;
    checked_input input = {"padded.so", NULL, 0};
    assert_true(rea__run(&options, NULL, load_and_check, &input, &error));
    run("cmp padded.so before.so");
}

/* ---- Windows ---- */

TEST(imports_and_exports) {
    const rea__image *image = load("one32.dll");
    assert_string_equal(import_named(image, "outside")->library, "other.dll");
    assert_int_equal(import_named(image, "outside")->pops, 8);
    assert_int_equal(import_named(image, "numbered")->ordinal, 7);
    assert_string_equal(import_named(image, "late")->library, "slow.dll");
    assert_true(is_constant(image, address_of(image, "_imp__late")));
    assert_int_equal(image->linkage.ordinals.items[0].ordinal, 9);
    assert_int_equal(image->linkage.ordinals.items[0].address, address_of(image, "start"));

    options.no_side_files = true;
    image = load("one64.dll");
    assert_null(find_symbol(image, "hidden"));
    assert_int_equal(import_named(image, "other.dll#7")->ordinal, 7);
    const rea__forward *forward = &image->linkage.forwards.items[image->linkage.forwards.count - 1];
    assert_string_equal(forward->name, "passed");
    assert_string_equal(forward->target.library, "other.dll");
    assert_string_equal(forward->target.name, "outside");
}

TEST(an_import_library_is_one_module) {
    static const char *const paths[] = {"other32.lib", "other64.lib", "other32.dll.a",
                                        "other64.dll.a"};
    for (size_t i = 0; i < REA__COUNT(paths); i++) {
        const rea__image *image = load(paths[i]);
        assert_true(images.count == 1 && image->linkage.forwards.count == 2);
        for (const rea__forward *entry = image->linkage.forwards.items;
             entry < image->linkage.forwards.items + 2; entry++) {
            assert_string_equal(entry->target.library, "other.dll");
            assert_string_equal(entry->name, entry->target.ordinal == 7 ? "numbered" : "outside");
        }
    }
}

TEST(windows_unwind_entries) {
    for (int is_linked = 0; is_linked < 2; is_linked++) {
        const rea__image *image = load(is_linked ? "unwind.exe" : "unwind.obj");
        uint64_t start = address_of(image, "framed"), pad = address_of(image, "excepted");
        const rea__unwind_range *entries = image->unwind.items;
        assert_true(!entries[0].is_mid_frame && entries[1].is_mid_frame);
        assert_int_equal(entries[1].parent, start);
        assert_int_equal(image->landings.items[0].pad, pad);
        rea__unwind_rows rows = rows_of(image);
        assert_row(rows, start, 4, 8);
        assert_row(rows, start + 1, 4, 16);
        assert_row(rows, start + 8, 4, 16 + 0x100);
        assert_row(rows, pad, 5, 16 + 0x100 - 0x20);
    }
}

TEST(a_catch_may_resume_its_function) {
    run("echo 'void f() { try { throw 1; } catch (int) {} }' | clang -xc++ - -c "
        "--target=x86_64-pc-windows-msvc -o catch.obj");
    assert_true(load("catch.obj")->unwind.items[0].may_resume);
    assert_false(load("throws64.obj")->unwind.items[0].may_resume);
}

/* ---- side files ---- */

TEST(a_side_file_of_another_build_gives_no_names) {
    static const char *const setups[][2] = {
        {"cp one64.dll s/a.dll; cp one32.pdb s/one64.pdb", "s/a.dll"},
        {"cp one64.dll s/a.dll; sed 's/Timestamp is ./Timestamp is 1/' one64.ms-map >s/a.map",
         "s/a.dll"},
        {"cp linked.so s; cp lib32.so s/linked.debug", "s/linked.so"},
        {"strip lib64.so -o s/a.so; cp lib32.gnu-map s/a.map", "s/a.so"},
        {"strip -R .note.gnu.build-id linked.so -o s/a.so 2>&-; cp lib64.so s/linked.debug",
         "s/a.so"}};
    for (size_t i = 0; i < REA__COUNT(setups); i++) {
        run(text("rm -rf s; mkdir s; %s", setups[i][0]));
        const rea__image *image = load(setups[i][1]);
        assert_null(find_symbol(image, "hidden"));
        assert_int_equal(image->warnings.count, 1);
        assert_holds(image->warnings.items[0], "another build");
    }
}

TEST(debug_files_are_found_by_build_id_and_by_checksum) {
    const char *id = load("lib64.so")->build_id;
    run(text("d=r/usr/lib/debug/.build-id/%.2s; mkdir -p $d; cp linked.debug $d/%s.debug;"
             "strip lib64.so -o r/a.so",
             id, id + 2));
    assert_null(find_symbol(load("r/a.so"), "hidden"));
    options.root = "r/";
    assert_non_null(find_symbol(load("r/a.so"), "hidden"));
    run("gcc -shared -Wl,--build-id=none one64.o -o c.so; mkdir .debug; cp c.so .debug/c.dbg;"
        "objcopy --strip-all --add-gnu-debuglink=.debug/c.dbg c.so");
    assert_non_null(find_symbol(load("c.so"), "hidden"));
}

TEST(maps_are_read_however_they_were_saved) {
    static const char *const edits[] = {"",
                                        "s/$/\\r/",
                                        "1s/^/\\xef\\xbb\\xbf/",
                                        "s/$/\\n\\n/",
                                        "s/^/ \\t/; s/$/  /",
                                        "s/   */\\t/g"};
    run("mkdir m; cp one32.dll m; strip relr.so -o m/lld.so; gcc -O1 -ffunction-sections -shared "
        "-fPIC "
        "-s $SOURCES/one.c -o m/gnu.so -Wl,-Map,gnu.txt; nm lib64.so >nm.txt; strip lib64.so -o "
        "m/nm.so");
    run("i686-w64-mingw32-gcc -O1 -ffunction-sections -shared -s $SOURCES/one.c other32.dll.a "
        "slow32.lib -o m/mingw.dll -Wl,-Map,mingw.txt");
    static const char *const pairs[][2] = {{"m/one32.dll", "one32.ms-map"},
                                           {"m/lld.so", "relr.lld-map"},
                                           {"m/gnu.so", "gnu.txt"},
                                           {"m/mingw.dll", "mingw.txt"},
                                           {"m/nm.so", "nm.txt"}};
    options.linker_map = "edited.txt";
    for (size_t i = 0; i < REA__COUNT(pairs); i++)
        for (size_t j = 0; j < REA__COUNT(edits); j++) {
            run(text("sed '%s' %s >edited.txt", edits[j], pairs[i][1]));
            const rea__image *image = load(pairs[i][0]);
            assert_int_equal(word_at(image, address_of(image, "table")),
                             address_of(image, "hidden"));
        }
    options.linker_map = "versions.txt";
    assert_false(try_load("m/nm.so"));
    assert_holds(error.message, "versions.txt: not a linker map");
    assert_false(try_load("one64.o"));
}

/* ---- libraries ---- */

static const char *loaded_names(const char *path) {
    options.libraries = true;
    load(path);
    const char *names = "";
    for (size_t i = 1; i < images.count; i++) names = text("%s %s", names, images.items[i]->name);
    return names;
}

TEST(libraries_are_found_as_the_loader_finds_them) {
    run("mkdir -p t/bin t/own t/opt t/etc/d t/real t/usr/lib; cd t; echo >e.c;"
        "cc='gcc -shared -nostdlib -Wl,--no-as-needed e.c -Lown -Lopt -Lreal';"
        "$cc -o own/libdeep.so; $cc -o own/libmid.so -ldeep; $cc -o real/libconf.so;"
        "$cc -m32 -o usr/lib/libdeep.so; ln -s /../real/./../real/libconf.so opt/libconf.so;"
        "echo 'include d/*.conf' >etc/ld.so.conf; echo '/opt # ours' >etc/d/a.conf;"
        "$cc -o bin/rpath -lmid -lconf -Wl,--disable-new-dtags,-rpath,'$ORIGIN/../own';"
        "$cc -o bin/runpath -lmid -Wl,--enable-new-dtags,-rpath,/own");
    options.root = "t";
    assert_string_equal(loaded_names("t/bin/rpath"),
                        " t/bin/../own/libmid.so t/opt/libconf.so t/bin/../own/libdeep.so");
    assert_string_equal(loaded_names("t/bin/runpath"), " t/own/libmid.so");
    assert_holds(images.items[1]->warnings.items[0], "needs libdeep.so");
}

TEST(dlls_are_found_in_any_case) {
    run("mkdir -p w/windows/SYSTEM32; cp one64.dll w/a.dll; cp unwind.exe w/OTHER.DLL;"
        "cp unwind.exe w/windows/SYSTEM32/Slow.dll");
    assert_string_equal(loaded_names("w/a.dll"), " w/OTHER.DLL");
    assert_holds(images.items[0]->warnings.items[0], "needs slow.dll");
    options.root = "w";
    assert_string_equal(loaded_names("w/a.dll"), " w/OTHER.DLL w/windows/SYSTEM32/Slow.dll");
}

/* ---- bad input ---- */

TEST(near_misses_name_their_cause) {
    static const char *const cases[][2] = {
        {"gcc -flto -c $SOURCES/one.c -o miss", "LTO"},
        {"clang -flto -c $SOURCES/one.c -o miss", "LTO"},
        {"x86_64-w64-mingw32-gcc -flto -c $SOURCES/one.c -o a.o; mv a.o miss", "LTO"},
        {"echo 'GROUP ( libc.so.6 )' >miss", "linker script"},
        {"gzip <module.ko >miss", "gzip"},
        {"cp linked.debug miss", "debug information"},
        {"gcc -g -gsplit-dwarf -c $SOURCES/one.c -o a.o; mv a.dwo miss", "debug information"},
        {"cp one64.pdb miss", "PDB"},
        {"clang --target=aarch64-linux -c $SOURCES/one.c -o miss", "ARM"},
        {"clang --target=aarch64-windows -c $SOURCES/one.c -o miss", "ARM"},
        {"clang --target=powerpc-linux -c $SOURCES/one.c -o miss", "PowerPC"},
        {"sed s/.pdata/UPX0\\\\x00\\\\x00/ unwind.exe >miss", "UPX"}};
    for (size_t i = 0; i < REA__COUNT(cases); i++) {
        run(cases[i][0]);
        assert_holds(load("miss")->not_x86, cases[i][1]);
    }
}

TEST(files_that_cannot_be_read_say_why) {
    static const char *const cases[][2] = {{"true", "bad: No such file"},
                                           {"mkdir bad", "bad: Is a directory"},
                                           {"touch bad", "bad: the file is empty"},
                                           {"truncate -s 5G bad", "bad: larger than the limit"},
                                           {"head -c -1 lib64.so >bad", "bad: cut off"},
                                           {"head -c 30 lib64.so >bad", "bad: cut off"},
                                           {"head -c 1100 one64.dll >bad", "bad: cut off"},
                                           {"head -c 100 one64.dll >bad", "bad: cut off"},
                                           {"head -c -9 one64.obj >bad", "bad: cut off"},
                                           {"head -c -9 gnu.a >bad", "bad: cut off"}};
    for (size_t i = 0; i < REA__COUNT(cases); i++) {
        run(text("rm -rf bad; %s", cases[i][0]));
        assert_false(try_load("bad"));
        assert_holds(error.message, cases[i][1]);
    }
}

TEST(a_pipe_is_read_to_its_end) {
    FILE *pipe = popen("cat lib64.so; head -c 200000 /dev/zero", "r");
    assert_non_null(find_symbol(load(text("/dev/fd/%d", fileno(pipe))), "hidden"));
    pclose(pipe);
}

TEST(a_bad_member_does_not_hide_the_others) {
    run("head -c 999 one64.o >cut.o; ar rcS mixed.a cut.o one64.o;"
        "cp throws64.o gone.o; ar rcT lost.a gone.o one64.o; rm gone.o");
    for (int is_thin = 0; is_thin < 2; is_thin++) {
        const rea__image *first = load(is_thin ? "lost.a" : "mixed.a");
        assert_string_equal(first->name, is_thin ? "lost.a(gone.o)" : "mixed.a(cut.o)");
        assert_true(first->is_incomplete);
        assert_holds(first->warnings.items[0], is_thin ? "missing" : "cut off");
        assert_non_null(find_symbol(images.items[1], "shown"));
    }
}

static size_t read_file(const char *path, uint8_t *bytes, size_t room) {
    FILE *file = fopen(path, "rb");
    size_t size = fread(bytes, 1, room, file);
    fclose(file);
    return size;
}

TEST(overlapping_sections_cannot_multiply_the_work) {
    enum { HEADER = 64, SECTIONS = 2000 };
    static uint8_t file[HEADER * (SECTIONS + 1)];
    read_file("one64.o", file, HEADER);
    uint64_t table = HEADER, section[8] = {1ull << 32, 6, 0, 0, sizeof file};
    uint16_t counts[] = {SECTIONS, 0};
    memcpy(file + 40, &table, sizeof table);
    memcpy(file + 60, counts, sizeof counts);
    for (size_t i = 1; i <= SECTIONS; i++) memcpy(file + i * HEADER, section, HEADER);
    checked_input input = {NULL, file, sizeof file};
    assert_false(rea__run(NULL, NULL, load_and_check, &input, &error));
    assert_int_equal(error.status, REA_ERROR_LIMIT);
}

TEST(damaged_files_give_an_image_or_an_error) {
    static const char *const paths[] = {
        "one32.o",    "lib32.so",  "lib64.so",   "bare.so",      "relr.so",      "go",
        "kernel",     "module.ko", "big32.obj",  "throws64.obj", "one32.dll",    "one64.dll",
        "unwind.exe", "bsd.a",     "static.lib", "other32.lib",  "other64.dll.a"};
    static uint8_t original[1 << 16], damaged[sizeof original];
    uint64_t random = 1;
    for (size_t i = 0; i < REA__COUNT(paths); i++) {
        checked_input input = {NULL, damaged, read_file(paths[i], original, sizeof original)};
        for (int round = 0; round < 1000; round++) {
            memcpy(damaged, original, input.size);
            for (int change = 0; change <= round % 8; change++) {
                random = random * 6364136223846793005u + 1442695040888963407u;
                damaged[(random >> 40) % input.size] = round % 2 ? 0xff : (uint8_t)(random >> 32);
            }
            if (!rea__run(NULL, NULL, load_and_check, &input, &error))
                assert_holds(error.message, "input: ");
        }
    }
}

TEST(any_allocation_may_fail) {
    static const char *const paths[] = {"linked.so", "one32.dll", "thin.a", "other32.dll.a"};
    failing_heap heap = {0};
    options.allocator = (rea_allocator){resize_or_fail, &heap};
    options.libraries = true;
    for (size_t i = 0; i < REA__COUNT(paths); i++) {
        checked_input input = {paths[i], NULL, 0};
        for (int allowed = 0;
             heap.left = allowed, !rea__run(&options, NULL, load_and_check, &input, &error);
             allowed++)
            assert_int_equal(error.status, REA_ERROR_MEMORY);
        assert_true(heap.left >= 0);
    }
}

static int build_inputs(REA__UNUSED void **state) {
    char root[400];
    const char *folder = text("%s/inputs-XXXXXX", getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp");
    return !getcwd(root, sizeof root) || !mkdtemp((char *)folder) || chdir(folder) ||
           setenv("SOURCES", text("%s/tests/fixtures/inputs", root), 1) ||
           system("cp -r \"$SOURCES\" sources && sources/build.sh .") ||
           setenv("SOURCES", "sources", 1);
}

static int reset(REA__UNUSED void **state) {
    rea__store_free(&store);
    REA__ZERO(options);
    return 0;
}

int main(void) {
#define CASE(name) cmocka_unit_test_teardown(name, reset)
    const struct CMUnitTest tests[] = {
        CASE(a_constant_table_leads_to_its_functions),
        CASE(exceptions_land_in_their_function),
        CASE(slots_hold_imports),
        CASE(what_the_loader_fills_in_is_no_constant),
        CASE(a_static_program_needs_no_sections),
        CASE(rows_agree_with_readelf),
        CASE(an_object_may_have_very_many_sections),
        CASE(a_kernel_module_exports_only_its_table),
        CASE(a_stripped_kernel_names_its_functions),
        CASE(a_kernel_module_has_hidden_edges),
        CASE(a_catch_may_resume_its_function),
        CASE(spoiled_section_headers_are_ignored),
        CASE(go_describes_itself),
        CASE(debug_sections_are_not_read),
        CASE(a_mapped_file_gives_the_same_and_stays_unchanged),
        CASE(imports_and_exports),
        CASE(an_import_library_is_one_module),
        CASE(windows_unwind_entries),
        CASE(a_side_file_of_another_build_gives_no_names),
        CASE(debug_files_are_found_by_build_id_and_by_checksum),
        CASE(maps_are_read_however_they_were_saved),
        CASE(libraries_are_found_as_the_loader_finds_them),
        CASE(dlls_are_found_in_any_case),
        CASE(near_misses_name_their_cause),
        CASE(files_that_cannot_be_read_say_why),
        CASE(a_pipe_is_read_to_its_end),
        CASE(a_bad_member_does_not_hide_the_others),
        CASE(overlapping_sections_cannot_multiply_the_work),
        CASE(damaged_files_give_an_image_or_an_error),
        CASE(any_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, build_inputs, NULL);
}
