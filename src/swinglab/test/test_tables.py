"""CSV as users save it."""

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

from swinglab import InputError
from swinglab.tables import read_table, write_table

CLEAN = "t,front\n0,0.5\n1.5,-2e-3\n"


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    return tmp_path_factory.mktemp("tables") / "table.csv"


def read(file, content):
    file.write_bytes(content.encode() if isinstance(content, str) else content)
    return {
        name: list(column) for name, column in read_table(file, {"t": "s", "front": "rad"}).items()
    }


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.upper(),
        "time [ms],Front (rad)\n0,0.5\n1500,-2e-3",
        "# t_s, front_mrad, back_rad\n0,500,1\n1.5,-2,1",
        "__time,/a/joint_states/front/position,/a/joint_states/front/velocity\n0,0.5,9\n1.5,-2e-3,9",
        "t,time,front,front_deg\n0,7,0.5,1\n1.5,8,-2e-3,1",
        "t,front,other\n0,0.5,\n1,,7\n1.5,-2e-3,",
        "t,front\n0,0.5\n0,0.5\n1.5,-2e-3",
        CLEAN + "3",
        CLEAN + "3,-1e",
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
        ("t,front [in]\n0,1", r"unit of 'front_\[in\]' is none of rad"),
        ("t,/a/front/position,/b/front/position\n0,1,2", "two 'front' columns: /a/front"),
        ("t,front\n0,1\n1,1\n1,2", "line 4: t must increase, but front has two values at 1 s"),
        ("t,front\n0,1\n2,1\n1,1", "line 4: t must increase, but 1 s follows 2 s"),
        ("t,front\n0,1\n1\n2,1", "line 3: 1 cells"),
        ("t,front\n0,1\n1,1\n9,\n", "front has values only from line 2 to 3"),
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
    assert list(read_table(file, {"t": "s"})["t"]) == values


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
    assert np.array_equal(read_table(file, {"t": "s"})["t"], grid.T.ravel())


@pytest.mark.parametrize("error", ["#N/A", "#DIV/0!", "#NAME?"])
def test_a_spreadsheets_error_is_no_comment(tmp_path, error):
    (tmp_path / "a.csv").write_text(f"x,y\n# a remark\n1,2\n{error},3\n")
    with pytest.raises(InputError, match="line 4: x is '#"):
        read_table(tmp_path / "a.csv", {"x": "m", "y": "m"})


def test_units_are_converted_and_sparse_columns_meet_at_the_fullest_ones_times(file):
    file.write_text("t,x [cm],a (°)\n0,100,\n0.5,,90\n1,200,\n1.5,,180\n2,400,")
    table = read_table(file, {"t": "s", "a": "rad", "x": "m"})
    assert (table["t"].tolist(), table["x"].tolist()) == ([0, 1, 2], [1, 2, 4])
    assert np.degrees(table["a"]) == pytest.approx([90, 135, 180])


def test_a_forgotten_first_cell_is_not_made_up(file):
    file.write_text("t,a,b\n0,,1\n1,1,1\n2,2,1\n3,3,1")
    with pytest.raises(InputError, match="a has values only from line 3 to 5"):
        read_table(file, {"t": "s", "a": "rad", "b": "rad"})


def test_a_path_may_skip_rows_but_not_half_of_one(file):
    file.write_text(
        "__time,/odom/pose/pose/position/x,/odom/pose/pose/position/y\n0,1,2\n1,,\n2,3,4"
    )
    assert read_table(file, {"x": "m", "y": "m"})["y"].tolist() == [2, 4]
    file.write_text("x,y\n1,2\n3,")
    with pytest.raises(InputError, match="line 3: y is ''"):
        read_table(file, {"x": "m", "y": "m"})


def test_too_many_rows_are_refused_before_any_is_parsed(tmp_path):
    (tmp_path / "long.csv").write_text("t\n1 bad row\n" + "0.5\n" * 1_000_000)
    with pytest.raises(InputError, match="limit of 1,000,000 rows"):
        read_table(tmp_path / "long.csv", {"t": "s"})
