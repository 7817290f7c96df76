local planning = require "spec.support.kdts_planning"
local scratch = require "spec.support.scratch"
local uv = require "luv"
local vsftpd = require "spec.support.servers.vsftpd"

local RECIPE = [[engine = "timeseries", kdts = { timezone = "UTC" }, defaults = {
  structure = kdts.structure "at TIMESTAMPTZ, kg FLOAT8, bridge INT4", time = "at",
  primary_tags = { "bridge" }, read = { header = true, time_format = %q } }]]

describe("a file that KDTS would misread", function()
  local server
  setup(function() server = vsftpd.start {} end)
  teardown(function() server:stop() end)

  local function plan(status, line, format)
    local path = scratch.file("w.csv", "When,Kg,Bridge\n" .. line .. "\n")
    assert(uv.fs_chmod(path:match "^(.*)/", tonumber("755", 8)))
    local url =
      ("ftp://anonymous:%s@%s:%d%s"):format(vsftpd.PASSWORD, server.host, server.port, path)
    local case = { source = url, recipe = RECIPE:format(format) }
    return planning.expect(status, case, "--table", "w").findings
  end

  for line, case in pairs {
    ["2024-01-31 08:00:00.250,1.5,3"] = { "at" },
    ["2024-01-31 08:00:00+02:00,1.5,3"] = { "at" },
    ["2024-01-31T08:00:00,1.5,3"] = { "at" },
    ["2024-01-31 08:00:00.5,1.5,3"] = { "at", "%Y-%m-%d %H:%M:%S.%L" },
    ["2024-01-31 08:00:00,1.5,1.9"] = { "bridge" },
  } do
    it("blocks the plan: " .. line, function()
      assert.equal(case[1], plan(3, line, case[2])["file-value"].column)
    end)
  end

  it("passes once the format covers its times", function()
    local findings = plan(0, "2024-01-31T08:00:00.250+0200,1.5,3.0", "%Y-%m-%dT%H:%M:%S.%L%z")
    assert.is_nil(findings.unchecked)
  end)
end)
