"""Many bursts with one set of settings. One failure does not stop the rest."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from srcore import pipeline
from srcore.errors import InputError
from srcore.io.atomic import writing
from srcore.io.source import Source, open_burst
from srcore.jobs import Job, Progress, relayed
from srcore.reports.outputs import OUTPUTS, Run
from srcore.settings import Settings


@dataclass(frozen=True)
class Outcome:
    """`message` is the verdict, or the reason why there is no `picture`."""

    name: str
    picture: Path | None
    message: str


def run_batch(sources: Sequence[Source], settings: Settings, folder: Path, suffix: str = ".tif") -> Job[list[Outcome]]:
    """Write a picture and its estimates for each burst, under names that no file has yet."""
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
    outcomes: list[Outcome] = []
    for number, source in enumerate(sources, 1):
        name = source.paths[0].absolute().stem
        path = _unused(folder, name, suffix)
        prefix = f"{number}/{len(sources)} {name}: "
        try:
            outcomes.append(Outcome(name, path, (yield from _prefixed(_one(source, settings, path), prefix))))
        except Exception as error:
            outcomes.append(Outcome(name, None, str(error) if isinstance(error, InputError) else repr(error)))
    return outcomes


def _prefixed(job: Job[str], prefix: str) -> Job[str]:
    return relayed(job, lambda step: Progress(step.stage and prefix + step.stage, step.done, step.total))


def _unused(folder: Path, name: str, suffix: str) -> Path:
    path = folder / f"{name}-sr{suffix}"
    copy = 1
    while path.exists() or path.with_suffix(".json").exists():
        copy += 1
        path = folder / f"{name}-sr-{copy}{suffix}"
    return path


def _one(source: Source, settings: Settings, path: Path) -> Job[str]:
    burst = yield from open_burst(source)
    OUTPUTS["output"].check(path, burst, settings.grid(burst.shape))
    run = Run(burst, (yield from pipeline.super_resolve(burst, settings)))
    OUTPUTS["output"].write(path, run)
    OUTPUTS["report"].write(path.with_suffix(".json"), run)
    return run.result.verdict.sentence if run.result.verdict else "Done."
