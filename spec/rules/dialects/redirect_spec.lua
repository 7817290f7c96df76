local redirect = require "kdts.rules.dialects.redirect"

describe("SQL for a table that is replaced", function()
  for statement, wanted in pairs {
    ["DELETE FROM t"] = 'DELETE FROM "new"',
    ["truncate table only public.T, u"] = 'truncate table only public."new", u',
    ['TRUNCATE u, "t"'] = 'TRUNCATE u, "new"',
    ["ALTER TABLE IF EXISTS t ADD t INT"] = 'ALTER TABLE IF EXISTS "new" ADD t INT',
    ["CREATE INDEX ON t (t, u)"] = 'CREATE INDEX ON "new" (t, u)',
    ["UPDATE t SET t = t.u; DROP TABLE t"] = 'UPDATE "new" SET t = "new".u; DROP TABLE "new"',
    ["COMMENT ON COLUMN t.t IS 'from t'"] = [[COMMENT ON COLUMN "new".t IS 'from t']],
    ["SELECT u, t FROM u JOIN v ON t = 1 -- from t"] = false,
    ['DELETE FROM "T"'] = false,
  } do
    it(statement, function()
      assert.equal(wanted or statement,
        redirect(statement, { { name = "t", staging = "new" }, { name = "u" } }))
    end)
  end
end)
