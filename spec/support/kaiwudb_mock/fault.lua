-- Errors that reach the client as an ErrorResponse.
local fault = {}

function fault.raise(sqlstate, format, ...)
  error({ sqlstate = sqlstate, message = format:format(...) }, 0)
end

function fault.unless(condition, sqlstate, format, ...)
  return condition or fault.raise(sqlstate, format, ...)
end

-- A code that no server sends, so that no spec takes a gap in the mock for KaiwuDB's refusal.
fault.UNMODELLED = "XXDBL"

function fault.unmodelled(what)
  fault.raise(fault.UNMODELLED, "the KaiwuDB mock does not model %s", what)
end

-- A handler for xpcall: a bug in the mock is reported with its traceback.
function fault.caught(problem)
  if type(problem) == "table" then
    return problem
  end
  return { sqlstate = fault.UNMODELLED, message = debug.traceback(problem, 2) }
end

return fault
