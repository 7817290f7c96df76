local errors = require "kdts.base.errors"
local job = require "kdts.recipe.job"
local kdts = require "kdts"
local scratch = require "spec.support.scratch"
local uv = require "luv"

local function build(keys, options)
  return job.build(kdts.migration(keys), options)
end

local function refusal(keys, options)
  local ok, err = errors.try(build, keys, options)
  assert.is_false(ok)
  assert.equal("usage", err.kind)
  return tostring(err)
end

describe("a job", function()
  after_each(function()
    for _, suffix in ipairs { "", "_PASSWORD", "_PASSWORD_FILE" } do
      uv.os_unsetenv("KDTSLUA_SOURCE" .. suffix)
    end
  end)

  it("has safe defaults", function()
    local built = build {}
    assert.same({ "fail", "full", true }, { built.if_exists, built.mode, built.verify })
    assert.is_false(build({ verify = true }, { verify = false }).verify)
  end)

  it("takes the command line, then the environment, then the recipe", function()
    local keys = { source = "mysql://recipe/d" }
    assert.equal("recipe", build(keys).source.host)
    uv.os_setenv("KDTSLUA_SOURCE", "mysql://environment/d")
    assert.equal("environment", build(keys).source.host)
    assert.equal("typed", build(keys, { source = "mysql://typed/d" }).source.host)
  end)

  it("ranks passwords likewise", function()
    local keys, options = { source = "mysql://u@h/d" }, {}
    local function expect(password) assert.equal(password, build(keys, options).source.password) end
    keys.source_password_file = scratch.file("p", "\u{FEFF}#pw one \r\n")
    expect "#pw one "
    keys.source = "mysql://u:pw-two@h/d"
    expect "pw-two"
    uv.os_setenv("KDTSLUA_SOURCE_PASSWORD_FILE", scratch.file("p", "pw-three"))
    expect "pw-three"
    uv.os_setenv("KDTSLUA_SOURCE_PASSWORD", "pw-four")
    expect "pw-four"
    options.source_password_file = scratch.file("p", "pw-five\n")
    expect "pw-five"
    options.source = "mysql://u:pw-six@h/d"
    expect "pw-six"
  end)

  it("gives a URL typed later its password, and refuses one that the recipe cannot read", function()
    uv.os_setenv("KDTSLUA_SOURCE_PASSWORD", "pw-later")
    local built = build { accepts = { "mysql" } }
    assert.is_false((errors.try(job.set_endpoint, built, "source", "oracle://u@h/d")))
    assert.is_nil(built.source)
    job.set_endpoint(built, "source", "mysql://u@h/d")
    assert.equal("pw-later", built.source.password)
  end)

  it("lists the recipe's tables, unless --table picks others", function()
    local keys = { tables = { "z", "a", m = "n", b = true, off = false } }
    assert.same({ "z", "a", "b", "m" }, build(keys).listed)
    local built = build(keys, { table = { "m", "off", "m" } })
    assert.same({ "m", "off" }, built.listed)
    assert.same({ name = "n" }, built.tables.m)
  end)

  for expected, case in pairs {
    ["--tags: tags is only for the time-series engine"] = { {}, { tags = { "a" } } },
    ["primary_tags is only for"] = { { tables = { t = { primary_tags = { "a" } } } } },
    ["retention is only for"] = { { retention = "1d" } },
    ["--time: with the relational engine"] = { { engine = "relational" }, { time = "t" } },
    ["has no views"] = { { engine = "timeseries" }, { views = true } },
    ["cannot replace"] = { {}, { mode = "data", if_exists = "replace" } },
    ["is empty"] = { {}, { from = "2024-01-02", to = "2024-01-02 00:00:00" } },
    ["--from: cannot read the time"] = { {}, { from = "01/02/2024" } },
    ["is no time zone"] = { { source_timezone = "Mars/Olympus" } },
    ["a target cannot be mysql"] = { { target = "mysql://h/d" } },
    ["KDTS writes only to KaiwuDB"] = { { target = "sqlite:x", via = "kdts" } },
    ["--source: unknown URL scheme"] = { {}, { source = "mysq://h/d" } },
    ["cannot read the password file"] = { { source = "mysql://h/d", source_password_file = "/-" } },
  } do
    it("refuses: " .. expected, function()
      assert.matches(expected, refusal(case[1], case[2]), 1, true)
    end)
  end
end)
