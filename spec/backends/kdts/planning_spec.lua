local databases = require "spec.support.databases"
local command = require "spec.support.command"
local data = require "kdts.base.data"
local json = require("kdts.core").json
local planning = require "spec.support.kdts_planning"
local scratch = require "spec.support.scratch"

local expect, far = planning.expect, planning.far

local BERTHS = {
  tables =
    { planning.table("berths", { { "id", "INT", nullAble = false }, { "depth", "DOUBLE" } }) },
  ddl = { berths = 'CREATE TABLE "berths" ("id" INT4 NOT NULL, "depth" FLOAT8)' },
}

local function berths(changes) return data.overlay(BERTHS, changes) end

local function says(result, words)
  assert.is_truthy(result.text:find(words, 1, true), result.text)
end

describe("passwords that go to KDTS without TLS", function()
  local REMOTE = berths { kdts = "kdts.invalid:8989", is_proxy = true }

  it("are noted in the plan if the server is on another machine", function()
    says(expect(0, REMOTE), "passwords are sent unencrypted to KDTS at http://kdts.invalid:8989")
  end)

  it("are not noted on loopback, nor if there are none", function()
    assert.is_nil(expect(0, BERTHS).findings["clear-passwords"])
    local function bare(scheme) return (far(scheme, "plant"):gsub(":s3cret%-word", "")) end
    local case = data.overlay(REMOTE, { source = bare "mysql", target = bare "kaiwudb" })
    assert.is_nil(expect(0, case).findings["clear-passwords"])
  end)
end)

describe("choosing the backend", function()
  it("takes KDTS when it is configured, and shows its settings and the unmade checks", function()
    local result = expect(0, BERTHS)
    assert.matches("^Plan via kdts", result.stdout)
    says(result, "no bad row allowed")
    says(result, "only the milliseconds")
    says(result, "The result cannot be verified.")
    says(result, "schema and data, not verified")
    says(result, "Zone KDTS's own")
    assert.same(BERTHS.ddl, result.plan.kdts.ddl_script.table)
    assert.equal("id,depth", result.plan.tables[1].kdts.mapping.target.column)
    assert.equal("id int, depth double", result.plan.tables[1].kdts.source_columns)
    assert.is_nil((result.saved .. result.text):find "s3cret")
  end)

  it("takes the default address only for --via kdts", function()
    -- Opening a backend makes no connection.
    local script = scratch.file("choose.lua", [[
      local url = require "kdts.base.url"
      for _, via in ipairs { "auto", "kdts" } do
        local backend <close> = require("kdts.backends").open { via = via, engine = "relational",
          source = url.parse "mysql://u@h/d", target = url.parse "kaiwudb://u@h/d" }
        print(backend.via, backend.client and backend.client.url)
      end]])
    local result = command.kdtslua({ script }, { cwd = scratch.folder() })
    assert.equal("builtin\tnil\nkdts\thttp://127.0.0.1:8989\n", result.stdout, result.stderr)
  end)

  it("never falls back from a server that is down", function()
    local down = far("http", ""):gsub("//.*@", "//")
    says(expect(1, berths { kdts = down }), "kdts: ")
  end)

  it("leaves KDTS alone for a rehearsal", function()
    local source = databases.mysql()
    source:run "CREATE TABLE t (a INT)"
    local result = expect(0, { source = source.url, target = databases.sqlite().url })
    assert.equal("builtin", result.plan.via)
    assert.same({}, result.sent)
  end)

  it("fails on a validation that has code 0 and is no success", function()
    says(expect(1, berths { validation = "Connection failed: no route" }), "no route")
  end)

  it("refuses a forbidden pair before it asks anything", function()
    local result = expect(2, { source = far("tdengine", "plant") })
    says(result, "--engine timeseries")
    assert.same({}, result.sent)
  end)
end)

describe("the Database that is sent for a preview", function()
  it("carries the recipe's changes, and the keys that we do not know", function()
    local key = { pkName = "pk", columns = { { columnName = "id", asc = true } } }
    local index = { indexName = "i", columns = { { columnName = "secret" } } }
    local result = expect(0, {
      database = { name = "other", extra = { big = 9007199254740993, none = json.array() } },
      tables = { planning.table("berths", {
        { "id", "BIGINT UNSIGNED", nullAble = false, odd = json.null }, { "secret", "TEXT" },
      }, { primaryKey = key, indexes = { index } }) },
      recipe = [[tables = { berths =
        { name = "quays", columns = { id = "no", secret = false }, add = { site = 7 } } }]],
      ddl = { quays = "CREATE TABLE quays (no DECIMAL(20) NOT NULL, site INT8, PRIMARY KEY (no))" },
    })
    local sent, columns = result.sent.preview.sourceDb, planning.sent_columns(result, "quays")
    assert.equal("plant", sent.name)
    assert.equal('{"big":9007199254740993,"none":[]}', json.encode(sent.extra))
    assert.same({ "no", "site" }, data.names(columns))
    assert.same({ "DECIMAL(20,0)", json.null }, { columns.no.columnType, columns.no.odd })
    assert.equal("INT", columns.site.sourceColumnType)
    assert.equal("no", sent.tableMap.quays.primaryKey.columns[1].columnName)
    assert.equal("[]", json.encode(sent.tableMap.quays.indexes))
  end)

  it("puts SQL Server's tables in public, and blocks a doubled name", function()
    local case = berths { source = far("sqlserver", "plant") }
    case.ddl = { berths = 'CREATE TABLE "plant"."public"."berths" (id INT4, depth TEXT)' }
    assert.equal("public", expect(0, case).sent.preview.sourceDb.tableMap.berths.schemaName)
    case.ddl = { berths = 'CREATE TABLE "plant"."plant"."berths" (id INT4, depth TEXT)' }
    assert.is_true(expect(3, case).findings["table-misplaced"].blocks)
  end)

  it("reads PostgreSQL by explicit mappings, with its schema and casts", function()
    local result = expect(0, {
      source = far("postgresql", "plant"),
      tables = { planning.table("t", { { "u", "UUID" } }, { schemaName = "yard" }) },
      ddl = { t = "CREATE TABLE t (u UUID)" },
    })
    local source = result.plan.tables[1].kdts.mapping.source
    assert.matches("yard", source.table)
    assert.matches('CAST("u" AS TEXT)', source.column, 1, true)
  end)

  it("blocks an Oracle NUMBER that becomes a float, until the recipe accepts that", function()
    local case = {
      source = far("oracle", "FLEET"),
      tables = { planning.table("T", { { "COST", "NUMBER(12,2)" } }) },
      ddl = { T = 'CREATE TABLE "T" ("COST" FLOAT4)' },
    }
    local result = expect(3, case)
    assert.equal("DECIMAL(12,2)", planning.sent_columns(result, "T").COST.columnType)
    assert.is_true(result.findings["type-narrowed"].blocks)
    case.recipe = 'tables = { T = { columns = { COST = { type = "FLOAT4" } } } }'
    expect(0, case)
  end)

  it("is not sent when an Oracle owner in lower case yields no table", function()
    local result = expect(1, { source = far("oracle", "fleet") })
    says(result, "usually in upper case")
    assert.is_nil(result.sent.preview)
  end)

  it("is built by hand for a source with no metadata", function()
    local case = { source = far("clickhouse", "plant"), ddl = { t = "CREATE TABLE t (a INT4)" } }
    assert.matches("cannot list.*%-%-table NAME.*%-%-columns", expect(2, case).text)
    assert.matches("cannot tell.*%-%-columns.*structure", expect(2, case, "--table", "t").text)
    case.recipe = 'tables = { t = { structure = { { name = "a", type = "INT4" } } } }'
    local result = expect(0, case)
    assert.is_nil(result.sent.metadata)
    assert.equal("INT32", planning.sent_columns(result, "t").a.sourceColumnType)
  end)

  it("is asked for in OpenTSDB's own words", function()
    local case = { source = far("opentsdb", ""), recipe = 'engine = "timeseries"' }
    says(expect(2, case), "--table NAME with --metrics and --tag-keys")
  end)

  it("is not sent for MongoDB, whose DDL we write", function()
    local result = expect(0, { source = far("mongodb", "plant"), recipe = [[
      engine = "timeseries",
      tables = { pings = { time = "at", primary_tags = { "truck" }, structure = {
        { name = "at", type = "TIMESTAMPTZ" }, { name = "km", type = "INT8" },
        { name = "truck", type = "VARCHAR(20)" } } } }]] })
    assert.is_nil(result.sent.preview)
    assert.matches('"km" INT8.*"truck" VARCHAR%(20%) NOT NULL.*PRIMARY TAGS',
      result.plan.kdts.ddl_script.table.pings)
  end)

  it("passes views through, and lists one that KDTS omits", function()
    local result = expect(0, berths {
      database = { viewMap = { deep = { any = 1 }, lost = {} } },
      views = { deep = "CREATE VIEW deep AS SELECT 1" },
    }, "--views")
    assert.same({ any = 1 }, result.sent.preview.sourceDb.viewMap.deep)
    assert.same({ { name = "deep", drop = {}, create = { "CREATE VIEW deep AS SELECT 1" } } },
      result.plan.views)
    says(result, "view lost (KDTS omits it)")
  end)
end)

describe("files", function()
  local RULES =
    [[engine = "timeseries", defaults = { time = "at", read = { path = "/a.csv" }, %s }]]
  local STRUCTURE = 'structure = kdts.structure "kg FLOAT8, at TIMESTAMPTZ, bridge INT4"'

  for _, scheme in ipairs { "ftp", "hdfs" } do
    it("over " .. scheme .. " get DDL from us, with the time first and constants", function()
      local rules = STRUCTURE .. ', primary_tags = { "bridge" }, tags = { "n" }, add = { n = 7 }'
      local case = { source = far(scheme, ""), recipe = RULES:format(rules) }
      assert.is_true(expect(3, case, "--table", "w").findings["file-time-zone"].blocks)
      case.recipe = case.recipe .. ', kdts = { timezone = "+08:00" }'
      says(expect(3, case, "--table", "w"), "in +08:00, and the files' are in UTC")
      local result = expect(0, case, "--table", "w", "--source-timezone", "+08:00")
      assert.is_nil(result.sent.preview)
      assert.matches('^CREATE TABLE "w" %(%s*"at" TIMESTAMPTZ.*"kg" FLOAT8.*TAGS.*"n" INT'
        .. '.*PRIMARY TAGS %("bridge"%)', result.plan.kdts.ddl_script.table.w)
      assert.equal("kg,at,bridge,n", result.plan.tables[1].kdts.mapping.target.column)
      says(result, "drops a time's fraction")
    end)
  end

  it("never take their columns' order from the target's table", function()
    local target = databases.kaiwudb "timeseries"
    target:run [[CREATE TABLE w (at TIMESTAMPTZ NOT NULL, kg FLOAT8)
      TAGS (bridge INT4 NOT NULL) PRIMARY TAGS (bridge)]]
    local case = { source = far("ftp", ""), target = target.url, recipe = RULES:format "" }
    says(expect(2, case, "--table", "w", "--if-exists", "append"), "cannot tell the columns")
  end)

  it("may have bytes, which KDTS cannot read from MongoDB", function()
    local recipe = [[engine = "timeseries", defaults = { time = "at", primary_tags = { "n" },
      structure = kdts.structure "at TIMESTAMPTZ, b VARBYTES(9), n INT4" }]]
    local result = expect(3, { source = far("mongodb", "plant"), recipe = recipe }, "--table", "w")
    assert.equal("b", result.findings["reader-loss"].column)
  end)

  it("are offered a constant primary tag, as MongoDB is not", function()
    local function text_for(scheme)
      local recipe = ('engine = "timeseries", defaults = { time = "at", %s }'):format(STRUCTURE)
      return expect(2, { source = far(scheme, "plant"), recipe = recipe }, "--table", "w").text
    end
    assert.matches("needs a primary tag.*add =", text_for "ftp")
    local text = text_for "mongodb"
    assert.matches("needs a primary tag", text)
    assert.not_matches("add =", text)
  end)
end)

describe("a target that only KDTS reaches", function()
  it("is occupied if the database that KDTS names exists", function()
    local result = expect(3, berths { named = "PLANT", databases = { "PLANT" } })
    assert.is_true(result.findings["table-exists"].blocks)
    says(result, "may exist")
  end)

  it("is free if only the name that was typed exists", function()
    local result = expect(0, berths { named = "PLANT", databases = { "plant" } })
    assert.equal("PLANT", result.plan.kdts.database)
    assert.is_false(result.findings["database-renamed"].blocks)
  end)

  it("gets no DDL under append, and no rows in data mode without it", function()
    local case = berths { named = "PLANT", databases = { "PLANT" } }
    local plan = expect(0, case, "--if-exists", "append").plan
    assert.same({ "append", "PLANT" }, { plan.tables[1].action, plan.kdts.database })
    assert.is_nil(plan.kdts.ddl_script)
    assert.is_true(expect(3, case, "--mode", "data").findings["table-exists"].blocks)
  end)
end)

describe("what KDTS cannot honour", function()
  it("is refused by name", function()
    local case = { tables = { planning.table("t", { { "at", "DATETIME" }, { "v", "INT" } }) } }
    says(expect(2, case, "--source-timezone", "Asia/Shanghai"), "source_timezone")
    case.recipe = 'tables = { t = { columns = { v = { sql = "v + 1" } } } }'
    says(expect(2, case), "type of the SQL")
    case.recipe = [[engine = "timeseries", tables =
      { t = { time = "at", primary_tags = { "s" }, add = { s = 1 }, retention = "9d" } }]]
    says(expect(2, case), "retention of its own")
    says(expect(2, berths { recipe = 'post_sql = { "SELECT 1" }' }), "this machine can reach")
  end)
end)
