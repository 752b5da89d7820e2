"""A stand-in for Oracle: the real driver talks to seerdb, which runs the SQL on PostgreSQL.

It shows what the driver does, never what Oracle would do.
"""

import os
import re
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from coil_assets_tests.servers.database import TemporaryDatabase
from coil_assets_tests.servers.postgresql import PostgresServer, list_debian_bin_directories
from coil_assets_tests.servers.process import MissingProgramError, Server

PASSWORD = "scratch-secret"
ODD_PASSWORD = "p@:/#%;{}'\"=$ ü1"
_PROGRAMS = "COIL_SYNC_TEST_POSTGRES16_BIN"
# What seerdb would otherwise take from the orafce extension.
_PREPARATION = """
    CREATE SCHEMA oracle;
    CREATE DOMAIN oracle.date AS timestamp(0);
    CREATE VIEW oracle.dual AS SELECT varchar 'X' AS dummy;
    CREATE FUNCTION oracle.sys_extract_utc(anyelement) RETURNS timestamp LANGUAGE sql
        AS $$ SELECT CAST($1 AS timestamptz) AT TIME ZONE 'UTC' $$;
    ALTER ROLE postgres SET check_function_bodies = off
"""


@contextmanager
def start_oracle_backend():
    """The PostgreSQL database that holds the stand-in's tables."""
    with PostgresServer(programs=_find_recent_postgres()) as server:
        database = server.create_database()
        database.execute(_PREPARATION)
        yield database


class OracleStandIn(Server):
    def __init__(self, backend, certificates=None):
        """With `certificates` it speaks only TLS."""
        super().__init__()
        self.user = None
        self.backend = backend
        self.certificates = certificates

    def build_command(self):
        settings = self.directory / "mirror.ini"
        settings.write_text(
            f"[clients]\nreader = {PASSWORD}\nodd = {ODD_PASSWORD}\n"
            f"[backend]\ntype = postgres\nconninfo = {self.backend.url}\n",
            encoding="utf-8",
        )
        pem = self.certificates and self.certificates.install_pem(self)
        tls = ["--tls-cert", pem, "--tls-key", pem] if pem else []
        options = ["--config", settings, "--port", self.port, "--encryption", "accepted", *tls]
        start = (
            f"import sys; sys.path.append({str(Path(__file__).parents[2])!r}); import {__name__}"
        )
        return [sys.executable, "-c", f"{start}; {__name__}.run_server()", *options]

    def is_ready(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def get_database(self):
        import oracledb

        address = f"127.0.0.1:{self.port}"
        return TemporaryDatabase(
            "Oracle",
            f"Data Source={address}/erp;User Id=reader;Password={PASSWORD}",
            f"oracle+oracledb://reader:{PASSWORD}@{address}/?service_name=erp",
            lambda: oracledb.connect(f"{address}/erp", user="reader", password=PASSWORD),
            ":v",
            self.port,
        )


def _find_recent_postgres():
    folders = [os.getenv(_PROGRAMS, ""), *os.get_exec_path(), *list_debian_bin_directories()]
    for folder in filter(None, folders):
        if (program := Path(folder) / "postgres").exists():
            version = subprocess.check_output([program, "--version"], text=True)
            if int(re.search(r"\d+", version)[0]) >= 16:
                return program.parent
    raise MissingProgramError(
        f"PostgreSQL 16 or later is needed. Set {_PROGRAMS} to its bin folder."
    )


def run_server():
    from seerdb.server.backends.postgres import PostgresBackend
    from seerdb.server.launcher import main

    execute = PostgresBackend.execute

    def execute_adapted(backend, sql, *arguments, **options):
        # Oracle takes a bind with no type before IS NULL; PostgreSQL does not.
        typed = re.sub(r"(:\w+) IS NULL", r"CAST(\1 AS text) IS NULL", sql)
        # Its all_constraints lacks this column of Oracle's.
        typed = typed.replace("k.deferrable", "'NOT DEFERRABLE'")
        # It runs each statement in a subtransaction, where the level cannot be set.
        typed = typed.replace("ISOLATION LEVEL SERIALIZABLE", "READ WRITE")
        return execute(backend, typed, *arguments, **options)

    PostgresBackend.execute = execute_adapted
    main()
