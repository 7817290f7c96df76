local command = require "spec.support.command"
local data = require "kdts.base.data"
local databases = require "spec.support.databases"
local exchanges = require "spec.server.exchanges"
local scratch = require "spec.support.scratch"
local serve = require "spec.support.serve"
local sshd = require "spec.support.servers.sshd"
local targets = require "kdts.connectors.targets"
local url = require "kdts.base.url"

local PLANT = [[
  CREATE TABLE sites (id INT AUTO_INCREMENT PRIMARY KEY, name VARCHAR(20) NOT NULL DEFAULT 'x;y'
    COMMENT 'it''s a name', big BIGINT UNSIGNED, raw BLOB, kind ENUM('a', 'b'), UNIQUE (name));
  CREATE TABLE readings (at DATETIME(6) NOT NULL, site INT NOT NULL, zone VARCHAR(12) NOT NULL,
    level DECIMAL(20,4) CHECK (level > 0), note TEXT, flag TINYINT(1) DEFAULT 1,
    seen TIMESTAMP NULL DEFAULT CURRENT_TIMESTAMP, PRIMARY KEY (site, at),
    FOREIGN KEY (site) REFERENCES sites (id)) COMMENT 'levels']]

describe("--via kdts --mode schema through kdtslua serve", function()
  local server, source
  lazy_setup(function()
    server, source = serve.start(), databases.mysql()
    source:run(PLANT)
  end)
  lazy_teardown(function() server.stop() end)

  local function tables_made(engine, words, names, via)
    local database = databases.kaiwudb(engine)
    local ran = command.kdtslua(data.join(words, via,
      { "--source", source.url, "--target", database.url, "--mode", "schema", "--yes" }))
    assert.equal(0, ran.status, ran.stdout .. ran.stderr)
    local target <close> = targets.open(url.parse(database.url), engine)
    local made = target:existing(names)
    assert.equal(#names, #data.names(made))
    for _, name in ipairs(databases.has_real_kaiwudb and names or {}) do
      made[name].sql = target:query("SHOW CREATE TABLE " .. name)[1][2]:gsub(database.name, "")
    end
    return made
  end

  for engine, case in pairs {
    relational = { { "mysql" }, { "sites", "readings" } },
    timeseries = { { "mysql_to_ts", "--table", "readings", "--time", "at", "--primary-tags", "site",
      "--tags", "zone" }, { "readings" } },
  } do
    it("makes the tables that builtin makes: " .. engine, function()
      assert.same(tables_made(engine, case[1], case[2], { "--via", "builtin" }),
        tables_made(engine, case[1], case[2], { "--via", "kdts", "--kdts", server.url }))
    end)
  end
end)

describe("the server's own credentials", function()
  it("are not lent to a request: ~/.pgpass", function()
    local database, home = databases.postgresql():as_new_user "lent-to-none", scratch.folder()
    command.check { "chmod", "600", scratch.write(home .. "/.pgpass", "*:*:*:*:lent-to-none\n") }
    local server = serve.start({}, { env = { HOME = home } })
    finally(server.stop)
    local source = exchanges.datasource("POSTGRESQL", database)
    assert.equal("SUCCEED", server.call("/datasource/validate", source).data)
    source.password = ""
    assert.matches("asks for a password", server.call("/datasource/validate", source).data)
  end)

  it("are not lent to a request: ~/.ssh", function()
    local ssh, home = sshd.start(), scratch.folder()
    command.check { "install", "-Dm600", ssh.key_file, home .. "/.ssh/id_ed25519" }
    command.check { "cp", ssh.known_hosts_file, home .. "/.ssh/known_hosts" }
    local server = serve.start({}, { env = { HOME = home } })
    finally(server.stop)
    local source = data.overlay(exchanges.datasource("FTP", ssh, "TIMESERIES"),
      { protocol = "sftp", password = sshd.PASSWORD })
    assert.equal("SUCCEED", server.call("/datasource/validate", source).data)
    source.password = ""
    assert.matches("^Connection failed", server.call("/datasource/validate", source).data)
  end)
end)
