"""When a sync was last put on hold, which cancels the runs that were launched before then."""

import sqlalchemy as sa
from alembic import op

from coil_assets.store.migrations.column_types import UTC_TIME

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.add_column("syncs", sa.Column("held_at", UTC_TIME))
