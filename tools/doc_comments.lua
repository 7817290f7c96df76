-- Gathers the annotations of Lua files for the prompt's help(), which so needs no text of its own.

---Adds the file's functions by "PATH:LINE", or those that it only declares, by their names.
local function gather(path, found)
  local comment, number = {}, 0
  for line in io.lines(path) do
    number = number + 1
    local name, parameters = line:match "function ?([%w_.:]*)(%b())"
    if name and comment[1] then
      local key = path:find "/meta/" and name or ("%s:%d"):format(path, number)
      local text = parameters .. "\n" .. table.concat(comment, "\n")
      found[#found + 1] = ("[%q]=%q"):format(key, text)
    end
    local annotation = line:match "^%s*%-%-%-(.*)"
    if annotation then table.insert(comment, annotation) else comment = {} end
  end
end

---Returns the source of a module that maps each function to its parameters and its comment.
return function(paths)
  local found = {}
  for _, path in ipairs(paths) do
    gather(path, found)
  end
  return "return {" .. table.concat(found, ",") .. "}"
end
