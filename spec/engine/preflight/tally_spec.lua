local core = require "kdts.core"

local KEY, VALUE = core.hasher { { slot = 1 } }, core.hasher { { slot = 2 } }

local function batch_of(rows)
  local batch = core.batch(2, #rows)
  for _, row in ipairs(rows) do batch:add(row) end
  return batch
end

local function numbered(first, last)
  local batch = core.batch(2, last - first + 1)
  for key = first, last do batch:add { key, 0 } end
  return batch
end

local function second_slots(batch)
  local values = {}
  for row = 1, #batch do values[row] = batch:text(row, 2) end
  return table.concat(values)
end

describe("a tally", function()
  it("answers each question, past the 131,072 rows that it keeps in memory", function()
    local tally <close> = core.tally()
    local common = numbered(1, 200000)
    local ours = batch_of { { 1, 0 }, { 1, 0 }, { -1, 5 }, { -2, 1 } }
    tally:add("source", common, KEY, VALUE)
    tally:add("source", ours, KEY, VALUE)
    tally:add("target", batch_of { { 2, 0 }, { -2, 2 }, { -3, 0 } }, KEY, VALUE)
    tally:add("target", common, KEY, VALUE)
    local counts = {}
    local answers =
      tally:ask(5, "repeated", "taken", "varying", "missing", "extra", "doubled", "changed")
    for question, answer in pairs(answers) do counts[question] = answer.count end
    assert.same({
      repeated = 2, taken = 200001, varying = 1, missing = 3, extra = 2, doubled = 1, changed = 1,
    }, counts)
    assert.same({ 1, 2, 3 }, answers.missing.keys:find(KEY, ours))
    assert.equal(5 * 16, #answers.taken.keys:dump())
  end)

  it("joins the rows that a forked process added", function()
    local tally <close>, part = core.tally(), core.tally { shared = true }
    local child = core.process.spawn(function(parent)
      part:add("source", numbered(1, 200000), KEY)
      parent:send "done"
    end)
    assert.equal("done", child:receive())
    child:close()
    tally:add("source", numbered(199991, 200005), KEY)
    tally:join(part)
    local answers = tally:ask(0, "repeated", "missing")
    assert.same({ 10, 200015 }, { answers.repeated.count, answers.missing.count })
  end)

  it("skips no row that has another value or side", function()
    local tally <close> = core.tally { skips_repeats = true }
    tally:add("target", batch_of { { 2, 0 }, { 2, 1 }, { 3, 0 } }, KEY, VALUE)
    tally:add("source", batch_of { { 1, 0 }, { 1, 0 }, { 1, 1 }, { 3, 0 }, { 2, 1 } }, KEY, VALUE)
    assert.equal(2, tally:ask(0, "varying").varying.count)
  end)

  it("keeps the parts of a key apart", function()
    local tally <close> = core.tally()
    local rows = batch_of { { "a", "bc" }, { "ab", "c" }, { "A", "bc" }, { "a ", "bc" } }
    tally:add("source", rows, core.hasher { { slot = 1 }, { slot = 2 } })
    assert.equal(0, tally:ask(1, "repeated").repeated.count)
  end)
end)

describe("the extremes of a slot", function()
  it("are those of the chosen rows, and none if one is NULL", function()
    local batch = batch_of { { 5 }, { math.mininteger }, { 9 }, { 7 }, {} }
    assert.same({ 2, 3 }, { core.extremes(batch, 1, 1, 4) })
    assert.same({ 1, 4 }, { core.extremes(batch, 1, { 4, 1 }) })
    assert.same({}, { core.extremes(batch, 1) })
  end)
end)

describe("a row set", function()
  local ROWS = { { 1, "a" }, { 2, "b" }, { 1, "c" }, { 3, "d" }, { 1, "e" }, { 3, "f" } }

  for which, expected in pairs { first = "abd", last = "bef", none = "b" } do
    it(("keeps %s of each repeated key, across batches"):format(which), function()
      local tally <close> = core.tally()
      tally:add("source", batch_of(ROWS), KEY)
      local repeated, kept = tally:ask(math.maxinteger, "repeated").repeated.keys, ""
      for first = 1, #ROWS, 2 do
        local batch = batch_of { ROWS[first], ROWS[first + 1] }
        repeated:keep(KEY, batch, which)
        kept = kept .. second_slots(batch)
      end
      assert.equal(expected, kept)
    end)
  end

  it("takes each row as often as it was counted", function()
    local set, batch = core.row_set(), batch_of(ROWS)
    set:watch(KEY, batch)
    set:count(KEY, batch_of { { 1 }, { 1 }, { 9 } })
    assert.same({ 2, "bdef" }, { set:take(KEY, batch), second_slots(batch) })
  end)

  it("tells how often it counted each of the rows that it watches", function()
    local set, batch = core.row_set(), batch_of(ROWS)
    set:watch(KEY, batch, { 2, 3 })
    set:count(KEY, batch)
    assert.same({ 3, 1, 3, 0, 3, 0 }, set:counts(KEY, batch))
    assert.same({ 0, 1 }, set:counts(KEY, batch, { 4, 2 }))
    assert.has_error(function() set:counts(KEY, batch, { 7 }) end)
  end)

  it("comes back whole from its dump", function()
    local set = core.row_set()
    set:watch(KEY, numbered(1, 150000))
    local batch = numbered(1, 150010)
    assert.same({ 150000, 10 }, { core.row_set(set:dump()):keep(KEY, batch, "none"), #batch })
  end)
end)
