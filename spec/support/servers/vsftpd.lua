-- vsftpd, which serves a folder to anonymous users who know a password.
local daemon = require "spec.support.servers.daemon"
local http_server = require "spec.support.http_server"
local scratch = require "spec.support.scratch"
local uv = require "luv"

local vsftpd = { PASSWORD = "ftp-s3cret" }

local SETTINGS = [[
listen=YES
listen_address=127.0.0.1
run_as_launching_user=YES
isolate=NO
isolate_network=NO
seccomp_sandbox=NO
anonymous_enable=YES
ftp_username=nobody
anon_root=FOLDER
secure_email_list_enable=YES
email_password_file=FOLDER/passwords
delay_failed_login=0
force_dot_files=YES
]]
local TLS_SETTINGS = [[
ssl_enable=YES
allow_anon_ssl=YES
force_anon_logins_ssl=YES
force_anon_data_ssl=YES
rsa_cert_file=FOLDER/certificate.pem
rsa_private_key_file=FOLDER/key.pem
]]

---With `tls`, it demands AUTH TLS, and has `ca_file`. Paths are those of this machine.
function vsftpd.start(settings)
  local folder = scratch.folder()
  scratch.write(folder .. "/passwords", vsftpd.PASSWORD .. "\n")
  local text = (SETTINGS .. (settings.tls and TLS_SETTINGS or "")):gsub("FOLDER", folder)
  return daemon.start {
    ca_file = settings.tls and http_server.make_certificate(folder),
    -- It logs nothing when it starts, so the kernel's table of sockets has to tell.
    is_ready = function(server)
      local listening = ("0100007F:%04X 00000000:0000 0A"):format(server.port)
      return scratch.read("/proc/net/tcp"):find(listening, 1, true)
    end,
    words = function(port)
      local file = scratch.write(folder .. "/vsftpd.conf", text .. "listen_port=" .. port .. "\n")
      assert(uv.fs_chmod(file, tonumber("600", 8)))
      return { "/usr/sbin/vsftpd", file }
    end,
  }
end

return vsftpd
