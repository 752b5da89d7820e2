"""`init` on a real terminal."""

import os
import ssl

import pytest
import trustme

from coil_assets.config.console import get_console_settings
from coil_assets_tests.discovery.terminal import Terminal
from coil_assets_tests.discovery.unfamiliar_erp import COIL_TABLE, create_erp
from coil_assets_tests.servers import smtp as smtp_server

pytestmark = pytest.mark.skipif(not hasattr(os, "openpty"), reason="needs a pseudo-terminal")

PASSWORD = "it's;a \\\\ #secret$"


@pytest.fixture
def smtp(tmp_path, monkeypatch):
    """Requires STARTTLS and a login."""
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))
    with smtp_server.SmtpServer(context) as server:
        yield server


def answer_mail_prompts(terminal, smtp, password):
    terminal.answer_prompt("E-mail alerts", "it@plant.example, buyer+steel@plant.example")
    terminal.answer_prompt("SMTP server", f"127.0.0.1:{smtp.port}")
    terminal.answer_prompt("SMTP user", "alerts@plant.example")
    terminal.answer_prompt("SMTP password", password)
    terminal.answer_prompt("Send from [alerts@plant.example]")


def list_files_containing(home, text):
    paths = (path for path in home.path.rglob("*") if path.is_file())
    return [path.name for path in paths if text.encode() in path.read_bytes()]


def test_a_pasted_connection_string_becomes_a_sync_with_alerts_and_backups(plant, postgres, smtp):
    create_erp(postgres)
    role = f"guided_{postgres.url.rpartition('/')[2]}"
    postgres.execute(
        f"CREATE ROLE {role} LOGIN PASSWORD $quote${PASSWORD}$quote$;"
        f"GRANT SELECT ON ALL TABLES IN SCHEMA public TO {role}"
    )
    login = postgres.connection_string.partition("Username=")[0] + f"Username={role}"

    with Terminal(plant.home.path, "init") as terminal:
        terminal.answer_prompt("Connection string", f"{login};Password=mistyped-secret")
        terminal.answer_prompt("[PostgreSql]")
        terminal.answer_prompt("Connection string", f'{login};Password="{PASSWORD}"')
        terminal.answer_prompt("[PostgreSql]")
        terminal.answer_prompt("time zone", "Chicago")
        terminal.answer_prompt("time zone", "America/Chicago")
        terminal.answer_prompt("Table")
        terminal.answer_prompt("Correct a column", "Order=User1")
        terminal.answer_prompt("Correct a column")
        terminal.answer_prompt("Unit of QtyOnHand", "yards")
        terminal.answer_prompt("Unit of QtyOnHand", "ft")
        terminal.answer_prompt("used up")
        terminal.wait_for_prompt("Save this")
        assert "L002" in terminal.read_output()
        assert [path.name for path in plant.home.path.rglob("*")] == ["config"]
        terminal.answer_prompt("Save this")
        answer_mail_prompts(terminal, smtp, "mistyped-secret")
        terminal.answer_prompt("Keep these mail settings")
        answer_mail_prompts(terminal, smtp, smtp_server.PASSWORD)
        terminal.answer_prompt("Back up")
        terminal.answer_prompt("Directory")
        assert terminal.wait_for_exit() == 0
        output = terminal.read_output()

    assert "password authentication failed" in output
    assert f"1  {COIL_TABLE} " in output
    assert "secret" not in output
    assert list_files_containing(plant.home, "secret$") == [".env"]
    assert list_files_containing(plant.home, "mistyped") == []
    assert plant.home.dotenv.stat().st_mode & 0o777 == 0o600
    coils = plant.list_json("coils")
    assert [(coil["remaining_ft"], coil["user1"]) for coil in coils] == [
        (4000, "SO1"),
        (2500.5, "SO1"),
    ]
    assert plant.run_command("check").exit_code == 0
    assert "s3cret" not in output
    assert list_files_containing(plant.home, "s3cret") == [".env"]
    assert get_console_settings(plant.configuration).backup_schedule == "0 2 * * *"
    assert plant.run_command("notify", "--test").exit_code == 0
    recipients = [message["To"] for message in smtp.messages]
    assert recipients == ["it@plant.example", "buyer+steel@plant.example"] * 2


def test_nothing_is_saved_if_the_user_declines_and_quits(plant, postgres):
    create_erp(postgres, table_count=8)
    url_without_password = postgres.url.replace(":scratch-secret", "")

    with Terminal(plant.home.path, "init") as terminal:
        terminal.answer_prompt("Connection string", url_without_password)
        terminal.answer_prompt("[PostgreSql]")
        terminal.answer_prompt("Password", "scratch-secret")
        terminal.answer_prompt("time zone")
        terminal.answer_prompt("Table", "coil_types")
        terminal.answer_prompt("Correct a column")
        terminal.answer_prompt("Table", "1")
        for prompt in ("Correct a column", "Unit of", "used up"):
            terminal.answer_prompt(prompt)
        terminal.answer_prompt("Save this", "n")
        terminal.answer_prompt("Table", "\x03")

        assert terminal.wait_for_exit() != 0
        assert "COIL_TYPES has no column for InvCoil or Material" in terminal.read_output()
        assert "Traceback" not in terminal.read_output()
    assert [path.name for path in plant.home.path.rglob("*")] == ["config"]


def test_sample_rows_are_omitted_before_the_mapping_wraps(plant, postgres, monkeypatch):
    create_erp(postgres, table_count=8)
    plant.write_config(postgres.build_connection_entry())
    monkeypatch.setenv("COLUMNS", "120")
    with Terminal(plant.home.path, "discover", "erp", COIL_TABLE) as terminal:
        assert terminal.wait_for_exit() == 0
        lines = terminal.read_output().splitlines()
    assert max(len(line) for line in lines if line.startswith("  ")) < 120
    assert lines[1].split()[-2:] == ["row", "2"]


def test_an_empty_connection_string_gives_the_example(plant):
    with Terminal(plant.home.path, "init") as terminal:
        terminal.answer_prompt("Connection string")
        terminal.answer_prompt("The ERP's database", "Oracle")

        assert terminal.wait_for_exit() == 0
    assert plant.configuration.get_connection("erp").settings.database_type == "Oracle"


def test_the_database_option_asks_nothing(plant):
    with Terminal(plant.home.path, "init", "--database", "Sqlite") as terminal:
        assert terminal.wait_for_exit() == 0
    assert (plant.home.config / "plant.yaml").exists()
