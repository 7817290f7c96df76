-- A reader in Lua, for a JSON API that gives its rows a page at a time:
--
--   GET /readings?page=1    { "items": [ { "id": 1, "at": "...", ... } ], "next_page": 2 }
--
--   API_TOKEN=... kdtslua recipes/examples/paged_api.lua --api https://meters.example/v1 \
--     --target kaiwudb://loader@kw1/meters
local kdts = require "kdts"

local options = kdts.options {
  api = { default = "http://localhost:8080", help = "The API's address." },
}

local function fetch(page)
  local token = os.getenv "API_TOKEN"
  local reply = assert(kdts.http.request {
    url = ("%s/readings?page=%d"):format(options.api, page),
    headers = { token and "Authorization: Bearer " .. token },
  })
  assert(reply.status == 200, ("page %d has the status %d"):format(page, reply.status))
  local body = assert(kdts.json.decode(reply.body))
  assert(body.items and body.next_page, ("page %d lacks items or next_page"):format(page))
  return body
end

local function readings()
  return coroutine.wrap(function()
    local page = 1
    while page ~= kdts.json.null do
      local body = fetch(page)
      for _, item in ipairs(body.items) do coroutine.yield(item) end
      page = body.next_page
    end
  end)
end

return kdts.migration {
  description = "Copy meter readings from a paged JSON API.",
  via = "builtin",
  source = kdts.reader {
    name = "meters",
    tables = {
      readings = {
        structure = kdts.structure [[id INT8, at TIMESTAMPTZ(3), meter VARCHAR(32), pulses INT8,
          kwh FLOAT8, remark TEXT]],
        key = { "id" },
        time = "at",
        tags = { "meter" },
        rows = readings,
      },
    },
  },
}
