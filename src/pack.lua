-- Packs src/ into the single header and writes it to standard output: lua5.4 src/pack.lua > rea.h
-- A quoted include of a layer's file is replaced by its file the first time that it is met, and dropped afterwards.

local layers = {
  "base", "image", "debug", "x86", "eval", "cfg", "dataflow", "discover", "graph", "inspect", "targets", "depth",
  "language", "source", "trace", "report",
}
local root = arg[0]:match("^(.*)/[^/]*$") or "."

---@type table<string, boolean>
local packed = {}

---@param path string relative to src/
local function pack(path)
  if packed[path] then return end
  packed[path] = true
  if path ~= "api/rea.h" then io.write("\n/* ---- src/", path, " ---- */\n") end
  for line in io.lines(root .. "/" .. path) do
    local included = line:match('^#include "(.-/.-)"')
    if included then pack(included) else io.write(line, "\n") end
  end
end

---@return string[] paths every C file under src/, sorted
local function sources()
  local listing <close> = assert(io.popen(("cd '%s' && find . -name '*.c'"):format((root:gsub("'", "'\\''")))))
  local paths = {}
  for path in listing:lines() do paths[#paths + 1] = path:sub(3) end
  table.sort(paths)
  return paths
end

pack("api/rea.h")
io.write("\n#if defined(REA_IMPLEMENTATION) && !defined(REA__PACKED)\n#define REA__PACKED\n")
local paths = sources()
-- The languages come last, so that no header that others need is first packed inside their condition.
for _, wants_languages in ipairs { false, true } do
  if wants_languages then io.write("\n#ifndef REA_NO_LANGUAGES\n") end
  for _, layer in ipairs(layers) do
    for _, path in ipairs(paths) do
      local is_language = path:find("^language/") or path:find("^report/language/")
      if path:match("^[^/]+") == layer and (is_language ~= nil) == wants_languages then pack(path) end
    end
  end
end
io.write("\n#endif /* REA_NO_LANGUAGES */\n#endif /* REA_IMPLEMENTATION */\n")
