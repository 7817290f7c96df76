-- Reads what follows `scheme://`. People paste passwords unescaped, so any "@" may be the one that
-- ends the password: each is tried, and exactly one reading must make sense.
-- No message here quotes the URL, since a misread part of it may be a password.
local percent = require "kdts.base.url.percent"
local suggest = require "kdts.base.suggest"

local server = {}

local TLS_MODES = { verify = true, require = true, prefer = true, off = true }
local SECRET_PARAMS = { pass = true, pwd = true, token = true }
local TLS_HINT = "Use ?tls=verify, require, prefer or off, and ca_file=PATH for a private CA."
local PASSWORD_HINT = "Write USER:PASSWORD@HOST, or set KDTSLUA_SOURCE_PASSWORD or "
  .. "KDTSLUA_TARGET_PASSWORD."
local ESCAPE_HINT = "In a password or a name, write @ as %40, / as %2F and ? as %3F."

---@alias kdts.UrlFault { message: string, hint?: string }

---Text with a stray "%" was never encoded, so it is kept whole.
---@param text string
---@return string
local function decode(text)
  if text:gsub("%%%x%x", ""):find("%", 1, true) then
    return text
  end
  return percent.decode(text)
end

---@param text string
---@return string?
local function decode_part(text)
  return text ~= "" and decode(text) or nil
end

---@param name string
---@param scheme kdts.Scheme
---@return kdts.UrlFault?
local function check_param(name, scheme)
  local lower = name:lower()
  if lower:find("passw") or lower:find("secret") or SECRET_PARAMS[lower] then
    return { message = "a password or token cannot be a URL parameter", hint = PASSWORD_HINT }
  end
  local allowed = { "tls", "ca_file", table.unpack(scheme.params or {}) }
  for _, known in ipairs(allowed) do
    if name == known or scheme.any_params then
      return nil
    end
  end
  local all = "The parameters are " .. table.concat(allowed, ", ") .. "."
  return {
    message = ('the URL has an unknown parameter "%s"'):format(name),
    hint = lower:find("ssl") and TLS_HINT or suggest.hint(name, allowed, all),
  }
end

---@param query string
---@param scheme kdts.Scheme
---@return table<string, string>?, kdts.UrlFault?
local function read_query(query, scheme)
  local params = {}
  for pair in query:gmatch("[^&]+") do
    local name, value = pair:match("^([%w_.-]+)=(.*)$")
    if not name then
      return nil, { message = "a URL parameter is not NAME=VALUE", hint = ESCAPE_HINT }
    elseif params[name] then
      return nil, { message = ('the URL gives "%s" twice'):format(name) }
    end
    local fault = check_param(name, scheme)
    if fault then
      return nil, fault
    end
    params[name] = decode(value)
  end
  if params.tls and not TLS_MODES[params.tls] then
    return nil, { message = "the URL has an unknown tls mode", hint = TLS_HINT }
  end
  return params
end

---@param address string
---@return { host: string, port?: integer }?, kdts.UrlFault?
local function read_address(address)
  local host, rest = address:match("^%[([%x:.]+%%?[%w_.-]*)%](.*)$")
  if host then
    host = host:gsub("%%25", "%%")
  elseif address:find("^[%x.]*:[%x.]*:[%x:.]*$") then
    return nil, { message = "an IPv6 address needs brackets", hint = "Write it as [::1]:PORT." }
  else
    host, rest = address:match("^([%w_.\128-\255-]+)(.*)$")
  end
  if not host then
    return nil, { message = "the URL names no host" }
  elseif rest == "" then
    return { host = host }
  elseif rest:sub(1, 1) ~= ":" then
    return nil, { message = "the URL's host is not one name or address", hint = ESCAPE_HINT }
  end
  local port = rest:find("^:%d%d?%d?%d?%d?$") and tonumber(rest:sub(2))
  if not port or port < 1 or port > 65535 then
    return nil, { message = "the URL's port is not a number from 1 to 65535" }
  end
  return { host = host, port = port }
end

---@param login string
---@param location string
---@param scheme kdts.Scheme
---@return table?, kdts.UrlFault?
local function read(login, location, scheme)
  local user, password = login:match("^([^:]*):?(.*)$")
  if user:find("[/?]") then
    return nil, { message = "the URL's user name holds / or ?", hint = ESCAPE_HINT }
  end
  -- In a path of files, "?" is a wildcard unless a parameter follows.
  local mark = location:find(scheme.files and "%?[%w_.-]+=" or "%?") or #location + 1
  local address, path = location:sub(1, mark - 1):match("^([^/]*)(.*)$")
  local parts, fault = read_address(address)
  if not parts then
    return nil, fault
  end
  local reading = { host = parts.host, port = parts.port, typed_password = password }
  reading.user, reading.password = decode_part(user), decode_part(password)
  local database = path:match("^/([^/]*)/?$")
  if scheme.files then
    reading.path = decode_part(path)
  elseif path ~= "" and not database then
    return nil, { message = "the URL's path is more than a database name", hint = ESCAPE_HINT }
  else
    reading.database = decode_part(database or "")
  end
  reading.params, fault = read_query(location:sub(mark + 1), scheme)
  return reading.params and reading, fault
end

---No password holds the likes of "?ca_file=", so an "@" after that is part of a parameter.
---@param text string
---@return string
local function before_params(text)
  for start, name in text:gmatch("()[?&]([%w_]+)=") do
    if name:find("_file$") or name == "password" then
      return text:sub(1, start --[[@as integer]])
    end
  end
  return text
end

---@param text string
---@param scheme kdts.Scheme
---@return table? parts host, port, user, password, typed_password, database or path, params
---@return kdts.UrlFault?
function server.read(text, scheme)
  local found, fault = read("", text, scheme)
  for at in before_params(text):gmatch("()@") do
    local reading
    reading, fault = read(text:sub(1, at - 1), text:sub(at + 1), scheme)
    -- With a slip after the true "@", the reading found would take the password for a place.
    if found and (reading or text:sub(1, at --[[@as integer]]):find("^[^/?]*:")) then
      return nil, { message = "it is unclear which @ ends the login", hint = ESCAPE_HINT }
    end
    found = found or reading
  end
  return found, not found and fault or nil
end

return server
