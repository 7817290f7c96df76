-- OpenTSDB 2.4's /api/query, for the aggregator "none". A read includes the end of its range, and a
-- count does not. Options: series, each { metric, tags, points = { { ms, "JSON text" } } };
-- `loses`, how many points of each series a read leaves out; `random_ids`. A series without a
-- metric stands for an id whose metric was deleted.
local data = require "kdts.base.data"
local json = require("kdts.core").json

local function points_of(series, first, last, counted, loses)
  local points = {}
  for index, point in ipairs(series.points) do
    if point[1] >= first and point[1] <= (counted and last - 1 or last) then
      local precedes_float = (series.points[index + 1] or point)[2]:find "[.eE]"
      local value = precedes_float and point[2]:find "^%-?%d+$"
        and ("%.16E"):format(tonumber(point[2])) or point[2]
      points[#points + 1] = ("[%d,%s]"):format(point[1], value)
    end
  end
  if #points == 0 then return nil end
  return counted and ("[%d,%d.0]"):format(first, #points) or table.concat(points, ",", 1 + loses)
end

local function answer(options, body)
  local first = tonumber(body.start:match "^(%d+)ms$")
  local last = tonumber(body["end"]:match "^(%d+)ms$")
  assert(body.msResolution)
  if last <= first then
    return { status = 400, json = { error = { message = "End time must be after the start" } } }
  end
  local results = {}
  for _, query in ipairs(body.queries) do
    assert(query.aggregator == "none" and (query.downsample or "0all-count") == "0all-count")
    local known = false
    for _, series in ipairs(options.series) do
      if series.metric == query.metric then
        local points = points_of(series, first, last, query.downsample, options.loses or 0)
        known = true
        results[#results + 1] = points and ('{"metric":%s,"tags":%s,"aggregateTags":[],"dps":[%s]}')
          :format(json.encode(series.metric), json.encode(series.tags), points)
      end
    end
    if not known then
      local message = ("No such name for 'metrics': '%s'"):format(query.metric)
      return { status = 400, json = { error = { code = 400, message = message } } }
    end
  end
  return { body = "[" .. table.concat(results, ",") .. "]" }
end

local function stats(used)
  local function figure(name, value)
    return { metric = "tsd.uid." .. name, value = tostring(value), tags = { kind = "metrics" } }
  end
  return { figure("ids-used", used), figure("ids-available", used > 0 and 0xFFFFFF - used or 0) }
end

return function(options)
  local by_id, seen = {}, {}
  for _, series in ipairs(options.series) do
    if not seen[series.metric] then by_id[#by_id + 1] = series end
    seen[series.metric or series] = true
  end
  return function(request)
    if request.path == "/api/version" then
      return { json = { version = "2.4.0" } }
    elseif request.path == "/api/stats" then
      return { json = stats(options.random_ids and 0 or #by_id) }
    elseif request.path == "/api/uid/uidmeta" and #request.query.uid == 6 then
      local name = by_id[tonumber(request.query.uid, 16)].metric
      return name and { json = { name = name } } or { status = 404 }
    elseif request.path == "/api/suggest" then
      local names, prefix = {}, request.query.q or ""
      for _, series in ipairs(by_id) do
        local name = series.metric or ""
        local found = prefix == "" and name:find "^[!-}]"
          or prefix ~= "" and name:sub(1, #prefix) == prefix
        names[name] = found or nil
      end
      return { json = json.array(data.names(names)) }
    elseif request.path == "/api/query" and request.query.arrays then
      return answer(options, json.decode(request.body))
    end
    return { status = 404 }
  end
end
