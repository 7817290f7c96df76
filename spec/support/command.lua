-- Runs programs with no shell and no terminal. None outlives this process.
--
-- Options: env (a false value unsets), stdin (text), cwd, timeout_s, user (a passwd entry, for
-- root), death_signal (what the program gets when this process ends).
local scratch = require "spec.support.scratch"
local uv = require "luv"

local command = {}

local DEFAULT_TIMEOUT_S = 120
local POLL_MS = 2

local build = os.getenv "KDTSLUA_TEST_BUILD" or "build"
command.executable = (uv.fs_realpath(build) or build) .. "/kdtslua"

-- Under `make sanitize`, lua5.4 needs the sanitizer's runtime to load the core. No other program
-- should inherit it.
local sanitizer_runtime = os.getenv "KDTSLUA_TEST_PRELOAD"
uv.os_unsetenv "LD_PRELOAD"

local function merged(base, overrides)
  for name, value in pairs(overrides or {}) do
    base[name] = value
  end
  return base
end

local function joined(first, second)
  return table.move(second, 1, #second, #first + 1, first)
end

-- The developer's own settings must not steer a spec to a real database.
local function is_personal(name)
  return name:find "^PG" or name:find "^MYSQL_" or name:find "^KDTS_"
    or (name:find "^KDTSLUA_" and not name:find "^KDTSLUA_TEST_")
end

local function environment(program, overrides)
  local variables = {}
  for name, value in pairs(uv.os_environ()) do
    variables[name] = not is_personal(name) and value
  end
  variables.LD_PRELOAD = program == "lua5.4" and sanitizer_runtime
  local list = {}
  for name, value in pairs(merged(variables, overrides)) do
    list[#list + 1] = value and name .. "=" .. value or nil
  end
  return list
end

local function setpriv_arguments(words, options)
  local args = { "--pdeathsig", options.death_signal or "KILL" }
  if options.user then
    joined(args, { "--reuid", options.user.uid, "--regid", options.user.gid, "--clear-groups" })
  end
  joined(joined(args, { "--" }), words)
  for index, word in ipairs(args) do
    args[index] = tostring(word)
  end
  return args
end

---Polls until `condition` returns a true value, and returns that; nil once the time is up.
function command.wait_until(condition, timeout_s)
  local deadline = uv.hrtime() + (timeout_s or DEFAULT_TIMEOUT_S) * 1e9
  repeat
    uv.run "nowait"
    local value = condition()
    if value then
      return value
    end
    uv.sleep(POLL_MS)
  until uv.hrtime() > deadline
end

local Process = {}
Process.__index = Process

function Process:running()
  uv.run "nowait"
  return self.status == nil
end

---`signal` is a number or a name such as "sigint"; the default is "sigterm".
function Process:kill(signal)
  if type(signal) == "string" then
    signal = "sig" .. signal:lower():gsub("^sig", "")
  end
  if self:running() then
    assert(uv.kill(self.pid, signal or "sigterm"))
  end
end

---What has been written so far. Death by a signal gives the status that a shell would.
function Process:output()
  return {
    status = self.status,
    stdout = scratch.read(self.folder .. "/stdout"),
    stderr = scratch.read(self.folder .. "/stderr"),
  }
end

function Process:wait()
  if not command.wait_until(function() return self.status end, self.timeout_s) then
    self:kill "sigkill"
    error(("%s did not end in time\n%s"):format(self.program, self:output().stderr), 2)
  end
  return self:output()
end

---Starts any program. Its streams are files, so it never blocks while the spec is busy.
function command.spawn(words, options)
  options = options or {}
  local folder = scratch.folder()
  local stdio = {
    assert(uv.fs_open(scratch.write(folder .. "/stdin", options.stdin or ""), "r", 0)),
    assert(uv.fs_open(scratch.write(folder .. "/stdout", ""), "a", 0)),
    (assert(uv.fs_open(scratch.write(folder .. "/stderr", ""), "a", 0))),
  }
  local process = { program = words[1], folder = folder, timeout_s = options.timeout_s }
  local handle
  handle, process.pid = assert(uv.spawn("setpriv", {
    args = setpriv_arguments(words, options),
    env = environment(words[1], options.env),
    cwd = options.cwd,
    stdio = stdio,
    detached = true,
  }, function(code, signal)
    process.status = signal == 0 and code or 128 + signal
    handle:close()
  end))
  for _, descriptor in ipairs(stdio) do
    uv.fs_close(descriptor)
  end
  return setmetatable(process, Process)
end

---Runs any program to its end: { status, stdout, stderr }.
function command.run(words, options)
  return command.spawn(words, options):wait()
end

---The standard output of a program that must succeed.
function command.check(words, options)
  local result = command.run(words, options)
  if result.status ~= 0 then
    error(("%s exited with %d\n%s"):format(words[1], result.status, result.stderr), 2)
  end
  return result.stdout
end

local state_folder

---Starts kdtslua. Runs are kept out of the checkout: under `cwd` if given, else in scratch.
function command.start(args, options)
  options = merged({}, options)
  state_folder = state_folder or scratch.folder()
  options.env = merged({
    KDTSLUA_STATE_DIR = not options.cwd and state_folder,
    LUA_PATH = false,
    LUA_CPATH = false,
  }, options.env)
  return command.spawn(joined({ command.executable }, args), options)
end

function command.kdtslua(args, options)
  return command.start(args, options):wait()
end

return command
