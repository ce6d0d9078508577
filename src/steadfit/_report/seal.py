"""A checksum in a report's head, by which one that has been edited is told from one that is not."""

import hashlib
import re

_HEAD = "<head>\n"
_SEAL = re.compile(r"<!-- steadfit checksum \w+ -->\n")


def sealed(page: str) -> str:
    checksum = hashlib.sha256(page.encode()).hexdigest()[:16]
    return page.replace(_HEAD, f"{_HEAD}<!-- steadfit checksum {checksum} -->\n", 1)


def is_edited(page: str) -> bool:
    """Whether a page differs from its checksum. False for an older page that has none."""
    bare, seals = _SEAL.subn("", page, count=1)
    return bool(seals) and sealed(bare) != page
