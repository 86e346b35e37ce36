"""Opening frames, clips, simulations and projects."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from srcore.errors import ChoiceNeeded
from srcore.io.formats import READABLE_SUFFIXES, format_of
from srcore.io.listing import burst_name, list_files
from srcore.io.pages import BAYER_PATTERNS
from srcore.io.project import files as projects
from srcore.io.saved_truth import saved_truth
from srcore.io.simulations import read_scene
from srcore.io.source import Source, channel_count, open_burst
from srcore.io.video import VideoInfo, is_video, probe_video, timed_frame_at
from srcore.jobs import Job, Progress
from srcore.sample_scene import HEIGHT, WIDTH, draw_paper_scene
from srcore.settings import Settings
from srcore.simulate import Camera, Simulation, sample, simulate
from srcore.truth import Truth
from srgui.controllers.base import Context
from srgui.controllers.running import RunController
from srgui.controllers.saving import SaveController
from srgui.session import Loaded
from srgui.views.clip_dialog import ClipDialog
from srgui.views.dialogs import Form, ask_files, ask_folder
from srgui.views.simulation import simulation_form
from srgui.views.theme import paint_plots

_SHORT_CLIP_FRAMES = 300
_SHORT_CLIP_PIXELS = 300_000_000
_LARGE_FRAME_PIXELS = 500_000
_RECENT = 8
_PAPER_NOISE = 0.005  # of the scene's range


class OpenController:
    """Asks what the files leave open, and loads them into the session."""

    def __init__(self, context: Context, running: RunController, saving: SaveController) -> None:
        self.context = context
        self.running = running
        self.saving = saving
        self.lane = context.lane(shown=True)
        self._scrubbing = context.lane()
        window = context.window
        context.bind(
            "open", lambda: ask_files(window, "Open", context.folder, (*READABLE_SUFFIXES, projects.SUFFIX), self.open)
        )
        context.bind(
            "open_folder", lambda: ask_folder(window, "Open a folder", context.folder, lambda path: self.open([path]))
        )
        context.bind("sample", lambda: saving.unless_unsaved(lambda: self._load(_sample())))
        context.bind("paper_sample", lambda: saving.unless_unsaved(self.open_paper_sample))
        context.bind("simulate", self._ask_camera)
        for name in ("masks", "dark", "flat"):
            context.bind(name, partial(self._ask_correction, name))
        context.bind("bayer", self._ask_mosaic)
        context.session.on("burst", call=self._show_notes)
        window.viewer.open_button.clicked.connect(window.commands["open"].trigger)
        window.viewer.sample_button.clicked.connect(window.commands["sample"].trigger)
        window.dropped.connect(self.open)
        window.menus["Open recent"].aboutToShow.connect(self._list_recent)

    def open(self, paths: Sequence[Path]) -> None:
        """Once any unsaved work has been saved or given up."""
        if paths:
            self.saving.unless_unsaved(lambda: self._open(tuple(path.absolute() for path in paths)))

    def _open(self, paths: tuple[Path, ...]) -> None:
        self.context.window.banner.hide()
        self.context.preferences.setValue("folder", str(paths[0].parent))
        if len(paths) == 1:
            self.context.preferences.setValue("recent", list(dict.fromkeys([str(paths[0]), *self._recent]))[:_RECENT])
        if paths[0].suffix.lower() == projects.SUFFIX:
            self.lane.start(_from_project(paths[0]), lambda opened: self._restore(paths[0], *opened))
        else:
            self.lane.call(lambda: _what_to_ask(paths), lambda found: self._choose(paths, *found))

    @property
    def _recent(self) -> list[str]:
        return list(self.context.preferences.value("recent", [], list))  # type: ignore[call-overload]

    def _list_recent(self) -> None:
        menu = self.context.window.menus["Open recent"]
        menu.clear()
        for name in self._recent:
            menu.addAction(name.replace("&", "&&"), partial(self.open, [Path(name)]))

    def _choose(self, paths: tuple[Path, ...], clip: tuple[Path, VideoInfo] | None, channels: int) -> None:
        if clip:
            dialog = ClipDialog(self.context.window, *clip)

            def show(index: int) -> None:
                self._scrubbing.call(
                    lambda: timed_frame_at(clip[0], index), lambda found: dialog.show_frame(index, *found)
                )

            dialog.frame_wanted.connect(show)
            dialog.finished.connect(self._scrubbing.stop)
            dialog.accepted.connect(lambda: self._load_files(dialog.source))
            paint_plots(dialog)
            dialog.open()
            show(0)
        elif channels > 1:
            fields = {"channel": {f"Channel {n}": n for n in range(channels)}}
            form = Form(self.context.window, "Choose a channel", "This stack has several channels.", fields, "Load")
            form.ask(lambda answers: self._load_files(Source(paths, **answers)))
        else:
            self._load_files(Source(paths))

    def _load(self, job: Job[Loaded]) -> None:
        self.lane.start(job, self.context.session.load)

    def open_paper_sample(self, then: Callable[[], object] = lambda: None) -> None:
        """With the Paper preset. `then` runs once it is loaded."""

        def arrived(loaded: Loaded) -> None:
            self.context.session.load(loaded)
            then()

        self.lane.start(_paper_sample(), arrived)

    def _load_files(self, source: Source, is_correction: bool = False) -> None:
        session = self.context.session

        def arrived(found: Loaded | ChoiceNeeded) -> None:
            if isinstance(found, ChoiceNeeded):
                self._ask(source, f"{found.question}.", found.field, found.answers, is_correction)
            elif is_correction and session.loaded:
                session.reload(replace(found, name=session.loaded.name))
            else:
                session.load(found)

        self.lane.start(_from_files(source), arrived)

    def _ask(self, source: Source, text: str, field: str, answers: Mapping[str, Any], is_correction: bool) -> None:
        form = Form(self.context.window, "How should it be read?", text, {field: answers}, "Load")
        form.ask(lambda chosen: self._load_files(replace(source, **chosen), is_correction))

    def _ask_mosaic(self) -> None:
        loaded = self.context.session.loaded
        assert loaded and loaded.source
        answers = {"As the files say": None, "None: it is grey": "none"} | {each: each for each in BAYER_PATTERNS}
        text = "The colours of the top-left two by two pixels. If red and blue come out swapped, swap R and B."
        self._ask(loaded.source, text, "bayer", answers, True)

    def _show_notes(self) -> None:
        if notes := self.context.session.burst.notes:
            self.context.window.banner.show_message("\n".join(f"Note: {note}." for note in notes))

    def _restore(self, path: Path, project: projects.Project, loaded: Loaded, changed: list[str]) -> None:
        session = self.context.session
        session.load(loaded, project.notebook, project.pins)
        session.mark_saved(path)
        self.saving.restore_view(project.view)
        if changed:
            names = ", ".join(changed[:5]) + ("…" if len(changed) > 5 else "")
            self.context.window.banner.show_message(
                f"These inputs have changed since the project was saved: {names}. Run it again."
            )
        if project.registration:
            session.trace = project.trace
            session.set_registration(project.registration, project.settings)
            pinned = dict(enumerate(session.pins)).get(project.view.get("pin", -1))
            is_that_run = pinned and pinned.pin.registration and pinned.pin.settings == project.settings
            self.running.reconstruct(as_saved=True, pinned=pinned if is_that_run else None)

    def _ask_correction(self, name: str) -> None:
        loaded = self.context.session.loaded

        def reload(paths: list[Path]) -> None:
            assert loaded and loaded.source
            changes: dict[str, Any] = {name: tuple(paths) if name == "masks" else paths[0]}
            self._load_files(replace(loaded.source, **changes), is_correction=True)

        ask_files(
            self.context.window,
            "Choose the masks" if name == "masks" else f"Choose a {name} frame, or a stack of them",
            self.context.folder,
            READABLE_SUFFIXES,
            reload,
        )

    def _ask_camera(self) -> None:
        def start(answers: dict[str, Any]) -> None:
            def load(paths: Sequence[Path | None]) -> None:
                self.saving.unless_unsaved(lambda: self._load(_simulated(paths[0], **answers)))

            if answers.pop("scene"):
                ask_files(self.context.window, "Choose the scene", self.context.folder, READABLE_SUFFIXES, load)
            else:
                load([None])

        simulation_form(self.context.window).ask(start)


def _what_to_ask(paths: tuple[Path, ...]) -> tuple[tuple[Path, VideoInfo] | None, int]:
    """A clip that is too long to load whole, and how many channels there are to choose from."""
    first, *others = list_files(paths)
    if others or (format_of(first) and not is_video(first)):
        return None, channel_count([first]) if first.suffix.lower() in (".tif", ".tiff") else 1
    info = probe_video(first)
    is_long = info.frames > _SHORT_CLIP_FRAMES or info.frames * info.shape[0] * info.shape[1] > _SHORT_CLIP_PIXELS
    return ((first, info) if is_long else None), 1


def _from_files(source: Source) -> Job[Loaded | ChoiceNeeded]:
    try:
        burst = yield from open_burst(source)
    except ChoiceNeeded as choice:
        return choice
    name = burst_name(source.paths[0] if len(source.paths) == 1 else source.paths[0].parent)
    # Large frames seldom hold three times their pixels' detail.
    usual = Settings(zoom=2.0 if burst.shape[0] * burst.shape[1] > _LARGE_FRAME_PIXELS else 3.0)
    return Loaded(name, burst, source, settings=usual, truth=saved_truth(source, burst))


def _from_project(path: Path) -> Job[tuple[projects.Project, Loaded, list[str]]]:
    project, burst, changed = yield from projects.open_project(path)
    truth = None if changed else saved_truth(project.source, burst)
    return project, Loaded(path.stem, burst, project.source, settings=project.settings, truth=truth), changed


def _simulated(scene: Path | None, seed: int = 0, **parts: Any) -> Job[Loaded]:
    camera = Camera(**parts)
    simulation = simulate((yield from read_scene(scene)), camera, seed) if scene else sample(camera, seed)
    return (yield from _photographed(scene.stem if scene else "sample", simulation))


def _sample() -> Job[Loaded]:
    return replace((yield from _simulated(None)), is_sample=True)


def _paper_sample() -> Job[Loaded]:
    camera = Camera(noise=_PAPER_NOISE, shape=(int(HEIGHT / Camera.zoom), int(WIDTH / Camera.zoom)))
    loaded = yield from _photographed("paper sample", simulate(draw_paper_scene(), camera))
    return replace(loaded, settings=loaded.settings.with_preset("paper"))


def _photographed(name: str, simulation: Simulation) -> Job[Loaded]:
    burst = simulation.burst
    for k in range(len(burst)):
        yield Progress("Simulating", k, len(burst))
        burst.read(k)
    settings = Settings(zoom=simulation.camera.zoom, reference=0)
    return Loaded(name, burst, simulation=simulation, settings=settings, truth=Truth.of(simulation))
