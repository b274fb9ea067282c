/* Names from a PDB: the public symbols, which are spelled as in the objects, and then the
 * procedures of each module, for the static functions. A PDB is a small file system (MSF) whose
 * streams are scattered over blocks. */
#include "image/pe/coff.h"

typedef struct rea__pdb {
    rea__loader *loader;
    const rea__coff *coff;
    uint64_t block_size;
    rea__reader directory;
    uint32_t stream_count;
    size_t *block_lists; /* where each stream's list starts in the directory */
    rea__map named;      /* the addresses that have a public symbol */
} rea__pdb;

/* Gathers `size` bytes from the blocks in a list. rea__pdb_free gives them back. */
static rea__reader rea__pdb_gather(const rea__pdb *pdb, rea__reader list, uint64_t size) {
    rea__loader *loader = pdb->loader;
    if (size > loader->file.size) rea__malformed(loader, "a stream is larger than the file");
    rea__spend(loader, 8 * size);
    uint8_t *bytes = REA__NEW_RAW(loader->scratch, uint8_t, (size_t)size + 1);
    for (uint64_t at = 0; at < size; at += pdb->block_size) {
        rea__reader block = rea__part(loader, rea__u32(&list) * pdb->block_size,
                                      REA__MIN(pdb->block_size, size - at), "a stream");
        memcpy(bytes + at, block.bytes, block.size);
    }
    bytes[size] = 0;
    return rea__reader_of(bytes, (size_t)size);
}

static void rea__pdb_free(const rea__pdb *pdb, rea__reader stream) {
    rea__resize(pdb->loader->scratch, (void *)stream.bytes, stream.size + 1, 0);
}

static uint64_t rea__pdb_stream_size(const rea__pdb *pdb, uint64_t index) {
    uint64_t size = index < pdb->stream_count ? rea__field(&pdb->directory, 4 + 4 * index, 4) : 0;
    return size == UINT32_MAX ? 0 : size;
}

/* The first `limit` bytes of a stream. */
static rea__reader rea__pdb_stream(const rea__pdb *pdb, uint64_t index, uint64_t limit) {
    uint64_t size = REA__MIN(rea__pdb_stream_size(pdb, index), limit);
    return rea__pdb_gather(pdb, rea__rest(&pdb->directory, size ? pdb->block_lists[index] : 0),
                           size);
}

static void rea__pdb_open(rea__pdb *pdb) {
    rea__loader *loader = pdb->loader;
    if (!REA__HAS_MAGIC(loader->file, "Microsoft C/C++ MSF 7.00"))
        rea__fail(loader->job, REA_ERROR_UNSUPPORTED, "not a PDB for native code");
    rea__reader header = rea__part(loader, 0, 56, "its header");
    pdb->block_size = rea__field(&header, 32, 4);
    if (pdb->block_size < 512) rea__malformed(loader, "its blocks are too small");
    uint64_t list = rea__field(&header, 52, 4) * pdb->block_size, size = rea__field(&header, 44, 4);
    uint64_t blocks = (size + pdb->block_size - 1) / pdb->block_size;
    pdb->directory =
        rea__pdb_gather(pdb, rea__part(loader, list, 4 * blocks, "its directory"), size);
    pdb->stream_count = (uint32_t)rea__field(&pdb->directory, 0, 4);
    if (pdb->stream_count > pdb->directory.size / 4)
        rea__malformed(loader, "it has too many streams");
    pdb->block_lists = REA__NEW_RAW(loader->scratch, size_t, pdb->stream_count);
    uint64_t at = 4 + 4 * (uint64_t)pdb->stream_count;
    for (uint32_t i = 0; i < pdb->stream_count; i++) {
        pdb->block_lists[i] = (size_t)at;
        at += (rea__pdb_stream_size(pdb, i) + pdb->block_size - 1) / pdb->block_size * 4;
    }
    if (at > pdb->directory.size) rea__malformed(loader, "its list of streams is cut short");
}

static void rea__pdb_read_symbols(rea__pdb *pdb, rea__reader in) {
    enum {
        PUBLIC = 0x110e,
        LOCAL = 0x110f,
        GLOBAL = 0x1110,
        LOCAL_ID = 0x1146,
        GLOBAL_ID = 0x1147
    };
    enum { IS_FUNCTION = 2 };
    rea__loader *loader = pdb->loader;
    for (uint64_t size; (size = rea__u16(&in)); rea__take(&in, size)) {
        rea__reader record = rea__slice(&in, in.at, size);
        unsigned kind = rea__u16(&record);
        bool is_local = kind == LOCAL || kind == LOCAL_ID, is_public = kind == PUBLIC;
        if (!is_public && !is_local && kind != GLOBAL && kind != GLOBAL_ID) continue;
        uint32_t flags = rea__u32(&record);
        if (!is_public) rea__take(&record, 24);
        uint64_t offset = rea__u32(&record), section = (uint64_t)rea__u16(&record) - 1;
        if (!is_public) rea__take(&record, 1);
        const char *name = rea__read_text(&record);
        if (section >= pdb->coff->section_count || rea__is_coff_label(name)) continue;
        uint64_t address = pdb->coff->sections[section].address + offset;
        bool is_function = (!is_public || (flags & IS_FUNCTION)) && rea__is_code(loader, address);
        if (!is_public && (!is_function || rea__map_get(&pdb->named, address) != REA_NONE))
            continue;
        if (is_function) *rea__map_place(loader->scratch, &pdb->named, address) = 0;
        name = rea__copy_text(loader->scratch, name, strlen(name));
        if (is_public)
            rea__add_linked_name(loader, name, address, is_function, REA__GLOBAL);
        else
            rea__add_symbol(loader, name, address, REA__SYMBOL_FUNCTION,
                            is_local ? REA__LOCAL : REA__GLOBAL);
    }
}

/* Whether a tool moved the code after linking, so that the symbols need a translation (OMAP). */
static bool rea__pdb_is_rearranged(const rea__pdb *pdb, rea__reader index) {
    enum { FROM_SOURCE = 4 };
    static const size_t part_sizes[] = {24, 28, 32, 36, 40, 52};
    uint64_t extras = 64;
    for (size_t i = 0; i < REA__COUNT(part_sizes); i++)
        extras += rea__field(&index, part_sizes[i], 4);
    uint64_t stream = rea__field(&index, extras + 2 * FROM_SOURCE, 2);
    return stream && rea__pdb_stream_size(pdb, stream);
}

void rea__read_pdb(rea__loader *loader, const rea__coff *coff, const uint8_t *identity) {
    enum { INFORMATION = 1, INDEX = 3, GUID = 16, HEADER = 64 };
    rea__pdb pdb;
    REA__ZERO(pdb);
    pdb.loader = loader;
    pdb.coff = coff;
    rea__pdb_open(&pdb);
    rea__reader information = rea__pdb_stream(&pdb, INFORMATION, 12 + GUID);
    rea__reader index = rea__pdb_stream(&pdb, INDEX, UINT64_MAX);
    /* Tools that add to a PDB raise the age in its information, but not that in its index. */
    if (information.size < 12 + GUID || memcmp(information.bytes + 12, identity, GUID) != 0 ||
        rea__field(&index, 8, 4) != rea__load(identity + GUID, 4))
        rea__other_build(loader);
    if (rea__pdb_is_rearranged(&pdb, index))
        rea__fail(loader->job, REA_ERROR_UNSUPPORTED, "its code was rearranged after linking");

    rea__reader publics = rea__pdb_stream(&pdb, rea__field(&index, 20, 2), UINT64_MAX);
    rea__pdb_read_symbols(&pdb, publics);
    rea__pdb_free(&pdb, publics);
    rea__reader modules = rea__slice(&index, HEADER, rea__field(&index, 24, 4));
    for (const uint8_t *module; (module = rea__take(&modules, HEADER));) {
        rea__reader symbols =
            rea__pdb_stream(&pdb, rea__load(module + 34, 2), rea__load(module + 36, 4));
        rea__pdb_read_symbols(&pdb, rea__rest(&symbols, 4));
        rea__pdb_free(&pdb, symbols);
        rea__read_text(&modules);
        rea__read_text(&modules);
        rea__take(&modules, (0 - modules.at) % 4);
    }
    rea__pdb_free(&pdb, index);
}
