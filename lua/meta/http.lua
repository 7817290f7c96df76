---@meta
-- Transfers, and the KDTS client's C half. core/http/http.h and include/kdtslua/client.h say more.

---@class kdts.HttpRequest
---@field url string http, https, ftp, ftps or sftp
---@field method? string default GET, or POST with a body
---@field headers? string[] each "Name: value"
---@field body? string
---@field range? string of bytes: "100-199" or "100-"
---@field user? string
---@field password? string
---@field aws_sigv4? string such as "aws:amz:us-east-1:s3"; the query must be sorted and encoded
---@field ca_file? string
---@field ssh_key? string empty: only the password is tried, and no usual key or agent
---@field ssh_known_hosts? string default ~/.ssh/known_hosts
---@field insecure? boolean trust any certificate or SSH host key
---@field ftp_tls? boolean require AUTH TLS on ftp://
---@field ftp_try_tls? boolean use it if the server has it
---@field after? kdts.HttpStream one that was read to its end, whose connection is taken over
---@field names_only? boolean of an FTP or SFTP folder
---@field follow_redirects? boolean of a GET or HEAD; another origin gets no header or password
---@field connect_timeout_ms? integer default 10 s
---@field idle_timeout_ms? integer the longest silence; default 300 s
---@field timeout_ms? integer for the whole transfer; default none
---@field max_bytes? integer of the body that `request` returns; default 64 MiB

---@class kdts.HttpError: kdts.Error
---@field cause string a word from core/http/http.h, such as "unreachable", "tls" or "cut"

---@class kdts.HttpStream
local Stream = {}

---@return integer
function Stream:status() end

---@return table<string, string> by lower-case name
function Stream:headers() end

---What a HEAD request learnt of a file. Each is -1 if the server did not tell.
---@return integer size
---@return integer modified in seconds since 1970
function Stream:file() end

---@return string? piece of any size; nil at the end, or with an error
---@return kdts.HttpError?
function Stream:read() end

---Also `__close` and `__gc`.
function Stream:close() end

---The raw bytes of a file, from `core.open_stream`.
---@class kdts.FileStream
local FileStream = {}

---@return string? piece of any size; nil at the end, or with an error
---@return kdts.Error?
function FileStream:read() end

---Also `__close` and `__gc`.
function FileStream:close() end

---An HTTP error status is a reply, not a failure. Nothing is retried. An unknown key in a
---request raises an error.
---@class kdts.core.http
local http = {}

---@param request kdts.HttpRequest
---@return { status: integer, headers: table<string, string>, body: string }?, kdts.HttpError?
function http.request(request) end

---@param request kdts.HttpRequest
---@return kdts.HttpStream?, kdts.HttpError?
function http.open(request) end

---@param text string
---@return string percent-encoded
function http.escape(text) end

---@param text string
---@return boolean
function http.is_header(text) end

---Each of the ten calls takes a table of settings and then text, and gives JSON text.
---@class kdts.core.client
---@field MAX_SCRIPTS integer
---@field defaults table<string, any>
---@field [string] fun(settings: table, ...: any): string?, kdts.ClientError?
