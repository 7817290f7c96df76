-- The parts of information_schema and kwdb_internal that clients read.
local catalog = require "spec.support.kaiwudb_mock.catalog"
local constants = require "spec.support.kaiwudb_mock.constants"
local fault = require "spec.support.kaiwudb_mock.fault"
local settings = require "spec.support.kaiwudb_mock.settings"

local system = {}

system["information_schema.schemata"] = function(_, database)
  return constants.rows(
    "catalog_name schema_name retentions:int8",
    function(add) add(database.name, "public", database.lifetime_s) end
  )
end

system["information_schema.tables"] = function(session, database)
  local heading = "table_catalog table_schema table_name table_type"
  return constants.each(
    heading,
    catalog.visible(session, database.relations),
    function(relation) return database.name, "public", relation.name, relation.kind end
  )
end

system["information_schema.columns"] = function(session, database)
  local heading = [[table_catalog table_schema table_name column_name ordinal_position:int8
    column_default is_nullable data_type character_maximum_length:int8 numeric_precision:int8
    numeric_scale:int8 datetime_precision:int8 is_hidden]]
  return constants.rows(heading, function(add)
    for _, relation in ipairs(catalog.visible(session, database.relations)) do
      for position, column in ipairs(catalog.all_columns(relation)) do
        local type = column.type
        local sizes = type.bits and { type.bits, 0 }
          or type.family == "decimal" and type.sizes
          or {}
        add(
          database.name,
          "public",
          relation.name,
          column.name,
          position,
          column.default,
          column.nullable and "YES" or "NO",
          type.standard,
          type.family == "text" and type.width or nil,
          sizes[1],
          sizes[2],
          nil,
          column.hidden and "YES" or "NO"
        )
      end
    end
  end)
end

system["information_schema.sequences"] = function(session, database)
  return ([[SELECT 'public'::text AS sequence_schema, sequence_name,
      seqincrement::text AS increment, seqmin::text AS minimum_value, seqmax::text AS maximum_value
    FROM pg_sequence JOIN (%s) AS visible ON stored_oid = seqrelid::int8]]):format(
    constants.each("stored_oid:int8 sequence_name", catalog.visible(session, database.relations),
      function(relation) return relation.oid, relation.name end))
end

system["kwdb_internal.kwdb_retention"] = function()
  return constants.rows("table_id:int8 table_name retentions lifetime:int8", function(add)
    for oid, relation in pairs(catalog.by_oid) do
      if relation.timeseries then
        add(oid, relation.name, relation.retention, relation.lifetime_s)
      end
    end
  end)
end

system["kwdb_internal.gossip_nodes"] = function()
  return constants.rows("address", function(add) add("127.0.0.1:26257") end)
end

system["kwdb_internal.tables"] = function(session)
  return constants.rows("table_id:int8 database_name schema_name name", function(add)
    for _, relation in ipairs(catalog.visible(session, catalog.by_oid)) do
      add(relation.oid, relation.database.name, "public", relation.name)
    end
  end)
end

-- PostgreSQL, which holds the views and foreign keys, knows what they refer to.
system["kwdb_internal.forward_dependencies"] = function(session, database)
  local visible = catalog.visible(session, database.relations)
  return ([[SELECT descriptor_id, dependedonby_id::int8, dependedonby_type FROM (
      SELECT confrelid, conrelid, 'fk' FROM pg_constraint WHERE contype = 'f'
      UNION SELECT refobjid, ev_class, 'view' FROM pg_depend JOIN pg_rewrite r ON r.oid = objid
      WHERE classid = 'pg_rewrite'::regclass AND refobjid <> ev_class
    ) AS links (needed, dependedonby_id, dependedonby_type)
    JOIN (%s) AS visible ON descriptor_id = needed::int8]]):format(
    constants.each("descriptor_id:int8", visible, function(relation) return relation.oid end))
end

-- Only the columns that kdtslua reads. Statements run one at a time, so none shows as active.
system["kwdb_internal.cluster_sessions"] = function()
  local names = {}
  for session in pairs(settings.open_sessions) do
    names[#names + 1] = session.settings.application_name
  end
  local heading = "application_name active_queries"
  return constants.each(heading, names, function(name) return name, "" end)
end

-- A query for the system table at `path`; nil if the path leads elsewhere.
return function(session, path)
  local schema, name = path[#path - 1] or "", table.concat(path, ".", math.max(#path - 1, 1))
  if system[name] then
    local database = path[#path - 2] or session.settings.database
    return system[name](session, database ~= "" and catalog.database(database) or nil)
  elseif schema == "information_schema" or schema == "kwdb_internal" or name:find("^pg_") then
    fault.unmodelled("the system table " .. name)
  end
end
