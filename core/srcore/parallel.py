"""Work on every core, in a fixed order of results, and stop promptly when nobody wants them."""

import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from functools import cache
from itertools import islice
from typing import TypeVar

import cv2
from threadpoolctl import threadpool_limits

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


def in_parallel(task: Callable[[T], R], items: Iterable[T]) -> Generator[R, None, None]:
    """`map` on a thread pool. It runs only a little ahead, and closing it cancels the rest."""
    _confine_libraries()
    cancelled, threads, waiting = threading.Event(), thread_count(), iter(items)
    pool = ThreadPoolExecutor(threads, "srcore", setattr, (_worker, "cancelled", cancelled))
    try:
        running: deque[Future[R]] = deque(pool.submit(task, item) for item in islice(waiting, 3 * threads))
        while running:
            result = running.popleft().result()
            running.extend(pool.submit(task, item) for item in islice(waiting, 1))
            yield result
    finally:
        cancelled.set()
        pool.shutdown(cancel_futures=True)
