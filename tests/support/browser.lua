-- A headless Chromium that gets real key and mouse events, through the DevTools protocol on a pipe.

local helper = require "support.helper"
local json = require "dkjson"

local browser = { program = helper.which("chromium") }
browser.__index = browser

local KEY_CODES = { Enter = 13, ArrowLeft = 37, ArrowUp = 38, ArrowRight = 39, ArrowDown = 40, ["/"] = 191 }
local ALT = 1

function browser.start(width, height)
  local requests = helper.path("requests")
  helper.sh { "mkfifo", requests }
  local self = setmetatable({ count = 0, exceptions = {} }, browser)
  self.replies = assert(io.popen(("timeout 300 %s --headless --disable-gpu --no-first-run --disable-sync "
    .. "--disable-background-networking --disable-component-update --remote-debugging-pipe %s --user-data-dir=%s "
    .. "about:blank 3<%s 4>&1 >/dev/null 2>&1"):format(browser.program,
    helper.sh("id -u") == "0\n" and "--no-sandbox" or "", helper.path("profile"), requests)))
  self.requests = assert(io.open(requests, "wb"))
  local target = self:send("Target.createTarget", { url = "about:blank" }).targetId
  self.session = self:send("Target.attachToTarget", { targetId = target, flatten = true }).sessionId
  self:send("Runtime.enable")
  self:send("Page.enable")
  self:send("Emulation.setFocusEmulationEnabled", { enabled = true })
  self:send("Emulation.setDeviceMetricsOverride",
    { width = width, height = height, deviceScaleFactor = 1, mobile = false })
  return self
end

-- Chromium ends when its pipe does.
function browser:close()
  self.requests:close()
  self.replies:read("a")
  self.replies:close()
end

function browser:receive()
  local bytes = {}
  repeat bytes[#bytes + 1] = assert(self.replies:read(1), "Chromium has ended") until bytes[#bytes] == "\0"
  local message = helper.decode(table.concat(bytes, "", 1, #bytes - 1))
  if message.method == "Page.loadEventFired" then self.is_loaded = true end
  if message.method == "Runtime.exceptionThrown" then
    table.insert(self.exceptions, message.params.exceptionDetails.exception.description)
  end
  return message
end

function browser:send(method, params)
  self.count = self.count + 1
  self.requests:write(json.encode { id = self.count, method = method, params = params, sessionId = self.session }, "\0")
  self.requests:flush()
  local message
  repeat message = self:receive() until message.id == self.count
  return assert(message.result, json.encode(message.error))
end

-- The value of a JavaScript expression. It fails too if the page has thrown anything.
function browser:eval(expression)
  local reply = self:send("Runtime.evaluate", { expression = expression, returnByValue = true, awaitPromise = true })
  assert(not reply.exceptionDetails, reply.result.description)
  assert(not self.exceptions[1], table.remove(self.exceptions))
  return reply.result.value
end

function browser:open(path, hash)
  for _, url in ipairs { "about:blank", "file://" .. path .. (hash or "") } do
    self.is_loaded = false
    self:send("Page.navigate", { url = url })
    while not self.is_loaded do self:receive() end
  end
end

-- The value of `expression` for each `node` that a selector finds; by default its text.
function browser:all(selector, expression)
  return self:eval(("[...document.querySelectorAll(%s)].map(node => %s)")
    :format(json.quotestring(selector), expression or "node.textContent"))
end

function browser:first(selector, expression) return self:all(selector, expression)[1] end

-- Lets the page handle what has happened.
function browser:settle() self:eval("new Promise(done => requestAnimationFrame(() => setTimeout(done)))") end

-- Waits until an expression is true, for at most ten seconds.
function browser:wait(condition)
  for _ = 1, 500 do
    if self:eval(("new Promise(done => setTimeout(() => done(%s), 20))"):format(condition)) then break end
  end
  self:settle()
end

function browser:press(key, with_alt)
  for _, type in ipairs { key == "Enter" and "keyDown" or "rawKeyDown", "keyUp" } do
    self:send("Input.dispatchKeyEvent", { type = type, key = key, code = key, modifiers = with_alt and ALT or 0,
      windowsVirtualKeyCode = KEY_CODES[key], nativeVirtualKeyCode = KEY_CODES[key],
      text = type == "keyDown" and "\r" or nil })
  end
  self:settle()
end

function browser:type(text) self:send("Input.insertText", { text = text }) end

function browser:mouse(type, x, y)
  self:send("Input.dispatchMouseEvent", { type = "mouse" .. type, x = x, y = y, button = "left", clickCount = 1 })
end

-- Scrolls to an element, and returns a point in it.
function browser:point(selector)
  return table.unpack(self:eval(([[{
    const node = document.querySelector(%s);
    node.scrollIntoView({ block: "nearest" });
    const { x, y, width, height } = node.getClientRects()[0];
    [x + Math.min(width / 2, 8), y + Math.min(height / 2, 8)];
  }]]):format(json.quotestring(selector))))
end

function browser:click(selector)
  local x, y = self:point(selector)
  self:mouse("Pressed", x, y)
  self:mouse("Released", x, y)
  self:settle()
end

return browser
