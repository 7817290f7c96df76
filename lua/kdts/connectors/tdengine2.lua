-- One source reads both versions of TDengine, and tells them apart by the scheme.
return require "kdts.connectors.tdengine"
