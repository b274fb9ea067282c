-- Real C and C++ programs, built from the sources that libstb-dev and googletest install.

local helper = require "support.helper"

local corpus = {}

local function stb(...)
  local lines = { "#include <stddef.h>" }
  for _, name in ipairs { ... } do
    lines[#lines + 1] = ("#define STB_%s_IMPLEMENTATION\n#include <stb/stb_%s.h>"):format(name:upper(), name)
  end
  return table.concat(lines, "\n") .. "\nint main(void) { return 0; }\n"
end

local googletest = "/usr/src/googletest/googletest"

corpus.programs = {
  forms = { file = "forms.c", source = helper.read("tests/fixtures/forms.c"), libraries = "" },
  truetype = { file = "truetype.c", source = stb("truetype", "sprintf", "image_write"), libraries = "-lm" },
  image = {
    file = "image.c",
    source = stb("image", "image_resize", "ds", "dxt", "perlin", "c_lexer", "vorbis"),
    libraries = "-lm",
  },
  googletest = {
    file = "googletest.cc",
    source = '#include "src/gtest-all.cc"\n#include "src/gtest_main.cc"\n',
    flags = ("-I%s -I%s/include"):format(googletest, googletest),
    libraries = "-pthread",
  },
}

-- Builds a program with `compiler` ("gcc -O2"), unless `folder` has it already. Returns its path and
-- that of the compiler's report on stack usage.
function corpus.build(name, compiler, folder)
  local program = corpus.programs[name]
  local stem = ("%s/%s-%s"):format(folder or helper.path("."), name, (compiler:gsub("%W+", "-")))
  local is_gcc = compiler:match("^gcc")
  local report = stem .. (is_gcc and ".ci" or ".su")
  if program.file:match("%.cc$") then compiler = compiler:gsub("^gcc", "g++"):gsub("^clang", "clang++") end
  if not io.open(stem) then
    local source = helper.write(program.file, program.source)
    -- gcc's -fstack-usage spells C++ names out; its call graph has the same figures under the symbols.
    local usage = is_gcc and "-fcallgraph-info=su" or "-fstack-usage"
    local object = helper.quote(stem .. ".o")
    helper.sh(("%s -w %s %s -c %s -o %s"):format(compiler, usage, program.flags or "", helper.quote(source), object))
    helper.sh(("%s %s -o %s %s"):format(compiler, object, helper.quote(stem), program.libraries))
  end
  return stem, report
end

-- A copy with no symbols and, if asked, no unwind tables either.
function corpus.strip(path, with_tables)
  local copy = helper.path("stripped")
  local sections = with_tables and "-R .eh_frame -R .eh_frame_hdr -R .gcc_except_table" or ""
  helper.sh(("strip %s -o %s %s"):format(sections, helper.quote(copy), helper.quote(path)))
  return copy
end

return corpus
