-- busted's own command, for `rea run`: the installed one may belong to another version of Lua.
require("busted.runner")({ standalone = false })
