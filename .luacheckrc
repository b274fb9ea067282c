std = "lua54"
max_line_length = 120
files["tests/spec"] = { std = "+busted" }
files["lua/types"] = { unused = false }
files["premake5.lua"] = { std = "lua51", ignore = { "113", "143" } }
