"""PostgreSQL, through psycopg."""

import logging
import re
from collections.abc import Generator, Mapping, Sequence
from dataclasses import replace
from datetime import timedelta, timezone
from typing import TYPE_CHECKING, Any, ClassVar

import polars as pl

from coil_assets.databases.adapters import postgresql_types
from coil_assets.databases.adapters.base import DatabaseAdapter, Query, ServerState, Setting
from coil_assets.databases.adapters.capabilities import DialectCapabilities
from coil_assets.databases.adapters.postgresql_rows import stream_frames
from coil_assets.databases.adapters.postgresql_values import (
    MoneyFormat,
    decode_values,
    encode_values,
    get_normalizer,
    pad_to_scale,
)
from coil_assets.databases.columns import Column
from coil_assets.databases.connection_string import translate_keys
from coil_assets.databases.pages import Page
from coil_assets.databases.sql.statement import Lowest, Parameter, Statement, Value
from coil_assets.databases.sql.tokens import BACKSLASH_STRING, STRING, Syntax
from coil_assets.databases.text_values import to_text
from coil_assets.databases.types import ColumnType
from coil_assets.errors import ConfigError

if TYPE_CHECKING:
    import sqlalchemy as sa

    from coil_assets.databases.adapters.table_writer import TableWriter

# After a refused batch the driver logs a warning, which Python would print above our own message.
logging.getLogger("psycopg").addHandler(logging.NullHandler())

_KEYS = {
    "host": ["Host", "Server"],
    "port": ["Port"],
    "dbname": ["Database", "DB"],
    "user": ["Username", "User Id", "UID"],
    "password": ["Password", "PWD", "PSW"],
    "passfile": ["Passfile"],
    "search_path": ["Search Path"],
    "timezone": ["Timezone"],
    "client_encoding": ["Client Encoding"],
    "encoding": ["Encoding"],
    "options": ["Options"],
    "connect_timeout": ["Timeout"],
    "application_name": ["Application Name"],
    "target_session_attrs": ["Target Session Attributes"],
    "sslmode": ["SSL Mode"],
    "sslrootcert": ["Root Certificate"],
    "sslcert": ["SSL Certificate"],
    "sslkey": ["SSL Key"],
    "sslpassword": ["SSL Password"],
    "channel_binding": ["Channel Binding"],
    "require_auth": ["Require Auth"],
    "gssencmode": ["GSS Encryption Mode"],
    "krbsrvname": ["Kerberos Service Name"],
}
# Npgsql itself ignores Trust Server Certificate; SSL Mode decides what is verified.
_IGNORED_KEYS = [
    "Command Timeout", "Trust Server Certificate", "Include Error Detail", "Keepalive",
    "Tcp Keepalive", "Max Auto Prepare", "No Reset On Close", "Multiplexing",
    "Integrated Security",
]  # fmt: skip
# Options that libpq is not options.
_SESSION_OPTIONS = ("search_path", "timezone")
_ENCODING_OPTIONS = ("client_encoding", "encoding")
# The forms of text that this adapter reads and writes. None of them changes what a query means.
_FORMAT_SETTINGS = {
    # The guard and the literals both read a backslash as itself.
    "standard_conforming_strings": "on",
    # This leaves the order of day and month for input as it is.
    "DateStyle": "ISO",
    "IntervalStyle": "postgres",
    "extra_float_digits": "3",
    "bytea_output": "hex",
    "array_nulls": "on",
    "xmloption": "content",
}
_WIDE_TABLE_COLUMNS = 100
_FIRST_USER_OID = 16_384

# Unlike pg_stat_activity.xact_start, pg_locks is open to every role. A transaction holds its
# virtual id from BEGIN; a prepared one has no backend, only its real id.
_OPEN_TRANSACTIONS = """
    SELECT coalesce(l.virtualxid, l.transactionid::text)
    FROM pg_locks l LEFT JOIN pg_stat_activity a USING (pid)
    WHERE l.locktype IN ('virtualxid', 'transactionid') AND l.mode = 'ExclusiveLock' AND l.granted
      AND (l.pid IS NULL OR (l.pid <> pg_backend_pid() AND a.datname = current_database()
                             AND a.usesysid IS NOT NULL))
    UNION SELECT virtualtransaction FROM pg_locks WHERE pid IS NULL AND locktype = 'transactionid'
"""
_TABLES = """
    SELECT n.nspname AS table_schema, c.relname AS table_name, c.relkind IN ('v', 'm') AS is_view
    FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT c.relispartition
      AND CASE WHEN @Schema IS NULL
               THEN n.nspname = ANY (current_schemas(false)) AND pg_table_is_visible(c.oid)
               ELSE lower(n.nspname) = lower(@Schema) END
"""
_READABLE_COLUMNS = """
    SELECT n.nspname, c.relname, c.relkind IN ('v', 'm'), pg_table_is_visible(c.oid), a.attname,
           CASE WHEN t.typtype = 'd' THEN format_type(t.typbasetype, t.typtypmod)
                ELSE format_type(a.atttypid, a.atttypmod) END,
           a.attnum
    FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
    JOIN pg_attribute a ON a.attrelid = c.oid JOIN pg_type t ON t.oid = a.atttypid
    WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT c.relispartition
      AND a.attnum > 0 AND NOT a.attisdropped AND n.nspname !~ '^(pg_|information_schema$)'
      AND has_schema_privilege(n.oid, 'USAGE') AND has_column_privilege(c.oid, a.attnum, 'SELECT')
"""
_CONSTRAINTS = """
    WITH tables AS (
        SELECT c.oid, n.nspname, c.relname
        FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
        WHERE n.nspname = @Schema AND (@Name IS NULL OR c.relname = @Name)
    ), actions (code, name) AS (
        VALUES ('a', 'NO ACTION'), ('r', 'RESTRICT'), ('c', 'CASCADE'), ('n', 'SET NULL'),
               ('d', 'SET DEFAULT')
    )
    SELECT t.nspname, t.relname, i.indexrelid::text, CASE WHEN i.indisprimary THEN 'P' ELSE 'U' END,
           a.attname, NULL, NULL, NULL, NULL, NULL, NOT i.indimmediate, k.position
    FROM tables t JOIN pg_index i ON i.indrelid = t.oid
    CROSS JOIN unnest(i.indkey) WITH ORDINALITY k (attnum, position)
    LEFT JOIN pg_attribute a ON a.attrelid = t.oid AND a.attnum = k.attnum
    WHERE i.indisunique AND i.indpred IS NULL AND k.position <= i.indnkeyatts
    UNION ALL
    SELECT t.nspname, t.relname, f.conname, 'F', a.attname, pn.nspname, p.relname, pa.attname,
           d.name, u.name, f.condeferrable, k.position
    FROM tables t JOIN pg_constraint f ON f.conrelid = t.oid AND f.contype = 'f'
    CROSS JOIN unnest(f.conkey, f.confkey) WITH ORDINALITY k (attnum, parent_attnum, position)
    JOIN pg_attribute a ON a.attrelid = t.oid AND a.attnum = k.attnum
    JOIN pg_attribute pa ON pa.attrelid = f.confrelid AND pa.attnum = k.parent_attnum
    JOIN pg_class p ON p.oid = f.confrelid JOIN pg_namespace pn ON pn.oid = p.relnamespace
    JOIN actions d ON d.code = f.confdeltype::text JOIN actions u ON u.code = f.confupdtype::text
    WHERE f.conparentid = 0
"""
_PROPAGATING_TABLES = """
    SELECT n.nspname, c.relname
    FROM pg_constraint f JOIN pg_class c ON c.oid = f.conrelid
    JOIN pg_namespace n ON n.oid = c.relnamespace
    JOIN pg_class p ON p.oid = f.confrelid JOIN pg_namespace pn ON pn.oid = p.relnamespace
    WHERE pn.nspname = @Schema AND p.relname = @Name AND f.conparentid = 0
      AND (f.confdeltype NOT IN ('a', 'r') OR f.confupdtype NOT IN ('a', 'r'))
"""
_TRIGGER_VERSIONS = """
    SELECT t.oid, pg_get_triggerdef(t.oid), t.tgenabled::text, p.prosrc
    FROM pg_trigger t JOIN pg_proc p ON p.oid = t.tgfoid JOIN pg_class c ON c.oid = t.tgrelid
    JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE n.nspname = @Schema AND c.relname = @Name AND NOT t.tgisinternal
"""
_ROW_SECURITY = """
    SELECT 1 FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE n.nspname = @Schema AND c.relname = @Name AND row_security_active(c.oid)
"""
_INHERITANCE = """
    SELECT n.nspname, c.relname, pn.nspname, p.relname, EXISTS (
        SELECT FROM pg_attribute
        WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped AND attname NOT IN (
            SELECT attname FROM pg_attribute WHERE attrelid = p.oid))
    FROM pg_inherits JOIN pg_class c ON c.oid = inhrelid JOIN pg_class p ON p.oid = inhparent
    JOIN pg_namespace n ON n.oid = c.relnamespace JOIN pg_namespace pn ON pn.oid = p.relnamespace
    WHERE c.relkind IN ('r', 'f') AND NOT c.relispartition
"""
# Servers before 15 have no indnullsnotdistinct.
_KEY_PARTS = """
    SELECT i.indexrelid, format(CASE WHEN equates_nulls THEN 'quote_nullable(%s)' ELSE '%s' END,
               coalesce(pg_get_expr(g.adbin, g.adrelid),
                        pg_get_indexdef(i.indexrelid, k.position::int, false))),
           pg_get_expr(i.indpred, i.indrelid), k.attnum = 0 OR g.oid IS NOT NULL OR equates_nulls
    FROM pg_class t JOIN pg_namespace n ON n.oid = t.relnamespace
    JOIN pg_index i ON i.indrelid = t.oid
    CROSS JOIN coalesce((to_jsonb(i) ->> 'indnullsnotdistinct')::boolean, false) equates_nulls
    CROSS JOIN unnest(i.indkey) WITH ORDINALITY k (attnum, position)
    LEFT JOIN pg_attribute a ON a.attrelid = t.oid AND a.attnum = k.attnum AND a.attgenerated <> ''
    LEFT JOIN pg_attrdef g ON g.adrelid = t.oid AND g.adnum = a.attnum
    WHERE n.nspname = @Schema AND t.relname = @Name AND i.indisunique
      AND k.position <= i.indnkeyatts
    ORDER BY i.indexrelid, k.position
"""
# The declaration of each type in @Types, or of a domain's base type.
_DECLARATIONS = """
    WITH RECURSIVE types (position, oid, modifier) AS (
        SELECT position, oid, modifier
        FROM unnest(@Types::oid[], @Modifiers::int[]) WITH ORDINALITY t (oid, modifier, position)
        UNION ALL
        SELECT position, typbasetype, typtypmod FROM types JOIN pg_type USING (oid)
        WHERE typtype = 'd'
    )
    SELECT format_type(oid, modifier) FROM types JOIN pg_type USING (oid)
    WHERE typtype <> 'd' ORDER BY position
"""
# A view's computed column is not updatable, though its others are.
_COLUMNS = """
    SELECT attname, atttypid, atttypmod, attnotnull, attidentity = 'a', attgenerated <> '' OR (
        NOT pg_column_is_updatable(attrelid, attnum, true)
        AND bool_or(pg_column_is_updatable(attrelid, attnum, true)) OVER ())
    FROM pg_attribute WHERE attrelid = @Table::regclass AND attnum > 0 AND NOT attisdropped
    ORDER BY attnum
"""
_INDEX_NAMES = """
    SELECT relname FROM pg_index JOIN pg_class ON oid = indexrelid WHERE indrelid = @Table::regclass
"""


class PostgreSql(DatabaseAdapter):
    title = "PostgreSQL"
    example_connection_string = (
        "Host=erp.example;Port=5432;Database=erp;Username=reader;Password=${ERP_PASSWORD}"
    )
    sqlalchemy_dialect = "postgresql+psycopg"
    syntax = Syntax(
        string=rf"[eE]{BACKSLASH_STRING}|{STRING}|(?P<tag>\$(?:[^\W\d]\w*)?\$).*?(?P=tag)",
        word=r"@@|\w[\w$]*",
        nested_comments=True,
        refused_functions=r"nextval|setval|set_config|dblink_exec|lo_(?!get)\w+|query_to_xml\w*"
        r"|pg_(try_)?advisory\w+|pg_(terminate|cancel)_backend|pg_(notify|reload_conf|switch_wal)"
        r"|pg_stat_reset\w*|pg_(create|drop)_\w+|pg_logical_\w+",
    )
    transient_errors = (
        "Connection refused|closed the connection|Connection reset|starting up|shutting down"
        "|recovery mode|too many clients|deadlock detected|conflict with recovery"
        "|terminating connection|connection is (closed|lost)"
    )
    remedies: ClassVar[Mapping[str, str]] = {
        'relation ".*" does not exist': "Name the table's schema, or add Search Path=... to the "
        "ConnectionString.",
        "authentication failed|no password": "Check Username and Password.",
        "permission denied": "Grant this login USAGE on the schema and SELECT on the table.",
        "statement timeout": "If the query needs more time, raise CommandTimeout.",
        "SSL|certificate": "Check SSL Mode and Root Certificate against the server's certificate.",
        "invalid byte sequence": "Name the database's real encoding, such as Client "
        "Encoding=LATIN1, in the ConnectionString.",
        "lock timeout": "Another session is holding the table. The next run tries again.",
    }
    repeatable_read_setting = ("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ", None)
    missing_grant = "permission denied"
    has_snapshots = True
    # A clone has the original's system identifier, but not its start time.
    identity_query = """
        SELECT extract(epoch FROM pg_postmaster_start_time())::text, current_setting('port'),
               current_database(), current_schemas(false)::text
    """
    tables_query = _TABLES
    readable_columns_query = _READABLE_COLUMNS
    constraints_query = _CONSTRAINTS
    propagating_tables_query = _PROPAGATING_TABLES
    inheritance_query = _INHERITANCE
    key_parts_query = _KEY_PARTS
    trigger_versions_query = _TRIGGER_VERSIONS
    row_security_query = _ROW_SECURITY
    binds_arrays = True
    capabilities = DialectCapabilities(
        max_binds=30_000, batch_rows=10_000, folds_names=True, max_identifier_bytes=63
    )

    # Read from the server along with the first column that needs it.
    _money_format = MoneyFormat(2, ".")
    # By oid and modifier. These never change, and their query costs as much as a small read.
    _built_in_declarations: dict[tuple[int, int], str] = {}  # noqa: RUF012 - replaced, not mutated

    def read_options(self, pairs: Mapping[str, str]) -> dict[str, Any]:
        options = translate_keys(pairs, _KEYS, _IGNORED_KEYS)
        if not options.get("host"):
            raise ConfigError("it names no server. Write Host=...;Database=...;Username=...")
        if options["host"].count(":") == 1 and "," not in options["host"]:
            options["host"], options["port"] = options["host"].split(":")
        if "sslmode" in options:
            options["sslmode"] = options["sslmode"].lower().replace("-", "").replace("fy", "fy-")
        for key in ("channel_binding", "gssencmode", "target_session_attrs"):
            if key in options:
                options[key] = options[key].lower()
        for key in ("sslrootcert", "sslcert", "sslkey", "passfile"):
            if options.get(key, "system") != "system":
                options[key] = str(self.directory / options[key])
        return options

    @property
    def location(self) -> str:
        options = {"port": "5432", "dbname": self.options.get("user", ""), **self.options}
        schemas = f" ({options['search_path']})" if "search_path" in options else ""
        return f"{options['host']}:{options['port']}/{options['dbname']}{schemas}"

    def connect(self) -> Any:
        connection = self._connect_with_encoding("UTF8")
        # Any other server converts its text to UTF-8 by itself.
        if connection.info.parameter_status("server_encoding") == "SQL_ASCII":
            encodings = (self.options.get(key, "SQL_ASCII") for key in _ENCODING_OPTIONS)
            if encoding := next((name for name in encodings if name.upper() != "SQL_ASCII"), None):
                connection.close()
                return self._connect_with_encoding(encoding)
        return connection

    def _connect_with_encoding(self, encoding: str) -> Any:
        import psycopg

        defaults = {"connect_timeout": self.connect_seconds, "application_name": "coil-sync"}
        options: dict[str, Any] = {
            key: value
            for key, value in (defaults | self.options).items()
            if key not in _SESSION_OPTIONS + _ENCODING_OPTIONS
        }
        # A prepared statement would outlive its transaction.
        return psycopg.connect(
            **options, client_encoding=encoding, keepalives_idle=30, prepare_threshold=None
        )

    def open(self) -> None:
        self.session = self.connect()
        self.session.read_only = True

    def close(self) -> None:
        self.session.close()

    def interrupt(self) -> None:
        self.session.cancel_safe(timeout=self.connect_seconds)

    def list_transaction_settings(self, *, read_only: bool) -> list[Setting]:
        from psycopg.sql import quote

        settings = {
            **_FORMAT_SETTINGS,
            "lock_timeout": _format_milliseconds(self.timeout),
            # A backend that is sending to a stalled client ignores every other timeout.
            "tcp_user_timeout": _format_milliseconds(self.timeout),
            **{key: value for key, value in self.options.items() if key in _SESSION_OPTIONS},
        }
        if read_only:
            settings["statement_timeout"] = _format_milliseconds(self.statement_timeout)
        rows = ", ".join(f"('{name}', {quote(value)})" for name, value in settings.items())
        sql = (
            f"SELECT set_config(name, value, true) FROM (VALUES {rows}) AS settings (name, value) "
            "WHERE current_setting(name, true) IS NOT NULL"
        )
        return [(sql, None)]

    def format_placeholder(self, parameter: Parameter, value: Value, position: int) -> str:
        return "%s::text" if parameter.is_null_test else "%s"

    def escape_sql(self, sql: str) -> str:
        return sql.replace("%", "%%")

    def read_pages(
        self, statement: Statement, values: Mapping[str, Value], fetch_size: int
    ) -> Generator[Page]:
        # COPY takes no parameters, so psycopg writes the values in.
        sql = statement.render(values, _format_literal)
        with self.open_read_transaction():
            # The locks that this takes keep the types as they are until COPY has run.
            empty_result = self.session.execute(f"SELECT * FROM ({sql}\n) AS query LIMIT 0")
            fields, result = empty_result.description or [], empty_result.pgresult
            declarations = self._read_declarations(
                [(result.ftype(index), result.fmod(index)) for index in range(len(fields))]
            )
            schema = self.build_schema(
                [field.name for field in fields], list(map(self.parse_type, declarations))
            )

            def decode_column(text: pl.Series) -> pl.Series:
                return decode_values(text, schema[text.name], self._money_format)

            for rows in stream_frames(self.session, sql, schema, decode_column):
                yield Page(rows, schema)

    def _read_declarations(self, types: Sequence[tuple[int, int]]) -> list[str]:
        """Each type is an oid and a modifier."""
        if all(pair in self._built_in_declarations for pair in types):
            return [self._built_in_declarations[pair] for pair in types]
        oids, modifiers = (
            "{" + ",".join(str(pair[index]) for pair in types) + "}" for index in (0, 1)
        )
        rows = self.select_rows(_DECLARATIONS, Types=oids, Modifiers=modifiers)
        declarations = [declaration for (declaration,) in rows]
        if {"money", "money[]"} & set(declarations):
            [(scale, zero)] = self.select_rows("SELECT scale(0::money::numeric), 0::money::text")
            mark = re.search("0(.)0", zero)
            self._money_format = MoneyFormat(scale, mark[1] if mark else ".")
        self._built_in_declarations = self._built_in_declarations | {
            pair: declaration
            for pair, declaration in zip(types, declarations, strict=True)
            if pair[0] < _FIRST_USER_OID
        }
        return declarations

    def parse_type(self, declaration: str) -> ColumnType:
        column_type = replace(postgresql_types.parse_type(declaration), declaration=declaration)
        is_money = declaration == "money"
        return replace(column_type, scale=self._money_format.scale) if is_money else column_type

    def declare_type(self, column_type: ColumnType, key_count: int, query: Query) -> str:
        from psycopg.sql import quote

        if column_type.engine == self.title:
            # A user's own type, or an extension's, may be missing here.
            name = quote(column_type.declaration)
            if postgresql_types.is_standard(column_type) or query(
                f"SELECT 1 FROM pg_type WHERE oid = to_regtype({name}) AND typtype <> 'p'"
            ):
                return column_type.declaration
        return postgresql_types.declare_type(column_type)

    def describe_column(self, name: str, declaration: str, source: ColumnType | None) -> Column:
        column = super().describe_column(name, declaration, source)
        return replace(
            column,
            special_values=postgresql_types.build_special_pattern(column.type),
            normalize=get_normalizer(column.type),
            ignores_case=declaration.endswith("citext"),
            compares_padding=not column.type.is_padded,
            compares_scale=column.type.is_unscaled_number and (not source or source.keeps_scale),
        )

    def read_columns(
        self, connection: sa.Connection, table: sa.TableClause, sources: Mapping[str, ColumnType]
    ) -> list[Column]:
        rows = self.select_rows(_COLUMNS, Table=self._quote_table(table))
        declarations = self._read_declarations([(row[1], row[2]) for row in rows])
        return [
            replace(
                self.describe_column(name, declaration, sources.get(name.lower())),
                nullable=not is_required,
                is_insert_only=is_identity,
                is_generated=is_generated,
            )
            for (name, _, _, is_required, is_identity, is_generated), declaration in zip(
                rows, declarations, strict=True
            )
        ]

    def list_index_names(self, connection: sa.Connection, table: sa.TableClause) -> list[str]:
        return [name for (name,) in self.select_rows(_INDEX_NAMES, Table=self._quote_table(table))]

    def _quote_table(self, table: sa.TableClause) -> str:
        return ".".join(map(self.quote_identifier, filter(None, [table.schema, table.name])))

    def get_table_options(self, column_count: int) -> dict[str, Any]:
        # By default, a wide row's short texts move to a TOAST table, which is slow to read.
        is_wide = column_count > _WIDE_TABLE_COLUMNS
        return {"postgresql_with": {"toast_tuple_target": 8160}} if is_wide else {}

    def adapt_values(self, values: pl.Series, column: Column) -> list[Any]:
        # Text has no type of its own here, so it takes the column's.
        return to_text(self._encode_values(values, column)).to_list()

    def get_parameter_type(self, column: Column) -> str:
        return column.type.declaration

    def format_array(self, values: pl.Series, column: Column) -> str:
        text = to_text(self._encode_values(values, column))
        # No stored text has a NUL, and no query may.
        escaped = text.str.replace_many(["\\", '"', "\x00"], ["\\\\", '\\"', ""])
        return '{"' + str(escaped.str.join('","').item()) + '"}'

    def _encode_values(self, values: pl.Series, column: Column) -> pl.Series:
        if column.type.is_unscaled_number:
            return pad_to_scale(values, column.source_type)
        return encode_values(values, column.type, self._money_format)

    def create_table_writer(
        self, table: sa.TableClause, columns: Mapping[str, Column], keys: Sequence[str]
    ) -> TableWriter:
        from coil_assets.databases.adapters.postgresql_writer import PostgresTableWriter

        return PostgresTableWriter(table, columns, keys, self.adapt_values, self._encode_values)

    def fold_case(self, name: str) -> str:
        return name.lower()

    def get_server_state(self) -> ServerState:
        [(now, offset)] = self.query("SELECT now(), extract(timezone FROM now())::int")
        others = None if self.is_replica() else self.query_transaction_ids(_OPEN_TRANSACTIONS)
        return ServerState(now.astimezone(timezone(timedelta(seconds=offset))), others)

    def is_replica(self) -> bool:
        return self.query("SELECT pg_is_in_recovery()") == [(True,)]


def _format_milliseconds(duration: timedelta) -> str:
    return str(duration // timedelta(milliseconds=1))


def _format_literal(parameter: Parameter, value: Value) -> str:
    from psycopg.sql import quote

    return "'-infinity'::timestamp" if isinstance(value, Lowest) else f" {quote(value)} "
