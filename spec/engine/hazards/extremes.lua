-- Tables that hold every column type's extreme values, and one of every kind of table.
local column_types = require "spec.engine.properties.column_types"

local ID = { name = "id", family = "number", role = "primary_tag" }
local AT = { name = "at", family = "moment", role = "time" }
local KEY_COLUMNS = "id INT NOT NULL, at DATETIME NOT NULL"

-- Each value has a row of its own, so that a rejected one hides no other.
local function every_type(server, name, role)
  local columns, definitions, inserts = { ID, AT }, { KEY_COLUMNS }, {}
  for _, each in ipairs(column_types(server)) do
    local column = each.definition:lower():gsub("[^%w]+", "_") .. "_"
    columns[#columns + 1] = { name = column, family = each.family, role = role }
    definitions[#definitions + 1] = ("%s %s NULL"):format(column, each.definition)
    for _, values in ipairs { each.edges, not role and each.unfit or {} } do
      for _, value in ipairs(values) do
        inserts[#inserts + 1] = ("INSERT INTO %s (id, at, %s) VALUES (%d, '2024-01-01', %s);")
          :format(name, column, #inserts + 1, value)
      end
    end
  end
  columns[#columns + 1] = { name = "reading", family = "number" }
  local sql = ("CREATE TABLE %s (%s, reading INT DEFAULT 1, PRIMARY KEY (id)); %s"):format(
    name, table.concat(definitions, ", "), table.concat(inserts))
  return { name = name, title = name, columns = columns, sql = sql }
end

-- A name, the column v, what follows the columns, and statements to run once there are rows.
local TABLE_KINDS = {
  { "keyless", "v INT", "" },
  { "myisam", "v INT, PRIMARY KEY (id)", "ENGINE MyISAM" },
  { "in_memory", "v INT, PRIMARY KEY (id)", "ENGINE MEMORY" },
  { "csv", "v INT NOT NULL", "ENGINE CSV" },
  { "merged", "v INT, KEY (id)", "ENGINE MyISAM", "RENAME TABLE merged TO part;"
    .. "CREATE TABLE merged LIKE part; ALTER TABLE merged ENGINE MERGE UNION (part)" },
  { "compressed", "v INT, PRIMARY KEY (id)", "ROW_FORMAT COMPRESSED" },
  { "partitioned", "v INT, PRIMARY KEY (id)", "PARTITION BY HASH (id) PARTITIONS 3" },
  { "invisible_column", "v INT INVISIBLE, PRIMARY KEY (id)", "" },
  { "virtual_column", "v INT", "", "ALTER TABLE virtual_column DROP v, ADD v INT AS (id * 7)" },
  { "stored_column", "v INT", "", "ALTER TABLE stored_column DROP v, ADD v INT AS (-id) STORED" },
  { "aria", "v INT, PRIMARY KEY (id)", "ENGINE Aria", only = "mariadb" },
  { "versioned", "v INT, PRIMARY KEY (id)", "WITH SYSTEM VERSIONING",
    "UPDATE versioned SET v = v + 1; DELETE FROM versioned WHERE id = 2", only = "mariadb" },
  { "archived", "v INT", "ENGINE ARCHIVE", only = "mysql" },
}

local function of_kind(name, column, options, afterwards)
  local sql = ("CREATE TABLE %s (%s, %s) %s; INSERT INTO %s (id, at, v) VALUES"
    .. " (1, '2024-01-01', 5), (2, '2024-01-02', 5), (3, '2024-01-03', -6); %s"):format(
    name, KEY_COLUMNS, column, options, name, afterwards or "")
  local columns = { ID, AT, { name = "v", family = "number" } }
  return { name = name, title = name, columns = columns, sql = sql }
end

---For "mariadb" or "mysql".
return function(server)
  local tables = { every_type(server, "as_values"), every_type(server, "as_tags", "tag") }
  for _, kind in ipairs(TABLE_KINDS) do
    tables[#tables + 1] = (kind.only or server) == server and of_kind(table.unpack(kind)) or nil
  end
  return tables
end
