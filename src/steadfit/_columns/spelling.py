"""When two texts are one name or level."""

from unicodedata import normalize


def spelling_key(text: str, *, keep_case: bool = False) -> str:
    """Ignores spaces, and whether an accent is stored in its letter or after it."""
    key = " ".join(normalize("NFC", text).split())
    return key if keep_case else key.casefold()
