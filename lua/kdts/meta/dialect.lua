---@meta
-- KaiwuDB's types once parsed, and the SQL of each target.

---@class kdts.ParsedType
---@field name string the one name of all its spellings, such as "INT4"
---@field text string in full, such as "VARCHAR(64)"
---@field kind kdts.Kind
---@field bits? integer
---@field width? integer nil: unbounded
---@field unit? "bytes"|"characters" of the width
---@field digits? integer of a second
---@field precision? integer
---@field scale? integer

---@alias kdts.NameUse "database"|"table"|"view"|"column"

---The target's names for what is copied, by the source's name of each table and view.
---@alias kdts.TargetNames table<string, { name: string, columns?: table<string, string> }>

---Made by `require("kdts.dialects").get(scheme, engine)`. Pure functions, called with a dot. What is
---left behind is named by a phrase, such as "index by_site (a time-series table has none)".
---@class kdts.Dialect
---@field quote_name fun(name: string): string
---@field quote_text fun(text: string): string
---@field table_name fun(name: string): string quoted, with its schema where one is needed
---@field bind fun(column: kdts.ColumnPlan, existing_type?: string) sets stored_type, rule and epoch_digits; the type must parse. Give the stored type of a column that exists
---@field kaiwudb_type fun(stored_type: string): string one that cannot be filled exactly does not parse
---@field check_name fun(name: string, what: kdts.NameUse): string? reason, to follow the name in a sentence
---@field table_ddl fun(table: kdts.TablePlan): kdts.TableDdl, string[] its columns must be bound
---@field view_ddl fun(view: kdts.SourceView, names: kdts.TargetNames): { name: string, drop: string[], create: string[] }?, string? why it is left behind
---@field database_ddl fun(name: string, options: { retention?: string, partition_interval?: string }): string[]

---What sets one target apart. The shared code of `kdts.dialects` does the rest.
---@class kdts.Flavor
---@field rehearsal boolean
---@field max_name_bytes? integer
---@field quote_text fun(text: string): string
---@field quote_bytes fun(hex: string): string
---@field table_name fun(name: string): string
---@field store fun(parsed: kdts.ParsedType): string the target's own type
---@field restrict? fun(rule: kdts.ValueRule, stored_type: string) adds the target's own limits
---@field kaiwudb_type fun(stored_type: string): string
---@field check_name? fun(name: string, what: kdts.NameUse): string?
---@field now table<kdts.Kind, string> the default that gives the present time
---@field decimals_as_text? boolean
---@field cascade string ends a DROP of something that others may depend on
---@field comments boolean
---@field inline_foreign_keys? boolean
---@field indexed_foreign_keys? boolean the referencing columns need an index first
---@field serial fun(table: kdts.TablePlan, column: kdts.ColumnPlan): kdts.Serial?, string? why not

---How a target numbers new rows.
---@class kdts.Serial
---@field clause string ends the column's definition
---@field is_key? boolean the clause declares the primary key
---@field drop? string[]
---@field before? string[] CREATE TABLE
---@field after? string[]
---@field finish string[]
