"""MySQL and MariaDB, through PyMySQL."""

import math
import re
import time
from collections.abc import Generator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar
from uuid import uuid4

import polars as pl

from coil_assets.databases.adapters import mysql_types
from coil_assets.databases.adapters.base import (
    DatabaseAdapter,
    Query,
    Row,
    ServerState,
    Setting,
    remove_zone,
)
from coil_assets.databases.adapters.capabilities import DialectCapabilities
from coil_assets.databases.adapters.mysql_instants import (
    add_unix_times,
    mark_later_instants,
    wrap_with_unix_times,
)
from coil_assets.databases.adapters.mysql_tls import TLS_KEYS, build_tls_arguments, read_tls_mode
from coil_assets.databases.adapters.option_values import read_number, split_port
from coil_assets.databases.columns import Column
from coil_assets.databases.connection_string import translate_keys
from coil_assets.databases.pages import Page
from coil_assets.databases.sql.statement import Parameter, Statement, Value
from coil_assets.databases.sql.table_names import TableName
from coil_assets.databases.sql.tokens import BACKSLASH_STRING, BACKTICKED, Syntax
from coil_assets.databases.types import ColumnType, TypeCategory, UtcOffsets
from coil_assets.databases.utc_offsets import find_utc_offsets, remove_offsets
from coil_assets.errors import ConfigError

if TYPE_CHECKING:
    import sqlalchemy as sa

    from coil_assets.databases.adapters.mysql_rows import PreparedQuery
    from coil_assets.databases.adapters.table_writer import TableWriter


_KEYS = {
    "host": ["Server", "Host", "Data Source", "Address", "Addr", "Network Address"],
    "port": ["Port"],
    "database": ["Database", "Initial Catalog"],
    "user": ["User ID", "Uid", "Username", "User"],
    "password": ["Password", "Pwd"],
    "connect_timeout": ["Connection Timeout"],
    "program_name": ["Application Name"],
    **TLS_KEYS,
}
# These shape .NET's own objects or its speed. Text always travels as utf8mb4.
_IGNORED_KEYS = [
    "CharSet", "Character Set", "Default Command Timeout", "Command Timeout", "Keepalive",
    "Allow User Variables", "Allow Zero DateTime", "Convert Zero DateTime", "DateTimeKind",
    "Treat Tiny As Boolean", "Old Guids", "GuidFormat", "Allow Public Key Retrieval", "Compress",
    "Use Compression", "Use Affected Rows", "Allow Load Local Infile", "Auto Enlist",
    "Ignore Prepare", "Use XA Transactions", "Allow Batch", "Cancellation Timeout",
]  # fmt: skip
_NEEDS_PRIVILEGE = 1227
# Otherwise a value that does not fit is silently changed, and so are a key of 0 and empty text.
_REQUIRED_SQL_MODES = {"STRICT_ALL_TABLES", "NO_AUTO_VALUE_ON_ZERO"}
_REFUSED_SQL_MODES = {"", "EMPTY_STRING_IS_NULL"}
_LAST_TIMESTAMP = 2**31 - 1
_EXACT_COLLATIONS = "('utf8mb4_nopad_bin', 'utf8mb4_0900_bin', 'utf8mb4_bin')"
# InnoDB refreshes its list of transactions only after nobody has read it for 0.1 s.
_REFRESH_WAITS = (0, 0.11, 0.17, 0.29, 0.47)
_TABLES = """
    SELECT table_schema AS table_schema, table_name AS table_name, table_type = 'VIEW' AS is_view
    FROM information_schema.tables
    WHERE table_schema = COALESCE(@Schema, DATABASE()) AND table_type <> 'SEQUENCE'
"""
_READABLE_COLUMNS = """
    SELECT table_schema, table_name,
           table_name IN (SELECT v.table_name FROM information_schema.tables v
                          WHERE v.table_schema = DATABASE() AND v.table_type = 'VIEW'),
           1, column_name, column_type, ordinal_position
    FROM information_schema.columns
    WHERE table_schema = DATABASE() AND FIND_IN_SET('select', privileges)
"""
# For a functional index, MySQL lists only the plain columns, which alone are not unique.
_CONSTRAINTS = """
    SELECT k.table_schema, k.table_name, k.constraint_name,
           CASE WHEN k.referenced_table_name IS NOT NULL THEN 'F'
                WHEN k.constraint_name = 'PRIMARY' THEN 'P' ELSE 'U' END,
           k.column_name, k.referenced_table_schema, k.referenced_table_name,
           k.referenced_column_name, r.delete_rule, r.update_rule, 0, k.ordinal_position
    FROM information_schema.key_column_usage k
    LEFT JOIN information_schema.referential_constraints r
      ON r.constraint_schema = @Schema AND r.table_name = k.table_name
     AND r.constraint_name = k.constraint_name
    WHERE k.table_schema = @Schema AND (@Name IS NULL OR k.table_name = @Name)
      AND (LOCATE('MariaDB', VERSION()) OR k.referenced_table_name IS NOT NULL
           OR (k.table_name, k.constraint_name) NOT IN (
               SELECT table_name, index_name FROM information_schema.statistics
               WHERE table_schema = @Schema AND column_name IS NULL))
"""
_PROPAGATING_TABLES = """
    SELECT constraint_schema, table_name FROM information_schema.referential_constraints
    WHERE unique_constraint_schema = @Schema AND referenced_table_name = @Name
      AND (delete_rule NOT IN ('RESTRICT', 'NO ACTION')
           OR update_rule NOT IN ('RESTRICT', 'NO ACTION'))
"""
_KEY_PARTS = """
    SELECT s.index_name, s.column_name, COALESCE({expression}, c.generation_expression), s.sub_part
    FROM information_schema.statistics s LEFT JOIN information_schema.columns c
      ON c.table_schema = @Schema AND c.table_name = @Name AND c.column_name = s.column_name
    WHERE s.table_schema = @Schema AND s.table_name = @Name AND NOT s.non_unique
    ORDER BY s.index_name, s.seq_in_index
"""
_FUNCTIONAL_INDEX_VERSION = (8, 0, 13)
_TRIGGER_VERSIONS = """
    SELECT trigger_name, created, action_statement FROM information_schema.triggers
    WHERE event_object_schema = @Schema AND event_object_table = @Name
"""
_COLUMNS = """
    SELECT column_name, column_type, character_set_name, collation_name, is_nullable = 'YES',
           extra LIKE '%VIRTUAL%' OR extra LIKE '%STORED%' OR extra LIKE '%PERSISTENT%'
    FROM information_schema.columns
    WHERE table_schema = COALESCE(@Schema, DATABASE()) AND table_name = @Name
    ORDER BY ordinal_position
"""
_INDEX_NAMES = """
    SELECT index_name FROM information_schema.statistics
    WHERE table_schema = COALESCE(@Schema, DATABASE()) AND table_name = @Name
"""


class MySql(DatabaseAdapter):
    title = "MySQL"
    example_connection_string = (
        "Server=erp.example;Port=3306;Database=erp;User ID=reader;Password=${ERP_PASSWORD}"
    )
    sqlalchemy_dialect = "mysql+pymysql"
    install_step = "pip install 'pymysql[rsa]'"
    syntax = Syntax(
        string=rf"""{BACKSLASH_STRING}|"(?:[^"\\]|""|\\.)*+\"""",
        quoted_name=BACKTICKED,
        line_comment=r"(?:#|--(?=[\x00-\x20\x7f]|\Z))[^\n]*",
        word=r"@@[\w.]+|[\w$]+",
        # Any other spelling of a user variable would silently read as NULL.
        parameter=r"@[\w$]+|@(?=['\"`])",
        refused_functions="get_lock|release_lock|release_all_locks|nextval|setval",
    )
    transient_errors = r"^\((1040|1053|1213|1927|2006|2013|4031),|Connection (refused|reset)"
    remedies: ClassVar[Mapping[str, str]] = {
        r"^\(1045,": "Check User ID and Password, and that the account allows this host.",
        r"^\((1044|1142|1143),": "Grant this login SELECT on the table.",
        r"^\(1046,": "Add Database=... to the ConnectionString.",
        r"^\(1205,": "Another session is holding the table. The next run tries again.",
        r"^\((1969|3024),": "If the query needs more time, raise CommandTimeout.",
        "SSL|TLS": "Check SslMode and SslCa against the server's certificate.",
    }
    repeatable_read_setting = ("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ", None)
    missing_grant = r"^\((1142|1143),"
    has_snapshots = True
    # The high bits of UUID_SHORT are the server's id and its start time.
    identity_query = "SELECT UUID_SHORT() >> 24, @@hostname, @@port, @@datadir, DATABASE()"
    tables_query = _TABLES
    readable_columns_query = _READABLE_COLUMNS
    constraints_query = _CONSTRAINTS
    propagating_tables_query = _PROPAGATING_TABLES
    trigger_versions_query = _TRIGGER_VERSIONS
    identifier_quotes = ("`", "`")
    capabilities = DialectCapabilities(max_binds=10_000)

    def read_options(self, pairs: Mapping[str, str]) -> dict[str, Any]:
        options: dict[str, Any] = translate_keys(pairs, _KEYS, _IGNORED_KEYS)
        if not options.get("host"):
            raise ConfigError("it names no server. Write Server=...;Database=...;User ID=...")
        options["host"], port = split_port(options["host"], ":")
        options["port"] = read_number("Port", port or options.get("port", "3306"))
        options["ssl_mode"] = read_tls_mode(options)
        return options

    @property
    def location(self) -> str:
        return f"{self.options['host']}:{self.options['port']}/{self.options.get('database', '')}"

    def connect(self) -> Any:
        import pymysql

        options = self.options
        seconds = math.ceil(self.timeout.total_seconds())
        return pymysql.connect(
            host=options["host"],
            port=options["port"],
            database=options.get("database"),
            user=options.get("user"),
            # As text, PyMySQL would send it in Latin-1.
            password=options.get("password", "").encode(),
            program_name=options.get("program_name", "coil-sync"),
            charset="utf8mb4",
            connect_timeout=self.connect_seconds,
            read_timeout=seconds + 1,
            write_timeout=seconds + 1,
            **build_tls_arguments(options, self.directory),
        )

    def open(self) -> None:
        self.session = self.connect()
        # Outside autocommit, a session keeps reading its first snapshot.
        self.session.autocommit(True)

    def apply_timeout(self) -> None:
        self.session._read_timeout = math.ceil(self.timeout.total_seconds()) + 1

    def list_transaction_settings(self, *, read_only: bool) -> list[Setting]:
        """No variable is local to a transaction here, so each is restored before its end."""
        seconds, defaults = math.ceil(self.timeout.total_seconds()), self._session_defaults
        # The server gives up on a stalled client by itself, which frees its locks.
        names = ["lock_wait_timeout", "net_write_timeout", "innodb_lock_wait_timeout"]
        variables: dict[str, object] = dict.fromkeys(names, seconds)
        if read_only:
            statement_seconds = self.statement_timeout.total_seconds()
            variables["max_statement_time"] = statement_seconds
            variables["max_execution_time"] = round(statement_seconds * 1000)
        else:
            modes = set(defaults["sql_mode"].split(",")) - _REFUSED_SQL_MODES | _REQUIRED_SQL_MODES
            variables["sql_mode"] = ",".join(sorted(modes))

        def build_assignments(values: Mapping[str, object]) -> str:
            return "SET " + ", ".join(
                f"{name} = '{values[name]}'" if name == "sql_mode" else f"{name} = {values[name]}"
                for name in variables
                if name in defaults
            )

        setting = (build_assignments(variables), build_assignments(defaults))
        return [("START TRANSACTION READ ONLY", None), setting] if read_only else [setting]

    @cached_property
    def _session_defaults(self) -> dict[str, str]:
        """MariaDB and MySQL each have only one of the two statement timeouts."""
        return dict(
            self.select_rows(
                "SHOW SESSION VARIABLES WHERE variable_name IN ('lock_wait_timeout', "
                "'net_write_timeout', 'innodb_lock_wait_timeout', 'max_statement_time', "
                "'max_execution_time', 'sql_mode', 'time_zone', 'system_time_zone')"
            )
        )

    def close(self) -> None:
        self.session.close()

    def interrupt(self) -> None:
        with closing(self.connect()) as other:
            other.cursor().execute("KILL %s", [self.session.thread_id()])

    def format_placeholder(self, parameter: Parameter, value: Value, position: int) -> str:
        return "%s"

    def escape_sql(self, sql: str) -> str:
        return sql.replace("%", "%%")

    def adapt_value(self, value: Value) -> object:
        return remove_zone(value)

    def read_pages(
        self, statement: Statement, values: Mapping[str, Value], fetch_size: int
    ) -> Generator[Page]:
        from coil_assets.databases.adapters.mysql_rows import PreparedQuery
        from coil_assets.databases.adapters.mysql_values import decode_rows

        with self.open_read_transaction():
            sql = self.session.cursor().mogrify(*self.bind(statement, values))
            query = PreparedQuery(self.session, sql)
            # The session can run nothing else while rows are arriving.
            prepared_types = list(map(self._describe_field, query.fields))
            names = [field.name for field in query.fields]
            query, instant_indexes = self._select_unix_times(query, sql, prepared_types)
            query.execute()
            prepared_types += [ColumnType(TypeCategory.INTEGER)] * len(instant_indexes)
            types = list(map(mysql_types.confirm_type, prepared_types, query.fields, strict=True))
            schema = self.build_schema(names, types[: len(names)])
            for packets in query.read_packets():
                columns = list(decode_rows(packets, query.fields, types))
                for index, unix_times in zip(instant_indexes, columns[len(names) :], strict=True):
                    offsets = types[index].utc_offsets
                    columns[index] = mark_later_instants(columns[index], unix_times, offsets)
                yield Page(pl.DataFrame(dict(zip(schema, columns, strict=False))), schema)

    def _select_unix_times(
        self, query: PreparedQuery, sql: str, types: Sequence[ColumnType]
    ) -> tuple[PreparedQuery, list[int]]:
        """A query that also selects the Unix time of the columns with the returned indexes."""
        from pymysql import MySQLError

        from coil_assets.databases.adapters.mysql_rows import PreparedQuery

        indexes = [index for index, own in enumerate(types) if len(own.utc_offsets) > 1]
        fields, quote = query.fields, self.quote_identifier
        stored = [index for index in indexes if fields[index].table_name and fields[index].org_name]
        columns = [f"{quote(fields[i].table_name)}.{quote(fields[i].org_name)}" for i in stored]
        attempts = [
            (indexes, wrap_with_unix_times, [quote(fields[index].name) for index in indexes]),
            (stored, add_unix_times, columns),
        ]
        # A derived table may be materialized, and cannot have two columns of one name.
        for selected, extend_sql, names in reversed(attempts) if stored == indexes else attempts:
            if not selected:
                continue
            try:
                extended = PreparedQuery(self.session, extend_sql(sql, names, self.syntax))
            except MySQLError:
                # The original is valid, and fails by itself if the connection is lost.
                continue
            if len(extended.fields) == len(fields) + len(selected):
                query.close()
                return extended, selected
            extended.close()
        return query, []

    def _describe_field(self, field: Any) -> ColumnType:
        """Only the catalogue has a column's full declaration, such as an ENUM's labels."""
        declaration = mysql_types.declare_field(field)
        if field.db and field.org_table:
            table = (field.db.decode(), field.org_table)
            if table not in self._declarations:
                self._declarations[table] = {
                    name: f"{own} CHARACTER SET {character_set}" if character_set else own
                    for name, own, character_set, *_ in self._select_columns(*table)
                }
            declaration = self._declarations[table].get(field.org_name, declaration)
        return self._add_utc_offsets(self.parse_type(declaration))

    @cached_property
    def _declarations(self) -> dict[tuple[str, str], dict[str, str]]:
        return {}

    def _select_columns(self, schema: str | None, name: str) -> list[tuple[Any, ...]]:
        return self.select_rows(_COLUMNS, Schema=schema, Name=name)

    def _add_utc_offsets(self, column_type: ColumnType) -> ColumnType:
        is_instant = column_type.declaration.startswith("timestamp")
        return replace(column_type, utc_offsets=self._utc_offsets) if is_instant else column_type

    @cached_property
    def _utc_offsets(self) -> UtcOffsets:
        """Of the session's zone, in which a TIMESTAMP is read and written."""

        def read_offsets(times: Sequence[int]) -> list[int]:
            offset = "TIMESTAMPDIFF(SECOND, '1970-01-01', FROM_UNIXTIME({0})) - {0}".format
            [(offsets,)] = self.select_rows(
                f"SELECT CONCAT_WS(',', {', '.join(map(offset, times))})"
            )
            return list(map(int, offsets.split(",")))

        zone = self._session_defaults["time_zone"]
        zone = self._session_defaults["system_time_zone"] if zone == "SYSTEM" else zone
        if re.fullmatch(r"UTC|[-+]\d\d:\d\d", zone):
            return ((0, read_offsets([86_400])[0]),)
        return find_utc_offsets(read_offsets, _LAST_TIMESTAMP)

    def create_table_writer(
        self, table: sa.TableClause, columns: Mapping[str, Column], keys: Sequence[str]
    ) -> TableWriter:
        from coil_assets.databases.adapters.mysql_writer import MySqlTableWriter

        return MySqlTableWriter(table, columns, keys, self.adapt_values)

    def list_key_parts(self, table: TableName) -> list[Row]:
        version = self.session.get_server_info()
        numbers = tuple(map(int, re.findall(r"\d+", version)))
        has_expressions = "MariaDB" not in version and numbers >= _FUNCTIONAL_INDEX_VERSION
        query = _KEY_PARTS.format(expression="s.expression" if has_expressions else "NULL")
        parts: list[Row] = []
        for index, column, sql, prefix in self.query(query, Schema=table.schema, Name=table.name):
            # MySQL's catalogue escapes an expression as if it were a string.
            expression = re.sub(r"\\([\\'])", r"\1", sql) if sql and has_expressions else sql
            part = expression or self.quote_identifier(column)
            parts.append(
                (index, f"LEFT({part}, {prefix})" if prefix else part, None, sql or prefix)
            )
        return parts

    def parse_type(self, declaration: str) -> ColumnType:
        return replace(mysql_types.parse_type(declaration), declaration=declaration)

    def declare_type(self, column_type: ColumnType, key_count: int, query: Query) -> str:
        declaration = mysql_types.declare_type(column_type, key_count)
        if column_type.engine == self.title and mysql_types.can_keep_declaration(
            column_type, key_count, lambda: "MariaDB" in query("SELECT VERSION()")[0][0]
        ):
            declaration = column_type.declaration
        if key_count and " CHARACTER SET " in declaration and "char(" in declaration:
            # A key compares exactly: in its letter case, and with its trailing spaces.
            collations = query(
                "SELECT collation_name FROM information_schema.collations "
                f"WHERE collation_name IN {_EXACT_COLLATIONS}"
            )
            collation = max((name for (name,) in collations), key=len)
            bare_declaration = declaration.partition(" CHARACTER SET ")[0]
            return f"{bare_declaration} CHARACTER SET utf8mb4 COLLATE {collation}"
        # Without NULL, a TIMESTAMP may get a default and an automatic update.
        return f"{declaration} NULL" if declaration.startswith("timestamp") else declaration

    def describe_column(self, name: str, declaration: str, source: ColumnType | None) -> Column:
        column = super().describe_column(name, declaration, source)
        # BOOLEAN is another name for TINYINT(1).
        if source and source.category is TypeCategory.BOOLEAN and "tinyint(1)" in declaration:
            return replace(column, type=replace(column.type, category=TypeCategory.BOOLEAN))
        return replace(
            column,
            special_values=mysql_types.build_special_pattern(column.type),
            ignores_case=column.category is TypeCategory.TEXT
            and not re.search(r"COLLATE \w+_(bin|cs)", declaration),
            compares_padding=not column.type.is_padded
            and bool(re.search(r"COLLATE \w+_(nopad|0900)_", declaration)),
        )

    def read_columns(
        self, connection: sa.Connection, table: sa.TableClause, sources: Mapping[str, ColumnType]
    ) -> list[Column]:
        columns = []
        for row in self._select_columns(table.schema, table.name):
            name, declaration, character_set, collation, is_nullable, is_generated = row
            if character_set:
                declaration += f" CHARACTER SET {character_set} COLLATE {collation}"
            column = self.describe_column(name, declaration, sources.get(name.lower()))
            columns.append(
                replace(
                    column,
                    type=self._add_utc_offsets(column.type),
                    nullable=bool(is_nullable),
                    is_generated=bool(is_generated),
                )
            )
        return columns

    def list_index_names(self, connection: sa.Connection, table: sa.TableClause) -> list[str]:
        rows = self.select_rows(_INDEX_NAMES, Schema=table.schema, Name=table.name)
        return [name for (name,) in rows]

    def adapt_values(self, values: pl.Series, column: Column) -> list[Any]:
        local_values = remove_offsets(values) if column.type.utc_offsets else values
        return super().adapt_values(local_values, column)

    def build_alter_column(self, table: str, column: str, declaration: str) -> str:
        return f"ALTER TABLE {table} MODIFY {column} {declaration}"

    def get_server_state(self) -> ServerState:
        [(local, utc)] = self.query("SELECT NOW(6), UTC_TIMESTAMP(6)")
        return ServerState.from_clocks(local, utc, self._open_transactions())

    def _open_transactions(self) -> frozenset[str] | None:
        from pymysql import MySQLError

        with closing(self.session.cursor()) as cursor:
            # Finding our own transaction and query in the list proves that it is fresh.
            cursor.execute("START TRANSACTION WITH CONSISTENT SNAPSHOT")
            try:
                for seconds in _REFRESH_WAITS:
                    time.sleep(seconds)
                    # A transaction's id changes at its first write; its thread and start do not.
                    cursor.execute(
                        "SELECT CONCAT(trx_mysql_thread_id, ' ', trx_started), "
                        "trx_mysql_thread_id = CONNECTION_ID(), LOCATE(%s, trx_query) "
                        "FROM information_schema.innodb_trx",
                        [uuid4().hex],
                    )
                    transactions = cursor.fetchall()
                    if any(is_fresh for _, _, is_fresh in transactions):
                        break
            except MySQLError as error:
                if error.args[0] != _NEEDS_PRIVILEGE:
                    raise
                self.session.rollback()
                return None
        self.session.rollback()
        return frozenset(name for name, is_ours, _ in transactions if not is_ours)

    def is_replica(self) -> bool:
        return self.query("SELECT @@global.read_only") not in ([(0,)], [("OFF",)])

    def get_monitoring_grant(self) -> str:
        [(account,)] = self.query("SELECT CURRENT_USER()")
        user, _, host = account.rpartition("@")
        return f"GRANT PROCESS ON *.* TO '{user}'@'{host}'"
