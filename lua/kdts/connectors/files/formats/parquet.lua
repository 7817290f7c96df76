-- Parquet files, read by the optional module of that name.
return require("kdts.connectors.files.columnar").format "parquet"
