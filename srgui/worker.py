"""Running jobs off the GUI thread. A lane runs one job at a time, and a new one replaces the old."""

from __future__ import annotations

import gc
import threading
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from itertools import count
from typing import Any, TypeVar

from PySide6.QtCore import QObject, Qt, QTimer, Signal

from srcore.jobs import Job, Progress

T = TypeVar("T")

_REPORT_INTERVAL = 0.1  # seconds
_STACK_BYTES = 16 * 2**20  # LAPACK overruns the default on macOS
_COLLECT_MS = 500
_TICKS_PER_FULL_PASS = 120


@dataclass(frozen=True, eq=False)
class _Request:
    job: Job[Any]
    on_done: Callable[[Any], object]
    on_progress: Callable[[Progress], object]


class Lane(QObject):
    """Callbacks run on the GUI thread, and never for a job that has been replaced or stopped."""

    progressed = Signal(object)
    failed = Signal(object)
    busy_changed = Signal(bool)
    _reported = Signal(object, str, object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._current: _Request | None = None
        self._thread: threading.Thread | None = None
        self._reported.connect(self._deliver, Qt.ConnectionType.QueuedConnection)

    @property
    def is_busy(self) -> bool:
        """Whether a job's outcome is still to be delivered."""
        return self._current is not None

    @property
    def is_working(self) -> bool:
        """A job that was stopped takes a moment to end."""
        return bool(self._thread and self._thread.is_alive())

    def start(
        self,
        job: Job[T],
        on_done: Callable[[T], object],
        on_progress: Callable[[Progress], object] = lambda _: None,
    ) -> None:
        """The job must hold all that it needs, and nothing that the GUI thread may change."""
        self._current = request = _Request(job, on_done, on_progress)
        threading.stack_size(_STACK_BYTES)
        self._thread = threading.Thread(target=self._work, args=(request, self._thread), name="srgui", daemon=True)
        self._thread.start()
        self.busy_changed.emit(True)

    def call(self, task: Callable[[], T], on_done: Callable[[T], object]) -> None:
        """A short task with no progress."""

        def job() -> Job[T]:
            yield from ()
            return task()

        self.start(job(), on_done)

    def stop(self) -> None:
        """Give up the job. Its thread ends at its next report."""
        if self._current:
            self._current = None
            self.busy_changed.emit(False)

    def wait(self) -> None:
        """Block until the last job's thread has ended."""
        if self._thread:
            self._thread.join()

    def _work(self, request: _Request, earlier: threading.Thread | None) -> None:
        if earlier:
            earlier.join()
        last = 0.0
        stage = ""
        with closing(request.job) as job:
            try:
                while request is self._current:
                    progress = next(job)
                    is_plain = type(progress) is Progress and progress.stage == stage
                    if progress.stage and not (is_plain and time.monotonic() - last < _REPORT_INTERVAL):
                        last = time.monotonic()
                        stage = progress.stage
                        self._reported.emit(request, "progress", progress)
            except StopIteration as end:
                self._reported.emit(request, "done", [end.value])
            except Exception as error:
                self._reported.emit(request, "failed", error)

    def _deliver(self, request: _Request, kind: str, payload: Any) -> None:
        if request is not self._current:
            return
        if kind == "progress":
            self.progressed.emit(payload)
            request.on_progress(payload)
            return
        self.stop()
        if kind == "done":
            request.on_done(payload[0])
        else:
            self.failed.emit(payload)


class Collector(QTimer):
    """Collects garbage on the GUI thread. Python would do it on any, and Qt's objects must not die elsewhere."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        gc.disable()
        self._ticks = count(1)
        self.timeout.connect(self._collect)
        self.start(_COLLECT_MS)

    def _collect(self) -> None:
        # A full pass takes long enough to be felt, so it is rare.
        gc.collect(1 if next(self._ticks) % _TICKS_PER_FULL_PASS else 2)
