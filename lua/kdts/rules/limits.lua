-- KaiwuDB's limits, as of 3.2. They are read at each use, so a recipe may change them.
return {
  max_columns = 4096, -- with the time, without tags
  max_tags = 128, -- with primary tags
  max_primary_tags = 4,

  -- In a time-series database.
  max_name_bytes = { database = 63, table = 128, view = 128, column = 128 },

  -- The widest that each role of a time-series table may be.
  max_width = {
    CHAR = { value = 1023, tag = 1023, primary_tag = 1023 },
    NCHAR = { value = 255, tag = 254, primary_tag = 254 },
    VARCHAR = { value = 65534, tag = 65534, primary_tag = 128 },
    NVARCHAR = { value = 16383 },
    VARBYTES = { value = 65534, tag = 65534 },
  },

  -- A tag may be declared wider, but a longer value is accepted and comes back as other bytes.
  max_tag_bytes = { VARCHAR = 65532, VARBYTES = 65533 },

  -- In seconds from 1970.
  time_range = {
    timeseries = { min = -62167219200, max = 31556995200 }, -- 0000-01-01 to 2970-01-01
    nanoseconds = { min = 0, max = 9214646400 }, -- 1970-01-01 to 2262-01-01
    relational = { min = -210866803200, max = 9224318015999 }, -- 4714 BC to 294276
  },
  max_interval_s = 9223372035, -- 64 bits of nanoseconds

  max_period_s = 1000 * 365 * 86400, -- of a retention or a partition interval

  -- A decimal of up to this many digits survives FLOAT8. With 0, fractions become text.
  max_float_digits = 15,
}
