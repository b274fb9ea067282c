-- Each way of installing, used after the checkout that it came from is gone.
local helper = require "support.helper"
local sample = require "support.sample"

if helper.instrumented then return end

local function copy_checkout(name)
  local folder = helper.path(name)
  helper.sh { "mkdir", folder }
  helper.sh(("tar -c --exclude=./build --exclude=./.git . | tar -x -C %s"):format(helper.quote(folder)))
  return folder
end

local function run_elsewhere(line) return helper.sh("cd / && unset LUA_PATH LUA_CPATH && " .. line) end

local function assert_works(command)
  local rea = helper.quote(command) .. " "
  assert.matches("1120", run_elsewhere(rea .. "stack --from parse " .. sample.path))
  assert.matches("<html.*buffer", run_elsewhere(rea .. "graph --format html " .. sample.path))
  assert.matches('"rules"', run_elsewhere(rea .. 'lexers --format json "$(command -v flex)"'))
  assert.matches("red_zone", run_elsewhere("echo 'help \"Function\"' | " .. rea .. "repl"))
end

describe("installing", function()
  it("under a prefix gives the command, the module, the header and a man page", function()
    local checkout, prefix = copy_checkout("for-prefix"), helper.path("a prefix")
    -- The build that is under test saves compiling the library again.
    helper.sh(("mkdir %s/build && cp -a build/release %s/build || true"):format(checkout, checkout))
    helper.sh { checkout .. "/dev", "install", prefix }
    helper.sh { "rm", "-rf", checkout }
    assert_works(prefix .. "/bin/rea")
    assert.is_true(helper.read("rea.h") == helper.read(prefix .. "/include/rea.h"))
    assert.matches('%.SS "rea stack.*%.B \\%-\\%-limit BYTES\n', helper.read(prefix .. "/share/man/man1/rea.1"))
    run_elsewhere("LUA_CPATH=" .. helper.quote(prefix .. "/lib/lua/5.4/?.so") .. " lua5.4 -l rea -e 'assert(rea.open)'")
  end)

  it("with luarocks, from a source rock that was packed from a git URL, gives the command", function()
    local checkout, tree = copy_checkout("for-rock"), helper.path("tree")
    helper.sh(("cd %s && git init -q && git add -A && git -c user.name=test -c user.email=test@example.org"
      .. " commit -qm test && ./dev rock && mv build/*.src.rock .."):format(checkout))
    helper.sh { "rm", "-rf", checkout }
    helper.sh { "luarocks", "--lua-version=5.4", "--tree", tree, "install", "--deps-mode=none",
      helper.path("rea-dev-1.src.rock"), "CFLAGS=-O0 -fPIC" }
    assert_works(tree .. "/bin/rea")
  end)
end)
