"""Settings of the `Console`: material minimums, where to send alerts, and scheduled backups."""

import re
from datetime import timedelta
from typing import Annotated, Any, Self, cast

from pydantic import BeforeValidator, Field, model_validator

from coil_assets.config.configuration import Configuration
from coil_assets.config.endpoint import Endpoint
from coil_assets.config.model import Model, normalize_setting_name
from coil_assets.config.notifications import Notifications
from coil_assets.config.units import UnitSystem
from coil_assets.config.values import Cron, Interval, Name, OneOrMore

CONSOLE = "Console"


def _remove_thousands_separators(value: object) -> object:
    is_grouped = isinstance(value, str) and re.fullmatch(r"\s*\d{1,3}(,\d{3})+(\.\d+)?\s*", value)
    return str(value).replace(",", "") if is_grouped else value


_Quantity = Annotated[float, Field(ge=0, allow_inf_nan=False)]
# Not for metric units, whose users may mean 1.5 by 1,500.
_GroupedQuantity = Annotated[_Quantity, BeforeValidator(_remove_thousands_separators)]


class Minimum(Model):
    material: Name
    feet: _GroupedQuantity | None = None
    pounds: _GroupedQuantity | None = None
    meters: _Quantity | None = None
    kilograms: _Quantity | None = None
    # Without one, the minimum applies to the sum of all inventories.
    inventory: Name | None = None

    @model_validator(mode="after")
    def _require_one_quantity(self) -> Self:
        if [self.feet, self.pounds, self.meters, self.kilograms].count(None) != 3:
            raise ValueError("give one of Feet, Pounds, Meters and Kilograms")
        return self


def _expand_shorthand(minimums: Any) -> Any:
    """`GALV-26: 5000` is short for an entry with that Material and those Feet."""
    if isinstance(minimums, dict) and "material" not in map(normalize_setting_name, minimums):
        return [{"Material": material, "Feet": feet} for material, feet in minimums.items()]
    return minimums


Address = Annotated[
    Endpoint, BeforeValidator(lambda value: {"Url": value} if isinstance(value, str) else value)
]


class ConsoleSettings(Model):
    minimums: Annotated[OneOrMore[Minimum], BeforeValidator(_expand_shorthand)] = Field(
        default_factory=list
    )
    units: UnitSystem = UnitSystem.IMPERIAL
    webhook: Address | None = Field(default=None, repr=False)
    heartbeat: Address | None = Field(default=None, repr=False)
    heartbeat_interval: Interval = timedelta(minutes=1)
    notifications: Notifications = Field(default_factory=list, repr=False)
    # In the plant's time zone.
    backup_schedule: Cron | None = None
    # Relative to the home.
    backup_directory: Name = "backups"
    backup_count: int = Field(default=7, ge=1, le=10_000)


def get_console_settings(configuration: Configuration) -> ConsoleSettings | None:
    settings = (entry.settings for entry in configuration.entries if entry.type == CONSOLE)
    return cast(ConsoleSettings | None, next(settings, None))


def get_console_units(configuration: Configuration) -> UnitSystem:
    settings = get_console_settings(configuration)
    return settings.units if settings else UnitSystem.IMPERIAL
