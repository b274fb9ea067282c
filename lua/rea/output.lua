-- Where results go. A file is written under another name and renamed when whole, so a failed run
-- leaves the old one. What cannot be replaced in that way, such as a pipe or a device, is written in place.

local failure = require "rea.failure"
local system = require "rea.system"
local terminal = require "rea.terminal"

local output = {}

local EACCES, EPIPE = 13, 32
local MOST_LINKS = 40

---@type table<string, boolean>
local inputs = {}

---Marks a file as an input, which is never written to, under any of its names.
---@param path string
function output.protect(path)
  local kind, identity = system.stat(path)
  if kind == "file" then inputs[identity] = true end
end

---Has a file removed when the result is closed, or before that if a signal ends the process.
---@param path string
---@return table guard for a `<close>` variable
function output.temporary(path)
  system.remove_on_signal(path)
  return setmetatable({}, {
    __close = function()
      os.remove(path)
      system.remove_on_signal(nil)
    end,
  })
end

---@param name string
---@param ok any
---@param cause? string
---@param errno? integer
local function check(name, ok, cause, errno)
  if ok then return end
  if errno == EPIPE then failure.raise(nil, 0) end
  cause = cause or "cannot be written"
  failure.raise(errno and cause:sub(1, #name + 1) ~= name .. ":" and name .. ": " .. cause or cause)
end

---@alias rea.Producer fun(file: file*): any, string?, integer? may return `nil, message`, as writers do

---@param name string
---@param file file*
---@param produce rea.Producer
local function fill(name, file, produce)
  if file == io.stdout or file == io.stderr then terminal.clear_progress() end
  local ok, cause, errno = produce(file)
  check(name, ok or not cause, cause, errno)
  check(name, system.flush(file))
end

---@param path string
---@return string? target where the path's links end; nil for a name of an open descriptor
local function follow(path)
  for _ = 1, MOST_LINKS do
    if path:find("^/dev/fd/") or path:find("^/proc/") then return nil end
    local target = system.readlink(path)
    if not target then return path end
    path = target:find("^/") and target or path:gsub("[^/]*$", "") .. target
  end
end

---@param path string
---@param mode openmode
---@return file*
local function open(path, mode)
  local file, cause = io.open(path, mode)
  return failure.check(file, cause)
end

---For a file that may be written, in a folder that may not: nothing is touched until the result is whole.
---@param path string
---@param produce rea.Producer
local function overwrite(path, produce)
  local draft <close> = failure.check(io.tmpfile())
  fill(path, draft, produce)
  draft:seek("set")
  local file <close> = open(path, "wb")
  fill(path, file, function() return file:write(draft:read("a")) end)
end

---@param path string
---@param target string
---@param permissions? integer of the file that is there
---@param produce rea.Producer
local function replace(path, target, permissions, produce)
  if permissions then open(path, "ab"):close() end
  local draft = ("%s.rea-%x"):format(target:gsub("[^/]*$", ""), math.random(0))
  local _ <close> = output.temporary(draft)
  local file <close>, cause, errno = system.create(draft, permissions)
  if not file and permissions and errno == EACCES then return overwrite(path, produce) end
  check(path, file, cause, errno)
  ---@cast file -nil
  fill(path, file, produce)
  check(path, file:close())
  check(path, os.rename(draft, target))
end

---Gives `produce` the file to write to, and fails when any write did.
---@param path? string nil or "-" for standard output
---@param produce rea.Producer
function output.write(path, produce)
  if not path or path == "-" then return fill("standard output", io.stdout, produce) end
  local kind, identity, permissions = system.stat(path)
  if kind and inputs[identity] then failure.raise(path .. ": is an input, so it is not overwritten") end
  for _, standard in ipairs { io.stdout, io.stderr } do
    if kind and identity == select(2, system.stat(standard)) then return fill(path, standard, produce) end
  end
  local target = (kind or "file") == "file" and follow(path)
  if target then return replace(path, target, kind and permissions, produce) end
  local file <close> = open(path, "ab")
  fill(path, file, produce)
end

return output
