"""When two texts are one name or level."""

import re
from unicodedata import normalize


def spelling_key(text: str, *, keep_case: bool = False) -> str:
    """A key on which texts match whatever their spaces, or the way that an accent is stored."""
    key = " ".join(normalize("NFC", text).split())
    return key if keep_case else key.casefold()


def level_key(text: str) -> str:
    """A key on which labels match whatever their case, spaces, width, or last stop or comma."""
    # NFKC on the whole text would also make 10² and 102 one level.
    text = re.sub("[\uff00-\uffef]+", lambda wide: normalize("NFKC", wide[0]), text)
    text = " ".join(normalize("NFC", text).split()).casefold()
    return re.sub(r"(?<=[^\W\d_])[.,]$", "", text)
