"""Alembic's entry point: migrates on the connection that `upgrade` has locked, or writes SQL."""

from alembic import context

from coil_assets.store.migrations import VERSION_TABLE

# Either `connection`, or `dialect_name` and `output_buffer`.
context.configure(**context.config.attributes, version_table=VERSION_TABLE)
context.run_migrations()
