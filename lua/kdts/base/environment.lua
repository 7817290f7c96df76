-- Environment variables. One that is empty counts as unset.

---@param name string
---@return string?
return function(name)
  local value = os.getenv(name)
  return value ~= "" and value or nil
end
