"""Projects and exports."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtWidgets import QApplication, QMessageBox

from srcore.geometry import Array
from srcore.io.atomic import check_suffix
from srcore.io.project import files as projects
from srcore.io.setting_files import check_not_named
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
from srgui.controllers.comparing import USUAL_SIDES
from srgui.controllers.viewing import ViewController
from srgui.engine import Engine
from srgui.session import Loaded
from srgui.views.dialogs import Form, ask_destination

_Button = QMessageBox.StandardButton


class SaveController:
    """Writes in the background, and guards unsaved work."""

    def __init__(self, context: Context, viewing: ViewController) -> None:
        self.context = context
        self.session = context.session
        self.viewing = viewing
        self._written: tuple[Array | None, dict[Path, str]] = (None, {})
        self._lanes = [context.lane(shown=True)]
        self._simulated_sources: dict[Loaded, Source] = {}
        context.bind("save", self.save)
        context.bind("save_as", lambda: self.save(ask=True))
        context.bind("copy_command", self._copy_command)
        context.bind("export_depth", self._ask_depth)
        for name in OUTPUTS.keys() - {"as_seen"}:  # That one is drawn from the canvas.
            context.bind(f"export_{name}", partial(self.ask_export, name))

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
        """Ask first if there is work to lose. A simulation can be made again, but not what was added to it."""
        session = self.session
        loaded = session.loaded
        has_additions = session.pins or session.notebook.marks or session.notebook.notes
        if not (loaded and session.unsaved and (loaded.source or session.project_path or has_additions)):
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
            "mode": viewer.mode,
            "sides": [_stored_side(key, [each.key for each in session.pins]) for key in self.viewing.comparing.keys],
            "panel": self.context.window.panels.currentIndex(),
            "only_in_view": self.context.window.look.only_in_view.isChecked(),
        } | ({} if viewer.canvas.is_fitted else {"range": viewer.canvas.view.viewRange()})
        notebook = session.notebook
        pins = tuple(each.pin for each in session.pins)
        trace = Trace(session.trace if registration else ())
        if registration and session.shown_pin:
            view["pin"] = session.pins.index(session.shown_pin)

        def work() -> tuple[object, ...]:
            return session.settings, session.notebook, [(each.key, each.pin.name) for each in session.pins]

        saved_work = work()
        assert loaded
        known = loaded.source or self._simulated_sources.get(loaded)

        def job() -> Job[Source]:
            check_suffix(path, (projects.SUFFIX,))
            source = known
            if not source:
                assert loaded.simulation
                source = Source(tuple((yield from save_simulation(_unused_folder(path), loaded.simulation))))
            burst = loaded.burst if loaded.source else (yield from open_burst(source))
            project = projects.Project(source, settings, registration, view, notebook=notebook, pins=pins, trace=trace)
            yield from projects.save_project(path, project, burst)
            return source

        def saved(source: Source) -> None:
            if not loaded.source:
                self._simulated_sources = {loaded: source}
            if session.loaded is loaded:
                session.project_path = path
                if work() == saved_work:
                    session.mark_saved()
            self.context.window.status.show_idle(f"Saved {path.name}")
            then()

        self.start(job(), saved)

    def restore_view(self, view: dict[str, Any]) -> None:
        """From what `save_to` stored."""
        viewer = self.context.window.viewer
        self.session.select(view.get("frame", 0))
        self.viewing.comparing.choose(*view.get("sides", USUAL_SIDES))
        viewer.show_tab(view.get("tab", "Result"), view.get("mode"))
        self.context.window.panels.setCurrentIndex(view.get("panel", 0))
        self.context.window.look.only_in_view.setChecked(view.get("only_in_view", False))
        if "range" in view:
            self.viewing.keep_range(*view["range"])

    def _copy_command(self) -> None:
        loaded = self.session.loaded
        assert loaded and loaded.source
        QApplication.clipboard().setText(equivalent_command(loaded.source, self.session.settings))
        self.context.window.status.show_idle("The command is on the clipboard")

    def _ask_depth(self) -> None:
        fields = {"depth": {"8 bits": "8", "16 bits": "16", "Float, in the input's units": "float"}}
        text = "Export alone writes PNG as deep as the frames, and TIFF as float."
        Form(self.context.window, "Export the picture", text, fields, "Choose a file…").ask(
            lambda answers: self.ask_export("output", answers["depth"])
        )

    def ask_export(self, name: str, depth: Depth | None = None, write: Callable[[Path], object] | None = None) -> None:
        """For a file name, and then export one of OUTPUTS, or call `write` instead."""
        output = OUTPUTS[name]
        start = self.suggestion("-sr" if name == "output" else "-" + name.replace("_", "-"))
        suffixes = [
            s
            for s in output.suffixes
            if s not in (".tiff", ".jpeg", ".fit") and not (depth == "float" and s in (".png", ".jpg"))
        ]
        is_measured = name not in ("side_by_side", "as_seen") and depth != "8"
        usual = suggested_suffix(self.session.burst) if is_measured else ".png"
        suffixes.sort(key=lambda suffix: suffix != usual)
        ask_destination(
            self.context.window,
            f"Export: {output.title.lower()}",
            start,
            suffixes,
            write or (lambda path: self.export(name, path, depth)),
        )

    def export(self, name: str, path: Path, depth: Depth | None = None) -> None:
        """Write one of OUTPUTS from the present result."""
        session = self.session
        output = OUTPUTS[name]
        burst = session.burst
        shown = session.result
        trace = Trace(session.trace)  # A copy, since a run may add to it meanwhile.
        notebook = session.notebook
        assert shown
        image, hashes = self._written
        earlier = tuple((file.name, digest) for file, digest in hashes.items() if image is shown.image and file != path)

        def job(result: Result) -> Job[None]:
            output.check(path, burst, result.settings, depth)
            if not result.uncertainty and (
                output.needs_uncertainty or (name == "html" and result.settings.removes_blur)
            ):
                result = yield from Engine().with_uncertainty(burst, result)
            run = Run(burst, result, trace, depth, notebook, earlier)
            yield from in_background(f"Writing {path.name}", lambda: output.write(path, run))

        unused = len(burst) - len(shown.registration.used) if name == "aligned" else 0
        self.write(path, job(shown), f", without the {unused} frames that were not used" if unused else "")

    def write(self, path: Path, job: Job[None], remark: str = "") -> None:
        """Run a job that writes a file from the present result. The report will give that file's hash."""
        image = self.session.result.image if self.session.result else None
        kept = [each.pin.settings for each in self.session.pins]

        def hashed() -> Job[str]:
            for settings in kept:
                check_not_named(path, settings)
            yield from job
            return (yield from in_background(f"Writing {path.name}", lambda: projects.sha256(path)))

        def written(digest: str) -> None:
            self._written = image, (self._written[1] if self._written[0] is image else {}) | {path: digest}
            self.context.preferences.setValue("folder", str(path.parent))
            self.context.window.status.show_idle(f"Wrote {path.name}{remark}")

        self.start(hashed(), written)


def _stored_side(key: str, pins: list[str]) -> str:
    """When a project is opened, its pins are numbered afresh."""
    return f"pin {pins.index(key) + 1}" if key in pins else key


def _unused_folder(project: Path) -> Path:
    names = (project.with_name(f"{project.stem}-frames{f'-{n}' * (n > 1)}") for n in range(1, 10_000))
    return next(folder for folder in names if not folder.exists())
