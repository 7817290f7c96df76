-- Ends a request with one of KDTS's error codes.
return function(code, message)
  error({ code = code, message = message }, 0)
end
