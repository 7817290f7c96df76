-- Drives a program through a real pseudo-terminal, which script(1) provides.
--
--   local session = terminal.kdtslua({ "recipe.lua" }, { columns = 60 })
--   session:answer("Time column", "ts")
--   local result = session:wait()   -- { status, screen }
local command = require "spec.support.command"
local scratch = require "spec.support.scratch"
local uv = require "luv"

local terminal = {}

local EXPECT_TIMEOUT_S = 30

local Session = {}
Session.__index = Session

---All that the terminal has been sent, escape sequences included.
function Session:screen()
  return (self.process:output().stdout:gsub("\r\n", "\n"))
end

---Waits for text that comes after what was last expected.
function Session:expect(text)
  local last
  command.wait_until(function()
    local running = self.process:running()
    last = select(2, self:screen():find(text, self.seen + 1, true))
    return last or not running
  end, EXPECT_TIMEOUT_S)
  if not last then
    self.process:kill "sigkill"
    error(("%q did not appear on the terminal:\n%s"):format(text, self:screen()), 2)
  end
  self.seen = last
end

---Types keys: "\3" is Ctrl-C, and "\4" Ctrl-D.
function Session:type(keys)
  assert(uv.fs_write(self.keyboard, keys))
end

function Session:answer(question, line)
  self:expect(question)
  self:type(line .. "\n")
end

function Session:wait()
  local status = self.process:wait().status
  uv.fs_close(self.keyboard)
  return { status = status, screen = self:screen() }
end

local function shell_line(words, options)
  local quoted = {}
  for index, word in ipairs(words) do
    quoted[index] = "'" .. word:gsub("'", [['\'']]) .. "'"
  end
  return ("stty cols %d rows 24; exec %s"):format(options.columns or 80, table.concat(quoted, " "))
end

---Takes the options of `command.spawn`, and `columns`.
function terminal.spawn(words, options)
  options = options or {}
  local keys = scratch.folder() .. "/keys"
  command.check { "mkfifo", keys }
  local keyboard = assert(uv.fs_open(keys, "r+", 0))
  local env = { SHELL = "/bin/sh", TERM = "xterm", NO_COLOR = false }
  env.KDTSLUA_STATE_DIR = not options.cwd and scratch.folder()
  for name, value in pairs(options.env or {}) do
    env[name] = value
  end
  local process = command.spawn(
    { "sh", "-c", 'exec script -qefc "$1" /dev/null <"$0"', keys, shell_line(words, options) },
    { env = env, cwd = options.cwd, timeout_s = options.timeout_s }
  )
  return setmetatable({ process = process, keyboard = keyboard, seen = 0 }, Session)
end

function terminal.kdtslua(args, options)
  return terminal.spawn({ command.executable, table.unpack(args) }, options)
end

return terminal
