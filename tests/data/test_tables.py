import gzip
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from data.samples import (
    HEADER,
    KINDS,
    Imported,
    csv_text,
    random_images,
    table_rows,
    write,
    write_zip,
)
from depthlab.data.own import limits, rows
from depthlab.data.own.cells import parse_number
from depthlab.data.own.options import ChoiceError
from depthlab.errors import LabError

ROWS = table_rows()
TABLE = [HEADER, *ROWS]
CLEAN = csv_text(TABLE)
GERMAN = csv_text(TABLE, ";").replace(".", ",")
AS_SAVED = {
    "byte-order mark and CRLF": "\ufeff" + csv_text(TABLE, newline="\r\n"),
    "old Mac line ends": csv_text(TABLE, newline="\r"),
    "UTF-16 with tabs": csv_text(TABLE, "\t").encode("utf-16"),
    "semicolons": csv_text(TABLE, ";"),
    "decimal commas": GERMAN,
    "decimal commas and thousands": GERMAN.replace(";1005;", ";1.005;"),
    "quoted decimal commas": csv_text([[f'"{c.replace(".", ",")}"' for c in r] for r in TABLE]),
    "quoted thousands": CLEAN.replace(",1005,", ',"1,005",'),
    "Excel's sep line": "sep=;\n" + GERMAN,
    "blank rows": "\n,,,\n" + CLEAN.replace("oak\n", "oak\n\n,,,\n"),
    "titles": "Trees,,,\nExported,2024,,\n\n" + CLEAN,
    "a title but no header": "Trees\n# measured in 2024, by hand\n" + csv_text(ROWS),
    "numpy.savetxt": "# " + csv_text(TABLE, " "),
    "label first": csv_text([row[-1:] + row[:-1] for row in TABLE]),
    "no header": csv_text(ROWS),
    "no header, label first": csv_text([row[-1:] + row[:-1] for row in ROWS]),
    "spaces after commas": csv_text(TABLE, ", "),
    "spaces before quotes": csv_text([[*row[:-1], f'"{row[-1]}"'] for row in TABLE], ", "),
    "spaces alone": csv_text(TABLE, "  "),
    "trailing delimiters": csv_text(TABLE, newline=",\n"),
    "pandas index": csv_text([["", *HEADER], *([i, *row] for i, row in enumerate(ROWS))]),
    "R row names": csv_text([HEADER, *([f'"{i}"', *row] for i, row in enumerate(ROWS))]),
    "identifier": csv_text([["Id", *HEADER], *([i, *row] for i, row in enumerate(ROWS))]),
    "notes over two lines": csv_text(
        [["note", *HEADER], *([f'"a, ""b""\n{i}"', *row] for i, row in enumerate(ROWS))]
    ),
    "inch marks": csv_text([["note", *HEADER], *([f'{i}" pot', *r] for i, r in enumerate(ROWS))]),
    "joined files": csv_text([HEADER, *ROWS[:20], HEADER, *ROWS[20:]]),
    "decomposed accents": CLEAN.replace("é", "e\u0301", 5),
    "trailing minus": re.sub(r"-(\d\.\d)", r"\1-", CLEAN),
    "full-width digits": CLEAN.replace("907", "\uff19\uff10\uff17"),
    "Markdown fence": f"```csv\n{CLEAN}```\n",
    "units": csv_text([HEADER, ["cm", "[cm]", "-", ""], *ROWS]),
    "totals": CLEAN + "Total,3.1,66390,\n",
    "totals under the labels": CLEAN + ",,,\nSum:,3.1,66390,60\n",
    "gzip": gzip.compress(CLEAN.encode()),
}


@pytest.fixture
def load(tmp_path):
    return lambda content, **options: Imported(write(tmp_path / "t.csv", content), **options)


def changed(row, column, cell):
    table = [list(each) for each in TABLE]
    table[row - 1][column] = cell
    return csv_text(table)


def test_a_clean_table(load):
    table = load(CLEAN)
    assert (table.manifest.classes, table.manifest.dtype) == (KINDS, "float32")
    assert table.manifest.standardization.columns == HEADER[:3]
    assert table.labels == [row[3] for row in ROWS]
    np.testing.assert_allclose(table.raw, np.array(ROWS)[:, :3].astype(float), atol=1e-4)


@pytest.mark.parametrize("form", AS_SAVED)
def test_a_table_as_people_save_it_gives_the_same_dataset(load, form):
    clean, saved = load(CLEAN), load(AS_SAVED[form])
    assert (saved.manifest.pools, saved.manifest.classes) == (clean.manifest.pools, KINDS)


def test_units_and_totals_are_named_and_never_take_an_example(load):
    assert "units or totals: row 2, 63" in load(AS_SAVED["units"] + "Total,1,2,\n").notes
    first = csv_text([row[-1:] + row[:-1] for row in TABLE])
    assert load(first.replace("pine", "total")).labels[-1] == "total"
    with pytest.raises(ChoiceError, match="row 2, column 'length': the value is missing"):
        load(csv_text([HEADER, ["", "", "", "oak"], *ROWS]))
    assert parse_number("10²", ".") is None


def test_both_parsers_agree_across_blocks(load, monkeypatch):
    clean = load(CLEAN)
    monkeypatch.setattr(rows, "BLOCK_CELLS", 28)
    assert load(AS_SAVED["decimal commas and thousands"]).files == clean.files
    monkeypatch.setattr(rows.RowReader, "_parse_clean", lambda *_: None)
    assert load(CLEAN).files == clean.files


@settings(deadline=None, derandomize=True, database=None)
@given(st.floats(allow_nan=False, allow_infinity=False), st.sampled_from(["", ",.2f", "e", ".0f"]))
def test_numbers_are_read_in_either_convention(number, form):
    text = format(number, form)
    expected = float(text.replace(",", ""))
    assert parse_number(text, ".") == expected
    assert parse_number(text.translate(str.maketrans(".,", ",.")), ",") == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (changed(2, 0, ""), "row 2, column 'length': the value is missing"),
        (changed(9, 1, "NaN"), "row 9, column 'width': the value is missing"),
        (changed(61, 3, ""), "row 61, column 'kind': the label is missing"),
        (changed(7, 2, "#DIV/0!"), "row 7, column 'mass': '#DIV/0!' is not a finite number"),
        (changed(7, 2, "1e999"), "row 7, column 'mass': '1e999' is not a finite number"),
        (changed(5, 0, "1,5"), "row 5 has 5 columns, not 4"),
        (csv_text([["", "x", *ROWS[0][2:]], *ROWS[1:]]), "row 1, column 'column 1': the value is"),
    ],
    ids=lambda value: value[:40],
)
def test_a_bad_row_is_named_and_can_be_left_out(load, content, message):
    with pytest.raises(ChoiceError, match=message):
        load(content)
    table = load(content, skip_bad=True)
    assert len(table.labels) == len(ROWS) - 1
    assert "Left out" in table.notes


def test_an_ambiguous_number_is_not_guessed(load):
    content = csv_text(
        [["a", "b"], *([f"{i + 1}.250" if i else 980, KINDS[i % 3]] for i in range(30))], ";"
    )
    with pytest.raises(ChoiceError, match=r"row 3, column 'a': '2\.250' could be 2\.25 or 2250"):
        load(content)
    assert load(content, decimal=",").raw[1, 0] == pytest.approx(2250)
    assert load(content, decimal=".").raw[1, 0] == pytest.approx(2.25, abs=1e-3)


def test_another_encoding_must_be_named(load):
    with pytest.raises(ChoiceError, match="is not utf-8 text"):
        load(CLEAN.encode("cp1252"))
    assert load(CLEAN.encode("cp1252"), encoding="cp1252").manifest.classes == KINDS


def test_an_unclosed_quote_is_named(load):
    with pytest.raises(LabError, match="row 4: a quotation mark is never closed"):
        load(changed(4, 3, '"oak'))


def test_the_label_column_is_asked_for_where_two_could_be_it(load):
    content = csv_text([["sex", "age", "ill"], *([i % 2, 20 + i, i // 20] for i in range(60))])
    with pytest.raises(ChoiceError, match="It could be 'sex', 'ill'"):
        load(content)
    for label in ("ill", "ILL", "3", "last"):
        assert load(content, label=label).manifest.standardization.columns == ["sex", "age"]
    assert load(content, label="ill", ignore=["sex"]).manifest.shape == [1]
    with pytest.raises(ChoiceError, match="there is no column 'well'"):
        load(content, label="well")


def test_an_identifier_is_left_out_unless_kept(load):
    assert "(identifiers): 'Id'" in load(AS_SAVED["identifier"]).notes
    assert load(AS_SAVED["identifier"], keep=["Id"]).manifest.shape == [4]


def test_labels_with_gaps_are_sorted_as_numbers(load):
    names = ["10", "2", "2.0", "-1", "1.000000000000000000e+01"]
    table = load(csv_text([["x", "label"], *([i / 7, names[i % 5]] for i in range(30))]))
    assert table.manifest.classes == ["-1", "2", "10"]
    assert table.labels[:5] == ["10", "2", "2", "-1", "10"]


@pytest.mark.parametrize("form", ["label first", "label last", "numbered header", "fractions"])
def test_rows_of_pixels_become_images(load, form):
    images = random_images(40, 16, 16, 1)
    images[:, 0, 0] = images[:, -1, -1] = 0
    pixels = images.reshape(40, -1)
    cells = (pixels / 255).round(4).tolist() if form == "fractions" else pixels.tolist()
    table = [[i // 10, *r] if form == "label first" else [*r, i // 10] for i, r in enumerate(cells)]
    loaded = load(csv_text([range(257), *table] if form == "numbered header" else table))
    assert loaded.labels == [str(i // 10) for i in range(40)]
    assert np.array_equal(loaded.images, images)


def test_the_shape_of_a_row_can_be_chosen(load):
    ratings = random_images(30, 64) % 5 + 1
    content = csv_text([[*row, KINDS[i % 3]] for i, row in enumerate(ratings)])
    assert load(content).manifest.shape == [64]
    assert np.array_equal(load(content, shape="4x16").images, ratings.reshape(30, 4, 16, 1))
    with pytest.raises(ChoiceError, match="64 features are no image of shape 5x5"):
        load(content, shape="5x5")


def test_a_supplied_test_table_is_respected_whatever_its_column_order(tmp_path):
    train = write(tmp_path / "a.csv", csv_text([HEADER, *ROWS[:45]]))
    test = write(tmp_path / "b.csv", csv_text(row[::-1] for row in [HEADER, *ROWS[45:]]))
    members = {"train.csv": train.read_bytes(), "test.csv": test.read_bytes(), "sample.csv": "a,b"}
    marked = [[*row, "train" if i < 45 else "Test"] for i, row in enumerate(ROWS)]
    for table in (
        Imported(train, test=test),
        Imported(write_zip(tmp_path / "both.zip", members)),
        Imported(write(tmp_path / "c.csv", csv_text([[*HEADER, "split"], *marked]))),
    ):
        assert sorted(table.pool("test").indices) == list(range(45, 60))
        np.testing.assert_allclose(table.raw, np.array(ROWS)[:, :3].astype(float), atol=1e-4)
    with pytest.raises(LabError, match=r"b\.csv has no column 'kind'"):
        Imported(train, test=write(test, csv_text(row[:3] for row in TABLE)))


@pytest.mark.parametrize(
    ("limit", "value"),
    [
        ("bytes", 500),
        ("unpacked bytes", 1000),
        ("bytes of values in memory", 1000),
        ("examples", 59),
        ("features", 2),
        ("classes", 2),
        ("lines", 50),
        ("characters in one row", 10),
    ],
)
def test_each_limit_is_enforced(load, monkeypatch, limit, value):
    monkeypatch.setitem(limits.LIMITS, limit, value)
    with pytest.raises(LabError, match=f"{limit} are more than the limit of {value:,}"):
        load(AS_SAVED["gzip"] if limit == "unpacked bytes" else CLEAN)


def test_measurements_are_not_taken_for_classes(load):
    with pytest.raises(ChoiceError, match="row 1002, column 'label': more than the limit of 1,000"):
        load(csv_text([["x", "label"], *([i, i / 3] for i in range(1500))]))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", "", "is not a table"),
        ("t.csv", csv_text([HEADER]), "is not a table"),
        ("t.xlsx", "PK", "save the sheet as CSV"),
        ("t.pkl", "x", "pickle can run code"),
        ("t.zip", "PK\3\4", "is not a whole zip file"),
        ("t.csv.gz", AS_SAVED["gzip"][:-30], "cannot be read"),
    ],
    ids=range(6),
)
def test_other_files_are_refused_with_the_cause(tmp_path, name, content, message):
    with pytest.raises(LabError, match=message):
        Imported(write(tmp_path / name, content))


def test_a_first_row_that_happens_to_count_is_data(load):
    rows = [[i, i + 1, i + 2, i + 3, KINDS[i % 3]] for i in range(30)]
    assert len(load(csv_text(rows)).labels) == 30
