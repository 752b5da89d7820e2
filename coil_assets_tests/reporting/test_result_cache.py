"""Requests share a result only if they would compute the same one."""

from datetime import timedelta

from coil_assets.config.units import UnitSystem
from coil_assets.reporting.materials import build_materials
from coil_assets.reporting.result_cache import ResultCache
from coil_assets.reporting.scope import ReportScope
from coil_assets.store.opening import open_store
from coil_assets_tests.reporting.stockyard import Stockyard


def test_a_shared_result_follows_commits_permissions_units_and_time(sqlite, plant):
    yard, cache = Stockyard(sqlite, plant), ResultCache()
    yard.add_coils("A", material="M", remaininglength=100, remainingweight=10, unitcost=2)
    yard.sync_coils()
    configuration = plant.configuration

    def read_materials(now, **options):
        with open_store(plant.home) as store:
            shared, private = (
                build_materials(
                    ReportScope(configuration, store, ["plant"], now, **options, shared_cache=item)
                )
                for item in (cache, None)
            )
        assert shared.equals(private)
        return shared

    now = plant.get_time()
    assert read_materials(now) is read_materials(now + timedelta.resolution)
    assert read_materials(now)["value"].item() == 20
    assert read_materials(now, includes_costs=False)["value"].item() is None
    assert read_materials(now, system=UnitSystem.METRIC)["unit"].item() == "m"

    yard.advance_clock(days=1)
    yard.update_coil("A", remaininglength=72)
    before_use = plant.get_time()
    yard.sync_coils()
    assert read_materials(plant.get_time())["on_hand"].item() == 72

    # The use leaves the period with no new commit.
    period = timedelta(days=28)
    assert read_materials(before_use + period)["use_per_day"].item() == 1
    assert read_materials(plant.get_time() + period)["use_per_day"].item() == 0
