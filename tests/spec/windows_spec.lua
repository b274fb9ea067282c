-- A Windows program gives the same graph from its objects and libraries as from its image.
local helper = require "support.helper"

local sources = helper.root .. "/tests/fixtures/windows/"

local function build(folder, script)
  local path = helper.path(folder)
  helper.sh(("set -e; mkdir %s; cd %s; cp %s* .; %s"):format(helper.quote(path), helper.quote(path),
    helper.quote(sources), script))
  return function(name) return path .. "/" .. name end
end

-- Each frame and call that `start` reaches, as sorted lines.
local function outline(...)
  local graph = helper.json("graph", ...)
  local functions, calls, lines, seen = helper.by("id", graph.functions), {}, {}, {}
  for _, call in ipairs(graph.calls) do
    calls[call.from] = calls[call.from] or {}
    table.insert(calls[call.from], call)
  end
  local pending = { helper.by("name", graph.functions).start }
  for _, f in ipairs(pending) do
    lines[#lines + 1] = f.address and ("%s %d %s"):format(f.name, f.frame, f.kind) or f.name
    for _, call in ipairs(calls[f.id] or {}) do
      lines[#lines + 1] = ("%s -> %s"):format(f.name, functions[call.to].name)
      if not seen[call.to] then pending[#pending + 1] = functions[call.to] end
      seen[call.to] = true
    end
  end
  table.sort(lines)
  return table.concat(lines, "\n")
end

local function assert_whole(lines)
  for _, line in ipairs { "start -> parse", "parse -> parse", "parse -> Sleep", "parse -> ExitProcess",
    "helper -> fill", "helper -> GetTickCount", "apply -> large", "twice -> scale", "start -> measure" } do
    assert.truthy(lines:find(line, 1, true), line .. " is not in\n" .. lines)
  end
  assert.falsy(lines:find("unknown"), lines)
end

for _, cpu in ipairs { "x86_64", "i686" } do
  for _, level in ipairs { "-O0", "-O2" } do
    describe(("a Windows program for %s at %s"):format(cpu, level), function()
      local kernel32 = helper.sh { cpu .. "-w64-mingw32-gcc", "-print-file-name=libkernel32.a" }:sub(1, -2)

      it("is the same from clang's objects as with lld-link's PDB or map", function()
        local file = build(cpu .. level .. "-clang", ([[
          clang --target=%s-pc-windows-msvc %s -g -gcodeview -c *.c *.cc
          llvm-lib parse.o tables.o shapes.o -out:parts.lib
          lld-link -entry:start -subsystem:console -safeseh:no -debug -map start.o parts.lib %s -out:a.exe
          mkdir mapped; cp a.exe mapped; mv a.map mapped]]):format(cpu, level, helper.quote(kernel32)))
        local expected = outline(file "start.o", file "parts.lib")
        assert_whole(expected)
        assert.equal(expected, outline(file "a.exe"))
        assert.equal(expected, outline(file "mapped/a.exe"))
      end)

      it("is the same from MinGW's objects as with its symbols, debug file or map", function()
        local file = build(cpu .. level .. "-mingw", (([[
          TOOLgcc LEVEL -ffunction-sections -c *.c
          clang --target=CPU-w64-mingw32 LEVEL -c shapes.cc
          TOOLar rc libparts.a parse.o tables.o shapes.o
          TOOLgcc -nostdlib -Wl,-e,ENTRY,-Map,mapped.map,--no-demangle start.o libparts.a -lkernel32 -o a.exe
          TOOLstrip a.exe -o mapped.exe
          TOOLobjcopy --only-keep-debug a.exe a.debug
          TOOLobjcopy --strip-all --add-gnu-debuglink=a.debug a.exe linked.exe]]):gsub("%u%u%u+", {
          TOOL = cpu .. "-w64-mingw32-", CPU = cpu, LEVEL = level, ENTRY = cpu == "i686" and "_start" or "start",
        })))
        local expected = outline(file "start.o", file "libparts.a")
        assert_whole(expected)
        assert.equal(expected, outline(file "start.o", file "libparts.a", kernel32))
        for _, image in ipairs { "a.exe", "linked.exe", "mapped.exe" } do
          assert.equal(expected, outline(file(image)), image)
        end
      end)
    end)
  end
end
