-- The prompt, in a real pseudo-terminal.
local scratch = require "spec.support.scratch"
local terminal = require "spec.support.terminal"

local PROMPT = "kdts> "

---A session that waits at the prompt, with `history` (a path), `enter`, `reply` and `leave`.
return function(env)
  env = env or {}
  env.KDTSLUA_HISTORY = env.KDTSLUA_HISTORY or scratch.folder() .. "/history"
  local session = terminal.kdtslua({}, { env = env, columns = 200, cwd = scratch.folder() })
  session.history = env.KDTSLUA_HISTORY
  session:expect(PROMPT)

  ---Types keys, and returns what is printed between their line and the next prompt.
  function session.reply(keys)
    local from = session.seen
    session:type(keys)
    session:expect "\n"
    session:expect(PROMPT)
    local printed = session:screen():sub(from + 1, session.seen - #PROMPT)
    return (printed:gsub("\27%[[%d;]*%a", ""):gsub("^[^\n]*\n", ""):gsub("\n$", ""))
  end

  function session.enter(line)
    return session.reply(line .. "\n")
  end

  function session.leave()
    session:type "\4"
    return session:wait()
  end

  return session
end
