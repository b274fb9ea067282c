/* MiniDebugInfo: Fedora's stripped files keep their names in .gnu_debugdata, an ELF file that is
 * compressed with xz. It is read only with REA_WITH_LZMA. */
#include "image/elf/elf.h"

#ifdef REA_WITH_LZMA
#include <lzma.h>

rea__reader rea__elf_mini_debug_file(const rea__elf *elf) {
    enum { MOST_EXPANSION = 256, MOST_DECODER_MEMORY = 128 << 20 };
    rea__loader *loader = elf->loader;
    rea__reader packed = rea__elf_contents(elf, rea__elf_section_named(elf, ".gnu_debugdata"));
    uint64_t most = REA__MIN((uint64_t)packed.size * MOST_EXPANSION, REA__MAX_FILE_SIZE);
    lzma_ret status = LZMA_BUF_ERROR;
    for (uint64_t room = packed.size * 16ull; status == LZMA_BUF_ERROR && room && room <= most;
         room *= 4) {
        uint8_t *bytes = REA__NEW_RAW(loader->scratch, uint8_t, (size_t)room + 1);
        uint64_t memory = MOST_DECODER_MEMORY;
        size_t read = 0, size = 0;
        status = lzma_stream_buffer_decode(&memory, 0, NULL, packed.bytes, &read, packed.size,
                                           bytes, &size, (size_t)room);
        bytes[size] = 0;
        if (status == LZMA_OK)
            return rea__reader_of(rea__copy_text(loader->keep, (const char *)bytes, size), size);
        rea__resize(loader->scratch, bytes, (size_t)room + 1, 0);
    }
    if (status == LZMA_MEM_ERROR) rea__fail(loader->job, REA_ERROR_MEMORY, "out of memory");
    if (packed.size)
        rea__warn(loader->job, loader->image,
                  "its .gnu_debugdata is damaged; its names are not used");
    return rea__reader_of(NULL, 0);
}

#else

rea__reader rea__elf_mini_debug_file(const rea__elf *elf) {
    (void)elf;
    return rea__reader_of(NULL, 0);
}

#endif
