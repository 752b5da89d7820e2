"""The console's latency under 20 clients, while a sync writes to the same store."""

import json
import random
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from statistics import quantiles

from benchmarks.checkouts import CURRENT
from benchmarks.coil_data import SEED, generate_coils
from benchmarks.console_client import serve_console
from benchmarks.erp import LargeErp

CLIENT_COUNT = 20
SECONDS_PER_REPEAT = 10
# A client's mean delay between a response and its next request.
THINK_SECONDS = 0.5
POLL_CHANGE_COUNT = 1000
POLL_SECONDS = 2
LOOKUP = "Coil look-up"
PAGES = {
    "Overview": "/",
    "Material": "/material?code={material}",
    "Movements": "/movements",
    "Totals by location": "/totals?by=location",
    "Search by heat": "/coils?q={heatnumber}",
    "Coils of a material": "/coils?material={material}&skip=100",
    "Coil with its history": "/coil?id={invcoil}",
    "Automation": "/automation",
    "API list": "/api/v1/coils?location={storelocation}",
    "API changes": "/api/v1/changes",
    "Metrics": "/metrics",
}
# Release 0.1.0 lacks these, so its clients choose among the others.
_NEW_PAGES = ("Material", "Movements")

_update_random = random.Random(SEED)


def run_suite(benchmark):
    row_count = benchmark.row_count
    erp = LargeErp(benchmark.create_database(), row_count)
    sample_coils = [
        coil
        for start in range(0, row_count - 10, max(row_count // 200, 10))
        for coil in generate_coils(start, start + 10, row_count).to_dicts()
    ]
    for deployment in benchmark.create_deployments(sqlite=True) + benchmark.create_deployments():
        erp.configure_sync(deployment, PollInterval=f"{POLL_SECONDS}s")
        deployment.measure_command("sync")
        benchmark.flush_writes()
        _measure_console(benchmark, erp, deployment, sample_coils)
        deployment.measure_command("sync")
        erp.verify_store(deployment.store_database)


def _measure_console(benchmark, erp, deployment, sample_coils):
    tool = deployment.name
    omitted = () if deployment.checkout is CURRENT else _NEW_PAGES
    with serve_console(deployment) as console:
        benchmark.record_timing("From start to the first search", tool, console.startup_seconds)
        pages = [page for page in PAGES if page not in omitted]
        generate_load = partial(_generate_load, erp, console, pages, sample_coils)
        with deployment.start_command("sync", "--follow", "--json") as sync_process:
            sync_process.stdout.readline()
            seconds = SECONDS_PER_REPEAT * benchmark.repeat_count
            latencies = generate_load(seconds, THINK_SECONDS)
            saturated = generate_load(SECONDS_PER_REPEAT / 2, 0)
            sync_process.terminate()
            updated_count = sum(json.loads(line)["updated"] for line in sync_process.stdout)
        peak_mb = _read_peak_megabytes(console.pid)
    assert updated_count, "The sync wrote nothing while the clients ran."
    for workload in (LOOKUP, *pages):
        percentile = _compute_p95(latencies[workload])
        benchmark.record_timing(f"{workload}, 95th percentile", tool, percentile)
    benchmark.add_note(
        f"{tool}: {sum(map(len, latencies.values())):,} requests from {CLIENT_COUNT} clients that "
        f"pause {THINK_SECONDS} s, no errors, while a sync updated {updated_count:,} coils. With "
        f"no pauses: {sum(map(len, saturated.values())) / (SECONDS_PER_REPEAT / 2):.0f} requests "
        f"a second, no errors, look-ups within {_compute_p95(saturated[LOOKUP]):.3f} s and the "
        f"slowest page within {max(_compute_p95(saturated[page]) for page in pages):.3f} s at the "
        f"95th percentile. The console's peak memory: {peak_mb:.0f} MB."
    )


def _generate_load(erp, console, pages, sample_coils, seconds, think_seconds):
    """Return latencies by workload. Half of the requests are look-ups, and all must get 200."""
    latencies, deadline = defaultdict(list), time.monotonic() + seconds

    def run_client(seed):
        generator = random.Random(seed)
        with console.connect() as send_request:
            while time.monotonic() < deadline:
                time.sleep(generator.uniform(0, 2 * think_seconds))
                workload = LOOKUP if generator.random() < 0.5 else generator.choice(pages)
                template = PAGES.get(workload, "/api/v1/coils/{invcoil}")
                path = template.format(**generator.choice(sample_coils))
                start_time = time.perf_counter()
                send_request(path)
                latencies[workload].append(time.perf_counter() - start_time)

    with ThreadPoolExecutor(CLIENT_COUNT) as pool:
        clients = [pool.submit(run_client, seed) for seed in range(CLIENT_COUNT)]
        while time.monotonic() < deadline:
            _update_coils(erp)
            time.sleep(POLL_SECONDS)
        for client in clients:
            client.result()
    return latencies


def _update_coils(erp):
    """Update by key, because a table scan would compete with the console for CPU."""
    numbers = _update_random.sample(range(erp.row_count), min(POLL_CHANGE_COUNT, erp.row_count))
    erp.database.execute(
        """UPDATE coils SET remainingft = remainingft - 1, updated_dt = clock_timestamp()
           WHERE invcoil = ANY(?)""",
        [f"C{number:09}" for number in numbers],
    )


def _compute_p95(latencies):
    return quantiles(latencies, n=20, method="inclusive")[-1]


def _read_peak_megabytes(pid):
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1024
