-- What every reader must do, as a user sees it. Call it from the reader's spec:
--
--   conformance("MySQL", { make = function(rows) ... return url, 'recipe = "fields"' end })
--
-- `make` is called once, and stores the rows as a table `r`, whose columns are:
--   at       a time in UTC, as "2024-01-01 00:00:01.250"; the row also has it as `epoch_ms`
--   device   short text: a tag, where the source has them
--   n        an integer that counts from 1, and can be the key
--   big      a 64-bit integer that no float holds
--   x        a 64-bit float, which "%.17g" or kdts.json writes exactly
--   note     text with quotes, a comma, a backslash and more than ASCII; nil in every tenth row
-- It returns the source's URL (nil if the fields give it), and any further fields of the recipe.
--
-- Other settings:
--   engine    default "relational"; with "timeseries" the source must mark its time and tags
--   table     the table's name, if it cannot be `r`
--   names     the names of columns on the target, where they differ: { at = "time" }
--   lacks     the columns that the source cannot hold: { "big", "note" }
--   chunks    true if the reader cuts 1,000 such rows into chunks of about 200
--   cut       By default a proxy at the URL's port drops a connection in the middle of the rows.
--             A function like `make` gives a source that always ends too soon instead, and false
--             says that nothing can be cut.
local assert = require "luassert"
local busted = require "busted"
local command = require "spec.support.command"
local data = require "kdts.base.data"
local databases = require "spec.support.databases"
local migration = require "spec.support.migration"
local proxy = require "spec.engine.resume.proxy"
local runs = require "spec.backends.runs.support"
local scratch = require "spec.support.scratch"
local uv = require "luv"

local ROWS, START_S, CUT_AFTER_BYTES = 1000, 1704067200, 4000
local COLUMNS = { "n", "at", "device", "big", "x", "note" }

-- The file `copying` marks the start of the copy. While `stall` exists, row 700 never ends.
local RECIPE = [[
local kdts = require "kdts"
local folder, copying, seen = %q, false, 0
require("kdts.engine.copy.chunk").PART_ROWS = 100
local function mark(name) assert(io.open(folder .. "/" .. name, "w")):close() end
local function stall()
  seen = seen + (copying and 1 or 0)
  if seen == 700 and io.open(folder .. "/stall") then
    mark "stalled"
    require("kdts.core").system.sleep(100)
  end
  return true
end
return kdts.extend({ %s }, {
  chunk_rows = 200,
  defaults = { row = %s },
  hooks = { before_copy = function() copying = true; mark "copying" end },
})]]

local function make_rows()
  local rows = {}
  for n = 1, ROWS do
    local millis = n % 4 * 250
    rows[n] = {
      at = os.date("!%Y-%m-%d %H:%M:%S", START_S + n) .. (".%03d"):format(millis),
      epoch_ms = (START_S + n) * 1000 + millis,
      device = "d" .. n % 3,
      n = n,
      big = n % 2 == 0 and math.maxinteger - n or math.mininteger + n,
      x = n + 0.015625,
      note = n % 10 ~= 0 and ([[it's "né", 温度 \ %d]]):format(n) or nil,
    }
  end
  return rows
end

local Trial = {}
Trial.__index = Trial

local function new_trial(settings, url, fields, stalls)
  local self = { settings = settings, folder = scratch.folder(), target = databases.sqlite() }
  self.name, self.site = settings.table or "r", runs.site { KDTSLUA_RETRY_SECONDS = "2" }
  local recipe = RECIPE:format(self.folder, fields or "", stalls and "stall" or "nil")
  self.words = data.join({
    scratch.write(self.folder .. "/recipe.lua", recipe), "--via", "builtin",
    "--target", self.target.url, "--engine", settings.engine or "relational",
  }, url and { "--source", url })
  return setmetatable(self, Trial)
end

function Trial:has(mark)
  return uv.fs_stat(self.folder .. "/" .. mark) ~= nil
end

local function same_time(row, text)
  local second, fraction = text:match "^(%d+%-%d+%-%d+ %d+:%d+:%d+)%.?(%d*)"
  return second and ("%s.%s"):format(second, (fraction .. "000000000"):sub(1, 9))
    == row.at .. "000000" or tonumber(text) == row.epoch_ms * 1000000
end

local function is_exact(row, name, text)
  if name == "at" then return same_time(row, text) end
  return (type(row[name]) == "number" and tonumber(text) or text or nil) == row[name]
end

---By the target's own client.
function Trial:assert_exact(result, rows)
  assert.same({ ROWS, ROWS, 0, 0, 0, true }, migration.counts(result.tables[self.name]))
  local lacks, kept, quoted = data.set(self.settings.lacks), {}, {}
  for _, name in ipairs(COLUMNS) do
    if not lacks[name] then
      kept[#kept + 1] = name
      quoted[#kept] = ('r."%s"'):format((self.settings.names or {})[name] or name)
    end
  end
  local stored = self.target:rows(('SELECT %s FROM "%s" r ORDER BY 0 + %s')
    :format(table.concat(quoted, ", "), self.name, quoted[1]))
  assert.equal(ROWS, #stored)
  for n, row in ipairs(rows) do
    for index, name in ipairs(kept) do
      assert(is_exact(row, name, stored[n][index]),
        ("row %d has %s = %s, not %s"):format(n, name, stored[n][index], row[name]))
    end
  end
end

function Trial:chunk_count()
  local state = command.check { "grep", "-rhoE", [[chunk/1/[0-9]+]], self.site.state }
  local seen = {}
  for key in state:gmatch "%S+" do seen[key] = true end
  return #data.names(seen)
end

local function check_copy(settings, rows, url, fields)
  local trial = new_trial(settings, url, fields)
  trial:assert_exact(trial.site:expect(0, data.join(trial.words, "--yes", "--jobs", "2")), rows)
  if settings.chunks then assert.is_true(trial:chunk_count() > 1) end
  trial.site:expect(0, data.join("verify", trial.words))
  local n = (settings.names or {}).n or "n"
  trial.target:run(('UPDATE "%s" SET "%s" = -5 WHERE 0 + "%s" = 5'):format(trial.name, n, n))
  trial.site:expect(4, data.join("verify", trial.words))
end

local function check_resume(settings, rows, url, fields)
  local trial = new_trial(settings, url, fields, true)
  local stall = scratch.write(trial.folder .. "/stall", "")
  local process = trial.site:start(data.join(trial.words, "--yes", "--jobs", "1"))
  command.wait_until(function() return trial:has "stalled" or not process:running() end, 60)
  process:kill "sigkill"
  assert(trial:has "stalled", process:wait().stderr)
  process:wait()
  assert(os.remove(stall))
  local committed = #trial.target:rows(('SELECT 1 FROM "%s"'):format(trial.name))
  assert.is_true(committed > 0 and committed < ROWS)
  local resume = data.join("resume", url and { "--source", url })
  trial:assert_exact(trial.site:expect(0, resume), rows)
end

local function check_cut_connection(settings, rows, url, fields)
  local host, port = url:match "([%d.]+):(%d+)%f[/?\0]"
  local fault = { answer_bytes = CUT_AFTER_BYTES }
  local between = proxy({ url = url, host = host, port = tonumber(port) }, fault)
  local trial = new_trial(settings, between.url, fields)
  function fault.when() return trial:has "copying" end
  local result = trial.site:start(data.join(trial.words, "--yes", "--jobs", "1")):wait()
  assert(between.fired, "nothing was cut\n" .. result.stderr)
  trial:assert_exact(result.status == 0 and migration.read(result)
    or trial.site:expect(0, { "resume", "--source", between.url }), rows)
end

local function check_short_source(settings, rows)
  local trial = new_trial(settings, settings.cut(rows))
  local result = trial.site:start(data.join(trial.words, "--yes")):wait()
  assert(result.status == 1 or result.status == 2, result.status .. "\n" .. result.stderr)
  assert.not_matches("traceback", result.stderr)
end

return function(name, settings)
  busted.describe(name .. ", like every reader,", function()
    local rows, url, fields = make_rows(), nil, nil
    busted.lazy_setup(function() url, fields = settings.make(rows) end)

    busted.it("finds its table, copies each value exactly, and sees a difference", function()
      check_copy(settings, rows, url, fields)
    end)

    busted.it("goes on after kill -9, with each row once", function()
      check_resume(settings, rows, url, fields)
    end)

    if settings.cut ~= false then
      busted.it("never takes a cut stream for the end", function()
        if settings.cut then return check_short_source(settings, rows) end
        check_cut_connection(settings, rows, url, fields)
      end)
    end
  end)
end
