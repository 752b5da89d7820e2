"""Times each command and route that reads the store, once, after a first load."""

import time

from benchmarks.checkouts import CURRENT
from benchmarks.coil_data import generate_coils
from benchmarks.console_client import serve_console

# Release 0.1.0 has these too, so they are also measured for a baseline.
_RELEASED_COMMANDS = [
    "coils --format csv",
    "coils --format json",
    "coils --format table",
    "coils --material {material} --format xlsx",
    "coils --heat {heatnumber}",
    "coils --as-of 0s --format csv",
    "history {invcoil}",
    "history --format json",
    "history --format csv",
    "history --format table",
    "rejects",
]
_NEW_COMMANDS = [
    "history --units metric --format json",
    "report",
    "report --as-of 0s",
    "movements --since 30d",
    "materials",
    "count {count_path} --location {storelocation}",
]
_ROUTES = [
    "/",
    "/materials",
    "/material?code={material}",
    "/movements",
    "/totals?by=location",
    "/totals?by=age",
    "/coils?skip=5000",
    "/coils?q={heatnumber}",
    "/coil?id={invcoil}",
    "/count",
    "/automation",
    "/automation/sync?name=plant",
    "/automation/rejects?name=plant",
    "/automation/log",
    "/export/coils",
    "/export/coils?material={material}&format=xlsx",
    "/export/report",
    "/export/materials",
    "/export/movements",
    "/api/v1/coils?take=1000",
    "/api/v1/coils/{invcoil}",
    "/api/v1/changes?take=1000",
    "/api/v1/materials",
    "/api/v1/movements",
    "/api/v1/report",
    "/api/v1/syncs",
    "/metrics",
    "/health",
]


def measure_reads(benchmark, erp, deployments):
    output_path, count_path = benchmark.directory / "list", benchmark.directory / "count.csv"
    coils = generate_coils(0, erp.row_count, erp.row_count).filter(iscomplete=0)
    values = coils.row(0, named=True) | {"count_path": count_path}
    coils.filter(storelocation=values["storelocation"]).select("invcoil").write_csv(count_path)
    current_deployments = [item for item in deployments if item.checkout is CURRENT]
    for command in _RELEASED_COMMANDS + _NEW_COMMANDS:
        arguments = [argument.format(**values) for argument in command.split()]
        for deployment in deployments if command in _RELEASED_COMMANDS else current_deployments:
            timing = deployment.measure_command(*arguments, "--output", output_path)
            benchmark.record_timing(command, deployment.name, timing)
            assert output_path.stat().st_size > (0 if command == "rejects" else 100)
            output_path.unlink()
    for deployment in current_deployments:
        for arguments in (["status"], ["backup", output_path]):
            timing = deployment.measure_command(*arguments)
            benchmark.record_timing(f"coil-sync {arguments[0]}", deployment.name, timing)
        output_path.unlink()
        with serve_console(deployment) as console, console.connect() as send_request:
            for route in _ROUTES:
                start_time = time.perf_counter()
                send_request(route.format(**values))
                seconds = time.perf_counter() - start_time
                benchmark.record_timing(f"GET {route}", deployment.name, seconds)
