-- Output that could be quadratic in the program stays in step with it, and says what it leaves out.

local helper = require "support.helper"

-- Each of `count` roots calls a hub, which calls `count` leaves and the first of a chain of long names.
local function hub_program(count)
  local lines, long = {}, ("x"):rep(400)
  local function add(name, body)
    lines[#lines + 1] = (".type %s, @function\n%s: %s; ret\n.size %s, . - %s"):format(name, name, body, name, name)
  end
  local calls = { "call missing", ("call %s1"):format(long) }
  for i = 1, count do
    add("root" .. i, "call hub")
    add("leaf" .. i, "nop")
    calls[#calls + 1] = "call leaf" .. i
  end
  for i = 1, 20 do add(long .. i, i < 20 and ("call %s%d"):format(long, i + 1) or "nop") end
  add("hub", table.concat(calls, "; "))
  return helper.compile("hub.s", table.concat(lines, "\n") .. "\n", "gcc -c")
end

describe("large output", function()
  local binary = hub_program(4000)

  it("ranks every root, and marks those that it cuts", function()
    local text = helper.rea("stack", binary, "--format", "json")
    local first, last = text:match('^{"roots":%[(%b{})'), text:match('(%b{})%],"complete"', #text - 600)
    local decode = require("dkjson").decode
    assert(#text < 10e6, #text)
    assert.equal(4000, select(2, text:gsub('"bounded":false', "")))
    assert.same({ 22, nil }, { #decode(first).path, decode(first).brief })
    local root = decode(last)
    assert.same({ true, { { kind = "missing import" } } }, { root.brief, root.reasons })
    assert.same({ { name = root.name, id = root.id, bytes = root.depth, includes_rest = true } }, root.path)
    assert.equal(22, #helper.json("stack", binary, "--from", root.name).roots[1].path)
  end)

  it("ranks the roots that a pattern stands for", function()
    local text = helper.rea("stack", binary, "--allow-unbounded", "--budget", "root*=1K", "--budget", "leaf1=4")
    assert.equal(4000, select(2, text:gsub(" ok ", "")))
    assert.same({ "leaf1" }, { text:match("\n(%w+): at most") })
    assert(#text < 100 * 4000, #text)
  end)

  it("refuses gigabytes of graphs before it writes any", function()
    local _, message, status = helper.rea("graph", binary, "--each", helper.path("each"), "--format", "json")
    assert.equal(2, status)
    assert.matches("would write about %d+ GB.*%-%-max%-nodes", message)
    assert.is_nil(io.open(helper.path("each")))
  end)

  it("cuts each file to --max-nodes, and says so", function()
    local small = hub_program(30)
    local function file_of_hub(format, nodes)
      local folder = helper.path(format .. nodes)
      helper.sh { helper.command, "graph", small, "--each", folder, "--format", format, "--max-nodes", nodes }
      return helper.sh("cat " .. helper.quote(folder) .. "/hub-*")
    end
    local graph = require("dkjson").decode(file_of_hub("json", "20"))
    assert(#graph.functions <= 20 and graph.left_out >= 60 - 20)
    assert.matches("Left out: %d+ functions", file_of_hub("table", "20"))
    assert.not_matches("left_out", file_of_hub("json", "999"))
  end)
end)
