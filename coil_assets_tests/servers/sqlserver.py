"""A stand-in for SQL Server: real ODBC drivers log in and query over TDS and TLS.

pysqlbridge evaluates the T-SQL. It shows what a driver does, never what SQL Server would do:
rowversions, open transactions, triggers and permissions are whatever a test sets here.
"""

import re
import socket
import sys
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from threading import Thread

import pytest
from pysqlbridge.certificate import Certificate
from pysqlbridge.logins import Login, LoginStore, hash_password
from pysqlbridge.server import BridgeServer
from pysqlbridge.tds import result as wire
from pysqlbridge.tds.result import Column, QueryError, QueryResult

from coil_assets_tests.servers import tds
from coil_assets_tests.servers.database import TemporaryDatabase
from coil_assets_tests.servers.process import MissingProgramError
from coil_assets_tests.servers.tsql import StoredTable, Transaction

PASSWORD = "scratch-secret"
_SESSION_VIEWS = {
    "dm_tran_active_transactions": "transaction_id bigint, transaction_type int",
    "dm_tran_session_transactions": "transaction_id bigint, session_id int",
    "dm_tran_database_transactions": "transaction_id bigint, database_id int",
}


def find_odbc_driver(name):
    """`FreeTDS` as it is registered, or the path of `Microsoft`'s library in its wheel."""
    import pyodbc

    if sys.platform == "win32":
        if name == "FreeTDS":
            pytest.skip("FreeTDS is tested on Linux")
        # Windows' driver manager takes no path.
        return "ODBC Driver 18 for SQL Server"
    if name == "FreeTDS":
        if name not in pyodbc.drivers():
            raise MissingProgramError(
                "FreeTDS is not installed. Install it: apt-get install tdsodbc"
            )
        return name
    wheel = find_spec("mssql_python_odbc")
    directory = Path(wheel.origin).parent if wheel else Path()
    for library in directory.glob("libs/linux/debian_ubuntu/*/lib/libmsodbcsql-*"):
        return str(library)
    raise MissingProgramError("Microsoft's driver is missing: pip install mssql-python-odbc")


class _Server(BridgeServer):
    """Hangs up when it closes. A driver would otherwise wait for it for ever as Python exits."""

    def __init__(self, *arguments, **options):
        self._clients = []
        super().__init__(*arguments, **options)

    def process_request(self, request, client_address):
        self._clients.append(request)
        super().process_request(request, client_address)

    def server_close(self):
        for client in self._clients:
            with suppress(OSError):
                client.shutdown(socket.SHUT_RDWR)
        super().server_close()


class SqlServerStandIn:
    """A context manager with one database."""

    def __init__(self, certificates, password=PASSWORD):
        issued = certificates.server_certificate
        certificate = Certificate(issued.cert_chain_pems[0].bytes(), issued.private_key_pem.bytes())
        logins = LoginStore([Login("reader", hash_password(password, iterations=1), hashed=True)])
        self._server = _Server("127.0.0.1", 0, certificate, self._handle_request, logins=logins)
        self.port = self._server.address[1]
        self._prepared = []
        self.tables = {}
        # Each statement that arrived, with the declarations and the values of its parameters.
        self.received = []
        self.last_row_version = 0
        # The lowest rowversion in a transaction that has not committed.
        self.uncommitted_row_version = None
        self.may_view_server_state = True
        # By a pattern in a statement: a function that gives its result.
        self.scripted = {}
        # Set when a driver asks to cancel a statement.
        self.cancellation = tds.cancellation
        self.cancellation.clear()
        # By a pattern in a write: takes its `tds.RowCounts` and parameters, and gives the reply.
        self.triggers = {}
        # Patterns of the statements that roll the transaction back, whatever their reply.
        self.silent_rollbacks = []
        # The base object of each synonym.
        self.synonyms = {}
        # Name, server and database of a query's columns, as the server would describe them.
        self.column_sources = []
        for name, columns in _SESSION_VIEWS.items():
            self.create_table(name, columns)

    def __enter__(self):
        Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def get_database(self, driver):
        import pyodbc

        driver = find_odbc_driver(driver)
        login = f"UID=reader;PWD={PASSWORD};TrustServerCertificate=yes"
        odbc = f"Driver={driver};Server=127.0.0.1,{self.port};{login}"
        return TemporaryDatabase(
            "SqlServer",
            f"Data Source=tcp:127.0.0.1,{self.port};Initial Catalog=erp;User ID=reader;"
            f"Password={PASSWORD};Encrypt=True;TrustServerCertificate=True;Driver={driver}",
            f"mssql+pyodbc://reader:{PASSWORD}@127.0.0.1:{self.port}/erp"
            f"?driver={driver}&TrustServerCertificate=yes",
            lambda: pyodbc.connect(odbc),
            "?",
            self.port,
        )

    def upsert_row(self, table_name, **values):
        """Insert a row, or replace the one with the same first column. It gets a rowversion."""
        table = self.tables[table_name.lower()]
        merged = {name.lower(): value for name, value in values.items()}
        self.last_row_version += 1
        merged.setdefault("rowversion", self.last_row_version.to_bytes(8))
        key = table.columns[0].name.lower()
        table.rows = [*(row for row in table.rows if row.get(key) != merged.get(key)), merged]

    def create_table(self, name, columns):
        self.tables[name.lower()] = StoredTable.from_sql(name, columns)

    def _handle_request(self, request):
        procedure, arguments = (request.procedure or "").lower(), request.arguments
        if "sp_datatype_info" in request.sql:
            sql_type = arguments[0] if procedure else int(re.search(r" (-?\d+)", request.sql)[1])
            return (
                tds.ProcedureReply(_build_type_info(sql_type))
                if procedure
                else _build_type_info(sql_type)
            )
        handle = None
        match procedure:
            case "":
                return self._run(request, request.sql)
            case "run":
                result = self._run(request, *arguments)
            case "sp_prep_exec":
                _, declarations, sql, *values = arguments
                self._prepared.append((sql, declarations))
                handle, result = len(self._prepared), self._run(request, sql, declarations, *values)
            case "sp_execute":
                result = self._run(request, *self._prepared[arguments[0] - 1], *arguments[1:])
            case "sp_unprepare":
                result = QueryResult([], [])
            case _:
                raise QueryError(f"Could not find stored procedure '{procedure}'.", number=2812)
        return tds.ProcedureReply(result, handle)

    def _run(self, request, sql, declarations=None, *values):
        self.received.append((sql, declarations, values))
        if any(re.search(pattern, sql) for pattern in self.silent_rollbacks):
            self._execute(request.session, "ROLLBACK", {})
        for pattern, answer in self.scripted.items():
            if re.search(pattern, sql):
                return answer()
        if "MIN_ACTIVE_ROWVERSION" in sql:
            lowest = self.uncommitted_row_version or self.last_row_version + 1
            return QueryResult([Column("", wire.Binary(8))], [[lowest.to_bytes(8)]])
        if "sys.dm_tran" in sql and not self.may_view_server_state:
            raise QueryError("VIEW SERVER STATE permission was denied.", number=300)
        if "dm_exec_describe_first_result_set" in sql:
            columns = [Column(name, wire.NVarChar(128)) for name in "abcd"]
            return QueryResult(columns, [[*source, "erp"] for source in self.column_sources])
        if "transaction_isolation_level" in sql or "sys.system_views" in sql:
            name = "dm_exec_sessions" if "system_views" in sql else "READ COMMITTED"
            return QueryResult([Column("name", wire.NVarChar(128))], [[name]])
        parameters = dict(zip(re.findall(r"@\w+", declarations or ""), values, strict=True))
        return self._execute(request.session, sql, parameters)

    def _execute(self, session, sql, parameters):
        transaction = session.setdefault("work", Transaction(self.tables, self.synonyms, session))
        if ending := re.match(r"(?:IF @@TRANCOUNT > 0 )?(COMMIT|ROLLBACK)", sql):
            transaction.commit() if ending[1] == "COMMIT" else transaction.roll_back()
            return QueryResult([], [])
        reply = transaction.execute(sql, parameters)
        for pattern, fire_trigger in self.triggers.items():
            if re.search(pattern, sql) and (reply := fire_trigger(reply, parameters)).error:
                transaction.roll_back()
        return reply


def _build_type_info(sql_type):
    """pyodbc asks how long each type may be. A timestamp of 27 characters has seven decimals."""
    names = ["DATA_TYPE", "COLUMN_SIZE", *(f"unused{number}" for number in range(17))]
    columns = [Column("TYPE_NAME", wire.NVarChar(30)), *(Column(n, wire.Integer(4)) for n in names)]
    size = {93: 27, -9: 4000}.get(sql_type, 8000)
    return QueryResult(columns, [["any", sql_type, size, *[None] * 17]])
