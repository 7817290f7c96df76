-- Finds which of some rows the target has already.
local core = require "kdts.core"
local read_back = require "kdts.engine.copy.read_back"

---@class kdts.Lookup
---@field pipeline kdts.Pipeline
---@field rows kdts.RowSet
---@field time_slot? integer nil if the whole table must be read
---@field earliest? string to the second, in UTC
---@field latest? string
local Lookup = {}
Lookup.__index = Lookup

---@param pipeline kdts.Pipeline
---@return kdts.Lookup
function Lookup.new(pipeline)
  local first = pipeline.table.columns[1]
  local time_slot = first.role == "time" and first.slot or nil
  return setmetatable({ pipeline = pipeline, rows = core.row_set(), time_slot = time_slot }, Lookup)
end

---@param batch kdts.Batch converted
---@param first? integer with `count`, the rows that matter; default all
---@param count? integer
function Lookup:watch(batch, first, count)
  self.rows:watch(self.pipeline.hasher, batch)
  first = first or 1
  for row = first, self.time_slot and first + (count or #batch) - 1 or 0 do
    local time = batch:text(row, self.time_slot) or ""
    -- Only four-digit years of our era sort as text.
    local second = not time:find("BC$") and time:match("^%d%d%d%d%-%d%d%-%d%d %d%d:%d%d:%d%d")
    if not second then
      self.time_slot = nil
      return
    end
    self.earliest = self.earliest and self.earliest < second and self.earliest or second
    self.latest = self.latest and self.latest > second and self.latest or second
  end
end

---Reads the part of the target where the watched rows would be.
---@param target kdts.Target
---@param visit fun(batch: kdts.Batch, hasher: kdts.Hasher)
function Lookup:scan(target, visit)
  if not self.time_slot then
    read_back.scan(target, self.pipeline.table, visit)
  elseif self.latest then
    local after = os.date("!%Y-%m-%d %H:%M:%S", assert(core.parse_time(self.latest)).seconds + 1)
    local span = { from = self.earliest .. "+00:00", to = after .. "+00:00" }
    read_back.scan(target, self.pipeline.table, visit, span)
  end
end

---@param target kdts.Target
---@return kdts.RowSet present the watched rows, each as often as the target has it
function Lookup:count(target)
  self:scan(target, function(batch, hasher) self.rows:count(hasher, batch) end)
  return self.rows
end

---@param hasher kdts.Hasher
---@param batch kdts.Batch
---@param row integer
---@return string
local function identity(hasher, batch, row)
  return string.pack("jjj", table.unpack(hasher:digest(batch, row, 1)))
end

---@param target kdts.Target
---@param pipeline kdts.Pipeline
---@param batch kdts.Batch
---@param first integer
---@param count integer
---@return integer[] rows of that range that the target has
function Lookup.stored(target, pipeline, batch, first, count)
  local self, held, stored = Lookup.new(pipeline), {}, {}
  local _ <close> = self.rows
  self:watch(batch, first, count)
  self:scan(target, function(found, hasher)
    for _, row in ipairs(self.rows:find(hasher, found)) do
      local key = identity(hasher, found, row)
      held[key] = (held[key] or 0) + 1
    end
  end)
  for row = first, first + count - 1 do
    local key = identity(pipeline.hasher, batch, row)
    if (held[key] or 0) > 0 then
      stored[#stored + 1], held[key] = row, held[key] - 1
    end
  end
  return stored
end

return Lookup
