-- A signal that ends the command in the middle of `-o` leaves the folder as it was.
local helper = require "support.helper"

describe("an output that is cut short", function()
  local script = helper.write("write.lua", [[
    require("rea.output").write(arg[1], function(file)
      file:write("half"):flush()
      os.execute("kill -" .. arg[2] .. " $PPID")
      return true
    end)
  ]])

  for name, number in pairs { HUP = 1, TERM = 15, XFSZ = 25 } do
    it("by SIG" .. name .. " keeps the old file, and leaves no other", function()
      helper.sh { "mkdir", helper.path(name) }
      local path = helper.write(name .. "/report.txt", "old")
      local _, _, status = helper.run {
        "sh", "-c", 'ulimit -c 0; exec env --default-signal "$@"', "sh", helper.command, "run", script, path, name,
      }
      assert.equal(128 + number, status)
      assert.same({ "report.txt\n", "old" }, { helper.sh { "ls", "-A", helper.path(name) }, helper.read(path) })
    end)
  end
end)
