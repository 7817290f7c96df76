---@meta
-- The HTTP server, from `core.listen`. core/server/server.h says more.

---@class kdts.ListenOptions
---@field address string an IP address
---@field port string "0" picks a free one
---@field certificate? string in PEM
---@field key? string in PEM
---@field head_seconds integer for a client to send its headers
---@field transfer_seconds integer for it to send its body, and again to take the reply
---@field idle_seconds integer
---@field max_held_bytes integer of all bodies together

---@class kdts.ServedRequest
---@field id integer good until `admit` or `reply`
---@field stage "head"|"body" how much has arrived
---@field peer string
---@field from_own_user boolean at the head only: the caller is the user who runs the server
---@field method string
---@field path string
---@field headers table<string, string> by lower-case name
---@field query table<string, string>
---@field dropped? "size"|"memory" why the body was not kept

---@class kdts.ServedReply
---@field status integer
---@field headers table<string, string>
---@field body string
---@field file? file* is sent in place of `body`
---@field code? integer KDTS's, for the log
---@field skips_body? boolean is sent without waiting for the request's body

---Also `__close` and `__gc`.
---@class kdts.HttpServer
---@field close fun(self: kdts.HttpServer)
local Server = {}

---@param seconds number the longest wait
---@return kdts.ServedRequest[] requests each waits for `reply`, or at its head for `admit`
---@return integer connections that are open
function Server:poll(seconds) end

---@param id integer
---@param max_body_bytes integer
function Server:admit(id, max_body_bytes) end

---The only method that works in a forked child too.
---@param id integer
---@return string
function Server:body(id) end

---@param id integer
---@param reply kdts.ServedReply
function Server:reply(id, reply) end
