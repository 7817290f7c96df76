-- Whether a connection on loopback comes from the user who runs this process. TCP carries no
-- credentials, but Linux lists the owner of each socket.
local lfs = require "lfs"

local TIME_WAIT = "06"
local STATE_OWNER_INODE = " (%x+) %S+ %S+ %S+ +(%d+) +%d+ +(%d+)"

---@param path string absent for a protocol that the kernel lacks
---@return string
local function listing(path)
  local file <close> = io.open(path, "rb")
  return file and file:read("a") or ""
end

---@param peer_port integer
---@param port integer the server's
---@return boolean
return function(peer_port, port)
  local own, found = lfs.attributes("/proc/self", "uid"), false
  local pattern = (":%04X %%x+:%04X"):format(peer_port, port) .. STATE_OWNER_INODE
  local sockets = listing "/proc/net/tcp" .. listing "/proc/net/tcp6"
  for state, owner, inode in sockets:gmatch(pattern) do
    if state ~= TIME_WAIT then
      -- A socket that its owner has closed is listed as root's, with no inode.
      if tonumber(owner) ~= own or inode == "0" then return false end
      found = true
    end
  end
  return found
end
