-- The header, the module and its types describe the same things.
local helper = require "support.helper"
local manual = require "rea.repl.manual"
local rea = require "rea"

describe("the Lua API", function()
  it("calls every public function of rea.h", function()
    local called = helper.sh("cat lua/module/*.c lua/module/support/*.c"):gsub("/%*.-%*/", "")
    -- Lua calls the more general form of these, which knows of inlined functions.
    local shorthands = { rea_graph_path = "rea_graph_source_path", rea_write_path = "rea_write_source_path" }
    local missing, count = {}, 0
    for name in helper.read("rea.h"):gmatch("\nREA_API [^;(]-(rea_%l[%w_]*)%(") do
      count = count + 1
      if not called:find("%f[%w_]" .. (shorthands[name] or name) .. "%f[^%w_]") then missing[#missing + 1] = name end
    end
    assert.is_true(count > 40)
    assert.same({}, missing)
  end)

  it("has a type for each member, and a member for each type", function()
    local classes, problems = { rea = rea }, {}
    for name, meta in pairs(debug.getregistry()) do
      -- A class with no __tostring only holds memory for a method, and scripts never see it.
      if type(name) == "string" and name:find("^rea%.") and meta.__tostring then classes[name] = meta.__members end
    end
    assert.truthy(classes["rea.Function"])
    for class, members in pairs(classes) do
      for name in pairs(members) do
        if not manual.entry(class, name) then problems[#problems + 1] = class .. "." .. name .. " has no type" end
      end
      for _, entry in ipairs(manual.entries(class)) do
        if not members[entry.name] then problems[#problems + 1] = class .. "." .. entry.name .. " does not exist" end
      end
    end
    assert.same({}, problems)
  end)
end)
