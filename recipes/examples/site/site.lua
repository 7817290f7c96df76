-- What every migration of one site shares. A recipe beside it takes this with `require "site"`.
local site = {}

-- Passwords come from the environment or a file, never from here.
site.connections = {
  plant = "mysql://mover@db1/plant",
  history = "kaiwudb://loader@kw1:26257/plant_ts",
  rehearsal = "sqlite:rehearsal.db",
}

site.rules = {
  exclude = { "*_bak", "tmp_*" },
  rename = { tables = { strip_prefix = "tbl_", case = "snake" }, columns = { case = "snake" } },
  defaults = { time = "taken_at" },
}

return site
