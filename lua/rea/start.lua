-- What launcher.c runs, with the module's folder and the state of SIGINT before the command's words.
package.path = arg[0]:match("^(.*)/rea/") .. "/?.lua;" .. package.path
package.cpath = arg[1] .. "/?.so;" .. package.cpath
if arg[2] == "ignored" then require("rea.system").ignore_interrupts() end

-- Else ps and kill would know this process as lua5.4.
local name = io.open("/proc/self/comm", "w")
if name then name:write("rea"):close() end

require("rea.cli").main(table.move(arg, 3, #arg, 1, {}))
