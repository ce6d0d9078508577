"""How a text file separates and quotes its cells."""

from steadfit._columns.dates import moment
from steadfit._columns.numerals import is_blank, numeral
from steadfit._errors import SteadfitError

_DELIMITERS = [",", ";", "\t", "|", " "]
_NO_DELIMITER = "\0"
# The dialect is found from so many lines, and so many characters at most.
_SAMPLE_LINES, _SAMPLE_LENGTH = 200, 100_000


def find_dialect(text: str) -> tuple[str, str]:
    """The delimiter and the quotation mark."""
    import clevercsv

    lines = text[:_SAMPLE_LENGTH].splitlines()[:_SAMPLE_LINES]
    # Comments are prose, whose spaces and commas mislead.
    plain = [line for line in lines if not line.startswith("# ")]
    sample = plain if len(plain) > 2 else lines
    dialect = clevercsv.Detector().detect("\n".join(sample), _DELIMITERS)
    if dialect is None:
        raise SteadfitError("its separator is unclear. Name it in a first line such as sep=;")
    if not dialect.delimiter or _is_one_column(lines, dialect.delimiter):
        return _NO_DELIMITER, dialect.quotechar
    return dialect.delimiter, dialect.quotechar


def _is_one_column(lines: list[str], delimiter: str) -> bool:
    """Whether the delimiter is only a part of values, as in `150 kg`, `1,5` and `1 Jan 2024`."""
    cells = [line.strip() for line in lines if not is_blank(line, among_numbers=True)]
    if delimiter == " " and not any(numeral(word) for cell in cells for word in cell.split()):
        return not any(" " in cell for cell in cells[:1])  # names such as New York
    values = [cell for cell in cells[1:] if numeral(cell) or moment(cell)]
    if not values or len(values) <= len(cells) / 2 - 1 or cells[0] in values:
        return False
    header = cells[cells.index(values[0]) - 1]
    units = {found.unit if (found := numeral(cell)) else "" for cell in values}
    if delimiter == " ":
        has_one_unit = len(units) == 1 and units != {""} and all(v.count(" ") == 1 for v in values)
        return has_one_unit or len(header.split()) == 1
    return delimiter not in header
