-- What launcher.c runs, with the module's folder and the state of SIGINT before the command's words.
-- That folder also holds compiled copies of argparse and dkjson.
package.path = ("%s/?.lua;%s/rea-?.luac;%s"):format(arg[0]:match("^(.*)/rea/"), arg[1], package.path)
package.cpath = arg[1] .. "/?.so;" .. package.cpath
if arg[2] == "ignored" then require("rea.system").ignore_interrupts() end

-- Else ps and kill would know this process as lua5.4.
local name = io.open("/proc/self/comm", "w")
if name then name:write("rea"):close() end

require("rea.cli").main(table.move(arg, 3, #arg, 1, {}))
