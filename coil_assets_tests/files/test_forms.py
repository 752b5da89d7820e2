"""A file as people save it gives the clean file's result, or an error that names the setting."""

import csv
import io
from contextlib import suppress
from datetime import date, datetime

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from coil_assets.config.file_source import FileSettings
from coil_assets.pipeline.batches import LINE
from coil_assets.sources.file import delimited
from coil_assets.sources.file.expectations import NUMBER, TIMESTAMP, ExpectedColumn
from coil_assets.sources.file.expectations import TEXT as TEXT_TYPE
from coil_assets.sources.file.limits import FileError
from coil_assets.sources.file.table import FileTable
from coil_assets_tests.files.writers import format_csv, set_file_age

HEADER = ["InvCoil", "Material", "Description", "DateIn", "RemainingFt"]
ROWS = [
    ["00123", "GALV", 'Süd, 48" wide', date(2024, 3, 25), 1234.5],
    ["00124", "ALUM", None, date(2024, 1, 2), 12000.0],
    ["A125", "ALUM", "Plain", date(2024, 11, 3), 7.125],
]
CLEAN = [HEADER, *ROWS]
COLUMNS = "coil_id material description date_in remaining_ft"
EXPECTED = [(*row[:3], f"{row[3]}T00:00:00", row[4]) for row in ROWS]


def replace_column(name, values):
    index = HEADER.index(name)
    rows = zip(ROWS, values, strict=True)
    return [HEADER, *([*row[:index], value, *row[index + 1 :]] for row, value in rows)]


def spell_dates(pattern):
    return replace_column("DateIn", [row[3].strftime(pattern) for row in ROWS])


def spell_numbers(*values):
    return replace_column("RemainingFt", values)


FORMS = {
    "clean": CLEAN,
    "upper case header": [[name.upper() for name in HEADER], *ROWS],
    "header words": [[" Inv Coil", "material ", "Description", "date_in", "Remaining\nFt"], *ROWS],
    "reversed columns": [row[::-1] for row in CLEAN],
    "empty rows": [HEADER, ROWS[0], [], [None] * 5, *ROWS[1:], [None] * 5],
    "empty columns": [[None, *row[:2], None, *row[2:], None] for row in CLEAN],
    "unused ambiguous column": [[*HEADER, "Price"], *([*row, "1,234"] for row in ROWS)],
    "total": [*CLEAN, ["Total:", None, None, None, 13241.625]],
    "padded values": replace_column("Material", [" GALV ", "ALUM\xa0", "ALUM"]),
    "decomposed accent": replace_column("Description", ['Su\u0308d, 48"\xa0wide', None, "Plain"]),
    "decimal comma": spell_numbers("1234,5", "12000", "7,125"),
    "thousands commas": spell_numbers("1,234.5", "12,000", "7.125"),
    "thousands points": spell_numbers("1.234,5", "12.000", "7,125"),
    "thousands spaces": spell_numbers("1\xa0234,5", "12 000", "7,125"),
    "thousands apostrophes": spell_numbers("1'234.5", "12'000", "7.125"),
    "exponents": spell_numbers("1.2345E+03", "1.2e4", "7.125"),
    **{
        pattern: spell_dates(pattern)
        for pattern in (
            "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y %H:%M", "%Y/%m/%d", "%d %b %Y", "%d-%b-%y",
            "%B %d, %Y", "%Y%m%d", "%m/%d/%Y %I:%M:%S %p", "%Y-%m-%dT%H:%M:%S",
        )
    },
}  # fmt: skip
# Parquet has its column names in its schema.
SHEET_FORMS = {
    "title": [["Stock list; March, 2024"], [], ["Printed", "2024-03-31"], *CLEAN],
    "group names": [["Coil", "Coil", "Text", "Stock", "Stock"], *CLEAN],
    "repeated header": [HEADER, ROWS[0], HEADER, *ROWS[1:]],
    "short total": [*CLEAN, ["Grand total", 3]],
}
TEXT = format_csv(CLEAN)
TEXT_FORMS = {
    "byte order mark": TEXT.encode("utf-8-sig"),
    "utf-16": TEXT.encode("utf-16"),
    "crlf": TEXT.replace("\n", "\r\n").encode(),
    "cr": TEXT.replace("\n", "\r").encode(),
    "no final line ending": TEXT.rstrip().encode(),
    "semicolons": format_csv(CLEAN, delimiter=";").encode(),
    "pipes": format_csv(CLEAN, delimiter="|").encode(),
    "separator line": f"sep=~\n{format_csv(CLEAN, delimiter='~')}".encode(),
    "all quoted": format_csv(CLEAN, quoting=csv.QUOTE_ALL).encode(),
    "space after separator": format_csv(CLEAN, delimiter=";").replace(";", "; ").encode(),
    "unquoted inch mark": "".join(
        ";".join(str(value or "") for value in row) + "\n" for row in CLEAN
    ).encode(),
    "separator after data rows": format_csv([HEADER, *([*row, None] for row in ROWS)]).encode(),
}


def check_forms(export, forms, write_form):
    """Each form is loaded over the clean file, so a misread value is a change or a reject."""
    export.sync_rows(CLEAN)
    assert export.read_coils(COLUMNS) == EXPECTED
    for name, form in forms.items():
        write_form(form)
        report = export.plant.run_sync(full=True)
        assert (report.read, report.unchanged, report.missing) == (3, 3, 0), name


def test_each_form_gives_the_clean_result(export):
    check_forms(
        export, FORMS | ({} if export.suffix == "parquet" else SHEET_FORMS), export.write_rows
    )


def test_each_text_form_gives_the_clean_result(csv_export):
    path = csv_export.path
    check_forms(csv_export, TEXT_FORMS, lambda form: (path.write_bytes(form), set_file_age(path)))


def test_ambiguous_numbers_need_decimal_separator(export):
    rows = spell_numbers("1,234", "12", "7,125")
    with pytest.raises(FileError, match=r"RemainingFt is ambiguous: '1,234'.*DecimalSeparator"):
        # A comma-separated file would imply the point.
        export.sync_rows(rows, **({"delimiter": ";"} if export.suffix == "csv" else {}))
    for separator, expected in {",": [1.234, 7.125, 12], ".": [12, 1234, 7125]}.items():
        export.configure_sync(DecimalSeparator=separator)
        export.plant.run_sync()
        assert export.read_coils("remaining_ft") == [(value,) for value in expected]


def test_ambiguous_dates_need_date_format(export):
    with pytest.raises(FileError, match=r"DateIn is ambiguous: '01/02/2024' on line.*DateFormat"):
        export.sync_rows(replace_column("DateIn", ["03/03/2024", "01/02/2024", "4/5/2024 1:30 PM"]))
    export.configure_sync(DateFormat="%d/%m/%Y")
    export.plant.run_sync()
    expected = ["2024-02-01T00:00:00", "2024-03-03T00:00:00", "2024-05-04T13:30:00"]
    assert export.read_coils("date_in") == [(value,) for value in expected]


def test_serial_dates_need_date_format(export):
    assert export.sync_rows(replace_column("DateIn", [45376, 45293, 45599])).rejected == 3
    assert "DateFormat" in export.list_reasons()[0]
    export.configure_sync(DateFormat="excel")
    export.plant.run_sync()
    assert export.read_coils(COLUMNS) == EXPECTED


def test_mixed_notations_are_refused_until_a_setting_rejects_the_odd_rows(export):
    with pytest.raises(FileError, match=r"mixes notations.*DecimalSeparator"):
        export.sync_rows(spell_numbers("1,5", "2.5", "3,5"))
    export.configure_sync(DecimalSeparator="comma")
    assert export.plant.run_sync().rejected == 1
    assert export.read_coils("remaining_ft") == [(1.5,), (3.5,)]


def test_the_last_row_of_a_long_file_decides_the_notation(csv_export, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 2000)
    rows = [[f"C{number}", "GALV", None, "01/02/2024", "1.250"] for number in range(300)]
    csv_export.sync_rows([HEADER, *rows, ["Z", "GALV", None, "13/02/2024", "0,5"]], delimiter=";")
    coils = set(csv_export.read_coils("date_in remaining_ft"))
    assert coils == {("2024-02-01T00:00:00", 1250), ("2024-02-13T00:00:00", 0.5)}


def test_another_column_decides_an_ambiguous_one(csv_export):
    csv_export.sync_text("InvCoil;Material;StartingFt;RemainingFt\nA;GALV;2.000,5;1.250\n")
    assert csv_export.read_coils("starting_ft remaining_ft") == [(2000.5, 1250)]


def test_another_encoding_needs_encoding(csv_export):
    with pytest.raises(FileError, match="Set Encoding"):
        csv_export.sync_text(TEXT, "cp1252")
    csv_export.configure_sync(Encoding="windows-1252")
    csv_export.plant.run_sync()
    assert csv_export.read_coils(COLUMNS) == EXPECTED


def test_a_file_without_a_header_needs_columns(export):
    if export.suffix == "parquet":
        export.write_rows([list("abcde"), *ROWS])
    else:
        export.write_rows(ROWS)
    with pytest.raises(FileError, match="Columns"):
        export.plant.run_sync()
    export.configure_sync(Columns=HEADER)
    export.plant.run_sync()
    assert export.read_coils(COLUMNS) == EXPECTED


def test_a_later_sheet_needs_sheet(xlsx_export):
    with pytest.raises(FileError, match="Sheet"):
        xlsx_export.sync_rows(CLEAN, other_sheet="Notes")
    xlsx_export.configure_sync(Sheet="Stok")
    with pytest.raises(FileError, match="Did you mean Stock"):
        xlsx_export.plant.run_sync()
    xlsx_export.configure_sync(Sheet="stock")
    assert xlsx_export.plant.run_sync().inserted == 3


def test_excel_cells_keep_their_meaning(xlsx_export):
    xlsx_export.configure_sync(DecimalSeparator=",", DateFormat="%m/%d/%Y")
    rows = [
        [],
        [None, *HEADER],
        [None, 123, 4005, 1234567, datetime(2024, 1, 2, 6, 30), 1.234],
        [None, 1234567, 7, 0.1 + 0.2, "01/02/2024", "1.234"],
    ]
    xlsx_export.sync_rows(rows, number_formats={1: "00000", 3: r"0000\-0000"}, date_1904=True)
    assert xlsx_export.read_coils(COLUMNS) == [
        ("00123", "4005", "0123-4567", "2024-01-02T06:30:00", 1.234),
        ("1234567", "7", "0.3", "2024-01-02T00:00:00", 1234),
    ]


def test_parquet_types_are_kept(plant):
    frame = pl.DataFrame(
        {
            "InvCoil": pl.Series([7], dtype=pl.UInt8),
            "Material": pl.Series(["GALV"], dtype=pl.Categorical),
            "DateIn": pl.Series(
                [datetime(2024, 1, 2, 12)], dtype=pl.Datetime("ns", "Europe/Berlin")
            ),
            "RemainingFt": [float("nan")],
            "User1": [[1, 2]],
        }
    )
    frame.write_parquet(path := plant.home.path / "stock.parquet")
    file = {"Path": str(set_file_age(path)), "TimeZone": "America/Chicago"}
    plant.write_config({"id": "plant", "type": "FileCoilSyncer", "settings": file})
    plant.run_sync()
    [coil] = plant.list_json("coils")
    assert (coil["coil_id"], coil["user1"], coil["remaining_ft"]) == ("7", "[1,2]", None)
    assert coil["date_in"] == "2024-01-02T06:00:00"


def test_a_rejected_row_is_named_by_its_line(export):
    rows = [*CLEAN, [], ["B1", None, "a\nb", None, "1"], ["B2", "#N/A", None, None, "n/a"]]
    rows = [[None if value is None else str(value) for value in row] for row in rows]
    assert export.sync_rows(rows).inserted == 3
    first, second = {"parquet": (5, 6), "xlsx": (6, 7)}.get(export.suffix, (6, 8))
    assert export.list_reasons() == [
        f"Line {first}: Material is empty.",
        f"Line {second}: Material is a spreadsheet error.",
    ]


def test_shifted_fields_and_rounded_ids_are_rejected(csv_export):
    text = TEXT + "B1,GALV,Galv, 24 ga,2024-01-02,\nB2,GALV\n1.23457E+11,GALV,,,\n"
    assert csv_export.sync_text(text).inserted == 3
    shifted, short, rounded = csv_export.list_reasons()
    assert shifted.startswith("Line 5: It has 6 field(s) instead of 5. Put a value")
    assert short == "Line 6: It has 2 field(s) instead of 5."
    assert rounded.startswith("Line 7: InvCoil is a rounded number")


def test_plant_code_selects_the_plants_rows(export):
    export.configure_sync(PlantCode="01")
    export.sync_rows([["InvCoil", "Material", "Plant Code"], ["A", "GALV", 1], ["B", "GALV", 2]])
    assert export.read_coils("coil_id plant_code") == [("A", "01")]


@settings(max_examples=40)
@given(
    rows=st.lists(
        st.lists(st.text('aé ,;"\n\u2003', max_size=5), min_size=2, max_size=2), max_size=12
    ),
    block_size=st.integers(1, 60),
    separator=st.sampled_from(",;\t"),
)
def test_values_and_lines_do_not_depend_on_the_blocks(tmp_path, rows, block_size, separator):
    rows = [[f"k{index}", *row] for index, row in enumerate(rows)]
    text = format_csv([["key", "x", "y"], *rows], delimiter=separator)
    (path := tmp_path / "rows.csv").write_text(text, newline="")
    reader = csv.reader(io.StringIO(text), delimiter=separator)
    expected = [
        (*(value.strip() or None for value in row), line + 1)
        for row, line in zip(rows, [reader.line_num for _ in reader], strict=False)
    ]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "BLOCK_CHARACTERS", block_size)
        patch.setattr(delimited, "HEADER_SEARCH_ROWS", 1)
        table = FileTable(path, FileSettings.parse({"Path": "-"}), [ExpectedColumn("key")])
        actual = [row for page in table.read_pages() for row in page["key", "x", "y", LINE].rows()]
    assert actual == expected


_NUMBERS = ["7", "1.250", "1,250", "0.5", "0,5", "1 250", "1.250,5", "n/a", ""]
_DATES = ["2024-01-02", "01/02/2024", "13/02/2024", "02/13/2024", "02/02/2024", "never", ""]


@settings(max_examples=150)
@given(
    rows=st.lists(
        st.tuples(*map(st.sampled_from, (_NUMBERS, _NUMBERS, _DATES))), min_size=2, max_size=5
    ),
    separator=st.sampled_from(",;"),
)
def test_notations_do_not_depend_on_the_blocks(tmp_path, rows, separator):
    rows = [["key", "x", "y", "day"], *([f"k{index}", *row] for index, row in enumerate(rows))]
    (path := tmp_path / "rows.csv").write_text(format_csv(rows, delimiter=separator), newline="")
    columns = list(
        map(ExpectedColumn, rows[0], (TEXT_TYPE, NUMBER, NUMBER, TIMESTAMP), strict=True)
    )

    def read_rows(block_size):
        """None if the file is refused. A page with an unreadable date keeps its dates as text."""
        with pytest.MonkeyPatch.context() as patch, suppress(FileError):
            patch.setattr(delimited, "BLOCK_CHARACTERS", block_size)
            patch.setattr(delimited, "HEADER_SEARCH_ROWS", 1)
            pages = FileTable(path, FileSettings.parse({"Path": "-"}), columns).read_pages()
            return [list(map(str, row)) for page in pages for row in page[rows[0]].rows()]

    assert read_rows(1) == read_rows(10_000)
