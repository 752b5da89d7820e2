"""The units in which a source reports its quantities, and those in which results are shown."""

from coil_assets.config.model import Model
from coil_assets.config.values import Choice


class UnitSystem(Choice):
    IMPERIAL = "imperial"
    METRIC = "metric"


class LengthUnit(Choice):
    FOOT = "ft"
    METER = "m"


class WeightUnit(Choice):
    POUND = "lb"
    KILOGRAM = "kg"
    TONNE = "t"
    SHORT_TON = "ton"


class DimensionUnit(Choice):
    INCH = "in"
    MILLIMETER = "mm"


class Units(Model):
    """A quantity whose unit is not set is not read."""

    length: LengthUnit | None = None
    weight: WeightUnit | None = None
    dimension: DimensionUnit | None = None

    @property
    def system(self) -> UnitSystem:
        """That of the first unit that is set."""
        is_metric = (self.weight or self.length or self.dimension) in ("kg", "t", "m", "mm")
        return UnitSystem.METRIC if is_metric else UnitSystem.IMPERIAL
