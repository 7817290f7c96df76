-- Replies in KDTS's envelope.
local json = require("kdts.core").json
local secrets = require "kdts.base.secrets"
local system = require("kdts.core").system
local text = require "kdts.base.text"

local envelope = {}

local INVALID, UNREACHABLE, BUSY, INTERNAL = 1001, 2001, 5001, 9999
local STATUSES = { [BUSY] = 503, [INTERNAL] = 500 }
local RETRY_SECONDS = "10"

---@param code integer
---@param body string an encoded envelope
---@return kdts.ServedReply
function envelope.reply(code, body)
  local headers = {
    ["Content-Type"] = "application/json",
    ["Cache-Control"] = "no-store",
    ["X-Content-Type-Options"] = "nosniff",
    ["Retry-After"] = code == BUSY and RETRY_SECONDS or nil,
  }
  return { status = STATUSES[code] or 200, code = code, headers = headers, body = body }
end

---@param code integer
---@param message string
---@param data? any
---@return kdts.ServedReply
local function wrap(code, message, data)
  return envelope.reply(code, json.encode {
    code = code,
    message = message,
    timestamp = system.epoch_ms(),
    data = data == nil and json.null or data,
  })
end

---@param data any
---@return kdts.ServedReply
function envelope.success(data)
  return wrap(0, "success", data)
end

---@param code integer
---@param message string
---@return kdts.ServedReply
function envelope.failure(code, message)
  return wrap(code, text.valid(secrets.scrub(message)))
end

---For a request that is turned away before it reaches an endpoint.
---@param status integer HTTP's
---@param message string
---@return kdts.ServedReply
function envelope.refusal(status, message)
  local reply = envelope.failure(INVALID, message)
  reply.status = status
  return reply
end

---@param err kdts.Error
---@param own_code? integer the operation's, for a failure that has none of KDTS's
---@return kdts.ServedReply
function envelope.of_error(err, own_code)
  local bug = err.message:match("^(.-)\nstack traceback:")
  if bug then
    return envelope.failure(INTERNAL, bug)
  end
  local code = err.side == "kdts" and math.tointeger(tonumber(err.code))
    or err.kind == "connection" and UNREACHABLE
    or own_code or INTERNAL
  return envelope.failure(code, err.hint and err.message .. "\n" .. err.hint or err.message)
end

return envelope
