-- From the root of a checkout: luarocks --lua-version=5.4 make lua/rea-dev-1.rockspec
-- `./dev rock` writes a copy whose source is the checkout's own git URL, and packs it.
rockspec_format = "3.0"
package = "rea"
version = "dev-1"
source = { url = "git+file://." }
description = {
  summary = "Stack frames, call graphs and flex scanners from x86 and x86-64 binaries",
  license = "MIT",
}
supported_platforms = { "linux" }
-- The REPL also uses the rock `readline` for line editing, when that is installed.
dependencies = { "lua ~> 5.4", "argparse >= 0.7", "dkjson >= 2.5" }
external_dependencies = {
  ZYDIS = { header = "Zydis/Zydis.h", library = "Zydis" },
  LIBDW = { header = "elfutils/libdw.h", library = "dw" },
  LZMA = { header = "lzma.h", library = "lzma" },
}
build = {
  type = "command",
  build_command = [[mkdir -p build/rock && $(CC) $(CFLAGS) $(LIBFLAG) -std=c11 -fvisibility=hidden -pthread \
    -iquote . -I"$(LUA_INCDIR)" -I"$(ZYDIS_INCDIR)" -I"$(LIBDW_INCDIR)" -I"$(LZMA_INCDIR)" \
    lua/implementation.c lua/module/*.c lua/module/support/*.c \
    -L"$(ZYDIS_LIBDIR)" -L"$(LIBDW_LIBDIR)" -L"$(LZMA_LIBDIR)" \
    -lZydis -ldw -lelf -llzma -lsupc++ -liberty -o build/rock/rea.so]],
  install_command = [[mkdir -p "$(LIBDIR)" "$(LUADIR)" && cp build/rock/rea.so "$(LIBDIR)" &&
    cp -R lua/rea "$(LUADIR)" && cp -R lua/types "$(LUADIR)/rea"]],
  install = { bin = { rea = "lua/bin/rea" } },
  copy_directories = { "docs", "scripts" },
}
