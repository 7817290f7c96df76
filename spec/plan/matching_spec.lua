local engines = require "kdts.rules.engines"
local support = require "spec.plan.support"

describe("the columns of an existing table", function()
  local function append(names, existing_names)
    local columns, found = {}, {}
    for index, name in ipairs(names) do columns[index] = name .. " int(11)" end
    for index, name in ipairs(existing_names) do
      found[index] = { name = name, type = "INT4", stored_type = "INT4", nullable = true }
    end
    return support.plan({ if_exists = "append" }, nil,
      { tables = { support.table("t", columns) }, existing = { t = { columns = found } } })
  end

  it("match exactly first, then across styles", function()
    local plan = append({ "deviceID", "device_id", "HTTPCode", "flow-rate", "pm25" },
      { "device_id", "DeviceId", "http_code", "flowRate", "pm2_5" })
    assert.same({ "DeviceId", "device_id", "http_code", "flowRate", "pm25" },
      support.rows(plan.tables[1].columns, "name"))
    assert.same({ "pm25" },
      support.rows(support.findings(plan, "code", "column-missing"), "column"))
  end)

  it("are never guessed where two could match", function()
    assert.matches("ambiguous how a%-b or aB matches the existing a_b",
      support.usage(append, { "aB", "a-b" }, { "a_b" }))
    assert.matches("Say which", support.usage(append, { "a_b" }, { "aB", "AB", "a-b" }))
  end)
end)

describe("the relational engine", function()
  it("takes no time-series source, and documents and files only with builtin", function()
    for scheme in ("tdengine tdengine2 influxdb influxdb2 opentsdb"):gmatch "%S+" do
      for _, via in ipairs { "kdts", "builtin" } do
        engines.check(scheme, "timeseries", via)
        assert.matches("Use %-%-engine timeseries",
          support.usage(engines.check, scheme, "relational", via))
      end
    end
    for _, scheme in ipairs { "mongodb", "ftp", "sftp", "hdfs" } do
      engines.check(scheme, "relational", "builtin")
      assert.matches("%-%-via builtin", support.usage(engines.check, scheme, "relational", "kdts"))
    end
    engines.check("kaiwudb", "relational", "kdts")
  end)
end)
