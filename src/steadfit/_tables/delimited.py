"""Text whose cells are separated by commas, semicolons, tabs, bars or spaces."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from typing import IO, Any

from steadfit._columns.dates import moment, period_start
from steadfit._columns.numerals import numeral
from steadfit._errors import SteadfitError, refusal
from steadfit._notes import Mention, Note
from steadfit._tables.grid import Grid, check_size, is_filled
from steadfit._tables.rows import SheetRows

# Left to choose among all encodings, chardet reads a French header as Chinese.
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
_DECLARED = re.compile(r'"?sep=([^"\r\n])"?[,;]*(?:\r\n?|\n)', re.IGNORECASE)
_NO_DELIMITER = "\0"
# The dialect is found from so many lines, and so many characters at most.
_SAMPLE_LINES, _SAMPLE_LENGTH = 200, 100_000
# The encoding is found from a few parts of about so many bytes.
_PART = 1_000_000
# A cell may hold delimiters in quotation marks, but not so many on average.
_MOST_QUOTED = 100


def read_text(file: IO[bytes], encoding: str | None) -> Grid:
    found = encoding or _encoding(file)
    if found is None:
        raise refusal(
            "it is not text. A workbook's name must end in .xlsx, .xls or .ods.",
            kind="encoding",
            remedy=("Text may need ", Mention("encoding"), "."),
        )
    try:
        file.seek(0)
        text = io.TextIOWrapper(file, found, newline="")
        sample = text.read(_SAMPLE_LENGTH)
        skipped = int(sample.startswith("\ufeff"))
        if declared := _DECLARED.match(sample, skipped):
            # A spreadsheet does not show this line, so it has no number.
            delimiter, quote, skipped = declared[1], '"', declared.end()
        else:
            delimiter, quote = _dialect(sample[skipped:])
        rows = enumerate(_rows(text, skipped, delimiter, quote), 1)
        grid = Grid(SheetRows((number, row) for number, row in rows if is_filled(row)), delimiter)
    except (UnicodeError, LookupError) as error:
        cause = f"it cannot be read as {found} ({error})."
        raise refusal(cause, kind="encoding", remedy=("Set ", Mention("encoding"), ".")) from error
    if encoding is None and found == "Windows-1252":
        remedy = ("If that is wrong, set ", Mention("encoding"), ".")
        grid.notes.append(Note(f"Read the text as {found}.", kind="encoding", remedy=remedy))
    return grid


def _encoding(file: IO[bytes]) -> str | None:
    """From the file's start, its first part that is not ASCII, and its first that is not UTF-8."""
    import chardet

    parts: dict[tuple[bool, bool], bytes] = {}
    while part := file.read(_PART) + file.readline():
        is_utf8 = part.isascii() or part.decode(errors="ignore").encode() == part
        parts.setdefault((part.isascii(), is_utf8), part)
    sample = b"".join(parts.values())
    found = chardet.detect(sample, include_encodings=_ENCODINGS, max_bytes=len(sample) + 1)
    return found.get("encoding")


def _rows(text: io.TextIOWrapper, skipped: int, delimiter: str, quote: str) -> Iterator[list[Any]]:
    def checked(lines: list[str]) -> Iterable[str]:
        check_size(1, max(lines, key=len).count(delimiter) // _MOST_QUOTED)
        _without_nul("".join(lines))
        return map(str.strip, lines) if delimiter == " " else lines

    text.seek(0)
    text.read(skipped)
    reader = csv.reader(
        chain.from_iterable(map(checked, iter(partial(text.readlines, _SAMPLE_LENGTH), []))),
        delimiter=delimiter,
        quotechar=quote,
        skipinitialspace=delimiter == " ",
        strict=True,
    )
    count = width = 0
    try:
        for count, row in enumerate(reader, 1):
            check_size(count, width := max(width, len(row)))
            yield row
    except csv.Error as error:
        raise SteadfitError(
            f"row {count + 1} has a stray quotation mark or a huge cell ({error})."
        ) from error


def _without_nul(line: str) -> str:
    if "\0" in line:
        raise SteadfitError("it has a NUL character, so it is damaged or is not text.")
    return line


def _dialect(text: str) -> tuple[str, str]:
    """The delimiter and the quotation mark."""
    import clevercsv

    lines = list(map(_without_nul, text.splitlines()[:_SAMPLE_LINES]))
    # Comments are prose, whose spaces and commas mislead.
    plain = [line for line in lines if not line.startswith("# ")]
    sample = plain if len(plain) > 2 else lines
    if not (marks := _possible_delimiters([line.strip(" ") for line in lines if line.strip()])):
        return _NO_DELIMITER, '"'
    if (dialect := clevercsv.Detector().detect("\n".join(sample), marks)) is None:
        raise SteadfitError("its separator is unclear. Name it in a first line such as sep=;")
    return dialect.delimiter or _NO_DELIMITER, "'" if dialect.quotechar == "'" else '"'


def _possible_delimiters(lines: list[str]) -> list[str]:
    """Leaves out a mark that occurs only within values, as in `1,5`, `150 kg` and `Jan 1979`."""
    values = {line for line in lines if numeral(line) or moment(line) or period_start(line)}
    others = "".join(line for line in lines if line not in values)
    bare = (line for line in lines if line not in values or not re.search(r"[^-\d.,' ]", line))
    spaced = [line.split() for line in bare if " " in line]
    # Names such as New York have spaces too, but no numbers beside them, nor a header with one.
    has_columns = 2 * len(spaced) > len(lines) and (
        " " in lines[0] or any(numeral(word) for words in spaced for word in words)
    )
    return [mark for mark in ",;\t|" + " " * has_columns if mark in others or not others]
