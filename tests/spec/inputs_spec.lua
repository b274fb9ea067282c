-- Ordinary odd files give the same answers as tidy ones.
local helper = require "support.helper"

local source = helper.write("odd.c", [[
#include <stdlib.h>
#include <string.h>
#define KEEP __attribute__((noinline))
KEEP static int fill(volatile char *buffer, int size) { while (size--) buffer[size] = 1; return *buffer; }
KEEP static int first(int x) { volatile char buffer[1000]; return fill(buffer, x) + buffer[1]; }
KEEP static int second(int x) { volatile char buffer[2000]; return fill(buffer, x) + buffer[1]; }
static int (*const table[])(int) = {first, second};
KEEP int choose(int kind, const char *text) {
    switch (kind) {
    case 0: return first(3) + 1;
    case 1: return (int)strlen(text) * 3;
    case 2: return table[*text & 1](4) + 2;
    case 3: return fill((char *)text, 2) - 5;
    case 4: abort();
    default: return 0;
    }
}
int main(int count, char **words) { return choose(count, words[0]) + 1; }
]])

local function link(name, flags)
  helper.sh(("gcc -O2 %s %s -o %s"):format(flags, helper.quote(source), helper.quote(helper.path(name))))
  return helper.path(name)
end

local function address_of(path, name)
  return ("0x%x"):format(tonumber(helper.sh { "nm", path }:match("(%x+) %a " .. name .. "\n"), 16))
end

-- The frame of `choose`, and those of its callees that belong to the program.
local function answer(path, named)
  local graph = helper.json("graph", path)
  local functions, frames = helper.by("id", graph.functions), {}
  local start, own, choose = address_of(named or path, "choose"), {}, nil
  for _, f in ipairs(graph.functions) do choose = f.address == start and f or choose end
  for _, name in ipairs { "fill", "first", "second" } do own[address_of(named or path, name .. "[%w.]*")] = name end
  for _, call in ipairs(graph.calls) do
    local callee = functions[call.to]
    if call.from == choose.id and own[callee.address] then frames[own[callee.address]] = callee.frame end
  end
  return { frame = choose.frame, kind = choose.kind, callees = frames }
end

describe("an ELF file", function()
  local tidy, expected

  setup(function()
    tidy = link("tidy", "")
    expected = answer(tidy)
    assert.is_true(expected.callees.second > expected.callees.first and expected.callees.fill == 8)
  end)

  for _, flags in ipairs { "-no-pie", "-static", "-static-pie", "-Wl,-z,pack-relative-relocs", "-Wl,--emit-relocs",
    "-Wl,-z,noseparate-code", "-fno-plt -Wl,-z,now", "-fuse-ld=lld", "-fuse-ld=gold", "-fuse-ld=mold", "-g -gz" } do
    it(("linked with %s gives the same, also without section headers"):format(flags), function()
      local linker = flags:match("use%-ld=(%a+)")
      if linker and not helper.which("ld." .. linker) then return pending(linker .. " is not installed") end
      local path = link("odd", flags)
      assert.same(expected, answer(path))
      local bytes = helper.read(path)
      assert.same(expected, answer(helper.write("bare", bytes:sub(1, 40) .. ("\0"):rep(8) .. bytes:sub(49)), path))
    end)
  end

  it("has constant tables without RELRO", function() assert.same(expected, answer(link("open", "-Wl,-z,norelro"))) end)

  it("may have any name", function()
    assert.same(expected, answer(helper.write("dé jà 'vu' (1) %s\\.o", helper.read(tidy)), tidy))
  end)

  it("may come through a pipe", function()
    local piped = helper.sh(("cat %s | %s frames /dev/stdin"):format(helper.quote(tidy), helper.quote(helper.command)))
    assert.equal(helper.rea("frames", tidy), piped)
  end)
end)
