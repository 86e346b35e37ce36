"""Long work is a generator: each yield reports progress, and closing the generator cancels the work."""

from __future__ import annotations

from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass
from typing import TypeVar

from srcore.estimates import Registration
from srcore.geometry import Array, Box

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Progress:
    """`done` of `total` steps of a stage. A stage may end early; a total of 0 means unknown."""

    stage: str
    done: int
    total: int


@dataclass(frozen=True, eq=False)
class Iteration(Progress):
    """One step of an optimiser, with the estimates so far."""

    registration: Registration


@dataclass(frozen=True, eq=False)
class TileDone(Progress):
    """`picture` is the finished `box` of the output. Nothing writes to it again."""

    box: Box
    picture: Array


Job = Generator[Progress, None, T]
HEARTBEAT = Progress("", 0, 0)  # reports nothing; it is only a chance to stop


def relayed(job: Job[T], change: Callable[[Progress], Progress]) -> Job[T]:
    """The job, with each of its reports passed through a function."""
    with closing(job):
        while True:
            try:
                progress = next(job)
            except StopIteration as end:
                return end.value
            yield change(progress)


def watched(job: Job[T], on_progress: Callable[[Progress], object]) -> Job[T]:
    """The job, with each of its reports shown to a function first."""
    return relayed(job, lambda progress: (on_progress(progress), progress)[1])


def quietly(job: Job[T]) -> Job[T]:
    """A job that is part of a larger step: it can be stopped, but does not move the progress bar."""
    return relayed(job, lambda _: HEARTBEAT)


def finish(job: Job[T], on_progress: Callable[[Progress], object] = lambda _: None) -> T:
    """Run a job to its end and return what it returns."""
    steps = watched(job, on_progress)
    while True:
        try:
            next(steps)
        except StopIteration as end:
            return end.value
