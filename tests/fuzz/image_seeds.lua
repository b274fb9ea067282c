local helper = require "support.helper"

helper.sh { "tests/fixtures/inputs/build.sh", helper.path("") }
helper.sh(("cd %s && cp *.o *.so *.obj *.dll *.exe *.lib *.a *.ko kernel go %s"):format(helper.quote(helper.path("")),
  helper.quote(helper.sh { "realpath", arg[1] }:sub(1, -2))))
