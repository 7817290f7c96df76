-- The stage that fills a table's derived series key from each row's tags.
local core = require "kdts.core"

local series_key = {}

---@param context kdts.StageContext
---@return kdts.Stage?
function series_key.new(context)
  for _, column in ipairs(context.table.columns) do
    if column.key_of then
      return {
        process = function(batch) core.derive_series_keys(batch, column.slot, column.key_of) end,
      }
    end
  end
end

return series_key
