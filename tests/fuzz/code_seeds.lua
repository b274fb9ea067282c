-- Each form of stack use, with its tables, linked at the address where the fuzzer puts code.

local helper = require "support.helper"

local source = helper.read("tests/fixtures/forms.c")
for i, compiler in ipairs { "gcc -O2", "gcc -O0 -m32", "clang -O2 -fstack-clash-protection", "gcc -Os -m32" } do
  local object = helper.compile("forms.c", source, compiler .. " -c -fno-pie -ffunction-sections")
  local is_32 = compiler:match("m32")
  for name in source:gmatch("KEEP [%w ]- (%a+_[%w_]+)%(") do
    local flat = helper.path("flat")
    helper.sh { "ld.lld", "-m", is_32 and "elf_i386" or "elf_x86_64", "--oformat=binary", "-Ttext=0x10000", "-N",
      "--gc-sections", "--unresolved-symbols=ignore-all", "-e", name, "-o", flat, object }
    local seed <close> = assert(io.open(("%s/%s-%d"):format(arg[1], name, i), "wb"))
    seed:write(is_32 and "\1" or "\0", helper.read(flat):sub(1, 2048))
  end
end
