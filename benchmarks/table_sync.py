"""Table sync from PostgreSQL to PostgreSQL, against each peer's fastest full copy."""

from benchmarks.erp import COLUMNS, LargeErp
from benchmarks.peers import create_peers

WIDE_COLUMN_COUNT = 300
_RESYNC = "Re-sync, 1% changed"
_SETTINGS = {
    "Source": {"ExternalConnectionId": "erp", "Table": "coils"},
    "Target": {"ExternalConnectionId": "reporting", "Table": "coils"},
    "IdentifiedBy": ["invcoil"],
    "Actions": ["insert", "update", "delete"],
}


def run_suite(benchmark):
    erp = LargeErp(benchmark.create_database(), benchmark.row_count)
    for _ in range(benchmark.repeat_count):
        _measure_table(benchmark, erp, "", create_peers(benchmark, erp.database))
    wide_row_count = benchmark.row_count * len(COLUMNS) // WIDE_COLUMN_COUNT
    wide_erp = LargeErp(benchmark.create_database(), wide_row_count)
    _widen_table(wide_erp)
    suffix = f", {wide_row_count:,} rows of {WIDE_COLUMN_COUNT} columns"
    _measure_table(benchmark, wide_erp, suffix, [])
    ratio = benchmark.get_median(_RESYNC + suffix) / benchmark.get_median(_RESYNC)
    benchmark.add_note(
        f"With {WIDE_COLUMN_COUNT} columns, a re-sync takes {ratio:.2f} times as long per cell."
    )


def _widen_table(erp):
    """Repeat the coil columns, so that the mix of types stays the same."""
    extra_columns = (
        f"{COLUMNS[index % len(COLUMNS)]} AS extra{index}"
        for index in range(WIDE_COLUMN_COUNT - len(COLUMNS))
    )
    erp.database.execute(
        f"""CREATE TABLE wide AS SELECT *, {", ".join(extra_columns)} FROM coils; DROP TABLE coils;
            ALTER TABLE wide RENAME TO coils; ALTER TABLE coils ADD PRIMARY KEY (invcoil)"""
    )
    erp.vacuum_table()


def _measure_table(benchmark, erp, suffix, peers):
    targets = {
        deployment: benchmark.create_database() for deployment in benchmark.create_deployments()
    }
    for deployment, target in targets.items():
        deployment.write_config(
            erp.database.build_connection_entry(),
            target.build_connection_entry("reporting"),
            {"id": "copy", "type": "TableSync", "settings": _SETTINGS},
        )

    def measure_tools(workload, **expected_counts):
        for deployment, target in targets.items():
            benchmark.measure_sync(workload + suffix, deployment, **expected_counts)
            erp.verify_copy(target, "coils")
        for peer in peers:
            peer.measure_copy(benchmark, workload + suffix, erp, "replace")

    measure_tools("First load, logging every row", inserted=erp.row_count)
    updated_count = erp.update_coils(erp.row_count // 100)
    erp.vacuum_table()
    measure_tools(_RESYNC, updated=updated_count, inserted=0, deleted=0)
    benchmark.drop_databases(*targets.values(), *(peer.target for peer in peers))
