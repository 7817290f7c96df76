-- Two tables of random keys, collations and storage, and random writes to them. Each write is one
-- statement or one transaction, so the source has no state between two of them.
local column_types = require "spec.engine.properties.column_types"

local disturbed_source = {}

local ROWS = 60
local TEXTS = {
  "", " ", "a", "a ", "a\t", "a\r", "a\1", "A", "a b", "ä", "ae", "ß", "ss", "ch", "h", "a\u{301}",
  "a\u{200b}", "-a", "泵", "🌡",
}
local POSTGRESQL_KEYS = {
  { definition = 'TEXT COLLATE "C"', family = "text" },
  { definition = "VARCHAR(4)", family = "text" },
  { definition = "CHAR(4)", family = "padded" },
  { definition = "INT8", family = "number", edges = { "-9223372036854775807", "0", "1", "2" } },
  { definition = "NUMERIC(30, 20)", family = "number", edges = { "1", "1.00000000000000000001" } },
  { definition = "FLOAT4", family = "float", edges = { "0.1", "0.100000009", "-3e38" } },
  { definition = "FLOAT8", family = "float", edges = { "0.3", "0.30000000000000004", "5e-324" } },
  { definition = "TIMESTAMP", family = "moment",
    edges = { "'2024-01-01'", "'2024-01-01 00:00:00.000001'", "'1969-12-31'" } },
}

local function pick(list) return list[math.random(#list)] end

local function mysql_key(source, server)
  if math.random(3) == 1 then
    local types = {}
    for _, each in ipairs(column_types(server)) do
      local is_key = each.key or each.time or each.family == "float" or each.family == "span"
      types[#types + 1] = is_key and each or nil
    end
    return pick(types)
  end
  local collation = pick(source:rows(("SELECT COLLATION_NAME FROM information_schema.COLLATIONS"
    .. " WHERE CHARACTER_SET_NAME <> 'binary' AND COLLATION_NAME REGEXP '%s' ORDER BY 1")
    :format(pick { ".", "nopad|0900" })))[1]
  return { definition = pick { "CHAR(4)", "VARCHAR(4)" } .. " COLLATE " .. collation,
    family = "text" }
end

local function key_value(key)
  if not key.edges then return "'" .. pick(TEXTS) .. "'" end
  return key.random and math.random(2) == 1 and key.random() or pick(key.edges)
end

local function row(key, id, is_nullable)
  return ("(%d, %s, %d, 0, '2024-01-01 00:%02d:%02d')"):format(id,
    is_nullable and math.random(6) == 1 and "NULL" or key_value(key), math.random(3), id // 60,
    id % 60)
end

local function random_table(source, server, name)
  local is_postgresql = server == "postgresql"
  local key = is_postgresql and pick(POSTGRESQL_KEYS) or mysql_key(source, server)
  local primary = pick { "k, id", "n, k, id", "id", false, false }
  local index = pick { "k", "k, n", "k DESC, n DESC", "n, k DESC", "v", false }
  local is_nullable = not primary and math.random(2) == 1
  local is_myisam = not is_postgresql and math.random(4) == 1
  if index and is_myisam and server == "mysql" then index = index:gsub(" DESC", "") end
  local create = ("CREATE TABLE %s (id INT NOT NULL, k %s %s, n INT NOT NULL, v INT, ts %s NOT NULL"
    .. "%s)%s;"):format(name, key.definition, is_nullable and "NULL" or "NOT NULL",
    is_postgresql and "TIMESTAMP" or "DATETIME", primary and (", PRIMARY KEY (%s)"):format(primary)
    or "", is_myisam and " ENGINE = MyISAM" or "")
    .. (index and (" CREATE INDEX %s_index ON %s (%s);"):format(name, name, index) or "")
  local rows = {}
  for id = 1, ROWS do rows[id] = row(key, id, is_nullable) end
  return {
    name = name, key = key, create = create, last_id = ROWS,
    insert = ("INSERT INTO %s VALUES %s;"):format(name, table.concat(rows, ", ")),
    columns = { { name = "id", family = "number" }, { name = "k", family = key.family },
      { name = "n", family = "number" }, { name = "v", family = "number" },
      { name = "ts", family = "moment" } },
  }
end

local function run(source, server, sql)
  source:run((server == "postgresql" and "" or "SET sql_mode = '', time_zone = '+00:00';") .. sql)
end

---Fills the source, and returns its tables as the oracle takes them.
function disturbed_source.create(source, server)
  local tables = { random_table(source, server, "t1"), random_table(source, server, "t2") }
  run(source, server, tables[1].create .. tables[2].create .. tables[1].insert .. tables[2].insert)
  return tables
end

local function random_write(each)
  local some = ("WHERE id %% %d = 0"):format(pick { 7, 29, ROWS })
  each.last_id = each.last_id + 1
  return pick {
    ("UPDATE %s SET k = %s, n = %d %s;")
      :format(each.name, key_value(each.key), pick { 0, 9 }, some),
    ("UPDATE %s SET v = v + %d %s;"):format(each.name, pick { -1, 1 }, some),
    ("DELETE FROM %s %s;"):format(each.name, some),
    ("INSERT INTO %s VALUES %s;"):format(each.name, row(each.key, each.last_id)),
  }
end

---Makes a random write, and returns its SQL.
function disturbed_source.write(source, server, tables)
  local has_transactions = not (tables[1].create .. tables[2].create):find "MyISAM"
  local sql = has_transactions and math.random(2) == 1
    and ("BEGIN; %s %s COMMIT;"):format(random_write(tables[1]), random_write(tables[2]))
    or random_write(pick(tables))
  run(source, server, sql)
  return sql
end

return disturbed_source
