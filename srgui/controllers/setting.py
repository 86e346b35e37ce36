"""The settings panel, the frame list, and which commands are available."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

from srcore.burst import Burst
from srcore.estimates import Hyperparameters, Registration, spread
from srcore.geometry import Array
from srcore.io.potentials import SUFFIX
from srcore.jobs import Job, Progress
from srcore.lab import EXPERIMENTS
from srcore.reports.outputs import OUTPUTS
from srcore.settings import Settings
from srgui import pictures
from srgui.controllers.base import Context
from srgui.layers import Layer
from srgui.views.dialogs import ask_files
from srgui.views.frames import THUMBNAIL
from srgui.views.widgets import silenced

_UNKNOWN = Hyperparameters(0.04, 1.5, 0.01, 2.0)
_MOST_THUMBNAILS = 1000


@dataclass(frozen=True, eq=False)
class _Thumbnail(Progress):
    """Of frame number `done`."""

    pixels: Array


def _thumbnails(burst: Burst) -> Job[None]:
    for k in spread(list(range(len(burst))), _MOST_THUMBNAILS):
        layer = pictures.frame_or_reason(burst, k, None)
        if isinstance(layer, Layer):  # Selecting any other frame shows the reason.
            yield _Thumbnail("Thumbnails", k, len(burst), pictures.thumbnail(layer, THUMBNAIL))


def _what_holds_r(settings: Settings, known: Registration | None) -> str:
    """Why r is not learned although it is on Auto; nothing if it is."""
    if settings.prior_length is not None or not known or known.errors.prior_length or not settings.removes_blur:
        return ""
    if settings.psf_width is None:
        return "Held: r and γ blur alike. Fix γ to learn r."
    return "Held: shake hides r." if known.is_shaken else ""


class SettingsController:
    """Keeps the controls and the session's settings in step."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self.session = context.session
        self.window = context.window
        session = self.session
        frames = self.window.frames
        controls = self.window.controls
        self._lane = context.lane()
        session.on("burst", call=self._new_burst)
        session.on("settings", "estimates", call=self._show_settings)
        session.on("burst", "saved", "result", call=self._show_commands)
        session.on("frame", call=self._show_frame)
        self.window.viewer.scrubber.valueChanged.connect(session.select)
        controls.changed.connect(self._change)
        self.window.camera.changed.connect(self._change)
        frames.selected.connect(session.select)
        frames.ticked.connect(lambda chosen, wanted: context.edit(lambda: session.including(chosen, wanted)))
        frames.only_these.triggered.connect(lambda: context.edit(lambda: session.including_only(frames.selection)))
        frames.make_reference.clicked.connect(lambda: context.edit(session.with_selected_reference))
        frames.auto_reference.clicked.connect(lambda: self._change({"reference": None}, True))
        context.bind("undo", session.undo)
        context.bind("redo", session.redo)
        self._show_settings()
        self._show_commands()
        self.window.commands["stop"].setEnabled(False)

    def _change(self, changes: dict[str, Any], settled: bool) -> None:
        if changes == {"prior": "learned"}:
            self._show_settings()
            title = "Choose a prior made by Advanced > Learn a prior"
            ask_files(
                self.window,
                title,
                self.context.folder,
                [SUFFIX],
                lambda paths: self._change(changes | {"prior_file": str(paths[0])}, True),
            )
        else:
            changes = {"prior_file": None, **changes} if "prior" in changes else changes
            self.window.banner.hide()
            self.context.edit(lambda: replace(self.session.settings, **changes), settled)

    def _new_burst(self) -> None:
        burst = self.session.burst
        frames = self.window.frames
        frames.show_frames(burst.labels, burst.times, burst.shape)
        with silenced(self.window.viewer.scrubber):
            self.window.viewer.scrubber.setMaximum(len(burst) - 1)

        def show(progress: Progress) -> None:
            if isinstance(progress, _Thumbnail):
                frames.show_thumbnail(progress.done, progress.pixels)

        self._lane.start(_thumbnails(burst), lambda _: None, show)

    def _show_frame(self) -> None:
        self.window.frames.show_selected(self.session.frame)
        self.window.viewer.scrubber.setValue(self.session.frame)

    def _show_settings(self) -> None:
        session = self.session
        settings = self.session.settings
        size = "{1}×{0}".format(*settings.grid(session.burst.shape).shape) if session.loaded else ""
        learned = session.estimates.at(settings).values if session.estimates else _UNKNOWN
        self.window.controls.show_settings(settings, learned, size)
        self.window.controls.knobs["prior_length"].show_hint(_what_holds_r(settings, session.registration))
        self.window.frames.show_state(settings, session.estimates, session.reference, session.notebook.cut)

    def _show_commands(self) -> None:
        session = self.session
        loaded = self.session.loaded
        needs_frames = [f"lab_{name}" for name, experiment in EXPERIMENTS.items() if experiment.needs == "frames"]
        for names, enabled in (
            (["run", "save", "save_as", "fit", "actual_size", "zoom_in", "zoom_out", *needs_frames], loaded),
            (["copy_command", "masks", "dark", "flat", "bayer"], loaded and loaded.source),
            (["export_depth", *(f"export_{name}" for name in OUTPUTS)], session.result),
            (["pin"], session.result),
            (["export_as_seen", "copy_picture"], loaded),
            (["export_measurements"], session.result and session.notebook.marks),
            (["undo"], session.can_undo),
            (["redo"], session.can_redo),
        ):
            for name in names:
                self.window.commands[name].setEnabled(bool(enabled))
        for part in (
            self.window.controls,
            self.window.camera,
            self.window.look,
            self.window.frames,
            self.window.panels,
        ):
            part.setEnabled(bool(loaded))
        name = session.project_path.stem if session.project_path else loaded.name if loaded else ""
        self.window.setWindowTitle(f"{name}{'*' * session.unsaved} – srgui" if name else "srgui")
