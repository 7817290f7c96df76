local core = require "kdts.core"
local databases = require "spec.support.databases"
local migration = require "spec.support.migration"

-- Texts of one list mean the same, and those of two lists do not.
local CLASSES = {
  json = {
    { '{"a":1,"b":[2,3]}', ' { "b" : [2, 3.0],\n"\\u0061": 10e-1 } ' }, { '{"a":1,"b":[3,2]}' },
    { '{"b":1,"a":[2,3]}' }, { '{"a":2}' }, { '{"a":1,"a":2}' }, { '{"a":1,"b":2}' },
    { '{"a":2,"b":1}' }, { "0", "-0", "0.00e9" }, { "100", "1E+2", "0.001e5", "100.0" }, { "-100" },
    { "1" }, { '"1"' }, { "[1]" }, { "[[1]]" }, { "[[],[]]" }, { "[[[]]]" }, { "[]" }, { "{}" },
    { "9007199254740993" }, { "9007199254740992" }, { "1e99999999999999999999" }, { "null" },
    { "true" }, { "false" }, { '""' }, { "" }, { '"🌡/"', '"\\ud83c\\udf21\\/"' }, { '"\\ud83c"' },
    { '"?"' }, { "{broken" }, { "1 2" }, { ("["):rep(5000) .. ("]"):rep(5000) },
  },
  uuid = {
    { "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", "{A0EEBC999C0B4EF8BB6D6BB9BD380A11}",
      "urn:uuid:a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11" },
    { "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a12" }, { "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a111" },
  },
  inet = {
    { "10.0.0.1", "10.0.0.1/32" }, { "10.0.0.1/8" }, { "10.0.0.2" }, { "::ffff:10.0.0.1" },
    { "2001:db8::1", "2001:0DB8:0:0:0:0:0:1/128" }, { "2001:db8::1/32" }, { ("1"):rep(99) },
  },
}

describe("text that the target respells", function()
  for meaning, classes in pairs(CLASSES) do
    it("is hashed by its meaning as " .. meaning, function()
      local hasher, class_of = core.hasher { { slot = 1, meaning = meaning } }, {}
      for _, class in ipairs(classes) do
        for index, text in ipairs(class) do
          local batch <close> = core.batch(1)
          core.add_typed_row(batch, { { kind = "text", text = text } })
          local hash = hasher:digest(batch)[2]
          assert.equal(index > 1 and class or nil, class_of[hash], text)
          class_of[hash] = class
        end
      end
    end)
  end

  for _, system in ipairs { "postgresql", "kaiwudb" } do
    it("is verified in " .. system .. ", and differs once it is replaced", function()
      local source, target = databases.sqlite(), databases[system]()
      source:run [[CREATE TABLE t (id INT PRIMARY KEY, doc TEXT, u TEXT);
        INSERT INTO t VALUES (1, '{"z":1e2, "a":[1.50,"\u00e9"]}', NULL),
          (2, NULL, 'A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11')]]
      local recipe = migration.recipe
        'tables = { t = { columns = { doc = { type = "JSONB" }, u = { type = "UUID" } } } }'
      migration.expect(0, recipe, source, target)
      target:run [[UPDATE t SET doc = '{"z": 101}' WHERE id = 1;
        UPDATE t SET u = 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a12' WHERE id = 2]]
      local notes = migration.expect(4, { "verify", recipe }, source, target).tables.t.notes
      assert.matches("^2 rows changed:\nid=1: doc is .*\nid=2: u is", notes[1])
      migration.expect(0, { "verify", recipe }, source, target, "--repair")
    end)
  end
end)
