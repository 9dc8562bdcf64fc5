"""Compiling hot loops, and keeping them on disk for exactly as long as their source is unchanged."""

import logging
import os
import stat
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any, TypeVar, cast

from numba import njit

Function = TypeVar("Function", bound=Callable[..., Any])
PACKAGE = Path(__file__).parent.parent
#: Beside its own folder, this is all that an analysis may import.
SHARED = ("*.py", "analyses/*.py", "config/*.py", "modelling/*.py")
log = logging.getLogger(__name__)


def kernel(function: Function) -> Function:
    """Compile a hot loop once, keep it on disk, and let it run beside other threads."""
    return _compiled(function, fastmath=False)


def vector_kernel(function: Function) -> Function:
    """A kernel whose sums may be reordered, so that they use vector instructions."""
    return _compiled(function, fastmath={"reassoc", "contract", "nsz"})


def _compiled(function: Function, fastmath: Any) -> Function:
    # numba builds in the kernels and constants of other files, but notices a change only in this function's own.
    # It names its cache after the function, so the name says which source that was.
    source = Path(function.__code__.co_filename).parent
    function.__qualname__ += f"_{_source_digest(source)}"
    options: dict[str, Any] = {"nogil": True, "error_model": "numpy", "fastmath": fastmath}
    # Where there is no home at all, numba would make a folder called ~ in the current one.
    if os.path.expanduser("~") != "~" or os.access(source, os.W_OK) or os.environ.get("NUMBA_CACHE_DIR"):
        with suppress(RuntimeError):  # numba found no folder that it can write.
            cached = njit(cache=True, **options)(function)
            folder = Path(cached.stats.cache_path)
            # Python itself runs what is in __pycache__.
            if folder == source / "__pycache__" or _only_we_can_write(folder.resolve()):
                return cast(Function, cached)
    _note_missing_cache()
    return cast(Function, njit(**options)(function))


@cache
def _only_we_can_write(folder: Path) -> bool:
    """Loading a cache runs its code, so nobody else may be able to add to it or to swap a folder above it."""
    if os.name != "posix":
        return True
    for each in (folder, *folder.parents):
        status = each.stat()
        own_group = status.st_gid == os.geteuid()
        shared = status.st_mode & (stat.S_IWOTH if own_group else stat.S_IWOTH | stat.S_IWGRP)
        entries_protected = each != folder and status.st_mode & stat.S_ISVTX  # As in /tmp.
        if status.st_uid not in (0, os.geteuid()) or (shared and not entries_protected):
            return False
    return True


@cache
def _note_missing_cache() -> None:
    log.debug("Compiling anew, for want of a cache. Set NUMBA_CACHE_DIR to a folder that only this user can write.")


@cache
def _source_digest(folder: Path) -> str:
    files = {*folder.rglob("*.py"), *(file for pattern in SHARED for file in PACKAGE.glob(pattern))}
    return sha256(b"".join(file.read_bytes() for file in sorted(files))).hexdigest()[:12]
