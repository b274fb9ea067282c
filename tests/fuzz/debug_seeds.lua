-- Writes small files with DWARF into the folder arg[1].
local helper = require "support.helper"

local shared = " -fPIC -shared -nostdlib -Wl,-z,noseparate-code,-z,norelro"
for i, compiler in ipairs { "gcc -O2 -g -c", "gcc -O0 -gdwarf-4 -m32 -c", "clang -O2 -g -c",
  "clang -O1 -g -m32" .. shared, "gcc -O2 -g" .. shared, "gcc -O2 -g -flto" .. shared, "gcc -O2 -g -gz -c",
  "gcc -O2 -g -fdebug-types-section" .. shared, "x86_64-w64-mingw32-gcc -O2 -g -c",
  "x86_64-w64-mingw32-gcc -O2 -g -shared -nostdlib -Wl,--noinhibit-exec,-e,one" } do
  helper.sh(("%s tests/fixtures/inlined.c -o %s/seed%d.bin"):format(compiler, helper.quote(arg[1]), i))
end
for i, compiler in ipairs { "g++ -O2 -g -c", "g++ -O0 -g -m32 -c", "clang++ -O1 -g -fno-rtti" .. shared } do
  helper.sh(("%s tests/fixtures/pointers.cc -o %s/types%d.bin"):format(compiler, helper.quote(arg[1]), i))
end
