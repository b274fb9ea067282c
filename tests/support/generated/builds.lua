-- Chooses how a generated program is built: compiler, processor, optimisation, linker and hardening.

local dice = require "support.generated.dice"
local chance, pick = dice.chance, dice.pick

local builds = {}

-- A share of the builds, the flags, and the compiler or the processor that they need.
local COMPILER_FLAGS = {
  { 0.3, "-fno-omit-frame-pointer" },
  { 0.2, "-fstack-clash-protection" },
  { 0.2, "-fstack-protector-strong" },
  { 0.15, "-fcf-protection" },
  { 0.15, "-fno-plt" },
  { 0.15, "-fno-strict-aliasing" },
  { 0.1, "-ffunction-sections -fdata-sections -Wl,--gc-sections" },
  { 0.1, "-fno-optimize-sibling-calls" },
  { 0.05, "-funroll-loops" },
  { 0.05, "-mstackrealign" },
  { 0.1, "-march=x86-64-v2" },
  { 0.05, "-mno-red-zone", bits = 64 },
  { 0.05, "-fno-semantic-interposition" },
  { 0.05, "-maccumulate-outgoing-args", compiler = "gcc" },
  { 0.05, "-mpreferred-stack-boundary=2", compiler = "gcc", bits = 32 },
}

local function model_flags(build)
  local is_fixed = chance(0.35)
  local flags = is_fixed and "-fno-pie -no-pie" or chance(0.15) and "-fPIC -pie" or "-fPIE -pie"
  if build.bits == 64 and chance(0.15) then flags = flags .. pick { " -mcmodel=large", " -mcmodel=medium" } end
  -- clang 14 puts absolute addresses in position-independent code of the medium model.
  return build.compiler == "clang" and not is_fixed and flags:gsub("medium", "large") or flags
end

local function linker_flags(build)
  local linker = build.compiler == "clang" and build.has_lto and "lld"
    or build.has_lto and "bfd"
    or pick { "bfd", "bfd", "gold", "lld" }
  local flags = { "-fuse-ld=" .. linker, pick { "-Wl,-z,now", "-Wl,-z,lazy" } }
  if linker ~= "bfd" and chance(0.2) then flags[#flags + 1] = "-ffunction-sections -Wl,--icf=safe" end
  if linker == "bfd" and chance(0.1) then flags[#flags + 1] = "-Wl,-z,pack-relative-relocs" end
  if chance(0.08) then flags[#flags + 1] = "-Wl,-z,norelro" end
  if chance(0.08) then flags[#flags + 1] = "-rdynamic" end
  return table.concat(flags, " ")
end

-- Returns the choices, and in `line` a shell line that makes {out}, and perhaps program.so, from {src}.
-- The source's second unit, under LIBRARY, becomes a shared library or an object; a stripped {out} leaves {out}.full.
function builds.choose()
  local build = {
    compiler = pick { "gcc", "clang" },
    bits = pick { 64, 64, 32 },
    is_cpp = chance(0.35),
    has_lto = chance(0.1),
    second_unit = pick { false, false, false, "library", "object" },
  }
  local flags = {
    build.is_cpp and (build.compiler == "gcc" and "g++" or "clang++") or build.compiler,
    "-w -Wno-narrowing -m" .. build.bits,
    pick { "-O0", "-O1", "-O2", "-O2", "-O2", "-O3", "-Os", "-Os", "-Og", "-Oz" },
    linker_flags(build),
    build.has_lto and "-flto" or nil,
  }
  for _, row in ipairs(COMPILER_FLAGS) do
    local applies = (row.compiler or build.compiler) == build.compiler and (row.bits or build.bits) == build.bits
    if chance(row[1]) and applies then flags[#flags + 1] = row[2] end
  end
  if not build.is_cpp and chance(0.2) then flags[#flags + 1] = "-fno-asynchronous-unwind-tables" end
  if build.is_cpp and build.compiler == "clang" and build.bits == 64 and chance(0.2) then
    flags[#flags + 1] = "-fno-rtti -fexperimental-relative-c++-abi-vtables"
  end

  local function debug_flag() return chance(0.5) and pick { " -g", " -g", " -gdwarf-4" } or "" end
  local compile, steps, inputs = table.concat(flags, " "), {}, "{src}"
  local model = model_flags(build)
  if build.second_unit == "library" then
    steps[1] = ("%s%s -DLIBRARY -fPIC -shared -Wl,-soname,program.so {src} -o program.so"):format(compile, debug_flag())
    inputs = "{src} program.so -Wl,-rpath,'$ORIGIN'"
  elseif build.second_unit == "object" then
    steps[1] = ("%s%s %s -DLIBRARY -c {src} -o second.o"):format(compile, debug_flag(), model)
    inputs = "{src} second.o"
  end
  steps[#steps + 1] = ("%s%s %s %s -o {out}"):format(compile, debug_flag(), model, inputs)
  if chance(0.3) then steps[#steps + 1] = "cp {out} {out}.full && strip {out}" end
  build.line = table.concat(steps, " && ")
  return build
end

return builds
