-- rea.h as its users get it: one file, copied alone into an empty folder.
local helper = require "support.helper"

local strict = " -Wall -Wextra -Wconversion -Wsign-conversion -Werror "
local after_system_headers = [[
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#ifdef _WIN32
#include <windows.h>
#else
#include <elf.h>
#ifndef __cplusplus
#include <complex.h>
#include <iso646.h>
#include <stdnoreturn.h>
#endif
#include <sys/mman.h>
#include <sys/user.h>
#include <termios.h>
#include <unistd.h>
#endif
#include "rea.h"
#define REA_IMPLEMENTATION
#include "rea.h"
#include "rea.h"
int main(int argc, char **argv) {
    rea_program *program = rea_open(argv[argc - 1], NULL, NULL);
    size_t count = 0;
    if (program && rea_analyze(program, NULL)) rea_functions(program, &count);
    rea_close(program);
    return count == 0;
}
]]

local function symbols(object, options)
  local names = {}
  for name in helper.sh("nm -j " .. options .. " " .. helper.quote(object)):gmatch("%S+") do
    names[#names + 1] = name
  end
  return names
end

local function strangers(names, pattern)
  local found = {}
  for _, name in ipairs(names) do
    if name ~= "main" and not name:find(pattern) then found[#found + 1] = name end
  end
  return found
end

describe("rea.h", function()
  it("is what the packer makes of src/ (run ./dev pack)", function()
    assert.is_true(helper.sh("lua5.4 src/pack.lua") == helper.read("rea.h"))
  end)

  if helper.instrumented then return end

  setup(function() helper.write("rea.h", helper.read("rea.h")) end)

  for compiler, name in pairs { ["gcc -std=c11"] = "a.c", ["clang -std=c11"] = "b.c", ["g++ -std=c++17"] = "c.cpp" } do
    it("builds with " .. compiler .. " after system headers and twice, and exports only rea_ names", function()
      local object = helper.compile(name, after_system_headers, compiler .. strict .. "-c")
      local exported = symbols(object, "--extern-only --defined-only")
      assert.is_true(#exported > 20)
      assert.same({}, strangers(exported, "^rea_%l"))
      helper.sh { compiler:match("%S+"), object, "-o", object .. ".out", "-lZydis", "-pthread" }
      helper.sh { object .. ".out", object .. ".out" }
    end)
  end

  it("exports nothing with REA_STATIC, needs no threads with REA_NO_THREADS, and has no mutable globals", function()
    local options = "-DREA_STATIC -DREA_NO_THREADS -fno-pie -c"
    local object = helper.compile("d.c", after_system_headers, "gcc -std=c11" .. strict .. options)
    assert.same({ "main" }, symbols(object, "--extern-only --defined-only"))
    assert.not_matches("pthread", table.concat(symbols(object, "--undefined-only"), " "))
    for _, name in ipairs(symbols(object, "--undefined-only")) do
      assert.falsy((" abort exit __assert_fail printf puts perror stdout stderr "):find(" " .. name .. " "), name)
    end
    assert.not_matches(" [bBdD] ", helper.sh { "nm", object })
  end)

  it("defines no macro without its prefix", function()
    local macros = {}
    for name in helper.read("rea.h"):gmatch("\n%s*#%s*define%s+([%w_]+)") do macros[#macros + 1] = name end
    assert.same({}, strangers(macros, "^REA_"))
  end)

  it("has no warnings with its optional parts", function()
    for _, compiler in ipairs { "gcc -std=c11", "clang -std=c11", "g++ -std=c++17 -xc++" } do
      helper.compile("g.c", after_system_headers,
        compiler .. strict .. "-fsyntax-only -DREA_WITH_LIBDW -DREA_WITH_LZMA -DREA_PLACE_THREADS")
    end
  end)

  it("compiles as C++ with clang", function()
    helper.compile("e.cpp", after_system_headers, "clang++ -std=c++17 -fsyntax-only" .. strict)
  end)

  it("cross-compiles with MinGW", function()
    local folder = helper.sh("echo '#include <Zydis/Zydis.h>' | gcc -M -xc -"):match("(%S+)/Zydis/Zydis.h")
    helper.sh { "ln", "-s", folder .. "/Zydis", folder .. "/Zycore", helper.path("") }
    for _, compiler in ipairs { "x86_64-w64-mingw32-gcc -c", "i686-w64-mingw32-gcc -fsyntax-only" } do
      helper.compile("f.c", after_system_headers, compiler .. " -std=c11" .. strict .. "-isystem " .. helper.path(""))
    end
  end)
end)
