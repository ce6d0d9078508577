"""Targets that stand side by side in a file: replicates, or the wells of a plate."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from fnmatch import fnmatchcase

import numpy as np
import pandas as pd

from steadfit._columns.cells import MOST_CODES
from steadfit._columns.spelling import spelling_key
from steadfit._design.plain_fit import PlainFits, sampled
from steadfit._errors import listed, refusal
from steadfit._model.rows import Rows
from steadfit._notes import Mention, Note, Part
from steadfit._options.table import Options
from steadfit._tables.table import CONDITION, SERIES, Sheet

_WELL = re.compile(r"[A-P]\d\d?")
# A header that ends in a replicate's number or letter, such as Y2, `rep_b` and `OD (3)`.
# A larger number is a year or a dose.
_NUMBERED = re.compile(r"(?P<stem>.*?)(?:[ _.#-]*\(?(?<!\d)[0-2]?\d\)?|[ _.-]+[A-Za-z])")
_SAYS_REPLICATE = re.compile(r"(?i)(?:.*[^a-z])?(?:rep|replicate|repeat|well)")
_SUMMARY = re.compile(r"(?i)mean|average|avg|sd|sem|stdev|std|cv")
# Replicates typically differ by less than this share of their own standard deviation. Unrelated
# columns of one scale differ by 1.4 times it.
_CLOSE = 0.7
# The other columns leave less than this share of what replicates have in common; and as much
# more as this many rows hold, since a curve through few rows misses its own ends and peaks.
_UNEXPLAINED, _MISSED_ROWS = 0.2, 3
# So many columns show whether a set of them is close.
_MOST_COMPARED = 12
# So many wells, in several rows, are a plate, however little their curves are alike.
_FEWEST_WELLS = 6


def stack_targets(sheet: Sheet, options: Options) -> tuple[str, dict[str, str]]:
    """Finds the target's columns, and stacks them in `sheet` if there are several.

    Returns the target's name, and the series that each stacked column became.
    """
    wanted = options.columns("target")
    excluded = set(map(sheet.name, options.exclude))
    found = {name: header for each in wanted for name, header in _matches(sheet, each).items()}
    names = [name for name in found if name not in excluded] or list(found)[:1]
    if len(names) == 1:
        return names[0], {}
    if SERIES in sheet.names:
        raise refusal(
            f"Several targets are stacked beside a new column {SERIES!r}, but {sheet.label} "
            "already has one. Rename it.",
            kind="conflict",
        )
    spans = [found[name] for name in names]
    series = dict(zip(names, spans if len(set(spans)) > 1 else names, strict=True))
    target = _shared_name(spans, set(sheet.names) - set(names))
    sheet.stack(series, target)
    text = f"Stacked {listed(map(repr, names))} into one target, {target!r}."
    remedy: tuple[Part, ...] = ()
    asked, stems = set(map(spelling_key, options.columns("by", "groups"))), {}
    if sheet.find(CONDITION) is None:
        stems = conditions(spans)
    if stems and CONDITION in asked:
        sheet.put_column(CONDITION, [stems[str(each)] for each in sheet.columns[SERIES].cells])
        text += f" They count as replicates of {listed(map(repr, dict.fromkeys(stems.values())))}."
    elif SERIES not in asked:
        text += " They count as replicates."
        remedy = ("For a curve each, use ", Mention("by", SERIES), ".")
        if stems:
            each = listed(map(repr, dict.fromkeys(stems.values())))
            remedy = (f"For a curve each of {each}, use ", Mention("by", CONDITION), ".")
    sheet.notes.append(Note(text, kind="stacked", column=target, remedy=remedy))
    return target, series


def conditions(headers: Iterable[str]) -> dict[str, str]:
    """For each column's header, what it is a replicate of. Empty unless that varies.

    That is `drug` for `drug 2`, but a header that stands over several columns names it in full.
    """
    counts = Counter(headers)
    stems = {header: header if count > 1 else _stem(header) for header, count in counts.items()}
    return stems if 1 < len(set(stems.values())) < counts.total() else {}


def measurements_like(sheet: Sheet, name: str) -> list[str]:
    """That column with its replicates and those of other conditions, in the table's order."""
    others = [other for other in sheet.names if sheet.columns[other].holds_numbers]
    found = {name, *(x for x in _fellows(sheet, name, ()) if _replicates(sheet, x, others))}
    return [other for other in sheet.names if other in found]


def stack_again(sheet: Sheet, target: str, columns: Collection[str] = ()) -> str:
    """The name of a fitted target in another sheet, which may hold it stacked or side by side."""
    if target not in sheet.spans.values() and sheet.find(target) is None:
        present = [name for name in columns if sheet.find(name)]
        if wanted := present or [name for name in sheet.names if _stem(name) == target]:
            return stack_targets(sheet, Options(target=tuple(wanted)))[0]  # type: ignore[arg-type]
    return stack_targets(sheet, Options(target=target))[0]


def _matches(sheet: Sheet, wanted: str) -> dict[str, str]:
    """The columns that a name or a pattern means, each with the header by which it was found.

    A column's own header comes before one in the row above, which may be only a title.
    """
    key = spelling_key(wanted, keep_case=True)
    own = {name: spelling_key(sheet.headers[name], keep_case=True) for name in sheet.names}
    shared = [span for span, count in Counter(sheet.spans.values()).items() if count > 1]
    spanned = {name: span for span in shared for name in _under(sheet, span)}
    headers = {name: own[name] or spanned.get(name, name) for name in sheet.names}
    for matches in (str.__eq__, fnmatchcase):
        for spelled in (str, str.casefold):
            for called in (headers, {name: name for name in sheet.names}, spanned):
                found = {n: h for n, h in called.items() if matches(spelled(h), spelled(key))}
                if found and (matches is fnmatchcase or len(set(found.values())) == 1):
                    return found
        sheet.find(wanted)  # refuses a name that differs only in case from several
    name = sheet.name(wanted)
    return {name: name}


def _under(sheet: Sheet, header: str) -> list[str]:
    """The columns under a spanning header. An unnamed one counts if it could be a replicate."""
    names = [name for name, span in sheet.spans.items() if span == header != ""]
    return [
        name
        for name in names
        if sheet.headers[name].strip() or name == names[0] or _is_in_range(sheet, names[0], name)
    ]


def _shared_name(headers: Sequence[str], taken: Collection[str]) -> str:
    """What the headers have in common, such as Y for Y1 and Y2."""
    stems = {_stem(header) for header in headers}
    name = headers[0] if len(set(headers)) == 1 else stems.pop() if len(stems) == 1 else ""
    if not name or _WELL.fullmatch(headers[0]):
        name = "value"
    while name in taken:
        name = f"stacked {name}"
    return name


def _stem(header: str) -> str:
    """The header without a replicate's number."""
    found = _NUMBERED.fullmatch(header)
    return found["stem"] if found and found["stem"] else header


def without_replicates(
    sheet: Sheet, target: str, stacked: Collection[str], inputs: list[str], named: Collection[str]
) -> list[str]:
    """The inputs that are not further measurements of the target. Those `named` always stay."""
    inputs = [name for name in inputs if name in named or not (stacked and name == SERIES)]
    fellows = [name for name in _fellows(sheet, target, stacked) if name not in named]
    others = [name for name in inputs if name not in fellows]
    if not fellows or not others:  # such as V1 to V9, where nothing else could predict V9
        return inputs
    sheet.notes.append(_pooling_note(sheet, target, fellows))
    return others


def _fellows(sheet: Sheet, target: str, stacked: Collection[str]) -> list[str]:
    """The other columns that measure what the target does, and their summaries."""
    others = [name for name in sheet.names if name != target and sheet.columns[name].holds_numbers]
    if stacked:
        stems = {_stem(name) for name in stacked}
        is_plate = all(map(_WELL.fullmatch, stacked))
        fellows = [n for n in others if _stem(n) in stems or (is_plate and _WELL.fullmatch(n))]
    elif not (fellows := _replicates(sheet, target, others)):
        return []
    summaries = [n for n in others if _SUMMARY.sub("", n).strip(" _.-()") in {"", _stem(target)}]
    found, tried = {*fellows, *summaries}, set()
    for name in others:  # the replicates of another treatment are no inputs either
        if name not in found and (kin := _stem(name)) not in tried:
            tried.add(kin)
            if _is_in_range(sheet, target, name) and (more := _replicates(sheet, name, others)):
                found |= {name, *more}
    return [name for name in others if name in found]


def _replicates(sheet: Sheet, name: str, among: Sequence[str]) -> list[str]:
    """The columns whose headers and values both suggest that they repeat this one."""
    others = [other for other in among if other != name]
    if _WELL.fullmatch(name):
        wells = [other for other in others if _WELL.fullmatch(other)]
        return wells if _is_plate(sheet, name, wells) or _are_close(sheet, name, wells) else []
    span = sheet.spans.get(name, "")
    spanned = [each for each in _under(sheet, span) if sheet.headers[each].strip() in {"", span}]
    if name in spanned and len(spanned) > 1:
        return [other for other in others if other in spanned]
    alike = [other for other in others if _stem(other) == _stem(name)]
    if _SAYS_REPLICATE.fullmatch(_stem(name)):
        return alike
    return (
        alike if _are_close(sheet, name, alike) and _are_accounted_for(sheet, name, alike) else []
    )


def _is_plate(sheet: Sheet, name: str, wells: Sequence[str]) -> bool:
    """Whether columns named like wells hold like measurements, and not a questionnaire's items."""
    if len(wells) + 1 < _FEWEST_WELLS or len({well[0] for well in wells}) == 1:
        return False
    values, sample = sheet.peek(name).dropna(), wells[:_MOST_COMPARED]
    alike = sum(_is_in_range(sheet, name, w) or _is_in_range(sheet, w, name) for w in sample)
    return 2 * alike > len(sample) and ((values % 1).any() or values.nunique() > MOST_CODES)


def _are_close(sheet: Sheet, name: str, others: Sequence[str]) -> bool:
    own, sample = sheet.peek(name), others[:_MOST_COMPARED]
    gaps = pd.Series([np.sqrt(((sheet.peek(other) - own) ** 2).mean()) for other in sample])
    return bool(others) and bool(gaps.median() < _CLOSE * own.std())


def _are_accounted_for(sheet: Sheet, name: str, alike: Sequence[str]) -> bool:
    """Whether the table's other columns explain what the `alike` have in common with this one.

    A dose does so for its replicates. Nothing does for the marks of three exams, and so the
    earlier marks are inputs. Ranks keep a slip or a steep curve from deciding it.
    """
    theirs = pd.concat([sheet.peek(other) for other in alike[:_MOST_COMPARED]], axis=1)
    pair = pd.concat([sheet.peek(name), theirs.median(axis=1)], axis=1).dropna()
    pair = pair[sampled(len(pair))]
    if len(pair) < 3:
        return False
    places, ranks = pair.index.to_numpy(), pair.rank().to_numpy().T
    columns = {
        other: np.array(column.cells, object) if column.holds_labels else sheet.peek(other)
        for other, column in sheet.columns.items()
        if other not in {name, *alike} and len(column.cells) == len(theirs)  # it is not stacked
    }
    cells = {other: np.asarray(column)[places] for other, column in columns.items()}
    common = Rows(name, cells, ranks.mean(axis=0), np.ones(len(pair)), places, places)
    own, others = ranks - PlainFits(common).bent(np.ones(len(pair), bool)).expected
    share = _UNEXPLAINED + _MISSED_ROWS / len(pair)
    return bool(np.mean(own * others) < share * np.cov(ranks, bias=True)[0, 1])


def _is_in_range(sheet: Sheet, name: str, other: str) -> bool:
    """Whether the other column's median lies in this one's range, or at most half of it outside."""
    own = sheet.peek(name)
    middle, width = (own.max() + own.min()) / 2, own.max() - own.min()
    return bool(abs(sheet.peek(other).median() - middle) <= width)


def _pooling_note(sheet: Sheet, target: str, fellows: Sequence[str]) -> Note:
    """The note on which columns were taken for replicates, and on how to pool them."""
    text = (
        f"Took {listed(map(repr, fellows))} for further measurements like {target!r}, not inputs."
    )
    remedy: tuple[Part, ...] = ("To use one as an input, name it in ", Mention("require"), ".")
    is_stacked = target not in sheet.spans
    if not is_stacked and (own := _replicates(sheet, target, fellows)):
        names = [name for name in sheet.names if name == target or name in own]
        patterns = [sheet.spans[target], f"{_stem(target)}*"]
        if all(map(_WELL.fullmatch, names)):
            patterns.append(f"[{min(names)[0]}-{max(names)[0]}][0-9]*")
        exact = [each for each in patterns if each and list(_matches(sheet, each)) == names]
        pooled = exact[:1] or names
        flags = [part for each in pooled for part in (" ", Mention("target", each))]
        remedy = ("To pool them, use", *flags, ". ", *remedy)
    return Note(text, kind="column left out", column=target, remedy=remedy)
