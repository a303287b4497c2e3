"""CSV as users save it."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from swinglab import InputError
from swinglab.tables import read_table, write_table

CLEAN = "t,front\n0,0.5\n1.5,-2e-3\n"


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    return tmp_path_factory.mktemp("tables") / "table.csv"


def read(file, content):
    file.write_bytes(content.encode() if isinstance(content, str) else content)
    return {name: list(column) for name, column in read_table(file, ["t", "front"]).items()}


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.upper(),
        "My ride, Tuesday\n\n" + CLEAN.replace("\n", "\n,\n\n"),
        '"Front", note, "T"\n"0,5","a, b",0\n"−2e-3",,"1,5"',
    ],
)
def test_every_form_gives_the_same_numbers(file, content):
    assert read(file, content) == {"t": [0, 1.5], "front": [0.5, -0.002]}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("t,frnt\n0,1", "no column named front"),
        ("t,front\n", "no rows"),
        ("t,front,T\n0,1,2", "two 't' columns"),
        ("t,front\n0,1\n1,nan", "line 3: front is 'nan'"),
        ("t,front\n0,", "line 2: front is ''"),
        ("t,front\n0,0,5", "line 2: 3 cells under a header of 2"),
        ("t;front\n0,5;1.234", "mix decimal points and commas"),
        (b"PK\x03\x04\x00\x00", "not a text file"),
    ],
)
def test_what_cannot_be_read_is_named(file, content, message):
    with pytest.raises(InputError, match=message):
        read(file, content)


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1))
def test_numbers_survive_to_the_last_bit(file, values):
    write_table(file, {"t": values})
    assert list(read_table(file, ["t"])["t"]) == values


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.text('0123456789.,;"\n -e', max_size=30))
def test_garbage_gives_finite_numbers_or_an_error(file, body):
    try:
        outcome = np.isfinite(list(read(file, "t,front\n" + body).values())).all()
    except InputError as error:
        outcome = "table.csv" in str(error)
    assert outcome


def test_a_grid_longer_than_one_block_is_written_whole(file):
    grid = np.arange(10_000.0).reshape(100, 100)
    write_table(file, {"t": grid.T})
    assert np.array_equal(read_table(file, ["t"])["t"], grid.T.ravel())


@pytest.mark.parametrize("error", ["#N/A", "#DIV/0!", "#NAME?"])
def test_a_spreadsheets_error_is_no_comment(tmp_path, error):
    (tmp_path / "a.csv").write_text(f"x,y\n# a remark\n1,2\n{error},3\n")
    with pytest.raises(InputError, match="line 4: x is '#"):
        read_table(tmp_path / "a.csv", ("x", "y"))
