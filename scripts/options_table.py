"""`python scripts/options_table.py` rewrites the reference's table of options."""

import re
from pathlib import Path

from steadfit._options.kinds import Switch
from steadfit._options.option import CLASSIFIER, DEFAULT_METHOD, EVERY_METHOD, REGRESSOR, TLGP, VRGP
from steadfit._options.table import OPTIONS

REFERENCE = Path(__file__).parents[1] / "docs" / "reference.md"
_MARKED = re.compile(r"(?<=<!-- options -->\n).*?(?=<!-- end of options -->)", re.DOTALL)
_METHODS = {REGRESSOR: "regressor", CLASSIFIER: "classifier", VRGP: "VR-GP", TLGP: "TLGP"}
_SEVERAL = {EVERY_METHOD: "all", DEFAULT_METHOD: "default"}


def _in_python(option):
    default = repr(option.library_default).replace("'", '"')
    return {
        "estimator": f"`{option.name}={default}`",
        "fit": f"`fit({option.name}=)`",
        "reading": f"`read_table({option.name}=)`",
        "command": "",
    }[option.place]


def _flag(flag):
    value = "" if isinstance(flag.kind, Switch) else f" {flag.kind.metavar}"
    return f"`--{flag.name}{value}`{'…' * flag.kind.repeats}"


def _row(option):
    methods = _SEVERAL.get(option.methods) or ", ".join(map(_METHODS.get, option.methods))
    return _in_python(option), ", ".join(map(_flag, option.flags)), methods, option.help


def rewritten(page):
    rows = [("In Python", "Flag", "Methods", "Meaning"), ("---",) * 4, *map(_row, OPTIONS.values())]
    table = "".join(f"| {' | '.join(row)} |\n" for row in rows)
    return _MARKED.sub(lambda _: table, page)


if __name__ == "__main__":
    REFERENCE.write_text(rewritten(REFERENCE.read_text("utf-8")), "utf-8")
