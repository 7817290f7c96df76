-- What a real WebHDFS or S3 server cannot be made to do on request.
local command = require "spec.support.command"
local http_server = require "spec.support.http_server"
local scratch = require "spec.support.scratch"
local support = require "spec.connectors.transports.support"
local uv = require "luv"

local FILE = { path = "/lake/a.csv", size = 10 }

describe("files over HTTP", function()
  local server, other, address
  setup(function()
    server, other = http_server.start {}, http_server.start {}
    address = server.url:gsub("^http://", "")
  end)
  teardown(function()
    server:stop()
    other:stop()
  end)
  before_each(support.forget_aws_variables)
  after_each(support.forget_aws_variables)

  local function options(text)
    return support.open(text):stream_options(FILE)
  end

  it("tells a cut or busy server from a refusal", function()
    local location = support.open("s3://" .. address)
    for _, case in ipairs {
      { "connection", { body = "0123456789", cut = 4 } },
      { "connection", { status = 503 } },
      { "failed", { status = 403 } },
    } do
      server:script { case[2] }
      support.fails(case[1], "/lake/a.csv: ", support.read, location, FILE)
    end
    server:script { { body = "0123456789" } }
    support.fails("failed", "cannot send a part", support.read, location, FILE, 5)
  end)

  it("refuses an S3 listing that is cut short", function()
    for body, words in pairs {
      ["<ListBucketResult><Contents>"] = "not an S3 listing",
      ["<ListBucketResult><CommonPrefixes><Prefix>a/</Prefix></CommonPrefixes></ListBucketResult>"]
        = "cut the listing",
      ["<ListBucketResult><IsTruncated>true</IsTruncated></ListBucketResult>"] = "cut the listing",
    } do
      server:script { { body = body } }
      support.listing_fails("failed", words, "s3://" .. address .. "/lake/")
    end
  end)

  it("refuses a listing with fewer entries than the server counts", function()
    local page = { body = "<ListBucketResult><KeyCount>2</KeyCount><IsTruncated>false</IsTruncated>"
      .. "<Contents><Key>a.csv</Key><Size>1</Size></Contents></ListBucketResult>" }
    server:script { page }
    support.listing_fails("connection", "only 1 of its 2", "s3://" .. address .. "/lake/")
    server:script { { body = [[{ "FileStatuses": { "FileStatus": [] },
      "FileStatus": { "type": "DIRECTORY", "modificationTime": 0, "childrenNum": 2 } }]] } }
    support.listing_fails("connection", "only 0 of its 2", "webhdfs://" .. address .. "/lake/")
  end)

  it("sends a session token, and shows it in no error", function()
    uv.os_setenv("AWS_ACCESS_KEY_ID", "ASIAKEY")
    uv.os_setenv("AWS_SECRET_ACCESS_KEY", "the-s3cret")
    uv.os_setenv("AWS_SESSION_TOKEN", "the-t0ken")
    server:script { { status = 400, body = "<Code>Expired</Code><Message>the-t0ken</Message>" } }
    support.listing_fails("failed", "Expired: ***", "s3://" .. address .. "/lake/")
    assert.equal("the-t0ken", server:requests()[1].headers["x-amz-security-token"])
  end)

  it("gives a data node no password", function()
    server:script { { status = 307, headers = { Location = other.url .. "/data" } } }
    other:script { { body = "0123456789" } }
    assert.equal("0123456789", support.read(support.open("webhdfs://u:s3cret@" .. address), FILE))
    assert.is_string(server:requests()[1].headers.authorization)
    assert.is_nil(other:requests()[1].headers.authorization)
  end)

  it("leaves Kerberos to KDTS", function()
    server:script { { status = 401, headers = { ["WWW-Authenticate"] = "Negotiate" } } }
    support.listing_fails("usage", "Kerberos, which stays with KDTS", "webhdfs://" .. address)
    support.fails("usage", "stays with KDTS", support.open, "hdfs://namenode.invalid:8020/lake")
  end)

  it("refuses a keytab and rcfile without asking the server", function()
    server:script {}
    for _, options_given in ipairs {
      { "--principal", "mover", "--keytab", "/k" }, { "--format", "rcfile" },
    } do
      local result = command.kdtslua({
        "hdfs", "--source", "webhdfs://" .. address .. "/lake", "--target", "sqlite:out.db",
        "--dry-run", table.unpack(options_given),
      }, { cwd = scratch.folder() })
      assert.equal(2, result.status)
      assert.matches("stays with KDTS", result.stderr)
    end
    assert.same({}, server:requests())
  end)

  it("uses HTTPS beyond loopback unless the URL opts out", function()
    assert.matches("^https://namenode.invalid:9870/", options("hdfs://namenode.invalid").stream_url)
    assert.matches("^http://", options("webhdfs://namenode.invalid?tls=off").stream_url)
    assert.equal("https://data.s3.eu-west-1.amazonaws.com/lake/a.csv",
      options("s3://data?region=eu-west-1").stream_url)
    local plain = "s3://data?endpoint=http://minio.invalid:9000"
    support.fails("usage", "tls=off", support.open, plain)
    assert.equal("http://minio.invalid:9000/data/lake/a.csv",
      options(plain .. "&tls=off").stream_url)
  end)
end)
