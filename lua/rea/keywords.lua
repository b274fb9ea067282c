-- The keywords of a file's scanners, for scripts that compare them with something.

local failure = require "rea.failure"
local rea = require "rea"

local keywords = {}

local MOST_VISITS = 16 -- of one state, since the ways to it can multiply
local MOST_BYTES = 4 -- an edge with more is a class, not a letter of a word

---Where each printable byte leads from a state, and the state that the most lead to, if that is a class.
---@param lexer rea.Lexer
---@param state integer
---@return table<string, integer> letters, integer? common
local function edges_of(lexer, state)
  local targets, counts, common = {}, {}, nil
  for byte = ("!"):byte(), ("~"):byte() do
    local target = lexer:step(state, string.char(byte))
    targets[string.char(byte)] = target
    if target then counts[target] = (counts[target] or 0) + 1 end
    if target and counts[target] > (counts[common] or MOST_BYTES) then common = target end
  end
  for letter, target in pairs(targets) do
    local is_capital = letter ~= letter:lower() and targets[letter:lower()] == target
    if counts[target] > MOST_BYTES or is_capital then targets[letter] = nil end
  end
  return targets, common
end

---Follows the edges that spell words. A word ends where it gets a rule that another last letter would not
---give it, as `if` does beside [a-z]+, or where blanks and more of the same token follow.
---@param lexer rea.Lexer
---@param words table<string, integer> gets each word's rule, or 0
local function collect(lexer, words)
  local visits, pending = {}, {}
  for condition = 0, lexer.condition_count - 1 do
    pending[#pending + 1] = { lexer:start(condition, false), "", {} }
    pending[#pending + 1] = { lexer:start(condition, true), "", {} }
  end
  for _, item in ipairs(pending) do
    local state, text, before = table.unpack(item)
    local letters, common = edges_of(lexer, state)
    for byte = ("!"):byte(), ("~"):byte() do
      local target = letters[string.char(byte)]
      local link = target and before
      while link and link.state ~= target do link = link.before end
      if target and target ~= state and not link then
        local word, rule = text .. string.char(byte), lexer:accepts(target)
        local ends = rule and rule ~= (common and lexer:accepts(common))
        if ends or not rule and lexer:step(target, " ") and not (common and lexer:step(common, " ")) then
          words[word] = rule or 0
        end
        visits[target] = (visits[target] or 0) + 1
        if visits[target] <= MOST_VISITS then
          pending[#pending + 1] = { target, word, { state = state, before = before } }
        end
      end
    end
  end
end

---The texts of two letters or more that a file's rules spell out, sorted. A bad file ends the command.
---@param path string
---@return string[]
function keywords.of_file(path)
  local program <close> = failure.check(rea.open(path))
  local lexers = failure.check(program:lexers())
  if #lexers == 0 then failure.raise(path .. ": no flex scanner found") end
  local words, list = {}, {}
  for _, lexer in ipairs(lexers) do collect(lexer, words) end
  for word, rule in pairs(words) do
    local is_variant = word ~= word:lower() and words[word:lower()] == rule
    if word:find("%a.*%a") and not is_variant then list[#list + 1] = word end
  end
  table.sort(list)
  return list
end

return keywords
