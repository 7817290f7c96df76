-- What the completions of both shells share.
local shell = {}

function shell.quote(text)
  return "'" .. text:gsub("'", [['\'']]) .. "'"
end

---The names of commands or of recipes, with spaces between them.
function shell.names(entries)
  local names = {}
  for index, entry in ipairs(entries) do
    names[index] = entry.name
  end
  return table.concat(names, " ")
end

function shell.spellings(option)
  return { "--" .. option.name, option.short and "-" .. option.short }
end

---The body of a `case` on the names of commands or recipes. `describe` gives an entry's statements.
function shell.cases(entries, describe)
  local lines = {}
  for index, entry in ipairs(entries) do
    lines[index] = ("  %s)\n    %s ;;"):format(entry.name, table.concat(describe(entry), "\n    "))
  end
  return table.concat(lines, "\n")
end

---A template of this folder, with each @NAME@ filled in.
function shell.fill(name, values)
  local file <close> = assert(io.open("tools/packaging/generate/" .. name))
  return { (file:read("a"):gsub("\n$", ""):gsub("@([%u_]+)@", values)) }
end

return shell
