odbc_PACKAGES := unixodbc-dev
odbc_PKG_CONFIG := odbc
odbc_LIBS := -pthread
