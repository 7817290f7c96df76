local reader = require "spec.support.odbc_reader"

reader.conformance("oracle", "FLEET", [[
INSERT INTO all_tables (table_name, num_rows) VALUES ('r', 1000);
INSERT INTO all_tab_cols VALUES ('r', 'n', 'NUMBER', 9, 0, 0, 'N'),
  ('r', 'at', 'TIMESTAMP(3)', NULL, 3, 0, 'Y'), ('r', 'device', 'VARCHAR2', NULL, NULL, 8, 'Y'),
  ('r', 'big', 'NUMBER', 19, 0, 0, 'Y'), ('r', 'x', 'BINARY_DOUBLE', NULL, NULL, 0, 'Y'),
  ('r', 'note', 'NVARCHAR2', NULL, NULL, 80, 'Y');
INSERT INTO all_constraints VALUES ('r', 'PK', 'P');
INSERT INTO all_cons_columns VALUES ('r', 'PK', 'n', 1)]])

reader.conformance("sqlserver", "dbo", [[
INSERT INTO sys.objects VALUES (1, 'r', 'U');
INSERT INTO sys.columns VALUES (1, 1, 'n', 56, 56, 4, 0, 0), (1, 2, 'at', 42, 42, 8, 7, 1),
  (1, 3, 'device', 167, 167, 8, 0, 1), (1, 4, 'big', 127, 127, 8, 0, 1),
  (1, 5, 'x', 62, 62, 8, 0, 1), (1, 6, 'note', 231, 231, -1, 0, 1);
INSERT INTO sys.indexes VALUES (1, 1, 'pk', 1, 1, 1);
INSERT INTO sys.index_columns VALUES (1, 1, 1, 1)]])
