"""Reading the user's text files, and writing ours whole or not at all."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from analytics.errors import AnalyticsError, may_hold_password


def refuse_url(path: Path) -> None:
    """A database URL that is given for a file must be neither repeated in a message nor made a file's name."""
    existing = next((each for each in (path, *path.parents) if os.path.exists(each)), Path(path.anchor))
    if may_hold_password(str(path.relative_to(existing))):
        raise AnalyticsError("That looks like a database URL, where a file is expected. Give the URL as --db.")


def read_text(path: Path) -> str:
    refuse_url(path)
    try:
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise AnalyticsError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    except UnicodeDecodeError:
        raise AnalyticsError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    return text


def refuse_overwriting(path: Path, beginning: bytes, kind: str) -> None:
    """Only a file of the kind that is about to be written, told by its `beginning`, may be replaced."""
    refuse_url(path)
    with suppress(OSError), path.open("rb") as file:
        if (start := file.read(200)) and not re.match(beginning, start):
            raise AnalyticsError(f"{path} exists and is not {kind}. Give another file to write.")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A draft to write, which takes the place of `path` only once it is complete."""
    refuse_url(path)
    path = path.resolve()  # A link stays a link.
    draft = path.parent / f".{path.name}.{os.getpid()}.draft"
    try:
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            draft.touch()
            if path.is_file():
                shutil.copymode(path, draft)
            yield draft
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise AnalyticsError(f"Cannot write {path}: {error.strerror or error}.") from None
