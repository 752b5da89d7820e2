"""Settings of a `Publication` and a `PublishJob`."""

import re
from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Annotated, Any, Self

from pydantic import Field, PlainValidator, model_validator

from coil_assets.config.endpoint import Endpoint, Headers, Url
from coil_assets.config.model import Model
from coil_assets.config.sync import (
    ChangeDetectionMethod,
    ChangeDetectionSettings,
    RunSchedule,
    SyncSettings,
)
from coil_assets.config.values import (
    Choice,
    ConnectionId,
    Duration,
    Interval,
    Name,
    OneOrMore,
    Zone,
)
from coil_assets.errors import contains_credentials, quote_setting

PUBLICATION = "Publication"
PUBLISH_JOB = "PublishJob"
DEFAULT_RETENTION = timedelta(days=30)
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")


class PublishedTable(Model):
    # What the servers call it. Default: the last part of `table`.
    name: Name | None = None
    enabled: bool = True
    external_connection_id: ConnectionId = "store"
    table: str | None = None
    select_statement: str | None = None
    identified_by: OneOrMore[Name] = Field(default_factory=list)
    # For the store's coils only. Default: all of them.
    inventories: OneOrMore[Name] = Field(default_factory=list)
    change_detection_column: str | None = None
    # Default: DateTime, if there is a column.
    change_detection_method: ChangeDetectionMethod | None = None
    change_detection_time_zone: Zone | None = None
    overlap: Duration = timedelta(minutes=10)
    full_sync_interval: Duration = timedelta(days=1)

    @model_validator(mode="before")
    @classmethod
    def _expand_bare_name(cls, values: Any) -> Any:
        return {"Table": values} if isinstance(values, str) else values

    @model_validator(mode="after")
    def _validate_source(self) -> Self:
        if bool(self.table) == bool(self.select_statement):
            raise ValueError("give either Table or SelectStatement. The store's is 'Table: coils'.")
        if not (self.table or self.name):
            raise ValueError("Name is required with SelectStatement. It names the servers' table.")
        if self.is_coils:
            if self.change_detection_column or not self._has_coil_key:
                raise ValueError(
                    "the store's coils are known by inventory and coil_id, and read from the "
                    "change log. Remove IdentifiedBy and ChangeDetectionColumn."
                )
        elif not self.identified_by:
            raise ValueError("IdentifiedBy is required. List the columns that tell rows apart.")
        elif self.inventories:
            raise ValueError("Inventories applies only to the store's coils.")
        if self.method is not ChangeDetectionMethod.NONE and not self.change_detection_column:
            raise ValueError(f"ChangeDetectionColumn is required with {self.method}.")
        return self

    @property
    def _has_coil_key(self) -> bool:
        return {name.lower() for name in self.identified_by} in (set(), {"inventory", "coil_id"})

    @property
    def is_coils(self) -> bool:
        return (self.external_connection_id.lower(), str(self.table).lower()) == ("store", "coils")

    @property
    def published_name(self) -> str:
        return self.name or str(self.table).rpartition(".")[2].strip('"`[]')

    @property
    def method(self) -> ChangeDetectionMethod:
        implied = "DateTime" if self.change_detection_column else "None"
        return self.change_detection_method or ChangeDetectionMethod(implied)

    @property
    def change_detection(self) -> ChangeDetectionSettings:
        names = ("change_detection_column", "change_detection_time_zone", "overlap")
        fields = {name: getattr(self, name) for name in names}
        return ChangeDetectionSettings.parse(fields | {"ChangeDetectionMethod": self.method})


class Server(Model):
    # Its packages are kept under this name. Default: the connection's id.
    name: Name | None = None
    # While this is off, its packages wait.
    enabled: bool = True
    retention: Duration = DEFAULT_RETENTION
    external_connection_id: ConnectionId | None = None
    target_schema: str | None = Field(default=None, alias="Schema")
    # Whether a database's tables are compared with the published rows, every FullSyncInterval.
    compare_rows: bool = True
    # Whether a delete may cascade to a database's tables that are not published.
    cascade_deletes: bool = False
    url: Url | None = Field(default=None, repr=False)
    headers: Headers = Field(default_factory=dict, repr=False)
    timeout: Interval = timedelta(seconds=30)
    root_certificate: str | None = None

    @model_validator(mode="after")
    def _validate_server_type(self) -> Self:
        if bool(self.url) == bool(self.external_connection_id):
            raise ValueError("give either ExternalConnectionId or Url.")
        if self.url and (self.target_schema or not self.name):
            raise ValueError("a server with a Url needs a Name, and takes no Schema.")
        if not self.url and self.model_fields_set & set(Endpoint.model_fields):
            raise ValueError("Headers, Timeout and RootCertificate apply only with a Url.")
        return self

    @property
    def server_name(self) -> str:
        return self.name or str(self.external_connection_id)

    @property
    def key(self) -> str:
        """Its name in the store."""
        return self.server_name.lower()

    def qualify_table(self, name: str) -> str:
        return f"{self.target_schema}.{name}" if self.target_schema else name

    @property
    def endpoint(self) -> Endpoint:
        return Endpoint.parse({name: getattr(self, name) for name in Endpoint.model_fields})


class PublicationSettings(Model):
    tables: OneOrMore[PublishedTable] = Field(min_length=1)
    servers: OneOrMore[Server] = Field(min_length=1)

    @model_validator(mode="after")
    def _validate_names(self) -> Self:
        _require_distinct_names("Tables", (table.published_name for table in self.tables))
        _require_distinct_names("Servers", (server.server_name for server in self.servers))
        return self

    @property
    def references(self) -> list[tuple[str, str]]:
        names = [table.external_connection_id for table in self.tables if table.enabled]
        names += filter(None, (server.external_connection_id for server in self.servers))
        return [("DatabaseConnection", name) for name in dict.fromkeys(names)]


def _require_distinct_names(key: str, names: Iterable[str]) -> None:
    seen = set()
    for name in names:
        if name.lower() in seen:
            raise ValueError(f"{key}: two are named '{name}'. Give each a Name of its own.")
        seen.add(name.lower())


class Step(Choice):
    PROCESS_CHANGES = "PROCESSCHANGES"
    SEND_COMMANDS = "SENDCOMMANDS"
    SKIP_CLEANUP = "SKIPCLEANUP"


def _split_words(value: object) -> list[str]:
    text = " ".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
    if contains_credentials(text):
        raise ValueError("appears to contain a password. Check the indentation of the next line.")
    return re.findall(r"[^\s,;]+", text)


def _parse_steps(value: object) -> tuple[Step, ...]:
    steps = set(map(Step.parse_value, _split_words(value)))
    if not steps:
        raise ValueError(f"name at least one of {', '.join(Step)}.")
    return tuple(step for step in Step if step in steps)


def _parse_weekdays(value: object) -> tuple[str, ...]:
    def parse_weekday(word: str) -> int:
        for index, day in enumerate(WEEKDAYS):
            if len(word) >= 3 and f"{day}s".lower().startswith(word.lower()):
                return index
        raise ValueError(
            f"{quote_setting(word, WEEKDAYS)} is not a weekday. "
            "Write Monday or Mon, or a range: Mon-Fri."
        )

    days: set[int] = set()
    for word in _split_words(
        re.sub(r" ?- ?", "-", " ".join(value.split())) if isinstance(value, str) else value
    ):
        first, _, last = word.partition("-")
        start, end = parse_weekday(first), parse_weekday(last or first)
        days |= {(start + offset) % 7 for offset in range((end - start) % 7 + 1)}
    if not days:
        raise ValueError("name at least one day. To stop the job, put it on hold.")
    return tuple(WEEKDAYS[day] for day in sorted(days))


def _parse_start(value: object) -> datetime:
    try:
        start = datetime.fromisoformat(str(value).strip())
    except ValueError:
        start = datetime.min
    if not 1970 <= start.year < 9000:
        raise ValueError(
            f"{quote_setting(value)} is not a date and time. Write 2026-03-31T18:00 (plant time)."
        )
    return start


class PublishJobSettings(SyncSettings):
    builder = "coil_assets.syncs.publish_job:build_pipeline"

    publication: Name
    synchronization_type: Annotated[tuple[Step, ...], PlainValidator(_parse_steps)] = (
        Step.PROCESS_CHANGES,
        Step.SEND_COMMANDS,
    )
    recurring: bool = True
    minutes_between_runs: float = Field(default=10, gt=0, le=5_000_000)
    earliest_start_time: Annotated[datetime, PlainValidator(_parse_start)] | None = None
    weekdays: Annotated[tuple[str, ...], PlainValidator(_parse_weekdays)] = WEEKDAYS

    @property
    def run_schedule(self) -> RunSchedule:
        return RunSchedule(
            every=timedelta(minutes=self.minutes_between_runs),
            not_before=self.earliest_start_time,
            weekdays=frozenset(map(WEEKDAYS.index, self.weekdays)),
            recurring=self.recurring,
        )

    @property
    def references(self) -> list[tuple[str, str]]:
        return [(PUBLICATION, self.publication)]
