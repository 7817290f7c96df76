local databases = require "spec.support.databases"
local terminal = require "spec.support.terminal"

---Each Chinese character takes two cells. This does not ask the code under test.
local function cells(line)
  return (line:gsub("\27%[[%d;]*%a", ""):gsub(".*\r", ""):gsub("[\228-\233][\128-\191]+", "##"))
end

---The heading that holds `title` last, and the lines under it.
local function grid(screen, title, rows)
  local lines, first = {}, nil
  for line in screen:gmatch "[^\n]+" do
    lines[#lines + 1] = cells(line)
    first = lines[#lines]:find(title) and #lines or first
  end
  assert(first, screen)
  return lines[first], { table.unpack(lines, first + 1, first + rows) }
end

local function assert_aligned(screen, title, cell, rows, columns)
  local heading, lines = grid(screen, "  " .. title, rows)
  for _, line in ipairs(lines) do
    assert.equal(heading:find("  " .. title), (line:find("  " .. cell)), screen)
    assert.is_true(#line <= columns, line)
  end
end

describe("tables with Chinese names, at a terminal", function()
  lazy_teardown(databases.close)

  for _, columns in ipairs { 100, 56 } do
    it(("line up in %d columns"):format(columns), function()
      local source = databases.mysql()
      source:run [[CREATE TABLE a (id INT);
        CREATE TABLE 华东一号车间的温度与湿度记录表 (编号 INT, 摄氏温度x INT, n INT);
        INSERT INTO a VALUES (1); INSERT INTO 华东一号车间的温度与湿度记录表 VALUES (1, 2, 3)]]
      local result = terminal.kdtslua(
        { "mysql", "--source", source.url, "--target", databases.sqlite().url, "--yes" },
        { columns = columns }):wait()
      assert.equal(0, result.status, result.screen)
      assert_aligned(result.screen, "Action", "create", 2, columns)
      assert_aligned(result.screen, "KaiwuDB type", "INT4", 3, columns)
      assert_aligned(result.screen, "Verified", "yes", 2, columns)
    end)
  end
end)
