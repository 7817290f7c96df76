local command = require "spec.support.command"
local data = require "kdts.base.data"
local databases = require "spec.support.databases"
local scratch = require "spec.support.scratch"
local serve = require "spec.support.serve"
local support = require "spec.backends.runs.support"

describe("three servers of our own", function()
  local source, servers = databases.mysql(), nil
  source:run [[
    CREATE TABLE m (id INT PRIMARY KEY, ts TIMESTAMP NOT NULL, dev INT NOT NULL, v INT);
    INSERT INTO m SELECT seq, FROM_UNIXTIME(1704067200 + seq), seq % 5, seq FROM seq_1_to_3000;
    CREATE TABLE by_time (PRIMARY KEY (ts)) SELECT * FROM m]]

  before_each(function() servers = { serve.start(), serve.start(), serve.start() } end)
  after_each(function()
    for _, server in ipairs(servers) do
      if server.process:running() then server.stop() end
    end
  end)

  local SERIES = { "--engine", "timeseries", "--time", "ts", "--primary-tags", "dev" }
  for _, case in ipairs {
    { "a range of keys", "relational", "m", {}, "m %(id >= %d+ AND id < %d+%): this run created" },
    { "a range of times", "timeseries", "by_time", SERIES, "%(ts >= .-%): this run created" },
    { "a whole series table", "timeseries", "m", SERIES, "m: this run created" },
  } do
    local title, engine, name, options, cleared = table.unpack(case)
    it("finish a verified migration, and do " .. title .. " again after one is killed", function()
      local target, recipe = databases.kaiwudb(engine), scratch.folder() .. "/recipe.lua"
      scratch.write(recipe, 'return require("kdts").migration { chunk_rows = 1000 }')
      local site = support.site { KDTS_RETRIES = "0", KDTSLUA_START_TIMEOUT = "2" }
      local args = { recipe, "--yes", "--source", source.url, "--target", target.url }
      for _, server in ipairs(servers) do args = data.join(args, "--kdts", server.url) end
      site:expect(0, data.join(args, options, "--table", name, "--detach"))
      -- Its rows are on the target, and the run does not know it.
      assert(command.wait_until(function()
        return site:expect(0, { "status" }).tables[name].scripts[2].state == "succeeded"
      end, 60))
      servers[2].process:kill "sigkill"
      servers[2].process:wait()

      assert.matches("no answer about", site:expect(3, { "resume" }).stderr)
      local result = site:expect(0, { "resume", "--confirm", "YES" })
      assert.matches(cleared, result.stderr)
      assert.same({ 3000, true }, { result.tables[name].written, result.tables[name].verified })
      assert.same({ { "3000" } }, target:rows("SELECT count(*) FROM " .. name))
    end)
  end
end)
