-- ClickHouse, reached over HTTP.
local core = require "kdts.core"
local daemon = require "spec.support.servers.daemon"
local optional = require "spec.support.optional"
local scratch = require "spec.support.scratch"

local clickhouse = { PASSWORD = "p@ss:w0rd/ch" }

local CONFIG = [[
<yandex>
  <logger><level>information</level><console>1</console></logger>
  <listen_host>%s</listen_host><http_port>%d</http_port><tcp_port>%d</tcp_port>
  <remote_servers><itself><shard><replica>
    <host>%s</host><port>%d</port>
  </replica></shard></itself></remote_servers>
  <path>%s/</path><users_config>users.xml</users_config>
  <mark_cache_size>16777216</mark_cache_size><timezone>Asia/Shanghai</timezone>
</yandex>]]

local CUT = "<max_result_rows>100</max_result_rows><max_block_size>50</max_block_size>"
  .. "<result_overflow_mode>break</result_overflow_mode>"
-- Each is a user too.
local PROFILES = {
  default = "",
  reader = "<readonly>1</readonly>",
  cut = CUT,
  cut_frozen = CUT .. "<readonly>1</readonly>",
  rationed = "<max_rows_to_read>400</max_rows_to_read>"
    .. "<read_overflow_mode>break</read_overflow_mode>",
}

local function users()
  local profiles, accounts = {}, {}
  for name, settings in pairs(PROFILES) do
    profiles[#profiles + 1] = ("<%s>%s</%s>"):format(name, settings, name)
    accounts[#accounts + 1] = ("<%s><password>%s</password><profile>%s</profile>"
      .. "<quota>default</quota><networks><ip>%s</ip></networks></%s>")
      :format(name, clickhouse.PASSWORD, name, daemon.HOST, name)
  end
  return ("<yandex><profiles>%s</profiles><users>%s</users><quotas><default/></quotas></yandex>")
    :format(table.concat(profiles), table.concat(accounts))
end

local function url(server, user)
  return ("clickhouse://%s:%s@%s:%d/default")
    :format(user or "reader", core.http.escape(clickhouse.PASSWORD), server.host, server.port)
end

local function run(server, ...)
  for _, sql in ipairs { ... } do
    local reply = assert(core.http.request {
      url = ("http://%s:%d/"):format(server.host, server.port),
      user = "default", password = clickhouse.PASSWORD, body = sql,
    })
    assert(reply.status == 200, reply.body)
  end
end

---A server with `url(user)` and `run(sql, ...)`.
function clickhouse.start()
  local folder = scratch.folder()
  scratch.write(folder .. "/users.xml", users())
  return daemon.start {
    ready_text = "Ready for connections",
    stop_signal = "sigkill",
    options = { cwd = folder },
    url = url,
    run = run,
    words = function(port)
      local config = folder .. "/config.xml"
      local native = daemon.free_port()
      scratch.write(config, CONFIG:format(daemon.HOST, port, native, daemon.HOST, native, folder))
      return { "/usr/sbin/clickhouse-server", "--config-file=" .. config }
    end,
  }
end

---The same for the current engine. Each of `profiles` is a user, with SET's list of its settings.
function clickhouse.start_current(profiles)
  local folder = scratch.folder()
  return daemon.start {
    ready_text = "listening",
    stop_signal = "sigkill",
    options = { env = { NODE_PATH = optional.chdb, TZ = "Asia/Shanghai" } },
    url = url,
    run = run,
    words = function(port)
      return { optional.node, "spec/support/servers/clickhouse_front.js", core.json.encode {
        host = daemon.HOST, port = port, folder = folder, profiles = profiles,
      } }
    end,
  }
end

return clickhouse
