"""Column types that are declared alike on both databases."""

from typing import Any

import sqlalchemy as sa


class _Declared(sa.types.UserDefinedType[Any]):
    """SQLite's driver picks its converter by the declared name."""

    cache_ok = True

    def __init__(self, name: str) -> None:
        self.name = name

    def get_col_spec(self, **_: Any) -> str:
        return self.name


UTC_TIME = _Declared("TIMESTAMPTZ")
WALL_TIME = _Declared("TIMESTAMP")
# Compared by bytes: faster to index, and ordered as on SQLite.
KEY_TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
