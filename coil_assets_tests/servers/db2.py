"""A stand-in for Db2 over ODBC: PostgreSQL's ODBC driver, with the names that Db2 has built in.

It shows that the statement and its casts get through pyodbc, never what Db2 would do.
"""

from dataclasses import replace

from coil_assets_tests.servers.postgresql import PASSWORD
from coil_assets_tests.servers.process import MissingProgramError

_DRIVER = "PostgreSQL Unicode"
_PREPARATION = """
    CREATE SCHEMA sysibm;
    CREATE VIEW sysibm.sysdummy1 AS
        SELECT extract(timezone FROM now()) * interval '1 second' AS current_timezone,
               current_database() AS current_server;
    CREATE SCHEMA sysibmadm;
    CREATE VIEW sysibmadm.env_sys_info AS SELECT 'erp' AS host_name;
    CREATE VIEW sysibmadm.env_inst_info AS SELECT 'db2inst1' AS inst_name;
    CREATE DOMAIN clob AS text;
    CREATE DOMAIN double AS double precision;
    CREATE DOMAIN decfloat AS numeric;
    CREATE VIEW sysibm.sqlcolumns AS
        SELECT table_schema::text AS table_schem, upper(table_name) AS table_name,
               upper(column_name) AS column_name, datetime_precision::int AS decimal_digits
        FROM information_schema.columns
"""
# As much of each platform's catalogue as its SQLAlchemy dialect reads. That finds no default
# schema here.
_LUW_CATALOGUE = """
    CREATE SCHEMA "SYSCAT";
    CREATE VIEW "SYSCAT"."TABLES" AS
        SELECT NULL "TABSCHEMA", upper(table_name) "TABNAME", 'T' "TYPE", NULL "REMARKS"
        FROM information_schema.tables;
    CREATE VIEW "SYSCAT"."COLUMNS" AS
        SELECT NULL "TABSCHEMA", upper(table_name) "TABNAME", upper(column_name) "COLNAME",
               ordinal_position::int "COLNO",
               CASE udt_name WHEN 'int8' THEN 'bigint' WHEN 'int2' THEN 'smallint'
                    WHEN 'float8' THEN 'double' ELSE udt_name::text END "TYPENAME",
               coalesce(character_maximum_length, numeric_precision)::int "LENGTH",
               numeric_scale::int "SCALE", left(is_nullable, 1) "NULLS", NULL "DEFAULT",
               'N' "IDENTITY", ' ' "GENERATED", NULL "REMARKS", 1208 "CODEPAGE"
        FROM information_schema.columns;
    CREATE VIEW "SYSCAT"."INDEXES" AS
        SELECT NULL "TABSCHEMA", upper(tablename) "TABNAME", '' "INDSCHEMA",
               upper(indexname) "INDNAME", 'U' "UNIQUERULE", 'Y' "NULLKEYS", 0 "SYSTEM_REQUIRED",
               'REG' "INDEXTYPE"
        FROM pg_indexes;
    CREATE VIEW "SYSCAT"."INDEXCOLUSE" AS
        SELECT "INDSCHEMA", "INDNAME", 'CODE' "COLNAME", 'A' "COLORDER", 1 "COLSEQ"
        FROM "SYSCAT"."INDEXES";
    CREATE TABLE "SYSCAT"."TABCONST" (
        "TABSCHEMA" text, "TABNAME" text, "CONSTNAME" text, "TYPE" text);
    CREATE TABLE "SYSCAT"."KEYCOLUSE" (
        "TABSCHEMA" text, "TABNAME" text, "CONSTNAME" text, "COLNAME" text, "COLSEQ" int)
"""
IBM_I_CATALOGUE = """
    CREATE SCHEMA "QSYS2";
    CREATE VIEW "QSYS2"."SYSTABLES" AS
        SELECT NULL "TABLE_SCHEMA", upper(table_name) "TABLE_NAME",
               'T' "TABLE_TYPE", NULL "LONG_COMMENT"
        FROM information_schema.tables;
    CREATE VIEW "QSYS2"."SYSCOLUMNS" AS
        SELECT NULL "TABLE_SCHEMA", upper(table_name) "TABLE_NAME",
               upper(column_name) "COLUMN_NAME", ordinal_position::int "ORDINAL_POSITION",
               replace(udt_name::text, 'int8', 'bigint') "DATA_TYPE",
               coalesce(character_maximum_length, numeric_precision)::int "LENGTH",
               numeric_scale::int "NUMERIC_SCALE", left(is_nullable, 1) "IS_NULLABLE",
               NULL "COLUMN_DEFAULT", 'NO' "IS_IDENTITY", NULL "IDENTITY_GENERATION",
               NULL "LONG_COMMENT"
        FROM information_schema.columns;
    CREATE VIEW "QSYS2"."SYSINDEXES" AS
        SELECT NULL "TABLE_SCHEMA", upper(tablename) "TABLE_NAME", '' "INDEX_SCHEMA",
               upper(indexname) "INDEX_NAME", 'U' "IS_UNIQUE"
        FROM pg_indexes;
    CREATE VIEW "QSYS2"."SYSKEYS" AS
        SELECT "INDEX_SCHEMA", "INDEX_NAME", 'CODE' "COLUMN_NAME", 1 "ORDINAL_POSITION"
        FROM "QSYS2"."SYSINDEXES"
"""


def create_db2_stand_in(postgres):
    import pyodbc

    if _DRIVER not in pyodbc.drivers():
        raise MissingProgramError(
            f"{_DRIVER} is missing. Install it: apt-get install odbc-postgresql"
        )
    postgres.execute(f"{_PREPARATION}; {_LUW_CATALOGUE}")
    name = postgres.url.rpartition("/")[2]
    return replace(
        postgres,
        database_type="Db2",
        connection_string=f"Driver={{{_DRIVER}}};Server=127.0.0.1;Port={postgres.port};"
        f"Database={name};UID=postgres;PWD={PASSWORD}",
        url=f"db2+pyodbc://postgres:{PASSWORD}@/{name}"
        f"?driver={_DRIVER}&server=127.0.0.1&port={postgres.port}",
    )
