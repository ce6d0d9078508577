"""The quick way through simple numerals must agree with the general one."""

from itertools import product

from steadfit._columns.numerals import numeral, packed, with_mark

WHOLES = ["", "0", "00", "01", "7", "12", "123", "012", "1234", "9" * 30, "9" * 31, "9" * 400, "٣"]
FRACTIONS = [
    "",
    ".",
    ".0",
    ".5",
    ".000",
    ".234",
    ".2345",
    ".234.567",
    ",234",
    ",5",
    ",2345",
    "." + "3" * 30,
]
CELLS = list(
    map(
        "".join,
        product(["", "-", "+"], WHOLES, FRACTIONS, ["", "e-05", "e+99", "e+999", "\n", "\n2"]),
    )
)


def test_a_space_changes_no_numeral():
    for cell in CELLS:
        assert repr(numeral(cell)) == repr(numeral(f" {cell}")), cell


def test_a_space_changes_no_column():
    for cell in CELLS:
        for mark in ".,":
            quick, slow = packed(["1.5", cell]), packed([" 1.5", f" {cell}"])
            assert repr(with_mark(quick, mark)) == repr(with_mark(slow, mark))
