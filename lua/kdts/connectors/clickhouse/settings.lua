-- The settings that drop rows, bring old ones back or respell values, all without an error.
local data = require "kdts.base.data"

local settings = {}

-- Of a row of system.settings. A current server takes these two into the query, and then shows 0.
settings.VALUE = "if(changed AND name IN ('limit', 'offset') AND value = '0', 'N', value)"

-- Each with the value under which a query gives what the table holds.
local SAFE = {
  -- Rows left out
  additional_result_filter = "", additional_table_filters = "{}", limit = "0", offset = "0",
  max_result_bytes = "0", max_result_rows = "0", parallel_replica_offset = "0",
  parallel_replicas_count = "0", partial_result_on_first_cancel = "0",
  skip_unavailable_shards = "0", engine_file_empty_if_not_exists = "0",
  hdfs_ignore_file_doesnt_exist = "0", s3_ignore_file_doesnt_exist = "0",
  azure_ignore_file_doesnt_exist = "0", input_format_allow_errors_num = "0",
  input_format_allow_errors_ratio = "0",
  -- Rows that are deleted, replaced or out of date
  apply_deleted_mask = "1", apply_patch_parts = "1", use_query_cache = "0",
  do_not_merge_across_partitions_select_final = "0", optimize_move_to_prewhere_if_final = "0",
  -- Rows merged in spite of `read.final`
  final = "0",
  -- Counts, types and the shape of a result
  aggregate_functions_null_for_empty = "0", distributed_group_by_no_merge = "0",
  empty_result_for_aggregation_by_empty_set = "0", extremes = "0",
  -- The text of arrays, maps and the like
  date_time_output_format = "simple", output_format_float_precision = "0",
}
-- These fail aloud, unless `result_overflow_mode` says otherwise.
local LOUD = data.set { "max_result_bytes", "max_result_rows" }
local SORT_BYTES = 256 << 20

---@param name string
---@param current table<string, string>
---@return string?
local function safe_value(name, current)
  if name:find "overflow_mode" then return "throw" end
  -- An index may skip the row that replaces another, unless the server makes up for it.
  if name == "use_skip_indexes_if_final" then
    return current.use_skip_indexes_if_final_exact_mode ~= "1" and "0" or nil
  end
  return SAFE[name]
end

---@param current table<string, string> the user's, as system.settings has them
---@return table<string, string> changes for every query to make
---@return string? stuck a setting that is unsafe, and that this user cannot change
function settings.changes(current)
  local frozen, changes = current.readonly == "1", {}
  for _, name in ipairs(data.names(current)) do
    local wanted = safe_value(name, current)
    if wanted and current[name] ~= wanted then
      if frozen and not LOUD[name] then return {}, name end
      changes[name] = wanted
    end
  end
  if current.max_bytes_before_external_sort == "0" then
    changes.max_bytes_before_external_sort = tostring(SORT_BYTES)
  end
  return frozen and {} or changes
end

return settings
