-- A replaced table is dropped with CASCADE. That must take nothing that the plan does not remake.
local data = require "kdts.base.data"

---@param context kdts.PlanContext
---@param planned { name: string }[] the plan's tables and views
return function(context, planned)
  local remade = data.by_name(planned)
  for _, each in ipairs(planned) do
    local found, lost = context.catalog.existing[each.name] or {}, {}
    for _, dependent in ipairs(found.dependents or {}) do
      if not remade[dependent.part_of] then lost[dependent.what] = true end
    end
    if next(lost) then
      local message = "replacing it would also drop what this migration does not make again: "
      context.report:block("has-dependents", message .. table.concat(data.names(lost), ", "), {
        table = each.name,
        fix = "add them to the migration (--table, --views) or drop them yourself; "
          .. "or empty the table and use --mode data",
      })
    end
  end
end
