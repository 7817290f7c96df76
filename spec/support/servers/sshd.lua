-- OpenSSH, which lets one user in, for SFTP only. Paths are those of this machine.
local command = require "spec.support.command"
local daemon = require "spec.support.servers.daemon"
local scratch = require "spec.support.scratch"
local uv = require "luv"

local sshd = { PASSWORD = "ssh-s3cret", PASSPHRASE = "open-s3same" }

local SETTINGS = [[
ListenAddress 127.0.0.1
HostKey FOLDER/host
AuthorizedKeysFile FOLDER/key.pub FOLDER/locked_key.pub
PidFile none
StrictModes no
PermitRootLogin yes
KbdInteractiveAuthentication no
DisableForwarding yes
Subsystem sftp internal-sftp
ForceCommand internal-sftp -R
]]

function sshd.make_key(path, passphrase)
  command.check {
    "ssh-keygen", "-q", "-t", "ed25519", "-a", "1", "-N", passphrase or "", "-f", path,
  }
  return path
end

---A file of known hosts that gives the server this key.
function sshd.known_hosts(server, key_file)
  local line = ("[%s]:%d %s"):format(server.host, server.port, scratch.read(key_file .. ".pub"))
  return scratch.file("known_hosts", line)
end

-- nss_wrapper shows sshd an account with a password, so that the machine needs none.
local function private_accounts(folder)
  local hash = command.check({ "openssl", "passwd", "-6", sshd.PASSWORD }):match "[^\n]+"
  local accounts = ("mover:%s:%d:%d::%s:/bin/sh\nsshd:*:65534:65534::/:/bin/false\n"):format(
    hash, uv.getuid(), uv.getgid(), folder)
  return {
    LD_PRELOAD = "libnss_wrapper.so",
    NSS_WRAPPER_PASSWD = scratch.write(folder .. "/passwd", accounts),
    NSS_WRAPPER_GROUP = "/etc/group",
  }
end

---The server has user, key_file, locked_key_file and known_hosts_file.
function sshd.start()
  local folder = scratch.folder()
  local settings = scratch.write(folder .. "/sshd.conf", (SETTINGS:gsub("FOLDER", folder)))
  local host_key = sshd.make_key(folder .. "/host")
  uv.fs_mkdir("/run/sshd", tonumber("755", 8)) -- only root needs it, and only root can make it
  local server = daemon.start {
    user = "mover",
    options = { env = private_accounts(folder) },
    key_file = sshd.make_key(folder .. "/key"),
    locked_key_file = sshd.make_key(folder .. "/locked_key", sshd.PASSPHRASE),
    ready_text = "Server listening",
    words = function(port)
      return { "/usr/sbin/sshd", "-D", "-e", "-f", settings, "-p", port }
    end,
  }
  server.known_hosts_file = sshd.known_hosts(server, host_key)
  return server
end

return sshd
