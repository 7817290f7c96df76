-- Arithmetic on kdts.Digest. Lua's integers wrap around, as the core's sums do.
local digest = {}

---@type kdts.Digest
digest.EMPTY = { 0, 0, 0 }

---@param a kdts.Digest
---@param b kdts.Digest
---@return kdts.Digest
function digest.add(a, b)
  return { a[1] + b[1], a[2] + b[2], a[3] + b[3] }
end

---@param a kdts.Digest
---@param b kdts.Digest
---@return kdts.Digest
function digest.subtract(a, b)
  return { a[1] - b[1], a[2] - b[2], a[3] - b[3] }
end

---@param a kdts.Digest
---@param b kdts.Digest
---@return boolean
function digest.equal(a, b)
  return a[1] == b[1] and a[2] == b[2] and a[3] == b[3]
end

---@param of kdts.Digest
---@return integer
function digest.rows(of)
  return of[1]
end

return digest
