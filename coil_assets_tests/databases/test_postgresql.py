from datetime import date, datetime
from decimal import Decimal

import pytest

from coil_assets.errors import DatabaseError
from coil_assets_tests.databases.reading import create_reader, read_once
from coil_assets_tests.erp import QUERY, Erp
from coil_assets_tests.servers.postgresql import PostgresServer

IS_ENCRYPTED = "SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()"


@pytest.fixture(scope="module")
def secured(certificates):
    with PostgresServer(certificates=certificates) as server:
        yield server.create_database()


def with_keys(plant, database, keys, **settings):
    text = f"{database.connection_string};{keys}"
    return create_reader(plant, database, ConnectionString=text, **settings)


def test_search_path_finds_a_table_in_another_schema(plant, postgres):
    postgres.execute("CREATE SCHEMA ams; CREATE TABLE ams.coils AS SELECT 1 AS n")
    with pytest.raises(DatabaseError, match="add Search Path"):
        read_once(create_reader(plant, postgres), "SELECT n FROM coils")
    source = with_keys(plant, postgres, "Search Path=ams,public;Pooling=true;Timeout=5")
    assert read_once(source, "SELECT n FROM coils") == [(1,)]


def test_a_plant_code_matches_an_integer_column(plant, postgres):
    sql = "SELECT n FROM (VALUES (1), (2)) t (n) WHERE (@PlantCode IS NULL OR n = @PlantCode)"
    assert read_once(create_reader(plant, postgres), sql, PlantCode="02") == [(2,)]


def test_a_function_that_writes_is_stopped_by_the_session(plant, postgres):
    postgres.execute(
        "CREATE TABLE t (n int); "
        "CREATE FUNCTION add_one() RETURNS int LANGUAGE sql "
        "AS 'INSERT INTO t VALUES (1) RETURNING n'"
    )
    with pytest.raises(DatabaseError, match="read-only transaction"):
        read_once(create_reader(plant, postgres), "SELECT add_one()")


def test_an_error_after_many_rows_fails_the_read(plant, postgres):
    sql = "SELECT repeat('x', 100), 1 / (100000 - n) FROM generate_series(1, 100000) n"
    with pytest.raises(DatabaseError, match="division by zero"):
        read_once(create_reader(plant, postgres), sql)


def test_the_server_has_its_own_limit_on_a_statement(plant, postgres):
    source = create_reader(plant, postgres, CommandTimeout="10m")
    assert read_once(source, "SELECT current_setting('statement_timeout')") == [("1h",)]


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("'infinity'::timestamp", datetime.max),
        ("'-infinity'::timestamp", datetime.min),
        ("'infinity'::date", date.max),
        ("'-infinity'::date", date.min),
        ("12.34::money", Decimal("12.34")),
        ("1e40::numeric", "1" + "0" * 40),
        ("B'0'", "0"),
        ("'1 month 2 days'::interval", "P1M2DT0.000000S"),
        (f"'{'ab' * 16}'::uuid", "abababab-abab-abab-abab-abababababab"),
    ],
)
def test_its_own_types_become_ordinary_values(plant, postgres, expression, value):
    assert read_once(create_reader(plant, postgres), f"SELECT {expression}") == [(value,)]


def test_tls_is_refused_by_a_server_without_it(plant, postgres):
    with pytest.raises(DatabaseError, match="SSL"):
        read_once(with_keys(plant, postgres, "SSL Mode=Require"), IS_ENCRYPTED)


def test_the_certificate_and_its_name_are_verified_when_asked(plant, secured, certificates):
    def is_encrypted(keys):
        return read_once(with_keys(plant, secured, keys), IS_ENCRYPTED)[0][0]

    trusted = f"Root Certificate={certificates.authority}"
    assert not is_encrypted("SSL Mode=Disable")
    assert is_encrypted(f"SSL Mode=VerifyCA;{trusted}")
    assert is_encrypted(f"SSL Mode=VerifyFull;{trusted};Host=localhost")
    with pytest.raises(DatabaseError, match="does not match host name"):
        is_encrypted(f"SSL Mode=VerifyFull;{trusted}")
    with pytest.raises(DatabaseError, match="verify failed"):
        is_encrypted(f"SSL Mode=VerifyCA;Root Certificate={certificates.untrusted_authority}")


def test_any_type_can_be_a_coils_text(plant, postgres):
    erp = Erp(postgres, plant)
    erp.add_coils("A")
    erp.configure_sync(
        SelectStatement=QUERY.replace("*", "*, '10.0.0.1'::inet User1, time '24:00' User2")
    )
    plant.run_sync()
    assert [plant.get_coils()["A"][name] for name in ("user1", "user2")] == ["10.0.0.1", "24:00:00"]


@pytest.mark.parametrize(
    "tested", ["@LastSyncValue::timestamp with time zone", "CAST(@LastSyncValue AS timestamp(6))"]
)
def test_a_null_guard_with_a_cast_lets_unstamped_rows_through(plant, postgres, tested):
    erp = Erp(postgres, plant)
    erp.configure_sync(SelectStatement=QUERY.replace("@LastSyncValue IS", f"{tested} IS"))
    erp.add_coils("A")
    erp.add_coils("B", ts=None)
    assert [plant.run_sync().read for _ in range(2)] == [2, 1]
