-- The build description. ./dev runs it once for each mode, and make then builds in build/MODE.
-- With no --mode, `premake5 gmake && make` in the root builds the module and the command alone.
-- It is written for premake5 and for premake4, which is the one that Debian has.

local workspace = workspace or solution
local function keep_symbols()
  if symbols then symbols "On" else flags { "Symbols" } end
end

local sanitizers = "-fsanitize=address,undefined -fno-sanitize-recover=all"
local modes = {
  release = { compile = "-O2 -g1", packed = true },
  quick = { compile = "-O2" },
  sanitize = { compile = "-O1 -g1 -fno-omit-frame-pointer", both = sanitizers },
  thread = { compile = "-O1 -g1", both = "-fsanitize=thread" },
  coverage = { compile = "-O0 -fprofile-update=atomic", both = "--coverage" },
  fuzz = { compile = "-O1 -fsanitize=fuzzer-no-link", both = sanitizers },
}

newoption { trigger = "mode", value = "MODE", description = "release (the default), quick, sanitize, ..." }
local mode_name = _OPTIONS.mode or "release"
local mode = modes[mode_name] or error("no such mode: " .. mode_name, 0)
local folder = "build/" .. mode_name

-- Paths in compiler options are relative to `folder`, where make runs.
local packed_header = "-iquote ../.."
local source_headers = "-iquote ../../src -iquote ../../src/api"
local lua_headers = "`pkg-config --cflags lua5.4`"

local function target(name, target_kind, sources, options)
  local is_cpp = sources[1]:match("%.cpp$")
  project(name)
  location(folder)
  kind(target_kind)
  language(is_cpp and "C++" or "C")
  files(sources)
  objdir(folder .. "/obj/" .. name)
  os.mkdir(folder .. "/obj/" .. name .. "/default") -- premake4's own rule for it loses a race under make -j
  buildoptions { is_cpp and "-std=c++17" or "-std=c11", options }
end

local function link_library(library)
  links { library, "Zydis", "dw", "elf", "lzma" }
end

local function each(pattern, define)
  for _, file in ipairs(os.matchfiles(pattern)) do define(path.getbasename(file), file) end
end

-- premake4 names an object after its file alone, so each source is compiled through a stub whose
-- name holds its folders too. A file that moves then also leaves no stale rule behind.
local function stubs(name_of_target, sources)
  local names, place = {}, folder .. "/" .. name_of_target
  os.mkdir(place)
  each(sources .. "/**.c", function(_, file)
    local name = place .. "/" .. file:gsub("^%a+/", ""):gsub("/", "-")
    if not os.isfile(name) then
      local stub = assert(io.open(name, "w"))
      stub:write('#include "../../../', file, '"\n')
      stub:close()
    end
    names[#names + 1] = name
  end)
  -- ar would keep the object of a source that is gone.
  each(place .. "/*.c", function(_, stub)
    if table.contains(names, stub) then return end
    os.remove(stub)
    os.remove(folder .. "/lib" .. name_of_target .. ".a")
  end)
  return names
end

workspace "rea"
configurations { "default" }
location(_OPTIONS.mode and folder or ".")
targetdir(folder)
keep_symbols()
buildoptions { "-Wall -Wextra -fPIC -fno-plt -fvisibility=hidden -pthread", mode.compile, mode.both or "" }
linkoptions { "-pthread", mode.both or "" }
-- A compiler newer than this code must not stop a user's build.
if mode_name ~= "release" then buildoptions { "-Werror -DREA__ASSERTIONS" } end

-- The library as users get it.
target("packed", "StaticLib", { "lua/implementation.c" }, packed_header)

local library = mode.packed and "packed" or "parts"
local library_header = mode.packed and packed_header or source_headers

target("module", "SharedLib", stubs("binding", "lua/module"), library_header .. " " .. lua_headers)
targetprefix ""
targetname "rea"
link_library(library)
links { "supc++", "iberty" } -- the demanglers

if not _OPTIONS.mode then
  postbuildcommands { "../../dev command release" }
  return
end

-- The library with each file compiled alone, which also lets tests reach its private functions.
target("parts", "StaticLib", stubs("parts", "src"),
  source_headers .. " -DREA_PLACE_THREADS -DREA_WITH_LIBDW -DREA_WITH_LZMA")

target("host", "ConsoleApp", { "tests/support/host.c" }, lua_headers)
links { "lua5.4" }

each("tests/unit/*_test.c", function(name, file)
  target(name, "ConsoleApp", { file }, source_headers .. " -iquote ../../tests")
  link_library("parts")
  links { "cmocka" }
end)

each("tests/fuzz/*_fuzzer.c", function(name, file)
  if mode_name ~= "fuzz" then return end
  target(name, "ConsoleApp", { file }, source_headers .. " -iquote ../../tests")
  link_library("parts")
  linkoptions { "-fsanitize=fuzzer" }
end)

for _, pattern in ipairs { "tests/bench/*.c", "tests/measure/*.c" } do
  each(pattern, function(name, file)
    target(name, "ConsoleApp", { file }, library_header)
    link_library(library)
  end)
end

-- Each example holds a copy of the library, as another tool would; optimising it takes too long.
for _, pattern in ipairs { "examples/*.c", "examples/*.cpp" } do
  each(pattern, function(name, file)
    target("example_" .. name, "ConsoleApp", { file }, packed_header .. " -O0 -g0")
    links { "Zydis" }
  end)
end
