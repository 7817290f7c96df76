local command = require "spec.support.command"
local json = require("kdts.core").json
local scratch = require "spec.support.scratch"

local function config(case)
  local folder = scratch.folder()
  assert(require("lfs").mkdir(folder .. "/config"))
  if case.file then
    scratch.write(folder .. (case.nested and "/config" or "") .. "/kdts_config.json", case.file)
  end
  local result = command.kdtslua({ "config", table.unpack(case) }, { cwd = folder, env = case.env })
  return result, json.decode(result.stdout)
end

describe("kdtslua config", function()
  it("resolves each setting by itself, and says where it came from", function()
    local _, settings = config {
      "--json", "--kdts", "HTTPS://b.example/",
      env = { KDTS_TIMEOUT = "1.5", KDTS_API_PREFIX = "" },
      file = '{"base_url": "a.example", "timeout": 9, "api_prefix": "v2/", "ca_file": "ca.pem"}',
      nested = true,
    }
    assert.same({ "https://b.example", "argument" }, { settings.url.value, settings.url.origin })
    assert.same({ value = 1.5, origin = "environment", from = "KDTS_TIMEOUT" }, settings.timeout)
    assert.same({ "/v2", "file" }, { settings.prefix.value, settings.prefix.origin })
    assert.equal("./config/ca.pem", settings.ca_file.value)
    assert.same({ value = 5, origin = "default", from = "default" }, settings.connect_timeout)
  end)

  it("lets the environment beat an argument, and warns (C1)", function()
    local result = config { "--kdts", "b.example", env = { KDTS_HOST = "::1", KDTS_PORT = "7" } }
    assert.matches("url +http://%[::1%]:7 +KDTS_HOST and KDTS_PORT", result.stdout)
    assert.matches("overrides the KDTS url", result.stderr)
  end)

  it("prints a template that reads back as the defaults", function()
    local _, defaults = config { "--json" }
    local _, settings = config { "--json", file = config({ "--template" }).stdout }
    assert.equal("file", settings.url.origin)
    for name, setting in pairs(defaults) do
      assert.equal(setting.value, settings[name].value)
    end
  end)

  it("reads a file as Notepad saves it", function()
    local file = '\u{FEFF}{\r\n"_note": "x", "host": " a.example ", "timeout": "30"\r\n}\r\n'
    local _, settings = config { "--json", file = file }
    assert.same({ "http://a.example:8989", 30 }, { settings.url.value, settings.timeout.value })
  end)

  it("takes a whole number with a point", function()
    local _, settings = config { "--json", file = '{"host": "a.example", "port": 81.0}' }
    assert.equal("http://a.example:81", settings.url.value)
  end)

  it("takes null as no value", function()
    local _, settings = config { "--json", file = '{"host": null, "ca_file": null, "retries": 2}' }
    assert.same({ "default", "default" }, { settings.url.origin, settings.ca_file.origin })
    assert.equal("integer", math.type(settings.retries.value))
  end)

  it("does not show the header's value", function()
    local result = config { env = { KDTS_HEADER = "Cookie: a=first; b=second" } }
    assert.matches("Cookie: %*%*%* +KDTS_HEADER", result.stdout)
  end)

  for words, case in pairs {
    ["Did you mean timeout?"] = { file = '{"timout": 1}' },
    ["kdts_config.json: line 2: expected object key string but found }"] =
      { file = '{"timeout": 1,\n}' },
    ["line 3: expected value but found invalid number"] = { file = '{\n\n"timeout": 0x10}' },
    ["expected value but found unexpected end of string"] = { file = '{"header": "hunter2' },
    ["kdts_config.json is not UTF-8"] = { file = '{"ca_file": "\xD6\xD0.pem"}' },
    ["kdts_config.json: not a JSON object"] = { file = '{}\0{"timeout": 1}' },
    ["not a JSON object"] = { file = "[]" },
    ["timeout must be a number of seconds"] = { file = '{"timeout": 0}' },
    ["base_url must be an address"] = { file = '{"base_url": true}' },
    ["KDTS_HEADER must be one line"] = { env = { KDTS_HEADER = "A: hunter2\nB: c" } },
    ["with no user or password"] = { "--kdts", "http://me:hunter2@a.example" },
  } do
    it("refuses with: " .. words, function()
      local result = config(case)
      assert.equal(2, result.status)
      assert.matches(words, result.stderr, 1, true)
      assert.not_matches("hunter2", result.stderr)
    end)
  end
end)
