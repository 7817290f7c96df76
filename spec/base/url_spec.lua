local json = require("kdts.core").json
local secrets = require "kdts.base.secrets"
local url = require "kdts.base.url"

local function refusal(text)
  local ok, err = pcall(url.parse, text)
  assert.is_false(ok, text)
  assert.equal("usage", err.kind)
  return err.message .. "\n" .. (err.hint or "")
end

describe("a URL", function()
  it("takes a zone only after an IPv6 address", function()
    assert.equal("fe80::1%lo", url.parse("postgresql://u@[fe80::1%25lo]/d").host)
    assert.matches("only an IPv6 address", refusal "postgresql://u@[1%25lo]/d")
  end)

  it("gives its parts, with the scheme's port", function()
    assert.same(
      { scheme = "mysql", host = "db1", port = 3306, user = "mover", database = "工厂",
        params = {}, tls = "verify" },
      url.parse " MariaDB://mover@db1/%E5%B7%A5厂/\r\n"
    )
    assert.equal(26257, url.parse("kaiwudb://kw1/plant").port)
    assert.equal("::1", url.parse("postgresql://u@[::1]:5433/d").host)
  end)

  it("of KaiwuDB may name several nodes", function()
    local endpoint = url.parse "kaiwudb://u:p@ss,1:2@kw1:1,kw2,[::1]:3/d"
    assert.equal("p@ss,1:2", endpoint.password)
    assert.equal("kaiwudb://u@kw1:1,kw2:26257,[::1]:3/d", url.format(endpoint))
    assert.equal("p@ss,1:2", url.at_node(endpoint, endpoint.nodes[2]).password)
    assert.equal("prefer", url.parse("kaiwudb://localhost,[::1]/d").tls)
    assert.equal("verify", url.parse("kaiwudb://localhost,kw2/d").tls)
    for _, text in ipairs {
      "kaiwudb://u:hunter@kw1,/d", "kaiwudb://u:hunter@,kw1/d", "kaiwudb://u:hunter@kw1,kw2:0/d",
      "kaiwudb://u:1,hunter/x@kw1", "kaiwudb://kw1,password=hunter", "mysql://u:hunter@db1,db2/d",
    } do
      assert.not_matches("hunter", refusal(text))
    end
  end)

  it("verifies TLS beyond loopback, or when it names a CA", function()
    for text, mode in pairs {
      ["127.0.0.1/d"] = "prefer", ["localhost/d"] = "prefer", ["[::1]/d"] = "prefer",
      ["127.0.0.1.example.com/d"] = "verify", ["localhost/d?ca_file=/ca"] = "verify",
      ["db1/d?tls=off"] = "off",
    } do
      assert.equal(mode, url.parse("mysql://" .. text).tls, text)
    end
  end)

  it("takes a password as it was pasted", function()
    for _, password in ipairs {
      "p@ss", "p/ss", "p#ss", "p:ss", "p?s=s", "p@s/s#:?x", "100%zz", "1234/ab", "end@", "p w",
    } do
      local endpoint = url.parse(("mysql://u:%s@db1:3307/d?ca_file=/a@b/c"):format(password))
      assert.same(
        { password, "db1", 3307, "d", "/a@b/c" },
        { endpoint.password, endpoint.host, endpoint.port, endpoint.database, endpoint.ca_file }
      )
    end
  end)

  it("keeps the password from JSON, from its own text and from output", function()
    local endpoint = url.parse "mysql://u:tig%40er@db1/d"
    assert.equal("tig@er", endpoint.password)
    assert.equal("mysql://u@db1:3306/d", url.format(endpoint))
    assert.is_nil(json.encode(endpoint):find "tig")
    assert.equal("*** ***", secrets.scrub "tig@er tig%40er")
  end)

  it("reads back what it formats", function()
    for _, text in ipairs {
      "mysql://a%40b%3A@[fe80::1%25eth0]/d%2Fe%3F?ca_file=/a%26b&tls=verify",
      "ftp://u@h/in/part-?.csv?timeout=60", "sqlite:/tmp/a b?.db", "data/*.csv",
    } do
      local endpoint = url.parse(text)
      assert.same(endpoint, url.parse(url.format(endpoint)))
    end
  end)

  it("names files", function()
    assert.equal("/tmp/x.db", url.parse("sqlite:///tmp/x.db").path)
    assert.equal(os.getenv "HOME" .. "/x.db", url.parse("sqlite:~/x.db").path)
    assert.equal("file", url.parse("data/*.csv").scheme)
  end)

  it("is refused with the fix, and never with its password", function()
    for text, expected in pairs {
      ["jdbc:mysql://u:hunter2@h/d"] = 'Leave out "jdbc:"',
      ["mysq://u:hunter2@h/d"] = "Did you mean mysql?",
      ["u:hunter2@h/d"] = "SCHEME://",
      ["mysql:/u:hunter2@h/d"] = "SCHEME://",
      ["host=h password=hunter2"] = "SCHEME://",
      ["mysql://u:hunter2/d"] = "port",
      ["mysql://u:hunter2@h:65536/d"] = "port",
      ["mysql://u:hunter2@/d"] = "no host",
      ["mysql://u:hunter2@::1/d"] = "brackets",
      ["mysql://u@h/d?password=a@hunter2"] = "KDTSLUA_SOURCE_PASSWORD",
      ["mysql://u:hunter2@h/d?sslmode=disable"] = "tls=",
      ["mysql://u:hunter2@h/d?cafile=x"] = "Did you mean ca_file?",
      ["mysql://u:hunter2@h/d?tls=yes"] = "tls mode",
      ["mysql://u:a@hunter2/b@h"] = "unclear which @",
      ["mysql://u:a@b/hunter2@h:65536"] = "unclear which @",
      ["mysql://u:12/hunter2@"] = "unclear which @",
      ["sftp://u:a@b/hunter2@*.csv"] = "unclear which @",
      ["mysql://u:hunter2%00@h/d"] = "control character",
      ["sqlite:"] = "no file",
    } do
      local said = refusal(text)
      assert.matches(expected, said, 1, true)
      assert.is_nil(said:find "hunter2")
    end
  end)
end)

describe("a password in an odd place", function()
  it("is refused, and not quoted, in any driver's manner of writing a parameter", function()
    for _, text in ipairs {
      "kaiwudb://u@h/db;password=Zq9", "mysql://u@h/db&password=Zq9", "mysql://h/db;PWD=Zq9",
      "mysql://u@h:3306/db;password=a@Zq9", "mysql://u@h/db?ca_file=a;password=Zq9",
      "sqlserver://h:1433;user=u;password=Zq9", "ftp://h/a.csv;password=Zq9",
      "mysql://u;password=Zq9@h/db", "sqlite:a.db?password=Zq9", "mysql://u@h/db%3Bpassword=Zq9",
      "mysql://u:12?ca_file=Zq9@h/db", "mysql://u:12?Zq9=1&ca_file=1@h/db",
    } do
      assert.not_matches("Zq9", refusal(text))
    end
  end)

  it("may look like a parameter that the scheme does not have", function()
    assert.equal("12?Zq9_file=1", url.parse("mysql://u:12?Zq9_file=1@h/db").password)
  end)

  it("is not given away by starring the user of that name", function()
    url.parse "mysql://twin:twin@h/db"
    assert.equal("twin@h, mysql://twin:***@h", secrets.scrub "twin@h, mysql://twin:twin@h")
  end)
end)

describe("a URL's parameters", function()
  it("include timeout, whatever the scheme", function()
    for name in pairs(require("kdts.base.url.schemes").known) do
      assert.equal("5", url.parse(name .. "://h/d?timeout=5").params.timeout)
    end
  end)

  it("may start a path with ~", function()
    local home = os.getenv "HOME"
    local endpoint = url.parse "kaiwudb://h/d?ca_file=~/a&cert_file=~/b&key_file=~/c"
    assert.same({ home .. "/a", home .. "/b", home .. "/c" },
      { endpoint.ca_file, endpoint.params.cert_file, endpoint.params.key_file })
    assert.equal(home .. "/w", url.parse("oracle://h/d?wallet=~/w").params.wallet)
  end)
end)
