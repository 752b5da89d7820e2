"""`python -m benchmarks [SUITE...]` runs the suites sequentially and prints their results."""

import argparse
from importlib import import_module
from pathlib import Path

from benchmarks.checkouts import CURRENT, Checkout
from benchmarks.harness import Benchmark

# Each module defines `run_suite(benchmark)`.
SUITES = {
    "coil-sync": "benchmarks.coil_sync",
    "file": "benchmarks.file_sync",
    "floors": "benchmarks.floors",
    "small-plant": "benchmarks.small_plant",
    "worst-case": "benchmarks.worst_case",
    "scaling": "benchmarks.scaling",
    "dagster": "benchmarks.dagster_overhead",
    "many-plants": "benchmarks.many_plants",
    "month": "benchmarks.storage_growth",
    "table-sync": "benchmarks.table_sync",
    "listener": "benchmarks.listener",
    "console": "benchmarks.console",
    "reports": "benchmarks.reports",
    "publishing": "benchmarks.publishing",
    "queue-reader": "benchmarks.queue_reader",
}


def parse_arguments():
    parser = argparse.ArgumentParser(prog="python -m benchmarks")
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=", ".join(SUITES))
    parser.add_argument("--rows", type=int, default=1_000_000, help="scales every suite")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--no-peers", action="store_true", help="skip dlt and Sling")
    parser.add_argument(
        "--baseline",
        type=Path,
        metavar="DIRECTORY",
        help="also measure the checkout of Coil Sync in this directory",
    )
    arguments = parser.parse_args()
    if unknown_suites := set(arguments.suites) - set(SUITES):
        parser.error(f"no such suite: {', '.join(unknown_suites)}")
    if arguments.baseline and not (arguments.baseline / "coil_assets").is_dir():
        parser.error(f"--baseline: {arguments.baseline} has no coil_assets directory")
    return arguments


def main():
    arguments = parse_arguments()
    checkouts = [CURRENT]
    if arguments.baseline:
        checkouts.append(Checkout("Baseline", arguments.baseline, "baseline"))
    for name in arguments.suites or SUITES:
        with Benchmark(
            name, arguments.rows, arguments.repeats, checkouts, with_peers=not arguments.no_peers
        ) as benchmark:
            import_module(SUITES[name]).run_suite(benchmark)
            print(benchmark.format_results(), flush=True)


main()
