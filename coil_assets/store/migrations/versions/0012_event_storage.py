"""Stops PostgreSQL from trying to compress a listener's records, which are mostly hashes."""

from alembic import op

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    if op.get_context().dialect.name == "postgresql":
        op.execute("ALTER TABLE coil_event_chunks ALTER events SET STORAGE EXTERNAL")
