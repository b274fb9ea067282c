local helper = require "support.helper"

describe("rea run", function()
  it("hands the script its words untouched, and the module", function()
    local script = helper.write("words.lua", "print(rea == require 'rea', arg[1], select(2, ...))")
    assert.same({ "true\t--help\t-o\n", "", 0 }, { helper.rea("run", script, "--help", "-o") })
  end)

  it("shows where a script failed, and none of its own frames", function()
    local _, messages, status = helper.rea("run", helper.write("bad.lua", "\nerror('no luck')"))
    assert.equal(2, status)
    assert.matches("bad.lua:2: no luck", messages)
    assert.not_matches("cli.lua", messages)
  end)

  it("takes none of its own modules from the current folder, but lets the script", function()
    helper.write("rea.lua", "os.exit(9)")
    helper.write("mine.lua", "return 'mine'")
    local script = helper.write("uses.lua", "print(require('rea').version == rea.version, (require 'mine'))")
    assert.equal("true\tmine\n", helper.sh(("cd %s && %s run %s"):format(helper.path(""), helper.command, script)))
  end)

  it("runs the script's finalizers", function()
    local script = helper.write("gc.lua", "kept = setmetatable({}, { __gc = function() print(('end'):rep(2)) end })")
    assert.same({ "endend\n", "", 0 }, { helper.rea("run", script) })
  end)

  it("passes on the script's exit status", function()
    assert.equal(7, select(3, helper.rea("run", helper.write("exit.lua", "os.exit(7)"))))
  end)
end)
