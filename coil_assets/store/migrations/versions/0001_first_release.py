"""Every table of the first release."""

import sqlalchemy as sa
from alembic import op

from coil_assets.store.migrations.column_types import KEY_TEXT, UTC_TIME, WALL_TIME

revision = "0001"
down_revision = None


def upgrade() -> None:
    _create_sync_state()
    _create_change_log()
    _create_coils()
    _create_table_journal()
    _create_publishing()
    _create_console()


def _is_postgresql() -> bool:
    return op.get_context().dialect.name == "postgresql"


def _create_sync_state() -> None:
    op.create_table(
        "store_info",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("latest_version", sa.BigInteger, nullable=False),
        sa.Column("moved_to", sa.Text),
    )
    new_id = "gen_random_uuid()::text" if _is_postgresql() else "lower(hex(randomblob(16)))"
    op.execute(f"INSERT INTO store_info (id, latest_version) VALUES ({new_id}, 0)")
    op.create_table(
        "syncs",
        sa.Column("name", KEY_TEXT, primary_key=True),
        sa.Column("file", sa.Text),
        sa.Column("inventory", sa.Text),
        sa.Column("state_version", sa.BigInteger, nullable=False, server_default="0"),
        sa.Column("checkpoint", sa.Text),
        sa.Column("held", sa.Boolean),
        sa.Column("held_while_enabled", sa.Boolean),
        sa.Column("ready_at", UTC_TIME),
        sa.Column("last_attempt_at", UTC_TIME),
        sa.Column("last_success_at", UTC_TIME),
        sa.Column("last_full_at", UTC_TIME),
        sa.Column("last_report", sa.Text),
        sa.Column("last_error", sa.Text),
    )
    op.create_table(
        "sync_runs",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("sync", KEY_TEXT, nullable=False),
        sa.Column("started_at", UTC_TIME, nullable=False),
        sa.Column("report", sa.Text),
        sa.Column("error", sa.Text),
        sa.Index("sync_runs_by_sync", "sync", "started_at"),
    )
    op.create_table(
        "rejects",
        sa.Column("sync", KEY_TEXT, nullable=False),
        sa.Column("match_key", KEY_TEXT),
        sa.Column("row_key", sa.Text),
        sa.Column("reasons", sa.Text, nullable=False),
        sa.Column("row_values", sa.Text, nullable=False),
        sa.Column("digest", sa.BigInteger, nullable=False),
        sa.Column("since", UTC_TIME, nullable=False),
        sa.Index("rejects_by_key", "sync", "match_key"),
    )


def _create_change_log() -> None:
    op.create_table(
        "commits",
        sa.Column("id", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("version", sa.BigInteger, nullable=False, unique=True),
        sa.Column("sync", KEY_TEXT, nullable=False),
        sa.Column("table_name", sa.Text, nullable=False),
        sa.Column("key_columns", sa.Text, nullable=False),
        sa.Column("inventory", KEY_TEXT),
        sa.Column("entries", sa.BigInteger, nullable=False),
        sa.Column("implies_inserts", sa.Boolean, nullable=False),
        sa.Column("read_at", UTC_TIME, nullable=False),
        sa.Column("committed_at", UTC_TIME, nullable=False),
        sa.Column("run_id", sa.Text, nullable=False),
        sa.Column("user_name", sa.Text, nullable=False),
        sa.Column("host", sa.Text, nullable=False),
        sa.Index("commits_by_inventory", "inventory", "read_at"),
    )
    op.create_table(
        "changes",
        sa.Column("commit_id", sa.BigInteger, nullable=False),
        sa.Column("step", sa.Integer, nullable=False),
        sa.Column("match_key", KEY_TEXT, nullable=False),
        sa.Column("row_key", sa.Text, nullable=False),
        sa.Column("action", sa.Text, nullable=False),
        sa.Column("label", sa.Text),
        sa.Column("reason", sa.Text),
        sa.Column("old_values", sa.Text),
        sa.Column("new_values", sa.Text),
        sa.Index("changes_by_commit", "commit_id", "match_key"),
        sa.Index("changes_by_key", "match_key"),
    )


def _create_coils() -> None:
    texts = [
        "description", "vendor_name", "vendor_code", "heat_number", "purchase_order",
        "store_location", "user1", "user2", "plant_code",
    ]  # fmt: skip
    op.create_table(
        "coil_rows",
        sa.Column("fingerprint", sa.BigInteger),
        sa.Column("written_in", sa.BigInteger, nullable=False),
        sa.Column("inserted_in", sa.BigInteger),
        sa.Column("misses", sa.Integer, nullable=False),
        sa.Column("marked_complete", sa.Boolean, nullable=False),
        sa.Column("purged", sa.Boolean, nullable=False),
        sa.Column("inventory", KEY_TEXT, nullable=False),
        sa.Column("match_key", KEY_TEXT, nullable=False),
        sa.Column("coil_id", sa.Text, nullable=False),
        sa.Column("material", sa.Text, nullable=False),
        sa.Column("starting_ft", sa.Double),
        sa.Column("remaining_ft", sa.Double),
        sa.Column("date_in", WALL_TIME),
        sa.Column("date_out", WALL_TIME),
        sa.Column("missing_since", UTC_TIME),
        *(sa.Column(name, sa.Text) for name in texts),
        # On PostgreSQL each inventory is a partition, with match_key as its primary key.
        sa.PrimaryKeyConstraint("inventory", "match_key").ddl_if(dialect="sqlite"),
        postgresql_partition_by="LIST (inventory)",
    )
    exact = "::numeric(15, 4)" if _is_postgresql() else ""
    op.execute(f"""
        CREATE VIEW coils AS
        SELECT inventory, plant_code, coil_id, material, description, date_in, date_out,
               vendor_name, vendor_code, heat_number, purchase_order,
               starting_ft{exact} AS starting_ft, remaining_ft{exact} AS remaining_ft,
               store_location, user1, user2, marked_complete, missing_since
        FROM coil_rows
    """)


def _create_table_journal() -> None:
    op.create_table(
        "table_journal",
        sa.Column("commit_id", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("sync", KEY_TEXT, nullable=False),
        # Once logged, a row stays only until the post-sync scripts have run.
        sa.Column("is_logged", sa.Boolean, nullable=False),
        sa.Column("connection_name", sa.Text, nullable=False),
        sa.Column("table_name", sa.Text, nullable=False),
        sa.Column("key_columns", sa.Text, nullable=False),
        sa.Column("row_schema", sa.Text, nullable=False),
        sa.Column("run_id", sa.Text, nullable=False),
        sa.Column("read_at", UTC_TIME, nullable=False),
    )
    op.create_table(
        "listener_events",
        sa.Column("sync", KEY_TEXT, nullable=False),
        sa.Column("position", sa.BigInteger, nullable=False),
        sa.Column("fingerprint", sa.BigInteger, nullable=False),
        # NULL for an event that no longer outranks lower ones.
        sa.Column("row_key", KEY_TEXT),
        sa.Index("listener_events_by_position", "sync", "position"),
    )


def _create_publishing() -> None:
    op.create_table(
        "bookmarks",
        sa.Column("publication", KEY_TEXT, primary_key=True),
        sa.Column("table_name", KEY_TEXT, primary_key=True),
        sa.Column("position", sa.Text, nullable=False),
        sa.Column("servers", sa.Text, nullable=False),
    )
    op.create_table(
        "published_rows",
        sa.Column("publication", KEY_TEXT, primary_key=True),
        sa.Column("table_name", KEY_TEXT, primary_key=True),
        sa.Column("key_values", KEY_TEXT, primary_key=True),
        sa.Column("row_values", sa.Text, nullable=False),
    )
    op.create_table(
        "counters",
        sa.Column("name", KEY_TEXT, primary_key=True),
        sa.Column("latest", sa.BigInteger, nullable=False),
    )
    op.create_table(
        "package_contents",
        sa.Column("id", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("publication", KEY_TEXT, nullable=False),
        sa.Column("table_name", KEY_TEXT, nullable=False),
        sa.Column("action", sa.Text, nullable=False),
        sa.Column("key_columns", sa.Text, nullable=False),
        sa.Column("row_count", sa.Integer, nullable=False),
        # The first package of a full table, before which a server need not have the table.
        sa.Column("starts_table", sa.Boolean, nullable=False),
        sa.Column("created_at", UTC_TIME, nullable=False),
        sa.Column("arrow_rows", sa.Text, nullable=False),
    )
    op.create_table(
        "packages",
        sa.Column("id", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("content_id", sa.BigInteger, nullable=False),
        sa.Column("publication", KEY_TEXT, nullable=False),
        sa.Column("server", KEY_TEXT, nullable=False),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("attempts", sa.Integer, nullable=False),
        sa.Column("seconds", sa.Double),
        sa.Column("last_answer", sa.Text),
        # Set once it is completed or skipped.
        sa.Column("finished_at", UTC_TIME),
        sa.Index("packages_by_content", "content_id"),
        sa.Index("packages_in_line", "publication", "server", "finished_at", "id"),
    )


def _create_console() -> None:
    op.create_table(
        "access_keys",
        sa.Column("digest", KEY_TEXT, primary_key=True),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("group_names", sa.Text, nullable=False),
        sa.Column("created_at", UTC_TIME, nullable=False),
        sa.Column("revoked_at", UTC_TIME),
    )
    op.create_table(
        "console_actions",
        sa.Column("taken_at", UTC_TIME, nullable=False),
        sa.Column("key_name", sa.Text, nullable=False),
        sa.Column("sync", KEY_TEXT, nullable=False),
        sa.Column("action", sa.Text, nullable=False),
        sa.Column("error", sa.Text),
        sa.Index("console_actions_by_time", "taken_at"),
    )
    op.create_table(
        "open_alerts",
        sa.Column("sync", KEY_TEXT, primary_key=True),
        sa.Column("trouble", KEY_TEXT, primary_key=True),
    )
