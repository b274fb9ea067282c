-- The shape of src/ that docs/architecture.md promises.

local helper = require "support.helper"

if helper.instrumented then return end

local rank = {}
for name in helper.read("src/pack.lua"):match("local layers = (%b{})"):gmatch('"(%w+)"') do
  rank[#rank + 1] = name
  rank[name] = #rank
end

local files = {}
for path in helper.sh("find src -name '*.[ch]' ! -path 'src/api/*' | sort"):gmatch("%S+") do
  files[#files + 1] = { path = path, layer = path:match("^src/(%w+)"), text = helper.read(path) }
end

local function faults_of(check)
  local faults = {}
  for _, file in ipairs(files) do
    check(file, function(what) faults[#faults + 1] = file.path .. ": " .. what end)
  end
  return faults
end

describe("the source", function()
  it("includes only the layers above, and the CFG's builder only in cfg", function()
    assert.same({}, faults_of(function(file, fault)
      for header, layer in file.text:gmatch('#include "((%w+)/.-)"') do
        local is_private = header:find("^cfg/builder/") and file.layer ~= "cfg"
        if is_private or layer ~= "api" and rank[layer] > rank[file.layer] then fault(header) end
      end
    end))
  end)

  it("opens each file with its job", function()
    assert.same({}, faults_of(function(file, fault)
      if not file.text:find("^/%*%s") then fault("no comment") end
    end))
  end)

  it("has at most 16 C files in a folder", function()
    local counts = {}
    assert.same({}, faults_of(function(file, fault)
      local folder = file.path:match("(.*)/.*%.c$")
      if not folder then return end
      counts[folder] = (counts[folder] or 0) + 1
      if counts[folder] == 17 then fault("the 17th") end
    end))
  end)

  it("has at most 35 fields in a struct", function()
    assert.same({}, faults_of(function(file, fault)
      for name, body in file.text:gsub("/%*.-%*/", ""):gmatch("struct ([%w_]+) (%b{})") do
        local fields = select(2, body:gsub("%b()", ""):gsub("[,;]", ""))
        if fields > 35 then fault(name .. " has " .. fields) end
      end
    end))
  end)
end)
