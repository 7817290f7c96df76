local data = require "kdts.base.data"
local data_block = require "kdts.backends.kdts.data_block"
local kdts = require "kdts"
local requests = require "spec.backends.kdts.requests"
local support = require "spec.plan.support"

local function block(settings, options)
  return data_block.of(support.job({ kdts = settings }, options))
end

describe("the data block", function()
  local CHANNEL = { channel_bytes_per_second = 8388608, channel_rows_per_second = 20000 }

  it("tolerates no bad row and sets no practical limit by default", function()
    local made = block()
    assert.same({ speed = { channel = 4 }, errorLimit = { record = 0 } }, made.setting)
    assert.same({ record = 100000000, byte = 2000000000 }, made.core.transport.channel.speed)
    assert.equal(9, block(nil, { jobs = 9 }).setting.speed.channel)
  end)

  for name, settings in pairs {
    discover_all = data.overlay(CHANNEL, { channels = 3 }),
    job_rates = data.overlay(CHANNEL, { bytes_per_second = 50331648, rows_per_second = 60000 }),
    tolerant_and_throttled = {
      channel_bytes_per_second = 1048576, channel_rows_per_second = 1000, max_bad_fraction = 0.02,
    },
  } do
    it("has the published shape of " .. name, function()
      assert.same(requests.published("build_" .. name).data, block(settings))
    end)
  end

  it("shares a table's rate among the channels, whose number it then does not send", function()
    local made = block { rows_per_second = 6000, channels = 3 }
    assert.same({ record = 6000 }, made.setting.speed)
    assert.equal(2000, made.core.transport.channel.speed.record)
  end)

  it("refuses what DataX would ignore or refuse", function()
    for reason, settings in pairs {
      ["Keep one of them"] = { max_bad_rows = 0, max_bad_fraction = 0.1 },
      ["a fraction from 0 to 1"] = { max_bad_fraction = 5 },
      ["is above rows_per_second"] = { rows_per_second = 1, channel_rows_per_second = 2 },
      ["follows from"] = { rows_per_second = 9, channel_rows_per_second = 3, channels = 2 },
      ["channels"] = { chanels = 2 },
    } do
      assert.matches(reason, support.usage(block, settings), 1, true)
    end
  end)
end)

describe("the recipe's keys for KDTS", function()
  it("let --kdts replace only the URL", function()
    local recipe = { kdts = { url = "http://a", channels = 2 } }
    local job = support.job(recipe, { kdts_url = "http://b" })
    assert.same({ url = "http://b", channels = 2 }, job.kdts)
  end)

  it("replace a filter and a structure whole when a recipe is extended", function()
    local function layer(name)
      local structure = kdts.structure(name .. " INT4")
      return { defaults = { read = { query = { [name] = 1 } }, structure = structure } }
    end
    assert.same(layer "b", kdts.extend(layer "a", layer "b"))
  end)

  it("read a structure as people type it", function()
    assert.same({
      { name = "at", type = "timestamp(3) with time zone" },
      { name = "net kg", type = "DECIMAL(10, 2)" },
      { name = "n", type = "INT4" },
    }, kdts.structure ' at timestamp(3) with time zone ,\n"net kg" DECIMAL(10, 2),n:INT4, ')
    assert.matches("a name and a KaiwuDB type", support.usage(kdts.structure, "at, kg"))
  end)
end)
