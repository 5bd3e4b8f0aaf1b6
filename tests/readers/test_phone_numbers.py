"""Ids that are numbers with blanks in them, beside rows that blanks really do part."""

import pytest

from tests.reading import read_text

LOCAL = [("020 7946 0018", "020 7946 0019"), ("020 7946 0020", "020 7946 0021")]
ABROAD = [("+44 20 111", "+44 20 222"), ("+1 555 0100", "+44 20 333")]


@pytest.mark.parametrize("delimiter", ",;\t|")
@pytest.mark.parametrize(
    ("header", "edges"),
    [
        (("src", "dst"), LOCAL),
        (("Calling number", "Called number"), LOCAL),
        (("caller", "callee"), [(src, "112") for src, _ in LOCAL]),
        (None, ABROAD),
    ],
)
def test_they_are_ids(tmp_path, delimiter, header, edges):
    text = "".join(delimiter.join(row) + "\n" for row in [header, *edges] if row)
    assert read_text(tmp_path, text).rows == edges


def test_one_that_calls_and_is_called_is_an_id(tmp_path):
    edges = [*LOCAL, LOCAL[0][::-1]]
    assert read_text(tmp_path, "".join(",".join(edge) + "\n" for edge in edges)).rows == edges


def test_under_unknown_names_they_stay_whole(tmp_path):
    text = "".join(",".join(row) + "\n" for row in [("line", "peer"), *LOCAL])
    assert read_text(tmp_path, text, header=True).rows == LOCAL


@pytest.mark.parametrize(
    "text",
    [
        "1 2 0,5\n2 3 1,5\n",
        "Edges, weighted\n1 2 0,5 100\n2 3 1,5 101\n",
        "1 2\t1 2\n2 3\t1 2\n",
        "a 1 2\t1 5\na 2 3\t1 6\n",
    ],
)
def test_fields_that_blanks_part_stay_fields(tmp_path, text):
    assert [row[:2] for row in read_text(tmp_path, text).rows] == [(1, 2), (2, 3)]
