"""The Advanced menu, and batches."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from srcore.io.atomic import atomic_write
from srcore.io.formats import READABLE_SUFFIXES
from srcore.io.listing import list_bursts
from srcore.io.setting_files import check_not_named
from srcore.io.source import Source
from srcore.jobs import Job
from srcore.lab import EXPERIMENTS, Bench
from srcore.lab.findings import Findings
from srcore.parallel import in_background
from srgui.controllers.base import Context
from srgui.controllers.saving import SaveController
from srgui.engine import Engine
from srgui.layers import Placement
from srgui.views.dialogs import Field, FindingsDialog, Form, ask_destination, ask_files, ask_folder


class ExperimentController:
    """Asks for an experiment's inputs, runs it and shows its findings."""

    def __init__(self, context: Context, saving: SaveController) -> None:
        self.context = context
        self.session = context.session
        self.window = context.window
        self.saving = saving
        for name in EXPERIMENTS:
            context.bind(f"lab_{name}", partial(self._ask, name))
        context.bind("batch", self._ask_batch)

    def _ask(self, name: str) -> None:
        experiment = EXPERIMENTS[name]
        fields: dict[str, Field] = dict(experiment.parameters)
        if experiment.needs == "scene":
            fields["use_a_picture_of_mine"] = False
        if experiment.saves:
            fields["save_to_a_file"] = name != "surface"

        def choose_pictures(answers: dict[str, Any]) -> None:
            if answers.pop("use_a_picture_of_mine", experiment.needs == "pictures"):
                ask_files(
                    self.window,
                    experiment.title,
                    self.context.folder,
                    READABLE_SUFFIXES,
                    lambda paths: choose_file(answers, Bench(pictures=tuple(paths))),
                )
            else:
                choose_file(answers, self._bench() if experiment.needs == "frames" else Bench())

        def choose_file(answers: dict[str, Any], bench: Bench) -> None:
            if answers.pop("save_to_a_file", False):
                start = self.saving.suggestion("-" + name)
                ask_destination(
                    self.window,
                    experiment.title,
                    start,
                    experiment.saves,
                    lambda path: self._run(name, replace(bench, saving=path), answers),
                )
            else:
                self._run(name, bench, answers)

        text = experiment.summary[0].upper() + experiment.summary[1:] + "."
        Form(self.window, experiment.title, text, fields, "Run").ask(choose_pictures)

    def _bench(self) -> Bench:
        session = self.session
        loaded = self.session.loaded
        assert loaded
        truth = loaded.simulation.truth_for(session.settings) if loaded.simulation else None
        visible = self.window.viewer.canvas.visible(Placement(loaded.burst.shape))
        is_zoomed = 0 < visible.area < loaded.burst.shape[0] * loaded.burst.shape[1] / 2
        return Bench(
            session.settings,
            loaded.burst,
            session.reusable_registration,
            truth=truth,
            around=visible if is_zoomed else None,
        )

    def _run(self, name: str, bench: Bench, answers: dict[str, Any]) -> None:
        def job() -> Job[Findings]:
            if bench.saving:
                check_not_named(bench.saving, bench.settings)
            return (yield from Engine().run_experiment(name, bench, **answers))

        self.saving.start(job(), partial(self._show, EXPERIMENTS[name].title))

    def _show(self, title: str, findings: Findings) -> None:
        def write(path: Path) -> None:
            with atomic_write(path, self.session.burst.paths if self.session.loaded else ()) as file:
                file.write(findings.html(title))

        def save(path: Path) -> None:
            self.saving.start(in_background(f"Writing {path.name}", lambda: write(path)), lambda _: None)

        start = self.saving.suggestion("-findings")
        dialog = FindingsDialog(
            self.window, title, findings, lambda: ask_destination(dialog, "Save the findings", start, [".html"], save)
        )
        dialog.show()

    def _ask_batch(self) -> None:
        text = (
            "Choose a folder whose subfolders, clips or stacks are each a burst. They run with the present settings, "
            'and the results go into its new subfolder "srgui results".'
        )
        fields = {"format": {"TIFF (float)": ".tif", "PNG": ".png", "JPEG": ".jpg"}}
        form = Form(self.window, "Batch", text, fields, "Choose the folder…")
        form.ask(
            lambda answers: ask_folder(
                self.window, "Batch", self.context.folder, partial(self.batch, answers["format"])
            )
        )

    def batch(self, suffix: str, folder: Path) -> None:
        """Run every burst in a folder with the present settings."""
        settings = self.session.settings.for_other_frames()
        results = folder / "srgui results"

        def job() -> Job[Findings]:
            sources = [Source((path,)) for path in list_bursts(folder) if path != results]
            outcomes = yield from Engine().run_batch(sources, settings, results, suffix)
            rows = [(each.name, each.picture.name if each.picture else "failed", each.message) for each in outcomes]
            done = sum(bool(each.picture) for each in outcomes)
            return Findings(
                f"{done} of {len(outcomes)} bursts were written to {results}.", ("burst", "picture", "outcome"), rows
            )

        self.saving.start(job(), partial(self._show, "Batch"))
