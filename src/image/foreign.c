/* Names the files that people mistake for binaries, so that a refusal says what to do. */
#include "image/loader.h"

#define REA__SIGNATURE(magic, cause)                                                               \
    { magic, sizeof(magic) - 1, cause }

const char *rea__describe_foreign(rea__reader file) {
    static const struct {
        const char *magic;
        size_t size;
        const char *cause;
    } signatures[] = {
        REA__SIGNATURE("\x1f\x8b", "compressed with gzip; unpack it first"),
        REA__SIGNATURE("\3757zXZ", "compressed with xz; unpack it first"),
        REA__SIGNATURE("\x28\xb5\x2f\xfd", "compressed with zstd; unpack it first"),
        REA__SIGNATURE("BZh", "compressed with bzip2; unpack it first"),
        REA__SIGNATURE("\x04\x22\x4d\x18", "compressed with lz4; unpack it first"),
        REA__SIGNATURE("PK\3\4", "a zip archive; unpack it first"),
        REA__SIGNATURE("BC\xc0\xde", "holds only LLVM's LTO bytecode; build it without -flto"),
        REA__SIGNATURE("\xde\xc0\x17\x0b",
                       "holds only LLVM's LTO bytecode; build it without -flto"),
        REA__SIGNATURE("\xcf\xfa\xed\xfe", "a Mach-O file; rea reads ELF, PE and COFF"),
        REA__SIGNATURE("\xce\xfa\xed\xfe", "a Mach-O file; rea reads ELF, PE and COFF"),
        REA__SIGNATURE("\xca\xfe\xba\xbe",
                       "a Mach-O or Java class file; rea reads ELF, PE and COFF"),
        REA__SIGNATURE("\0asm", "WebAssembly, not x86 code"),
        REA__SIGNATURE("!<arch>\n", "an archive inside an archive; extract it with ar x"),
        REA__SIGNATURE("#!", "a script, not a binary"),
        REA__SIGNATURE("Microsoft C/C++ MSF",
                       "a PDB, which holds no code; give the image beside it"),
    };
    for (size_t i = 0; i < REA__COUNT(signatures); i++)
        if (file.size >= signatures[i].size &&
            !memcmp(file.bytes, signatures[i].magic, signatures[i].size))
            return signatures[i].cause;

    rea__reader head = rea__slice(&file, 0, REA__MIN(file.size, (size_t)4096));
    if (memchr(head.bytes, 0, head.size)) return "not an ELF, PE or COFF file, nor an archive";
    static const char *const commands[] = {"GROUP (", "GROUP(", "INPUT (", "INPUT(",
                                           "OUTPUT_FORMAT"};
    for (size_t i = 0; i < REA__COUNT(commands); i++)
        if (rea__holds_bytes(head, commands[i], strlen(commands[i])))
            return "a linker script, not a binary; give the files that it names";
    return "text, not an ELF, PE or COFF file, nor an archive";
}
