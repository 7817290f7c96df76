-- A source in Lua that claims a URL scheme. It reads lines such as "2024-01-31T08:00:00Z 21.5" from
-- the HTTP server of a data logger, with the URL's user and password.
--
--   kdtslua recipes/examples/url_scheme.lua --source logger://mover@hall7:8080/boiler \
--     --target kaiwudb://loader@kw1/plant
local kdts = require "kdts"

local function open_logger(url)
  local function rows()
    local reply = assert(kdts.http.request {
      url = ("http://%s:%d%s"):format(url.host, url.port or 80, url.path or "/"),
      user = url.user,
      password = url.password,
    })
    assert(reply.status == 200, "the logger answers with the status " .. reply.status)
    return coroutine.wrap(function()
      for line in reply.body:gmatch "[^\r\n]+" do
        local at, value = line:match "^(%S+) (%S+)$"
        assert(at, "the logger sent a line that is no reading: " .. line)
        coroutine.yield { at = at, value = value }
      end
    end)
  end
  local structure = kdts.structure "at TIMESTAMPTZ(3), value FLOAT8"
  return kdts.reader { tables = { readings = { structure = structure, rows = rows } } }
end

return kdts.migration {
  description = "Copy a data logger's readings.",
  accepts = { "logger" },
  sources = { logger = open_logger },
}
