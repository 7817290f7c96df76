-- A URL is refused with a kdts.Error or read, and its password shows in neither case. An input of
-- three lines is what comes before the password, the password, and what follows its "@".
local attempt = require("spec.fuzz.support").attempt
local url = require "kdts.base.url"

local MARK = "hunter2"

-- Scrubbing would hide a leak, and its list would grow with every input.
require("kdts.base.secrets").register = function() end

local function shown(text)
  local endpoint, err = attempt(url.parse, text)
  if not endpoint then return err.message .. (err.hint or "") end
  local formatted = url.format(endpoint)
  if endpoint.host and #formatted <= 4096 then
    assert(url.format(url.parse(formatted)) == formatted, "this is read otherwise: " .. formatted)
  end
  return formatted
end

return function(input)
  local login, password, location = input:match "^(%a+://[%w_.@-]*)\n(.*)\n(.*)$"
  if not login or input:find(MARK) then return shown(input) end
  local text = ("%s:%s@"):format(login, password:gsub("%z", ""):gsub("!", MARK)) .. location
  local output = shown(text)
  -- If what follows the "@" is wrong in itself, the text may be a valid URL in just one other way,
  -- and then nothing can tell that a password was meant. A refusal must still show none.
  if attempt(url.parse, text) and not attempt(url.parse, login .. ":x@" .. location) then return end
  assert(not output:find(MARK), ("%q shows %q"):format(text, output))
end
