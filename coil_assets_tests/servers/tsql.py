"""The tables of the SQL Server stand-in, and the statements that change them.

pysqlbridge only reads, so a write is evaluated as a SELECT. A transaction works on copies of its
tables, and takes no locks. Error numbers and messages are those that Microsoft documents.
"""

import re
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, time
from zlib import crc32

from pysqlbridge.catalog import Catalog
from pysqlbridge.source import Table
from pysqlbridge.tds import result as wire
from pysqlbridge.tds.result import Column, Query, QueryError

from coil_assets_tests.servers import tds

_NAME = r"(?:dbo\.|\[dbo\]\.)?\[?([\w #]+?)\]?"
_ALIASES = {"integer": "int", "double precision": "float", "rowversion": "timestamp"}
_WIRE_TYPES = {
    **dict.fromkeys(["nvarchar", "varchar"], wire.NVarChar),
    "int": lambda: wire.Integer(4),
    "bigint": lambda: wire.Integer(8),
    "float": wire.Float,
    "bit": wire.Bit,
    "decimal": lambda _, scale: tds.Exact(scale),
    "date": tds.Date,
    "time": lambda *_: tds.Time(),
    "datetime": wire.DateTime,
    "datetime2": lambda *_: tds.DateTime2(),
    "datetimeoffset": lambda *_: tds.DateTimeOffset(),
    "varbinary": lambda size: wire.VarBinary(size or 8000),
    "uniqueidentifier": wire.UniqueIdentifier,
    "timestamp": lambda: wire.Binary(8),
}
_TYPE_NAMES = list(_WIRE_TYPES)
_SYSTEM_VIEWS = {
    "schemas": "schema_id int, name nvarchar(128)",
    "types": "user_type_id int, name nvarchar(128)",
    "objects": "object_id bigint, schema_id int, name nvarchar(128), type nvarchar(2)",
    "tables": "object_id bigint, schema_id int, name nvarchar(128), type nvarchar(2)",
    "synonyms": "object_id bigint, base_object_name nvarchar(1035)",
    "columns": "object_id bigint, column_id int, name nvarchar(128), system_type_id int, "
    "max_length int, precision int, scale int, collation_name nvarchar(128), is_nullable bit, "
    "is_identity bit, is_computed bit",
    "indexes": "object_id bigint, index_id int, name nvarchar(128), is_primary_key int, "
    "is_unique int, has_filter int, is_disabled int",
    "index_columns": "object_id bigint, index_id int, key_ordinal int, column_name nvarchar(128)",
}
# What the evaluator lacks. The stand-in has no foreign keys and no temporal tables.
_REWRITES = {
    r"UNION ALL\s+SELECT[^;]*sys\.foreign_keys[^;]*": "",
    r"FROM sys\.tables t JOIN sys\.foreign_keys[^;]*": "FROM sys.tables t WHERE 1 = 0",
    r"COL_NAME\(t.object_id, c.column_id\)": "c.column_name",
    r"COLUMNPROPERTY\(.*?\)": "0",
    rf"sys\.({'|'.join(_SYSTEM_VIEWS)})\b": r"sys_\1",
    r"sys\.dm_tran": "dm_tran",
}


@dataclass(frozen=True)
class ColumnDefinition:
    name: str
    type_name: str
    # `max` is None.
    sizes: tuple
    options: str

    @classmethod
    def from_sql(cls, text):
        pattern = r"(\[.*?\]|\w+) (double precision|\w+) ?(?:\((.*?)\))?(.*)"
        name, type_name, sizes, options = re.fullmatch(pattern, text, re.I).groups()
        if name.lower() == "try_convert":
            raise QueryError("Incorrect syntax near the keyword 'try_convert'.", number=156)
        sizes = tuple(
            int(size) if size.isdigit() else None for size in re.findall(r"\w+", sizes or "")
        )
        return cls(
            name.strip("[]"), _ALIASES.get(type_name.lower(), type_name.lower()), sizes, options
        )

    def has_option(self, pattern):
        return bool(re.search(pattern, self.options, re.I))

    def convert_value(self, value):
        if value is None:
            if self.has_option("NOT NULL|PRIMARY KEY"):
                raise QueryError(f"Cannot insert the value NULL into '{self.name}'.", number=515)
            return None
        match self.type_name, value:
            case "varchar" | "nvarchar", _:
                if len(wire.as_utf16(str(value).rstrip(" "))) > 2 * (self.sizes[0] or 2**30):
                    raise QueryError("String or binary data would be truncated.", number=2628)
                is_narrow = self.type_name == "varchar"
                return (
                    str(value).encode("cp1252", "replace").decode("cp1252") if is_narrow else value
                )
            case "time", str():
                return time.fromisoformat(value)
            case "datetime" | "datetime2", str():
                return datetime.fromisoformat(value)
            case "datetimeoffset", datetime(tzinfo=None):
                return value.replace(tzinfo=UTC)
        return value

    def build_catalogue_row(self):
        """Its row of sys.columns, from the name on."""
        size, *rest = self.sizes or [7]
        collation = re.search(r"COLLATE (\w+)|$", self.options)[1] or "SQL_Latin1_General_CP1_CI_AS"
        return [
            self.name,
            _TYPE_NAMES.index(self.type_name),
            -1 if size is None else size * (2 if self.type_name == "nvarchar" else 1),
            size,
            rest[0] if rest else size,
            collation if "char" in self.type_name else None,
            not self.has_option("NOT NULL|PRIMARY KEY"),
            self.has_option("IDENTITY"),
            self.has_option(r"\bAS\b"),
        ]


@dataclass
class StoredTable:
    name: str
    columns: list = field(default_factory=list)
    # The column names of each unique index, by its name.
    keys: dict = field(default_factory=dict)
    # Each is a dict by column name in lower case.
    rows: list = field(default_factory=list)

    @classmethod
    def from_sql(cls, name, definitions):
        """Write a computed column with its type: `twice int AS (n * 2)`."""
        table = cls(name)
        for text in _split_list(definitions):
            if key := re.fullmatch(r"CONSTRAINT (\w+) UNIQUE \((.*)\)", text):
                table.keys[key[1]] = _split_names(key[2])
                continue
            table.columns.append(column := ColumnDefinition.from_sql(text))
            if column.has_option("PRIMARY KEY"):
                table.keys["PK"] = [column.name]
        return table

    def get_column(self, name):
        for column in self.columns:
            if column.name.lower() == name.lower():
                return column
        raise QueryError(f"Invalid column name '{name}'.", number=207)

    def convert_row(self, names, values):
        columns = list(map(self.get_column, names))
        if any(column.has_option(r"\bAS\b") for column in columns):
            raise QueryError("The column cannot be modified: it is a computed column.", number=271)
        pairs = zip(columns, values, strict=True)
        return {column.name.lower(): column.convert_value(value) for column, value in pairs}

    def replace_rows(self, rows):
        for key_name, names in self.keys.items():
            if len({tuple(row.get(name.lower()) for name in names) for row in rows}) < len(rows):
                raise QueryError(f"Violation of UNIQUE KEY constraint '{key_name}'.", number=2627)
        return replace(self, rows=rows)

    def to_source(self, with_index=False):
        columns = [Column(c.name, _WIRE_TYPES[c.type_name](*c.sizes)) for c in self.columns]
        rows = [[row.get(column.name.lower()) for column in columns] for row in self.rows]
        if with_index:
            columns.append(Column("row_index", wire.Integer(4)))
            rows = [[*row, index] for index, row in enumerate(rows)]
        return Table(self.name, columns, rows)


class Transaction:
    """One session's view of `committed`, which has the tables by their names in lower case."""

    def __init__(self, committed, synonyms, session):
        self._committed, self._synonyms, self._session = committed, synonyms, session
        # None for a table that was dropped.
        self._changed = {}
        self._allows_identity_insert = False

    def commit(self):
        for name, table in self._changed.items():
            self._committed[name] = table
            if table is None:
                del self._committed[name]
        self.roll_back()

    def roll_back(self):
        self._changed = {}

    def execute(self, sql, parameters):
        if re.search(r"(?s)\bMERGE\b[^;]*$", sql):
            raise QueryError("A MERGE statement must be terminated by a semi-colon.", number=10713)
        statements = {
            rf"CREATE TABLE {_NAME} \((.*)\)": self._create_table,
            rf"DROP TABLE {_NAME}": self._drop_table,
            rf"ALTER TABLE {_NAME} (?:ADD|ALTER COLUMN) (.*)": self._alter_table,
            r"SET IDENTITY_INSERT .* (ON|OFF)": self._set_identity_insert,
            rf"INSERT INTO {_NAME} \((.*?)\) VALUES (.*)": self._insert_rows,
            rf"UPDATE (TOP \(\d+\) )?{_NAME} SET (.*?)( WHERE .*)?": self._update_rows,
            rf"DELETE FROM {_NAME}( WHERE .*)?": self._delete_rows,
        }
        for pattern, execute in statements.items():
            if match := re.fullmatch(pattern, " ".join(sql.split())):
                row_count = execute(parameters, *match.groups(""))
                return tds.RowCounts([] if row_count is None else [row_count])
        return self._evaluate_select(sql, parameters)

    def _list_tables(self):
        return {name: table for name, table in (self._committed | self._changed).items() if table}

    def _get_table(self, name):
        if table := self._list_tables().get(name.lower()):
            return table
        raise QueryError(f"Invalid object name '{name}'.", number=208)

    def _create_table(self, _, name, definitions):
        if name.lower() in self._list_tables() | self._synonyms:
            raise QueryError(f"There is already an object named '{name}'.", number=2714)
        self._changed[name.lower()] = StoredTable.from_sql(name, definitions)

    def _drop_table(self, _, name):
        if name.lower() not in self._list_tables():
            raise QueryError(f"Cannot drop the table '{name}'.", number=3701)
        self._changed[name.lower()] = None

    def _alter_table(self, _, name, definition):
        table, column = self._get_table(name), ColumnDefinition.from_sql(definition)
        columns = {other.name.lower(): other for other in [*table.columns, column]}
        self._changed[name.lower()] = replace(table, columns=list(columns.values()))

    def _set_identity_insert(self, _, state):
        self._allows_identity_insert = state == "ON"

    def _insert_rows(self, parameters, name, column_list, value_lists):
        table, names = self._get_table(name), _split_names(column_list)
        has_identity = any(table.get_column(column).has_option("IDENTITY") for column in names)
        if has_identity and not self._allows_identity_insert:
            raise QueryError("Cannot insert explicit value for identity column.", number=544)
        defaults = {
            column.name.lower(): default[1]
            for column in table.columns
            if (default := re.search("DEFAULT '(.*?)'", column.options))
        }
        rows = [
            defaults | table.convert_row(names, self._evaluate_list(values[1:-1], parameters))
            for values in _split_list(value_lists)
        ]
        self._changed[name.lower()] = table.replace_rows([*table.rows, *rows])
        return len(rows)

    def _evaluate_list(self, expressions, parameters):
        return [
            parameters[item]
            if item in parameters
            else self._evaluate_select(f"SELECT {item}", parameters).rows[0][0]
            for item in _split_list(expressions)
        ]

    def _update_rows(self, parameters, top, name, assignments, where):
        table = self._get_table(name)
        targets, expressions = zip(
            *(text.split("=", 1) for text in _split_list(assignments)), strict=True
        )
        names, expressions = _split_names(",".join(targets)), list(map(str.strip, expressions))
        # The evaluator would change the type of some parameters.
        selected = ", ".join("0" if item in parameters else item for item in expressions)
        sql = f"SELECT {top}row_index, {selected} FROM [{name}]{where}"
        rows, matches = (
            list(table.rows),
            self._evaluate_select(sql, parameters, with_index=True).rows,
        )
        for index, *values in matches:
            new_values = map(parameters.get, expressions, values, strict=True)
            rows[index] = rows[index] | table.convert_row(names, new_values)
        self._changed[name.lower()] = table.replace_rows(rows)
        return len(matches)

    def _delete_rows(self, parameters, name, where):
        table, sql = self._get_table(name), f"SELECT row_index FROM [{name}]{where}"
        indexes = {
            index for (index,) in self._evaluate_select(sql, parameters, with_index=True).rows
        }
        rows = [row for index, row in enumerate(table.rows) if index not in indexes]
        self._changed[name.lower()] = table.replace_rows(rows)
        return len(indexes)

    def _evaluate_select(self, sql, parameters, with_index=False):
        def format_object_id(match):
            return str(_get_object_id(re.fullmatch(_NAME, parameters[match[1]])[1]))

        catalog = Catalog()
        for table in self._list_tables().values():
            catalog.add(table.to_source(with_index))
        for name, rows in self._list_system_rows().items() if "sys." in sql else []:
            view = StoredTable.from_sql(f"sys_{name}", _SYSTEM_VIEWS[name]).to_source()
            catalog.add(Table(view.name, view.columns, rows))
        # The evaluator takes only numbers after these two keywords.
        sql = re.sub(r"(OFFSET|NEXT) (@\w+)", lambda m: f"{m[1]} {parameters[m[2]]}", sql)
        sql = re.sub(r"OBJECT_ID\((@\w+)\)", format_object_id, sql)
        for pattern, replacement in _REWRITES.items():
            sql = re.sub(pattern, replacement, sql)
        return catalog.answer(Query(sql, parameters, session=self._session))

    def _list_system_rows(self):
        views = {name: [] for name in _SYSTEM_VIEWS}
        views["schemas"], views["types"] = [[1, "dbo"]], list(map(list, enumerate(_TYPE_NAMES)))
        for name, base_name in self._synonyms.items():
            views["objects"].append([_get_object_id(name), 1, name, "SN"])
            views["synonyms"].append([_get_object_id(name), base_name])
        for table in self._list_tables().values():
            object_id = _get_object_id(table.name)
            for view in ("objects", "tables"):
                views[view].append([object_id, 1, table.name, "U"])
            for number, column in enumerate(table.columns, 1):
                views["columns"].append([object_id, number, *column.build_catalogue_row()])
            for number, (name, key) in enumerate(table.keys.items(), 1):
                views["indexes"].append([object_id, number, name, int(name == "PK"), 1, 0, 0])
                views["index_columns"] += ([object_id, number, *item] for item in enumerate(key, 1))
        return views


def _get_object_id(name):
    return crc32(name.lower().encode())


def _split_list(text):
    """At the commas outside parentheses and quotes."""
    items, depth = [""], 0
    for piece in re.findall(r"'[^']*'|\[[^\]]*\]|[(),]|[^(),'\[]+", text):
        depth += (piece == "(") - (piece == ")")
        if piece == "," and not depth:
            items.append("")
        else:
            items[-1] += piece
    return [item.strip() for item in items]


def _split_names(text):
    return [name.strip("[]") for name in _split_list(text)]
