"""When two texts are one name or level."""

import re
from unicodedata import normalize


def spelling_key(text: str, *, keep_case: bool = False) -> str:
    """Ignores spaces, and whether an accent is stored in its letter or after it."""
    key = " ".join(normalize("NFC", text).split())
    return key if keep_case else key.casefold()


def level_key(text: str) -> str:
    """Ignores case, spaces, the width of letters, and a full stop or comma after the last one."""
    # NFKC on the whole text would also make 10² and 102 one level.
    text = re.sub("[\uff00-\uffef]+", lambda wide: normalize("NFKC", wide[0]), text)
    text = " ".join(normalize("NFC", text).split()).casefold()
    return re.sub(r"(?<=[^\W\d_])[.,]$", "", text)
