-- Passwords are kept out of plans and reports by never being put there. This module covers the
-- rest: text from servers and from users' code, which may quote one.
local secrets = {}

---@type string[] longest first, so that no secret is left half covered by a shorter one
local known = {}

---@param secret? string
function secrets.register(secret)
  if secret and secret ~= "" then
    known[#known + 1] = secret
    table.sort(known, function(a, b) return #a > #b end)
  end
end

---@param text string
---@return string
function secrets.scrub(text)
  for _, secret in ipairs(known) do
    -- Whole words only: starring the "root" in "chroot" would give the password away.
    local before = secret:find("^%w") and "%f[%w]" or ""
    local after = secret:find("%w$") and "%f[%W]" or ""
    text = text:gsub(before .. secret:gsub("%W", "%%%0") .. after, "***")
  end
  return (text:gsub("(://[^%s:/@]*:)%S*@", "%1***@"))
end

local SECRET_WORDS = {
  "pass", "pw", "secret", "token", "credential", "auth%f[%A]", "authoriz", "bearer", "header",
  "cookie", "api.?key", "access.?key", "private.?key", "identified", "密码", "口令",
}

---@param text string the name of a field, or a line of code
---@return boolean whether it speaks of a password or the like
function secrets.is_mentioned(text)
  text = text:lower()
  for _, word in ipairs(SECRET_WORDS) do
    if text:find(word) then
      return true
    end
  end
  return false
end

return secrets
