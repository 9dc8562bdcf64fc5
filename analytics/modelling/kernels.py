"""Compiling hot loops, and keeping them on disk for exactly as long as their source is unchanged."""

from collections.abc import Callable
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any, TypeVar, cast

from numba import njit

Function = TypeVar("Function", bound=Callable[..., Any])
PACKAGE = Path(__file__).parent.parent
#: Beside its own folder, this is all that an analysis may import.
SHARED = ("*.py", "analyses/*.py", "config/*.py", "modelling/*.py")


def kernel(function: Function) -> Function:
    """Compile a hot loop once, keep it on disk, and let it run beside other threads."""
    return _compiled(function, fastmath=False)


def vector_kernel(function: Function) -> Function:
    """A kernel whose sums may be reordered, so that they use vector instructions."""
    return _compiled(function, fastmath={"reassoc", "contract", "nsz"})


def _compiled(function: Function, fastmath: Any) -> Function:
    # numba builds in the kernels and constants of other files, but notices a change only in this function's own.
    # It names its cache after the function, so the name says which source that was.
    function.__qualname__ += f"_{_source_digest(Path(function.__code__.co_filename).parent)}"
    return cast(Function, njit(cache=True, nogil=True, error_model="numpy", fastmath=fastmath)(function))


@cache
def _source_digest(folder: Path) -> str:
    files = {*folder.rglob("*.py"), *(file for pattern in SHARED for file in PACKAGE.glob(pattern))}
    return sha256(b"".join(file.read_bytes() for file in sorted(files))).hexdigest()[:12]
