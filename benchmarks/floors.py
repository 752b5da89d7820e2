"""What the libraries and the server take by themselves, below which no sync can go."""

from benchmarks.checkouts import CURRENT
from benchmarks.erp import LargeErp
from benchmarks.timing import measure_process

_IMPORTS = "import typer, pydantic.main, psycopg, polars, pandera.polars, pyarrow"
_READ = "COPY (SELECT * FROM coils ORDER BY invcoil) TO STDOUT (FORMAT csv)"


def run_suite(benchmark):
    erp = LargeErp(benchmark.create_database(), benchmark.row_count)
    python, path = CURRENT.executable.with_name("python"), benchmark.directory / "coils.bin"

    def run_psql(*statements):
        options = (part for statement in statements for part in ("-c", statement))
        psql = benchmark.postgres.programs / "psql"
        benchmark.flush_writes()
        return measure_process(psql, erp.database.url, "-v", "ON_ERROR_STOP=1", *options)

    run_psql(rf"\copy coils TO '{path}' (FORMAT binary)")
    for _ in range(benchmark.repeat_count):
        timing = measure_process(python, "-c", f"import gc; gc.disable(); {_IMPORTS}")
        benchmark.record_timing("Import the libraries", "Python", timing)
        benchmark.record_timing("Read and discard", "psql", run_psql(r"\o /dev/null", _READ))
        run_psql("DROP TABLE IF EXISTS copy; CREATE TABLE copy (LIKE coils, UNIQUE (invcoil))")
        timing = run_psql(rf"\copy copy FROM '{path}' (FORMAT binary)")
        benchmark.record_timing("Load a table that has a key", "psql", timing)
        erp.verify_copy(erp.database, "copy")
        timing = run_psql("UPDATE copy SET remainingft = remainingft / 2")
        benchmark.record_timing("Update every row, logging nothing", "psql", timing)
