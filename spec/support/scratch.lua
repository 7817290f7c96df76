-- Temporary files and folders, removed when this process ends.
local uv = require "luv"

local scratch = {}

local SEARCHABLE = tonumber("711", 8) -- PostgreSQL runs as another user under root
local root

-- The pipe closes however this process ends. The pause lets the servers finish dying.
local function remove_after_exit(path)
  local pipe = assert(uv.pipe())
  assert(uv.spawn("sh", {
    args = { "-c", 'read -r _; sleep 1; chmod -R u+rwX "$0"; rm -rf "$0"', path },
    stdio = { pipe.read },
    detached = true,
  }, function() end)):unref()
  uv.fs_close(pipe.read)
end

---A new empty folder.
function scratch.folder()
  if not root then
    root = assert(uv.fs_mkdtemp(uv.os_tmpdir() .. "/kdtslua-XXXXXX"))
    assert(uv.fs_chmod(root, SEARCHABLE))
    remove_after_exit(root)
  end
  return (assert(uv.fs_mkdtemp(root .. "/XXXXXX")))
end

function scratch.write(path, text)
  local file <close> = assert(io.open(path, "wb"))
  assert(file:write(text))
  return path
end

function scratch.read(path)
  local file <close> = assert(io.open(path, "rb"))
  return file:read "a"
end

---The path of a new file, alone in its folder.
function scratch.file(name, text)
  return scratch.write(scratch.folder() .. "/" .. name, text or "")
end

return scratch
