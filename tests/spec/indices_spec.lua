-- What is indexed after a few questions, or shared among threads, gives the same answers as without.
local helper = require "support.helper"
local rea = require "rea"

local library = helper.sh("g++ -print-file-name=libstdc++.so.6"):match("[^\n]+")

local function uses(program, address, size)
  local list = {}
  for i, use in ipairs(program:uses(address, size)) do list[i] = { use.address, use.target, use.fn and use.fn.id } end
  return list
end

-- A change to a graph drops its indices. This call is known already, so it changes nothing else.
local function forget(program)
  local call = program:calls()[1]
  program:add_call(call.from, call.to, { kind = "observed", site = call.site })
end

describe("a repeated question", function()
  local warm, cold = assert(rea.open(library)), assert(rea.open(library))

  it("finds the same uses", function()
    local address
    for _, call in ipairs(warm:calls()) do address = call.to.name:find("^sub_") and call.to.address or address end
    for _ = 1, 3 do warm:uses(address) end
    for _, range in ipairs { { address, 1 }, { address - 5000, 10000 }, { 1, math.maxinteger } } do
      forget(cold)
      local expected = uses(cold, table.unpack(range))
      assert.is_true(#expected > 0)
      assert.same(expected, uses(warm, table.unpack(range)))
    end
    assert.same({}, warm:uses(address, 0))
  end)

  it("draws the same possible calls", function()
    local program, options = assert(rea.open(helper.which("lua5.4"))), { format = "dot", possible = true }
    local subjects, expected = { "luaL_loadfilex", "lua_pcallk", "luaopen_base", "lua_gc" }, {}
    for round = 1, 5 do
      for _, name in ipairs(subjects) do
        options.focus = name
        local picture = program:write_graph(options)
        if round == 1 then expected[name] = picture end
        assert.equal(expected[name], picture)
      end
    end
    assert.matches("only possible", expected.lua_pcallk)
  end)
end)

describe("an offset", function()
  it("is sought in each section that is long enough", function()
    local source = {}
    for size = 1, 4 do
      source[size] = (".section .text.f%d,\"ax\"\n.type f%d,@function\nf%d: .fill %d,1,0xfc\nret\n"):format(
        size, size, size, size)
    end
    local program = assert(rea.open(helper.compile("sections.s", table.concat(source), "gcc -c")))
    for offset = 1, 5 do assert.equal(5 - offset, #program:find_all(offset)) end
  end)
end)

describe("threads", function()
  it("change nothing in the reports on a large file", function()
    for _, words in ipairs { { "frames" }, { "frames", "--format", "json" }, { "graph", "--format", "json" } } do
      local function run(threads) return helper.sh { helper.command, words[1], library, "--threads", threads,
        table.unpack(words, 2) } end
      assert.is_true(run("1") == run("3"))
    end
  end)

  it("leave no comma in a list whose first parts are empty", function()
    local graph = rea.new_graph { threads = 3 }
    local last
    for i = 1, 5000 do last = graph:add_function { name = "f" .. i } end
    assert.matches('"calls":[],"open_calls":[]', graph:write_graph { format = "json" }, 1, true)
    graph:add_call(last, last)
    assert.matches('"calls":[{"from":4999,', graph:write_graph { format = "json" }, 1, true)
  end)
end)

describe("a name in JSON", function()
  it("has each byte escaped as it would be alone, wherever that lies", function()
    local graph, names = rea.new_graph(), {}
    for byte = 1, 255 do
      for before = 0, 17 do
        names[#names + 1] = { ("!"):rep(before), string.char(byte), ("="):rep(byte % 10) }
        graph:add_function { name = table.concat(names[#names]) }
      end
    end
    local count = 0
    for written in graph:write_frames { format = "json" }:gmatch('"name":"(.-)","frame"') do
      count = count + 1
      local before, byte, after = table.unpack(names[count])
      local escaped = byte:gsub('["\\]', "\\%0")
        :gsub("[%c<\127-\255]", function(c) return ("\\u%04x"):format(c:byte()) end)
      assert.equal(before .. escaped .. after, written)
    end
    assert.equal(#names, count)
  end)
end)
