"""Reads a scratch database through `ReadConnection`, as a sync does."""

from contextlib import closing

import polars as pl

from coil_assets.databases.read_connection import ReadConnection
from coil_assets.databases.sql.statement import Statement


def create_reader(plant, database, **settings):
    plant.write_config(database.build_connection_entry(**settings))
    return ReadConnection(plant.configuration.get_connection("erp"), plant.home)


def create_reader_from_string(plant, database_type, connection_string, **settings):
    merged = {"DatabaseType": database_type, "ConnectionString": connection_string} | settings
    plant.write_config({"id": "erp", "type": "DatabaseConnection", "settings": merged})
    return ReadConnection(plant.configuration.get_connection("erp"), plant.home)


def read_pages(source, sql, **values):
    return source.read_pages(Statement.parse_select(sql, source.database.syntax), values, 500)


def read(source, sql, **values):
    """The whole result, with its names in lower case."""
    return pl.concat(read_pages(source, sql, **values), how="vertical_relaxed").rename(str.lower)


def read_once(source, sql, **values):
    with source:
        return read(source, sql, **values).rows()


def write(source, sql, *rows):
    """Through `connect` and `bind`, as the syncs that write do. Each row is a dict of values."""
    database = source.database
    statement = Statement.parse_unguarded(sql, database.syntax)
    with closing(database.connect()) as connection:
        for row in rows or [{}]:
            connection.cursor().execute(*database.bind(statement, row))
        connection.commit()


def insert_rows(source, table, *rows):
    names = list(rows[0])
    markers = ", ".join(f"@{name}" for name in names)
    write(source, f"INSERT INTO {table} ({', '.join(names)}) VALUES ({markers})", *rows)
