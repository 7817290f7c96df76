-- A job's ${variables} as options of its recipe. A secret in its SQL becomes one too.
local data = require "kdts.base.data"
local secrets = require "kdts.base.secrets"

---@class kdts.ImportVariables
---@field options table<string, { help: string, default?: string }>
---@field private task kdts.ImportTask
---@field private names table<string, string> by placeholder
local Variables = {}
Variables.__index = Variables

local FREE_TEXT = data.set { "where", "sql", "pre_sql", "post_sql", "add", "query", "path" }
local SECRET_PLACES = { "://[^%s:/@']*:()[^%s']+()@", "identified%s+by%s+()[%w_]+()" }
for _, lead in ipairs {
  "password", "passwd", "pwd", "token", "secret", "api_?key", "access_?key", "identified%s+by",
} do
  table.insert(SECRET_PLACES, lead .. "[\"`]?[%s=]*'()[^']+()'")
  table.insert(SECRET_PLACES, lead .. "=()[^%s'&;]+()")
end

---@param text string
---@param passwords string[] those that the job logs in with
---@param stand_in fun(secret: string): string
---@return string
function Variables.hide(text, passwords, stand_in)
  for _, pattern in ipairs(SECRET_PLACES) do
    local pieces, at = {}, 1
    for from, after in text:lower():gmatch(pattern) do
      local secret = text:sub(from --[[@as integer]], after - 1)
      local shown = secret:find "^%${" and secret or stand_in(secret)
      pieces[#pieces + 1] = text:sub(at, from - 1) .. shown
      at = after
    end
    text = table.concat(pieces) .. text:sub(at)
  end
  -- Only inside quotes: a password may well be the name of a table.
  for _, password in ipairs(passwords) do
    local pattern = (password:find "^%w" and "%f[%w]" or "") .. password:gsub("%W", "%%%0")
      .. (password:find "%w$" and "%f[%W]" or "")
    if text == password and not text:find "^%${" then return stand_in(password) end
    if not password:find "^%${" then
      text = text:gsub("'[^']*'", function(quoted) return (quoted:gsub(pattern, stand_in)) end)
    end
  end
  return text
end

---@param task kdts.ImportTask
---@return kdts.ImportVariables
function Variables.new(task)
  return setmetatable({ task = task, options = {}, names = {} }, Variables)
end

local own_options

---@param name string
---@return boolean
local function is_ours(name)
  if not own_options then
    own_options = {}
    for _, group in ipairs(require("kdts.recipe.options").run) do
      for _, option in ipairs(group) do own_options[option.name] = true end
    end
  end
  return own_options[name:gsub("_", "-")] == true
end

---@param identity string
---@param wanted string
---@param declaration table
---@return string placeholder
function Variables:declare(identity, wanted, declaration)
  if not self.names[identity] then
    local stem = wanted:gsub("%W", "_")
    if not stem:find "^%a" or is_ours(stem) then stem = "var_" .. stem end
    local name, count = stem, 1
    while self.options[name] do
      count = count + 1
      name = stem .. "_" .. count
    end
    self.names[identity], self.options[name] = name, declaration
  end
  return "${" .. self.names[identity] .. "}"
end

---@param name string
---@return string? default none for a secret, or for a value that the scheduler computes
function Variables:default_of(name)
  local value, passwords = self.task.variables[name], self.task.passwords
  local is_secret = secrets.is_mentioned(name) or data.set(passwords)["${" .. name .. "}"]
  if not value or is_secret or value:find "%$[{[]" then return nil end
  return Variables.hide(value, passwords, function() return "" end) == value and value or nil
end

---@param text string
---@param is_free boolean it may quote a secret
---@return string
function Variables:in_text(text, is_free)
  text = text:gsub("%${([^${}]+)}", function(name)
    local help = ("The job's variable %s."):format(name)
    return self:declare("variable " .. name, name, { help = help, default = self:default_of(name) })
  end):gsub("%$%[([^$%[%]]*[yMdH][^$%[%]]*)%]", function(format)
    return self:declare("time " .. format, "date", { help = ("The time %s."):format(format) })
  end)
  return is_free and Variables.hide(text, self.task.passwords, function(secret)
    return self:declare("secret " .. secret, "secret", { help = "A password that was left out." })
  end) or text
end

---@param value any
---@param is_free? boolean
---@return any copy with each placeholder named after its option
function Variables:rewrite(value, is_free)
  if type(value) == "string" then return self:in_text(value, is_free or false) end
  if type(value) ~= "table" then return value end
  local copy = {}
  for index, item in ipairs(value) do copy[index] = self:rewrite(item, is_free) end
  for _, key in ipairs(data.names(value)) do
    if is_free and type(value[key]) == "string" and key:lower():find "passw" then
      table.insert(self.task.passwords, value[key])
    end
    copy[self:in_text(key, false)] = self:rewrite(value[key], is_free or FREE_TEXT[key])
  end
  return copy
end

return Variables
