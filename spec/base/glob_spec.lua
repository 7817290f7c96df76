local glob = require "kdts.base.glob"
local matcher = require "kdts.recipe.matcher"

describe("a glob", function()
  it("matches patterns as a shell does, and quickly", function()
    for _, case in ipairs {
      { "*.csv", "a.csv.gz", false }, { "a*b*", "ab", true }, { "[!a-c]x", "dx", true },
      { "[!a-c]x", "bx", false }, { "[温湿]度", "湿度", true }, { "a[", "a[", true },
      { "?", "", false }, { ("*a"):rep(30) .. "b", "b" .. ("a"):rep(200), false },
    } do
      assert.equal(case[3], glob.matcher(case[1])(case[2]), case[1])
    end
  end)

  it("takes brackets in a table's name as they are", function()
    assert.equal("t[1]_温", matcher.find("t[1]_?", "t[1]_温"))
    assert.is_nil(matcher.find("t[1]_?", "t1_a"))
  end)
end)
