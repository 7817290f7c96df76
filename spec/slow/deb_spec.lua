local command = require "spec.support.command"
local installed = require "spec.support.installed"
local lfs = require "lfs"
local scratch = require "spec.support.scratch"

describe("the Debian package", function()
  local root, path = scratch.folder(), nil

  lazy_setup(function()
    local made = installed.make("deb", "MAKE=true")
    assert.equal(0, made.status, made.stderr)
    path = made.stdout:match "'([^']+%.deb)'"
    command.check { "dpkg-deb", "--extract", path, root }
  end)

  it("needs the core's libraries, and only recommends those of modules", function()
    local depends = command.check { "dpkg-deb", "--field", path, "Depends" }
    for _, name in ipairs { "libpq5", "libmariadb3", "liblua5.4-0", "lua-lpeg", "tzdata" } do
      assert.matches(name, depends, 1, true)
    end
    assert.not_matches("mongoc", depends)
    assert.matches("libmongoc.*libodbc", command.check { "dpkg-deb", "-f", path, "Recommends" })
  end)

  it("gives recipes lua-cjson", function()
    assert.matches("lua%-cjson", command.check { "dpkg-deb", "--field", path, "Depends" })
    assert.matches("pumps", installed.plan_with_cjson(root .. "/usr/bin/kdtslua"))
  end)

  it("holds no path of this machine, and no search path for libraries", function()
    assert.equal("", command.run({ "grep", "-rlF", lfs.currentdir() .. "/", root }).stdout)
    local sections = command.check {
      "find", root .. "/usr/lib/kdtslua", "-type", "f", "-exec", "readelf", "-d", "{}", "+",
    }
    assert.not_matches("R%a*PATH", sections)
  end)

  it("migrates, and says how to get a reader that it lacks", function()
    local program = root .. "/usr/bin/kdtslua"
    assert.equal("1|north\n2|南\n", installed.migrate(program))
    local script =
      scratch.file("a.lua", [[print(select(2, require "kdts.core".connect("orc", {})).message)]])
    assert.matches("conda%-forge.*docs/install%.md", command.check { program, script })
  end)
end)
