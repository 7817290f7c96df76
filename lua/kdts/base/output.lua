-- Everything that the runtime prints passes through here, and is cleaned on the way.
local environment = require "kdts.base.environment"
local secrets = require "kdts.base.secrets"
local system = require("kdts.core").system
local text = require "kdts.base.text"

local output = {}

---@alias kdts.Style "strong"|"faint"|"good"|"warning"|"bad"
local COLOURS = { strong = "1", faint = "2", good = "32", warning = "33", bad = "31" }
local ERASE_LINE = "\r\27[K"

---@class kdts.Stream
---@field file file*
---@field width? integer nil if it is not a terminal
---@field redraws boolean whether a line can be drawn again
---@field colour boolean
local Stream = {}
Stream.__index = Stream

---The stream whose last line is a status that the next output must erase.
---@type kdts.Stream?
local showing_status

---@param stream kdts.Stream
---@param bytes string
local function write(stream, bytes)
  if showing_status then
    showing_status.file:write(ERASE_LINE)
    showing_status.file:flush()
    showing_status = nil
  end
  stream.file:write(bytes)
  stream.file:flush()
end

---@param line? string line breaks in it are spelt out
---@param style? kdts.Style
function Stream:line(line, style)
  line = text.clean(line or "")
  if style and self.colour then
    line = ("\27[%sm%s\27[0m"):format(COLOURS[style], line)
  end
  write(self, line .. "\n")
end

---Wraps text to the terminal. The lead starts the first line, and the others line up after it.
---@param lead string
---@param body string its line breaks are kept
---@param style? kdts.Style
function Stream:paragraph(lead, body, style)
  local indent = (" "):rep(text.width(lead))
  local room = self.width and math.max(self.width - #indent, 20)
  for part in secrets.scrub(body):gmatch("[^\n]+") do
    for _, line in ipairs(text.wrap(text.clean((part:gsub("\t", "  "))), room)) do
      self:line(lead .. line, style)
      lead = indent
    end
  end
end

---Leaves the cursor on the line, for an answer.
---@param question string
function Stream:question(question)
  write(self, text.clean(question))
end

---Shows a line until the next output on any stream. Only for a stream that `redraws`.
---@param line? string nil just erases the last one
function Stream:status(line)
  write(self, line and text.shorten(text.clean(line), self.width - 1) or "")
  showing_status = line and self or nil
end

---Writes a value as JSON. Its free text must be scrubbed already: scrubbing the encoded document
---could break it.
---@param value table
function Stream:json(value)
  write(self, require("kdts.core").json.encode(value) .. "\n")
end

---@param file file*
---@return kdts.Stream
function output.open(file)
  local width = system.terminal_width(file)
  local redraws = width ~= nil and os.getenv("TERM") ~= "dumb"
  return setmetatable({
    file = file,
    width = width,
    redraws = redraws,
    colour = redraws and not environment "NO_COLOR",
  }, Stream)
end

output.stdout = output.open(io.stdout)
output.stderr = output.open(io.stderr)

---Where text for people goes: under --json, stdout is kept for the document.
---@param options { json: boolean? }
---@return kdts.Stream
function output.for_people(options)
  return options.json and output.stderr or output.stdout
end

return output
