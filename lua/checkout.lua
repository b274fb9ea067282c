-- Makes `require "rea"` work in the root of a built checkout, where ./dev links this file as rea.lua.
-- Debian gives the name `lua` to version 5.1, so under another Lua it runs the script again.

if _VERSION ~= "Lua 5.4" then
  local file = assert(io.open("/proc/self/cmdline", "rb"))
  local line = file:read("*a"):gsub("^%Z*", "")
  file:close()
  -- What was typed at a prompt cannot be run again.
  if not (arg and arg[0] or line:find("%z%-l%z?rea%z")) then
    error("rea needs Lua 5.4: run lua5.4 in place of " .. _VERSION, 0)
  end
  local words = { "exec lua5.4" }
  for word in line:sub(2):gmatch("(%Z*)%z") do words[#words + 1] = "'" .. word:gsub("'", "'\\''") .. "'" end
  local result, _, status = os.execute(table.concat(words, " "))
  -- Lua 5.1 returns what wait() gave.
  if type(result) == "number" then status = result % 256 == 0 and result / 256 or 128 + result % 128 end
  os.exit(status)
end

package.path = "./lua/?.lua;" .. package.path
return assert(package.loadlib("./build/rea.so", "luaopen_rea"))()
