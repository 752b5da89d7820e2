"""One empty database on a temporary server, with the same interface for every database type."""

import sqlite3
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass


@dataclass
class TemporaryDatabase:
    # As in a DatabaseConnection's settings.
    database_type: str
    connection_string: str
    url: str
    # Returns a new DB-API connection that does not commit by itself.
    connect: Callable
    placeholder: str = "%s"
    port: int | None = None

    def execute(self, sql, *arguments):
        """Commits, and returns the rows if there are any. Write `?` for each argument."""
        with closing(self.connect()) as connection:
            cursor = connection.cursor()
            if arguments:
                cursor.execute(sql.replace("?", self.placeholder), arguments)
            else:
                cursor.execute(sql)
            rows = list(map(tuple, cursor.fetchall())) if cursor.description else None
            connection.commit()
            return rows

    def insert_rows(self, table, rows):
        """Each row is a dict with the same keys."""
        placeholders = ", ".join([self.placeholder] * len(rows[0]))
        sql = f"INSERT INTO {table} ({', '.join(rows[0])}) VALUES ({placeholders})"
        with closing(self.connect()) as connection:
            connection.cursor().executemany(sql, [tuple(row.values()) for row in rows])
            connection.commit()

    def build_connection_entry(self, name="erp", **settings):
        defaults = {"DatabaseType": self.database_type, "ConnectionString": self.connection_string}
        return {"id": name, "type": "DatabaseConnection", "settings": defaults | settings}


def create_sqlite_database(path):
    sqlite3.connect(path).close()
    return TemporaryDatabase(
        "Sqlite", f"Data Source={path}", f"sqlite:///{path}", lambda: sqlite3.connect(path), "?"
    )
