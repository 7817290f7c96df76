-- The end of a connection test, which tells of both sides at once.

---@param source_error? kdts.Error
---@param target_error? kdts.Error
return function(source_error, target_error)
  if source_error and target_error then
    local also = "The target failed too: " .. target_error.message
    source_error.hint = source_error.hint and source_error.hint .. "\n" .. also or also
  end
  if source_error or target_error then error(source_error or target_error, 0) end
end
