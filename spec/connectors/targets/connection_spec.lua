local command = require "spec.support.command"
local core = require "kdts.core"
local daemon = require "spec.support.servers.daemon"
local databases = require "spec.support.databases"
local failure = require("spec.connectors.targets.harness").failure
local postgresql = require "spec.support.servers.postgresql"
local scratch = require "spec.support.scratch"
local targets = require "kdts.connectors.targets"
local url = require "kdts.base.url"
local uv = require "luv"

local function ask(address, sql)
  local target <close> = targets.open(url.parse(address), "relational")
  return target:query(sql or "SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()")[1][1]
end

local function set_environment(variables)
  for name, value in pairs(variables) do
    uv.os_setenv(name, value)
  end
  finally(function()
    for name in pairs(variables) do
      uv.os_unsetenv(name)
    end
  end)
end

describe("connecting through libpq", function()
  it("tells a refused login, which is final, from a server that is away", function()
    local user = databases.postgresql():as_new_user "right"
    for address, code in pairs {
      [user.url:gsub(":right", ":wrong")] = "28P01",
      [user.url:gsub(":right", "")] = "28P01",
      [user.url .. "_absent"] = "3D000",
    } do
      local err = failure(ask, address)
      assert.same({ "failed", code, "target" }, { err.kind, err.code, err.side })
      assert.is_string(err.hint)
      assert.not_matches("\n", err.message)
    end
    local away = ("kaiwudb://root@127.0.0.1:%d/d"):format(daemon.free_port())
    assert.equal("connection", failure(ask, away).kind)
  end)

  it("gives up on a server that stays silent", function()
    local silent = uv.new_tcp()
    finally(function() silent:close() end)
    assert(silent:bind(daemon.HOST, 0))
    assert(silent:listen(1, function() end))
    local options = { host = daemon.HOST, port = silent:getsockname().port, timeout_s = 1 }
    local _, err = core.connect("pq", options)
    assert.equal("connection", err.kind)
    assert.matches("did not answer in 1 s", err.message)
  end)

  it("ignores libpq's environment variables, and leaves them set", function()
    local database = databases.postgresql()
    set_environment {
      PGHOSTADDR = "not an address", PGSERVICE = "absent", PGOPTIONS = "-c search_path=elsewhere",
      PGSSLMODE = "require", PGTARGETSESSIONATTRS = "standby",
    }
    assert.equal("public", ask(database.url, "SELECT current_schema()"))
    assert.equal("absent", os.getenv "PGSERVICE")
  end)

  it("looks for this user's Kerberos ticket, unless the login is a caller's", function()
    local server = postgresql.start()
    scratch.write(server.options.cwd .. "/pg_hba.conf", "host all all 127.0.0.1/32 gss\n")
    server:restart()
    local settings = scratch.file("krb5.conf", [[
      [libdefaults]
      dns_lookup_kdc = false
      dns_canonicalize_hostname = false
    ]])
    local script = scratch.file("login.lua", ([[
      local endpoint = require("kdts.base.url").parse "postgresql://postgres@%s:%d/postgres"
      endpoint.own_login_only = os.getenv "CALLER" ~= nil
      print(select(2,
        pcall(require("kdts.connectors.targets").open, endpoint, "relational")).message)
    ]]):format(server.host, server.port))
    finally(function() server:stop() end)
    local env = { KRB5_CONFIG = settings, KRB5CCNAME = "FILE:" .. settings .. ".ticket" }
    assert.matches(env.KRB5CCNAME, command.kdtslua({ script }, { env = env }).stdout, 1, true)
    env.CALLER = "yes"
    assert.matches("MEMORY:kdtslua", command.kdtslua({ script }, { env = env }).stdout, 1, true)
  end)

  it("does not go on without TLS when it is asked for, and says how to", function()
    for _, mode in ipairs { "verify", "require" } do
      assert.matches("tls=off", failure(ask, databases.postgresql().url .. "?tls=" .. mode).hint)
    end
  end)

  describe("with TLS", function()
    local server, address, certificate, stranger

    local function self_signed(folder, name)
      command.check({
        "openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes",
        "-subj", "/CN=" .. name, "-keyout", "server.key", "-out", "server.crt",
      }, { cwd = folder, user = server.options.user })
      return folder .. "/server.crt"
    end

    lazy_setup(function()
      server = postgresql.start()
      local folder = server.options.cwd
      stranger = scratch.file("stranger.crt", scratch.read(self_signed(folder, "stranger")))
      certificate = self_signed(folder, server.host)
      scratch.write(folder .. "/postgresql.auto.conf", "ssl = on\n")
      server:restart()
      address = ("postgresql://postgres@%s:%d/postgres"):format(server.host, server.port)
    end)
    lazy_teardown(function() server:stop() end)

    it("encrypts unless told not to", function()
      assert.is_true(ask(address))
      assert.is_true(ask(address .. "?tls=require"))
      assert.is_false(ask(address .. "?tls=off"))
    end)

    it("verifies the authority and the host's name", function()
      assert.is_true(ask(address .. "?ca_file=" .. certificate))
      for _, refused in ipairs {
        address .. "?tls=verify",
        address .. "?ca_file=" .. stranger,
        address:gsub("127.0.0.1", "localhost") .. "?ca_file=" .. certificate,
      } do
        assert.matches("ca_file=", failure(ask, refused).hint)
      end
    end)

    it("trusts the system's authorities", function()
      set_environment { SSL_CERT_FILE = certificate }
      assert.is_true(ask(address .. "?tls=verify"))
    end)
  end)
end)
