"""Using the machine's cores without letting their number change any answer."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from importlib import import_module
from typing import Any, TypeVar

from threadpoolctl import threadpool_limits

Task = TypeVar("Task")
Answer = TypeVar("Answer")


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
