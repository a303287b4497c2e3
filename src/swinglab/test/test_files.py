"""Files are written whole or not at all, and say what they are."""

import pytest
from hypothesis import HealthCheck, given, settings, strategies as st

from swinglab import InputError
from swinglab.files import (
    atomic_path,
    check_writable,
    read_document,
    read_text,
    write_document,
    write_text,
)

WORDS = [
    "mass:",
    "0.5,1e-3;",
    "\n",
    "# coding: latin-1",
    "90°",
    "±2",
    "kg m²",
    "µs",
    "–",
    "Größe",
    "/home/josé/a.csv",
    "\xa0",
]


def test_an_interrupted_write_leaves_the_old_file_alone(tmp_path):
    file = tmp_path / "plan.csv"
    write_text(file, "old")

    def write_half():
        with atomic_path(file) as scratch:
            scratch.write_text("ne")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_half()
    assert file.read_text() == "old"
    assert list(tmp_path.iterdir()) == [file]


def test_an_output_that_cannot_be_written_is_refused_in_advance(tmp_path):
    (tmp_path / "file").touch()
    check_writable(tmp_path / "new" / "folder" / "plan.csv")
    with pytest.raises(InputError, match="it is a folder"):
        check_writable(tmp_path)
    with pytest.raises(InputError, match="not a writable folder"):
        check_writable(tmp_path / "file" / "plan.csv")


def gain(file, kind="gains", version=2):
    with read_document(file, kind, version) as document:
        return float(document["gain"])


def test_a_document_opens_in_its_own_and_later_versions(tmp_path):
    file = tmp_path / "gains.json"
    write_document(file, "gains", 2, {"gain": 1.5})
    assert gain(file) == gain(file, version=3) == 1.5
    with pytest.raises(InputError, match="format version 2; this swinglab reads up to 1"):
        gain(file, version=1)
    with pytest.raises(InputError, match="not a swinglab plan"):
        gain(file, kind="plan")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"format": "swinglab gains", "version": 1}', "lacks the key 'gain'"),
        ('{"format": "swinglab gains", "version": 1, "gain": "x"}', "gains.json: could not"),
        ('{"format": "swing', "line 1: not valid JSON"),
        ("[]", "not a swinglab gains"),
    ],
)
def test_a_damaged_document_is_named(tmp_path, text, message):
    (tmp_path / "gains.json").write_text(text)
    with pytest.raises(InputError, match=message):
        gain(tmp_path / "gains.json")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@settings(derandomize=True, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(words=st.lists(st.sampled_from(WORDS), max_size=12))
def test_text_comes_back_as_it_was_saved(tmp_path, encoding, words):
    text = " ".join(words)
    (tmp_path / "file").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert read_text(tmp_path / "file") == text


@pytest.mark.parametrize("comment", ["角度（弧度）", "Угол поворота", "ÚÛ▓▒░ →→→ ☃ 🛹"])
@pytest.mark.parametrize("encoding", ["utf-8", "shift_jis", "cp1251", "cp437", "mac_roman"])
def test_a_comment_in_any_code_page_leaves_the_values_readable(tmp_path, comment, encoding):
    (tmp_path / "file").write_bytes(f"# {comment}\nmass: 60\n".encode(encoding, "replace"))
    assert read_text(tmp_path / "file").endswith("\nmass: 60\n")
