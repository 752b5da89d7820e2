"""A typical plant, with a hundredth of `--rows`, where start-up dominates the time."""

from benchmarks.comparison import Comparison
from benchmarks.erp import LargeErp
from benchmarks.read_survey import measure_reads


def run_suite(benchmark):
    erp = LargeErp(benchmark.create_database(), benchmark.row_count // 100)
    for repeat in range(benchmark.repeat_count):
        with Comparison(benchmark, erp, with_sqlite=True) as comparison:
            workload = f"First load of {erp.row_count:,} coils"
            comparison.measure_sync(workload, inserted=erp.row_count)
            for deployment in comparison.deployments:
                for command in ("--help", "status") if deployment.postgres_store else ("status",):
                    timing = deployment.measure_command(command)
                    benchmark.record_timing(command, deployment.name, timing)
            if not repeat:
                measure_reads(benchmark, erp, comparison.deployments)
            updated_count = erp.update_coils(erp.row_count // 100)
            comparison.measure_sync(f"Poll, {updated_count:,} changes", updated=updated_count)
