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
  local prefix, version = helper.path("a prefix"), helper.read("rea.h"):match('#define REA_VERSION "(.-)"')
  local example = prefix .. "/share/rea/examples/frames.c"

  setup(function()
    local checkout = copy_checkout("for-prefix")
    -- The build that is under test saves compiling the library again.
    helper.sh(("mkdir %s/build && cp -a build/release %s/build || true"):format(checkout, checkout))
    helper.sh { checkout .. "/dev", "install", prefix }
    helper.sh { "rm", "-rf", checkout }
  end)

  it("under a prefix gives the command, the module, the header and a man page", function()
    assert_works(prefix .. "/bin/rea")
    assert.is_true(helper.read("rea.h") == helper.read(prefix .. "/include/rea.h"))
    assert.matches('%.SS "rea stack.*%.B \\%-\\%-limit BYTES\n', helper.read(prefix .. "/share/man/man1/rea.1"))
    run_elsewhere("LUA_CPATH=" .. helper.quote(prefix .. "/lib/lua/5.4/?.so") .. " lua5.4 -l rea -e 'assert(rea.open)'")
  end)

  it("under a prefix gives a pkg-config file that builds a program", function()
    local pkg_config = "PKG_CONFIG_PATH=" .. helper.quote(prefix .. "/share/pkgconfig") .. " pkg-config rea "
    assert.equal(version .. "\n", run_elsewhere(pkg_config .. "--modversion"))
    -- Its output is escaped for a shell.
    local flags = run_elsewhere(pkg_config .. "--cflags --libs"):gsub("\n", "")
    assert.matches("buffer", helper.sh { helper.compile("frames.c", helper.read(example), "cc", flags), sample.path })
  end)

  it("under a prefix gives a CMake package that builds a program, and knows its version", function()
    local project, build = helper.path("project"), helper.path("project/build")
    helper.sh { "mkdir", project }
    helper.sh { "cp", example, project }
    helper.write("project/CMakeLists.txt", ([[
      cmake_minimum_required(VERSION 3.13)
      project(frames C)
      find_package(rea 99 QUIET)
      if(rea_FOUND)
        message(FATAL_ERROR "any version will do")
      endif()
      find_package(rea %s REQUIRED)
      find_package(rea %s EXACT REQUIRED)
      add_executable(frames frames.c)
      target_link_libraries(frames rea::rea)
    ]]):format(version:match("%d+%.%d+"), version))
    helper.sh { "cmake", "-S", project, "-B", build, "-DCMAKE_PREFIX_PATH=" .. prefix }
    helper.sh { "cmake", "--build", build }
    assert.matches("buffer", helper.sh { build .. "/frames", sample.path })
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
