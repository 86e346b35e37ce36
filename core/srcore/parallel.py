"""Work on every core, in a fixed order of results, and stop promptly when nobody wants them."""

import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import cache
from itertools import islice
from typing import TypeVar

import cv2
from threadpoolctl import threadpool_limits

from srcore.jobs import Job, Progress

T = TypeVar("T")
R = TypeVar("R")

_worker = threading.local()


@cache
def _confine_libraries() -> None:
    """BLAS and OpenCV get one thread each: ours fill the cores, and sums keep one order."""
    threadpool_limits(1, "blas")
    cv2.setNumThreads(1)
    threading.stack_size(16 * 2**20)  # LAPACK overruns the default on macOS


def thread_count() -> int:
    return int(os.environ.get("SRGUI_THREADS") or min(os.cpu_count() or 1, 16))


def checkpoint() -> None:
    """Inside `in_parallel`, abandon the task if its results are no longer wanted."""
    if (cancelled := getattr(_worker, "cancelled", None)) and cancelled.is_set():
        raise CancelledError


@contextmanager
def _pool() -> Iterator[ThreadPoolExecutor]:
    _confine_libraries()
    cancelled = threading.Event()
    pool = ThreadPoolExecutor(thread_count(), "srcore", setattr, (_worker, "cancelled", cancelled))
    try:
        yield pool
    finally:
        cancelled.set()
        pool.shutdown(cancel_futures=True)


def in_parallel(task: Callable[[T], R], items: Iterable[T]) -> Generator[R, None, None]:
    """`map` on a thread pool. It runs only a little ahead, and closing it cancels the rest."""
    waiting = iter(items)
    with _pool() as pool:
        running: deque[Future[R]] = deque(pool.submit(task, item) for item in islice(waiting, 2 * thread_count()))
        while running:
            result = running.popleft().result()
            running.extend(pool.submit(task, item) for item in islice(waiting, 1))
            yield result


def gathered(stage: str, task: Callable[[T], R], items: Sequence[T]) -> Job[list[R]]:
    """`map` as a job. It reports at least every 50 ms, so that it can be stopped at any time."""
    with _pool() as pool:
        futures = [pool.submit(task, item) for item in items]
        for done, future in enumerate(futures):
            yield Progress(stage, done, len(futures))
            while wait([future], 0.05).not_done:
                yield Progress(stage, done, len(futures))
            future.result()  # A failure ends the job at once.
        return [future.result() for future in futures]


def in_background(stage: str, task: Callable[[], R]) -> Job[R]:
    """One long call as a job."""
    return (yield from gathered(stage, lambda _: task(), [None]))[0]
