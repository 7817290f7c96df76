local ddl = require "kdts.backends.kdts.ddl"
local source_types = require "kdts.backends.kdts.source_types"
local types = require "kdts.rules.types"

local function published_rules()
  local rules = {}
  for line in io.lines "spec/fixtures/kdts_type_mapping.tsv" do
    local source, native, theirs, hazard, engine = line:match(("([^\t]*)\t"):rep(5))
    if source ~= "source_type" then
      native = native:gsub("%(p,s%)", "(12,2)")
      local value_type = source_types.of(source, { sourceColumnType = native })
      local ours = types.choose(value_type, { engine = engine:lower(), role = "value" })
      rules[#rules + 1] = {
        source = source, native = native, theirs = theirs, hazard = hazard, engine = engine:lower(),
        ours = ours, label = ("%s %s, %s"):format(source, native, engine),
      }
    end
  end
  assert(#rules > 300)
  return rules
end

describe("KDTS's published type rules", function()
  local rules = published_rules()

  it("name no type that we do not know, or cannot store", function()
    for _, rule in ipairs(rules) do
      assert.is_truthy(source_types.family(rule.source, rule.native), rule.label)
      assert.is_truthy(types.parse(rule.ours, rule.engine), rule.label)
    end
  end)

  it("are not followed where a number would overflow or lose digits", function()
    for _, rule in ipairs(rules) do
      local loses = rule.hazard:find "do not fit" and rule.theirs == "INT8"
        or rule.hazard:find "the source allows" or rule.hazard:find "about 7"
        or rule.hazard:find "exact decimal"
      if loses then assert.are_not.equal(rule.theirs, rule.ours, rule.label) end
    end
  end)

  it("are followed where they keep a whole number or a float", function()
    for _, rule in ipairs(rules) do
      if rule.hazard == "-" and (rule.theirs:find "^INT%d" or rule.theirs:find "^FLOAT%d") then
        assert.equal(rule.theirs, rule.ours, rule.label)
      end
    end
  end)

  it("lead to a cast where the JDBC reader would refuse or alter a value", function()
    for _, rule in ipairs(rules) do
      local family = source_types.family(rule.source, rule.native)
      local is_noted = family == "unreadable" or rule.source == "ORACLE" and family == "bool"
      if (rule.hazard:find "may refuse" or rule.hazard:find "turns NULL") and not is_noted then
        local column = { name = "c", native = rule.native, nullable = true }
        assert.is_truthy(source_types.cast(rule.source, column), rule.label)
      end
    end
  end)

  it("lead to a cast for the types that Oracle's driver has its own codes for", function()
    local function cast(native)
      return source_types.cast("ORACLE", { name = "C", native = native })
    end
    for _, native in ipairs { "binary_float", "binary_double", "rowid" } do
      assert.equal('TO_CHAR("C")', cast(native))
    end
    assert.matches("YYYY.*FFTZH:TZM", cast "timestamp(6) with local time zone")
  end)

  it("lead to a cast that has MySQL print every digit of a FLOAT", function()
    local source = require("spec.support.databases").mysql()
    source:run "CREATE TABLE t (f FLOAT); INSERT INTO t VALUES (16777215)"
    local cast = source_types.cast("MYSQL", { name = "f", native = "float" })
    assert.same({ { "16777200", "16777215" } }, source:rows(("SELECT f, %s FROM t"):format(cast)))
  end)
end)

describe("reading a preview's DDL", function()
  it("does not depend on layout, and is not misled by names or comments", function()
    local created = ddl.read [[
      DROP TABLE IF EXISTS t; -- first
      create table if not exists "a""b".public.T(
        "primary" timestamp (6) with time zone not null comment 'it''s (, NULL',
        v Decimal( 5 , 2 ) default 1, PRIMARY KEY ("primary"))
      tags ("x, y" varchar(9) NOT NULL, z int) primary tags("x, y");]]
    local found = {}
    for index, column in ipairs(created.columns) do
      found[index] = { column.name, column.type, column.nullable, column.role }
    end
    assert.same({ 'a"b', "public", "t" }, created.path)
    assert.same({
      { "primary", "TIMESTAMP(6) WITH TIME ZONE", false, "value" },
      { "v", "DECIMAL(5,2)", true, "value" },
      { "x, y", "VARCHAR(9)", false, "primary_tag" },
      { "z", "INT", true, "tag" },
    }, found)
  end)

  it("gives nothing for what it does not understand", function()
    for _, text in ipairs { "", "CREATE TABLE", "CREATE TABLE t (a INT", 'CREATE TABLE "t (a)' } do
      assert.is_nil(ddl.read(text))
    end
  end)
end)
