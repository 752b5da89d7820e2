"""A temporary MariaDB, or MySQL if COIL_SYNC_TEST_MYSQLD is the path of its `mysqld`."""

import itertools
import os
from contextlib import closing

import pymysql

from coil_assets_tests.servers.database import TemporaryDatabase
from coil_assets_tests.servers.process import Server, find_program

PASSWORD = "scratch-secret"
_INSTALL = "apt-get install mariadb-server"


class MariaDbServer(Server):
    def __init__(self, *, durable=False, settings=(), certificates=None):
        self.mysqld = os.getenv("COIL_SYNC_TEST_MYSQLD")
        self.program = self.mysqld or find_program("mariadbd", _INSTALL)
        self.settings = [*settings, *([] if durable else ["innodb-flush-log-at-trx-commit=0"])]
        self._numbers = itertools.count(1)
        super().__init__()
        if self.mysqld:
            # Its second protocol has a fixed port, and its own certificate would turn TLS on.
            self.settings += ["mysqlx=OFF", "skip-log-bin", "auto-generate-certs=OFF"]
        if certificates:
            pem = certificates.install_pem(self)
            self.settings += [f"ssl-cert={pem}", f"ssl-key={pem}"]

    def prepare_directory(self):
        options = self._get_directory_options()
        if self.mysqld:
            self.run(self.mysqld, *options, "--initialize-insecure", "--auto-generate-certs=OFF")
        else:
            self.run(find_program("mariadb-install-db", _INSTALL), *options, "--skip-test-db")
        (self.directory / "init.sql").write_text(
            f"CREATE USER IF NOT EXISTS owner IDENTIFIED BY '{PASSWORD}';\n"
            "GRANT ALL ON *.* TO owner WITH GRANT OPTION;\n"
        )

    def build_command(self):
        settings = [
            f"socket={self.directory}/socket", f"init-file={self.directory}/init.sql",
            "bind-address=127.0.0.1", f"port={self.port}", "character-set-server=utf8mb4",
            *self.settings,
        ]  # fmt: skip
        return [self.program, *self._get_directory_options(), *(f"--{item}" for item in settings)]

    def _get_directory_options(self):
        # A server that starts deletes every temporary table in its tmpdir, also another server's.
        return ["--no-defaults", f"--datadir={self.directory}/data", f"--tmpdir={self.directory}"]

    def connect(self, name=None):
        return pymysql.connect(
            host="127.0.0.1", port=self.port, user="owner", password=PASSWORD, database=name
        )

    def is_ready(self):
        try:
            self.connect().close()
        except pymysql.OperationalError:
            return False
        return True

    def create_database(self):
        name = f"db{next(self._numbers)}"
        with closing(self.connect()) as connection:
            connection.cursor().execute(f"CREATE DATABASE {name}")
        return TemporaryDatabase(
            "MySql",
            f"Server=127.0.0.1;Port={self.port};Database={name};User ID=owner;Password={PASSWORD}",
            f"mysql://owner:{PASSWORD}@127.0.0.1:{self.port}/{name}",
            lambda: self.connect(name),
            port=self.port,
        )
