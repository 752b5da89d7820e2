"""Formats the differences between two versions of a row."""

from collections.abc import Mapping
from decimal import Decimal
from functools import lru_cache

type Values = Mapping[str, object]

_NULL = "[null]"


def format_diff(old: Values | None, new: Values | None) -> str:
    """Changed fields first, then the unchanged. An insert or delete leaves out its NULLs."""
    if not (old and new):
        row = flatten_objects(new or old or {})
        return _format_row(row, f"{_NULL} -> ", "") if new else _format_row(row, "", f" -> {_NULL}")
    old, new = flatten_objects(old), flatten_objects(new)
    changed, unchanged = [], []
    for name in _sort_names((*old, *new)):
        old_value, new_value = old.get(name), new.get(name)
        text = new_value if type(new_value) is str else format_value(new_value)
        if old_value == new_value:
            unchanged.append(f"{name}: {text}")
        else:
            changed.append(f"{name}: {format_value(old_value)} -> {text}")
    return "; ".join(changed + unchanged)


def _format_row(row: Values, prefix: str, suffix: str) -> str:
    return "; ".join(
        [
            f"{name}: {prefix}{value if type(value) is str else format_value(value)}{suffix}"
            for name in _sort_names(tuple(row))
            if (value := row[name]) is not None
        ]
    )


def flatten_objects(values: Values) -> Values:
    """Each member of an object, such as a coil's attributes, is compared on its own."""
    if dict not in map(type, values.values()):
        return values
    flattened: dict[str, object] = {}
    for name, value in values.items():
        if isinstance(value, dict):
            flattened |= {f"{name}.{key}": member for key, member in value.items()}
        else:
            flattened[name] = value
    return flattened


@lru_cache(maxsize=64)
def _sort_names(names: tuple[str, ...]) -> list[str]:
    return sorted(set(names), key=lambda name: (name.lower(), name))


def format_value(value: object) -> str:
    if value is None:
        return _NULL
    text = str(value)
    if type(value) is float:
        return (format(Decimal(text), "f") if "e" in text else text).removesuffix(".0")
    return text
