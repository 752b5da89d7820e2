"""Every built-in column type of the three real servers, with its extreme and special values."""

from contextlib import closing

import psycopg

AWKWARD_TEXT = ' "a", \\N {b}\t\r\nMüller 5€ 🧲 100% '
# Each value is the text that PostgreSQL reads.
POSTGRESQL = {
    "boolean": ["t", "f"],
    "smallint": ["-32768", "32767"],
    "integer": ["-2147483648", "2147483647"],
    "bigint": ["-9223372036854775808", "9223372036854775807"],
    "numeric": [
        "9.5", "-0.000001", "1" + "0" * 70, "0." + "0" * 60 + "1", "NaN", "-Infinity", "1.50",
        "100.000", "0.00",
    ],
    "numeric(10,2)": ["9.50", "-99999999.99", "NaN"],
    "numeric(60,20)": ["9" * 40 + "." + "9" * 20],
    "numeric(3,-2)": ["12300"],
    "real": ["0.1", "1234567", "3.4028235e38", "1e-45", "NaN", "-Infinity"],
    "double precision": [
        "0.30000000000000004", "1.7976931348623157e308", "5e-324", "NaN", "Infinity",
    ],
    "money": ["12.34", "-92233720368547758.08"],
    "text": ["", "\ufeffx", "NULL", "\\.", AWKWARD_TEXT],
    "character varying(5)": ["ab ", "🧲" * 5],
    "character(4)": ["ab"],
    "name": ["n" * 63],
    '"char"': ["c"],
    "bytea": ["", "\\x00ff5c0a"],
    "date": [
        "0001-01-01", "9999-12-31", "4713-01-01 BC", "0001-12-31 BC", "5874897-12-31", "infinity",
    ],
    "timestamp": [
        "2026-03-08 02:30:00.12", "9999-12-31 23:59:59.999999", "4713-01-01 00:00 BC",
        "20226-01-05 00:00", "294276-12-31 23:59:59.999999", "-infinity",
    ],
    "timestamp(0)": ["2026-01-02 03:04:05"],
    "timestamptz": [
        "2026-11-01 06:30:00.5+00", "2026-11-01 07:30+00", "1800-01-01 00:00+00",
        "0044-03-15 12:00+00 BC", "294276-12-30 00:00+00", "infinity",
    ],
    "time": ["00:00", "23:59:59.999999", "24:00"],
    "timetz": ["24:00+05:30", "06:30:00.5-15:59"],
    "interval": [
        "0", "1 year 2 mons -3 days 04:05:06.7", "-178000000 years", "-00:00:00.000001",
        "2000000000:59:59.999999",
    ],
    "uuid": ["123e4567-e89b-12d3-a456-426614174000"],
    "json": ['{"b":  1.10, "b": "\\u00e9"}', "null"],
    "jsonb": ['{"b": [1.5, null, 12345678901234567890123], "a": "é\\n"}', '""', "[1.50, 0.0]"],
    "jsonpath": ["$.a[*] ? (@ > 1)"],
    "xml": ["<a b='1'>é</a>", "text <b/>"],
    "bit(3)": ["101"],
    "bit varying": ["", "0000000010"],
    "inet": ["10.0.0.1", "10.0.0.1/8", "::1"],
    "cidr": ["10.0.0.0/8", "10.0.0.1/32"],
    "macaddr": ["08:00:2b:01:02:03"],
    "macaddr8": ["08:00:2b:01:02:03:04:05"],
    "point": ["(0.30000000000000004,-1e300)"],
    "line": ["{1,2,3}"],
    "lseg": ["[(0,0),(1,1)]"],
    "box": ["(1,1),(0,0)"],
    "path": ["[(0,0),(1,1)]", "((0,0),(1,1),(2,0))"],
    "polygon": ["((0,0),(1,1),(2,0))"],
    "circle": ["<(0,0),1.5>"],
    "tsvector": ["'a b':1A 'it''s':2"],
    "tsquery": ["'a' & !'b':*"],
    "int4range": ["empty", "[1,)"],
    "int8range": ["(,9223372036854775807)"],
    "numrange": ["(1.50,2.5]"],
    "daterange": ["[2026-01-02,infinity)"],
    "tsrange": ["[2026-01-02 03:04:05.5,)"],
    "tstzrange": ["[0044-03-15 12:00+00 BC,2026-07-01 03:04:05.5+00)"],
    "int4multirange": ["{}", "{[1,2),[5,7)}"],
    "int8multirange": ["{[1,2)}"],
    "nummultirange": ["{[1.5,2)}"],
    "datemultirange": ["{[2026-01-02,2026-02-01)}"],
    "tsmultirange": ["{[2026-01-02,)}"],
    "tstzmultirange": ["{[2026-01-02 00:00+00,)}"],
    "oid": ["4294967295"],
    "xid": ["4294967295"],
    "xid8": ["18446744073709551615"],
    "cid": ["7"],
    "tid": ["(4294967295,65535)"],
    "pg_lsn": ["FFFFFFFF/FFFFFFFF"],
    "pg_snapshot": ["10:20:10,14"],
    "txid_snapshot": ["10:20:10,14"],
    "int2vector": ["1 2"],
    "oidvector": ["1 2"],
    "aclitem": ["postgres=r/postgres"],
    "refcursor": ["rows"],
    "regclass": ["pg_class"],
    "regcollation": ['"C"'],
    "regconfig": ["english"],
    "regdictionary": ["simple"],
    "regnamespace": ["public"],
    "regoper": ["||/"],
    "regoperator": ["+(integer,integer)"],
    "regproc": ["now"],
    "regprocedure": ["abs(integer)"],
    "regrole": ["postgres"],
    "regtype": ["integer"],
}  # fmt: skip
# The server refuses any input for these.
POSTGRESQL_INTERNAL = [
    "pg_node_tree", "pg_ndistinct", "pg_dependencies", "pg_mcv_list", "gtsvector",
    "pg_brin_bloom_summary", "pg_brin_minmax_multi_summary",
]  # fmt: skip

_SHAPES = {
    "geometry": "POINT(1.5 -2)",
    "point": "POINT(0.1 1e300)",
    "linestring": "LINESTRING(0 0,1 1)",
    "polygon": "POLYGON((0 0,1 1,2 0,0 0))",
    "multipoint": "MULTIPOINT(0 0,1 1)",
    "multilinestring": "MULTILINESTRING((0 0,1 1))",
    "multipolygon": "MULTIPOLYGON(((0 0,1 1,2 0,0 0)))",
    "geometrycollection": "GEOMETRYCOLLECTION(POINT(1 1))",
}
_AWKWARD_LITERAL = f"CAST(X'{AWKWARD_TEXT.encode().hex()}' AS char)"
# From "Data Types" in MariaDB's manual. Each value is an SQL expression.
MARIADB = {
    "tinyint": ["-128", "127"],
    "tinyint unsigned": ["255"],
    "boolean": ["0", "2"],
    "smallint": ["-32768"],
    "smallint unsigned": ["65535"],
    "mediumint": ["-8388608"],
    "mediumint unsigned": ["16777215"],
    "int": ["-2147483648"],
    "int(6) unsigned zerofill": ["12", "4294967295"],
    "bigint": ["-9223372036854775808", "9223372036854775807"],
    "bigint unsigned": ["1", "18446744073709551615"],
    "decimal(10,2)": ["9.50", "-99999999.99"],
    "decimal(65,30)": ["1.5", "9" * 35 + "." + "9" * 30],
    "float": ["0.1", "1234567", "12345.25", "3.402823466e38", "1.175494351e-38"],
    "float(7,2)": ["12345.67"],
    "double": ["0.30000000000000004e0", "1.7976931348623157e308", "5e-324"],
    "double(10,3)": ["1234567.891"],
    "bit(1)": ["0", "1"],
    "bit(12)": ["0", "4095"],
    "bit(64)": ["18446744073709551615"],
    "char(4)": ["''", "'ab'"],
    "varchar(40)": ["'ab '", _AWKWARD_LITERAL],
    "varchar(9) CHARACTER SET latin1": ["'Müller 5€'"],
    "tinytext": ["''"],
    "text": ["'a\\0b'"],
    "mediumtext": ["REPEAT('é', 40000)"],
    "longtext": ["'NULL'"],
    "json": ["'{\"b\":  1.10}'"],
    "enum('a','it''s (1)','5%')": ["'it''s (1)'", "'5%'"],
    "set('a','b')": ["''", "'a,b'"],
    "binary(3)": ["X'00ff'"],
    "varbinary(4)": ["''", "X'fffe00fb'"],
    "tinyblob": ["X'00'"],
    "blob": ["X'5c27'"],
    "mediumblob": ["REPEAT(X'ff', 70000)"],
    "longblob": ["X'fb'"],
    "date": ["'1000-01-01'", "'9999-12-31'", "'0000-00-00'", "'2026-00-00'"],
    "datetime": ["'2026-03-08 02:30:00'", "'0000-00-00 00:00:00'"],
    "datetime(6)": [
        "'9999-12-31 23:59:59.999999'", "'2026-01-02 00:00:00.12'", "'2026-01-00 01:02:03.5'",
    ],
    "timestamp(3) NULL": [
        "'2026-07-01 12:00:00.5'", "'2026-11-01 06:30:00'", "'2038-01-19 03:14:07'", "0",
    ],
    "time": ["'06:30'", "'24:00'", "'-838:59:59'"],
    "time(6)": ["'838:59:59.999999'", "'-00:00:00.5'"],
    "year": ["1901", "2155", "0"],
    "uuid": ["'123e4567-e89b-12d3-a456-426614174000'"],
    "inet4": ["'10.0.0.1'"],
    "inet6": ["'2001:db8::1'"],
    **{name: [f"ST_GeomFromText('{text}', 4326)"] for name, text in _SHAPES.items()},
}  # fmt: skip
# The examples of each affinity in "Datatypes In SQLite".
SQLITE = {
    "INTEGER": ["-9223372036854775808", "9223372036854775807"],
    "TINYINT": ["70000"],
    "UNSIGNED BIG INT": ["1"],
    "TEXT": ["''", "'01'", f"CAST(X'{AWKWARD_TEXT.encode().hex()}' AS text)"],
    "VARCHAR(3)": ["'longer than declared'"],
    "NCHAR(5)": ["'ab '"],
    "CLOB": ["'a' || char(0) || 'b'"],
    "BLOB": ["X''", "X'00ff'"],
    "REAL": ["0.30000000000000004", "1.7976931348623157e308", "-9e999"],
    "FLOAT": ["1234567.125"],
    "DOUBLE PRECISION": ["5"],
    "NUMERIC": ["9007199254740993", "0.1"],
    "DECIMAL(8,2)": ["5.00", "5.255"],
    "BOOLEAN": ["0", "1"],
    "DATE": ["'2026-01-02'"],
    "DATETIME": ["'2026-01-02 03:04:05'"],
    "": ["7"],
}
ODD_NAMES = ["order", "Mixed Case", '5% "q" `b` [s]', "é.?:x@y"]


def create_sample_table(database, name="samples", *, is_filled=True):
    """One column for each type, and one row for each value. The other cells are NULL.

    A row's `label` names its type and the index of its value.
    """
    samples = _list_samples(database)
    mark = "`" if database.database_type == "MySql" else '"'
    names = [*ODD_NAMES, *(f"c{index}" for index in range(len(ODD_NAMES), len(samples)))]
    quoted_names = [mark + name.replace(mark, mark * 2) + mark for name in names]
    columns = ", ".join(map(" ".join, zip(quoted_names, samples, strict=True)))
    with closing(_connect_with_plain_settings(database)) as connection:
        cursor = connection.cursor()
        cursor.execute(f"CREATE TABLE {name} (id integer PRIMARY KEY, label text, {columns})")
        cells = [
            (column, f"{declaration} {index}".replace("'", ""), value)
            for column, (declaration, values) in zip(quoted_names, samples.items(), strict=True)
            for index, value in enumerate(values)
        ]
        for row_id, (column, label, value) in enumerate(cells if is_filled else []):
            cursor.execute(
                f"INSERT INTO {name} (id, label, {column}) VALUES ({row_id}, '{label}', {value})"
            )
        connection.commit()


def _list_samples(database):
    if database.database_type != "PostgreSql":
        return MARIADB if database.database_type == "MySql" else SQLITE
    samples = {}
    for declaration, texts in POSTGRESQL.items():
        values = [f"{psycopg.sql.quote(text)}::{declaration}" for text in texts]
        samples[declaration] = values
        # `ARRAY[...]` would take a vector for a dimension.
        if not declaration.endswith("vector") or declaration == "tsvector":
            elements = f"ARRAY[{', '.join(values)}, NULL]"
            samples[f"{declaration}[]"] = [elements, f"ARRAY[{elements}, {elements}]"]
    samples["integer[]"] += ["'{}'", "'[0:1]={1,2}'"]
    return samples


def read_sample_rows(database, name="samples"):
    """Each row by its label, in a form that shows any change of value."""
    with closing(_connect_with_plain_settings(database)) as connection:
        cursor = connection.cursor()
        cursor.execute(f"SELECT * FROM {name} LIMIT 0")
        selected = "t::text" if database.database_type == "PostgreSql" else "t.*"
        for column in cursor.description if database.database_type == "MySql" else []:
            # As text, a FLOAT has only six of its digits.
            selected += f", `{column[0]}` + 0e0" if column[1] == 4 else ""
        cursor.execute(f"SELECT label, {selected} FROM {name} t")
        return {
            label: repr([value for value in row if value is not None]) for label, *row in cursor
        }


def list_declarations(database):
    """Those of the table `samples`."""
    queries = {
        "PostgreSql": "SELECT format_type(atttypid, atttypmod) FROM pg_attribute "
        "WHERE attrelid = 'samples'::regclass AND attnum > 0 ORDER BY attnum",
        "MySql": "SELECT column_type, character_set_name FROM information_schema.columns WHERE "
        "table_schema = DATABASE() AND table_name = 'samples' ORDER BY ordinal_position",
        "Sqlite": "SELECT type FROM pragma_table_info('samples')",
    }
    return database.execute(queries[database.database_type])


def _connect_with_plain_settings(database):
    statements = {
        "PostgreSql": "SET DateStyle = 'ISO, YMD'; SET IntervalStyle = postgres; "
        "SET TimeZone = UTC; SET lc_monetary = 'C'; SET extra_float_digits = 1; "
        "SET bytea_output = hex; SET xmloption = content; SET client_encoding = UTF8; "
        "SET array_nulls = on",
        "MySql": "SET time_zone = '+00:00', sql_mode = 'STRICT_ALL_TABLES'",
        "Sqlite": "SELECT 1",
    }
    connection = database.connect()
    connection.cursor().execute(statements[database.database_type])
    return connection
