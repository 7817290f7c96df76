local minio = require "spec.support.servers.minio"
local optional = require "spec.support.optional"
local support = require "spec.connectors.transports.support"
local uv = require "luv"

if optional.skips("MinIO", pending) then return end

describe("S3, as MinIO serves it", function()
  local server
  setup(function()
    support.forget_aws_variables()
    server = minio.start()
    support.fill("/lake/in", server.put)
  end)
  after_each(support.forget_aws_variables)
  teardown(function() server:stop() end)

  local function address(path, secret, region)
    return ("s3://%s:%s@%s:%d%s?region=%s"):format(
      minio.KEY, secret or minio.SECRET, server.host, server.port, path, region or "eu-west-1")
  end

  support.conformance({ it = it, assert = assert, before_each = before_each }, {
    root = function() return "/lake/in" end,
    url = address,
  })

  it("takes the key, the region and the endpoint from the environment", function()
    uv.os_setenv("AWS_ACCESS_KEY_ID", minio.KEY)
    uv.os_setenv("AWS_SECRET_ACCESS_KEY", minio.SECRET)
    uv.os_setenv("AWS_REGION", "eu-west-1")
    uv.os_setenv("AWS_ENDPOINT_URL", server.url)
    local location = support.open "s3://lake/in"
    assert.equal("zero", support.read(location, location:list("job/part-0")[1]))
  end)

  it("lists past the first page", function()
    for number = 1, 1005 do
      server.put(("/lake/many/a+b %04d"):format(number), "x")
    end
    local files = support.open(address "/lake/many"):list ""
    assert.same({ 1005, "/lake/many/a+b 1005" }, { #files, files[#files].path })
  end)

  it("names the cause of a refusal", function()
    support.listing_fails("failed", "SignatureDoesNotMatch", address("/lake/in", "wr0ng-one"))
    support.listing_fails("failed", "NoSuchBucket", address "/pond/a.csv")
    support.listing_fails("failed", "?region=eu-west-1", address("/lake/in", nil, "us-east-2"))
    support.listing_fails("failed", "AWS_ACCESS_KEY_ID", "s3://lake/in?endpoint=" .. server.url)
  end)
end)
