local secrets = require "kdts.base.secrets"

describe("scrubbing", function()
  it("stars what SQL or a connection string marks as a password", function()
    for text, expected in pairs {
      ["ALTER USER a PASSWORD 'x''y z' VALID"] = "ALTER USER a PASSWORD '***' VALID",
      ["alter role a encrypted password\n E'x\\'y'"] = "alter role a encrypted password\n E'***'",
      ["CREATE USER a WITH PASSWORD $p$x'y$p$;"] = "CREATE USER a WITH PASSWORD $p$***$p$;",
      ["CREATE USER a WITH PASSWORD xyz"] = "CREATE USER a WITH PASSWORD ***",
      ["PASSWORD/* new */ 'x', PASSWORD'y'"] = "PASSWORD/* new */ '***', PASSWORD'***'",
      ['IDENTIFIED WITH sha256 BY "x"'] = 'IDENTIFIED WITH sha256 BY "***"',
      ["EXECUTE 'ALTER USER a PASSWORD ''x'''"] = "EXECUTE 'ALTER USER a PASSWORD ''***'''",
      ["dblink('host=h password=x!y user=u')"] = "dblink('host=h password=*** user=u')",
      ["dblink('password=''x y'' user=u')"] = "dblink('password=''***'' user=u')",
      ["'s3://b?AWS_SECRET_ACCESS_KEY=x&A=1'"] = "'s3://b?AWS_SECRET_ACCESS_KEY=***&A=1'",
      ["SET password = md5('x')"] = "SET password = md5('***')",
      ["f('https://h/?access_token=x&a=1')"] = "f('https://h/?access_token=***&a=1')",
      ["UID=u;PWD={x;y};A=1"] = "UID=u;PWD={***};A=1",
      ["f('mysql://u:x@h/d')"] = "f('mysql://u:***@h/d')",
    } do
      assert.equal(expected, secrets.scrub(text))
    end
  end)

  it("leaves alone what only speaks of one", function()
    for _, text in ipairs {
      'CREATE TABLE t ("password" TEXT, token TEXT)', "the server asks for a password",
      "IN ('password', 'token')", "WHERE password = '' OR b = 'c'", "WITH PASSWORD NULL",
      "WHERE token = 'ETH' AND secret=1",
    } do
      assert.equal(text, secrets.scrub(text))
    end
  end)
end)
