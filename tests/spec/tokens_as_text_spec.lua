-- A scanner's tokens stay text in every format.
local helper = require "support.helper"
local lexers = require "support.lexers"
local rea = require "rea"

local tokens = { "</script>", "*/", "%}", "]]", "\27[31m\n%%\n", '"\\N\\', "\xff\x9b\0\xe2\x80\xae", "../<<EOF>>" }

describe("a hostile token", function()
  local scanner

  setup(function()
    local source = "%option noyywrap\n%%\n"
    for rule, token in ipairs(tokens) do
      local pattern = token:gsub(".", function(c) return ("\\x%02x"):format(c:byte()) end)
      source = source .. ("%s return %d;\n"):format(pattern, rule)
    end
    scanner = lexers.build(source, "", "gcc -O1 -c")
  end)

  local function written(format, ...)
    local output = helper.sh { helper.command, "lexers", scanner, "--format", format, ... }
    assert.not_matches("[^\t\n -~]", output)
    return output
  end

  it("is printable in a table and a dictionary", function()
    for _, format in ipairs { "table", "dict" } do assert.matches("\\x1[bB]%[31m", written(format)) end
  end)

  it("comes back from JSON", function()
    local rules = helper.decode(written("json")).scanners[1].rules
    for rule, token in ipairs(tokens) do
      assert.equal(utf8.char(token:byte(1, -1)), rules[rule].examples[1])
    end
  end)

  it("comes back from flex source", function()
    local program <close> = assert(rea.open(lexers.build(written("flex"), "", "gcc -O1 -w -c")))
    for rule, token in ipairs(tokens) do
      local matched, length = program:lexers()[1]:match(token, 0)
      assert.same({ rule, #token }, { matched, length })
    end
  end)

  it("is drawn by dot", function()
    for rule = 1, #tokens do
      local picture = helper.sh { "dot", "-Tsvg", helper.write("rule.dot", written("dot", "--rule", tostring(rule))) }
      assert.equal(#tokens[rule] + 1, select(2, picture:gsub('class="edge"', "")), rule)
    end
  end)
end)
