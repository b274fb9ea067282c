-- The C++ names of Microsoft's compiler, held to LLVM's llvm-undname.
local helper = require "support.helper"
local rea = require "rea"

local undname = "llvm-undname --no-access-specifier --no-calling-convention --no-return-type --no-member-type"

-- LLVM follows Microsoft's spelling, and rea follows GCC's.
local function essence(name)
  for _, word in ipairs { "class", "struct", "union", "enum", "__cdecl", "__thiscall", "__stdcall" } do
    name = name:gsub("%f[%w_]" .. word .. "%f[^%w_]", "")
  end
  name = name:gsub("`anonymous namespace'", "(anonymous namespace)"):gsub("%(void%)", "()")
  name = name:gsub("__int64", "long long"):gsub("([%w_]+)(%b<>)::(~?)%1%2", "%1%2::%3%1")
  return (name:gsub(" ", ""))
end

for _, cpu in ipairs { "x86_64", "i686" } do
  describe("Microsoft's names for " .. cpu, function()
    local object, mangled

    setup(function()
      object, mangled = helper.path(cpu .. ".obj"), {}
      helper.sh { "clang", "--target=" .. cpu .. "-pc-windows-msvc", "-std=c++17", "-w", "-c",
        "tests/fixtures/microsoft_names.cc", "-o", object }
      for name in helper.sh { "llvm-nm", object }:gmatch(" [Tt] (%?%S+)") do mangled[#mangled + 1] = name end
    end)

    it("agree with LLVM's", function()
      local compared = 0
      local listing = helper.run(undname .. " <" .. helper.write("names", table.concat(mangled, "\n")))
      for _, name in ipairs(mangled) do assert.not_equal(name, rea.demangle(name)) end
      for name, expected in listing:gmatch("(%?%S+)\n([^\n]+)\n") do
        -- LLVM spells out the offsets of a thunk, and the type and block of an enclosing function.
        if not (expected:find("thunk") or expected:find("`%d+'") or name:find("^%?%?__[EF]%?")) then
          assert.equal(essence(expected), essence(rea.demangle(name)), name)
          compared = compared + 1
        end
      end
      assert.is_true(compared > 40)
    end)

    it("name functions as GCC's do", function()
      local program <close> = assert(rea.open(object))
      for _, name in ipairs { "leaf", "ns::leaf(int)", "ns::Base::moved", "Hidden::f", "numbers<-5, 1>",
        "ns::Pack<int, char>::get(int, char) const", "ns::Base::~Base", "use()::<lambda_0>::operator()(int) const" } do
        assert(program:find(name))
      end
    end)

    it("stay as they are when cut short, and survive any damage", function()
      for _, name in ipairs(mangled) do
        for at = 1, #name - 1 do
          assert.equal(name:sub(1, at), rea.demangle(name:sub(1, at)))
          for byte in ("?$@0Y"):gmatch(".") do rea.demangle(name:sub(1, at) .. byte .. name:sub(at + 2)) end
        end
      end
    end)
  end)
end

describe("a Microsoft name", function()
  it("stays mangled when it nests too deeply or its text explodes", function()
    local doubling = "PAH"
    for digit = 0, 8 do doubling = doubling .. "P6AX" .. tostring(digit):rep(9) .. "@Z" end
    for _, name in ipairs { "?f@@YAX" .. ("PA"):rep(1000) .. "H@Z", "?f@@YAX" .. doubling .. "@Z" } do
      assert.equal(name, rea.demangle(name))
    end
  end)
end)
