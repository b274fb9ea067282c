-- The keywords of a file's scanners, for scripts that compare them with something.

local failure = require "rea.failure"
local rea = require "rea"

local keywords = {}

local MOST_TEXTS = 1000

---A rule's words, as its pattern spells them out: a rule that lists words beside [a-z]+ has no other trace of them.
---@param rule rea.Rule
---@return string[]
local function words_of(rule)
  local pattern = rule.pattern or ""
  if rule.finite and (rule.text_count or math.huge) <= MOST_TEXTS and not pattern:find("(?i:", 1, true) then
    local words = {}
    for text in rule:texts() do words[#words + 1] = text end
    return words
  end
  local words = {}
  pattern = pattern:gsub("^%^?%(%?i:", ""):gsub("\\x%x%x", "\\?"):gsub("\\.", "\n")
  local position = 1
  while position <= #pattern do
    local word, after = pattern:match('^"([^"]*)"()', position)
    if not word then word, after = pattern:match("^([%w_]+)()", position) end
    words[#words + 1] = word
    position = after or pattern:match("^%[[^%]]*%]()", position) or pattern:match("^%b{}()", position) or position + 1
  end
  return words
end

---The texts of two letters or more that a file's rules spell out, sorted. A bad file ends the command.
---@param path string
---@return string[]
function keywords.of_file(path)
  local program <close> = failure.check(rea.open(path))
  local lexers = failure.check(program:lexers())
  if #lexers == 0 then failure.raise(path .. ": no flex scanner found") end
  local list, is_listed = {}, {}
  for _, lexer in ipairs(lexers) do
    for _, rule in ipairs(lexer:rules()) do
      for _, word in ipairs(words_of(rule)) do
        if word:find("%a.*%a") and not word:find("%c") and not is_listed[word] then
          list[#list + 1], is_listed[word] = word, true
        end
      end
    end
  end
  table.sort(list)
  return list
end

return keywords
