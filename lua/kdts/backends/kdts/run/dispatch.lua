-- Chooses the scripts that can start, and a server for each.
local scripts = require "kdts.backends.kdts.run.scripts"

local dispatch = {}

local MOST_SCRIPTS = require("kdts.connectors.kdts").MAX_SCRIPTS
local SETTLED = { succeeded = true, skipped = true }

---@class kdts.Load
---@field url string
---@field scripts integer in flight
---@field rows number in those, as far as is known
---@field numbers integer[] of the scripts that it is to start

---@param load kdts.Load
---@param part kdts.Part
local function add(load, part)
  local rows = (part.table.estimated_rows or 0) / #part.siblings
  load.scripts, load.rows = load.scripts + 1, load.rows + math.max(rows, 1)
end

---@param run kdts.Run
---@param urls string[]
---@return kdts.Load[]
function dispatch.loads(run, urls)
  local loads, by_url = {}, {}
  for index, url in ipairs(urls) do
    loads[index] = { url = url, scripts = 0, rows = 0, numbers = {} }
    by_url[url] = loads[index]
  end
  for _, number in ipairs(scripts.numbers(run, scripts.IN_FLIGHT)) do
    local load = by_url[scripts.server(run, number)]
    if load then add(load, scripts.parts(run)[number]) end
  end
  return loads
end

---A table waits for the tables that it refers to, so that clearing one of those after a failure
---cannot cascade to it. A range waits for the script that is to clear its whole table.
---@param run kdts.Run
---@return integer[] numbers
local function ready(run)
  local numbers, unsettled, clearing = {}, {}, {}
  for number, part in ipairs(scripts.parts(run)) do
    local script, name = scripts.get(run, number), part.table.name
    local is_ready = scripts.TO_SUBMIT[script.state] and not clearing[name]
    for _, key in ipairs(is_ready and part.table.foreign_keys or {}) do
      is_ready = is_ready and not unsettled[key.parent]
    end
    numbers[#numbers + 1] = is_ready and number or nil
    if not SETTLED[script.state] then
      unsettled[name] = true
      clearing[name] = clearing[name] or script.clear and not (part.range or {}).on_target
    end
  end
  return numbers
end

---A script that is built stays where it is, if there is room.
---@param loads kdts.Load[]
---@param most integer
---@param built_on? string
---@return kdts.Load?
local function least_loaded(loads, most, built_on)
  local best
  for _, load in ipairs(loads) do
    if load.scripts < most then
      if load.url == built_on then return load end
      best = best and best.rows <= load.rows and best or load
    end
  end
  return best
end

---@param run kdts.Run
---@param loads kdts.Load[] of the servers that take work; they gain their `numbers`
---@param jobs? integer for each server
function dispatch.share(run, loads, jobs)
  local most = math.min(jobs or MOST_SCRIPTS, MOST_SCRIPTS)
  for _, number in ipairs(ready(run)) do
    local load = least_loaded(loads, most, scripts.get(run, number).server)
    if not load then return end
    load.numbers[#load.numbers + 1] = number
    add(load, scripts.parts(run)[number])
  end
end

return dispatch
