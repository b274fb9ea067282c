-- Builds of tests/fixtures/sample.s.
local helper = require "support.helper"

local sample = { source = helper.read("tests/fixtures/sample.s") }

sample.path = helper.compile("sample.s", sample.source, "gcc -Wl,-z,now")

sample.hostile_name = "a\"b\\c\n</script><h6>../$(touch x)\27[31m\xff"

-- The same, with `buffer` renamed to the hostile name.
function sample.hostile()
  local path = helper.path("hostile")
  helper.sh { "objcopy", "--redefine-sym", "buffer=" .. sample.hostile_name, sample.path, path }
  return path
end

-- Where binutils says that a symbol is.
function sample.address(name)
  return tonumber(helper.sh({ "nm", sample.path }):match("(%x+) %a " .. name .. "\n"), 16)
end

return sample
