-- Asking TDengine over REST, and what differs between its versions there.
local Server = require "kdts.connectors.series.server"
local base = require "kdts.connectors.source.base"
local core = require "kdts.core"

---@class kdts.TdengineSession
---@field server kdts.SeriesServer
---@field database string
---@field major integer
---@field version string
---@field has_quotes boolean names may be written in backquotes
---@field has_adapter boolean taosAdapter answers, not the server's own rounding HTTP service
local Session = {}
Session.__index = Session

---In version 2 only /rest/sqlt gives times that need no zone.
---@param sql string
---@param rules? kdts.ReadRules
---@return kdts.SeriesCall
function Session:call(sql, rules)
  local path = self.major == 2 and "/rest/sqlt" or "/rest/sql"
  return { path = path, body = sql, type = "text/plain", rules = rules }
end

---@param sql string
---@param rules? kdts.ReadRules
---@return table[] rows by position, and by the column's name in lower case
function Session:query(sql, rules)
  local reply = self.server:json(self:call(sql, rules))
  if reply.desc or type(reply.data) ~= "table" then
    base.fail("failed", reply.desc or "the reply is not TDengine's")
  end
  for _, row in ipairs(reply.data) do
    for index, column in ipairs(reply.head or reply.column_meta) do
      if row[index] == core.json.null then row[index] = nil end
      row[(reply.head and column or column[1]):lower()] = row[index]
    end
  end
  return reply.data
end

---@param name string
---@return string
function Session:quote(name)
  if name:find "`" or not self.has_quotes and name:find "[^%w_]" then
    base.refuse(('TDengine %s cannot be asked for the name "%s"'):format(self.version, name))
  end
  return self.has_quotes and "`" .. name .. "`" or name
end

---@param name string
---@return string
function Session:table_name(name)
  return self:quote_database() .. "." .. self:quote(name)
end

---Version 2 has no quoted database names.
---@return string
function Session:quote_database()
  if self.major > 2 then return self:quote(self.database) end
  return self.database:match "^[%w_]+$" or base.refuse("the database's name is not a plain word")
end

---@param endpoint kdts.Endpoint
---@param major integer
---@return kdts.TdengineSession
function Session.open(endpoint, major)
  if not (endpoint.database and endpoint.user) then
    base.refuse("TDengine needs a user and a database",
      ("Write %s://USER@HOST/DATABASE."):format(endpoint.scheme))
  end
  local self = setmetatable({ database = endpoint.database }, Session)
  self.server = Server.new(endpoint)
  self.version = self:query("SELECT SERVER_VERSION()")[1][1]
  local found, minor = self.version:match "^(%d+)%.(%d+)"
  if (found == "2") ~= (major == 2) then
    base.refuse(("the server is TDengine %s"):format(self.version),
      "Write tdengine:// for version 3, and tdengine2:// for version 2.")
  end
  self.major, self.has_quotes = major, major > 2 or tonumber(minor) >= 4
  self.has_adapter = major > 2 or self.server:send { path = "/-/ping" }.status == 200
  return self
end

return Session
