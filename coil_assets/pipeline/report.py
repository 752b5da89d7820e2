"""The results of a run and of `check`."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal

from coil_assets.pipeline.warnings import SyncWarning, WarningType

MAX_PREVIEW_ENTRIES = 50
_CHANGE_COUNTS = ("inserted", "updated", "expired", "reactivated", "deleted")
_TYPED_WARNINGS = "typed_warnings"


@dataclass
class Report:
    """A row is counted once: an expired, reactivated or deleted row is not also `updated`."""

    name: str
    mode: Literal["full", "incremental"] = "incremental"
    read: int = 0
    inserted: int = 0
    updated: int = 0
    unchanged: int = 0
    rejected: int = 0
    expired: int = 0
    reactivated: int = 0
    deleted: int = 0
    # Active coils that a full sync did not read.
    missing: int = 0
    purge_held: bool = False
    purge_held_count: int = 0
    warnings: list[SyncWarning] = field(default_factory=list)
    seconds: float = 0.0
    # Counts that are specific to one sync type.
    details: dict[str, int] = field(default_factory=dict)
    # The first changes of a dry run, each with `action`, `key` and `diff`.
    preview: list[dict[str, str]] = field(default_factory=list)

    @property
    def changed(self) -> int:
        return sum(getattr(self, name) for name in _CHANGE_COUNTS)

    @property
    def requires_attention(self) -> bool:
        return bool(self.rejected or self.purge_held)

    @property
    def warning_messages(self) -> list[str]:
        return [warning.message for warning in self.warnings]

    def add_warning(self, warning: SyncWarning | str) -> None:
        """Ignore a duplicate. Text becomes a `GENERAL` warning."""
        warning = SyncWarning(warning) if isinstance(warning, str) else warning
        if warning not in self.warnings:
            self.warnings.append(warning)

    def add_warnings(self, warnings: Iterable[SyncWarning | str]) -> None:
        for warning in warnings:
            self.add_warning(warning)

    def add_counts(self, counts: Mapping[str, int]) -> None:
        """Add to the field of each name or, if there is none, to `details`."""
        for name, count in counts.items():
            if hasattr(self, name):
                setattr(self, name, getattr(self, name) + count)
            else:
                self.details[name] = self.details.get(name, 0) + count

    def clear_changes(self) -> None:
        """After a rollback."""
        for name in ("unchanged", *_CHANGE_COUNTS):
            setattr(self, name, 0)

    def merge_part(self, part_name: str, part: Report) -> None:
        """Add the report of one table, in a sync of several."""
        names = ("read", "unchanged", "rejected", "missing", "purge_held_count", *_CHANGE_COUNTS)
        self.add_counts({name: getattr(part, name) for name in names} | part.details)
        self.purge_held |= part.purge_held
        self.add_warnings(
            replace(warning, message=f"{part_name}: {warning}") for warning in part.warnings
        )
        self.preview += (entry | {"key": f"{part_name} {entry['key']}"} for entry in part.preview)
        del self.preview[MAX_PREVIEW_ENTRIES:]

    def to_json(self) -> dict[str, Any]:
        fields = asdict(self) | {"warnings": self.warning_messages}
        return {name: value for name, value in fields.items() if value != {}}

    def to_stored_json(self) -> dict[str, Any]:
        """`to_json`, and what `parse_stored_warnings` needs."""
        return self.to_json() | {_TYPED_WARNINGS: list(map(asdict, self.warnings))}

    def format_summary(self) -> str:
        names = (*_CHANGE_COUNTS, "missing", "rejected")
        counts = {name: getattr(self, name) for name in names} | self.details
        parts = [_format_count(count, name) for name, count in counts.items() if count]
        held = ["purge held"] if self.purge_held else []
        return ", ".join([f"{self.read:,} read", *(parts or ["no changes"]), *held])


def parse_stored_warnings(stored_report: Mapping[str, Any]) -> list[SyncWarning]:
    if _TYPED_WARNINGS not in stored_report:
        messages = stored_report.get("warnings", ())
        return [SyncWarning(message, WarningType.UNCLASSIFIED) for message in messages]
    return [
        SyncWarning(fields["message"], WarningType(fields["type"]), fields["inventory"])
        for fields in stored_report[_TYPED_WARNINGS]
    ]


def get_stored_counts(stored_report: Mapping[str, Any]) -> dict[str, Any]:
    excluded = ("name", "warnings", _TYPED_WARNINGS, "preview", "purge_held", "purge_held_count")
    return {name: count for name, count in stored_report.items() if name not in excluded}


def _format_count(count: int, name: str) -> str:
    noun, *rest = name.split("_")
    return " ".join([f"{count:,}", noun.removesuffix("s") if count == 1 else noun, *rest])


@dataclass
class CheckResult:
    """What `check` reports about a sync that can run."""

    details: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    sample: list[dict[str, Any]] = field(default_factory=list)

    def __add__(self, other: CheckResult) -> CheckResult:
        return CheckResult(
            self.details + other.details,
            self.warnings + other.warnings,
            self.sample or other.sample,
        )
