"""Using the machine's cores without letting their number change any answer."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from importlib import import_module
from typing import Any, TypeVar, cast

from threadpoolctl import threadpool_limits

Task = TypeVar("Task")
Answer = TypeVar("Answer")
Function = TypeVar("Function", bound=Callable[..., Any])


def one_thread() -> Any:
    """BLAS and OpenMP round differently on different numbers of threads, so they get one."""
    return threadpool_limits(1)


def parallel_map(work: Callable[[Task], Answer], tasks: Iterable[Task], jobs: int) -> list[Answer]:
    """Do independent tasks on `jobs` threads, each on one core, and give the answers in order."""
    tasks = list(tasks)
    with one_thread():
        if jobs == 1 or len(tasks) <= 1:
            return [work(task) for task in tasks]
        # OpenMP's limit is per thread.
        pool = ThreadPoolExecutor(jobs, initializer=threadpool_limits, initargs=(1, "openmp"))
        try:
            return list(pool.map(work, tasks))
        finally:
            pool.shutdown(cancel_futures=True)


@contextmanager
def loading(modules: Iterable[str]) -> Iterator[None]:
    """Import these meanwhile. scikit-learn takes a second, and a query leaves a core free."""
    with ThreadPoolExecutor(1) as pool:
        pool.map(import_module, modules)
        yield


def blocks(length: int, size: int) -> list[slice]:
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]


def kernel(function: Function) -> Function:
    """Compile a hot loop once, keep it on disk, and let it run beside other threads."""
    from numba import njit

    return cast(Function, njit(cache=True, nogil=True, error_model="numpy")(function))


def vector_kernel(function: Function) -> Function:
    """A kernel whose sums may be reordered, so that they use vector instructions."""
    from numba import njit

    liberties: Any = {"reassoc", "contract", "nsz"}
    return cast(Function, njit(cache=True, nogil=True, error_model="numpy", fastmath=liberties)(function))
