-- A module with many functions is read in batches of units, which must tell what one reader does.

local helper = require "support.helper"
local rea = require "rea"

local UNITS, FUNCTIONS = 3, 250

local function build(name, flags)
  local folder = helper.path(name)
  helper.sh { "mkdir", folder }
  for unit = 1, UNITS do
    local lines = {}
    for i = 1, FUNCTIONS do
      lines[i] = ('void f%d_%d(void) { char b[%d]; __asm__ volatile(".fill 99, 1, 0x90" : : "r"(b)); }')
        :format(unit, i, i)
    end
    helper.write(("%s/u%d.c"):format(name, unit), table.concat(lines, "\n"))
  end
  helper.sh(("cd %s && gcc -g %s -shared -nostdlib -o lib.so u*.c"):format(helper.quote(folder), flags))
  return folder .. "/lib.so", folder
end

local function places(library)
  local count = 0
  for _, f in ipairs(helper.json("frames", "--source", library).functions) do
    local unit, line = f.name:match("^f(%d+)_(%d+)$")
    if f.file then
      assert.same({ ("u%d.c"):format(unit), tonumber(line) }, { f.file:match("[^/]*$"), f.line })
      count = count + 1
    end
  end
  return count
end

describe("a module that is read in batches", function()
  it("has each place, and one page for any number of threads", function()
    local library = build("packed", "-gz -gdwarf-4")
    assert.equal(UNITS * FUNCTIONS, places(library))
    local function page(threads) return (helper.rea("graph", library, "--format", "html", "--threads", threads)) end
    assert.matches('"char[250]"', page("1"), 1, true)
    assert.is_true(page("1") == page("3"))
  end)

  it("warns once of split units that are missing", function()
    local library, folder = build("split", "-gsplit-dwarf")
    assert.equal(UNITS * FUNCTIONS, places(library))
    helper.sh(("rm %s/*.dwo"):format(helper.quote(folder)))
    local _, message = helper.rea("frames", "--source", library)
    assert.equal(1, select(2, message:gsub("is missing", "")))
    assert.equal(UNITS * FUNCTIONS, places(library))
  end)

  it("has no place once its last unit is found damaged", function()
    local library = build("damaged", "")
    local dump = helper.sh { "readelf", "-SW", "--debug-dump=info", "--dwarf-depth=1", library }
    local start = tonumber(dump:match("%.debug_line%s+PROGBITS%s+%x+%s+(%x+)"), 16)
    local version = start + tonumber(dump:match(".*DW_AT_stmt_list%s*: [^\n]-0x(%x+)"), 16) + 4
    local bytes = helper.read(library)
    local broken = helper.write("broken.so", bytes:sub(1, version) .. "\99" .. bytes:sub(version + 2))
    assert.equal(0, places(broken))
    local program <close> = assert(rea.open(broken))
    program:write_frames { source = true }
    assert.equal(1, #program:warnings())
    assert.is_nil(program:find("f1_1"):source())
  end)
end)
