"""Where the ranges are worked on."""

import logging
import signal
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from analytics.errors import AnalyticsError, missing_extra

#: Calls a task with each part, and gives the answers in order.
Mapper = Callable[[Callable[[Any], Any], Sequence[Any]], list[Any]]
CONNECT_SECONDS = 10
WORKER_SECONDS = 60


@dataclass(frozen=True, repr=False)
class Parcel:
    """Keeps Dask from looking inside a task, which holds a model and the database password, or printing it."""

    task: Callable[[Any], Any]

    def opened(self) -> "Parcel":
        return self


def _call(part: Any, parcel: Parcel) -> Any:
    try:
        return parcel.task(part)
    except AnalyticsError as error:  # Trying again would not help.
        return error


@contextmanager
def _deaf_to_interrupts() -> Iterator[None]:
    """Processes started meanwhile stay so. Ctrl-C is then ours alone to handle, and they print no tracebacks."""
    with ExitStack() as stack:
        with suppress(ValueError):  # Only the main thread gets signals.
            stack.callback(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, signal.SIG_IGN))
        yield


@contextmanager
def mapper(address: str, cores: int) -> Iterator[Mapper]:
    if address == "serial":
        yield lambda task, parts: [task(part) for part in parts]
        return
    try:
        from distributed import Client, LocalCluster
    except ImportError:
        raise missing_extra("--cluster", "cluster") from None

    with ExitStack() as stack:
        target: Any = address
        if address == "local":
            options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": logging.ERROR, "memory_limit": 0}
            with _deaf_to_interrupts():
                target = stack.enter_context(LocalCluster(n_workers=cores, threads_per_worker=1, **options))
        try:
            client = stack.enter_context(Client(target, timeout=CONNECT_SECONDS, set_as_default=False))
            client.wait_for_workers(1, timeout=WORKER_SECONDS)
        except (OSError, ValueError):
            raise AnalyticsError(
                f"There is no Dask scheduler with a worker at {address}. Check the address, or use --cluster local."
            ) from None
        yield partial(_on_dask, client)


def _on_dask(client: Any, task: Callable[[Any], Any], parts: Sequence[Any]) -> list[Any]:
    from concurrent.futures import CancelledError

    from distributed import KilledWorker, as_completed

    # The scheduler keeps a task's arguments, so the model outlives any worker. Scattered data would not.
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        parcel = client.submit(Parcel.opened, Parcel(task), pure=False)
    futures = client.map(_call, parts, parcel=parcel, pure=False)
    places = {future.key: place for place, future in enumerate(futures)}
    finished, answers = as_completed(futures, loop=client.loop), {}
    # An answer that is still held would be computed again if its worker died, and its rows staged again.
    del futures
    try:
        for future in finished:
            answer = answers[places[future.key]] = future.result()
            future.release()
            if isinstance(answer, AnalyticsError):
                raise answer
    except (KilledWorker, CancelledError, OSError) as error:
        raise AnalyticsError(
            f"The cluster could not finish ({type(error).__name__}). See its logs; if workers ran out of memory, "
            "lower [run] range_users."
        ) from None
    finally:
        finished.clear()
    return [answers[place] for place in range(len(parts))]
