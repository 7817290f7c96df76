local conformance = require "spec.support.reader_conformance"
local databases = require "spec.support.databases"

conformance("MySQL", {
  chunks = true,
  make = function(rows)
    local source, tuples = databases.mysql(), {}
    for index, row in ipairs(rows) do
      local note = row.note and "'" .. row.note:gsub("['\\]", "%0%0") .. "'" or "NULL"
      tuples[index] =
        ("(%d, '%s', '%s', %d, %.17g, %s)"):format(row.n, row.at, row.device, row.big, row.x, note)
    end
    source:run([[CREATE TABLE r (n INT PRIMARY KEY, at DATETIME(3), device VARCHAR(8), big BIGINT,
      x DOUBLE, note TEXT) CHARSET utf8mb4; INSERT INTO r VALUES ]] .. table.concat(tuples, ", "))
    return source.url
  end,
})
