"""The rows of target tables that a trigger altered as they were written."""

import sqlalchemy as sa
from alembic import op

from coil_assets.store.migrations.column_types import KEY_TEXT

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    op.create_table(
        "coil_rewritten_rows",
        sa.Column("target", KEY_TEXT, nullable=False),
        sa.Column("key_hash", sa.BigInteger, nullable=False),
        sa.Column("digest", sa.BigInteger, nullable=False),
    )
    op.create_index("coil_rewritten_rows_by_key", "coil_rewritten_rows", ["target", "key_hash"])
