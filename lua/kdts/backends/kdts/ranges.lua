-- Cuts a large table into ranges, for several servers to copy. Each range ends where the next one
-- starts, so every row is in exactly one, however poorly the cuts were chosen.
local Request = require "kdts.backends.kdts.mappings.request"
local core = require "kdts.core"
local data = require "kdts.base.data"
local select = require "kdts.connectors.sql.select"
local sql = require "kdts.rules.dialects.sql"
local syntax = require "kdts.backends.kdts.mappings.syntax"

---@class kdts.KdtsRange
---@field label string
---@field source table that side of its mapping
---@field on_target? string the condition that holds for its rows there, and for no others

---@class kdts.Cutting
---@field column kdts.SourceColumn
---@field cuts integer[] rising; the keys, or seconds since 1970
---@field selections kdts.Selection[] one more than the cuts

local LEAST_ROWS, RANGES_A_SERVER, HOUR_S = 100000, 4, 3600
local KEY_KINDS = data.set { "int", "timestamp", "instant" }
local READ_BY_SQL = data.set { "RDBMS", "KAIWUDB" }

---@param seconds integer
---@return string
local function clock(seconds)
  return os.date("!%Y-%m-%d %H:%M:%S", seconds) --[[@as string]]
end

---@param name string
---@param cuts integer[]
---@param index integer of the range
---@param literal fun(cut: integer): string
---@param nullable? boolean NULL belongs to the first range
---@return string
local function between(name, cuts, index, literal, nullable)
  local from = cuts[index - 1] and ("%s >= %s"):format(name, literal(cuts[index - 1]))
  local to = cuts[index] and ("%s < %s"):format(name, literal(cuts[index]))
  if nullable and not from then
    return ("(%s OR %s IS NULL)"):format(to, name)
  end
  return table.concat(data.join(from, to), " AND ")
end

---@param source_table kdts.SourceTable
---@return kdts.SourceColumn? column that leads its primary key, or else an index
local function key_column(source_table)
  local columns = data.by_name(source_table.columns)
  local names = { (source_table.primary_key or {})[1] }
  for _, index in ipairs(names[1] and {} or source_table.indexes) do
    names[#names + 1] = index.columns[1].name
  end
  for _, name in ipairs(names) do
    if columns[name] and KEY_KINDS[columns[name].type.kind] then return columns[name] end
  end
end

---@param column kdts.SourceColumn
---@param value any
---@return integer?
local function cut_at(column, value)
  if column.type.kind == "int" then return math.tointeger(value) end
  local time = type(value) == "string" and core.parse_time(value)
  return time and time.seconds > 0 and time.seconds or nil
end

---The reader's own conditions suit only its own session, so they just show where to cut.
---@param source kdts.Source
---@param selection kdts.Selection
---@param column kdts.SourceColumn
---@param size { rows: integer, most: integer }
---@return integer[]
local function chunk_ends(source, selection, column, size)
  local chunks, seen, cuts = source:chunks(selection, size.rows), {}, {}
  local step = math.ceil(#chunks / size.most)
  for index = step, #chunks - 1, step do
    local chunk = { table = selection.table, where = chunks[index].condition }
    local cut = chunk.where and cut_at(column, source:greatest(chunk, column.name))
    if cut and not seen[cut] then cuts[#cuts + 1], seen[cut] = cut, true end
  end
  table.sort(cuts)
  return cuts
end

---@param backend kdts.KdtsBackend
---@param plan kdts.Plan
---@param table_plan kdts.TablePlan
---@param size { rows: integer, most: integer }
---@return kdts.Cutting?
local function by_key(backend, plan, table_plan, size)
  local selection = table_plan.selection
  local source = backend.reach.source and backend.connections:source()
  local column = source and source.greatest and key_column(selection.table)
  if not column then return nil end
  local cuts, selections = chunk_ends(source --[[@as kdts.Source]], selection, column, size), {}
  if #cuts == 0 then return nil end
  local keyed = data.overlay(selection, { range = { column = column.name } })
  local spelling =
    syntax.of_range(Request.new(backend.job, plan, data.overlay(table_plan, { selection = keyed })))
  local literal = column.type.kind == "int" and tostring
    or function(cut) return spelling.time_literal(clock(cut)) end
  local unranged = { table = selection.table, fields = selection.fields, where = selection.where }
  for index = 1, #cuts + 1 do
    local conditions = data.join(select.conditions(spelling, unranged),
      between(spelling.quote_name(column.name), cuts, index, literal, column.nullable))
    selections[index] = data.overlay(selection, { where = table.concat(conditions, " AND ") })
  end
  return { column = column, cuts = cuts, selections = selections }
end

---Cuts are even on the wall clock. Where a zone's clock jumps, one may be left out.
---@param backend kdts.KdtsBackend
---@param selection kdts.Selection
---@param count integer
---@return kdts.Cutting?
local function by_time(backend, selection, count)
  local range = selection.range
  if not (range and range.from and range.to) then return nil end
  local unit_s = backend.capability.source_type == "OPENTSDB" and HOUR_S or 1
  local first = assert(core.parse_time(range.from.wall))
  local span_s = assert(core.parse_time(range.to.wall)).seconds - first.seconds
  local cuts, selections, from = {}, {}, range.from
  local function end_at(to)
    local piece = { column = range.column, from = from, to = to }
    selections[#selections + 1], from = data.overlay(selection, { range = piece }), to
  end
  local function is_before(early, late)
    return early.wall:sub(1, 19) < late.wall:sub(1, 19)
      and early.instant:sub(1, 19) < late.instant:sub(1, 19)
  end
  for index = 1, count - 1 do
    local wall_s = (first.seconds + span_s * index // count) // unit_s * unit_s
    local cut = wall_s > 0 and core.parse_time(clock(wall_s), backend.job.source_timezone)
    if cut and is_before(from, cut) and is_before(cut, range.to) then
      cuts[#cuts + 1] = cut.seconds
      end_at { instant = cut.instant, wall = cut.wall }
    end
  end
  end_at(range.to)
  local column = data.by_name(selection.table.columns)[range.column]
  return cuts[1] and column and { column = column, cuts = cuts, selections = selections } or nil
end

---A time with no zone gets KDTS's own, which is not known; so do the bounds of a mapping.
---@param backend kdts.KdtsBackend
---@param table_plan kdts.TablePlan
---@param key kdts.SourceColumn
---@return kdts.ColumnPlan? column that holds the key unchanged, and that DELETE can filter on
local function kept_as(backend, table_plan, key)
  local is_series, kind = backend.job.engine == "timeseries", key.type.kind
  local is_sure_time = kind == "instant" and backend.reach.source
    and not table_plan.kdts.mapping.source.beginDateTime
  for _, column in ipairs(table_plan.columns) do
    local is_alike = kind == "int" and not is_series and column.type:find "^INT"
      or is_sure_time and column.type:find "^TIMESTAMPTZ" and not column.type_chosen
        and (column.role == "time" or not is_series)
    if column.source_name == key.name and not column.sql and is_alike then return column end
  end
end

---@param backend kdts.KdtsBackend
---@param plan kdts.Plan
---@param table_plan kdts.TablePlan
---@return boolean whether several scripts would do just what one does
local function may_cut(backend, plan, table_plan)
  local setting = plan.kdts.data.setting
  -- These hold for each script.
  local has_limits = not setting.speed.channel or (setting.errorLimit.record or 0) > 0
  local carries_sql = not backend.reach.target and #table_plan.pre_sql + #table_plan.post_sql > 0
  for _, key in ipairs(table_plan.foreign_keys) do
    if key.parent == table_plan.name then return false end
  end
  return not (has_limits or carries_sql or (table_plan.selection.read or {}).sql
    or table_plan.kdts.mapping.target.writeMode == "upsert")
end

---@param backend kdts.KdtsBackend
---@param plan kdts.Plan
---@param table_plan kdts.TablePlan
---@return kdts.Cutting?
local function choose(backend, plan, table_plan)
  local servers, estimate = #backend.servers.urls, table_plan.estimated_rows
  local most = servers * RANGES_A_SERVER
  local rows = math.max(backend.job.chunk_rows or LEAST_ROWS, math.ceil((estimate or 0) / most))
  local mapped = table_plan.kdts.mapping.source
  return READ_BY_SQL[mapped.sourceType] and not mapped.beginDateTime
      and by_key(backend, plan, table_plan, { rows = rows, most = most })
    or by_time(backend, table_plan.selection, estimate and math.ceil(estimate / rows) or servers)
end

---@param backend kdts.KdtsBackend
---@param plan kdts.Plan
---@param table_plan kdts.TablePlan with its mapping
---@param source_of fun(selection: kdts.Selection): table that side of a mapping
---@return kdts.KdtsRange[]? nil if one script is to copy it
return function(backend, plan, table_plan, source_of)
  local cutting = may_cut(backend, plan, table_plan) and choose(backend, plan, table_plan)
  if not cutting then return nil end
  local key, cuts, ranges = cutting.column, cutting.cuts, {}
  local kept, is_int = kept_as(backend, table_plan, key), key.type.kind == "int"
  local literal = is_int and tostring or function(cut) return ("'%s+00:00'"):format(clock(cut)) end
  for index, selection in ipairs(cutting.selections) do
    ranges[index] = {
      label = between(key.name, cuts, index, is_int and tostring or clock),
      source = source_of(selection),
      on_target = kept and between(sql.quote_name(kept.name), cuts, index, literal, kept.nullable),
    }
  end
  return ranges
end
