-- KaiwuDB spells names and literals as PostgreSQL does.
return require "kdts.connectors.postgresql.syntax"
