"""A temporary PgBouncer in front of a `PostgresServer`."""

from dataclasses import replace

import psycopg

from coil_assets_tests.servers.postgresql import PASSWORD
from coil_assets_tests.servers.process import Server, find_program


class PgBouncerServer(Server):
    def __init__(self, postgres_server, *, pool_mode="transaction", pool_size=1, settings=()):
        """With `pool_size` 1, all clients of a database share one server session."""
        self.program = find_program("pgbouncer", "apt-get install pgbouncer")
        self._postgres_port = postgres_server.port
        self._settings = [f"pool_mode = {pool_mode}", f"default_pool_size = {pool_size}", *settings]
        super().__init__()

    def prepare_directory(self):
        lines = [
            "[databases]", f"* = host=127.0.0.1 port={self._postgres_port}",
            "[pgbouncer]", "listen_addr = 127.0.0.1", f"listen_port = {self.port}",
            "unix_socket_dir =", "auth_type = scram-sha-256", "auth_file = users.txt",
            *self._settings,
        ]  # fmt: skip
        (self.directory / "pgbouncer.ini").write_text("\n".join(lines))
        (self.directory / "users.txt").write_text(f'"postgres" "{PASSWORD}"\n')

    def build_command(self):
        return [self.program, "pgbouncer.ini"]

    def is_ready(self):
        try:
            url = f"postgresql://postgres:{PASSWORD}@127.0.0.1:{self.port}/postgres"
            psycopg.connect(url).close()
        except psycopg.OperationalError:
            return False
        return True

    def wrap_database(self, database):
        """`database` with its connection strings, `execute` and `connect` going through here."""
        url = database.url.replace(f":{database.port}/", f":{self.port}/")
        return replace(
            database,
            connection_string=database.connection_string.replace(
                f"Port={database.port}", f"Port={self.port}"
            ),
            url=url,
            connect=lambda: psycopg.connect(url, prepare_threshold=None),
            port=self.port,
        )
