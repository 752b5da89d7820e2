"""Worst-case inputs, and the commands that read a large store. Each is measured once."""

from dataclasses import replace

from benchmarks.comparison import Comparison
from benchmarks.erp import COLUMNS, LargeErp
from benchmarks.read_survey import measure_reads
from coil_assets_tests.servers.db2 import create_db2_stand_in

_EXTRA_COLUMN_COUNT = 100 - len(COLUMNS)


def run_suite(benchmark):
    row_count = benchmark.row_count
    erp = LargeErp(benchmark.create_database(), row_count, shuffled=True)
    with Comparison(
        benchmark, erp, with_sqlite=True, with_peers=False, order="updated_dt"
    ) as comparison:
        comparison.measure_sync("First load, unsorted ids", inserted=row_count)
    benchmark.drop_databases(erp.database)

    erp = LargeErp(benchmark.create_database(), row_count)
    _measure_half_rejected(benchmark, erp)
    _measure_odbc(benchmark, erp)
    with Comparison(benchmark, erp, with_sqlite=True, with_peers=False) as comparison:
        comparison.measure_sync("First load", inserted=row_count)
        measure_reads(benchmark, erp, comparison.deployments)
        updated_count = erp.update_coils(row_count)
        erp.vacuum_table()
        comparison.measure_sync("Full re-sync, every row changed", "--full", updated=updated_count)
    clauses = (
        f"ADD extra{index} text DEFAULT 'value {index}'" for index in range(_EXTRA_COLUMN_COUNT)
    )
    erp.database.execute(f"ALTER TABLE coils {', '.join(clauses)}")
    with Comparison(benchmark, erp, with_peers=False, columns="*") as comparison:
        comparison.measure_sync("First load, SELECT * of 100 columns", inserted=row_count)


def _measure_half_rejected(benchmark, erp):
    half_null = "CASE WHEN right(invcoil, 1) < '5' THEN material END AS material"
    columns = ", ".join(half_null if name == "material" else name for name in COLUMNS)
    with Comparison(benchmark, erp, with_peers=False, columns=columns) as comparison:
        for workload in ("First load, half rejected", "Full re-sync, half rejected"):
            for deployment in comparison.deployments:
                timing = deployment.measure_command("sync", "--full", "--json", expected_status=3)
                benchmark.record_timing(workload, deployment.name, timing)
                timing.assert_counts(rejected=erp.row_count // 2)


def _measure_odbc(benchmark, erp):
    """Measure the ODBC path of SQL Server and IBM i, with PostgreSQL's ODBC driver."""
    stand_in = create_db2_stand_in(erp.database)
    # By default this driver buffers the whole result in memory.
    connection_string = f"{stand_in.connection_string};UseDeclareFetch=1;Fetch=10000"
    odbc_database = replace(stand_in, connection_string=connection_string)
    with Comparison(benchmark, erp, with_peers=False) as comparison:
        for deployment in comparison.deployments:
            deployment.write_config(odbc_database.build_connection_entry(PlantCode="01"))
        comparison.measure_sync("First load through ODBC", inserted=erp.row_count)
