"""Writing a file whole or not at all."""

import os
import secrets
from pathlib import Path
from typing import TypeAlias

PathLike: TypeAlias = str | os.PathLike[str]


def write_whole(path: PathLike, content: str | bytes) -> None:
    """Replace `path` in one step, so that a failure leaves any old file as it was."""
    destination = Path(path).resolve()
    draft = destination.with_name(f".{destination.name}.{secrets.token_hex(4)}")
    try:
        draft.write_bytes(content.encode() if isinstance(content, str) else content)
        draft.replace(destination)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), os.fspath(path)) from error
    finally:
        if draft.exists():
            draft.unlink()
