-- OpenTSDB 2.4's /api/query, for the aggregator "none". A read includes the end of its range, and a
-- count does not. Options: series, each { metric, tags, points = { { ms, "JSON text" } } };
-- `loses`, how many points of each series a read leaves out.
local data = require "kdts.base.data"
local json = require("kdts.core").json

local function points_of(series, first, last, counted, loses)
  local points = {}
  for _, point in ipairs(series.points) do
    if point[1] >= first and point[1] <= (counted and last - 1 or last) then
      points[#points + 1] = ("[%d,%s]"):format(point[1], point[2])
    end
  end
  if #points == 0 then return nil end
  return counted and ("[%d,%d.0]"):format(first, #points) or table.concat(points, ",", 1 + loses)
end

local function answer(options, body)
  local first = tonumber(body.start:match "^(%d+)ms$")
  local last = tonumber(body["end"]:match "^(%d+)ms$")
  assert(body.msResolution and first <= last)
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

return function(options)
  return function(request)
    if request.path == "/api/version" then
      return { json = { version = "2.4.1" } }
    elseif request.path == "/api/suggest" then
      local names, prefix = {}, request.query.q or ""
      for _, series in ipairs(options.series) do
        local found = prefix == "" and series.metric:find "^[!-}]"
          or prefix ~= "" and series.metric:sub(1, #prefix) == prefix
        names[series.metric] = found or nil
      end
      return { json = json.array(data.names(names)) }
    elseif request.path == "/api/query" and request.query.arrays then
      return answer(options, json.decode(request.body))
    end
    return { status = 404 }
  end
end
