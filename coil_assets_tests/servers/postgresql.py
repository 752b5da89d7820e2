"""A temporary PostgreSQL."""

import itertools
import signal
from pathlib import Path

import psycopg

from coil_assets_tests.servers.database import TemporaryDatabase
from coil_assets_tests.servers.process import Server, find_program

PASSWORD = "scratch-secret"


def list_debian_bin_directories():
    return sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)


class PostgresServer(Server):
    stop_signal = signal.SIGINT

    def __init__(self, *, programs=None, durable=False, settings=(), certificates=None):
        """`programs` is a bin directory. Without `durable`, fsync is off."""
        directories = [programs] if programs else list_debian_bin_directories()
        self.programs = find_program("initdb", "apt-get install postgresql", directories).parent
        self.settings = [*settings, *([] if durable else ["fsync=off", "full_page_writes=off"])]
        self._numbers = itertools.count(1)
        super().__init__()
        if certificates:
            pem = certificates.install_pem(self)
            self.settings += ["ssl=on", f"ssl_cert_file={pem}", f"ssl_key_file={pem}"]

    def prepare_directory(self):
        (self.directory / "password").write_text(PASSWORD)
        self.run(
            self.programs / "initdb", "-D", "data", "-U", "postgres", "--pwfile=password",
            "--auth=scram-sha-256", "--encoding=UTF8", "--locale=C.UTF-8", "--no-sync",
        )  # fmt: skip

    def build_command(self):
        settings = ["listen_addresses=127.0.0.1", "unix_socket_directories=", *self.settings]
        options = (part for setting in settings for part in ("-c", setting))
        return [self.programs / "postgres", "-D", "data", "-p", self.port, *options]

    def is_ready(self):
        try:
            psycopg.connect(self.build_url("postgres")).close()
        except psycopg.OperationalError:
            return False
        return True

    def build_url(self, name):
        return f"postgresql://postgres:{PASSWORD}@127.0.0.1:{self.port}/{name}"

    def create_database(self):
        name = f"db{next(self._numbers)}"
        with psycopg.connect(self.build_url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return TemporaryDatabase(
            "PostgreSql",
            f"Host=127.0.0.1;Port={self.port};Database={name};Username=postgres;Password={PASSWORD}",
            self.build_url(name),
            lambda: psycopg.connect(self.build_url(name)),
            port=self.port,
        )

    def drop_database(self, database):
        with psycopg.connect(self.build_url("postgres"), autocommit=True) as connection:
            connection.execute(f"DROP DATABASE {database.url.rpartition('/')[2]} WITH (FORCE)")
