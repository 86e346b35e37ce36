"""A job's progress and notes, on standard error."""

import sys
from collections.abc import Callable
from typing import TypeVar

from srcore.burst import Burst
from srcore.jobs import Job, Progress, finish

T = TypeVar("T")


def with_progress_bar(job: Job[T], also: Callable[[Progress], object] = lambda _: None) -> T:
    """The bar shows on a terminal only, so that logs stay clean."""
    if not (sys.stderr and sys.stderr.isatty()):
        return finish(job, also)
    from tqdm import tqdm

    with tqdm(leave=False, bar_format="{desc} {bar} {n_fmt}/{total_fmt} [{remaining}]") as bar:
        stage = ""

        def show(progress: Progress) -> None:
            nonlocal stage
            also(progress)
            if progress.stage and progress.stage != stage:
                stage = progress.stage
                bar.set_description_str(stage, refresh=False)
                bar.reset(progress.total or None)
            if progress.stage:
                bar.update(progress.done - bar.n)

        return finish(job, show)


def print_notes(burst: Burst) -> None:
    """What the user should know about how the files were read."""
    for note in burst.notes:
        print(f"note: {note}", file=sys.stderr)
