-- ORC files, read by the optional module of that name.
return require("kdts.sources.files.columnar").format "orc"
