-- Runs the samples of the README and the manual. A page's samples run in order, in a folder of their own.
-- A comment before a fence may say `file: NAME` to save it, `status: N`, or `needs: PROGRAM-OR-PATH`.
--
-- A `console` sample must print what it shows, addresses and spacing aside. A line of `...` stands for any lines, and
-- after `varies: WORD` the numbers on a line that starts with WORD are not compared.
local helper = require "support.helper"
local shell = require "rea.shell"

if helper.instrumented then return end

local subject = helper.which("lua5.4")
local library = helper.build .. (helper.mode == "release" and "/libpacked.a" or "/libparts.a")

-- These change the machine or take minutes; other tests cover building and installing.
local function is_set_up(line)
  local step = line:match("%./dev (%a+)")
  if step then assert(helper.read("dev"):find("\ndev_" .. step .. "()", 1, true), "there is no ./dev " .. step) end
  return step or line:find("^sudo ") or line:find("^luarocks ") or line:find("^%.ci/run")
end

local function shell_script(lines)
  local kept = {}
  for _, line in ipairs(lines) do kept[#kept + 1] = not is_set_up(line) and line or nil end
  return "bash -ec " .. helper.quote(table.concat(kept, "\n"))
end

local c_fragment = [[
#include "rea.h"
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
int main(int argc, char **argv) {
    rea_error error;
    rea_program *program = rea_open(argv[argc - 1], NULL, &error);
    rea_graph *graph = rea_program_graph(program, &error);
    {
%s
    }
    return !graph;
}
]]

-- For each language, the shell line that runs a sample.
local runners = {}

function runners.sh(code)
  local lines = {}
  for line in code:gsub("\\\n", ""):gmatch("(.-)\n") do lines[#lines + 1] = line end
  return shell_script(lines)
end

local MARK = "@@ next command @@"

-- The commands of a console sample, each with its `line`, what is `typed` at rea's prompt, and the lines `shown`.
local function commands_of(code)
  local commands = {}
  for line in code:gsub("\\\n", ""):gmatch("(.-)\n") do
    local last = commands[#commands]
    if line:find("^%$ ") then
      commands[#commands + 1] = { line = line:sub(3), typed = {}, shown = {} }
    else
      table.insert(line:find("^rea> ") and last.typed or last.shown, (line:gsub("^rea> ", "")))
    end
  end
  return commands
end

function runners.console(code)
  local lines = {}
  for _, command in ipairs(commands_of(code)) do
    local input = #command.typed > 0 and ("printf '%%s\\n' %s | "):format(shell.join(command.typed)) or ""
    lines[#lines + 1] = input .. command.line
    lines[#lines + 1] = "echo " .. MARK
  end
  return shell_script(lines)
end

-- Whether `printed`, from line j on, is `shown` from line i on.
local function fits(shown, i, printed, j)
  if shown[i] ~= "..." then return shown[i] == printed[j] and (not shown[i] or fits(shown, i + 1, printed, j + 1)) end
  for rest = j, #printed + 1 do
    if fits(shown, i + 1, printed, rest) then return true end
  end
  return false
end

-- The samples show Debian 12's compiler and packages.
local shows_this_system = helper.run("cat /etc/debian_version"):find("^12%.")

local function assert_shown(sample, output)
  local function plain(line)
    line = line:gsub("0x%x%x%x%x+", "0x"):gsub("sub_%x+", "sub_"):gsub("%s+", " "):match("^ ?(.-) ?$")
    return sample.varies and line:find("^" .. sample.varies) and line:gsub("%d+", "N") or line
  end
  local next_output = output:gmatch("(.-)" .. MARK .. "\n")
  for _, command in ipairs(commands_of(sample.code)) do
    local text, shown, printed = next_output(), {}, {}
    for i, line in ipairs(command.shown) do shown[i] = plain(line) end
    for line in text:gmatch("(.-)\n") do printed[#printed + 1] = plain(line) end
    if #shown > 0 and not fits(shown, 1, printed, 1) then
      error(("`%s` now prints:\n%s"):format(command.line, text:sub(1, 1500)), 0)
    end
  end
end

function runners.lua(code)
  return ("rea run %s %s"):format(helper.write("sample.lua", "program = assert(rea.open(arg[1])); " .. code), subject)
end

function runners.c(code)
  code = code:find("int main%(") and code:gsub("#define REA_IMPLEMENTATION", "") or c_fragment:format(code)
  return ("cc -std=c11 -Wall -Wno-unused -Werror -I. %s %s %s -o sample && ./sample %s"):format(
    helper.write("sample.c", code), helper.quote(library), "-lZydis -ldw -lelf -llzma -pthread", subject)
end

local function samples_of(text)
  local samples, open, previous, number = {}, nil, "", 0
  for line in text:gmatch("(.-)\n") do
    number = number + 1
    if open and line:find("^```") then
      samples[#samples + 1], open = open, nil
    elseif open then
      open.code = open.code .. line .. "\n"
    elseif line:find("^```") then
      open = { language = line:sub(4), line = number, code = "" }
      for key, value in previous:gmatch("<!%-%- (%a+): (.-) %-%->") do open[key] = value end
    end
    previous = line
  end
  return samples
end

local function lacking(sample)
  for need in (sample.needs or ""):gmatch("%S+") do
    if not helper.which(need) and not require("lfs").attributes(need) then return need end
  end
end

for page in helper.sh("ls README.md docs/*.md"):gmatch("%S+") do
  describe(page, function()
    local text, name = helper.read(page), page:gsub("/", "-")
    local folder = helper.path(name)
    helper.sh { "mkdir", "-p", folder .. "/build" }
    helper.sh { "cp", "-R", "scripts", "examples", "lua", "rea.h", "rea.lua", folder }
    helper.sh { "cp", "build/rea", helper.build .. "/rea.so", folder .. "/build" }
    if text:find("libparts.a", 1, true) then
      helper.sh { "make", "-s", "-C", helper.build, "parts" }
      helper.sh { "ln", "-s", helper.build, folder .. "/build/quick" }
      helper.sh { "ln", "-s", helper.root .. "/src", folder }
    end

    it("links only to files that exist", function()
      for target in text:gsub("\n```.-\n```", ""):gmatch("%]%(([^)#:]+)[)#]") do
        assert.truthy(require("lfs").attributes(page:gsub("[^/]*$", "") .. target), target)
      end
    end)

    for _, sample in ipairs(samples_of(text)) do
      local title = ("line %d"):format(sample.line)
      if sample.file then
        it(title, function() helper.write(name .. "/" .. sample.file, sample.code) end)
      elseif lacking(sample) then
        pending(title .. " needs " .. lacking(sample))
      elseif runners[sample.language] then
        it(title, function()
          local line = 'cd %s && export PATH="$PWD/build:$PATH" && %s'
          local output, messages, status = helper.run(line:format(folder, runners[sample.language](sample.code)))
          assert.equal(tonumber(sample.status or 0), status, sample.code .. messages)
          if sample.language == "console" and status == 0 and shows_this_system then assert_shown(sample, output) end
        end)
      end
    end
  end)
end
