local helper = require "support.helper"
local rea = require "rea"
local sample = require "support.sample"

describe("the explorer", function()
  local page = helper.sh { helper.command, "graph", sample.hostile(), "--format", "html", "--focus", "main" }

  it("is valid UTF-8, and refers to nothing outside itself", function()
    assert.truthy(utf8.len(page))
    assert.not_matches("https?:", page)
    assert.not_matches("src=", page)
  end)

  local chromium = helper.which("chromium")
  if helper.instrumented then return end
  if not chromium then return pending("there is no chromium on PATH") end

  it("searches, sorts and follows calls in a browser", function()
    local visit = "<script>" .. helper.read("tests/fixtures/explorer_visit.js") .. "</script>"
    local result = helper.sh(("%s --headless --disable-gpu --no-first-run --disable-background-networking "
      .. "--disable-component-update --disable-sync %s --user-data-dir=%s --window-size=1200,800 "
      .. "--virtual-time-budget=5000 --dump-dom file://%s"):format(
      chromium, helper.sh("id -u") == "0\n" and "--no-sandbox" or "", helper.path("profile"),
      helper.write("page.html", page .. visit)))
    local encoded = assert(result:match("<body>seen:([^<]*)"), result:match("<body>failed:.*"))
    local hostile = rea.visible(sample.hostile_name)
    local seen = helper.decode((encoded:gsub("%%(%x%x)", function(hex) return string.char(tonumber(hex, 16)) end)))
    for i, width in ipairs(seen.widths) do seen.widths[i] = math.floor(width / 100 * 1120 + 0.5) end
    assert.same({
      start = "main",
      byFrame = { hostile, "unused" },
      found = { "shape::area(int)" },
      opened = "parse",
      facts = { "112 bytes static", "1,120 bytes bounded" },
      callers = { "main" },
      callees = { hostile, "shape::area(int)" },
      path = { "1,008", "1,120" },
      widths = { 112, 1008, 48 },
      followed = "shape::area(int)",
      back = "parse",
      injected = 0,
    }, seen)
  end)
end)
