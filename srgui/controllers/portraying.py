"""The Camera panel."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from srcore.diagnoses import CameraPortrait
from srcore.io.formats import READABLE_SUFFIXES
from srcore.reports.camera import camera_facts
from srgui.controllers.base import Context
from srgui.engine import Engine
from srgui.views.dialogs import ask_files


class CameraController:
    """Draws the camera as it is learned, while its panel is in view."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self.session = context.session
        self.panel = context.window.camera
        self._lane = context.lane()
        self._is_due = False
        self.session.on("burst", call=self._lane.stop)
        self.session.on("settings", "estimates", "frame", call=self._show)
        self.panel.shown.connect(self._show)
        self.panel.choose_psf.clicked.connect(self._ask_psf)
        self._show()

    def _ask_psf(self) -> None:
        def use(paths: list[Path]) -> None:
            self.context.edit(lambda: replace(self.session.settings, psf_file=str(paths[0])))

        ask_files(self.context.window, "Choose a picture of the PSF", self.context.folder, READABLE_SUFFIXES, use)

    def _show(self) -> None:
        """Iterations can come faster than portraits: each is allowed to finish, and then the newest is taken."""
        session = self.session
        settings = session.settings
        has_run = bool(session.registration or session.trace)
        known = session.estimates.at(settings) if session.estimates and has_run else None
        self.panel.show_settings(settings, known, bool(session.loaded and session.burst.colour))
        self._is_due = self._lane.is_busy
        if not known:
            self.panel.show_portrait(None, [], "")
        if not known or self._is_due or not self.panel.isVisible():
            return
        burst = session.burst
        k = session.frame

        def show(portrait: CameraPortrait) -> None:
            self.panel.show_portrait(portrait, camera_facts(known, brief=True), session.units.unit)
            if self._is_due:
                self._show()

        self._lane.call(lambda: Engine().camera_portrait(burst, settings, known, k), show)
