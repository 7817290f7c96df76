local suggest = require "kdts.base.suggest"

describe("suggest.nearest", function()
  local words = { "table", "tags", "time", "to", "primary_tags" }

  it("finds slips, swaps, other spellings and parts of a word", function()
    for word, meant in pairs {
      tabel = "table", tag = "tags", ["Primary-Tags"] = "primary_tags", primary = "primary_tags",
    } do
      assert.equal(meant, suggest.nearest(word, words))
    end
  end)

  it("offers nothing that is far off", function()
    assert.is_nil(suggest.nearest("engine", words))
    assert.is_nil(suggest.nearest("x", { "y" }))
  end)
end)
