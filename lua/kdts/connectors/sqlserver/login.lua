-- The connection string of Microsoft's ODBC driver.
local base = require "kdts.connectors.source.base"
local braced = require("kdts.connectors.odbc.session").braced

local TLS = {
  verify = "Encrypt=yes;TrustServerCertificate=no",
  require = "Encrypt=yes;TrustServerCertificate=yes",
  prefer = "Encrypt=no;TrustServerCertificate=yes",
  off = "Encrypt=no;TrustServerCertificate=yes",
}

---Another driver would ignore the keywords for TLS without a word.
---@param endpoint kdts.Endpoint
---@param driver string
local function check_tls(endpoint, driver)
  local is_microsofts = driver:find "^ODBC Driver %d+ for SQL Server$" or driver:find "libmsodbcsql"
  if endpoint.ca_file then
    base.refuse("Microsoft's driver trusts the system's authorities, and takes no ca_file",
      "Put the certificate in /usr/local/share/ca-certificates, and run update-ca-certificates.")
  elseif not is_microsofts and (endpoint.tls == "verify" or endpoint.tls == "require") then
    base.refuse(('TLS cannot be ensured through the ODBC driver "%s"'):format(driver),
      "Use Microsoft's driver, or add ?tls=off and set TLS up in this driver's own files.")
  end
end

---@param endpoint kdts.Endpoint
---@param driver string
---@return table
return function(endpoint, driver)
  if not endpoint.database then
    base.refuse("the URL names no database", "Write it as sqlserver://user@host:port/database.")
  end
  check_tls(endpoint, driver)
  return {
    -- A silent reconnection would go on without our snapshot.
    connection_string = ("Server=%s;Database=%s;UID=%s;PWD=%s;%s;APP=kdtslua;ConnectRetryCount=0")
      :format(braced(("tcp:%s,%d"):format(endpoint.host, endpoint.port)), braced(endpoint.database),
        braced(endpoint.user or ""), braced(endpoint.password or ""), TLS[endpoint.tls]),
  }
end
