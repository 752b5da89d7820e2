"""The public pandera models, and a user's own in `Schema`."""

import subprocess
import sys
from textwrap import dedent

import polars as pl
import pytest
from pandera.errors import SchemaError

from coil_assets.entities.coils.entity import COIL
from coil_assets.entities.materials import MATERIAL
from coil_assets.entities.orders import ORDER
from coil_assets.schemas import CoilSchema
from coil_assets_tests.erp import Erp

IMPORTS = """
import pandera.polars as pa
import polars as pl
from coil_assets.schemas import CoilSchema
"""


def write_model(plant, body, base="CoilSchema", path="rules.py", preamble=""):
    file = plant.home.path / path
    file.parent.mkdir(exist_ok=True)
    lines = "".join(f"    {line}\n" for line in dedent(body).strip().splitlines())
    file.write_text(f"{IMPORTS}{preamble}\nclass Rules({base}):\n{lines}")


def get_reasons(plant):
    return {reject["key"]: reject["reasons"] for reject in plant.list_json("rejects")}


@pytest.fixture
def ruled_erp(sqlite, plant):
    erp = Erp(sqlite, plant, thickness="real", yield_mpa="text")
    erp.configure_sync(Schema="rules:Rules", Units={"Dimension": "mm"}, Attributes=["Yield_MPa"])
    return erp


@pytest.mark.parametrize("entity", [COIL, MATERIAL, ORDER], ids=lambda entity: entity.noun)
def test_a_model_has_the_name_and_type_of_each_column_that_a_source_fills(entity):
    fields = entity.load_model().to_schema().columns
    columns = (column for column in entity.columns if column.source or column.name == "attributes")
    assert {name: field.dtype.type for name, field in fields.items()} == {
        column.name: column.dtype for column in columns
    }


def test_a_model_validates_a_frame_on_its_own():
    coils = pl.DataFrame({"coil_id": ["A"], "material": ["M"], "remaining_ft": [1.0]})
    assert CoilSchema.validate(coils).equals(coils)
    with pytest.raises(SchemaError, match="too large"):
        CoilSchema.validate(coils.with_columns(remaining_ft=1e12))


def test_failing_rows_are_rejected_with_the_name_of_the_check(ruled_erp):
    plant = ruled_erp.plant
    body = """
        heat_number: str = pa.Field(str_startswith="H")
        thickness_mm: float | None = pa.Field(le=0.45, nullable=True)
        yield_mpa: int = pa.Field(ge=200, nullable=True)

        @pa.dataframe_check
        def is_located(cls, data):
            return data.lazyframe.select(pl.col("store_location").ne_missing("?") | pl.col("user1").is_not_null())

        @pa.check("material", raise_warning=True)
        def is_galvanized(cls, data):
            return data.lazyframe.select(pl.col(data.key).str.starts_with("GALV"))
    """  # noqa: E501
    write_model(plant, body)
    ruled_erp.add_coils("good", heatnumber="H1", thickness=0.45, yield_mpa="200", material="AL")
    ruled_erp.add_coils("no heat")
    ruled_erp.add_coils("odd heat", heatnumber="X1")
    ruled_erp.add_coils("long heat", heatnumber="H" * 4001)
    ruled_erp.add_coils("thick", heatnumber="H1", thickness=0.46)
    ruled_erp.add_coils("soft", heatnumber="H1", yield_mpa="199")
    ruled_erp.add_coils("untested", heatnumber="H1", yield_mpa="n/a")
    ruled_erp.add_coils("lost", heatnumber="H1", storelocation="?")
    assert "fails the check is_galvanized (such as good)" in str(plant.run_sync().warnings)
    assert list(plant.get_coils()) == ["good"]
    assert get_reasons(plant) == {
        "no heat": "HeatNumber is empty.",
        "odd heat": "HeatNumber fails the check str_startswith('H').",
        "long heat": "HeatNumber is over 4,000 characters.",
        "thick": "Thickness fails the check less_than_or_equal_to(0.45).",
        "soft": "yield_mpa fails the check greater_than_or_equal_to(200).",
        "untested": "yield_mpa fails the check dtype(Int64).",
        "lost": "The row fails the check is_located.",
    }


def test_an_edit_to_the_model_or_its_import_validates_unchanged_rows_again(ruled_erp):
    plant = ruled_erp.plant
    body = "remaining_ft: float = pa.Field(ge=MIN_FT)"
    write_model(plant, body, path="defs/rules.py", preamble="from rule_limits import MIN_FT")
    ruled_erp.add_coils("A", remainingft=150)
    for min_ft, rejected_ids in ((100, []), (200, ["A"]), (100, [])):
        (plant.home.path / "defs/rule_limits.py").write_text(f"MIN_FT = {min_ft}")
        plant.run_sync()
        assert list(get_reasons(plant)) == rejected_ids
        assert plant.get_coils()["A"]["remaining_ft"] == 150


@pytest.mark.parametrize(
    ("body", "base", "message"),
    [
        ("user1: str", "CoilSchema", "missing required column(s): User1"),
        ("remaining_lb: float", "CoilSchema", "missing required column(s): RemainingWeight"),
        ("hardness: float", "CoilSchema", "list it in Attributes"),
        ("coil_id: str", "pa.DataFrameModel", "subclass of coil_assets.schemas.CoilSchema"),
        ("user1 = 1 / 0", "CoilSchema", "cannot be loaded (ZeroDivisionError"),
        ("@pa.dataframe_check\ndef broken(cls, data): 1 / 0", "CoilSchema", "broken raised Zero"),
        ("@pa.dataframe_check\ndef whole(cls, data): return False", "CoilSchema", "for each row"),
    ],
)
def test_an_unusable_model_fails_the_run_and_writes_nothing(ruled_erp, body, base, message):
    write_model(ruled_erp.plant, body, base)
    ruled_erp.add_coils("A", "B")
    for command in ("check", "sync"):
        result = ruled_erp.plant.run_command(command)
        assert result.exit_code in (1, 2)
        assert message in result.stdout + result.stderr
    assert ruled_erp.plant.get_coils() == {}


def test_an_idle_poll_does_not_import_pandera(ruled_erp):
    write_model(ruled_erp.plant, "remaining_ft: float | None = pa.Field(ge=0, nullable=True)")
    ruled_erp.add_coils("A")
    ruled_erp.plant.run_sync()
    command = [sys.executable, "-X", "importtime", "-m", "coil_assets", "sync"]
    command += ["--home", ruled_erp.plant.home.path]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "polars" in imports
    assert "pandera" not in imports


def test_a_table_sync_takes_any_model(sqlite, plant):
    sqlite.execute("CREATE TABLE prices (id integer, price real, quoted text)")
    sqlite.execute("INSERT INTO prices VALUES (1, 5, '2030-01-02'), (2, -1, '2030-01-02')")
    sqlite.execute("INSERT INTO prices VALUES (3, 5, 'soon')")
    settings = {
        "Source": {"ExternalConnectionId": "erp", "Table": "prices"},
        "Target": {"ExternalConnectionId": "erp", "Table": "copy"},
        "IdentifiedBy": "id",
        "Schema": "rules:Rules",
    }
    plant.write_config(
        sqlite.build_connection_entry(), {"id": "copy", "type": "TableSync", "settings": settings}
    )
    body = "Price: float = pa.Field(gt=0, unique=True)\nquoted: pl.Date"
    write_model(plant, body, "pa.DataFrameModel")
    result = plant.run_command("check")
    assert "without unique on Price" in result.stdout + result.stderr
    plant.run_sync()
    assert sqlite.execute("SELECT id FROM copy") == [(1,)]
    assert get_reasons(plant) == {
        "2": "Price fails the check greater_than(0).",
        "3": "quoted fails the check dtype(Date).",
    }
