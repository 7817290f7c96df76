local scratch = require "spec.support.scratch"
local sshd = require "spec.support.servers.sshd"
local support = require "spec.connectors.transports.support"
local uv = require "luv"

describe("SFTP", function()
  local root, server = support.local_tree(), nil
  setup(function()
    uv.os_unsetenv "SSH_AUTH_SOCK"
    server = sshd.start()
  end)
  teardown(function() server:stop() end)

  local function address(path, given)
    given = given or {}
    return ("sftp://%s:%s@%s:%d%s?key_file=%s&%s"):format(
      server.user, given.password or "", server.host, server.port, path,
      given.key_file or server.key_file,
      given.trust or "known_hosts_file=" .. server.known_hosts_file)
  end

  support.conformance({ it = it, assert = assert, before_each = before_each }, {
    root = function() return root end,
    url = address,
  })

  it("refuses an unknown or changed host key unless the URL opts out", function()
    for _, file in ipairs { scratch.file "none", sshd.known_hosts(server, server.key_file) } do
      local trust = "known_hosts_file=" .. file
      support.listing_fails("failed", "ssh-keyscan", address(root, { trust = trust }))
    end
    assert.equal(4, #support.open(address(root, { trust = "host_key=any" })):list "job")
  end)

  it("logs in with a password", function()
    local login = { password = sshd.PASSWORD, key_file = sshd.make_key(scratch.folder() .. "/k") }
    local location = support.open(address(root, login))
    assert.equal("zero", support.read(location, location:list("job/part-0")[1]))
  end)

  it("unlocks a key with the password, and does not retry a refused login", function()
    local login = { key_file = server.locked_key_file, password = sshd.PASSPHRASE }
    assert.equal(4, #support.open(address(root, login)):list "job")
    login.password = "wr0ng-one"
    support.listing_fails("failed", "Check the user", address(root, login))
  end)

  it("follows links, and lists a folder with one login", function()
    local folder = scratch.folder()
    assert(uv.fs_symlink(root .. "/job/day=1", folder .. "/folder"))
    assert(uv.fs_symlink(root .. "/job/part-0", folder .. "/file"))
    local files = support.open(address(folder)):list ""
    assert.same({ 4, 3 }, { files[1].size, files[2].size })
    local function logins()
      return select(2, server.process:output().stderr:gsub("Accepted", ""))
    end
    local before = logins()
    support.open(address(root)):list ""
    assert.equal(before + 1, logins())
  end)
end)
