-- Words for a POSIX shell.

local shell = {}

---@param word string|number
---@return string quoted one word to the shell, whatever it holds
function shell.quote(word) return "'" .. tostring(word):gsub("'", "'\\''") .. "'" end

---@param words (string|number)[]
---@return string line
function shell.join(words)
  local quoted = {}
  for i, word in ipairs(words) do quoted[i] = shell.quote(word) end
  return table.concat(quoted, " ")
end

return shell
