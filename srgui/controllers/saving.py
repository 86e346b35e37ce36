"""Projects and exports."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtWidgets import QApplication, QMessageBox

from srcore.io.atomic import check_suffix
from srcore.io.project import files as projects
from srcore.io.simulations import save_simulation
from srcore.io.source import Source, open_burst
from srcore.io.writers.pictures import suggested_suffix
from srcore.jobs import Job
from srcore.levels import Depth
from srcore.parallel import in_background
from srcore.reports.outputs import OUTPUTS, Run
from srcore.results import Result
from srcore.trace import Trace
from srgui.cli.options import equivalent_command
from srgui.controllers.base import Context
from srgui.controllers.running import RunController
from srgui.engine import Engine
from srgui.session import Loaded
from srgui.views.dialogs import Form, ask_destination

_Button = QMessageBox.StandardButton


class SaveController:
    """Writes in the background, and guards unsaved work."""

    def __init__(self, context: Context, running: RunController) -> None:
        self.context = context
        self.session = context.session
        self.running = running
        self._lanes = [context.lane(shown=True)]
        self._simulated_sources: dict[Loaded, Source] = {}
        context.bind("save", self.save)
        context.bind("save_as", lambda: self.save(ask=True))
        context.bind("copy_command", self._copy_command)
        context.bind("export_depth", self._ask_depth)
        for name in OUTPUTS:
            context.bind(f"export_{name}", partial(self._ask_export, name))

    def start(self, job: Job[Any], then: Callable[[Any], object]) -> None:
        """One write never replaces another."""
        if not (lane := next((lane for lane in self._lanes if not lane.is_busy), None)):
            self._lanes.append(lane := self.context.lane(shown=True))
        lane.start(job, then)

    @property
    def is_writing(self) -> bool:
        """Whether any write is under way."""
        return any(lane.is_busy for lane in self._lanes)

    def unless_unsaved(self, then: Callable[[], object]) -> None:
        """Ask first if there is work to lose. The sample can always be made again."""
        loaded = self.session.loaded
        if not (loaded and self.session.unsaved and (loaded.source or self.session.project_path)):
            then()
            return
        box = QMessageBox(
            QMessageBox.Icon.Question,
            "Unsaved work",
            "Save this work as a project first?",
            _Button.Save | _Button.Discard | _Button.Cancel,
            self.context.window,
        )
        answers = {_Button.Save: lambda: self.save(then=then), _Button.Discard: then}
        box.finished.connect(lambda _: answers.get(box.standardButton(box.clickedButton()), lambda: None)())
        box.finished.connect(box.deleteLater)
        box.open()

    def suggestion(self, ending: str = "") -> Path:
        """A name without a suffix, in the folder used last."""
        return self.context.folder / ((self.session.loaded.name if self.session.loaded else "srgui") + ending)

    def save(self, ask: bool = False, then: Callable[[], object] = lambda: None) -> None:
        """Asks for a name if there is none yet. `then` runs only once it is saved."""
        if ask or not self.session.project_path:
            ask_destination(
                self.context.window,
                "Save the project",
                self.suggestion(),
                [projects.SUFFIX],
                lambda path: self.save_to(path, then),
            )
        else:
            self.save_to(self.session.project_path, then)

    def save_to(self, path: Path, then: Callable[[], object] = lambda: None) -> None:
        """A simulated burst's frames are written beside the project."""
        session = self.session
        viewer = self.context.window.viewer
        loaded = session.loaded
        settings = session.settings
        result = session.result
        registration = result.registration if result and not session.is_outdated else None
        view = {
            "tab": viewer.tab,
            "frame": session.frame,
            "colours": viewer.colours.currentData(),
            "range": viewer.canvas.view.viewRange(),
        }

        assert loaded
        known = loaded.source or self._simulated_sources.get(loaded)

        def job() -> Job[Source]:
            check_suffix(path, (projects.SUFFIX,))
            source = known
            if not source:
                assert loaded.simulation
                source = Source(tuple((yield from save_simulation(_unused_folder(path), loaded.simulation))))
            burst = loaded.burst if loaded.source else (yield from open_burst(source))
            yield from projects.save_project(path, projects.Project(source, settings, registration, view), burst)
            return source

        def saved(source: Source) -> None:
            if not loaded.source:
                self._simulated_sources = {loaded: source}
            if session.loaded is loaded:
                session.project_path = path
                if session.settings == settings:
                    session.mark_saved()
            self.context.window.status.show_idle(f"Saved {path.name}")
            then()

        self.start(job(), saved)

    def restore_view(self, view: dict[str, Any]) -> None:
        """From what `save_to` stored."""
        viewer = self.context.window.viewer
        self.session.select(view.get("frame", 0))
        viewer.show_tab(view.get("tab", "Result"))
        viewer.colours.show_value(view.get("colours", "grey"))
        viewer.canvas.set_colour_map(view.get("colours", "grey"))
        if "range" in view:
            viewer.canvas.view.setRange(xRange=view["range"][0], yRange=view["range"][1], padding=0)

    def _copy_command(self) -> None:
        loaded = self.session.loaded
        assert loaded and loaded.source
        QApplication.clipboard().setText(equivalent_command(loaded.source, self.session.settings))
        self.context.window.status.show_idle("The command is on the clipboard")

    def _ask_depth(self) -> None:
        fields = {"depth": {"8 bits": "8", "16 bits": "16", "Float, in the input's units": "float"}}
        text = "Export alone writes PNG as deep as the frames, and TIFF as float."
        Form(self.context.window, "Export the picture", text, fields, "Choose a file…").ask(
            lambda answers: self._ask_export("output", answers["depth"])
        )

    def _ask_export(self, name: str, depth: Depth | None = None) -> None:
        output = OUTPUTS[name]
        start = self.suggestion("-sr" if name == "output" else "-" + name.replace("_", "-"))
        suffixes = [
            s
            for s in output.suffixes
            if s not in (".tiff", ".jpeg", ".fit") and not (depth == "float" and s in (".png", ".jpg"))
        ]
        is_measured = name != "side_by_side" and depth != "8"
        usual = suggested_suffix(self.session.burst) if is_measured else ".png"
        suffixes.sort(key=lambda suffix: suffix != usual)
        ask_destination(
            self.context.window,
            f"Export: {output.title.lower()}",
            start,
            suffixes,
            lambda path: self.export(name, path, depth),
        )

    def export(self, name: str, path: Path, depth: Depth | None = None) -> None:
        """Write one of OUTPUTS from the present result."""
        session = self.session
        output = OUTPUTS[name]
        burst = session.burst
        shown = session.result
        trace = Trace(session.trace)  # A copy, since a run may add to it meanwhile.
        assert shown

        def job(result: Result) -> Job[None]:
            output.check(path, burst, result.settings, depth)
            if not result.uncertainty and (
                output.needs_uncertainty or (name == "html" and result.settings.removes_blur)
            ):
                result = yield from Engine().with_uncertainty(burst, result)
            yield from in_background(
                f"Writing {path.name}", lambda: output.write(path, Run(burst, result, trace, depth))
            )

        def written(_: None) -> None:
            self.context.preferences.setValue("folder", str(path.parent))
            unused = len(burst) - len(shown.registration.used) if name == "aligned" else 0
            left_out = f", without the {unused} frames that were not used" if unused else ""
            self.context.window.status.show_idle(f"Wrote {path.name}{left_out}")

        self.start(job(shown), written)


def _unused_folder(project: Path) -> Path:
    names = (project.with_name(f"{project.stem}-frames{f'-{n}' * (n > 1)}") for n in range(1, 10_000))
    return next(folder for folder in names if not folder.exists())
