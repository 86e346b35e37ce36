"""One pool of threads for all work. Results come in a fixed order, and work stops promptly when nobody wants it."""

import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import closing
from functools import cache
from itertools import islice
from typing import TypeVar

import cv2
from threadpoolctl import threadpool_limits

from srcore.jobs import Job, Progress

T = TypeVar("T")
R = TypeVar("R")

_MOST_THREADS = 16
_TASKS_PER_THREAD = 3  # that one job may have queued: enough to keep the cores busy, few enough to let another job in
_REPORT_INTERVAL = 0.05  # seconds

_worker = threading.local()


def thread_count() -> int:
    """One per core, unless SRGUI_THREADS says otherwise."""
    return int(os.environ.get("SRGUI_THREADS") or min(os.cpu_count() or 1, _MOST_THREADS))


@cache
def _pool(threads: int) -> ThreadPoolExecutor:
    # BLAS and OpenCV get one thread each: ours fill the cores, and sums keep one order.
    threadpool_limits(1, "blas")
    cv2.setNumThreads(1)
    threading.stack_size(16 * 2**20)  # LAPACK overruns the default on macOS
    return ThreadPoolExecutor(threads, "srcore")


if hasattr(os, "register_at_fork"):  # A forked child inherits the pool, but none of its threads.
    os.register_at_fork(after_in_child=_pool.cache_clear)


def checkpoint() -> None:
    """Inside a task, abandon it if its result is no longer wanted."""
    cancelled = getattr(_worker, "cancelled", None)
    if cancelled and cancelled.is_set():
        raise CancelledError


def _futures(task: Callable[[T], R], items: Iterable[T]) -> Generator[Future[R], None, None]:
    """One for each item, started a little ahead. Closing it cancels the rest, and waits for those under way."""
    cancelled = threading.Event()

    def run(item: T) -> R:
        _worker.cancelled = cancelled
        return task(item)

    def run_here(item: T) -> Future[R]:
        checkpoint()
        future: Future[R] = Future()
        future.set_result(task(item))
        return future

    if hasattr(_worker, "cancelled"):  # A task that waited for the pool could wait for itself.
        yield from map(run_here, items)
        return
    threads = thread_count()
    started = (_pool(threads).submit(run, item) for item in items)
    queue = deque(islice(started, _TASKS_PER_THREAD * threads))
    try:
        while queue:
            yield queue[0]
            queue.popleft()
            queue.extend(islice(started, 1))
    finally:
        cancelled.set()
        wait([future for future in queue if not future.cancel()])


def in_parallel(task: Callable[[T], R], items: Iterable[T]) -> Generator[R, None, None]:
    """`map` on the pool. Closing it cancels the rest."""
    with closing(_futures(task, items)) as futures:
        for future in futures:
            yield future.result()


def gathered(stage: str, task: Callable[[T], R], items: Sequence[T]) -> Job[list[R]]:
    """`map` as a job. It reports often, so that it can be stopped at any time."""
    results: list[R] = []
    with closing(_futures(task, items)) as futures:
        for future in futures:
            yield Progress(stage, len(results), len(items))
            while wait([future], _REPORT_INTERVAL).not_done:
                yield Progress(stage, len(results), len(items))
            results.append(future.result())
    return results


def in_background(stage: str, task: Callable[[], R]) -> Job[R]:
    """One long call as a job."""
    return (yield from gathered(stage, lambda _: task(), [None]))[0]
