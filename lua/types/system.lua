---@meta rea.system
-- The few POSIX calls that the command needs and Lua lacks. No part of the public API.

local system = {}

---@param file file*
---@return integer? columns nil when the file is no terminal
---@return integer? rows
function system.terminal(file) end

---@return number seconds from a clock that never goes back
function system.clock() end

---@param file string|file* links are followed
---@return "file"|"folder"|"other"|nil kind
---@return string identity the same for all names of one file; on failure, the cause
---@return integer permissions
function system.stat(file) end

---@param path string
---@return string? target nil when the path is no link
function system.readlink(path) end

---@param path string
---@return true? ok
---@return string? cause
function system.mkdir(path) end

---Opens a file for writing that must not exist yet.
---@param path string
---@param permissions? integer
---@return file*? file
---@return string? cause
---@return integer? errno
function system.create(path, permissions) end

---Names the one file to remove if a signal ends the process.
---@param path? string nil for none
function system.remove_on_signal(path) end

---Flushes a file, and fails also when an earlier write failed.
---@param file file*
---@return true? ok
---@return string? cause
---@return integer? errno
function system.flush(file) end

---Waits until standard input can be read, or a signal comes.
---@return boolean is_readable
function system.await_input() end

---From now on, touching a mapped file that was cut short ends the process with a message and status 2.
function system.exit_on_cut_input() end

---Makes each Ctrl-C raise the error "interrupted!", or else end the process.
---@param catching boolean
function system.catch_interrupts(catching) end

---Ignores SIGINT, here and in the programs that are started from here.
function system.ignore_interrupts() end

---Makes the C library give large blocks back to the system as soon as they are freed.
function system.tune_memory() end

---Ends the process by SIGINT, which tells a shell to leave its loop too.
function system.die_of_interrupt() end

return system
