"""Many bursts with one set of settings. One failure does not stop the rest."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from srcore import pipeline
from srcore.errors import OUT_OF_MEMORY, InputError, is_out_of_memory, printable
from srcore.io.atomic import writing
from srcore.io.listing import burst_name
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
        name = burst_name(source.paths[0])
        path = _unused(folder, name, suffix)
        prefix = f"{number}/{len(sources)} {printable(name)}: "
        try:
            outcomes.append(
                Outcome(printable(name), path, (yield from _prefixed(_one(source, settings, path), prefix)))
            )
        except Exception as error:
            outcomes.append(Outcome(printable(name), None, _cause(error)))
    return outcomes


def _cause(error: Exception) -> str:
    if isinstance(error, InputError):
        return str(error)
    return OUT_OF_MEMORY if is_out_of_memory(error) else repr(error)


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
    OUTPUTS["output"].check(path, burst, settings)
    run = Run(burst, (yield from pipeline.super_resolve(burst, settings)))
    OUTPUTS["output"].write(path, run)
    OUTPUTS["report"].write(path.with_suffix(".json"), run)
    verdict = run.result.verdict.sentence if run.result.verdict else "Done."
    return " ".join([verdict, *(f"Note: {note}." for note in burst.notes)])
