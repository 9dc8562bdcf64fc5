"""Reading the user's text files, and writing ours whole or not at all."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from analytics.errors import AnalyticsError


def read_text(path: Path) -> str:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise AnalyticsError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    except UnicodeDecodeError:
        raise AnalyticsError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    return text


def refuse_overwriting(path: Path, beginning: bytes, kind: str) -> None:
    """Only a file of the kind that is about to be written, told by its `beginning`, may be replaced."""
    with suppress(OSError), path.open("rb") as file:
        if (start := file.read(200)) and not re.match(beginning, start):
            raise AnalyticsError(f"{path} exists and is not {kind}. Give another file to write.")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A draft to write, which takes the place of `path` only once it is complete."""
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
