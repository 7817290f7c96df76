local extremes = require "spec.connectors.targets.extremes"
local harness = require "spec.connectors.targets.harness"

local function hex(bytes)
  return (bytes:gsub(".", function(byte) return ("%02x"):format(byte:byte()) end))
end

local function float_bits(real)
  return real ~= real and "NaN" or ("%a"):format(real)
end

local SPECIAL_FLOATS = { NaN = 0 / 0, Infinity = math.huge, ["-Infinity"] = -math.huge }
SPECIAL_FLOATS["+Inf"], SPECIAL_FLOATS["-Inf"] = math.huge, -math.huge

local function printed_float(text)
  -- SQLite prints too few digits, so it is asked for the float's bytes.
  if text:find "^x" then
    return float_bits(string.unpack(">d", string.pack(">i8", tonumber(text:sub(2), 16))))
  end
  return float_bits(SPECIAL_FLOATS[text] or tonumber(text:find "[.e]" and text or text .. ".0"))
end

-- What to select, and how to bring the printed text and the written value to one form.
local VIEWS = {
  plain = {},
  clock = { kaiwudb = "v::STRING" },
  bool = { printed = function(text) return tostring(text == "t" or text == "1") end },
  time = { printed = function(text) return (text:gsub("%+00[:0]*$", "")) end },
  text = { written = function(text) return text:match "^[^\0]*" end }, -- as far as psql prints
  bytes = {
    sqlite = "CASE typeof(v) WHEN 'blob' THEN '\\x' || lower(hex(v)) ELSE v END",
    written = function(bytes) return "\\x" .. hex(bytes) end,
  },
  float = {
    kaiwudb = "v::FLOAT8",
    postgresql = "v::FLOAT8",
    sqlite = "CASE typeof(v) WHEN 'real' THEN 'x' || hex(ieee754_to_blob(v)) ELSE v END",
    printed = printed_float,
    written = float_bits,
  },
}

local function is_refused(case, site)
  for _, name in ipairs(case.refused or {}) do
    if name == site.scheme or name == site.scheme .. " " .. site.engine then
      return true
    end
  end
  return false
end

-- The rows to write, how the client must show them, and the rows that must be refused.
local function sort_out(group, view, site)
  local rows, shown, refused = {}, {}, {}
  for _, entry in ipairs(group) do
    local case = type(entry) == "table" and entry or { entry }
    if is_refused(case, site) then
      table.insert(refused, { 0, case[1] })
    else
      table.insert(rows, { #rows + 1, case[1] })
      local rehearsed = site.scheme ~= "kaiwudb" and case.rehearsed
      shown[#rows] = rehearsed or (view.written or tostring)(case[1])
    end
  end
  if group.role ~= "primary_tag" then
    table.insert(rows, { #rows + 1 })
    shown[#rows] = false
  end
  return rows, shown, refused
end

local function shown_by_client(site, name, view)
  local settings = site.scheme == "kaiwudb" and "SET extra_float_digits = 3;\n" or ""
  local sql = ("%sSELECT id, %s FROM %s"):format(settings, view[site.scheme] or "v", name)
  local shown = {}
  for _, row in ipairs(site.database:rows(sql)) do
    shown[tonumber(row[1])] = row[2] and (view.printed or tostring)(row[2])
  end
  return shown
end

for _, scheme in ipairs { "kaiwudb", "postgresql", "sqlite" } do
  for _, engine in ipairs { "relational", "timeseries" } do
    describe(("#%s as a %s target"):format(scheme, engine), function()
      local site
      lazy_setup(function() site = harness.site(scheme, engine) end)
      lazy_teardown(function() site:close() end)

      for number, group in ipairs(extremes[engine]) do
        it(("keeps the extremes of a %s %s"):format(group.type, group.role or "column"), function()
          local view = VIEWS[group.shown_as or "plain"]
          local value_beside_a_tag = group.role and { "spare", "INT4" }
          local columns = { { "v", group.type, group.role }, value_beside_a_tag }
          local plan = site:create("t" .. number, columns)
          local rows, shown, refused = sort_out(group, view, site)
          local batch = harness.batch(plan, rows)

          assert.is_nil(site.target:writer(plan):write(batch, 1, #batch))
          assert.same(harness.texts(plan, batch), harness.read(site.target, plan))
          assert.same(shown, shown_by_client(site, plan.name, view))
          assert.equal(#refused, #select(2, harness.convert(plan, refused)))

          -- An upsert takes another path into PostgreSQL.
          assert.is_nil(site.target:writer(plan, { upsert = true }):write(batch, 1, #batch))
          assert.same(harness.texts(plan, batch), harness.read(site.target, plan))

          if site.target.groups_rows then
            -- Statements of one row recur, so each that can be is prepared.
            local target = site:open(site.database.url)
            target.statement_rows = 1
            plan = site:create("p" .. number, columns)
            local writer = target:writer(plan, { untouched_since = -math.huge })
            assert.is_nil(writer:write(batch, 1, #batch))
            assert.same(harness.texts(plan, batch), harness.read(target, plan))
            assert.same(shown, shown_by_client(site, plan.name, view))
            target:close()
          end
        end)
      end
    end)
  end
end
